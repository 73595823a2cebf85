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
        ("Report\nday;v\n31.01.2024;1,5\n", "load sales.csv limit 1", "spark"),
        ("v\n9000000000000000000\n9000000000000000000\n", "load sales.csv; cumsum v", "polars"),
        ("v\n-1\n", "load sales.csv; let root = sqrt(v)", "postgres"),
        ("v\nx\n", "load sales.csv; filter matches(v, '\\bx')", "duckdb"),
        ("t\n2022-10-30 02:30\n", "load sales.csv; zone t Europe/Madrid; window t 2h", "spark"),
        ("t\n2024-01-01 00:00:00.000000001\n", "load sales.csv", "spark"),
        ("a,A\n1,2\n", "load sales.csv", "duckdb"),
    ];
    insta::assert_snapshot!(refusals.map(|(file, commands, target)| code(file, commands, target)).join("\n"));
}

/// A folder with these files, and a workspace in it.
fn workspace_with(files: &[(&str, &str)]) -> (TempDir, Workspace) {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let workspace = Workspace::new(Environment { folder: folder.path().into(), ..Default::default() });
    (folder, workspace)
}

fn read(folder: &TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

const UNTIDY: &str = "Report\nday;v\n31.01.2024;1,5\n";

#[test]
fn each_untidy_source_is_copied_once_beside_the_script() {
    let files =
        [("a.csv", UNTIDY), ("b.csv", "day,w\n31.01.2024,7\n"), ("plain.csv", "day,v\n2024-02-01,2\n")];
    let (folder, mut workspace) = workspace_with(&files);
    workspace.run_text("load b.csv; load a.csv; append plain.csv; join b on day; join b on day").unwrap();
    workspace.run_text("code postgres to job.sql").unwrap();
    assert_eq!(read(&folder, "job.sql.1.csv"), "day,v\n2024-01-31,1.5\n");
    assert_eq!(read(&folder, "job.sql.2.csv"), "day,w\n2024-01-31,7\n");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), files.len() + 3);
    assert!(read(&folder, "job.sql").contains("FROM 'plain.csv'"));
}

#[test]
fn a_copy_replaces_no_file_unasked() {
    let (folder, mut workspace) = workspace_with(&[("a.csv", UNTIDY), ("job.sql.1.csv", "mine")]);
    let asked = workspace.run_text("load a.csv; code postgres to job.sql");
    assert!(!matches!(asked, Ok(Outcome::Done(_))), "{asked:?}");
    assert_eq!(read(&folder, "job.sql.1.csv"), "mine");
    assert!(!folder.path().join("job.sql").exists());
    workspace.run_text("code postgres to job.sql overwrite").unwrap();
    assert_eq!(read(&folder, "job.sql.1.csv"), "day,v\n2024-01-31,1.5\n");
}

#[test]
fn a_copy_stays_out_of_the_glob_that_it_came_from() {
    let (folder, mut workspace) = workspace_with(&[("a.csv", "v\n1\n"), ("b.csv", "v\n2\n")]);
    for _ in 0..2 {
        workspace.run_text("load '*.csv' as all; code postgres to job.sql overwrite").unwrap();
        assert_eq!(read(&folder, "job.sql.1.txt"), "v\n1\n2\n");
    }
}

#[test]
fn a_file_that_has_changed_or_gone_is_not_read() {
    let (folder, mut workspace) = workspace_with(&[("a.csv", "v\n1\n")]);
    workspace.run_text("load a.csv").unwrap();
    std::fs::write(folder.path().join("a.csv"), "v\n2\n").unwrap();
    let refusal = workspace.run_text("code duckdb").unwrap_err().to_string();
    assert!(refusal.contains("has changed since it was loaded"), "{refusal}");
    std::fs::remove_file(folder.path().join("a.csv")).unwrap();
    workspace.run_text("code postgres to job.sql").unwrap();
    assert_eq!(read(&folder, "job.sql.1.csv"), "v\n1\n");
}

#[test]
fn code_grows_in_step_with_the_edits() {
    for edit in ["insert v = 1", "update v = v + 1 where v < 5", "insert v = 1; sort v", "append sales.csv"] {
        for target in ["duckdb", "postgres", "spark"] {
            let size = |times| {
                code("v\n1\n", &format!("load sales.csv{}", format!("; {edit}").repeat(times)), target).len()
            };
            assert!(size(120) < 5 * size(30), "`{edit}` in {target}");
        }
    }
}

#[test]
fn no_control_character_reaches_the_code() {
    let commands = "values (k, v) ('a\n\u{3}\n.print MARK\r\u{1b}', 1); pivot k sum(v)";
    for target in TARGETS {
        let code = code("", commands, target);
        assert!(code.contains("MARK") && !code.contains(|c: char| c.is_control() && c != '\n'), "{code}");
        assert!(!code.lines().any(|line| line.trim_start().starts_with(".print")), "{code}");
    }
}

#[test]
fn a_guarded_cast_is_judged_by_the_rows_that_reach_it() {
    let guarded = "load sales.csv; filter s not in ('n/a', 'x') and cast(s as int) > 10";
    for target in TARGETS {
        let written = code("s\n12\nn/a\nx\n", guarded, target);
        assert!(written.contains("[0-9]+"), "{written}");
    }
    let untidy = "values (s) ('12'), ('n/a'), (' 7'); filter s != 'n/a' and cast(s as int) > 10";
    assert!(code("", untidy, "duckdb").contains("would not read ' 7' the same way"));
    let no_such_day = "values (s, n) ('2024-01-02', 1), ('2024-13-45', 2); let d = case when n = 1 then cast(s as date) end";
    assert!(code("", no_such_day, "polars").contains("one does not fit date"));
    assert!(code("", no_such_day, "duckdb").starts_with("WITH"));
}

#[test]
fn rows_that_came_from_a_file_by_no_steps_have_a_comment() {
    let query =
        "with recursive r(n) as (select max(v) from 'sales.csv' union all select n - 1 from r where n > 1)
        select * from r";
    for target in TARGETS {
        assert!(code("v\n3\n", query, target).contains("windrow worked these rows out"), "{target}");
    }
}
