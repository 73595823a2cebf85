//! What holds for every column of a source, and the readings that a column may have, in the order of trying.

use super::Cell;
use super::number::{self, Number};
use super::reading::{Hold, Reading};
use crate::base::time::iso::{self, Written};
use crate::base::time::spelled::Shape;
use crate::base::time::{Pattern, Zone};
use crate::io::{DateOrder, LoadOptions};
use crate::table::Type;

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub options: &'a LoadOptions,
    /// The decimal mark if no number settles it.
    pub usual_mark: u8,
    pub zone: &'a Zone,
    pub format: Option<&'a Pattern<'a>>,
    /// The unit that numbers must have, which is empty for none.
    pub unit: Option<&'a str>,
    /// Whether `5:30` is minutes and seconds, if the user has said.
    pub in_minutes: Option<bool>,
    /// A value that does not fit the type asked for is null, not an error.
    pub or_null: bool,
    /// The writer put every cell in quotes, and so had only `""` for a null.
    pub quotes_all: bool,
}

impl<'a> Rules<'a> {
    pub fn new(options: &'a LoadOptions, zone: &'a Zone) -> Self {
        Self {
            options,
            usual_mark: b'.',
            zone,
            format: None,
            unit: None,
            in_minutes: None,
            or_null: false,
            quotes_all: false,
        }
    }

    /// Whether a cell with nothing in it is text, and not null.
    #[inline]
    pub fn is_empty_text(&self, cell: Cell) -> bool {
        cell.quoted && !self.quotes_all
    }

    #[inline]
    pub fn is_named_null(&self, text: &[u8]) -> bool {
        self.options.nulls.iter().any(|null| null.as_bytes() == text)
    }

    /// Whether `null` names this number in any spelling: `-200` stands for `-200.0` too.
    pub(super) fn is_null_number(&self, number: &Number, mark: u8) -> bool {
        self.options.nulls.iter().any(|null| {
            number::parse(null.as_bytes(), if null.contains(',') { mark } else { b'.' }).is_some_and(|null| {
                !null.code && null.equals(number) && null.unit.is_none_or(|unit| number.unit == Some(unit))
            })
        })
    }

    pub(super) fn is_null_special(&self, float: f64) -> bool {
        let mut named = self.options.nulls.iter().filter_map(|null| number::special(null.as_bytes()));
        named.any(|null| null == float || null.is_nan() && float.is_nan())
    }

    pub(super) fn is_null_time(&self, written: Written) -> bool {
        let mut named = self.options.nulls.iter().filter_map(|null| iso::parse(null.as_bytes()));
        named.any(|null| {
            null.local_nanos() == written.local_nanos()
                && null.offset.is_none_or(|offset| written.offset == Some(offset))
        })
    }

    /// The readings to try. Unless a type is asked for, the last is text, which fits anything.
    pub fn candidates(&self, wanted: Option<&Type>) -> Vec<Reading> {
        let marks = match (self.options.decimal, self.usual_mark) {
            (Some(mark), _) => vec![mark],
            (None, b',') => vec![b',', b'.'],
            (None, _) => vec![b'.', b','],
        };
        let holds = &[Hold::Usual, Hold::Exact, Hold::Float][..if wanted.is_some() { 1 } else { 3 }];
        let numbers =
            marks.into_iter().flat_map(|mark| holds.iter().map(move |&hold| Reading::Number { mark, hold }));
        let orders = match self.options.date_order {
            None if self.format.is_none() => DateOrder::ALL.to_vec(),
            // Other columns may have years of four digits, at the end.
            Some(DateOrder::YearFirst) if wanted.is_none() => {
                vec![DateOrder::YearFirst, DateOrder::DayFirst, DateOrder::MonthFirst]
            }
            order => vec![order.unwrap_or(DateOrder::DayFirst)],
        };
        let times = |shape: Option<Shape>| {
            let ordered = matches!(shape, None | Some(Shape::Ordered(_)));
            let orders = orders.iter().take(if ordered { orders.len() } else { 1 });
            orders.flat_map(move |&order| [false, true].map(|zoned| Reading::Time { shape, order, zoned }))
        };
        let shapes =
            [Shape::YearFirst, Shape::Month, Shape::Named].into_iter().chain(b"/-.".map(Shape::Ordered));
        let duration = Reading::Duration { in_minutes: self.in_minutes.unwrap_or(false) };
        match wanted {
            None => (([Reading::Empty].into_iter().chain(numbers)).chain(shapes.map(Some).flat_map(times)))
                .chain([Reading::Bool, duration, Reading::Text])
                .collect(),
            Some(Type::Int | Type::Decimal(_) | Type::Float) => numbers.collect(),
            Some(Type::Date | Type::Timestamp(..)) => times(None).collect(),
            Some(Type::Bool) => vec![Reading::Bool],
            Some(Type::Duration(_)) => vec![duration],
            Some(Type::Text) => vec![Reading::Text],
        }
    }
}
