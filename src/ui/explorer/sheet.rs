//! A table on the screen: its cursor, its scrolling, and its hidden, frozen and resized columns.
//!
//! Choices about columns are kept by name, so that they outlast a change to the table.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::content::Content;
use super::page::Page;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::words;
use crate::insight::{Inspector, Narrative};
use crate::table::Scalar;
use crate::ui::render::cells::{GridColumn, Shape};
use crate::ui::render::grid::Grid;
use crate::ui::render::text;

/// Each inspector may hold several numbers for every row.
const INSPECTORS_KEPT: usize = 4;
/// Text at the right edge is shown in part if it gets this much.
const WORTH_SHOWING: usize = 6;

pub type Story = (Narrative, String);

/// The rows in another order than the table's.
pub struct Order {
    rows: Vec<u32>,
    lines: Vec<u32>,
}

impl Order {
    pub fn new(rows: Vec<u32>) -> Self {
        let mut lines = memory::filled(0, rows.len());
        rows.iter().zip(0..).for_each(|(row, line)| lines[*row as usize] = line);
        Self { rows, lines }
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }
}

pub struct Sheet {
    pub content: Arc<Content>,
    /// The cursor's line among the rows as they are shown.
    pub line: usize,
    /// The cursor's place in `shown`.
    pub place: usize,
    pub top: usize,
    /// The table's columns that are not hidden.
    pub shown: Vec<usize>,
    /// How many of `shown` do not scroll.
    pub frozen: usize,
    pub order: Option<Arc<Order>>,
    /// The plot to go back to.
    pub opened_from: Option<Page>,
    /// What it showed before each sort or filter of its own.
    pub earlier: Vec<Arc<Content>>,
    /// The row and the column of the last cell whose story was asked for, and that story with its step.
    pub story: Option<((u32, usize), Result<Story>)>,
    /// The columns that are shown as bars, each with the range of its values once that is known.
    bars: HashMap<Arc<str>, Option<[f64; 2]>>,
    left: usize,
    hidden: HashSet<Arc<str>>,
    widths: HashMap<Arc<str>, usize>,
    shapes: HashMap<usize, Shape>,
    inspectors: Vec<(usize, Result<Arc<Inspector>>)>,
}

/// The part of a sheet that is on the screen.
pub struct Viewport {
    pub grid: Grid,
    pub rows: Vec<u32>,
    /// Whether there are more columns to the left, and to the right.
    pub more: (bool, bool),
}

impl Sheet {
    pub fn new(content: Arc<Content>) -> Self {
        let mut sheet = Self {
            content: content.clone(),
            line: 0,
            place: 0,
            top: 0,
            shown: Vec::new(),
            frozen: 0,
            order: None,
            opened_from: None,
            earlier: Vec::new(),
            story: None,
            bars: HashMap::new(),
            left: 0,
            hidden: HashSet::new(),
            widths: HashMap::new(),
            shapes: HashMap::new(),
            inspectors: Vec::new(),
        };
        sheet.list_columns(content.listing.keep.first().copied());
        sheet
    }

    /// Shows other content. The cursor goes to `column`, or else stays with its column's name.
    pub fn show(&mut self, content: Arc<Content>, column: Option<usize>) {
        let same =
            self.column().and_then(|index| content.table().schema().index_of(self.content.name(index)));
        self.line = self.row().map_or(0, |row| row as usize).min(content.table().rows().saturating_sub(1));
        column.iter().for_each(|index| _ = self.hidden.remove(content.name(*index)));
        (self.content, self.order, self.left) = (content, None, 0);
        self.shapes.clear();
        self.inspectors.clear();
        self.story = None;
        self.bars.values_mut().for_each(|range| *range = None);
        self.list_columns(column.or(same));
    }

    /// Shows the same table with more rows. Its columns stay where they are, and the cursor does too
    /// unless it goes `to_end`.
    pub fn grow(&mut self, content: Arc<Content>, order: Option<Arc<Order>>, to_end: bool) {
        let is_alike = content.table().schema() == self.content.table().schema();
        let (line, left, shapes) = (self.line, self.left, std::mem::take(&mut self.shapes));
        self.show(content, None);
        if is_alike {
            (self.left, self.shapes) = (left, shapes);
        }
        self.order = order;
        self.go_to(if to_end { usize::MAX } else { line });
        self.top = if to_end { self.line } else { self.top };
    }

    fn list_columns(&mut self, cursor: Option<usize>) {
        let all = 0..self.content.table().columns().len();
        self.shown = all.clone().filter(|index| !self.hidden.contains(self.content.name(*index))).collect();
        if self.shown.is_empty() {
            self.shown = all.collect();
        }
        let place = cursor.map_or(self.place, |cursor| self.shown.partition_point(|index| *index < cursor));
        self.place = place.min(self.shown.len().saturating_sub(1));
        self.frozen = self.frozen.min(self.shown.len());
    }

