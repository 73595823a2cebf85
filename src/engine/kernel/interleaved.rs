//! Moving frames over a few groups whose rows are mixed, but in order within each.
//!
//! A block of rows is dealt out by group, behind the items that each group's last frames held. So everything
//! stays in the cache, and the table is read and written once, from start to end.

use std::ops::Range;

use bytemuck::Zeroable;

use super::groups::Groups;
use super::moving::{Mover, Reach, slide};
use super::output::{Filled, Sink, nulls_at};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, Room, pieces};

/// A block of more rows would not stay in the cache.
const LARGEST_BLOCK: usize = 1 << 16;

/// Whether frames never look ahead, and a block can hold a `batch` of them for every group.
pub(super) fn suits(groups: &Groups, reach: Reach, batch: usize) -> bool {
    reach.last <= 0 && groups.count.saturating_mul(batch) <= LARGEST_BLOCK
}

pub(super) fn run<M: Mover>(
    mover: &M,
    groups: &Groups,
    reach: Reach,
    batch: usize,
    job: &Job,
) -> Result<Filled<M::Out>> {
    let (len, behind) = (groups.ids.len(), reach.first.unsigned_abs() as usize);
    let block = LARGEST_BLOCK.min(4 * batch * groups.count);
    let part = len.div_ceil(16).max(job.grain()).next_multiple_of(block);
    let tails = pieces(len, part).par_map(|rows| last_rows(groups, rows, behind));
    let fill = |rows: Range<usize>, room: &mut Room<M::Out>| {
        let earlier_items = |group: usize| {
            let earlier = tails[..rows.start / part].iter().rev().flat_map(|tails| &tails[group]);
            let mut items = Vec::from_iter(earlier.take(behind).map(|row| mover.item(*row)));
            items.reverse();
            items
        };
        let mut dealer = Dealer::new(*mover, reach, (0..groups.count).map(earlier_items).collect());
        let mut missing = Vec::new();
        for start in rows.clone().step_by(block) {
            job.check()?;
            dealer.deal(&groups.ids[start..rows.end.min(start + block)], start);
            dealer.slide();
            dealer.write(start, room, &mut missing);
        }
        Ok(missing)
    };
    let (values, missing) = parallel::assemble(len, part, &fill)?;
    Ok((values, nulls_at(len, &missing)))
}

/// Up to `count` of each group's rows among these, the last first.
fn last_rows(groups: &Groups, rows: Range<usize>, count: usize) -> Vec<Vec<usize>> {
    let mut tails = vec![Vec::new(); groups.count];
    let mut wanted = count * groups.count;
    for row in rows.rev() {
        let tail = &mut tails[groups.ids[row] as usize];
        if tail.len() < count {
            tail.push(row);
            wanted -= 1;
        }
        if wanted == 0 {
            break;
        }
    }
    tails
}

/// One worker's buffers. A *place* is an index into `items` and `results`.
struct Dealer<M: Mover> {
    mover: M,
    reach: Reach,
    /// For each group, the items before the block that its frames can reach.
    carried: Vec<Vec<M::Item>>,
    /// Group by group: the carried items, and then the block's.
    items: Vec<M::Item>,
    /// Where each group's items end.
    ends: Vec<u32>,
    /// The place of each of the block's rows.
    places: Vec<u32>,
    results: Vec<M::Out>,
    null_places: Vec<u32>,
    scratch: M::Scratch,
}

impl<M: Mover> Dealer<M> {
    fn new(mover: M, reach: Reach, carried: Vec<Vec<M::Item>>) -> Self {
        let (items, ends, places, results, null_places, scratch) = Default::default();
        Self { mover, reach, carried, items, ends, places, results, null_places, scratch }
    }

    /// Takes the block whose rows are in these groups, from the row `start` on.
    #[inline(never)]
    fn deal(&mut self, ids: &[u32], start: usize) {
        let len = ids.len() + self.carried.iter().map(Vec::len).sum::<usize>();
        memory::resize(&mut self.items, len, self.mover.item(start));
        memory::resize(&mut self.results, len, M::Out::zeroed());
        memory::resize(&mut self.places, ids.len(), 0);
        self.ends.clear();
        self.ends.resize(self.carried.len(), 0);
        let (mover, items, next) = (self.mover, &mut self.items[..], &mut self.ends[..]);
        ids.iter().for_each(|id| next[*id as usize] += 1);
        let mut end = 0;
        for (next, carried) in next.iter_mut().zip(&self.carried) {
            let first = end + carried.len();
            items[end..first].copy_from_slice(carried);
            end = first + std::mem::replace(next, first as u32) as usize;
        }
        for ((id, place), row) in ids.iter().zip(&mut self.places).zip(start..) {
            let own = next[*id as usize];
            next[*id as usize] = own + 1;
            items[own as usize] = mover.item(row);
            *place = own;
        }
    }

    /// Works out the block's results, and what each group carries on to the next.
    fn slide(&mut self) {
        self.null_places.clear();
        let mut start = 0;
        for (carried, end) in self.carried.iter_mut().zip(&self.ends) {
            let group = start..*end as usize;
            let own = group.start + carried.len()..group.end;
            start = group.end;
            if own.is_empty() {
                continue;
            }
            let (span, known) = (self.reach.span(own.clone(), &group), self.null_places.len());
            let mut sink = Sink { values: &mut self.results[own.clone()], missing: &mut self.null_places };
            let items = &self.items[span.clone()];
            slide(&self.mover, items, own.clone(), span, self.reach, &mut self.scratch, &mut sink);
            self.null_places[known..].iter_mut().for_each(|place| *place += own.start as u32);
            let reachable = group.len().min(self.reach.first.unsigned_abs() as usize);
            carried.clear();
            carried.extend_from_slice(&self.items[group.end - reachable..group.end]);
        }
    }

    /// Gives the results in row order, and adds the rows that have none to `missing`.
    fn write(&self, start: usize, room: &mut Room<M::Out>, missing: &mut Vec<u32>) {
        let results = &self.results[..];
        room.extend(self.places.iter().map(|place| results[*place as usize]));
        if self.null_places.is_empty() {
            return;
        }
        let mut is_null = vec![false; results.len()];
        self.null_places.iter().for_each(|place| is_null[*place as usize] = true);
        for (place, row) in self.places.iter().zip(start as u32..) {
            if is_null[*place as usize] {
                memory::push(missing, row);
            }
        }
    }
}
