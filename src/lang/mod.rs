//! The command language: text to statements, and statements to commands.

mod command;
mod pending;
mod scope;

pub use command::*;
pub use pending::*;
pub use scope::Scope;
