//! Prints what a statement gave: as a grid with a summary line, or as data in another format.

use std::io::Write;
use std::time::Duration;

use ratatui::text::Span;

use super::changes::Diff;
use super::listing::{Listing, Shown};
use super::summary::step_summary;
use super::{Terminal, figure, text, theme};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::insight::Insight;
use crate::io::{self, Format};
use crate::table::{NO_ROW, Table};
use crate::workspace::Outcome;

/// A report this long is still printed whole, since no other command shows the rest of it.
const LONGEST_REPORT: usize = 2_500;
/// The lines that a grid leaves for its box, the summary, a note and two prompts.
const OTHER_LINES: usize = 9;

/// Prints `outcome`, as a grid if `format` is `None`. Unless `full`, a table that a statement
/// changed shows only its first and last rows.
///
/// Other formats get the data alone, so the message of [`Outcome::Unmet`] is for the caller to show.
pub fn print(
    outcome: &Outcome,
    format: Option<Format>,
    full: bool,
    elapsed: Option<Duration>,
    terminal: &Terminal,
    out: &mut dyn Write,
    job: &Job,
) -> Result<()> {
    Printer { format, full, elapsed, terminal, out, job }.outcome(outcome)
}

/// Prints the start of a table whose other rows are still on their way.
pub fn first_rows(table: &Table, terminal: &Terminal, out: &mut dyn Write, job: &Job) -> Result<()> {
    let mut printer = Printer { format: None, full: true, elapsed: None, terminal, out, job };
    let rows = printer.rows_beside(0, table.rows()).min(table.rows());
    let summary = vec!["still loading".into(), "the next command waits for the rest".into()];
    printer.table(&Listing::plain(table.slice(0..rows)), true, summary, None)
}

struct Printer<'a> {
    format: Option<Format>,
    full: bool,
    elapsed: Option<Duration>,
    terminal: &'a Terminal,
    out: &'a mut dyn Write,
    job: &'a Job,
}

