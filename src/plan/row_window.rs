//! Row windows: a value for each row, from other rows of its partition.

use super::{Aggregate, Expr, SortKey};
use crate::base::time::Span;
use crate::table::Scalar;

/// Rows that tie on `order` keep their row order. With no `order` all rows are peers.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub by: Vec<Expr>,
    pub order: Vec<SortKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowFunction {
    Ranking(Ranking),
    /// `lag` and `lead`. `diff` and `pct_change` are arithmetic on this. `default` stands in only
    /// where there is no such row.
    Shift {
        value: Expr,
        offset: Offset,
        default: Option<Expr>,
        ignore_nulls: bool,
    },
    /// `over`, `rolling` and the `cum…` verbs.
    Framed {
        aggregate: Aggregate,
        frame: Frame,
        /// Null where the frame has fewer values than this; 0 for no limit.
        min_values: u64,
        /// Null where this row's own value is, as the `cum…` verbs are.
        null_at_null: bool,
    },
    /// `first_value`, `last_value` and `nth_value`.
    Pick {
        value: Expr,
        pick: Pick,
        frame: Frame,
        ignore_nulls: bool,
    },
    /// Weights decay over null rows too (pandas' `ignore_na=False`).
    Ewm {
        value: Expr,
        decay: Decay,
        /// Each value moves the mean by a fixed share, from the first on (pandas' `adjust=False`).
        recursive: bool,
    },
    /// `Linear` gives a float, or keeps a duration's or a timestamp's type.
    Fill {
        value: Expr,
        fill: Fill,
        /// Fills only this far from the value; for `Linear`, from the earlier one. Never negative.
        limit: Option<Offset>,
    },
    /// The intervals that hold this row's start, its own included. The one order key is the start,
    /// and has the type of `end`. A null end is still open.
    Concurrent {
        end: Expr,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    RowNumber,
    CumCount,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(u64),
}

/// A signed length along an order key: a span on a date, timestamp or duration, else a number.
#[derive(Clone, Debug, PartialEq)]
pub enum Distance {
    Time(Span),
    Number(Scalar),
}

/// Negative is earlier in the window's order.
#[derive(Clone, Debug, PartialEq)]
pub enum Offset {
    Rows(i64),
    /// The row whose one order key is exactly this far away; of several, the nearest in the order.
    Key(Distance),
    /// As `Rows`, by an int that each row has. Where that is null, so is the result.
    Each(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// From 1.
    Nth(u64),
    Last,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decay {
    /// `span` and a `halflife` in rows are turned into this.
    Alpha(f64),
    /// Along the one order key.
    Halflife(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Previous,
    Next,
    /// Along the one order key, or by position if there is none.
    Linear,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub extent: Extent,
    pub exclude: Exclude,
}

/// `None` is unbounded. Negative precedes, 0 is the current row, and both ends are inside.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    Rows { start: Option<i64>, end: Option<i64> },
    Groups { start: Option<i64>, end: Option<i64> },
    Range { start: Option<RangeBound>, end: Option<RangeBound> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct RangeBound {
    /// From this row's one order key; negative precedes. `None` is the row's peers, on any keys,
    /// and so is any distance from a null key.
    pub distance: Option<Distance>,
    /// Always true in SQL. `rolling` leaves out the rows exactly at one end.
    pub inclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclude {
    NoOthers,
    CurrentRow,
    Group,
    Ties,
}

impl Ranking {
    /// The call that gives it.
    pub fn call(self) -> String {
        match self {
            Self::RowNumber => "row_number()".into(),
            Self::CumCount => "cumcount()".into(),
            Self::Rank => "rank()".into(),
            Self::DenseRank => "dense_rank()".into(),
            Self::PercentRank => "percent_rank()".into(),
            Self::CumeDist => "cume_dist()".into(),
            Self::Ntile(parts) => format!("ntile({parts})"),
        }
    }
}

impl Exclude {
    /// What ends a frame's text.
    pub fn clause(self) -> &'static str {
        match self {
            Self::NoOthers => "",
            Self::CurrentRow => " exclude current row",
            Self::Group => " exclude group",
            Self::Ties => " exclude ties",
        }
    }
}

impl RangeBound {
    /// The row's own key, with its ties.
    pub const PEERS: Self = Self { distance: None, inclusive: true };
}

impl Extent {
    /// Whether it is all of the partition, whatever the order.
    pub fn is_unbounded(&self) -> bool {
        match self {
            Self::Rows { start, end } | Self::Groups { start, end } => start.is_none() && end.is_none(),
            Self::Range { start, end } => start.is_none() && end.is_none(),
        }
    }
}

impl Frame {
    /// Whether every row's frame is its whole partition.
    pub fn is_whole(&self) -> bool {
        self.extent.is_unbounded() && self.exclude == Exclude::NoOthers
    }

    /// With no row excluded.
    pub const fn of(extent: Extent) -> Self {
        Self { extent, exclude: Exclude::NoOthers }
    }

    /// SQL's frame where none is given: up to the row's ties or, with no order, the whole partition.
    pub fn usual(order: &[SortKey]) -> Self {
        match order {
            [] => Self::rows(None, None),
            _ => Self::of(Extent::Range { start: None, end: Some(RangeBound::PEERS) }),
        }
    }

    /// The first row of the partition to this one.
    pub const RUNNING: Self = Self::rows(None, Some(0));

    pub const fn rows(start: Option<i64>, end: Option<i64>) -> Self {
        Self { extent: Extent::Rows { start, end }, exclude: Exclude::NoOthers }
    }
}

impl WindowFunction {
    pub fn frame(&self) -> Option<&Frame> {
        if let Self::Framed { frame, .. } | Self::Pick { frame, .. } = self { Some(frame) } else { None }
    }

    pub fn frame_mut(&mut self) -> Option<&mut Frame> {
        if let Self::Framed { frame, .. } | Self::Pick { frame, .. } = self { Some(frame) } else { None }
    }

    /// As [`Self::inputs`], but for an offset.
    pub fn inputs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Ranking(_) => Vec::new(),
            Self::Shift { value, default, .. } => std::iter::once(value).chain(default).collect(),
            Self::Framed { aggregate, .. } => {
                aggregate.arguments.iter_mut().chain(&mut aggregate.filter).collect()
            }
            Self::Pick { value, .. } | Self::Ewm { value, .. } | Self::Fill { value, .. } => vec![value],
            Self::Concurrent { end } => vec![end],
        }
    }

    /// The expressions that it reads, its subject first.
    pub fn inputs(&self) -> Vec<&Expr> {
        match self {
            Self::Ranking(_) => Vec::new(),
            Self::Shift { value, default, offset, .. } => {
                let rows = if let Offset::Each(rows) = offset { Some(&**rows) } else { None };
                std::iter::once(value).chain(default).chain(rows).collect()
            }
            Self::Framed { aggregate, .. } => aggregate.inputs().collect(),
            Self::Pick { value, .. } | Self::Ewm { value, .. } | Self::Fill { value, .. } => vec![value],
            Self::Concurrent { end } => vec![end],
        }
    }
}

impl WindowCall {
    /// The distances that it measures along the order key.
    pub fn distances_mut(&mut self) -> Vec<&mut Distance> {
        match &mut self.function {
            WindowFunction::Shift { offset: Offset::Key(distance), .. } => vec![distance],
            WindowFunction::Framed { frame, .. } | WindowFunction::Pick { frame, .. } => {
                match &mut frame.extent {
                    Extent::Range { start, end } => {
                        start.iter_mut().chain(end).filter_map(|bound| bound.distance.as_mut()).collect()
                    }
                    Extent::Rows { .. } | Extent::Groups { .. } => Vec::new(),
                }
            }
            WindowFunction::Shift { offset: Offset::Rows(_) | Offset::Each(_), .. }
            | WindowFunction::Ranking(_)
            | WindowFunction::Ewm { .. }
            | WindowFunction::Fill { .. }
            | WindowFunction::Concurrent { .. } => Vec::new(),
        }
    }
}

impl Distance {
    pub fn reversed(&self) -> Self {
        match self {
            Self::Time(span) => Self::Time(-*span),
            Self::Number(number) => Self::Number(number.negated()),
        }
    }

    /// Whether it has months, by which a month's last day steps to a month's last day.
    pub fn keeps_month_ends(&self) -> bool {
        matches!(self, Self::Time(span) if span.month_ends)
    }

    pub fn is_negative(&self) -> bool {
        match self {
            Self::Time(span) => span.rough_nanos() < 0,
            Self::Number(number) => number.as_f64().is_some_and(|number| number < 0.0),
        }
    }
}

impl std::fmt::Display for Distance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Time(span) => span.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}
