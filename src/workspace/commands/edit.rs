//! `edit`: one step is replaced, added or removed. The steps before it keep their rows, and those after it are replayed.

use super::replay::Replay;
use super::{append, load, parameters, reload};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::lang::{self, Command, Edit, Statement};
use crate::plan::Op;
use crate::workspace::catalog::{Origin, Version, VersionId};
use crate::workspace::{Outcome, Workspace};

pub fn edit(workspace: &mut Workspace, edit: &Edit, text: &str, job: &Job) -> Result<Outcome> {
    let chain = workspace.chain(workspace.head()?.version);
    let step = |number: usize| {
        chain.get(number - 1).copied().ok_or_else(|| {
            let message =
                format!("there is no step {number}: this table has {}", words::count(chain.len(), "step"));
            Error::new(message).with_hint("`steps` numbers them")
        })
    };
    let mut replay = Replay::new(workspace, job)?;
    let last = match edit {
        Edit::Recall(number) => {
            let number = number.unwrap_or(chain.len());
            return Ok(Outcome::Recall(format!(
                "edit {number} {}",
                workspace.version(step(number)?).written()
            )));
        }
        Edit::Drop(1) => {
            let error = Error::new("step 1 is where the rows come from, so it cannot be dropped");
            return Err(error.with_hint("`edit 1 load PATH` or `reload PATH` starts from another file"));
        }
        Edit::Before(1, _) => fail!("nothing can come before step 1, which is where the rows come from"),
        Edit::Replace(1, statement) => {
            let source = source(workspace, statement, job)?;
            return reload::start_over(workspace, source, replay, text);
        }
        Edit::Drop(number) => replay.after(workspace, step(*number)?, chain[number - 2])?,
        Edit::Replace(number, statement) => {
            let old = step(*number)?;
            let new = add_step(workspace, statement, (chain[number - 2], Some(old)), &mut replay)?;
            replay.after(workspace, old, new)?
        }
        Edit::Before(number, statement) if *number == chain.len() + 1 => {
            add_step(workspace, statement, (chain[number - 2], None), &mut replay)?
        }
        Edit::Before(number, statement) => {
            let old = step(*number)?;
            let added = add_step(workspace, statement, (chain[number - 2], None), &mut replay)?;
            let new = replay.step(workspace, old, Some(added))?;
            replay.after(workspace, old, new)?
        }
    };
    replay.finish(workspace, last, text)
}

/// What takes the place of step 1.
fn source(workspace: &Workspace, written: &Statement, job: &Job) -> Result<Version> {
    let statement = written.resolved(workspace)?;
    let version = match lang::bind(&statement, workspace, job)? {
        Command::Load { source, options, .. } => load::fingerprint(workspace, &source, job)
            .and_then(|print| load::read(workspace, &source, &options, print, statement.text(), job)),
        Command::Values { columns, .. } => Ok(load::typed_rows(workspace, columns, statement.text())),
        _ => Err(Error::new("step 1 is where the rows come from, so it is a `load` or `values`")
            .with_hint("`edit before 2 …` adds a step just after it")),
    };
    let mut version = version.map_err(|error| statement.locate(error))?;
    parameters::remember(&mut version, written, &written.parameters(workspace)?);
    Ok(version)
}

/// Runs a step on `input` as if it had been typed there, perhaps in place of the step `old`.
fn add_step(
    workspace: &mut Workspace,
    written: &Statement,
    (input, old): (VersionId, Option<VersionId>),
    replay: &mut Replay,
) -> Result<VersionId> {
    let statement = written.resolved(workspace)?;
    // A table is known as it was at that step: this one without its later steps, and a joined one as it was joined.
    let mut tables = vec![(replay.name.clone(), input)];
    if let Some(old) = old {
        tables.splice(..0, workspace.other_name(old).zip(workspace.version(old).other()));
    }
    let version = step_version(workspace, &statement, input, &tables, replay);
    let mut version = version.map_err(|error| statement.locate(error))?;
    parameters::remember(&mut version, written, &written.parameters(workspace)?);
    Ok(replay.add(workspace, version))
}

fn step_version(
    workspace: &mut Workspace,
    statement: &Statement,
    input: VersionId,
    tables: &[(String, VersionId)],
    replay: &Replay,
) -> Result<Version> {
    let job = replay.job;
    let command = lang::bind(statement, &workspace.viewpoint(Some(input)).knowing(tables), job)?;
    let version_of = |workspace: &Workspace, typed: &str| {
        let known = |name: &str| tables.iter().find(|(own, _)| own == name).map(|(_, id)| *id);
        known(typed).map(Ok).unwrap_or_else(|| {
            let name = workspace.table_named(typed)?;
            Ok::<_, Error>(known(&name).unwrap_or(workspace.catalog.tables[&name].version))
        })
    };
    let (origin, op) = match command {
        Command::Step { into: Some(_), .. } => {
            fail!("an edited step stays in this table, so it takes no `into`")
        }
        Command::Step { replaces_window: true, .. }
            if let Some(earlier) = workspace.version(input).input() =>
        {
            return step_version(workspace, statement, earlier, tables, replay);
        }
        Command::Step { op, .. } => {
            let other =
                if let Op::Join(join) = &op { Some(version_of(workspace, &join.table)?) } else { None };
            (Origin::Step { input, other }, op)
        }
        Command::AppendTable(table) => {
            (Origin::Step { input, other: Some(version_of(workspace, &table)?) }, Op::Union)
        }
        Command::Append { source, options } => {
            let file = append::read_like(workspace, input, &source, &options, statement.text(), job)?;
            (Origin::Append { input, file: workspace.add_version(&replay.name, file) }, Op::Union)
        }
        Command::Load { .. } | Command::Values { .. } => {
            return Err(Error::new("only step 1 can be a source").with_hint("`append` adds a file's rows"));
        }
        Command::Sql => {
            let error = Error::new("a query is several steps, so it cannot stand for one");
            return Err(error.with_hint("`steps` shows a query's stages as verbs, and each can be edited"));
        }
        _ => fail!("`{}` is not a step", statement.verb()),
    };
    let table = replay.apply(workspace, &origin, &op)?;
    Ok(workspace.new_version(statement.text(), origin, op, table))
}
