//! Where tables start: `load` and `values`.
//!
//! Under a name that exists, the new rows are that table's next version, and the rows that it
//! already had keep their ids.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::io::{self, Compression, LoadOptions, Program, Relation, Source};
use crate::lang;
use crate::plan::{Op, Scan};
use crate::table::{Array, Scalar, Schema, Table, Type};
use crate::workspace::catalog::{Origin, Reading, Version, VersionId};
use crate::workspace::history::matching::{self, Identity};
use crate::workspace::notes::Made;
use crate::workspace::{Outcome, Workspace};

pub fn open(workspace: &mut Workspace, source: &Source, taken: &[String], job: &Job) -> Result<Outcome> {
    let stem = default_name(source);
    let name = Schema::unique_name(&stem, |name| taken.iter().any(|other| other == name));
    workspace.transact(job, |draft| {
        let earlier = scan_of(draft, &name).filter(|known| known.source == *source);
        let options =
            earlier.map(|known| LoadOptions { limit: None, ..known.asked.clone() }).unwrap_or_default();
        if options != LoadOptions::default() {
            job.note(format!("{source} is read as it was before, with{options}"));
        }
        let alias = if name == stem { String::new() } else { format!(" as {}", lang::quote_path(&name)) };
        let text = format!("load {source}{alias}{options}");
        draft.with_room_to_load(source, job, |draft| {
            load(draft, source, &options, Some(name.clone()), &text, job)
        })
    })
}

pub fn load(
    workspace: &mut Workspace,
    source: &Source,
    options: &LoadOptions,
    name: Option<String>,
    text: &str,
    job: &Job,
) -> Result<Outcome> {
    let name = name.unwrap_or_else(|| {
        let is_same = |known: &Scan| known.source == *source && known.asked.is_same_part(options);
        let is_other = |name: &str| {
            workspace.catalog.tables.contains_key(name) && !scan_of(workspace, name).is_some_and(is_same)
        };
        let stem = match &options.relation {
            Some(Relation::Table(name)) => name.clone(),
            Some(Relation::Query(_)) | None => default_name(source),
        };
        Schema::unique_name(&stem, |name| workspace.store.is_none() && is_other(name))
    });
    let fingerprint = fingerprint(workspace, source, job)?;
    if workspace.scripts == 0 && is_unchanged(workspace, &name, &fingerprint, options) {
        let outcome = workspace.switch_to(&name)?;
        if let [first, steps @ ..] = &workspace.chain(workspace.head()?.version)[..]
            && !steps.is_empty()
        {
            let (steps, number) = (words::count(steps.len(), "step"), workspace.version(*first).number);
            job.note(format!(
                "{source} is unchanged since statement {number}, so `{name}` keeps its {steps}"
            ));
        }
        return Ok(outcome);
    }
    let version = read(workspace, source, options, fingerprint, text, job)?;
    start(workspace, &name, version, text, job)
}

pub fn values(
    workspace: &mut Workspace,
    columns: Vec<(String, Vec<Scalar>)>,
    name: Option<String>,
    text: &str,
    job: &Job,
) -> Result<Outcome> {
    let name = name
        .unwrap_or_else(|| Schema::unique_name("values", |name| workspace.catalog.tables.contains_key(name)));
    start(workspace, &name, typed_rows(workspace, columns, text), text, job)
}

/// The rows of `values`, as a version that no table has yet.
pub fn typed_rows(workspace: &Workspace, columns: Vec<(String, Vec<Scalar>)>, text: &str) -> Version {
    let array = |cells: Vec<Scalar>| {
        let ty = cells.first().map_or(Type::Text, |cell| cell.ty.clone());
        Array::from_values(ty, &Vec::from_iter(cells.into_iter().map(|cell| cell.value)))
    };
    let table = Table::new(columns.into_iter().map(|(name, cells)| (name, array(cells))));
    workspace.new_version(text, Origin::Values, Op::Values, table)
}

/// Makes a version with no steps the newest of a table.
pub fn start(
    workspace: &mut Workspace,
    name: &str,
    mut version: Version,
    text: &str,
    job: &Job,
) -> Result<Outcome> {
    if let Some(head) = workspace.catalog.tables.get(name) {
        let old = workspace.version(rows_before_steps(workspace, head.version));
        version.table =
            matching::inherit_ids(&version.table, &old.table, Identity::Values, head.next_row_id, job)?;
        version.numbering = workspace.version(head.version).numbering.clone();
        let steps = workspace.catalog.ancestors(head.version).count() - 1;
        if steps > 0 && workspace.scripts == 0 {
            let steps = words::count(steps, "step");
            job.note(format!(
                "`{name}` starts afresh, without its {steps}; `undo` and then `reload` replays them"
            ));
        }
    }
    workspace.advance(name, version, text)
}

