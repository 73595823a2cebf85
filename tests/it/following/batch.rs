//! When a batch run writes its rows, and what it refuses.

use super::Run;
use crate::desk::Desk;

const COUNTS: &str = "window 10s agg count() as n";
const SHORT: &str = "select second(window_start), n";

/// Lines at these seconds after `minute`.
fn at(minute: &str, seconds: &[u32]) -> String {
    seconds.iter().map(|second| format!("{minute}:{second:02} INFO x\n")).collect()
}

fn past(seconds: &[u32]) -> String {
    at("2024-03-01 10:00", seconds)
}

#[test]
fn a_window_is_written_once_when_the_watermark_passes_its_end() {
    let desk = Desk::new();
    let mut run = Run::start(&desk, &format!("follow a.log; {COUNTS}; {SHORT}")).unwrap();
    run.add("a.log", past(&[1, 9, 14])).gives("").add("a.log", past(&[8, 15])).gives("0,3");
    assert!(!run.notes.contains("left out, since"), "{}", run.notes);
    run.add("a.log", past(&[9, 12])).gives("").says("1 row is left out");
    // Old times do not move with the clock.
    assert_eq!(run.after(600), "");
    assert_eq!(run.stop()[1..], ["10,3"]);
}

#[test]
fn a_group_of_sql_is_written_once_its_time_has_passed() {
    let desk = Desk::new();
    let query = "select second(m), n from (select time_bucket(interval '10 seconds', time) m, count(*) n from a group by 1)";
    let mut run = Run::start(&desk, &format!("follow a.log; {query}")).unwrap();
    run.add("a.log", past(&[1, 9, 14])).gives("").add("a.log", past(&[15])).gives("0,2");
    assert_eq!(run.stop()[1..], ["10,2"]);
}

#[test]
fn what_the_file_already_holds_is_never_late() {
    let desk = Desk::new();
    desk.write("a.log", &past(&[1, 55, 2, 30, 3]));
    let mut run = Run::start(&desk, &format!("follow a.log late 0s; {COUNTS}; {SHORT}")).unwrap();
    run.gives("0,3 30,1");
    assert_eq!((&run.stop()[1..], &*run.notes), (&["50,1".to_owned()][..], ""));
}

#[test]
fn an_outage_shows_as_empty_windows() {
    let desk = Desk::new();
    let mut run = Run::start(&desk, &format!("follow a.log; {COUNTS} fill 0; {SHORT}")).unwrap();
    run.add("a.log", at("2024-07-01 12:00", &[0]));
    assert_eq!([run.after(140), run.after(20), run.after(200)], ["", "0,1", "10,0 20,0"]);
    run.add("a.log", at("2024-07-01 12:00", &[36]));
    assert_eq!(run.after(100), "30,1");
}

#[test]
fn a_filter_does_not_hold_the_watermark_back() {
    let desk = Desk::new();
    let mut run =
        Run::start(&desk, &format!("follow a.log; filter level = 'error'; {COUNTS}; {SHORT}")).unwrap();
    run.add("a.log", "2024-03-01 10:00:01 ERROR x\n").gives("").add("a.log", past(&[20])).gives("0,1");
}

#[test]
fn a_check_ends_the_run_at_its_first_offender() {
    let desk = Desk::new();
    desk.write("t.csv", "day,n\n2024-03-01,1\n2024-03-02,-2\n2024-03-03,-3\n");
    let ran = desk.windrow(&["--follow", "t.csv", "-c", "check n > 0"]);
    assert_eq!((ran.status, &*ran.out), (3, "day,n\n2024-03-02,-2\n"), "{}", ran.err);
    let ran = desk.windrow(&[
        "-c",
        "load t.csv; window 1d agg sum(n) as s; check s > 0",
        "--follow",
        "--late",
        "0s",
    ]);
    assert_eq!((ran.status, ran.out.lines().count()), (3, 2), "{}", ran.err);
}

