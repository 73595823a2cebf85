//! Finds the table in the first lines of a file: its separator, its header and its width.

use std::cmp::Reverse;

use super::record::{Field, Records};
use crate::error::Result;
use crate::io::columns::{Look, look};
use crate::io::{LoadOptions, limits};

/// In the order of preference when all else is equal.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];
const MOST_ROWS: usize = 400;
/// How many rows under a possible header show what its columns hold.
const BODY_ROWS: usize = 16;
/// Looking at the first cells of a row is enough to tell a header.
const LOOKED_AT: usize = 64;

#[derive(Debug)]
pub struct Layout {
    pub separator: u8,
    /// Where the header, or else the first row, starts.
    pub top: usize,
    /// Where the rows start.
    pub body: usize,
    pub header: Option<Vec<String>>,
    pub columns: usize,
    /// The cells in a usual row, which may end in more separators than the header.
    pub stride: usize,
}

/// A line that holds something.
struct Row<'a> {
    fields: Vec<Field<'a>>,
    looks: std::cell::OnceCell<Vec<Look>>,
    start: usize,
    end: usize,
    after_gap: bool,
    /// Cells that are not blank, and cells up to the last of those.
    filled: usize,
    reach: usize,
}

impl Row<'_> {
    fn width(&self) -> usize {
        self.fields.len()
    }

    fn looks(&self) -> &[Look] {
        self.looks.get_or_init(|| self.fields.iter().take(LOOKED_AT).map(|field| look(&field.text)).collect())
    }

    fn is_comment(&self) -> bool {
        self.fields[0].text.starts_with(b"#") || self.fields[0].text.starts_with(b"//")
    }
}

/// The rows that hold something, up to any quote that is left open.
fn rows(text: &[u8], start: usize, whole: bool, separator: u8) -> Vec<Row<'_>> {
    let (mut records, mut rows, mut fields, mut after_gap) =
        (Records::new(text, separator), Vec::new(), Vec::new(), false);
    records.at = start;
    let mut start = start;
    while rows.len() < MOST_ROWS && records.next(&mut fields, limits::COLUMNS + 1) == Ok(true) {
        let reach = fields.iter().rposition(|field| !field.is_blank()).map_or(0, |last| last + 1);
        if reach > 0 && (whole || records.at < text.len()) {
            let (filled, looks) =
                (fields.iter().filter(|field| !field.is_blank()).count(), Default::default());
            rows.push(Row {
                fields: fields.clone(),
                looks,
                start,
                end: records.at,
                after_gap,
                filled,
                reach,
            });
        }
        (start, after_gap) = (records.at, reach == 0);
    }
    rows
}

/// The commonest value; on a tie, the earlier.
fn usual<T: Copy + Ord>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = std::collections::BTreeMap::new();
    values.enumerate().for_each(|(index, value)| counts.entry(value).or_insert((0, Reverse(index))).0 += 1);
    counts.into_iter().max_by_key(|(_, rank)| *rank).map(|(value, _)| value)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// It has names over numbers or dates.
    Header,
    /// It is all text, and so is what follows.
    Words,
    Data,
}

/// What `row` is to the rows of `body`.
fn role(row: &Row, body: &[Row]) -> Role {
    let body = &body[..body.len().min(BODY_ROWS)];
    let under = |column: usize| {
        body.iter()
            .filter_map(move |row| row.looks().get(column).copied())
            .filter(|look| *look != Look::Missing)
    };
    let is_typed =
        |column: usize| 2 * under(column).filter(|look| *look != Look::Text).count() > under(column).count();
    let looks = || row.looks().iter().copied().enumerate();
    let values: Vec<(usize, Look)> = looks().filter(|(_, look)| *look > Look::Text).collect();
    let names = looks().filter(|(column, look)| *look == Look::Text && is_typed(*column)).count();
    // Years and dates are the names of the columns of a wide table, as are numbers that count up.
    let is_period = |(column, look): &(usize, Look)| {
        matches!(look, Look::Year | Look::Time)
            && 2 * under(*column).filter(|other| other == look).count() < under(*column).count()
    };
    let number = |column: usize| str::from_utf8(&row.fields[column].text).ok()?.trim().parse::<i64>().ok();
    let follows = |pair: &[(usize, Look)]| {
        number(pair[0].0).zip(number(pair[1].0)).is_some_and(|(a, b)| a.checked_add(1) == Some(b))
    };
    let counts_up =
        values.first().is_some_and(|(first, _)| *first > 0 && matches!(number(*first), Some(0 | 1)))
            && (values.len() >= 4 || row.fields[0].is_blank())
            && values.windows(2).all(follows);
    let quoted_alone = |(column, _): &(usize, Look)| {
        row.fields[*column].quoted
            && body.iter().all(|row| row.fields.get(*column).is_none_or(|field| !field.quoted))
    };
    // One word among numbers, beside a date that fits its column, is a misfit and not a name.
    let dated = values.iter().any(|value| value.1 == Look::Time && !is_period(value));
    if values.is_empty() {
        if names > 0 { Role::Header } else { Role::Words }
    } else if names > 0 && !(dated && names <= values.len())
        || values.iter().all(is_period)
        || counts_up
        || !body.is_empty() && values.iter().all(quoted_alone)
    {
        Role::Header
    } else {
        Role::Data
    }
}

