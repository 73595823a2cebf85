//! Short words for the usual questions about a log. Each is a `filter`.

use super::axis::time_named;
use super::time_windows::TIME;
use super::{Meaning, Verb, verb};
use crate::base::error::{Error, Result};
use crate::base::time::{Precision, Span};
use crate::functions::regexes::{MATCHES, compiled};
use crate::lang::bind::{Binder, Fits, Framing, plain_cast, shifted};
use crate::lang::grammar::{Arguments, Part, may, need};
use crate::lang::syntax::{Name, Size};
use crate::plan::{Aggregate, AggregateFunction, Distance, Expr, Frame, Function, Step};
use crate::table::{Field, Scalar, Type};

/// Whether the rows that match are the ones to leave out, and the expression.
static REGEX: Part<(bool, Name)> = Part::subject("[not] 'REGEX'", |parser| {
    let is_inverse = !parser.ends_ahead(1) && parser.eat("not");
    let regex = parser.raw("a regular expression", &[])?;
    if !regex.quoted && matches!(&*regex.text, "-i" | "-v") && !parser.at_end() {
        return Err(regex
            .error("`grep` has no flags")
            .with_hint("`grep '(?i)x'` ignores case, and `grep not 'x'` leaves rows out"));
    }
    Ok((is_inverse, regex))
});
static LENGTH: Part<Size> = Part::subject("D", |parser| parser.size());

const REQUESTS: &str = "load sample requests";

pub static VERBS: &[Verb] = &[
    verb(&["grep"], &[need(&REGEX)], Meaning::Step(grep))
        .does("Keeps the rows in which any text matches")
        .example(REQUESTS, "grep 'check(in|out)'")
        .details("It looks in every column of text and, for a pattern with digits, in numbers and times too. \
             Case is ignored in `level`, and with `(?i)` at the start everywhere. `not` keeps the other rows.")
        .known_as(&["search", "rg"]),
    verb(&["last"], &[may(&TIME), need(&LENGTH)], Meaning::Step(last))
        .does("Keeps the rows of the last D, up to the latest time")
        .example(REQUESTS, "last 5m")
        .details("A row exactly D before the latest is left out. For the last N rows, use `tail N`.")
        .known_as(&["recent", "since"]),
];

fn grep(binder: &Binder, given: &Arguments) -> Result<Step> {
    let (is_inverse, regex) = given.required(&REGEX)?;
    compiled(&regex.text).map_err(|error| error.at(regex.place.clone()))?;
    let call = |function: Function, arguments: Vec<Expr>| Expr::call(function, arguments, Type::Bool);
    // Writing numbers and times out is slow, so it is done only for a pattern that may be meant for them.
    let has_digits = regex.text.contains(|c: char| c.is_ascii_digit()) || regex.text.contains("\\d");
    let is_searched = |field: &&Field| match field.ty {
        Type::Text => true,
        Type::Bool => false,
        Type::Int | Type::Decimal(_) | Type::Float => has_digits,
        _ => has_digits && regex.text.contains([':', '-']),
    };
    let mut tests = Vec::from_iter(binder.columns()?.fields().iter().filter(is_searched).map(|field| {
        // A log's reader gives every level in lower case.
        let pattern =
            if &*field.name == "level" { format!("(?i){}", regex.text) } else { regex.text.clone() };
        let text = plain_cast(Expr::column(&*field.name, field.ty.clone()), Type::Text);
        call((&MATCHES).into(), vec![text, Expr::literal(Scalar::text(pattern))])
    }));
    // In pairs, so that a wide table does not make a deep expression.
    while tests.len() > 1 {
        let either =
            |pair: &[Expr]| if let [only] = pair { only.clone() } else { call(Function::Or, pair.into()) };
        tests = tests.chunks(2).map(either).collect();
    }
    let any = tests
        .pop()
        .ok_or_else(|| Error::new("the table has no column of text").with_hint("`filter` tests numbers"))?;
    let found = call(Function::Coalesce, vec![any, Expr::literal(Scalar::bool(false))]);
    Ok(Step::Filter(if *is_inverse { call(Function::Not, vec![found]) } else { found }))
}

fn last(binder: &Binder, given: &Arguments) -> Result<Step> {
    let (name, length) = (time_named(binder, given)?, given.required(&LENGTH)?);
    let time = binder.fitted(binder.columns()?.expr(&name)?, &name.place, Fits::Axis, "last")?;
    let distance =
        binder.along(length.positive("the length")?, &time).map_err(|error| match &length.distance {
            Distance::Number(rows) => {
                error.with_hint(format!("such as `{rows}m`; `tail {rows}` keeps the last rows"))
            }
            Distance::Time(_) => error,
        })?;
    let whole = Framing { by: Vec::new(), order: Vec::new(), frame: Frame::rows(None, None), min_values: 0 };
    let latest =
        whole.aggregate(Aggregate::new(AggregateFunction::Max, vec![time.clone()]), time.ty.clone(), false);
    let start = match distance {
        Distance::Time(span) if time.ty.is_time() => shifted(latest, -Span { month_ends: false, ..span }),
        Distance::Time(span) => {
            let length = Scalar::exact(Type::Duration(Precision::Nano), span.rough_nanos());
            binder.arithmetic(&Function::Subtract, latest, Expr::literal(length))?
        }
        Distance::Number(number) => binder.arithmetic(&Function::Subtract, latest, Expr::literal(number))?,
    };
    Ok(Step::Filter(Expr::call(Function::Greater, vec![time, start], Type::Bool)))
}
