//! Row windows: each row's frame is found by testing every row of its partition.

use std::cmp::Ordering;

use proptest::prelude::*;
use proptest::sample::select;
use windrow::base::job::Job;
use windrow::base::time::{NANOS_PER_DAY, Span, Unit, Zone, calendar};
use windrow::engine::exec::{Context, Tracer};
use windrow::plan::*;
use windrow::table::{Scalar, Type, Value};

use super::time_windows::times;
use super::{
    COLUMNS, Data, Order, aggregates, agree, check, compare, data, grains, group_names, orders, run,
    sort_keys,
};

/// One partition in order, and a place in it.
struct At<'a> {
    data: &'a Data,
    order: &'a [SortKey],
    rows: &'a [usize],
    place: usize,
}

/// From a month's last day, the verbs' months go on day by day to the end of the month they land in.
fn moved(nanos: i128, span: Span, zone: Option<&Zone>) -> i128 {
    let day = zone.map_or(nanos, |zone| zone.local_nanos(nanos)).div_euclid(NANOS_PER_DAY) as i64;
    let is_last = |day: i64| calendar::month_number(day) != calendar::month_number(day + 1);
    let landed = calendar::add_months(day, span.months).unwrap();
    let more =
        if span.month_ends && is_last(day) { (0..4).find(|more| is_last(landed + more)) } else { None };
    Span { days: span.days + more.unwrap_or(0), month_ends: false, ..span }.added_to(nanos, zone).unwrap()
}

