//! A few of the last time window's windows, with the times of the rows around them.

use super::axis::Axis;
use super::counting::{count_of_rows, reduced_to};
use super::{inspectable, rule, spelling};
use crate::base::error::{Error, Result, fail};
use crate::base::memory;
use crate::engine::exec::{self, Context, Evaluator};
use crate::plan::{Expr, Lineage, SortKey, Step, TimeWindow};
use crate::table::{Array, Scalar, Table};

/// The lines that a timeline takes when nobody says how many there are.
pub const USUAL_LINES: usize = 18;
/// A stretch ends where its narrowest window would shrink below this share of the axis,
const NARROWEST: f64 = 1.0 / 40.0;
/// or at a gap this many times as long as the next window.
const LONGEST_GAP: f64 = 5.0;
/// Past this many dots in a lane, near ones are drawn as one.
const DOTS: usize = 8192;

#[derive(Clone, Debug)]
pub struct Timeline {
    pub command: String,
    /// Their axes are equally long.
    pub stretches: Vec<Stretch>,
    /// A window holds its end and not its start.
    pub closed_right: bool,
    /// The windows that start before those shown.
    pub skipped: usize,
    /// Every window: the keys, the bounds and the count of rows.
    pub table: Table,
    /// For a table that is followed, the time before which no more rows are expected.
    pub watermark: Option<Scalar>,
}

/// Where a timeline begins.
#[derive(Clone, Copy, Debug)]
pub enum Start {
    /// At this window, counted from 0 in the order of time.
    Window(usize),
    /// Just before the window of this row of the current table.
    Near(u32),
    /// So that it ends with the last window.
    Last,
}

/// Windows that lie close enough together to share an axis.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub axis: Axis,
    /// The date, if all the windows start on one; it is then left out of their labels.
    pub date: String,
    pub lanes: Vec<Lane>,
}

/// One group's rows and windows.
#[derive(Clone, Debug)]
pub struct Lane {
    /// Such as `region = North`; empty without `by`.
    pub group: String,
    /// A time, and how many rows have it.
    pub dots: Vec<(f64, usize)>,
    pub windows: Vec<Bar>,
    keys: Vec<(String, Scalar)>,
}

#[derive(Clone, Debug)]
pub struct Bar {
    pub label: String,
    pub start: f64,
    pub end: f64,
    pub rows: usize,
}

fn last_window(lineage: &Lineage) -> Option<(usize, &TimeWindow)> {
    lineage.iter().enumerate().rev().find_map(|(index, stage)| match stage.step() {
        Some(Step::TimeWindow(window)) => Some((index, &**window)),
        _ => None,
    })
}

impl Timeline {
    pub fn shown(&self) -> usize {
        windows_in(&self.stretches)
    }

    /// As many windows from `start` on as fit in `lines`.
    pub fn new(lineage: &Lineage, start: Start, lines: usize, context: &Context) -> Result<Self> {
        let Some((index, window)) = last_window(lineage) else {
            let hint = "make one with `window TIME SIZE`, `cumulate` or `session`";
            return Err(Error::new("no time window has been run on this table").with_hint(hint));
        };
        // The windows are counted again, so a followed table needs only the rows that it has kept.
        let live = lineage[index].live.as_ref();
        let stage = if live.is_some() { &lineage[index] } else { inspectable(&lineage[index], context)? };
        let (watermark, context) = (live.and_then(|live| live.watermark.clone()), &context.muted());
        let lines = lines.saturating_sub(watermark.iter().len());
        let (counting, count) = reduced_to(window, "rows", count_of_rows());
        let table = exec::run(&Step::TimeWindow(Box::new(counting)), stage.input(), context)?;
        let by_start = SortKey::ascending(Expr::column(
            &window.start_name,
            table.column(&window.start_name)?.ty().clone(),
        ));
        let sorted = exec::run(&Step::Sort(vec![by_start]), &table, context)?;
        let starts = sorted.column(&window.start_name)?.array()?;
        let places = starts.to_f64();
        let skipped = match start {
            Start::Window(first) => first.min(sorted.rows().saturating_sub(1)),
            Start::Last => {
                let reaches_end = |first: &usize| {
                    let laid = stretches(&sorted.slice(*first..sorted.rows()), window, &count, lines)
                        .unwrap_or_default();
                    first + windows_in(&laid) == sorted.rows()
                };
                (sorted.rows().saturating_sub(lines.max(1))..sorted.rows()).find(reaches_end).unwrap_or(0)
            }
            Start::Near(row) => {
                let own = rule::cell(&super::last(lineage)?.table, &window.start_name, row).ok();
                let before =
                    own.and_then(|own| own.as_f64()).map(|own| places.partition_point(|start| *start < own));
                before.unwrap_or(0).saturating_sub(2)
            }
        };

        let mut stretches = stretches(&sorted.slice(skipped..sorted.rows()), window, &count, lines)?;
        if stretches.is_empty() {
            fail!("no row is in any window");
        }
        let length = stretches.iter().map(|stretch| stretch.axis.high - stretch.axis.low).fold(0.0, f64::max);
        for stretch in &mut stretches {
            stretch.axis.high = stretch.axis.high.max(stretch.axis.low + length);
            stretch.take_out_date();
            stretch.add_dots(window, stage.input(), context)?;
        }
        Ok(Self {
            command: stage.text.clone(),
            stretches,
            closed_right: window.closed_right,
            skipped,
            table,
            watermark,
        })
    }
}

