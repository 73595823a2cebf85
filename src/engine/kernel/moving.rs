//! Frames of one width that move a row at a time. They need no bounds, and all but those at a partition's
//! ends are alike, so an aggregate can take them in a loop with no branch.

use std::ops::Range;

use bytemuck::Pod;

use super::arrangement::Arrangement;
use super::frames::{BATCH_WIDTHS, Run};
use super::interleaved;
use super::output::{Filled, Held, Output, Sink, nulls_at};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, Room, pieces};
use crate::base::simd::{dispatch, fetching};

/// A frame of the rows from `first` to `last` places on from its own.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub first: i64,
    pub last: i64,
}

/// An aggregate over such frames.
pub(super) trait Mover: Copy + Sync {
    type Item: Copy;
    type Out: Pod + Send;
    /// Buffers that one thread keeps from batch to batch.
    type Scratch: Default;

    /// The frames in a batch, if they are narrow, as a fraction of the grain.
    const BATCHES_PER_GRAIN: usize;
    /// It works on this many stretches of frames side by side.
    const TOGETHER: usize;

    fn item(&self, row: usize) -> Self::Item;

    /// Prefetches what [`Self::item`] reads.
    fn fetch(&self, row: usize);

    /// Sets the results at `frames`, of which the first is that of the first `width` items, and the last that
    /// of the last ones.
    fn whole(
        &self,
        items: &[Self::Item],
        width: usize,
        frames: Range<usize>,
        scratch: &mut Self::Scratch,
        sink: &mut Sink<Self::Out>,
    );

    /// Sets the results of frames that an end of the partition cuts short. Their bounds only move on.
    fn short(
        &self,
        items: &[Self::Item],
        frames: &mut dyn Iterator<Item = (usize, Run)>,
        scratch: &mut Self::Scratch,
        sink: &mut Sink<Self::Out>,
    );
}

impl Reach {
    pub(super) fn width(self) -> usize {
        (self.last - self.first + 1) as usize
    }

    /// Whether most frames lie wholly inside a partition.
    pub fn suits(self, arrangement: &Arrangement) -> bool {
        let (groups, span) = (arrangement.groups(), self.first.unsigned_abs().max(self.last.unsigned_abs()));
        self.first <= self.last
            && span.saturating_mul(BATCH_WIDTHS as u64) < (groups.ids.len() / groups.count) as u64
    }

    /// The positions of `partition` that are in the frame of some position of `segment`.
    pub(super) fn span(self, segment: Range<usize>, partition: &Range<usize>) -> Range<usize> {
        let inside = |position: i64| position.clamp(partition.start as i64, partition.end as i64) as usize;
        inside(segment.start as i64 + self.first)..inside(segment.end as i64 + self.last)
    }
}

struct Worker<M: Mover> {
    items: Vec<M::Item>,
    scratch: M::Scratch,
}

impl<M: Mover> Default for Worker<M> {
    fn default() -> Self {
        Self { items: Vec::new(), scratch: M::Scratch::default() }
    }
}

impl<M: Mover> Worker<M> {
    #[inline(never)]
    fn gather(&mut self, rows: impl ExactSizeIterator<Item = usize>, mover: M) {
        let items = &mut self.items;
        if items.len() != rows.len() {
            memory::resize(items, rows.len(), mover.item(0));
        }
        let items = &mut items[..];
        dispatch(
            #[inline(always)]
            move || items.iter_mut().zip(rows).for_each(move |(item, row)| *item = mover.item(row)),
        );
    }
}

