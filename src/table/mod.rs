//! Tables: named, typed columns on Arrow buffers, with an id for each row.
//!
//! An [`Array`] holds values. A [`Column`] is an array or a cheap recipe for one, which is how
//! versions share what they do not change. Everything here is immutable and cheap to clone.

mod array;
mod column;
mod convert;
mod dictionary;
mod difference;
mod flatten;
mod format;
mod gather;
mod intern;
pub mod literal;
mod loosen;
mod pieces;
mod places;
mod row_map;
mod schema;
mod texts;
mod types;
mod value;
mod widening;

use std::sync::Arc;

pub use array::{Array, Values, set_at_nulls};
pub use column::{Backing, Column, Fetch, Recipe, WeakColumn};
pub use convert::scaled_to_f64;
pub use dictionary::Dictionary;
pub use flatten::{Flattener, map_address};
pub use format::Formatter;
pub use gather::{NO_ROW, Rows};
pub use loosen::Loosener;
pub use pieces::Piece;
pub use row_map::{IdRun, RowMap, Shared, place_of};
pub use schema::{Field, Schema};
pub use texts::{TextBuilder, runs_of_text};
pub use types::{MAX_DIGITS, MAX_EXACT, Type, pow10};
pub use value::{Scalar, Value, spelled_digits};
pub use widening::Widening;

use crate::base::error::{Error, Result};
use crate::base::memory;

#[derive(Clone, Debug)]
pub struct Table {
    schema: Schema,
    columns: Arc<[Column]>,
    row_ids: Column,
    next_row_id: i64,
}

impl Table {
    /// A table whose rows are numbered from 1. Names are unique and columns equally long.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<Arc<str>>, impl Into<Column>)>) -> Self {
        let none = Self::numbered(Vec::new(), 0);
        none.with_new_rows(columns.into_iter().map(|(name, data)| (name.into(), data.into())).collect())
    }

    /// A table of `rows` rows, numbered from 1, which may have no columns.
    pub fn numbered(columns: Vec<(Arc<str>, Column)>, rows: usize) -> Self {
        Self::from_parts(columns, Column::sequence(1, rows), rows as i64 + 1)
    }

    pub fn from_parts(columns: Vec<(Arc<str>, Column)>, row_ids: Column, next_row_id: i64) -> Self {
        assert!(columns.iter().all(|(_, column)| column.len() == row_ids.len()), "columns differ in length");
        let fields =
            columns.iter().map(|(name, column)| Field { name: name.clone(), ty: column.ty().clone() });
        let schema = Schema::new(fields.collect());
        Self {
            schema,
            columns: columns.into_iter().map(|(_, column)| column).collect(),
            row_ids,
            next_row_id,
        }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn rows(&self) -> usize {
        self.row_ids.len()
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn columns_and_ids(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain([self.row_ids()])
    }

    pub fn named_columns(&self) -> impl Iterator<Item = (Arc<str>, Column)> + '_ {
        self.schema.fields().iter().map(|field| field.name.clone()).zip(self.columns.iter().cloned())
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        let index =
            self.schema.index_of(name).ok_or_else(|| Error::new(format!("no column named `{name}`")))?;
        Ok(&self.columns[index])
    }

    /// Ints, never null, and different for every row.
    pub fn row_ids(&self) -> &Column {
        &self.row_ids
    }

    /// The id that the next new row takes.
    pub fn next_row_id(&self) -> i64 {
        self.next_row_id
    }

    /// The same table, with ids below `next` counted as used (by a version that was undone, say).
    pub fn reserving_ids(&self, next: i64) -> Self {
        Self { next_row_id: self.next_row_id.max(next), ..self.clone() }
    }

    /// The same rows with other columns.
    pub fn with_columns(&self, columns: Vec<(Arc<str>, Column)>) -> Self {
        Self::from_parts(columns, self.row_ids.clone(), self.next_row_id)
    }

    /// Replaces the column of this name in place, or else adds it at the end.
    pub fn with_column(&self, name: &str, column: impl Into<Column>) -> Self {
        self.with_more_columns(vec![(name.into(), column.into())])
    }

    /// [`Self::with_column`] for each.
    pub fn with_more_columns(&self, more: Vec<(Arc<str>, Column)>) -> Self {
        let mut columns: Vec<_> = self.named_columns().collect();
        for (name, column) in more {
            match self.schema.index_of(&name) {
                Some(index) => columns[index].1 = column,
                None => columns.push((name, column)),
            }
        }
        self.with_columns(columns)
    }

    /// [`Self::take`] for a row map in which rows may stand several times in a run. A row that does
    /// is new each time, and takes ids never used.
    pub fn repeat(&self, rows: &Rows) -> Self {
        let (own, mut fresh) = (self.rows(), 0);
        let id_rows = rows.chunk_by(|a, b| a == b).flat_map(|run| {
            let first = if run.len() == 1 { run[0] } else { (own + fresh) as u32 };
            fresh += if run.len() == 1 { 0 } else { run.len() };
            first..first + run.len() as u32
        });
        let id_rows: Rows = memory::collect(id_rows).into();
        let new_ids = Column::sequence(self.next_row_id, fresh);
        let row_ids = if fresh == rows.len() {
            new_ids
        } else {
            Column::from_pieces(Type::Int, [self.row_ids.clone(), new_ids].map(Piece::whole)).taken(id_rows)
        };
        Self { row_ids, next_row_id: self.next_row_id + fresh as i64, ..self.take(rows) }
    }

    /// A successor made of new rows, which take ids never used.
    pub fn with_new_rows(&self, columns: Vec<(Arc<str>, Column)>) -> Self {
        let rows = columns.first().map_or(0, |(_, column)| column.len());
        Self::from_parts(columns, Column::sequence(self.next_row_id, rows), self.next_row_id + rows as i64)
    }

    /// Picks or reorders rows, with their ids, through one shared row map.
    pub fn take(&self, rows: &Rows) -> Self {
        self.map_columns(|column| column.taken(rows.clone()))
    }

    pub fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        self.map_columns(|column| column.sliced(rows.clone()))
    }

    /// Applies the same edit to every column and to the ids.
    pub fn edit_columns(&self, mut edit: impl FnMut(&Column) -> Result<Column>) -> Result<Self> {
        let columns = self.columns.iter().map(&mut edit).collect::<Result<_>>()?;
        Ok(Self { columns, row_ids: edit(&self.row_ids)?, ..self.clone() })
    }

    /// Applies the same choice of rows to every column and to the ids.
    pub fn map_columns(&self, choose: impl Fn(&Column) -> Column) -> Self {
        Self {
            columns: self.columns.iter().map(&choose).collect(),
            row_ids: choose(&self.row_ids),
            ..self.clone()
        }
    }
}
