//! Single values, for literals, messages and screens. Kernels never make one for each row.

use std::fmt;
use std::sync::Arc;

use super::{Array, Type};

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

impl Scalar {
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

    /// A number's value, or a time's stored count.
    pub fn as_f64(&self) -> Option<f64> {
        match self.value {
            Value::Exact(value) => Some(super::array::scaled_to_f64(value, self.ty.scale().unwrap_or(0))),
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
