//! From cells of text to typed columns: the rules that CSV, JSON, xlsx, logs and `cast` share.
//!
//! A column's type is the first [`reading::Reading`] that fits every one of its cells. The first
//! rows suggest one, every row is held to it, and a column that breaks it is read again with the next.

mod block;
mod builder;
mod cells;
mod column;
mod convert;
mod floats;
mod footer;
mod intern;
mod look;
mod number;
mod part;
mod passes;
mod quick;
mod quick_time;
mod reading;
mod reason;
mod report;
mod rules;
mod run;
mod scaled;
mod seen;
mod settle;
mod texts;
mod units;
mod years;
mod zones;

pub use builder::{Builder, Known, is_blank};
pub use cells::{Cell, Cells};
pub use convert::{Conversion, convert};
pub use floats::too_long_for_float;
pub use footer::{Tail, mentions_total, says_total};
pub use intern::UNKNOWN;
pub use look::{Look, look};
pub use part::{Data, Part};
pub use passes::{Rows, Tally, read};
pub use quick::digit_count;
pub use rules::Rules;
pub use scaled::Scaled;
pub use settle::unanimous;
pub use texts::Texts;
pub use zones::zone_for;
