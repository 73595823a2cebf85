//! The notes that tell the user when the data touched an edge of the rules.

use super::Evaluator;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::notes::About;
use crate::base::words::{count, count_with, excerpt};
use crate::engine::kernel::{Arrangement, Axis};
use crate::functions::calendar::{ISO_YEAR, WEEK, YEAR};
use crate::plan::{
    Decay, Distance, Expr, ExprKind, Extent, Fill, Function, Offset, Ranking, WindowCall, WindowFunction,
};
use crate::table::{Array, Column, NO_ROW, Scalar, Table, Type, Value, Values};

const BACKWARDS: &str = ", which is newest first here: `reverse` the rows before this";

pub(super) fn label(expr: &Expr) -> String {
    match expr.columns()[..] {
        [name] => format!("`{name}`"),
        _ => "the expression".into(),
    }
}

/// Whether rows that tie on the order keys get different answers, by their row order.
fn goes_row_by_row(function: &WindowFunction) -> bool {
    let counts_rows =
        |extent: &Extent| matches!(extent, Extent::Rows { start, end } if start.is_some() || end.is_some());
    match function {
        WindowFunction::Ranking(kind) => {
            matches!(kind, Ranking::RowNumber | Ranking::CumCount | Ranking::Ntile(_))
        }
        WindowFunction::Shift { offset, .. } => !matches!(offset, Offset::Key(_)),
        WindowFunction::Framed { aggregate, frame, .. } => {
            counts_rows(&frame.extent) || aggregate.function.follows_order()
        }
        WindowFunction::Fill { fill, .. } => *fill != Fill::Linear,
        WindowFunction::Pick { .. } | WindowFunction::Ewm { .. } => true,
        WindowFunction::Concurrent { .. } => false,
    }
}

/// Whether it takes rows by their distance along the order key.
fn measures(function: &WindowFunction) -> bool {
    match function {
        WindowFunction::Framed { frame, .. } | WindowFunction::Pick { frame, .. } => {
            matches!(&frame.extent, Extent::Range { start, end } if start.iter().chain(end).any(|bound| bound.distance.is_some()))
        }
        WindowFunction::Shift { offset, .. } => matches!(offset, Offset::Key(_)),
        WindowFunction::Ewm { decay, .. } => matches!(decay, Decay::Halflife(_)),
        WindowFunction::Fill { fill, .. } => *fill == Fill::Linear,
        WindowFunction::Concurrent { .. } => true,
        WindowFunction::Ranking(_) => false,
    }
}

pub(super) fn row_window(call: &WindowCall, arrangement: &Arrangement, evaluator: &Evaluator) -> Result<()> {
    let job = &evaluator.context().job;
    let keys = || call.order.iter().map(|key| label(&key.expr)).collect::<Vec<_>>().join(", ");
    let ties = || {
        format!("{} with an earlier one on {}", count_with(arrangement.ties(), "row", "ties", "tie"), keys())
    };
    let ends_at_peers = |extent: &Extent| matches!(extent, Extent::Range { start: None, end: Some(end) } if end.distance.is_none());
    match &call.function {
        function if call.order.is_empty() && goes_row_by_row(function) => {
            newest_first(evaluator.table(), job)?
        }
        _ if arrangement.ties() == 0 => {}
        function if goes_row_by_row(function) => {
            let first = &arrangement.order()[0];
            let advice = if !first.descending && runs_backwards(&first.array.clone().into())? {
                BACKWARDS
            } else {
                ""
            };
            job.note_fact(format!("{}; ties go in row order{advice}", ties()), &[]);
        }
        WindowFunction::Framed { frame, .. } if ends_at_peers(&frame.extent) => {
            job.note_fact(
                format!("{}; ties share one value (`rows unbounded preceding` goes row by row)", ties()),
                &[],
            );
        }
        WindowFunction::Ranking(_)
        | WindowFunction::Shift { .. }
        | WindowFunction::Framed { .. }
        | WindowFunction::Pick { .. }
        | WindowFunction::Ewm { .. }
        | WindowFunction::Fill { .. }
        | WindowFunction::Concurrent { .. } => {}
    }
    for (key, column) in call.order.iter().zip(arrangement.order()) {
        let sorts = if key.nulls_first { "null sorts first" } else { "null sorts last" };
        nulls(
            &key.expr,
            &column.array,
            if measures(&call.function) { "no other row is at any distance from null" } else { sorts },
            job,
        );
    }
    for key in call.by.iter().filter(|key| key.as_column().is_some()) {
        nulls(key, &evaluator.array(key)?, "null is a partition of its own", job);
    }
    Ok(())
}

