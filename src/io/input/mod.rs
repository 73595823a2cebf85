//! A source's bytes, which can be read again from the start whether they come from a file, a pipe
//! or memory. Unpacking and decoding happen here, so that every text reader sees UTF-8.

mod encoding;
mod store;
mod unpack;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};

pub use self::store::Raw;
use self::store::Store;
use super::{Compression, limits};
use crate::base::error::{Addition, Error, Result};
use crate::base::job::{Job, locked};
use crate::base::memory;

const BUFFER: usize = 64 << 10;
/// What dates a log whose times have no year. Both count nanoseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub enum Anchor {
    /// The instant of its last change, which for a pipe is now.
    Changed(i128),
    /// The clock's reading in the line before its first.
    After(i128),
}

impl Anchor {
    pub fn changed(time: SystemTime) -> Self {
        Self::Changed(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128))
    }

    pub fn nanos(self) -> i128 {
        let (Self::Changed(nanos) | Self::After(nanos)) = self;
        nanos
    }
}

#[derive(Clone)]
pub struct Input {
    pub anchor: Anchor,
    store: Arc<Store>,
    pub compression: Option<Compression>,
    encoding: &'static Encoding,
    /// The length of the byte-order mark.
    mark: usize,
    /// Zeros were met after a gzip member.
    padded: Arc<AtomicBool>,
}

impl Input {
    pub fn memory(bytes: impl Into<Bytes>) -> Self {
        Self::of(Store::Memory(bytes.into()))
    }

    pub fn pipe(pipe: impl Read + Send + 'static) -> Self {
        Self::of(Store::of_pipe(pipe))
    }

    /// Lets a pipe forget what it gave, once that is more than `bytes`.
    pub fn keep_at_most(&self, bytes: u64) {
        if let Store::Pipe(spool) = &*self.store {
            locked(spool).most_kept = bytes;
        }
    }

    pub fn file(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let about = file.metadata()?;
        // The files under /proc say that they are empty.
        let sized = about.is_file() && about.len() > 0;
        if !sized {
            return Ok(Self::pipe(file));
        }
        let input = Self::of(Store::File(file, about.len()));
        Ok(Self { anchor: about.modified().map_or(input.anchor, Anchor::changed), ..input })
    }

    fn of(store: Store) -> Self {
        let anchor = Anchor::changed(SystemTime::now());
        Self {
            anchor,
            store: Arc::new(store),
            compression: None,
            encoding: UTF_8,
            mark: 0,
            padded: Arc::default(),
        }
    }

