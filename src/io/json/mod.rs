//! JSON: an array of objects, or one object after another.

mod write;

pub use write::write;
