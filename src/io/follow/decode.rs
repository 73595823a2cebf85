//! From a stream's bytes to batches of rows that all have one schema.
//!
//! A column takes its type from its first values, and widens as later ones need. Rows that were written
//! cannot be read again, so a value that no wider type holds is null, and is counted.

use std::path::PathBuf;

use super::framing::{self, Found, Framing};
use super::troubles::{Kind, Troubles};
use crate::base::error::{ErrorKind, Result};
use crate::base::job::Job;
use crate::base::time::{NANOS_PER_SECOND, Precision, Zone};
use crate::base::words;
use crate::io::formats::csv;
use crate::io::formats::log::{HEAD_BYTES, lines};
use crate::io::input::{Anchor, Input};
use crate::io::report::Draft;
use crate::io::scan::{Needs, Scan};
use crate::io::{Compression, Conversion, Format, LoadOptions, LogFormat, Syntax, chunks, convert, read};
use crate::table::{Array, Scalar, Schema, Table, Type, Widening};

pub const LONGEST_LINE: usize = 16 << 20;
/// A log's last entry waits this long for more lines of its own, and a stream's first lines for those after them.
const PATIENCE: i128 = NANOS_PER_SECOND / 20;

/// How much of what waits is to be read.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Flush {
    Ready,
    /// Every line that has its end.
    Lines,
    All,
}

/// One stream's bytes that are not rows yet.
pub struct Cutter {
    path: PathBuf,
    pending: Vec<u8>,
    /// When the last bytes came, and when the first of those that wait did.
    grew: i128,
    since: i128,
    /// The rest of a line that is too long is being passed over.
    is_skipping: bool,
    long_lines: usize,
    reading: Option<(Framing, LoadOptions)>,
    earlier: Option<framing::Table>,
    /// The log's format in the file before this one, and what dates its next lines.
    format: Option<Syntax>,
    anchor: Option<Anchor>,
}

pub struct Decoder {
    options: LoadOptions,
    zone: Zone,
    widening: Widening,
    /// Whether the rows have no time of their own, once that is known.
    is_timeless: Option<bool>,
    pub troubles: Troubles,
    pub needs: Needs,
}

impl Cutter {
    pub fn new(path: PathBuf) -> Self {
        let (pending, reading, earlier, format, anchor) = Default::default();
        Self {
            path,
            pending,
            grew: 0,
            since: 0,
            is_skipping: false,
            long_lines: 0,
            reading,
            earlier,
            format,
            anchor,
        }
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// Goes on from the stream that had its name.
    pub fn inherit(&mut self, other: &Self) {
        (self.earlier, self.format, self.anchor) = (other.earlier.clone(), other.format, other.anchor);
        match &other.reading {
            Some((Framing::Table(table), _)) => self.earlier = Some(table.clone()),
            Some((Framing::Log { .. }, options)) => self.format = options.format,
            Some((Framing::Json, _)) | None => {}
        }
    }

    /// Only all of a log that is there already can say in which year it starts.
    pub fn learn_start(&mut self, input: Input, options: &LoadOptions, zone: &Zone, job: &Job) {
        let first = LoadOptions { limit: Some(HEAD_BYTES / 256), ..options.clone() };
        if read::identified(&input, &self.path, options).is_ok_and(|(format, _)| format == Format::Log)
            && let Ok((draft, ..)) =
                read::read(input, &self.path, &first, zone, Scan::default(), &job.muted())
        {
            self.anchor = own_time(&draft, |times| (0..times.len()).find(|row| times.is_valid(*row)))
                .map(Anchor::After);
        }
    }

    pub fn push(&mut self, mut bytes: &[u8], now: i128) {
        if bytes.is_empty() {
            return;
        }
        self.grew = now;
        self.since = if self.is_waiting() { self.since } else { now };
        if self.is_skipping {
            let Some(end) = memchr::memchr(b'\n', bytes) else { return };
            (bytes, self.is_skipping) = (&bytes[end..], false);
        }
        // A file that is emptied under its writer has a run of zeros.
        match memchr::memchr(0, bytes) {
            Some(_) => self.pending.extend(bytes.iter().filter(|byte| **byte != 0)),
            None => self.pending.extend_from_slice(bytes),
        }
        if self.pending.len() > LONGEST_LINE {
            let start = memchr::memrchr2(b'\n', b'\r', &self.pending).map_or(0, |at| at + 1);
            if self.pending.len() - start > LONGEST_LINE {
                self.pending.truncate(start + LONGEST_LINE);
                self.is_skipping = true;
                self.long_lines += 1;
            }
        }
    }

    /// Whether some whole line is held back for a moment.
    pub fn is_waiting(&self) -> bool {
        matches!(self.reading, Some((Framing::Log { .. }, _)) | None)
            && memchr::memchr(b'\n', &self.pending[..self.pending.len().min(HEAD_BYTES)]).is_some()
    }

    /// The start of a last line that has no end.
    pub fn torn(&self) -> Option<String> {
        let start = String::from_utf8_lossy(&self.pending[..self.pending.len().min(400)]);
        Some(words::excerpt(start.trim())).filter(|text| !text.is_empty())
    }
}

/// The clock's reading in the row of a log's `time` that `pick` chooses.
fn own_time(draft: &Draft, pick: impl Fn(&Array) -> Option<usize>) -> Option<i128> {
    let times = draft.arrays.first().filter(|times| matches!(times.ty(), Type::Timestamp(..)))?;
    let row = pick(times)?;
    Some(times.slice(row..row + 1).to_i128()[0] * times.ty().tick_nanos()?)
}

impl Decoder {
    pub fn new(options: LoadOptions, zone: Zone) -> Self {
        let (widening, troubles) = Default::default();
        Self { options, zone, widening, is_timeless: None, troubles, needs: Needs::default() }
    }

