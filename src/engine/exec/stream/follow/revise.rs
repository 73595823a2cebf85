//! Counts late rows into windows that have closed, which the screen can do and a batch run cannot.
//!
//! Only the windows from the earliest such row on are worked out again, so a late row costs no more for there
//! being many rows before it.

use super::operator::Operator;
use super::rows::{column_places, picked};
use super::{Flow, windows};
use crate::base::error::Result;
use crate::engine::exec::run;
use crate::plan::Step;

impl Flow {
    /// Brings the first stage that has had such rows up to date. Those after it must then start again.
    pub(super) fn revise(&mut self) -> Result<()> {
        for index in 0..self.stages.len() {
            let stage = &self.stages[index];
            if stage.must_restart {
                break;
            }
            let op = stage.op.clone();
            let (Operator::Windows(state), Some(step @ Step::TimeWindow(window))) =
                (&stage.operator, op.step())
            else {
                continue;
            };
            let Some((from, closed)) = state.outdated_from.zip(state.closed) else { continue };
            let (input, context) = (self.input_of(index).since(&window.time, from)?, self.aside());
            let all = run(step, &input, &context)?;
            let (starts, ends) =
                (column_places(&all, &window.start_name)?, column_places(&all, &window.end_name)?);
            let again = picked(&all, &starts, |row, start| start >= from && ends[row] <= Some(closed));
            let again = windows::in_time_order(window, &again, &context)?;
            let again = self.finished(index, Some(again), &input, &context)?;

            let stage = &mut self.stages[index];
            let given = stage.kept.table();
            let earlier =
                picked(&given, &column_places(&given, &window.start_name)?, |_, start| start < from);
            stage.kept.replace(&earlier.followed_by(&again)?)?;
            if let Operator::Windows(state) = &mut stage.operator {
                state.outdated_from = None;
            }
            if let Some(next) = self.stages.get_mut(index + 1) {
                next.must_restart = true;
            }
        }
        Ok(())
    }
}
