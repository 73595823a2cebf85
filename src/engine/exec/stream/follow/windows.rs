//! Time windows that close as the watermark passes their ends.
//!
//! The rows of the open windows are held. When one is due, the step runs on those in the usual way, the
//! closed windows are picked out of its result, and the rows that only they needed go.

use std::cmp::Ordering;
use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::held::{self, Held};
use super::rows::{column_places, paired_groups, picked};
use super::watermark::{Beat, Watermark, value_at};
use crate::base::error::Result;
use crate::base::memory;
use crate::engine::exec::{Context, run};
use crate::plan::{Expr, FillWindows, Named, SortKey, Step, TimeWindow, WindowOutput, WindowShape};
use crate::table::{Array, Scalar, Table, Type};

#[derive(Default)]
pub struct Windows {
    pub watermark: Watermark,
    held: Held,
    /// Every window that ends at or before this has been given.
    pub closed: Option<i128>,
    /// The earliest start of a closed window that a late row has been admitted to.
    pub outdated_from: Option<i128>,
    /// No window closes before the watermark reaches this.
    due: Option<i128>,
    /// With `fill`: the start of the first window given, and the keys of the groups that have had theirs.
    filled: Option<(Scalar, Table)>,
    /// The late rows whose windows had closed.
    pub missed: usize,
    pub untimed: usize,
}

pub fn step(window: TimeWindow) -> Step {
    Step::TimeWindow(Box::new(window))
}

pub fn fill_of(window: &TimeWindow) -> Option<&FillWindows> {
    if let WindowOutput::Aggregate { fill, .. } = &window.output { fill.as_ref() } else { None }
}

fn is_session(window: &TimeWindow) -> bool {
    matches!(window.shape, WindowShape::Session { .. })
}

/// Whether an aggregate needs the last row before its window, as `twa` does.
pub fn looks_back(window: &TimeWindow) -> bool {
    let WindowOutput::Aggregate { outputs, .. } = &window.output else { return false };
    outputs.iter().flat_map(|output| output.expr.aggregates()).any(|it| it.function.is_timed())
}

/// Whether each window's result depends on its own rows alone.
fn stands_alone(window: &TimeWindow) -> bool {
    !is_session(window) && fill_of(window).is_none() && !looks_back(window)
}

/// The latest end of a window that has closed. One that takes a row at its very end closes just after that.
fn closing(window: &TimeWindow, mark: i128) -> i128 {
    mark - i128::from(window.closed_right || is_session(window))
}

/// For each place, the earliest start and the earliest end of the windows that would hold a row there alone.
fn around(window: &TimeWindow, times: &[i128], context: &Context) -> Result<Vec<Option<Range<i128>>>> {
    let values = Vec::from_iter(times.iter().map(|place| value_at(*place, &window.bounds).value));
    let numbers = Array::ints((0..times.len() as i64).collect());
    let rows = Table::new([("time", Array::from_values(window.bounds.clone(), &values)), ("row", numbers)]);
    let by = vec![Named { name: "row".into(), expr: Expr::column("row", Type::Int) }];
    let bare = TimeWindow::labelling("time", window.bounds.clone(), window.shape.clone());
    let labelled = run(
        &step(TimeWindow { by, unit: window.unit, closed_right: window.closed_right, ..bare }),
        &rows,
        context,
    )?;
    let (starts, ends) = (column_places(&labelled, "window_start")?, column_places(&labelled, "window_end")?);
    let mut found: Vec<Option<Range<i128>>> = vec![None; times.len()];
    for (at, row) in labelled.column("row")?.array()?.to_i128().iter().enumerate() {
        if let Some((start, end)) = starts[at].zip(ends[at]) {
            let known = found[*row as usize].get_or_insert(start..end);
            *known = known.start.min(start)..known.end.min(end);
        }
    }
    Ok(found)
}

/// The earliest start and the earliest end of the windows that end after `closed`, or else just after that.
fn after(window: &TimeWindow, closed: i128, context: &Context) -> Result<Range<i128>> {
    let found = around(&TimeWindow { closed_right: false, ..window.clone() }, &[closed], context)?;
    Ok(found.into_iter().flatten().next().unwrap_or(closed..closed + 1))
}

impl Windows {
    pub fn new(allowance: i128) -> Self {
        Self { watermark: Watermark::new(allowance), ..Self::default() }
    }

    /// Moves the watermark by `times`, which are those of `timed`: the batch before any filter. Gives the
    /// batch without the rows that no open window takes, unless closed ones `may_change` and can by themselves.
    pub fn admit(
        &mut self,
        window: &TimeWindow,
        batch: &Table,
        (timed, times): (&Table, &Array),
        (beat, may_change): (Beat, bool),
        context: &Context,
    ) -> Result<Table> {
        let late = self.watermark.advance(times, beat, &context.local_zone);
        let mut own = column_places(batch, &window.time)?;
        self.untimed += own.iter().filter(|place| place.is_none()).count();
        if !late.is_empty() {
            let ids = timed.row_ids().array()?.to_i128();
            let marks: HashMap<i128, i128> = late.iter().map(|(row, mark)| (ids[*row], *mark)).collect();
            let ids = batch.row_ids().array()?.to_i128();
            let late = Vec::from_iter(
                (0..batch.rows()).filter_map(|row| Some((row, own[row]?, *marks.get(&ids[row])?))),
            );
            let windows = around(window, &Vec::from_iter(late.iter().map(|(_, time, _)| *time)), context)?;
            for ((row, _, mark), first) in late.into_iter().zip(windows) {
                let closed = first.filter(|first| first.end <= closing(window, mark));
                if let Some(first) = closed.as_ref().filter(|_| may_change && stands_alone(window)) {
                    self.outdated_from = self.outdated_from.into_iter().chain([first.start]).min();
                } else if closed.is_some() || is_session(window) {
                    // It may belong to a session that has closed, however far its own end is.
                    own[row] = None;
                    self.missed += 1;
                }
            }
        }
        Ok(picked(batch, &own, |_, _| true))
    }

