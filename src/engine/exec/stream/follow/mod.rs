//! Keeps a chain of steps in step with a source that grows.
//!
//! No step is written twice: each [operator](operator::Operator) holds a few rows or totals, and runs the
//! ordinary step on those and the new batch. A row is *settled* once no later one can change it, and the
//! rest are *open*: what the steps would give if the source ended now.
//!
//! A batch run writes the settled rows, and at the end the open ones. The screen shows both, and so always
//! has the answer of the same steps on all the rows so far.

mod backward;
mod binned;
mod carry;
mod frames;
mod held;
mod kept;
mod lateness;
mod needed;
mod operator;
mod retrace;
mod revise;
mod rows;
mod stage;
mod totals;
mod trim;
mod unread;
mod view;
mod watermark;
mod windows;

use std::collections::VecDeque;

use self::kept::Kept;
pub use self::lateness::Lateness;
use self::operator::Operator;
pub use self::retrace::on_kept_rows;
use self::stage::Stage;
pub use self::stage::{HOLDS, Plan};
pub use self::view::{Growth, Health, Shown, View};
use self::watermark::Watermark;
pub use self::watermark::{Beat, places, value_at};
use crate::base::error::Result;
use crate::engine::exec::{Cache, Context};
use crate::plan::{Expr, Op, Step};
use crate::table::{Array, Column, Table};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How far the watermark stays behind the greatest time, in nanoseconds.
    pub late: i128,
    /// The source's rows are kept for this many nanoseconds of its own time,
    pub keep: Option<i128>,
    /// and in this many bytes. With `None` no row is kept, and the steps' rows are only handed on.
    pub bytes: Option<usize>,
}

pub struct Flow {
    limits: Limits,
    source: Kept,
    /// That of the source's own time.
    watermark: Watermark,
    stages: Vec<Stage>,
    /// One count for the source and all the steps, so that ids rise in every table.
    next_id: i64,
    beat: Beat,
    context: Context,
}

/// What a batch has settled.
pub struct Settled {
    pub rows: Table,
    /// The first row that fails a check, and that check. `rows` are those before it.
    pub offender: Option<(Table, String)>,
}

/// Whether the order of its input matters. Windows with keys come in the order of time, and not of their keys.
fn goes_by_position(op: &Op) -> bool {
    let calls = op.step().and_then(frames::expressions).into_iter().flatten().flat_map(Expr::windows);
    calls.into_iter().any(|call| call.by.is_empty() && call.order.is_empty())
        || matches!(op.step(), Some(Step::Head(_) | Step::Distinct(_)))
}

impl Flow {
    pub fn new(limits: Limits, next_id: i64, context: &Context) -> Self {
        let (source, watermark) = (Kept::default(), Watermark::new(limits.late));
        Self {
            limits,
            source,
            watermark,
            stages: Vec::new(),
            next_id,
            beat: Beat::default(),
            context: context.muted(),
        }
    }

    /// A context that remembers no groups, which are of no use to the next batch.
    fn aside(&self) -> Context {
        Context { cache: Cache::default(), ..self.context.muted() }
    }

    fn keeps(&self) -> bool {
        self.limits.bytes.is_some()
    }

    fn numbered(&mut self, rows: &Table) -> Table {
        let first = self.next_id;
        self.next_id += rows.rows() as i64;
        Table::from_parts(rows.named_columns().collect(), Column::sequence(first, rows.rows()), self.next_id)
    }

    /// Takes the source's next rows, in columns as wide as those before. With none, it only lets time pass.
    pub fn push(&mut self, batch: Option<&Table>, beat: Beat) -> Result<Settled> {
        let batch = batch.map_or(self.source.blank(), |batch| batch.clone());
        let batch = self.numbered(&batch);
        self.source.push(&if self.keeps() { batch.clone() } else { batch.slice(0..0) }, None)?;
        if let Some(time) = batch.schema().time().filter(|time| time.ty.is_time()) {
            self.watermark.advance(&batch.column(&time.name)?.array()?, beat, &self.context.local_zone);
        }
        self.beat = beat;
        let (has_rows, closed) = (batch.rows() > 0, self.closed());
        let settled = self.feed(0, batch, beat)?;
        if has_rows || self.closed() > closed {
            self.trim()?;
        }
        Ok(settled)
    }

