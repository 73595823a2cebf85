//! An axis of numbers or times, and round places to label on it.

use crate::base::time::{NANOS_PER_DAY, NANOS_PER_SECOND, calendar, iso};
use crate::table::{Scalar, Type};

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// Round steps from a second to two weeks, in seconds.
const CLOCK_STEPS: [i128; 21] = [
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 172_800,
    604_800, 1_209_600,
];

/// Places on it are what [`Array::to_f64`](crate::table::Array::to_f64) gives.
#[derive(Clone, Debug)]
pub struct Axis {
    pub ty: Type,
    pub low: f64,
    pub high: f64,
}

/// The least of 1, 2 and 5 times a power of ten that is at least `size`.
fn round_step(size: f64) -> f64 {
    let power = 10f64.powi(size.log10().floor() as i32);
    [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|step| *step >= size)
        .unwrap_or(10.0 * power)
}

impl Axis {
    /// An axis that holds the finite `values`, and has some length even if they are all equal.
    pub fn spanning(ty: &Type, values: impl Iterator<Item = f64>) -> Option<Self> {
        let finite = values.filter(|value| value.is_finite());
        let (low, high) = finite
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
        let unit = ty.tick_nanos().map_or((low.abs() / 1e6).max(1.0), |tick| (60e9 / tick as f64).max(1.0));
        let margin = if low == high { unit } else { 0.0 };
        (low <= high).then(|| Self { ty: ty.clone(), low: low - margin, high: high + margin })
    }

