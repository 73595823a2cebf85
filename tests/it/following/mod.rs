//! Following, with real files that the tests write and a clock that moves only when told to.

mod agreement;
mod batch;
mod files;
mod prompt;
mod screen;

use std::io::Write;
use std::time::{Duration, Instant};

use windrow::workspace::{Progress, Stream};
use windrow::{Job, Outcome, Result, Workspace, lang};

use crate::desk::{Desk, SECOND, csv};

pub fn append(desk: &Desk, name: &str, bytes: impl AsRef<[u8]>) {
    let mut file = std::fs::File::options().create(true).append(true).open(desk.path(name)).unwrap();
    file.write_all(bytes.as_ref()).unwrap();
}

/// Waits until the thread that follows has read this many rows. The clock moves a little meanwhile.
#[track_caller]
pub fn await_rows(desk: &Desk, workspace: &Workspace, rows: usize) {
    workspace.release_following();
    let (live, began) = (workspace.live().unwrap(), Instant::now());
    while live.status().rows < rows {
        assert!(began.elapsed() < Duration::from_secs(60), "{:?}", live.status());
        desk.advance(SECOND / 20);
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A batch run that follows, and takes a step each time that it is told to.
pub struct Run<'a> {
    desk: &'a Desk,
    stream: Stream,
    job: Job,
    /// The header, and the rows that have not been asked for.
    header: String,
    rows: Vec<String>,
    pub notes: String,
    pub has_offender: bool,
}

impl<'a> Run<'a> {
    /// `commands` start with `follow`.
    pub fn start(desk: &'a Desk, commands: &str) -> Result<Self> {
        let (workspace, statements) = (desk.workspace(), lang::parse(commands)?);
        let job = workspace.job();
        let stream = workspace.stream(&statements[0], &statements[1..], &job)?;
        let (header, rows, notes) = Default::default();
        Ok(Self { desk, stream, job, header, rows, notes, has_offender: false })
    }

    fn take(&mut self, progress: Progress) {
        for rows in progress.rows {
            let text = csv(&Outcome::Report(rows)).unwrap();
            let mut lines = text.lines().map(String::from);
            self.header = lines.next().unwrap_or_default();
            self.rows.extend(lines);
        }
        self.has_offender |= progress.offender.is_some();
        self.notes.extend(self.job.take_notes().into_iter().map(|note| note + "\n"));
    }

    /// Looks at the source once.
    #[track_caller]
    pub fn poll(&mut self) {
        let progress = self.stream.poll(&self.job).unwrap();
        self.take(progress);
    }

    /// The rows that are written within this many tenths of a second, with a space between them.
    #[track_caller]
    pub fn after(&mut self, tenths: usize) -> String {
        for _ in 0..tenths {
            self.poll();
            self.desk.advance(SECOND / 10);
        }
        std::mem::take(&mut self.rows).join(" ")
    }

    #[track_caller]
    pub fn gives(&mut self, rows: &str) -> &mut Self {
        assert_eq!(self.after(4), rows, "{}", self.notes);
        self
    }

    #[track_caller]
    pub fn says(&mut self, words: &str) -> &mut Self {
        assert!(self.notes.contains(words), "no `{words}` in {}", self.notes);
        self
    }

    pub fn add(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> &mut Self {
        append(self.desk, name, bytes);
        self
    }

    /// As Ctrl-C does. Gives the header and the rows that have not been asked for.
    #[track_caller]
    pub fn stop(&mut self) -> Vec<String> {
        let progress = self.stream.finish(&self.job).unwrap();
        self.take(progress);
        [vec![self.header.clone()], std::mem::take(&mut self.rows)].concat()
    }
}
