//! Runs row-wise steps on a source a batch at a time, and keeps only what the step after them needs.
//!
//! What is kept is a small table on which that step, run in the usual way, gives the whole table's
//! answer: the candidates of `top`, or the [`partial`] totals of an aggregate. So no step is written twice.

pub mod follow;
pub(super) mod partial;
mod skipping;

use std::sync::{Arc, Mutex};

use arrow_buffer::BooleanBuffer;
use hashbrown::HashSet;

use self::partial::{Condenser, Times};
use super::{Cache, Context, look, run};
use crate::base::error::{Error, Result, fail};
use crate::base::job::locked;
use crate::base::notes::Notes;
use crate::base::{memory, parallel};
use crate::io::{Consumer, Digest};
use crate::plan::{Expr, Named, Step, Top};
use crate::table::{Array, Column, Piece, Recipe, Rows, Table};

/// What takes the rows of the row-wise steps.
#[derive(Clone, Debug)]
pub enum Ending {
    /// They are all kept.
    Rows,
    /// One that [`Ending::can_be`].
    Step(Step),
    Freq(Vec<Named>),
    /// Gives the offenders.
    Check(Expr),
}

/// How the rows of a batch are made fewer.
enum Shrink {
    /// A step that keeps every row that the ending could choose, and can be run on its own results.
    Choose(Step),
    Condense(Box<Condenser>),
    Offenders(Expr),
    None,
}

/// Moves values out of memory.
pub type Spill = Box<dyn Fn(&Array) -> Result<Recipe> + Send + Sync>;

pub struct Settings {
    /// The columns that nothing after the row-wise steps needs.
    pub dropped: HashSet<String>,
    /// Some columns have stayed in the file, and the ids of the batches' rows say where.
    pub keeps_ids: bool,
    /// It goes on even if the ending makes hardly fewer rows, which is slower than loading them.
    pub is_patient: bool,
    pub spill: Spill,
}

pub struct Stream {
    steps: Vec<Step>,
    ending: Ending,
    shrink: Shrink,
    settings: Settings,
    context: Context,
    held: Mutex<Held>,
    marked: Mutex<Held>,
}

/// What has come of some batches.
#[derive(Clone, Default)]
struct Held {
    /// For each step and then the ending, the rows that went in and the notes on them.
    stages: Vec<(usize, Notes)>,
    kept: Vec<Table>,
    /// The rows kept, and as many as there were when they were last put together.
    rows: usize,
    merged_rows: usize,
    times: Times,
}

/// What a step gave, or the ending.
pub struct Stage {
    /// Only the last stage's columns have values.
    pub table: Table,
    pub notes: Vec<String>,
}

impl Ending {
    /// Whether a step can do with fewer rows than it is given.
    pub fn can_be(step: &Step) -> bool {
        !matches!(Shrink::of(&Self::Step(step.clone())), Shrink::None)
    }
}

impl Shrink {
    fn of(ending: &Ending) -> Self {
        let condense =
            |condenser: Option<Condenser>| condenser.map_or(Self::None, |it| Self::Condense(it.into()));
        match ending {
            Ending::Rows => Self::None,
            Ending::Check(condition) => Self::Offenders(condition.clone()),
            Ending::Freq(keys) => condense(Condenser::new(keys, None, &[])),
            Ending::Step(Step::Aggregate { by, outputs }) => condense(Condenser::new(by, None, outputs)),
            Ending::Step(Step::TimeWindow(window)) => condense(Condenser::of_window(window)),
            Ending::Step(step @ (Step::Head(_) | Step::Tail(_) | Step::Distinct(_))) => {
                Self::Choose(step.clone())
            }
            // A computed key would have its notes counted on the candidates alone.
            Ending::Step(Step::Top(top))
                if top.others.is_none()
                    && top
                        .order
                        .iter()
                        .map(|key| &key.expr)
                        .chain(&top.by)
                        .all(|key| key.as_column().is_some()) =>
            {
                Self::Choose(Step::Top(Top { with_ties: true, ..top.clone() }))
            }
            Ending::Step(_) => Self::None,
        }
    }
}

impl Stream {
    /// `empty` has the source's columns and no rows.
    pub fn new(
        steps: Vec<Step>,
        ending: Ending,
        empty: Table,
        settings: Settings,
        context: &Context,
    ) -> Result<Self> {
        let (shrink, context) = (Shrink::of(&ending), context.clone());
        let (held, marked) = Default::default();
        let stream = Self { steps, ending, shrink, settings, context, held, marked };
        stream.digest(empty)?()?;
        stream.mark();
        Ok(stream)
    }

    /// A context with notes and a cache of its own.
    fn aside(&self) -> Context {
        Context { cache: Cache::default(), ..self.context.muted() }
    }

