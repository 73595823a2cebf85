//! Finds the table in the first lines of a file: its separator, its header and its width.

use super::header::{self, Header};
use super::lines::{self, BODY_ROWS, MOST_ROWS, Role, Row, role_at, usual};
use super::saved::needs_quotes;
use super::shape::Shape;
use crate::base::error::Result;
use crate::io::infer::{Look, look};
use crate::io::input::line_ends;
use crate::io::{LoadOptions, limits};

/// The later is preferred when all else is equal: a comma is often inside a value, and a tab hardly ever.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub struct Layout {
    pub separator: u8,
    /// Where the header, or else the first row, starts.
    pub top: usize,
    /// Where the rows start.
    pub body: usize,
    pub header: Option<Header>,
    /// The header's first line, if no row of data could be the same. Joined files repeat it.
    pub header_line: Option<Vec<u8>>,
    /// The header could as well be a row of data.
    pub doubtful: bool,
    pub columns: usize,
    /// The cells in a usual row, which may end in more separators than the header.
    pub stride: usize,
    pub ends_in_crlf: bool,
    /// Every cell is in quotes, needed or not.
    pub quotes_all: bool,
    pub shape: Shape,
    /// Notes and totals under the table count among its rows.
    pub keeps_footer: bool,
    /// How many of the first lines the separator splits evenly.
    pub even_lines: usize,
    /// It has even rows under a header that is surely one, or they make up most of the first lines.
    pub is_plain: bool,
}

impl Layout {
    pub fn is_header(&self, line: &[u8]) -> bool {
        self.header_line.as_deref()
            == Some(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii_end())
    }
}

/// The first lines as one separator splits them.
struct Attempt<'a> {
    separator: u8,
    rows: Vec<Row<'a>>,
    top: usize,
}

/// How well a separator explains the text, the weightiest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    splits_first_rows: bool,
    is_most_of_the_text: bool,
    is_even: bool,
    has_header: bool,
    /// Quarters of the rows in whose text no other separator, and no quote, is left.
    clean_quarters: usize,
    even_rows: usize,
    width: usize,
}

impl Attempt<'_> {
    /// The table's first rows, up to an empty line that may be its end.
    fn table(&self) -> &[Row<'_>] {
        let rows = &self.rows[self.top..];
        let is_end =
            |row: &Row| row.after_gap && (row.width() != rows[1].width() || row.values() != rows[1].values());
        &rows[..(2..rows.len()).find(|index| is_end(&rows[*index])).unwrap_or(rows.len())]
    }

    fn even_rows(&self) -> usize {
        let [first, body @ ..] = self.table() else { return 0 };
        let widths = [first.width(), usual(body.iter().map(Row::width)).unwrap_or(0)];
        self.table().iter().filter(|row| row.width() > 1 && widths.contains(&row.width())).count()
    }

    /// `None` if it makes a single column.
    fn merit(&self) -> Option<Merit> {
        let table = self.table();
        let width = table.first().map(Row::width).filter(|width| *width > 1)?;
        let even_rows = self.even_rows();
        let is_other = |byte: &u8| *byte != self.separator && SEPARATORS.contains(byte) || *byte == b'"';
        let is_clean = |row: &&Row| {
            let mut cells = row.fields.iter().zip(row.looks());
            cells.all(|(field, look)| field.quoted || *look != Look::Text || !field.text.iter().any(is_other))
        };
        let first = &table[..table.len().min(BODY_ROWS)];
        Some(Merit {
            splits_first_rows: table.iter().take(3).all(|row| row.width() > 1),
            is_most_of_the_text: 2 * table.len() > self.rows.len(),
            is_even: 4 * even_rows >= 3 * table.len(),
            has_header: role_at(table, 0) != Role::Data,
            clean_quarters: first.iter().filter(is_clean).count() * 4 / first.len(),
            even_rows,
            width,
        })
    }

    /// One name over lines like `1,5` is one column with a decimal comma.
    fn splits_numbers(&self, text: &[u8]) -> bool {
        let [name, body @ ..] = &self.rows[..] else { return false };
        let is_number = |row: &Row| row.width() <= 2 && look(&text[row.start..row.end]) >= Look::Year;
        self.separator == b','
            && name.width() == 1
            && body.iter().any(|row| row.width() == 2)
            && !body[0].after_gap
            && body.iter().all(is_number)
    }
}

