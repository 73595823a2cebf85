//! Quantiles of narrow moving frames, whose values are simply kept in order.
//!
//! One pass of comparisons takes a value out and puts another in, with no branch. Several stretches of frames
//! go through it side by side, one in each lane of a vector. That costs a step for each value of a frame, and
//! still beats sorting up to the width of `WIDEST`.

use std::array::from_fn;
use std::ops::Range;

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

impl Quantile<'_> {
    /// `nth` gives the values in order.
    #[inline(always)]
    fn of_sorted(&self, count: usize, nth: impl Fn(usize) -> f64) -> Option<f64> {
        let (low, part) = self.place(count as u32).filter(|_| count as u32 >= self.min_values)?;
        Some(if part == 0.0 {
            nth(low as usize)
        } else {
            between(nth(low as usize), nth(low as usize + 1), part)
        })
    }
}

impl Mover for Quantile<'_> {
    type Item = f64;
    type Out = f64;
    type Scratch = (Vec<Lanes>, Vec<f64>);

    const BATCHES_PER_GRAIN: usize = 4;
    const TOGETHER: usize = LANES;

    #[inline(always)]
    fn item(&self, row: usize) -> f64 {
        self.values[row]
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.values, row);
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
        let has_nan = items.iter().fold(false, |found, item| found | item.is_nan());
        let stretch = if has_nan || (width as u32) < self.min_values { 0 } else { frames.len() / LANES };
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
        for lane in 0..LANES {
            first.clear();
            first.extend(&items[lane * stretch..][..width]);
            first.sort_unstable_by_key(|value| ordered(*value));
            sorted.iter_mut().zip(&*first).for_each(|(values, value)| values.0[lane] = *value);
        }
        let Some((low, part)) = self.place(width as u32) else { return };
        let (sorted, results) = (&mut sorted[..], &mut sink.values[frames.start..][..LANES * stretch]);
        dispatch_widest(
            #[inline(always)]
            move || {
                let at = |index: usize| from_fn(|lane| items[lane * stretch + index]);
                for step in 0..stretch {
                    if step > 0 {
                        replace(sorted, at(step - 1), at(step - 1 + width));
                    }
                    let [Lanes(low), Lanes(high)] = [sorted[low as usize], sorted[low as usize + 1]];
                    for lane in 0..LANES {
                        results[lane * stretch + step] =
                            if part == 0.0 { low[lane] } else { between(low[lane], high[lane], part) };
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
        let mut held = 0..0;
        sorted.clear();
        for (frame, run) in frames {
            let run = run.range();
            for leaving in &items[held.start..held.end.min(run.start).max(held.start)] {
                sorted.remove(place(sorted, *leaving));
            }
            for entering in &items[held.end.max(run.start).min(run.end)..run.end] {
                sorted.insert(place(sorted, *entering), *entering);
            }
            sink.set(frame, self.of_sorted(run.len(), |nth| sorted[nth]));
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
