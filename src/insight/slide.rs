//! An explanation cut down to what fits on a slide: a few rows and columns, with the frame marked among its neighbours.

use super::{Explanation, Inspector, Role};
use crate::base::error::Result;
use crate::engine::exec::Context;
use crate::table::{Column, NO_ROW, Table};

/// The rows that are shown at the start and at the end of a long frame, and on either side of it.
const ENDS: usize = 6;
const MARGIN: usize = 2;
const MOST_COLUMNS: usize = 7;

pub struct Slide {
    /// A row of nulls stands for rows that are left out.
    pub table: Table,
    pub rows: Vec<SlideRow>,
    /// The columns whose values fed the cell.
    pub feeding: Vec<usize>,
    /// The row and the column of the cell itself, if it stands beside its frame.
    pub cell: Option<(usize, usize)>,
}

pub struct SlideRow {
    /// From 1; `None` where rows are left out.
    pub number: Option<u32>,
    pub fed: bool,
}

/// The first and the last of many rows, and the one that is `wanted`, with [`NO_ROW`] for each gap.
fn abridged(count: usize, wanted: Option<usize>, ends: usize) -> Vec<u32> {
    let is_shown = |at: usize| count <= 2 * ends + 1 || at < ends || at + ends >= count || Some(at) == wanted;
    let mut shown: Vec<u32> = (0..count).map(|at| if is_shown(at) { at as u32 } else { NO_ROW }).collect();
    shown.dedup();
    shown
}

impl Slide {
    pub fn new(explanation: &Explanation, context: &Context) -> Result<Self> {
        let names = |places: &[usize]| {
            Vec::from_iter(places.iter().map(|at| explanation.table.schema().fields()[*at].name.to_string()))
        };
        let (feeding, keys) = (names(&explanation.feeding), names(&explanation.keys));
        let Some(cell) = &explanation.framed else {
            let picks = abridged(explanation.table.rows(), None, ENDS);
            let numbers = explanation.table.columns()[0].take(&picks)?;
            let row = |(at, pick): (usize, &u32)| SlideRow {
                number: numbers.scalar(at).as_f64().map(|number| number as u32),
                fed: *pick != NO_ROW && explanation.meeting.is_none_or(|count| (*pick as usize) < count),
            };
            let rows = picks.iter().enumerate().map(row).collect();
            let columns =
                explanation.table.named_columns().skip(1).map(|(name, values)| (name.to_string(), values));
            return Self::of(columns.collect(), &picks, rows, (&feeding, &keys), None);
        };
        let inspector = Inspector::new(&cell.node.lineage(), &cell.column, context)?;
        let order = inspector.partition_order(context)?;
        let roles = inspector.roles(cell.row, &order)?;
        let is_inside = |at: &usize| roles[*at] == Role::Fed || order[*at] == cell.row;
        let (first, last) =
            ((0..order.len()).find(is_inside).unwrap_or(0), (0..order.len()).rfind(is_inside).unwrap_or(0));
        let around = first.saturating_sub(MARGIN)..order.len().min(last + 1 + MARGIN);
        let near = Vec::from_iter(around.filter(|at| roles[*at] != Role::Outside || is_inside(at)));
        let own = near.iter().position(|at| order[*at] == cell.row);
        let places = Vec::from_iter(
            abridged(near.len(), own, ENDS + MARGIN).into_iter().map(|pick| near.get(pick as usize)),
        );
        let picks = Vec::from_iter(places.iter().map(|at| at.map_or(NO_ROW, |at| order[*at])));
        let row = |at: &Option<&usize>| SlideRow {
            number: at.map(|at| order[*at] + 1),
            fed: at.is_some_and(|at| roles[*at] == Role::Fed),
        };
        let mut columns = Vec::from_iter(
            inspector.input().named_columns().map(|(name, values)| (name.to_string(), values)),
        );
        let is_replaced = columns.iter().any(|(name, _)| *name == cell.column);
        let name = if is_replaced { format!("new {}", cell.column) } else { cell.column.clone() };
        let result = (
            name,
            cell.node.table.column(&cell.column)?.clone(),
            picks.iter().position(|row| *row == cell.row),
        );
        columns.retain(|(name, _)| *name != result.0);
        Self::of(columns, &picks, places.iter().map(row).collect(), (&feeding, &keys), Some(result))
    }

    fn of(
        mut columns: Vec<(String, Column)>,
        picks: &[u32],
        rows: Vec<SlideRow>,
        (feeding, keys): (&[String], &[String]),
        result: Option<(String, Column, Option<usize>)>,
    ) -> Result<Self> {
        let is_needed = |name: &String| feeding.contains(name) || keys.contains(name);
        let mut spare =
            MOST_COLUMNS.saturating_sub(columns.iter().filter(|(name, _)| is_needed(name)).count() + 1);
        columns
            .retain(|(name, _)| is_needed(name) || spare.checked_sub(1).map(|left| spare = left).is_some());
        let feeding = (0..columns.len()).filter(|at| feeding.contains(&columns[*at].0)).collect();
        let cell = result.as_ref().and_then(|(.., row)| Some(((*row)?, columns.len())));
        columns.extend(result.map(|(name, values, _)| (name, values)));
        let taken = columns.into_iter().map(|(name, values)| Ok((name, values.take(picks)?)));
        Ok(Self { table: Table::new(taken.collect::<Result<Vec<_>>>()?), rows, feeding, cell })
    }
}
