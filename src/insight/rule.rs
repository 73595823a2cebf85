//! A window's rule in one sentence, with one row's own keys filled in.

use super::spelling::{self, expression, moved, value, value_after};
use crate::base::error::Result;
use crate::base::time::{NANOS_PER_DAY, calendar};
use crate::base::words;
use crate::plan::{
    Aggregate, AggregateFunction, Decay, Exclude, Expr, Extent, Fill, Frame, Named, Offset, Pick, RangeBound,
    Ranking, SortKey, TimeWindow, Timed, WindowCall, WindowFunction, WindowShape,
};
use crate::table::{Scalar, Table, Value};

/// Such as `the last 3 rows of region = North, by date`. `own` gives an expression's value in the row.
pub fn of_call(call: &WindowCall, own: &dyn Fn(&Expr) -> Result<Scalar>) -> Result<String> {
    let keys = call.by.iter().map(|key| Ok((expression(key), own(key)?))).collect::<Result<Vec<_>>>()?;
    let along = match call.order.first() {
        Some(key) => {
            Along { name: expression(&key.expr), here: value(&own(&key.expr)?), descending: key.descending }
        }
        None => Along::default(),
    };
    if along.here == "null" && needs_key(&call.function) {
        return Ok(format!("no rows, since {} is null", along.name));
    }
    let mut provisos = Vec::new();
    if let Some(key) = call.order.first()
        && call.clone().distances_mut().iter().any(|distance| distance.keeps_month_ends())
        && is_month_end(&own(&key.expr)?)
    {
        provisos.push("month end to month end".to_owned());
    }
    let mut ordered = true;
    let rows = match &call.function {
        WindowFunction::Ranking(ranking) => ranked(*ranking),
        WindowFunction::Shift { offset: Offset::Key(distance), .. } => {
            ordered = false;
            format!("the row with {} = {}", along.name, along.moved(&distance.to_string()))
        }
        WindowFunction::Shift { offset: Offset::Each(count), .. } => match own(count)?.as_f64() {
            Some(0.0) => "this row".into(),
            Some(rows) => format!("the row {}", steps(rows as i64)),
            None => "no row, for a null offset,".into(),
        },
        WindowFunction::Shift { offset: Offset::Rows(rows), ignore_nulls, .. } => {
            provisos.extend(ignore_nulls.then(|| "skipping nulls".to_owned()));
            match rows {
                -1 => "the previous row".into(),
                1 => "the next row".into(),
                0 => "this row".into(),
                _ => format!("the row {}", steps(*rows)),
            }
        }
        WindowFunction::Framed { aggregate, frame, min_values, .. } => {
            provisos.extend(excluded(frame));
            provisos.extend(aggregate.filter.iter().map(|filter| format!("where {}", expression(filter))));
            provisos.extend(of_timed(aggregate.function).map(String::from));
            if *min_values > 0 {
                provisos.push(format!("null below {}", words::count(*min_values as usize, "value")));
            }
            ordered = !frame.extent.is_unbounded() && !has_distance(frame);
            framed(frame, call, &along)
        }
        WindowFunction::Pick { pick, frame, ignore_nulls, .. } => {
            provisos.extend(excluded(frame));
            provisos.extend(ignore_nulls.then(|| "skipping nulls".to_owned()));
            let which = match pick {
                Pick::Nth(1) => "the first".into(),
                Pick::Nth(place) => format!("number {place}"),
                Pick::Last => "the last".into(),
            };
            format!("{which} among {}", framed(frame, call, &along))
        }
        WindowFunction::Concurrent { end } => {
            ordered = false;
            format!("the intervals with {} <= {} < {}", along.name, along.here, expression(end))
        }
        WindowFunction::Ewm { decay, recursive, .. } => {
            provisos.push(match decay {
                Decay::Alpha(alpha) if *recursive => {
                    format!("each moving the mean {} of the way to itself", value(&Scalar::float(*alpha)))
                }
                Decay::Alpha(alpha) => {
                    format!("each weighing {} of the next", value(&Scalar::float(1.0 - alpha)))
                }
                Decay::Halflife(span) => format!("their weight halving every {span}"),
            });
            "the rows so far".into()
        }
        WindowFunction::Fill { fill, limit, .. } => {
            provisos.extend(limit.iter().map(|limit| match limit {
                Offset::Rows(rows) => format!("at most {} away", words::count(*rows as usize, "row")),
                Offset::Key(distance) => format!("at most {distance} away"),
                Offset::Each(rows) => format!("at most {} rows away", expression(rows)),
            }));
            match fill {
                Fill::Previous => "the latest value".into(),
                Fill::Next => "the next value".into(),
                Fill::Linear => "the nearest values".into(),
            }
        }
    };
    let rows = match rows.split_once(" with ").filter(|_| !ordered) {
        Some((rows, bounds)) => format!("{rows}{} with {bounds}", group(&keys)),
        None => format!("{rows}{}", group(&keys)).trim_end_matches(',').to_owned(),
    };
    let order = ordered.then(|| order(&call.order));
    Ok([rows].into_iter().chain(order).chain(provisos).collect::<Vec<_>>().join(", "))
}

