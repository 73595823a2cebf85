//! Runs statements with nobody at the keyboard.
//!
//! Standard output gets data alone: what each look gives, and the table if the last statement left
//! one. Notes, timings and errors go to standard error, and the first failure ends the run.

use std::io::{BufRead, Write};
use std::sync::Arc;
use std::time::Instant;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::job::Job;
use crate::base::words;
use crate::io::{Format, Source};
use crate::ui::render::{self, Terminal};
use crate::workspace::{Line, Outcome, Purpose, Workspace};

/// One of the two output streams.
pub struct Sink<'a> {
    pub writer: &'a mut dyn Write,
    pub terminal: Terminal,
}

impl Sink<'_> {
    fn print(&mut self, outcome: &Outcome, format: Option<Format>, job: &Job) -> Result<()> {
        render::print(outcome, format, true, None, &self.terminal, self.writer, job)?;
        Ok(self.writer.flush()?)
    }
}

/// Why a run ends before its last statement.
pub enum Stop {
    Failed(Error),
    /// A `check` does not hold.
    Unmet,
    Quit,
    /// Nobody reads the output any more. A `check` or a `save` that follows must still run.
    Unread,
    /// `learn`, which needs the prompt.
    Learn(Option<String>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        if error.kind == ErrorKind::ClosedPipe { Self::Unread } else { Self::Failed(error) }
    }
}

pub struct Batch<'a> {
    pub workspace: Workspace,
    pub out: Sink<'a>,
    pub err: Sink<'a>,
    /// `None` is the grid.
    pub format: Option<Format>,
    pub timing: bool,
    pub quiet: bool,
    /// Standard input is data that no command has needed yet.
    pub piped_data: bool,
    /// The table that the last statement left, to print if no other statement follows.
    pub last_table: Option<Outcome>,
}

impl Batch<'_> {
    /// Runs each line. With `is_whole`, nobody will look at the tables afterwards, so the script is planned as one.
    pub fn run(&mut self, script: Vec<Line>, is_whole: bool) -> Result<(), Stop> {
        let script: Arc<[Line]> = script.into();
        for (running, line) in script.iter().enumerate() {
            if let Line::Statement { statement, .. } = line
                && self.piped_data
                && self.workspace.needs_table(statement, "stdin")
            {
                self.piped_data = false;
                if !std::io::stdin().lock().fill_buf().map_err(Error::from)?.is_empty() {
                    return self
                        .run([&Line::opening(&[Source::Stdin]), &script[running..]].concat(), is_whole);
                } else if self.workspace.current().is_none() {
                    self.note("standard input is empty");
                }
            }
            if is_whole {
                // A statement has a time of its own only if it does its own work.
                self.workspace.foresee(&script, running, !self.timing);
            }
            match self.run_line(line) {
                Ok(()) | Err(Stop::Unread) => {}
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    fn run_line(&mut self, line: &Line) -> Result<(), Stop> {
        let (job, started) = (self.workspace.job(), Instant::now());
        let deliver = |outcome| match outcome {
            Outcome::Changes(_) => self.out.print(&outcome, self.format, &job).map(|()| Outcome::NOTHING),
            other => Ok(other),
        };
        let outcome = if matches!(line, Line::Open { .. }) && self.err.terminal.size.is_some() {
            render::progress::watched(&job, "loading", || self.workspace.run_line(line, &job, Ok))
        } else {
            self.workspace.run_line(line, &job, deliver)
        };
        self.notes(&job);
        let outcome = outcome?;
        if !matches!(outcome, Outcome::Quit) {
            self.last_table = None;
        }
        let shown = self.show(outcome, &job);
        self.notes(&job);
        match line {
            Line::Open { source, .. } => self.time(started, &format!("load {source}")),
            Line::Switch(_) => {}
            Line::Statement { statement, .. } => self.time(started, statement.text()),
        }
        shown
    }

    /// Prints the table that the last statement left, if it left one.
    pub fn finish(&mut self) -> Result<()> {
        self.last_table
            .take()
            .map_or(Ok(()), |table| self.out.print(&table, self.format, &self.workspace.job()))
    }

    pub fn report(&mut self, error: &Error) {
        self.tell(&render::error(error, &self.err.terminal));
    }

    fn show(&mut self, outcome: Outcome, job: &Job) -> Result<(), Stop> {
        let on_screen = self.out.terminal.size.is_some();
        match outcome {
            Outcome::Table(ref current) => {
                self.piped_data &= current.purpose != Purpose::Step;
                match current.purpose {
                    Purpose::Step => self.last_table = Some(outcome),
                    // The full screen is about to show it, with more rows than have been read so far.
                    Purpose::Answer if on_screen && self.workspace.current_live().is_some() => {}
                    Purpose::Answer => self.out.print(&outcome, self.format, job)?,
                    Purpose::SetUp => {}
                }
            }
            Outcome::Done(message) => self.note(&message),
            Outcome::Confirmed(_) => {}
            Outcome::Following if on_screen => {}
            Outcome::Following => {
                let error =
                    Error::new("in a batch run, `follow` cannot be inside a script that `run` starts");
                return Err(error.with_hint("give the script with `-f`").into());
            }
            Outcome::Recall(command) => {
                let error =
                    Error::new("`edit` needs the new command here, as there is no prompt to type it at");
                return Err(error
                    .with_hint(format!("as it stands, that is `{}`", words::excerpt(&command)))
                    .into());
            }
            Outcome::Script(outcomes) => {
                outcomes.into_iter().try_for_each(|outcome| self.show(outcome, job))?
            }
            Outcome::Question(question) => return Err(question.refusal().into()),
            Outcome::Quit => return Err(Stop::Quit),
            Outcome::Review(review) => {
                self.show(crate::ui::learn::review(&review, self.workspace.environment())?, job)?
            }
            Outcome::View if on_screen => crate::ui::explorer::run(&mut self.workspace)?,
            Outcome::Learn(lesson) if on_screen => return Err(Stop::Learn(lesson)),
            Outcome::View | Outcome::Learn(_) => {
                return Err(Error::new("`view` and `learn` need a terminal").into());
            }
            Outcome::Unmet { ref message, .. } => {
                // The verdict matters more than whether anyone reads the offenders.
                if let Err(error) = self.out.print(&outcome, self.format, job)
                    && error.kind != ErrorKind::ClosedPipe
                {
                    self.report(&error);
                }
                self.report(&Error::new(message));
                return Err(Stop::Unmet);
            }
            _ => self.out.print(&outcome, self.format, job)?,
        }
        Ok(())
    }

    pub(super) fn notes(&mut self, job: &Job) {
        job.take_notes().iter().for_each(|note| self.note(note));
    }

    pub(super) fn note(&mut self, note: &str) {
        if !self.quiet {
            self.tell(&render::note(note, &self.err.terminal));
        }
    }

    fn time(&mut self, started: Instant, statement: &str) {
        if self.timing {
            self.tell(&render::timing(started.elapsed(), statement));
        }
    }

    /// There is nowhere to report that standard error has failed.
    fn tell(&mut self, text: &str) {
        let _ = writeln!(self.err.writer, "{}", text.trim_end_matches('\n'));
    }
}
