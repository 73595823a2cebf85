//! Keeps what old versions hold in memory within a budget, without losing any of them.
//!
//! Values that were built from a recipe are dropped once their version is no longer recent. The
//! rest, oldest first, moves to disk: to the workspace's own files, or else to a temporary one.
//! When a statement needs the room, all of it goes.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::Workspace;
use crate::base::error::{ErrorKind, Result};
use crate::base::job::{Job, locked};
use crate::base::memory;
use crate::table::{Array, Column, Recipe, Table, Values, map_address};
use crate::workspace::store::Spill;

/// Old versions may hold this share of the memory limit.
const SHARE: u64 = 4;
/// The current version and those just before it keep their built values, for `undo` and the knobs.
const RECENT: usize = 3;

/// What stays in memory when room is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// The current table.
    Table,
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub struct Budget {
    recent: VecDeque<Table>,
    /// The most that can have been added since all the versions were weighed, which is slow work.
    grown: u64,
    spill: Spill,
    /// The user has been told that nothing can move to disk.
    is_stuck: bool,
}

impl Budget {
    pub fn spill(&self) -> Spill {
        self.spill.clone()
    }

    pub fn count(&mut self, table: &Table) {
        let mut counter = ByteCounter::default();
        let mut waiting = Vec::from_iter(table.columns_and_ids().cloned());
        while let Some(column) = waiting.pop() {
            if column.mark_counted() {
                self.grown += counter.column(&column);
                waiting.extend(column.held_recipe().sources());
            }
        }
    }

    /// Notes the current table, and releases what only a table that is no longer recent has built.
    fn visit(&mut self, table: &Table) {
        let is_same = |other: &Table| {
            other.columns_and_ids().map(Column::address).eq(table.columns_and_ids().map(Column::address))
        };
        if self.recent.back().is_some_and(is_same) {
            return;
        }
        self.recent.push_back(table.clone());
        if let Some(old) = (self.recent.len() > RECENT).then(|| self.recent.pop_front()).flatten() {
            let kept: HashSet<usize> =
                self.recent.iter().flat_map(Table::columns_and_ids).map(Column::address).collect();
            let mut counter = ByteCounter::default();
            for column in old.columns_and_ids().filter(|column| !kept.contains(&column.address())) {
                // What was read from disk is dear to read again, so it stays until room is needed.
                if !matches!(column.held_recipe(), Recipe::Stored(_)) {
                    column.release();
                }
                self.grown += counter.column(column);
            }
        }
    }
}

/// These columns and all that they read, each once and after its sources, leaving out those in `seen`.
fn reachable<'a>(roots: impl Iterator<Item = &'a Column>, seen: &mut HashSet<usize>) -> Vec<Column> {
    fn visit(column: &Column, seen: &mut HashSet<usize>, found: &mut Vec<Column>) {
        if seen.insert(column.address()) {
            column.held_recipe().sources().iter().for_each(|source| visit(source, seen, found));
            found.push(column.clone());
        }
    }
    let mut found = Vec::new();
    roots.for_each(|column| visit(column, seen, &mut found));
    found
}

/// Counts bytes, and each shared array, dictionary and row map once.
#[derive(Default)]
struct ByteCounter {
    counted: HashSet<usize>,
}

impl ByteCounter {
    fn once(&mut self, address: usize, bytes: usize) -> u64 {
        if self.counted.insert(address) { bytes as u64 } else { 0 }
    }

    fn array(&mut self, array: &Array) -> u64 {
        let strings = match array.values() {
            Values::Text(_, dictionary) => self.once(
                Arc::as_ptr(dictionary).addr(),
                dictionary.strings().value_data().len() + 8 * dictionary.len(),
            ),
            _ => 0,
        };
        strings + self.once(std::ptr::from_ref(array.values()).addr(), array.len() * array.row_bytes())
    }

    fn column(&mut self, column: &Column) -> u64 {
        let own = match column.held_recipe() {
            Recipe::Values(array) => self.array(&array),
            Recipe::Taken(_, rows) => self.once(map_address(&rows).0, 4 * rows.len()),
            _ => 0,
        };
        own + column.built().map_or(0, |built| self.array(&built))
    }
}

