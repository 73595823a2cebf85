//! A place on a plot: the values there, and the rows behind them.

use std::sync::Arc;

use arrow_buffer::BooleanBuffer;

use super::{Lines, Point};
use crate::base::error::{Result, fail};
use crate::base::{memory, parallel, words};
use crate::engine::exec::{Context, Evaluator};
use crate::insight::equal_to;
use crate::insight::level::Level;
use crate::insight::{Axis, Explanation, Insight, Narrative, origins, spelling};
use crate::plan::{Draws, Lineage, Named, Node, Op};
use crate::table::{Table, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spot {
    /// A series, and one of its points.
    Point(usize, Point),
    /// A bin or a bar.
    Bar(usize),
    /// Across and down.
    Cell(usize, usize),
}

/// A place as the value that it came from.
fn spelled(axis: &Axis, ty: &Type, place: f64) -> String {
    match ty.scale().filter(|_| ty.is_number()) {
        Some(places) => format!("{place:.*}", usize::from(places)),
        None => spelling::value(&axis.scalar(place)),
    }
}

impl Insight {
    /// Each name and value at a spot. The one that the spot itself stands for is second.
    pub fn values_at(&self, spot: Spot) -> Vec<(String, String)> {
        match (self, spot) {
            (Self::Lines(plot), Spot::Point(own, (x, y))) => {
                let height = |series: usize, y: f64| {
                    let series = &plot.series[series];
                    let name = if plot.is_joined { &series.name } else { &plot.values[0].name };
                    (name.clone(), spelled(&plot.y, &plot.values[series.value].expr.ty, y))
                };
                let mut values = vec![(plot.x_name.clone(), spelled(&plot.x, &plot.x.ty, x)), height(own, y)];
                let others = (0..plot.series.len()).filter(|other| *other != own && plot.is_joined);
                values.extend(others.filter_map(|other| {
                    Some(height(other, plot.series[other].points().find(|point| point.0 == x)?.1))
                }));
                let key = plot
                    .table
                    .schema()
                    .names()
                    .next()
                    .filter(|_| !plot.is_joined && plot.series[own].key.is_some());
                values.extend(key.map(|key| (key.to_owned(), plot.series[own].name.clone())));
                values
            }
            (Self::Histogram(plot), Spot::Bar(bin)) => {
                let [from, to] = [bin, bin + 1].map(|edge| plot.x.scalar(plot.bins.edges[edge]));
                let range = format!("{} to {}", spelling::value(&from), spelling::value_after(&from, &to));
                vec![
                    (plot.value.name.clone(), range),
                    ("count".into(), words::grouped(plot.counts[bin] as u128)),
                ]
            }
            (Self::Bars(plot), Spot::Bar(bar)) => {
                let (label, value, _) = plot.bars[bar].clone();
                vec![(plot.label.name.clone(), label), (plot.value.name.clone(), value)]
            }
            (Self::Heat(plot), Spot::Cell(x, y)) => {
                let side = |side: &super::heat::Side, at: usize| {
                    (
                        side.key.name.clone(),
                        format!("{}{}", if side.is_binned { "from " } else { "" }, side.labels[at]),
                    )
                };
                let value = plot.cell(x, y).map_or("none".into(), |(_, text)| text.clone());
                vec![side(&plot.x, x), (plot.value.name.clone(), value), side(&plot.y, y)]
            }
            _ => Vec::new(),
        }
    }
}

/// The rows of a series within `reach` of a point, and the place among them of the point's own, if it has one.
fn near_point(plot: &Lines, series: usize, (x, y): Point, reach: f64) -> Result<(Vec<u32>, Option<usize>)> {
    let (series, columns) = (&plot.series[series], plot.table.columns());
    let first = usize::from(series.key.is_some());
    let (xs, ys) = (columns[first].array()?, columns[first + 1 + series.value].array()?);
    let (across, up) = (xs.to_f64(), ys.to_f64());
    let rise = if plot.is_joined { f64::INFINITY } else { reach * (plot.y.high - plot.y.low) };
    let run = reach * (plot.x.high - plot.x.low);
    let is_near = |row: usize| {
        (across[row] - x).abs() <= run && (up[row] - y).abs() <= rise && xs.is_valid(row) && ys.is_valid(row)
    };
    let mut rows: Vec<u32> = memory::collect(parallel::bits_by_row(xs.len(), is_near).set_indices_u32());
    if let Some(key) = &series.key {
        rows = memory::collect(equal_to(columns[0].take(&rows)?, key)?.set_indices().map(|at| rows[at]));
    }
    let own = rows.iter().position(|row| (across[*row as usize], up[*row as usize]) == (x, y));
    Ok((rows, own))
}

/// The rows of `table` that a spot stands for. A point takes those within `reach` too, as a share of the axis. If the
/// spot is one row that sums up others, those are the rows behind it.
pub fn rows_behind(
    plot: &Insight,
    (spot, reach): (Spot, f64),
    table: &Table,
    lineage: &Lineage,
    context: &Context,
) -> Result<Explanation> {
    let evaluate = |named: &Named| Evaluator::new(table, &context.muted()).array(&named.expr);
    let listed = |holds: BooleanBuffer| memory::collect(holds.set_indices_u32());
    let (rows, own, value, keys) = match (plot, spot) {
        (Insight::Lines(plot), Spot::Point(series, point)) => {
            let (rows, own) = near_point(plot, series, point, reach)?;
            if own.is_none() {
                fail!("no row is behind this point: its window is empty");
            }
            (rows, own, &plot.values[plot.series[series].value], vec![plot.x_name.as_str()])
        }
        (Insight::Histogram(plot), Spot::Bar(bin)) => {
            let values = evaluate(&plot.value)?;
            let places = values.to_f64();
            let holds = parallel::bits_by_row(values.len(), |row| {
                values.is_valid(row) && places[row].is_finite() && plot.bins.of(places[row]) == bin
            });
            (listed(holds), None, &plot.value, Vec::new())
        }
        (Insight::Bars(plot), Spot::Bar(bar)) => {
            let key = plot.table.columns()[0].take(&[bar as u32])?.scalar(0);
            (listed(equal_to(evaluate(&plot.label)?, &key)?), None, &plot.value, plot.label.expr.columns())
        }
        (Insight::Heat(plot), Spot::Cell(x, y)) => {
            let holds = parallel::bits_by_row(table.rows(), |row| {
                (plot.x.places[row], plot.y.places[row]) == (x as u32, plot.y.line_of(y) as u32)
            });
            (
                listed(holds),
                None,
                &plot.value,
                [plot.x.key.expr.columns(), plot.y.key.expr.columns()].concat(),
            )
        }
        _ => fail!("there are no rows behind this"),
    };
    let feeding = value.expr.columns();
    if let Some(row) = own.or((rows.len() == 1).then_some(0)).map(|at| rows[at])
        && let Some(column) = summing_up(&feeding, lineage)
    {
        return Explanation::of_cell(lineage, column, row, context);
    }
    let values =
        Vec::from_iter(plot.values_at(spot).into_iter().map(|(name, value)| format!("{name} {value}")));
    let rule = match own {
        Some(_) if rows.len() > 1 => format!(
            "its row, among the {} that are drawn at the same place",
            words::grouped(rows.len() as u128)
        ),
        _ => words::count(rows.len(), "row"),
    };
    let unplanned = || Node::new(Op::Values.into(), Vec::new(), "", table.clone());
    let input = lineage.last().cloned().unwrap_or_else(|| Arc::new(unplanned()));
    let [feeding, keys] = [feeding, keys].map(|names| names.into_iter().map(String::from).collect());
    let own_row = own.map(|at| rows[at] + 1);
    let level =
        Level { narrative: Narrative { arithmetic: values.join(" · "), rule }, input, rows, feeding, keys };
    Ok(Explanation {
        cell: format!("rows of {}", value.name),
        own_row,
        focus: own.unwrap_or(0),
        ..Explanation::of_level(level, table, "plot")
    })
}

/// A column through which a row leads to the rows that it sums up: one of `wanted`, if one is such.
fn summing_up<'a>(wanted: &[&str], lineage: &'a Lineage) -> Option<&'a str> {
    let all = origins(lineage);
    let grouped =
        lineage.last()?.table.schema().names().zip(all).filter(|(_, origin)| origin.draws == Draws::Group);
    grouped.map(|(name, _)| name).max_by_key(|name| wanted.contains(name))
}
