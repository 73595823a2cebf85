//! Regular expressions and time formats, in each engine's dialect. What has no sure equal is refused.

use super::{GO_ON_FROM_A_FILE, Target, refusal};
use crate::base::error::Result;
use crate::plan::Cast;
use crate::table::Type;

/// `pattern` with the same meaning in `target`. `extracts` when the text matched matters too.
pub fn regex(target: Target, pattern: &str, extracts: bool) -> Result<String> {
    use Target::*;
    if target == Polars {
        return Ok(pattern.into());
    }
    let refuse = |part: &str| {
        let why = format!("{} reads `{part}` in a regular expression differently", target.title());
        Err(refusal(why, "write the pattern without it, or use `code polars`"))
    };
    let (flags, body) = ["(?i)", "(?s)", "(?is)", ""]
        .iter()
        .find_map(|flags| Some((*flags, pattern.strip_prefix(flags)?)))
        .unwrap_or_default();
    let (mut out, mut rest, mut in_class, mut previous) = (String::new(), body.chars(), false, ' ');
    while let Some(c) = rest.next() {
        let ahead = rest.as_str();
        match c {
            '\\' => match (rest.next().unwrap_or('\\'), target) {
                // RE2's classes are ASCII, and Rust's are Unicode.
                (class @ ('d' | 'w' | 's' | 'D' | 'W' | 'S'), DuckDb)
                    if !in_class || class.is_lowercase() =>
                {
                    let members = match class.to_ascii_lowercase() {
                        'd' => r"\p{Nd}",
                        'w' => r"\pL\pM\p{Nd}\p{Pc}",
                        _ => r"\s\v\pZ",
                    };
                    let negation = if class.is_uppercase() { "^" } else { "" };
                    out += &if in_class { members.into() } else { format!("[{negation}{members}]") };
                }
                ('b', Postgres) => out += r"\y",
                (letter @ ('d' | 'w' | 's' | 'D' | 'W' | 'S' | 'b'), Pandas | Postgres | Spark)
                | (letter @ ('n' | 'r' | 't'), _) => {
                    out.extend(['\\', letter]);
                }
                (mark, _) if mark.is_ascii_punctuation() && !"<>".contains(mark) => out.extend(['\\', mark]),
                (other, _) => return refuse(&format!("\\{other}")),
            },
            '[' if in_class => return refuse("[["),
            '&' | '~' | '-' if in_class && ahead.starts_with(c) => return refuse(&format!("{c}{c}")),
            '[' if ahead.starts_with(']') || ahead.starts_with("^]") => return refuse("[]"),
            '[' | ']' => {
                in_class = c == '[';
                out.push(c);
            }
            _ if in_class => out.push(c),
            '(' if ahead.starts_with("?<") || ahead.starts_with("?P<") => {
                rest.find(|c| *c == '>');
                out.push(c);
            }
            '(' if ahead.starts_with('?') && !ahead.starts_with("?:") => return refuse("(?"),
            '+' if "*+?}".contains(previous) => return refuse(&format!("{previous}+")),
            // PostgreSQL prefers the longest match, and the others the first alternative.
            '|' if extracts && target == Postgres => return refuse("|"),
            '?' if extracts && target == Postgres && "*+?}".contains(previous) => {
                return refuse(&format!("{previous}?"));
            }
            '$' if target == Pandas => out += r"\Z",
            '$' if target == Spark => out += r"\z",
            '.' if target == Postgres && !flags.contains('s') => out += r"[^\n]",
            _ => out.push(c),
        }
        previous = if in_class { ' ' } else { c };
    }
    let java =
        if target == Spark && (body.contains(['\\', '.']) || !flags.is_empty()) { "(?dU)" } else { "" };
    // Python takes flags for the whole pattern only at its very start, and a template may wrap it.
    if target == Pandas && !flags.is_empty() {
        return Ok(format!("{}:{out})", flags.trim_end_matches(')')));
    }
    Ok(format!("{java}{flags}{out}"))
}

/// Each strftime code: PostgreSQL's, Spark's, and a pattern for the text that it writes.
const CODES: [(char, &str, &str, &str); 17] = [
    ('Y', "YYYY", "yyyy", "[0-9]{4}"),
    ('m', "MM", "MM", "[0-9]{2}"),
    ('d', "DD", "dd", "[0-9]{2}"),
    ('H', "HH24", "HH", "[0-9]{2}"),
    ('M', "MI", "mm", "[0-9]{2}"),
    ('S', "SS", "ss", "[0-5][0-9]"),
    ('b', "Mon", "MMM", "[A-Z][a-z]{2}"),
    ('B', "FMMonth", "MMMM", "[A-Z][a-z]+"),
    ('I', "HH12", "hh", "[0-9]{2}"),
    ('p', "AM", "a", "[AP]M"),
    ('f', "US", "SSSSSS", "[0-9]{1,6}"),
    ('y', "YY", "yy", ""),
    ('j', "DDD", "DDD", ""),
    ('a', "Dy", "EEE", ""),
    ('A', "FMDay", "EEEE", ""),
    ('V', "IW", "", ""),
    ('G', "IYYY", "", ""),
];

enum Piece {
    Text(String),
    Code(usize),
}

