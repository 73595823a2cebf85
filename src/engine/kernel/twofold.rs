//! Sums of floats in twice the precision, by Knuth's error-free addition. Rounded once at the end, such a
//! sum is the same however its rows were cut into parts, so a streamed total equals that of the whole table.

use std::ops::Range;

use bytemuck::Pod;

use super::fold::Fold;
use crate::base::simd::prefetch_at;

const LANES: usize = 8;

/// The sum so far, and all that its additions have rounded off.
pub(super) type Pair = [f64; 2];

/// Finished by `finish(total, count)`. `lows` are for values that are such sums themselves.
#[derive(Clone, Copy)]
pub(super) struct Twofold<'a, Finish> {
    pub highs: &'a [f64],
    pub lows: Option<&'a [f64]>,
    pub finish: Finish,
}

/// Past an infinity or a NaN, what was rounded off is NaN and means nothing.
#[inline(always)]
pub(super) fn rounded([high, low]: Pair) -> f64 {
    if high.is_finite() { high + low } else { high }
}

impl<Out: Pod + Send, Finish: Fn(Pair, u32) -> Out + Copy + Sync> Fold for Twofold<'_, Finish> {
    type Item = Pair;
    type State = Pair;
    type Out = Out;
    const EMPTY: Pair = [0.0; 2];

    #[inline(always)]
    fn item(&self, row: usize) -> Pair {
        [self.highs[row], self.lows.map_or(0.0, |lows| lows[row])]
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.highs, row);
    }

    #[inline(always)]
    fn lift(&self, item: Pair) -> Pair {
        item
    }

    #[inline(always)]
    fn merge(&self, [a, a_low]: Pair, [b, b_low]: Pair) -> Pair {
        let sum = a + b;
        let taken = sum - a;
        [sum, a_low + (b_low + ((a - (sum - taken)) + (b - taken)))]
    }

    /// Several sums side by side, which become one vector.
    #[inline(always)]
    fn of_rows(&self, rows: Range<usize>) -> Pair {
        let (chunks, rest) = self.highs[rows.clone()].as_chunks::<LANES>();
        let (mut highs, mut lows) = ([0.0; LANES], [0.0; LANES]);
        for chunk in chunks {
            for lane in 0..LANES {
                [highs[lane], lows[lane]] = self.merge([highs[lane], lows[lane]], [chunk[lane], 0.0]);
            }
        }
        let carried = self.lows.map_or(0.0, |lows| lows[rows].iter().sum());
        let sums = highs.into_iter().zip(lows).map(Pair::from).chain(rest.iter().map(|value| [*value, 0.0]));
        sums.fold([0.0, carried], |total, sum| self.merge(total, sum))
    }

    #[inline(always)]
    fn finish(&self, total: Pair, count: u32) -> Option<Out> {
        Some((self.finish)(total, count))
    }
}