    /// An error counts its row on from those that `earlier` has taken.
    fn work(&self, mut table: Table, earlier: &Held) -> Result<Held> {
        let (mut held, mut context) = (Held::default(), self.aside());
        let mut earlier_rows = earlier.stages.iter().map(|(rows, _)| *rows);
        for step in &self.steps {
            let rows = table.rows();
            context.earlier_rows = earlier_rows.next().unwrap_or(0);
            table = run(step, &table, &context)?;
            held.stages.push((rows, context.job.take_counted_notes()));
        }
        context.earlier_rows = earlier_rows.next().unwrap_or(0);
        let kept = match &self.shrink {
            Shrink::Choose(step) => run(step, &table, &context.muted())?,
            Shrink::Condense(condenser) => condenser.condense(&table, &mut held.times, &context)?,
            Shrink::Offenders(condition) => look::offenders(&table, condition, &context)?,
            Shrink::None => table.clone(),
        };
        held.stages.push((table.rows(), context.job.take_counted_notes()));
        held.rows = kept.rows();
        held.kept.push(self.detached(&kept)?);
        Ok(held)
    }

    /// The same table, holding on to nothing of the batch that it came from.
    fn detached(&self, table: &Table) -> Result<Table> {
        let is_partial = matches!(self.shrink, Shrink::Condense(_));
        let values = |column: &Column| Ok::<Column, Error>(column.read(0..column.len())?.detached().into());
        let detached = |(name, column): (Arc<str>, Column)| {
            let is_needed = !column.is_unread() && (is_partial || !self.settings.dropped.contains(&*name));
            Ok((name, if is_needed { values(&column)? } else { Column::unread(table.rows()) }))
        };
        let columns = table.named_columns().map(detached).collect::<Result<_>>()?;
        let ids =
            if self.settings.keeps_ids { values(table.row_ids())? } else { Column::unread(table.rows()) };
        Ok(Table::from_parts(columns, ids, 0))
    }

    /// The rows that were kept, numbered afresh, with the columns of `source` that stayed in the file.
    fn completed(&self, kept: &Table, source: &Table) -> Result<Table> {
        let mut columns = Vec::from_iter(kept.named_columns());
        if self.settings.keeps_ids && !matches!(self.shrink, Shrink::Condense(_)) {
            let rows: Rows = parallel::map(&kept.row_ids().array()?.to_i128(), |id| (id - 1) as u32).into();
            for (name, column) in columns.iter_mut().filter(|(_, column)| column.is_unread()) {
                let origin = self.steps.iter().try_rfold(&**name, |name, step| step.source_of(name));
                if let Some(stored) = origin.and_then(|name| source.column(name).ok()) {
                    *column = stored.taken(rows.clone());
                }
            }
        }
        Ok(Table::numbered(columns, kept.rows()))
    }

    fn keep(&self, batch: Held) -> Result<()> {
        let held = &mut *locked(&self.held);
        held.stages.resize(batch.stages.len(), Default::default());
        for ((rows, notes), (more, later)) in held.stages.iter_mut().zip(batch.stages) {
            *rows += more;
            notes.add(later);
        }
        held.times.add(batch.times);
        held.rows += batch.rows;
        let grain = self.context.job.grain();
        for table in batch.kept {
            let is_cramped = !memory::is_ample()
                || (held.rows * table.columns().len() * 32) as u64 > self.context.job.memory();
            let spills = matches!(self.shrink, Shrink::None | Shrink::Offenders(_)) && is_cramped;
            // A table with no rows is kept only until there is another.
            held.kept.pop_if(|last| last.rows() == 0);
            if table.rows() > 0 || held.kept.is_empty() {
                held.kept.push(if spills { self.spilled(&table)? } else { table });
            }
        }
        if held.rows > 2 * held.merged_rows + 2 * grain {
            let merged = match &self.shrink {
                Shrink::Choose(step) => run(step, &stacked(&held.kept)?, &self.aside())?,
                Shrink::Condense(condenser) => condenser.merge(&stacked(&held.kept)?, &self.aside())?,
                Shrink::Offenders(_) | Shrink::None => return Ok(()),
            };
            let taken = held.stages.last().map_or(0, |(rows, _)| *rows);
            if !self.settings.is_patient && held.rows > taken / 4 && held.merged_rows == 0 {
                return Err(Error::no_shortcut("the rows do not get fewer"));
            }
            (held.rows, held.merged_rows) = (merged.rows(), merged.rows());
            held.kept = vec![self.detached(&merged)?];
        }
        Ok(())
    }

    fn spilled(&self, table: &Table) -> Result<Table> {
        table.edit_columns(|column| match column.held_recipe() {
            Recipe::Values(array) => Ok(column.made_by((self.settings.spill)(&array)?)),
            Recipe::Sequence(_)
            | Recipe::Taken(..)
            | Recipe::TakenBy(..)
            | Recipe::Pieces(_)
            | Recipe::Stored(_)
            | Recipe::Deferred(_)
            | Recipe::Unread => Ok(column.clone()),
        })
    }

