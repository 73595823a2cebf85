//! A line's level: the words for one, and where a line that has no fields keeps it.

use std::ops::Range;

/// Each level, and what else it is called.
#[rustfmt::skip]
const LEVELS: [(&str, &[&str]); 18] = [
    ("info", &["inf", "information", "informational"]), ("warn", &["warning", "wrn"]),
    ("error", &["err", "eror", "erro"]), ("debug", &["dbg", "dbug", "debu"]), ("trace", &["trc", "trce"]),
    ("fatal", &["ftl", "fata"]), ("notice", &[]), ("note", &[]), ("critical", &[]), ("crit", &[]),
    ("alert", &[]), ("emerg", &["emergency"]), ("panic", &[]), ("severe", &[]), ("verbose", &["vrb"]),
    ("fine", &[]), ("finer", &[]), ("finest", &[]),
];
/// These are also what a sentence starts with.
const PLAIN_WORDS: [&str; 7] = ["note", "fine", "finer", "finest", "alert", "trace", "notice"];
/// The initials of glog and Android, and the marks of Redis.
#[rustfmt::skip]
const LETTERS: [(u8, &str); 10] = [
    (b'I', "info"), (b'W', "warn"), (b'E', "error"), (b'F', "fatal"), (b'D', "debug"), (b'V', "verbose"),
    (b'.', "debug"), (b'-', "verbose"), (b'*', "notice"), (b'#', "warn"),
];
/// Syslog's, by their numbers.
const SEVERITIES: [&str; 8] = ["emerg", "alert", "crit", "error", "warn", "notice", "info", "debug"];
#[rustfmt::skip]
const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp", "ntp",
    "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7",
];
/// A level is looked for in this many words and bytes.
const NEAR_WORDS: usize = 7;
const NEAR_BYTES: usize = 120;

#[inline]
pub fn of_word(word: &[u8]) -> Option<&'static str> {
    let is = |name: &&str| word.eq_ignore_ascii_case(name.as_bytes());
    LEVELS.iter().find(|(level, others)| is(level) || others.iter().any(is)).map(|(level, _)| *level)
}

/// The level in a field that is known to hold one.
pub fn of_field(text: &[u8]) -> Option<&'static str> {
    match text {
        [letter] => LETTERS.iter().find(|(own, _)| own == letter).map(|(_, level)| *level),
        word => of_word(word),
    }
}

/// The level and the facility in syslog's number between `<` and `>`.
pub fn of_priority(digits: &[u8]) -> Option<(&'static str, &'static str)> {
    let number: usize = str::from_utf8(digits).ok()?.parse().ok()?;
    Some((SEVERITIES[number % 8], FACILITIES.get(number / 8)?))
}

/// The level near the start of `text`, and the bytes that say no more than it does, which may be none.
///
/// A word in capitals counts wherever it stands. Any other must come first or be set apart, so that
/// `no error was found` has no level.
pub fn near_start(text: &[u8]) -> Option<(&'static str, Range<usize>)> {
    let (mut at, mut words) = (0, 0);
    let is_gap = |byte: &u8| b" \t|".contains(byte);
    let mut follows_prose = false;
    while words < NEAR_WORDS && at < text.len().min(NEAR_BYTES) {
        let start = at + text[at..].iter().take_while(|byte| is_gap(byte)).count();
        let length = text[start..].iter().take(NEAR_BYTES).take_while(|byte| !is_gap(byte)).count();
        at = start + length;
        let is_first = words == 0;
        if let Some(found) = in_token(text, start..at, is_first, follows_prose) {
            return Some(found);
        }
        let token = &text[start..at];
        follows_prose = token.len() > 1 && token.iter().all(u8::is_ascii_lowercase);
        words += usize::from(token != b"-" && token != b"[");
    }
    None
}

fn in_token(
    text: &[u8],
    token: Range<usize>,
    is_first: bool,
    follows_prose: bool,
) -> Option<(&'static str, Range<usize>)> {
    let mut end = token.start;
    while end < token.end {
        let start = end + text[end..token.end].iter().take_while(|byte| !byte.is_ascii_alphabetic()).count();
        end = start + text[start..token.end].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (word, before, after) = (&text[start..end], &text[token.start..start], &text[end..token.end]);
        let is_capitals = word.iter().all(u8::is_ascii_uppercase);
        let level = match word {
            // Android's letter follows two ids, or has its tag after a slash.
            [_] if before.is_empty()
                && (after.is_empty() && follows_number(text, start)
                    || is_first && after.starts_with(b"/")) =>
            {
                of_field(word)
            }
            _ if word.len() < 3 => None,
            _ => of_word(word),
        };
        let Some(level) = level else { continue };
        let opener = before.last().copied();
        let padded = end + text[end..].iter().take_while(|byte| **byte == b' ').count();
        let bracketed = matches!(
            (opener, text.get(padded)),
            (Some(b'['), Some(b']')) | (Some(b'<'), Some(b'>')) | (Some(b'('), Some(b')'))
        );
        let is_alone = before.is_empty() && matches!(after, [] | [b':' | b',' | b';']);
        let is_tag = matches!(opener, Some(b':' | b'.' | b'/' | b'[' | b'-' | b',') | None)
            && matches!(after.first(), Some(b':' | b']' | b'[' | b'/' | b','));
        let is_apart = !after.is_empty()
            || padded > end + 1
            || matches!(text.get(padded), Some(b'\t' | b'|' | b'[' | b'-') | None);
        let is_plain_word = !is_capitals && PLAIN_WORDS.contains(&level);
        return Some(match () {
            _ if bracketed && (opener != Some(b'(') || is_capitals || is_first) => {
                (level, start - 1..padded + 1 + usize::from(text.get(padded + 1) == Some(&b':')))
            }
            _ if is_alone && (is_capitals || !is_plain_word && !follows_prose && is_apart) => (level, token),
            // `Error reading the file` needs its first word.
            _ if is_alone && is_first && !is_plain_word => {
                (level, if word[0].is_ascii_uppercase() { 0..0 } else { token })
            }
            _ if is_first && before.is_empty() && is_capitals && after.starts_with(b":") => {
                (level, start..end + 1)
            }
            _ if is_tag && (is_capitals || after == b"]") || before.ends_with(b"level=") => (level, 0..0),
            _ if before.ends_with(b":") && word.eq_ignore_ascii_case(b"trace") => (level, 0..0),
            _ => continue,
        });
    }
    None
}

fn follows_number(text: &[u8], at: usize) -> bool {
    text[..at].iter().all(|byte| byte.is_ascii_digit() || *byte == b' ')
        && text[..at].iter().any(u8::is_ascii_digit)
}
