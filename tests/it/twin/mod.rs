//! A slow, obvious twin of the window rules, and seeded property tests that hold the engine to it.
//! The engine runs with a grain of a few rows, so that small tables cross every seam.

mod aggregates;
mod local_times;
mod logs;
mod row_rules;
mod row_windows;
mod steps;
mod stretches;
mod time_windows;
mod timed;
mod unnest;

use std::cmp::Ordering;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use windrow::base::job::Job;
use windrow::engine::exec::{self, Context};
use windrow::plan::{Expr, Named, Op, SortKey, Step};
use windrow::table::{Array, Scalar, Table, Type, Value};

/// `PROPTEST_CASES` asks for a longer run.
fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 2000,
        max_shrink_time: 3000,
        ..Config::default()
    };
    let seeded = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    if let Err(failure) = TestRunner::new_with_rng(config, seeded).run(&strategy, test) {
        panic!("{failure}");
    }
}

fn run(step: &Step, table: &Table, grain: usize) -> Table {
    apply(&Op::Step(step.clone()), &[table], grain)
}

fn apply(op: &Op, inputs: &[&Table], grain: usize) -> Table {
    exec::apply(op, inputs, &Context::new(Job::default().with_grain(grain))).unwrap()
}

fn grains() -> impl Strategy<Value = usize> {
    prop::sample::select(vec![1, 2, 3, 7, 16, 64, 1 << 16])
}

/// A table as plain values.
#[derive(Clone)]
struct Data(Vec<(&'static str, Type, Vec<Value>)>);

impl std::fmt::Debug for Data {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|(name, ty, _)| {
            let cells: Vec<String> = (0..self.rows()).map(|row| self.scalar(name, row).to_string()).collect();
            writeln!(f, "{name} ({ty}): {}", cells.join(", "))
        })
    }
}

impl Data {
    fn rows(&self) -> usize {
        self.0[0].2.len()
    }

    fn table(&self) -> Table {
        Table::new(self.0.iter().map(|(name, ty, values)| (*name, Array::from_values(ty.clone(), values))))
    }

    fn expr(&self, name: &str) -> Expr {
        Expr::column(name, self.0.iter().find(|column| column.0 == name).unwrap().1.clone())
    }

    fn named(&self, name: &str) -> Named {
        Named { name: name.into(), expr: self.expr(name) }
    }

    fn scalar(&self, name: &str, row: usize) -> Scalar {
        let (_, ty, values) = self.0.iter().find(|column| column.0 == name).unwrap();
        Scalar { ty: ty.clone(), value: values[row].clone() }
    }

    fn get(&self, expr: &Expr, row: usize) -> Scalar {
        self.scalar(expr.as_column().unwrap(), row)
    }

