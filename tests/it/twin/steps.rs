//! Sorts, groups, `top` and joins.

use proptest::prelude::*;
use windrow::plan::*;
use windrow::table::{Array, Scalar, Table, Type, Value};

use super::{
    Data, aggregates, agree, apply, check, compare, data, exact, grains, group_names, names, orders, run,
    sort_keys,
};

fn tables() -> impl Strategy<Value = Data> {
    data((Type::Date, exact(-6..6i128)))
}

fn numbered(data: &Data) -> Table {
    data.table().with_column("row", Array::ints((0..data.rows() as i64).collect()))
}

fn as_values(rows: impl IntoIterator<Item = usize>) -> Vec<Value> {
    rows.into_iter().map(|row| Value::Exact(row as i128)).collect()
}

#[test]
fn sorts_are_stable() {
    check(200, (tables(), orders(), grains()), |(data, order, grain)| {
        let order = sort_keys(&data, &order);
        agree(
            &run(&Step::Sort(order.clone()), &numbered(&data), grain),
            "row",
            &as_values(data.partitions(&[], &order).concat()),
        )
    });
}

/// Enough rows for every level of the radix sort, and for a quantile's tree of bitmaps.
#[test]
fn long_skewed_columns_sort_and_slide() {
    let rows = 70_000u64;
    let scrambled = |row: u64| row.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let values: Vec<i64> = (0..rows)
        .map(|row| (scrambled(row) as i64) >> if row % 50 == 0 { 0 } else { 30 + row % 30 })
        .collect();
    let table = Table::new([
        ("value", Array::ints(values.clone())),
        ("row", Array::ints((0..rows as i64).collect())),
    ]);
    let value = Expr::column("value", Type::Int);
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by_key(|row| values[*row]);
    agree(
        &run(&Step::Sort(vec![SortKey::ascending(value.clone())]), &table, 1 << 16),
        "row",
        &as_values(order),
    )
    .unwrap();

    let aggregate = Aggregate::new(AggregateFunction::Quantile(0.5), vec![value]);
    let function = WindowFunction::Framed {
        aggregate,
        frame: Frame::rows(Some(-5000), Some(0)),
        min_values: 0,
        null_at_null: false,
    };
    let expr = Expr {
        kind: ExprKind::Window(WindowCall { function, by: vec![], order: vec![] }.into()),
        ty: Type::Float,
    };
    let medians = run(&Step::Derive(vec![Named { name: "x".into(), expr }]), &table, 1 << 16)
        .column("x")
        .unwrap()
        .array()
        .unwrap();
    for row in (5000..values.len()).step_by(997) {
        let middle = *values[row - 5000..=row].to_vec().select_nth_unstable(2500).1;
        assert_eq!(medians.value(row), Value::Float(middle as f64), "row {row}");
    }
}

#[test]
fn groups_are_sorted_and_aggregated() {
    check(300, (tables(), names(2), aggregates::choices(), grains()), |(data, mut by, choice, grain)| {
        by.dedup();
        let keys: Vec<Expr> = by.iter().map(|name| data.expr(name)).collect();
        let groups =
            if by.is_empty() { vec![(0..data.rows()).collect()] } else { data.partitions(&keys, &[]) };
        let outputs = vec![Named { name: "x".into(), expr: choice.expr(&data) }];
        let result = run(
            &Step::Aggregate { by: by.iter().map(|name| data.named(name)).collect(), outputs },
            &data.table(),
            grain,
        );
        for name in by {
            agree(
                &result,
                name,
                &groups.iter().map(|rows| data.scalar(name, rows[0]).value).collect::<Vec<_>>(),
            )?;
        }
        agree(
            &result,
            "x",
            &groups
                .iter()
                .map(|rows| aggregates::aggregate(&choice.aggregate(&data), &data, rows, 0))
                .collect::<Vec<_>>(),
        )
    });
}

#[test]
fn whole_columns_are_summed_and_sampled() {
    use AggregateFunction::{Max, Quantile, Sum};
    let scattered = |row: usize| (row * 7919 % 2503) as f64 / 8.0;
    let shapes: [&dyn Fn(usize) -> Value; 5] = [
        &|row| Value::Float(scattered(row)),
        &|row| Value::Float(-(row as f64)),
        &|row| Value::Float((row % 3) as f64),
        &|row| if row % 5 < 2 { Value::Null } else { Value::Float(scattered(row)) },
        // Of 2,500 rows every thirteenth is sampled, and here those are all unlike the rest.
        &|row| Value::Float(if row % 13 == 0 { 1e6 + row as f64 } else { scattered(row) }),
    ];
    let rows: Vec<usize> = (0..2500).collect();
    for shape in shapes {
        let data = Data(vec![("float", Type::Float, rows.iter().map(|row| shape(*row)).collect())]);
        for function in [0.0, 0.01, 0.25, 0.5, 0.95, 1.0].map(Quantile).into_iter().chain([Sum, Max]) {
            let call =
                Aggregate { function, arguments: vec![data.expr("float")], filter: None, distinct: false };
            let wanted = aggregates::aggregate(&call, &data, &rows, 0);
            let expr = Expr { kind: ExprKind::Aggregate(call.into()), ty: Type::Float };
            let step = Step::Aggregate { by: vec![], outputs: vec![Named { name: "x".into(), expr }] };
            agree(&run(&step, &data.table(), 100), "x", &[wanted]).unwrap();
        }
    }
}

