//! Finds the time windows that hold rows. With the rows in order of group and time, each window
//! is a run of positions, so overlapping windows repeat nothing and aggregate like any frames.

use std::ops::Range;

use arrow_buffer::NullBuffer;

use super::arrangement::Partitions;
use super::axis::{Axis, Ruler, gallop};
use super::bounds::non_null;
use super::frames::Run;
use super::output::Slots;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, pieces};
use crate::base::time::Grid;
use crate::table::{Array, NO_ROW, Type};

/// Times by position: rising within each partition, with nulls last.
pub struct Timeline<'a> {
    pub layout: &'a Partitions,
    pub axis: Axis,
    nulls: Option<NullBuffer>,
    range: Option<(i128, i128)>,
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
    #[inline(always)]
    fn push(&mut self, edge: i128) {
        match i64::try_from(edge) {
            Ok(edge) if self.wide.is_empty() => memory::push(&mut self.narrow, edge),
            _ => {
                memory::reserve(&mut self.wide, self.narrow.len() + 1);
                self.wide.extend(self.narrow.drain(..).map(i128::from).chain([edge]));
            }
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
    #[inline(always)]
    fn push(&mut self, start: i128, end: i128, run: Run) {
        self.starts.push(start);
        self.ends.push(end);
        memory::push(&mut self.runs, run);
    }

    fn join(parts: Vec<Self>) -> Found {
        let (mut starts, mut ends, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            starts.push(part.starts.finish());
            ends.push(part.ends.finish());
            runs.push(part.runs);
        }
        let joined = |parts: &[Array]| Array::concat(&Type::Int, parts);
        Found { starts: joined(&starts), ends: joined(&ends), runs: parallel::concat(&runs) }
    }
}

impl<'a> Timeline<'a> {
    pub fn new(layout: &'a Partitions, ticks: &Array) -> Self {
        let mut timeline =
            Self { layout, axis: Axis::new(ticks, false), nulls: ticks.nulls().cloned(), range: None };
        let timed =
            layout.partitions().map(|partition| timeline.timed(partition)).filter(|timed| !timed.is_empty());
        let ranges = timed.map(|timed| (timeline.axis.get(timed.start), timeline.axis.get(timed.end - 1)));
        timeline.range = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        timeline
    }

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
        if let (Some((origin, step, size)), Axis::Narrow(times)) = (grid.even(), &self.axis)
            && let (Ok(origin), Ok(step), Ok(size)) =
                (i64::try_from(origin.rem_euclid(step)), i64::try_from(step), i64::try_from(size))
            && self.range.is_some_and(|(least, greatest)| {
                least.abs().max(greatest.abs()) + i128::from(size) + 2 * i128::from(step) < i64::MAX.into()
            })
        {
            let limit = |start: i128| start.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            return self.on_even_grid(
                times,
                (origin, step, size),
                limit(starts.start)..limit(starts.end),
                job,
            );
        }
        self.search(
            job,
            || grid.clone(),
            |grid, timed, own, finder| {
                let (mut first, mut last) = (own.start, own.start);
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
                    let next_start = grid.visit(opening, time, &mut found)?;
                    if time >= starts.end {
                        break;
                    }
                    first = self.axis.seek(first + 1..timed.end, first, next_start);
                }
                Ok(())
            },
        )
    }

    /// [`Self::on_grid`] by plain arithmetic, for windows of one size at even steps.
    fn on_even_grid(
        &self,
        times: &[i64],
        (origin, step, size): (i64, i64, i64),
        starts: Range<i64>,
        job: &Job,
    ) -> Result<Found> {
        let start_from = |time: i64| time + (origin - time).rem_euclid(step);
        self.search(
            job,
            || (),
            |(), timed, own, finder| {
                let Some(time) = times[..own.end].get(own.start) else { return Ok(()) };
                let times = &times[..timed.end];
                let after_last = if own.start > timed.start { times[own.start - 1] + 1 } else { i64::MIN };
                let (mut start, mut first, mut last) =
                    (start_from((time - size + 1).max(after_last)), own.start, own.start);
                while start < starts.end {
                    first += gallop(&times[first..], 0, |time| *time < start);
                    if first >= own.end {
                        break;
                    }
                    let earliest = (times[first] - size + 1).max(starts.start.min(times[first] + 1));
                    if start < earliest {
                        start = start_from(earliest);
                        continue;
                    }
                    last = last.max(first);
                    last += gallop(&times[last..], 0, |time| *time < start + size);
                    finder.push(start.into(), (start + size).into(), Run::new(first, last));
                    (start, first) = (start + step, if step >= size { last } else { first });
                    job.check()?;
                }
                Ok(())
            },
        )
    }

    /// Runs of rows no more than `gap` apart. Each ends `gap` after its last row.
    pub fn sessions(&self, gap: &Ruler, starts: &Range<i128>, job: &Job) -> Result<Found> {
        self.search(
            job,
            || (gap.clone(), Vec::new()),
            |(gap, firsts), timed, own, finder| {
                let opens = |gap: &mut Ruler, at: usize| {
                    at == timed.start || self.axis.get(at) >= gap.target(self.axis.get(at - 1), true)
                };
                firsts.resize(own.len() + 1, 0);
                let mut count = 0;
                let mut note = |at: usize, opens: bool| {
                    firsts[count] = at;
                    count += usize::from(opens);
                };
                match (&self.axis, &*gap) {
                    (Axis::Narrow(times), &Ruler::Fixed { floor, .. })
                        if let Ok(gap) = u64::try_from(floor) =>
                    {
                        own.clone().for_each(|at| {
                            note(at, at == timed.start || times[at].abs_diff(times[at - 1]) > gap)
                        });
                    }
                    _ => own.clone().for_each(|at| note(at, opens(gap, at))),
                }
                if count > 0 {
                    firsts[count] = (own.end..timed.end).find(|at| opens(gap, *at)).unwrap_or(timed.end);
                }
                for run in firsts[..=count].windows(2).filter(|run| starts.contains(&self.axis.get(run[0]))) {
                    finder.push(
                        self.axis.get(run[0]),
                        gap.target(self.axis.get(run[1] - 1), false),
                        Run::new(run[0], run[1]),
                    );
                }
                Ok(())
            },
        )
    }
}