/// The source of a version, or, if that is pruned, the oldest step after it that is not.
pub fn rows_before_steps(workspace: &Workspace, id: VersionId) -> VersionId {
    workspace.chain(id).into_iter().find(|id| !workspace.version(*id).pruned).unwrap_or(id)
}

/// Only a workspace in a folder meets a file again after any length of time, so only it pays for this.
pub fn fingerprint(workspace: &Workspace, source: &Source, job: &Job) -> Result<Option<String>> {
    if workspace.store.is_none() {
        return Ok(None);
    }
    Ok(io::fingerprint(&located(workspace, source), job)?.map(|hash| hash.to_string()))
}

fn is_unchanged(
    workspace: &Workspace,
    name: &str,
    fingerprint: &Option<String>,
    options: &LoadOptions,
) -> bool {
    let known = source_of_table(workspace, name).and_then(|source| workspace.version(source).reading());
    known.is_some_and(|known| fingerprint.is_some() && known.fingerprint == *fingerprint)
        && scan_of(workspace, name).is_some_and(|known| known.asked == *options)
}

fn source_of_table(workspace: &Workspace, name: &str) -> Option<VersionId> {
    Some(workspace.catalog.source_of(workspace.catalog.tables.get(name)?.version))
}

/// How a table was loaded.
pub fn scan_of<'a>(workspace: &'a Workspace, name: &str) -> Option<&'a Scan> {
    workspace.op(source_of_table(workspace, name)?).scan()
}

/// Reads a file into a version that no table has yet.
pub fn read(
    workspace: &Workspace,
    source: &Source,
    options: &LoadOptions,
    fingerprint: Option<String>,
    text: &str,
    job: &Job,
) -> Result<Version> {
    if let Source::Program(_) = source {
        super::run::permit(workspace, "start a program")?;
    }
    let (loaded, heard) = job.hearing(|| workspace.load_source(source, options, job));
    let notes = heard.texts();
    notes.iter().for_each(|note| job.note(note));
    let loaded = loaded?;
    let reading = Reading {
        asked: format!("{source}{options}"),
        resolved: format!("{source}{}", loaded.options),
        fingerprint,
        untidy: loaded.untidy.clone(),
        left_out: loaded.left_out,
        text_reasons: loaded.text_reasons.into_iter().map(|why| (why.column, why.reason)).collect(),
    };
    let scan = Scan {
        source: source.clone(),
        asked: options.clone(),
        options: loaded.options,
        untidy: loaded.untidy,
    };
    Ok(workspace.new_version(
        text,
        Origin::File(Arc::new(reading)),
        Op::Scan(scan),
        Made { table: loaded.table, notes },
    ))
}

pub fn located(workspace: &Workspace, source: &Source) -> Source {
    match source {
        Source::Path(path) => Source::Path(workspace.environment.folder.join(path)),
        Source::Program(program) => {
            let folder = workspace.environment.folder.clone();
            Source::Program(Program { folder, ..*program.clone() }.into())
        }
        Source::Stdin | Source::Sample(_) => source.clone(),
    }
}

/// A file's stem, looking past `.gz`; for a pattern such as `events/*.csv`, its folder's name.
pub fn default_name(source: &Source) -> String {
    let path = match source {
        Source::Stdin => return "stdin".into(),
        Source::Sample(name) => return name.clone(),
        Source::Program(program) => return program.name(),
        Source::Path(path) if Compression::of_path(path).is_some() => path.with_extension(""),
        Source::Path(path) => path.clone(),
    };
    let literal = |path: &Path| {
        let stem = path.file_stem()?.to_string_lossy();
        let start = stem
            .split_once(['*', '?'])
            .map_or(&*stem, |(start, _)| start.trim_end_matches(['-', '_', '.', ' ']));
        (!start.is_empty()).then(|| start.to_owned())
    };
    path.ancestors().find_map(literal).unwrap_or_else(|| "data".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_named_after_its_file() {
        let paths =
            ["a/sales.csv", "sales.csv.gz", "v1.2.csv", "logs/day-*.csv", "events/*.parquet", "*.csv"];
        let names = paths.map(|path| default_name(&Source::Path(path.into())));
        assert_eq!(names, ["sales", "sales", "v1.2", "day", "events", "data"]);
    }
}
