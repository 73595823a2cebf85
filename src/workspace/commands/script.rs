//! `run`: reads a script, and runs it as one statement.

use std::path::Path;

use super::run::execute;
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::lang;
use crate::workspace::{Outcome, Purpose, Workspace};

/// A script that runs itself stops here.
const DEEPEST_SCRIPT: usize = 16;

pub fn in_script<T>(workspace: &mut Workspace, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
    if workspace.scripts == DEEPEST_SCRIPT {
        fail!("scripts run each other more than {DEEPEST_SCRIPT} deep");
    }
    workspace.scripts += 1;
    let result = work(workspace);
    workspace.scripts -= 1;
    result
}

/// The whole script is one draft, so one that fails halfway changes no table.
pub fn run_file(workspace: &mut Workspace, path: &Path, job: &Job) -> Result<Outcome> {
    let text = read_script(&workspace.environment.folder.join(path))?;
    let (mut outcomes, known) = (Vec::new(), workspace.catalog.versions.len());
    let run = |draft: &mut Workspace| {
        for statement in lang::parse(&text)? {
            outcomes.pop_if(
                |outcome| matches!(outcome, Outcome::Table(current) if current.purpose != Purpose::Answer),
            );
            match execute(draft, &statement, job)? {
                Outcome::Question(question) => return Err(question.refusal()),
                Outcome::Script(inner) => outcomes.extend(inner),
                Outcome::Confirmed(_) if statement.verb() == "set" => {}
                Outcome::Quit => break,
                outcome => outcomes.push(outcome),
            }
            draft.settle_memory(job);
            if matches!(outcomes.last(), Some(Outcome::Unmet { .. })) {
                break;
            }
        }
        Ok(())
    };
    let outermost = workspace.scripts == 0;
    in_script(workspace, run)
        .map_err(|error| if outermost { error.within(path.display()) } else { error })?;
    workspace
        .written_down
        .extend(workspace.catalog.tables.values().map(|head| head.version).filter(|id| *id >= known));
    Ok(Outcome::Script(outcomes))
}

/// A script file's text, without the byte-order mark that some editors write.
pub fn read_script(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
    script_text(&bytes).map_err(|error| error.within(path.display()))
}

/// UTF-8, or what a byte-order mark says.
pub fn script_text(bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => fail!("a script must be UTF-8 text"),
    }
}