    /// Passes a batch through the stages from `first` on.
    fn feed(&mut self, first: usize, batch: Table, beat: Beat) -> Result<Settled> {
        let (mut inputs, mut offender, context) = (vec![batch], None, self.aside());
        for index in first..self.stages.len() {
            if !self.stages[index].takes_batches() {
                break;
            }
            match self.feed_stage(index, &inputs, beat, &context) {
                Ok(rows) => inputs.push(checked(rows, &self.stages[index].plan, &mut offender)?),
                Err(error) if self.keeps() && !error.is_out_of_memory() => {
                    self.stages[index].failure = Some(error)
                }
                Err(error) => return Err(self.stages[index].blame(error)),
            }
            if !self.stages[index].takes_batches() {
                break;
            }
        }
        Ok(Settled { rows: inputs.swap_remove(inputs.len() - 1), offender })
    }

    /// `inputs` are the batches of some stages before this one, and last its own.
    fn feed_stage(&mut self, index: usize, inputs: &[Table], beat: Beat, context: &Context) -> Result<Table> {
        let (input, keeps) = (inputs[inputs.len() - 1].reserving_ids(self.next_id), self.keeps());
        self.stages[index].rebind(input.schema())?;
        let timed = self.timed(index, inputs)?;
        let may_restart = keeps
            && self.input_of(index).dropped == 0
            && (!beat.is_backlog || self.stages[index].kept.rows > 0);
        // On the screen the rows that wait for their ties are in sight already.
        let is_held = keeps && matches!(self.stages[index].operator, Operator::Frames(_));
        let beat = Beat { quiet: if is_held { 0 } else { beat.quiet }, ..beat };
        let rows = self.stages[index].push(
            &input,
            timed.as_ref().map(|(table, times)| (*table, times)),
            (beat, may_restart),
            context,
        )?;
        let rows = self.finished(index, rows, &input, context)?;
        if keeps {
            self.stages[index].kept.push(&rows, Some(&input))?;
        }
        Ok(rows)
    }

    /// A stage's rows with their types and their ids.
    fn finished(
        &mut self,
        index: usize,
        rows: Option<Table>,
        input: &Table,
        context: &Context,
    ) -> Result<Table> {
        let rows = self.stages[index].fitted(rows, input, context)?;
        if self.stages[index].makes_rows() {
            return Ok(self.numbered(&rows));
        }
        self.next_id = self.next_id.max(rows.next_row_id());
        Ok(rows)
    }

    fn input_of(&self, index: usize) -> &Kept {
        index.checked_sub(1).map_or(&self.source, |before| &self.stages[before].kept)
    }

