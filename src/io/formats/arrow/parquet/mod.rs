//! Parquet, read and written one column of one row group at a time, on every core.

mod bounds;
mod decode;
mod opening;
mod read;
mod schema;
mod stored;
mod write;

pub use read::read;
pub use stored::stored_columns;
pub use write::{note_misreadings, write};
