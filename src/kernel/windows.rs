//! Finds the time windows that hold rows. With the rows in order of group and time, each window
//! is a run of positions, so overlapping windows repeat nothing and aggregate like any frames.

use std::ops::Range;

use arrow_buffer::NullBuffer;

use super::arrangement::Layout;
use super::axis::{Axis, Ruler};
use super::bounds::non_null;
use super::frames::Run;
use super::output::Slots;
use crate::error::Result;
use crate::job::Job;
use crate::parallel::{Parallel, pieces};
use crate::table::{Array, NO_ROW, Type};
use crate::time::Grid;

/// Times by position: rising within each partition, with nulls last.
pub struct Timeline<'a> {
    pub layout: &'a Layout,
    pub axis: Axis,
    pub nulls: Option<NullBuffer>,
}

/// Windows in order of group, start and end.
pub struct Found {
    /// Ints on the timeline's axis.
    pub starts: Array,
    pub ends: Array,
    pub runs: Vec<Run>,
}

/// Integers that are kept in 64 bits until one needs more.
#[derive(Default)]
struct Edges {
    narrow: Vec<i64>,
    wide: Vec<i128>,
}

impl Edges {
    #[inline]
    fn push(&mut self, edge: i128) {
        match i64::try_from(edge) {
            Ok(edge) if self.wide.is_empty() => self.narrow.push(edge),
            _ => self.wide.extend(self.narrow.drain(..).map(i128::from).chain([edge])),
        }
    }

    fn finish(self) -> Array {
        if self.wide.is_empty() { Array::ints(self.narrow) } else { Array::wide(Type::Int, self.wide, None) }
    }
}

#[derive(Default)]
struct Finder {
    starts: Edges,
    ends: Edges,
    runs: Vec<Run>,
}

impl Finder {
    #[inline]
    fn push(&mut self, start: i128, end: i128, run: Run) {
        self.starts.push(start);
        self.ends.push(end);
        self.runs.push(run);
    }

    fn join(parts: Vec<Self>) -> Found {
        let (mut starts, mut ends, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            starts.push(part.starts.finish());
            ends.push(part.ends.finish());
            runs.push(part.runs);
        }
        let joined = |parts: &[Array]| Array::concat(&Type::Int, parts);
        let (starts, (ends, runs)) =
            rayon::join(|| joined(&starts), || rayon::join(|| joined(&ends), || runs.concat()));
        Found { starts, ends, runs }
    }
}

impl Timeline<'_> {
    /// The positions of a partition that have a time.
    pub fn timed(&self, partition: Range<usize>) -> Range<usize> {
        self.nulls.as_ref().map_or(partition.clone(), |nulls| non_null(nulls, partition))
    }

    /// Runs `find(timed positions of a partition, some of them, finder)` over all positions. Each
    /// window is found by the call that is given its first row.
    fn search<State>(
        &self,
        job: &Job,
        state: impl Fn() -> State + Sync,
        find: impl Fn(&mut State, Range<usize>, Range<usize>, &mut Finder) -> Result<()> + Sync,
    ) -> Result<Found> {
        let search = |piece: Range<usize>| {
            let (mut state, mut finder) = (state(), Finder::default());
            for (partition, segment) in self.layout.segments(piece) {
                let timed = self.timed(partition);
                let own = segment.start.max(timed.start)..segment.end.min(timed.end);
                find(&mut state, timed, own, &mut finder)?;
            }
            job.check().map(|()| finder)
        };
        pieces(self.layout.rows.len(), job.grain()).par_try(search).map(Finder::join)
    }

    /// The grid's windows that start in `starts` and hold a row.
    pub fn on_grid(&self, grid: &Grid, starts: &Range<i128>, job: &Job) -> Result<Found> {
        let even = grid.even_tumbling();
        self.search(
            job,
            || grid.clone(),
            |grid, timed, own, finder| {
                let (mut first, mut last, mut tumbled) = (own.start, own.start, None);
                while first < own.end {
                    let time = self.axis.get(first);
                    let opens_after =
                        if first > timed.start { self.axis.get(first - 1) + 1 } else { i128::MIN };
                    let opening = opens_after.max(starts.start)..starts.end.min(time + 1);
                    let mut found = |start: i128, end: i128| {
                        last = self.axis.seek(first..timed.end, last, end);
                        finder.push(start, end, Run::new(first, last));
                        job.check()
                    };
                    let next_start = match even {
                        // Most often the row is in the very next window, which spares a division.
                        Some((origin, size)) => {
                            let next = tumbled.filter(|start: &i128| time - start < size);
                            let start = next.unwrap_or_else(|| {
                                origin + crate::time::floor_div(time - origin, size) * size
                            });
                            if opening.contains(&start) {
                                found(start, start + size)?;
                            }
                            *tumbled.insert(start + size)
                        }
                        None => grid.visit(opening, time, &mut found)?,
                    };
                    if time >= starts.end {
                        break;
                    }
                    first = self.axis.seek(
                        first + 1..timed.end,
                        if even.is_some() { last } else { first },
                        next_start,
                    );
                }
                Ok(())
            },
        )
    }

    /// Runs of rows no more than `gap` apart. Each ends `gap` after its last row.
    pub fn sessions(&self, gap: &Ruler, starts: &Range<i128>, job: &Job) -> Result<Found> {
        self.search(
            job,
            || gap.clone(),
            |gap, timed, own, finder| {
                let opens = |gap: &mut Ruler, at: usize| {
                    at == timed.start || self.axis.get(at) >= gap.target(self.axis.get(at - 1), true)
                };
                let mut first = own.clone().find(|at| opens(gap, *at)).unwrap_or(own.end);
                while first < own.end {
                    let next = (first + 1..timed.end).find(|at| opens(gap, *at)).unwrap_or(timed.end);
                    if starts.contains(&self.axis.get(first)) {
                        finder.push(
                            self.axis.get(first),
                            gap.target(self.axis.get(next - 1), false),
                            Run::new(first, next),
                        );
                    }
                    first = next;
                }
                Ok(())
            },
        )
    }
}

