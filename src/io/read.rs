//! Tells one file's format, and hands it to that format's reader.

use std::path::Path;

use super::formats::{arrow, csv, json, log, markdown, sqlite, xlsx};
use super::input::Input;
use super::report::Draft;
use super::scan::Scan;
use super::{Compression, Format, LoadOptions, LogFormat, Relation, Syntax, limits};
use crate::base::error::{Addition, Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::Zone;

pub(super) type Reading = (Draft, Format, Option<Compression>);

pub(super) fn read(
    input: Input,
    path: &Path,
    options: &LoadOptions,
    zone: &Zone,
    scan: Scan,
    job: &Job,
) -> Result<Reading> {
    let read = || {
        let input = input.prepared(options.encoding.as_deref())?;
        let (mut format, options) = identified(&input, path, options)?;
        let options = &options;
        check_options(format, options)?;
        if format.is_text() {
            input.keep_at_most(limits::DISK_RATIO.saturating_mul(job.memory()));
        }
        if input.compression.is_some() && options.limit.is_none() {
            input.check_unpacked(job)?;
        }
        let mut draft = match format {
            Format::Csv => csv::read(&input, b',', options, zone, scan, job),
            Format::Tsv => csv::read(&input, b'\t', options, zone, scan, job),
            Format::Log => log::read(&input, options, zone, scan, job),
            Format::Json | Format::JsonLines => {
                json::read(&input, format, options, zone, scan, job).map(|(draft, found)| {
                    format = found;
                    draft
                })
            }
            Format::Parquet => arrow::parquet::read(&input, options, scan, job),
            Format::Arrow => arrow::ipc::read(&input, options, scan, job),
            Format::Xlsx => xlsx::read(&input, options, zone, job),
            Format::Markdown => markdown::read(&input, options, zone, job),
            Format::Sqlite => sqlite::read(&input, path, options, zone, job),
        }?;
        if let Some(encoding) = input.encoding().filter(|_| format.is_text()) {
            draft.report.untidy(format!("the encoding {encoding}"));
        }
        if Format::of_path(path).unwrap_or(Format::Csv) != format
            && !matches!(format, Format::Log | Format::Sqlite)
        {
            draft.report.untidy(format!("a name that does not say {}", format.name()));
        }
        if input.compression.map(Compression::usual_ending)
            != Compression::of_path(path).and(path.extension()).and_then(|ending| ending.to_str())
            || input.compression.is_some() && !format.is_text()
            || input.is_oddly_packed()
        {
            draft.report.untidy("compression that is unusual, or not what its name says");
        }
        Ok((draft, format, input.compression))
    };
    read().map_err(|error: Error| error.within(format!("cannot read {}", path.display())))
}

/// Reads some whole entries of a log, or records of JSON Lines, which `options` says. Only a log is any the
/// faster for `needs`.
pub(super) fn read_piece(
    input: &Input,
    options: &LoadOptions,
    needs: &super::Needs,
    zone: &Zone,
    job: &Job,
) -> Result<Draft> {
    match options.format {
        Some(Syntax::Table(format)) if options.pattern.is_none() => {
            json::read(input, format, options, zone, Scan::default(), job).map(|(draft, _)| draft)
        }
        _ => {
            let options = LoadOptions {
                unmatched: options.unmatched.or(Some(super::Unmatched::Skip)),
                ..options.clone()
            };
            log::read(input, &options, zone, Scan { needs: Some(needs), ..Scan::default() }, job)
        }
    }
}

/// The format, and the options with a log's own format among them. The first bytes count for more than the name.
pub(super) fn identified(input: &Input, path: &Path, options: &LoadOptions) -> Result<(Format, LoadOptions)> {
    let format = match (binary_format(input)?, options.format) {
        (Some(format), _) | (None, Some(Syntax::Table(format))) => format,
        (None, Some(Syntax::Log(_))) => Format::Log,
        (None, None) if options.pattern.is_some() => Format::Log,
        (None, None) => match log_format(input, path, options)? {
            Some(log) => {
                return Ok((Format::Log, LoadOptions { format: Some(Syntax::Log(log)), ..options.clone() }));
            }
            None => text_format(input, path, options)?,
        },
    };
    Ok((format, options.clone()))
}

fn log_format(input: &Input, path: &Path, options: &LoadOptions) -> Result<Option<&'static LogFormat>> {
    let is_for_tables = options.separator.is_some()
        || options.header.is_some()
        || options.table.is_some()
        || options.range.is_some()
        || options.keep_footer;
    let head = if is_for_tables { Vec::new() } else { log::head(input, log::start(input, options)?)? };
    let is_json = starts_as_json(&head) && Format::of_path(path).is_some_and(|format| format != Format::Csv)
        || json::is_mostly_records(&head);
    let found = if is_json { None } else { log::format_of(&head, log::Named::of(path)) };
    Ok(found.filter(|format| {
        *format != LogFormat::lines() || !starts_as_json(&head) && !is_binary(&head[..head.len().min(512)])
    }))
}

