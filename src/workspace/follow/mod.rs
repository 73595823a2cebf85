//! `follow`: a table that keeps in step with its source.
//!
//! Rows arrive on a thread of their own, which passes them through the table's steps ([`live`]). The catalog
//! learns of them only when a statement runs or following stops: it then gains the source and each step
//! again, with the rows so far. A batch run has no catalog to tell, and writes its rows out ([`stream`]).

mod feed;
mod live;
mod stream;

use std::sync::{Arc, OnceLock};

use self::feed::Feed;
pub use self::live::{Live, Status};
pub use self::stream::{Progress, Stream};
use super::catalog::{Origin, Reading, Version, VersionId};
use super::commands::{load, run};
use super::{Outcome, Workspace};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::NANOS_PER_SECOND;
use crate::engine::exec::stream::follow::{Flow, Limits, Plan, Shown, View};
use crate::io::{LoadOptions, Source, Tail};
use crate::lang::{Follow, Followed, Statement};
use crate::plan::{LiveStep, Node, Op, Scan};
use crate::table::{Array, Schema, Table};

/// How far the watermark stays behind the greatest time, unless `late` says.
const USUAL_LATE: i128 = 5 * NANOS_PER_SECOND;
/// The rows that are kept may take this share of the memory limit.
const KEPT_SHARE: u64 = 4;

/// What a workspace knows of the table that is being followed.
#[derive(Clone)]
pub(super) struct Following {
    live: Arc<Live>,
    name: String,
    /// The version that the rows go into. Its operation is shared by every version of it, and by no other.
    base: Arc<Version>,
    /// The steps after that, as the thread has them.
    steps: Vec<Arc<Version>>,
    /// The changes that the catalog has.
    committed: u64,
}

/// What a follow starts from.
struct Start {
    name: String,
    feed: Feed,
    base: Version,
    steps: Vec<Arc<Version>>,
}

impl Workspace {
    /// The follow that is going on, or that has ended since the last statement, and its table's name.
    pub fn live(&self) -> Option<(&Arc<Live>, &str)> {
        self.following.as_ref().map(|following| (&following.live, following.name.as_str()))
    }

    /// Lets a follow read on past its first rows, since no more steps are about to be given.
    pub fn release_following(&self) {
        self.following.iter().for_each(|following| following.live.release());
    }

    /// The followed table's steps with the rows so far. Nothing is added to the history.
    pub fn live_view(&self, job: &Job) -> Result<(Vec<Arc<Node>>, View, Status)> {
        let Some(following) = &self.following else { fail!("nothing is being followed") };
        let (view, status) = following.live.view(job)?;
        let nodes = self.live_nodes(following, &view)?;
        Ok((nodes[nodes.len() - 1].lineage(), view, status))
    }

    /// A node for the base and for each step.
    fn live_nodes(&self, Following { base, steps, .. }: &Following, view: &View) -> Result<Vec<Arc<Node>>> {
        let mut input = base.input().map(|id| self.plan_of(id)).transpose()?;
        let source =
            Shown { op: op_of(base), table: view.source.clone(), agrees: input.is_none(), watermark: None };
        let mut nodes = Vec::new();
        for (version, shown) in [(base, &source)].into_iter().chain(steps.iter().zip(&view.steps)) {
            let Shown { op, table, agrees, watermark } = shown.clone();
            let inputs =
                input.into_iter().chain(version.other().map(|id| self.plan_of(id)).transpose()?).collect();
            let (text, live) = (version.text.clone(), Some(LiveStep { watermark }));
            nodes.push(Arc::new(Node {
                op,
                inputs,
                text,
                table,
                pruned: false,
                agrees: agrees.into(),
                live,
            }));
            input = nodes.last().cloned();
        }
        Ok(nodes)
    }

    /// Stops following, and keeps the table.
    pub fn stop_following(&mut self, job: &Job) -> Result<Outcome> {
        self.transact(job, |draft| draft.end_following(job))
    }

    fn end_following(&mut self, job: &Job) -> Result<Outcome> {
        let Some((live, name)) = self.live().map(|(live, name)| (live.clone(), name.to_owned())) else {
            return Ok(Outcome::NOTHING);
        };
        live.stop();
        self.commit_rows(job)?;
        self.following = None;
        live.take_notes().into_iter().for_each(|note| job.note(note));
        Ok(if self.current.as_ref() == Some(&name) {
            self.shown(None)?
        } else {
            Outcome::Done(format!("stopped following `{name}`"))
        })
    }

