//! Which windows each target has natively, with windrow's meaning.

use crate::codegen::Target::{self, *};
use crate::codegen::aggregates::{self, Rows};
use crate::plan::AggregateFunction::*;
use crate::plan::{
    Aggregate, Decay, Distance, Exclude, Extent, Fill, Frame, Offset, Pick, RangeBound, Ranking, SortKey,
    WindowCall, WindowFunction,
};
use crate::table::Type;

fn has(target: Target, call: &Aggregate, rows: Rows) -> bool {
    aggregates::template(target, call, rows).is_some()
}

/// `nulls` tells whether the first order key may hold any.
pub fn window(target: Target, call: &WindowCall, nulls: bool) -> bool {
    let frames = target.keeps_order();
    match &call.function {
        WindowFunction::Ranking(Ranking::RowNumber | Ranking::CumCount) => true,
        WindowFunction::Ranking(Ranking::Rank | Ranking::DenseRank) if frames => {
            matches!(&call.order[..], [key] if !key.nulls_first && key.expr.ty != Type::Bool)
        }
        WindowFunction::Ranking(_) => !frames,
        WindowFunction::Shift { offset: Offset::Rows(rows), default, ignore_nulls, .. } => {
            *rows != 0
                && i32::try_from(*rows).is_ok()
                && (!ignore_nulls || matches!(target, DuckDb | Spark))
                && (target != Pandas || default.is_none())
                && (target != Polars || default.as_ref().is_none_or(|default| default.as_literal().is_some()))
        }
        WindowFunction::Shift { .. } => false,
        WindowFunction::Ewm { decay, value, .. } => {
            frames && value.ty == Type::Float && matches!(decay, Decay::Alpha(..1.0))
        }
        WindowFunction::Fill { fill, limit, .. } => frames && *fill != Fill::Linear && limit.is_none(),
        WindowFunction::Concurrent { .. } => false,
        WindowFunction::Pick { pick, frame, ignore_nulls, .. } if frames => {
            frame.is_whole() && !ignore_nulls && matches!(pick, Pick::Last | Pick::Nth(1))
        }
        WindowFunction::Pick { frame, ignore_nulls, .. } => {
            (target != Postgres || !ignore_nulls) && sql_frame(target, frame, &call.order, true)
        }
        WindowFunction::Framed { aggregate, .. } if aggregate.filter.is_some() => false,
        WindowFunction::Framed { aggregate, frame, min_values, null_at_null: true } => {
            let ty = aggregate.arguments.first().map(|argument| &argument.ty);
            let extreme =
                matches!(aggregate.function, Min | Max) && !matches!(ty, Some(Type::Text | Type::Bool));
            let plain = *frame == Frame::RUNNING && *min_values == 0 && !aggregate.distinct;
            frames && plain && (extreme || matches!(aggregate.function, Sum | Product))
        }
        WindowFunction::Framed { aggregate, frame, min_values, .. } => match target {
            Pandas => pandas_frame(aggregate, frame, &call.order, *min_values),
            _ if *min_values > 0 => false,
            Polars => {
                has(target, aggregate, Rows::Frame) && polars_frame(aggregate, frame, &call.order, nulls)
            }
            DuckDb | Postgres | Spark => {
                has(target, aggregate, Rows::Frame)
                    && sql_frame(target, frame, &call.order, aggregate.function.follows_order())
            }
        },
    }
}

/// A frame by rows needs ties broken in its `ORDER BY`, and any other needs them left alone.
fn sql_frame(target: Target, frame: &Frame, order: &[SortKey], follows_order: bool) -> bool {
    let small = |bound: &Option<i64>| bound.is_none_or(|rows| i32::try_from(rows).is_ok());
    let forward =
        |start: &Option<i64>, end: &Option<i64>| start.zip(*end).is_none_or(|(start, end)| start <= end);
    match &frame.extent {
        _ if target == Spark && frame.exclude != Exclude::NoOthers => false,
        Extent::Rows { start, end } => {
            small(start)
                && small(end)
                && forward(start, end)
                && matches!(frame.exclude, Exclude::NoOthers | Exclude::CurrentRow)
        }
        _ if follows_order => false,
        Extent::Groups { start, end } => target != Spark && forward(start, end) && !order.is_empty(),
        Extent::Range { start: Some(start), end: Some(end) }
            if target == Spark && mixes_units(start, end) =>
        {
            false
        }
        Extent::Range { start, end } => start.iter().chain(end).all(|bound| {
            bound.inclusive
                && bound.distance.as_ref().is_none_or(|distance| {
                    steady(distance, order)
                        && (in_key_units(distance, order) || months_and_days(target, distance))
                })
        }),
    }
}