#[test]
fn what_needs_the_end_is_refused_before_anything_is_read() {
    let desk = Desk::new();
    for (step, instead) in [
        ("sort n", "sort the output"),
        ("lead n", "`lag`"),
        ("agg count()", "window 1m"),
        ("save x.csv", "`>`"),
        ("let share = n / sum(abs(n)) over (partition by lower(k))", "order by time"),
        ("select n, count(*) filter (where n > 0) over () from absent", "order by time"),
    ] {
        let ran = desk.windrow(&["--follow", "absent.csv", "-c", step]);
        assert!(ran.status == 1 && ran.out.is_empty() && ran.err.contains(instead), "{step}: {ran:?}");
    }
    desk.write("t.csv", "day,n\n2024-03-01,1\n");
    for step in ["cumsum n order day desc", "select n from t where n in (select n + 1 from t)"] {
        let ran = desk.windrow(&["t.csv", "-c", &format!("follow replay speed max; {step}")]);
        assert!(ran.status == 1 && ran.out.is_empty() && ran.err.contains("needs the end"), "{ran:?}");
    }
    for flags in [
        &["--late", "5s", "t.csv"][..],
        &["--follow", "--keep", "soon", "t.csv"],
        &["--follow", "--late", "5", "t.csv"],
    ] {
        assert_eq!(desk.windrow(flags).status, 2, "{flags:?}");
    }
}

#[test]
fn a_replay_leaves_out_what_came_too_late() {
    let desk = Desk::new();
    desk.write("a.log", &past(&[1, 12, 9, 30, 11]));
    let ran = desk.windrow(&["a.log", "-c", &format!("{COUNTS}; follow replay speed max; {SHORT}")]);
    assert_eq!(Vec::from_iter(ran.out.lines().skip(1)), ["0,2", "10,1", "30,1"]);
    assert!(ran.err.contains("1 late row"), "{}", ran.err);
}

#[cfg(unix)]
#[test]
fn a_program_that_dies_loses_no_row() {
    let desk = Desk::new();
    desk.write(
        "dying.sh",
        "echo 2024-03-01 10:00:01 INFO one; printf '2024-03-01 10:00:02 INFO tw'; kill -9 $$",
    );
    let ran = desk.windrow(&["-c", &format!("follow exec 'sh dying.sh'; {COUNTS}; select n")]);
    assert_eq!((ran.status, &*ran.out), (1, "n\n2\n"));
    assert!(ran.err.contains("`sh` failed"), "{}", ran.err);
}

#[test]
fn no_check_or_answer_is_passed_over() {
    let desk = Desk::new();
    desk.write("t.csv", "day,n\n2024-03-01,1\n2024-03-02,5\n");
    desk.write("checks.wr", "check n < 3");
    for (steps, words) in [
        ("run checks.wr", "`-f`"),
        ("filter n > 1; check n < 4; edit 2 filter n < 4", "other rows"),
        ("filter n > 2; check n > 2; undo", "other rows"),
        ("select day from t; select n from t", "other rows"),
        ("show 1", "`head`"),
        (
            "select * from t where n in (select * from generate_series(1, (select max(n) from t)))",
            "needs the end",
        ),
    ] {
        let ran = desk.windrow(&["t.csv", "-c", &format!("follow replay speed max; {steps}")]);
        assert!(ran.status == 1 && ran.out.is_empty() && ran.err.contains(words), "{steps}: {ran:?}");
    }
}

#[test]
fn a_second_file_of_the_same_name_is_a_table_too() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("old")).unwrap();
    desk.write("t.csv", "k,n\na,1\n");
    desk.write("old/t.csv", "k,m\na,2\n");
    let ran = desk.windrow(&["--follow", "t.csv", "old/t.csv", "-c", "join t_2 on k; select n, m; head 1"]);
    assert_eq!(ran.out, "n,m\n1,2\n", "{}", ran.err);
}
