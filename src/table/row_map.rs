//! The same rows in two versions of a table, matched by id.

use std::ops::Range;

use super::{Column, NO_ROW, Recipe, Table, Values};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::memory;

/// Past this many runs of ids, matching row by row is quicker.
const MOST_RUNS: usize = 1024;

/// Making one costs the runs in which the ids lie, or, after a sort, the rows.
#[derive(Clone, Debug)]
pub struct RowMap {
    earlier_rows: usize,
    later_rows: usize,
    matches: Matches,
}

#[derive(Clone, Debug)]
enum Matches {
    /// The same runs twice: in the later version's order, and in the earlier's.
    Runs {
        back: Vec<Shared>,
        forth: Vec<Shared>,
    },
    Rows {
        back: Vec<u32>,
        forth: Vec<u32>,
    },
}

/// Rows that follow each other in both versions, from these places on.
#[derive(Clone, Copy, Debug)]
pub struct Shared {
    pub earlier: u32,
    pub later: u32,
    pub len: u32,
}

/// Rows whose ids count up as they do.
#[derive(Clone, Debug)]
pub struct IdRun {
    pub ids: Range<i64>,
    pub row: u32,
}

impl IdRun {
    pub fn row_of(&self, id: i64) -> u32 {
        self.row + (id - self.ids.start) as u32
    }
}

impl Table {
    /// The ids in row order, unless they lie in more than `most` runs.
    fn id_runs_up_to(&self, most: usize) -> Result<Option<Vec<IdRun>>> {
        let mut runs = Vec::<IdRun>::new();
        let mut row = 0;
        let mut push = |id: i64, len: usize| {
            match runs.last_mut() {
                Some(last) if last.ids.end == id => last.ids.end += len as i64,
                _ => memory::push(&mut runs, IdRun { ids: id..id + len as i64, row }),
            }
            row += len as u32;
            runs.len() <= most
        };
        for leaf in self.row_ids().leaves(0..self.rows()) {
            let are_few = match leaf.counts_from() {
                Some(first) => push(first, leaf.rows.len()),
                None => ints(&leaf.column.read(leaf.rows)?)?.iter().all(|id| push(*id, 1)),
            };
            if !are_few {
                return Ok(None);
            }
        }
        Ok(Some(runs))
    }

    /// The ids, in row order.
    pub fn id_runs(&self) -> Result<Vec<IdRun>> {
        Ok(self.id_runs_up_to(usize::MAX)?.unwrap_or_default())
    }

    /// The ids of some rows.
    pub fn ids_at(&self, rows: &[u32]) -> Result<Vec<i64>> {
        Ok(memory::collect(ints(&self.row_ids().take(rows)?)?.iter().copied()))
    }
}

impl Table {
    /// The row that has this id. It follows the row maps that the ids were taken through, and builds nothing.
    pub fn row_with_id(&self, id: i64) -> Result<Option<u32>> {
        find_id(self.row_ids(), id)
    }
}

fn find_id(ids: &Column, id: i64) -> Result<Option<u32>> {
    let mut start = 0;
    for leaf in ids.leaves(0..ids.len()) {
        let place = match leaf.column.recipe() {
            Recipe::Sequence(first) => usize::try_from(id - first).ok(),
            Recipe::Taken(base, rows) => find_id(&base, id)?
                .and_then(|row| place_of(&rows[leaf.rows.clone()], row))
                .map(|place| leaf.rows.start + place),
            _ => place_of(ints(&leaf.column.read(leaf.rows.clone())?)?, id)
                .map(|place| leaf.rows.start + place),
        };
        if let Some(place) = place.filter(|place| leaf.rows.contains(place)) {
            return Ok(Some((start + place - leaf.rows.start) as u32));
        }
        start += leaf.rows.len();
    }
    Ok(None)
}

