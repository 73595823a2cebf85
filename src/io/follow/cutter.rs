//! One stream's bytes that are not rows yet, and how they are laid out.

use std::path::PathBuf;

use super::framing::{self, Found, Framing};
use super::troubles::excerpt;
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::time::{NANOS_PER_SECOND, Zone};
use crate::io::formats::log::HEAD_BYTES;
use crate::io::input::{Anchor, Input};
use crate::io::report::Draft;
use crate::io::scan::Scan;
use crate::io::{Format, LoadOptions, LogFormat, Syntax, chunks, read};
use crate::table::{Array, Type};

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

#[derive(Default)]
pub struct Cutter {
    pub path: PathBuf,
    pending: Vec<u8>,
    /// When the last bytes came, and when the first of those that wait did.
    grew: i128,
    since: i128,
    /// The rest of a line that is too long is being passed over.
    is_skipping: bool,
    pub long_lines: usize,
    pub reading: Option<(Framing, LoadOptions)>,
    /// The table, or the log's format, of the file before this one.
    earlier: Option<framing::Table>,
    format: Option<Syntax>,
    /// What dates a log's next lines.
    pub anchor: Option<Anchor>,
}

/// Whole records.
pub struct Piece {
    pub records: Vec<u8>,
    /// The stream's layout has only now been found.
    pub is_first: bool,
}

impl Cutter {
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// Goes on from the stream that had its name.
    pub fn inherit(&mut self, other: &Self) {
        self.earlier = other.earlier.clone();
        self.format = other.format;
        self.anchor = other.anchor;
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
        if !self.is_waiting() {
            self.since = now;
        }
        if self.is_skipping {
            let Some(end) = memchr::memchr(b'\n', bytes) else { return };
            bytes = &bytes[end..];
            self.is_skipping = false;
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
        Some(excerpt(&self.pending)).filter(|text| !text.is_empty())
    }

    /// Takes off the records that are ready, if any are. `asked` are the user's options.
    pub fn cut(&mut self, asked: &LoadOptions, flush: Flush, now: i128) -> Result<Option<Piece>> {
        if self.pending.is_empty() || self.is_skipping && flush == Flush::Ready && !self.is_waiting() {
            return Ok(None);
        }
        if flush == Flush::All && !self.pending.ends_with(b"\n") {
            self.pending.push(b'\n');
        }
        let is_quiet = flush > Flush::Ready || !(0..PATIENCE).contains(&(now - self.grew));
        let is_first = self.frame(asked, flush, is_quiet || now - self.since >= 2 * PATIENCE)?;
        let Some((framing, _)) = &self.reading else { return Ok(None) };
        let end =
            if flush == Flush::All { self.pending.len() } else { framing.whole(&self.pending, is_quiet) };
        if end == 0 && !is_first {
            return Ok(None);
        }
        self.since = now;
        let rest = self.pending.split_off(end);
        Ok(Some(Piece { records: std::mem::replace(&mut self.pending, rest), is_first }))
    }

    /// Finds out how the stream is laid out, if that is not known. Says whether it now has.
    fn frame(&mut self, asked: &LoadOptions, flush: Flush, has_waited: bool) -> Result<bool> {
        // Lines of no known format may only be what a program prints before its log begins.
        let lines = Some(Syntax::Log(LogFormat::lines()));
        let is_unsure = asked.format.is_none()
            && self.reading.as_ref().is_some_and(|(_, options)| options.format == lines);
        let Some(end) = chunks::last_line_end(&self.pending) else { return Ok(false) };
        if self.reading.is_some() && !is_unsure || !has_waited && end < HEAD_BYTES {
            return Ok(false);
        }
        let first = Input::memory(self.pending[..end.min(3)].to_vec()).prepared(asked.encoding.as_deref())?;
        if self.reading.is_none() && first.encoding().is_some_and(|name| name.starts_with("UTF-16")) {
            fail!("its text is UTF-16; pipe it through `iconv -f utf-16 -t utf-8`");
        }
        let mark = if self.pending.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let options = LoadOptions { skip: asked.skip.filter(|_| !is_unsure), ..asked.clone() };
        let head = match &options.encoding {
            Some(encoding) => Input::memory(self.pending[mark..end].to_vec())
                .prepared(Some(encoding))?
                .text_head(HEAD_BYTES * 2)?,
            None => self.pending[mark..end].to_vec(),
        };
        let found = Framing::of(&head, &self.path, &options, self.earlier.as_ref(), flush == Flush::All)?;
        let Some(Found { framing, mut options, start }) = found else { return Ok(false) };
        if is_unsure && matches!(framing, Framing::Table(_)) {
            return Ok(false);
        }
        let framing = match self.format.filter(|_| options.format == lines) {
            Some(format) => {
                options.format = Some(format);
                Framing::log(&options)?
            }
            None => framing,
        };
        // The head may have been decoded, so its lines are counted and not its bytes.
        let skipped = memchr::memchr_iter(b'\n', &head[..start]).count();
        let start =
            memchr::memchr_iter(b'\n', &self.pending).take(skipped).last().map_or(mark, |end| end + 1);
        self.pending.drain(..start);
        self.reading = Some((framing, options));
        Ok(true)
    }
}

/// The clock's reading in the row of a log's `time` that `pick` chooses.
pub fn own_time(draft: &Draft, pick: impl Fn(&Array) -> Option<usize>) -> Option<i128> {
    let times = draft.arrays.first().filter(|times| matches!(times.ty(), Type::Timestamp(..)))?;
    let row = pick(times)?;
    Some(times.slice(row..row + 1).to_i128()[0] * times.ty().tick_nanos()?)
}
