//! Other engines' functions of dates, whose spelling depends on a unit or a format among their arguments.

use super::dialect::filled;
use super::formats;
use crate::base::error::{Error, Place, Result};
use crate::base::time::Unit;
use crate::lang::syntax::{Name, Node, NodeKind};

/// The whole months from `a` to `b`, as MySQL and PostgreSQL count them.
const WHOLE_MONTHS: &str = "date_diff('month', a, b) - case \
    when date_diff('month', a, b) > 0 and day(b) * 86400 + epoch(b) - epoch(date(b)) < day(a) * 86400 + epoch(a) - epoch(date(a)) then 1 \
    when date_diff('month', a, b) < 0 and day(b) * 86400 + epoch(b) - epoch(date(b)) > day(a) * 86400 + epoch(a) - epoch(date(a)) then -1 \
    else 0 end";

/// The word that names a unit or a part of a date, bare or in quotes.
fn word(node: &Node) -> Option<String> {
    match &node.kind {
        NodeKind::Text(text) | NodeKind::Column(Name { text, .. }) => Some(text.to_lowercase()),
        _ => None,
    }
}

fn unit(node: &Node) -> Option<Unit> {
    match word(node)?.as_str() {
        "m" => Some(Unit::Month),
        "n" => Some(Unit::Minute),
        "ss" => Some(Unit::Second),
        "qq" => Some(Unit::Quarter),
        "ww" | "isoweek" => Some(Unit::Week),
        word => Unit::named(word),
    }
}

pub(super) fn spelled(name: &str, arguments: &[Node], place: &Place) -> Result<Option<Node>> {
    let fill = |template: &str, arguments: &[&Node]| {
        filled(template, &Vec::from_iter(arguments.iter().copied().cloned()), place)
    };
    let named = |unit: Unit| Node::text(unit.spellings()[1], place);
    Ok(Some(match (name, arguments) {
        ("interval", [amount, word]) if let Some(unit) = unit(word) => {
            super::times::interval(amount, unit, place)?
        }
        ("dateadd" | "date_add", [word, amount, time]) if let Some(unit) = unit(word) => {
            fill("a + b", &[time, &super::times::interval(amount, unit, place)?])?
        }
        // SQL Server counts the Sundays.
        ("datediff", [word @ Node { kind: NodeKind::Column(_), .. }, start, end])
            if unit(word) == Some(Unit::Week) =>
        {
            fill("((date(b) - weekday(b) % 7 - (date(a) - weekday(a) % 7)) / 7)::int", &[start, end])?
        }
        ("datediff" | "date_diff", [word, start, end] | [end, start, word])
            if let Some(unit) = unit(word) =>
        {
            fill("date_diff(a, b, c)", &[&named(unit), start, end])?
        }
        ("timestampdiff", [word, start, end]) | ("timestamp_diff", [end, start, word])
            if let Some(unit) = unit(word) =>
        {
            let template = match unit.span() {
                span if span.months == 0 => format!("trunc((epoch(b) - epoch(a)) / epoch({span}))::int"),
                span if span.months == 1 => WHOLE_MONTHS.into(),
                span => format!("trunc(({WHOLE_MONTHS}) / {})::int", span.months),
            };
            fill(&template, &[start, end])?
        }
        ("date_trunc", [time, word @ Node { kind: NodeKind::Column(_), .. }])
            if unit(time).is_none()
                && let Some(unit) = unit(word) =>
        {
            fill("date_trunc(a, b)", &[&named(unit), time])?
        }
        ("date_trunc", [word, time]) if let Some(unit) = unit(word) => {
            fill("date_trunc(a, b)", &[&named(unit), time])?
        }
        ("date_part" | "datepart" | "datename", [part, time]) if let Some(word) = word(part) => {
            part_of(name, &word, unit(part), time, place)?
        }
        ("strftime", [format, time, modifiers @ ..])
            if !modifiers.is_empty() || word(format).is_some_and(|format| format == "%s") =>
        {
            let time = formats::modified(time, modifiers, place)?;
            fill(
                if word(format).is_some_and(|format| format == "%s") {
                    "floor(epoch(b))::int"
                } else {
                    "strftime(a, b)"
                },
                &[format, &time],
            )?
        }
        ("date", [time, modifiers @ ..]) if !modifiers.is_empty() => {
            fill("date(a)", &[&formats::modified(time, modifiers, place)?])?
        }
        ("datetime", [time, modifiers @ ..]) => {
            fill("(a + 0d)::timestamp", &[&formats::modified(time, modifiers, place)?])?
        }
        (
            "to_char" | "date_format" | "format" | "to_date" | "to_timestamp" | "str_to_date",
            [value, Node { kind: NodeKind::Text(format), .. }],
        ) => formats::formatted(name, value, format, place)?,
        ("write_style" | "read_style", [value, style]) => {
            formats::styled(value, &super::print::expr(style), name == "write_style", place)?
        }
        _ => return Ok(None),
    }))
}

/// `extract`, and SQL Server's `datepart` and `datename`, whose weeks start on Sunday.
fn part_of(function: &str, word: &str, unit: Option<Unit>, time: &Node, place: &Place) -> Result<Node> {
    if let (NodeKind::Call(call), Some(unit @ (Unit::Year | Unit::Month))) = (&time.kind, unit)
        && call.name.text == "age"
        && let Some((end, start)) = time.children.first().zip(time.children.last())
    {
        let end = if time.children.len() == 1 { filled("date(now())", &[], place)? } else { end.clone() };
        let template = if unit == Unit::Year {
            format!("trunc(({WHOLE_MONTHS}) / 12)::int")
        } else {
            format!("({WHOLE_MONTHS}) % 12")
        };
        return filled(&template, &[start.clone(), end], place);
    }
    let template = match (function, word, unit) {
        ("datename", _, Some(Unit::Month)) => "monthname(a)".into(),
        ("datename", "weekday" | "dw" | "w", _) => "dayname(a)".into(),
        (_, "weekday" | "dw" | "dayofweek", _) if function != "date_part" => "weekday(a) % 7 + 1".into(),
        (_, "dow" | "dayofweek" | "weekday", _) => "weekday(a) % 7".into(),
        (_, "iso_week" | "isowk" | "isoww" | "isoweek", _) => "week(a)".into(),
        ("datepart" | "datename", _, Some(Unit::Week)) => {
            "floor((dayofyear(a) + weekday(date_trunc('year', a)) % 7 - 1) / 7)::int + 1".into()
        }
        (_, "dy", _) => "dayofyear(a)".into(),
        (_, "year_month", _) => "year(a) * 100 + month(a)".into(),
        (_, "decade", _) => "floor(year(a) / 10)::int".into(),
        (_, "isodow" | "doy" | "dayofyear" | "isoyear" | "epoch" | "date", _) => format!("{word}(a)"),
        (.., Some(unit)) if unit >= Unit::Second => format!("{}(a)", unit.spellings()[1]),
        _ => {
            return Err(Error::new(format!(
                "`{}` is not a part of a date that windrow knows",
                crate::base::words::excerpt(word)
            )));
        }
    };
    filled(
        &if function == "datename" { format!("({template})::text") } else { template },
        std::slice::from_ref(time),
        place,
    )
}
