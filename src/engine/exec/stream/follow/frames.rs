//! A step whose row windows all look backward. Each window is computed with what it [carries](super::carry),
//! and the step then runs as a row-wise one on those values.

use super::backward::{Backward, backward};
use super::carry::{self, Batch};
use super::rows::appended;
use super::watermark::{self, Beat, places};
use crate::base::error::{Result, fail};
use crate::base::time::NANOS_PER_SECOND;
use crate::engine::exec::{Context, Evaluator, run};
use crate::plan::{Expr, ExprKind, Named, Step, WindowCall};
use crate::table::Table;

/// Rows that tie with the latest are given once the source has been quiet for this long,
const TIES_END: i128 = NANOS_PER_SECOND / 10;
/// or, if its times are current, until the clock must have passed their second.
const SECOND_ENDS: i128 = NANOS_PER_SECOND + TIES_END;

#[derive(Default)]
pub struct Frames {
    carries: Vec<Table>,
    /// The rows at the latest time, which wait for any more of that time.
    tied: Option<Table>,
    /// The rows that came after some that they should have preceded, and those with no time.
    pub disordered: usize,
    pub unordered: usize,
}

/// The expressions of a step that keeps its rows' order and makes each from its own.
pub fn expressions(step: &Step) -> Option<Vec<&Expr>> {
    if let Step::Derive(outputs) | Step::Select(outputs) = step {
        Some(outputs.iter().map(|output| &output.expr).collect())
    } else if let Step::Filter(condition) = step {
        Some(vec![condition])
    } else {
        None
    }
}

/// `expr` with a column in place of each window. Those go into `windows`, and are named by their places.
fn lifted(expr: &Expr, windows: &mut Vec<Expr>) -> Expr {
    let kind = match &expr.kind {
        ExprKind::Window(_) => {
            windows.push(expr.clone());
            ExprKind::Column(format!("\0window {}", windows.len()))
        }
        ExprKind::Call(function, arguments) => {
            ExprKind::Call(function.clone(), arguments.iter().map(|it| lifted(it, windows)).collect())
        }
        ExprKind::Case(arms, otherwise) => {
            let arms =
                arms.iter().map(|(when, then)| (lifted(when, windows), lifted(then, windows))).collect();
            ExprKind::Case(arms, lifted(otherwise, windows).into())
        }
        ExprKind::Cast(value, how) => ExprKind::Cast(lifted(value, windows).into(), how.clone()),
        ExprKind::Column(_) | ExprKind::Literal(_) | ExprKind::Aggregate(_) => expr.kind.clone(),
    };
    Expr { kind, ty: expr.ty.clone() }
}

/// The step as a row-wise one, and the windows whose values it needs.
fn split(step: &Step) -> (Step, Vec<Expr>) {
    let (mut step, mut windows) = (step.clone(), Vec::new());
    if let Step::Derive(outputs) | Step::Select(outputs) = &mut step {
        outputs.iter_mut().for_each(|Named { expr, .. }| *expr = lifted(expr, &mut windows));
    } else if let Step::Filter(condition) = &mut step {
        *condition = lifted(condition, &mut windows);
    }
    (step, windows)
}

impl Frames {
    /// The step's result for the rows that are ready.
    pub fn push(
        &mut self,
        step: &Step,
        batch: &Table,
        beat: Beat,
        context: &Context,
    ) -> Result<Option<Table>> {
        let waited = self.tied.as_ref().map_or(0, Table::rows);
        let rows = appended(self.tied.as_ref(), batch)?;
        let ready = ready_rows(step, &rows, beat, context)?;
        if ready == 0 && batch.rows() == 0 {
            return Ok(None);
        }
        let (result, carried) = self.compute(step, Batch { rows: &rows, waited, settled: ready }, context)?;
        self.disordered += carried.iter().map(|it| it.disordered).max().unwrap_or(0);
        self.unordered += carried.iter().map(|it| it.unordered).max().unwrap_or(0);
        self.carries = carried.into_iter().map(|it| it.carry).collect();
        self.tied = (ready < rows.rows()).then(|| rows.slice(ready..rows.rows()).detached()).transpose()?;
        Ok(Some(result))
    }

    /// The result for the rows that wait, if the rows ended with `more`.
    pub fn peek(&self, step: &Step, more: &Table, context: &Context) -> Result<Table> {
        let rows = appended(self.tied.as_ref(), more)?;
        Ok(self.compute(step, Batch { rows: &rows, waited: rows.rows(), settled: rows.rows() }, context)?.0)
    }

    fn compute(&self, step: &Step, batch: Batch, context: &Context) -> Result<(Table, Vec<carry::Carried>)> {
        let (step, windows) = split(step);
        let (mut carried, mut with_values) = (Vec::new(), batch.rows.clone());
        for (index, window) in windows.iter().enumerate() {
            let Some((call, backward)) = looking_back(window) else {
                fail!("internal error: a window looks ahead")
            };
            let own = carry::compute(window, (call, &backward), self.carries.get(index), batch, context)?;
            with_values = with_values.with_column(&format!("\0window {}", index + 1), own.values.clone());
            carried.push(own);
        }
        let result = run(&step, &with_values.slice(0..batch.settled), context)?;
        let columns = result.named_columns().filter(|(name, _)| !name.starts_with("\0window"));
        Ok((result.with_columns(columns.collect()), carried))
    }
}

fn looking_back(window: &Expr) -> Option<(&WindowCall, Backward)> {
    let call = *window.windows().first()?;
    Some((call, backward(call)?))
}

/// How many of the first rows no later one can tie with.
fn ready_rows(step: &Step, rows: &Table, beat: Beat, context: &Context) -> Result<usize> {
    let mut ready = rows.rows();
    for window in split(step).1 {
        let Some((call, Backward { has_peers: true, .. })) = looking_back(&window) else { continue };
        let key = &call.order[0].expr;
        let times = places(&Evaluator::new(rows, context).array(key)?);
        let Some(latest) = times.iter().copied().max().flatten() else { continue };
        let is_current = watermark::is_current(latest, &key.ty, beat.now, &context.local_zone);
        if beat.quiet < if is_current { SECOND_ENDS } else { TIES_END } {
            ready = ready.min(times.iter().rposition(|time| *time != Some(latest)).map_or(0, |row| row + 1));
        }
    }
    Ok(ready)
}