fn role_at(rows: &[Row], index: usize) -> Role {
    role(&rows[index], &rows[index + 1..])
}

/// The first row of the table, be it a header or data.
fn top(rows: &[Row]) -> usize {
    let comments = rows.iter().position(|row| !row.is_comment()).unwrap_or(0);
    let Some(width) = usual(rows[comments..].iter().map(Row::width)) else { return 0 };
    let of_width = || (comments..rows.len()).filter(|index| rows[*index].width() == width);
    let reach = usual(of_width().map(|index| rows[index].reach)).unwrap_or(width);
    // Separators at the end of a line do not count either way.
    let has_width =
        |index: &usize| rows[*index].width() == width || (reach.max(2)..=width).contains(&rows[*index].reach);
    let mut top = (comments..rows.len()).find(has_width).unwrap_or(0);
    let starts_table = |index: &usize| {
        let (row, role) = (&rows[*index], || role_at(rows, *index));
        row.reach > width
            && rows.get(index + 1).is_some_and(|next| next.width() >= row.reach)
            && (role() == Role::Header || role() == Role::Words && (row.after_gap || *index == comments))
    };
    // A short table can be outnumbered by the lines above it or the notes under it.
    let heads_own = rows[top].filled > 1 && role_at(rows, top) == Role::Header;
    let (first, last) = (top, of_width().next_back().unwrap_or(top));
    let later = (first + 1..rows.len()).find(starts_table).filter(|index| {
        let outnumbered = || {
            of_width().filter(|other| other > index).count()
                < of_width().filter(|other| other < index).count()
        };
        *index > last || width == 1 && outnumbered()
    });
    if let Some(start) = (comments..first).find(starts_table).filter(|_| !heads_own).or(later) {
        top = start;
    }
    // Titles may be padded to the table's width, but a header has more in it than any of them.
    let mut most = rows[top].filled;
    let first = top;
    for index in first + 1..rows.len().min(first + 64) {
        let row = &rows[index];
        let unlike_body = || {
            rows[first..index].iter().all(|above| {
                above
                    .looks()
                    .iter()
                    .zip(rows[index + 1].looks())
                    .any(|(a, b)| *a == Look::Text && *b > Look::Text)
            })
        };
        if row.filled > most || row.filled == most && row.after_gap && index + 1 < rows.len() && unlike_body()
        {
            let after_titles = most == 1 && rows[first..index].iter().all(|above| above.reach < row.reach);
            let is_header = match role_at(rows, index) {
                Role::Header => index + 1 < rows.len(),
                Role::Words => row.filled > most && (row.after_gap || after_titles),
                Role::Data => false,
            };
            let fits = row.reach <= width.max(rows[first].width());
            top = if is_header && fits { index } else { top };
        }
        most = most.max(row.filled);
    }
    // A header may be narrower or wider than its rows, or look like a comment.
    let is_header_above = |above: &Row| {
        let own = role_at(rows, top);
        let alike = above.width() == rows[top].width() && !above.fields[0].text.starts_with(b"# ");
        let unsure = own == Role::Words
            && (alike && above.is_comment() || above.filled > rows[top].width() && !above.is_comment());
        let named = above.filled > 1 || above.width() == rows[top].width() && !above.is_comment();
        let prose = above.is_comment() && above.width() != rows[top].width();
        !rows[top].after_gap
            && named
            && !prose
            && (own == Role::Data || unsure)
            && role(above, &rows[top..]) != Role::Data
    };
    top - usize::from(top > 0 && is_header_above(&rows[top - 1]))
}

