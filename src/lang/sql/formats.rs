//! Each engine's notation for writing and reading a time, as strftime's.

use super::dialect::filled;
use crate::base::error::{Error, Place, Result};
use crate::base::words;
use crate::lang::syntax::{Node, NodeKind};
use crate::lang::{amount, quote_text};

/// A code and what stands for it: a strftime format, or an expression in `a`. A code comes before those that it starts with.
type Codes = &'static [(&'static str, &'static str)];

/// PostgreSQL's and Oracle's. All but the names of months and days may be in either case.
#[rustfmt::skip]
const TO_CHAR: Codes = &[
    ("FMMonth", "%B"), ("FMMONTH", "upper(monthname(a))"), ("FMmonth", "lower(monthname(a))"), ("FMMon", "%b"),
    ("TMMonth", "%B"), ("TMMon", "%b"), ("TMDay", "%A"), ("TMDy", "%a"),
    ("FMDay", "%A"), ("FMDAY", "upper(dayname(a))"), ("FMday", "lower(dayname(a))"), ("FMDD", "%-d"), ("FMMM", "%-m"),
    ("Month", "rpad(monthname(a), 9)"), ("MONTH", "rpad(upper(monthname(a)), 9)"), ("month", "rpad(lower(monthname(a)), 9)"),
    ("Mon", "%b"), ("MON", "upper(strftime(a, '%b'))"), ("mon", "lower(strftime(a, '%b'))"),
    ("Day", "rpad(dayname(a), 9)"), ("DAY", "rpad(upper(dayname(a)), 9)"), ("day", "rpad(lower(dayname(a)), 9)"),
    ("Dy", "%a"), ("DY", "upper(strftime(a, '%a'))"), ("dy", "lower(strftime(a, '%a'))"),
    ("YYYY", "%Y"), ("RRRR", "%Y"), ("IYYY", "%G"), ("YY", "%y"), ("RR", "%y"), ("MM", "%m"), ("DDD", "%j"), ("DD", "%d"),
    ("HH24", "%H"), ("HH12", "%I"), ("HH", "%I"), ("MI", "%M"), ("SS", "%S"), ("MS", "%3f"), ("US", "%6f"), ("AM", "%p"),
    ("PM", "%p"), ("IW", "%V"), ("ID", "%u"), ("Q", "quarter(a)"), ("D", "(weekday(a) % 7 + 1)"),
    ("WW", "lpad(ceil(dayofyear(a) / 7)::int::text, 2, '0')"),
];

#[rustfmt::skip]
const MYSQL: Codes = &[
    ("%Y", "%Y"), ("%y", "%y"), ("%m", "%m"), ("%c", "%-m"), ("%M", "%B"), ("%b", "%b"), ("%d", "%d"), ("%e", "%-d"),
    ("%H", "%H"), ("%k", "%-H"), ("%h", "%I"), ("%I", "%I"), ("%l", "%-I"), ("%i", "%M"), ("%s", "%S"), ("%S", "%S"),
    ("%p", "%p"), ("%W", "%A"), ("%a", "%a"), ("%j", "%j"), ("%T", "%T"), ("%r", "%I:%M:%S %p"), ("%v", "%V"), ("%x", "%G"),
    ("%U", "%U"), ("%w", "%w"), ("%f", "%6f"), ("%%", "%%"),
];

/// Those of SQL Server's `format`, and of Spark's `date_format`.
#[rustfmt::skip]
const DOTNET: Codes = &[
    ("yyyy", "%Y"), ("yy", "%y"), ("MMMM", "%B"), ("MMM", "%b"), ("MM", "%m"), ("M", "%-m"), ("dddd", "%A"), ("ddd", "%a"),
    ("dd", "%d"), ("d", "%-d"), ("HH", "%H"), ("hh", "%I"), ("mm", "%M"), ("ss", "%S"), ("tt", "%p"),
];

/// The styles of SQL Server's `convert`.
#[rustfmt::skip]
const STYLES: Codes = &[
    ("23", "%Y-%m-%d"), ("101", "%m/%d/%Y"), ("102", "%Y.%m.%d"), ("103", "%d/%m/%Y"), ("104", "%d.%m.%Y"), ("105", "%d-%m-%Y"),
    ("106", "%d %b %Y"), ("107", "%b %d, %Y"), ("108", "%T"), ("110", "%m-%d-%Y"), ("111", "%Y/%m/%d"), ("112", "%Y%m%d"),
    ("120", "%Y-%m-%d %T"), ("121", "%Y-%m-%d %T.%3f"), ("126", "%Y-%m-%dT%T"),
];

