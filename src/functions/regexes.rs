//! Functions that take a regular expression.
//!
//! Each piece of work gets its own clone of the expression, since threads that share one queue for
//! its scratch space. pandas is given Python's strings, as Arrow's follow another dialect.

use regex::Regex;

use super::Takes::{self, Count, Quoted, Text};
use super::arrays::text::{Texts, build};
use super::arrays::{Site, lanes};
use super::spelling::{refused, spelled};
use super::{Call, Misfit, PlainFunction, Spelling, Spellings};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::words;
use crate::table::{Array, Type};

rows! {
    MATCHES = PlainFunction {
        names: &["matches", "regexp_matches"], parameters: "text, 'regex'",
        summary: "whether the regular expression matches anywhere",
        takes: &[Text, Takes::Regex { extracts: false }],
        gives: |call| regex_of(call).map(|_| Type::Bool),
        body: matches,
        code: |_| spelled(r#"{0}.astype("string[python]").str.count({1}) > 0"#, "{0}.str.contains({1})", "regexp_like({0}, {1})")
            .duckdb("regexp_matches({0}, {1})")
            .postgres(r#"regexp_like({0} COLLATE "und-x-icu", {1})"#),
    };
    EXTRACT = PlainFunction {
        names: &["extract", "regexp_extract"], parameters: "text, 'regex', [group]",
        summary: "the match's first group, or all of it if it has none",
        takes: &[Text, Takes::Regex { extracts: true }, Count("a group's number")],
        gives: |call| group_of(&regex_of(call)?, call.int(2)).map(|_| Type::Text).map_err(|error| Misfit(2, error)),
        body: extract,
        code: extract_code,
    };
    REGEXP_REPLACE = PlainFunction {
        names: &["regexp_replace"], parameters: "text, 'regex', new, ['g']",
        summary: r"with every match replaced by new, where `\1` is a group",
        takes: &[Text, Takes::Regex { extracts: true }, Text, Quoted("the option")],
        gives: check_replace,
        body: replace,
        code: replace_code,
    };
}

/// The regular expression that matches what a pattern of `like` does.
pub fn like_as_regex(pattern: &str, escape: Option<char>) -> String {
    let (mut regex, mut characters) = (String::from("(?s)^"), pattern.chars());
    while let Some(next) = characters.next() {
        match next {
            _ if Some(next) == escape => {
                regex += &regex::escape(&characters.next().unwrap_or(next).to_string())
            }
            '%' => regex += ".*",
            '_' => regex += ".",
            _ => regex += &regex::escape(&next.to_string()),
        }
    }
    regex + "$"
}

pub fn compiled(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|cause| {
        Error::new(format!("this is not a regular expression: {}", words::regex_fault(&cause)))
    })
}

/// The regular expression, which is the second argument of each of these functions.
fn regex_of(call: &Call) -> Result<Regex, Misfit> {
    compiled(call.text(1).unwrap_or_default()).map_err(|error| Misfit(1, error))
}

fn text_and_regex(arguments: &[Array]) -> Result<(Texts<'_>, Regex)> {
    Ok((Texts::of(&arguments[0])?, compiled(Texts::of(&arguments[1])?.at(0))?))
}

fn matches(arguments: &[Array], site: &Site) -> Result<Array> {
    let (texts, regex) = text_and_regex(arguments)?;
    let bits = lanes::slow_bits(arguments[0].len(), site, || {
        let regex = regex.clone();
        move |row| regex.is_match(texts.at(row))
    })?;
    Ok(Array::bools(bits, arguments[0].nulls().cloned()))
}

/// The group that was asked for, if there is such a one, or else the usual one.
fn group_of(regex: &Regex, asked: Option<i128>) -> Result<usize> {
    let groups = regex.captures_len() - 1;
    match asked {
        None => Ok(groups.min(1)),
        Some(group) if group <= groups as i128 => Ok(group as usize),
        Some(_) => Err(Error::new(format!("the expression has {}", words::count(groups, "group")))),
    }
}

fn extract(arguments: &[Array], site: &Site) -> Result<Array> {
    let (texts, regex) = text_and_regex(arguments)?;
    let group = group_of(&regex, arguments.get(2).map(|group| group.to_i128()[0]))?;
    build(&[&arguments[0]], site, || {
        let (regex, mut groups) = (regex.clone(), regex.capture_locations());
        move |row, out: &mut String| {
            let text = texts.at(row);
            let found = regex.captures_read(&mut groups, text).and_then(|_| groups.get(group));
            found.map(|(start, end)| out.push_str(&text[start..end])).is_some()
        }
    })
}

fn extract_code(call: &Call) -> Spellings {
    let regex = regex_of(call).ok();
    let group = regex.as_ref().and_then(|regex| group_of(regex, call.int(2)).ok()).unwrap_or(0);
    let pandas = match group {
        0 => r#"extract("(" + {1} + ")")[0]"#.into(),
        _ => format!("extract({{1}})[{}]", group - 1),
    };
    let spellings = spelled(
        format!(r#"{{0}}.astype("string[python]").str.{pandas}.astype({{type}})"#),
        format!("{{0}}.str.extract({{1}}, {group})"),
        format!("regexp_extract_all({{0}}, {{1}}, {group})[1]"),
    )
    .postgres(format!(r#"regexp_substr({{0}} COLLATE "und-x-icu", {{1}}, 1, 1, '', {group}) COLLATE "C""#));
    if group == 0 || regex.is_some_and(|regex| regex.static_captures_len() == Some(regex.captures_len())) {
        spellings.spark(format!("get(regexp_extract_all({{0}}, {{1}}, {group}), 0)"))
    } else {
        let why = "gives empty text for a group that takes no part in the match";
        spellings.spark(refused(why, "make the group one that always does"))
    }
}

/// A part of a replacement.
#[derive(Clone, Copy)]
enum Piece {
    Character(char),
    Group(usize),
}

/// Reads a replacement as DuckDB does: `\0` is the match, `\1` to `\9` are groups, and `\\` is a backslash.
fn pieces(new: &str, regex: &Regex) -> Result<Vec<Piece>> {
    let (mut pieces, mut rest) = (Vec::new(), new.chars());
    while let Some(c) = rest.next() {
        pieces.push(match c {
            '\\' => match rest.next() {
                Some('\\') => Piece::Character('\\'),
                Some(digit @ '0'..='9') => Piece::Group(group_of(regex, digit.to_digit(10).map(i128::from))?),
                _ => {
                    return Err(Error::new(r"a backslash starts a group, such as `\1`")
                        .with_hint(r"for a backslash, write `\\`"));
                }
            },
            _ => Piece::Character(c),
        });
    }
    Ok(pieces)
}

fn check_replace(call: &Call) -> Result<Type, Misfit> {
    pieces(call.text(2).unwrap_or_default(), &regex_of(call)?).map_err(|error| Misfit(2, error))?;
    if call.text(3).is_some_and(|option| option != "g") {
        let error = Error::new("the only option is 'g', and every match is replaced even without it");
        return Err(Misfit(3, error.with_hint("to ignore case, start the expression with `(?i)`")));
    }
    Ok(Type::Text)
}

fn replace(arguments: &[Array], site: &Site) -> Result<Array> {
    let ((texts, regex), news) = (text_and_regex(arguments)?, &arguments[2]);
    let new_texts = Texts::of(news)?;
    for row in (0..news.len()).filter(|row| news.is_valid(*row)) {
        pieces(new_texts.at(row), &regex).map_err(|error| site.fault(row, news.len(), error))?;
    }
    build(&[&arguments[0], news], site, || {
        let (regex, mut groups) = (regex.clone(), regex.capture_locations());
        let (mut new, mut parts) = ("", Vec::new());
        move |row, out: &mut String| {
            if new != new_texts.at(row) {
                new = new_texts.at(row);
                parts = pieces(new, &regex).unwrap_or_default();
            }
            let (text, mut done) = (texts.at(row), 0);
            let needs_groups = parts.iter().any(|piece| matches!(piece, Piece::Group(_)));
            for found in regex.find_iter(text) {
                out.push_str(&text[done..found.start()]);
                done = found.end();
                if needs_groups {
                    regex.captures_read_at(&mut groups, text, found.start());
                }
                for piece in &parts {
                    match *piece {
                        Piece::Character(c) => memory::push_str(out, c.encode_utf8(&mut [0; 4])),
                        Piece::Group(group) => memory::push_str(
                            out,
                            groups.get(group).map_or("", |(start, end)| &text[start..end]),
                        ),
                    }
                }
            }
            out.push_str(&text[done..]);
            true
        }
    })
}

fn replace_code(call: &Call) -> Spellings {
    let regex = regex_of(call).ok();
    let pieces =
        regex.and_then(|regex| pieces(call.text(2).unwrap_or_default(), &regex).ok()).unwrap_or_default();
    let with = |template: &str, spell: fn(Piece) -> String| {
        Spelling::with_text(template, pieces.iter().copied().map(spell).collect())
    };
    let polars = with("{0}.str.replace_all({1}, {text})", |piece| match piece {
        Piece::Character('$') => "$$".into(),
        Piece::Character(c) => c.into(),
        Piece::Group(group) => format!("${{{group}}}"),
    });
    let duckdb = "regexp_replace({0}, {1}, {2}, 'g')";
    let pattern = call.text(1).unwrap_or_default();
    let matches_once = pattern.starts_with('^') && !pattern.contains('|');
    if !matches_once && compiled(&pattern.replace(r"\b", "")).map_or(true, |regex| regex.is_match("")) {
        let why = "also replaces the empty text that follows a match";
        let refusal = refused(why, "write a pattern that cannot match empty text, as with `+` for `*`");
        return spelled(refusal.clone(), polars, refusal).duckdb(duckdb);
    }
    let pandas = r#"{0}.astype("string[python]").str.replace({1}, {text}, regex=True).astype({type})"#;
    let pandas = with(pandas, |piece| match piece {
        Piece::Character('\\') => r"\\".into(),
        Piece::Character(c) => c.into(),
        Piece::Group(group) => format!(r"\g<{group}>"),
    });
    let postgres = r#"regexp_replace({0} COLLATE "und-x-icu", {1}, {text}, 'g') COLLATE "C""#;
    let postgres = with(postgres, |piece| match piece {
        Piece::Character('\\') => r"\\".into(),
        Piece::Character(c) => c.into(),
        Piece::Group(0) => r"\&".into(),
        Piece::Group(group) => format!(r"\{group}"),
    });
    // Java would take a digit after a group for more of its number.
    let spark = with("regexp_replace({0}, {1}, {text})", |piece| match piece {
        Piece::Character(c @ ('\\' | '$' | '0'..='9')) => format!(r"\{c}"),
        Piece::Character(c) => c.into(),
        Piece::Group(group) => format!("${group}"),
    });
    spelled(pandas, polars, duckdb).postgres(postgres).spark(spark)
}
