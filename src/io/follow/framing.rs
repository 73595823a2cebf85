//! How a growing text is laid out: where its records end, and how a run of them is made a file of its own.

use std::borrow::Cow;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::io::formats::log::{self, Entries, Header, lines};
use crate::io::formats::{csv, json};
use crate::io::infer::{Look, look};
use crate::io::input::Input;
use crate::io::{Format, LoadOptions, LogFormat, Syntax, chunks, read};

/// A quote that is still open after this many bytes is taken for a stray one.
const LONGEST_QUOTED: usize = 1 << 20;

#[allow(clippy::large_enum_variant, reason = "a stream has only one")]
pub enum Framing {
    /// With the last `#Date` line and the last `#Fields` line.
    Log {
        entries: Entries,
        date: Vec<u8>,
        fields: Vec<u8>,
    },
    Json,
    Table(Table),
}

#[derive(Clone)]
pub struct Table {
    /// A line of the columns' names.
    header: Vec<u8>,
    columns: usize,
    /// `None` for columns that spaces line up.
    separator: Option<u8>,
    /// The lines over the first row, which may come again.
    top: Vec<Vec<u8>>,
}

/// What the first lines show: the framing, the options to read by, and where the records start.
pub struct Found {
    pub framing: Framing,
    pub options: LoadOptions,
    pub start: usize,
}

/// Whether bytes are text that grows a line at a time, and not a packed file or one JSON document.
pub fn is_lines(bytes: &[u8]) -> bool {
    let input = Input::memory(bytes[..bytes.len().min(log::HEAD_BYTES)].to_vec());
    let is_plain = input
        .clone()
        .prepared(None)
        .is_ok_and(|input| input.compression.is_none() && input.encoding().is_none());
    is_plain
        && match read::identified(&input, Path::new(""), &LoadOptions::default()) {
            Ok((Format::Json | Format::JsonLines, _)) => json::is_mostly_records(bytes),
            Ok((format, _)) => format.is_text(),
            Err(_) => false,
        }
}

impl Framing {
    pub fn log(options: &LoadOptions) -> Result<Self> {
        Ok(Self::Log { entries: Entries::new(options)?, date: Vec::new(), fields: Vec::new() })
    }

    /// Decides by `head`, which is whole lines. `None` if that takes more of them, unless there `is_no_more`.
    /// `earlier` is the table of the file that this one follows.
    pub fn of(
        head: &[u8],
        path: &Path,
        options: &LoadOptions,
        earlier: Option<&Table>,
        is_no_more: bool,
    ) -> Result<Option<Found>> {
        let head = match head.get(..log::HEAD_BYTES).and_then(chunks::last_line_end) {
            Some(end) => &head[..end],
            None => head,
        };
        let input = Input::memory(head.to_vec());
        let start = log::start(&input, options)? as usize;
        let count = lines::spans(&head[start..]).count();
        if count == 0 || !is_no_more && lines::spans(head).all(|line| head[line].starts_with(b"#")) {
            return Ok(None);
        }
        let as_log = |options: LoadOptions| {
            let options = LoadOptions { skip: None, ..options };
            Ok(Some(Found { framing: Self::log(&options)?, options, start }))
        };
        let as_lines =
            || as_log(LoadOptions { format: Some(Syntax::Log(LogFormat::lines())), ..options.clone() });
        let (format, resolved) = match read::identified(&input, path, options) {
            Ok(found) => found,
            // Noise at the start says nothing of what follows.
            Err(_) if Format::of_path(path).is_none() => return as_lines(),
            Err(_) => (Format::Csv, options.clone()),
        };
        let is_named = options.separator.is_some()
            || options.format.is_some()
            || log::Named::of(path) == log::Named::Table;
        match format {
            Format::Log => as_log(resolved),
            Format::Json | Format::JsonLines
                if !head.trim_ascii_start().starts_with(b"[") || json::is_mostly_records(head) =>
            {
                let options = LoadOptions { format: Some(Syntax::Table(Format::JsonLines)), ..resolved };
                Ok(Some(Found { framing: Self::Json, options, start: 0 }))
            }
            // One line may be a header or a row.
            Format::Csv | Format::Tsv
                if count == 1
                    && !is_no_more
                    && earlier.is_none()
                    && options.header.is_none()
                    && could_be_names(head) =>
            {
                Ok(None)
            }
            Format::Csv | Format::Tsv => {
                let usual = if format == Format::Tsv { b'\t' } else { b',' };
                let Some((table, start)) = Table::of(head, options, usual, is_named, earlier)? else {
                    return as_lines();
                };
                let separator = Some(table.separator.unwrap_or(b'\t'));
                let options = LoadOptions { separator, skip: Some(0), header: Some(true), ..resolved };
                Ok(Some(Found { framing: Self::Table(table), options, start }))
            }
            _ => Err(Error::new(format!("it is {}, which does not grow by lines", format.name()))
                .with_hint("CSV, JSON Lines and logs can be followed")),
        }
    }

