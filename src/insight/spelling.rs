//! Values and expressions as they read in a sentence. Functions and operators are spelled as
//! they are typed, but long values are cut, so nothing parses this.

use crate::base::time::calendar::FIRST_MONDAY;
use crate::base::time::{NANOS_PER_DAY, Span};
use crate::base::words;
use crate::lang::quote_text;
use crate::plan::{Aggregate, AggregateFunction, Cast, Expr, ExprKind, Function};
use crate::table::{Array, Scalar, Type, Value};

/// A value, short enough for a sentence.
pub fn value(scalar: &Scalar) -> String {
    match &scalar.value {
        Value::Float(float) => words::float(*float, words::float_places(*float).unwrap_or(0)),
        Value::Text(text)
            if !text.is_empty() && &**text != "null" && text.chars().take(61).all(char::is_alphanumeric) =>
        {
            words::excerpt(text)
        }
        Value::Text(text) => format!("'{}'", words::excerpt(text)),
        Value::Exact(_) if matches!(scalar.ty, Type::Timestamp(..)) => {
            let (text, seconds) = (scalar.to_string(), "2024-01-01 09:05".len());
            match text.get(seconds..).and_then(|rest| rest.strip_prefix(":00")) {
                Some(offset) if !offset.starts_with('.') => format!("{}{offset}", &text[..seconds]),
                _ => text,
            }
        }
        Value::Null | Value::Bool(_) | Value::Exact(_) => scalar.to_string(),
    }
}

/// Values that stand side by side, as on bars. Floats all get the places that suit the largest.
pub fn values_alike(values: &Array) -> Vec<String> {
    let largest = values
        .finite_range()
        .map(|[low, high]| low.abs().max(high.abs()))
        .filter(|_| *values.ty() == Type::Float);
    let needed = || (0..values.len()).filter_map(|at| words::float_places(values.scalar(at).as_f64()?)).max();
    // The largest is moved a little, since it may happen to be round.
    let places =
        largest.and_then(|largest| Some(words::float_places(largest * (1.0 + 1e-9))?.min(needed()?)));
    let spell = |at: usize| match (values.value(at), places) {
        (Value::Float(float), Some(places)) if float.is_finite() => format!("{float:.places$}"),
        _ => value(&values.scalar(at)),
    };
    (0..values.len()).map(spell).collect()
}

/// A value in a formula, where text has quotes so that it is not taken for a column.
pub fn operand(scalar: &Scalar) -> String {
    if let Value::Text(text) = &scalar.value { quoted(text) } else { value(scalar) }
}

/// `later`, without its date if that is also the date of `earlier`.
pub fn value_after(earlier: &Scalar, later: &Scalar) -> String {
    let (first, second) = (value(earlier), value(later));
    match (first.split_once(' '), second.split_once(' ')) {
        (Some((day, _)), Some((same, clock))) if later.ty.is_time() && day == same => clock.to_owned(),
        _ => second,
    }
}

pub fn expression(expr: &Expr) -> String {
    substituted(expr, &|_| None)
}

