//! Computes a row window: a value for each row, from other rows of its partition.

use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::{Evaluator, aggregate, along, fill, keys, month_ends, notes, stretches};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::parallel;
use crate::engine::functions;
use crate::engine::kernel::{self, Arrangement, Axis, Nth, Over, Reach, RowFrames};
use crate::plan::{Decay, Exclude, Extent, Frame, Offset, Pick, RangeBound, WindowCall, WindowFunction};
use crate::table::{Array, NO_ROW, set_at_nulls};

pub fn evaluate(call: &WindowCall, evaluator: &Evaluator) -> Result<Array> {
    let (call, job) = (&*month_ends::settled(call, evaluator)?, &evaluator.context().job);
    let arrangement = keys::arrange(&call.by, &call.order, evaluator)?;
    notes::row_window(call, &arrangement, evaluator)?;
    match &call.function {
        WindowFunction::Ranking(kind) => kernel::ranking(*kind, &arrangement, job),
        WindowFunction::Framed { aggregate, frame, min_values, null_at_null } => {
            let mut request = aggregate::request(aggregate, evaluator)?;
            request.min_values = (*min_values).try_into().unwrap_or(u32::MAX);
            let result = match frame_kind(frame, &arrangement) {
                _ if aggregate.function.is_timed() => {
                    along::timed(&request, &aggregate.arguments[1], frame, &arrangement, evaluator)?
                }
                FrameKind::Running => request.compute(Over::Running(&arrangement), job)?,
                FrameKind::Moving(reach) => request.compute(Over::Moving(&arrangement, reach), job)?,
                FrameKind::Partition if arrangement.in_row_order() || !aggregate.function.follows_order() => {
                    request.compute(Over::Groups(arrangement.groups()), job)?.take(&arrangement.groups().ids)
                }
                FrameKind::Partition | FrameKind::Sliding => {
                    request.compute(Over::Frames(&RowFrames::new(arrangement.clone(), frame, job)?), job)?
                }
            };
            let Some((expr, value)) = aggregate.arguments.first().zip(request.arguments.first()) else {
                return Ok(result);
            };
            notes::nulls(
                expr,
                value,
                if *null_at_null {
                    "the result is null there, and then carries on"
                } else {
                    "frames skip nulls"
                },
                job,
            );
            Ok(result.masked(value.nulls().filter(|_| *null_at_null)))
        }
        WindowFunction::Shift { value, offset, default, ignore_nulls } => {
            let values = evaluator.array(value)?;
            let counts =
                if let Offset::Each(counts) = offset { Some(evaluator.array(counts)?) } else { None };
            let mut rows = match &counts {
                Some(counts) => {
                    let order = &arrangement.layout(job)?.rows;
                    let row = |position: u32| order.get(position as usize).copied().unwrap_or(NO_ROW);
                    parallel::map(&positions_moved(counts, &arrangement, job)?, row)
                }
                None => Choice::shift(offset, *ignore_nulls).rows(&values, &arrangement, job)?,
            };
            if let (Offset::Key(_), Some(key)) = (offset, arrangement.order().first()) {
                set_at_nulls(&mut rows, key.array.nulls(), NO_ROW);
            }
            if let (Offset::Key(distance), None) = (offset, default) {
                notes::unmatched(distance, &rows, &arrangement, job)?;
            }
            let Some(default) = default else { return Ok(values.take(&rows)) };
            let Some(ty) = value.ty.common(&default.ty) else {
                fail!("the default is {}, not {}", default.ty, value.ty)
            };
            let is_counted = |row: usize| counts.as_ref().is_none_or(|counts| counts.is_valid(row));
            let missing =
                BooleanBuffer::collect_bool(rows.len(), |row| rows[row] == NO_ROW && is_counted(row));
            Ok(functions::choose(
                &missing,
                &evaluator.array(default)?.widened(&ty)?,
                &values.take(&rows).widened(&ty)?,
            ))
        }
        WindowFunction::Pick { value, pick, frame, ignore_nulls } => {
            let values = evaluator.array(value)?;
            Ok(values.take(&Choice::pick(*pick, frame, *ignore_nulls).rows(&values, &arrangement, job)?))
        }
        WindowFunction::Ewm { value, decay, recursive } => {
            let values = evaluator.array(value)?;
            notes::nulls(value, &values, "the result is null there, and weights go on fading", job);
            ewm(&values, decay, *recursive, &arrangement, job)
        }
        WindowFunction::Fill { value, fill: how, limit } => {
            let values = evaluator.array(value)?;
            let near =
                limit.as_ref().map(|limit| fill::within_limit(&values, *how, limit, &arrangement, job));
            Ok(fill::fill(&values, *how, &arrangement, job)?.masked(near.transpose()?.as_ref()))
        }
        WindowFunction::Concurrent { end } => {
            stretches::intervals(&call.order[0].expr, end, &arrangement, evaluator)?
                .concurrent(&arrangement.order()[0].array, job)
        }
    }
}

/// For each row, the position that lies its own count of rows away in its partition, or [`NO_ROW`].
pub(super) fn positions_moved(counts: &Array, arrangement: &Arrangement, job: &Job) -> Result<Vec<u32>> {
    let (positions, order, steps) =
        (arrangement.positions(job)?, &arrangement.layout(job)?.rows, counts.to_i128());
    let groups = &arrangement.groups().ids;
    Ok(parallel::by_row(counts.len(), |row| {
        let moved = u32::try_from(steps[row].saturating_add(positions[row].into())).ok();
        let is_inside =
            |at: &u32| order.get(*at as usize).is_some_and(|other| groups[*other as usize] == groups[row]);
        moved.filter(|at| counts.is_valid(row) && is_inside(at)).unwrap_or(NO_ROW)
    }))
}

