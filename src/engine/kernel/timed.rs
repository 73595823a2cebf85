//! The aggregates that weigh values by time: `twa`, `increase` and `rate`.
//!
//! The rows with a value are laid end to end in time order. Each then has one amount, its step from the
//! row before or the area under it up to the next, and a frame's answer is a sum of those and its edges.

use std::ops::{Range, Sub};

use arrow_buffer::NullBuffer;

use super::aggregate::{Over, Request};
use super::arrangement::Arrangement;
use super::frames::{Frames, Ranges, Run};
use super::output::set_rows;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, pieces};
use crate::base::time::NANOS_PER_SECOND;
use crate::plan::{AggregateFunction, Timed};
use crate::table::{Array, Type, Values, pow10};

/// Frames over an arrangement whose first order key is the time.
pub struct Series<'a> {
    pub arrangement: &'a Arrangement,
    pub frames: &'a dyn Frames,
    /// Without these, a frame lasts from its first value to its last.
    pub spans: Option<Spans<'a>>,
}

/// The stretch of time that each frame stands for. At a null bound it ends with its own rows.
pub struct Spans<'a> {
    pub starts: Array,
    pub ends: Array,
    /// A row of each frame's partition, where a frame can be empty.
    pub rows: Option<&'a [u32]>,
}

/// The rows that count, in order. An *index* is a place among them.
struct Points {
    values: Array,
    times: Array,
    /// For each position, the index of the first point at or after it, unless that is the position itself.
    indices: Option<Vec<u32>>,
    /// Whether each point, and the end of them all, follows one of its own partition.
    follows: Vec<bool>,
}

impl Points {
    fn new(request: &Request, arrangement: &Arrangement, job: &Job) -> Result<Self> {
        let layout = arrangement.layout(job)?;
        let (values, times) =
            (arrangement.by_position(&request.arguments[0], job)?, arrangement.first_key(job)?);
        let mut points = Self { values, times: times.clone(), indices: None, follows: Vec::new() };
        if let Some(valid) = &request.valid {
            let valid = Array::bools(valid.clone(), None).take(&layout.rows).truths();
            let (kept, mut index) = (set_rows(&valid, job)?, 0);
            let indices = valid.iter().chain([false]).map(|counts| {
                index += u32::from(counts);
                index - u32::from(counts)
            });
            points.indices = Some(memory::collect(indices));
            (points.values, points.times) = (points.values.take(&kept), times.take(&kept));
        }
        let mut follows = memory::filled(true, points.values.len() + 1);
        layout.starts.iter().for_each(|start| follows[points.index(*start)] = false);
        Ok(Self { follows, ..points })
    }

    #[inline]
    fn index(&self, position: u32) -> usize {
        self.indices.as_ref().map_or(position, |indices| indices[position as usize]) as usize
    }

    /// A fall is a reset, and counts the new value.
    fn steps(&self) -> Array {
        fn of<T: Copy + Default + PartialOrd + Sub<Output = T> + Send + Sync>(
            values: &[T],
            follows: &[bool],
        ) -> Vec<T> {
            parallel::by_row(values.len(), |index| match follows[index] {
                false => T::default(),
                true if values[index] < values[index - 1] => values[index],
                true => values[index] - values[index - 1],
            })
        }
        let (ty, follows) = (self.values.ty().clone(), &self.follows);
        let is_narrow = |(least, greatest): (i128, i128)| greatest - least <= i64::MAX.into();
        match self.values.values() {
            Values::F64(values) => Array::floats(of(values, follows), None),
            Values::I64(values) if self.values.exact_range().is_none_or(is_narrow) => {
                Array::exact(ty, of(values, follows), None)
            }
            _ => Array::wide(ty, of(&self.values.to_i128(), follows), None),
        }
    }
}

/// Times as floats, counted from the first so that they keep their digits.
struct Clock {
    ty: Type,
    origin: i128,
}

impl Clock {
    fn new(times: &Array, spans: Option<&Spans>) -> Result<Self> {
        let bounds = spans.into_iter().flat_map(|spans| [spans.starts.ty(), spans.ends.ty()]);
        let ty = bounds.fold(times.ty().clone(), |ty, other| ty.common(other).unwrap_or(ty));
        Ok(Self {
            origin: times.slice(0..times.len().min(1)).widened(&ty)?.exact_range().unwrap_or_default().0,
            ty,
        })
    }

    fn read(&self, times: &Array) -> Result<Vec<f64>> {
        let times = times.widened(&self.ty)?;
        let is_near = |(least, greatest): (i128, i128)| {
            least.max(self.origin).max(greatest) - least.min(self.origin) <= i64::MAX.into()
        };
        Ok(match (times.values(), i64::try_from(self.origin)) {
            (Values::F64(values), _) => parallel::map(values, |time| time),
            (Values::I64(ticks), Ok(origin)) if times.exact_range().is_none_or(is_near) => {
                parallel::map(ticks, |ticks| ticks.wrapping_sub(origin) as f64)
            }
            _ => parallel::map(&times.to_i128(), |ticks| ticks.saturating_sub(self.origin) as f64),
        })
    }

