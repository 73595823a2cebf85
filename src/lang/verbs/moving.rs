//! Moving frames, exponential means, filling nulls, and the first rows of each partition.

use super::row_windows::{QUANTITY, added, framing};
use super::{AGG, AS, BY, COLUMNS, COUNT, Meaning, ORDER, PRICES, READINGS, SCORES, SIZE, Verb, verb};
use crate::base::error::{Error, Result};
use crate::base::time::{NANOS_PER_DAY, Span};
use crate::lang::amount::magnitude;
use crate::lang::bind::{Binder, Columns, Fits, Framing, Within};
use crate::lang::grammar::{Arguments, Part, may, need};
use crate::lang::lexer::TokenKind;
use crate::lang::syntax::{Item, Node, NodeKind, Size, shown};
use crate::plan::{
    Aggregate, AggregateFunction, Decay, Distance, Expr, Extent, Fill, Frame, Function, Named, Offset,
    Others, RangeBound, SortKey, Step, Top, WindowFunction,
};
use crate::table::{Scalar, Type};

static SUMMARY: Part<Option<Node>> =
    Part::subject("[AGG X]", |parser| if parser.at_size() { Ok(None) } else { parser.summary().map(Some) });
static CENTER: Part<()> = Part::flag(&["center", "centre", "centered"]);
static PRIOR: Part<()> = Part::flag(&["prior"]);
static MIN: Part<usize> = Part::clause(&["min", "min_periods"], "M", |parser| parser.count());
static ALPHA: Part<Node> = Part::clause(&["alpha"], "A", |parser| parser.expr());
static RECURSIVE: Part<()> = Part::flag(&["recursive"]);
static LIMIT: Part<Size> = Part::clause(&["limit"], "N|DURATION", |parser| parser.size());
static OTHERS: Part<Vec<Node>> = Part::clause(&["others"], "[COLUMNS]", |parser| {
    if parser.at_end() || parser.at_clause() { Ok(Vec::new()) } else { parser.columns() }
});
pub static EWM_SPAN: Part<Size> = Part::clause(&["span"], "N", |parser| parser.size());
pub static HALFLIFE: Part<Size> = Part::clause(&["halflife"], "N|DURATION", |parser| parser.size());
static TIES: Part<()> = Part::flag(&["ties", "with ties"]);

enum Filler {
    Nearby(Fill),
    Value(Node),
}

static FILLER: Part<Filler> = Part::subject("prev|next|linear|VALUE", |parser| {
    let ways = [("prev", Fill::Previous), ("next", Fill::Next), ("linear", Fill::Linear)];
    if parser.eat_quietly("previous") {
        return Ok(Filler::Nearby(Fill::Previous));
    }
    let is_bare_word = parser.kind() == TokenKind::Word
        && !matches!(parser.ahead(1), (TokenKind::Text | TokenKind::Numeric, _) | (_, "("))
        && !parser.at("true")
        && !parser.at("false");
    if is_bare_word || parser.at_end() {
        parser.choice(&ways).map(Filler::Nearby)
    } else {
        parser.expr().map(Filler::Value)
    }
});

