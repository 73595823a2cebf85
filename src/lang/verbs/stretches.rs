//! Runs, row patterns and intervals.

use super::row_windows::{X, added};
use super::time_windows::PREFIX;
use super::{AGG, AS, BY, GROUP_BY, Meaning, ORDER, PRICES, Verb, verb};
use crate::base::error::Result;
use crate::base::words;
use crate::lang::bind::{Binder, Fits, Framing, Within, plain_cast};
use crate::lang::grammar::{Arguments, Part, may, need};
use crate::lang::parse::RowPattern;
use crate::lang::syntax::{Item, Name, Node, Size, shown};
use crate::plan::{Expr, Frame, Matching, Named, SortKey, Step, StretchKind, Stretches, WindowFunction};
use crate::table::{Field, Schema, Type};

static PATTERN: Part<RowPattern> = Part::subject("'PATTERN'", |parser| parser.row_pattern());
static DEFINE: Part<Vec<(Name, Node)>> = Part::clause(&["define"], "NAME = CONDITION, …", |parser| {
    parser.list(|parser| {
        let name = parser.new_name()?;
        if !parser.eat_quietly("as") {
            parser.require("=")?;
        }
        Ok((name, parser.expr()?))
    })
});
static WITHIN: Part<Size> = Part::clause(&["within"], "D", |parser| parser.size());
static START: Part<Node> = Part::subject("START", |parser| {
    // In `merge day (day + 2d)`, the bracket is END.
    let stands_apart = parser.rest().get(parser.text().len()..).is_some_and(|rest| rest.starts_with(' '));
    if stands_apart && !parser.at("(") {
        parser.column(Fits::Axis).map(Node::column)
    } else {
        parser.operand(Fits::Axis)
    }
});
static END: Part<Node> = Part::subject("END", |parser| parser.operand(Fits::Axis));

const BOOKINGS: &str = "load sample bookings";

pub static VERBS: &[Verb] = &[
    verb(&["runs"], &[need(&X), may(&GROUP_BY), may(&ORDER), may(&AGG), may(&AS)], Meaning::Step(runs))
        .does("Numbers the stretches of rows with equal X, or aggregates each")
        .example("load sample pumps", "runs state by pump order time agg run_end - run_start as lasted")
        .details(
            "It adds `run`, from 1 in each partition; nulls are equal. With `agg` it gives a row for each run. \
             If there is one order key, that row has `run_start`, its first row's, and `run_end`, the next run's.",
        )
        .known_as(&["rle", "rle_id", "rleid", "islands", "streak", "streaks", "state_agg"]),
    verb(
        &["match"],
        &[need(&PATTERN), may(&DEFINE), may(&WITHIN), may(&GROUP_BY), may(&ORDER), may(&AGG), may(&AS)],
        Meaning::Step(matches),
    )
    .does("Finds the stretches of rows that fit a pattern")
    .example(PRICES, "match 'down{3,} up' define down = close < lag(close), up = close > lag(close) order date")
    .details(
        "The pattern is a regular expression of names, with `.` for any row, `|`, groups, `^`, `$`, and the counts \
         `* + ? {n} {n,} {n,m}`, which `?` makes lazy. Matches do not overlap. It adds `match` and `symbol`, or with \
         `agg` gives a row for each match. `within` keeps a match to the rows up to D after its first. A window \
         function in a condition takes this `by` and `order`.",
    )
    .known_as(&["match_recognize", "pattern", "funnel", "sequence"]),
    verb(&["merge"], &[need(&START), need(&END), may(&GROUP_BY), may(&AGG), may(&PREFIX)], Meaning::Step(merge))
        .does("Joins the intervals that overlap or touch, and gives a row for each stretch")
        .example(BOOKINGS, "merge start end by room agg count()")
        .details("A null END is still open. To bring in another table's columns, as pandas' `merge` does, use `join`.")
        .known_as(&["range_agg", "merge_intervals", "pack"]),
    verb(&["concurrent"], &[need(&START), need(&END), may(&BY), may(&AS)], Meaning::Step(concurrent))
        .does("Adds how many intervals hold this row's START, its own included")
        .example(BOOKINGS, "concurrent start end")
        .details("An interval holds its START but not its END, and a null END is still open.")
        .known_as(&["concurrency", "overlaps", "overlapping", "occupancy"]),
];

