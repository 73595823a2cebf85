//! Aggregates as states that combine, and the three ways to run one: over whole groups, as a
//! running value, and over sliding frames. A value is never subtracted, so it leaves no trace.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use bytemuck::Pod;

use super::arrangement::{Arrangement, Layout};
use super::frames::{Batch, Reducer, Run, Sink};
use super::groups::Groups;
use super::output::{Filled, Output};
use crate::error::Result;
use crate::job::Job;
use crate::parallel::{Parallel, pieces};

pub(super) trait Fold: Sync {
    type Item: Copy + Send;
    type State: Copy + Send + Sync;
    type Out: Pod;

    const EMPTY: Self::State;

    fn item(&self, row: usize) -> Self::Item;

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
}

/// A fold, with the rows that count and the fewest that give a result.
pub(super) struct Folding<'a, F> {
    pub fold: F,
    pub valid: Option<&'a BooleanBuffer>,
    pub min_values: u32,
}

type Tally<F> = (<F as Fold>::State, u32);

impl<F: Fold> Folding<'_, F> {
    const NONE: Tally<F> = (F::EMPTY, 0);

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

    fn join(&self, earlier: Tally<F>, later: Tally<F>) -> Tally<F> {
        (self.fold.merge(earlier.0, later.0), earlier.1 + later.1)
    }

    /// Adds `rows` to their groups' tallies, showing each row's tally to `seen`.
    #[inline(always)]
    fn scan(
        &self,
        groups: &Groups,
        rows: Range<usize>,
        tallies: &mut [Tally<F>],
        job: &Job,
        seen: impl Fn(usize, Tally<F>),
    ) -> Result<()> {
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
                for (id, row) in groups.ids[block.clone()].iter().zip(block) {
                    let tally = &mut tallies[*id as usize];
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
            let mut tallies = vec![Self::NONE; groups.count];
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

    /// A result for each group id.
    pub fn by_group(&self, groups: &Groups, job: &Job) -> Result<Filled<F::Out>> {
        let totals = self.totals(groups, groups.ids.len(), groups.part_size(job), job)?.pop();
        let totals = totals.unwrap_or_else(|| vec![Self::NONE; groups.count]);
        Output::fill(groups.count, |output| {
            totals.iter().enumerate().for_each(|(id, tally)| output.set(id, self.result(*tally)));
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
            carried.insert(0, vec![Self::NONE; groups.count]);
            pieces(len, size).zip(carried).par_each(|(part, mut tallies)| {
                self.scan(groups, part, &mut tallies, job, |row, tally| output.set(row, self.result(tally)))
            })
        })
    }

    fn run_by_position(&self, layout: &Layout, output: &Output<F::Out>, job: &Job) -> Result<()> {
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
            layout.rows[tail.clone()]
                .iter()
                .take_while(|_| *carries)
                .for_each(|row| self.add(&mut tally, *row as usize));
            job.check().map(|()| tally)
        };
        let tails = tasks.iter().par_try(tail)?;
        let mut carried = vec![Self::NONE];
        for ((task, tail, carries), tally) in tasks.iter().zip(tails) {
            let continues = *carries && tail == task;
            carried.push(if continues { self.join(carried[carried.len() - 1], tally) } else { tally });
        }
        tasks.into_iter().zip(carried).par_each(|((task, ..), mut tally)| {
            for (_, segment) in layout.segments(task) {
                for rows in layout.rows[segment].chunks(job.grain()) {
                    job.check()?;
                    for row in rows {
                        self.add(&mut tally, *row as usize);
                        output.set(*row as usize, self.result(tally));
                    }
                }
                tally = Self::NONE;
            }
            Ok(())
        })
    }
}

/// Two stacks: a frame is a stored suffix of older rows, merged with the total of the newer ones.
struct Slider<'a, F: Fold> {
    fold: &'a F,
    items: &'a [F::Item],
    /// The state of the `n` items before `middle`, at index `n`.
    suffixes: &'a mut Vec<F::State>,
    middle: usize,
    /// The state of `middle..end`.
    newer: F::State,
    end: usize,
}

impl<'a, F: Fold> Slider<'a, F> {
    fn new(fold: &'a F, items: &'a [F::Item], suffixes: &'a mut Vec<F::State>) -> Self {
        suffixes.clear();
        suffixes.push(F::EMPTY);
        Self { fold, items, suffixes, middle: 0, newer: F::EMPTY, end: 0 }
    }

    #[inline(always)]
    fn state(&mut self, run: Run) -> F::State {
        let (start, end) = (run.start as usize, run.end as usize);
        if self.middle.wrapping_sub(start) >= self.suffixes.len() || end < self.end {
            self.restack(start, end);
        }
        while self.end < end {
            self.newer = self.fold.append(self.newer, self.items[self.end]);
            self.end += 1;
        }
        self.fold.merge(self.suffixes[self.middle - start], self.newer)
    }

    #[inline(always)]
    fn restack(&mut self, start: usize, end: usize) {
        // A frame that shares no row with the last one, as when tumbling, needs no suffixes.
        self.middle = if start >= self.end { start } else { end };
        (self.newer, self.end) = (F::EMPTY, self.middle);
        self.suffixes.truncate(1);
        let (fold, mut state) = (self.fold, F::EMPTY);
        self.suffixes.extend(self.items[start..self.middle].iter().rev().map(|item| {
            state = fold.prepend(*item, state);
            state
        }));
    }
}

impl<F: Fold> Reducer for Folding<'_, F> {
    type Out = F::Out;
    type Scratch = (Vec<F::Item>, [Vec<F::State>; 3]);

    fn reduce(&self, batch: &Batch, (items, stacks): &mut Self::Scratch, sink: &Sink<F::Out>) -> Result<()> {
        items.clear();
        items.extend(batch.rows.iter().map(|row| self.fold.item(*row as usize)));
        if batch.parts == 1 {
            let mut slider = Slider::new(&self.fold, items, &mut stacks[0]);
            for (frame, run) in batch.runs.iter().enumerate() {
                sink.set(frame, self.result((slider.state(*run), run.size())));
            }
        } else {
            let mut sliders = stacks.each_mut().map(|stack| Slider::new(&self.fold, items, stack));
            for (frame, runs) in batch.frames().enumerate() {
                let parts =
                    sliders.iter_mut().zip(runs).map(|(slider, run)| (slider.state(*run), run.size()));
                sink.set(
                    frame,
                    self.result(parts.fold(Self::NONE, |earlier, later| self.join(earlier, later))),
                );
            }
        }
        Ok(())
    }
}
