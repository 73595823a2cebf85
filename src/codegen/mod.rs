//! A table's steps as pandas, Polars, SQL and Spark code.
//!
//! The code gives the same rows in the same order as windrow, or it is not written: a refusal names
//! the step and the way round. `limits` and `source` look at values to decide that, `lower` turns
//! steps into plain operations, and `sql` and `python` print those. Names and text stay data.
//! A function's code is in its row in `crate::functions`, and an aggregate's in `aggregates`.

#![deny(clippy::wildcard_enum_match_arm)]

mod aggregates;
mod build;
mod layout;
mod limits;
mod lower;
mod patterns;
mod probe;
mod program;
mod python;
mod source;
mod sql;
mod template;

use std::path::Path;
use std::sync::Arc;

use source::Sources;
pub use source::TableCopy;

use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::time::Zone;
use crate::base::words;
use crate::engine::exec::Context;
use crate::plan::Node;

pub const TARGETS: [&str; 5] = ["pandas", "polars", "duckdb", "postgres", "spark"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Target {
    Pandas,
    Polars,
    DuckDb,
    Postgres,
    Spark,
}

/// Where the code will live.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    /// What relative paths start from.
    pub folder: &'a Path,
    /// The file that the code goes to. Without one, there is no place for a copy of a table.
    pub script: Option<&'a Path>,
}

#[derive(Clone, Debug)]
pub struct Generated {
    pub code: String,
    /// The tables that the code expects beside it. Nothing has been written yet.
    pub copies: Vec<TableCopy>,
}

/// The code that makes the table of `plan`. `frozen` are the sources whose rows may have come from a file, by no
/// steps that the plan has. `zone` is the local zone.
pub fn generate(
    target: &str,
    plan: &Arc<Node>,
    frozen: &[Arc<Node>],
    to: Destination,
    zone: &Zone,
    job: &Job,
) -> Result<Generated> {
    let target = Target::named(target)?;
    let context = Context { local_zone: zone.clone(), ..Context::new(job.muted()) };
    let sources = Sources::new(target, plan, frozen, to, &context);
    let (program, copies) = lower::lower(target, plan, sources, &context)?;
    let code = match target {
        Target::DuckDb | Target::Postgres => sql::script(target, &program)?,
        Target::Pandas | Target::Polars | Target::Spark => python::script(target, &program)?,
    };
    for source in plan.all().into_iter().filter(|node| source::is_among(node, frozen)) {
        job.note(format!(
            "the code holds the rows of `{}` as they are now, and does not work them out again",
            words::excerpt(&source.text)
        ));
    }
    Ok(Generated { code, copies })
}

impl Target {
    const ALL: [Self; 5] = [Self::Pandas, Self::Polars, Self::DuckDb, Self::Postgres, Self::Spark];

    fn named(name: &str) -> Result<Self> {
        let found = TARGETS.iter().position(|target| target.eq_ignore_ascii_case(name));
        found.map(|index| Self::ALL[index]).ok_or_else(|| {
            Error::new(format!("there is no code for `{}`", words::excerpt(name)))
                .with_hint(format!("the targets are {}", TARGETS.join(", ")))
        })
    }

    fn name(self) -> &'static str {
        TARGETS[self as usize]
    }

    fn title(self) -> &'static str {
        ["pandas", "Polars", "DuckDB", "PostgreSQL", "Spark"][self as usize]
    }

    /// Whether the engine's tables have a row order.
    fn keeps_order(self) -> bool {
        matches!(self, Self::Pandas | Self::Polars)
    }

    fn relation_name(self, step: usize, part: Option<&str>) -> String {
        match (part, self) {
            (Some(part), _) => format!("{part}_{step}"),
            (None, Self::DuckDb | Self::Postgres) => format!("step_{step}"),
            (None, _) => format!("df_{step}"),
        }
    }
}

/// The way round any step that a target cannot follow.
const GO_ON_FROM_A_FILE: &str = "`save` the table after this step, `load` that file and go on from there";

fn refusal(why: impl Into<String>, way_round: impl Into<String>) -> Error {
    Error::new(why).with_hint(way_round)
}

/// For what a printer lacks, and lowering has not rewritten.
fn lacking<T>(what: &str) -> Result<T> {
    Err(refusal(format!("it has no equal of this {what}"), GO_ON_FROM_A_FILE))
}

/// Puts the command that is refused in front of the reason.
fn refused_in(target: Target, command: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.within(format_args!("`{}` has no {} code", words::excerpt(command), target.title()))
}
