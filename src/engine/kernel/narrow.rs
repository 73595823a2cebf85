//! Quantiles of narrow moving frames, whose values are simply kept in order.
//!
//! One pass of comparisons takes a value out and puts another in, with no branch. Several stretches of frames
//! go through it side by side, one in each lane of a vector. That costs a step for each value of a frame, and
//! still beats sorting up to the width of `WIDEST`.

use std::array::from_fn;
use std::hint::select_unpredictable;
use std::ops::Range;

use arrow_buffer::BooleanBuffer;

use super::frames::Run;
use super::keys::ordered;
use super::moving::Mover;
use super::output::Sink;
use super::quantile::{Quantile, between};
use crate::base::simd::{dispatch_widest, prefetch_at};

pub const WIDEST: usize = 160;
const LANES: usize = 8;

/// Aligned, since a vector that straddles two cache lines takes twice as long.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Lanes([f64; LANES]);

/// The item of a row that does not count. It is a NaN that no value is left as.
const ABSENT: u64 = f64::NAN.to_bits() | 1;

#[derive(Clone, Copy)]
pub(super) struct Narrow<'a> {
    pub quantile: Quantile<'a>,
    pub valid: Option<&'a BooleanBuffer>,
}

#[inline(always)]
fn counts(item: f64) -> bool {
    item.to_bits() != ABSENT
}

/// A row that does not count waits past the end of those that do.
#[inline(always)]
fn placed(item: f64) -> f64 {
    if counts(item) { item } else { f64::INFINITY }
}

impl Narrow<'_> {
    fn place(&self, count: usize) -> Option<(u32, f64)> {
        self.quantile.place(count as u32).filter(|_| count as u32 >= self.quantile.min_values)
    }
}

/// The value at a [`Narrow::place`], where `nth` gives the values in order.
#[inline(always)]
fn value_at((low, part): (u32, f64), nth: impl Fn(usize) -> f64) -> f64 {
    if part == 0.0 { nth(low as usize) } else { between(nth(low as usize), nth(low as usize + 1), part) }
}

impl Mover for Narrow<'_> {
    type Item = f64;
    type Out = f64;
    type Scratch = (Vec<Lanes>, Vec<f64>);

    const BATCHES_PER_GRAIN: usize = 4;
    const TOGETHER: usize = LANES;

    #[inline(always)]
    fn item(&self, row: usize) -> f64 {
        let value = self.quantile.values[row];
        let bits = if value.is_nan() { f64::NAN.to_bits() } else { value.to_bits() };
        f64::from_bits(select_unpredictable(self.valid.is_none_or(|valid| valid.value(row)), bits, ABSENT))
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.quantile.values, row);
    }

    fn whole(
        &self,
        items: &[f64],
        width: usize,
        frames: Range<usize>,
        scratch: &mut Self::Scratch,
        sink: &mut Sink<f64>,
    ) {
        // A NaN compares with nothing, so it is left to the keys that order it last.
        let has_nan = items.iter().fold(false, |found, item| found | placed(*item).is_nan());
        let stretch = if has_nan { 0 } else { frames.len() / LANES };
        let rest = frames.clone().zip(0..).skip(stretch * LANES);
        self.short(
            items,
            &mut rest.map(|(frame, start)| (frame, Run::new(start, start + width))),
            scratch,
            sink,
        );
        if stretch == 0 {
            return;
        }
        let (sorted, first) = scratch;
        sorted.clear();
        sorted.resize(width + 1, Lanes([f64::INFINITY; LANES]));
        let mut held = [0; LANES];
        for lane in 0..LANES {
            first.clear();
            first.extend(items[lane * stretch..][..width].iter().filter(|item| counts(**item)));
            held[lane] = first.len();
            first.sort_unstable_by_key(|value| ordered(*value));
            sorted.iter_mut().zip(&*first).for_each(|(values, value)| values.0[lane] = *value);
        }
        let (sorted, places) =
            (&mut sorted[..], &Vec::from_iter((0..=width).map(|count| self.place(count)))[..]);
        let mut sink = Sink { values: &mut *sink.values, missing: &mut *sink.missing };
        dispatch_widest(
            #[inline(always)]
            move || {
                let at = |index: usize| from_fn::<f64, LANES, _>(|lane| items[lane * stretch + index]);
                for step in 0..stretch {
                    if step > 0 {
                        let (leaving, entering) = (at(step - 1), at(step - 1 + width));
                        replace(
                            sorted,
                            from_fn(|lane| placed(leaving[lane])),
                            from_fn(|lane| placed(entering[lane])),
                        );
                        for lane in 0..LANES {
                            held[lane] = held[lane] + usize::from(counts(entering[lane]))
                                - usize::from(counts(leaving[lane]));
                        }
                    }
                    for lane in 0..LANES {
                        let value =
                            places[held[lane]].map(|place| value_at(place, |nth| sorted[nth].0[lane]));
                        sink.set(frames.start + lane * stretch + step, value);
                    }
                }
            },
        );
    }

    fn short(
        &self,
        items: &[f64],
        frames: &mut dyn Iterator<Item = (usize, Run)>,
        (_, sorted): &mut Self::Scratch,
        sink: &mut Sink<f64>,
    ) {
        let place =
            |sorted: &[f64], value: f64| sorted.partition_point(|other| ordered(*other) < ordered(value));
        let counted = |indices: Range<usize>| items[indices].iter().copied().filter(|item| counts(*item));
        let mut held = 0..0;
        sorted.clear();
        for (frame, run) in frames {
            let run = run.range();
            for leaving in counted(held.start..held.end.min(run.start).max(held.start)) {
                sorted.remove(place(sorted, leaving));
            }
            for entering in counted(held.end.max(run.start).min(run.end)..run.end) {
                sorted.insert(place(sorted, entering), entering);
            }
            sink.set(frame, self.place(sorted.len()).map(|place| value_at(place, |nth| sorted[nth])));
            held = run;
        }
    }
}

/// `sorted` ends with an infinity that is no member.
#[inline(always)]
fn replace(sorted: &mut [Lanes], leaving: [f64; LANES], entering: [f64; LANES]) {
    let (mut below, mut own) = ([f64::NEG_INFINITY; LANES], sorted[0].0);
    for index in 1..sorted.len() {
        // Keeps the compiler from vectorising along the frame, which takes three times as long as across lanes.
        std::hint::black_box(());
        let Lanes(next) = sorted[index];
        // What is at this place once the one value has left, and then once the other has entered.
        let kept: [f64; LANES] =
            from_fn(|lane| if own[lane] < leaving[lane] { own[lane] } else { next[lane] });
        let least: [f64; LANES] =
            from_fn(|lane| if kept[lane] < entering[lane] { kept[lane] } else { entering[lane] });
        sorted[index - 1] =
            Lanes(from_fn(|lane| if least[lane] > below[lane] { least[lane] } else { below[lane] }));
        (below, own) = (kept, next);
    }
}
