//! As-of matching: for each row, the latest row of another table at or before it in time.

use super::arrangement::Arrangement;
use super::axis::{Axis, Ruler};
use super::bounds::non_null;
use super::output::Slots;
use crate::error::Result;
use crate::job::Job;
use crate::parallel::{Parallel, pieces};
use crate::table::NO_ROW;

/// Both are arranged by the same group ids and by time. A match is the last of equal times, and
/// no further than `back` (a negative distance). Rows with none, or with no time, get [`NO_ROW`].
pub fn latest_before(
    own: &Arrangement,
    other: &Arrangement,
    back: Option<Ruler>,
    job: &Job,
) -> Result<Vec<u32>> {
    let (theirs, their_times, times) = (other.layout(job)?, other.first_key(job)?, &own.order()[0].array);
    let mut runs = vec![0..0; other.groups().count];
    for partition in theirs.partitions() {
        let group = other.groups().ids[theirs.rows[partition.start] as usize];
        runs[group as usize] =
            their_times.nulls().map_or(partition.clone(), |nulls| non_null(nulls, partition));
    }
    let (axis, their_axis, ids) = (Axis::new(times, false), Axis::new(their_times, false), &own.groups().ids);
    // Taken in time order, each row's match is close to the last one in its group.
    let in_order = if own.in_row_order() { None } else { Some(&own.layout(job)?.rows) };
    let mut matches = vec![NO_ROW; ids.len()];
    let slots = Slots::new(&mut matches);
    pieces(ids.len(), job.grain()).par_with(|near: &mut Vec<u32>, piece| {
        near.resize(runs.len(), 0);
        let mut back = back.clone();
        for row in
            piece.map(|at| in_order.map_or(at, |rows| rows[at] as usize)).filter(|row| times.is_valid(*row))
        {
            let (group, time) = (ids[row] as usize, axis.get(row));
            let after = their_axis.seek(runs[group].clone(), near[group] as usize, time + 1);
            near[group] = after as u32;
            if after > runs[group].start
                && back.as_mut().is_none_or(|back| their_axis.get(after - 1) >= back.target(time, false))
            {
                slots.set(row, theirs.rows[after - 1]);
            }
        }
        job.check()
    })?;
    Ok(matches)
}
