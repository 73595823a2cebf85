//! The input rows behind one result.

use std::ops::Range;

use super::Tracer;
use crate::engine::kernel::{Nth, Run};
use crate::table::NO_ROW;

#[derive(Clone)]
pub struct Sources {
    pub(super) tracer: Tracer,
    /// Indices among the eligible positions.
    pub(super) runs: Vec<Run>,
    pub(super) partition: Option<u32>,
}

impl std::fmt::Debug for Sources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.runs.fmt(f)
    }
}

impl Sources {
    pub fn len(&self) -> usize {
        self.runs.iter().map(|run| run.size() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The `nth` source in the window's order, as an input row.
    pub fn row(&self, nth: usize) -> u32 {
        let inner = &self.tracer.0;
        Nth::FromStart(nth as u64)
            .among(&self.runs)
            .map_or(NO_ROW, |index| inner.rows[inner.position_at(index)])
    }

    pub fn rows(&self, range: Range<usize>) -> Vec<u32> {
        self.iter().skip(range.start).take(range.len()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        let inner = &self.tracer.0;
        self.runs.iter().flat_map(|run| run.range()).map(|index| inner.rows[inner.position_at(index)])
    }

    pub fn contains(&self, input_row: usize) -> bool {
        let inner = &self.tracer.0;
        let position = inner.position_of(input_row);
        let index = inner.index_of(position);
        self.runs.iter().any(|run| run.range().contains(&index))
            && inner.position_at(index) == position as usize
    }

    pub fn in_partition(&self, input_row: usize) -> bool {
        self.partition == Some(self.tracer.0.arrangement.groups().ids[input_row])
    }
}
