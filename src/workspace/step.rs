//! Running a step, for good or as a preview, and the plan that steps leave.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::notes::Made;
use super::scope::no_table;
use super::{Outcome, Workspace};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::engine::exec;
use crate::lang::{self, Command, Edit, Statement};
use crate::plan::{Node, Op, Scan, Step};
use crate::table::{Flattener, Table};
use crate::workspace::catalog::{Origin, Version, VersionId};
use crate::workspace::commands::run;

impl Workspace {
    /// The plan as a step or an `edit` would leave it; `None` for any other statement, and for one that would
    /// start a program or read a pipe.
    pub fn preview(&self, statement: &Statement, job: &Job) -> Result<Option<Arc<Node>>> {
        if !statement.is_step() && statement.verb() != "edit" {
            return Ok(None);
        }
        let mut draft = Self { is_preview: true, ..self.caught_up(job)? };
        job.attempt(|| match lang::bind(statement, &draft, &job.muted())? {
            Command::Step { op, .. } if op.starts_program() => Ok(None),
            Command::Edit(Edit::Recall(_)) => Ok(None),
            Command::Edit(Edit::Replace(_, inner) | Edit::Before(_, inner))
                if draft.reads_once(&inner, job) =>
            {
                Ok(None)
            }
            _ => run::execute(&mut draft, statement, job).and_then(|_| draft.plan().map(Some)),
        })
    }

    fn reads_once(&self, statement: &Statement, job: &Job) -> bool {
        match lang::bind(statement, self, &job.muted()) {
            Ok(Command::Load { source, .. } | Command::Append { source, .. }) => !self.reads_again(&source),
            _ => false,
        }
    }

    /// The current table's steps as they were typed, from its source on.
    pub fn written_steps(&self) -> Vec<String> {
        let chain = self.head().map(|head| self.chain(head.version)).unwrap_or_default();
        chain.into_iter().map(|id| self.version(id).written().to_owned()).collect()
    }

    /// Runs `command`, which was bound with `input` as the current version.
    pub(super) fn step(
        &mut self,
        command: Command,
        statement: &Statement,
        input: VersionId,
        job: &Job,
    ) -> Result<Outcome> {
        let Command::Step { op, into, replaces_window } = command else { fail!("this is not a step") };
        if let Some(earlier) = self.version(input).input().filter(|_| replaces_window) {
            // Bound as if it had been typed there, which is how `steps` will replay it.
            let command = lang::bind(statement, &self.viewpoint(Some(earlier)), &job.muted())?;
            return self.step(command, statement, earlier, job);
        }
        let other = if let Op::Join(join) = &op {
            Some(self.catalog.tables[&self.table_named(&join.table)?].version)
        } else {
            None
        };
        let name = into.map_or_else(|| self.current_name(), Ok)?;
        let next_row_id = self.next_row_id(&name).max(self.head()?.next_row_id);
        let table = self.apply(&op, (input, other), next_row_id, job)?;
        self.note_replacement(&name, job);
        if statement.is_where()
            && let Some(Step::Select(outputs)) = self.op(input).step()
            && outputs.iter().any(|output| !output.expr.windows().is_empty())
        {
            job.note(
                "the windows of the last `select` have already seen every row; for SQL's order, `undo` twice \
                 and put the `where` on the `select`'s line",
            );
        }
        let version =
            self.new_version(&statement.text_without_into(), Origin::Step { input, other }, op, table);
        let mut outcome = self.advance(&name, version, statement.text())?;
        let op = self.op(self.head()?.version);
        if let Outcome::Table(current) = &mut outcome {
            if let Some(Step::Update { condition: Some(condition), .. }) = op.step() {
                let holds = exec::Evaluator::new(self.rows_of(input)?, &self.context(job).muted())
                    .array(condition)?;
                current.chosen = Some(holds.truths().count_set_bits());
            }
            current.op = Some(op.clone());
            current.previous = Some(self.version(input).table.clone());
        }
        Ok(outcome)
    }

