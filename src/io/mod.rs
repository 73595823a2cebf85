//! Reading and writing files, one format to a file.
#![allow(unused)]

mod format;
mod loaded;
mod options;
pub mod samples;

use std::io::Write;
use std::path::Path;

pub use format::{Compression, Format};
pub use loaded::{Loaded, TextReason};
pub use options::{DateOrder, LoadOptions, Source};

use crate::error::{Result, fail};
use crate::job::Job;
use crate::table::{Array, Table, Type};
use crate::time::Zone;

/// Reads a table. `zone` is the local zone. The load report goes to the job's notes.
pub fn load(source: &Source, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Loaded> {
    fail!("loading is not built yet")
}

/// A hash of the source's bytes, equal for an unchanged file. `None` for one that can be read only once.
pub fn fingerprint(source: &Source, job: &Job) -> Result<Option<u128>> {
    Ok(None)
}

/// Writes the table in the format that the path's ending names, replacing any file there.
pub fn save(table: &Table, path: &Path, job: &Job) -> Result<()> {
    fail!("saving is not built yet")
}

/// Makes or replaces a file with what `fill` writes: all of it, or, on any failure, nothing.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    fail!("saving is not built yet")
}

pub fn write(table: &Table, format: Format, out: &mut dyn Write, job: &Job) -> Result<()> {
    fail!("writing is not built yet")
}

/// How [`convert`] reads text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conversion<'a> {
    /// `None` works the type out as a load does, and never fails.
    pub ty: Option<&'a Type>,
    /// Only the kind of `ty` counts: places, precision and zone come from the data.
    pub fit_to_data: bool,
    /// A strftime format, `dayfirst` or `monthfirst`.
    pub format: Option<&'a str>,
    /// A value that does not fit becomes null, instead of an error that names its row.
    pub or_null: bool,
}

/// Reads a text array by the same rules as a file's column. `zone` is the local zone.
pub fn convert(text: &Array, how: Conversion, zone: &Zone, job: &Job) -> Result<Array> {
    fail!("converting is not built yet")
}
