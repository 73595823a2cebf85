//! A large load that goes on behind the prompt, while its first rows stand in for the table.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::workspace::{Line, Outcome, Workspace};

/// A load that ends this soon is shown as any other statement is.
const AT_ONCE: Duration = Duration::from_millis(80);

pub struct Loading {
    pub job: Job,
    answer: Receiver<Ended>,
    ended: Option<Ended>,
}

pub struct Ended {
    pub workspace: Workspace,
    pub outcome: Result<Outcome>,
    pub elapsed: Duration,
}

impl Loading {
    /// Takes the workspace to another thread, and leaves `glimpse` in its place.
    pub fn start(workspace: &mut Workspace, glimpse: Workspace, lines: Vec<Line>, job: Job) -> Result<Self> {
        let ((giving, given), (answering, answer)) = (mpsc::channel::<Workspace>(), mpsc::channel());
        let own = job.clone();
        crate::base::job::statement_thread().spawn(move || {
            let (mut workspace, started) = (given.recv().ok()?, Instant::now());
            let outcome =
                lines.iter().try_fold(Outcome::NOTHING, |_, line| workspace.run_line(line, &own, Ok));
            answering.send(Ended { workspace, outcome, elapsed: started.elapsed() }).ok()
        })?;
        // It is handed over only now that there is a thread to hand it back.
        _ = giving.send(std::mem::replace(workspace, glimpse));
        Ok(Self { job, ended: answer.recv_timeout(AT_ONCE).ok(), answer })
    }

    pub fn has_ended(&mut self) -> bool {
        self.ended = self.ended.take().or_else(|| self.answer.try_recv().ok());
        self.ended.is_some()
    }

    pub fn wait(self) -> Result<Ended> {
        self.ended
            .or_else(|| self.answer.recv().ok())
            .ok_or_else(|| Error::new("internal error: a load has stopped"))
    }
}