impl Workspace {
    /// The bytes in memory that the current table does not need.
    pub fn bytes_held_for_the_past(&self) -> u64 {
        self.old_columns().iter().map(|(_, bytes)| bytes).sum()
    }

    fn all_columns(&self) -> impl Iterator<Item = &Column> {
        self.catalog.versions.iter().flat_map(|version| version.table.columns_and_ids())
    }

    /// The columns that the current table does not read, newest first, with what each holds in memory.
    fn old_columns(&self) -> Vec<(Column, u64)> {
        let (mut seen, mut counter) = (HashSet::new(), ByteCounter::default());
        for column in reachable(self.table().into_iter().flat_map(Table::columns_and_ids), &mut seen) {
            counter.column(&column);
        }
        let old = reachable(self.all_columns(), &mut seen);
        old.into_iter().rev().map(|column| (column.clone(), counter.column(&column))).collect()
    }

    pub(super) fn settle_memory(&mut self, job: &Job) {
        let Ok(table) = self.table().cloned() else { return };
        self.budget.visit(&table);
        let budget = self.environment.memory / SHARE;
        if self.budget.grown < budget / 8 {
            return;
        }
        self.budget.grown = 0;
        let mut held = 0;
        let over = self.old_columns().into_iter().filter_map(|(column, bytes)| {
            held += bytes;
            (held > budget).then_some(column)
        });
        self.evict_all(over, job);
    }

    /// Drops the caches and all built values, and moves to disk whatever is not to be kept.
    pub(super) fn make_room(&mut self, keep: Keep, job: &Job) {
        self.cache.clear();
        let mut kept = HashSet::new();
        if let (Keep::Table, Ok(table)) = (keep, self.table()) {
            let read = reachable(table.columns_and_ids(), &mut HashSet::new());
            // What a filter has left little of is not worth keeping whole.
            kept.extend(read.iter().filter(|column| column.len() <= 2 * table.rows()).map(Column::address));
        }
        let all = reachable(self.all_columns(), &mut HashSet::new());
        all.iter().for_each(Column::release);
        self.evict_all(all.into_iter().filter(|column| !kept.contains(&column.address())), job);
    }

    fn evict_all(&mut self, columns: impl Iterator<Item = Column>, job: &Job) {
        let mut maps = HashMap::new();
        for column in columns {
            match memory::with_headroom(|| job.attempt(|| self.evict(&column, &mut maps, job))) {
                Ok(()) => {}
                // There may still be room to move the next.
                Err(error) if error.is_out_of_memory() => {}
                Err(error) if error.kind == ErrorKind::Cancelled => return,
                Err(error) => {
                    if !std::mem::replace(&mut self.budget.is_stuck, true) {
                        job.note(format!(
                            "old versions stay in memory, since they could not move to disk: {error}"
                        ));
                    }
                    return;
                }
            }
        }
    }

    /// `maps` holds the row maps that have been moved already, with the originals that their addresses stand for.
    fn evict(
        &self,
        column: &Column,
        maps: &mut HashMap<(usize, usize), (Recipe, Column)>,
        job: &Job,
    ) -> Result<()> {
        column.release();
        let stored = self.store.as_ref().and_then(|store| locked(store).stored_recipe(column));
        let recipe = match (stored, column.held_recipe()) {
            (
                _,
                Recipe::Sequence(_)
                | Recipe::TakenBy(..)
                | Recipe::Pieces(_)
                | Recipe::Stored(_)
                | Recipe::Deferred(_)
                | Recipe::Unread,
            ) => return Ok(()),
            (Some(stored), _) => stored,
            (None, Recipe::Values(array)) => self.budget.spill.write(&array, job)?,
            (None, Recipe::Taken(base, rows)) => {
                if !maps.contains_key(&map_address(&rows)) {
                    let array = Array::from_row_map(&rows);
                    let map =
                        Column::new(array.ty().clone(), rows.len(), self.budget.spill.write(&array, job)?);
                    maps.insert(map_address(&rows), (column.recipe(), map));
                }
                Recipe::TakenBy(base, maps[&map_address(&rows)].1.clone())
            }
        };
        column.relocate(recipe);
        Ok(())
    }
}
