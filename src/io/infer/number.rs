//! Numbers as people write them: grouped, with a currency or percent sign, or in brackets.
//!
//! The caller names the decimal mark, and each number says whether the other would have read it too.

use super::floats::{self, FLOAT_DIGITS, PRINTED_DIGITS, SAFE_DIGITS};
use super::units::{self, SIGNS};
use crate::table::MAX_DIGITS;

const SPACES: [&str; 4] = [" ", "\u{a0}", "\u{202f}", "\u{2009}"];
const APOSTROPHES: [&str; 2] = ["'", "’"];

/// What a value says about a question that its column must answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    None,
    /// It has another meaning under the other answer.
    Open,
    /// It has no meaning under the other answer.
    Settles,
}

#[derive(Clone, Copy, Debug)]
pub struct Number<'a> {
    negative: bool,
    /// Digits, groups, the mark and the exponent.
    body: &'a [u8],
    mark: u8,
    /// All the digits as one number, if there are few enough.
    digits: Option<i128>,
    /// How many they are, from the first that is not zero.
    count: usize,
    pub places: usize,
    pub exponent: Option<i32>,
    pub evidence: Evidence,
    pub unit: Option<&'a str>,
    /// It has more than digits, a leading minus, a mark and an exponent.
    pub formatted: bool,
    /// Like `0042` or `+4930123456`, which would not be the same as a number.
    pub code: bool,
    /// Like `10.120.200.254`, which may as well be a network address.
    pub doubtful: bool,
}

/// `inf`, `-Infinity` and `NaN`.
pub fn special(text: &[u8]) -> Option<f64> {
    let word = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let known = ["inf", "infinity", "nan"].iter().any(|name| name.as_bytes().eq_ignore_ascii_case(word));
    known.then(|| fast_float2::parse(text).ok()).flatten()
}

/// `$ -`, which is how a spreadsheet's accounting format shows zero.
pub fn is_accounting_zero(text: &[u8]) -> bool {
    let unit = text.strip_suffix(b"-").or(text.strip_prefix(b"-")).map(<[u8]>::trim_ascii);
    unit.is_some_and(|unit| SIGNS.iter().any(|known| known.as_bytes() == unit))
}

#[derive(Default)]
struct Affixes {
    negative: bool,
    signs: u8,
    brackets: (u8, u8),
    unit: Option<&'static str>,
}

impl Affixes {
    /// Removes signs, brackets, spaces and a unit from one end of `text`.
    fn strip<'a>(&mut self, mut text: &'a [u8], front: bool) -> Option<&'a [u8]> {
        loop {
            let edge = *if front { text.first() } else { text.last() }?;
            if edge.is_ascii_digit() || front && matches!(edge, b'.' | b',') {
                return Some(text);
            }
            let mut cut = |affixes: &[&'static str]| {
                let rest = |affix: &str| {
                    // One byte rules out most, without a call to compare them.
                    match affix.as_bytes() {
                        affix if front && affix.first() == Some(&edge) => text.strip_prefix(affix),
                        affix if !front && affix.last() == Some(&edge) => text.strip_suffix(affix),
                        _ => None,
                    }
                };
                let (affix, rest) = affixes.iter().find_map(|affix| Some((*affix, rest(affix)?)))?;
                text = rest;
                Some(affix)
            };
            if let Some(sign) = cut(if front { &["-", "+", "−", "–"] } else { &["-"] }) {
                (self.negative, self.signs) = (sign != "+", self.signs.checked_add(1)?);
            } else if cut(if front { &["("] } else { &[")"] }).is_some() {
                let count = if front { &mut self.brackets.0 } else { &mut self.brackets.1 };
                *count = count.checked_add(1)?;
            } else if cut(&SPACES).is_none() && self.unit.replace(cut(SIGNS)?).is_some() {
                return None;
            }
        }
    }
}

