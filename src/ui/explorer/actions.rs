//! What each action does. One that changes the table issues an ordinary statement.

use super::content::{Content, Kind};
use super::keys::Action;
use super::page::{Page, Subject};
use super::prompt::{Asking, Prompt};
use super::sheet::Order;
use super::state::{Effect, Explorer, Trial};
use super::tasks::Answer;
use super::{knobs, narrowing};
use crate::base::error::{Error, Result, fail};
use crate::base::words;
use crate::engine::exec;
use crate::insight::{self, Start};
use crate::lang::{self, Look, Plot};
use crate::plan::{Expr, Named};
use crate::table::{Scalar, Type};
use crate::ui::render::cells::WIDEST;
use crate::ui::render::listing::Listing;

/// Cells that one key adds to a column or takes from it.
const WIDTH_STEP: isize = 4;

fn signed(forwards: bool, amount: usize) -> isize {
    if forwards { amount as isize } else { -(amount as isize) }
}

impl Explorer {
    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        let page = self.seen.lines.max(1);
        let listed = self.listed_step().filter(|_| !matches!(self.trial, Some(Trial::Knobs(..))));
        let is_stop = action == Action::Cancel && self.is_changing();
        if listed.is_some_and(|place| !is_stop && self.act_on_steps(action, place)) {
            return Ok(());
        }
        self.pin_for(action);
        if self.act_on_plot(action)? {
            return Ok(());
        }
        match action {
            Action::Page(down) => self.scroll(signed(down, page)),
            Action::HalfPage(down) => self.scroll(signed(down, page.div_ceil(2))),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Back => self.back(true),
            Action::Cancel | Action::Interrupt => {
                if !self.stop() && (action == Action::Cancel || !self.stop_following()) {
                    self.back(action == Action::Interrupt);
                }
            }
            _ if self.page.is_some() => return self.act_on_page(action),
            _ => return self.act_on_sheet(action),
        }
        Ok(())
    }

    /// Closes the topmost thing.
    fn back(&mut self, may_leave: bool) {
        let turning = matches!(self.trial, Some(Trial::Knobs(..))) && self.sheets.len() == 1;
        if self.page.is_some()
            && (may_leave || !turning || self.page.as_ref().and_then(Page::timeline).is_none())
        {
            self.page = None;
        } else if self.sheets.len() > 1 {
            self.page = self.sheet_mut().opened_from.take();
            self.close_to(self.sheets.len() - 1);
        } else if self.trial.is_some() {
            self.chosen_step.take_if(|_| !turning);
            self.drop_trial();
            self.follow_with_timeline();
        } else if may_leave {
            self.effects.push(Effect::Leave);
        } else {
            self.pattern = None;
        }
    }

    fn act_on_page(&mut self, action: Action) -> Result<()> {
        let timeline = self.page.as_ref().and_then(Page::timeline);
        match (action, timeline.map(|timeline| (timeline.skipped, timeline.shown(), timeline.table.rows()))) {
            (Action::Row(down), _) => self.scroll(signed(down, 1)),
            (Action::EndRow(down), _) => self.scroll(signed(down, isize::MAX as usize / 2)),
            (Action::Column(later), Some((skipped, shown, total))) => {
                let first = skipped.saturating_add_signed(signed(later, shown.div_ceil(2)));
                self.ask_timeline(Start::Window(if later && skipped + shown == total {
                    skipped
                } else {
                    first
                }));
            }
            (Action::Turn(knob, up), Some(_)) => self.turn(knob, up)?,
            (Action::Open, Some(_)) if self.trial.is_some() => self.keep_trial()?,
            (Action::Open | Action::Timeline | Action::WholeCell, _) => self.page = None,
            (Action::Help, _) if matches!(self.page, Some(Page { subject: Subject::Keys, .. })) => {
                self.page = None
            }
            (Action::Help | Action::Command, _) => self.act_on_sheet(action)?,
            (Action::Copy, _) => {
                if let Some(Page { subject: Subject::Text { text, .. }, .. }) = &self.page {
                    self.copy(text.clone());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn act_on_sheet(&mut self, action: Action) -> Result<()> {
        let sheet = self.sheet_mut();
        match action {
            Action::Row(down) => sheet.go_to(sheet.line.saturating_add_signed(signed(down, 1))),
            Action::Column(right) => sheet.go_to_place(sheet.place.saturating_add_signed(signed(right, 1))),
            Action::EndRow(last) => sheet.go_to(if last { usize::MAX } else { 0 }),
            Action::EndColumn(last) => sheet.go_to_place(if last { usize::MAX } else { 0 }),
            Action::Hide if sheet.shown.len() < 2 => fail!("the last column cannot be hidden"),
            Action::Hide => sheet.hide(),
            Action::ShowAll => sheet.show_all(),
            Action::Freeze if sheet.frozen == sheet.place + 1 => sheet.frozen = 0,
            Action::Freeze => sheet.frozen = sheet.shown.len().min(sheet.place + 1),
            Action::PartitionOrder if sheet.order.is_some() => sheet.reorder(None),
            Action::PartitionOrder => {
                let inspector = self.inspecting()?;
                self.ask("ordering", move |workspace, job| {
                    Ok(Answer::Order(Order::new(
                        inspector(workspace, job)?.partition_order(&workspace.context(job))?,
                    )))
                });
            }
            Action::Widen(wider) => {
                let seen = self.seen.columns.iter().find(|(index, ..)| Some(*index) == self.sheet().column());
                if let Some((.., width)) = seen.copied() {
                    let width = width.saturating_add_signed(signed(wider, 1) * WIDTH_STEP);
                    self.sheet_mut().set_width(width.clamp(3, WIDEST));
                }
            }
            Action::Help => self.page = Some(Page::new(Subject::Keys)),
            Action::GoToRow => self.prompt = Some(Prompt::new(Asking::Row)),
            Action::Search => self.prompt = Some(Prompt::new(Asking::Search)),
            Action::Command => {
                self.undecided()?;
                // Source rows stay, since the command may be a sort or a filter of them.
                if self.page.is_some() || self.sheet().content.explanation().is_none() {
                    self.uncover();
                }
                self.prompt = Some(Prompt::new(Asking::Command));
            }
            Action::Steps => {
                self.undecided()?;
                self.uncover();
                self.list_steps()?;
            }
            Action::Match(forwards) => self.search(forwards)?,
            Action::Open => self.open_cell()?,
            Action::Explain => self.explain()?,
            Action::Compare => self.compare(),
            Action::Timeline => self.ask_timeline(self.sheet().row().map_or(Start::Window(0), Start::Near)),
            Action::Turn(knob, up) => self.turn(knob, up)?,
            Action::Version(later) => self.scrub(later)?,
            Action::Sort { descending } => {
                let name = lang::quote_name(&self.column()?.name);
                self.issue_here(&format!("sort {name}{}", if descending { " desc" } else { "" }))?;
            }
            Action::Filter { keep } => {
                self.issue_here(&filter(&self.column()?.name, &self.value()?, keep))?
            }
            Action::Undo if let Some(content) = sheet.earlier.pop() => self.show_on_top(content),
            Action::Undo => self.issue_here("undo")?,
            Action::Redo => self.issue_here("redo")?,
            Action::Frequencies | Action::Describe => self.summarize(action == Action::Frequencies)?,
            Action::Plot | Action::Histogram => {
                let column = self.column()?;
                let name = lang::quote_name(&column.name);
                match (&column.expr.ty, action) {
                    (Type::Text | Type::Bool, _) => {
                        self.plot(Plot::Bars { y: None, label: Some(column) }, format!("plot bar by {name}"))
                    }
                    (ty, Action::Plot) if !ty.is_time() => {
                        let by = self.partition_key();
                        let key: String =
                            by.iter().map(|key| format!(" by {}", lang::quote_name(&key.name))).collect();
                        self.plot(
                            Plot::Lines { y: vec![column], over: None, by },
                            format!("plot {name}{key}"),
                        );
                    }
                    _ => self.plot(Plot::Histogram { x: column, bins: None }, format!("plot hist {name}")),
                }
            }
            Action::Bars => match (self.column()?.expr.ty, self.sheet().column()) {
                (ty, Some(column)) if ty.is_number() || matches!(ty, Type::Duration(_)) => {
                    self.sheet_mut().toggle_bars(column)
                }
                (ty, _) => fail!("bars show numbers, and this column is {ty}"),
            },
            Action::Write => {
                fail!("w writes the plot that is open: press p first, or type `:save PATH` for the table")
            }
            Action::WholeCell => self.show_cell()?,
            Action::Copy => self.copy(
                Some(self.value()?)
                    .filter(|value| !value.is_null())
                    .map(|value| value.to_string())
                    .unwrap_or_default(),
            ),
            _ => {}
        }
        Ok(())
    }

    fn column(&self) -> Result<Named> {
        let Some(index) = self.sheet().column() else { fail!("there is no table yet") };
        let field = &self.sheet().content.table().schema().fields()[index];
        Ok(Named { name: field.name.to_string(), expr: Expr::column(&*field.name, field.ty.clone()) })
    }

    fn value(&self) -> Result<Scalar> {
        self.sheet().value()?.ok_or_else(|| Error::new("there are no rows"))
    }

    /// The key of the window that made the cursor's column, so that a plot has a line a partition.
    fn partition_key(&self) -> Option<Named> {
        let content = &self.sheet().content;
        let origin = content.origins.get(self.sheet().column()?)?;
        let name = insight::partition_key(&content.lineage[origin.stage], &origin.name)?;
        let ty = content.table().schema().type_of(name)?;
        Some(Named { name: name.into(), expr: Expr::column(name, ty.clone()) })
    }

    fn copy(&mut self, text: String) {
        self.say(format!("copied {}", words::count(text.chars().count(), "character")));
        self.effects.push(Effect::Copy(text));
    }

    fn show_cell(&mut self) -> Result<()> {
        let (name, text) = (words::excerpt(&self.column()?.name), self.value()?.to_string());
        let row = words::grouped(self.sheet().row().map_or(0, |row| u128::from(row) + 1));
        let title = format!("row {row} of {name} · {}", words::count(text.chars().count(), "character"));
        self.page = Some(Page::new(Subject::Text { title, text }));
        Ok(())
    }

    /// Enter: keeps what is being tried, follows a frequency to its rows, or opens the cell.
    fn open_cell(&mut self) -> Result<()> {
        match self.sheet().content.kind.clone() {
            _ if self.trial.is_some() && self.sheets.len() == 1 => self.keep_trial(),
            Kind::Frequencies(name) if self.sheets.len() == 2 => {
                self.undecided()?;
                let Some(row) = self.sheet().row() else { return Ok(()) };
                let value = self.sheet().content.table().columns()[0].take(&[row])?.scalar(0);
                self.uncover();
                self.issue_here(&filter(&name, &value, true))
            }
            _ if self.can_go_deeper() => self.explain(),
            _ => self.show_cell(),
        }
    }

    fn compare(&mut self) {
        self.repeat(Look::Compare(None));
        let content = self.sheet().content.clone();
        self.ask("compare", move |workspace, job| {
            let comparison = insight::look(&Look::Compare(None), &content.lineage, &workspace.context(job))?;
            Ok(Answer::Insight(Box::new(comparison)))
        });
    }

    fn summarize(&mut self, frequencies: bool) -> Result<()> {
        let (column, table) = (self.column()?, self.sheet().content.table().clone());
        let title =
            if frequencies { format!("freq {}", lang::quote_name(&column.name)) } else { "describe".into() };
        self.repeat(if frequencies { Look::Freq(vec![column.clone()]) } else { Look::Describe });
        self.ask(&title.clone(), move |workspace, job| {
            let context = workspace.context(job);
            let (kind, report) = match frequencies {
                true => (
                    Kind::Frequencies(column.name.as_str().into()),
                    exec::look::freq(&table, std::slice::from_ref(&column), &context)?,
                ),
                false => (Kind::Other, exec::look::describe(&table, &context)?),
            };
            Ok(Answer::Sheet(Content::new(kind, title.clone(), Listing::plain(report), Vec::new())))
        });
        Ok(())
    }

    pub(super) fn search(&mut self, forwards: bool) -> Result<()> {
        let Some(pattern) = self.pattern.clone() else { fail!("nothing has been searched for: press /") };
        let sheet = self.sheet();
        let (content, order, columns, from) =
            (sheet.content.clone(), sheet.order.clone(), sheet.shown.clone(), (sheet.line, sheet.place));
        self.ask("searching", move |_, job| {
            let found = pattern.find(
                content.table(),
                &columns,
                order.as_deref().map(Order::rows),
                from,
                forwards,
                job,
            )?;
            let (line, place) = found
                .ok_or_else(|| Error::new(format!("no cell holds `{}`", words::excerpt(&pattern.text))))?;
            Ok(Answer::Found(line, place))
        });
        Ok(())
    }

    /// Closes whatever lies over the current version.
    pub(super) fn uncover(&mut self) {
        self.page = None;
        self.close_to(1);
        if self.trial.is_some() {
            self.drop_trial();
        }
    }

    /// Fails while turned knobs wait to be kept or dropped.
    fn undecided(&self) -> Result<()> {
        match self.trial {
            Some(Trial::Knobs(..)) => fail!("first keep the turned window with Enter, or drop it with Esc"),
            _ => Ok(()),
        }
    }

    /// Fails unless the table's own sheet is on top.
    fn on_table(&self) -> Result<()> {
        match self.sheets.len() {
            1 => Ok(()),
            _ => fail!("that key acts on the table itself: go back to it with q"),
        }
    }

    /// Issues a statement that was made from what is on the screen.
    fn issue_here(&mut self, text: &str) -> Result<()> {
        if let Some(statement) =
            lang::parse(text)?.pop().filter(|last| self.sheets.len() > 1 && narrowing::narrows(last))
        {
            self.narrow(statement);
            return Ok(());
        }
        self.on_table()?;
        self.undecided()?;
        if self.listed_step().is_some() && self.trial.is_some() {
            fail!("that key acts on the table itself: close the list of steps with q");
        } else if self.trial.is_some() {
            fail!("this is an earlier version: restore it with Enter, or leave it with Esc");
        }
        self.say(words::excerpt(text));
        self.issue(text)
    }

    /// Fails unless the current version is at rest, and so can be the start of a trial.
    pub(super) fn at_rest(&self) -> Result<()> {
        match self.is_changing() {
            true => fail!("a command is still running: wait for it, or stop it with Esc"),
            false => self.on_table(),
        }
    }

    fn scrub(&mut self, later: bool) -> Result<()> {
        self.at_rest()?;
        self.undecided()?;
        self.chosen_step = None;
        let Some(newest) = self.present.moments.len().checked_sub(1) else { fail!("there is no table yet") };
        let from = if let Some(Trial::Version(place)) = self.trial { place } else { newest };
        self.trial = Some(Trial::Version(from.saturating_add_signed(signed(later, 1)).min(newest)));
        Ok(())
    }

    /// Makes what is being tried the table's next version. It stays in sight until that is done.
    fn keep_trial(&mut self) -> Result<()> {
        match self.trial.take() {
            Some(Trial::Knobs(place, text)) if text != self.present.content.lineage[place].text => {
                self.issue(&knobs::edit_of(place, &text))?
            }
            Some(Trial::Version(place))
                if self.present.moments.get(place).is_some_and(|moment| moment.is_stage) =>
            {
                self.trial = Some(Trial::Version(place));
                fail!("this is a stage of the query, not a version; `steps` gives the verbs that make it");
            }
            Some(Trial::Version(place)) if place + 1 < self.present.moments.len() => {
                self.issue_here(&format!("restore statement {}", self.present.moments[place].number))?;
            }
            _ => self.drop_trial(),
        }
        Ok(())
    }
}

/// The statement that keeps the rows with this value, or all the others.
fn filter(column: &str, value: &Scalar, keep: bool) -> String {
    let (name, literal) = (lang::quote_name(column), lang::quote_value(value));
    match (value.is_null(), keep) {
        (true, true) => format!("filter {name} is null"),
        (true, false) => format!("filter {name} is not null"),
        (false, true) => format!("filter {name} = {literal}"),
        (false, false) => format!("filter {name} != {literal} or {name} is null"),
    }
}
