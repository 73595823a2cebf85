//! Says at which end `24/03/09` has its year, from how the rows run under each reading.
//!
//! Read the wrong way round, days that follow each other are years apart, and rows in order are not.

use super::column::Column;
use super::part::Data;
use super::reading::Reading;
use super::rules::Rules;
use super::scaled::per_unit;
use crate::base::time::calendar;
use crate::base::time::spelled::DateOrder::{self, *};
use crate::io::report::Report;

/// How many times further the rows must travel under one reading for the other to win.
const CLEARLY: i64 = 4;
/// Fewer steps than this could be in order by chance.
const ENOUGH_STEPS: i64 = 6;
/// The most days that a step takes, on average, in rows that are read the right way round.
const USUAL_STEP: i64 = 92;

/// The way from each row's day to the next.
#[derive(Default)]
struct Path {
    last: Option<i64>,
    forward: i64,
    back: i64,
    days: i64,
}

impl Path {
    fn visit(&mut self, day: i64) {
        let step = day - self.last.replace(day).unwrap_or(day);
        self.forward += i64::from(step > 0);
        self.back += i64::from(step < 0);
        self.days += step.abs();
    }

    fn steps(&self) -> i64 {
        self.forward + self.back
    }

    fn is_in_order(&self) -> bool {
        self.forward == 0 || self.back == 0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    First,
    Last,
    Either,
    /// Only a year first fits, and that gives dates which are all over the place.
    Neither,
}

/// The days of a column whose dates all have short years, and whether they have a time of day.
fn days(column: &Column) -> Option<(DateOrder, impl Iterator<Item = i64>, bool)> {
    let (Reading::Time { order, .. }, Data::Exact(scaled)) = (column.reading(), &column.builder.data) else {
        return None;
    };
    let values = column.builder.rows - column.builder.null_count;
    if values == 0 || order != YearFirst && column.builder.seen.short_years < values {
        return None;
    }
    let (nulls, per_day) = (column.builder.nulls(), per_unit(scaled.scale));
    // Zoned times are instants, which near midnight fall on another day than the one written.
    let mut offsets = column.builder.offsets.iter();
    let valid = scaled
        .iter()
        .enumerate()
        .filter(move |(row, _)| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
    let day = move |(_, ticks): (usize, i128)| {
        (ticks + i128::from(offsets.next().unwrap_or(0)) * per_day / 86_400).div_euclid(per_day) as i64
    };
    Some((order, valid.map(day), per_day > 1))
}

fn year_end(column: &Column) -> Option<End> {
    let (order, days, has_clock) = days(column)?;
    let (mut own, mut turned, mut marks_periods) = (Path::default(), Path::default(), !has_clock);
    if order == YearFirst {
        days.for_each(|day| own.visit(day));
        let is_likely = if own.steps() == 0 { has_clock } else { own.days < USUAL_STEP * own.steps() };
        return Some(if is_likely { End::First } else { End::Neither });
    }
    for days in days {
        if own.last == Some(days) {
            continue;
        }
        let (year, month, day) = calendar::parts(days)?;
        let (first, second) = if order == DayFirst { (day, month) } else { (month, day) };
        let Some(other) = calendar::days_from(2000 + first as i32, second, year as u32 % 100) else {
            return Some(End::Last);
        };
        // Yearly and monthly figures are dated on a month's first or last day.
        marks_periods &= day == 1 || calendar::parts(days + 1)?.2 == 1 || (month, day) == (2, 28);
        own.visit(days);
        turned.visit(other);
    }
    let has_enough = has_clock || column.builder.seen.settled || own.steps() >= ENOUGH_STEPS;
    let wins_by_span = turned.days * CLEARLY < own.days;
    let wins_by_order =
        turned.is_in_order() && !own.is_in_order() && own.steps() >= ENOUGH_STEPS && turned.days <= own.days;
    Some(if marks_periods || own.is_in_order() && !turned.is_in_order() || own.days * 2 < turned.days {
        End::Last
    } else if has_enough && (wins_by_span || wins_by_order) {
        End::First
    } else {
        End::Either
    })
}

/// Whether some column must be read again.
pub fn settle(columns: &mut [Column], rules: &Rules, report: &mut Report) -> bool {
    if rules.options.date_order.is_some() {
        return false;
    }
    let ends: Vec<Option<End>> =
        columns.iter().map(|column| if column.year_is_settled { None } else { year_end(column) }).collect();
    let others =
        super::settle::unanimous(ends.iter().flatten().filter(|end| matches!(end, End::First | End::Last)));
    for (column, end) in columns.iter_mut().zip(&ends) {
        let (Some(end), Reading::Time { shape, order, zoned }) = (end, column.reading()) else { continue };
        column.year_is_settled = true;
        match if *end == End::Either { others.unwrap_or(end) } else { end } {
            End::First if order != YearFirst => {
                column.read_again_as(Reading::Time { shape, order: YearFirst, zoned })
            }
            End::First | End::Last => {}
            End::Either => {
                report.year_is_open = true;
                let seen = &column.builder.seen;
                // Dots mean day first, and a column whose day and month are open gets a note of its own.
                if let Some(example) = seen
                    .formatted
                    .as_ref()
                    .filter(|text| seen.settled && text.as_bytes().get(2) != Some(&b'.'))
                {
                    let option = if column.name.is_empty() { "format yearfirst" } else { "yearfirst" };
                    report.warn(format!(
                        "`{example}` is read with its year last; if the year is first, add `{option}`"
                    ));
                }
            }
            End::Neither => {
                column.candidates = rules.candidates(column.wanted.as_ref());
                column
                    .candidates
                    .retain(|reading| !matches!(reading, Reading::Time { order: YearFirst, .. }));
                column.stale = true;
            }
        }
    }
    columns.iter().any(|column| column.stale)
}
