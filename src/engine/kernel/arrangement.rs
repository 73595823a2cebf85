//! The rows in window order: by group, then by the order keys, then as they were.
//!
//! A row's place in this order is its *position*. Rows that are already in order within each group
//! are not sorted, and are not even listed until something asks for positions.

use std::ops::Range;
use std::sync::OnceLock;

use super::frames::Run;
use super::groups::Groups;
use super::keys::{Keys, Selection, SortColumn};
use super::output::Slots;
use super::sort::{self, NEW_KEY, NEW_PREFIX, blocks};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, PIECE, Parallel, pieces, try_memoized};
use crate::table::{Array, Rows, Values};

#[derive(Debug)]
pub struct Arrangement {
    groups: Groups,
    order: Vec<SortColumn>,
    in_row_order: bool,
    ties: usize,
    layout: OnceLock<Partitions>,
    /// From the sort, if there was one.
    marks: Option<Vec<u8>>,
    peers: OnceLock<Vec<u32>>,
    first_key: OnceLock<Array>,
}

#[derive(Debug)]
pub struct Partitions {
    /// The row at each position.
    pub rows: Rows,
    /// Where each partition starts, and then the number of rows. None is empty.
    pub starts: Vec<u32>,
}

impl Arrangement {
    pub fn new(groups: Groups, order: Vec<SortColumn>, job: &Job) -> Result<Self> {
        let len = groups.ids.len();
        let ties = if order.is_empty() || rises(&order[0]) {
            Some(0)
        } else {
            ties_if_in_order(&groups, &Keys::sorting(&order), job)?
        };
        let mut arrangement = Self {
            in_row_order: ties.is_some(),
            ties: ties.unwrap_or(0),
            groups,
            order,
            layout: OnceLock::new(),
            marks: None,
            peers: OnceLock::new(),
            first_key: OnceLock::new(),
        };
        if ties.is_none() {
            let order = Keys::sorting(&arrangement.order);
            let keys = order.within(&arrangement.groups.ids, arrangement.groups.count);
            let sorted = sort::sort(&keys, len, keys.bits() - order.bits(), job)?;
            let starts = sort::marked(&sorted.marks, NEW_PREFIX, job);
            arrangement.ties = memchr::memchr_iter(0, &sorted.marks).count();
            arrangement.layout = Partitions { rows: sorted.rows.into(), starts }.into();
            arrangement.marks = Some(sorted.marks);
        }
        Ok(arrangement)
    }

    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    pub fn order(&self) -> &[SortColumn] {
        &self.order
    }

    /// Whether each group's rows already come in window order.
    pub fn in_row_order(&self) -> bool {
        self.in_row_order
    }

    /// How many rows have the same order keys as the row before them in their partition.
    pub fn ties(&self) -> usize {
        self.ties
    }

    pub fn layout(&self, job: &Job) -> Result<&Partitions> {
        try_memoized(&self.layout, || list_by_group(&self.groups, job))
    }

    /// The positions of each group id. A group with no rows has an empty run where the one before it ends.
    pub(super) fn runs_by_group(&self, job: &Job) -> Result<Vec<Run>> {
        let layout = self.layout(job)?;
        let mut runs = memory::with_capacity(self.groups.count);
        for partition in layout.partitions() {
            let id = self.groups.ids[layout.rows[partition.start] as usize];
            runs.resize(id as usize, Run::new(partition.start, partition.start));
            runs.push(Run::new(partition.start, partition.end));
        }
        runs.resize(self.groups.count, Run::new(layout.rows.len(), 0));
        Ok(runs)
    }

    /// The position where each run of peers starts, and then the number of rows.
    pub fn peers(&self, job: &Job) -> Result<&[u32]> {
        let layout = self.layout(job)?;
        let find = || match &self.marks {
            _ if self.order.is_empty() => Ok(layout.starts.clone()),
            _ if self.ties == 0 => Ok(parallel::by_row(layout.rows.len() + 1, |position| position as u32)),
            Some(marks) => Ok(sort::marked(marks, NEW_KEY, job)),
            None => {
                Ok(sort::marked(&self.compare_neighbours(&Keys::sorting(&self.order), job)?, NEW_KEY, job))
            }
        };
        try_memoized(&self.peers, find).map(Vec::as_slice)
    }

