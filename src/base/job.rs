//! One statement's link to whoever started it: cancelling, progress, notes and the memory limit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::base::error::{Error, Result};
use crate::base::memory::{self, Shortage};
use crate::base::notes::{About, Counts, Notes};
use crate::base::words;

/// Rows are addressed with 32 bits, and the last address means "no row".
pub const MAX_ROWS: usize = u32::MAX as usize - 1;

/// A thread with as much stack as the main one, which is what the limits on nesting allow for.
pub fn statement_thread() -> std::thread::Builder {
    std::thread::Builder::new().stack_size(8 << 20)
}

/// Clones share their state, so one thread can watch or cancel what another runs.
#[derive(Clone, Debug)]
pub struct Job {
    cancelled: Arc<AtomicBool>,
    state: Arc<State>,
    attempt: Arc<Attempt>,
    memory: u64,
    grain: usize,
}

#[derive(Debug, Default)]
struct State {
    stage: Mutex<String>,
    done: AtomicU64,
    total: AtomicU64,
    notes: Mutex<Notes>,
}

/// One try at a statement. Side work shares it.
#[derive(Debug, Default)]
struct Attempt {
    held_before: AtomicU64,
    refusal: Mutex<Option<Error>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub stage: String,
    pub done: u64,
    /// Zero when the amount of work is not known.
    pub total: u64,
}

impl Default for Job {
    fn default() -> Self {
        Self::new(4 << 30)
    }
}

impl Job {
    /// A job whose results may take up to `memory` bytes.
    pub fn new(memory: u64) -> Self {
        let attempt = Arc::new(Attempt { held_before: memory::held().into(), refusal: Mutex::default() });
        Self { cancelled: Arc::default(), state: Arc::default(), attempt, memory, grain: 1 << 16 }
    }

