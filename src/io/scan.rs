//! Reading less than everything: only some columns, and a batch of rows at a time.
//!
//! A column's type is known only at the end of a text file. So batches are fed in the types that are
//! expected, and if the file turns out to have others it is read again with those.
//!
//! Where a rule needs more than a reader kept, the reader fails with [`needs_all`], and the caller
//! loads the table in the plain way. So no shortcut has to cover every file.

use std::sync::Mutex;

use arrow_buffer::BooleanBuffer;
use hashbrown::{HashMap, HashSet};

use super::infer::{is_blank, too_long_for_float};
use crate::base::error::{Error, Result};
use crate::base::job::locked;
use crate::table::{Array, Column, Field, Schema, Table, Type, Value};

/// Up to this many rows in, starting again with wider types costs less than reading on to learn them all.
const EARLY_ROWS: usize = 1 << 20;

/// What a job needs of a source. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The columns that nothing looks at. They keep their names and places, and have no values.
    pub unread: HashSet<String>,
    /// The columns that are only passed on to the output. Their text is not worth interning for a batch.
    pub carried: HashSet<String>,
    /// The columns that a step groups or orders by. Their text is best interned while it is being read.
    pub keys: HashSet<String>,
}

/// Adds what was made of one batch to what a consumer holds.
pub type Digest<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Takes a source's rows in batches.
pub trait Consumer: Sync {
    /// Works on a batch, on any thread. The digests are then called in the order of the rows.
    fn digest(&self, batch: Table) -> Result<Digest<'_>>;

    /// Remembers what it holds now, for [`Self::rewind`] to go back to.
    fn mark(&self);

    fn rewind(&self);

    /// How many rows it has any use for, from the first on.
    fn limit(&self) -> Option<usize>;

    /// The columns whose bounds [`Self::rules_out`] can use.
    fn tested(&self) -> Vec<&str>;

    /// Each row of the tables holds the bounds of a stretch of rows, or null where they are not known.
    /// Says which stretches it would make nothing of.
    fn rules_out(&self, least: &Table, greatest: &Table) -> Result<BooleanBuffer>;
}

/// The way from a reader to a consumer, which holds each batch to the expected types.
pub(super) struct Feed<'a> {
    pub consumer: &'a dyn Consumer,
    expected: &'a Schema,
    /// The types are those that an earlier reading ended with, and not a guess.
    is_final: bool,
    state: Mutex<FeedState>,
}

#[derive(Default)]
struct FeedState {
    rows: usize,
    /// The consumer lacks some rows.
    is_spoiled: bool,
    was_spoiled: bool,
    better: Option<Schema>,
}

/// How one file is to be read.
#[derive(Clone, Copy, Default)]
pub(super) struct Scan<'a> {
    pub needs: Option<&'a Needs>,
    pub feed: Option<&'a Feed<'a>>,
    /// The reader may send batches itself. It then gives a [`witness`] for each column.
    pub streams: bool,
    /// Columns that have one value throughout the file.
    pub constants: &'a [(String, Array)],
}

pub(super) fn needs_all() -> Error {
    Error::no_shortcut("it cannot be read in part")
}

/// Stands in a draft for a column that is not read.
pub(super) fn unread(rows: usize) -> Array {
    Array::bools(BooleanBuffer::new_unset(rows), None)
}

/// How much a column holds, as far as the rules for empty columns care.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    #[default]
    NoRows,
    Nulls,
    Blanks,
    Values,
}

impl Content {
    pub fn of(array: &Array) -> Self {
        match array.len() {
            0 => Self::NoRows,
            rows if array.null_count() == rows => Self::Nulls,
            _ if is_blank(array) => Self::Blanks,
            _ => Self::Values,
        }
    }
}

/// Stands in a draft for a column that has been fed: one row of its type and its content.
pub(super) fn witness(ty: &Type, content: Content) -> Array {
    let value = match (content, ty) {
        (Content::NoRows, _) => return Array::from_values(ty.clone(), &[]),
        (Content::Nulls, _) => Value::Null,
        (Content::Blanks, _) => Value::Text("".into()),
        (Content::Values, Type::Text) => Value::Text("?".into()),
        (Content::Values, Type::Bool) => Value::Bool(false),
        (Content::Values, Type::Float) => Value::Float(0.0),
        (Content::Values, _) => Value::Exact(0),
    };
    Array::from_values(ty.clone(), &[value])
}

impl<'a> Scan<'a> {
    pub fn skips(&self, name: &str) -> bool {
        self.needs.is_some_and(|needs| needs.unread.contains(name))
    }

    pub fn only_carries(&self, name: &str) -> bool {
        self.needs.is_some_and(|needs| needs.carried.contains(name))
    }

    pub fn has_key(&self, name: &str) -> bool {
        self.needs.is_some_and(|needs| needs.keys.contains(name))
    }

    pub fn skips_any(&self) -> bool {
        self.needs.is_some_and(|needs| !needs.unread.is_empty())
    }

    /// Whether the reader gives less than every value.
    pub fn is_partial(&self) -> bool {
        self.streams || self.skips_any()
    }