impl At<'_> {
    fn against(&self, other: usize) -> Ordering {
        self.data.compare_rows(self.order, self.rows[other], self.rows[self.place])
    }

    fn peer_group(&self, place: usize) -> i64 {
        self.rows[..=place]
            .windows(2)
            .filter(|pair| self.data.compare_rows(self.order, pair[0], pair[1]).is_ne())
            .count() as i64
    }

    fn key(&self, place: usize) -> Scalar {
        self.data.get(&self.order[0].expr, self.rows[place])
    }

    /// Where `other` lies, in the window's order, against the point `distance` from this row.
    fn against_moved(&self, other: usize, distance: Option<&Distance>) -> Ordering {
        let Some(distance) =
            distance.filter(|_| !self.key(self.place).is_null() && !self.key(other).is_null())
        else {
            return self.against(other);
        };
        let (own, theirs, descending) = (self.key(self.place), self.key(other), self.order[0].descending);
        let order = match (distance, &own.value, &theirs.value) {
            (Distance::Time(span), Value::Exact(from), Value::Exact(to)) => {
                let tick = own.ty.tick_nanos().unwrap();
                (to * tick).cmp(&moved(from * tick, if descending { -*span } else { *span }, own.ty.zone()))
            }
            (Distance::Number(by), Value::Exact(from), Value::Exact(to)) => {
                let apart = (if descending { from - to } else { to - from }) as f64
                    / 10f64.powi(own.ty.scale().unwrap().into());
                return apart.partial_cmp(&by.as_f64().unwrap()).unwrap();
            }
            (Distance::Number(by), Value::Float(from), _) => compare(
                &theirs,
                &Scalar::float(from + by.as_f64().unwrap() * if descending { -1.0 } else { 1.0 }),
            ),
            _ => unreachable!(),
        };
        if descending { order.reverse() } else { order }
    }

    fn frame(&self, frame: &Frame) -> Vec<usize> {
        let between = |apart: i64, start: &Option<i64>, end: &Option<i64>| {
            start.is_none_or(|start| apart >= start) && end.is_none_or(|end| apart <= end)
        };
        let within = |other: usize, bound: &Option<RangeBound>, inside: Ordering| {
            bound.as_ref().is_none_or(|bound| {
                let order = self.against_moved(other, bound.distance.as_ref());
                order == inside || (order.is_eq() && bound.inclusive)
            })
        };
        let inside = |other: &usize| match &frame.extent {
            Extent::Rows { start, end } => between(*other as i64 - self.place as i64, start, end),
            Extent::Groups { start, end } => {
                between(self.peer_group(*other) - self.peer_group(self.place), start, end)
            }
            Extent::Range { start, end } => {
                within(*other, start, Ordering::Greater) && within(*other, end, Ordering::Less)
            }
        };
        let kept = |other: &usize| match frame.exclude {
            Exclude::NoOthers => true,
            Exclude::CurrentRow => *other != self.place,
            Exclude::Group => self.against(*other).is_ne(),
            Exclude::Ties => self.against(*other).is_ne() || *other == self.place,
        };
        (0..self.rows.len()).filter(inside).filter(kept).map(|place| self.rows[place]).collect()
    }

    fn ranking(&self, kind: Ranking) -> Value {
        let (size, count) = (self.rows.len(), |wanted: fn(Ordering) -> bool| {
            (0..self.rows.len()).filter(|other| wanted(self.against(*other))).count()
        });
        Value::Exact(match kind {
            Ranking::RowNumber => self.place + 1,
            Ranking::CumCount => self.place,
            Ranking::Rank => count(Ordering::is_lt) + 1,
            Ranking::DenseRank => self.peer_group(self.place) as usize + 1,
            Ranking::PercentRank => {
                return Value::Float(count(Ordering::is_lt) as f64 / (size - 1).max(1) as f64);
            }
            Ranking::CumeDist => return Value::Float(count(Ordering::is_le) as f64 / size as f64),
            Ranking::Ntile(tiles) => {
                let mut dealt: Vec<usize> = (0..size).map(|row| row % tiles as usize + 1).collect();
                dealt.sort();
                dealt[self.place]
            }
        } as i128)
    }

    /// This row, and the others whose intervals hold its start.
    fn holding(&self, end: &Expr) -> Vec<usize> {
        let start = self.key(self.place);
        let holds = |place: &usize| {
            compare(&self.key(*place), &start).is_le()
                && compare(&start, &self.data.get(end, self.rows[*place])).is_lt()
        };
        let places =
            (0..self.rows.len()).filter(|place| !start.is_null() && (*place == self.place || holds(place)));
        places.map(|place| self.rows[place]).collect()
    }

    fn value(&self, function: &WindowFunction) -> Value {
        let subject = |row: usize| self.data.get(function.inputs()[0], row);
        let counts = |row: &usize, ignore_nulls: bool| !ignore_nulls || !subject(*row).is_null();
        let (own, (earlier, later)) =
            (self.rows[self.place], (&self.rows[..self.place], &self.rows[self.place + 1..]));
        let of = |row: Option<&usize>| row.map_or(Value::Null, |row| subject(*row).value);
        match function {
            WindowFunction::Ranking(kind) => self.ranking(*kind),
            WindowFunction::Framed { null_at_null: true, .. } | WindowFunction::Ewm { .. }
                if function.inputs().first().is_some_and(|_| subject(own).is_null()) =>
            {
                Value::Null
            }
            WindowFunction::Framed { aggregate, frame, min_values, .. } => {
                aggregates::aggregate(aggregate, self.data, &self.frame(frame), *min_values as usize)
            }
            WindowFunction::Pick { pick, frame, ignore_nulls, .. } => {
                let rows: Vec<usize> =
                    self.frame(frame).into_iter().filter(|row| counts(row, *ignore_nulls)).collect();
                of(if let Pick::Nth(nth) = pick { rows.get(*nth as usize - 1) } else { rows.last() })
            }
            WindowFunction::Shift { offset, default, ignore_nulls, .. } => {
                let found = match offset {
                    Offset::Each(_) => unreachable!("the cases hold an offset from a column"),
                    Offset::Rows(0) => Some(&own),
                    Offset::Rows(by @ ..0) => {
                        earlier.iter().rev().filter(|row| counts(row, *ignore_nulls)).nth(-by as usize - 1)
                    }
                    Offset::Rows(by) => {
                        later.iter().filter(|row| counts(row, *ignore_nulls)).nth(*by as usize - 1)
                    }
                    Offset::Key(distance) => {
                        let there = |other: &usize| {
                            !self.key(*other).is_null() && self.against_moved(*other, Some(distance)).is_eq()
                        };
                        let mut rows = (0..self.rows.len())
                            .filter(there)
                            .map(|place| &self.rows[place])
                            .filter(|row| counts(row, *ignore_nulls));
                        if distance.is_negative() { rows.next_back() } else { rows.next() }
                    }
                };
                default
                    .as_ref()
                    .filter(|_| found.is_none())
                    .map_or_else(|| of(found), |default| self.data.get(default, own).value)
            }
            WindowFunction::Ewm { decay: Decay::Halflife(_), .. } if self.key(self.place).is_null() => {
                Value::Null
            }
            WindowFunction::Ewm { decay, recursive: true, .. } => {
                let timed = |place: &usize| matches!(decay, Decay::Alpha(_)) || !self.key(*place).is_null();
                let points = (0..=self.place)
                    .filter(timed)
                    .filter_map(|place| Some((place, subject(self.rows[place]).as_f64()?)));
                let mean = points.reduce(|(before, mean), (place, value)| {
                    let kept = match decay {
                        Decay::Alpha(alpha) => {
                            let faded = (1.0 - alpha).powi((place - before) as i32);
                            faded / (faded + alpha)
                        }
                        Decay::Halflife(span) => {
                            let apart = (self.key(place).as_f64().unwrap()
                                - self.key(before).as_f64().unwrap())
                            .abs();
                            0.5f64.powf(
                                apart * self.key(place).ty.tick_nanos().unwrap() as f64
                                    / span.rough_nanos() as f64,
                            )
                        }
                    };
                    (place, kept * mean + (1.0 - kept) * value)
                });
                Value::Float(mean.unwrap().1)
            }
            WindowFunction::Concurrent { .. } if self.key(self.place).is_null() => Value::Null,
            WindowFunction::Concurrent { end } => Value::Exact(self.holding(end).len() as i128),
            WindowFunction::Fill { value, fill, limit: Some(limit) } => {
                let has_value = |place: &usize| counts(&self.rows[*place], true);
                let anchor = if *fill == Fill::Next {
                    (self.place..self.rows.len()).find(has_value)
                } else {
                    (0..=self.place).rfind(has_value)
                };
                let is_near = |anchor: usize| match limit {
                    Offset::Each(_) => unreachable!("a limit is the same for every row"),
                    Offset::Rows(rows) => anchor.abs_diff(self.place) <= *rows as usize,
                    Offset::Key(Distance::Number(most)) => {
                        let keys = self.key(anchor).as_f64().zip(self.key(self.place).as_f64());
                        anchor == self.place
                            || keys.is_some_and(|(a, b)| Some((a - b).abs()) <= most.as_f64())
                    }
                    Offset::Key(Distance::Time(_)) => unreachable!(),
                };
                let unlimited = WindowFunction::Fill { value: value.clone(), fill: *fill, limit: None };
                if anchor.is_some_and(is_near) { self.value(&unlimited) } else { Value::Null }
            }
            WindowFunction::Ewm { decay, .. } => {
                let weight = |place: usize| match decay {
                    Decay::Alpha(alpha) => {
                        Some((1.0 - alpha).powi((self.place - place) as i32)).filter(|weight| *weight > 0.0)
                    }
                    Decay::Halflife(span) => {
                        let apart = (self.key(place).as_f64()? - self.key(self.place).as_f64()?).abs()
                            * self.key(place).ty.tick_nanos()? as f64;
                        Some(0.5f64.powf(apart / span.rough_nanos() as f64))
                    }
                };
                let terms = || {
                    (0..=self.place).filter_map(|place| subject(self.rows[place]).as_f64().zip(weight(place)))
                };
                Value::Float(
                    terms().map(|(value, weight)| value * weight).sum::<f64>()
                        / terms().map(|(_, weight)| weight).sum::<f64>(),
                )
            }
            WindowFunction::Fill { fill: Fill::Previous, .. } => {
                of(self.rows[..=self.place].iter().rfind(|row| counts(row, true)))
            }
            WindowFunction::Fill { fill: Fill::Next, .. } => {
                of(self.rows[self.place..].iter().find(|row| counts(row, true)))
            }
            WindowFunction::Fill { fill: Fill::Linear, .. } => {
                let along = |place: usize| {
                    if self.order.is_empty() { Some(place as f64) } else { self.key(place).as_f64() }
                };
                let point = |place: usize| along(place).zip(subject(self.rows[place]).as_f64());
                let between = || {
                    let ((x0, y0), (x1, y1)) = (
                        (0..self.place).rev().find_map(point)?,
                        (self.place..self.rows.len()).find_map(point)?,
                    );
                    along(self.place)
                        .map(|x| if x0 == x1 { y0 } else { y0 + (y1 - y0) * (x - x0) / (x1 - x0) })
                };
                subject(own).as_f64().or_else(between).map_or(Value::Null, Value::Float)
            }
        }
    }
}