    /// For a window, the earliest of `inputs` that has its time, and that time. The watermark goes by those
    /// rows, so that a filter does not hold it back.
    fn timed<'a>(&self, index: usize, inputs: &'a [Table]) -> Result<Option<(&'a Table, Array)>> {
        let Some(Step::TimeWindow(window)) = self.stages[index].op.step() else { return Ok(None) };
        let (mut name, mut at) = (window.time.as_str(), inputs.len() - 1);
        for stage in self.stages[..index].iter().rev().take(at) {
            let step = stage.op.step().filter(|step| {
                matches!(stage.operator, Operator::RowWise) && frames::expressions(step).is_some()
            });
            let Some(source) = step.and_then(|step| step.source_of(name)) else { break };
            (name, at) = (source, at - 1);
        }
        Ok(Some((&inputs[at], inputs[at].column(name)?.array()?)))
    }

    /// The rows that are still open, for the end of a batch run.
    pub fn finish(&mut self) -> Result<Settled> {
        let (mut rows, mut offender, context) = (self.source.blank(), None, self.aside());
        for index in 0..self.stages.len() {
            let input = rows.reserving_ids(self.next_id);
            let stage = &mut self.stages[index];
            let open = stage.peek(&input, &context).map_err(|error| stage.blame(error))?;
            let open = self.finished(index, Some(open), &input, &context)?;
            rows = checked(open, &self.stages[index].plan, &mut offender)?;
        }
        Ok(Settled { rows, offender })
    }

    /// Whether no later row can add to the output, as after a `head` that is full.
    pub fn is_done(&self) -> bool {
        let is_full = |stage: &Stage| match (&stage.operator, stage.op.step()) {
            (Operator::Head(given), Some(Step::Head(rows))) => given == rows,
            _ => false,
        };
        self.stages.iter().any(is_full)
    }

    /// Takes other steps. The first `same` of them are those that it had, and go on as they were. The others
    /// start from the rows that are kept. Later ids are `next_id` or above.
    pub fn set_steps(&mut self, plans: Vec<Plan>, same: usize, next_id: i64) -> Result<()> {
        self.next_id = self.next_id.max(next_id);
        let first = self.stages.iter().take(same).take_while(|stage| !stage.must_restart).count();
        self.stages.truncate(first);
        let context = self.aside();
        let mut input = match self.stages.last() {
            Some(Stage { shown: Some(shown), operator: Operator::Rerun, .. }) => shown.slice(0..0),
            _ => self.input_of(first).blank(),
        };
        let mut plans = VecDeque::from_iter(plans.into_iter().skip(first));
        while let Some(mut plan) = plans.pop_front() {
            if !self.keeps()
                && let Some([window, select]) = plan.unbinned(input.schema())
            {
                plan = window;
                plans.push_front(select);
            }
            let is_whole = |stage: &Stage| stage.operator.needs_end() || stage.is_grouped();
            let reruns = self.keeps() && self.stages.iter().any(is_whole);
            // Only the data knows the columns of a step that is run again, so it is bound when it first is.
            let mut stage = match Stage::new(plan.clone(), input.schema(), self.limits.late, reruns) {
                Err(_) if self.keeps() => Stage::unbound(plan),
                stage => stage?,
            };
            if !self.keeps() && self.sorts_as_settled(&stage.op) {
                stage.operator = Operator::RowWise;
            }
            stage.began_late = self.is_cut_before(self.stages.len());
            if !matches!(stage.operator, Operator::Rerun) {
                input = stage.fitted(None, &input, &context)?;
                stage.kept.push(&input, None)?;
            }
            self.stages.push(stage);
        }
        let rows = self.input_of(first).table();
        let is_backlog = Beat { is_backlog: true, quiet: 0, now: self.watermark.came.unwrap_or(0) };
        self.feed(first, rows, is_backlog)?;
        self.feed(first, self.input_of(first).blank(), self.beat).map(drop)
    }

    /// Takes in the rows that came out of order. A stage that cannot revise what it gave starts again from its input.
    fn restart_stages(&mut self) -> Result<()> {
        self.revise()?;
        if self.stages.iter().any(|stage| stage.must_restart) {
            let plans = self.stages.iter().map(|stage| stage.plan.clone()).collect();
            self.set_steps(plans, self.stages.len(), 0)?;
        }
        Ok(())
    }

    /// The first step that can give no row before the end.
    pub fn needs_end(&self) -> Option<&str> {
        let is_grouped = |index: usize| self.stages[..index].iter().any(Stage::is_grouped);
        let needs = |(index, stage): &(usize, &Stage)| {
            stage.operator.needs_end() || is_grouped(*index) && goes_by_position(&stage.op)
        };
        self.stages.iter().enumerate().find(needs).map(|(_, stage)| stage.plan.text.as_str())
    }

    /// A count that grows when a window closes.
    pub fn closed(&self) -> usize {
        self.stages
            .iter()
            .filter(|stage| stage.makes_rows())
            .map(|stage| stage.kept.rows + stage.kept.dropped)
            .sum()
    }
}

/// If `rows` are a check's: those before its first offender, which becomes `offender` unless that is set.
fn checked(rows: Table, plan: &Plan, offender: &mut Option<(Table, String)>) -> Result<Table> {
    let Ok(holds) = rows.column(HOLDS) else { return Ok(rows) };
    let first = (!&holds.array()?.truths()).set_indices().next();
    let rows = rows.with_columns(rows.named_columns().filter(|(name, _)| &**name != HOLDS).collect());
    let Some(first) = first else { return Ok(rows) };
    *offender = Some((rows.slice(first..first + 1), plan.text.clone()));
    Ok(rows.slice(0..first))
}