    /// An earlier reading found that this column ends up as text.
    pub fn ends_as_text(&self, name: &str) -> bool {
        self.feed.is_some_and(|feed| feed.is_final && feed.expected.type_of(name) == Some(&Type::Text))
    }

    /// Goes back to the start of this file.
    pub fn restart(&self) {
        if let Some(feed) = self.feed.filter(|_| self.streams) {
            let state = &mut *locked(&feed.state);
            state.is_spoiled = state.was_spoiled;
            feed.consumer.rewind();
        }
    }

    /// Whether columns like these would be taken.
    pub fn fits<'b>(&self, columns: impl Iterator<Item = (&'b str, &'b Array)>) -> bool {
        self.feed.is_some_and(|feed| {
            self.conformed(feed, &Vec::from_iter(columns), Column::sequence(1, 0)).is_some()
        })
    }

    /// Gives the consumer a batch. Where columns can stay in the file, its `ids` count the file's rows from 1.
    pub fn digest<'b>(
        &self,
        ids: Column,
        columns: impl Iterator<Item = (&'b str, &'b Array)>,
    ) -> Result<Digest<'a>> {
        let Some(feed) = self.feed.filter(|feed| !locked(&feed.state).is_spoiled) else {
            return Ok(Box::new(|| Ok(())));
        };
        let (columns, rows) = (Vec::from_iter(columns), ids.len());
        let Some(batch) = self.conformed(feed, &columns, ids) else {
            let wider = self.wider(feed.expected, &columns);
            return Ok(Box::new(move || feed.refuse(wider)));
        };
        let digest = feed.consumer.digest(batch)?;
        Ok(Box::new(move || {
            locked(&feed.state).rows += rows;
            digest()
        }))
    }

    /// As many rows as there are `ids`, in the expected types, if they have them.
    fn conformed(&self, feed: &Feed, columns: &[(&str, &Array)], ids: Column) -> Option<Table> {
        let (given, rows): (HashMap<&str, &Array>, _) = (columns.iter().copied().collect(), ids.len());
        let column = |Field { name, ty }: &Field| {
            let constant = self.constants.iter().find(|(key, _)| **key == **name);
            let column = match (given.get(&**name), constant) {
                _ if self.skips(name) => Column::unread(rows),
                (Some(array), _) => conformed(array, ty)?.slice(0..rows).into(),
                (None, Some((_, value))) => conformed(value, ty)?.spread(rows).into(),
                (None, None) => return None,
            };
            Some((name.clone(), column))
        };
        let columns = feed.expected.fields().iter().map(column).collect::<Option<_>>()?;
        Some(Table::from_parts(columns, ids, 0))
    }

    /// Types that hold both what was expected and this batch, if they are new.
    fn wider(&self, expected: &Schema, columns: &[(&str, &Array)]) -> Option<Schema> {
        let field = |field: &Field| {
            let own = columns.iter().find(|(name, _)| **name == *field.name && !self.skips(name));
            let ty = match own {
                Some((_, array)) => field.ty.common(array.ty()).unwrap_or(array.ty().clone()),
                None => field.ty.clone(),
            };
            Field { ty, name: field.name.clone() }
        };
        Some(Schema::new(expected.fields().iter().map(field).collect())).filter(|wider| wider != expected)
    }
}

/// The same values in `ty`, if reading them as that would have given them.
fn conformed(array: &Array, ty: &Type) -> Option<Array> {
    let own = array.ty();
    if own == ty {
        return Some(array.clone());
    } else if is_blank(array) {
        return Some(Array::of_nulls(ty, array.len()));
    } else if own.zone().is_some() != ty.zone().is_some()
        || *ty == Type::Float && too_long_for_float(array).is_some()
    {
        return None;
    }
    ty.common(own).filter(|common| common == ty).and_then(|_| array.widened(ty).ok())
}

impl<'a> Feed<'a> {
    pub fn new(consumer: &'a dyn Consumer, expected: &'a Schema, is_final: bool) -> Self {
        Self { consumer, expected, is_final, state: Mutex::default() }
    }

    /// Marks the start of a file, which its reader may go back to.
    pub fn mark(&self) {
        let state = &mut *locked(&self.state);
        state.was_spoiled = state.is_spoiled;
        self.consumer.mark();
    }

    pub fn spoil(&self) {
        let state = &mut *locked(&self.state);
        (state.is_spoiled, state.was_spoiled) = (true, true);
    }

    pub fn is_whole(&self) -> bool {
        !locked(&self.state).is_spoiled
    }

    /// The types to start again with, if that is why the reading stopped.
    pub fn better_guess(&self) -> Option<Schema> {
        locked(&self.state).better.take()
    }

    fn refuse(&self, wider: Option<Schema>) -> Result<()> {
        let state = &mut *locked(&self.state);
        state.is_spoiled = true;
        state.better = wider.filter(|_| !self.is_final && state.rows < EARLY_ROWS);
        if state.better.is_some() { Err(needs_all()) } else { Ok(()) }
    }
}
