//! Runs a fold over sliding frames, at a cost for each row that does not depend on their width.

use std::array::from_fn;
use std::ops::Range;

use super::fold::{Fold, Folding};
use super::frames::{Batch, Reducer, Run};
use super::moving::Mover;
use super::output::Sink;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::simd::{dispatch, dispatch_widest};

/// Each step of a block waits for the last, so this many blocks take turns.
const BLOCKS: usize = 4;

/// Two stacks: a frame is a stored suffix of older rows, merged with the total of the newer ones.
struct Slider<'a, F: Fold> {
    fold: F,
    items: &'a [F::Item],
    /// The state of the `n` items before `middle`, at index `n`, up to `stacked`.
    suffixes: &'a mut Vec<F::State>,
    stacked: usize,
    middle: usize,
    /// The state of `middle..end`.
    newer: F::State,
    end: usize,
}

impl<'a, F: Fold> Slider<'a, F> {
    fn new(fold: F, items: &'a [F::Item], suffixes: &'a mut Vec<F::State>) -> Self {
        suffixes.resize(suffixes.len().max(1), F::EMPTY);
        Self { fold, items, suffixes, stacked: 0, middle: 0, newer: F::EMPTY, end: 0 }
    }

    #[inline(always)]
    fn state(&mut self, run: Run) -> F::State {
        let (start, end) = (run.start as usize, run.end as usize);
        if self.middle.wrapping_sub(start) > self.stacked || end < self.end {
            self.restack(start, end);
        }
        while self.end < end {
            self.newer = self.fold.append(self.newer, self.items[self.end]);
            self.end += 1;
        }
        self.fold.merge(self.suffixes[self.middle - start], self.newer)
    }

    #[inline(always)]
    fn restack(&mut self, start: usize, end: usize) {
        // A frame that shares no row with the last one, as when tumbling, needs no suffixes.
        self.middle = if start >= self.end { start } else { end };
        (self.newer, self.end) = (F::EMPTY, self.middle);
        self.stacked = self.middle - start;
        if self.suffixes.len() <= self.stacked {
            memory::resize(self.suffixes, self.stacked + 1, F::EMPTY);
        }
        let mut state = F::EMPTY;
        for (suffix, item) in self.suffixes[1..].iter_mut().zip(self.items[start..self.middle].iter().rev()) {
            state = self.fold.prepend(*item, state);
            *suffix = state;
        }
    }
}

impl<F: Fold> Reducer for Folding<'_, F> {
    type Out = F::Out;
    type Scratch = (Vec<F::Item>, [Vec<F::State>; 3]);

    fn reduce(
        &self,
        batch: &Batch,
        (items, stacks): &mut Self::Scratch,
        sink: &mut Sink<F::Out>,
    ) -> Result<()> {
        self.gather(batch.rows, items);
        if batch.parts == 1 {
            let mut slider = Slider::new(self.fold, items, &mut stacks[0]);
            let (own, runs) = (*self, batch.runs);
            sink.set_all(move |frame| own.result((slider.state(runs[frame]), runs[frame].size())));
        } else {
            let mut sliders = stacks.each_mut().map(|stack| Slider::new(self.fold, items, stack));
            for (frame, runs) in batch.frames().enumerate() {
                let parts =
                    sliders.iter_mut().zip(runs).map(|(slider, run)| (slider.state(*run), run.size()));
                sink.set(
                    frame,
                    self.result(parts.fold(Self::NONE, |earlier, later| self.join(earlier, later))),
                );
            }
        }
        Ok(())
    }
}

