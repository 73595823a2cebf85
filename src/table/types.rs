//! The types of values. Int, decimal, date, timestamp and duration are all scaled integers.

use std::fmt;

use crate::base::time::{NANOS_PER_DAY, Precision, Zone};

/// The most digits that an int or a decimal holds.
pub const MAX_DIGITS: u8 = 38;
pub const MAX_EXACT: i128 = pow10(MAX_DIGITS) - 1;

pub const fn pow10(power: u8) -> i128 {
    10i128.pow(power as u32)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    /// Up to 38 digits.
    Int,
    /// Up to 38 digits, this many (1 or more) of them after the point.
    Decimal(u8),
    Float,
    Text,
    /// Days since 1970-01-01.
    Date,
    /// Ticks since 1970-01-01: a clock reading when plain, an instant (UTC) when zoned.
    Timestamp(Precision, Option<Zone>),
    Duration(Precision),
}

impl Type {
    /// The exact number type with this many places.
    pub fn exact(scale: u8) -> Self {
        if scale == 0 { Self::Int } else { Self::Decimal(scale) }
    }

    /// The places of an int or a decimal.
    pub fn scale(&self) -> Option<u8> {
        match self {
            Self::Int => Some(0),
            Self::Decimal(scale) => Some(*scale),
            _ => None,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Decimal(_) | Self::Float)
    }

    /// A date or a timestamp.
    pub fn is_time(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp(..))
    }

    pub fn zone(&self) -> Option<&Zone> {
        match self {
            Self::Timestamp(_, zone) => zone.as_ref(),
            _ => None,
        }
    }

    /// That of a timestamp or a duration. Other types become one of microseconds.
    pub fn precision(&self) -> Precision {
        match self {
            Self::Timestamp(precision, _) | Self::Duration(precision) => *precision,
            _ => Precision::Micro,
        }
    }

    /// The nanoseconds in one stored unit of a date, a timestamp or a duration.
    pub fn tick_nanos(&self) -> Option<i128> {
        match self {
            Self::Date => Some(NANOS_PER_DAY),
            Self::Timestamp(precision, _) | Self::Duration(precision) => Some(precision.nanos().into()),
            _ => None,
        }
    }

    /// The type in which values of both types can meet. A date or a plain timestamp that meets a
    /// zoned one is read as local to that zone; of two zones the first is kept.
    pub fn common(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            (a, b) if a == b => a.clone(),
            (a, b) if a.is_number() && b.is_number() => match a.scale().zip(b.scale()) {
                Some((a, b)) => Self::exact(a.max(b)),
                None => Self::Float,
            },
            (Self::Date, time @ Self::Timestamp(..)) | (time @ Self::Timestamp(..), Self::Date) => {
                time.clone()
            }
            (Self::Timestamp(a, zone), Self::Timestamp(b, second)) => {
                Self::Timestamp(*a.max(b), zone.as_ref().or(second.as_ref()).cloned())
            }
            (Self::Duration(a), Self::Duration(b)) => Self::Duration(*a.max(b)),
            _ => return None,
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Decimal(_) => "decimal",
            Self::Float => "float",
            Self::Text => "text",
            Self::Date => "date",
            Self::Timestamp(..) => "timestamp",
            Self::Duration(_) => "duration",
        }
    }
}

/// The name, and the zone if there is one.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.zone().map_or(Ok(()), |zone| write!(f, " {}", zone.name()))
    }
}
