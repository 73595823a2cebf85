//! Makes an entry of one line, by its format's syntax.

use std::ops::Range;

use super::entry::{Columns, Entry, LEVEL, TIME};
use super::formats::{Joins, LogFormat, Syntax};
use super::headers::{self, Header};
use super::pattern::{Found, Pattern};
use super::stamp::{self, Offset, Stamp};
use super::{level, lines, pairs};
use crate::table::Type;

/// A time is looked for within this many bytes of a line's start.
const LONGEST_PREFIX: usize = 128;
/// What PostgreSQL has in the level's place, on the lines that go on with an entry.
const DETAILS: [&[u8]; 7] =
    [b"detail", b"hint", b"statement", b"context", b"query", b"location", b"backtrace"];

/// All that says how a log's lines are read.
pub struct Grammar<'a> {
    /// `None` for a pattern that the user gave, whose groups are only text.
    pub format: Option<&'static LogFormat>,
    pub patterns: &'a [Pattern],
    pub joins: Joins,
    pub headers: Vec<Header>,
    pub columns: Columns,
}

/// How well a line fits its format.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    None,
    /// It is no entry, and says nothing: a header or a comment.
    Directive,
    /// It has a time, and is all message after that.
    Timed,
    Loose,
    /// It has the fields of an entry, and yet is a part of the one before it.
    Detail,
    Telling,
}

#[derive(Clone, Copy)]
enum Role {
    Time,
    Level,
    Priority,
    Message(usize),
    Number(usize),
    Field(usize),
    /// What follows the format's own fields.
    Rest(usize),
    /// It is no column yet.
    Unknown,
}

pub struct Parser<'a> {
    grammar: &'a Grammar<'a>,
    /// For each pattern, its scratch space and what each of its groups is for.
    patterns: Vec<(Found, Vec<Role>)>,
    fields: Vec<Range<usize>>,
    /// The header in force, and the column of each of its names.
    header: Option<(u64, Vec<Option<usize>>)>,
}

impl Grammar<'_> {
    pub fn of(format: &'static LogFormat, headers: Vec<Header>) -> Self {
        let columns = Columns::of(format, &Header::columns(&headers));
        Self { format: Some(format), patterns: format.patterns(), joins: format.joins, headers, columns }
    }

    pub fn parser(&self) -> Parser<'_> {
        let role = |(_, name): &(usize, String)| match (self.columns.place(name.as_bytes()), self.format) {
            (Some(place), None) => Role::Message(place),
            (Some(TIME), _) => Role::Time,
            (Some(LEVEL), _) => Role::Level,
            (Some(place), _) if place == self.columns.message => Role::Message(place),
            (Some(place), _) if self.columns.types[place] == Some(Type::Int) => Role::Number(place),
            (Some(place), _) if name == "rest" => Role::Rest(place),
            (Some(place), _) => Role::Field(place),
            (None, _) if name == "priority" => Role::Priority,
            (None, _) => Role::Unknown,
        };
        let prepared = |pattern: &Pattern| (pattern.scratch(), pattern.groups.iter().map(role).collect());
        Parser {
            grammar: self,
            patterns: self.patterns.iter().map(prepared).collect(),
            fields: Vec::new(),
            header: None,
        }
    }

    /// If `line`, which fits as `fit` says, belongs to the entry of the line `before` it: what goes between.
    #[inline]
    pub fn glue(&self, before: &[u8], line: &[u8], fit: Fit) -> Option<&'static [u8]> {
        match self.joins {
            Joins::Misfits | Joins::Details if matches!(fit, Fit::None | Fit::Detail) => Some(b"\n"),
            Joins::Indented if fit == Fit::None && lines::is_indented(line) => Some(b"\n"),
            Joins::Parts if fit == Fit::Telling => {
                let (mut earlier, mut own) =
                    (before.splitn(4, |byte| *byte == b' '), line.splitn(3, |byte| *byte == b' '));
                (earlier.nth(1) == own.nth(1) && earlier.next() == Some(b"P")).then_some(b"")
            }
            _ => None,
        }
    }
}