/// Puts in the sink the results of `segment`, whose frames have `items`, at the positions `span`.
pub(super) fn slide<M: Mover>(
    mover: &M,
    items: &[M::Item],
    segment: Range<usize>,
    span: Range<usize>,
    reach: Reach,
    scratch: &mut M::Scratch,
    sink: &mut Sink<M::Out>,
) {
    let first_whole =
        (span.start as i64 - reach.first - segment.start as i64).clamp(0, segment.len() as i64) as usize;
    let whole = first_whole..first_whole + (items.len() + 1).saturating_sub(reach.width());
    if whole.len() < segment.len() {
        let run = |index: usize| {
            let frame = reach.span(segment.start + index..segment.start + index + 1, &span);
            (index, Run::new(frame.start - span.start, frame.end - span.start))
        };
        mover.short(items, &mut (0..whole.start).chain(whole.end..segment.len()).map(run), scratch, sink);
    }
    if !whole.is_empty() {
        mover.whole(items, reach.width(), whole, scratch, sink);
    }
}

/// A result for each row.
pub(super) fn run<M: Mover>(
    mover: &M,
    arrangement: &Arrangement,
    reach: Reach,
    job: &Job,
) -> Result<Filled<M::Out>> {
    let (len, width) = (arrangement.groups().ids.len(), reach.width());
    let batch = (job.grain() / M::BATCHES_PER_GRAIN).max(1).next_multiple_of(M::TOGETHER * width);
    if arrangement.in_row_order() && arrangement.groups().count == 1 {
        return in_place(mover, len, batch, reach, job);
    } else if arrangement.in_row_order() && interleaved::suits(arrangement.groups(), reach, batch) {
        return interleaved::run(mover, arrangement.groups(), reach, batch, job);
    }
    let layout = arrangement.layout(job)?;
    // The rows that two batches share are gathered twice, which costs more when they are scattered.
    let batch = 2 * batch;
    // Groups that are interleaved in the table share cache lines, so their batches run together.
    let mut batches = Vec::from_iter(pieces(len, batch));
    batches.sort_by_cached_key(|positions| layout.rows[positions.start]);
    Output::fill(len, |output| {
        let run = |(worker, held): &mut (Worker<M>, Held<M::Out>), batches: &[Range<usize>]| {
            for (partition, segment) in
                batches.iter().flat_map(|positions| layout.segments(positions.clone()))
            {
                let span = reach.span(segment.clone(), &partition);
                let own = *mover;
                worker.gather(fetching(&layout.rows[span.clone()], move |row| own.fetch(row)), own);
                let sink = &mut held.start(segment.len());
                slide(mover, &worker.items, segment.clone(), span, reach, &mut worker.scratch, sink);
                held.scatter(&layout.rows[segment], output);
            }
            job.check()
        };
        batches
            .chunks((batches.len() / 32).clamp(1, (4 * job.grain()).div_ceil(batch)))
            .par_with(run)
            .map(drop)
    })
}

/// For rows that are one partition as they stand, which need no list of positions.
fn in_place<M: Mover>(
    mover: &M,
    len: usize,
    batch: usize,
    reach: Reach,
    job: &Job,
) -> Result<Filled<M::Out>> {
    let fill = |rows: Range<usize>, room: &mut Room<M::Out>| {
        let (mut worker, mut missing) = (Worker::<M>::default(), Vec::new());
        for start in rows.clone().step_by(batch) {
            let segment = start..rows.end.min(start + batch);
            let span = reach.span(segment.clone(), &(0..len));
            let (values, known) = (room.zeros(segment.len()), missing.len());
            memory::reserve(&mut missing, segment.len());
            worker.gather(span.clone(), *mover);
            // The next batch's first rows arrive while this one is worked on.
            (span.end..span.end + batch.min(512)).step_by(8).for_each(|row| mover.fetch(row));
            let sink = &mut Sink { values, missing: &mut missing };
            slide(mover, &worker.items, segment, span, reach, &mut worker.scratch, sink);
            missing[known..].iter_mut().for_each(|index| *index += start as u32);
        }
        job.check().map(|()| missing)
    };
    let (values, missing) = parallel::assemble(len, batch * (8 * job.grain()).div_ceil(batch), &fill)?;
    Ok((values, nulls_at(len, &missing)))
}