    pub(super) fn follow(&mut self, follow: &Follow, text: &str, job: &Job) -> Result<Outcome> {
        if follow.what == Followed::Stop {
            return if self.following.is_some() {
                self.end_following(job)
            } else {
                Err(Error::new("nothing is being followed"))
            };
        }
        self.end_following(job)?;
        let Start { name, feed, base, steps } = self.start(follow, text, job)?;
        let bytes = Some((self.environment.memory / KEPT_SHARE) as usize);
        let flow = Flow::new(limits(follow, bytes), self.next_row_id(&name), &self.context(&self.job()));
        let about = if let Followed::Replay(speed) = follow.what {
            format!("replaying at {speed}×").replace("inf×", "full speed")
        } else {
            "following".into()
        };
        let live = Live::start(feed, flow, about, &self.environment, self.job())?;
        let previous = self.catalog.tables.get(&name).map(|head| head.version);
        let base = Arc::new(Version { previous, ..base });
        self.following = Some(Following {
            live: live.clone(),
            name: name.clone(),
            base,
            steps: Vec::new(),
            committed: u64::MAX,
        });
        live.await_first_rows(steps.is_empty(), job)?;
        self.set_steps(steps)?;
        self.commit_as(text, job)?;
        live.take_notes().into_iter().for_each(|note| job.note(note));
        self.current = Some(name);
        Ok(Outcome::Following)
    }

    fn start(&self, follow: &Follow, text: &str, job: &Job) -> Result<Start> {
        let chain = || {
            self.head().map(|head| {
                Vec::from_iter(
                    self.chain(head.version).into_iter().map(|id| self.catalog.versions[id].clone()),
                )
            })
        };
        let (source, options, name, steps) = match &follow.what {
            Followed::Source { source, options, name } => (
                source.clone(),
                (**options).clone(),
                name.clone().unwrap_or_else(|| load::default_name(source)),
                Vec::new(),
            ),
            Followed::Table | Followed::Stop => match load::scan_of(self, &self.current_name()?) {
                Some(Scan { source: Source::Stdin, .. }) => {
                    return Err(Error::new("standard input has been read to its end")
                        .with_hint("start with `windrow --follow -`"));
                }
                Some(scan) => (
                    scan.source.clone(),
                    LoadOptions { limit: None, ..scan.asked.clone() },
                    self.current_name()?,
                    chain()?.split_off(1),
                ),
                None => {
                    return Err(Error::new("this table has no source to follow")
                        .with_hint("`follow replay` plays its rows by their times"));
                }
            },
            Followed::Replay(speed) => return self.start_replay(chain()?, *speed),
        };
        run::permit(self, "follow a source")?;
        let tail = Tail::open(&load::located(self, &source), &options, &self.environment.zone, job)?;
        let (typed, untidy) =
            (format!("{source}{options}"), vec!["rows that were read as they came".to_owned()]);
        let (left_out, text_reasons) = Default::default();
        let reading = Reading {
            asked: typed.clone(),
            resolved: typed,
            fingerprint: None,
            untidy: untidy.clone(),
            left_out,
            text_reasons,
        };
        let scan = Op::Scan(Scan { source, asked: options.clone(), options, untidy });
        let base = self.new_version(
            text,
            Origin::File(Arc::new(reading)),
            scan,
            Table::new(Vec::<(&str, Array)>::new()),
        );
        Ok(Start { name, feed: Feed::tail(tail), base, steps })
    }

    /// The rows that are played are those of the first step that has a time, and the steps after it stay live.
    fn start_replay(&self, mut chain: Vec<Arc<Version>>, speed: f64) -> Result<Start> {
        let time = |version: &Arc<Version>| {
            version
                .table
                .schema()
                .time()
                .filter(|time| time.ty.is_time() && !version.pruned)
                .map(|time| time.name.to_string())
        };
        let Some((first, time)) =
            chain.iter().enumerate().find_map(|(at, version)| Some((at, time(version)?)))
        else {
            return Err(Error::new("a replay goes by the table's time, and this one has none")
                .with_hint("it needs one date or timestamp column, or else one named `time`"));
        };
        let (steps, id) = (chain.split_off(first + 1), self.chain(self.head()?.version)[first]);
        let base = Version {
            op: OnceLock::from(Arc::new((**self.op(id)).clone())),
            was_stored: first > 0,
            ..(*chain[first]).clone()
        };
        Ok(Start {
            name: self.current_name()?,
            feed: Feed::replay(base.table.clone(), time, speed),
            base,
            steps,
        })
    }

    /// Gives the catalog the rows that have come, before a statement looks at it.
    pub(super) fn catch_up(&mut self, statement: &Statement, job: &Job) -> Result<()> {
        let Some(Following { live, name, .. }) = self.following.clone() else { return Ok(()) };
        if ["view", "quit", "help", "follow", "def", "learn"].contains(&statement.verb()) {
            return Ok(());
        }
        self.steer(job)?;
        // Steps that are given before the rest of a backlog is read see all of it, however little is kept.
        match statement.is_step() {
            true if self.current.as_ref() == Some(&name) => live.await_first_rows(false, job)?,
            true => {}
            false => live.await_backlog(job)?,
        }
        let has_ended = live.status().has_ended;
        self.commit_rows(job)?;
        live.take_notes().into_iter().for_each(|note| job.note(note));
        self.following.take_if(|_| has_ended);
        Ok(())
    }

    /// A snapshot whose followed table has the rows so far.
    pub(super) fn caught_up(&self, job: &Job) -> Result<Self> {
        let mut snapshot = Self { following: self.following.clone(), ..self.snapshot() };
        snapshot.commit_rows(job)?;
        Ok(Self { following: None, ..snapshot })
    }

