//! Lowered expressions in Polars. Ints are always 64 bits wide, since narrower ones wrap in silence.

use super::{
    AND, NO_ARGUMENTS, OR, PRODUCT, SUM, UNARY, compared, each, function, plain_literal, polars_window,
};
use crate::base::error::Result;
use crate::base::time::{Precision, Span, Zone};
use crate::codegen::build::{int, tick_unit};
use crate::codegen::template::{Language, Template};
use crate::codegen::{Target, lacking};

use crate::codegen::layout::{Code, bracketed, python, whole_units};
use crate::plan::Function::{self, *};
use crate::plan::{Cast, Expr, ExprKind};
use crate::table::{Scalar, Type, Value};

/// Polars has no zone for a bare offset, so such times are shown in UTC.
fn zone_name(zone: &Zone) -> String {
    python(if zone.fixed_offset().is_some() { "UTC" } else { zone.name() })
}

pub fn dtype(ty: &Type) -> String {
    let unit = python(tick_unit(ty).spellings()[0]);
    match ty {
        Type::Bool => "pl.Boolean".into(),
        Type::Int => "pl.Int64".into(),
        Type::Decimal(places) => format!("pl.Decimal(38, {places})"),
        Type::Float => "pl.Float64".into(),
        Type::Text => "pl.String".into(),
        Type::Date => "pl.Date".into(),
        Type::Timestamp(_, None) => format!("pl.Datetime({unit})"),
        Type::Timestamp(_, Some(zone)) => format!("pl.Datetime({unit}, {})", zone_name(zone)),
        Type::Duration(_) => format!("pl.Duration({unit})"),
    }
}

pub fn as_type(value: &Code, ty: &Type) -> Code {
    value.method("cast", [dtype(ty)])
}

/// The Python value. One with nanoseconds, which Python's times lack, is its count.
pub fn native(scalar: &Scalar) -> Code {
    match (&scalar.value, &scalar.ty) {
        (Value::Exact(ticks), Type::Timestamp(Precision::Nano, _) | Type::Duration(Precision::Nano)) => {
            plain_literal(&Scalar::int(*ticks))
        }
        (Value::Exact(_), Type::Decimal(_)) => function("decimal.Decimal", [python(&scalar.to_string())]),
        (Value::Exact(_), Type::Date) => {
            function("datetime.date.fromisoformat", [python(&scalar.to_string())])
        }
        (Value::Exact(_), Type::Timestamp(..)) => {
            function("datetime.datetime.fromisoformat", [python(&scalar.to_string())])
        }
        (Value::Exact(ticks), Type::Duration(_)) => {
            let (count, unit) = whole_units(
                ticks * 1000,
                &["days", "hours", "minutes", "seconds", "milliseconds", "microseconds", ""],
            );
            Code::atom(format!("datetime.timedelta({unit}={count})"))
        }
        _ => plain_literal(scalar),
    }
}

/// Polars' spelling of a span, in which days and months follow the calendar.
pub fn duration(span: Span) -> String {
    let (sign, size) = if span.rough_nanos() < 0 { ("-", -span) } else { ("", span) };
    let elapsed = whole_units(size.nanos, &["", "h", "m", "s", "ms", "us", "ns"]);
    let parts = [(size.months.into(), "mo"), (size.days.into(), "d"), elapsed]
        .into_iter()
        .filter(|(count, _)| *count != 0);
    let parts: String = parts.map(|(count, unit)| format!("{count}{unit}")).collect();
    if parts.is_empty() { "0s".into() } else { format!("{sign}{parts}") }
}

/// A right-hand operand, where a plain number will do.
fn operand(value: &Expr) -> Result<Code> {
    match value.as_literal() {
        Some(scalar) if !scalar.is_null() && matches!(scalar.ty, Type::Int | Type::Float | Type::Bool) => {
            Ok(native(scalar))
        }
        _ => expr(value),
    }
}

/// An argument that takes a Python string as text rather than as a column's name.
fn text(value: &Expr) -> Result<Code> {
    value.as_text().map_or_else(|| operand(value), |text| Ok(Code::atom(python(text))))
}

/// A call that is being printed, by the type of its result.
struct Printing<'a>(&'a Type);