    /// [`Self::layout`], for a caller that has asked for it before.
    pub(super) fn known_layout(&self) -> &Partitions {
        self.layout.get().expect("the layout is made before its frames")
    }

    /// [`Self::peers`], for a caller that has asked for them before.
    pub(super) fn known_peers(&self) -> &[u32] {
        self.peers.get().expect("peers are found before the frames that use them")
    }

    /// The position where each run of equal `values` starts, and then the number of rows.
    pub fn changes(&self, values: &Array, job: &Job) -> Result<Vec<u32>> {
        let marks = self.compare_neighbours(&Keys::matching(std::slice::from_ref(values)), job)?;
        Ok(sort::marked(&marks, NEW_KEY, job))
    }

    fn compare_neighbours(&self, keys: &Keys, job: &Job) -> Result<Vec<u8>> {
        let layout = self.layout(job)?;
        let mut marks = memory::filled(0, layout.rows.len());
        let pairs = layout.rows.len().saturating_sub(1);
        marks.chunks_mut(job.grain()).zip(pieces(pairs, job.grain())).par_each(|(marks, piece)| {
            let mut block = Vec::new();
            for word in keys.words() {
                keys.read(&Selection::Rows(&layout.rows[piece.start..=piece.end]), word, &mut block);
                marks
                    .iter_mut()
                    .zip(block.windows(2))
                    .for_each(|(mark, pair)| *mark |= u8::from(pair[0] != pair[1]));
            }
            job.check()
        })?;
        marks.rotate_right(pairs.min(1));
        layout.starts[..layout.starts.len() - 1].iter().for_each(|start| marks[*start as usize] = NEW_PREFIX);
        Ok(marks)
    }

    /// The first order key, by position. There must be one.
    pub fn first_key(&self, job: &Job) -> Result<&Array> {
        try_memoized(&self.first_key, || self.by_position(&self.order[0].array, job))
    }

    pub(super) fn by_position(&self, array: &Array, job: &Job) -> Result<Array> {
        Ok(match (self.in_row_order, self.groups.count, array.values(), array.nulls()) {
            (true, 1, ..) => array.clone(),
            // Dealing reads in order and writes to few places at a time, which beats a gather.
            (true, ..=4096, Values::I64(values), None) => {
                let values = &values[..];
                Array::exact(array.ty().clone(), deal(&self.groups, move |row| values[row], job)?.0, None)
            }
            (true, ..=4096, Values::F64(values), None) => {
                let values = &values[..];
                Array::floats(deal(&self.groups, move |row| values[row], job)?.0, None)
            }
            _ => array.take(&self.layout(job)?.rows),
        })
    }

    /// The position of each row.
    pub fn positions(&self, job: &Job) -> Result<Vec<u32>> {
        let rows = &self.layout(job)?.rows;
        let mut positions = parallel::zeros(rows.len());
        let slots = Slots::new(&mut positions);
        pieces(rows.len(), job.grain()).par_each(|piece| {
            piece.for_each(|position| slots.set_row(rows, position, position as u32));
            job.check()
        })?;
        Ok(positions)
    }
}

impl Partitions {
    pub fn partitions(&self) -> impl ExactSizeIterator<Item = Range<usize>> + '_ {
        self.starts.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
    }

    pub fn partition_at(&self, position: usize) -> Range<usize> {
        let index = self.starts.partition_point(|start| *start as usize <= position);
        self.starts[index - 1] as usize..self.starts[index] as usize
    }

    /// Each partition that `positions` reaches into, and the part of `positions` inside it.
    pub fn segments(
        &self,
        positions: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + '_ {
        let first = self.starts.partition_point(|start| *start as usize <= positions.start) - 1;
        self.starts[first..].windows(2).map_while(move |pair| {
            let (start, end) = (pair[0] as usize, pair[1] as usize);
            (start < positions.end).then(|| (start..end, start.max(positions.start)..end.min(positions.end)))
        })
    }
}

