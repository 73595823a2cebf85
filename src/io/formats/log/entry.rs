//! One entry of a log on its way to being a row, and the columns that it goes into.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use hashbrown::HashMap;

use super::formats::{LogFormat, Syntax};
use super::stamp::Stamp;
use crate::base::job::locked;
use crate::io::limits;
use crate::table::Type;

pub const TIME: usize = 0;
pub const LEVEL: usize = 1;

#[derive(Default)]
pub struct Columns {
    pub names: Vec<String>,
    /// The types that the format fixes.
    pub types: Vec<Option<Type>>,
    /// The column that later lines join.
    pub message: usize,
    places: HashMap<Vec<u8>, usize>,
    /// The names that are not yet columns, each with where it was first met.
    unknown: Mutex<BTreeMap<String, u64>>,
}

impl Columns {
    pub fn of(format: &LogFormat, headed: &[String]) -> Self {
        let mut columns = Self::default();
        columns.add("time", Some(Type::Timestamp(crate::base::time::Precision::Micro, None)));
        columns.add("level", Some(Type::Text));
        for name in format.columns.split_whitespace() {
            let number = name.strip_suffix('#');
            columns.add(number.unwrap_or(name), Some(if number.is_some() { Type::Int } else { Type::Text }));
        }
        headed.iter().filter(|name| *name != "message").for_each(|name| columns.add(name, None));
        columns.message = columns.names.len();
        columns.add("message", Some(Type::Text));
        if format.syntax == Syntax::Pairs {
            for (alias, place) in [("ts", TIME), ("t", TIME), ("timestamp", TIME), ("lvl", LEVEL), ("msg", 2)]
            {
                columns.places.insert(alias.into(), place);
            }
        }
        columns
    }

    /// The groups of a pattern that the user gave.
    pub fn named<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut columns = Self::default();
        names.for_each(|name| columns.add(name, None));
        columns.message =
            columns.place(b"message").or(columns.place(b"msg")).unwrap_or(columns.names.len() - 1);
        columns
    }

    fn add(&mut self, name: &str, ty: Option<Type>) {
        if self.place(name.as_bytes()).is_none() {
            self.places.insert(name.into(), self.names.len());
            self.names.push(name.into());
            self.types.push(ty);
        }
    }

    #[inline]
    pub fn place(&self, name: &[u8]) -> Option<usize> {
        self.places.get(name).copied()
    }

    /// Asks for a column, on behalf of the value at `offset`.
    pub fn ask_for(&self, name: &[u8], offset: u64) {
        let mut unknown = locked(&self.unknown);
        if unknown.len() <= limits::COLUMNS {
            let first = unknown.entry(String::from_utf8_lossy(name).into()).or_insert(offset);
            *first = offset.min(*first);
        }
    }

    /// Adds the columns that were asked for, and says whether there were any.
    pub fn learn(&mut self) -> bool {
        let mut unknown = Vec::from_iter(std::mem::take(&mut *locked(&self.unknown)));
        unknown.sort_by_key(|(_, first)| *first);
        unknown.iter().for_each(|(name, _)| self.add(name, None));
        !unknown.is_empty()
    }
}

#[derive(Default)]
pub struct Entry {
    /// The first line, and after it the values that are not spelled there.
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
    /// Where the line is in the log.
    pub offset: u64,
    /// Its time, and where in the line that starts.
    pub stamp: Option<(Stamp, usize)>,
}

impl Entry {
    #[inline]
    pub fn start(&mut self, line: &[u8], offset: u64, columns: usize) {
        self.text.clear();
        self.text.extend_from_slice(line);
        self.offset = offset;
        self.clear(columns);
    }

    #[inline]
    pub fn clear(&mut self, columns: usize) {
        self.spans.clear();
        self.spans.resize(columns, 0..0);
        self.stamp = None;
    }

    #[inline]
    pub fn get(&self, column: usize) -> &[u8] {
        &self.text[self.spans[column].clone()]
    }

    /// The column's value is this part of the line.
    #[inline]
    pub fn point(&mut self, column: usize, span: Range<usize>) {
        self.spans[column] = span;
    }

    /// The column's value is what `write` adds.
    #[inline]
    pub fn write<T>(&mut self, column: usize, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.text.len();
        let result = write(&mut self.text);
        self.spans[column] = start..self.text.len();
        result
    }

    pub fn set(&mut self, column: usize, value: &str) {
        self.write(column, |text| text.extend_from_slice(value.as_bytes()));
    }

    /// Adds to a column's value, with `glue` between unless it had none.
    pub fn extend(&mut self, column: usize, glue: &[u8], more: &[u8]) {
        let span = self.spans[column].clone();
        let start = if span.end == self.text.len() { span.start } else { self.text.len() };
        if span.end != self.text.len() {
            self.text.extend_from_within(span.clone());
        }
        self.text.extend_from_slice(if span.is_empty() { b"" } else { glue });
        self.text.extend_from_slice(more);
        self.spans[column] = start..self.text.len();
    }
}
