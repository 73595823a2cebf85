//! Columns that stay in their file, for a batch run that only passes them on. Just the rows that reach
//! the output are decoded.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::decode::{File, Stretch};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel};
use crate::io::input::Input;
use crate::io::report::Report;
use crate::io::scan::{Needs, Scan};
use crate::table::{Array, Backing, Column, NO_ROW, Recipe, Type};

/// Rows that are further apart than this, on average, are picked by the decoder. Nearer ones are decoded
/// with those between them, which is quicker than starting and stopping.
const SPARSE: usize = 128;

struct Stored {
    file: Arc<File>,
    field: usize,
    name: String,
    ty: Type,
    /// Where each row group starts, and then the number of rows.
    starts: Arc<[usize]>,
    job: Job,
}

/// Those of the columns named whose types the file settles without their values.
pub fn stored_columns(input: &Input, names: &[&str], job: &Job) -> Result<Vec<(String, Column)>> {
    let needs = Needs { carried: names.iter().map(|name| name.to_string()).collect(), ..Needs::default() };
    let (file, _) =
        File::open(input, Scan { needs: Some(&needs), ..Scan::default() }, &mut Report::default(), job)?;
    let stretches = file.stretches()?;
    let rows = stretches.last().map_or(0, |last| last.earlier_rows.saturating_add(last.rows()));
    let starts: Arc<[usize]> = stretches.iter().map(|stretch| stretch.earlier_rows).chain([rows]).collect();
    let file = Arc::new(file);
    let column = |name: &&str| {
        let (field, ty) = file.importer.settled_field(name)?;
        let (file, starts, job) = (file.clone(), starts.clone(), job.muted());
        let stored = Stored { file, field, name: name.to_string(), ty: ty.clone(), starts, job };
        Some((name.to_string(), Column::new(ty, rows, Recipe::Stored(Arc::new(stored)))))
    };
    Ok(names.iter().filter_map(column).collect())
}

impl Stored {
    /// These runs of one row group's rows, end to end.
    fn decode(&self, group: usize, runs: Vec<Range<usize>>) -> Result<Array> {
        let stretch =
            Stretch { group: self.file.metadata.row_group(group), earlier_rows: self.starts[group], runs };
        let mut batches =
            self.file.batches(&stretch, self.field, self.file.batch_rows(stretch.group, self.field))?;
        let mut parts = Vec::new();
        while batches.left > 0 {
            let batch = self.file.importer.batch(&[(self.field, batches.next(&self.job)?)], &self.job)?;
            parts.extend(batch.into_iter().filter(|(name, _)| *name == self.name).map(|(_, array)| array));
        }
        Ok(Array::concat(&self.ty, &parts))
    }

    /// `rows` rise, and lie in one row group.
    fn pick(&self, rows: &[u32]) -> Result<Array> {
        let (&[first, ..], &[.., last]) = (rows, rows) else { fail!("internal error: no row to pick") };
        let group = self.group_of(first);
        let own = |row: u32| row as usize - self.starts[group];
        if rows.len() * SPARSE < (last - first) as usize {
            return self.decode(group, rows.iter().map(|row| own(*row)..own(*row) + 1).collect());
        }
        let span = own(first)..own(last) + 1;
        let is_sparse = rows.len() < span.len() / 4;
        let picked =
            self.decode(group, vec![span])?.take(&memory::collect(rows.iter().map(|row| row - first)));
        Ok(if is_sparse { picked.compacted() } else { picked })
    }

    fn group_of(&self, row: u32) -> usize {
        self.starts.partition_point(|start| *start <= row as usize) - 1
    }
}

impl Backing for Stored {
    fn read(&self, rows: Range<usize>) -> Result<Array> {
        let own = |(group, edges): (usize, &[usize])| {
            let run = rows.start.clamp(edges[0], edges[1]) - edges[0]
                ..rows.end.clamp(edges[0], edges[1]) - edges[0];
            (!run.is_empty()).then_some((group, run))
        };
        let runs = Vec::from_iter(self.starts.windows(2).enumerate().filter_map(own));
        Ok(Array::concat(&self.ty, &runs.into_iter().par_try(|(group, run)| self.decode(group, vec![run]))?))
    }

    fn take(&self, rows: &[u32]) -> Result<Array> {
        let len = self.starts[self.starts.len() - 1];
        let is_in_order = rows.is_sorted_by(|a, b| a < b) && rows.last() != Some(&NO_ROW);
        if !is_in_order && rows.len() > len / 16 {
            return Ok(self.read(0..len)?.take(rows));
        }
        let mut wanted = memory::collect(rows.iter().copied().filter(|row| *row != NO_ROW));
        if !is_in_order {
            wanted.sort_unstable();
            wanted.dedup();
        }
        let ends = self.starts[1..].iter().map(|end| wanted.partition_point(|row| (*row as usize) < *end));
        let edges = Vec::from_iter([0].into_iter().chain(ends));
        let groups = Vec::from_iter(
            edges.windows(2).map(|pair| &wanted[pair[0]..pair[1]]).filter(|rows| !rows.is_empty()),
        );
        let picked = Array::concat(&self.ty, &groups.into_iter().par_try(|rows| self.pick(rows))?);
        let place = |row: u32| wanted.binary_search(&row).map_or(NO_ROW, |place| place as u32);
        Ok(if is_in_order { picked } else { picked.take(&parallel::map(rows, place)) })
    }
}

impl fmt::Debug for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stored").field("name", &self.name).finish_non_exhaustive()
    }
}
