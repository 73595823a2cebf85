//! Runs a fold over frames of one width, at a cost for each row that hardly depends on that width.

use std::array::from_fn;
use std::ops::Range;

use super::fold::{Fold, Folding};
use super::frames::Run;
use super::moving::Mover;
use super::output::Sink;
use super::slide::Slider;
use crate::base::memory;
use crate::base::simd::{dispatch, dispatch_widest};

/// Each step of a block waits for the last, so this many blocks take turns.
const BLOCKS: usize = 4;
/// Up to this width, doubling is quicker than blocks.
const DOUBLED: usize = 32;

/// The method of van Herk, Gil and Werman: the items are cut into blocks as wide as a frame, and a frame
/// is the end of one block merged with the start of the next.
impl<F: Fold> Mover for Folding<'_, F> {
    type Item = F::Item;
    type Out = F::Out;
    type Scratch = [Vec<F::State>; 3];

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
        [states, spans, doubled]: &mut Self::Scratch,
        sink: &mut Sink<F::Out>,
    ) {
        let (fold, count) = (self.fold, width as u32);
        if count < self.min_values {
            return frames.for_each(|frame| sink.set(frame, None));
        }
        memory::resize(states, frames.len().next_multiple_of(width), F::EMPTY);
        let (all, len) = (&mut states[..], frames.len());
        // A large state has enough to do by itself, and several would not fit the registers.
        if const { size_of::<F::State>() <= 8 } && width <= DOUBLED {
            memory::resize(spans, items.len(), F::EMPTY);
            memory::resize(doubled, items.len(), F::EMPTY);
            let (spans, doubled) = (&mut spans[..], &mut doubled[..]);
            dispatch_widest(
                #[inline(always)]
                move || merge_doubling(fold, items, width, &mut all[..len], spans, doubled),
            );
        } else {
            dispatch(
                #[inline(always)]
                move || {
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
        }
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
        [_, stack, _]: &mut Self::Scratch,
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

/// The state of each frame, from those of every run of 1, 2, 4 and so on items. No step of a pass waits for
/// another, so they go several to a vector.
#[inline(always)]
fn merge_doubling<'a, F: Fold>(
    fold: F,
    items: &[F::Item],
    width: usize,
    states: &mut [F::State],
    mut spans: &'a mut [F::State],
    mut doubled: &'a mut [F::State],
) {
    spans.iter_mut().zip(items).for_each(|(state, item)| *state = fold.lift(*item));
    states.fill(F::EMPTY);
    for span in (0..=width.ilog2()).map(|power| 1 << power) {
        if width & span != 0 {
            let later = &spans[width % span..];
            states.iter_mut().zip(later).for_each(|(state, later)| *state = fold.merge(*state, *later));
        }
        if 2 * span <= width {
            for (state, (earlier, later)) in
                doubled[..=items.len() - 2 * span].iter_mut().zip(spans.iter().zip(&spans[span..]))
            {
                *state = fold.merge(*earlier, *later);
            }
            std::mem::swap(&mut spans, &mut doubled);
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