impl Parser<'_> {
    /// A line that does not fit leaves an entry of only a message.
    #[inline]
    pub fn parse(&mut self, line: &[u8], offset: u64, entry: &mut Entry) -> Fit {
        let Grammar { format, columns, .. } = self.grammar;
        entry.start(line, offset, columns.names.len());
        // It had only colour codes or zeros.
        if line.is_empty() {
            return Fit::Directive;
        }
        let fit = match format.map(|format| format.syntax) {
            None => self.by_patterns(line, entry, 1),
            Some(Syntax::Patterns { telling, .. }) => match self.by_patterns(line, entry, telling.len()) {
                Fit::None if self.grammar.joins != Joins::None => {
                    self.by_time(line, entry, 0, stamp::dated).min(Fit::Timed)
                }
                fit => fit,
            },
            Some(Syntax::Pairs) => self.by_pairs(line, entry),
            Some(Syntax::Headed) => self.by_header(line, entry),
            Some(Syntax::Dated(words)) => self.by_time(line, entry, words, stamp::dated),
            Some(Syntax::Undated) => self.by_time(line, entry, 0, stamp::undated),
        };
        if fit == Fit::None {
            entry.clear(columns.names.len());
            entry.point(columns.message, 0..line.len());
        }
        if self.grammar.joins == Joins::Details && DETAILS.contains(&entry.get(LEVEL)) {
            let labelled =
                [&entry.get(LEVEL).to_ascii_uppercase(), &b": "[..], entry.get(columns.message)].concat();
            entry.write(columns.message, |text| text.extend(labelled));
            return Fit::Detail;
        }
        let seeks_level = match format {
            Some(format) if fit == Fit::None => *format == LogFormat::lines(),
            Some(format) => format.seeks_level && entry.get(LEVEL).is_empty(),
            None => false,
        };
        if seeks_level && let Some((level, _)) = level::near_start(entry.get(columns.message)) {
            entry.set(LEVEL, level);
        }
        fit
    }

    #[inline]
    fn by_patterns(&mut self, line: &[u8], entry: &mut Entry, telling: usize) -> Fit {
        let columns = &self.grammar.columns;
        for (index, (pattern, (found, roles))) in
            self.grammar.patterns.iter().zip(&mut self.patterns).enumerate()
        {
            if !pattern.matches(line, found) {
                continue;
            }
            let mut groups = pattern.groups.iter().zip(&*roles);
            if groups.all(|((group, name), role)| take(line, found.span(*group), name, *role, columns, entry))
            {
                return if index < telling { Fit::Telling } else { Fit::Loose };
            }
            entry.clear(columns.names.len());
        }
        Fit::None
    }

    #[inline]
    fn by_time(&self, line: &[u8], entry: &mut Entry, words: usize, read: fn(&[u8]) -> Option<Stamp>) -> Fit {
        let at = |start: usize| {
            let opened = start + usize::from(matches!(line[start], b'[' | b'(' | b'<' | b'"'));
            Some((start, opened, read(&line[opened..])?))
        };
        let is_after_mark = |at: usize| {
            b" \t|[>".contains(&line[at - 1])
                || line[..at].ends_with(b"::")
                || line[at - 1..].starts_with(b"=\"")
        };
        let starts_word = |at: &usize| is_after_mark(*at) && !b" \t".contains(&line[*at]);
        // One in brackets may come after any number of words.
        let end = if lines::is_indented(line) || words == 0 { 0 } else { line.len().min(LONGEST_PREFIX) };
        let starts = (1..end).filter(starts_word).enumerate();
        let later = starts.filter_map(|(count, at)| (count < words || line[at] == b'[').then_some(at));
        let Some((start, opened, stamp)) = std::iter::once(0).chain(later).find_map(at) else {
            return Fit::None;
        };
        entry.stamp = Some((stamp, opened));
        let mut end = opened + stamp.length;
        end += usize::from(opened > start && matches!(line.get(end), Some(b']' | b')' | b'>' | b'"')));
        let (message, prefix) = (self.grammar.columns.message, line[..start].trim_ascii_end());
        let rest = past_marks(&line[end..]);
        let in_prefix = level::near_start(prefix);
        let in_rest = if in_prefix.is_none() { level::near_start(rest) } else { None };
        for (text, found) in [(prefix, in_prefix), (rest, in_rest)] {
            let said = found.as_ref().map_or(0..0, |(_, said)| said.clone());
            if let Some((level, _)) = found {
                entry.set(LEVEL, level);
            }
            let after = if said.is_empty() { text } else { past_marks(&text[said.end..]) };
            for part in [text[..said.start].trim_ascii_end(), after] {
                if !part.is_empty() {
                    entry.extend(message, b" ", part);
                }
            }
        }
        Fit::Telling
    }

    fn by_pairs(&self, line: &[u8], entry: &mut Entry) -> Fit {
        let columns = &self.grammar.columns;
        let (mut pairs, mut strays) = (pairs::of(line).peekable(), Vec::new());
        if pairs.peek().is_none_or(|first| first.key.is_empty()) {
            return Fit::None;
        }
        for pair in pairs {
            let (key, value) = (&line[pair.key.clone()], &line[pair.value.clone()]);
            // The audit daemon puts its time inside `msg`.
            if let (Some(inner), None) = (value.strip_prefix(b"audit("), entry.stamp) {
                entry.stamp = stamp::epoch(inner).map(|stamp| (stamp, pair.value.start + "audit(".len()));
            }
            let is_taken = match columns.place(key) {
                _ if key.is_empty() => false,
                None => {
                    columns.ask_for(key, entry.offset + pair.key.start as u64);
                    true
                }
                Some(TIME) => entry.stamp.is_none() && take_time(value, pair.value.start, entry),
                Some(place) if !entry.get(place).is_empty() => false,
                Some(LEVEL) => {
                    take_level(value, entry);
                    true
                }
                Some(place) if pair.has_escapes => {
                    entry.write(place, |text| text.extend(pairs::unescaped(value)));
                    true
                }
                Some(place) => {
                    entry.point(place, pair.value);
                    true
                }
            };
            strays.extend((!is_taken).then_some(pair.whole));
        }
        strays.into_iter().for_each(|stray| entry.extend(columns.message, b" ", &line[stray]));
        Fit::Telling
    }

    fn by_header(&mut self, line: &[u8], entry: &mut Entry) -> Fit {
        let Grammar { headers, columns, .. } = self.grammar;
        if line.starts_with(b"#") {
            return Fit::Directive;
        }
        let Some(header) = headers[..headers.partition_point(|header| header.offset <= entry.offset)].last()
        else {
            return Fit::None;
        };
        self.header.take_if(|(offset, _)| *offset != header.offset);
        let places = || header.names.iter().map(|name| columns.place(name.as_bytes())).collect();
        let (_, places) = self.header.get_or_insert_with(|| (header.offset, places()));
        headers::split(line, &mut self.fields);
        if self.fields.len() != places.len() {
            return Fit::None;
        }
        let (mut date, mut time): (&[u8], &[u8]) = (b"", b"");
        for (field, place) in self.fields.iter().zip(&*places) {
            match (&line[field.clone()], place) {
                (b"-" | b"(empty)", _) => {}
                (value, None) => date = value,
                (value, Some(TIME)) => time = value,
                (value, Some(LEVEL)) => take_level(value, entry),
                (_, Some(place)) => entry.point(*place, field.clone()),
            }
        }
        let date = if date.is_empty() && stamp::undated(time).is_some() { &header.date } else { date };
        let stamp =
            if date.is_empty() { stamp::dated(time) } else { stamp::dated(&[date, b" ", time].concat()) };
        // The W3C format's times are in UTC.
        let in_utc = |stamp: Stamp| match stamp.offset {
            Offset::Unsaid if !header.is_local => Stamp { offset: Offset::Seconds(0), ..stamp },
            _ => stamp,
        };
        entry.stamp = stamp.map(|stamp| (in_utc(stamp), 0));
        if stamp.is_none() && !time.is_empty() {
            entry.extend(columns.message, b" ", [date, b" ", time].concat().trim_ascii());
        }
        Fit::Telling
    }
}

