//! Cuts time into panes so short that no window starts or ends inside one. Rows are then totalled
//! by group and pane in a single pass, in any order, and windows are found among the panes.

use std::ops::Range;

use super::arrangement::Partitions;
use super::divisor::Divisor;
use super::groups::Groups;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Room};
use crate::base::simd::dispatch;
use crate::table::{Array, Values};

pub struct Panes {
    /// The cell of each row: one for each group and pane, and a last one for rows with no time.
    pub cells: Groups,
    /// The cells that hold rows, standing as rows themselves.
    pub layout: Partitions,
    /// When each of those starts, by position.
    pub times: Array,
    per_group: u32,
    /// A row of each group, in the order of the keys.
    group_rows: Vec<u32>,
}

impl Panes {
    /// Panes are `size` long, and one starts at `origin`. `None` unless there are few cells, or far fewer
    /// than rows, and every group has a time.
    pub fn new(
        keys: &[Array],
        groups: &Groups,
        ticks: &Array,
        (origin, size): (i128, i128),
        job: &Job,
    ) -> Result<Option<Self>> {
        let (Values::I64(values), Some((least, greatest))) = (ticks.values(), ticks.exact_range()) else {
            return Ok(None);
        };
        let first = least - (least - origin).rem_euclid(size);
        let per_group = (greatest - first) / size + 1;
        let (Ok(first), Ok(size), true) = (
            i64::try_from(first),
            u64::try_from(size),
            per_group * groups.count as i128 <= (values.len() as i128 / 4).max(1024),
        ) else {
            return Ok(None);
        };
        let (per_group, (present, group_rows)) = (per_group as u32, groups.in_key_order(keys, job)?);
        let places = groups.places(&present);
        let untimed = per_group * group_rows.len() as u32;

        let (divisor, places, nulls) = (Divisor::new(size), &places[..], ticks.nulls());
        // Each part marks its cells by itself, since threads that shared the marks would fight over them.
        let fill = |rows: Range<usize>, room: &mut Room<u32>| {
            let mut occupied = memory::filled(false, untimed as usize + 1);
            for start in rows.clone().step_by(job.grain()) {
                job.check()?;
                let (rows, marks) = (start..rows.end.min(start + job.grain()), &mut occupied[..]);
                let cell = move |((time, id), row): ((&i64, &u32), usize)| {
                    let pane = divisor.quotient(time.wrapping_sub(first) as u64);
                    let cell = if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                        places[*id as usize] * per_group + pane as u32
                    } else {
                        untimed
                    };
                    marks[cell as usize] = true;
                    cell
                };
                let cells = values[rows.clone()].iter().zip(&groups.ids[rows.clone()]).zip(rows).map(cell);
                dispatch(
                    #[inline(always)]
                    || room.extend(cells),
                );
            }
            Ok(occupied)
        };
        let (ids, mut marks) =
            parallel::assemble(values.len(), job.grain().max(values.len().div_ceil(8)), &fill)?;
        let mut occupied = marks.pop().unwrap_or_default();
        for other in marks {
            occupied.iter_mut().zip(other).for_each(|(mark, other)| *mark |= other);
        }

        let (mut rows, mut starts, mut times) =
            (memory::with_capacity(untimed as usize), vec![0], memory::with_capacity(untimed as usize));
        for (marks, group) in occupied[..untimed as usize].chunks(per_group as usize).zip(0..) {
            for (_, pane) in marks.iter().zip(0..).filter(|(mark, _)| **mark) {
                rows.push(group * per_group + pane);
                times.push(first.wrapping_add((u64::from(pane) * size) as i64));
            }
            starts.push(rows.len() as u32);
        }
        let cells = Groups { ids: ids.into(), count: untimed as usize + 1 };
        let every_group_is_timed = starts.is_sorted_by(|a, b| a < b);
        Ok(every_group_is_timed.then(|| Self {
            cells,
            layout: Partitions { rows: rows.into(), starts },
            times: Array::ints(times),
            per_group,
            group_rows,
        }))
    }

    /// A row of the cell's group.
    #[inline]
    pub fn group_row(&self, cell: u32) -> u32 {
        self.group_rows[(cell / self.per_group) as usize]
    }
}
