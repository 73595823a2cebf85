//! Reduces a table to what a plot draws, in one pass and whatever the order of its rows.
//!
//! A line keeps the first, last, lowest and highest point of each sliver of its axis, so no spike
//! is lost however many points there are.

use super::axis::Axis;
use super::spelling;
use super::timeline::count_of_rows;
use crate::error::{Error, Result, fail};
use crate::exec::{self, Context, Evaluator};
use crate::job::Job;
use crate::parallel::{Parallel, pieces};
use crate::plan::{Aggregate, AggregateFunction, Expr, ExprKind, Named, SortKey, Step};
use crate::table::{Array, Column, Schema, Table, Type};
use crate::words;

/// Several to each dot of the widest terminal.
const SLIVERS: usize = 2048;
const BLOCK: usize = 4096;
const MOST_SERIES: usize = 8;
const USUAL_BINS: usize = 36;
const MOST_BINS: usize = 10_000;
const MOST_BARS: usize = 40;

#[derive(Clone, Debug)]
pub struct Lines {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// Every point, not reduced.
    pub table: Table,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    /// From left to right.
    pub points: Vec<(f64, f64)>,
}

#[derive(Clone, Debug)]
pub struct Histogram {
    pub title: String,
    /// From the start of the first bin to the end of the last. The bins are equally wide.
    pub x: Axis,
    pub counts: Vec<i64>,
    pub table: Table,
}

#[derive(Clone, Debug)]
pub struct Bars {
    pub title: String,
    /// A label, its value as text, and the bar's length.
    pub bars: Vec<(String, String, f64)>,
    pub table: Table,
}

fn refuse_text(name: &str, array: &Array) -> Result<()> {
    if *array.ty() == Type::Text {
        let hint = "`plot bar` counts the values of a text column";
        return Err(Error::new(format!("`{name}` is text, which has no place on an axis")).with_hint(hint));
    }
    Ok(())
}

fn axis_of(name: &str, array: &Array, ty: &Type) -> Result<Axis> {
    refuse_text(name, array)?;
    Axis::spanning(ty, array.finite_range().into_iter().flatten()).ok_or_else(nothing_to_plot)
}

fn nothing_to_plot() -> Error {
    Error::new("there are no values to plot")
}

fn note_left_out(rows: usize, context: &Context) {
    if rows > 0 {
        let values = words::count_with(rows, "value", "is", "are");
        context.job.note(format!("{values} not drawn: null, NaN or infinite"));
    }
}

fn table_of(columns: impl IntoIterator<Item = (String, Column)>) -> Table {
    let mut unique: Vec<(String, Column)> = Vec::new();
    for (name, column) in columns {
        unique
            .push((Schema::unique_name(&name, |name| unique.iter().any(|(taken, _)| taken == name)), column));
    }
    Table::new(unique)
}

pub fn lines(
    table: &Table,
    y: &[Named],
    over: Option<&Named>,
    by: Option<&Named>,
    context: &Context,
) -> Result<Lines> {
    let evaluator = Evaluator::new(table, context);
    let evaluate = |named: &Named| Ok((named.name.clone(), evaluator.array(&named.expr)?));
    let time = table.schema().fields().iter().find(|field| field.ty.is_time());
    let x: (String, Array) = match (over, time) {
        (Some(over), _) => evaluate(over)?,
        (None, Some(time)) => (time.name.to_string(), table.column(&time.name)?.array()?),
        (None, None) => ("row".into(), Column::sequence(1, table.rows()).array()?),
    };
    let (ys, key) = (y.iter().map(evaluate).collect::<Result<Vec<_>>>()?, by.map(evaluate).transpose()?);
    let x_axis = axis_of(&x.0, &x.1, x.1.ty())?;
    let groups = groups(key.as_ref(), (MOST_SERIES / ys.len().max(1)).max(1), context)?;
    let y_type = ys.iter().try_fold(None::<Type>, |common, (name, array)| match common {
        None => Ok(Some(array.ty().clone())),
        Some(ty) if ty.tick_nanos() == array.ty().tick_nanos() => {
            Ok(ty.common(array.ty()).or(Some(Type::Float)))
        }
        Some(ty) => {
            Err(Error::new(format!("`{name}` is {}, and cannot share an axis with {ty}", array.ty())))
        }
    })?;

    let (mut series, mut left_out) = (Vec::new(), 0);
    for (name, array) in &ys {
        refuse_text(name, array)?;
        let (slivers, missing) = slivers(&x_axis, [&x.1, array], &groups, &context.job)?;
        left_out += missing;
        for (group, slivers) in groups.names.iter().zip(slivers.chunks(SLIVERS)) {
            let mut points: Vec<_> = slivers
                .iter()
                .flatten()
                .copied()
                .filter(|point| point.0.is_finite() && point.1.is_finite())
                .collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            points.dedup();
            let name = match (&key, ys.len()) {
                (None, _) => name.clone(),
                (_, 1) => group.clone(),
                _ => format!("{group} {name}"),
            };
            series.extend((!points.is_empty()).then_some(Series { name, points }));
        }
    }
    note_left_out(left_out, context);
    let heights = series.iter().flat_map(|series| &series.points).map(|point| point.1);
    let y_axis = Axis::spanning(&y_type.unwrap_or(Type::Float), heights).ok_or_else(nothing_to_plot)?;
    let names = ys.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let title =
        format!("{names} over {}{}", x.0, key.iter().map(|key| format!(" by {}", key.0)).collect::<String>());
    let table = table_of(key.into_iter().chain([x]).chain(ys).map(|(name, array)| (name, array.into())));
    Ok(Lines { title, x: x_axis, y: y_axis, series, table })
}

