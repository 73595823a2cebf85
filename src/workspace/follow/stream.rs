//! Following in a batch run, whose output only grows: each row is handed on once no later one can change it.

use std::sync::Arc;
use std::time::Duration;

use super::feed::{Arrivals, Feed};
use super::{Start, limits};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::NANOS_PER_SECOND;
use crate::base::words;
use crate::engine::exec::stream::follow::{Beat, Flow, HOLDS, Lateness, Limits, Plan, Settled};
use crate::lang::{self, Command, Followed, Look, Role, Statement};
use crate::plan::{Named, Op, Step};
use crate::table::{Schema, Table};
use crate::workspace::catalog::{Origin, Version};
use crate::workspace::scope::bind_text;
use crate::workspace::{Workspace, commands::run};

/// A step that does not bind may only need a key or a type that the first rows lack. It gets this long.
const PATIENCE: i128 = 2 * NANOS_PER_SECOND;
const PATIENT_ROWS: usize = 1000;

const ON_SCREEN: &str = "without `--follow` it runs on the rows so far, and on a terminal it stays live";
/// The words that need the last row, and what to use in their place.
#[rustfmt::skip]
const NEED_THE_END: [(&[&str], &str); 8] = [
    (&["last"], "`rolling` looks back from each row, and `window 5m hop 1m agg …` writes the last five minutes each minute"),
    (&["sort", "reverse"], "rows are written as they come, and windows as they close; sort the output afterwards"),
    (&["agg", "pivot", "freq", "describe"], "`window 1m agg …` writes each minute's, and `cumsum` a running total"),
    (&["top", "tail", "ntile", "percent_rank", "cume_dist"], "`window 1m agg max(…)` or `cummax` gives the greatest so far"),
    (&["lead", "following", "center", "next", "linear"], "look back in its place, with `lag`, a frame that ends at the row, or `fill prev`"),
    (&["runs", "match", "merge", "concurrent", "gaps"], "`session` groups bursts, and `window … fill` shows silences"),
    (&["save"], "send the output to a file with `>`"),
    (&["insert", "append"], ON_SCREEN),
];

pub struct Stream {
    /// A copy on which the statements are tried, to learn their steps.
    workspace: Workspace,
    name: String,
    base: Version,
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

fn refusal(text: &str) -> Error {
    let marked = lang::highlight(text)
        .into_iter()
        .filter(|(_, role)| matches!(role, Role::Verb | Role::Function | Role::Keyword));
    let instead = |word: &str| {
        NEED_THE_END.iter().find(|(words, _)| words.iter().any(|own| own.eq_ignore_ascii_case(word)))
    };
    let hint =
        marked.filter_map(|(place, _)| instead(&text[place])).next().map_or(ON_SCREEN, |(_, hint)| hint);
    let hint = if hint == ON_SCREEN && text.starts_with("head") {
        "windows with keys are written in the order of time; pipe them to `head`"
    } else {
        hint
    };
    Error::new(format!(
        "`{}` needs the end of the rows, and a source that is followed has none",
        words::excerpt(text)
    ))
    .with_hint(hint)
}

/// Whether its words alone show that a statement cannot be followed.
fn is_refused(statement: &Statement) -> bool {
    let (verb, text) = (statement.verb(), statement.text());
    let looks_ahead = |(place, role): (std::ops::Range<usize>, Role)| {
        let word = text[place].to_lowercase();
        match role {
            Role::Function => ["lead", "ntile", "percent_rank", "cume_dist"].contains(&&*word),
            Role::Keyword => ["center", "next", "linear"].contains(&&*word),
            _ => false,
        }
    };
    match statement.is_step() {
        true => {
            NEED_THE_END.iter().any(|(words, _)| words.contains(&verb))
                || lang::highlight(text).into_iter().any(looks_ahead)
        }
        false => {
            !statement.is_sql()
                && !["check", "def", "set", "edit", "show", "into", "undo", "run"].contains(&verb)
        }
    }
}

impl Workspace {
    /// Starts what `follow` names, to be passed through `statements`. Nothing is read if one of those cannot be.
    pub fn stream(&self, follow: &Statement, statements: &[Statement], job: &Job) -> Result<Stream> {
        if let Some(refused) = statements.iter().find(|statement| is_refused(statement)) {
            return Err(refused.locate(refusal(refused.text())));
        }
        let workspace = Self { store: None, loading: Default::default(), following: None, ..self.draft() };
        let Command::Follow(asked) = lang::bind(&*follow.resolved(&workspace)?, &workspace, job)? else {
            fail!("this is not `follow`")
        };
        if asked.what == Followed::Stop {
            return Err(follow.locate(Error::new("nothing is being followed")));
        }
        let Start { name, feed, base, steps } =
            workspace.start(&asked, follow.text(), job).map_err(|error| follow.locate(error))?;
        let (statements, limits) = (statements.to_vec(), limits(&asked, None));
        let (flow, early, waited_from, told) = Default::default();
        Ok(Stream { workspace, name, base, steps, statements, feed, limits, flow, early, waited_from, told })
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
        let is_bound = self.flow.is_some();
        self.early.extend(batches.into_iter().filter(|(rows, _)| is_bound || rows.is_some()));
        let mut progress = Progress::default();
        let Some(flow) = (if is_bound { self.flow.take() } else { self.bind(is_last, now, job)? }) else {
            return Ok(progress);
        };
        let flow = self.flow.insert(flow);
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
        draft.advance(&self.name, Version { table: first.clone(), ..self.base.clone() }, "follow")?;
        for step in &self.steps {
            let (input, other) = (draft.head()?.version, step.other());
            let op = (draft.plan_for(step).bind)(draft.table()?.schema())?;
            let table = draft.apply(&op, (input, other), 1, &side)?;
            let origin = if let Origin::Append { file, .. } = step.origin {
                Origin::Append { input, file }
            } else {
                Origin::Step { input, other }
            };
            let version =
                Version { setting: step.setting.clone(), ..draft.new_version(&step.text, origin, op, table) };
            draft.advance(&self.name, version, &step.text)?;
        }
        let steps = |draft: &Workspace| {
            draft.steps_after(&self.base, draft.head()?.version).ok_or_else(|| {
                Error::new(format!("the result does not come from `{}`, which is followed", self.name))
            })
        };
        let mut checks = Vec::new();
        for statement in &self.statements {
            if statement.verb() == "check" {
                let statement = statement.resolved(&draft)?;
                lang::bind(&statement, &draft, &side)?;
                checks.push((steps(&draft)?.len(), check(&draft, statement.text())));
            } else {
                run::execute(&mut draft, statement, &side)?;
            }
        }
        let mut plans = Vec::from_iter(steps(&draft)?.iter().map(|version| draft.plan_for(version)));
        for (place, check) in checks.into_iter().rev() {
            plans.insert(place.min(plans.len()), check);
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
