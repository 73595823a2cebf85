//! Finds a step's windows and the rows in each, having first checked that they fit in memory.

use std::ops::Range;
use std::sync::Arc;

use super::notes;
use super::scale::Scale;
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel;
use crate::base::time::Grid;
use crate::base::words;
use crate::engine::exec::{Context, Evaluator, keys};
use crate::engine::kernel::{Arrangement, Axis, Found, Panes, Partitions, SortColumn, Timeline};
use crate::plan::{TimeWindow, WindowOutput, WindowShape};
use crate::table::{Array, Table, Value};

/// What finding and holding one window costs, before its aggregates.
const WINDOW_BYTES: usize = 96;

/// What the windows are runs of.
pub enum Members {
    /// By group, in the order of the keys, and then by time.
    Rows(Arc<Arrangement>),
    Panes(Panes),
}

impl Members {
    pub fn layout(&self, job: &Job) -> Result<&Partitions> {
        match self {
            Self::Rows(arrangement) => arrangement.layout(job),
            Self::Panes(panes) => Ok(&panes.layout),
        }
    }

    /// The input rows at these positions.
    pub(super) fn count_rows(
        &self,
        positions: impl Iterator<Item = Range<usize>>,
        context: &Context,
    ) -> Result<usize> {
        let members = &self.layout(&context.job)?.rows;
        let Self::Panes(panes) = self else {
            return Ok(count(positions.flatten().map(|position| members[position] as usize), context));
        };
        let mut wanted = memory::filled(false, panes.cells.count);
        positions.flatten().for_each(|position| wanted[members[position] as usize] = true);
        let cells = panes.cells.ids.iter().enumerate().filter(|(_, cell)| wanted[**cell as usize]);
        Ok(count(cells.map(|(row, _)| row), context))
    }
}

/// A condensed row counts for all that it stands for.
fn count(rows: impl Iterator<Item = usize>, context: &Context) -> usize {
    match &context.condensed {
        Some(condensed) => condensed.rows(rows),
        None => rows.count(),
    }
}

pub struct Windows {
    pub members: Members,
    pub keys: Vec<Array>,
    pub found: Found,
    pub starts: Array,
    pub ends: Array,
    /// A member of each window's group, when empty windows were added.
    filled_groups: Option<Vec<u32>>,
}

impl Windows {
    /// The windows as runs of rows, with the rows' arrangement.
    pub fn of_rows(window: &TimeWindow, evaluator: &Evaluator) -> Result<(Self, Arc<Arrangement>)> {
        let windows = Self::find(window, evaluator, false)?;
        let Members::Rows(arrangement) = &windows.members else {
            fail!("these windows are not runs of rows")
        };
        let arrangement = arrangement.clone();
        Ok((windows, arrangement))
    }

    /// With `by_pane`, the windows are runs of panes if that is less work.
    pub fn find(window: &TimeWindow, evaluator: &Evaluator, by_pane: bool) -> Result<Self> {
        let (context, table, scale) = (evaluator.context(), evaluator.table(), Scale::new(window)?);
        let (job, keys) = (&context.job, keys::group_keys(keys::exprs(&window.by), evaluator)?);
        let times = scale.finite(&table.column(&window.time)?.array()?);
        let (grid, starts) = (scale.grid(window)?, scale.starts(window)?);

        let mut panes = None;
        if let Some(grid) = grid.as_ref().filter(|_| by_pane) {
            let ticks = scale.placed(&times, window)?;
            let (least, greatest) = ticks.exact_range().unwrap_or_default();
            panes = Panes::new(
                &keys,
                &context.groups(&keys, table.rows())?,
                &ticks,
                grid.panes(least..greatest),
                job,
            )?;
        }
        let (ticks, members) = match panes {
            Some(panes) => (panes.times.clone(), Members::Panes(panes)),
            None => {
                let order = vec![SortColumn::ascending(times.clone())];
                let arrangement =
                    context.arrange(&keys, order, table.rows(), window.output != WindowOutput::Label)?;
                (scale.placed(arrangement.first_key(job)?, window)?, Members::Rows(arrangement))
            }
        };
        let timeline = Timeline::new(members.layout(job)?, &ticks);
        let mut found = match (&window.shape, &grid) {
            (WindowShape::Session { gap }, _) => timeline.sessions(&scale.ruler(gap)?, &starts, job)?,
            (_, Some(grid)) => {
                admit(&timeline, grid, &starts, window, job)?;
                timeline.on_grid(grid, &starts, job)?
            }
            (_, None) => fail!("this window has no grid"),
        };
        let all_covered =
            found.covered().map(|run| run.len()).sum::<usize>() == ticks.len() - ticks.null_count();
        let outside = if all_covered {
            0
        } else {
            count(times.validity().set_indices(), context) - members.count_rows(found.covered(), context)?
        };
        let untimed = times.nulls().map_or(0, |nulls| count((!nulls.inner()).set_indices(), context));
        notes::left_out(window, untimed, outside, job);

        let mut filled_groups = None;
        if let Some(grid) = &grid {
            let sampled = context.condensed.as_ref().and_then(|condensed| condensed.times.as_ref());
            notes::thin_ends(window, &scale, grid, sampled.unwrap_or(&times), &members, &found, context)?;
            notes::empty_windows(window, &scale, grid, timeline.layout, &found, job)?;
            let groups = timeline.layout.partitions().len().max(usize::from(window.by.is_empty()));
            if let WindowOutput::Aggregate { outputs, fill: Some(_) } = &window.output
                && let Some(extremes) = extremes(&found, window, &starts).filter(|_| groups > 0)
            {
                let span = extremes.0.0..extremes.1.0 + 1;
                job.admit(
                    "`fill`",
                    grid.count(span.clone()).saturating_mul(groups as u128),
                    WINDOW_BYTES + 32 * outputs.len(),
                )?;
                let (filled, rows) = found.filled(timeline.layout, grid, span, extremes, job)?;
                (found, filled_groups) = (filled, Some(rows));
            }
        }
        let (starts, ends) = (scale.bounds(&found.starts)?, scale.bounds(&found.ends)?);
        notes::clock_changes(&starts, &ends, job);
        Ok(Self { members, keys, found, starts, ends, filled_groups })
    }

