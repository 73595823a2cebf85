//! Quantiles: by selection for frames that share no row, else from a sliding set of ranks.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;

use super::frames::{Batch, Reducer};
use super::holistic::{Members, Ranks};
use super::keys::{ordered, unordered};
use super::output::Sink;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, PIECE, Parallel, pieces};
use crate::base::simd::{dispatch, fetching, prefetch_at};

/// Ranks in one block of a [`RankSet`].
const BLOCK: usize = 64 * 64;

/// A set of ranks as a bitmap, with a finger near the member that was last asked for. Ranks are
/// stored one up, between two members that never leave, so that every search ends.
struct RankSet<'a> {
    ranks: &'a [u32],
    members: &'a mut [u64],
    /// The members in each block, for a search to skip the empty ones.
    crowds: &'a mut [u32],
    finger: u32,
    below_finger: u32,
}

impl Members for RankSet<'_> {
    #[inline(always)]
    fn change(&mut self, index: usize, enters: bool) {
        self.toggle(self.ranks[index] + 1, enters);
    }
}

impl<'a> RankSet<'a> {
    fn new(ranks: &'a [u32], (members, crowds): &'a mut (Vec<u64>, Vec<u32>)) -> Self {
        members.clear();
        members.resize((ranks.len() + 2) / 64 + 1, 0);
        crowds.clear();
        crowds.resize((ranks.len() + 2) / BLOCK + 1, 0);
        let mut set = Self { ranks, members, crowds, finger: 1, below_finger: 0 };
        set.toggle(0, true);
        set.toggle(ranks.len() as u32 + 1, true);
        Self { below_finger: 0, ..set }
    }

    #[inline(always)]
    fn toggle(&mut self, place: u32, enters: bool) {
        let step = if enters { 1 } else { u32::MAX };
        self.members[place as usize / 64] ^= 1 << (place % 64);
        self.crowds[place as usize / BLOCK] = self.crowds[place as usize / BLOCK].wrapping_add(step);
        self.below_finger = self.below_finger.wrapping_add(step.wrapping_mul((place < self.finger).into()));
    }

    #[inline(always)]
    fn at_or_above(&self, place: u32) -> u32 {
        let (mut word, bits) = (place as usize / 64 + 1, self.members[place as usize / 64] >> (place % 64));
        if bits != 0 {
            return place + bits.trailing_zeros();
        }
        while self.members[word] == 0 {
            word = if self.crowds[word / 64] == 0 { word / 64 * 64 + 64 } else { word + 1 };
        }
        word as u32 * 64 + self.members[word].trailing_zeros()
    }

    #[inline(always)]
    fn at_or_below(&self, place: u32) -> u32 {
        let bits = self.members[place as usize / 64] << (63 - place % 64);
        if bits != 0 {
            return place - bits.leading_zeros();
        }
        let mut word = place as usize / 64 - 1;
        while self.members[word] == 0 {
            word = if self.crowds[word / 64] == 0 { word / 64 * 64 - 1 } else { word - 1 };
        }
        word as u32 * 64 + 63 - self.members[word].leading_zeros()
    }

    /// The rank of the member with `nth` others below it.
    #[inline(always)]
    fn select(&mut self, nth: u32) -> u32 {
        use std::hint::select_unpredictable as choose;
        while self.below_finger > nth + 1 {
            (self.finger, self.below_finger) = (self.at_or_below(self.finger - 1), self.below_finger - 1);
        }
        while self.below_finger + 1 < nth {
            (self.finger, self.below_finger) = (self.at_or_above(self.finger) + 1, self.below_finger + 1);
        }
        // The last step goes either way at random, so both are taken and one is kept.
        let (lower, here) = (self.at_or_below(self.finger - 1), self.at_or_above(self.finger));
        let higher = self.at_or_above(here + u32::from(self.below_finger < nth));
        (self.finger, self.below_finger) = (choose(self.below_finger > nth, lower, higher), nth);
        self.finger - 1
    }

    /// The rank of the member after the one that was last selected.
    #[inline(always)]
    fn after(&self) -> u32 {
        self.at_or_above(self.finger + 1) - 1
    }
}

#[derive(Clone, Copy)]
pub(super) struct Quantile<'a> {
    pub values: &'a [f64],
    pub fraction: f64,
    pub min_values: u32,
}