/// How well `separator` explains the text; greater is better.
fn merit(rows: &[Row], top: usize, separator: u8) -> impl Ord + use<> {
    let table = &rows[top..];
    let width = table.first().map_or(0, Row::width);
    let body = usual(table.iter().skip(1).map(Row::width)).unwrap_or(width);
    let even = table.iter().filter(|row| row.width() == body || row.width() == width).count();
    let other = |byte: &u8| *byte != separator && SEPARATORS.contains(byte) || *byte == b'"';
    let is_mixed = |row: &&Row| {
        row.fields
            .iter()
            .zip(row.looks())
            .any(|(field, look)| !field.quoted && *look == Look::Text && field.text.iter().any(other))
    };
    let splits = width > 1;
    let covers = splits && (4 * even >= 3 * rows.len().min(table.len() + 2) || top == 0 && body == width);
    let headed = splits && role_at(rows, top) != Role::Data;
    let clean = if splits {
        table.iter().take(BODY_ROWS).filter(|row| !is_mixed(row)).count() * 4 / table.len().min(BODY_ROWS)
    } else {
        0
    };
    let steady = table.iter().take(BODY_ROWS).take_while(|row| row.width() > 1).count() >= table.len().min(3);
    (
        splits && steady,
        splits && 2 * table.len() > rows.len(),
        covers,
        headed,
        clean,
        splits.then_some((even, width)),
    )
}

/// `text` is the start of the file, or all of it if `whole`. `None` if it holds no row.
pub fn find(text: &[u8], whole: bool, options: &LoadOptions, usual_separator: u8) -> Result<Option<Layout>> {
    let line_end = |start: usize| match memchr::memchr2(b'\n', b'\r', &text[start..]) {
        Some(length) => start + length + if text[start + length..].starts_with(b"\r\n") { 2 } else { 1 },
        None => text.len(),
    };
    let declared = match text[..line_end(0)].strip_prefix(b"\"").unwrap_or(text) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\r' | b'\n' | b'"' | b',' | b';', ..] => {
            Some(*separator).filter(u8::is_ascii)
        }
        _ => None,
    };
    let skipped = options.skip.unwrap_or(declared.is_some().into());
    let start = (0..skipped.min(text.len())).fold(0, |start, _| line_end(start));
    let read = |separator: u8| {
        let rows = rows(text, start, whole, separator);
        (if options.skip.is_some() || rows.is_empty() { 0 } else { top(&rows) }, rows, separator)
    };
    let (mut top, mut rows, mut separator) = match options.separator.or(declared) {
        Some(separator) => read(separator),
        None => {
            let present = SEPARATORS
                .into_iter()
                .filter(|byte| *byte != usual_separator && memchr::memchr(*byte, text).is_some());
            let ranked = |(top, rows, separator): &(usize, Vec<Row>, u8)| merit(rows, *top, *separator);
            let best = present.rev().map(read).max_by_key(ranked);
            let own = read(usual_separator);
            best.filter(|best| {
                ranked(best) > ranked(&own)
                    || ranked(best) == ranked(&own)
                        && best.1.get(best.0).is_some_and(|row| row.width() > 1)
                        && usual_separator == b','
                        && best.2 != b'|'
            })
            .unwrap_or(own)
        }
    };
    // One name over lines like `1,5` is one column with a decimal comma.
    let is_number = |row: &Row| row.width() <= 2 && look(&text[row.start..row.end]) >= Look::Year;
    if options.separator.is_none()
        && separator == b','
        && top <= 1
        && rows.len() > 1
        && rows[0].width() == 1
        && !rows[1].after_gap
        && rows[1..].iter().all(is_number)
        && rows.iter().any(|row| row.width() == 2)
        && memchr::memchr(b';', text).is_none()
    {
        (top, rows, separator) = read(b';');
    }
    let Some(first) = rows.get(top) else { return Ok(None) };
    let has_header = options.header.unwrap_or_else(|| role_at(&rows, top) != Role::Data);
    let widest = rows[top..].iter().map(Row::width).max().unwrap_or(0);
    let stride = usual(rows[top..].iter().map(Row::width).skip(usize::from(rows.len() > top + 1)))
        .unwrap_or(0)
        .max(first.width());
    let columns = if has_header { first.width() } else { stride };
    limits::check_columns(widest)?;
    let name = |field: &Field| String::from_utf8_lossy(&field.text).into_owned();
    let header = has_header.then(|| first.fields.iter().map(name).collect());
    Ok(Some(Layout {
        separator,
        top: first.start,
        body: if has_header { first.end } else { first.start },
        header,
        columns,
        stride,
    }))
}
