//! Reads JSON records in parallel chunks. The columns are the keys of the first chunk; if a later
//! one has more, the file is read again with them all.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::flatten::{Keys, Met, Row};
use super::outline::{Framing, outline};
use super::shape;
use crate::base::error::{Error, Result, fail};
use crate::base::job::{Job, locked};
use crate::base::time::Zone;
use crate::base::words;
use crate::io::chunks::{self, Chunk, NextChunk};
use crate::io::formats::log::epoch::Epochs;
use crate::io::infer::{self, Cells, Rows, Rules, Tally};
use crate::io::input::{Input, line_ends};
use crate::io::report::{Draft, Report};
use crate::io::scan::Scan;
use crate::io::{Format, LoadOptions, limits, names};
use crate::table::{Array, Type};

const SPARSE_HINT: &str = "if its keys are values such as ids, make each a row with `jq`'s `to_entries`; otherwise pick the keys that you need";

/// Records that do not come from a file.
pub trait Made: Sync {
    fn chunks(&self) -> usize;

    /// Sets `cells` to a chunk's records.
    fn read(&self, chunk: usize, keys: &Keys, cells: &mut Cells) -> Result<Met>;
}

struct Records<'a> {
    input: &'a Input,
    /// These stand in for the input.
    made: Option<&'a dyn Made>,
    framing: Framing,
    keys: Keys,
    /// The keys that are not yet columns, with the chunk and the place in it where each was first met.
    unknown: Mutex<BTreeMap<String, (u64, usize)>>,
    nested: AtomicBool,
    /// For each key, whether it had a string, and whether it had any other value.
    spellings: Mutex<Vec<[bool; 2]>>,
    /// It has a `NaN`, an `Infinity` or a second array, which JSON does not allow.
    irregular: AtomicBool,
    epochs: Epochs,
    job: &'a Job,
}

pub fn read(
    input: &Input,
    named: Format,
    options: &LoadOptions,
    zone: &Zone,
    scan: Scan,
    job: &Job,
) -> Result<(Draft, Format)> {
    let mut report = Report::default();
    let (framing, unwrapped) = outline(input, named, options.table, &mut report, job)?;
    let records = Records::new(unwrapped.as_ref().unwrap_or(input), framing, job);
    let format = if matches!(framing, Framing::Lines(_)) { Format::JsonLines } else { Format::Json };
    Ok((read_records(records, options, zone, scan, report)?, format))
}

pub fn read_made(made: &dyn Made, zone: &Zone, job: &Job) -> Result<Draft> {
    let nothing = Input::memory("");
    let records = Records { made: Some(made), ..Records::new(&nothing, Framing::Sequence, job) };
    read_records(records, &LoadOptions::default(), zone, Scan::default(), Report::default())
}

fn read_records(
    mut records: Records,
    options: &LoadOptions,
    zone: &Zone,
    scan: Scan,
    mut report: Report,
) -> Result<Draft> {
    let (input, job) = (records.input, records.job);
    records.find_first_keys(options.limit.unwrap_or(usize::MAX).max(1))?;
    let mut read = None;
    while records.learn_keys()? | records.prepare_epochs(options) {
        let mut report = report.clone();
        let names =
            names::unique(records.keys.names.iter().map(|name| names::tidied(name)).collect(), &mut report);
        let (arrays, tally) =
            infer::read(&records, &names, &Rules::new(options, zone), scan, &mut report, job)?;
        read = Some((Draft { names, arrays, options: options.clone(), report }, tally));
    }
    let Some((mut draft, tally)) = read else {
        report.decide("no rows, and so no columns");
        return Ok(Draft::new(options, report));
    };
    draft.report.odd_lines = (tally.skipped, 0);
    if let Some(offset) = tally.first_skipped {
        let lines = words::count_with(
            tally.skipped,
            "line",
            "that is not a whole record",
            "that are not whole records",
        );
        let first = if tally.skipped == 1 { "" } else { "the first is " };
        draft.report.leave_out(format!("{lines} ({first}line {})", input.line_at(offset)?));
    }
    records.epochs.describe(&mut draft.report);
    records.note_oddities(&mut draft)?;
    if records.nested.load(Relaxed) {
        draft.report.untidy("nested values");
        // Where an object was null in some rows, its dotted columns say so already.
        let parents: hashbrown::HashSet<String> = draft
            .names
            .iter()
            .flat_map(|name| name.match_indices('.').map(|(at, _)| name[..at].to_owned()))
            .collect();
        let columns = draft.names.into_iter().zip(draft.arrays);
        (draft.names, draft.arrays) = columns
            .filter(|(name, array)| array.null_count() < array.len() || !parents.contains(name))
            .unzip();
    }
    Ok(draft)
}

