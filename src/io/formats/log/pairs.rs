//! The `key=value` pairs of a logfmt line.

use std::ops::Range;

pub struct Pair {
    /// Empty for a word that is no pair.
    pub key: Range<usize>,
    /// Without its quotes.
    pub value: Range<usize>,
    pub has_escapes: bool,
    pub whole: Range<usize>,
}

#[inline]
pub fn of(line: &[u8]) -> impl Iterator<Item = Pair> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + line[at..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let is_key = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.@/".contains(byte) || !byte.is_ascii();
        let key_end = start + line[start..].iter().take_while(is_key).count();
        let is_pair = key_end > start && line.get(key_end) == Some(&b'=') && !line[start].is_ascii_digit();
        let (key, from) = if is_pair { (start..key_end, key_end + 1) } else { (start..start, start) };
        let (mut end, mut has_escapes) = (from + 1, false);
        if is_pair && line.get(from) == Some(&b'"') {
            while let Some(found) = line.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
                end += found;
                if line[end] == b'"' {
                    at = end + 1;
                    return Some(Pair { key, value: from + 1..end, has_escapes, whole: start..at });
                }
                has_escapes = true;
                end += 2;
            }
            // A line that is cut short ends its value.
            at = line.len();
            return Some(Pair { key, value: from + 1..at, has_escapes: false, whole: start..at });
        }
        at = from + line[from..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        Some(Pair { key, value: from..at, has_escapes: false, whole: start..at })
    })
}

/// Whether a line starts with a pair, has another, and has no more other words than pairs.
pub fn are_all_of(line: &[u8]) -> bool {
    let (pairs, words): (Vec<Pair>, Vec<Pair>) = of(line).partition(|pair| !pair.key.is_empty());
    pairs.len() >= words.len().max(2) && pairs[0].whole.start == 0
}

/// A quoted value, whose escapes are those of Go and JSON. One that has others stays as it is.
pub fn unescaped(value: &[u8]) -> Vec<u8> {
    serde_json::from_slice::<String>(&[b"\"", value, b"\""].concat())
        .map_or(value.to_vec(), String::into_bytes)
}