    /// Tells the thread of the table's steps, after a statement that may have changed them.
    pub(super) fn steer(&mut self, job: &Job) -> Result<()> {
        let Some(Following { live, name, base, .. }) = self.following.clone() else { return Ok(()) };
        match self.catalog.tables.get(&name).and_then(|head| self.steps_after(&base, head.version)) {
            Some(steps) => self.set_steps(steps),
            None => {
                live.stop();
                self.following = None;
                job.note(format!("`{name}` has other rows now, so it is no longer followed"));
                Ok(())
            }
        }
    }

    /// The steps that lead from a version of `base` to `last`, if some do.
    fn steps_after(&self, base: &Version, last: VersionId) -> Option<Vec<Arc<Version>>> {
        let (chain, op) = (self.chain(last), op_of(base));
        let first = chain
            .iter()
            .position(|id| self.version(*id).op.get().is_some_and(|own| Arc::ptr_eq(own, &op)))?;
        Some(chain[first + 1..].iter().map(|id| self.catalog.versions[*id].clone()).collect())
    }

    fn set_steps(&mut self, steps: Vec<Arc<Version>>) -> Result<()> {
        let Some(following) = &self.following else { return Ok(()) };
        let is_same = |(a, b): &(&Arc<Version>, &Arc<Version>)| {
            a.text == b.text && a.other() == b.other() && a.setting.definitions == b.setting.definitions
        };
        let same = steps.iter().zip(&following.steps).take_while(is_same).count();
        if same < steps.len().max(following.steps.len()) {
            let plans = steps.iter().map(|version| self.plan_for(version)).collect();
            following.live.set_steps(plans, same, self.next_row_id(&following.name))?;
        }
        self.following.iter_mut().for_each(|following| following.steps.clone_from(&steps));
        Ok(())
    }

    /// A step as a flow takes it.
    fn plan_for(&self, version: &Arc<Version>) -> Plan {
        let (scope, step) = (self.snapshot(), version.clone());
        let bind = move |input: &Schema| match step.origin {
            Origin::Append { .. } => Ok(Op::Union),
            _ => {
                let (scope, id) = scope.with_blank(input);
                scope.rebind(&step.text, &step.setting, (id, step.other()), &scope.job())
            }
        };
        Plan {
            text: version.text.clone(),
            bind: Arc::new(bind),
            other: version.other().map(|id| self.version(id).table.clone()),
        }
    }

    /// A snapshot that also has a version of these columns, to bind a step to.
    fn with_blank(&self, schema: &Schema) -> (Self, VersionId) {
        let mut scope = self.snapshot();
        let blank = self.new_version("", Origin::Values, Op::Values, Table::chained(schema, [].into_iter()));
        let id = scope.catalog_mut().add_version(blank);
        (scope, id)
    }

    fn commit_rows(&mut self, job: &Job) -> Result<()> {
        match &self.following {
            Some(following) if following.committed != following.live.status().changes => {
                self.commit_as("follow", job)
            }
            _ => Ok(()),
        }
    }

    /// Makes the source and each step again with the rows so far, as one statement. `undo` still takes back a step.
    fn commit_as(&mut self, text: &str, job: &Job) -> Result<()> {
        let Some(mut following) = self.following.clone() else { return Ok(()) };
        let (view, Status { changes, .. }) = following.live.view(job)?;
        let nodes = self.live_nodes(&following, &view)?;
        view.troubles().into_iter().for_each(|trouble| job.note(trouble));
        let (name, number) = (following.name.clone(), self.catalog.next_number());
        let mut last =
            self.add_version(&name, Version { number, table: view.source, ..(*following.base).clone() });
        _ = self.version(last).node.set(nodes[0].clone());
        for ((step, shown), node) in following.steps.iter_mut().zip(view.steps).zip(&nodes[1..]) {
            let origin = match step.origin {
                Origin::Append { file, .. } => Origin::Append { input: last, file },
                _ => Origin::Step { input: last, other: step.other() },
            };
            let previous = if step.previous == step.input() { Some(last) } else { step.previous };
            let (op, numbering) = (OnceLock::from(shown.op), self.version(last).numbering.clone());
            let version = Version {
                number,
                origin,
                previous,
                table: shown.table,
                op,
                numbering,
                was_stored: !shown.agrees,
                pruned: false,
                ..(**step).clone()
            };
            last = self.add_version(&name, version);
            _ = self.version(last).node.set(node.clone());
            *step = self.catalog.versions[last].clone();
        }
        let (current, redo) = (
            self.current.clone(),
            self.catalog
                .tables
                .get(&name)
                .filter(|_| following.committed != u64::MAX)
                .map(|head| head.redo.clone()),
        );
        self.move_head(&name, last, redo.unwrap_or_default(), text);
        (self.current, self.following) =
            (current.or(Some(name)), Some(Following { committed: changes, ..following }));
        Ok(())
    }
}

fn op_of(version: &Version) -> Arc<Op> {
    version.op.get().cloned().unwrap_or_else(|| Arc::new(Op::Values))
}

fn limits(follow: &Follow, bytes: Option<usize>) -> Limits {
    Limits { late: follow.late.unwrap_or(USUAL_LATE), keep: follow.keep, bytes }
}