fn windows_in(stretches: &[Stretch]) -> usize {
    stretches.iter().flat_map(|stretch| &stretch.lanes).map(|lane| lane.windows.len()).sum()
}

/// Lays out the first of `windows`, which are sorted by their start. An axis takes a line, and so
/// do a lane's dots and each window.
fn stretches(windows: &Table, window: &TimeWindow, count: &str, lines: usize) -> Result<Vec<Stretch>> {
    let (mut stretches, mut used, mut narrowest) = (Vec::<Stretch>::new(), 0, f64::INFINITY);
    for row in 0..windows.rows() as u32 {
        let first = rule::cell(windows, &window.start_name, row)?;
        let number = |name: &str| rule::cell(windows, name, row).map(|cell| cell.as_f64().unwrap_or(0.0));
        let (start, end) = (number(&window.start_name)?, number(&window.end_name)?);
        let keys = rule::keys_at(&window.by, windows, row);
        narrowest = narrowest.min(end - start);
        let near = |Stretch { axis, .. }: &&Stretch| {
            start < axis.high
                || (start - axis.high <= (end - start) * LONGEST_GAP
                    && narrowest >= (end - axis.low) * NARROWEST)
        };
        let lane =
            stretches.last().filter(near).map(|open| open.lanes.iter().position(|lane| lane.keys == keys));
        used += lane.map_or(3, |lane| lane.map_or(2, |_| 1));
        if used > lines && row > 0 {
            break;
        }
        if lane.is_none() {
            let Some(axis) = Axis::spanning(&first.ty, [start, end].into_iter()) else { continue };
            stretches.push(Stretch { axis, date: String::new(), lanes: Vec::new() });
            narrowest = end - start;
        }
        let Some(Stretch { axis, lanes, .. }) = stretches.last_mut() else { continue };
        axis.high = axis.high.max(end);
        let lane = lane.flatten().unwrap_or_else(|| {
            lanes.push(Lane { group: rule::equalities(&keys), dots: Vec::new(), windows: Vec::new(), keys });
            lanes.len() - 1
        });
        lanes[lane].windows.push(Bar {
            label: spelling::value(&first),
            start,
            end,
            rows: number(count)? as usize,
        });
    }
    Ok(stretches)
}

impl Stretch {
    fn take_out_date(&mut self) {
        let bars =
            self.lanes.iter_mut().flat_map(|lane| &mut lane.windows).filter(|_| self.axis.ty.is_time());
        self.date = spelling::take_out_date(bars.map(|bar| &mut bar.label).collect()).unwrap_or_default();
    }

    fn add_dots(&mut self, window: &TimeWindow, input: &Table, context: &Context) -> Result<()> {
        let (axis, times) = (&self.axis, input.column(&window.time)?.array()?.widened(&self.axis.ty)?);
        let places = times.to_f64();
        let inside = |row: &u32| {
            let (place, open) =
                (places[*row as usize], if window.closed_right { axis.low } else { axis.high });
            (axis.low..=axis.high).contains(&place) && place != open && times.is_valid(*row as usize)
        };
        let rows: Vec<u32> = memory::collect((0..times.len() as u32).filter(inside));
        let near = input.take(&rows.clone().into());
        let keys = window
            .by
            .iter()
            .map(|key| Evaluator::new(&near, context).array(&key.expr))
            .collect::<Result<Vec<_>>>()?;
        for lane in &mut self.lanes {
            context.job.check()?;
            let others: Vec<_> = (keys.iter().zip(&lane.keys))
                .map(|(all, (_, own))| all.differences(&Array::repeated(own, rows.len()), 0.0))
                .collect();
            let own = (0..rows.len()).filter(|at| others.iter().all(|other| !other.value(*at)));
            let own = own.map(|at| places[rows[at] as usize]);
            if rows.len() <= DOTS {
                lane.dots = own.map(|place| (place, 1)).collect();
                continue;
            }
            lane.dots = vec![(0.0, 0); DOTS];
            for place in own {
                let dot = &mut lane.dots[((axis.share(place) * DOTS as f64) as usize).min(DOTS - 1)];
                *dot = (place, dot.1 + 1);
            }
            lane.dots.retain(|(_, rows)| *rows > 0);
        }
        Ok(())
    }
}
