//! Unpacks gzip and zstd, up to the limit on what a file may unpack to.

use super::BUFFER;
use super::store::Raw;
use crate::base::error::Result;
use crate::io::{Compression, limits};
use sirocco::inflate;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// `padded` is set if zeros follow a gzip member.
pub fn reader(raw: Raw, compression: Compression, padded: &Arc<AtomicBool>) -> Result<Box<dyn Read + Send>> {
    let position = raw.position.clone();
    let inner: Box<dyn Read + Send> = match compression {
        Compression::Gzip => {
            let member = Some(Gzip::member(BufReader::with_capacity(BUFFER / 2, raw)));
            Box::new(Gzip { member, padded: padded.clone() })
        }
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::new(raw)?;
            // The longest that `zstd --long` can be asked for.
            decoder.window_log_max(if usize::BITS < 64 { 30 } else { 31 })?;
            Box::new(decoder)
        }
    };
    Ok(Box::new(Unpacked { inner, position, count: 0 }))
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
