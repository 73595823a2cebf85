//! Opens a workbook, chooses its sheet, and takes the cells out of it.

use std::io::{BufReader, Read, Seek};

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Sheets, Xlsx};

use super::sheet::{Sheet, Style, Value};
use super::{SAVED_NAME, TEXT_FORMAT, damaged, mend};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::time::Zone;
use crate::base::words;
use crate::io::formats::{csv, unpanicked};
use crate::io::input::Input;
use crate::io::options::CellRange;
use crate::io::report::{Draft, Phrase, Report};
use crate::io::{LoadOptions, limits};

fn listed<'a>(names: impl IntoIterator<Item = &'a calamine::Sheet>) -> String {
    let named = |sheet: &calamine::Sheet| match sheet.visible {
        SheetVisible::Visible => format!("`{}`", words::excerpt(&sheet.name)),
        _ => format!("the hidden `{}`", words::excerpt(&sheet.name)),
    };
    let mut names: Vec<&calamine::Sheet> = names.into_iter().collect();
    let more = names.split_off(names.len().min(8)).len();
    let list = names.into_iter().map(named).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{list} and {more} more") } else { list }
}

/// Makes a call that decodes part of the workbook.
fn decoded<T, E: std::fmt::Display>(call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    unpanicked(call)?.map_err(damaged)
}

