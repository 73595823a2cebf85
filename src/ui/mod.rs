//! The three ways to use a workspace, and all that is drawn. Nothing here computes a table.

pub mod batch;
pub mod cli;
pub mod explorer;
pub mod learn;
pub mod render;
mod repl;
mod stream;
