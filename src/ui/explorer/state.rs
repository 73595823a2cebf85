//! All that the full screen remembers, and how events reach it.

use std::collections::VecDeque;
use std::sync::Arc;

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};

use super::content::{Content, Present};
use super::keys::{self, Action};
use super::live::Following;
use super::page::{Page, Subject};
use super::prompt::Prompt;
use super::search::Pattern;
use super::sheet::Sheet;
use super::tasks::{Running, Task};
use crate::base::error::{Error, ErrorKind, Result};
use crate::workspace::{Line, Question, Workspace};

/// Lines that one notch of the wheel scrolls.
const NOTCH: isize = 3;

/// What the table's sheet is to show in place of the current version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trial {
    /// The `:` line as typed so far.
    Command(String),
    /// The step at this place in the lineage, as the knobs have rewritten it.
    Knobs(usize, String),
    /// The table as the step at this place left it.
    Step(usize),
    /// A place among the table's moments.
    Version(usize),
}

/// Shown until the next key.
pub enum Message {
    Done(String),
    Note(String),
    Error(Error),
}

/// What waits for a yes or a no.
pub enum Asked {
    Replace(Box<Question>),
    Leave(String),
}

/// What only the terminal can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Copy(String),
    Redraw,
    Suspend,
    Leave,
}

/// Where the last scene put the grid, for keys and clicks that go by what is on the screen.
#[derive(Default)]
pub struct Seen {
    pub width: usize,
    pub height: usize,
    /// The screen line of the first row.
    pub first_line: usize,
    pub lines: usize,
    /// Each column's index in the table, left edge and width.
    pub columns: Vec<(usize, usize, usize)>,
}

pub struct Explorer {
    pub(super) present: Present,
    /// The table's own sheet, then those opened over it. Never empty.
    pub(super) sheets: Vec<Sheet>,
    pub(super) page: Option<Page>,
    pub(super) prompt: Option<Prompt>,
    pub(super) question: Option<Asked>,
    /// The place of the step that is chosen in the list of steps, while that is open.
    pub(super) chosen_step: Option<usize>,
    /// Leaving ends the program, and drops whatever is not saved.
    pub asks_before_leaving: bool,
    pub(super) trial: Option<Trial>,
    /// The last trial that was answered, and why it failed, if it did.
    pub(super) tried: Option<(Trial, Option<Error>)>,
    pub(super) pattern: Option<Pattern>,
    pub(super) history: Vec<String>,
    pub(super) messages: Vec<Message>,
    pub(super) queue: VecDeque<Task>,
    pub(super) running: Option<Running>,
    /// Counts changes of what is on top, so that an answer about something else is dropped.
    pub(super) epoch: u64,
    pub(super) effects: Vec<Effect>,
    pub(super) seen: Seen,
    /// While only the first rows are there: the keys that wait for the rest.
    pub(super) waiting: Option<Vec<Event>>,
    /// Why the table that it opened on could not be loaded after all.
    pub(super) failure: Option<Error>,
    pub(super) following: Following,
}

impl Explorer {
    /// Opens on the current table, with the cursor in the newest column that a window made.
    pub fn new(workspace: &Workspace) -> Result<Self> {
        let present = Present::of(workspace)?;
        let mut sheet = Sheet::new(present.content.clone());
        sheet.go_to_place(crate::insight::Origin::newest(&present.content.origins).unwrap_or(0));
        Ok(Self {
            present,
            sheets: vec![sheet],
            page: None,
            prompt: None,
            question: None,
            chosen_step: None,
            asks_before_leaving: false,
            trial: None,
            tried: None,
            pattern: None,
            history: Vec::new(),
            messages: Vec::new(),
            queue: VecDeque::new(),
            running: None,
            epoch: 0,
            effects: Vec::new(),
            seen: Seen::default(),
            waiting: None,
            failure: None,
            following: Following::default(),
        })
    }

    /// Opens on the first rows of what `lines` load, and has them run.
    pub fn loading(glimpse: &Workspace, lines: Vec<Line>) -> Result<Self> {
        let mut explorer = Self { waiting: Some(Vec::new()), ..Self::new(glimpse)? };
        explorer.change("loading", lines, |workspace, line, job| workspace.run_line(line, job, Ok));
        Ok(explorer)
    }

    /// Whether an event must wait for the whole table. Those after one that does wait their turn.
    fn must_wait(&self, event: &Event) -> bool {
        let (Some(waiting), Event::Key(key)) = (&self.waiting, event) else { return false };
        match keys::action(&keys::name(*key)) {
            Some(Action::Cancel | Action::Interrupt | Action::Suspend | Action::Redraw) => false,
            action => {
                !waiting.is_empty() || self.prompt.is_none() && action.is_some_and(Action::needs_all_rows)
            }
        }
    }

