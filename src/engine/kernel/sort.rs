//! A stable sort of rows by [`Keys`].
//!
//! Each row becomes one word: as much of its key as fits, then its number. Sorting the words sorts
//! the rows and keeps ties in order. Words are dealt into buckets that fit the cache, each bucket
//! is sorted alone, and rows that still tie are sorted again on the next bits of the key.

use std::ops::{AddAssign, Range};

use super::keys::{Keys, Selection, low_bits};
use super::output::Slots;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, pieces, split};
use crate::base::simd::dispatch;

/// How a sorted row differs from the one before it; 0 is a tie.
pub(super) const NEW_KEY: u8 = 1;
pub(super) const NEW_PREFIX: u8 = 2;

/// Rows whose key words are read at once, so that they stay in the nearest cache.
pub(super) const BLOCK: usize = 2048;
const MOST_BUCKET_BITS: u32 = 10;
const SMALL: usize = 24;

pub(super) struct Sorted {
    pub rows: Vec<u32>,
    pub marks: Vec<u8>,
}

pub(super) fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BLOCK).map(move |start| start..rows.end.min(start + BLOCK))
}

/// Turns each part's bucket counts into the places where it writes, and gives each bucket's size.
pub(super) fn share_out(counts: &mut [Vec<u32>], buckets: usize) -> Vec<usize> {
    let mut next = 0;
    let size = |bucket: usize| {
        let start = next;
        counts.iter_mut().for_each(|part| next += std::mem::replace(&mut part[bucket], next));
        (next - start) as usize
    };
    memory::collect((0..buckets).map(size))
}

/// Sorts `len` rows. A change in the first `prefix` bits (at most 32) is marked [`NEW_PREFIX`].
pub(super) fn sort(keys: &Keys, len: usize, prefix: u32, job: &Job) -> Result<Sorted> {
    let row_bits = (usize::BITS - len.leading_zeros()).max(1);
    let head = keys.bits().min(64 - row_bits);
    let bucket_bits = head.min(MOST_BUCKET_BITS).min((len / job.grain().div_ceil(16)).max(1).ilog2());
    let parts = || pieces(len, job.grain().max(len.div_ceil(32)));

    let count = |part: Range<usize>| {
        let (mut counts, mut block) = (vec![0u32; 1 << bucket_bits], Vec::new());
        for rows in blocks(part) {
            keys.read(&Selection::Range(rows), 0..bucket_bits, &mut block);
            block.iter().for_each(|bucket| counts[*bucket as usize] += 1);
        }
        job.check().map(|()| counts)
    };
    let mut places = parts().par_try(count)?;
    let sizes = share_out(&mut places, 1 << bucket_bits);

    let mut words = parallel::zeros::<u64>(len);
    let slots = Slots::new(&mut words);
    parts().zip(places).par_each(|(part, mut places)| {
        let (mut block, slots, down, up) = (Vec::new(), slots, head - bucket_bits, row_bits);
        for rows in blocks(part) {
            keys.read(&Selection::Range(rows.clone()), 0..head, &mut block);
            let (block, places) = (&block[..], &mut places[..]);
            dispatch(
                #[inline(always)]
                move || {
                    for (key, row) in block.iter().zip(rows) {
                        slots.push(&mut places[(key >> down) as usize], key << up | row as u64);
                    }
                },
            );
        }
        job.check()
    })?;

    let (mut rows, mut marks) = (parallel::zeros::<u32>(len), parallel::zeros::<u8>(len));
    let sorter = Sorter { keys, row_bits, job };
    let prefix_shift = row_bits + head - prefix;
    let buckets =
        (split(&mut words, sizes.clone()), split(&mut rows, sizes.clone()), split(&mut marks, sizes.clone()));
    buckets.0.into_iter().zip(buckets.1).zip(buckets.2).par_with(|scratch, ((words, rows), marks)| {
        sorter.finish(words, rows, marks, head, prefix_shift, scratch)
    })?;

    let (mut start, mut pair) = (0, Vec::new());
    for size in sizes.into_iter().filter(|size| *size > 0) {
        keys.read(&Selection::Rows(&[rows[start.max(1) - 1], rows[start]]), 0..prefix, &mut pair);
        marks[start] = if start == 0 || pair[0] != pair[1] { NEW_PREFIX } else { NEW_KEY };
        start += size;
    }
    Ok(Sorted { rows, marks })
}