/// What a timed aggregate does with its rows.
pub fn of_timed(function: AggregateFunction) -> Option<&'static str> {
    let AggregateFunction::Timed(timed) = function else { return None };
    Some(match timed {
        Timed::Mean => "each value holding until the next",
        Timed::Increase | Timed::Rate => "each with its step from the value before",
    })
}

/// Which of a group's rows an aggregate takes, if not all. A count of rows says so in its arithmetic.
pub fn of_filter(aggregate: &Aggregate) -> Option<String> {
    let filter = aggregate.filter.as_ref().filter(|_| !aggregate.arguments.is_empty())?;
    let arguments = Vec::from_iter(aggregate.arguments.iter().map(expression)).join(", ");
    Some(format!("{} takes only those where {}", spelling::call(aggregate, &arguments), expression(filter)))
}

/// Whether a row has no sources if its order key is null. Any distance from null reaches just the row's ties.
fn needs_key(function: &WindowFunction) -> bool {
    let leaves_out_ties = |frame: &Frame| matches!(&frame.extent, Extent::Range { start: Some(start), end: Some(end) } if !start.inclusive || !end.inclusive);
    matches!(
        function,
        WindowFunction::Shift { offset: Offset::Key(_), .. } | WindowFunction::Concurrent { .. }
    ) || function.frame().is_some_and(leaves_out_ties)
}

fn is_month_end(time: &Scalar) -> bool {
    let (Value::Exact(ticks), Some(tick)) = (&time.value, time.ty.tick_nanos()) else { return false };
    let local = time.ty.zone().map_or(ticks * tick, |zone| zone.local_nanos(ticks * tick));
    calendar::is_month_end(local.div_euclid(NANOS_PER_DAY) as i64)
}

/// The rule for one row of a time window's output.
pub fn of_time_window(
    window: &TimeWindow,
    keys: &[(String, Scalar)],
    output: &Table,
    row: u32,
) -> Result<String> {
    let (start, end) = (cell(output, &window.start_name, row)?, cell(output, &window.end_name, row)?);
    let (time, group) = (words::excerpt(&window.time), group(keys));
    if start.is_null() {
        return Ok(format!("this row's {time} is in no window"));
    }
    let (low, high) = if window.closed_right { ("<", "<=") } else { ("<=", "<") };
    let bounds = format!("{} {low} {time} {high} {}", value(&start), value_after(&start, &end));
    Ok(match &window.shape {
        WindowShape::Session { gap } => format!("the session{group} with {bounds}, no gap over {gap}"),
        WindowShape::Grid(_) | WindowShape::Cumulate { .. } => format!("the rows{group} with {bounds}"),
    })
}

/// The rule for one row of an `agg`.
pub fn of_group(by: &[Named], output: &Table, row: u32) -> String {
    format!("all the rows{}", group(&keys_at(by, output, row)))
}

pub fn cell(table: &Table, name: &str, row: u32) -> Result<Scalar> {
    Ok(table.column(name)?.take(&[row])?.scalar(0))
}

/// The keys that the output has as columns, with their values in `row`.
pub fn keys_at(by: &[Named], output: &Table, row: u32) -> Vec<(String, Scalar)> {
    by.iter()
        .filter_map(|key| Some((words::excerpt(&key.name), cell(output, &key.name, row).ok()?)))
        .collect()
}

/// Such as `region = North and year = 2024`.
pub fn equalities(keys: &[(String, Scalar)]) -> String {
    keys.iter().map(|(name, key)| format!("{name} = {}", value(key))).collect::<Vec<_>>().join(" and ")
}

pub fn group(keys: &[(String, Scalar)]) -> String {
    if keys.is_empty() { String::new() } else { format!(" of {}", equalities(keys)) }
}

