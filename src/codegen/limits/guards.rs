//! The rows in which each part of an expression is worked out.
//!
//! windrow skips the rows that `case`, `and`, `or`, `coalesce`, `filter (where …)` or the `where` of an `update`
//! has settled. SQL promises that only for `case`, and pandas and Polars work out every row.

use std::convert::Infallible;

use arrow_buffer::BooleanBuffer;

use super::Checker;
use crate::plan::{Aggregate, Expr, ExprKind, Function, WindowFunction};
use crate::table::{Array, Scalar};

#[derive(Clone)]
pub struct Rows {
    /// Those that no `case` keeps out.
    pub tried: BooleanBuffer,
    /// Those among them that no other guard keeps out either.
    pub reached: BooleanBuffer,
}

impl Rows {
    pub fn all(count: usize) -> Self {
        Self { tried: BooleanBuffer::new_set(count), reached: BooleanBuffer::new_set(count) }
    }

    fn in_branch(&self, taken: &BooleanBuffer) -> Self {
        Self { tried: &self.tried & taken, reached: &self.reached & taken }
    }

    fn past_guard(&self, passing: &BooleanBuffer) -> Self {
        Self { tried: self.tried.clone(), reached: &self.reached & passing }
    }
}

/// `expr` with null for each value that does not fit a cast.
pub fn lenient(expr: &Expr) -> Expr {
    let Ok(mut expr) = expr.with_operands::<Infallible>(|part| Ok(lenient(part)));
    if let ExprKind::Cast(_, how) = &mut expr.kind {
        how.or_null = true;
    }
    expr
}

impl Checker<'_> {
    /// Whether it has a value for each of the input's rows.
    pub(super) fn is_row_level(&self, expr: &Expr) -> bool {
        expr.aggregates().is_empty()
            && expr.columns().iter().all(|name| self.evaluator.table().column(name).is_ok())
    }

    /// Null outside `rows`, and where it fails, as it can in the rows that a guard spares.
    pub(super) fn value(&self, expr: &Expr, rows: &BooleanBuffer) -> Array {
        let evaluate = |expr: &Expr| self.evaluator.array_where(expr, rows);
        match evaluate(expr).or_else(|_| evaluate(&lenient(expr))) {
            Ok(array) => array.masked(Some(&rows.clone().into())),
            Err(_) => Array::repeated(&Scalar::null(expr.ty.clone()), rows.len()),
        }
    }

    pub(super) fn passing(&self, condition: &Expr, rows: &Rows) -> Rows {
        match self.is_row_level(condition) {
            true => rows.past_guard(&self.value(condition, &rows.reached).truths()),
            false => rows.clone(),
        }
    }

    /// Each expression directly inside `expr`, with its rows.
    pub(super) fn parts<'e>(&self, expr: &'e Expr, rows: &Rows) -> Vec<(&'e Expr, Rows)> {
        let (mut parts, mut open) = (Vec::new(), rows.clone());
        match &expr.kind {
            ExprKind::Case(arms, otherwise) if self.is_row_level(expr) => {
                for (when, then) in arms {
                    let holds = self.value(when, &open.tried).truths();
                    parts.extend([(when, open.clone()), (then, open.in_branch(&holds))]);
                    open = open.in_branch(&!&holds);
                }
                parts.push((otherwise, open));
            }
            ExprKind::Call(function @ (Function::And | Function::Or | Function::Coalesce), terms)
                if self.is_row_level(expr) =>
            {
                for term in terms {
                    let value = self.value(term, &open.reached);
                    let settled = if *function == Function::Coalesce {
                        value.validity()
                    } else if *function == Function::Or {
                        value.truths()
                    } else {
                        &value.validity() ^ &value.truths()
                    };
                    parts.push((term, open.clone()));
                    open = open.past_guard(&!&settled);
                }
            }
            ExprKind::Aggregate(call) => return self.across_rows(expr, Some(call)),
            ExprKind::Window(call) => {
                let framed = if let WindowFunction::Framed { aggregate, .. } = &call.function {
                    Some(aggregate)
                } else {
                    None
                };
                return self.across_rows(expr, framed);
            }
            ExprKind::Column(_)
            | ExprKind::Literal(_)
            | ExprKind::Call(..)
            | ExprKind::Case(..)
            | ExprKind::Cast(..) => {
                parts.extend(expr.children().into_iter().map(|part| (part, rows.clone())));
            }
        }
        parts
    }

    /// A window or an aggregate reads every row, whatever guards it. Only its own filter spares some.
    fn across_rows<'e>(&self, expr: &'e Expr, call: Option<&Aggregate>) -> Vec<(&'e Expr, Rows)> {
        let all = Rows::all(self.evaluator.table().rows());
        let rows_of = |part: &Expr| match call {
            Some(Aggregate { arguments, filter: Some(filter), .. })
                if arguments.iter().any(|own| std::ptr::eq(own, part)) =>
            {
                self.passing(filter, &all)
            }
            _ => all.clone(),
        };
        expr.children().into_iter().map(|part| (part, rows_of(part))).collect()
    }
}
