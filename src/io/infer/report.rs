//! Gives judged columns their final types, and says what was decided.

use super::builder::Builder;
use super::column::{Column, Purpose};
use super::part::Data;
use super::passes::{Rows, misfit};
use super::reading::{Hold, Reading};
use super::reason::text_reason;
use super::rules::Rules;
use super::scaled::{DAYS, MICROS, NANOS};
use super::settle;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::time::spelled::Shape;
use crate::base::time::{Precision, Zone};
use crate::io::report::{Phrase, Report};
use crate::io::{DateOrder, TextReason, scan};
use crate::table::{Array, Type, Values};

/// A column that is not read for its values gives a stand-in of `rows` rows.
pub fn finish(
    columns: Vec<Column>,
    rows: usize,
    source: &dyn Rows,
    rules: &Rules,
    report: &mut Report,
    job: &Job,
) -> Result<Vec<Array>> {
    describe(&columns, rules, report);
    let mut arrays = Vec::with_capacity(columns.len());
    let first_labels = columns.first().and_then(|column| column.builder.first_texts());
    for mut column in columns {
        job.check()?;
        let misfits = std::mem::take(&mut column.builder.misfits);
        if let (Some((row, text)), Some(ty), false) = (misfits.first, &column.wanted, rules.or_null) {
            let error = misfit(source.row_number(row), &text, ty, rules.format.map(|format| format.text));
            return Err(match column.name.as_str() {
                "" => error,
                name => error.within(format!("column `{name}`")),
            });
        }
        if column.purpose != Purpose::Values {
            arrays.push(scan::unread(rows));
            continue;
        }
        let ty = exact_type(&mut column, rules, report)?;
        let first_batch = column.builder.first_texts();
        let array = column.builder.finish(ty)?;
        let reason = match column.reason {
            None if column.wanted.is_none() => {
                text_reason(&column.name, first_batch.as_ref().unwrap_or(&array), rules, report)
            }
            reason => reason,
        };
        report.reasons.extend(reason.map(|reason| TextReason { column: column.name, reason }));
        arrays.push(array);
    }
    if let Some((row, label)) = first_labels
        .as_ref()
        .or(arrays.first())
        .filter(|_| arrays.iter().any(|array| array.ty().is_number()))
        .and_then(inner_total)
    {
        report.warn(format!("row {} says `{label}`, and is kept as data", row + 1));
    }
    Ok(arrays)
}

/// The first row that is labelled as a total, other than the last, which has been judged as a footer.
fn inner_total(labels: &Array) -> Option<(usize, &str)> {
    let Values::Text(codes, dictionary) = labels.values() else { return None };
    let is_total = |label: &str| {
        ["total", "totals", "subtotal", "sub-total", "grand total"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(label))
    };
    let code = dictionary.iter().position(is_total)? as u32;
    let row = (0..codes.len().saturating_sub(1)).find(|row| codes[*row] == code && labels.is_valid(*row))?;
    Some((row, dictionary.get(code)))
}

/// The type of the exact values so far. Instants are in UTC, since it takes them all to find their zone.
pub fn stored_type(column: &Column) -> Type {
    let Data::Exact(scaled) = &column.builder.data else { return Type::Text };
    let precision = if scaled.scale == NANOS { Precision::Nano } else { Precision::Micro };
    match column.reading() {
        Reading::Duration { .. } => Type::Duration(precision),
        Reading::Time { .. } if scaled.scale == DAYS => Type::Date,
        Reading::Time { zoned, .. } => Type::Timestamp(precision, zoned.then(Zone::utc)),
        _ => Type::exact(scaled.scale),
    }
}

fn exact_type(column: &mut Column, rules: &Rules, report: &mut Report) -> Result<Type> {
    let least = match column.wanted {
        Some(Type::Decimal(_)) => 1,
        Some(Type::Timestamp(..)) => MICROS,
        _ => 0,
    };
    if let Data::Exact(scaled) = &mut column.builder.data {
        scaled.refine(least).ok_or_else(|| Error::new("a value needs more than 38 digits"))?;
    }
    let (ty, Builder { data, offsets, .. }) = (stored_type(column), &column.builder);
    let (&Type::Timestamp(precision, Some(_)), Data::Exact(scaled)) = (&ty, data) else { return Ok(ty) };
    let nulls = offsets.differ().then(|| column.builder.nulls()).flatten();
    let zone = offsets.zone(scaled, nulls.as_ref(), rules.zone);
    let subject = if column.name.is_empty() { "the times".into() } else { format!("`{}`", column.name) };
    match &zone {
        None => report.warn(format!("no time zone fits all the offsets in {subject}, so it shows UTC")),
        Some(zone) if offsets.differ() => {
            report.mention(format!("{subject} in {}, which fits its offsets", zone.name()))
        }
        Some(_) => {}
    }
    Ok(Type::Timestamp(precision, Some(zone.unwrap_or_else(Zone::utc))))
}

