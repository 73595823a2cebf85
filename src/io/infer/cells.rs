//! A block of rows as text: one buffer, and where each cell starts in it.
//!
//! Each cell is followed by one byte that is not part of it. A cell in quotes is taken as it is;
//! any other loses the spaces around it, and is missing if nothing is left.

use std::borrow::Cow;
use std::ops::Range;

use crate::base::error::{Result, fail};

/// Bounds what short rows under a very wide header can make of one chunk.
const MOST_CELLS: usize = 1 << 26;

#[derive(Clone, Debug, Default)]
pub struct Cells {
    pub bytes: Vec<u8>,
    /// Row by row, then the end. Anything past that is left over from earlier blocks.
    pub starts: Vec<u32>,
    pub rows: usize,
    /// Cells in each row.
    pub stride: usize,
    /// Some cell may be in quotes or end in a CR.
    pub wrapped: bool,
    /// Some quoted cell may have a doubled quote inside.
    pub doubled: bool,
    /// A number outside quotes was written by a program, so its point is a decimal point.
    pub native: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub text: &'a [u8],
    pub quoted: bool,
}

impl Cell<'_> {
    pub fn is_blank(self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.text).into_owned()
    }
}

impl Cells {
    /// Empties the block, to be filled with [`Self::push`] and [`Self::end_row`].
    pub fn restart(&mut self, stride: usize) {
        self.bytes.clear();
        self.starts.clear();
        self.starts.push(0);
        (self.rows, self.stride, self.wrapped, self.doubled) = (0, stride, false, false);
    }

    #[inline]
    pub fn push(&mut self, cell: Cell) {
        if cell.quoted || cell.text.starts_with(b"\"") {
            self.wrapped = true;
            self.bytes.push(b'"');
            self.bytes.extend_from_slice(cell.text);
            self.bytes.push(b'"');
        } else {
            self.bytes.extend_from_slice(cell.text);
        }
        self.bytes.push(b',');
        self.starts.push(self.bytes.len() as u32);
    }

    /// [`Self::push`] of a part of `text`, which starts with no quote unless it is `quoted`. A short one is
    /// copied with what follows it, in one step.
    #[inline(always)]
    pub fn push_part(&mut self, text: &[u8], span: Range<usize>, quoted: bool) {
        let Some(window) =
            text[span.start..].first_chunk::<32>().filter(|window| span.len() < window.len() - 1)
        else {
            return self.push(Cell { text: &text[span], quoted });
        };
        self.wrapped |= quoted;
        if quoted {
            self.bytes.push(b'"');
        }
        let end = self.bytes.len() + span.len();
        self.bytes.extend_from_slice(window);
        self.bytes[end..end + 2].copy_from_slice(if quoted { b"\"," } else { b",," });
        self.bytes.truncate(end + 1 + usize::from(quoted));
        self.starts.push(self.bytes.len() as u32);
    }

    /// Pads the row with missing cells.
    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        while self.starts.len() <= self.rows * self.stride {
            self.push(Cell { text: b"", quoted: false });
        }
        if self.starts.len() > MOST_CELLS || self.bytes.len() > u32::MAX as usize / 2 {
            fail!("nearly all of its {} columns are missing from its rows", self.stride);
        }
        Ok(())
    }

    /// Copies a row of `other`, which is as wide.
    pub fn push_row(&mut self, other: &Self, row: usize) -> Result<()> {
        for column in 0..self.stride {
            let cell = other.cell(row, column);
            self.push(Cell { text: &other.unescaped(cell), ..cell });
        }
        self.end_row()
    }

    /// Where a cell's text lies, less its quotes and a CR but with any spaces, and if it was quoted.
    #[inline(always)]
    pub fn span(&self, row: usize, column: usize) -> (Range<usize>, bool) {
        span_of(&self.bytes, &self.starts, row * self.stride + column, self.wrapped)
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let (span, quoted) = self.span(row, column);
        Cell { text: if quoted { &self.bytes[span] } else { self.bytes[span].trim_ascii() }, quoted }
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        (0..self.stride).map(move |column| self.cell(row, column))
    }

    #[inline]
    pub fn unescaped<'a>(&self, cell: Cell<'a>) -> Cow<'a, [u8]> {
        if !(self.doubled && cell.quoted && cell.text.contains(&b'"')) {
            return Cow::Borrowed(cell.text);
        }
        undoubled(cell.text).collect()
    }
}

/// [`Cells::span`], for loops that keep these in registers.
#[inline(always)]
pub fn span_of(bytes: &[u8], starts: &[u32], index: usize, wrapped: bool) -> (Range<usize>, bool) {
    let bounds = &starts[index..index + 2];
    let (start, mut end) = (bounds[0] as usize, bounds[1] as usize - 1);
    if wrapped && start < end {
        end -= usize::from(bytes[end - 1] == b'\r');
        if bytes[start] == b'"' {
            return (start + 1..end - 1, true);
        }
    }
    (start..end, false)
}

/// The bytes of `text`, with each pair of quotes as one.
fn undoubled(text: &[u8]) -> impl Iterator<Item = u8> {
    let mut first_of_pair = false;
    text.iter().copied().filter(move |byte| {
        first_of_pair = *byte == b'"' && !first_of_pair;
        !first_of_pair
    })
}
