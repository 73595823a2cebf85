//! The one grid widget: boxed in the scrollback, open on the full screen.
//!
//! It draws cells that are already text. A number that does not fit is hidden behind `#`, never cut.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::cells::{Cell, GridColumn};
use super::terminal::{drawn, put};
use super::{text, theme};
use crate::base::words;
use crate::table::NO_ROW;

/// Stands for rows that are left out.
pub const GAP: &str = "┊";
/// Around a value that fed the cell under the cursor.
pub const FED: [&str; 2] = ["▐", "▌"];
/// Around the cell under the cursor, to which it gives its whole width.
pub const CURSOR: [&str; 2] = [" ", " "];
/// Around a value that differs from its neighbour or from what it was.
pub const CHANGED: [&str; 2] = ["‹", "›"];

#[derive(Clone, Debug, Default)]
pub struct GridRow {
    /// One cell wide, in front of the label.
    pub mark: Option<Span<'static>>,
    pub label: String,
    pub label_style: Style,
    /// Lies under the style of each cell that is not marked.
    pub style: Style,
}

impl GridRow {
    /// Labelled with its position from 1. [`NO_ROW`] stands for rows left out.
    pub fn numbered(row: u32) -> Self {
        let label = if row == NO_ROW { GAP.into() } else { words::grouped(u128::from(row) + 1) };
        Self { label, label_style: theme::FAINT, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Grid {
    pub rows: Vec<GridRow>,
    pub columns: Vec<GridColumn>,
    /// The heading over the rows' labels.
    pub corner: &'static str,
    /// The width of the marks and labels, padding aside.
    pub gutter: usize,
    pub boxed: bool,
}

impl Grid {
    /// The lines above the first row, and below the last, of a boxed grid.
    pub const BOX_LINES: (usize, usize) = (4, 1);
    /// The lines above the first row of an open grid.
    pub const OPEN_HEAD: usize = 2;

    /// The cells that a column takes besides its own width.
    pub fn padding(&self, column: &GridColumn) -> usize {
        2 + usize::from(self.boxed || column.ruled)
    }

    /// Where each column's left padding starts, and then where the grid ends.
    pub fn edges(&self) -> Vec<usize> {
        let mut edges = vec![self.gutter + if self.boxed { 4 } else { 1 }];
        for (index, column) in self.columns.iter().enumerate() {
            edges.push(edges[index] + column.width + self.padding(column));
        }
        edges
    }

    pub fn width(&self) -> usize {
        self.edges()[self.columns.len()]
    }

    /// A boxed grid, drawn off screen.
    pub fn lines(&self) -> Vec<Line<'static>> {
        drawn(self, self.width(), Self::BOX_LINES.0 + self.rows.len() + Self::BOX_LINES.1)
    }

    pub fn column_mut(&mut self, index: usize) -> Option<&mut GridColumn> {
        self.columns.iter_mut().find(|column| column.index == Some(index))
    }

    fn draw_rules(&self, edges: &[usize], area: Rect, buffer: &mut Buffer) {
        let mut put = |at, text: &str| put(buffer, area, at, text, theme::FAINT);
        if !self.boxed {
            for (_, edge) in self.columns.iter().zip(&edges[1..]).filter(|(column, _)| column.ruled) {
                (0..Self::OPEN_HEAD + self.rows.len()).for_each(|y| put((edge - 1, y), "│"));
            }
            return;
        }
        let (head, last) = (Self::BOX_LINES.0, self.columns.len());
        for y in 0..=head + self.rows.len() {
            let [left, joint, right] = match y {
                0 => ["┌", "┬", "┐"],
                _ if y == head - 1 => ["├", "┼", "┤"],
                _ if y == head + self.rows.len() => ["└", "┴", "┘"],
                _ => ["│"; 3],
            };
            if left != "│" {
                put((0, y), &"─".repeat(edges[last]));
            }
            put((0, y), left);
            for (index, edge) in edges.iter().enumerate() {
                put((edge - 1, y), if index == last { right } else { joint });
            }
        }
    }
}

impl Widget for &Grid {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        let edges = self.edges();
        self.draw_rules(&edges, area, buffer);
        let (left, top, head) = if self.boxed { (2, 1, Grid::BOX_LINES.0) } else { (0, 0, Grid::OPEN_HEAD) };
        let mut put = |at, text: &str, style| put(buffer, area, at, text, style);
        let label_start = |label: &str| left + self.gutter.saturating_sub(text::width(label));
        put((label_start(self.corner), top), self.corner, theme::STRONG);
        for (row, y) in self.rows.iter().zip(head..) {
            row.mark.iter().for_each(|mark| put((left, y), &mark.content, mark.style));
            put((label_start(&row.label), y), &row.label, row.label_style);
        }
        for (column, x) in self.columns.iter().zip(edges) {
            put((x + 1, top), &aligned(&column.name, column, true), column.heading);
            put((x + 1, top + 1), &aligned(&column.kind, column, true), theme::FAINT);
            let values = column.width.saturating_sub(column.bar_width);
            column
                .bars
                .iter()
                .zip(head..)
                .for_each(|(bar, y)| put((x + values + 2, y), &bar.content, bar.style));
            for ((Cell { text, style, brackets }, row), y) in column.cells.iter().zip(&self.rows).zip(head..)
            {
                let text = aligned(text, column, column.cuttable);
                match brackets {
                    None => put((x + 1, y), &text, row.style.patch(*style)),
                    Some(CURSOR) => put((x, y), &format!(" {text} "), *style),
                    Some([open, close]) => {
                        let indent = text.len() - text.trim_start_matches(' ').len();
                        put((x + indent, y), &format!("{open}{}{close}", text.trim_matches(' ')), *style);
                    }
                }
            }
        }
    }
}

/// `text` in exactly the width that the column has for its values.
fn aligned(text: &str, column: &GridColumn, cuttable: bool) -> String {
    let width = column.width.saturating_sub(column.bar_width);
    match width.checked_sub(text::width(text)) {
        Some(spare) if column.right_aligned => " ".repeat(spare) + text,
        Some(_) => text::padded(text, width),
        None if cuttable => text::padded(&text::clip(text, width), width),
        None => "#".repeat(width),
    }
}
