//! Reads the plainest ints, decimals and timestamps a block of cells at a time.
//!
//! One cell's steps wait on each other, so a block's bytes are loaded first, and then worked on side by side.
//! For the compiler to do that in vectors, a cell's arithmetic has no branch and no table, and is all in 64
//! bits. A cell that it cannot read is marked, and left to [`super::quick`] and then to the general rule.

use std::ops::Range;

use super::cells::span_of;
use super::part::Strip;
use super::quick::{POWERS, ZEROS, eight_digits, is_code, is_open, over_nine};
use super::quick_time::{civil_day, micros, pairs};
use crate::base::simd::dispatch_widest;

const CELLS: usize = 64;
pub const UNREAD: i64 = i64::MIN;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// Of up to 16 digits.
    Int,
    /// With up to 7 digits before the mark and 8 after.
    Decimal { mark: u8, scale: u8, known: Known },
    /// Like `2024-10-31 09:05:00.250`, in microseconds.
    Timestamp,
}

/// What a strip has shown of its decimal mark. A number that would show more is left unread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Nothing,
    Open,
    Settled,
}

/// The last block that was read of one strip.
pub struct Block {
    rows: Range<usize>,
    spelling: Spelling,
    values: [i64; CELLS],
}

impl Default for Block {
    fn default() -> Self {
        Self { rows: 0..0, spelling: Spelling::Int, values: [UNREAD; CELLS] }
    }
}

impl Block {
    /// The values of one or more cells from `row` on. With `unwraps`, it looks inside quotes and past a CR.
    #[inline]
    pub fn from(&mut self, row: usize, strip: Strip, spelling: Spelling, unwraps: bool) -> &[i64] {
        if !self.rows.contains(&row) || self.spelling != spelling {
            (self.rows, self.spelling) = (row..strip.rows.min(row + CELLS), spelling);
            self.read(strip, unwraps);
        }
        &self.values[row - self.rows.start..self.rows.len()]
    }

    #[inline(never)]
    fn read(&mut self, strip: Strip, unwraps: bool) {
        let (rows, values) = (self.rows.clone(), &mut self.values);
        match self.spelling {
            // A function that was passed by its name would not be inlined.
            Spelling::Int => Words::load(strip, rows, unwraps).map(
                values,
                #[inline(always)]
                |[head], tail, length| int(head, tail, length),
            ),
            Spelling::Decimal { scale: 9.., .. } => values.fill(UNREAD),
            Spelling::Decimal { mark, scale, known } => {
                let (mark, unit) = (u64::from(mark ^ b'0'), POWERS[usize::from(scale)] as u32);
                let how = Decimal { mark, scale: scale.into(), unit, known: known as i64 };
                Words::load(strip, rows, unwraps).map(
                    values,
                    #[inline(always)]
                    move |[head], tail, length| how.read(head, tail, length),
                );
            }
            Spelling::Timestamp => Words::load(strip, rows, unwraps).map(
                values,
                #[inline(always)]
                |[first, second, third], tail, length| timestamp(first, second, third, tail, length),
            ),
        }
    }
}

/// The first `N` words of each cell and its last, which may overlap or reach outside it.
struct Words<const N: usize> {
    heads: [[u64; CELLS]; N],
    tails: [u64; CELLS],
    /// Zero for a cell too near an end of the buffer.
    lengths: [i64; CELLS],
}

impl<const N: usize> Words<N> {
    #[inline(always)]
    fn load(Strip { cells, column, .. }: Strip, rows: Range<usize>, unwraps: bool) -> Self {
        let mut words = Self { heads: [[0; CELLS]; N], tails: [0; CELLS], lengths: [0; CELLS] };
        let (bytes, stride) = (&cells.bytes[..], cells.stride);
        let starts = &cells.starts[rows.start * stride + column..];
        let Some(last_start) = bytes.len().checked_sub(8 * N) else { return words };
        let word = |start: usize| u64::from_le_bytes(bytes[start..start + 8].try_into().unwrap_or_default());
        for cell in 0..rows.len().min(CELLS) {
            let Range { start, end } = span_of(bytes, starts, cell * stride, unwraps).0;
            if start <= last_start && end >= 8 {
                (0..N).for_each(|head| words.heads[head][cell] = word(start + 8 * head));
                words.tails[cell] = word(end - 8);
                words.lengths[cell] = end as i64 - start as i64;
            }
        }
        words
    }

    #[inline(always)]
    fn map(&self, values: &mut [i64; CELLS], read: impl Fn([u64; N], u64, i64) -> i64) {
        dispatch_widest(
            #[inline(always)]
            move || {
                for (cell, value) in values.iter_mut().enumerate() {
                    let head = std::array::from_fn(|head| self.heads[head][cell]);
                    *value = read(head, self.tails[cell], self.lengths[cell]);
                }
            },
        );
    }
}

/// A word moved toward its later bytes. Any count but 0 to 7 leaves nothing.
#[inline(always)]
fn up(word: u64, bytes: i64) -> u64 {
    let bits = (bytes as u64) << 3;
    if bits < 64 { word << bits } else { 0 }
}

#[inline(always)]
fn down(word: u64, bytes: i64) -> u64 {
    let bits = (bytes as u64) << 3;
    if bits < 64 { word >> bits } else { 0 }
}

/// The values of the digits in the last `count` bytes, at the start of a word.
#[inline(always)]
fn last_digits(tail: u64, count: i64) -> u64 {
    down(tail ^ ZEROS, 8 - count)
}

/// 1 for a minus sign, and the digit values after it.
#[inline(always)]
fn unsigned(head: u64) -> (i64, u64) {
    let sign = i64::from(head & 0xff == u64::from(b'-'));
    (sign, down(head, sign) ^ ZEROS)
}

