//! Any Arrow column as windrow columns. Structs give dotted names, numbers and times widen without
//! changing value, and whatever has no type of its own here becomes text.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float64Type, Int32Type, Int64Type, IntervalDayTimeType, IntervalYearMonthType,
};
use arrow_array::{Array as _, ArrayRef, LargeStringArray, new_empty_array};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, IntervalUnit, Schema, TimeUnit};

use crate::error::{Error, Result, fail};
use crate::io::account::{Account, Draft};
use crate::io::columns::{Builder, Data, Known, Part, Scaled, Texts, UNKNOWN};
use crate::io::{LoadOptions, limits, names};
use crate::job::Job;
use crate::table::{Array, MAX_DIGITS, Type, Values};
use crate::time::{NANOS_PER_DAY, Precision, Zone, calendar};

/// A column that is not a struct.
struct Leaf {
    name: String,
    ty: Type,
    known: Known,
}

/// What workers need to turn arrays into parts.
pub struct Importer {
    leaves: Vec<Leaf>,
    /// For each of the schema's fields, its first leaf.
    firsts: Vec<usize>,
}

/// The columns as they grow.
pub struct Columns {
    builders: Vec<Builder>,
    account: Account,
}

/// Is given each column that is not a struct, with its dotted name and the nulls of all around it.
type Visitor<'a> = &'a mut dyn FnMut(String, &ArrayRef, Option<NullBuffer>) -> Result<()>;

fn visit(name: String, array: &ArrayRef, outer: Option<&NullBuffer>, leaf: Visitor) -> Result<()> {
    let nulls = NullBuffer::union(outer, array.logical_nulls().as_ref());
    let Some(members) = array.as_struct_opt() else { return leaf(name, array, nulls) };
    let mut members = members.fields().iter().zip(members.columns());
    members.try_for_each(|(field, member)| {
        visit(format!("{name}.{}", field.name()), member, nulls.as_ref(), leaf)
    })
}

fn own_type(foreign: &DataType, account: &mut Account) -> Type {
    use DataType::*;
    let precision =
        |unit: &TimeUnit| if *unit == TimeUnit::Nanosecond { Precision::Nano } else { Precision::Micro };
    match foreign {
        Boolean => Type::Bool,
        whole if whole.is_integer() => Type::Int,
        float if float.is_floating() => Type::Float,
        Decimal32(_, places)
        | Decimal64(_, places)
        | Decimal128(_, places)
        | Decimal256(..=MAX_DIGITS, places) => Type::exact((*places).max(0) as u8),
        Date32 | Date64 => Type::Date,
        Timestamp(unit, zone) => {
            let known = |name: &str| {
                Zone::named(name).unwrap_or_else(|_| {
                    account.warn(format!(
                        "there is no time zone named `{}`, so its times show as UTC",
                        crate::words::excerpt(name)
                    ));
                    Zone::utc()
                })
            };
            Type::Timestamp(precision(unit), zone.as_deref().filter(|name| !name.is_empty()).map(known))
        }
        Time32(unit) | Time64(unit) | Duration(unit) => Type::Duration(precision(unit)),
        Interval(IntervalUnit::YearMonth) => Type::Int,
        Interval(IntervalUnit::DayTime) => Type::Duration(Precision::Micro),
        Dictionary(_, values) => own_type(values, account),
        RunEndEncoded(_, values) => own_type(values.data_type(), account),
        Null | Utf8 | LargeUtf8 | Utf8View => Type::Text,
        _ => {
            account.decide("lists, bytes or intervals as text");
            Type::Text
        }
    }
}

pub fn start(schema: &Schema) -> Result<(Importer, Columns)> {
    let (mut leaves, mut firsts, mut builders, mut account) =
        (Vec::new(), Vec::new(), Vec::new(), Account::default());
    for field in schema.fields() {
        firsts.push(leaves.len());
        if matches!(field.data_type(), DataType::Struct(_)) {
            account.untidy("nested columns");
        }
        visit(field.name().clone(), &new_empty_array(field.data_type()), None, &mut |name, array, _| {
            let ty = own_type(array.data_type(), &mut account);
            let builder = Builder::new(data(array, &ty, None, &Known::default())?);
            leaves.push(Leaf { name, ty, known: builder.known.clone() });
            builders.push(builder);
            limits::check_columns(leaves.len())
        })?;
    }
    if leaves.is_empty() {
        fail!("it has no columns");
    }
    Ok((Importer { leaves, firsts }, Columns { builders, account }))
}

impl Importer {
    /// The bytes that a row takes, leaving out its text.
    pub fn row_bytes(&self) -> u64 {
        self.leaves.iter().map(|leaf| if matches!(leaf.ty, Type::Text | Type::Bool) { 4 } else { 8 }).sum()
    }

