//! `mad`: the median of the distances from the median.
//!
//! Frames that share no row take two selections. In a sliding frame the values nearest to the median
//! lie side by side in sorted order, so a search for the first of them finds the middle distance.

use super::arrangement::deal;
use super::frames::{Batch, Reducer};
use super::groups::Groups;
use super::holistic::{Members, Ranks};
use super::keys::{ordered, unordered};
use super::output::{Filled, Output, Sink};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{Parallel, split};
use crate::table::NO_ROW;

pub(super) struct Mad<'a> {
    pub values: &'a [f64],
    pub distinct: bool,
    pub min_values: u32,
}

/// The median of some values, given as [`ordered`] keys.
fn median(keys: &mut [i64]) -> f64 {
    let is_even = keys.len().is_multiple_of(2);
    let (_, low, above) = keys.select_nth_unstable((keys.len() - 1) / 2);
    let high = if is_even { above.iter().min().unwrap_or(low) } else { &*low };
    unordered(*low).midpoint(unordered(*high))
}

fn of_keys(keys: &mut [i64]) -> f64 {
    let middle = median(keys);
    if !middle.is_finite() {
        return f64::NAN;
    }
    keys.iter_mut().for_each(|key| *key = ordered((unordered(*key) - middle).abs()));
    median(keys)
}

/// A result for each group id, from every row. Dealing the values out is quicker than gathering them.
pub(super) fn by_group(values: &[f64], groups: &Groups, job: &Job) -> Result<Filled<f64>> {
    let (mut keys, starts) = deal(groups, |row| ordered(values[row]), job)?;
    let parts = split(&mut keys, starts.windows(2).map(|pair| (pair[1] - pair[0]) as usize));
    let mut results = parts.into_iter().par_try(|keys| job.check().map(|()| of_keys(keys)))?.into_iter();
    Output::fill(groups.count, |output| {
        let set = output.setter();
        for (id, first) in groups.first_rows().into_iter().enumerate() {
            set(id, if first == NO_ROW { None } else { results.next() });
        }
        Ok(())
    })
}

/// The ranks in a frame, as a Fenwick tree.
struct Tally<'a> {
    ranks: &'a [u32],
    /// How often the frame holds each rank. Only under `distinct` can that be twice.
    copies: Vec<u32>,
    tree: Vec<u32>,
    size: u32,
}

impl Members for Tally<'_> {
    fn change(&mut self, index: usize, enters: bool) {
        let (rank, step) = (self.ranks[index] as usize, if enters { 1 } else { u32::MAX });
        self.copies[rank] = self.copies[rank].wrapping_add(step);
        if self.copies[rank] != u32::from(enters) {
            return;
        }
        self.size = self.size.wrapping_add(step);
        let mut node = rank + 1;
        while node < self.tree.len() {
            self.tree[node] = self.tree[node].wrapping_add(step);
            node += node & node.wrapping_neg();
        }
    }
}

impl Tally<'_> {
    /// The rank with `nth` others below it.
    fn select(&self, mut nth: u32) -> usize {
        let (mut rank, mut stride) = (0, self.tree.len() / 2);
        while stride > 0 {
            let passed = self.tree[rank + stride];
            let passes = passed <= nth;
            nth -= passed * u32::from(passes);
            rank += stride * usize::from(passes);
            stride /= 2;
        }
        rank
    }
}

/// The answer for `count` sorted values. `first` is where the nearest half began last time, and now begins.
fn of_sorted(count: u32, value: impl Fn(u32) -> f64, first: &mut u32) -> f64 {
    let middle = value((count - 1) / 2).midpoint(value(count / 2));
    if !middle.is_finite() {
        return f64::NAN;
    }
    let (half, distance) = (count.div_ceil(2), |nth: u32| ordered((value(nth) - middle).abs()));
    let moves_up = |first: u32| middle - value(first) > value(first + half) - middle;
    let last = count - half;
    let (mut low, mut high, mut stride) = (last.min(*first), last.min(*first), 1);
    while low > 0 && !moves_up(low - 1) {
        (high, low, stride) = (low - 1, low.saturating_sub(stride), stride * 2);
    }
    while high < last && moves_up(high) {
        (low, high, stride) = (high + 1, last.min(high + stride), stride * 2);
    }
    while low < high {
        let between = low.midpoint(high);
        if moves_up(between) { low = between + 1 } else { high = between }
    }
    *first = low;
    let farthest = unordered(distance(low).max(distance(low + half - 1)));
    if count % 2 == 1 {
        return farthest;
    }
    let outside = [low.checked_sub(1), (low < last).then_some(low + half)];
    outside
        .into_iter()
        .flatten()
        .map(distance)
        .min()
        .map_or(farthest, |next| farthest.midpoint(unordered(next)))
}

impl Reducer for Mad<'_> {
    type Out = f64;
    type Scratch = Ranks;
    const BATCHES_PER_GRAIN: usize = 64;

    fn reduce(&self, batch: &Batch, ranks: &mut Ranks, sink: &mut Sink<f64>) -> Result<()> {
        let keys = batch.rows.iter().map(|row| ordered(self.values[*row as usize]));
        let least = self.min_values.max(1);
        if !self.distinct && batch.parts == 1 && batch.runs.is_sorted_by(|a, b| a.end <= b.start) {
            let mut keys = memory::collect(keys);
            sink.set_all(|frame| {
                let run = batch.runs[frame];
                (run.size() >= least).then(|| of_keys(&mut keys[run.range()]))
            });
            return Ok(());
        }
        ranks.sort(keys);
        let sorted = memory::collect(ranks.indices.iter().map(|index| ranks.keys[*index as usize]));
        if self.distinct {
            for (rank, key) in ranks.ranks.iter_mut().zip(&ranks.keys) {
                *rank = sorted.partition_point(|other| other < key) as u32;
            }
        }
        let (copies, tree) = (memory::zeroed(sorted.len()), memory::zeroed(sorted.len().next_power_of_two()));
        let mut first = 0;
        Tally { ranks: &ranks.ranks, copies, tree, size: 0 }.slide(batch, |tally, frame, count| {
            let value = |nth: u32| unordered(sorted[tally.select(nth)]);
            sink.set(frame, (count >= least).then(|| of_sorted(tally.size, value, &mut first)));
        })
    }
}
