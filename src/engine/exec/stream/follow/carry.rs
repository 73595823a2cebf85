//! What a backward row window carries from one batch to the next: a few rows of each partition, or one
//! row of its totals. The window itself is computed as always, over that and the new rows.

use hashbrown::HashMap;

use super::watermark::places;
use super::windows::{group_ids, longest};
use crate::base::error::Result;
use crate::base::memory;
use crate::engine::exec::{Context, Evaluator, keys, run};
use crate::plan::{
    Aggregate, AggregateFunction, Decay, Distance, Exclude, Expr, ExprKind, Extent, Fill, Frame, Function,
    Named, Offset, Pick, RangeBound, Ranking, SortKey, Step, WindowCall, WindowFunction,
};
use crate::table::{Array, Scalar, Table, Type};

/// After this many halvings, a value's weight is below the last digit of a float.
const HALVINGS: f64 = 70.0;

/// What a window needs of a partition's earlier rows.
pub enum Need {
    /// From the row that is this far from the end, counting only those where the expression is not null.
    Last(usize, Option<Expr>),
    /// Those within this many places of the last, and one more.
    Within(i128),
    First(usize),
    /// The running results of these, which can be taken again of their own results.
    Totals(Vec<(AggregateFunction, Expr)>, Frame),
    All,
}

pub struct Backward {
    pub need: Need,
    /// A row's value depends on the later rows that tie with it.
    pub has_peers: bool,
}

/// `None` if the window can see rows that have not come.
pub fn backward(call: &WindowCall) -> Option<Backward> {
    let is_time = |key: &SortKey| {
        !key.descending && !key.nulls_first && (key.expr.ty.is_number() || key.expr.ty.tick_nanos().is_some())
    };
    let expr = Expr::window(call.clone(), Type::Int);
    if call.order.len() > 1
        || !call.order.iter().all(is_time)
        || expr.children().iter().any(|it| !it.windows().is_empty())
    {
        return None;
    }
    let plain = |need| Some(Backward { need, has_peers: false });
    let one = || vec![(AggregateFunction::Sum, Expr::literal(Scalar::int(1)))];
    match &call.function {
        WindowFunction::Ranking(Ranking::RowNumber) => plain(Need::Totals(one(), Frame::RUNNING)),
        WindowFunction::Ranking(Ranking::CumCount) => plain(Need::Totals(one(), Frame::rows(None, Some(-1)))),
        WindowFunction::Ranking(Ranking::Rank | Ranking::DenseRank)
            if call.order.iter().any(|key| key.expr.ty.is_time()) =>
        {
            plain(Need::All)
        }
        WindowFunction::Shift { offset: Offset::Rows(rows @ ..=0), value, ignore_nulls, .. } => {
            plain(Need::Last(rows.unsigned_abs() as usize, ignore_nulls.then(|| value.clone())))
        }
        WindowFunction::Shift { offset: Offset::Key(distance), .. } if distance.is_negative() => {
            plain(Need::Within(longest(distance)))
        }
        WindowFunction::Fill { value, fill: Fill::Previous, .. } => plain(Need::Last(1, Some(value.clone()))),
        WindowFunction::Ewm { value, decay: Decay::Alpha(alpha), .. } => {
            plain(Need::Last((HALVINGS / -(1.0 - alpha).log2()).ceil() as usize, Some(value.clone())))
        }
        WindowFunction::Ewm { decay: Decay::Halflife(halflife), .. } => {
            plain(Need::Within(halflife.rough_nanos() * HALVINGS as i128))
        }
        WindowFunction::Framed { aggregate, frame, min_values, .. } => {
            let mut found = of_frame(frame, call)?;
            if let Need::Last(rows, _) = &mut found.need {
                *rows += usize::from(aggregate.function.is_timed());
            } else if let (Need::All, Some(totals), true) =
                (&found.need, totals_of(aggregate), is_running(frame) && *min_values <= 1)
            {
                found.need = Need::Totals(totals, frame.clone());
            }
            Some(found)
        }
        WindowFunction::Pick { value, pick, frame, ignore_nulls } => {
            let mut found = of_frame(frame, call)?;
            if matches!(found.need, Need::All) && is_running(frame) {
                found.need = match (pick, ignore_nulls) {
                    (Pick::Last, _) => Need::Last(1, ignore_nulls.then(|| value.clone())),
                    (Pick::Nth(nth), false) => Need::First(*nth as usize),
                    (Pick::Nth(_), true) => Need::All,
                };
            }
            Some(found)
        }
        WindowFunction::Ranking(_)
        | WindowFunction::Shift { .. }
        | WindowFunction::Fill { .. }
        | WindowFunction::Concurrent { .. } => None,
    }
}

