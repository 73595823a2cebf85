//! An array's values as places on an axis, for plots and histograms. They are converted a block at a
//! time, so no copy of the column is made.

use std::ops::Range;

use super::{Array, Values, set_at_nulls};
use crate::base::parallel::{PIECE, Parallel, pieces};

impl Array {
    /// As [`Self::to_f64`] for a few rows, with NaN for a null.
    pub fn places(&self, rows: Range<usize>) -> Vec<f64> {
        let part = self.slice(rows);
        let mut places = Vec::from(part.to_f64());
        set_at_nulls(&mut places, part.nulls(), f64::NAN);
        places
    }

    /// The least and greatest of the finite places.
    pub fn finite_range(&self) -> Option<[f64; 2]> {
        if let Values::I64(_) | Values::I128(_) = self.values() {
            let place = |value: i128| super::scaled_to_f64(value, self.ty().scale().unwrap_or(0));
            return self.exact_range().map(|(least, greatest)| [least, greatest].map(place));
        }
        let widen = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let range = |rows: Range<usize>| {
            self.places(rows)
                .into_iter()
                .filter(|place| place.is_finite())
                .map(|place| [place; 2])
                .reduce(widen)
        };
        pieces(self.len(), PIECE).par_map(range).into_iter().flatten().reduce(widen)
    }

    /// How many finite places `bin_of` puts in each bin. The last takes any that lie past it.
    pub fn histogram(&self, bins: usize, bin_of: impl Fn(f64) -> usize + Sync) -> Vec<i64> {
        let count = |rows: Range<usize>| {
            let mut counts = vec![0; bins];
            for place in self.places(rows).into_iter().filter(|place| place.is_finite()) {
                counts[bin_of(place).min(bins - 1)] += 1;
            }
            counts
        };
        let add =
            |totals: Vec<i64>, counts: Vec<i64>| totals.iter().zip(counts).map(|(a, b)| a + b).collect();
        pieces(self.len(), PIECE).par_map(count).into_iter().fold(vec![0; bins], add)
    }
}
