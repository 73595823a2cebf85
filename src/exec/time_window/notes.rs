//! The notes that time windows give.

use super::scale::Scale;
use crate::error::Result;
use crate::job::Job;
use crate::kernel::{Axis, Found, Timeline};
use crate::plan::{TimeWindow, WindowOutput, WindowShape};
use crate::table::{Array, Type};
use crate::time::{Grid, NANOS_PER_SECOND, floor_div};
use crate::words::{count, count_with};

pub(super) fn left_out(window: &TimeWindow, without_time: usize, outside: usize, job: &Job) {
    let fate = if window.output == WindowOutput::Label { "kept, with null bounds" } else { "left out" };
    if without_time > 0 {
        job.note(format!(
            "{} in no window, having no `{}`: {fate}",
            count_with(without_time, "row", "is", "are"),
            window.time
        ));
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

/// A first or last window of a day or longer, when the data reaches less than a third into it.
pub(super) fn thin_ends(
    window: &TimeWindow,
    scale: &Scale,
    grid: &Grid,
    timeline: &Timeline,
    found: &Found,
    job: &Job,
) -> Result<()> {
    let long = scale.day().is_some_and(|day| grid.size_and_step().0 >= day);
    if !long || window.output == WindowOutput::Label || !matches!(window.shape, WindowShape::Grid(_)) {
        return Ok(());
    }
    let (Some((first_start, last_start)), Some((first_end, last_end))) =
        (found.starts.exact_range(), found.ends.exact_range())
    else {
        return Ok(());
    };
    // A row stands for the time up to the next one, or daily rows would barely reach into a day.
    let (mut earliest, mut latest, mut spacing) = (i128::MAX, i128::MIN, i128::MAX);
    for timed in timeline
        .layout
        .partitions()
        .map(|partition| timeline.timed(partition))
        .filter(|timed| !timed.is_empty())
    {
        let mut at = timed.end - 1;
        (earliest, latest) =
            (earliest.min(timeline.axis.get(timed.start)), latest.max(timeline.axis.get(at)));
        for _ in 0..8 {
            let time = timeline.axis.get(at);
            let Some(before) = timeline
                .axis
                .seek(timed.clone(), at, time)
                .checked_sub(1)
                .filter(|before| *before >= timed.start)
            else {
                break;
            };
            (spacing, at) = (spacing.min(time - timeline.axis.get(before)), before);
        }
    }
    if first_start == last_start || spacing == i128::MAX {
        return Ok(());
    }
    let ends = [
        ("first", first_start, first_end, first_end - earliest + spacing - 1),
        ("last", last_start, last_end, latest - last_start + spacing),
    ];
    for (which, start, end, reached) in
        ends.into_iter().filter(|(_, start, end, reached)| reached * 3 < end - start)
    {
        let starts = Axis::new(&found.starts, false);
        let rows = found
            .runs
            .iter()
            .enumerate()
            .filter(|(at, _)| starts.get(*at) == start)
            .map(|(_, run)| run.size() as usize)
            .sum();
        let from = scale.bounds(&Array::wide(Type::Int, vec![start], None))?.scalar(0);
        let share = (reached * 100 / (end - start)).max(1);
        job.note(format!(
            "the data reaches only {share}% into the {which} window (from {from}, {}), so it is partial",
            count(rows, "row")
        ));
    }
    Ok(())
}
