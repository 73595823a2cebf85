//! `compare`: the last window under the neighbouring rules, or two columns, side by side.

use std::sync::Arc;

use arrow_buffer::BooleanBuffer;

use super::counting::{count_of_rows, reduced_to};
use super::neighbours::{self, Neighbour};
use super::{Axis, Narrative, inspectable, last, narrate, rule, spelling};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::job::Job;
use crate::base::words;
use crate::engine::exec::{self, Context, Evaluator};
use crate::plan::{
    Aggregate, AggregateFunction, Expr, ExprKind, Named, Step, TimeWindow, WindowOutput, WindowShape,
};
use crate::plan::{Draws, Lineage, Node};
use crate::table::{Array, Column, Scalar, Schema, Table, Type};

/// Two frames add the same floats in different orders, which is no difference of rule.
pub(super) const ROUNDING: f64 = 1e-12;

/// Empty windows past this many would bury the comparison.
const MOST_EMPTY: f64 = 1e5;

type Columns = Vec<(Arc<str>, Column)>;

#[derive(Clone, Debug)]
pub struct Comparison {
    pub title: String,
    /// Some columns for context, the one that the others are held against, then one for each verdict.
    pub table: Table,
    pub verdicts: Vec<Verdict>,
    /// For two columns, each one's name and narrative at the first row where they differ.
    pub narratives: Vec<(String, Narrative)>,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub name: String,
    /// The rule and who follows it; empty for a column of the user's own.
    pub rule: String,
    pub differs: BooleanBuffer,
}

impl Comparison {
    /// The place of the column that the others are held against.
    pub fn base(&self) -> usize {
        self.table.columns().len() - self.verdicts.len() - 1
    }

    pub fn first_difference(&self) -> Option<usize> {
        self.verdicts.iter().filter_map(|verdict| verdict.differs.set_indices().next()).min()
    }

    pub(super) fn new(
        title: String,
        context: Columns,
        base: (&str, Array),
        others: Vec<(String, String, Array)>,
    ) -> Self {
        let (mut columns, mut verdicts) = (context, Vec::new());
        let mut add = |name: &str, array: &Array| {
            let name = Schema::unique_name(name, |name| columns.iter().any(|(taken, _)| **taken == *name));
            columns.push((name.as_str().into(), array.clone().into()));
            name
        };
        add(base.0, &base.1);
        for (name, rule, array) in others {
            verdicts.push(Verdict {
                name: add(&name, &array),
                rule,
                differs: base.1.differences(&array, ROUNDING),
            });
        }
        Self { title, table: Table::new(columns), verdicts, narratives: Vec::new() }
    }
}

/// `compare A B`.
pub fn columns(lineage: &Lineage, [a, b]: [&String; 2], context: &Context) -> Result<Comparison> {
    let table = &last(lineage)?.table;
    let (first, second) = (table.column(a)?.array()?, table.column(b)?.array()?);
    if first.ty().common(second.ty()).is_none() {
        crate::base::error::fail!(
            "`{a}` is {} and `{b}` is {}, so they cannot be compared",
            first.ty(),
            second.ty()
        );
    }
    let rest = table.named_columns().filter(|(name, _)| **name != **a && **name != **b).collect();
    let title = format!("{} against {}", words::excerpt(b), words::excerpt(a));
    let mut comparison = Comparison::new(title, rest, (a, first), vec![(b.clone(), String::new(), second)]);
    let Some(row) = comparison.first_difference() else { return Ok(comparison) };
    for name in [a, b] {
        let narrative = match narrate(lineage, name, row as u32, context) {
            Ok((narrative, _)) => narrative,
            Err(error) if error.kind != ErrorKind::Failed => return Err(error),
            Err(error) => Narrative {
                arithmetic: spelling::value(&rule::cell(table, name, row as u32)?),
                rule: error.message.clone(),
            },
        };
        comparison.narratives.push((name.clone(), narrative));
    }
    Ok(comparison)
}

