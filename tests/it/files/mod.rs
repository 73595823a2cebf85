//! Reading and writing files, through the library's own interface.

mod chunking;
mod conversions;
mod damage;
mod exports;
mod finding;
mod formats;
mod logs;
mod saving;
mod writers;

use std::path::Path;

use windrow::base::error::Result;
use windrow::base::job::Job;
use windrow::base::time::Zone;
use windrow::io::{self, Format, LoadOptions, Loaded, Source};
use windrow::table::Table;

fn load_path(path: &Path, options: &LoadOptions, job: &Job) -> Result<Loaded> {
    io::load(&Source::Path(path.into()), options, &Zone::utc(), job)
}

fn load_with(name: &str, bytes: impl AsRef<[u8]>, options: &LoadOptions, job: &Job) -> Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    load_path(&folder.path().join(name), options, job)
}

fn load(name: &str, bytes: impl AsRef<[u8]>) -> Result<Loaded> {
    load_with(name, bytes, &LoadOptions::default(), &Job::default())
}

fn written(table: &Table, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    io::write(table, format, &mut bytes, &Job::default()).unwrap();
    bytes
}

fn csv(table: &Table) -> String {
    String::from_utf8(written(table, Format::Csv)).unwrap()
}

fn types(table: &Table) -> String {
    table.schema().fields().iter().map(|field| field.ty.to_string()).collect::<Vec<_>>().join(",")
}

pub fn config(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(6);
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
