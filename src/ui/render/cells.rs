//! One column's visible values as text. Only the rows asked for are ever read or formatted.

use ratatui::style::Style;
use ratatui::text::Span;

use super::bounds::Shared;
use super::chart::{rightwards, share_of_range};
use super::{text, theme};
use crate::base::error::Result;
use crate::base::words;
use crate::table::{Array, Table, Type, Values};

/// No cell is wider, even in a pipe.
pub const WIDEST: usize = 500;
/// What logs call the column that says how grave a line is.
const LEVEL_NAMES: [&str; 8] =
    ["level", "lvl", "severity", "loglevel", "log_level", "levelname", "priority", "severity_text"];

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    pub style: Style,
    /// Drawn in the padding on either side, so that a mark shows without colour.
    pub brackets: Option<[&'static str; 2]>,
}

impl Cell {
    pub fn mark(&mut self, brackets: [&'static str; 2], style: Style) {
        self.brackets = Some(brackets);
        self.style = style.add_modifier(self.style.add_modifier & ratatui::style::Modifier::ITALIC);
    }
}

/// What a column needed for earlier rows, so that it holds still from one page to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub width: usize,
    /// Of a float column.
    pub places: usize,
    /// Once it has been looked for.
    pub shared: Option<Shared>,
}

#[derive(Clone, Debug)]
pub struct GridColumn {
    /// Its place in the table; `None` for the `…` that stands for columns left out.
    pub index: Option<usize>,
    pub name: String,
    /// The line under the name.
    pub kind: String,
    pub heading: Style,
    pub cells: Vec<Cell>,
    /// What the values need.
    pub shape: Shape,
    /// What the column is given, padding aside.
    pub width: usize,
    pub right_aligned: bool,
    /// Only text may be cut short.
    pub cuttable: bool,
    /// A rule is drawn after it, even in a grid without borders.
    pub ruled: bool,
    /// A bar for each cell, to the right of its value.
    pub bars: Vec<Span<'static>>,
    /// The part of `width` that they take.
    pub bar_width: usize,
}

impl GridColumn {
    /// The values of the table's `index`th column at `rows`, as wide as they need.
    pub fn new(table: &Table, index: usize, rows: &[u32], earlier: Shape) -> Result<Self> {
        let array = table.columns()[index].take(rows)?;
        let (mut texts, places) = texts(&array, earlier.places);
        let name = &table.schema().fields()[index].name;
        let shared = earlier.shared.unwrap_or_else(|| Shared::of(name, &table.columns()[index]));
        let kind = shared.take_from(&mut texts).unwrap_or_else(|| array.ty().to_string());
        let is_level = LEVEL_NAMES
            .iter()
            .any(|level| name.rsplit('.').next().is_some_and(|own| own.eq_ignore_ascii_case(level)));
        let cell = |text: Option<String>| match text {
            None => Cell { text: "null".into(), style: theme::NULL, brackets: None },
            Some(text) if text.trim_start_matches(' ').is_empty() => {
                Cell { text: format!("\"{text}\""), style: theme::FAINT, brackets: None }
            }
            // Without styles, the word would pass for a null.
            Some(text) if text == "null" => Cell { text: "\"null\"".into(), ..Cell::default() },
            Some(text) if is_level => Cell { style: theme::of_level(&text), text, brackets: None },
            Some(text) => Cell { text, ..Cell::default() },
        };
        let mut cells: Vec<Cell> = texts.into_iter().map(cell).collect();
        for (cell, _) in cells.iter_mut().zip(rows).filter(|(_, row)| **row == crate::table::NO_ROW) {
            *cell = Cell { text: super::grid::GAP.into(), style: theme::FAINT, brackets: None };
        }
        let width = cells.iter().map(|cell| text::width(&cell.text)).fold(earlier.width, usize::max);
        let mut column = Self {
            index: Some(index),
            name: text::clip(name, WIDEST),
            kind,
            heading: theme::STRONG,
            cells,
            shape: Shape { width, places, shared: Some(shared) },
            width,
            right_aligned: array.ty().is_number() || matches!(array.ty(), Type::Duration(_)),
            cuttable: *array.ty() == Type::Text,
            ruled: false,
            bars: Vec::new(),
            bar_width: 0,
        };
        column.width = column.width_within(WIDEST);
        Ok(column)
    }

    /// Draws each of `values` as a bar of up to `length` cells, on a scale that spans `range` and zero.
    pub fn add_bars(&mut self, values: &[f64], [low, high]: [f64; 2], length: usize) {
        let (low, high) = (low.min(0.0), high.max(0.0));
        let cells = |size: f64| share_of_range(size, [low, high]) * length as f64;
        let zero = cells(low).round() as usize;
        let bar = |value: &f64| match *value {
            value if !value.is_finite() => Span::raw(""),
            value if value < 0.0 => {
                let left = (cells(value).ceil() as usize).min(zero);
                Span::styled(" ".repeat(zero - left) + &"█".repeat(left), theme::REMOVED)
            }
            value => {
                let eighths = ((cells(value) * 8.0).ceil() as usize).min(8 * (length - zero));
                Span::styled(" ".repeat(zero) + &rightwards(eighths), theme::ACCENT)
            }
        };
        (self.bars, self.bar_width) = (values.iter().map(bar).collect(), length + 1);
        self.width += self.bar_width;
    }

    /// Whether it is text that has more to show than its width allows.
    pub fn is_cut(&self) -> bool {
        self.cuttable && self.shape.width > self.width
    }

    pub(super) fn ellipsis(rows: usize) -> Self {
        Self {
            index: None,
            name: "…".into(),
            kind: String::new(),
            heading: theme::FAINT,
            cells: vec![Cell { text: "…".into(), style: theme::FAINT, brackets: None }; rows],
            shape: Shape::default(),
            width: 1,
            right_aligned: false,
            cuttable: false,
            ruled: false,
            bars: Vec::new(),
            bar_width: 0,
        }
    }

    /// The width that it needs if its text and its heading may be cut to `limit`.
    pub fn width_within(&self, limit: usize) -> usize {
        let heading = text::width(&self.name).max(text::width(&self.kind)).min(limit);
        heading.max(if self.cuttable { self.shape.width.min(limit) } else { self.shape.width })
    }
}

/// Each value's text, and the places that floats were given.
fn texts(array: &Array, least_places: usize) -> (Vec<Option<String>>, usize) {
    let rows = || (0..array.len()).map(|row| array.is_valid(row).then_some(row));
    match array.values() {
        Values::Text(codes, dictionary) => {
            (rows().map(|row| Some(text::clip(dictionary.get(codes[row?]), WIDEST))).collect(), 0)
        }
        Values::F64(values) => {
            let needs = rows().flatten().filter_map(|row| words::float_places(values[row]));
            let places = needs.fold(least_places, usize::max);
            let mut texts: Vec<_> = rows().map(|row| Some(words::float(values[row?], places))).collect();
            // Only an exponent can make one tail longer than another.
            let tail = |text: &str| text.find(['.', 'e']).map_or(0, |point| text.len() - point);
            let longest = texts.iter().flatten().map(|text| tail(text)).max().unwrap_or(0);
            texts.iter_mut().flatten().for_each(|text| *text += &" ".repeat(longest - tail(text)));
            (texts, places)
        }
        _ => {
            let mut formatter = array.formatter();
            ((0..array.len()).map(|row| formatter.text(row)).collect(), 0)
        }
    }
}
