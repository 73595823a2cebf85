//! Reading and writing files, one format to a file.

mod options;

pub use options::{DateOrder, LoadOptions, Source};