fn holds(
    data: Data,
    by: &[&str],
    order: &Order,
    (in_order, grain): (bool, usize),
    function: WindowFunction,
) -> Result<(), TestCaseError> {
    let order = sort_keys(&data, order);
    let data = if in_order { data.sorted_by(&order) } else { data };
    let call = WindowCall { function, by: by.iter().map(|name| data.expr(name)).collect(), order };
    let tracer =
        Tracer::for_window(&call, &data.table(), &Context::new(Job::default().with_grain(grain))).unwrap();
    let mut wanted = vec![Value::Null; data.rows()];
    for rows in data.partitions(&call.by, &call.order) {
        for place in 0..rows.len() {
            let at = At { data: &data, order: &call.order, rows: &rows, place };
            wanted[rows[place]] = at.value(&call.function);
            if let WindowFunction::Framed { frame, aggregate: Aggregate { filter: None, .. }, .. } =
                &call.function
            {
                let sources = tracer.trace(rows[place]);
                prop_assert_eq!(
                    (0..sources.len()).map(|nth| sources.row(nth) as usize).collect::<Vec<_>>(),
                    at.frame(frame)
                );
            } else if let WindowFunction::Concurrent { end } = &call.function {
                prop_assert_eq!(
                    Vec::from_iter(tracer.trace(rows[place]).iter().map(|row| row as usize)),
                    at.holding(end)
                );
            }
        }
    }
    // The engine takes a window's type from its function, not from this node.
    let expr = Expr { kind: ExprKind::Window(call.into()), ty: Type::Float };
    agree(&run(&Step::Derive(vec![Named { name: "x".into(), expr }]), &data.table(), grain), "x", &wanted)
}

