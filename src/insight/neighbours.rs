//! The rules next to a window's own, each as a changed step, with the systems that follow it.

use crate::base::time::{NANOS_PER_DAY, Span, calendar};
use crate::plan::{
    Aggregate, AggregateFunction, Align, Distance, Expr, ExprKind, Extent, FillWindows, Frame, Function,
    Grid, RangeBound, Ranking, TimeWindow, WindowCall, WindowFunction, WindowOutput, WindowShape,
};
use crate::table::{Scalar, Type, Value};

/// Another rule, and `step`, which is the window under it.
pub struct Neighbour<T> {
    /// A column's name.
    pub name: &'static str,
    pub rule: &'static str,
    pub who: &'static str,
    pub step: T,
}

impl<T> Neighbour<T> {
    fn new(name: &'static str, rule: &'static str, who: &'static str, step: T) -> Self {
        Self { name, rule, who, step }
    }
}

/// `sum`, but 0 where it has no values.
fn zero_for_nothing(sum: Expr) -> Option<Neighbour<Expr>> {
    let ty = sum.ty.clone();
    let step = Expr::call(Function::Coalesce, vec![sum, Expr::literal(Scalar::int(0))], ty.clone());
    ty.is_number().then(|| Neighbour::new("zero_sum", "the sum of no values is 0", "pandas, Polars", step))
}

/// The neighbours of a row window whose values are of type `ty`.
pub fn of_call(call: &WindowCall, ty: &Type) -> Vec<Neighbour<Expr>> {
    let mut found = if let WindowFunction::Ranking(ranking) = &call.function {
        of_ranking(call, *ranking, ty)
    } else {
        Vec::new()
    };
    for Neighbour { name, rule, who, step } in of_function(&call.function, !call.order.is_empty()) {
        found.push(Neighbour::new(
            name,
            rule,
            who,
            Expr::window(WindowCall { function: step, ..call.clone() }, ty.clone()),
        ));
    }
    if let WindowFunction::Framed { aggregate, frame, min_values: 0, .. } = &call.function
        && aggregate.function == AggregateFunction::Sum
        && (call.order.is_empty() && matches!(frame.extent, Extent::Range { .. })
            || *frame == Frame::rows(None, None))
    {
        found.extend(zero_for_nothing(Expr::window(call.clone(), ty.clone())));
    }
    let mut turned = call.clone();
    if let Some((name, rule, who)) = other_months(turned.distances_mut()) {
        found.push(Neighbour::new(name, rule, who, Expr::window(turned, ty.clone())));
    }
    if let Some(key) = call.order.first() {
        let mut turned = call.clone();
        turned.order.iter_mut().for_each(|other| other.nulls_first = !key.nulls_first);
        let (name, rule, who) = match (key.nulls_first, key.descending) {
            (true, true) => {
                ("nulls_last", "null order keys come last", "pandas, DuckDB, MySQL, SQLite, SQL Server")
            }
            (true, false) => ("nulls_last", "null order keys come last", "pandas, DuckDB, PostgreSQL"),
            (false, true) => ("nulls_first", "null order keys come first", "Polars, PostgreSQL"),
            (false, false) => {
                ("nulls_first", "null order keys come first", "Polars, MySQL, SQLite, SQL Server")
            }
        };
        found.push(Neighbour::new(name, rule, who, Expr::window(turned, ty.clone())));
    }
    if !call.by.is_empty() {
        let null = |key: &Expr| {
            (
                Expr::call(Function::IsNull, vec![key.clone()], Type::Bool),
                Expr::literal(Scalar::null(ty.clone())),
            )
        };
        let kind = ExprKind::Case(
            call.by.iter().map(null).collect(),
            Box::new(Expr::window(call.clone(), ty.clone())),
        );
        found.push(Neighbour::new(
            "no_null_key",
            "a null key is no partition",
            "pandas",
            Expr { kind, ty: ty.clone() },
        ));
    }
    found
}

