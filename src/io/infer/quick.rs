//! Shortcuts for the plainest numbers, eight digits at a time. Each gives exactly what the general
//! rule gives, or `None` to leave the cell to it.

use std::ops::Range;

use super::floats::{PRINTED_DIGITS, SAFE_DIGITS, faithful_float, rounds_to};
use super::number::Evidence;

pub const ZEROS: u64 = 0x3030_3030_3030_3030;
pub const POWERS: [u64; 20] = {
    let (mut powers, mut power) = ([1; 20], 1);
    while power < 20 {
        powers[power] = powers[power - 1] * 10;
        power += 1;
    }
    powers
};

/// The top bit of each byte that is over 9. A byte after one that is may be marked too.
#[inline(always)]
pub fn over_nine(word: u64) -> u64 {
    (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080
}

/// The digits that `text` starts with, counted with no branch for each.
#[inline(always)]
pub fn digit_count(text: &[u8]) -> usize {
    let mut count = 0;
    while let Some(word) = text[count..].first_chunk() {
        match over_nine(u64::from_le_bytes(*word) ^ ZEROS) {
            0 => count += 8,
            marks => return count + marks.trailing_zeros() as usize / 8,
        }
    }
    count + text[count..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Eight digit values, the first in the lowest byte, as one number.
#[inline(always)]
pub fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(2561) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_ffff_0000_ffff;
    u64::from(fours as u32) * 10_000 + (fours >> 32)
}

/// Whether a number with this first digit and `whole` digits before its mark is like `007` or `.5`.
#[inline(always)]
pub fn is_code(first: u64, whole: i64) -> bool {
    // No short circuits: the lengths vary from row to row, so branches on them would be mispredicted.
    (whole <= 0) | (first == 0) & (whole > 1)
}

/// Whether its mark could as well part thousands.
#[inline(always)]
pub fn is_open(first: u64, whole: i64, places: i64) -> bool {
    (places == 3) & (whole <= 3) & (first != 0)
}

/// What a number with `whole` digits before its mark and `places` after says about the mark.
#[inline(always)]
fn evidence(first: u8, whole: usize, places: usize) -> Option<Evidence> {
    static BY_COUNT: [Evidence; 3] = [Evidence::None, Evidence::Settles, Evidence::Open];
    let (first, whole) = (u64::from(first ^ b'0'), whole as i64);
    let evidence = BY_COUNT[usize::from(places > 0) + usize::from(is_open(first, whole, places as i64))];
    (!is_code(first, whole)).then_some(evidence)
}

/// `-123.45`, of up to 18 digits, on a scale of up to nine places.
#[inline]
pub fn exact(text: &[u8], mark: u8, scale: u8) -> Option<(i64, Evidence)> {
    let body = Some(text.strip_prefix(b"-").unwrap_or(text)).filter(|body| body.len() <= 18)?;
    let (mut digits, mut whole) = (0, body.len());
    for (index, byte) in body.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => digits = digits * 10 + i64::from(digit),
            _ if *byte == mark && whole == body.len() && index + 1 < body.len() => whole = index,
            _ => return None,
        }
    }
    let places = (body.len() - whole).saturating_sub(1);
    let size = digits.checked_mul(*POWERS.get(usize::from(scale).checked_sub(places)?)? as i64)?;
    Some((if body.len() < text.len() { -size } else { size }, evidence(*body.first()?, whole, places)?))
}

/// For each count of places, 64 bits of ten to minus that power, rounded down, and their binary exponent.
const RECIPROCALS: [(u64, u32); 20] = {
    let (mut table, mut places) = ([(1 << 63, 63); 20], 1);
    while places < 20 {
        let power = 10u128.pow(places as u32);
        let shift = 64 + power.ilog2();
        table[places] = (((1 << shift) / power) as u64, shift);
        places += 1;
    }
    table
};

/// The float nearest to `digits` with this many places, by one wide product (the method of Eisel and
/// Lemire), unless that leaves it too near halfway between two floats to tell.
#[inline(always)]
fn nearest(digits: u64, places: usize) -> Option<f64> {
    let ((reciprocal, shift), zeros) =
        (*RECIPROCALS.get(places)?, std::num::NonZero::new(digits)?.leading_zeros());
    let product = ((u128::from(digits << zeros) * u128::from(reciprocal)) >> 64) as u64;
    let short = product.leading_zeros();
    // The true value is less than 4 above this, whose low 11 bits are rounded off.
    let top = product << short;
    let exponent = u64::from(1022 + 127 - shift - zeros - short);
    ((top & 0x7ff).abs_diff(0x400) > 4)
        .then(|| f64::from_bits((exponent << 52) + (top >> 11) + (top >> 10 & 1)))
}

