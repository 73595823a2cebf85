//! Writes a table's rows as text, block by block on every core, for each of the text formats.

use std::io::Write;

use super::pipeline;
use crate::error::Result;
use crate::job::Job;
use crate::table::{Array, Formatter, Table, Type, Values};

/// How a format writes values.
pub trait Spelling: Sync {
    const NULL: &[u8] = b"";
    /// Whether text, dates and floats that are not finite go between double quotes.
    const QUOTES: bool = false;

    /// Whether `text` can be written as it is.
    fn is_plain(&self, text: &str) -> bool;

    /// Writes text that is not plain, with any quotes that it needs.
    fn escape(&self, text: &str, out: &mut Vec<u8>);
}

#[derive(Clone)]
struct Writer<'a> {
    before: &'a [u8],
    array: &'a Array,
    formatter: Formatter<'a>,
    /// All of its text is known to be plain.
    plain: bool,
}

impl Writer<'_> {
    #[inline(always)]
    fn write<S: Spelling>(&mut self, row: usize, spelling: &S, out: &mut Vec<u8>) {
        match self.before {
            [] => {}
            [byte] => out.push(*byte),
            bytes => out.extend_from_slice(bytes),
        }
        let quoted = match self.array.values() {
            _ if !self.array.is_valid(row) => return out.extend_from_slice(S::NULL),
            Values::Text(codes, dictionary)
                if !self.plain && !spelling.is_plain(dictionary.get(codes[row])) =>
            {
                return spelling.escape(dictionary.get(codes[row]), out);
            }
            Values::F64(floats) => S::QUOTES && !floats[row].is_finite(),
            _ => S::QUOTES && !self.array.ty().is_number() && *self.array.ty() != Type::Bool,
        };
        if quoted {
            out.push(b'"');
        }
        self.formatter.write(row, out);
        if quoted {
            out.push(b'"');
        }
    }
}

/// Each value follows its column's entry in `before`. `endings` are for every row but the last, and
/// for the last.
pub fn write_rows(
    table: &Table,
    spelling: &impl Spelling,
    before: &[Vec<u8>],
    endings: [&[u8]; 2],
    out: &mut dyn Write,
    job: &Job,
) -> Result<()> {
    let arrays = table
        .columns()
        .iter()
        .map(|column| job.check().and_then(|()| column.array()))
        .collect::<Result<Vec<_>>>()?;
    let mut writers = Vec::new();
    for (array, before) in arrays.iter().zip(before) {
        let plain = matches!(array.values(), Values::Text(codes, dictionary)
            if dictionary.len() <= codes.len() / 4 && dictionary.iter().all(|text| spelling.is_plain(text)));
        writers.push(Writer { before, array, formatter: array.formatter(), plain });
    }
    let (rows, block) = (table.rows(), (job.grain() / 2 / arrays.len().max(1)).max(1));
    let format = |start: usize| {
        let (mut writers, end) = (writers.clone(), rows.min(start + block));
        let mut text = Vec::with_capacity((end - start) * writers.len() * 16);
        for row in start..end {
            writers.iter_mut().for_each(|writer| writer.write(row, spelling, &mut text));
            match endings[usize::from(row + 1 == rows)] {
                [byte] => text.push(*byte),
                bytes => text.extend_from_slice(bytes),
            }
        }
        job.advance((end - start) as u64);
        Ok(text)
    };
    job.begin("writing", rows as u64);
    pipeline::map((0..rows).step_by(block), job, format, |text| Ok(out.write_all(&text)?))
}
