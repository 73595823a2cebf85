//! Casts. A value that does not fit is an error naming its row, or null when the user asked for that.
//!
//! Nothing is rounded, except a number to the decimal places that the user named and a float to
//! the nearest tick of a time.

use arrow_buffer::NullBuffer;

use super::lanes;
use super::rounding::Rounding;
use super::{Numbered, Site, calendar, text};
use crate::base::error::{Error, Result, fail};
use crate::base::time::{Precision, Unit};
use crate::base::words;
use crate::io::{self, Conversion};
use crate::plan::Cast;
use crate::table::{Array, MAX_DIGITS, Type, Values, pow10, set_at_nulls, spelled_digits};

pub(in crate::engine) fn cast(x: &Array, ty: &Type, how: &Cast, site: &Site) -> Result<Array> {
    let from = x.ty();
    let result = match (from, ty) {
        _ if from == ty => return Ok(x.clone()),
        _ if x.null_count() == x.len() => return Ok(Array::of_nulls(ty, x.len())),
        (_, Type::Text) => return to_text(x, how.format.as_deref(), site),
        (Type::Text, Type::Duration(_)) if how.unit.is_some() => lengths_or_counts(x, ty, how, site)?,
        (Type::Text, _)
            if ty.is_time()
                && (how.unit.is_some()
                    || Numbered::is_serial(how)
                    || how.format.is_none() && is_digits(x)) =>
        {
            let numbers = bare_numbers(x, how.or_null, site)?;
            // Text that no reading makes a time of is a misfit like any other text.
            let is_open = how.unit.is_none() && how.format.is_none();
            if is_open && how.or_null && Numbered::fitting(&numbers)?.is_empty() {
                return from_text(x, ty, how, site);
            }
            return cast(&numbers, ty, how, site);
        }
        (Type::Text, _) => return from_text(x, ty, how, site),
        _ if from.is_number() && ty.is_time() && Numbered::is_serial(how) => {
            finished(&Numbered::Serial.times(x)?, ty, how, site)?
        }
        _ if from.is_number() && ty.tick_nanos().is_some() && how.format.is_some() => {
            return from_text(&to_text(x, None, site)?, ty, how, site);
        }
        _ if from.is_number() && ty.is_time() && how.unit.is_none() => {
            let reading = Numbered::of(x)?;
            let times = finished(&reading.likely_times(x)?, ty, how, site)?;
            let times = refuse_misfits(x, times, how, site).map_err(|error| {
                let hint =
                    format!("most of the numbers are {}; `or null` makes the others null", reading.name());
                error.with_hint(hint)
            })?;
            site.job.note(format!("the numbers are read as {} (`{}`)", reading.name(), reading.clause()));
            return Ok(times);
        }
        (Type::Bool, _) if ty.is_number() => {
            let ones = x.truths().iter().map(i64::from).collect();
            return cast(&Array::exact(Type::Int, ones, x.nulls().cloned()), ty, how, site);
        }
        (_, Type::Bool) if from.is_number() => {
            let values = x.to_f64();
            let numbers = NullBuffer::new(lanes::bits(&values, |value| !value.is_nan()));
            Array::bools(lanes::bits(&values, |value| value != 0.0), x.nulls().cloned())
                .masked(Some(&numbers))
        }
        (_, Type::Float) if from.is_number() => return x.widened(ty),
        (_, Type::Int | Type::Decimal(_)) if from.is_number() => to_exact(x, ty, how),
        (Type::Timestamp(..), Type::Date) => return calendar::dates(x, site),
        _ if from.is_number() && ty.tick_nanos().is_some() => {
            if how.unit.is_none() {
                site.job.note("the numbers are read as seconds; `cast` takes another unit, as in `unit ms`");
            }
            to_time(x, ty, how)?
        }
        _ if from.tick_nanos().is_some() && ty.is_number() => {
            let unit = unit_nanos(how, from)?;
            let tick = from.tick_nanos().unwrap_or(1);
            match ty {
                Type::Float => {
                    let counts = lanes::map(&x.to_i128(), |ticks| ticks as f64 * tick as f64 / unit as f64);
                    return Ok(Array::floats(counts, x.nulls().cloned()));
                }
                _ => to_counts(x, ty, tick, unit, how),
            }
        }
        (Type::Date | Type::Timestamp(..), Type::Timestamp(..)) | (Type::Duration(_), Type::Duration(_)) => {
            match from.common(ty) {
                Some(common) if how.fit_to_data => return x.widened(&common),
                _ => retime(x, ty)?,
            }
        }
        _ => fail!("{} cannot be cast to {}", from.name(), ty.name()),
    };
    refuse_misfits(x, result, how, site)
}