impl Quantile<'_> {
    /// Among `count` values in order: the one at or before the quantile, and how far before.
    #[inline(always)]
    pub fn place(&self, count: u32) -> Option<(u32, f64)> {
        let place = f64::from(count.checked_sub(1)?) * self.fraction;
        Some((place as u32, place - f64::from(place as u32)))
    }

    /// The quantile of a set of `count` ranks.
    #[inline(always)]
    fn among(&self, set: &mut RankSet, count: u32, value: impl Fn(u32) -> f64) -> Option<f64> {
        let (nth, part) = self.place(count)?;
        let low = value(set.select(nth));
        Some(if part == 0.0 { low } else { between(low, value(set.after()), part) })
    }

    /// The quantile of all valid rows, from just the values that a sample puts near it (Floyd and Rivest).
    /// `None` if there are too few to sample, or if the sample misled.
    pub fn of_column(&self, valid: Option<&BooleanBuffer>, job: &Job) -> Result<Option<f64>> {
        let (values, counts) = (self.values, |row: usize| valid.is_none_or(|valid| valid.value(row)));
        let count = valid.map_or(values.len(), BooleanBuffer::count_set_bits) as u32;
        let is_large = count >= self.min_values.max(job.grain() as u32);
        let Some((nth, part)) = self.place(count).filter(|_| is_large) else { return Ok(None) };

        let sampled = (0..values.len()).step_by((values.len().isqrt() / 4) | 1).filter(|row| counts(*row));
        let mut sample = memory::collect(sampled.map(|row| ordered(values[row])));
        sample.sort_unstable();
        // Four standard deviations of the quantile's place in the sample, at the least.
        let (centre, margin) = ((sample.len() as f64 * self.fraction) as usize, 2 * sample.len().isqrt() + 1);
        let least = centre.checked_sub(margin).map_or(i64::MIN, |at| sample[at]);
        let greatest = sample.get(centre + margin).copied().unwrap_or(i64::MAX);

        let sift = |rows: Range<usize>| {
            let own = &values[rows.clone()];
            let up_to = |greatest: i64| {
                let is_in = move |value: &f64| (least <= ordered(*value)) & (ordered(*value) <= greatest);
                let bits = parallel::bits(own.len(), |at| own[at].iter().map(is_in));
                valid.map(|valid| &bits & &valid.slice(rows.start, rows.len())).unwrap_or(bits)
            };
            let near = memory::collect(up_to(greatest).set_indices().map(|at| ordered(own[at])));
            job.check().map(|()| (up_to(i64::MAX).count_set_bits(), near))
        };
        let (not_below, near): (Vec<usize>, Vec<Vec<i64>>) =
            pieces(values.len(), job.grain().min(PIECE)).par_try(sift)?.into_iter().unzip();
        let (below, mut near) = (count as usize - not_below.iter().sum::<usize>(), parallel::concat(&near));
        let nth = (nth as usize).checked_sub(below).filter(|nth| nth + usize::from(part > 0.0) < near.len());
        Ok(nth.map(|nth| select(&mut near, nth, part)))
    }
}

/// The value that lies `part` of the way from the `nth` of these [`ordered`] keys to the next.
fn select(keys: &mut [i64], nth: usize, part: f64) -> f64 {
    let (_, low, above) = keys.select_nth_unstable(nth);
    let high = above.iter().filter(|_| part > 0.0).min();
    high.map_or(unordered(*low), |high| between(unordered(*low), unordered(*high), part))
}

#[inline(always)]
pub(super) fn between(low: f64, high: f64, part: f64) -> f64 {
    if (high - low).is_finite() { low + (high - low) * part } else { low * (1.0 - part) + high * part }
}

impl Reducer for Quantile<'_> {
    type Out = f64;
    type Scratch = (Vec<f64>, Ranks, (Vec<u64>, Vec<u32>));
    const BATCHES_PER_GRAIN: usize = 64;

    fn reduce(
        &self,
        batch: &Batch,
        (values, ranks, bits): &mut Self::Scratch,
        sink: &mut Sink<f64>,
    ) -> Result<()> {
        values.clear();
        memory::reserve(values, batch.rows.len());
        values.extend(fetching(batch.rows, |row| prefetch_at(self.values, row)).map(|row| self.values[row]));
        let keys = values.iter().map(|value| ordered(*value));
        if batch.parts == 1 && batch.runs.windows(2).all(|pair| pair[0].end <= pair[1].start) {
            // Frames that share no row need no sort.
            ranks.keys.clear();
            memory::reserve(&mut ranks.keys, values.len());
            ranks.keys.extend(keys);
            sink.set_all(|frame| {
                let count = batch.runs[frame].size();
                let (nth, part) = self.place(count).filter(|_| count >= self.min_values)?;
                Some(select(&mut ranks.keys[batch.runs[frame].range()], nth as usize, part))
            });
            return Ok(());
        }
        batch.job.check()?;
        dispatch(
            #[inline(always)]
            || ranks.sort(keys),
        );
        let mut set = RankSet::new(&ranks.ranks, bits);
        let value = |rank: u32| values[ranks.indices[rank as usize] as usize];
        dispatch(
            #[inline(always)]
            || {
                set.slide(
                    batch,
                    #[inline(always)]
                    |set, frame, count| {
                        sink.set(frame, self.among(set, count, value).filter(|_| count >= self.min_values));
                    },
                )
            },
        )
    }
}

/// A quantile of each different value once. `ids` rise with the values.
pub(super) struct DistinctQuantile<'a> {
    pub quantile: Quantile<'a>,
    pub ids: &'a [u32],
}

/// A [`RankSet`] in which equal values share a rank.
struct Once<'a> {
    set: RankSet<'a>,
    counts: Vec<u32>,
    different: u32,
}

impl Members for Once<'_> {
    fn change(&mut self, index: usize, enters: bool) {
        let count = &mut self.counts[self.set.ranks[index] as usize];
        *count = if enters { *count + 1 } else { *count - 1 };
        if *count == u32::from(enters) {
            self.set.change(index, enters);
            self.different = if enters { self.different + 1 } else { self.different - 1 };
        }
    }
}

impl Reducer for DistinctQuantile<'_> {
    type Out = f64;
    type Scratch = (Ranks, (Vec<u64>, Vec<u32>));

    fn reduce(&self, batch: &Batch, (ranks, bits): &mut Self::Scratch, sink: &mut Sink<f64>) -> Result<()> {
        let counts = memory::filled(0, ranks.sort_dense(self.ids, batch.rows));
        let value =
            |rank: u32| self.quantile.values[batch.rows[ranks.indices[rank as usize] as usize] as usize];
        Once { set: RankSet::new(&ranks.ranks, bits), counts, different: 0 }.slide(
            batch,
            |once, frame, count| {
                sink.set(
                    frame,
                    self.quantile
                        .among(&mut once.set, once.different, value)
                        .filter(|_| count >= self.quantile.min_values),
                );
            },
        )
    }
}