/// The keys and the order, and no other column yet.
fn unfinished(binder: &Binder, given: &Arguments, kind: StretchKind) -> Result<Stretches> {
    let by = binder.named_keys(given.list(&GROUP_BY), &[])?;
    let order = binder.sort_keys(given.list(&ORDER), Within::Inner("a key"))?;
    Ok(Stretches { kind, by, order, number: None, bounds: None, outputs: None })
}

/// A column that the step makes: under the name that was typed, or else under one that is free.
fn fresh(binder: &Binder, keys: &mut Vec<Named>, name: (Option<&Name>, &str), ty: &Type) -> Result<String> {
    let (columns, placeholder) = (binder.columns()?, Expr::column("", ty.clone()));
    let name = binder
        .named(vec![(name.0, name.1.into(), placeholder)], keys, |name| columns.has(name))?
        .remove(0)
        .name;
    keys.push(Named { name: name.clone(), expr: Expr::column(&name, ty.clone()) });
    Ok(name)
}

fn bounds(binder: &Binder, keys: &mut Vec<Named>, prefix: &str, ty: &Type) -> Result<[String; 2]> {
    let edges = ["start", "end"].map(|edge| (None, format!("{prefix}_{edge}"), Expr::column("", ty.clone())));
    let edges = binder.named(edges.into(), keys, |_| false)?;
    keys.extend_from_slice(&edges);
    Ok([0, 1].map(|side| edges[side].name.clone()))
}

fn aggregates(
    binder: &Binder,
    given: &Arguments,
    order: &[SortKey],
    keys: &[Named],
) -> Result<Option<Vec<Named>>> {
    if let Some(key) = order.first().filter(|key| !key.descending) {
        binder.measure_along(&key.expr, None);
    }
    given.get(&AGG).map(|items| binder.aggregates(items, keys)).transpose()
}

fn runs(binder: &Binder, given: &Arguments) -> Result<Step> {
    let item = Item { node: given.required(&X)?.clone(), name: None };
    let (_, name, expr) = binder.output(&item, Within::Row)?;
    let mut runs =
        unfinished(binder, given, StretchKind::Run(Named { name: name.clone(), expr: expr.clone() }))?;
    let mut keys = runs.by.clone();
    let number = fresh(binder, &mut keys, (given.get(&AS), "run"), &Type::Int)?;
    let value = binder.named(vec![(None, name, expr)], &keys, |_| false)?.remove(0);
    keys.push(value.clone());
    if let ([key], true) = (&runs.order[..], given.has(&AGG)) {
        runs.bounds = Some(bounds(binder, &mut keys, &number, &key.expr.ty)?);
    }
    let outputs = aggregates(binder, given, &runs.order, &keys)?;
    Ok(Step::Stretches(Box::new(Stretches {
        kind: StretchKind::Run(value),
        number: Some(number),
        outputs,
        ..runs
    })))
}

/// The condition of each symbol in the pattern.
fn conditions(binder: &Binder, given: &Arguments, framing: &Framing) -> Result<Vec<Named>> {
    let (used, defined) = (&given.required(&PATTERN)?.symbols, given.list(&DEFINE));
    let same = |a: &Name, b: &Name| a.text.eq_ignore_ascii_case(&b.text);
    let mut symbols = Vec::new();
    for symbol in used {
        let mut definitions = defined.iter().filter(|(name, _)| same(name, symbol));
        let Some((name, node)) = definitions.next() else {
            let near = words::suggestion(&symbol.text, defined.iter().map(|(name, _)| name.text.as_str()));
            let hint = near.unwrap_or_else(|| "give it a condition after `define`; `.` is any row".into());
            return Err(symbol
                .error(format!("the symbol {} is not defined", symbol.shown()))
                .with_hint(hint));
        };
        if let Some((again, _)) = definitions.next() {
            return Err(again.error(format!("{} is defined twice", again.shown())));
        }
        let expr = binder.expr_of(node, Fits::Bool, Within::Ordered(framing))?;
        symbols.push(Named { name: name.text.clone(), expr });
    }
    for (name, node) in defined.iter().filter(|(name, _)| !used.iter().any(|symbol| same(name, symbol))) {
        binder.expr_of(node, Fits::Bool, Within::Ordered(framing))?;
        binder.note(format!("{} is defined, but the pattern does not use it", name.shown()));
    }
    Ok(symbols)
}