fn of_frame(frame: &Frame, call: &WindowCall) -> Option<Backward> {
    let behind = |bound: &RangeBound| bound.distance.as_ref().map_or(0, longest);
    let (need, has_peers) = match &frame.extent {
        Extent::Rows { start, end: Some(..=0) } => {
            (start.map_or(Need::All, |start| Need::Last(start.unsigned_abs() as usize, None)), false)
        }
        // With no order all rows are peers.
        Extent::Range { .. } | Extent::Groups { .. } if call.order.is_empty() => return None,
        Extent::Range { start, end: Some(end) }
            if end.distance.as_ref().is_some_and(Distance::is_negative) || behind(end) <= 1 =>
        {
            (
                start.as_ref().map_or(Need::All, |start| Need::Within(behind(start))),
                end.inclusive && behind(end) <= 1,
            )
        }
        Extent::Groups { end: Some(end @ ..=0), .. } => (Need::All, *end == 0),
        Extent::Rows { .. } | Extent::Range { .. } | Extent::Groups { .. } => return None,
    };
    Some(Backward { need, has_peers })
}

/// Whether a frame holds every earlier row.
fn is_running(frame: &Frame) -> bool {
    let to_peers = Extent::Range { start: None, end: Some(RangeBound::PEERS) };
    frame.exclude == Exclude::NoOthers
        && (frame.extent == to_peers
            || matches!(frame.extent, Extent::Rows { start: None, end: Some(-1..=0) }))
}

fn totals_of(aggregate: &Aggregate) -> Option<Vec<(AggregateFunction, Expr)>> {
    use AggregateFunction::{All, Any, Avg, Count, First, Last, Max, Min, Product, Sum};
    let case = |when: Expr, then: Expr, otherwise: Scalar| Expr {
        ty: then.ty.clone(),
        kind: ExprKind::Case(vec![(when, then)], Expr::literal(otherwise).into()),
    };
    let one = || Expr::literal(Scalar::int(1));
    let mut value = aggregate.arguments.first().cloned().unwrap_or_else(one);
    if let Some(filter) = &aggregate.filter {
        value = case(filter.clone(), value.clone(), Scalar::null(value.ty));
    }
    let is_null = Expr::call(Function::IsNull, vec![value.clone()], Type::Bool);
    let count = (Sum, case(is_null, Expr::literal(Scalar::int(0)), Scalar::int(1)));
    let as_type = |ty: Type| Expr { kind: ExprKind::Cast(value.clone().into(), Default::default()), ty };
    let amount = if value.ty == Type::Bool { as_type(Type::Int) } else { value.clone() };
    let is = |functions: &[AggregateFunction]| functions.contains(&aggregate.function) && !aggregate.distinct;
    if is(&[Count]) {
        Some(vec![count])
    } else if is(&[Sum]) {
        Some(vec![(Sum, amount)])
    } else if is(&[Avg]) && amount.ty.is_number() {
        Some(vec![(Sum, amount), count])
    } else if is(&[Product]) {
        Some(vec![(Product, as_type(Type::Float))])
    } else {
        is(&[Min, Max, Any, All, First, Last]).then(|| vec![(aggregate.function, value.clone())])
    }
}

