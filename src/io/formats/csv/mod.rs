//! Delimited text: CSV, TSV and their relatives. Sheets and drawn tables are spelled out as such text,
//! so one set of rules finds the table in all of them.
//!
//! The rule: a table is a run of rows that agree in width and in the kinds of their cells. `shape`
//! scores that agreement. By the score, `header` finds where the table starts and `ending` where it
//! stops. Totals agree as well as any row, so they are told by their sums, after the table is read.
//!
//! Pitfalls:
//! - Dropping a row of data is far worse than keeping a note, which at least turns a column to text
//!   and is named. In doubt a row stays, and whatever goes is in the report.
//! - Chunks are split apart and in any order, yet the table must not depend on where they fall. So the
//!   end is judged only at a seam, from the first rows' shape and a bounded look ahead.
//! - A regular chunk is never scored row by row; that keeps plain files fast.
//! - `save` tries this reader on what it writes, so a new rule also changes which files get `saved`'s mark.

mod aligned;
mod body;
pub mod boxed;
mod describe;
mod ending;
mod growing;
mod header;
mod layout;
mod lines;
mod read;
mod record;
mod saved;
mod shape;
mod spelled;
mod split;
mod subtotals;
mod write;

pub use growing::top;
pub use read::{read, read_rows, read_spelled};
pub use record::boundary;
pub use saved::could_be_misread;
pub use spelled::{Extent, Spelled, choose_table, no_such_table, text_of};
pub use write::{save, write, write_quoted};
