//! Where a follow's rows come from: a source that grows, or a table that is played by its own times.

use std::time::Duration;

use crate::base::error::Result;
use crate::base::job::Job;
use crate::engine::exec::stream::follow::{Beat, places};
use crate::io::{Batch, Poll, Tail};
use crate::table::Table;

/// How long to wait before looking at a source again: when it has had nothing, and when it has had a little.
const PAUSE: Duration = Duration::from_millis(25);
const BRIEF_PAUSE: Duration = Duration::from_millis(2);
/// A batch this long is worth no wait for more.
const MANY_ROWS: usize = 1000;
const MOST_REPLAYED: usize = 1 << 16;

pub struct Feed {
    rows: Rows,
    /// When the source last had something.
    active: Option<i128>,
}

enum Rows {
    Tail(Box<Tail>),
    Replay(Replay),
}

struct Replay {
    table: Table,
    time: String,
    speed: f64,
    played: usize,
    /// When it began, and the first row's time.
    start: Option<(i128, i128)>,
}

/// What has come since the last look.
pub struct Arrivals {
    /// With no rows, a beat only says that time has passed.
    pub batches: Vec<(Option<Table>, Beat)>,
    pub has_backlog: bool,
    pub end: Option<Result<()>>,
    /// How long to wait before the next look.
    pub pause: Duration,
}

impl Feed {
    pub fn tail(tail: Tail) -> Self {
        Self { rows: Rows::Tail(tail.into()), active: None }
    }

    pub fn replay(table: Table, time: String, speed: f64) -> Self {
        Self { rows: Rows::Replay(Replay { table, time, speed, played: 0, start: None }), active: None }
    }

    pub fn source(&self) -> Option<&Tail> {
        if let Rows::Tail(tail) = &self.rows { Some(tail) } else { None }
    }

    /// Says that nothing looks at these columns.
    pub fn skip(&mut self, columns: Vec<String>) {
        if let Rows::Tail(tail) = &mut self.rows {
            tail.skip(columns);
        }
    }

    pub fn poll(&mut self, now: i128, job: &Job) -> Result<Arrivals> {
        let Poll { batches, is_busy, has_backlog, end } = match &mut self.rows {
            Rows::Tail(tail) => tail.poll(now, job)?,
            Rows::Replay(replay) => replay.poll(now)?,
        };
        let rows: usize = batches.iter().map(|batch| batch.rows.rows()).sum();
        let pause = match is_busy {
            true if rows >= MANY_ROWS || has_backlog => Duration::ZERO,
            true if rows > 0 => BRIEF_PAUSE,
            _ => PAUSE,
        };
        if is_busy {
            self.active = Some(now);
        }
        let quiet = now - *self.active.get_or_insert(now);
        let mut batches = beats(batches, now);
        // The watermark starts only once every file's backlog has been read.
        if !has_backlog && end.is_none() && batches.last().is_none_or(|(_, beat)| beat.is_backlog) {
            batches.push((None, Beat { now, is_backlog: false, quiet }));
        }
        Ok(Arrivals { batches, has_backlog, end, pause })
    }

    /// What was held back, when following stops. With `whole`, a replay gives all the rows that it has left.
    pub fn stop(&mut self, whole: bool, now: i128, job: &Job) -> Result<Vec<(Option<Table>, Beat)>> {
        let batches = match &mut self.rows {
            Rows::Tail(tail) => tail.stop(now, job)?,
            Rows::Replay(Replay { table, played, .. }) if whole && *played < table.rows() => {
                vec![Batch { rows: table.slice(*played..table.rows()).detached()?, backlog: None }]
            }
            Rows::Replay(_) => Vec::new(),
        };
        Ok(beats(batches, now))
    }
}

fn beats(batches: Vec<Batch>, now: i128) -> Vec<(Option<Table>, Beat)> {
    let beat = |Batch { rows, backlog }| {
        (Some(rows), Beat { now: backlog.unwrap_or(now), is_backlog: backlog.is_some(), quiet: 0 })
    };
    batches.into_iter().map(beat).collect()
}

impl Replay {
    /// A row comes when the replay's clock has reached its time, and never before the row above it.
    fn poll(&mut self, now: i128) -> Result<Poll> {
        let (first, mut ahead) = (self.played, 64);
        while self.played < self.table.rows().min(first + MOST_REPLAYED) {
            let end = self.table.rows().min(self.played + ahead);
            let times = places(&self.table.column(&self.time)?.read(self.played..end)?);
            let start = self.start.or(times.iter().flatten().next().map(|time| (now, *time)));
            let passed = |began: i128| {
                if self.speed.is_finite() {
                    ((now - began).max(0) as f64 * self.speed) as i128
                } else {
                    i128::MAX
                }
            };
            let reached = start.map(|(began, time)| time.saturating_add(passed(began)));
            self.start = start;
            self.played += times.iter().take_while(|time| **time <= reached).count();
            if self.played < end {
                break;
            }
            ahead *= 2;
        }
        let is_over = self.played == self.table.rows();
        let rows = (self.played > first || is_over)
            .then(|| self.table.slice(first..self.played).detached())
            .transpose()?;
        Ok(Poll {
            is_busy: rows.is_some(),
            batches: rows.into_iter().map(|rows| Batch { rows, backlog: None }).collect(),
            has_backlog: self.speed.is_infinite(),
            end: is_over.then_some(Ok(())),
        })
    }
}
