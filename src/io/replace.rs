//! Puts a file in place whole or not at all, and leaves nothing beside it.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::load::plain_words;
use crate::base::error::{Error, ErrorKind, Result, fail};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

enum Target {
    /// What the path leads to through any links. It need not exist.
    Path(PathBuf),
    /// One of the process's open files, as `/dev/stdout` is. A log behind it is not ours to replace.
    Descriptor(u32),
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn target(path: &Path) -> Result<Target> {
    let (mut path, descriptors) = (path.to_owned(), fs::canonicalize("/dev/fd").ok());
    for _ in 0..MOST_LINKS {
        if let Some(number) = path.file_name().and_then(|name| name.to_str()?.parse().ok())
            && fs::canonicalize(folder_of(&path)).is_ok_and(|folder| Some(folder) == descriptors)
        {
            return Ok(Target::Descriptor(number));
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder_of(&path).join(next),
            Err(_) => return Ok(Target::Path(path)),
        }
    }
    fail!("its links go round in a circle")
}

/// Whether writing to `path` would take the place of a file's contents.
pub fn would_replace(path: &Path) -> bool {
    matches!(target(path), Ok(Target::Path(path)) if path.is_file())
}

/// Whether `path` is something like `/dev/stdout`, whose name cannot be chosen.
pub fn is_stream(path: &Path) -> bool {
    matches!(target(path), Ok(Target::Descriptor(_)))
}

/// Makes or replaces a file with what `fill` writes: all of it, or, on any failure, nothing.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let put = || -> Result<()> {
        let append = || OpenOptions::new().append(true).open(path);
        let path = match target(path)? {
            Target::Path(path) => path,
            // Opened again, they would have a position of their own, and later output would overwrite this.
            Target::Descriptor(1) => return fill(&mut io::stdout()).and_then(|()| Ok(io::stdout().flush()?)),
            Target::Descriptor(2) => return fill(&mut io::stderr()),
            Target::Descriptor(_) => return fill(&mut append()?),
        };
        let (old, folder) = (fs::metadata(&path).ok(), folder_of(&path));
        if let Some(old) = &old {
            // Opening it first refuses a folder or a read-only file, which a rename would not.
            let mut direct = append()?;
            if !old.is_file() {
                return fill(&mut direct);
            }
        } else if !folder.is_dir() {
            fail!("there is no folder {}", folder.display());
        }
        let mut file = tempfile::Builder::new()
            .prefix(".windrow-")
            .make_in(folder, |path| create(path, old.as_ref()))?;
        #[cfg(unix)]
        let _cleanup = super::signals::RemoveOnSignal::new(file.path());
        fill(file.as_file_mut())?;
        // A new file has nothing to lose to a power cut, so it need not wait for the disk.
        if old.is_some() {
            file.as_file().sync_all()?;
        }
        file.persist(&path).map_err(|failure| failure.error)?;
        if old.is_some() && cfg!(unix) {
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    };
    put().map_err(|error| match (error.kind, &error.hint) {
        (ErrorKind::Failed, None) => Error::file("write", path, plain_words(&error)),
        _ => error.within(format!("cannot write {}", path.display())),
    })
}

/// A new file, which nobody can open who could not open the `old` one.
#[cfg(unix)]
fn create(path: &Path, old: Option<&Metadata>) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
    if let Some(old) = old {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        _ = fchown(&file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&file, None, Some(old.gid())));
        _ = file.set_permissions(old.permissions());
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create(path: &Path, _: Option<&Metadata>) -> io::Result<File> {
    File::create_new(path)
}
