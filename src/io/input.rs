//! A source's bytes, which can be read again from the start whether they come from a file, a pipe
//! or memory. Unpacking and decoding happen here, so that every text reader sees UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use sirocco::inflate;
use tempfile::SpooledTempFile;

use super::{Compression, limits};
use crate::base::error::{Addition, Error, Result};
use crate::base::job::{Job, locked};
use crate::base::memory;
use crate::base::words;

const BUFFER: usize = 64 << 10;
/// What a pipe gave is kept in memory up to this size, and past it in a file with no name.
const PIPE_IN_MEMORY: usize = 16 << 20;

enum Store {
    Memory(Bytes),
    /// Only the bytes that it had when it was opened count, so a log may grow meanwhile.
    File(File, u64),
    Pipe(Mutex<Spool>),
}

impl Store {
    fn size(&self) -> Option<u64> {
        match self {
            Self::Memory(bytes) => Some(bytes.len() as u64),
            Self::File(_, size) => Some(*size),
            Self::Pipe(spool) => {
                Some(locked(spool)).filter(|spool| spool.pipe.is_none()).map(|spool| spool.size)
            }
        }
    }
}

struct Spool {
    pipe: Option<Box<dyn Read + Send>>,
    /// `None` once it has given more than `most_kept` bytes. It can then only be read on.
    kept: Option<SpooledTempFile>,
    most_kept: u64,
    size: u64,
}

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
        let kept = Some(SpooledTempFile::new(PIPE_IN_MEMORY));
        Self::of(Store::Pipe(Mutex::new(Spool {
            pipe: Some(Box::new(pipe)),
            kept,
            most_kept: u64::MAX,
            size: 0,
        })))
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
        let named = encoding.map_or(Ok(UTF_8), encoding_named)?;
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
        let position = raw.position.clone();
        let inner: Box<dyn Read + Send> = match self.compression {
            None => return Ok(Box::new(raw)),
            Some(Compression::Gzip) => {
                let member = Some(Gzip::member(BufReader::with_capacity(BUFFER / 2, raw)));
                Box::new(Gzip { member, padded: self.padded.clone() })
            }
            Some(Compression::Zstd) => {
                let mut decoder = zstd::Decoder::new(raw)?;
                // The longest that `zstd --long` can be asked for.
                decoder.window_log_max(if usize::BITS < 64 { 30 } else { 31 })?;
                Box::new(decoder)
            }
        };
        Ok(Box::new(Unpacked { inner, position, count: 0 }))
    }

    /// The text as UTF-8, and a count of the stored bytes used so far.
    pub fn text(&self) -> Result<(Box<dyn Read + Send>, Arc<AtomicU64>)> {
        let raw = self.raw(0);
        let position = raw.position.clone();
        let mut bytes = self.unpacked(raw)?;
        bytes.read_exact(&mut [0; 3][..self.mark])?;
        if self.encoding != UTF_8 {
            let decoder = Some(self.encoding.new_decoder_without_bom_handling());
            let inner = BufReader::with_capacity(BUFFER, bytes);
            bytes = Box::new(BufReader::with_capacity(BUFFER, Decoded { inner, decoder }));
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

fn encoding_named(name: &str) -> Result<&'static Encoding> {
    let label = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
    let bare = words::loosened(name);
    // Python's and Windows' names, where the web's differ by more than punctuation.
    let usual = match bare.as_str() {
        "utf8sig" | "utf8bom" | "u8" | "cp65001" => "utf-8",
        "utf16" | "utf16le" | "u16" | "cp1200" => "utf-16le",
        "utf16be" | "cp1201" => "utf-16be",
        "cp932" | "shiftjis" | "mskanji" => "shift_jis",
        "cp936" | "ms936" | "euccn" => "gbk",
        "cp949" | "ms949" | "uhc" | "euckr" => "euc-kr",
        "cp950" | "ms950" => "big5",
        "cp874" => "windows-874",
        "eucjp" | "ujis" => "euc-jp",
        "latin" => "latin1",
        "latin9" => "iso-8859-15",
        "macroman" => "macintosh",
        "maccyrillic" => "x-mac-cyrillic",
        other => other,
    };
    [name, &name.replace('_', "-"), usual].into_iter().find_map(label).ok_or_else(|| {
        Error::new(format!("no encoding named `{}`", words::excerpt(name))).with_hint(
            "usual ones are windows-1252, windows-1250, windows-1251, macintosh, utf-16le, shift_jis and gbk",
        )
    })
}

pub struct Raw {
    store: Arc<Store>,
    position: Arc<AtomicU64>,
}

impl Read for Raw {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let position = self.position.load(Relaxed);
        let count = match &*self.store {
            Store::Memory(bytes) => bytes.get(position as usize..).unwrap_or_default().read(out)?,
            Store::File(file, size) => {
                let wanted = size.saturating_sub(position).min(out.len() as u64) as usize;
                #[cfg(unix)]
                let count = std::os::unix::fs::FileExt::read_at(file, &mut out[..wanted], position)?;
                #[cfg(windows)]
                let count = std::os::windows::fs::FileExt::seek_read(file, &mut out[..wanted], position)?;
                match count {
                    0 if wanted > 0 => {
                        return Err(io::Error::other("it got shorter while it was being read"));
                    }
                    count => count,
                }
            }
            Store::Pipe(spool) => locked(spool).read_at(position, out)?,
        };
        self.position.store(position + count as u64, Relaxed);
        Ok(count)
    }
}

