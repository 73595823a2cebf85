//! Writes tables as the sheets of a workbook.

use std::io::Write;

use rust_xlsxwriter::utility::{cell_range_absolute, quote_sheet_name};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::{EPOCH_SERIAL, MOST_COLUMNS, MOST_ROWS, SAVED_NAME, TEXT_FORMAT};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::time::NANOS_PER_DAY;
use crate::base::words;
use crate::table::{Array, Table, Type, Values, scaled_to_f64};

/// The first serial number that every spreadsheet agrees on (1900-03-01).
const FIRST_SERIAL: f64 = 61.0;

fn failed(cause: XlsxError) -> Error {
    Error::new(cause.to_string())
}

pub fn write(table: &Table, out: &mut dyn Write, job: &Job) -> Result<()> {
    write_sheets(&[("Sheet1".into(), table.clone())], out, job)
}

pub fn write_sheets(sheets: &[(String, Table)], out: &mut dyn Write, job: &Job) -> Result<()> {
    let (mut book, mut bytes) = (Workbook::new(), 0);
    for (name, table) in sheets {
        let sheet = book.add_worksheet().set_name(name).map_err(|_| {
            Error::new(format!("`{}` cannot name a sheet", words::excerpt(name)))
                .with_hint("a name has 1 to 31 characters, none of `[]:*?/\\`, and no `'` at either end")
        })?;
        bytes += write_sheet(sheet, table, job)?;
        let cells =
            cell_range_absolute(0, 0, table.rows() as u32, table.columns().len().saturating_sub(1) as u16);
        // Among several sheets, each has the name for its own cells.
        let own = quote_sheet_name(name);
        let scope = if sheets.len() > 1 { format!("{own}!") } else { String::new() };
        if sheets.len() == 1 || !name.contains(['!', '\'']) {
            book.define_name(format!("{scope}{SAVED_NAME}"), &format!("={own}!{cells}")).map_err(failed)?;
        }
    }
    // The XML grows by doubling.
    memory::claim(2 * bytes);
    Ok(out.write_all(&book.save_to_buffer().map_err(failed)?)?)
}

/// Gives about how many bytes its XML takes.
fn write_sheet(sheet: &mut Worksheet, table: &Table, job: &Job) -> Result<usize> {
    for (count, most, noun) in
        [(table.rows(), MOST_ROWS, "row"), (table.columns().len(), MOST_COLUMNS, "column")]
    {
        if count > most {
            fail!(
                "a sheet holds at most {}, and the table has {}",
                words::count(most, noun),
                words::grouped(count as u128)
            );
        }
    }
    // The library holds every cell, and then the sheet's XML.
    job.admit("the spreadsheet", table.rows() as u128, table.columns().len() * 280)?;
    let mut text_bytes = 0;
    job.begin("writing", table.columns().len() as u64);
    for (index, (name, column)) in table.named_columns().enumerate() {
        sheet.write_string_with_format(0, index as u16, &*name, &Format::new().set_bold()).map_err(failed)?;
        text_bytes += write_column(sheet, index as u16, &name, &column.array()?, job)
            .map_err(|error| error.within(format!("column `{name}`")))?;
        job.advance(1);
    }
    sheet.set_freeze_panes(1, 0).map_err(failed)?;
    Ok(64 * table.rows() * table.columns().len() + 2 * text_bytes)
}

/// A value that a spreadsheet's number would change is written as text, and text is never a formula.
/// Gives the bytes of text.
fn write_column(sheet: &mut Worksheet, column: u16, name: &str, array: &Array, job: &Job) -> Result<usize> {
    let (mut formatter, ticks, ty) = (array.formatter(), array.to_i128(), array.ty());
    let millis = |row: usize| ticks[row].checked_mul(ty.tick_nanos()?).filter(|nanos| nanos % 1_000_000 == 0);
    let fraction =
        if (0..array.len()).filter_map(millis).any(|nanos| nanos % 1_000_000_000 != 0) { ".000" } else { "" };
    let format = Format::new().set_num_format(match ty {
        Type::Int => "0".into(),
        Type::Decimal(places) => format!("0.{}", "0".repeat((*places).min(30).into())),
        Type::Date => "yyyy-mm-dd".into(),
        Type::Timestamp(..) => format!("yyyy-mm-dd hh:mm:ss{fraction}"),
        Type::Duration(_) => format!("[h]:mm:ss{fraction}"),
        Type::Text => TEXT_FORMAT.into(),
        _ => "General".into(),
    });
    let days = |row: usize| millis(row).map(|nanos| nanos as f64 / NANOS_PER_DAY as f64);
    let number = |row: usize| match (array.values(), ty) {
        (Values::F64(floats), _) => Some(floats[row]).filter(|float| float.is_finite()),
        (_, Type::Date | Type::Timestamp(_, None)) => {
            days(row).map(|days| days + EPOCH_SERIAL).filter(|serial| *serial >= FIRST_SERIAL)
        }
        (_, Type::Duration(_)) => days(row).filter(|days| (0.0..1e6).contains(days)),
        _ => ty
            .scale()
            .filter(|_| ticks[row].abs() < 10i128.pow(15))
            .map(|places| scaled_to_f64(ticks[row], places)),
    };
    let mut text_bytes = 0;
    let mut width = name.chars().count();
    for row in (0..array.len()).filter(|row| array.is_valid(*row)) {
        job.check()?;
        let (place, number) = (row as u32 + 1, number(row));
        let text = if number.is_none() || row < 100 {
            formatter.text(row).unwrap_or_default()
        } else {
            String::new()
        };
        text_bytes += text.len();
        width = width.max(text.chars().take(60).count());
        match (array.values(), number) {
            (Values::Bool(bits), _) => sheet.write_boolean(place, column, bits.value(row)),
            (_, Some(number)) => sheet.write_number_with_format(place, column, number, &format),
            // Empty text becomes a blank cell that has this format.
            (Values::Text(..), _) => sheet.write_string_with_format(place, column, text, &format),
            _ => sheet.write_string(place, column, text),
        }
        .map_err(|cause| Error::new(format!("row {place}: {cause}")))?;
    }
    sheet
        .set_column_width(column, width.min(60) as f64 + 3.0)
        .map(|_| text_bytes)
        .map_err(|cause| Error::new(cause.to_string()))
}