pub static VERBS: &[Verb] = &[
    verb(
        &["rolling"],
        &[need(&SUMMARY), need(&SIZE), may(&CENTER), may(&PRIOR), may(&MIN), may(&BY), may(&ORDER), may(&AGG), may(&AS)],
        Meaning::Step(rolling),
    )
    .does("Adds an aggregate over the last N rows, or the last stretch of time")
    .example(PRICES, "rolling avg close 20 order date")
    .details(
        "SIZE is a number of rows, or a duration along the order key, or else the table's time: `7d` \
             takes the rows in `(t - 7d, t]`. \
         A frame is partial at the start; `min M` gives null below M values. `center` puts the row in the \
         middle, and `prior` ends the frame just before it. For several columns over one frame, write \
         `rolling 20 order date agg avg(close) as mean, std(close) as spread`.",
    )
    .known_as(&["moving", "moving average", "sliding", "sma", "rolling_mean", "mavg"]),
    verb(
        &["ewm"],
        &[need(&QUANTITY), may(&ALPHA), may(&EWM_SPAN), may(&HALFLIFE), may(&RECURSIVE), may(&BY), may(&ORDER), may(&AS)],
        Meaning::Step(ewm),
    )
    .does("Adds an exponentially weighted mean")
    .example(PRICES, "ewm close span 12 order date")
    .details(
        "Give one of `alpha`, `span` and `halflife`. A half-life that is a duration follows the order key, \
         so it suits irregular times. The weights are normalised, and the mean is null where X is. With \
         `recursive` it starts at the first value and moves by `alpha` of each later one, as in MACD and RSI.",
    )
    .known_as(&["ema", "ewma", "ewm_mean", "smooth"]),
    verb(&["fill"], &[need(&COLUMNS), need(&FILLER), may(&LIMIT), may(&BY), may(&ORDER), may(&AS)], Meaning::Step(fill))
        .does("Fills a column's nulls, in place")
        .example(READINGS, "fill temperature linear by sensor order time")
        .details(
            "`linear` follows the order key and does not go past the first or the last value. To fill from \
             another column, put it in parentheses. `limit` fills only that many rows, or that long, from the \
             value; for `linear`, from the earlier one.",
        )
        .known_as(&["fillna", "ffill", "bfill", "fill_null", "interpolate", "locf"]),
    verb(&["top"], &[need(&COUNT), may(&BY), need(&ORDER), may(&TIES), may(&OTHERS)], Meaning::Step(top))
        .does("Keeps the first N rows of each partition")
        .example(SCORES, "top 3 by league order points desc ties")
        .details("The result is sorted by the keys, then the order. `ties` also keeps the rows that tie with the last. \
            `others` adds a row for the rest, with the sums of COLUMNS, or else of the first order key if it is a total.")
        .known_as(&["nlargest", "nsmallest", "top_k"]),
];

fn rolling(binder: &Binder, given: &Arguments) -> Result<Step> {
    given.not_both(&CENTER, &PRIOR)?;
    let mut items = match (given.get(&SUMMARY).and_then(Option::as_ref), given.get(&AGG)) {
        (Some(node), None) => vec![Item { node: node.clone(), name: None }],
        (None, Some(items)) => items.clone(),
        (Some(_), Some(_)) => {
            return Err(given.error(&AGG, "name the aggregate after `rolling` or after `agg`, not both"));
        }
        (None, None) => {
            return Err(Error::new("`rolling` needs an aggregate")
                .with_hint("for example, `rolling avg close 20 order date`"));
        }
    };
    super::reshape::name_the_only(&mut items, given)?;
    let mut framing = framing(binder, given)?;
    if let (Distance::Time(_), [], Some(time)) =
        (&given.required(&SIZE)?.distance, &framing.order[..], binder.columns()?.schema().time())
    {
        framing.order.push(SortKey::ascending(Expr::column(&*time.name, time.ty.clone())));
    }
    framing.min_values = given.get(&MIN).map_or(0, |min| *min as u64);
    framing.frame = moving_frame(binder, given, &framing)?;
    let mut outputs = Vec::new();
    for item in &items {
        let (name, default, expr) = binder.output(item, Within::Frame(&framing))?;
        if expr.windows().is_empty() {
            return Err(Error::new("there is no aggregate in this")
                .with_hint("`help aggregates` lists them")
                .at(item.node.place.clone()));
        }
        outputs.push((name, format!("rolling_{default}"), expr));
    }
    let columns = binder.columns()?;
    binder.named(outputs, &[], |name| columns.has(name)).map(Step::Derive)
}

