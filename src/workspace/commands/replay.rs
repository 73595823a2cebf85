//! Runs a table's steps again after one of them has given way to another, for `edit` and `reload`.
//!
//! The rows that a step makes keep their ids where they are as they were, so `changes` shows only what differs.

use hashbrown::HashMap;

use super::{append, reload, run};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::io::Source;
use crate::plan::Op;
use crate::workspace::catalog::{Origin, Setting, Version, VersionId};
use crate::workspace::history::matching::{self, Identity};
use crate::workspace::notes::Made;
use crate::workspace::{Outcome, Workspace};

pub struct Replay<'a> {
    pub name: String,
    pub job: &'a Job,
    /// The columns by which rows are matched with the old ones; without any, by equal values.
    pub key: Vec<String>,
    /// Set if appended files are read again too. These paths held other rows each time that the steps read them.
    pub rewritten: Option<Vec<Source>>,
    /// The table's steps as they were.
    chain: Vec<VersionId>,
    /// The first version that this statement makes.
    first_new: VersionId,
    /// Each old version's counterpart.
    done: HashMap<VersionId, VersionId>,
    next_row_id: i64,
}

impl<'a> Replay<'a> {
    pub fn new(workspace: &Workspace, job: &'a Job) -> Result<Self> {
        let head = workspace.head()?;
        Ok(Self {
            name: workspace.current_name()?,
            job,
            key: Vec::new(),
            rewritten: None,
            chain: workspace.chain(head.version),
            first_new: workspace.catalog.versions.len(),
            done: HashMap::new(),
            next_row_id: head.next_row_id,
        })
    }

    pub fn add(&mut self, workspace: &mut Workspace, version: Version) -> VersionId {
        self.next_row_id = self.next_row_id.max(version.table.next_row_id());
        workspace.add_version(&self.name, version)
    }

    /// Has what is replayed read `new` where it read `old`.
    pub fn replace(&mut self, old: VersionId, new: VersionId) {
        if new != old {
            self.done.insert(old, new);
        }
    }

    /// Replays all that the table has made from `old`, with `new` in its place, and gives the last step.
    /// A joined table that was made from `old` is replayed too, or it would be stale.
    pub fn after(&mut self, workspace: &mut Workspace, old: VersionId, new: VersionId) -> Result<VersionId> {
        self.next_row_id = self.next_row_id.max(workspace.version(new).table.next_row_id());
        let last = workspace.head()?.version;
        let needed = workspace.made_from(last);
        let copies = needed.iter().filter(|id| workspace.version(**id).is_copy_of(workspace.version(old)));
        self.done.extend(copies.map(|id| (*id, new)));
        for id in needed {
            let version = workspace.version(id);
            if version.inputs().any(|id| self.done.contains_key(&id)) && !self.done.contains_key(&id) {
                let again = match version.input() {
                    Some(_) => self.step(workspace, id, None)?,
                    None => self.query(workspace, id)?,
                };
                self.done.insert(id, again);
            }
        }
        Ok(self.done.get(&last).copied().unwrap_or(new))
    }

    /// Makes `last` the table's newest version.
    pub fn finish(self, workspace: &mut Workspace, last: VersionId, text: &str) -> Result<Outcome> {
        let version = workspace.take_copy(last, self.first_new);
        workspace.advance(&self.name, version, text)
    }

    /// Runs an old step on `input`, or else on its own input's counterpart.
    pub fn step(
        &mut self,
        workspace: &mut Workspace,
        id: VersionId,
        input: Option<VersionId>,
    ) -> Result<VersionId> {
        self.job.check()?;
        let old = workspace.catalog.versions[id].clone();
        let setting = Setting { now: workspace.now, ..old.setting.clone() };
        // A query's join never has notes: that rows find no match is what it asks for.
        let job = if setting.is_stage && old.other().is_some() { &self.job.muted() } else { self.job };
        let mut run = || {
            let (origin, op) = self.rebound(workspace, id, input, &setting)?;
            Ok((self.apply(workspace, &origin, &op, job)?, origin, op))
        };
        let (mut new, origin, op) = run().map_err(|error| self.naming(error, id, &old))?;
        // Nobody asks a preview what has changed.
        if new.table.next_row_id() > self.next_row_id && !workspace.is_preview {
            let first_old = old.input().map_or(1, |input| workspace.version(input).table.next_row_id());
            let (made, known) = ((&new.table, self.next_row_id), (&old.table, first_old));
            new.table = matching::inherit_made_ids(made, known, &self.key, self.job)?;
        }
        let version = Version { setting, ..workspace.new_version(&old.text, origin, op, new) };
        Ok(self.add(workspace, version))
    }

