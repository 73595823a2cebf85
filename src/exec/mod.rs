//! Runs steps on tables, with the kernels.

mod context;

pub use context::{Cache, Context};
