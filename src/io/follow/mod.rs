//! Reads a source as it grows: files, a pipe or a program.
//!
//! The bytes are cut into whole records, and each piece goes through the reader of its format as a small
//! file would. Nothing here waits: the caller asks again when it likes, and says what time it is.

mod cutter;
mod decode;
mod files;
mod framing;
pub(super) mod pipe;
mod troubles;

use std::path::PathBuf;

use self::cutter::{Cutter, Flush};
use self::decode::Decoder;
use self::files::Files;
use self::pipe::Pipe;
use super::{Compression, Format, LoadOptions, Source, samples};
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::program::Running;
use crate::base::time::Zone;
use crate::table::Table;

/// The most bytes that are read as one batch.
const PIECE_BYTES: usize = 4 << 20;

pub struct Tail {
    bytes: Bytes,
    decoder: Decoder,
}

enum Bytes {
    Files(Files),
    Pipe { pipe: Pipe, cutter: Box<Cutter>, program: Option<(String, Running)> },
}

/// Rows, in columns that are as wide as those of any batch before.
pub struct Batch {
    pub rows: Table,
    /// For rows that were there before following began, when their file was last changed.
    pub backlog: Option<i128>,
}

/// What a look at the source found.
#[derive(Default)]
pub struct Poll {
    pub batches: Vec<Batch>,
    /// Some bytes came, or some lines wait for what follows them.
    pub is_busy: bool,
    /// Some of what was there at the start is still to be read.
    pub has_backlog: bool,
    /// The source has ended, and why if it failed.
    pub end: Option<Result<()>>,
}

impl Tail {
    pub fn open(source: &Source, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Self> {
        let mut options = options.clone();
        let piped = |pipe: Pipe, name: &str, program| Bytes::Pipe {
            pipe,
            cutter: Cutter::new(PathBuf::from(name)).into(),
            program,
        };
        let bytes = match source {
            Source::Path(path)
                if Format::of_path(path)
                    .is_some_and(|format| !format.is_text() || format == Format::Markdown) =>
            {
                return Err(Error::file("follow", path, "only CSV, JSON Lines and logs grow by lines")
                    .with_hint("`reload` reads it again"));
            }
            Source::Path(path) if super::is_stream(path) && Compression::of_path(path).is_none() => {
                piped(Pipe::named(path), &path.to_string_lossy(), None)
            }
            Source::Path(path) => Bytes::Files(Files::open(path, &options, zone, job)?),
            Source::Stdin => piped(Pipe::stdin()?, "standard input", None),
            Source::Program(program) => {
                let (running, _, output) = Running::start(&program.words, &program.folder)?;
                let name = program.name();
                piped(Pipe::of(output), &format!("the output of `{name}`"), Some((name, running)))
            }
            Source::Sample(name) => {
                let sample = samples::named(name)?;
                options.pattern = options.pattern.or(sample.pattern.map(String::from));
                piped(Pipe::of(sample.text.as_bytes()).with_backlog(), sample.file, None)
            }
        };
        Ok(Self { bytes, decoder: Decoder::new(options, zone.clone()) })
    }

    /// Reads what has come. `now` is in nanoseconds since 1970. What is odd goes to the job's notes.
    pub fn poll(&mut self, now: i128, job: &Job) -> Result<Poll> {
        let (pipe, cutter, program) = match &mut self.bytes {
            Bytes::Files(files) => return files.poll(&mut self.decoder, now, job),
            Bytes::Pipe { pipe, cutter, program } => (pipe, cutter, program),
        };
        let (bytes, end) = pipe.take(PIECE_BYTES);
        cutter.push(&bytes, now);
        let flush = if end.is_some() { Flush::All } else { Flush::Ready };
        let rows = self.decoder.take(cutter, flush, now, job)?;
        let backlog = pipe.is_backlog.then_some(now);
        let end = end.map(|end| {
            end.map_err(Error::from)
                .and_then(|()| program.take().map_or(Ok(()), |program| ending(program, job)))
        });
        Ok(Poll {
            batches: rows.into_iter().map(|rows| Batch { rows, backlog }).collect(),
            is_busy: !bytes.is_empty() || cutter.is_waiting(),
            has_backlog: pipe.is_backlog && end.is_none(),
            end,
        })
    }

    /// Says that nothing looks at these columns, which from now on are null.
    pub fn skip(&mut self, columns: Vec<String>) {
        self.decoder.needs.unread = columns.into_iter().collect();
    }

    /// The whole lines that were held back, when following is stopped.
    pub fn stop(&mut self, now: i128, job: &Job) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        let cutters = match &mut self.bytes {
            Bytes::Files(files) => files.cutters(),
            Bytes::Pipe { cutter, .. } => vec![&mut **cutter],
        };
        for cutter in cutters {
            let rows = self.decoder.take(cutter, Flush::Lines, now, job)?;
            batches.extend(rows.into_iter().map(|rows| Batch { rows, backlog: None }));
            if let Some(torn) = cutter.torn() {
                job.note(format!("the last line has no end yet, and is left out: `{torn}`"));
            }
        }
        self.decoder.troubles.sum_up(job);
        Ok(batches)
    }
}

/// Waits for a program whose output has ended, and fails if it did.
fn ending((name, mut running): (String, Running), job: &Job) -> Result<()> {
    match running.wait(job)? {
        status if status.success() => Ok(()),
        status => Err(running.blamed(Error::new(format!("`{name}` failed ({status})")))),
    }
}
