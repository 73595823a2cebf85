//! Arrow IPC: reads files and streams, and writes files.

use std::io::{Read, Seek, Write};
use std::ops::{ControlFlow, Range};

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::Block;
use arrow_ipc::reader::{FileDecoder, StreamReader, read_footer_length};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};

use super::columns::{Columns, Ending};
use super::export::{BATCH_BYTES, Export};
use super::import::Importer;
use super::meaning::{self, Meaning};
use super::{damaged, decoded, failed, stored_schema};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::io::input::{Input, Raw};
use crate::io::report::{Draft, Report};
use crate::io::rows::in_stripes;
use crate::io::scan::Scan;
use crate::io::{LoadOptions, pipeline};
use crate::table::{Column, Table, runs_of_text};

type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

const MAGIC: &[u8] = b"ARROW1";

/// Claims the memory that the library will take for the message at `offset`, since a writer may put a
/// whole table in one. Gives the next message's offset if this one is a dictionary. Damage is left for the
/// library to find.
fn claim_message(input: &Input, offset: u64) -> Option<u64> {
    let word = |at: u64| Some(u32::from_le_bytes(*input.bytes_at(at, 4).ok()?.first_chunk()?));
    // Old writers put no marker before the length.
    let start = offset.checked_add(if word(offset)? == u32::MAX { 8 } else { 4 })?;
    let header = input.bytes_at(start, word(start - 4)? as usize).ok()?;
    let message = arrow_ipc::root_as_message(&header).ok()?;
    let (body, length) = (start + header.len() as u64, u64::try_from(message.bodyLength()).ok()?);
    let end = body.checked_add(length).filter(|end| Some(*end) <= input.size())?;
    let dictionary = message.header_as_dictionary_batch();
    let batch = message.header_as_record_batch().or_else(|| dictionary?.data())?;
    let mut bytes = length as usize;
    if batch.compression().is_some() {
        for buffer in batch.buffers()?.iter().filter(|buffer| buffer.length() >= 8) {
            let size = input.bytes_at(body.checked_add_signed(buffer.offset())?, 8).ok()?;
            bytes = bytes.saturating_add(i64::from_le_bytes(*size.first_chunk()?).max(0) as usize);
        }
    }
    memory::claim(bytes);
    dictionary.map(|_| end)
}

/// The library's own reader checks every string of every row for UTF-8, which takes longer than all
/// the rest. So text is asked for as bytes, and each different string is checked once.
fn open_file(input: &Input) -> Result<(SchemaRef, Batches<'_>)> {
    let (end, mut tail) = (input.size().unwrap_or(0).saturating_sub(10), [0; 10]);
    input.raw(end).read_exact(&mut tail).map_err(damaged)?;
    let length = decoded(|| read_footer_length(tail))?;
    let footer = input.bytes_at(end.saturating_sub(length as u64), length).map_err(damaged)?;
    let unusable = || damaged("its footer is not usable");
    let footer = arrow_ipc::root_as_footer(&footer).map_err(|_| unusable())?;
    let schema = footer.schema().filter(|schema| schema.endianness().equals_to_target_endianness());
    let schema = stored_schema(schema.ok_or_else(unusable)?)?;
    let as_bytes = |field: &FieldRef| {
        Field::clone(field).with_data_type(match field.data_type() {
            DataType::Utf8 => DataType::Binary,
            DataType::LargeUtf8 => DataType::LargeBinary,
            DataType::Utf8View => DataType::BinaryView,
            other => other.clone(),
        })
    };
    let bytes = |block: &Block| {
        claim_message(input, block.offset() as u64);
        let length = block.bodyLength().saturating_add(block.metaDataLength().into());
        input.bytes_at(block.offset() as u64, length as usize).map(Buffer::from_vec).map_err(damaged)
    };
    let asked = Schema::new(Vec::from_iter(schema.fields().iter().map(as_bytes)));
    let mut decoder = FileDecoder::new(asked.into(), footer.version());
    for block in footer.dictionaries().into_iter().flatten() {
        let bytes = bytes(block)?;
        decoded(|| decoder.read_dictionary(block, &bytes))?;
    }
    let blocks = Vec::from_iter(footer.recordBatches().ok_or_else(unusable)?.iter().copied());
    let batch = move |block: Block| {
        let bytes = bytes(&block)?;
        decoded(|| decoder.read_record_batch(&block, &bytes))?.ok_or_else(unusable)
    };
    Ok((schema.into(), Box::new(blocks.into_iter().map(batch))))
}

/// The stream that starts at `offset`.
fn stream(input: &Input, offset: u64) -> Result<StreamReader<Raw>> {
    let length = input.bytes_at(offset + 4, 4).map_err(damaged)?;
    let length = length.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
    let message = input.bytes_at(offset + 8, length as usize).map_err(damaged)?;
    if let Some(schema) = arrow_ipc::root_as_message(&message).map_err(damaged)?.header_as_schema() {
        stored_schema(schema)?;
    }
    decoded(|| StreamReader::try_new(input.raw(offset), None))
}

