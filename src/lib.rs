//! Window analytics on in-memory tables.

pub mod batch;
pub mod cli;
pub mod codegen;
pub mod error;
pub mod exec;
pub mod explorer;
pub mod insight;
pub mod io;
pub mod job;
pub mod kernel;
pub mod lang;
pub mod learn;
pub mod lineage;
pub mod plan;
pub mod render;
pub mod repl;
pub mod store;
pub mod table;
pub mod time;
pub mod words;
pub mod workspace;
