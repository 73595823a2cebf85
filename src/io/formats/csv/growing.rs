//! The top of a table that is still being written, and so cannot be judged by its end.

use super::layout;
use crate::base::error::Result;
use crate::io::LoadOptions;

pub struct Top {
    /// `None` if it has no header.
    pub names: Option<Vec<String>>,
    pub columns: usize,
    pub separator: u8,
    /// Where the rows start.
    pub body: usize,
    pub is_plain: bool,
    pub even_lines: usize,
}

/// `head` is whole lines. `None` if they hold no row.
pub fn top(head: &[u8], options: &LoadOptions, usual: u8) -> Result<Option<Top>> {
    Ok(layout::find(head, true, options, usual)?.map(|layout| Top {
        names: layout.header.map(|header| header.names),
        columns: layout.columns,
        separator: layout.separator,
        body: layout.body,
        is_plain: layout.is_plain,
        even_lines: layout.even_lines,
    }))
}
