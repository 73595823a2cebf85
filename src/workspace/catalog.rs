//! Everything that a workspace knows, as plain values: versions, the log, tables, streams and defs.
//!
//! Versions and the log only grow. `prune` empties a version's table and leaves its place taken.
//! The collections are persistent, so the copy that each statement works on costs nothing.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use imbl::{OrdMap, Vector};
use serde::{Deserialize, Serialize};

use super::history::Numbering;
use crate::base::time::Zone;
use crate::lang::sql::Sealed;
use crate::plan::{Node, Op};
use crate::table::Table;

/// A place in [`Catalog::versions`]. A version refers only to earlier places.
pub type VersionId = usize;

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub versions: Vector<Arc<Version>>,
    /// Statement N is at N - 1, and times increase strictly.
    pub log: Vector<Arc<Entry>>,
    pub tables: OrdMap<String, Head>,
    pub streams: OrdMap<String, Stream>,
    /// The name and the whole `def` statement of each of the user's functions, oldest first.
    /// Views and parameters are here too, under names that no function can have.
    pub definitions: Vec<(String, String)>,
    /// Counts the times that the versions were rewritten.
    pub prunes: u64,
    /// The log by table. Each table that a statement has touched has a list, if only an empty one.
    timelines: OrdMap<String, Timeline>,
}

/// The statements that set a table, oldest first, with the versions that they set it to.
pub type Timeline = Vector<(Arc<Entry>, VersionId)>;

#[derive(Clone, Debug)]
pub struct Version {
    /// The statement that made it.
    pub number: u64,
    /// The command, without any `into`.
    pub text: String,
    pub origin: Origin,
    pub setting: Setting,
    /// Where `undo` goes.
    pub previous: Option<VersionId>,
    pub table: Table,
    /// What reading or running it had to say of the data.
    pub notes: Vec<String>,
    pub pruned: bool,
    pub numbering: Numbering,
    /// The load or `values` that its steps start from, unless it is that itself.
    pub source: Option<VersionId>,
    /// What the command meant. For a stored version, the text is bound when this is first needed.
    pub op: OnceLock<Arc<Op>>,
    /// It was read from a folder, so another release may have made it.
    pub was_stored: bool,
    /// Its plan, put together when it is first needed.
    pub node: OnceLock<Arc<Node>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Origin {
    File(Arc<Reading>),
    Values,
    /// Rows that only SQL can make.
    Sql(Arc<Sealed>),
    /// `other` is the table that a join brought in.
    Step {
        input: VersionId,
        other: Option<VersionId>,
    },
    Append {
        input: VersionId,
        #[serde(rename = "other")]
        file: VersionId,
    },
}

/// How a file was read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    /// The source and the options that the user gave, as they are typed after `load`.
    pub asked: String,
    /// The same with the reader's decisions filled in.
    pub resolved: String,
    /// A hash of the bytes, in decimal.
    pub fingerprint: Option<String>,
    pub untidy: Vec<String>,
    pub left_out: Vec<String>,
    /// Columns that are text only because of a misfit or an open question, each with the reason.
    pub text_reasons: Vec<(String, String)>,
}

/// What a command's text needs, besides its input, to mean again what it meant.
#[derive(Clone, Debug)]
pub struct Setting {
    pub now: i128,
    /// Only its name, if it is a stored one that this machine does not know.
    pub zone: Result<Zone, String>,
    /// The absolute folder that relative paths started from.
    pub folder: PathBuf,
    /// The functions that the command may call, and the parameters that it used.
    pub definitions: Vec<(String, String)>,
    /// The command as it was typed, if it had parameters.
    pub written: Option<String>,
    /// A SQL statement wrote the command, as one of its stages.
    pub is_stage: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(skip)]
    pub number: u64,
    /// Microseconds since 1970, UTC.
    pub time: i64,
    pub table: String,
    #[serde(rename = "command")]
    pub text: String,
    pub rows: usize,
    /// What the table became; `None` for a statement about a stream.
    pub version: Option<VersionId>,
}

/// A table's present state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub version: VersionId,
    /// What `undo` left, the latest last.
    pub redo: Vec<VersionId>,
    /// Above every id that the table has ever had, in undone versions too.
    pub next_row_id: i64,
    /// Statements before this one are pruned.
    pub horizon: u64,
    pub opened: Option<Opened>,
    /// The commands of its latest plots.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plots: Vec<String>,
}

/// The place in another table's history that a table was opened from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub table: String,
    #[serde(rename = "statement")]
    pub number: u64,
    /// The user gave it a name, so it lasts even if it is never changed.
    pub named: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    pub table: String,
    /// The statement that set the bookmark.
    #[serde(rename = "statement")]
    pub number: u64,
    pub append_only: bool,
}

impl Version {
    /// The command, with its parameters by name.
    pub fn written(&self) -> &str {
        self.setting.written.as_deref().unwrap_or(&self.text)
    }

