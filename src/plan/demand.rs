//! How little of its input an operation can do with: which columns, and whether a few rows at a time.

use hashbrown::HashSet;

use super::{Aggregate, Analysis, Expr, ExprKind, Function, Op, Output, Step};
use crate::table::{Schema, Type};

/// The columns of the first input that `op` needs, if `wanted` are needed of its output.
pub fn needed_columns(
    op: &Op,
    inputs: &[&Schema],
    output: &Schema,
    wanted: &HashSet<String>,
) -> HashSet<String> {
    let Some(input) = inputs.first() else { return HashSet::new() };
    let analysis = Analysis::of(op, input, output);
    let has_zone = |schema: &&Schema| schema.fields().iter().any(|field| field.ty.zone().is_some());
    let is_plain_time = |name: &&str| matches!(input.type_of(name), Some(Type::Timestamp(_, None)));
    // Which pass of a repeated hour a time is in is judged with every other column as a key.
    let gains_zone = analysis.expressions.iter().any(|expr| expr.anywhere(Expr::gains_zone))
        || inputs[1..].iter().any(has_zone) && analysis.keys.iter().any(is_plain_time);
    let takes_whole_rows = match op {
        Op::Step(step) => step.is_edit(),
        Op::Join(_) => false,
        Op::Scan(_) | Op::Values | Op::Union | Op::Unbound(_) => true,
    };
    if gains_zone || takes_whole_rows {
        return input.names().map(String::from).collect();
    }
    let mut needed = analysis.reads();
    for (name, output) in output.names().zip(&analysis.outputs) {
        if let (Output::Kept(source) | Output::Edited(source), true) = (output, wanted.contains(name)) {
            needed.push(source);
        }
    }
    // The first column of times shows whether the rows run newest first, which is worth a note.
    if analysis.expressions.iter().any(|expr| expr.anywhere(Expr::follows_row_order)) {
        needed.extend(input.fields().iter().find(|field| field.ty.is_time()).map(|field| &*field.name));
    }
    needed.into_iter().map(String::from).collect()
}

impl Step {
    /// For a row-wise step, the input column that an output column is a copy of.
    pub fn source_of<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.computation_of(name).map_or(Some(name), Expr::as_column)
    }

    /// For a row-wise step, what gives an output column, unless that is only passed on.
    pub fn computation_of(&self, name: &str) -> Option<&Expr> {
        let (Self::Derive(outputs) | Self::Select(outputs)) = self else { return None };
        outputs.iter().find(|output| output.name == name).map(|output| &output.expr)
    }

    /// Whether it gives for a table what it gives for each batch of its rows, end to end.
    pub fn is_row_wise(&self) -> bool {
        if let Self::Derive(outputs) | Self::Select(outputs) = self {
            return outputs.iter().all(|output| output.expr.is_row_wise());
        }
        matches!(self, Self::Filter(condition) if condition.is_row_wise())
    }
}

impl Expr {
    /// Whether no row's value, nor the type, depends on another row. An aggregate's inputs count as rows.
    pub fn is_row_wise(&self) -> bool {
        !self.anywhere(|expr| match &expr.kind {
            ExprKind::Window(_) => true,
            // The whole column says how text is written, and what a number counts.
            ExprKind::Cast(value, how) if value.ty != expr.ty => {
                how.fit_to_data
                    || value.ty == Type::Text
                    || value.ty.is_number()
                        && expr.ty.tick_nanos().is_some()
                        && (how.unit.is_none() || how.format.is_some())
                    || expr.gains_zone()
            }
            ExprKind::Cast(..) | ExprKind::Call(..) | ExprKind::Case(..) => expr.gains_zone(),
            ExprKind::Column(_) | ExprKind::Literal(_) | ExprKind::Aggregate(_) => false,
        })
    }

    fn anywhere(&self, test: fn(&Self) -> bool) -> bool {
        let mut waiting = vec![self];
        std::iter::from_fn(|| waiting.pop().inspect(|expr| waiting.extend(expr.children()))).any(test)
    }

    /// Whether it reads a column of plain timestamps as local to a zone.
    fn gains_zone(&self) -> bool {
        let is_plain =
            |operand: &&Self| matches!(operand.ty, Type::Timestamp(_, None)) && !operand.columns().is_empty();
        let has_zone =
            self.zoned_type().is_some() || matches!(self.kind, ExprKind::Call(Function::InZone(_), _));
        has_zone && self.children().iter().any(is_plain)
    }

    fn follows_row_order(&self) -> bool {
        matches!(&self.kind, ExprKind::Window(call) if call.order.is_empty())
            || matches!(&self.kind, ExprKind::Aggregate(aggregate) if Aggregate::goes_by_position(aggregate))
    }
}
