//! What the bounds of every window in a column share, and so need not repeat: their date, and their offset.

use crate::base::time::{NANOS_PER_DAY, NANOS_PER_SECOND};
use crate::table::{Column, Type};

/// A longer column is not looked through while a key waits, unless its values are at hand.
const QUICK_ROWS: usize = 200_000;
const DATE: usize = "2024-01-31".len();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shared {
    date: bool,
    offset: bool,
}

impl Shared {
    pub fn of(name: &str, column: &Column) -> Self {
        let is_bound = ["_start", "_end"].iter().any(|end| name.ends_with(end)) && column.len() > 1;
        let (Type::Timestamp(precision, zone), true) = (column.ty(), is_bound) else {
            return Self::default();
        };
        let values = if column.len() <= QUICK_ROWS { column.array().ok() } else { column.built() };
        let Some((first, last)) = values.and_then(|values| values.exact_range()) else {
            return Self::default();
        };
        let [first, last] = [first, last].map(|ticks| ticks * i128::from(precision.nanos()));
        let second = |nanos: i128| nanos.div_euclid(NANOS_PER_SECOND) as i64;
        let day = |nanos: i128| {
            zone.as_ref().map_or(nanos, |zone| zone.local_nanos(nanos)).div_euclid(NANOS_PER_DAY)
        };
        let offset = zone.as_ref().is_some_and(|zone| zone.period_at(second(first)).contains(&second(last)));
        Self { date: day(first) == day(last), offset }
    }

    /// Takes the shared parts off each text, and gives them for the heading.
    pub fn take_from(self, texts: &mut [Option<String>]) -> Option<String> {
        let mut taken = None;
        for text in texts.iter_mut().flatten().filter(|text| text.find(' ') == Some(DATE)) {
            let offset = text[DATE..]
                .find(['+', '-', 'Z'])
                .filter(|_| self.offset)
                .map(|at| text.split_off(DATE + at));
            let date = self.date.then(|| String::from_iter(text.drain(..=DATE)));
            taken = match (date, offset) {
                (None, None) => None,
                (date, offset) => Some(
                    (date.unwrap_or("timestamp ".into()) + &offset.unwrap_or_default()).trim_end().to_owned(),
                ),
            };
        }
        taken
    }
}