/// A window's values for a batch, and what to carry on with.
pub struct Carried {
    pub values: Array,
    pub carry: Table,
    /// The rows that should have come before some that were carried.
    pub disordered: usize,
    /// The rows with no order key, which belong at the very end.
    pub unordered: usize,
}

/// Computes `window` for `batch`, which follows the rows that `carry` stands for. Only its first `settled` rows
/// are carried on, and those from `fresh` on are checked for their order.
pub fn compute(
    window: &Expr,
    (call, Backward { need, has_peers }): (&WindowCall, &Backward),
    carry: Option<&Table>,
    (batch, fresh, settled): (&Table, usize, usize),
    context: &Context,
) -> Result<Carried> {
    let (rows, call, window) = match need {
        Need::Totals(totals, frame) => as_totals(window, call, (totals, frame), batch, context)?,
        Need::Last(..) | Need::Within(_) | Need::First(_) | Need::All => {
            let read = batch.named_columns().filter(|(name, _)| window.columns().contains(&&**name));
            (batch.with_columns(read.collect()), call.clone(), window.clone())
        }
    };
    let earlier = carry.map_or(0, Table::rows);
    let all = carry.map_or(Ok(rows.clone()), |carry| carry.followed_by(&rows))?;
    let evaluator = Evaluator::new(&all, context);
    let values = evaluator.array(&window)?.slice(earlier..all.rows());
    let key = |(index, key): (usize, &Expr)| Ok((index.to_string().into(), evaluator.array(key)?.into()));
    let groups =
        group_ids(&all.with_columns(call.by.iter().enumerate().map(key).collect::<Result<_>>()?), context)?;
    let times =
        call.order.first().map(|key| evaluator.array(&key.expr)).transpose()?.map(|times| places(&times));
    let time = |row: usize| times.as_ref().map_or(Some(0), |times| times[row]);
    let (mut disordered, mut unordered, mut lasts) = (0, 0, HashMap::<u32, Option<i128>>::new());
    for row in (0..all.rows()).filter(|_| times.is_some()) {
        let last = lasts.entry(groups[row]).or_default();
        if row < earlier {
            *last = time(row).max(*last);
        } else if row >= earlier + fresh {
            unordered += usize::from(time(row).is_none());
            disordered +=
                usize::from(time(row).is_some() && (time(row) < *last || *has_peers && time(row) == *last));
        }
    }
    let order = keys::arrange(&call.by, &call.order, &evaluator)?;
    let (layout, mut kept) = (order.layout(&context.job)?, Vec::new());
    let counted = if let Need::Last(_, Some(value)) = need { Some(evaluator.array(value)?) } else { None };
    for partition in layout.partitions() {
        let is_carried = |row: &u32| (*row as usize) < earlier + settled && time(*row as usize).is_some();
        let own = memory::collect(layout.rows[partition].iter().copied().filter(is_carried));
        let Some(last) = own.len().checked_sub(1) else { continue };
        let first = match need {
            Need::Last(count, _) => {
                let counts =
                    |at: &usize| counted.as_ref().is_none_or(|values| values.is_valid(own[*at] as usize));
                (0..own.len()).rev().filter(counts).take(*count).last().unwrap_or(last)
            }
            Need::Within(reach) => {
                let start = time(own[last] as usize).map(|latest| latest.saturating_sub(*reach));
                own.partition_point(|row| time(*row as usize) < start).saturating_sub(1)
            }
            Need::First(count) => {
                memory::extend(&mut kept, &own[..last.min(*count)]);
                last
            }
            Need::Totals(..) | Need::All => 0,
        };
        memory::extend(&mut kept, &own[first..]);
    }
    let mut carry = all.take(&kept.into());
    if let Need::Totals(totals, _) = need {
        carry = totalled(&carry, &call, totals, context)?;
    }
    Ok(Carried { values, carry: carry.detached()?, disordered, unordered })
}

