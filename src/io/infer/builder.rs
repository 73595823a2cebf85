//! A whole column, growing block by block in its final buffer.

use std::sync::{Arc, PoisonError, RwLock};

use arrow_buffer::{NullBuffer, NullBufferBuilder};

use super::footer::Total;
use super::intern::Interner;
use super::part::{Data, Misfits, Part};
use super::scaled::{Scaled, Ticks};
use super::seen::Seen;
use super::texts::Texts;
use super::zones::WrittenOffsets;
use crate::base::error::Result;
use crate::base::memory;
use crate::io::scan::Content;
use crate::table::{Array, Dictionary, Type, Values};

/// Looking up a string among more than these misses the cache, and takes longer than copying it.
const MANY_STRINGS: usize = 1 << 15;

/// A builder's strings, for workers to look up while it grows.
#[derive(Clone, Default)]
pub struct Known(Arc<RwLock<Interner>>);

impl Known {
    /// For strings that are not worth interning.
    pub fn none() -> Self {
        Self(Arc::new(Interner::collecting().into()))
    }

    pub fn read(&self) -> impl std::ops::Deref<Target = Interner> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops interning as soon as there are more strings than stay in the cache.
    pub fn intern_few(&self) {
        self.write().takes_few = true;
    }

    fn write(&self) -> impl std::ops::DerefMut<Target = Interner> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Builder {
    pub rows: usize,
    pub(super) data: Data,
    nulls: NullBufferBuilder,
    pub(super) null_count: usize,
    pub known: Known,
    pub(super) offsets: WrittenOffsets,
    pub(super) seen: Seen,
    pub(super) misfits: Misfits,
    shed: Shed,
}

/// What is remembered of the values that have been handed on.
#[derive(Default)]
struct Shed {
    content: Content,
    total: Total,
    first_texts: Option<Array>,
    dictionary: Option<Arc<Dictionary>>,
}

/// Makes room for `factor` times the present length, with some to spare, since growing is a copy.
pub(super) fn make_room<T>(values: &mut Vec<T>, factor: f64) {
    let expected = values.len() as f64 * factor;
    if (values.capacity() as f64) < expected {
        let spare = if memory::is_tight() { 1.02 } else { 1.125 };
        let more = (expected * spare) as usize - values.len();
        // If there is no room for the estimate, there may still be room for the truth.
        if memory::ask(((values.len() + more - values.capacity()) * size_of::<T>()) as u64).is_ok() {
            let _ = values.try_reserve_exact(more);
        }
    }
}

impl Builder {
    /// `data` is empty, and of the kind that the parts will be.
    pub fn new(data: Data) -> Self {
        let (known, offsets, seen, misfits, shed) = Default::default();
        let nulls = NullBufferBuilder::new(0);
        Self { rows: 0, data, nulls, null_count: 0, known, offsets, seen, misfits, shed }
    }

    /// The column of one part, whose text was looked up in `known`. `ty` is the type of exact values.
    pub fn of_part(part: Part, known: Known, ty: Type) -> Result<Array> {
        let empty = match part.data {
            Data::Bool(_) => Data::Bool(Vec::new()),
            Data::Exact(_) => Data::Exact(Scaled::narrow(Vec::new(), 0)),
            Data::Float(_) => Data::Float(Vec::new()),
            Data::Text(_) => Data::Text(Texts::default()),
        };
        let mut builder = Self { known, ..Self::new(empty) };
        builder.append(part);
        builder.finish(ty)
    }

    /// `None`, which leaves the builder unusable, if the values cannot share a type unchanged.
    pub fn append(&mut self, part: Part) -> Option<()> {
        self.seen.merge(part.seen);
        self.null_count += part.nulls.len();
        match &mut self.data {
            Data::Exact(_) | Data::Float(_) if self.rows == 0 => {}
            Data::Bool(bools) => memory::reserve(bools, part.rows),
            Data::Float(floats) => memory::reserve(floats, part.rows),
            Data::Exact(scaled) => match &mut scaled.ticks {
                Ticks::Narrow(ticks) => memory::reserve(ticks, part.rows),
                Ticks::Wide(ticks) => memory::reserve(ticks, part.rows),
            },
            Data::Text(texts) => memory::reserve(&mut texts.codes, part.rows),
        }
        match (&mut self.data, part.data) {
            (Data::Exact(scaled), Data::Exact(first)) if self.rows == 0 => *scaled = first,
            (Data::Float(floats), Data::Float(first)) if self.rows == 0 => *floats = first,
            (Data::Bool(bools), Data::Bool(more)) => bools.extend_from_slice(&more),
            (Data::Exact(scaled), Data::Exact(more)) => scaled.append(more)?,
            (Data::Float(floats), Data::Float(more)) => floats.extend_from_slice(&more),
            (Data::Float(floats), Data::Exact(more)) => floats.extend(more.to_floats()?),
            (Data::Exact(scaled), Data::Float(more)) => {
                let mut floats = scaled.to_floats()?;
                memory::extend(&mut floats, &more);
                self.data = Data::Float(floats);
            }
            (Data::Text(texts), Data::Text(mut more)) => {
                if more.has_new() {
                    self.known.write().absorb(&mut more, self.rows + part.rows - self.null_count);
                }
                match &more.picks {
                    Some(picks) => texts
                        .codes
                        .extend(picks.iter().map(|pick| more.codes.get(*pick as usize).unwrap_or(&0))),
                    None => texts.codes.extend_from_slice(&more.codes),
                }
            }
            _ => return None,
        }
        let mut next = 0;
        for row in part.nulls {
            self.nulls.append_n_non_nulls(row as usize - next);
            self.nulls.append_null();
            next = row as usize + 1;
        }
        self.nulls.append_n_non_nulls(part.rows - next);
        self.offsets.extend(&part.offsets);
        self.misfits.count += part.misfits.count;
        self.misfits.first =
            self.misfits.first.take().or(part.misfits.first.map(|(row, text)| (self.rows + row, text)));
        self.rows += part.rows;
        Some(())
    }

