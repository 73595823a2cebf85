//! Lines and scatter plots: a series of points for each column and group.

use super::missing::{self, Point, Windows};
use super::reduce::{self, SLIVERS};
use super::{Zoom, axis_of, check_placeable, label_of, note_left_out, nothing_to_plot};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::words;
use crate::engine::exec::{Context, Evaluator};
use crate::insight::axis::Axis;
use crate::insight::spelling;
use crate::plan::{Lineage, Named};
use crate::table::{Array, Column, Scalar, Schema, Table, Type};

pub struct Wanted<'a> {
    pub y: &'a [Named],
    pub over: Option<&'a Named>,
    pub by: Option<&'a Named>,
    pub is_joined: bool,
    pub zoom: Zoom,
}

#[derive(Clone, Debug)]
pub struct Lines {
    pub title: String,
    /// The first and last time, where the plot is over time.
    pub period: String,
    pub x: Axis,
    pub y: Axis,
    /// What lies along each axis.
    pub x_name: String,
    pub values: Vec<Named>,
    /// Whether lines join the points.
    pub is_joined: bool,
    pub series: Vec<Series>,
    /// The points from here on stand for windows that the data covers only in part.
    pub partial_from: Option<f64>,
    /// Every point, not reduced.
    pub table: Table,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    /// From left to right. The line is broken between two pieces, where time is missing.
    pub pieces: Vec<Vec<Point>>,
    /// Its place among the plot's values, and its group's key.
    pub(super) value: usize,
    pub(super) key: Option<Scalar>,
}

impl Lines {
    pub const MOST_SERIES: usize = 8;
}

