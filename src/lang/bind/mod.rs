//! Statements to commands: names are looked up, types worked out and defaults filled in.
//!
//! Whatever the binder accepts, the engine can run; only the data can still make it fail.

mod aggregates;
mod columns;
mod constants;
mod definitions;
mod expr;
mod fits;
mod functions;
mod grid;
mod operators;
mod outputs;
mod over;
mod scalars;

use std::cell::{OnceCell, RefCell};

pub use aggregates::share_of;
pub use columns::{Columns, columns_are};
pub use constants::{common_values, rounded_up_to};
pub use definitions::{DEFINITION, Definition};
pub use expr::{Within, plain_cast};
pub use fits::{Fits, a_type};
pub use functions::{AGGREGATES, Builtin, FUNCTIONS};
pub use operators::{shifted, span_of};
pub use over::{Framing, WINDOW_FUNCTIONS, completed};

use super::syntax::{Name, Window};
use super::{Command, Scope, Statement};
use crate::base::error::{Place, Result};
use crate::base::job::Job;
use crate::base::time::Unit;
use crate::plan::Expr;
use crate::table::Schema;

/// Works out what `statement` means in `scope`. Notes go to `job`, and only if it succeeds.
pub fn bind(statement: &Statement, scope: &dyn Scope, job: &Job) -> Result<Command> {
    let statement = &*statement.resolved(scope)?;
    let binder = Binder::new(statement, scope);
    if statement.verb() == "select" && super::parse::is_constants(statement) && scope.schema().is_err() {
        return Ok(Command::Sql);
    }
    let command =
        statement.row.bind(&binder, &statement.arguments).map_err(|error| statement.locate(error))?;
    binder.notes.take().into_iter().for_each(|note| job.note(note));
    Ok(command)
}

pub struct Binder<'a> {
    pub scope: &'a dyn Scope,
    pub statement: &'a Statement,
    /// Asked for only when a verb needs it, because a batch run may have no table yet.
    columns: OnceCell<Columns>,
    definitions: OnceCell<Vec<Definition>>,
    /// Those of `select … window w as (…)`.
    windows: &'a [(Name, Window)],
    notes: RefCell<Vec<String>>,
    /// The time that the verb's aggregates go by, and what it counts if it is a number.
    time: OnceCell<(Expr, Option<Unit>)>,
}

impl<'a> Binder<'a> {
    pub fn new(statement: &'a Statement, scope: &'a dyn Scope) -> Self {
        Self {
            scope,
            statement,
            columns: OnceCell::new(),
            definitions: OnceCell::new(),
            windows: statement.arguments.list(&super::verbs::NAMED_WINDOWS),
            notes: RefCell::default(),
            time: OnceCell::new(),
        }
    }

    /// A binder for the same statement on another table, with notes of its own.
    pub fn on(&self, schema: Schema) -> Self {
        Self { columns: Columns::new(schema).into(), ..Self::new(self.statement, self.scope) }
    }

    pub fn columns(&self) -> Result<&Columns> {
        match self.columns.get() {
            Some(columns) => Ok(columns),
            None => self.scope.schema().map(|schema| self.columns.get_or_init(|| Columns::new(schema))),
        }
    }

    pub fn typed(&self, place: &Place) -> &'a str {
        self.statement.source.get(place.clone()).unwrap_or_default()
    }

    pub fn note(&self, note: impl Into<String>) {
        self.notes.borrow_mut().push(note.into());
    }

    pub fn adopt_notes(&self, other: &Binder) {
        self.notes.borrow_mut().extend(other.notes.take());
    }
}