/// An expression in which `replace` may give the text of any part.
pub fn substituted(expr: &Expr, replace: &dyn Fn(&Expr) -> Option<String>) -> String {
    if let Some(text) = replace(expr) {
        return text;
    }
    let plain = |expr: &Expr| substituted(expr, replace);
    let list = |exprs: &[Expr]| exprs.iter().map(plain).collect::<Vec<_>>().join(", ");
    let operand = |inner: &Expr, least: u8| match binding(inner) < least {
        true => format!("({})", plain(inner)),
        false => plain(inner),
    };
    match &expr.kind {
        ExprKind::Column(name) => words::excerpt(name),
        ExprKind::Literal(scalar) => literal(scalar),
        ExprKind::Cast(inner, _) if expr.ty == Type::Date && inner.ty.is_time() => {
            format!("date({})", plain(inner))
        }
        ExprKind::Cast(inner, Cast { format: Some(format), or_null, .. }) if inner.ty == Type::Text => {
            format!("{}strptime({}, {})", if *or_null { "try_" } else { "" }, plain(inner), quoted(format))
        }
        ExprKind::Cast(inner, how) => {
            format!("{}cast({} as {})", if how.or_null { "try_" } else { "" }, plain(inner), expr.ty.name())
        }
        ExprKind::Case(arms, otherwise) => {
            let arms = arms.iter().map(|(when, then)| format!("when {} then {} ", plain(when), plain(then)));
            format!("case {}else {} end", arms.collect::<String>(), plain(otherwise))
        }
        ExprKind::Aggregate(aggregate) => call(aggregate, &list(&aggregate.arguments)),
        ExprKind::Window(_) => "…".into(),
        ExprKind::Call(function, arguments) => {
            let call = |name: &str| format!("{name}({})", list(arguments));
            let first = || operand(&arguments[0], u8::MAX);
            match function {
                Function::Negate => match first() {
                    negative if negative.starts_with('-') => format!("-({negative})"),
                    value => format!("-{value}"),
                },
                Function::Not => format!("not {}", first()),
                Function::IsNull => format!("{} is null", first()),
                Function::In => format!("{} in ({})", first(), list(&arguments[1..])),
                Function::Shift(span) => moved(&plain(&arguments[0]), &span.to_string()),
                Function::Round(places) => format!("round({}, {places})", list(arguments)),
                Function::Bin { step, origin } => {
                    let usual = Value::Exact(if step.in_weeks { FIRST_MONDAY.into() } else { 0 });
                    let origin =
                        if origin.value == usual { String::new() } else { format!(", {}", literal(origin)) };
                    format!("date_bin({step}, {}{origin})", list(arguments))
                }
                Function::InZone(zone) => format!("{} in the zone {}", first(), zone.name()),
                Function::Coalesce => call("coalesce"),
                Function::NullIf => call("nullif"),
                Function::Least => call("least"),
                Function::Greatest => call("greatest"),
                Function::Epoch => call("epoch"),
                Function::Plain(row) => call(row.names[0]),
                Function::Add
                | Function::Subtract
                | Function::Multiply
                | Function::Divide
                | Function::Remainder
                | Function::Equal
                | Function::NotEqual
                | Function::Less
                | Function::LessOrEqual
                | Function::Greater
                | Function::GreaterOrEqual
                | Function::And
                | Function::Or
                | Function::Like { .. }
                | Function::Concat => {
                    let (sign, level) = function.operator().unwrap_or_default();
                    let term = |(at, term): (usize, &Expr)| {
                        // `||` makes text of whatever it is given.
                        let term = if let ExprKind::Cast(inner, _) = &term.kind
                            && *function == Function::Concat
                        {
                            inner
                        } else {
                            term
                        };
                        operand(term, level + u8::from(at > 0))
                    };
                    Vec::from_iter(arguments.iter().enumerate().map(term)).join(&format!(" {sign} "))
                }
            }
        }
    }
}

fn quoted(text: &str) -> String {
    quote_text(&words::excerpt(text))
}

/// A constant as it is typed.
fn literal(scalar: &Scalar) -> String {
    match (&scalar.value, &scalar.ty) {
        (Value::Text(text), _) => quoted(text),
        (Value::Exact(ticks), Type::Duration(precision)) => length(ticks * i128::from(precision.nanos())),
        _ => value(scalar),
    }
}

/// Such as `1d12h`.
pub fn length(nanos: i128) -> String {
    Span { days: (nanos / NANOS_PER_DAY) as i64, ..Span::elapsed(nanos % NANOS_PER_DAY) }.to_string()
}

/// Takes from labels that are times the date that all of them share, and gives it.
pub fn take_out_date(mut labels: Vec<&mut String>) -> Option<String> {
    let date = labels.first()?.split_once(' ')?.0.to_owned();
    if labels.iter().any(|label| !label.starts_with(&date)) {
        return None;
    }
    labels.iter_mut().for_each(|label| label.replace_range(..=date.len(), ""));
    Some(date)
}

/// `from + 3d` or `from - 3d`.
pub fn moved(from: &str, distance: &str) -> String {
    distance
        .strip_prefix('-')
        .map_or_else(|| format!("{from} + {distance}"), |size| format!("{from} - {size}"))
}

/// The aggregate around `inside`, which is its arguments or their values.
pub fn call(aggregate: &Aggregate, inside: &str) -> String {
    let name = aggregate.function.name();
    if let (None, AggregateFunction::Quantile(share)) = (name, aggregate.function) {
        return format!("quantile({inside}, {share})");
    }
    let name = name.unwrap_or_default();
    format!("{name}({}{inside})", if aggregate.distinct { "distinct " } else { "" })
}

fn binding(expr: &Expr) -> u8 {
    let ExprKind::Call(function, _) = &expr.kind else { return u8::MAX };
    function.operator().map_or(u8::MAX, |(_, level)| level)
}
