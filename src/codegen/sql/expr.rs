//! Lowered expressions in SQL, for DuckDB, PostgreSQL and Spark.

use super::spelling::{AND, Dialect, LOOSE, NOT, OR, PRODUCT, SUM, TEST};
use crate::base::error::Result;
use crate::base::time::{Span, Zone};
use crate::codegen::Target::*;
use crate::codegen::lacking;
use crate::codegen::layout::{Code, fits, indented, joined};
use crate::codegen::template::{Language, Template};
use crate::plan::Function::{self, *};
use crate::plan::{Cast, Expr, ExprKind, SortKey};
use crate::table::{Scalar, Type};

pub fn function(name: &str, arguments: impl IntoIterator<Item = impl ToString>) -> Code {
    Code::atom(format!("{name}({})", joined(arguments, ", ")))
}

/// A call that is being printed.
struct Printing<'a> {
    sql: Dialect,
    group_order: &'a [SortKey],
    ty: &'a Type,
}

impl Language for Printing<'_> {
    fn argument(&self, argument: &Expr, _: bool) -> Result<Code> {
        self.sql.expr(argument, self.group_order)
    }

    fn text(&self, text: &str) -> Code {
        self.sql.text(text)
    }

    fn result_type(&self) -> String {
        self.sql.ty(self.ty)
    }
}

impl Dialect {
    /// `group_order` is the order that `first` and its like follow in a group.
    pub fn expr(self, expr: &Expr, group_order: &[SortKey]) -> Result<Code> {
        let print = |expr: &Expr| self.expr(expr, group_order);
        Ok(match &expr.kind {
            ExprKind::Column(name) => Code::atom(self.name(name)),
            ExprKind::Literal(scalar) => self.literal(scalar),
            ExprKind::Aggregate(call) => self.aggregate(call, &expr.ty, group_order, None)?,
            ExprKind::Window(call) => self.window(call, &expr.ty)?,
            ExprKind::Cast(value, how) => self.converted(&print(value)?, &value.ty, &expr.ty, how),
            ExprKind::Case(arms, otherwise) => {
                let mut lines = Vec::new();
                for (when, then) in arms {
                    lines.push(format!("WHEN {} THEN {}", print(when)?, print(then)?));
                }
                if !otherwise.is_null_literal() {
                    lines.push(format!("ELSE {}", print(otherwise)?));
                }
                let line = format!("CASE {} END", lines.join(" "));
                Code::atom(if fits(&line) || self.target == Spark {
                    line
                } else {
                    format!("CASE\n{}\nEND", indented(&lines.join("\n")))
                })
            }
            ExprKind::Call(..) if let (Spark, Some((value, by))) = (self.target, expr.as_modulo()) => {
                function("pmod", [print(value)?, print(by)?])
            }
            ExprKind::Call(Not, operand) if let Some([value]) = operand[0].arguments_of(&IsNull) => {
                Code::new(TEST, format!("{} IS NOT NULL", print(value)?.within(LOOSE)))
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments, group_order, &expr.ty)?,
        })
    }

    /// Text that sorts by code point. The others do so unasked.
    pub fn collated(self, value: &Code, ty: &Type) -> Code {
        match (self.target, ty) {
            (Postgres, Type::Text) => Code::new(LOOSE, format!("{} COLLATE \"C\"", value.within(Code::ATOM))),
            _ => value.clone(),
        }
    }