pub(super) fn nulls(expr: &Expr, array: &Array, consequence: &str, job: &Job) {
    if array.null_count() > 0 {
        let text = format!("{} is null in {}; {consequence}", label(expr), count(array.null_count(), "row"));
        job.note_fact(text, &expr.columns());
    }
}

/// Whether a column is of times that fall from the first row to the last.
fn runs_backwards(column: &Column) -> Result<bool> {
    let falls = |times: &Array| {
        let axis = Axis::new(times, false);
        let values = || (0..times.len()).filter(|row| times.is_valid(*row)).map(|row| axis.get(row));
        values().is_sorted_by(|a, b| a >= b) && values().next() > values().next_back()
    };
    let rows = column.len();
    let sample: Vec<u32> = (0..16).filter(|_| rows > 1).map(|part| ((rows - 1) * part / 15) as u32).collect();
    Ok(column.ty().is_time() && falls(&column.take(&sample)?) && falls(&column.array()?))
}

/// For a step that follows the row order, when the table's first time column runs backwards.
pub(super) fn newest_first(table: &Table, job: &Job) -> Result<()> {
    if let Some((name, column)) = table.named_columns().find(|(_, column)| column.ty().is_time())
        && runs_backwards(&column)?
    {
        let rows = count(table.rows(), "row");
        job.note_fact(format!("the {rows} run newest first by `{name}`, and this follows the row order; `reverse` starts with the oldest"), &[]);
    }
    Ok(())
}

/// For a time window's `first` and `last`, which would take the wrong end of a day.
pub(super) fn ties_newest_first(name: &str, arrangement: &Arrangement, job: &Job) -> Result<()> {
    if arrangement.ties() > 0 && runs_backwards(&arrangement.order()[0].array.clone().into())? {
        let rows = count_with(arrangement.ties(), "row", "ties", "tie");
        job.note(format!("{rows} with an earlier one on `{name}`; ties go in row order{BACKWARDS}"));
    }
    Ok(())
}

/// For `offset DURATION`, when rows lack a match for some other reason than being near the edge.
pub(super) fn unmatched(
    distance: &Distance,
    matches: &[u32],
    arrangement: &Arrangement,
    job: &Job,
) -> Result<()> {
    let (layout, key) = (arrangement.layout(job)?, &arrangement.order()[0].array);
    let has_hole = |rows: &[u32]| {
        let found = rows
            .iter()
            .filter(|row| key.is_valid(**row as usize))
            .map(|row| matches[*row as usize] != NO_ROW);
        if distance.is_negative() { !found.is_sorted() } else { !found.rev().is_sorted() }
    };
    if layout.partitions().any(|partition| has_hole(&layout.rows[partition])) {
        let rows = count_with(matches.iter().filter(|row| **row == NO_ROW).count(), "row", "has", "have");
        let (size, side) = if distance.is_negative() {
            (distance.reversed(), "before")
        } else {
            (distance.clone(), "after")
        };
        job.note_fact(
            format!("{rows} no row exactly {size} {side}; a `window` first gives regular times"),
            &[],
        );
    }
    Ok(())
}

