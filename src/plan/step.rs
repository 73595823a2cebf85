//! The steps: each makes one table from another.

use super::{Condition, Distance, Expr, Named, SortKey, Stretches, TimeWindow};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Adds columns, or replaces them in place. All are computed from the input table.
    Derive(Vec<Named>),
    /// `select`, `drop` and `rename`.
    Select(Vec<Named>),
    Filter(Expr),
    Sort(Vec<SortKey>),
    Reverse,
    Head(usize),
    Tail(usize),
    /// The first row, whole, for each different value of these columns.
    Distinct(Vec<String>),
    Top(Top),
    /// One row for each group, sorted by the keys; exactly one row when there are no keys.
    /// Outside its aggregates an output may use the keys, by their output names.
    Aggregate {
        by: Vec<Named>,
        outputs: Vec<Named>,
    },
    TimeWindow(Box<TimeWindow>),
    Stretches(Box<Stretches>),
    Pivot(Pivot),
    Unpivot(Unpivot),
    /// A row for each item of these columns' JSON arrays, side by side. Only the data knows what columns
    /// the items make; those take the places of the arrays.
    Unnest(Vec<String>),
    /// One new last row, of constants; the other columns are null. A column widens to fit.
    Insert(Vec<Named>),
    /// A column widens to fit its new values.
    Update {
        assignments: Vec<Named>,
        condition: Option<Expr>,
    },
    Delete(Expr),
}

impl Step {
    /// Whether it is a change by hand, which no file holds.
    pub fn is_edit(&self) -> bool {
        matches!(self, Self::Insert(_) | Self::Update { .. } | Self::Delete(_))
    }
}

/// The first rows of each partition, sorted by the keys and then the order.
#[derive(Clone, Debug, PartialEq)]
pub struct Top {
    pub count: usize,
    pub by: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub with_ties: bool,
    pub others: Option<Others>,
}

/// One more row after each partition that lost some. It has the keys, and is null but for these columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Others {
    /// The text column that says [`Others::LABEL`].
    pub label: Option<String>,
    /// The keys, which are plain columns.
    pub by: Vec<Named>,
    /// Sums over the rows that were left out.
    pub totals: Vec<Named>,
}

impl Others {
    pub const LABEL: &str = "others";
}

/// A row for each group, sorted, and a column for each value of `column`, sorted (null is named
/// `null`). A cell with no rows is the aggregate of nothing: 0 for a count, else null.
#[derive(Clone, Debug, PartialEq)]
pub struct Pivot {
    pub column: Expr,
    pub value: Expr,
    pub by: Vec<Named>,
}

/// The other columns, then the name and the value; row by row, and nulls are kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Unpivot {
    pub columns: Vec<String>,
    pub name: String,
    pub value: String,
}

/// Rows keep their order, and several matches come in the other table's. A null key matches nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub table: String,
    /// A column of this table and one of the other.
    pub keys: Vec<(String, String)>,
    pub kind: JoinKind,
    /// What else a pair of rows must meet.
    pub condition: Option<Condition>,
    pub asof: Option<Asof>,
    /// The other table's columns to add: the name there, and the name here.
    pub columns: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    /// A row with no match stays, with nulls.
    Left,
    /// As `Left`, and a row with several matches is an error.
    Single,
    Inner,
    /// As `Left`, and then the other table's rows that nothing matched, with their keys in this table's.
    Full,
    /// The rows that have a match, once each and with no column added.
    Semi,
    /// The rows that have none.
    Anti,
}

impl Join {
    /// The keys and then the times of an as-of join, each by its name here and in the other table.
    pub fn matched_columns(&self) -> impl Iterator<Item = &(String, String)> {
        self.keys.iter().chain(self.asof.iter().map(|asof| &asof.times))
    }
}

impl JoinKind {
    /// Whether it only chooses among this table's rows.
    pub fn filters(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Asof {
    /// The time column of this table and that of the other.
    pub times: (String, String),
    pub direction: Direction,
    /// A match may be this far away, and no more.
    pub within: Option<Distance>,
}

/// Where an as-of join looks. A row at the very same time always counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Of rows at one time, the last.
    Backward,
    /// Of rows at one time, the first.
    Forward,
    /// Of rows that are equally near, the earliest.
    Nearest,
}
