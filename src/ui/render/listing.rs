//! A table with its marks, and how it is printed: a few rows at once, or all of them in pages.

use std::io::Write;
use std::sync::Arc;

use ratatui::text::Line;

use super::fit::{Fit, first_and_last};
use super::grid::{Grid, GridRow};
use super::{Terminal, theme};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::table::Table;

/// The widest that a buffer can be, with room to spare.
const UNLIMITED: usize = 60_000;
/// Cells formatted for one page of a long listing.
const PAGE_CELLS: usize = 20_000;

/// What a grid shows besides the values. `rows` may hold [`NO_ROW`](crate::table::NO_ROW).
pub trait Marks: Send + Sync {
    /// The heading over the rows' labels.
    fn corner(&self) -> &'static str {
        ""
    }

    fn label_rows(&self, rows: &[u32]) -> Result<Vec<GridRow>> {
        Ok(rows.iter().copied().map(GridRow::numbered).collect())
    }

    fn mark_cells(&self, _: &mut Grid, _rows: &[u32]) -> Result<()> {
        Ok(())
    }
}

/// Picks out the headings of these columns.
pub struct Headings(pub Vec<usize>);

impl Marks for Headings {
    fn mark_cells(&self, grid: &mut Grid, _: &[u32]) -> Result<()> {
        let picked =
            grid.columns.iter_mut().filter(|column| column.index.is_some_and(|at| self.0.contains(&at)));
        picked.for_each(|column| column.heading = theme::FOCUS);
        Ok(())
    }
}

#[derive(Clone)]
pub struct Listing {
    pub table: Table,
    /// The columns that stay when some must go, the most needed first.
    pub keep: Vec<usize>,
    pub marks: Arc<dyn Marks>,
}

/// How much of a table was printed.
#[derive(Clone, Copy)]
pub struct Shown {
    pub rows: usize,
    pub columns: usize,
}

impl Listing {
    pub fn plain(table: Table) -> Self {
        Self::picking(table, Vec::new())
    }

    /// These columns are picked out, and stay when some must go.
    pub fn picking(table: Table, columns: Vec<usize>) -> Self {
        Self { table, keep: columns.clone(), marks: Arc::new(Headings(columns)) }
    }

    /// A boxed grid of `rows`, and how much it shows.
    pub fn lines(&self, rows: &[u32], terminal: &Terminal) -> Result<(Vec<Line<'static>>, Shown)> {
        let grid = self.grid(&mut self.fit(terminal), rows, 0)?;
        let rows = rows.iter().filter(|row| **row != crate::table::NO_ROW).count();
        Ok((grid.lines(), Shown { rows, columns: real_columns(&grid) }))
    }

    /// A grid of `rows` without its box.
    pub fn open_grid(&self, rows: &[u32], width: usize) -> Result<Grid> {
        Ok(Grid { boxed: false, ..self.grid(&mut Fit::new(&self.table, &self.keep, width), rows, 0)? })
    }

    /// Prints the first and last rows, as many as `room`.
    pub fn print_ends(&self, room: usize, terminal: &Terminal, out: &mut dyn Write) -> Result<Shown> {
        let (lines, shown) = self.lines(&first_and_last(self.table.rows(), room), terminal)?;
        out.write_all(terminal.text(&lines).as_bytes())?;
        Ok(shown)
    }

    /// Prints every row. Where a page needs wider columns than the last, a new box starts.
    pub fn print_all(&self, terminal: &Terminal, out: &mut dyn Write, job: &Job) -> Result<Shown> {
        let (total, mut fit) = (self.table.rows(), self.fit(terminal));
        // Totals and row numbers are widest at the end.
        let sample = self.grid(&mut fit, &first_and_last(total, 64), 0)?;
        let page = (PAGE_CELLS / (sample.columns.len() + sample.width() / 16 + 1)).clamp(2, 2000);
        let (mut layout, mut bottom) = (Vec::new(), None);
        let (mut gutter, mut columns) = (sample.gutter, usize::MAX);
        for start in (0..total.max(1)).step_by(page) {
            job.check()?;
            let rows: Vec<u32> = (start as u32..total.min(start + page) as u32).collect();
            let grid = self.grid(&mut fit, &rows, gutter)?;
            let own: Vec<_> =
                grid.columns.iter().map(|column| column.index).zip(grid.edges().split_off(1)).collect();
            let mut lines = grid.lines();
            match std::mem::replace(&mut bottom, lines.pop()) {
                Some(_) if own == layout => drop(lines.drain(..Grid::BOX_LINES.0)),
                Some(last) => lines.insert(0, last),
                None => {}
            }
            out.write_all(terminal.text(&lines).as_bytes())?;
            (layout, gutter, columns) = (own, grid.gutter, columns.min(real_columns(&grid)));
        }
        out.write_all(terminal.text(bottom.as_slice()).as_bytes())?;
        Ok(Shown { rows: total, columns })
    }

    fn fit(&self, terminal: &Terminal) -> Fit<'_> {
        Fit::new(&self.table, &self.keep, terminal.size.map_or(UNLIMITED, |(width, _)| width.into()))
    }

    fn grid(&self, fit: &mut Fit, rows: &[u32], gutter: usize) -> Result<Grid> {
        let corner = self.marks.corner();
        let mut grid = fit.grid(rows, self.marks.label_rows(rows)?, gutter.max(corner.len()))?;
        grid.corner = corner;
        self.marks.mark_cells(&mut grid, rows)?;
        Ok(grid)
    }
}

fn real_columns(grid: &Grid) -> usize {
    grid.columns.iter().filter(|column| column.index.is_some()).count()
}
