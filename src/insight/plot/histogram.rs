//! Counts values in equal bins, with round edges unless their number is given.

use super::{axis_of, note_left_out};
use crate::error::{Result, fail};
use crate::exec::{Context, Evaluator};
use crate::insight::axis::Axis;
use crate::plan::Named;
use crate::table::{Array, Table, Type};
use crate::words;

const USUAL_BINS: usize = 36;
const MOST_BINS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Histogram {
    pub title: String,
    /// From the start of the first bin to the end of the last. The bins are equally wide.
    pub x: Axis,
    pub counts: Vec<i64>,
    pub table: Table,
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