/// Reports the spellings met, and fills in the options that would choose them again.
fn describe(columns: &[Column], rules: &Rules, report: &mut Report) {
    let (mut marks, mut orders) = (Vec::new(), Vec::new());
    let mut with_nan = Vec::new();
    let say = |report: &mut Report, what: &str, example: &str| report.decide(Phrase::such_as(what, example));
    for column in columns {
        let seen = &column.builder.seen;
        match (column.reading(), &seen.formatted) {
            (Reading::Number { mark, hold }, formatted) => {
                if hold == Hold::Exact {
                    report.decide(format!(
                        "`{}` as exact numbers, since floats would lose digits",
                        column.name
                    ));
                }
                if let Some(nan) = seen.nan.as_ref().filter(|_| column.wanted.is_none()) {
                    with_nan.push((&column.name, nan));
                }
                if seen.settled || seen.open.is_some() {
                    marks.push(mark);
                }
                report.mark_is_open |= seen.open.is_some() && !seen.settled;
                match formatted {
                    Some(example) if seen.unit.as_ref().is_some_and(|(unit, _)| unit == "%") => {
                        say(report, "percentages as written", example)
                    }
                    Some(example) => say(report, "formatted numbers", example),
                    None => {}
                }
            }
            (Reading::Time { order: DateOrder::YearFirst, .. }, Some(example)) if seen.short_years > 0 => {
                orders.push(DateOrder::YearFirst);
                say(report, "year-first dates", example);
                if column.name.is_empty() && rules.options.date_order.is_none() {
                    report.warn(format!(
                        "`{example}` is read with its year first, going by the rows' order and span"
                    ));
                }
            }
            (Reading::Time { shape: Some(Shape::Ordered(_)) | None, order, .. }, Some(example))
                if seen.settled || seen.open.is_some() =>
            {
                orders.push(order);
                say(
                    report,
                    if order == DateOrder::DayFirst { "day-first dates" } else { "month-first dates" },
                    example,
                );
            }
            (Reading::Time { shape: Some(Shape::Month), .. }, Some(example)) => {
                say(report, "months as their first days", example)
            }
            (Reading::Time { .. }, Some(example)) => say(report, "formatted dates", example),
            (Reading::Duration { in_minutes: false }, _) if let Some(example) = &seen.lengths.first_pair => {
                say(report, "hours and minutes", example)
            }
            (Reading::Duration { .. }, Some(_)) => report.untidy("durations"),
            (Reading::Text, Some(_)) => report.untidy("accents that are not composed"),
            _ => {}
        }
        if let Some(marker) = &seen.marker {
            say(report, "words for missing values", marker);
        }
        if seen.spaced {
            report.untidy("spaces around values");
        }
        if let Some(quirk) = seen.quirk {
            report.untidy(quirk);
        }
    }
    if let Some((name, nan)) = with_nan.first() {
        report.warn(format!(
            "`{nan}` in `{name}` is a value, and makes any sum NaN; if it means missing, load with `null 'NaN'`"
        ));
    }
    report.proven_mark = settle::unanimous(settle::proven_marks(columns));
    let guessed = report.mark_is_open && report.proven_mark.is_none() && rules.options.decimal.is_none();
    let open_example = || {
        columns
            .iter()
            .find(|column| {
                matches!(column.reading(), Reading::Number { .. })
                    && !column.builder.seen.settled
                    && column.builder.seen.open.is_some()
            })?
            .builder
            .seen
            .open
            .clone()
    };
    if let Some(example) =
        open_example().filter(|example| guessed && (rules.usual_mark == b',' || example.contains(',')))
    {
        // Only `cast` reads a column that has no name.
        let option = if columns[0].name.is_empty() { "format" } else { "decimal" };
        let (taken, other) = if rules.usual_mark == b',' { ("comma", '.') } else { ("point", ',') };
        report.warn(format!("`{example}` is read with a decimal {taken}, since no number settles it; `{option} '{other}'` reads it the other way"));
    }
    if marks.contains(&b',') {
        report.decide("decimal comma");
    }
    report.decimal =
        settle::unanimous(marks.into_iter()).filter(|mark| *mark == b',' || rules.usual_mark == b',');
    report.date_order = settle::unanimous(orders.into_iter());
}
