//! The full screen: key → action → state → draw.
//!
//! [`Explorer`] is all the state and knows no terminal. It never touches the workspace either:
//! whatever could be slow is a [`Task`], which another thread runs while keys go on being answered.

mod actions;
mod answers;
mod bars;
mod changing;
mod content;
mod draw;
mod event_loop;
mod keys;
mod knobs;
mod live;
mod live_status;
mod narrowing;
mod page;
mod plot_view;
mod plotting;
mod prompt;
mod refresh;
mod scene;
mod search;
mod sheet;
mod spotlight;
mod state;
mod steps;
mod tasks;
mod terminal;
mod tracing;
mod typing;
mod versions;

pub use event_loop::{run, run_after};
pub use keys::{key_names, manual};
pub use scene::Scene;
pub use state::{Effect, Explorer};
pub use tasks::Task;
pub(crate) use terminal::INTERRUPT_ENDS;
