//! Opening a plot, and what keys do on one.

use super::keys::Action;
use super::page::{Page, Subject};
use super::plot_view::PlotView;
use super::state::Explorer;
use super::tasks::Answer;
use crate::base::error::{Result, fail};
use crate::insight::{self, Insight};
use crate::lang::{self, Knob, Plot};
use crate::plan::{Expr, Named};
use crate::table::Type;

impl Explorer {
    /// Plots the column under the cursor, in the way that suits its type.
    pub(super) fn plot_column(&mut self, as_histogram: bool) -> Result<()> {
        let column = self.column()?;
        let name = lang::quote_name(&column.name);
        if matches!(column.expr.ty, Type::Text | Type::Bool) {
            self.plot(Plot::Bars { y: None, label: Some(column) }, format!("plot bar by {name}"));
        } else if as_histogram || column.expr.ty.is_time() {
            self.plot(Plot::Histogram { x: column, bins: None }, format!("plot hist {name}"));
        } else {
            let by = self.partition_key();
            let key: String = by.iter().map(|key| format!(" by {}", lang::quote_name(&key.name))).collect();
            self.plot(Plot::Lines { y: vec![column], over: None, by }, format!("plot {name}{key}"));
        }
        Ok(())
    }

    /// The key of the window that made the cursor's column, so that a plot has a line a partition.
    fn partition_key(&self) -> Option<Named> {
        let content = &self.sheet().content;
        let origin = content.origins.get(self.sheet().column()?)?;
        let name = insight::partition_key(&content.lineage[origin.stage], &origin.name)?;
        let ty = content.table().schema().type_of(name)?;
        Some(Named { name: name.into(), expr: Expr::column(name, ty.clone()) })
    }

    /// Draws a plot of what the top sheet shows, which need not be the current table.
    fn plot(&mut self, plot: Plot, command: String) {
        let (content, width) = (self.sheet().content.clone(), self.seen.width);
        let is_on_table = self.is_on_table();
        self.ask("plot", move |workspace, job| {
            let insight =
                insight::plot(&plot, None, content.table(), &content.lineage, &workspace.context(job))?;
            if is_on_table {
                workspace.remember_plot(&command);
            }
            Ok(Answer::Plot(Box::new(PlotView::new(
                insight,
                content.clone(),
                plot.clone(),
                command.clone(),
                width,
            ))))
        });
    }

    fn is_on_table(&self) -> bool {
        self.sheets.len() == 1 && self.trial.is_none()
    }

    pub(super) fn plot_view(&self) -> Option<&PlotView> {
        if let Some(Page { subject: Subject::Plot(view), .. }) = &self.page { Some(view) } else { None }
    }

    /// Gives whether a plot had a use for the action.
    pub(super) fn act_on_plot(&mut self, action: Action) -> Result<bool> {
        let (is_on_table, width) = (self.is_on_table(), self.seen.width);
        let Some(Page { subject: Subject::Plot(view), .. }) = &mut self.page else { return Ok(false) };
        view.fit(width);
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
