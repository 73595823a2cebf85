//! Shortcuts for the plainest spellings, eight digits at a time. Each gives exactly what the general
//! rule gives, or `None` to leave the cell to it.

use std::ops::Range;

use super::number::Evidence;

const ZEROS: u64 = 0x3030_3030_3030_3030;
const POWERS: [i64; 10] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// The top bit of each byte that is over 9. A byte after one that is may be marked too.
#[inline(always)]
fn over_nine(word: u64) -> u64 {
    (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080
}

/// Eight digit values, the first in the lowest byte, as one number.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(2561) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(42_949_672_960_001) >> 32
}

/// What a number with `whole` digits before its mark and `places` after says about the mark.
#[inline(always)]
fn evidence(first: u8, whole: usize, places: usize) -> Option<Evidence> {
    if whole == 0 || first == b'0' && whole > 1 {
        None
    } else if places == 3 && whole <= 3 && first != b'0' {
        Some(Evidence::Open)
    } else {
        Some(if places == 0 { Evidence::None } else { Evidence::Settles })
    }
}

/// `-123.45` on a scale of up to nine places. The span is not empty.
#[inline(always)]
pub fn exact(buffer: &[u8], span: Range<usize>, mark: u8, scale: u8) -> Option<(i64, Evidence)> {
    let negative = buffer[span.start] == b'-';
    let start = span.start + usize::from(negative);
    let length = span.end - start;
    let (digits, whole, first) = match buffer[start..].first_chunk() {
        Some(word) if (1..=8).contains(&length) => {
            let values = (u64::from_le_bytes(*word) ^ ZEROS) << (64 - 8 * length);
            match over_nine(values) {
                0 => (eight_digits(values), length, word[0]),
                odd => {
                    let at = odd.trailing_zeros() & 56;
                    if odd & (odd - 1) != 0 || (values >> at) as u8 != mark ^ b'0' || at == 56 {
                        return None;
                    }
                    let before = (1 << at) - 1;
                    let closed = (values & before) << 8 | values & (!before << 8);
                    (eight_digits(closed), length + at as usize / 8 - 8, word[0])
                }
            }
        }
        _ => long_digits(&buffer[start..span.end], mark)?,
    };
    let places = (length - whole).saturating_sub(1);
    let size = (digits as i64).checked_mul(*POWERS.get(usize::from(scale).checked_sub(places)?)?)?;
    Some((if negative { -size } else { size }, evidence(first, whole, places)?))
}

/// The digits as one number, how many come before the mark, and the first.
fn long_digits(text: &[u8], mark: u8) -> Option<(u64, usize, u8)> {
    let (mut digits, mut whole) = (0, text.len());
    for (index, byte) in text.iter().enumerate().take(18) {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => digits = digits * 10 + u64::from(digit),
            _ if *byte == mark && whole == text.len() && index + 1 < text.len() => whole = index,
            _ => return None,
        }
    }
    (text.len() <= 18).then_some((digits, whole, *text.first()?))
}

/// `-12.3456789012345`, with up to seven digits before the mark and perhaps an exponent.
#[inline(always)]
pub fn float(text: &[u8], mark: u8) -> Option<(f64, Evidence)> {
    let body = text.strip_prefix(b"-").unwrap_or(text);
    let whole = match body.first_chunk() {
        Some(word) => over_nine(u64::from_le_bytes(*word) ^ ZEROS).trailing_zeros() as usize / 8,
        None => body.iter().take_while(|byte| byte.is_ascii_digit()).count(),
    };
    let places = match body[whole..] {
        [] => 0,
        [found, b'0'..=b'9', ..] if found == mark => body.len() - whole - 1,
        _ => return None,
    };
    let evidence = evidence(*body.first()?, whole, places)?;
    let float: f64 = if mark == b'.' || places == 0 {
        fast_float2::parse(text).ok()?
    } else {
        let mut copy = [0; 32];
        copy.get_mut(..text.len())?.copy_from_slice(text);
        copy[text.len() - places - 1] = b'.';
        fast_float2::parse(&copy[..text.len()]).ok()?
    };
    // An exponent can take a number out of range, or pass for the third of three places.
    let has_exponent = || body.iter().any(u8::is_ascii_alphabetic);
    (float.is_normal() && evidence != Evidence::Open || !has_exponent()).then_some((float, evidence))
}