    /// Runs a query that has no stages again, on the counterparts of the tables that it read.
    fn query(&mut self, workspace: &mut Workspace, id: VersionId) -> Result<VersionId> {
        let old = workspace.catalog.versions[id].clone();
        let inputs = Vec::from_iter(old.inputs().map(|id| *self.done.get(&id).unwrap_or(&id)));
        let rows = run::query_again(workspace, &old, &inputs, self.job)
            .map_err(|error| self.naming(error, id, &old))?;
        let rows = matching::inherit_ids(&rows, &old.table, Identity::Values, self.next_row_id, self.job)?;
        let origin = old.origin_with(&inputs);
        let setting = Setting { now: workspace.now, ..old.setting.clone() };
        let version = Version { setting, ..workspace.new_version(&old.text, origin, Op::Values, rows) };
        Ok(self.add(workspace, version))
    }

    pub fn apply(&self, workspace: &Workspace, origin: &Origin, op: &Op, job: &Job) -> Result<Made> {
        match *origin {
            Origin::Append { input, file } => {
                append::stacked(workspace, (input, file), "the file", self.next_row_id, job)
            }
            Origin::Step { input, other: Some(other) } if *op == Op::Union => {
                append::stacked(workspace, (input, other), "the appended table", self.next_row_id, job)
            }
            Origin::Step { input, other } => workspace.apply(op, (input, other), self.next_row_id, job),
            Origin::File(_) | Origin::Values | Origin::Sql(_) => fail!("a source is not a step"),
        }
    }

    fn rebound(
        &self,
        workspace: &mut Workspace,
        id: VersionId,
        input: Option<VersionId>,
        setting: &Setting,
    ) -> Result<(Origin, Op)> {
        let old = workspace.catalog.versions[id].clone();
        let counterpart = |id: VersionId| self.done.get(&id).copied();
        let Some(own) = old.input() else { fail!("a source is not a step") };
        let mut input = input.or(counterpart(own)).unwrap_or(own);
        if let Origin::Append { mut file, .. } = old.origin {
            if self.rewritten.is_some() {
                file = reload::other_file(workspace, file, input, self)?;
            }
            return Ok((Origin::Append { input, file }, Op::Union));
        }
        // The name in a stage is one that the query made up.
        let goes_by_name = self.rewritten.is_some() && !setting.is_stage;
        let latest = |other| if goes_by_name { joined_now(workspace, id, other) } else { other };
        let other = old.other().map(|other| counterpart(other).unwrap_or_else(|| latest(other)));
        // An edit can bring two time windows together. Typed like that, the second takes the first one's place.
        if self.rewritten.is_none() && workspace.replaces_window(&old.text, setting, input) {
            self.job
                .note(format!("`{}` now takes the place of the window before it", words::excerpt(&old.text)));
            input = workspace.version(input).input().unwrap_or(input);
        }
        Ok((Origin::Step { input, other }, workspace.rebind(&old.text, setting, (input, other), self.job)?))
    }

    fn naming(&self, error: Error, id: VersionId, old: &Version) -> Error {
        let step = match self.chain.binary_search(&id) {
            Ok(at) => format!("step {}", at + 1),
            Err(_) => "a joined table's step".into(),
        };
        error.within(format!("replaying {step}, `{}`", words::excerpt(old.written())))
    }
}

/// The version that a join used, unless that table has since been loaded anew or pruned.
fn joined_now(workspace: &Workspace, join: VersionId, then: VersionId) -> VersionId {
    let Some(table) = workspace.other_name(join) else { return then };
    let is_newer = |now: &VersionId| {
        workspace.version(then).pruned
            || workspace.catalog.source_of(*now) != workspace.catalog.source_of(then)
    };
    workspace.catalog.tables.get(&table).map(|head| head.version).filter(is_newer).unwrap_or(then)
}