/// The method of van Herk, Gil and Werman: the items are cut into blocks as wide as a frame, and a frame
/// is the end of one block merged with the start of the next.
impl<F: Fold> Mover for Folding<'_, F> {
    type Item = F::Item;
    type Out = F::Out;
    type Scratch = [Vec<F::State>; 2];

    const BATCHES_PER_GRAIN: usize = 192;
    const TOGETHER: usize = BLOCKS;

    #[inline(always)]
    fn item(&self, row: usize) -> F::Item {
        self.fold.item(row)
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        self.fold.fetch(row);
    }

    fn whole(
        &self,
        items: &[F::Item],
        width: usize,
        frames: Range<usize>,
        [states, _]: &mut Self::Scratch,
        sink: &mut Sink<F::Out>,
    ) {
        let (fold, count) = (self.fold, width as u32);
        if count < self.min_values {
            return frames.for_each(|frame| sink.set(frame, None));
        }
        memory::resize(states, frames.len().next_multiple_of(width), F::EMPTY);
        let (all, len) = (&mut states[..], frames.len());
        dispatch(
            #[inline(always)]
            move || {
                // A large state has enough to do by itself, and four would not fit the registers.
                let is_small = const { size_of::<F::State>() <= 8 };
                let together = if is_small { len - len % (BLOCKS * width) } else { 0 };
                for start in (0..together).step_by(BLOCKS * width) {
                    merge_blocks::<F, BLOCKS>(fold, &items[start..], width, &mut all[start..]);
                }
                for start in (together..len).step_by(width) {
                    merge_blocks::<F, 1>(fold, &items[start..], width, &mut all[start..]);
                }
            },
        );
        let (all, results) = (&states[..], &mut sink.values[frames.clone()]);
        let has_nulls = dispatch_widest(
            #[inline(always)]
            move || finish_all(fold, all, count, results),
        );
        for (frame, state) in frames.zip(states).take_while(|_| has_nulls) {
            sink.set(frame, fold.finish(*state, count));
        }
    }

    fn short(
        &self,
        items: &[F::Item],
        frames: &mut dyn Iterator<Item = (usize, Run)>,
        [_, stack]: &mut Self::Scratch,
        sink: &mut Sink<F::Out>,
    ) {
        let mut slider = Slider::new(self.fold, items, stack);
        frames.for_each(|(frame, run)| sink.set(frame, self.result((slider.state(run), run.size()))));
    }
}

/// The state of each frame that starts in the first `N` blocks. Past the last whole frame they mean nothing.
#[inline(always)]
fn merge_blocks<F: Fold, const N: usize>(
    fold: F,
    items: &[F::Item],
    width: usize,
    mut states: &mut [F::State],
) {
    let reach = (items.len() - N * width).min(width - 1);
    let blocks: [&[F::Item]; N] = from_fn(|block| &items[block * width..][..width]);
    let next: [&[F::Item]; N] = from_fn(|block| &items[(block + 1) * width..][..reach]);
    let states: [&mut [F::State]; N] = from_fn(|_| {
        let (own, later) = std::mem::take(&mut states).split_at_mut(width);
        states = later;
        own
    });
    let none: [F::State; N] = from_fn(|block| fold.anchored(blocks[block][width - 1]));
    let mut endings = none;
    for at in (0..width).rev() {
        for block in 0..N {
            endings[block] = fold.prepend_anchored(blocks[block][at], endings[block]);
            states[block][at] = endings[block];
        }
    }
    let mut openings = none;
    for at in 0..reach {
        for block in 0..N {
            openings[block] = fold.append_anchored(openings[block], next[block][at]);
            states[block][at + 1] = fold.merge_anchored(states[block][at + 1], openings[block]);
        }
    }
}

/// Says whether some result is null. With no branch for those, the loop takes several frames at once.
#[inline(always)]
fn finish_all<F: Fold>(fold: F, states: &[F::State], count: u32, results: &mut [F::Out]) -> bool {
    let mut has_nulls = false;
    for (slot, state) in results.iter_mut().zip(states) {
        let result = fold.finish(*state, count);
        has_nulls |= result.is_none();
        *slot = result.unwrap_or(bytemuck::Zeroable::zeroed());
    }
    has_nulls
}
