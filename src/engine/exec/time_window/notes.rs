//! The notes that time windows give.

use super::scale::Scale;
use super::search::Members;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::parallel::{Parallel, pieces};
use crate::base::time::{Grid, NANOS_PER_SECOND, Zone, calendar, floor_div};
use crate::base::words::{count, count_with};
use crate::engine::exec::Context;
use crate::engine::kernel::{Axis, Found, Partitions};
use crate::plan::{TimeWindow, WindowOutput, WindowShape};
use crate::table::{Array, Type};

pub(super) fn left_out(window: &TimeWindow, without_time: usize, outside: usize, job: &Job) {
    let fate = if window.output == WindowOutput::Label { "kept, with null bounds" } else { "left out" };
    if without_time > 0 {
        let rows = count_with(without_time, "row", "is", "are");
        job.note_fact(format!("{rows} in no window, having no `{}`: {fate}", window.time), &[&window.time]);
    }
    if outside > 0 {
        job.note(format!("{} in no window: {fate}", count_with(outside, "row", "is", "are")));
    }
}

pub(super) fn clock_changes(starts: &Array, ends: &Array, job: &Job) {
    let (Some(zone), Some(tick)) = (starts.ty().zone(), starts.ty().tick_nanos()) else { return };
    let (mut offsets, first, last) = (zone.offsets(), Axis::new(starts, false), Axis::new(ends, false));
    let mut offset = |ticks: i128| offsets.at(floor_div(ticks, NANOS_PER_SECOND / tick) as i64);
    let changed: Vec<usize> =
        (0..starts.len()).filter(|window| offset(first.get(*window)) != offset(last.get(*window))).collect();
    if let Some(window) = changed.iter().min_by_key(|window| first.get(**window)) {
        let windows = count_with(changed.len(), "window", "meets", "meet");
        job.note(format!(
            "{windows} a clock change in {}, the first from {}",
            zone.name(),
            starts.scalar(*window)
        ));
    }
}

/// The empty windows between a group's first and last. Weekends are no news, and nor are the pauses
/// of rows that come in rare bursts, or of groups that are mostly silent.
pub(super) fn empty_windows(
    window: &TimeWindow,
    scale: &Scale,
    grid: &Grid,
    layout: &Partitions,
    found: &Found,
    job: &Job,
) -> Result<()> {
    if !matches!(window.output, WindowOutput::Aggregate { fill: None, .. } | WindowOutput::Apply(_)) {
        return Ok(());
    }
    let (size, step) = grid.size_and_step();
    let (starts, ends) = (Axis::new(&found.starts, false), Axis::new(&found.ends, false));
    let tumbles = size == step;
    let search = |windows: std::ops::Range<usize>| {
        let (mut holes, mut group_end) = (Holes::default(), 0);
        let mut offsets = window.bounds.zone().map(Zone::offsets);
        let mut day_of = |ticks: i128| {
            let day = scale.day().filter(|day| *day == step && window.bounds.is_time())?;
            let second = day / 86_400;
            let offset = offsets.as_mut().map_or(0, |offsets| offsets.at(floor_div(ticks, second) as i64));
            Some(floor_div(ticks + i128::from(offset) * second, day) as i64)
        };
        for at in windows.filter(|at| *at > 0) {
            if found.runs[at - 1].start as usize >= group_end {
                group_end = layout.partition_at(found.runs[at - 1].start as usize).end;
            }
            if found.runs[at].start as usize >= group_end {
                continue;
            }
            holes.steps += 1;
            // Months and local days differ in length, but tumbling windows always meet.
            let missing = if tumbles { starts.get(at) } else { ends.get(at) - step } - ends.get(at - 1);
            if missing * 2 <= step {
                continue;
            }
            holes.count += 1;
            holes.windows += floor_div(missing + step / 2, step) as u128;
            let (before, after) = (day_of(starts.get(at - 1)), day_of(starts.get(at)));
            holes.weekends += usize::from(before.zip(after).is_some_and(|(before, after)| {
                after - before > 2
                    && !calendar::is_weekend(before)
                    && calendar::is_break_from_work(before, after)
            }));
            holes.first = holes.first.min(ends.get(at - 1));
        }
        holes
    };
    let parts = pieces(found.runs.len(), job.grain()).par_map(search);
    let holes = parts.into_iter().fold(Holes::default(), Holes::and);
    let is_sparse = (holes.count > 1 && holes.windows > 10 * found.runs.len() as u128)
        || (!window.by.is_empty() && holes.count * 2 > holes.steps);
    if holes.count > holes.weekends && !is_sparse {
        let after = scale.bounds(&Array::wide(Type::Int, vec![holes.first], None))?.scalar(0);
        // Steps of 30 days miscount many months.
        let about =
            if holes.windows > 24 && scale.day().is_some_and(|day| step >= 30 * day) { "about " } else { "" };
        let windows = count_with(holes.windows.try_into().unwrap_or(usize::MAX), "empty window", "is", "are");
        let advice = if let WindowOutput::Apply(_) = window.output { "" } else { "; `fill` keeps them" };
        job.note(format!("{about}{windows} left out, the first after {after}{advice}"));
    }
    Ok(())
}

