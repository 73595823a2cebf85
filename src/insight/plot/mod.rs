//! Reduces a table to what a plot draws, whatever the order of its rows.

mod bars;
mod heat;
mod histogram;
mod lines;
mod missing;
mod reduce;
mod spot;

pub use bars::{Bars, bars};
pub use heat::{Heat, heat};
pub use histogram::{Histogram, histogram};
pub use lines::{Lines, Series, Wanted, lines};
pub use missing::Point;
pub use spot::{Spot, rows_behind};

use crate::base::error::{Error, Result, fail};
use crate::base::words;
use crate::engine::exec::Context;
use crate::insight::axis::Axis;
use crate::insight::counting::count_of_rows;
use crate::insight::{nulls_are_by_design, spelling};
use crate::plan::{Aggregate, AggregateFunction, Expr, Lineage, Named};
use crate::table::{Array, Scalar, Schema, Type};

/// The part of the level axis to draw, if not all of it.
pub type Zoom = Option<[f64; 2]>;

fn check_placeable(name: &str, array: &Array) -> Result<()> {
    // Places are floats, which round past 53 bits. A thousand of their steps is enough to draw with.
    let blurs = |(least, greatest): (i128, i128)| {
        let size = least.unsigned_abs().max(greatest.unsigned_abs());
        size >> 53 > 0 && (1..size >> 42).contains(&greatest.abs_diff(least))
    };
    if array.exact_range().is_some_and(blurs) {
        let why = format!("`{name}` varies only in its last digits, which an axis cannot tell apart");
        return Err(Error::new(why).with_hint("subtract its least value first, with `let`"));
    }
    Ok(())
}

fn axis_of(name: &str, array: &Array) -> Result<Axis> {
    check_placeable(name, array)?;
    Axis::spanning(array.ty(), array.finite_range().into_iter().flatten()).ok_or_else(nothing_to_plot)
}

fn nothing_to_plot() -> Error {
    Error::new("there are no values to plot")
}

/// `values` are what was to be drawn. Nulls that a step made on purpose are no news.
fn note_left_out<'a>(
    rows: usize,
    values: impl Iterator<Item = &'a Named>,
    lineage: &Lineage,
    context: &Context,
) {
    let columns = Vec::from_iter(values.flat_map(|value| value.expr.columns()));
    let nulls = |name: &&str| Some(lineage.last()?.table.column(name).ok()?.array().ok()?.null_count());
    let is_expected = || {
        columns.iter().filter_map(nulls).sum::<usize>() >= rows
            && lineage.last().is_some_and(|last| nulls_are_by_design(last, &columns))
    };
    if rows > 0 && !is_expected() {
        let values = words::count_with(rows, "value", "is", "are");
        context.job.note(format!("{values} not drawn: null, NaN or infinite"));
    }
}

/// What a bar or a cell shows, with a name that is not among `keys`, and whether it adds values up.
fn measure(value: Option<&Named>, keys: &[&Named]) -> Result<(Named, bool)> {
    let (name, expr, is_sum) = match value {
        None => ("count", count_of_rows(), false),
        Some(value) if !value.expr.aggregates().is_empty() => (&*value.name, value.expr.clone(), false),
        Some(value) => {
            let Some(ty) = AggregateFunction::Sum.result_type(&[&value.expr.ty]) else {
                fail!("`{}` is {}, which cannot be added up", value.name, value.expr.ty);
            };
            (
                &*value.name,
                Expr::aggregate(Aggregate::new(AggregateFunction::Sum, vec![value.expr.clone()]), ty),
                true,
            )
        }
    };
    Ok((
        Named { name: Schema::unique_name(name, |name| keys.iter().any(|key| key.name == name)), expr },
        is_sum,
    ))
}

/// A key's value as a label.
fn label_of(key: &Scalar) -> String {
    if key.ty == Type::Text { words::excerpt(&key.to_string()) } else { spelling::value(key) }
}

/// Takes from labels that are times the date, or the midnight, that all of them share, and gives the date.
fn shorten_times(labels: &mut [String], ty: &Type) -> String {
    if !ty.is_time() || labels.len() < 2 {
        return String::new();
    }
    if let Some(date) = spelling::take_out_date(labels.iter_mut().collect()) {
        return date;
    }
    let is_midnight =
        |label: &String| label.split_once(" 00:00").is_some_and(|(_, rest)| !rest.starts_with(':'));
    if labels.iter().all(is_midnight) {
        labels.iter_mut().for_each(|label| label.truncate("2024-01-01".len()));
    }
    String::new()
}