    /// How many of `text`'s bytes are whole records. Unless `is_quiet`, the last entry of a log may yet go on.
    pub fn whole(&self, text: &[u8], is_quiet: bool) -> usize {
        let lines = chunks::last_line_end(text).unwrap_or(0);
        match self {
            Self::Log { entries, .. } if !is_quiet && text.len() < super::cutter::LONGEST_LINE => {
                entries.whole(text)
            }
            Self::Table(Table { separator: Some(separator), .. }) => {
                let records = csv::boundary(&text[..lines], *separator).unwrap_or(0);
                if lines - records > LONGEST_QUOTED { lines } else { records }
            }
            Self::Log { .. } | Self::Json | Self::Table(_) => lines,
        }
    }

    /// What goes before `records` to make a file of them, and those of them that are to be read. `stray` is
    /// given the lines that are no records.
    pub fn framed<'a>(
        &mut self,
        records: &'a [u8],
        mut stray: impl FnMut(&[u8]),
    ) -> (Vec<u8>, Cow<'a, [u8]>) {
        let lines = || lines::spans(records).map(|line| &records[line]);
        match self {
            Self::Log { date, fields, .. } => {
                let before = if fields.is_empty() { Vec::new() } else { [&date[..], fields].concat() };
                if memchr::memchr(b'#', records).is_some() {
                    for line in lines() {
                        if Header::date_of(line).is_some() {
                            *date = joined([line].into_iter());
                        } else if Header::of(line, 0).is_some() {
                            *fields = joined([line].into_iter());
                        }
                    }
                }
                (before, records.into())
            }
            Self::Json => {
                let is_record = |line: &&[u8]| matches!(line.trim_ascii(), [b'{', .., b'}']);
                if lines().all(|line| is_record(&line)) {
                    return (Vec::new(), records.into());
                }
                lines().filter(|line| !is_record(line)).for_each(&mut stray);
                (Vec::new(), joined(lines().filter(is_record)).into())
            }
            Self::Table(table) => (table.header.clone(), table.rows(records)),
        }
    }
}

fn joined(lines: impl Iterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut text = Vec::new();
    for line in lines {
        text.extend_from_slice(line.as_ref());
        text.push(b'\n');
    }
    text
}

