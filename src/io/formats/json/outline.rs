//! How a file's records are framed, from its first bytes.

use super::document::{self, Found};
use super::shape;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::words;
use crate::io::formats::csv::no_such_table;
use crate::io::input::{Input, line_ends};
use crate::io::report::{Phrase, Report};
use crate::io::{Format, names};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// Its records start at this offset.
    Array(u64),
    /// One to a line, each starting with this bracket.
    Lines(u8),
    /// Objects one after another, each over several lines.
    Sequence,
}

fn is_record(line: &[u8]) -> bool {
    let is_object = line.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""));
    is_object && shape::record_ends(line).next() == Some(line.trim_ascii_end().len())
}

/// Whether most of the lines in `head` are objects.
pub fn is_mostly_records(head: &[u8]) -> bool {
    let lines = || head.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    memchr::memchr(b'{', head).is_some()
        && 2 * lines().filter(|line| is_record(line)).count() > lines().count()
}

/// Whether `text` starts with an array or an object that is sound as far as it goes.
fn starts_as_json(text: &[u8]) -> bool {
    let start = &text[..shape::record_ends(text).next().unwrap_or(text.len())];
    let start = String::from_utf8_lossy(start);
    let start = shape::quote_specials(&start).unwrap_or(start.into());
    start.starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(&start).map_or_else(|cause| cause.is_eof(), |_| true)
}

/// The framing and, for a document, the rows of the `table` asked for, or else of the likeliest.
pub fn outline(
    input: &Input,
    named: Format,
    table: Option<usize>,
    report: &mut Report,
    job: &Job,
) -> Result<(Framing, Option<Input>)> {
    let wanted = table.unwrap_or(1);
    match framed(input, named, wanted, report, job)? {
        (_, None) if wanted > 1 => Err(no_such_table(wanted, 1)),
        found => Ok(found),
    }
}

fn framed(
    input: &Input,
    named: Format,
    wanted: usize,
    report: &mut Report,
    job: &Job,
) -> Result<(Framing, Option<Input>)> {
    let mut size = 1 << 16;
    loop {
        job.check()?;
        let head = input.text_head(size)?;
        let (text, whole) = (head.trim_ascii_start(), head.len() < size);
        let start = (head.len() - text.len()) as u64;
        let mut lines = text.split_inclusive(|byte| *byte == b'\n');
        let first_line = lines.next().unwrap_or_default();
        // A record on the next line belongs to the first if that opens an array.
        let is_stray = || !starts_as_json(first_line) || text.starts_with(b"{") && !starts_as_json(text);
        let is_numbered = text.starts_with(b"[") && shape::record_ends(first_line).next().is_some();
        if lines.any(is_record) && (is_numbered || is_stray()) || text.is_empty() && whole {
            return Ok((Framing::Lines(b'{'), None));
        }
        let first_end = shape::record_ends(text).next();
        let is_followed = first_end.is_some_and(|end| !text[end..].trim_ascii().is_empty());
        let is_one_line = first_end.is_some_and(|end| line_ends(&text[..end]) == 0);
        let (framing, is_document) = match text {
            [b'[', items @ ..] => {
                let holds_objects = matches!(items.trim_ascii_start().first(), Some(b'{' | b']'));
                let holds_values = !holds_objects && !items.trim_ascii_start().starts_with(b"[");
                let is_named = named == Format::JsonLines;
                let is_row = if holds_values { is_followed || is_named } else { is_followed && is_named };
                if is_one_line && !holds_objects && is_row {
                    return Ok((Framing::Lines(b'['), None));
                }
                (Framing::Array(start + 1), document::is_document(items))
            }
            [b'{', ..] => {
                let framing = if is_one_line { Framing::Lines(b'{') } else { Framing::Sequence };
                let is_row = is_followed || is_one_line && named == Format::JsonLines;
                (framing, !is_row)
            }
            [] => (Framing::Sequence, true),
            _ => return Err(input.locate(start, Error::new("JSON rows start with `[` or `{`"))),
        };
        if !is_document {
            return Ok((framing, None));
        } else if whole {
            let text = input.utf8(&head, 0)?;
            memory::claim(text.len());
            let quoted = shape::quote_specials(text);
            return Ok(match chosen(document::tables(quoted.as_deref().unwrap_or(text)), wanted, report)? {
                Some(rows) => (Framing::Array(1), Some(Input::memory(rows))),
                None => (framing, None),
            });
        }
        size *= 4;
        // A document is held whole, and so are the rows that are found in it.
        job.reserve(2 * input.size().unwrap_or(u64::MAX).min(size as u64))?;
    }
}

/// The rows of the table `wanted`. The report accounts for the rest of the document.
fn chosen(tables: Vec<Found>, wanted: usize, report: &mut Report) -> Result<Option<String>> {
    let counted = tables.into_iter().enumerate().filter(|(index, found)| *index == 0 || found.holds_data());
    let mut tables: Vec<Found> = counted.map(|(_, found)| found).collect();
    if tables.is_empty() {
        return Ok(None);
    } else if wanted > tables.len() {
        return Err(no_such_table(wanted, tables.len()));
    }
    let first = tables.remove(wanted - 1);
    report.untidy("rows within a document");
    if !first.path.is_empty() {
        report.leave_out(format!("all but the rows in `{}`", words::excerpt(&first.path.join("."))));
    }
    if let Some(skipped) = first.skipped {
        report.leave_out(skipped);
    }
    if let Some(how) = first.how {
        report.mention(how);
    }
    let others: Vec<String> = tables.iter().map(|found| found.path.join(".")).collect();
    if let Some(next) = others.get(wanted - 1) {
        let how = format!("`table {}` reads `{}`", wanted + 1, words::excerpt(next));
        report.mention(Phrase::with(format!("there are other rows in {}", names::listed(&others)), how));
    }
    Ok(Some(first.rows))
}
