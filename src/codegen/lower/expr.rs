//! Expressions, narrowed to what every printer handles.
//!
//! Constants are worked out by windrow itself, operands get one type, calendar functions see only
//! plain times, and durations are scaled as counts of ticks.

use super::Lowerer;
use super::rel::Rel;
use crate::base::error::Result;
use crate::base::time::{Precision, Span, Unit};
use crate::codegen::build::{self, all, case, float, int, null};
use crate::codegen::template::{self, Template};
use crate::codegen::{GO_ON_FROM_A_FILE, Target, limits, refusal};
use crate::engine::exec::Evaluator;
use crate::functions::calendar::{DATE_DIFF, MONTH, QUARTER, YEAR};
use crate::functions::math::{ABS, FLOOR};
use crate::functions::regexes::like_as_regex;
use crate::functions::text::{CONTAINS, ENDS_WITH, LENGTH, LOWER, STARTS_WITH, SUBSTR};
use crate::functions::{PlainFunction, Takes};
use crate::plan::Function::{self, *};
use crate::plan::{Expr, ExprKind};
use crate::table::literal::unit_after;
use crate::table::{Array, Scalar, Table, Type, pow10};

impl Lowerer<'_> {
    /// Lowers `expr`, adding to `rel` any helper columns that it needs.
    pub fn expr(&mut self, rel: &mut Rel, expr: &Expr) -> Result<Expr> {
        limits::check_precision(self.target, &expr.ty)?;
        match &expr.kind {
            ExprKind::Column(_) => Ok(expr.clone()),
            ExprKind::Literal(value) => {
                limits::check_text(self.target, &value.to_array()).map(|()| expr.clone())
            }
            ExprKind::Window(call) => self.window(rel, call, &expr.ty),
            ExprKind::Aggregate(call) => Ok(self.native_aggregate(rel, call)?.typed(expr.ty.clone())),
            _ if is_constant(expr) => Ok(Expr::literal(self.constant(expr)?)),
            ExprKind::Cast(value, how) => self.cast(rel, value, &expr.ty, how),
            ExprKind::Case(arms, otherwise) => {
                let arm = |(when, then): &(Expr, Expr)| Ok((when.clone(), self.aligned(then, &expr.ty)?));
                let aligned = case(
                    arms.iter().map(arm).collect::<Result<_>>()?,
                    self.aligned(otherwise, &expr.ty)?,
                    &expr.ty,
                );
                aligned.with_operands(|operand| self.inner(rel, operand))
            }
            ExprKind::Call(function, arguments) => match self.simpler(rel, expr, function, arguments)? {
                Some(simpler) => self.expr(rel, &simpler.cast(&expr.ty)),
                None if let Plain(row) = function => self.plain_call(rel, row, arguments, &expr.ty),
                None => self.call(rel, function, arguments, &expr.ty),
            },
        }
    }

    fn inner(&mut self, rel: &mut Rel, operand: &Expr) -> Result<Expr> {
        self.expr(rel, &whole_quotient(operand))
    }

    /// Lowers what a window or an aggregate reads: never another window, and for pandas a column.
    pub fn operand(&mut self, rel: &mut Rel, expr: &Expr) -> Result<Expr> {
        let bare = self.target == Target::Pandas
            || (self.target == Target::Polars && is_constant(expr) && !expr.is_null_literal());
        if bare || !expr.windows().is_empty() { self.hold(rel, expr, "value") } else { self.expr(rel, expr) }
    }

    /// `expr`, as a column if it is long and can be one, for use more than once.
    pub fn reused(&mut self, rel: &mut Rel, expr: &Expr) -> Result<Expr> {
        if is_constant(expr) || !expr.aggregates().is_empty() {
            Ok(expr.clone())
        } else {
            self.hold(rel, expr, "value")
        }
    }

    pub fn constant(&self, expr: &Expr) -> Result<Scalar> {
        let one_row = Table::new([("", Array::ints(vec![0]))]);
        Ok(Evaluator::new(&one_row, self.context).array(expr)?.scalar(0))
    }

    /// `expr` in the wider type `ty`.
    pub fn aligned(&self, expr: &Expr, ty: &Type) -> Result<Expr> {
        match expr.cast(ty) {
            cast if is_constant(&cast) => Ok(Expr::literal(self.constant(&cast)?)),
            cast => Ok(cast),
        }
    }

    fn call(&mut self, rel: &mut Rel, function: &Function, arguments: &[Expr], ty: &Type) -> Result<Expr> {
        let types = arguments
            .iter()
            .filter(|argument| !argument.is_null_literal())
            .map(|argument| argument.ty.clone());
        let common = types.reduce(|a, b| a.common(&b).unwrap_or(a)).unwrap_or_else(|| ty.clone());
        let compares =
            matches!(function, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | In);
        let wanted = |argument: &Expr| match (function, &argument.ty, ty) {
            // Every engine mixes ints with other numbers exactly.
            (_, Type::Int, _) if compares && *function != In && !argument.is_null_literal() => Type::Int,
            _ if compares => common.clone(),
            (Coalesce | Least | Greatest | Shift(_), own, _) if *own != Type::Int || ty.is_number() => {
                ty.clone()
            }
            (Add | Subtract | Multiply | Remainder, Type::Decimal(_), Type::Float) => Type::Float,
            (
                Add | Subtract,
                Type::Duration(_),
                Type::Timestamp(precision, _) | Type::Duration(precision),
            ) => Type::Duration(*precision),
            (Add | Subtract, _, Type::Timestamp(..)) => ty.clone(),
            (Subtract, _, Type::Duration(precision)) => Type::Timestamp(*precision, common.zone().cloned()),
            _ => argument.ty.clone(),
        };
        let mut lowered = Vec::new();
        for argument in arguments {
            let aligned = self.aligned(argument, &wanted(argument))?;
            lowered.push(self.inner(rel, &aligned)?);
        }
        if *function == Remainder && *ty == Type::Float && self.target == Target::Postgres {
            return Err(refusal("PostgreSQL has no remainder for floats", "`cast` them to decimals first"));
        }
        // `simpler` has made each constant pattern into something else.
        if matches!(function, Like { .. }) && self.target.keeps_order() {
            return Err(template::only_constants(self.target));
        }
        Ok(Expr::call(function.clone(), lowered, ty.clone()))
    }

    /// Gives each argument the form that its row promises the template.
    fn plain_call(
        &mut self,
        rel: &mut Rel,
        row: &'static PlainFunction,
        arguments: &[Expr],
        ty: &Type,
    ) -> Result<Expr> {
        let mut prepared = Vec::new();
        for (takes, argument) in row.takes.iter().zip(arguments) {
            let argument = match (takes, &argument.ty) {
                (Takes::Float, _) => argument.cast(&Type::Float),
                (Takes::Time | Takes::TimeOfDay, Type::Date) => {
                    argument.cast(&Type::Timestamp(Precision::Micro, None))
                }
                (Takes::Date | Takes::Time | Takes::TimeOfDay, _) => argument.clock(),
                _ => argument.clone(),
            };
            prepared.push(self.aligned(&argument, &argument.ty)?);
        }
        let template = Template::of(self.target, row, &prepared)?;
        let mut lowered = Vec::new();
        for (index, argument) in prepared.iter().enumerate() {
            let mut argument = whole_quotient(argument);
            // Nested calls that each repeat their argument would grow without bound.
            let is_again = |kind: &ExprKind| {
                matches!(kind, ExprKind::Call(Plain(inner), _) if *inner == row).then_some(())
            };
            if template.repeats(index) && !argument.find_all(is_again).is_empty() {
                argument = self.reused(rel, &argument)?;
            }
            lowered.push(self.expr(rel, &argument)?);
        }
        Ok(Expr::call(row, lowered, ty.clone()))
    }

    /// A call that the printers lack, in terms of others.
    fn simpler(
        &mut self,
        rel: &mut Rel,
        call: &Expr,
        function: &Function,
        arguments: &[Expr],
    ) -> Result<Option<Expr>> {
        let (ty, frames) = (&call.ty, self.target.keeps_order());
        let is_duration = |x: &Expr| matches!(x.ty, Type::Duration(_));
        let sees_nulls = matches!(function, And | Or | IsNull | In | Coalesce | NullIf | Least | Greatest);
        let known: Vec<Expr> =
            arguments.iter().filter(|argument| !argument.is_null_literal()).cloned().collect();
        Ok(Some(match (function, arguments) {
            _ if !sees_nulls && known.len() < arguments.len() => null(ty),
            (Divide | Remainder, [_, b]) if b.as_literal().and_then(Scalar::as_f64) == Some(0.0) => null(ty),
            (Coalesce | Least | Greatest | Concat, [only]) => only.clone(),
            (Coalesce | Least | Greatest, _) if known.len() < arguments.len() => {
                Expr::call(function.clone(), known, ty.clone())
            }
            (In, [x, options @ ..])
                if frames && options.iter().any(|option| option.as_literal().is_none_or(Scalar::is_null)) =>
            {
                options
                    .iter()
                    .map(|option| x.test(Equal, option))
                    .reduce(Expr::or)
                    .unwrap_or_else(|| null(ty))
            }
            (NullIf, [a, b]) if frames || a.ty != b.ty => {
                case(vec![(a.test(Equal, b), null(ty))], a.clone(), ty)
            }
            (Add | Multiply, [a, b])
                if (is_duration(b) || b.ty.is_time())
                    && !a.ty.is_time()
                    && a.ty != b.ty
                    && !(is_duration(a) && is_duration(b)) =>
            {
                Expr::call(function.clone(), vec![b.clone(), a.clone()], ty.clone())
            }
            (Multiply, [a, b]) if is_duration(a) && b.ty != Type::Int => a.ticks().times(b).ticks_as(ty),
            (Divide, [a, b]) if is_duration(a) && !is_duration(b) => a.ticks().over(b).ticks_as(ty),
            (Divide | Remainder, [a, b]) if is_duration(a) => {
                let common = a.ty.common(&b.ty).unwrap_or_else(|| a.ty.clone());
                let (a, b) = (a.cast(&common).ticks(), b.cast(&common).ticks());
                if *function == Divide { a.over(&b) } else { a.with(Remainder, &b).ticks_as(ty) }
            }
            (Round(places), [x]) => return self.rounding(rel, x, *places),
            (Like { ignore_case: true }, [x, pattern]) => x
                .apply(&LOWER, Type::Text)
                .test(Like { ignore_case: false }, &pattern.apply(&LOWER, Type::Text)),
            (Like { .. }, [x, pattern]) if frames && is_constant(pattern) => {
                let pattern = self.constant(pattern)?.to_string();
                let part = build::text(pattern.trim_matches('%'));
                match (pattern.starts_with('%'), pattern.ends_with('%')) {
                    _ if pattern.trim_matches('%').contains(['%', '_']) => {
                        x.matching(&like_as_regex(&pattern, None))
                    }
                    (true, true) => x.test(&CONTAINS, &part),
                    (true, false) => x.test(&ENDS_WITH, &part),
                    (false, true) => x.test(&STARTS_WITH, &part),
                    (false, false) => x.test(Equal, &part),
                }
            }
            (Plain(row), [x, start, length @ ..]) if **row == SUBSTR => {
                return self.substring(rel, x, start, length.first());
            }
            (Plain(row), [unit, start, end]) if **row == DATE_DIFF => {
                let is_zoned = start.ty.zone().or(end.ty.zone()).is_some();
                let unit = unit_after("", unit.as_text().unwrap_or_default())?;
                if self.target == Target::DuckDb && !is_zoned && unit > Unit::Nanosecond {
                    let named = build::text(unit.spellings()[1]);
                    return Ok((arguments[0] != named)
                        .then(|| Expr::call(*row, vec![named, start.clone(), end.clone()], Type::Int)));
                }
                date_diff(unit, start, end)
            }
            (Epoch, [x]) if x.ty == Type::Date => x.ticks().times(&int(86_400)),
            (Epoch, [x]) => x.ticks().times(&Expr::literal(Scalar::exact(ty.clone(), 1))),
            (Shift(span), [x]) if is_duration(x) => x.with(Add, &duration(*span)),
            (Shift(span), [x]) if span.months != 0 || span.days != 0 => match x.ty.zone() {
                Some(zone) if span.months == 0 && zone.fixed_offset().is_some() => {
                    x.shifted(Span::elapsed(span.rough_nanos()))
                }
                Some(zone) => x
                    .clock()
                    .shifted(Span { nanos: 0, ..*span })
                    .in_zone(zone)
                    .shifted(Span::elapsed(span.nanos)),
                None => return Ok(None),
            },
            (InZone(zone), [x]) if x.ty.zone().is_none() => {
                x.cast(&Type::Timestamp(ty.precision(), Some(zone.clone())))
            }
            (InZone(_), [x]) => x.cast(ty),
            (Bin { step, origin }, [x]) => return self.bin(rel, x, *step, origin, ty),
            _ => return Ok(None),
        }))
    }

    fn rounding(&mut self, rel: &mut Rel, x: &Expr, places: i8) -> Result<Option<Expr>> {
        let whole = |x: Expr| x.apply(Round(0), if x.ty == Type::Float { Type::Float } else { Type::Int });
        let factor = float(10f64.powi(places.unsigned_abs().into()));
        Ok(Some(match x.ty.scale() {
            Some(scale) if i16::from(places) >= scale.into() => x.clone(),
            Some(_) if places < -18 => {
                return Err(refusal("it rounds to more than 18 digits before the point", GO_ON_FROM_A_FILE));
            }
            Some(_) if places < 0 => {
                let digits = places.unsigned_abs();
                whole(x.times(&Expr::literal(Scalar::exact(Type::Decimal(digits), 1))))
                    .times(&int(pow10(digits)))
            }
            None if places < 0 => whole(x.over(&factor)).times(&factor),
            // These two would round the decimal spelling, and windrow rounds the float itself.
            None if places > 0 && matches!(self.target, Target::Postgres | Target::Spark) => {
                whole(x.times(&factor)).over(&factor)
            }
            None if self.target == Target::Postgres => {
                let x = self.reused(rel, x)?;
                let size = x.apply(&ABS, Type::Float).plus(&float(0.5)).apply(&FLOOR, Type::Float);
                x.test(Less, &int(0)).choose(&float(0.0).minus(&size), &size)
            }
            _ => return Ok(None),
        }))
    }

    /// Printers take a start from 1 with a length from 0, or a constant start from the end with none.
    fn substring(
        &mut self,
        rel: &mut Rel,
        x: &Expr,
        start: &Expr,
        length: Option<&Expr>,
    ) -> Result<Option<Expr>> {
        let at_least = |value: &Expr, least: i128| {
            let clamped = value.arguments_of(&Greatest).and_then(|options| options.last()?.as_exact());
            clamped.or(value.as_exact()).is_some_and(|value| (least..=i32::MAX.into()).contains(&value))
        };
        if (at_least(start, 1) && length.is_none_or(|length| at_least(length, 0)))
            || (length.is_none() && start.as_exact().is_some_and(|start| start < 0))
        {
            return Ok(None);
        }
        let from_end = x.apply(&LENGTH, Type::Int).plus(start).plus(&int(1));
        let from = match start.as_exact() {
            Some(0..) => start.clone(),
            Some(_) => from_end,
            None => start.test(Less, &int(0)).choose(&from_end, start),
        };
        let from = self.reused(rel, &from)?;
        let first = from.with(Greatest, &int(1));
        let kept = length.map(|length| from.plus(length).minus(&first).with(Greatest, &int(0)));
        let text = Expr::call(&SUBSTR, [x.clone(), first].into_iter().chain(kept).collect(), Type::Text);
        Ok(Some(text.only_if(&all([start].into_iter().chain(length).map(Expr::present)))))
    }
}