impl Found {
    /// The positions that are in at least one window, each once.
    pub fn covered(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.iter().scan(0, |reached, run| {
            let new = Run::new(run.start.max(*reached) as usize, run.end as usize);
            *reached = run.end.max(*reached);
            Some(new.range())
        })
    }

    /// Gives every group each of the grid's windows that start in `starts` and lie, by start and
    /// then end, from `first` to `last`. Also returns one row of each window's group.
    pub fn filled(
        &self,
        layout: &Partitions,
        grid: &Grid,
        starts: Range<i128>,
        (first, last): ((i128, i128), (i128, i128)),
        job: &Job,
    ) -> Result<(Self, Vec<u32>)> {
        let mut all = Vec::new();
        grid.clone().visit(starts, i128::MIN, &mut |start, end| {
            if (first..=last).contains(&(start, end)) {
                memory::push(&mut all, (start, end));
            }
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
            memory::resize(
                &mut group_rows,
                finder.runs.len(),
                layout.rows.get(partition.start).copied().unwrap_or(NO_ROW),
            );
        }
        Ok((Finder::join(vec![finder]), group_rows))
    }

    /// For each row in row order, each of its windows, or [`NO_ROW`] once if it has none. Also
    /// gives the row of each entry, unless every row has exactly one.
    pub fn by_row(&self, layout: &Partitions, job: &Job) -> Result<(Vec<u32>, Option<Vec<u32>>)> {
        let rows = &layout.rows;
        if self.runs.windows(2).all(|pair| pair[0].end <= pair[1].start) {
            return Ok((layout.label(&self.runs, |window| window as u32, NO_ROW, job)?, None));
        }
        let mut changes = memory::filled(0u32, rows.len() + 1);
        for run in &self.runs {
            changes[run.start as usize] = changes[run.start as usize].wrapping_add(1);
            changes[run.end as usize] = changes[run.end as usize].wrapping_sub(1);
        }
        let (mut counts, mut open) = (memory::filled(0, rows.len()), 0u32);
        for (row, change) in rows.iter().zip(changes) {
            open = open.wrapping_add(change);
            counts[*row as usize] = open.max(1);
        }
        let total = counts.iter().map(|count| u128::from(*count)).sum();
        job.admit("the window", total, 32)?;
        let mut sources = memory::with_capacity(total as usize);
        let first_entry = |(count, row): (&u32, u32)| {
            sources.resize(sources.len() + *count as usize, row);
            sources.len() as u32 - count
        };
        let firsts: Vec<u32> = memory::collect(counts.iter().zip(0..).map(first_entry));
        let mut windows = memory::filled(NO_ROW, sources.len());
        let slots = Slots::new(&mut windows);
        // Each piece of the positions takes its own part of every window that reaches it.
        let reach: Vec<u32> = memory::collect(self.runs.iter().scan(0, |reach, run| {
            *reach = run.end.max(*reach);
            Some(*reach)
        }));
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