impl Printer<'_> {
    fn outcome(&mut self, outcome: &Outcome) -> Result<()> {
        if let Some((format, table)) = self.format.zip(data(outcome)) {
            if let Outcome::Insight(insight) = outcome {
                self.prose_as_notes(insight);
            }
            return self.data(&table, format);
        }
        match outcome {
            Outcome::Table(current) => {
                let (listing, change) = step_summary(current);
                self.table(
                    &listing,
                    self.full,
                    size(&listing.table).into_iter().chain(change).collect(),
                    Some("view"),
                )
            }
            Outcome::Show { table, limit } => {
                let listing = Listing::plain(limited(table, *limit));
                let mut summary = size(table);
                if listing.table.rows() < table.rows() {
                    summary[0] =
                        format!("first {} of {}", words::grouped(listing.table.rows() as u128), summary[0]);
                }
                self.table(&listing, true, summary, Some("view"))
            }
            Outcome::Report(table) => self.report(table),
            Outcome::Changes(table) => {
                let diff = Diff::new(table)?;
                let summary = vec![diff.summary()];
                match table.rows() {
                    0 => self.summary(summary),
                    rows => self.table(&diff.listing()?, self.full || rows <= LONGEST_REPORT, summary, None),
                }
            }
            Outcome::Unmet { offenders, tested, .. } if offenders.rows() > 0 => self.table(
                &Listing::picking(offenders.clone(), tested.clone()),
                self.full,
                size(offenders),
                None,
            ),
            Outcome::Insight(insight) => self.insight(insight),
            Outcome::Text(text) | Outcome::Done(text) | Outcome::Confirmed(text) => self.text(text),
            Outcome::Steps(steps) if self.full => self.text(&steps.script()),
            Outcome::Steps(steps) => self.text(&steps.numbered()),
            Outcome::Script(outcomes) => {
                let elapsed = self.elapsed.take();
                outcomes.iter().enumerate().try_for_each(|(index, outcome)| {
                    self.elapsed = elapsed.filter(|_| index + 1 == outcomes.len());
                    self.outcome(outcome)
                })
            }
            Outcome::Unmet { .. }
            | Outcome::Question(_)
            | Outcome::Recall(_)
            | Outcome::View
            | Outcome::Following
            | Outcome::Learn(_)
            | Outcome::Review(_)
            | Outcome::Quit => Ok(()),
        }
    }

    /// How many of `total` rows fit on the screen with `lines` of prose.
    fn rows_beside(&self, lines: usize, total: usize) -> usize {
        let room = self.terminal.room().1.saturating_sub(OTHER_LINES + lines).clamp(7, 21);
        // A line that stands for a row or two saves too little.
        if total <= room + 2 { total } else { room }
    }

    /// Columns that do not fit go on in another grid, beside the first again.
    fn report(&mut self, table: &Table) -> Result<()> {
        let mut rest = table.clone();
        loop {
            let shown =
                self.grid(&Listing::plain(rest.clone()), self.full || table.rows() <= LONGEST_REPORT)?;
            if shown.columns == rest.columns().len() {
                let summary =
                    [words::count(table.rows(), "row")].into_iter().chain(self.elapsed.map(duration));
                return self.summary(summary.collect());
            }
            let again = rest.named_columns().take(usize::from(shown.columns > 1));
            rest = rest.with_columns(again.chain(rest.named_columns().skip(shown.columns)).collect());
        }
    }

    fn insight(&mut self, insight: &Insight) -> Result<()> {
        let (width, height) = self.terminal.room();
        let lines = figure::lines(insight, (width, height.saturating_sub(4).clamp(8, 24)));
        self.out.write_all(self.terminal.text(&lines).as_bytes())?;
        let Some((listing, focus)) = figure::listing(insight) else { return Ok(()) };
        let (total, room) = (listing.table.rows(), self.rows_beside(lines.len(), listing.table.rows()));
        let mut summary = vec![words::count(total, "row")];
        if total == 0 {
            return self.summary(summary);
        } else if self.full || matches!(insight, Insight::Explanation(_)) {
            return self.table(&listing, self.full, summary, None);
        }
        let start = focus.saturating_sub(2).min(total.saturating_sub(room));
        let end = total.min(start + room);
        let gap = |left_out: bool| left_out.then_some(NO_ROW);
        let rows: Vec<u32> =
            gap(start > 0).into_iter().chain(start as u32..end as u32).chain(gap(end < total)).collect();
        let (lines, shown) = listing.lines(&rows, self.terminal)?;
        self.out.write_all(self.terminal.text(&lines).as_bytes())?;
        summary.extend(not_shown(&listing, shown));
        self.summary(summary)
    }

    /// A data format has no place for an insight's prose.
    fn prose_as_notes(&self, insight: &Insight) {
        if figure::listing(insight).is_some() {
            let lines = figure::lines(insight, (u16::MAX.into(), 0));
            lines.iter().skip(1).for_each(|line| self.job.note(line.to_string().trim()));
        }
    }

    /// A pipe gets the exact bytes. A terminal gets marks for what would steer it.
    fn data(&mut self, table: &Table, format: Format) -> Result<()> {
        if self.terminal.size.is_none() {
            return io::write(table, format, self.out, self.job);
        }
        let mut marking = Marking { out: self.out, pending: Vec::new() };
        io::write(table, format, &mut marking, self.job)?;
        let rest = marked(&String::from_utf8_lossy(&marking.pending));
        Ok(self.out.write_all(rest.as_bytes())?)
    }

    fn text(&mut self, text: &str) -> Result<()> {
        let text = text.trim_end_matches('\n');
        match self.terminal.size {
            None => Ok(writeln!(self.out, "{text}")?),
            Some(_) => Ok(writeln!(self.out, "{}", marked(text))?),
        }
    }

    fn grid(&mut self, listing: &Listing, whole: bool) -> Result<Shown> {
        match whole {
            true => listing.print_all(self.terminal, self.out, self.job),
            false => listing.print_ends(self.rows_beside(0, listing.table.rows()), self.terminal, self.out),
        }
    }

    /// `command` opens the same rows on the full screen.
    fn table(
        &mut self,
        listing: &Listing,
        whole: bool,
        mut summary: Vec<String>,
        command: Option<&str>,
    ) -> Result<()> {
        let shown = self.grid(listing, whole)?;
        summary.extend(not_shown(listing, shown));
        summary.extend(self.elapsed.map(duration));
        let more = shown.columns < listing.table.columns().len() || shown.rows < listing.table.rows();
        // The way to see the rest is worth a mention only where it costs no line.
        let spare = self.terminal.room().0.saturating_sub(text::width(&summary.join(" · ")) + 3);
        summary.extend(
            command
                .map(|command| format!("`{command}` to explore"))
                .filter(|hint| more && hint.len() <= spare),
        );
        self.summary(summary)
    }

    fn summary(&mut self, parts: Vec<String>) -> Result<()> {
        let (room, mut rows) = (self.terminal.room().0, Vec::<String>::new());
        for part in parts {
            match rows.last_mut() {
                Some(row) if text::width(row) + 3 + text::width(&part) <= room => {
                    *row += &format!(" · {part}")
                }
                _ => rows.push(part),
            }
        }
        let lines = text::paragraph(Span::raw(""), &rows.join("\n"), theme::FAINT, room);
        Ok(self.out.write_all(self.terminal.text(&lines).as_bytes())?)
    }
}

/// The rows that stand for an outcome in a data format.
fn data(outcome: &Outcome) -> Option<Table> {
    match outcome {
        Outcome::Table(current) => Some(current.table.clone()),
        Outcome::Show { table, limit } => Some(limited(table, *limit)),
        Outcome::Report(table) | Outcome::Changes(table) | Outcome::Unmet { offenders: table, .. } => {
            Some(table.clone())
        }
        Outcome::Insight(insight) => Some(insight.table().clone()),
        _ => None,
    }
}

fn not_shown(listing: &Listing, shown: Shown) -> Option<String> {
    let hidden = listing.table.columns().len() - shown.columns;
    (hidden > 0).then(|| format!("{} not shown", words::count(hidden, "column")))
}

fn limited(table: &Table, limit: Option<usize>) -> Table {
    limit.map_or_else(|| table.clone(), |limit| table.slice(0..limit.min(table.rows())))
}

/// `text` with marks for its control characters, but for tabs and line breaks.
fn marked(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(text::visible).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// Passes whole lines on, [`marked`].
struct Marking<'a> {
    out: &'a mut dyn Write,
    pending: Vec<u8>,
}

impl Write for Marking<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let (lines, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1));
        if !lines.is_empty() {
            self.pending.extend(lines);
            self.out.write_all(marked(&String::from_utf8_lossy(&self.pending)).as_bytes())?;
            self.pending.clear();
        }
        self.pending.extend(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}

fn size(table: &Table) -> Vec<String> {
    vec![words::count(table.rows(), "row"), words::count(table.columns().len(), "column")]
}

fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs_f64() * 1e3 {
        ms if ms < 9.95 => format!("{:.1} ms", ms.max(0.1)),
        ms if ms < 999.5 => format!("{ms:.0} ms"),
        ms => format!("{:.1} s", ms / 1e3),
    }
}
