//! Steps that pick, reorder or repeat rows. Most give one row map, shared by every column.

use arrow_buffer::BooleanBufferBuilder;

use super::{Context, Evaluator, aggregate, edit, keys};
use crate::base::error::{Result, fail};
use crate::base::memory;
use crate::base::notes::{About, Counts};
use crate::base::parallel;
use crate::base::words::{count, count_with};
use crate::engine::kernel::{self, Arrangement, Groups, Keys, SortColumn};
use crate::io::{self, Unnested};
use crate::plan::{Expr, Others, SortKey, Top, Unpivot};
use crate::table::{Array, NO_ROW, Rows, Scalar, Schema, Table};

pub(super) fn filter(table: &Table, condition: &Expr, context: &Context) -> Result<Table> {
    let holds = Evaluator::new(table, context).array(condition)?;
    let wording = |[rows, _]: Counts| {
        (rows > 0).then(|| format!("the condition is null for {}, and null is not kept", count(rows, "row")))
    };
    context.job.note_about(
        ("null condition".into(), About::nulls(condition.columns())),
        [holds.null_count(), 0],
        wording,
    );
    let rows = kernel::set_rows(&holds.truths(), &context.job)?;
    Ok(if rows.len() == table.rows() { table.clone() } else { table.take(&rows.into()) })
}

pub(super) fn sort(table: &Table, order: &[SortKey], context: &Context) -> Result<Table> {
    let arrangement = keys::arrange(&[], order, &Evaluator::new(table, context))?;
    Ok(if arrangement.in_row_order() {
        table.clone()
    } else {
        table.take(&arrangement.layout(&context.job)?.rows)
    })
}

pub(super) fn distinct(table: &Table, names: &[String], context: &Context) -> Result<Table> {
    let columns = names.iter().map(|name| table.column(name)?.array()).collect::<Result<Vec<_>>>()?;
    let mut first = BooleanBufferBuilder::new(table.rows());
    first.append_n(table.rows(), false);
    let rows = context.groups(&columns, table.rows())?.first_rows();
    rows.into_iter().filter(|row| *row != NO_ROW).for_each(|row| first.set_bit(row as usize, true));
    Ok(table.take(&kernel::set_rows(&first.finish(), &context.job)?.into()))
}

pub(super) fn top(table: &Table, top: &Top, context: &Context) -> Result<Table> {
    let (evaluator, job) = (Evaluator::new(table, context), &context.job);
    let (mut by, mut order) =
        (keys::group_keys(&top.by, &evaluator)?, keys::sort_columns(&top.order, &evaluator)?);
    let groups = context.groups(&by, table.rows())?;
    let candidates = kernel::top_candidates(&groups, &Keys::sorting(&order), top.count, job)?;
    if let Some(rows) = &candidates {
        by = by.iter().map(|key| key.take(rows)).collect();
        order = order.into_iter().map(|key| SortColumn { array: key.array.take(rows), ..key }).collect();
    }
    let arrangement = Arrangement::new(
        Groups::sorted(&by, candidates.as_ref().map_or(table.rows(), Vec::len), job)?,
        order,
        job,
    )?;
    let layout = arrangement.layout(job)?;
    let peers = if arrangement.ties() > 0 { arrangement.peers(job)? } else { &[] };
    let (mut rows, mut cut) = (Vec::new(), 0);
    for partition in layout.partitions() {
        let end = partition.start + top.count.min(partition.len());
        let tied_end = peers
            .get(peers.partition_point(|start| (*start as usize) < end))
            .map_or(end, |end| *end as usize);
        cut += tied_end - end;
        memory::extend(&mut rows, &layout.rows[partition.start..if top.with_ties { tied_end } else { end }]);
    }
    if cut > 0 && !top.with_ties {
        job.note(format!(
            "{} with the last one kept; `ties` keeps them too",
            count_with(cut, "more row", "ties", "tie")
        ));
    }
    if let Some(candidates) = candidates {
        rows.iter_mut().for_each(|row| *row = candidates[*row as usize]);
    }
    match &top.others {
        Some(others) if rows.len() < table.rows() => with_others(table, rows, top, others, &context.muted()),
        _ => Ok(table.take(&rows.into())),
    }
}

