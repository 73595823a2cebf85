//! Lowered expressions in pandas, on the nullable types.
//!
//! A decimal is a float that is rounded to its places after each operation, which keeps it exact up
//! to 15 digits. A date is a timestamp at midnight.

use std::cell::RefCell;

use super::{AND, NO_ARGUMENTS, OR, PRODUCT, SUM, UNARY, compared, each, function, plain_literal};
use crate::base::error::Result;
use crate::base::time::{Precision, Span, Zone};
use crate::codegen::build::{int, tick_unit};
use crate::codegen::template::{Language, Template};
use crate::codegen::{Target, lacking};

use crate::codegen::layout::{Code, bracketed, python, whole_units};
use crate::plan::Function::{self, *};
use crate::plan::{Cast, Expr, ExprKind};
use crate::table::{Scalar, Schema, Type, Value, pow10};

/// The table that expressions read, and the statements that must run before them.
pub struct Body<'a> {
    name: &'a str,
    preparations: RefCell<Vec<(String, String)>>,
}

pub fn dtype(ty: &Type) -> String {
    let unit = |precision: &Precision| if *precision == Precision::Nano { "ns" } else { "us" };
    python(&match ty {
        Type::Bool => "boolean".into(),
        Type::Int => "Int64".into(),
        Type::Decimal(_) | Type::Float => "Float64".into(),
        Type::Text => "string".into(),
        Type::Date => "datetime64[us]".into(),
        Type::Timestamp(precision, None) => format!("datetime64[{}]", unit(precision)),
        Type::Timestamp(precision, Some(zone)) => format!("datetime64[{}, {}]", unit(precision), zone.name()),
        Type::Duration(precision) => format!("timedelta64[{}]", unit(precision)),
    })
}

pub fn scalar(value: &Scalar) -> Code {
    match (&value.value, &value.ty) {
        (Value::Null, ty) => Code::atom(if ty.tick_nanos().is_some() { "pd.NaT" } else { "pd.NA" }),
        (_, Type::Timestamp(precision, Some(zone))) => {
            let utc = Scalar { ty: Type::Timestamp(*precision, Some(Zone::utc())), ..value.clone() };
            function("pd.Timestamp", [python(&utc.to_string())]).method("tz_convert", [python(zone.name())])
        }
        (_, Type::Date | Type::Timestamp(..)) => function("pd.Timestamp", [python(&value.to_string())]),
        (Value::Exact(ticks), Type::Duration(precision)) => timedelta(ticks * i128::from(precision.nanos())),
        _ => plain_literal(value),
    }
}

fn timedelta(nanos: i128) -> Code {
    let (count, unit) = whole_units(
        nanos,
        &["days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"],
    );
    Code::atom(format!("pd.Timedelta({unit}={count})"))
}

pub fn as_type(value: &Code, ty: &Type) -> Code {
    value.method("astype", [dtype(ty)])
}

/// Brings a decimal back to its places.
pub fn exactly(value: Code, ty: &Type) -> Code {
    if let Type::Decimal(places) = ty { value.method("round", [places]) } else { value }
}

pub fn shifted(time: &Code, span: Span, ty: &Type) -> Code {
    let (operator, size) = if span.rough_nanos() < 0 { ("-", -span) } else { ("+", span) };
    let mut time = time.clone();
    if ty.zone().is_some() && (span.months, span.days) != (0, 0) {
        time = function(
            "on_the_clock",
            [time.to_string(), format!("pd.DateOffset(months={}, days={})", span.months, span.days)],
        );
    } else if span.months != 0 {
        time = time.infix(SUM, operator, &Code::atom(format!("pd.DateOffset(months={})", size.months)));
    }
    match (Span { months: 0, days: if ty.zone().is_some() { 0 } else { size.days }, ..size }).rough_nanos() {
        0 => time,
        nanos => time.infix(SUM, operator, &timedelta(nanos)),
    }
}

