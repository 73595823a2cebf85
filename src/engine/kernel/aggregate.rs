//! Computes an aggregate. This is the one place that chooses how.

use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, NullBuffer, i256};
use bytemuck::Pod;

use super::arrangement::Arrangement;
use super::bounds::RowFrames;
use super::deviation::{self, Mad};
use super::fold::{Fold, Folding};
use super::frames::{self, Frames, Ranges, Run};
use super::groups::Groups;
use super::holistic::{Distinct, Mode};
use super::keys::SortColumn;
use super::list::Listing;
use super::moving::{self, Reach};
use super::narrow::{self, Narrow};
use super::output::Filled;
use super::quantile::{DistinctQuantile, Quantile};
use super::states::{Choose, Count, Ewm, Extreme, Product, Ranked, Recursive, Sum, Summand};
use super::statistics;
use super::timed::Series;
use super::twofold::{Pair, Twofold, rounded};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::{memory, parallel};
use crate::plan::{Aggregate, AggregateFunction, Frame};
use crate::table::{Array, MAX_DIGITS, MAX_EXACT, NO_ROW, Type, Values, pow10};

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

/// The exponential mean. `decays` has one factor for all rows, or one for each.
pub fn ewm(values: &Array, decays: &[f64], arrangement: &Arrangement, job: &Job) -> Result<Array> {
    let fold = Ewm { values: &values.to_f64(), valid: values.nulls().map(NullBuffer::inner), decays };
    let (means, _) = Folding { fold, valid: None, min_values: 0 }.running(arrangement, job)?;
    Ok(Array::floats(means, values.nulls().cloned()))
}

/// The recursive mean. `shares` has the part of the mean that every row keeps, or that each one does.
pub fn recursive_mean(values: &Array, shares: &[f64], arrangement: &Arrangement, job: &Job) -> Result<Array> {
    let (fold, valid) =
        (Recursive { values: &values.to_f64(), shares }, values.nulls().map(NullBuffer::inner));
    let (means, _) = Folding { fold, valid, min_values: 0 }.running(arrangement, job)?;
    Ok(Array::floats(means, values.nulls().cloned()))
}

/// Gives `compute` a frame for each group id, with the group's rows in this order.
fn with_groups<T>(
    groups: &Groups,
    order: Vec<SortColumn>,
    job: &Job,
    compute: impl FnOnce(&Arrangement, &dyn Frames) -> Result<T>,
) -> Result<T> {
    let arrangement = Arrangement::new(groups.clone(), order, job)?;
    let layout = arrangement.layout(job)?;
    let mut runs = memory::with_capacity(groups.count);
    for partition in layout.partitions() {
        let id = groups.ids[layout.rows[partition.start] as usize];
        runs.resize(id as usize, Run::new(partition.start, partition.start));
        runs.push(Run::new(partition.start, partition.end));
    }
    runs.resize(groups.count, Run::new(layout.rows.len(), 0));
    compute(&arrangement, &Ranges { rows: &layout.rows, runs: &runs })
}

fn chosen(values: &Array, (mut rows, nulls): Filled<u32>) -> Array {
    if let Some(nulls) = nulls {
        (!nulls.inner()).set_indices().for_each(|row| rows[row] = NO_ROW);
    }
    values.take(&rows)
}

pub(super) struct Task<'a> {
    request: &'a Request,
    over: Over<'a>,
    job: &'a Job,
}

