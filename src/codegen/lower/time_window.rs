//! Time windows: each row gets the bounds of its windows, and is then grouped like any other.

use super::empty_windows::filled;
use super::grid::{self, Lattice};
use super::rel::Rel;
use super::{Lowerer, window};
use crate::base::error::Result;
use crate::base::time::{Length, Precision, Span};
use crate::codegen::build::{Over, aggregate, all, ascending, column, int, named};
use crate::codegen::program::{Op, key_name};
use crate::codegen::{GO_ON_FROM_A_FILE, Target, refusal};
use crate::plan::AggregateFunction::{Count, Max, Min, Sum};
use crate::plan::Function::*;
use crate::plan::{Cast, Distance, Expr, FillWindows, Named, TimeWindow, WindowOutput, WindowShape};
use crate::table::{Field, Schema, Type};

/// A grid, and the step by which its windows grow if they do.
pub struct Windows {
    pub lattice: Lattice,
    pub growth: Option<Length>,
}

impl Windows {
    /// The most windows that a row can be in.
    pub fn copies(&self) -> i128 {
        let (lattice, step) = (&self.lattice, self.growth.unwrap_or(self.lattice.step));
        let (size, step) = match (lattice.size, step) {
            (Length { months: size, ticks: 0 }, Length { months: step @ 1.., ticks: 0 }) => {
                (size.into(), step.into())
            }
            (size, step) => (lattice.ticks(size, 31), lattice.ticks(step, 28)),
        };
        (size + step - 1) / step
    }
}

fn divides(step: Length, size: Length) -> bool {
    match (step, size) {
        (Length { months: 0, ticks: step }, Length { months: 0, ticks: size }) => size % step == 0,
        (Length { months: step, ticks: 0 }, Length { months: size, ticks: 0 }) => size % step == 0,
        _ => false,
    }
}

/// The last point of the line before a time.
pub fn just_before(lattice: &Lattice, time: &Expr) -> Expr {
    let point = lattice.on_line(time);
    let earlier = lattice.plus(&point, Length { months: 0, ticks: -1 });
    if point == *time { earlier } else { lattice.off_line(&point).test(Less, time).choose(&point, &earlier) }
}

/// A row's window, and what must hold for it to count.
struct Placed {
    bounds: [Expr; 2],
    conditions: Vec<Expr>,
    /// True in one copy of each row: the one that fits if any does.
    is_last_copy: Option<Expr>,
}

