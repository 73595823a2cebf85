//! Counts, sums, extremes and choices, as states that combine.

use std::hint::select_unpredictable;

use arrow_buffer::i256;

use super::fold::Fold;
use super::keys::ordered;
use crate::base::simd::prefetch_at;
use crate::table::{Dictionary, MAX_EXACT, NO_ROW};

#[derive(Clone, Copy)]
pub(super) struct Count;

impl Fold for Count {
    type Item = ();
    type State = ();
    type Out = i64;
    const EMPTY: () = ();

    fn item(&self, _: usize) {}
    fn lift(&self, (): ()) {}
    fn merge(&self, (): (), (): ()) {}

    #[inline(always)]
    fn finish(&self, (): (), count: u32) -> Option<i64> {
        Some(count.into())
    }

    fn of_nothing(&self) -> Option<i64> {
        Some(0)
    }
}

/// A number, with a type in which its sums cannot wrap.
pub(super) trait Summand: bytemuck::Pod + Send + Sync {
    type Total: Copy + Send + Sync + std::ops::Add<Output = Self::Total>;
    const ZERO: Self::Total;

    fn widen(self) -> Self::Total;
    fn narrow(total: Self::Total) -> Self;
    fn to_f64(total: Self::Total) -> f64;
}

macro_rules! sums_in_itself {
    ($number:ty, $zero:expr) => {
        impl Summand for $number {
            type Total = Self;
            const ZERO: Self = $zero;

            #[inline(always)]
            fn widen(self) -> Self {
                self
            }

            #[inline(always)]
            fn narrow(total: Self) -> Self {
                total
            }

            #[inline(always)]
            fn to_f64(total: Self) -> f64 {
                total as f64
            }
        }
    };
}
// The caller has checked from the column's range that no sum of these can overflow.
sums_in_itself!(i64, 0);
sums_in_itself!(f64, 0.0);

impl Summand for i128 {
    type Total = i256;
    const ZERO: i256 = i256::ZERO;

    fn widen(self) -> i256 {
        i256::from_i128(self)
    }

    /// A total that is too long stays too long, for the caller to find.
    fn narrow(total: i256) -> Self {
        total.to_i128().unwrap_or(MAX_EXACT + 1)
    }

    fn to_f64(total: i256) -> f64 {
        let (low, high) = total.to_parts();
        total.to_i128().map_or(high as f64 * 2f64.powi(128) + low as f64, |total| total as f64)
    }
}

/// The sum, finished by `finish(total, count)`.
#[derive(Clone, Copy)]
pub(super) struct Sum<'a, T, Finish>(pub &'a [T], pub Finish);

impl<T: Summand, Out: bytemuck::Pod + Send, Finish: Fn(T::Total, u32) -> Out + Copy + Sync> Fold
    for Sum<'_, T, Finish>
{
    type Item = T;
    type State = T::Total;
    type Out = Out;
    const EMPTY: T::Total = T::ZERO;

    #[inline(always)]
    fn item(&self, row: usize) -> T {
        self.0[row]
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.0, row);
    }

    #[inline(always)]
    fn lift(&self, item: T) -> T::Total {
        item.widen()
    }

    #[inline(always)]
    fn merge(&self, earlier: T::Total, later: T::Total) -> T::Total {
        earlier + later
    }

    #[inline(always)]
    fn finish(&self, total: T::Total, count: u32) -> Option<Out> {
        Some(self.1(total, count))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Product<'a>(pub &'a [f64]);

impl Fold for Product<'_> {
    type Item = f64;
    type State = f64;
    type Out = f64;
    const EMPTY: f64 = 1.0;

    fn item(&self, row: usize) -> f64 {
        self.0[row]
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.0, row);
    }

    fn lift(&self, item: f64) -> f64 {
        item
    }

    fn merge(&self, earlier: f64, later: f64) -> f64 {
        earlier * later
    }

    fn finish(&self, product: f64, _: u32) -> Option<f64> {
        Some(product)
    }
}

