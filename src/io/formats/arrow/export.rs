//! A table's columns in the plainest Arrow types that load back as the same types.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};

use super::failed;
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::time::{Precision, Zone, iso};
use crate::io::infer::zone_for;
use crate::table::{Array, MAX_DIGITS, Table, Type, Values, pow10};

/// The key in a field's metadata for the zone that it had, if the field names another.
pub const ZONE: &str = "windrow.zone";

pub struct Export {
    pub schema: SchemaRef,
    /// For each column, whether its values repeat a lot.
    pub repeats: Vec<bool>,
}

/// A batch of rows ends early once its long texts come to this.
pub const BATCH_BYTES: usize = 4 << 20;

fn repeats(array: &Array) -> bool {
    match (array.values(), array.ty()) {
        (Values::Text(_, dictionary), _) => dictionary.len() <= 1 << 15,
        (_, Type::Int | Type::Decimal(_) | Type::Date) => {
            array.exact_range().is_none_or(|(least, greatest)| greatest.abs_diff(least) < 1 << 14)
        }
        _ => false,
    }
}

fn foreign_type(name: &str, array: &Array) -> Result<DataType> {
    let unit = |precision: &Precision| {
        if *precision == Precision::Nano { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
    };
    let size = || array.exact_range().map_or(0, |(least, greatest)| least.abs().max(greatest.abs()));
    let is_wide = matches!(array.values(), Values::I128(_)) && size() > i64::MAX.into();
    Ok(match array.ty() {
        Type::Bool => DataType::Boolean,
        Type::Int if is_wide => DataType::Decimal128(MAX_DIGITS, 0),
        Type::Int => DataType::Int64,
        Type::Decimal(places @ ..=18) if size() < pow10(18) => DataType::Decimal128(18, *places as i8),
        Type::Decimal(places) => DataType::Decimal128(MAX_DIGITS, *places as i8),
        Type::Float => DataType::Float64,
        Type::Text => DataType::LargeUtf8,
        Type::Date => DataType::Date32,
        _ if is_wide => {
            fail!("`{name}` has nanoseconds over more years than this format holds; CSV keeps them")
        }
        Type::Timestamp(precision, zone) => DataType::Timestamp(
            unit(precision),
            zone.as_ref().map(|zone| portable(zone, array).name().into()),
        ),
        Type::Duration(precision) => DataType::Duration(unit(precision)),
    })
}

/// Polars takes only IANA names and whole hours. Any other zone is written as a named one that shows
/// the same local times, or else as UTC.
fn portable(zone: &Zone, array: &Array) -> Zone {
    let is_taken = match iso::parse_offset(zone.name().as_bytes()) {
        Some(seconds) => seconds % 3600 == 0 && (-12..=14).contains(&(seconds / 3600)),
        None => zone.is_known_here(),
    };
    if is_taken {
        return zone.clone();
    }
    // It is tried first since it is the usual one, and its old name is not on every system.
    let india = Zone::named("Asia/Kolkata").unwrap_or_else(|_| Zone::utc());
    zone_for(std::slice::from_ref(array), &india).unwrap_or_else(Zone::utc)
}

impl Export {
    pub fn new(table: &Table, job: &Job) -> Result<Self> {
        if table.columns().is_empty() {
            fail!("the table has no columns");
        }
        let (mut fields, mut repeating) = (Vec::new(), Vec::new());
        for (name, column) in table.named_columns() {
            job.check()?;
            let array = column.array()?;
            let mut field = Field::new(&*name, foreign_type(&name, &array)?, true);
            if let (DataType::Timestamp(_, Some(written)), Some(zone)) =
                (field.data_type(), array.ty().zone())
                && **written != *zone.name()
            {
                field.metadata_mut().insert(ZONE.to_owned(), zone.name().to_owned());
            }
            fields.push(field);
            repeating.push(repeats(&array));
        }
        Ok(Self { schema: Arc::new(Schema::new(fields)), repeats: repeating })
    }

    /// Some rows of a stripe of the table.
    pub fn slice(&self, arrays: &[Array], column: usize, rows: Range<usize>) -> Result<ArrayRef> {
        let (array, foreign) = (arrays[column].slice(rows), self.schema.field(column).data_type());
        let nulls = array.nulls().cloned();
        let ticks = match (array.values(), foreign) {
            (Values::Bool(bits), _) => return Ok(Arc::new(BooleanArray::new(bits.clone(), nulls))),
            (Values::F64(floats), _) => return Ok(Arc::new(Float64Array::new(floats.clone(), nulls))),
            (Values::Text(codes, dictionary), _) => {
                // The writers copy a value twice more.
                memory::claim(3 * codes.last().map_or(0, |code| dictionary.get(*code).len()));
                return arrow_select::take::take(
                    dictionary.strings(),
                    &UInt32Array::new(codes.clone(), nulls),
                    None,
                )
                .map_err(failed);
            }
            (_, DataType::Decimal128(..)) => {
                return Ok(Arc::new(
                    Decimal128Array::new(array.to_i128(), nulls).with_data_type(foreign.clone()),
                ));
            }
            (Values::I64(ticks), _) => ticks.clone(),
            (Values::I128(ticks), _) => ticks.iter().map(|tick| *tick as i64).collect(),
        };
        arrow_cast::cast(&Int64Array::new(ticks, nulls), foreign).map_err(failed)
    }
}
