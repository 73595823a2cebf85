//! Frames that a target lacks: first as a frame that it has, and failing that as a join.

use super::join::JoinOptions;
use super::join::with_themselves;
use super::rel::Rel;
use super::window::{fill, pick};
use super::{Lowerer, grid, native};
use crate::base::error::{Result, fail};
use crate::base::time::{NANOS_PER_DAY, Span};
use crate::codegen::Target;
use crate::codegen::build::{self, Over, WHOLE, all, ascending, int, kept, named};
use crate::plan::Aggregate;
use crate::plan::AggregateFunction::*;
use crate::plan::{
    Distance, Exclude, Expr, Extent, Fill, Frame, Function, Pick, RangeBound, Ranking, SortKey, WindowCall,
    WindowFunction,
};
use crate::table::{Scalar, Type};

const PEERS: Option<RangeBound> = Some(RangeBound::PEERS);

fn reframed(function: &WindowFunction, extent: Extent) -> WindowFunction {
    let mut function = function.clone();
    if let Some(frame) = function.frame_mut() {
        frame.extent = extent;
    }
    function
}

/// Gives each frame one spelling: the whole partition is by rows, and distances count whole ticks.
pub fn normalise(call: &mut WindowCall) {
    let key = call.order.first().map(|key| key.expr.ty.clone());
    let picked = if let WindowFunction::Pick { pick, ignore_nulls: false, .. } = call.function {
        Some(pick)
    } else {
        None
    };
    let Some(frame) = call.function.frame_mut() else { return };
    if let Extent::Groups { start: start @ (None | Some(0)), end: end @ (None | Some(0)) } = frame.extent {
        frame.extent = Extent::Range { start: start.and(PEERS), end: end.and(PEERS) };
    }
    let Extent::Range { start, end } = &mut frame.extent else { return };
    // With no order, all rows are peers.
    for bound in [&mut *start, &mut *end] {
        if *bound == PEERS && key.is_none() {
            *bound = None;
        }
        if let Some(RangeBound { distance: Some(Distance::Time(span)), .. }) = bound
            && key.as_ref().and_then(Type::zone).is_some_and(|zone| zone.fixed_offset().is_some())
        {
            *span = span.fixed_nanos().map_or(*span, Span::elapsed);
        }
    }
    let reaches_edge = match (picked, &*start, &*end) {
        (Some(Pick::Nth(1)), None, end) => *end == PEERS,
        (Some(Pick::Last), start, None) => *start == PEERS,
        _ => false,
    };
    if (start.is_none() && end.is_none() && matches!(frame.exclude, Exclude::NoOthers | Exclude::CurrentRow))
        || (reaches_edge && frame.exclude == Exclude::NoOthers)
    {
        frame.extent = WHOLE.extent;
    }
}

