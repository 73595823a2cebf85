//! A heat map: a count, a sum or another aggregate for each pair of values of two keys.

use num_integer::Integer;

use super::histogram::{Bins, places_as_values};
use super::{axis_of, label_of, measure, nothing_to_plot, shorten_times};
use crate::base::error::Result;
use crate::base::{memory, parallel, words};
use crate::engine::exec::{self, Context, Evaluator};
use crate::insight::{Axis, spelling};
use crate::plan::{Expr, Named, SortKey, Step};
use crate::table::{Array, NO_ROW, Schema, Table, Type, Value};

/// The most values that are drawn across and down, and the bins that numbers and times fall into if they have more.
const ACROSS: (usize, usize) = (64, 60);
const DOWN: (usize, usize) = (40, 16);

#[derive(Clone, Debug)]
pub struct Heat {
    pub title: String,
    pub x: Side,
    pub y: Side,
    /// The range of the values.
    pub z: Axis,
    /// Row by row: each value, as a place on `z` and as text.
    pub cells: Vec<Option<(f64, String)>>,
    /// The two keys and the value, for each pair that has rows.
    pub table: Table,
    pub value: Named,
}

#[derive(Clone, Debug)]
pub struct Side {
    pub name: String,
    /// Those that are drawn.
    pub labels: Vec<String>,
    /// The labels are where bins start.
    pub is_binned: bool,
    values: Array,
    /// Each row's place among the values, or [`NO_ROW`].
    pub(super) places: std::sync::Arc<Vec<u32>>,
    pub(super) key: Named,
}

impl Heat {
    pub fn cell(&self, x: usize, y: usize) -> Option<&(f64, String)> {
        self.cells.get(y * self.x.labels.len() + x)?.as_ref()
    }
}

impl Side {
    /// From a value's place to its line from the top, or back. Bins rise upwards, as on any axis.
    pub(super) fn line_of(&self, place: usize) -> usize {
        if self.is_binned { self.labels.len() - 1 - place } else { place }
    }

    pub fn is_text(&self) -> bool {
        *self.values.ty() == Type::Text
    }

    fn new(key: &Named, (most, bins): (usize, usize), evaluator: &Evaluator) -> Result<Self> {
        let (array, context) = (evaluator.array(&key.expr)?, evaluator.context());
        let groups = context.groups(std::slice::from_ref(&array), array.len())?;
        let mut firsts = groups.first_rows();
        firsts.retain(|row| *row != NO_ROW);
        let is_ordered = !matches!(array.ty(), Type::Text | Type::Bool);
        let is_binned = is_ordered && firsts.len() > most;
        let (values, places) = if is_binned {
            let axis = axis_of(&key.name, &array)?;
            let (bins, numbers) = (Bins::on_the_calendar(bins - 1, &axis), array.to_f64());
            let is_drawn = |row: usize| array.is_valid(row) && numbers[row].is_finite();
            let place = |row: usize| {
                if is_drawn(row) { bins.of(numbers[row]).min(bins.count() - 1) as u32 } else { NO_ROW }
            };
            (places_as_values(&axis, &bins.edges[..bins.count()]), parallel::by_row(array.len(), place))
        } else {
            // Names come as the table has them, unless the calendar knows better.
            firsts.sort_unstable();
            if *array.ty() != Type::Text {
                firsts = in_order(&array, &firsts, context)?;
            } else if firsts.len() <= 12 {
                let place = |row: &u32| in_calendar(&array.scalar(*row as usize).to_string());
                if firsts.iter().all(|row| place(row).is_some()) {
                    firsts.sort_by_key(place);
                }
            }
            let (values, slots) = with_gaps(array.take(&firsts), most);
            let mut of_group = memory::filled(NO_ROW, groups.count);
            firsts
                .iter()
                .zip(slots)
                .for_each(|(row, slot)| of_group[groups.ids[*row as usize] as usize] = slot);
            (values, parallel::map(&groups.ids, |id| of_group[id as usize]))
        };
        if values.len() > most {
            let all = words::count(values.len(), "value");
            context.job.note(format!(
                "`{}` has {all}, and the first {most} are drawn; `filter` chooses others",
                key.name
            ));
        }
        let mut labels = Vec::from_iter((0..values.len().min(most)).map(|at| label_of(&values.scalar(at))));
        let date = shorten_times(&mut labels, values.ty());
        let name = if date.is_empty() { key.name.clone() } else { format!("{} on {date}", key.name) };
        Ok(Self { name, labels, is_binned, values, places: places.into(), key: key.clone() })
    }
}