    /// Leaves text of many values to be interned when something groups by it, if memory has plenty of
    /// room for `rows` such strings.
    pub fn put_off_interning(&self, rows: usize) {
        let (strings, (bytes, gave_up)) = {
            let known = self.known.read();
            (known.interned(), known.bytes())
        };
        if !gave_up && strings > MANY_STRINGS && (bytes / strings * rows) as u64 <= memory::free() / 16 {
            self.known.write().give_up();
        }
    }

    /// The bytes that the column will take when it has `factor` times its rows.
    pub fn expected_bytes(&self, factor: f64) -> f64 {
        let (each, strings) = match &self.data {
            Data::Bool(_) => (1, 0.0),
            Data::Exact(scaled) if matches!(scaled.ticks, Ticks::Wide(_)) => (16, 0.0),
            Data::Exact(_) | Data::Float(_) => (8, 0.0),
            Data::Text(_) => match self.known.read().bytes() {
                (bytes, true) => (4, bytes as f64 * factor),
                (bytes, false) => (4, bytes as f64),
            },
        };
        (self.rows * each) as f64 * factor + strings
    }

    /// Makes room for `factor` times the rows so far.
    pub fn expect(&mut self, factor: f64) {
        match &mut self.data {
            Data::Bool(bools) => make_room(bools, factor),
            Data::Float(floats) => make_room(floats, factor),
            Data::Exact(scaled) => match &mut scaled.ticks {
                Ticks::Narrow(ticks) => make_room(ticks, factor),
                Ticks::Wide(ticks) => make_room(ticks, factor),
            },
            Data::Text(texts) => {
                make_room(&mut texts.codes, factor);
                if self.known.read().bytes().1 {
                    self.known.write().expect(factor);
                }
            }
        }
    }

    pub(super) fn nulls(&self) -> Option<NullBuffer> {
        self.nulls.finish_cloned()
    }

    /// Hands on the values so far, and goes on without them. `ty` is the type of exact values.
    pub(super) fn shed(&mut self, ty: Type) -> Result<Array> {
        fn emptied<T>(values: &mut Vec<T>) -> Vec<T> {
            let room = memory::with_capacity(values.len() + values.len() / 8);
            std::mem::replace(values, room)
        }
        if ty.tick_nanos().is_none() {
            self.shed.total = self.total();
        }
        let nulls = self.nulls.finish();
        let array = match &mut self.data {
            Data::Bool(bools) => Array::bools(emptied(bools).into(), nulls),
            Data::Float(floats) => Array::floats(emptied(floats), nulls),
            Data::Exact(scaled) => match &mut scaled.ticks {
                Ticks::Narrow(ticks) => Array::exact(ty, emptied(ticks), nulls),
                Ticks::Wide(ticks) => Array::wide(ty, emptied(ticks), nulls),
            },
            Data::Text(texts) => {
                let dictionary = self.known.write().shed(self.shed.dictionary.take())?;
                self.shed.dictionary = Some(dictionary.clone());
                let array = Array::coded(emptied(&mut texts.codes), dictionary, nulls);
                self.shed.first_texts.get_or_insert(array.clone());
                array
            }
        };
        if self.shed.content < Content::Values {
            self.shed.content = self.shed.content.max(Content::of(&array));
        }
        Ok(array)
    }

    pub(super) fn has_shed(&self) -> bool {
        self.shed.content > Content::NoRows
    }

    pub(super) fn shed_content(&self) -> Content {
        self.shed.content
    }

    /// The first batch, if it was text.
    pub(super) fn first_texts(&self) -> Option<Array> {
        self.shed.first_texts.clone()
    }

    /// The sum of all its numbers, shed ones included.
    pub(super) fn total(&self) -> Total {
        self.shed.total.and(&self.data)
    }

    /// `ty` is the type of exact values.
    pub fn finish(mut self, ty: Type) -> Result<Array> {
        let nulls = self.nulls.finish();
        Ok(match self.data {
            Data::Bool(bools) => Array::bools(bools.into(), nulls),
            Data::Exact(scaled) => scaled.into_array(ty, nulls),
            Data::Float(floats) => Array::floats(memory::trimmed(floats), nulls),
            Data::Text(texts) => {
                let dictionary = std::mem::take(&mut *self.known.write()).into_dictionary()?;
                Array::coded(memory::trimmed(texts.codes), dictionary, nulls)
            }
        })
    }
}

/// Whether a column that was read holds nothing but nulls and spaces.
pub fn is_blank(array: &Array) -> bool {
    array.null_count() == array.len()
        || matches!(array.values(), Values::Text(_, dictionary) if dictionary.iter().all(|text| text.trim().is_empty()))
}
