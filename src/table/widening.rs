//! Gives the batches of a table that is still growing one schema, which only ever widens.

use std::sync::Arc;

use super::{Array, Column, Field, Piece, Schema, Table, Type};
use crate::base::error::{Result, fail};

#[derive(Clone, Debug, Default)]
pub struct Widening {
    schema: Schema,
    /// For each column, whether it has had a value. Until then any type may take the place of its own.
    is_typed: Vec<bool>,
}

impl Widening {
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// A column's type, once it has had a value.
    pub fn type_of(&self, name: &str) -> Option<&Type> {
        self.schema
            .index_of(name)
            .filter(|index| self.is_typed[*index])
            .map(|index| &self.schema.fields()[index].ty)
    }

    /// The batch with every column so far, in types that hold its values and all before them.
    pub fn fit(&mut self, batch: &Table) -> Result<Table> {
        if *batch.schema() == self.schema && self.is_typed.iter().all(|is_typed| *is_typed) {
            return Ok(batch.clone());
        }
        let (mut fields, mut is_typed) = (self.schema.fields().to_vec(), self.is_typed.clone());
        for (name, column) in batch.named_columns() {
            let (index, ty) = (self.schema.index_of(&name), column.ty().clone());
            if index.is_some_and(|index| is_typed[index] && fields[index].ty == ty) {
                continue;
            }
            let has_values = column.array()?.null_count() < column.len();
            match index {
                None => {
                    fields.push(Field { name, ty });
                    is_typed.push(has_values);
                }
                Some(index) if !is_typed[index] && (has_values || ty != Type::Text) => {
                    (fields[index].ty, is_typed[index]) = (ty, has_values);
                }
                Some(index) if has_values => match fields[index].ty.common(&ty) {
                    Some(common) => fields[index].ty = common,
                    None => fail!("`{name}` was {}, and its new values are {ty}", fields[index].ty),
                },
                Some(_) => {}
            }
        }
        let schema = Schema::new(fields);
        let fitted = batch.widened(&schema)?;
        (self.schema, self.is_typed) = (schema, is_typed);
        Ok(fitted)
    }
}

impl Table {
    /// The same rows with these columns. One that it lacks is null.
    pub fn widened(&self, schema: &Schema) -> Result<Self> {
        if self.schema() == schema {
            return Ok(self.clone());
        }
        let column = |Field { name, ty }: &Field| {
            let column = match self.column(name) {
                Ok(own) if own.ty() == ty => own.clone(),
                Ok(own) => own.array()?.widened(ty)?.into(),
                Err(_) => Array::of_nulls(ty, self.rows()).into(),
            };
            Ok((name.clone(), column))
        };
        Ok(self.with_columns(schema.fields().iter().map(column).collect::<Result<_>>()?))
    }

    /// Tables that have the same columns, end to end and with their ids. No value is copied.
    pub fn chained<'a>(schema: &Schema, parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let chain = |ty: &Type, column: &dyn Fn(&Self) -> &Column| {
            Column::from_pieces(ty.clone(), parts.clone().map(|part| Piece::whole(column(part).clone())))
        };
        let column = |(index, field): (usize, &Field)| {
            (field.name.clone(), chain(&field.ty, &|part| &part.columns()[index]))
        };
        let columns: Vec<(Arc<str>, Column)> = schema.fields().iter().enumerate().map(column).collect();
        let next_row_id = parts.clone().map(Self::next_row_id).max().unwrap_or(1);
        Self::from_parts(columns, chain(&Type::Int, &Self::row_ids), next_row_id)
    }

    /// The same table, holding on to nothing but its own values.
    pub fn detached(&self) -> Result<Self> {
        self.edit_columns(|column| Ok(column.read(0..column.len())?.detached().into()))
    }

    /// These rows and then those of `later`, whose columns are as wide or wider.
    pub fn followed_by(&self, later: &Self) -> Result<Self> {
        Ok(Self::chained(later.schema(), [&self.widened(later.schema())?, later].into_iter()))
    }
}
