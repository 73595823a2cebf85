//! Finds the time at the start of some text, in the spellings that loggers use.
//!
//! Unlike a cell, a line does not say where its time ends. A time may also lack its year or its whole
//! date, which [`super::dates`] then supplies.

use crate::base::time::{Cursor, NANOS_PER_DAY, ZoneName, calendar, iso};

/// A count of seconds is taken for a time from 2001 to 2099.
const EPOCH_SECONDS: std::ops::Range<u64> = 1_000_000_000..4_102_444_800;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    Known(i64),
    Yearless {
        month: u32,
        day: u32,
    },
    /// Such as `05/06/2024` or `17/06/09`, whose order the whole log must settle.
    Numbers {
        parts: [u32; 3],
        is_dotted: bool,
    },
    Unsaid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Seconds(i32),
    /// An abbreviation with several meanings.
    Vague(ZoneName),
    Unsaid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub day: Day,
    /// Nanoseconds since midnight.
    pub clock: i64,
    pub offset: Offset,
    /// The bytes that it takes, and those up to the end of its hour.
    pub length: usize,
    pub coarse_length: usize,
}

#[derive(Clone, Copy)]
struct Scanner<'a>(&'a [u8]);

/// A date with a time of day, or a count since 1970.
#[inline]
pub fn dated(text: &[u8]) -> Option<Stamp> {
    let mut rest = Scanner(text);
    match rest.day() {
        Some(day) => rest.time_on(day, text.len()).or_else(|| epoch(text)),
        None => epoch(text).or_else(|| tai64n(text)),
    }
}

/// As daemontools and s6 write it: seconds in hex from 2^62, ten ahead of UTC, and then nanoseconds.
fn tai64n(text: &[u8]) -> Option<Stamp> {
    let hex = |digits: &[u8]| i64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let digits = text.strip_prefix(b"@40000000")?.get(..16)?;
    let (seconds, nanos) =
        (hex(&digits[..8])? - 10, hex(&digits[8..]).filter(|nanos| (0..1_000_000_000).contains(nanos))?);
    let (day, clock) =
        (Day::Known(seconds.div_euclid(86_400)), seconds.rem_euclid(86_400) * 1_000_000_000 + nanos);
    Some(Stamp { day, clock, offset: Offset::Seconds(0), length: 25, coarse_length: 25 })
}

/// A time of day alone.
pub fn undated(text: &[u8]) -> Option<Stamp> {
    let mut rest = Scanner(text);
    let clock = rest.clock().filter(|_| matches!(text, [_, _, b':', _, _, b':', ..]))?;
    let length = text.len() - rest.0.len();
    Some(Stamp { day: Day::Unsaid, clock, offset: Offset::Unsaid, length, coarse_length: 2 })
}

/// Seconds since 1970, or their thousandths, millionths or billionths, which the count of digits tells apart.
pub fn epoch(text: &[u8]) -> Option<Stamp> {
    let mut rest = Scanner(text);
    let whole = rest.take_while(|byte| byte.is_ascii_digit());
    let (seconds, finer) = whole.split_at_checked(10).filter(|_| matches!(whole.len(), 10 | 13 | 16 | 19))?;
    let seconds = seconds.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
    let fraction =
        if rest.eat_before_digit(b".") { rest.take_while(|byte| byte.is_ascii_digit()) } else { &[] };
    if !EPOCH_SECONDS.contains(&seconds) || rest.0.first().is_some_and(u8::is_ascii_alphanumeric) {
        return None;
    }
    let clock = (seconds % 86_400) as i64 * 1_000_000_000 + nanos(finer.iter().chain(fraction));
    let (day, length) = (Day::Known((seconds / 86_400) as i64), text.len() - rest.0.len());
    Some(Stamp { day, clock, offset: Offset::Seconds(0), length, coarse_length: length })
}

/// The digits after a second's point.
fn nanos<'a>(digits: impl Iterator<Item = &'a u8>) -> i64 {
    digits.chain(std::iter::repeat(&b'0')).take(9).fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))
}

fn known(year: u32, month: u32, day: u32) -> Option<Day> {
    calendar::days_from(year as i32, month, day).filter(|_| (1900..2200).contains(&year)).map(Day::Known)
}

