//! Exponential means, as states that combine.

use std::hint::cold_path;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::arrangement::Arrangement;
use super::fold::{Fold, Folding};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::simd::prefetch_at;
use crate::table::Array;

/// The exponential mean. `decays` has one factor for all rows, or one for each.
pub fn ewm(values: &Array, decays: &[f64], arrangement: &Arrangement, job: &Job) -> Result<Array> {
    let fold = Ewm { values: &values.to_f64(), valid: values.nulls().map(NullBuffer::inner), decays };
    let (means, _) = Folding { fold, valid: None, min_values: 0 }.running(arrangement, job)?;
    Ok(Array::floats(means, values.nulls().cloned()))
}

/// The recursive mean. `shares` has the part of the mean that every row keeps, or that each one does.
pub fn recursive_mean(values: &Array, shares: &[f64], arrangement: &Arrangement, job: &Job) -> Result<Array> {
    let (fold, valid) =
        (Recursive { values: &values.to_f64(), shares }, values.nulls().map(NullBuffer::inner));
    let (means, _) = Folding { fold, valid, min_values: 0 }.running(arrangement, job)?;
    Ok(Array::floats(means, values.nulls().cloned()))
}

/// The product of two decays. It never fades to zero, which would drop an infinity, nor to a slow subnormal.
#[inline(always)]
fn faded(earlier: f64, later: f64) -> f64 {
    let (product, least) = (earlier * later, if earlier == 0.0 || later == 0.0 { 0.0 } else { 1e-150 });
    if product > least { product } else { least }
}

/// The exponential mean. It sees null rows too, since weights decay over them.
#[derive(Clone, Copy)]
struct Ewm<'a> {
    pub values: &'a [f64],
    pub valid: Option<&'a BooleanBuffer>,
    /// What each row multiplies the earlier weights by: one for all rows, or one for each.
    pub decays: &'a [f64],
}

#[derive(Clone, Copy)]
struct Weighted {
    mean: f64,
    weight: f64,
    /// The product of these rows' decays.
    decay: f64,
}

impl Fold for Ewm<'_> {
    type Item = (f64, usize);
    type State = Weighted;
    type Out = f64;
    const EMPTY: Weighted = Weighted { mean: 0.0, weight: 0.0, decay: 1.0 };

    #[inline(always)]
    fn item(&self, row: usize) -> (f64, usize) {
        (self.values[row], row)
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.values, row);
    }

    #[inline(always)]
    fn lift(&self, (mean, row): (f64, usize)) -> Weighted {
        let weight = if self.valid.is_none_or(|valid| valid.value(row)) { 1.0 } else { 0.0 };
        Weighted { mean, weight, decay: if let [decay] = self.decays { *decay } else { self.decays[row] } }
    }

    #[inline(always)]
    fn merge(&self, earlier: Weighted, later: Weighted) -> Weighted {
        let (kept, decay) = (earlier.weight * later.decay, faded(earlier.decay, later.decay));
        let weight = kept + later.weight;
        // Written as a step from one mean to the other, so that equal values stay exactly equal.
        let mut mean = later.mean + (earlier.mean - later.mean) * (kept / weight);
        if !mean.is_finite() || later.weight == 0.0 {
            cold_path();
            mean = match (later.weight == 0.0, earlier.weight == 0.0 || later.decay == 0.0) {
                (true, _) => earlier.mean,
                (_, true) => later.mean,
                _ => earlier.mean + later.mean,
            };
        }
        Weighted { mean, weight, decay }
    }

    #[inline(always)]
    fn finish(&self, state: Weighted, _: u32) -> Option<f64> {
        Some(state.mean)
    }
}

/// The mean that each value moves toward itself, starting from the first.
#[derive(Clone, Copy)]
struct Recursive<'a> {
    pub values: &'a [f64],
    /// The part of the mean that a row keeps: one for all rows, or one for each.
    pub shares: &'a [f64],
}

/// What some rows make of a mean that starts at their first value. A start elsewhere shows in the
/// result by `share` of the difference.
#[derive(Clone, Copy)]
struct Moved {
    first: f64,
    mean: f64,
    /// Negative for no rows.
    share: f64,
}

impl Fold for Recursive<'_> {
    type Item = (f64, f64);
    type State = Moved;
    type Out = f64;
    const EMPTY: Moved = Moved { first: 0.0, mean: 0.0, share: -1.0 };

    #[inline(always)]
    fn item(&self, row: usize) -> (f64, f64) {
        (self.values[row], if let [share] = self.shares { *share } else { self.shares[row] })
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.values, row);
    }

    #[inline(always)]
    fn lift(&self, (value, share): (f64, f64)) -> Moved {
        Moved { first: value, mean: value, share }
    }

    #[inline(always)]
    fn merge(&self, earlier: Moved, later: Moved) -> Moved {
        if earlier.share < 0.0 || later.share < 0.0 {
            cold_path();
            return if earlier.share < 0.0 { later } else { earlier };
        }
        let mut mean = later.mean + later.share * (earlier.mean - later.first);
        if !mean.is_finite() {
            cold_path();
            mean = if later.share == 0.0 { later.mean } else { earlier.mean + later.mean };
        }
        Moved { first: earlier.first, mean, share: faded(earlier.share, later.share) }
    }

    #[inline(always)]
    fn finish(&self, state: Moved, _: u32) -> Option<f64> {
        Some(state.mean)
    }
}