    fn compare_rows(&self, keys: &[SortKey], a: usize, b: usize) -> Ordering {
        let by_key = |key: &SortKey| {
            let (a, b) = (self.get(&key.expr, a), self.get(&key.expr, b));
            let turned = if a.is_null() || b.is_null() { key.nulls_first } else { key.descending };
            if turned { compare(&b, &a) } else { compare(&a, &b) }
        };
        keys.iter().map(by_key).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The rows of each partition in order, with the partitions in the order of their keys.
    fn partitions(&self, by: &[Expr], order: &[SortKey]) -> Vec<Vec<usize>> {
        let by: Vec<SortKey> = by.iter().cloned().map(SortKey::ascending).collect();
        let mut rows: Vec<usize> = (0..self.rows()).collect();
        rows.sort_by(|a, b| self.compare_rows(&by, *a, *b).then(self.compare_rows(order, *a, *b)));
        rows.chunk_by(|a, b| self.compare_rows(&by, *a, *b).is_eq()).map(<[usize]>::to_vec).collect()
    }

    /// The same rows in the order of one column, which lets the engine skip its sort.
    fn sorted_by(&self, keys: &[SortKey]) -> Self {
        let rows = self.partitions(&[], keys).concat();
        let moved = |values: &[Value]| rows.iter().map(|row| values[*row].clone()).collect();
        Self(self.0.iter().map(|(name, ty, values)| (*name, ty.clone(), moved(values))).collect())
    }
}

/// Nulls are greatest, then NaN.
fn compare(a: &Scalar, b: &Scalar) -> Ordering {
    match (&a.value, &b.value) {
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Exact(a), Value::Exact(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        _ => a.is_null().cmp(&b.is_null()),
    }
}

fn agree(table: &Table, name: &str, wanted: &[Value]) -> Result<(), TestCaseError> {
    let array = table.column(name).unwrap().array().unwrap();
    let got: Vec<Value> = (0..array.len()).map(|row| array.value(row)).collect();
    let same = |(got, wanted): (&Value, &Value)| match (got, wanted) {
        (Value::Float(a), Value::Float(b)) => {
            a == b
                || (a.is_nan() && b.is_nan())
                || ((a - b).abs() <= 1e-9 * b.abs().max(1.0) && b.is_finite())
        }
        _ => got == wanted,
    };
    prop_assert!(
        got.len() == wanted.len() && got.iter().zip(wanted).all(same),
        "`{name}`\n   got {got:?}\nwanted {wanted:?}"
    );
    Ok(())
}

fn exact(values: impl Strategy<Value = i128> + 'static) -> BoxedStrategy<Value> {
    values.prop_map(Value::Exact).boxed()
}

fn column(
    name: &'static str,
    ty: Type,
    values: BoxedStrategy<Value>,
    rows: usize,
) -> BoxedStrategy<(&'static str, Type, Vec<Value>)> {
    let with_nulls = prop_oneof![1 => Just(Value::Null), 4 => values.clone()];
    let all = prop_oneof![6 => prop::collection::vec(values, rows), 6 => prop::collection::vec(with_nulls, rows), 1 => Just(vec![Value::Null; rows])];
    all.prop_map(move |values| (name, ty.clone(), values)).boxed()
}

/// A column of every kind, with many ties, and `time` as given.
fn data(time: (Type, BoxedStrategy<Value>)) -> impl Strategy<Value = Data> {
    data_of(0..40, time)
}

fn data_of(rows: std::ops::Range<usize>, time: (Type, BoxedStrategy<Value>)) -> impl Strategy<Value = Data> {
    rows.prop_flat_map(move |rows| {
        let words =
            prop::sample::select(vec!["", "a", "b", "é", "a long shared start, 1", "a long shared start, 2"]);
        let odd = prop::sample::select(vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0]);
        let quarters = (-12..12).prop_map(|quarters| Value::Float(f64::from(quarters) / 4.0)).boxed();
        vec![
            column("text", Type::Text, words.prop_map(|word| Value::Text(word.into())).boxed(), rows),
            column("flag", Type::Bool, any::<bool>().prop_map(Value::Bool).boxed(), rows),
            column("int", Type::Int, exact(-4..9i128), rows),
            column("money", Type::Decimal(2), exact(-300..300i128), rows),
            column(
                "long",
                Type::Int,
                exact((-2..3i128, 0..3i128).prop_map(|(high, low)| (high << 61) + low)),
                rows,
            ),
            column(
                "wide",
                Type::Int,
                exact((-2..3i128, 0..3i128).prop_map(|(high, low)| (high << 100) + low)),
                rows,
            ),
            column("float", Type::Float, quarters.clone(), rows),
            column(
                "odd",
                Type::Float,
                prop_oneof![6 => quarters, 1 => odd.prop_map(Value::Float)].boxed(),
                rows,
            ),
            column("time", time.0.clone(), time.1.clone(), rows),
        ]
    })
    .prop_map(Data)
}

const COLUMNS: [&str; 9] = ["text", "flag", "int", "money", "long", "wide", "float", "odd", "time"];

fn names(most: usize) -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(prop::sample::select(COLUMNS.to_vec()), 0..=most)
}

fn group_names() -> impl Strategy<Value = Vec<&'static str>> {
    prop::sample::select(vec![
        vec![],
        vec![],
        vec!["flag"],
        vec!["text"],
        vec!["flag", "int"],
        vec!["wide", "flag"],
        vec!["odd"],
    ])
}

/// Columns, each with whether it descends and whether its nulls come first.
type Order = Vec<(&'static str, bool, bool)>;

fn orders() -> impl Strategy<Value = Order> {
    (names(3), any::<[(bool, bool); 3]>())
        .prop_map(|(names, ways)| names.into_iter().zip(ways).map(|(name, (a, b))| (name, a, b)).collect())
}

fn sort_keys(data: &Data, order: &Order) -> Vec<SortKey> {
    order
        .iter()
        .map(|&(name, descending, nulls_first)| SortKey { expr: data.expr(name), descending, nulls_first })
        .collect()
}
