//! The source and the options of `load`, `append` and `follow`.

use super::files::AS_TABLE;
use crate::base::error::Result;
use crate::io::{CellRange, DateOrder, LoadOptions, Relation, Source, Syntax, Unmatched, samples};
use crate::lang::grammar::{Arguments, Part, Slot, may, need};
use crate::lang::lexer::TokenKind;
use crate::lang::parse::{Expected, Parser};
use crate::lang::syntax::Name;
use crate::table::Type;

pub(super) static SOURCE: Part<Source> = Part::subject("PATH", source);

static SEP: Part<u8> = Part::clause(&["sep", "separator", "delimiter"], "C", |parser| {
    character(parser, "a separator", |byte| !b"\"\r\n".contains(&byte))
});

static SKIP: Part<usize> = Part::clause(&["skip"], "N", |parser| parser.count());

static HEADER: Part<bool> = Part::clause(&["header"], "[true|false]", |parser| {
    let denied = ["no", "none", "off"].iter().any(|word| parser.eat_quietly(word));
    Ok(!denied
        && (parser.eat_quietly("yes")
            || parser.eat_choice(&[("true", true), ("false", false)]).unwrap_or(true)))
});

static TABLE: Part<Chosen> = Part::clause(&["table"], "N|NAME", |parser| {
    let typed = parser.raw("a table's number or name", &[])?;
    match typed.text.parse() {
        Ok(0) if !typed.quoted => Err(typed.error("tables count from 1")),
        Ok(number) if !typed.quoted => Ok(Chosen::Number(number)),
        _ => Ok(Chosen::Name(typed.text)),
    }
});

static QUERY: Part<String> = Part::clause(&["query"], "'SQL'", |parser| {
    let query = parser.raw("a query in quotes", &[])?;
    if query.quoted { Ok(query.text) } else { Err(query.error("the query goes in quotes")) }
});

static FILENAME: Part<()> = Part::flag(&["filename"]);

static RANGE: Part<CellRange> = Part::clause(&["range"], "CELLS", |parser| {
    let typed = parser.raw("cells such as B3:F20", &[])?;
    CellRange::parse(&typed.text).ok_or_else(|| {
        let hint =
            "the top left corner comes first; `B3:F` runs to the last row, and `B3` to the last column too";
        typed.error(format!("expected cells such as B3:F20, found {}", typed.shown())).with_hint(hint)
    })
});

static KEEP_FOOTER: Part<()> = Part::flag(&["keep footer"]);

static ENCODING: Part<String> = Part::clause(&["encoding"], "NAME", |parser| parser.string());

static DECIMAL: Part<u8> =
    Part::clause(&["decimal"], "C", |parser| character(parser, "'.' or ','", |byte| b".,".contains(&byte)));

static DAY_FIRST: Part<()> = Part::flag(&["dayfirst"]);

static MONTH_FIRST: Part<()> = Part::flag(&["monthfirst"]);

static YEAR_FIRST: Part<()> = Part::flag(&["yearfirst"]);

static NULLS: Part<Vec<String>> = Part::clause(&["null", "nulls"], "TEXTS", null_spellings);

static TYPES: Part<Vec<(String, Type)>> = Part::clause(&["types"], "COLUMN TYPE, …", |parser| {
    parser.list(|parser| {
        let name = parser.name("a column")?.text;
        parser.eat_quietly("=");
        Ok((name, parser.type_name()?.ty))
    })
});

pub(super) static SHEET: Part<String> = Part::clause(&["sheet"], "NAME", |parser| parser.string());

static PATTERN: Part<String> = Part::clause(&["pattern"], "'REGEX'", |parser| parser.string());

static FORMAT: Part<Syntax> = Part::clause(&["format"], "NAME", |parser| {
    let usual = Vec::from_iter(Syntax::named().filter(|(name, syntax)| syntax.name() == *name));
    let typed =
        parser.raw("a format", &Vec::from_iter(usual.iter().map(|(name, _)| Expected::Word(name))))?;
    let named = Syntax::named().find(|(name, _)| name.eq_ignore_ascii_case(&typed.text));
    named.map(|(_, syntax)| syntax).ok_or_else(|| {
        let names = Vec::from_iter(usual.iter().map(|(name, _)| *name)).join(", ");
        typed
            .error(format!("no format named {}", typed.shown()))
            .with_hint(format!("the formats are {names}"))
    })
});

static UNMATCHED: Part<Unmatched> = Part::clause(&["unmatched"], "skip|join", |parser| {
    parser.choice(&[("skip", Unmatched::Skip), ("join", Unmatched::Join)])
});

static LIMIT: Part<usize> = Part::clause(&["limit"], "N", |parser| parser.count());

#[rustfmt::skip]
pub(super) static LOAD: [Slot; 22] = [
    need(&SOURCE), may(&SEP), may(&SKIP), may(&HEADER), may(&ENCODING), may(&DECIMAL), may(&DAY_FIRST),
    may(&MONTH_FIRST), may(&YEAR_FIRST), may(&NULLS), may(&TYPES), may(&SHEET), may(&TABLE), may(&QUERY),
    may(&RANGE), may(&KEEP_FOOTER), may(&FORMAT), may(&PATTERN), may(&UNMATCHED), may(&FILENAME), may(&LIMIT),
    may(&AS_TABLE),
];

