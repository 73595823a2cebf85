//! The strings behind a text array, which itself holds only codes.
//!
//! A dictionary may repeat a string (interning mostly distinct text costs more than it saves) and
//! may hold strings that no row uses. It is never empty, so that code 0 is valid under a null.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use arrow_array::{Array as _, LargeStringArray};
use hashbrown::HashTable;

use crate::base::memory;
use crate::base::parallel::{self, PIECE};

#[derive(Debug)]
pub struct Dictionary {
    strings: LargeStringArray,
    /// `None` inside when no string repeats.
    first_codes: OnceLock<Option<Vec<u32>>>,
    ranks: OnceLock<Vec<u32>>,
    case_twins: OnceLock<Vec<Vec<u32>>>,
    longest: OnceLock<usize>,
}

impl Dictionary {
    pub fn new(strings: LargeStringArray) -> Arc<Self> {
        let strings = if strings.is_empty() { LargeStringArray::from_iter_values([""]) } else { strings };
        Arc::new(Self {
            strings,
            first_codes: OnceLock::new(),
            ranks: OnceLock::new(),
            case_twins: OnceLock::new(),
            longest: OnceLock::new(),
        })
    }

    /// For strings that the caller knows to be all different.
    pub fn distinct(strings: LargeStringArray) -> Arc<Self> {
        let dictionary = Self::new(strings);
        dictionary.first_codes.get_or_init(|| None);
        dictionary
    }

    #[allow(clippy::len_without_is_empty, reason = "never empty")]
    pub fn len(&self) -> usize {
        self.strings.len()
    }

    #[inline]
    pub fn get(&self, code: u32) -> &str {
        self.strings.value(code as usize)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|code| self.get(code))
    }

    pub fn strings(&self) -> &LargeStringArray {
        &self.strings
    }

    /// The bytes in the longest string.
    pub fn longest(&self) -> usize {
        *self.longest.get_or_init(|| self.strings.offsets().lengths().max().unwrap_or(0))
    }

    /// For each code, the first code of the same string; `None` when no string repeats.
    pub fn first_codes(&self) -> Option<&[u32]> {
        let find = || {
            let hasher = hashbrown::DefaultHashBuilder::default();
            let hash = |code: u32| hasher.hash_one(self.get(code));
            let mut seen = memory::claimed(10 * self.len(), || HashTable::<u32>::with_capacity(self.len()));
            let first = |code: u32| {
                let same = |other: &u32| self.get(*other) == self.get(code);
                *seen.entry(hash(code), same, |other| hash(*other)).or_insert(code).get()
            };
            let codes = memory::collect((0..self.len() as u32).map(first));
            (seen.len() < self.len()).then_some(codes)
        };
        self.first_codes.get_or_init(find).as_deref()
    }

    /// For each code, its string's place among the different strings, by code point, from 0.
    pub fn ranks(&self) -> &[u32] {
        parallel::memoized(&self.ranks, || self.rank()).as_slice()
    }

    /// Sets of codes whose strings are equal but for case, and not all equal.
    pub fn case_twins(&self) -> &[Vec<u32>] {
        parallel::memoized(&self.case_twins, || self.find_case_twins()).as_slice()
    }

    fn find_case_twins(&self) -> Vec<Vec<u32>> {
        let bytes = self.strings.value_data();
        if bytes.is_ascii()
            && !(bytes.iter().any(u8::is_ascii_uppercase) && bytes.iter().any(u8::is_ascii_lowercase))
        {
            return Vec::new();
        }
        let hasher = hashbrown::DefaultHashBuilder::default();
        let folded = |code: u32| (hasher.hash_one(self.get(code).to_lowercase()), code);
        let mut hashes =
            parallel::collect(self.len(), PIECE / 8, |codes| codes.map(|code| folded(code as u32)));
        parallel::sort_by(&mut hashes, Ord::cmp);
        let differ =
            |run: &&[(u64, u32)]| run[1..].iter().any(|(_, code)| self.get(*code) != self.get(run[0].1));
        hashes
            .chunk_by(|a, b| a.0 == b.0)
            .filter(differ)
            .map(|run| run.iter().map(|(_, code)| *code).collect())
            .collect()
    }

    fn rank(&self) -> Vec<u32> {
        let bytes = |code: u32| self.get(code).as_bytes();
        // Sixteen bytes past the prefix that all share settle most comparisons without a lookup.
        let shared = self.iter().fold(bytes(0).len(), |shared, text| {
            bytes(0)[..shared].iter().zip(text.as_bytes()).take_while(|(a, b)| a == b).count()
        });
        let head = |code: u32| {
            let (mut head, rest) = ([0; 16], &bytes(code)[shared..]);
            head[..rest.len().min(16)].copy_from_slice(&rest[..rest.len().min(16)]);
            let head = u128::from_be_bytes(head);
            ([(head >> 64) as u64, head as u64], code)
        };
        let compare =
            |a: &([u64; 2], u32), b: &([u64; 2], u32)| a.0.cmp(&b.0).then_with(|| bytes(a.1).cmp(bytes(b.1)));
        let mut sorted = parallel::by_row(self.len(), |code| head(code as u32));
        parallel::sort_by(&mut sorted, compare);
        let (mut ranks, mut rank) = (memory::filled(0, self.len()), 0);
        for pair in sorted.windows(2) {
            rank += u32::from(compare(&pair[0], &pair[1]).is_ne());
            ranks[pair[1].1 as usize] = rank;
        }
        ranks
    }
}