fn starts_as_json(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'['), Some(b'{')) | (Some(b'{'), Some(b'"')))
}

fn is_binary(head: &[u8]) -> bool {
    let first_line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    first_line.contains(&0)
        || head.trim_ascii_start().get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"%PDF-"))
        || head.contains(&0) && str::from_utf8(head).is_err_and(|fault| fault.error_len().is_some())
}

fn binary_format(input: &Input) -> Result<Option<Format>> {
    match &input.head(8)?[..] {
        [b'P', b'A', b'R', b'1', next, ..] if *next < b' ' && !next.is_ascii_whitespace() => {
            return Ok(Some(Format::Parquet));
        }
        [b'F', b'E', b'A', b'1', 0, ..] => {
            return Err(Error::new(
                "it is in the first version of Feather, which came before Arrow's own format",
            )
            .with_hint("read it with pandas or R, and write it again"));
        }
        b"ARROW1\0\0" | [0xff, 0xff, 0xff, 0xff, ..] => return Ok(Some(Format::Arrow)),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => return Ok(Some(Format::Xlsx)),
        b"SQLite f" if input.head(16)? == sqlite::MARK => return Ok(Some(Format::Sqlite)),
        _ => {}
    }
    Ok(None)
}

fn text_format(input: &Input, path: &Path, options: &LoadOptions) -> Result<Format> {
    let head = input.text_head(512)?;
    let text = head.trim_ascii_start();
    let starts =
        |start: &str| text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()));
    if is_binary(&head) {
        let error = Error::new("it is a binary file, in no format that windrow reads");
        let wide = head.len() > 4
            && [0, 1].iter().any(|start| head[*start..].iter().step_by(2).take(8).all(|byte| *byte == 0));
        return Err(if wide {
            error.with_addition(Addition {
                before: "if it is UTF-16 text, try",
                words: "encoding utf-16le",
                after: "",
            })
        } else {
            error
        });
    }
    Ok(match Format::of_path(path) {
        Some(Format::JsonLines) => Format::JsonLines,
        _ if text.is_empty() && head.len() < 512 => fail!("it is empty"),
        Some(format @ (Format::Json | Format::Markdown)) => format,
        _ if starts_as_json(text) && options.separator.is_none() => Format::Json,
        _ if ["<!doctype", "<html", "<?xml", "<table"].into_iter().any(starts) => {
            fail!("it is HTML or XML, not a table")
        }
        Some(format) if format.is_text() => format,
        Some(format) => fail!("it does not start as {} files do", format.name()),
        None if options.separator.is_none() && json::is_mostly_records(&input.text_head(1 << 16)?) => {
            Format::JsonLines
        }
        None => Format::Csv,
    })
}

/// An option that would do nothing is a mistake.
fn check_options(format: Format, options: &LoadOptions) -> Result<()> {
    let (delimited, typed) =
        (matches!(format, Format::Csv | Format::Tsv), matches!(format, Format::Parquet | Format::Arrow));
    let gridded = delimited || matches!(format, Format::Xlsx | Format::Markdown);
    let unused = [
        ("sep", options.separator.is_some() && !delimited),
        ("skip", options.skip.is_some() && !gridded && format != Format::Log),
        ("header", options.header.is_some() && !gridded),
        ("table", options.table.is_some() && !gridded && !matches!(format, Format::Json | Format::Sqlite)),
        (
            options.relation.as_ref().map_or("", Relation::clause),
            options.relation.is_some() && format != Format::Sqlite,
        ),
        ("range", options.range.is_some() && !gridded),
        ("keep footer", options.keep_footer && !gridded),
        ("sheet", options.sheet.is_some() && format != Format::Xlsx),
        ("pattern", options.pattern.is_some() && format != Format::Log),
        ("format", options.format.is_some() && !format.is_text()),
        ("encoding", options.encoding.is_some() && !format.is_text()),
        ("decimal", options.decimal.is_some() && typed),
        ("null", !options.nulls.is_empty() && typed),
        ("types", !options.types.is_empty() && typed),
        (options.date_order.map_or("", |order| order.word()), options.date_order.is_some() && typed),
    ];
    if let Some((option, _)) = unused.iter().find(|(_, unused)| *unused) {
        fail!("`{option}` does not apply to {} files", format.name());
    } else if options.separator.is_some_and(|byte| !byte.is_ascii() || b"\"\r\n\0".contains(&byte)) {
        fail!("the separator is one ASCII character, other than a quote or a line end");
    }
    Ok(())
}
