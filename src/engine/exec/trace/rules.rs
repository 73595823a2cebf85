//! The rule by which each kind of window or group takes its rows, from the same bounds that computed it.

use arrow_buffer::BooleanBuffer;

use super::{Inner, Rule, Tracer};
use crate::base::error::Result;
use crate::base::memory;
use crate::engine::exec::row_window::{Choice, positions_moved};
use crate::engine::exec::time_window::Windows;
use crate::engine::exec::{Context, Evaluator, aggregate, fill, keys, month_ends, stretches};
use crate::engine::kernel::{Nth, RowFrames, Run};
use crate::plan::{
    Aggregate, AggregateFunction, Expr, Extent, Fill, Frame, Offset, Pivot, Ranking, Step, Timed, WindowCall,
    WindowFunction, WindowOutput,
};
use crate::table::{Array, NO_ROW, Table};

/// The rows that a ranking counts: those ahead for `cumcount`, `rank`, `dense_rank` and
/// `percent_rank`, and this one too for `row_number`; its ties too for `cume_dist`; all for `ntile`.
fn counted_by(ranking: Ranking) -> Frame {
    let groups = |end: i64| Frame::of(Extent::Groups { start: None, end: Some(end) });
    match ranking {
        Ranking::RowNumber => Frame::RUNNING,
        Ranking::CumCount => Frame::rows(None, Some(-1)),
        Ranking::Rank | Ranking::DenseRank | Ranking::PercentRank => groups(-1),
        Ranking::CumeDist => groups(0),
        Ranking::Ntile(_) => Frame::rows(None, None),
    }
}

impl Tracer {
    /// Rows that an aggregate's `filter` leaves out are no sources. Rows with a null value are.
    pub fn for_window(call: &WindowCall, input: &Table, context: &Context) -> Result<Self> {
        let context = &context.muted();
        let (evaluator, job) = (Evaluator::new(input, context), &context.job);
        let mut lead_in = None;
        let call = &*month_ends::settled(call, &evaluator)?;
        let arrangement = keys::arrange(&call.by, &call.order, &evaluator)?;
        let first_key = arrangement.order().first().map(|key| key.array.clone());
        let (mut eligible, mut unless_null) = (None, None);
        let mut choose = |value: Array, choices: Vec<Choice>| {
            eligible = value.nulls().filter(|_| choices[0].skips_nulls).map(|nulls| nulls.inner().clone());
            choices.into_iter().map(|choice| (choice.frame, Some(choice.nth))).collect()
        };
        let frames: Vec<(Frame, Option<Nth>)> = match &call.function {
            WindowFunction::Ranking(ranking) => vec![(counted_by(*ranking), None)],
            WindowFunction::Ewm { .. } => vec![(Frame::RUNNING, None)],
            WindowFunction::Framed { aggregate, frame, .. } => {
                eligible = aggregate
                    .filter
                    .as_ref()
                    .map(|filter| evaluator.array(filter))
                    .transpose()?
                    .map(|filter| filter.truths());
                let is_measured = matches!(&frame.extent, Extent::Range { start: Some(start), .. } if start.distance.is_some());
                lead_in = leading_in([aggregate], is_measured, &evaluator)?;
                vec![(frame.clone(), None)]
            }
            WindowFunction::Shift { offset: Offset::Each(counts), .. } => {
                let moved = positions_moved(&evaluator.array(counts)?, &arrangement, &context.job)?;
                let run =
                    |at: u32| if at == NO_ROW { Run::default() } else { Run { start: at, end: at + 1 } };
                let rule = Rule::Windows { runs: crate::base::parallel::map(&moved, run), of_row: None };
                return Ok(Self(Inner::new(arrangement, None, rule, context)?.into()));
            }
            WindowFunction::Shift { value, offset, ignore_nulls, .. } => {
                unless_null = first_key.filter(|_| matches!(offset, Offset::Key(_)));
                choose(evaluator.array(value)?, vec![Choice::shift(offset, *ignore_nulls)])
            }
            WindowFunction::Pick { value, pick, frame, ignore_nulls } => {
                choose(evaluator.array(value)?, vec![Choice::pick(*pick, frame, *ignore_nulls)])
            }
            WindowFunction::Concurrent { end } => {
                let reaches =
                    stretches::intervals(&call.order[0].expr, end, &arrangement, &evaluator)?.reaches(job)?;
                let farthest = memory::collect(reaches.iter().scan(0, |farthest, reach| {
                    *farthest = *reach.max(farthest);
                    Some(*farthest)
                }));
                let peers = memory::collect(arrangement.peers(job)?.iter().copied());
                return Ok(Self(
                    Inner::new(arrangement, None, Rule::Intervals { reaches, farthest, peers }, context)?
                        .into(),
                ));
            }
            WindowFunction::Fill { value, fill: Fill::Linear, .. } => {
                let anchors = evaluator.array(value)?.masked(first_key.as_ref().and_then(Array::nulls));
                unless_null = first_key;
                choose(anchors, vec![Choice::nearest(true), Choice::nearest(false)])
            }
            WindowFunction::Fill { value, fill, .. } => {
                choose(evaluator.array(value)?, vec![Choice::nearest(*fill == Fill::Previous)])
            }
        };
        if let WindowFunction::Fill { value, fill, limit: Some(limit) } = &call.function {
            let near = fill::within_limit(&evaluator.array(value)?, *fill, limit, &arrangement, job)?;
            unless_null = Some(
                unless_null.unwrap_or_else(|| Array::bools(near.inner().clone(), None)).masked(Some(&near)),
            );
        }
        let frames = frames
            .iter()
            .map(|(frame, nth)| Ok((RowFrames::new(arrangement.clone(), frame, &context.job)?, *nth)));
        let rule = Rule::Frames { frames: frames.collect::<Result<_>>()?, unless_null };
        Ok(Self(Inner { lead_in, ..Inner::new(arrangement, eligible, rule, context)? }.into()))
    }

