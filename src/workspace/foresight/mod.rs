//! Plans a batch run as a whole, so that a large file gives only what the rest of the script needs.
//!
//! Statements still run one by one, in the usual way. When one loads a large source, the script from
//! there on is rehearsed on the source's first rows, which shows the columns that nothing looks at and the
//! steps that can take the rows as they are read. Those steps run during the load, and their results
//! wait for their statements.
//!
//! Whatever goes wrong on a shorter way, the next longer one is taken, down to loading everything. So an
//! error is always that of the plain way.

mod chain;
mod load;
mod prepared;
mod rehearsal;

use std::sync::{Arc, Mutex};

use self::load::Load;
pub(super) use self::prepared::Prepared;
use super::commands::load::{default_name, located};
use super::{Outcome, Workspace};
use crate::base::error::{Result, fail};
use crate::base::job::{Job, locked};
use crate::engine::exec::stream;
use crate::io::{self, LoadOptions, Loaded, Reader, Source};
use crate::lang::{self, Command, Statement};
use crate::table::Schema;

/// A source of more than this many bytes for each row of the grain takes long enough to notice.
const SLOW_BYTES: u64 = 256;
const SAMPLE_ROWS: usize = 500;

/// One thing that a batch run does.
#[derive(Clone, Debug)]
pub enum Line {
    /// Loads a file from the command line, under a name that is not among `taken`.
    Open {
        source: Source,
        taken: Vec<String>,
    },
    Switch(String),
    /// A `scripted` statement comes from a script file, whose loads always start from the file.
    Statement {
        statement: Statement,
        scripted: bool,
    },
}

/// How the running statement gets its sources' rows.
#[derive(Clone, Default)]
pub(super) enum Loading {
    #[default]
    Whole,
    Planned(Arc<Future>),
    /// Only the first rows, to look at while the rest is on its way.
    FirstRows,
    /// In a rehearsal: this table for this source, once, and else the first rows.
    Rehearsed(Arc<Mutex<Option<(Source, Loaded)>>>),
}

/// All that a batch run has yet to do.
pub(super) struct Future {
    /// The workspace before the running line.
    before: Workspace,
    script: Arc<[Line]>,
    running: usize,
    streams: bool,
}

impl Line {
    /// Loads each file under a name of its own. The first is then current.
    pub fn opening(sources: &[Source]) -> Vec<Self> {
        let (mut lines, mut names) = (Vec::new(), Vec::<String>::new());
        for source in sources {
            lines.push(Self::Open { source: source.clone(), taken: names.clone() });
            names
                .push(Schema::unique_name(&default_name(source), |name| names.iter().any(|own| own == name)));
        }
        lines.extend(names.into_iter().next().map(Self::Switch));
        lines
    }
}

impl Workspace {
    /// Says that the next line to run is `script[running]`, and that nothing follows the script. Only if it
    /// `streams` may a line do a later one's work, other than when memory leaves no choice.
    pub fn foresee(&mut self, script: &Arc<[Line]>, running: usize, streams: bool) {
        self.loading = Loading::Whole;
        if self.store.is_none() {
            let future = Future { before: self.snapshot(), script: script.clone(), running, streams };
            self.loading = Loading::Planned(Arc::new(future));
        }
    }

    /// Runs a line of a batch run. `deliver` gets a statement's outcome before it is committed, and can still
    /// fail it, so that a stream is not consumed by output that never arrived.
    pub fn run_line(
        &mut self,
        line: &Line,
        job: &Job,
        deliver: impl FnOnce(Outcome) -> Result<Outcome>,
    ) -> Result<Outcome> {
        match line {
            Line::Open { source, taken } => self.open(source, taken, job),
            Line::Switch(name) => self.switch_to(name),
            Line::Statement { statement, scripted } => {
                let execute = |draft: &mut Self| deliver(super::run::execute(draft, statement, job)?);
                self.transact(job, |draft| {
                    if *scripted {
                        super::commands::script::in_script(draft, execute)
                    } else {
                        execute(draft)
                    }
                })
            }
        }
    }

    /// If `lines` only load files, and that will take a while, the workspace as their first rows would leave it.
    pub fn glimpse(&self, lines: &[Line]) -> Option<Self> {
        let (mut glimpse, job) = (Self { loading: Loading::FirstRows, ..self.snapshot() }, self.job());
        let mut sources = Vec::new();
        for line in lines {
            match line {
                Line::Open { source, .. } => sources.push(source.clone()),
                Line::Switch(_) => {}
                Line::Statement { statement, .. } if statement.verb() == "load" => {
                    let Ok(Command::Load { source, options, .. }) = lang::bind(statement, self, &job) else {
                        return None;
                    };
                    sources.push(Some(source).filter(|_| options.limit.is_none())?);
                }
                Line::Statement { .. } => return None,
            }
        }
        let is_slow = |source: &Source| {
            let reader = Reader::new(located(self, source), self.environment.zone.clone());
            reader.is_larger_than(SLOW_BYTES * job.grain() as u64) && !reader.is_read_whole()
        };
        // A workspace folder may have the file already, with steps.
        let is_worthwhile = self.store.is_none()
            && sources.iter().all(|source| self.reads_again(source))
            && sources.iter().any(is_slow);
        (is_worthwhile && lines.iter().all(|line| glimpse.run_line(line, &job, Ok).is_ok()))
            .then_some(glimpse)
    }

    /// Reads a source for the running statement.
    pub(super) fn load_source(&self, source: &Source, options: &LoadOptions, job: &Job) -> Result<Loaded> {
        let (place, zone) = (located(self, source), &self.environment.zone);
        match &self.loading {
            Loading::Whole => io::load(&place, options, zone, job),
            Loading::FirstRows => {
                Reader::new(place, zone.clone()).sample(options, SAMPLE_ROWS.min(job.grain()), true, job)
            }
            Loading::Planned(future) => {
                let reader = Reader::new(place, zone.clone());
                Load { future, source, options, reader, prepared: &self.prepared, job }.run()
            }
            Loading::Rehearsed(given) => match locked(given).take_if(|(own, _)| own == source) {
                Some((_, loaded)) => Ok(loaded),
                None if self.reads_again(source) => sample(&Reader::new(place, zone.clone()), options, job),
                None => fail!("a pipe cannot be rehearsed with"),
            },
        }
    }
}

/// With no rows, text would pass for any type, so a row of nulls stands in.
fn sample(reader: &Reader, options: &LoadOptions, job: &Job) -> Result<Loaded> {
    let loaded = reader.sample(options, SAMPLE_ROWS.min(job.grain()), false, job)?;
    Ok(if loaded.table.rows() == 0 {
        Loaded { table: stream::blank(&loaded.table, 1), ..loaded }
    } else {
        loaded
    })
}