/// Gives the distances that have months the other rule for a month's last day, and describes it.
fn other_months(distances: Vec<&mut Distance>) -> Option<(&'static str, &'static str, &'static str)> {
    let mut other = None;
    for distance in distances {
        if let Distance::Time(span) = distance
            && span.months != 0
        {
            span.month_ends = !span.month_ends;
            other = Some(match span.month_ends {
                true => ("month_ends", "a month's last day steps to a month's last day", "the verbs"),
                false => ("same_day", "a month's last day keeps its number", "SQL, pandas, Polars"),
            });
        }
    }
    other
}

fn of_ranking(call: &WindowCall, own: Ranking, ty: &Type) -> Vec<Neighbour<Expr>> {
    let with = |function| Expr::window(WindowCall { function, ..call.clone() }, Type::Int);
    let ranked = |ranking| with(WindowFunction::Ranking(ranking));
    let mut found = Vec::new();
    if own == Ranking::CumCount {
        found.push(Neighbour::new(
            "from_1",
            "positions start at 1",
            "row_number",
            ranked(Ranking::RowNumber),
        ));
    }
    if matches!(own, Ranking::RowNumber | Ranking::Rank | Ranking::DenseRank) && !call.order.is_empty() {
        let rules = [
            (Ranking::RowNumber, "row_number", "ties are numbered in row order", "SQL's row_number"),
            (Ranking::Rank, "lowest", "ties share the lowest rank", "SQL's rank"),
            (Ranking::DenseRank, "dense", "ties share a rank and leave no gap", "SQL's dense_rank"),
        ];
        let others = rules.into_iter().filter(|(ranking, ..)| *ranking != own);
        found.extend(
            others.map(|(ranking, name, rule, who)| Neighbour::new(name, rule, who, ranked(ranking))),
        );
        let highest = with(WindowFunction::Framed {
            aggregate: Aggregate::new(AggregateFunction::Count, Vec::new()),
            frame: Frame::of(Extent::Range { start: None, end: Some(RangeBound::PEERS) }),
            min_values: 0,
            null_at_null: false,
        });
        let both = Expr::call(Function::Add, vec![ranked(Ranking::Rank), highest], Type::Int);
        let mean = Expr::call(Function::Divide, vec![both, Expr::literal(Scalar::int(2))], Type::Float);
        found.push(Neighbour::new("average", "ties share their average rank", "pandas, Polars", mean));
    }
    if matches!(own, Ranking::Rank | Ranking::DenseRank) && call.order.len() > 1 {
        let first = Expr::window(WindowCall { order: call.order[..1].to_vec(), ..call.clone() }, ty.clone());
        found.push(Neighbour::new("first_key", "only the first order key ranks", "`window_function`", first));
    }
    found
}