    /// Takes rows that were admitted. Gives the windows that have closed, earliest first, if any is due.
    pub fn push(&mut self, window: &TimeWindow, batch: &Table, context: &Context) -> Result<Option<Table>> {
        if let Some(least) = column_places(batch, &window.time)?.into_iter().flatten().min() {
            self.held.add(&step(window.clone()), batch, context)?;
            let first = around(window, &[least], context)?.into_iter().flatten().next();
            self.due = self.due.into_iter().chain([first.map_or(least, |first| first.end)]).min();
        }
        let closing = self.watermark.mark.map(|mark| closing(window, mark));
        let Some(closing) = closing.filter(|closing| self.due.is_some_and(|due| due <= *closing)) else {
            return Ok(None);
        };
        let rows = self.held.rows(&step(window.clone()), &batch.slice(0..0), context)?;
        // Only the clock shows that windows after the last row are empty, and not merely past the end of the rows.
        let until = (self.watermark.follows_clock() || window.to.is_some()).then_some(closing);
        let all = self.results(window, &rows, until, context)?;
        let ends = column_places(&all, &window.end_name)?;
        let done = in_time_order(window, &picked(&all, &ends, |_, end| end <= closing), context)?;
        self.due = ends.iter().flatten().copied().filter(|end| *end > closing).min();
        if fill_of(window).is_none() {
            self.closed = Some(closing);
        } else if done.rows() > 0 {
            self.closed = self.closed.max(ends.into_iter().flatten().filter(|end| *end <= closing).max());
            let first = match self.filled.take() {
                Some((first, _)) => first,
                None => done.column(&window.start_name)?.read(0..1)?.scalar(0),
            };
            let keys = self.held.keys(&window.by, &rows, context)?;
            let names = keys.schema().names().map(String::from).collect();
            self.filled = Some((first, run(&Step::Distinct(names), &keys, context)?.detached()?));
        }
        if let Some(closed) = self.closed {
            let next = after(window, closed, context)?;
            self.due = self.due.into_iter().chain(fill_of(window).map(|_| next.end)).min();
            let needed = self.held.needed(window, &rows, closed, next.start, context)?;
            self.held.replace(&needed)?;
        }
        Ok(Some(done))
    }

    /// The windows that are still open, as they would be if the rows ended with `more`.
    pub fn peek(&mut self, window: &TimeWindow, more: &Table, context: &Context) -> Result<Table> {
        let rows = self.held.rows(&step(window.clone()), more, context)?;
        in_time_order(window, &self.results(window, &rows, None, context)?, context)
    }

    /// The windows of `rows` that have not been given. With `fill`, they go on to the place `until`.
    fn results(
        &self,
        window: &TimeWindow,
        rows: &Table,
        until: Option<i128>,
        context: &Context,
    ) -> Result<Table> {
        let bound = |place: i128| value_at(place, &window.bounds);
        let mut open = window.clone();
        if fill_of(window).is_some() {
            let from = self.closed.map(|closed| after(window, closed, context)).transpose()?;
            open.from = later_of(window.from.clone(), from.map(|next| bound(next.start)));
            open.to = earlier_of(window.to.clone(), until.map(bound));
        }
        let all = held::results(&step(open), rows, context)?;
        let Some(closed) = self.closed.filter(|_| !is_session(window)) else { return Ok(all) };
        let later = picked(&all, &column_places(&all, &window.end_name)?, |_, end| end > closed);
        let Some((first, known)) = self.filled.as_ref().filter(|_| !window.by.is_empty()) else {
            return Ok(later);
        };
        // A group that is new has been empty in every window so far.
        let (known, own) = paired_groups(known, &self.held.keys(&window.by, rows, context)?, context)?;
        let known = HashSet::<u32>::from_iter(known);
        let new = memory::collect((0..rows.rows() as u32).filter(|row| !known.contains(&own[*row as usize])));
        if new.is_empty() {
            return Ok(later);
        }
        let from = Some(first.to_array().widened(&window.bounds)?.scalar(0));
        let past =
            TimeWindow { from, to: earlier_of(window.to.clone(), Some(bound(closed))), ..window.clone() };
        let past = held::results(&step(past), &rows.take(&new.into()), context)?;
        picked(&past, &column_places(&past, &window.end_name)?, |_, end| end <= closed).followed_by(&later)
    }
}

fn by_value(a: &Scalar, b: &Scalar) -> Ordering {
    a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal)
}

fn earlier_of(a: Option<Scalar>, b: Option<Scalar>) -> Option<Scalar> {
    a.into_iter().chain(b).min_by(by_value)
}

fn later_of(a: Option<Scalar>, b: Option<Scalar>) -> Option<Scalar> {
    a.into_iter().chain(b).max_by(by_value)
}

pub fn in_time_order(window: &TimeWindow, results: &Table, context: &Context) -> Result<Table> {
    let key = |name: &String| SortKey::ascending(Expr::column(name, window.bounds.clone()));
    run(&Step::Sort(vec![key(&window.end_name), key(&window.start_name)]), results, context)
}

/// In the order that the step itself gives: by the keys, and then by time.
pub fn in_key_order(window: &TimeWindow, results: &Table, context: &Context) -> Result<Table> {
    let names = window.by.iter().map(|key| &key.name).chain([&window.start_name, &window.end_name]);
    let key = |name: &String| Ok(SortKey::ascending(Expr::column(name, results.column(name)?.ty().clone())));
    run(&Step::Sort(names.map(key).collect::<Result<_>>()?), results, context)
}
