//! Runs one operation. The input is never changed, and the result shares what it can with it.

use std::sync::Arc;

use super::{Context, Evaluator, aggregate, edit, join, rows, stretches, time_window};
use crate::base::error::{Error, Result, fail};
use crate::base::memory;
use crate::base::parallel::try_memoized;
use crate::base::words;
use crate::plan::{Named, Node, Op, Step};
use crate::table::{Column, Table};

/// What an operation gives for these inputs. A source has nothing to run.
pub fn apply(op: &Op, inputs: &[&Table], context: &Context) -> Result<Table> {
    match (op, inputs) {
        (Op::Step(step), [table]) => run(step, table, context),
        (Op::Join(spec), [table, other]) => join::join(table, other, spec, context),
        (Op::Union, [table, more]) => edit::append(table, more, &context.job),
        (Op::Unbound(reason), _) => fail!("{reason}"),
        (Op::Scan(_) | Op::Values | Op::Step(_) | Op::Join(_) | Op::Union, _) => fail!("this is not a step"),
    }
}

/// Fails unless the node's operation, by today's rules, gives the table that the node holds. Only then
/// may its frames be shown, or code be written for it.
pub fn verify(node: &Node, context: &Context) -> Result<()> {
    /// Floats may differ in their last digits between processors and releases.
    const TOLERANCE: f64 = 1e-9;
    let refusal = |why: &str| {
        let error = Error::new(format!("`{}` was stored earlier, and {why}", words::excerpt(&node.text)));
        Err(error.with_hint(
            "its values are kept; `reload`, or `undo` and the command again, makes them by today's rules",
        ))
    };
    if let Op::Unbound(reason) = &*node.op {
        return refusal(&format!("cannot be run now: {reason}"));
    }
    if node.live.is_some() && node.agrees.get() == Some(&false) {
        let error =
            Error::new(format!("some rows that `{}` read are no longer kept", words::excerpt(&node.text)));
        return Err(error.with_hint("its values are right; `reload` reads all the rows again"));
    }
    if node.inputs.is_empty()
        || node.pruned
        || node.inputs.iter().any(|input| input.pruned)
        || node.op.starts_program()
    {
        return Ok(());
    }
    let inputs: Vec<&Table> = node.inputs.iter().map(|input| &input.table).collect();
    let rerun = || match apply(&node.op, &inputs, &context.muted()) {
        Ok(table) => table.has_values_of(&node.table, TOLERANCE),
        Err(error) => Err(error.within(format!("running `{}` again", words::excerpt(&node.text)))),
    };
    if *try_memoized(&node.agrees, rerun)? { Ok(()) } else { refusal("would now give other values") }
}

pub fn run(step: &Step, table: &Table, context: &Context) -> Result<Table> {
    let count = table.rows();
    match step {
        Step::Derive(outputs) => Ok(table.with_more_columns(columns(outputs, table, context)?)),
        Step::Select(outputs) => Ok(table.with_columns(columns(outputs, table, context)?)),
        Step::Filter(condition) => rows::filter(table, condition, context),
        Step::Sort(order) => rows::sort(table, order, context),
        Step::Reverse => Ok(table.take(&memory::collect((0..count as u32).rev()).into())),
        Step::Head(keep) => Ok(table.slice(0..count.min(*keep))),
        Step::Tail(keep) => Ok(table.slice(count.saturating_sub(*keep)..count)),
        Step::Distinct(names) => rows::distinct(table, names, context),
        Step::Top(top) => rows::top(table, top, context),
        Step::Aggregate { by, outputs } => aggregate::aggregate(table, by, outputs, context),
        Step::TimeWindow(window) => time_window::run(table, window, context),
        Step::Stretches(step) => stretches::run(table, step, context),
        Step::Pivot(pivot) => aggregate::pivot(table, pivot, context),
        Step::Unpivot(unpivot) => rows::unpivot(table, unpivot, context),
        Step::Unnest(names) => rows::unnest(table, names, context),
        Step::Insert(values) => edit::insert(table, values, context),
        Step::Update { assignments, condition } => {
            edit::update(table, assignments, condition.as_ref(), context)
        }
        Step::Delete(condition) => edit::delete(table, condition, context),
    }
}

fn columns(outputs: &[Named], table: &Table, context: &Context) -> Result<Vec<(Arc<str>, Column)>> {
    let evaluator = Evaluator::new(table, context);
    let column = |output: &Named| match output.expr.as_column() {
        Some(name) => table.column(name).cloned(),
        None => evaluator.array(&output.expr).map(Column::from),
    };
    outputs.iter().map(|output| Ok((output.name.as_str().into(), column(output)?))).collect()
}
