//! A log's lines, as text that is fit to keep.

use std::borrow::Cow;
use std::ops::Range;

const ESCAPE: u8 = 0x1b;

/// Where each line that is not blank lies. It ends at LF, CR or CRLF.
#[inline]
pub fn spans(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    let lines = memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]);
    lines
        .map(move |end| std::mem::replace(&mut next, end + 1)..end)
        .filter(|line| !text[line.clone()].trim_ascii_start().is_empty())
}

/// The same lines, the last first.
pub fn spans_backwards(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = text.len();
    let starts = memchr::memchr2_iter(b'\n', b'\r', text).rev().map(|at| at + 1).chain([0]);
    starts
        .map(move |start| start..std::mem::replace(&mut end, start.saturating_sub(1)))
        .filter(|line| !text[line.clone()].trim_ascii_start().is_empty())
}

pub fn is_indented(line: &[u8]) -> bool {
    matches!(line, [b' ' | b'\t', ..])
}

/// Whether [`cleaned`] would leave all of `text` as it is.
#[inline]
pub fn is_clean(text: &[u8]) -> bool {
    memchr::memchr2(ESCAPE, 0, text).is_none() && simdutf8::basic::from_utf8(text).is_ok()
}

/// The line without its colour codes and zero bytes, and with U+FFFD for what is not UTF-8. Adds the count
/// of those bytes to `bad`.
pub fn cleaned<'a>(line: &'a [u8], bad: &mut usize) -> Cow<'a, [u8]> {
    if is_clean(line) {
        return Cow::Borrowed(line);
    }
    let (mut plain, mut rest) = (Vec::with_capacity(line.len()), line);
    while let Some(at) = memchr::memchr2(ESCAPE, 0, rest) {
        plain.extend_from_slice(&rest[..at]);
        // A file that is emptied under its writer, or cut off by a crash, has a run of zeros.
        let length = if rest[at] == 0 { Some(1) } else { colour_code(&rest[at..]) };
        plain.extend(length.is_none().then_some(ESCAPE));
        rest = &rest[at + length.unwrap_or(1)..];
    }
    plain.extend_from_slice(rest);
    Cow::Owned(repaired(&plain, bad).into_owned())
}

/// The text with U+FFFD for what is not UTF-8. Adds the count of those bytes to `bad`.
pub fn repaired<'a>(text: &'a [u8], bad: &mut usize) -> Cow<'a, [u8]> {
    if simdutf8::basic::from_utf8(text).is_ok() {
        return Cow::Borrowed(text);
    }
    *bad += text.utf8_chunks().map(|chunk| chunk.invalid().len()).sum::<usize>();
    Cow::Owned(String::from_utf8_lossy(text).into_owned().into_bytes())
}

/// The length of the code that `text` starts with, if it sets a style, clears the line or marks a link.
fn colour_code(text: &[u8]) -> Option<usize> {
    match text {
        [_, b'[', rest @ ..] => {
            let numbers = rest.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
            matches!(rest.get(numbers), Some(b'm' | b'K')).then_some(numbers + 3)
        }
        [_, b'(', b'B', ..] => Some(3),
        [_, b']', b'8', b';', rest @ ..] => {
            let end = memchr::memchr2(7, ESCAPE, rest)?;
            Some(4 + end + if rest[end..].starts_with(b"\x1b\\") { 2 } else { usize::from(rest[end] == 7) })
        }
        _ => None,
    }
}
