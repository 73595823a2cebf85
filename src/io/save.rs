//! Writes a table in any format.

use std::io::Write;
use std::path::Path;

use sirocco::deflate;

use super::formats::{arrow, csv, json, markdown, xlsx};
use super::replace::{is_stream, replace_file};
use super::{Compression, Format};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::table::Table;

pub fn write(table: &Table, format: Format, out: &mut dyn Write, job: &Job) -> Result<()> {
    match format {
        Format::Csv => csv::write(table, b',', out, job),
        Format::Tsv => csv::write(table, b'\t', out, job),
        Format::Json => json::write(table, true, out, job),
        Format::JsonLines => json::write(table, false, out, job),
        Format::Markdown => markdown::write(table, out, job),
        Format::Arrow => arrow::ipc::write(table, out, job),
        Format::Xlsx => xlsx::write(table, out, job),
        Format::Parquet => {
            // Its writer needs an output that can move between threads.
            let mut bytes = Vec::new();
            arrow::parquet::write(table, &mut bytes, job)?;
            Ok(out.write_all(&bytes)?)
        }
        Format::Log | Format::Sqlite => fail!("{} files are read, but not written", format.name()),
    }
}

/// Writes the table in the format that the path's ending names, replacing any file there.
pub fn save(table: &Table, path: &Path, job: &Job) -> Result<()> {
    let Some(format) = Format::of_path(path).or(is_stream(path).then_some(Format::Csv)) else {
        let endings = Format::usual_endings().collect::<Vec<_>>().join(", .");
        return Err(Error::file("write", path, "its name gives no format")
            .with_hint(format!("end it in one of .{endings}")));
    };
    let compression = Compression::of_path(path);
    if compression.is_some() && !format.is_text() {
        return Err(Error::file("write", path, "only the text formats take .gz or .zst"));
    }
    replace_file(path, |file| {
        match compression {
            None if format == Format::Parquet => arrow::parquet::write(table, file, job)?,
            None => write_file(table, format, file, job)?,
            Some(Compression::Gzip) => {
                let mut packer = deflate::Writer::new(sirocco::Format::Gzip, deflate::Level::new(3), file);
                write_file(table, format, &mut packer, job)?;
                packer.finish()?;
            }
            Some(Compression::Zstd) => {
                let mut packer = zstd::Encoder::new(file, 1)?;
                packer.include_checksum(true)?;
                write_file(table, format, &mut packer, job)?;
                packer.finish()?;
            }
        }
        job.check()
    })?;
    match format {
        Format::Parquet => arrow::parquet::note_misreadings(table, job),
        Format::Json | Format::JsonLines if table.rows() == 0 => {
            job.note("with no rows, JSON has no place for the columns' names; CSV and Parquet keep them");
        }
        _ => {}
    }
    Ok(())
}

/// Writes a workbook with a sheet for each table, replacing any file there.
pub fn save_sheets(sheets: &[(String, Table)], path: &Path, job: &Job) -> Result<()> {
    replace_file(path, |file| xlsx::write_sheets(sheets, file, job).and_then(|()| job.check()))
}

/// As [`write()`], but with what it takes for the file to load back whole.
fn write_file(table: &Table, format: Format, out: &mut dyn Write, job: &Job) -> Result<()> {
    match format {
        Format::Csv => csv::save(table, b',', out, job),
        Format::Tsv => csv::save(table, b'\t', out, job),
        Format::Markdown => markdown::save(table, out, job),
        _ => write(table, format, out, job),
    }
}
