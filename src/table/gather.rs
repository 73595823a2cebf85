//! New arrays from the rows of old ones: take, slice and concatenate.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::builder::LargeStringBuilder;
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, BooleanBufferBuilder, NullBuffer, NullBufferBuilder, ScalarBuffer,
};

use super::{Array, Dictionary, Type, Values};
use crate::base::memory;
use crate::base::parallel::{self, PIECE};
use crate::base::simd::{fetching, prefetch_at};

/// A row map: for each new row, the old row that it shows.
pub type Rows = ScalarBuffer<u32>;

/// In a row map, a row that has no source and is null.
pub const NO_ROW: u32 = u32::MAX;

/// Sets `missed` if some row has no source.
fn gather<T: ArrowNativeType>(values: &[T], rows: &[u32], missed: &AtomicBool) -> ScalarBuffer<T> {
    let none = || {
        if !missed.load(Relaxed) {
            missed.store(true, Relaxed);
        }
        T::default()
    };
    let piece = |places: Range<usize>| {
        fetching(&rows[places], move |row| prefetch_at(values, row))
            .map(move |row| values.get(row).copied().unwrap_or_else(none))
    };
    parallel::collect(rows.len(), PIECE, piece).into()
}

fn gather_bits(rows: &[u32], bit: impl Fn(usize) -> bool + Sync) -> BooleanBuffer {
    parallel::bits(rows.len(), |places| rows[places].iter().map(|row| bit(*row as usize)))
}

impl Array {
    /// The values at `rows`; null at [`NO_ROW`].
    pub fn take(&self, rows: &[u32]) -> Self {
        let (len, missed) = (self.len(), &AtomicBool::new(*self.ty() == Type::Bool));
        let values = match self.values() {
            Values::Bool(bits) => Values::Bool(gather_bits(rows, |row| row < len && bits.value(row))),
            Values::I64(values) => Values::I64(gather(values, rows, missed)),
            Values::I128(values) => Values::I128(gather(values, rows, missed)),
            Values::F64(values) => Values::F64(gather(values, rows, missed)),
            Values::Text(codes, dictionary) => Values::Text(gather(codes, rows, missed), dictionary.clone()),
        };
        let nulls = match self.nulls() {
            Some(nulls) => Some(gather_bits(rows, |row| row < len && nulls.is_valid(row))),
            None => missed.load(Relaxed).then(|| gather_bits(rows, |row| row < len)),
        };
        Self::new(self.ty().clone(), values, nulls.map(NullBuffer::new))
    }

    /// This array if it has `rows` values, or else its one value for each row.
    pub fn spread(self, rows: usize) -> Self {
        if self.len() == rows { self } else { self.take(&memory::filled(0, rows)) }
    }

