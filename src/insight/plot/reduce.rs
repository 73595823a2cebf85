//! Many points as the few that can be told apart. A line keeps the first, last, lowest and highest point of each sliver of
//! its axis, so no spike is lost. A scatter plot keeps one point in each cell of a fine grid.

use std::ops::Range;

use super::lines::Groups;
use super::missing::{self, Point, Windows};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::parallel::{Parallel, pieces};
use crate::insight::axis::Axis;
use crate::table::{Array, Type};

/// Several to each dot of the widest terminal.
pub const SLIVERS: usize = 2048;
const GRID: (usize, usize) = (320, 160);
const BLOCK: usize = 4096;

/// One line's points, in pieces that no missing time lies within.
pub fn broken(slivers: &[Sliver], windows: Option<&Windows>, ty: &Type) -> Vec<Vec<Point>> {
    let slivers: Vec<&Sliver> = slivers.iter().filter(|sliver| sliver[0].0.is_finite()).collect();
    let step = |before: &Sliver, after: &Sliver| after[0].0 - before[3].0;
    let longest = match windows {
        Some(windows) => 1.5 * windows.step,
        None => missing::longest_usual(slivers.windows(2).map(|pair| step(pair[0], pair[1])).collect()),
    };
    let points = |slivers: &[&Sliver]| {
        let mut points: Vec<Point> = slivers.iter().copied().flatten().copied().collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.dedup();
        points
    };
    let is_weekend = missing::weekend_test(&points(&slivers), ty);
    let goes_on = |before: &&Sliver, after: &&Sliver| {
        step(before, after) <= longest || is_weekend(before[3].0, after[0].0)
    };
    slivers.chunk_by(goes_on).map(points).collect()
}

/// The first, lowest, highest and last of some points.
pub type Sliver = [(f64, f64); 4];
const NO_POINTS: Sliver =
    [(f64::INFINITY, 0.0), (0.0, f64::INFINITY), (0.0, f64::NEG_INFINITY), (f64::NEG_INFINITY, 0.0)];

#[inline(always)]
fn absorb(kept: &mut Sliver, later: Sliver) {
    let beaten =
        [later[0].0 < kept[0].0, later[1].1 < kept[1].1, later[2].1 > kept[2].1, later[3].0 >= kept[3].0];
    for index in (0..4).filter(|index| beaten[*index]) {
        kept[index] = later[index];
    }
}

/// Shows `visit` each point of these rows that lies on the axis, with its group. Gives how many cannot be drawn.
#[inline(always)]
fn each_point(
    axis: &Axis,
    [x, y]: [&Array; 2],
    (groups, part): (&Groups, Range<usize>),
    job: &Job,
    mut visit: impl FnMut(usize, Point),
) -> Result<usize> {
    let mut left_out = 0;
    for rows in part.clone().step_by(BLOCK).map(|start| start..part.end.min(start + BLOCK)) {
        job.check()?;
        for (point, row) in x.places(rows.clone()).into_iter().zip(y.places(rows.clone())).zip(rows) {
            let group = groups.of_row.as_ref().map_or(0, |groups| usize::from(groups[row]));
            if !(point.0.is_finite() && point.1.is_finite()) {
                left_out += 1;
            } else if group < groups.names.len() && (axis.low..=axis.high).contains(&point.0) {
                visit(group, point);
            }
        }
    }
    Ok(left_out)
}

fn slot(axis: &Axis, place: f64, slots: usize) -> usize {
    ((axis.share(place) * slots as f64) as u32 as usize).min(slots - 1)
}

/// Each group's slivers, and the number of points that cannot be drawn.
pub fn slivers(axis: &Axis, values: [&Array; 2], groups: &Groups, job: &Job) -> Result<(Vec<Sliver>, usize)> {
    let (none, rows) = (|| vec![NO_POINTS; groups.names.len() * SLIVERS], values[0].len());
    let part = |part| {
        let mut slivers = none();
        let keep = |group: usize, point: Point| {
            absorb(&mut slivers[group * SLIVERS + slot(axis, point.0, SLIVERS)], [point; 4])
        };
        each_point(axis, values, (groups, part), job, keep).map(|left_out| (slivers, left_out))
    };
    let (mut all, mut left_out) = (none(), 0);
    for (slivers, missing) in pieces(rows, job.grain().max(rows.div_ceil(16))).par_try(part)? {
        all.iter_mut().zip(slivers).for_each(|(kept, later)| absorb(kept, later));
        left_out += missing;
    }
    Ok((all, left_out))
}

/// Each group's scattered points from left to right, and the number that cannot be drawn.
pub fn scattered(
    axis: &Axis,
    values: [&Array; 2],
    groups: &Groups,
    job: &Job,
) -> Result<(Vec<Vec<Point>>, usize)> {
    let all = || (groups, 0..values[0].len());
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    let left_out = each_point(axis, values, all(), job, |_, (_, y)| (low, high) = (low.min(y), high.max(y)))?;
    let mut points = vec![Vec::new(); groups.names.len()];
    let Some(upright) = Axis::spanning(&Type::Float, [low, high].into_iter()) else {
        return Ok((points, left_out));
    };
    let mut is_taken = vec![false; groups.names.len() * GRID.0 * GRID.1];
    each_point(axis, values, all(), job, |group, point| {
        let cell = (group * GRID.0 + slot(axis, point.0, GRID.0)) * GRID.1 + slot(&upright, point.1, GRID.1);
        if !std::mem::replace(&mut is_taken[cell], true) {
            points[group].push(point);
        }
    })?;
    points.iter_mut().for_each(|points| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    Ok((points, left_out))
}
