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
    /// The source's rows that have gone.
    pub dropped: usize,
    pub lateness: Lateness,
    /// The ids of the last window's rows that are still open, and whether it has keys.
    pub open: Range<i64>,
    pub is_grouped: bool,
    /// New rows belong at the end, as they would not after a `sort`.
    pub grows: bool,
    /// The first step that has seen only the rows that are kept, though more were read.
    pub partial: Option<String>,
    /// Why a step has stopped. It and those after it show what they last did.
    pub failure: Option<Error>,
}

#[derive(Clone)]
pub struct Shown {
    pub op: Arc<Op>,
    pub table: Table,
    /// The operation gives this table for its input's, so that a cell's rows can be traced.
    pub agrees: bool,
    pub watermark: Option<Scalar>,
}

impl View {
    /// A few words each on the rows that were late, and on those that have gone.
    pub fn remarks(&self) -> Vec<String> {
        let Lateness { late, missed, disordered, .. } = self.lateness;
        let counts = [
            (late, "late"),
            (missed, "left out"),
            (disordered, "out of order"),
            (self.dropped, "oldest dropped"),
        ];
        let remark = |(count, what): (usize, &str)| {
            (count > 0).then(|| format!("{} {what}", words::grouped(count as u128)))
        };
        counts.into_iter().filter_map(remark).collect()
    }

    /// What makes some step's table other than its answer for all the rows.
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

impl Flow {
    /// `job` can cancel it.
    pub fn view(&mut self, job: &Job) -> Result<View> {
        self.mend()?;
        let context = Context { job: job.muted(), ..self.aside() };
        let (source, dropped) = (self.source.table(), self.source.dropped);
        let (mut whole, mut open) = (source.reserving_ids(self.next_id), self.source.blank());
        let (lateness, steps) = (self.lateness(), Vec::new());
        let mut view = View {
            source: whole.clone(),
            steps,
            dropped,
            lateness,
            open: 0..0,
            is_grouped: false,
            grows: true,
            partial: None,
            failure: None,
        };
        // Whether the stage's input lacks rows that it has had.
        let mut is_cut = dropped > 0;
        for index in 0..self.stages.len() {
            let result = match (&view.failure, &self.stages[index].failure) {
                (None, None) => self.show(index, (&whole, &open), &mut view, &context),
                (Some(error), _) | (_, Some(error)) => Err(error.clone()),
            };
            let stage = &mut self.stages[index];
            let is_local = matches!(stage.operator, Operator::RowWise | Operator::Rerun);
            match result {
                Ok(tables) => (whole, open) = tables,
                Err(error) if error.kind != ErrorKind::Failed => return Err(error),
                Err(error) => {
                    view.failure.get_or_insert_with(|| {
                        error.within(format!("`{}`", words::excerpt(&stage.plan.text)))
                    });
                    whole = stage
                        .shown
                        .clone()
                        .filter(|_| stage.operator.needs_end() || stage.makes_rows())
                        .unwrap_or_else(|| stage.kept.table());
                }
            }
            let sees_less = if matches!(stage.operator, Operator::Rerun) {
                is_cut
            } else {
                stage.began_late && !is_local
            };
            if sees_less && !matches!(Operator::of(&stage.op, 0), Operator::RowWise) {
                view.partial.get_or_insert_with(|| stage.plan.text.clone());
            }
            let agrees = view.failure.is_none() && (is_local || !is_cut && stage.kept.dropped == 0);
            is_cut = if stage.makes_rows() || stage.operator.needs_end() {
                stage.kept.dropped > 0
            } else {
                is_cut
            };
            stage.shown = Some(if stage.operator.needs_end() || stage.makes_rows() {
                whole.clone()
            } else {
                whole.slice(0..0)
            });
            let mark = if let Operator::Windows(state) = &stage.operator {
                state.watermark.mark
            } else {
                self.watermark.mark
            };
            let mut watermark = None;
            if let Some(Step::TimeWindow(window)) = stage.op.step() {
                watermark = mark.map(|mark| value_at(mark, &window.bounds));
                view.grows = true;
            }
            view.grows &= !matches!(
                stage.op.step(),
                Some(Step::Sort(_) | Step::Reverse | Step::Top(_) | Step::Aggregate { .. } | Step::Pivot(_))
            );
            view.steps.push(Shown { op: stage.op.clone(), table: whole.clone(), agrees, watermark });
        }
        Ok(view)
    }

    /// A stage's whole table and its open rows, given those of its input.
    fn show(
        &mut self,
        index: usize,
        (whole, open): (&Table, &Table),
        view: &mut View,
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
            (view.open, view.is_grouped) = (first_id..self.next_id, stage.is_grouped());
            if stage.is_grouped() {
                whole = windows::in_key_order(window, &whole, context)?;
            }
        }
        Ok((whole, open))
    }
}