impl Language for Printing<'_> {
    fn argument(&self, argument: &Expr, is_first: bool) -> Result<Code> {
        if is_first { expr(argument) } else { text(argument) }
    }

    fn text(&self, text: &str) -> Code {
        Code::atom(python(text))
    }

    fn result_type(&self) -> String {
        dtype(self.0)
    }
}

fn literal(scalar: &Scalar) -> Code {
    let obvious = !scalar.is_null()
        && matches!(scalar.ty, Type::Bool | Type::Float | Type::Text | Type::Date | Type::Decimal(_));
    match (native(scalar), &scalar.ty) {
        (count, Type::Timestamp(Precision::Nano, _) | Type::Duration(Precision::Nano)) => {
            as_type(&function("pl.lit", [count]), &scalar.ty)
        }
        (time, Type::Timestamp(_, Some(_))) => as_type(&function("pl.lit", [time]), &scalar.ty),
        (value, ty) => {
            function("pl.lit", [value.to_string()].into_iter().chain((!obvious).then(|| dtype(ty))))
        }
    }
}

pub fn expr(value: &Expr) -> Result<Code> {
    Ok(match &value.kind {
        ExprKind::Column(name) => function("pl.col", [python(name)]),
        ExprKind::Literal(scalar) => literal(scalar),
        ExprKind::Aggregate(call) => polars_window::aggregate(call)?,
        ExprKind::Window(call) => polars_window::window(call, &value.ty)?,
        ExprKind::Cast(from, how) => converted(&expr(from)?, &from.ty, &value.ty, how),
        ExprKind::Case(arms, otherwise) => {
            let mut chosen = Code::atom("pl");
            for (when, then) in arms {
                chosen = chosen.method("when", [expr(when)?]).method("then", [operand(then)?]);
            }
            if !otherwise.is_null_literal() {
                chosen = chosen.method("otherwise", [operand(otherwise)?]);
            }
            // Plain numbers alone would make it 32 bits wide.
            let is_plain = arms.iter().all(|(_, then)| then.as_literal().is_some());
            if is_plain && value.ty == Type::Int { as_type(&chosen, &value.ty) } else { chosen }
        }
        ExprKind::Call(..) if let Some((x, by)) = value.as_modulo().filter(|_| value.ty == Type::Int) => {
            expr(x)?.infix(PRODUCT, "%", &operand(by)?)
        }
        ExprKind::Call(Not, inner) if let Some([x]) = inner[0].arguments_of(&IsNull) => {
            expr(x)?.method("is_not_null", NO_ARGUMENTS)
        }
        ExprKind::Call(name, operands) => call(name, operands, &value.ty)?,
    })
}

