//! Tables, their versions and streams, and the one way to change them: [`Workspace::run`].
#![allow(unused)]

mod environment;
mod outcome;

pub use environment::{Clock, Environment};
pub use outcome::{Current, Moment, Outcome, Question};

use crate::error::{Result, fail};
use crate::exec::Context;
use crate::job::Job;
use crate::lang::{Scope, Statement};
use crate::lineage::Stage;
use crate::plan::TimeWindow;
use crate::table::Schema;
use crate::time::Zone;

pub struct Workspace {
    environment: Environment,
}

impl Workspace {
    pub fn new(environment: Environment) -> Self {
        Self { environment }
    }
    pub fn environment(&self) -> &Environment {
        &self.environment
    }
    /// A job with this workspace's memory limit.
    pub fn job(&self) -> Job {
        Job::new(self.environment.memory)
    }
    pub fn context(&self, job: &Job) -> Context {
        Context::new(job.clone())
    }
    /// A cheap copy for another thread. What runs on it reaches neither this one nor any file.
    pub fn snapshot(&self) -> Self {
        Self::new(self.environment.clone())
    }
    pub fn run(&mut self, statement: &Statement, job: &Job) -> Result<Outcome> {
        fail!("not built yet")
    }
    /// Runs every statement of `text`, and gives what the last one gave.
    pub fn run_text(&mut self, text: &str) -> Result<Outcome> {
        fail!("not built yet")
    }
    pub fn confirm(&mut self, question: &Question, job: &Job) -> Result<Outcome> {
        fail!("not built yet")
    }
    /// Runs a step in place of the last one, as one statement.
    pub fn amend(&mut self, statement: &Statement, job: &Job) -> Result<Outcome> {
        fail!("not built yet")
    }
    pub fn preview(&self, statement: &Statement, job: &Job) -> Result<Option<Vec<Stage>>> {
        Ok(None)
    }
    pub fn preview_instead(&self, statement: &Statement, job: &Job) -> Result<Option<Vec<Stage>>> {
        Ok(None)
    }
    pub fn current(&self) -> Option<Current> {
        None
    }
    pub fn lineage(&self) -> Result<Vec<Stage>> {
        Ok(Vec::new())
    }
    pub fn moments(&self) -> Vec<Moment> {
        Vec::new()
    }
    /// The tables with hand edits that no `save` or workspace folder holds.
    pub fn unsaved_edits(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Scope for Workspace {
    fn schema(&self) -> Result<Schema> {
        fail!("not built yet")
    }
    fn schema_of(&self, table: &str) -> Option<Schema> {
        None
    }
    fn last_window(&self) -> Option<(TimeWindow, Schema)> {
        None
    }
    fn text_reason(&self, column: &str) -> Option<String> {
        None
    }
    fn definitions(&self) -> Vec<(String, String)> {
        Vec::new()
    }
    fn table_names(&self) -> Vec<String> {
        Vec::new()
    }
    fn stream_names(&self) -> Vec<String> {
        Vec::new()
    }
    fn local_zone(&self) -> Zone {
        self.environment.zone.clone()
    }
    fn now(&self) -> i128 {
        (self.environment.clock)()
    }
}
