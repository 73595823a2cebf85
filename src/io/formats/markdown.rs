//! Markdown tables. They are read as they would be shown, and written so that no value can act as markup.

use std::io::Write;

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::time::Zone;

use crate::io::LoadOptions;
use crate::io::formats::csv::{self, Extent, Spelled, boxed};
use crate::io::input::{Input, line_ends};
use crate::io::report::Draft;
use crate::io::rows::{Spelling, write_rows};
use crate::table::{Table, Type};

/// Follows a saved table that could be misread. Its columns that are aligned left are then text.
const MARK: &str = "<!-- every row is data -->";
/// Tells empty text from null, and shows as nothing.
const EMPTY_TEXT: &str = "<!-- -->";

/// A file with no Markdown table may have a boxed one in a block of code.
pub fn read(input: &Input, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Draft> {
    let text = csv::text_of(input, options, job)?;
    let spelled = if has_rule(&text) {
        spell(&text, options, job)?
    } else if boxed::table_rows(&text) > 0 {
        boxed::spell(&text, options, job)?
    } else {
        let hint = "a Markdown table has a line such as `|---|---|` under its names";
        return Err(Error::new("it has no table").with_hint(hint));
    };
    csv::read_spelled(spelled, options, zone, job)
}

fn has_rule(text: &str) -> bool {
    let is_rule = |line: &str| line.contains('|') && line.contains('-');
    text.lines().any(|line| line.bytes().all(|byte| b"|-: \t>".contains(&byte)) && is_rule(line))
}

/// How many lines of `text` are in tables.
pub fn table_rows(text: &str) -> usize {
    let is_row =
        |event: &Event| matches!(event, Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow));
    if has_rule(text) { Parser::new_ext(text, Options::ENABLE_TABLES).filter(is_row).count() } else { 0 }
}

#[derive(Default)]
struct Found {
    spelled: Spelled,
    /// Where a row has more cells than the header, which Markdown would drop.
    too_wide: Option<usize>,
    lines: usize,
}

/// The table that `options` ask for.
pub fn spell(text: &str, options: &LoadOptions, job: &Job) -> Result<Spelled> {
    job.admit("loading it", text.len() as u128, 24)?;
    let (mut tables, mut table) = (Vec::<Found>::new(), None::<Found>);
    let (mut row, mut cells_end) = (Vec::<Option<String>>::new(), 0);
    for (event, place) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Start(Tag::Table(alignments)) = &event {
            let mut spelled = Spelled { extent: Extent::Framed, header: Some(true), ..Spelled::default() };
            if text[place.end..].trim_start().starts_with(MARK) {
                spelled.extent = Extent::Saved;
                spelled.texts =
                    (0..alignments.len()).filter(|index| alignments[*index] == Alignment::Left).collect();
            }
            table = Some(Found { spelled, too_wide: None, lines: text[place.clone()].lines().count() });
        }
        let Some(found) = &mut table else { continue };
        let mut add = |more: &str| {
            if let Some(cell) = row.last_mut() {
                cell.get_or_insert_default().push_str(more);
            }
        };
        match event {
            Event::Text(more) | Event::Code(more) => add(&more),
            Event::InlineHtml(tag) if tag.starts_with("<!--") => add(""),
            Event::InlineHtml(tag) if ["<br>", "<br/>", "<br />"].contains(&&*tag) => add("\n"),
            Event::InlineHtml(tag) => add(&tag),
            Event::Start(Tag::TableCell) => {
                row.push(None);
                cells_end = place.end;
            }
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                job.check()?;
                let rest = text.get(cells_end..place.end).unwrap_or_default();
                if rest.contains(|c: char| c != '|' && !c.is_whitespace()) {
                    found.too_wide.get_or_insert(place.start);
                }
                found.spelled.push_row(row.iter().map(Option::as_deref));
                row.clear();
            }
            Event::End(TagEnd::Table) => tables.extend(table.take()),
            _ => {}
        }
    }
    let lines = text.lines().filter(|line| !line.trim().is_empty() && *line != MARK).count();
    let around = lines.saturating_sub(tables.iter().map(|table| table.lines).sum());
    csv::choose_table(tables, around, options, |Found { mut spelled, too_wide, .. }| {
        if let Some(at) = too_wide {
            let line = line_ends(&text.as_bytes()[..at]) + 1;
            return Err(Error::new(format!("line {line}: more values than the table has columns"))
                .with_hint("a bar inside a value is written `\\|`"));
        }
        spelled.report.untidy("Markdown");
        Ok(spelled)
    })
}

struct Markdown {
    /// Empty text and spaces at either end must load back.
    exact: bool,
}

/// An underscore inside a word is no emphasis, and a dot or an at sign can make a link.
fn is_markup(text: &str, at: usize, character: char) -> bool {
    let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
    match character {
        '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
        ':' => after.starts_with("//"),
        '.' => before.ends_with("www"),
        _ => character.is_control() || "\\`*[]<>|&~$@".contains(character),
    }
}

impl Spelling for Markdown {
    fn is_plain(&self, text: &str) -> bool {
        let is_lost = self.exact && (text.is_empty() || text.trim().len() < text.len());
        !is_lost && !text.char_indices().any(|(at, character)| is_markup(text, at, character))
    }

    fn escape(&self, text: &str, out: &mut Vec<u8>) {
        if self.exact && text.is_empty() {
            out.extend_from_slice(EMPTY_TEXT.as_bytes());
        }
        for (at, character) in text.char_indices() {
            let is_edge = at == 0 || at + character.len_utf8() == text.len();
            if character.is_control() || self.exact && is_edge && character.is_whitespace() {
                out.extend_from_slice(format!("&#{};", u32::from(character)).as_bytes());
            } else {
                out.extend(is_markup(text, at, character).then_some(b'\\'));
                out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
}

/// `text` with nothing in it that would be taken for markup within a line.
pub fn markdown_text(text: &str) -> String {
    let mut out = Vec::new();
    Markdown { exact: false }.escape(text, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

pub fn write(table: &Table, out: &mut dyn Write, job: &Job) -> Result<()> {
    write_table(table, &Markdown { exact: false }, false, out, job)
}

/// Writes a file that loads back as it is.
pub fn save(table: &Table, out: &mut dyn Write, job: &Job) -> Result<()> {
    let marked = csv::could_be_misread(table, b',', job)?;
    write_table(table, &Markdown { exact: true }, marked, out, job)?;
    if marked {
        write!(out, "\n{MARK}\n")?;
    }
    Ok(())
}

fn write_table(
    table: &Table,
    spelling: &Markdown,
    marked: bool,
    out: &mut dyn Write,
    job: &Job,
) -> Result<()> {
    let (mut header, mut rule) = (b"|".to_vec(), b"|".to_vec());
    for field in table.schema().fields() {
        header.push(b' ');
        spelling.escape(&field.name, &mut header);
        header.extend_from_slice(b" |");
        rule.extend_from_slice(match &field.ty {
            Type::Text if marked => b" :-- |",
            ty if ty.is_number() => b" --: |",
            _ => b" --- |",
        });
    }
    out.write_all(&[header, rule, Vec::new()].join(&b'\n'))?;
    let before: Vec<Vec<u8>> =
        (0..table.columns().len()).map(|index| if index == 0 { "| " } else { " | " }.into()).collect();
    write_rows(table, spelling, &before, [b" |\n"; 2], out, job)
}