    /// The rows of the records that are ready.
    pub fn take(&mut self, cutter: &mut Cutter, flush: Flush, now: i128, job: &Job) -> Result<Vec<Table>> {
        self.troubles.add(Kind::LongLines, std::mem::take(&mut cutter.long_lines), None, job);
        if cutter.pending.is_empty() || cutter.is_skipping && flush == Flush::Ready && !cutter.is_waiting() {
            return Ok(Vec::new());
        }
        if flush == Flush::All && !cutter.pending.ends_with(b"\n") {
            cutter.pending.push(b'\n');
        }
        let is_quiet = flush > Flush::Ready || !(0..PATIENCE).contains(&(now - cutter.grew));
        let name = cutter.name();
        let is_new = self
            .frame(cutter, flush, is_quiet || now - cutter.since >= 2 * PATIENCE)
            .map_err(|error| error.within(format!("cannot follow {name}")))?;
        let Some((framing, _)) = &mut cutter.reading else { return Ok(Vec::new()) };
        let end =
            if flush == Flush::All { cutter.pending.len() } else { framing.whole(&cutter.pending, is_quiet) };
        if end == 0 && !is_new {
            return Ok(Vec::new());
        }
        let rest = cutter.pending.split_off(end);
        let (records, mut bad_bytes) = (std::mem::replace(&mut cutter.pending, rest), 0);
        cutter.since = now;
        let is_repaired = !matches!(framing, Framing::Log { .. }) && self.options.encoding.is_none();
        let records =
            if is_repaired { lines::repaired(&records, &mut bad_bytes) } else { (&records[..]).into() };
        self.troubles.add(Kind::BadBytes, bad_bytes, None, job);
        let (header, records) =
            framing.framed(&records, |line| self.troubles.add(Kind::LeftOut, 1, Some(line), job));
        let mut batches = Vec::new();
        if !records.trim_ascii().is_empty()
            || is_new && matches!(framing, Framing::Table(_)) && flush == Flush::All
        {
            self.read_all(cutter, (&header, &records), now, &mut batches, job)?;
        }
        Ok(batches)
    }

