//! Any list of sort keys as one string of bits for each row, which compares as the keys do.
//!
//! Each key takes only the bits that its range needs, so several usually fit in one word. Sorting,
//! grouping and order checks read words from here and know nothing of types.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};

use crate::base::parallel::{PIECE, Parallel};
use crate::base::simd::dispatch;
use crate::table::{Array, Dictionary, Values};

#[derive(Clone, Debug)]
pub struct SortColumn {
    pub array: Array,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortColumn {
    pub fn ascending(array: Array) -> Self {
        Self { array, descending: false, nulls_first: false }
    }
}

/// A float as an integer in the same order. NaN is greatest, and the two zeros are equal.
#[inline(always)]
pub fn ordered(value: f64) -> i64 {
    let bits = if value.is_nan() { i64::MAX } else { (value + 0.0).to_bits() as i64 };
    bits ^ ((bits >> 63) & i64::MAX)
}

#[inline(always)]
pub fn unordered(key: i64) -> f64 {
    f64::from_bits((key ^ ((key >> 63) & i64::MAX)) as u64)
}

#[derive(Clone, Debug)]
enum Source {
    Bits(BooleanBuffer),
    Ids(ScalarBuffer<u32>),
    Ranks(ScalarBuffer<u32>, Arc<Dictionary>),
    Narrow { values: ScalarBuffer<i64>, least: i64 },
    Wide { values: ScalarBuffer<i128>, least: i128, shift: u32 },
    Floats { values: ScalarBuffer<f64>, least: i64 },
}

/// Up to 64 bits of a key.
#[derive(Clone, Debug)]
struct Lane {
    source: Source,
    bits: u32,
    reversed: bool,
    /// Rows that read as zero; a lane before this one sets them apart.
    nulls: Option<NullBuffer>,
}

#[derive(Clone)]
pub(super) enum Selection<'a> {
    Range(Range<usize>),
    Rows(&'a [u32]),
}

#[derive(Clone, Debug, Default)]
pub struct Keys {
    lanes: Vec<Lane>,
}

fn bits_for(greatest: u128) -> u32 {
    u128::BITS - greatest.leading_zeros()
}

pub(super) fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

impl Keys {
    pub fn sorting(columns: &[SortColumn]) -> Self {
        let mut keys = Self::default();
        columns.iter().for_each(|column| keys.push(column, true));
        keys
    }

    /// Keys that tell equal rows from unequal ones, in no useful order; cheaper for text.
    pub(super) fn matching(arrays: &[Array]) -> Self {
        let mut keys = Self::default();
        arrays.iter().for_each(|array| keys.push(&SortColumn::ascending(array.clone()), false));
        keys
    }

    /// Group ids below `count`, then these keys.
    pub(super) fn within(&self, ids: &ScalarBuffer<u32>, count: usize) -> Self {
        let bits = bits_for(count.saturating_sub(1) as u128);
        let first = Lane { source: Source::Ids(ids.clone()), bits, reversed: false, nulls: None };
        Self { lanes: [first].into_iter().filter(|lane| lane.bits > 0).chain(self.lanes.clone()).collect() }
    }

    fn push(&mut self, column: &SortColumn, in_order: bool) {
        let array = column.array.interned();
        if let Some(nulls) = array.nulls() {
            let source = Source::Bits(nulls.inner().clone());
            self.lanes.push(Lane { source, bits: 1, reversed: !column.nulls_first, nulls: None });
        }
        let mut add = |source: Source, bits: u32| {
            if bits > 0 {
                self.lanes.push(Lane {
                    source,
                    bits,
                    reversed: column.descending,
                    nulls: array.nulls().cloned(),
                });
            }
        };
        let (least, greatest) = array.exact_range().unwrap_or_default();
        let bits = bits_for(greatest.abs_diff(least));
        match array.values() {
            Values::Bool(values) => add(Source::Bits(values.clone()), 1),
            Values::I64(values) => add(Source::Narrow { values: values.clone(), least: least as i64 }, bits),
            Values::I128(values) => {
                add(Source::Wide { values: values.clone(), least, shift: 64 }, bits.saturating_sub(64));
                add(Source::Wide { values: values.clone(), least, shift: 0 }, bits.min(64));
            }
            Values::F64(values) => {
                let widen = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
                let range = |chunk: &[f64]| {
                    dispatch(
                        #[inline(always)]
                        || chunk.iter().map(|value| (ordered(*value), ordered(*value))).reduce(widen),
                    )
                };
                let (least, greatest) = values
                    .chunks(PIECE)
                    .par_map(range)
                    .into_iter()
                    .flatten()
                    .reduce(widen)
                    .unwrap_or_default();
                add(
                    Source::Floats { values: values.clone(), least },
                    bits_for(greatest.abs_diff(least).into()),
                );
            }
            Values::Text(codes, dictionary) => {
                let source = if in_order {
                    // Ranked here, or every worker that reads the key would rank it for itself.
                    dictionary.ranks();
                    Source::Ranks(codes.clone(), dictionary.clone())
                } else {
                    Source::Ids(codes.clone())
                };
                add(source, bits_for(dictionary.len() as u128 - 1));
            }
        }
    }

