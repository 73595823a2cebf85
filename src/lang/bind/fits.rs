//! Which types fit where, and what to say when one does not.

use super::Binder;
use super::constants::coerced;
use crate::base::error::{Error, Place, Result};
use crate::base::time::{NANOS_PER_DAY, Precision, Span};
use crate::lang::amount::magnitude;
use crate::lang::quote_name;
use crate::lang::syntax::{Node, Size, shown};
use crate::plan::{Distance, Expr, ExprKind};
use crate::table::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fits {
    Any,
    Bool,
    Int,
    Number,
    /// A number or a duration.
    Quantity,
    Text,
    /// A date or a timestamp.
    Time,
    /// Anything that has distances along it.
    Axis,
}

impl Fits {
    pub fn accepts(self, ty: &Type) -> bool {
        match self {
            Self::Any => true,
            Self::Bool => *ty == Type::Bool,
            Self::Int => *ty == Type::Int,
            Self::Number => ty.is_number(),
            Self::Quantity => ty.is_number() || matches!(ty, Type::Duration(_)),
            Self::Text => *ty == Type::Text,
            Self::Time => ty.is_time(),
            Self::Axis => !matches!(ty, Type::Bool | Type::Text),
        }
    }

    /// Its name in a message, and the type that a literal takes here.
    fn wanted(self) -> (&'static str, Type) {
        match self {
            Self::Bool => ("a condition", Type::Bool),
            Self::Int => ("a whole number", Type::Int),
            Self::Number | Self::Quantity => ("a number", Type::Int),
            Self::Any | Self::Text => ("text", Type::Text),
            Self::Time => ("a date or a timestamp", Type::Timestamp(Precision::Micro, None)),
            Self::Axis => ("a time or a number", Type::Int),
        }
    }
}

/// `an int`, `text`.
pub fn a_type(ty: &Type) -> String {
    match ty {
        Type::Text => "text".into(),
        Type::Int => "an int".into(),
        _ => format!("a {}", ty.name()),
    }
}

