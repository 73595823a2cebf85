//! The ways to read a column, and what each makes of a cell.

use super::floats::faithful_float;
use super::look::{is_marker, trimmed};
use super::number::{self, Number};
use super::rules::Rules;
use super::scaled::{DAYS, MICROS, NANOS};
use super::seen::{Seen, remember};
use super::{Cell, units};
use crate::base::time::iso::{self, Written};
use crate::base::time::lengths::{self, Form};
use crate::base::time::spelled::{self, Shape};
use crate::base::time::{NANOS_PER_DAY, ZoneName};
use crate::io::DateOrder;
use crate::table::{Type, literal, pow10};

/// A number with more places than this is a float, if a float keeps its digits.
pub const MOST_PLACES: usize = 9;

pub const EMPTY_QUOTES: &str = "`\"\"` for missing values";
pub const ODD_TIMES: &str = "times that are not in the plainest spelling";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// No cell holds anything.
    Empty,
    Number {
        mark: u8,
        hold: Hold,
    },
    /// Any shape will do when a date is asked for.
    Time {
        shape: Option<Shape>,
        order: DateOrder,
        zoned: bool,
    },
    Bool,
    Duration {
        in_minutes: bool,
    },
    Text,
}

/// How a column whose type is not given holds numbers with many places or an exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// As floats, if they keep every digit.
    Usual,
    /// As decimals, of up to 38 digits.
    Exact,
    /// As floats after all, since some programs print them with a 17th digit that is not the nearest.
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Missing,
    Bool(bool),
    /// With its scale.
    Exact(i128, u8),
    /// An instant, its scale and its offset.
    Zoned(i128, u8, i32),
    Float(f64),
    /// It is written as this reading expects, but is not of the type or in the unit asked for.
    Unwanted,
}

/// One reading of one column.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub reading: Reading,
    /// With a type asked for, codes such as `0042` and words such as `yes` are read too.
    pub wanted: Option<&'a Type>,
    pub rules: &'a Rules<'a>,
}

