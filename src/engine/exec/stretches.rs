//! `runs`, `match` and `merge`: finds the stretches, then labels the rows or aggregates them.

use std::sync::Arc;

use arrow_buffer::NullBuffer;

use super::{Context, Evaluator, aggregate, keys, notes};
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::base::words::{count_with, grouped};
use crate::engine::kernel::{
    self, Arrangement, Automaton, Intervals, Over, Ranges, Request, Ruler, Run, Search, Series, Spans,
};
use crate::plan::{Expr, Function, Matching, Ranking, StretchKind, Stretches, WindowCall, WindowFunction};
use crate::table::{Array, Column, Table, Type};

pub(super) struct Found {
    pub arrangement: Arc<Arrangement>,
    pub runs: Vec<Run>,
    keys: Vec<Array>,
    /// For runs, each row's value. For matches, each row's symbol if that was wanted. For merged
    /// intervals, each stretch's end.
    pub detail: Option<Array>,
}

/// The partitions' keys, and the rows in their order.
fn arrange(step: &Stretches, evaluator: &Evaluator) -> Result<(Vec<Array>, Arc<Arrangement>)> {
    let keys = keys::group_keys(keys::exprs(&step.by), evaluator)?;
    let (order, rows) = (keys::sort_columns(&step.order, evaluator)?, evaluator.table().rows());
    let arrangement = evaluator.context().arrange(&keys, order, rows, step.outputs.is_some())?;
    if !matches!(step.kind, StretchKind::Merged { .. }) {
        let (by, order) = (keys::exprs(&step.by).cloned().collect(), step.order.clone());
        let numbering = WindowCall { function: WindowFunction::Ranking(Ranking::RowNumber), by, order };
        notes::row_window(&numbering, &arrangement, evaluator)?;
    }
    Ok((keys, arrangement))
}

impl Found {
    pub fn new(step: &Stretches, wants_symbols: bool, evaluator: &Evaluator) -> Result<Self> {
        let ((keys, arrangement), job) = (arrange(step, evaluator)?, &evaluator.context().job);
        let (runs, detail) = match &step.kind {
            StretchKind::Run(value) => {
                let values = evaluator.array(&value.expr)?;
                let starts = arrangement.changes(&values, job)?;
                (
                    parallel::by_row(starts.len() - 1, |run| Run {
                        start: starts[run],
                        end: starts[run + 1],
                    }),
                    Some(values),
                )
            }
            StretchKind::Match(matching) => matches(matching, wants_symbols, &arrangement, evaluator)?,
            StretchKind::Merged { end } => {
                let start = &step.order[0].expr;
                let missing = arrangement.order()[0].array.null_count();
                if missing > 0 {
                    job.note(format!(
                        "{} no {}: left out",
                        count_with(missing, "row", "has", "have"),
                        notes::label(start)
                    ));
                }
                let (runs, ends) = intervals(start, end, &arrangement, evaluator)?.merged(job)?;
                (runs, Some(ends))
            }
        };
        Ok(Self { arrangement, runs, keys, detail })
    }
}

/// The intervals of an arrangement by their start, unless one ends before it starts.
pub(super) fn intervals<'a>(
    start: &Expr,
    end: &Expr,
    arrangement: &'a Arrangement,
    evaluator: &Evaluator,
) -> Result<Intervals<'a>> {
    let (ends, job) = (evaluator.array(end)?, &evaluator.context().job);
    let backwards =
        evaluator.array(&Expr::call(Function::Less, vec![end.clone(), start.clone()], Type::Bool))?.truths();
    if let Some(row) = backwards.set_indices().next() {
        let (from, to) = (arrangement.order()[0].array.scalar(row), ends.scalar(row));
        let error = Error::new(format!(
            "row {}: the interval ends ({to}) before it starts ({from})",
            grouped(row as u128 + 1)
        ));
        let rows = count_with(backwards.count_set_bits(), "row", "does", "do");
        return Err(
            error.with_hint(format!("{rows} so; START comes first, and `delete where` removes such rows"))
        );
    }
    notes::nulls(end, &ends, "those intervals are still open", job);
    Intervals::new(arrangement, &ends, job)
}

