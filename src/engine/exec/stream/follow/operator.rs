//! How one step keeps up with rows that come a batch at a time.

use super::backward::backward;
use super::frames::{self, Frames};
use super::held::{self, Held};
use super::rows::appended;
use super::windows::Windows;
use crate::base::error::Result;
use crate::engine::exec::stream::{Ending, Shrink};
use crate::engine::exec::{Context, run};
use crate::plan::{Analysis, Expr, FillWindows, JoinKind, Op, Step, WindowOutput, WindowShape};
use crate::table::{Schema, Table};

pub enum Operator {
    /// It runs on each batch by itself.
    RowWise,
    Frames(Frames),
    Windows(Box<Windows>),
    /// `head`, and the rows that it has given.
    Head(usize),
    /// `distinct`, and the rows that it has given.
    Distinct(Option<Table>),
    /// `agg`. This and those after it give no row before the end.
    Totals(Held),
    /// `top` or `tail`, and the rows that it could yet choose.
    Candidates(Option<Table>),
    /// It runs again on all the rows that are kept.
    Rerun,
}

impl Operator {
    /// `allowance` is how far a watermark stays behind the greatest time.
    pub fn of(op: &Op, allowance: i128) -> Self {
        let step = match op {
            Op::Step(step) => step,
            Op::Join(join) if join.kind != JoinKind::Full => return Self::RowWise,
            Op::Join(_) | Op::Scan(_) | Op::Values | Op::Union | Op::Unbound(_) => return Self::Rerun,
        };
        let row_wise_if = |exprs: Vec<&Expr>| {
            if exprs.iter().all(|expr| expr.windows().is_empty()) { Self::RowWise } else { Self::Rerun }
        };
        match step {
            Step::Derive(_) | Step::Select(_) | Step::Filter(_) => {
                let calls =
                    Vec::from_iter(frames::expressions(step).into_iter().flatten().flat_map(Expr::windows));
                if calls.is_empty() {
                    Self::RowWise
                } else if calls.iter().all(|call| backward(call).is_some()) {
                    Self::Frames(Frames::default())
                } else {
                    Self::Rerun
                }
            }
            Step::Unpivot(_) | Step::Unnest(_) => Self::RowWise,
            Step::Delete(condition) => row_wise_if(vec![condition]),
            Step::Update { assignments, condition } => {
                row_wise_if(assignments.iter().map(|it| &it.expr).chain(condition).collect())
            }
            Step::TimeWindow(window) => match (&window.output, &window.shape) {
                (WindowOutput::Label, WindowShape::Session { .. }) => Self::Rerun,
                (WindowOutput::Label, WindowShape::Grid(_) | WindowShape::Cumulate { .. }) => Self::RowWise,
                (WindowOutput::Aggregate { fill: Some(FillWindows::Linear), .. }, _) => Self::Rerun,
                _ if has_windows(op) => Self::Rerun,
                _ => Self::Windows(Windows::new(allowance).into()),
            },
            Step::Head(_) => Self::Head(0),
            Step::Distinct(_) => Self::Distinct(None),
            Step::Aggregate { .. } if !has_windows(op) => Self::Totals(Held::default()),
            Step::Top(_) | Step::Tail(_) if Ending::can_be(step) => Self::Candidates(None),
            Step::Aggregate { .. }
            | Step::Top(_)
            | Step::Tail(_)
            | Step::Sort(_)
            | Step::Reverse
            | Step::Stretches(_)
            | Step::Pivot(_)
            | Step::Insert(_) => Self::Rerun,
        }
    }

    /// Whether it gives no row before the end.
    pub fn needs_end(&self) -> bool {
        matches!(self, Self::Totals(_) | Self::Candidates(_) | Self::Rerun)
    }

    /// For the operators that need no clock: takes a batch, and gives the rows that it settles.
    pub fn push(&mut self, step: &Step, batch: &Table, context: &Context) -> Result<Option<Table>> {
        match self {
            Self::Head(_) | Self::Distinct(_) => {
                let new = self.peek(step, batch, context)?;
                if let Self::Head(given) = self {
                    *given += new.rows();
                } else if let (Self::Distinct(given), 1..) = (self, new.rows()) {
                    *given = Some(appended(given.as_ref(), &new)?.detached()?);
                }
                return Ok(Some(new));
            }
            Self::Totals(held) => held.add(step, batch, context)?,
            Self::Candidates(rows) => {
                if let Shrink::Choose(choice) = Shrink::of(&Ending::Step(step.clone())) {
                    *rows = Some(run(&choice, &appended(rows.as_ref(), batch)?, context)?.detached()?);
                }
            }
            Self::RowWise | Self::Frames(_) | Self::Windows(_) | Self::Rerun => {}
        }
        Ok(None)
    }

    /// The rows that it has yet to give, if its input ended with `more`.
    pub fn peek(&mut self, step: &Step, more: &Table, context: &Context) -> Result<Table> {
        match (self, step) {
            (Self::Frames(frames), _) => frames.peek(step, more, context),
            (Self::Windows(windows), Step::TimeWindow(window)) => windows.peek(window, more, context),
            (Self::Head(given), Step::Head(rows)) => run(&Step::Head(rows - *given), more, context),
            (Self::Distinct(given), _) => {
                let all = run(step, &appended(given.as_ref(), more)?, context)?;
                Ok(all.slice(given.as_ref().map_or(0, Table::rows).min(all.rows())..all.rows()))
            }
            (Self::Totals(held), _) => held::results(step, &held.rows(step, more, context)?, context),
            (Self::Candidates(rows), _) => run(step, &appended(rows.as_ref(), more)?, context),
            (Self::RowWise | Self::Windows(_) | Self::Head(_) | Self::Rerun, _) => run(step, more, context),
        }
    }
}

/// Whether an aggregating step has a row window among its keys or its outputs.
fn has_windows(op: &Op) -> bool {
    let none = Schema::default();
    Analysis::of(op, &none, &none).expressions.iter().any(|expr| !expr.windows().is_empty())
}
