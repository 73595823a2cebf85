//! Short ways to write the expressions that lowering makes, and to recognise a few of them again.

use crate::base::time::{NANOS_PER_DAY, Precision, Span, Unit, Zone};
use crate::functions::calendar::STRFTIME;
use crate::functions::math::FLOOR;
use crate::functions::regexes::MATCHES;
use crate::plan::{
    Aggregate, AggregateFunction, Cast, Expr, ExprKind, Frame, Function, Named, Ranking, SortKey, WindowCall,
    WindowFunction,
};
use crate::table::{Field, Scalar, Type, Value};

pub const WHOLE: Frame = Frame::rows(None, None);

pub fn int(value: impl Into<i128>) -> Expr {
    Expr::literal(Scalar::int(value))
}

pub fn float(value: f64) -> Expr {
    Expr::literal(Scalar::float(value))
}

pub fn text(value: &str) -> Expr {
    Expr::literal(Scalar::text(value))
}

pub fn null(ty: &Type) -> Expr {
    Expr::literal(Scalar::null(ty.clone()))
}

pub fn named(name: impl Into<String>, expr: Expr) -> Named {
    Named { name: name.into(), expr }
}

pub fn column(field: &Field) -> Expr {
    Expr::column(&*field.name, field.ty.clone())
}

/// A bare column as an output of the same name.
pub fn kept(column: &Expr) -> Named {
    named(column.as_column().unwrap_or_default(), column.clone())
}

pub fn ascending(keys: &[Expr]) -> Vec<SortKey> {
    keys.iter().cloned().map(SortKey::ascending).collect()
}

pub fn reversed(order: &[SortKey]) -> Vec<SortKey> {
    let flip =
        |key: &SortKey| SortKey { descending: !key.descending, nulls_first: !key.nulls_first, ..key.clone() };
    order.iter().map(flip).collect()
}

pub fn all(terms: impl IntoIterator<Item = Expr>) -> Expr {
    terms.into_iter().reduce(Expr::and).unwrap_or(Expr::literal(Scalar::bool(true)))
}

pub fn case(arms: Vec<(Expr, Expr)>, otherwise: Expr, ty: &Type) -> Expr {
    Expr { kind: ExprKind::Case(arms, Box::new(otherwise)), ty: ty.clone() }
}

pub fn aggregate(function: AggregateFunction, arguments: &[&Expr]) -> Expr {
    let types: Vec<&Type> = arguments.iter().map(|argument| &argument.ty).collect();
    let ty = function.result_type(&types).unwrap_or(Type::Float);
    Aggregate::new(function, arguments.iter().copied().cloned().collect()).typed(ty)
}

/// The unit that one stored count of a date, timestamp or duration stands for.
pub fn tick_unit(ty: &Type) -> Unit {
    match ty.tick_nanos() {
        Some(NANOS_PER_DAY) => Unit::Day,
        Some(1) => Unit::Nanosecond,
        _ => Unit::Microsecond,
    }
}

/// A partition and an order, from which window expressions are made.
#[derive(Clone, Debug, Default)]
pub struct Over {
    pub by: Vec<Expr>,
    pub order: Vec<SortKey>,
}

impl Over {
    pub fn new(by: &[Expr], order: &[SortKey]) -> Self {
        Self { by: by.to_vec(), order: order.to_vec() }
    }

    /// The same order, in partitions split further by `key`.
    pub fn and_by(&self, key: Expr) -> Self {
        Self { by: self.by.iter().cloned().chain([key]).collect(), order: self.order.clone() }
    }

    pub fn unordered(&self) -> Self {
        Self::new(&self.by, &[])
    }

    /// Each set of rows that tie on the order, as a partition.
    pub fn peers(&self) -> Self {
        self.order.iter().fold(self.unordered(), |peers, key| peers.and_by(key.expr.clone()))
    }

    pub fn call(&self, function: WindowFunction, ty: &Type) -> Expr {
        let call = WindowCall { function, by: self.by.clone(), order: self.order.clone() };
        Expr::window(call, ty.clone())
    }

    pub fn rank(&self, ranking: Ranking) -> Expr {
        self.call(WindowFunction::Ranking(ranking), &Type::Int)
    }

    /// `expr` with each of its aggregates taken over `frame`.
    pub fn framed(&self, expr: &Expr, frame: &Frame) -> Expr {
        expr.replacing(&mut |part| {
            let ExprKind::Aggregate(aggregate) = &part.kind else { return None };
            let (aggregate, frame) = ((**aggregate).clone(), frame.clone());
            Some(self.call(
                WindowFunction::Framed { aggregate, frame, min_values: 0, null_at_null: false },
                &part.ty,
            ))
        })
    }

    pub fn whole(&self, function: AggregateFunction, arguments: &[&Expr]) -> Expr {
        self.unordered().framed(&aggregate(function, arguments), &WHOLE)
    }

    pub fn running(&self, function: AggregateFunction, arguments: &[&Expr]) -> Expr {
        self.framed(&aggregate(function, arguments), &Frame::RUNNING)
    }
}

impl Aggregate {
    pub(super) fn typed(self, ty: Type) -> Expr {
        Expr::aggregate(self, ty)
    }
}

impl Expr {
    pub(super) fn apply(&self, function: impl Into<Function>, ty: Type) -> Self {
        Self::call(function, vec![self.clone()], ty)
    }

    /// A function of two values that gives their common type.
    pub(super) fn with(&self, function: impl Into<Function>, other: &Self) -> Self {
        let ty = self.ty.common(&other.ty).unwrap_or_else(|| self.ty.clone());
        Self::call(function, vec![self.clone(), other.clone()], ty)
    }

