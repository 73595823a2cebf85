//! Cuts one token at a time, because only the parser knows where a path or a JSON object starts.
//!
//! It never fails: what it cannot read is a token too, and the parser says what is wrong with it.

use super::parameter::parameter_length;
use crate::base::error::Place;
use crate::base::quote::{is_word_character, word_length};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    /// Starts with a digit: a number, a duration, a date or a column such as `2024_sales`. A `$parameter` passes for one.
    Numeric,
    /// In double quotes or backticks.
    Name,
    /// In single quotes.
    Text,
    /// From a quote to the end of the source.
    Unclosed,
    Symbol,
    /// A newline, `;` or `|`.
    Break,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub place: Place,
}

const PAIRS: [&str; 8] = ["||", "<=", ">=", "<>", "!=", "==", "::", ".."];

/// The token at or after `from`. `comment` is told of each comment on the way.
pub fn token(source: &str, from: usize, past_newlines: bool, comment: impl FnMut(Place)) -> Token {
    let start = skip_blanks(source, from, past_newlines || goes_on(source, from), comment);
    cut(source, start)
}

/// As [`token`], inside a SQL statement: lines mean nothing, and names and text have more spellings.
pub fn sql_token(source: &str, from: usize, mut comment: impl FnMut(Place)) -> Token {
    let mut start = from;
    loop {
        start = source.len() - source[start..].trim_start_matches(is_blank).len();
        let rest = &source[start..];
        let length = match comment_length(source, start) {
            _ if is_temporary(source, start) => break,
            Some(length) => length,
            None if rest.starts_with("--") => line_length(rest),
            None => break,
        };
        comment(start..start + length);
        start += length;
    }
    let rest = &source[start..];
    let (kind, length) = match rest.as_bytes() {
        [b'#', ..] => (TokenKind::Word, temporary_name(rest).len()),
        [b'[', ..] if let Some(end) = rest[..line_length(rest)].find(']') => (TokenKind::Name, end + 1),
        [b'\'', ..] if let Some(length) = sql_text_length(rest) => (TokenKind::Text, length),
        [b'N' | b'n', b'\'', ..] if let Some(length) = sql_text_length(&rest[1..]) => {
            (TokenKind::Text, length + 1)
        }
        [b'<', b'=', b'>', ..] => (TokenKind::Symbol, 3),
        [b'/', b'*', ..] => (TokenKind::Unclosed, rest.len()),
        _ => return cut(source, start),
    };
    Token { kind, place: start..start + length }
}

/// The `#name` or `##name` that `text` starts with.
fn temporary_name(text: &str) -> &str {
    let name = text.trim_start_matches('#');
    &text[..text.len() - name.len() + word_length(name)]
}

/// Whether a `#` starts one of SQL Server's temporary tables, and not one of MySQL's comments.
fn is_temporary(source: &str, at: usize) -> bool {
    if !source[at..].starts_with('#') {
        return false;
    }
    let (name, before) = (temporary_name(&source[at..]), source[..at].trim_end());
    let follows = |text: &str| {
        let word = text.trim_end().rsplit(|c| !is_word_character(c)).next().unwrap_or_default();
        let leads = ["from", "join", "table", "into", "insert", "update", "delete", "exists", "on"];
        leads.iter().any(|lead| lead.eq_ignore_ascii_case(word))
    };
    let table = name.split('.').next().unwrap_or(name);
    !name.ends_with('#')
        && (follows(before) || before.match_indices(table).any(|(at, _)| follows(&before[..at])))
}

/// MySQL writes a quote inside text as `\'`. Others take the backslash as it is, but then no letter follows.
fn sql_text_length(text: &str) -> Option<usize> {
    let mut length = quoted_length(text, '\'')?;
    while text[..length].ends_with("\\'") && text[length..].starts_with(char::is_alphanumeric) {
        length += quoted_length(&text[length - 1..], '\'')? - 1;
    }
    Some(length)
}

fn cut(source: &str, start: usize) -> Token {
    let rest = &source[start..];
    let is_glued = || source[..start].ends_with(|before| is_word_character(before) || before == '$');
    let (kind, length) = match rest.chars().next() {
        None => (TokenKind::End, 0),
        Some(quote @ ('\'' | '"' | '`')) => match quoted_length(rest, quote) {
            Some(length) => (if quote == '\'' { TokenKind::Text } else { TokenKind::Name }, length),
            None => (TokenKind::Unclosed, rest.len()),
        },
        Some('$')
            if let Some(length) = parameter_length(rest)
                && !is_glued() =>
        {
            (TokenKind::Numeric, length)
        }
        _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (TokenKind::Symbol, 2),
        Some('\n' | '\r' | ';' | '|') => (TokenKind::Break, 1),
        _ if matches!(rest.as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) => {
            (TokenKind::Numeric, date_length(rest).unwrap_or_else(|| numeric_length(rest)))
        }
        Some(first) if is_word_character(first) => (TokenKind::Word, word_length(rest)),
        Some(other) => (TokenKind::Symbol, other.len_utf8()),
    };
    Token { kind, place: start..start + length }
}

