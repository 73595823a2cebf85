//! Opening a plot, and what keys do on one.

use super::keys::Action;
use super::page::{Page, Subject};
use super::plot_view::PlotView;
use super::state::Explorer;
use super::tasks::Answer;
use crate::base::error::{Result, fail};
use crate::insight::{self, Insight};
use crate::lang::{Knob, Plot};

impl Explorer {
    /// Draws a plot of what the top sheet shows, which need not be the current table.
    pub(super) fn plot(&mut self, plot: Plot, command: String) {
        let (content, width) = (self.sheet().content.clone(), self.seen.width);
        self.ask("plot", move |workspace, job| {
            let insight =
                insight::plot(&plot, None, content.table(), &content.lineage, &workspace.context(job))?;
            Ok(Answer::Plot(Box::new(PlotView::new(
                insight,
                content.clone(),
                plot.clone(),
                command.clone(),
                width,
            ))))
        });
    }

    pub(super) fn plot_view(&self) -> Option<&PlotView> {
        if let Some(Page { subject: Subject::Plot(view), .. }) = &self.page { Some(view) } else { None }
    }

    /// Gives whether a plot had a use for the action.
    pub(super) fn act_on_plot(&mut self, action: Action) -> Result<bool> {
        let (is_on_table, width) = (self.sheets.len() == 1 && self.trial.is_none(), self.seen.width);
        let Some(Page { subject: Subject::Plot(view), .. }) = &mut self.page else { return Ok(false) };
        view.columns = width.saturating_sub(10).max(2);
        let side = |forwards: bool| if forwards { 1.0 } else { -1.0 };
        match action {
            Action::Column(right) => match view.step(true, right, false) {
                Some(next) => view.cursor = Some(next),
                None => view.change_range(1.0, side(right) / 4.0),
            },
            Action::Row(down) => view.cursor = view.step(false, down, false).or(view.cursor),
            Action::EndColumn(last) => view.cursor = view.step(true, last, true).or(view.cursor),
            Action::EndRow(last) => view.cursor = view.step(false, last, true).or(view.cursor),
            Action::Match(forwards) => {
                let peaks = view.peaks();
                let at = peaks.iter().position(|peak| Some(*peak) == view.cursor);
                let next = at.map_or(0, |at| (at + if forwards { 1 } else { peaks.len() - 1 }) % peaks.len());
                view.cursor = peaks.get(next).copied();
            }
            Action::Turn(Knob::Size, closer) => view.change_range(if closer { 0.5 } else { 2.0 }, 0.0),
            Action::Turn(Knob::Offset, right) => view.change_range(1.0, side(right) / 2.0),
            Action::Undo => view.wanted = None,
            Action::Open => {
                let Some(spot) = view.cursor else { return Ok(true) };
                let (plot, content, reach) =
                    (view.insight.clone(), view.content.clone(), 0.5 / view.columns as f64);
                self.ask("finding the rows", move |workspace, job| {
                    let rows = insight::rows_behind(
                        &plot,
                        (spot, reach),
                        content.table(),
                        &content.lineage,
                        &workspace.context(job),
                    )?;
                    Ok(Answer::Insight(Box::new(Insight::Explanation(rows))))
                });
            }
            Action::Write if is_on_table => {
                let command = format!("{} to plot.svg", view.command);
                self.page = None;
                self.start_typing(&command);
            }
            Action::Write => fail!("only a plot of the table itself can be written"),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