enum FrameKind {
    Running,
    Moving(Reach),
    Partition,
    Sliding,
}

/// Recognises the frames that need no bounds.
fn frame_kind(frame: &Frame, arrangement: &Arrangement) -> FrameKind {
    let to_peers = match &frame.extent {
        _ if frame.exclude != Exclude::NoOthers => return FrameKind::Sliding,
        Extent::Rows { start: None, end: Some(0) } => return FrameKind::Running,
        &Extent::Rows { start: Some(first), end: Some(last) }
            if (Reach { first, last }).suits(arrangement) =>
        {
            return FrameKind::Moving(Reach { first, last });
        }
        extent if extent.is_unbounded() => return FrameKind::Partition,
        Extent::Groups { start: None, end: Some(0) } => true,
        Extent::Range { start: None, end: Some(end) } => end.distance.is_none() && end.inclusive,
        Extent::Rows { .. } | Extent::Groups { .. } | Extent::Range { .. } => false,
    };
    match (to_peers, arrangement.order().is_empty(), arrangement.ties()) {
        (true, true, _) => FrameKind::Partition,
        (true, _, 0) => FrameKind::Running,
        _ => FrameKind::Sliding,
    }
}

/// A function whose value is that of one row in a frame.
pub(super) struct Choice {
    pub frame: Frame,
    pub nth: Nth,
    pub skips_nulls: bool,
}

impl Choice {
    pub fn shift(offset: &Offset, skips_nulls: bool) -> Self {
        let (frame, nth) = match offset {
            &Offset::Rows(by) if !skips_nulls || by == 0 => {
                return Self {
                    frame: Frame::rows(Some(by), Some(by)),
                    nth: Nth::FromStart(0),
                    skips_nulls: false,
                };
            }
            &Offset::Rows(by) if by < 0 => (Frame::rows(None, Some(-1)), Nth::FromEnd(by.unsigned_abs() - 1)),
            &Offset::Rows(by) => (Frame::rows(Some(1), None), Nth::FromStart(by.unsigned_abs() - 1)),
            // No one frame holds for all rows, so `positions_moved` chooses.
            Offset::Each(_) => (Frame::rows(None, None), Nth::FromStart(0)),
            Offset::Key(distance) => {
                let bound = Some(RangeBound { distance: Some(distance.clone()), inclusive: true });
                let frame = Frame::of(Extent::Range { start: bound.clone(), end: bound });
                (frame, if distance.is_negative() { Nth::FromEnd(0) } else { Nth::FromStart(0) })
            }
        };
        Self { frame, nth, skips_nulls }
    }

    pub fn pick(pick: Pick, frame: &Frame, skips_nulls: bool) -> Self {
        let nth = match pick {
            Pick::Nth(nth) => Nth::FromStart(nth.saturating_sub(1)),
            Pick::Last => Nth::FromEnd(0),
        };
        Self { frame: frame.clone(), nth, skips_nulls }
    }

    /// The nearest value at or before each row, or at or after it.
    pub fn nearest(earlier: bool) -> Self {
        match earlier {
            true => Self::pick(Pick::Last, &Frame::RUNNING, true),
            false => Self::pick(Pick::Nth(1), &Frame::rows(Some(0), None), true),
        }
    }

    /// The chosen row for each row, or [`NO_ROW`].
    pub fn rows(&self, values: &Array, arrangement: &Arc<Arrangement>, job: &Job) -> Result<Vec<u32>> {
        let valid = values.nulls().filter(|_| self.skips_nulls).map(NullBuffer::inner);
        kernel::pick(arrangement, &self.frame, self.nth, valid, job)
    }
}

fn ewm(
    values: &Array,
    decay: &Decay,
    recursive: bool,
    arrangement: &Arc<Arrangement>,
    job: &Job,
) -> Result<Array> {
    let mean = if recursive { kernel::recursive_mean } else { kernel::ewm };
    let halflife = match decay {
        Decay::Alpha(alpha) if recursive => {
            return mean(values, &along::kept_shares(values, *alpha, arrangement, job)?, arrangement, job);
        }
        Decay::Alpha(alpha) => return mean(values, &[1.0 - alpha], arrangement, job),
        Decay::Halflife(halflife) => halflife,
    };
    let Some((key, tick)) =
        arrangement.order().first().and_then(|key| Some((&key.array, key.array.ty().tick_nanos()?)))
    else {
        fail!("a half-life of `{halflife}` needs a date or a timestamp to order by");
    };
    // A row with no time has no age, so it has no weight either.
    let values = values.masked(key.nulls());
    let (times, ticks) = (Axis::new(key, false), halflife.rough_nanos() as f64 / tick as f64);
    let earlier = Choice::shift(&Offset::Rows(-1), recursive).rows(&values, arrangement, job)?;
    let decay = |row: usize, earlier: u32| match earlier != NO_ROW
        && key.is_valid(row)
        && key.is_valid(earlier as usize)
    {
        true => (-(times.get(row).abs_diff(times.get(earlier as usize)) as f64) / ticks)
            .exp2()
            .max(f64::MIN_POSITIVE),
        false => 1.0,
    };
    mean(&values, &parallel::by_row(earlier.len(), |row| decay(row, earlier[row])), arrangement, job)
}
