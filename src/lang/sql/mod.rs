//! SQL as a second spelling of the verbs.
//!
//! A statement is rewritten, a clause at a time and in the order in which SQL runs them, as the verbs that a
//! user could have typed: `join`, `filter`, `agg`, `select`, `sort` and so on. Each such *stage* is parsed, bound,
//! run and kept like any other step. So storage, `steps`, `reload`, `explain` and `code` know nothing of SQL.
//!
//! An expression goes through `dialect` (other engines' functions as ours), `lower` (names, subqueries and
//! SQL's looser types) and `print`. It is bound once before it is printed, so that an error points at the query.

mod changes;
mod coerce;
mod date_functions;
mod dialect;
mod formats;
mod from;
mod grouping;
mod join;
mod lower;
mod numbers;
mod output;
mod patterns;
mod percentile;
mod print;
mod query;
mod relation;
mod rows;
mod select;
mod setup;
mod subquery;
mod times;
pub mod tree;

pub use rows::view_of;

pub(super) use grouping::aggregate_in;
pub(super) use select::needs_no_table;
pub(super) use subquery::row_of;

use self::relation::Relation;
use self::subquery::Enclosing;
use super::bind::Binder;
use super::{Scope, Statement};
use crate::base::error::{Place, Result};
use crate::base::job::Job;
use crate::plan::Expr;
use crate::table::{Scalar, Schema, Value};

/// A table as some stage or some earlier statement left it. A later one has a greater id.
pub type Id = usize;

/// What runs the stages.
pub trait Stages {
    fn scope(&self) -> &dyn Scope;
    /// The exact name of the table that is `typed`, and its rows.
    fn table(&self, typed: &str) -> Result<(String, Id)>;
    fn past(&self, name: &str, travel: &crate::lang::Travel) -> Result<Id>;
    fn current(&self) -> Option<(String, Id)>;
    fn schema(&self, id: Id) -> Schema;
    /// The statements that declared the columns of the table that `id` comes from, and the rows that they
    /// last left.
    fn declaration(&self, id: Id) -> Option<(Declaration, Id)>;
    /// The first row, or none.
    fn first_row(&self, id: Id) -> Result<Vec<Scalar>>;

    fn load(&mut self, path: &str, job: &Job) -> Result<Id>;
    /// Runs one verb on `input`. `other` is the table that it joins or appends.
    fn step(&mut self, text: &str, input: Id, other: Option<Id>, job: &Job) -> Result<Id>;
    /// A table of constants, a column at a time.
    fn constants(&mut self, text: &str, columns: Vec<(String, Vec<Expr>)>, job: &Job) -> Result<Id>;
    /// One column, which counts from 0.
    fn numbers(&mut self, text: &str, name: &str, count: u128, job: &Job) -> Result<Id>;
    /// The rows of `seed`, then what `term` gives with them in its place, and so on until it gives none.
    fn recur(&mut self, recursion: Recursion, job: &Job) -> Result<Id>;

    /// The id that the next stage will have.
    fn mark(&self) -> Id;
    /// Forgets the stages from `mark` on.
    fn roll_back(&mut self, mark: Id);
    /// Puts one stage, which has the rows of `id` and which only SQL can spell, in place of those from `mark` on.
    fn seal(&mut self, mark: Id, id: Id, sealed: Sealed) -> Id;
}

#[derive(Clone, Copy, Debug)]
pub struct Recursion {
    pub seed: Id,
    pub term: Id,
    /// A row that has come before is left out.
    pub is_distinct: bool,
    pub most_rows: Option<usize>,
}

/// The SQL behind a stage that no verb makes: typed rows, a series, a recursion or a table's own statements.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Sealed {
    #[serde(skip)]
    pub text: String,
    /// The tables that it reads, by the names that it calls them.
    pub tables: Vec<(String, Id)>,
    /// For a statement that changes a table. Without one, the text is a query.
    pub declaration: Option<Declaration>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Declaration {
    pub table: String,
    /// Its `create table`, and each `alter table` since.
    pub text: String,
}

