//! What a step needs besides its input table.

use std::sync::{Arc, Mutex};

use super::stream::partial::Condensed;
use super::trace::Moves;
use crate::base::error::Result;
use crate::base::job::{Job, locked};
use crate::base::time::Zone;
use crate::engine::kernel::{Arrangement, Groups, SortColumn};
use crate::table::Array;

#[derive(Clone, Debug)]
pub struct Context {
    pub job: Job,
    pub cache: Cache,
    pub local_zone: Zone,
    /// How many rows came before the step's, if they are a batch.
    pub earlier_rows: usize,
    /// Set when the step's rows each stand for many.
    pub condensed: Option<Arc<Condensed>>,
}

/// Groups and orders from recent steps, kept for the next. Clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    entries: Arc<Mutex<Vec<Entry>>>,
    pub(super) moves: Moves,
}

#[derive(Clone, Debug)]
struct Entry {
    by: Vec<Array>,
    /// The groups are in the order of their keys.
    sorted: bool,
    arrangement: Arc<Arrangement>,
}

/// Each entry can hold some twenty bytes a row.
const ENTRIES: usize = 3;

impl Cache {
    pub fn clear(&self) {
        locked(&self.entries).clear();
        self.moves.clear();
    }
}

impl Context {
    pub fn new(job: Job) -> Self {
        Self { job, cache: Cache::default(), local_zone: Zone::utc(), earlier_rows: 0, condensed: None }
    }

    /// The same context for side work, whose notes the user should not see.
    pub fn muted(&self) -> Self {
        Self { job: self.job.muted(), ..self.clone() }
    }

    /// The newest entry with these groups that `accept` takes; it becomes the newest of all.
    fn recall(
        &self,
        by: &[Array],
        rows: usize,
        sorted: bool,
        accept: impl Fn(&Arrangement) -> bool,
    ) -> Option<Entry> {
        let mut entries = locked(&self.cache.entries);
        let index = entries.iter().rposition(|entry| {
            let same_keys = entry.by.len() == by.len() && entry.by.iter().zip(by).all(|(a, b)| a.same(b));
            same_keys
                && entry.sorted >= sorted
                && entry.arrangement.groups().ids.len() == rows
                && accept(&entry.arrangement)
        })?;
        entries[index..].rotate_left(1);
        entries.last().cloned()
    }

    /// A small integer for each of `rows` rows, equal exactly where all the keys are.
    pub fn groups(&self, by: &[Array], rows: usize) -> Result<Groups> {
        Ok(self.group_entry(by, rows, false)?.0)
    }

    fn group_entry(&self, by: &[Array], rows: usize, sorted: bool) -> Result<(Groups, bool)> {
        Ok(match self.recall(by, rows, sorted, |_| true) {
            Some(entry) => (entry.arrangement.groups().clone(), entry.sorted),
            None if sorted || by.is_empty() => (Groups::sorted(by, rows, &self.job)?, true),
            None => (Groups::new(by, rows, &self.job)?, false),
        })
    }

    /// The rows in window order; with `sorted`, the partitions are in the order of their keys.
    pub(super) fn arrange(
        &self,
        by: &[Array],
        order: Vec<SortColumn>,
        rows: usize,
        sorted: bool,
    ) -> Result<Arc<Arrangement>> {
        let same = |a: &SortColumn, b: &SortColumn| {
            a.array.same(&b.array) && (a.descending, a.nulls_first) == (b.descending, b.nulls_first)
        };
        let same_order = |known: &Arrangement| {
            known.order().len() == order.len() && known.order().iter().zip(&order).all(|(a, b)| same(a, b))
        };
        if let Some(entry) = self.recall(by, rows, sorted, same_order) {
            return Ok(entry.arrangement);
        }
        let (groups, sorted) = self.group_entry(by, rows, sorted)?;
        let arrangement = Arc::new(Arrangement::new(groups, order, &self.job)?);
        let mut entries = locked(&self.cache.entries);
        if entries.len() == ENTRIES {
            entries.remove(0);
        }
        entries.push(Entry { by: by.to_vec(), sorted, arrangement: arrangement.clone() });
        Ok(arrangement)
    }
}
