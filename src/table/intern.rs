//! Finds the repeats in a dictionary, once something groups or sorts by its text.
//!
//! The strings' hashes are dealt into bins that fit the cache, and every core takes some bins. That costs
//! about the same whether eight strings repeat or a million, and needs no table of the strings themselves.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::{Array, Dictionary, TextBuilder, Values};
use crate::base::memory;
use crate::base::parallel::{self, PIECE, Parallel, memoized, pieces};
use crate::base::simd::{fetching, prefetch_at};

const MOST_BINS: usize = 256;

impl Array {
    /// The same values. Text gets a dictionary in which no string repeats, so that its codes tell its rows apart.
    pub fn interned(&self) -> &Self {
        match self.values() {
            Values::Text(codes, dictionary)
                if !dictionary.is_distinct() || dictionary.len() > codes.len().max(1) =>
            {
                memoized(self.interned_cell(), || intern(self)).as_ref().unwrap_or(self)
            }
            _ => self,
        }
    }
}

/// `None` if the array is interned as it is.
fn intern(array: &Array) -> Option<Array> {
    let compact = array.compacted();
    let Values::Text(codes, dictionary) = compact.values() else { return None };
    let firsts = first_codes(dictionary, &DefaultHashBuilder::default());
    let kept =
        memory::collect((0..).zip(&firsts).filter(|(code, first)| code == *first).map(|(code, _)| code));
    if kept.len() == dictionary.len() {
        dictionary.mark_distinct();
        return (!compact.same(array)).then_some(compact);
    }
    let bytes = kept.iter().map(|code| dictionary.get(*code).len()).sum();
    let mut strings = TextBuilder::with_capacity(kept.len(), bytes);
    let mut places = parallel::zeros::<u32>(dictionary.len());
    for (code, place) in kept.iter().zip(0..) {
        strings.push(Some(dictionary.get(*code)));
        places[*code as usize] = place;
    }
    let codes = parallel::map(codes, |code| places[firsts[code as usize] as usize]);
    Some(Array::coded(codes, Dictionary::distinct(strings.into_strings()), compact.nulls().cloned()))
}

/// For each code, the first code of the same string.
fn first_codes(dictionary: &Dictionary, hasher: &(impl BuildHasher + Sync)) -> Vec<u32> {
    let mut firsts = first_hashes(dictionary, hasher);
    let offsets = dictionary.strings().value_offsets();
    let differing = |codes: Range<usize>| {
        let pairs = fetching(&firsts[codes.clone()], |first| prefetch_at(offsets, first)).zip(codes);
        let differ = |(first, code): &(usize, usize)| {
            first != code && dictionary.get(*first as u32) != dictionary.get(*code as u32)
        };
        memory::collect(pairs.filter(differ).map(|(_, code)| code as u32))
    };
    // These few share only their hash with an earlier string.
    let clashes = pieces(dictionary.len(), PIECE).par_map(differing);
    let mut seen = HashMap::new();
    for code in clashes.into_iter().flatten() {
        firsts[code as usize] = *seen.entry(dictionary.get(code)).or_insert(code);
    }
    firsts
}

/// For each code, the first code whose string has the same hash.
fn first_hashes(dictionary: &Dictionary, hasher: &(impl BuildHasher + Sync)) -> Vec<u32> {
    let len = dictionary.len();
    let bins = (len / PIECE).next_power_of_two().min(MOST_BINS);
    // An entry is the half of a hash that did not choose the bin, and a code.
    let deal = |codes: Range<usize>| {
        let share = codes.len() / bins;
        let mut dealt = Vec::from_iter((0..bins).map(|_| memory::with_capacity(share + share / 4)));
        for code in codes.start as u32..codes.end as u32 {
            let hash = hasher.hash_one(dictionary.get(code).as_bytes());
            memory::push(&mut dealt[hash as usize & (bins - 1)], ((hash >> 32) as u32, code));
        }
        dealt
    };
    let dealt: Vec<Vec<Vec<(u32, u32)>>> = pieces(len, len.div_ceil(16).max(PIECE)).par_map(deal);
    let firsts = Vec::from_iter(parallel::by_row(len, |code| code as u32).into_iter().map(AtomicU32::new));
    let spread = |half: u32| u64::from(half) << 32 | u64::from(half);
    let search = |seen: &mut HashTable<(u32, u32)>, bin: usize| {
        seen.clear();
        for &(half, code) in dealt.iter().flat_map(|bins| &bins[bin]) {
            match seen.find(spread(half), |other| other.0 == half) {
                Some((_, first)) => firsts[code as usize].store(*first, Relaxed),
                None => _ = seen.insert_unique(spread(half), (half, code), |other| spread(other.0)),
            }
        }
        Ok(())
    };
    _ = (0..bins).par_with(search);
    firsts.into_iter().map(AtomicU32::into_inner).collect()
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasherDefault, Hasher};

    use super::*;

    /// Gives all strings of one length the same hash.
    #[derive(Default)]
    struct ByLength(u64);

    impl Hasher for ByLength {
        fn write(&mut self, bytes: &[u8]) {
            self.0 = (bytes.len() as u64) << 32;
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    #[test]
    fn strings_that_share_a_hash_stay_apart() {
        let dictionary =
            Dictionary::new(["a", "b", "cc", "b", "a", "c", "cc"].into_iter().map(Some).collect());
        let firsts = first_codes(&dictionary, &BuildHasherDefault::<ByLength>::default());
        assert_eq!(firsts, [0, 1, 2, 1, 0, 5, 2]);
    }

    #[test]
    fn interned_text_has_its_values_and_each_string_once() {
        let text = |row: usize| (!row.is_multiple_of(11)).then(|| format!("key {}", row * 7919 % 5003));
        let array = Array::texts((0..3 * PIECE).map(text));
        for array in [array.clone(), array.slice(40..50)] {
            let interned = array.interned();
            assert_eq!(interned.differences(&array, 0.0).count_set_bits(), 0);
            let Values::Text(_, dictionary) = interned.values() else { panic!() };
            assert_eq!(hashbrown::HashSet::<&str>::from_iter(dictionary.iter()).len(), dictionary.len());
            assert!(dictionary.len() <= 5004.min(array.len()) && interned.interned().same(interned));
        }
    }
}
