//! The work that would be lost by leaving now.

use hashbrown::HashSet;

use super::Workspace;
use super::catalog::VersionId;
use crate::plan::Step;

/// This many typed steps are worth a question before they are dropped.
const LONG_CHAIN: usize = 5;

impl Workspace {
    /// The tables with hand edits that no `save` or workspace folder holds.
    pub fn unsaved_edits(&self) -> Vec<String> {
        let is_edit = |id: &VersionId| self.op(*id).step().is_some_and(Step::is_edit);
        let tables = self.steps_beyond(&self.saved).into_iter();
        tables.filter(|(_, steps)| steps.iter().any(is_edit)).map(|(name, _)| name).collect()
    }

    /// The tables with many typed steps that no file holds, and how many each has.
    pub fn unsaved_steps(&self) -> Vec<(String, usize)> {
        let one_query = |a: &VersionId, b: &VersionId| {
            let (a, b) = (self.version(*a), self.version(*b));
            a.setting.is_stage && b.setting.is_stage && a.number == b.number
        };
        let tables = self.steps_beyond(self.saved.iter().chain(&self.written_down)).into_iter();
        let typed = tables.map(|(name, steps)| (name, steps.chunk_by(one_query).count()));
        typed.filter(|(_, steps)| *steps >= LONG_CHAIN).collect()
    }

    /// Each table, with those of its steps that lead to none of the `kept` versions.
    fn steps_beyond<'a>(
        &self,
        kept: impl IntoIterator<Item = &'a VersionId>,
    ) -> Vec<(String, Vec<VersionId>)> {
        let catalog = &self.catalog;
        let mut held = HashSet::new();
        for id in kept {
            catalog.ancestors(*id).all(|id| held.insert(id));
        }
        let is_loose = |id: &VersionId| !held.contains(id) && self.version(*id).input().is_some();
        let tables =
            catalog.tables.iter().filter(|(name, _)| self.store.is_none() && !catalog.is_glance(name));
        tables
            .map(|(name, head)| {
                (name.clone(), catalog.ancestors(head.version).take_while(is_loose).collect())
            })
            .collect()
    }
}
