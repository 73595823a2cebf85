//! Binds a statement and hands its command to the part that knows it.

use std::sync::Arc;

use super::{
    append, changes, edit, export, folder, load, look, options, output, parameters, prune, reload, script,
    sql, steps, streams,
};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::lang::{self, Command, Statement};
use crate::plan::Op;
use crate::table::Table;
use crate::workspace::catalog::{Head, Origin, Version, VersionId};
use crate::workspace::{Outcome, Workspace};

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
        Command::Steps(None) => steps::script(workspace).map(Outcome::Steps),
        Command::Steps(Some(to)) => output::steps(workspace, &to, statement),
        Command::Code { target, to } => output::code(workspace, &target, to.as_ref(), statement, job),
        Command::Sql => query(workspace, statement, job),
        Command::Run(path) => script::run_file(workspace, &path, job),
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

/// The rows of a query that has no stages, if the tables that it read were `inputs`.
pub fn query_again(workspace: &Workspace, old: &Version, inputs: &[VersionId], job: &Job) -> Result<Table> {
    let mut then = Workspace { following: None, ..workspace.copy() };
    then.catalog_mut().definitions.clone_from(&old.setting.definitions);
    for ((name, _), version) in old.query_inputs().zip(inputs) {
        let head = Head { version: *version, ..workspace.head()?.clone() };
        then.catalog_mut().tables.insert(name.clone(), head);
    }
    for statement in lang::parse(&old.text)? {
        query(&mut then, &statement, job).map_err(|error| error.unplaced())?;
    }
    then.table().cloned()
}

pub fn define(workspace: &mut Workspace, name: String, text: &str) -> Outcome {
    let done = Outcome::Done(format!("defined {name}"));
    let definitions = &mut workspace.catalog_mut().definitions;
    definitions.retain(|(other, _)| *other != name);
    definitions.push((name, text.into()));
    done
}

/// Fails in a sandbox, where nothing may `action`.
pub fn permit(workspace: &Workspace, action: &str) -> Result<()> {
    if workspace.environment.sandbox {
        fail!("a lesson or a preview cannot {action}");
    }
    Ok(())
}
