//! Literals: what they turn into beside a value of another type.

use super::{Binder, Within};
use crate::base::error::{Error, Result};
use crate::io::too_long_for_float;
use crate::lang::amount;
use crate::lang::syntax::{Node, TypeName, shown};
use crate::plan::{Expr, ExprKind};
use crate::table::{MAX_EXACT, Scalar, Schema, Type, Value, pow10};

/// A null takes the type `ty`, and text is read as a time or a duration if `ty` is one.
pub fn coerced(expr: Expr, ty: &Type) -> Result<Expr> {
    let ExprKind::Literal(literal) = &expr.kind else { return Ok(expr) };
    Ok(Expr::literal(match (&literal.value, ty) {
        (Value::Null, _) => Scalar::null(ty.clone()),
        (Value::Text(text), Type::Duration(_)) => amount::duration_value(amount::duration(text)?)?,
        (Value::Text(text), _) if ty.is_time() => amount::time_value(amount::written_time(text)?, ty.zone()),
        _ => return Ok(expr),
    }))
}

/// A literal's cast, if it plainly fits, so that `values` can hold it. The engine does the rest.
pub fn cast_constant(literal: &Scalar, to: &TypeName) -> Option<Scalar> {
    let value = match (&literal.value, &to.ty) {
        (Value::Null, ty) => return Some(Scalar::null(ty.clone())),
        (Value::Text(text), Type::Float) => {
            let is_word = !text.contains(|c: char| c.is_ascii_digit());
            return text.parse().ok().filter(|float: &f64| is_word || float.is_normal()).map(Scalar::float);
        }
        (Value::Text(text), Type::Duration(_)) => {
            amount::duration(text).and_then(amount::duration_value).ok()?
        }
        (Value::Text(text), ty) if ty.is_time() => amount::time_value(amount::written_time(text).ok()?, None),
        _ => literal.clone(),
    };
    // `timestamp` and `duration` name no zone and no precision, so the value keeps its own.
    if value.ty.name() == to.ty.name() && !to.ty.is_number() {
        return Some(value);
    }
    (value.ty.common(&to.ty)? == to.ty).then(|| rounded_up_to(&value, &to.ty).ok())?
}

/// One typed-in column, in the type that all its values share. Text that all spells times is times.
pub fn common_values(binder: &Binder, nodes: &[&Node]) -> Result<Vec<Scalar>> {
    let mut exprs: Vec<Expr> =
        nodes.iter().map(|node| binder.constant(node).map(Expr::literal)).collect::<Result<_>>()?;
    let times: Result<Vec<Expr>> = exprs.iter().map(|expr| coerced(expr.clone(), &Type::Date)).collect();
    if let Some(times) = times.ok().filter(|times| times.iter().all(|time| time.ty.is_time())) {
        exprs = if times.iter().all(Expr::is_null_literal) { exprs } else { times };
    }
    let ty = binder.unified(&mut exprs, nodes.iter().copied())?;
    let widened = |(expr, node): (&Expr, &&Node)| {
        let ExprKind::Literal(value) = &expr.kind else { return Ok(Scalar::null(ty.clone())) };
        if ty == Type::Float && too_long_for_float(&value.to_array()).is_some() {
            let error = Error::new(format!("{value} has more digits than the floats beside it can hold"));
            return Err(error
                .with_hint("write them all as exact numbers, or add `::float` to round it")
                .at(node.place.clone()));
        }
        rounded_up_to(value, &ty).map_err(|error| error.at(node.place.clone()))
    };
    exprs.iter().zip(nodes).map(widened).collect()
}

/// The least value of type `ty` that is not below `value`, which is a number or a time as `ty` is.
pub fn rounded_up_to(value: &Scalar, ty: &Type) -> Result<Scalar> {
    let too_large = || Error::new(format!("{} does not fit {}", shown(&value.to_string()), ty.name()));
    let (count, numerator, denominator) = match (&value.value, value.ty.tick_nanos().zip(ty.tick_nanos())) {
        (Value::Null, _) => return Ok(Scalar::null(ty.clone())),
        _ if value.ty == *ty => return Ok(value.clone()),
        _ if *ty == Type::Float => return value.as_f64().map(Scalar::float).ok_or_else(too_large),
        (Value::Exact(ticks), Some((from, to))) => {
            let nanos = match (value.ty.zone(), ty.zone()) {
                (None, Some(zone)) => zone.instant_nanos(ticks * from),
                (Some(zone), None) => zone.local_nanos(ticks * from),
                _ => ticks * from,
            };
            (nanos, 1, to)
        }
        (Value::Exact(count), None) => {
            let (from, to) = value.ty.scale().zip(ty.scale()).ok_or_else(too_large)?;
            (*count, pow10(to.saturating_sub(from)), pow10(from.saturating_sub(to)))
        }
        _ => return Err(too_large()),
    };
    let scaled =
        count.checked_mul(numerator).filter(|scaled| scaled.abs() <= MAX_EXACT).ok_or_else(too_large)?;
    Ok(Scalar::exact(ty.clone(), -(-scaled).div_euclid(denominator)))
}

impl Binder<'_> {
    /// An expression that uses no column.
    pub fn without_columns(&self, node: &Node) -> Result<Expr> {
        self.on(Schema::default()).expr(node, Within::Inner("a value"))
    }

    /// A literal, perhaps with a sign.
    pub fn constant(&self, node: &Node) -> Result<Scalar> {
        let ExprKind::Literal(value) = self.without_columns(node)?.kind else {
            return Err(Error::new("a plain value must stand here").at(node.place.clone()));
        };
        Ok(value)
    }

    /// A literal that can meet values of type `ty`.
    pub fn constant_like(&self, node: &Node, ty: &Type) -> Result<Scalar> {
        let read =
            coerced(Expr::literal(self.constant(node)?), ty).map_err(|error| error.at(node.place.clone()))?;
        if let ExprKind::Literal(value) = read.kind
            && !value.is_null()
            && value.ty.common(ty).is_some()
        {
            return Ok(value);
        }
        let wanted = if ty.is_time() {
            "a date or a timestamp, like '2024-10-31'".into()
        } else {
            super::fits::a_type(ty)
        };
        Err(Error::new(format!("expected {wanted}, found {}", shown(self.typed(&node.place))))
            .at(node.place.clone()))
    }
}