/// The options that suit a text that is still being written.
#[rustfmt::skip]
pub(super) static GROWING: [Slot; 14] = [
    may(&SEP), may(&SKIP), may(&HEADER), may(&ENCODING), may(&DECIMAL), may(&DAY_FIRST), may(&MONTH_FIRST),
    may(&YEAR_FIRST), may(&NULLS), may(&TYPES), may(&FORMAT), may(&PATTERN), may(&UNMATCHED), may(&FILENAME),
];

/// Which of a file's tables.
enum Chosen {
    Number(usize),
    Name(String),
}

pub(super) fn source(parser: &mut Parser) -> Result<Source> {
    let word = parser.raw("a path", &[Expected::Word("sample"), Expected::Word("exec"), Expected::Path])?;
    Ok(match word.text.as_str() {
        "-" if !word.quoted => Source::Stdin,
        text if !word.quoted && text.eq_ignore_ascii_case("sample") => {
            let names: Vec<&str> = samples::ALL.iter().map(|sample| sample.name).collect();
            let name = parser.raw("a sample's name", &[Expected::Sample]);
            Source::Sample(
                name.map_err(|error| error.with_hint(format!("the samples are {}", names.join(", "))))?.text,
            )
        }
        text if !word.quoted && text.eq_ignore_ascii_case("exec") => {
            Source::Program(parser.program()?.into())
        }
        path => Source::Path(Parser::expanded(path)),
    })
}

/// One character: bare, in quotes or by name.
fn character(parser: &mut Parser, what: &str, allowed: fn(u8) -> bool) -> Result<u8> {
    const NAMES: [(&str, &str); 8] = [
        ("tab", "\t"),
        ("\\t", "\t"),
        ("comma", ","),
        ("semicolon", ";"),
        ("bar", "|"),
        ("pipe", "|"),
        ("space", " "),
        ("point", "."),
    ];
    let typed = match parser.text() {
        bare @ (";" | "|") => Name::bare(bare, parser.take(None)),
        _ => parser.raw(what, &[])?,
    };
    let named = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&typed.text));
    match named.map_or(typed.text.as_str(), |(_, character)| character).as_bytes() {
        [byte] if allowed(*byte) => Ok(*byte),
        _ => Err(typed.error(format!("expected {what}, found {}", typed.shown()))),
    }
}

fn null_spellings(parser: &mut Parser) -> Result<Vec<String>> {
    let mut spellings = Vec::new();
    loop {
        // A bare spelling runs to the next space, so it takes its comma with it.
        let is_bare = !matches!(parser.kind(), TokenKind::Text | TokenKind::Name);
        let text = parser.string()?;
        let goes_on = is_bare && text.ends_with(',');
        spellings.push(text[..text.len() - usize::from(goes_on)].to_owned());
        if !goes_on && !parser.eat_comma() {
            return Ok(spellings);
        }
    }
}

pub(super) fn options(given: &Arguments) -> Result<LoadOptions> {
    given.not_both(&DAY_FIRST, &MONTH_FIRST)?;
    given.not_both(&DAY_FIRST, &YEAR_FIRST)?;
    given.not_both(&MONTH_FIRST, &YEAR_FIRST)?;
    given.not_both(&RANGE, &SKIP)?;
    given.not_both(&RANGE, &TABLE)?;
    given.not_both(&TABLE, &QUERY)?;
    given.not_both(&FORMAT, &PATTERN)?;
    if given.has(&UNMATCHED) && !given.has(&PATTERN) {
        return Err(given.error(&UNMATCHED, "`unmatched` is for the lines that a `pattern` misses"));
    }
    let (table, relation) = match given.get(&TABLE) {
        Some(Chosen::Number(number)) => (Some(*number), None),
        Some(Chosen::Name(name)) => (None, Some(Relation::Table(name.clone()))),
        None => (None, given.get(&QUERY).cloned().map(Relation::Query)),
    };
    let orders = [
        (&DAY_FIRST, DateOrder::DayFirst),
        (&MONTH_FIRST, DateOrder::MonthFirst),
        (&YEAR_FIRST, DateOrder::YearFirst),
    ];
    Ok(LoadOptions {
        separator: given.get(&SEP).copied(),
        skip: given.get(&SKIP).copied(),
        header: given.get(&HEADER).copied(),
        table,
        relation,
        range: given.get(&RANGE).copied(),
        keep_footer: given.has(&KEEP_FOOTER),
        encoding: given.get(&ENCODING).cloned(),
        decimal: given.get(&DECIMAL).copied(),
        date_order: orders.into_iter().find(|(flag, _)| given.has(*flag)).map(|(_, order)| order),
        nulls: given.list(&NULLS).to_vec(),
        types: given.list(&TYPES).to_vec(),
        sheet: given.get(&SHEET).cloned(),
        format: given.get(&FORMAT).copied(),
        unmatched: given.get(&UNMATCHED).copied(),
        pattern: given.get(&PATTERN).cloned(),
        limit: given.get(&LIMIT).copied(),
        filename: given.has(&FILENAME),
    })
}
