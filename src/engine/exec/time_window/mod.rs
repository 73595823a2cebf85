//! Time windows: finds the windows, then labels the rows or aggregates them.

mod apply;
mod fill;
mod notes;
mod scale;
mod search;

pub use scale::Scale;
use search::Members;
pub(super) use search::Windows;

use super::{Context, Evaluator, aggregate, keys};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::parallel;
use crate::base::time::Span;
use crate::engine::kernel::{self, Over, Ranges, Request, Series, Spans, combine_in_any_order};
use crate::plan::{Aggregate, Align, Distance, Expr, Grid, Named, TimeWindow, WindowOutput, WindowShape};
use crate::table::{Array, Scalar, Table, Type, Values};

pub(super) fn run(table: &Table, window: &TimeWindow, context: &Context) -> Result<Table> {
    let evaluator = Evaluator::new(table, context);
    search::check_reach(window, table)?;
    if window.output == WindowOutput::Label {
        return label(window, &evaluator);
    }
    let combines = |output: &Named| output.expr.aggregates().into_iter().all(combine_in_any_order);
    let by_pane =
        matches!(&window.output, WindowOutput::Aggregate { outputs, .. } if outputs.iter().all(combines));
    let windows = Windows::find(window, &evaluator, by_pane)?;
    let group_rows = windows.group_rows(&context.job)?;
    let mut columns = keys::key_columns(&window.by, &windows.keys, &group_rows);
    columns.push((window.start_name.as_str().into(), windows.starts.clone().into()));
    columns.push((window.end_name.as_str().into(), windows.ends.clone().into()));
    let frames = Ranges { rows: &windows.members.layout(&context.job)?.rows, runs: &windows.found.runs };
    let (names, arrays): (Vec<&String>, _) = match &window.output {
        WindowOutput::Aggregate { outputs, .. } => {
            let keys = Table::numbered(columns.clone(), frames.runs.len());
            let series;
            let over = match &windows.members {
                Members::Rows(arrangement) => {
                    let spans = Spans {
                        starts: windows.starts.clone(),
                        ends: windows.ends.clone(),
                        rows: Some(&group_rows),
                    };
                    series = Series { arrangement, frames: &frames, spans: Some(spans) };
                    Over::Series(&series)
                }
                Members::Panes(panes) => Over::Panes(&panes.cells, &frames),
            };

            if let Members::Rows(arrangement) = &windows.members
                && keys::exprs(outputs).flat_map(Expr::aggregates).any(Aggregate::goes_by_position)
            {
                super::notes::ties_newest_first(&window.time, arrangement, &context.job)?;
            }
            let compute = |request: &Request| request.compute(over, &context.job);
            let arrays = aggregate::outputs(keys::exprs(outputs), &keys, &evaluator, compute)?;
            (outputs.iter().map(|output| &output.name).collect(), arrays)
        }
        WindowOutput::Apply(apply) => {
            (apply.outputs.iter().collect(), apply::run(apply, table, &frames, context)?)
        }
        WindowOutput::Label => Default::default(),
    };
    columns.extend(names.into_iter().zip(arrays).map(|(name, array)| (name.as_str().into(), array.into())));
    fill::fill_empty(table, table.with_new_rows(columns), window, &windows, context)
}

fn label(window: &TimeWindow, evaluator: &Evaluator) -> Result<Table> {
    let (table, job) = (evaluator.table(), &evaluator.context().job);
    let (labelled, starts, ends) = match label_evenly(window, evaluator)? {
        Some((starts, ends)) => (table.clone(), starts, ends),
        None => {
            let (windows, arrangement) = Windows::of_rows(window, evaluator)?;
            let (of_row, rows) = windows.found.by_row(arrangement.layout(job)?, job)?;
            (
                rows.map_or_else(|| table.clone(), |rows| table.repeat(&rows.into())),
                windows.starts.take(&of_row),
                windows.ends.take(&of_row),
            )
        }
    };
    Ok(labelled.with_column(&window.start_name, starts).with_column(&window.end_name, ends))
}

/// Tumbling windows of one size need no order: each row's bounds follow from its own time.
fn label_evenly(window: &TimeWindow, evaluator: &Evaluator) -> Result<Option<(Array, Array)>> {
    let (scale, job) = (scale::Scale::new(window)?, &evaluator.context().job);
    let even = scale.grid(window)?.and_then(|grid| grid.even()).filter(|(_, step, size)| step == size);
    let (Some((origin, _, size)), None, None) = (even, &window.from, &window.to) else { return Ok(None) };
    let times = scale.placed(&scale.finite(&evaluator.table().column(&window.time)?.array()?), window)?;
    let Some((least, greatest)) = times.exact_range() else { return Ok(None) };
    let first = origin + (least - origin).div_euclid(size) * size;
    let (Values::I64(values), Ok(first), Ok(size), Ok(_)) =
        (times.values(), i64::try_from(first), i64::try_from(size), i64::try_from(greatest + size))
    else {
        return Ok(None);
    };
    scale.check_bounds(
        first.into(),
        i128::from(first) + ((greatest - i128::from(first)) / i128::from(size) + 1) * i128::from(size),
    )?;
    notes::left_out(window, times.null_count(), 0, job);
    let divisor = kernel::Divisor::new(size as u64);
    let bounds = |from: i64| {
        let bound = move |time: i64| {
            from.wrapping_add((divisor.quotient(time.abs_diff(first)) as i64).wrapping_mul(size))
        };
        scale.values(&Array::exact(Type::Int, parallel::map(values, bound), times.nulls().cloned()))
    };
    Ok(Some((bounds(first)?, bounds(first + size)?)))
}

/// The start of the tumbling window that holds each time, as type `ty`.
pub(in crate::engine) fn bin(
    times: &Array,
    step: Span,
    origin: &Scalar,
    ty: &Type,
    job: &Job,
) -> Result<Array> {
    let step = Distance::Time(step);
    let grid = Grid { size: step.clone(), step, origin: origin.clone(), offset: None, align: Align::Start };
    let window = TimeWindow::labelling("time", ty.clone(), WindowShape::Grid(grid));
    let table = Table::new([("time", times.clone())]);
    label(&window, &Evaluator::new(&table, &Context::new(job.muted())))?.column(&window.start_name)?.array()
}
