//! What the binder and completion may know of the workspace: names and schemas, never rows.

use super::Parameter;
use crate::base::error::Result;
use crate::base::time::Zone;
use crate::plan::TimeWindow;
use crate::table::Schema;

pub trait Scope {
    /// The current table's schema, or an error that says how to get a table.
    fn schema(&self) -> Result<Schema>;

    fn schema_of(&self, table: &str) -> Option<Schema>;

    /// The time window that made the current version, if one did, and the schema of its input.
    fn last_window(&self) -> Option<(TimeWindow, Schema)>;

    /// Why a column of the current table stayed text when it was loaded, and the `cast` to fix it.
    fn text_reason(&self, column: &str) -> Option<String>;

    /// Whether the table is from a file of names alone, whose columns are text for want of any value.
    fn lacks_types(&self) -> bool;

    /// Whether a sum of this column means something. That of means, extremes or ratios does not.
    fn adds_up(&self, column: &str) -> bool;

    /// The key and the whole statement of each of the user's functions, views and parameters. A function's key is its name.
    fn definitions(&self) -> Vec<(String, String)>;

    /// The parameters that have values.
    fn parameters(&self) -> Vec<Parameter>;

    /// The schema that the current table's step of this number has for its input.
    fn schema_before(&self, step: usize) -> Option<Schema>;

    fn table_names(&self) -> Vec<String>;

    fn stream_names(&self) -> Vec<String>;

    fn local_zone(&self) -> Zone;

    /// Nanoseconds since 1970, UTC.
    fn now(&self) -> i128;
}