    /// Lets a signal handler cancel the job through `flag`.
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancelled: flag, ..self }
    }

    /// Tests make the grain tiny, so that small tables cross every seam between chunks.
    pub fn with_grain(self, rows: usize) -> Self {
        Self { grain: rows.max(1), ..self }
    }

    /// The same job for side work, whose notes the user should not see.
    pub fn muted(&self) -> Self {
        Self { state: Arc::default(), ..self.clone() }
    }

    /// Rows in one piece of parallel work. It never depends on the number of threads, so neither
    /// do results.
    pub fn grain(&self) -> usize {
        self.grain
    }

    pub fn memory(&self) -> u64 {
        self.memory
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the job is cancelled or memory is past its limit. Long work calls this at least
    /// every 50 ms.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::cancelled()) } else { self.reserve(0) }
    }

    /// Fails unless memory has room for `bytes` more, of one result.
    #[inline]
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        if bytes > self.memory {
            return Err(self.refuse(memory::too_large(bytes, 0, self.memory)));
        }
        memory::ask(bytes).map_err(|shortage| self.refuse_for(shortage))
    }

    /// Whether memory has room for `bytes` more, of one result.
    pub fn has_room(&self, bytes: u128) -> bool {
        bytes <= self.memory.min(memory::free()).into()
    }

    /// Whether [`Self::admit_whole`] would find room.
    pub fn has_room_for_whole(&self, bytes: u64) -> bool {
        bytes <= self.memory.min(memory::limit().saturating_sub(self.attempt.held_before.load(Relaxed)))
    }

    /// Refuses, before any work, a result of `rows` rows that memory has no room for.
    pub fn admit(&self, what: &str, rows: u128, bytes_per_row: usize) -> Result<()> {
        self.admit_beside(memory::held(), what, rows, rows.saturating_mul(bytes_per_row as u128))
    }

    /// As [`Self::admit`], for `bytes` that take in all that the statement has made so far.
    pub fn admit_whole(&self, what: &str, rows: u128, bytes: u128) -> Result<()> {
        self.admit_beside(self.attempt.held_before.load(Relaxed), what, rows, bytes)
    }

    fn admit_beside(&self, held: u64, what: &str, rows: u128, bytes: u128) -> Result<()> {
        let making = || format!("{what} would make {} rows", words::grouped(rows));
        if bytes > self.memory.min(memory::limit().saturating_sub(held)).into() {
            let work = format!("{} ({})", making(), words::bytes(bytes));
            let needed = bytes.try_into().unwrap_or(u64::MAX);
            Err(self.refuse(memory::refusal(&work, needed, held, self.memory.min(memory::limit()))))
        } else if rows > MAX_ROWS as u128 {
            let limit = words::grouped(MAX_ROWS as u128);
            Err(Error::new(format!("{}, and a table holds at most {limit}", making())))
        } else {
            Ok(())
        }
    }

    #[cold]
    fn refuse_for(&self, shortage: Shortage) -> Error {
        self.refuse(shortage.error(self.attempt.held_before.load(Relaxed)))
    }

    fn refuse(&self, error: Error) -> Error {
        locked(&self.attempt.refusal).get_or_insert(error).clone()
    }

    /// Runs `work` as [`guarded`] does. Once refused memory, it fails for that reason whatever it made
    /// of the error, since a fallback that is meant for bad data could turn it into a wrong answer.
    pub fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.attempt.held_before.store(memory::held(), Relaxed);
        let outer = locked(&self.attempt.refusal).take();
        let result = guarded(work);
        match (std::mem::replace(&mut *locked(&self.attempt.refusal), outer), result) {
            (_, Err(error)) if error.is_out_of_memory() => Err(error),
            (Some(refusal), _) => Err(refusal),
            (None, result) => result,
        }
    }

    pub fn begin(&self, stage: impl Into<String>, total: u64) {
        *locked(&self.state.stage) = stage.into();
        self.state.done.store(0, Relaxed);
        self.state.total.store(total, Relaxed);
    }

    pub fn advance(&self, amount: u64) {
        self.state.done.fetch_add(amount, Relaxed);
    }

    pub fn progress(&self) -> Progress {
        Progress {
            stage: locked(&self.state.stage).clone(),
            done: self.state.done.load(Relaxed),
            total: self.state.total.load(Relaxed),
        }
    }

    /// Tells the user, once, that the data touched an edge of the rules.
    pub fn note(&self, note: impl Into<String>) {
        locked(&self.state.notes).say(note.into());
    }

    /// A note on `rows` rows, unless there are none.
    pub fn note_rows(&self, rows: usize, wording: impl Fn(usize) -> String + Send + Sync + 'static) {
        if rows > 0 {
            self.note_counts(wording(0), [rows, 0], move |[rows, _]| Some(wording(rows)));
        }
    }

    /// A note that depends on two counts. Those of one `topic` add up over a table's batches.
    pub fn note_counts(
        &self,
        topic: String,
        counts: Counts,
        wording: impl Fn(Counts) -> Option<String> + Send + Sync + 'static,
    ) {
        self.note_about((topic, About::default()), counts, wording);
    }

    /// As [`Self::note_counts`], for a note that earlier steps may have made no news.
    pub fn note_about(
        &self,
        subject: (String, About),
        counts: Counts,
        wording: impl Fn(Counts) -> Option<String> + Send + Sync + 'static,
    ) {
        locked(&self.state.notes).count(subject, counts, wording);
    }

    /// A note on the table as it stands, or on the nulls of some of its columns.
    pub fn note_fact(&self, text: String, nulls_of: &[&str]) {
        let about = About { is_standing: true, ..About::nulls(nulls_of.iter().copied()) };
        self.note_about((text.clone(), about), [0; 2], move |_| Some(text.clone()));
    }

    /// Runs `work`, and gives its notes instead of keeping them.
    pub fn hearing<T>(&self, work: impl FnOnce() -> T) -> (T, Notes) {
        let earlier = self.take_counted_notes();
        let result = work();
        (result, std::mem::replace(&mut locked(&self.state.notes), earlier))
    }

    pub fn take_notes(&self) -> Vec<String> {
        self.take_counted_notes().texts()
    }

    pub fn take_counted_notes(&self) -> Notes {
        std::mem::take(&mut locked(&self.state.notes))
    }
}

/// Turns a [`Shortage`] into an error, and also a panic, which is a fault of windrow's own.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let held_before = memory::held();
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        if let Some(shortage) = panic.downcast_ref::<Shortage>() {
            return Err(shortage.error(held_before));
        }
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        let error = Error::new(format!("internal error: {}", cause.unwrap_or("a panic")));
        Err(error.with_hint("this is a fault in windrow, and your tables are as they were"))
    })
}

/// Locks a mutex whose contents are whole between any two writes, so that poison means nothing.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
