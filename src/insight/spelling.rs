//! Values and expressions as they read in a sentence. Functions and operators are spelled as
//! they are typed, but long values are cut, so nothing parses this.

use crate::base::time::calendar::FIRST_MONDAY;
use crate::base::time::{NANOS_PER_DAY, Span};
use crate::base::words;
use crate::lang::{function_names, quote_text};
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
        ExprKind::Call(function, arguments) => match (function, operator(function), &arguments[..]) {
            (_, Some((sign, level)), [first, rest @ ..]) => {
                let term = |term: &Expr, least| {
                    // `||` makes text of whatever it is given.
                    if let ExprKind::Cast(inner, _) = &term.kind
                        && *function == Function::Concat
                    {
                        operand(inner, least)
                    } else {
                        operand(term, least)
                    }
                };
                rest.iter().fold(term(first, level), |left, right| {
                    format!("{left} {sign} {}", term(right, level + 1))
                })
            }
            (Function::Negate, _, [inner]) => format!("-{}", operand(inner, u8::MAX)),
            (Function::Not, _, [inner]) => format!("not {}", operand(inner, u8::MAX)),
            (Function::IsNull, _, [inner]) => format!("{} is null", operand(inner, u8::MAX)),
            (Function::In, _, [inner, rest @ ..]) => {
                format!("{} in ({})", operand(inner, u8::MAX), list(rest))
            }
            (Function::Shift(span), _, [inner]) => moved(&plain(inner), &span.to_string()),
            (Function::Round(places), ..) => format!("round({}, {places})", list(arguments)),
            (Function::Bin { step, origin }, ..) => {
                let usual = Value::Exact(if step.in_weeks { FIRST_MONDAY.into() } else { 0 });
                let origin =
                    if origin.value == usual { String::new() } else { format!(", {}", literal(origin)) };
                format!("date_bin({step}, {}{origin})", list(arguments))
            }
            (Function::Plain(row), ..) => format!("{}({})", row.names[0], list(arguments)),
            _ => format!("{}({})", name(function), list(arguments)),
        },
    }
}

fn quoted(text: &str) -> String {
    quote_text(&words::excerpt(text))
}

/// A constant as it is typed.
fn literal(scalar: &Scalar) -> String {
    match (&scalar.value, &scalar.ty) {
        (Value::Text(text), _) => quoted(text),
        (Value::Exact(ticks), Type::Duration(precision)) => {
            let nanos = ticks * i128::from(precision.nanos());
            Span { days: (nanos / NANOS_PER_DAY) as i64, ..Span::elapsed(nanos % NANOS_PER_DAY) }.to_string()
        }
        _ => value(scalar),
    }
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

/// The language's name for a function: that of its variant, but for case and underscores.
fn name(variant: &impl std::fmt::Debug) -> String {
    let own = format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric).collect::<String>();
    let typed = function_names().find(|name| name.replace('_', "").eq_ignore_ascii_case(&own));
    typed.map_or_else(|| own.to_lowercase(), str::to_owned)
}

/// An infix operator's sign, and how tightly it binds.
fn operator(function: &Function) -> Option<(&'static str, u8)> {
    Some(match function {
        Function::Or => ("or", 1),
        Function::And => ("and", 2),
        Function::Equal => ("=", 3),
        Function::NotEqual => ("!=", 3),
        Function::Less => ("<", 3),
        Function::LessOrEqual => ("<=", 3),
        Function::Greater => (">", 3),
        Function::GreaterOrEqual => (">=", 3),
        Function::Like { ignore_case: false } => ("like", 3),
        Function::Like { ignore_case: true } => ("ilike", 3),
        Function::Concat => ("||", 4),
        Function::Add => ("+", 5),
        Function::Subtract => ("-", 5),
        Function::Multiply => ("*", 6),
        Function::Divide => ("/", 6),
        Function::Remainder => ("%", 6),
        Function::Negate
        | Function::Shift(_)
        | Function::Not
        | Function::IsNull
        | Function::In
        | Function::Round(_)
        | Function::Coalesce
        | Function::NullIf
        | Function::Least
        | Function::Greatest
        | Function::Bin { .. }
        | Function::Epoch
        | Function::InZone(_)
        | Function::Plain(_) => return None,
    })
}

fn binding(expr: &Expr) -> u8 {
    let ExprKind::Call(function, _) = &expr.kind else { return u8::MAX };
    if matches!(function, Function::Not | Function::IsNull | Function::In) {
        2
    } else if matches!(function, Function::Shift(_)) {
        5
    } else {
        operator(function).map_or(u8::MAX, |(_, level)| level)
    }
}
