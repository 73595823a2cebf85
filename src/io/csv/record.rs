//! What delimited text means, one record at a time.
//!
//! This is the `csv` crate's reading, which tests hold it to, with three changes: spaces may come
//! before an opening quote and after a closing one; a quote left open is a fault; and so is one that
//! runs over a line end only to close in the middle of a value, since it has swallowed rows.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memrchr};

use crate::io::chunks::last_line_end;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub text: Cow<'a, [u8]>,
    pub quoted: bool,
}

impl Field<'_> {
    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }
}

/// Where a quote opens that is never properly closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenQuote(pub usize);

pub struct Records<'a> {
    bytes: &'a [u8],
    separator: u8,
    /// Where the next record starts.
    pub at: usize,
    /// It has met a quote that strict readers take differently.
    pub odd_quotes: bool,
}

/// Just past the quote that closes a value whose text starts at `at`.
fn closing(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &bytes[at..])? + 1;
        if bytes.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8], separator: u8) -> Self {
        Self { bytes, separator, at: 0, odd_quotes: false }
    }

    /// Reads the next record into `fields`, keeping no more than `most`; `false` at the end.
    pub fn next(&mut self, fields: &mut Vec<Field<'a>>, most: usize) -> Result<bool, OpenQuote> {
        fields.clear();
        if self.at == self.bytes.len() {
            return Ok(false);
        }
        loop {
            let field = self.field()?;
            if fields.len() < most {
                fields.push(field);
            } else if !field.is_blank() {
                fields[most - 1] = field;
            }
            let (ending, more) = match self.bytes[self.at..] {
                [] => (0, false),
                [b'\r', b'\n', ..] => (2, false),
                [byte, ..] => (1, byte == self.separator),
            };
            self.at += ending;
            if !more {
                return Ok(true);
            }
        }
    }

    /// The text up to the next separator or line end.
    #[inline]
    fn unquoted(&mut self) -> &'a [u8] {
        let (rest, separator) = (&self.bytes[self.at..], self.separator);
        let length = rest
            .iter()
            .position(|byte| *byte == separator || matches!(byte, b'\n' | b'\r'))
            .unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    #[inline]
    fn field(&mut self) -> Result<Field<'a>, OpenQuote> {
        let spaces =
            self.bytes[self.at..].iter().take_while(|byte| **byte == b' ' && self.separator != b' ').count();
        let open = self.at + spaces;
        if self.bytes.get(open) != Some(&b'"') {
            let text = self.unquoted();
            self.odd_quotes |= text.contains(&b'"');
            return Ok(Field { text: text.into(), quoted: false });
        }
        self.at = closing(self.bytes, open + 1).ok_or(OpenQuote(open))?;
        let inside = &self.bytes[open + 1..self.at - 1];
        let after = self.unquoted();
        self.odd_quotes |= spaces + after.len() > 0;
        let after = after.trim_ascii_end();
        if after.is_empty() && !inside.contains(&b'"') {
            return Ok(Field { text: inside.into(), quoted: true });
        } else if !after.is_empty() && memchr2(b'\n', b'\r', inside).is_some() {
            return Err(OpenQuote(open));
        }
        Ok(Field {
            text: crate::io::columns::undoubled(inside).chain(after.iter().copied()).collect(),
            quoted: true,
        })
    }
}

/// The end of the last whole record in `bytes`, which start with one.
pub fn boundary(bytes: &[u8], separator: u8) -> Option<usize> {
    let near_end = outside_quotes(bytes, bytes.len() - bytes.len().min(4096).div_ceil(4), separator);
    last_end_after(bytes, near_end, separator).or_else(|| last_end_after(bytes, 0, separator))
}

/// A place before `end` that is surely outside quotes. An odd run of quotes after an ordinary
/// character either closes a value or is text in an unquoted one, so nothing before it matters.
fn outside_quotes(bytes: &[u8], mut end: usize, separator: u8) -> usize {
    while let Some(last) = memrchr(b'"', &bytes[..end]) {
        let run = bytes[..=last].iter().rev().take_while(|byte| **byte == b'"').count();
        end = last + 1 - run;
        let ordinary =
            bytes[..end].last().is_some_and(|byte| ![separator, b'\n', b'\r', b' '].contains(byte));
        if ordinary && run % 2 == 1 && bytes.get(last + 1).is_some_and(|next| *next != b'"') {
            return last + 1;
        }
    }
    0
}

fn last_end_after(bytes: &[u8], mut at: usize, separator: u8) -> Option<usize> {
    let mut found = None;
    loop {
        let Some(quote) = memchr(b'"', &bytes[at..]).map(|length| at + length) else {
            return last_line_end(&bytes[at..]).map(|end| at + end).or(found);
        };
        found = last_line_end(&bytes[at..=quote]).map(|end| at + end).or(found);
        let before = bytes[..quote].iter().rfind(|byte| **byte != b' ' || separator == b' ');
        at = match before.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte)) {
            true => match closing(bytes, quote + 1) {
                Some(end) => end,
                None => return found,
            },
            false => quote + 1,
        };
    }
}
