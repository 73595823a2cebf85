//! What it costs to edit a step, and to trace a cell, in a chain of twenty steps on ten million rows.
//!
//! Run with `cargo bench --bench revising`. It fails if a trace takes 100 ms once its frames are known.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use windrow::insight::Explanation;
use windrow::{Environment, Result, Workspace};

const ROWS: usize = 10_000_000;
const LIMIT: Duration = Duration::from_millis(100);

/// Each step makes `x` from the `x` before, or moves its rows.
const STEPS: [&str; 20] = [
    "let x = amount * 2",
    "filter amount > 10",
    "join rates on key",
    "let x = x * rate",
    "rolling avg x 10 by key order time as x",
    "let x = x + 1",
    "sort amount",
    "let x = x - amount",
    "lag x by key order time as x",
    "filter x is not null",
    "rename x as y",
    "let x = abs(y)",
    "drop y",
    "update x = x + 1 where key < 500",
    "rolling max x 5 by key order time as x",
    "let x = x / 3",
    "reverse",
    "let x = sqrt(x)",
    "filter key != 7",
    "let x = round(x, 2)",
];

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    work().map(|result| (result, start.elapsed()))
}

fn report(what: &str, time: Duration) {
    println!("  {what:<60} {:>9.1} ms", time.as_secs_f64() * 1e3);
}

/// Follows the cell's first source at each level, down to the source's row, and gives the number of levels.
fn trace(workspace: &Workspace, row: u32) -> Result<usize> {
    let context = workspace.context(&workspace.job());
    let (mut level, mut levels) =
        (Explanation::of_cell(&workspace.plan()?.lineage(), "x", row, &context)?, 1);
    while let Some(column) = level.feeding.first().filter(|_| !level.is_end) {
        let name = level.table.schema().fields()[*column].name.clone();
        level = Explanation::of_cell(&level.lineage, &name, 0, &context)?;
        levels += 1;
    }
    Ok(levels)
}

fn main() -> Result<ExitCode> {
    let mut workspace = Workspace::new(Environment { memory: 16 << 30, ..Environment::default() });
    workspace.run_text(&format!(
        "create table rates as select n as key, n % 7 + 1 as rate from generate_series(0, 999) as t(n);
         create table t as select n * 7919 % {ROWS} as time, n * 31 % 1000 as key, n * 104729 % 100000 as amount
         from generate_series(1, {ROWS}) as t(n);"
    ))?;
    let before = workspace.written_steps().len();
    println!("{ROWS} rows, {} steps", STEPS.len());
    let times =
        STEPS.iter().map(|step| Ok(timed(|| workspace.run_text(step))?.1)).collect::<Result<Vec<_>>>()?;
    report("the steps, typed", times.iter().sum());

    let (levels, first) = timed(|| trace(&workspace, 0))?;
    report(&format!("a first trace, of {levels} levels, which finds the frames"), first);
    let mut slowest = Duration::ZERO;
    for row in (1..10).map(|tenth| (tenth * ROWS / 10) as u32) {
        slowest = slowest.max(timed(|| trace(&workspace, row))?.1);
    }
    report("the slowest of nine more", slowest);

    for place in [19, 15, 11] {
        let edit = format!("edit {} {}", before + place + 1, STEPS[place]);
        report(
            &format!("an edit of step {} and those after it", place + 1),
            timed(|| workspace.run_text(&edit))?.1,
        );
        report("  those steps when they were typed", times[place..].iter().sum());
    }
    Ok(if slowest < LIMIT { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
