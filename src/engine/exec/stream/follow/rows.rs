//! Small operations on the few rows that a stage holds.

use super::watermark::places;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::time::NANOS_PER_DAY;
use crate::engine::exec::Context;
use crate::plan::Distance;
use crate::table::{Array, Column, Table};

/// `later`, after the `earlier` rows if there are any.
pub fn appended(earlier: Option<&Table>, later: &Table) -> Result<Table> {
    earlier.map_or(Ok(later.clone()), |earlier| earlier.followed_by(later))
}

pub fn column_places(table: &Table, name: &str) -> Result<Vec<Option<i128>>> {
    Ok(places(&table.column(name)?.array()?))
}

/// The rows whose place passes `test`.
pub fn picked(table: &Table, places: &[Option<i128>], test: impl Fn(usize, i128) -> bool) -> Table {
    let rows = (0..table.rows()).filter(|row| places[*row].is_some_and(|place| test(*row, place)));
    let rows = memory::collect(rows.map(|row| row as u32));
    if rows.len() == table.rows() { table.clone() } else { table.take(&rows.into()) }
}

/// No less than a distance can be, in places, whatever the calendar and the zone do.
pub fn longest(distance: &Distance) -> i128 {
    match distance {
        Distance::Time(span) if span.months == 0 && span.days == 0 => span.nanos.abs(),
        Distance::Time(span) => {
            span.rough_nanos().abs() + 4 * NANOS_PER_DAY * i128::from(span.months != 0) + NANOS_PER_DAY
        }
        Distance::Number(number) => places(&number.to_array())[0].unwrap_or(0).abs() + 1,
    }
}

/// For each of `rows` rows, a number that is equal where all the keys are.
pub fn group_ids(keys: &[Array], rows: usize, context: &Context) -> Result<Vec<u32>> {
    Ok(memory::collect(context.groups(keys, rows)?.ids.iter().copied()))
}

/// The [`group_ids`] of two tables of keys, which are equal where their rows are.
pub fn paired_groups(first: &Table, second: &Table, context: &Context) -> Result<(Vec<u32>, Vec<u32>)> {
    let both = first.followed_by(second)?;
    let keys = both.columns().iter().map(Column::array).collect::<Result<Vec<_>>>()?;
    let mut ids = group_ids(&keys, both.rows(), context)?;
    let later = ids.split_off(first.rows());
    Ok((ids, later))
}