/// Each conversion gives null for a value that does not fit; this turns those into an error or a note.
fn refuse_misfits(x: &Array, result: Array, how: &Cast, site: &Site) -> Result<Array> {
    let misfits = &x.validity() & &!&result.validity();
    let Some(row) = misfits.set_indices().next() else { return Ok(result) };
    let (ty, rows) = (result.ty(), site.rows_behind(misfits.count_set_bits(), x.len()));
    if how.or_null {
        let name = ty.name();
        site.job.note_rows(rows, move |rows| {
            format!("{} not fit {name} and became null", words::count_with(rows, "value", "does", "do"))
        });
        return Ok(result);
    }
    let advice = match ty {
        Type::Int if x.ty().is_number() => Some("use `round`, `floor` or `ceil` first"),
        Type::Date if how.unit.is_some_and(|unit| unit < Unit::Day) => {
            Some("to keep the time of day, `cast` to timestamp")
        }
        Type::Decimal(_) if how.keeps_digits => Some("name the places to round to, as in `decimal(38, 9)`"),
        _ if ty.is_time() && x.ty().is_number() => Some("say what the numbers count, as in `unit ms`"),
        _ => None,
    };
    let error = site.fault(row, x.len(), format_args!("{} does not fit {}", x.scalar(row), ty.name()));
    let most_fit = 2 * misfits.count_set_bits() <= x.len() - x.null_count();
    Err(match (advice, most_fit) {
        (Some(advice), true) => error.with_hint(format!("{advice}, or add `or null`")),
        (Some(advice), false) => error.with_hint(advice),
        (None, true) => error.with_hint("add `or null` to make such values null"),
        (None, false) => error,
    })
}

/// Whether every text is a plain number, which then stands for the time that the number would.
fn is_digits(x: &Array) -> bool {
    let Values::Text(codes, dictionary) = x.values() else { return false };
    let is_whole = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = |text: &str| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        !text.starts_with('0') && is_whole(whole) && is_whole(fraction)
    };
    (0..x.len()).filter(|row| x.is_valid(*row)).all(|row| is_number(dictionary.get(codes[row])))
}

/// Plain timestamps as the type asked for, with null for one that it cannot hold.
fn finished(times: &Array, ty: &Type, how: &Cast, site: &Site) -> Result<Array> {
    match ty {
        Type::Date => calendar::dates(times, site),
        _ if how.fit_to_data => Ok(times.clone()),
        _ => retime(times, ty),
    }
}

fn to_text(x: &Array, format: Option<&str>, site: &Site) -> Result<Array> {
    if let Some(format) = format.filter(|_| x.ty().is_time()) {
        return calendar::strftime(x, format, site);
    }
    let formatter = x.formatter();
    text::build(&[x], site, || {
        let (mut formatter, mut bytes) = (formatter.clone(), Vec::new());
        move |row, out: &mut String| {
            bytes.clear();
            formatter.write(row, &mut bytes);
            str::from_utf8(&bytes).map(|text| out.push_str(text)).is_ok()
        }
    })
}

fn from_text(x: &Array, ty: &Type, how: &Cast, site: &Site) -> Result<Array> {
    // The reader never rounds, so values are read in full first and fitted to a named type here.
    let reading =
        Conversion { ty: Some(ty), format: how.format.as_deref(), unit: how.unit, or_null: how.or_null };
    let read = io::convert(x, reading, site.local_zone, site.job)?;
    if how.fit_to_data {
        return Ok(read);
    } else if read.ty().zone().is_some() && ty.zone().is_none() {
        return Err(Error::new("these times have offsets, which a cast inside an expression would drop")
            .with_hint("use the `cast` command, as in `cast COLUMN timestamp`, which keeps them"));
    } else if how.keeps_digits && matches!(ty, Type::Decimal(_)) {
        let digits = digits_of(&read);
        let places = i32::from(ty.scale().unwrap_or(0));
        let unrounded = fitted(&read, ty.clone(), |row| {
            digits(row).and_then(|(digits, own)| moved(digits, places - own, false))
        });
        return refuse_misfits(&read, unrounded, how, site);
    }
    cast(&read, ty, &Cast { format: None, unit: None, ..how.clone() }, site)
}

/// Text as numbers that count something, and so may have no unit of their own.
fn bare_numbers(x: &Array, or_null: bool, site: &Site) -> Result<Array> {
    let counting = Cast { unit: Some(Unit::Second), fit_to_data: true, or_null, ..Cast::default() };
    from_text(x, &Type::Decimal(1), &counting, site)
}

/// A length such as `1.2s` has its own unit, and only bare numbers take the cast's.
fn lengths_or_counts(x: &Array, ty: &Type, how: &Cast, site: &Site) -> Result<Array> {
    let lengths = from_text(x, ty, &Cast { or_null: true, ..how.clone() }, site)?;
    let counts = to_time(&bare_numbers(x, true, site)?, ty, how)?;
    let ty = lengths.ty().common(counts.ty()).unwrap_or_else(|| ty.clone());
    Ok(lanes::choose(&lengths.validity(), &lengths.widened(&ty)?, &counts.widened(&ty)?))
}

/// Exact values row by row: null where `f` has no answer, or one that the type cannot hold.
pub(super) fn fitted(x: &Array, ty: Type, f: impl Fn(usize) -> Option<i128> + Sync) -> Array {
    const MISFIT: i128 = i128::MIN;
    let limits = calendar::limits(&ty);
    let mut values = lanes::by_row(x.len(), |row| {
        x.is_valid(row).then(|| f(row)).flatten().filter(|value| limits.contains(value)).unwrap_or(MISFIT)
    });
    let nulls = NullBuffer::new(lanes::bits(&values, |value| value != MISFIT));
    set_at_nulls(&mut values, Some(&nulls), 0);
    Array::wide(ty, values, Some(nulls))
}

