//! What to load, and the decisions that the user takes out of the reader's hands.

use std::path::PathBuf;

use crate::table::Type;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A file, or a glob of like files.
    Path(PathBuf),
    Stdin,
    Sample(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// What is unset, the reader works out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoadOptions {
    pub separator: Option<u8>,
    /// Lines above the header.
    pub skip: Option<usize>,
    pub header: Option<bool>,
    pub encoding: Option<String>,
    /// `.` or `,`.
    pub decimal: Option<u8>,
    pub date_order: Option<DateOrder>,
    /// More spellings of a missing value, in columns of any type.
    pub nulls: Vec<String>,
    /// A column's name and the kind of type that it must have. Places, precision and zone still
    /// come from the data.
    pub types: Vec<(String, Type)>,
    pub sheet: Option<String>,
    pub pattern: Option<String>,
    pub limit: Option<usize>,
}
