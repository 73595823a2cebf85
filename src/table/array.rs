//! A column's values in memory: one typed Arrow buffer and its nulls.
//!
//! Exact types are stored in 64 bits when every value fits and in 128 when not, so a total widens
//! without changing type. What lies under a null is arbitrary, but a text code is always valid.

use std::sync::{Arc, OnceLock, Weak};

use arrow_array::LargeStringArray;
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};

use super::{Dictionary, Formatter, Scalar, Type, Value};
use crate::base::memory;
use crate::base::parallel::{self, PIECE, Parallel, memoized};
use crate::base::simd::dispatch;

#[derive(Clone, Debug)]
pub enum Values {
    Bool(BooleanBuffer),
    I64(ScalarBuffer<i64>),
    I128(ScalarBuffer<i128>),
    F64(ScalarBuffer<f64>),
    Text(ScalarBuffer<u32>, Arc<Dictionary>),
}

#[derive(Clone, Debug)]
pub struct Array(Arc<Inner>);

/// Does not keep the values alive.
#[derive(Debug)]
pub(super) struct WeakArray(Weak<Inner>);

impl WeakArray {
    pub fn upgrade(&self) -> Option<Array> {
        self.0.upgrade().map(Array)
    }
}

#[derive(Debug)]
struct Inner {
    ty: Type,
    values: Values,
    nulls: Option<NullBuffer>,
    range: OnceLock<Option<(i128, i128)>>,
    /// `None` inside if it proved to be interned already.
    interned: OnceLock<Option<Array>>,
}

/// Puts `value` at each null row.
pub fn set_at_nulls<T: Clone>(values: &mut [T], nulls: Option<&NullBuffer>, value: T) {
    if let Some(nulls) = nulls {
        (!nulls.inner()).set_indices().for_each(|row| values[row] = value.clone());
    }
}

impl Array {
    pub fn new(ty: Type, values: Values, nulls: Option<NullBuffer>) -> Self {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let array =
            Self(Arc::new(Inner { ty, values, nulls, range: OnceLock::new(), interned: OnceLock::new() }));
        debug_assert!(array.nulls().is_none_or(|nulls| nulls.len() == array.len()));
        array
    }

    pub fn bools(values: BooleanBuffer, nulls: Option<NullBuffer>) -> Self {
        Self::new(Type::Bool, Values::Bool(values), nulls)
    }

    pub fn exact(ty: Type, values: Vec<i64>, nulls: Option<NullBuffer>) -> Self {
        Self::new(ty, Values::I64(values.into()), nulls)
    }

    pub fn ints(values: Vec<i64>) -> Self {
        Self::exact(Type::Int, values, None)
    }

    /// Exact values that may need 128 bits; they are stored in 64 if they all fit.
    pub fn wide(ty: Type, values: Vec<i128>, nulls: Option<NullBuffer>) -> Self {
        let fits = values.iter().all(|value| i64::try_from(*value).is_ok());
        let values = if fits {
            Values::I64(parallel::map(&values, |value| value as i64).into())
        } else {
            Values::I128(values.into())
        };
        Self::new(ty, values, nulls)
    }

    pub fn floats(values: Vec<f64>, nulls: Option<NullBuffer>) -> Self {
        Self::new(Type::Float, Values::F64(values.into()), nulls)
    }

    pub fn coded(
        codes: impl Into<ScalarBuffer<u32>>,
        dictionary: Arc<Dictionary>,
        nulls: Option<NullBuffer>,
    ) -> Self {
        Self::new(Type::Text, Values::Text(codes.into(), dictionary), nulls)
    }

    /// Text with a dictionary entry for each row.
    pub fn from_strings(strings: LargeStringArray) -> Self {
        let (offsets, bytes, nulls) = strings.into_parts();
        let codes = memory::collect(0..offsets.len() as u32 - 1);
        Self::coded(codes, Dictionary::new(LargeStringArray::new(offsets, bytes, None)), nulls)
    }

    pub fn texts(texts: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        let texts = texts.into_iter();
        let mut builder = super::TextBuilder::with_capacity(texts.size_hint().0, 0);
        texts.for_each(|text| builder.push(text.as_ref().map(AsRef::as_ref)));
        builder.finish()
    }

    /// For small arrays. A value that is not of `ty`'s kind is null.
    pub fn from_values(ty: Type, values: &[Value]) -> Self {
        fn split<T: Default>(
            values: &[Value],
            read: impl Fn(&Value) -> Option<T>,
        ) -> (Vec<T>, Option<NullBuffer>) {
            let nulls = values.iter().map(|value| read(value).is_some()).collect();
            (values.iter().map(|value| read(value).unwrap_or_default()).collect(), Some(nulls))
        }
        match ty {
            Type::Text => Self::texts(values.iter().map(|value| match value {
                Value::Text(text) => Some(text),
                _ => None,
            })),
            Type::Bool => {
                let (bits, nulls) =
                    split(values, |value| if let Value::Bool(v) = value { Some(*v) } else { None });
                Self::bools(bits.into(), nulls)
            }
            Type::Float => {
                let (floats, nulls) =
                    split(values, |value| if let Value::Float(v) = value { Some(*v) } else { None });
                Self::floats(floats, nulls)
            }
            _ => {
                let (exact, nulls) =
                    split(values, |value| if let Value::Exact(v) = value { Some(*v) } else { None });
                Self::wide(ty, exact, nulls)
            }
        }
    }