    fn call(self, name: &Function, operands: &[Expr], group_order: &[SortKey], ty: &Type) -> Result<Code> {
        if let Plain(row) = name {
            return Template::of(self.target, row, operands)?
                .print(operands, &Printing { sql: self, group_order, ty });
        }
        let code =
            &operands.iter().map(|operand| self.expr(operand, group_order)).collect::<Result<Vec<_>>>()?;
        let (target, x, first) = (self.target, &code[0], &operands[0].ty);
        let test = |left: &Code, operator: &str| {
            Code::new(TEST, format!("{} {operator} {}", left.within(LOOSE), code[1].within(LOOSE)))
        };
        let divisor = || match operands[1].as_literal().and_then(Scalar::as_f64) {
            Some(value) if value != 0.0 => code[1].clone(),
            _ => function("nullif", [&code[1], &Code::atom("0")]),
        };
        let roomy = || match ty.scale() {
            Some(places) if self.wide && (target != Postgres || places == 0) => self.cast(x, first),
            _ if operands.iter().all(|operand| self.may_be_narrow(operand)) => self.widened(x),
            _ => x.clone(),
        };
        Ok(match name {
            // An interval's days would follow the session's clock.
            Add | Subtract if first.zone().is_some() && target == DuckDb => {
                let utc = |code: &Code, ty: &Type| {
                    if ty.zone().is_some() { self.at_zone(code, &Zone::utc()) } else { code.clone() }
                };
                let operator = if *name == Add { "+" } else { "-" };
                utc(
                    &Code::atom(utc(x, first).within(Code::ATOM)).infix(
                        SUM,
                        operator,
                        &utc(&code[1], &operands[1].ty),
                    ),
                    ty,
                )
            }
            Add => roomy().infix(SUM, "+", &code[1]),
            Subtract => roomy().infix(SUM, "-", &code[1]),
            Multiply => roomy().infix(PRODUCT, "*", &code[1]),
            Divide => {
                let exact = target == Postgres
                    || operands.iter().any(|operand| matches!(operand.ty, Type::Decimal(_)))
                    || self.wide;
                let is_float = operands.iter().any(|operand| operand.ty == Type::Float);
                if exact && !is_float && target != DuckDb { self.cast(x, ty) } else { x.clone() }.infix(
                    PRODUCT,
                    "/",
                    &divisor(),
                )
            }
            Remainder => x.infix(PRODUCT, "%", &divisor()),
            Negate => Code::new(SUM, format!("-{}", x.within(Code::ATOM))),
            Shift(span) => self.shifted(x, *span, code.get(1), ty),
            Equal => test(x, "="),
            NotEqual => test(x, "<>"),
            Less => test(&self.collated(x, first), "<"),
            LessOrEqual => test(&self.collated(x, first), "<="),
            Greater => test(&self.collated(x, first), ">"),
            GreaterOrEqual => test(&self.collated(x, first), ">="),
            And => Code::new(AND, joined(code.iter().map(|term| term.within(AND)), " AND ")),
            Or => Code::new(OR, joined(code.iter().map(|term| term.within(OR)), " OR ")),
            Not => Code::new(NOT, format!("NOT {}", x.within(LOOSE))),
            IsNull => Code::new(TEST, format!("{} IS NULL", x.within(LOOSE))),
            In => Code::new(TEST, format!("{} IN ({})", x.within(LOOSE), joined(&code[1..], ", "))),
            Like { .. } => match (target, operands[1].as_text()) {
                (DuckDb, _) => test(x, "LIKE"),
                (_, Some(pattern)) if !pattern.contains('\\') => test(x, "LIKE"),
                (Postgres, _) => Code::new(TEST, format!("{} ESCAPE ''", test(x, "LIKE"))),
                _ => Code::new(
                    TEST,
                    format!("{} LIKE replace({}, '\\\\', '\\\\\\\\')", x.within(LOOSE), code[1]),
                ),
            },
            Concat => Code::new(LOOSE, joined(code.iter().map(|part| part.within(Code::ATOM)), " || ")),
            Round(places) if *places == 0 => self.as_result(function("round", code), ty),
            Round(places) if *ty == Type::Float => function("round", [x.to_string(), places.to_string()]),
            Round(places) => self.cast(&function("round", [x.to_string(), places.to_string()]), ty),
            Coalesce => function("coalesce", code),
            NullIf => function("nullif", code),
            Least | Greatest => function(
                if *name == Least { "least" } else { "greatest" },
                code.iter().map(|option| self.collated(option, ty)),
            ),
            Bin { step, origin } => self.bin(x, *step, origin, ty),
            Epoch | InZone(_) | Plain(_) => return lacking("function"),
        })
    }

    /// A rounded decimal as an int; a float stays one.
    fn as_result(self, rounded: Code, ty: &Type) -> Code {
        if *ty == Type::Float { rounded } else { self.cast(&rounded, ty) }
    }

    fn shifted(self, time: &Code, span: Span, times: Option<&Code>, ty: &Type) -> Code {
        let (operator, size) =
            if span.rough_nanos() < 0 && times.is_none() { ("-", -span) } else { ("+", span) };
        let parts = [
            Span { days: 0, nanos: 0, ..size },
            Span { months: 0, nanos: 0, ..size },
            Span::elapsed(size.nanos),
        ];
        let moved = parts.iter().filter(|part| part.rough_nanos() != 0).fold(time.clone(), |time, part| {
            let interval = self.interval(*part);
            time.infix(
                SUM,
                operator,
                &times.map_or(interval.clone(), |times| times.infix(PRODUCT, "*", &interval)),
            )
        });
        if *ty == Type::Date { self.cast(&moved, ty) } else { moved }
    }

