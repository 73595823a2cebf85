//! Buffers that several threads fill at once, each at rows of its own.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use bytemuck::Pod;

use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, pieces, split};
use crate::base::simd::{ahead, fetching, prefetch};

/// The places of the set bits.
pub fn set_rows(bits: &BooleanBuffer, job: &Job) -> Result<Vec<u32>> {
    let count = |piece: Range<usize>| bits.slice(piece.start, piece.len()).count_set_bits();
    let counts: Vec<usize> = pieces(bits.len(), job.grain()).par_map(count);
    let mut rows = memory::filled(0, counts.iter().sum());
    split(&mut rows, counts).into_iter().zip(pieces(bits.len(), job.grain())).par_each(|(rows, piece)| {
        let part = bits.slice(piece.start, piece.len());
        rows.iter_mut().zip(part.set_indices_u32()).for_each(|(row, at)| *row = piece.start as u32 + at);
        job.check()
    })?;
    Ok(rows)
}

/// The nulls of `len` rows, from lists of those that have no value.
pub(super) fn nulls_at(len: usize, missing: &[Vec<u32>]) -> Option<NullBuffer> {
    if missing.iter().all(Vec::is_empty) {
        return None;
    }
    let mut valid = BooleanBufferBuilder::new(len);
    valid.append_n(len, true);
    missing.iter().flatten().for_each(|row| valid.set_bit(*row as usize, false));
    Some(NullBuffer::new(valid.finish()))
}

/// A slice that threads share for writing. A relaxed atomic store is a plain store, and keeps a
/// scatter free of data races even if two writers were to meet.
#[derive(Clone, Copy)]
pub(super) struct Slots<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the slice is borrowed exclusively, and is only ever written with atomic stores.
unsafe impl<T: Pod> Sync for Slots<'_, T> {}

impl<'a, T: Pod> Slots<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        const { assert!(matches!(size_of::<T>(), 4 | 8 | 16)) };
        assert!(slice.is_empty() || slice.as_ptr().addr().is_multiple_of(size_of::<T>().min(8)));
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn fetch(self, index: usize) {
        prefetch(self.start.wrapping_add(index));
    }

    /// Sets the slot `rows[position]`, in a loop over the positions.
    #[inline(always)]
    pub fn set_row(self, rows: &[u32], position: usize, value: T) {
        if let Some(later) = ahead(rows, position) {
            self.fetch(later);
        }
        self.set(rows[position] as usize, value);
    }

    /// Sets the slot `next`, and moves that on. It is one of many such runs, too many for the processor to follow.
    #[inline(always)]
    pub fn push(self, next: &mut u32, value: T) {
        let index = *next as usize;
        *next += 1;
        self.fetch(index + 128 / size_of::<T>());
        self.set(index, value);
    }

    #[inline(always)]
    pub fn set(self, index: usize, value: T) {
        assert!(index < self.len);
        let bytes = bytemuck::bytes_of(&value);
        // SAFETY: the slot is in bounds and aligned for these atomics, which cover exactly its
        // bytes, and any bytes are a valid `T`.
        unsafe {
            let slot = self.start.add(index);
            if size_of::<T>() == 4 {
                AtomicU32::from_ptr(slot.cast()).store(bytemuck::pod_read_unaligned(bytes), Relaxed);
            } else {
                for (at, word) in bytes.chunks_exact(8).enumerate() {
                    AtomicU64::from_ptr(slot.cast::<u64>().add(at))
                        .store(bytemuck::pod_read_unaligned(word), Relaxed);
                }
            }
        }
    }
}

/// A result column being written: values, and nulls that cost nothing until there is one.
pub(super) struct Output<'a, T> {
    values: Slots<'a, T>,
    missing: OnceLock<Vec<AtomicU8>>,
}

/// Values and their nulls.
pub(super) type Filled<T> = (Vec<T>, Option<NullBuffer>);

impl<T: Pod + Send> Output<'_, T> {
    pub fn fill(len: usize, write: impl FnOnce(&Output<T>) -> Result<()>) -> Result<Filled<T>> {
        let mut values = parallel::zeros(len);
        let output = Output { values: Slots::new(&mut values), missing: OnceLock::new() };
        write(&output)?;
        let valid = |missing: Vec<AtomicU8>| {
            let missing: Vec<u8> = missing.into_iter().map(AtomicU8::into_inner).collect();
            NullBuffer::new(parallel::bits(len, |rows| missing[rows].iter().map(|mark| *mark == 0)))
        };
        let nulls = output.missing.into_inner().map(valid);
        Ok((values, nulls))
    }

    /// Sets a result by its index. It holds the slots' place itself, so a loop keeps that in registers.
    #[inline(always)]
    pub fn setter(&self) -> impl Fn(usize, Option<T>) + Copy {
        let slots = self.values;
        move |index, value| match value {
            Some(value) => slots.set(index, value),
            None => self.set_null(index),
        }
    }

    #[cold]
    fn set_null(&self, index: usize) {
        let zeros = || memory::filled(0, self.values.len).into_iter().map(AtomicU8::new).collect();
        self.missing.get_or_init(zeros)[index].store(1, Relaxed);
    }
}

/// Results held back for a scatter of their own: in a bare loop its cache misses overlap.
pub(super) struct Held<T> {
    values: Vec<T>,
    missing: Vec<u32>,
}

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self { values: Vec::new(), missing: Vec::new() }
    }
}

impl<T: Pod + Send> Held<T> {
    pub fn start(&mut self, len: usize) -> Sink<'_, T> {
        memory::resize(&mut self.values, len, T::zeroed());
        self.missing.clear();
        Sink { values: &mut self.values, missing: &mut self.missing }
    }

    pub fn scatter(&self, targets: &[u32], output: &Output<T>) {
        let slots = output.values;
        let rows = fetching(targets, move |row| slots.fetch(row));
        rows.zip(&self.values).for_each(|(row, value)| slots.set(row, *value));
        self.missing.iter().for_each(|index| output.set_null(targets[*index as usize] as usize));
    }
}

/// Where a batch's results go.
pub(super) struct Sink<'a, T> {
    pub values: &'a mut [T],
    /// The indices of those that are null.
    pub missing: &'a mut Vec<u32>,
}

impl<T> Sink<'_, T> {
    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Option<T>) {
        match value {
            Some(value) => self.values[index] = value,
            None => self.missing.push(index as u32),
        }
    }

    /// Sets every result in turn.
    #[inline(always)]
    pub fn set_all(&mut self, mut result: impl FnMut(usize) -> Option<T>) {
        let missing = &mut *self.missing;
        for (index, slot) in self.values.iter_mut().enumerate() {
            match result(index) {
                Some(value) => *slot = value,
                None => missing.push(index as u32),
            }
        }
    }
}
