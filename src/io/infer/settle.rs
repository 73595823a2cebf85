//! Answers the questions that one cell cannot: which mark is the decimal one, whether the day
//! or the month comes first, and what a zone's name or `5:30` means.
//!
//! Each function says whether some column must be read again.

use super::column::Column;
use super::part::Data;
use super::reading::Reading;
use super::rules::Rules;
use crate::base::error::{Error, Result};
use crate::base::quote::quote_name;
use crate::base::time::Zone;
use crate::base::time::lengths::Pairs;
use crate::base::time::spelled::{DateOrder, Shape};
use crate::io::report::Report;

/// The one value that all of `answers` share.
pub fn unanimous<T: PartialEq>(mut answers: impl Iterator<Item = T>) -> Option<T> {
    answers.next().filter(|first| answers.all(|other| other == *first))
}

pub fn is_open(column: &Column) -> bool {
    column.builder.seen.open.is_some() && !column.builder.seen.settled
}

/// The marks of the columns that prove theirs.
pub fn proven_marks(columns: &[Column]) -> impl Iterator<Item = u8> {
    columns.iter().filter_map(|column| match column.reading() {
        Reading::Number { mark, .. } if column.builder.seen.settled && column.builder.seen.sure => Some(mark),
        _ => None,
    })
}

pub fn decimal_marks(columns: &mut [Column], rules: &Rules) -> bool {
    let mark = rules.options.decimal.or_else(|| unanimous(proven_marks(columns))).unwrap_or(rules.usual_mark);
    for column in columns.iter_mut().filter(|column| is_open(column) && column.candidates.len() > 1) {
        let has_mark =
            |reading: &Reading| matches!(reading, Reading::Number { mark: own, .. } if *own == mark);
        // Going back to a mark that has been tried would never end.
        if !has_mark(&column.reading())
            && column.candidates.iter().any(has_mark)
            && matches!(column.reading(), Reading::Number { .. })
        {
            column
                .candidates
                .retain(|reading| has_mark(reading) || !matches!(reading, Reading::Number { .. }));
            column.stale = true;
        }
    }
    columns.iter().any(|column| column.stale)
}

/// A column with no value that is surely a number or a date is text.
pub fn doubts(columns: &mut [Column]) -> bool {
    let typed = |column: &&mut Column| {
        column.wanted.is_none() && !matches!(column.reading(), Reading::Empty | Reading::Text)
    };
    for column in columns.iter_mut().filter(typed).filter(|column| !column.builder.seen.sure) {
        if let (Reading::Time { .. }, Some(example)) = (column.reading(), &column.builder.seen.formatted) {
            let (name, typed) = (&column.name, quote_name(&column.name));
            column.reason = Some(format!(
                "`{name}` is text, since `{example}` may be a version; `cast {typed} date` reads dates"
            ));
        }
        column.read_again_as(Reading::Text);
    }
    columns.iter().any(|column| column.stale)
}

fn fits_a_zone(column: &Column, rules: &Rules) -> bool {
    let Data::Exact(instants) = &column.builder.data else { return false };
    column.builder.offsets.zone(instants, column.builder.nulls().as_ref(), rules.zone).is_some()
}

/// Turns a column to text, and says why.
fn leave_as_text(column: &mut Column, why: &str, advice: &str, report: &mut Report) {
    let reason = format!("`{}` is text: {why}; {advice}", column.name);
    report.warn(reason.clone());
    column.reason = Some(reason);
    column.read_again_as(Reading::Text);
}

