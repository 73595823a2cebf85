//! Keeps a long run of sorts, filters and edits from making reads slow and drops deep.

use super::{Column, NO_ROW, Recipe, Rows};
use crate::base::error::Result;
use crate::base::parallel;

/// Past a few levels, two row maps become one. Past a few more, a column is built.
/// One value serves all the columns of a table, since they share their row maps.
#[derive(Default)]
pub struct Flattener {
    composed: hashbrown::HashMap<[(usize, usize); 2], Rows>,
}

impl Flattener {
    const MAPS: usize = 3;
    const DEPTH: usize = 12;

    pub fn flatten(&mut self, column: &Column) -> Result<Column> {
        if column.depth() > Self::MAPS
            && let Recipe::Taken(middle, outer) = column.recipe()
            && let Recipe::Taken(base, inner) = middle.recipe()
        {
            let compose =
                || parallel::map(&outer, |row| inner.get(row as usize).copied().unwrap_or(NO_ROW)).into();
            let key = [map_address(&inner), map_address(&outer)];
            return Ok(base.taken(self.composed.entry(key).or_insert_with(compose).clone()));
        }
        Ok(if column.depth() > Self::DEPTH { column.array()?.into() } else { column.clone() })
    }
}

/// A key that is equal for clones of one row map, while they live.
pub fn map_address(rows: &Rows) -> (usize, usize) {
    (rows.as_ptr().addr(), rows.len())
}
