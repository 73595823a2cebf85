//! Reads a source's rows into columns, passing over it again for those whose reading did not hold.
//!
//! A column only ever moves on to a later candidate, and values widen in place within one, so a
//! file is nearly always read once.
//!
//! When the rows are streamed, the first pass feeds them and drops their values. A column that needs a
//! second look keeps its values for that, and a last pass then feeds all the columns again.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::builder::Builder;
use super::column::{self, Column, Plan, Purpose};
use super::part::Data;
use super::reading::Reading;
use super::rules::Rules;
use super::{Cells, Tail, report, settle, years};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::io::chunks::{Chunk, NextChunk};
use crate::io::report::Report;
use crate::io::scan::{self, Content, Scan};
use crate::io::{limits, pipeline};
use crate::table::{self, Array, Type};

/// The rows that suggest each column's first reading.
const FIRST_ROWS: usize = 64;
/// A misfit this early starts the pass again, which costs less than a second one.
const EARLY_SHARE: f64 = 0.1;
const MOST_RESTARTS: usize = 3;
/// A batch of long rows ends at this many bytes for each row of the grain.
const BATCH_ROW_BYTES: u64 = 64;
const PROGRESS_STEPS: f64 = 10_000.0;

/// A source of rows that can be read more than once.
pub trait Rows: Sync {
    fn open(&self) -> Result<NextChunk<'_>>;

    /// Makes cells of up to `room` rows of the chunk in `text`, which it may take.
    fn split(&self, chunk: Chunk, text: &mut Vec<u8>, room: usize, cells: &mut Cells) -> Result<Tally>;

    /// Where a row is, for a message.
    fn row_number(&self, row: usize) -> usize {
        row + 1
    }
}

/// What a source met that is not in its cells.
#[derive(Debug, Default)]
pub struct Tally {
    pub short_rows: usize,
    pub empty_rows: usize,
    /// Lines that were not rows, and where the first starts.
    pub skipped: usize,
    pub first_skipped: Option<u64>,
    /// A log's lines that were added to the row before them, and its bytes that are not UTF-8.
    pub joined: usize,
    pub bad_bytes: usize,
    /// Quotes that other programs would read differently.
    pub odd_quotes: bool,
    /// The limit came before the end.
    pub cut: bool,
    pub tail: Option<Tail>,
}

impl Tally {
    fn add(&mut self, later: Self) {
        self.short_rows += later.short_rows;
        self.empty_rows += later.empty_rows;
        self.skipped += later.skipped;
        self.first_skipped = self.first_skipped.or(later.first_skipped);
        self.joined += later.joined;
        self.bad_bytes += later.bad_bytes;
        self.odd_quotes |= later.odd_quotes;
        self.cut |= later.cut;
        self.tail = later.tail;
    }
}

struct Passes<'a> {
    source: &'a dyn Rows,
    rules: &'a Rules<'a>,
    scan: Scan<'a>,
    job: &'a Job,
    columns: Vec<Column>,
    threads: usize,
    restarts: usize,
    /// The rows that the last pass to feed any has fed.
    fed: usize,
}

