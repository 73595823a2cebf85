//! Runs steps on tables, with the kernels.

// A new kind of step or expression must fail to compile here until it is handled.
#![deny(clippy::wildcard_enum_match_arm)]

mod aggregate;
mod along;
mod blocks;
mod context;
pub mod edit;
mod expr;
mod fill;
mod join;
mod keys;
pub mod local_time;
pub mod look;
mod matching;
pub mod month_ends;
mod notes;
mod recursion;
mod row_window;
mod rows;
mod step;
pub mod stream;
mod stretches;
pub(super) mod time_window;
mod trace;

pub use context::{Cache, Context};
pub use expr::Evaluator;

pub use matching::Matches;
pub use recursion::recur;
pub use step::{apply, run, verify};
pub use trace::{Sources, Tracer, moved_rows};