impl Task<'_> {
    fn valid(&self) -> Option<&BooleanBuffer> {
        self.request.valid.as_ref()
    }

    fn folding<F: Fold>(&self, fold: F) -> Folding<'_, F> {
        Folding { fold, valid: self.valid(), min_values: self.request.min_values }
    }

    /// For a fold on which `distinct` has no effect.
    fn fold<F: Fold>(&self, fold: F) -> Result<Filled<F::Out>> {
        let folding = self.folding(fold);
        match self.over {
            Over::Groups(groups) => folding.by_group(groups, self.job),
            Over::Running(arrangement) => folding.running(arrangement, self.job),
            Over::Moving(arrangement, reach)
                if let Some(results) = folding.moving(arrangement, reach, self.job) =>
            {
                results
            }
            Over::Moving(..) => {
                self.with_frames(|frames| frames::reduce(&folding, frames, self.valid(), self.job))
            }
            Over::Panes(cells, frames) => folding.by_pane(cells, frames, self.job),
            Over::Frames(frames) | Over::Series(&Series { frames, .. }) => {
                frames::reduce(&folding, frames, self.valid(), self.job)
            }
        }
    }

    pub fn fold_values<F: Fold>(&self, fold: F) -> Result<Filled<F::Out>> {
        let Some(values) = self.distinct_values()? else { return self.fold(fold) };
        if let (Over::Groups(groups), 0) = (self.over, self.request.min_values)
            && let Some(first) = groups.first_of_each(&values, self.valid(), self.job)?
        {
            return Folding { fold, valid: Some(&first), min_values: 0 }.by_group(groups, self.job);
        }
        let distinct = Distinct { folding: self.folding(fold), ids: &values.ids };
        self.with_frames(|frames| frames::reduce(&distinct, frames, self.valid(), self.job))
    }

    fn distinct_values(&self) -> Result<Option<Groups>> {
        let is_joined = self.request.function == AggregateFunction::StringAgg;
        let arguments = if is_joined { &self.request.arguments[..1] } else { &self.request.arguments };
        let first = arguments.first().filter(|_| self.request.distinct);
        first.map(|first| Groups::new(arguments, first.len(), self.job)).transpose()
    }

    /// Spells out the sets of rows as frames, for aggregates that need the values themselves.
    fn with_frames<T>(&self, compute: impl FnOnce(&dyn Frames) -> Result<T>) -> Result<T> {
        match self.over {
            Over::Frames(frames) | Over::Series(&Series { frames, .. }) => compute(frames),
            Over::Panes(..) => fail!("this aggregate cannot be put together from panes"),
            Over::Running(arrangement) => {
                compute(&RowFrames::new(arrangement.clone(), &Frame::RUNNING, self.job)?)
            }
            Over::Groups(groups) => with_groups(groups, Vec::new(), self.job, |_, frames| compute(frames)),
            Over::Moving(arrangement, Reach { first, last }) => compute(&RowFrames::new(
                arrangement.clone(),
                &Frame::rows(Some(first), Some(last)),
                self.job,
            )?),
        }
    }

    fn count(&self) -> Result<Array> {
        let (counts, nulls) = self.fold_values(Count)?;
        Ok(Array::exact(Type::Int, counts, nulls))
    }

    /// The sum or the mean, in the narrowest integers that the column's range proves safe.
    fn sum(&self, value: &Array, ty: Type) -> Result<Array> {
        let value = match value.values() {
            Values::Bool(bits) => &Array::ints(memory::collect(bits.iter().map(i64::from))),
            _ => value,
        };
        let (least, greatest) = value.exact_range().unwrap_or_default();
        let narrow = least.abs().max(greatest.abs()).saturating_mul(value.len() as i128) <= i64::MAX.into();
        let divisor = pow10(value.ty().scale().unwrap_or(0)) as f64;
        let wide = |(totals, nulls): Filled<i128>| {
            let totals = Array::wide(ty.clone(), totals, nulls);
            match totals.exact_range() {
                Some((least, greatest)) if least < -MAX_EXACT || greatest > MAX_EXACT => {
                    fail!("a sum needs more than {MAX_DIGITS} digits")
                }
                _ => Ok(totals),
            }
        };
        match (self.request.function == AggregateFunction::Sum, value.values()) {
            (is_sum, Values::F64(_)) if self.request.rounds_once => {
                let finish = move |sum, count| rounded(sum) / if is_sum { 1.0 } else { f64::from(count) };
                self.twofold(finish).map(|(results, nulls)| Array::floats(results, nulls))
            }
            (true, Values::F64(values)) => {
                self.total(values).map(|(totals, nulls)| Array::floats(totals, nulls))
            }
            (true, Values::I64(values)) if narrow => {
                self.total(values).map(|(totals, nulls)| Array::exact(ty.clone(), totals, nulls))
            }
            (true, _) => wide(self.total(&value.to_i128())?),
            (false, _) if ty != Type::Float => {
                // A duration's mean is rounded to its own unit, halves away from zero.
                let mean = |total: i256, count: u32| {
                    let count = i256::from_i128(count.into());
                    i128::narrow((total + total + count * total.signum()) / (count + count))
                };
                wide(self.fold_values(Sum(&value.to_i128(), mean))?)
            }
            (false, Values::F64(values)) => self.mean(values, divisor),
            (false, Values::I64(values)) if narrow => self.mean(values, divisor),
            (false, _) => self.mean(&value.to_i128(), divisor),
        }
    }

    fn twofold<Out: Pod + Send>(
        &self,
        finish: impl Fn(Pair, u32) -> Out + Copy + Sync,
    ) -> Result<Filled<Out>> {
        let (highs, lows) =
            (self.request.arguments[0].to_f64(), self.request.remainders.as_ref().map(Array::to_f64));
        self.fold_values(Twofold { highs: &highs, lows: lows.as_deref(), finish })
    }

    fn total<T: Summand>(&self, values: &[T]) -> Result<Filled<T>> {
        self.fold_values(Sum(values, |total, _| T::narrow(total)))
    }

    fn mean<T: Summand>(&self, values: &[T], divisor: f64) -> Result<Array> {
        let (means, nulls) = self
            .fold_values(Sum(values, move |total, count| T::to_f64(total) / (f64::from(count) * divisor)))?;
        Ok(Array::floats(means, nulls))
    }

    /// The least value or, with every bit of `flip` set, the greatest.
    fn extreme(&self, value: &Array, flip: i64) -> Result<Array> {
        Ok(match value.values() {
            Values::I64(values) => {
                let (extremes, nulls) = self.fold(Extreme { values, flip })?;
                Array::exact(value.ty().clone(), extremes, nulls)
            }
            Values::F64(values) => {
                let (extremes, nulls) = self.fold(Extreme { values, flip })?;
                Array::floats(extremes, nulls)
            }
            _ => chosen(value, self.least_row(value, flip)?),
        })
    }

    fn least_row(&self, key: &Array, flip: i64) -> Result<Filled<u32>> {
        match key.values() {
            Values::I64(values) => self.fold(Choose::<_, false>(|row| values[row] ^ flip)),
            Values::F64(values) => self.fold(Choose::<_, false>(|row| f64::key(values[row]) ^ flip)),
            _ => {
                let ids = Groups::sorted(std::slice::from_ref(key), key.len(), self.job)?.ids;
                self.fold(Choose::<_, false>(|row| i64::from(ids[row]) ^ flip))
            }
        }
    }
}
