//! What a command means, with every default filled in and every type known.
//!
//! Many verbs bind to few steps. The engine, `explain`, `compare` and the code generators see only
//! these types, never syntax. Columns are referred to by their exact names.

// A new kind of step or expression must fail to compile here until it is handled.
#![deny(clippy::wildcard_enum_match_arm)]

mod aggregate;
mod analysis;
mod condition;
mod demand;
mod expr;
mod node;
mod row_window;
mod step;
mod stretch;
mod time_window;

pub use aggregate::{Aggregate, AggregateFunction, AggregateRow, Statistic, Timed};
pub use analysis::{Analysis, Draws, Made, Output};
pub use condition::{Bound, Condition, Parts};
pub use demand::needed_columns;
pub use expr::{Cast, Expr, ExprKind, Function, Named, SortKey};
pub use node::{Lineage, LiveStep, Node, Op, Scan};
pub use row_window::{
    Decay, Distance, Exclude, Extent, Fill, Frame, Offset, Pick, RangeBound, Ranking, WindowCall,
    WindowFunction,
};
pub use step::{Asof, Direction, Join, JoinKind, Others, Pivot, Step, Top, Unpivot};
pub use stretch::{Matching, Pattern, StretchKind, Stretches};
pub use time_window::{Align, Apply, FillWindows, Grid, TimeWindow, WindowOutput, WindowShape};
