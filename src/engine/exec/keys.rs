//! The `by` and `order` keys of a step, computed.

use std::sync::Arc;

use super::{Evaluator, notes};
use crate::base::error::Result;
use crate::engine::kernel::{Arrangement, SortColumn};
use crate::plan::{Expr, Named, SortKey};
use crate::table::{Array, Column};

pub(super) fn exprs(named: &[Named]) -> impl Iterator<Item = &Expr> + Clone {
    named.iter().map(|named| &named.expr)
}

pub(super) fn group_keys<'a>(
    by: impl IntoIterator<Item = &'a Expr>,
    evaluator: &Evaluator,
) -> Result<Vec<Array>> {
    let key = |expr: &Expr| {
        evaluator
            .array(expr)
            .inspect(|array| notes::keys_differing_in_case(expr, array, &evaluator.context().job))
    };
    let by: Vec<&Expr> = by.into_iter().collect();
    notes::year_with_week(&by, evaluator)?;
    by.into_iter().map(key).collect()
}

pub(super) fn sort_columns(order: &[SortKey], evaluator: &Evaluator) -> Result<Vec<SortColumn>> {
    let column = |key: &SortKey| {
        Ok(SortColumn {
            array: evaluator.array(&key.expr)?,
            descending: key.descending,
            nulls_first: key.nulls_first,
        })
    };
    order.iter().map(column).collect()
}

/// The rows in window order, with the partitions in no particular order.
pub(super) fn arrange(by: &[Expr], order: &[SortKey], evaluator: &Evaluator) -> Result<Arc<Arrangement>> {
    evaluator.context().arrange(
        &group_keys(by, evaluator)?,
        sort_columns(order, evaluator)?,
        evaluator.table().rows(),
        false,
    )
}

/// The key columns of a result whose rows stand for the groups of these input rows.
pub(super) fn key_columns(by: &[Named], keys: &[Array], rows: &[u32]) -> Vec<(Arc<str>, Column)> {
    by.iter()
        .zip(keys)
        .map(|(named, key)| (named.name.as_str().into(), key.interned().take(rows).into()))
        .collect()
}