    /// Finds out how the stream is laid out, if that is not known. Says whether it now has.
    fn frame(&mut self, cutter: &mut Cutter, flush: Flush, has_waited: bool) -> Result<bool> {
        // Lines of no known format may only be what a program prints before its log begins.
        let lines = Some(Syntax::Log(LogFormat::lines()));
        let is_unsure = self.options.format.is_none()
            && cutter.reading.as_ref().is_some_and(|(_, options)| options.format == lines);
        let Some(end) = chunks::last_line_end(&cutter.pending) else { return Ok(false) };
        if cutter.reading.is_some() && !is_unsure || !has_waited && end < HEAD_BYTES {
            return Ok(false);
        }
        let mark = if cutter.pending.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let options = LoadOptions { skip: self.options.skip.filter(|_| !is_unsure), ..self.options.clone() };
        let head = match &options.encoding {
            Some(encoding) => Input::memory(cutter.pending[mark..end].to_vec())
                .prepared(Some(encoding))?
                .text_head(HEAD_BYTES * 2)?,
            None => cutter.pending[mark..end].to_vec(),
        };
        let found = Framing::of(&head, &cutter.path, &options, cutter.earlier.as_ref(), flush == Flush::All)?;
        let Some(Found { framing, mut options, start }) = found else { return Ok(false) };
        if is_unsure && matches!(framing, Framing::Table(_)) {
            return Ok(false);
        }
        let framing = match cutter.format.filter(|_| options.format == lines) {
            Some(format) => {
                options.format = Some(format);
                Framing::Log { entries: crate::io::formats::log::Entries::new(&options)?, header: Vec::new() }
            }
            None => framing,
        };
        // The head may have been decoded, so its lines are counted and not its bytes.
        let skipped = memchr::memchr_iter(b'\n', &head[..start]).count().checked_sub(1);
        let start = skipped
            .and_then(|lines| memchr::memchr_iter(b'\n', &cutter.pending).nth(lines))
            .map_or(mark, |at| at + 1);
        cutter.pending.drain(..start);
        cutter.reading = Some((framing, options));
        Ok(true)
    }

    /// Reads records, by halves if that fails, so that only the lines at fault are left out.
    fn read_all(
        &mut self,
        cutter: &mut Cutter,
        (header, records): (&[u8], &[u8]),
        now: i128,
        batches: &mut Vec<Table>,
        job: &Job,
    ) -> Result<()> {
        let Some((framing, options)) = &cutter.reading else { return Ok(()) };
        let input = match &options.encoding {
            Some(encoding) => Input::memory(records.to_vec())
                .prepared(Some(encoding))
                .and_then(|input| input.text_head(usize::MAX / 2)),
            None => Ok(records.to_vec()),
        };
        let is_table = matches!(framing, Framing::Table(_));
        let read = input.and_then(|text| {
            self.read(
                cutter,
                if header.is_empty() { text } else { [header, &text].concat() },
                is_table,
                now,
                job,
            )
        });
        let middle = memchr::memrchr(b'\n', &records[..records.len() / 2])
            .or(memchr::memchr(b'\n', records.trim_ascii_end()));
        match (read, middle) {
            (Ok(rows), _) => batches.push(rows),
            (Err(error), _)
                if error.kind != ErrorKind::Failed
                    || self.is_timeless.is_none() && !self.options.types.is_empty() =>
            {
                return Err(error);
            }
            (Err(_), Some(middle)) => {
                self.read_all(cutter, (header, &records[..=middle]), now, batches, job)?;
                self.read_all(cutter, (header, &records[middle + 1..]), now, batches, job)?;
            }
            (Err(_), None) => self.troubles.add(
                Kind::LeftOut,
                usize::from(!records.trim_ascii().is_empty()),
                Some(records),
                job,
            ),
        }
        Ok(())
    }

