//! Named tables and their heads: adding a version, logging a statement, `undo`, `redo` and `into`.
//!
//! A table's `next_row_id` never goes down, so no id is used twice, whatever is undone.

use std::sync::{Arc, OnceLock};

use imbl::OrdMap;

use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::plan::Op;
use crate::table::Table;
use crate::workspace::catalog::{Entry, Head, Origin, Setting, Version, VersionId};
use crate::workspace::history::Numbering;
use crate::workspace::notes::Made;
use crate::workspace::scope::{mentioned, no_table};
use crate::workspace::{Current, Outcome, Purpose, Workspace};

impl Workspace {
    /// The current table, if there is one.
    pub fn current(&self) -> Option<Current> {
        let version = self.version(self.head().ok()?.version);
        let (name, table) = (self.current.clone()?, version.table.clone());
        Some(Current {
            name,
            number: version.number,
            table,
            op: None,
            previous: None,
            chosen: None,
            purpose: Purpose::Step,
        })
    }

    /// Makes a table current, without a statement.
    pub fn switch_to(&mut self, name: &str) -> Result<Outcome> {
        self.current = Some(self.table_named(name)?);
        self.shown(None)
    }

    pub(in crate::workspace) fn version(&self, id: VersionId) -> &Version {
        &self.catalog.versions[id]
    }

    pub(in crate::workspace) fn current_name(&self) -> Result<String> {
        self.current.clone().ok_or_else(no_table)
    }

    pub(in crate::workspace) fn head(&self) -> Result<&Head> {
        self.current.as_ref().and_then(|name| self.catalog.tables.get(name)).ok_or_else(no_table)
    }

    pub(in crate::workspace) fn table(&self) -> Result<&Table> {
        Ok(&self.version(self.head()?.version).table)
    }

    pub(in crate::workspace) fn table_named(&self, typed: &str) -> Result<String> {
        find_name("table", typed, &self.catalog.tables)
    }

    /// The id that the next new row of this table takes.
    pub(in crate::workspace) fn next_row_id(&self, name: &str) -> i64 {
        match self.catalog.tables.get(name) {
            Some(head) => head.next_row_id,
            None => self
                .catalog
                .timeline(name, u64::MAX)
                .iter()
                .map(|(_, id)| self.version(*id).table.next_row_id())
                .max()
                .unwrap_or(1),
        }
    }

    /// The current table, as the outcome of a statement that found `previous` in its place.
    pub(in crate::workspace) fn shown(&self, previous: Option<VersionId>) -> Result<Outcome> {
        let previous = previous.map(|id| self.version(id).table.clone());
        Ok(Outcome::Table(Box::new(Current { previous, ..self.current().ok_or_else(no_table)? })))
    }

    /// The absolute folder that relative paths start from.
    pub(in crate::workspace) fn folder(&self) -> std::path::PathBuf {
        let folder = &self.environment.folder;
        std::path::absolute(folder.join(".")).unwrap_or_else(|_| folder.clone())
    }

    /// A version made by the running statement, from which `undo` goes to its input.
    pub(in crate::workspace) fn new_version(
        &self,
        text: &str,
        origin: Origin,
        op: Op,
        made: impl Into<Made>,
    ) -> Version {
        let Made { table, notes } = made.into();
        let mut version = Version {
            number: self.catalog.next_number(),
            text: text.into(),
            origin,
            setting: Setting {
                now: self.now,
                zone: Ok(self.environment.zone.clone()),
                folder: self.folder(),
                definitions: mentioned(&self.catalog.definitions, text),
                written: None,
                is_stage: false,
            },
            previous: None,
            table,
            notes,
            pruned: false,
            numbering: Numbering::default(),
            source: None,
            op: OnceLock::from(Arc::new(op)),
            was_stored: false,
            node: OnceLock::new(),
        };
        if let Some(input) = version.input() {
            version.previous = Some(input);
            version.numbering = self.version(input).numbering.clone();
        }
        version
    }

    /// Adds a version whose new rows took their ids from the table `name`.
    pub(in crate::workspace) fn add_version(&mut self, name: &str, mut version: Version) -> VersionId {
        version.numbering.extend(version.table.next_row_id(), name);
        self.budget.count(&version.table);
        self.catalog_mut().add_version(version)
    }

    /// Makes `version` the newest of a table, and that table current. `undo` brings back what it was.
    pub(in crate::workspace) fn advance(
        &mut self,
        name: &str,
        version: Version,
        text: &str,
    ) -> Result<Outcome> {
        let replaced = self.catalog.tables.get(name).map(|head| head.version);
        let id = self.add_version(name, Version { previous: replaced.or(version.previous), ..version });
        self.move_head(name, id, Vec::new(), text);
        self.shown(replaced)
    }