fn check_keys(keys: usize) -> Result<()> {
    limits::check_columns(keys).map_err(|error| error.with_hint(SPARSE_HINT))
}

pub fn without_place(cause: &serde_json::Error) -> String {
    let text = cause.to_string();
    text.rsplit_once(" at line ")
        .filter(|_| cause.line() > 0)
        .map_or(text.as_str(), |(words, _)| words)
        .into()
}

/// A fault, with the number of its line in a chunk, from 1.
type Fault = (usize, Error);

/// Whether a line that could not be read is something other than a record, or only the start of one.
/// A record that is whole but wrong is an error.
fn is_stray(line: &str, opener: u8, cause: &serde_json::Error) -> bool {
    let is_meant = match opener {
        b'{' => line[1..].trim_start().starts_with('"'),
        _ => line.trim_end().ends_with(']'),
    };
    let is_open = !line.trim_end().ends_with('}') && shape::record_ends(line.as_bytes()).next().is_none();
    cause.is_eof() || is_open || !is_meant
}

impl<'r> Records<'r> {
    fn new(input: &'r Input, framing: Framing, job: &'r Job) -> Self {
        let (unknown, nested, keys, spellings, irregular, epochs) = Default::default();
        Self { input, made: None, framing, keys, unknown, nested, spellings, irregular, epochs, job }
    }

    /// Reads until some record has had a key.
    fn find_first_keys(&self, room: usize) -> Result<()> {
        let (mut next, (mut text, mut cells)) = (self.open()?, <(Vec<u8>, Cells)>::default());
        let mut is_empty = true;
        while locked(&self.unknown).is_empty() {
            self.job.check()?;
            match next(&mut text)? {
                Some(chunk) => {
                    is_empty &= self.split(chunk, &mut text, room, &mut cells)?.skipped + cells.rows == 0
                }
                None if is_empty => break,
                None => fail!("it has no record with a key, and so no columns"),
            }
        }
        Ok(())
    }

    /// Marks what another program would read differently.
    fn note_oddities(&self, draft: &mut Draft) -> Result<()> {
        let is_converted = |(array, [strings, others]): (&Array, &[bool; 2])| match array.ty() {
            Type::Text => *others,
            ty => *strings && (ty.is_number() || *ty == Type::Bool),
        };
        let oddities = [
            (
                draft.arrays.iter().zip(locked(&self.spellings).iter()).any(is_converted),
                "values of another JSON type than their column",
            ),
            (self.irregular.load(Relaxed), "JSON that is not standard"),
            (self.framing == Framing::Sequence, "objects outside an array"),
            (draft.names != self.keys.names, "changed names"),
            (self.input.head(3)? == "\u{feff}".as_bytes(), "a byte-order mark"),
        ];
        for (_, phrase) in oddities.into_iter().filter(|(is_so, _)| *is_so) {
            draft.report.untidy(phrase);
        }
        Ok(())
    }

