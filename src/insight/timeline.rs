//! A few of the last time window's windows, with the times of the rows around them.

use super::axis::Axis;
use super::{differences, rule, spelling, unpruned};
use crate::error::{Error, Result, fail};
use crate::exec::{self, Context, Evaluator};
use crate::lineage::Stage;
use crate::plan::{
    Aggregate, AggregateFunction, Expr, ExprKind, Named, SortKey, Step, TimeWindow, WindowOutput,
};
use crate::table::{Array, Scalar, Schema, Table, Type};

/// The lines that windows and their lanes of dots may take.
const LINES: usize = 17;
/// Windows stop being added where the narrowest would shrink below this share of the axis.
const NARROWEST: f64 = 1.0 / 50.0;
/// Past this many dots in a lane, near ones are drawn as one.
const DOTS: usize = 8192;

#[derive(Clone, Debug)]
pub struct Timeline {
    pub command: String,
    pub time: String,
    pub axis: Axis,
    pub lanes: Vec<Lane>,
    /// The windows that start before those shown.
    pub skipped: usize,
    /// Every window: the keys, the bounds and the count of rows.
    pub table: Table,
}

/// Where a timeline begins.
#[derive(Clone, Copy, Debug)]
pub enum Start {
    /// At this window, counted from 0 in the order of time.
    Window(usize),
    /// Just before the window of this row of the current table.
    Near(u32),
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

pub(super) fn count_of_rows() -> Expr {
    Expr {
        kind: ExprKind::Aggregate(Box::new(Aggregate::new(AggregateFunction::Count, Vec::new()))),
        ty: Type::Int,
    }
}

/// The same windows, each with one aggregate. Gives that column's name too.
pub(super) fn reduced_to(window: &TimeWindow, name: &str, expr: Expr) -> (TimeWindow, String) {
    let taken = |name: &str| {
        name == window.start_name || name == window.end_name || window.by.iter().any(|key| key.name == name)
    };
    let name = Schema::unique_name(name, taken);
    let fill = if let WindowOutput::Aggregate { fill, .. } = &window.output { fill.clone() } else { None };
    let output = WindowOutput::Aggregate { outputs: vec![Named { name: name.clone(), expr }], fill };
    (TimeWindow { output, ..window.clone() }, name)
}

fn last_window(lineage: &[Stage]) -> Option<(usize, &TimeWindow)> {
    lineage.iter().enumerate().rev().find_map(|(index, stage)| match &stage.step {
        Some(Step::TimeWindow(window)) => Some((index, &**window)),
        _ => None,
    })
}

impl Timeline {
    pub fn shown(&self) -> usize {
        self.lanes.iter().map(|lane| lane.windows.len()).sum()
    }

    pub fn new(lineage: &[Stage], start: Start, context: &Context) -> Result<Self> {
        let Some((index, window)) = last_window(lineage) else {
            let hint = "make one with `window TIME SIZE`, `cumulate` or `session`";
            return Err(Error::new("no time window has been run on this table").with_hint(hint));
        };
        let (stage, context) = (unpruned(&lineage[index])?, &context.muted());
        let (counting, count) = reduced_to(window, "rows", count_of_rows());
        let table = exec::run(&Step::TimeWindow(Box::new(counting)), &stage.input, None, context)?;
        let by_start = SortKey::ascending(Expr::column(
            &window.start_name,
            table.column(&window.start_name)?.ty().clone(),
        ));
        let sorted = exec::run(&Step::Sort(vec![by_start]), &table, None, context)?;
        let starts = sorted.column(&window.start_name)?.array()?;
        let places = starts.to_f64();
        let skipped = match start {
            Start::Window(first) => first.min(sorted.rows().saturating_sub(1)),
            Start::Near(row) => {
                let own = rule::cell(&super::last(lineage)?.output, &window.start_name, row).ok();
                let before =
                    own.and_then(|own| own.as_f64()).map(|own| places.partition_point(|start| *start < own));
                before.unwrap_or(0).saturating_sub(2)
            }
        };

        let (mut lanes, mut lines, mut narrowest) = (Vec::<Lane>::new(), 0, f64::INFINITY);
        for row in skipped..sorted.rows() {
            let end = rule::cell(&sorted, &window.end_name, row as u32)?.as_f64().unwrap_or(places[row]);
            let keys = rule::keys_at(&window.by, &sorted, row as u32);
            let lane = lanes.iter().position(|lane| lane.keys == keys);
            lines += 1 + usize::from(lane.is_none());
            narrowest = narrowest.min(end - places[row]);
            if lines > LINES || (row - skipped >= 4 && narrowest < (end - places[skipped]) * NARROWEST) {
                break;
            }
            let lane = lane.unwrap_or_else(|| {
                lanes.push(Lane {
                    group: rule::equalities(&keys),
                    dots: Vec::new(),
                    windows: Vec::new(),
                    keys,
                });
                lanes.len() - 1
            });
            let rows = rule::cell(&sorted, &count, row as u32)?.as_f64().unwrap_or(0.0) as usize;
            lanes[lane].windows.push(Bar {
                label: spelling::value(&starts.scalar(row)),
                start: places[row],
                end,
                rows,
            });
        }
        let bounds = lanes.iter().flat_map(|lane| &lane.windows).flat_map(|bar| [bar.start, bar.end]);
        let Some(axis) = Axis::spanning(starts.ty(), bounds) else { fail!("no row is in any window") };
        if axis.ty.is_time() {
            drop_shared_date(&mut lanes);
        }
        add_dots(&mut lanes, &axis, window, &stage.input, context)?;
        Ok(Self { command: stage.text.clone(), time: window.time.clone(), axis, lanes, skipped, table })
    }
}

fn drop_shared_date(lanes: &mut [Lane]) {
    let mut bars: Vec<&mut Bar> = lanes.iter_mut().flat_map(|lane| &mut lane.windows).collect();
    let date = bars.first().and_then(|bar| bar.label.split_once(' ')).map(|(date, _)| format!("{date} "));
    if let Some(date) = date.filter(|date| bars.iter().all(|bar| bar.label.starts_with(date))) {
        bars.iter_mut().for_each(|bar| bar.label.replace_range(..date.len(), ""));
    }
}

fn add_dots(
    lanes: &mut [Lane],
    axis: &Axis,
    window: &TimeWindow,
    input: &Table,
    context: &Context,
) -> Result<()> {
    let times = input.column(&window.time)?.array()?.widened(&axis.ty)?;
    let places = times.to_f64();
    let inside =
        |row: &u32| times.is_valid(*row as usize) && (axis.low..=axis.high).contains(&places[*row as usize]);
    let rows: Vec<u32> = (0..times.len() as u32).filter(inside).collect();
    let evaluator = Evaluator::new(input, context);
    let keys = window
        .by
        .iter()
        .map(|key| Ok(evaluator.array(&key.expr)?.take(&rows)))
        .collect::<Result<Vec<_>>>()?;
    for lane in lanes {
        context.job.check()?;
        let others: Vec<_> = (keys.iter().zip(&lane.keys))
            .map(|(all, (_, own))| differences(all, &Array::repeated(own, rows.len()), 0.0))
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