#[derive(Default)]
pub(super) struct Scratch {
    words: Vec<u64>,
    /// Four counts of 16 bits in each, which one product adds up.
    counts: Vec<u64>,
}

struct Sorter<'a> {
    keys: &'a Keys,
    row_bits: u32,
    job: &'a Job,
}

impl Sorter<'_> {
    /// Sorts words that hold the key up to bit `done`. Sets `rows`, and all marks but the first.
    fn finish(
        &self,
        words: &mut [u64],
        rows: &mut [u32],
        marks: &mut [u8],
        done: u32,
        prefix_shift: u32,
        scratch: &mut Scratch,
    ) -> Result<()> {
        self.job.check()?;
        sort_words(words, scratch);
        let row_mask = low_bits(self.row_bits);
        dispatch(
            #[inline(always)]
            || unpack(words, row_mask, low_bits(prefix_shift), rows, marks),
        );
        let next = self.keys.bits().min(done + 64 - self.row_bits);
        let (mut at, mut block) = (1, Vec::new());
        while let Some(found) =
            marks.get(at..).filter(|_| next > done).and_then(|rest| memchr::memchr(0, rest))
        {
            let start = at + found - 1;
            at = start + 1 + marks[start + 1..].iter().take_while(|mark| **mark == 0).count();
            self.keys.read(&Selection::Rows(&rows[start..at]), done..next, &mut block);
            words[start..at]
                .iter_mut()
                .zip(&block)
                .for_each(|(word, key)| *word = key << self.row_bits | *word & row_mask);
            self.finish(
                &mut words[start..at],
                &mut rows[start..at],
                &mut marks[start..at],
                next,
                64,
                scratch,
            )?;
        }
        Ok(())
    }
}

#[inline(always)]
fn unpack(words: &[u64], row_mask: u64, below_prefix: u64, rows: &mut [u32], marks: &mut [u8]) {
    rows.iter_mut().zip(words).for_each(|(row, word)| *row = (word & row_mask) as u32);
    let (Some(marks), Some(later)) = (marks.get_mut(1..), words.get(1..)) else { return };
    for (mark, (earlier, later)) in marks.iter_mut().zip(words.iter().zip(later)) {
        let change = earlier ^ later;
        *mark = u8::from(change > row_mask) + u8::from(change > below_prefix);
    }
}

/// Sorts words that are all different, by dealing them into about as many buckets as there are words.
pub(super) fn sort_words(words: &mut [u64], scratch: &mut Scratch) {
    dispatch(
        #[inline(always)]
        || match words.len() {
            ..=SMALL => insertion_sort(words),
            _ if words.is_sorted() => {}
            len if len <= u16::MAX.into() => sort_in_cache(words, scratch),
            _ => sort_shared(words, scratch),
        },
    );
}

/// The bucket of a word, among at most two to the power `bits`, and their number.
#[inline(always)]
fn buckets(words: &[u64], bits: u32) -> (impl Fn(u64) -> usize + Copy + use<>, usize) {
    let (least, greatest) =
        words.iter().fold((u64::MAX, 0), |(least, greatest), word| (least.min(*word), greatest.max(*word)));
    let shift = (64 - (greatest - least).leading_zeros()).saturating_sub(bits);
    let bucket = move |word: u64| ((word - least) >> shift) as usize;
    (bucket, bucket(greatest) + 1)
}

/// Moves each word to the next place of its bucket, which leaves `places` at the buckets' ends.
#[inline(always)]
fn deal_words<Place: Copy + Into<u32> + From<u8> + AddAssign>(
    words: &mut [u64],
    copy: &mut Vec<u64>,
    places: &mut [Place],
    bucket: impl Fn(u64) -> usize,
) {
    copy.clear();
    memory::extend(copy, words);
    for word in &copy[..] {
        let place = &mut places[bucket(*word)];
        words[(*place).into() as usize] = *word;
        *place += 1.into();
    }
}

