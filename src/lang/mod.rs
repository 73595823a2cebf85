//! The command language: text to statements, and statements to commands.

mod command;
mod scope;

pub use command::*;
pub use scope::Scope;