    /// How far along a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        // Halved, so that the difference of two huge floats is not infinite.
        (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0)
    }

    /// A place as a value of the axis' type.
    pub fn scalar(&self, place: f64) -> Scalar {
        match self.ty.tick_nanos() {
            Some(_) => Scalar::exact(self.ty.clone(), place.round() as i128),
            None => Scalar::float(place),
        }
    }

    /// The least round step that is at least `size`, in a time's stored unit.
    pub fn step(&self, size: f64) -> f64 {
        let Some(tick) = self.ty.tick_nanos().map(|tick| tick as f64) else {
            return round_step(size)
                .max(self.ty.scale().map_or(f64::MIN_POSITIVE, |scale| 10f64.powi(-i32::from(scale))));
        };
        let (nanos, day) = (size.max(1.0) * tick, NANOS_PER_DAY as f64);
        let on_clock =
            CLOCK_STEPS.iter().map(|seconds| (seconds * NANOS_PER_SECOND) as f64).find(|step| *step >= nanos);
        (if nanos <= 5e8 {
            round_step(nanos)
        } else {
            on_clock.unwrap_or_else(|| round_step(nanos / day) * day)
        }) / tick
    }

    /// Round places and their labels, about `most` of them or fewer.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let most = most.max(1);
        let size = self.high / most as f64 - self.low / most as f64;
        let step = self.step(size);
        let ticks = match self.ty.tick_nanos() {
            Some(tick) if self.ty.is_time() => {
                self.time_ticks(size * tick as f64, (step * tick as f64) as i128, tick, most)
            }
            tick => {
                let places = (-step.log10().floor()).max(0.0) as usize;
                let label = |place: f64| match tick {
                    Some(tick) => super::spelling::length(place.round() as i128 * tick),
                    None if place != 0.0 && (places > 9 || step >= 1e12) => {
                        format!("{place:.*e}", (place.abs() / step).log10().clamp(0.0, 15.0) as usize + 1)
                    }
                    None => format!("{place:.*}", if places > 9 { 0 } else { places }),
                };
                // Adding zero turns a negative zero into the usual one.
                let places = (0..=most).map(|index| ((self.low / step).ceil() + index as f64) * step + 0.0);
                places.filter(|place| place.is_finite()).map(|place| (place, label(place))).collect()
            }
        };
        ticks.into_iter().filter(|(place, _)| (-1e-9..=1.0 + 1e-9).contains(&self.share(*place))).collect()
    }

    /// Ticks on the local clock and calendar.
    fn time_ticks(&self, size: f64, step: i128, tick: i128, most: usize) -> Vec<(f64, String)> {
        let zone = self.ty.zone();
        let low = self.low as i128 * tick;
        let low = zone.map_or(low, |zone| zone.local_nanos(low));
        let place = |local: i128| zone.map_or(local, |zone| zone.instant_nanos(local)) as f64 / tick as f64;
        let month_name = |month: u32| MONTHS[month as usize - 1];
        let months = size / (30.44 * NANOS_PER_DAY as f64);
        if months > 0.46 {
            let step = [1, 2, 3, 6].into_iter().find(|step| *step as f64 >= months);
            let step = step.unwrap_or_else(|| 12 * round_step((months / 12.0).max(1.0)) as i64);
            let first = calendar::month_number(low.div_euclid(NANOS_PER_DAY) as i64).unwrap_or(0) + 1970 * 12;
            let tick = |index: i64| {
                let month = (first / step + index) * step;
                let (year, month) = ((month / 12) as i32, (month % 12) as u32 + 1);
                let label = if month == 1 { year.to_string() } else { month_name(month).into() };
                Some((place(i128::from(calendar::days_from(year, month, 1)?) * NANOS_PER_DAY), label))
            };
            return (0..=most as i64 + 1).filter_map(tick).collect();
        }
        let (step, monday) = (step.max(1), i128::from(calendar::FIRST_MONDAY) * NANOS_PER_DAY);
        let tick = |index: i128| {
            let local = ((low - monday).div_euclid(step) + index) * step + monday;
            let (_, month, day) = calendar::parts(local.div_euclid(NANOS_PER_DAY) as i64)?;
            let mut clock = Vec::new();
            let digits = iso::digits_needed((step % NANOS_PER_SECOND) as u32);
            iso::write_duration(&mut clock, local.rem_euclid(NANOS_PER_DAY), digits);
            let clock = String::from_utf8_lossy(&clock);
            let label = match local.rem_euclid(NANOS_PER_DAY) {
                0 => format!("{} {day}", month_name(month)),
                _ if step >= 60 * NANOS_PER_SECOND => clock[.."09:05".len()].to_owned(),
                _ => clock.into_owned(),
            };
            Some((place(local), label))
        };
        let mut ticks: Vec<_> = (0..=most as i128 + 1).filter_map(tick).collect();
        // A time that the clock skips falls on a later one, whose label is the true one.
        ticks.reverse();
        let mut least = f64::INFINITY;
        ticks.retain(|(place, _)| {
            let earlier = *place < least;
            least = least.min(*place);
            earlier
        });
        ticks.reverse();
        ticks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::time::{Precision, Zone};

    fn labels(ty: Type, low: f64, high: f64, most: usize) -> String {
        let ticks = Axis { ty, low, high }.ticks(most);
        ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn numbers_get_round_labels() {
        assert_eq!(labels(Type::Float, -0.13, 0.31, 5), "-0.1 | 0.0 | 0.1 | 0.2 | 0.3");
        assert_eq!(labels(Type::Int, 1.0, 3.0, 10), "1 | 2 | 3");
        assert_eq!(labels(Type::Float, f64::MIN, f64::MAX, 4), "-1.0e308 | 0 | 1.0e308");
    }

    #[test]
    fn times_follow_the_calendar_and_the_local_clock() {
        assert_eq!(labels(Type::Date, 19_600.0, 19_850.0, 4), "Oct | 2024 | Apr");
        let berlin = Type::Timestamp(Precision::Micro, Some(Zone::named("Europe/Berlin").unwrap()));
        let midnight = 1_711_839_600e6;
        assert_eq!(labels(berlin, midnight, midnight + 3.0 * 3600e6, 3), "Mar 31 | 01:00 | 03:00 | 04:00");
    }
}