/// The error is a code that is not in [`CODES`].
fn pieces(format: &str) -> Result<Vec<Piece>, char> {
    let (mut pieces, mut rest) = (Vec::new(), format.chars());
    while let Some(c) = rest.next() {
        let code = (c == '%').then(|| rest.next()).flatten().filter(|code| *code != '%');
        match (code, pieces.last_mut()) {
            (Some('F'), _) => pieces.extend(self::pieces("%Y-%m-%d")?),
            (Some('T'), _) => pieces.extend(self::pieces("%H:%M:%S")?),
            (Some('R'), _) => pieces.extend(self::pieces("%H:%M")?),
            (Some(code), _) => {
                pieces.push(Piece::Code(CODES.iter().position(|known| known.0 == code).ok_or(code)?))
            }
            (None, Some(Piece::Text(text))) => text.push(c),
            (None, _) => pieces.push(Piece::Text(c.into())),
        }
    }
    Ok(pieces)
}

/// A strftime format in the notation of `target`.
pub fn time_format(target: Target, format: &str) -> Result<String> {
    let refuse = |code: char| {
        let way_round = format!("build the text from `year`, `month` and their like, or {GO_ON_FROM_A_FILE}");
        refusal(format!("{} has no exact equal of `%{code}`", target.title()), way_round)
    };
    let plain = |text: &str| text.chars().all(|c| "-/:., ".contains(c));
    let spelled = |piece: Piece| {
        Ok(match (piece, target) {
            (Piece::Text(text), _) if plain(&text) => text,
            (Piece::Text(text), Target::Postgres) => {
                format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
            }
            (Piece::Text(text), Target::Spark) if text.chars().all(|c| c == '\'') => text.repeat(2),
            (Piece::Text(text), Target::Spark) => format!("'{}'", text.replace('\'', "''")),
            (Piece::Text(text), _) => text.replace('%', "%%"),
            (Piece::Code(index), Target::Postgres) => CODES[index].1.into(),
            (Piece::Code(index), Target::Spark) if CODES[index].2.is_empty() => {
                return Err(refuse(CODES[index].0));
            }
            (Piece::Code(index), Target::Spark) => CODES[index].2.into(),
            (Piece::Code(index), Target::Polars) if CODES[index].0 == 'f' => "%6f".into(),
            (Piece::Code(index), _) => format!("%{}", CODES[index].0),
        })
    };
    let pieces = match pieces(format) {
        Err(_) if target == Target::Polars && !format.contains(['z', 'Z', '+', 's']) => {
            // Its `%f` is nine digits.
            return Ok(Vec::from_iter(format.split("%%").map(|part| part.replace("%f", "%6f"))).join("%%"));
        }
        pieces => pieces.map_err(refuse)?,
    };
    let parts = pieces.into_iter().map(spelled).collect::<Result<Vec<_>>>()?;
    // Two codes that share a letter would run together into a third.
    let clash =
        |pair: &[String]| pair[0].ends_with(|c: char| c.is_ascii_alphabetic() && pair[1].starts_with(c));
    match matches!(target, Target::Postgres | Target::Spark) && parts.windows(2).any(clash) {
        true => Err(refusal("two of the format's codes would run together", "put a separator between them")),
        false => Ok(parts.concat()),
    }
}

/// The strftime format of a cast from text, if it has one.
pub fn reading_format(ty: &Type, how: &Cast) -> Option<String> {
    let date = match how.format.as_deref()? {
        "dayfirst" => "%d/%m/%Y",
        "monthfirst" => "%m/%d/%Y",
        format => return Some(format.into()),
    };
    Some(if *ty == Type::Date { date.into() } else { format!("{date} %H:%M:%S") })
}

/// A pattern for the text that every engine casts to `ty` as windrow does.
pub fn plain_spelling(ty: &Type, how: &Cast) -> Option<String> {
    const DATE: &str = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
    let piece = |piece: Piece| match piece {
        Piece::Text(text) => Some(regex::escape(&text)),
        Piece::Code(index) => Some(CODES[index].3.to_owned()).filter(|pattern| !pattern.is_empty()),
    };
    let body = match (ty, reading_format(ty, how)) {
        _ if how.unit.is_some() || ty.zone().is_some() => return None,
        (_, Some(format)) if format.matches("%f").count() > format.matches(".%f").count() => return None,
        (Type::Date | Type::Timestamp(..), Some(format))
            if format.contains("%d") || format.contains("%F") =>
        {
            pieces(&format).ok()?.into_iter().map(piece).collect::<Option<String>>()?
        }
        (_, Some(_)) => return None,
        (Type::Bool, _) => "(?:true|false)".into(),
        (Type::Int, _) => "-?[0-9]+".into(),
        (Type::Decimal(_), _) => r"-?[0-9]+(?:\.[0-9]+)?".into(),
        (Type::Float, _) => r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?".into(),
        (Type::Date, _) => DATE.into(),
        (Type::Timestamp(..), _) => format!(r"{DATE}[ T][0-9]{{2}}:[0-9]{{2}}:[0-5][0-9](?:\.[0-9]{{1,6}})?"),
        _ => return None,
    };
    Some(format!("^{body}$"))
}
