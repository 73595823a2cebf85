//! The files that a path stands for: itself, the matches of a glob, or what a folder holds.

use std::fs;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::input::Input;
use super::load::plain_words;
use super::replace::folder_of;
use super::report::Report;
use super::{Format, names, partitions, rotation, samples};
use crate::base::error::{Error, Result, fail};
use crate::base::words;

/// Compressed, a file with nothing in it is still smaller than this.
const LARGEST_EMPTY: u64 = 512;

#[derive(Default)]
pub struct Files {
    pub paths: Vec<PathBuf>,
    /// They come from a folder or a glob, so the `key=value` folders above them count.
    pub keyed: bool,
    pub report: Report,
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether all that `path` names can be read a second time, as a pipe cannot.
pub fn reads_again(path: &Path) -> bool {
    find(path).is_ok_and(|found| found.paths.iter().all(|path| path.is_file()))
}

/// The files that a pattern matches, those in a folder, or the one that is named.
pub fn paths_matching(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Files::default();
    match path {
        _ if path.is_file() => files.paths.push(path.into()),
        _ if path.is_dir() => files.add_matches(&path.join("*"))?,
        _ if path.to_string_lossy().contains(['*', '?', '[']) => files.add_matches(path)?,
        _ => return Err(missing(path)),
    }
    Ok(files.paths)
}

pub fn find(path: &Path) -> Result<Files> {
    let mut files = Files::default();
    if path.is_dir() {
        refuse_logged_tables(&[path.join("*")])?;
        files.add_folder(path)?;
        files.report.untidy("a folder");
    } else if path.try_exists().unwrap_or(true) {
        if path.ancestors().skip(1).any(|folder| partitions::key(folder).is_some()) {
            files.report.untidy("a folder named like a partition");
        }
        return Ok(Files { paths: vec![path.into()], ..files });
    } else if path.to_string_lossy().contains(['*', '?', '[']) {
        files.add_matches(path)?;
        refuse_logged_tables(&files.paths)?;
    } else {
        return Err(missing(path));
    }
    // Spark writes a file for each task, also for one that had no rows.
    let (empty, filled): (Vec<_>, Vec<_>) = files.paths.iter().cloned().partition(|path| is_empty(path));
    if !empty.is_empty() && !filled.is_empty() {
        files.report.decide(format!("skipped {}", words::count(empty.len(), "empty file")));
        files.paths = filled;
    }
    Ok(Files { keyed: true, ..files })
}

impl Files {
    /// Takes the files of one format, from the folder and from its `key=value` folders.
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let (mut found, mut others) = (Vec::new(), Vec::new());
        walk(folder, &mut found, &mut others)?;
        let format = |path: &PathBuf| Format::of_path(path).filter(|format| *format != Format::Markdown);
        let refusal = |why: String, pattern: String| {
            let glob = folder.join(pattern);
            Error::file("read", folder, why)
                .with_hint(format!("a glob such as '{}' loads its files as one table", glob.display()))
        };
        let first = found.iter().find_map(|path| Some((format(path)?, path.clone())));
        for path in found {
            match (&first, format(&path)) {
                (Some((wanted, example)), Some(own)) if own != *wanted => {
                    let why = format!("it is a folder with both {} and {} files", wanted.name(), own.name());
                    let ending = example.extension().unwrap_or_default().display();
                    return Err(refusal(why, format!("*.{ending}")));
                }
                (Some(_), Some(_)) => self.paths.push(path),
                // Hive gives its files no ending.
                (None, _) if path.extension().is_none() => self.paths.push(path),
                _ => others.push(path),
            }
        }
        if self.paths.is_empty() {
            return Err(refusal("it is a folder with no table's files in it".into(), "**/*.csv".into()));
        }
        if !others.is_empty() {
            let others = Vec::from_iter(others.iter().map(|path| name(path)));
            self.report.leave_out(format!("{} in the folder", names::listed(&others)));
        }
        Ok(())
    }