fn call(name: &Function, operands: &[Expr], ty: &Type) -> Result<Code> {
    let (x, second) = (|| expr(&operands[0]), || operand(&operands[1]));
    let test = |operator: &str| -> Result<Code> { Ok(compared(&x()?, operator, &text(&operands[1])?)) };
    let is_decimal = |index: usize| matches!(operands[index].ty, Type::Decimal(_));
    let as_float =
        |index: usize, code: Code| if is_decimal(index) { as_type(&code, &Type::Float) } else { code };
    let divisor =
        |by: Code| if operands[1].as_literal().is_some() { by } else { by.method("replace", ["0", "None"]) };
    Ok(match name {
        Plain(row) => Template::of(Target::Polars, row, operands)?.print(operands, &Printing(ty))?,
        Equal => test("==")?,
        NotEqual => test("!=")?,
        Less => test("<")?,
        LessOrEqual => test("<=")?,
        Greater => test(">")?,
        GreaterOrEqual => test(">=")?,
        Add => x()?.infix(SUM, "+", &second()?),
        Subtract => x()?.infix(SUM, "-", &second()?),
        // A product has only the places of its finer side.
        Multiply if is_decimal(0) && is_decimal(1) => as_type(&x()?, ty).infix(PRODUCT, "*", &second()?),
        Multiply => x()?.infix(PRODUCT, "*", &second()?),
        Divide => as_float(0, x()?).infix(PRODUCT, "/", &divisor(as_float(1, second()?))),
        Remainder => {
            let x = x()?;
            let size = x.then(".abs()").infix(PRODUCT, "%", &divisor(expr(&operands[1])?).then(".abs()"));
            as_type(&x.then(".sign()"), &Type::Int).infix(PRODUCT, "*", &size)
        }
        Negate => Code::new(UNARY, format!("-{}", x()?.within(Code::ATOM))),
        Shift(span) if operands.len() == 1 => x()?.method("dt.offset_by", [python(&duration(*span))]),
        Shift(span) => {
            let elapsed = whole_units(
                Span { months: 0, ..*span }.rough_nanos(),
                &["d", "h", "m", "s", "ms", "us", "ns"],
            );
            let mut time = x()?;
            for (count, unit) in
                [(span.months.into(), "mo"), elapsed].into_iter().filter(|(count, _)| *count != 0)
            {
                let steps = expr(&operands[1].times(&int(count)))?;
                let by = function("pl.format", [python(&format!("{{}}{unit}")), steps.to_string()]);
                time = time.method("dt.offset_by", [by]);
            }
            time
        }
        And => x()?.infix(AND, "&", &second()?),
        Or => x()?.infix(OR, "|", &second()?),
        Not => Code::new(UNARY, format!("~{}", x()?.within(Code::ATOM))),
        IsNull => x()?.then(".is_null()"),
        In => {
            let mut options =
                bracketed("[", operands[1..].iter().filter_map(Expr::as_literal).map(native), "]");
            if !matches!(operands[0].ty, Type::Int | Type::Float | Type::Text | Type::Date) {
                let series = function("pl.Series", [options, format!("dtype={}", dtype(&operands[0].ty))]);
                options = series.then(".implode()").to_string();
            }
            x()?.method("is_in", [options])
        }
        Concat => each(&operands[1..], text)?.iter().fold(x()?, |joined, part| joined.infix(SUM, "+", part)),
        Round(places) => {
            let rounded = x()?.method("round", [places.to_string(), "mode=\"half_away_from_zero\"".into()]);
            if *ty == Type::Float { rounded } else { as_type(&rounded, ty) }
        }
        Coalesce => function("pl.coalesce", each(operands, expr)?),
        Least => function("pl.min_horizontal", each(operands, expr)?),
        Greatest => function("pl.max_horizontal", each(operands, expr)?),
        Bin { step, origin } => {
            let nanos = origin.as_exact().unwrap_or(0) * ty.tick_nanos().unwrap_or(1);
            let offset = if *ty == Type::Date {
                Span { days: (nanos / crate::base::time::NANOS_PER_DAY) as i64, ..Span::ZERO }
            } else {
                Span::elapsed(nanos)
            };
            let moved = |time: Code, by: Span| {
                if nanos == 0 { time } else { time.method("dt.offset_by", [python(&duration(by))]) }
            };
            moved(moved(x()?, -offset).method("dt.truncate", [python(&duration(*step))]), offset)
        }
        Like { .. } | NullIf | Epoch | InZone(_) => return lacking("function"),
    })
}

fn converted(x: &Code, from: &Type, ty: &Type, how: &Cast) -> Code {
    match (from, ty) {
        (Type::Text, _) if ty.is_time() => {
            x.method("str.strptime", [dtype(ty)].into_iter().chain(how.format.as_deref().map(python)))
        }
        // The spelling is what gets rounded, and a cast alone would take halves to even.
        (Type::Text | Type::Float, Type::Decimal(places)) => {
            let written = as_type(&as_type(x, &Type::Text), &Type::Decimal((*places).max(20)));
            as_type(&written.method("round", [places.to_string(), "mode=\"half_away_from_zero\"".into()]), ty)
        }
        (Type::Timestamp(old, Some(_)), Type::Timestamp(new, Some(zone))) if old == new => {
            x.method("dt.convert_time_zone", [zone_name(zone)])
        }
        (Type::Timestamp(_, Some(_)), Type::Timestamp(_, None)) => x.method("dt.replace_time_zone", ["None"]),
        (Type::Timestamp(_, None), Type::Timestamp(_, Some(zone))) => {
            let choices = ["ambiguous=\"earliest\"", "non_existent=\"null\""]
                .into_iter()
                .filter(|_| *zone != Zone::utc());
            x.method("dt.replace_time_zone", [zone_name(zone)].into_iter().chain(choices.map(String::from)))
        }
        _ => as_type(x, ty),
    }
}
