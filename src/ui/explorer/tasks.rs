//! The work that keys ask for, and what its answers do to the state.
//!
//! One task runs at a time. Those that the user asked for wait in a queue, and only the user
//! cancels them. The rest follow from the state (a preview of what is typed, an inspector of the column
//! under the cursor), and are cancelled as soon as the state wants something else.

use std::sync::Arc;

use super::content::{Content, Kind, Present};
use super::knobs;
use super::page::{Page, Subject};
use super::sheet::{Order, Story};
use super::state::{Asked, Effect, Explorer, Message, Trial};
use super::versions::{Changes, only_in};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::job::Job;
use crate::insight::{self, Insight, Inspector, Start, Timeline};
use crate::lang;
use crate::ui::render::changes::Diff;
use crate::ui::render::figure;
use crate::ui::render::listing::Listing;
use crate::workspace::{Outcome, Workspace, guarded};

/// What a task found.
pub enum Answer {
    /// Statements ran, under this title: what each gave, the error that stopped them, and what they left.
    Ran(String, Vec<Outcome>, Option<Error>, Box<Present>),
    /// `None` for a command that has no preview.
    Tried(Option<Arc<Content>>),
    Inspector(Arc<Inspector>),
    Story(Story),
    Sheet(Arc<Content>),
    /// The top sheet, sorted or filtered.
    Narrowed(Arc<Content>),
    Insight(Box<Insight>),
    Order(Order),
    /// A line and a place among the shown columns.
    Found(usize, usize),
}

type Work = Box<dyn Fn(&mut Workspace, &Job) -> Result<Answer> + Send>;

pub struct Task {
    label: String,
    purpose: Purpose,
    job: Job,
    work: Work,
}

