//! Computes an aggregate. This is the one place that chooses how.

use std::sync::Arc;

use arrow_buffer::BooleanBuffer;

use super::arrangement::Arrangement;
use super::deviation::{self, Mad};
use super::frames::{self, Frames};
use super::groups::Groups;
use super::holistic::Mode;
use super::keys::SortColumn;
use super::list::Listing;
use super::moving::{self, Reach};
use super::narrow::{self, Narrow};
use super::output::Filled;
use super::quantile::{DistinctQuantile, Quantile};
use super::states::{Choose, Product};
use super::statistics;
use super::task::{Task, chosen, with_groups};
use super::timed::Series;
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::{memory, parallel};
use crate::plan::{Aggregate, AggregateFunction};
use crate::table::{Array, Type};

/// An aggregate with its arguments computed.
pub struct Request {
    pub function: AggregateFunction,
    pub arguments: Vec<Array>,
    /// The rows that count: they pass the filter, and no argument is null.
    pub valid: Option<BooleanBuffer>,
    pub distinct: bool,
    pub min_values: u32,
    /// A sum of floats must not depend on how its rows are cut into parts.
    pub rounds_once: bool,
    /// What was rounded off each of the floats to sum, if they are [`Self::unrounded_sums`].
    pub remainders: Option<Array>,
}

/// Which sets of rows to aggregate.
#[derive(Clone, Copy)]
pub enum Over<'a> {
    /// A result for each group id.
    Groups(&'a Groups),
    /// A result for each row, from its partition's start to itself.
    Running(&'a Arc<Arrangement>),
    /// A result for each row, from the rows within reach of it.
    Moving(&'a Arc<Arrangement>, Reach),
    Frames(&'a dyn Frames),
    /// Frames along a time, which timed aggregates need.
    Series(&'a Series<'a>),
    /// Frames whose rows are the ids of these cells. Only for aggregates that [`combine_in_any_order`].
    Panes(&'a Groups, &'a dyn Frames),
}

/// Whether an aggregate can be put together from totals of its rows, taken as they come.
pub fn combine_in_any_order(aggregate: &Aggregate) -> bool {
    let needs_values = matches!(
        aggregate.function,
        AggregateFunction::Quantile(_) | AggregateFunction::Mode | AggregateFunction::Mad
    );
    !(needs_values
        || aggregate.distinct
        || aggregate.function.is_timed()
        || aggregate.function.follows_order())
}

impl Request {
    pub fn new(function: AggregateFunction, arguments: Vec<Array>, filter: Option<BooleanBuffer>) -> Self {
        let masks =
            arguments.iter().filter_map(|argument| argument.nulls().map(|nulls| nulls.inner().clone()));
        let valid = masks.chain(filter).reduce(|a, b| &a & &b);
        Self {
            function,
            arguments,
            valid,
            distinct: false,
            min_values: 0,
            rounds_once: false,
            remainders: None,
        }
    }

    /// Sums of floats, and what each has rounded off.
    pub fn unrounded_sums(&self, over: Over, job: &Job) -> Result<[Array; 2]> {
        let (sums, nulls) = Task { request: self, over, job }.twofold(|sum, _| sum)?;
        Ok([0, 1].map(|part| Array::floats(parallel::map(&sums, |sum| sum[part]), nulls.clone())))
    }

    pub fn compute(&self, over: Over, job: &Job) -> Result<Array> {
        use AggregateFunction::*;
        let types: Vec<&Type> = self.arguments.iter().map(Array::ty).collect();
        let Some(ty) = self.function.result_type(&types) else {
            fail!("this aggregate does not take such arguments")
        };
        let task = Task { request: self, over, job };
        let floats = |(values, nulls): Filled<f64>| match ty {
            Type::Float => Array::floats(values, nulls),
            _ => Array::wide(
                ty.clone(),
                memory::collect(values.iter().map(|value| value.round() as i128)),
                nulls,
            ),
        };
        let Some(value) = self.arguments.first() else { return task.count() };
        Ok(match self.function {
            Count => task.count()?,
            Sum | Avg => task.sum(value, ty)?,
            Min | All => task.extreme(value, 0)?,
            Max | Any => task.extreme(value, -1)?,
            First => chosen(value, task.fold(Choose::<_, false>(|_| 0))?),
            Last => chosen(value, task.fold(Choose::<_, true>(|_| 0))?),
            ArgMin => chosen(value, task.least_row(&self.arguments[1], 0)?),
            ArgMax => chosen(value, task.least_row(&self.arguments[1], -1)?),
            AggregateFunction::Product => floats(task.fold_values(self::Product(&value.to_f64()))?),
            Statistic(statistic) => floats(statistics::compute(statistic, &self.arguments, &task)?),
            AggregateFunction::Quantile(fraction) => {
                let quantile =
                    self::Quantile { values: &value.to_f64(), fraction, min_values: self.min_values };
                floats(if self.distinct {
                    let once = DistinctQuantile {
                        quantile,
                        ids: &Groups::sorted(&self.arguments, value.len(), job)?.ids,
                    };
                    task.with_frames(|frames| frames::reduce(&once, frames, task.valid(), job))?
                } else if let Over::Groups(Groups { count: 1, .. }) = over
                    && let Some(found) = quantile.of_column(task.valid(), job)?
                {
                    (vec![found], None)
                } else if let Over::Moving(arrangement, reach) = over
                    && reach.width() <= narrow::WIDEST
                {
                    moving::run(&Narrow { quantile, valid: task.valid() }, arrangement, reach, job)?
                } else {
                    task.with_frames(|frames| frames::reduce(&quantile, frames, task.valid(), job))?
                })
            }
            AggregateFunction::Mode => {
                let ids = Groups::sorted(&self.arguments, value.len(), job)?.ids;
                let mode = self::Mode { ids: &ids, distinct: self.distinct, min_values: self.min_values };
                chosen(value, task.with_frames(|frames| frames::reduce(&mode, frames, task.valid(), job))?)
            }
            AggregateFunction::Mad
                if let (Over::Groups(groups @ Groups { count: ..=4096, .. }), None, false, 0) =
                    (over, &self.valid, self.distinct, self.min_values) =>
            {
                floats(deviation::by_group(&value.to_f64(), groups, job)?)
            }
            AggregateFunction::Mad => {
                let mad = self::Mad {
                    values: &value.to_f64(),
                    distinct: self.distinct,
                    min_values: self.min_values,
                };
                floats(task.with_frames(|frames| frames::reduce(&mad, frames, task.valid(), job))?)
            }
            Timed(timed) => match over {
                Over::Series(series) => series.compute(timed, self, job)?,
                Over::Groups(groups) => {
                    let order = vec![SortColumn::ascending(self.arguments[1].clone())];
                    with_groups(groups, order, job, |arrangement, frames| {
                        Series { arrangement, frames, spans: None }.compute(timed, self, job)
                    })?
                }
                Over::Running(_) | Over::Moving(..) | Over::Frames(_) | Over::Panes(..) => {
                    fail!("this aggregate needs a time to go by")
                }
            },
            List | StringAgg => {
                let ids = task.distinct_values()?.map(|values| values.ids);
                let separator = self.arguments.get(1).map(|separator| separator.scalar(0).to_string());
                let marks = if self.function == List {
                    ["[", ", ", "]"]
                } else {
                    ["", separator.as_deref().unwrap_or(""), ""]
                };
                let listing = Listing { marks, distinct: ids.as_deref(), min_values: self.min_values };
                task.with_frames(|frames| listing.compute(value, frames, task.valid(), job))?
            }
        })
    }
}
