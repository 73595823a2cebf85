//! Runs a fold over sliding frames, at a cost for each row that does not depend on their width.

use super::fold::{Fold, Folding};
use super::frames::{Batch, Reducer, Run};
use super::output::Sink;
use crate::base::error::Result;
use crate::base::memory;

/// Two stacks: a frame is a stored suffix of older rows, merged with the total of the newer ones.
pub(super) struct Slider<'a, F: Fold> {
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
    pub fn new(fold: F, items: &'a [F::Item], suffixes: &'a mut Vec<F::State>) -> Self {
        suffixes.resize(suffixes.len().max(1), F::EMPTY);
        suffixes[0] = F::EMPTY;
        Self { fold, items, suffixes, stacked: 0, middle: 0, newer: F::EMPTY, end: 0 }
    }

    #[inline(always)]
    pub fn state(&mut self, run: Run) -> F::State {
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
