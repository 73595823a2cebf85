//! `explain` names the rows that made a cell, `compare` tries true neighbours, and plots lose nothing.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use windrow::base::job::Job;
use windrow::engine::exec::Context;
use windrow::insight::{self, Comparison, Explanation, Insight};
use windrow::lang::Plot;
use windrow::plan::{Expr, Named};
use windrow::table::{Array, Table, Type};
use windrow::workspace::{Environment, Outcome, Workspace};

fn after(commands: &str) -> Workspace {
    let mut workspace = Workspace::new(Environment::default());
    workspace.run_text(commands).unwrap_or_else(|error| panic!("{commands}: {error}"));
    workspace
}

fn look(workspace: &mut Workspace, command: &str) -> Insight {
    match workspace.run_text(command) {
        Ok(Outcome::Insight(insight)) => *insight,
        other => panic!("{command}: {other:?}"),
    }
}

fn explain(workspace: &mut Workspace, cell: &str) -> Explanation {
    let Insight::Explanation(explanation) = look(workspace, &format!("explain {cell}")) else { panic!() };
    explanation
}

fn compare(commands: &str) -> Comparison {
    let Insight::Comparison(comparison) = look(&mut after(commands), "compare") else { panic!() };
    comparison
}

type Values = Vec<Option<f64>>;

fn numbers(table: &Table, column: &str) -> Values {
    let array = table.column(column).unwrap().array().unwrap();
    (0..array.len()).map(|row| array.scalar(row).as_f64()).collect()
}

/// What the source rows' `v` and `t`, and the `v` and `t` of the cell's own row, should come to.
type Reckoning = fn(&Values, &Values, [Option<f64>; 2]) -> Option<f64>;

const SUM: Reckoning = |v, _, _| v.iter().flatten().copied().reduce(|a, b| a + b);
const COUNT: Reckoning = |v, _, _| Some(v.len() as f64);
const ONLY: Reckoning = |v, _, _| if let [only] = v[..] { only } else { v.first().map(|_| f64::NAN) };
/// Weighs each value by its place, so that the order of the rows counts.
const EWM: Reckoning = |v, _, own| {
    let weighted = v.iter().rev().zip(0..).filter_map(|(v, age)| Some(((*v)?, 0.5f64.powi(age))));
    let (sum, weights) =
        weighted.fold((0.0, 0.0), |(sum, weights), (v, weight)| (sum + v * weight, weights + weight));
    own[0].map(|_| sum / weights)
};

const WINDOWS: &[(&str, Reckoning)] = &[
    ("cumsum v by k order t as w", |v, t, own| own[0].and(SUM(v, t, own))),
    ("rolling sum v 3 by k order t desc as w", SUM),
    ("rolling sum v 4 center order t as w", SUM),
    ("rolling sum v 2m by k order ts as w", SUM),
    ("rolling 3m prior order ts agg sum(v) as w", SUM),
    ("let w = sum(v) over (by k order t)", SUM),
    ("let w = sum(v) over (by k)", SUM),
    ("let w = sum(v) over (order t range between 2 preceding and 1 following exclude ties)", SUM),
    ("let w = sum(v) over (by k order t groups between 1 preceding and 1 following exclude group)", SUM),
    ("let w = sum(v) over (order t rows between 1 following and 3 following)", SUM),
    ("let w = sum(v) filter (where t > 2) over (order t rows 2 preceding exclude current row)", SUM),
    ("let w = last_value(v) over (by k order t)", ONLY),
    ("let w = nth_value(v, 2) ignore nulls over (order t)", ONLY),
    ("lag v by k order t as w", ONLY),
    ("lead v offset 2 ignore nulls order t as w", ONLY),
    ("lag v offset 1m by k order ts as w", ONLY),
    ("diff v by k order t as w", |v, t, own| Some(own[0]? - ONLY(v, t, own)?)),
    ("let w = v; fill w prev by k order t", ONLY),
    ("let w = v; fill w linear order t", |v, t, own| match (&v[..], &t[..]) {
        ([Some(a), Some(b)], [Some(from), Some(to)]) if from < to => {
            Some(a + (b - a) * (own[1]? - from) / (to - from))
        }
        _ => own[0].or(v.get(1).map(|_| f64::INFINITY)),
    }),
    ("ewm v alpha 0.5 by k order t as w", EWM),
    ("row_number by k order t as w", COUNT),
    ("cumcount by k as w", COUNT),
    ("rank by k order t as w", |v, _, _| Some(v.len() as f64 + 1.0)),
    ("dense_rank order t as w", |_, t, _| Some(t.chunk_by(|a, b| a == b).count() as f64 + 1.0)),
    ("window ts 3m offset 1m by k agg sum(v) as w", SUM),
    ("window ts 4m every 2m agg sum(v) as w", SUM),
    ("window ts 1m every 3m offset 1m by k agg count() as w", COUNT),
    ("window ts 2m by k agg sum(v) as w fill", SUM),
    ("window t 3 agg sum(v) as w", SUM),
    ("cumulate ts 6m every 2m by k agg sum(v) as w", SUM),
    ("session ts 1m by k agg sum(v) as w", SUM),
    ("agg sum(v) as w by k", SUM),
];

