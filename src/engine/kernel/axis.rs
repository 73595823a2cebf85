//! Measuring along an order key: which key lies a given distance from another.
//!
//! Keys are compared as integers that rise with the order, whatever their type and direction.

use arrow_buffer::ScalarBuffer;

use super::keys::{ordered, unordered};
use crate::base::error::{Result, fail};
use crate::base::parallel;
use crate::base::time::{Offsets, Span};
use crate::plan::Distance;
use crate::table::{Array, Type, Value, Values, pow10};

/// A key's values as rising integers.
#[derive(Clone, Debug)]
pub enum Axis {
    Narrow(ScalarBuffer<i64>),
    Wide(ScalarBuffer<i128>),
}

impl Axis {
    pub fn new(key: &Array, descending: bool) -> Self {
        let flip = -i64::from(descending);
        match key.values() {
            Values::I64(values) if !descending => Self::Narrow(values.clone()),
            Values::I64(values) => Self::Narrow(parallel::map(values, |value| !value).into()),
            Values::F64(values) => Self::Narrow(parallel::map(values, |value| ordered(value) ^ flip).into()),
            _ => Self::Wide(parallel::map(&key.to_i128(), |value| value ^ i128::from(flip)).into()),
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> i128 {
        match self {
            Self::Narrow(keys) => keys[index].into(),
            Self::Wide(keys) => keys[index],
        }
    }

    /// The first index in `within` whose key is at least `target`, searching outwards from `near`.
    #[inline]
    pub fn seek(&self, within: std::ops::Range<usize>, near: usize, target: i128) -> usize {
        let (start, near) = (within.start, near.clamp(within.start, within.end) - within.start);
        start
            + match self {
                Self::Narrow(keys) => gallop(&keys[within], near, |key| i128::from(*key) < target),
                Self::Wide(keys) => gallop(&keys[within], near, |key| *key < target),
            }
    }
}

/// `partition_point`, at a cost that grows with the distance from `near` and not with the length.
#[inline]
pub(super) fn gallop<T>(items: &[T], near: usize, before: impl Fn(&T) -> bool) -> usize {
    let (mut low, mut high, mut stride) = (near, near, 1);
    while low > 0 && !before(&items[low - 1]) {
        (high, low, stride) = (low - 1, low.saturating_sub(stride), stride * 2);
    }
    while high < items.len() && before(&items[high]) {
        (low, high, stride) = (high + 1, items.len().min(high + stride), stride * 2);
    }
    low + items[low..high].partition_point(before)
}

/// Moves keys of an [`Axis`] by a distance. Clone it for each thread.
#[derive(Clone, Debug)]
pub enum Ruler {
    /// In stored units, rounded down and up; the two differ when the distance is finer than the key.
    Fixed {
        floor: i128,
        ceiling: i128,
    },
    Float {
        distance: f64,
        descending: bool,
    },
    Calendar {
        span: Span,
        tick: i128,
        offsets: Option<Offsets>,
        descending: bool,
    },
}

impl Ruler {
    /// `distance` counts along the order, so with `descending` a positive one leads to lesser keys.
    pub fn new(key: &Type, distance: &Distance, descending: bool) -> Result<Self> {
        let fixed = |amount: i128, per_unit: i128| Self::Fixed {
            floor: amount.div_euclid(per_unit),
            ceiling: -(-amount).div_euclid(per_unit),
        };
        Ok(match (distance, key.tick_nanos(), key.scale()) {
            (Distance::Time(span), Some(tick), _) => match span.fixed_nanos() {
                Some(nanos) if span.days == 0 || key.zone().is_none() => fixed(nanos, tick),
                _ if key.is_time() => {
                    let (span, offsets) =
                        (if descending { -*span } else { *span }, key.zone().map(|zone| zone.offsets()));
                    Self::Calendar { span, tick, offsets, descending }
                }
                _ => fail!("`{span}` has no fixed length, so it cannot be measured along a {key}"),
            },
            (Distance::Number(number), None, _) if *key == Type::Float => {
                let distance = number.as_f64().unwrap_or(0.0);
                Self::Float { distance: if descending { -distance } else { distance }, descending }
            }
            (Distance::Number(number), _, Some(scale)) => match (&number.value, number.ty.scale()) {
                (Value::Exact(amount), Some(places)) if places > scale => {
                    fixed(*amount, pow10(places - scale))
                }
                (Value::Exact(amount), Some(places)) => {
                    fixed(amount.saturating_mul(pow10(scale - places)).max(-i128::MAX), 1)
                }
                _ => {
                    let units = number.as_f64().unwrap_or(0.0) * pow10(scale) as f64;
                    Self::Fixed { floor: units.floor() as i128, ceiling: units.ceil() as i128 }
                }
            },
            _ => fail!("`{distance}` cannot be measured along a {key}"),
        })
    }

    /// The least key at the moved point or past it; with `after`, strictly past it.
    #[inline(always)]
    pub fn target(&mut self, key: i128, after: bool) -> i128 {
        let (floor, ceiling) = match self {
            Self::Fixed { floor, ceiling } => (key.saturating_add(*floor), key.saturating_add(*ceiling)),
            Self::Float { distance, descending } => {
                let flip = -i64::from(*descending);
                let moved = i128::from(ordered(unordered(key as i64 ^ flip) + *distance) ^ flip);
                (moved, moved)
            }
            Self::Calendar { span, tick, offsets, descending } => {
                let (floor, ceiling) =
                    by_calendar(if *descending { !key } else { key }, span, *tick, offsets.as_mut());
                if *descending { (!ceiling, !floor) } else { (floor, ceiling) }
            }
        };
        if after { floor.saturating_add(1) } else { ceiling }
    }
}

/// A time moved by a span, in ticks, rounded down and up.
fn by_calendar(time: i128, span: &Span, tick: i128, offsets: Option<&mut Offsets>) -> (i128, i128) {
    let beyond = span.rough_nanos().signum() * (i128::MAX / 2);
    let moved = span.added_with(time.saturating_mul(tick), offsets).unwrap_or(beyond);
    let floor = crate::base::time::floor_div(moved, tick);
    (floor, floor + i128::from(floor * tick != moved))
}