/// Whether the distance is one interval, or a number, that the key's own type holds.
fn in_key_units(distance: &Distance, order: &[SortKey]) -> bool {
    match (distance, order.first().map(|key| &key.expr.ty)) {
        (Distance::Time(span), key) => {
            [span.months != 0, span.days != 0, span.nanos != 0].iter().filter(|part| **part).count() <= 1
                && (key != Some(&Type::Date) || span.is_whole_days())
                && span.nanos % key.and_then(Type::tick_nanos).unwrap_or(1) == 0
        }
        (Distance::Number(number), key) => key.and_then(|key| key.common(&number.ty)).as_ref() == key,
    }
}

fn mixes_units(start: &RangeBound, end: &RangeBound) -> bool {
    match (&start.distance, &end.distance) {
        (Some(Distance::Time(start)), Some(Distance::Time(end))) => (start.months == 0) != (end.months == 0),
        (Some(Distance::Number(start)), Some(Distance::Number(end))) => start.ty != end.ty,
        _ => false,
    }
}

/// Spark cannot write such an interval.
fn months_and_days(target: Target, distance: &Distance) -> bool {
    target != Spark && matches!(distance, Distance::Time(span) if span.months != 0 && span.is_whole_days())
}

/// Whether the bound moves forward whenever the key does, which the engines' frames rely on. Days
/// on a local clock, and months from a time of day, do not.
pub fn steady(distance: &Distance, order: &[SortKey]) -> bool {
    match (distance, order.first().map(|key| &key.expr.ty)) {
        (Distance::Time(span), Some(Type::Timestamp(_, zone))) => {
            span.months == 0 && (zone.is_none() || span.days == 0)
        }
        _ => true,
    }
}

fn pandas_frame(call: &Aggregate, frame: &Frame, order: &[SortKey], min_values: u64) -> bool {
    if frame.is_whole() && min_values == 0 {
        return has(Pandas, call, Rows::Group) && !matches!(call.function, List | StringAgg);
    }
    let bounded = match frame.extent {
        Extent::Rows { .. } => true,
        Extent::Range { .. } => matches!(order, [key] if key.expr.ty != Type::Bool),
        Extent::Groups { .. } => false,
    };
    let counts_too_few = call.function == Count && min_values > 0;
    bounded && frame.exclude == Exclude::NoOthers && !counts_too_few && has(Pandas, call, Rows::Frame)
}

fn polars_frame(call: &Aggregate, frame: &Frame, order: &[SortKey], nulls: bool) -> bool {
    let fixed = |bound: &Option<RangeBound>| {
        bound.as_ref().is_some_and(|bound| match &bound.distance {
            Some(distance @ Distance::Time(span)) => {
                span.months == 0 && steady(distance, order) && in_key_units(distance, order)
            }
            Some(Distance::Number(number)) => number.ty == Type::Int,
            None => true,
        })
    };
    match (&frame.extent, order) {
        _ if frame.exclude != Exclude::NoOthers => false,
        _ if frame.is_whole() => true,
        (Extent::Rows { start: None, end: Some(0) }, _)
            if matches!(call.function, Sum | Avg | Min | Max | Product) =>
        {
            call.arguments.iter().any(|argument| matches!(argument.ty, Type::Text | Type::Bool))
        }
        (Extent::Rows { start, end }, _) => start.zip(*end).is_none_or(|(start, end)| start <= end),
        (Extent::Range { start, end }, [key]) => {
            let index = key.expr.ty == Type::Int || matches!(key.expr.ty, Type::Timestamp(..) | Type::Date);
            let closed = start.iter().chain(end).all(|bound| bound.inclusive);
            index && closed && !nulls && !key.descending && fixed(start) && fixed(end)
        }
        _ => false,
    }
}
