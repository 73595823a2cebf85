//! `workspace DIR` and `-w DIR`: from here on, everything lasts in a folder.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::{load, run};
use crate::base::error::{Error, Result};
use crate::base::job::{Job, locked};
use crate::base::words;
use crate::lang::{Command, StreamCommand};
use crate::plan::Step;
use crate::workspace::catalog::{Catalog, Version};
use crate::workspace::history::Numbering;
use crate::workspace::store::Store;
use crate::workspace::{Outcome, Workspace};

pub fn open_folder(workspace: &mut Workspace, path: &Path, job: &Job) -> Result<()> {
    workspace.transact(job, |draft| attach(draft, path, job).map(drop))
}

pub fn attach(workspace: &mut Workspace, path: &Path, job: &Job) -> Result<Outcome> {
    run::permit(workspace, "open a workspace")?;
    let folder = workspace.environment.folder.join(path);
    let real = folder.canonicalize().ok();
    if !workspace
        .store
        .as_ref()
        .is_some_and(|store| real.is_some() && locked(store).path().canonicalize().ok() == real)
    {
        workspace.store_catalog(job)?;
        let store = Store::open(&folder, job)?;
        if store.is_read_only() {
            job.note(format!("{} is read-only, so what you do now is not kept there", path.display()));
        }
        let stored = store.catalog();
        let was_in_memory = workspace.store.replace(Arc::new(Mutex::new(store))).is_none();
        let session = std::mem::replace(&mut workspace.catalog, stored);
        let shown = std::mem::replace(
            &mut workspace.current,
            workspace
                .catalog
                .log
                .iter()
                .map(|entry| &entry.table)
                .rfind(|name| workspace.catalog.tables.contains_key(*name))
                .cloned(),
        );
        workspace.saved.clear();
        workspace.written_down.clear();
        if was_in_memory {
            bring(workspace, &session, path, job)?;
            workspace.current =
                shown.filter(|name| workspace.catalog.tables.contains_key(name)).or(workspace.current.take());
        }
    }
    let (tables, statements) = (workspace.catalog.tables.len(), workspace.catalog.log.len());
    let holds = format!("{} and {}", words::count(tables, "table"), words::count(statements, "statement"));
    Ok(Outcome::Done(format!("the workspace {} holds {holds}", path.display())))
}

/// A read-only folder can be asked anything. What is done only in order to be kept is refused.
pub fn check_writable(workspace: &Workspace, command: &Command) -> Result<()> {
    let is_for_keeping = match command {
        Command::Step { op, .. } => op.step().is_some_and(Step::is_edit),
        Command::Stream(command) => !matches!(command, StreamCommand::Show(_) | StreamCommand::List),
        _ => matches!(
            command,
            Command::Append { .. }
                | Command::AppendTable(_)
                | Command::Reload { .. }
                | Command::Restore(_)
                | Command::Prune(_)
        ),
    };
    match workspace.store.as_deref().map(locked) {
        Some(store) if is_for_keeping && store.is_read_only() => {
            let error = Error::new(format!("the workspace {} is read-only", store.path().display()));
            Err(error.with_hint("copy its folder, and make the copy writable"))
        }
        _ => Ok(()),
    }
}

/// Carries over what was in memory. Two histories cannot be merged, so a folder that has one takes only loads.
fn bring(workspace: &mut Workspace, session: &Catalog, path: &Path, job: &Job) -> Result<()> {
    let mut definitions = workspace.catalog.definitions.clone();
    definitions.retain(|(name, _)| session.definitions.iter().all(|(other, _)| other != name));
    definitions.extend(session.definitions.iter().cloned());
    if workspace.catalog.log.is_empty() {
        *workspace.catalog_mut() = session.clone();
    } else if session.log.len() == session.tables.len()
        && session.log.iter().all(|entry| session.tables.contains_key(&entry.table))
        && session.versions.iter().all(|version| {
            version.input().is_none() && version.sealed().is_none_or(|sealed| sealed.tables.is_empty())
        })
    {
        for entry in &session.log {
            let source = &session.versions[session.tables[&entry.table].version];
            let version = Version {
                number: workspace.catalog.next_number(),
                previous: None,
                numbering: Numbering::default(),
                ..(**source).clone()
            };
            load::start(workspace, &entry.table, version, &entry.text, job)?;
        }
    } else {
        let error =
            Error::new(format!("{} has a history of its own, and so has this session", path.display()));
        return Err(error.with_hint(
            "name an empty folder, or start windrow again with `-w` and run this session's `steps`",
        ));
    }
    if definitions != workspace.catalog.definitions {
        workspace.catalog_mut().definitions = definitions;
    }
    Ok(())
}
