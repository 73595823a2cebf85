//! Aggregates as states that combine, and their tallies over whole groups.
//! A value is never subtracted, so it leaves no trace.

use std::hint::select_unpredictable;
use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use bytemuck::Pod;

use super::arrangement::Arrangement;
use super::frames::{self, Frames};
use super::groups::Groups;
use super::moving::{self, Reach};
use super::output::{Filled, Output};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{Parallel, pieces};
use crate::base::simd::{dispatch, fetching, prefetch, prefetch_at};

/// Tallies that take more than this are asked for before they are needed.
const CACHE_BYTES: usize = 2 << 20;

/// A loop takes its own copy, whose slices then stay in registers.
pub(super) trait Fold: Copy + Sync {
    type Item: Copy + Send;
    type State: Copy + Send + Sync;
    type Out: Pod + Send;

    const EMPTY: Self::State;

    fn item(&self, row: usize) -> Self::Item;

    /// Prefetches what [`Self::item`] reads.
    #[inline(always)]
    fn fetch(&self, _row: usize) {}

    fn lift(&self, item: Self::Item) -> Self::State;

    /// The state of the rows of `earlier` followed by those of `later`.
    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State;

    /// The result for `count` rows, one or more.
    fn finish(&self, state: Self::State, count: u32) -> Option<Self::Out>;

    /// The result for no rows.
    fn of_nothing(&self) -> Option<Self::Out> {
        None
    }

    #[inline(always)]
    fn append(&self, state: Self::State, item: Self::Item) -> Self::State {
        self.merge(state, self.lift(item))
    }

    #[inline(always)]
    fn prepend(&self, item: Self::Item, state: Self::State) -> Self::State {
        self.merge(self.lift(item), state)
    }

    /// The state of all of `rows`.
    #[inline(always)]
    fn of_rows(&self, rows: Range<usize>) -> Self::State {
        rows.fold(Self::EMPTY, |state, row| self.append(state, self.item(row)))
    }

    /// The state of no rows, from which to build the two parts of frames that all hold `anchor`. Only the
    /// next three take such states, and a fold that measures from a centre can then do with less work.
    #[inline(always)]
    fn anchored(&self, _anchor: Self::Item) -> Self::State {
        Self::EMPTY
    }

    #[inline(always)]
    fn append_anchored(&self, state: Self::State, item: Self::Item) -> Self::State {
        self.append(state, item)
    }

    #[inline(always)]
    fn prepend_anchored(&self, item: Self::Item, state: Self::State) -> Self::State {
        self.prepend(item, state)
    }

    #[inline(always)]
    fn merge_anchored(&self, earlier: Self::State, later: Self::State) -> Self::State {
        self.merge(earlier, later)
    }
}

/// A fold, with the rows that count and the fewest that give a result.
#[derive(Clone, Copy)]
pub(super) struct Folding<'a, F> {
    pub fold: F,
    pub valid: Option<&'a BooleanBuffer>,
    pub min_values: u32,
}

pub(super) type Tally<F> = (<F as Fold>::State, u32);