fn moving_frame(binder: &Binder, given: &Arguments, framing: &Framing) -> Result<Frame> {
    let size = given.required(&SIZE)?.positive("the size")?;
    if let Distance::Number(_) = size.distance {
        let rows = size.whole("a number of rows", 1)?;
        if framing.min_values > rows.unsigned_abs() {
            return Err(given.error(&MIN, format!("a frame of {rows} rows never has this many values")));
        }
        let end = if given.has(&CENTER) { (rows - 1) / 2 } else { -i64::from(given.has(&PRIOR)) };
        return Ok(Frame::rows(Some(end - rows + 1), Some(end)));
    }
    let Distance::Time(span) = binder.along_order(size, framing)? else { return Ok(Frame::RUNNING) };
    let at = |span: Span, inclusive| Some(RangeBound { distance: Some(Distance::Time(span)), inclusive });
    let here = |inclusive| Some(RangeBound { distance: None, inclusive });
    let (start, end) = if given.has(&PRIOR) {
        (at(-span, true), here(false))
    } else if !given.has(&CENTER) {
        (at(-span, false), here(true))
    } else if span.months != 0 {
        return Err(size.error("months have no middle").with_hint("give the size in days, as in `30d`"));
    } else {
        // Half of an odd length falls between two ticks, and then both ends are inside.
        let nanos = span.nanos + i128::from(span.days % 2) * NANOS_PER_DAY;
        let is_dates = framing.order.iter().any(|key| key.expr.ty == Type::Date);
        let half = Span { days: span.days / 2, ..Span::elapsed(if is_dates { 0 } else { nanos / 2 }) };
        (at(-half, nanos % 2 == 1 || is_dates && nanos > 0), at(half, true))
    };
    Ok(Frame::of(Extent::Range { start, end }))
}

fn ewm(binder: &Binder, given: &Arguments) -> Result<Step> {
    given
        .not_both(&ALPHA, &EWM_SPAN)
        .and(given.not_both(&ALPHA, &HALFLIFE))
        .and(given.not_both(&EWM_SPAN, &HALFLIFE))?;
    let (subject, framing) = (given.required(&QUANTITY)?, framing(binder, given)?);
    let value = binder.expr_of(subject, Fits::Number, Within::Inner("a window"))?;
    let number = |size: &Size, allowed: fn(f64) -> bool, rule: &str| {
        let number = matches!(size.distance, Distance::Number(_)).then(|| magnitude(&size.distance));
        number.filter(|number| allowed(*number)).ok_or_else(|| size.error(rule))
    };
    let decay = if let Some(alpha) = given.get(&ALPHA) {
        let rule = || given.error(&ALPHA, "`alpha` is a number above 0, and at most 1");
        Decay::Alpha(fraction(alpha).filter(|alpha| *alpha > 0.0 && *alpha <= 1.0).ok_or_else(rule)?)
    } else if let Some(span) = given.get(&EWM_SPAN) {
        Decay::Alpha(2.0 / (number(span, |span| span >= 1.0, "`span` is a number of rows, 1 or more")? + 1.0))
    } else if let Some(halflife) = given.get(&HALFLIFE) {
        match halflife.positive("a half-life")?.distance {
            Distance::Number(_) => {
                Decay::Alpha(-(-std::f64::consts::LN_2 / magnitude(&halflife.distance)).exp_m1())
            }
            Distance::Time(span) if span.months != 0 => {
                return Err(halflife
                    .error("months have no fixed length")
                    .with_hint("give the half-life in days, as in `30d`"));
            }
            Distance::Time(span) => binder.along_order(halflife, &framing).map(|_| Decay::Halflife(span))?,
        }
    } else {
        return Err(Error::new("`ewm` needs `alpha A`, `span N` or `halflife H`")
            .with_hint("for example, `ewm close span 12 order date`"));
    };
    let function = WindowFunction::Ewm { value, decay, recursive: given.has(&RECURSIVE) };
    added(binder, given, Some(subject), framing.call(function, Type::Float))
}

/// A number, or arithmetic on numbers such as `2 / (12 + 1)`.
fn fraction(node: &Node) -> Option<f64> {
    let (NodeKind::Operator(function), [a, b]) = (&node.kind, &node.children[..]) else {
        let Distance::Number(number) = node.to_size().ok()?.distance else { return None };
        return number.as_f64();
    };
    let (a, b) = (fraction(a)?, fraction(b)?);
    let results = [
        (Function::Add, a + b),
        (Function::Subtract, a - b),
        (Function::Multiply, a * b),
        (Function::Divide, a / b),
    ];
    results.into_iter().find(|(known, _)| known == function).map(|(_, result)| result)
}