#[test]
fn top_keeps_the_first_rows_and_perhaps_their_ties() {
    check(
        200,
        (tables(), group_names(), orders(), 1..10usize, any::<bool>(), grains()),
        |(data, by, order, count, with_ties, grain)| {
            let top = Top {
                count,
                by: by.iter().map(|name| data.expr(name)).collect(),
                order: sort_keys(&data, &order),
                with_ties,
                others: None,
            };
            prop_assume!(!top.order.is_empty());
            let kept = |rows: Vec<usize>| {
                let stays = |place: &usize| {
                    *place < count
                        || (with_ties && data.compare_rows(&top.order, rows[*place], rows[count - 1]).is_eq())
                };
                (0..rows.len()).filter(stays).map(|place| rows[place]).collect::<Vec<_>>()
            };
            let wanted = as_values(data.partitions(&top.by, &top.order).into_iter().flat_map(kept));
            agree(&run(&Step::Top(top.clone()), &numbered(&data), grain), "row", &wanted)
        },
    );
}

#[test]
fn joins_match_on_keys_and_as_of_a_time() {
    let directions = prop::sample::select(vec![Direction::Backward, Direction::Forward, Direction::Nearest]);
    let asof = prop::option::weighted(0.7, (directions, prop::option::of(0..3i128)));
    check(
        200,
        (tables(), tables(), group_names(), asof, any::<bool>(), grains()),
        |(own, other, keys, asof, inner, grain)| {
            let int = |data: &Data, row: usize| data.scalar("int", row).as_f64();
            let mut pairs = Vec::new();
            for row in 0..own.rows() {
                let same_keys = |theirs: &usize| {
                    keys.iter().all(|key| {
                        !own.scalar(key, row).is_null()
                            && compare(&own.scalar(key, row), &other.scalar(key, *theirs)).is_eq()
                    })
                };
                let mut matches: Vec<usize> = (0..other.rows()).filter(same_keys).collect();
                if let Some((direction, within)) = asof {
                    let age = |theirs: usize| Some((int(&own, row)? - int(&other, theirs)?) as i128);
                    let rank = |theirs: usize| {
                        let age = age(theirs).filter(|age| age.abs() <= within.unwrap_or(99))?;
                        match direction {
                            Direction::Backward => (age >= 0).then_some((age, 0, -(theirs as i128), theirs)),
                            Direction::Forward => (age <= 0).then_some((-age, 0, 0, theirs)),
                            Direction::Nearest => Some((age.abs(), -age, 0, theirs)),
                        }
                    };
                    matches = Vec::from_iter(matches.into_iter().filter_map(rank).min().map(|best| best.3));
                }
                pairs.extend((matches.is_empty() && !inner).then_some((row, Value::Null)));
                pairs.extend(as_values(matches).into_iter().map(|theirs| (row, theirs)));
            }
            let asof = asof.map(|(direction, within)| Asof {
                direction,
                times: ("int".into(), "int".into()),
                within: within.map(|within| Distance::Number(Scalar::int(within))),
            });
            let keys = keys.iter().map(|key| (key.to_string(), key.to_string())).collect();
            let join = Join {
                table: "other".into(),
                keys,
                kind: if inner { windrow::plan::JoinKind::Inner } else { windrow::plan::JoinKind::Left },
                condition: None,
                asof,
                columns: vec![("row".into(), "theirs".into())],
            };
            let result = apply(&Op::Join(join), &[&numbered(&own), &numbered(&other)], grain);
            let mut ids = result.row_ids().array().unwrap().to_i128().to_vec();
            ids.sort();
            prop_assert!(ids.is_sorted_by(|a, b| a < b), "row ids repeat");
            agree(&result, "row", &as_values(pairs.iter().map(|(row, _)| *row)))?;
            agree(&result, "theirs", &pairs.into_iter().map(|(_, theirs)| theirs).collect::<Vec<_>>())
        },
    );
}
