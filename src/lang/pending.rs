//! The public interface, ahead of the parser.

use std::sync::Arc;

use super::{Command, Scope};
use crate::error::{Error, Place, Result, fail};
use crate::job::Job;
use crate::table::Scalar;

#[derive(Clone, Debug)]
pub struct Statement {
    source: Arc<str>,
    place: Place,
}

impl Statement {
    pub fn text(&self) -> &str {
        &self.source[self.place.clone()]
    }
    pub fn verb(&self) -> &'static str {
        ""
    }
    pub fn is_step(&self) -> bool {
        false
    }
    pub fn text_without_into(&self) -> String {
        self.text().into()
    }
    pub fn locate(&self, error: Error) -> Error {
        error
    }
}

pub fn parse(_: &str) -> Result<Vec<Statement>> {
    fail!("the parser is not built yet")
}
pub fn bind(_: &Statement, _: &dyn Scope, _: &Job) -> Result<Command> {
    fail!("the binder is not built yet")
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completion {
    pub start: usize,
    pub candidates: Vec<String>,
}
pub fn complete(_before_cursor: &str, _: &dyn Scope) -> Completion {
    Completion::default()
}
pub fn hint(_line: &str) -> Option<String> {
    None
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Verb,
    Keyword,
    Function,
    Number,
    Text,
    Comment,
}
pub fn highlight(_line: &str) -> Vec<(Place, Role)> {
    Vec::new()
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knob {
    Size,
    Offset,
    Hop,
}
pub fn knob(_statement: &str, _: Knob, _up: bool) -> Result<String> {
    fail!("no knob")
}
pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
pub fn quote_path(text: &str) -> String {
    quote_text(text)
}
pub fn quote_value(value: &Scalar) -> String {
    value.to_string()
}