impl Task {
    pub fn run(self, workspace: &mut Workspace) -> Result<Answer> {
        let work =
            |workspace: &mut Workspace| self.job.check().and_then(|()| (self.work)(workspace, &self.job));
        match self.purpose {
            // Each statement makes its own room, and none may run twice.
            Purpose::Statement => guarded(|| work(workspace)),
            _ => workspace.with_room(&self.job, work),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
enum Purpose {
    /// It may change the workspace, so its answer always counts.
    Statement,
    /// About what was on top in this epoch.
    Question(u64),
    Trial(Trial),
    Inspector {
        epoch: u64,
        column: usize,
    },
    Story {
        epoch: u64,
        cell: (u32, usize),
    },
}

pub struct Running {
    pub label: String,
    pub job: Job,
    /// It has run long enough to be worth showing.
    pub is_slow: bool,
    purpose: Purpose,
}

impl Running {
    pub fn was_asked(&self) -> bool {
        self.purpose.was_asked()
    }
}

impl Purpose {
    fn was_asked(&self) -> bool {
        matches!(self, Self::Statement | Self::Question(_))
    }
}

impl Explorer {
    fn task(
        &self,
        label: &str,
        purpose: Purpose,
        work: impl Fn(&mut Workspace, &Job) -> Result<Answer> + Send + 'static,
    ) -> Task {
        Task { label: label.into(), purpose, job: self.present.scope.job(), work: Box::new(work) }
    }

    /// Queues work that looks at what is on top.
    pub(super) fn ask(
        &mut self,
        label: &str,
        work: impl Fn(&mut Workspace, &Job) -> Result<Answer> + Send + 'static,
    ) {
        self.queue.push_back(self.task(label, Purpose::Question(self.epoch), work));
    }

    /// Queues work that may change the workspace: `run` on each item, until one fails.
    pub(super) fn change<T: Send + 'static>(
        &mut self,
        text: &str,
        items: Vec<T>,
        run: fn(&mut Workspace, &T, &Job) -> Result<Outcome>,
    ) {
        let title = text.to_owned();
        let task = self.task(text, Purpose::Statement, move |workspace, job| {
            let mut outcomes = Vec::new();
            let error = items
                .iter()
                .try_for_each(|item| run(workspace, item, job).map(|outcome| outcomes.push(outcome)));
            Ok(Answer::Ran(title.clone(), outcomes, error.err(), Box::new(Present::of(workspace)?)))
        });
        self.queue.push_back(task);
    }

    /// Runs `text` as if it had been typed at the prompt.
    pub(super) fn issue(&mut self, text: &str) -> Result<()> {
        self.change(text, lang::parse(text)?, Workspace::run);
        Ok(())
    }

    /// Draws the timeline of what the top sheet shows.
    pub(super) fn ask_timeline(&mut self, start: Start) {
        // The title, the heading, a note and the keys take a line each.
        let (content, lines) = (self.sheet().content.clone(), self.seen.height.saturating_sub(4));
        self.ask("timeline", move |workspace, job| {
            let timeline = Timeline::new(&content.lineage, start, lines, &workspace.context(job))?;
            Ok(Answer::Insight(Box::new(Insight::Timeline(timeline))))
        });
    }

    fn purposes(&self) -> impl Iterator<Item = &Purpose> {
        self.queue.iter().map(|task| &task.purpose).chain(self.running.iter().map(|running| &running.purpose))
    }

    /// Whether the table on the screen may be about to give way to another.
    pub(super) fn is_changing(&self) -> bool {
        self.purposes().any(|purpose| *purpose == Purpose::Statement)
    }

    /// Stops what the user asked for. Gives whether there was anything.
    pub(super) fn stop(&mut self) -> bool {
        let any = self.purposes().any(Purpose::was_asked);
        self.queue.iter().for_each(|task| task.job.cancel());
        self.running.iter().filter(|running| running.was_asked()).for_each(|running| running.job.cancel());
        any
    }

    /// What the state lacks.
    fn wanted(&self) -> Option<Purpose> {
        let untried =
            self.trial.as_ref().filter(|trial| self.tried.as_ref().is_none_or(|(tried, _)| tried != *trial));
        let unprobed = || {
            self.sheet()
                .inspected()
                .filter(|column| self.page.is_none() && self.sheet().inspector(*column).is_none())
        };
        let is_new = |cell: &_| {
            self.page.is_none() && self.sheet().story.as_ref().is_none_or(|(told, _)| told != cell)
        };
        let untold = || self.sheet().untold().filter(is_new);
        (untried.cloned().map(Purpose::Trial))
            .or_else(|| Some(Purpose::Inspector { epoch: self.epoch, column: unprobed()? }))
            .or_else(|| Some(Purpose::Story { epoch: self.epoch, cell: untold()? }))
    }

    fn is_stale(&self, purpose: &Purpose) -> bool {
        match purpose {
            Purpose::Statement => false,
            Purpose::Question(epoch) => *epoch != self.epoch,
            _ => !self.queue.is_empty() || self.wanted().as_ref() != Some(purpose),
        }
    }

    /// The task to run now, if none is running. One that has gone stale is cancelled.
    pub fn next_task(&mut self) -> Option<Task> {
        self.follow_chosen_step();
        if let Some(running) = &self.running {
            if self.is_stale(&running.purpose) {
                running.job.cancel();
            }
            return None;
        }
        let task = self.queue.pop_front().or_else(|| self.wanted_task())?;
        self.running = Some(Running {
            label: task.label.clone(),
            job: task.job.clone(),
            is_slow: false,
            purpose: task.purpose.clone(),
        });
        Some(task)
    }

    fn wanted_task(&self) -> Option<Task> {
        let purpose = self.wanted()?;
        Some(match purpose.clone() {
            Purpose::Trial(Trial::Command(text)) => self.task("previewing", purpose, previewing(text)),
            Purpose::Trial(Trial::Knobs(place, text)) => {
                self.task("previewing", purpose, previewing(knobs::edit_of(place, &text)))
            }
            Purpose::Trial(Trial::Step(place)) => {
                let content = self.present.content.clone();
                self.task("previewing", purpose, move |_, _| {
                    let earlier =
                        content.lineage.get(..=place).filter(|steps| steps.len() < content.lineage.len());
                    Ok(Answer::Tried(earlier.map(|steps| Content::of_lineage(steps.to_vec()))))
                })
            }
            Purpose::Trial(Trial::Version(place)) => {
                let moment = self.present.moments.get(place)?.clone();
                let earlier = self.present.moments[..place].last().map(|earlier| earlier.table.clone());
                self.task("comparing versions", purpose, move |_, job| {
                    Ok(Answer::Tried(Some(Changes::content(moment.clone(), earlier.clone(), job)?)))
                })
            }
            Purpose::Inspector { .. } => {
                let inspector = self.inspecting().ok()?;
                self.task("finding the frames", purpose, move |workspace, job| {
                    inspector(workspace, job).map(Answer::Inspector)
                })
            }
            Purpose::Story { cell: (row, column), .. } => {
                let content = self.sheet().content.clone();
                self.task("tracing", purpose, move |workspace, job| {
                    insight::narrate(&content.lineage, content.name(column), row, &workspace.context(job))
                        .map(Answer::Story)
                })
            }
            Purpose::Statement | Purpose::Question(_) => return None,
        })
    }

    /// Gives, on the other thread, the inspector for the cell under the cursor.
    pub(super) fn inspecting(
        &self,
    ) -> Result<impl Fn(&Workspace, &Job) -> Result<Arc<Inspector>> + Send + use<>> {
        let sheet = self.sheet();
        let column = sheet.inspected().ok_or_else(|| Error::new("no window made this cell"))?;
        let (known, content) = (sheet.inspector(column).cloned(), sheet.content.clone());
        Ok(move |workspace: &Workspace, job: &Job| {
            known.clone().unwrap_or_else(|| {
                Inspector::new(&content.lineage, content.name(column), &workspace.context(job)).map(Arc::new)
            })
        })
    }

    /// Runs tasks on this thread until none is left.
    pub fn settle(&mut self, workspace: &mut Workspace) {
        while let Some(task) = self.next_task() {
            self.finish(task.run(workspace));
        }
    }

    /// Takes the answer of the task that was running.
    pub fn finish(&mut self, answer: Result<Answer>) {
        let Some(Running { job, purpose, .. }) = self.running.take() else { return };
        let cancelled = answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled);
        let stale = match &purpose {
            Purpose::Statement => false,
            Purpose::Question(epoch) => *epoch != self.epoch,
            Purpose::Trial(trial) => cancelled || self.trial.as_ref() != Some(trial),
            Purpose::Inspector { epoch, .. } | Purpose::Story { epoch, .. } => {
                cancelled || *epoch != self.epoch
            }
        };
        if stale {
            return;
        }
        self.messages.extend(job.take_notes().into_iter().map(Message::Note));
        match (purpose, answer) {
            (Purpose::Inspector { column, .. }, Ok(Answer::Inspector(inspector))) => {
                self.sheet_mut().keep_inspector(column, Ok(inspector))
            }
            (Purpose::Inspector { column, .. }, Err(error)) => {
                self.sheet_mut().keep_inspector(column, Err(error))
            }
            (Purpose::Story { cell, .. }, Ok(Answer::Story(story))) => {
                self.sheet_mut().story = Some((cell, Ok(story)))
            }
            (Purpose::Story { cell, .. }, Err(error)) => self.sheet_mut().story = Some((cell, Err(error))),
            (Purpose::Trial(trial), Ok(Answer::Tried(content))) => {
                self.tried = Some((trial, None));
                self.show_version(content.unwrap_or_else(|| self.present.content.clone()));
            }
            (Purpose::Trial(trial), Err(error)) => self.tried = Some((trial, Some(error))),
            (Purpose::Statement, Err(error)) if self.waiting.is_some() => self.end_loading(Some(error)),
            (purpose, Err(error)) => {
                if purpose == Purpose::Statement && self.trial.is_none() {
                    self.drop_trial();
                }
                self.messages.push(Message::Error(error));
            }
            (_, Ok(Answer::Ran(_, _, error, present))) if self.waiting.is_some() => {
                (self.present, self.tried) = (*present, None);
                self.show(self.present.content.clone(), None);
                self.end_loading(error);
            }
            (_, Ok(Answer::Ran(title, outcomes, error, present))) => {
                if error.is_some() || outcomes.iter().any(|outcome| matches!(outcome, Outcome::Question(_))) {
                    self.effects.retain(|effect| *effect != Effect::Leave);
                }
                self.advance(*present);
                let shown =
                    outcomes.into_iter().try_for_each(|outcome| self.present_outcome(&title, outcome));
                self.messages.extend(shown.err().into_iter().chain(error).map(Message::Error));
            }
            (_, Ok(Answer::Sheet(content))) => self.open(content),
            (_, Ok(Answer::Narrowed(content))) => {
                let (sheet, earlier) = (self.sheet().content.clone(), &mut self.sheet_mut().earlier);
                earlier.push(sheet);
                self.show_on_top(content);
            }
            (_, Ok(Answer::Insight(insight))) => self.present_insight(insight),
            (_, Ok(Answer::Order(order))) => self.sheet_mut().reorder(Some(Arc::new(order))),
            (_, Ok(Answer::Found(line, place))) => {
                self.sheet_mut().go_to(line);
                self.sheet_mut().go_to_place(place);
            }
            (_, Ok(Answer::Inspector(_) | Answer::Story(_) | Answer::Tried(_))) => {}
        }
    }

    /// Shows a version of the table, with the cursor in its last new column. An open timeline follows.
    fn show_version(&mut self, content: Arc<Content>) {
        let new = match content.kind {
            Kind::Version(_) => content.listing.keep.last().copied(),
            _ => only_in(content.table(), self.sheets[0].content.table()).pop(),
        };
        let from_nothing = new.is_some() && content.lineage.len() == 1;
        let epoch = self.epoch;
        self.show(content, if from_nothing { Some(0) } else { new });
        if epoch != self.epoch {
            self.follow_with_timeline();
        }
    }

    pub(super) fn follow_with_timeline(&mut self) {
        if self.page.as_ref().and_then(Page::timeline).is_some() {
            self.ask_timeline(self.sheet().row().map_or(Start::Window(0), Start::Near));
        }
    }

    fn advance(&mut self, mut present: Present) {
        if present.version == self.present.version {
            present.content = self.present.content.clone();
        } else {
            self.close_to(1);
            self.trial.take_if(|trial| !matches!(trial, Trial::Command(_)));
        }
        let name = |present: &Present| present.version.clone().map(|(name, _)| name);
        if name(&present) != name(&self.present) {
            self.sheets[0] = super::sheet::Sheet::new(present.content.clone());
            self.epoch += 1;
        }
        (self.present, self.tried) = (present, None);
        self.show_version(self.present.content.clone());
    }

    fn present_outcome(&mut self, title: &str, outcome: Outcome) -> Result<()> {
        let plain = |table| Content::new(Kind::Other, title, Listing::plain(table), Vec::new());
        match outcome {
            Outcome::Table(_) | Outcome::View | Outcome::Show { limit: None, .. } => {}
            Outcome::Show { table, limit: Some(limit) } => {
                self.open(plain(table.slice(0..limit.min(table.rows()))))
            }
            Outcome::Report(table) => self.open(plain(table)),
            Outcome::Changes(table) => {
                let diff = Diff::new(&table)?;
                let title = format!("{title} · {}", diff.summary());
                self.open(Content::new(Kind::Other, title, diff.listing()?, Vec::new()));
            }
            Outcome::Unmet { message, offenders, tested } => {
                self.open(Content::new(Kind::Other, title, Listing::picking(offenders, tested), Vec::new()));
                return Err(Error::new(message));
            }
            Outcome::Insight(insight) => self.present_insight(insight),
            Outcome::Text(text) => self.page = Some(Page::new(Subject::Text { title: title.into(), text })),
            Outcome::Steps(_) => self.list_steps()?,
            Outcome::Recall(command) => self.start_typing(&command),
            Outcome::Done(message) | Outcome::Confirmed(message) => self.say(message),
            Outcome::Question(question) => self.question = Some(Asked::Replace(question)),
            Outcome::Script(outcomes) => {
                outcomes.into_iter().try_for_each(|outcome| self.present_outcome(title, outcome))?
            }
            Outcome::Learn(_) | Outcome::Review(_) => {
                return Err(Error::new("lessons run at the prompt").with_hint("press q, then type `learn`"));
            }
            Outcome::Quit => self.effects.push(Effect::Leave),
        }
        Ok(())
    }

    fn present_insight(&mut self, insight: Box<Insight>) {
        let Some((listing, row)) = figure::listing(&insight) else {
            self.page = Some(Page::new(Subject::Picture(insight)));
            return;
        };
        let (title, lineage) = match &*insight {
            Insight::Explanation(explanation) => (explanation.cell.clone(), explanation.lineage.clone()),
            _ => ("compare".into(), Vec::new()),
        };
        self.open(Content::new(Kind::Insight(insight), title, listing, lineage));
        self.sheet_mut().go_to(row);
    }
}

/// The work of showing what `text` would leave, if it is exactly one statement.
fn previewing(text: String) -> impl Fn(&mut Workspace, &Job) -> Result<Answer> {
    move |workspace, job| {
        let [statement] = &lang::parse(&text)?[..] else { return Ok(Answer::Tried(None)) };
        Ok(Answer::Tried(workspace.preview(statement, job)?.map(|plan| Content::of_lineage(plan.lineage()))))
    }
}
