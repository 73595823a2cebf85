//! What one cell looks like by itself, for telling a header from the rows under it.

use super::number::{self};
use super::{quick, quick_time};
use crate::base::time::lengths::{self};
use crate::base::time::spelled::{self, Shape};
use crate::io::DateOrder;

/// What stands for a missing number, date or bool, in any case.
const MISSING: [&str; 19] = [
    "NA", "N/A", "null", "None", ".", "-", "--", "---", "***", "#N/A", "..", "...", "…", ":", "–", "—",
    "\\N", "NaT", "<NA>",
];

/// Without spaces at either end, unbreakable ones included.
#[inline]
pub(super) fn trimmed(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii();
    match text {
        [0xc2, 0xa0, ..] | [.., 0xc2, 0xa0] => {
            str::from_utf8(text).map_or(text, |text| text.trim().as_bytes())
        }
        _ => text,
    }
}

pub(super) fn is_marker(text: &[u8]) -> bool {
    MISSING.iter().any(|marker| marker.as_bytes().eq_ignore_ascii_case(text))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Missing,
    Text,
    Bool,
    Time,
    Year,
    Number,
}

pub fn look(text: &[u8]) -> Look {
    let text = trimmed(text);
    let is = |word: &str| word.as_bytes().eq_ignore_ascii_case(text);
    // Each of many small files has thousands of cells looked at, and most are in the plainest spellings.
    let is_plain_time = |(day, rest): (&[u8; 10], &[u8])| {
        quick_time::day(day, None).is_some()
            && (rest.is_empty() || matches!(quick_time::clock(rest), Some((_, []))))
    };
    if text.split_first_chunk().is_some_and(is_plain_time) {
        return Look::Time;
    } else if matches!(
        text,
        [b'1', b'8' | b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0' | b'1', b'0'..=b'9', b'0'..=b'9']
    ) {
        return Look::Year;
    } else if quick::exact(text, b'.', 9).is_some() {
        return Look::Number;
    }
    // The order matters only to a date in digits.
    let orders =
        if text.iter().filter(|byte| b"/-.".contains(byte)).count() > 1 { DateOrder::ALL.len() } else { 1 };
    if text.is_empty() || is_marker(text) || is("nan") {
        Look::Missing
    } else if is("true") || is("false") {
        Look::Bool
    } else if !text.iter().any(u8::is_ascii_digit) {
        Look::Text
    } else if b".,".iter().any(|mark| number::parse(text, *mark).is_some()) {
        Look::Number
    } else if (DateOrder::ALL.iter().take(orders))
        .any(|order| spelled::parse(text, *order).is_some_and(|read| read.shape != Shape::Period))
        || lengths::parse(text, false).is_some()
    {
        Look::Time
    } else {
        Look::Text
    }
}
