//! One version of a table against the one before it, for scrubbing through history.

use std::ops::Range;
use std::sync::Arc;

use ratatui::text::Span;

use super::content::{Content, Kind};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::table::{Array, NO_ROW, RowMap, Scalar, Table};
use crate::ui::render::grid::{CHANGED, Grid, GridRow};
use crate::ui::render::listing::{Listing, Marks};
use crate::ui::render::theme;
use crate::workspace::Moment;

pub struct Changes {
    pub moment: Moment,
    /// Such as `2 rows added · dropped note`.
    pub summary: String,
    earlier: Table,
    rows: RowMap,
}

impl Changes {
    /// The first version has no `earlier` one, and no marks.
    pub fn content(moment: Moment, earlier: Option<Table>, job: &Job) -> Result<Arc<Content>> {
        let table = moment.table.clone();
        let is_first = earlier.is_none();
        let earlier = earlier.unwrap_or_else(|| table.clone());
        let rows = RowMap::except(&earlier, &table, &moment.unrelated_ids, job)?;
        let [added, removed]: [usize; 2] =
            [rows.added(), rows.removed()].map(|runs| runs.iter().map(Range::len).sum());
        let new = only_in(&table, &earlier);
        // As after an aggregate. To mark every row and column as new would say nothing.
        if added > 0 && (added, removed) == (table.rows(), earlier.rows()) && !new.is_empty() {
            let summary =
                format!("{} became {}", words::count(removed, "row"), words::grouped(added as u128));
            let changes = Arc::new(Self { moment, summary, earlier, rows });
            return Ok(Content::new(Kind::Version(changes), "", Listing::picking(table, new), Vec::new()));
        }
        let counted =
            |count: usize, verb: &str| (count > 0).then(|| format!("{} {verb}", words::count(count, "row")));
        let named = |names: Vec<&str>, verb: &str| {
            (!names.is_empty()).then(|| format!("{verb} {}", words::excerpt(&names.join(", "))))
        };
        let parts = [
            is_first.then(|| "the first version".to_owned()),
            counted(added, "added"),
            counted(removed, "removed"),
            named(table.schema().names_not_in(earlier.schema()), "added"),
            named(earlier.schema().names_not_in(table.schema()), "dropped"),
        ];
        let summary = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let changes = Arc::new(Self { moment, summary, earlier, rows });
        let listing = Listing { table, keep: new, marks: changes.clone() };
        Ok(Content::new(Kind::Version(changes), "", listing, Vec::new()))
    }

    /// A column's values in the earlier version, and the places in `rows` where they were others.
    fn before(&self, column: usize, rows: &[u32]) -> Result<Option<(Array, Vec<usize>)>> {
        let table = &self.moment.table;
        let Ok(earlier) = self.earlier.column(&table.schema().fields()[column].name) else { return Ok(None) };
        let places: Vec<u32> = rows.iter().map(|row| self.rows.back(*row)).collect();
        let then = earlier.take(&places)?;
        let (old, new) = then.clone().comparable(table.columns()[column].take(rows)?)?;
        let differs = old.differences(&new, 0.0);
        Ok(Some((then, differs.set_indices().filter(|at| places[*at] != NO_ROW).collect())))
    }

    /// What a cell held before, if it changed.
    pub fn was(&self, row: u32, column: usize) -> Result<Option<Scalar>> {
        Ok(self
            .before(column, &[row])?
            .filter(|(_, changed)| !changed.is_empty())
            .map(|(then, _)| then.scalar(0)))
    }
}

/// The columns of `table` whose names `other` lacks.
pub fn only_in(table: &Table, other: &Table) -> Vec<usize> {
    table
        .schema()
        .names_not_in(other.schema())
        .into_iter()
        .filter_map(|name| table.schema().index_of(name))
        .collect()
}

impl Marks for Changes {
    fn label_rows(&self, rows: &[u32]) -> Result<Vec<GridRow>> {
        let label = |row: &u32| match self.rows.back(*row) {
            NO_ROW => GridRow {
                mark: Some(Span::styled("+", theme::ADDED.bold())),
                style: theme::ADDED,
                ..GridRow::numbered(*row)
            },
            _ => GridRow::numbered(*row),
        };
        Ok(rows.iter().map(label).collect())
    }

    fn mark_cells(&self, grid: &mut Grid, rows: &[u32]) -> Result<()> {
        for column in &mut grid.columns {
            let Some(index) = column.index else { continue };
            let Some((_, changed)) = self.before(index, rows)? else {
                (column.heading, column.kind) = (theme::ADDED.bold(), "+new".into());
                column.cells.iter_mut().for_each(|cell| cell.style = cell.style.patch(theme::ADDED));
                continue;
            };
            for place in changed {
                column.cells[place].mark(CHANGED, theme::CHANGED);
                grid.rows[place].mark = Some(Span::styled("~", theme::CHANGED));
            }
        }
        Ok(())
    }
}