fn fill(binder: &Binder, given: &Arguments) -> Result<Step> {
    let (nodes, framing) = (given.list(&COLUMNS), framing(binder, given)?);
    let limit = given.get(&LIMIT).map(|limit| match limit.positive("the limit")?.distance {
        Distance::Number(_) => limit.whole("a number of rows", 1).map(Offset::Rows),
        Distance::Time(_) => binder.along_order(limit, &framing).map(Offset::Key),
    });
    let limit = limit.transpose()?;
    let mut outputs = Columns::outputs(binder.columns()?.listed(nodes)?);
    for Named { expr, .. } in &mut outputs {
        let value = expr.clone();
        *expr = match given.required(&FILLER)? {
            Filler::Nearby(fill) => {
                let ty = if *fill == Fill::Linear {
                    interpolated(binder, given, &value, &framing)?
                } else {
                    value.ty.clone()
                };
                framing.call(WindowFunction::Fill { value, fill: *fill, limit: limit.clone() }, ty)
            }
            Filler::Value(_) if limit.is_some() => {
                return Err(given.error(&LIMIT, "`limit` goes with `prev`, `next` or `linear`"));
            }
            Filler::Value(node) => {
                let mut values = vec![value, binder.expr(node, Within::Row)?];
                let ty = binder.unified(&mut values, [node, node])?;
                Expr::call(Function::Coalesce, values, ty)
            }
        };
    }
    super::columns::in_place(given, outputs)
}

/// The type of `value` once it is filled along a line.
fn interpolated(binder: &Binder, given: &Arguments, value: &Expr, framing: &Framing) -> Result<Type> {
    match (framing.order.as_slice(), given.list(&ORDER)) {
        ([], _) => {}
        ([key], [typed]) => drop(binder.fitted(key.expr.clone(), &typed.node.place, Fits::Axis, "linear")?),
        _ => return Err(given.error(&ORDER, "`linear` follows one `order` key, not several")),
    }
    if matches!(value.ty, Type::Timestamp(..) | Type::Duration(_)) {
        return Ok(value.ty.clone());
    }
    binder
        .fitted(value.clone(), &given.place(&COLUMNS).unwrap_or_default(), Fits::Number, "linear")
        .map(|_| Type::Float)
}

fn top(binder: &Binder, given: &Arguments) -> Result<Step> {
    let Framing { by, order, .. } = framing(binder, given)?;
    let others = given.has(&OTHERS).then(|| others(binder, given, &by, &order[0].expr)).transpose()?;
    Ok(Step::Top(Top { count: *given.required(&COUNT)?, by, order, with_ties: given.has(&TIES), others }))
}

fn others(binder: &Binder, given: &Arguments, by: &[Expr], first_key: &Expr) -> Result<Others> {
    let columns = binder.columns()?;
    let plain = |expr: &Expr| {
        let error = || {
            given.error(&OTHERS, "`others` needs keys that are plain columns").with_hint("`let` makes them")
        };
        Ok(Named { name: expr.as_column().ok_or_else(error)?.into(), expr: expr.clone() })
    };
    let mut by = by.iter().map(plain).collect::<Result<Vec<_>>>()?;
    by.sort_by(|a, b| a.name.cmp(&b.name));
    by.dedup();
    let is_key = |name: &str| by.iter().any(|key| key.name == name);
    let mut totals = match given.list(&OTHERS) {
        [] => vec![plain(first_key)?],
        nodes => Columns::outputs(columns.listed(nodes)?),
    };
    let is_blank = given.list(&OTHERS).is_empty() && !binder.scope.adds_up(&totals[0].name);
    if is_blank {
        binder
            .note("the order key is not a total, so it is null for the others; `others COLUMNS` adds up any");
    }
    for Named { name, expr } in &mut totals {
        if is_key(name) || !Fits::Quantity.accepts(&expr.ty) {
            let error = given.error(&OTHERS, format!("the other rows' {} cannot be added up", shown(name)));
            return Err(error.with_hint("name the columns to add up after `others`"));
        }
        let filter = is_blank.then(|| Expr::literal(Scalar::bool(false)));
        *expr = Expr::aggregate(
            Aggregate { filter, ..Aggregate::new(AggregateFunction::Sum, vec![expr.clone()]) },
            expr.ty.clone(),
        );
    }
    let label = columns.fields().iter().find(|field| field.ty == Type::Text && !is_key(&field.name));
    Ok(Others { label: label.map(|field| field.name.to_string()), by, totals })
}
