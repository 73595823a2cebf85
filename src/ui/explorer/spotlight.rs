//! The frame follows the cursor: marks the rows that fed the cell under it, and tells its story.

use std::sync::Arc;

use ratatui::text::Span;

use super::sheet::{Sheet, Viewport};
use crate::base::error::Result;
use crate::base::words;
use crate::insight::{Inspector, Reach, Role};
use crate::plan::Draws;
use crate::table::{Column, NO_ROW};
use crate::ui::render::explanation::{FED_ROW, Meeting, SourceRows};
use crate::ui::render::grid::{FED, Grid};
use crate::ui::render::listing::Listing;
use crate::ui::render::{text, theme};

/// Marks the frame of the cell in `row`, and says where its other rows are.
pub fn mark_frame(
    inspector: &Inspector,
    sheet: &Sheet,
    row: u32,
    viewport: &mut Viewport,
) -> Result<Vec<String>> {
    if inspector.draws() == Draws::Group {
        return Ok(Vec::new());
    }
    let Viewport { grid, rows, .. } = viewport;
    let roles = inspector.roles(row, rows)?;
    for (place, role) in roles.iter().enumerate() {
        match role {
            Role::Outside => grid.rows[place].style = theme::FAINT,
            Role::SamePartition => grid.rows[place].label_style = theme::PLAIN,
            Role::Fed => {
                let initial =
                    inspector.symbol(rows[place]).and_then(|symbol| symbol.chars().next()).map(String::from);
                let initial = initial.filter(|initial| text::width(initial) == 1);
                grid.rows[place].mark =
                    Some(initial.map_or(FED_ROW, |initial| Span::styled(initial, theme::FED)));
                grid.rows[place].label_style = theme::FED;
                for index in inspector.feeding() {
                    grid.column_mut(*index)
                        .into_iter()
                        .for_each(|column| column.cells[place].mark(FED, theme::FED));
                }
            }
        }
    }
    let in_sight = roles.iter().filter(|role| **role == Role::Fed).count();
    let count = |rows: usize| words::grouped(rows as u128);
    let counts = match inspector.reach(row)? {
        Reach { places: Some(places), .. } => {
            let lines: Vec<usize> =
                places.iter().filter(|row| **row != NO_ROW).map(|row| sheet.line_of(*row)).collect();
            let above = lines.iter().filter(|line| **line < sheet.top).count();
            vec![
                (above, format!("↑ {} above", count(above))),
                (
                    lines.len() - above - in_sight,
                    format!("↓ {} below", count(lines.len() - above - in_sight)),
                ),
                (places.len() - lines.len(), format!("{} since removed", count(places.len() - lines.len()))),
            ]
        }
        Reach { rows, at_least, .. } => {
            let unseen = rows.saturating_sub(in_sight);
            vec![(unseen, format!("{}{} off screen", count(unseen), if at_least { "+" } else { "" }))]
        }
    };
    Ok(counts.into_iter().filter(|(rows, _)| *rows > 0).map(|(_, text)| text).collect())
}

/// The first source rows of an aggregated row, for the pane under the table, and a title for them.
pub fn source_pane(inspector: &Inspector, row: u32, width: usize, lines: usize) -> Result<(String, Grid)> {
    let (input, total) = (inspector.input(), inspector.reach(row)?.rows);
    let (rows, meeting) = inspector.sources_meeting_first(row, lines)?;
    let meeting = meeting.map(|count| Meeting::Among(rows[..count.min(rows.len())].to_vec()));
    let places =
        |names: Vec<&str>| names.iter().filter_map(|name| input.schema().index_of(name)).collect::<Vec<_>>();
    let (feeding, keys) = inspector.columns_read();
    let (feeding, keys) = (places(feeding), places(keys));
    let listing = Listing {
        table: input.clone(),
        keep: [&feeding[..], &keys].concat(),
        marks: Arc::new(SourceRows {
            numbers: Column::sequence(1, input.rows()),
            own_row: None,
            feeding,
            meeting,
        }),
    };
    let first = if rows.len() < total { format!("first {} of ", rows.len()) } else { String::new() };
    Ok((format!("{first}{}", words::count(total, "source row")), listing.open_grid(&rows, width)?))
}
