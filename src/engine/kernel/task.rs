//! Runs a fold over whichever sets of rows were asked for, and picks the fold for sums and extremes.

use super::aggregate::{Over, Request};
use super::arrangement::Arrangement;
use super::bounds::RowFrames;
use super::fold::{Fold, Folding};
use super::frames::{self, Frames, Ranges};
use super::groups::Groups;
use super::holistic::Distinct;
use super::keys::SortColumn;
use super::moving::Reach;
use super::output::Filled;
use super::states::{Choose, Count, Extreme, ExtremeText, Ordered, Sum, Summand};
use super::timed::Series;
use super::twofold::{Pair, Twofold, rounded};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::plan::{AggregateFunction, Frame};
use crate::table::{Array, MAX_DIGITS, MAX_EXACT, NO_ROW, Type, Values, pow10, set_at_nulls};
use arrow_buffer::{BooleanBuffer, i256};
use bytemuck::Pod;

/// Gives `compute` a frame for each group id, with the group's rows in this order.
pub(super) fn with_groups<T>(
    groups: &Groups,
    order: Vec<SortColumn>,
    job: &Job,
    compute: impl FnOnce(&Arrangement, &dyn Frames) -> Result<T>,
) -> Result<T> {
    let arrangement = Arrangement::new(groups.clone(), order, job)?;
    compute(
        &arrangement,
        &Ranges { rows: &arrangement.layout(job)?.rows, runs: &arrangement.runs_by_group(job)? },
    )
}

pub(super) fn chosen(values: &Array, (mut rows, nulls): Filled<u32>) -> Array {
    set_at_nulls(&mut rows, nulls.as_ref(), NO_ROW);
    values.take(&rows)
}

pub(super) struct Task<'a> {
    pub request: &'a Request,
    pub over: Over<'a>,
    pub job: &'a Job,
}

impl Task<'_> {
    pub fn valid(&self) -> Option<&BooleanBuffer> {
        self.request.valid.as_ref()
    }

    fn folding<F: Fold>(&self, fold: F) -> Folding<'_, F> {
        Folding { fold, valid: self.valid(), min_values: self.request.min_values }
    }

    /// For a fold on which `distinct` has no effect.
    pub fn fold<F: Fold>(&self, fold: F) -> Result<Filled<F::Out>> {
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

    pub fn distinct_values(&self) -> Result<Option<Groups>> {
        let is_joined = self.request.function == AggregateFunction::StringAgg;
        let arguments = if is_joined { &self.request.arguments[..1] } else { &self.request.arguments };
        let first = arguments.first().filter(|_| self.request.distinct);
        first.map(|first| Groups::new(arguments, first.len(), self.job)).transpose()
    }

    /// Spells out the sets of rows as frames, for aggregates that need the values themselves.
    pub fn with_frames<T>(&self, compute: impl FnOnce(&dyn Frames) -> Result<T>) -> Result<T> {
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

    pub fn count(&self) -> Result<Array> {
        let (counts, nulls) = self.fold_values(Count)?;
        Ok(Array::exact(Type::Int, counts, nulls))
    }

    /// The sum or the mean, in the narrowest integers that the column's range proves safe.
    pub fn sum(&self, value: &Array, ty: Type) -> Result<Array> {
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

    pub fn twofold<Out: Pod + Send>(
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
    pub fn extreme(&self, value: &Array, flip: i64) -> Result<Array> {
        Ok(match value.values() {
            Values::I64(values) => {
                let (extremes, nulls) = self.fold(Extreme { values, flip })?;
                Array::exact(value.ty().clone(), extremes, nulls)
            }
            Values::F64(values) => {
                let (extremes, nulls) = self.fold(Extreme { values, flip })?;
                Array::floats(extremes, nulls)
            }
            // Comparing the rows is quicker than putting that many strings in order.
            Values::Text(codes, dictionary)
                if let Over::Groups(groups) = self.over
                    && dictionary.len() > codes.len() / 8 =>
            {
                let fold = ExtremeText { codes, dictionary, is_greatest: flip != 0 };
                chosen(value, self.folding(fold).by_group(groups, self.job)?)
            }
            _ => chosen(value, self.least_row(value, flip)?),
        })
    }

    pub fn least_row(&self, key: &Array, flip: i64) -> Result<Filled<u32>> {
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
