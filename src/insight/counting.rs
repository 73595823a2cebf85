//! Steps that count rows again, for `compare`, `timeline` and `plot`.

use crate::plan::{Aggregate, AggregateFunction, Expr, Named, TimeWindow, WindowOutput};
use crate::table::{Schema, Type};

pub fn count_of_rows() -> Expr {
    Expr::aggregate(Aggregate::new(AggregateFunction::Count, Vec::new()), Type::Int)
}

/// The same windows, each with one aggregate. Gives that column's name too.
pub fn reduced_to(window: &TimeWindow, name: &str, expr: Expr) -> (TimeWindow, String) {
    let taken = |name: &str| {
        name == window.start_name || name == window.end_name || window.by.iter().any(|key| key.name == name)
    };
    let name = Schema::unique_name(name, taken);
    let fill = if let WindowOutput::Aggregate { fill, .. } = &window.output { fill.clone() } else { None };
    let output = WindowOutput::Aggregate { outputs: vec![Named { name: name.clone(), expr }], fill };
    (TimeWindow { output, ..window.clone() }, name)
}