/// Reads `text`, in which `mark` (a point or a comma) comes before the fraction.
pub fn parse(text: &[u8], mark: u8) -> Option<Number<'_>> {
    let mut affixes = Affixes::default();
    let body = affixes.strip(text, true).and_then(|rest| affixes.strip(rest, false))?;
    let bracketed = match (affixes.brackets, affixes.signs) {
        ((0, 0), 0 | 1) => false,
        ((1, 1), 0) => true,
        _ => return None,
    };
    let (mut rest, mut value, mut count) = (body, 0u128, 0);
    let mut run = |rest: &mut &[u8]| {
        let (digits, after) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        for digit in digits {
            value = value.wrapping_mul(10).wrapping_add(u128::from(digit - b'0'));
            count += usize::from(count > 0 || *digit != b'0');
        }
        *rest = after;
        digits.len()
    };
    let lead = run(&mut rest);
    let other = if mark == b'.' { "," } else { "." };
    let grouping = match rest.first() {
        Some(byte) if *byte != mark => [other]
            .into_iter()
            .chain(SPACES)
            .chain(APOSTROPHES)
            .find(|group| rest.starts_with(group.as_bytes())),
        _ => None,
    };
    let (mut groups, mut size, mut pairs) = (0, lead, 0);
    while let Some(after) = grouping.and_then(|group| rest.strip_prefix(group.as_bytes())) {
        rest = after;
        (groups, size) = (groups + 1, run(&mut rest));
        pairs += usize::from(size == 2);
        if !(2..=3).contains(&size) {
            return None;
        }
    }
    // India groups in pairs above the last three digits.
    let regular = pairs == 0 || grouping == Some(",") && pairs == groups - 1 && lead <= 2;
    if groups > 0 && !(size == 3 && regular && (1..=3).contains(&lead) && body[0] != b'0') {
        return None;
    }
    let marked = rest.first() == Some(&mark);
    rest = &rest[usize::from(marked)..];
    let places = run(&mut rest);
    let exponent = match rest {
        [] => None,
        [b'e' | b'E', power @ ..] if groups == 0 => Some(str::from_utf8(power).ok()?.parse().ok()?),
        _ => return None,
    };
    if lead + places == 0 || marked && places == 0 && exponent.is_none() {
        return None;
    }
    let could_be_group =
        places == 3 && (1..=3).contains(&lead) && body[0] != b'0' && groups == 0 && exponent.is_none();
    let evidence = match (marked, grouping == Some(other)) {
        (true, _) if could_be_group => Evidence::Open,
        (false, true) if groups == 1 => Evidence::Open,
        (false, false) => Evidence::None,
        _ => Evidence::Settles,
    };
    // Banks pad amounts with zeros, but `01.05` and `0042` are codes.
    let padded = lead > 1 && body[0] == b'0' && !(marked && (affixes.signs > 0 || lead > 4));
    let telephone =
        text[0] == b'+' && !marked && affixes.unit.is_none() && count >= 9 && grouping != Some(other);
    let octets = || body.split(|byte| *byte == b'.').all(|part| part.len() < 3 || part <= b"255".as_slice());
    Some(Number {
        negative: affixes.negative || bracketed,
        body,
        mark,
        digits: (count <= MAX_DIGITS.into()).then_some(value as i128),
        count,
        places,
        exponent,
        evidence,
        unit: affixes.unit.map(units::usual_sign),
        formatted: groups > 0 || body.len() + usize::from(matches!(text[0], b'-' | b'+')) < text.len(),
        code: padded || telephone,
        doubtful: groups == 3 && grouping == Some(".") && !marked && body.len() == text.len() && octets(),
    })
}

/// As [`parse`], and with a measure such as `kg` too.
pub fn parse_measured(text: &[u8], mark: u8) -> Option<Number<'_>> {
    parse(text, mark).or_else(|| {
        let (number, unit) = units::split_measure(text)?;
        let number = parse(number, mark).filter(|number| number.unit.is_none())?;
        Some(Number { unit: Some(unit), formatted: true, ..number })
    })
}

