//! As-of matching: for each row, the row of another table that is next to it in time.

use std::ops::Range;

use super::arrangement::Arrangement;
use super::axis::{Axis, Ruler};
use super::bounds::non_null;
use super::frames::Run;
use super::keys::{ordered, unordered};
use super::output::{Held, Output};
use super::sort::blocks;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{Parallel, pieces};
use crate::plan::Direction;
use crate::table::{NO_ROW, Type};

/// Both are arranged by the same group ids and by time. `within` measures how far back and how far ahead
/// a match may be. Rows with none, or with no time, get [`NO_ROW`].
pub fn as_of(
    own: &Arrangement,
    other: &Arrangement,
    direction: Direction,
    within: Option<[Ruler; 2]>,
    job: &Job,
) -> Result<Vec<u32>> {
    let (theirs, their_times, times) = (other.layout(job)?, other.first_key(job)?, &own.order()[0].array);
    let mut runs = memory::collect(other.runs_by_group(job)?.into_iter().map(Run::range));
    if let Some(nulls) = their_times.nulls() {
        runs.iter_mut().filter(|run| run.end > run.start).for_each(|run| *run = non_null(nulls, run.clone()));
    }
    let (axis, their_axis, ids) = (Axis::new(times, false), Axis::new(their_times, false), &own.groups().ids);
    let is_float = *times.ty() == Type::Float;
    let apart = |high: i128, low: i128| match is_float {
        true => ordered(unordered(high as i64) - unordered(low as i64)).unsigned_abs().into(),
        false => high.abs_diff(low),
    };
    // Taken in time order, each row's match is close to the last one in its group.
    let layout = if own.in_row_order() { None } else { Some(own.layout(job)?) };
    let search = |(near, queries, held): &mut (Vec<u32>, Vec<(u32, i128)>, Held<u32>),
                  block: Range<usize>,
                  output: &Output<u32>| {
        let unmoved = Vec::from_iter(block.clone().filter(|_| layout.is_none()).map(|row| row as u32));
        let rows = layout.map_or(&unmoved[..], |layout| &layout.rows[block]);
        queries.clear();
        queries.extend(rows.iter().map(|row| (ids[*row as usize], axis.get(*row as usize))));
        near.resize(runs.len(), 0);
        let mut within = within.clone();
        held.start(rows.len()).set_all(|at| {
            let (group, time) = (queries[at].0 as usize, queries[at].1);
            if !times.is_valid(rows[at] as usize) {
                return Some(NO_ROW);
            }
            let run = runs[group].clone();
            let after = their_axis.seek(
                run.clone(),
                near[group] as usize,
                time + i128::from(direction == Direction::Backward),
            );
            near[group] = after as u32;
            let earlier =
                (after > run.start && direction != Direction::Forward).then(|| after - 1).filter(|at| {
                    within.as_mut().is_none_or(|[back, _]| their_axis.get(*at) >= back.target(time, false))
                });
            let later = (after < run.end && direction != Direction::Backward).then_some(after).filter(|at| {
                within.as_mut().is_none_or(|[_, ahead]| their_axis.get(*at) < ahead.target(time, true))
            });
            let found = match earlier {
                Some(at) if direction == Direction::Nearest => {
                    let is_nearer =
                        |later: &usize| apart(their_axis.get(*later), time) < apart(time, their_axis.get(at));
                    later.filter(is_nearer).or_else(|| Some(their_axis.seek(run, at, their_axis.get(at))))
                }
                _ => earlier.or(later),
            };
            Some(found.map_or(NO_ROW, |at| theirs.rows[at]))
        });
        held.scatter(rows, output);
    };
    let matches = Output::fill(ids.len(), |output| {
        let piece = |scratch: &mut _, piece| {
            blocks(piece).for_each(|block| search(scratch, block, output));
            job.check()
        };
        pieces(ids.len(), job.grain()).par_with(piece).map(drop)
    });
    Ok(matches?.0)
}
