//! Parquet and Arrow IPC, which carry their own types.

mod export;
mod import;
pub mod ipc;
pub mod parquet;

use std::fmt::Display;

use crate::error::Error;

fn damaged(cause: impl Display) -> Error {
    Error::new(format!("it is cut short or damaged ({cause})"))
}
