//! `follow`: a table that keeps in step with its source, as does the answer of a query on it.
//!
//! Rows arrive on a thread of their own, which passes them through the table's steps ([`live`]). The catalog
//! learns of them only when a statement runs or following stops: it then gains the source and each step
//! again, with the rows so far ([`remake`]). A batch run has no catalog to tell, and writes its rows out ([`stream`]).

mod feed;
mod graph;
mod live;
mod refusals;
mod remake;
mod start;
mod stream;

use std::sync::Arc;

use self::graph::{Graph, have_same_op, have_same_rows};
pub use self::live::{Live, Status};
use self::start::{Start, limits};
pub use self::stream::{Progress, Stream};
use super::catalog::VersionId;
use super::commands::sql::RESULT;
use super::{Outcome, Workspace};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::engine::exec::stream::follow::Flow;
use crate::lang::{self, Follow, Followed, Role, Statement};

/// The rows that are kept may take this share of the memory limit.
const KEPT_SHARE: u64 = 4;
/// The verbs that do not look at any table's rows.
const BLIND_VERBS: [&str; 6] = ["view", "quit", "help", "follow", "def", "learn"];

/// What a workspace knows of the table that is being followed.
#[derive(Clone)]
pub(super) struct Following {
    live: Arc<Live>,
    name: String,
    /// What is live.
    graph: Graph,
    /// The version of the source that each commit made.
    commits: imbl::Vector<VersionId>,
    /// The count of changes at the last commit; `None` if the next statement needs another, whatever has come.
    committed: Option<u64>,
}

impl Workspace {
    /// The follow that is going on, or that has ended since the last statement.
    pub fn live(&self) -> Option<&Arc<Live>> {
        self.following.as_ref().map(|following| &following.live)
    }

    /// That follow, if the current table takes in its rows.
    pub fn current_live(&self) -> Option<&Arc<Live>> {
        let following = self.following.as_ref()?;
        following.graph.place_of(self.current.as_ref()?).map(|_| &following.live)
    }

    /// Lets a follow read on past its first rows, since no more steps are about to be given.
    pub fn release_following(&self) {
        if let Some(live) = self.live() {
            live.release();
        }
    }

    /// Stops following, and keeps the table.
    pub fn stop_following(&mut self, job: &Job) -> Result<Outcome> {
        self.transact(job, |draft| draft.end_following(job))
    }

    fn end_following(&mut self, job: &Job) -> Result<Outcome> {
        let Some(Following { live, name, .. }) = self.following.clone() else { return Ok(Outcome::NOTHING) };
        live.stop();
        self.commit_new_rows(job)?;
        live.tell(job);
        let was_current = self.current_live().is_some();
        self.following = None;
        if was_current { self.shown(None) } else { Ok(Outcome::Done(format!("stopped following `{name}`"))) }
    }

    pub(super) fn follow(&mut self, follow: &Follow, text: &str, job: &Job) -> Result<Outcome> {
        if follow.what == Followed::Stop && self.following.is_some() {
            return self.end_following(job);
        }
        self.end_following(job)?;
        let Start { name, feed, graph } = self.start(follow, text, job)?;
        let bytes = Some((self.environment.memory / KEPT_SHARE) as usize);
        let flow = Flow::new(limits(follow, bytes), self.next_row_id(&name), &self.context(&self.job()));
        let about = match follow.what {
            Followed::Replay(speed) if speed.is_finite() => format!("replaying at {speed}×"),
            Followed::Replay(_) => "replaying at full speed".into(),
            _ => "following".into(),
        };
        let live = Live::start(feed, flow, about, &self.environment, self.job())?;
        live.await_first_rows(graph.versions.len() == 1, job)?;
        self.following = Some(Following {
            live: live.clone(),
            name: name.clone(),
            graph: Graph::new(graph.source().clone()),
            commits: imbl::Vector::new(),
            committed: None,
        });
        self.set_graph(graph)?;
        self.commit(text, job)?;
        live.tell(job);
        self.current = Some(name);
        Ok(Outcome::Following)
    }

    /// Gives the catalog the rows that have come, before a statement looks at it.
    pub(super) fn catch_up(&mut self, statement: &Statement, job: &Job) -> Result<()> {
        let Some(live) = self.live().filter(|_| !BLIND_VERBS.contains(&statement.verb())).cloned() else {
            return Ok(());
        };
        let keywords = if statement.is_sql() { keywords(statement) } else { Vec::new() };
        let is_query = keywords.first().is_some_and(|first| ["select", "with", "from"].contains(&&**first));
        // Steps that are given before the rest of a backlog is read see all of it, however little is kept.
        if !statement.is_step() && !is_query {
            live.await_backlog(job)?;
        } else if self.current_live().is_some() {
            live.await_first_rows(false, job)?;
        }
        let has_ended = live.status().has_ended;
        if keywords.iter().any(|word| word == "at" || word == "before") {
            // Whatever the query travels to is then in the past, and stands still.
            self.commit("follow", job)?;
        } else {
            self.commit_new_rows(job)?;
        }
        live.tell(job);
        self.following.take_if(|_| has_ended);
        Ok(())
    }

