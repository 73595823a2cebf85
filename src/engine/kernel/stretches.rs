//! Stretches as runs of positions: their numbers, the rows in each, and those that intervals make.

use std::ops::Range;

use bytemuck::Pod;

use super::arrangement::{Arrangement, Partitions};
use super::axis::Axis;
use super::bounds::non_null;
use super::fold::{Fold, Folding};
use super::frames::Run;
use super::groups::Groups;
use super::output::Slots;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, Room, pieces};
use crate::base::simd::prefetch_at;
use crate::table::{Array, NO_ROW, Type};

impl Partitions {
    /// The positions, in runs of whole partitions with `least` rows or more.
    pub(super) fn tasks(&self, least: usize) -> Vec<Range<usize>> {
        let (mut tasks, mut start) = (Vec::new(), 0);
        while start < self.rows.len() {
            let end = self.partition_at(self.rows.len().min(start + least) - 1).end;
            tasks.push(start..end);
            start = end;
        }
        tasks
    }

    /// The place of each run in its partition, from 1.
    pub fn numbers(&self, runs: &[Run], job: &Job) -> Vec<i64> {
        parallel::collect(runs.len(), job.grain(), |piece| {
            let (mut first, mut end) = (0, 0);
            piece.map(move |index| {
                if runs[index].start as usize >= end {
                    let partition = self.partition_at(runs[index].start as usize);
                    let starts_before = |run: &Run| (run.start as usize) < partition.start;
                    first = if end == 0 { runs[..index].partition_point(starts_before) } else { index };
                    end = partition.end;
                }
                (index - first) as i64 + 1
            })
        })
    }

    /// For each row, the `value` of the run that it is in, or else `none`. The runs do not overlap.
    pub fn label<T: Pod + Send + Sync>(
        &self,
        runs: &[Run],
        value: impl Fn(usize) -> T + Sync,
        none: T,
        job: &Job,
    ) -> Result<Vec<T>> {
        let mut labels = parallel::by_row(self.rows.len(), |_| none);
        let slots = Slots::new(&mut labels);
        pieces(self.rows.len(), job.grain()).par_each(|piece| {
            let from = runs.partition_point(|run| run.end as usize <= piece.start);
            for (run, index) in
                runs[from..].iter().zip(from..).take_while(|(run, _)| (run.start as usize) < piece.end)
            {
                let (inside, label) =
                    (piece.start.max(run.start as usize)..piece.end.min(run.end as usize), value(index));
                inside.for_each(|position| slots.set_row(&self.rows, position, label));
            }
            job.check()
        })?;
        Ok(labels)
    }
}

/// Intervals by position: in order of their starts within each partition, those with no start last.
pub struct Intervals<'a> {
    layout: &'a Partitions,
    keys: &'a Array,
    starts: Axis,
    end_values: Array,
    ends: Axis,
}

impl<'a> Intervals<'a> {
    /// The arrangement's order key is the start, and `ends` are of its type.
    pub fn new(arrangement: &'a Arrangement, ends: &Array, job: &Job) -> Result<Self> {
        let (layout, keys) = (arrangement.layout(job)?, arrangement.first_key(job)?);
        let end_values = arrangement.by_position(ends, job)?;
        Ok(Self {
            layout,
            keys,
            starts: Axis::new(keys, false),
            ends: Axis::new(&end_values, false),
            end_values,
        })
    }

    #[inline(always)]
    fn end(&self, position: usize) -> i128 {
        if self.end_values.is_valid(position) { self.ends.get(position) } else { i128::MAX }
    }

    fn started(&self, partition: Range<usize>) -> Range<usize> {
        self.keys.nulls().map_or(partition.clone(), |nulls| non_null(nulls, partition))
    }

    /// The runs of intervals that overlap or touch, and where each run ends.
    pub fn merged(&self, job: &Job) -> Result<(Vec<Run>, Array)> {
        let merge = |task: Range<usize>| {
            let (mut runs, mut lasts) = (Vec::new(), Vec::new());
            for (partition, _) in self.layout.segments(task) {
                let Range { start: mut first, end } = self.started(partition);
                while first < end {
                    let (mut last, mut reach, mut next) = (first, self.end(first), first + 1);
                    while next < end && self.starts.get(next) <= reach {
                        last = std::hint::select_unpredictable(self.end(next) > reach, next, last);
                        reach = reach.max(self.end(next));
                        next += 1;
                    }
                    memory::push(&mut runs, Run::new(first, next));
                    memory::push(&mut lasts, last as u32);
                    first = next;
                }
            }
            job.check().map(|()| (runs, lasts))
        };
        let (runs, lasts): (Vec<_>, Vec<_>) =
            self.layout.tasks(job.grain()).into_iter().par_try(merge)?.into_iter().unzip();
        Ok((parallel::concat(&runs), self.end_values.take(&parallel::concat(&lasts))))
    }

