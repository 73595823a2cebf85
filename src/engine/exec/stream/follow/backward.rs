//! Which row windows only look back, and what each needs of the rows before a batch.

use super::rows::longest;
use super::totals::totals_of;
use crate::plan::{
    AggregateFunction, Decay, Distance, Exclude, Expr, Extent, Fill, Frame, Offset, Pick, RangeBound,
    Ranking, SortKey, WindowCall, WindowFunction,
};
use crate::table::{Scalar, Type};

/// After this many halvings, a value's weight is below the last digit of a float.
const HALVINGS: f64 = 70.0;

/// What a window needs of a partition's earlier rows.
pub enum Need {
    /// From the row that is this far from the end, counting only those where the expression is not null.
    Last(usize, Option<Expr>),
    /// Those within this many places of the last, and one more.
    Within(i128),
    First(usize),
    /// The running results of these, which can be taken again of their own results.
    Totals(Vec<(AggregateFunction, Expr)>, Frame),
    All,
}

pub struct Backward {
    pub need: Need,
    /// A row's value depends on the later rows that tie with it.
    pub has_peers: bool,
}

/// `None` if the window can see rows that have not come.
pub fn backward(call: &WindowCall) -> Option<Backward> {
    let is_time = |key: &SortKey| {
        !key.descending && !key.nulls_first && (key.expr.ty.is_number() || key.expr.ty.tick_nanos().is_some())
    };
    let expr = Expr::window(call.clone(), Type::Int);
    if call.order.len() > 1
        || !call.order.iter().all(is_time)
        || expr.children().iter().any(|it| !it.windows().is_empty())
    {
        return None;
    }
    let plain = |need| Some(Backward { need, has_peers: false });
    let one = || vec![(AggregateFunction::Sum, Expr::literal(Scalar::int(1)))];
    match &call.function {
        WindowFunction::Ranking(Ranking::RowNumber) => plain(Need::Totals(one(), Frame::RUNNING)),
        WindowFunction::Ranking(Ranking::CumCount) => plain(Need::Totals(one(), Frame::rows(None, Some(-1)))),
        WindowFunction::Ranking(Ranking::Rank | Ranking::DenseRank)
            if call.order.iter().any(|key| key.expr.ty.is_time()) =>
        {
            plain(Need::All)
        }
        WindowFunction::Shift { offset: Offset::Rows(rows @ ..=0), value, ignore_nulls, .. } => {
            plain(Need::Last(rows.unsigned_abs() as usize, ignore_nulls.then(|| value.clone())))
        }
        WindowFunction::Shift { offset: Offset::Key(distance), .. } if distance.is_negative() => {
            plain(Need::Within(longest(distance)))
        }
        WindowFunction::Fill { value, fill: Fill::Previous, .. } => plain(Need::Last(1, Some(value.clone()))),
        WindowFunction::Ewm { value, decay: Decay::Alpha(alpha), .. } => {
            plain(Need::Last((HALVINGS / -(1.0 - alpha).log2()).ceil() as usize, Some(value.clone())))
        }
        WindowFunction::Ewm { decay: Decay::Halflife(halflife), .. } => {
            plain(Need::Within(halflife.rough_nanos() * HALVINGS as i128))
        }
        WindowFunction::Framed { aggregate, frame, min_values, .. } => {
            let mut found = of_frame(frame, call)?;
            if let Need::Last(rows, _) = &mut found.need {
                *rows += usize::from(aggregate.function.is_timed());
            } else if is_running(frame)
                && *min_values <= 1
                && let Some(totals) = totals_of(aggregate)
            {
                found.need = Need::Totals(totals, frame.clone());
            }
            Some(found)
        }
        WindowFunction::Pick { value, pick, frame, ignore_nulls } => {
            let mut found = of_frame(frame, call)?;
            if matches!(found.need, Need::All) && is_running(frame) {
                found.need = match (pick, ignore_nulls) {
                    (Pick::Last, _) => Need::Last(1, ignore_nulls.then(|| value.clone())),
                    (Pick::Nth(nth), false) => Need::First(*nth as usize),
                    (Pick::Nth(_), true) => Need::All,
                };
            }
            Some(found)
        }
        WindowFunction::Ranking(_)
        | WindowFunction::Shift { .. }
        | WindowFunction::Fill { .. }
        | WindowFunction::Concurrent { .. } => None,
    }
}

fn of_frame(frame: &Frame, call: &WindowCall) -> Option<Backward> {
    let behind = |bound: &RangeBound| bound.distance.as_ref().map_or(0, longest);
    let (need, has_peers) = match &frame.extent {
        Extent::Rows { start, end: Some(..=0) } => {
            (start.map_or(Need::All, |start| Need::Last(start.unsigned_abs() as usize, None)), false)
        }
        // With no order all rows are peers.
        Extent::Range { .. } | Extent::Groups { .. } if call.order.is_empty() => return None,
        Extent::Range { start, end: Some(end) }
            if end.distance.as_ref().is_some_and(Distance::is_negative) || behind(end) <= 1 =>
        {
            (
                start.as_ref().map_or(Need::All, |start| Need::Within(behind(start))),
                end.inclusive && behind(end) <= 1,
            )
        }
        Extent::Groups { end: Some(end @ ..=0), .. } => (Need::All, *end == 0),
        Extent::Rows { .. } | Extent::Range { .. } | Extent::Groups { .. } => return None,
    };
    Some(Backward { need, has_peers })
}

/// Whether a frame holds every earlier row.
fn is_running(frame: &Frame) -> bool {
    let to_peers = Extent::Range { start: None, end: Some(RangeBound::PEERS) };
    frame.exclude == Exclude::NoOthers
        && (frame.extent == to_peers
            || matches!(frame.extent, Extent::Rows { start: None, end: Some(-1..=0) }))
}
