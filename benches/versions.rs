//! What versions cost in time, memory and disk: `cargo bench --bench versions [-- ROWS]`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use sysinfo::{ProcessesToUpdate, System};
use windrow::io::Format;
use windrow::render::{self, Terminal};
use windrow::{Environment, Result, Workspace};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MEGABYTE: f64 = 1e6;

/// Five columns. With `edited`, one row in a hundred thousand has another quantity.
fn write_sales(path: &Path, rows: u64, edited: bool) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    writeln!(out, "id,region,customer,qty,amount")?;
    for id in 1..=rows {
        let random = id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
        let qty = random % 50 + u64::from(edited && id % 100_000 == 7);
        writeln!(
            out,
            "{id},r{},c{},{qty},{}.{:02}",
            random % 8,
            random % 199_999,
            random % 2003,
            random % 97
        )?;
    }
    Ok(out.flush()?)
}

fn resident_bytes() -> u64 {
    let (mut system, id) =
        (System::new().expect("a known system"), sysinfo::get_current_pid().expect("a process id"));
    let _ = system.refresh_processes(ProcessesToUpdate::Some(&[id]), false);
    system.process(id).map_or(0, sysinfo::Process::memory)
}

fn folder_bytes(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(inside) => inside.flatten().map(|file| folder_bytes(&file.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// Runs the commands, and formats the first rows of what they leave, as a prompt would.
fn measure(workspace: &mut Workspace, name: &str, commands: &str) -> Result<()> {
    let folder = workspace.environment().folder.join("ws");
    let (resident, stored, started) = (resident_bytes(), folder_bytes(&folder), Instant::now());
    let outcome = workspace.run_text(&format!("{commands}; show 20"))?;
    render::print(
        &outcome,
        Some(Format::Csv),
        true,
        None,
        &Terminal::PIPE,
        &mut std::io::sink(),
        &workspace.job(),
    )?;
    let milliseconds = started.elapsed().as_secs_f64() * 1e3;
    let growth = |before: u64, after: u64| (after as f64 - before as f64) / MEGABYTE;
    let (memory, disk) = (growth(resident, resident_bytes()), growth(stored, folder_bytes(&folder)));
    println!("| {name} | {milliseconds:.1} | {memory:+.0} | {disk:+.1} |");
    Ok(())
}

fn repeated(times: u64, command: impl Fn(u64) -> String) -> String {
    (1..=times).map(command).collect::<Vec<_>>().join("; ")
}

fn main() -> Result<()> {
    let rows = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(10_000_000);
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("sales.csv");
    let with = |memory| {
        Workspace::new(Environment { memory, folder: folder.path().into(), ..Environment::default() })
    };
    let updates = repeated(100, |n| format!("update qty = 0 where id = {}", n * (rows / 100)));
    write_sales(&file, rows, false)?;
    println!("{rows} rows; a column is {:.0} MB\n", 8.0 * rows as f64 / MEGABYTE);
    println!("| work | ms | resident MB | disk MB |\n|---|--:|--:|--:|");

    let mut memory = with(1600 * rows);
    measure(&mut memory, "load", "load sales.csv")?;
    measure(&mut memory, "100 one-row updates", &updates)?;
    measure(&mut memory, "`changes` over them", "changes since statement 1")?;
    measure(&mut memory, "`at`", "at statement 50; table sales")?;
    measure(&mut memory, "`undo 100`", "undo 100")?;
    measure(&mut memory, "`changes` after a sort", "sort amount; changes since statement 1; undo")?;
    measure(&mut memory, "50 added columns", &repeated(50, |n| format!("let c{n} = qty + {n}")))?;
    drop(memory);

    let mut tight = with(200 * rows);
    measure(&mut tight, "load, with a budget of six columns", "load sales.csv")?;
    measure(&mut tight, "one column replaced 40 times", &repeated(40, |_| "let qty = qty + 1".into()))?;
    measure(&mut tight, "`at` a version that left memory", "at statement 5")?;
    drop(tight);

    let mut stored = with(1600 * rows);
    measure(&mut stored, "load into a workspace", "workspace ws; load sales.csv")?;
    measure(&mut stored, "100 one-row updates there", &updates)?;
    drop(stored);
    let mut stored = with(1600 * rows);
    measure(&mut stored, "open it and show 20 rows", "workspace ws")?;
    measure(&mut stored, "`changes` over the updates", "changes since statement 1")?;
    measure(&mut stored, "load the unchanged file", "load sales.csv")?;
    write_sales(&file, rows, true)?;
    measure(&mut stored, "load it with 100 rows changed", "load sales.csv")?;
    measure(&mut stored, "`changes` between the two files", "changes since statement 1")?;
    measure(&mut stored, "`prune`", "prune before statement 102")
}
