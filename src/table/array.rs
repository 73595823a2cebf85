//! A column's values in memory: one typed Arrow buffer and its nulls.
//!
//! Exact types are stored in 64 bits when every value fits and in 128 when not, so a total widens
//! without changing type. What lies under a null is arbitrary, but a text code is always valid.

use std::sync::{Arc, OnceLock, Weak};

use arrow_array::LargeStringArray;
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};

use super::{Dictionary, Formatter, MAX_DIGITS, MAX_EXACT, Scalar, Type, Value, pow10};
use crate::base::error::{Result, fail};
use crate::base::memory;
use crate::base::parallel::{self, PIECE, Parallel, memoized};
use crate::base::simd::dispatch;
use crate::base::time::NANOS_PER_SECOND;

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
}

/// The float nearest to `value` with `scale` places.
#[inline]
pub fn scaled_to_f64(value: i128, scale: u8) -> f64 {
    if scale == 0 {
        value as f64
    } else if value.unsigned_abs() < 1 << 53 && scale <= 22 {
        value as i64 as f64 / pow10(scale) as f64
    } else {
        format!("{value}e-{scale}").parse().unwrap_or(f64::NAN)
    }
}

impl Array {
    pub fn new(ty: Type, values: Values, nulls: Option<NullBuffer>) -> Self {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let array = Self(Arc::new(Inner { ty, values, nulls, range: OnceLock::new() }));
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

    /// An exact array's values in 128 bits, and zeros for any other.
    pub fn to_i128(&self) -> ScalarBuffer<i128> {
        match self.values() {
            Values::I128(values) => values.clone(),
            Values::I64(values) => parallel::map(values, i128::from).into(),
            _ => memory::filled(0, self.len()).into(),
        }
    }

    /// Numbers by value, times by their stored count, bools as 0 and 1, and text as NaN.
    pub fn to_f64(&self) -> ScalarBuffer<f64> {
        let scale = self.ty().scale().unwrap_or(0);
        let divisor = pow10(scale) as f64;
        let is_short = |(least, greatest): (i128, i128)| least > -1 << 51 && greatest < 1 << 51;
        match self.values() {
            Values::F64(values) => values.clone(),
            Values::I64(values) if scale == 0 => parallel::map(values, |value| value as f64).into(),
            Values::I64(values) if scale <= 22 && self.exact_range().is_none_or(is_short) => {
                // Adding to the bits of this float converts four values at once, which a cast does not.
                const BIAS: f64 = (3u64 << 51) as f64;
                let float = |value: i64| f64::from_bits(BIAS.to_bits().wrapping_add_signed(value)) - BIAS;
                parallel::map(values, move |value| float(value) / divisor).into()
            }
            Values::I64(values) => parallel::map(values, |value| scaled_to_f64(value.into(), scale)).into(),
            Values::I128(values) => parallel::map(values, |value| scaled_to_f64(value, scale)).into(),
            Values::Bool(values) => memory::collect(values.iter().map(f64::from)).into(),
            Values::Text(..) => memory::filled(f64::NAN, self.len()).into(),
        }
    }

    /// The same values in `ty`, which is [`Type::common`] to this array's type and some other.
    pub fn widened(&self, ty: &Type) -> Result<Self> {
        let from = self.ty();
        let factor = match (from.scale().zip(ty.scale()), from.tick_nanos().zip(ty.tick_nanos())) {
            _ if from == ty => return Ok(self.clone()),
            _ if self.null_count() == self.len() => {
                return Ok(Self::of_nulls(ty, self.len()));
            }
            _ if from.is_number() && *ty == Type::Float => {
                return Ok(Self::new(Type::Float, Values::F64(self.to_f64()), self.nulls().cloned()));
            }
            (Some((old, new)), _) if old <= new => pow10(new - old),
            (_, Some((old, new))) if old >= new && from.is_time() == ty.is_time() => old / new,
            _ => fail!("{from} values cannot be used as {ty}"),
        };
        let (least, greatest) = self.exact_range().unwrap_or_default();
        let Some(largest) =
            least.abs().max(greatest.abs()).checked_mul(factor).filter(|size| *size <= MAX_EXACT)
        else {
            fail!("a value needs more than {MAX_DIGITS} digits");
        };
        let (ty, nulls) = (ty.clone(), self.nulls().cloned());
        let scaled = match (self.values(), i64::try_from(largest.max(factor))) {
            _ if factor == 1 => self.retyped(ty),
            (Values::I64(values), Ok(_)) => {
                Self::exact(ty, parallel::map(values, |value| value.wrapping_mul(factor as i64)), nulls)
            }
            _ => Self::wide(ty, parallel::map(&self.to_i128(), |value| value.wrapping_mul(factor)), nulls),
        };
        Ok(if from.zone().is_none() { scaled.read_as_local() } else { scaled })
    }

    /// Turns the clock readings of a zoned array into instants.
    fn read_as_local(self) -> Self {
        let (Some(zone), Some(tick)) = (self.ty().zone(), self.ty().tick_nanos()) else { return self };
        let per_second = NANOS_PER_SECOND / tick;
        let instant = |offsets: &mut crate::base::time::Offsets, local: &i128| {
            let seconds = local.div_euclid(per_second) as i64;
            local.wrapping_add(
                (i128::from(offsets.resolve(seconds).instant()) - i128::from(seconds)) * per_second,
            )
        };
        let locals = self.to_i128();
        let instants = parallel::collect(locals.len(), PIECE, |rows| {
            let mut offsets = zone.offsets();
            locals[rows].iter().map(move |local| instant(&mut offsets, local))
        });
        Self::wide(self.ty().clone(), instants, self.nulls().cloned())
    }
}