    /// An input row of each window's group.
    pub fn group_rows(&self, job: &Job) -> Result<Vec<u32>> {
        let members = &self.members.layout(job)?.rows;
        let row = |member: u32| {
            if let Members::Panes(panes) = &self.members { panes.group_row(member) } else { member }
        };
        Ok(match &self.filled_groups {
            Some(members) => parallel::map(members, row),
            None => parallel::map(&self.found.runs, |run| row(members[run.start as usize])),
        })
    }
}

type Edges = (i128, i128);

/// The first and last windows that `fill` covers, as start and end.
fn extremes(found: &Found, window: &TimeWindow, allowed: &Range<i128>) -> Option<(Edges, Edges)> {
    let (starts, ends) = (Axis::new(&found.starts, false), Axis::new(&found.ends, false));
    let all = || (0..found.runs.len()).map(|at| (starts.get(at), ends.get(at)));
    let first = if window.from.is_some() { Some((allowed.start, i128::MIN)) } else { all().min() };
    let last = if window.to.is_some() { Some((allowed.end - 1, i128::MAX)) } else { all().max() };
    first.zip(last)
}

/// What a labelled row takes at the peak: its source, its id, its window and the two bounds.
const LABEL_BYTES: usize = 48;

/// Refuses overlapping windows that would make more rows than memory holds.
fn admit(
    timeline: &Timeline,
    grid: &Grid,
    allowed: &Range<i128>,
    window: &TimeWindow,
    job: &Job,
) -> Result<()> {
    let (size, step) = grid.size_and_step();
    let most = (size as u128).div_ceil(step as u128).saturating_mul(timeline.layout.rows.len() as u128);
    if size <= step || job.has_room(most.saturating_mul(WINDOW_BYTES as u128)) {
        return Ok(());
    }
    let (mut windows, mut memberships) = (0u128, 0u128);
    for partition in timeline.layout.partitions() {
        let mut counted_to = allowed.start;
        for position in timeline.timed(partition) {
            job.check()?;
            let past = timeline.axis.get(position) + 1;
            let own = (past - size).max(allowed.start)..past.min(allowed.end);
            memberships = memberships.saturating_add(grid.count(own.clone()).max(1));
            windows = windows.saturating_add(grid.count(own.start.max(counted_to)..own.end));
            counted_to = own.end;
        }
    }
    match window.output {
        WindowOutput::Label => job
            .admit("the window", memberships, LABEL_BYTES)
            .and_then(|()| job.admit("the window", windows, WINDOW_BYTES)),
        WindowOutput::Aggregate { .. } | WindowOutput::Apply(_) => {
            job.admit("the window", windows, WINDOW_BYTES)
        }
    }
}

/// Holds the times to the distance from the origin that another engine's spelling allows.
pub(super) fn check_reach(window: &TimeWindow, table: &Table) -> Result<()> {
    let (Some(reach), WindowShape::Grid(grid)) = (window.reach, &window.shape) else { return Ok(()) };
    let times = table.column(&window.time)?.array()?;
    let (Value::Exact(origin), Some(origin_tick), Some(tick)) =
        (&grid.origin.value, grid.origin.ty.tick_nanos(), times.ty().tick_nanos())
    else {
        return Ok(());
    };
    let far = |time: i128| (time * tick - origin * origin_tick).abs() > reach;
    if times.exact_range().is_some_and(|(least, greatest)| far(least) || far(greatest)) {
        let rows = times
            .to_i128()
            .iter()
            .enumerate()
            .filter(|(row, time)| times.is_valid(*row) && far(**time))
            .count();
        let rows = words::count(rows, "row");
        fail!(
            "`{}` is more than 2^63 nanoseconds (about 292 years) from the origin in {rows}; `window` has no such limit",
            window.time
        );
    }
    Ok(())
}
