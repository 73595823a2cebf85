//! Runs pieces of work on every core.
//!
//! Workers take the pieces in order from one queue. All callers share one entry into rayon, because
//! a parallel iterator for each of the kernels' closures would double the size of the program.

use std::cmp::Ordering;
use std::convert::Infallible;
use std::mem::MaybeUninit;
use std::ops::{Deref, Range};
use std::sync::{Mutex, OnceLock};

use arrow_buffer::BooleanBuffer;
use bytemuck::Zeroable;
use rayon::slice::ParallelSliceMut;

use crate::base::error::Result;
use crate::base::job::locked;
use crate::base::memory;
use crate::base::simd::dispatch;

/// Rows in a piece of simple work. A multiple of 64, so that pieces make whole words of bits.
pub const PIECE: usize = 1 << 15;

/// `0..len` in runs of `size`.
pub fn pieces(len: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    (0..len.div_ceil(size)).map(move |index| index * size..len.min((index + 1) * size))
}

/// Cuts a slice into parts of these lengths.
pub fn split<T>(mut whole: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.into_iter().filter_map(|len| whole.split_off_mut(..len)).collect()
}

/// The first call starts them.
pub fn threads() -> usize {
    rayon::current_num_threads()
}

/// Starts the threads now, and no more than `most`.
pub fn start_threads(most: usize) {
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let wanted = asked.or_else(|| std::thread::available_parallelism().ok());
    // This fails only if they have started already, or if the system has none to give.
    _ = rayon::ThreadPoolBuilder::new().num_threads(wanted.map_or(1, usize::from).min(most)).build_global();
}

/// Runs `worker` on this thread and on others, `most` in all.
fn on_workers(most: usize, worker: &(dyn Fn() + Sync)) {
    if most <= 1 {
        return worker();
    }
    rayon::in_place_scope(|scope| {
        (1..most.min(threads())).for_each(|_| scope.spawn(|_| worker()));
        worker();
    });
}

/// Parallel loops over pieces of work, each large enough to be worth a lock.
pub trait Parallel: Iterator + Send + Sized {
    /// Each worker has a `State` of its own. An error stops them all; the earliest piece's is kept.
    fn par_with<State: Default, U: Send>(
        self,
        work: impl Fn(&mut State, Self::Item) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let most = self.size_hint().1.unwrap_or(usize::MAX);
        let shared = Mutex::new((Some(self), Vec::<Option<Result<U>>>::new()));
        on_workers(most, &|| {
            let (mut state, mut done) = (State::default(), None::<(usize, Result<U>)>);
            loop {
                let mut guard = locked(&shared);
                let (queue, results) = &mut *guard;
                if let Some((index, result)) = done.take() {
                    queue.take_if(|_| result.is_err());
                    results[index] = Some(result);
                }
                let Some(item) = queue.as_mut().and_then(Iterator::next) else { return };
                let index = results.len();
                results.push(None);
                drop(guard);
                done = Some((index, work(&mut state, item)));
            }
        });
        let results = std::mem::take(&mut locked(&shared).1);
        results.into_iter().flatten().collect()
    }

    fn par_try<U: Send>(self, work: impl Fn(Self::Item) -> Result<U> + Sync) -> Result<Vec<U>> {
        self.par_with(|(), item| work(item))
    }

    fn par_each(self, work: impl Fn(Self::Item) -> Result<()> + Sync) -> Result<()> {
        self.par_try(work).map(drop)
    }

    fn par_map<U: Send>(self, work: impl Fn(Self::Item) -> U + Sync) -> Vec<U> {
        self.par_try(|item| Ok(work(item))).unwrap_or_default()
    }
}

impl<I: Iterator + Send> Parallel for I {}

/// The part of a new vector that one piece of work fills, from its start.
pub struct Room<'a, U>(&'a mut [MaybeUninit<U>]);

impl<U: Copy> Room<'_, U> {
    /// Takes values until the room is full.
    #[inline(always)]
    pub fn extend(&mut self, values: impl Iterator<Item = U>) {
        let written = self.0.iter_mut().zip(values).fold(0, |written, (slot, value)| {
            slot.write(value);
            written + 1
        });
        self.0 = &mut std::mem::take(&mut self.0)[written..];
    }

    pub fn copy(&mut self, values: &[U]) {
        self.0[..values.len()].write_copy_of_slice(values);
        self.0 = &mut std::mem::take(&mut self.0)[values.len()..];
    }

    /// Takes the next `len` values as zeros, to be set in any order.
    pub fn zeros(&mut self, len: usize) -> &mut [U]
    where
        U: Zeroable,
    {
        let (own, rest) = std::mem::take(&mut self.0).split_at_mut(len);
        self.0 = rest;
        own.fill(MaybeUninit::zeroed());
        // SAFETY: each has just been set to zero, which is a valid `U`.
        unsafe { own.assume_init_mut() }
    }
}

type Filler<'a, U, R> = &'a (dyn Fn(Range<usize>, &mut Room<U>) -> Result<R> + Sync);

