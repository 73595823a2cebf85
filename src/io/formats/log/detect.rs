//! Tells a log from a table, and one format from another, by the first lines.

use std::path::Path;

use super::entry::{Entry, LEVEL};
use super::formats::{FORMATS, LogFormat, Syntax};
use super::headers::Header;
use super::parse::{Fit, Grammar};
use super::{lines, pairs, stamp};
use crate::io::Format;

const MOST_LINES: usize = 200;

/// What a file's name says of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Log,
    Table,
    Nothing,
}

impl Named {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut parts = name.split(['.', '_', '-']);
        match Format::of_path(path) {
            Some(_) if !name.split('.').any(|ending| ending == "txt") => Self::Table,
            Some(_) if !name.contains(".log") => Self::Nothing,
            _ if parts.any(|part| {
                matches!(part, "log" | "logs" | "logfile" | "syslog" | "maillog" | "messages" | "journal")
            }) =>
            {
                Self::Log
            }
            _ => Self::Nothing,
        }
    }
}

/// What the lines that are not indented make of one format.
#[derive(Default)]
struct Trial {
    fits: usize,
    first_fits: bool,
    /// Those with a time at their start that do not fit.
    others: usize,
    levels: usize,
    /// Those with words in their message.
    wordy: usize,
}

/// The format of the log that starts with `head`, which is whole lines. `None` if it is no log.
pub fn format_of(head: &[u8], named: Named) -> Option<&'static LogFormat> {
    let first = &head[lines::spans(head).next()?];
    // Nearly every table starts with names, and is known without a look at any format.
    if named == Named::Table && !first.iter().any(|byte| b":=#".contains(byte)) {
        return None;
    }
    let cleaned = lines::spans(head).take(MOST_LINES).map(|line| lines::cleaned(&head[line], &mut 0));
    let all = Vec::from_iter(cleaned.filter(|line| !line.is_empty()));
    let lines = Vec::from_iter(all.iter().map(|line| &**line).filter(|line| !lines::is_indented(line)));
    if let Some(header) =
        lines.iter().take_while(|line| line.starts_with(b"#")).find(|line| Header::of(line, 0).is_some())
    {
        return Some(&FORMATS[usize::from(header.starts_with(b"#fields\t"))]);
    }
    let is_log = |format: &&'static LogFormat| {
        let trial = Trial::of(format, &lines);
        let is_common = match named {
            Named::Log => trial.fits * 20 >= lines.len() || trial.first_fits,
            Named::Nothing => trial.fits * 3 >= lines.len() || trial.first_fits && trial.levels > 0,
            Named::Table => trial.fits * 2 > lines.len() && trial.first_fits,
        };
        let has_fields = matches!(format.syntax, Syntax::Patterns { .. } | Syntax::Pairs);
        let is_outdone =
            || format.syntax == Syntax::Dated(0) && Trial::of(prefixed(), &lines).fits > 4 * trial.fits;
        trial.fits > 0
            && is_common
            && trial.fits * 2 >= trial.others
            && (has_fields || trial.reads_as_prose(format, &lines, named) && !is_outdone())
    };
    let known = FORMATS
        .iter()
        .filter(|format| format.syntax != Syntax::Headed && *format != LogFormat::lines())
        .find(is_log);
    known.or_else(|| (named == Named::Log && !has_header(&lines)).then(LogFormat::lines))
}

fn prefixed() -> &'static LogFormat {
    FORMATS.iter().find(|format| matches!(format.syntax, Syntax::Dated(1..))).unwrap_or(LogFormat::lines())
}

impl Trial {
    fn of(format: &'static LogFormat, lines: &[&[u8]]) -> Self {
        let grammar = Grammar::of(format, Vec::new());
        let (mut parser, mut entry, mut trial) = (grammar.parser(), Entry::default(), Self::default());
        for (number, line) in lines.iter().enumerate() {
            let fit = parser.parse(line, 0, &mut entry);
            if fit >= Fit::Detail && (format.syntax != Syntax::Pairs || pairs::are_all_of(line)) {
                let mut words = entry.get(grammar.columns.message).split(|byte| !byte.is_ascii_alphabetic());
                trial.fits += 1;
                trial.first_fits |= number == 0;
                trial.levels += usize::from(!entry.get(LEVEL).is_empty());
                trial.wordy += usize::from(words.any(|word| word.len() > 1));
            } else {
                trial.others += usize::from(stamp::dated(line.strip_prefix(b"[").unwrap_or(line)).is_some());
            }
        }
        trial
    }