fn excludes() -> impl Strategy<Value = Exclude> {
    select([vec![Exclude::NoOthers; 4], vec![Exclude::CurrentRow, Exclude::Group, Exclude::Ties]].concat())
}

fn counted_frames() -> impl Strategy<Value = (Order, Frame)> {
    let offset = || prop_oneof![2 => Just(None), 2 => Just(Some(0)), 5 => (-6..6i64).prop_map(Some), 1 => select(vec![Some(i64::MIN), Some(i64::MAX)])];
    let peers =
        || prop::option::of(any::<bool>().prop_map(|inclusive| RangeBound { distance: None, inclusive }));
    let extents = prop_oneof![
        1 => Just(Frame::RUNNING.extent),
        3 => (offset(), offset()).prop_map(|(start, end)| Extent::Rows { start, end }),
        2 => (offset(), offset()).prop_map(|(start, end)| Extent::Groups { start, end }),
        1 => (peers(), peers()).prop_map(|(start, end)| Extent::Range { start, end }),
    ];
    (orders(), (extents, excludes()).prop_map(|(extent, exclude)| Frame { extent, exclude }))
}

fn distances(key: &str) -> BoxedStrategy<Distance> {
    let spans =
        select(vec![(Unit::Minute, 15), (Unit::Hour, 1), (Unit::Hour, 12), (Unit::Day, 1), (Unit::Month, 1)]);
    match key {
        "time" => (spans, -2..3i64)
            .prop_map(|((unit, size), times): ((Unit, i64), i64)| {
                Distance::Time(unit.span().times(size * times).unwrap())
            })
            .boxed(),
        _ => (-8..8i128)
            .prop_map(|halves| Distance::Number(Scalar::exact(Type::Decimal(1), halves * 5)))
            .boxed(),
    }
}

