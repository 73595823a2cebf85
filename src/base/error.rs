//! The one error type. An error names its cause; the layer that knows the place adds it.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A range of bytes in the text of a command line or script.
pub type Place = Range<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Failed,
    /// The user pressed Ctrl-C, or a newer preview took this one's place.
    Cancelled,
    /// Whoever was reading the output has stopped.
    ClosedPipe,
    /// A shorter way to an answer does not serve this time, and the plain one is to be taken.
    NoShortcut,
    /// The work needs at least this many bytes, which memory does not have free.
    OutOfMemory {
        needed: u64,
    },
}

/// Why a statement failed. Boxed, so that a `Result` stays small in hot loops.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub kind: ErrorKind,
    pub message: String,
    /// What the caret points at, in `source`.
    pub place: Option<Place>,
    pub source: Option<Arc<str>>,
    /// What to do about it: beside the caret if there is one, else on a line of its own.
    pub hint: Option<String>,
    addition: Option<Addition>,
}

/// A hint that shows the command again, with more `words` at its end.
#[derive(Clone, Copy, Debug)]
pub struct Addition {
    pub before: &'static str,
    pub words: &'static str,
    pub after: &'static str,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Failed, message.into())
    }

    pub fn cancelled() -> Self {
        Self::of_kind(ErrorKind::Cancelled, "cancelled".into())
    }

    pub fn no_shortcut(why: &str) -> Self {
        Self::of_kind(ErrorKind::NoShortcut, why.into())
    }

    pub(super) fn out_of_memory(message: String, needed: u64) -> Self {
        Self::of_kind(ErrorKind::OutOfMemory { needed }, message)
    }

    pub fn is_out_of_memory(&self) -> bool {
        matches!(self.kind, ErrorKind::OutOfMemory { .. })
    }

    /// A failure to `verb` (such as "read") the file at `path`.
    pub fn file(verb: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(format!("cannot {verb} {}: {cause}", path.display()))
    }

    fn of_kind(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, place: None, source: None, hint: None, addition: None }))
    }

    /// Sets the place, unless an inner layer gave a more exact one.
    pub fn at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    /// Sets the text that the place refers to, unless an inner script already did.
    pub fn in_source(mut self, source: Arc<str>) -> Self {
        self.0.source.get_or_insert(source);
        self
    }

    /// Drops a place that lies in text which the user did not type.
    pub fn unplaced(mut self) -> Self {
        (self.0.place, self.0.source) = (None, None);
        self
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self.0.addition = None;
        self
    }

    /// For a layer that knows what to add, but not the command to add it to.
    pub fn with_addition(self, addition: Addition) -> Self {
        let Addition { before, words, after } = addition;
        let mut error = self.with_hint(format!("{before} `{words}`{after}"));
        error.0.addition = Some(addition);
        error
    }

    /// Completes the hint of [`Self::with_addition`], if it has one.
    pub fn in_command(self, command: impl fmt::Display) -> Self {
        match self.0.addition {
            Some(Addition { before, words, after }) => {
                self.with_hint(format!("{before} `{command} {words}`{after}"))
            }
            None => self,
        }
    }

    /// The message and then any hint, for where there is no room for a caret.
    pub fn one_line(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{self}; {hint}"),
            None => self.to_string(),
        }
    }

    /// Puts `context` in front of the message.
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        if self.kind == ErrorKind::Failed || self.is_out_of_memory() {
            self.0.message = format!("{context}: {}", self.message);
        }
        self
    }
}

impl std::ops::Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        let closed = cause.kind() == std::io::ErrorKind::BrokenPipe;
        let kind = if closed { ErrorKind::ClosedPipe } else { ErrorKind::Failed };
        Self::of_kind(kind, cause.to_string())
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($format:tt)*) => { return Err($crate::base::error::Error::new(format!($($format)*))) };
}
pub(crate) use fail;