    /// A plain number counts seconds.
    fn ticks_per_second(&self) -> f64 {
        let of_number = pow10(self.ty.scale().unwrap_or(0)) as f64;
        self.ty.tick_nanos().map_or(of_number, |tick| NANOS_PER_SECOND as f64 / tick as f64)
    }
}

fn totals(amounts: Array, runs: &[Run], job: &Job) -> Result<Array> {
    let rows = parallel::by_row(amounts.len(), |index| index as u32);
    Request::new(AggregateFunction::Sum, vec![amounts], None)
        .compute(Over::Frames(&Ranges { rows: &rows, runs }), job)
}

/// `None` is null.
fn floats(len: usize, value: impl Fn(usize) -> Option<f64> + Sync) -> Array {
    let values = parallel::by_row(len, value);
    let known = parallel::bits_by_row(len, |index| values[index].is_some());
    Array::floats(parallel::map(&values, Option::unwrap_or_default), Some(NullBuffer::new(known)))
}

impl Series<'_> {
    pub(super) fn compute(&self, timed: Timed, request: &Request, job: &Job) -> Result<Array> {
        let points = Points::new(request, self.arrangement, job)?;
        let runs = pieces(self.frames.count(), job.grain()).par_try(|frames| {
            let mut runs = Vec::new();
            self.frames.runs(frames, &mut runs);
            runs.iter_mut().for_each(|run| *run = Run::new(points.index(run.start), points.index(run.end)));
            job.check().map(|()| runs)
        })?;
        let runs = parallel::concat(&runs);
        let result = match timed {
            Timed::Mean => self.mean(&points, &runs, job)?,
            Timed::Increase => totals(points.steps(), &runs, job)?,
            Timed::Rate => {
                let (clock, increases) =
                    (Clock::new(&points.times, None)?, totals(points.steps(), &runs, job)?.to_f64());
                let (times, second) = (clock.read(&points.times)?, clock.ticks_per_second());
                floats(runs.len(), |frame| {
                    let Range { start, end } = Some(runs[frame].range()).filter(|run| !run.is_empty())?;
                    let ticks = times[end - 1] - times[start - usize::from(points.follows[start])];
                    (ticks > 0.0).then(|| increases[frame] / (ticks / second))
                })
            }
        };
        let enough = parallel::bits_by_row(runs.len(), |frame| runs[frame].size() >= request.min_values);
        let result = result.masked(Some(&NullBuffer::new(enough)));
        Ok(if self.frames.scatters() { result.take(&self.arrangement.positions(job)?) } else { result })
    }

    fn mean(&self, points: &Points, runs: &[Run], job: &Job) -> Result<Array> {
        let clock = Clock::new(&points.times, self.spans.as_ref())?;
        let (times, values, follows) = (clock.read(&points.times)?, points.values.to_f64(), &points.follows);
        // Not even an infinity weighs anything in no time.
        let area =
            |index: usize, from: f64, to: f64| if to > from { values[index] * (to - from) } else { 0.0 };
        let areas = parallel::by_row(times.len(), |index| {
            area(index, times[index], times[index + usize::from(follows[index + 1])])
        });
        let all_but_last = |run: Run| Run::new(run.start as usize, (run.end as usize).saturating_sub(1));
        let inside = totals(Array::floats(areas, None), &parallel::map(runs, all_but_last), job)?.to_f64();
        let bounds = self
            .spans
            .as_ref()
            .map(|spans| clock.read(&spans.starts).and_then(|starts| Ok([starts, clock.read(&spans.ends)?])));
        let (bounds, partitions) = (bounds.transpose()?, self.partitions(points, job)?);
        let bound = |side: usize, frame: usize| {
            let (spans, bounds) = self.spans.as_ref().zip(bounds.as_ref())?;
            [&spans.starts, &spans.ends][side].is_valid(frame).then(|| bounds[side][frame])
        };
        let carried = |frame: usize| {
            let (row, start) = (self.spans.as_ref()?.rows?[frame], bound(0, frame)?);
            let partition = partitions[*self.arrangement.groups().ids.get(row as usize)? as usize].range();
            let after = partition.start + times[partition].partition_point(|time| *time <= start);
            follows[after].then(|| values[after - 1])
        };
        Ok(floats(runs.len(), |frame| {
            let (first, end) = (runs[frame].start as usize, runs[frame].end as usize);
            if first == end {
                return carried(frame);
            }
            let (mut from, mut to) = (times[first], times[end - 1]);
            let mut total = if end - first > 1 { inside[frame] } else { 0.0 };
            if let Some(start) = bound(0, frame).filter(|_| follows[first]) {
                from = start.max(times[first - 1]).min(from);
                total += area(first - 1, from, times[first]);
            }
            if let Some(stop) = bound(1, frame).filter(|_| follows[end]) {
                to = stop.min(times[end]).max(to);
                total += area(end - 1, times[end - 1], to);
            }
            Some(if to > from { total / (to - from) } else { values[end - 1] })
        }))
    }

    /// The points of each group id.
    fn partitions(&self, points: &Points, job: &Job) -> Result<Vec<Run>> {
        let of_points = |run: Run| Run::new(points.index(run.start), points.index(run.end));
        Ok(parallel::map(&self.arrangement.runs_by_group(job)?, of_points))
    }
}