/// Whether a line has no number in it, and is no sentence.
fn could_be_names(line: &[u8]) -> bool {
    let mut cells = line.split(|byte| b",;\t| \r\n".contains(byte));
    let has_separator = line.iter().any(|byte| b",;\t|".contains(byte));
    cells.all(|cell| look(cell) <= Look::Text)
        && (has_separator
            || !line.trim_ascii().contains(&b' ')
            || memchr::memmem::find(line, b"  ").is_some()
            || line.contains(&b'-'))
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

impl Table {
    fn new(names: &[String], separator: Option<u8>, top: &[u8]) -> Self {
        let mut header = Vec::new();
        for name in names {
            csv::write_quoted(name.as_bytes(), &mut header);
            header.push(separator.unwrap_or(b'\t'));
        }
        header.pop();
        header.push(b'\n');
        let top = lines::spans(top).map(|line| top[line].trim_ascii().to_vec()).collect();
        Self { header, columns: names.len(), separator, top }
    }

    /// The table that `head` starts, and where its rows do. `None` if it is only lines of text.
    fn of(
        head: &[u8],
        options: &LoadOptions,
        usual: u8,
        is_named: bool,
        earlier: Option<&Self>,
    ) -> Result<Option<(Self, usize)>> {
        let spans = Vec::from_iter(lines::spans(head));
        let Some(top) = csv::top(head, options, usual)? else { return Ok(None) };
        // A file that goes on from another may lack the header, or have only that so far.
        if let Some(earlier) = earlier {
            let is_repeat = spans
                .first()
                .is_some_and(|line| earlier.top.iter().any(|top| top == head[line.clone()].trim_ascii()));
            let is_known = |name: &String| {
                memchr::memmem::find(&earlier.header, format!("\"{name}\"").as_bytes()).is_some()
            };
            if is_repeat || !top.names.iter().flatten().any(is_known) {
                return Ok(Some((earlier.clone(), 0)));
            }
        }
        let is_even = top.columns > 1
            && (top.is_plain
                || top.even_lines * 10 >= spans.len() * 8 && (spans.len() > 1 || !head.contains(&b' ')));
        if is_named
            || is_even
            || spans.iter().all(|line| words(&head[line.clone()]).count() == 1)
                && spans.iter().any(|line| look(&head[line.clone()]) > Look::Text)
        {
            let names = top.names.or_else(|| log::csvlog_names(&head[top.body..], top.columns));
            let names = names.unwrap_or_else(|| (0..top.columns).map(crate::io::names::numbered).collect());
            return Ok(Some((Self::new(&names, Some(top.separator), &head[..top.body]), top.body)));
        }
        // As `vmstat` prints: a line of names, and under it as many values, most of them numbers.
        let numbers = |line: &[u8]| words(line).filter(|word| look(word) > Look::Text).count();
        let starts_rows = |pair: &&[std::ops::Range<usize>]| {
            let (names, values) = (&head[pair[0].clone()], &head[pair[1].clone()]);
            numbers(names) == 0
                && words(names).count() == words(values).count()
                && 2 * numbers(values) >= words(values).count()
        };
        Ok(spans.windows(2).take(8).find(starts_rows).map(|pair| {
            let names = Vec::from_iter(
                words(&head[pair[0].clone()]).map(|name| String::from_utf8_lossy(name).into_owned()),
            );
            (Self::new(&names, None, &head[..pair[1].start]), pair[1].start)
        }))
    }

    /// The records without any header that is repeated, and with separators between their cells.
    fn rows<'a>(&self, records: &'a [u8]) -> Cow<'a, [u8]> {
        let is_repeat = |line: &[u8]| {
            self.top
                .iter()
                .any(|top| top == line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii())
        };
        let lines = || records.split_inclusive(|byte| *byte == b'\n');
        if self.separator.is_some() {
            return if lines().any(is_repeat) {
                lines().filter(|line| !is_repeat(line)).flatten().copied().collect()
            } else {
                records.into()
            };
        }
        // Its names may be spaced otherwise when they come again.
        let is_names = |line: &[u8]| self.top.iter().any(|top| words(top).eq(words(line)));
        let cells = |line: &[u8]| {
            let (mut row, words) = (Vec::new(), Vec::from_iter(words(line)));
            let (own, rest) = words.split_at(words.len().min(self.columns - 1));
            for cell in own.iter().copied().chain([&rest.join(&b' ')[..]]) {
                match cell.contains(&b'"') {
                    true => csv::write_quoted(cell, &mut row),
                    false => row.extend_from_slice(cell),
                }
                row.push(b'\t');
            }
            row.pop();
            row
        };
        joined(lines().filter(|line| !is_names(line) && words(line).next().is_some()).map(cells)).into()
    }
}
