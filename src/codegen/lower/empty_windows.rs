//! `fill`: the time windows that no row is in, and their values.

use super::join::JoinOptions;
use super::join::with_themselves;
use super::rel::Rel;
use super::time_window::{Windows, just_before};
use super::{Lowerer, window};
use crate::base::error::{Error, Result};
use crate::codegen::build::{Over, aggregate, ascending, int, kept, named};
use crate::codegen::program::key_name;
use crate::plan::AggregateFunction::{Max, Min};
use crate::plan::Function::{self, *};
use crate::plan::{Expr, Fill, FillWindows, Named, TimeWindow, WindowFunction, WindowOutput};
use crate::table::{Scalar, Schema, Type};

impl Lowerer<'_> {
    /// Every window of the span for every group of `all_rows`, with the measures of those in `rel`.
    pub(super) fn add_empty_windows(
        &mut self,
        rel: &mut Rel,
        all_rows: Option<Rel>,
        window: &TimeWindow,
        layout: &Windows,
        keys: &[Expr],
        measures: &[Named],
    ) -> Result<()> {
        let (lattice, [.., start, end]) = (&layout.lattice, keys) else { return Ok(()) };
        let mut windows = self.branch(rel, "occupied");
        let mut extreme =
            |hint, function, bound: &Expr| named(self.helper(hint), aggregate(function, &[bound]));
        let mut span = vec![extreme("first", Min, start), extreme("last", Max, start)];
        if layout.growth.is_some() {
            span.extend([extreme("first_end", Min, end), extreme("last_end", Max, end)]);
        }
        self.aggregate(&mut windows, &[], &[], &span)?;
        let span: Vec<Expr> = span.iter().map(Named::column).collect();
        let anchor_before =
            |this: &Self, time: &Scalar| {
                Ok::<_, Error>(lattice.anchor(&Expr::literal(
                    this.constant(&just_before(lattice, &Expr::literal(time.clone())))?,
                )))
            };
        // The span also takes in the windows outside its limits that a value may be carried from.
        let carries = matches!(
            window.output,
            WindowOutput::Aggregate { fill: Some(FillWindows::Previous | FillWindows::Linear), .. }
        );
        let occupied = |this: &mut Self, windows: &mut Rel, start: &Expr| {
            this.hold(windows, &lattice.on_line(start), "time").map(|time| lattice.anchor(&time))
        };
        let mut first = match &window.from {
            Some(from) => {
                lattice.advanced(&self.copy(&mut windows, &anchor_before(self, from)?, "from")?, &int(1))
            }
            None => occupied(self, &mut windows, &span[0])?,
        };
        let mut last = match &window.to {
            Some(to) => anchor_before(self, to)?,
            None => occupied(self, &mut windows, &span[1])?,
        };
        if carries && window.from.is_some() {
            first = first.with(Least, &occupied(self, &mut windows, &span[0])?);
        }
        if carries && window.to.is_some() {
            last = last.with(Greatest, &occupied(self, &mut windows, &span[1])?);
        }
        let (first, last) = (self.copy(&mut windows, &first, "from")?, self.copy(&mut windows, &last, "to")?);
        let number =
            self.repeat(&mut windows, &lattice.steps_between(&first, &last).plus(&int(1)), "window")?;
        let anchor = self.copy(&mut windows, &lattice.advanced(&first, &number), "anchor")?;
        let copy =
            layout.growth.map(|_| self.repeat(&mut windows, &int(layout.copies()), "copy")).transpose()?;
        let (from, to) = self.edges(&mut windows, layout, &anchor, copy.as_ref())?;
        self.derive(
            &mut windows,
            &[named(key_name(start), lattice.off_line(&from)), named(key_name(end), lattice.off_line(&to))],
        )?;
        let inside = |bound: &Option<_>, test: Function, limit: Option<&Expr>| {
            limit.filter(|_| bound.is_none()).map(|limit| end.test(test, limit))
        };
        for condition in
            [inside(&window.from, GreaterOrEqual, span.get(2)), inside(&window.to, LessOrEqual, span.get(3))]
                .iter()
                .flatten()
        {
            self.filter(&mut windows, condition)?;
        }
        windows.order.clear();
        self.select(&mut windows, &[kept(start), kept(end)])?;
        let mut full = match all_rows {
            Some(mut groups) => {
                self.aggregate(&mut groups, &window.by, &[], &[])?;
                self.join(
                    &mut groups,
                    windows,
                    &[],
                    &[kept(start), kept(end)],
                    JoinOptions { inner: true, ..JoinOptions::default() },
                )?;
                groups
            }
            None => windows,
        };
        let columns: Vec<Named> = measures.iter().map(|measure| kept(&measure.column())).collect();

        self.join(&mut full, rel.clone(), &with_themselves(keys), &columns, JoinOptions::LOOK_UP)?;
        let counts = measures.iter().zip(&columns).filter(|(measure, _)| measure.expr.only_counts());
        self.derive(
            &mut full,
            &counts
                .map(|(_, count)| named(&count.name, count.expr.with(Coalesce, &int(0))))
                .collect::<Vec<_>>(),
        )?;
        full.order = if self.target.keeps_order() { Vec::new() } else { ascending(keys) };
        *rel = full;
        Ok(())
    }
}

/// The output with its empty windows filled, if `fill` touches it.
pub fn filled(
    output: &Named,
    fill: &FillWindows,
    over: &Over,
    occupied: &Expr,
    schema: &Schema,
) -> Option<Named> {
    let (own, ty) = (output.column(), schema.type_of(&output.name)?);
    let known = own.only_if(occupied);
    let filler = match fill {
        _ if output.expr.only_counts() => return None,
        FillWindows::Previous => window::fill(over, &known, Fill::Previous),
        FillWindows::Linear if ty.is_number() || matches!(ty, Type::Duration(_) | Type::Timestamp(..)) => {
            over.call(WindowFunction::Fill { value: known, fill: Fill::Linear, limit: None }, ty)
        }
        FillWindows::Value(value) if own.ty.common(&value.ty).is_some() => Expr::literal(value.clone()),
        FillWindows::Null | FillWindows::Linear | FillWindows::Value(_) => return None,
    };
    Some(named(&output.name, occupied.choose(&own, &filler)))
}
