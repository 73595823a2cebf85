//! Runs pieces of work on every core.
//!
//! Workers take the pieces in order from one queue. All callers share one entry into rayon, because
//! a parallel iterator for each of the kernels' closures would double the size of the program.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Mutex;

use crate::error::Result;
use crate::job::locked;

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

/// Runs `worker` on this thread and on others, `most` in all.
fn on_workers(most: usize, worker: &(dyn Fn() + Sync)) {
    if most <= 1 {
        return worker();
    }
    rayon::in_place_scope(|scope| {
        (1..most.min(rayon::current_num_threads())).for_each(|_| scope.spawn(|_| worker()));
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

type Writer<'a, U> = &'a (dyn Fn(Range<usize>, &mut [MaybeUninit<U>]) -> usize + Sync);

/// `len` values, of which `piece(range)` gives those at `range`. The memory is not cleared first,
/// which would take a third of the time of simple arithmetic.
pub fn collect<U: Copy + Send, I: Iterator<Item = U>>(
    len: usize,
    size: usize,
    piece: impl Fn(Range<usize>) -> I + Sync,
) -> Vec<U> {
    fn fill<U: Send>(len: usize, size: usize, write: Writer<U>) -> Vec<U> {
        let mut values = Vec::with_capacity(len);
        let written = pieces(len, size)
            .zip(values.spare_capacity_mut()[..len].chunks_mut(size))
            .par_map(|(range, slots)| write(range, slots));
        assert_eq!(written.iter().sum::<usize>(), len, "a piece gave too few values");
        // SAFETY: each piece counts the slots that it wrote, and together they wrote all `len`.
        unsafe { values.set_len(len) };
        values
    }
    fill(len, size, &|range, slots| {
        slots.iter_mut().zip(piece(range)).fold(0, |written, (slot, value)| {
            slot.write(value);
            written + 1
        })
    })
}

pub fn map<T: Copy + Sync, U: Copy + Send>(values: &[T], map: impl Fn(T) -> U + Sync) -> Vec<U> {
    collect(values.len(), PIECE, |range| values[range].iter().map(|value| map(*value)))
}

pub fn by_row<U: Copy + Send>(len: usize, value: impl Fn(usize) -> U + Sync) -> Vec<U> {
    collect(len, PIECE, |range| range.map(&value))
}
