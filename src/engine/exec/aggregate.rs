//! `agg` and `pivot`, and the aggregated outputs that time windows share with them.

use arrow_buffer::BooleanBuffer;

use super::{Context, Evaluator, keys, notes};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::parallel::{self, Parallel};
use crate::base::words;
use crate::engine::kernel::{Groups, Over, Request};
use crate::plan::{Aggregate, Expr, Named, Pivot};
use crate::table::{Array, NO_ROW, Scalar, Schema, Table};

/// The most columns that a pivot may make.
const MAX_PIVOT_COLUMNS: usize = 16_384;

pub(super) fn request(aggregate: &Aggregate, evaluator: &Evaluator) -> Result<Request> {
    let filter = aggregate
        .filter
        .as_ref()
        .map(|filter| evaluator.array(filter))
        .transpose()?
        .map(|filter| filter.truths());
    let argument = |expr: &Expr| {
        filter.as_ref().map_or_else(|| evaluator.array(expr), |rows| evaluator.array_where(expr, rows))
    };
    let mut arguments: Vec<Array> = aggregate.operands().iter().map(argument).collect::<Result<_>>()?;
    let constants = aggregate.arguments[arguments.len()..].iter().filter_map(Expr::as_literal);
    arguments.extend(constants.map(Scalar::to_array));
    Ok(Request { distinct: aggregate.distinct, ..Request::new(aggregate.function, arguments, filter) })
}

/// Evaluates `outputs` for each row of `keys`. `compute` gives an aggregate's value for those rows.
pub(super) fn outputs<'a>(
    outputs: impl Iterator<Item = &'a Expr> + Clone,
    keys: &Table,
    input: &Evaluator,
    compute: impl Fn(&Request) -> Result<Array> + Sync,
) -> Result<Vec<Array>> {
    let mut aggregates: Vec<&Aggregate> = Vec::new();
    for aggregate in outputs.clone().flat_map(Expr::aggregates) {
        if !aggregates.contains(&aggregate) {
            aggregates.push(aggregate);
        }
    }
    let arrays = if let Some(condensed) = &input.context().condensed {
        aggregates.iter().par_try(|aggregate| condensed.aggregate(aggregate, &compute))?
    } else {
        let request =
            |aggregate: &&Aggregate| Ok(Request { rounds_once: true, ..request(aggregate, input)? });
        // With many groups an aggregate keeps to one core, so several run side by side.
        aggregates.iter().map(request).collect::<Result<Vec<_>>>()?.iter().par_try(&compute)?
    };
    let computed = aggregates.into_iter().cloned().zip(arrays).collect();
    let evaluator = Evaluator::new(keys, input.context()).with_aggregates(computed);
    outputs.map(|expr| evaluator.array(expr)).collect()
}

/// The groups that have rows, in the order of their keys.
pub(super) struct Grouping {
    pub groups: Groups,
    /// The id of each such group.
    pub present: Vec<u32>,
    pub keys: Table,
}

impl Grouping {
    pub fn new(by: &[Named], evaluator: &Evaluator) -> Result<Self> {
        let keys = keys::group_keys(keys::exprs(by), evaluator)?;
        let context = evaluator.context();
        let groups = context.groups(&keys, evaluator.table().rows())?;
        let (present, rows) =
            if by.is_empty() { (vec![0], vec![NO_ROW]) } else { groups.in_key_order(&keys, &context.job)? };
        Ok(Self { groups, present, keys: Table::numbered(keys::key_columns(by, &keys, &rows), rows.len()) })
    }

    /// For each row, its group's place among those present.
    pub fn places(&self) -> Vec<u32> {
        let places = self.groups.places(&self.present);
        parallel::map(&self.groups.ids, |id| places[id as usize])
    }
}

pub(super) fn aggregate(table: &Table, by: &[Named], named: &[Named], context: &Context) -> Result<Table> {
    let evaluator = Evaluator::new(table, context);
    if keys::exprs(named).flat_map(Expr::aggregates).any(Aggregate::goes_by_position) {
        notes::newest_first(table, &context.job)?;
    }
    let Grouping { groups, present, keys } = Grouping::new(by, &evaluator)?;
    let compute =
        |request: &Request| Ok(request.compute(Over::Groups(&groups), &context.job)?.take(&present));
    let arrays = outputs(keys::exprs(named), &keys, &evaluator, compute)?;
    let made = named.iter().zip(arrays).map(|(named, array)| (named.name.as_str().into(), array.into()));
    Ok(table.with_new_rows(keys.named_columns().chain(made).collect()))
}

fn across(pivot: &Pivot, evaluator: &Evaluator) -> Result<Grouping> {
    Grouping::new(&[Named { name: String::new(), expr: pivot.column.clone() }], evaluator)
}

/// The rows that go to one of the columns that a pivot makes.
pub(super) fn rows_of_pivot_column(
    pivot: &Pivot,
    column: usize,
    evaluator: &Evaluator,
) -> Result<BooleanBuffer> {
    let Grouping { groups, present, .. } = across(pivot, evaluator)?;
    Ok(parallel::bits_by_row(groups.ids.len(), |row| Some(&groups.ids[row]) == present.get(column)))
}

pub(super) fn pivot(table: &Table, pivot: &Pivot, context: &Context) -> Result<Table> {
    let evaluator = Evaluator::new(table, context);
    let down = Grouping::new(&pivot.by, &evaluator)?;
    let across = across(pivot, &evaluator)?;
    let (rows, columns) = (down.present.len(), across.present.len());
    if columns > MAX_PIVOT_COLUMNS {
        let most = words::grouped(MAX_PIVOT_COLUMNS as u128);
        let why =
            format!("the pivot would make {}, and the limit is {most}", words::count(columns, "column"));
        return Err(
            Error::new(why).with_hint("`filter` to fewer values first, or keep them in rows with `agg … by`")
        );
    }
    context.job.admit(
        &format!("the pivot, with {},", words::count(columns, "column")),
        rows as u128,
        columns * 48,
    )?;
    context.job.admit("the pivot's cells", rows as u128 * columns as u128, 0)?;

    let cell = |(row, column): (u32, u32)| column * rows as u32 + row;
    let cells = Groups {
        ids: memory::collect(down.places().into_iter().zip(across.places()).map(cell)).into(),
        count: (rows * columns).max(1),
    };
    let keys = down.keys.take(&memory::collect((0..rows * columns).map(|cell| (cell % rows) as u32)).into());
    let compute =
        |request: &Request| Ok(request.compute(Over::Groups(&cells), &context.job)?.slice(0..rows * columns));
    let values = outputs([&pivot.value].into_iter(), &keys, &evaluator, compute)?.remove(0);

    let labels = across.keys.columns()[0].array()?;
    let (mut formatter, mut made): (_, Vec<_>) = (labels.formatter(), down.keys.named_columns().collect());
    let mut taken: hashbrown::HashSet<String> = made.iter().map(|(name, _)| name.to_string()).collect();
    for column in 0..columns {
        let label = formatter
            .text(column)
            .map_or("null".into(), |text| if text.is_empty() { "empty".into() } else { text });
        let name = Schema::unique_name(&label, |name| taken.contains(name));
        made.push((name.as_str().into(), values.slice(column * rows..(column + 1) * rows).into()));
        taken.insert(name);
    }
    Ok(table.with_new_rows(made))
}
