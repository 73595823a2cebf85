//! What the answer of a task does to the state.

use std::sync::Arc;

use super::content::{Content, Kind, Present};
use super::page::{Page, Subject};
use super::plot_view::PlotView;
use super::sheet::Sheet;
use super::state::{Asked, Effect, Explorer, Message, Trial};
use super::tasks::{Answer, Purpose, Running};
use super::versions::only_in;
use crate::base::error::{Error, ErrorKind, Result};
use crate::insight::{Insight, Start};
use crate::lang::{self, Command, Look};
use crate::ui::render::changes::Diff;
use crate::ui::render::listing::Listing;
use crate::workspace::Outcome;

impl Explorer {
    /// Takes the answer of the task that was running.
    pub fn finish(&mut self, answer: Result<Answer>) {
        let Some(Running { job, purpose, .. }) = self.running.take() else { return };
        let cancelled = answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled);
        let stale = match &purpose {
            Purpose::Statement => false,
            Purpose::Question(epoch) => *epoch != self.epoch,
            Purpose::Refresh if cancelled || !self.queue.is_empty() => true,
            Purpose::Refresh => return self.refresh(answer),
            Purpose::Trial(trial) => cancelled || self.trial.as_ref() != Some(trial),
            Purpose::Zoom(zoom) => cancelled || self.plot_view().and_then(PlotView::undrawn) != Some(*zoom),
            Purpose::Inspector { epoch, .. }
            | Purpose::Range { epoch, .. }
            | Purpose::Story { epoch, .. } => cancelled || *epoch != self.epoch,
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
            (Purpose::Range { column, .. }, answer) => {
                self.sheet_mut()
                    .measured(column, if let Ok(Answer::Range(range)) = answer { range } else { [0.0; 2] });
                self.messages.extend(answer.err().map(Message::Error));
            }
            (Purpose::Zoom(zoom), answer) => {
                self.messages.extend(answer.as_ref().err().cloned().map(Message::Error));
                if let Some(Page { subject: Subject::Plot(view), .. }) = &mut self.page {
                    view.redrawn(
                        zoom,
                        if let Ok(Answer::Insight(plot)) = answer { Some(*plot) } else { None },
                    );
                }
            }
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
                self.present = *present;
                self.tried = None;
                self.show(self.present.content.clone(), None);
                self.end_loading(error);
            }
            (_, Ok(Answer::Ran(title, outcomes, error, present))) => {
                if error.is_some() || outcomes.iter().any(|outcome| matches!(outcome, Outcome::Question(_))) {
                    self.effects.retain(|effect| *effect != Effect::Leave);
                }
                self.advance(*present);
                self.resume();
                self.repeat(self.is_live().then(|| self.look_in(&title)).flatten().map(|(look, _)| look));
                let shown =
                    outcomes.into_iter().try_for_each(|outcome| self.present_outcome(&title, outcome));
                self.messages.extend(shown.err().into_iter().chain(error).map(Message::Error));
            }
            (_, Ok(Answer::Sheet(content))) => self.open(content),
            (_, Ok(Answer::Narrowed(content))) => {
                let sheet = self.sheet_mut();
                sheet.earlier.push(sheet.content.clone());
                self.show_on_top(content);
            }
            (_, Ok(Answer::Insight(insight))) => self.present_insight(insight),
            (_, Ok(Answer::Plot(view))) => self.page = Some(Page::new(Subject::Plot(view))),
            (_, Ok(Answer::Order(order))) => self.sheet_mut().reorder(Some(Arc::new(order))),
            (_, Ok(Answer::Found(line, place))) => {
                self.sheet_mut().go_to(line);
                self.sheet_mut().go_to_place(place);
            }
            (
                _,
                Ok(
                    Answer::Inspector(_)
                    | Answer::Range(_)
                    | Answer::Story(_)
                    | Answer::Tried(_)
                    | Answer::Fresh(_),
                ),
            ) => {}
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
        let plan = |present: &Present| present.plan.as_ref().map(Arc::as_ptr);
        if present.version == self.present.version && plan(&present) == plan(&self.present) {
            present.content = self.present.content.clone();
        } else {
            self.close_to(1);
            self.trial.take_if(|trial| !matches!(trial, Trial::Command(_)));
        }
        let name = |present: &Present| present.version.clone().map(|(name, _)| name);
        if name(&present) != name(&self.present) {
            self.sheets[0] = Sheet::new(present.content.clone());
            self.epoch += 1;
        }
        self.present = present;
        self.tried = None;
        self.show_version(self.present.content.clone());
    }

    fn present_outcome(&mut self, title: &str, outcome: Outcome) -> Result<()> {
        let plain = |table| Content::report(title, table);
        match outcome {
            Outcome::Table(_) | Outcome::View | Outcome::Following | Outcome::Show { limit: None, .. } => {}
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
            Outcome::Insight(insight) => match self.look_in(title) {
                Some((Look::Plot(plot), command)) if insight.is_plot() => {
                    let view = PlotView::new(
                        *insight,
                        self.present.content.clone(),
                        *plot,
                        command,
                        self.seen.width,
                    );
                    self.page = Some(Page::new(Subject::Plot(Box::new(view))));
                }
                _ => self.present_insight(insight),
            },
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

    /// The look that a typed line ends in, and its command.
    fn look_in(&self, line: &str) -> Option<(Look, String)> {
        let (statement, scope) = (lang::parse(line).ok()?.pop()?, &self.present.scope);
        let Ok(Command::Look(look)) = lang::bind(&statement, scope, &scope.job()) else { return None };
        Some((look, statement.text().to_owned()))
    }

    fn present_insight(&mut self, insight: Box<Insight>) {
        match Content::of_insight(&insight) {
            Some((content, row)) => {
                self.open(content);
                self.sheet_mut().go_to(row);
            }
            None => self.page = Some(Page::new(Subject::Picture(insight))),
        }
    }
}