/// The columns named `names`. What was decided goes to `report`.
pub fn read(
    source: &dyn Rows,
    names: &[String],
    rules: &Rules,
    scan: Scan,
    report: &mut Report,
    job: &Job,
) -> Result<(Vec<Array>, Tally)> {
    limits::check_columns(names.len())?;
    let columns = column::columns(names, rules, scan)?;
    let mut passes = Passes { source, rules, scan, job, columns, threads: 1, restarts: 0, fed: 0 };
    passes.suggest()?;
    let (body_rows, mut tally) = passes.first_pass()?;
    let (mut last_row, fed_as) = (Cells::default(), passes.readings());
    loop {
        while let stale @ [_, ..] = &passes.stale()[..] {
            match passes.pass(stale, false)? {
                Some((rows, _)) if rows != body_rows => fail!("it changed while it was being read"),
                Some(_) => passes.append(&last_row, stale)?,
                None => {}
            }
        }
        let has_last_row = tally.tail.as_ref().is_some_and(Tail::has_row);
        if passes.widen_view(has_last_row) || settle::decimal_marks(&mut passes.columns, rules) {
            continue;
        }
        if let Some(tail) = tally.tail.take() {
            last_row = tail.kept(&passes.columns, rules, report)?;
            passes.append(&last_row, &Vec::from_iter(0..names.len()))?;
        } else if !settle::doubts(&mut passes.columns)
            && !years::settle(&mut passes.columns, rules, report)
            && !settle::meanings(&mut passes.columns, rules, report)?
            && !settle::date_orders(&mut passes.columns, rules, report)?
        {
            break;
        }
    }
    report.cut = rules.options.limit.filter(|_| tally.cut);
    let rows = body_rows + last_row.rows;
    if !scan.streams {
        return Ok((report::finish(passes.columns, rows, source, rules, report, job)?, tally));
    }
    (report.all_rows, report.was_fed) = (Some(rows), true);
    let is_fed = passes.fed == 0 || passes.readings() == fed_as;
    Ok((passes.finish_feeding(rows, &last_row, is_fed, report)?, tally))
}