    pub fn rows(&self) -> usize {
        self.content.table().rows()
    }

    fn row_at(&self, line: usize) -> u32 {
        self.order.as_ref().map_or(line as u32, |order| order.rows[line])
    }

    pub fn line_of(&self, row: u32) -> usize {
        self.order.as_ref().map_or(row, |order| order.lines[row as usize]) as usize
    }

    /// The table's row under the cursor.
    pub fn row(&self) -> Option<u32> {
        (self.line < self.rows()).then(|| self.row_at(self.line))
    }

    /// The table's column under the cursor.
    pub fn column(&self) -> Option<usize> {
        self.shown.get(self.place).copied()
    }

    pub fn value(&self) -> Result<Option<Scalar>> {
        let cell = self.row().zip(self.column());
        cell.map(|(row, column)| Ok(self.content.table().columns()[column].take(&[row])?.scalar(0)))
            .transpose()
    }

    pub fn go_to(&mut self, line: usize) {
        self.line = line.min(self.rows().saturating_sub(1));
    }

    /// Moves the rows and the cursor together.
    pub fn scroll(&mut self, lines: isize) {
        self.top = self.top.saturating_add_signed(lines);
        self.go_to(self.line.saturating_add_signed(lines));
    }

    pub fn go_to_place(&mut self, place: usize) {
        self.place = place.min(self.shown.len().saturating_sub(1));
    }

    /// Keeps the cursor on its row.
    pub fn reorder(&mut self, order: Option<Arc<Order>>) {
        let row = self.row();
        self.order = order;
        self.line = row.map_or(0, |row| self.line_of(row));
    }

    pub fn hide(&mut self) {
        self.hidden.extend(self.column().map(|index| self.content.name(index).clone()));
        self.frozen -= usize::from(self.place < self.frozen);
        self.list_columns(None);
    }

    pub fn show_all(&mut self) {
        self.hidden.clear();
        self.list_columns(self.column());
    }

    pub fn toggle_bars(&mut self, column: usize) {
        let name = self.content.name(column).clone();
        if self.bars.remove(&name).is_none() {
            self.bars.insert(name, None);
        }
    }

    /// A column whose bars wait for its range.
    pub fn unmeasured(&self) -> Option<usize> {
        let waiting = self.bars.iter().filter(|(_, range)| range.is_none());
        waiting.filter_map(|(name, _)| self.content.table().schema().index_of(name)).min()
    }

    pub fn columns_with_bars(&self) -> Vec<Arc<str>> {
        self.bars.keys().cloned().collect()
    }

    pub fn measured(&mut self, column: usize, range: [f64; 2]) {
        self.bars.entry(self.content.name(column).clone()).and_modify(|known| *known = Some(range));
    }

    pub fn set_width(&mut self, width: usize) {
        self.widths.extend(self.column().map(|index| (self.content.name(index).clone(), width)));
    }

    /// The column that tells the story of the cell under the cursor.
    pub fn inspected(&self) -> Option<usize> {
        self.row().and(self.content.inspected_for(self.column()?))
    }

    pub fn inspector(&self, column: usize) -> Option<&Result<Arc<Inspector>>> {
        self.inspectors.iter().find(|(index, _)| *index == column).map(|(_, inspector)| inspector)
    }

    /// The cell under the cursor, if it was computed and no inspector tells of it.
    pub fn untold(&self) -> Option<(u32, usize)> {
        let (row, column) =
            self.row().zip(self.column()).filter(|(_, column)| self.content.is_computed(*column))?;
        let is_told = self.inspected() == Some(column)
            && self
                .inspector(column)
                .is_none_or(|known| known.as_ref().map_or(true, |known| known.output_row(row).is_ok()));
        (!is_told).then_some((row, column))
    }

    pub fn keep_inspector(&mut self, column: usize, inspector: Result<Arc<Inspector>>) {
        self.inspectors.truncate(INSPECTORS_KEPT - 1);
        self.inspectors.insert(0, (column, inspector));
    }

    /// Scrolls so that the cursor is within `width` and `height`, and formats what is then in sight.
    pub fn viewport(&mut self, width: usize, height: usize) -> Result<Viewport> {
        let lines = height.saturating_sub(Grid::OPEN_HEAD).max(1);
        // After a jump the cursor lands mid-screen, where its frame shows on both sides.
        if self.line + lines < self.top || self.line >= self.top + 2 * lines {
            self.top = self.line.saturating_sub(lines / 2);
        }
        self.top = self
            .top
            .clamp((self.line + 1).saturating_sub(lines), self.line)
            .min(self.rows().saturating_sub(lines));
        let rows: Vec<u32> =
            (self.top..self.rows().min(self.top + lines)).map(|line| self.row_at(line)).collect();
        let marks = self.content.listing.marks.clone();
        let (labels, corner) = (marks.label_rows(&rows)?, marks.corner());
        let least = words::grouped(self.rows() as u128).len().max(corner.len().saturating_sub(1));
        let gutter = 2 + labels.iter().map(|row| text::width(&row.label)).fold(least, usize::max);
        let mut grid = Grid { rows: labels, corner, gutter, ..Grid::default() };
        let more = self.add_columns(&mut grid, &rows, width)?;
        marks.mark_cells(&mut grid, &rows)?;
        Ok(Viewport { grid, rows, more })
    }

