//! A small integer for each row, equal exactly where the rows' keys are. Null is a key.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, ScalarBuffer};

use super::keys::{Keys, Selection, SortColumn};
use super::output::Slots;
use super::sort::{self, blocks};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, pieces};
use crate::table::{Array, NO_ROW, Type, Values};

#[derive(Clone, Debug)]
pub struct Groups {
    pub ids: ScalarBuffer<u32>,
    /// Ids are below this. Some may have no rows.
    pub count: usize,
}

impl Groups {
    /// Ids that rise with the keys, except with text, whose order is arbitrary.
    pub fn new(keys: &[Array], len: usize, job: &Job) -> Result<Self> {
        if let [key] = keys
            && let (Values::Text(codes, dictionary), None) = (key.interned().values(), key.nulls())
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

    /// A short key is its own id. Longer ones are hashed if there are few, else sorted and numbered.
    fn from_keys(keys: &Keys, len: usize, job: &Job) -> Result<Self> {
        let bits = keys.bits();
        if bits == 0 {
            // Few kernels read the ids of one group, so the system may never have to supply these.
            return Ok(Self { ids: memory::zeroed::<u32>(len).into(), count: 1 });
        }
        let mut ids = parallel::zeros::<u32>(len);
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
        if let Some(count) = number_few(keys, &mut ids, job)? {
            return Ok(Self { ids: ids.into(), count });
        }
        let sorted = sort::sort(keys, len, 0, job)?;
        let starts = sort::marked(&sorted.marks, sort::NEW_KEY, job);
        let slots = Slots::new(&mut ids);
        pieces(len, job.grain()).par_each(|piece| {
            let mut opened = starts.partition_point(|start| (*start as usize) < piece.start) as u32;
            for position in piece {
                opened += u32::from(sorted.marks[position] > 0);
                slots.set_row(&sorted.rows, position, opened - 1);
            }
            job.check()
        })?;
        Ok(Self { ids: ids.into(), count: (starts.len() - 1).max(1) })
    }

    /// Each group's first row, or [`NO_ROW`].
    pub fn first_rows(&self) -> Vec<u32> {
        let mut first = memory::filled(NO_ROW, self.count);
        if self.count > self.ids.len() / 64 {
            // With many groups, writing every row backwards is quicker than asking each time.
            self.ids.iter().enumerate().rev().for_each(|(row, id)| first[*id as usize] = row as u32);
            return first;
        }
        let mut missing = self.count;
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

    /// The valid rows that are the first in their group to have their value. `None` if a bit for every
    /// pair of a group and a value would take more room than the rows' ids.
    pub(super) fn first_of_each(
        &self,
        values: &Self,
        valid: Option<&BooleanBuffer>,
        job: &Job,
    ) -> Result<Option<BooleanBuffer>> {
        let (len, pairs) = (self.ids.len(), self.count.saturating_mul(values.count));
        if pairs / 32 > len {
            return Ok(None);
        }
        let (mut seen, mut first) =
            (memory::filled(0u64, pairs.div_ceil(64)), BooleanBufferBuilder::new(len));
        for rows in pieces(len, job.grain()) {
            job.check()?;
            let (ids, own) = (&self.ids[rows.clone()], &values.ids[rows.clone()]);
            first.append_buffer(&BooleanBuffer::collect_bool(rows.len(), |at| {
                let pair = ids[at] as usize * values.count + own[at] as usize;
                let bit = u64::from(valid.is_none_or(|valid| valid.value(rows.start + at))) << (pair % 64);
                let word = seen[pair / 64];
                seen[pair / 64] = word | bit;
                !word & bit != 0
            }));
        }
        Ok(Some(first.finish()))
    }

    /// The ids that have rows, in the order of these keys, and the first row of each.
    pub fn in_key_order(&self, keys: &[Array], job: &Job) -> Result<(Vec<u32>, Vec<u32>)> {
        let mut rows = self.first_rows();
        let ids = memory::collect((0..).zip(&rows).filter(|(_, row)| **row != NO_ROW).map(|(id, _)| id));
        rows.retain(|row| *row != NO_ROW);
        // Ids are already in order unless they come from the codes of some text.
        if keys.iter().all(|key| *key.ty() != Type::Text) {
            return Ok((ids, rows));
        }
        let keys: Vec<SortColumn> =
            keys.iter().map(|key| SortColumn::ascending(key.interned().take(&rows))).collect();
        let order = sort::sort(&Keys::sorting(&keys), rows.len(), 0, job)?.rows;
        Ok((parallel::map(&order, |at| ids[at as usize]), parallel::map(&order, |at| rows[at as usize])))
    }

    /// For each id, its place among `present`.
    pub fn places(&self, present: &[u32]) -> Vec<u32> {
        let mut places = memory::filled(0, self.count);
        present.iter().zip(0..).for_each(|(id, place)| places[*id as usize] = place);
        places
    }

    /// Rows in each of the parts that keep a state for every group: few enough parts that their
    /// states cost less than their rows.
    pub(super) fn part_size(&self, job: &Job) -> usize {
        let len = self.ids.len();
        let parts = (len / (self.count * 8)).clamp(1, 16);
        len.div_ceil(1 << parts.ilog2()).max(job.grain())
    }
}

/// Numbers keys of one word in their order, if there are few enough for a table in the cache.
fn number_few(keys: &Keys, ids: &mut [u32], job: &Job) -> Result<Option<usize>> {
    let (len, bits, most) = (ids.len(), keys.bits(), job.grain() / 4);
    let size = job.grain().max(len.div_ceil(8));
    if bits > 64 {
        return Ok(None);
    }
    let met = ids.chunks_mut(size).zip(pieces(len, size)).par_try(|(ids, part)| {
        let (mut codes, mut block) = (hashbrown::HashMap::<u64, u32>::new(), Vec::new());
        for (ids, rows) in ids.chunks_mut(sort::BLOCK).zip(blocks(part)) {
            job.check()?;
            keys.read(&Selection::Range(rows), 0..bits, &mut block);
            for (id, key) in ids.iter_mut().zip(&block) {
                let next = codes.len() as u32;
                *id = *codes.entry(*key).or_insert(next);
            }
            if codes.len() > most {
                return Ok(None);
            }
        }
        Ok(Some(codes))
    })?;
    let Some(met) = met.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut all: Vec<u64> = met.iter().flat_map(|codes| codes.keys().copied()).collect();
    all.sort_unstable();
    all.dedup();
    ids.chunks_mut(size).zip(met).par_map(|(ids, codes)| {
        let mut places = vec![0; codes.len()];
        codes
            .iter()
            .for_each(|(key, code)| places[*code as usize] = all.partition_point(|other| other < key) as u32);
        ids.iter_mut().for_each(|id| *id = places[*id as usize]);
    });
    Ok(Some(all.len().max(1)))
}
