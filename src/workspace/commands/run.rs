//! Binds a statement and hands its command to the part that knows it.

use std::path::Path;
use std::sync::Arc;

use super::{
    append, changes, edit, export, folder, load, look, options, output, parameters, prune, reload, script,
    sql, streams,
};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::lang::{self, Command, Statement};
use crate::plan::Op;
use crate::table::Table;
use crate::workspace::catalog::Origin;
use crate::workspace::{Outcome, Purpose, Workspace};

/// A script that runs itself stops here.
const DEEPEST_SCRIPT: usize = 16;

pub fn execute(workspace: &mut Workspace, statement: &Statement, job: &Job) -> Result<Outcome> {
    job.check()?;
    workspace.catch_up(statement, job)?;
    let (values, resolved, command) = parameters::bind(workspace, statement, job)?;
    let known = workspace.catalog.versions.len();
    let outcome = workspace.perform(command, &resolved, job).map_err(|error| resolved.locate(error))?;
    if !values.is_empty()
        && let Some(made) = workspace.head().ok().map(|head| head.version).filter(|id| *id >= known)
        && workspace.version(made).text == resolved.text_without_into()
    {
        parameters::remember(Arc::make_mut(&mut workspace.catalog_mut().versions[made]), statement, &values);
    }
    workspace.keep_up(outcome, job)
}

pub fn dispatch(
    workspace: &mut Workspace,
    command: Command,
    statement: &Statement,
    job: &Job,
) -> Result<Outcome> {
    let text = statement.text();
    folder::check_writable(workspace, &command)?;
    match command {
        Command::Step { .. } => workspace.step(command, statement, workspace.head()?.version, job),
        Command::Load { source, options, name } => load::load(workspace, &source, &options, name, text, job),
        Command::Values { columns, name } => load::values(workspace, columns, name, text, job),
        Command::Append { source, options } => append::append(workspace, &source, &options, text, job),
        Command::AppendTable(other) => append::append_table(workspace, &other, text, job),
        Command::Reload { source, key } => reload::reload(workspace, source, &key, text, job),
        Command::Edit(change) => edit::edit(workspace, &change, text, job),
        Command::Save { path, sheet, overwrite } => {
            output::save(workspace, &path, sheet.as_deref(), overwrite, statement, job)
        }
        Command::Follow(follow) => workspace.follow(&follow, text, job),
        Command::Tables => Ok(look::list_tables(workspace)),
        Command::Table { name, travel, alias } => workspace.open_table(name, travel, alias, text, job),
        Command::Into(name) => workspace.copy_into(&name, text, job),
        Command::Undo(steps) => workspace.undo(steps, text),
        Command::Redo(steps) => workspace.redo(steps, text),
        Command::Restore(point) => workspace.restore(&point, text, job),
        Command::History => Ok(workspace.history()),
        Command::Changes { since, until, append_only } => {
            changes::changes(workspace, &since, until.as_ref(), append_only, job)
        }
        Command::Stream(command) => streams::stream(workspace, command, text, job),
        Command::SetOption { key, value } => options::set_option(workspace, &key, &value, job),
        Command::Workspace(path) => folder::attach(workspace, &path, job),
        Command::Prune(point) => prune::prune(workspace, &point, job),
        Command::Define(name) => Ok(define(workspace, name, text)),
        Command::Set(Some(parameter)) => parameters::set(workspace, parameter, job),
        Command::Set(None) => Ok(parameters::list(workspace)),
        Command::Steps(None) => script::script(workspace).map(Outcome::Steps),
        Command::Steps(Some(to)) => output::steps(workspace, &to, statement),
        Command::Code { target, to } => output::code(workspace, &target, to.as_ref(), statement, job),
        Command::Sql => query(workspace, statement, job),
        Command::Run(path) => run_file(workspace, &path, job),
        Command::Look(what) => look::look(workspace, what.clone(), job)
            .inspect(|_| export::remember(workspace, &what, statement)),
        Command::Export { look, title, to } => {
            export::export(workspace, look, title.as_deref(), &to, statement, job)
        }
        Command::Report { title, to } => export::report(workspace, title, &to, statement, job),
        Command::Keep(report, name) => match dispatch(workspace, *report, statement, job)? {
            Outcome::Report(rows) | Outcome::Changes(rows) => {
                workspace.note_replacement(&name, job);
                let version = workspace.new_version(
                    &statement.text_without_into(),
                    Origin::Values,
                    Op::Values,
                    Table::new(rows.named_columns()),
                );
                load::start(workspace, &name, version, text, job)
            }
            _ => fail!("this shows no rows to keep"),
        },
        Command::View => workspace.head().map(|_| Outcome::View),
        Command::Learn(lesson) => Ok(Outcome::Learn(lesson)),
        Command::Review(review) => Ok(Outcome::Review(review)),
        Command::Quit => Ok(Outcome::Quit),
    }
}

/// Runs a SQL statement, and marks the steps that it made as its stages.
pub fn query(workspace: &mut Workspace, statement: &Statement, job: &Job) -> Result<Outcome> {
    let first = workspace.catalog.versions.len();
    let outcome = sql::sql(workspace, statement, job)?;
    for id in first..workspace.catalog.versions.len() {
        Arc::make_mut(&mut workspace.catalog_mut().versions[id]).setting.is_stage = true;
    }
    Ok(outcome)
}

pub fn define(workspace: &mut Workspace, name: String, text: &str) -> Outcome {
    let done = Outcome::Done(format!("defined {name}"));
    let definitions = &mut workspace.catalog_mut().definitions;
    definitions.retain(|(other, _)| *other != name);
    definitions.push((name, text.into()));
    done
}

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
fn run_file(workspace: &mut Workspace, path: &Path, job: &Job) -> Result<Outcome> {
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

/// Fails in a sandbox, where nothing may `action`.
pub fn permit(workspace: &Workspace, action: &str) -> Result<()> {
    if workspace.environment.sandbox {
        fail!("a lesson or a preview cannot {action}");
    }
    Ok(())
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