    /// For each position, the first in its partition whose start the interval no longer holds.
    pub fn reaches(&self, job: &Job) -> Result<Vec<u32>> {
        let fill = |piece: Range<usize>, room: &mut Room<u32>| {
            for (partition, segment) in self.layout.segments(piece) {
                let started = self.started(partition.clone());
                room.extend(segment.map(|position| match position < started.end {
                    true => self.starts.seek(started.clone(), position + 1, self.end(position)) as u32,
                    false => partition.end as u32,
                }));
            }
            job.check()
        };
        Ok(parallel::assemble(self.layout.rows.len(), job.grain(), &fill)?.0)
    }

    /// For each row, the intervals that hold its start. An empty one counts itself too.
    pub fn concurrent(&self, starts: &Array, job: &Job) -> Result<Array> {
        let (reaches, rows) = (self.reaches(job)?, &self.layout.rows);
        let mut counts = parallel::zeros(rows.len());
        let slots = Slots::new(&mut counts);
        self.layout.tasks(job.grain()).into_iter().par_with(|closing: &mut Vec<u32>, task| {
            for (partition, _) in self.layout.segments(task) {
                closing.clear();
                memory::resize(closing, partition.len() + 1, 0);
                reaches[partition.clone()]
                    .iter()
                    .for_each(|reach| closing[*reach as usize - partition.start] += 1);
                let (started, mut closed, mut peers_end) = (self.started(partition), 0, 0);
                for position in started.clone() {
                    while peers_end <= position
                        || peers_end < started.end && self.starts.get(peers_end) == self.starts.get(position)
                    {
                        peers_end = peers_end.max(position) + 1;
                    }
                    closed += closing[position - started.start] as usize;
                    let own = usize::from(reaches[position] as usize <= position);
                    slots.set_row(rows, position, (peers_end - started.start - closed + own) as i64);
                }
                job.check()?;
            }
            Ok(())
        })?;
        Ok(Array::exact(Type::Int, counts, starts.nulls().cloned()))
    }
}

/// For each run, the first position of the next one in its partition, or else [`NO_ROW`].
pub fn next_starts(runs: &[Run], numbers: &[i64]) -> Vec<u32> {
    parallel::by_row(runs.len(), |index| match numbers.get(index + 1) {
        Some(2..) => runs[index].end,
        _ => NO_ROW,
    })
}

/// Counts the runs of equal ids.
#[derive(Clone, Copy)]
struct Changes<'a>(&'a [u32]);

#[derive(Clone, Copy)]
struct Ends {
    first: u32,
    last: u32,
    runs: u32,
}

impl Fold for Changes<'_> {
    type Item = u32;
    type State = Ends;
    type Out = i64;
    const EMPTY: Ends = Ends { first: NO_ROW, last: NO_ROW, runs: 0 };

    #[inline(always)]
    fn item(&self, row: usize) -> u32 {
        self.0[row]
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.0, row);
    }

    #[inline(always)]
    fn lift(&self, id: u32) -> Ends {
        Ends { first: id, last: id, runs: 1 }
    }

    #[inline(always)]
    fn merge(&self, earlier: Ends, later: Ends) -> Ends {
        if later.runs == 0 {
            return earlier;
        }
        Ends {
            first: if earlier.runs == 0 { later.first } else { earlier.first },
            last: later.last,
            runs: earlier.runs + later.runs - u32::from(earlier.last == later.first),
        }
    }

    #[inline(always)]
    fn finish(&self, ends: Ends, _: u32) -> Option<i64> {
        Some(ends.runs.into())
    }
}

/// For each row, the place in its partition of its run of equal `values`. Rows in order are not listed.
pub fn run_numbers(values: Array, arrangement: &Arrangement, job: &Job) -> Result<Array> {
    let ids = Groups::new(std::slice::from_ref(&values), values.len(), job)?.ids;
    let (numbers, _) =
        Folding { fold: Changes(&ids), valid: None, min_values: 0 }.running(arrangement, job)?;
    Ok(Array::ints(numbers))
}