    fn read(
        &mut self,
        cutter: &mut Cutter,
        text: Vec<u8>,
        is_table: bool,
        now: i128,
        job: &Job,
    ) -> Result<Table> {
        let Some((_, options)) = &mut cutter.reading else {
            return Ok(Table::new(Vec::<(&str, Array)>::new()));
        };
        let mut input = Input::memory(text);
        input.anchor = cutter.anchor.unwrap_or(Anchor::Changed(now));
        let (side, zone) = (job.muted(), &self.zone);
        let read = |texts: &[String]| {
            let mut options = LoadOptions { encoding: None, filename: false, ..options.clone() };
            options.types.extend(texts.iter().map(|name| (name.clone(), Type::Text)));
            match is_table {
                true => csv::read_rows(&input, &options, zone, &side),
                false => read::read_piece(&input, &options, &self.needs, zone, &side),
            }
        };
        let mut draft = read(&[])?;
        let clashes = |(name, array): &(&String, &Array)| {
            let fits = |own: &Type| {
                own.common(array.ty()).is_some() && own.zone().is_some() == array.ty().zone().is_some()
            };
            !self.needs.unread.contains(*name)
                && array.null_count() < array.len()
                && self
                    .widening
                    .type_of(name)
                    .is_some_and(|own| !(fits(own) || own.is_time() && array.ty().is_time()))
        };
        let clashing = Vec::from_iter(
            draft.names.iter().zip(&draft.arrays).filter(clashes).map(|(name, _)| name.clone()),
        );
        if !clashing.is_empty() {
            draft = read(&clashing)?;
        }
        options.decimal = options.decimal.or(draft.report.decimal);
        options.date_order =
            options.date_order.or(draft.report.date_order.filter(|_| !draft.report.order_is_open));
        let has_own_times = options.format.is_some_and(|format| matches!(format, Syntax::Log(_)));
        if has_own_times {
            let last = own_time(&draft, |times| (0..times.len()).rfind(|row| times.is_valid(*row)));
            cutter.anchor = last.map(Anchor::After).or(cutter.anchor);
        }
        let is_lines = options.format == Some(Syntax::Log(LogFormat::lines()));
        let (misfits, bad_bytes) = draft.report.odd_lines;
        let kind = if has_own_times { Kind::Misfits } else { Kind::LeftOut };
        self.troubles.add(kind, if is_lines { 0 } else { misfits }, None, job);
        self.troubles.add(Kind::BadBytes, bad_bytes, None, job);
        let mut columns = Vec::new();
        for (name, array) in draft.names.into_iter().zip(draft.arrays) {
            let array = if clashing.contains(&name) { self.forced(&name, &array, job)? } else { array };
            // Its column stays, with nulls.
            let array = if self.needs.unread.contains(&name) {
                Array::of_nulls(&Type::Text, array.len())
            } else {
                array
            };
            columns.push((name, array));
        }
        let rows = columns.first().map_or(0, |(_, array)| array.len());
        if self.options.filename {
            let name = Schema::unique_name("file", |name| columns.iter().any(|(own, _)| own == name));
            columns.push((name, Array::repeated(&Scalar::text(Compression::stem(&cutter.path)), rows)));
        }
        self.add_arrival(&mut columns, is_lines || has_own_times && misfits < rows, now);
        self.widening.fit(&Table::new(columns))
    }

    /// Text in the type that its column has, with null for what does not fit.
    fn forced(&mut self, name: &str, text: &Array, job: &Job) -> Result<Array> {
        let Some(ty) = self.widening.type_of(name).filter(|ty| **ty != Type::Text).cloned() else {
            return Ok(text.clone());
        };
        let read = |ty: &Type| {
            convert(
                text,
                Conversion { ty: Some(ty), or_null: true, ..Conversion::default() },
                &self.zone,
                &job.muted(),
            )
        };
        let mut array = read(&ty).unwrap_or_else(|_| Array::of_nulls(&ty, text.len()));
        if ty == Type::Int
            && let Ok(wider) = read(&Type::Decimal(1))
            && wider.null_count() < array.null_count()
        {
            array = wider;
        }
        let lost = (0..text.len())
            .find(|row| text.is_valid(*row) && !array.is_valid(*row))
            .map(|row| text.scalar(row).to_string());
        let count = array.null_count() - text.null_count();
        self.troubles.add(
            Kind::Nulled(name.into(), ty.name()),
            count,
            lost.as_deref().map(str::as_bytes),
            job,
        );
        Ok(array)
    }

    /// Gives rows that have no time of their own the time at which they came. A log has a column for it
    /// already, which `may_fill` says to use if it is empty.
    fn add_arrival(&mut self, columns: &mut Vec<(String, Array)>, may_fill: bool, now: i128) {
        let rows = columns.first().map_or(0, |(_, array)| array.len());
        let ty = Type::Timestamp(Precision::Micro, None);
        let arrival = || {
            Array::repeated(&Scalar::exact(ty.clone(), self.zone.local_nanos(now) / 1_000_000 * 1000), rows)
        };
        let is_time =
            |(name, array): &(String, Array)| array.ty().is_time() || name.eq_ignore_ascii_case("time");
        if *self.is_timeless.get_or_insert_with(|| rows > 0 && !columns.iter().any(is_time)) {
            if !columns.iter().any(|(name, _)| name == "time") {
                columns.insert(0, ("time".into(), arrival()));
            }
        } else if let Some((_, times)) =
            columns.first_mut().filter(|(_, times)| may_fill && times.null_count() == rows)
        {
            *times = arrival();
        }
    }
}
