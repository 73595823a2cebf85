//! One step of a flow: its operation, bound to its input as that now is, and what it has given.

use std::sync::Arc;

use super::kept::Kept;
use super::operator::Operator;
use super::watermark::Beat;
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::engine::exec::{Context, apply};
use crate::plan::{Op, Step};
use crate::table::{Array, Schema, Table, Widening};

/// The column in which a check's step says whether each row meets it.
pub const HOLDS: &str = "\0holds";

type Bind = dyn Fn(&Schema) -> Result<Op> + Send + Sync;

/// A step as it was typed. The engine knows no syntax, so it is given the means to bind it.
#[derive(Clone)]
pub struct Plan {
    pub text: String,
    pub bind: Arc<Bind>,
    /// The table that it joins or appends.
    pub other: Option<Table>,
}

pub struct Stage {
    pub plan: Plan,
    pub op: Arc<Op>,
    /// What `op` was bound to.
    input: Schema,
    pub operator: Operator,
    output: Widening,
    /// The rows that it has settled.
    pub kept: Kept,
    /// If it sums its input up, its last whole table, which stays in sight if it fails.
    pub shown: Option<Table>,
    /// Rows have come that change what it has settled, so it must start again.
    pub must_restart: bool,
    /// Some rows were gone before it began.
    pub began_late: bool,
    pub failure: Option<Error>,
}

impl Stage {
    /// With `reruns` it keeps no state, since a stage before it gives all its rows at once.
    pub fn new(plan: Plan, input: &Schema, allowance: i128, reruns: bool) -> Result<Self> {
        let op = Arc::new((plan.bind)(input)?);
        let operator = if reruns { Operator::Rerun } else { Operator::of(&op, allowance) };
        Ok(Self { op, input: input.clone(), operator, ..Self::unbound(plan) })
    }

    /// One that is bound when its input's columns are known.
    pub fn unbound(plan: Plan) -> Self {
        Self {
            plan,
            op: Arc::new(Op::Unbound("it has had no rows".into())),
            input: Schema::default(),
            operator: Operator::Rerun,
            output: Widening::default(),
            kept: Kept::default(),
            shown: None,
            must_restart: false,
            began_late: false,
            failure: None,
        }
    }

    /// Whether it does its work as each batch comes.
    pub fn takes_batches(&self) -> bool {
        !self.must_restart && self.failure.is_none() && !matches!(self.operator, Operator::Rerun)
    }

    /// An error, as one of this step.
    pub fn blame(&self, error: Error) -> Error {
        error.within(format!("`{}`", words::excerpt(&self.plan.text)))
    }

    pub fn rebind(&mut self, input: &Schema) -> Result<()> {
        if *input != self.input || matches!(*self.op, Op::Unbound(_)) {
            self.op = Arc::new((self.plan.bind)(input)?);
            self.input = input.clone();
        }
        Ok(())
    }

    /// The operation on `input` alone.
    pub fn apply(&mut self, input: &Table, context: &Context) -> Result<Table> {
        self.rebind(input.schema())?;
        apply(&self.op, &Vec::from_iter([input].into_iter().chain(&self.plan.other)), context)
    }

    /// Whether its rows come in another order than the step's own, which only all of them together can be put in.
    pub fn is_grouped(&self) -> bool {
        matches!((&self.operator, self.op.step()), (Operator::Windows(_), Some(Step::TimeWindow(window))) if !window.by.is_empty())
    }

    /// Whether each of its rows is new, and not one of its input's.
    pub fn makes_rows(&self) -> bool {
        matches!(self.operator, Operator::Windows(_) | Operator::Totals(_))
    }

    /// Whether its table stands for all the rows that it has had, and need not lose any when its input does.
    pub fn sums_up(&self) -> bool {
        self.makes_rows() || self.operator.needs_end()
    }

    /// Takes a batch, and gives the rows that are settled by it. `timed` is the batch where the time of a
    /// window first is, and those times. If it `may_restart`, it does so in place of leaving a row out.
    pub fn push(
        &mut self,
        batch: &Table,
        timed: Option<(&Table, &Array)>,
        (beat, may_restart): (Beat, bool),
        context: &Context,
    ) -> Result<Option<Table>> {
        self.rebind(batch.schema())?;
        let op = self.op.clone();
        match (&mut self.operator, op.step(), timed) {
            (Operator::Windows(windows), Some(Step::TimeWindow(window)), Some(timed)) => {
                let missed = windows.missed;
                let admitted = windows.admit(window, batch, timed, (beat, may_restart), context)?;
                self.must_restart = may_restart && windows.missed > missed;
                windows.push(window, &admitted, context)
            }
            (Operator::Frames(frames), Some(step), _) => {
                let disordered = frames.disordered;
                let result = frames.push(step, batch, beat, context)?;
                self.must_restart = may_restart
                    && batch.rows() > 0
                    && (frames.disordered > disordered || frames.unordered > 0);
                Ok(result)
            }
            _ if batch.rows() == 0 => Ok(None),
            (Operator::RowWise, ..) => self.apply(batch, context).map(Some),
            (operator, Some(step), _) => operator.push(step, batch, context),
            (_, None, _) => Ok(None),
        }
    }

    /// The rows that it has yet to give, if its input ended with `more`.
    pub fn peek(&mut self, more: &Table, context: &Context) -> Result<Table> {
        self.rebind(more.schema())?;
        let op = self.op.clone();
        match op.step() {
            Some(step) => self.operator.peek(step, more, context),
            None => self.apply(more, context),
        }
    }

    /// Its rows in the types of all that it has given. With none, a batch of no rows for `input`.
    pub fn fitted(&mut self, rows: Option<Table>, input: &Table, context: &Context) -> Result<Table> {
        match rows {
            Some(rows) => self.output.fit(&rows),
            None if self.output.schema().fields().is_empty() => {
                let none = self.apply(&input.slice(0..0), context)?.slice(0..0);
                self.output.fit(&none)
            }
            None => Ok(Table::chained(self.output.schema(), [].into_iter())),
        }
    }
}