impl Binder<'_> {
    /// `expr`, if its type fits. `who` is the verb, function or operator that asks.
    pub fn fitted(&self, expr: Expr, place: &Place, fits: Fits, who: &str) -> Result<Expr> {
        if fits.accepts(&expr.ty) {
            return Ok(expr);
        }
        let (wanted, ty) = fits.wanted();
        let expr = coerced(expr, &ty).map_err(|error| error.at(place.clone()))?;
        if fits.accepts(&expr.ty) {
            return Ok(expr);
        }
        let message =
            format!("`{who}` needs {wanted}, but {} is {}", shown(self.typed(place)), a_type(&expr.ty));
        let mut error = Error::new(message).at(place.clone());
        if expr.ty == Type::Text
            && matches!(fits, Fits::Number | Fits::Quantity)
            && expr.as_literal().is_none()
        {
            error = error.with_hint("if it holds numbers, `::float` or `::int` reads them");
        }
        Err(self.explained(error, [&expr]))
    }

    /// Adds why a column among `exprs` is text, if the reader meant it to be something else.
    pub fn explained<'e>(&self, error: Error, exprs: impl IntoIterator<Item = &'e Expr>) -> Error {
        let reason = |expr: &Expr| {
            if expr.ty == Type::Text && expr.as_column().is_some() && self.scope.lacks_types() {
                return Some(
                    "the file has no rows, so nothing shows its columns' types; `load … types` gives them"
                        .into(),
                );
            }
            self.text_reason(expr)
        };
        match exprs.into_iter().find_map(reason) {
            Some(reason) => error.with_hint(reason),
            None => error,
        }
    }

    fn text_reason(&self, expr: &Expr) -> Option<String> {
        expr.as_column().filter(|_| expr.ty == Type::Text).and_then(|name| self.scope.text_reason(name))
    }

    /// Would-be numbers and dates sort wrongly as text, and the result looks right.
    pub fn note_if_ordered_as_text(&self, expr: &Expr) {
        if let Some((name, reason)) = expr.as_column().zip(self.text_reason(expr)) {
            self.note(format!("{} is compared as text, letter by letter: {reason}", shown(name)));
        }
    }

    /// Gives the literals among `exprs` the type of the others, and finds the type that all share.
    pub fn unified<'n>(&self, exprs: &mut [Expr], nodes: impl IntoIterator<Item = &'n Node>) -> Result<Type> {
        let is_firm = |expr: &Expr| !matches!(&expr.kind, ExprKind::Literal(value) if value.is_null() || value.ty == Type::Text);
        let Some(first) = exprs.iter().position(is_firm) else {
            exprs
                .iter_mut()
                .filter(|expr| expr.ty != Type::Text)
                .for_each(|null| *null = Expr::literal(Scalar::null(Type::Text)));
            return Ok(Type::Text);
        };
        let (model, nodes) = (exprs[first].clone(), Vec::from_iter(nodes));
        let mut common = model.ty.clone();
        for (expr, node) in exprs.iter_mut().zip(&nodes) {
            let fitted = coerced(std::mem::replace(expr, Expr::literal(Scalar::bool(false))), &model.ty);
            *expr = fitted.map_err(|error| error.at(node.place.clone()))?;
            let mismatch = || self.mismatch((&model, &nodes[first].place), (expr, &node.place));
            common = common.common(&expr.ty).ok_or_else(mismatch)?;
        }
        Ok(common)
    }

    fn mismatch(&self, (model, its_place): (&Expr, &Place), (expr, place): (&Expr, &Place)) -> Error {
        let other = match model.as_column() {
            // A query may know a column by another name than its table does.
            Some(_) if its_place != place => shown(self.typed(its_place)),
            Some(name) => shown(name),
            None => "the other value".into(),
        };
        let message = format!(
            "{} is {}, but {other} is {}",
            shown(self.typed(place)),
            a_type(&expr.ty),
            a_type(&model.ty)
        );
        let error = Error::new(message).at(place.clone());
        let error = match (&expr.kind, &model.ty) {
            (ExprKind::Literal(value), ty) if value.ty == Type::Text && ty.is_number() => {
                error.with_hint("a number has no quotes")
            }
            (ExprKind::Literal(_), Type::Duration(_)) => error.with_hint("give it a unit, as in `30m`"),
            (ExprKind::Literal(_), ty) if ty.is_time() => error.with_hint("write a date like '2024-10-31'"),
            (ExprKind::Literal(_), Type::Text) => error.with_hint("text goes in single quotes"),
            _ => error,
        };
        self.explained(error, [model, expr])
    }

    /// `size` as a distance along `key`: a number for numbers, and whole days for dates.
    pub fn along(&self, size: &Size, key: &Expr) -> Result<Distance> {
        let typed = shown(self.typed(&size.place));
        let name = key.as_column().map_or("the order key".into(), shown);
        let is = format!("{name} is {}", a_type(&key.ty));
        match (&size.distance, &key.ty) {
            (_, Type::Bool | Type::Text) => Err(self.explained(
                size.error(format!("{typed} needs a time or a number to measure, but {is}")),
                [key],
            )),
            (Distance::Number(_), ty) if ty.is_number() => Ok(size.distance.clone()),
            (number @ Distance::Number(_), _) if magnitude(number) == 0.0 => Ok(Distance::Time(Span::ZERO)),
            (Distance::Number(number), ty) => {
                let unit = if *ty == Type::Date { "d" } else { "m" };
                Err(size
                    .error(format!("{typed} needs a unit, because {is}"))
                    .with_hint(format!("such as `{number}{unit}`")))
            }
            (Distance::Time(_), ty) if ty.is_number() => {
                let column = quote_name(key.as_column().unwrap_or("COLUMN"));
                Err(size
                    .error(format!("{typed} is a duration, but {is}"))
                    .with_hint(format!("if it counts time, say in what: `cast {column} timestamp unit ms`")))
            }
            (Distance::Time(span), Type::Date) if span.nanos % NANOS_PER_DAY != 0 => {
                let minutes = span.nanos / 60_000_000_000;
                let months = if span.to_string() == format!("{minutes}m") { minutes } else { 1 };
                let short =
                    if span.rough_nanos().abs() < NANOS_PER_DAY { "under a day" } else { "not whole days" };
                Err(size
                    .error(format!("{typed} is {short}, but {is}"))
                    .with_hint(format!("for months, write `{months}mo`")))
            }
            (Distance::Time(span), Type::Date) => {
                let days = span.days + (span.nanos / NANOS_PER_DAY) as i64;
                Ok(Distance::Time(Span { days, nanos: 0, ..*span }))
            }
            (Distance::Time(span), Type::Duration(_)) if span.months != 0 => {
                Err(size.error(format!("{typed} has no fixed length, and {is}")))
            }
            (Distance::Time(_), _) => Ok(size.distance.clone()),
        }
    }
}
