//! Reads a table out of text: finds it, reads its rows, and reports what was around it.

use std::io::Read;

use super::body::{Body, Met, open_quote};
use super::layout::{self, BYTE_ORDER_MARK, Layout};
use super::lines::{self, MOST_ROWS};
use super::record::{OpenQuote, Records};
use super::spelled::{self, Extent, Spelled};
use super::subtotals::{self, Subtotals};
use super::{aligned, boxed, describe, ending, saved};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::Zone;
use crate::base::words;
use crate::io::formats::{log, markdown};
use crate::io::infer::{self, Rows, Rules, Tally};
use crate::io::input::{Input, line_ends};
use crate::io::report::{Draft, Report};
use crate::io::scan::Scan;
use crate::io::{LoadOptions, chunks, limits, names};
use crate::table::{Array, Type};

const HEAD_BYTES: usize = 64 << 10;

/// Delimited text, and what is known of the table in it.
struct Text<'a> {
    input: &'a Input,
    /// The separator that its format usually has.
    usual: u8,
    extent: Extent,
    native: bool,
    texts: Vec<usize>,
    zone: &'a Zone,
    scan: Scan<'a>,
    job: &'a Job,
}

/// A table's layout, in the `head` of the text from `start` on.
struct Found {
    layout: Layout,
    head: Vec<u8>,
    start: u64,
}

struct Columns {
    arrays: Vec<Array>,
    tally: Tally,
    met: Met,
    report: Report,
}

pub fn read(
    input: &Input,
    usual: u8,
    options: &LoadOptions,
    zone: &Zone,
    scan: Scan,
    job: &Job,
) -> Result<Draft> {
    let mut text =
        Text { input, usual, extent: Extent::Open, native: false, texts: Vec::new(), zone, scan, job };
    let mut draft = if let Some(texts) = text.saved_texts(options)? {
        text.extent = Extent::Saved;
        text.texts = texts;
        let sought =
            LoadOptions { separator: Some(usual), skip: Some(0), header: Some(true), ..options.clone() };
        text.read(text.find(0, &sought)?, options, Report::default())?
    } else {
        let found = text.find(0, options)?;
        match text.read_drawn(&found, options)? {
            Some(draft) => draft,
            None => text.read(found, options, Report::default())?,
        }
    };
    if input.head(3)? == BYTE_ORDER_MARK {
        draft.report.untidy("a byte-order mark");
    }
    Ok(draft)
}