impl Passes<'_> {
    fn room(&self) -> usize {
        self.rules.options.limit.unwrap_or(usize::MAX)
    }

    /// The readings that have held so far, of the columns whose values are wanted.
    fn readings(&self) -> Vec<Option<Reading>> {
        let wanted = self.columns.iter().filter(|column| column.purpose == Purpose::Values);
        wanted.map(|column| (!column.stale).then(|| column.reading())).collect()
    }

    /// The columns to read next. The first one's nulls tell a total row, whatever its type.
    fn stale(&mut self) -> Vec<usize> {
        for (index, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| column.stale) {
            column.sheds &= column.purpose == Purpose::Evidence;
            if column.purpose == Purpose::Evidence && column.reading() == Reading::Text && index > 0 {
                column.builder = Builder::new(Data::Bool(Vec::new()));
                (column.stale, column.purpose) = (false, Purpose::Done);
            }
        }
        (0..self.columns.len()).filter(|index| self.columns[*index].stale).collect()
    }

    /// Has the columns and values read that were passed over, if a rule needs them after all.
    fn widen_view(&mut self, has_last_row: bool) -> bool {
        let asks_others = |column: &Column| settle::is_open(column) || column.has_short_years();
        let needs_others = has_last_row || self.columns.iter().any(asks_others);
        for column in &mut self.columns {
            if column.misses_values() {
                (column.stale, column.sheds) = (true, false);
            } else if column.purpose == Purpose::None && needs_others {
                (column.stale, column.sheds, column.purpose) = (true, true, Purpose::Evidence);
            }
        }
        self.columns.iter().any(|column| column.stale)
    }

    fn suggest(&mut self) -> Result<()> {
        let (mut text, mut cells) = Default::default();
        let Some(chunk) = self.source.open()?(&mut text)? else { return Ok(()) };
        // A limit must be applied before cells are judged, so blocks are then read in turn.
        if !chunk.last && self.rules.options.limit.is_none() {
            self.threads = pipeline::threads_for(usize::MAX);
        }
        self.source.split(chunk, &mut text, self.room(), &mut cells)?;
        cells.rows = cells.rows.min(FIRST_ROWS);
        for (index, column) in self.columns.iter_mut().enumerate() {
            if column.stale
                && column.wanted.is_none()
                && let Err(candidates) = column.plan(index).read(&cells, self.rules)
            {
                column.candidates = candidates;
            }
        }
        Ok(())
    }

    fn append(&mut self, cells: &Cells, read: &[usize]) -> Result<()> {
        for &index in read.iter().filter(|_| cells.rows > 0) {
            let column = &mut self.columns[index];
            if !column.stale && column.is_read() {
                column.take(column.plan(index).read(cells, self.rules))?;
            }
        }
        Ok(())
    }

    /// Reads to the end, starting again as often as that takes, and feeds the rows if they are streamed.
    fn first_pass(&mut self) -> Result<(usize, Tally)> {
        loop {
            let stale = self.stale();
            stale.iter().for_each(|index| self.columns[*index].sheds |= self.scan.streams);
            self.scan.restart();
            self.fed = 0;
            if let Some(read) = self.pass(&stale, self.scan.streams)? {
                return Ok(read);
            }
        }
    }

    /// Reads these columns from the start. `None` if it stopped early, leaving them all stale.
    fn pass(&mut self, read: &[usize], feeds: bool) -> Result<Option<(usize, Tally)>> {
        let (source, rules, job, room) = (self.source, self.rules, self.job, AtomicUsize::new(self.room()));
        let mut plans = Vec::new();
        for &index in read {
            let column = &mut self.columns[index];
            column.builder = Builder::new(Data::empty(&column.reader(rules), 0));
            if feeds && self.scan.only_carries(&column.name) {
                column.builder.known.intern_few();
            }
            column.stale = false;
            plans.push(column.plan(index));
        }
        let work = |chunk: Chunk, (text, cells): &mut (Vec<u8>, Cells)| {
            let tally = source.split(chunk, text, room.load(Relaxed), cells)?;
            let parts: Vec<_> = plans
                .iter()
                .map(|plan| (!plan.failed.load(Relaxed)).then(|| plan.read(cells, rules)))
                .collect();
            Ok((chunk, cells.rows, tally, parts))
        };
        let (mut rows, mut tally, mut abandoned, mut live) = (0, Tally::default(), false, read.len());
        let (mut next, threads, mut shown) = (source.open()?, self.threads, 0);
        let (mut next_look, mut shed_rows, mut shed_bytes) = (0, 0, 0);
        job.begin("loading", PROGRESS_STEPS as u64);
        let commit = |(chunk, count, counted, parts): (Chunk, usize, Tally, Vec<Option<_>>)| {
            let live_before = live;
            for (plan, part) in plans.iter().zip(parts) {
                if let Some(part) = part.filter(|_| !plan.failed.load(Relaxed))
                    && !self.columns[plan.index].take(part)?
                {
                    plan.failed.store(true, Relaxed);
                    live -= 1;
                }
            }
            let early = chunk.share.map_or(chunk.offset < 8 << 20, |share| share < EARLY_SHARE);
            abandoned = live < live_before && (live == 0 || early && self.restarts < MOST_RESTARTS);
            rows += count;
            room.fetch_sub(count, Relaxed);
            tally.add(counted);
            let goes_on = !abandoned && !tally.cut;
            if goes_on && !chunk.last && self.is_batch(&plans, rows - shed_rows, chunk.offset - shed_bytes) {
                self.shed(&plans, feeds.then_some(rows - shed_rows))?;
                (shed_rows, shed_bytes) = (rows, chunk.offset);
            }
            if rows >= next_look && !chunk.last {
                next_look = rows + rows / 4;
                self.look_ahead(read, rows, chunk)?;
            }
            let done = (chunk.share.unwrap_or(0.0) * PROGRESS_STEPS) as u64;
            job.advance(done.saturating_sub(std::mem::replace(&mut shown, done)));
            Ok(if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        };
        pipeline::run(threads, job, |(text, _): &mut (Vec<u8>, Cells)| next(text), work, commit)?;
        if abandoned {
            self.restarts += 1;
            read.iter().for_each(|index| self.columns[*index].stale = true);
        }
        Ok((!abandoned).then_some((rows, tally)))
    }

    /// Whether this many rows, from this much text, are enough. A batch gets a copy of the strings so far,
    /// so it must be several times as long as their list.
    fn is_batch(&self, plans: &[Plan], rows: usize, bytes: u64) -> bool {
        let mut shedding = plans.iter().map(|plan| &self.columns[plan.index]).filter(|column| column.sheds);
        (rows >= self.job.grain() / 2 || bytes >= BATCH_ROW_BYTES * self.job.grain() as u64)
            && shedding.all(|column| rows >= 4 * column.builder.known.read().interned())
    }

    /// Drops the values so far, after feeding them as a batch of `fed` rows.
    fn shed(&mut self, plans: &[Plan], fed: Option<usize>) -> Result<()> {
        let (mut batch, mut is_whole) = (Vec::new(), true);
        for plan in plans {
            let column = &mut self.columns[plan.index];
            is_whole &= !column.stale || column.purpose != Purpose::Values;
            if column.sheds && !column.stale {
                batch.push((plan.index, column.builder.shed(report::stored_type(column))?));
            }
        }
        let Some(rows) = fed else { return Ok(()) };
        self.fed += rows;
        if is_whole {
            let named = batch.iter().map(|(index, array)| (&*self.columns[*index].name, array));
            self.scan.digest(table::Column::sequence(1, rows), named)?()?;
        }
        Ok(())
    }

    /// Feeds what the consumer lacks: the last batch or, unless the others were `fed` as they should be
    /// read, all of them again. Gives a witness for each column.
    fn finish_feeding(
        mut self,
        rows: usize,
        last_row: &Cells,
        is_fed: bool,
        report: &mut Report,
    ) -> Result<Vec<Array>> {
        let Self { source, rules, scan, job, .. } = self;
        let fresh = Vec::from_iter(self.columns.iter().map(Column::afresh));
        let judged = std::mem::replace(&mut self.columns, fresh);
        let contents = Vec::from_iter(judged.iter().map(|column| column.builder.shed_content()));
        let mut rest = report::finish(judged, rows.min(1), source, rules, report, job)?;
        let witness =
            |(array, shed): (&Array, Content)| scan::witness(array.ty(), shed.max(Content::of(array)));
        let witnesses = Vec::from_iter(rest.iter().zip(contents).map(witness));
        let names = Vec::from_iter(self.columns.iter().map(|column| column.name.clone()));
        let names = || names.iter().map(String::as_str);
        if !is_fed && !scan.fits(names().zip(&witnesses)) {
            scan.feed.inspect(|feed| feed.spoil());
            return Ok(witnesses);
        } else if !is_fed {
            drop(rest);
            self.first_pass()?;
            self.append(last_row, &Vec::from_iter(0..witnesses.len()))?;
            let shed = |column: &mut Column| column.builder.shed(report::stored_type(column));
            rest = self.columns.iter_mut().map(shed).collect::<Result<_>>()?;
        }
        // A column that was looked at again has all its rows.
        let unfed = rows - self.fed;
        let rest = Vec::from_iter(
            rest.iter().map(|array| array.slice(array.len().saturating_sub(unfed)..array.len())),
        );
        scan.digest(table::Column::sequence(1, unfed), names().zip(&rest))?()?;
        Ok(witnesses)
    }

    /// Refuses a table that will not fit, and otherwise makes room for it.
    fn look_ahead(&mut self, read: &[usize], rows: usize, chunk: Chunk) -> Result<()> {
        if self.scan.streams && self.columns.iter().all(|column| column.sheds || !column.is_read()) {
            return Ok(());
        }
        let factor = chunk
            .share
            .map_or(1.0, |share| 1.0 / share)
            .min(self.room() as f64 / rows.max(1) as f64)
            .max(1.0);
        // The first rows may be shorter than the rest, so an early estimate gets the benefit of the doubt.
        let grown = |column: &Column| {
            column.builder.expected_bytes(if column.builder.rows == rows { factor } else { 1.0 })
        };
        let kept = self.columns.iter().filter(|column| !column.sheds);
        let (expected, bytes) = (rows as f64 * factor, kept.map(grown).sum::<f64>());
        if chunk.offset < 16 << 20 && factor > 8.0 && !self.job.has_room_for_whole(bytes as u64) {
            return Ok(());
        }
        limits::check_memory(expected as u64, bytes as u64, self.job)?;
        for index in read {
            let column = &mut self.columns[*index];
            if !column.sheds {
                column.builder.expect(factor);
            }
        }
        Ok(())
    }
}

/// The error for a value that does not fit the type asked for.
pub fn misfit(row: usize, text: &str, ty: &Type, format: Option<&str>) -> Error {
    let text = words::excerpt(text);
    let article = if *ty == Type::Int { "an" } else { "a" };
    let format = format.map(|format| format!(" in the format `{format}`")).unwrap_or_default();
    Error::new(format!("row {row}: `{text}` is not {article} {}{format}", ty.name()))
}
