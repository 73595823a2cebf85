//! The values of an Arrow array that is not nested, by their meaning.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{Array as _, ArrayRef, LargeStringArray};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;

use super::meaning::{Long, Meaning, unwrapped};
use super::text::texts;
use super::{cast, failed, floats, times};
use crate::base::error::Result;
use crate::io::infer::{Builder, Data, Known, Part, Scaled};
use crate::table::{Array, MAX_DIGITS};

/// `open_ended` is set if a time stood for infinity.
pub fn data(
    array: &ArrayRef,
    meaning: &Meaning,
    nulls: Option<&NullBuffer>,
    known: &Known,
    open_ended: &AtomicBool,
) -> Result<Data> {
    if let Meaning::Text = meaning {
        return Ok(Data::Text(texts(array, nulls, known)?));
    }
    let array = &expanded(array)?;
    Ok(match meaning {
        Meaning::Text | Meaning::Bytes | Meaning::Uuid | Meaning::Long(_) | Meaning::Other => {
            Data::Text(texts(&(Arc::new(strings(array, meaning, open_ended)?) as ArrayRef), nulls, known)?)
        }
        Meaning::Bool => Data::Bool(cast(array, &DataType::Boolean)?.as_boolean().values().iter().collect()),
        Meaning::Float => Data::Float(floats::as_written(array)?),
        Meaning::Exact(places) => Data::Exact(exact(array, *places)?),
        Meaning::Time(time) => Data::Exact(times::times(array, time, nulls, open_ended)?),
        Meaning::Period(period) => Data::Exact(times::starts(array, *period, nulls)?),
        Meaning::Duration(unit) => Data::Exact(times::durations(array, *unit, nulls)?),
        Meaning::Interval => Data::Exact(scaled(times::intervals(array)?.iter().map(|(_, nanos)| *nanos))),
        Meaning::Months => {
            Data::Exact(scaled(times::intervals(array)?.iter().map(|(months, _)| i128::from(*months))))
        }
    })
}

/// A few values as a column of their own.
pub fn column(array: &ArrayRef, meaning: &Meaning, open_ended: &AtomicBool) -> Result<Array> {
    let (nulls, known) = (array.logical_nulls(), Known::default());
    let data = data(array, meaning, nulls.as_ref(), &known, open_ended)?;
    Builder::of_part(Part::with_nulls(array.len(), data, nulls.as_ref()), known, meaning.ty())
}

/// Without a dictionary or runs.
pub fn expanded(array: &ArrayRef) -> Result<ArrayRef> {
    match unwrapped(array.data_type()) {
        plain if plain == array.data_type() => Ok(array.clone()),
        plain => cast(array, plain),
    }
}

/// In 64 bits if they all fit.
pub fn scaled(values: impl Iterator<Item = i128> + Clone) -> Scaled {
    match values.clone().all(|value| i64::try_from(value).is_ok()) {
        true => Scaled::narrow(values.map(|value| value as i64).collect(), 0),
        false => Scaled::wide(values.collect(), 0),
    }
}

pub fn ints(array: &ArrayRef) -> Result<Vec<i64>> {
    let array = match array.data_type() {
        DataType::Time32(_) => &cast(array, &DataType::Int32)?,
        _ => array,
    };
    Ok(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().to_vec())
}

fn exact(array: &ArrayRef, places: u8) -> Result<Scaled> {
    let wide = match array.data_type() {
        whole if whole.is_integer() && *whole != DataType::UInt64 => {
            return Ok(Scaled::narrow(ints(array)?, 0));
        }
        DataType::Decimal128(_, own) if *own == places as i8 => array.clone(),
        _ => cast(array, &DataType::Decimal128(MAX_DIGITS, places as i8))?,
    };
    Ok(scaled(wide.as_primitive::<Decimal128Type>().values().iter().copied()))
}

/// Each value as text.
pub fn strings(array: &ArrayRef, meaning: &Meaning, open_ended: &AtomicBool) -> Result<LargeStringArray> {
    let nulls = array.logical_nulls();
    let each = |text: &dyn Fn(usize) -> Result<String>| {
        let is_valid = |row: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        (0..array.len()).map(|row| is_valid(row).then(|| text(row)).transpose()).collect()
    };
    let by_arrow = || ArrayFormatter::try_new(array, &FormatOptions::new().with_null("null")).map_err(failed);
    let sixteen = |row: usize| array.as_fixed_size_binary().value(row).try_into().map_err(failed);
    match meaning {
        Meaning::Text => Ok(cast(array, &DataType::LargeUtf8)?.as_string().clone()),
        Meaning::Bytes => {
            let (bytes, hexadecimal) = (cast(array, &DataType::LargeBinary)?, by_arrow()?);
            each(&|row| match str::from_utf8(bytes.as_binary::<i64>().value(row)) {
                Ok(text) => Ok(text.to_owned()),
                Err(_) => hexadecimal.value(row).try_to_string().map_err(failed),
            })
        }
        Meaning::Uuid => each(&|row| {
            let digits = format!("{:032x}", u128::from_be_bytes(sixteen(row)?));
            Ok([&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-"))
        }),
        Meaning::Long(Long::Signed) => each(&|row| Ok(i128::from_le_bytes(sixteen(row)?).to_string())),
        Meaning::Long(Long::Unsigned) => each(&|row| Ok(u128::from_le_bytes(sixteen(row)?).to_string())),
        Meaning::Long(Long::Decimal) => {
            let formatter = by_arrow()?;
            each(&|row| {
                let text = formatter.value(row).try_to_string().map_err(failed)?;
                Ok(if text.contains('.') {
                    text.trim_end_matches('0').trim_end_matches('.').into()
                } else {
                    text
                })
            })
        }
        Meaning::Other => {
            let formatter = by_arrow()?;
            each(&|row| formatter.value(row).try_to_string().map_err(failed))
        }
        Meaning::Interval | Meaning::Months => {
            let intervals = times::intervals(array)?;
            each(&|row| Ok(times::interval_text(intervals[row])))
        }
        Meaning::Bool
        | Meaning::Exact(_)
        | Meaning::Float
        | Meaning::Time(_)
        | Meaning::Period(_)
        | Meaning::Duration(_) => {
            let values = column(array, meaning, open_ended)?;
            each(&|row| Ok(values.scalar(row).to_string()))
        }
    }
}
