//! Follows the files that a path or a glob names, through rotation, truncation and deletion.
//!
//! A file is known by what it is and not by its name, so one that is renamed is read to its end, and the
//! one that takes its name from the start.

use std::fs::{File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cutter::{Cutter, Flush};
use super::decode::Decoder;
use super::{Batch, PIECE_BYTES, Poll};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::{NANOS_PER_SECOND, Zone};
use crate::io::input::{Anchor, Input};
use crate::io::load::plain_words;
use crate::io::{Compression, LoadOptions, files, rotation};

/// A glob is matched again this often.
const RESCAN: i128 = NANOS_PER_SECOND / 10;
/// A file that has lost its name is read until it has been quiet for this long, since its writer may be slow to notice.
const LINGER: i128 = 30 * NANOS_PER_SECOND;
/// After a second of that, it is looked at only this often.
const LINGERING_POLL: i128 = NANOS_PER_SECOND / 4;
const MOST_FILES: usize = 900;
/// This many of the bytes last read are looked at again, to tell a file that was emptied and has grown back.
const REMEMBERED: usize = 256;

pub struct Files {
    pattern: PathBuf,
    is_glob: bool,
    /// Oldest first.
    files: Vec<Followed>,
    scanned: Option<i128>,
    is_missing: bool,
}

struct Followed {
    path: PathBuf,
    file: File,
    identity: Identity,
    /// For a compressed file, which is read once, its text.
    unpacked: Option<Box<dyn Read + Send>>,
    position: u64,
    last_bytes: Vec<u8>,
    modified: Option<SystemTime>,
    /// Where the bytes end that it had when following began, until they have been read.
    backlog: Option<u64>,
    /// When it last grew, if it has lost its name.
    nameless: Option<i128>,
    polled: i128,
    cutter: Cutter,
}

#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = Option<SystemTime>;

fn identity(about: &Metadata) -> Identity {
    #[cfg(unix)]
    return (std::os::unix::fs::MetadataExt::dev(about), std::os::unix::fs::MetadataExt::ino(about));
    #[cfg(not(unix))]
    about.created().ok()
}

impl Files {
    pub fn open(pattern: &Path, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Self> {
        let is_glob =
            pattern.is_dir() || !pattern.exists() && pattern.to_string_lossy().contains(['*', '?', '[']);
        let mut this =
            Self { pattern: pattern.into(), is_glob, files: Vec::new(), scanned: None, is_missing: false };
        let paths = this.paths();
        if paths.len() > MOST_FILES {
            fail!(
                "{} is {} files, and the limit for following is {MOST_FILES}",
                pattern.display(),
                paths.len()
            );
        }
        for path in paths {
            let failed = |cause| Error::file("read", &path, plain_words(&cause));
            let mut followed = Followed::open(&path).map_err(failed)?;
            let size = followed.file.metadata().map_err(failed)?.len();
            if size > 0 {
                let input = Input::file(&path).map_err(failed)?.prepared(None)?;
                followed.unpacked =
                    input.compression.map(|_| input.text().map(|(text, _)| text)).transpose()?;
                followed.backlog = Some(if followed.unpacked.is_some() { u64::MAX } else { size });
                followed.cutter.learn_start(input, options, zone, job);
            }
            this.files.push(followed);
        }
        Ok(this)
    }

    fn paths(&self) -> Vec<PathBuf> {
        match self.is_glob {
            true => files::paths_matching(&self.pattern).unwrap_or_default(),
            false => Vec::from_iter(self.pattern.exists().then(|| self.pattern.clone())),
        }
    }

    pub fn cutters(&mut self) -> Vec<&mut Cutter> {
        self.files.iter_mut().map(|followed| &mut followed.cutter).collect()
    }

    /// Notices the files that have come, and those that have lost their names.
    fn scan(&mut self, now: i128, job: &Job) {
        if self.is_glob && self.scanned.is_some_and(|then| (then..then + RESCAN).contains(&now)) {
            return;
        }
        self.scanned = Some(now);
        let paths = self.paths();
        let found =
            Vec::from_iter(paths.iter().filter_map(|path| Some((path, identity(&path.metadata().ok()?)))));
        for followed in &mut self.files {
            let has_name = found.contains(&(&followed.path, followed.identity));
            followed.nameless = if has_name { None } else { followed.nameless.or(Some(now)) };
        }
        let mut names = paths.clone();
        names.extend(self.files.iter().map(|followed| followed.path.clone()));
        for (path, own) in &found {
            // What is renamed, copied or packed under an older file's name has been read already.
            let is_old = self.is_glob
                && (Compression::of_path(path).is_some() || rotation::is_older_file(path, &names));
            if is_old
                || self.files.iter().any(|followed| followed.identity == *own)
                || self.files.len() >= MOST_FILES
            {
                continue;
            }
            // One that cannot be opened yet, while its owner is being set, is tried again.
            if let Ok(mut followed) = Followed::open(path) {
                if let Some(earlier) = self.files.iter().rfind(|earlier| earlier.path == **path) {
                    followed.cutter.inherit(&earlier.cutter);
                    job.note(format!("{} is a new file; going on with it", followed.cutter.name()));
                }
                self.files.push(followed);
            }
        }
        let is_missing =
            self.files.iter().all(|followed| followed.nameless.is_some_and(|since| now - since > RESCAN))
                && found.is_empty();
        if is_missing && !self.is_missing {
            let state = if self.files.is_empty() { "is not there" } else { "is gone" };
            job.note(format!(
                "{} {state}; waiting for it",
                self.pattern.file_name().unwrap_or_default().display()
            ));
        }
        self.is_missing = is_missing;
    }

    pub fn poll(&mut self, decoder: &mut Decoder, now: i128, job: &Job) -> Result<Poll> {
        self.scan(now, job);
        let mut poll = Poll::default();
        for index in 0..self.files.len() {
            let (earlier, later) = self.files.split_at_mut(index + 1);
            let followed = &mut earlier[index];
            let is_lingering = followed.nameless.is_some_and(|since| now - since > NANOS_PER_SECOND);
            if is_lingering
                && followed.backlog.is_none()
                && (0..LINGERING_POLL).contains(&(now - followed.polled))
            {
                continue;
            }
            followed.polled = now;
            let is_replaced = || {
                later.iter().any(|next| {
                    next.path == followed.path && next.file.metadata().is_ok_and(|about| about.len() > 0)
                })
            };
            let is_over = followed.nameless.is_some() && is_replaced();
            let backlog = followed.backlog.and(followed.modified).map(|time| Anchor::changed(time).nanos());
            let mut take = |cutter: &mut Cutter, flush: Flush| {
                let rows = decoder.take(cutter, flush, now, job)?;
                poll.batches.extend(rows.into_iter().map(|rows| Batch { rows, backlog }));
                Ok::<_, Error>(())
            };
            let failed = |path: &Path, cause| Error::file("read", path, plain_words(&cause));
            if followed.was_emptied().map_err(|cause| failed(&followed.path, cause))? {
                take(&mut followed.cutter, Flush::All)?;
                followed.start_again();
                job.note(format!("{} was truncated; reading it from its start", followed.cutter.name()));
            }
            let bytes = followed.read().map_err(|cause| failed(&followed.path, cause))?;
            let is_drained = bytes.len() < PIECE_BYTES;
            followed.cutter.push(&bytes, now);
            followed.nameless = followed.nameless.map(|since| if bytes.is_empty() { since } else { now });
            let has_successor = later
                .iter()
                .any(|next| rotation::is_older_file(&followed.path, std::slice::from_ref(&next.path)));
            let flush = match is_drained {
                true if is_over || followed.unpacked.is_some() || backlog.is_some() && has_successor => {
                    Flush::All
                }
                true if backlog.is_some() => Flush::Lines,
                _ => Flush::Ready,
            };
            take(&mut followed.cutter, flush)?;
            followed.backlog.take_if(|_| is_drained);
            poll.is_busy |= !bytes.is_empty() || followed.cutter.is_waiting();
            if !is_drained {
                break;
            }
            poll.is_busy |= backlog.is_some();
        }
        poll.has_backlog = self.files.iter().any(|followed| followed.backlog.is_some());
        self.close_old(now);
        Ok(poll)
    }

    /// Closes the files that will not grow, and that no scan would take for new.
    fn close_old(&mut self, now: i128) {
        // The last one stays, since the next file of its name goes on from it.
        let (is_glob, has_others) = (self.is_glob, self.files.len() > 1);
        self.files.retain(|followed| {
            let is_packed =
                is_glob && followed.unpacked.is_some() && Compression::of_path(&followed.path).is_some();
            let is_gone = has_others
                && followed.nameless.is_some_and(|since| now - since > LINGER)
                && followed.cutter.torn().is_none();
            followed.backlog.is_some() || !(is_packed || is_gone)
        });
    }
}

impl Followed {
    fn open(path: &Path) -> std::io::Result<Self> {
        let file = File::open(path)?;
        let about = file.metadata()?;
        Ok(Self {
            path: path.into(),
            file,
            identity: identity(&about),
            unpacked: None,
            position: 0,
            last_bytes: Vec::new(),
            modified: about.modified().ok(),
            backlog: None,
            nameless: None,
            polled: 0,
            cutter: Cutter::new(path.into()),
        })
    }

    /// Whether it no longer has the bytes that were read.
    fn was_emptied(&mut self) -> std::io::Result<bool> {
        let about = self.file.metadata()?;
        let is_touched = std::mem::replace(&mut self.modified, about.modified().ok()) != self.modified;
        if self.unpacked.is_some() || about.len() == self.position && !is_touched {
            return Ok(false);
        }
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(self.position - self.last_bytes.len() as u64))?;
        (&self.file).take(self.last_bytes.len() as u64).read_to_end(&mut bytes)?;
        Ok(bytes != self.last_bytes)
    }

    fn start_again(&mut self) {
        let mut cutter = Cutter::new(self.path.clone());
        cutter.inherit(&self.cutter);
        self.cutter = cutter;
        self.position = 0;
        self.backlog = None;
        self.last_bytes.clear();
    }

    /// The next bytes. A backlog's are not mixed with later ones.
    fn read(&mut self) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(text) = &mut self.unpacked {
            return text.take(PIECE_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes);
        }
        let end = self.backlog.map_or_else(|| self.file.metadata().map(|about| about.len()), Ok)?;
        let wanted = end.saturating_sub(self.position).min(PIECE_BYTES as u64);
        if wanted > 0 {
            bytes.reserve_exact(wanted as usize + 1);
            self.file.seek(SeekFrom::Start(self.position))?;
            (&self.file).take(wanted).read_to_end(&mut bytes)?;
            self.position += bytes.len() as u64;
            self.last_bytes.extend_from_slice(&bytes[bytes.len().saturating_sub(REMEMBERED)..]);
            self.last_bytes.drain(..self.last_bytes.len().saturating_sub(REMEMBERED));
        }
        Ok(bytes)
    }
}