    /// After a statement. If it went back to steps that ran on older rows, as `undo` may, they get those of today.
    pub(super) fn keep_up(&mut self, mut outcome: Outcome, job: &Job) -> Result<Outcome> {
        let is_behind = self.find_live(job)?;
        if is_behind {
            self.commit("follow", job)?;
        }
        let Outcome::Table(shown) = &mut outcome else { return Ok(outcome) };
        let Some(following) = &self.following else { return Ok(outcome) };
        let Some(place) = following.graph.place_of(&shown.name) else {
            // A copy shares the rows that are live now, so those must give way to others.
            let root = following.commits.back().copied();
            if self.made_from(self.head()?.version).into_iter().any(|id| self.is_version_of(root, id)) {
                self.following.iter_mut().for_each(|following| following.committed = None);
            }
            return Ok(outcome);
        };
        if is_behind && let Some(now) = self.current() {
            (shown.table, shown.number, shown.previous) = (now.table, now.number, None);
        } else {
            let needed = following.graph.needed_for([place]);
            let steps = following.graph.chain().into_iter().filter(|place| needed[*place]).count();
            following.live.health(steps).troubles().into_iter().for_each(|trouble| job.note(trouble));
        }
        if following.live.is_catching_up() {
            let rows = following.commits.back().map_or(0, |id| self.version(*id).table.rows());
            job.note(format!(
                "the source is still being read, and this is for {} of it",
                words::count(rows, "row")
            ));
        }
        Ok(outcome)
    }

    fn is_version_of(&self, root: Option<VersionId>, id: VersionId) -> bool {
        root.is_some_and(|root| have_same_rows(self.version(root), self.version(id)))
    }

    /// A snapshot whose followed table has the rows so far.
    pub(super) fn caught_up(&self, job: &Job) -> Result<Self> {
        let mut snapshot = Self { following: self.following.clone(), ..self.snapshot() };
        snapshot.commit_new_rows(job)?;
        Ok(Self { following: None, ..snapshot })
    }

    /// Tells the thread of the live steps, after work that may have changed them.
    pub(super) fn steer(&mut self, job: &Job) -> Result<()> {
        self.find_live(job).map(drop)
    }

    /// Whether a source is being followed, and has not been told to stop.
    pub(super) fn is_reading(&self) -> bool {
        self.live().is_some_and(|live| !live.is_stopped())
    }

    /// After a draft has failed. The thread is not a part of it, and may have been given its steps or been stopped.
    pub(super) fn steer_back(&mut self, was_reading: bool, job: &Job) {
        if let Some(Following { name, graph, .. }) = self.following.clone() {
            if self.set_graph(graph).is_err() {
                self.live().inspect(|live| live.stop());
            }
            if was_reading && !self.is_reading() {
                job.note(format!("`{name}` is no longer followed; `follow` starts again"));
            }
        }
    }

    /// As `steer`. Says whether some live table has older rows than the last commit's.
    fn find_live(&mut self, job: &Job) -> Result<bool> {
        let Some(Following { live, name, graph, commits, .. }) = self.following.clone() else {
            return Ok(false);
        };
        let head = |name: &str| self.catalog.tables.get(name).map(|head| head.version);
        let is_source = |id: &VersionId| have_same_op(self.version(*id), graph.source());
        let Some(root) = head(&name).and_then(|head| self.catalog.ancestors(head).find(is_source)) else {
            let cause = if head(&name).is_some() { "has other rows now" } else { "is gone" };
            live.stop();
            self.following = None;
            job.note(format!("`{name}` {cause}, so it is no longer followed"));
            return Ok(false);
        };
        // A query is live if it read the table as that was when it ran.
        let queried = head(RESULT).and_then(|answer| commits.iter().rfind(|id| **id <= answer).copied());
        let (mut graph, mut is_behind) = (Graph::new(graph.source().clone()), false);
        for (name, root) in [(&*name, Some(root)), (RESULT, queried.filter(|_| name != RESULT))] {
            if let Some(root) = root
                && graph.add(self, name, self.version(root))
            {
                is_behind |= !self.is_version_of(commits.back().copied(), root);
            }
        }
        self.set_graph(graph)?;
        Ok(is_behind)
    }

    fn set_graph(&mut self, graph: Graph) -> Result<()> {
        let Some(following) = &self.following else { return Ok(()) };
        let steps = Vec::from_iter(graph.chain().into_iter().map(|place| graph.versions[place].clone()));
        following.live.set_steps(steps, |step| self.plan_for(step), self.next_row_id(&following.name))?;
        self.following = self.following.take().map(|following| Following { graph, ..following });
        Ok(())
    }

    fn commit_new_rows(&mut self, job: &Job) -> Result<()> {
        match &self.following {
            Some(following) if following.committed != Some(following.live.status().changes) => {
                self.commit("follow", job)
            }
            _ => Ok(()),
        }
    }
}

/// The words of a statement that are its syntax, in lower case.
fn keywords(statement: &Statement) -> Vec<String> {
    let marks = lang::highlight(statement.text()).into_iter();
    let words = marks.filter(|(_, role)| matches!(role, Role::Verb | Role::Keyword));
    words.map(|(place, _)| statement.text()[place].to_lowercase()).collect()
}
