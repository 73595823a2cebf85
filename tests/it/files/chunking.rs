//! However a file is cut into chunks, it gives one table: the `csv` crate's.

use proptest::prelude::*;
use windrow::base::job::Job;
use windrow::io::LoadOptions;
use windrow::table::{Table, Type};

use super::{config, csv, load_with, types};

fn cells(table: &Table) -> Vec<Vec<String>> {
    let arrays: Vec<_> = table.columns().iter().map(|column| column.array().unwrap()).collect();
    let row = |row| arrays.iter().map(|array| array.formatter().text(row).unwrap_or_default()).collect();
    (0..table.rows()).map(row).collect()
}

fn field() -> impl Strategy<Value = String> {
    prop_oneof![
        12 => "[a-cé]{0,14}",
        8 => "[a,\"\n\r é]{0,9}".prop_map(|text| format!("\"{}\"", text.replace('"', "\"\""))),
        1 => "a[a\"]{1,3}",
        1 => "\"a,?\"b[a\"]{0,2}",
    ]
}

fn line() -> impl Strategy<Value = String> {
    let width = prop_oneof![20 => Just(3), 1 => 0usize..3];
    let ending = prop_oneof![12 => Just("\n"), 8 => Just("\r\n"), 1 => Just("\r")];
    (prop::collection::vec(field(), 3), width, ending)
        .prop_map(|(fields, width, ending)| fields[..width].join(",") + ending)
}

/// A column's cells: mostly of one kind, with now and then one of another.
fn column(rows: usize) -> impl Strategy<Value = Vec<String>> {
    const KINDS: [&str; 12] = [
        "-?[1-9][0-9]{0,9}",
        "-?[1-9]\\.[0-9]{1,4}",
        "[1-9]\\.[0-9]{3}",
        "[1-9],[0-9]{2,3}",
        "[1-9]\\.[0-9]{10}|1e[0-9]",
        "[1-9][0-9]{20}",
        "2024-0[1-9]-1[0-9]( 10:00:00(\\.[0-9]{1,9})?)?",
        "2024-0[1-9]-10 10:00:00\\+0[12]:00",
        "0[1-9]/[01][1-9]/2024",
        "[$€][1-9]",
        "|NA|\"\"",
        "true|false|word",
    ];
    let kind = || prop::sample::select(&KINDS[..]);
    (kind(), kind())
        .prop_flat_map(move |(usual, odd)| prop::collection::vec(prop_oneof![30 => usual, 1 => odd], rows))
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn any_chunking_splits_as_the_csv_crate_does(lines in prop::collection::vec(line(), 0..30), grain in 1usize..80) {
        let text = format!("x,y,z\n{}", lines.concat());
        let mut expected = Vec::new();
        for record in ::csv::ReaderBuilder::new().flexible(true).from_reader(text.as_bytes()).records() {
            let mut row: Vec<String> = record.unwrap().iter().map(String::from).collect();
            row.resize(3, String::new());
            expected.extend(row.iter().any(|cell| !cell.trim().is_empty()).then_some(row));
        }
        let types = ["x", "y", "z"].map(|name| (name.into(), Type::Text)).into();
        let options = LoadOptions { separator: Some(b','), skip: Some(0), header: Some(true), types, ..Default::default() };
        let loaded = load_with("t.csv", &text, &options, &Job::default().with_grain(grain)).unwrap();
        prop_assert_eq!(cells(&loaded.table), expected);
    }

    #[test]
    fn any_chunking_gives_the_same_types(a in column(90), b in column(90), grain in 1usize..100) {
        let rows: String = a.iter().zip(&b).map(|(a, b)| format!("k;{a};{b};k\n")).collect();
        let read = |job: Job| {
            let table = load_with("t.csv", format!("j;a;b;k\n{rows}"), &LoadOptions::default(), &job).unwrap().table;
            (types(&table), csv(&table), job.take_notes())
        };
        prop_assert_eq!(read(Job::default().with_grain(grain)), read(Job::default()));
    }
}

#[test]
fn a_limit_reads_and_judges_only_the_first_rows() {
    let text = format!("a,b\n{}word,1,too many\n\"open", "1,2\n".repeat(50));
    for grain in [2, 1 << 16] {
        let options = LoadOptions { limit: Some(50), ..Default::default() };
        let loaded = load_with("t.csv", &text, &options, &Job::default().with_grain(grain)).unwrap();
        assert_eq!((loaded.table.rows(), types(&loaded.table).as_str()), (50, "int,int"));
        assert_eq!(loaded.left_out, ["the rows after the first 50"]);
    }
}

#[test]
fn a_key_that_first_appears_late_is_a_column() {
    let text = format!("[{}{{\"a\": 2.5, \"b\": \"}}\\\"\"}}]", "{\"a\": 1},\n".repeat(40));
    let table =
        load_with("t.json", text, &LoadOptions::default(), &Job::default().with_grain(4)).unwrap().table;
    assert_eq!(csv(&table), format!("a,b\n{}2.5,\"}}\"\"\"\n", "1.0,\n".repeat(40)));
}

#[test]
fn the_first_fault_is_the_one_named() {
    let text = format!("a,b\r\n{}1,2,3\r\n{}1,2,3\r\n", "1,\"x\r\ny\"\r\n".repeat(20), "1,2\r\n".repeat(20));
    for grain in [1, 7, 1 << 16] {
        let error = load_with("t.csv", &text, &LoadOptions::default(), &Job::default().with_grain(grain))
            .unwrap_err();
        assert!(error.message.contains("line 42:"), "{error}");
    }
}

#[test]
fn a_parquet_page_that_is_cut_short_gives_its_first_rows() {
    let row = |n: usize| {
        let unless = |gap: usize, text: String| if n % gap == 1 { String::new() } else { text };
        format!(
            "{n},{},{}\n",
            unless(3, format!("{n}.5e0")),
            unless(2, format!("é{}{n}", "x".repeat(n % 40)))
        )
    };
    let table = super::load("t.csv", format!("n,float,text\n{}", String::from_iter((0..900).map(row))))
        .unwrap()
        .table;
    let (bytes, all) = (super::written(&table, windrow::io::Format::Parquet), cells(&table));
    for (limit, grain) in [(1, 1 << 16), (2, 1 << 16), (20, 28), (500, 1 << 16), (670, 64), (899, 1 << 16)] {
        let options = LoadOptions { limit: Some(limit), ..Default::default() };
        let first =
            load_with("t.parquet", &bytes, &options, &Job::default().with_grain(grain)).unwrap().table;
        assert_eq!(cells(&first), all[..limit]);
    }
}
