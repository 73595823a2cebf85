//! Decodes one column of one row group.

use std::io::BufReader;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::basic::Encoding;
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::opening::Opening;
use super::schema::{self, Root};
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::words;
use crate::io::formats::arrow::import::Importer;
use crate::io::formats::arrow::{damaged, decoded};
use crate::io::input::{Input, Raw};
use crate::io::limits;
use crate::io::report::Report;
use crate::io::scan::Scan;
use crate::table::{self, Column};

impl Length for Input {
    fn len(&self) -> u64 {
        self.size().unwrap_or(0)
    }
}

impl ChunkReader for Input {
    type T = BufReader<Raw>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, self.raw(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.bytes_at(start, length)?.into())
    }
}

/// One column of one row group, which the library reads as if it were the whole file.
struct Piece<'a> {
    input: &'a Arc<Input>,
    file: &'a ParquetMetaData,
    group: &'a RowGroupMetaData,
    root: &'a Root,
    /// No row is read from this one on.
    end: usize,
}

struct Pages(Option<Box<dyn PageReader>>);

impl Iterator for Pages {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for Pages {}

impl RowGroups for Piece<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        let chunk = self.group.column(self.root.leaves.start + leaf);
        let pages: Box<dyn PageReader> = match Opening::of(self.input, chunk, self.end) {
            Some(opening) => Box::new(opening),
            None => Box::new(SerializedPageReader::new(self.input.clone(), chunk, self.num_rows(), None)?),
        };
        Ok(Box::new(Pages(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file
    }
}

/// Whether every page of a column chunk holds codes into its dictionary.
fn is_coded(chunk: &ColumnChunkMetaData) -> bool {
    match chunk.page_encoding_stats_mask() {
        Some(used) => used.is_only(Encoding::RLE_DICTIONARY) || used.is_only(Encoding::PLAIN_DICTIONARY),
        None => chunk
            .encodings()
            .any(|used| matches!(used, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY)),
    }
}

/// Long values are read in batches of about this size.
const BATCH_BYTES: usize = 4 << 20;
/// DuckDB writes the largest pages, of up to this size.
const LARGEST_PAGE: usize = 100 << 20;

/// What these column chunks take once they are unpacked, and, unless they stay `coded`, spelled out.
fn unpacked_bytes(chunks: &[ColumnChunkMetaData], coded: bool) -> usize {
    let bytes = |chunk: &ColumnChunkMetaData| {
        let spelled = chunk.unencoded_byte_array_data_bytes().filter(|_| !coded);
        chunk.uncompressed_size().max(spelled.unwrap_or(0)) as usize
    };
    chunks.iter().map(bytes).fold(0, usize::saturating_add)
}

pub struct File {
    pub input: Arc<Input>,
    pub metadata: ParquetMetaData,
    pub roots: Vec<Root>,
    pub importer: Importer,
}

/// Some rows of one row group.
#[derive(Clone)]
pub struct Stretch<'a> {
    pub group: &'a RowGroupMetaData,
    /// The rows of the file before the group's.
    pub earlier_rows: usize,
    pub runs: Vec<Range<usize>>,
}

impl Stretch<'_> {
    pub fn rows(&self) -> usize {
        self.runs.iter().map(Range::len).sum()
    }

    /// Its rows' places in the file, from 1.
    pub fn ids(&self) -> impl Iterator<Item = table::Piece> {
        let ids =
            |run: &Range<usize>| Column::sequence((self.earlier_rows + run.start) as i64 + 1, run.len());
        self.runs.iter().map(ids).map(table::Piece::whole)
    }
}

/// One field's values in a stretch, a batch at a time.
pub struct Batches<'a> {
    reader: ParquetRecordBatchReader,
    name: &'a str,
    /// Only the library learns the size of a page, and the first may be the whole column.
    first_page: usize,
    pub left: usize,
}