    /// What each step gave, and then the ending, unless that only keeps the rows. `source` has the
    /// length that the source would have had, with the rows that its reader passed over, and the columns
    /// that stayed in the file.
    pub fn finish(self, source: &Table) -> Result<Vec<Stage>> {
        let Held { mut stages, kept, times, .. } = std::mem::take(&mut *locked(&self.held));
        drop(std::mem::take(&mut *locked(&self.marked)));
        let passing = self.steps.iter().take_while(|step| !matches!(step, Step::Filter(_))).count();
        stages[..=passing].iter_mut().for_each(|(rows, _)| *rows = source.rows());
        let (rows, context) = (self.completed(&stacked(&kept)?, source)?, self.aside());
        drop(kept);
        let (mut made, mut shape) = (Vec::new(), blank(source, 0));
        for (step, stage) in self.steps.iter().zip(stages.windows(2)) {
            shape = run(step, &shape, &context.muted())?;
            made.push(Stage { table: unread(&shape, stage[1].0), notes: stage[0].1.texts() });
        }
        let table = match (&self.ending, &self.shrink) {
            (Ending::Rows, _) => {
                let notes = made.pop().map(|last| last.notes).unwrap_or_default();
                made.push(Stage { table: rows, notes });
                return Ok(made);
            }
            (ending, Shrink::Condense(condenser)) => condenser.finish(ending, &rows, times, &context)?,
            (Ending::Step(step), _) => run(step, &rows, &context)?,
            (Ending::Freq(keys), _) => look::freq(&rows, keys, &context)?,
            (Ending::Check(_), _) => rows,
        };
        let mut notes = stages.pop().map(|(_, notes)| notes).unwrap_or_default();
        context.job.take_notes().into_iter().for_each(|note| notes.say(note));
        made.push(Stage { table, notes: notes.texts() });
        Ok(made)
    }
}

impl Consumer for Stream {
    fn digest(&self, batch: Table) -> Result<Digest<'_>> {
        Ok(match self.work(batch.clone(), &Held::default()) {
            Ok(held) => Box::new(move || self.keep(held)),
            // Only in its turn does a batch know which rows it is.
            Err(error) => Box::new(move || self.work(batch, &locked(&self.held)).and(Err(error))),
        })
    }

    fn mark(&self) {
        *locked(&self.marked) = locked(&self.held).clone();
    }

    fn rewind(&self) {
        *locked(&self.held) = locked(&self.marked).clone();
    }

    /// A step that computes anything could fail in a later row, or count it in a note.
    fn limit(&self) -> Option<usize> {
        let only_picks = |step: &Step| matches!(step, Step::Select(outputs) if outputs.iter().all(|output| output.expr.as_column().is_some()));
        let Ending::Step(Step::Head(rows)) = self.ending else { return None };
        self.steps.iter().all(only_picks).then_some(rows)
    }

    fn tested(&self) -> Vec<&str> {
        skipping::tested(&self.steps)
    }

    fn rules_out(&self, least: &Table, greatest: &Table) -> Result<BooleanBuffer> {
        skipping::rules_out(&self.steps, least, greatest, &self.aside())
    }
}

/// A table of the same names and types with `rows` rows of nulls.
pub fn blank(table: &Table, rows: usize) -> Table {
    let nulls = |(name, column): (Arc<str>, Column)| (name, Array::of_nulls(column.ty(), rows).into());
    Table::numbered(table.named_columns().map(nulls).collect(), rows)
}

/// A table of the same names and types with `rows` rows that cannot be read.
pub fn unread(table: &Table, rows: usize) -> Table {
    let unread =
        |(name, column): (Arc<str>, Column)| (name, Column::new(column.ty().clone(), rows, Recipe::Unread));
    Table::numbered(table.named_columns().map(unread).collect(), rows)
}

/// Like tables, end to end. What has left memory stays out of it.
fn stacked(tables: &[Table]) -> Result<Table> {
    let Some(first) = tables.first() else { fail!("internal error: a stream has kept no table") };
    let rows = tables.iter().map(Table::rows).sum();
    let stack = |parts: Vec<&Column>| {
        let ty = parts[0].ty();
        if parts.iter().any(|part| part.is_unread()) {
            Ok(Column::unread(rows))
        } else if parts.iter().any(|part| part.ty() != ty) {
            Err(Error::no_shortcut("the batches give different types"))
        } else if parts.iter().all(|part| part.is_in_memory()) {
            Ok(Array::concat(ty, &parts.iter().map(|part| part.array()).collect::<Result<Vec<_>>>()?).into())
        } else {
            Ok(Column::from_pieces(ty.clone(), parts.iter().map(|part| Piece::whole((*part).clone()))))
        }
    };
    let column = |(index, name): (usize, &str)| {
        Ok((name.into(), stack(tables.iter().map(|table| &table.columns()[index]).collect())?))
    };
    let columns = first.schema().names().enumerate().map(column).collect::<Result<_>>()?;
    Ok(Table::from_parts(columns, stack(tables.iter().map(Table::row_ids).collect())?, 0))
}