    fn bin(self, time: &Code, step: Span, origin: &Scalar, ty: &Type) -> Code {
        let plain = Type::Timestamp(crate::base::time::Precision::Micro, None);
        let stamp = |code: &Code| {
            if *ty == Type::Date && self.target == Postgres { self.cast(code, &plain) } else { code.clone() }
        };
        let start = match step.months {
            0 if self.target == DuckDb => {
                return function("time_bucket", [&self.interval(step), time, &self.literal(origin)]);
            }
            0 => function("date_bin", [self.interval(step), stamp(time), stamp(&self.literal(origin))]),
            months => {
                let unit = if months == 1 {
                    "'month'"
                } else if months == 3 {
                    "'quarter'"
                } else {
                    "'year'"
                };
                function("date_trunc", [Code::atom(unit), stamp(time)])
            }
        };
        if *ty == Type::Date || self.target == Spark { self.cast(&start, ty) } else { start }
    }

    fn at_zone(self, time: &Code, zone: &Zone) -> Code {
        // PostgreSQL tries a name such as `CET` as an abbreviation first, which has no summer time.
        // After a colon it can only be a zone.
        let is_abbreviation = self.target == Postgres && !zone.name().contains('/') && *zone != Zone::utc();
        let name = self.text(&format!("{}{}", if is_abbreviation { ":" } else { "" }, zone.name()));
        Code::new(LOOSE, format!("{} AT TIME ZONE {name}", time.within(Code::ATOM)))
    }

    /// Spark's session is in UTC, where a cast between its two kinds of timestamp keeps the count.
    fn converted(self, x: &Code, from: &Type, ty: &Type, how: &Cast) -> Code {
        let (target, utc) = (self.target, Zone::utc());
        let convert = |time: &Code, from: &Zone, to: &Zone| match from == to {
            true => time.clone(),
            false => {
                function("convert_timezone", [self.text(from.name()), self.text(to.name()), time.clone()])
            }
        };
        match (from, ty) {
            (Type::Text, _) if let Some(format) = &how.format => {
                let name =
                    ["strptime", "to_timestamp", "to_timestamp_ntz"][target as usize - DuckDb as usize];
                self.cast(&function(name, [x, &self.text(format)]), ty)
            }
            (Type::Timestamp(_, Some(_)), Type::Timestamp(_, Some(_))) => x.clone(),
            (Type::Timestamp(_, Some(zone)), Type::Timestamp(..)) if target == Spark => {
                convert(&self.cast(x, ty), &utc, zone)
            }
            (Type::Timestamp(..), Type::Timestamp(_, Some(zone))) if target == Spark => {
                self.cast(&convert(x, zone, &utc), ty)
            }
            (Type::Timestamp(_, Some(zone)), Type::Timestamp(..))
            | (Type::Timestamp(..), Type::Timestamp(_, Some(zone))) => self.at_zone(x, zone),
            (Type::Date, Type::Int) if target == Spark => function("unix_date", [x]),
            (Type::Date, Type::Int) => x.infix(SUM, "-", &Code::atom("DATE '1970-01-01'")),
            (Type::Int, Type::Date) => Code::new(SUM, format!("DATE '1970-01-01' + CAST({x} AS INTEGER)")),
            (Type::Timestamp(..) | Type::Duration(_), Type::Int) => Code::atom(match (target, from) {
                (DuckDb, _) => format!("epoch_us({x})"),
                (Postgres, _) => format!("CAST(extract(epoch FROM {x}) * 1000000 AS BIGINT)"),
                (_, Type::Duration(_)) => format!("unix_micros(timestamp_micros(0) + {})", x.within(PRODUCT)),
                _ => format!("unix_micros(CAST({x} AS TIMESTAMP))"),
            }),
            (Type::Int, Type::Timestamp(..) | Type::Duration(_)) => {
                let x = if self.wide || target == DuckDb {
                    Code::atom(format!("CAST({x} AS BIGINT)"))
                } else {
                    x.clone()
                };
                let interval = || format!("CAST({} || ' microseconds' AS INTERVAL)", x.within(Code::ATOM));
                match (target, ty.is_time()) {
                    (DuckDb, true) => function("make_timestamp", [x]),
                    (DuckDb, false) => function("to_microseconds", [x]),
                    (Postgres, true) => Code::new(SUM, format!("TIMESTAMP '1970-01-01' + {}", interval())),
                    (Postgres, false) => Code::atom(interval()),
                    (_, true) => self.cast(&function("timestamp_micros", [x]), ty),
                    (_, false) => x.infix(PRODUCT, "*", &self.interval(Span::elapsed(1000))),
                }
            }
            (Type::Bool, _) => Code::atom(format!("CAST({x} AS INTEGER)")),
            // The float's shortest spelling is what gets rounded.
            (Type::Float, Type::Decimal(_)) if target != Spark => self.cast(&self.cast(x, &Type::Text), ty),
            _ => self.cast(x, ty),
        }
    }
}
