//! One JSON record as a row: nested objects give dotted names, and arrays stay as text.

use std::borrow::Cow;
use std::fmt;

use hashbrown::HashMap;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::template::Templates;
use crate::base::json;
use crate::io::infer::{Cell, Cells};
use crate::io::{limits, names};

/// Dotted names, in the order of their first appearance.
#[derive(Debug, Default)]
pub struct Keys {
    pub names: Vec<String>,
    places: HashMap<String, usize>,
}

impl Keys {
    pub fn add(&mut self, name: &str) {
        if !self.places.contains_key(name) {
            self.places.insert(name.to_owned(), self.names.len());
            self.names.push(name.to_owned());
        }
    }

    fn truncate(&mut self, length: usize) {
        for name in self.names.drain(length..) {
            self.places.remove(&name);
        }
    }
}

pub struct Row<'a> {
    keys: &'a Keys,
    /// For each key, its text and whether that was a string.
    values: Vec<Option<(Cow<'a, str>, bool)>>,
    path: String,
    depth: usize,
    /// Keys usually come in the same order, so the one after the last is tried first.
    next: usize,
    unknown: Keys,
    nested: bool,
    /// The record's values as they are written, each with its column, unless one has none.
    written: Option<Vec<(&'a str, usize)>>,
    pub templates: Templates,
}

/// What some records had besides their cells.
pub struct Met {
    pub unknown: Keys,
    pub nested: bool,
}

impl<'a> Row<'a> {
    pub fn met(self) -> Met {
        Met { unknown: self.unknown, nested: self.nested }
    }

    pub fn new(keys: &'a Keys) -> Self {
        let values = vec![None; keys.names.len()];
        let (path, unknown, templates) = Default::default();
        Self { keys, values, path, depth: 0, next: 0, unknown, nested: false, written: None, templates }
    }

    /// Pushes the cells of the record that `text` starts with, and gives its length. A failure
    /// leaves no trace.
    pub fn read_into(&mut self, text: &'a str, cells: &mut Cells) -> Result<usize, serde_json::Error> {
        self.push(text, cells, Self::read)
    }

    /// [`Self::read_into`], for a value that stands for a record with the one key `name`. An array's values
    /// get names that count from 1.
    pub fn read_item(
        &mut self,
        name: &str,
        text: &'a str,
        cells: &mut Cells,
    ) -> Result<usize, serde_json::Error> {
        self.push(text, cells, |row, text| {
            let mut reader = serde_json::Deserializer::from_str(text);
            let item = <&RawValue>::deserialize(&mut reader)?;
            row.path = name.into();
            if matches!(item.get().strip_prefix(['[', '{']).map(str::trim_start), Some("]" | "}")) {
                // This null is not in the text, so no template can find it.
                row.written = None;
                row.set::<serde_json::Error>(RawValue::NULL)?;
            } else if let Some(parts) = item.get().starts_with('[').then(|| json::items(item.get())).flatten()
            {
                row.nested = true;
                for (index, part) in parts.into_iter().enumerate() {
                    row.path = format!("{name}.{}", index + 1);
                    row.set::<serde_json::Error>(part)?;
                }
            } else {
                row.set::<serde_json::Error>(item)?;
            }
            Ok(item.get().len())
        })
    }

    fn push(
        &mut self,
        text: &'a str,
        cells: &mut Cells,
        read: impl FnOnce(&mut Self, &'a str) -> Result<usize, serde_json::Error>,
    ) -> Result<usize, serde_json::Error> {
        let (unknown, nested) = (self.unknown.names.len(), self.nested);
        self.written = Some(Vec::new());
        let length = read(self, text);
        if let Ok(length) = length {
            self.drain_into(cells);
            if let Some(written) = self.written.take() {
                let start = |value: &str| value.as_ptr().addr() - text.as_ptr().addr();
                let span =
                    |(value, column): (&str, usize)| (start(value)..start(value) + value.len(), column);
                self.templates.learn(
                    &text[..length],
                    &Vec::from_iter(written.into_iter().map(span)),
                    self.values.len(),
                );
            }
        } else {
            self.unknown.truncate(unknown);
            self.values.fill(None);
            self.path.clear();
            (self.depth, self.next, self.nested) = (0, 0, nested);
        }
        length
    }

    fn read(&mut self, text: &'a str) -> Result<usize, serde_json::Error> {
        let mut reader = serde_json::Deserializer::from_str(text);
        reader.deserialize_any(&mut *self)?;
        Ok(reader.into_iter::<&RawValue>().byte_offset())
    }

    fn drain_into(&mut self, cells: &mut Cells) {
        for value in &mut self.values {
            let (text, quoted) = value.take().unwrap_or_default();
            cells.push(Cell { text: text.as_bytes(), quoted });
        }
        self.next = 0;
    }

    fn set<E: Error>(&mut self, raw: &'a RawValue) -> Result<(), E> {
        let text = raw.get();
        let inner = |cause: serde_json::Error| E::custom(super::read::without_place(&cause));
        let value = match text.as_bytes()[0] {
            b'{' if self.depth == limits::NESTING => {
                return Err(E::custom(format_args!(
                    "objects nest past the limit of {} levels",
                    limits::NESTING
                )));
            }
            b'{' => {
                self.path.push('.');
                (self.depth, self.nested) = (self.depth + 1, true);
                self.read(text).map_err(inner)?;
                self.depth -= 1;
                return Ok(());
            }
            b'"' if text.contains('\\') => {
                (serde_json::from_str::<String>(text).map_err(inner)?.into(), true)
            }
            b'"' => (text[1..text.len() - 1].into(), true),
            b'n' => Default::default(),
            first => {
                self.nested |= first == b'[';
                (text.into(), false)
            }
        };
        let expected = (self.keys.names.get(self.next) == Some(&self.path)).then_some(self.next);
        match expected.or_else(|| self.keys.places.get(&self.path).copied()) {
            Some(place) if self.values[place].is_some() => {
                return Err(E::custom(format_args!(
                    "`{}` has two values in one record",
                    crate::base::words::excerpt(&self.path)
                )));
            }
            Some(place) => {
                (self.values[place], self.next) = (Some(value), place + 1);
                if let Some(written) = &mut self.written {
                    written.push((text, place));
                }
            }
            None => {
                self.written = None;
                // One past the limit is enough for the file to be refused.
                if self.unknown.names.len() <= limits::COLUMNS {
                    self.unknown.add(&self.path);
                }
            }
        }
        Ok(())
    }
}

impl<'a> Visitor<'a> for &mut Row<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object for each row")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<(), A::Error> {
        let start = self.path.len();
        while members.next_key_seed(AppendTo(&mut self.path))?.is_some() {
            self.set(members.next_value()?)?;
            self.path.truncate(start);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        for index in 0.. {
            let Some(item) = items.next_element()? else { break };
            self.path = names::numbered(index);
            self.set(item)?;
        }
        self.path.clear();
        self.nested = true;
        Ok(())
    }
}

/// Reads a key without making a string of it.
struct AppendTo<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for AppendTo<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<(), D::Error> {
        key.deserialize_str(self)
    }
}

impl Visitor<'_> for AppendTo<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<(), E> {
        self.0.push_str(key);
        Ok(())
    }
}
