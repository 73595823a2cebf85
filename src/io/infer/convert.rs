//! Reads a text array by the rules for a file's column, each different string once.

use super::passes::{Rows, Tally, read};
use super::units::UnitInUse;
use super::{Cell, Cells, Rules, units};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::time::{Pattern, Unit, Zone};
use crate::io::chunks::{self, Chunk, NextChunk};
use crate::io::report::Report;
use crate::io::scan::Scan;
use crate::io::{DateOrder, LoadOptions};
use crate::table::{Array, Dictionary, NO_ROW, Type, Values};

/// How [`convert`] reads text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conversion<'a> {
    /// `None` works the type out as a load does, and never fails. Only the kind of type counts:
    /// places, precision and zone come from the data.
    pub ty: Option<&'a Type>,
    /// A strftime format, a date's order such as `dayfirst`, or a number's decimal mark.
    pub format: Option<&'a str>,
    /// What numbers count, so that they may have no unit of their own; or what the 5 of `5:30` counts.
    pub unit: Option<Unit>,
    /// A value that does not fit becomes null, instead of an error that names its row.
    pub or_null: bool,
}

/// The strings in use, as the first row that has each.
struct Entries<'a> {
    rows: Vec<u32>,
    codes: &'a [u32],
    dictionary: &'a Dictionary,
    block: usize,
}

impl Rows for Entries<'_> {
    fn open(&self) -> Result<NextChunk<'_>> {
        Ok(chunks::counted(self.rows.len(), self.block))
    }

    fn split(&self, chunk: Chunk, _: &mut Vec<u8>, _: usize, cells: &mut Cells) -> Result<Tally> {
        cells.restart(1);
        for row in self.rows[chunk.offset as usize..].iter().take(self.block) {
            cells
                .push(Cell { text: self.dictionary.get(self.codes[*row as usize]).as_bytes(), quoted: true });
            cells.end_row()?;
        }
        Ok(Tally::default())
    }

    fn row_number(&self, entry: usize) -> usize {
        self.rows[entry] as usize + 1
    }
}

/// Reads a text array by the same rules as a file's column. `zone` is the local zone.
pub fn convert(text: &Array, how: Conversion, zone: &Zone, job: &Job) -> Result<Array> {
    let Values::Text(codes, dictionary) = text.values() else { fail!("{} is not text", text.ty()) };
    let mut options = LoadOptions {
        types: how.ty.map(|ty| (String::new(), ty.clone())).into_iter().collect(),
        ..Default::default()
    };
    let mut format = None;
    if let (Some(given), Some(ty)) = (how.format, how.ty) {
        let order = DateOrder::ALL.into_iter().find(|order| order.word().eq_ignore_ascii_case(given));
        match ty {
            _ if ty.is_number() && matches!(given, "," | ".") => options.decimal = given.bytes().next(),
            _ if ty.is_number() => {
                fail!("the format of a number is its decimal mark, ',' or '.', not `{given}`")
            }
            Type::Duration(_) => format = Some(Pattern::for_durations(given)?),
            _ if order.is_some() => options.date_order = order,
            _ => format = Some(Pattern::for_times(given)?),
        }
    }
    let (mut places, mut rows) = (memory::filled(NO_ROW, dictionary.len()), Vec::new());
    let place = |(row, code): (usize, &u32)| {
        let place = &mut places[*code as usize];
        if *place == NO_ROW && text.is_valid(row) {
            *place = rows.len() as u32;
            memory::push(&mut rows, row as u32);
        }
        if text.is_valid(row) { *place } else { NO_ROW }
    };
    let picks: Vec<u32> = memory::collect(codes.iter().enumerate().map(place));
    let entries = Entries { rows, codes, dictionary, block: job.grain().div_ceil(8) };
    let units = if how.ty.is_some_and(Type::is_number) && how.unit.is_none() {
        entries.units(&picks)
    } else {
        Vec::new()
    };
    let unit = if how.unit.is_some() { Some("") } else { units.first().map(|found| found.unit) };
    let in_minutes =
        how.unit.filter(|unit| (Unit::Second..=Unit::Hour).contains(unit)).map(|unit| unit < Unit::Hour);
    let rules = Rules { format: format.as_ref(), unit, in_minutes, ..Rules::new(&options, zone) };
    let read = |or_null: bool, report: &mut Report| {
        read(&entries, &[String::new()], &Rules { or_null, ..rules }, Scan::default(), report, job)
            .map(|(arrays, _)| arrays[0].take(&picks))
    };
    let mut report = Report::default();
    let array = read(how.or_null, &mut report).map_err(|error| {
        // An error that `or null` gets past is a value that does not fit.
        match read(true, &mut Report::default()) {
            Ok(forced) => with_advice(error, text, &forced, &units),
            Err(_) => error,
        }
    })?;
    if how.ty.is_some() {
        report.warnings.iter().for_each(|warning| job.note(warning.as_str()));
    }
    match units.as_slice() {
        [usual, other, ..] => job.note(format!(
            "values such as `{}` are not in the unit of `{}`, and became null",
            other.example, usual.example
        )),
        [only] if only.unit != "%" && !units::is_currency(only.unit) => {
            job.note(format!("the numbers count {}", only.unit))
        }
        _ => {}
    }
    Ok(array)
}

fn with_advice(error: Error, text: &Array, forced: &Array, units: &[UnitInUse]) -> Error {
    let (values, lost) = (text.len() - text.null_count(), forced.null_count() - text.null_count());
    let advice = match forced.ty() {
        _ if 2 * lost <= values => "add `or null` to make such values null",
        Type::Date | Type::Timestamp(..) => "say how they are written, as in `format '%d/%m/%Y %H:%M'`",
        Type::Duration(_) => {
            "say how they are written, as in `format '%M:%S'`, or what they count, as in `unit ms`"
        }
        Type::Int if units.len() < 2 => {
            "for fractions use `decimal`; if `1.234` is a whole number, add `format ','`"
        }
        _ => "`regexp_extract` takes a value out of other text",
    };
    match units {
        [usual, other, ..] => error.with_hint(format!(
            "`{}` and `{}` are in different units; {advice}",
            usual.example, other.example
        )),
        _ => error.with_hint(advice),
    }
}

impl Entries<'_> {
    /// The units of the numbers, commonest first, if any has one. `picks` is each row's entry.
    fn units(&self, picks: &[u32]) -> Vec<UnitInUse<'_>> {
        let text = |row: &u32| self.dictionary.get(self.codes[*row as usize]).trim();
        let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || b".,-e".contains(&byte));
        if self.rows.iter().map(text).all(is_plain) {
            return Vec::new();
        }
        let mut counts = vec![0; self.rows.len()];
        picks.iter().filter(|pick| **pick != NO_ROW).for_each(|pick| counts[*pick as usize] += 1);
        units::in_use(self.rows.iter().map(text).map(str::as_bytes).zip(counts))
    }
}
