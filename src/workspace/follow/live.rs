//! The thread that reads a followed source and keeps its steps up to date, while the user does other things.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::feed::{Arrivals, Feed};
use super::graph::LiveVersion;
use crate::base::error::{Error, Result};
use crate::base::job::{Job, guarded, locked, statement_thread};
use crate::base::time::NANOS_PER_SECOND;
use crate::engine::exec::stream::follow::{Beat, Flow, Health, Plan, View};
use crate::table::Table;
use crate::workspace::catalog::Version;
use crate::workspace::{Clock, Environment};

const POLL: Duration = Duration::from_millis(2);
/// `follow` waits this long for a source that has nothing yet.
const FIRST_ROWS: Duration = Duration::from_millis(150);
/// The rate is that of this many seconds.
const RATE_SECONDS: i128 = 5;
const MOST_NOTES: usize = 20;

pub struct Live {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
    /// The flow's steps; `None` if it failed to take them.
    told: Mutex<Option<Vec<LiveVersion>>>,
    /// What it is doing, such as `following`.
    pub about: String,
    clock: Clock,
}

struct Shared {
    flow: Mutex<Flow>,
    state: Mutex<State>,
    /// It waits after the first rows, until it is known which steps they are for.
    is_held: AtomicBool,
    is_stopped: AtomicBool,
}

#[derive(Default)]
struct State {
    status: Status,
    has_columns: bool,
    has_looked: bool,
    /// The rows that came in each of the last few seconds.
    recent: VecDeque<(i128, usize)>,
    began: Option<i128>,
    last_row: Option<i128>,
    notes: Vec<String>,
    failure: Option<Error>,
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    /// The rows that have been read, and how many come in a second.
    pub rows: usize,
    pub rate: f64,
    /// The nanoseconds since the last row came.
    pub age: Option<i128>,
    /// Counts the times that some table has changed.
    pub changes: u64,
    pub has_backlog: bool,
    pub has_ended: bool,
}

impl Live {
    pub(super) fn start(
        feed: Feed,
        flow: Flow,
        about: String,
        environment: &Environment,
        job: Job,
    ) -> Result<Arc<Self>> {
        let shared = Arc::new(Shared {
            flow: flow.into(),
            state: Mutex::default(),
            is_held: true.into(),
            is_stopped: false.into(),
        });
        let (own, clock) = (shared.clone(), environment.clock.clone());
        let thread = statement_thread().spawn(move || own.run(feed, &clock, &job))?;
        let (thread, told) = (Some(thread).into(), Some(Vec::new()).into());
        Ok(Arc::new(Self { shared, thread, told, about, clock: environment.clock.clone() }))
    }

    pub fn status(&self) -> Status {
        let (state, now) = (locked(&self.shared.state), (self.clock)());
        let first = now / NANOS_PER_SECOND - RATE_SECONDS + 1;
        let rows: usize =
            state.recent.iter().filter(|(second, _)| *second >= first).map(|(_, rows)| rows).sum();
        let span = (now - state.began.unwrap_or(now).max(first * NANOS_PER_SECOND)).max(NANOS_PER_SECOND);
        Status {
            rate: rows as f64 * 1e9 / span as f64,
            age: state.last_row.map(|then| (now - then).max(0)),
            ..state.status.clone()
        }
    }

    /// What has been odd since this was last asked.
    pub fn take_notes(&self) -> Vec<String> {
        let state = &mut *locked(&self.shared.state);
        let failure =
            state.failure.take().map(|error| format!("following has stopped: {}", error.one_line()));
        std::mem::take(&mut state.notes).into_iter().chain(failure).collect()
    }

    /// Makes those the job's notes.
    pub(super) fn tell(&self, job: &Job) {
        self.take_notes().into_iter().for_each(|note| job.note(note));
    }

    /// Whether it is going through what the source had at the start.
    pub(super) fn is_catching_up(&self) -> bool {
        self.status().has_backlog && !self.shared.is_held.load(SeqCst)
    }

    /// Lets it read on past the first rows.
    pub(super) fn release(&self) {
        self.shared.is_held.store(false, SeqCst);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.shared.is_stopped.load(SeqCst)
    }

    pub(super) fn stop(&self) {
        self.shared.is_stopped.store(true, SeqCst);
        if let Some(thread) = locked(&self.thread).take() {
            _ = thread.join();
        }
    }

    /// The tables of the first `steps` as they are, and the status that goes with them.
    pub(super) fn view(&self, steps: usize, job: &Job) -> Result<(View, Status)> {
        let mut flow = locked(&self.shared.flow);
        let status = self.status();
        Ok((flow.view(steps, job)?, status))
    }

