//! A small integer for each row, equal exactly where the rows' keys are. Null is a key.

use arrow_buffer::ScalarBuffer;

use super::keys::{Keys, Selection, SortColumn};
use super::output::Slots;
use super::sort::{self, blocks};
use crate::error::Result;
use crate::job::Job;
use crate::parallel::{Parallel, pieces};
use crate::table::{Array, NO_ROW, Values};

#[derive(Clone, Debug)]
pub struct Groups {
    pub ids: ScalarBuffer<u32>,
    /// Ids are below this. Some may have no rows.
    pub count: usize,
}

impl Groups {
    /// Ids in no particular order.
    pub fn new(keys: &[Array], len: usize, job: &Job) -> Result<Self> {
        if let [key] = keys
            && let (Values::Text(codes, dictionary), None) = (key.values(), key.nulls())
            && dictionary.len() <= len
            && dictionary.first_codes().is_none()
        {
            return Ok(Self { ids: codes.clone(), count: dictionary.len() });
        }
        Self::from_keys(&Keys::matching(keys), len, job)
    }

    /// Ids that rise with the keys, nulls last.
    pub fn sorted(keys: &[Array], len: usize, job: &Job) -> Result<Self> {
        let columns: Vec<SortColumn> = keys.iter().cloned().map(SortColumn::ascending).collect();
        Self::from_keys(&Keys::sorting(&columns), len, job)
    }

    /// A short key is its own id. Longer ones are sorted and numbered.
    fn from_keys(keys: &Keys, len: usize, job: &Job) -> Result<Self> {
        let (bits, mut ids) = (keys.bits(), vec![0u32; len]);
        if bits == 0 {
            return Ok(Self { ids: ids.into(), count: 1 });
        }
        if bits <= len.max(1).ilog2() {
            ids.chunks_mut(job.grain()).zip(pieces(len, job.grain())).par_each(|(ids, piece)| {
                let mut block = Vec::new();
                for (ids, rows) in ids.chunks_mut(sort::BLOCK).zip(blocks(piece)) {
                    keys.read(&Selection::Range(rows), 0..bits, &mut block);
                    ids.iter_mut().zip(&block).for_each(|(id, key)| *id = *key as u32);
                }
                job.check()
            })?;
            return Ok(Self { ids: ids.into(), count: 1 << bits });
        }
        let sorted = sort::sort(keys, len, 0, job)?;
        let starts = sort::marked(&sorted.marks, sort::NEW_KEY, job);
        let slots = Slots::new(&mut ids);
        pieces(len, job.grain()).par_each(|piece| {
            let mut opened = starts.partition_point(|start| (*start as usize) < piece.start) as u32;
            for (row, mark) in sorted.rows[piece.clone()].iter().zip(&sorted.marks[piece]) {
                opened += u32::from(*mark > 0);
                slots.set(*row as usize, opened - 1);
            }
            job.check()
        })?;
        Ok(Self { ids: ids.into(), count: (starts.len() - 1).max(1) })
    }

    /// Each group's first row, or [`NO_ROW`].
    pub fn first_rows(&self) -> Vec<u32> {
        let (mut first, mut missing) = (vec![NO_ROW; self.count], self.count);
        for (id, row) in self.ids.iter().zip(0..) {
            if first[*id as usize] == NO_ROW {
                first[*id as usize] = row;
                missing -= 1;
                if missing == 0 {
                    break;
                }
            }
        }
        first
    }

    /// Rows in each of the parts that keep a state for every group: few enough parts that their
    /// states cost less than their rows.
    pub(super) fn part_size(&self, job: &Job) -> usize {
        let len = self.ids.len();
        let parts = (len / (self.count * 8)).clamp(1, 16);
        len.div_ceil(1 << parts.ilog2()).max(job.grain())
    }
}
