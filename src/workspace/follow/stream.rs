//! Following in a batch run, whose output only grows: each row is handed on once no later one can change it.

use std::sync::Arc;
use std::time::Duration;

use super::feed::{Arrivals, Feed};
use super::graph::{Graph, SOURCE};
use super::refusals::{inner_script, is_refused, limited_show, other_table, refusal};
use super::start::{Start, limits};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::time::NANOS_PER_SECOND;
use crate::engine::exec::stream::follow::{Beat, Flow, HOLDS, Lateness, Limits, Plan, Settled};
use crate::lang::{self, Command, Look, Statement};
use crate::plan::{Named, Op, Step};
use crate::table::{Schema, Table};
use crate::workspace::catalog::Version;
use crate::workspace::scope::bind_text;
use crate::workspace::{Outcome, Purpose, Workspace, commands::run};

/// A step that does not bind may only need a key or a type that the first rows lack. It gets this long.
const PATIENCE: i128 = 2 * NANOS_PER_SECOND;
const PATIENT_ROWS: usize = 1000;

pub struct Stream {
    /// A copy on which the statements are tried, to learn their steps.
    workspace: Workspace,
    name: String,
    source: Arc<Version>,
    /// The steps that the table had, and the statements that come after `follow`.
    steps: Vec<Arc<Version>>,
    statements: Vec<Statement>,
    feed: Feed,
    limits: Limits,
    flow: Option<Flow>,
    /// The rows that came before the steps could be bound, and when the first did.
    early: Vec<(Option<Table>, Beat)>,
    waited_from: Option<i128>,
    told: Lateness,
}

#[derive(Default)]
pub struct Progress {
    pub rows: Vec<Table>,
    /// The first row that fails a check, and that check.
    pub offender: Option<(Table, String)>,
    /// No more rows will come, and why if the source failed.
    pub end: Option<Result<()>>,
    /// How long to wait before asking again.
    pub pause: Duration,
}

impl Workspace {
    /// Starts what `follow` names, to be passed through `statements`. Nothing is read if one of those cannot be.
    pub fn stream(&self, follow: &Statement, statements: &[Statement], job: &Job) -> Result<Stream> {
        if let Some(script) = statements.iter().find(|statement| statement.verb() == "run") {
            return Err(script.locate(inner_script()));
        }
        if let Some(refused) = statements.iter().find(|statement| is_refused(statement)) {
            return Err(refused.locate(refusal(refused.text())));
        }
        let workspace = Self { store: None, loading: Default::default(), following: None, ..self.draft() };
        let Command::Follow(asked) = lang::bind(&*follow.resolved(&workspace)?, &workspace, job)? else {
            fail!("this is not `follow`")
        };
        let Start { name, feed, graph } =
            workspace.start(&asked, follow.text(), job).map_err(|error| follow.locate(error))?;
        Ok(Stream {
            workspace,
            name,
            source: graph.source().clone(),
            steps: chained_steps(&graph)?,
            statements: statements.to_vec(),
            feed,
            limits: limits(&asked, None),
            flow: None,
            early: Vec::new(),
            waited_from: None,
            told: Lateness::default(),
        })
    }
}

/// All the steps, if each reads only the one before it. One that reads the source twice needs all of it.
fn chained_steps(graph: &Graph) -> Result<Vec<Arc<Version>>> {
    let chain = graph.chain();
    match (SOURCE + 1..graph.versions.len()).find(|place| !chain.contains(place)) {
        Some(place) => Err(refusal(&graph.versions[place].version.text)),
        None => Ok(chain.into_iter().map(|place| graph.versions[place].version.clone()).collect()),
    }
}

impl Stream {
    /// Reads what has come, without waiting. What is odd goes to the job's notes.
    pub fn poll(&mut self, job: &Job) -> Result<Progress> {
        let now = (self.workspace.environment.clock)();
        let Arrivals { batches, end, pause, .. } = self.feed.poll(now, job)?;
        let mut progress = self.push(batches, end.is_some(), now, job)?;
        let is_done = self.flow.as_ref().is_some_and(Flow::is_done);
        (progress.end, progress.pause) = (end.or(is_done.then_some(Ok(()))), pause);
        self.tell_lateness(false, job);
        Ok(progress)
    }

    /// The rows that were held back, and the windows that are still open.
    pub fn finish(&mut self, job: &Job) -> Result<Progress> {
        let now = (self.workspace.environment.clock)();
        let held = self.feed.stop(false, now, job)?;
        let mut progress = self.push(held, true, now, job)?;
        if let Some(flow) = self.flow.as_mut().filter(|_| progress.offender.is_none()) {
            progress.add(flow.finish()?);
        }
        self.tell_lateness(true, job);
        Ok(progress)
    }

    fn push(
        &mut self,
        batches: Vec<(Option<Table>, Beat)>,
        is_last: bool,
        now: i128,
        job: &Job,
    ) -> Result<Progress> {
        // Time that passes before there is a flow is of no use to it.
        let is_bound = self.flow.is_some();
        self.early.extend(batches.into_iter().filter(|(rows, _)| is_bound || rows.is_some()));
        if !is_bound {
            self.flow = self.bind(is_last, now, job)?;
        }
        let mut progress = Progress::default();
        let Some(flow) = &mut self.flow else { return Ok(progress) };
        let schema =
            self.early.iter().rev().find_map(|(rows, _)| rows.as_ref()).map(|rows| rows.schema().clone());
        for (rows, beat) in self.early.drain(..) {
            if progress.offender.is_none() {
                let rows =
                    rows.zip(schema.as_ref()).map(|(rows, schema)| rows.widened(schema)).transpose()?;
                progress.add(flow.push(rows.as_ref(), beat)?);
            }
        }
        Ok(progress)
    }