/// Runs of empty windows.
struct Holes {
    /// The pairs of one group's windows that were looked between.
    steps: usize,
    count: usize,
    weekends: usize,
    windows: u128,
    first: i128,
}

impl Default for Holes {
    fn default() -> Self {
        Self { steps: 0, count: 0, weekends: 0, windows: 0, first: i128::MAX }
    }
}

impl Holes {
    fn and(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            count: self.count + other.count,
            weekends: self.weekends + other.weekends,
            windows: self.windows.saturating_add(other.windows),
            first: self.first.min(other.first),
        }
    }
}

/// A first or last window of a day or longer, when the data reaches less than a third into it.
pub(super) fn thin_ends(
    window: &TimeWindow,
    scale: &Scale,
    grid: &Grid,
    times: &Array,
    members: &Members,
    found: &Found,
    context: &Context,
) -> Result<()> {
    let long = scale.day().is_some_and(|day| grid.size_and_step().0 >= day);
    if !long || window.output == WindowOutput::Label || !matches!(window.shape, WindowShape::Grid(_)) {
        return Ok(());
    }
    let ticks = scale.placed(times, window)?;
    let (Some((first_start, last_start)), Some((first_end, last_end)), Some((earliest, latest))) =
        (found.starts.exact_range(), found.ends.exact_range(), ticks.exact_range())
    else {
        return Ok(());
    };
    let ends = [
        ("first", first_start, first_end, first_end - earliest - 1),
        ("last", last_start, last_end, latest - last_start),
    ];
    for (which, start, end, reached) in ends
        .into_iter()
        .filter(|(_, start, end, reached)| first_start < last_start && reached * 3 < end - start)
    {
        // A row stands for the time up to the next one, or daily rows would barely reach into a day.
        let Some(reached) =
            spacing(&ticks).map(|spacing| reached + spacing).filter(|reached| reached * 3 < end - start)
        else {
            continue;
        };
        let starts = Axis::new(&found.starts, false);
        let runs = found.runs.iter().enumerate().filter(|(at, _)| starts.get(*at) == start);
        let rows = count(members.count_rows(runs.map(|(_, run)| run.range()), context)?, "row");
        let from = scale.bounds(&Array::wide(Type::Int, vec![start], None))?.scalar(0);
        let share = (reached * 100 / (end - start)).max(1);
        context.job.note(format!(
            "the {which} window (from {from}, {rows}) is partial: the data covers about {share}% of it"
        ));
    }
    Ok(())
}

/// The least distance between different times, judged from runs of rows across the table.
fn spacing(ticks: &Array) -> Option<i128> {
    let (axis, stride) = (Axis::new(ticks, false), (ticks.len() / 64).max(64));
    let rows = (0..ticks.len()).step_by(stride).flat_map(|start| start..ticks.len().min(start + 64));
    let mut times: Vec<i128> = rows.filter(|row| ticks.is_valid(*row)).map(|row| axis.get(row)).collect();
    times.sort_unstable();
    times.windows(2).map(|pair| pair[1] - pair[0]).filter(|apart| *apart > 0).min()
}
