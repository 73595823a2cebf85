//! `edit`: one step is replaced, added or removed. The steps before it keep their rows, and those after it are replayed.

use super::replay::Replay;
use super::{append, load, parameters, reload, run};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::lang::{self, Command, Edit, Statement};
use crate::plan::Op;
use crate::workspace::catalog::{Origin, Version, VersionId};
use crate::workspace::{Current, Outcome, Purpose, Workspace};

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
            let version = workspace.version(step(number)?);
            // `follow` cannot be a step, so its rows are recalled as `steps` has them.
            let is_followed =
                lang::parse(&version.text).is_ok_and(|own| own.iter().any(|it| it.verb() == "follow"));
            let written = match version.reading().filter(|_| is_followed) {
                Some(reading) => &format!("load {}", reading.asked),
                None => version.written(),
            };
            return Ok(Outcome::Recall(format!("edit {number} {written}")));
        }
        Edit::Drop(1) => {
            let error = Error::new("step 1 is where the rows come from, so it cannot be dropped");
            return Err(error.with_hint("`edit 1 load PATH` or `reload PATH` starts from another file"));
        }
        Edit::Before(1, _) => fail!("nothing can come before step 1, which is where the rows come from"),
        Edit::Replace(1, statement) if statement.is_sql() => {
            let new = add_query(workspace, statement, chain[0], &replay)?;
            replay.after(workspace, chain[0], new)?
        }
        Edit::Replace(1, statement) => {
            let source = source(workspace, statement, job)?;
            return reload::start_over(workspace, workspace.head()?.version, source, replay, text);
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
        _ => Err(Error::new("step 1 is where the rows come from, so it is a `load`, `values` or a query")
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
    if written.is_sql() {
        return add_query(workspace, written, input, replay);
    }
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

/// Runs a query that sees this table as the step `input` left it, and gives its last stage.
fn add_query(
    workspace: &mut Workspace,
    written: &Statement,
    input: VersionId,
    replay: &Replay,
) -> Result<VersionId> {
    let (statement, name) = (written.resolved(workspace)?, &replay.name);
    let mut then = Workspace { following: None, ..workspace.copy() };
    then.catalog_mut().tables[name].version = input;
    let outcome = run::query(&mut then, &statement, replay.job).map_err(|error| statement.locate(error))?;
    let answers = |made: &Current| {
        made.purpose == Purpose::Answer || made.purpose == Purpose::Step && made.name == *name
    };
    if !matches!(outcome, Outcome::Table(made) if answers(&made)) {
        return Err(
            statement.locate(Error::new("of SQL's statements, only a query with no `into` can be a step"))
        );
    }
    // Only the stages are kept, so no other table changes.
    let last = then.head()?.version;
    workspace.catalog_mut().versions.clone_from(&then.catalog.versions);
    workspace.budget = then.budget;
    let is_input = |id: &VersionId| workspace.version(*id).is_copy_of(workspace.version(input));
    if workspace.version(input).input().is_some() && !workspace.made_from(last).iter().any(is_input) {
        replay.job.note(format!(
            "the query does not read `{name}`, so it takes the place of the earlier steps too"
        ));
    }
    Ok(last)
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

        _ => fail!("`{}` is not a step", statement.verb()),
    };
    let table = replay.apply(workspace, &origin, &op, job)?;
    Ok(workspace.new_version(statement.text(), origin, op, table))
}