impl Lowerer<'_> {
    pub fn frame(
        &mut self,
        rel: &mut Rel,
        over: &Over,
        function: &WindowFunction,
        ty: &Type,
    ) -> Result<Expr> {
        let (call, frame) = match function {
            WindowFunction::Framed { aggregate, frame, min_values: 0, null_at_null: false } => {
                (Some(aggregate), frame)
            }
            WindowFunction::Framed { aggregate, frame, min_values, null_at_null } => {
                let counted = Aggregate { function: Count, distinct: false, ..aggregate.clone() };
                let complete = all(aggregate.arguments.iter().map(Expr::present));
                let counted = match aggregate.arguments.len() {
                    0 | 1 => counted.typed(Type::Int),
                    _ => Aggregate { arguments: vec![int(1).only_if(&complete)], ..counted }.typed(Type::Int),
                };
                let enough = counted.test(Function::GreaterOrEqual, &int(*min_values));
                let conditions = [(*min_values > 0, enough), (*null_at_null, complete)];
                let condition =
                    all(conditions.into_iter().filter(|(wanted, _)| *wanted).map(|(_, condition)| condition));
                return Ok(over.framed(&aggregate.clone().typed(ty.clone()).only_if(&condition), frame));
            }
            WindowFunction::Pick { frame, .. } => (None, frame),
            WindowFunction::Ranking(_)
            | WindowFunction::Shift { .. }
            | WindowFunction::Ewm { .. }
            | WindowFunction::Fill { .. }
            | WindowFunction::Concurrent { .. } => fail!("this window has no frame"),
        };
        let plain = frame.exclude == Exclude::NoOthers;
        let subject = call.filter(|call| !call.distinct).map(|call| (call.function, &call.arguments[..]));
        Ok(match (&frame.extent, subject) {
            (Extent::Groups { start, end }, _) => {
                let group = self.copy(rel, &over.rank(Ranking::DenseRank), "group")?;
                let bound = |groups: i64| RangeBound {
                    distance: Some(Distance::Number(Scalar::int(groups))),
                    inclusive: true,
                };
                let range = Extent::Range { start: start.map(bound), end: end.map(bound) };
                Over::new(&over.by, &ascending(&[group])).call(reframed(function, range), ty)
            }
            (Extent::Rows { .. }, Some((end @ (First | Last), [value])))
                if matches!(self.target, Target::Spark | Target::DuckDb) && plain =>
            {
                let pick = if end == First { Pick::Nth(1) } else { Pick::Last };
                over.call(
                    WindowFunction::Pick {
                        value: value.clone(),
                        pick,
                        frame: frame.clone(),
                        ignore_nulls: true,
                    },
                    ty,
                )
            }
            (_, Some((Last, [value]))) if *frame == Frame::RUNNING => fill(over, value, Fill::Previous),
            (_, Some((Avg, [value]))) if *frame == Frame::RUNNING => {
                over.running(Sum, &[value]).over(&over.running(Count, &[value]))
            }
            (_, Some((Sum | Min | Max | Product, [value])))
                if *frame == Frame::RUNNING
                    && self.target.keeps_order()
                    && !matches!(value.ty, Type::Text | Type::Bool) =>
            {
                let mut running = function.clone();
                if let WindowFunction::Framed { null_at_null, .. } = &mut running {
                    *null_at_null = true;
                }
                fill(over, &over.call(running, ty), Fill::Previous)
            }
            (Extent::Range { start: None, end }, _) if *end == PEERS && plain => {
                pick(&over.peers(), &over.call(reframed(function, Frame::RUNNING.extent), ty), Pick::Last)
            }
            (Extent::Range { start, end }, _)
                if self.target == Target::Pandas
                    && (over.order.len() > 1 || over.order.iter().any(|key| key.expr.ty == Type::Bool)) =>
            {
                let group = self.copy(rel, &over.rank(Ranking::DenseRank), "group")?;
                let range = Extent::Range { start: start.clone(), end: end.clone() };
                Over::new(&over.by, &ascending(&[group])).call(reframed(function, range), ty)
            }
            (Extent::Range { start, end }, _)
                if let Some(closed) = self.closed(over, function, start, end, ty) =>
            {
                closed
            }
            _ if let WindowFunction::Pick { value, pick: Pick::Last, ignore_nulls, .. } = function
                && *frame == Frame::RUNNING =>
            {
                if *ignore_nulls {
                    fill(over, value, Fill::Previous)
                } else {
                    value.clone()
                }
            }
            _ => self.by_join(rel, over, function, frame, ty)?,
        })
    }

    /// A range with an open end, as the closed range that is one tick shorter.
    fn closed(
        &self,
        over: &Over,
        function: &WindowFunction,
        start: &Option<RangeBound>,
        end: &Option<RangeBound>,
        ty: &Type,
    ) -> Option<Expr> {
        let [key] = &over.order[..] else { return None };
        let tick = key.expr.ty.tick_nanos()?;
        let close = |bound: &Option<RangeBound>, inward: i128| {
            let Some(bound) = bound else { return Some(None) };
            let span = match &bound.distance {
                Some(distance) if distance.keeps_month_ends() => return None,
                Some(Distance::Time(span)) if native::steady(&Distance::Time(*span), &over.order) => *span,
                None if bound.inclusive => return Some(PEERS),
                None => Span::ZERO,
                _ => return None,
            };
            if span.months != 0 && tick != NANOS_PER_DAY {
                return None;
            }
            let nanos = Span { months: 0, ..span }.rough_nanos() * inward + i128::from(!bound.inclusive);
            let nanos = (nanos + tick - 1).div_euclid(tick) * tick * inward;
            let span = match tick {
                NANOS_PER_DAY => Span { days: (nanos / tick) as i64, nanos: 0, ..span },
                _ => Span::elapsed(nanos),
            };
            Some(Some(RangeBound { distance: Some(Distance::Time(span)), inclusive: true }))
        };
        let closed = reframed(function, Extent::Range { start: close(start, 1)?, end: close(end, -1)? });
        let has_months = start
            .iter()
            .chain(end)
            .any(|bound| matches!(bound.distance, Some(Distance::Time(span)) if span.months != 0));
        if self.target == Target::Pandas
            || closed == *function
            || (has_months && matches!(self.target, Target::Spark | Target::Polars))
        {
            return None;
        }
        let closed = over.call(closed, ty);
        // From a null key every distance is the row's peers, which an open end leaves out.
        let leaves_peers = start.iter().chain(end).any(|bound| !bound.inclusive);
        let counts =
            matches!(function, WindowFunction::Framed { aggregate, .. } if aggregate.function == Count);
        Some(match leaves_peers {
            true => key.expr.present().choose(&closed, &if counts { int(0) } else { build::null(ty) }),
            false => closed,
        })
    }

    /// The general way: pair each row with every row of its frame, aggregate, and join the answers back.
    fn by_join(
        &mut self,
        rel: &mut Rel,
        over: &Over,
        function: &WindowFunction,
        frame: &Frame,
        ty: &Type,
    ) -> Result<Expr> {
        let mut function = function.clone();
        let inputs: Vec<Expr> = function.inputs().into_iter().cloned().collect();
        let mut held = Vec::new();
        for input in &inputs {
            held.push(self.hold(rel, input, "value")?);
        }

        let (mut rows, keys, order) = if frame.is_whole() {
            (self.branch(rel, "rows"), over.by.clone(), over.order.clone())
        } else {
            self.remark(&format!(
                "{} has no such frame, so each row is joined to the rows of its frame.",
                self.target.title()
            ));
            self.frame_rows(rel, over, frame, &mut held)?
        };
        let measure = match &mut function {
            WindowFunction::Framed { aggregate, .. } => {
                Aggregate { arguments: held, ..aggregate.clone() }.typed(ty.clone())
            }
            WindowFunction::Pick { pick, ignore_nulls, .. } => {
                if *ignore_nulls {
                    self.filter(&mut rows, &held[0].present())?;
                }
                let members = Over::new(&keys, &order);
                let place = match pick {
                    Pick::Nth(nth) => members.rank(Ranking::RowNumber).test(Function::Equal, &int(*nth)),
                    Pick::Last => {
                        members.rank(Ranking::RowNumber).test(Function::Equal, &members.whole(Count, &[]))
                    }
                };
                build::aggregate(Max, &[&held[0].only_if(&place)])
            }
            WindowFunction::Ranking(_)
            | WindowFunction::Shift { .. }
            | WindowFunction::Ewm { .. }
            | WindowFunction::Fill { .. }
            | WindowFunction::Concurrent { .. } => fail!("this window has no frame"),
        };
        let answer = named(self.helper("answer"), measure);
        self.aggregate(
            &mut rows,
            &keys.iter().map(kept).collect::<Vec<_>>(),
            &order,
            std::slice::from_ref(&answer),
        )?;
        let found = answer.column();
        self.join(rel, rows, &with_themselves(&keys), &[kept(&found)], JoinOptions::LOOK_UP)?;
        let counts =
            matches!(&function, WindowFunction::Framed { aggregate, .. } if aggregate.function == Count);
        Ok(if counts { found.with(Function::Coalesce, &int(0)) } else { found })
    }

    /// A row for each row and member of its frame; the keys of the first; and the order of the second.
    /// `values` become the member's.
    fn frame_rows(
        &mut self,
        rel: &mut Rel,
        over: &Over,
        frame: &Frame,
        values: &mut [Expr],
    ) -> Result<(Rel, Vec<Expr>, Vec<SortKey>)> {
        let position = self.copy(rel, &over.rank(Ranking::RowNumber), "position")?;
        let size = over.whole(Count, &[]);
        let (before, through) = match &frame.extent {
            Extent::Range { start, end } => (
                start.as_ref().map_or(Ok(int(0)), |bound| self.edge(rel, over, &position, bound, false))?,
                end.as_ref().map_or(Ok(size), |bound| self.edge(rel, over, &position, bound, true))?,
            ),
            Extent::Rows { start, end } | Extent::Groups { start, end } => (
                start.map_or(int(0), |rows| {
                    position.plus(&int(i128::from(rows) - 1)).with(Function::Greatest, &int(0))
                }),
                end.map_or(size.clone(), |rows| position.plus(&int(rows)).with(Function::Least, &size)),
            ),
        };
        let (before, through) = (self.hold(rel, &before, "before")?, self.hold(rel, &through, "through")?);
        let peer = match frame.exclude {
            Exclude::Group | Exclude::Ties => {
                Some(self.copy(rel, &over.peers().whole(Min, &[&position]), "peer")?)
            }
            Exclude::NoOthers | Exclude::CurrentRow => None,
        };
        let (members, mut rows) = (self.branch(rel, "rows"), rel.clone());
        let keys = [over.by.clone(), vec![position.clone()]].concat();
        rows.order.clear();
        self.select(
            &mut rows,
            &keys.iter().chain([&before, &through]).chain(&peer).map(kept).collect::<Vec<_>>(),
        )?;
        let copy = self.repeat(&mut rows, &through.minus(&before), "copy")?;
        let member = self.copy(&mut rows, &before.plus(&copy).plus(&int(1)), "member")?;
        let columns: Vec<_> =
            values.iter().chain(&peer).map(|value| named(self.helper("value"), value.clone())).collect();
        let on = [with_themselves(&over.by), vec![(member.clone(), position.clone())]].concat();
        self.join(&mut rows, members, &on, &columns, JoinOptions::LOOK_UP)?;
        values.iter_mut().zip(&columns).for_each(|(value, theirs)| *value = theirs.column());
        let is_other = member.test(Function::NotEqual, &position);
        let is_apart =
            peer.zip(columns.last()).map(|(own, theirs)| own.test(Function::NotEqual, &theirs.column()));
        match (frame.exclude, is_apart) {
            (Exclude::CurrentRow, _) => self.filter(&mut rows, &is_other)?,
            (Exclude::Group, Some(is_apart)) => self.filter(&mut rows, &is_apart)?,
            (Exclude::Ties, Some(is_apart)) => {
                self.filter(&mut rows, &is_apart.or(member.test(Function::Equal, &position)))?
            }
            _ => {}
        }
        Ok((rows, keys, ascending(&[member])))
    }

    /// How many rows of the partition come before a frame's start, or up to its end.
    fn edge(
        &mut self,
        rel: &mut Rel,
        over: &Over,
        position: &Expr,
        bound: &RangeBound,
        is_end: bool,
    ) -> Result<Expr> {
        let with_equals = is_end == bound.inclusive;
        let (Some(distance), [key]) = (&bound.distance, &over.order[..]) else {
            let peers = over.peers();
            return Ok(if with_equals {
                peers.whole(Max, &[position])
            } else {
                peers.whole(Min, &[position]).minus(&int(1))
            });
        };
        // Each row stands at its bound among copies of all the rows, and counts the copies before it.
        let (order, rows) = (rel.order.clone(), self.branch(rel, "rows"));
        let limit = grid::moved(&key.expr, distance, if key.descending { -1 } else { 1 });
        let mut pairs = with_themselves(&over.by);
        pairs.push((limit.clone(), key.expr.cast(&limit.ty)));
        let (mut keys, is_copy) = self.interleave(rel, rows, &pairs, &[], with_equals)?;
        let place = SortKey { expr: keys.remove(over.by.len()), ..key.clone() };
        let counted = self.copy(
            rel,
            &Over::new(&keys, std::slice::from_ref(&place)).running(Count, &[&is_copy]),
            "counted",
        )?;
        self.filter(rel, &is_copy.missing())?;
        rel.order = order;
        Ok(counted)
    }
}