/// Where `wanted` is among values that all differ, and often rise.
pub fn place_of<T: Ord + Copy>(values: &[T], wanted: T) -> Option<usize> {
    /// `contains` compares many values at a time, and `position` does not.
    const BLOCK: usize = 4096;
    let scan = || {
        let (block, found) = values.chunks(BLOCK).enumerate().find(|(_, block)| block.contains(&wanted))?;
        Some(block * BLOCK + found.iter().position(|value| *value == wanted)?)
    };
    values.binary_search(&wanted).ok().filter(|place| values[*place] == wanted).or_else(scan)
}

fn ints(ids: &super::Array) -> Result<&[i64]> {
    let Values::I64(ids) = ids.values() else { fail!("the row ids are damaged") };
    Ok(ids)
}

impl RowMap {
    pub fn new(earlier: &Table, later: &Table, job: &Job) -> Result<Self> {
        Self::except(earlier, later, &[], job)
    }

    /// An id in `unrelated`, which are in rising runs, is one row in the earlier version and another in the later.
    pub fn except(earlier: &Table, later: &Table, unrelated: &[Range<i64>], job: &Job) -> Result<Self> {
        let matches = if earlier.row_ids().same(later.row_ids()) {
            let all = vec![Shared { earlier: 0, later: 0, len: later.rows() as u32 }];
            Matches::Runs { back: all.clone(), forth: all }
        } else if let Some(old) = earlier.id_runs_up_to(MOST_RUNS)?
            && let Some(new) = later.id_runs_up_to(MOST_RUNS)?
        {
            by_runs(old, &new, unrelated)
        } else {
            by_rows(earlier, later, unrelated, job)?
        };
        Ok(Self { earlier_rows: earlier.rows(), later_rows: later.rows(), matches })
    }

    /// Where a row of the later version was, or [`NO_ROW`].
    pub fn back(&self, row: u32) -> u32 {
        match &self.matches {
            Matches::Runs { back, .. } => follow(back, row, |run| (run.later, run.earlier)),
            Matches::Rows { back, .. } => back.get(row as usize).copied().unwrap_or(NO_ROW),
        }
    }

    /// Where a row of the earlier version is now, or [`NO_ROW`].
    pub fn forth(&self, row: u32) -> u32 {
        match &self.matches {
            Matches::Runs { forth, .. } => follow(forth, row, |run| (run.earlier, run.later)),
            Matches::Rows { forth, .. } => forth.get(row as usize).copied().unwrap_or(NO_ROW),
        }
    }

    /// The rows that both versions have, if they lie in a few runs.
    pub fn shared_runs(&self) -> Option<&[Shared]> {
        if let Matches::Runs { back, .. } = &self.matches { Some(back) } else { None }
    }

    /// The rows that only the later version has.
    pub fn added(&self) -> Vec<Range<u32>> {
        match &self.matches {
            Matches::Runs { back, .. } => {
                between(back.iter().map(|run| (run.later, run.len)), self.later_rows)
            }
            Matches::Rows { back, .. } => unmatched(back),
        }
    }

    /// The rows that only the earlier version has.
    pub fn removed(&self) -> Vec<Range<u32>> {
        match &self.matches {
            Matches::Runs { forth, .. } => {
                between(forth.iter().map(|run| (run.earlier, run.len)), self.earlier_rows)
            }
            Matches::Rows { forth, .. } => unmatched(forth),
        }
    }
}

/// `ends` gives where a run starts on the side of `row`, and where on the other.
fn follow(runs: &[Shared], row: u32, ends: impl Fn(&Shared) -> (u32, u32)) -> u32 {
    let Some(run) = runs[..runs.partition_point(|run| ends(run).0 <= row)].last() else { return NO_ROW };
    let (from, to) = ends(run);
    if row - from < run.len { to + (row - from) } else { NO_ROW }
}

/// What these runs, each a start and a length, leave of `rows` rows.
fn between(runs: impl Iterator<Item = (u32, u32)>, rows: usize) -> Vec<Range<u32>> {
    let mut gaps = Vec::new();
    let mut end = 0;
    for (start, len) in runs.chain([(rows as u32, 0)]) {
        if end < start {
            memory::push(&mut gaps, end..start);
        }
        end = start + len;
    }
    gaps
}

