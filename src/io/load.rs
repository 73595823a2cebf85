//! Reads a source: finds its files, and makes of them one table, a sample, or batches for a consumer.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use hashbrown::HashMap;

use super::combine::{self, Glob};
use super::files::{self, Files};
use super::formats::arrow::parquet;
use super::formats::sqlite;
use super::input::Input;
use super::read::read;
use super::report::{Draft, texts};
use super::scan::{self, Consumer, Feed, Needs, Scan};
use super::{Format, LoadOptions, Loaded, Relation, Source, partitions, samples};
use crate::base::error::{Error, Result};
use crate::base::job::{Job, locked};
use crate::base::time::Zone;
use crate::base::words;
use crate::table::{Array, Column, Recipe, Schema, Table};

/// A stream starts again at most this often. Most need one guess, and a late misfit two.
const MOST_GUESSES: usize = 6;

/// Reads a table. `zone` is the local zone. The load report goes to the job's notes.
pub fn load(source: &Source, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Loaded> {
    Reader::new(source.clone(), zone.clone()).load(options, &Needs::default(), job)
}

/// A source that can be read more than once, even if it is a pipe.
pub struct Reader {
    source: Source,
    zone: Zone,
    /// The pipes that have been opened, by their paths.
    pipes: Mutex<HashMap<PathBuf, Input>>,
}

impl Reader {
    /// `zone` is the local zone.
    pub fn new(source: Source, zone: Zone) -> Self {
        Self { source, zone, pipes: Mutex::default() }
    }

    /// Whether it has more than this many stored bytes.
    pub fn is_larger_than(&self, bytes: u64) -> bool {
        let size = |input: Input| input.size().or_else(|| Some(input.head(bytes + 1).ok()?.len() as u64));
        let (mut paths, mut total) = match &self.source {
            Source::Path(path) => {
                (files::find(path).map(|found| found.paths).unwrap_or_default().into_iter(), 0)
            }
            Source::Stdin => return size(self.stdin()).is_some_and(|size| size > bytes),
            Source::Sample(_) | Source::Program(_) => return false,
        };
        paths.any(|path| {
            total += self.open(&path).ok().and_then(size).unwrap_or(0);
            total > bytes
        })
    }

    /// Whether its first rows take as long as all of them.
    pub fn is_read_whole(&self) -> bool {
        matches!(&self.source, Source::Path(path) if matches!(Format::of_path(path), Some(Format::Xlsx | Format::Markdown)))
    }

    /// Its first `rows` rows, whose types the rest may yet change. Where the file says its types, no row is
    /// read unless `shows` says that they are to be seen.
    pub fn sample(&self, options: &LoadOptions, rows: usize, shows: bool, job: &Job) -> Result<Loaded> {
        if let Some(Relation::Query(_)) = options.relation {
            return Err(Error::no_shortcut("a query's first rows may cost as much as all of them"));
        }
        let is_typed =
            |path: &PathBuf| matches!(Format::of_path(path), Some(Format::Parquet | Format::Arrow));
        let says_types = match &self.source {
            Source::Path(path) if !shows => files::find(path)?.paths.first().is_some_and(is_typed),
            _ => false,
        };
        let limit = options.limit.unwrap_or(rows).min(if says_types { 0 } else { rows });
        self.load(&LoadOptions { limit: Some(limit), ..options.clone() }, &Needs::default(), &job.muted())
    }

    /// Those of the columns named that can stay in the file until some of their rows are wanted.
    pub fn stored_columns(&self, names: &[&str], job: &Job) -> Result<Vec<(String, Column)>> {
        let Source::Path(path) = &self.source else { return Ok(Vec::new()) };
        match &files::find(path)? {
            Files { paths, keyed: false, .. }
                if let [path] = &paths[..]
                    && Format::of_path(path) == Some(Format::Parquet) =>
            {
                parquet::stored_columns(&self.open(path)?.prepared(None)?, names, job)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Reads the table. The load report goes to the job's notes.
    pub fn load(&self, options: &LoadOptions, needs: &Needs, job: &Job) -> Result<Loaded> {
        self.read(options, Scan { needs: Some(needs), ..Scan::default() }, job)
    }

    /// Gives the rows to a consumer, which `start` makes for a schema: first for `guess`, and again if the
    /// types turn out otherwise. The table that comes back has the right length, but no column is read.
    pub fn stream<C: Consumer>(
        &self,
        options: &LoadOptions,
        needs: &Needs,
        mut guess: Schema,
        start: impl Fn(&Schema) -> Result<C>,
        job: &Job,
    ) -> Result<(Loaded, C)> {
        let mut earlier = None;
        for _ in 0..MOST_GUESSES {
            job.take_notes();
            let consumer = start(&guess)?;
            let feed = Feed::new(&consumer, &guess, earlier.is_some());
            let scan = Scan { needs: Some(needs), feed: Some(&feed), streams: true, constants: &[] };
            let loaded = match self.read(options, scan, job) {
                Ok(loaded) => loaded,
                Err(error) => {
                    guess = feed.better_guess().ok_or(error)?;
                    continue;
                }
            };
            let (schema, is_whole) = (loaded.table.schema().clone(), feed.is_whole());
            // A second reading is told which columns are text, so only the first says why.
            let (is_second, notes) = (earlier.is_some(), job.take_notes());
            let (first, notes) = earlier.take().unwrap_or((loaded, notes));
            if is_whole && schema == guess {
                notes.into_iter().for_each(|note| job.note(note));
                return Ok((first, consumer));
            } else if is_second {
                break;
            }
            (guess, earlier) = (schema, Some((first, notes)));
        }
        Err(scan::needs_all())
    }

    fn stdin(&self) -> Input {
        locked(&self.pipes).entry(PathBuf::new()).or_insert_with(|| Input::pipe(super::stdin())).clone()
    }

    fn open(&self, path: &Path) -> Result<Input> {
        if let Some(pipe) = locked(&self.pipes).get(path) {
            return Ok(pipe.clone());
        }
        let input = Input::file(path).map_err(|cause| Error::file("read", path, plain_words(&cause)))?;
        if input.size().is_none() {
            locked(&self.pipes).insert(path.into(), input.clone());
        }
        Ok(input)
    }

    fn read(&self, options: &LoadOptions, scan: Scan, job: &Job) -> Result<Loaded> {
        let Self { source, zone, .. } = self;
        let (Files { paths, keyed, report: found }, name) = match source {
            Source::Path(path) => {
                (files::find(path)?, path.file_name().unwrap_or_default().to_string_lossy().into_owned())
            }
            Source::Stdin => (Files::default(), "standard input".into()),
            Source::Program(program) => (Files::default(), format!("the output of `{}`", program.name())),
            Source::Sample(name) => (Files::default(), samples::named(name)?.file.into()),
        };
        let read_file = |path: &Path, options: &LoadOptions, scan: Scan, job: &Job| match source {
            Source::Path(_) => read(self.open(path)?, path, options, zone, scan, job),
            Source::Stdin => read(self.stdin(), path, options, zone, scan, job),
            Source::Program(program) => {
                program.read(job, |input| read(input, path, options, zone, scan, job))
            }
            Source::Sample(sample) => {
                let sample = samples::named(sample)?;
                let pattern = options.pattern.clone().or(sample.pattern.map(String::from));
                read(
                    Input::memory(sample.text),
                    path,
                    &LoadOptions { pattern, ..options.clone() },
                    zone,
                    scan,
                    job,
                )
            }
        };
        let read_all = || {
            let named = [PathBuf::from(&name)];
            let files = if paths.is_empty() { &named[..] } else { &paths };
            let keys = partitions::Keys::of(files, keyed, options);
            let constants = &keys.constants(files.len(), zone, job)?;
            let glob = Glob { paths: files, constants, scan, read: &read_file };
            let (mut reading, rows) = combine::read_all(&glob, &keys.for_files, zone, job)?;
            keys.add_to(&mut reading.0, &rows, scan, zone, job).map(|()| reading)
        };
        let (draft, format, compression) =
            read_all().map_err(|error| error.in_command(format!("load {}{options}", shortened(source))))?;
        let Draft { names, arrays, mut options, mut report } = draft;
        report.merge(found);
        options.decimal = options.decimal.or(report.decimal);
        options.date_order = options.date_order.or(report.date_order.filter(|_| !report.order_is_open));
        if !options.nulls.is_empty() {
            report.untidy("words for missing values");
        }
        if let Some(limit) = report.cut {
            report.mention(format!("only the first {}", words::count(limit, "row")));
            report
                .left_out
                .push(format!("the rows after the first {}", words::grouped(limit as u128)).into());
        }
        report.report(&name, job);
        let column = |(name, array): (String, Array)| {
            let rows = report.all_rows.unwrap_or(array.len());
            let column = match (scan.skips(&name), report.was_fed) {
                (true, _) => Column::unread(rows),
                (false, true) => Column::new(array.ty().clone(), rows, Recipe::Unread),
                (false, false) => array.into(),
            };
            (name, column)
        };
        let table = Table::new(names.into_iter().zip(arrays).map(column));
        let (untidy, text_reasons, left_out) =
            (texts(&report.untidy), report.reasons, texts(&report.left_out));
        Ok(Loaded {
            table,
            options,
            format,
            compression,
            paths,
            untidy,
            text_reasons,
            left_out,
            stores_nanos: report.stores_nanos,
        })
    }
}

/// The source as the user would type it from the present folder.
fn shortened(source: &Source) -> Source {
    match (source, std::env::current_dir()) {
        (Source::Path(path), Ok(folder)) => Source::Path(path.strip_prefix(folder).unwrap_or(path).into()),
        _ => source.clone(),
    }
}

/// A hash of the source's bytes, equal for an unchanged file. `None` where bytes cannot tell.
pub fn fingerprint(source: &Source, job: &Job) -> Result<Option<u128>> {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    match source {
        Source::Stdin | Source::Program(_) => return Ok(None),
        Source::Sample(name) => hasher.update(samples::named(name)?.text.as_bytes()),
        Source::Path(path) => {
            let mut buffer = vec![0; 1 << 18];
            let found = files::find(path)?;
            for path in found.paths {
                if !path.is_file() {
                    return Ok(None);
                }
                let failed = |cause| Error::file("read", &path, plain_words(&cause));
                let mut file = std::fs::File::open(&path).map_err(failed)?;
                while let count @ 1.. = file.read(&mut buffer).map_err(failed)? {
                    job.check()?;
                    // A database's newest rows may be in its log, and a query may depend on the clock.
                    if buffer[..count].starts_with(sqlite::MARK) {
                        return Ok(None);
                    }
                    hasher.update(&buffer[..count]);
                }
                for (key, value) in partitions::keys(&path).into_iter().filter(|_| found.keyed) {
                    hasher.update(serde_json::json!([key, value]).to_string().as_bytes());
                }
                hasher.update(&hasher.digest().to_le_bytes());
            }
        }
    }
    Ok(Some(hasher.digest128()))
}

/// The system's message without its number.
pub(super) fn plain_words(cause: &impl ToString) -> String {
    let text = cause.to_string();
    text.split_once(" (os error").map_or_else(|| text.clone(), |(words, _)| words.to_lowercase())
}
