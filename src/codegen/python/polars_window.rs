//! Aggregates and windows in Polars.

use super::polars_expr::{as_type, duration, expr};
use super::{each, function, running};
use crate::base::error::Result;
use crate::base::time::{NANOS_PER_DAY, Span};
use crate::codegen::aggregates::{self, Rows};
use crate::codegen::build::{WHOLE, all};
use crate::codegen::layout::{Code, bracketed, python};
use crate::codegen::program::key_name;
use crate::codegen::template::fill;
use crate::codegen::{Target, lacking};
use crate::plan::{
    Aggregate, Decay, Distance, Expr, Extent, Fill, Offset, Pick, RangeBound, Ranking, SortKey, WindowCall,
    WindowFunction,
};
use crate::table::Type;

const POSITION: &str = "pl.int_range(pl.len())";

pub fn aggregate(call: &Aggregate) -> Result<Code> {
    let Some(template) = aggregates::template(Target::Polars, call, Rows::Group) else {
        return lacking("aggregate");
    };
    fill(&template, |hole| match hole.parse::<usize>() {
        Ok(index) => expr(&call.arguments[index]),
        Err(_) => expr(&all(call.arguments.iter().map(Expr::present))),
    })
}

fn key_column(key: &SortKey) -> Code {
    function("pl.col", [python(key_name(&key.expr))])
}

/// With several keys Polars neither keeps ties in order nor takes a direction for each, so each
/// becomes a rising rank, and the row's position comes last.
fn ordering(order: &[SortKey]) -> Vec<String> {
    match order {
        [] => Vec::new(),
        [key] => {
            let flags = [(key.descending, "descending=True"), (!key.nulls_first, "nulls_last=True")];
            [format!("order_by={}", python(key_name(&key.expr)))]
                .into_iter()
                .chain(flags.iter().filter(|flag| flag.0).map(|flag| flag.1.into()))
                .collect()
        }
        keys => {
            let rank = |key: &SortKey| {
                let rank = key_column(key).method(
                    "rank",
                    ["\"dense\""].into_iter().chain(key.descending.then_some("descending=True")),
                );
                rank.then(".fill_null(pl.len() + 1)").to_string()
            };
            vec![format!("order_by={}", bracketed("[", keys.iter().map(rank).chain([POSITION.into()]), "]"))]
        }
    }
}

pub fn window(call: &WindowCall, ty: &Type) -> Result<Code> {
    let mut order = &call.order[..];
    let value = match &call.function {
        WindowFunction::Ranking(Ranking::CumCount) => Code::atom(POSITION),
        WindowFunction::Ranking(Ranking::RowNumber) => Code::atom("pl.int_range(1, pl.len() + 1)"),
        WindowFunction::Ranking(ranking) => {
            let (key, dense) = (key_column(&order[0]), *ranking == Ranking::DenseRank);
            let arguments = [if dense { "\"dense\"" } else { "\"min\"" }]
                .into_iter()
                .chain(order[0].descending.then_some("descending=True"));
            let after_all = key.then(if dense { ".n_unique()" } else { ".count() + 1" });
            order = &[];
            as_type(&key.method("rank", arguments).method("fill_null", [after_all]), ty)
        }
        WindowFunction::Shift { value, offset: Offset::Rows(rows), default, .. } => expr(value)?.method(
            "shift",
            [(-rows).to_string()]
                .into_iter()
                .chain(each(default, expr)?.iter().map(|default| format!("fill_value={default}"))),
        ),
        WindowFunction::Fill { value, fill, .. } => {
            expr(value)?.then(if *fill == Fill::Next { ".backward_fill()" } else { ".forward_fill()" })
        }
        WindowFunction::Ewm { value, decay: Decay::Alpha(alpha), recursive } => {
            let adjust = if *recursive { ", adjust=False" } else { "" };
            expr(value)?.method("ewm_mean", [format!("alpha={alpha:?}{adjust}")])
        }
        WindowFunction::Pick { value, pick, .. } => {
            expr(value)?.then(if *pick == Pick::Last { ".last()" } else { ".first()" })
        }
        WindowFunction::Framed { aggregate, null_at_null: true, .. } => {
            expr(&aggregate.arguments[0])?.then(format_args!(".cum_{}()", running(aggregate)?))
        }
        WindowFunction::Framed { aggregate: call, frame: WHOLE, .. } => aggregate(call)?,
        WindowFunction::Framed { aggregate: call, frame, .. } => {
            aggregate(call)?.method("rolling", rolling(&frame.extent, order.first())?)
        }
        WindowFunction::Shift { .. } | WindowFunction::Ewm { .. } | WindowFunction::Concurrent { .. } => {
            return lacking("window");
        }
    };
    let keys = call.by.iter().map(|key| python(key_name(key)));
    Ok(match keys.chain(ordering(order)).collect::<Vec<_>>() {
        none if none.is_empty() => value,
        arguments => value.method("over", arguments),
    })
}

/// Polars' window is `(key + offset, key + offset + period]`, so it starts one step before the frame.
fn rolling(extent: &Extent, key: Option<&SortKey>) -> Result<[String; 3]> {
    const FAR: i64 = u32::MAX as i64;
    let (index, tick, start, end) = match (extent, key) {
        (Extent::Range { start, end }, Some(key)) => {
            let tick = key.expr.ty.tick_nanos();
            let ticks =
                |bound: &Option<RangeBound>| match bound.as_ref().and_then(|bound| bound.distance.as_ref()) {
                    Some(Distance::Time(span)) => span.rough_nanos() / tick.unwrap_or(1),
                    Some(Distance::Number(number)) => number.as_exact().unwrap_or(0),
                    None => 0,
                };
            (python(key_name(&key.expr)), tick, ticks(start), ticks(end))
        }
        (Extent::Rows { start, end }, _) => {
            let rows = |bound: &Option<i64>, far: i64| i128::from(bound.unwrap_or(far).clamp(-FAR, FAR));
            (POSITION.into(), None, rows(start, -FAR), rows(end, FAR))
        }
        (Extent::Range { .. } | Extent::Groups { .. }, _) => return lacking("frame"),
    };
    let length = |ticks: i128| match tick {
        None => format!("{ticks}i"),
        Some(NANOS_PER_DAY) => format!("{ticks}d"),
        Some(tick) => duration(Span::elapsed(ticks * tick)),
    };
    Ok([
        index,
        format!("period={}", python(&length(end - start + 1))),
        format!("offset={}", python(&length(start - 1))),
    ])
}