/// `len` values, written by `fill` for each piece of `size`, and what else each piece gave. The
/// memory is not cleared first, which would take a third of the time of simple arithmetic.
pub fn assemble<U: Send, R: Send>(len: usize, size: usize, fill: Filler<U, R>) -> Result<(Vec<U>, Vec<R>)> {
    // Workers keep far apart, or the system would clear each fresh huge page once for every one of them.
    let stretch = if len > 16 * size { size * (len / size).div_ceil(4 * threads()) } else { size };
    let mut values = memory::with_capacity(len);
    let stretches = values.spare_capacity_mut()[..len].chunks_mut(stretch).enumerate();
    let results = stretches.par_try(|(index, slots)| {
        let piece = |(slots, start): (&mut [MaybeUninit<U>], usize)| {
            let (rows, mut room) = (start..start + slots.len(), Room(slots));
            fill(rows, &mut room).inspect(|_| assert!(room.0.is_empty(), "a piece gave too few values"))
        };
        slots.chunks_mut(size).zip((index * stretch..).step_by(size)).map(piece).collect::<Result<Vec<R>>>()
    })?;
    // SAFETY: a room shrinks only by the slots that it has written, and every room was left empty.
    unsafe { values.set_len(len) };
    Ok((values, results.into_iter().flatten().collect()))
}

/// `len` zeros for a scatter to overwrite. Every core clears its own share, where the allocator would leave
/// used memory to one, and the system would clear a fresh page once for each that came upon it.
pub fn zeros<U: Copy + Zeroable + Send>(len: usize) -> Vec<U> {
    let fill = |range: Range<usize>, room: &mut Room<U>| {
        room.zeros(range.len());
        Ok(())
    };
    assemble(len, 4 * PIECE, &fill).unwrap_or_default().0
}

/// `len` values, of which `piece(range)` gives those at `range`.
pub fn collect<U: Copy + Send, I: Iterator<Item = U>>(
    len: usize,
    size: usize,
    piece: impl Fn(Range<usize>) -> I + Sync,
) -> Vec<U> {
    let fill = |range: Range<usize>, room: &mut Room<U>| {
        dispatch(
            #[inline(always)]
            || room.extend(piece(range)),
        );
        Ok(())
    };
    assemble(len, size, &fill).unwrap_or_default().0
}

/// Packs up to 64 answers into a word. Bytes first, since that loop vectorises and shifts do not.
#[inline(always)]
pub fn word(answers: impl Iterator<Item = bool>) -> u64 {
    let mut bytes = [0; 64];
    for (byte, answer) in bytes.iter_mut().zip(answers) {
        *byte = u8::from(answer);
    }
    let eight = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes.as_chunks().0.iter().rfold(0, |word, bytes| word << 8 | eight(bytes))
}

/// `len` bits, of which `answers(range)` gives those at `range`, at most 64.
pub fn bits<I: Iterator<Item = bool>>(
    len: usize,
    answers: impl Fn(Range<usize>) -> I + Sync,
) -> BooleanBuffer {
    let fill = |indices: Range<usize>, room: &mut Room<u64>| {
        // A plain loop, since an iterator's would be left out of line, without the better instructions.
        dispatch(
            #[inline(always)]
            || {
                for (slot, index) in room.zeros(indices.len()).iter_mut().zip(indices) {
                    *slot = word(answers(index * 64..len.min(index * 64 + 64))).to_le();
                }
            },
        );
        Ok(())
    };
    BooleanBuffer::new(assemble(len.div_ceil(64), PIECE / 64, &fill).unwrap_or_default().0.into(), 0, len)
}

pub fn bits_by_row(len: usize, answer: impl Fn(usize) -> bool + Sync) -> BooleanBuffer {
    bits(len, |rows| rows.map(&answer))
}

/// `get_or_init` that holds no lock while it computes: a worker that waited on one could deadlock.
pub fn try_memoized<T, E>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
    cell.get().map_or_else(|| compute().map(|value| cell.get_or_init(|| value)), Ok)
}

/// [`try_memoized`], for work that cannot fail.
pub fn memoized<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    let Ok(value) = try_memoized(cell, || Ok::<T, Infallible>(compute()));
    value
}

/// The parts, end to end.
pub fn concat<T: Copy + Send + Sync>(parts: &[impl Deref<Target = [T]> + Sync]) -> Vec<T> {
    let mut starts = vec![0];
    parts.iter().for_each(|part| starts.push(starts[starts.len() - 1] + part.len()));
    let copy = |range: Range<usize>, room: &mut Room<T>| {
        let first = starts.partition_point(|start| *start <= range.start) - 1;
        for (part, start) in
            parts[first..].iter().zip(&starts[first..]).take_while(|(_, start)| **start < range.end)
        {
            room.copy(&part[range.start.saturating_sub(*start)..part.len().min(range.end - start)]);
        }
        Ok(())
    };
    assemble(starts[parts.len()], PIECE, &copy).unwrap_or_default().0
}

/// An unstable sort, which starts no thread for a short list.
pub fn sort_by<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    if items.len() > PIECE { items.par_sort_unstable_by(compare) } else { items.sort_unstable_by(compare) }
}

pub fn map<T: Copy + Sync, U: Copy + Send>(values: &[T], map: impl Fn(T) -> U + Sync) -> Vec<U> {
    collect(values.len(), PIECE, |range| values[range].iter().map(|value| map(*value)))
}

pub fn by_row<U: Copy + Send>(len: usize, value: impl Fn(usize) -> U + Sync) -> Vec<U> {
    collect(len, PIECE, |range| range.map(&value))
}