fn of_function(function: &WindowFunction, ordered: bool) -> Vec<Neighbour<WindowFunction>> {
    let mut found = Vec::new();
    let mut add = |name, rule, who, change: &dyn Fn(&mut Frame, &mut u64, &mut bool)| {
        let mut step = function.clone();
        match &mut step {
            WindowFunction::Framed { frame, min_values, null_at_null, .. } => {
                change(frame, min_values, null_at_null)
            }
            WindowFunction::Pick { frame, .. } => change(frame, &mut 0, &mut false),
            WindowFunction::Ranking(_)
            | WindowFunction::Shift { .. }
            | WindowFunction::Ewm { .. }
            | WindowFunction::Fill { .. }
            | WindowFunction::Concurrent { .. } => {}
        }
        found.extend((step != *function).then(|| Neighbour::new(name, rule, who, step)));
    };
    if let WindowFunction::Framed { frame, .. } | WindowFunction::Pick { frame, .. } = function {
        let shared = Extent::Range { start: None, end: Some(RangeBound::PEERS) };
        match &frame.extent {
            extent if *extent == Frame::RUNNING.extent || (*extent == shared && ordered) => {
                if ordered {
                    add("ties_share", "tied rows share a value", "SQL's default frame", &|frame, _, _| {
                        frame.extent = shared.clone()
                    });
                    add("row_by_row", "tied rows go one by one", "pandas, Polars", &|frame, _, _| {
                        frame.extent = Frame::RUNNING.extent
                    });
                }
                add("total_at_null", "a null row gets the result so far", "SQL", &|_, _, null| *null = false);
                if function.inputs().len() == 1 {
                    add("null_at_null", "a null row gets null", "pandas, Polars", &|_, _, null| *null = true);
                }
                if matches!(function, WindowFunction::Pick { .. }) {
                    let who = "SQL, without `order`";
                    add("whole", "the frame is the whole partition", who, &|frame, _, _| {
                        *frame = Frame::rows(None, None)
                    });
                }
            }
            Extent::Rows { start: Some(start), end: Some(end) } if start < end => {
                let size = end.abs_diff(*start).saturating_add(1);
                add("full_only", "a short frame gives null", "pandas, Polars", &|_, least, _| *least = size);
                add("partial", "a short frame uses what it has", "SQL", &|_, least, _| *least = 0);
            }
            Extent::Range { start: Some(start @ RangeBound { distance: Some(_), inclusive }), end } => {
                let (name, rule, who) = match inclusive {
                    true => ("open_start", "a row exactly at the start is outside", "Polars, pandas"),
                    false => ("closed_start", "a row exactly at the start is inside", "SQL's range"),
                };
                let start = Some(RangeBound { inclusive: !inclusive, ..start.clone() });
                add(name, rule, who, &|frame, _, _| {
                    frame.extent = Extent::Range { start: start.clone(), end: end.clone() }
                });
            }
            Extent::Rows { .. } | Extent::Groups { .. } | Extent::Range { .. } => {}
        }
    }
    if let WindowFunction::Ewm { value, decay, recursive } = function {
        let step = WindowFunction::Ewm { value: value.clone(), decay: decay.clone(), recursive: !recursive };
        found.push(match recursive {
            true => Neighbour::new("normalised", "the weights so far add up to 1", "pandas, Polars", step),
            false => Neighbour::new(
                "recursive",
                "each value moves the last mean",
                "MACD, RSI, `adjust=False`",
                step,
            ),
        });
    }
    let mut step = function.clone();
    if let WindowFunction::Shift { ignore_nulls, offset: crate::plan::Offset::Rows(_), .. }
    | WindowFunction::Pick { ignore_nulls, .. } = &mut step
    {
        *ignore_nulls = !*ignore_nulls;
        found.push(match *ignore_nulls {
            true => Neighbour::new("ignore_nulls", "nulls are skipped", "SQL's `ignore nulls`", step),
            false => Neighbour::new(
                "respect_nulls",
                "a null is a value like another",
                "SQL's default; MySQL and SQLite have no other",
                step,
            ),
        });
    }
    found
}

/// A time window, and whether to run it on elapsed time and not the local clock.
pub type OtherWindow = (TimeWindow, bool);

