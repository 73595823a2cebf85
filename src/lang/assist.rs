//! Completion, hints and highlighting. Each runs the parser and looks at where it stopped, so none
//! has a grammar of its own.

use std::path::Path;

use super::bind::{AGGREGATES, Builtin};
use super::lexer::{self, TokenKind};
use super::parse::{Expected, Parser, Role};
use super::sql::view_of;
use super::verbs::{self, Verb};
use super::{Parameter, Scope, quote_name, quote_path};
use crate::base::error::Place;
use crate::base::quote::is_word_character;
use crate::base::time::Zone;
use crate::io::samples;
use crate::table::Schema;

/// Any of the candidates can replace the text from `start` to the cursor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completion {
    pub start: usize,
    pub candidates: Vec<String>,
}

fn parsed(text: &str, completing: bool) -> (Parser<'_>, bool) {
    let mut parser = Parser::new(text, completing);
    let succeeded = parser.script().is_ok();
    (parser, succeeded)
}

fn ends_in_comment(parser: &Parser) -> bool {
    parser
        .marks
        .last()
        .is_some_and(|(place, role)| *role == Role::Comment && place.end == parser.whole().len())
}

/// Whether the text ends in a comma or an open bracket, so that another line should follow.
pub fn is_unfinished(text: &str) -> bool {
    let (parser, succeeded) = parsed(text, false);
    !succeeded && parser.wants_more()
}

/// Whether the prompt should wait for another line. `is_continued` if it has already done so for this text.
///
/// SQL is often whole at the end of each line, so once it runs over lines it waits for a `;` or an empty line.
/// So does a `SELECT` in capitals with no `from` yet. Two empty lines end anything, so that nobody is trapped.
pub fn goes_on(text: &str, is_continued: bool) -> bool {
    let mut parser = Parser::new(text, false);
    let Ok(statements) = parser.script() else {
        let is_bare = text.trim().eq_ignore_ascii_case("select");
        return match parser.in_sql || is_bare {
            true => (parser.wants_more() || is_bare) && !text.ends_with("\n\n"),
            false => parser.wants_more() && !text.ends_with('\n'),
        };
    };
    let Some(last) = statements.last().filter(|_| !text.ends_with('\n')) else { return false };
    let is_open = lexer::token(text, last.place.end, true, drop).kind == TokenKind::End;
    let first_line = last.text().lines().next().unwrap_or_default().trim();
    let looks_like_sql =
        last.verb() == "select" && (first_line.starts_with("SELECT") || first_line.len() == "select".len());
    is_open && (is_continued && last.is_sql() || looks_like_sql && (is_continued || !text.contains('\n')))
}

/// The stretches to colour, in order, as far as the line parses.
pub fn highlight(line: &str) -> Vec<(Place, Role)> {
    let mut marks = parsed(line, false).0.marks;
    marks.sort_by_key(|(place, _)| place.start);
    // A comment can be passed twice, and a bare path can swallow what looked like one.
    let mut end = 0;
    marks.retain(|(place, _)| {
        let is_new = place.start >= end;
        end = end.max(place.end);
        is_new
    });
    marks
}

/// The rest of the command's shape, for a line that ends in a space.
pub fn hint(line: &str) -> Option<String> {
    if line.ends_with('\n') && !is_unfinished(line) {
        return Some("go on, or end with `;` or an empty line".into());
    }
    let parser = parsed(line, true).0;
    if !line.ends_with(' ')
        || !parser.is_completing_here()
        || !parser.text().is_empty()
        || ends_in_comment(&parser)
    {
        return None;
    }
    let verb = parser.verb?;
    match parser.reading {
        Some((_, start)) if start < parser.start() => return None,
        Some((slot, _)) if !slot.is_subject() => return Some(slot.part.label().to_owned()),
        _ => {}
    }
    let past_subjects = verb.parts().iter().any(|slot| !slot.is_subject() && parser.arguments.has(slot.part));
    let left = verb
        .parts()
        .iter()
        .filter(|slot| !(parser.arguments.has(slot.part) || past_subjects && slot.is_subject()));
    Some(left.map(|slot| slot.shape()).collect::<Vec<_>>().join(" ")).filter(|hint| !hint.is_empty())
}

