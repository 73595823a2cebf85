//! Takes one column's cells for as long as a shortcut can read them.

use std::ops::Range;

use super::block::{Block, Spelling, UNREAD};
use super::cells::{Cells, span_of};
use super::number::Evidence;
use super::part::Strip;
use super::reading::EMPTY_QUOTES;
use crate::base::simd::dispatch;

/// A run of cells for a shortcut to read.
pub(super) struct Run<'a> {
    pub strip: Strip<'a>,
    pub nulls: &'a mut Vec<u32>,
    /// The column's first open value has been remembered, which a shortcut does not do.
    pub knows_open: bool,
    pub settled: &'a mut bool,
    pub quirk: &'a mut Option<&'static str>,
}

impl Run<'_> {
    /// Pushes values until `read` declines a cell that is not empty, and gives its row.
    #[inline(never)]
    pub fn fill<T: Default>(
        &mut self,
        values: &mut Vec<T>,
        mut read: impl FnMut(Range<usize>, bool) -> Option<(T, Evidence)>,
    ) -> usize {
        // Most blocks have no quotes, and a loop that knows so keeps more in registers. Evidence takes a
        // quarter of the time, and means nothing once the question is settled or in a program's own numbers.
        let Strip { cells: &Cells { wrapped, native, .. }, rows, .. } = self.strip;
        if !*self.settled && (wrapped || !native) {
            dispatch(
                #[inline(always)]
                || self.fill_as::<T, false, true>(values, &mut read, rows),
            );
        }
        match (*self.settled || native && !wrapped, wrapped) {
            (false, _) => values.len(),
            (true, false) => dispatch(
                #[inline(always)]
                || self.fill_as::<T, true, false>(values, &mut read, rows),
            ),
            (true, true) => dispatch(
                #[inline(always)]
                || self.fill_as::<T, false, false>(values, &mut read, rows),
            ),
        }
    }

    /// [`Self::fill`], where `read` gets only the cells that their block leaves unread.
    #[inline(never)]
    pub fn fill_by_block(
        &mut self,
        values: &mut Vec<i64>,
        block: &mut Block,
        spelling: impl Fn(&Self) -> Spelling,
        may_unwrap: bool,
        mut read: impl FnMut(Range<usize>, bool) -> Option<(i64, Evidence)>,
    ) -> usize {
        let Strip { cells, column, rows } = self.strip;
        while values.len() < rows {
            let row = values.len();
            // Another column's quotes are no reason to look for any here.
            let as_written = span_of(&cells.bytes, &cells.starts, row * cells.stride + column, false);
            let unwraps = may_unwrap && cells.span(row, column) != as_written;
            let ready = block.from(row, self.strip, spelling(self), unwraps);
            if !ready.iter().fold(false, |found, value| found | (*value == UNREAD)) {
                values.extend_from_slice(ready);
                continue;
            }
            let plain = ready.iter().take_while(|value| **value != UNREAD).count();
            values.extend_from_slice(&ready[..plain]);
            let end = values.len() + ready[plain..].iter().take_while(|value| **value == UNREAD).count();
            let was_settled = *self.settled;
            let reached = match was_settled {
                true => self.fill_as::<i64, false, false>(values, &mut read, end),
                false => self.fill_as::<i64, false, true>(values, &mut read, end),
            };
            if reached < end && *self.settled == was_settled {
                break;
            }
        }
        values.len()
    }

    /// Stops at the row `end`, or after the cell that settles the question.
    #[inline(always)]
    fn fill_as<T: Default, const BARE: bool, const WEIGHS: bool>(
        &mut self,
        values: &mut Vec<T>,
        // Taken as `impl FnMut`, it would be called through a shim that is not inlined.
        read: &mut impl FnMut(Range<usize>, bool) -> Option<(T, Evidence)>,
        end: usize,
    ) -> usize {
        // A column has a value for each row so far, so its length is the number of the row in hand.
        let (Strip { cells, column, .. }, mut own) = (self.strip, std::mem::take(values));
        let (bytes, formatted, native) = (&cells.bytes[..], !BARE && cells.wrapped, cells.native);
        let (stride, knows_open, mut settles) = (cells.stride, self.knows_open, false);
        let mut starts = cells.starts.get(own.len() * stride + column..=end * stride).unwrap_or_default();
        while starts.len() >= 2 && !settles {
            let (span, quoted) = span_of(bytes, starts, 0, formatted);
            // A program's own numbers are no evidence.
            let counts = WEIGHS && (quoted || !native);
            if span.is_empty() {
                if quoted {
                    *self.quirk = Some(EMPTY_QUOTES);
                }
                self.nulls.push(own.len() as u32);
                own.push(T::default());
            } else if let Some((value, evidence)) = (*read)(span, quoted)
                && (evidence != Evidence::Open) | knows_open | !counts
            {
                settles |= (evidence == Evidence::Settles) & counts;
                own.push(value);
            } else {
                break;
            }
            starts = starts.get(stride..).unwrap_or_default();
        }
        (*values, *self.settled) = (own, *self.settled || settles);
        values.len()
    }
}