    /// For a time window, a stretch, `agg` or `pivot`, whose sources are all the rows of an output row's
    /// window or group; `None` for other steps. `computed` is the output in question, and `place` its
    /// place among the step's columns.
    pub fn for_step(
        step: &Step,
        (computed, place): (Option<&Expr>, usize),
        input: &Table,
        context: &Context,
    ) -> Result<Option<Self>> {
        let context = &context.muted();
        let (evaluator, job) = (Evaluator::new(input, context), &context.job);
        let (mut lead_in, mut symbols, mut eligible) = (None, None, None);
        let (arrangement, runs, of_row) = match step {
            Step::Stretches(step) => {
                let stretches::Found { arrangement, runs, detail, .. } =
                    stretches::Found::new(step, true, &evaluator)?;
                symbols = detail.filter(|_| step.matching().is_some());
                let labels = step
                    .outputs
                    .is_none()
                    .then(|| arrangement.layout(job)?.label(&runs, |run| run as u32, NO_ROW, job));
                let aggregates = computed.into_iter().flat_map(Expr::aggregates);
                let labelled = step
                    .matching()
                    .zip(symbols.clone())
                    .map(|(matching, symbols)| input.with_column(&matching.column, symbols));
                lead_in = leading_in(
                    aggregates,
                    false,
                    &Evaluator::new(labelled.as_ref().unwrap_or(input), context),
                )?;
                (arrangement, runs, labels.transpose()?)
            }
            Step::TimeWindow(window) => {
                lead_in = leading_in(computed.into_iter().flat_map(Expr::aggregates), true, &evaluator)?;
                let (Windows { found, .. }, arrangement) = Windows::of_rows(window, &evaluator)?;
                let labels = (window.output == WindowOutput::Label)
                    .then(|| found.by_row(arrangement.layout(job)?, job));
                (arrangement, found.runs, labels.transpose()?.map(|(of_row, _)| of_row))
            }
            Step::Aggregate { by, .. } | Step::Pivot(Pivot { by, .. }) => {
                if let (Step::Pivot(pivot), Some(column)) = (step, place.checked_sub(by.len())) {
                    eligible = Some(aggregate::rows_of_pivot_column(pivot, column, &evaluator)?);
                }
                let keys = keys::group_keys(keys::exprs(by), &evaluator)?;
                let arrangement = context.arrange(&keys, Vec::new(), input.rows(), true)?;
                let runs = arrangement
                    .layout(job)?
                    .partitions()
                    .map(|rows| Run::new(rows.start, rows.end))
                    .collect();
                (arrangement, runs, None)
            }
            Step::Derive(_)
            | Step::Select(_)
            | Step::Filter(_)
            | Step::Sort(_)
            | Step::Reverse
            | Step::Head(_)
            | Step::Tail(_)
            | Step::Distinct(_)
            | Step::Top(_)
            | Step::Unpivot(_)
            | Step::Unnest(_)
            | Step::Insert(_)
            | Step::Update { .. }
            | Step::Delete(_) => return Ok(None),
        };
        let inner = Inner::new(arrangement, eligible, Rule::Windows { runs, of_row }, context)?;
        Ok(Some(Self(Inner { lead_in, symbols, ..inner }.into())))
    }
}

/// The rows with a value for the first of these aggregates that looks before its own rows. A mean does
/// so only where those stand for a stretch of time that `is_measured` apart from them.
fn leading_in<'a>(
    aggregates: impl IntoIterator<Item = &'a Aggregate>,
    is_measured: bool,
    evaluator: &Evaluator,
) -> Result<Option<BooleanBuffer>> {
    let looks_back = |call: &&Aggregate| matches!(call.function, AggregateFunction::Timed(timed) if is_measured || timed != Timed::Mean);
    let Some(call) = aggregates.into_iter().find(looks_back) else { return Ok(None) };
    Ok(Some(
        aggregate::request(call, evaluator)?
            .valid
            .unwrap_or_else(|| BooleanBuffer::new_set(evaluator.table().rows())),
    ))
}
