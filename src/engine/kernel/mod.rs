//! Grouping, sorting, frames and aggregates on typed slices.
//!
//! Every window goes the same way: [`Groups`] → [`Arrangement`] → [`Frames`] → [`Request`] →
//! scatter. Bounds know nothing of aggregates, and each aggregate is written once. Work is cut
//! into pieces by the data and the job's grain alone, so results do not depend on the threads.

mod aggregate;
mod arrangement;
mod asof;
mod automaton;
mod axis;
mod bounds;
mod decay;
mod deviation;
mod divisor;
mod even;
mod fold;
mod frames;
mod groups;
mod holistic;
mod interleaved;
mod keys;
mod list;
mod matcher;
mod moving;
mod narrow;
mod output;
mod pairs;
mod panes;
mod pick;
mod quantile;
mod ranking;
mod running;
mod slide;
mod sort;
mod states;
mod statistics;
mod stretches;
mod task;
mod timed;
mod top;
mod twofold;
mod windows;

pub use aggregate::{Over, Request, combine_in_any_order};
pub use arrangement::{Arrangement, Partitions};
pub use asof::as_of;
pub use automaton::Automaton;
pub use axis::{Axis, Ruler};
pub use bounds::RowFrames;
pub use decay::{ewm, recursive_mean};
pub use divisor::Divisor;
pub use frames::{Frames, Ranges, Run};
pub use groups::Groups;
pub use keys::{Keys, SortColumn, ordered, unordered};
pub use matcher::Search;
pub use moving::Reach;
pub use output::set_rows;
pub use pairs::{Pairs, Ranked, ranks_against};
pub use panes::Panes;
pub use pick::{Nth, pick};
pub use ranking::ranking;
pub use stretches::{Intervals, next_starts, run_numbers};
pub use timed::{Series, Spans};
pub use top::top_candidates;
pub use windows::{Found, Timeline};
