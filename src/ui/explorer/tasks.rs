//! The work that keys ask for.
//!
//! One task runs at a time. Those that the user asked for wait in a queue, and only the user
//! cancels them. The rest follow from the state (a preview of what is typed, an inspector of the column
//! under the cursor), and are cancelled as soon as the state wants something else.

use std::sync::Arc;

use super::content::{Content, Present};
use super::knobs;
use super::plot_view::PlotView;
use super::sheet::{Order, Story};
use super::state::{Explorer, Trial};
use super::versions::Changes;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::insight::{self, Insight, Inspector, Start, Timeline, Zoom};
use crate::lang;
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
    Plot(Box<PlotView>),
    /// The least and the greatest value of a column.
    Range([f64; 2]),
    Order(Order),
    /// A line and a place among the shown columns.
    Found(usize, usize),
    Fresh(Box<super::refresh::Fresh>),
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

#[derive(Clone, PartialEq)]
pub(super) enum Purpose {
    /// It may change the workspace, so its answer always counts.
    Statement,
    /// About what was on top in this epoch.
    Question(u64),
    Trial(Trial),
    /// The rows that a followed table has gained.
    Refresh,
    Inspector {
        epoch: u64,
        column: usize,
    },
    Range {
        epoch: u64,
        column: usize,
    },
    Zoom(Zoom),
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
    pub(super) purpose: Purpose,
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
        let start = if self.is_live() && !self.following.is_pinned { Start::Last } else { start };
        let (content, lines) = (self.sheet().content.clone(), self.timeline_height());
        self.ask("timeline", move |workspace, job| {
            let timeline = Timeline::new(&content.lineage, start, lines, &workspace.context(job))?;
            Ok(Answer::Insight(Box::new(Insight::Timeline(timeline))))
        });
    }

    /// The title, the heading, a note, the keys and any status take a line each.
    pub(super) fn timeline_height(&self) -> usize {
        self.seen.height.saturating_sub(4 + usize::from(self.is_live()))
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
        let uninspected = || {
            self.sheet()
                .inspected()
                .filter(|column| self.page.is_none() && self.sheet().inspector(*column).is_none())
        };
        let is_new = |cell: &_| {
            self.page.is_none() && self.sheet().story.as_ref().is_none_or(|(told, _)| told != cell)
        };
        let untold = || self.sheet().untold().filter(is_new);
        if untried.is_none() && (self.wants_refresh() || self.skips_frames()) {
            return self.wants_refresh().then_some(Purpose::Refresh);
        }
        (untried.cloned().map(Purpose::Trial))
            .or_else(|| self.plot_view()?.undrawn().map(Purpose::Zoom))
            .or_else(|| Some(Purpose::Range { epoch: self.epoch, column: self.sheet().unmeasured()? }))
            .or_else(|| Some(Purpose::Inspector { epoch: self.epoch, column: uninspected()? }))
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
            Purpose::Refresh => self.task("following", purpose, self.refreshing()),
            Purpose::Inspector { .. } => {
                let inspector = self.inspecting().ok()?;
                self.task("finding the frames", purpose, move |workspace, job| {
                    inspector(workspace, job).map(Answer::Inspector)
                })
            }
            Purpose::Zoom(zoom) => self.task("zooming", purpose, self.plot_view()?.drawing(zoom)),
            Purpose::Range { column, .. } => {
                let values = self.sheet().content.table().columns()[column].clone();
                self.task("measuring", purpose, move |_, _| {
                    Ok(Answer::Range(values.array()?.finite_range().unwrap_or_default()))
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
}

/// The work of showing what `text` would leave, if it is exactly one statement.
fn previewing(text: String) -> impl Fn(&mut Workspace, &Job) -> Result<Answer> {
    move |workspace, job| {
        let [statement] = &lang::parse(&text)?[..] else { return Ok(Answer::Tried(None)) };
        Ok(Answer::Tried(workspace.preview(statement, job)?.map(|plan| Content::of_lineage(plan.lineage()))))
    }
}