    fn add_matches(&mut self, path: &Path) -> Result<()> {
        // The folders that exist are taken as they are, whatever characters they hold.
        let base = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
        let wild = path.strip_prefix(base).unwrap_or(path);
        let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(wild);
        let matches = |hidden: bool| {
            let settings =
                glob::MatchOptions { require_literal_leading_dot: !hidden, ..glob::MatchOptions::new() };
            glob::glob_with(&pattern.to_string_lossy(), settings)
                .map_err(|cause| Error::file("read", path, cause))?
                .collect::<Result<Vec<_>, _>>()
                .map_err(|cause| Error::file("read", path, cause))
        };
        let (matched, mut seen) = (matches(false)?, HashSet::new());
        let below = |found: &Path| {
            found.strip_prefix(base).unwrap_or(found).ancestors().map(name).collect::<Vec<_>>()
        };
        for found in matched.iter().filter(|found| !below(found).iter().any(|name| is_bookkeeping(name))) {
            if !found.is_dir() {
                self.paths.push(found.clone());
            } else if partitions::key(found).is_some() {
                self.add_folder(found)?;
            }
        }
        self.paths.retain(|path| seen.insert(path.clone()));
        rotation::oldest_first(&mut self.paths);
        if self.paths.is_empty() {
            fail!("no file matches {}", path.display());
        }
        // Engines differ on `**`, on hidden names, and on whether `a-b/` comes before `a/`.
        if self.paths != matched
            || wild.to_string_lossy().contains("**")
            || !matched.is_sorted_by_key(|path| path.as_os_str())
            || matched.iter().flat_map(|found| below(found)).any(|name| name.starts_with(['_', '.']))
            || matches(true).ok() != Some(matched)
        {
            self.report.untidy("a glob that other programs match or order differently");
        }
        Ok(())
    }
}

/// What Spark, Hadoop and Dask keep beside the data.
fn is_bookkeeping(name: &str) -> bool {
    ["_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_spark_metadata"].contains(&name)
        || ["_committed_", "_started_"].iter().any(|start| name.starts_with(start))
        || [".crc", "_$folder$"].iter().any(|end| name.ends_with(end))
}

fn walk(folder: &Path, files: &mut Vec<PathBuf>, others: &mut Vec<PathBuf>) -> Result<()> {
    let failed = |cause| Error::file("read", folder, plain_words(&cause));
    let entries = fs::read_dir(folder).map_err(failed)?.map(|entry| entry.map(|entry| entry.path()));
    let mut entries = entries.collect::<Result<Vec<_>, _>>().map_err(failed)?;
    entries.retain(|path| !name(path).starts_with('.') && !is_bookkeeping(&name(path)));
    // `month=2` comes before `month=10`.
    entries.sort_by_cached_key(|path| {
        let number = partitions::key(path).and_then(|(_, value)| value?.parse::<i64>().ok());
        (number.is_none(), number, path.clone())
    });
    for path in entries {
        if path.is_dir() && partitions::key(&path).is_some() {
            walk(&path, files, others)?;
        } else if path.is_dir() || name(&path).starts_with('_') {
            others.push(path);
        } else {
            files.push(path);
        }
    }
    Ok(())
}

/// These tables keep replaced and deleted rows on disk, and only their log says which files count.
fn refuse_logged_tables(paths: &[PathBuf]) -> Result<()> {
    let mut seen = HashSet::new();
    for path in paths {
        let folders = path.ancestors().zip(path.ancestors().skip(1));
        for (inner, folder) in folders.take_while(|(_, folder)| seen.insert(*folder)) {
            let has = |log: &str| name(inner) != log && folder.join(log).is_dir();
            let has_snapshots = || {
                let entries = fs::read_dir(folder.join("metadata")).into_iter().flatten().flatten();
                entries.map(|entry| name(&entry.path())).any(|name| name.contains(".metadata.json"))
            };
            let kind = if has("_delta_log") {
                "a Delta"
            } else if has(".hoodie") {
                "a Hudi"
            } else if has("metadata") && has_snapshots() {
                "an Iceberg"
            } else {
                continue;
            };
            let why = format!("it is {kind} table, whose files may hold rows that were replaced or deleted");
            return Err(Error::file("read", folder, why)
                .with_hint("have Spark, DuckDB or Polars read the table and write it as plain Parquet"));
        }
    }
    Ok(())
}

fn is_empty(path: &Path) -> bool {
    let head = || Input::file(path).ok()?.prepared(None).ok()?.head(1).ok();
    path.metadata().is_ok_and(|about| about.is_file() && about.len() < LARGEST_EMPTY)
        && head().is_some_and(|head| head.is_empty())
}

fn missing(path: &Path) -> Error {
    let (error, name) =
        (Error::file("read", path, "no such file"), path.file_name().unwrap_or_default().to_string_lossy());
    let entries = fs::read_dir(folder_of(path)).into_iter().flatten().flatten().take(10_000);
    let others: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    let with_ending = others.iter().map(String::as_str).find(|other| other.split('.').next() == Some(&name));
    match (
        with_ending.or_else(|| words::closest(&name, others.iter().map(String::as_str))),
        samples::named(&name),
    ) {
        (Some(near), _) => error.with_hint(words::did_you_mean(near)),
        (None, Ok(sample)) => error.with_hint(format!("did you mean `load sample {}`?", sample.name)),
        _ => error,
    }
}
