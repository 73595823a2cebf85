//! The strings behind a text array, which itself holds only codes.
//!
//! A dictionary may repeat a string, until something needs it [interned](super::Array::interned), and
//! may hold strings that no row uses. It is never empty, so that code 0 is valid under a null.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow_array::{Array as _, LargeStringArray};

use crate::base::memory;
use crate::base::parallel::{self, PIECE};

#[derive(Debug)]
pub struct Dictionary {
    strings: LargeStringArray,
    is_distinct: AtomicBool,
    ranks: OnceLock<Vec<u32>>,
    case_twins: OnceLock<Vec<Vec<u32>>>,
    longest: OnceLock<usize>,
}

impl Dictionary {
    pub fn new(strings: LargeStringArray) -> Arc<Self> {
        let strings = if strings.is_empty() { LargeStringArray::from_iter_values([""]) } else { strings };
        Arc::new(Self {
            strings,
            is_distinct: AtomicBool::new(false),
            ranks: OnceLock::new(),
            case_twins: OnceLock::new(),
            longest: OnceLock::new(),
        })
    }

    /// For strings that the caller knows to be all different.
    pub fn distinct(strings: LargeStringArray) -> Arc<Self> {
        let dictionary = Self::new(strings);
        dictionary.mark_distinct();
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

    /// Whether it is known that no string repeats.
    pub fn is_distinct(&self) -> bool {
        self.is_distinct.load(Relaxed)
    }

    pub(super) fn mark_distinct(&self) {
        self.is_distinct.store(true, Relaxed);
    }

    /// For each code of a distinct dictionary, its string's place by code point, from 0.
    pub fn ranks(&self) -> &[u32] {
        debug_assert!(self.is_distinct());
        parallel::memoized(&self.ranks, || self.rank()).as_slice()
    }

    /// In a distinct dictionary, the sets of codes whose strings are equal but for case.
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
        let folded = |code: usize| (hasher.hash_one(self.get(code as u32).to_lowercase()), code as u32);
        let mut hashes = parallel::collect(self.len(), PIECE / 8, |codes| codes.map(folded));
        parallel::sort_by(&mut hashes, Ord::cmp);
        hashes
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|run| run.len() > 1)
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
        let mut ranks = memory::filled(0, self.len());
        sorted.iter().zip(0..).for_each(|((_, code), rank)| ranks[*code as usize] = rank);
        ranks
    }
}