fn date_diff(unit: Unit, start: &Expr, end: &Expr) -> Expr {
    let (ty, span) = (start.ty.common(&end.ty).unwrap_or(Type::Date), unit.span());
    let count = |time: &Expr| {
        let (time, tick) = (time.cast(&ty), ty.tick_nanos().unwrap_or(1));
        let year = time.apply(&YEAR, Type::Int);
        match unit {
            Unit::Year => year,
            Unit::Quarter => year.times(&int(4)).plus(&time.apply(&QUARTER, Type::Int)),
            Unit::Month => year.times(&int(12)).plus(&time.apply(&MONTH, Type::Int)),
            Unit::Week | Unit::Day => time.cast(&Type::Date).ticks(),
            _ if tick >= span.nanos => time.ticks().times(&int(tick / span.nanos)),
            Unit::Hour
            | Unit::Minute
            | Unit::Second
            | Unit::Millisecond
            | Unit::Microsecond
            | Unit::Nanosecond => time.ticks().minus(&time.ticks().modulo(&int(span.nanos / tick))),
        }
    };
    let apart = count(end).minus(&count(start));
    match span.nanos / ty.tick_nanos().unwrap_or(1) {
        _ if unit == Unit::Week => apart.minus(&apart.with(Remainder, &int(7))).over(&int(7)).rounded(),
        ticks @ 2.. => apart.over(&int(ticks)).rounded(),
        _ => apart,
    }
}

/// An operand, with decimals divided as whole counts, or `floor(0.3 / 0.1)` would be 2.
fn whole_quotient(operand: &Expr) -> Expr {
    if let Some([a, b]) = operand.arguments_of(&Divide)
        && let Some(Type::Decimal(places)) = a.ty.common(&b.ty)
    {
        let whole = |x: &Expr| x.times(&int(pow10(places))).rounded();
        return whole(a).over(&whole(b));
    }
    operand.clone()
}

pub fn is_constant(expr: &Expr) -> bool {
    let varies =
        |kind: &ExprKind| matches!(kind, ExprKind::Column(_) | ExprKind::Aggregate(_) | ExprKind::Window(_));
    expr.find_all(|kind| varies(kind).then_some(())).is_empty()
}

pub fn duration(span: Span) -> Expr {
    let precision = span.precision();
    Expr::literal(Scalar::exact(
        Type::Duration(precision),
        span.rough_nanos() / i128::from(precision.nanos()),
    ))
}