impl Found {
    /// How many positions are in at least one window.
    pub fn covered(&self) -> usize {
        let mut reached = 0;
        self.runs
            .iter()
            .map(|run| {
                let new = run.end.saturating_sub(reached.max(run.start));
                reached = reached.max(run.end);
                new as usize
            })
            .sum()
    }

    /// Gives every group each of the grid's windows that start in `starts` and lie, by start and
    /// then end, from `first` to `last`. Also returns one row of each window's group.
    pub fn filled(
        &self,
        layout: &Layout,
        grid: &Grid,
        starts: Range<i128>,
        (first, last): ((i128, i128), (i128, i128)),
        job: &Job,
    ) -> Result<(Self, Vec<u32>)> {
        let mut all = Vec::new();
        grid.clone().visit(starts, i128::MIN, &mut |start, end| {
            all.extend(Some((start, end)).filter(|window| (first..=last).contains(window)));
            job.check()
        })?;
        let (starts, ends) = (Axis::new(&self.starts, false), Axis::new(&self.ends, false));
        let (mut finder, mut group_rows, mut next) = (Finder::default(), Vec::new(), 0);
        for partition in layout.partitions().chain(layout.rows.is_empty().then_some(0..0)) {
            job.check()?;
            let mut reached = partition.start;
            for &(start, end) in &all {
                let here = |run: &&Run| {
                    (run.start as usize) < partition.end && (starts.get(next), ends.get(next)) == (start, end)
                };
                let run = self.runs.get(next).filter(here).copied();
                next += usize::from(run.is_some());
                reached = run.map_or(reached, |run| run.end as usize);
                finder.push(start, end, run.unwrap_or(Run::new(reached, reached)));
            }
            group_rows.resize(finder.runs.len(), layout.rows.get(partition.start).copied().unwrap_or(NO_ROW));
        }
        Ok((Finder::join(vec![finder]), group_rows))
    }

    /// For each row in row order, each of its windows, or [`NO_ROW`] once if it has none. Also
    /// gives the row of each entry, unless every row has exactly one.
    pub fn by_row(&self, layout: &Layout, job: &Job) -> Result<(Vec<u32>, Option<Vec<u32>>)> {
        let rows = &layout.rows;
        if self.runs.windows(2).all(|pair| pair[0].end <= pair[1].start) {
            let mut windows = vec![NO_ROW; rows.len()];
            let slots = Slots::new(&mut windows);
            pieces(rows.len(), job.grain()).par_each(|piece| {
                let from = self.runs.partition_point(|run| run.end as usize <= piece.start);
                for (run, window) in self.runs[from..]
                    .iter()
                    .zip(from as u32..)
                    .take_while(|(run, _)| (run.start as usize) < piece.end)
                {
                    let inside = piece.start.max(run.start as usize)..piece.end.min(run.end as usize);
                    rows[inside].iter().for_each(|row| slots.set(*row as usize, window));
                }
                job.check()
            })?;
            return Ok((windows, None));
        }
        let mut changes = vec![0u32; rows.len() + 1];
        for run in &self.runs {
            changes[run.start as usize] = changes[run.start as usize].wrapping_add(1);
            changes[run.end as usize] = changes[run.end as usize].wrapping_sub(1);
        }
        let (mut counts, mut open) = (vec![0; rows.len()], 0u32);
        for (row, change) in rows.iter().zip(changes) {
            open = open.wrapping_add(change);
            counts[*row as usize] = open.max(1);
        }
        let total = counts.iter().map(|count| u128::from(*count)).sum();
        job.admit("the window", total, 32)?;
        let mut sources = Vec::with_capacity(total as usize);
        let first_entry = |(count, row): (&u32, u32)| {
            sources.resize(sources.len() + *count as usize, row);
            sources.len() as u32 - count
        };
        let firsts: Vec<u32> = counts.iter().zip(0..).map(first_entry).collect();
        let mut windows = vec![NO_ROW; sources.len()];
        let slots = Slots::new(&mut windows);
        // Each piece of the positions takes its own part of every window that reaches it.
        let reach: Vec<u32> = self
            .runs
            .iter()
            .scan(0, |reach, run| {
                *reach = run.end.max(*reach);
                Some(*reach)
            })
            .collect();
        pieces(rows.len(), job.grain()).par_each(|piece| {
            let mut next: Vec<u32> = rows[piece.clone()].iter().map(|row| firsts[*row as usize]).collect();
            let from = reach.partition_point(|reach| *reach as usize <= piece.start);
            for (run, window) in self.runs[from..]
                .iter()
                .zip(from as u32..)
                .take_while(|(run, _)| (run.start as usize) < piece.end)
            {
                let inside = |position: u32| (position as usize).clamp(piece.start, piece.end) - piece.start;
                for next in &mut next[inside(run.start)..inside(run.end)] {
                    slots.set(*next as usize, window);
                    *next += 1;
                }
                job.check()?;
            }
            Ok(())
        })?;
        Ok((windows, Some(sources)))
    }
}