/// Whether the next word is one that starts no command, and so carries a statement onto its line.
fn goes_on(source: &str, from: usize) -> bool {
    if source[..from].ends_with(is_newline) {
        return false;
    }
    let next = &source.as_bytes()[skip_blanks(source, from, true, drop)..];
    ["and", "or", "over"].iter().any(|word| match next.split_at_checked(word.len()) {
        Some((start, [b' ' | b'\t' | b'(', ..])) => start.eq_ignore_ascii_case(word.as_bytes()),
        _ => false,
    })
}

fn skip_blanks(source: &str, mut at: usize, past_newlines: bool, mut comment: impl FnMut(Place)) -> usize {
    let blank = |c: char| is_blank(c) && (past_newlines || !is_newline(c));
    loop {
        let rest = source[at..].trim_start_matches(blank);
        at = source.len() - rest.len();
        let Some(length) = comment_length(source, at) else { return at };
        comment(at..at + length);
        at += length;
    }
}

/// The length of the comment that starts at `at`, if one does.
fn comment_length(source: &str, at: usize) -> Option<usize> {
    let rest = &source[at..];
    if let Some(inside) = rest.strip_prefix("/*") {
        return inside.find("*/").map(|end| end + 4);
    }
    // After a value `--` needs its space, so that `1--1` stays arithmetic.
    let is_first = || {
        source[..at]
            .trim_end_matches([' ', '\t', '\u{feff}'])
            .chars()
            .next_back()
            .is_none_or(|c| is_newline(c) || c == ';')
    };
    (rest.starts_with('#') || rest.starts_with("-- ") || rest.starts_with("--") && is_first())
        .then(|| line_length(rest))
}

fn line_length(text: &str) -> usize {
    text.find(is_newline).unwrap_or(text.len())
}

fn is_blank(character: char) -> bool {
    character == '\u{feff}' || character.is_whitespace()
}

fn is_newline(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// Whether a bare path, zone or table name stops here.
pub fn ends_raw(character: char) -> bool {
    character.is_whitespace() || matches!(character, ';' | '|')
}

fn numeric_length(text: &str) -> usize {
    let length = word_length(text);
    let (word, rest) = text.split_at(length);
    let is_plain = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    match rest.as_bytes() {
        [b'+' | b'-', b'0'..=b'9', ..] if word.strip_suffix(['e', 'E']).is_some_and(is_plain) => {
            length + 1 + word_length(&rest[1..])
        }
        _ => length,
    }
}

/// Nobody means `2024-01-31` as a subtraction, so a date needs no quotes, nor does its time.
fn date_length(text: &str) -> Option<usize> {
    let fits = |from: usize, pattern: &str| {
        let same =
            |(byte, wanted): (&u8, u8)| if wanted == b'9' { byte.is_ascii_digit() } else { *byte == wanted };
        text.as_bytes()
            .get(from..from + pattern.len())
            .is_some_and(|part| part.iter().zip(pattern.bytes()).all(same))
    };
    if !fits(0, "9999-99-99") {
        return None;
    }
    let mut length = 10;
    if fits(length, " 99:99") || fits(length, "T99:99") {
        length += if fits(16, ":99") { 9 } else { 6 };
    }
    length += word_length(&text[length..]);
    Some(if length > 10 && (fits(length, "+99:99") || fits(length, "-99:99")) { length + 6 } else { length })
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut at = 1;
    loop {
        at += text[at..].find(quote)? + 1;
        if !text[at..].starts_with(quote) {
            return Some(at);
        }
        at += 1;
    }
}

/// What a [`TokenKind::Name`] or [`TokenKind::Text`] holds.
pub fn unquoted(token: &str) -> String {
    let token = token.trim_start_matches(['N', 'n']);
    let (quote, inside) = (&token[token.len() - 1..], &token[1..token.len() - 1]);
    // Only SQL's `\'` leaves a quote inside that is not doubled.
    let is_escaped = quote == "'" && quoted_length(token, '\'') != Some(token.len());
    let text = inside.replace(&quote.repeat(2), quote);
    if is_escaped { text.replace("\\'", "'") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(source: &str) -> Vec<&str> {
        let next = |from| Some(token(source, from, false, drop)).filter(|token| token.kind != TokenKind::End);
        std::iter::successors(next(0), |last| next(last.place.end))
            .map(|token| &source[token.place])
            .collect()
    }

    #[test]
    fn dots_join_words_and_numbers_but_not_ranges() {
        assert_eq!(
            cut("user.id 1.5h 2019..2023 Jan..Dec .5"),
            ["user.id", "1.5h", "2019", "..", "2023", "Jan", "..", "Dec", ".5"]
        );
    }

    #[test]
    fn a_minus_belongs_to_exponents_and_dates_alone() {
        assert_eq!(
            cut("1e-3-2 2024-01-31-1d 2024-01-31 09:05:00.5+01:00"),
            ["1e-3", "-", "2", "2024-01-31", "-", "1d", "2024-01-31 09:05:00.5+01:00"]
        );
    }

    #[test]
    fn quotes_hide_separators_and_comments() {
        assert_eq!(cut("'a;''#'||\"b|\"|c # d\ne -- f"), ["'a;''#'", "||", "\"b|\"", "|", "c", "\n", "e"]);
        assert_eq!(unquoted("'a;''#'"), "a;'#");
    }
}