    /// A step's result, whose new rows take ids from `next_row_id` on.
    pub(super) fn apply(
        &self,
        op: &Op,
        (input, other): (VersionId, Option<VersionId>),
        next_row_id: i64,
        job: &Job,
    ) -> Result<Made> {
        self.noting(op.step(), input, job, || self.compute(op, (input, other), next_row_id, job))
    }

    fn compute(
        &self,
        op: &Op,
        (input, other): (VersionId, Option<VersionId>),
        next_row_id: i64,
        job: &Job,
    ) -> Result<Table> {
        if op.starts_program() {
            run::permit(self, "start a program")?;
        }
        let table = self.rows_of(input)?.reserving_ids(next_row_id);
        if let Some(result) = op.step().and_then(|step| self.prepared.result_for(&table, Some(step), job)) {
            return Ok(result.reserving_ids(next_row_id));
        }
        let mut inputs = vec![&table];
        inputs.extend(other.map(|id| self.rows_of(id)).transpose()?);
        let table = exec::apply(op, &inputs, &self.context(job))?;
        job.check()?;
        let mut flattener = Flattener::default();
        table.edit_columns(|column| flattener.flatten(column))
    }

    /// A copy of a version, to become a table's newest. It takes the place of the original if that is
    /// the last version, and is `first_new` or later.
    pub(super) fn take_copy(&mut self, id: VersionId, first_new: VersionId) -> Version {
        let version = self.copy_of(id);
        if id >= first_new && id + 1 == self.catalog.versions.len() {
            self.catalog_mut().versions.pop_back();
        }
        version
    }

    /// A version's table, unless its rows have been pruned.
    pub(super) fn rows_of(&self, id: VersionId) -> Result<&Table> {
        match self.version(id) {
            Version { pruned: true, number, .. } => {
                let error =
                    Error::new(format!("this needs the rows of statement {number}, which are pruned"));
                Err(error.with_hint("`reload` makes every step's rows again"))
            }
            version => Ok(&version.table),
        }
    }

    /// How the current table came to be.
    pub fn plan(&self) -> Result<Arc<Node>> {
        self.plan_of(self.head()?.version)
    }

    pub(super) fn plan_of(&self, root: VersionId) -> Result<Arc<Node>> {
        // A loop, since a chain can be too long for recursion. Each node waits for its inputs.
        let mut waiting = vec![root];
        while let Some(id) = waiting.pop() {
            let version = self.version(id);
            match version.step_inputs().map(|id| self.version(id).node.get().cloned().ok_or(id)).collect() {
                Err(input) => waiting.extend([id, input]),
                Ok(inputs) => {
                    let node = version.node.get_or_init(|| self.node(id, inputs));
                    if id == root {
                        return Ok(node.clone());
                    }
                }
            }
        }
        Err(no_table())
    }

    fn node(&self, id: VersionId, inputs: Vec<Arc<Node>>) -> Arc<Node> {
        let Version { text, table, pruned, was_stored, .. } = self.version(id);
        let agrees = if *was_stored { OnceLock::new() } else { OnceLock::from(true) };
        Arc::new(Node {
            op: self.op(id).clone(),
            inputs,
            text: text.clone(),
            table: table.clone(),
            pruned: *pruned,
            agrees,
            live: None,
        })
    }

    /// The versions from the source to this one.
    pub(super) fn chain(&self, id: VersionId) -> Vec<VersionId> {
        let mut chain: Vec<_> = self.catalog.ancestors(id).collect();
        chain.reverse();
        chain
    }

    /// The versions that `last` is made from, joined and appended ones too, and itself, oldest first.
    pub(super) fn made_from(&self, last: VersionId) -> Vec<VersionId> {
        let (mut needed, mut waiting) = (BTreeSet::new(), vec![last]);
        while let Some(id) = waiting.pop() {
            if needed.insert(id) {
                waiting.extend(self.version(id).inputs());
            }
        }
        Vec::from_iter(needed)
    }

    /// The file that an `append` read.
    pub(super) fn appended_scan(&self, id: VersionId) -> Option<&Scan> {
        let Origin::Append { file, .. } = self.version(id).origin else { return None };
        self.op(file).scan()
    }
}
