//! Shortcuts for the plainest dates and times. Each gives exactly what the general rule gives, or `None`.

use super::number::Evidence;
use super::quick::{ZEROS, eight_digits, over_nine};
use crate::base::time::iso;

/// Three pairs of digits laid out like `pattern`, and whether they are.
#[inline(always)]
pub fn pairs(word: u64, pattern: &[u8; 8]) -> ([u64; 3], bool) {
    let values = word ^ u64::from_le_bytes(*pattern);
    let pairs = values.wrapping_mul(10).wrapping_add(values >> 8);
    (
        [pairs & 0xff, pairs >> 24 & 0xff, pairs >> 48 & 0xff],
        over_nine(values) | values & 0x0000_ff00_00ff_0000 == 0,
    )
}

/// The days since 1970, and whether there is such a day in the years 1901 to 2099, of which every fourth is a
/// leap year. `century` has the year's first two bytes. The months are counted from March, as in Neri and
/// Schneider, "Euclidean affine functions and their application to calendar algorithms" (2022).
#[inline(always)]
pub fn civil_day(century: u64, year: u64, month: u64, day: u64) -> (i64, bool) {
    let is = |bytes: &[u8; 2]| century == u64::from(u16::from_le_bytes(*bytes));
    let (year, month, day) = (year as i64, month as i64, day as i64);
    let is_early = i64::from(month <= 2);
    let years = year + if is(b"20") { 100 } else { 0 } - is_early;
    let days = ((years * 1461) >> 2) + (((month + 12 * is_early) * 979 - 2919) >> 5) + day - 25_509;
    let length = if month == 2 { 28 + i64::from(year & 3 == 0) } else { 30 | (month ^ month >> 3) & 1 };
    let is_year = is(b"20") | is(b"19") & (year > 0);
    (days, is_year & (0 < month) & (month <= 12) & (0 < day) & (day <= length))
}

/// The days since 1970 of `2024-10-31` or, given its separator and whether the day is first, of `31.10.2024`.
#[inline(always)]
pub fn day(text: &[u8; 10], year_last: Option<(u8, bool)>) -> Option<(i64, Evidence)> {
    let (century, [year, month, day], is_date, evidence) = match year_last {
        None => {
            let (parts, is_date) = pairs(u64::from_le_bytes(*text.last_chunk()?), b"00-00-00");
            ([text[0], text[1]], parts, is_date, Evidence::None)
        }
        Some((between, day_first)) => {
            let digits = [text[0], text[1], text[2], text[3], text[4], text[5], text[8], text[9]];
            let pattern = [b'0', b'0', between, b'0', b'0', between, b'0', b'0'];
            let ([first, second, year], is_date) = pairs(u64::from_le_bytes(digits), &pattern);
            let (day, month) = if day_first { (first, second) } else { (second, first) };
            let evidence = [[Evidence::Open, Evidence::None], [Evidence::Settles; 2]][usize::from(day > 12)]
                [usize::from(day == month)];
            ([text[6], text[7]], [year, month, day], is_date, evidence)
        }
    };
    let (days, is_day) = civil_day(u16::from_le_bytes(century).into(), year, month, day);
    (is_date & is_day).then_some((days, evidence))
}

/// `09:05:00` in microseconds, and whether it is a time of day after a space or a `T`.
#[inline(always)]
pub fn micros(before: u64, word: u64) -> (i64, bool) {
    let ([hour, minute, second], is_clock) = pairs(word, b"00:00:00");
    let is_parted = (before == u64::from(b' ')) | (before == u64::from(b'T'));
    let micros = ((hour * 60 + minute) * 60 + second) * 1_000_000;
    (micros as i64, is_parted & is_clock & (hour < 24) & (minute < 60) & (second < 60))
}