pub fn order(keys: &[SortKey]) -> String {
    let key = |key: &SortKey| {
        let direction = if key.descending { " desc" } else { "" };
        format!("{}{direction}{}", expression(&key.expr), if key.nulls_first { " nulls first" } else { "" })
    };
    match keys {
        [] => "in row order".into(),
        _ => format!("by {}", keys.iter().map(key).collect::<Vec<_>>().join(" then ")),
    }
}

/// The first order key, and its value in this row.
#[derive(Default)]
struct Along {
    name: String,
    here: String,
    descending: bool,
}

impl Along {
    /// The key's value a distance later in the window's order.
    fn moved(&self, distance: &str) -> String {
        match (self.descending, distance.strip_prefix('-')) {
            (false, _) => moved(&self.here, distance),
            (true, Some(size)) => moved(&self.here, size),
            (true, None) => moved(&self.here, &format!("-{distance}")),
        }
    }
}

fn ranked(ranking: Ranking) -> String {
    match ranking {
        Ranking::RowNumber => "its place from 1 among the rows".into(),
        Ranking::CumCount => "its place from 0 among the rows".into(),
        Ranking::Rank => "its rank, shared by ties, among the rows".into(),
        Ranking::DenseRank => "its rank, with no gaps after ties, among the rows".into(),
        Ranking::PercentRank => "the share ahead of it among the other rows".into(),
        Ranking::CumeDist => "the share up to it, ties included, among the rows".into(),
        Ranking::Ntile(parts) => format!("its part, out of {parts} of near equal size, among the rows"),
    }
}

/// `2 back` or `3 ahead`.
fn steps(count: i64) -> String {
    format!("{} {}", words::grouped(count.unsigned_abs().into()), if count < 0 { "back" } else { "ahead" })
}

fn has_distance(frame: &Frame) -> bool {
    matches!(&frame.extent, Extent::Range { start, end } if start.iter().chain(end).any(|bound| bound.distance.is_some()))
}

fn framed(frame: &Frame, call: &WindowCall, along: &Along) -> String {
    let count = |rows: i64| words::count(rows.unsigned_abs() as usize, "row");
    let between = |start: Option<i64>, end: Option<i64>, here: &str| {
        let bound = |bound: Option<i64>, edge: &str| match bound {
            None => edge.to_owned(),
            Some(0) => here.to_owned(),
            Some(count) => steps(count),
        };
        format!("from {} to {}", bound(start, "the first"), bound(end, "the last"))
    };
    match &frame.extent {
        _ if frame.extent.is_unbounded() => "all the rows".into(),
        Extent::Rows { start: None, end: Some(0) } => "the rows so far".into(),
        Extent::Rows { start: Some(0), end: Some(0) } => "this one row".into(),
        Extent::Rows { start: Some(start @ ..0), end: Some(0) } => {
            format!("the last {}", count(start.saturating_sub(1)))
        }
        Extent::Rows { start: Some(start @ ..0), end: Some(-1) } => format!("the previous {}", count(*start)),
        Extent::Rows { start, end } => format!("the rows {}", between(*start, *end, "this one")),
        Extent::Groups { start, end } => {
            format!("the groups of ties {}", between(*start, *end, "this row's"))
        }
        Extent::Range { .. } if call.order.is_empty() => "all the rows".into(),
        Extent::Range { start, end } if !has_distance(frame) || along.here == "null" => match (start, end) {
            (None, _) => "the rows so far, ties included,".into(),
            (_, None) => "the rows from this one on, ties included,".into(),
            _ => "the rows tied with this one".into(),
        },
        Extent::Range { start, end } => {
            let (low, high) = if along.descending { (end, start) } else { (start, end) };
            let sign = |bound: &RangeBound| if bound.inclusive { "<=" } else { "<" };
            let at = |bound: &RangeBound| {
                bound
                    .distance
                    .as_ref()
                    .map_or_else(|| along.here.clone(), |distance| along.moved(&distance.to_string()))
            };
            let low = low.iter().map(|bound| format!("{} {} ", at(bound), sign(bound))).collect::<String>();
            let high = high.iter().map(|bound| format!(" {} {}", sign(bound), at(bound))).collect::<String>();
            format!("the rows with {low}{}{high}", along.name)
        }
    }
}

fn excluded(frame: &Frame) -> Option<String> {
    let left_out = match frame.exclude {
        Exclude::NoOthers => return None,
        Exclude::CurrentRow => "this row",
        Exclude::Group => "this row and its ties",
        Exclude::Ties => "this row's ties",
    };
    Some(format!("without {left_out}"))
}
