//! What a statement gives back. It holds everything that a front end needs to show it.

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Error;
use crate::insight::Insight;
use crate::lang::Statement;
use crate::plan::Op;
use crate::table::Table;

#[derive(Clone, Debug)]
pub enum Outcome {
    /// A load, a change or `table`: the table that is now current.
    Table(Box<Current>),
    /// `show`: the current table, or its first `limit` rows.
    Show {
        table: Table,
        limit: Option<usize>,
    },
    /// The answer to `schema`, `describe`, `freq`, `gaps`, `history`, `tables` or `streams`.
    Report(Table),
    /// `changes` or a stream. The last three columns are `_action`, `_is_update` and `_row_id`.
    Changes(Table),
    /// A `check` that does not hold: why, and the offending rows.
    Unmet {
        message: String,
        offenders: Table,
        /// The columns that the condition reads.
        tested: Vec<usize>,
    },
    /// `explain`, `compare`, `timeline` or `plot`.
    Insight(Box<Insight>),
    /// Help or code, to print as it is.
    Text(String),
    Steps(Steps),
    /// A command for the prompt to put on its line, to be changed.
    Recall(String),
    /// One line that says that all is as expected. A batch run leaves it out, since cron mails whatever is written.
    Confirmed(String),
    /// One line that says what was done. It is not data, so a batch run treats it as a note.
    Done(String),
    /// Nothing has been done yet. Pass it to [`Workspace::confirm`](super::Workspace::confirm) for a yes.
    Question(Box<Question>),
    /// `run PATH`: what its look-only statements gave, then what its last one gave. Never nested.
    Script(Vec<Outcome>),
    View,
    /// `follow` has begun, and the current table is live.
    Following,
    Learn(Option<String>),
    /// `learn check` or `learn mark`, which the lessons carry out.
    Review(crate::lang::Review),
    Quit,
}

impl Outcome {
    /// There is nothing to show.
    pub const NOTHING: Self = Self::Script(Vec::new());
}

/// A script that makes a table again. The table's own steps have numbers, and what they need has none.
#[derive(Clone, Debug, Default)]
pub struct Steps(pub Vec<(Option<usize>, String)>);

impl Steps {
    pub fn script(&self) -> String {
        self.0.iter().map(|(_, text)| format!("{text}\n")).collect()
    }

    /// The script with its numbers in a margin.
    pub fn numbered(&self) -> String {
        let width = self.0.iter().filter_map(|(number, _)| *number).max().unwrap_or(0).to_string().len();
        let line = |(number, text): &(Option<usize>, String)| {
            let number = number.map(|number| number.to_string()).unwrap_or_default();
            format!("{number:>width$}  {}\n", text.replace('\n', &format!("\n{:width$}  ", "")))
        };
        self.0.iter().map(line).collect()
    }
}

/// A table as some statement left it.
#[derive(Clone, Debug)]
pub struct Current {
    pub name: String,
    /// The number of the statement that made this version.
    pub number: u64,
    pub table: Table,
    /// The step that was just run; `None` after a load, `table`, `undo` and the like.
    pub op: Option<Arc<Op>>,
    /// That step's input, or else the version that this one took the place of.
    pub previous: Option<Table>,
    /// How many rows an `update … where` chose.
    pub chosen: Option<usize>,
    pub purpose: Purpose,
}

/// What a statement made its table for, which says when the table is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Printed if no other statement follows.
    #[default]
    Step,
    /// A query's, which is always printed.
    Answer,
    /// SQL's `create`, `insert` and so on, for which a batch run prints nothing.
    SetUp,
}

/// One line of a table's history, with the table as it then was.
#[derive(Clone, Debug)]
pub struct Moment {
    pub number: u64,
    /// Nanoseconds since 1970, UTC.
    pub time: i128,
    pub text: String,
    pub table: Table,
    /// The row ids that meant other rows in the moment before, since `into` brought these from another table.
    pub unrelated_ids: Vec<Range<i64>>,
    /// It is a stage on the way to a query's answer, and was never the table.
    pub is_stage: bool,
}

/// Whether to replace a file.
#[derive(Clone, Debug)]
pub struct Question {
    /// A whole question, such as `replace sales.csv?`.
    pub text: String,
    /// A sentence on what the file holds that the table does not.
    pub(super) loss: Option<String>,
    /// What would be replaced.
    pub(super) targets: Vec<String>,
    pub(super) statement: Statement,
}

impl Question {
    /// Says what a yes would lose.
    pub(super) fn warn(&mut self, loss: &str) {
        self.text = format!("replace {}? {loss}", self.targets.join(" and "));
        self.loss = Some(loss.into());
    }

    /// The error to give where nobody can be asked.
    pub fn refusal(&self) -> Error {
        let (exist, them) = if self.targets.len() == 1 { ("exists", "it") } else { ("exist", "them") };
        let error = Error::new(format!("{} already {exist}", self.targets.join(" and ")));
        let loss = self.loss.as_ref().map(|loss| format!(". {loss}")).unwrap_or_default();
        self.statement.locate(error.with_hint(format!("add `overwrite` to replace {them}{loss}")))
    }
}
