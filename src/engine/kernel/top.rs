//! Narrows `top N` to the rows that could be among the first N, so that only those are sorted.

use std::ops::Range;

use super::groups::Groups;
use super::keys::{Keys, Selection};
use super::sort::blocks;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, pieces};

/// Rows, in row order, that include each group's first `count` and all their ties. `None` when
/// that would be too many of the rows to be worth a pass.
pub fn top_candidates(groups: &Groups, keys: &Keys, count: usize, job: &Job) -> Result<Option<Vec<u32>>> {
    let len = groups.ids.len();
    if count == 0 || groups.count.saturating_mul(count) > len / 3 {
        return Ok(None);
    }
    // Thirty-two bits tell nearly all rows apart, and keep many groups' heaps in the cache.
    let head = 0..keys.bits().min(32);
    let size = len.div_ceil(if groups.count * count > job.grain() { 2 } else { 8 }).max(job.grain());
    let best_of = |part: Range<usize>| {
        let (mut heaps, mut block) = (memory::filled(u32::MAX, groups.count * count), Vec::new());
        let mut entered: Vec<(u32, u32)> = Vec::new();
        for rows in blocks(part) {
            job.check()?;
            keys.read(&Selection::Range(rows.clone()), head.clone(), &mut block);
            if groups.count == 1 && !block.iter().fold(false, |any, key| any | (*key as u32 <= heaps[0])) {
                continue;
            }
            // Sifting the block first, without a branch, lets its cache misses overlap.
            let (from, mut kept) = (entered.len(), entered.len());
            memory::resize(&mut entered, from + rows.len(), (0, 0));
            for ((key, id), row) in block.iter().zip(&groups.ids[rows.clone()]).zip(rows) {
                entered[kept] = (*key as u32, row as u32);
                kept += usize::from(*key as u32 <= heaps[*id as usize * count]);
            }
            entered.truncate(kept);
            for (key, row) in &entered[from..] {
                offer(&mut heaps[groups.ids[*row as usize] as usize * count..][..count], *key);
            }
        }
        Ok((heaps, entered))
    };
    let (mut heaps, entered): (Vec<_>, Vec<_>) = pieces(len, size).par_try(best_of)?.into_iter().unzip();
    let mut best = heaps.pop().unwrap_or_default();
    for other in heaps {
        best.chunks_mut(count)
            .zip(other.chunks(count))
            .for_each(|(heap, keys)| keys.iter().for_each(|key| offer(heap, *key)));
    }
    let survivors = |mut entered: Vec<(u32, u32)>| {
        let mut kept = 0;
        for index in 0..entered.len() {
            let (key, row) = entered[index];
            entered[kept].1 = row;
            kept += usize::from(key <= best[groups.ids[row as usize] as usize * count]);
        }
        memory::collect(entered[..kept].iter().map(|(_, row)| *row))
    };
    Ok(Some(parallel::concat(&entered.into_iter().par_map(survivors))))
}

/// Keeps the least keys in a heap whose root is the greatest of them.
#[inline(always)]
fn offer(heap: &mut [u32], key: u32) {
    if let [_, _, ..] = heap
        && heap.len() <= 8
    {
        // A short heap is kept in falling order, which needs no branch.
        for at in 0..heap.len() - 1 {
            heap[at] = heap[at].min(key).max(heap[at + 1]);
        }
        heap[heap.len() - 1] = heap[heap.len() - 1].min(key);
        return;
    }
    if key >= heap[0] {
        return;
    }
    let mut at = 0;
    while let Some(left) = heap.get(2 * at + 1) {
        let child = 2 * at + 1 + usize::from(heap.get(2 * at + 2).is_some_and(|right| right > left));
        if heap[child] <= key {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = key;
}