#[inline(always)]
fn sort_in_cache(words: &mut [u64], scratch: &mut Scratch) {
    const ONES: u64 = 0x0001_0001_0001_0001;
    const CROWD: u64 = (SMALL as u64).next_power_of_two();
    let (bucket, count) = buckets(words, (words.len().ilog2() + 1).min(14));
    scratch.counts.clear();
    memory::resize(&mut scratch.counts, count.div_ceil(4), 0);
    let counts: &mut [u16] = bytemuck::cast_slice_mut(&mut scratch.counts);
    words.iter().for_each(|word| counts[bucket(*word)] += 1);
    let (mut before, mut any) = (0, 0);
    for four in &mut scratch.counts {
        const { assert!(cfg!(target_endian = "little")) };
        let sums = four.wrapping_mul(ONES);
        any |= *four;
        *four = (sums << 16) + before * ONES;
        before += sums >> 48;
    }
    let places: &mut [u16] = bytemuck::cast_slice_mut(&mut scratch.counts);
    deal_words(words, &mut scratch.words, places, bucket);
    if any & !((CROWD - 1) * ONES) != 0 {
        let runs =
            [0].iter().chain(&*places).zip(&*places).map(|(start, end)| *start as usize..*end as usize);
        let crowded = Vec::from_iter(runs.filter(|run| run.len() > SMALL));
        crowded.into_iter().for_each(|run| sort_words(&mut words[run], scratch));
    }
    insertion_sort(words);
}

/// Too many words for the cache are dealt into parts, which every core then sorts.
fn sort_shared(words: &mut [u64], scratch: &mut Scratch) {
    let (bucket, count) = buckets(words, MOST_BUCKET_BITS);
    let mut places = [vec![0u32; count]];
    words.iter().for_each(|word| places[0][bucket(*word)] += 1);
    let sizes = share_out(&mut places, count);
    deal_words(words, &mut scratch.words, &mut places[0], bucket);
    let sort = |scratch: &mut Scratch, words: &mut [u64]| {
        sort_words(words, scratch);
        Ok(())
    };
    _ = split(words, sizes).into_iter().par_with(sort);
}

/// Most words are at most one place out, and that step is taken without a branch.
#[inline(always)]
fn insertion_sort(words: &mut [u64]) {
    let [first, second, ..] = *words else { return };
    let (mut before, mut last) = (first.min(second), first.max(second));
    (words[0], words[1]) = (before, last);
    for index in 2..words.len() {
        let word = words[index];
        let lower = word.min(last);
        last = word.max(last);
        words[index] = last;
        if lower < before {
            let mut place = index - 1;
            while place > 0 && words[place - 1] > lower {
                words[place] = words[place - 1];
                place -= 1;
            }
            words[place] = lower;
        } else {
            words[index - 1] = lower;
            before = lower;
        }
    }
}

/// The places of the marks that are at least `level`, and then the number of marks.
pub(super) fn marked(marks: &[u8], level: u8, job: &Job) -> Vec<u32> {
    let chunks = || marks.chunks(job.grain());
    let counts: Vec<usize> =
        chunks().par_map(|chunk| chunk.iter().map(|mark| u32::from(*mark >= level)).sum::<u32>() as usize);
    let mut places = memory::filled(0, counts.iter().sum::<usize>() + 1);
    split(&mut places, counts).into_iter().zip(chunks()).enumerate().par_map(|(index, (places, chunk))| {
        let (first, mut found) = (index * job.grain(), 0);
        if level == NEW_PREFIX && places.len() * 16 < chunk.len() {
            places
                .iter_mut()
                .zip(memchr::memchr_iter(level, chunk))
                .for_each(|(place, at)| *place = (first + at) as u32);
            return;
        }
        for (at, mark) in chunk.iter().enumerate() {
            let Some(place) = places.get_mut(found) else { break };
            *place = (first + at) as u32;
            found += usize::from(*mark >= level);
        }
    });
    places.last_mut().into_iter().for_each(|last| *last = marks.len() as u32);
    places
}
