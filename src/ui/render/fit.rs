//! Fits a table to a terminal: which rows and columns are shown, and how wide each column is.
//!
//! Columns are formatted one at a time until the width is spent, so their number costs nothing.

use hashbrown::HashMap;

use super::cells::{GridColumn, Shape, WIDEST};
use super::grid::{Grid, GridRow};
use super::text;
use crate::base::error::Result;
use crate::table::{NO_ROW, Table};

/// Text and headings are cut to this before a column is left out for them.
const COMFORTABLE: usize = 20;
/// And to this before a column that should stay is left out.
const TIGHT: usize = 8;
/// A table with more columns than this is not searched for its message.
const MOST_WEIGHED: usize = 64;

/// All of `total` rows if `room` allows, else the first and the last around a [`NO_ROW`].
pub fn first_and_last(total: usize, room: usize) -> Vec<u32> {
    if total <= room {
        return (0..total as u32).collect();
    }
    let (first, last) = (room as u32 / 2, (room as u32).saturating_sub(1) / 2);
    (0..first).chain([NO_ROW]).chain(total as u32 - last..total as u32).collect()
}

pub struct Fit<'a> {
    pub table: &'a Table,
    /// The columns that stay longest, the most needed first.
    pub keep: &'a [usize],
    pub width: usize,
    /// What each column has needed so far.
    pub shapes: HashMap<usize, Shape>,
    /// Settled by the first rows that are fitted, so that the pages of a listing agree.
    preference: Option<Preference>,
}

/// Which columns matter most, where the table has messages that there is no room for.
#[derive(Clone, Default)]
struct Preference {
    message: Option<usize>,
    constants: Vec<usize>,
}

impl<'a> Fit<'a> {
    pub fn new(table: &'a Table, keep: &'a [usize], width: usize) -> Self {
        Self { table, keep, width, shapes: HashMap::new(), preference: None }
    }

    fn preference(&self, rows: &[u32]) -> Result<Preference> {
        let total = self.table.columns().len();
        let rows = Vec::from_iter(rows.iter().copied().filter(|row| *row != NO_ROW && total <= MOST_WEIGHED));
        let format = |index| GridColumn::new(self.table, index, &rows, Shape::default());
        let columns = (0..if rows.len() > 1 { total } else { 0 }).map(format).collect::<Result<Vec<_>>>()?;
        let is_constant =
            |column: &&GridColumn| column.cells.iter().all(|cell| cell.text == column.cells[0].text);
        let is_prose = |column: &&GridColumn| {
            let has_words = column.cells.iter().any(|cell| cell.text.contains(' '));
            column.cuttable
                && (column.shape.width > COMFORTABLE && has_words && !is_constant(column)
                    || ["message", "msg"].contains(&&*column.name))
        };
        let message = columns
            .iter()
            .filter(is_prose)
            .max_by_key(|column| column.shape.width)
            .and_then(|column| column.index);
        let constants = columns.iter().filter(is_constant).filter_map(|column| column.index);
        let constants =
            constants.filter(|index| message.is_some_and(|own| own != *index) && !self.keep.contains(index));
        Ok(Preference { message, constants: constants.collect() })
    }

    /// The width to which a column's text is cut when the others' is cut to `limit`.
    fn limit_for(&self, column: &GridColumn, limit: usize) -> usize {
        let is_message =
            self.preference.as_ref().is_some_and(|own| own.message.is_some() && own.message == column.index);
        if is_message && limit >= COMFORTABLE { limit.max(self.width / 3) } else { limit }
    }

    /// A boxed grid of the table's `rows`, each headed by its entry in `labels`.
    pub fn grid(&mut self, rows: &[u32], labels: Vec<GridRow>, least_gutter: usize) -> Result<Grid> {
        let marks = if labels.iter().any(|row| row.mark.is_some()) { 2 } else { 0 };
        let gutter = labels.iter().map(|row| marks + text::width(&row.label)).fold(least_gutter, usize::max);
        let mut grid = Grid { rows: labels, gutter, boxed: true, ..Grid::default() };
        let total = self.table.columns().len();
        let preference = self.preference.take().map_or_else(|| self.preference(rows), Ok)?;
        let Preference { message, constants } = self.preference.insert(preference).clone();
        let others = (0..total).filter(|index| !constants.contains(index));
        for index in self.keep.iter().copied().chain(message).chain(others).chain(constants.iter().copied()) {
            if grid.column_mut(index).is_some() {
                continue;
            }
            let earlier = self.shapes.get(&index).copied().unwrap_or_default();
            let column = GridColumn::new(self.table, index, rows, earlier)?;
            self.shapes.insert(index, column.shape);
            let place = grid.columns.partition_point(|other| other.index < column.index);
            grid.columns.insert(place, column);
            let kept = self.keep.contains(&index);
            // A column that says the same in every row is not worth a word of the message.
            let limit = match constants.contains(&index) {
                true => WIDEST,
                false if kept => TIGHT,
                false => COMFORTABLE,
            };
            if self.width_at(&grid, limit) > self.width && grid.columns.len() > 1 {
                grid.columns.remove(place);
                if !kept {
                    break;
                }
            }
        }
        let limits: Vec<usize> = (TIGHT..=WIDEST).collect();
        let limit = TIGHT + limits[1..].partition_point(|limit| self.width_at(&grid, *limit) <= self.width);
        let mut next = 0;
        for mut column in std::mem::take(&mut grid.columns) {
            grid.columns.extend((column.index != Some(next)).then(|| GridColumn::ellipsis(rows.len())));
            next = column.index.map_or(next, |index| index + 1);
            column.width = column.width_within(self.limit_for(&column, limit));
            grid.columns.push(column);
        }
        grid.columns.extend((next < total).then(|| GridColumn::ellipsis(rows.len())));
        Ok(grid)
    }

    /// The grid's width with text cut to `limit`, and a `…` for each run of columns left out.
    fn width_at(&self, grid: &Grid, limit: usize) -> usize {
        let (mut width, mut next) = (grid.gutter + 4, 0);
        for column in &grid.columns {
            width += column.width_within(self.limit_for(column, limit))
                + 3
                + if column.index == Some(next) { 0 } else { 4 };
            next = column.index.map_or(next, |index| index + 1);
        }
        width + if next < self.table.columns().len() { 4 } else { 0 }
    }
}
