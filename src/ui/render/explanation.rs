//! `explain` and `compare`: a few lines of prose around a marked grid.

use std::sync::Arc;

use arrow_buffer::BooleanBuffer;
use ratatui::text::{Line, Span};

use super::grid::{CHANGED, FED, Grid, GridRow};
use super::listing::{Listing, Marks};
use super::{text, theme};
use crate::base::error::Result;
use crate::base::words;
use crate::insight::{Comparison, Explanation, Narrative};
use crate::table::{Column, NO_ROW, Value};

/// In front of the row whose cell is being explained, and of the rows that fed it.
pub const OWN_ROW: Span = Span { content: std::borrow::Cow::Borrowed("▶"), style: theme::FOCUS };
pub const FED_ROW: Span = Span { content: std::borrow::Cow::Borrowed("┃"), style: theme::FED };

/// Rows of a step's input, labelled with their place there.
pub struct SourceRows {
    /// From 1.
    pub numbers: Column,
    pub own_row: Option<u32>,
    pub feeding: Vec<usize>,
    /// The rows for which a counted condition is true, if only those are to be marked.
    pub meeting: Option<Meeting>,
}

pub enum Meeting {
    First(usize),
    Among(Vec<u32>),
}

impl SourceRows {
    fn fed(&self, row: u32) -> bool {
        row != NO_ROW
            && match &self.meeting {
                None => true,
                Some(Meeting::First(count)) => (row as usize) < *count,
                Some(Meeting::Among(rows)) => rows.contains(&row),
            }
    }
}

impl Marks for SourceRows {
    fn corner(&self) -> &'static str {
        "row"
    }

    fn label_rows(&self, rows: &[u32]) -> Result<Vec<GridRow>> {
        let numbers = self.numbers.take(rows)?;
        let label = |place: usize| match numbers.value(place) {
            Value::Exact(number) => {
                let mark = match self.fed(rows[place]) {
                    _ if Some(number as u32) == self.own_row => OWN_ROW,
                    true => FED_ROW,
                    false => Span::raw(" "),
                };
                GridRow { mark: Some(mark), ..GridRow::numbered(number as u32 - 1) }
            }
            _ => GridRow::numbered(NO_ROW),
        };
        Ok((0..rows.len()).map(label).collect())
    }

    fn mark_cells(&self, grid: &mut Grid, rows: &[u32]) -> Result<()> {
        for index in &self.feeding {
            let cells = grid.column_mut(*index).into_iter().flat_map(|column| &mut column.cells);
            cells
                .zip(rows)
                .filter(|(_, row)| self.fed(**row))
                .for_each(|(cell, _)| cell.mark(FED, theme::FED));
        }
        Ok(())
    }
}

/// The `row` column becomes the rows' labels.
pub fn sources(explanation: &Explanation) -> Listing {
    let Explanation { table, own_row, meeting, feeding, keys, lineage, .. } = explanation;
    let feeding: Vec<usize> = feeding.iter().map(|index| index - 1).collect();
    Listing {
        table: lineage.last().map_or(table, |rows| &rows.table).clone(),
        keep: feeding.iter().copied().chain(keys.iter().map(|index| index - 1)).collect(),
        marks: Arc::new(SourceRows {
            numbers: table.columns()[0].clone(),
            own_row: *own_row,
            feeding,
            meeting: meeting.map(Meeting::First),
        }),
    }
}

/// The first line of a picture or an explanation.
pub fn heading(title: &str, detail: &str, room: usize) -> Line<'static> {
    let title = text::clip(title, room);
    let left = room.saturating_sub(text::width(&title) + 3);
    let detail = (!detail.is_empty() && left > 8).then(|| format!(" · {}", text::clip(detail, left)));
    Line::from_iter(
        [Span::styled(title, theme::FOCUS)]
            .into_iter()
            .chain(detail.map(|text| Span::styled(text, theme::FAINT))),
    )
}

fn narrative_lines(lead: &str, narrative: &Narrative, room: usize) -> Vec<Line<'static>> {
    let arithmetic = text::paragraph(
        Span::styled(lead.to_owned(), theme::FOCUS),
        &narrative.arithmetic,
        theme::STRONG,
        room,
    );
    [
        arithmetic,
        text::paragraph(Span::raw(" ".repeat(text::width(lead))), &narrative.rule, theme::PLAIN, room),
    ]
    .concat()
}

