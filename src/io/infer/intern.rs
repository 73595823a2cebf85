//! Gives each different string of a column one code.
//!
//! Workers only look strings up; those that they miss are added when their block is committed, so
//! codes follow first appearance whatever the number of threads. A column that proves mostly
//! distinct stops being interned, and just collects its strings.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;

use super::texts::{Strings, Texts};
use crate::base::error::Result;
use crate::base::memory;
use crate::base::simd::{prefetch, prefetch_at};
use crate::table::Dictionary;

/// A key is a short string itself under its length, or a long one's hash under [`LONG`]. The code
/// takes a slot's top 32 bits, and an empty slot is zero.
const SHORT: usize = 11;
const LONG: u128 = 0xff << 88;
const KEY: u128 = (1 << 96) - 1;

/// This many strings stay in the cache.
const FEW: usize = 1024;

/// In place of a code, a string that has none yet.
pub const UNKNOWN: u32 = u32::MAX;
/// Strings looked up together, so that their cache misses overlap.
const BATCH: usize = 64;
/// How far ahead a new string's slot is asked for.
const AHEAD: usize = 16;

const MASKS: [(u128, u128); SHORT + 1] = {
    let (mut masks, mut length) = ([(0, 0); SHORT + 1], 0);
    while length <= SHORT {
        masks[length] = ((1 << (8 * length)) - 1, (length as u128 + 1) << 88);
        length += 1;
    }
    masks
};

/// The places of the set bits.
#[inline(always)]
fn marked(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = std::num::NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(place as usize)
    })
}

#[derive(Debug, Default)]
pub struct Interner {
    /// Empty before the first string, and after giving up.
    slots: Vec<u128>,
    strings: Strings,
    hasher: DefaultHashBuilder,
    pub takes_few: bool,
    gave_up: bool,
    /// How many strings there were on giving up. Workers may still hold their codes.
    looked_up: usize,
    awkward: bool,
}

impl Interner {
    /// One that only collects its strings.
    pub fn collecting() -> Self {
        Self { gave_up: true, ..Self::default() }
    }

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

    #[inline(always)]
    fn home(&self, key: u128) -> usize {
        self.hasher.hash_one(key) as usize & (self.slots.len() - 1)
    }

