//! Reading and making text, and the operators on it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::LargeStringArray;
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use memchr::memmem::Finder;

use super::Site;
use super::lanes::{self, at, len_of, nulls_of};
use crate::base::error::{Result, fail};
use crate::base::memory;
use crate::base::parallel;
use crate::table::{Array, Dictionary, Values};

#[derive(Clone, Copy)]
pub struct Texts<'a>(&'a [u32], &'a Dictionary);

impl<'a> Texts<'a> {
    pub fn of(array: &'a Array) -> Result<Self> {
        match array.values() {
            Values::Text(codes, dictionary) => Ok(Self(codes, dictionary)),
            _ => fail!("expected text, found {}", array.ty()),
        }
    }

    #[inline]
    pub fn at(self, row: usize) -> &'a str {
        self.1.get(at(self.0, row))
    }

    /// The text of each of `rows`, by its place among them. In a bare loop, the cache misses overlap.
    pub fn gathered(self, rows: &[u32]) -> impl Fn(usize) -> &'a str + use<'a> {
        let codes = memory::collect(rows.iter().map(|row| at(self.0, *row as usize)));
        move |place| self.1.get(codes[place])
    }
}

/// Makes text row by row. `prepare` gives each piece a writer of its own, which sees no null row
/// and returns false to make a row null.
pub fn build<W: FnMut(usize, &mut String) -> bool>(
    operands: &[&Array],
    site: &Site,
    prepare: impl Fn() -> W + Sync,
) -> Result<Array> {
    let (len, nulls, job) = (len_of(operands.iter().copied()), nulls_of(operands), site.job);
    let size = AtomicUsize::new(0);
    let pieces = lanes::pieces(len, site, |rows| -> Result<_> {
        let (mut write, mut out, mut counted) = (prepare(), String::new(), 0);
        let (mut lengths, mut valid) = (Vec::with_capacity(rows.len()), NullBufferBuilder::new(rows.len()));
        for row in rows {
            let start = out.len();
            let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) && write(row, &mut out);
            out.truncate(if is_valid { out.len() } else { start });
            lengths.push(out.len() - start);
            valid.append(is_valid);
            if out.len() - counted > 1 << 16 {
                let so_far = size.fetch_add(out.len() - counted, Relaxed) + out.len() - counted;
                counted = out.len();
                // The pieces are yet to be copied into one.
                job.reserve(so_far as u64)?;
            }
        }
        out.shrink_to_fit();
        Ok((out, lengths, valid.finish()))
    })?;
    let pieces = pieces.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut offsets, mut nulls, mut end) = (memory::with_capacity(len + 1), NullBufferBuilder::new(len), 0);
    offsets.push(end);
    for (_, lengths, valid) in &pieces {
        for length in lengths {
            end += *length as i64;
            offsets.push(end);
        }
        match valid {
            Some(valid) => nulls.append_buffer(valid),
            None => nulls.append_n_non_nulls(lengths.len()),
        }
    }
    let texts: Vec<Vec<u8>> = pieces.into_iter().map(|(text, ..)| text.into_bytes()).collect();
    let (offsets, bytes) = (OffsetBuffer::new(offsets.into()), parallel::concat(&texts));
    drop(texts);
    Ok(Array::from_strings(LargeStringArray::new(offsets, bytes.into(), nulls.finish())))
}

/// [`build`], for a writer that keeps no state and makes no null.
pub fn write_rows(
    operands: &[&Array],
    site: &Site,
    write: impl Fn(usize, &mut String) + Sync,
) -> Result<Array> {
    build(operands, site, || {
        |row, out: &mut String| {
            write(row, out);
            true
        }
    })
}

pub fn map(x: &Array, site: &Site, write: impl Fn(&str, &mut String) + Sync) -> Result<Array> {
    let texts = Texts::of(x)?;
    write_rows(&[x], site, |row, out| {
        // The text may be copied on its way.
        memory::claim(2 * texts.at(row).len());
        write(texts.at(row), out);
    })
}

pub fn test(a: &Array, b: &Array, site: &Site, test: impl Fn(&str, &str) -> bool + Sync) -> Result<Array> {
    let (left, right) = (Texts::of(a)?, Texts::of(b)?);
    let bits = lanes::slow_bits(len_of([a, b]), site, || |row| test(left.at(row), right.at(row)))?;
    Ok(Array::bools(bits, nulls_of(&[a, b])))
}

pub fn concat(parts: &[Array], site: &Site) -> Result<Array> {
    let texts = parts.iter().map(Texts::of).collect::<Result<Vec<_>>>()?;
    write_rows(&Vec::from_iter(parts), site, |row, out| {
        for part in &texts {
            memory::push_str(out, part.at(row));
        }
    })
}

pub fn like(x: &Array, pattern: &Array, ignore_case: bool, site: &Site) -> Result<Array> {
    let patterns = Texts::of(pattern)?;
    if pattern.len() == 1 && !patterns.at(0).contains('_') {
        let only = folded(patterns.at(0), ignore_case);
        let parts = Vec::from_iter(only.split('%').map(Finder::new));
        return test(x, pattern, site, |text, _| has_parts(folded(text, ignore_case).as_bytes(), &parts));
    }
    test(x, pattern, site, |text, pattern| is_like(&folded(text, ignore_case), &folded(pattern, ignore_case)))
}

fn folded(text: &str, ignore_case: bool) -> Cow<'_, str> {
    let could_change = |byte: u8| byte.is_ascii_uppercase() | !byte.is_ascii();
    if !ignore_case || !text.bytes().fold(false, |found, byte| found | could_change(byte)) {
        text.into()
    } else {
        text.to_lowercase().into()
    }
}

/// [`is_like`] for a pattern with no `_`, which is given as the parts between its `%` signs.
fn has_parts(text: &[u8], parts: &[Finder]) -> bool {
    let [first, between @ .., last] = parts else { return parts.iter().all(|only| only.needle() == text) };
    let inside = text.strip_prefix(first.needle()).and_then(|rest| rest.strip_suffix(last.needle()));
    let found = inside.and_then(|inside| {
        between.iter().try_fold(inside, |rest, part| Some(&rest[part.find(rest)? + part.needle().len()..]))
    });
    found.is_some()
}

/// Only the last `%` ever has to give way, so this takes no more than text times pattern steps.
fn is_like(text: &str, pattern: &str) -> bool {
    let (mut text, mut pattern, mut retry) = (text.chars(), pattern.chars(), None);
    loop {
        match pattern.next() {
            Some('%') if pattern.as_str().is_empty() => return true,
            Some('%') => retry = Some((text.clone(), pattern.clone())),
            wanted => match (wanted, text.next(), &mut retry) {
                (None, None, _) => return true,
                (Some(wanted), Some(found), _) if wanted == '_' || wanted == found => {}
                (_, Some(_), Some((from, rest))) => {
                    from.next();
                    (text, pattern) = (from.clone(), rest.clone());
                }
                _ => return false,
            },
        }
    }
}