/// Two words of digit values as one number, where 1 in the first counts for `unit`.
#[inline(always)]
fn joined(sign: i64, high: u64, unit: u32, low: u64, is_plain: bool) -> i64 {
    let size = (u64::from(eight_digits(high) as u32) * u64::from(unit) + eight_digits(low)) as i64;
    if is_plain & (over_nine(high) | over_nine(low) == 0) { (size ^ -sign) + sign } else { UNREAD }
}

#[inline(always)]
fn int(head: u64, tail: u64, length: i64) -> i64 {
    let (sign, head) = unsigned(head);
    let (digits, low_digits) = (length - sign, (length - sign).min(8));
    let (high, low) = (up(head, 16 - digits), up(last_digits(tail, low_digits), 8 - low_digits));
    joined(sign, high, POWERS[8] as u32, low, (length <= 16) & !is_code(head & 0xff, digits))
}

#[derive(Clone, Copy)]
struct Decimal {
    mark: u64,
    scale: i64,
    unit: u32,
    known: i64,
}

impl Decimal {
    #[inline(always)]
    fn read(self, head: u64, tail: u64, length: i64) -> i64 {
        let (sign, head) = unsigned(head);
        // The bytes before the first that is no digit, counted by adding a bit of each.
        let before = (over_nine(head).wrapping_sub(1) & !over_nine(head)) >> 7 & 0x0101_0101_0101_0101;
        let leading = [32, 16, 8].iter().fold(before, |sums, shift| sums + (sums >> shift)) as i64 & 0xff;
        let (length, whole) = (length - sign, leading.min(length - sign));
        let places = length - whole - 1;
        let has_places = (down(head, whole) & 0xff == self.mark) & (0 < places) & (places <= self.scale);
        let shows = Known::Settled as i64 - i64::from(is_open(head & 0xff, whole, places));
        let is_plain =
            (has_places & (shows <= self.known) | (whole == length)) & !is_code(head & 0xff, whole);
        let low = up(last_digits(tail, places), 8 - self.scale);
        joined(sign, up(head, 8 - whole), self.unit, low, is_plain)
    }
}

#[inline(always)]
fn timestamp(first: u64, second: u64, third: u64, tail: u64, length: i64) -> i64 {
    let byte = |word: u64, index: u32| word >> (8 * index) & 0xff;
    let ([year, month, day], is_date) = pairs(first >> 16 | second << 48, b"00-00-00");
    let (days, is_day) = civil_day(first & 0xffff, year, month, day);
    let (micros, is_clock) = micros(byte(second, 2), second >> 24 | third << 40);
    let digits = length - 20;
    let fraction = up(last_digits(tail, digits), 2);
    let has_fraction = (byte(third, 3) == u64::from(b'.')) & (0 < digits) & (digits <= 6);
    let is_plain = is_date & is_day & is_clock & (has_fraction | (length == 19)) & (over_nine(fraction) == 0);
    if is_plain { days * 86_400_000_000 + micros + eight_digits(fraction) as i64 } else { UNREAD }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::number::Evidence;
    use super::super::{Cell, Cells, quick, quick_time};
    use super::*;

    /// Reads `text` between two other cells.
    fn read(text: &str, neighbour: &str, spelling: Spelling) -> Option<i64> {
        let mut cells = Cells::default();
        cells.restart(3);
        for text in [neighbour, text, neighbour] {
            cells.push(Cell { text: text.as_bytes(), quoted: false });
        }
        cells.end_row().unwrap();
        let value = Block::default().from(0, Strip { cells: &cells, column: 1, rows: 1 }, spelling, false)[0];
        (value != UNREAD).then_some(value)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn numbers_are_those_of_one_cell_at_a_time(
            text in "-?([0-9]{0,18}|[0-9]{0,9}[.,e-][0-9]{0,9}|[0-9]{1,3}[.,][0-9]{1,4}[.,:]?)",
            neighbour in "[0-9.,-]{24}",
            comma: bool, scale in 0u8..10, known in prop::sample::select(vec![Known::Nothing, Known::Open, Known::Settled]),
        ) {
            let mark = if comma { b',' } else { b'.' };
            let spelling = if scale == 0 { Spelling::Int } else { Spelling::Decimal { mark, scale, known } };
            let expected = quick::exact(text.as_bytes(), mark, scale).filter(|(_, evidence)| match evidence {
                Evidence::None => true,
                Evidence::Open => known != Known::Nothing,
                Evidence::Settles => known == Known::Settled,
            });
            let (whole, expected) = (text.split([',', '.']).next().unwrap().len(), expected.map(|(ticks, _)| ticks));
            let is_short = if scale == 0 { whole <= 16 } else { whole <= 7 && scale <= 8 };
            let found = read(&text, &neighbour, spelling);
            prop_assert!(found == expected || found.is_none() && !is_short, "{found:?} for {expected:?}");
        }

        #[test]
        fn timestamps_are_those_of_one_cell_at_a_time(
            text in "(19|20|21)[0-9]{2}-[01][0-9]-[0-3][0-9][ T_][0-2][0-9][:::.][0-6][0-9]:[0-6][0-9](\\.[0-9]{0,7})?Z?",
            neighbour in "[0-9.:-]{24}",
        ) {
            let (date, rest) = text.as_bytes().split_first_chunk().unwrap();
            let expected = match (quick_time::day(date, None), quick_time::clock(rest)) {
                (Some((days, _)), Some((micros, []))) => Some(days * 86_400_000_000 + micros),
                _ => None,
            };
            prop_assert_eq!(read(&text, &neighbour, Spelling::Timestamp), expected);
        }
    }
}
