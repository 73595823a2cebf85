//! Row windows that a target lacks, in terms of simpler ones. Frames are in `frames`.

use super::join::JoinOptions;
use super::join::with_themselves;
use super::rel::{Rel, then};
use super::{Lowerer, grid, native};
use crate::base::error::Result;
use crate::base::error::fail;
use crate::codegen::build::{Over, WHOLE, column, float, int, named};
use crate::codegen::{Target, aggregates, refusal};
use crate::engine::exec::{Evaluator, month_ends};
use crate::functions::math::POW;
use crate::plan::AggregateFunction::*;
use crate::plan::{
    Decay, Distance, Expr, Extent, Fill, Frame, Function, Offset, Pick, Ranking, WindowCall, WindowFunction,
};
use crate::table::Type;

pub fn fill(over: &Over, value: &Expr, fill: Fill) -> Expr {
    over.call(WindowFunction::Fill { value: value.clone(), fill, limit: None }, &value.ty)
}

pub fn shift(over: &Over, value: &Expr, rows: i64) -> Expr {
    let offset = Offset::Rows(rows);
    over.call(
        WindowFunction::Shift { value: value.clone(), offset, default: None, ignore_nulls: false },
        &value.ty,
    )
}

pub fn pick(over: &Over, value: &Expr, pick: Pick) -> Expr {
    over.call(
        WindowFunction::Pick { value: value.clone(), pick, frame: WHOLE, ignore_nulls: false },
        &value.ty,
    )
}

