//! A cell's arithmetic spelled out: its expression, with values in place of names.
//!
//! Only the first and last few source rows are read, however long the frame is.

use super::rule;
use super::spelling::{self, substituted};
use crate::base::error::Result;
use crate::base::words;
use crate::engine::exec::{Context, Evaluator, Sources};
use crate::plan::{
    Aggregate, AggregateFunction, Apply, Expr, ExprKind, Ranking, Timed, WindowCall, WindowFunction,
};
use crate::table::{Array, Column, Scalar, Table, Type};

/// The values that are written out at the start and at the end of a long frame.
const ENDS: (usize, usize) = (4, 3);

/// Up to this many source rows are looked at one by one while a key waits.
pub const COUNTED: usize = 20_000;

/// An expression's values in some rows of `input`.
pub fn evaluated(expr: &Expr, input: &Table, rows: &[u32], context: &Context) -> Result<Array> {
    if !expr.windows().is_empty() {
        return Ok(Evaluator::new(input, context).array(expr)?.take(rows));
    }
    let column = |name: &str| Ok((name.into(), input.column(name)?.take(rows)?.compacted().into()));
    let columns = expr.columns().into_iter().map(column).collect::<Result<_>>()?;
    Evaluator::new(&Table::from_parts(columns, Column::sequence(1, rows.len()), 1), context).array(expr)
}

/// The source rows that are written out.
pub struct Sample<'a> {
    input: &'a Table,
    rows: Vec<u32>,
    /// How many there are in all.
    total: usize,
    sources: Option<&'a Sources>,
    context: &'a Context,
}

impl<'a> Sample<'a> {
    pub fn new(input: &'a Table, sources: &'a Sources, context: &'a Context) -> Self {
        let total = sources.len();
        let skipped = if total > ENDS.0 + ENDS.1 + 1 { ENDS.0..total - ENDS.1 } else { total..total };
        let rows = (0..skipped.start).chain(skipped.end..total).map(|place| sources.row(place)).collect();
        Self { input, rows, total, sources: Some(sources), context }
    }

    pub fn of_row(input: &'a Table, row: u32, context: &'a Context) -> Self {
        Self { input, rows: vec![row], total: 1, sources: None, context }
    }

    fn array(&self, expr: &Expr) -> Result<Array> {
        evaluated(expr, self.input, &self.rows, self.context)
    }

    /// Such as `15 of 125 rows have status >= 400`, for an aggregate of a condition. `alone` is the cell's value, if
    /// the aggregate is the whole of its expression.
    fn meeting(&self, aggregate: &Aggregate, alone: Option<&Scalar>) -> Result<Option<String>> {
        let Some((condition, sources)) = aggregate.condition().zip(self.sources).filter(|_| self.total > 0)
        else {
            return Ok(None);
        };
        let is_mean = aggregate.function == AggregateFunction::Avg;
        let in_all = |expr: &Expr| evaluated(expr, self.input, &sources.rows(0..self.total), self.context);
        let count = match alone.filter(|_| !is_mean).and_then(Scalar::as_f64) {
            Some(count) => count as usize,
            None if self.total > COUNTED || alone.is_some_and(Scalar::is_null) => return Ok(None),
            None => in_all(condition)?.truths().count_set_bits(),
        };
        // A mean is a share of the rows that have a value.
        let nulls = if is_mean { in_all(&aggregate.arguments[0])?.null_count() } else { 0 };
        let verb = if count == 1 { "has" } else { "have" };
        let text = format!(
            "{} of {} {verb} {}",
            words::grouped(count as u128),
            words::count(self.total - nulls, "row"),
            spelling::expression(condition)
        );
        Ok(Some(if alone.is_some() { text } else { format!("({text})") }))
    }

    pub fn first(&self, expr: &Expr) -> Result<Scalar> {
        Ok(self.array(expr)?.scalar(0))
    }