/// Reads a header and rows, none of which is taken for a note or a total. `options` has the separator.
pub fn read_rows(input: &Input, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Draft> {
    let (extent, scan) = (Extent::Saved, Scan::default());
    let text = Text { input, usual: b',', extent, native: false, texts: Vec::new(), zone, scan, job };
    text.read(text.find(0, options)?, options, Report::default())
}

pub fn read_spelled(spelled: Spelled, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Draft> {
    let Spelled { text, extent, header, native, texts, report } = spelled;
    let (input, scan) = (&Input::memory(text), Scan::default());
    let text = Text { input, usual: b',', extent, native, texts, zone, scan, job };
    let mut sought = LoadOptions { separator: Some(b','), ..options.clone() };
    if extent != Extent::Open {
        // Such a table has been chosen already.
        sought.table = None;
    }
    if extent != Extent::Open && options.range.is_none() {
        sought.skip = options.skip.or(Some(0));
        sought.header = options.header.or(header.filter(|_| options.skip.is_none()));
    }
    let mut draft = text.read(text.find(0, &sought)?, &sought, report)?;
    draft.options.separator = options.separator;
    draft.options.table = options.table;
    if extent != Extent::Open {
        draft.options.skip = options.skip;
        draft.options.header = options.header;
    }
    Ok(draft)
}

impl Text<'_> {
    /// Reads ever more from `start` on, until it holds enough rows to judge by.
    fn find(&self, start: u64, options: &LoadOptions) -> Result<Found> {
        let (mut reader, mut head, mut size) = (self.input.text()?.0, Vec::new(), HEAD_BYTES);
        let separator = options.separator.unwrap_or(self.usual);
        std::io::copy(&mut reader.by_ref().take(start), &mut std::io::sink())?;
        loop {
            self.job.check()?;
            reader.by_ref().take((size - head.len()) as u64).read_to_end(&mut head)?;
            let (whole, last_try) = (head.len() < size, size >= limits::ROW_BYTES);
            let limit = words::bytes(size as u128);
            size *= 4;
            if !whole && chunks::last_line_end(&head).is_none() {
                if !head.contains(&b'"') {
                    limits::check_columns(memchr::memchr_iter(separator, &head).count())?;
                }
                if last_try {
                    fail!("line 1: a row is longer than the limit of {limit}");
                }
                continue;
            }
            match layout::find(&head, whole, options, self.usual)? {
                Some(layout) if whole || last_try || line_ends(&head[layout.body..]) >= 16 => {
                    return Ok(Found { layout, head, start });
                }
                None if whole || last_try => {
                    let (mut records, mut fields) = (Records::new(&head, 0, separator), Vec::new());
                    let unclosed = |OpenQuote(at)| open_quote(self.input, start + at as u64);
                    while records.next(&mut fields, 1).map_err(unclosed)? {}
                    match options.skip {
                        _ if !whole => fail!("it has no row within the limit of {limit}"),
                        Some(lines @ 1..) => {
                            fail!("it is empty after the {} to skip", words::count(lines, "line"))
                        }
                        _ => fail!("it is empty"),
                    }
                }
                _ => {}
            }
        }
    }

    /// If `save` marked the file, its columns of text.
    fn saved_texts(&self, options: &LoadOptions) -> Result<Option<Vec<usize>>> {
        let as_saved = options.skip.unwrap_or(0) == 0
            && options.header != Some(false)
            && options.separator.is_none_or(|separator| separator == self.usual);
        let mut head = self.input.text_head(HEAD_BYTES)?;
        if head.len() == HEAD_BYTES && layout::line_end(&head, 0) == HEAD_BYTES {
            head = self.input.text_head(16 * HEAD_BYTES)?;
        }
        if !as_saved || !head[..layout::line_end(&head, 0)].contains(&b'"') {
            return Ok(None);
        }
        let rows = lines::rows(&head, 0, head.len() < HEAD_BYTES, self.usual, MOST_ROWS);
        Ok(saved::text_columns(&rows, &head, self.usual))
    }

    /// A table in a box, in Markdown or lined up with spaces, if that explains the text better than a separator.
    fn read_drawn(&self, found: &Found, options: &LoadOptions) -> Result<Option<Draft>> {
        let Found { layout, head, .. } = found;
        if options.separator.is_some() || layout.is_plain && layout.separator != b'|' {
            return Ok(None);
        }
        let lines = head.split_inclusive(|byte| *byte == b'\n').take(MOST_ROWS);
        let head = String::from_utf8_lossy(&head[..lines.map(<[u8]>::len).sum()]);
        let whole = || spelled::text_of(self.input, options, self.job);
        let even_lines = if layout.separator == b'|' { 0 } else { layout.even_lines };
        let spelled = if markdown::table_rows(&head) > even_lines {
            markdown::spell(&whole()?, options, self.job)?
        } else if boxed::table_rows(&head) > even_lines {
            boxed::spell(&whole()?, options, self.job)?
        } else if !layout.is_plain
            && let (measure, rows) = aligned::table_rows(&head, self.job)?
            && rows > layout.even_lines
        {
            aligned::spell(&whole()?, measure, self.job)?
        } else {
            return Ok(None);
        };
        read_spelled(spelled, options, self.zone, self.job).map(Some)
    }

    /// `found` is the first table.
    fn read(&self, mut found: Found, options: &LoadOptions, mut report: Report) -> Result<Draft> {
        let mut resolved = options.clone();
        let wanted = options.table.unwrap_or(1);
        if wanted > 1 {
            found = self.later_table(wanted, options)?;
            report.omit(format!("{} above", words::count(wanted - 1, "table")));
        }
        let separator = found.layout.separator;
        if separator != self.usual && options.separator.is_none() && found.layout.columns > 1 {
            report.mention(match separator {
                b'\t' => "separated by tabs".into(),
                other => format!("separated by `{}`", char::from(other)),
            });
        }
        if wanted == 1 && separator != self.usual {
            resolved.separator = Some(separator);
        }
        let Some(range) = options.range else { return self.read_table(&found, options, resolved, report) };
        let cells = spelled::cut(self.input, separator, range, options.limit, self.job)?;
        if cells.is_empty() {
            fail!("it has nothing in the range {range}");
        }
        report.omit(format!("the cells outside {range}"));
        // Whoever names the last row means the totals and notes above it too.
        let is_closed = range.bottom.is_some();
        let extent = if is_closed { Extent::Framed } else { Extent::Open };
        let keep_footer = options.keep_footer || is_closed;
        let sought =
            LoadOptions { separator: Some(separator), skip: Some(0), keep_footer, ..options.clone() };
        let part = Text { input: &Input::memory(cells), extent, texts: Vec::new(), ..*self };
        part.read_table(&part.find(0, &sought)?, options, resolved, report)
    }

    /// Passes over the tables before the one `wanted`.
    fn later_table(&self, wanted: usize, options: &LoadOptions) -> Result<Found> {
        let mut sought =
            LoadOptions { separator: options.separator, skip: options.skip, ..LoadOptions::default() };
        let (mut found, none) = (self.find(0, &sought)?, Subtotals::default());
        for passed in 1..wanted {
            let body = self.body(&found, &none);
            let (mut next, mut text, mut cells) = (body.open()?, Vec::new(), Default::default());
            while let Some(chunk) = next(&mut text)?
                && !body.split(chunk, &mut text, usize::MAX, &mut cells)?.cut
            {
                self.job.check()?;
            }
            let missing = || spelled::no_such_table(wanted, passed);
            let (end, sequel) =
                body.met().end.filter(|(_, sequel)| sequel.notes.is_none()).ok_or_else(missing)?;
            drop(next);
            if passed + 1 == wanted {
                sought = options.clone();
            }
            sought.skip = sequel.header.map(|_| 0);
            sought.separator = Some(found.layout.separator);
            found = self.find(end + sequel.header.unwrap_or(0) as u64, &sought)?;
            if found.layout.columns == 1 {
                return Err(missing());
            }
        }
        Ok(found)
    }

    fn body<'a>(&'a self, found: &'a Found, subtotals: &'a Subtotals) -> Body<'a> {
        let Self { input, extent, native, job, .. } = *self;
        Body {
            input,
            layout: &found.layout,
            start: found.start,
            extent,
            native,
            subtotals,
            job,
            resumes: false,
            met: Default::default(),
        }
    }

    fn read_table(
        &self,
        found: &Found,
        options: &LoadOptions,
        mut resolved: LoadOptions,
        mut report: Report,
    ) -> Result<Draft> {
        let Found { layout, head, start } = found;
        self.input.utf8(&head[..layout.body], *start)?;
        describe::top(layout, head, *start == 0, &mut resolved, &mut report);
        let written = match &layout.header {
            Some(header) => header.names.clone(),
            None if let Some(names) = log::csvlog_names(&head[layout.body..], layout.columns) => {
                report.untidy("the columns of a PostgreSQL log");
                names
            }
            None => vec![String::new(); layout.columns],
        };
        let tidied: Vec<String> = written.iter().map(|name| names::tidied(name)).collect();
        let mut names = names::unique(tidied.clone(), &mut report);
        if layout.header.is_some() && names != written {
            report.untidy("blank or untidy column names");
        }
        let Columns { mut arrays, tally, mut met, mut report } =
            self.read_rows(found, &names, options, &report)?;
        while arrays.len() > 1
            && tidied[arrays.len() - 1].is_empty()
            && arrays.last().is_some_and(infer::is_blank)
        {
            arrays.pop();
            report.untidy("separators at the ends of lines");
        }
        names.truncate(arrays.len());
        if tally.short_rows > 0 && !self.native {
            report.decide(format!("{} padded with nulls", words::count(tally.short_rows, "short row")));
        }
        if tally.odd_quotes {
            report.untidy("quotes inside values");
        }
        met.add_line(&head[..layout.body]);
        met.empty_lines |= layout.columns == 1 && arrays[0].null_count() > 0;
        describe::rest(&met, options, &mut report);
        Ok(Draft { names, arrays, options: resolved, report })
    }

    fn read_rows(
        &self,
        found: &Found,
        names: &[String],
        options: &LoadOptions,
        report: &Report,
    ) -> Result<Columns> {
        let mut typed = options.clone();
        // What the user asks for comes later, and so wins.
        let texts = self.texts.iter().filter_map(|column| Some((names.get(*column)?.clone(), Type::Text)));
        typed.types.splice(0..0, texts);
        let usual_mark = if found.layout.separator == b';' { b',' } else { b'.' };
        let read = |options: &LoadOptions, subtotals: &Subtotals, resumes: bool, scan: Scan| {
            let (body, mut report) = (Body { resumes, ..self.body(found, subtotals) }, report.clone());
            if !subtotals.is_empty() {
                let (rows, example) =
                    (words::count(subtotals.rows, "row"), words::excerpt(&subtotals.example));
                report.leave_out_with(
                    format!("{rows} of totals"),
                    &format!("`{example}`; `keep footer` keeps them"),
                );
            }
            let rules = Rules {
                usual_mark,
                quotes_all: found.layout.quotes_all && !self.native,
                ..Rules::new(options, self.zone)
            };
            let (arrays, tally) = infer::read(&body, names, &rules, scan, &mut report, self.job)?;
            let met = body.met();
            report.cut = options.limit.filter(|_| met.reached_limit);
            Ok::<_, Error>(Columns { arrays, tally, met, report })
        };
        let none = &Subtotals::default();
        let mut first = read(&typed, none, false, self.scan)?;
        let resumes = match &first.met.end {
            Some((end, sequel)) if sequel.runs_out_of_sight() => {
                ending::resumes(self.input, *end, &found.layout, self.job)?
            }
            _ => false,
        };
        if resumes {
            first = read(&typed, none, true, self.scan)?;
        }
        let says_total = || subtotals::could_be_in(&found.head[found.layout.body..], &first.met.last_lines);
        let subtotals = if self.extent == Extent::Saved || found.layout.keeps_footer {
            Subtotals::default()
        } else if !self.scan.is_partial() {
            Some(subtotals::find(&first.arrays))
                .filter(|found| found.is_empty() || says_total())
                .unwrap_or_default()
        } else if says_total() {
            subtotals::find_by_reading(|rows| {
                let limit = rows.into_iter().chain(typed.limit).min();
                Ok(read(&LoadOptions { limit, ..typed.clone() }, none, resumes, Scan::default())?.arrays)
            })?
        } else {
            Subtotals::default()
        };
        if subtotals.is_empty() {
            return Ok(first);
        }
        drop(first);
        read(&typed, &subtotals, resumes, self.scan)
    }
}
