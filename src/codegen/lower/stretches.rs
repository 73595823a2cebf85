//! Runs, intervals and counters, in terms of plain windows and groups.

use super::Lowerer;
use super::join::with_themselves;
use super::rel::Rel;
use super::window::{pick, shift};
use crate::base::error::Result;
use crate::codegen::build::{Over, aggregate, all, ascending, float, int, named};
use crate::codegen::{GO_ON_FROM_A_FILE, refusal};
use crate::plan::AggregateFunction::{Count, Max, Min, Sum};
use crate::plan::Function::{Coalesce, Equal, Greater, Less, LessOrEqual, Not, NotEqual};
use crate::plan::{
    Aggregate, AggregateFunction, Expr, ExprKind, Frame, Named, Offset, Pick, Ranking, StretchKind,
    Stretches, Timed, WindowFunction,
};
use crate::table::{Scalar, Type};

impl Lowerer<'_> {
    pub fn stretches(&mut self, rel: &mut Rel, step: &Stretches) -> Result<()> {
        let by: Vec<Expr> = step.by.iter().map(|key| key.expr.clone()).collect();
        let outputs = self.counters(rel, &by, step.outputs.as_deref().unwrap_or_default(), false)?;
        let over = Over { by: self.hold_all(rel, &by, "key")?, order: self.hold_order(rel, &step.order)? };
        let (mut keys, mut measures) = (step.by.clone(), Vec::new());
        let finished: Vec<Named> = outputs
            .iter()
            .map(|output| named(&output.name, self.with_measures(&output.expr, &mut measures)))
            .collect();
        let number = step.number.clone().unwrap_or_else(|| self.helper("stretch"));
        let mut next_start = None;
        match &step.kind {
            StretchKind::Match(_) => return Err(refusal("it has no row patterns", GO_ON_FROM_A_FILE)),
            StretchKind::Run(Named { name, expr }) => {
                let value = self.hold(rel, expr, "value")?;
                let earlier = self.copy(rel, &shift(&over, &value, -1), "earlier")?;
                let differs = value
                    .test(NotEqual, &earlier)
                    .with(Coalesce, &value.missing().test(NotEqual, &earlier.missing()));
                let run =
                    over.running(Sum, &[&differs.or(over.rank(Ranking::RowNumber).test(Equal, &int(1)))]);
                if step.outputs.is_none() {
                    return self.derive(rel, &[named(number, run)]);
                }
                let run = self.copy(rel, &run, "run")?;
                keys.extend([named(&number, run.clone()), named(name, value)]);
                if let Some([start, end]) = &step.bounds {
                    let first = pick(&over.and_by(run), &over.order[0].expr, Pick::Nth(1));
                    keys.push(named(start, self.copy(rel, &first, "start")?));
                    next_start = Some(end);
                }
            }
            StretchKind::Merged { end } => {
                let (start, end) = (over.order[0].expr.clone(), self.hold(rel, end, "end")?);
                self.filter(rel, &start.present())?;
                let reach = self.copy(rel, &over.running(Max, &[&end]), "reach")?;
                let open = self.copy(rel, &over.running(Sum, &[&end.missing()]), "open")?;
                let joins = shift(&over, &open, -1)
                    .test(Greater, &int(0))
                    .or(start.test(LessOrEqual, &shift(&over, &reach, -1)));
                let opens = joins.with(Coalesce, &Expr::literal(Scalar::bool(false))).apply(Not, Type::Bool);
                keys.push(named(&number, self.copy(rel, &over.running(Sum, &[&opens]), "number")?));
                let all_end = aggregate(Count, &[&end]).test(Equal, &aggregate(Count, &[]));
                let bounds = [aggregate(Min, &[&start]), aggregate(Max, &[&end]).only_if(&all_end)];
                measures
                    .extend(step.bounds.iter().flatten().zip(bounds).map(|(name, bound)| named(name, bound)));
            }
        }
        self.aggregate(rel, &keys, &over.order, &measures)?;
        if let Some(end) = next_start {
            let keys: Vec<Expr> = keys.iter().map(Named::column).collect();
            let runs = Over::new(&keys[..by.len()], &ascending(&keys[by.len()..=by.len()]));
            self.derive(rel, &[named(end, shift(&runs, &keys[keys.len() - 1], 1))])?;
        }
        self.derive(rel, &finished)
    }

    /// The ends join the rows, and a running total counts a start up and an end down.
    pub fn concurrent(&mut self, rel: &mut Rel, over: &Over, end: &Expr) -> Result<Expr> {
        let (start, end) = (&over.order[0].expr, self.hold(rel, end, "end")?);
        let mut ends = self.branch(rel, "ends");
        self.filter(&mut ends, &start.present().and(end.present()))?;
        let mut keys = with_themselves(&over.by);
        keys.push((start.clone(), end.clone()));
        let order = rel.order.clone();
        let (keys, is_end) = self.interleave(rel, ends, &keys, &[], true)?;
        let (by, time) = keys.split_at(over.by.len());
        let (change, time) = (is_end.missing().choose(&int(1), &int(-1)), ascending(time));
        let open = self.copy(
            rel,
            &Over::new(by, &time).framed(&aggregate(Sum, &[&change]), &Frame::usual(&time)),
            "open",
        )?;
        self.filter(rel, &is_end.missing())?;
        rel.order = order;
        Ok(open.plus(&end.test(Equal, start).choose(&int(1), &int(0))).only_if(&start.present()))
    }

    /// `outputs` with each `twa`, `increase` and `rate` as sums of steps, which are added to `rel`.
    pub fn counters(
        &mut self,
        rel: &mut Rel,
        by: &[Expr],
        outputs: &[Named],
        are_whole: bool,
    ) -> Result<Vec<Named>> {
        let mut sums = Vec::new();
        for call in outputs.iter().flat_map(|output| output.expr.aggregates()) {
            sums.extend(self.counter(rel, by, call, are_whole)?.map(|sum| (call, sum)));
        }
        let mut sum_for = |part: &Expr| {
            let ExprKind::Aggregate(call) = &part.kind else { return None };
            sums.iter().find(|(known, _)| **known == **call).map(|(_, sum)| sum.clone())
        };
        Ok(outputs.iter().map(|output| named(&output.name, output.expr.replacing(&mut sum_for))).collect())
    }

    /// `None` for an aggregate that does not go by time. `is_whole` if it takes all the rows of each group of `by`.
    pub fn counter(
        &mut self,
        rel: &mut Rel,
        by: &[Expr],
        call: &Aggregate,
        is_whole: bool,
    ) -> Result<Option<Expr>> {
        let (AggregateFunction::Timed(timed), [value, time]) = (call.function, &call.arguments[..]) else {
            return Ok(None);
        };
        if timed == Timed::Mean && !is_whole {
            return Err(refusal(
                "it has no time-weighted mean that carries a value into a window",
                GO_ON_FROM_A_FILE,
            ));
        }
        let over = Over::new(by, &ascending(std::slice::from_ref(time)));
        let value = self.copy(
            rel,
            &value.only_if(&all([time.present()].into_iter().chain(call.filter.clone()))),
            "value",
        )?;
        let ticks = if time.ty.is_number() { time.clone() } else { time.ticks() }.only_if(&value.present());
        let nearby = |value: &Expr, rows: i64, default: Option<Expr>| {
            over.call(
                WindowFunction::Shift {
                    value: value.clone(),
                    offset: Offset::Rows(rows),
                    default,
                    ignore_nulls: true,
                },
                &value.ty,
            )
        };
        if timed == Timed::Mean {
            let ticks = self.copy(rel, &ticks, "time")?;
            let held = self.copy(rel, &nearby(&ticks, 1, None).minus(&ticks).cast(&Type::Float), "held")?;
            let value = value.cast(&Type::Float);
            let mean = aggregate(Sum, &[&value.times(&held)]).over(&aggregate(Sum, &[&held]));
            // Over no time at all it is the last value.
            return Ok(Some(mean.with(Coalesce, &aggregate(Max, &[&value.only_if(&held.missing())]))));
        }
        let earlier = |value: &Expr| nearby(value, -1, Some(value.clone()));
        let before = self.copy(rel, &earlier(&value), "before")?;
        let step =
            self.copy(rel, &value.test(Less, &before).choose(&value, &value.minus(&before)), "step")?;
        if timed == Timed::Increase {
            return Ok(Some(aggregate(Sum, &[&step])));
        }
        let ticks = self.copy(rel, &ticks, "time")?;
        let took = self.copy(rel, &ticks.minus(&earlier(&ticks)), "took")?;
        let tick = float(time.ty.tick_nanos().map_or(1.0, |nanos| nanos as f64 / 1e9));
        Ok(Some(aggregate(Sum, &[&step]).over(&aggregate(Sum, &[&took]).times(&tick))))
    }
}