fn yearless(month: u32, day: u32) -> Option<Day> {
    calendar::days_from(2000, month, day).map(|_| Day::Yearless { month, day })
}

impl<'a> Scanner<'a> {
    #[inline]
    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|byte| test(**byte)).count());
        self.0 = rest;
        taken
    }

    /// A number, and how many digits it has.
    #[inline]
    fn number(&mut self) -> Option<(u32, usize)> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        let value = || digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
        (1..=8).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    #[inline]
    fn digits(&mut self, least: usize, most: usize) -> Option<u32> {
        self.number().filter(|(_, digits)| (least..=most).contains(digits)).map(|(value, _)| value)
    }

    #[inline]
    fn eat(&mut self, marks: &[u8]) -> Option<u8> {
        let (mark, rest) = self.0.split_first().filter(|(mark, _)| marks.contains(mark))?;
        self.0 = rest;
        Some(*mark)
    }

    #[inline]
    fn eat_before_digit(&mut self, marks: &[u8]) -> bool {
        self.0.get(1).is_some_and(u8::is_ascii_digit) && self.eat(marks).is_some()
    }

    /// A month's name, in any language that dates are read in. Takes nothing if none comes next.
    fn month(&mut self) -> Option<u32> {
        let mut ahead = Cursor(self.0);
        let month = ahead.month()?;
        self.0 = ahead.0.strip_prefix(b".").filter(|rest| rest.starts_with(b"/")).unwrap_or(ahead.0);
        Some(month)
    }

    /// A year that stands between the day and the time of day.
    fn year_next(&mut self) -> Option<u32> {
        let mut ahead = *self;
        ahead.take_while(|byte| b" ,-/".contains(&byte));
        ahead.digits(4, 4).inspect(|_| *self = ahead)
    }

    #[inline]
    fn day(&mut self) -> Option<Day> {
        if !self.0.first()?.is_ascii_digit() {
            let mut ahead = Cursor(self.0);
            ahead.weekday();
            self.0 = ahead.0;
        }
        if !self.0.first()?.is_ascii_digit() {
            let month = self.month()?;
            self.take_while(|byte| b" ./-".contains(&byte));
            let day = self.digits(1, 2)?;
            return match (self.year_next(), self.0) {
                (Some(year), _) => known(year, month, day),
                (None, [b'-', _, _, b' ', ..]) => {
                    self.eat(b"-");
                    known(2000 + self.digits(2, 2)?, month, day)
                }
                (None, _) => yearless(month, day),
            };
        }
        let (first, digits) = self.number()?;
        match digits {
            8 => known(first / 10_000, first / 100 % 100, first % 100),
            6 => known(2000 + first / 10_000, first / 100 % 100, first % 100),
            4 if self.0.starts_with(b" ") => yearless(first / 100, first % 100),
            4 => {
                let mark = self.eat(b"-/.:")?;
                let month = if self.0.first()?.is_ascii_digit() { self.digits(1, 2) } else { self.month() }?;
                self.eat(&[mark])?;
                known(first, month, self.digits(1, 2)?)
            }
            1 | 2 => self.day_after(first),
            _ => None,
        }
    }

    /// The rest of a date that starts with a small number.
    fn day_after(&mut self, first: u32) -> Option<Day> {
        let mark = self.eat(b"-/. ")?;
        if let Some(month) = self.month() {
            return match self.year_next() {
                Some(year) => known(year, month, first),
                None if mark != b' ' && self.eat(&[mark]).is_some() => {
                    known(2000 + self.digits(2, 2)?, month, first)
                }
                None => yearless(month, first),
            };
        }
        let second = self.digits(1, 2).filter(|_| mark != b' ')?;
        if self.eat(&[mark]).is_none() {
            return yearless(first, second);
        }
        let (third, _) = self.number().filter(|(_, digits)| matches!(digits, 2 | 4))?;
        Some(Day::Numbers { parts: [first, second, third], is_dotted: mark == b'.' })
    }

    #[inline]
    fn clock(&mut self) -> Option<i64> {
        let (mut hour, minute, second) = match self.number()? {
            (packed, 6) => (packed / 10_000, packed / 100 % 100, Some(packed % 100)),
            (hour, 1 | 2) => {
                let (mark, minute) = (self.eat(b":.-")?, self.digits(1, 2)?);
                let second = if self.eat_before_digit(&[mark]) { Some(self.digits(1, 2)?) } else { None };
                Some((hour, minute, second)).filter(|_| second.is_some() || mark == b':')?
            }
            _ => return None,
        };
        let fraction = match self.0 {
            // Thousandths after a colon are a count, which some loggers write without leading zeros.
            [b':', b'0'..=b'9', ..] if second.is_some() => {
                self.eat(b":");
                let (count, digits) = self.number()?;
                i64::from(count) * 10i64.pow(9 - digits.max(3) as u32)
            }
            [b'.' | b',', b'0'..=b'9', ..] if second.is_some() => {
                self.eat(b".,");
                nanos(self.take_while(|byte| byte.is_ascii_digit()).iter())
            }
            _ => 0,
        };
        if let [b' ', half @ (b'A' | b'P' | b'a' | b'p'), b'M' | b'm', rest @ ..] = self.0
            && !rest.first().is_some_and(u8::is_ascii_alphanumeric)
            && (1..=12).contains(&hour)
        {
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
            self.0 = rest;
        }
        // A leap second is shown as the one before it.
        let second = second.unwrap_or(0);
        let clock = i64::from((hour * 60 + minute) * 60 + second.min(59)) * 1_000_000_000 + fraction;
        (minute < 60 && second <= 60 && i128::from(clock) < NANOS_PER_DAY).then_some(clock)
    }

    #[inline]
    fn offset(&mut self) -> Offset {
        let mut ahead = *self;
        let is_apart = ahead.eat(b" ").is_some();
        let start = ahead.0;
        let offset = if ahead.eat(b"+-").is_some() {
            ahead.take_while(|byte| byte.is_ascii_digit());
            if ahead.eat_before_digit(b":") {
                ahead.take_while(|byte| byte.is_ascii_digit());
            }
            let written = &start[..start.len() - ahead.0.len()];
            // Apart from its time, `-12` is more likely a number, unless it is as PostgreSQL writes it.
            let is_whole = written.len() > 3 || !is_apart || ahead.0.is_empty();
            iso::parse_offset(written)
                .filter(|seconds| is_whole && seconds.abs() <= 14 * 3600)
                .map(Offset::Seconds)
        } else {
            match ahead.take_while(|byte| byte.is_ascii_uppercase()) {
                b"Z" => Some(Offset::Seconds(0)),
                word => ZoneName::find(word).map(|name| match name.meanings().len() {
                    1 => name.meanings().next().map_or(Offset::Unsaid, Offset::Seconds),
                    _ => Offset::Vague(name),
                }),
            }
        };
        let ends = !ahead.0.first().is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
        offset.filter(|_| ends).inspect(|_| *self = ahead).unwrap_or(Offset::Unsaid)
    }

    /// What follows a date, in a text of `whole` bytes.
    #[inline]
    fn time_on(mut self, mut day: Day, whole: usize) -> Option<Stamp> {
        if self.take_while(|byte| b" T_:,-\t".contains(&byte)).is_empty() {
            return None;
        }
        let coarse_length = whole - self.0.len() + 2;
        let (clock, offset) = (self.clock()?, self.offset());
        let mut ahead = self;
        match (day, offset) {
            // As `date` prints it. Any other number there is not a year that a log could have.
            (Day::Yearless { month, day: number }, _)
                if ahead.eat(b" ").is_some()
                    && self.0.get(5).is_none_or(|next| b" ]:,)".contains(next))
                    && let Some(year @ 1980..2100) = ahead.digits(4, 4)
                    && !ahead.0.trim_ascii_start().first().is_some_and(u8::is_ascii_digit) =>
            {
                day = known(year, month, number)?;
                self = ahead;
            }
            // As Go prints it, with the zone's name after its offset.
            (_, Offset::Seconds(seconds)) if ahead.offset() == Offset::Seconds(seconds) => self = ahead,
            _ => {}
        }
        let length = whole - self.0.len();
        Some(Stamp { day, clock, offset, length, coarse_length: coarse_length.min(length) })
    }
}
