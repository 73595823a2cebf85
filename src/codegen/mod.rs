//! A table's steps as pandas, Polars, SQL and Spark code.

use crate::error::{Result, fail};
use crate::job::Job;
use crate::lineage::Stage;
use crate::time::Zone;

pub const TARGETS: [&str; 5] = ["pandas", "polars", "duckdb", "postgres", "spark"];

pub fn generate(_target: &str, _lineage: &[Stage], _zone: &Zone, _job: &Job) -> Result<String> {
    fail!("code generation is not built yet")
}
