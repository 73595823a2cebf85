//! What the code needs to know of the loaded rows: their texts, a pivot's columns, and the times that they span.

use super::build;
use crate::base::error::Result;
use crate::engine::exec::{self, Context, Evaluator};
use crate::plan::{Expr, Step};
use crate::table::{Array, Scalar, Table, Type, Values};

pub fn any_of(array: &Array, test: impl Fn(&str) -> bool) -> bool {
    let Values::Text(codes, dictionary) = array.values() else { return false };
    let found: Vec<bool> = dictionary.iter().map(test).collect();
    found.contains(&true) && (0..codes.len()).any(|row| found[codes[row] as usize] && array.is_valid(row))
}

pub fn any_text(table: &Table, test: impl Fn(&str) -> bool) -> Result<bool> {
    let mut texts = table.columns().iter().filter(|column| *column.ty() == Type::Text);
    texts.try_fold(false, |found, column| Ok(found || any_of(&column.array()?, &test)))
}

/// The different values of `expr`, in the order that a pivot gives them columns.
pub fn distinct_values(table: &Table, expr: &Expr, context: &Context) -> Result<Vec<Scalar>> {
    let step = Step::Aggregate { by: vec![build::named("value", expr.clone())], outputs: Vec::new() };
    let values = exec::run(&step, table, context)?.column("value")?.array()?;
    Ok((0..values.len()).map(|row| values.scalar(row)).collect())
}

/// The first and last second of the times in `expr`, or else of those in any column of `table`.
pub fn seconds_spanned(table: &Table, expr: &Expr, context: &Context) -> Option<(i64, i64)> {
    let span = |array: Array| {
        let (tick, (first, last)) = (array.ty().tick_nanos()?, array.exact_range()?);
        Some([first, last].map(|ticks| (ticks * tick / crate::base::time::NANOS_PER_SECOND) as i64).into())
    };
    Evaluator::new(table, context).array(expr).map(span).unwrap_or_else(|_| {
        let times = table.columns().iter().filter(|column| column.ty().is_time());
        times
            .filter_map(|column| span(column.array().ok()?))
            .reduce(|a: (i64, i64), b| (a.0.min(b.0), a.1.max(b.1)))
    })
}
