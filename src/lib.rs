//! Window analytics on in-memory tables: the library behind the `windrow` program.
//!
//! A [`Workspace`] holds tables and their history, and runs the same commands as the prompt. Each
//! statement gives an [`Outcome`], or an [`Error`] and no change.
//!
//! ```
//! use windrow::{Environment, Outcome, Workspace};
//!
//! let mut workspace = Workspace::new(Environment::default());
//! workspace.run_text("values (region, amount) ('North', 100), ('South', 80), ('North', 150)")?;
//!
//! let Outcome::Table(current) = workspace.run_text("cumsum amount by region")? else {
//!     unreachable!("a step gives the new table")
//! };
//! let totals = current.table.column("cumsum_amount")?.array()?;
//! assert_eq!(totals.scalar(2).to_string(), "250");
//!
//! // Any earlier version is still there.
//! let Outcome::Table(past) = workspace.run_text("at statement 1")? else { unreachable!() };
//! let mut csv = Vec::new();
//! windrow::io::write(&past.table, windrow::io::Format::Csv, &mut csv, &workspace.job())?;
//! assert_eq!(csv, b"region,amount\nNorth,100\nSouth,80\nNorth,150\n");
//! # Ok::<(), windrow::Error>(())
//! ```
//!
//! For notes, progress and cancelling, split the text with [`lang::parse`] and pass each statement to
//! [`Workspace::run`] with a [`Job`]. The names at this level, with [`lang::parse`], [`io::write`] and
//! [`table`], are the interface. The other modules are public for the program, its tests and its
//! benchmarks, and may change in any release.

pub mod base;
pub mod codegen;
pub mod engine;
pub mod export;
pub mod functions;
pub mod insight;
pub mod io;
pub mod lang;
pub mod plan;
pub mod table;
pub mod ui;
pub mod workspace;

pub use base::error::{Error, Result};
pub use base::job::Job;
pub use table::Table;
pub use workspace::{Environment, Outcome, Workspace};