/// The first, lowest, highest and last of some points.
type Sliver = [(f64, f64); 4];
const NO_POINTS: Sliver =
    [(f64::INFINITY, 0.0), (0.0, f64::INFINITY), (0.0, f64::NEG_INFINITY), (f64::NEG_INFINITY, 0.0)];

#[inline(always)]
fn absorb(kept: &mut Sliver, later: Sliver) {
    let beaten =
        [later[0].0 < kept[0].0, later[1].1 < kept[1].1, later[2].1 > kept[2].1, later[3].0 >= kept[3].0];
    for index in (0..4).filter(|index| beaten[*index]) {
        kept[index] = later[index];
    }
}

/// Each group's slivers, and the number of points that cannot be drawn.
fn slivers(axis: &Axis, [x, y]: [&Array; 2], groups: &Groups, job: &Job) -> Result<(Vec<Sliver>, usize)> {
    let none = || (vec![NO_POINTS; groups.names.len() * SLIVERS], 0);
    let part = |part: std::ops::Range<usize>| {
        let (mut slivers, mut left_out) = none();
        for rows in part.clone().step_by(BLOCK).map(|start| start..part.end.min(start + BLOCK)) {
            job.check()?;
            for (point, row) in x.places(rows.clone()).into_iter().zip(y.places(rows.clone())).zip(rows) {
                let group = groups.of_row.as_ref().map_or(0, |groups| usize::from(groups[row]));
                if !(point.0.is_finite() && point.1.is_finite()) {
                    left_out += 1;
                } else if group < groups.names.len() {
                    let sliver = ((axis.share(point.0) * SLIVERS as f64) as u32 as usize).min(SLIVERS - 1);
                    absorb(&mut slivers[group * SLIVERS + sliver], [point; 4]);
                }
            }
        }
        Ok((slivers, left_out))
    };
    let (mut all, mut left_out) = none();
    for (slivers, missing) in pieces(x.len(), job.grain().max(x.len().div_ceil(16))).par_try(part)? {
        all.iter_mut().zip(slivers).for_each(|(kept, later)| absorb(kept, later));
        left_out += missing;
    }
    Ok((all, left_out))
}

struct Groups {
    /// A place in `names`, or past them for a group that is not drawn. `None` without `by`.
    of_row: Option<Vec<u8>>,
    names: Vec<String>,
}

/// The first `most` groups to appear.
fn groups(key: Option<&(String, Array)>, most: usize, context: &Context) -> Result<Groups> {
    let Some((name, key)) = key else { return Ok(Groups { of_row: None, names: vec![String::new()] }) };
    let groups = context.groups(std::slice::from_ref(key), key.len())?;
    let (mut places, mut names, mut total) = (vec![None; groups.count], Vec::new(), 0);
    let place = |row: usize| {
        *places[groups.ids[row] as usize].get_or_insert_with(|| {
            total += 1;
            names.extend((total <= most).then(|| spelling::value(&key.scalar(row))));
            (total - 1).min(most) as u8
        })
    };
    let of_row = Some((0..key.len()).map(place).collect());
    if total > most {
        let values = words::count(total, "value");
        context
            .job
            .note(format!("`{name}` has {values}, and the first {most} are drawn; `filter` chooses others"));
    }
    Ok(Groups { of_row, names })
}