    /// Notices compression and a byte-order mark, which wins over the `encoding` named.
    pub fn prepared(mut self, encoding: Option<&str>) -> Result<Self> {
        self.compression = match self.head(4)?[..] {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Compression::Zstd),
            _ => None,
        };
        let named = encoding.map_or(Ok(UTF_8), encoding::named)?;
        (self.encoding, self.mark) = Encoding::for_bom(&self.head(3)?).unwrap_or((named, 0));
        Ok(self)
    }

    /// Unpacking is far faster than reading rows, so a file that starts out packed suspiciously tightly
    /// is measured before anything else is done with it.
    pub fn check_unpacked(&self, job: &Job) -> Result<()> {
        const STEP: u64 = 1 << 20;
        let raw = self.raw(0);
        let (position, mut bytes, mut count) = (raw.position.clone(), self.unpacked(raw)?, 0);
        // The count of packed bytes runs a buffer ahead of the unpacked ones.
        while io::copy(&mut bytes.by_ref().take(STEP), &mut io::sink())? == STEP {
            job.check()?;
            count += STEP;
            if position.load(Relaxed).saturating_sub(4 * BUFFER as u64) > count / limits::UNPACKED_RATIO {
                break;
            }
        }
        Ok(())
    }

    /// Whether what has been read was packed in a way that not every program unpacks.
    pub fn is_oddly_packed(&self) -> bool {
        let by_default = || zstd::Decoder::new(self.raw(0))?.read(&mut [0]);
        self.padded.load(Relaxed) || self.compression == Some(Compression::Zstd) && by_default().is_err()
    }

    pub fn encoding(&self) -> Option<&'static str> {
        (self.encoding != UTF_8).then(|| self.encoding.name())
    }

    /// The stored size, unless it is a pipe that has not ended.
    pub fn size(&self) -> Option<u64> {
        self.store.size()
    }

    /// The stored bytes from `offset` on.
    pub fn raw(&self, offset: u64) -> Raw {
        Raw { store: self.store.clone(), position: Arc::new(AtomicU64::new(offset)) }
    }

    /// Exactly these stored bytes. A damaged file may ask for any length, so that is checked first.
    pub fn bytes_at(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        if self.size().is_none_or(|size| start.saturating_add(length as u64) > size) {
            return Err(io::Error::other("a part of it lies past its end"));
        }
        let mut bytes = memory::zeroed(length);
        self.raw(start).read_exact(&mut bytes).map(|()| bytes)
    }

    fn unpacked(&self, raw: Raw) -> Result<Box<dyn Read + Send>> {
        match self.compression {
            None => Ok(Box::new(raw)),
            Some(compression) => unpack::reader(raw, compression, &self.padded),
        }
    }

    /// The text as UTF-8, and a count of the stored bytes used so far.
    pub fn text(&self) -> Result<(Box<dyn Read + Send>, Arc<AtomicU64>)> {
        let raw = self.raw(0);
        let position = raw.position.clone();
        let mut bytes = self.unpacked(raw)?;
        bytes.read_exact(&mut [0; 3][..self.mark])?;
        if self.encoding != UTF_8 {
            bytes = encoding::decoded(bytes, self.encoding);
        }
        Ok((bytes, position))
    }

    /// The first bytes, unpacked but not decoded.
    pub fn head(&self, size: u64) -> Result<Vec<u8>> {
        first(self.unpacked(self.raw(0))?, size)
    }

    pub fn text_head(&self, size: usize) -> Result<Vec<u8>> {
        first(self.text()?.0, size as u64)
    }

    /// The same bytes, unpacked and of known size, for formats that are read out of order.
    pub fn whole(&self, job: &Job) -> Result<Self> {
        let whole = match self.compression {
            Some(_) => Self::pipe(self.unpacked(self.raw(0))?),
            None => self.clone(),
        };
        let mut rest = whole.raw(0);
        while whole.size().is_none() {
            job.check()?;
            first(&mut rest, 1 << 20)?;
        }
        Ok(whole)
    }

    /// The number of the line that holds the text's byte at `offset`.
    pub fn line_at(&self, offset: u64) -> Result<usize> {
        let (mut text, mut lines, mut after_return) =
            (BufReader::with_capacity(BUFFER, self.text()?.0.take(offset)), 1, false);
        while let bytes @ [first, ..] = text.fill_buf()? {
            lines += line_ends(bytes) - usize::from(after_return && *first == b'\n');
            after_return = bytes.ends_with(b"\r");
            let used = bytes.len();
            text.consume(used);
        }
        Ok(lines)
    }

    /// `error`, placed on the line that holds `offset`.
    pub fn locate(&self, offset: u64, error: Error) -> Error {
        self.line_at(offset).map_or_else(|other| other, |line| error.within(format!("line {line}")))
    }

    /// Fails unless `bytes`, which start at `offset`, are UTF-8.
    pub fn utf8<'a>(&self, bytes: &'a [u8], offset: u64) -> Result<&'a str> {
        simdutf8::compat::from_utf8(bytes).map_err(|fault| {
            let byte = bytes[fault.valid_up_to()];
            let error = Error::new(format!("the byte 0x{byte:02X} is not UTF-8"));
            self.locate(offset + fault.valid_up_to() as u64, error.with_addition(ENCODING_HINT))
        })
    }
}

const ENCODING_HINT: Addition = Addition {
    before: "name its encoding; from a Western Windows program that is",
    words: "encoding windows-1252",
    after: "",
};

/// Counts LF, CRLF and CR.
pub fn line_ends(bytes: &[u8]) -> usize {
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n")).count()
}

fn first(reader: impl Read, size: u64) -> Result<Vec<u8>> {
    let (mut bytes, mut reader) = (Vec::new(), reader.take(size));
    loop {
        // With a byte to spare, reading never makes the vector grow by itself.
        memory::reserve(&mut bytes, BUFFER.min(size as usize) + 1);
        let room = bytes.capacity() - bytes.len() - 1;
        if reader.by_ref().take(room as u64).read_to_end(&mut bytes)? == 0 {
            return Ok(bytes);
        }
    }
}
