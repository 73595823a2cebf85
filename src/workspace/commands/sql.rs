//! SQL statements. Each stage is a version that no table has, and the last one becomes a table's newest.

use std::ops::Range;
use std::sync::Arc;

use super::load;
use crate::base::error::{Error, ErrorKind, Result, fail};
use crate::base::job::Job;
use crate::engine::exec::{self, Evaluator};
use crate::io::{LoadOptions, Source};
use crate::lang::sql::{self, Declaration, Effect, Id, Recursion, Sealed, Stages};
use crate::lang::{Scope, Statement, Travel};
use crate::plan::{Expr, Node, Op};
use crate::table::{Array, Column, Scalar, Schema, Table};
use crate::workspace::catalog::{Origin, Version};
use crate::workspace::notes::Made;
use crate::workspace::{Outcome, Purpose, Workspace};

/// The table that holds a query's answer.
pub const RESULT: &str = "result";

struct Staging<'a> {
    workspace: &'a mut Workspace,
    /// Above every row id that any table has had, so that whichever takes the result reuses none.
    next_row_id: i64,
}

pub fn sql(workspace: &mut Workspace, statement: &Statement, job: &Job) -> Result<Outcome> {
    let (first, text) = (workspace.catalog.versions.len(), statement.text());
    let next_row_id = workspace.catalog.tables.values().map(|head| head.next_row_id).max().unwrap_or(1);
    let effect = sql::compile(statement, &mut Staging { workspace, next_row_id }, job)?;
    let steps = steps_among(workspace, first..workspace.catalog.versions.len())?;
    match crate::insight::note_dialects(&steps, text, &workspace.context(job)) {
        // The rows of a streamed stage are gone, and its answer stands without the note.
        Err(error) if error.kind == ErrorKind::NoShortcut && workspace.prepared.is_real() => {}
        noted => noted?,
    }
    match effect {
        Effect::Answer(id) => finish(workspace, (RESULT, id), first, text, Purpose::Answer),
        Effect::Step(name, id) => finish(workspace, (&name, id), first, text, Purpose::Step),
        Effect::SetUp(name, id) => finish(workspace, (&name, id), first, text, Purpose::SetUp),
        Effect::Truncate(tables) => tables.iter().try_fold(Outcome::NOTHING, |_, (name, id)| {
            finish(workspace, (name, *id), usize::MAX, text, Purpose::SetUp)
        }),
        Effect::Define(name) => {
            super::run::define(workspace, name, text);
            Ok(Outcome::NOTHING)
        }
        Effect::Drop { tables, definitions } => {
            tables.iter().try_for_each(|name| workspace.drop_table(name, text))?;
            if !definitions.is_empty() {
                workspace.catalog_mut().definitions.retain(|(name, _)| !definitions.contains(name));
            }
            Ok(Outcome::NOTHING)
        }
        Effect::Nothing => Ok(Outcome::NOTHING),
    }
}

fn steps_among(workspace: &Workspace, ids: Range<Id>) -> Result<Vec<Arc<Node>>> {
    ids.filter(|id| workspace.op(*id).step().is_some()).map(|id| workspace.plan_of(id)).collect()
}

/// The stages and the text of the SQL statement that made the current table, if one did.
pub fn current_stages(workspace: &Workspace) -> Result<(Vec<Arc<Node>>, &str)> {
    let last = workspace.head()?.version;
    let number = workspace.version(last).number;
    let first =
        (0..=last).rev().take_while(|id| workspace.version(*id).number == number).last().unwrap_or(last);
    match workspace.catalog.log.get(number as usize - 1).filter(|entry| entry.is_sql()) {
        Some(entry) => Ok((steps_among(workspace, first..last + 1)?, &entry.text)),
        None => Ok((Vec::new(), "")),
    }
}

/// Makes the stage `id` the newest version of a table. The statement's own stages start at `first`.
fn finish(
    workspace: &mut Workspace,
    (name, id): (&str, Id),
    first: Id,
    text: &str,
    purpose: Purpose,
) -> Result<Outcome> {
    let version = workspace.take_copy(id, first);
    // `undo` goes back by whole statements, and not to a stage.
    let mut outcome = workspace.advance(name, Version { previous: None, ..version }, text)?;
    if let Outcome::Table(current) = &mut outcome {
        current.purpose = purpose;
        current.previous.take_if(|_| purpose == Purpose::Answer);
    }
    Ok(outcome)
}

impl Staging<'_> {
    /// The stages' rows are numbered by the statement, whichever table takes them.
    fn add(&mut self, version: Version) -> Id {
        self.workspace.add_version(RESULT, version)
    }

    fn source(&mut self, text: &str, table: &Table) -> Id {
        let table = table.reserving_ids(self.next_row_id).with_new_rows(table.named_columns().collect());
        self.add(self.workspace.new_version(text, Origin::Sql(Arc::default()), Op::Values, table))
    }
}

