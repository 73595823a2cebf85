//! Which input rows fed a result. It asks the same bounds that computed the result, one row at a
//! time, so the two cannot disagree and nothing is aggregated again.

mod moves;
mod rules;
mod sources;

use std::sync::{Arc, OnceLock};

use arrow_buffer::BooleanBuffer;
pub use moves::{Moves, moved_rows};
pub use sources::Sources;

use super::Context;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::parallel::try_memoized;
use crate::engine::kernel::{self, Arrangement, Frames, Nth, RowFrames, Run};
use crate::table::{Array, NO_ROW, Rows, place_of};

/// Built once for a column; [`Self::trace`] then takes one pass over the rows' order, or after [`Self::index`] a few
/// binary searches.
#[derive(Clone)]
pub struct Tracer(Arc<Inner>);

struct Inner {
    arrangement: Arc<Arrangement>,
    rows: Rows,
    /// Each input row's place in `rows`.
    positions: OnceLock<Vec<u32>>,
    /// The positions whose rows can be sources, if not all can.
    eligible: Option<Vec<u32>>,
    rule: Rule,
    /// For a timed aggregate, the rows with a value. The last one before a frame feeds it too.
    lead_in: Option<BooleanBuffer>,
    /// For a `match`, each input row's symbol.
    symbols: Option<Array>,
}

enum Rule {
    /// The output row is an input row, and takes all of each frame or one row of it.
    Frames { frames: Vec<(RowFrames, Option<Nth>)>, unless_null: Option<Array> },
    /// The output row has this window, or the window of its own number, which is this run.
    Windows { runs: Vec<Run>, of_row: Option<Vec<u32>> },
    /// The output row is an input row. For each position: the first that its interval does not hold,
    /// and the farthest of those so far.
    Intervals { reaches: Vec<u32>, farthest: Vec<u32>, peers: Vec<u32> },
}

impl std::fmt::Debug for Tracer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Tracer")
    }
}

impl Tracer {
    /// Makes ready for many questions.
    pub fn index(&self, job: &Job) -> Result<()> {
        try_memoized(&self.0.positions, || self.0.arrangement.positions(job)).map(drop)
    }

    pub fn symbols(&self) -> Option<&Array> {
        self.0.symbols.as_ref()
    }

    /// The input rows by partition, and within each in the window's order.
    pub fn partition_order(&self) -> &Rows {
        &self.0.rows
    }

    pub fn trace(&self, output_row: usize) -> Sources {
        let inner = &self.0;
        let (mut runs, mut own) = (Vec::new(), Some(output_row));
        match &inner.rule {
            Rule::Frames { frames, unless_null } => {
                let position = inner.position_of(output_row) as usize;
                for (frames, nth) in
                    frames.iter().filter(|_| unless_null.as_ref().is_none_or(|key| key.is_valid(output_row)))
                {
                    let mut parts = Vec::new();
                    frames.runs(position..position + 1, &mut parts);
                    parts
                        .iter_mut()
                        .for_each(|run| *run = Run::new(inner.index_of(run.start), inner.index_of(run.end)));
                    match nth {
                        Some(nth) => runs.extend(nth.among(&parts).map(|index| Run::new(index, index + 1))),
                        None => runs.extend(parts),
                    }
                }
                runs.dedup();
            }
            Rule::Windows { runs: windows, of_row } => {
                let window = of_row
                    .as_ref()
                    .map_or(output_row, |of_row| of_row.get(output_row).copied().unwrap_or(NO_ROW) as usize);
                let run = windows.get(window).filter(|run| run.size() > 0);
                own = run.map(|run| inner.rows[run.start as usize] as usize);
                runs.extend(run.map(|run| Run::new(inner.index_of(run.start), inner.index_of(run.end))));
            }
            Rule::Intervals { reaches, farthest, peers } => {
                let position = inner.position_of(output_row);
                let first = farthest.partition_point(|reach| *reach <= position).min(position as usize);
                let end = peers[peers.partition_point(|start| *start <= position)] as usize;
                let has_start = inner.arrangement.order()[0].array.is_valid(output_row);
                for at in (first..end)
                    .filter(|at| has_start && (reaches[*at] > position || *at == position as usize))
                {
                    match runs.last_mut() {
                        Some(run) if run.end as usize == at => run.end += 1,
                        _ => runs.push(Run::new(at, at + 1)),
                    }
                }
            }
        }
        if let Some(before) = runs.first().and_then(|run| inner.before(*run)) {
            runs.insert(0, Run::new(before, before + 1));
        }
        Sources { tracer: self.clone(), runs, partition: own.map(|row| inner.arrangement.groups().ids[row]) }
    }
}

impl Inner {
    fn new(
        arrangement: Arc<Arrangement>,
        eligible: Option<BooleanBuffer>,
        rule: Rule,
        context: &Context,
    ) -> Result<Self> {
        let (rows, positions) = (arrangement.layout(&context.job)?.rows.clone(), OnceLock::new());
        let by_position = |eligible: BooleanBuffer| {
            kernel::set_rows(&Array::bools(eligible, None).take(&rows).truths(), &context.job)
        };
        let eligible = eligible.map(by_position).transpose()?;
        Ok(Self { arrangement, rows, positions, eligible, rule, lead_in: None, symbols: None })
    }

    fn position_of(&self, row: usize) -> u32 {
        match self.positions.get() {
            Some(positions) => positions[row],
            None => place_of(&self.rows, row as u32).map_or(NO_ROW, |place| place as u32),
        }
    }

    /// The index of the row that leads into `run`.
    fn before(&self, run: Run) -> Option<usize> {
        let (has_value, ids) =
            (self.lead_in.as_ref().filter(|_| run.size() > 0)?, &self.arrangement.groups().ids);
        let (first, row) = (run.start as usize, |index| self.rows[self.position_at(index)] as usize);
        (0..first)
            .rev()
            .take_while(|index| ids[row(*index)] == ids[row(first)])
            .find(|index| has_value.value(row(*index)))
    }

    /// How many eligible positions lie before `position`.
    fn index_of(&self, position: u32) -> usize {
        self.eligible
            .as_ref()
            .map_or(position as usize, |eligible| eligible.partition_point(|other| *other < position))
    }

    fn position_at(&self, index: usize) -> usize {
        self.eligible.as_ref().map_or(index, |eligible| eligible[index] as usize)
    }
}
