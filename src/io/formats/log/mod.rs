//! Reads a log: a row for each entry, which is a line and those that belong to it.
//!
//! Every format, and a pattern that the user gives, goes through this one reader. A chunk starts with an
//! entry, so chunks are read in parallel. The columns are those that the first lines call for; if a later
//! line has more, the log is read again with them all.

mod csvlog;
mod dates;
mod detect;
mod entry;
pub mod epoch;
mod formats;
mod headers;
mod level;
pub mod lines;
mod pairs;
mod parse;
mod pattern;
mod sequence;
mod stamp;
mod survey;

use std::borrow::Cow;

pub use self::csvlog::csvlog_names;
use self::dates::Dates;
pub use self::detect::{Named, format_of};
use self::entry::{Columns, Entry, TIME};
use self::formats::Joins;
pub use self::formats::{FORMATS, LogFormat};
pub use self::headers::Header;
use self::parse::{Fit, Grammar};
use self::pattern::Pattern;
use crate::base::error::{Addition, Error, Result};
use crate::base::job::Job;
use crate::base::time::Zone;
use crate::base::words;
use crate::io::chunks::{self, Chunk, NextChunk};
use crate::io::infer::{self, Cell, Cells, Rows, Rules, Tally};
use crate::io::input::Input;
use crate::io::report::{Draft, Phrase, Report};
use crate::io::scan::Scan;
use crate::io::{LoadOptions, Syntax as Asked, Unmatched};

/// A format is told by this much of a log.
pub const HEAD_BYTES: usize = 64 << 10;
/// A pattern may miss this many lines, or a tenth of them, without being told what to do about it.
const FEW_MISSES: usize = 10;

struct Log<'a> {
    input: &'a Input,
    start: u64,
    grammar: Grammar<'a>,
    /// `None` for a pattern that the user gave.
    dates: Option<Dates>,
    /// The columns whose values nothing needs.
    unread: Vec<bool>,
    job: &'a Job,
}

/// The whole lines among the first bytes from `start` on.
pub fn head(input: &Input, start: u64) -> Result<Vec<u8>> {
    let mut head = input.text_head(start as usize + HEAD_BYTES)?;
    head.drain(..head.len().min(start as usize));
    head.truncate(chunks::last_line_end(&head).filter(|_| head.len() == HEAD_BYTES).unwrap_or(head.len()));
    Ok(head)
}

/// Where the text goes on after the lines that `skip` passes over.
pub fn start(input: &Input, options: &LoadOptions) -> Result<u64> {
    let (mut text, mut start) = (std::io::BufReader::new(input.text()?.0), 0);
    for _ in 0..options.skip.unwrap_or(0) {
        match std::io::BufRead::skip_until(&mut text, b'\n')? {
            0 => break,
            length => start += length as u64,
        }
    }
    Ok(start)
}

/// `options` has the format, unless it has a pattern.
pub fn read(input: &Input, options: &LoadOptions, zone: &Zone, scan: Scan, job: &Job) -> Result<Draft> {
    let typed = Vec::from_iter(options.pattern.as_deref().map(Pattern::typed).transpose()?);
    let (start, grammar, mut report) = (start(input, options)?, grammar(options, &typed), Report::default());
    let mut log = Log { input, start, grammar, dates: None, unread: Vec::new(), job };
    match log.grammar.format {
        Some(format) => {
            report.decide(format.about);
            log.survey(format, options, zone, &mut report)?;
        }
        None => report.untidy("a pattern"),
    }
    loop {
        let (columns, mut report) = (&log.grammar.columns, report.clone());
        let is_typed = |name: &String| {
            options.types.iter().any(|(own, _)| words::loosened(own) == words::loosened(name))
        };
        let is_unread = |name: &String| typed.is_empty() && scan.skips(name) && !is_typed(name);
        log.unread = columns.names.iter().map(is_unread).collect();
        let fixed = columns.names.iter().zip(&columns.types).filter(|(name, _)| !is_unread(name));
        let mut given = options.clone();
        // What the user asks for comes later, and so wins.
        given.types.splice(0..0, fixed.filter_map(|(name, ty)| Some((name.clone(), ty.clone()?))));
        let (names, order) = (columns.names.clone(), report.date_order);
        let (arrays, tally) = infer::read(&log, &names, &Rules::new(&given, zone), scan, &mut report, job)?;
        if !log.grammar.columns.learn() {
            report.date_order = order.or(report.date_order);
            let mut draft = Draft { names, arrays, options: options.clone(), report };
            return log.describe(&tally, &mut draft).map(|()| draft);
        }
    }
}

