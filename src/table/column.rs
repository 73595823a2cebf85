//! A column: values in memory, or a recipe that shares another column's.
//!
//! A sort or a filter is a row map over the old column, and an edit is a list of pieces of it.
//! [`Column::take`] and [`Column::read`] touch only the rows asked for. [`Column::array`] builds
//! all the values and remembers them until [`Column::release`].

use std::fmt::Debug;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::array::WeakArray;
use super::{Array, NO_ROW, Piece, Rows, Type, Values, pieces, set_at_nulls};
use crate::base::error::{Error, Result};
use crate::base::job::locked;
use crate::base::memory;
use crate::base::parallel;

/// Values kept outside memory.
pub trait Backing: Debug + Send + Sync {
    fn read(&self, rows: Range<usize>) -> Result<Array>;

    /// As [`Array::take`].
    fn take(&self, rows: &[u32]) -> Result<Array>;
}

/// A recipe kept outside memory.
pub trait Fetch: Debug + Send + Sync {
    fn fetch(&self) -> Result<Recipe>;
}

#[derive(Clone, Debug)]
pub enum Recipe {
    Values(Array),
    /// Ints counting up from this one.
    Sequence(i64),
    Taken(Column, Rows),
    /// As `Taken`, with the row map in a column of its own (ints, null for no row), which can be stored.
    TakenBy(Column, Column),
    Pieces(Arc<[Piece]>),
    Stored(Arc<dyn Backing>),
    /// Fetched when it is first needed, so that a workspace opens without reading its history.
    Deferred(Arc<dyn Fetch>),
    /// A batch run has found that nothing looks at it, and has not read it from its file.
    Unread,
}

#[derive(Clone, Debug)]
pub struct Column(Arc<Inner>);

/// Does not keep the column alive, but keeps its address from being used again.
#[derive(Clone, Debug)]
pub struct WeakColumn(Weak<Inner>);

impl WeakColumn {
    pub fn upgrade(&self) -> Option<Column> {
        self.0.upgrade().map(Column)
    }
}

#[derive(Debug)]
struct Inner {
    ty: Type,
    len: usize,
    /// The depth and the height.
    levels: OnceLock<(u8, u8)>,
    is_counted: AtomicBool,
    recipe: Mutex<Recipe>,
    built: Mutex<Option<Built>>,
}

#[derive(Debug)]
enum Built {
    Kept(Array),
    /// While memory is tight, values last only as long as someone uses them.
    Lent(WeakArray),
}

impl Built {
    fn array(&self) -> Option<Array> {
        match self {
            Self::Kept(array) => Some(array.clone()),
            Self::Lent(array) => array.upgrade(),
        }
    }
}

impl Recipe {
    /// The columns that this recipe reads.
    pub fn sources(&self) -> Vec<Column> {
        match self {
            Self::Values(_) | Self::Sequence(_) | Self::Stored(_) | Self::Deferred(_) | Self::Unread => {
                Vec::new()
            }
            Self::Taken(base, _) => vec![base.clone()],
            Self::TakenBy(base, map) => vec![base.clone(), map.clone()],
            Self::Pieces(pieces) => pieces.iter().map(|piece| piece.column.clone()).collect(),
        }
    }
}

impl From<Array> for Column {
    fn from(array: Array) -> Self {
        Self::new(array.ty().clone(), array.len(), Recipe::Values(array))
    }
}

impl Column {
    pub fn new(ty: Type, len: usize, recipe: Recipe) -> Self {
        Self(Arc::new(Inner {
            ty,
            len,
            levels: OnceLock::new(),
            is_counted: AtomicBool::new(false),
            recipe: Mutex::new(recipe),
            built: Mutex::default(),
        }))
    }

    /// A column of this type and length from another recipe.
    pub fn made_by(&self, recipe: Recipe) -> Self {
        Self::new(self.ty().clone(), self.len(), recipe)
    }

    pub fn sequence(first: i64, len: usize) -> Self {
        Self::new(Type::Int, len, Recipe::Sequence(first))
    }

    pub fn unread(len: usize) -> Self {
        Self::new(Type::Text, len, Recipe::Unread)
    }

    pub fn is_unread(&self) -> bool {
        matches!(*locked(&self.0.recipe), Recipe::Unread)
    }

    pub fn taken(&self, rows: Rows) -> Self {
        if self.is_unread() {
            return Self::new(self.ty().clone(), rows.len(), Recipe::Unread);
        }
        Self::new(self.ty().clone(), rows.len(), Recipe::Taken(self.clone(), rows))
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

    /// A key that is equal exactly for columns that are [`Column::same`], while they live.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn downgrade(&self) -> WeakColumn {
        WeakColumn(Arc::downgrade(&self.0))
    }

    /// True the first time only, for counting what each column holds once.
    pub fn mark_counted(&self) -> bool {
        !self.0.is_counted.swap(true, Relaxed)
    }

    /// How many recipes lie between this column and its furthest values. A whole rope counts as one.
    pub fn depth(&self) -> usize {
        self.levels().0.into()
    }

    /// How many lists of pieces lie between this column and its furthest leaf.
    pub(super) fn height(&self) -> usize {
        self.levels().1.into()
    }

    fn levels(&self) -> (u8, u8) {
        *parallel::memoized(&self.0.levels, || {
            let recipe = self.recipe();
            let is_rope = matches!(recipe, Recipe::Pieces(_));
            let (mut depth, mut height) = (0, 0);
            for (below, inner) in recipe.sources().iter().map(Self::levels) {
                depth = depth.max(below.saturating_add(u8::from(!is_rope || inner == 0)));
                height = height.max(if is_rope { inner.saturating_add(1) } else { 0 });
            }
            (depth, height)
        })
    }

