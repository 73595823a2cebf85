//! JSON: an array of objects, or one object after another.

mod document;
mod flatten;
mod items;
mod outline;
mod read;
mod shape;
mod template;
mod unnest;
mod write;

pub use outline::is_mostly_records;
pub use read::read;
pub use unnest::{Unnested, unnest};
pub use write::write;
