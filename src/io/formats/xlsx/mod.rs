//! Spreadsheets. A sheet is spelled out as delimited text and read by the same rules, so titles,
//! totals and numbers typed as text are treated as in any other file.

mod mend;
mod read;
mod sheet;
mod write;

pub use read::read;
pub use write::{write, write_sheets};

use crate::base::error::Error;

const MOST_ROWS: usize = 1_048_575;
const MOST_COLUMNS: usize = 16_384;
/// The serial number of 1970-01-01.
const EPOCH_SERIAL: f64 = 25_569.0;
/// `save` gives this name to the cells that it writes. While the sheet has nothing outside them, they
/// are a header and rows of data.
const SAVED_NAME: &str = "windrow_table";
const TEXT_FORMAT: &str = "@";

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the spreadsheet is damaged ({cause})"))
}
