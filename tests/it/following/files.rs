//! What happens to files while they are followed.

use std::fs;

use super::{Run, append};
use crate::desk::Desk;

fn line(second: u32, message: &str) -> String {
    format!("2024-03-01 10:00:{second:02} INFO {message}\n")
}

fn messages<'a>(desk: &'a Desk, source: &str) -> Run<'a> {
    Run::start(desk, &format!("follow {source}; select message")).unwrap()
}

#[test]
fn a_rotated_file_is_drained_before_its_successor() {
    for source in ["a.log", "a.log*"] {
        let desk = Desk::new();
        append(&desk, "a.log", line(1, "one"));
        let mut run = messages(&desk, source);
        run.gives("one").add("a.log", line(2, "two"));
        fs::rename(desk.path("a.log"), desk.path("a.log.1")).unwrap();
        run.add("a.log.1", line(3, "three")).add("a.log", line(4, "four")).gives("two three four");
        run.says("a.log is a new file").add("a.log.1", line(5, "straggler")).gives("straggler");
        fs::rename(desk.path("a.log.1"), desk.path("a.log.2")).unwrap();
        fs::rename(desk.path("a.log"), desk.path("a.log.1")).unwrap();
        run.gives("").add("a.log", line(6, "five")).gives("five");
    }
}

#[test]
fn a_truncated_file_is_read_from_its_start() {
    let desk = Desk::new();
    desk.write("t.csv", "time,n\n2024-03-01,1\n2024-03-02,2\n");
    let mut run = Run::start(&desk, "follow t.csv; cumsum n; select cumsum_n").unwrap();
    run.gives("1 3");
    desk.write("t.csv", "");
    run.gives("").says("t.csv was truncated").add("t.csv", "time,n\n2024-03-03,3\n").gives("6");
    // It has grown back past where it was, and has no header this time.
    desk.write("t.csv", "2024-03-04,4\n2024-03-05,5\n2024-03-06,6\n");
    run.gives("10 15 21").add("t.csv", "time,n\n2024-03-07,7\n").gives("28");
}

#[test]
fn copying_and_truncating_reads_no_line_twice() {
    let desk = Desk::new();
    append(&desk, "a.log", line(1, "one"));
    let mut run = messages(&desk, "a.log*");
    run.gives("one");
    fs::copy(desk.path("a.log"), desk.path("a.log.1")).unwrap();
    desk.write("a.log", "");
    run.gives("").add("a.log", line(2, "two")).gives("two");
}

#[test]
fn a_missing_file_is_waited_for_and_a_deleted_one_loses_nothing() {
    let desk = Desk::new();
    let mut run = messages(&desk, "a.log");
    run.gives("").says("a.log is not there; waiting for it").add("a.log", line(1, "one")).gives("one");
    run.add("a.log", line(2, "two"));
    fs::remove_file(desk.path("a.log")).unwrap();
    run.gives("two").says("a.log is gone").add("a.log", line(3, "three")).gives("three");
}

#[test]
fn a_glob_takes_in_new_files_and_starts_with_the_oldest() {
    let desk = Desk::new();
    for (name, second) in [("a.log", 3), ("a.log.1", 2), ("a.log.10", 1)] {
        append(&desk, name, line(second, name));
    }
    messages(&desk, "*.log*").gives("a.log.10 a.log.1 a.log").add("b.log", line(4, "new")).gives("new");
}

#[test]
fn a_line_is_held_until_its_end_and_an_entry_until_its_trace() {
    let desk = Desk::new();
    append(&desk, "a.log", line(1, "one"));
    let mut run = Run::start(&desk, "follow a.log; select length(message)").unwrap();
    run.gives("3").add("a.log", "2024-03-01 10:00:02 ERROR fa").gives("").add("a.log", "iled\n").poll();
    run.add("a.log", "  at x\n").gives("13").add("a.log", "2024-03-01 10:00:03 INFO to").gives("");
    assert_eq!(run.stop().len(), 1);
    run.says("the last line has no end yet");
}

#[test]
fn a_huge_line_and_noise_cost_no_other_row() {
    let desk = Desk::new();
    append(&desk, "a.log", line(1, "one"));
    let mut run =
        Run::start(&desk, "follow a.log; filter time is not null; select left(message, 3)").unwrap();
    run.gives("one").add("a.log", line(2, &"x".repeat(20 << 20))).add("a.log", line(3, "two"));
    assert_eq!(run.after(12), "xxx two");
    run.says("1 line is longer than")
        .add("a.log", b"\xff\xfe\x00\x01\x1b]0;title\x07\n")
        .add("a.log", line(4, "end"));
    run.gives("end").says("not UTF-8");
}