/// For an operator whose use here is valid, and yet seldom meant.
pub(super) fn operator(expr: &Expr, table: &Table, job: &Job) -> Result<()> {
    let ExprKind::Call(function, operands) = &expr.kind else { return Ok(()) };
    let [a, b] = &operands[..] else { return Ok(()) };
    let column = |expr: &Expr| expr.as_column().map(|name| table.column(name)?.array()).transpose();
    match (function, &b.kind) {
        (Function::Add | Function::Subtract, ExprKind::Column(_)) if expr.ty.is_number() => {
            let (Some(left), Some(right)) = (column(a)?, column(b)?) else { return Ok(()) };
            if left.nulls().is_none() && right.nulls().is_none() {
                return Ok(());
            }
            // As with a bank's columns for money in and money out.
            let alone = |one: &Array, other: &Array| (&one.validity() & &!&other.validity()).count_set_bits();
            let pair = format!("{} and {}", label(a), label(b));
            job.note_about(
                (pair.clone(), About::nulls(expr.columns())),
                [alone(&left, &right), alone(&right, &left)],
                move |[left, right]| {
                    let rows = count_with(left + right, "row", "has", "have");
                    (left > 0 && right > 0).then(|| {
                        format!(
                            "{rows} only one of {pair}, which gives null; `coalesce(x, 0)` counts a null as 0"
                        )
                    })
                },
            );
        }
        (Function::Equal, ExprKind::Literal(Scalar { value: Value::Text(text), .. })) => {
            let Some(Values::Text(_, known)) = column(a)?.map(|array| array.values().clone()) else {
                return Ok(());
            };
            let alike = known.iter().filter(|other| other.eq_ignore_ascii_case(text));
            if let Some(other) = alike.max_by_key(|other| *other == &**text) {
                let never = format!("{} is never '{}'", label(a), excerpt(text));
                let note = format!("{never}, but it has '{}'; `=` minds case", excerpt(other));
                let found = usize::from(other == &**text);
                job.note_counts(never, [found, 0], move |[found, _]| (found == 0).then(|| note.clone()));
            }
        }
        _ => {}
    }
    Ok(())
}

/// For keys that pair a calendar year with an ISO week, which can belong to the year beside it.
pub(super) fn year_with_week(keys: &[&Expr], evaluator: &Evaluator) -> Result<()> {
    let times = |wanted: Function| -> Vec<&Expr> {
        let times_in = keys.iter().flat_map(|key| {
            key.find_all(|kind| {
                let ExprKind::Call(function, arguments) = kind else { return None };
                arguments.first().filter(|_| *function == wanted)
            })
        });
        times_in.collect()
    };
    let in_weeks = times(Function::Plain(&WEEK));
    let Some(time) = times(Function::Plain(&YEAR)).into_iter().find(|time| in_weeks.contains(time)) else {
        return Ok(());
    };
    let years = [&YEAR, &ISO_YEAR].map(|year| Expr::call(year, vec![time.clone()], Type::Int));
    let differs = evaluator.array(&Expr::call(Function::NotEqual, years.into(), Type::Bool))?;
    evaluator.context().job.note_rows(differs.truths().count_set_bits(), |rows| {
        format!(
            "{} in a week of another year, so late December and early January share a group; `isoyear` goes with `week`",
            count_with(rows, "row", "is", "are")
        )
    });
    Ok(())
}

pub(super) fn keys_differing_in_case(expr: &Expr, key: &Array, job: &Job) {
    let key = key.interned();
    let Values::Text(codes, dictionary) = key.values() else { return };
    let twins = dictionary.case_twins();
    if twins.is_empty() {
        return;
    }
    let mut used = vec![false; dictionary.len()];
    codes
        .iter()
        .enumerate()
        .filter(|(row, _)| key.is_valid(*row))
        .for_each(|(_, code)| used[*code as usize] = true);
    let pairs = twins.iter().filter_map(|codes| {
        let mut texts = codes.iter().filter(|code| used[**code as usize]).map(|code| dictionary.get(*code));
        let first = texts.next()?;
        Some((first, texts.find(|other| *other != first)?))
    });
    if let Some((a, b)) = pairs.clone().min() {
        let keys = count_with(pairs.count(), "key", "is", "are");
        let (name, a, b) = (label(expr), excerpt(a), excerpt(b));
        job.note_fact(
            format!(
                "in {name}, {keys} also written in another case ('{a}', '{b}'); they are different groups"
            ),
            &[],
        );
    }
}