fn measured_orders() -> impl Strategy<Value = Order> {
    (select(vec!["int", "money", "wide", "odd", "time", "time"]), any::<bool>(), any::<bool>())
        .prop_map(|key| vec![key])
}

fn frames() -> impl Strategy<Value = (Order, Frame)> {
    let measured = measured_orders().prop_flat_map(|order| {
        let bound = || {
            (prop::option::weighted(0.8, distances(order[0].0)), any::<bool>())
                .prop_map(|(distance, inclusive)| RangeBound { distance, inclusive })
        };
        let extents = (prop::option::weighted(0.8, bound()), prop::option::weighted(0.8, bound()))
            .prop_map(|(start, end)| Extent::Range { start, end });
        (Just(order.clone()), (extents, excludes()).prop_map(|(extent, exclude)| Frame { extent, exclude }))
    });
    prop_oneof![3 => counted_frames(), 2 => measured]
}

fn tables() -> impl Strategy<Value = (Data, Vec<&'static str>, (bool, usize))> {
    (times().prop_flat_map(data), group_names(), (any::<bool>(), grains()))
}

#[test]
fn aggregates_over_every_kind_of_frame() {
    let options = (prop_oneof![3 => Just(0), 1 => 1..4u64], prop::bool::weighted(0.2));
    check(
        700,
        (tables(), frames(), aggregates::choices(), options),
        |((data, by, how), (order, frame), choice, (min_values, null_at_null))| {
            let aggregate = choice.aggregate(&data);
            let null_at_null = null_at_null && aggregate.filter.is_none();
            holds(
                data,
                &by,
                &order,
                how,
                WindowFunction::Framed { aggregate, frame, min_values, null_at_null },
            )
        },
    );
}

/// Such frames are taken by blocks and by lanes, several at a time, which short tables never fill.
#[test]
fn frames_of_one_width_along_long_partitions() {
    let tables = super::data_of(150..300, (Type::Date, super::exact(-99..99i128)));
    let keys = (select(vec![vec![], vec!["flag"]]), select(vec![vec![], vec![("time", false, false)]]));
    let frames = (-7..2i64, prop_oneof![3 => 0..12i64, 1 => 30..36i64], select(vec![0, 0, 2, 5]));
    let cases = (tables, keys, frames, aggregates::choices(), (any::<bool>(), grains()));
    check(120, cases, |(data, (by, order), (first, more, min_values), choice, how)| {
        let (aggregate, frame) = (choice.aggregate(&data), Frame::rows(Some(first), Some(first + more)));
        holds(
            data,
            &by,
            &order,
            how,
            WindowFunction::Framed { aggregate, frame, min_values, null_at_null: false },
        )
    });
}

#[test]
fn value_functions_over_every_kind_of_frame() {
    let picks = select(vec![Pick::Last, Pick::Nth(1), Pick::Nth(3)]);
    check(
        150,
        (tables(), frames(), select(COLUMNS.to_vec()), picks, any::<bool>()),
        |((data, by, how), (order, frame), name, pick, ignore_nulls)| {
            let value = data.expr(name);
            holds(data, &by, &order, how, WindowFunction::Pick { value, pick, frame, ignore_nulls })
        },
    );
}