fn with_others(
    table: &Table,
    kept: Vec<u32>,
    top: &Top,
    others: &Others,
    context: &Context,
) -> Result<Table> {
    let mut is_other = BooleanBufferBuilder::new(table.rows());
    is_other.append_n(table.rows(), true);
    kept.iter().for_each(|row| is_other.set_bit(*row as usize, false));
    let rest = table.take(&kernel::set_rows(&is_other.finish(), &context.job)?.into());
    let mut rest = aggregate::aggregate(&rest, &others.by, &others.totals, context)?;
    if let Some(label) = &others.label {
        rest = rest.with_column(label, Array::repeated(&Scalar::text(Others::LABEL), rest.rows()));
    }
    let all = edit::append(&table.take(&kept.into()), &rest, &context.job)?;
    sort(&all, &Vec::from_iter(top.by.iter().cloned().map(SortKey::ascending)), context)
}

pub(super) fn unpivot(table: &Table, unpivot: &Unpivot, context: &Context) -> Result<Table> {
    let (height, width) = (table.rows(), unpivot.columns.len());
    context.job.admit("`unpivot`", height as u128 * width as u128, 48)?;
    let arrays =
        unpivot.columns.iter().map(|name| table.column(name)?.array()).collect::<Result<Vec<_>>>()?;
    // A column of nulls alone fits any type.
    let mut types = arrays.iter().filter(|array| array.null_count() < height).map(Array::ty);
    let first = types.next().or(arrays.first().map(Array::ty)).cloned();
    let Some(ty) = first.and_then(|first| types.try_fold(first, |common, ty| common.common(ty))) else {
        fail!("these columns have no type in common; `cast` them first");
    };
    let stacked =
        Array::concat(&ty, &arrays.iter().map(|array| array.widened(&ty)).collect::<Result<Vec<_>>>()?);
    let map = |pick: &(dyn Fn(u32, u32) -> u32 + Sync)| -> Rows {
        parallel::by_row(height * width, |cell| pick((cell / width) as u32, (cell % width) as u32)).into()
    };
    let repeated = table.take(&map(&|row, _| row));
    let mut columns: Vec<_> = repeated
        .named_columns()
        .filter(|(name, _)| !unpivot.columns.iter().any(|moved| **moved == **name))
        .collect();
    let names = Array::texts(unpivot.columns.iter().map(Some)).take(&map(&|_, column| column));
    columns.push((unpivot.name.as_str().into(), names.into()));
    columns.push((
        unpivot.value.as_str().into(),
        stacked.take(&map(&|row, column| column * height as u32 + row)).into(),
    ));
    Ok(table.with_new_rows(columns))
}

pub(super) fn unnested(table: &Table, names: &[String], context: &Context) -> Result<Unnested> {
    let arrays = names.iter().map(|name| Ok((name.as_str(), table.column(name)?.array()?)));
    io::unnest(&arrays.collect::<Result<Vec<_>>>()?, &context.local_zone, &context.job)
}

pub(super) fn unnest(table: &Table, names: &[String], context: &Context) -> Result<Table> {
    let Unnested { rows, columns: mut made } = unnested(table, names, context)?;
    let kept = table.schema().names().filter(|name| !names.iter().any(|own| own == name));
    let (mut taken, mut columns) =
        (hashbrown::HashSet::<String>::from_iter(kept.map(String::from)), Vec::new());
    for (name, column) in table.take(&rows.into()).named_columns() {
        let Some(index) = names.iter().position(|own| **own == *name) else {
            columns.push((name, column));
            continue;
        };
        for (name, array) in std::mem::take(&mut made[index]) {
            let name = Schema::unique_name(&name, |name| taken.contains(name));
            columns.push((name.as_str().into(), array.into()));
            taken.insert(name);
        }
    }
    Ok(table.with_new_rows(columns))
}
