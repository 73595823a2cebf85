//! Durations, the calendar, zones and window grids. Nothing here knows of tables.
//!
//! A point in time is a count from 1970-01-01: days for a date, else ticks of a [`Precision`].
//! chrono (calendars, formats) and jiff (zones) are used only in this folder.

pub mod calendar;
mod cursor;
mod grid;
pub mod iso;
mod lattice;
pub mod lengths;
mod offset;
mod pattern;
mod span;
pub mod spelled;
mod strftime;
mod zone;

pub use cursor::Cursor;
pub use grid::{Grid, GridKind};
pub use lattice::{Lattice, Length};
pub use offset::ZoneName;
pub use pattern::Pattern;
pub use span::{Span, Unit};
pub use strftime::Strftime;
pub use zone::{LocalTime, Offsets, Zone};

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_DAY: i128 = NANOS_PER_SECOND * SECONDS_PER_DAY as i128;

/// What a timestamp or a duration counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Precision {
    Micro,
    Nano,
}

impl Precision {
    pub const fn per_second(self) -> i64 {
        match self {
            Self::Micro => 1_000_000,
            Self::Nano => 1_000_000_000,
        }
    }

    pub const fn nanos(self) -> i64 {
        1_000_000_000 / self.per_second()
    }

    /// The coarsest precision that holds `nanos` exactly.
    pub const fn needed_for(nanos: i128) -> Self {
        if nanos % 1000 == 0 { Self::Micro } else { Self::Nano }
    }
}

/// Division that rounds down, by a positive `divisor`, in 64 bits where that will do.
#[inline]
pub fn floor_div(amount: i128, divisor: i128) -> i128 {
    match (i64::try_from(amount), i64::try_from(divisor)) {
        (Ok(amount), Ok(divisor)) => amount.div_euclid(divisor).into(),
        _ => amount.div_euclid(divisor),
    }
}
