//! Functions of dates and timestamps. A zoned time is read on its own zone's clock.

use super::Takes::{Date, Int, Quoted, Time, TimeFormat, TimeOfDay};
use super::arrays::Site;
use super::arrays::calendar::{OUT_OF_RANGE, by_day, dates, limits, strftime, whole_units};
use super::arrays::lanes::{self, at, exact_with, exact_zip, len_of, nulls_of};
use super::arrays::rounding::Rounding;
use super::arrays::text::Texts;
use super::spelling::{all_refused, refused, spelled};
use super::{Call, Misfit, PlainFunction, Spellings};
use crate::base::error::Result;
use crate::base::time::{NANOS_PER_SECOND, Span, Strftime, Unit, calendar};
use crate::table::literal::unit_after;
use crate::table::{Array, Type};

rows! {
    YEAR = PlainFunction {
        names: &["year"], parameters: "time", summary: "the calendar year",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, |day| parts(day).0.into()),
        code: |_| field("year", "year", "year"),
    };
    ISO_YEAR = PlainFunction {
        names: &["isoyear"], parameters: "time", summary: "the year that the ISO week belongs to",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, |day| parts(thursday(day)).0.into()),
        code: |_| field("isocalendar().year", "iso_year", "isoyear").spark("extract(yearofweek FROM {0})"),
    };
    QUARTER = PlainFunction {
        names: &["quarter"], parameters: "time", summary: "1 to 4",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, |day| parts(day).1.div_ceil(3).into()),
        code: |_| field("quarter", "quarter", "quarter"),
    };
    MONTH = PlainFunction {
        names: &["month"], parameters: "time", summary: "1 to 12",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, |day| parts(day).1.into()),
        code: |_| field("month", "month", "month"),
    };
    WEEK = PlainFunction {
        names: &["week"], parameters: "time", summary: "the ISO week, 1 to 53",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, |day| (ordinal(thursday(day)) + 6) / 7),
        code: |_| field("isocalendar().week", "week", "week").spark("weekofyear({0})"),
    };
    DAY = PlainFunction {
        names: &["day"], parameters: "time", summary: "the day of the month",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, |day| parts(day).2.into()),
        code: |_| field("day", "day", "day"),
    };
    WEEKDAY = PlainFunction {
        names: &["weekday", "isodow"], parameters: "time", summary: "1 for Monday to 7 for Sunday",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, weekday),
        code: |_| field("isocalendar().day", "weekday", "isodow").spark("extract(dow_iso FROM {0})"),
    };
    DAY_OF_YEAR = PlainFunction {
        names: &["dayofyear", "doy"], parameters: "time", summary: "1 to 366",
        takes: &[Date], gives: |_| Ok(Type::Int),
        body: |x, site| date_field(&x[0], site, ordinal),
        code: |_| field("day_of_year", "ordinal_day", "dayofyear").postgres("CAST(extract(doy FROM {0}) AS BIGINT)"),
    };
    HOUR = PlainFunction {
        names: &["hour"], parameters: "time", summary: "0 to 23",
        takes: &[TimeOfDay], gives: |_| Ok(Type::Int),
        body: |x, site| clock_field(&x[0], 3600, 24, site),
        code: |_| field("hour", "hour", "hour"),
    };
    MINUTE = PlainFunction {
        names: &["minute"], parameters: "time", summary: "0 to 59",
        takes: &[TimeOfDay], gives: |_| Ok(Type::Int),
        body: |x, site| clock_field(&x[0], 60, 60, site),
        code: |_| field("minute", "minute", "minute"),
    };
    SECOND = PlainFunction {
        names: &["second"], parameters: "time", summary: "whole seconds, 0 to 59",
        takes: &[TimeOfDay], gives: |_| Ok(Type::Int),
        body: |x, site| clock_field(&x[0], 1, 60, site),
        code: |_| field("second", "second", "second").postgres("CAST(floor(extract(second FROM {0})) AS BIGINT)"),
    };
    DAY_NAME = PlainFunction {
        names: &["dayname"], parameters: "time", summary: "such as 'Monday'",
        takes: &[Date], gives: |_| Ok(Type::Text),
        body: |x, site| name_of(&x[0], DAY_NAMES, weekday, site),
        code: |_| name_code("day", "%A", "FMDay", "EEEE"),
    };
    MONTH_NAME = PlainFunction {
        names: &["monthname"], parameters: "time", summary: "such as 'January'",
        takes: &[Date], gives: |_| Ok(Type::Text),
        body: |x, site| name_of(&x[0], MONTH_NAMES, |day| parts(day).1.into(), site),
        code: |_| name_code("month", "%B", "FMMonth", "MMMM"),
    };
    LAST_DAY = PlainFunction {
        names: &["last_day"], parameters: "time", summary: "the last day of the month",
        takes: &[Time], gives: |_| Ok(Type::Date),
        body: |x, site| Ok(by_day(&dates(&x[0], site)?, Type::Date, last_day)),
        code: |_| spelled(
            "({0}.dt.normalize() + pd.offsets.MonthEnd(0)).astype({type})",
            "{0}.dt.month_end().cast({type})",
            "last_day({0})",
        )
        .postgres("CAST(date_trunc('month', {0}) + INTERVAL '1 month -1 day' AS DATE)"),
    };
    DATE_DIFF = PlainFunction {
        names: &["date_diff", "datediff"], parameters: "'unit', start, end",
        summary: "how many times the year, month, day, hour and so on changes between them; for weeks, the whole weeks in those days",
        takes: &[Quoted("a unit"), Date, Date],
        gives: |call| unit_after("", call.text(0).unwrap_or_default()).map(|_| Type::Int).map_err(|error| Misfit(0, error)),
        body: date_diff,
        // Lowering spells it out in arithmetic where this will not do.
        code: |_| spelled("", "", "date_diff({0}, {1}, {2})"),
    };
    ADD_MONTHS = PlainFunction {
        names: &["add_months"], parameters: "time, n", summary: "n months later, on the same day or else the month's last",
        takes: &[Date, Int], gives: |call| Ok(call.ty(0).clone()),
        body: |x, site| add_months(&x[0], &x[1], site),
        code: |call| {
            let lacking = refused("is given no count of months from a column", "add a duration that is written out, such as `3mo`");
            let moved = if call.ty(0).zone().is_some() { lacking.clone() } else { "CAST({0} + {1:int} * INTERVAL '1 month' AS {type})".into() };
            spelled(lacking.clone(), lacking.clone(), moved).spark(lacking)
        },
    };
    MAKE_DATE = PlainFunction {
        names: &["make_date"], parameters: "year, month, day", summary: "that date",
        takes: &[Int, Int, Int], gives: |_| Ok(Type::Date),
        body: |x, site| make_date([&x[0], &x[1], &x[2]], site),
        code: |_| spelled(
            "pd.to_datetime(pd.DataFrame(dict(year={0}, month={1}, day={2})).dropna()).reindex({0}.index).astype({type})",
            "pl.date({0}, {1}, {2})",
            "make_date({0:int}, {1:int}, {2:int})",
        ),
    };
    STRFTIME = PlainFunction {
        names: &["strftime"], parameters: "time, 'format'", summary: "the time as text, such as '%Y-%m'",
        takes: &[Time, TimeFormat],
        gives: |call| match Strftime::new(call.text(1).unwrap_or_default(), call.ty(0).zone()) {
            Ok(_) => Ok(Type::Text),
            Err(error) => Err(Misfit(1, error)),
        },
        body: |x, site| strftime(&x[0], Texts::of(&x[1])?.at(0), site),
        code: strftime_code,
    };
}