fn grammar<'a>(options: &LoadOptions, typed: &'a [Pattern]) -> Grammar<'a> {
    match (typed, options.format) {
        ([pattern], _) => Grammar {
            format: None,
            patterns: typed,
            joins: if options.unmatched == Some(Unmatched::Join) { Joins::Misfits } else { Joins::None },
            headers: Vec::new(),
            columns: Columns::named(pattern.groups.iter().map(|(_, name)| name.as_str())),
        },
        (_, Some(Asked::Log(format))) => Grammar::of(format, Vec::new()),
        _ => Grammar::of(LogFormat::lines(), Vec::new()),
    }
}

/// Cuts a log that is still being written between its entries.
pub struct Entries {
    options: LoadOptions,
    typed: Vec<Pattern>,
}

impl Entries {
    pub fn new(options: &LoadOptions) -> Result<Self> {
        let typed = Vec::from_iter(options.pattern.as_deref().map(Pattern::typed).transpose()?);
        Ok(Self { options: options.clone(), typed })
    }

    /// How many of `text`'s bytes are entries that no later line can belong to.
    pub fn whole(&self, text: &[u8]) -> usize {
        whole_entries(&grammar(&self.options, &self.typed), text).unwrap_or(0)
    }
}

fn whole_entries(grammar: &Grammar, text: &[u8]) -> Option<usize> {
    let end = chunks::last_line_end(text)?;
    if grammar.joins == Joins::None {
        return Some(end);
    }
    let (mut parser, mut entry) = (grammar.parser(), Entry::default());
    let mut spans = lines::spans_backwards(&text[..end]).peekable();
    while let Some(span) = spans.next() {
        let line = lines::cleaned(&text[span.clone()], &mut 0);
        let before = lines::cleaned(spans.peek().map_or(&[], |before| &text[before.clone()]), &mut 0);
        let fit = parser.parse(&line, 0, &mut entry);
        if !line.is_empty() && grammar.glue(&before, &line, fit).is_none() {
            return (span.start > 0).then_some(span.start);
        }
    }
    // No entry has begun, so each of these lines stands alone.
    Some(end)
}

