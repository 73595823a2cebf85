//! The columns that an Arrow file's parts are gathered into, and what is settled once all have come.

use super::import::{Column, Importer};
use super::meaning::Meaning;
use super::{damaged, pandas, text};
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::time::{Precision, Zone};
use crate::base::words;
use crate::io::infer::{Builder, Conversion, Data, Known, Part, convert};
use crate::io::report::{Draft, Report};
use crate::io::scan::{self, Content, Scan};
use crate::io::{limits, names};
use crate::table::{Array, MAX_DIGITS, Type, Values};
use arrow_array::ArrayRef;
use std::sync::atomic::Ordering::Relaxed;
use unicode_normalization::UnicodeNormalization;

/// The columns as they grow.
pub struct Columns<'a> {
    importer: &'a Importer,
    builders: Vec<Builder>,
}

/// What is known of a file once it has been read.
pub struct Ending<'a> {
    /// The limit came before its end.
    pub cut: bool,
    pub stored_rows: Option<usize>,
    /// The rows that loading it whole would give, and how many of them the columns have.
    pub rows: usize,
    pub kept_rows: usize,
    /// The rows went to a consumer instead.
    pub was_fed: bool,
    pub pandas: Option<&'a str>,
}

impl<'a> Columns<'a> {
    pub fn new(importer: &'a Importer) -> Result<Self> {
        let start = |(column, empty): (&Column, &ArrayRef)| {
            let data = if column.is_read {
                column.data(empty, None, &Known::default())?
            } else {
                Data::Bool(Vec::new())
            };
            Ok(Builder::new(data))
        };
        Ok(Self {
            importer,
            builders: importer.columns.iter().zip(&importer.empties).map(start).collect::<Result<_>>()?,
        })
    }

    /// Each column's strings, for workers to look up.
    pub fn known(&self) -> Vec<Known> {
        self.builders.iter().map(|builder| builder.known.clone()).collect()
    }

    /// `total` is the number of rows expected in all.
    pub fn append(&mut self, parts: Vec<(usize, Part)>, total: usize, job: &Job) -> Result<()> {
        let (mut has_text, mut rows) = (false, 0);
        for (index, part) in parts {
            let builder = &mut self.builders[index];
            has_text |= index == 0 || builder.known.read().bytes().0 > 1 << 20;
            builder
                .append(part)
                .ok_or_else(|| Error::new(format!("a number has more than {MAX_DIGITS} digits")))?;
            if !self.importer.columns[index].is_key {
                builder.put_off_interning(total);
            }
            builder.expect(total as f64 / builder.rows.max(1) as f64);
            rows = builder.rows;
        }
        let bytes = || self.builders.iter().map(|builder| builder.expected_bytes(1.0)).sum::<f64>();
        if has_text { limits::check_memory(rows as u64, bytes() as u64, job) } else { Ok(()) }
    }

    /// `draft` has the options and the report so far.
    pub fn finish(self, ending: Ending, mut draft: Draft, scan: Scan, job: &Job) -> Result<Draft> {
        let Ending { rows, kept_rows, was_fed, .. } = ending;
        draft.report.cut = draft.options.limit.filter(|_| ending.cut);
        draft.report.all_rows = Some(rows).filter(|_| was_fed || kept_rows < rows);
        draft.report.was_fed = was_fed;
        let (mut months, mut open_ended) = (Vec::new(), Vec::new());
        for (builder, column) in self.builders.into_iter().zip(&self.importer.columns) {
            if !column.is_read {
                draft.names.push(column.name.clone());
                draft.arrays.push(scan::unread(if was_fed { rows.min(1) } else { kept_rows }));
                continue;
            } else if builder.rows != kept_rows {
                return Err(damaged("its columns differ in length"));
            }
            let array = builder.finish(column.meaning.ty())?;
            if column.spare && array.exact_range().is_none_or(|range| range == (0, 0)) {
                draft.report.implied.push((column.name.clone(), 0));
                continue;
            }
            let array = finished(array, column, &mut draft.report, job)?;
            let content = if rows == 0 { Content::NoRows } else { Content::Values };
            draft.arrays.push(if was_fed { scan::witness(array.ty(), content) } else { array });
            if column.open_ended.load(Relaxed) {
                open_ended.push(column.name.clone());
            } else if matches!(column.meaning, Meaning::Months) {
                months.push(column.name.clone());
            }
            draft.names.push(column.name.clone());
        }
        if !months.is_empty() {
            draft.report.decide(format!("an interval's months in {}", names::listed(&months)));
        }
        if !open_ended.is_empty() {
            let names = names::listed(&open_ended);
            draft
                .report
                .decide(format!("open-ended times as the end of 9999 or the start of year 1 ({names})"));
        }
        if let Some(metadata) = ending.pandas {
            let stored = draft.names.len();
            pandas::amend(&mut draft, metadata, ending.stored_rows);
            // An index that is only a range counts the rows that are there.
            if draft.report.all_rows.is_some() && draft.names[stored..].iter().any(|name| !scan.skips(name)) {
                return Err(scan::needs_all());
            }
        }
        let names =
            names::unique(draft.names.iter().map(|name| name.nfc().collect()).collect(), &mut draft.report);
        if names != draft.names {
            draft.report.untidy("changed names");
        }
        Ok(Draft { names, ..draft })
    }
}

/// What can be settled only once all of a column has been seen.
pub(super) fn finished(array: Array, column: &Column, report: &mut Report, job: &Job) -> Result<Array> {
    let name = || words::excerpt(&column.name);
    report.stores_nanos |= array.ty().tick_nanos() == Some(1);
    Ok(match column.meaning {
        Meaning::Long(_) => {
            let is_whole =
                matches!(array.values(), Values::Text(_, all) if all.iter().all(|text| !text.contains('.')));
            let ty = Type::exact(u8::from(!is_whole));
            let how = Conversion { ty: Some(&ty), format: Some("."), ..Default::default() };
            convert(&array, how, &Zone::utc(), &job.muted()).or_else(|_| {
                report.warn(format!(
                    "`{}` is text, since its numbers need more than {MAX_DIGITS} digits",
                    name()
                ));
                job.check().map(|()| array)
            })?
        }
        _ => match text::composed(&array) {
            Some(composed) => {
                report.untidy("accents that are not composed");
                composed
            }
            None if column.needs_nanos.load(Relaxed) => array,
            None => {
                let array = coarsest(array);
                column.needs_nanos.fetch_or(array.ty().tick_nanos() == Some(1), Relaxed);
                array
            }
        },
    })
}

/// Many writers count nanoseconds whether or not the values need them.
fn coarsest(array: Array) -> Array {
    let ty = match array.ty() {
        Type::Timestamp(Precision::Nano, zone) => Type::Timestamp(Precision::Micro, zone.clone()),
        Type::Duration(Precision::Nano) => Type::Duration(Precision::Micro),
        _ => return array,
    };
    let nulls = array.nulls().cloned();
    match array.values() {
        Values::I64(ticks) if ticks.iter().all(|tick| tick % 1000 == 0) => {
            Array::exact(ty, ticks.iter().map(|tick| tick / 1000).collect(), nulls)
        }
        Values::I128(ticks) if ticks.iter().all(|tick| tick % 1000 == 0) => {
            Array::wide(ty, ticks.iter().map(|tick| tick / 1000).collect(), nulls)
        }
        _ => array,
    }
}
