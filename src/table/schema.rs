//! The names and types of a table's columns.

use std::sync::Arc;

use super::Type;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Arc<str>,
    pub ty: Type,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema(Arc<[Field]>);

impl Schema {
    pub fn new(fields: Vec<Field>) -> Self {
        Self(fields.into())
    }

    pub fn fields(&self) -> &[Field] {
        &self.0
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|field| &*field.name)
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.names().position(|other| other == name)
    }

    pub fn type_of(&self, name: &str) -> Option<&Type> {
        self.index_of(name).map(|index| &self.0[index].ty)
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
