//! `load exec`: a program's output, read as a pipe is. A table counts only if the program succeeds.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use super::input::Input;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::program::{self, POLL, Running};
use crate::base::words;

const BLOCK_BYTES: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// As it was typed.
    pub line: String,
    pub words: Vec<String>,
    /// Where it runs; if empty, where windrow does.
    pub folder: PathBuf,
}

impl Program {
    pub fn parse(line: &str) -> Option<Self> {
        Some(Self { line: line.into(), words: program::words(line)?, folder: PathBuf::new() })
    }

    /// Its file's stem.
    pub fn name(&self) -> String {
        Path::new(&self.words[0]).file_stem().map_or("program".into(), |stem| stem.to_string_lossy().into())
    }

    /// Runs it, and stops it once `read` has had enough.
    pub(super) fn read<T>(&self, job: &Job, read: impl FnOnce(Input) -> Result<T>) -> Result<T> {
        let (mut running, _, output) = Running::start(&self.words, &self.folder)?;
        let (name, has_ended) = (self.name(), Arc::new(AtomicBool::new(false)));
        job.begin(format!("running {name}"), 0);
        let (blocks, block) = (read_blocks(output), Cursor::default());
        let result =
            read(Input::pipe(Output { blocks, block, has_ended: has_ended.clone(), job: job.muted() }));
        job.check()?;
        if has_ended.load(Relaxed)
            && let status = running.wait(job)?
            && !status.success()
        {
            let is_for_shell = |word: &String| ["|", "<", ">", "&&", "||", ";"].contains(&word.as_str());
            let shell = self.words.iter().find(|word| is_for_shell(word));
            let advice = shell.map(|word| format!("; it runs with no shell, so `{word}` needs `sh -c`"));
            let error = Error::new(format!("`{name}` failed ({status}){}", advice.unwrap_or_default()));
            return Err(running.blamed(error));
        }
        if let Some(said) = running.last_words() {
            job.note(format!(
                "`{name}` said: {}",
                words::excerpt(said.lines().next_back().unwrap_or_default())
            ));
        }
        result
    }
}

/// A thread waits for the program, so that the reader stays free to notice Ctrl-C.
pub(super) fn read_blocks(mut from: impl Read + Send + 'static) -> Receiver<io::Result<Vec<u8>>> {
    let (send, receive) = mpsc::sync_channel(BLOCKS_AHEAD);
    std::thread::spawn(move || {
        let mut block = vec![0; BLOCK_BYTES];
        loop {
            let read = match from.read(&mut block) {
                Ok(0) => return,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|size| block[..size].to_vec()),
            };
            if send.send(read).is_err() {
                return;
            }
        }
    });
    receive
}

struct Output {
    blocks: Receiver<io::Result<Vec<u8>>>,
    block: Cursor<Vec<u8>>,
    has_ended: Arc<AtomicBool>,
    job: Job,
}

impl Read for Output {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            self.job.check().map_err(io::Error::other)?;
            match self.blocks.recv_timeout(POLL) {
                Ok(block) => self.block = Cursor::new(block?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    self.has_ended.store(true, Relaxed);
                    return Ok(0);
                }
            }
        }
        self.block.read(out)
    }
}