/// Lists rows that are in order by group.
fn list_by_group(groups: &Groups, job: &Job) -> Result<Partitions> {
    let len = groups.ids.len();
    let (rows, starts) = match groups.count {
        1 => (parallel::by_row(len, |row| row as u32), if len == 0 { vec![0] } else { vec![0, len as u32] }),
        _ => deal(groups, |row| row as u32, job)?,
    };
    Ok(Partitions { rows: rows.into(), starts })
}

/// A counting sort by group of each row's `value`. Also gives where each group starts.
pub(super) fn deal<T: bytemuck::Pod + Send>(
    groups: &Groups,
    value: impl Fn(usize) -> T + Copy + Sync,
    job: &Job,
) -> Result<(Vec<T>, Vec<u32>)> {
    let len = groups.ids.len();
    let size = groups.part_size(job).min(len.div_ceil(2).max(job.grain()));
    let count = |ids: &[u32]| {
        let mut counts = memory::filled(0u32, groups.count);
        ids.iter().for_each(|id| counts[*id as usize] += 1);
        job.check().map(|()| counts)
    };
    let mut places = groups.ids.chunks(size).par_try(count)?;
    let mut starts = vec![0];
    for size in sort::share_out(&mut places, groups.count).into_iter().filter(|size| *size > 0) {
        let end = starts[starts.len() - 1] + size as u32;
        memory::push(&mut starts, end);
    }
    let mut dealt = parallel::zeros(len);
    let slots = Slots::new(&mut dealt);
    pieces(len, size).zip(places).par_each(|(part, mut places)| {
        let (places, slots, value) = (&mut places[..], slots, value);
        for (id, row) in groups.ids[part.clone()].iter().zip(part) {
            slots.push(&mut places[*id as usize], value(row));
        }
        job.check()
    })?;
    Ok((dealt, starts))
}

/// Whether a key moves strictly its own way from each row to the next, as times often do.
fn rises(key: &SortColumn) -> bool {
    let (Values::I64(values), None) = (key.array.values(), key.array.nulls()) else { return false };
    let flip = -i64::from(key.descending);
    let rises =
        |pairs: Range<usize>| values[pairs.start..=pairs.end].is_sorted_by(|a, b| a ^ flip < b ^ flip);
    pieces(values.len().saturating_sub(1), PIECE).par_map(rises).iter().all(|rises| *rises)
}

/// The number of ties, if every group's rows are in order. Shuffled rows are found out at once.
fn ties_if_in_order(groups: &Groups, keys: &Keys, job: &Job) -> Result<Option<usize>> {
    let (len, words) = (groups.ids.len(), keys.words().collect::<Vec<_>>());
    let (mut seen, mut latest) =
        (memory::filled(false, groups.count), memory::filled(0u64, groups.count * words.len()));
    let (mut ties, mut block) = (0, vec![Vec::new(); words.len()]);
    for rows in blocks(0..len) {
        job.check()?;
        words
            .iter()
            .zip(&mut block)
            .for_each(|(word, out)| keys.read(&Selection::Range(rows.clone()), word.clone(), out));
        for (at, id) in groups.ids[rows].iter().enumerate() {
            let (mut tied, mut falls) = (std::mem::replace(&mut seen[*id as usize], true), false);
            for (latest, word) in latest[*id as usize * words.len()..].iter_mut().zip(&block) {
                falls |= tied & (word[at] < *latest);
                tied &= word[at] == std::mem::replace(latest, word[at]);
            }
            if falls {
                return Ok(None);
            }
            ties += usize::from(tied);
        }
    }
    Ok(Some(ties))
}