/// The neighbours of a time window whose earliest row is at `first`, a value of its bounds' type.
pub fn of_time_window(own: &TimeWindow, first: Option<i128>) -> Vec<Neighbour<OtherWindow>> {
    let mut found = Vec::new();
    let mut add = |name, rule, who, window: TimeWindow| {
        found.extend((window != *own).then(|| Neighbour::new(name, rule, who, (window, false))));
    };
    let (rule, closed_left) =
        ("a row on a boundary starts a window", TimeWindow { closed_right: false, ..own.clone() });
    add("closed_left", rule, "the default everywhere", closed_left);
    let shaped = |shape| TimeWindow { shape, ..own.clone() };
    let mut turned = own.shape.clone();
    let distances = match &mut turned {
        WindowShape::Session { gap } => vec![gap],
        WindowShape::Grid(grid) | WindowShape::Cumulate { grid, .. } => vec![&mut grid.size, &mut grid.step],
    };
    if let Some((name, rule, who)) = other_months(distances) {
        add(name, rule, who, shaped(turned));
    }
    match &own.shape {
        WindowShape::Session { gap } => {
            if let Some(gap) = just_under(gap, &own.bounds) {
                let rule = "a row exactly one gap later opens a session";
                add("gap_splits", rule, "hand-written `>=` tests", shaped(WindowShape::Session { gap }));
            }
        }
        WindowShape::Grid(grid) | WindowShape::Cumulate { grid, .. } => {
            let regrid = |grid: Grid| match &own.shape {
                WindowShape::Cumulate { step, .. } => {
                    shaped(WindowShape::Cumulate { grid, step: step.clone() })
                }
                WindowShape::Grid(_) | WindowShape::Session { .. } => shaped(WindowShape::Grid(grid)),
            };
            let from_day =
                |day: i64| regrid(Grid { origin: Scalar::exact(Type::Date, day.into()), ..grid.clone() });
            if let (Distance::Time(step), true) = (&grid.step, own.bounds.is_time()) {
                if step.in_weeks {
                    add(
                        "thursday",
                        "weeks start on Thursday, as 1970 did",
                        "Spark, Flink, Materialize",
                        from_day(0),
                    );
                } else if step.months > 0 {
                    let day = calendar::days_from(2000, 1, 1).unwrap_or(0);
                    add("from_2000", "the grid starts on 2000-01-01", "DuckDB", from_day(day));
                } else {
                    let day = calendar::days_from(2000, 1, 3).unwrap_or(0);
                    add("from_2000", "the grid starts on 2000-01-03", "DuckDB", from_day(day));
                    if let Some(first) = first.zip(own.bounds.tick_nanos()).map(|(first, tick)| first * tick)
                    {
                        let day = own
                            .bounds
                            .zone()
                            .map_or(first, |zone| zone.local_nanos(first))
                            .div_euclid(NANOS_PER_DAY);
                        add(
                            "from_midnight",
                            "the grid starts at the first day's midnight",
                            "pandas",
                            from_day(day as i64),
                        );
                    }
                }
            }
            if grid.size != grid.step {
                let (name, rule, who, align) = match grid.align {
                    Align::Start => ("align_end", "the ends lie on the grid", "Materialize", Align::End),
                    Align::End => {
                        ("align_start", "the starts lie on the grid", "Spark, Flink, Polars", Align::Start)
                    }
                };
                add(name, rule, who, regrid(Grid { align, ..grid.clone() }));
            }
            if let WindowOutput::Aggregate { outputs, fill } = &own.output {
                let is_sum = |aggregate: &&Aggregate| aggregate.function == AggregateFunction::Sum;
                let sums = outputs
                    .iter()
                    .all(|output| output.expr.ty.is_number() && output.expr.aggregates().iter().all(is_sum));
                let filled = |fill| TimeWindow {
                    output: WindowOutput::Aggregate { outputs: outputs.clone(), fill },
                    ..own.clone()
                };
                match fill {
                    Some(_) => add(
                        "no_empty",
                        "empty windows are left out",
                        "SQL, Spark, Flink, Polars",
                        filled(None),
                    ),
                    None if grid.size == grid.step => {
                        let fill = if sums { FillWindows::Value(Scalar::int(0)) } else { FillWindows::Null };
                        add("with_empty", "empty windows are kept", "pandas' resample", filled(Some(fill)));
                    }
                    None => {}
                }
            }
            if own.bounds.zone().is_some()
                && matches!(grid.step, Distance::Time(step) if step.months == 0 && step.days == 0)
            {
                let rule = "windows last a fixed time, whatever the clock does";
                found.push(Neighbour::new("fixed_length", rule, "DuckDB", (own.clone(), true)));
            }
        }
    }
    found
}

/// The longest gap under `gap` that times of type `ty` can have.
fn just_under(gap: &Distance, ty: &Type) -> Option<Distance> {
    match gap {
        Distance::Time(span) if *ty == Type::Date => {
            (span.days > 1).then(|| Distance::Time(Span { days: span.days - 1, ..*span }))
        }
        Distance::Time(span) => {
            let nanos =
                span.fixed_nanos().filter(|_| span.days == 0 || ty.zone().is_none())? - ty.tick_nanos()?;
            (nanos > 0).then(|| Distance::Time(Span::elapsed(nanos)))
        }
        Distance::Number(gap) => match gap.to_array().widened(ty).ok()?.value(0) {
            Value::Exact(units @ 2..) => Some(Distance::Number(Scalar::exact(ty.clone(), units - 1))),
            Value::Float(size) => Some(Distance::Number(Scalar::float(size.next_down()))),
            Value::Null | Value::Bool(_) | Value::Exact(_) | Value::Text(_) => None,
        },
    }
}