impl<'a> Body<'a> {
    pub fn new(name: &'a str) -> Self {
        Self { name, preparations: RefCell::default() }
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    /// A variable that holds `value`, set once however often it is asked for.
    pub fn prepare(&self, hint: &str, value: Code) -> Code {
        let (mut known, value) = (self.preparations.borrow_mut(), value.to_string());
        let index = known.iter().position(|(_, other)| *other == value).unwrap_or_else(|| {
            let name = Schema::unique_name(hint, |name| known.iter().any(|(other, _)| other == name));
            known.push((name, value));
            known.len() - 1
        });
        Code::atom(&known[index].0)
    }

    pub fn into_preparations(self) -> impl Iterator<Item = String> {
        self.preparations.into_inner().into_iter().map(|(name, value)| format!("{name} = {value}"))
    }

    pub fn constant(&self, value: &Code, ty: &Type) -> Code {
        function(
            "pd.Series",
            [value.to_string(), format!("index={}.index", self.name), format!("dtype={}", dtype(ty))],
        )
    }

    /// A value for `assign`, which lines rows up by their index whatever their order.
    pub fn output(&self, expr: &Expr) -> Result<Code> {
        if let ExprKind::Window(call) = &expr.kind {
            Ok(self.window(call, &expr.ty)?.0)
        } else {
            self.series(expr)
        }
    }

    pub fn column(&self, name: &str) -> Code {
        Code::atom(format!("{}[{}]", self.name, python(name)))
    }

    pub fn series(&self, expr: &Expr) -> Result<Code> {
        let value = self.value(expr)?;
        Ok(if expr.as_literal().is_some() { self.constant(&value, &expr.ty) } else { value })
    }

    /// A series in a variable, if it is more than a column, for use more than once.
    fn reused(&self, expr: &Expr) -> Result<Code> {
        let is_short = matches!(expr.kind, ExprKind::Column(_) | ExprKind::Literal(_));
        if is_short { self.value(expr) } else { Ok(self.prepare("value", self.value(expr)?)) }
    }

    /// A test for which null and false are the same.
    pub fn condition(&self, expr: &Expr) -> Result<Code> {
        let ExprKind::Call(function, operands) = &expr.kind else { return self.series(expr) };
        let tests = [(Equal, "=="), (Less, "<"), (LessOrEqual, "<="), (Greater, ">"), (GreaterOrEqual, ">=")];
        match (function, &operands[..]) {
            (And, [a, b]) => Ok(self.condition(a)?.infix(AND, "&", &self.condition(b)?)),
            (Or, [a, b]) => Ok(self.condition(a)?.infix(OR, "|", &self.condition(b)?)),
            (In, _) => self.among(operands),
            (_, [a, b]) if let Some((_, operator)) = tests.iter().find(|(test, _)| test == function) => {
                Ok(compared(&self.value(a)?, operator, &self.value(b)?))
            }
            _ => self.series(expr),
        }
    }

    fn among(&self, operands: &[Expr]) -> Result<Code> {
        let options = bracketed("[", each(&operands[1..], |option| self.value(option))?, "]");
        Ok(self.series(&operands[0])?.method("isin", [options]))
    }

    fn value(&self, expr: &Expr) -> Result<Code> {
        Ok(match &expr.kind {
            ExprKind::Column(name) => self.column(name),
            ExprKind::Literal(value) => scalar(value),
            ExprKind::Window(call) => match self.window(call, &expr.ty)? {
                (sorted, true) => sorted.method("sort_index", NO_ARGUMENTS),
                (value, false) => value,
            },
            ExprKind::Case(arms, otherwise) => {
                let (rest, last) = arms.split_at(arms.len() - usize::from(otherwise.is_null_literal()));
                let holds = |when: &Expr| self.condition(when).map(|test| test.method("fillna", ["False"]));
                let mut value = match last {
                    [(when, then)] => self.series(then)?.method("where", [holds(when)?]),
                    _ => self.series(otherwise)?,
                };
                for (when, then) in rest.iter().rev() {
                    value = value.method("mask", [holds(when)?, self.value(then)?]);
                }
                value
            }
            ExprKind::Cast(value, how) => converted(&self.series(value)?, &value.ty, &expr.ty, how),
            ExprKind::Call(..)
                if let Some((value, by)) = expr.as_modulo().filter(|_| expr.ty == Type::Int) =>
            {
                self.value(value)?.infix(PRODUCT, "%", &self.value(by)?)
            }
            ExprKind::Call(Not, operand) if let Some([value]) = operand[0].arguments_of(&IsNull) => {
                self.series(value)?.method("notna", NO_ARGUMENTS)
            }
            ExprKind::Call(name, operands) => self.call(name, operands, &expr.ty)?,
            ExprKind::Aggregate(_) => return lacking("aggregate"),
        })
    }

    fn comparison(&self, operands: &[Expr], operator: &str) -> Result<Code> {
        if operands[0].ty.tick_nanos().is_none() {
            return Ok(compared(&self.value(&operands[0])?, operator, &self.value(&operands[1])?));
        }
        // Times have no null of their own in a comparison.
        let sides = each(operands, |operand| self.reused(operand))?;
        let varying = sides.iter().zip(operands).filter(|(_, operand)| operand.as_literal().is_none());
        let known =
            varying.map(|(side, _)| side.method("notna", NO_ARGUMENTS)).reduce(|a, b| a.infix(AND, "&", &b));
        Ok(as_type(&compared(&sides[0], operator, &sides[1]), &Type::Bool).method("where", known))
    }

    fn call(&self, name: &Function, operands: &[Expr], ty: &Type) -> Result<Code> {
        let (x, at) = (|| self.series(&operands[0]), |index: usize| self.value(&operands[index]));
        let infix = |binding, operator| -> Result<Code> { Ok(at(0)?.infix(binding, operator, &at(1)?)) };
        let divisor = || match operands[1].as_literal() {
            Some(_) => at(1),
            None => Ok(at(1)?.method("replace", ["0", "pd.NA"])),
        };
        let scale = |places: u8| Code::atom(pow10(places).to_string());
        let whole = |value: Code, places: u8| {
            Code::atom(value.infix(PRODUCT, "*", &scale(places)).within(Code::ATOM))
                .method("round", NO_ARGUMENTS)
        };
        Ok(match name {
            Plain(row) => {
                Template::of(Target::Pandas, row, operands)?.print(operands, &Printing(self, ty))?
            }
            Equal => self.comparison(operands, "==")?,
            NotEqual => self.comparison(operands, "!=")?,
            Less => self.comparison(operands, "<")?,
            LessOrEqual => self.comparison(operands, "<=")?,
            Greater => self.comparison(operands, ">")?,
            GreaterOrEqual => self.comparison(operands, ">=")?,
            Add | Concat => {
                let first = at(0)?;
                exactly(
                    each(1..operands.len(), at)?.iter().fold(first, |sum, term| sum.infix(SUM, "+", term)),
                    ty,
                )
            }
            Subtract => exactly(infix(SUM, "-")?, ty),
            Multiply if matches!(ty, Type::Duration(_)) => {
                let tick = ty.tick_nanos().unwrap_or(1);
                match operands[0].as_exact() {
                    Some(ticks) => steps(&at(1)?, ticks * tick),
                    None => steps(&self.value(&operands[0].ticks())?.infix(PRODUCT, "*", &at(1)?), tick),
                }
            }
            Multiply => exactly(infix(PRODUCT, "*")?, ty),
            Divide => at(0)?.infix(PRODUCT, "/", &divisor()?),
            Remainder => match ty.scale() {
                Some(places @ 1..) => {
                    let by = if operands[1].as_literal().is_some() {
                        self.series(&operands[1])?
                    } else {
                        divisor()?
                    };
                    function("np.fmod", [whole(x()?, places), whole(by, places)]).infix(
                        PRODUCT,
                        "/",
                        &scale(places),
                    )
                }
                _ => function("np.fmod", [at(0)?, divisor()?]),
            },
            Negate => Code::new(UNARY, format!("-{}", x()?.within(Code::ATOM))),
            Shift(span) if operands.len() == 1 => shifted(&x()?, *span, ty),
            Shift(span) => {
                let mut time = at(0)?;
                if span.months != 0 {
                    let months = self.series(&operands[1].times(&int(span.months)))?;
                    time = as_type(&function("add_months", [time, months]), ty);
                }
                match (Span { months: 0, ..*span }).rough_nanos() {
                    0 => time,
                    nanos => time.infix(SUM, "+", &steps(&at(1)?, nanos)),
                }
            }
            And => infix(AND, "&")?,
            Or => infix(OR, "|")?,
            Not => Code::new(UNARY, format!("~{}", x()?.within(Code::ATOM))),
            IsNull => x()?.method("isna", NO_ARGUMENTS),
            In => as_type(&self.among(operands)?, ty).method("where", [x()?.method("notna", NO_ARGUMENTS)]),
            Round(places) => {
                let (places, own) = (*places as u8, operands[0].ty.scale());
                let scaled = match own {
                    Some(own) => whole(x()?, own).infix(PRODUCT, "/", &scale(own - places)),
                    None if places == 0 => x()?,
                    None => x()?.infix(PRODUCT, "*", &scale(places)),
                };
                let rounded = function("round_half_away", [scaled]);
                if places > 0 { rounded.infix(PRODUCT, "/", &scale(places)) } else { as_type(&rounded, ty) }
            }
            Coalesce => {
                let first = x()?;
                each(1..operands.len(), at)?
                    .iter()
                    .fold(first, |found, option| found.method("fillna", [option]))
            }
            Least | Greatest => {
                let mut best = x()?;
                for operand in &operands[1..] {
                    best = self.prepare("value", best);
                    let other = self.reused(operand)?;
                    let better = compared(&other, if *name == Least { "<" } else { ">" }, &best)
                        .method("fillna", ["False"]);
                    best = best
                        .method("mask", [better.infix(OR, "|", &best.method("isna", NO_ARGUMENTS)), other]);
                }
                best
            }
            Bin { step, origin } => bin(&x()?, *step, origin, ty),
            Like { .. } | NullIf | Epoch | InZone(_) => return lacking("function"),
        })
    }
}

/// A call that is being printed, and the type of its result.
struct Printing<'a>(&'a Body<'a>, &'a Type);