    /// `rows` copies of one value.
    pub fn repeated(scalar: &Scalar, rows: usize) -> Self {
        scalar.to_array().spread(rows)
    }

    pub fn of_nulls(ty: &Type, rows: usize) -> Self {
        Self::repeated(&Scalar::null(ty.clone()), rows)
    }

    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub fn values(&self) -> &Values {
        &self.0.values
    }

    /// `None` when no value is null.
    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.0.nulls.as_ref()
    }

    pub fn len(&self) -> usize {
        match self.values() {
            Values::Bool(values) => values.len(),
            Values::I64(values) => values.len(),
            Values::I128(values) => values.len(),
            Values::F64(values) => values.len(),
            Values::Text(codes, _) => codes.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn null_count(&self) -> usize {
        self.nulls().map_or(0, NullBuffer::null_count)
    }

    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        self.nulls().is_none_or(|nulls| nulls.is_valid(row))
    }

    /// Whether both are the very same array, not just equal ones.
    pub fn same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn interned_cell(&self) -> &OnceLock<Option<Self>> {
        &self.0.interned
    }

    pub(super) fn downgrade(&self) -> WeakArray {
        WeakArray(Arc::downgrade(&self.0))
    }

    /// The bytes that each row takes, leaving out a dictionary.
    pub fn row_bytes(&self) -> usize {
        match self.values() {
            Values::Bool(_) => 1,
            Values::Text(..) => 4,
            Values::I64(_) | Values::F64(_) => 8,
            Values::I128(_) => 16,
        }
    }

    /// The bytes of its rows and its dictionary's text.
    pub fn bytes(&self) -> usize {
        let text = if let Values::Text(_, dictionary) = self.values() {
            dictionary.strings().value_data().len()
        } else {
            0
        };
        self.len() * self.row_bytes() + text
    }

    pub fn value(&self, row: usize) -> Value {
        match self.values() {
            _ if !self.is_valid(row) => Value::Null,
            Values::Bool(values) => Value::Bool(values.value(row)),
            Values::I64(values) => Value::Exact(values[row].into()),
            Values::I128(values) => Value::Exact(values[row]),
            Values::F64(values) => Value::Float(values[row]),
            Values::Text(codes, dictionary) => Value::Text(dictionary.get(codes[row]).into()),
        }
    }

    pub fn scalar(&self, row: usize) -> Scalar {
        Scalar { ty: self.ty().clone(), value: self.value(row) }
    }

    pub fn formatter(&self) -> Formatter<'_> {
        Formatter::new(self)
    }

    /// The same buffers under another type with the same storage.
    pub fn retyped(&self, ty: Type) -> Self {
        Self::new(ty, self.values().clone(), self.nulls().cloned())
    }

    /// The same values, also null wherever `nulls` says.
    pub fn masked(&self, nulls: Option<&NullBuffer>) -> Self {
        match nulls {
            None => self.clone(),
            Some(_) => {
                Self::new(self.ty().clone(), self.values().clone(), NullBuffer::union(self.nulls(), nulls))
            }
        }
    }

    /// The rows that are not null.
    pub fn validity(&self) -> BooleanBuffer {
        self.nulls().map_or_else(|| BooleanBuffer::new_set(self.len()), |nulls| nulls.inner().clone())
    }

    /// The rows of a bool array that are true, not null.
    pub fn truths(&self) -> BooleanBuffer {
        match (self.values(), self.nulls()) {
            (Values::Bool(values), Some(nulls)) => values & nulls.inner(),
            (Values::Bool(values), None) => values.clone(),
            _ => BooleanBuffer::new_unset(self.len()),
        }
    }

    /// The least and greatest of an exact array's values; `None` if there are none. Remembered.
    pub fn exact_range(&self) -> Option<(i128, i128)> {
        fn range<T: Copy + Ord + Send + Sync + Into<i128>>(
            values: &[T],
            array: &Array,
        ) -> Option<(i128, i128)> {
            let widen = |a: (T, T), b: (T, T)| (a.0.min(b.0), a.1.max(b.1));
            let of_chunk = |(index, chunk): (usize, &[T])| match array.nulls() {
                None => dispatch(
                    #[inline(always)]
                    || chunk.iter().map(|value| (*value, *value)).reduce(widen),
                ),
                Some(nulls) => {
                    // Any one of the values stands in for the nulls, so that the loop needs no branch.
                    let valid = nulls.inner().slice(index * PIECE, chunk.len());
                    let any = chunk[valid.set_indices().next()?];
                    let words = chunk.chunks(64).zip(valid.bit_chunks().iter_padded());
                    dispatch(
                        #[inline(always)]
                        move || {
                            let mut range = (any, any);
                            for (values, word) in words {
                                for (bit, value) in values.iter().enumerate() {
                                    let value = if word >> bit & 1 == 1 { *value } else { any };
                                    range = widen(range, (value, value));
                                }
                            }
                            Some(range)
                        },
                    )
                }
            };
            let (least, greatest) =
                values.chunks(PIECE).enumerate().par_map(of_chunk).into_iter().flatten().reduce(widen)?;
            Some((least.into(), greatest.into()))
        }
        *memoized(&self.0.range, || match self.values() {
            Values::I64(values) => range(values, self),
            Values::I128(values) => range(values, self),
            _ => None,
        })
    }
}