impl Lowerer<'_> {
    pub fn time_window(&mut self, rel: &mut Rel, window: &TimeWindow, schema: &Schema) -> Result<()> {
        if let WindowOutput::Apply(_) = window.output {
            return Err(refusal("`apply` runs a program of its own", GO_ON_FROM_A_FILE));
        }
        let time = rel.column(&window.time)?;
        let mut lay_out = |grid, growth: Option<&Distance>| {
            let lattice = self.lattice(&time, &window.bounds, window.unit, grid, growth)?;
            Ok::<_, crate::base::error::Error>(Some(Windows {
                growth: growth.map(|growth| lattice.length(growth)).transpose()?,
                lattice,
            }))
        };
        let layout = match &window.shape {
            WindowShape::Grid(grid) => lay_out(grid, None)?,
            WindowShape::Cumulate { grid, step } => lay_out(grid, Some(step))?,
            WindowShape::Session { .. } => None,
        };
        let (aggregates, fills) = match &window.output {
            WindowOutput::Aggregate { fill, .. } => (true, fill.is_some()),
            WindowOutput::Label | WindowOutput::Apply(_) => (false, false),
        };
        // A value is carried in from outside `from` and `to`, so those apply only after the filling.
        let (asked, mut window) = (window, window.clone());
        match window.output {
            WindowOutput::Aggregate { fill: Some(FillWindows::Previous), .. } => window.from = None,
            WindowOutput::Aggregate { fill: Some(FillWindows::Linear), .. } => {
                window.from = None;
                window.to = None;
            }
            WindowOutput::Aggregate { .. } | WindowOutput::Label | WindowOutput::Apply(_) => {}
        }
        let is_changed = window != *asked;
        if let WindowOutput::Aggregate { outputs, .. } = &mut window.output {
            *outputs = self.counters(
                rel,
                &Vec::from_iter(asked.by.iter().map(|key| key.expr.clone())),
                outputs,
                false,
            )?;
        }
        let window = &window;
        let all_rows = (fills && !window.by.is_empty()).then(|| self.branch(rel, "rows"));
        if aggregates {
            self.filter(rel, &time.present())?;
        }
        let mut placed = match (&window.shape, &layout) {
            (_, Some(layout)) => self.place_on_grid(rel, window, layout, &time, aggregates)?,
            (WindowShape::Session { gap }, _) => self.place_in_session(rel, window, &time, gap)?,
            _ => crate::base::error::fail!("a grid has no layout"),
        };
        placed.conditions.extend(within_limits(window, &placed.bounds[0]));
        let counts = (!placed.conditions.is_empty()).then(|| all(placed.conditions));
        let names = [&window.start_name, &window.end_name];

        let WindowOutput::Aggregate { outputs, fill } = &window.output else {
            // A row in no window stays, once.
            if let Some(is_last_copy) = placed.is_last_copy {
                self.filter(rel, &counts.clone().unwrap_or_else(|| time.present()).or(is_last_copy))?;
            }
            let bounds = placed
                .bounds
                .map(|bound| counts.as_ref().map_or(bound.clone(), |counts| bound.only_if(counts)));
            return self.derive(rel, &[0, 1].map(|side| named(names[side], bounds[side].clone())));
        };
        counts.iter().try_for_each(|counts| self.filter(rel, counts))?;
        let mut keys = window.by.clone();
        keys.extend(names.into_iter().zip(placed.bounds).map(|(name, bound)| named(name, bound)));
        let Some((fill, layout)) = fill.as_ref().zip(layout) else {
            return self.aggregate(rel, &keys, &ascending(&[time]), outputs);
        };
        let rows = named(self.helper("rows"), aggregate(Count, &[]));
        let mut measures = vec![rows.clone()];
        let finished: Vec<Named> = outputs
            .iter()
            .map(|output| named(&output.name, self.with_measures(&output.expr, &mut measures)))
            .collect();
        self.aggregate(rel, &keys, &ascending(&[time]), &measures)?;
        let keys: Vec<Expr> = keys.iter().map(Named::column).collect();
        self.add_empty_windows(rel, all_rows, asked, &layout, &keys, &measures)?;
        let occupied = rows.column().test(Greater, &int(0));
        self.derive(rel, &finished)?;
        let (by, along) =
            (&keys[..window.by.len()], &keys[window.by.len() + usize::from(layout.growth.is_some())]);
        let over = Over::new(by, &ascending(std::slice::from_ref(along)));
        let filled = outputs.iter().filter_map(|output| filled(output, fill, &over, &occupied, schema));
        self.derive(rel, &filled.collect::<Vec<_>>())?;
        if is_changed {
            self.filter(rel, &all(within_limits(asked, &keys[window.by.len()])))?;
        }
        Ok(())
    }

    fn place_on_grid(
        &mut self,
        rel: &mut Rel,
        window: &TimeWindow,
        layout: &Windows,
        time: &Expr,
        aggregates: bool,
    ) -> Result<Placed> {
        let lattice = &layout.lattice;
        let mut point = lattice.on_line(time);
        if window.closed_right {
            point = match time.ty.zone() {
                Some(_) => lattice.on_line(
                    &time
                        .cast(&window.bounds)
                        .shifted(Span::elapsed(-window.bounds.tick_nanos().unwrap_or(1))),
                ),
                None => just_before(lattice, time),
            };
        }
        let point = self.hold(rel, &point, "time")?;
        let placed = |start: Expr, end: Expr, conditions, is_last_copy| Placed {
            bounds: [lattice.off_line(&start), lattice.off_line(&end)],
            conditions,
            is_last_copy,
        };
        if let Some(offset) = lattice
            .spark_offset()
            .filter(|_| self.target == Target::Spark && aggregates && layout.growth.is_none())
        {
            let bounds = [self.bound_name(rel, window, lattice, 0), self.bound_name(rel, window, lattice, 1)];
            let added = bounds.clone().map(|name| Field { name: name.into(), ty: point.ty.clone() });
            let (size, step) = (lattice.span(lattice.size), lattice.span(lattice.step));
            let fields = rel.fields().iter().chain(&added).cloned().collect();
            rel.push(Op::Windows { time: key_name(&point).into(), size, step, offset, bounds }, fields);
            return Ok(placed(column(&added[0]), column(&added[1]), Vec::new(), None));
        }
        if let Some(start) = lattice.truncated(&point).filter(|_| layout.growth.is_none()) {
            let start = named(self.bound_name(rel, window, lattice, 0), start);
            self.derive(rel, std::slice::from_ref(&start))?;
            let start = start.column();
            return Ok(placed(start.clone(), lattice.plus(&start, lattice.size), Vec::new(), None));
        }
        let tumbles = lattice.size == lattice.step;
        let latest = match &window.to {
            Some(to) if !tumbles => point
                .with(
                    Least,
                    &Expr::literal(self.constant(&just_before(lattice, &Expr::literal(to.clone())))?),
                )
                .only_if(&point.present()),
            _ => point.clone(),
        };
        let hint = if lattice.step.months == 0 { "start" } else { "months" };
        let (copies, mut is_last_copy) = (layout.copies(), None);
        let name = match (lattice.step.months, copies) {
            (0, 1) => self.bound_name(rel, window, lattice, 0),
            (_, 1) => self.helper(hint),
            _ => self.helper("latest"),
        };
        let latest = named(name, lattice.anchor(&latest));
        self.derive(rel, std::slice::from_ref(&latest))?;
        let mut anchor = latest.column();
        let mut copy = None;
        if copies > 1 {
            let number = self.repeat(rel, &int(copies), "copy")?;
            is_last_copy = Some(number.test(Equal, &int(copies - 1)));
            match layout.growth {
                Some(_) => copy = Some(number),
                None => {
                    anchor =
                        self.copy(rel, &lattice.advanced(&anchor, &number.minus(&int(copies - 1))), hint)?
                }
            }
        }
        let (start, end) = self.edges(rel, layout, &anchor, copy.as_ref())?;
        let all_fit =
            copy.is_none() && (tumbles || (window.to.is_none() && divides(lattice.step, lattice.size)));
        let conditions = Vec::from_iter((!all_fit).then(|| point.test(Less, &end)));
        Ok(placed(start, end, conditions, is_last_copy))
    }

    /// The name of the start (0) or the end (1) if that column can be made at once, else a helper's.
    fn bound_name(&mut self, rel: &Rel, window: &TimeWindow, lattice: &Lattice, side: usize) -> String {
        let name = [&window.start_name, &window.end_name][side];
        if lattice.is_direct() && rel.column(name).is_err() {
            name.clone()
        } else {
            self.helper(["start", "end"][side])
        }
    }

    /// The start and end of the window at `anchor`; for growing windows, of its `copy`th.
    pub(super) fn edges(
        &mut self,
        rel: &mut Rel,
        layout: &Windows,
        anchor: &Expr,
        copy: Option<&Expr>,
    ) -> Result<(Expr, Expr)> {
        let lattice = &layout.lattice;
        let (start, mut end) =
            (lattice.edge(anchor, Length::default(), None), lattice.edge(anchor, lattice.size, None));
        if let Some((growth, copy)) = layout.growth.zip(copy) {
            let grown = lattice.edge(anchor, growth, Some(&copy.plus(&int(1))));
            let divides = divides(growth, lattice.size);
            if !divides {
                // A short cycle has fewer windows. Its last copy stands for the one that reaches the end.
                let is_last = copy.test(Equal, &int(layout.copies() - 1));
                self.filter(rel, &grown.test(Less, &end).or(is_last))?;
            }
            end = if divides { grown } else { grown.with(Least, &end) };
        }
        let simple = lattice.is_direct()
            && lattice.step.months == 0
            && divides(lattice.step, lattice.size)
            && copy.is_none();
        Ok(if simple {
            (start, end)
        } else {
            (self.hold(rel, &start, "start")?, self.hold(rel, &end, "end")?)
        })
    }

    fn place_in_session(
        &mut self,
        rel: &mut Rel,
        window: &TimeWindow,
        time: &Expr,
        gap: &Distance,
    ) -> Result<Placed> {
        let by: Vec<Expr> = window.by.iter().map(|key| key.expr.clone()).collect();
        let over = Over::new(&self.hold_all(rel, &by, "key")?, &ascending(std::slice::from_ref(time)));
        let after_gap = |time: &Expr| match window.unit {
            Some(unit) => {
                let counting = Cast { unit: Some(unit), ..Cast::default() };
                let time = time.cast_by(&Type::Timestamp(Precision::Micro, None), counting.clone());
                grid::moved(&time, gap, 1).cast_by(&window.bounds, counting)
            }
            None => grid::moved(time, gap, 1).cast(&window.bounds),
        };
        let previous = self.copy(rel, &window::shift(&over, time, -1), "previous")?;
        let opens = time.test(LessOrEqual, &after_gap(&previous)).choose(&int(0), &int(1));
        let session = self.copy(rel, &over.running(Sum, &[&opens]), "session")?;
        let session = over.and_by(session);
        let (first, last) = (
            self.copy(rel, &session.whole(Min, &[time]), "first")?,
            self.copy(rel, &session.whole(Max, &[time]), "last")?,
        );
        Ok(Placed {
            bounds: [first.cast(&window.bounds), after_gap(&last)],
            conditions: Vec::new(),
            is_last_copy: None,
        })
    }
}

/// What `from` and `to` ask of a window's start.
fn within_limits(window: &TimeWindow, start: &Expr) -> Vec<Expr> {
    let limits = [(&window.from, GreaterOrEqual), (&window.to, Less)];
    limits
        .into_iter()
        .filter_map(|(limit, test)| Some(start.test(test, &Expr::literal(limit.clone()?))))
        .collect()
}
