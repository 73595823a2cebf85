//! Follows one cell back through the steps that only kept, moved or renamed it, to the step that gave it its value.

use std::sync::Arc;

use super::arithmetic::Sample;
use super::origin::joined_column;
use super::route::{join_of, own_rows};
use crate::base::error::{Result, fail};
use crate::base::words;
use crate::engine::exec::{self, Context, Evaluator};
use crate::plan::{Expr, Node, Op, Output, Step, WindowOutput};
use crate::table::{NO_ROW, Scalar};

/// A cell of a node's table.
#[derive(Clone, Debug)]
pub struct Cell {
    pub node: Arc<Node>,
    pub column: String,
    pub row: u32,
}

impl Cell {
    pub fn value(&self) -> Result<Scalar> {
        super::rule::cell(&self.node.table, &self.column, self.row)
    }

    /// The same value, in the table of the step that made it. A joined value that was computed is followed too.
    pub fn made(mut self, context: &Context) -> Result<Self> {
        let (mut join, mut at) = (None, self.node.clone());
        // `self` is where the row was last seen. Finding it in each table on the way would cost a search each.
        let mut column = self.column.clone();
        loop {
            context.job.check()?;
            let Some(output) = at.output(&column) else {
                fail!(
                    "`{}` is not a column of any step, so it has no story of its own",
                    words::excerpt(&column)
                );
            };
            if let (Output::Kept(earlier), false) = (&output, may_add_rows(&at)) {
                column = (*earlier).to_owned();
                at = at.inputs[0].clone();
                continue;
            }
            let here = Self { row: self.row_in(&at)?, node: at.clone(), column };
            let earlier = match output {
                _ if let Some(appended) = here.appended() => Some(appended),
                Output::Kept(name) => here.in_input(name, context)?,
                Output::Edited(name) if !here.is_edited(context)? => here.in_input(name, context)?,
                Output::Edited(_) | Output::Made(_) => None,
            };
            self = match earlier {
                Some(earlier) => earlier,
                None if let Some(joined) = here.joined(context)? => {
                    join.get_or_insert(here);
                    joined
                }
                None => return Ok(join.filter(|_| here.node.inputs.is_empty()).unwrap_or(here)),
            };
            (at, column) = (self.node.clone(), self.column.clone());
        }
    }

    /// Where this cell's row is in an earlier table that has it under the same id.
    fn row_in(&self, earlier: &Node) -> Result<u32> {
        if earlier.pruned {
            fail!("the rows of `{}` have been pruned", words::excerpt(&earlier.text));
        }
        match self.same_row(earlier)? {
            Some(row) => Ok(row),
            None => fail!("this row is not among those of `{}`", words::excerpt(&earlier.text)),
        }
    }

    fn same_row(&self, earlier: &Node) -> Result<Option<u32>> {
        if earlier.table.row_ids().same(self.node.table.row_ids()) {
            return Ok(Some(self.row));
        }
        earlier.table.row_with_id(self.node.table.ids_at(&[self.row])?[0])
    }

    /// Its row in the step's first input; `None` for a row that the step itself added.
    pub fn input_row(&self, context: &Context) -> Result<Option<u32>> {
        let input = &self.node.inputs[0];
        if input.pruned {
            return self.row_in(input).map(Some);
        }
        let is_reshaped = matches!(self.node.step(), Some(Step::Unpivot(_) | Step::Unnest(_)));
        if !is_reshaped && let Some(row) = self.same_row(input)? {
            return Ok(Some(row));
        }
        let moved = own_rows(&self.node, context)?;
        Ok(moved.and_then(|moved| Some(moved.own.as_ref()?[self.row as usize])).filter(|row| *row != NO_ROW))
    }

    fn in_input(&self, column: &str, context: &Context) -> Result<Option<Self>> {
        let node = self.node.inputs[0].clone();
        Ok(self.input_row(context)?.map(|row| Self { node, column: column.into(), row }))
    }

    /// The cell of the table that this row was appended from.
    fn appended(&self) -> Option<Self> {
        let other = self.node.other().filter(|other| *self.node.op == Op::Union && !other.pruned)?;
        let row = self.row.checked_sub((self.node.table.rows() - other.table.rows()) as u32)?;
        other.table.schema().index_of(&self.column).map(|_| Self { node: other.clone(), row, ..self.clone() })
    }

    /// The cell of the other table that a join took this one from. A full join's last rows take their keys from there too.
    pub fn joined(&self, context: &Context) -> Result<Option<Self>> {
        let Some((join, other)) = join_of(&self.node) else { return Ok(None) };
        let key = || join.keys.iter().find(|(here, _)| *here == self.column).map(|(_, there)| there.as_str());
        let Some(column) = joined_column(&self.node, &self.column).map(|(_, there)| there).or_else(key)
        else {
            return Ok(None);
        };
        let row = exec::moved_rows(&self.node, context)?.map(|moved| moved.other[self.row as usize]);
        Ok(row.filter(|row| *row != NO_ROW).map(|row| Self {
            node: other.clone(),
            column: column.into(),
            row,
        }))
    }

    fn is_edited(&self, context: &Context) -> Result<bool> {
        let Some(Step::Update { condition: Some(condition), .. }) = self.node.step() else { return Ok(true) };
        self.row_in(&self.node.inputs[0])?;
        Ok(self.evaluate(condition, context)? == Scalar::bool(true))
    }

    /// An expression's value in this row of the input, for a step that keeps its rows in place.
    pub fn evaluate(&self, expr: &Expr, context: &Context) -> Result<Scalar> {
        let (input, context) = (self.node.input(), &context.muted());
        match expr.is_row_wise() {
            true => Sample::of_row(input, self.row, context).first(expr),
            false => Ok(Evaluator::new(input, context).array(expr)?.scalar(self.row as usize)),
        }
    }
}

/// Whether a row of its table may have an id that its input lacks.
fn may_add_rows(node: &Node) -> bool {
    let Some(step) = node.step() else { return true };
    match step {
        Step::Top(top) => top.others.is_some(),
        Step::TimeWindow(window) => {
            window.output != WindowOutput::Label || node.table.rows() != node.input().rows()
        }
        Step::Aggregate { .. } | Step::Pivot(_) | Step::Unpivot(_) | Step::Unnest(_) | Step::Insert(_) => {
            true
        }
        Step::Stretches(stretches) => stretches.outputs.is_some(),
        Step::Derive(_)
        | Step::Select(_)
        | Step::Filter(_)
        | Step::Sort(_)
        | Step::Reverse
        | Step::Head(_)
        | Step::Tail(_)
        | Step::Distinct(_)
        | Step::Update { .. }
        | Step::Delete(_) => false,
    }
}
