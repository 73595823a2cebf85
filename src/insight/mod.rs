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
mod counting;
mod dialects;
mod explain;
mod inspector;
mod level;
mod narrative;
mod neighbours;
mod nulls;
mod origin;
mod plot;
mod route;
mod rule;
mod slide;
mod spelling;
mod stretches;
mod timeline;

pub use axis::Axis;
pub use compare::{Comparison, Verdict};

pub use dialects::{compare_dialects, note_dialects};
pub use explain::{Explanation, narrate};
pub use inspector::{Inspector, Reach, Role, partition_key};
pub use narrative::Narrative;
pub use nulls::nulls_are_by_design;
pub use origin::{Origin, newest_behind, origins};
pub use plot::{Bars, Heat, Histogram, Lines, Point, Series, Spot, Zoom, rows_behind};
pub use slide::Slide;
pub use timeline::{Lane, Start, Stretch, Timeline};

use crate::base::error::{Result, fail};
use crate::engine::exec::{self, Context};
use crate::lang::{Look, Plot};
use crate::plan::{Lineage, Named, Node};
use crate::table::Table;
use crate::table::{Array, Scalar};
use arrow_buffer::BooleanBuffer;

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a statement makes only one")]
pub enum Insight {
    Explanation(Explanation),
    Comparison(Comparison),
    Timeline(Timeline),
    Lines(Lines),
    Histogram(Histogram),
    Bars(Bars),
    Heat(Heat),
}

impl Insight {
    pub fn is_plot(&self) -> bool {
        !matches!(self, Self::Explanation(_) | Self::Comparison(_) | Self::Timeline(_))
    }

    /// What stands for it in a data format.
    pub fn table(&self) -> &Table {
        match self {
            Self::Explanation(Explanation { table, .. })
            | Self::Comparison(Comparison { table, .. })
            | Self::Timeline(Timeline { table, .. })
            | Self::Lines(Lines { table, .. })
            | Self::Histogram(Histogram { table, .. })
            | Self::Heat(Heat { table, .. })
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
        Look::Plot(kind) => plot(kind, None, &last(lineage)?.table, lineage, context)?,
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
pub fn plot(kind: &Plot, zoom: Zoom, table: &Table, lineage: &Lineage, context: &Context) -> Result<Insight> {
    let lines = |y, over: &Option<Named>, by: &Option<Named>, is_joined| {
        let wanted = plot::Wanted { y, over: over.as_ref(), by: by.as_ref(), is_joined, zoom };
        plot::lines(table, lineage, wanted, context).map(Insight::Lines)
    };
    match kind {
        Plot::Lines { y, over, by } => lines(y, over, by, true),
        Plot::Scatter { y, over, by } => lines(std::slice::from_ref(y), over, by, false),
        Plot::Histogram { x, bins } => {
            plot::histogram(table, lineage, x, *bins, zoom, context).map(Insight::Histogram)
        }
        Plot::Bars { y, label } => {
            plot::bars(table, lineage, y.as_ref(), label.as_ref(), context).map(Insight::Bars)
        }
        Plot::Heat { z, x, y } => plot::heat(table, z.as_ref(), [x, y], context).map(Insight::Heat),
    }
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

fn equal_to(values: Array, key: &Scalar) -> Result<BooleanBuffer> {
    let rows = values.len();
    let (values, key) = values.comparable(Array::repeated(key, rows))?;
    Ok(!&values.differences(&key, 0.0))
}