    /// A table's rows can have times too. It has a header, or separators, or only numbers.
    fn reads_as_prose(&self, format: &LogFormat, lines: &[&[u8]], named: Named) -> bool {
        let has_levels = self.levels * 2 > self.fits;
        let is_delimited = || b",;\t|".iter().any(|mark| lines.iter().all(|line| parts_fields(line, *mark)));
        let is_even = |mark: u8| {
            let count = |line: &[u8]| memchr::memchr_iter(mark, line).count();
            lines.iter().all(|line| parts_fields(line, mark) && count(line) == count(lines[0]))
        };
        // Columns that are lined up have one line of names over them, and a time in each of the others.
        let is_headed = || !self.first_fits && self.fits + 1 == lines.len() && is_names(lines[0]);
        match named {
            _ if !self.first_fits && has_header(lines) => false,
            Named::Log => true,
            Named::Table => has_levels && !is_delimited(),
            Named::Nothing if is_headed() => false,
            Named::Nothing if has_levels => !is_even(b',') && !is_even(b';'),
            // `ls -l` and `who` have a time in each line too, but line their words up.
            Named::Nothing if matches!(format.syntax, Syntax::Dated(1..)) => {
                let is_spaced = |line: &&&[u8]| memchr::memmem::find_iter(line, b"  ").count() > 1;
                let words = |line: &&[u8]| line.split(|byte| *byte == b' ').count();
                self.fits == lines.len()
                    && self.fits > 1
                    && self.wordy == self.fits
                    && !is_delimited()
                    && lines.iter().filter(is_spaced).count() * 2 < lines.len()
                    && lines.iter().any(|line| words(line) > 12)
            }
            Named::Nothing => {
                format.syntax == Syntax::Dated(0)
                    && self.wordy * 2 > self.fits
                    && !is_delimited()
                    && (self.first_fits
                        || self.fits > 20 && self.fits + 1 < lines.len() && !has_inner_header(lines))
            }
        }
    }
}

/// Whether `mark` stands next to the line's time, as a separator would.
fn parts_fields(line: &[u8], mark: u8) -> bool {
    let is_time = |field: &[u8]| {
        let field = field.trim_ascii();
        let field = field.strip_prefix(b"\"").and_then(|inner| inner.strip_suffix(b"\"")).unwrap_or(field);
        stamp::dated(field).or_else(|| stamp::undated(field)).is_some_and(|stamp| stamp.length == field.len())
    };
    let mut fields = line.split(|byte| *byte == mark).peekable();
    while let Some(field) = fields.next() {
        // In `10:00:01,250 INFO` the comma is a decimal mark.
        let is_fraction = |next: &&[u8]| {
            mark == b',' && matches!(next, [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ' | b']' | b':', ..])
        };
        if is_time(field) && field.len() < line.len() && !fields.peek().is_some_and(is_fraction) {
            return true;
        }
    }
    false
}

/// Whether a line could be the names of columns that spaces line up.
fn is_names(line: &[u8]) -> bool {
    let mut words = line.split(u8::is_ascii_whitespace).map(<[u8]>::to_ascii_lowercase);
    let is_of_time = |word: Vec<u8>| {
        ["time", "date", "when", "day"]
            .iter()
            .any(|name| memchr::memmem::find(&word, name.as_bytes()).is_some())
            || word == b"ts"
    };
    memchr::memmem::find(line, b"  ").is_some() || words.any(is_of_time)
}

fn has_inner_header(lines: &[&[u8]]) -> bool {
    lines.iter().take_while(|line| stamp::dated(line).is_none()).any(|line| is_names(line))
}

/// Whether the first line has no digit, and nearly all have as many of some separator.
fn has_header(lines: &[&[u8]]) -> bool {
    let Some((first, rest)) = lines.split_first().filter(|(_, rest)| !rest.is_empty()) else { return false };
    let is_even = |mark: &u8| {
        let count = |line: &[u8]| {
            let outside_quotes = line.split(|byte| *byte == b'"').step_by(2);
            outside_quotes.map(|part| memchr::memchr_iter(*mark, part).count()).sum::<usize>()
        };
        count(first) > 0
            && rest.iter().filter(|line| count(line) == count(first)).count() * 10 >= rest.len() * 8
    };
    !first.windows(2).any(|pair| pair.iter().all(u8::is_ascii_digit)) && b",;\t|".iter().any(is_even)
}
