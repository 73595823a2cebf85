//! Unpacks only the start of a column's first page, when the rows that are wanted end there.
//!
//! Polars and DuckDB make one page of a whole row group, and the library unpacks a page whole. zstd can stop
//! early, and plain values lie one after another, so the library is given a page that is cut after the last.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::io::input::Input;

pub struct Opening(Option<Page>);

impl Opening {
    /// A page for the chunk's first `rows`, if that saves work. Any damage is left for the library to find.
    pub fn of(input: &Arc<Input>, chunk: &ColumnChunkMetaData, rows: usize) -> Option<Self> {
        let column = chunk.column_descr();
        let is_simple = column.max_rep_level() == 0 && chunk.dictionary_page_offset().is_none();
        let all_rows = usize::try_from(chunk.num_values()).ok()?;
        if !is_simple || !matches!(chunk.compression(), Compression::ZSTD(_)) || rows > all_rows / 4 * 3 {
            return None;
        }
        let width = match column.physical_type() {
            Type::INT32 | Type::FLOAT => Some(4),
            Type::INT64 | Type::DOUBLE => Some(8),
            Type::BYTE_ARRAY => None,
            Type::BOOLEAN | Type::INT96 | Type::FIXED_LEN_BYTE_ARRAY => return None,
        };
        let packed = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build().ok()?;
        let mut page =
            SerializedPageReader::new(input.clone(), &packed, all_rows, None).ok()?.next()?.ok()?;
        let Page::DataPage {
            buf,
            num_values,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            ..
        } = &mut page
        else {
            return None;
        };
        if (*num_values as usize) < rows {
            return None;
        }
        let unpacked = BufReader::new(zstd::Decoder::with_buffer(&buf[..]).ok()?);
        let unpacked = unpacked.take(chunk.uncompressed_size().try_into().ok()?);
        *buf = first_values(unpacked, column.max_def_level() > 0, rows, width).ok()?.into();
        Some(Self(Some(page)))
    }
}

/// The page's levels and up to `count` values, of this `width` or else each with its length before it.
fn first_values(
    mut page: impl Read,
    has_levels: bool,
    count: usize,
    width: Option<u64>,
) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let with_lengths = usize::from(has_levels) + if width.is_none() { count } else { 0 };
    for _ in 0..with_lengths {
        let start = bytes.len();
        page.by_ref().take(4).read_to_end(&mut bytes)?;
        // Nulls take no room, so the page may end sooner.
        let Some(length) = bytes[start..].first_chunk().copied().map(u32::from_le_bytes) else { break };
        page.by_ref().take(length.into()).read_to_end(&mut bytes)?;
    }
    page.take(width.unwrap_or(0) * count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Iterator for Opening {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.0.take().map(Ok)
    }
}

impl PageReader for Opening {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        let about = |page: &Page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: false,
        };
        Ok(self.0.as_ref().map(about))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0 = None;
        Ok(())
    }
}