/// What is left for the workspace to do.
#[derive(Debug)]
pub enum Effect {
    /// A query's answer.
    Answer(Id),
    /// The next version of this table, which a step could have made.
    Step(String, Id),
    /// The next version of this table, which is not worth printing.
    SetUp(String, Id),
    /// These tables, emptied.
    Truncate(Vec<(String, Id)>),
    /// The statement is kept among the definitions, under this name.
    Define(String),
    Drop {
        tables: Vec<String>,
        definitions: Vec<String>,
    },
    Nothing,
}

/// Runs the stages of a SQL statement.
pub fn compile(statement: &Statement, stages: &mut dyn Stages, job: &Job) -> Result<Effect> {
    let tree = super::parse::tree_of(statement)?;
    Compiler::new(statement, stages, job).statement(&tree)
}

struct Compiler<'a> {
    statement: &'a Statement,
    stages: &'a mut dyn Stages,
    job: &'a Job,
    /// The queries of `with` that are in sight, the innermost last.
    ctes: Vec<(String, Relation)>,
    /// The queries that this one is a subquery of, the innermost last.
    enclosing: Vec<Enclosing>,
    /// How often a name has been found in an enclosing query, and not in the relation at hand.
    reaches_out: usize,
    /// Each table or query of `with` that has been read, by its name.
    read: Vec<(String, Id)>,
    /// How many views this statement is inside.
    views: usize,
}

impl<'a> Compiler<'a> {
    fn new(statement: &'a Statement, stages: &'a mut dyn Stages, job: &'a Job) -> Self {
        let (ctes, enclosing, read) = Default::default();
        Self { statement, stages, job, ctes, enclosing, reaches_out: 0, read, views: 0 }
    }

    fn binder(&self, schema: &Schema) -> Binder<'_> {
        Binder::new(self.statement, self.stages.scope()).on(schema.clone())
    }

    fn typed(&self, place: &Place) -> &'a str {
        self.statement.source.get(place.clone()).unwrap_or_default()
    }

    fn relation(&self, id: Id, title: &str) -> Relation {
        Relation::new(id, self.stages.schema(id), title)
    }

    /// Runs a verb that stands for a clause, whose notes are the user's business.
    fn stage(&mut self, relation: &mut Relation, text: &str, place: &Place) -> Result<()> {
        self.run(relation, text, None, self.job).map_err(|error| error.at(place.clone()))
    }

    /// Runs a verb that only prepares for another.
    fn quiet_stage(&mut self, relation: &mut Relation, text: &str) -> Result<()> {
        self.run(relation, text, None, &self.job.muted())
    }

    fn run(&mut self, relation: &mut Relation, text: &str, other: Option<Id>, job: &Job) -> Result<()> {
        relation.id = self.stages.step(text, relation.id, other, job).map_err(|error| error.unplaced())?;
        relation.schema = self.stages.schema(relation.id);
        Ok(())
    }

    /// The first row that a verb would give. It leaves no stage behind.
    fn first_row_of(&mut self, id: Id, text: &str) -> Result<Vec<Scalar>> {
        let mark = self.stages.mark();
        let row =
            self.stages.step(text, id, None, &self.job.muted()).and_then(|id| self.stages.first_row(id));
        self.stages.roll_back(mark);
        row.map_err(|error| error.unplaced())
    }

    /// One stage in place of all since `mark`. The query `text` makes it again, from the tables that were read since.
    fn seal_query(&mut self, (mark, read): (Id, usize), id: Id, text: String) -> Id {
        let mut tables = self.read[read..].to_vec();
        tables.retain(|(_, id)| *id < mark);
        tables.sort_by_key(|(_, id)| *id);
        tables.dedup();
        self.stages.seal(mark, id, Sealed { text, tables, declaration: None })
    }

    /// Whether a condition on aggregates holds for these rows.
    fn holds(&mut self, id: Id, condition: &str) -> Result<bool> {
        Ok(self.first_row_of(id, &format!("agg {condition}"))?[0].value == Value::Bool(true))
    }

    /// The name by which a stage calls the table that it joins or appends: its own, or one that is free.
    fn title(&self, relation: &Relation) -> String {
        let is_taken = |name: &str| self.stages.table(name).is_ok_and(|(_, id)| id != relation.id);
        super::quote_path(&Schema::unique_name(&relation.title, is_taken))
    }
}