    /// [`Recipe::Deferred`] only if it cannot be fetched, and then reading the column says why.
    pub fn recipe(&self) -> Recipe {
        let held = self.held_recipe();
        let Recipe::Deferred(source) = &held else { return held };
        source.fetch().inspect(|recipe| self.relocate(recipe.clone())).unwrap_or(held)
    }

    /// The recipe as memory holds it, fetching nothing.
    pub fn held_recipe(&self) -> Recipe {
        locked(&self.0.recipe).clone()
    }

    /// Swaps in a recipe that gives the same values, such as a copy of them on disk.
    pub fn relocate(&self, recipe: Recipe) {
        *locked(&self.0.recipe) = recipe;
    }

    /// The values that were built from the recipe, if they are remembered.
    pub fn built(&self) -> Option<Array> {
        locked(&self.0.built).as_ref()?.array()
    }

    /// Forgets the values that were built from the recipe.
    pub fn release(&self) {
        *locked(&self.0.built) = None;
    }

    /// Whether [`Column::array`] has nothing to build.
    pub fn is_in_memory(&self) -> bool {
        matches!(self.held_recipe(), Recipe::Values(_)) || self.built().is_some()
    }

    /// Whether reading its first rows goes to a file.
    pub fn is_stored(&self) -> bool {
        match self.quickest_recipe() {
            Recipe::Stored(_) => true,
            recipe => recipe.sources().first().is_some_and(Self::is_stored),
        }
    }

    fn quickest_recipe(&self) -> Recipe {
        self.built().map_or_else(|| self.recipe(), Recipe::Values)
    }

    /// All the values. Each call gives the [`Array::same`] array until the column is released or, if
    /// memory is tight, until that array is dropped.
    pub fn array(&self) -> Result<Array> {
        if let Recipe::Values(array) = self.quickest_recipe() {
            return Ok(array);
        }
        let array = self.read(0..self.len())?;
        let mut built = locked(&self.0.built);
        if let Some(first) = built.as_ref().and_then(Built::array) {
            return Ok(first);
        }
        *built = Some(if memory::is_tight() {
            Built::Lent(array.downgrade())
        } else {
            Built::Kept(array.clone())
        });
        Ok(array)
    }

    pub fn read(&self, rows: Range<usize>) -> Result<Array> {
        match self.quickest_recipe() {
            Recipe::Values(array) => Ok(array.slice(rows)),
            Recipe::Sequence(first) => Ok(Array::ints(memory::collect(rows.map(|row| first + row as i64)))),
            Recipe::Taken(base, map) => base.take(&map[rows]),
            Recipe::TakenBy(base, map) => base.take(&map.read(rows)?.to_row_map()),
            Recipe::Stored(backing) => backing.read(rows),
            Recipe::Unread => Err(Error::no_shortcut("internal error: a column that was not read is needed")),
            Recipe::Deferred(source) => self.made_by(source.fetch()?).read(rows),
            Recipe::Pieces(_) => {
                let parts = self.leaves(rows).into_iter().map(|piece| piece.column.read(piece.rows));
                Ok(Array::concat(self.ty(), &parts.collect::<Result<Vec<_>>>()?))
            }
        }
    }

    /// As [`Array::take`].
    pub fn take(&self, rows: &[u32]) -> Result<Array> {
        let (mut column, mut rows) = (self.clone(), std::borrow::Cow::Borrowed(rows));
        loop {
            match column.quickest_recipe() {
                Recipe::Values(array) => return Ok(array.take(&rows)),
                Recipe::Stored(backing) => return backing.take(&rows),
                Recipe::Unread => return column.read(0..0),
                Recipe::Deferred(source) => column = column.made_by(source.fetch()?),
                Recipe::Sequence(first) => {
                    let nulls =
                        rows.contains(&NO_ROW).then(|| rows.iter().map(|row| *row != NO_ROW).collect());
                    return Ok(Array::exact(
                        Type::Int,
                        parallel::map(&rows, |row| first + i64::from(row)),
                        nulls,
                    ));
                }
                Recipe::Taken(base, map) => {
                    rows =
                        parallel::map(&rows, |row| map.get(row as usize).copied().unwrap_or(NO_ROW)).into();
                    column = base;
                }
                Recipe::TakenBy(base, map) => {
                    rows = map.take(&rows)?.to_row_map().into();
                    column = base;
                }
                Recipe::Pieces(_) if rows.len() > column.len() / 16 => {
                    return Ok(column.read(0..column.len())?.take(&rows));
                }
                Recipe::Pieces(pieces) => return pieces::take(column.ty(), &pieces, &rows),
            }
        }
    }
}

impl Array {
    /// A row map as the column of [`Recipe::TakenBy`].
    pub fn from_row_map(rows: &[u32]) -> Self {
        let nulls = rows.contains(&NO_ROW).then(|| rows.iter().map(|row| *row != NO_ROW).collect());
        Self::exact(Type::Int, parallel::map(rows, i64::from), nulls)
    }

    fn to_row_map(&self) -> Vec<u32> {
        let Values::I64(values) = self.values() else { return vec![NO_ROW; self.len()] };
        let mut rows = parallel::map(values, |row| row as u32);
        set_at_nulls(&mut rows, self.nulls(), NO_ROW);
        rows
    }
}
