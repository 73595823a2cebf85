//! What to load, and the decisions that the user takes out of the reader's hands.

use std::fmt;
use std::path::PathBuf;

use super::formats::log::FORMATS;
use super::{Format, LogFormat, Program};
use crate::base::quote::{quote_name, quote_path, quote_text};
pub use crate::base::time::spelled::DateOrder;
use crate::table::Type;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A file, or a glob of like files.
    Path(PathBuf),
    Stdin,
    Sample(String),
    /// What a program prints.
    Program(Box<Program>),
}

/// What to take from a database.
#[derive(Clone, Debug, PartialEq)]
pub enum Relation {
    Table(String),
    Query(String),
}

impl Relation {
    pub(super) fn clause(&self) -> &'static str {
        match self {
            Self::Table(_) => "table NAME",
            Self::Query(_) => "query",
        }
    }
}

/// What `format` can name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Log(&'static LogFormat),
    Table(Format),
}

impl Syntax {
    /// Each with its usual name, and then with its other names.
    pub fn named() -> impl Iterator<Item = (&'static str, Self)> {
        let tables = [
            ("csv", Format::Csv),
            ("tsv", Format::Tsv),
            ("json", Format::Json),
            ("jsonl", Format::JsonLines),
        ];
        let others = FORMATS
            .iter()
            .flat_map(|format| format.names[1..].iter().map(move |name| (*name, Self::Log(format))));
        (FORMATS.iter().map(|format| (format.name(), Self::Log(format))))
            .chain(tables.map(|(name, format)| (name, Self::Table(format))))
            .chain(others)
    }

    pub fn name(self) -> &'static str {
        Self::named().find(|(_, syntax)| *syntax == self).map_or("", |(name, _)| name)
    }
}

/// What becomes of the lines that a pattern does not match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unmatched {
    Skip,
    /// Each is added to the row before it.
    Join,
}

/// What is unset, the reader works out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoadOptions {
    pub separator: Option<u8>,
    /// Lines above the header.
    pub skip: Option<usize>,
    pub header: Option<bool>,
    /// Which of the file's tables, from 1.
    pub table: Option<usize>,
    pub relation: Option<Relation>,
    pub range: Option<CellRange>,
    /// Totals, subtotals and notes are rows like any other.
    pub keep_footer: bool,
    pub encoding: Option<String>,
    /// `.` or `,`.
    pub decimal: Option<u8>,
    pub date_order: Option<DateOrder>,
    /// More spellings of a missing value, in columns of any type.
    pub nulls: Vec<String>,
    /// A column's name and the kind of type that it must have. Places, precision and zone still
    /// come from the data.
    pub types: Vec<(String, Type)>,
    pub sheet: Option<String>,
    pub format: Option<Syntax>,
    pub pattern: Option<String>,
    pub unmatched: Option<Unmatched>,
    pub limit: Option<usize>,
    /// Adds a column that has the stem of each row's file.
    pub filename: bool,
}

impl LoadOptions {
    /// Both take the same table out of a file that has several.
    pub fn is_same_part(&self, other: &Self) -> bool {
        self.sheet == other.sheet
            && self.table.unwrap_or(1) == other.table.unwrap_or(1)
            && self.relation == other.relation
            && self.range == other.range
    }
}

/// Cells as a spreadsheet names them, such as `B3:F20`. Rows and columns count from 0, and both ends are in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellRange {
    pub top: usize,
    pub left: usize,
    pub bottom: Option<usize>,
    pub right: Option<usize>,
}

impl CellRange {
    /// What is left out is open: `B3:F` runs to the last row, `B3` also to the last column, and `3:20`
    /// has every column.
    pub fn parse(text: &str) -> Option<Self> {
        let (start, end) = match text.split_once(':') {
            Some((start, end)) => (Corner::parse(start)?, Corner::parse(end)?),
            None => {
                (Corner::parse(text).filter(|cell| cell.row.and(cell.column).is_some())?, Corner::default())
            }
        };
        let range = Self {
            top: start.row.unwrap_or(0),
            left: start.column.unwrap_or(0),
            bottom: end.row,
            right: end.column,
        };
        range.contains(range.top, range.left).then_some(range)
    }

