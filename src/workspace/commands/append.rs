//! `append`: a file's or a table's rows after the table's own, matched by column name.

use super::load;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::words;
use crate::io::{LoadOptions, Source};
use crate::plan::Op;
use crate::table::{Field, Type};
use crate::workspace::catalog::{Origin, Version, VersionId};
use crate::workspace::notes::Made;
use crate::workspace::{Outcome, Workspace};

pub fn append(
    workspace: &mut Workspace,
    source: &Source,
    options: &LoadOptions,
    text: &str,
    job: &Job,
) -> Result<Outcome> {
    let (name, input) = (workspace.current_name()?, workspace.head()?.version);
    let file = read_like(workspace, input, source, options, text, job)?;
    let file = workspace.add_version(&name, file);
    let table = stacked(workspace, (input, file), "the file", workspace.next_row_id(&name), job)?;
    workspace.advance(
        &name,
        workspace.new_version(text, Origin::Append { input, file }, Op::Union, table),
        text,
    )
}

pub fn append_table(workspace: &mut Workspace, other: &str, text: &str, job: &Job) -> Result<Outcome> {
    let (name, input) = (workspace.current_name()?, workspace.head()?.version);
    let called = workspace.table_named(other)?;
    let other = workspace.catalog.tables[&called].version;
    let whose = format!("`{}`", words::excerpt(&called));
    let table = stacked(workspace, (input, other), &whose, workspace.next_row_id(&name), job)?;
    let origin = Origin::Step { input, other: Some(other) };
    workspace.advance(&name, workspace.new_version(text, origin, Op::Union, table), text)
}

/// Reads a file that may be too short to show what the table's own file did: that its codes are
/// text, or that its days come first.
pub fn read_like(
    workspace: &Workspace,
    id: VersionId,
    source: &Source,
    options: &LoadOptions,
    text: &str,
    job: &Job,
) -> Result<Version> {
    let (fingerprint, trial) = (load::fingerprint(workspace, source, job)?, job.muted());
    let first = load::read(workspace, source, options, fingerprint.clone(), text, &trial)?;
    let (schema, mut fitted) = (workspace.version(id).table.schema(), options.clone());
    for Field { name, ty } in first.table.schema().fields() {
        match schema.type_of(name) {
            _ if options.types.iter().any(|(given, _)| **given == **name) => {}
            Some(Type::Text) if *ty != Type::Text => fitted.types.push((name.to_string(), Type::Text)),
            Some(wanted) if wanted.is_time() && *ty == Type::Text && options.date_order.is_none() => {
                let origin = workspace.op(workspace.catalog.source_of(id)).scan();
                fitted.date_order = origin.and_then(|origin| origin.options.date_order);
            }
            _ => {}
        }
    }
    if fitted == *options || !workspace.reads_again(source) {
        trial.take_notes().into_iter().for_each(|note| job.note(note));
        return Ok(first);
    }
    load::read(workspace, source, &fitted, fingerprint, text, job)
}

/// `whose` is what messages call the second of the two.
pub fn stacked(
    workspace: &Workspace,
    (input, file): (VersionId, VersionId),
    whose: &str,
    next_row_id: i64,
    job: &Job,
) -> Result<Made> {
    let (table, more) = (workspace.rows_of(input)?, workspace.rows_of(file)?);
    let lacking = table.schema().names_not_in(more.schema());
    let extra = more.schema().names_not_in(table.schema());
    // JSON with no rows has no columns.
    if lacking.len() == table.columns().len() && !more.columns().is_empty() {
        let error = Error::new(format!("{whose} has none of this table's columns"));
        return Err(error.with_hint(format!("its columns are {}", words::excerpt(&extra.join(", ")))));
    }
    let mut notes = Vec::new();
    for (names, side, rows) in [(lacking, whose, "its"), (extra, "the table", "the earlier")] {
        if !names.is_empty() {
            notes.push(format!("{side} lacks {}: null in {rows} rows", words::excerpt(&names.join(", "))));
        }
    }
    job.admit("append", (table.rows() + more.rows()) as u128, 0)?;
    notes.iter().for_each(|note| job.note(note));
    let made = workspace.apply(&Op::Union, (input, Some(file)), next_row_id, job)?;
    Ok(Made { notes: [notes, made.notes].concat(), ..made })
}
