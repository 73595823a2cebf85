//! Tables, their versions and streams, and the one way to change them: [`Workspace::run`].
//!
//! A statement works on a draft, which is a cheap copy of the workspace. The draft is stored and
//! takes the workspace's place only once the statement has succeeded, so a failure, a Ctrl-C or a
//! panic changes nothing.

mod catalog;
mod commands;
mod environment;
mod follow;
mod foresight;
mod history;
mod memory;
mod notes;
mod outcome;
mod rebind;
mod room;
mod scope;
mod step;
mod store;
mod unsaved;

use std::path::Path;
use std::sync::{Arc, Mutex};

pub use crate::base::job::guarded;
pub use commands::script::{read_script, script_text};
pub use environment::{Clock, Environment};
pub use follow::{Live, Progress, Status, Stream};
pub use foresight::Line;
pub use outcome::{Current, Moment, Outcome, Purpose, Question, Steps};

use crate::base::error::Result;
use crate::base::job::{Job, locked};
use crate::engine::exec::{Cache, Context};
use crate::io::Source;
use crate::lang::{self, Parameter, Statement};
use crate::workspace::catalog::{Catalog, VersionId};
use crate::workspace::commands::run;
use crate::workspace::store::Store;
use commands::options::Options;

/// A session's tables and their history, in memory or in a folder.
pub struct Workspace {
    environment: Environment,
    catalog: Arc<Catalog>,
    current: Option<String>,
    options: Options,
    /// The versions that `save` has written.
    saved: imbl::OrdSet<VersionId>,
    /// Those whose steps are in a script, a report or code.
    written_down: imbl::OrdSet<VersionId>,
    /// The workbooks that `save` has written.
    books: imbl::Vector<commands::sheets::Book>,
    /// The values of `--set`.
    pinned: Vec<Parameter>,
    /// Somebody is at the keyboard.
    is_attended: bool,
    /// What runs on it is only to be looked at.
    is_preview: bool,
    cache: Cache,
    budget: memory::Budget,
    store: Option<Arc<Mutex<Store>>>,
    /// How many scripts the running statement is inside.
    scripts: usize,
    /// When the running statement began. The clock is read once, so `now()` can be bound again.
    now: i128,
    loading: foresight::Loading,
    prepared: foresight::Prepared,
    following: Option<follow::Following>,
}

impl Workspace {
    /// An empty workspace in memory.
    pub fn new(environment: Environment) -> Self {
        Self {
            now: (environment.clock)(),
            environment,
            catalog: Arc::default(),
            current: None,
            options: Options::default(),
            saved: imbl::OrdSet::new(),
            written_down: imbl::OrdSet::new(),
            books: imbl::Vector::new(),
            pinned: Vec::new(),
            is_attended: false,
            is_preview: false,
            cache: Cache::default(),
            budget: memory::Budget::default(),
            store: None,
            scripts: 0,
            loading: Default::default(),
            prepared: Default::default(),
            following: None,
        }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// A job with this workspace's memory limit.
    pub fn job(&self) -> Job {
        Job::new(self.environment.memory).with_grain(self.environment.grain)
    }

    /// A context that shares the groups and orders of recent steps.
    pub fn context(&self, job: &Job) -> Context {
        Context {
            cache: self.cache.clone(),
            local_zone: self.environment.zone.clone(),
            ..Context::new(job.clone())
        }
    }

    /// A cheap copy for another thread. What runs on it reaches neither this one nor any file.
    pub fn snapshot(&self) -> Self {
        let environment = Environment { sandbox: true, ..self.environment.clone() };
        Self { environment, store: None, loading: Default::default(), following: None, ..self.draft() }
    }

    /// Runs one statement. Its notes are left in the job.
    pub fn run(&mut self, statement: &Statement, job: &Job) -> Result<Outcome> {
        self.transact(job, |draft| run::execute(draft, statement, job))
    }

    /// Opens the workspace in a folder, making it if there is none.
    pub fn open_folder(&mut self, path: &Path, job: &Job) -> Result<()> {
        commands::folder::open_folder(self, path, job)
    }

    /// Loads a file named on the command line, under a name that is not among `taken`. A file that the
    /// workspace has loaded before is read with the options that it had then.
    pub fn open(&mut self, source: &Source, taken: &[String], job: &Job) -> Result<Outcome> {
        commands::load::open(self, source, taken, job)
    }

    /// Does what a question asked about.
    pub fn confirm(&mut self, question: &Question, job: &Job) -> Result<Outcome> {
        commands::output::confirm(self, question, job)
    }

    /// Says that from here on somebody types the statements. Those so far came from a command line or a script.
    pub fn attend(&mut self) {
        if !std::mem::replace(&mut self.is_attended, true) {
            self.written_down.extend(self.catalog.tables.values().map(|head| head.version));
        }
    }

    /// Runs each statement of `text` until one fails, and gives what the last one gave. Notes are dropped.
    pub fn run_text(&mut self, text: &str) -> Result<Outcome> {
        let job = self.job();
        lang::parse(text)?.iter().try_fold(Outcome::NOTHING, |_, statement| self.run(statement, &job))
    }

    /// A copy for a new statement.
    fn draft(&self) -> Self {
        Self { now: self.prepared.now().unwrap_or_else(&*self.environment.clock), ..self.copy() }
    }

    fn copy(&self) -> Self {
        Self {
            environment: self.environment.clone(),
            catalog: self.catalog.clone(),
            current: self.current.clone(),
            options: self.options.clone(),
            saved: self.saved.clone(),
            written_down: self.written_down.clone(),
            books: self.books.clone(),
            pinned: self.pinned.clone(),
            is_attended: self.is_attended,
            is_preview: self.is_preview,
            cache: self.cache.clone(),
            budget: self.budget.clone(),
            store: self.store.clone(),
            scripts: self.scripts,
            now: self.now,
            loading: self.loading.clone(),
            prepared: self.prepared.clone(),
            following: self.following.clone(),
        }
    }

    fn transact<T>(&mut self, job: &Job, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (mut draft, was_reading) = (self.draft(), self.is_reading());
        let result = job
            .attempt(|| work(&mut draft).and_then(|result| draft.steer(job).map(|()| result)))
            .and_then(|result| draft.store_draft(job).map(|()| result))
            .inspect_err(|_| self.steer_back(was_reading, job))?;
        *self = draft;
        self.settle_memory(job);
        Ok(result)
    }

    fn store_draft(&mut self, job: &Job) -> Result<()> {
        if self.store.is_none() {
            return Ok(());
        }
        self.with_room(job, |draft| draft.store_catalog(job))
    }

    fn store_catalog(&self, job: &Job) -> Result<()> {
        self.store.as_ref().map_or(Ok(()), |store| locked(store).commit(&self.catalog, job))
    }

    fn catalog_mut(&mut self) -> &mut Catalog {
        Arc::make_mut(&mut self.catalog)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::Scope;

    #[test]
    fn a_panic_is_an_error_that_changes_nothing() {
        let mut workspace = Workspace::new(Environment::default());
        let failed = workspace.transact(&Job::default(), |draft| -> Result<()> {
            draft.run_text("values (a) (1) as t")?;
            panic!("halfway");
        });
        assert_eq!(failed.unwrap_err().message, "internal error: halfway");
        assert!(workspace.table_names().is_empty());
    }
}
