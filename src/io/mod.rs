//! Reading and writing files.
//!
//! Each text format turns its bytes into cells, and `infer` turns cells into typed columns by
//! one set of rules. Nothing is dropped, rounded or guessed without a word in the load report.

mod ahead;
mod chunks;
mod combine;
mod files;
mod follow;
mod format;
mod formats;
mod infer;
mod input;
mod limits;
mod load;
mod loaded;
mod names;
mod options;
mod partitions;
mod pipeline;
mod program;
mod read;
mod replace;
mod report;
mod rotation;
mod rows;
pub mod samples;
mod save;
mod scan;
#[cfg(unix)]
mod signals;

pub use files::{paths_matching, reads_again};
pub use follow::pipe::{lingering_lines, stdin};
pub use follow::{Batch, Poll, Tail};
pub use format::{Compression, Format};
pub use formats::json::{Unnested, unnest};
pub use formats::log::LogFormat;
pub use formats::markdown::markdown_text;
pub use infer::{Conversion, convert, too_long_for_float};
pub use input::Anchor;
pub use limits::{DISK_RATIO, LOAD_LESS};
pub use load::{Reader, fingerprint, load};
pub use loaded::{Loaded, TextReason};
pub use options::{CellRange, DateOrder, LoadOptions, Relation, Source, Syntax, Unmatched};
pub use program::Program;
pub use replace::{is_stream, replace_file, would_replace};
pub use save::{save, save_sheets, write};
pub use scan::{Consumer, Digest, Needs};