    fn note_spellings(&self, cells: &Cells) {
        let mut seen = vec![[false; 2]; cells.stride];
        for starts in cells.starts[..cells.rows * cells.stride].chunks_exact(cells.stride.max(1)) {
            for (seen, start) in seen.iter_mut().zip(starts) {
                let first = cells.bytes[*start as usize];
                *seen = [seen[0] | (first == b'"'), seen[1] | (first != b'"') & (first != b',')];
            }
        }
        let mut all = locked(&self.spellings);
        all.resize(seen.len(), [false; 2]);
        for (all, seen) in all.iter_mut().zip(seen) {
            *all = [all[0] | seen[0], all[1] | seen[1]];
        }
    }

    /// Makes columns of the unknown keys, and says whether there were any.
    fn learn_keys(&mut self) -> Result<bool> {
        let mut unknown = Vec::from_iter(std::mem::take(&mut *locked(&self.unknown)));
        unknown.sort_by_key(|(_, place)| *place);
        unknown.iter().for_each(|(name, _)| self.keys.add(name));
        check_keys(self.keys.names.len()).map(|()| !unknown.is_empty())
    }

    /// Says whether the lines must be read again, since what looked like a logger's times was not.
    fn prepare_epochs(&mut self, options: &LoadOptions) -> bool {
        matches!(self.framing, Framing::Lines(b'{')) && self.epochs.prepare(&self.keys.names, options)
    }

    fn cells(&self, chunk: Chunk, text: &str, room: usize, cells: &mut Cells) -> Result<Tally, Fault> {
        let (mut row, mut rest, mut tally) = (Row::new(&self.keys), text, Tally::default());
        let line = |rest: &str| 1 + line_ends(&text.as_bytes()[..text.len() - rest.len()]);
        let in_array = matches!(self.framing, Framing::Array(_));
        cells.restart(self.keys.names.len());
        cells.native = true;
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',']);
            match rest.strip_prefix(']').filter(|_| in_array).map(str::trim_start) {
                Some("") => break,
                // Programs that fetch pages write an array for each.
                Some(after) if let Some(more) = after.strip_prefix('[') => {
                    self.irregular.store(true, Relaxed);
                    rest = more;
                    continue;
                }
                Some(after) => return Err((line(after), Error::new("there is more after the array ends"))),
                None if rest.is_empty() && in_array && chunk.last => {
                    return Err((line(rest), Error::new("the array is never closed")));
                }
                None if rest.is_empty() => break,
                None if cells.rows == room => {
                    tally.cut = true;
                    break;
                }
                None => {}
            }
            let length = match (row.templates.read(rest, cells), self.framing) {
                (Some(length), _) => Ok(Some(length)),
                (None, Framing::Lines(opener)) => self.read_line(rest, opener, &mut row, cells),
                (None, _) => row.read_into(rest, cells).map(Some),
            };
            let placed = |cause: serde_json::Error| {
                (line(rest) + cause.line().saturating_sub(1), Error::new(without_place(&cause)))
            };
            if let Some(length) = length.map_err(placed)? {
                cells.end_row().map_err(|error| (line(rest), error.with_hint(SPARSE_HINT)))?;
                rest = &rest[length..];
                if !is_standard_gap(rest.as_bytes(), self.framing) {
                    self.irregular.store(true, Relaxed);
                }
            } else {
                tally.skipped += 1;
                tally.first_skipped.get_or_insert(chunk.offset + (text.len() - rest.len()) as u64);
                rest = &rest[first_line(rest).len()..];
            }
        }
        self.epochs.rewrite(cells);
        self.note(row.met(), chunk, cells).map_err(|error| (1, error))?;
        Ok(tally)
    }

    fn note(&self, met: Met, chunk: Chunk, cells: &Cells) -> Result<()> {
        self.nested.fetch_or(met.nested, Relaxed);
        self.note_spellings(cells);
        let mut unknown = locked(&self.unknown);
        for (index, name) in met.unknown.names.into_iter().enumerate() {
            let first = unknown.entry(name).or_insert((chunk.offset, index));
            *first = (*first).min((chunk.offset, index));
        }
        check_keys(unknown.len())
    }

    /// The length of the record on the line that `rest` starts with, or `None` for a stray line.
    fn read_line<'a>(
        &self,
        rest: &'a str,
        opener: u8,
        row: &mut Row<'a>,
        cells: &mut Cells,
    ) -> Result<Option<usize>, serde_json::Error> {
        let line = first_line(rest);
        if !line.as_bytes().starts_with(&[opener]) {
            return Ok(None);
        }
        match row.read_into(line, cells) {
            Ok(length) => Ok(Some(length)),
            // It goes on with a key on the next line.
            Err(cause) if cause.is_eof() && rest[line.len()..].trim_start().starts_with('"') => {
                self.irregular.store(true, Relaxed);
                row.read_into(rest, cells).map(Some)
            }
            Err(cause) if is_stray(line, opener, &cause) => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    /// The text with `NaN` and `Infinity` in quotes, if it has any.
    fn quote_specials(&self, text: &str) -> Option<String> {
        let quoted = match self.framing {
            // A stray line may leave a quote open.
            Framing::Lines(_) => {
                let quoted = |line: &str| shape::quote_specials(line).unwrap_or_else(|| line.into());
                Some(text.split_inclusive('\n').map(quoted).collect::<String>()).filter(|all| all != text)
            }
            _ => shape::quote_specials(text),
        };
        quoted.inspect(|_| self.irregular.store(true, Relaxed))
    }
}

/// Whether `rest`, which follows a record, starts as it would in standard JSON or JSON Lines.
fn is_standard_gap(rest: &[u8], framing: Framing) -> bool {
    match (framing, rest.trim_ascii_start()) {
        (Framing::Lines(_), _) => matches!(rest, [] | [b'\n', ..] | [b'\r', b'\n', ..]),
        (_, [b',', next @ ..]) => !matches!(next.trim_ascii_start(), [b',' | b']', ..]),
        (_, after) => matches!(after, [] | [b']', ..]),
    }
}

fn first_line(text: &str) -> &str {
    &text[..memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())]
}