pub fn explanation_lines(explanation: &Explanation, room: usize) -> Vec<Line<'static>> {
    [
        vec![heading(&explanation.cell, &explanation.command, room)],
        narrative_lines("", &explanation.narrative, room),
    ]
    .concat()
}

struct Disagreements {
    base: usize,
    differs: Vec<BooleanBuffer>,
}

impl Marks for Disagreements {
    fn label_rows(&self, rows: &[u32]) -> Result<Vec<GridRow>> {
        let label = |row: &u32| {
            let differs = *row != NO_ROW && self.differs.iter().any(|differs| differs.value(*row as usize));
            GridRow { mark: differs.then(|| Span::styled("≠", theme::CHANGED)), ..GridRow::numbered(*row) }
        };
        Ok(rows.iter().map(label).collect())
    }

    fn mark_cells(&self, grid: &mut Grid, rows: &[u32]) -> Result<()> {
        grid.column_mut(self.base).into_iter().for_each(|column| column.heading = theme::FOCUS);
        for (differs, index) in self.differs.iter().zip(self.base + 1..) {
            let cells = grid.column_mut(index).into_iter().flat_map(|column| &mut column.cells).zip(rows);
            let marked = cells.filter(|(_, row)| **row != NO_ROW && differs.value(**row as usize));
            marked.for_each(|(cell, _)| cell.mark(CHANGED, theme::CHANGED));
        }
        Ok(())
    }
}

/// Rules that make no difference here are named in the legend, and given no column.
pub fn side_by_side(comparison: &Comparison) -> Listing {
    let base = comparison.base();
    let mut columns: Vec<_> = comparison.table.named_columns().collect();
    let others = columns.split_off(base + 1).into_iter().zip(&comparison.verdicts);
    let (others, differs): (Vec<_>, Vec<_>) = others
        .filter(|(_, verdict)| verdict.rule.is_empty() || verdict.differs.count_set_bits() > 0)
        .map(|(column, verdict)| (column, verdict.differs.clone()))
        .unzip();
    columns.extend(others);
    Listing {
        keep: (base..columns.len()).collect(),
        table: comparison.table.with_columns(columns),
        marks: Arc::new(Disagreements { base, differs }),
    }
}

pub fn comparison_lines(comparison: &Comparison, room: usize) -> Vec<Line<'static>> {
    let Comparison { title, verdicts, narratives, table } = comparison;
    let mut lines = vec![heading("compare", title, room)];
    let mut ranked: Vec<_> =
        verdicts.iter().map(|verdict| (verdict, verdict.differs.count_set_bits())).collect();
    ranked.sort_by_key(|(_, differing)| *differing == 0);
    let name = |name: &str| text::clip(name, 24);
    let names = verdicts.iter().map(|verdict| &verdict.name).chain(narratives.iter().map(|(name, _)| name));
    let indent = names.map(|own| text::width(&name(own)) + 2).max().unwrap_or(0);
    for (verdict, differing) in ranked {
        let rule = if verdict.rule.is_empty() { String::new() } else { format!("{}: ", verdict.rule) };
        let (lead, style, outcome) = match differing {
            0 => (theme::FAINT, theme::FAINT, "same here".to_owned()),
            _ => (theme::CHANGED, theme::PLAIN, words::count_with(differing, "row", "differs", "differ")),
        };
        let lead = Span::styled(text::padded(&name(&verdict.name), indent), lead);
        lines.extend(text::paragraph(lead, &format!("{rule}{outcome}"), style, room));
    }
    if verdicts.is_empty() {
        lines.push(Line::raw("this window has no neighbouring rule to try"));
    }
    if let Some(row) = comparison.first_difference().filter(|_| !narratives.is_empty()) {
        let (row, rows) = (words::grouped(row as u128 + 1), words::grouped(table.rows() as u128));
        lines.push(Line::styled(format!("the first is row {row} of {rows}:"), theme::FAINT));
        lines.extend(narratives.iter().flat_map(|(own, narrative)| {
            narrative_lines(&text::padded(&name(own), indent), narrative, room)
        }));
    }
    lines
}
