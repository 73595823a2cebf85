//! For each row of one table, the rows of another that have its keys and lie within its bounds.
//!
//! The other table is sorted by group and then by one bounded value, so bounds on that value are binary
//! searches. A bound on a second value, as in `low <= x and x <= high`, is answered by a tree of maxima
//! over the same order. A row thus costs a logarithm for each of its matches, and not the other's rows.

use arrow_buffer::ScalarBuffer;

use super::{Arrangement, Groups, Run, SortColumn};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::{memory, parallel};
use crate::table::{Array, Rows, Values};

/// One bound, with both tables' values as their ranks in one order.
pub struct Ranked {
    pub other: ScalarBuffer<u32>,
    pub own: ScalarBuffer<u32>,
    /// The other's value must be below this table's, and otherwise above it.
    pub is_upper: bool,
    pub inclusive: bool,
}

/// Ranks of `values` that keep the order between each of the first `theirs` and every other.
pub fn ranks_against(values: &Array, theirs: usize, job: &Job) -> Result<ScalarBuffer<u32>> {
    /// Against no more rows than this, a search for each value is quicker than a sort of them all.
    const FEW: usize = 1 << 14;
    fn searched<T: Copy + Sync>(
        values: &[T],
        theirs: usize,
        key: impl Fn(T) -> i64 + Sync,
    ) -> ScalarBuffer<u32> {
        let mut marks = parallel::map(&values[..theirs], &key);
        marks.sort_unstable();
        marks.dedup();
        // A mark's rank is odd, and the gaps beside it have the even ones.
        let rank =
            |value| marks.binary_search(&key(value)).map_or_else(|gap| 2 * gap, |at| 2 * at + 1) as u32;
        parallel::map(values, rank).into()
    }
    Ok(match values.values() {
        Values::I64(numbers) if theirs <= FEW => searched(numbers, theirs, |number| number),
        Values::F64(numbers) if theirs <= FEW => searched(numbers, theirs, super::keys::ordered),
        _ => Groups::sorted(std::slice::from_ref(values), values.len(), job)?.ids,
    })
}

impl Ranked {
    /// The other's value on a scale on which it passes from [`Self::least`] up.
    fn score(&self, row: u32) -> u32 {
        let rank = self.other[row as usize];
        if self.is_upper { u32::MAX - 1 - rank } else { rank }
    }

    fn least(&self, row: usize) -> u32 {
        let rank = self.own[row];
        (if self.is_upper { u32::MAX - 1 - rank } else { rank }) + u32::from(!self.inclusive)
    }
}

pub struct Pairs {
    /// The group of each of this table's rows.
    own: ScalarBuffer<u32>,
    /// The other table's rows in order, and where each group's lie.
    rows: Rows,
    runs: Vec<Run>,
    /// The bounds on the value that the rows are sorted by, each with its scores in that order.
    sorted: Vec<(Ranked, Vec<u32>)>,
    /// A bound on another value, and the greatest score under each node of a binary heap.
    sieve: Option<(Ranked, Vec<u32>)>,
}

impl Pairs {
    /// `groups` has the `theirs` rows of the other table first. All of `sorted` bound the same value.
    pub fn new(
        groups: &Groups,
        theirs: usize,
        sorted: Vec<Ranked>,
        sieve: Option<Ranked>,
        job: &Job,
    ) -> Result<Self> {
        let key = |bound: &Ranked| SortColumn::ascending(Array::ints(parallel::map(&bound.other, i64::from)));
        let others = Groups { ids: groups.ids.slice(0, theirs), count: groups.count };
        let arrangement = Arrangement::new(others, Vec::from_iter(sorted.first().map(key)), job)?;
        let layout = arrangement.layout(job)?;
        let runs = arrangement.runs_by_group(job)?;
        let scores = |bound: &Ranked| parallel::map(&layout.rows, |row| bound.score(row));
        let heap = |bound: &Ranked| {
            let leaves = theirs.next_power_of_two();
            let mut heap = memory::filled(0, 2 * leaves);
            heap[leaves..leaves + theirs].copy_from_slice(&scores(bound));
            (1..leaves).rev().for_each(|node| heap[node] = heap[2 * node].max(heap[2 * node + 1]));
            heap
        };
        let with = |bound: Ranked, made: &dyn Fn(&Ranked) -> Vec<u32>| {
            let values = made(&bound);
            (bound, values)
        };
        Ok(Self {
            own: groups.ids.slice(theirs, groups.ids.len() - theirs),
            rows: layout.rows.clone(),
            runs,
            sorted: sorted.into_iter().map(|bound| with(bound, &scores)).collect(),
            sieve: sieve.map(|bound| with(bound, &heap)),
        })
    }

    /// The rows of this table.
    pub fn own_rows(&self) -> usize {
        self.own.len()
    }

    /// Whether [`Self::most`] is exact.
    pub fn is_counted(&self) -> bool {
        self.sieve.is_none()
    }

    /// Whether each row's matches come in the other table's order.
    pub fn is_in_order(&self) -> bool {
        self.sorted.is_empty()
    }

    /// Each row's first match, or `none`, if only keys decide and no row needs more than that.
    pub fn looked_up(&self, first_will_do: bool, none: u32) -> Option<Vec<u32>> {
        let is_enough = first_will_do || self.runs.iter().all(|run| run.size() < 2);
        (self.sorted.is_empty() && is_enough).then(|| {
            let first =
                parallel::map(
                    &self.runs,
                    |run| if run.size() == 0 { none } else { self.rows[run.start as usize] },
                );
            parallel::map(&self.own, |group| first[group as usize])
        })
    }

    /// Leaves a group's rows unmatched.
    pub fn forget(&mut self, group: usize) {
        self.runs[group] = Run::default();
    }

    fn run(&self, row: usize) -> Run {
        self.sorted.iter().fold(self.runs[self.own[row] as usize], |run, (bound, scores)| {
            let (start, end, least) = (run.start as usize, run.end as usize, bound.least(row));
            match bound.is_upper {
                true => Run::new(start, start + scores[start..end].partition_point(|score| *score >= least)),
                false => Run::new(start + scores[start..end].partition_point(|score| *score < least), end),
            }
        })
    }

    /// At most how many matches a row has.
    pub fn most(&self, row: usize) -> u32 {
        self.run(row).size()
    }

    /// Adds up to `limit` of a row's matches to `out`.
    pub fn find(&self, row: usize, limit: usize, out: &mut Vec<u32>) {
        let run = self.run(row).range();
        let Some((bound, heap)) = &self.sieve else {
            return memory::extend(out, &self.rows[run.start..run.start + run.len().min(limit)]);
        };
        let (leaves, least, full) = (heap.len() / 2, bound.least(row), out.len().saturating_add(limit));
        let mut position = run.start;
        while position < run.end && out.len() < full {
            // The largest subtree that starts here is skipped whole, or else entered on its left.
            let mut height = (position | leaves).trailing_zeros();
            while height > 0 && heap[(leaves + position) >> height] >= least {
                height -= 1;
            }
            if heap[(leaves + position) >> height] >= least {
                memory::push(out, self.rows[position]);
            }
            position += 1 << height;
        }
    }
}