/// `compare`.
pub fn rules(lineage: &Lineage, context: &Context) -> Result<Comparison> {
    for stage in lineage.iter().rev() {
        if let Some(Step::TimeWindow(window)) = stage.step() {
            return of_time_window(inspectable(stage, context)?, window, context);
        }
        let found = if let Some(Step::Filter(condition)) = stage.step() {
            Some(("kept", condition)).filter(|_| !condition.windows().is_empty())
        } else {
            let outputs = stage.table.schema().names().zip(stage.analysis().outputs);
            outputs
                .filter_map(|(name, output)| {
                    Some((name, output.made().filter(|made| made.draws == Draws::Frame)?.expr?))
                })
                .last()
        };
        if let Some((name, expr)) = found {
            let named = Named { name: name.into(), expr: expr.clone() };
            return of_row_window(inspectable(stage, context)?, &named, context);
        }
    }
    let hint = "run one first, such as `cumsum X order T`, or compare two columns with `compare A B`";
    Err(Error::new("no window has been run on this table").with_hint(hint))
}

/// Runs each neighbour. One that this data makes fail, by its size say, is left out with a note.
fn tried<T, R>(
    neighbours: Vec<Neighbour<T>>,
    job: &Job,
    run: impl Fn(&T) -> Result<R>,
) -> Result<Vec<(String, String, R)>> {
    let mut results = Vec::new();
    for Neighbour { name, rule, who, step } in neighbours {
        match run(&step) {
            Ok(result) => results.push((name.to_owned(), format!("{rule} ({who})"), result)),
            Err(error) if error.kind == ErrorKind::Failed => {
                job.note(format!("`{name}` was not tried: {error}"))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(results)
}

fn of_row_window(stage: &Node, named: &Named, context: &Context) -> Result<Comparison> {
    let (calls, job, context) = (named.expr.windows(), &context.job, &context.muted());
    let mut own = &named.expr;
    while !matches!(own.kind, ExprKind::Window(_)) {
        own = own.children().into_iter().find(|child| !child.windows().is_empty()).unwrap_or(own);
    }
    let evaluator = Evaluator::new(stage.input(), context);
    let mut neighbours = neighbours::of_call(calls[0], &own.ty);
    // The rest of an expression was typed for this window's type.
    neighbours.retain(|neighbour| neighbour.step.ty == own.ty || *own == named.expr);
    let others = tried(neighbours, job, |other| {
        evaluator.array(&named.expr.replacing(&mut |part| (part == own).then(|| other.clone())))
    })?;
    let keys = calls[0].by.iter().chain(calls[0].order.iter().map(|key| &key.expr));
    let mut shown: Columns = Vec::new();
    for name in keys.flat_map(Expr::columns).chain(named.expr.columns()) {
        if !shown.iter().any(|(taken, _)| **taken == *name) {
            shown.push((name.into(), stage.input().column(name)?.clone()));
        }
    }
    let base = match stage.step() {
        Some(Step::Filter(_)) => evaluator.array(&named.expr)?,
        _ => stage.table.column(&named.name)?.array()?,
    };
    Ok(Comparison::new(stage.text.clone(), shown, (&named.name, base), others))
}

/// A row for each window that any rule makes, with its first aggregate, or its count, under each rule.
fn of_time_window(stage: &Node, window: &TimeWindow, context: &Context) -> Result<Comparison> {
    let (job, context) = (&context.job, &context.muted());
    let (own, name) = match &window.output {
        WindowOutput::Aggregate { outputs, .. } if !outputs.is_empty() => {
            reduced_to(window, &outputs[0].name, outputs[0].expr.clone())
        }
        WindowOutput::Label | WindowOutput::Aggregate { .. } | WindowOutput::Apply(_) => {
            reduced_to(window, "rows", count_of_rows())
        }
    };
    let run = |window: &TimeWindow, input: &Table| {
        exec::run(&Step::TimeWindow(Box::new(window.clone())), input, context)
    };
    let times = stage.input().column(&own.time)?.array()?.widened(&own.bounds)?;
    let base = run(&own, stage.input())?;
    let first = times.exact_range().map(|(first, _)| first);
    let mut others = tried(neighbours::of_time_window(&own, first), job, |(other, elapsed)| {
        match (elapsed, &own.bounds) {
            (true, Type::Timestamp(precision, _)) => {
                let utc = Type::Timestamp(*precision, Some(crate::base::time::Zone::utc()));
                let limit =
                    |limit: &Option<Scalar>| limit.clone().map(|limit| Scalar { ty: utc.clone(), ..limit });
                let other = TimeWindow {
                    bounds: utc.clone(),
                    from: limit(&own.from),
                    to: limit(&own.to),
                    ..other.clone()
                };
                run(&other, &stage.input().with_column(&own.time, times.retyped(utc)))
            }
            _ if fills(other) && !fills(&own) && would_fill(&own, &base)? > MOST_EMPTY => {
                crate::base::error::fail!("it would add over {} windows", words::grouped(MOST_EMPTY as u128))
            }
            _ => run(other, stage.input()),
        }
    })?;
    if let Some(table) = without_early_windows(&own, &base, &times)? {
        let rule = "windows that start before the first row's own are left out (Polars)";
        others.push(("no_early".into(), rule.into(), table));
    }

    let mut keys: Vec<&str> =
        own.by.iter().map(|key| key.name.as_str()).chain([own.start_name.as_str()]).collect();
    // A session's end moves with its gap, though it holds the same rows.
    keys.extend((!matches!(own.shape, WindowShape::Session { .. })).then_some(own.end_name.as_str()));
    let tables: Vec<&Table> = [&base].into_iter().chain(others.iter().map(|(.., table)| table)).collect();
    let (shown, mut values) = aligned(&tables, &keys, &name, context)?;
    let others = others
        .iter()
        .zip(values.split_off(1))
        .map(|((name, rule, _), array)| (name.clone(), rule.clone(), array));
    Ok(Comparison::new(stage.text.clone(), shown, (&name, values.remove(0)), others.collect()))
}

fn fills(window: &TimeWindow) -> bool {
    matches!(window.output, WindowOutput::Aggregate { fill: Some(_), .. })
}

/// About how many empty windows lie between the first and the last in a tumbling window's `result`.
fn would_fill(window: &TimeWindow, result: &Table) -> Result<f64> {
    let [starts, ends] = [&window.start_name, &window.end_name].map(|name| result.column(name)?.array());
    let (starts, ends) = (starts?.to_f64(), ends?.to_f64());
    let Some(span) = Axis::spanning(&Type::Float, starts.iter().chain(&ends).copied()) else {
        return Ok(0.0);
    };
    Ok((span.high - span.low) / (ends[0] - starts[0]) - result.rows() as f64)
}

/// The result of overlapping windows, without those that start before the last to hold the first row.
fn without_early_windows(window: &TimeWindow, result: &Table, times: &Array) -> Result<Option<Table>> {
    if !window.by.is_empty() || !matches!(&window.shape, WindowShape::Grid(grid) if grid.size != grid.step) {
        return Ok(None);
    }
    let first = times.finite_range().map_or(f64::INFINITY, |[first, _]| first);
    let holding =
        result.column(&window.start_name)?.array()?.to_f64().partition_point(|start| *start <= first);
    Ok(Some(result.slice(holding.saturating_sub(1)..result.rows())))
}

/// A full outer join of the tables on `keys`: the keys, sorted, and each table's `value`.
fn aligned(
    tables: &[&Table],
    keys: &[&str],
    value: &str,
    context: &Context,
) -> Result<(Columns, Vec<Array>)> {
    let (mut stacked, mut by, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    for (index, key) in keys.iter().enumerate() {
        let (ty, name) = (tables[0].column(key)?.ty().clone(), format!("key {index}"));
        let parts = tables
            .iter()
            .map(|table| table.column(key)?.array()?.widened(&ty))
            .collect::<Result<Vec<_>>>()?;
        stacked.push((name.clone(), Array::concat(&ty, &parts)));
        by.push(Named { expr: Expr::column(&name, ty), name });
    }
    for (index, own) in tables.iter().enumerate() {
        let (values, name) = (own.column(value)?.array()?, format!("value {index}"));
        let ty = values.ty().clone();
        let part = |(other, table): (usize, &&Table)| match other == index {
            true => values.clone(),
            false => Array::of_nulls(&ty, table.rows()),
        };
        stacked
            .push((name.clone(), Array::concat(&ty, &Vec::from_iter(tables.iter().enumerate().map(part)))));
        let only = Aggregate::new(AggregateFunction::First, vec![Expr::column(&name, ty.clone())]);
        outputs.push(Named { name, expr: Expr::aggregate(only, ty) });
    }
    let joined = exec::run(&Step::Aggregate { by, outputs }, &Table::new(stacked), context)?;
    let (found, values) = joined.columns().split_at(keys.len());
    let values = values.iter().map(Column::array).collect::<Result<_>>()?;
    Ok((keys.iter().map(|key| Arc::from(*key)).zip(found.iter().cloned()).collect(), values))
}