/// Gives the entry a group's value. Says whether that is of the kind that the group is for.
#[inline]
fn take(
    line: &[u8],
    span: Range<usize>,
    name: &str,
    role: Role,
    columns: &Columns,
    entry: &mut Entry,
) -> bool {
    let value = &line[span.clone()];
    match role {
        Role::Message(place) => entry.point(place, span),
        Role::Level => take_level(value, entry),
        _ if matches!(value, b"" | b"-") => {}
        Role::Time => return take_time(value, span.start, entry),
        Role::Rest(place) => take_rest(line, span, place, columns, entry),
        Role::Number(place) => {
            entry.point(place, span);
            return value.len() <= 20
                && value.strip_prefix(b"-").unwrap_or(value).iter().all(u8::is_ascii_digit);
        }
        // An application's own log can look like syslog, with its level for a host.
        Role::Field(_) if name == "host" && level::of_word(value).is_some() => return false,
        Role::Field(place) => entry.point(place, span),
        Role::Priority => {
            let Some((level, facility)) = level::of_priority(value) else { return false };
            entry.set(LEVEL, level);
            match columns.place(b"facility") {
                Some(place) => entry.set(place, facility),
                None => columns.ask_for(b"facility", entry.offset),
            }
        }
        Role::Unknown => columns.ask_for(name.as_bytes(), entry.offset + span.start as u64),
    }
    true
}

