//! What `explain`, `compare`, `timeline` and `plot` find out. Nothing here knows of a terminal.
//!
//! None of it has window rules of its own: source rows come from the engine's bounds, and another
//! rule is tried by changing the step and running it.

// A new kind of step or expression must fail to compile here until it is handled.
#![deny(clippy::wildcard_enum_match_arm)]

mod arithmetic;
mod axis;
mod cell;
mod compare;

mod dialects;
mod explain;
mod inspector;
mod level;
mod neighbours;
mod origin;
mod plot;
mod route;
mod rule;
mod spelling;
mod stretches;
mod timeline;

pub use axis::Axis;
pub use compare::{Comparison, Verdict};

pub use dialects::{compare_dialects, note_dialects};
pub use explain::{Explanation, narrate};
pub use inspector::{Inspector, Narrative, Reach, Role, partition_key};
pub use origin::{Origin, newest_behind, origins};
pub use plot::{Bars, Histogram, Lines, Series};
pub use timeline::{Lane, Start, Stretch, Timeline};

use crate::base::error::{Result, fail};
use crate::engine::exec::{self, Context};
use crate::lang::{Look, Plot};
use crate::plan::{Lineage, Node};
use crate::table::Table;

#[derive(Clone, Debug)]
pub enum Insight {
    Explanation(Explanation),
    Comparison(Comparison),
    Timeline(Timeline),
    Lines(Lines),
    Histogram(Histogram),
    Bars(Bars),
}

impl Insight {
    /// What stands for it in a data format.
    pub fn table(&self) -> &Table {
        match self {
            Self::Explanation(Explanation { table, .. })
            | Self::Comparison(Comparison { table, .. })
            | Self::Timeline(Timeline { table, .. })
            | Self::Lines(Lines { table, .. })
            | Self::Histogram(Histogram { table, .. })
            | Self::Bars(Bars { table, .. }) => table,
        }
    }
}

/// Answers `explain`, `compare`, `timeline` or `plot` for the table that `lineage` ends in.
pub fn look(look: &Look, lineage: &Lineage, context: &Context) -> Result<Insight> {
    Ok(match look {
        Look::Explain { row, column, then } => {
            let first = explain::explain(lineage, *row, column.as_deref(), context)?;
            let deeper =
                |level: Explanation, (row, column): &(_, String)| level.deeper(*row, column, context);
            Insight::Explanation(then.iter().try_fold(first, deeper)?)
        }
        Look::Compare(None) => Insight::Comparison(compare::rules(lineage, context)?),
        Look::Compare(Some((a, b))) => Insight::Comparison(compare::columns(lineage, [a, b], context)?),
        Look::Timeline => {
            Insight::Timeline(Timeline::new(lineage, Start::Window(0), timeline::USUAL_LINES, context)?)
        }
        Look::Plot(kind) => plot(kind, &last(lineage)?.table, lineage, context)?,
        Look::Show(_)
        | Look::Schema
        | Look::Describe
        | Look::Freq(_)
        | Look::Gaps { .. }
        | Look::Check(_)
        | Look::Help(_) => fail!("that command draws nothing"),
    })
}

/// `lineage` ends in `table`, or is empty.
pub fn plot(kind: &Plot, table: &Table, lineage: &Lineage, context: &Context) -> Result<Insight> {
    Ok(match kind {
        Plot::Lines { y, over, by } => {
            Insight::Lines(plot::lines(table, lineage, y, over.as_ref(), by.as_ref(), context)?)
        }
        Plot::Histogram { x, bins } => Insight::Histogram(plot::histogram(table, x, *bins, context)?),
        Plot::Bars { y, label } => Insight::Bars(plot::bars(table, y.as_ref(), label.as_ref(), context)?),
    })
}

fn last(lineage: &Lineage) -> Result<&Node> {
    let Some(stage) = lineage.last() else { fail!("there is no table yet") };
    Ok(stage)
}

/// The node, if its rows are still there to be looked at, and its rule gives them.
fn inspectable<'a>(node: &'a Node, context: &Context) -> Result<&'a Node> {
    if node.lacks_rows() {
        fail!("the rows that `{}` read have been pruned", crate::base::words::excerpt(&node.text));
    }
    exec::verify(node, context).map(|()| node)
}
