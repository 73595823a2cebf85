//! Every cell leads down to the rows of a source, and the full screen shows the way.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use windrow::engine::exec::Context;
use windrow::insight::Explanation;
use windrow::table::Table;

use crate::desk::{Desk, answer};
use crate::exploring::Screen;
use crate::revising::{OTHER, SOURCES, STEPS};

const MORE_STEPS: &[&str] = &[
    "window t 4 every 2",
    "join rates on k full",
    "join rates on k inner",
    "pivot k sum(v) by t",
    "top 1 order v desc others",
    "runs k order t",
    "update v = lag(v) over () where t > 1",
    "tail 2",
];

fn number(table: &Table, column: usize, row: u32) -> Option<f64> {
    table.columns()[column].take(&[row]).unwrap().scalar(0).as_f64()
}

/// Follows the first and the last source of each level, and gives how many levels there were.
fn follow(level: &Explanation, context: &Context) -> usize {
    let sources = &level.lineage[level.lineage.len() - 1].table;
    let rows = [0, sources.rows().saturating_sub(1) as u32].into_iter().take(sources.rows().min(2));
    let cells = rows.flat_map(|row| level.feeding.iter().take(1).map(move |column| (row, column - 1)));
    let deeper = |(row, column): (u32, usize)| {
        let name = &sources.schema().fields()[column].name;
        let next = Explanation::of_cell(&level.lineage, name, row, context).unwrap();
        if next.is_end {
            assert_eq!(number(&next.table, next.feeding[0], 0), number(sources, column, row));
        }
        follow(&next, context)
    };
    1 + cells.filter(|_| !level.is_end).map(deeper).max().unwrap_or(0)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_cell_is_explained_with_its_own_value(steps in prop::collection::vec(select([STEPS, MORE_STEPS].concat()), 1..7)) {
        let workspace = &mut Desk::new().workspace();
        answer(workspace, &format!("{OTHER}; {}", SOURCES[0]));
        steps.iter().for_each(|step| _ = workspace.run_text(step));
        let (lineage, context) = (workspace.plan().unwrap().lineage(), workspace.context(&workspace.job()));
        let table = workspace.current().unwrap().table;
        for (column, name) in table.schema().names().enumerate() {
            for row in 0..table.rows().min(8) as u32 {
                let level = Explanation::of_cell(&lineage, name, row, &context).unwrap();
                let told = level.narrative.arithmetic.split(' ').next().and_then(|first| first.parse::<f64>().ok());
                let agrees = told.zip(number(&table, column, row)).map_or(told.is_none(), |(a, b)| (a - b).abs() < 0.01);
                prop_assert!(agrees, "row {row} of {name}: {:?}", level.narrative);
                prop_assert!(follow(&level, &context) <= lineage.len() + 1);
            }
        }
    }
}

const COSTS: &str = "values (region, rate) ('North', 2), ('South', 3) as rates; load sample sales; drop time; \
    join rates on region; let cost = amount * rate; agg sum(cost) as total, sum(amount >= 120) as large by region";

#[test]
fn enter_goes_down_to_the_file_and_the_title_shows_the_way_back() {
    let mut screen = Screen::after(COSTS).sized(80, 16);
    assert_snapshot!("sources_of_a_sum", screen.press("h\nj").text());
    assert_snapshot!("formula", screen.press("\n").styled());
    assert_snapshot!("loaded_cell", screen.press("\n").text());
    screen.press("\n").shows("2 characters").press("qql\n").shows("the row of rates with region = North");
    screen.press("qqq").shows("sum(amount >= 120)");
}

#[test]
fn source_rows_are_sorted_and_filtered_and_the_table_stays_as_it_is() {
    let mut screen = Screen::after(COSTS).sized(80, 24);
    assert_snapshot!("condition_first", screen.press("\n").styled());
    let steps = screen.steps();
    screen.press("S").shows("sort amount desc").shows("amount 150");
    screen.press(":filter amount < 100\n").shows("amount 90").shows("1/3");
    screen.press("$\n").shows("180 = 90 * 2").press("quu").shows("1/6");
    assert_eq!(screen.steps(), steps);
}