    /// The parts that some rows of a field make, each with the number of its column.
    pub fn parts(&self, field: usize, array: &ArrayRef) -> Result<Vec<(usize, Part)>> {
        let mut parts = Vec::new();
        visit(String::new(), array, None, &mut |_, array, nulls| {
            let index = self.firsts[field] + parts.len();
            let Leaf { name, ty, known } = &self.leaves[index];
            let data = data(array, ty, nulls.as_ref(), known)
                .map_err(|error| error.within(format!("column `{name}`")))?;
            parts.push((index, Part::with_nulls(array.len(), data, nulls.as_ref())));
            Ok(())
        })?;
        Ok(parts)
    }
}

impl Columns {
    /// `total` is the number of rows to come in all, if that is known.
    pub fn append(&mut self, parts: Vec<(usize, Part)>, total: Option<usize>, job: &Job) -> Result<()> {
        let mut has_text = false;
        for (index, part) in parts {
            let builder = &mut self.builders[index];
            has_text |= index == 0 || builder.known.read().bytes().0 > 1 << 20;
            builder
                .append(part)
                .ok_or_else(|| Error::new(format!("a number has more than {MAX_DIGITS} digits")))?;
            builder.expect(total.map_or(1.0, |total| total as f64 / builder.rows.max(1) as f64));
        }
        let bytes = || self.builders.iter().map(|builder| builder.expected_bytes(1.0)).sum::<f64>();
        if has_text {
            limits::check_memory(self.builders[0].rows as u64, bytes() as u64, job)
        } else {
            Ok(())
        }
    }

    pub fn finish(mut self, importer: Importer, cut: bool, options: &LoadOptions) -> Result<Draft> {
        if self.builders.iter().any(|builder| builder.rows != self.builders[0].rows) {
            return Err(super::damaged("its columns differ in length"));
        }
        let (names, types): (Vec<String>, Vec<Type>) =
            importer.leaves.into_iter().map(|leaf| (leaf.name, leaf.ty)).unzip();
        let arrays =
            self.builders.into_iter().zip(types).map(|(builder, ty)| builder.finish(ty).map(coarsest));
        self.account.cut = options.limit.filter(|_| cut);
        let names = names::unique(names, &mut self.account);
        Ok(Draft {
            names,
            arrays: arrays.collect::<Result<_>>()?,
            options: options.clone(),
            account: self.account,
        })
    }
}

/// Many writers count nanoseconds whether or not the values need them.
fn coarsest(array: Array) -> Array {
    let ty = match array.ty() {
        Type::Timestamp(Precision::Nano, zone) => Type::Timestamp(Precision::Micro, zone.clone()),
        Type::Duration(Precision::Nano) => Type::Duration(Precision::Micro),
        _ => return array,
    };
    match array.values() {
        Values::I64(ticks) if ticks.iter().all(|tick| tick % 1000 == 0) => {
            Array::exact(ty, ticks.iter().map(|tick| tick / 1000).collect(), array.nulls().cloned())
        }
        _ => array,
    }
}

fn failed(cause: ArrowError) -> Error {
    Error::new(cause.to_string())
}

/// Arrow's default would make a null of a value that does not fit.
fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(failed)
}

fn data(array: &ArrayRef, ty: &Type, nulls: Option<&NullBuffer>, known: &Known) -> Result<Data> {
    let narrow = |ticks: Vec<i64>| Data::Exact(Scaled::narrow(ticks, 0));
    Ok(match (ty, array.data_type()) {
        (Type::Text, _) => Data::Text(texts(array, nulls, known)?),
        (_, DataType::Dictionary(_, values)) => data(&cast(array, values)?, ty, nulls, known)?,
        (_, DataType::RunEndEncoded(_, values)) => data(&cast(array, values.data_type())?, ty, nulls, known)?,
        (Type::Bool, _) => Data::Bool(array.as_boolean().values().iter().collect()),
        (Type::Float, _) => {
            Data::Float(cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().values().to_vec())
        }
        (Type::Int, whole)
            if whole.is_integer() && *whole != DataType::UInt64 || matches!(whole, DataType::Interval(_)) =>
        {
            narrow(ints(array)?)
        }
        (Type::Int | Type::Decimal(_), foreign) => {
            let places = ty.scale().unwrap_or(0) as i8;
            let wide = match foreign {
                DataType::Decimal128(_, own) if *own == places => array.clone(),
                _ => cast(array, &DataType::Decimal128(MAX_DIGITS, places))?,
            };
            let wide = wide.as_primitive::<Decimal128Type>().values();
            match wide.iter().all(|value| i64::try_from(*value).is_ok()) {
                true => narrow(wide.iter().map(|value| *value as i64).collect()),
                false => Data::Exact(Scaled::wide(wide.to_vec(), 0)),
            }
        }
        (_, foreign) => narrow(times(ints(array)?, foreign, ty, nulls)?),
    })
}

fn ints(array: &ArrayRef) -> Result<Vec<i64>> {
    let array = match array.data_type() {
        DataType::Interval(IntervalUnit::YearMonth) => {
            return Ok(array
                .as_primitive::<IntervalYearMonthType>()
                .values()
                .iter()
                .map(|months| i64::from(*months))
                .collect());
        }
        DataType::Interval(IntervalUnit::DayTime) => {
            let spans = array.as_primitive::<IntervalDayTimeType>().values().iter();
            return Ok(spans
                .map(|span| i64::from(span.days) * 86_400_000 + i64::from(span.milliseconds))
                .collect());
        }
        DataType::Time32(_) => &cast(array, &DataType::Int32)?,
        _ => array,
    };
    Ok(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().to_vec())
}