/// A value with an integer that sorts as it does.
pub(super) trait Ordered: bytemuck::Pod + Send + Sync {
    fn key(self) -> i64;
    fn from_key(key: i64) -> Self;
}

impl Ordered for i64 {
    #[inline(always)]
    fn key(self) -> i64 {
        self
    }

    #[inline(always)]
    fn from_key(key: i64) -> Self {
        key
    }
}

impl Ordered for f64 {
    #[inline(always)]
    fn key(self) -> i64 {
        ordered(self)
    }

    #[inline(always)]
    fn from_key(key: i64) -> Self {
        super::keys::unordered(key)
    }
}

/// The least value or, with every bit of `flip` set, the greatest.
#[derive(Clone, Copy)]
pub(super) struct Extreme<'a, T> {
    pub values: &'a [T],
    pub flip: i64,
}

impl<T: Ordered> Fold for Extreme<'_, T> {
    type Item = i64;
    type State = i64;
    type Out = T;
    const EMPTY: i64 = i64::MAX;

    /// A moving frame takes each item twice, so its key is made here, once.
    #[inline(always)]
    fn item(&self, row: usize) -> i64 {
        self.values[row].key() ^ self.flip
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.values, row);
    }

    #[inline(always)]
    fn lift(&self, key: i64) -> i64 {
        key
    }

    #[inline(always)]
    fn merge(&self, earlier: i64, later: i64) -> i64 {
        // A branch here would go either way at random.
        select_unpredictable(earlier < later, earlier, later)
    }

    #[inline(always)]
    fn finish(&self, key: i64, _: u32) -> Option<T> {
        Some(T::from_key(key ^ self.flip))
    }
}

/// The row with the least key; of several the first or, if `LAST`, the last. Aggregates that give
/// one of their values, of whatever type, are this and a gather.
#[derive(Clone, Copy)]
pub(super) struct Choose<Key, const LAST: bool>(pub Key);

impl<Key: Fn(usize) -> i64 + Copy + Sync, const LAST: bool> Fold for Choose<Key, LAST> {
    type Item = (i64, u32);
    type State = (i64, u32);
    type Out = u32;
    const EMPTY: (i64, u32) = (i64::MAX, NO_ROW);

    #[inline(always)]
    fn item(&self, row: usize) -> (i64, u32) {
        (self.0(row), row as u32)
    }

    #[inline(always)]
    fn lift(&self, item: (i64, u32)) -> (i64, u32) {
        item
    }

    #[inline(always)]
    fn merge(&self, earlier: (i64, u32), later: (i64, u32)) -> (i64, u32) {
        let wins_tie = if LAST { later.1 != NO_ROW } else { earlier.1 == NO_ROW };
        if later.0 < earlier.0 || (later.0 == earlier.0 && wins_tie) { later } else { earlier }
    }

    #[inline(always)]
    fn finish(&self, (_, row): (i64, u32), _: u32) -> Option<u32> {
        Some(row)
    }
}

/// The row with the least or the greatest text.
#[derive(Clone, Copy)]
pub(super) struct ExtremeText<'a> {
    pub codes: &'a [u32],
    pub dictionary: &'a Dictionary,
    pub is_greatest: bool,
}

impl<'a> Fold for ExtremeText<'a> {
    type Item = (&'a [u8], u32);
    type State = (&'a [u8], u32);
    type Out = u32;

    const EMPTY: Self::State = (&[], NO_ROW);

    #[inline(always)]
    fn item(&self, row: usize) -> Self::Item {
        (self.dictionary.get(self.codes[row]).as_bytes(), row as u32)
    }

    #[inline(always)]
    fn lift(&self, item: Self::Item) -> Self::State {
        item
    }

    #[inline(always)]
    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State {
        let later_wins = if self.is_greatest { later.0 > earlier.0 } else { later.0 < earlier.0 };
        if earlier.1 == NO_ROW || later_wins && later.1 != NO_ROW { later } else { earlier }
    }

    fn finish(&self, (_, row): Self::State, _: u32) -> Option<u32> {
        Some(row)
    }
}