const DAY_NAMES: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";
const MONTH_NAMES: &str =
    "January February March April May June July August September October November December";

/// `number` counts the names from 1.
fn name_of(x: &Array, names: &str, number: fn(i64) -> i64, site: &Site) -> Result<Array> {
    let codes = lanes::map(&date_field(x, site, number)?.to_i128(), |number| number.max(1) as u32 - 1);
    Ok(Array::texts(names.split(' ').map(Some)).take(&codes).masked(x.nulls()))
}

fn name_code(part: &str, polars: &str, postgres: &str, spark: &str) -> Spellings {
    let (pandas, polars) =
        (format!("{{0}}.dt.{part}_name().astype({{type}})"), format!(r#"{{0}}.dt.strftime("{polars}")"#));
    spelled(pandas, polars, format!("{part}name({{0}})"))
        .postgres(format!("to_char({{0}}, '{postgres}')"))
        .spark(format!("date_format({{0}}, '{spark}')"))
}

fn last_day(day: i64) -> i64 {
    (day..day + 31).find(|day| calendar::is_month_end(*day)).unwrap_or(day)
}

/// Days and longer units follow the local calendar, and shorter ones elapsed time.
fn date_diff(arguments: &[Array], site: &Site) -> Result<Array> {
    let unit = unit_after("", Texts::of(&arguments[0])?.at(0))?;
    let count = |x: &Array| match (unit.span().months, x.ty().tick_nanos().unwrap_or(1)) {
        (0, _) if unit >= Unit::Day => dates(x, site),
        (0, tick) if tick > unit.span().nanos => whole_units(x, unit.span().nanos, &Type::Int, site),
        (0, tick) => Rounding::Down.divide(x, unit.span().nanos / tick, &Type::Int, site),
        (months, _) => {
            let month = |day| i64::from(parts(day).0) * 12 + i64::from(parts(day).1) - 1;
            Ok(by_day(&dates(x, site)?, Type::Int, |day| month(day) / months))
        }
    };
    let ty = arguments[1].ty().common(arguments[2].ty()).unwrap_or(Type::Date);
    let (start, end) = (count(&arguments[1].widened(&ty)?)?, count(&arguments[2].widened(&ty)?)?);
    let units = exact_zip([&end, &start], &Type::Int, site, i64::checked_sub, i128::checked_sub)?;
    match unit {
        Unit::Week => exact_with(&units, 7, &Type::Int, site, i64::checked_div, i128::checked_div),
        _ => Ok(units),
    }
}

/// A part of a time, by its name in each.
fn field(pandas: &str, polars: &str, sql: &str) -> Spellings {
    let (pandas, polars) =
        (format!("{{0}}.dt.{pandas}.astype({{type}})"), format!("{{0}}.dt.{polars}().cast({{type}})"));
    spelled(pandas, polars, format!("{sql}({{0}})"))
        .postgres(format!("CAST(extract({sql} FROM {{0}}) AS BIGINT)"))
}

fn date_field(x: &Array, site: &Site, of_day: fn(i64) -> i64) -> Result<Array> {
    Ok(by_day(&dates(x, site)?, Type::Int, of_day))
}

fn parts(day: i64) -> (i32, u32, u32) {
    calendar::parts(day).unwrap_or_default()
}

fn weekday(day: i64) -> i64 {
    (day - calendar::FIRST_MONDAY).rem_euclid(7) + 1
}

/// An ISO week belongs to the year of its Thursday.
fn thursday(day: i64) -> i64 {
    day + 4 - weekday(day)
}

fn ordinal(day: i64) -> i64 {
    day + 1 - calendar::days_from(parts(day).0, 1, 1).unwrap_or(day)
}

fn strftime_code(call: &Call) -> Spellings {
    if call.ty(0).tick_nanos() == Some(1) && call.text(1).is_some_and(|format| format.contains("%f")) {
        return all_refused("would leave the nanoseconds out of `%f`", "write the format without it");
    }
    spelled("{0}.dt.strftime({1}).astype({type})", "{0}.dt.strftime({1})", "strftime({0}, {1})")
        .postgres("to_char({0}, {1})")
        .spark("date_format({0}, {1})")
}

/// The hour, minute or second: a unit of `seconds`, which starts again after `cycle`.
fn clock_field(x: &Array, seconds: i128, cycle: i128, site: &Site) -> Result<Array> {
    let units = whole_units(x, seconds * NANOS_PER_SECOND, &Type::Int, site)?;
    exact_with(&units, cycle, &Type::Int, site, i64::checked_rem_euclid, i128::checked_rem_euclid)
}

fn make_date(parts: [&Array; 3], site: &Site) -> Result<Array> {
    let (len, columns) = (len_of(parts), parts.map(Array::to_i128));
    let parts_at = |row| columns.each_ref().map(|column| at(column, row));
    let date = |row| {
        let [year, month, day] = parts_at(row);
        calendar::days_from(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
            .map(i128::from)
    };
    lanes::exact_by_row(&Type::Date, len, nulls_of(&parts), date).map_err(|row| {
        let [year, month, day] = parts_at(row);
        site.fault(row, len, format_args!("there is no date {year:04}-{month:02}-{day:02}"))
    })
}

fn add_months(times: &Array, months: &Array, site: &Site) -> Result<Array> {
    let (len, ty, tick) = (len_of([times, months]), times.ty(), times.ty().tick_nanos().unwrap_or(1));
    let (ticks, counts) = (times.to_i128(), months.to_i128());
    let moved = |row| {
        let count =
            i64::try_from(at(&counts, row)).ok().filter(|count| count.abs() < 12 * Span::MAX_YEARS)?;
        let nanos = Unit::Month.span().times(count)?.added_to(at(&ticks, row) * tick, ty.zone())?;
        Some(nanos.div_euclid(tick)).filter(|moved| limits(ty).contains(moved))
    };
    lanes::exact_by_row(ty, len, nulls_of(&[times, months]), moved)
        .map_err(|row| site.fault(row, len, OUT_OF_RANGE))
}