/// What could be typed at the end of `before_cursor`.
pub fn complete(before_cursor: &str, scope: &dyn Scope) -> Completion {
    let parser = parsed(before_cursor, true).0;
    if let Some(start) = before_cursor.trim_end_matches(is_word_character).strip_suffix('$').map(str::len) {
        let names = scope.parameters().into_iter().map(|parameter| format!("${}", parameter.name));
        return Completion { start, candidates: starting_with(&before_cursor[start..], names).collect() };
    }
    let schema = parser.edited_step.map_or_else(|| scope.schema().ok(), |step| scope.schema_before(step));
    let schema = schema.unwrap_or_default();
    let Some(&(start, _)) = parser.expected.last() else { return Completion::default() };
    let typed = &before_cursor[start..];
    let touches_last_token =
        typed.is_empty() && before_cursor.ends_with(|c| is_word_character(c) || "'\")".contains(c));
    if touches_last_token || ends_in_comment(&parser) {
        return Completion::default();
    }
    let is_quoted = lexer::token(typed, 0, false, drop).kind == TokenKind::Unclosed;
    let begun = &typed[usize::from(is_quoted)..];
    let (mut candidates, mut seen) = (Vec::new(), hashbrown::HashSet::new());
    // In SQL a column belongs to a table, whose name is completed along with it.
    let table = before_cursor[..start]
        .strip_suffix('.')
        .map(|before| before.rsplit(|c| !is_word_character(c)).next().unwrap_or_default());
    let offered = |expected: Expected| match expected {
        Expected::Column(_) if parser.in_sql => sql_columns(table, begun, &parser.sql_tables, scope),
        Expected::Table if parser.in_sql => {
            let named = parser.sql_tables.iter().map(|(name, _)| name.clone()).chain(scope.table_names());
            starting_with(begun, named).map(|name| quote_name(&name)).collect()
        }
        Expected::Word(_) | Expected::Function if parser.in_sql && begun.starts_with(char::is_uppercase) => {
            offers(expected, begun, &schema, scope).iter().map(|word| word.to_uppercase()).collect()
        }
        _ => offers(expected, begun, &schema, scope),
    };
    for (_, expected) in parser.expected.iter().filter(|(at, _)| *at == start) {
        let names_something = !matches!(
            expected,
            Expected::Word(_) | Expected::Verb | Expected::Function | Expected::Aggregate
        );
        let is_text = typed.starts_with('\'') && matches!(expected, Expected::Column(_));
        // With nothing typed yet, a hundred functions would bury the columns.
        if is_quoted && !names_something || is_text || *expected == Expected::Function && typed.is_empty() {
            continue;
        }
        candidates.extend(offered(*expected).into_iter().filter(|offer| seen.insert(offer.clone())));
    }
    Completion { start, candidates }
}

fn starting_with(begun: &str, names: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let lower = begun.to_lowercase();
    names.filter(move |name| name.to_lowercase().starts_with(&lower))
}

/// The columns of the tables that a query has named, or else of all. `table` is what stands before the dot.
fn sql_columns(
    table: Option<&str>,
    begun: &str,
    named: &[(String, String)],
    scope: &dyn Scope,
) -> Vec<String> {
    let (typed, begun) = begun.rsplit_once('.').map_or((None, begun), |(table, begun)| (Some(table), begun));
    let is_meant = |known_as: &str| typed.or(table).is_none_or(|table| table.eq_ignore_ascii_case(known_as));
    let mut tables = scope.table_names();
    let is_named = |table: &String| {
        named.iter().any(|(name, known_as)| name.eq_ignore_ascii_case(table) && is_meant(known_as))
    };
    if tables.iter().any(is_named) {
        tables.retain(is_named);
    }
    let schemas: Vec<_> = tables.iter().filter_map(|table| scope.schema_of(table)).collect();
    let names = starting_with(begun, schemas.iter().flat_map(|schema| schema.names().map(String::from)));
    names
        .map(|name| typed.map_or(quote_name(&name), |table| format!("{table}.{}", quote_name(&name))))
        .collect()
}

fn offers(expected: Expected, begun: &str, schema: &Schema, scope: &dyn Scope) -> Vec<String> {
    let lower = begun.to_lowercase();
    let matching = |names: &mut dyn Iterator<Item = &str>, spell: fn(&str) -> String| {
        names.filter(|name| name.to_lowercase().starts_with(&lower)).map(spell).collect()
    };
    let owned = |names: Vec<String>| matching(&mut names.iter().map(String::as_str), quote_path);
    let functions = |rows: &mut dyn Iterator<Item = &'static Builtin>, spell| {
        let mut own = scope.definitions();
        own.retain(|known| view_of(&known.0).is_none() && Parameter::defined(known).is_none());
        matching(
            &mut rows.map(|row| row.names[0] as &str).chain(own.iter().map(|(name, _)| name.as_str())),
            spell,
        )
    };
    match expected {
        Expected::Word(word) => matching(
            &mut [word].into_iter().filter(|word| word.starts_with(char::is_alphabetic)),
            str::to_owned,
        ),
        Expected::Verb => matching(&mut verbs::all().map(|verb| Verb::name(verb) as &str), str::to_owned),
        Expected::Column(fits) => {
            let fitting = schema.fields().iter().filter(|field| fits.accepts(&field.ty));
            matching(&mut fitting.map(|field| &*field.name), quote_name)
        }
        Expected::Function => functions(&mut Builtin::all(), |name| format!("{name}(")),
        Expected::Aggregate => functions(&mut AGGREGATES.iter(), str::to_owned),
        Expected::Sample => {
            matching(&mut samples::ALL.iter().map(|sample| sample.name as &str), str::to_owned)
        }
        Expected::Table => owned(scope.table_names()),
        Expected::Stream => owned(scope.stream_names()),
        Expected::Zone => owned(Zone::names()),
        Expected::Path => paths(begun),
    }
}

/// The entries of the folder that `begun` is in. A quoted folder stays open, to go on from.
fn paths(begun: &str) -> Vec<String> {
    let (folder, name) = begun.split_at(begun.rfind('/').map_or(0, |slash| slash + 1));
    let Ok(entries) = Path::new(".").join(Parser::expanded(folder)).read_dir() else { return Vec::new() };
    let offer = |entry: std::fs::DirEntry| {
        let own = entry.file_name().into_string().ok()?;
        let is_hidden = own.starts_with('.') && name.is_empty();
        if !own.starts_with(name) || is_hidden || own.contains(char::is_control) {
            return None;
        }
        let is_folder = entry.path().is_dir();
        let path = quote_path(&format!("{folder}{own}{}", if is_folder { "/" } else { "" }));
        Some(path.strip_suffix('\'').filter(|_| is_folder).unwrap_or(&path).to_owned())
    };
    let mut paths: Vec<String> = entries.flatten().filter_map(offer).collect();
    paths.sort();
    paths
}