pub fn histogram(table: &Table, x: &Named, bins: Option<usize>, context: &Context) -> Result<Histogram> {
    if bins.is_some_and(|bins| !(1..=MOST_BINS).contains(&bins)) {
        fail!("a histogram has from 1 to {}", words::count(MOST_BINS, "bin"));
    }
    let array = Evaluator::new(table, context).array(&x.expr)?;

    let ty = if *array.ty() == Type::Bool { &Type::Int } else { array.ty() };
    let mut axis = axis_of(&x.name, &array, ty)?;
    let over = |bins: usize| axis.high / bins as f64 - axis.low / bins as f64;
    let (width, first, bins) = match bins {
        Some(bins) => (over(bins), axis.low / over(bins), bins),
        None => {
            let width = axis.step(over((array.len().isqrt() * 2).clamp(6, USUAL_BINS)));
            let first = bin_of(axis.low / width);
            (width, first, ((bin_of(axis.high / width) - first) as usize).min(USUAL_BINS) + 1)
        }
    };
    let counts = array.histogram(bins, |value| bin_of(value / width - first) as usize);
    let drawn = counts.iter().sum::<i64>() as usize;
    note_left_out(array.len() - drawn, context);
    // Through text, so that three steps of 0.1 end at 0.3.
    let edge = |bin: usize| {
        let edge = ((first + bin as f64) * width).clamp(f64::MIN, f64::MAX);
        if ty.is_number() {
            format!("{edge:.13e}").parse().ok().filter(|edge: &f64| edge.is_finite()).unwrap_or(edge)
        } else {
            edge
        }
    };
    (axis.low, axis.high) = (edge(0), edge(bins));
    let edges = |bins: std::ops::Range<usize>| {
        Array::from_values(axis.scalar(0.0).ty, &Vec::from_iter(bins.map(|bin| axis.scalar(edge(bin)).value)))
    };
    let table = Table::new([
        ("from", edges(0..bins)),
        ("to", edges(1..bins + 1)),
        ("count", Array::ints(counts.clone())),
    ]);
    let title = format!("{}: {} in {}", x.name, words::count(drawn, "value"), words::count(bins, "bin"));
    Ok(Histogram { title, x: axis, counts, table })
}

/// Rounds down, but not what lies on an edge and missed it by a float's error, as 0.3 / 0.1 does.
fn bin_of(widths: f64) -> f64 {
    (widths + 1e-9).floor()
}

pub fn bars(table: &Table, y: Option<&Named>, label: Option<&Named>, context: &Context) -> Result<Bars> {
    let fields = table.schema().fields();
    let usual = fields.iter().find(|field| field.ty == Type::Text).or(fields.first());
    let usual = usual.map(|field| Named {
        name: field.name.to_string(),
        expr: Expr::column(&*field.name, field.ty.clone()),
    });
    let label = label.cloned().or(usual).ok_or_else(nothing_to_plot)?;
    let (name, expr) = match y {
        None => ("count".to_owned(), count_of_rows()),
        Some(y) => {
            let Some(ty) = AggregateFunction::Sum.result_type(&[&y.expr.ty]) else {
                fail!("`{}` is {}, which cannot be added up", y.name, y.expr.ty);
            };
            let sum = Aggregate::new(AggregateFunction::Sum, vec![y.expr.clone()]);
            (y.name.clone(), Expr { kind: ExprKind::Aggregate(Box::new(sum)), ty })
        }
    };
    let (name, ty) = (Schema::unique_name(&name, |name| name == label.name), expr.ty.clone());
    let step = Step::Aggregate { by: vec![label.clone()], outputs: vec![Named { name: name.clone(), expr }] };
    let mut totals = exec::run(&step, table, None, &context.muted())?;
    let summed = if y.is_some() && totals.rows() < table.rows() { "sum of " } else { "" };
    // Times and numbers have an order of their own; names read best from the largest down.
    if label.expr.ty == Type::Text {
        let largest = SortKey { descending: true, ..SortKey::ascending(Expr::column(&name, ty)) };
        totals = exec::run(&Step::Sort(vec![largest]), &totals, None, &context.muted())?;
    }
    if totals.rows() == 0 {
        return Err(nothing_to_plot());
    }
    let shown = 0..totals.rows().min(MOST_BARS);
    let (labels, values) =
        (totals.column(&label.name)?.read(shown.clone())?, totals.column(&name)?.read(shown.clone())?);
    let bar = |row: usize| {
        let (label, value) = (labels.scalar(row), values.scalar(row));
        let label =
            if label.ty == Type::Text { words::excerpt(&label.to_string()) } else { spelling::value(&label) };
        (label, spelling::value(&value), value.as_f64().filter(|length| length.is_finite()).unwrap_or(0.0))
    };
    Ok(Bars {
        title: format!("{summed}{name} by {}", label.name),
        bars: shown.map(bar).collect(),
        table: totals,
    })
}
