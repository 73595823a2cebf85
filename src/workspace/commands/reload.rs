//! `reload`: reads the source and the appended files again and replays the steps, keeping the ids of the rows that stay.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::replay::Replay;
use super::{append, load};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::io::{LoadOptions, Source};
use crate::lang::{self, Command};
use crate::plan::{Op, Scan, Step};
use crate::workspace::catalog::{Origin, Version, VersionId};
use crate::workspace::history::matching::{self, Identity};
use crate::workspace::scope::bind_text;
use crate::workspace::{Outcome, Workspace};

/// With `other`, that file takes the place of the table's own.
pub fn reload(
    workspace: &mut Workspace,
    other: Option<Source>,
    key: &[String],
    text: &str,
    job: &Job,
) -> Result<Outcome> {
    let head = workspace.head()?.version;
    let queried = read_by_queries(workspace, head);
    // A query may start from a series or a recursion, and only then read a file.
    let is_from_file =
        |id: &VersionId| workspace.version(workspace.catalog.source_of(*id)).reading().is_some();
    let first = [head].iter().chain(&queried).copied().find(is_from_file).unwrap_or(head);
    let old = workspace.catalog.source_of(first);
    let mut rewritten = rewritten_sources(workspace, head)?;
    for id in &queried {
        rewritten.extend(rewritten_sources(workspace, *id)?);
    }
    let fresh = match other {
        Some(source) => {
            let options = workspace.op(old).scan().map(|scan| scan.asked.clone()).unwrap_or_default();
            append::read_like(workspace, old, &source, &options, &format!("load {source}{options}"), job)?
        }
        None => read_again(workspace, old, &rewritten, job)?,
    };
    let mut replay = Replay::new(workspace, job)?;
    replay.key = key_columns(workspace, key, &fresh, job)?;
    replay.rewritten = Some(rewritten);
    for file in BTreeSet::from_iter(queried.iter().map(|id| workspace.catalog.source_of(*id))) {
        if !workspace.version(file).is_copy_of(workspace.version(old)) {
            let again = other_file(workspace, file, file, &replay)?;
            replay.replace(file, again);
        }
    }
    start_over(workspace, first, fresh, replay, text)
}

/// The tables that the queries behind `head` read besides their first. All their files are read again.
fn read_by_queries(workspace: &Workspace, head: VersionId) -> Vec<VersionId> {
    let versions = workspace.made_from(head).into_iter().map(|id| workspace.version(id));
    let stages = versions.filter(|version| version.setting.is_stage);
    stages.flat_map(|stage| stage.inputs().filter(|id| Some(*id) != stage.input())).collect()
}

fn read_again(workspace: &Workspace, old: VersionId, rewritten: &[Source], job: &Job) -> Result<Version> {
    let name = workspace.current_name()?;
    let Scan { source, asked, .. } = match &**workspace.op(old) {
        Op::Scan(Scan { source: Source::Stdin, .. }) => {
            fail!("`{name}` came from standard input, which cannot be read again")
        }
        Op::Scan(scan) => scan,
        Op::Unbound(reason) => fail!("{reason}"),
        Op::Values | Op::Step(_) | Op::Join(_) | Op::Union => {
            fail!("`{name}` did not come from a file, so there is nothing to read again")
        }
    };
    if rewritten.contains(source) {
        let error = Error::new(format!(
            "{source} was loaded, and appended later with other rows, so reading it again would lose the first ones"
        ));
        return Err(error.with_hint("`append` adds its present rows, and `load` starts afresh from them"));
    }
    let (Version { text, setting, .. }, fingerprint) =
        (workspace.version(old), load::fingerprint(workspace, source, job)?);
    let mut fresh = load::read(workspace, source, asked, fingerprint, text, job)?;
    fresh.setting.written.clone_from(&setting.written);
    fresh.setting.definitions.clone_from(&setting.definitions);
    Ok(fresh)
}

/// Replays the table's steps with `fresh` in place of the source of `first`, which is the table or one that it read.
pub fn start_over(
    workspace: &mut Workspace,
    first: VersionId,
    mut fresh: Version,
    mut replay: Replay,
    text: &str,
) -> Result<Outcome> {
    let head = workspace.head()?.clone();
    let identity = if replay.key.is_empty() { Identity::Values } else { Identity::Key(&replay.key) };
    let known = &workspace.version(load::rows_before_steps(workspace, first)).table;
    fresh.table = match workspace.is_preview {
        true => fresh.table.reserving_ids(head.next_row_id),
        false => matching::inherit_ids(&fresh.table, known, identity, head.next_row_id, replay.job)?,
    };
    fresh.numbering = workspace.version(first).numbering.clone();
    let (old, new) = (workspace.catalog.source_of(first), replay.add(workspace, fresh));
    let last = replay.after(workspace, old, new)?;
    replay.finish(workspace, last, text)
}