    /// Shares this array's buffers.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let (start, len) = (rows.start, rows.len());
        let values = match self.values() {
            _ if len == self.len() => return self.clone(),
            Values::Bool(bits) => Values::Bool(bits.slice(start, len)),
            Values::I64(values) => Values::I64(values.slice(start, len)),
            Values::I128(values) => Values::I128(values.slice(start, len)),
            Values::F64(values) => Values::F64(values.slice(start, len)),
            Values::Text(codes, dictionary) => Values::Text(codes.slice(start, len), dictionary.clone()),
        };
        Self::new(self.ty().clone(), values, self.nulls().map(|nulls| nulls.slice(start, len)))
    }

    /// Joins arrays of type `ty` end to end.
    pub fn concat(ty: &Type, parts: &[Self]) -> Self {
        let len = parts.iter().map(Self::len).sum();

        let narrow =
            |part: &Self| if let Values::I64(values) = part.values() { Some(values.clone()) } else { None };
        let values = match (ty, parts) {
            (_, []) => return Self::from_values(ty.clone(), &[]),
            (_, [only]) => return only.clone(),
            (Type::Text, _) => concat_text(len, parts),
            (Type::Float, _) => Values::F64(joined(parts.iter().map(Self::to_f64))),
            (Type::Bool, _) => {
                let mut bits = BooleanBufferBuilder::new(len);
                parts.iter().for_each(|part| bits.append_buffer(&part.truths()));
                Values::Bool(bits.finish())
            }
            _ if parts.iter().all(|part| narrow(part).is_some()) => {
                Values::I64(joined(parts.iter().filter_map(narrow)))
            }
            _ => Values::I128(joined(parts.iter().map(Self::to_i128))),
        };
        let mut nulls = NullBufferBuilder::new(len);
        for part in parts {
            match part.nulls() {
                Some(part) => nulls.append_buffer(part),
                None => nulls.append_n_non_nulls(part.len()),
            }
        }
        Self::new(ty.clone(), values, nulls.finish())
    }

    /// The same values in buffers that hold nothing else, so that what they were cut from can be freed.
    pub fn detached(&self) -> Self {
        let is_slice = |buffer: &arrow_buffer::Buffer| buffer.len() < buffer.capacity() / 2;
        let is_slice = match self.values() {
            Values::Bool(_) => false,
            Values::I64(values) => is_slice(values.inner()),
            Values::I128(values) => is_slice(values.inner()),
            Values::F64(values) => is_slice(values.inner()),
            Values::Text(codes, _) => is_slice(codes.inner()),
        };
        if is_slice { self.take(&memory::collect(0..self.len() as u32)) } else { self.clone() }.compacted()
    }

    /// Text whose dictionary is no longer than the array, for work done once for each entry.
    pub fn compacted(&self) -> Self {
        match self.values() {
            Values::Text(codes, dictionary) if dictionary.len() > codes.len().max(1) => Self::texts(
                codes.iter().enumerate().map(|(row, code)| self.is_valid(row).then(|| dictionary.get(*code))),
            ),
            _ => self.clone(),
        }
    }
}

fn joined<T: ArrowNativeType>(parts: impl Iterator<Item = ScalarBuffer<T>>) -> ScalarBuffer<T> {
    parallel::concat(&Vec::from_iter(parts)).into()
}

/// Each dictionary is copied once, however many parts share it, and not at all if all parts do.
fn concat_text(len: usize, parts: &[Array]) -> Values {
    let texts = || {
        parts.iter().filter_map(|part| match part.values() {
            Values::Text(codes, dictionary) => Some((codes, dictionary)),
            _ => None,
        })
    };
    let mut uses = hashbrown::HashMap::new();
    texts().for_each(|(codes, dictionary)| *uses.entry(Arc::as_ptr(dictionary)).or_insert(0) += codes.len());
    if let (1, Some((_, shared))) = (uses.len(), texts().next()) {
        return Values::Text(joined(texts().map(|(codes, _)| codes.clone())), shared.clone());
    }
    let is_picked = |dictionary: &Arc<Dictionary>| uses[&Arc::as_ptr(dictionary)] < dictionary.len();
    let (mut count, mut bytes, mut copied) = (0, 0, hashbrown::HashSet::new());
    for (codes, dictionary) in texts() {
        if is_picked(dictionary) {
            count += codes.len();
            bytes += codes.iter().map(|code| dictionary.get(*code).len()).sum::<usize>();
        } else if copied.insert(Arc::as_ptr(dictionary)) {
            let offsets = dictionary.strings().value_offsets();
            count += dictionary.len();
            bytes += (offsets[dictionary.len()] - offsets[0]) as usize;
        }
    }
    let mut strings = memory::claimed(8 * count + bytes, || LargeStringBuilder::with_capacity(count, bytes));
    let (mut all, mut entries, mut starts) = (memory::with_capacity(len), 0, hashbrown::HashMap::new());
    for (codes, dictionary) in texts() {
        let mut append = |text: &str| {
            strings.append_value(text);
            entries += 1;
            entries - 1
        };
        if is_picked(dictionary) {
            all.extend(codes.iter().map(|code| append(dictionary.get(*code))));
        } else {
            let copy = || dictionary.iter().map(append).min().unwrap_or(0);
            let start: u32 = *starts.entry(Arc::as_ptr(dictionary)).or_insert_with(copy);
            all.extend(codes.iter().map(|code| code + start));
        }
    }
    Values::Text(all.into(), Dictionary::new(strings.finish()))
}
