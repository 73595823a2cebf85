//! The text of generated code, and its refusals. `tests/engines` checks that the code is right.

use tempfile::TempDir;
use windrow::codegen::TARGETS;
use windrow::workspace::{Environment, Outcome, Workspace};

const SALES: &str =
    "time,date,region,amount\n2024-01-01 09:00,2024-01-01,North,10.50\n2024-01-02 09:07,2024-01-02,,\n";

/// The code for `commands`, or the refusal and its way round. `sales.csv` holds `file`.
fn code(file: &str, commands: &str, target: &str) -> String {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("sales.csv"), file).unwrap();
    let mut workspace = Workspace::new(Environment { folder: folder.path().into(), ..Default::default() });
    workspace.run_text(commands).unwrap();
    match workspace.run_text(&format!("code {target}")) {
        Ok(Outcome::Text(code)) => code.replace(&format!("{}/", folder.path().display()), ""),
        Ok(other) => panic!("`code` gave {other:?}"),
        Err(error) => format!("{error}\n  {}", error.hint.as_deref().unwrap_or("no way round")),
    }
}

fn for_each_target(name: &str, file: &str, commands: &str) {
    let all = TARGETS.map(|target| format!("==== {target}\n{}", code(file, commands, target)));
    insta::assert_snapshot!(name, all.join("\n"));
}

#[test]
fn row_windows() {
    let commands = "load sales.csv; cumsum amount by region order date; rank by region order amount desc
        rolling avg amount 3 by region order date; filter rank <= 3; sort region, date desc";
    for_each_target("row_windows", SALES, commands);
}

#[test]
fn time_windows() {
    let commands = "load sales.csv; window time 5m offset 2m by region agg sum(amount), count()
        window window_start 1h every 30m as hour";
    for_each_target("time_windows", SALES, commands);
}

#[test]
fn names_and_text_stay_data() {
    let commands = "load sales.csv\nlet \"a\"\"; --\" = 'it''s\n\\q ${x} \"\"\"' || \"x.y`\"";
    for_each_target("names_and_text", "x.y`,order\nq,1\n", commands);
}

#[test]
fn a_joined_table_brings_its_own_steps_and_undone_steps_are_left_out() {
    let commands = "values (region, boss) ('North', 'Kim') as bosses; let boss = upper(boss)
        load sales.csv; head 1; undo; join bosses on region";
    insta::assert_snapshot!(code(SALES, commands, "duckdb"));
}

#[test]
fn spark_says_when_it_uses_one_partition_and_drops_the_limit() {
    let job = code(SALES, "load sales.csv limit 1; cumsum amount by region", "spark");
    assert!(
        job.contains("reads every row") && !job.contains(".limit(") && !job.contains("single partition"),
        "{job}"
    );
    assert!(code(SALES, "load sales.csv; cumsum amount", "spark").contains("single partition"));
}

#[test]
fn refusals_name_the_step_and_the_way_round() {
    let refusals = [
        ("Report\nday;v\n31.01.2024;1,5\n", "load sales.csv", "duckdb"),
        ("v\n9000000000000000000\n9000000000000000000\n", "load sales.csv; cumsum v", "polars"),
        ("v\n-1\n", "load sales.csv; let root = sqrt(v)", "postgres"),
        ("v\nx\n", "load sales.csv; filter matches(v, '\\bx')", "duckdb"),
        ("t\n2022-10-30 02:30\n", "load sales.csv; zone t Europe/Madrid; window t 2h", "spark"),
        ("t\n2024-01-01 00:00:00.000000001\n", "load sales.csv", "spark"),
        ("a,A\n1,2\n", "load sales.csv", "duckdb"),
    ];
    insta::assert_snapshot!(refusals.map(|(file, commands, target)| code(file, commands, target)).join("\n"));
}
