//! Rows that come a batch at a time and go oldest first. Neither costs more for there being many.

use std::collections::VecDeque;

use super::watermark::places;
use crate::base::error::Result;
use crate::table::{Array, Column, Recipe, Schema, Table, Values};

/// Shorter batches are put together, as a counter carries, until they have this many rows.
const SLAB_ROWS: usize = 8192;

#[derive(Clone, Default)]
pub struct Kept {
    schema: Schema,
    slabs: VecDeque<Slab>,
    pub rows: usize,
    pub bytes: usize,
    /// How many rows have gone.
    pub dropped: usize,
}

#[derive(Clone)]
struct Slab {
    table: Table,
    bytes: usize,
}

/// The bytes of the values that `table` does not share with `input`.
fn weight(table: &Table, input: Option<&Table>) -> usize {
    let is_own =
        |column: &&Column| input.is_none_or(|input| !input.columns_and_ids().any(|other| other.same(column)));
    let bytes = |column: &Column| match column.held_recipe() {
        Recipe::Values(array) => {
            let offsets = if let Values::Text(_, texts) = array.values() { 8 * texts.len() } else { 0 };
            array.bytes() + offsets
        }
        Recipe::Sequence(_) | Recipe::Stored(_) | Recipe::Deferred(_) | Recipe::Unread => 0,
        Recipe::Taken(..) | Recipe::TakenBy(..) | Recipe::Pieces(_) => column.len(),
    };
    table.columns_and_ids().filter(is_own).map(bytes).sum()
}

impl Kept {
    /// `batch` has the columns of the rows before it, or wider ones. It may share values with `input`.
    pub fn push(&mut self, batch: &Table, input: Option<&Table>) -> Result<()> {
        if *batch.schema() != self.schema {
            let widened = self
                .slabs
                .iter()
                .map(|slab| slab.table.widened(batch.schema()))
                .collect::<Result<Vec<_>>>()?;
            self.slabs.iter_mut().zip(widened).for_each(|(slab, table)| slab.table = table);
            self.schema = batch.schema().clone();
        }
        if batch.rows() == 0 {
            return Ok(());
        }
        let (mut rows, mut first) = (batch.rows(), self.slabs.len());
        while first > 0
            && rows < SLAB_ROWS
            && self.slabs[first - 1].table.rows() <= (2 * rows).min(SLAB_ROWS - 1)
        {
            first -= 1;
            rows += self.slabs[first].table.rows();
        }
        let slab = if batch.rows() >= SLAB_ROWS {
            Slab { table: batch.clone(), bytes: weight(batch, input) }
        } else {
            let parts = self.slabs.range(first..).map(|slab| &slab.table).chain([batch]);
            let table = Table::chained(&self.schema, parts).detached()?;
            Slab { bytes: weight(&table, None), table }
        };
        self.bytes =
            self.bytes + slab.bytes - self.slabs.drain(first..).map(|slab| slab.bytes).sum::<usize>();
        self.rows += batch.rows();
        self.slabs.push_back(slab);
        Ok(())
    }

    pub fn table(&self) -> Table {
        Table::chained(&self.schema, self.slabs.iter().map(|slab| &slab.table))
    }

    /// The rows whose `time` is at the place `from` or later, and the others of their batches.
    pub fn since(&self, time: &str, from: i128) -> Result<Table> {
        let mut recent = Vec::new();
        for slab in &self.slabs {
            let times = slab.table.column(time)?.array()?;
            let latest =
                times.exact_range().map(|(_, latest)| Array::wide(times.ty().clone(), vec![latest], None));
            if latest.is_none_or(|latest| places(&latest)[0] >= Some(from)) {
                recent.push(&slab.table);
            }
        }
        Ok(Table::chained(&self.schema, recent.into_iter()))
    }

    /// Its columns, with no rows.
    pub fn blank(&self) -> Table {
        Table::chained(&self.schema, [].into_iter())
    }

    /// Keeps only these rows.
    pub fn replace(&mut self, rows: &Table) -> Result<()> {
        *self = Self { dropped: self.dropped, ..Self::default() };
        self.push(&rows.detached()?, None)
    }

    /// Drops rows from the front. `old` says how many of a table's first rows are to go.
    pub fn drop_while(&mut self, mut old: impl FnMut(&Table) -> Result<usize>) -> Result<()> {
        while let Some(slab) = self.slabs.front_mut() {
            let (count, rows) = (old(&slab.table)?, slab.table.rows());
            self.rows -= count;
            self.dropped += count;
            if count < rows {
                if count > 0 {
                    slab.table = slab.table.slice(count..rows);
                }
                break;
            }
            self.bytes -= slab.bytes;
            self.slabs.pop_front();
        }
        Ok(())
    }

    /// Drops the oldest rows, about `bytes` of them. The newest batch stays.
    pub fn shed(&mut self, bytes: usize) {
        let goal = self.bytes.saturating_sub(bytes);
        while self.bytes > goal
            && self.slabs.len() > 1
            && let Some(slab) = self.slabs.pop_front()
        {
            self.bytes -= slab.bytes;
            self.rows -= slab.table.rows();
            self.dropped += slab.table.rows();
        }
    }

    /// The id of its first row.
    pub fn first_id(&self) -> Result<Option<i128>> {
        self.slabs.front().map(|slab| Ok(slab.table.row_ids().read(0..1)?.to_i128()[0])).transpose()
    }
}
