//! `insert`, `update`, `delete` and `append`.
//!
//! An edit of a few rows makes each column that it touches a list of pieces of the old one, so it
//! costs what it changes and not the table's size. A column widens to fit its new values.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;

use super::{Context, Evaluator, local_time};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::words;
use crate::io;
use crate::plan::{Expr, Named};
use crate::table::{Array, Column, Rows, Table, Type};

/// An edit that falls in more runs of rows than this is not kept as pieces.
const MOST_RUNS: usize = 128;

pub fn insert(table: &Table, values: &[Named], context: &Context) -> Result<Table> {
    let one_row = Table::numbered(Vec::new(), 1);
    let evaluator = Evaluator::new(&one_row, context);
    let cells =
        values.iter().map(|value| Ok((value.name.as_str().into(), evaluator.array(&value.expr)?.into())));
    append(table, &one_row.with_columns(cells.collect::<Result<_>>()?), &context.job)
}

/// The rows of `more` after the table's own, with new ids. A column that one of them lacks is null there.
pub fn append(table: &Table, more: &Table, job: &Job) -> Result<Table> {
    let added = more.named_columns().filter(|(name, _)| table.schema().index_of(name).is_none());
    let mut columns = Vec::new();
    for (name, either) in table.named_columns().chain(added) {
        let of = |table: &Table| match table.column(&name) {
            Ok(column) => column.clone(),
            Err(_) => Array::of_nulls(either.ty(), table.rows()).into(),
        };
        let (old, new) = fitted(&name, (of(table), table), (of(more), more), job)?;
        refuse_lost_digits(&name, &of(table), None, old.ty())?;
        refuse_lost_digits(&name, &of(more), None, old.ty())?;
        columns.push((name, old.appended(&new)?));
    }
    let ids = table.row_ids().appended(&Column::sequence(table.next_row_id(), more.rows()))?;
    Ok(Table::from_parts(columns, ids, table.next_row_id() + more.rows() as i64))
}

pub fn update(
    table: &Table,
    assignments: &[Named],
    condition: Option<&Expr>,
    context: &Context,
) -> Result<Table> {
    let chosen = match condition {
        Some(condition) => chosen_rows(table, condition, "changed", context)?,
        None => BooleanBuffer::new_set(table.rows()),
    };
    let is_all = chosen.count_set_bits() == table.rows();
    let rows: Rows =
        if is_all { Rows::from(Vec::new()) } else { memory::collect(chosen.set_indices_u32()).into() };
    let picked = table.take(&rows);
    let (over_all, over_picked) = (Evaluator::new(table, context), Evaluator::new(&picked, context));
    let mut updated = Vec::new();
    for Named { name, expr } in assignments {
        let values = match is_all {
            true => over_all.array(expr)?,
            // A window sees the rows that are not chosen too.
            false if !expr.windows().is_empty() => {
                over_all.array_where(expr, &chosen)?.take(&rows).compacted()
            }
            false => over_picked.array(expr)?.compacted(),
        };
        let new = (values.into(), if is_all { table } else { &picked });
        let (old, new) = fitted(name, (table.column(name)?.clone(), table), new, &context.job)?;
        refuse_lost_digits(name, table.column(name)?, Some(&chosen), old.ty())?;
        updated.push((name.as_str().into(), if is_all { new } else { patched(&old, &new, &chosen)? }));
    }
    Ok(table.with_more_columns(updated))
}

pub fn delete(table: &Table, condition: &Expr, context: &Context) -> Result<Table> {
    let chosen = chosen_rows(table, condition, "deleted", context)?;
    let Some(runs) = few_runs(&chosen) else {
        return Ok(table.take(&memory::collect((!&chosen).set_indices_u32()).into()));
    };
    table.edit_columns(|column| {
        runs.iter().rev().try_fold(column.clone(), |rest, run| rest.spliced(run.clone(), None))
    })
}

fn chosen_rows(table: &Table, condition: &Expr, verb: &str, context: &Context) -> Result<BooleanBuffer> {
    let chosen = Evaluator::new(table, context).array(condition)?.truths();
    if chosen.count_set_bits() == 0 {
        context.job.note(format!("no row meets the condition, so none is {verb}"));
    }
    Ok(chosen)
}

fn few_runs(rows: &BooleanBuffer) -> Option<Vec<Range<usize>>> {
    let runs: Vec<_> = rows.set_slices().take(MOST_RUNS + 1).map(|(start, end)| start..end).collect();
    (runs.len() <= MOST_RUNS).then_some(runs)
}

/// `old`, with the values of `new` in the chosen rows.
fn patched(old: &Column, new: &Column, chosen: &BooleanBuffer) -> Result<Column> {
    if new.is_empty() {
        return Ok(old.clone());
    }
    let Some(runs) = few_runs(chosen) else {
        let mut places = memory::collect(0..old.len() as u32);
        chosen.set_indices().zip(old.len() as u32..).for_each(|(row, place)| places[row] = place);
        return Ok(Array::concat(old.ty(), &[old.array()?, new.array()?]).take(&places).into());
    };
    let mut column = old.clone();
    let mut used = 0;
    for run in runs {
        column = column.spliced(run.clone(), Some(&new.sliced(used..used + run.len())))?;
        used += run.len();
    }
    Ok(column)
}

/// Fails if a value that is not `replaced` would lose digits when `column` becomes `ty`.
fn refuse_lost_digits(
    name: &str,
    column: &Column,
    replaced: Option<&BooleanBuffer>,
    ty: &Type,
) -> Result<()> {
    if *ty != Type::Float || column.ty() == ty {
        return Ok(());
    }
    let kept = column.array()?.masked(replaced.map(|rows| (!rows).into()).as_ref());
    match io::too_long_for_float(&kept) {
        Some(value) => Err(Error::new(format!("`{name}` would be float, which cannot hold {value}"))
            .with_hint("`cast` the floats to decimal, or the exact numbers to float")),
        None => Ok(()),
    }
}

/// A column and its new values, in one type. Nulls alone fit any type. Each comes with its rows, whose
/// order says which of a repeated hour a plain time means.
fn fitted(
    name: &str,
    (old, old_rows): (Column, &Table),
    (new, new_rows): (Column, &Table),
    job: &Job,
) -> Result<(Column, Column)> {
    if old.ty() == new.ty() {
        return Ok((old, new));
    }
    let values = new.array()?;
    let ty = match (0..values.len()).find(|row| values.is_valid(*row)) {
        None => old.ty().clone(),
        Some(row) => match old.ty().common(new.ty()) {
            Some(ty) => ty,
            None if old.array()?.null_count() == old.len() => new.ty().clone(),
            None => {
                let value = words::excerpt(&values.scalar(row).to_string());
                fail!("`{name}` is {}, and its new values, such as `{value}`, are {}", old.ty(), new.ty())
            }
        },
    };
    if ty == Type::Float && *old.ty() != ty {
        job.note(format!("`{name}` was {} and is now float, to hold its new values", old.ty()));
    }
    let widened = |column: Column, rows: &Table| -> Result<Column> {
        Ok(if *column.ty() == ty {
            column
        } else {
            local_time::widened(&column.array()?, &ty, rows, job)?.into()
        })
    };
    Ok((widened(old, old_rows)?, widened(new, new_rows)?))
}
