//! What a row holds.

use std::fmt;

use super::Spellings;
use super::arrays::Site;
use crate::base::error::{Error, Result};
use crate::table::{Array, Scalar, Type, Value};

pub struct PlainFunction {
    /// The usual name first.
    pub names: &'static [&'static str],
    /// As help shows them. Optional ones are in brackets.
    pub parameters: &'static str,
    pub summary: &'static str,
    /// One for each parameter.
    pub takes: &'static [Takes],
    /// The result's type. This is also the place to check the constants among the arguments.
    pub gives: fn(&Call) -> Result<Type, Misfit>,
    /// No argument is null throughout, and a constant is an array of one value.
    pub(crate) body: fn(&[Array], &Site) -> Result<Array>,
    pub code: fn(&Call) -> Spellings,
}

/// What a parameter accepts, and what generated code makes of it before the function sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Text,
    Int,
    Number,
    /// Any number, as a float.
    Float,
    /// A number or a duration.
    Quantity,
    /// A date or a timestamp, on its own zone's clock.
    Date,
    /// The same, with a date as its midnight.
    Time,
    /// The same. The binder also takes a duration, and spells that out with a time.
    TimeOfDay,
    /// A whole number from 0, written out. The text is what messages call it.
    Count(&'static str),
    /// Text in quotes. The text here is what messages call it.
    Quoted(&'static str),
    /// A regular expression in quotes, in the engine's dialect. `extracts` if what it matches matters.
    Regex {
        extracts: bool,
    },
    /// A strftime format in quotes, in the engine's notation.
    TimeFormat,
}

/// What is known of a call's arguments before it runs: each one's type and, if it is a constant, its value.
#[derive(Clone, Debug)]
pub struct Call<'a>(pub Vec<(&'a Type, Option<&'a Scalar>)>);

/// An argument that will not do, counted from 0, and why.
#[derive(Debug)]
pub struct Misfit(pub usize, pub Error);

impl Call<'_> {
    pub fn ty(&self, index: usize) -> &Type {
        self.0[index].0
    }

    pub fn has(&self, index: usize) -> bool {
        index < self.0.len()
    }

    /// The argument, if it is given and is constant text.
    pub fn text(&self, index: usize) -> Option<&str> {
        if let Value::Text(text) = &self.0.get(index)?.1?.value { Some(text) } else { None }
    }

    /// The argument, if it is given and is a constant whole number.
    pub fn int(&self, index: usize) -> Option<i128> {
        if let Value::Exact(int) = self.0.get(index)?.1?.value { Some(int) } else { None }
    }
}

impl PartialEq for PlainFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for PlainFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names[0])
    }
}