impl Series {
    pub fn points(&self) -> impl DoubleEndedIterator<Item = Point> + '_ {
        self.pieces.iter().flatten().copied()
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

pub fn lines(table: &Table, lineage: &Lineage, wanted: Wanted, context: &Context) -> Result<Lines> {
    let Wanted { y, over, by, is_joined, zoom } = wanted;
    let evaluator = Evaluator::new(table, context);
    let evaluate = |named: &Named| Ok((named.name.clone(), evaluator.array(&named.expr)?));
    let time = table.schema().fields().iter().find(|field| field.ty.is_time());
    let x: (String, Array) = match (over, time) {
        (Some(over), _) => evaluate(over)?,
        (None, Some(time)) => (time.name.to_string(), table.column(&time.name)?.array()?),
        (None, None) => ("row".into(), Column::sequence(1, table.rows()).array()?),
    };
    let (ys, key) = (y.iter().map(evaluate).collect::<Result<Vec<_>>>()?, by.map(evaluate).transpose()?);
    let mut x_axis = axis_of(&x.0, &x.1)?;
    [x_axis.low, x_axis.high] = zoom.unwrap_or([x_axis.low, x_axis.high]);
    let count = y.len().min(Lines::MOST_SERIES);
    if count < y.len() {
        context.job.note(format!("the first {count} of {} are drawn", words::count(y.len(), "column")));
    }
    let (y, drawn) = (&y[..count], &ys[..count]);
    let groups = groups(key.as_ref(), Lines::MOST_SERIES / count.max(1), context)?;
    let y_type = drawn.iter().try_fold(None::<Type>, |common, (name, array)| match common {
        None => Ok(Some(array.ty().clone())),
        Some(ty) if ty.tick_nanos() == array.ty().tick_nanos() => {
            Ok(ty.common(array.ty()).or(Some(Type::Float)))
        }
        Some(ty) => {
            Err(Error::new(format!("`{name}` is {}, and cannot share an axis with {ty}", array.ty())))
        }
    })?;

    let column = over.map_or(time.map(|time| &*time.name), |over| over.expr.as_column());
    let windows = column.filter(|_| is_joined).and_then(|column| Windows::along(column, lineage));
    let (mut series, mut left_out) = (Vec::new(), 0);
    for (value, (name, array)) in drawn.iter().enumerate() {
        check_placeable(name, array)?;
        let (lines, missing): (Vec<Vec<Vec<Point>>>, _) = if is_joined {
            let (slivers, missing) = reduce::slivers(&x_axis, [&x.1, array], &groups, &context.job)?;
            (
                slivers
                    .chunks(SLIVERS)
                    .map(|slivers| reduce::broken(slivers, windows.as_ref(), x.1.ty()))
                    .collect(),
                missing,
            )
        } else {
            let (points, missing) = reduce::scattered(&x_axis, [&x.1, array], &groups, &context.job)?;
            (
                points
                    .into_iter()
                    .map(|points| Vec::from_iter((!points.is_empty()).then_some(points)))
                    .collect(),
                missing,
            )
        };
        left_out += missing;
        for ((group, key), mut pieces) in groups.names.iter().zip(lines) {
            let counted = windows.as_ref().filter(|windows| windows.counts(&y[value], by));
            if let Some((windows, [first, last])) = counted.zip(x.1.finite_range()) {
                let span = [first.max(x_axis.low), last.min(x_axis.high)];
                pieces = vec![missing::joined_by_zeros(&pieces, windows.step, span)];
            }
            let name = match (key, ys.len()) {
                (None, _) => name.clone(),
                (_, 1) => group.clone(),
                _ => format!("{group} {name}"),
            };
            // A line keeps its place, and so its colour, while a zoom passes over its gaps.
            series.extend((!pieces.is_empty() || zoom.is_some()).then(|| Series {
                name,
                pieces,
                value,
                key: key.clone(),
            }));
        }
    }
    note_left_out(left_out, y.iter().chain(over), lineage, context);
    let heights = series.iter().flat_map(Series::points).map(|point| point.1);
    let y_type = y_type.unwrap_or(Type::Float);
    let nothing_here = || Axis::spanning(&y_type, zoom.map(|_| 0.0).into_iter());
    let y_axis = Axis::spanning(&y_type, heights).or_else(nothing_here).ok_or_else(nothing_to_plot)?;
    let names = drawn.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let title =
        format!("{names} over {}{}", x.0, key.iter().map(|key| format!(" by {}", key.0)).collect::<String>());
    let time = |ticks| Scalar::exact(x.1.ty().clone(), ticks);
    let zoomed = zoom.map(|[low, high]| (low.ceil() as i128, high as i128));
    let period = zoomed.or_else(|| x.1.exact_range()).filter(|_| x.1.ty().is_time());
    let period = period.map_or_else(String::new, |(first, last)| {
        format!("{} to {}", spelling::value(&time(first)), spelling::value_after(&time(first), &time(last)))
    });
    let x_name = x.0.clone();
    let table = table_of(key.into_iter().chain([x]).chain(ys).map(|(name, array)| (name, array.into())));
    let partial_from = windows.map(|windows| windows.partial_from()).transpose()?.flatten();
    let partial_from =
        partial_from.filter(|from| series.iter().flat_map(Series::points).any(|point| point.0 >= *from));
    Ok(Lines {
        title,
        period,
        x: x_axis,
        y: y_axis,
        x_name,
        values: y.to_vec(),
        is_joined,
        series,
        partial_from,
        table,
    })
}

pub struct Groups {
    /// A place in `names`, or past them for a group that is not drawn. `None` without `by`.
    pub of_row: Option<Vec<u8>>,
    /// Each with its key.
    pub names: Vec<(String, Option<Scalar>)>,
}

/// The first `most` groups to appear.
fn groups(key: Option<&(String, Array)>, most: usize, context: &Context) -> Result<Groups> {
    let Some((name, key)) = key else {
        return Ok(Groups { of_row: None, names: vec![(String::new(), None)] });
    };
    let groups = context.groups(std::slice::from_ref(key), key.len())?;
    let (mut places, mut names, mut total) = (memory::filled(None, groups.count), Vec::new(), 0);
    let place = |row: usize| {
        *places[groups.ids[row] as usize].get_or_insert_with(|| {
            total += 1;
            names.extend((total <= most).then(|| (label_of(&key.scalar(row)), Some(key.scalar(row)))));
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
