//! Other writers' dates, times and intervals as counts of windrow's units.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::types::{IntervalDayTimeType, IntervalMonthDayNanoType, IntervalYearMonthType};
use arrow_array::{Array as _, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};

use super::meaning::{Time, nanos};
use super::pandas::Period;
use super::spark;
use super::values::{ints, scaled};
use crate::base::error::{Error, Result};
use crate::base::simd::dispatch;
use crate::base::time::{NANOS_PER_DAY, calendar, iso};
use crate::io::infer::Scaled;
use crate::table::{Type, set_at_nulls};

const FIRST: i128 = *calendar::DAYS.start() as i128 * NANOS_PER_DAY;
const END: i128 = (*calendar::DAYS.end() as i128 + 1) * NANOS_PER_DAY;
/// Programs write infinity as about the greatest count that they can, which is more than this.
const INFINITE: i128 = 290_000 * 365 * NANOS_PER_DAY;
/// The Julian day number of 1970-01-01, from which INT96 counts.
const EPOCH_DAY: i128 = 2_440_588;

fn beyond() -> Error {
    Error::new("it holds a time beyond the years 1 to 9999")
}

/// What lies under a null can be anything.
fn cleared<T: Clone + Default>(mut values: Vec<T>, nulls: Option<&NullBuffer>) -> Vec<T> {
    set_at_nulls(&mut values, nulls, T::default());
    values
}

/// Parquet's INT96 and its interval are both three little-endian words.
fn words(array: &ArrayRef) -> impl Iterator<Item = [u32; 3]> {
    let (words, _) = array.as_fixed_size_binary().value_data().as_chunks::<4>();
    words.as_chunks::<3>().0.iter().map(|value| value.map(u32::from_le_bytes))
}

pub fn times(
    array: &ArrayRef,
    time: &Time,
    nulls: Option<&NullBuffer>,
    open_ended: &AtomicBool,
) -> Result<Scaled> {
    let tick = time.ty.tick_nanos().unwrap_or(1);
    let instants: Vec<i128> = if let DataType::FixedSizeBinary(_) = array.data_type() {
        let instant = |[low, high, day]: [u32; 3]| {
            (i128::from(day as i32) - EPOCH_DAY) * NANOS_PER_DAY
                + (i128::from(high as i32) << 32)
                + i128::from(low)
        };
        cleared(words(array).map(instant).collect(), nulls)
    } else {
        let mut counts = cleared(ints(array)?, nulls);
        let first = if time.julian.is_some() { spark::SAME_FROM } else { FIRST + NANOS_PER_DAY };
        let count =
            |nanos: i128| (nanos / time.unit).clamp((1 - i64::MAX).into(), (i64::MAX - 1).into()) as i64;
        let (least, greatest) = (count(first), count(END - NANOS_PER_DAY));
        let factor = (time.unit / tick) as i64;
        let is_usual = dispatch(
            #[inline(always)]
            || counts.iter().fold(true, |all, count| all & (least <= *count) & (*count <= greatest)),
        );
        if is_usual && factor > 0 {
            if factor > 1 {
                dispatch(
                    #[inline(always)]
                    || counts.iter_mut().for_each(move |count| *count *= factor),
                );
            }
            return Ok(Scaled::narrow(counts, 0));
        }
        let instant = |count: i64| match time.has_infinity && count.unsigned_abs() == i64::MAX as u64 {
            true => i128::from(count.signum()) * INFINITE,
            false => i128::from(count) * time.unit,
        };
        counts.into_iter().map(instant).collect()
    };
    // The ends are those of the calendar as the column shows it, and of UTC's.
    let offset = |at: i128| time.ty.zone().map_or(0, |zone| zone.local_nanos(at) - at);
    let (first, end) = (FIRST - offset(FIRST).min(0), END - offset(END - NANOS_PER_DAY).max(0));
    let mut ticks = instants;
    for instant in &mut ticks {
        if let Some(zone) = time.julian.as_ref().filter(|_| (-INFINITE..spark::SAME_FROM).contains(instant)) {
            *instant = spark::rebased(*instant, Some(zone).filter(|_| time.ty != Type::Date));
        }
        if !(first..end).contains(instant) {
            // The last day of 9999 in one zone is in the year 10000 in another.
            if !(FIRST - NANOS_PER_DAY..END + NANOS_PER_DAY).contains(instant) && instant.abs() < INFINITE {
                return Err(beyond());
            }
            open_ended.store(true, Relaxed);
            // An instant stays a day inside, so that it can be shown in any other zone too.
            *instant = match (time.ty.zone().is_some(), *instant < 0) {
                (true, true) => FIRST + NANOS_PER_DAY,
                (true, false) => END - NANOS_PER_DAY,
                (false, true) => FIRST,
                (false, false) => END - 1000,
            };
        }
        if tick > 1 {
            *instant = instant.div_euclid(tick);
        }
    }
    Ok(scaled(ticks.iter().copied()))
}

pub fn starts(array: &ArrayRef, period: Period, nulls: Option<&NullBuffer>) -> Result<Scaled> {
    let tick = period.ty().tick_nanos().unwrap_or(1);
    let start = |ordinal: i64| {
        let start = period.start(ordinal).filter(|start| (FIRST..END).contains(start));
        start.map(|start| (start / tick) as i64).ok_or_else(beyond)
    };
    Ok(Scaled::narrow(cleared(ints(array)?, nulls).into_iter().map(start).collect::<Result<_>>()?, 0))
}

pub fn durations(array: &ArrayRef, unit: TimeUnit, nulls: Option<&NullBuffer>) -> Result<Scaled> {
    let counts = cleared(ints(array)?, nulls);
    Ok(match nanos(unit) / 1000 {
        0 | 1 => Scaled::narrow(counts, 0),
        factor => scaled(counts.iter().map(|count| i128::from(*count) * factor)),
    })
}

/// Each one's months, and the rest of it in nanoseconds.
pub fn intervals(array: &ArrayRef) -> Result<Vec<(i64, i128)>> {
    let parts =
        |months: i32, days: i32, nanos: i128| (months.into(), i128::from(days) * NANOS_PER_DAY + nanos);
    let milli = nanos(TimeUnit::Millisecond);
    Ok(match array.data_type() {
        DataType::FixedSizeBinary(_) => words(array)
            .map(|[months, days, millis]| parts(months as i32, days as i32, i128::from(millis) * milli))
            .collect(),
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            let values = array.as_primitive::<IntervalMonthDayNanoType>().values().iter();
            values.map(|value| parts(value.months, value.days, value.nanoseconds.into())).collect()
        }
        DataType::Interval(IntervalUnit::DayTime) => {
            let values = array.as_primitive::<IntervalDayTimeType>().values().iter();
            values.map(|value| parts(0, value.days, i128::from(value.milliseconds) * milli)).collect()
        }
        DataType::Interval(IntervalUnit::YearMonth) => array
            .as_primitive::<IntervalYearMonthType>()
            .values()
            .iter()
            .map(|months| parts(*months, 0, 0))
            .collect(),
        _ => ints(array)?.into_iter().map(|months| (months, 0)).collect(),
    })
}

/// For an interval in a list.
pub fn interval_text((months, nanos): (i64, i128)) -> String {
    let mut rest = Vec::new();
    iso::write_duration(&mut rest, nanos, iso::digits_needed((nanos.unsigned_abs() % 1_000_000_000) as u32));
    let rest = String::from_utf8_lossy(&rest);
    match (months, nanos) {
        (0, _) => rest.into(),
        (_, 0) => format!("{months}mo"),
        _ => format!("{months}mo {rest}"),
    }
}