fn rows() -> impl Strategy<Value = String> {
    let maybe = |values: std::ops::Range<i32>| proptest::option::weighted(0.85, values);
    let text = |value: Option<i32>| value.map_or("null".into(), |value| value.to_string());
    let row = (maybe(0..2), maybe(-4..8), maybe(-9..9))
        .prop_map(move |(k, t, v)| format!(", ({}, {}, {})", text(k), text(t), text(v)));
    proptest::collection::vec(row, 0..9).prop_map(|rows| {
        format!("values (k, t, v) (0, 1, 1){}; let ts = timestamp '1970-01-01 00:00' + t * 1m", rows.concat())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_rows_that_explain_names_give_the_cell(rows in rows()) {
        for (window, reckon) in WINDOWS {
            let mut workspace = after(&format!("{rows}; {window}; rename w as cell; sort cell desc; filter cell is null or cell != 3"));
            let table = workspace.current().unwrap().table;
            let own = |column: &str, row: usize| table.column(column).ok().and_then(|_| numbers(&table, column)[row]);
            for (row, cell) in numbers(&table, "cell").into_iter().enumerate() {
                let sources = explain(&mut workspace, &format!("{} cell", row + 1)).table;
                let expected = reckon(&numbers(&sources, "v"), &numbers(&sources, "t"), [own("v", row), own("t", row)]);
                // Between two values at one time, interpolation has no one answer.
                let agrees = expected == Some(f64::INFINITY) || cell.zip(expected).map_or(cell == expected, |(a, b)| (a - b).abs() < 1e-9);
                prop_assert!(agrees, "{window}: row {} is {cell:?}, and its sources give {expected:?}", row + 1);
            }
        }
    }

    #[test]
    fn a_label_names_the_rows_of_its_window(rows in rows()) {
        for window in ["window ts 3m by k", "window ts 4m every 2m by k", "session ts 1m by k", "cumulate ts 4m every 2m by k"] {
            let mut workspace = after(&format!("{rows}; {window}; let n = count(window_start) over (by k, window_start, window_end); reverse"));
            for (row, size) in numbers(&workspace.current().unwrap().table, "n").into_iter().enumerate() {
                let sources = explain(&mut workspace, &format!("{} window_start", row + 1)).table;
                prop_assert_eq!(Some(sources.rows() as f64), size, "{}: row {}", window, row + 1);
            }
        }
    }
}

#[test]
fn rules_and_arithmetic_in_words() {
    let table =
        "values (k, t, v) ('a', 1, 10), ('a', 2, -5), ('b', 2, 7), ('a', 2, null), ('a', 4, 30), ('a', 5, 1)
        let ts = timestamp '2024-03-01 09:00' + t * 1m";
    let more = [
        "let w = v / sum(v) over (by k)",
        "let w = (v - avg(v) over ()) / stddev(v) over ()",
        "pct_change v offset 3 order t",
        "rolling median v 3 min 2",
        "let w = max(v) over (order t desc range 2 preceding)",
        "ntile 2 order t",
        "percent_rank order t",
        "window ts 5m",
        "window ts 1m by k agg sum(v * t) / sum(t) as w",
    ];
    let told = WINDOWS.iter().map(|(window, _)| *window).chain(more).map(|window| {
        let mut workspace = after(&format!("{table}; {window}"));
        let rows = workspace.current().unwrap().table.rows();
        let narrative = explain(&mut workspace, &(if rows == 6 { 5 } else { 1 }).to_string()).narrative;
        format!("{window}\n    {}\n    {}\n", narrative.arithmetic, narrative.rule)
    });
    insta::assert_snapshot!(told.collect::<String>());
}

#[test]
fn a_neighbouring_rule_gives_what_typing_it_gives() {
    let table = "values (t, v) (1, 1), (2, 2), (2, null), (3, 8), (null, 16)";
    for (window, name, typed) in [
        (
            "let x = sum(v) over (order t)",
            "row_by_row",
            "let w = sum(v) over (order t rows unbounded preceding)",
        ),
        ("cumsum v order t", "nulls_first", "cumsum v order t nulls first as w"),
        ("rolling avg v 2", "full_only", "rolling avg v 2 min 2 as w"),
        ("diff v", "ignore_nulls", "let w = v - lag(v) ignore nulls over ()"),
        ("rank order t", "dense", "dense_rank order t as w"),
    ] {
        let expected = after(&format!("{table}; {typed}")).current().unwrap().table;
        assert_eq!(
            numbers(&compare(&format!("{table}; {window}")).table, name),
            numbers(&expected, "w"),
            "{window}"
        );
    }
    assert_eq!(
        numbers(&compare(&format!("{table}; rank order t")).table, "average"),
        [1.0, 2.5, 2.5, 4.0, 5.0].map(Some)
    );
}

#[test]
fn a_row_exactly_one_gap_later_is_what_session_rules_differ_on() {
    let comparison = compare("values (t) (0), (5), (11); session t 5 agg count()");
    assert_eq!(numbers(&comparison.table, "count"), [Some(2.0), None, Some(1.0)]);
    assert_eq!(numbers(&comparison.table, "gap_splits"), [Some(1.0); 3]);
}

#[test]
fn a_plot_of_many_points_keeps_its_spikes() {
    let height = |row| match row {
        77_777 => 1000.0,
        77_778 => -500.0,
        _ => f64::from(row % 7),
    };
    let table = Table::new([("y", Array::floats((0..300_000).map(height).collect(), None))]);
    let y = vec![Named { name: "y".into(), expr: Expr::column("y", Type::Float) }];
    let plot = insight::plot(
        &Plot::Lines { y, over: None, by: None },
        None,
        &table,
        &[],
        &Context::new(Job::default()),
    );
    let Ok(Insight::Lines(plot)) = plot else { panic!() };
    let points: Vec<_> = plot.series[0].points().collect();
    assert!(
        points.len() < 10_000 && points.contains(&(77_778.0, 1000.0)) && points.contains(&(77_779.0, -500.0))
    );
}

#[test]
fn a_value_on_a_bins_edge_is_in_the_bin_that_starts_there() {
    let plot = look(&mut after("values (x) (0.1), (0.3), (0.3), (0.6), (null)"), "plot hist x");
    assert_eq!(numbers(plot.table(), "from")[2], Some(0.3));
    assert_eq!(numbers(plot.table(), "count"), [1.0, 0.0, 2.0, 0.0, 0.0, 1.0].map(Some));
}

fn lines(commands: &str, plot: &str) -> insight::Lines {
    let Insight::Lines(lines) = look(&mut after(commands), plot) else { panic!() };
    lines
}

/// Each line's heights, piece by piece.
fn heights(commands: &str, plot: &str) -> String {
    let piece =
        |piece: &Vec<(f64, f64)>| Vec::from_iter(piece.iter().map(|point| point.1.to_string())).join(" ");
    let line = |series: &insight::Series| Vec::from_iter(series.pieces.iter().map(piece)).join(" | ");
    Vec::from_iter(lines(commands, plot).series.iter().map(line)).join("; ")
}

#[test]
fn a_line_does_not_cross_empty_windows() {
    let windows =
        "values (k, t, v) ('a', 0, 5), ('a', 10, 6), ('a', 11, 7), ('a', 40, 8), ('a', 50, 9), ('b', 12, 4)
                   window t 10 by k agg count() as n, max(v) as v";
    let plot = |more: &str, y: &str| {
        heights(&format!("{windows}; {more}"), &format!("plot {y} over window_start by k"))
    };
    assert_eq!(plot("", "v"), "5 7 | 8 9; 4");
    assert_eq!(plot("rename n as rows; sort v desc", "rows"), "1 2 0 0 1 1; 0 1 0 0");
    assert_eq!(plot("let n = n + 1", "n"), "2 3 | 2 2; 2");
    // A window that was filtered out was not empty.
    assert_eq!(plot("filter v != 7", "n"), "1 | 1 1; 1");
}

#[test]
fn a_plain_line_breaks_at_an_outage_and_not_at_weekends() {
    let pieces =
        |more: &str| lines(&format!("load sample prices; {more}"), "plot close").series[0].pieces.len();
    assert_eq!(pieces(""), 1);
    assert_eq!(pieces("window date 1d agg last(close) as close"), 1);
    assert_eq!(pieces("row_number as n; filter n < 20 or n > 30"), 2);
}

#[test]
fn a_last_window_that_the_data_ends_in_is_marked() {
    let is_marked = |weekday: u8| {
        let cut = format!(
            "let last = max(date) filter (where weekday(date) = {weekday}) over (); filter date <= last"
        );
        let weeks = format!("load sample prices; {cut}; window date 1w agg sum(volume) as v");
        lines(&weeks, "plot v").partial_from.is_some()
    };
    assert!(is_marked(2) && !is_marked(5));
}

/// What `explain` calls an expression must be one that can be typed, and that has the same values.
#[test]
fn explain_spells_every_function_and_operator_as_it_is_typed() {
    let table = "values (n, m, s, t, b) (2, 3, 'ab', timestamp '2024-05-06 10:20:30', true),
                                        (5, 1, 'c', timestamp '2024-12-30 01:02:03', false)";
    let arguments = [
        "",
        "n",
        "t",
        "s",
        "b",
        "n, m",
        "n, 0.25",
        "strftime(t, '%d.%m.%Y'), '%d.%m.%Y'",
        "'{\"a\": ' || n || '}', 'a'",
        "s, 'a'",
        "t, n",
        "t, '%Y'",
        "s, 'b', n",
        "'day', t, t + 3d",
        "s, n",
        "'month', t",
        "b, n, m",
        "s, 'a', 'b'",
        "n, m, m",
        "2",
        "n, 2",
    ];
    let works = |commands: &str| after(table).run_text(commands).is_ok();
    let mut expressions = Vec::new();
    for name in windrow::lang::function_names().filter(|name| *name != "now") {
        let calls = || arguments.iter().map(|arguments| format!("{name}({arguments})"));
        if let Some(call) = calls().find(|call| works(&format!("let x = {call}"))) {
            expressions.push(call);
            continue;
        }
        let call = calls().find(|call| works(&format!("let x = {call} over (order n)"))).expect(name);
        let commands = format!("{table}; let x = coalesce({call} over (order n), null)");
        let arithmetic = explain(&mut after(&commands), "2").narrative.arithmetic;
        let mut called = arithmetic.split('(').rev().skip(1).map(|before| before.rsplit(' ').next().unwrap());
        assert!(
            called.all(|word| word.is_empty() || windrow::lang::function_names().any(|name| name == word)),
            "{arithmetic}"
        );
    }
    let operators = "n + m; n - (m - 1); (n + 1) * m; n / m; n % m; -n; n = m; n != m; n < m; n <= m; n > m; n >= m; \
        b and n > 1 and m > 1; b or n > 9 or m > 9; not b; n is null; n is not null; n in (2, 3); n not between 1 and 3; \
        s like 'A%'; s ilike 'A%'; s || n || 'x'; n::text; try_cast(s as int); t - 1mo; t - date(t) > 90m; \
        n is distinct from m; case when b then 'x y' else s end; date_bin(7m, t, '2024-01-01'); extract(s, '(a)(b)', 2)";
    for typed in expressions.iter().map(String::as_str).chain(operators.split("; ")) {
        let rule =
            explain(&mut after(&format!("{table}; let x = count() over (by {typed})")), "1").narrative.rule;
        let spelled = rule.strip_prefix("all the rows of ").unwrap().rsplit_once(" = ").unwrap().0;
        let same = format!("{table}; filter ({typed}) is not distinct from ({spelled})");
        assert_eq!(after(&same).current().unwrap().table.rows(), 2, "{typed} as {spelled}");
    }
}