impl File {
    /// Also gives the types that its columns had in Arrow.
    pub fn open(
        input: &Input,
        scan: Scan,
        report: &mut Report,
        job: &Job,
    ) -> Result<(Self, arrow_schema::Schema)> {
        let input = Arc::new(input.whole(job)?);
        let metadata = decoded(|| ParquetMetaDataReader::new().parse_and_finish(&*input))?;
        limits::check_columns(metadata.file_metadata().schema().get_fields().len())?;
        let arrow = schema::arrow_schema(metadata.file_metadata())?;
        let roots = schema::roots(metadata.file_metadata(), &arrow, report)?;
        let importer =
            Importer::new(roots.iter().map(|root| (&root.field, root.meanings.clone())), scan, report)?;
        Ok((Self { input, metadata, roots, importer }, arrow))
    }

    /// All the rows, by row group.
    pub fn stretches(&self) -> Result<Vec<Stretch<'_>>> {
        let (mut stretches, mut earlier_rows) = (Vec::new(), 0usize);
        for group in self.metadata.row_groups() {
            let all = 0..usize::try_from(group.num_rows()).map_err(damaged)?;
            let later = earlier_rows.saturating_add(all.end);
            stretches.push(Stretch { group, earlier_rows, runs: vec![all] });
            earlier_rows = later;
        }
        Ok(stretches)
    }

    /// A writer decides for each row group whether a dictionary pays.
    pub fn is_coded(&self, group: &RowGroupMetaData, field: usize) -> bool {
        let root = &self.roots[field];
        root.field.data_type().is_string() && is_coded(group.column(root.leaves.start))
    }

    fn unpacked_bytes(&self, group: &RowGroupMetaData, field: usize) -> usize {
        unpacked_bytes(&group.columns()[self.roots[field].leaves.clone()], self.is_coded(group, field))
    }

    /// The most rows that a batch of this field should have, going by their bytes.
    pub fn batch_rows(&self, group: &RowGroupMetaData, field: usize) -> usize {
        (group.num_rows() as usize / self.unpacked_bytes(group, field).div_ceil(BATCH_BYTES).max(1)).max(1)
    }

    pub fn batches(&self, stretch: &Stretch, field: usize, batch_rows: usize) -> Result<Batches<'_>> {
        let (root, group, left) = (&self.roots[field], stretch.group, stretch.rows());
        // With no selection, the last batch is read in full.
        let (batch_rows, last_end) = (batch_rows.min(left), stretch.runs.last().map_or(0, |run| run.end));
        let end = if last_end == left { left.next_multiple_of(batch_rows.max(1)) } else { last_end };
        let piece = Piece { input: &self.input, file: &self.metadata, group, root, end };
        let levels = root.levels(self.is_coded(group, field))?;
        let selection = (last_end != left)
            .then(|| RowSelection::from_consecutive_ranges(stretch.runs.iter().cloned(), piece.num_rows()));
        let reader = decoded(|| {
            ParquetRecordBatchReader::try_new_with_row_groups(&levels, &piece, batch_rows, selection)
        });
        let (name, first_page) = (root.field.name(), self.unpacked_bytes(group, field).min(LARGEST_PAGE));
        Ok(Batches { reader: reader.map_err(|error| placed(error, name))?, name, first_page, left })
    }
}

fn placed(error: Error, column: &str) -> Error {
    error.within(format!("column `{}`", words::excerpt(column)))
}

impl Batches<'_> {
    /// There must be rows left.
    pub fn next(&mut self, job: &Job) -> Result<ArrayRef> {
        job.check()?;
        let page = std::mem::take(&mut self.first_page);
        let batch = memory::claimed(page, || decoded(|| self.reader.next().transpose()));
        let batch = batch.and_then(|batch| batch.ok_or_else(|| damaged("there are too few rows")));
        let batch = batch.map_err(|error| placed(error, self.name))?;
        let taken = batch.num_rows().min(self.left);
        self.left -= taken;
        Ok(batch.column(0).slice(0, taken))
    }
}