/// For each count of places, the last that many of 24 bytes.
const LAST_BYTES: [[u64; 3]; 20] = {
    let (mut masks, mut count) = ([[0; 3]; 20], 1);
    while count < 20 {
        masks[count] = masks[count - 1];
        masks[count][(24 - count) / 8] |= 0xff << (8 * ((24 - count) % 8));
        count += 1;
    }
    masks
};

/// A float with no groups, unless it may lose a digit. The span is not empty.
#[inline(always)]
pub fn float(buffer: &[u8], span: Range<usize>, mark: u8) -> Option<(f64, Evidence)> {
    match plain_float(buffer, span.clone(), mark) {
        None => any_float(&buffer[span], mark),
        read => read,
    }
}

/// `-12.3456789012345`, with up to 7 digits before the mark and 19 in all.
#[inline(always)]
fn plain_float(buffer: &[u8], span: Range<usize>, mark: u8) -> Option<(f64, Evidence)> {
    let negative = buffer[span.start] == b'-';
    let start = span.start + usize::from(negative);
    let (head, tail) =
        (buffer[start..].first_chunk::<8>()?, buffer[..span.end].last_chunk::<24>()?.as_chunks().0);
    let values = u64::from_le_bytes(*head) ^ ZEROS;
    let whole = over_nine(values).trailing_zeros() as usize / 8;
    let places = (span.end - start).wrapping_sub(whole + 1);
    if !(1..=19 - whole).contains(&places) || head.get(whole) != Some(&mark) {
        return None;
    }
    let evidence = evidence(head[0], whole, places)?;
    let digits = |word: usize| {
        let values = (u64::from_le_bytes(tail[word]) ^ ZEROS) & LAST_BYTES[places][word];
        (eight_digits(values), over_nine(values))
    };
    let (low, middle, high) = (digits(2), digits(1), if places > 16 { digits(0) } else { (0, 0) });
    if low.1 | middle.1 | high.1 != 0 {
        return None;
    }
    let fraction = high.0 * POWERS[16] + middle.0 * POWERS[8] + low.0;
    let digits = eight_digits(values << (64 - 8 * whole)) * POWERS[places] + fraction;
    let size = nearest(digits, places)?;
    rounds_to(size, digits, places)
        .then(|| (f64::from_bits(size.to_bits() | u64::from(negative) << 63), evidence))
}

#[inline(never)]
fn any_float(text: &[u8], mark: u8) -> Option<(f64, Evidence)> {
    let body = text.strip_prefix(b"-").unwrap_or(text);
    let whole = body.iter().take_while(|byte| byte.is_ascii_digit()).count();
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
    let holds = match body.iter().rposition(u8::is_ascii_alphabetic) {
        Some(end) => float.is_normal() && evidence != Evidence::Open && end <= PRINTED_DIGITS + 1,
        None if whole + places <= SAFE_DIGITS => true,
        None if whole + places <= 30 => {
            let digits = body
                .iter()
                .filter(|byte| **byte != mark)
                .fold(0, |sum, byte| sum * 10 + i128::from(byte - b'0'));
            u64::try_from(digits).is_ok_and(|digits| rounds_to(float, digits, places))
                || faithful_float(digits, places as u8).is_some()
        }
        None => false,
    };
    holds.then_some((float, evidence))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::number;
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn numbers_agree_with_the_general_rule(text in "-?[0-9]{0,9}[.,e/]?[0-9]{0,5}(e[0-9]{1,3})?", comma: bool, scale in 0u8..10) {
            let mark = if comma { b',' } else { b'.' };
            let general = number::parse(text.as_bytes(), mark).filter(|number| !number.code);
            if let Some((ticks, evidence)) = exact(text.as_bytes(), mark, scale) {
                let (digits, places) = general.unwrap().exact().unwrap();
                prop_assert_eq!((i128::from(ticks), evidence), (digits * 10i128.pow((scale - places).into()), general.unwrap().evidence));
            }
            let buffer = format!("{:7>24}{text},12345678", ",");
            if let Some(quick) = (!text.is_empty()).then(|| float(buffer.as_bytes(), 24..24 + text.len(), mark)).flatten() {
                prop_assert_eq!(Some(quick), general.and_then(|number| Some((number.faithful_float()?, number.evidence))));
            }
        }

        #[test]
        fn long_floats_are_the_nearest_and_keep_their_digits(text in "-?(0|[1-9][0-9]{0,6})\\.[0-9]{4,19}") {
            let buffer = format!("{:7>24}{text},12345678", ",");
            let read = float(buffer.as_bytes(), 24..24 + text.len(), b'.').map(|(read, _)| read.to_bits());
            let (nearest, written) = (text.parse::<f64>().unwrap(), text.trim_end_matches('0').trim_end_matches('.'));
            let places = written.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            let comes_back = format!("{nearest:.places$}") == written || nearest.to_string() == written;
            prop_assert_eq!(read, comes_back.then_some(nearest.to_bits()));
        }
    }
}
