//! One block of a text column: the codes of the strings that are known, and the other strings themselves.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::LargeStringArray;
use arrow_buffer::OffsetBuffer;

use super::intern::{Interner, UNKNOWN};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::table::Dictionary;

/// A string up to this long is copied with what follows it, in a few fixed steps.
const WINDOW: usize = 32;

#[derive(Debug)]
pub(super) struct Strings {
    pub offsets: Vec<i64>,
    pub bytes: Vec<u8>,
}

impl Default for Strings {
    fn default() -> Self {
        Self { offsets: vec![0], bytes: Vec::new() }
    }
}

impl Strings {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn span(&self, index: usize) -> Range<usize> {
        self.offsets[index] as usize..self.offsets[index + 1] as usize
    }

    #[inline]
    pub fn get(&self, code: u32) -> &[u8] {
        &self.bytes[self.span(code as usize)]
    }

    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        memory::extend(&mut self.bytes, text);
        memory::push(&mut self.offsets, self.bytes.len() as i64);
    }

    pub fn into_dictionary(self, are_distinct: bool) -> Result<Arc<Dictionary>> {
        let (offsets, bytes) = (memory::trimmed(self.offsets), memory::trimmed(self.bytes));
        let strings = LargeStringArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), None)
            .map_err(|_| Error::new("it holds text that is not UTF-8"))?;
        Ok(if are_distinct { Dictionary::distinct(strings) } else { Dictionary::new(strings) })
    }
}

#[derive(Debug, Default)]
pub struct Texts {
    pub codes: Vec<u32>,
    /// The places in `codes` whose strings were not known, and those strings.
    pub(super) missed: Vec<u32>,
    pub(super) strings: Strings,
    /// If set, each row is an index into `codes`.
    pub picks: Option<Vec<u32>>,
}

impl Texts {
    pub fn with_capacity(rows: usize) -> Self {
        Self { codes: Vec::with_capacity(rows), ..Self::default() }
    }

    /// Gives the row at `place` a string that [`Interner::find_all`] did not find.
    #[inline]
    pub fn set_new(&mut self, place: usize, text: &[u8]) {
        memory::push(&mut self.missed, place as u32);
        self.strings.push(text);
    }

    /// Gives every row that is still [`UNKNOWN`] its string, just as it is.
    #[inline(never)]
    pub fn add_unknown<'a>(&mut self, string: impl Fn(usize) -> (&'a [u8], Range<usize>)) {
        let unknown = self.codes.iter().zip(0..).filter(|(code, _)| **code == UNKNOWN);
        let mut missed = memory::with_capacity(self.codes.len());
        missed.extend(unknown.map(|(_, row)| row));
        let (mut offsets, mut end) = (memory::with_capacity(missed.len() + 1), 0);
        offsets.push(0);
        offsets.extend(missed.iter().map(|row: &u32| {
            end += string(*row as usize).1.len();
            end as i64
        }));
        let mut bytes = memory::zeroed(end + WINDOW);
        for (row, start) in missed.iter().zip(&offsets) {
            let ((buffer, span), room) = (string(*row as usize), &mut bytes[*start as usize..]);
            match buffer[span.start..].first_chunk::<WINDOW>() {
                Some(window) if span.len() <= WINDOW => room[..WINDOW].copy_from_slice(window),
                _ => room[..span.len()].copy_from_slice(&buffer[span]),
            }
        }
        bytes.truncate(end);
        (self.missed, self.strings) = (missed, Strings { offsets, bytes });
    }

    /// Takes `rows` for as long as their strings are known, or are just what their bytes say: ASCII with no
    /// space at either end. Gives the first that is neither.
    #[inline(never)]
    pub fn add_plain<'a>(
        &mut self,
        rows: &mut Range<usize>,
        string: impl Fn(usize) -> (&'a [u8], Range<usize>),
    ) -> Option<usize> {
        let (codes, mut offsets, mut bytes) =
            (&self.codes[..], take(&mut self.strings.offsets), take(&mut self.strings.bytes));
        if rows.start == 0 {
            let unknown = codes.iter().filter(|code| **code == UNKNOWN).count();
            self.missed.reserve(unknown);
            offsets.reserve(unknown);
            bytes.reserve(unknown * WINDOW);
        }
        let mut missed = take(&mut self.missed);
        let is_ascii = |window: &[u8; WINDOW]| {
            let words = window.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
            words.fold(0, |all, word| all | word) & 0x8080_8080_8080_8080 == 0
        };
        let odd = rows.find(|row| {
            if codes[*row] != UNKNOWN {
                return false;
            }
            let (buffer, span) = string(*row);
            let (end, window) = (bytes.len() + span.len(), buffer[span.start..].first_chunk::<WINDOW>());
            let text @ [b'!'..=b'~', .., b'!'..=b'~'] = &buffer[span] else { return true };
            match window {
                Some(window) if text.len() <= WINDOW && is_ascii(window) => {
                    bytes.extend_from_slice(window);
                    bytes.truncate(end);
                }
                _ if text.is_ascii() => memory::extend(&mut bytes, text),
                _ => return true,
            }
            offsets.push(end as i64);
            missed.push(*row as u32);
            false
        });
        (self.missed, self.strings) = (missed, Strings { offsets, bytes });
        odd
    }

    #[inline]
    pub fn set(&mut self, place: usize, text: &[u8], known: &Interner) {
        match known.find(text) {
            UNKNOWN => self.set_new(place, text),
            code => self.codes[place] = code,
        }
    }

    pub fn push(&mut self, text: &[u8], known: &Interner) {
        memory::push(&mut self.codes, 0);
        self.set(self.codes.len() - 1, text, known);
    }

    pub fn has_new(&self) -> bool {
        !self.missed.is_empty()
    }
}