    /// The flow, once the rows so far have the columns that the statements need.
    fn bind(&mut self, is_last: bool, now: i128, job: &Job) -> Result<Option<Flow>> {
        let tables = || self.early.iter().filter_map(|(rows, _)| rows.as_ref());
        let Some(last) = tables().next_back() else { return Ok(None) };
        let plans = match self.plans(&last.slice(0..last.rows().min(1)), job) {
            Ok(plans) => plans,
            Err(error) => {
                let has_waited = now - *self.waited_from.get_or_insert(now) >= PATIENCE;
                let may_widen =
                    self.feed.source().is_some() && tables().map(Table::rows).sum::<usize>() < PATIENT_ROWS;
                return if is_last || has_waited || !may_widen { Err(error) } else { Ok(None) };
            }
        };
        let mut flow = Flow::new(self.limits, 1, &self.workspace.context(&self.workspace.job()));
        flow.push(Some(&last.slice(0..0)), Beat { is_backlog: true, ..Beat::default() })?;
        flow.set_steps(plans, 0, 1)?;
        self.feed.skip(flow.unread());
        match flow.needs_end() {
            Some(text) => Err(refusal(text)),
            None => Ok(Some(flow)),
        }
    }

    /// Runs the statements on a row, and gives the steps that they come to, with the checks in their places.
    fn plans(&self, first: &Table, job: &Job) -> Result<Vec<Plan>> {
        let (mut draft, side) = (self.workspace.draft(), job.muted());
        draft.advance(&self.name, Version { table: first.clone(), ..(*self.source).clone() }, "follow")?;
        let root = draft.version(draft.head()?.version).clone();
        for step in &self.steps {
            let (input, other) = (draft.head()?.version, step.other());
            let op = (draft.plan_for(step)?.bind)(draft.table()?.schema())?;
            let table = draft.apply(&op, (input, other), 1, &side)?;
            let origin = step.origin_with(&Vec::from_iter([input].into_iter().chain(other)));
            let version =
                Version { setting: step.setting.clone(), ..draft.new_version(&step.text, origin, op, table) };
            draft.advance(&self.name, version, &step.text)?;
        }
        let steps = |draft: &Workspace| {
            let mut graph = Graph::new(self.source.clone());
            if !graph.add(draft, &draft.current_name()?, &root) {
                fail!("the result does not come from `{}`, which is followed", self.name);
            }
            chained_steps(&graph)
        };
        // The checks, and the statements that would print a table, each with the steps before it.
        let mut looks = Vec::new();
        for statement in &self.statements {
            if statement.verb() == "check" {
                let resolved = statement.resolved(&draft)?;
                lang::bind(&resolved, &draft, &side)?;
                looks.push((statement, steps(&draft)?, Some(check(&draft, resolved.text()))));
                continue;
            }
            match run::execute(&mut draft, statement, &side)? {
                Outcome::Show { limit: Some(_), .. } => return Err(statement.locate(limited_show())),
                Outcome::Table(current) if current.purpose != Purpose::Answer => {}
                Outcome::Table(_) | Outcome::Show { .. } => looks.push((statement, steps(&draft)?, None)),
                _ => {}
            }
        }
        let last = steps(&draft)?;
        let mut plans = last.iter().map(|version| draft.plan_for(version)).collect::<Result<Vec<_>>>()?;
        looks.sort_by_key(|(_, before, _)| before.len());
        for (statement, before, check) in looks.into_iter().rev() {
            if !before.iter().map(|step| &step.text).eq(last.iter().take(before.len()).map(|step| &step.text))
            {
                return Err(statement.locate(other_table(statement.text())));
            }
            plans.splice(before.len()..before.len(), check);
        }
        Ok(plans)
    }

    /// Tells of late rows the first time, when there are ten times as many, and at the end.
    fn tell_lateness(&mut self, is_last: bool, job: &Job) {
        let Some(now) = self.flow.as_ref().filter(|flow| flow.minds_time()).map(Flow::lateness) else {
            return;
        };
        let count = |it: &Lateness| [it.late, it.missed, it.disordered, it.untimed];
        let has_news = |(now, told): (usize, usize)| now > told && (is_last || now >= 10 * told);
        if count(&now).into_iter().zip(count(&self.told)).any(has_news) {
            now.notes().into_iter().for_each(|note| job.note(note));
            self.told = now;
        }
    }
}

/// A check as a step that adds whether each row meets it.
fn check(workspace: &Workspace, text: &str) -> Plan {
    let (scope, own) = (workspace.snapshot(), text.to_owned());
    let bind = move |input: &Schema| {
        let (scope, id) = scope.with_blank(input);
        let Command::Look(Look::Check(expr)) = bind_text(&own, &scope.viewpoint(Some(id)), &scope.job())?
        else {
            fail!("this is not a check")
        };
        Ok(Op::Step(Step::Derive(vec![Named { name: HOLDS.into(), expr }])))
    };
    Plan { text: text.into(), bind: Arc::new(bind), other: None }
}

impl Progress {
    fn add(&mut self, Settled { rows, offender }: Settled) {
        self.rows.push(rows);
        self.offender = self.offender.take().or(offender);
    }
}
