//! Every step's whole table as it now is: the rows that are settled and kept, and then the open ones.

use std::ops::Range;
use std::sync::Arc;

use super::operator::Operator;
use super::{Flow, Lateness, value_at, windows};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::job::Job;
use crate::base::words;
use crate::engine::exec::Context;
use crate::plan::{Op, Step};
use crate::table::{Scalar, Table};

#[derive(Clone)]
pub struct View {
    pub source: Table,
    pub steps: Vec<Shown>,
    pub health: Health,
}

#[derive(Clone)]
pub struct Shown {
    pub op: Arc<Op>,
    pub table: Table,
    /// The operation gives this table for its input's, so that a cell's rows can be traced.
    pub agrees: bool,
    /// The table's oldest rows have gone.
    pub is_cut: bool,
    pub watermark: Option<Scalar>,
    pub growth: Growth,
}

/// Where a table's new rows appear.
#[derive(Clone, Default)]
pub struct Growth {
    /// They belong at the end, as they would not after a `sort`.
    pub is_at_end: bool,
    /// The last time window has keys, so that end is in the order of the ids and not of the rows.
    pub is_grouped: bool,
    /// The ids of that window's rows that are still open.
    pub open: Range<i64>,
}

/// All that can make a table other than the answer for every row so far.
#[derive(Clone, Default)]
pub struct Health {
    /// The source's rows that have gone.
    pub dropped: usize,
    pub lateness: Lateness,
    /// The first step that has seen only the rows that are kept, though more were read.
    pub partial: Option<String>,
    /// Why a step has stopped. It and those after it show what they last did.
    pub failure: Option<Error>,
}

impl Health {
    /// A few words each on the rows that were late, and on those that have gone.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = self.lateness.remarks();
        if self.dropped > 0 {
            remarks.push(format!("{} oldest dropped", words::grouped(self.dropped as u128)));
        }
        remarks
    }

    /// A sentence on each step that has failed or lacks rows.
    pub fn troubles(&self) -> Vec<String> {
        let partial = |step: &String| {
            format!(
                "`{}` has seen only the rows that are kept; {} gone",
                words::excerpt(step),
                words::count_with(self.dropped, "older row", "is", "are")
            )
        };
        let failure = self.failure.iter().map(|error| format!("{error}; the step shows what it last did"));
        failure.chain(self.partial.iter().map(partial)).collect()
    }
}

impl Growth {
    fn pass(&mut self, op: &Op) {
        if matches!(op.step(), Some(Step::TimeWindow(_))) {
            self.is_at_end = true;
        } else if matches!(
            op.step(),
            Some(Step::Sort(_) | Step::Reverse | Step::Top(_) | Step::Aggregate { .. } | Step::Pivot(_))
        ) {
            self.is_at_end = false;
        }
    }
}

impl Flow {
    /// Whether the input of the stage at `index` lacks rows that it has had.
    pub(super) fn is_cut_before(&self, index: usize) -> bool {
        let mut earlier = self.stages[..index].iter();
        let last = earlier.rfind(|stage| stage.sums_up() && !matches!(stage.operator, Operator::Rerun));
        last.map_or(&self.source, |stage| &stage.kept).dropped > 0
    }

    /// That of the first `steps`, but for any failure.
    pub fn health(&self, steps: usize) -> Health {
        let lacks_rows = |index: &usize| {
            let stage = &self.stages[*index];
            let reruns = matches!(stage.operator, Operator::Rerun);
            (stage.began_late || reruns && self.is_cut_before(*index))
                && !matches!(Operator::of(&stage.op, 0), Operator::RowWise)
        };
        let partial = (0..steps.min(self.stages.len())).find(lacks_rows);
        Health {
            dropped: self.source.dropped,
            lateness: self.lateness(),
            partial: partial.map(|index| self.stages[index].plan.text.clone()),
            failure: None,
        }
    }

    /// The tables of the first `steps`. `job` can cancel it.
    pub fn view(&mut self, steps: usize, job: &Job) -> Result<View> {
        self.restart_stages()?;
        let context = Context { job: job.muted(), ..self.aside() };
        let source = self.source.table().reserving_ids(self.next_id);
        let (mut whole, mut open) = (source.clone(), self.source.blank());
        let mut growth = Growth { is_at_end: true, ..Growth::default() };
        let (mut shown, mut failure) = (Vec::new(), None::<Error>);
        for index in 0..steps.min(self.stages.len()) {
            let result = match failure.as_ref().or(self.stages[index].failure.as_ref()) {
                Some(error) => Err(error.clone()),
                None => self.show(index, (&whole, &open), &mut growth, &context),
            };
            let stage = &mut self.stages[index];
            match result {
                Ok(tables) => (whole, open) = tables,
                Err(error) if error.kind != ErrorKind::Failed => return Err(error),
                Err(error) => {
                    failure.get_or_insert_with(|| stage.blame(error));
                    whole = stage.shown.clone().unwrap_or_else(|| stage.kept.table());
                }
            }
            stage.shown = stage.sums_up().then(|| whole.clone());
            let (stage, is_cut) = (&self.stages[index], self.is_cut_before(index + 1));
            let has_no_state = matches!(stage.operator, Operator::RowWise | Operator::Rerun);
            growth.pass(&stage.op);
            shown.push(Shown {
                op: stage.op.clone(),
                table: whole.clone(),
                agrees: failure.is_none() && (has_no_state || !is_cut && !self.is_cut_before(index)),
                is_cut,
                watermark: self.watermark_of(index),
                growth: growth.clone(),
            });
        }
        Ok(View { source, steps: shown, health: Health { failure, ..self.health(steps) } })
    }

    fn watermark_of(&self, index: usize) -> Option<Scalar> {
        let stage = &self.stages[index];
        let Step::TimeWindow(window) = stage.op.step()? else { return None };
        let watermark =
            if let Operator::Windows(own) = &stage.operator { &own.watermark } else { &self.watermark };
        Some(value_at(watermark.mark?, &window.bounds))
    }

    /// A stage's whole table and its open rows, given those of its input.
    fn show(
        &mut self,
        index: usize,
        (whole, open): (&Table, &Table),
        growth: &mut Growth,
        context: &Context,
    ) -> Result<(Table, Table)> {
        if matches!(self.stages[index].operator, Operator::Rerun) {
            let table = self.stages[index].apply(&whole.reserving_ids(self.next_id), context)?;
            self.next_id = self.next_id.max(table.next_row_id());
            return Ok((table.clone(), table));
        }
        let (input, first_id) = (open.reserving_ids(self.next_id), self.next_id);
        let open = self.stages[index].peek(&input, context)?;
        let open = self.finished(index, Some(open), &input, context)?;
        let stage = &self.stages[index];
        let mut whole = stage.kept.table().followed_by(&open)?.reserving_ids(self.next_id);
        if let (Operator::Windows(_), Some(Step::TimeWindow(window))) = (&stage.operator, stage.op.step()) {
            growth.open = first_id..self.next_id;
            growth.is_grouped = stage.is_grouped();
            if stage.is_grouped() {
                whole = windows::in_key_order(window, &whole, context)?;
            }
        }
        Ok((whole, open))
    }
}