/// A call of `function`, which writes or reads a time by `format`.
pub fn formatted(function: &str, value: &Node, format: &str, place: &Place) -> Result<Node> {
    let is_mysql = format.contains('%') && !function.starts_with("to_");
    let codes = if is_mysql {
        MYSQL
    } else if function.starts_with("to_") {
        TO_CHAR
    } else {
        DOTNET
    };
    let reads = matches!(function, "to_date" | "to_timestamp" | "str_to_date");
    // Runs of strftime's codes, between the pieces that it has no code for.
    let (mut pieces, mut run, mut rest, mut has_code) = (Vec::new(), String::new(), format, false);
    let close = |run: &mut String, pieces: &mut Vec<String>| {
        let text = quote_text(&std::mem::take(run));
        pieces.extend(
            (text != "''").then(|| if text.contains('%') { format!("strftime(a, {text})") } else { text }),
        );
    };
    while let Some(next) = rest.chars().next() {
        let in_any_case = |code: &str| {
            codes == TO_CHAR && rest.get(..code.len()).is_some_and(|start| start.eq_ignore_ascii_case(code))
        };
        let exact = codes.iter().find(|(code, _)| rest.starts_with(code));
        let found = exact
            .into_iter()
            .chain(codes.iter().find(|(code, _)| in_any_case(code)))
            .rev()
            .max_by_key(|(code, _)| code.len());
        let mut length = found.map_or(next.len_utf8(), |(code, _)| code.len());
        has_code |= found.is_some();
        match found {
            Some((_, own)) if own.starts_with('%') => run += own,
            Some((code, _)) if reads && code.to_lowercase().contains("mon") => {
                run += if code.len() == 3 { "%b" } else { "%B" }
            }
            Some((_, piece)) if !reads => {
                close(&mut run, &mut pieces);
                pieces.push((*piece).into());
            }
            None if next == '"' && !is_mysql => {
                let literal = rest[1..].split('"').next().unwrap_or_default();
                run += &literal.replace('%', "%%");
                length = (literal.len() + 2).min(rest.len());
            }
            None if next != '%' && (is_mysql || !next.is_alphabetic() || next == 'T') => run.push(next),
            _ => return Err(unknown(function, format)),
        }
        rest = &rest[length..];
    }
    let template = match reads {
        _ if !has_code || codes == DOTNET && format.len() == 1 => return Err(unknown(function, format)),
        true if function == "to_timestamp" || ["%H", "%I", "%T"].iter().any(|code| run.contains(code)) => {
            format!("strptime(a, {})", quote_text(&run))
        }
        true => format!("date(strptime(a, {}))", quote_text(&run)),
        false => {
            close(&mut run, &mut pieces);
            if pieces.len() == 1 { format!("{}::text", pieces[0]) } else { pieces.join(" || ") }
        }
    };
    filled(&template, std::slice::from_ref(value), place)
}

fn unknown(function: &str, format: &str) -> Error {
    Error::new(format!("`{function}` does not know the format '{}'", words::excerpt(format)))
        .with_hint("it takes the usual codes for times; `round` shortens a number")
}

/// `convert(TYPE, value, style)`, which `writes` a time as text or else reads one.
pub fn styled(value: &Node, style: &str, writes: bool, place: &Place) -> Result<Node> {
    let (_, format) =
        STYLES.iter().find(|(known, _)| *known == style).ok_or_else(|| unknown("convert", style))?;
    let function = if writes { "strftime" } else { "strptime" };
    filled(&format!("{function}(a, '{format}')"), std::slice::from_ref(value), place)
}

/// A time with SQLite's modifiers, such as `'start of month'` and `'-7 days'`.
pub fn modified(time: &Node, modifiers: &[Node], place: &Place) -> Result<Node> {
    modifiers.iter().try_fold(time.clone(), |time, modifier| {
        let NodeKind::Text(text) = &modifier.kind else { return computed(time, modifier, place) };
        let template = match text.trim().strip_prefix("start of ") {
            Some(unit) => format!("date_trunc({}, a)", quote_text(unit)),
            None if text == "localtime" => "a".into(),
            None if text == "unixepoch" => "'1970-01-01'::timestamp + a::int * 1s".into(),
            None if let Some(Ok(day @ 0..7)) = text.strip_prefix("weekday ").map(str::parse::<u8>) => {
                format!("a + ({} - weekday(a)) % 7 * 1d", day + 7)
            }
            None => format!(
                "a + interval {}",
                quote_text(
                    &amount::duration(text).map_err(|error| error.at(modifier.place.clone()))?.to_string()
                )
            ),
        };
        filled(&template, &[time], place)
    })
}

/// A modifier such as `'-' || n || ' days'`.
fn computed(time: Node, modifier: &Node, place: &Place) -> Result<Node> {
    if let (
        NodeKind::Operator(crate::plan::Function::Concat),
        [amount, Node { kind: NodeKind::Text(unit), .. }],
    ) = (&modifier.kind, &modifier.children[..])
        && let Some(unit) = crate::base::time::Unit::named(unit.trim())
    {
        let (sign, count) = match &amount.children[..] {
            [Node { kind: NodeKind::Text(sign), .. }, count] if ["+", "-"].contains(&sign.as_str()) => {
                (sign.as_str(), count)
            }
            _ => ("+", amount),
        };
        return filled(&format!("a {sign} b"), &[time, super::times::interval(count, unit, place)?], place);
    }
    Err(Error::new("a modifier is text such as '+1 day' or 'start of month'").at(modifier.place.clone()))
}
