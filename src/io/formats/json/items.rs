//! The items of one column of JSON arrays, as records for the JSON reader.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use serde::de::{Error as _, IgnoredAny};
use serde_json::value::RawValue;

use super::flatten::{Keys, Met, Row};
use super::read::{self, Made};
use super::shape;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::{json, memory, words};
use crate::io::chunks::chunk_bytes;
use crate::io::infer::Cells;
use crate::table::{Array, Values};

pub struct Items<'a> {
    name: &'a str,
    array: &'a Array,
    /// The cells that are too long for one chunk, with `NaN` in quotes.
    long: Vec<Cow<'a, str>>,
    chunks: Vec<Chunk>,
    job: &'a Job,
}

struct Chunk {
    rows: Range<usize>,
    /// If it has only some items of one long cell: which cell, and where in it.
    part: Option<(usize, Range<usize>)>,
    /// The items of each row, once it has been read.
    counts: OnceLock<Vec<u32>>,
}

fn cell(array: &Array, row: usize) -> &str {
    match array.values() {
        Values::Text(codes, dictionary) if array.is_valid(row) => dictionary.get(codes[row]).trim(),
        _ => "",
    }
}

/// Takes Python's `NaN` and `Infinity`, as loading does.
fn with_specials_quoted(cell: &str) -> Cow<'_, str> {
    shape::quote_specials(cell).map_or(cell.into(), Cow::Owned)
}

/// A cell's items and the commas between them. An object is one item, and null has none.
fn list(cell: &str) -> Option<&str> {
    match cell {
        "" | "null" => Some(""),
        object if object.starts_with('{') => Some(object),
        array => array.strip_prefix('[')?.strip_suffix(']'),
    }
}

fn after_spaces(text: &str) -> &str {
    &text[text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count()..]
}

impl<'a> Items<'a> {
    pub fn new(name: &'a str, array: &'a Array, job: &'a Job) -> Result<Self> {
        let mut items = Self { name, array, long: Vec::new(), chunks: Vec::new(), job };
        let (size, mut first, mut bytes) = (chunk_bytes(1, job), 0, 0);
        for row in 0..array.len() {
            let cell = cell(array, row);
            if cell.len() > 4 * size && cell.starts_with('[') {
                items.add(first..row, None);
                items.add_long(row, size)?;
            } else if bytes + cell.len() >= size {
                items.add(first..row + 1, None);
            } else {
                bytes += cell.len() + 1;
                continue;
            }
            (first, bytes) = (row + 1, 0);
        }
        items.add(first..array.len(), None);
        Ok(items)
    }

    fn add(&mut self, rows: Range<usize>, part: Option<(usize, Range<usize>)>) {
        if !rows.is_empty() {
            self.chunks.push(Chunk { rows, part, counts: OnceLock::new() });
        }
    }

    /// A few rows may hold all the items, so a long cell is shared out between them.
    fn add_long(&mut self, row: usize, size: usize) -> Result<()> {
        self.job.check()?;
        let (text, mut parts) = (with_specials_quoted(cell(self.array, row)), Vec::<Range<usize>>::new());
        let found = json::each_item(&text, |item: &RawValue| {
            let start = item.get().as_ptr().addr() - text.as_ptr().addr();
            match parts.last_mut().filter(|part| part.len() < size) {
                Some(part) => part.end = start + item.get().len(),
                None => parts.push(start..start + item.get().len()),
            }
        });
        found.map_err(|cause| self.fault(row, &cause))?;
        parts.into_iter().for_each(|part| self.add(row..row + 1, Some((self.long.len(), part))));
        self.long.push(text);
        Ok(())
    }

    /// The items in each row. Every chunk must have been read.
    pub fn counts(&self) -> Vec<u32> {
        let mut counts = memory::filled(0, self.array.len());
        for chunk in &self.chunks {
            let own = chunk.counts.get().into_iter().flatten();
            counts[chunk.rows.clone()].iter_mut().zip(own).for_each(|(count, own)| *count += own);
        }
        counts
    }

    /// Says what is wrong with a row: its JSON, or else what the reader made of it.
    fn fault(&self, row: usize, cause: &serde_json::Error) -> Error {
        let (text, name) = (with_specials_quoted(cell(self.array, row)), words::excerpt(self.name));
        let (place, shown) = (format!("row {}", words::grouped(row as u128 + 1)), words::excerpt(&text));
        let error = Error::new(format!("`{name}` is `{shown}`, which is not a JSON array"));
        match serde_json::from_str::<IgnoredAny>(&text) {
            _ if !text.starts_with(['[', '{']) => error,
            Ok(_) => Error::new(read::without_place(cause)),
            Err(cause) => error.with_hint(read::without_place(&cause)),
        }
        .within(place)
    }

    /// Reads a list for each of a chunk's rows, or `None` where a cell is no list.
    fn read_lists<'t>(
        &self,
        chunk: &Chunk,
        lists: impl Iterator<Item = Option<&'t str>>,
        keys: &'t Keys,
        cells: &mut Cells,
    ) -> Result<Met> {
        let (mut record, mut counts) = (Row::new(keys), Vec::with_capacity(chunk.rows.len()));
        cells.restart(keys.names.len());
        for (row, list) in chunk.rows.clone().zip(lists) {
            let malformed = || self.fault(row, &serde_json::Error::custom("it is not a list of values"));
            let (mut rest, before) = (after_spaces(list.ok_or_else(malformed)?), cells.rows);
            while !rest.is_empty() {
                if cells.rows > before {
                    rest = after_spaces(rest.strip_prefix(',').ok_or_else(malformed)?);
                }
                let length = match record.templates.read(rest, cells) {
                    Some(length) => length,
                    None => {
                        record.read_item(self.name, rest, cells).map_err(|cause| self.fault(row, &cause))?
                    }
                };
                cells.end_row()?;
                rest = after_spaces(&rest[length..]);
            }
            if cells.rows > before + 1 && cell(self.array, row).starts_with('{') {
                return Err(malformed());
            }
            counts.push((cells.rows - before) as u32);
        }
        chunk.counts.get_or_init(|| counts);
        Ok(record.met())
    }
}

impl Made for Items<'_> {
    fn chunks(&self) -> usize {
        self.chunks.len()
    }

    fn read(&self, chunk: usize, keys: &Keys, cells: &mut Cells) -> Result<Met> {
        let chunk = &self.chunks[chunk];
        if let Some((long, part)) = &chunk.part {
            return self.read_lists(chunk, [Some(&self.long[*long][part.clone()])].into_iter(), keys, cells);
        }
        let texts = || chunk.rows.clone().map(|row| cell(self.array, row));
        self.read_lists(chunk, texts().map(list), keys, cells).or_else(|_| {
            let quoted = Vec::from_iter(texts().map(with_specials_quoted));
            self.read_lists(chunk, quoted.iter().map(|text| list(text)), keys, cells)
        })
    }
}