/// The batch as keys and values to total, and the window as it is put together from their running results.
fn as_totals(
    window: &Expr,
    call: &WindowCall,
    (totals, frame): (&[(AggregateFunction, Expr)], &Frame),
    batch: &Table,
    context: &Context,
) -> Result<(Table, WindowCall, Expr)> {
    let exprs = call
        .by
        .iter()
        .chain(call.order.iter().map(|key| &key.expr))
        .chain(totals.iter().map(|(_, value)| value));
    let outputs = Vec::from_iter(
        exprs.enumerate().map(|(index, expr)| Named { name: index.to_string(), expr: expr.clone() }),
    );
    let mut columns = outputs.iter().map(|output| Expr::column(&output.name, output.expr.ty.clone()));
    let by = Vec::from_iter(columns.by_ref().take(call.by.len()));
    let order = Vec::from_iter(columns.by_ref().take(call.order.len()).map(SortKey::ascending));
    let values = Vec::from_iter(columns);
    let call_of = |function: AggregateFunction, value: &Expr| WindowCall {
        function: WindowFunction::Framed {
            aggregate: Aggregate::new(function, vec![value.clone()]),
            frame: frame.clone(),
            min_values: 0,
            null_at_null: false,
        },
        by: by.clone(),
        order: order.clone(),
    };
    let running = Vec::from_iter(
        totals
            .iter()
            .zip(&values)
            .map(|((function, _), value)| Expr::window(call_of(*function, value), value.ty.clone())),
    );
    let (own, null_at_null, min_values) =
        if let WindowFunction::Framed { aggregate, null_at_null, min_values, .. } = &call.function {
            (aggregate.function, *null_at_null && !aggregate.arguments.is_empty(), *min_values)
        } else {
            (AggregateFunction::Count, false, 0)
        };
    let (ty, zero) = (window.ty.clone(), Expr::literal(Scalar::int(0)));
    let mut result = match &running[..] {
        [count] if own == AggregateFunction::Count && min_values == 0 => {
            Expr::call(Function::Coalesce, vec![count.clone(), zero], ty.clone())
        }
        [count] if own == AggregateFunction::Count => {
            Expr::call(Function::NullIf, vec![count.clone(), zero], ty.clone())
        }
        [only] => only.clone(),
        _ => Expr::call(Function::Divide, running.clone(), ty.clone()),
    };
    if null_at_null {
        let is_null = match own == AggregateFunction::Count {
            true => Expr::call(
                Function::Equal,
                vec![values[0].clone(), Expr::literal(Scalar::int(0))],
                Type::Bool,
            ),
            false => Expr::call(Function::IsNull, vec![values[0].clone()], Type::Bool),
        };
        result = Expr {
            kind: ExprKind::Case(vec![(is_null, Expr::literal(Scalar::null(ty.clone())))], result.into()),
            ty,
        };
    }
    Ok((run(&Step::Select(outputs), batch, context)?, call_of(totals[0].0, &values[0]), result))
}

/// One row for each partition of `rows`, which are in window order: its keys, its last time and its totals.
fn totalled(
    rows: &Table,
    call: &WindowCall,
    totals: &[(AggregateFunction, Expr)],
    context: &Context,
) -> Result<Table> {
    let mut columns = rows.schema().fields().iter().map(|field| Named {
        name: field.name.to_string(),
        expr: Expr::column(&*field.name, field.ty.clone()),
    });
    let by = Vec::from_iter(columns.by_ref().take(call.by.len()));
    let functions =
        call.order.iter().map(|_| AggregateFunction::Max).chain(totals.iter().map(|(function, _)| *function));
    let total = |(Named { name, expr }, function): (Named, AggregateFunction)| Named {
        name,
        expr: Expr::aggregate(Aggregate::new(function, vec![expr.clone()]), expr.ty),
    };
    if rows.rows() == 0 {
        return Ok(rows.clone());
    }
    run(&Step::Aggregate { by, outputs: columns.zip(functions).map(total).collect() }, rows, context)
}