/// Counts of a foreign unit as counts of `ty`'s, checked against the range of the type.
fn times(mut ticks: Vec<i64>, foreign: &DataType, ty: &Type, nulls: Option<&NullBuffer>) -> Result<Vec<i64>> {
    use DataType::{Date64, Duration, Interval, Time32, Timestamp};
    nulls.into_iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| ticks[row] = 0));
    let factor = match foreign {
        Timestamp(TimeUnit::Second, _) | Time32(TimeUnit::Second) | Duration(TimeUnit::Second) => 1_000_000,
        Timestamp(TimeUnit::Millisecond, _) | Time32(_) | Duration(TimeUnit::Millisecond) | Interval(_) => {
            1000
        }
        _ => 1,
    };
    if *foreign == Date64 {
        ticks.iter_mut().for_each(|tick| *tick = tick.div_euclid((NANOS_PER_DAY / 1_000_000) as i64));
    }
    let per_day = NANOS_PER_DAY / ty.tick_nanos().unwrap_or(1);
    let edge = |days: i64, less: i128| {
        let limit = if ty.is_time() {
            i128::from(days) * per_day - less
        } else {
            i128::from(days.signum() * i64::MAX)
        };
        (limit.clamp(i64::MIN.into(), i64::MAX.into()) / i128::from(factor)) as i64
    };
    let (least, greatest) = (edge(*calendar::DAYS.start(), 0), edge(calendar::DAYS.end() + 1, 1));
    if ticks.iter().fold(false, |beyond, tick| beyond | (*tick < least) | (*tick > greatest)) {
        fail!("it holds a time beyond the years 1 to 9999");
    } else if factor > 1 {
        ticks.iter_mut().for_each(|tick| *tick *= factor);
    }
    Ok(ticks)
}

fn texts(array: &ArrayRef, nulls: Option<&NullBuffer>, known: &Known) -> Result<Texts> {
    if let Some(coded) = array.as_any_dictionary_opt() {
        if coded.values().len() > array.len() || coded.values().is_empty() {
            return texts(&cast(array, coded.values().data_type())?, nulls, known);
        }
        let mut entries = texts(coded.values(), coded.values().logical_nulls().as_ref(), known)?;
        let keys = cast(&arrow_array::make_array(coded.keys().to_data()), &DataType::Int32)?;
        entries.picks =
            Some(keys.as_primitive::<Int32Type>().values().iter().map(|key| *key as u32).collect());
        return Ok(entries);
    }
    let mut texts = Texts::with_capacity(array.len());
    let strings =
        if array.data_type().is_string() { cast(array, &DataType::LargeUtf8)? } else { shown(array)? };
    let (offsets, bytes) =
        (strings.as_string::<i64>().value_offsets(), strings.as_string::<i64>().value_data());
    let span = |row: usize| offsets[row] as usize..offsets[row + 1] as usize;
    // The lock is let go now and then, so that finished parts can be added meanwhile.
    for start in (0..array.len()).step_by(4096) {
        known.read().find_all(bytes, start..array.len().min(start + 4096), span, &mut texts.codes);
    }
    for row in 0..array.len() {
        if nulls.is_some_and(|nulls| nulls.is_null(row)) {
            texts.codes[row] = 0;
        } else if texts.codes[row] == UNKNOWN {
            texts.set_new(row, &bytes[span(row)]);
        }
    }
    Ok(texts)
}

/// Any array as text. Some writers do not mark their text as text; other bytes are in hexadecimal.
fn shown(array: &ArrayRef) -> Result<ArrayRef> {
    let array = cast(array, &without_zone_names(array.data_type()))?;
    let formatter =
        ArrayFormatter::try_new(&array, &FormatOptions::new().with_null("null")).map_err(failed)?;
    let is_bytes =
        matches!(array.data_type(), DataType::Binary | DataType::LargeBinary | DataType::BinaryView);
    let bytes = is_bytes.then(|| cast(&array, &DataType::LargeBinary)).transpose()?;
    let text = |row: usize| match bytes
        .as_ref()
        .and_then(|bytes| str::from_utf8(bytes.as_binary::<i64>().value(row)).ok())
    {
        Some(text) => Ok(Some(text.to_owned())),
        None => formatter.value(row).try_to_string().map(Some).map_err(failed),
    };
    Ok(Arc::new((0..array.len()).map(text).collect::<Result<LargeStringArray>>()?))
}

/// Arrow can show a time inside a list only at a fixed offset.
fn without_zone_names(foreign: &DataType) -> DataType {
    let inner = |field: &FieldRef| {
        Arc::new(Field::clone(field).with_data_type(without_zone_names(field.data_type())))
    };
    match foreign {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("+00:00".into())),
        DataType::List(item) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(inner(item), *size),
        DataType::Map(entry, sorted) => DataType::Map(inner(entry), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    }
}
