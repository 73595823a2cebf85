//! Parquet and Arrow IPC, which carry their own types.
//!
//! A stored type does not always say what the writer meant, so each column gets a
//! [`meaning::Meaning`] from its type and from the notes that pandas, Spark and others leave.

mod columns;
mod export;
mod floats;
mod import;
pub mod ipc;
mod meaning;
mod nested;
mod pandas;
pub mod parquet;
mod spark;
mod text;
mod times;
mod values;

use std::fmt::Display;

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Schema};

use crate::base::error::{Error, Result};
use crate::base::words;
use crate::io::formats::unpanicked;

/// Arrow's default would make a null of a value that does not fit.
fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(failed)
}

fn failed(cause: impl Display) -> Error {
    Error::new(cause.to_string())
}

fn damaged(cause: impl Display) -> Error {
    Error::new(format!("it is cut short or damaged ({cause})"))
}

/// Makes one call that has a library decode the file's bytes.
fn decoded<T, E: Display>(call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    unpanicked(call)?.map_err(damaged)
}

/// A schema as Arrow stores it. Polars writes 128-bit ints, which Arrow does not have.
fn stored_schema(schema: arrow_ipc::Schema) -> Result<Schema> {
    fn has_wide_ints(field: &arrow_ipc::Field) -> bool {
        field.type_as_int().is_some_and(|int| int.bitWidth() > 64)
            || field.children().into_iter().flatten().any(|child| has_wide_ints(&child))
    }
    if let Some(field) = schema.fields().into_iter().flatten().find(has_wide_ints) {
        let name = words::excerpt(field.name().unwrap_or_default());
        return Err(Error::new(format!("`{name}` has Polars' Int128 or UInt128, which only Polars reads"))
            .with_hint("cast it to `pl.Decimal(38, 0)` before writing"));
    }
    decoded(|| arrow_ipc::convert::try_fb_to_schema(schema))
}
