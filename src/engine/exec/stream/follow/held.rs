//! The rows that an aggregate still needs: their totals if it can do with those, and else the columns that it reads.

use super::kept::Kept;
use crate::base::error::Result;
use crate::engine::exec::stream::partial::{Condenser, Times};
use crate::engine::exec::stream::{Ending, Shrink};
use crate::engine::exec::{Context, Evaluator, run};
use crate::plan::{Analysis, Named, Op, Step};
use crate::table::{Array, Table};

#[derive(Default)]
pub struct Held {
    kept: Kept,
    /// What made the totals, if the rows are condensed.
    condenser: Option<Box<Condenser>>,
    /// As many rows as there were when they were last put together.
    merged_rows: usize,
}

fn condenser(step: &Step) -> Option<Box<Condenser>> {
    if let Shrink::Condense(condenser) = Shrink::of(&Ending::Step(step.clone())) {
        Some(condenser)
    } else {
        None
    }
}

impl Held {
    /// A batch as it is held. A step whose input has widened may need other totals than before.
    fn prepared(&mut self, step: &Step, batch: &Table, context: &Context) -> Result<Table> {
        let Some(condenser) = condenser(step) else {
            let op = Op::Step(step.clone());
            let analysis = Analysis::of(&op, batch.schema(), batch.schema());
            let read = analysis.reads();
            return Ok(batch
                .with_columns(batch.named_columns().filter(|(name, _)| read.contains(&&**name)).collect()));
        };
        if let Some(earlier) = &self.condenser
            && let Some(rows) = condenser.adopt(earlier, &self.kept.table())?
        {
            self.kept.replace(&rows)?;
        }
        self.condenser.insert(condenser).condense(batch, &mut Times::default(), context)
    }

    pub fn add(&mut self, step: &Step, batch: &Table, context: &Context) -> Result<()> {
        let rows = self.prepared(step, batch, context)?;
        self.kept.push(&rows, None)?;
        if let Some(condenser) =
            self.condenser.as_ref().filter(|_| self.kept.rows > 2 * self.merged_rows + 256)
        {
            let merged = condenser.merge(&self.kept.table(), context)?;
            self.replace(&merged)?;
        }
        Ok(())
    }

    /// All that it holds, and `more` as it would hold those.
    pub fn rows(&mut self, step: &Step, more: &Table, context: &Context) -> Result<Table> {
        let more = self.prepared(step, more, context)?;
        self.kept.table().followed_by(&more)
    }

    pub fn replace(&mut self, rows: &Table) -> Result<()> {
        self.merged_rows = rows.rows();
        self.kept.replace(rows)
    }

    /// The group keys of rows that it held.
    pub fn keys(&self, by: &[Named], rows: &Table, context: &Context) -> Result<Table> {
        let key = |(index, key): (usize, &Named)| {
            let array: Array = match self.condenser {
                Some(_) => rows.columns()[index].array()?,
                None => Evaluator::new(rows, context).array(&key.expr)?,
            };
            Ok((index.to_string().into(), array.into()))
        };
        Ok(rows.with_columns(by.iter().enumerate().map(key).collect::<Result<_>>()?))
    }
}

/// What a step gives for rows that were held for it, or for one that differs only in its limits.
pub fn results(step: &Step, rows: &Table, context: &Context) -> Result<Table> {
    match condenser(step) {
        Some(condenser) => condenser.finish(&Ending::Step(step.clone()), rows, Times::default(), context),
        None => run(step, rows, context),
    }
}
