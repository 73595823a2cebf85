//! Arrow IPC: reads files and streams, and writes files.

use std::io::{BufReader, Write};
use std::ops::ControlFlow;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::FileWriter;

use super::export::{Export, failed};
use super::{damaged, import};
use crate::error::Result;
use crate::io::account::Draft;
use crate::io::input::Input;
use crate::io::{LoadOptions, pipeline};
use crate::job::Job;
use crate::table::Table;

pub fn read(input: &Input, options: &LoadOptions, job: &Job) -> Result<Draft> {
    let input = input.whole(job)?;
    let bytes = BufReader::new(input.raw(0));
    let mut batches: Box<dyn RecordBatchReader + Send> = match input.head(6)? == b"ARROW1" {
        true => Box::new(FileReader::try_new(bytes, None).map_err(damaged)?),
        false => Box::new(StreamReader::try_new(bytes, None).map_err(damaged)?),
    };
    let (importer, mut columns) = import::start(&batches.schema())?;
    let (mut room, mut cut, mut rest) = (options.limit.unwrap_or(usize::MAX), false, None::<RecordBatch>);
    // A writer may put the whole table in one batch, so batches are cut to share them out.
    let next = |(): &mut ()| {
        while rest.as_ref().is_none_or(|batch| batch.num_rows() == 0) {
            let Some(batch) = batches.next().transpose().map_err(damaged)? else { return Ok(None) };
            rest = Some(batch);
        }
        cut = room == 0;
        Ok(rest.take().filter(|_| !cut).map(|batch| {
            let rows = batch.num_rows().min(room).min(4 * job.grain());
            (room, rest) = (room - rows, Some(batch.slice(rows, batch.num_rows() - rows)));
            batch.slice(0, rows)
        }))
    };
    let parts = |batch: RecordBatch, (): &mut ()| {
        let fields = batch.columns().iter().enumerate().map(|(field, array)| importer.parts(field, array));
        Ok(fields.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    };
    job.begin("loading", 0);
    let threads = pipeline::threads_for((input.size().unwrap_or(0) >> 20) as usize);
    pipeline::run(threads, job, next, parts, |parts| {
        columns.append(parts, None, job).map(ControlFlow::Continue)
    })?;
    columns.finish(importer, cut, options)
}

pub fn write(table: &Table, out: &mut dyn Write, job: &Job) -> Result<()> {
    let (export, rows) = (Export::new(table, job)?, table.rows());
    let mut writer = FileWriter::try_new_buffered(out, &export.schema).map_err(failed)?;
    let batch = |start: usize| {
        let columns =
            (0..export.arrays.len()).map(|column| export.slice(column, start..rows.min(start + job.grain())));
        RecordBatch::try_new(export.schema.clone(), columns.collect::<Result<_>>()?).map_err(failed)
    };
    job.begin("writing", rows as u64);
    pipeline::map((0..rows).step_by(job.grain()), job, batch, |batch| {
        job.advance(batch.num_rows() as u64);
        writer.write(&batch).map_err(failed)
    })?;
    writer.finish().map_err(failed)
}