impl Language for Printing<'_> {
    fn argument(&self, argument: &Expr, is_first: bool) -> Result<Code> {
        if is_first { self.0.series(argument) } else { self.0.value(argument) }
    }

    fn text(&self, text: &str) -> Code {
        Code::atom(python(text))
    }

    fn result_type(&self) -> String {
        dtype(self.1)
    }
}

/// `count` steps of `nanos` each, as durations.
fn steps(count: &Code, nanos: i128) -> Code {
    let (size, unit) = whole_units(nanos, &["D", "h", "min", "s", "ms", "us", "ns"]);
    let count = if size == 1 {
        count.clone()
    } else {
        count.infix(PRODUCT, "*", &Code::new(UNARY, size.to_string()))
    };
    function("pd.to_timedelta", [count.to_string(), format!("unit={}", python(unit))])
}

fn bin(time: &Code, step: Span, origin: &Scalar, ty: &Type) -> Code {
    if step.months != 0 {
        let period = if step.months == 1 {
            "M"
        } else if step.months == 3 {
            "Q"
        } else {
            "Y"
        };
        return as_type(&time.method("dt.to_period", [python(period)]).then(".dt.start_time"), ty);
    }
    let (count, unit) = whole_units(step.rough_nanos(), &["D", "h", "min", "s", "ms", "us", "ns"]);
    let offset = Span::elapsed(origin.as_exact().unwrap_or(0) * ty.tick_nanos().unwrap_or(1));
    shifted(&shifted(time, -offset, ty).method("dt.floor", [python(&format!("{count}{unit}"))]), offset, ty)
}