    /// Each row's values of `exprs`, for the rows that pass `filter`, and `…` for the rows between.
    fn values(&self, exprs: &[Expr], filter: Option<&Expr>) -> Result<Vec<String>> {
        let passing = filter.map(|filter| self.array(filter).map(|array| array.truths())).transpose()?;
        // An operand may fail in a row that does not pass.
        let guarded = |expr: &Expr| {
            let Some(filter) = filter else { return self.array(expr) };
            let (arm, null) = ((filter.clone(), expr.clone()), Expr::literal(Scalar::null(expr.ty.clone())));
            self.array(&Expr { kind: ExprKind::Case(vec![arm], null.into()), ty: expr.ty.clone() })
        };
        let arrays = exprs.iter().map(guarded).collect::<Result<Vec<_>>>()?;
        let mut values = Vec::new();
        for place in 0..self.rows.len() {
            values.extend((place == ENDS.0 && self.total > self.rows.len()).then(|| "…".to_owned()));
            if passing.as_ref().is_none_or(|passing| passing.value(place)) {
                let row = arrays
                    .iter()
                    .map(|array| spelling::value(&array.scalar(place)))
                    .collect::<Vec<_>>()
                    .join(", ");
                values.push(if arrays.len() > 1 { format!("({row})") } else { row });
            }
        }
        Ok(values)
    }

    fn list(&self, expr: &Expr) -> Result<String> {
        Ok(self.values(std::slice::from_ref(expr), None)?.join(", "))
    }

    fn size(&self) -> String {
        words::count(self.total, "row")
    }

    /// An aggregate of these rows. Standing `alone`, a sum is written with plus signs.
    fn aggregate(&self, aggregate: &Aggregate, alone: bool) -> Result<String> {
        if aggregate.arguments.is_empty() || self.total == 0 {
            return Ok(spelling::call(aggregate, &self.size()));
        }
        let values = self.values(aggregate.operands(), aggregate.filter.as_ref())?;
        let is_sum = aggregate.function == AggregateFunction::Sum
            && !aggregate.distinct
            && aggregate.arguments[0].ty.is_number();
        Ok(match &values[..] {
            [] => spelling::call(aggregate, &words::count(0, "row")),
            [first, rest @ ..]
                if alone && is_sum && !rest.is_empty() && !values.iter().any(|value| value == "null") =>
            {
                rest.iter().fold(first.clone(), |sum, value| spelling::moved(&sum, value))
            }
            _ => spelling::call(aggregate, &values.join(", ")),
        })
    }
}

/// `expr` with each of `parts` in place of the expressions that `place` finds, and `column` for names.
fn filled_in(
    expr: &Expr,
    parts: &[String],
    place: impl Fn(&ExprKind) -> Option<usize>,
    column: impl Fn(&Expr) -> Result<Scalar>,
) -> String {
    substituted(expr, &|expr| match expr.as_column() {
        Some(_) => column(expr).ok().as_ref().map(spelling::value),
        None => place(&expr.kind).map(|place| parts[place].clone()),
    })
}

/// `samples` has the sources of each window in `expr`, and `own` the cell's own row.
pub fn of_row_window(value: &Scalar, expr: &Expr, own: &Sample, samples: &[Sample]) -> Result<String> {
    let calls = expr.windows();
    let alone = matches!(expr.kind, ExprKind::Window(_)).then_some(value);
    let parts = calls
        .iter()
        .zip(samples)
        .map(|(call, sample)| of_call(call, alone, own, sample))
        .collect::<Result<Vec<_>>>()?;
    let place = |kind: &ExprKind| {
        let ExprKind::Window(call) = kind else { return None };
        calls.iter().position(|other| **other == **call)
    };
    Ok(equation(value, &filled_in(expr, &parts, place, |column| own.first(column))))
}

/// A count that is told in words starts with its value already.
fn equation(value: &Scalar, how: &str) -> String {
    let count = value.as_f64().filter(|_| value.ty == Type::Int).map(|count| words::grouped(count as u128));
    match count.is_some_and(|count| how.starts_with(&format!("{count} of "))) {
        true => how.into(),
        false => format!("{} = {how}", spelling::value(value)),
    }
}

