//! A pipe that is read on a thread of its own, so that looking at it never waits.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::{Duration, Instant};

use crate::base::job::locked;
use crate::io::program::read_blocks;

/// A pipe that gives less than this in a [`SPELL`] is not just passing a file on.
const TRICKLE: usize = 256 << 10;
const SPELL: Duration = Duration::from_millis(200);
const MOST_AHEAD: usize = 64 << 20;

/// Standard input, if some of it has been read to see whether it ends.
static STDIN: Mutex<Option<Pipe>> = Mutex::new(None);

pub struct Pipe {
    blocks: Receiver<io::Result<Vec<u8>>>,
    ahead: Cursor<Vec<u8>>,
    /// It is a file that was all there at the start.
    pub is_backlog: bool,
}

/// Opens at the first read, since opening a named pipe waits for its writer.
struct Named(std::path::PathBuf, Option<File>);

impl Read for Named {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match &mut self.1 {
            Some(file) => file.read(out),
            None => self.1.insert(File::open(&self.0)?).read(out),
        }
    }
}

impl Pipe {
    pub fn of(from: impl Read + Send + 'static) -> Self {
        Self { blocks: read_blocks(from), ahead: Cursor::default(), is_backlog: false }
    }

    pub fn named(path: &Path) -> Self {
        Self::of(Named(path.into(), None))
    }

    pub fn with_backlog(self) -> Self {
        Self { is_backlog: true, ..self }
    }

    /// It has a handle of its own, since the prompt may put the keyboard in standard input's place.
    pub fn stdin() -> io::Result<Self> {
        if let Some(pipe) = locked(&STDIN).take() {
            return Ok(pipe);
        }
        #[cfg(unix)]
        let file = File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?);
        #[cfg(windows)]
        let file = File::from(std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?);
        let is_backlog = file.metadata().is_ok_and(|about| about.is_file());
        Ok(Self { is_backlog, ..Self::of(file) })
    }

    /// About `most` of the bytes that have come, and then how it ended, if it has.
    pub fn take(&mut self, most: usize) -> (Vec<u8>, Option<io::Result<()>>) {
        let mut bytes = Vec::new();
        _ = self.ahead.by_ref().take(most as u64).read_to_end(&mut bytes);
        while bytes.len() < most {
            match self.blocks.try_recv() {
                Ok(Ok(block)) => bytes.extend(block),
                Ok(Err(cause)) => return (bytes, Some(Err(cause))),
                Err(TryRecvError::Disconnected) => return (bytes, Some(Ok(()))),
                Err(TryRecvError::Empty) => break,
            }
        }
        (bytes, None)
    }

    /// Reads ahead for a while. Gives how many bytes came, or `None` if it ended.
    fn read_ahead(&mut self, spell: Duration) -> io::Result<Option<usize>> {
        let (deadline, before) = (Instant::now() + spell, self.ahead.get_ref().len());
        while self.ahead.get_ref().len() < MOST_AHEAD {
            match self.blocks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(block) => self.ahead.get_mut().extend(block?),
                Err(RecvTimeoutError::Timeout) => return Ok(Some(self.ahead.get_ref().len() - before)),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(None)
    }
}

impl Read for Pipe {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.ahead.read(out)? {
                0 if !out.is_empty()
                    && let Ok(block) = self.blocks.recv() =>
                {
                    self.ahead = Cursor::new(block?)
                }
                count => return Ok(count),
            }
        }
    }
}

/// Standard input, from its first byte.
pub fn stdin() -> Box<dyn Read + Send> {
    match locked(&STDIN).take() {
        Some(pipe) => Box::new(pipe),
        None => Box::new(io::stdin()),
    }
}

/// The lines that standard input has given, if it then slows to a trickle and stays open, as `tail -f` does.
/// They are still there to be read.
pub fn lingering_lines() -> io::Result<Option<Vec<u8>>> {
    let (mut pipe, mut had_lines) = (Pipe::stdin()?, false);
    let lingers = loop {
        match pipe.read_ahead(SPELL / if had_lines { 1 } else { 8 })? {
            None => break false,
            Some(..TRICKLE) if had_lines => break true,
            Some(_) => had_lines = pipe.ahead.get_ref().contains(&b'\n'),
        }
    };
    let lines = lingers.then(|| pipe.ahead.get_ref().clone()).filter(|bytes| super::framing::is_lines(bytes));
    *locked(&STDIN) = Some(pipe);
    Ok(lines)
}
