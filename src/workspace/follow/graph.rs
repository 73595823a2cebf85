//! Which versions depend on the followed rows: the table's own steps, and the stages of a query on it.
//!
//! Each commit makes a new version of the source, and all that is live descends from that one. What was copied
//! with `into`, or reached by time travel, descends from an older one, and so stands still.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::workspace::Workspace;
use crate::workspace::catalog::{Version, VersionId};

/// The place of the followed rows themselves.
pub const SOURCE: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// A place in the graph.
    Live(usize),
    Still(VersionId),
}

#[derive(Clone)]
pub struct LiveVersion {
    pub version: Arc<Version>,
    pub inputs: Vec<Input>,
}

#[derive(Clone)]
pub struct Graph {
    /// The source first, and each step after its inputs.
    pub versions: Vec<LiveVersion>,
    /// The live tables, each with its place. The followed one is first.
    pub tables: Vec<(String, usize)>,
}

impl LiveVersion {
    /// Whether the two are one step, given that their first inputs are.
    pub fn does_same(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.version, &other.version);
        own.text == theirs.text
            && own.setting.definitions == theirs.setting.definitions
            && self.inputs.get(1) == other.inputs.get(1)
    }

    pub fn live_inputs(&self) -> impl Iterator<Item = usize> {
        self.inputs
            .iter()
            .filter_map(|input| if let Input::Live(place) = input { Some(*place) } else { None })
    }

    fn follows_only(&self, place: usize) -> bool {
        self.version.input().is_some()
            && self.inputs.first() == Some(&Input::Live(place))
            && self.live_inputs().count() == 1
    }
}

/// Whether two versions are of one source, which each commit of a follow shares with no other.
pub fn have_same_op(a: &Version, b: &Version) -> bool {
    a.op.get().zip(b.op.get()).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
}

/// Whether they also have the very same rows, as a copy does.
pub fn have_same_rows(a: &Version, b: &Version) -> bool {
    have_same_op(a, b) && a.table.row_ids().same(b.table.row_ids())
}

impl Graph {
    pub fn new(source: Arc<Version>) -> Self {
        let inputs = source.step_inputs().map(Input::Still).collect();
        Self { versions: vec![LiveVersion { version: source, inputs }], tables: Vec::new() }
    }

    pub fn source(&self) -> &Arc<Version> {
        &self.versions[SOURCE].version
    }

    /// Adds a table, if it is made from `root`, which is a version of the source. Says whether it is.
    pub fn add(&mut self, workspace: &Workspace, name: &str, root: &Version) -> bool {
        let Some(head) = workspace.catalog.tables.get(name).map(|head| head.version) else { return false };
        let mut places = HashMap::new();
        for id in workspace.made_from(head) {
            let version = workspace.catalog.versions[id].clone();
            let input = |id| places.get(&id).map_or(Input::Still(id), |place| Input::Live(*place));
            let inputs = version.inputs().map(input).collect();
            let step = LiveVersion { version, inputs };
            if have_same_rows(&step.version, root) {
                places.insert(id, SOURCE);
            } else if step.live_inputs().next().is_some() {
                let is_it = |known: &LiveVersion| known.inputs == step.inputs && known.does_same(&step);
                let place = self.versions.iter().position(is_it).unwrap_or(self.versions.len());
                if place == self.versions.len() {
                    self.versions.push(step);
                }
                places.insert(id, place);
            }
        }
        let Some(place) = places.get(&head) else { return false };
        self.tables.push((name.into(), *place));
        true
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.tables.iter().find(|(own, _)| own == name).map(|(_, place)| *place)
    }

    /// The steps that a flow can take, each with no live input but the one before. The others are run again.
    pub fn chain(&self) -> Vec<usize> {
        let mut chain = Vec::new();
        for (place, step) in self.versions.iter().enumerate() {
            if step.follows_only(chain.last().copied().unwrap_or(SOURCE)) {
                chain.push(place);
            }
        }
        chain
    }

    /// For each place, whether one of `ends` is made from it.
    pub fn needed_for(&self, ends: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut needed = vec![false; self.versions.len()];
        ends.into_iter().for_each(|place| needed[place] = true);
        for place in (0..needed.len()).rev() {
            if needed[place] {
                self.versions[place].live_inputs().for_each(|input| needed[input] = true);
            }
        }
        needed
    }
}