fn converted(x: &Code, from: &Type, ty: &Type, how: &Cast) -> Code {
    const EPOCH: &str = "pd.Timestamp(\"1970-01-01\")";
    match (from, ty) {
        (Type::Text, _) if ty.is_time() => {
            let format = python(how.format.as_deref().unwrap_or("ISO8601"));
            let time = function("pd.to_datetime", [x.to_string(), format!("format={format}")]);
            as_type(&if *ty == Type::Date { time.then(".dt.normalize()") } else { time }, ty)
        }
        (Type::Text | Type::Float, Type::Decimal(places)) => {
            function("round_as_written", [x.to_string(), places.to_string()])
        }
        (Type::Decimal(places), Type::Text) => {
            let format = format!("lambda value: f\"{{value + 0:.{places}f}}\"");
            as_type(&x.method("map", [format, "na_action=\"ignore\"".into()]), ty)
        }
        (Type::Decimal(_), Type::Decimal(_) | Type::Float)
        | (Type::Date, Type::Timestamp(Precision::Micro, _)) => x.clone(),
        (Type::Timestamp(..), Type::Date) => x.then(".dt.normalize()"),
        (Type::Timestamp(_, Some(_)), Type::Timestamp(_, None)) => x.then(".dt.tz_localize(None)"),
        (Type::Timestamp(_, None), Type::Timestamp(_, Some(zone))) if *zone == Zone::utc() => {
            x.then(".dt.tz_localize(\"UTC\")")
        }
        (Type::Timestamp(_, None), Type::Timestamp(_, Some(zone))) => x.method(
            "dt.tz_localize",
            [python(zone.name()), "ambiguous=True".into(), "nonexistent=\"NaT\"".into()],
        ),
        (Type::Int, _) if let Some(tick) = ty.tick_nanos() => {
            let since = steps(x, tick);
            as_type(&if ty.is_time() { Code::atom(EPOCH).infix(SUM, "+", &since) } else { since }, ty)
        }
        (Type::Date, Type::Int) => as_type(&x.infix(SUM, "-", &Code::atom(EPOCH)).then(".dt.days"), ty),
        (Type::Timestamp(..) | Type::Duration(_), Type::Int) => {
            let counts = x
                .method("dt.as_unit", [python(tick_unit(from).spellings()[0])])
                .method("astype", ["\"int64\""]);
            as_type(&counts, ty).method("where", [x.method("notna", NO_ARGUMENTS)])
        }
        _ => as_type(x, ty),
    }
}
