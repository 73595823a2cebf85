//! Counts values in equal bins, with round edges unless their number is given.

use super::{Zoom, axis_of, note_left_out};
use crate::base::error::{Result, fail};
use crate::base::words;
use crate::engine::exec::{Context, Evaluator};
use crate::insight::axis::Axis;
use crate::plan::{Lineage, Named};
use crate::table::{Array, Table};

const USUAL_BINS: usize = 36;
const MOST_BINS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Histogram {
    pub title: String,
    /// From the start of the first bin to the end of the last. The bins are equally wide.
    pub x: Axis,
    pub counts: Vec<i64>,
    pub table: Table,
    pub value: Named,
    pub(super) bins: Bins,
}

#[derive(Clone, Debug)]
pub struct Bins {
    /// One more than there are bins. The last bin holds its end too.
    pub edges: Vec<f64>,
    width: f64,
    /// The first edge, in widths.
    first: f64,
}

impl Bins {
    pub fn exactly(count: usize, axis: &Axis) -> Self {
        let width = axis.high / count as f64 - axis.low / count as f64;
        Self::new(axis, width, axis.low / width, count)
    }

    /// With round edges, and at most one more than `most`.
    pub fn round(most: usize, axis: &Axis) -> Self {
        let width = axis.step(axis.high / most as f64 - axis.low / most as f64);
        // Rounds down, but not what lies on an edge and missed it by a float's error, as 0.3 / 0.1 does.
        let bin_of = |place: f64| (place / width + 1e-9).floor();
        let first = bin_of(axis.low);
        Self::new(axis, width, first, ((bin_of(axis.high) - first) as usize).min(most) + 1)
    }

    /// As [`Self::round`], but times fall into the local calendar's hours, days and months, however long each is.
    pub fn on_the_calendar(most: usize, axis: &Axis) -> Self {
        let (round, length) = (Self::round(most, axis), axis.high - axis.low);
        let wider =
            Axis { low: axis.low - length / 2.0, high: axis.high + length / 2.0, ty: axis.ty.clone() };
        let ticks = Vec::from_iter(wider.ticks(2 * most).into_iter().map(|(place, _)| place));
        let around = ticks
            .iter()
            .rposition(|tick| *tick <= axis.low)
            .zip(ticks.iter().position(|tick| *tick > axis.high));
        let Some((first, last)) = around.filter(|_| axis.ty.is_time()) else { return round };
        let width = (ticks[last] - ticks[first]) / (last - first) as f64;
        Self { edges: ticks[first..=last].to_vec(), width, first: ticks[first] / width }
    }

    fn new(axis: &Axis, width: f64, first: f64, count: usize) -> Self {
        let edge = |bin: usize| {
            let edge = ((first + bin as f64) * width).clamp(f64::MIN, f64::MAX);
            if axis.ty.tick_nanos().is_some() {
                return edge.round();
            }
            // Through text, so that three steps of 0.1 end at 0.3.
            let shorter = format!("{edge:.14e}").parse().ok();
            shorter.filter(|shorter: &f64| (shorter - edge).abs() < width / 1000.0).unwrap_or(edge)
        };
        Self { edges: (0..=count).map(edge).collect(), width, first }
    }

    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// The bin that holds a value, or [`Self::count`] for one that is well outside them all.
    pub fn of(&self, value: f64) -> usize {
        let (count, widths) = (self.count(), value / self.width - self.first);
        // The division is only a guess near an edge, and the edges as shown have the last word.
        let guess = (widths as usize).min(count - 1);
        match (self.edges[guess]..self.edges[guess + 1]).contains(&value) {
            true => guess,
            false if !(-1e-3..=count as f64 + 1e-3).contains(&widths) && self.edges[0] != self.edges[1] => {
                count
            }
            false => self.edges[1..].partition_point(|edge| *edge <= value).min(count - 1),
        }
    }
}

pub fn places_as_values(axis: &Axis, places: &[f64]) -> Array {
    Array::from_values(
        axis.scalar(0.0).ty,
        &Vec::from_iter(places.iter().map(|place| axis.scalar(*place).value)),
    )
}

pub fn histogram(
    table: &Table,
    lineage: &Lineage,
    x: &Named,
    bins: Option<usize>,
    zoom: Zoom,
    context: &Context,
) -> Result<Histogram> {
    if bins.is_some_and(|bins| !(1..=MOST_BINS).contains(&bins)) {
        fail!("a histogram has from 1 to {}", words::count(MOST_BINS, "bin"));
    }
    let array = Evaluator::new(table, context).array(&x.expr)?;
    let mut axis = axis_of(&x.name, &array)?;
    [axis.low, axis.high] = zoom.unwrap_or([axis.low, axis.high]);
    let usual = || Bins::round((array.len().isqrt() * 2).clamp(6, USUAL_BINS), &axis);
    let bins = bins.map_or_else(usual, |count| Bins::exactly(count, &axis));
    let (count, last) = (bins.count(), bins.count() - 1);
    let mut counts = array
        .histogram(count + 1, |value| if zoom.is_some() { bins.of(value) } else { bins.of(value).min(last) });
    let left_out = array.len() - counts.iter().sum::<i64>() as usize;
    note_left_out(left_out, [x].into_iter(), lineage, context);
    counts.truncate(count);
    (axis.low, axis.high) = (bins.edges[0], bins.edges[count]);
    let table = Table::new([
        ("from", places_as_values(&axis, &bins.edges[..count])),
        ("to", places_as_values(&axis, &bins.edges[1..])),
        ("count", Array::ints(counts.clone())),
    ]);
    let drawn = words::count(counts.iter().sum::<i64>() as usize, "value");
    let title = format!("{}: {drawn} in {}", x.name, words::count(count, "bin"));
    Ok(Histogram { title, x: axis, counts, table, value: x.clone(), bins })
}