fn matches(binder: &Binder, given: &Arguments) -> Result<Step> {
    let pattern = given.required(&PATTERN)?.pattern.clone();
    let mut matching = Matching { pattern, symbols: Vec::new(), within: None, column: String::new() };
    let step = unfinished(binder, given, StretchKind::Match(matching.clone()))?;
    let by = step.by.iter().map(|key| key.expr.clone()).collect();
    let framing = Framing { by, frame: Frame::usual(&step.order), order: step.order.clone(), min_values: 0 };
    matching.symbols = conditions(binder, given, &framing)?;
    if let Some(within) = given.get(&WITHIN) {
        matching.within = Some(binder.along_order(within.not_negative("`within`")?, &framing)?);
    }
    let mut keys = step.by.clone();
    let number = fresh(binder, &mut keys, (given.get(&AS), "match"), &Type::Int)?;
    matching.column = fresh(binder, &mut keys.clone(), (None, "symbol"), &Type::Text)?;
    if matching.column != "symbol" {
        binder.note(format!(
            "there is a `symbol` already, so each row's symbol is {}",
            shown(&matching.column)
        ));
    }
    let symbol = Field { name: matching.column.as_str().into(), ty: Type::Text };
    let labelled = binder.on(Schema::new([binder.columns()?.fields(), &[symbol]].concat()));
    let outputs = aggregates(&labelled, given, &step.order, &keys)?;
    binder.adopt_notes(&labelled);
    Ok(Step::Stretches(Box::new(Stretches {
        kind: StretchKind::Match(matching),
        number: Some(number),
        outputs,
        ..step
    })))
}

/// START and END, in one type.
fn interval(binder: &Binder, given: &Arguments) -> Result<[Expr; 2]> {
    let nodes = [given.required(&START)?, given.required(&END)?];
    let mut ends = [
        binder.expr_of(nodes[0], Fits::Axis, Within::Inner("an interval"))?,
        binder.expr(nodes[1], Within::Inner("an interval"))?,
    ];
    // A column with no value at all is loaded as text.
    if ends[1].ty == Type::Text && ends[1].as_column().is_some() {
        ends[1] = plain_cast(ends[1].clone(), ends[0].ty.clone());
    }
    let ty = binder.unified(&mut ends, nodes)?;
    Ok(ends.map(|end| plain_cast(end, ty.clone())))
}

fn merge(binder: &Binder, given: &Arguments) -> Result<Step> {
    let [start, end] = interval(binder, given).map_err(|error| {
        let first = given.place(&START).map_or("", |place| binder.typed(&place));
        match binder.scope.schema_of(first) {
            Some(_) => {
                error.with_hint(format!("`merge` is for intervals; for a table, write `join {first}`"))
            }
            None => error,
        }
    })?;
    let step = unfinished(binder, given, StretchKind::Merged { end })?;
    let (mut keys, prefix) = (step.by.clone(), given.get(&PREFIX).map_or("window", |prefix| &prefix.text));
    let bounds = Some(bounds(binder, &mut keys, prefix, &start.ty)?);
    let order = vec![SortKey::ascending(start)];
    let outputs = aggregates(binder, given, &order, &keys)?.or(Some(Vec::new()));
    Ok(Step::Stretches(Box::new(Stretches { order, bounds, outputs, ..step })))
}

fn concurrent(binder: &Binder, given: &Arguments) -> Result<Step> {
    let [start, end] = interval(binder, given)?;
    let framing = Framing { order: vec![SortKey::ascending(start)], ..binder.framing(given.list(&BY), &[])? };
    added(binder, given, None, framing.call(WindowFunction::Concurrent { end }, Type::Int))
}