    pub(in crate::workspace) fn move_head(
        &mut self,
        name: &str,
        version: VersionId,
        redo: Vec<VersionId>,
        text: &str,
    ) {
        let next_row_id = self.next_row_id(name).max(self.version(version).table.next_row_id());
        let old = self.catalog.tables.get(name);
        // A table that was dropped and is made again goes on with its history, as far as that is not pruned.
        let pruned = || {
            self.catalog
                .timeline(name, u64::MAX)
                .iter()
                .rfind(|(_, id)| self.version(*id).pruned)
                .map_or(0, |(entry, _)| entry.number + 1)
        };
        let (horizon, opened) = old.map_or_else(|| (pruned(), None), |old| (old.horizon, old.opened.clone()));
        let plots = old.map(|old| old.plots.clone()).unwrap_or_default();
        self.catalog_mut()
            .tables
            .insert(name.into(), Head { version, redo, next_row_id, horizon, opened, plots });
        self.current = Some(name.into());
        self.log(name, Some(version), text);
    }

    /// Gives the running statement its number, and a time later than the one before.
    pub(in crate::workspace) fn log(&mut self, table: &str, version: Option<VersionId>, text: &str) {
        let now = i64::try_from((self.environment.clock)().div_euclid(1000)).unwrap_or(0);
        let time = self.catalog.log.last().map_or(now, |last| now.max(last.time + 1));
        let rows = self.catalog.tables.get(table).map_or(0, |head| self.version(head.version).table.rows());
        let entry = Entry {
            number: self.catalog.next_number(),
            time,
            table: table.into(),
            text: text.into(),
            rows,
            version,
        };
        self.catalog_mut().add_entry(entry);
    }

    pub(in crate::workspace) fn undo(&mut self, steps: usize, text: &str) -> Result<Outcome> {
        let (name, head) = (self.current_name()?, self.head()?.clone());
        let earlier = |id: &VersionId| self.version(*id).previous.filter(|id| !self.version(*id).pruned);
        let mut path: Vec<_> =
            std::iter::successors(Some(head.version), earlier).take(steps.saturating_add(1)).collect();
        enough("undo", steps, path.len() - 1)?;
        let target = path.pop().unwrap_or(head.version);
        self.move_head(&name, target, [head.redo, path].concat(), text);
        self.shown(Some(head.version))
    }

    pub(in crate::workspace) fn redo(&mut self, steps: usize, text: &str) -> Result<Outcome> {
        let (name, head) = (self.current_name()?, self.head()?.clone());
        enough("redo", steps, head.redo.len())?;
        let (left, redone) = head.redo.split_at(head.redo.len() - steps);
        self.move_head(&name, redone.first().copied().unwrap_or(head.version), left.to_vec(), text);
        self.shown(Some(head.version))
    }

    pub(in crate::workspace) fn copy_into(&mut self, name: &str, text: &str, job: &Job) -> Result<Outcome> {
        let (id, next_row_id) = (self.head()?.version, self.head()?.next_row_id);
        self.note_replacement(name, job);
        let copy = self.copy_of(id);
        self.advance(name, Version { table: copy.table.reserving_ids(next_row_id), ..copy }, text)
    }

    /// Takes a table's name away. Its versions stay in the history until they are pruned.
    pub(in crate::workspace) fn drop_table(&mut self, name: &str, text: &str) -> Result<()> {
        if let Some((stream, _)) = self.catalog.streams.iter().find(|(_, stream)| stream.table == name) {
            return Err(Error::new(format!("the stream `{stream}` follows `{name}`"))
                .with_hint("`stream drop` it first"));
        }
        self.log(name, None, text);
        let is_gone = |other: &String| other == name || self.history_owner(other.clone()) == name;
        for gone in Vec::from_iter(self.catalog.tables.keys().filter(|other| is_gone(other)).cloned()) {
            self.catalog_mut().tables.remove(&gone);
            self.current.take_if(|current| *current == gone);
        }
        Ok(())
    }

    /// An old version as the running statement's own, with the same steps behind it.
    pub(in crate::workspace) fn copy_of(&self, id: VersionId) -> Version {
        Version { number: self.catalog.next_number(), ..self.version(id).clone() }
    }

    pub(in crate::workspace) fn note_replacement(&self, name: &str, job: &Job) {
        if self.scripts == 0
            && self.catalog.tables.contains_key(name)
            && self.current.as_deref() != Some(name)
        {
            job.note(format!("`{name}` was already a table, so this is its next version; `undo` goes back"));
        }
    }
}

fn enough(verb: &str, wanted: usize, possible: usize) -> Result<()> {
    match possible {
        _ if wanted <= possible => Ok(()),
        0 => fail!("there is nothing to {verb}"),
        _ => fail!("this table has only {} to {verb}", words::count(possible, "step")),
    }
}

/// The name that is `typed`, or else the one that differs only in case.
pub(in crate::workspace) fn find_name<T>(
    kind: &str,
    typed: &str,
    named: &OrdMap<String, T>,
) -> Result<String> {
    if named.contains_key(typed) {
        return Ok(typed.into());
    }
    let names: Vec<&str> = named.keys().map(String::as_str).collect();
    let alike: Vec<_> = names.iter().filter(|name| name.to_lowercase() == typed.to_lowercase()).collect();
    match alike[..] {
        [only] => Ok((*only).into()),
        _ => {
            let hint = match words::closest(typed, names.iter().copied()) {
                Some(near) => words::did_you_mean(near),
                None if names.is_empty() => format!("there is no {kind} yet"),
                None => format!("`{kind}s` lists them"),
            };
            Err(Error::new(format!("no {kind} named `{}`", words::excerpt(typed))).with_hint(hint))
        }
    }
}