fn unmatched(matches: &[u32]) -> Vec<Range<u32>> {
    let matched = (0..).zip(matches).filter(|(_, other)| **other != NO_ROW);
    between(matched.map(|(row, _)| (row, 1)), matches.len())
}

fn by_runs(mut old: Vec<IdRun>, new: &[IdRun], unrelated: &[Range<i64>]) -> Matches {
    old.sort_by_key(|run| run.ids.start);
    let mut back = Vec::new();
    for later in new {
        let first = old.partition_point(|run| run.ids.end <= later.ids.start);
        for earlier in old[first..].iter().take_while(|run| run.ids.start < later.ids.end) {
            let mut start = earlier.ids.start.max(later.ids.start);
            let end = earlier.ids.end.min(later.ids.end);
            for hole in unrelated.iter().cloned().chain(std::iter::once(end..end)) {
                let len = hole.start.min(end) - start;
                if len > 0 {
                    back.push(Shared {
                        earlier: earlier.row_of(start),
                        later: later.row_of(start),
                        len: len as u32,
                    });
                }
                start = start.max(hole.end);
            }
        }
    }
    let mut forth = back.clone();
    forth.sort_by_key(|run| run.earlier);
    Matches::Runs { back, forth }
}

fn by_rows(earlier: &Table, later: &Table, unrelated: &[Range<i64>], job: &Job) -> Result<Matches> {
    let old = earlier.row_ids().read(0..earlier.rows())?;
    let new = later.row_ids().read(0..later.rows())?;
    let (old_ids, new_ids) = (ints(&old)?, ints(&new)?);
    let (first, last) = old.exact_range().map_or((0, 0), |(first, last)| (first as i64, last as i64));
    job.check()?;
    // Ids are dense unless a filter kept few of many, and then there are few to hash.
    let mut back: Vec<u32> = if ((last - first) as usize) < 16 * old.len() {
        let mut places = memory::filled(NO_ROW, (last - first) as usize + 1);
        old_ids.iter().zip(0..).for_each(|(id, row)| places[(id - first) as usize] = row);
        job.check()?;
        memory::collect(new_ids.iter().map(|id| places.get((id - first) as usize).copied().unwrap_or(NO_ROW)))
    } else {
        memory::claim(40 * old_ids.len());
        let places: hashbrown::HashMap<i64, u32> = old_ids.iter().copied().zip(0..).collect();
        job.check()?;
        memory::collect(new_ids.iter().map(|id| places.get(id).copied().unwrap_or(NO_ROW)))
    };
    job.check()?;
    for ids in unrelated {
        back.iter_mut().zip(new_ids).filter(|(_, id)| ids.contains(id)).for_each(|(row, _)| *row = NO_ROW);
    }
    let mut forth = memory::filled(NO_ROW, old.len());
    back.iter().zip(0..).filter(|(old, _)| **old != NO_ROW).for_each(|(old, new)| forth[*old as usize] = new);
    Ok(Matches::Rows { back, forth })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Array;

    #[test]
    fn runs_and_rows_match_alike() {
        let table = |ids: Vec<i64>| Table::from_parts(Vec::new(), Array::ints(ids).into(), 99);
        let earlier = table((20..30).chain(1..12).chain(40..42).collect());
        let later = table((5..25).chain([41, 2, 60]).collect());
        let (unrelated, job) = ([7..9, 24..26], Job::default());
        let quick = RowMap::except(&earlier, &later, &unrelated, &job).unwrap();
        let plain = RowMap { matches: by_rows(&earlier, &later, &unrelated, &job).unwrap(), ..quick.clone() };
        assert!(quick.shared_runs().is_some());
        for row in (0..25).chain([NO_ROW]) {
            assert_eq!((quick.back(row), quick.forth(row)), (plain.back(row), plain.forth(row)), "{row}");
        }
        assert_eq!(quick.added(), [2..4, 7..15, 19..20, 22..23]);
        assert_eq!((quick.added(), quick.removed()), (plain.added(), plain.removed()));
    }
}
