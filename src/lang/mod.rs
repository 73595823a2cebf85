//! The command language: text to statements, and statements to commands.
//!
//! Parsing needs no table, so a whole script is checked before any of it runs. Binding sees names
//! and types, never rows. Each verb is one row in `verbs`, and `bind::Builtin` lists the rows of
//! the functions; parsing, help, completion and the reference manual all read those rows.

mod amount;
mod assist;
mod bind;
mod command;
mod grammar;
mod help;
mod knob;
mod lexer;
mod manual;
mod parameter;
mod parse;
mod quote;
mod scope;
pub mod sql;
mod syntax;
mod verbs;

pub use crate::base::quote::{quote_name, quote_path, quote_text};
pub use assist::{Completion, complete, goes_on, highlight, hint, is_unfinished};
pub use bind::bind;
pub use command::*;
pub use help::reference;
pub use knob::{Knob, knob};
pub use parameter::Parameter;
pub use parse::{Role, Statement, parse, starts_like_clause};
pub use quote::quote_value;
pub use scope::Scope;

/// A path in which a leading `~` is the home folder.
pub fn expanded_path(path: &str) -> std::path::PathBuf {
    parse::Parser::expanded(path)
}

/// The usual name of each built-in function.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    bind::Builtin::all().map(|row| row.names[0])
}
