//! Reads the columns and rows that are needed. For a table, each column of each row group is a piece of
//! work; for a consumer, each row group is.

use std::ops::Range;

use super::decode::{File, Stretch};
use super::{bounds, schema};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::parallel::pieces;
use crate::io::formats::arrow::columns::{Columns, Ending};
use crate::io::formats::arrow::damaged;
use crate::io::input::Input;
use crate::io::report::{Draft, Report};
use crate::io::scan::Scan;
use crate::io::{LoadOptions, limits, pipeline};
use crate::table::{Column, Type};

/// A batch for a consumer has up to this many grains of rows. Fewer rows in all are read as one table.
const BATCH_GRAINS: usize = 4;

pub fn read(input: &Input, options: &LoadOptions, scan: Scan, job: &Job) -> Result<Draft> {
    let mut report = Report::default();
    let (file, arrow) = File::open(input, scan, &mut report, job)?;
    let stored = file.stretches()?;
    let stored_rows = rows_in(&stored);
    let loaded = first_rows(stored, options.limit);
    let rows = rows_in(&loaded);
    let wanted = wanted(&file, loaded, scan, job)?;
    let was_fed =
        scan.streams && file.importer.takes_any_rows() && rows_in(&wanted) > BATCH_GRAINS * job.grain();
    let mut columns = Columns::new(&file.importer)?;
    if was_fed {
        feed(&file, &wanted, scan, job)?;
    } else {
        collect(&file, &wanted, &mut columns, job)?;
        report.row_ids =
            scan.feed.map(|_| Column::from_pieces(Type::Int, wanted.iter().flat_map(Stretch::ids)));
    }
    let about = file.metadata.file_metadata();
    let ending = Ending {
        cut: rows < stored_rows,
        stored_rows: Some(stored_rows),
        rows,
        kept_rows: if was_fed { 0 } else { rows_in(&wanted) },
        was_fed,
        pandas: schema::entry(about, "pandas").or(arrow.metadata().get("pandas").map(String::as_str)),
    };
    columns.finish(ending, Draft::new(options, report), scan, job)
}

fn rows_in(stretches: &[Stretch]) -> usize {
    stretches.iter().map(Stretch::rows).fold(0, usize::saturating_add)
}

/// Each row group keeps its place, if with no rows.
fn first_rows(mut stretches: Vec<Stretch>, limit: Option<usize>) -> Vec<Stretch> {
    let mut room = limit.unwrap_or(usize::MAX);
    for run in stretches.iter_mut().flat_map(|stretch| &mut stretch.runs) {
        run.end = run.start + run.len().min(room);
        room -= run.len();
    }
    stretches
}

/// The stretches that the scan's consumer has a use for, or all if it has none. None is empty.
fn wanted<'a>(file: &'a File, loaded: Vec<Stretch<'a>>, scan: Scan, job: &Job) -> Result<Vec<Stretch<'a>>> {
    let mut wanted = loaded.clone();
    if let Some(feed) = scan.feed.filter(|_| file.importer.takes_any_rows()) {
        wanted = first_rows(wanted, feed.consumer.limit());
        bounds::narrow(&mut wanted, file, feed.consumer, scan.constants, job)?;
        let passed = loaded.iter().zip(&wanted).filter(|(all, kept)| kept.rows() < all.rows());
        look_for_nanos(file, &Vec::from_iter(passed.map(|(all, _)| all)), job)?;
    }
    wanted.iter_mut().for_each(|stretch| stretch.runs.retain(|run| !Range::is_empty(run)));
    wanted.retain(|stretch| stretch.rows() > 0);
    Ok(wanted)
}

/// Rows that are passed over still have their say in the precision of a column of nanoseconds.
fn look_for_nanos(file: &File, passed: &[&Stretch], job: &Job) -> Result<()> {
    let mut fields = file.importer.fields();
    fields.retain(|field| file.importer.counts_nanos(*field));
    let look = |(stretch, field): (&Stretch, usize)| {
        let mut batches = file.batches(stretch, field, job.grain())?;
        while batches.left > 0 {
            file.importer.batch(&[(field, batches.next(job)?)], job)?;
        }
        Ok(())
    };
    let pieces = passed.iter().flat_map(|stretch| fields.iter().map(|field| (*stretch, *field)));
    pipeline::map(Vec::from_iter(pieces).into_iter(), job, look, Ok)
}

fn collect(file: &File, stretches: &[Stretch], columns: &mut Columns, job: &Job) -> Result<()> {
    let (total, fields, known) = (rows_in(stretches), file.importer.fields(), columns.known());
    limits::check_memory(total as u64, file.importer.row_bytes().saturating_mul(total as u64), job)?;
    let work = |(stretch, field): (&Stretch, usize)| {
        let batch_rows = if file.is_coded(stretch.group, field) {
            job.grain() * 16
        } else {
            file.batch_rows(stretch.group, field).min(job.grain().div_ceil(4))
        };
        let (mut batches, mut parts) = (file.batches(stretch, field, batch_rows)?, Vec::new());
        while batches.left > 0 {
            parts.extend(file.importer.parts(field, &batches.next(job)?, &known)?);
        }
        job.advance(1);
        Ok(parts)
    };
    let pieces = Vec::from_iter(
        stretches.iter().flat_map(|stretch| fields.iter().map(move |field| (stretch, *field))),
    );
    job.begin("loading", pieces.len() as u64);
    pipeline::map(pieces.into_iter(), job, work, |parts| columns.append(parts, total, job))
}

fn feed(file: &File, stretches: &[Stretch], scan: Scan, job: &Job) -> Result<()> {
    let fields = file.importer.fields();
    let work = |stretch: &Stretch| {
        let by_bytes = fields.iter().map(|field| file.batch_rows(stretch.group, *field));
        let batch_rows = by_bytes.fold(BATCH_GRAINS * job.grain(), usize::min);
        let open = |field: &usize| Ok((*field, file.batches(stretch, *field, batch_rows)?));
        let mut readers = fields.iter().map(open).collect::<Result<Vec<_>>>()?;
        let (ids, mut digests) = (Column::from_pieces(Type::Int, stretch.ids()), Vec::new());
        for rows in pieces(stretch.rows(), batch_rows) {
            let arrays = readers.iter_mut().map(|(field, batches)| Ok((*field, batches.next(job)?)));
            let arrays = arrays.collect::<Result<Vec<_>>>()?;
            if arrays.iter().any(|(_, array)| array.len() != rows.len()) {
                return Err(damaged("its columns differ in length"));
            }
            let batch = file.importer.batch(&arrays, job)?;
            digests.push(scan.digest(ids.sliced(rows), batch.iter().map(|(name, array)| (*name, array)))?);
        }
        job.advance(1);
        Ok(digests)
    };
    job.begin("loading", stretches.len() as u64);
    pipeline::map(stretches.iter(), job, work, |digests| digests.into_iter().try_for_each(|digest| digest()))
}
