//! Runs a statement within the memory limit. What can give way does so before the statement is refused.
//!
//! Most statements are simply tried, and tried again once room has been made. One that reads a pipe or
//! starts a program cannot be run twice, so room is made for it beforehand.

use std::path::Path;
use std::sync::Arc;

use super::memory::Keep;
use super::{Outcome, Workspace};
use crate::base::error::{ErrorKind, Result};
use crate::base::job::Job;
use crate::base::memory;
use crate::io::{self, Source};
use crate::lang::{Command, Statement};
use crate::workspace::commands::run;

/// Freeing less than this is not worth a second try, and keeping less counts as a small change.
const TRIFLE: u64 = 1 << 20;

impl Workspace {
    /// As `dispatch`, within the limit.
    pub(super) fn perform(&mut self, command: Command, statement: &Statement, job: &Job) -> Result<Outcome> {
        let run = |draft: &mut Self| run::dispatch(draft, command.clone(), statement, job);
        match &command {
            // Each statement of a script makes its own room.
            Command::Run(_) => run::dispatch(self, command, statement, job),
            Command::Load { source, .. } => self.with_room_to_load(source, job, run),
            _ => self.with_room_keeping(Keep::Table, |this| this.can_repeat(&command), job, run),
        }
    }

    fn can_repeat(&self, command: &Command) -> bool {
        match command {
            Command::Append { source, .. } => self.reads_again(source),
            Command::Step { op, .. } => !op.starts_program(),
            Command::Save { path, .. } => !self.is_stream(path),
            // The first may write one file of several, and the others may read a pipe or start a program.
            Command::Code { to: Some(_), .. }
            | Command::Reload { .. }
            | Command::Edit(_)
            | Command::Follow(_) => false,
            _ => true,
        }
    }

    /// Runs `work`, and if memory refuses it, runs it once more with all the room that can be made.
    pub fn with_room<T>(&mut self, job: &Job, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        self.with_room_keeping(Keep::Table, |_| true, job, work)
    }

    pub(super) fn with_room_to_load(
        &mut self,
        source: &Source,
        job: &Job,
        load: impl Fn(&mut Self) -> Result<Outcome>,
    ) -> Result<Outcome> {
        self.with_room_keeping(Keep::Nothing, |this| this.reads_again(source), job, load).map_err(|error| {
            if error.is_out_of_memory() {
                error.with_addition(io::LOAD_LESS).in_command("load …")
            } else {
                error
            }
        })
    }

    fn with_room_keeping<T>(
        &mut self,
        keep: Keep,
        can_repeat: impl Fn(&Self) -> bool,
        job: &Job,
        work: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !memory::is_ample() && !can_repeat(self) {
            self.make_room(keep, job);
        }
        let held = memory::held();
        let result = self.attempt(job, &work);
        if let Err(error) = &result
            && let ErrorKind::OutOfMemory { needed } = error.kind
            && needed <= job.memory()
        {
            self.make_room(keep, job);
            if memory::held() + TRIFLE < held && can_repeat(self) {
                return self.attempt(job, &work);
            }
        }
        result
    }

    fn attempt<T>(&mut self, job: &Job, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let (mut draft, before) = (self.copy(), memory::held());
        let result = job.attempt(|| work(&mut draft))?;
        if !Arc::ptr_eq(&draft.catalog, &self.catalog) {
            // A change must leave room for the small ones that drop columns, and those must leave room to save.
            let spare = || memory::limit() / if memory::held() > before + TRIFLE { 8 } else { 16 };
            if memory::ask(spare()).is_err() {
                draft.make_room(Keep::Table, job);
                memory::ask(spare()).map_err(|shortage| shortage.error(before))?;
            }
        }
        *self = draft;
        Ok(result)
    }

    pub(super) fn reads_again(&self, source: &Source) -> bool {
        match source {
            Source::Path(path) => io::reads_again(&self.environment.folder.join(path)),
            Source::Stdin | Source::Program(_) => false,
            Source::Sample(_) => true,
        }
    }

    fn is_stream(&self, path: &Path) -> bool {
        let path = self.environment.folder.join(path);
        path.exists() && !io::would_replace(&path)
    }
}