/// `value * up / down`, rounded or else only if it is whole.
fn ratio(value: i128, up: i128, down: i128, round: bool) -> Option<i128> {
    match value.checked_mul(up)? {
        value if down == 1 => Some(value),
        value if round => Some(Rounding::Nearest.quotient(value, down)),
        value => (value % down == 0).then(|| value / down),
    }
}

/// Each of an array's numbers as digits and places; `None` for NaN and infinity.
pub(super) fn digits_of(x: &Array) -> impl Fn(usize) -> Option<(i128, i32)> + Sync {
    let places = x.ty().scale().unwrap_or(0).into();
    move |row| match x.values() {
        Values::I64(values) => Some((values[row].into(), places)),
        Values::I128(values) => Some((values[row], places)),
        Values::F64(values) => spelled_digits(values[row]),
        _ => None,
    }
}

/// `digits` with the point moved `by` places to the right.
pub(super) fn moved(digits: i128, by: i32, round: bool) -> Option<i128> {
    match 10i128.checked_pow(by.unsigned_abs()) {
        Some(power) if by >= 0 => digits.checked_mul(power),
        Some(power) => ratio(digits, 1, power, round),
        None => (digits == 0 || (round && by < 0)).then_some(0),
    }
}

fn to_exact(x: &Array, ty: &Type, how: &Cast) -> Array {
    let digits = digits_of(x);
    let scale = match (ty, x.ty().scale()) {
        (Type::Decimal(_), Some(scale)) if how.fit_to_data => scale.max(1),
        (Type::Decimal(_), None) if how.fit_to_data => {
            let places = lanes::by_row(x.len(), |row| {
                digits(row).filter(|_| x.is_valid(row)).map_or(0, |found| found.1)
            });
            places.into_iter().filter(|places| *places <= MAX_DIGITS.into()).fold(1, i32::max) as u8
        }
        _ => ty.scale().unwrap_or(0),
    };
    let round = scale > 0 && !how.fit_to_data;
    fitted(x, Type::exact(scale), |row| {
        digits(row).and_then(|(digits, places)| moved(digits, i32::from(scale) - places, round))
    })
}

/// What a number counts when it stands for a value of type `time`: seconds unless the user says.
fn unit_nanos(how: &Cast, time: &Type) -> Result<i128> {
    let unit = how.unit.unwrap_or(if *time == Type::Date { Unit::Day } else { Unit::Second });
    match unit.span().fixed_nanos() {
        Some(nanos) => Ok(nanos),
        None => fail!("a number cannot count {}s, which differ in length", unit.spellings()[1]),
    }
}

pub(super) fn to_time(x: &Array, ty: &Type, how: &Cast) -> Result<Array> {
    let (digits, unit, round) = (digits_of(x), unit_nanos(how, ty)?, *x.ty() == Type::Float);
    let convert = |ty: Type| {
        let tick = ty.tick_nanos().unwrap_or(1);
        let round = round && ty != Type::Date;
        fitted(x, ty, |row| {
            let (digits, places) = digits(row)?;
            ratio(moved(digits.checked_mul(unit)?, -places, round)?, 1, tick, round)
        })
    };
    let finer = match ty {
        Type::Timestamp(Precision::Micro, zone) => Some(Type::Timestamp(Precision::Nano, zone.clone())),
        Type::Duration(Precision::Micro) => Some(Type::Duration(Precision::Nano)),
        _ => None,
    };
    let coarse = convert(ty.clone());
    let retry = how.fit_to_data && coarse.null_count() > x.null_count();
    let fine = finer.filter(|_| retry).map(convert).filter(|fine| fine.null_count() < coarse.null_count());
    Ok(fine.unwrap_or(coarse))
}

/// Times of `tick` nanoseconds as exact counts of `unit`.
fn to_counts(x: &Array, ty: &Type, tick: i128, unit: i128, how: &Cast) -> Array {
    let scale = match ty {
        Type::Decimal(_) if how.fit_to_data => (unit / tick).max(10).ilog10() as u8,
        _ => ty.scale().unwrap_or(0),
    };
    let (ticks, round) = (x.to_i128(), scale > 0 && !how.fit_to_data);
    fitted(x, Type::exact(scale), |row| ratio(ticks[row].checked_mul(tick)?, pow10(scale), unit, round))
}

/// To another precision or zone. A time keeps its clock reading when it gains or loses a zone.
fn retime(x: &Array, ty: &Type) -> Result<Array> {
    let x = if ty.zone().is_none() { calendar::clock_readings(x) } else { x.clone() };
    let x = x.widened(&ty.common(x.ty()).unwrap_or_else(|| ty.clone()))?;
    let (ticks, down) = (x.to_i128(), ty.tick_nanos().unwrap_or(1) / x.ty().tick_nanos().unwrap_or(1));
    Ok(fitted(&x, ty.clone(), |row| ratio(ticks[row], 1, down, false)))
}
