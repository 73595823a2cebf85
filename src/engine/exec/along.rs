//! Row windows that measure how far apart rows lie: timed aggregates and the recursive mean.

use std::sync::Arc;

use super::Evaluator;
use super::row_window::Choice;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::parallel::{self};
use crate::engine::kernel::{self, Arrangement, Axis, Over, Request, RowFrames, Series, Spans};
use crate::plan::{
    AggregateFunction, Distance, Expr, Extent, Frame, Function, Offset, RangeBound, Ranking, Timed,
};
use crate::table::{Array, NO_ROW, Type};

/// A timed aggregate over each row's frame. A frame by distance stands for all of its stretch of time.
pub(super) fn timed(
    request: &Request,
    time: &Expr,
    frame: &Frame,
    arrangement: &Arc<Arrangement>,
    evaluator: &Evaluator,
) -> Result<Array> {
    let job = &evaluator.context().job;
    let frames = RowFrames::new(arrangement.clone(), frame, job)?;
    let rows = &arrangement.layout(job)?.rows;
    let edge = |bound: &Option<RangeBound>| {
        let moved = match bound.as_ref().and_then(|bound| bound.distance.as_ref()) {
            None => time.clone(),
            Some(Distance::Number(number)) => {
                let ty = time.ty.common(&number.ty).unwrap_or(Type::Float);
                Expr::call(Function::Add, vec![time.clone(), Expr::literal(number.clone())], ty)
            }
            Some(Distance::Time(span)) => {
                let finest = if time.ty.is_time() {
                    Type::Timestamp(span.precision(), None)
                } else {
                    Type::Duration(span.precision())
                };
                Expr::call(
                    Function::Shift(*span),
                    vec![time.clone()],
                    time.ty.common(&finest).unwrap_or(finest),
                )
            }
        };
        Ok::<_, crate::base::error::Error>(if bound.is_some() {
            evaluator.array(&moved)?.take(rows)
        } else {
            Array::of_nulls(&time.ty, rows.len())
        })
    };
    let spans = match &frame.extent {
        Extent::Range { start, end } if request.function == AggregateFunction::Timed(Timed::Mean) => {
            Some(Spans { starts: edge(start)?, ends: edge(end)?, rows: Some(rows) })
        }
        Extent::Rows { .. } | Extent::Groups { .. } | Extent::Range { .. } => None,
    };
    request.compute(Over::Series(&Series { arrangement, frames: &frames, spans }), job)
}

/// The share of the recursive mean that each row keeps, or one share for all. It fades over null rows too.
pub(super) fn kept_shares(
    values: &Array,
    alpha: f64,
    arrangement: &Arc<Arrangement>,
    job: &Job,
) -> Result<Vec<f64>> {
    if values.nulls().is_none() {
        return Ok(vec![1.0 - alpha]);
    }
    let earlier = Choice::shift(&Offset::Rows(-1), true).rows(values, arrangement, job)?;
    let places = Axis::new(&kernel::ranking(Ranking::RowNumber, arrangement, job)?, false);
    let share = |row: usize| match (earlier[row] != NO_ROW)
        .then(|| places.get(row) - places.get(earlier[row] as usize))
    {
        None | Some(1) => 1.0 - alpha,
        Some(apart) => {
            let faded = (1.0 - alpha).powf(apart as f64);
            faded / (faded + alpha)
        }
    };
    Ok(parallel::by_row(values.len(), share))
}
