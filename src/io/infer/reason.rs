//! Says why a column that is mostly numbers, dates or bools is text, and which `cast` forces it.

use super::look::{Look, look};
use super::reading::{Hold, Reader, Reading, Value};
use super::rules::Rules;
use super::scaled::{MICROS, NANOS};
use super::seen::Seen;
use super::{Cell, number, units};
use crate::base::quote::quote_name;
use crate::base::time::spelled;
use crate::base::words;
use crate::io::DateOrder;
use crate::io::report::Report;
use crate::table::{Array, Values, literal};

/// How many of a text column's values are asked whether it is mostly something else.
const POLLED: usize = 48;
/// How many are asked whether a `cast` would keep them.
const TRIED: usize = 4096;

/// For text that is mostly numbers, dates or bools: the first misfit, and the `cast` that forces it.
pub fn text_reason(name: &str, array: &Array, rules: &Rules, report: &mut Report) -> Option<String> {
    let Values::Text(codes, dictionary) = array.values() else { return None };
    let cell = |row: usize| Cell { text: dictionary.get(codes[row]).as_bytes(), quoted: true };
    let rows = || (0..array.len()).filter(|row| array.is_valid(*row));
    let spread = |count: usize| -> Vec<Cell> {
        let step = (array.len() - array.null_count()).div_ceil(count).max(1);
        match array.null_count() {
            0 => (0..array.len()).step_by(step).map(cell).collect(),
            _ => rows().step_by(step).map(cell).collect(),
        }
    };
    let polled: Vec<Cell> =
        spread(POLLED).into_iter().filter(|cell| look(cell.text) != Look::Missing).collect();
    let is_length = |cell: &Cell| literal::duration(&cell.to_text()).is_ok_and(|span| span.months == 0);
    if polled.first().is_some_and(|cell| look(cell.text) == Look::Text) && polled.iter().all(is_length) {
        let (example, typed) = (polled[0].to_text(), quote_name(name));
        return Some(format!(
            "`{name}` is text; if `{example}` is a length of time, use `cast {typed} duration`"
        ));
    }
    if let Some(example) = polled.iter().map(|cell| cell.to_text()).find(|text| is_finer_than_nanos(text)) {
        let (example, typed) = (words::excerpt(&example), quote_name(name));
        let reason = format!(
            "`{name}` is text, since `{example}` is finer than a nanosecond; before a `cast`, cut it with \
             `let {typed} = regexp_replace({typed}, '([.,]\\d{{9}})\\d+', '\\1')`"
        );
        report.warn(reason.clone());
        return Some(reason);
    }
    if polled.is_empty()
        || 2 * polled.iter().filter(|cell| look(cell.text) != Look::Text).count() < polled.len()
    {
        return None;
    }
    let reader = |reading: Reading| Reader { reading, wanted: None, rules };
    let is_code = |cell: &Cell| number::parse(cell.text, b'.').is_some_and(|number| number.code);
    let fitting =
        |reading: &Reading| polled.iter().filter(|cell| reader(*reading).fits(**cell, false)).count();
    let typed = rules.candidates(None).into_iter().filter(|reading| match reading {
        Reading::Number { hold, .. } => *hold == Hold::Usual,
        Reading::Time { order, .. } => *order != DateOrder::YearFirst || rules.options.date_order.is_some(),
        Reading::Bool | Reading::Duration { .. } => true,
        Reading::Empty | Reading::Text => false,
    });
    let best = typed.rev().max_by_key(fitting)?;
    let (mut seen, mut checked, mut kinds) =
        (Seen::default(), vec![false; dictionary.len()], Kinds::default());
    let mut breaks = |row: &usize| {
        !std::mem::replace(&mut checked[codes[*row] as usize], true)
            && (reader(best).value(cell(*row), false, &mut seen).map(|value| kinds.add(value)).is_none()
                || seen.mixed_units().is_some())
    };
    let first = rows().find(&mut breaks);
    let tried = spread(TRIED);
    let units = units::in_use(tried.iter().map(|cell| (cell.text, 1)));
    let in_other_units: usize = units.iter().skip(1).map(|unit| unit.rows).sum();
    let (mut kept, mut lost) = (0, 0);
    for cell in tried {
        match reader(best).value(cell, false, &mut seen) {
            Some(Value::Missing) => {}
            Some(value) => {
                kinds.add(value);
                kept += 1;
            }
            None if is_code(&cell) => kept += 1,
            None => lost += 1,
        }
    }
    let is_too_long = |cell: Cell| match best {
        Reading::Number { mark, .. } => {
            number::parse(cell.text, mark).is_some_and(|number| !number.code)
                && !reader(best).fits(cell, false)
        }
        _ => false,
    };
    seen.sure |= first.is_some();
    let first = first.filter(|row| !is_too_long(cell(*row)));
    kinds.float |= first.is_none();
    let (kind, format) = match best {
        Reading::Number { mark, .. } => {
            let kind = if kinds.float {
                "float"
            } else if kinds.fraction {
                "decimal"
            } else {
                "int"
            };
            (kind, if mark == b',' && (seen.settled || seen.open.is_some()) { " format ','" } else { "" })
        }
        Reading::Time { .. } => (if kinds.clock { "timestamp" } else { "date" }, ""),
        Reading::Bool => ("bool", ""),
        _ => ("duration", ""),
    };
    let cast = format!("cast {} {kind}{format}", quote_name(name));
    let reason = match first {
        None if !seen.sure || !matches!(best, Reading::Number { .. }) => return None,
        None => format!(
            "`{name}` is text, since no number type holds all its values unchanged; `{cast}` forces one"
        ),
        Some(row) if is_code(&cell(row)) => {
            return Some(format!(
                "`{name}` is text, since `{}` looks like a code; `{cast}` reads numbers",
                cell(row).to_text()
            ));
        }
        Some(row) => {
            let text = words::excerpt(&cell(row).to_text());
            let advice = if lost + 2 * in_other_units <= kept {
                format!("; `{cast} or null` forces it")
            } else {
                String::new()
            };
            format!("`{name}` is text, since row {} is `{text}`{advice}", row + 1)
        }
    };
    report.warn(reason.clone());
    Some(reason)
}

/// Whether `text` would be a time, but for the digits past the ninth of its fraction.
fn is_finer_than_nanos(text: &str) -> bool {
    let Some((whole, fraction)) = text.rsplit_once(['.', ',']) else { return false };
    let after = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_time = |text: &str| spelled::parse(text.as_bytes(), DateOrder::DayFirst).is_some();
    fraction.len() - after.len() > 9 && !is_time(text) && is_time(&format!("{whole}.0{after}"))
}

#[derive(Default)]
struct Kinds {
    fraction: bool,
    float: bool,
    clock: bool,
}

impl Kinds {
    fn add(&mut self, value: Value) {
        match value {
            Value::Exact(_, MICROS | NANOS) | Value::Zoned(..) => self.clock = true,
            Value::Exact(_, places) => self.fraction |= places > 0,
            Value::Float(_) => self.float = true,
            Value::Missing | Value::Bool(_) | Value::Unwanted => {}
        }
    }
}
