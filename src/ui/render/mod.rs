//! Everything that is drawn, for the REPL, batch runs and the full screen alike.
//!
//! Users' text reaches a terminal only through `text`, and only visible rows are formatted.

mod bounds;
pub(crate) mod cells;
pub(crate) mod changes;
mod chart;
pub(crate) mod explanation;
pub(crate) mod figure;
mod fit;
pub(crate) mod grid;
mod heat;
pub(crate) mod listing;
pub(crate) mod message;
mod outcome;
pub(crate) mod progress;
mod summary;
pub(crate) mod terminal;
pub(crate) mod text;
pub mod theme;
mod timeline;

pub use message::{error, note, timing, unsaved_steps};
pub use outcome::{first_rows, print};
pub use terminal::{Paint, Terminal, lines_of};
pub use text::visible;