impl Reader<'_> {
    /// `None` if the cell does not fit. `native` says that a program wrote the unquoted numbers.
    pub fn value(&self, cell: Cell, native: bool, seen: &mut Seen) -> Option<Value> {
        let text = trimmed(cell.text);
        if self.reading == Reading::Empty {
            return (cell.text.is_empty() && !cell.quoted).then_some(Value::Missing);
        } else if text.is_empty() || self.rules.is_named_null(text) {
            if text.is_empty() && cell.quoted {
                seen.quirk = Some(EMPTY_QUOTES);
            }
            return Some(Value::Missing);
        } else if text.len() < cell.text.len() {
            seen.spaced = true;
        }
        let value = match self.reading {
            Reading::Number { hold, .. } if native && !cell.quoted => {
                let mut unsaid = Seen::default();
                let value = self.number(text, b'.', hold, &mut unsaid).inspect(|_| seen.sure = true);
                seen.bare |= unsaid.bare;
                seen.nan = seen.nan.take().or(unsaid.nan);
                value
            }
            Reading::Number { mark, hold } => self.number(text, mark, hold, seen),
            Reading::Time { shape, order, zoned } => self.time(text, shape, order, zoned, seen),
            Reading::Bool => self.bool(text, seen),
            Reading::Duration { in_minutes } => self.duration(text, in_minutes, seen),
            Reading::Empty | Reading::Text => None,
        };
        let is_nan = || text.eq_ignore_ascii_case(b"nan");
        value.or_else(|| {
            (is_marker(text) || is_nan()).then(|| remember(&mut seen.marker, text)).map(|()| Value::Missing)
        })
    }

    pub fn fits(&self, cell: Cell, native: bool) -> bool {
        self.reading == Reading::Text || self.value(cell, native, &mut Seen::default()).is_some()
    }

    fn number(&self, text: &[u8], mark: u8, hold: Hold, seen: &mut Seen) -> Option<Value> {
        let number = if self.wanted.is_some() {
            number::parse_measured(text, mark)
        } else {
            number::parse(text, mark)
        };
        let Some(number) = number else { return self.word_for_number(text, hold, seen) };
        let exact = || number.exact().map(|(digits, places)| Value::Exact(digits, places));
        let is_short = number.places <= MOST_PLACES && number.exponent.is_none();
        let is_null = self.rules.is_null_number(&number, mark);
        let value = match self.wanted {
            _ if is_null => Value::Missing,
            None if number.code => return None,
            None if hold == Hold::Float && number.is_float_sized() => Value::Float(number.float()?),
            None if hold == Hold::Exact || is_short && number.places == 0 => exact()?,
            None if is_short && let Some(exact) = exact() => exact,
            None => Value::Float(number.faithful_float()?),
            Some(_) if !self.is_wanted_unit(&number) => Value::Unwanted,
            Some(Type::Float) => Value::Float(number.float()?),
            Some(Type::Int) => match number.exact()? {
                (digits, places) if digits % pow10(places) == 0 => Value::Exact(digits / pow10(places), 0),
                _ => Value::Unwanted,
            },
            Some(_) => exact()?,
        };
        seen.sure |= !number.doubtful;
        seen.weigh(number.evidence, text);
        if matches!(value, Value::Missing | Value::Unwanted) {
            return Some(value);
        }
        match number.unit {
            Some(unit) => seen.add_unit(unit, text),
            None => seen.bare |= !number.is_zero(),
        }
        if number.formatted {
            remember(&mut seen.formatted, text);
        } else if number.exponent.is_some() && matches!(value, Value::Exact(..)) {
            seen.quirk = Some("exponents in exact numbers");
        }
        Some(value)
    }

    fn is_wanted_unit(&self, number: &Number) -> bool {
        match (self.rules.unit, number.unit) {
            (None, _) => true,
            (Some(wanted), Some(unit)) => wanted == unit,
            (Some(wanted), None) => wanted.is_empty() || units::is_currency(wanted) || number.is_zero(),
        }
    }

    fn word_for_number(&self, text: &[u8], hold: Hold, seen: &mut Seen) -> Option<Value> {
        if number::is_accounting_zero(text) {
            remember(&mut seen.formatted, text);
            return Some(Value::Exact(0, 0));
        }
        let float = number::special(text).filter(|_| self.wanted.is_none_or(|ty| *ty == Type::Float))?;
        if self.rules.is_null_special(float) {
            return Some(Value::Missing);
        } else if hold == Hold::Exact {
            return Some(Value::Unwanted);
        } else if float.is_nan() {
            remember(&mut seen.nan, text);
        }
        seen.sure = true;
        Some(Value::Float(float))
    }

    fn time(
        &self,
        text: &[u8],
        shape: Option<Shape>,
        order: DateOrder,
        zoned: bool,
        seen: &mut Seen,
    ) -> Option<Value> {
        let exact = match (self.rules.format, shape) {
            (Some(format), _) => Some(format.time(str::from_utf8(text).ok()?)?),
            (None, None | Some(Shape::YearFirst)) => iso::parse(text),
            _ => None,
        };
        let read = match exact {
            Some(_) => None,
            None => spelled::parse(text, order).filter(|read| shape.is_none_or(|shape| shape == read.shape)),
        };
        // Among values that do not fit, `201205` is as likely to be a day and a short year.
        let read =
            read.filter(|read| !(self.rules.or_null && read.shape == Shape::Compact && text.len() == 6));
        let written = exact.or(read.map(|read| read.written))?;
        if self.rules.is_null_time(written) {
            return Some(Value::Missing);
        }
        let value = self.written(written, zoned)?;
        if zoned
            && (exact.is_none() || self.rules.format.is_some())
            && let Some(name) = ZoneName::behind(text)
        {
            seen.add_zone(name);
        }
        seen.unlike_range |= !is_like_range(text);
        let Some(read) = read else {
            let offset = text.get(16..).unwrap_or_default();
            if text.contains(&b',')
                || text.contains(&b't')
                || offset.first().is_some_and(|byte| b"Z+-".contains(byte))
                || offset.iter().any(|byte| b" UGz".contains(byte))
            {
                seen.quirk = Some(ODD_TIMES);
            } else if self.wanted == Some(&Type::Date) && written.clock.is_some() {
                seen.quirk = Some("timestamps read as dates");
            }
            seen.sure = true;
            return Some(value);
        };
        seen.sure |= !read.doubtful;
        // Dots mean day first, unless a value says otherwise.
        let dotted = order == DateOrder::DayFirst && shape.is_none() && read.shape == Shape::Ordered(b'.');
        seen.settled |= read.settles;
        seen.short_years += usize::from(read.short_year);
        if read.open && !dotted {
            remember(&mut seen.open, text);
        }
        remember(&mut seen.formatted, text);
        Some(value)
    }

    fn written(&self, written: Written, zoned: bool) -> Option<Value> {
        if self.wanted == Some(&Type::Date) || written.clock.is_none() && !zoned {
            return Some(Value::Exact(written.days.into(), DAYS));
        }
        let (ticks, scale) =
            ticks(written.days, written.clock? - i64::from(written.offset.unwrap_or(0)) * 1_000_000_000);
        match written.offset {
            Some(offset) if zoned => Some(Value::Zoned(ticks, scale, offset)),
            None if !zoned => Some(Value::Exact(ticks, scale)),
            _ => None,
        }
    }

    fn duration(&self, text: &[u8], in_minutes: bool, seen: &mut Seen) -> Option<Value> {
        // `5m` could as well be metres or millions, so units are read only where a duration is asked for.
        let with_units = || literal::duration(str::from_utf8(text).ok()?).ok()?.fixed_nanos();
        let (nanos, form) = match self.rules.format {
            Some(format) => (format.duration(str::from_utf8(text).ok()?)?, Form::Other),
            None => lengths::parse(text, in_minutes)
                .or_else(|| Some((self.wanted.and_then(|_| with_units())?, Form::Other)))?,
        };
        seen.lengths.add(text, nanos, form);
        let (ticks, scale) = ticks((nanos / NANOS_PER_DAY) as i64, (nanos % NANOS_PER_DAY) as i64);
        seen.sure = true;
        if text.get(5) != Some(&b':')
            || !text[text.len() - 1].is_ascii_digit()
            || nanos >= NANOS_PER_DAY
            || text.contains(&b',')
        {
            remember(&mut seen.formatted, text);
        }
        Some(Value::Exact(ticks, scale))
    }

    fn bool(&self, text: &[u8], seen: &mut Seen) -> Option<Value> {
        const WORDS: [[&str; 2]; 5] = [["false", "true"], ["no", "yes"], ["n", "y"], ["f", "t"], ["0", "1"]];
        let known = &WORDS[..if self.wanted.is_some() { WORDS.len() } else { 1 }];
        let truth = known
            .iter()
            .find_map(|pair| pair.iter().position(|word| word.as_bytes().eq_ignore_ascii_case(text)))?;
        seen.sure = true;
        if !matches!(text, b"true" | b"false" | b"True" | b"False" | b"TRUE" | b"FALSE") {
            seen.quirk = Some("bools that are not `true` or `false`");
        }
        Some(Value::Bool(truth == 1))
    }
}

impl Value {
    pub fn to_float(self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(float),
            Self::Exact(digits, places) => faithful_float(digits, places),
            _ => None,
        }
    }
}

/// `2024-05-06 09:00-10:00`, whose offset may as well be the end of a slot.
fn is_like_range(text: &[u8]) -> bool {
    matches!(
        text,
        [.., b' ', _, _, b':', _, _, b'-', _, _, b':', _, _]
            | [.., b' ', _, b':', _, _, b'-', _, _, b':', _, _]
    )
}

/// On the coarsest scale that holds it.
fn ticks(days: i64, nanos: i64) -> (i128, u8) {
    match nanos % 1000 {
        0 => (i128::from(days) * (NANOS_PER_DAY / 1000) + i128::from(nanos / 1000), MICROS),
        _ => (i128::from(days) * NANOS_PER_DAY + i128::from(nanos), NANOS),
    }
}
