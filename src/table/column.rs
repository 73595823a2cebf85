//! A column: values in memory, or a recipe that shares another column's.
//!
//! A sort or a filter is a row map over the old column, and an edit is a list of pieces of it.
//! [`Column::take`] and [`Column::read`] touch only the rows asked for. [`Column::array`] builds
//! all the values and remembers them until [`Column::release`].

use std::fmt::Debug;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::array::mapped;
use super::{Array, NO_ROW, Rows, Type};
use crate::error::Result;
use crate::job::locked;

/// Values kept outside memory.
pub trait Backing: Debug + Send + Sync {
    fn read(&self, rows: Range<usize>) -> Result<Array>;

    /// As [`Array::take`].
    fn take(&self, rows: &[u32]) -> Result<Array>;
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// Never itself made of pieces, so that a long run of edits stays one level deep.
    pub column: Column,
    pub rows: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Recipe {
    Values(Array),
    /// Ints counting up from this one.
    Sequence(i64),
    Taken(Column, Rows),
    Pieces(Arc<[Piece]>),
    Stored(Arc<dyn Backing>),
}

#[derive(Clone, Debug)]
pub struct Column(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    ty: Type,
    len: usize,
    recipe: Mutex<Recipe>,
    built: Mutex<Option<Array>>,
}

impl From<Array> for Column {
    fn from(array: Array) -> Self {
        Self::new(array.ty().clone(), array.len(), Recipe::Values(array))
    }
}

impl Column {
    pub fn new(ty: Type, len: usize, recipe: Recipe) -> Self {
        Self(Arc::new(Inner { ty, len, recipe: Mutex::new(recipe), built: Mutex::default() }))
    }

    pub fn sequence(first: i64, len: usize) -> Self {
        Self::new(Type::Int, len, Recipe::Sequence(first))
    }

    /// Runs of rows from columns of type `ty`, end to end.
    pub fn from_pieces(ty: Type, pieces: impl IntoIterator<Item = Piece>) -> Self {
        let flat: Arc<[Piece]> =
            pieces.into_iter().flat_map(|piece| piece.column.pieces_of(piece.rows)).collect();
        Self::new(ty, flat.iter().map(|piece| piece.rows.len()).sum(), Recipe::Pieces(flat))
    }

    pub fn taken(&self, rows: Rows) -> Self {
        Self::new(self.ty().clone(), rows.len(), Recipe::Taken(self.clone(), rows))
    }

    pub fn sliced(&self, rows: Range<usize>) -> Self {
        Self::from_pieces(self.ty().clone(), [Piece { column: self.clone(), rows }])
    }

    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether both are the very same column, which proves that their values are equal.
    pub fn same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn recipe(&self) -> Recipe {
        locked(&self.0.recipe).clone()
    }

    /// Forgets the values that were built from the recipe.
    pub fn release(&self) {
        *locked(&self.0.built) = None;
    }

    fn quickest_recipe(&self) -> Recipe {
        locked(&self.0.built).clone().map_or_else(|| self.recipe(), Recipe::Values)
    }

    /// All the values. Each call gives the [`Array::same`] array until the column is released.
    pub fn array(&self) -> Result<Array> {
        if let Recipe::Values(array) = self.quickest_recipe() {
            return Ok(array);
        }
        let array = self.read(0..self.len())?;
        Ok(locked(&self.0.built).get_or_insert(array).clone())
    }

    pub fn read(&self, rows: Range<usize>) -> Result<Array> {
        match self.quickest_recipe() {
            Recipe::Values(array) => Ok(array.slice(rows)),
            Recipe::Sequence(first) => Ok(Array::ints(rows.map(|row| first + row as i64).collect())),
            Recipe::Taken(base, map) => base.take(&map[rows]),
            Recipe::Stored(backing) => backing.read(rows),
            Recipe::Pieces(_) => {
                let parts = self.pieces_of(rows).into_iter().map(|piece| piece.column.read(piece.rows));
                Ok(Array::concat(self.ty(), &parts.collect::<Result<Vec<_>>>()?))
            }
        }
    }

    /// As [`Array::take`].
    pub fn take(&self, rows: &[u32]) -> Result<Array> {
        // A loop, since a long exploration makes a chain of row maps deeper than the stack.
        let (mut column, mut rows) = (self.clone(), std::borrow::Cow::Borrowed(rows));
        loop {
            match column.quickest_recipe() {
                Recipe::Values(array) => return Ok(array.take(&rows)),
                Recipe::Stored(backing) => return backing.take(&rows),
                Recipe::Sequence(first) => {
                    let nulls =
                        rows.contains(&NO_ROW).then(|| rows.iter().map(|row| *row != NO_ROW).collect());
                    return Ok(Array::exact(Type::Int, mapped(&rows, |row| first + i64::from(row)), nulls));
                }
                Recipe::Taken(base, map) => {
                    rows = mapped(&rows, |row| map.get(row as usize).copied().unwrap_or(NO_ROW)).into();
                    column = base;
                }
                Recipe::Pieces(_) if rows.len() > column.len() / 16 => {
                    return Ok(column.read(0..column.len())?.take(&rows));
                }
                Recipe::Pieces(pieces) => return take_from_pieces(column.ty(), &pieces, &rows),
            }
        }
    }

    fn pieces_of(&self, rows: Range<usize>) -> Vec<Piece> {
        let Recipe::Pieces(pieces) = self.recipe() else {
            return Vec::from_iter((!rows.is_empty()).then(|| Piece { column: self.clone(), rows }));
        };
        let mut start = 0;
        let overlap = |piece: &Piece| {
            let (from, to) = (rows.start.max(start), rows.end.min(start + piece.rows.len()));
            let inside = (from < to).then(|| piece.rows.start + from - start..piece.rows.start + to - start);
            start += piece.rows.len();
            inside.map(|rows| Piece { column: piece.column.clone(), rows })
        };
        pieces.iter().filter_map(overlap).collect()
    }
}

/// Takes from each piece the rows that lie in it, then puts them in the order asked for.
fn take_from_pieces(ty: &Type, pieces: &[Piece], rows: &[u32]) -> Result<Array> {
    let mut asked: Vec<(u32, u32)> = rows.iter().copied().zip(0..).collect();
    asked.sort_unstable();
    let (mut parts, mut found_at, mut start, mut taken) = (Vec::new(), vec![NO_ROW; rows.len()], 0, 0);
    for piece in pieces {
        let end = start + piece.rows.len();
        let inside = &asked[taken..taken + asked[taken..].partition_point(|(row, _)| (*row as usize) < end)];
        if !inside.is_empty() {
            let own: Vec<u32> =
                inside.iter().map(|(row, _)| (piece.rows.start + *row as usize - start) as u32).collect();
            parts.push(piece.column.take(&own)?);
            inside.iter().zip(taken as u32..).for_each(|((_, place), at)| found_at[*place as usize] = at);
        }
        (start, taken) = (end, taken + inside.len());
    }
    Ok(Array::concat(ty, &parts).take(&found_at))
}