    /// From `index` on, the slot that holds `key` and a code that `is_right`, or else the empty one where it belongs.
    #[inline(always)]
    fn probe(&self, mut index: usize, key: u128, is_right: impl Fn(u32) -> bool) -> usize {
        loop {
            let slot = self.slots[index];
            if slot & KEY == key && is_right((slot >> 96) as u32) || slot == 0 {
                return index;
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    fn slot_of(&self, key: u128, text: &[u8]) -> usize {
        self.probe(self.home(key), key, |code| text.len() <= SHORT || self.strings.get(code) == text)
    }

    #[inline(always)]
    fn code_at(&self, index: usize) -> u32 {
        if self.slots[index] == 0 { UNKNOWN } else { (self.slots[index] >> 96) as u32 }
    }

    pub(super) fn find(&self, text: &[u8]) -> u32 {
        if self.slots.is_empty() {
            return UNKNOWN;
        }
        let key = self.key(text, 0..text.len());
        self.code_at(self.slot_of(key, text))
    }

    /// Appends the code, or [`UNKNOWN`], of each row's string: a span of a buffer that may go on past it.
    #[inline(always)]
    pub fn find_all<'a>(
        &self,
        rows: Range<usize>,
        string: impl Fn(usize) -> (&'a [u8], Range<usize>),
        codes: &mut Vec<u32>,
    ) {
        let first = codes.len();
        codes.resize(first + rows.len(), UNKNOWN);
        if self.slots.is_empty() {
            return;
        }
        let (slots, hasher) = (&self.slots[..], self.hasher.clone());
        let (mut keys, mut homes) = ([0; BATCH], [0; BATCH]);
        for (codes, start) in codes[first..].chunks_mut(BATCH).zip(rows.step_by(BATCH)) {
            let count = codes.len().min(BATCH);
            for index in 0..count {
                let (buffer, span) = string(start + index);
                let key = self.key(buffer, span);
                let home = hasher.hash_one(key) as usize & (slots.len() - 1);
                prefetch(&slots[home]);
                (keys[index], homes[index]) = (key, home);
            }
            // The few that are not at home are marked without a branch, which would be mispredicted.
            let (mut away, mut long) = (0u64, 0u64);
            for index in 0..count {
                let slot = slots[homes[index]];
                codes[index] = (slot >> 96) as u32;
                away |= u64::from(slot & KEY != keys[index]) << index;
                long |= u64::from(keys[index] >= LONG) << index;
            }
            marked(away).for_each(|index| prefetch_at(slots, (homes[index] + 3) & (slots.len() - 1)));
            for index in marked(away) {
                codes[index] = self.code_at(self.probe(homes[index], keys[index], |_| true));
                long &= !(u64::from(codes[index] == UNKNOWN) << index);
            }
            // A long string is compared whole, which takes two more reads, each waiting on the last.
            marked(long).for_each(|index| prefetch_at(&self.strings.offsets, codes[index] as usize));
            for index in marked(long) {
                let known = self.strings.get(codes[index]).as_ptr_range();
                [known.start, known.end].into_iter().for_each(prefetch);
            }
            for index in marked(long) {
                let (buffer, span) = string(start + index);
                if *self.strings.get(codes[index]) != buffer[span.clone()] {
                    codes[index] = self.find(&buffer[span]);
                }
            }
        }
    }

    /// Whether some known string is empty, or has a quote or a space at either end: one that the
    /// bytes of a cell could equal without meaning it.
    pub fn has_awkward(&self) -> bool {
        self.awkward
    }

    /// Fills in the codes that a block missed. `rows` counts the column's rows, this block's included.
    pub fn absorb(&mut self, texts: &mut Texts, rows: usize) {
        if self.gave_up {
            let (first, base) = (self.strings.len() as u32, self.strings.bytes.len() as i64);
            texts.missed.iter().zip(first..).for_each(|(place, code)| texts.codes[*place as usize] = code);
            memory::extend(&mut self.strings.bytes, &texts.strings.bytes);
            memory::reserve(&mut self.strings.offsets, texts.strings.len());
            self.strings.offsets.extend(texts.strings.offsets[1..].iter().map(|end| base + end));
            return;
        }
        for (index, place) in texts.missed.iter().enumerate() {
            if self.strings.len() > FEW && index + AHEAD < texts.missed.len() {
                let later = self.key(&texts.strings.bytes, texts.strings.span(index + AHEAD));
                prefetch(&self.slots[self.home(later)]);
            }
            texts.codes[*place as usize] = self.insert(&texts.strings.bytes, texts.strings.span(index));
        }
        // With hardly a repeat among this many rows, there are millions of different strings.
        let distinct = self.strings.len();
        let has_millions =
            distinct > 100_000 && distinct > rows - rows / 100 || distinct > 2_000_000 && distinct > rows / 2;
        if has_millions || self.takes_few && distinct > FEW {
            self.give_up();
        }
    }

    /// From here on it only collects its strings.
    pub fn give_up(&mut self) {
        self.looked_up = self.interned();
        self.slots = Vec::new();
        self.gave_up = true;
    }

    fn insert(&mut self, buffer: &[u8], span: Range<usize>) -> u32 {
        // A sparse table rarely needs a second probe, and is worth its size while that is small.
        let sparseness = if self.slots.len() < 1 << 13 { 8 } else { 2 };
        if self.strings.len() * sparseness >= self.slots.len() {
            self.grow();
        }
        let key = self.key(buffer, span.clone());
        let text = &buffer[span];
        let index = self.slot_of(key, text);
        if self.slots[index] == 0 {
            // The string comes first: memory may refuse it, and workers go on reading the slots.
            self.strings.push(text);
            self.slots[index] = key | (self.strings.len() as u128 - 1) << 96;
            self.awkward |= text.is_empty() || text.trim_ascii().len() < text.len() || text.contains(&b'"');
        }
        (self.slots[index] >> 96) as u32
    }

    fn grow(&mut self) {
        let mut slots = memory::zeroed::<u128>((self.slots.len() * 2).max(16));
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

    /// The strings that later rows may share.
    pub fn interned(&self) -> usize {
        if self.gave_up { self.looked_up } else { self.strings.len() }
    }

    /// A dictionary for the rows so far, which is `last` if no string is new. Strings that no later row
    /// can share are forgotten.
    pub fn shed(&mut self, last: Option<Arc<Dictionary>>) -> Result<Arc<Dictionary>> {
        // A dictionary of no strings has one entry too.
        let is_current = |last: &Arc<Dictionary>| last.len() == self.strings.len() && last.len() > 1;
        if let Some(last) = last.filter(|last| !self.gave_up && is_current(last)) {
            return Ok(last);
        }
        let (Strings { offsets, bytes }, kept) = (&self.strings, self.interned());
        let mut copy = Strings {
            offsets: memory::with_capacity(offsets.len()),
            bytes: memory::with_capacity(bytes.len()),
        };
        copy.offsets.extend_from_slice(&offsets[..=kept]);
        copy.bytes.extend_from_slice(&bytes[..offsets[kept] as usize]);
        std::mem::replace(&mut self.strings, copy).into_dictionary(!self.gave_up)
    }

    pub fn into_dictionary(self) -> Result<Arc<Dictionary>> {
        self.strings.into_dictionary(!self.gave_up)
    }
}
