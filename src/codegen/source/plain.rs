//! Whether an engine would read a file as windrow did.
//!
//! The loader is the judge. The file is loaded again, with only the options that every engine has.
//! It is plain if that gives the same table and nothing untidy is found, so a file that has changed
//! is not, and neither is one that needs any other option.

use std::path::Path;

use super::{File, Paths, Sources};
use crate::base::error::Result;
use crate::codegen::Target::{self, *};
use crate::codegen::probe::any_text;
use crate::io::{self, Format, LoadOptions, Loaded, Source};
use crate::plan::Scan;
use crate::table::{Field, Table, Type};

/// What was asked for, or why the file is not plain.
pub type Verdict<T> = std::result::Result<T, String>;

impl Sources<'_> {
    pub(super) fn plain_file(&self, path: &Path, read: &Scan, table: &Table) -> Result<Verdict<File>> {
        let loaded = match self.load_again(path, read, table)? {
            Ok(loaded) => loaded,
            Err(why) => return Ok(Err(why)),
        };
        if self.target == Spark && loaded.stores_nanos {
            return Ok(Err("Spark does not read times that are stored in nanoseconds".into()));
        }
        let paths = match self.paths(path, &loaded) {
            Ok(paths) => paths,
            Err(why) => return Ok(Err(why)),
        };
        let file = File::new(paths, loaded.format, &loaded.options, table)?;
        Ok(obstacle(self.target, &file, table)?.map_or(Ok(file), Err))
    }

    fn load_again(&self, path: &Path, read: &Scan, table: &Table) -> Result<Verdict<Loaded>> {
        let untidy = |phrases: &[String]| {
            Ok(Err(format!(
                "{} would not read it the same way ({})",
                self.target.title(),
                phrases.join("; ")
            )))
        };
        if !read.untidy.is_empty() {
            return untidy(&read.untidy);
        } else if self.is_stream(path) {
            return Ok(Err("it is not an ordinary file, and cannot be read twice".into()));
        }
        let LoadOptions { separator, header, types, limit, .. } = read.options.clone();
        let options = LoadOptions { separator, header, types, limit, ..LoadOptions::default() };
        let (source, job) = (Source::Path(self.folder.join(path)), &self.context.job);
        let loaded = io::load(&source, &options, &self.context.local_zone, job);
        job.check()?;
        let has_options = LoadOptions { decimal: None, ..read.options.clone() } != options;
        match loaded {
            Ok(loaded) if !loaded.untidy.is_empty() => untidy(&loaded.untidy),
            Ok(loaded) if same_table(&loaded.table, table)? => Ok(Ok(loaded)),
            _ if has_options => Ok(Err(format!("it needs options that {} lacks", self.target.title()))),
            Ok(_) => Ok(Err("the file has changed since it was loaded".into())),
            Err(error) => Ok(Err(error.to_string())),
        }
    }
}

impl File {
    pub(super) fn new(paths: Paths, format: Format, options: &LoadOptions, table: &Table) -> Result<Self> {
        let is_tsv = format == Format::Tsv;
        Ok(Self {
            paths,
            format: if is_tsv { Format::Csv } else { format },
            separator: options.separator.map_or(if is_tsv { '\t' } else { ',' }, char::from),
            header: options.header != Some(false),
            limit: options.limit,
            empty_text: any_text(table, str::is_empty)?,
            line_breaks: any_text(table, |text| text.contains(['\n', '\r']))?,
        })
    }
}

/// What keeps `target` from reading a file that is tidy.
fn obstacle(target: Target, file: &File, table: &Table) -> Result<Option<String>> {
    let (engine, is_csv) = (target.title(), file.format == Format::Csv);
    let reads_format = match file.format {
        Format::Csv | Format::Tsv => true,
        Format::Parquet => target != Postgres,
        Format::Json | Format::JsonLines => matches!(target, DuckDb | Spark),
        Format::Arrow => target.keeps_order(),
        Format::Markdown | Format::Xlsx | Format::Log | Format::Sqlite => false,
    };
    let has_durations = table.schema().fields().iter().any(|field| matches!(field.ty, Type::Duration(_)));
    let why = if !reads_format {
        format!("{engine} would not read a {} file the same way", file.format.name())
    } else if has_durations && (file.format.is_text() || !target.keeps_order()) {
        format!("{engine} does not read durations from a {} file", file.format.name())
    } else if target == Postgres && (table.schema().names().any(stops_psql) || any_text(table, stops_psql)?) {
        "psql would stop at the line `\\.`".into()
    } else if target == Polars && !is_csv && table.schema().fields().iter().any(has_bare_offset) {
        "Polars has no zone for a bare offset".into()
    } else if target == DuckDb && is_csv && may_have_line_over(DUCKDB_LINE, table)? {
        "a line may be longer than DuckDB reads".into()
    } else if target == Pandas && is_csv && file.empty_text {
        "pandas cannot tell empty text from null in a CSV file".into()
    } else if target == Spark && is_csv && table.schema().names().any(|name| name.contains(['\n', '\r'])) {
        "Spark takes a header to be one line".into()
    } else if is_csv && any_text(table, |text| text.contains('\0'))? {
        "a cell holds a zero byte".into()
    } else if let (Spark, true, [only]) = (target, is_csv, table.columns())
        && (only.array()?.null_count() > 0 || any_text(table, |text| text.trim().is_empty())?)
    {
        "Spark skips blank lines".into()
    } else {
        return Ok(None);
    };
    Ok(Some(why))
}

fn has_bare_offset(field: &Field) -> bool {
    field.ty.zone().is_some_and(|zone| zone.fixed_offset().is_some_and(|seconds| seconds != 0))
}

/// Half of DuckDB's limit on a line's bytes, since quotes are doubled.
const DUCKDB_LINE: usize = 1_000_000;

fn may_have_line_over(bytes: usize, table: &Table) -> Result<bool> {
    let texts = table.schema().fields().iter().filter(|field| field.ty == Type::Text).count();
    any_text(table, |text| text.len() * texts > bytes)
}

/// psql takes such a line for the end of the file, even inside quotes.
pub fn stops_psql(text: &str) -> bool {
    text.split(['\n', '\r']).any(|line| line == "\\.")
}

fn same_table(a: &Table, b: &Table) -> Result<bool> {
    Ok(a.schema().fields() == b.schema().fields() && a.has_values_of(b, 0.0)?)
}