    /// Goes on from the first rows with the whole table, or leaves if there is none.
    pub(super) fn end_loading(&mut self, error: Option<Error>) {
        let waiting = self.waiting.take().unwrap_or_default();
        if error.is_some() {
            self.failure = error.filter(|error| error.kind != ErrorKind::Cancelled);
            self.queue.clear();
            self.effects.push(Effect::Leave);
        } else {
            waiting.iter().for_each(|event| self.handle(event));
        }
    }

    /// Answers an event at once. Whatever takes time is left for [`Explorer::next_task`].
    pub fn handle(&mut self, event: &Event) {
        if self.must_wait(event)
            && let Some(waiting) = &mut self.waiting
        {
            return waiting.push(event.clone());
        }
        let line = self.bare_line();
        let result = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.messages.clear();
                let name = keys::name(*key);
                match keys::action(&name) {
                    Some(action @ (Action::Suspend | Action::Redraw)) => self.act(action),
                    _ if self.question.is_some() => {
                        self.answer(name.eq_ignore_ascii_case("y"));
                        Ok(())
                    }
                    _ if self.prompt.is_some() => self.type_key(&name),
                    action => action.map_or(Ok(()), |action| self.act(action)),
                }
            }
            Event::Paste(text) => {
                self.paste(text);
                Ok(())
            }
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => Ok(()),
        };
        self.moved_from(line);
        self.messages.extend(result.err().map(Message::Error));
    }

    fn mouse(&mut self, mouse: &MouseEvent) -> Result<()> {
        match mouse.kind {
            MouseEventKind::ScrollDown => self.scroll(NOTCH),
            MouseEventKind::ScrollUp => self.scroll(-NOTCH),
            MouseEventKind::ScrollLeft => return self.act(Action::Column(false)),
            MouseEventKind::ScrollRight => return self.act(Action::Column(true)),
            MouseEventKind::Down(MouseButton::Left) if self.page.is_none() => {
                let line = usize::from(mouse.row)
                    .checked_sub(self.seen.first_line)
                    .filter(|line| *line < self.seen.lines);
                let column = self
                    .seen
                    .columns
                    .iter()
                    .rfind(|(_, left, _)| *left <= mouse.column.into())
                    .map(|seen| seen.0);
                let sheet = self.sheet_mut();
                if let Some(line) = line {
                    sheet.go_to(sheet.top + line);
                }
                if let Some(column) = column {
                    sheet.go_to_place(sheet.shown.partition_point(|index| *index < column));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn scroll(&mut self, lines: isize) {
        match &mut self.page {
            Some(page) => page.top = page.top.saturating_add_signed(lines),
            None => self.sheet_mut().scroll(lines),
        }
    }

    /// Leaving waits for statements, so that `q` straight after a `save` loses nothing.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.waiting.is_some() && self.queue.is_empty() && self.effects.contains(&Effect::Leave) {
            self.stop();
        }
        let waits = self.is_changing();
        if let Some(question) = self.present.unsaved.as_ref().filter(|_| self.asks_before_leaving && !waits)
            && self.effects.contains(&Effect::Leave)
        {
            self.question = Some(Asked::Leave(question.clone()));
            self.effects = vec![Effect::Redraw];
        }
        self.effects.extract_if(.., |effect| !(waits && *effect == Effect::Leave)).collect()
    }

    pub(super) fn sheet(&self) -> &Sheet {
        &self.sheets[self.sheets.len() - 1]
    }

    pub(super) fn sheet_mut(&mut self) -> &mut Sheet {
        let top = self.sheets.len() - 1;
        &mut self.sheets[top]
    }

    pub(super) fn open(&mut self, content: Arc<Content>) {
        let mut sheet = Sheet::new(content);
        sheet.opened_from = self.page.take().filter(|page| matches!(page.subject, Subject::Plot(_)));
        self.sheets.push(sheet);
        self.epoch += 1;
    }

    /// Closes sheets until `count` are left.
    pub(super) fn close_to(&mut self, count: usize) {
        self.epoch += u64::from(count < self.sheets.len());
        self.sheets.truncate(count);
    }

    /// Puts `content` in the table's own sheet, with the cursor in `column` if there is one.
    pub(super) fn show(&mut self, content: Arc<Content>, column: Option<usize>) {
        if !Arc::ptr_eq(&content, &self.sheets[0].content) {
            self.sheets[0].show(content, column);
            self.epoch += 1;
        }
    }

    /// Puts other rows in the top sheet.
    pub(super) fn show_on_top(&mut self, content: Arc<Content>) {
        self.sheet_mut().show(content, None);
        self.sheet_mut().go_to(0);
        self.epoch += 1;
    }

    /// Goes back to the current version.
    pub(super) fn drop_trial(&mut self) {
        self.trial = None;
        self.tried = None;
        self.show(self.present.content.clone(), None);
    }

    pub(super) fn say(&mut self, message: impl Into<String>) {
        self.messages.push(Message::Done(message.into()));
    }
}
