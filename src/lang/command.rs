//! A bound statement: what the workspace is asked to do.

use std::path::PathBuf;

use super::{Parameter, Statement};
use crate::base::time::Span;
use crate::base::time::iso::Written;
use crate::io::{LoadOptions, Source};
use crate::plan::{Distance, Expr, Named, Op};
use crate::table::Scalar;

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "a statement makes only one")]
pub enum Command {
    Step {
        /// A step or a join.
        op: Op,
        into: Option<String>,
        /// A time window that takes the place of the last one, and is bound to that one's input.
        replaces_window: bool,
    },
    Load {
        source: Source,
        options: LoadOptions,
        name: Option<String>,
    },
    /// Each column's values, all of one type.
    Values {
        columns: Vec<(String, Vec<Scalar>)>,
        name: Option<String>,
    },
    Append {
        source: Source,
        options: LoadOptions,
    },
    /// `append table NAME`.
    AppendTable(String),
    /// The names are as typed, since they belong to the source and not to today's table.
    Reload {
        /// Another file, in place of the table's own.
        source: Option<Source>,
        key: Vec<String>,
    },
    Save {
        path: PathBuf,
        sheet: Option<String>,
        overwrite: bool,
    },
    Follow(Follow),
    Tables,
    /// `table NAME`, with or without a point; `at POINT` alone has no name.
    Table {
        name: Option<String>,
        travel: Option<Travel>,
        alias: Option<String>,
    },
    Into(String),
    Undo(usize),
    Redo(usize),
    Restore(Point),
    History,
    Changes {
        since: Point,
        until: Option<Point>,
        append_only: bool,
    },
    Stream(StreamCommand),
    /// The value is the text that was typed, without its quotes.
    SetOption {
        key: String,
        value: String,
    },
    Workspace(PathBuf),
    Prune(Point),
    /// The workspace keeps the statement's text under this name, and the binder reads it back.
    Define(String),
    /// Without a parameter, it lists them.
    Set(Option<Parameter>),
    Edit(Edit),
    Steps(Option<Destination>),
    Code {
        target: String,
        to: Option<Destination>,
    },
    Run(PathBuf),
    /// A SQL statement, which [`super::sql::compile`] binds a stage at a time.
    Sql,
    Look(Look),
    /// A picture or an explanation, as a file.
    Export {
        look: Look,
        title: Option<String>,
        to: Destination,
    },
    Report {
        title: Option<String>,
        to: Destination,
    },
    /// A command that gives a report, and the new table that is to hold it.
    Keep(Box<Command>, String),
    View,
    /// A lesson's number or name, or the path of a lesson file.
    Learn(Option<String>),
    Review(Review),
    Quit,
}

/// The lengths are in nanoseconds.
#[derive(Clone, Debug, PartialEq)]
pub struct Follow {
    pub what: Followed,
    pub late: Option<i128>,
    pub keep: Option<i128>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Followed {
    Source {
        source: Source,
        options: Box<LoadOptions>,
        name: Option<String>,
    },
    /// The current table's own source.
    Table,
    /// The current table, at this many times the speed of its own times.
    Replay(f64),
    Stop,
}

/// A change to the current table's steps, which count from 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Replace(usize, Statement),
    Before(usize, Statement),
    Drop(usize),
    /// Asks for the step's text, or the last one's, to change by hand.
    Recall(Option<usize>),
}

/// `to PATH [overwrite]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub path: PathBuf,
    pub overwrite: bool,
}

impl Command {
    /// Lets it replace the files that it writes.
    pub fn allow_overwrite(&mut self) {
        if let Self::Save { overwrite, .. }
        | Self::Code { to: Some(Destination { overwrite, .. }), .. }
        | Self::Steps(Some(Destination { overwrite, .. }))
        | Self::Export { to: Destination { overwrite, .. }, .. }
        | Self::Report { to: Destination { overwrite, .. }, .. } = self
        {
            *overwrite = true;
        }
    }
}

/// The keys of [`Command::SetOption`].
pub const OPTIONS: [&str; 7] =
    ["time_travel_mode", "statement", "offset", "timestamp", "timestamp_type", "stream", "as-of-timestamp"];

/// Commands that only look at the current table.
#[derive(Clone, Debug, PartialEq)]
pub enum Look {
    Show(Option<usize>),
    Schema,
    Describe,
    Freq(Vec<Named>),
    Gaps {
        time: String,
        longer_than: Distance,
        by: Vec<Named>,
    },
    Check(Expr),
    /// The row counts from 1.
    Explain {
        row: usize,
        column: Option<String>,
        /// For each further level, a source's `row` and its column as typed.
        then: Vec<(Option<usize>, String)>,
    },
    Compare(Option<(String, String)>),
    Timeline,
    Plot(Box<Plot>),
    /// The finished text.
    Help(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Plot {
    Lines {
        y: Vec<Named>,
        over: Option<Named>,
        by: Option<Named>,
    },
    Scatter {
        y: Named,
        over: Option<Named>,
        by: Option<Named>,
    },
    /// As `Bars`, for each pair of values of `x` and `y`.
    Heat {
        z: Option<Named>,
        x: Named,
        y: Named,
    },
    Histogram {
        x: Named,
        bins: Option<usize>,
    },
    /// The sum of `y`, unless it is an aggregate already, or else the count of rows, for each value of `label`.
    Bars {
        y: Option<Named>,
        label: Option<Named>,
    },
}

/// A teacher's work on the lesson with this number, name or path.
#[derive(Clone, Debug, PartialEq)]
pub enum Review {
    Check(String),
    /// With the students' scripts.
    Mark(String, Vec<PathBuf>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Travel {
    pub mode: TravelMode,
    pub point: Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TravelMode {
    At,
    Before,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Point {
    Statement(u64),
    /// From now, with the sign that was typed.
    Offset(Span),
    Timestamp(Written, Option<TimestampType>),
    Stream(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimestampType {
    Ntz,
    Ltz,
    Tz,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StreamCommand {
    Create { name: String, table: Option<String>, append_only: bool },
    Show(String),
    Consume(String),
    Drop(String),
    List,
}
