//! Runs steps on tables, with the kernels.

mod context;
pub mod edit;
mod expr;
mod scalar;

pub use context::{Cache, Context};
pub use expr::Evaluator;

mod row_window {
    pub fn evaluate(
        _: &crate::plan::WindowCall,
        _: &super::Evaluator,
    ) -> crate::error::Result<crate::table::Array> {
        crate::error::fail!("row windows are not built yet")
    }
}

mod time_window {
    use crate::table::{Array, Scalar, Type};
    pub fn bin(
        _: &Array,
        _: crate::time::Span,
        _: &Scalar,
        _: &Type,
        _: &super::Context,
    ) -> crate::error::Result<Array> {
        crate::error::fail!("time windows are not built yet")
    }
}