    fn add_columns(&mut self, grid: &mut Grid, rows: &[u32], width: usize) -> Result<(bool, bool)> {
        if self.shown.is_empty() {
            return Ok((false, false));
        }
        let room = width.saturating_sub(grid.width() + 1);
        let mut cursor = self.format(self.place, rows, room)?;
        cursor.width = cursor.width.min(room.saturating_sub(2)).max(1);
        let mut left = room.saturating_sub(cursor.width + 2);
        // Unless the user has frozen some, the keys stay, as far as they leave a third of the screen.
        let mut fixed = self.frozen;
        if fixed == 0 {
            let mut spent = 0;
            while self.shown.get(fixed).is_some_and(|index| *index < self.content.leading_keys) {
                spent += self.format(fixed, rows, room)?.width + 2;
                if spent > left.min(room * 2 / 3) {
                    break;
                }
                fixed += 1;
            }
        }
        // Frozen columns, then those before the cursor, then those after it, while there is room.
        let mut columns = vec![(self.place, cursor)];
        let mut add = |sheet: &mut Self, place: usize, may_cut: bool| -> Result<bool> {
            if place == sheet.place {
                return Ok(true);
            }
            let mut column = sheet.format(place, rows, room)?;
            let padding = 2 + usize::from(column.ruled);
            let whole = column.width + padding <= left;
            if whole || (may_cut && column.cuttable && left >= WORTH_SHOWING + padding) {
                column.width = column.width.min(left - padding);
                left -= column.width + padding;
                columns.push((place, column));
            }
            Ok(whole)
        };
        let mut frozen = 0;
        while frozen < fixed && add(self, frozen, false)? {
            frozen += 1;
        }
        let (mut first, mut end) = (self.place.max(fixed), (self.place + 1).max(fixed));
        while first > self.left.max(fixed) && add(self, first - 1, false)? {
            first -= 1;
        }
        while end < self.shown.len() && add(self, end, true)? {
            end += 1;
        }
        while end == self.shown.len() && first > fixed && add(self, first - 1, false)? {
            first -= 1;
        }
        self.left = first;
        // What is left goes to the text that is cut, unless the user chose its width.
        let is_free = |column: &GridColumn| {
            column.index.is_some_and(|index| !self.widths.contains_key(self.content.name(index)))
        };
        let mut cut = Vec::from_iter(
            columns.iter_mut().map(|(_, column)| column).filter(|column| column.is_cut() && is_free(column)),
        );
        cut.sort_by_key(|column| column.shape.width - column.width);
        for (others, column) in (1..=cut.len()).rev().zip(cut) {
            let more = (column.shape.width - column.width).min(left / others);
            column.width += more;
            left -= more;
        }
        columns.sort_by_key(|(place, _)| *place);
        for (_, last) in columns.iter_mut().filter(|(place, _)| place + 1 == fixed && first > fixed) {
            last.ruled = true;
        }
        grid.columns = columns.into_iter().map(|(_, column)| column).collect();
        Ok((first > frozen, end < self.shown.len()))
    }

    fn format(&mut self, place: usize, rows: &[u32], room: usize) -> Result<GridColumn> {
        let (index, table) = (self.shown[place], self.content.table());
        let earlier = match self.shapes.get(&index) {
            Some(shape) => *shape,
            // A running total is widest at the end; knowing that keeps the column from creeping.
            None => {
                GridColumn::new(
                    table,
                    index,
                    &Vec::from_iter(table.rows().checked_sub(1).map(|last| last as u32)),
                    Shape::default(),
                )?
                .shape
            }
        };
        let mut column = GridColumn::new(table, index, rows, earlier)?;
        self.shapes.insert(index, column.shape);
        let limit = if self.shown.len() > 2 { (room / 2).clamp(12, 60) } else { room * 3 / 4 };
        column.width =
            self.widths.get(self.content.name(index)).copied().unwrap_or(column.width_within(limit));
        if let Some(Some(range)) = self.bars.get(self.content.name(index)).filter(|_| column.right_aligned) {
            let values = table.columns()[index].take(rows)?.places(0..rows.len());
            column.add_bars(&values, *range, (room / 6).clamp(4, 24));
        }
        column.ruled = place + 1 == self.frozen;
        Ok(column)
    }
}