/// For common and leap years, the days before each month and the days in it.
const MONTHS: [[(u16, u8); 13]; 2] = {
    const LENGTHS: [u8; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (mut table, mut index) = ([[(0, 0); 13]; 2], 0);
    while index < 24 {
        let (leap, month) = (index / 12, index % 12 + 1);
        let (before, length) = table[leap][month - 1];
        table[leap][month] = (before + length as u16, LENGTHS[month] + (leap == 1 && month == 2) as u8);
        index += 1;
    }
    table
};

/// For eight bytes laid out like `pattern`, each digit's value times ten plus the next one's.
#[inline(always)]
fn pairs(bytes: &[u8], pattern: &[u8; 8], punctuation: u64) -> Option<[u8; 8]> {
    let values = u64::from_le_bytes(*bytes.first_chunk()?) ^ u64::from_le_bytes(*pattern);
    (over_nine(values) | values & punctuation == 0)
        .then(|| (values.wrapping_mul(10) + (values >> 8)).to_le_bytes())
}

/// The days since 1970 of the `2024-10-31` that starts `text`, in the years 1901 to 2099.
#[inline(always)]
fn days(text: &[u8; 10]) -> Option<i64> {
    let [year, _, _, month, _, _, day, _] = pairs(&text[2..], b"00-00-00", 0x0000_ff00_00ff_0000)?;
    let since_1900 = u32::from(year)
        + if text[..2] == *b"20" { 100 } else { (text[..2] == *b"19" && year > 0).then_some(0)? };
    let (before, length) = *MONTHS[usize::from(since_1900 % 4 == 0)].get(usize::from(month))?;
    let days = since_1900 * 365 + (since_1900 - 1) / 4 + u32::from(before) + u32::from(day);
    (day.wrapping_sub(1) < length).then_some(i64::from(days) - 25_568)
}

#[inline(always)]
pub fn date(text: &[u8]) -> Option<i64> {
    days(text.try_into().ok()?)
}

/// `2024-10-31 09:05:00[.250]` in microseconds, and the text after it.
#[inline(always)]
pub fn timestamp(text: &[u8]) -> Option<(i64, &[u8])> {
    let (start, mut rest) = text.split_first_chunk::<19>()?;
    let [hour, _, _, minute, _, _, second, _] = pairs(&start[11..], b"00:00:00", 0x0000_ff00_00ff_0000)?;
    if hour > 23 || minute > 59 || second > 59 || !matches!(start[10], b' ' | b'T') {
        return None;
    }
    let seconds = days(start.first_chunk()?)? * 86_400
        + (i64::from(hour) * 60 + i64::from(minute)) * 60
        + i64::from(second);
    let (mut fraction, mut digits) = (0, 0);
    if let [b'.', b'0'..=b'9', ..] = rest {
        rest = &rest[1..];
        while let ([digit @ b'0'..=b'9', after @ ..], 0..6) = (rest, digits) {
            (fraction, digits, rest) = (fraction * 10 + i64::from(digit - b'0'), digits + 1, after);
        }
    }
    Some((seconds * 1_000_000 + fraction * POWERS[6 - digits], rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::number;
    use super::*;
    use crate::time::{calendar, iso};

    #[test]
    fn every_day_agrees_with_the_calendar() {
        for expected in calendar::days_from(1901, 1, 1).unwrap()..calendar::days_from(2100, 1, 1).unwrap() {
            let mut text = Vec::new();
            iso::write_date(&mut text, expected);
            assert_eq!(date(&text), Some(expected));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn numbers_agree_with_the_general_rule(text in "-?[0-9]{0,9}[.,e/]?[0-9]{0,5}(e[0-9]{1,3})?", comma: bool, scale in 0u8..10) {
            let mark = if comma { b',' } else { b'.' };
            let general = number::parse(text.as_bytes(), mark).filter(|number| !number.code);
            let padded = format!("{text},12345678");
            if let Some((ticks, evidence)) = (!text.is_empty()).then(|| exact(padded.as_bytes(), 0..text.len(), mark, scale)).flatten() {
                let (digits, places) = general.unwrap().exact().unwrap();
                prop_assert_eq!((i128::from(ticks), evidence), (digits * 10i128.pow((scale - places).into()), general.unwrap().evidence));
            }
            if let Some(quick) = float(text.as_bytes(), mark) {
                prop_assert_eq!(Some(quick), general.and_then(|number| Some((number.float()?, number.evidence))));
            }
        }

        #[test]
        fn timestamps_agree_with_the_general_rule(text in "(19|20|21)[0-9]{2}-[01][0-9]-[0-3][0-9][ T][0-2][0-9][:.][0-6][0-9]:[0-6][0-9](\\.[0-9]{0,7})?") {
            if let Some((micros, [])) = timestamp(text.as_bytes()) {
                prop_assert_eq!(Some(i128::from(micros) * 1000), iso::parse(text.as_bytes()).map(iso::Written::local_nanos));
            }
        }
    }
}