    pub(super) fn bits(&self) -> u32 {
        self.lanes.iter().map(|lane| lane.bits).sum()
    }

    /// The key's bits in whole words, most significant first.
    pub(super) fn words(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let bits = self.bits();
        (0..bits).step_by(64).map(move |start| start..bits.min(start + 64))
    }

    /// Sets `out` to each row's `wanted` bits (at most 64, counted from the most significant).
    pub(super) fn read(&self, rows: &Selection, wanted: Range<u32>, out: &mut Vec<u64>) {
        out.clear();
        out.resize(
            match rows {
                Selection::Range(range) => range.len(),
                Selection::Rows(rows) => rows.len(),
            },
            0,
        );
        let mut start = 0;
        for lane in &self.lanes {
            let (from, to) = (start.max(wanted.start), (start + lane.bits).min(wanted.end));
            start += lane.bits;
            if from < to {
                let flip = if lane.reversed { u64::MAX } else { 0 };
                let (down, mask, up) = (start - to, low_bits(to - from), wanted.end - to);
                dispatch(
                    #[inline(always)]
                    || lane.read(rows, out, move |value| (((value ^ flip) >> down) & mask) << up),
                );
            }
        }
    }
}

impl Lane {
    #[inline(always)]
    fn read(&self, rows: &Selection, out: &mut [u64], place: impl Fn(u64) -> u64 + Copy) {
        self.read_values(rows, out, place);
        let own = place(0) | place(u64::MAX);
        if let Some(nulls) = &self.nulls {
            each_unset(nulls.inner(), rows, |at| out[at] &= !own);
        }
    }

    #[inline(always)]
    fn read_values(&self, rows: &Selection, out: &mut [u64], place: impl Fn(u64) -> u64) {
        match &self.source {
            // Most are of nulls, and have few bits unset.
            Source::Bits(bits) => {
                let (set, change) = (place(1), place(0) ^ place(1));
                out.iter_mut().for_each(|out| *out |= set);
                each_unset(bits, rows, |at| out[at] ^= change);
            }
            Source::Ids(ids) => each_of(ids, rows, out, |id| place(id.into())),
            Source::Ranks(codes, dictionary) => {
                let ranks = dictionary.ranks();
                each_of(codes, rows, out, |code| place(ranks[code as usize].into()));
            }
            &Source::Narrow { ref values, least } => {
                each_of(values, rows, out, |value| place(value.wrapping_sub(least) as u64))
            }
            &Source::Wide { ref values, least, shift } => {
                each_of(values, rows, out, |value| place((value.wrapping_sub(least) >> shift) as u64));
            }
            &Source::Floats { ref values, least } => {
                each_of(values, rows, out, |value| place(ordered(value).wrapping_sub(least) as u64));
            }
        }
    }
}

#[inline(always)]
fn each_of<T: Copy>(values: &[T], rows: &Selection, out: &mut [u64], bits: impl Fn(T) -> u64) {
    match rows {
        Selection::Range(range) => {
            out.iter_mut().zip(&values[range.clone()]).for_each(|(out, value)| *out |= bits(*value))
        }
        Selection::Rows(rows) => {
            out.iter_mut().zip(*rows).for_each(|(out, row)| *out |= bits(values[*row as usize]))
        }
    }
}

/// Visits the places among `rows` whose bits are unset.
#[inline(always)]
fn each_unset(bits: &BooleanBuffer, rows: &Selection, visit: impl FnMut(usize)) {
    match rows {
        Selection::Range(range) => (!&bits.slice(range.start, range.len())).set_indices().for_each(visit),
        Selection::Rows(rows) => (0..rows.len()).filter(|at| !bits.value(rows[*at] as usize)).for_each(visit),
    }
}