#[test]
fn months_from_month_ends() {
    let days =
        (-3..14i64, -3..1i64).prop_map(|(month, back)| calendar::add_months(730, month).unwrap() + back);
    let dates = data((Type::Date, super::exact(days.prop_map(i128::from))));
    let spans = (select(vec![-12, -3, -1, 1, 2]), any::<bool>())
        .prop_map(|(months, month_ends)| Distance::Time(Span { months, month_ends, ..Span::ZERO }));
    let cases = (dates, group_names(), (any::<bool>(), grains()), spans, any::<(bool, bool)>());
    check(150, cases, |(data, by, how, distance, (descending, shifts))| {
        let (value, ignore_nulls) = (data.expr("money"), false);
        let start = Some(RangeBound { distance: Some(distance.clone()), inclusive: false });
        let frame = Frame::of(Extent::Range { start, end: None });
        let function = match shifts {
            true => {
                WindowFunction::Shift { value, offset: Offset::Key(distance), default: None, ignore_nulls }
            }
            false => WindowFunction::Pick { value, pick: Pick::Nth(1), frame, ignore_nulls },
        };
        holds(data, &by, &vec![("time", descending, false)], how, function)
    });
}

#[test]
fn rankings() {
    use Ranking::*;
    let kinds =
        select(vec![RowNumber, CumCount, Rank, DenseRank, PercentRank, CumeDist, Ntile(3), Ntile(50)]);
    check(200, (tables(), orders(), kinds), |((data, by, how), order, kind)| {
        holds(data, &by, &order, how, WindowFunction::Ranking(kind))
    });
}

#[test]
fn shifts_by_rows_and_by_distance() {
    let by_key = measured_orders()
        .prop_flat_map(|order| (Just(order.clone()), distances(order[0].0).prop_map(Offset::Key)));
    let offsets = prop_oneof![(orders(), (-3..3i64).prop_map(Offset::Rows)), by_key];
    check(
        200,
        (tables(), offsets, select(COLUMNS.to_vec()), any::<(bool, bool)>()),
        |((data, by, how), (order, offset), name, (default, ignore_nulls))| {
            let value = data.expr(name);
            holds(
                data,
                &by,
                &order,
                how,
                WindowFunction::Shift {
                    default: default.then(|| value.clone()),
                    value,
                    offset,
                    ignore_nulls,
                },
            )
        },
    );
}

#[test]
fn exponential_means() {
    let by_time = (
        any::<(bool, bool)>().prop_map(|(a, b)| vec![("time", a, b)]),
        Just(Decay::Halflife(Span { days: 2, ..Span::ZERO })),
    );
    let decays = prop_oneof![(orders(), select(vec![0.1, 0.5, 1.0]).prop_map(Decay::Alpha)), by_time];
    check(
        120,
        (
            tables(),
            decays,
            select(vec![("int", false), ("money", false), ("odd", false), ("int", true), ("float", true)]),
        ),
        |((data, by, how), (order, decay), (name, recursive))| {
            let value = data.expr(name);
            holds(data, &by, &order, how, WindowFunction::Ewm { value, decay, recursive })
        },
    );
}

#[test]
fn fills() {
    let along =
        prop::collection::vec((select(vec!["int", "float", "time"]), any::<bool>(), any::<bool>()), 0..=1);
    let fills =
        prop_oneof![(orders(), select(vec![Fill::Previous, Fill::Next])), (along, Just(Fill::Linear))];
    check(
        120,
        (tables(), fills, select(vec!["money", "float"]), prop::option::of((1..3i64, any::<bool>()))),
        |((data, by, how), (order, fill), name, limit)| {
            let (value, can_measure) = (data.expr(name), matches!(order[..], [("int" | "float", ..)]));
            let limit = limit.map(|(most, by_key)| match by_key && can_measure {
                true => Offset::Key(Distance::Number(Scalar::int(most))),
                false => Offset::Rows(most),
            });
            holds(data, &by, &order, how, WindowFunction::Fill { value, fill, limit })
        },
    );
}

#[test]
fn concurrent_intervals() {
    let tables = data((Type::Date, super::exact(-6..6i128))).prop_map(super::stretches::with_intervals);
    check(150, (tables, group_names(), (any::<bool>(), grains())), |(data, by, how)| {
        let end = data.expr("end");
        holds(data, &by, &vec![("start", false, false)], how, WindowFunction::Concurrent { end })
    });
}