/// Refuses, or leaves as text, a column whose values each fit but may not mean what they were read as.
pub fn meanings(columns: &mut [Column], rules: &Rules, report: &mut Report) -> Result<bool> {
    for column in columns.iter_mut() {
        let (seen, name) = (
            &column.builder.seen,
            if column.name.is_empty() { "COLUMN".into() } else { quote_name(&column.name) },
        );
        let (why, advice) = match column.reading() {
            Reading::Number { .. } if let Some(why) = seen.mixed_units() => {
                if column.wanted.is_none() {
                    // It gets the note of any text that is mostly numbers.
                    column.read_again_as(Reading::Text);
                    continue;
                }
                (why, format!("`cast {name} decimal` goes by the commonest unit"))
            }
            Reading::Time { .. }
                if let Some(zone) =
                    seen.vague_zone.filter(|zone| zone.text() != "CST" || !seen.north_american) =>
            {
                let offsets =
                    Vec::from_iter(zone.meanings().map(|offset| Zone::fixed(offset).name().to_owned()));
                (
                    format!("`{}` could be {}", zone.text(), offsets.join(" or ")),
                    format!(
                        "say which before the `cast`, as in `let {name} = replace({name}, '{}', '{}')`",
                        zone.text(),
                        offsets[0]
                    ),
                )
            }
            Reading::Time { zoned: true, .. }
                if !seen.unlike_range && rules.format.is_none() && !fits_a_zone(column, rules) =>
            {
                (
                    "each time ends like `09:00-10:00`, which may be a start and an end".into(),
                    format!("if those are offsets, use `cast {name} timestamp format '%Y-%m-%d %H:%M%z'`"),
                )
            }
            Reading::Duration { in_minutes: false } if rules.in_minutes.is_none() => {
                let example = seen.lengths.first_pair.as_deref().unwrap_or_default();
                let why = format!("`{example}` could be minutes and seconds, or hours and minutes");
                let (minutes, hours) = if seen.lengths.is_mixed() {
                    ("unit m", "unit h")
                } else {
                    ("format '%M:%S'", "format '%H:%M'")
                };
                match seen.lengths.pairs() {
                    Pairs::Hours => continue,
                    Pairs::Minutes if column.wanted.is_some() => {
                        report.warn(format!("`{example}` is read as minutes and seconds"));
                        column.read_again_as(Reading::Duration { in_minutes: true });
                        continue;
                    }
                    Pairs::Minutes => (why, format!("`cast {name} duration` reads minutes and seconds")),
                    Pairs::Unknown => (
                        why,
                        format!("use `cast {name} duration {minutes}` or `cast {name} duration {hours}`"),
                    ),
                }
            }
            _ => continue,
        };
        match (&column.wanted, column.name.as_str()) {
            (None, _) => leave_as_text(column, &why, &advice, report),
            (Some(_), "") => return Err(Error::new(why).with_hint(advice)),
            (Some(_), name) => {
                return Err(Error::new(format!("column `{name}`: {why}"))
                    .with_hint(format!("load it as text; then {advice}")));
            }
        }
    }
    Ok(columns.iter().any(|column| column.stale))
}

pub fn date_orders(columns: &mut [Column], rules: &Rules, report: &mut Report) -> Result<bool> {
    let proven: Vec<(Option<Shape>, DateOrder)> =
        (columns.iter().filter(|column| column.builder.seen.settled))
            .filter_map(|column| match column.reading() {
                Reading::Time { shape, order, .. } => Some((shape, order)),
                _ => None,
            })
            .collect();
    let is_given = rules.options.date_order.is_some_and(|order| order != DateOrder::YearFirst);
    for column in columns.iter_mut().filter(|column| is_open(column) && !is_given) {
        let Reading::Time { shape, order, zoned } = column.reading() else { continue };
        let alike = proven.iter().filter(|(other, _)| *other == shape || other.is_none() || shape.is_none());
        let dotted = shape == Some(Shape::Ordered(b'.'));
        match unanimous(alike.map(|(_, order)| *order)).or(dotted.then_some(DateOrder::DayFirst)) {
            Some(answer) if answer == order => {}
            Some(order) => column.read_again_as(Reading::Time { shape, order, zoned }),
            None => {
                let example = column.builder.seen.open.as_deref().unwrap_or_default();
                let question = format!("nothing says whether `{example}` has the day or the month first");
                if column.wanted.is_some() {
                    return Err(Error::new(question).with_hint(match column.name.as_str() {
                        "" => "add `format dayfirst` or `format monthfirst`",
                        _ => "add `dayfirst` or `monthfirst`",
                    }));
                }
                let kind = if example.contains(':') { "timestamp" } else { "date" };
                let cast = format!("cast {} {kind} format", quote_name(&column.name));
                let year_first = if column.builder.seen.short_years > 0 {
                    format!(" or `{cast} yearfirst`")
                } else {
                    String::new()
                };
                report.order_is_open = true;
                leave_as_text(
                    column,
                    &question,
                    &format!("use `{cast} dayfirst` or `{cast} monthfirst`{year_first}"),
                    report,
                );
            }
        }
    }
    Ok(columns.iter().any(|column| column.stale))
}