    pub fn contains(self, row: usize, column: usize) -> bool {
        (self.top..=self.bottom.unwrap_or(usize::MAX)).contains(&row)
            && (self.left..=self.right.unwrap_or(usize::MAX)).contains(&column)
    }
}

#[derive(Default)]
struct Corner {
    row: Option<usize>,
    column: Option<usize>,
}

impl Corner {
    fn parse(text: &str) -> Option<Self> {
        let text = text.replace('$', "").to_ascii_uppercase();
        let digits = text.trim_start_matches(|c: char| c.is_ascii_uppercase());
        let letters = &text[..text.len() - digits.len()];
        if text.is_empty() || letters.len() > 3 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let column = letters.bytes().fold(0, |number, letter| number * 26 + usize::from(letter - b'A') + 1);
        let row = if digits.is_empty() { None } else { Some(digits.parse::<usize>().ok()?.checked_sub(1)?) };
        Some(Self { row, column: column.checked_sub(1) })
    }
}

impl fmt::Display for CellRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = |column: usize| rust_xlsxwriter::utility::column_number_to_name(column as u16);
        write!(f, "{}{}", letters(self.left), self.top + 1)?;
        let end = self.right.map(letters).unwrap_or_default()
            + &self.bottom.map(|row| (row + 1).to_string()).unwrap_or_default();
        if end.is_empty() { Ok(()) } else { write!(f, ":{end}") }
    }
}

/// As it is typed after `load`.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("-"),
            Self::Sample(name) => write!(f, "sample {name}"),
            Self::Program(program) => write!(f, "exec {}", quote_text(&program.line)),
            Self::Path(path) => {
                let path = path.to_string_lossy();
                // Without quotes, `-`, `sample` and `exec` are not paths.
                f.write_str(&if path.contains('.') { quote_path(&path) } else { quote_text(&path) })
            }
        }
    }
}

/// As it is typed.
impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(name) => write!(f, "table {}", quote_text(name)),
            Self::Query(query) => write!(f, "query {}", quote_text(query)),
        }
    }
}

/// As they are typed after the source, each with a space before it.
impl fmt::Display for LoadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |text: &String| quote_text(text);
        let character = |byte: u8| if byte == b'\t' { "tab".into() } else { text(&char::from(byte).into()) };
        let list = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
        let typed = |(name, ty): &(String, Type)| format!("{} {}", quote_name(name), ty.name());
        let valued = [
            ("sheet", self.sheet.as_ref().map(text)),
            ("format", self.format.map(|format| format.name().into())),
            ("pattern", self.pattern.as_ref().map(text)),
            (
                "unmatched",
                self.unmatched.map(|how| if how == Unmatched::Join { "join" } else { "skip" }.into()),
            ),
            ("encoding", self.encoding.as_ref().map(text)),
            ("sep", self.separator.map(character)),
            ("table", self.table.map(|number| number.to_string())),
            ("range", self.range.map(|range| range.to_string())),
            ("skip", self.skip.map(|lines| lines.to_string())),
            ("header", self.header.map(|header| header.to_string())),
            ("keep", self.keep_footer.then(|| "footer".into())),
            ("decimal", self.decimal.map(character)),
            ("null", list(self.nulls.iter().map(text).collect())),
            ("types", list(self.types.iter().map(typed).collect())),
            ("limit", self.limit.map(|rows| rows.to_string())),
        ];
        self.relation.as_ref().map_or(Ok(()), |relation| write!(f, " {relation}"))?;
        f.write_str(if self.filename { " filename" } else { "" })?;
        for (word, value) in valued {
            value.map_or(Ok(()), |value| write!(f, " {word} {value}"))?;
        }
        self.date_order.map_or(Ok(()), |order| write!(f, " {}", order.word()))
    }
}
