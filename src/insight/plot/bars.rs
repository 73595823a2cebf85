//! A bar for each value of a key: a count of rows, a sum or another aggregate.

use super::{label_of, measure, nothing_to_plot, shorten_times};
use crate::base::error::Result;
use crate::engine::exec::{self, Context};
use crate::insight::spelling;
use crate::plan::{Aggregate, AggregateFunction, Expr, Lineage, Named, SortKey, Step};
use crate::table::{Column, Schema, Table, Type};

const MOST_BARS: usize = 40;

#[derive(Clone, Debug)]
pub struct Bars {
    pub title: String,
    /// A label, its value as text, and the bar's length.
    pub bars: Vec<(String, String, f64)>,
    /// The labels and the values, of the bars that are not drawn too.
    pub table: Table,
    pub(super) label: Named,
    pub(super) value: Named,
}

/// Whether the rows are in an order that somebody asked for.
fn is_sorted(lineage: &Lineage) -> bool {
    let since_grouped = lineage.iter().rev().take_while(|node| node.analysis().row_keys.is_none());
    since_grouped
        .filter_map(|node| node.step())
        .any(|step| matches!(step, Step::Sort(_) | Step::Top(_) | Step::Reverse))
}

pub fn bars(
    table: &Table,
    lineage: &Lineage,
    y: Option<&Named>,
    label: Option<&Named>,
    context: &Context,
) -> Result<Bars> {
    let (fields, context) = (table.schema().fields(), &context.muted());
    let usual = fields.iter().find(|field| field.ty == Type::Text).or(fields.first());
    let usual = usual.map(|field| Named {
        name: field.name.to_string(),
        expr: Expr::column(&*field.name, field.ty.clone()),
    });
    let label = label.cloned().or(usual).ok_or_else(nothing_to_plot)?;
    let (value, is_sum) = measure(y, &[&label])?;
    let (mut input, mut outputs) = (table.clone(), vec![value.clone()]);
    let order = if is_sorted(lineage) {
        let is_taken =
            |name: &str| table.schema().index_of(name).is_some() || name == label.name || name == value.name;
        let row = Schema::unique_name("row", is_taken);
        let first = Aggregate::new(AggregateFunction::Min, vec![Expr::column(&row, Type::Int)]);
        input = table.with_column(&row, Column::sequence(0, table.rows()));
        outputs.push(Named { name: row.clone(), expr: Expr::aggregate(first, Type::Int) });
        Some(SortKey::ascending(Expr::column(row, Type::Int)))
    } else {
        // Times and numbers have an order of their own; names read best from the largest down.
        let largest = SortKey {
            descending: true,
            ..SortKey::ascending(Expr::column(&value.name, value.expr.ty.clone()))
        };
        (label.expr.ty == Type::Text).then_some(largest)
    };
    let mut totals = exec::run(&Step::Aggregate { by: vec![label.clone()], outputs }, &input, context)?;
    if let Some(order) = order {
        totals = exec::run(&Step::Sort(vec![order]), &totals, context)?;
    }
    if totals.rows() == 0 {
        return Err(nothing_to_plot());
    }
    let shown = 0..totals.rows().min(MOST_BARS);
    let (keys, values) = (totals.columns()[0].read(shown.clone())?, totals.columns()[1].read(shown.clone())?);
    let mut labels = Vec::from_iter(shown.map(|row| label_of(&keys.scalar(row))));
    let date = shorten_times(&mut labels, keys.ty());
    let bar = |(row, (label, value)): (usize, (String, String))| {
        (label, value, values.scalar(row).as_f64().filter(|length| length.is_finite()).unwrap_or(0.0))
    };
    let summed = if is_sum && totals.rows() < table.rows() { "sum of " } else { "" };
    Ok(Bars {
        title: format!(
            "{summed}{} by {}{}{date}",
            value.name,
            label.name,
            if date.is_empty() { "" } else { " on " }
        ),
        bars: labels.into_iter().zip(spelling::values_alike(&values)).enumerate().map(bar).collect(),
        table: totals.with_columns(totals.named_columns().take(2).collect()),
        label,
        value,
    })
}