impl Number<'_> {
    pub fn is_zero(&self) -> bool {
        self.count == 0
    }

    /// Whether both are the same number, however each is spelled.
    pub fn equals(&self, other: &Self) -> bool {
        let trimmed = |(mut digits, mut places): (i128, u8)| {
            while places > 0 && digits % 10 == 0 {
                digits /= 10;
                places -= 1;
            }
            (digits, places)
        };
        match self.exact().zip(other.exact()) {
            Some((own, other)) => trimmed(own) == trimmed(other),
            None => self.float().is_some_and(|float| other.float() == Some(float)),
        }
    }

    /// The nearest float, unless it would change a digit.
    pub fn faithful_float(&self) -> Option<f64> {
        let most = if self.exponent.is_some() { PRINTED_DIGITS } else { SAFE_DIGITS };
        match self.exact() {
            _ if self.count <= most => self.float(),
            Some((digits, places)) => floats::faithful_float(digits, places),
            None => {
                let mantissa = self.body.iter().take_while(|byte| !byte.is_ascii_alphabetic());
                let digits: String =
                    mantissa.filter(|byte| byte.is_ascii_digit()).map(|byte| *byte as char).collect();
                self.float().filter(|float| floats::prints_as(*float, digits.trim_start_matches('0')))
            }
        }
    }

    /// Whether a program may have printed it from a float, though not to the nearest last digit.
    pub fn is_float_sized(&self) -> bool {
        self.places > 0 && self.count <= FLOAT_DIGITS
    }

    /// The digits, and how many of them are places. `None` past 38 of either.
    pub fn exact(&self) -> Option<(i128, u8)> {
        let digits = if self.negative { -self.digits? } else { self.digits? };
        match self.places as i64 - i64::from(self.exponent.unwrap_or(0)) {
            places @ 0..=38 => Some((digits, places as u8)),
            places => Some((digits.checked_mul(10i128.checked_pow((-places).try_into().ok()?)?)?, 0)),
        }
    }

    /// The nearest float, unless it is out of range.
    pub fn float(&self) -> Option<f64> {
        let plain = |byte: &u8| match *byte {
            byte if byte == self.mark => Some(b'.'),
            byte => matches!(byte, b'0'..=b'9' | b'e' | b'E' | b'+' | b'-').then_some(byte),
        };
        let size: f64 = fast_float2::parse(self.body.iter().filter_map(plain).collect::<Vec<u8>>()).ok()?;
        (size.is_finite() && (size != 0.0 || self.digits == Some(0))).then_some(if self.negative {
            -size
        } else {
            size
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_keep_their_exact_value() {
        for (text, mark, exact, evidence) in [
            ("-1.234,56 €", b',', (-123_456, 2), Evidence::Settles),
            ("($1,320.05)", b'.', (-132_005, 2), Evidence::Settles),
            ("+ £1,100.00", b'.', (110_000, 2), Evidence::Settles),
            ("CHF 11'373.94", b'.', (1_137_394, 2), Evidence::Settles),
            ("1\u{202f}234", b',', (1234, 0), Evidence::None),
            ("12,34,567", b'.', (1_234_567, 0), Evidence::Settles),
            ("1,234", b'.', (1234, 0), Evidence::Open),
            ("1,234", b',', (1234, 3), Evidence::Open),
            ("0,234", b',', (234, 3), Evidence::Settles),
            ("12.50-", b'.', (-1250, 2), Evidence::Settles),
            ("−.5%", b'.', (-5, 1), Evidence::Settles),
            ("1.5e3", b'.', (1500, 0), Evidence::Settles),
        ] {
            let number = parse(text.as_bytes(), mark).unwrap();
            assert_eq!((number.exact(), number.evidence), (Some(exact), evidence), "{text}");
        }
    }

    #[test]
    fn near_misses_are_not_numbers() {
        for text in [
            "1,23", "1,2345", "0,234", "1.2.3", "(5", "-(5)", "--5", "$5€", "5 kg", "1e", "12,34,56", "1 2",
            "$", "5.",
        ] {
            assert!(parse(text.as_bytes(), b'.').is_none(), "{text}");
        }
    }
}
