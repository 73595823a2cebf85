//! Where a source's bytes are kept, and a reader of them that has its own position.

use crate::base::job::locked;
use bytes::Bytes;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tempfile::SpooledTempFile;

/// What a pipe gave is kept in memory up to this size, and past it in a file with no name.
const PIPE_IN_MEMORY: usize = 16 << 20;

pub(super) enum Store {
    Memory(Bytes),
    /// Only the bytes that it had when it was opened count, so a log may grow meanwhile.
    File(File, u64),
    Pipe(Mutex<Spool>),
}

impl Store {
    pub fn of_pipe(pipe: impl Read + Send + 'static) -> Self {
        let kept = Some(SpooledTempFile::new(PIPE_IN_MEMORY));
        Self::Pipe(Mutex::new(Spool { pipe: Some(Box::new(pipe)), kept, most_kept: u64::MAX, size: 0 }))
    }

    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Memory(bytes) => Some(bytes.len() as u64),
            Self::File(_, size) => Some(*size),
            Self::Pipe(spool) => {
                Some(locked(spool)).filter(|spool| spool.pipe.is_none()).map(|spool| spool.size)
            }
        }
    }
}

pub(super) struct Spool {
    pipe: Option<Box<dyn Read + Send>>,
    /// `None` once it has given more than `most_kept` bytes. It can then only be read on.
    kept: Option<SpooledTempFile>,
    pub most_kept: u64,
    size: u64,
}

pub struct Raw {
    pub(super) store: Arc<Store>,
    pub(super) position: Arc<AtomicU64>,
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