impl Stages for Staging<'_> {
    fn scope(&self) -> &dyn Scope {
        self.workspace
    }

    fn table(&self, typed: &str) -> Result<(String, Id)> {
        let name = self.workspace.table_named(typed)?;
        Ok((name.clone(), self.workspace.catalog.tables[&name].version))
    }

    fn past(&self, name: &str, travel: &Travel) -> Result<Id> {
        self.workspace.locate(name, travel.mode, &travel.point).map(|(_, id)| id)
    }

    fn current(&self) -> Option<(String, Id)> {
        self.table(self.workspace.current.as_ref()?).ok()
    }

    fn schema(&self, id: Id) -> Schema {
        self.workspace.version(id).table.schema().clone()
    }

    fn declaration(&self, id: Id) -> Option<(Declaration, Id)> {
        let source = self.workspace.catalog.source_of(id);
        Some((self.workspace.version(source).sealed()?.declaration.clone()?, source))
    }

    fn first_row(&self, id: Id) -> Result<Vec<Scalar>> {
        let table = self.workspace.rows_of(id)?;
        table
            .columns()
            .iter()
            .filter(|_| table.rows() > 0)
            .map(|column| Ok(column.take(&[0])?.scalar(0)))
            .collect()
    }

    fn load(&mut self, path: &str, job: &Job) -> Result<Id> {
        let source = Source::Path(crate::lang::expanded_path(path));
        let fingerprint = load::fingerprint(self.workspace, &source, job)?;
        let version = load::read(
            self.workspace,
            &source,
            &LoadOptions::default(),
            fingerprint,
            &format!("load {source}"),
            job,
        )?;
        Ok(self.add(version))
    }

    fn step(&mut self, text: &str, input: Id, other: Option<Id>, job: &Job) -> Result<Id> {
        job.check()?;
        let stub = self.workspace.version(input).table.clone();
        let mut version = self.workspace.new_version(text, Origin::Step { input, other }, Op::Values, stub);
        let op = self.workspace.rebind(text, &version.setting, (input, other), job)?;
        Made { table: version.table, notes: version.notes } =
            self.workspace.apply(&op, (input, other), self.next_row_id, job)?;
        version.op = Arc::new(op).into();
        Ok(self.add(version))
    }

    fn constants(&mut self, text: &str, columns: Vec<(String, Vec<Expr>)>, job: &Job) -> Result<Id> {
        let (one_row, context) = (Table::new([("", Array::ints(vec![0]))]), self.workspace.context(job));
        let evaluator = Evaluator::new(&one_row, &context);
        let mut arrays = Vec::new();
        for (name, exprs) in columns {
            let Some(ty) =
                exprs.iter().map(|expr| Some(expr.ty.clone())).reduce(|a, b| a?.common(&b?)).flatten()
            else {
                fail!("the values of `{name}` have no type in common");
            };
            let value = |expr: &Expr| match expr.as_literal() {
                Some(literal) if literal.ty == ty => Ok(literal.value.clone()),
                _ => Ok::<_, Error>(evaluator.array(expr)?.widened(&ty)?.value(0)),
            };
            arrays.push((
                name,
                Array::from_values(ty.clone(), &exprs.iter().map(value).collect::<Result<Vec<_>>>()?),
            ));
        }
        Ok(self.source(text, &Table::new(arrays)))
    }

    fn numbers(&mut self, text: &str, name: &str, count: u128, job: &Job) -> Result<Id> {
        job.admit("the series", count, 32)?;
        Ok(self.source(text, &Table::new([(name, Column::sequence(0, count as usize))])))
    }

    fn recur(&mut self, recursion: Recursion, job: &Job) -> Result<Id> {
        let (term, seed) = (self.workspace.plan_of(recursion.term)?, self.workspace.plan_of(recursion.seed)?);
        let rows = exec::recur(
            &seed,
            &term,
            recursion.is_distinct,
            recursion.most_rows,
            &self.workspace.context(job),
        )?;
        Ok(self.source("", &rows))
    }

    fn mark(&self) -> Id {
        self.workspace.catalog.versions.len()
    }

    fn roll_back(&mut self, mark: Id) {
        if mark < self.mark() {
            self.workspace.catalog_mut().versions.truncate(mark);
        }
    }

    fn seal(&mut self, mark: Id, id: Id, mut sealed: Sealed) -> Id {
        let Version { table, numbering, .. } = self.workspace.version(id).clone();
        self.roll_back(mark);
        let text = std::mem::take(&mut sealed.text);
        self.add(Version {
            numbering,
            ..self.workspace.new_version(&text, Origin::Sql(Arc::new(sealed)), Op::Values, table)
        })
    }
}
