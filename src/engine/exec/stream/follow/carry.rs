//! What a backward row window carries from one batch to the next: a few rows of each partition, or one
//! row of its totals. The window itself is computed as always, over that and the new rows.

use hashbrown::HashMap;

use super::backward::{Backward, Need};
use super::rows::{appended, group_ids};
use super::totals::{as_totals, totalled};
use super::watermark::places;
use crate::base::error::Result;
use crate::base::memory;
use crate::engine::exec::{Context, Evaluator, keys};
use crate::plan::{Expr, WindowCall};
use crate::table::{Array, Table};

/// The rows that follow those which are carried.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub rows: &'a Table,
    /// How many of the first have been here before, and waited for their ties.
    pub waited: usize,
    /// How many of the first are settled. Only those are carried on.
    pub settled: usize,
}

/// A window's values for a batch, and what to carry on with.
pub struct Carried {
    pub values: Array,
    pub carry: Table,
    /// The rows that should have come before some that were carried.
    pub disordered: usize,
    /// The rows with no order key, which belong at the very end.
    pub unordered: usize,
}

/// Computes `window` for `batch`, which follows the rows that `carry` stands for.
pub fn compute(
    window: &Expr,
    (call, Backward { need, has_peers }): (&WindowCall, &Backward),
    carry: Option<&Table>,
    batch: Batch,
    context: &Context,
) -> Result<Carried> {
    let (rows, call, window) = match need {
        Need::Totals(totals, frame) => as_totals(window, call, (totals, frame), batch.rows, context)?,
        Need::Last(..) | Need::Within(_) | Need::First(_) | Need::All => {
            let read = batch.rows.named_columns().filter(|(name, _)| window.columns().contains(&&**name));
            (batch.rows.with_columns(read.collect()), call.clone(), window.clone())
        }
    };
    let (earlier, all) = (carry.map_or(0, Table::rows), appended(carry, &rows)?);
    let evaluator = Evaluator::new(&all, context);
    let values = evaluator.array(&window)?.slice(earlier..all.rows());
    let times = match call.order.first() {
        Some(key) => places(&evaluator.array(&key.expr)?),
        None => Vec::new(),
    };
    let (mut disordered, mut unordered) = (0, 0);
    if !times.is_empty() {
        let keys = call.by.iter().map(|key| evaluator.array(key)).collect::<Result<Vec<_>>>()?;
        let groups = group_ids(&keys, all.rows(), context)?;
        let mut lasts = HashMap::<u32, Option<i128>>::new();
        for row in 0..earlier {
            let last = lasts.entry(groups[row]).or_default();
            *last = times[row].max(*last);
        }
        for row in earlier + batch.waited..all.rows() {
            let (time, last) = (times[row], lasts.get(&groups[row]).copied().flatten());
            if time.is_none() {
                unordered += 1;
            } else if time < last || *has_peers && time == last {
                disordered += 1;
            }
        }
    }
    let needed = needed_rows(need, &call, &times, earlier + batch.settled, &evaluator, context)?;
    let mut carry = all.take(&needed.into());
    if let Need::Totals(totals, _) = need {
        carry = totalled(&carry, &call, totals, context)?;
    }
    Ok(Carried { values, carry: carry.detached()?, disordered, unordered })
}

/// Of the first `settled` rows, those that later ones need, in window order. `times` is empty if there is no order.
fn needed_rows(
    need: &Need,
    call: &WindowCall,
    times: &[Option<i128>],
    settled: usize,
    evaluator: &Evaluator,
    context: &Context,
) -> Result<Vec<u32>> {
    let time = |row: u32| times.get(row as usize).copied().unwrap_or(Some(0));
    let order = keys::arrange(&call.by, &call.order, evaluator)?;
    let (layout, mut needed) = (order.layout(&context.job)?, Vec::new());
    let counted = if let Need::Last(_, Some(value)) = need { Some(evaluator.array(value)?) } else { None };
    for partition in layout.partitions() {
        let is_carried = |row: &u32| (*row as usize) < settled && time(*row).is_some();
        let own = memory::collect(layout.rows[partition].iter().copied().filter(is_carried));
        let Some(last) = own.len().checked_sub(1) else { continue };
        let first = match need {
            Need::Last(count, _) => {
                let counts =
                    |at: &usize| counted.as_ref().is_none_or(|values| values.is_valid(own[*at] as usize));
                (0..own.len()).rev().filter(counts).take(*count).last().unwrap_or(last)
            }
            Need::Within(reach) => {
                let start = time(own[last]).map(|latest| latest.saturating_sub(*reach));
                own.partition_point(|row| time(*row) < start).saturating_sub(1)
            }
            Need::First(count) => {
                memory::extend(&mut needed, &own[..last.min(*count)]);
                last
            }
            Need::Totals(..) | Need::All => 0,
        };
        memory::extend(&mut needed, &own[first..]);
    }
    Ok(needed)
}
