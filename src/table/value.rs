//! Single values, for literals, messages and screens. Kernels never make one for each row.

use std::fmt::{self, Write};
use std::sync::Arc;

use super::{Array, MAX_DIGITS, Type};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    /// An int, decimal, date, timestamp or duration, in its type's stored unit.
    Exact(i128),
    Float(f64),
    Text(Arc<str>),
}

/// A value with its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    pub ty: Type,
    pub value: Value,
}

/// The digits and places of a float's shortest spelling, which is the number that the user sees.
pub fn spelled_digits(value: f64) -> Option<(i128, i32)> {
    if value == value.trunc() && value.abs() < 1e15 {
        return Some((value as i128, 0));
    }
    let mut text = String::new();
    write!(text, "{value:e}").ok()?;
    let (digits, exponent) = text.split_once('e')?;
    let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    Some((digits.replace('.', "").parse().ok()?, places - exponent.parse::<i32>().ok()?))
}

impl Scalar {
    /// A number as digits and places, if a decimal can hold it.
    pub fn digits(&self) -> Option<(i128, u8)> {
        match self.value {
            Value::Exact(digits) => Some((digits, self.ty.scale()?)),
            Value::Float(value) => match spelled_digits(value)? {
                (digits, places @ ..0) => {
                    Some((digits.checked_mul(10i128.checked_pow(places.unsigned_abs())?)?, 0))
                }
                (digits, places) => (places < MAX_DIGITS.into()).then_some((digits, places as u8)),
            },
            _ => None,
        }
    }

    pub fn null(ty: Type) -> Self {
        Self { ty, value: Value::Null }
    }

    pub fn bool(value: bool) -> Self {
        Self { ty: Type::Bool, value: Value::Bool(value) }
    }

    pub fn exact(ty: Type, value: i128) -> Self {
        Self { ty, value: Value::Exact(value) }
    }

    pub fn int(value: impl Into<i128>) -> Self {
        Self::exact(Type::Int, value.into())
    }

    pub fn float(value: f64) -> Self {
        Self { ty: Type::Float, value: Value::Float(value) }
    }

    pub fn text(value: impl Into<Arc<str>>) -> Self {
        Self { ty: Type::Text, value: Value::Text(value.into()) }
    }

    pub fn is_null(&self) -> bool {
        self.value == Value::Null
    }

    /// The stored count of an int, a decimal or a time.
    pub fn as_exact(&self) -> Option<i128> {
        if let Value::Exact(value) = self.value { Some(value) } else { None }
    }

    /// A number's value, or a time's stored count.
    pub fn as_f64(&self) -> Option<f64> {
        match self.value {
            Value::Exact(value) => Some(super::scaled_to_f64(value, self.ty.scale().unwrap_or(0))),
            Value::Float(value) => Some(value),
            _ => None,
        }
    }

    pub fn negated(&self) -> Self {
        let value = match &self.value {
            Value::Exact(value) => Value::Exact(-value),
            Value::Float(value) => Value::Float(-value),
            other => other.clone(),
        };
        Self { ty: self.ty.clone(), value }
    }

    pub fn to_array(&self) -> Array {
        Array::from_values(self.ty.clone(), std::slice::from_ref(&self.value))
    }
}

/// As in CSV output, except that null is `null`.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_array().formatter().text(0).as_deref().unwrap_or("null"))
    }
}