impl Lowerer<'_> {
    pub fn window(&mut self, rel: &mut Rel, call: &WindowCall, ty: &Type) -> Result<Expr> {
        self.remark_if_unpartitioned(&call.by);
        // A call that was rewritten has keys that the input lacks, and was settled before that.
        let settled = month_ends::settled(call, &Evaluator::new(&self.input, self.context));
        let call = settled.as_deref().unwrap_or(call);
        self.check_recursive(call)?;
        let over =
            Over { by: self.hold_all(rel, &call.by, "key")?, order: self.hold_order(rel, &call.order)? };
        let mut call =
            WindowCall { function: call.function.clone(), by: over.by.clone(), order: over.order.clone() };
        super::frames::normalise(&mut call);
        if let WindowFunction::Framed { aggregate, frame, min_values, .. } = &call.function
            && let Some(mut sums) = self.counter(rel, &over.by, aggregate, false)?
        {
            if *min_values > 0 {
                let counted = crate::plan::Aggregate {
                    function: Count,
                    arguments: aggregate.arguments[..1].to_vec(),
                    ..aggregate.clone()
                };
                sums =
                    sums.only_if(&counted.typed(Type::Int).test(Function::GreaterOrEqual, &int(*min_values)));
            }
            return self.expr(rel, &over.framed(&sums, frame).cast(ty));
        } else if let WindowFunction::Framed { aggregate, frame, min_values: 0, null_at_null: false } =
            &call.function
            && let Some(simpler) = aggregates::simpler(self.target, aggregate, ty)
        {
            return self.expr(rel, &over.framed(&simpler, frame).cast(ty));
        } else if self.is_native(&call, ty) {
            return self.native_window(rel, call, ty);
        }
        let rewritten = self.rewrite(rel, &over, &call.function, ty)?;
        self.expr(rel, &rewritten.cast(ty))
    }

    /// Over a null the recursive mean fades by a rule that only Polars has, and pandas unless `alpha` is a half.
    fn check_recursive(&self, call: &WindowCall) -> Result<()> {
        let WindowFunction::Ewm { value, decay, recursive: true } = &call.function else { return Ok(()) };
        let Decay::Alpha(alpha) = decay else {
            return Err(refusal(
                "it has no recursive mean along a time",
                "leave `recursive` out, or give `alpha`",
            ));
        };
        let (evaluator, over) = (Evaluator::new(&self.input, self.context), Over::new(&call.by, &call.order));
        let nulls = |expr: &Expr| evaluator.array(expr).map(|array| array.null_count()).ok();
        let is_known = self.target == Target::Polars || self.target == Target::Pandas && *alpha != 0.5;
        if is_known || nulls(value) == nulls(&fill(&over, value, Fill::Previous)) {
            return Ok(());
        }
        Err(refusal(
            "it would weigh the rows after a null differently",
            "`fill` the nulls first, or use `code polars`",
        ))
    }

    fn is_native(&self, call: &WindowCall, ty: &Type) -> bool {
        let key = call.order.first().and_then(|key| self.input.column(key.expr.as_column()?).ok());
        let nulls = self.target == Target::Polars
            && key.is_none_or(|key| key.array().is_ok_and(|key| key.null_count() > 0));
        let simplest = !matches!(&call.function, WindowFunction::Framed { aggregate, .. } if aggregates::simpler(self.target, aggregate, ty).is_some());
        // The engines' frames count months as SQL does.
        let month_ends = call.clone().distances_mut().iter().any(|distance| distance.keeps_month_ends());
        simplest && !month_ends && native::window(self.target, call, nulls)
    }

    fn native_window(&mut self, rel: &mut Rel, mut call: WindowCall, ty: &Type) -> Result<Expr> {
        if let WindowFunction::Shift { value, default, .. } = &mut call.function {
            *value = self.aligned(value, ty)?;
            *default = default.as_ref().map(|default| self.aligned(default, ty)).transpose()?;
        }
        // A constant after the subject stays one, since Polars takes no other default.
        for (index, input) in call.function.inputs_mut().into_iter().enumerate() {
            if index == 0 || self.target == Target::Pandas || input.as_literal().is_none() {
                *input = self.operand(rel, input)?;
            }
        }
        let (by_rows, follows_order) = match &call.function {
            WindowFunction::Ranking(ranking) => {
                (matches!(ranking, Ranking::RowNumber | Ranking::CumCount | Ranking::Ntile(_)), true)
            }
            WindowFunction::Framed { frame, aggregate, .. } => (
                matches!(frame.extent, Extent::Rows { .. }),
                !frame.is_whole() || aggregate.function.follows_order(),
            ),
            WindowFunction::Pick { frame, .. } => (matches!(frame.extent, Extent::Rows { .. }), true),
            WindowFunction::Shift { .. }
            | WindowFunction::Ewm { .. }
            | WindowFunction::Fill { .. }
            | WindowFunction::Concurrent { .. } => (true, true),
        };
        if !follows_order {
            call.order.clear();
        } else if by_rows && !self.target.keeps_order() {
            call.order = then(&call.order, &rel.order);
            call.order.retain(|key| !call.by.contains(&key.expr));
            if call.order.is_empty() {
                // A partition has one row here, but Spark still wants an order.
                let any = rel.fields().first().map(column);
                call.order.extend(call.by.first().cloned().or(any).map(crate::plan::SortKey::ascending));
            }
        }
        Ok(Expr::window(call, ty.clone()))
    }

    fn rewrite(&mut self, rel: &mut Rel, over: &Over, function: &WindowFunction, ty: &Type) -> Result<Expr> {
        Ok(match function {
            WindowFunction::Ranking(ranking) => self.ranking(rel, over, *ranking)?,
            WindowFunction::Shift { value, offset: Offset::Key(distance), default, ignore_nulls } => {
                self.shift_by_key(rel, over, value, distance, default.as_ref(), *ignore_nulls)?
            }
            WindowFunction::Shift { value, offset: Offset::Rows(rows), default, ignore_nulls } => {
                self.shift_by_rows(rel, over, value, *rows, default.as_ref(), *ignore_nulls)?
            }
            WindowFunction::Shift { offset: Offset::Each(_), .. } => {
                return crate::codegen::lacking("offset from a column");
            }
            WindowFunction::Concurrent { end } => self.concurrent(rel, over, end)?,
            WindowFunction::Fill { value, fill: how, limit: Some(limit) } => {
                let value = self.hold(rel, value, "value")?;
                let (side, sign) = if *how == Fill::Next { (Fill::Next, 1) } else { (Fill::Previous, -1) };
                let (place, edge, sign) = match (limit, over.order.first()) {
                    (Offset::Key(distance), Some(key)) => {
                        let sign = if key.descending { -sign } else { sign };
                        (key.expr.clone(), grid::moved(&key.expr, distance, sign), sign)
                    }
                    (Offset::Each(_), _) => return crate::codegen::lacking("limit from a column"),
                    (Offset::Key(_), None) => fail!("a limit in time needs `order`"),
                    (Offset::Rows(rows), _) => {
                        let place = self.copy(rel, &over.rank(Ranking::RowNumber), "place")?;
                        (place.clone(), place.plus(&int(rows * i64::from(sign))), sign)
                    }
                };
                let anchor = fill(over, &place.only_if(&value.present()), side);
                let near = anchor
                    .test(if sign < 0 { Function::GreaterOrEqual } else { Function::LessOrEqual }, &edge);
                let filled =
                    over.call(WindowFunction::Fill { value: value.clone(), fill: *how, limit: None }, ty);
                value.cast(ty).with(Function::Coalesce, &filled.only_if(&near))
            }
            WindowFunction::Fill { value, fill: Fill::Linear, .. } => {
                self.interpolate(rel, over, value, ty)?
            }
            WindowFunction::Fill { value, fill, .. } => {
                let (frame, end) = match fill {
                    Fill::Previous => (Frame::RUNNING, Pick::Last),
                    Fill::Next | Fill::Linear => (Frame::rows(Some(0), None), Pick::Nth(1)),
                };
                if self.target == Target::DuckDb || (self.target == Target::Spark && *fill == Fill::Previous)
                {
                    return Ok(over.call(
                        WindowFunction::Pick { value: value.clone(), pick: end, frame, ignore_nulls: true },
                        ty,
                    ));
                }
                // A value and the nulls that it fills have seen the same number of values.
                let value = self.hold(rel, value, "value")?;
                let seen = over.running(Count, &[&value]);
                let seen =
                    if *fill == Fill::Next { seen.plus(&value.missing().cast(&Type::Int)) } else { seen };
                over.and_by(seen).whole(Max, &[&value])
            }
            WindowFunction::Ewm { value, decay, recursive } => {
                self.ewm(rel, over, value, decay, *recursive)?
            }
            WindowFunction::Framed { .. } | WindowFunction::Pick { .. } => {
                self.frame(rel, over, function, ty)?
            }
        })
    }

    fn ranking(&mut self, rel: &mut Rel, over: &Over, ranking: Ranking) -> Result<Expr> {
        let (position, rows) = (over.rank(Ranking::RowNumber), over.whole(Count, &[]));
        Ok(match ranking {
            Ranking::RowNumber | Ranking::CumCount => position,
            Ranking::Rank => over.peers().whole(Min, &[&position]),
            Ranking::DenseRank => {
                let first = over.peers().rank(Ranking::RowNumber).test(Function::Equal, &int(1));
                over.running(Sum, &[&first])
            }
            Ranking::PercentRank => over
                .rank(Ranking::Rank)
                .minus(&int(1))
                .over(&rows.minus(&int(1)).with(Function::Greatest, &int(1))),
            Ranking::CumeDist => over.peers().whole(Max, &[&position]).over(&rows),
            Ranking::Ntile(tiles) => {
                // The first tiles take the rows left over, one each.
                let (rows, before) = (
                    self.copy(rel, &rows, "rows")?,
                    self.copy(rel, &over.rank(Ranking::CumCount), "before")?,
                );
                let (size, spare) =
                    (rows.over(&int(tiles)).floor(), rows.with(Function::Remainder, &int(tiles)));
                let (size, spare) = (self.copy(rel, &size, "size")?, self.copy(rel, &spare, "spare")?);
                let (long, short) = (before.over(&size.plus(&int(1))), before.minus(&spare).over(&size));
                long.with(Function::Greatest, &short).floor().plus(&int(1))
            }
        })
    }

    fn shift_by_rows(
        &mut self,
        rel: &mut Rel,
        over: &Over,
        value: &Expr,
        rows: i64,
        default: Option<&Expr>,
        ignore_nulls: bool,
    ) -> Result<Expr> {
        let rows = rows.clamp(-i64::from(i32::MAX), i32::MAX.into());
        if rows == 0 {
            return Ok(value.clone());
        }
        if !ignore_nulls {
            let Some(default) = default else { return Ok(shift(over, value, rows)) };
            return Ok(shift(over, &int(1), rows).present().choose(&shift(over, value, rows), default));
        }
        // All but the last move is among the values alone; the last is to the nearest of them.
        let value = self.hold(rel, value, "value")?;
        let among_values = shift(&over.and_by(value.missing()), &value, rows - rows.signum());
        let nearest = fill(over, &among_values, if rows < 0 { Fill::Previous } else { Fill::Next });
        let found = shift(over, &nearest, rows.signum());
        Ok(default.map_or(found.clone(), |default| found.with(Function::Coalesce, default)))
    }

    /// The value at the key that is exactly `distance` away, by a join of the table with itself.
    fn shift_by_key(
        &mut self,
        rel: &mut Rel,
        over: &Over,
        value: &Expr,
        distance: &Distance,
        default: Option<&Expr>,
        ignore_nulls: bool,
    ) -> Result<Expr> {
        let Some(key) = over.order.first() else { fail!("an offset along a key needs `order`") };
        let wanted = grid::moved(&key.expr, distance, if key.descending { -1 } else { 1 });
        let (value, mut rows) = (self.hold(rel, value, "value")?, self.branch(rel, "rows"));
        let usable = if ignore_nulls { key.expr.present().and(value.present()) } else { key.expr.present() };
        self.filter(&mut rows, &usable)?;
        if distance.is_negative() {
            self.reverse(&mut rows);
        }
        self.distinct(&mut rows, &over.peers().by)?;
        let mut keys = with_themselves(&over.by);
        keys.push((wanted.clone(), key.expr.cast(&wanted.ty)));
        let mut columns = vec![named(self.helper("there"), value)];
        columns.extend(default.map(|_| named(self.helper("found"), int(1))));
        self.join(rel, rows, &keys, &columns, JoinOptions::LOOK_UP)?;
        let there = columns[0].column();
        Ok(default.map_or(there.clone(), |default| columns[1].column().present().choose(&there, default)))
    }

    /// Where each row lies along the one order key, as a number; its position if there is no such key.
    fn place(&mut self, rel: &mut Rel, over: &Over) -> Result<Expr> {
        let place = match &over.order[..] {
            [key] if key.expr.ty.is_number() => key.expr.clone(),
            [key] if key.expr.ty.tick_nanos().is_some() => key.expr.ticks(),
            _ => over.rank(Ranking::RowNumber),
        };
        self.hold(rel, &place, "place")
    }

    fn interpolate(&mut self, rel: &mut Rel, over: &Over, value: &Expr, ty: &Type) -> Result<Expr> {
        let (own, place) = (self.hold(rel, value, "value")?, self.place(rel, over)?);
        let number = if ty.is_number() { own.cast(&Type::Float) } else { own.ticks() };
        let known = [number.only_if(&place.present()), place.only_if(&own.present())];
        let (y, x) = (self.copy(rel, &known[0], "y")?, self.copy(rel, &known[1], "x")?);
        let mut nearest = |value: &Expr, side, hint| self.copy(rel, &fill(over, value, side), hint);
        let (x0, y0) = (nearest(&x, Fill::Previous, "x0")?, nearest(&y, Fill::Previous, "y0")?);
        let (x1, y1) = (nearest(&x, Fill::Next, "x1")?, nearest(&y, Fill::Next, "y1")?);
        let share = x1.test(Function::Equal, &x0).choose(&float(0.0), &place.minus(&x0).over(&x1.minus(&x0)));
        let rise = y1.minus(&y0).times(&share);
        let between = if ty.is_number() { y0.plus(&rise) } else { y0.plus(&rise.rounded()).ticks_as(ty) };
        Ok(own.cast(ty).with(Function::Coalesce, &between))
    }

    /// A weighted running mean. Weights that double every half-life would overflow, so they start
    /// again every 256; of two staggered sets of such blocks, a row uses the one that began longer ago.
    fn ewm(
        &mut self,
        rel: &mut Rel,
        over: &Over,
        value: &Expr,
        decay: &Decay,
        recursive: bool,
    ) -> Result<Expr> {
        const BLOCK: i32 = 256;
        let value = self.hold(rel, &value.cast(&Type::Float), "value")?;
        let age = match (decay, over.order.first()) {
            (Decay::Alpha(1.0..), _) => return Ok(value),
            (Decay::Alpha(_), _) if self.target.keeps_order() => {
                return Ok(
                    over.call(WindowFunction::Ewm { value, decay: decay.clone(), recursive }, &Type::Float)
                );
            }
            (Decay::Alpha(alpha), _) => over.rank(Ranking::RowNumber).times(&float(-(1.0 - alpha).log2())),
            (Decay::Halflife(span), Some(key)) => {
                let place = self.place(rel, over)?;
                let ticks = span.rough_nanos() as f64 / key.expr.ty.tick_nanos().unwrap_or(1) as f64;
                let since = place.minus(&over.whole(Min, &[&place]));
                since.over(&float(if key.descending { -ticks } else { ticks }))
            }
            (Decay::Halflife(_), None) => fail!("a half-life needs `order`"),
        };
        self.remark(
            "Weights restart every 256 half-lives, in two staggered sets, so that they cannot overflow.",
        );
        let age = self.copy(rel, &age, "half_lives")?;
        // A recursive mean's first value has the weight of all that would have come before it.
        let mut extra = int(1);
        if let (Decay::Alpha(alpha), true) = (decay, recursive) {
            let is_first = over.running(Count, &[&value]).test(Function::Equal, &int(1));
            extra = self.copy(rel, &is_first.choose(&float(1.0 / alpha), &float(1.0)), "extra")?;
        }
        let (mut means, mut ages) = (Vec::new(), Vec::new());
        for stagger in [0, BLOCK / 2] {
            let block = self.copy(rel, &age.plus(&int(stagger)).over(&int(BLOCK)).floor(), "block")?;
            let within = age.plus(&int(stagger)).minus(&block.times(&int(BLOCK)));
            let weight =
                self.copy(rel, &float(2.0).with(&POW, &within).only_if(&value.present()), "weight")?;
            let block = over.and_by(block);
            let full = weight.times(&extra);
            means.push(block.running(Sum, &[&value.times(&full)]).over(&block.running(Sum, &[&full])));
            ages.push(weight);
        }
        Ok(ages[0].test(Function::Greater, &ages[1]).choose(&means[0], &means[1]).only_if(&ages[0].present()))
    }
}
