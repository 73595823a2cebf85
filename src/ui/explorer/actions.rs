//! What each action does.

use super::changing::filter;
use super::content::{Content, Kind};
use super::keys::Action;
use super::page::{Page, Subject};
use super::prompt::{Asking, Prompt};
use super::sheet::Order;
use super::state::{Effect, Explorer, Trial};
use super::tasks::Answer;
use crate::base::error::{Error, Result, fail};
use crate::base::words;
use crate::engine::exec;
use crate::insight::{self, Start};
use crate::lang::{self, Look};
use crate::plan::{Expr, Named};
use crate::table::{Scalar, Type};
use crate::ui::render::cells::WIDEST;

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
            self.close_page();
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

    /// The list of keys gives way to the page that it was opened from.
    fn close_page(&mut self) {
        if let Some(Page { subject: Subject::Keys(under), .. }) = self.page.take() {
            self.page = under.map(|page| *page);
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
            (Action::Open | Action::Timeline | Action::WholeCell, _) => self.close_page(),
            (Action::Help, _) if matches!(self.page, Some(Page { subject: Subject::Keys(_), .. })) => {
                self.close_page()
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
            Action::Help => self.page = Some(Page::new(Subject::Keys(self.page.take().map(Box::new)))),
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
            Action::Frequencies => self.count_values()?,
            Action::Describe => self.describe()?,
            Action::Plot => self.plot_column(false)?,
            Action::Histogram => self.plot_column(true)?,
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
            Action::Copy => {
                let value = self.value()?;
                self.copy(if value.is_null() { String::new() } else { value.to_string() });
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn column(&self) -> Result<Named> {
        let Some(index) = self.sheet().column() else { fail!("there is no table yet") };
        let field = &self.sheet().content.table().schema().fields()[index];
        Ok(Named { name: field.name.to_string(), expr: Expr::column(&*field.name, field.ty.clone()) })
    }

    fn value(&self) -> Result<Scalar> {
        self.sheet().value()?.ok_or_else(|| Error::new("there are no rows"))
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
        self.repeat(Some(Look::Compare(None)));
        let content = self.sheet().content.clone();
        self.ask("compare", move |workspace, job| {
            let comparison = insight::look(&Look::Compare(None), &content.lineage, &workspace.context(job))?;
            Ok(Answer::Insight(Box::new(comparison)))
        });
    }

    fn count_values(&mut self) -> Result<()> {
        let (keys, table) = (vec![self.column()?], self.sheet().content.table().clone());
        let title = format!("freq {}", lang::quote_name(&keys[0].name));
        self.repeat(Some(Look::Freq(keys.clone())));
        self.ask(&title.clone(), move |workspace, job| {
            Content::frequencies(&title, &table, &keys, &workspace.context(job)).map(Answer::Sheet)
        });
        Ok(())
    }

    fn describe(&mut self) -> Result<()> {
        self.column()?;
        let table = self.sheet().content.table().clone();
        self.repeat(Some(Look::Describe));
        self.ask("describe", move |workspace, job| {
            Ok(Answer::Sheet(Content::report(
                "describe",
                exec::look::describe(&table, &workspace.context(job))?,
            )))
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
}