pub fn line_end(text: &[u8], start: usize) -> usize {
    match memchr::memchr2(b'\n', b'\r', &text[start..]) {
        Some(length) => start + length + if text[start + length..].starts_with(b"\r\n") { 2 } else { 1 },
        None => text.len(),
    }
}

/// What a first line such as `sep=;` says.
fn declared_separator(text: &[u8]) -> Option<u8> {
    let (word, rest) = text.strip_prefix(b"\"").unwrap_or(text).split_at_checked(4)?;
    let &[separator, b'\r' | b'\n' | b'"' | b',' | b';', ..] = rest else { return None };
    (word.eq_ignore_ascii_case(b"sep=") && separator.is_ascii() && !b"\"\r\n\0".contains(&separator))
        .then_some(separator)
}

/// `save` quotes at most one name that does not need it, so two such names are another writer's.
fn quotes_all(rows: &[Row], separator: u8) -> bool {
    let needless = rows[0].fields.iter().filter(|name| !needs_quotes(&name.text, separator));
    needless.count() > 1 && rows.iter().flat_map(|row| &row.fields).all(|cell| cell.quoted)
}

/// `text` is the start of the file, or all of it if `whole`. `None` if it holds no row.
pub fn find(text: &[u8], whole: bool, options: &LoadOptions, usual_separator: u8) -> Result<Option<Layout>> {
    let declared = declared_separator(text);
    let skipped = options.skip.unwrap_or(declared.is_some().into());
    let start = (0..skipped.min(text.len())).fold(0, |start, _| line_end(text, start));
    let attempt = |separator: u8| {
        let rows = lines::rows(text, start, whole, separator, MOST_ROWS);
        Attempt { separator, top: if options.skip.is_some() { 0 } else { header::top(&rows) }, rows }
    };
    let best = || {
        let present = SEPARATORS.into_iter().filter(|byte| memchr::memchr(*byte, text).is_some());
        let ranked = present.map(attempt).filter_map(|attempt| Some((attempt.merit()?, attempt)));
        match ranked.max_by(|a, b| a.0.cmp(&b.0)).map_or_else(|| attempt(usual_separator), |(_, best)| best) {
            best if best.splits_numbers(text) => attempt(b';'),
            best => best,
        }
    };
    let found = options.separator.or(declared).map_or_else(best, attempt);
    let [first, under @ ..] = &found.rows[found.top..] else { return Ok(None) };
    limits::check_columns(found.rows[found.top..].iter().map(Row::width).max().unwrap_or(0))?;
    let header = match options.header {
        // Whoever says that there is a header means one row.
        Some(true) => Some(Header::of_one_row(first)),
        None if first.role(under) != Role::Data => Some(Header::of(first, under, text)),
        _ => None,
    };
    let header_rows = header.as_ref().map_or(0, |header| header.more_rows + 1);
    let (names, body) = found.rows[found.top..].split_at(header_rows);
    let stride = usual(found.table()[1..].iter().map(Row::width)).unwrap_or(0).max(first.width());
    let columns = if header.is_some() { first.width() } else { stride };
    let is_unlike_rows = header_rows == 1 && columns > 1 && first.role(under) == Role::Header;
    let is_even = |row: &&Row| row.width() > 1 && [columns, stride].contains(&row.width());
    let even_lines =
        found.rows.iter().filter(is_even).map(|row| line_ends(&text[row.start..row.end]).max(1)).sum();
    let is_sure = is_unlike_rows
        && (found.top == 0 || first.after_gap || first.values().is_empty())
        && body.first().is_some_and(|row| row.filled > 1);
    Ok(Some(Layout {
        separator: found.separator,
        top: first.start,
        body: names.last().map_or(first.start, |row| row.end),
        header_line: is_unlike_rows.then(|| text[first.start..first.end].trim_ascii_end().to_vec()),
        doubtful: header.is_some() && options.header.is_none() && first.hangs_on_a_year(under),
        columns,
        stride,
        ends_in_crlf: text[..first.end].ends_with(b"\r\n"),
        quotes_all: quotes_all(&found.rows[found.top..], found.separator),
        shape: Shape::of(body, columns),
        keeps_footer: options.keep_footer,
        even_lines,
        is_plain: is_sure || header.is_some() && 4 * even_lines > 3 * found.rows.len(),
        header,
    }))
}
