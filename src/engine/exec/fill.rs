//! Gives a null the value before it, the one after it, or one on the line between them.

use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::row_window::Choice;
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::parallel::{self, PIECE};
use crate::engine::kernel::{self, Arrangement, Axis, Ruler};
use crate::plan::{Fill, Frame, Offset, Pick, Ranking};
use crate::table::{Array, NO_ROW, Type};

pub(super) fn fill(values: &Array, how: Fill, arrangement: &Arc<Arrangement>, job: &Job) -> Result<Array> {
    let nearest = |values: &Array, earlier: bool| Choice::nearest(earlier).rows(values, arrangement, job);
    if how != Fill::Linear {
        return if values.nulls().is_none() {
            Ok(values.clone())
        } else {
            Ok(values.take(&nearest(values, how == Fill::Previous)?))
        };
    }
    let values = if values.ty().is_number() { &values.widened(&Type::Float)? } else { values };
    let Some(nulls) = values.nulls() else { return Ok(values.clone()) };
    let places = match arrangement.order().first() {
        Some(key) => key.array.clone(),
        None => kernel::ranking(Ranking::RowNumber, arrangement, job)?,
    };
    let anchors = values.masked(places.nulls());
    let (before, after) = (nearest(&anchors, true)?, nearest(&anchors, false)?);
    let (axis, floats) = (Axis::new(&places, false), (*places.ty() == Type::Float).then(|| places.to_f64()));
    let between = |from: usize, to: usize| {
        floats
            .as_ref()
            .map_or_else(|| (axis.get(to) - axis.get(from)) as f64, |floats| floats[to] - floats[from])
    };
    // For each missing value: its neighbours, and how far along it lies between them.
    let gap = |row: usize| {
        let inside =
            nulls.is_null(row) && places.is_valid(row) && before[row] != NO_ROW && after[row] != NO_ROW;
        let (low, high) = (before[row] as usize, after[row] as usize);
        inside.then(|| {
            (low, high, if between(low, high) == 0.0 { 0.0 } else { between(low, row) / between(low, high) })
        })
    };
    let known = BooleanBuffer::collect_bool(values.len(), |row| nulls.is_valid(row) || gap(row).is_some());
    let known = Some(NullBuffer::new(known));
    Ok(if *values.ty() == Type::Float {
        let values = values.to_f64();
        let value = |row: usize| {
            gap(row)
                .map_or(values[row], |(low, high, part)| values[low] + (values[high] - values[low]) * part)
        };
        Array::floats(parallel::by_row(values.len(), value), known)
    } else {
        let (ty, values) = (values.ty().clone(), values.to_i128());
        let value = |row: usize| {
            gap(row).map_or(values[row], |(low, high, part)| {
                values[low] + ((values[high] - values[low]) as f64 * part).round() as i128
            })
        };
        Array::wide(ty, parallel::by_row(values.len(), value), known)
    })
}

/// The rows that have a value, or lie within `limit` of the one that would fill them.
pub(super) fn within_limit(
    values: &Array,
    fill: Fill,
    limit: &Offset,
    arrangement: &Arc<Arrangement>,
    job: &Job,
) -> Result<NullBuffer> {
    let earlier = fill != Fill::Next;
    let distance = match limit {
        Offset::Key(distance) => distance,
        Offset::Each(_) => fail!("a limit is the same for every row"),
        Offset::Rows(rows) => {
            let frame =
                if earlier { Frame::rows(Some(-rows), Some(0)) } else { Frame::rows(Some(0), Some(*rows)) };
            let found = Choice::pick(Pick::Last, &frame, true).rows(values, arrangement, job)?;
            return Ok(parallel::bits_by_row(found.len(), |row| found[row] != NO_ROW).into());
        }
    };
    let (key, anchors) = (&arrangement.order()[0], Choice::nearest(earlier).rows(values, arrangement, job)?);
    let ruler = Ruler::new(
        key.array.ty(),
        &if earlier { distance.reversed() } else { distance.clone() },
        key.descending,
    )?;
    let (axis, anchors) = (&Axis::new(&key.array, key.descending), &anchors);
    let near = parallel::collect(anchors.len(), PIECE, |rows| {
        let mut ruler = ruler.clone();
        rows.map(move |row| {
            let anchor = anchors[row] as usize;
            if anchor == row
                || anchors[row] == NO_ROW
                || !key.array.is_valid(row)
                || !key.array.is_valid(anchor)
            {
                return anchor == row;
            }
            (axis.get(anchor) >= ruler.target(axis.get(row), !earlier)) == earlier
        })
    });
    Ok(parallel::bits_by_row(near.len(), |row| near[row]).into())
}
