//! Reading and writing files.
//!
//! Each text format turns its bytes into cells, and `columns` turns cells into typed columns by
//! one set of rules. Nothing is dropped, rounded or guessed without a word in the load report.

mod account;
mod arrow;
mod chunks;
mod columns;
mod combine;
mod csv;
mod format;
mod input;
mod json;
mod limits;
mod load;
mod loaded;
mod log;
mod markdown;
mod names;
mod options;
mod pipeline;
mod rows;
pub mod samples;
mod save;
mod xlsx;

pub use columns::{Conversion, convert};
pub use format::{Compression, Format};
pub use load::{fingerprint, load};
pub use loaded::{Loaded, TextReason};
pub use options::{DateOrder, LoadOptions, Source};
pub use save::{replace_file, save, write};
