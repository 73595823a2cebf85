//! A shortcut for records that are laid out like an earlier one, however they nest.
//!
//! Programs write each record with the same bytes between its values. Those bytes are learnt from a record
//! that serde has read, and are then only compared. The values are held to JSON's grammar, so a template
//! takes no record that serde would refuse.

use std::ops::Range;

use serde_json::value::RawValue;

use crate::io::infer::{Cell, Cells, digit_count};

/// Records of more kinds than this take turns.
const MOST_TEMPLATES: usize = 8;

struct Template {
    /// The bytes before each value, and the value's column.
    values: Vec<(Literal, usize)>,
    end: Literal,
    has_array: bool,
    /// The columns that it has no value for.
    missing: Vec<usize>,
}

/// Bytes to compare. Most are few enough for one step.
struct Literal {
    bytes: Box<[u8]>,
    word: u128,
    mask: u128,
}

impl Literal {
    fn new(bytes: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().take(16).rfold(0, |word, byte| word << 8 | u128::from(*byte));
        Self { bytes: bytes.into(), word: word(bytes), mask: word(&[0xff; 16][..bytes.len().min(16)]) }
    }

    /// Where it ends, if it is at `at`.
    #[inline(always)]
    fn after(&self, text: &[u8], at: usize) -> Option<usize> {
        let is_there = match text[at..].first_chunk() {
            Some(word) if self.bytes.len() <= 16 => u128::from_le_bytes(*word) & self.mask == self.word,
            _ => text[at..].starts_with(&self.bytes),
        };
        is_there.then_some(at + self.bytes.len())
    }
}

#[derive(Clone, Default)]
enum Found {
    #[default]
    Null,
    Bare(Range<usize>),
    Text(Range<usize>),
    /// In the buffer of unescaped text.
    Unescaped(Range<usize>),
}

#[derive(Default)]
pub struct Templates {
    /// The one that last matched is first.
    known: Vec<Template>,
    found: Vec<Found>,
    unescaped: Vec<u8>,
    /// Records that had to be learnt from, less those that matched.
    misses: isize,
}

impl Templates {
    /// `values` are the spans of `record` that are values, each with its place among the `columns`.
    pub fn learn(&mut self, record: &str, values: &[(Range<usize>, usize)], columns: usize) {
        self.misses += 1;
        if self.is_in_vain() {
            return self.known.clear();
        }
        let (bytes, mut end) = (record.as_bytes(), 0);
        let before = |(span, column): &(Range<usize>, usize)| {
            (Literal::new(&bytes[std::mem::replace(&mut end, span.end)..span.start]), *column)
        };
        let has_array = values.iter().any(|(span, _)| bytes[span.start] == b'[');
        let mut has_value = vec![false; columns];
        values.iter().for_each(|(_, column)| has_value[*column] = true);
        let missing = (0..columns).filter(|column| !has_value[*column]).collect();
        let values = values.iter().map(before).collect();
        self.found.resize(columns, Found::Null);
        self.known.truncate(MOST_TEMPLATES - 1);
        self.known.insert(0, Template { values, end: Literal::new(&bytes[end..]), has_array, missing });
    }

    /// Hardly two records are alike.
    fn is_in_vain(&self) -> bool {
        self.misses > 4 * MOST_TEMPLATES as isize
    }

    /// Pushes the cells of the record that `text` starts with and gives its length, or declines.
    #[inline]
    pub fn read(&mut self, text: &str, cells: &mut Cells) -> Option<usize> {
        let Self { known, found, unescaped, .. } = self;
        let (index, length) = known.iter().enumerate().find_map(|(index, template)| {
            unescaped.clear();
            Some((index, template.read(text, found, unescaped)?))
        })?;
        known[index].missing.iter().for_each(|column| found[*column] = Found::Null);
        if index > 0 {
            known.swap(0, index);
        }
        self.misses -= 1;
        for value in found {
            match value {
                Found::Null => cells.push(Cell { text: b"", quoted: false }),
                Found::Bare(span) => cells.push_part(text.as_bytes(), span.clone(), false),
                Found::Text(span) => cells.push_part(text.as_bytes(), span.clone(), true),
                Found::Unescaped(span) => cells.push(Cell { text: &unescaped[span.clone()], quoted: true }),
            }
        }
        Some(length)
    }
}

impl Template {
    #[inline(always)]
    fn read(&self, text: &str, found: &mut [Found], unescaped: &mut Vec<u8>) -> Option<usize> {
        let (bytes, mut at) = (text.as_bytes(), 0);
        for (before, column) in &self.values {
            at = before.after(bytes, at)?;
            let rest = &bytes[at..];
            let bare = |length: usize| (Found::Bare(at..at + length), at + length);
            (found[*column], at) = match rest {
                [b'"', ..] => string(text, at, unescaped)?,
                [b'0'..=b'9' | b'-', ..] => bare(number(rest)?),
                [b'n', b'u', b'l', b'l', ..] => (Found::Null, at + 4),
                [b't', b'r', b'u', b'e', ..] => bare(4),
                [b'f', b'a', b'l', b's', b'e', ..] => bare(5),
                [b'[', ..] if self.has_array => {
                    bare(raw(&text[at..]).filter(|raw| !raw.contains(['\n', '\r']))?.len())
                }
                _ => return None,
            };
        }
        self.end.after(bytes, at)
    }
}

/// The value that `text` starts with, as it is written.
fn raw(text: &str) -> Option<&str> {
    Some(serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().next()?.ok()?.get())
}

/// The length of the number that `text` starts with.
#[inline(always)]
fn number(text: &[u8]) -> Option<usize> {
    let digits = |start: usize| {
        let count = digit_count(&text[start..]);
        (count > 0).then_some(start + count)
    };
    let first = usize::from(text[0] == b'-');
    let mut end = digits(first).filter(|end| text[first] != b'0' || *end == first + 1)?;
    if text.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        end = digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

/// The first quote, backslash or control character from `at` on, sought eight bytes at a time.
#[inline(always)]
fn special(bytes: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, byte: u8| word.wrapping_sub(ONES * u64::from(byte)) & !word;
    while let Some(word) = bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes) {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let marks = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (ONES << 7);
        if marks != 0 {
            return Some(at + marks.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    (at..bytes.len()).find(|at| matches!(bytes[*at], b'"' | b'\\' | ..b' '))
}

/// The string whose quote is at `open`, and where it ends.
#[inline]
fn string(text: &str, open: usize, unescaped: &mut Vec<u8>) -> Option<(Found, usize)> {
    let (bytes, start) = (text.as_bytes(), unescaped.len());
    let (mut copied, mut at) = (open + 1, special(bytes, open + 1)?);
    if bytes[at] == b'"' {
        return Some((Found::Text(copied..at), at + 1));
    }
    loop {
        unescaped.extend_from_slice(&bytes[copied..at]);
        unescaped.push(match bytes[at..] {
            [b'"', ..] => return Some((Found::Unescaped(start..unescaped.len()), at + 1)),
            [b'\\', byte @ (b'"' | b'\\' | b'/'), ..] => byte,
            [b'\\', b'n', ..] => b'\n',
            [b'\\', b't', ..] => b'\t',
            _ => break,
        });
        (copied, at) = (at + 2, special(bytes, at + 2)?);
    }
    let written = raw(&text[open..])?;
    unescaped.truncate(start);
    unescaped.extend_from_slice(serde_json::from_str::<String>(written).ok()?.as_bytes());
    Some((Found::Unescaped(start..unescaped.len()), open + written.len()))
}
