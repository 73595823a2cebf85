//! Frames as runs of positions, and the loop that hands them to an aggregate.
//!
//! Frames are taken in batches. A batch gathers its rows once, leaves out those without a value,
//! and is several times longer than its frames are wide, so a row costs the same at any width.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use bytemuck::Pod;

use super::output::{Filled, Held, Output, Sink};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::Parallel;
use crate::base::simd::dispatch;

/// A run of positions; `start <= end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub start: u32,
    pub end: u32,
}

impl Run {
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end.max(start) as u32 }
    }

    #[inline(always)]
    pub fn size(self) -> u32 {
        self.end - self.start
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A numbered list of frames. From one to the next the bounds mostly move forward.
pub trait Frames: Sync {
    /// The row at each position.
    fn rows(&self) -> &[u32];

    fn count(&self) -> usize;

    /// The runs in each frame: 1, or 3 (before, itself, after) when `exclude` cuts a hole.
    fn parts(&self) -> usize {
        1
    }

    /// Appends the runs of these frames.
    fn runs(&self, frames: Range<usize>, out: &mut Vec<Run>);

    /// Where the batch that starts at `frame` should end, to cover about `least` rows or more.
    fn batch_end(&self, frame: usize, least: usize) -> usize;

    /// Whether frame `n` gives the result for the row at position `n`, and not simply result `n`.
    fn scatters(&self) -> bool;
}

/// How many times longer a batch is than its frames are wide.
pub(super) const BATCH_WIDTHS: usize = 4;

/// Frames given outright, as time windows and groups are.
pub struct Ranges<'a> {
    pub rows: &'a [u32],
    pub runs: &'a [Run],
}

impl Frames for Ranges<'_> {
    fn rows(&self) -> &[u32] {
        self.rows
    }

    fn count(&self) -> usize {
        self.runs.len()
    }

    fn runs(&self, frames: Range<usize>, out: &mut Vec<Run>) {
        out.extend_from_slice(&self.runs[frames]);
    }

    fn batch_end(&self, frame: usize, least: usize) -> usize {
        let first = self.runs[frame];
        let shared = self.runs.get(frame + 1).map_or(0, |next| first.end.saturating_sub(next.start)) as usize;
        let end = first.start as usize + least.max(BATCH_WIDTHS * shared);
        let later = self.runs[frame + 1..].iter().take(least.max(BATCH_WIDTHS * shared));
        frame + 1 + later.take_while(|run| run.end as usize <= end).count()
    }

    fn scatters(&self) -> bool {
        false
    }
}

/// Some consecutive frames, as runs of indices into `rows`, which all have a value.
pub(super) struct Batch<'a> {
    pub rows: &'a [u32],
    pub runs: &'a [Run],
    pub parts: usize,
    pub job: &'a Job,
}

impl Batch<'_> {
    pub fn frames(&self) -> std::slice::ChunksExact<'_, Run> {
        self.runs.chunks_exact(self.parts)
    }
}

/// Turns frames into values.
pub(super) trait Reducer: Sync {
    type Out: Pod + Send;
    /// Buffers that one thread keeps from batch to batch.
    type Scratch: Default;

    /// The rows in a batch of narrow frames, as a fraction of the grain.
    const BATCHES_PER_GRAIN: usize = 16;

    fn reduce(&self, batch: &Batch, scratch: &mut Self::Scratch, sink: &mut Sink<Self::Out>) -> Result<()>;
}

/// Gives `reducer` every frame, without the rows that are unset in `valid`.
pub(super) fn reduce<R: Reducer>(
    reducer: &R,
    frames: &dyn Frames,
    valid: Option<&BooleanBuffer>,
    job: &Job,
) -> Result<Filled<R::Out>> {
    let batches = plan_batches(frames, job.grain().div_ceil(R::BATCHES_PER_GRAIN));
    // Neighbouring batches may write to the same cache lines, so one worker takes a run of them.
    let together = (batches.len() / 32).clamp(1, 4 * R::BATCHES_PER_GRAIN);
    Output::fill(frames.count(), |output| {
        let reduce = |(buffers, scratch, held): &mut (Buffers, R::Scratch, Held<R::Out>),
                      batches: &[Range<usize>]| {
            for batch in batches {
                job.check()?;
                let (batch, targets) = buffers.load(frames, batch.clone(), valid, job);
                reducer.reduce(&batch, scratch, &mut held.start(targets.len()))?;
                held.scatter(targets, output);
            }
            Ok(())
        };
        batches.chunks(together).par_with(reduce).map(drop)
    })
}

pub(super) fn plan_batches(frames: &dyn Frames, least: usize) -> Vec<Range<usize>> {
    let (mut batches, mut start) = (Vec::new(), 0);
    while start < frames.count() {
        let end = frames.batch_end(start, least).clamp(start + 1, frames.count());
        batches.push(start..end);
        start = end;
    }
    // Groups that are interleaved in the table share cache lines, so their batches run together.
    if frames.scatters() {
        batches.sort_by_cached_key(|batch| frames.rows()[batch.start]);
    }
    batches
}

#[derive(Default)]
pub(super) struct Buffers {
    runs: Vec<Run>,
    kept: Vec<u32>,
    kept_before: Vec<u32>,
    targets: Vec<u32>,
}

impl Buffers {
    /// The batch, and the index of each of its results.
    pub fn load<'a>(
        &'a mut self,
        frames: &'a dyn Frames,
        batch: Range<usize>,
        valid: Option<&BooleanBuffer>,
        job: &'a Job,
    ) -> (Batch<'a>, &'a [u32]) {
        self.runs.clear();
        memory::reserve(&mut self.runs, batch.len() * frames.parts());
        frames.runs(batch.clone(), &mut self.runs);
        let widen = |(low, high): (u32, u32), run: &Run| (low.min(run.start), high.max(run.end));
        let (low, high) = dispatch(
            #[inline(always)]
            || self.runs.iter().fold((u32::MAX, 0), widen),
        );
        let mut rows = &frames.rows()[low as usize..high as usize];
        self.runs.iter_mut().for_each(|run| *run = Run { start: run.start - low, end: run.end - low });
        if let Some(valid) = valid {
            memory::resize(&mut self.kept, rows.len(), 0);
            self.kept_before.clear();
            memory::reserve(&mut self.kept_before, rows.len() + 1);
            let mut count = 0;
            for row in rows {
                self.kept_before.push(count);
                self.kept[count as usize] = *row;
                count += u32::from(valid.value(*row as usize));
            }
            self.kept_before.push(count);
            let before = |index: u32| self.kept_before[index as usize];
            self.runs
                .iter_mut()
                .for_each(|run| *run = Run { start: before(run.start), end: before(run.end) });
            rows = &self.kept[..count as usize];
        }
        let targets = if frames.scatters() {
            &frames.rows()[batch]
        } else {
            self.targets.clear();
            self.targets.extend(batch.start as u32..batch.end as u32);
            &self.targets
        };
        (Batch { rows, runs: &self.runs, parts: frames.parts(), job }, targets)
    }
}