pub fn read(input: &Input, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Draft> {
    let input = input.whole(job)?;
    let mut is_stale = false;
    if let Ok(mut archive) = zip::ZipArchive::new(BufReader::new(input.raw(0))) {
        let unpacked = archive.decompressed_size().map_or(0, |size| size.min(u64::MAX.into()) as u64);
        limits::check_unpacked(unpacked, input.size().unwrap_or(0))?;
        // The library reads all the workbook's strings on opening it.
        let strings = archive.by_name("xl/sharedStrings.xml").map_or(0, |file| file.size());
        memory::claim((strings as usize).saturating_mul(2));
        is_stale = asks_for_calculation(&mut archive);
    }
    let mut book = unpanicked(|| calamine::open_workbook_auto_from_rs(input.raw(0)))?.map_err(|_| {
        Error::new("it is an archive, or a spreadsheet that is damaged or has a password")
            .with_hint("unpack an archive first")
    })?;
    let all = book.sheets_metadata().to_vec();
    let (name, mut sheet) = choose(&mut book, &all, options, job)?;
    let mut report = Report::default();
    let others: Vec<&calamine::Sheet> = all.iter().filter(|other| other.name != name).collect();
    if !others.is_empty() {
        if options.sheet.is_none() && others.iter().any(|other| other.typ == SheetType::WorkSheet) {
            let readable = others.iter().copied().filter(|other| other.typ == SheetType::WorkSheet);
            report.mention(Phrase::with(
                format!("sheet `{name}`"),
                format!("`sheet NAME` reads {}", listed(readable)),
            ));
        }
        let count = words::count(others.len(), "other sheet");
        report.left_out.push(Phrase::with(count, listed(others.iter().copied())));
    }
    if let Sheets::Xlsx(book) = &mut book {
        if sheet.may_have_unworked_formulas(is_stale) {
            mend::unworked_formulas(&mut sheet, &unworked(book, &name, is_stale, job)?);
        }
        sheet.counts_from_1904 = book.has_1904_epoch();
    }
    if sheet.has_holes() {
        let merges = match &mut book {
            Sheets::Xlsx(book) => decoded(|| book.merge_cells_by_sheet_name(&name))?,
            Sheets::Xls(book) => decoded(|| book.merge_cells_by_sheet_name(&name))?,
            _ => Vec::new(),
        };
        mend::merged_cells(&mut sheet, &merges, &mut report, job)?;
    }
    let saved = saved_range(book.defined_names(), &name).filter(|range| sheet.is_within(*range));
    if let Some(range) = options.range {
        sheet.cells.retain(|cell| range.contains(cell.row as usize, cell.column.into()));
    }
    mend::report_missing(&sheet, &mut report);
    if saved.is_none() {
        mend::columns(&mut sheet, &mut report);
    }
    let mut spelled = sheet.spell(saved, options.range.is_some(), job)?;
    if let (Some(range), true) = (options.range, spelled.text.trim_ascii().is_empty()) {
        fail!("it has nothing in the range {range}");
    }
    spelled.report = report;
    let mut draft = csv::read_spelled(spelled, options, zone, job)?;
    if !others.is_empty() {
        draft.options.sheet = Some(name);
    }
    Ok(draft)
}

/// Libraries that write formulas without working them out ask the spreadsheet to do so on opening.
fn asks_for_calculation(archive: &mut zip::ZipArchive<impl Read + Seek>) -> bool {
    let mut text = String::new();
    archive.by_name("xl/workbook.xml").is_ok_and(|file| file.take(1 << 24).read_to_string(&mut text).is_ok())
        && text.contains(r#"fullCalcOnLoad="1""#)
}

/// The sheet asked for, or else the first with a table in it, passing over covers and notes.
fn choose<R: Read + Seek>(
    book: &mut Sheets<R>,
    all: &[calamine::Sheet],
    options: &LoadOptions,
    job: &Job,
) -> Result<(String, Sheet)> {
    let sheets = || all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let is_candidate = |sheet: &&calamine::Sheet| match &options.sheet {
        Some(wanted) => sheet.name.to_lowercase() == wanted.to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    };
    let mut chosen: Option<(String, Sheet)> = None;
    for about in sheets().filter(is_candidate) {
        let sheet = cells(book, &about.name, job)?;
        if sheet.has_table() {
            return Ok((about.name.clone(), sheet));
        } else if chosen.as_ref().is_none_or(|(_, best)| sheet.cells.len() > best.cells.len()) {
            chosen = Some((about.name.clone(), sheet));
        }
    }
    let hint = format!("its sheets are {}", listed(sheets()));
    match (chosen, &options.sheet) {
        (Some((name, sheet)), _) if sheet.filled().next().is_some() => Ok((name, sheet)),
        (None, Some(wanted)) => Err(Error::new(format!("it has no sheet named `{wanted}`")).with_hint(hint)),
        _ if sheets().count() > 1 => Err(Error::new("the sheet is empty").with_hint(hint)),
        _ => fail!("it is empty"),
    }
}

fn style_of(style: &calamine::Style) -> Style {
    let code = style.number_format.as_ref().map_or("General", |format| &format.format_code);
    // A percent sign in quotes or after a backslash is only shown, and scales nothing.
    let scales = code.split('"').step_by(2).any(|part| part.replace("\\%", "").contains('%'));
    match code {
        TEXT_FORMAT => Style::Text,
        _ if scales => Style::Percent,
        _ if code.eq_ignore_ascii_case("general") => Style::General,
        _ => Style::Other,
    }
}

fn cells<R: Read + Seek>(book: &mut Sheets<R>, name: &str, job: &Job) -> Result<Sheet> {
    let mut sheet = Sheet::default();
    job.begin("loading", 0);
    if let Sheets::Xlsx(book) = book {
        // Cell by cell, since one stray cell far away would make a whole range enormous.
        let mut cells = decoded(|| book.worksheet_cells_reader(name))?;
        let styles: Vec<Style> = cells.styles().iter().map(style_of).collect();
        while let Some((cell, style)) = decoded(|| cells.next_cell_with_style_id())? {
            let style = styles.get(style).copied().unwrap_or(Style::General);
            sheet.push(cell.get_position(), cell.get_value().clone().into(), style, job)?;
        }
    } else {
        let range = decoded(|| book.worksheet_range(name))?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            sheet.push((top + row as u32, left + column as u32), Data::clone(value), Style::General, job)?;
        }
    }
    Ok(sheet)
}

/// The formulas that have no value. In a workbook that `is_stale`, zero is none if they all have it.
fn unworked<R: Read + Seek>(
    book: &mut Xlsx<R>,
    name: &str,
    is_stale: bool,
    job: &Job,
) -> Result<Vec<(u32, u32)>> {
    let (mut empty, mut zeros, mut has_worked) = (Vec::new(), Vec::new(), !is_stale);
    let mut cells = decoded(|| book.worksheet_cells_reader(name))?;
    while let Some(cell) = decoded(|| cells.next_cell_with_formula_metadata())? {
        job.check()?;
        match cell.value {
            _ if cell.formula.is_none() => {}
            DataRef::Empty => empty.push(cell.pos),
            DataRef::Float(0.0) => zeros.push(cell.pos),
            DataRef::DateTime(time) if time.as_f64() == 0.0 => zeros.push(cell.pos),
            _ => has_worked = true,
        }
    }
    if !has_worked {
        empty.append(&mut zeros);
    }
    Ok(empty)
}

fn saved_range(names: &[(String, String)], sheet: &str) -> Option<CellRange> {
    let mut saved =
        names.iter().filter(|(name, _)| name == SAVED_NAME).filter_map(|(_, place)| place.rsplit_once('!'));
    let (_, cells) = saved.find(|(own, _)| own.trim_matches('\'').replace("''", "'") == sheet)?;
    let range = CellRange::parse(cells)?;
    // One cell alone is written without a second corner.
    let range = CellRange {
        bottom: range.bottom.or(Some(range.top)),
        right: range.right.or(Some(range.left)),
        ..range
    };
    (range.top == 0 && range.left == 0).then_some(range)
}

impl Sheet {
    /// Looking takes a second pass over the sheet, so it is done only where there is a sign of them.
    fn may_have_unworked_formulas(&self, is_stale: bool) -> bool {
        let is_zero = |value: &Value| matches!(value, Value::Number(0.0) | Value::Length(0.0));
        self.has_empty_records || is_stale && self.cells.iter().any(|cell| is_zero(&cell.value))
    }
}