#[test]
fn lines_that_are_no_rows_are_counted() {
    let desk = Desk::new();
    desk.write("t.jsonl", "{\"time\":\"2024-03-01\",\"n\":1}\n");
    let mut run = Run::start(&desk, "follow t.jsonl; select n").unwrap();
    run.gives("1").add("t.jsonl", "panic!\n{\"time\":\"2024-03-01\",\"n\":}\n{\"n\":2.5}\n").gives("2.5");
    run.says("left out").add("t.jsonl", "{\"n\":\"many\"}\n{\"n\":4}\n").gives(" 4.0").says("`types n text`");
}

#[test]
fn a_sum_goes_on_when_its_column_widens() {
    let desk = Desk::new();
    desk.write("t.csv", "time,n\n2024-03-01 10:00:00,1\n");
    let mut run =
        Run::start(&desk, "follow t.csv; window 1m agg sum(n) as s, avg(n) as a; select s, a").unwrap();
    run.gives("")
        .add("t.csv", "2024-03-01 10:00:01,2.5\n")
        .gives("")
        .add("t.csv", "2024-03-01 10:00:02,25e-1\n");
    run.gives("").add("t.csv", "2024-03-01 10:02:00,1\n").gives("6.0,2.0");
}

#[test]
fn rows_with_no_time_get_their_arrival() {
    let desk = Desk::new();
    let top = "procs ---memory---\n r  b   free\n";
    let mut run = Run::start(&desk, "follow out").unwrap();
    run.add("out", format!("{top} 1  0  5000\n")).gives("2024-07-01 12:00:00.100,1,0,5000");
    run.add("out", format!("{top} 2  0  4000\n")).gives("2024-07-01 12:00:00.400,2,0,4000");
    assert_eq!(run.stop(), ["time,r,b,free"]);
}

#[test]
fn the_columns_of_a_postgresql_csvlog_have_names() {
    let desk = Desk::new();
    let row = |severity: &str, message: &str| {
        let session = "2024-03-01 10:00:01.000 UTC,\"kim\",\"shop\",7,\"[local]\",65e1.7,1,\"idle\",2024-03-01 10:00:00 UTC";
        format!("{session},3/1,0,{severity},00000,\"{message}\",,,,,,,,,\"psql\",\"client backend\",,0\n")
    };
    desk.write("pg.csv", &row("LOG", "ready"));
    let mut run = Run::start(&desk, "follow pg.csv; select severity, length(message)").unwrap();
    run.gives("LOG,5").add("pg.csv", row("ERROR", "two\nlines")).gives("ERROR,9");
    assert_eq!(desk.windrow(&["pg.csv", "-c", "window 1m agg count(); select count"]).out, "count\n2\n");
}

#[test]
fn a_line_with_no_time_does_not_move_the_watermark_of_a_log_that_has_times() {
    let desk = Desk::new();
    let mut run = Run::start(&desk, "follow a.log; window 1m agg count() as n; select n").unwrap();
    run.add("a.log", "time=2024-05-01T10:00:00Z msg=a level=info\n").gives("");
    run.add("a.log", "msg=b level=warn\n").gives("");
    run.add("a.log", "time=2024-05-01T10:00:02Z msg=c level=info\n").gives("");
    run.add("a.log", "time=2024-05-01T10:01:09Z msg=d level=info\n").gives("2").says("1 row has no time");
}

#[test]
fn later_lines_of_a_w3c_log_keep_its_date() {
    let desk = Desk::new();
    desk.write("a.log", "#Version: 1.0\n#Date: 2024-05-01 10:00:00\n#Fields: time cs-uri\n10:00:01 /a\n");
    let mut run = Run::start(&desk, "follow a.log; select time").unwrap();
    run.gives("2024-05-01 10:00:01+00:00").add("a.log", "10:00:02 /b\n").gives("2024-05-01 10:00:02+00:00");
}

#[test]
fn a_number_that_loses_its_zeros_is_counted() {
    let desk = Desk::new();
    desk.write("t.csv", "k,id\na,12\n");
    let mut run = Run::start(&desk, "follow t.csv; select id").unwrap();
    run.gives("12").add("t.csv", "b,007\n").gives("7").says("1 value has lost its leading zeros");
}

#[test]
fn utf_16_is_refused_by_its_mark_or_its_name() {
    let desk = Desk::new();
    append(&desk, "wide.csv", b"\xff\xfek\0,\0v\0\n\0a\0,\x001\0\n\0");
    append(&desk, "narrow.csv", b"k,v\n\xba,1\n");
    for follow in ["follow wide.csv", "follow narrow.csv encoding 'utf-16be'"] {
        let ran = desk.windrow(&["-c", follow]);
        assert!(ran.status == 1 && ran.err.contains("iconv"), "{ran:?}");
    }
    Run::start(&desk, "follow narrow.csv encoding 'iso-8859-16'; select k").unwrap().gives("ș");
}
