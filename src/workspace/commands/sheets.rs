//! `save book.xlsx sheet NAME`. A workbook is written whole each time, from the tables that this session gave it.
//!
//! One that anything else wrote is never added to, since its formulas, charts and formats would be lost.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::output::{ask_first, question};
use super::run;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::io;
use crate::lang::Statement;
use crate::table::Table;
use crate::workspace::{Outcome, Workspace};

#[derive(Clone)]
pub struct Book {
    stamp: Stamp,
    sheets: Vec<(String, Table)>,
}

/// A file's real path, length and time, which change if anything else writes it.
type Stamp = (PathBuf, u64, SystemTime);

fn stamp(file: &Path) -> Option<Stamp> {
    let facts = file.metadata().ok()?;
    Some((file.canonicalize().ok()?, facts.len(), facts.modified().ok()?))
}

/// Writes the current table as a sheet, unless there is a question to ask first.
pub fn save(
    workspace: &mut Workspace,
    path: &Path,
    sheet: Option<&str>,
    overwrite: bool,
    statement: &Statement,
    job: &Job,
) -> Result<Option<Outcome>> {
    run::permit(workspace, "write a file")?;
    let file = workspace.environment.folder.join(path);
    let now = stamp(&file);
    let own =
        workspace.books.iter().find(|book| Some(&book.stamp) == now.as_ref()).filter(|_| sheet.is_some());
    let mut sheets = own.map(|book| book.sheets.clone()).unwrap_or_default();
    let new = (sheet.unwrap_or("Sheet1").to_owned(), workspace.table()?.clone());
    if own.is_none()
        && let Some(mut asked) = ask_first(workspace, &[path], overwrite, statement)?
    {
        if let (Outcome::Question(question), Some(_)) = (&mut asked, sheet) {
            question.warn("That drops its sheets, since this session did not save them.");
        }
        return Ok(Some(asked));
    }
    match sheets.iter_mut().find(|(name, _)| name.to_lowercase() == new.0.to_lowercase()) {
        Some(_) if !overwrite => {
            let target = format!("the sheet `{}` of {}", new.0, path.display());
            return Ok(Some(Outcome::Question(Box::new(question(vec![target], statement)))));
        }
        Some(old) => *old = new,
        None => sheets.push(new),
    }
    io::save_sheets(&sheets, &file, job)?;
    if let Some(stamp) = stamp(&file) {
        workspace.books.retain(|book| book.stamp.0 != stamp.0);
        workspace.books.push_back(Book { stamp, sheets });
    }
    Ok(None)
}
