//! What `explain`, `compare`, `timeline` and `plot` find out. Nothing here knows of a terminal.

mod difference;

pub use difference::differences;