/// One stream, or several with the same columns, as `cat` makes of them.
fn open_streams(input: &Input) -> Result<(SchemaRef, Batches<'_>)> {
    let mut reader = stream(input, 0)?;
    let schema = reader.schema();
    let mut next = move || loop {
        let mut message = reader.get_mut().stream_position().ok();
        while let Some(offset) = message {
            message = claim_message(input, offset);
        }
        if let Some(batch) = decoded(|| reader.next().transpose())? {
            return Ok(Some(batch));
        }
        let offset = reader.get_mut().stream_position()?;
        if Some(offset) >= input.size() {
            return Ok(None);
        }
        let following = stream(input, offset)?;
        if following.schema().fields() != reader.schema().fields() {
            fail!("it holds a second stream, with other columns");
        }
        reader = following;
    };
    Ok((schema, Box::new(std::iter::from_fn(move || next().transpose()))))
}

pub fn read(input: &Input, options: &LoadOptions, scan: Scan, job: &Job) -> Result<Draft> {
    let input = input.whole(job)?;
    let (is_file, mut report) = (input.head(MAGIC.len() as u64)? == MAGIC, Report::default());
    if !is_file {
        report.untidy("an Arrow stream");
    }
    let (schema, mut batches) = if is_file { open_file(&input) } else { open_streams(&input) }?;
    let mut fields = Vec::new();
    for field in schema.fields() {
        let meanings = meaning::leaves(field).into_iter().map(|leaf| Meaning::of(leaf, &mut report));
        fields.push((&**field, meanings.collect()));
    }
    let importer = Importer::new(fields, scan, &mut report)?;
    let (mut columns, fields) = (Columns::new(&importer)?, importer.fields());
    let (known, streams) = (columns.known(), scan.streams && importer.takes_any_rows());

    let (mut room, mut cut, mut rest) = (options.limit.unwrap_or(usize::MAX), false, None::<RecordBatch>);
    let (mut taken, mut expected) = (0usize, 0);
    // A writer may put the whole table in one batch, so batches are cut to share them out.
    let next = |(): &mut ()| {
        while rest.as_ref().is_none_or(|batch| batch.num_rows() == 0) {
            let Some(batch) = batches.next().transpose()? else { return Ok(None) };
            // Writers make their batches equally long, so this is about all the rows.
            expected =
                (taken + batch.num_rows() * (1 + batches.size_hint().0)).min(taken.saturating_add(room));
            rest = Some(batch);
        }
        cut = room == 0;
        Ok(rest.take().filter(|_| !cut).map(|batch| {
            let rows = batch.num_rows().min(room).min(job.grain().div_ceil(2));
            (room, rest) = (room - rows, Some(batch.slice(rows, batch.num_rows() - rows)));
            taken += rows;
            (batch.slice(0, rows), expected)
        }))
    };
    let arrays = |batch: &RecordBatch| {
        Vec::from_iter(fields.iter().map(|field| (*field, batch.column(*field).clone())))
    };
    job.begin("loading", 0);
    let threads = pipeline::threads_for((input.size().unwrap_or(0) >> 20) as usize);
    if streams {
        let digest = |(batch, _): (RecordBatch, usize), (): &mut ()| {
            let named = importer.batch(&arrays(&batch), job)?;
            scan.digest(
                Column::sequence(1, batch.num_rows()),
                named.iter().map(|(name, array)| (*name, array)),
            )
        };
        pipeline::run(threads, job, next, digest, |digest| digest().map(ControlFlow::Continue))?;
    } else {
        let parts = |(batch, expected): (RecordBatch, usize), (): &mut ()| {
            let parts =
                arrays(&batch).into_iter().map(|(field, array)| importer.parts(field, &array, &known));
            Ok((parts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect(), expected))
        };
        pipeline::run(threads, job, next, parts, |(parts, expected)| {
            columns.append(parts, expected, job).map(ControlFlow::Continue)
        })?;
    }
    let ending = Ending {
        cut,
        stored_rows: (!cut).then_some(taken),
        rows: taken,
        kept_rows: if streams { 0 } else { taken },
        was_fed: streams,
        pandas: schema.metadata().get("pandas").map(String::as_str),
    };
    columns.finish(ending, Draft::new(options, report), scan, job)
}

pub fn write(table: &Table, out: &mut dyn Write, job: &Job) -> Result<()> {
    let (export, rows) = (Export::new(table, job)?, table.rows());
    let mut writer = FileWriter::try_new_buffered(out, &export.schema).map_err(failed)?;
    job.begin("writing", rows as u64);
    in_stripes(table, job.grain().div_ceil(16), job, |arrays, rows, _| {
        let batch = |rows: Range<usize>| {
            let columns = (0..arrays.len()).map(|column| export.slice(arrays, column, rows.clone()));
            RecordBatch::try_new(export.schema.clone(), columns.collect::<Result<_>>()?).map_err(failed)
        };
        // A batch of a wide table has fewer rows, since some values are copied.
        let height = job.grain().min(64 * job.grain() / arrays.len()).max(1);
        let runs = Vec::from_iter(runs_of_text(arrays, 0..rows, height, BATCH_BYTES));
        pipeline::map(runs.into_iter(), job, batch, |batch| {
            job.advance(batch.num_rows() as u64);
            writer.write(&batch).map_err(failed)
        })
    })?;
    writer.finish().map_err(failed)
}
