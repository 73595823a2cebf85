//! Runs a fold from each partition's start: along the rows if they are in order, and else by position.

use std::ops::Range;

use super::arrangement::{Arrangement, Partitions};
use super::fold::{Fold, Folding, Tally};
use super::output::{Filled, Held, Output, Sink};
use super::sort::blocks;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{Parallel, pieces};
use crate::base::simd::fetching;

impl<F: Fold> Folding<'_, F> {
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
}
