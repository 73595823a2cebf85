//! The one shape of a statement: a verb, its subjects in order, then its clauses in any order.
//!
//! A [`Part`] says how one subject or clause is read, and is also the typed key by which the
//! verb's binder finds what was read.

use std::any::Any;
use std::sync::Arc;

use super::parse::Parser;
use crate::base::error::{Error, Place, Result};

pub type Reader<T> = fn(&mut Parser) -> Result<T>;
type Parsed = Arc<dyn Any + Send + Sync>;

pub struct Part<T> {
    /// The phrases that introduce a clause, the usual one first. A subject has none.
    words: &'static [&'static str],
    /// What stands there, as help shows it.
    label: &'static str,
    read: Reader<T>,
    /// Whether what comes next is a later subject, and not this optional one.
    is_left_out: fn(&Parser) -> bool,
}

impl<T> Part<T> {
    pub const fn subject(label: &'static str, read: Reader<T>) -> Self {
        Self::clause(&[], label, read)
    }

    pub const fn clause(words: &'static [&'static str], label: &'static str, read: Reader<T>) -> Self {
        Self { words, label, read, is_left_out: |_| false }
    }

    pub const fn unless(self, is_left_out: fn(&Parser) -> bool) -> Self {
        Self { is_left_out, ..self }
    }
}

impl Part<()> {
    pub const fn flag(words: &'static [&'static str]) -> Self {
        Self::clause(words, "", |_| Ok(()))
    }
}

/// A [`Part`], whatever it reads.
pub trait AnyPart: Sync {
    fn words(&self) -> &'static [&'static str];
    fn label(&self) -> &'static str;
    fn read(&self, parser: &mut Parser) -> Result<Parsed>;
    fn is_left_out(&self, parser: &Parser) -> bool;

    /// Tells it from the verb's other parts.
    fn key(&self) -> &'static str {
        self.words().first().copied().unwrap_or(self.label())
    }

    /// Such as `by KEYS`.
    fn shape(&self) -> String {
        format!("{} {}", self.words().first().unwrap_or(&""), self.label()).trim().to_owned()
    }
}

impl<T: Any + Send + Sync> AnyPart for Part<T> {
    fn words(&self) -> &'static [&'static str] {
        self.words
    }

    fn label(&self) -> &'static str {
        self.label
    }

    fn read(&self, parser: &mut Parser) -> Result<Parsed> {
        Ok(Arc::new((self.read)(parser)?))
    }

    fn is_left_out(&self, parser: &Parser) -> bool {
        (self.is_left_out)(parser)
    }
}

/// A part's place in one verb.
#[derive(Clone, Copy)]
pub struct Slot {
    pub part: &'static dyn AnyPart,
    pub required: bool,
}

pub const fn need(part: &'static dyn AnyPart) -> Slot {
    Slot { part, required: true }
}

pub const fn may(part: &'static dyn AnyPart) -> Slot {
    Slot { part, required: false }
}

impl Slot {
    pub fn is_subject(&self) -> bool {
        self.part.words().is_empty()
    }

    pub fn shape(&self) -> String {
        if self.required { self.part.shape() } else { format!("[{}]", self.part.shape()) }
    }
}

/// The parts that one statement has.
#[derive(Clone, Debug, Default)]
pub struct Arguments(Vec<Argument>);

#[derive(Clone, Debug)]
struct Argument {
    key: &'static str,
    value: Parsed,
    /// With the words that introduce it.
    place: Place,
}

impl Arguments {
    pub fn add(&mut self, part: &dyn AnyPart, value: Parsed, place: Place) {
        self.0.push(Argument { key: part.key(), value, place });
    }

    /// The same arguments, as if `part` had been typed with this value.
    pub fn with<T: Any + Send + Sync>(mut self, part: &Part<T>, value: T, place: &Place) -> Self {
        self.0.retain(|argument| argument.key != part.key());
        self.add(part, Arc::new(value), place.clone());
        self
    }

    pub fn place(&self, part: &dyn AnyPart) -> Option<Place> {
        self.0.iter().find(|argument| argument.key == part.key()).map(|argument| argument.place.clone())
    }

    pub fn has(&self, part: &dyn AnyPart) -> bool {
        self.place(part).is_some()
    }

    pub fn get<T: Any + Send + Sync>(&self, part: &Part<T>) -> Option<&T> {
        self.0
            .iter()
            .filter(|argument| argument.key == part.key())
            .find_map(|argument| argument.value.downcast_ref())
    }

    /// A part that the verb requires, and the parser has therefore seen.
    pub fn required<T: Any + Send + Sync>(&self, part: &Part<T>) -> Result<&T> {
        self.get(part).ok_or_else(|| Error::new(format!("`{}` is missing", part.shape())))
    }

    /// A list, which is empty if it was not typed.
    pub fn list<T: Any + Send + Sync>(&self, part: &Part<Vec<T>>) -> &[T] {
        self.get(part).map_or(&[], Vec::as_slice)
    }

    /// An error that points at `part`.
    pub fn error(&self, part: &dyn AnyPart, message: impl Into<String>) -> Error {
        self.place(part).into_iter().fold(Error::new(message), Error::at)
    }

    /// Refuses two parts that exclude each other.
    pub fn not_both(&self, first: &dyn AnyPart, second: &dyn AnyPart) -> Result<()> {
        if self.has(first) && self.has(second) {
            return Err(self.error(second, format!("give `{}` or `{}`, not both", first.key(), second.key())));
        }
        Ok(())
    }
}