    pub(super) fn health(&self, steps: usize) -> Health {
        locked(&self.shared.flow).health(steps)
    }

    /// Gives the flow these steps, unless it has them.
    pub(super) fn set_steps(
        &self,
        steps: Vec<LiveVersion>,
        plan: impl Fn(&Arc<Version>) -> Result<Plan>,
        next_id: i64,
    ) -> Result<()> {
        let told = &mut *locked(&self.told);
        let same =
            steps.iter().zip(told.iter().flatten()).take_while(|(new, old)| new.does_same(old)).count();
        if told.as_ref().is_some_and(|told| same == steps.len().max(told.len())) {
            return Ok(());
        }
        let plans = steps.iter().map(|step| plan(&step.version)).collect::<Result<_>>()?;
        *told = None;
        locked(&self.shared.flow).set_steps(plans, same, next_id)?;
        *told = Some(steps);
        Ok(())
    }

    /// Waits until the columns are known or, if it `is_optional`, for a moment. Fails if the source did at once.
    pub(super) fn await_first_rows(&self, is_optional: bool, job: &Job) -> Result<()> {
        let began = Instant::now();
        job.begin("waiting for the first rows", 0);
        let has_waited = |state: &State| {
            is_optional && state.has_looked && !state.status.has_backlog && began.elapsed() > FIRST_ROWS
        };
        self.wait(job, |state| state.has_columns || has_waited(state))?;
        let state = &mut *locked(&self.shared.state);
        let has_columns = state.has_columns;
        state.failure.take_if(|_| !has_columns).map_or(Ok(()), Err)
    }

    pub(super) fn await_backlog(&self, job: &Job) -> Result<()> {
        self.release();
        self.wait(job, |state| !state.status.has_backlog)
    }

    fn wait(&self, job: &Job, is_over: impl Fn(&State) -> bool) -> Result<()> {
        loop {
            let state = locked(&self.shared.state);
            if state.status.has_ended || is_over(&state) {
                return Ok(());
            }
            drop(state);
            job.check()?;
            std::thread::sleep(POLL);
        }
    }
}

/// A program that is followed never outlives its table.
impl Drop for Live {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Shared {
    fn run(&self, mut feed: Feed, clock: &Clock, job: &Job) {
        let followed = guarded(|| self.follow(&mut feed, clock, job));
        let stopped = guarded(|| self.push(feed.stop(true, clock(), job)?, false, job));
        let state = &mut *locked(&self.state);
        state.failure = followed.and(stopped).err();
        state.status = Status { has_ended: true, has_backlog: false, ..state.status.clone() };
    }

    fn follow(&self, feed: &mut Feed, clock: &Clock, job: &Job) -> Result<()> {
        while !self.is_stopped.load(SeqCst) {
            if self.is_held.load(SeqCst) && locked(&self.state).has_columns {
                std::thread::sleep(POLL);
                continue;
            }
            let Arrivals { batches, has_backlog, end, pause } = feed.poll(clock(), job)?;
            self.push(batches, has_backlog, job)?;
            if let Some(end) = end {
                return end;
            }
            std::thread::sleep(pause);
        }
        Ok(())
    }

    fn push(&self, batches: Vec<(Option<Table>, Beat)>, has_backlog: bool, job: &Job) -> Result<()> {
        for (rows, beat) in batches {
            if rows.is_none() && !locked(&self.state).has_columns {
                continue;
            }
            let mut flow = locked(&self.flow);
            let closed = flow.closed();
            flow.push(rows.as_ref(), beat)?;
            let state = &mut *locked(&self.state);
            state.status.changes += u64::from(rows.is_some() || flow.closed() != closed);
            if let Some(rows) = rows {
                state.count(rows.rows(), beat);
            }
        }
        let state = &mut *locked(&self.state);
        state.has_looked = true;
        state.status.has_backlog = has_backlog;
        state.notes.extend(job.take_notes());
        state.notes.drain(..state.notes.len().saturating_sub(MOST_NOTES));
        Ok(())
    }
}

impl State {
    fn count(&mut self, rows: usize, beat: Beat) {
        self.has_columns = true;
        self.status.rows += rows;
        self.last_row = self.last_row.max(Some(beat.now).filter(|_| rows > 0));
        if beat.is_backlog {
            return;
        }
        let second = beat.now / NANOS_PER_SECOND;
        self.began.get_or_insert(beat.now);
        match self.recent.back_mut() {
            Some((last, count)) if *last == second => *count += rows,
            _ => self.recent.push_back((second, rows)),
        }
        self.recent.retain(|(then, _)| *then > second - RATE_SECONDS);
    }
}