/// The ` 09:05:00[.250]` after a date, in microseconds, and the text after that.
#[inline(always)]
pub fn clock(text: &[u8]) -> Option<(i64, &[u8])> {
    let ([before, word @ ..], rest) = text.split_first_chunk::<9>()?;
    let (micros, true) = micros((*before).into(), u64::from_le_bytes(*word)) else { return None };
    let [b'.', after @ ..] = rest else { return Some((micros, rest)) };
    if let [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'] = *after {
        let millis = (i64::from(a) * 10 + i64::from(b)) * 10 + i64::from(c) - 111 * i64::from(b'0');
        return Some((micros + millis * 1000, &[]));
    }
    // The first eight bytes after the point, read so as not to pass the end of the text.
    let word = match after.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => u64::from_le_bytes(*text.last_chunk()?).checked_shr(64 - 8 * after.len() as u32)?,
    } ^ ZEROS;
    let digits = over_nine(word).trailing_zeros() as usize / 8;
    (1..=6)
        .contains(&digits)
        .then(|| (micros + eight_digits((word & ((1 << (8 * digits)) - 1)) << 16) as i64, &after[digits..]))
}

/// A web server's `31/Oct/2024:09:05:00 +0200`, as microseconds by its own clock, and its offset.
#[inline(always)]
pub fn served_at(text: &[u8; 26]) -> Option<(i64, i32)> {
    const NAMES: &[[u8; 3]] = b"JanFebMarAprMayJunJulAugSepOctNovDec".as_chunks().0;
    let &[
        d0,
        d1,
        b'/',
        m0,
        m1,
        m2,
        b'/',
        y0,
        y1,
        y2,
        y3,
        b':',
        ref rest @ ..,
        b' ',
        sign @ (b'+' | b'-'),
        z0,
        z1,
        z2,
        z3,
    ] = text
    else {
        return None;
    };
    let month = NAMES.iter().position(|name| *name == [m0, m1, m2])? as u8 + 1;
    let (days, _) = day(&[y0, y1, y2, y3, b'-', b'0' + month / 10, b'0' + month % 10, b'-', d0, d1], None)?;
    let mut time = [b' '; 9];
    time[1..].copy_from_slice(rest);
    let offset = iso::parse_offset(&[sign, z0, z1, z2, z3]).filter(|offset| offset.abs() <= 14 * 3600)?;
    Some((days * 86_400_000_000 + clock(&time)?.0, offset))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::time::{calendar, spelled};

    #[test]
    fn every_day_agrees_with_the_calendar() {
        for expected in calendar::days_from(1901, 1, 1).unwrap()..calendar::days_from(2100, 1, 1).unwrap() {
            let mut text = Vec::new();
            iso::write_date(&mut text, expected);
            assert_eq!(day(text[..].try_into().unwrap(), None), Some((expected, Evidence::None)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_web_servers_time_agrees_with_the_general_rule(text in "[0-3][0-9]/(Jan|Feb|Sep|Dec|Foo)/(19|20)[0-9]{2}:[0-2][0-9]:[0-6][0-9]:[0-6][0-9] [+-][01][0-9][0-6][05]") {
            if let Some((micros, offset)) = served_at(text.as_bytes().try_into().unwrap()) {
                let read = spelled::parse(text.as_bytes(), spelled::DateOrder::DayFirst).unwrap();
                prop_assert_eq!((read.shape, read.written.offset), (spelled::Shape::Named, Some(offset)));
                prop_assert_eq!(read.written.local_nanos(), i128::from(micros) * 1000);
            }
        }

        #[test]
        fn timestamps_agree_with_the_general_rule(text in "(19|20|21)[0-9]{2}-[01][0-9]-[0-3][0-9][ T][0-2][0-9][:.][0-6][0-9]:[0-6][0-9](\\.[0-9]{0,7})?") {
            let (date, rest) = text.as_bytes().split_first_chunk().unwrap();
            if let (Some((days, _)), Some((micros, []))) = (day(date, None), clock(rest)) {
                prop_assert_eq!(Some((days, Some(micros * 1000))), iso::parse(text.as_bytes()).map(|read| (read.days, read.clock)));
            }
        }

        #[test]
        fn other_dates_agree_with_the_general_rule(text in "[0-3][0-9]/[0-3][0-9][/.](19|20)[0-9]{2}", day_first: bool) {
            if let Some((days, evidence)) = day(text.as_bytes().try_into().unwrap(), Some((b'/', day_first))) {
                let read = spelled::parse(text.as_bytes(), spelled::DateOrder::ALL[usize::from(!day_first)]).unwrap();
                prop_assert_eq!((days, evidence == Evidence::Open, evidence == Evidence::Settles), (read.written.days, read.open, read.settles));
            }
        }
    }
}
