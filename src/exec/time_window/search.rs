//! Finds a step's windows and the rows in each, having first checked that they fit in memory.

use std::ops::Range;
use std::sync::Arc;

use super::notes;
use super::scale::Scale;
use crate::error::{Result, fail};
use crate::exec::{Evaluator, keys};
use crate::job::Job;
use crate::kernel::{Arrangement, Axis, Found, Groups, SortColumn, Timeline};
use crate::parallel;
use crate::plan::{TimeWindow, WindowOutput, WindowShape};
use crate::table::{Array, Table, Value};
use crate::time::Grid;
use crate::words;

/// What finding and holding one window costs, before its aggregates.
const WINDOW_BYTES: usize = 96;

pub struct Windows {
    /// By group, in the order of the keys, and then by time.
    pub arrangement: Arc<Arrangement>,
    pub keys: Vec<Array>,
    pub found: Found,
    pub starts: Array,
    pub ends: Array,
    /// A row of each window's group, when empty windows were added.
    filled_groups: Option<Vec<u32>>,
}

impl Windows {
    pub fn find(window: &TimeWindow, evaluator: &Evaluator) -> Result<Self> {
        let (context, table, scale) = (evaluator.context(), evaluator.table(), Scale::new(window)?);
        let (job, keys) = (&context.job, keys::group_keys(keys::exprs(&window.by), evaluator)?);
        let times = scale.finite(&table.column(&window.time)?.array()?);
        let arrangement = context.arrange(
            &keys,
            vec![SortColumn::ascending(times)],
            table.rows(),
            window.output != WindowOutput::Label,
        )?;
        let ticks = scale.ticks(arrangement.first_key(job)?, window)?;
        let timeline = Timeline {
            layout: arrangement.layout(job)?,
            axis: Axis::new(&ticks, false),
            nulls: ticks.nulls().cloned(),
        };

        let (grid, starts) = (scale.grid(window)?, scale.starts(window)?);
        let mut found = match (&window.shape, &grid) {
            (WindowShape::Session { gap }, _) => timeline.sessions(&scale.ruler(gap)?, &starts, job)?,
            (_, Some(grid)) => {
                admit(&timeline, grid, &starts, window, job)?;
                timeline.on_grid(grid, &starts, job)?
            }
            (_, None) => fail!("this window has no grid"),
        };
        notes::left_out(window, ticks.null_count(), table.rows() - ticks.null_count() - found.covered(), job);

        let mut filled_groups = None;
        if let Some(grid) = &grid {
            notes::thin_ends(window, &scale, grid, &timeline, &found, job)?;
            let groups = timeline.layout.partitions().len().max(usize::from(window.by.is_empty()));
            if let (WindowOutput::Aggregate { outputs, fill: Some(_) }, 1.., Some(extremes)) =
                (&window.output, groups, extremes(&found, window, &starts))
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
        Ok(Self { arrangement, keys, found, starts, ends, filled_groups })
    }

    /// An input row of each window's group.
    pub fn group_rows(&self, job: &Job) -> Result<Vec<u32>> {
        let rows = &self.arrangement.layout(job)?.rows;
        let first_rows = || parallel::map(&self.found.runs, |run| rows[run.start as usize]);
        Ok(self.filled_groups.clone().unwrap_or_else(first_rows))
    }

    /// The windows themselves as rows, by group and by end.
    pub fn in_time_order(&self, job: &Job) -> Result<Arc<Arrangement>> {
        let input = self.arrangement.groups();
        let ids = self
            .group_rows(job)?
            .iter()
            .map(|row| input.ids.get(*row as usize).copied().unwrap_or(0))
            .collect();
        let repeats_starts =
            self.starts.len() > 1 && self.found.starts.to_i128().windows(2).any(|pair| pair[0] == pair[1]);
        let along = if repeats_starts { &self.ends } else { &self.starts };
        Ok(Arc::new(Arrangement::new(
            Groups { ids, count: input.count },
            vec![SortColumn::ascending(along.clone())],
            job,
        )?))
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
    if size <= step || job.admit("", most, WINDOW_BYTES).is_ok() {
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
            .admit("the window", memberships, 32)
            .and_then(|()| job.admit("the window", windows, WINDOW_BYTES)),
        _ => job.admit("the window", windows, WINDOW_BYTES),
    }
}

/// Holds the times to the distance from the origin that a borrowed spelling allows.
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
