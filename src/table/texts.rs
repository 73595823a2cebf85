//! Makes a text array a string at a time, and cuts rows into runs of about as much text.

use std::ops::Range;

use arrow_array::LargeStringArray;
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};

use super::{Array, Values};
use crate::base::memory;

/// Unlike Arrow's builder, it asks for memory before it grows.
pub struct TextBuilder {
    offsets: Vec<i64>,
    bytes: Vec<u8>,
    nulls: NullBufferBuilder,
}

impl TextBuilder {
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut offsets = memory::with_capacity(rows + 1);
        offsets.push(0);
        Self { offsets, bytes: memory::with_capacity(bytes), nulls: NullBufferBuilder::new(0) }
    }

    #[inline]
    pub fn push(&mut self, text: Option<&str>) {
        memory::extend(&mut self.bytes, text.unwrap_or_default().as_bytes());
        memory::push(&mut self.offsets, self.bytes.len() as i64);
        self.nulls.append(text.is_some());
    }

    pub fn finish(self) -> Array {
        Array::from_strings(self.into_strings())
    }

    pub(super) fn into_strings(mut self) -> LargeStringArray {
        let offsets = OffsetBuffer::new(memory::trimmed(self.offsets).into());
        LargeStringArray::new(offsets, memory::trimmed(self.bytes).into(), self.nulls.finish())
    }
}

/// `rows` in runs of `most_rows`, or of fewer where their text would pass `most_bytes`. A few long strings
/// that many rows share take little memory, but a writer spells out every one.
pub fn runs_of_text(
    arrays: &[Array],
    mut rows: Range<usize>,
    most_rows: usize,
    most_bytes: usize,
) -> impl Iterator<Item = Range<usize>> {
    let mut texts = Vec::new();
    for array in arrays {
        if let Values::Text(codes, dictionary) = array.values()
            && (dictionary.len() > codes.len() || dictionary.longest() * most_rows > most_bytes)
        {
            texts.push((codes, dictionary));
        }
    }
    std::iter::from_fn(move || {
        let (start, mut end, mut bytes) = (rows.start, rows.end.min(rows.start + most_rows), 0);
        if !texts.is_empty() {
            let fills = |row: &usize| {
                bytes += texts.iter().map(|(codes, strings)| strings.get(codes[*row]).len()).sum::<usize>();
                bytes >= most_bytes
            };
            end = (start..end).find(fills).map_or(end, |last| last + 1);
        }
        rows.start = end;
        (start < end).then_some(start..end)
    })
}
