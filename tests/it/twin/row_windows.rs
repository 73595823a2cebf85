//! Row windows of every kind, on random tables, held to the slow rules.

use proptest::prelude::*;
use proptest::sample::select;
use windrow::base::job::Job;
use windrow::base::time::{Span, Unit, calendar};
use windrow::engine::exec::{Context, Tracer};
use windrow::plan::*;
use windrow::table::{Scalar, Type, Value};

use super::row_rules::At;
use super::time_windows::times;
use super::{
    COLUMNS, Data, Order, aggregates, agree, check, data, grains, group_names, orders, run, sort_keys,
};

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