/// The paths that a table's steps read more than once, and found other rows in: a daily export,
/// say, that is always saved under one name. Only the table still holds those rows.
fn rewritten_sources(workspace: &Workspace, id: VersionId) -> Result<Vec<Source>> {
    let mut first_read = HashMap::<String, VersionId>::new();
    let mut rewritten = Vec::new();
    for id in workspace.chain(id) {
        let file = if let Origin::Append { file, .. } = workspace.version(id).origin { file } else { id };
        let Some(Scan { source, asked, .. }) =
            workspace.version(file).reading().and_then(|_| workspace.op(file).scan())
        else {
            continue;
        };
        // Another sheet or table of one file has other rows without any change.
        let part = LoadOptions { types: Vec::new(), date_order: None, ..asked.clone() };
        let first = *first_read.entry(format!("{}{part}", load::located(workspace, source))).or_insert(file);
        if first != file && !rewritten.contains(source) && !read_alike(workspace, first, file)? {
            rewritten.push(source.clone());
        }
    }
    Ok(rewritten)
}

fn read_alike(workspace: &Workspace, a: VersionId, b: VersionId) -> Result<bool> {
    let (a, b) = (workspace.version(a), workspace.version(b));
    let fingerprint = |version: &Version| version.reading()?.fingerprint.clone();
    if let Some((a, b)) = fingerprint(a).zip(fingerprint(b)) {
        return Ok(a == b);
    }
    Ok(!a.pruned && !b.pruned && a.table.has_values_of(&b.table, 0.0)?)
}

/// The exact names of the key's columns in the source.
fn key_columns(workspace: &Workspace, typed: &[String], source: &Version, job: &Job) -> Result<Vec<String>> {
    if typed.is_empty() {
        return Ok(Vec::new());
    }
    let mut trial = workspace.snapshot();
    let id = trial.add_version("", source.clone());
    let names: Vec<_> = typed.iter().map(|name| lang::quote_name(name)).collect();
    match bind_text(&format!("distinct {}", names.join(", ")), &trial.viewpoint(Some(id)), job) {
        Ok(Command::Step { op: Op::Step(Step::Distinct(names)), .. }) => Ok(names),
        Ok(_) => fail!("a key is a list of columns"),
        Err(error) => Err(error.unplaced().within("in the file")),
    }
}

/// What an appended file, or another of a query's, holds now. Where it cannot be read again, the rows that it held.
pub fn other_file(
    workspace: &mut Workspace,
    id: VersionId,
    input: VersionId,
    replay: &Replay,
) -> Result<VersionId> {
    let (old, job) = (workspace.version(id), replay.job);
    let Some(Scan { source, asked, .. }) = workspace.op(id).scan() else { return Ok(id) };
    let obstacle = if *source == Source::Stdin {
        Some("cannot be read again")
    } else if replay.rewritten.iter().flatten().any(|path| path == source) {
        Some("held other rows each time")
    } else {
        is_gone(&load::located(workspace, source)).then_some("is gone")
    };
    match obstacle {
        Some(obstacle) if old.pruned => fail!("its rows are pruned, and {source} {obstacle}"),
        Some(obstacle) => {
            job.note(format!("{source} {obstacle}, so what was read from it stays as it was"));
            return Ok(id);
        }
        None => {}
    }
    let known = old.reading().and_then(|reading| reading.fingerprint.as_ref()).filter(|_| !old.pruned);
    if known.is_some() && load::fingerprint(workspace, source, job)?.as_ref() == known {
        return Ok(id);
    }
    let again = append::read_like(workspace, input, source, asked, &old.text, job)?;
    Ok(workspace.add_version(&replay.name, again))
}

/// A glob is never gone: one that matches nothing is an error.
fn is_gone(source: &Source) -> bool {
    let Source::Path(path) = source else { return false };
    let text = path.to_string_lossy();
    glob::Pattern::escape(&text) == text && path.try_exists().is_ok_and(|exists| !exists)
}