/// `alone` is the cell's value, if the window is the whole of its expression.
fn of_call(call: &WindowCall, alone: Option<&Scalar>, own: &Sample, sample: &Sample) -> Result<String> {
    let picked = |value: &Expr| match (alone, &sample.rows[..]) {
        (Some(_), [row]) => {
            Ok(format!("{} in row {}", spelling::expression(value), words::grouped(u128::from(*row) + 1)))
        }
        (Some(_), _) => Ok("no such row".into()),
        (None, []) => Ok("null".into()),
        (None, _) => sample.list(value),
    };
    match &call.function {
        WindowFunction::Ranking(ranking) => Ok(of_ranking(*ranking, alone, sample)),
        WindowFunction::Shift { default: Some(default), .. } if sample.total == 0 => match alone {
            Some(_) => Ok("the default, as there is no such row".into()),
            None => own.list(default),
        },
        WindowFunction::Shift { value, .. } | WindowFunction::Pick { value, .. } => picked(value),
        WindowFunction::Framed { aggregate, null_at_null: true, .. }
            if alone.is_some_and(Scalar::is_null) && aggregate.arguments.len() == 1 =>
        {
            Ok(format!("this row's own {}", spelling::expression(&aggregate.arguments[0])))
        }
        // A frame's sources are only the rows that pass its filter.
        WindowFunction::Framed { aggregate, .. }
            if aggregate.filter.is_none()
                && let Some(text) = sample.meeting(aggregate, alone)? =>
        {
            Ok(text)
        }
        WindowFunction::Framed { aggregate, .. } => sample.aggregate(aggregate, alone.is_some()),
        WindowFunction::Fill { value, .. } if sample.total <= 1 => picked(value),
        WindowFunction::Fill { value, .. } => Ok(format!("interpolate({})", sample.list(value)?)),
        WindowFunction::Concurrent { .. } => Ok(format!("count({})", words::count(sample.total, "interval"))),
        WindowFunction::Ewm { value, .. } => Ok(format!("ewm({})", sample.list(value)?)),
    }
}

fn of_ranking(ranking: Ranking, value: Option<&Scalar>, sample: &Sample) -> String {
    let place = value.and_then(Scalar::as_exact).map(|place| place as usize);
    match (ranking, place) {
        (Ranking::PercentRank, _) if value.is_some() => {
            format!("{} ahead of it / the other rows", sample.size())
        }
        (Ranking::CumeDist, _) if value.is_some() => format!("{} up to it / all the rows", sample.size()),
        (Ranking::Ntile(parts), Some(_)) => format!("its part of {} cut into {parts}", sample.size()),
        (Ranking::CumCount, Some(place)) => format!("{} before it", words::count(place, "row")),
        (Ranking::RowNumber, Some(place)) => format!("{} before it + 1", words::count(place - 1, "row")),
        (Ranking::Rank, Some(place)) => format!("{} ahead of it + 1", words::count(place - 1, "row")),
        (Ranking::DenseRank, Some(place)) => {
            format!("{} ahead of it + 1", words::count(place - 1, "different value"))
        }
        _ => ranking.call(),
    }
}

/// A cell in `row` of the output of `agg` or a time window. A key or a bound has no `expr`.
pub fn of_group(
    value: &Scalar,
    expr: Option<&Expr>,
    output: &Table,
    row: u32,
    sample: &Sample,
) -> Result<String> {
    let Some(expr) = expr else {
        return Ok(format!("{} · {} in all", spelling::value(value), sample.size()));
    };
    let aggregates = expr.aggregates();
    if sample.total == 0
        && !value.is_null()
        && aggregates.iter().any(|one| one.function != AggregateFunction::Count)
    {
        let is_carried = aggregates.iter().any(|one| one.function == AggregateFunction::Timed(Timed::Mean));
        let story = if is_carried { "is carried in from earlier rows" } else { "stands for no rows" };
        return Ok(format!("{} {story}", spelling::value(value)));
    }
    let alone = matches!(expr.kind, ExprKind::Aggregate(_));
    // Unlike a frame's, a group's sources include the rows that one aggregate's filter leaves out.
    let part = |aggregate: &Aggregate| match &aggregate.filter {
        _ if let Some(text) = sample.meeting(aggregate, alone.then_some(value))? => Ok(text),
        Some(filter) if aggregate.arguments.is_empty() => {
            Ok(format!("count({}, where {})", sample.size(), spelling::expression(filter)))
        }
        _ => sample.aggregate(aggregate, alone),
    };
    let parts = aggregates.iter().map(|aggregate| part(aggregate)).collect::<Result<Vec<_>>>()?;
    let place = |kind: &ExprKind| {
        let ExprKind::Aggregate(aggregate) = kind else { return None };
        aggregates.iter().position(|other| **other == **aggregate)
    };
    let key = |column: &Expr| rule::cell(output, column.as_column().unwrap_or_default(), row);
    Ok(equation(value, &filled_in(expr, &parts, place, key)))
}

pub fn of_program(value: &Scalar, apply: &Apply, sample: &Sample) -> Result<String> {
    let input = |name: &String| {
        Ok(format!("{name} [{}]", sample.list(&Expr::column(name, sample.input.column(name)?.ty().clone()))?))
    };
    let inputs = apply.inputs.iter().map(input).collect::<Result<Vec<_>>>()?.join(", ");
    Ok(format!(
        "{} = the answer of `{}` to {inputs}",
        spelling::value(value),
        words::excerpt(&apply.command.join(" "))
    ))
}
