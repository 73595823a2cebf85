//! `save`, `steps to` and `code`, and the rule for every command that writes a file: none is replaced unasked.

use std::path::Path;

use hashbrown::HashSet;

use super::{load, run, sheets, steps};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::codegen;
use crate::io::{self, Source};
use crate::lang::{self, Destination, Statement};
use crate::workspace::catalog::{Origin, VersionId};
use crate::workspace::{Outcome, Question, Workspace};

pub fn confirm(workspace: &mut Workspace, question: &Question, job: &Job) -> Result<Outcome> {
    let statement = &question.statement;
    workspace.transact(job, |draft| {
        let mut command = lang::bind(statement, draft, job)?;
        command.allow_overwrite();
        draft.perform(command, statement, job).map_err(|error| statement.locate(error))
    })
}

pub fn steps(workspace: &mut Workspace, to: &Destination, statement: &Statement) -> Result<Outcome> {
    let text = steps::script(workspace)?.script();
    if let Some(question) = ask_first(workspace, &[&to.path], to.overwrite, statement)? {
        return Ok(question);
    }
    write_file(workspace, &to.path, text.as_bytes())?;
    let head = workspace.head()?.version;
    // The script has the hand edits too.
    workspace.saved.insert(head);
    Ok(Outcome::Done(format!(
        "wrote {} to {}",
        words::count(workspace.chain(head).len(), "step"),
        to.path.display()
    )))
}

pub fn save(
    workspace: &mut Workspace,
    path: &Path,
    sheet: Option<&str>,
    overwrite: bool,
    statement: &Statement,
    job: &Job,
) -> Result<Outcome> {
    let id = workspace.head()?.version;
    if io::Format::of_path(path) == Some(io::Format::Xlsx) && io::Compression::of_path(path).is_none() {
        if let Some(question) = sheets::save(workspace, path, sheet, overwrite, statement, job)? {
            return Ok(question);
        }
    } else if sheet.is_some() {
        fail!("only a workbook has sheets, and its name ends in .xlsx");
    } else if let Some(question) = ask_first(workspace, &[path], overwrite, statement)? {
        return Ok(question);
    } else {
        io::save(workspace.table()?, &workspace.environment.folder.join(path), job)?;
    }
    let sheet = sheet.map(|name| format!("the sheet `{name}` of ")).unwrap_or_default();
    let rows = words::count(workspace.table()?.rows(), "row");
    let done = format!("saved {rows} of `{}` to {sheet}{}", workspace.current_name()?, path.display());
    workspace.saved.insert(id);
    Ok(Outcome::Done(done))
}

pub fn code(
    workspace: &mut Workspace,
    target: &str,
    to: Option<&Destination>,
    statement: &Statement,
    job: &Job,
) -> Result<Outcome> {
    let (overwrite, to) = (to.is_some_and(|to| to.overwrite), to.map(|to| to.path.as_path()));
    let folder = &workspace.environment.folder.clone();
    let destination = codegen::Destination { folder, script: to };
    let versions = workspace.made_from(workspace.head()?.version).into_iter();
    let frozen = versions.filter(|id| is_frozen(workspace, *id)).map(|id| workspace.plan_of(id));
    let frozen = frozen.collect::<Result<Vec<_>>>()?;
    let generated = codegen::generate(
        target,
        &workspace.plan()?,
        &frozen,
        destination,
        &workspace.environment.zone,
        job,
    )?;
    let Some(script) = to else { return Ok(Outcome::Text(generated.code)) };
    let mut paths = vec![script];
    paths.extend(generated.copies.iter().map(|copy| copy.path.as_path()));
    if let Some(question) = ask_first(workspace, &paths, overwrite, statement)? {
        return Ok(question);
    }
    for copy in &generated.copies {
        io::save(&copy.table, &folder.join(&copy.path), &job.muted())?;
    }
    write_file(workspace, script, generated.code.as_bytes())?;
    workspace.written_down.insert(workspace.head()?.version);
    Ok(Outcome::Done(match &paths[1..] {
        [] => format!("wrote {}", script.display()),
        copies => {
            format!("wrote {}, which reads the loaded rows from {}", script.display(), listed(copies))
        }
    }))
}

/// Whether a version is a source whose rows may have come from a file, by way of SQL or a report.
fn is_frozen(workspace: &Workspace, source: VersionId) -> bool {
    if !matches!(workspace.version(source).origin, Origin::Values | Origin::Sql(_)) {
        return false;
    }
    let (mut seen, mut waiting) = (HashSet::new(), vec![source]);
    while let Some(id) = waiting.pop() {
        let version = workspace.version(id);
        let starts =
            |word: &str| version.text.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word));
        match version.origin {
            Origin::File(_) => return true,
            Origin::Values if !starts("values") => return true,
            // A recursion keeps no record of a file that it names by its path.
            Origin::Sql(_) if starts("with recursive") => return true,
            _ => {}
        }
        let read = version.sealed().into_iter().flat_map(|sealed| &sealed.tables).map(|(_, id)| *id);
        waiting.extend(version.inputs().chain(read).filter(|id| seen.insert(*id)));
    }
    false
}

pub fn write_file(workspace: &Workspace, path: &Path, bytes: &[u8]) -> Result<()> {
    io::replace_file(&workspace.environment.folder.join(path), |out| Ok(out.write_all(bytes)?))
}

/// Whether to replace these.
pub fn question(targets: Vec<String>, statement: &Statement) -> Question {
    Question {
        text: format!("replace {}?", targets.join(" and ")),
        loss: None,
        targets,
        statement: statement.clone(),
    }
}

/// One question for all those of `paths` that exist.
pub fn ask_first(
    workspace: &Workspace,
    paths: &[&Path],
    overwrite: bool,
    statement: &Statement,
) -> Result<Option<Outcome>> {
    run::permit(workspace, "write a file")?;
    let folder = &workspace.environment.folder;
    let existing: Vec<&Path> =
        paths.iter().copied().filter(|path| io::would_replace(&folder.join(path))).collect();
    if overwrite || existing.is_empty() {
        return Ok(None);
    }
    let mut asked = question(existing.iter().map(|path| path.display().to_string()).collect(), statement);
    if let Some(left_out) = existing.iter().find_map(|path| left_out_of(workspace, &folder.join(path))) {
        asked.warn(&format!("That drops {left_out}."));
    }
    Ok(Some(Outcome::Question(Box::new(asked))))
}

/// What the latest load of a file did not take from it.
fn left_out_of(workspace: &Workspace, file: &Path) -> Option<String> {
    let file = file.canonicalize().ok()?;
    let reading = (0..workspace.catalog.versions.len()).rev().find_map(|id| {
        let reading = workspace.version(id).reading()?;
        let Source::Path(path) = load::located(workspace, &workspace.op(id).scan()?.source) else {
            return None;
        };
        (path.canonicalize().ok()? == file).then_some(reading)
    })?;
    (!reading.left_out.is_empty()).then(|| reading.left_out.join(" and "))
}

fn listed(paths: &[impl AsRef<Path>]) -> String {
    paths.iter().map(|path| path.as_ref().display().to_string()).collect::<Vec<_>>().join(" and ")
}
