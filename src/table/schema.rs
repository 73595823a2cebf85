//! The names and types of a table's columns.

use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;

use super::Type;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Arc<str>,
    pub ty: Type,
}

/// Up to this many names are searched faster than they are indexed.
const NARROW: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Schema(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    fields: Vec<Field>,
    places: OnceLock<HashMap<Arc<str>, usize>>,
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.fields() == other.fields()
    }
}

impl Eq for Schema {}

impl Schema {
    pub fn new(fields: Vec<Field>) -> Self {
        Self(Arc::new(Inner { fields, places: OnceLock::new() }))
    }

    pub fn fields(&self) -> &[Field] {
        &self.0.fields
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields().iter().map(|field| &*field.name)
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        if self.fields().len() <= NARROW {
            return self.names().position(|other| other == name);
        }
        let index =
            || self.fields().iter().enumerate().rev().map(|(at, field)| (field.name.clone(), at)).collect();
        self.0.places.get_or_init(index).get(name).copied()
    }

    pub fn type_of(&self, name: &str) -> Option<&Type> {
        self.index_of(name).map(|index| &self.fields()[index].ty)
    }

    /// The table's time: its only date or timestamp, or else the column named `time`, or else a time
    /// under a logger's name for it.
    pub fn time(&self) -> Option<&Field> {
        let mut times = self.fields().iter().filter(|field| field.ty.is_time());
        let only = times.next().filter(|_| times.next().is_none());
        let named = |name: &str| self.fields().iter().find(|field| field.name.eq_ignore_ascii_case(name));
        let logged = || {
            ["timestamp", "@timestamp", "ts"].into_iter().filter_map(named).find(|field| field.ty.is_time())
        };
        only.or_else(|| named("time")).or_else(logged)
    }

    /// The names that `other` does not have.
    pub fn names_not_in(&self, other: &Self) -> Vec<&str> {
        self.names().filter(|name| other.index_of(name).is_none()).collect()
    }

    /// `name`, with `_2`, `_3` and so on added until it is not `taken`.
    pub fn unique_name(name: &str, taken: impl Fn(&str) -> bool) -> String {
        let mut candidate = name.to_owned();
        for number in 2usize.. {
            if !taken(&candidate) {
                break;
            }
            candidate = format!("{name}_{number}");
        }
        candidate
    }
}