/// The text stays whole in its column, and each `key=value` pair in it is also a column, unless that has a value.
fn take_rest(line: &[u8], span: Range<usize>, place: usize, columns: &Columns, entry: &mut Entry) {
    let (rest, start) = (&line[span.clone()], span.start);
    entry.point(place, span);
    for pair in pairs::of(rest).filter(|pair| !pair.key.is_empty() && &rest[pair.value.clone()] != b"-") {
        match columns.place(&rest[pair.key.clone()]) {
            None => columns.ask_for(&rest[pair.key.clone()], entry.offset + (start + pair.key.start) as u64),
            Some(own) if columns.types[own].is_none() && entry.get(own).is_empty() => {
                entry.point(own, start + pair.value.start..start + pair.value.end);
            }
            Some(_) => {}
        }
    }
}

#[inline]
fn take_time(value: &[u8], start: usize, entry: &mut Entry) -> bool {
    // What is left over can only be a zone that has no known name.
    let is_whole = |stamp: &Stamp| value[stamp.length..].trim_ascii().iter().all(u8::is_ascii_uppercase);
    entry.stamp = stamp::dated(value).filter(is_whole).map(|stamp| (stamp, start));
    entry.stamp.is_some()
}

fn take_level(value: &[u8], entry: &mut Entry) {
    match level::of_field(value) {
        Some(level) => entry.set(LEVEL, level),
        None => entry.write(LEVEL, |text| text.extend(value.to_ascii_lowercase())),
    }
}

/// The text after the spaces, and the one mark, that part it from what came before.
fn past_marks(text: &[u8]) -> &[u8] {
    match text.trim_ascii_start() {
        [b'-' | b':' | b',' | b';', next @ (b' ' | b'\t'), ..] | [b'|', next, ..] => {
            let rest = &text.trim_ascii_start()[1..];
            if next.is_ascii_whitespace() { rest.trim_ascii_start() } else { rest }
        }
        rest => rest,
    }
}