/// The copy has a position of its own.
impl Clone for Raw {
    fn clone(&self) -> Self {
        Self { store: self.store.clone(), position: Arc::new(self.position.load(Relaxed).into()) }
    }
}

impl Seek for Raw {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.load(Relaxed).checked_add_signed(step),
            SeekFrom::End(step) => self.store.size().and_then(|size| size.checked_add_signed(step)),
        };
        position
            .inspect(|position| self.position.store(*position, Relaxed))
            .ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Spool {
    fn read_at(&mut self, position: u64, out: &mut [u8]) -> io::Result<usize> {
        let Some(pipe) = self.pipe.as_mut().filter(|_| position >= self.size && !out.is_empty()) else {
            return match &mut self.kept {
                _ if position >= self.size || out.is_empty() => Ok(0),
                Some(kept) => kept.seek(SeekFrom::Start(position)).and_then(|_| kept.read(out)),
                None => Err(io::Error::other(
                    "it has to be read again, and is too long for that as a pipe; save it to a file",
                )),
            };
        };
        let count = pipe.read(out)?;
        if count == 0 {
            self.pipe = None;
        }
        self.size += count as u64;
        self.kept.take_if(|_| self.size > self.most_kept);
        if let Some(kept) = &mut self.kept {
            kept.seek(SeekFrom::End(0))?;
            kept.write_all(&out[..count])?;
        }
        Ok(count)
    }
}

/// Members one after another. Tapes and block devices pad them with zeros, which `gzip` itself passes over.
struct Gzip {
    member: Option<inflate::Reader<BufReader<Raw>>>,
    padded: Arc<AtomicBool>,
}

impl Gzip {
    fn member(packed: BufReader<Raw>) -> inflate::Reader<BufReader<Raw>> {
        inflate::Reader::new(sirocco::Format::Gzip, packed)
    }
}

impl Read for Gzip {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(out)?;
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            let rest = member.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|byte| **byte == 0).count() {
                rest.consume(zeros);
                self.padded.store(true, Relaxed);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.member = self.member.take().filter(|_| has_more).map(|done| Self::member(done.into_inner()));
        }
        Ok(0)
    }
}

struct Unpacked {
    inner: Box<dyn Read + Send>,
    position: Arc<AtomicU64>,
    count: u64,
}

impl Read for Unpacked {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let damaged =
            |cause| io::Error::other(format!("its compressed data is cut short or damaged ({cause})"));
        let count = self.inner.read(out).map_err(damaged)?;
        self.count += count as u64;
        limits::check_unpacked(self.count, self.position.load(Relaxed)).map_err(io::Error::other)?;
        Ok(count)
    }
}

struct Decoded {
    inner: BufReader<Box<dyn Read + Send>>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
}

impl Read for Decoded {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let bytes = self.inner.fill_buf()?;
            let last = bytes.is_empty();
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, out, last);
            if let DecoderResult::Malformed(..) = result {
                return Err(io::Error::other(format!(
                    "it holds bytes that are not {}",
                    decoder.encoding().name()
                )));
            }
            self.inner.consume(read);
            self.decoder.take_if(|_| last);
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
