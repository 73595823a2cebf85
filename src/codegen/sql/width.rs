//! Ints in SQL. A constant, and what some functions give, has 32 bits, and arithmetic on two such overflows.
//!
//! So every column is made with 64 bits, and so is one side of each sum, difference and product.

use super::spelling::Dialect;
use crate::base::error::Result;
use crate::codegen::Target::*;
use crate::codegen::layout::Code;
use crate::plan::Function::*;
use crate::plan::{Aggregate, AggregateFunction, Expr, ExprKind, Ranking, SortKey, WindowFunction};
use crate::table::Type;

impl Dialect {
    /// A whole column.
    pub fn output(self, expr: &Expr, group_order: &[SortKey]) -> Result<Code> {
        let code = self.expr(expr, group_order)?;
        // Where numbers are wide, all arithmetic casts its own operand.
        Ok(if !self.wide && self.may_be_narrow(expr) { self.widened(&code) } else { code })
    }

    /// An int with 64 bits. Some functions' templates end in that cast already.
    pub(super) fn widened(self, int: &Code) -> Code {
        let text = int.to_string();
        let is_cast = text.starts_with("CAST(") && text.ends_with(" AS BIGINT)");
        if is_cast { int.clone() } else { self.cast(int, &Type::Int) }
    }

    /// Whether `expr` is an int that the engine may hold in fewer than 64 bits.
    pub(super) fn may_be_narrow(self, expr: &Expr) -> bool {
        if expr.ty != Type::Int {
            return false;
        }
        let narrow = |part: &Expr| self.may_be_narrow(part);
        let of_aggregate = |call: &Aggregate| {
            !matches!(call.function, AggregateFunction::Count | AggregateFunction::Sum)
                && call.arguments.first().is_some_and(narrow)
        };
        match &expr.kind {
            ExprKind::Column(_) | ExprKind::Call(Add | Subtract | Multiply, _) => false,
            ExprKind::Literal(value) => value.as_exact().is_some_and(|int| int.unsigned_abs() <= 1 << 31),
            ExprKind::Cast(from, _) => matches!(from.ty, Type::Bool | Type::Date),
            ExprKind::Case(arms, otherwise) => {
                arms.iter().all(|(_, then)| narrow(then))
                    && (otherwise.is_null_literal() || narrow(otherwise))
            }
            ExprKind::Call(Plain(_), operands) if operands[0].ty != Type::Int => self.target != DuckDb,
            ExprKind::Call(Plain(_) | NullIf, operands) => narrow(&operands[0]),
            ExprKind::Call(_, operands) => operands.iter().all(narrow),
            ExprKind::Aggregate(call) => of_aggregate(call),
            ExprKind::Window(call) => match &call.function {
                WindowFunction::Ranking(Ranking::Ntile(_)) => self.target != DuckDb,
                WindowFunction::Ranking(_) => self.target == Spark,
                WindowFunction::Framed { aggregate, .. } => of_aggregate(aggregate),
                WindowFunction::Shift { value, .. }
                | WindowFunction::Pick { value, .. }
                | WindowFunction::Ewm { value, .. }
                | WindowFunction::Fill { value, .. } => narrow(value),
                WindowFunction::Concurrent { .. } => false,
            },
        }
    }
}
