//! Aggregates as states that combine, and the ways to run one over whole groups and as a
//! running value. A value is never subtracted, so it leaves no trace.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use bytemuck::Pod;

use super::arrangement::{Arrangement, Partitions};
use super::frames::{self, Frames};
use super::groups::Groups;
use super::output::{Filled, Held, Output, Sink};
use super::sort::blocks;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{Parallel, pieces};
use crate::base::simd::{fetching, prefetch, prefetch_at};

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
    fn add(&self, tally: &mut Tally<F>, row: usize) {
        if self.valid.is_none_or(|valid| valid.value(row)) {
            *tally = (self.fold.append(tally.0, self.fold.item(row)), tally.1 + 1);
        }
    }

    pub fn join(&self, earlier: Tally<F>, later: Tally<F>) -> Tally<F> {
        (self.fold.merge(earlier.0, later.0), earlier.1 + later.1)
    }

    /// Adds `rows` to their groups' tallies, showing each row's tally to `seen`.
    #[inline(always)]
    fn scan(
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
    fn totals(&self, groups: &Groups, len: usize, size: usize, job: &Job) -> Result<Vec<Vec<Tally<F>>>> {
        let total = |part: Range<usize>| {
            let mut tallies = memory::filled(Self::NONE, groups.count);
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

    /// For each row, the result from its partition's start to itself.
    pub fn running(&self, arrangement: &Arrangement, job: &Job) -> Result<Filled<F::Out>> {
        let groups = arrangement.groups();
        let len = groups.ids.len();
        Output::fill(len, |output| {
            if !arrangement.in_row_order() {
                return self.run_by_position(arrangement.layout(job)?, output, job);
            }
            // Splitting reads the rows twice, which pays only while the tallies stay in the cache.
            let size = if groups.count <= job.grain() / 4 { groups.part_size(job) } else { len.max(1) };
            let mut carried = self.totals(groups, len.saturating_sub(1) / size * size, size, job)?;
            carried.insert(0, memory::filled(Self::NONE, groups.count));
            pieces(len, size).zip(carried).par_each(|(part, mut tallies)| {
                let (own, set) = (*self, output.setter());
                own.scan(groups, part, &mut tallies, job, move |row, tally| set(row, own.result(tally)))
            })
        })
    }

    fn run_by_position(&self, layout: &Partitions, output: &Output<F::Out>, job: &Job) -> Result<()> {
        let len = layout.rows.len();
        // Tasks end with a partition. Only one too long for that is cut, and its total carried on.
        let (mut tasks, mut start) = (Vec::new(), 0);
        while start < len {
            let near = len.min(start + job.grain());
            let partition = layout.partition_at(near - 1);
            let end = if partition.len() > len / 4 { near } else { partition.end };
            tasks.push((start..end, partition.start.max(start)..end, end < partition.end));
            start = end;
        }
        let tail = |(_, tail, carries): &(_, Range<usize>, bool)| {
            let mut tally = Self::NONE;
            if *carries {
                let rows = fetching(&layout.rows[tail.clone()], |row| self.fold.fetch(row));
                rows.for_each(|row| self.add(&mut tally, row));
            }
            job.check().map(|()| tally)
        };
        let tails = tasks.iter().par_try(tail)?;
        let mut carried = vec![Self::NONE];
        for ((task, tail, carries), tally) in tasks.iter().zip(tails) {
            let continues = *carries && tail == task;
            carried.push(if continues { self.join(carried[carried.len() - 1], tally) } else { tally });
        }
        let ran = tasks.into_iter().zip(carried).par_with(
            |(items, held): &mut (Vec<F::Item>, Held<F::Out>), ((task, ..), mut tally)| {
                for block in blocks(task) {
                    job.check()?;
                    let rows = &layout.rows[block.clone()];
                    self.gather(rows, items);
                    let mut sink = held.start(rows.len());
                    for (partition, segment) in layout.segments(block.clone()) {
                        let from = if partition.start == segment.start { Self::NONE } else { tally };
                        let indices = segment.start - block.start..segment.end - block.start;
                        tally = self.run_on(from, rows, items, indices, &mut sink);
                    }
                    held.scatter(rows, output);
                }
                Ok(())
            },
        );
        ran.map(drop)
    }

    /// Adds the items at `indices` one by one, and sets each one's result.
    #[inline(never)]
    fn run_on(
        self,
        mut tally: Tally<F>,
        rows: &[u32],
        items: &[F::Item],
        indices: Range<usize>,
        sink: &mut Sink<F::Out>,
    ) -> Tally<F> {
        for at in indices {
            if self.valid.is_none_or(|valid| valid.value(rows[at] as usize)) {
                tally = (self.fold.append(tally.0, items[at]), tally.1 + 1);
            }
            sink.set(at, self.result(tally));
        }
        tally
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
        let fold = Tallied { folding: self, tallies: &self.tallies(cells, job)? };
        frames::reduce(&Folding { fold, valid: None, min_values: 0 }, frames, None, job)
    }
}

/// A fold whose items are another's tallies.
#[derive(Clone, Copy)]
struct Tallied<'a, F: Fold> {
    folding: &'a Folding<'a, F>,
    tallies: &'a [Tally<F>],
}

impl<F: Fold> Fold for Tallied<'_, F> {
    type Item = Tally<F>;
    type State = Tally<F>;
    type Out = F::Out;
    const EMPTY: Tally<F> = (F::EMPTY, 0);

    fn item(&self, cell: usize) -> Tally<F> {
        self.tallies[cell]
    }

    fn fetch(&self, cell: usize) {
        prefetch_at(self.tallies, cell);
    }

    fn lift(&self, item: Tally<F>) -> Tally<F> {
        item
    }

    fn merge(&self, earlier: Tally<F>, later: Tally<F>) -> Tally<F> {
        self.folding.join(earlier, later)
    }

    fn finish(&self, tally: Tally<F>, _: u32) -> Option<F::Out> {
        self.folding.result(tally)
    }

    fn of_nothing(&self) -> Option<F::Out> {
        self.folding.result(Self::EMPTY)
    }
}