    pub(super) fn test(&self, function: impl Into<Function>, other: &Self) -> Self {
        Self::call(function, vec![self.clone(), other.clone()], Type::Bool)
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        match other.as_exact() {
            Some(0) if other.ty == Type::Int => self.clone(),
            Some(less @ ..0) => self.minus(&Self::literal(Scalar::exact(other.ty.clone(), -less))),
            _ => self.with(Function::Add, other),
        }
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        match other.as_exact() {
            Some(0) if other.ty == Type::Int => self.clone(),
            _ => self.with(Function::Subtract, other),
        }
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        match self.ty.scale().zip(other.ty.scale()) {
            _ if other.ty == Type::Int && other.as_exact() == Some(1) => self.clone(),
            Some((a, b)) => Self { ty: Type::exact(a + b), ..self.with(Function::Multiply, other) },
            None => self.with(Function::Multiply, other),
        }
    }

    pub(super) fn over(&self, other: &Self) -> Self {
        Self { ty: Type::Float, ..self.with(Function::Divide, other) }
    }

    /// The remainder that is never negative. [`Self::as_modulo`] knows it again.
    pub(super) fn modulo(&self, by: &Self) -> Self {
        self.with(Function::Remainder, by).with(Function::Add, by).with(Function::Remainder, by)
    }

    pub(super) fn as_modulo(&self) -> Option<(&Self, &Self)> {
        let [sum, by] = self.arguments_of(&Function::Remainder)? else { return None };
        let [value, first] = sum.arguments_of(&Function::Add)?.first()?.arguments_of(&Function::Remainder)?
        else {
            return None;
        };
        let positive = by.as_literal().and_then(Scalar::as_f64).is_some_and(|by| by > 0.0);
        (positive && first == by && sum.children().last() == Some(&by)).then_some((value, by))
    }

    pub(super) fn floor(&self) -> Self {
        self.apply(&FLOOR, Type::Float).cast(&Type::Int)
    }

    pub(super) fn matching(&self, regex: &str) -> Self {
        self.test(&MATCHES, &text(regex))
    }

    pub(super) fn formatted(&self, format: &str) -> Self {
        Self::call(&STRFTIME, vec![self.clone(), text(format)], Type::Text)
    }

    /// The nearest int.
    pub(super) fn rounded(&self) -> Self {
        let ty = if self.ty == Type::Float { Type::Float } else { Type::Int };
        if self.ty == Type::Int { self.clone() } else { self.apply(Function::Round(0), ty).cast(&Type::Int) }
    }

    pub(super) fn and(self, other: Self) -> Self {
        self.test(Function::And, &other)
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.test(Function::Or, &other)
    }

    pub(super) fn missing(&self) -> Self {
        self.apply(Function::IsNull, Type::Bool)
    }

    pub(super) fn present(&self) -> Self {
        self.missing().apply(Function::Not, Type::Bool)
    }

    /// This value where `condition` holds, and null elsewhere.
    pub(super) fn only_if(&self, condition: &Self) -> Self {
        condition.choose(self, &null(&self.ty))
    }

    pub(super) fn choose(&self, then: &Self, otherwise: &Self) -> Self {
        let ty = then.ty.common(&otherwise.ty).unwrap_or_else(|| then.ty.clone());
        case(vec![(self.clone(), then.clone())], otherwise.clone(), &ty)
    }

    pub(super) fn cast(&self, ty: &Type) -> Self {
        self.cast_by(ty, Cast::default())
    }

    pub(super) fn cast_by(&self, ty: &Type, how: Cast) -> Self {
        match self.ty == *ty {
            true => self.clone(),
            false => Self { kind: ExprKind::Cast(Box::new(self.clone()), how), ty: ty.clone() },
        }
    }

    /// The stored count of a date, timestamp or duration.
    pub(super) fn ticks(&self) -> Self {
        self.cast_by(&Type::Int, Cast { unit: Some(tick_unit(&self.ty)), ..Cast::default() })
    }

    /// The reverse of [`Self::ticks`], to the nearest tick.
    pub(super) fn ticks_as(&self, ty: &Type) -> Self {
        self.rounded().cast_by(ty, Cast { unit: Some(tick_unit(ty)), ..Cast::default() })
    }

    /// What the clock of a zoned time shows.
    pub(super) fn clock(&self) -> Self {
        let Type::Timestamp(precision, _) = self.ty else { return self.clone() };
        self.cast(&Type::Timestamp(precision, None))
    }

    pub(super) fn in_zone(&self, zone: &Zone) -> Self {
        let precision =
            if let Type::Timestamp(precision, _) = self.ty { precision } else { Precision::Micro };
        match self.ty.zone() == Some(zone) {
            true => self.clone(),
            false => {
                self.apply(Function::InZone(zone.clone()), Type::Timestamp(precision, Some(zone.clone())))
            }
        }
    }

    pub(super) fn shifted(&self, span: Span) -> Self {
        let ty = match &self.ty {
            _ if span.rough_nanos() == 0 => return self.clone(),
            Type::Date if !span.is_whole_days() => Type::Timestamp(span.precision(), None),
            Type::Timestamp(precision, zone) => {
                Type::Timestamp(span.precision().max(*precision), zone.clone())
            }
            Type::Duration(precision) => Type::Duration(span.precision().max(*precision)),
            Type::Bool | Type::Int | Type::Decimal(_) | Type::Float | Type::Text | Type::Date => {
                self.ty.clone()
            }
        };
        self.apply(Function::Shift(span), ty)
    }

    pub(super) fn as_exact(&self) -> Option<i128> {
        self.as_literal()?.as_exact()
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.as_literal()?.value { Some(text) } else { None }
    }
}