/// The place of a weekday or a month among them all, by its English name.
fn in_calendar(name: &str) -> Option<u32> {
    let weekday = name.parse::<chrono::Weekday>().ok().map(|day| day.num_days_from_monday());
    weekday.or_else(|| Some(7 + name.parse::<chrono::Month>().ok()?.number_from_month()))
}

/// `rows`, by their values.
fn in_order(array: &Array, rows: &[u32], context: &Context) -> Result<Vec<u32>> {
    let values = Table::new([("value", array.take(rows))]);
    let order = vec![SortKey::ascending(Expr::column("value", array.ty().clone()))];
    let ids =
        exec::run(&Step::Sort(order), &values, context)?.ids_at(&Vec::from_iter(0..rows.len() as u32))?;
    Ok(ids.into_iter().map(|id| rows[id as usize - 1]).collect())
}

/// Evenly spaced values with those that are missing put in, since an hour without rows is news. Gives each one's place too.
fn with_gaps(values: Array, most: usize) -> (Array, Vec<u32>) {
    let is_exact = (0..values.len()).all(|at| matches!(values.value(at), Value::Exact(_)));
    let ticks = if is_exact { values.to_i128().to_vec() } else { Vec::new() };
    let step =
        ticks.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).fold(0, |step, more| step.gcd(&more));
    let slot = |tick: &i128| tick.saturating_sub(ticks[0]) / step;
    match ticks.last().filter(|_| step > 0).map(slot) {
        // Codes such as 200 and 404 are far apart for their number.
        Some(last) if last < most.min(3 * ticks.len()) as i128 => {
            let all = Vec::from_iter((0..=last).map(|slot| Value::Exact(ticks[0] + slot * step)));
            (
                Array::from_values(values.ty().clone(), &all),
                ticks.iter().map(|tick| slot(tick) as u32).collect(),
            )
        }
        _ => (values.clone(), (0..values.len() as u32).collect()),
    }
}

pub fn heat(table: &Table, z: Option<&Named>, keys: [&Named; 2], context: &Context) -> Result<Heat> {
    let evaluator = Evaluator::new(table, context);
    let (x, mut y) = (Side::new(keys[0], ACROSS, &evaluator)?, Side::new(keys[1], DOWN, &evaluator)?);
    let (value, is_sum) = measure(z, &keys)?;
    let name =
        Schema::unique_name("cell", |name| table.schema().index_of(name).is_some() || name == value.name);
    let height = y.values.len() as i64;
    let cell = |row: usize| match (x.places[row], y.places[row]) {
        (NO_ROW, _) | (_, NO_ROW) => -1,
        (across, down) => i64::from(across) * height + i64::from(down),
    };
    let input = table.with_column(&name, Array::ints(parallel::by_row(table.rows(), cell)));
    let by = vec![Named { name: name.clone(), expr: Expr::column(&name, Type::Int) }];
    let totals = exec::run(&Step::Aggregate { by, outputs: vec![value.clone()] }, &input, &context.muted())?;
    let pairs = totals.columns()[0].array()?.to_i128();
    let skipped = pairs.partition_point(|pair| *pair < 0);
    let values = totals.columns()[1].read(skipped..totals.rows())?;
    let place = |pair: &i128| ((*pair as i64 / height) as u32, (*pair as i64 % height) as u32);
    let (across, down): (Vec<u32>, Vec<u32>) = pairs[skipped..].iter().map(place).unzip();
    let is_drawn = |at: &u32| {
        (across[*at as usize] as usize) < x.labels.len() && (down[*at as usize] as usize) < y.labels.len()
    };
    let drawn = Vec::from_iter((0..values.len() as u32).filter(is_drawn));
    let mut cells = vec![None; x.labels.len() * y.labels.len()];
    for (at, text) in drawn.iter().map(|at| *at as usize).zip(spelling::values_alike(&values.take(&drawn))) {
        let z = values.scalar(at).as_f64().filter(|z| z.is_finite());
        cells[y.line_of(down[at] as usize) * x.labels.len() + across[at] as usize] = z.map(|z| (z, text));
    }
    if y.is_binned {
        y.labels.reverse();
    }

    let z =
        Axis::spanning(values.ty(), cells.iter().flatten().map(|(z, _)| *z)).ok_or_else(nothing_to_plot)?;
    let summed = if is_sum && values.len() < table.rows() { "sum of " } else { "" };
    let second = Schema::unique_name(&keys[1].name, |name| name == keys[0].name || name == value.name);
    Ok(Heat {
        title: format!("{summed}{} by {} and {}", value.name, x.name, y.name),
        table: Table::new([
            (keys[0].name.clone(), x.values.take(&across)),
            (second, y.values.take(&down)),
            (value.name.clone(), values),
        ]),
        x,
        y,
        z,
        cells,
        value,
    })
}