impl<F: Fold> Folding<'_, F> {
    pub const NONE: Tally<F> = (F::EMPTY, 0);

    #[inline(always)]
    pub fn result(&self, (state, count): Tally<F>) -> Option<F::Out> {
        match count {
            _ if count < self.min_values => None,
            0 => self.fold.of_nothing(),
            _ => self.fold.finish(state, count),
        }
    }

    #[inline(always)]
    pub fn add(&self, tally: &mut Tally<F>, row: usize) {
        if self.valid.is_none_or(|valid| valid.value(row)) {
            *tally = (self.fold.append(tally.0, self.fold.item(row)), tally.1 + 1);
        }
    }

    #[inline(always)]
    pub fn join(&self, earlier: Tally<F>, later: Tally<F>) -> Tally<F> {
        (self.fold.merge(earlier.0, later.0), earlier.1 + later.1)
    }

    /// Adds `rows` to their groups' tallies, showing each row's tally to `seen`.
    #[inline(always)]
    pub fn scan(
        self,
        groups: &Groups,
        rows: Range<usize>,
        tallies: &mut [Tally<F>],
        job: &Job,
        seen: impl Fn(usize, Tally<F>),
    ) -> Result<()> {
        let (first_tally, is_large) = (tallies.as_ptr(), size_of_val(tallies) > CACHE_BYTES);
        for start in rows.clone().step_by(job.grain()) {
            job.check()?;
            let block = start..rows.end.min(start + job.grain());
            if let [only] = tallies {
                let mut tally = *only;
                for row in block {
                    self.add(&mut tally, row);
                    seen(row, tally);
                }
                *only = tally;
            } else {
                let fetch = move |id: usize| {
                    if is_large {
                        prefetch(first_tally.wrapping_add(id));
                    }
                };
                for (id, row) in fetching(&groups.ids[block.clone()], fetch).zip(block) {
                    let tally = &mut tallies[id];
                    self.add(tally, row);
                    seen(row, *tally);
                }
            }
        }
        Ok(())
    }

    /// For each of the parts of `0..len`, the tallies of all rows up to its end.
    pub fn totals(&self, groups: &Groups, len: usize, size: usize, job: &Job) -> Result<Vec<Vec<Tally<F>>>> {
        let total = |part: Range<usize>| {
            let mut tallies = memory::filled(Self::NONE, groups.count);
            if let ([only], None) = (&mut tallies[..], self.valid) {
                let state = dispatch(
                    #[inline(always)]
                    || self.fold.of_rows(part.clone()),
                );
                *only = (state, part.len() as u32);
                return job.check().map(|()| tallies);
            }
            self.scan(groups, part, &mut tallies, job, |_, _| ()).map(|()| tallies)
        };
        let mut totals = pieces(len, size).par_try(total)?;
        for index in 1..totals.len() {
            let (earlier, later) = totals.split_at_mut(index);
            later[0]
                .iter_mut()
                .zip(&earlier[index - 1])
                .for_each(|(later, earlier)| *later = self.join(*earlier, *later));
        }
        Ok(totals)
    }

    fn tallies(&self, groups: &Groups, job: &Job) -> Result<Vec<Tally<F>>> {
        let totals = self.totals(groups, groups.ids.len(), groups.part_size(job), job)?.pop();
        Ok(totals.unwrap_or_else(|| memory::filled(Self::NONE, groups.count)))
    }

    /// A result for each group id.
    pub fn by_group(&self, groups: &Groups, job: &Job) -> Result<Filled<F::Out>> {
        let totals = self.tallies(groups, job)?;
        Output::fill(groups.count, |output| {
            let set = output.setter();
            totals.iter().enumerate().for_each(|(id, tally)| set(id, self.result(*tally)));
            Ok(())
        })
    }

    #[inline(never)]
    pub fn gather(self, rows: &[u32], items: &mut Vec<F::Item>) {
        let fold = self.fold;
        items.clear();
        memory::reserve(items, rows.len());
        items.extend(fetching(rows, move |row| fold.fetch(row)).map(move |row| fold.item(row)));
    }

    /// A result for each frame, where the frames' rows are the ids of `cells`.
    pub fn by_pane(&self, cells: &Groups, frames: &dyn Frames, job: &Job) -> Result<Filled<F::Out>> {
        frames::reduce(&self.tallied(Some(&self.tallies(cells, job)?)), frames, None, job)
    }

    /// A result for each row, from the rows within reach of it. `None` if frames with bounds would be quicker.
    pub fn moving(
        &self,
        arrangement: &Arrangement,
        reach: Reach,
        job: &Job,
    ) -> Option<Result<Filled<F::Out>>> {
        if self.valid.is_none() {
            Some(moving::run(self, arrangement, reach, job))
        } else if const { size_of::<F::State>() <= 8 } {
            Some(moving::run(&self.tallied(None), arrangement, reach, job))
        } else {
            None
        }
    }

    fn tallied<'a>(&'a self, cells: Option<&'a [Tally<F>]>) -> Folding<'a, Tallied<'a, F>> {
        Folding { fold: Tallied { folding: *self, cells }, valid: None, min_values: 0 }
    }
}

/// A fold whose items are another's tallies, of cells or else of single rows. Every one of those counts.
#[derive(Clone, Copy)]
struct Tallied<'a, F: Fold> {
    folding: Folding<'a, F>,
    cells: Option<&'a [Tally<F>]>,
}

impl<F: Fold> Fold for Tallied<'_, F> {
    type Item = Tally<F>;
    type State = Tally<F>;
    type Out = F::Out;
    const EMPTY: Tally<F> = (F::EMPTY, 0);

    #[inline(always)]
    fn item(&self, index: usize) -> Tally<F> {
        let Folding { fold, valid, .. } = self.folding;
        match self.cells {
            Some(cells) => cells[index],
            None => {
                let counts = valid.is_none_or(|valid| valid.value(index));
                select_unpredictable(counts, (fold.lift(fold.item(index)), 1), Self::EMPTY)
            }
        }
    }

    #[inline(always)]
    fn fetch(&self, index: usize) {
        match self.cells {
            Some(cells) => prefetch_at(cells, index),
            None => self.folding.fold.fetch(index),
        }
    }

    #[inline(always)]
    fn lift(&self, item: Tally<F>) -> Tally<F> {
        item
    }

    #[inline(always)]
    fn merge(&self, earlier: Tally<F>, later: Tally<F>) -> Tally<F> {
        self.folding.join(earlier, later)
    }

    #[inline(always)]
    fn finish(&self, tally: Tally<F>, _: u32) -> Option<F::Out> {
        self.folding.result(tally)
    }

    fn of_nothing(&self) -> Option<F::Out> {
        self.folding.result(Self::EMPTY)
    }
}