impl Rows for Records<'_> {
    fn open(&self) -> Result<NextChunk<'_>> {
        if let Some(made) = self.made {
            return Ok(chunks::counted(made.chunks(), 1));
        }
        let size = chunks::chunk_bytes(self.keys.names.len(), self.job);
        let last_record = |bytes: &[u8]| shape::record_ends(bytes).last();
        match self.framing {
            Framing::Lines(_) => chunks::chunks(self.input, 0, size, chunks::last_line_end),
            Framing::Sequence => chunks::chunks(self.input, 0, size, last_record),
            Framing::Array(start) => chunks::chunks(self.input, start, size, last_record),
        }
    }

    fn split(&self, chunk: Chunk, text: &mut Vec<u8>, room: usize, cells: &mut Cells) -> Result<Tally> {
        if let Some(made) = self.made {
            cells.native = true;
            let met = made.read(chunk.offset as usize, &self.keys, cells)?;
            return self.note(met, chunk, cells).map(|()| Tally::default());
        }
        // The end may have been cut within a character.
        if chunk.last
            && matches!(self.framing, Framing::Lines(_))
            && let Err(fault) = simdutf8::compat::from_utf8(text)
            && fault.error_len().is_none()
        {
            text[fault.valid_up_to()..].fill(b'?');
        }
        let text = self.input.utf8(text, chunk.offset)?;
        let read = self.cells(chunk, text, room, cells).or_else(|fault| {
            let quoted = self.quote_specials(text).ok_or(fault)?;
            let mut tally = self.cells(chunk, &quoted, room, cells)?;
            // The quotes moved it, but not to another line.
            if let Some(offset) = &mut tally.first_skipped {
                let lines = quoted[..(*offset - chunk.offset) as usize].matches('\n').count();
                *offset =
                    chunk.offset + text.split_inclusive('\n').take(lines).map(str::len).sum::<usize>() as u64;
            }
            Ok(tally)
        });
        read.or_else(|(line, error)| {
            Err(error.within(format!("line {}", self.input.line_at(chunk.offset)? + line - 1)))
        })
    }
}
