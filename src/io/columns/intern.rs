//! Gives each different string of a column one code.
//!
//! Workers only look strings up; those that they miss are added when their block is committed, so
//! codes follow first appearance whatever the number of threads. A column that proves mostly
//! distinct stops being interned, and just collects its strings.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::LargeStringArray;
use arrow_buffer::OffsetBuffer;
use foldhash::fast::RandomState;

use crate::error::{Error, Result};
use crate::table::Dictionary;

/// A key is a short string itself under its length, or a long one's hash under [`LONG`]. The code
/// takes a slot's top 32 bits, and an empty slot is zero.
const SHORT: usize = 11;
const LONG: u128 = 0xff << 88;
const KEY: u128 = (1 << 96) - 1;

const MASKS: [(u128, u128); SHORT + 1] = {
    let (mut masks, mut length) = ([(0, 0); SHORT + 1], 0);
    while length <= SHORT {
        masks[length] = ((1 << (8 * length)) - 1, (length as u128 + 1) << 88);
        length += 1;
    }
    masks
};

#[derive(Debug)]
struct Strings {
    offsets: Vec<i64>,
    bytes: Vec<u8>,
}

impl Default for Strings {
    fn default() -> Self {
        Self { offsets: vec![0], bytes: Vec::new() }
    }
}

impl Strings {
    fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    fn span(&self, index: usize) -> Range<usize> {
        self.offsets[index] as usize..self.offsets[index + 1] as usize
    }

    #[inline]
    fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.offsets.push(self.bytes.len() as i64);
    }
}

/// One block of a text column.
#[derive(Debug, Default)]
pub struct Texts {
    pub codes: Vec<u32>,
    /// The places in `codes` whose strings were not known, and those strings.
    missed: Vec<u32>,
    strings: Strings,
    /// If set, each row is an index into `codes`.
    pub picks: Option<Vec<u32>>,
}

impl Texts {
    pub fn with_capacity(rows: usize) -> Self {
        Self { codes: Vec::with_capacity(rows), ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, text: &[u8], known: &Interner) {
        self.push_span(text, 0..text.len(), known);
    }

    #[inline(always)]
    pub fn push_span(&mut self, buffer: &[u8], span: Range<usize>, known: &Interner) {
        match known.find(buffer, span.clone()) {
            Some(code) => self.codes.push(code),
            None => {
                self.missed.push(self.codes.len() as u32);
                self.codes.push(0);
                self.strings.push(&buffer[span]);
            }
        }
    }

    pub fn has_new(&self) -> bool {
        !self.missed.is_empty()
    }
}

#[derive(Debug, Default)]
pub struct Interner {
    /// Empty before the first string, and after giving up.
    slots: Vec<u128>,
    strings: Strings,
    hasher: RandomState,
    gave_up: bool,
}

impl Interner {
    #[inline(always)]
    fn key(&self, buffer: &[u8], span: Range<usize>) -> u128 {
        let Some((mask, tag)) = MASKS.get(span.len()) else {
            return LONG | u128::from(self.hasher.hash_one(&buffer[span]));
        };
        let word = buffer[span.start..].first_chunk().copied().unwrap_or_else(|| {
            let mut word = [0; 16];
            word[..span.len()].copy_from_slice(&buffer[span]);
            word
        });
        u128::from_le_bytes(word) & mask | tag
    }

    /// The slot that holds `key`, or else the empty one where it belongs.
    #[inline(always)]
    fn probe(&self, key: u128, buffer: &[u8], span: Range<usize>) -> usize {
        let mut index = self.hasher.hash_one(key) as usize;
        loop {
            index &= self.slots.len() - 1;
            let slot = self.slots[index];
            let same =
                || self.strings.bytes[self.strings.span((slot >> 96) as usize)] == buffer[span.clone()];
            if slot & KEY == key && (span.len() <= SHORT || same()) || slot == 0 {
                return index;
            }
            index += 1;
        }
    }

    /// The code of the string at `span`. Bytes past it may be read, which is faster than a copy.
    #[inline(always)]
    pub fn find(&self, buffer: &[u8], span: Range<usize>) -> Option<u32> {
        if self.slots.is_empty() {
            return None;
        }
        let slot = self.slots[self.probe(self.key(buffer, span.clone()), buffer, span)];
        (slot != 0).then_some((slot >> 96) as u32)
    }

    /// Fills in the codes that a block missed. `rows` counts the column's rows, this block's included.
    pub fn absorb(&mut self, texts: &mut Texts, rows: usize) {
        if self.gave_up {
            let (first, base) = (self.strings.len() as u32, self.strings.bytes.len() as i64);
            texts.missed.iter().zip(first..).for_each(|(place, code)| texts.codes[*place as usize] = code);
            self.strings.bytes.extend_from_slice(&texts.strings.bytes);
            self.strings.offsets.extend(texts.strings.offsets[1..].iter().map(|end| base + end));
            return;
        }
        for (index, place) in texts.missed.iter().enumerate() {
            texts.codes[*place as usize] = self.insert(&texts.strings.bytes, texts.strings.span(index));
        }
        // With hardly a repeat among this many rows, there are millions of different strings.
        let distinct = self.strings.len();
        if distinct > 100_000 && distinct > rows - rows / 100 || distinct > 2_000_000 && distinct > rows / 2 {
            (self.slots, self.gave_up) = (Vec::new(), true);
        }
    }

    fn insert(&mut self, buffer: &[u8], span: Range<usize>) -> u32 {
        // A sparse table rarely needs a second probe, and is worth its size while that is small.
        let sparseness = if self.slots.len() < 1 << 13 { 8 } else { 2 };
        if self.strings.len() * sparseness >= self.slots.len() {
            self.grow();
        }
        let key = self.key(buffer, span.clone());
        let index = self.probe(key, buffer, span.clone());
        if self.slots[index] == 0 {
            self.slots[index] = key | (self.strings.len() as u128) << 96;
            self.strings.push(&buffer[span]);
        }
        (self.slots[index] >> 96) as u32
    }

    fn grow(&mut self) {
        let mut slots = vec![0; (self.slots.len() * 2).max(16)];
        let mask = slots.len() - 1;
        for slot in self.slots.iter().filter(|slot| **slot != 0) {
            let mut index = self.hasher.hash_one(slot & KEY) as usize & mask;
            while slots[index] != 0 {
                index = (index + 1) & mask;
            }
            slots[index] = *slot;
        }
        self.slots = slots;
    }

    /// Makes room for `factor` times the strings so far, if they grow with the rows.
    pub fn expect(&mut self, factor: f64) {
        if self.gave_up {
            super::builder::make_room(&mut self.strings.bytes, factor);
            super::builder::make_room(&mut self.strings.offsets, factor);
        }
    }

    /// The bytes held, and whether they grow with the rows.
    pub fn bytes(&self) -> (usize, bool) {
        (self.strings.bytes.len() + 8 * self.strings.len() + 16 * self.slots.len(), self.gave_up)
    }

    pub fn into_dictionary(self) -> Result<Arc<Dictionary>> {
        let Strings { offsets, bytes } = self.strings;
        let strings = LargeStringArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), None)
            .map_err(|_| Error::new("it holds text that is not UTF-8"))?;
        Ok(if self.gave_up { Dictionary::new(strings) } else { Dictionary::distinct(strings) })
    }
}
