//! Logs of each format, and the tables that only look like one.

use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use windrow::base::job::Job;
use windrow::io::{LoadOptions, Loaded};

use super::{csv, load_path, types};

/// Each starts with `=== ` and a file name.
const LOGS: &str = include_str!("logs.txt");
/// 2024-07-01 12:00 UTC.
const CHANGED: u64 = 1_719_835_200;

pub fn logs() -> impl Iterator<Item = (&'static str, &'static str)> {
    LOGS.split("=== ").skip(1).map(|text| text.split_once('\n').unwrap())
}

fn load_changed_at(
    name: &str,
    text: impl AsRef<[u8]>,
    seconds: u64,
    options: &LoadOptions,
    job: &Job,
) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(Path::new(name));
    std::fs::write(&path, text).unwrap();
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    load_path(&path, options, job).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[test]
fn each_log_opens_with_no_options() {
    let mut report = String::new();
    for (name, text) in logs() {
        let job = Job::default();
        let loaded = load_changed_at(name, text, CHANGED, &LoadOptions::default(), &job);
        writeln!(report, "=== {name}{}\n{}-- {}", loaded.options, csv(&loaded.table), types(&loaded.table))
            .unwrap();
        job.take_notes().iter().for_each(|note| writeln!(report, "-- {note}").unwrap());
        let again = load_changed_at(name, text.replace('\n', "\r\n"), CHANGED, &loaded.options, &job);
        assert_eq!(csv(&again.table), csv(&loaded.table), "{name} with{}", loaded.options);
    }
    insta::assert_snapshot!(report);
}

#[test]
fn a_log_reads_the_same_however_it_is_cut_into_chunks() {
    for (name, text) in logs() {
        let read = |job: Job| {
            let table = load_changed_at(name, text.repeat(3), CHANGED, &LoadOptions::default(), &job).table;
            (csv(&table), job.take_notes())
        };
        for grain in [1, 7, 30] {
            assert_eq!(read(Job::default().with_grain(grain)), read(Job::default()), "{name} at {grain}");
        }
    }
}

#[test]
fn years_go_back_from_the_files_last_change() {
    let years = |dates: &str, changed: u64| {
        let text =
            String::from_iter(dates.split(", ").map(|date| format!("{date} 10:00:00 gate cron: ran\n")));
        let table = load_changed_at("cron", text, changed, &LoadOptions::default(), &Job::default()).table;
        Vec::from_iter(csv(&table).lines().skip(1).map(|row| row[2..4].to_owned())).join(" ")
    };
    assert_eq!(years("Jun 14, Jun 30", CHANGED), "24 24");
    assert_eq!(years("Jun 14, Jul 27", CHANGED), "23 23");
    assert_eq!(years("Nov 1, Mar 1, Sep 1, Feb 1, May 1", CHANGED), "22 23 23 24 24");
    assert_eq!(years("Feb 28, Feb 29", CHANGED + 400 * 86_400), "24 24");
    // A machine with no clock of its own starts on New Year's Day, until the network sets it right.
    assert_eq!(years("May 1, Jan 1, May 2", CHANGED), "23 24 23");
}

#[test]
fn colours_and_zeros_go_and_bad_bytes_are_counted() {
    let (text, job) = (
        b"\0\0\x1b[32m2024-05-06 10:00:01\x1b[0m \x1b[1;31mERROR\x1b[m caf\xe9 \xff\x1b[2J\n",
        Job::default(),
    );
    let table = load_changed_at("out", text, CHANGED, &LoadOptions::default(), &job).table;
    assert_eq!(csv(&table), "time,level,message\n2024-05-06 10:00:01,error,caf\u{fffd} \u{fffd}\x1b[2J\n");
    assert_eq!(job.take_notes(), ["out: a log; 2 bytes that are not UTF-8, shown as \u{fffd}"]);
}

#[test]
fn a_line_of_only_colour_codes_or_zeros_is_empty() {
    for start in
        ["2024-05-06 10:00:01 INFO", "May  6 10:00:01 web cron[1]:", "ts=2024-05-06T10:00:01Z level=info"]
    {
        let text = format!("{start} msg=a\n\x1b[0m\n\0\0\n{start} msg=b\n");
        let loaded =
            load_changed_at("a.log", text.as_bytes(), CHANGED, &LoadOptions::default(), &Job::default());
        assert_eq!(loaded.table.rows(), 2, "{start}");
    }
}