    /// Whether the two are one step's result, as `into` and `restore` copy it.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        let is_same_run = self.setting.now == other.setting.now && self.table.rows() == other.table.rows();
        is_same_run
            && self.text == other.text
            && (self.input(), self.other()) == (other.input(), other.other())
            && self.sealed().map(|sealed| &sealed.tables) == other.sealed().map(|sealed| &sealed.tables)
    }

    pub fn input(&self) -> Option<VersionId> {
        match self.origin {
            Origin::File(_) | Origin::Values | Origin::Sql(_) => None,
            Origin::Step { input, .. } | Origin::Append { input, .. } => Some(input),
        }
    }

    /// The joined table or the appended file.
    pub fn other(&self) -> Option<VersionId> {
        match self.origin {
            Origin::File(_) | Origin::Values | Origin::Sql(_) => None,
            Origin::Step { other, .. } => other,
            Origin::Append { file, .. } => Some(file),
        }
    }

    pub fn sealed(&self) -> Option<&Sealed> {
        if let Origin::Sql(sealed) = &self.origin { Some(sealed) } else { None }
    }

    /// The tables that it read, if its text is a query: a recursion, or a series or `values` with a subquery.
    pub fn query_inputs(&self) -> impl Iterator<Item = &(String, VersionId)> {
        self.sealed()
            .filter(|sealed| sealed.declaration.is_none())
            .into_iter()
            .flat_map(|sealed| &sealed.tables)
    }

    /// The versions that its operation takes. A query has none, whatever it read.
    pub fn step_inputs(&self) -> impl Iterator<Item = VersionId> + use<> {
        self.input().into_iter().chain(self.other())
    }

    /// Every version that it was computed from directly.
    pub fn inputs(&self) -> impl Iterator<Item = VersionId> {
        self.step_inputs().chain(self.query_inputs().map(|(_, id)| *id))
    }

    /// Its origin, with others in the place of its [`Self::inputs`].
    pub fn origin_with(&self, inputs: &[VersionId]) -> Origin {
        match (&self.origin, inputs) {
            (source, []) => source.clone(),
            (Origin::Sql(_), _) => {
                let names = self.query_inputs().map(|(name, _)| name.clone());
                let tables = names.zip(inputs.iter().copied()).collect();
                Origin::Sql(Arc::new(Sealed { tables, ..Sealed::default() }))
            }
            (Origin::Append { .. }, &[input, file]) => Origin::Append { input, file },
            (_, &[input, ..]) => Origin::Step { input, other: inputs.get(1).copied() },
        }
    }

    pub fn reading(&self) -> Option<&Reading> {
        if let Origin::File(reading) = &self.origin { Some(reading) } else { None }
    }
}

impl Entry {
    pub fn is_sql(&self) -> bool {
        crate::lang::parse(&self.text)
            .is_ok_and(|statements| statements.iter().any(|statement| statement.is_sql()))
    }

    pub fn nanos(&self) -> i128 {
        i128::from(self.time) * 1000
    }
}

impl Catalog {
    pub fn next_number(&self) -> u64 {
        self.log.len() as u64 + 1
    }

    pub fn add_version(&mut self, version: Version) -> VersionId {
        let source = version.input().map(|input| self.source_of(input));
        self.versions.push_back(Arc::new(Version { source, node: OnceLock::new(), ..version }));
        self.versions.len() - 1
    }

    pub fn add_entry(&mut self, entry: Entry) {
        let entry = Arc::new(entry);
        let timeline = self.timelines.entry(entry.table.clone()).or_default();
        if let Some(version) = entry.version {
            timeline.push_back((entry.clone(), version));
        }
        self.log.push_back(entry);
    }

    /// Whether the log has no gap, and every version and table that is named exists.
    pub(super) fn is_whole(&self) -> bool {
        let heads = self.tables.values().flat_map(|head| head.redo.iter().copied().chain([head.version]));
        let mut named = self.log.iter().filter_map(|entry| entry.version).chain(heads);
        named.all(|id| id < self.versions.len())
            && self.log.iter().zip(1..).all(|(entry, number)| entry.number == number)
            && self.timelines.keys().all(|name| self.tables.contains_key(name) || self.was_dropped(name))
    }

    fn was_dropped(&self, name: &str) -> bool {
        self.log.iter().rfind(|entry| entry.table == name).is_some_and(|entry| entry.version.is_none())
    }

    /// Whether any statement has touched a table of this name, even one that is dropped.
    pub fn has_history(&self, name: &str) -> bool {
        self.timelines.contains_key(name)
    }

    /// This version, its input, and so on back to the source.
    pub fn ancestors(&self, id: VersionId) -> impl Iterator<Item = VersionId> {
        std::iter::successors(Some(id), |id| self.versions[*id].input())
    }

    pub fn source_of(&self, id: VersionId) -> VersionId {
        self.versions[id].source.unwrap_or(id)
    }

    /// A table's timeline, up to and including statement `until`. A table that was opened from the
    /// past shares the history of its origin up to there.
    pub fn timeline(&self, name: &str, until: u64) -> Timeline {
        let mut own = self.timelines.get(name).cloned().unwrap_or_default();
        own.truncate(Self::count_until(&own, until));
        match self.tables.get(name).and_then(|head| head.opened.as_ref()) {
            Some(opened) => self.timeline(&opened.table, opened.number.min(until)) + own,
            None => own,
        }
    }

    /// How many of a timeline's statements are numbered `until` or lower.
    pub fn count_until(timeline: &Timeline, until: u64) -> usize {
        timeline
            .binary_search_by_key(&until, |(entry, _)| entry.number)
            .map_or_else(|after| after, |at| at + 1)
    }

    /// Where a table was opened from, if no statement has touched it since.
    pub fn untouched_past(&self, name: &str) -> Option<&Opened> {
        let opened = self.tables.get(name)?.opened.as_ref()?;
        (!self.timelines.contains_key(name)).then_some(opened)
    }

    /// Whether a table is only a look at the past, such as `sales@3`, which need not last.
    pub fn is_glance(&self, name: &str) -> bool {
        self.untouched_past(name).is_some_and(|opened| !opened.named)
    }
}