impl Log<'_> {
    fn describe(&self, tally: &Tally, draft: &mut Draft) -> Result<()> {
        let (rows, report) = (draft.report.all_rows.unwrap_or(draft.rows()), &mut draft.report);
        report.odd_lines = (tally.skipped, tally.bad_bytes);
        if tally.joined > 0 {
            report.decide(format!("{} joined to the entry before", words::count(tally.joined, "line")));
        }
        if tally.bad_bytes > 0 {
            report.decide(format!(
                "{} not UTF-8, shown as �",
                words::count_with(tally.bad_bytes, "byte", "that is", "that are")
            ));
        }
        let Some(offset) = tally.first_skipped else { return Ok(()) };
        let first = format!(
            "{}line {}",
            if tally.skipped == 1 { "" } else { "the first is " },
            self.input.line_at(offset)?
        );
        let missed = words::count(tally.skipped, "line");
        match self.grammar.format {
            Some(format) if format == LogFormat::lines() => {
                report.mention(Phrase::with(
                    format!("{missed} with no time"),
                    "`pattern` reads fields out of them",
                ));
            }
            Some(_) => report.mention(Phrase::with(format!("{missed} kept only as `message`"), first)),
            None if rows == 0 && !tally.cut && draft.options.unmatched.is_none() => {
                return Err(self
                    .input
                    .locate(offset, Error::new("the pattern matches neither this line nor any other")));
            }
            None if tally.skipped > FEW_MISSES.max((rows + tally.skipped) / 10)
                && draft.options.unmatched.is_none() =>
            {
                let all = words::count(rows + tally.skipped, "line");
                let hint = Addition {
                    before: "leave them out with",
                    words: "unmatched skip",
                    after: ", or add each to the row before it with `unmatched join`",
                };
                let message = format!(
                    "{} of {all} are unmatched by the pattern ({first})",
                    words::grouped(tally.skipped as u128)
                );
                return Err(Error::new(message).with_addition(hint));
            }
            None => report.leave_out(format!("{missed} that did not match ({first})")),
        }
        Ok(())
    }

    #[inline]
    fn add_row(&self, entry: &mut Entry, cells: &mut Cells) -> Result<()> {
        if let (Some(dates), Some((stamp, start)), false) = (&self.dates, entry.stamp, self.unread[TIME]) {
            let offset = entry.offset;
            if entry.write(TIME, |text| dates.write(&stamp, offset, text)).is_none() {
                // There is no such day, so it is kept as it was written.
                entry.point(TIME, start..start + stamp.length);
                let written = entry.get(TIME).to_vec();
                entry.extend(self.grammar.columns.message, b" ", &written);
                entry.point(TIME, 0..0);
            }
        }
        for (column, is_unread) in self.unread.iter().enumerate() {
            cells.push(Cell { text: if *is_unread { b"" } else { entry.get(column) }, quoted: false });
        }
        cells.end_row()
    }
}

impl Rows for Log<'_> {
    fn open(&self) -> Result<NextChunk<'_>> {
        let boundary = |text: &[u8]| whole_entries(&self.grammar, text);
        chunks::chunks(self.input, self.start, chunks::chunk_bytes(0, self.job), boundary)
    }

    fn split(&self, chunk: Chunk, text: &mut Vec<u8>, room: usize, cells: &mut Cells) -> Result<Tally> {
        let (mut tally, mut parser, is_clean) =
            (Tally::default(), self.grammar.parser(), lines::is_clean(text));
        let (mut entry, mut next, mut before) = (Entry::default(), Entry::default(), Cow::Borrowed(&[][..]));
        // Whether `entry` is yet to be added, and whether later lines may join it.
        let (mut is_held, mut is_open, message) = (false, false, self.grammar.columns.message);
        cells.restart(self.unread.len());
        cells.native = self.dates.is_some();
        for span in lines::spans(text) {
            let (offset, mut bad_bytes) = (chunk.offset + span.start as u64, 0);
            let line = if is_clean {
                Cow::Borrowed(&text[span])
            } else {
                lines::cleaned(&text[span], &mut bad_bytes)
            };
            let fit = parser.parse(&line, offset, &mut next);
            let glue = self.grammar.glue(&before, &line, fit);
            if fit == Fit::Directive {
                continue;
            } else if let Some(glue) = glue.filter(|_| is_open) {
                tally.joined += 1;
                entry.extend(message, glue, next.get(message));
            } else if cells.rows + usize::from(is_held) == room {
                tally.cut = true;
                break;
            } else {
                if fit == Fit::None {
                    tally.skipped += 1;
                    tally.first_skipped.get_or_insert(offset);
                }
                if is_held {
                    self.add_row(&mut entry, cells)?;
                }
                std::mem::swap(&mut entry, &mut next);
                is_held = fit != Fit::None || self.dates.is_some();
                is_open = is_held && glue.is_none();
            }
            tally.bad_bytes += bad_bytes;
            before = line;
        }
        if is_held {
            self.add_row(&mut entry, cells)?;
        }
        Ok(tally)
    }
}
