//! The commands that only look.

use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::engine::exec::look;
use crate::insight;
use crate::lang::Look;
use crate::plan::Expr;
use crate::table::{Array, Table};
use crate::workspace::{Outcome, Workspace};

pub fn look(workspace: &Workspace, what: Look, job: &Job) -> Result<Outcome> {
    let (table, context) = (workspace.table(), &workspace.context(job));
    Ok(match what {
        Look::Help(text) => Outcome::Text(text),
        Look::Show(limit) => Outcome::Show { table: table?.clone(), limit },
        Look::Schema => Outcome::Report(look::schema(table?, context)?),
        Look::Describe => Outcome::Report(look::describe(table?, context)?),
        Look::Freq(keys) => {
            let table = table?;
            Outcome::Report(
                workspace
                    .prepared
                    .result_for(table, None, job)
                    .map_or_else(|| look::freq(table, &keys, context), Ok)?,
            )
        }
        Look::Gaps { time, longer_than, by } => {
            Outcome::Report(look::gaps(table?, &time, &longer_than, &by, context)?)
        }
        Look::Check(condition) => check(workspace, table?, &condition, job)?,
        Look::Compare(None)
            if let (stages, query) = super::sql::current_stages(workspace)?
                && let Some(other) = insight::compare_dialects(&stages, query, context)? =>
        {
            Outcome::Insight(Box::new(insight::Insight::Comparison(other)))
        }
        Look::Explain { .. } | Look::Compare(_) | Look::Timeline | Look::Plot(_) => {
            table?;
            Outcome::Insight(Box::new(insight::look(&what, &workspace.plan()?.lineage(), context)?))
        }
    })
}

fn check(workspace: &Workspace, table: &Table, condition: &Expr, job: &Job) -> Result<Outcome> {
    let find = || look::offenders(table, condition, &workspace.context(job));
    let offenders = workspace.prepared.result_for(table, None, job).map_or_else(find, Ok)?;
    let all = words::count(table.rows(), "row");
    let message = match (table.rows(), offenders.rows()) {
        (0, _) => "the check does not hold, since the table has no rows; to check that no row is of some kind, leave out the filter and write `check not (…)`".into(),
        (_, 0) => return Ok(Outcome::Confirmed(format!("the check holds for {all}"))),
        (_, count) => format!("the check does not hold for {} of {all}", words::grouped(count as u128)),
    };
    let tested = condition.columns().into_iter().filter_map(|name| table.schema().index_of(name)).collect();
    Ok(Outcome::Unmet { message, offenders, tested })
}

pub fn list_tables(workspace: &Workspace) -> Outcome {
    let names = || workspace.catalog.tables.keys();
    let versions = || workspace.catalog.tables.values().map(|head| workspace.version(head.version));
    Outcome::Report(Table::new([
        ("table", Array::texts(names().map(Some))),
        ("rows", Array::ints(versions().map(|version| version.table.rows() as i64).collect())),
        ("columns", Array::ints(versions().map(|version| version.table.columns().len() as i64).collect())),
        ("statement", Array::ints(versions().map(|version| version.number as i64).collect())),
        (
            "current",
            Array::bools(names().map(|name| workspace.current.as_ref() == Some(name)).collect(), None),
        ),
    ]))
}
