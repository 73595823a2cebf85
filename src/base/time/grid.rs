//! Windows on a [`Lattice`]: tumbling, hopping and cumulating. Each is `start..end` in ticks.

use std::ops::Range;

use super::lattice::{Boundary, Lattice, Length};
use crate::base::error::Result;

/// How windows hang from the boundaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridKind {
    /// From each boundary to the next.
    Tumbling,
    Starting(Length),
    Ending(Length),
    /// From each boundary, with an end that grows by this step up to the next.
    Growing(Length),
}

#[derive(Clone, Debug)]
pub struct Grid {
    lattice: Lattice,
    kind: GridKind,
    /// No window is shorter or longer than this.
    lengths: (i128, i128),
}

impl Grid {
    pub fn new(lattice: Lattice, kind: GridKind) -> Self {
        let (kind, size) = match kind {
            GridKind::Starting(size) | GridKind::Ending(size) if size != lattice.step => (kind, size),
            GridKind::Growing(_) => (kind, lattice.step),
            _ => (GridKind::Tumbling, lattice.step),
        };
        let mut grid = Self { lattice, kind, lengths: (0, 0) };
        // Zones have jumped by as much as a whole day.
        let slack = if grid.lattice.offsets.is_some() && !grid.is_elapsed(size) {
            grid.lattice.day * 13 / 12
        } else {
            0
        };
        let clamping = if size.months > 0 { 3 * grid.lattice.day } else { 0 };
        grid.lengths =
            ((grid.lattice.ticks(size, 28) - slack - clamping).max(0), grid.lattice.ticks(size, 31) + slack);
        grid
    }

    /// One start, the step and the size, if all windows have one size and one step.
    pub fn even(&self) -> Option<(i128, i128, i128)> {
        let (origin, step) = self.lattice.even()?;
        match self.kind {
            GridKind::Tumbling => Some((origin, step, step)),
            GridKind::Starting(Length { months: 0, ticks }) => Some((origin, step, ticks)),
            GridKind::Ending(Length { months: 0, ticks }) => Some((origin - ticks, step, ticks)),
            _ => None,
        }
    }

    /// One start and the length of the longest panes inside which no window around `times` starts or ends.
    pub fn panes(&self, times: Range<i128>) -> (i128, i128) {
        let other = match self.kind {
            GridKind::Tumbling => Length::default(),
            GridKind::Starting(length) | GridKind::Ending(length) | GridKind::Growing(length) => length,
        };
        self.lattice.panes(other, times.start - 2 * self.lengths.1..times.end + 2 * self.lengths.1)
    }

    /// The usual length of a window, and of the step between two, with months of 30 days.
    pub fn size_and_step(&self) -> (i128, i128) {
        let ticks = |length: Length| self.lattice.ticks(length, 30);
        match self.kind {
            GridKind::Tumbling => (ticks(self.lattice.step), ticks(self.lattice.step)),
            GridKind::Starting(size) | GridKind::Ending(size) => (ticks(size), ticks(self.lattice.step)),
            GridKind::Growing(step) => (ticks(self.lattice.step), ticks(step)),
        }
    }

    /// How many windows start in `starts`; exact but for months, zones and growing windows.
    pub fn count(&self, starts: Range<i128>) -> u128 {
        let (size, step) = self.size_and_step();
        let (lead, each) = match self.kind {
            GridKind::Ending(_) => (size, 1),
            GridKind::Growing(_) => (0, (size as u128).div_ceil(step as u128)),
            _ => (0, 1),
        };
        let index = |start: i128| self.lattice.index_at(start - 1 + lead);
        u128::try_from(index(starts.end) - index(starts.start)).unwrap_or(0).saturating_mul(each)
    }

    /// Overlapping windows under a day last their size in elapsed time.
    fn is_elapsed(&self, size: Length) -> bool {
        let lattice = &self.lattice;
        lattice.is_under_a_day(size)
            && lattice.is_under_a_day(lattice.step)
            && size.ticks > lattice.step.ticks
    }

    /// The edge that lies `size` after the boundary, or before it if `size` is negative.
    fn other_edge(&mut self, boundary: Boundary, size: Length) -> i128 {
        let forward = size.months > 0 || size.ticks > 0;
        if self.is_elapsed(if forward { size } else { -size }) {
            return boundary.at + size.ticks;
        }
        let (first, last) = self.lattice.instants(self.lattice.local(boundary.index, size));
        let nearest_is_last = if forward { first <= boundary.at } else { last < boundary.at };
        if nearest_is_last && self.lattice.is_under_a_day(if forward { size } else { -size }) {
            last
        } else {
            first
        }
    }

    /// Visits, earliest first, the windows that start in `starts` and end after `after`. Returns a
    /// time, `starts.end` or later, before which no further window starts.
    pub fn visit(
        &mut self,
        starts: Range<i128>,
        after: i128,
        visit: &mut dyn FnMut(i128, i128) -> Result<()>,
    ) -> Result<i128> {
        if !matches!(self.kind, GridKind::Ending(_)) || self.lattice.offsets.is_none() {
            return self.walk(starts, after, visit);
        }
        // Where the clock goes back, a window that ends later can start earlier.
        let mut windows = Vec::new();
        let next_start = self.walk(starts, after, &mut |start, end| {
            windows.push((start, end));
            Ok(())
        })?;
        windows.sort_unstable();
        windows.into_iter().try_for_each(|(start, end)| visit(start, end)).map(|()| next_start)
    }

    /// [`Self::visit`], in the order of the boundaries.
    fn walk(
        &mut self,
        starts: Range<i128>,
        after: i128,
        visit: &mut dyn FnMut(i128, i128) -> Result<()>,
    ) -> Result<i128> {
        let (shortest, longest) = self.lengths;
        let (first, lead) = match self.kind {
            GridKind::Tumbling | GridKind::Growing(_) => (starts.start.max(after), 0),
            GridKind::Starting(_) => (starts.start.max(after.saturating_sub(longest)), 0),
            GridKind::Ending(_) => (starts.start.saturating_add(shortest).max(after), longest),
        };
        let (mut boundary, mut next_start) = (self.lattice.floor(first), i128::MAX);
        while boundary.at - lead < starts.end {
            let next = self.lattice.next(boundary);
            let (start, end) = match self.kind {
                GridKind::Tumbling | GridKind::Growing(_) => (boundary.at, next.at),
                GridKind::Starting(size) => (boundary.at, self.other_edge(boundary, size)),
                GridKind::Ending(size) => (self.other_edge(boundary, -size), boundary.at),
            };
            if start >= starts.end {
                next_start = next_start.min(start);
            } else if start >= starts.start && end > after.max(start) {
                if let GridKind::Growing(step) = self.kind {
                    let mut ends = self.growth(boundary, step);
                    let mut grown = ends.floor(after.max(start));
                    while {
                        grown = ends.next(grown);
                        grown.at < end
                    } {
                        visit(start, grown.at)?;
                    }
                }
                visit(start, end)?;
            }
            boundary = next;
        }
        Ok(next_start.min(boundary.at - lead))
    }

    /// The ends of the windows that grow from `boundary`.
    fn growth(&self, boundary: Boundary, step: Length) -> Lattice {
        let outer = &self.lattice;
        if step.months > 0 && outer.step.months % step.months == 0 && outer.step.ticks == 0 {
            // Counted from the origin, so that a day clamped at the start does not stay clamped.
            return Lattice { step, ..outer.clone() };
        }
        Lattice {
            origin: outer.local(boundary.index, Length::default()),
            step,
            offset: Length::default(),
            ..outer.clone()
        }
    }
}