fn matches(
    matching: &Matching,
    wants_symbols: bool,
    arrangement: &Arrangement,
    evaluator: &Evaluator,
) -> Result<(Vec<Run>, Option<Array>)> {
    let conditions = keys::exprs(&matching.symbols).map(|condition| Ok(evaluator.array(condition)?.truths()));
    let conditions = conditions.collect::<Result<Vec<_>>>()?;
    let within = matching.within.as_ref().zip(arrangement.order().first());
    let within =
        within.map(|(within, key)| Ruler::new(key.array.ty(), within, key.descending)).transpose()?;
    let (automaton, job) = (&Automaton::new(&matching.pattern), &evaluator.context().job);
    let found = Search { automaton, conditions: &conditions, arrangement, within, wants_symbols }.run(job)?;
    if found.runs.is_empty() && evaluator.table().rows() > 0 {
        let unmet = matching.symbols.iter().zip(&conditions).find(|(_, rows)| rows.count_set_bits() == 0);
        let why = unmet.map(|(symbol, _)| format!("; no row meets the condition of `{}`", symbol.name));
        job.note(format!("nothing matches the pattern{}", why.unwrap_or_default()));
    }
    let names = Array::texts(matching.symbols.iter().map(|symbol| Some(&symbol.name)));
    Ok((found.runs, found.symbols.map(|symbols| names.take(&symbols))))
}

pub(super) fn run(table: &Table, step: &Stretches, context: &Context) -> Result<Table> {
    let (evaluator, job) = (Evaluator::new(table, context), &context.job);
    let number = step.number.as_deref().unwrap_or_default();
    if let (StretchKind::Run(value), None) = (&step.kind, &step.outputs) {
        let (values, (_, arrangement)) = (evaluator.array(&value.expr)?, arrange(step, &evaluator)?);
        return Ok(table.with_column(number, kernel::run_numbers(values, &arrangement, job)?));
    }
    let symbol = step.matching().map(|matching| matching.column.as_str()).filter(|name| {
        step.outputs
            .as_ref()
            .is_none_or(|outputs| keys::exprs(outputs).any(|expr| expr.columns().contains(name)))
    });
    let Found { arrangement, runs, keys, detail } = Found::new(step, symbol.is_some(), &evaluator)?;
    let layout = arrangement.layout(job)?;
    let numbers = if step.number.is_some() { layout.numbers(&runs, job) } else { Vec::new() };
    let symbols: Vec<(Arc<str>, Column)> =
        Vec::from_iter(symbol.map(Arc::from).zip(detail.clone().map(Column::from)));
    let Some(outputs) = &step.outputs else {
        let labels = layout.label(&runs, |run| numbers[run], 0, job)?;
        let inside = parallel::bits(labels.len(), |rows| labels[rows].iter().map(|label| *label > 0));
        return Ok(table
            .with_column(number, Array::exact(Type::Int, labels, Some(NullBuffer::new(inside))))
            .with_more_columns(symbols));
    };

    let firsts = parallel::map(&runs, |run| layout.rows[run.start as usize]);
    let mut columns = keys::key_columns(&step.by, &keys, &firsts);
    let mut add = |name: &str, array: Array| columns.push((name.into(), array.into()));
    let mut spans = None;
    if let Some(names) = &step.bounds {
        let key = arrangement.first_key(job)?;
        let ends = match (&step.kind, &detail) {
            (StretchKind::Merged { .. }, Some(ends)) => ends.clone(),
            _ => key.take(&kernel::next_starts(&runs, &numbers)),
        };
        let starts = key.take(&parallel::map(&runs, |run| run.start));
        spans = Some((names, Spans { starts, ends, rows: None }));
    }
    if let Some(name) = &step.number {
        add(name, Array::ints(numbers));
    }
    if let (StretchKind::Run(value), Some(values)) = (&step.kind, &detail) {
        add(&value.name, values.take(&firsts));
    }
    if let Some(([start, end], spans)) = &spans {
        add(start, spans.starts.clone());
        add(end, spans.ends.clone());
    }
    let frames = Ranges { rows: &layout.rows, runs: &runs };
    let series = Series { arrangement: &arrangement, frames: &frames, spans: spans.map(|(_, spans)| spans) };
    let (input, keys) = (table.with_more_columns(symbols), Table::numbered(columns.clone(), runs.len()));
    let compute = |request: &Request| request.compute(Over::Series(&series), job);
    let arrays = aggregate::outputs(keys::exprs(outputs), &keys, &Evaluator::new(&input, context), compute)?;
    columns.extend(
        outputs.iter().zip(arrays).map(|(output, array)| (output.name.as_str().into(), array.into())),
    );
    Ok(table.with_new_rows(columns))
}
