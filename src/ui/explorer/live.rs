//! A table that is being followed: brings what is on the screen up to date.
//!
//! A refresh is a task like any other. It gives way to what the user asks for, and rests for some
//! times as long as it took, so that a step that must be run again never makes the keys slow.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::text::Span;

use super::content::{Content, Kind};
use super::keys::Action;
use super::page::{Page, Subject};
use super::plot_view::PlotView;
use super::sheet::Order;
use super::state::{Explorer, Message};
use super::tasks::Answer;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::engine::exec::{self, stream::follow::View};
use crate::insight::{self, Insight, Inspector, Start, Timeline};
use crate::lang::{self, Command, Look};
use crate::table::{Array, Column};
use crate::ui::render::grid::{Grid, GridRow};
use crate::ui::render::listing::{Listing, Marks};
use crate::ui::render::{figure, theme};
use crate::workspace::{Live, Workspace};

/// The screen looks for new rows this often.
pub const GLANCE: Duration = Duration::from_millis(25);
/// After a refresh it rests for this many times as long.
const REST: u32 = 3;
/// The frame of the cell under the cursor is found at each refresh, if its step has no more rows than this.
const FEW_ROWS: usize = 50_000;

#[derive(Default)]
pub struct Watch {
    /// The source's count of changes, and of rows, when the screen last had them all.
    pub shown: Option<(u64, usize)>,
    rests_until: Option<Instant>,
    pub is_pinned: bool,
    /// The windows of all groups are in the order of time, so that the newest are at the end.
    pub is_by_time: bool,
    /// What made the page or the sheet that lies over the table.
    look: Option<Look>,
    /// What the last refresh had to say of late rows and of those that have gone.
    pub remarks: Vec<String>,
    pub troubles: Vec<String>,
    pub line: String,
}

/// The screen's content with the rows so far.
pub struct Fresh {
    content: Arc<Content>,
    view: View,
    shown: (u64, usize),
    order: Option<Order>,
    inspector: Option<(usize, Result<Arc<Inspector>>)>,
    /// The range of each column that has bars.
    ranges: Vec<(usize, [f64; 2])>,
    over: Option<(Look, Answer)>,
    took: Duration,
}

/// Dims the rows of the windows that are still open.
struct Open(Column, Range<i64>);

impl Marks for Open {
    fn label_rows(&self, rows: &[u32]) -> Result<Vec<GridRow>> {
        let ids = self.0.take(rows)?.to_i128();
        let label = |(row, id): (&u32, &i128)| match self.1.contains(&(*id as i64)) {
            true => GridRow {
                mark: Some(Span::styled("~", theme::FAINT)),
                style: theme::PLAIN.dim(),
                ..GridRow::numbered(*row)
            },
            false => GridRow::numbered(*row),
        };
        Ok(rows.iter().zip(ids.iter()).map(label).collect())
    }

    fn mark_cells(&self, _: &mut Grid, _: &[u32]) -> Result<()> {
        Ok(())
    }
}

impl Explorer {
    /// Whether the table on the screen is being followed.
    pub fn is_live(&self) -> bool {
        self.present.live.is_some()
    }

    /// Notes what is about to be shown over the table, to show it again for new rows.
    pub(super) fn repeat(&mut self, look: Look) {
        self.watch.look = (self.sheets.len() == 1).then_some(look);
    }

    /// As `repeat`, for a statement that was typed.
    pub(super) fn repeat_typed(&mut self, text: &str) {
        let (scope, last) = (&self.present.scope, lang::parse(text).ok().and_then(|mut all| all.pop()));
        self.watch.look = None;
        if let Some(Ok(Command::Look(look))) =
            last.filter(|_| self.is_live()).map(|last| lang::bind(&last, scope, &scope.job()))
        {
            self.repeat(look);
        }
    }

    /// Pins the view if the cursor has gone up from `line`.
    pub(super) fn moved_from(&mut self, line: Option<usize>) {
        self.watch.is_pinned |=
            self.is_live() && self.bare_line().zip(line).is_some_and(|(now, before)| now < before);
    }

    /// Pins or resumes the view, if that is a part of what `action` means.
    pub(super) fn pin_for(&mut self, action: Action) {
        use Action::*;
        match action {
            EndRow(true) if self.sheets.len() == 1 => self.resume(),
            Row(_) | Column(_) | EndRow(_) | EndColumn(_) | Match(_) | Turn(..)
                if self.plot_view().is_some() =>
            {
                self.watch.is_pinned = self.is_live()
            }
            Column(false) if self.page.is_some() => self.watch.is_pinned = self.is_live(),
            PartitionOrder => (self.watch.is_pinned, self.watch.is_by_time) = (self.is_live(), false),
            _ => {}
        }
    }

    /// The cursor's line, if nothing lies over the table.
    pub(super) fn bare_line(&self) -> Option<usize> {
        (self.sheets.len() == 1 && self.page.is_none() && self.trial.is_none()).then(|| self.sheet().line)
    }

    /// Goes on with the newest rows.
    pub(super) fn resume(&mut self) {
        (self.watch.is_pinned, self.watch.shown, self.watch.rests_until) = (false, None, None);
    }

    /// Stops following, and gives whether there was anything to stop.
    pub(super) fn stop_following(&mut self) -> bool {
        let is_going = self.present.live.as_ref().is_some_and(|live| !live.status().has_ended);
        if is_going {
            self.change("follow stop", vec![()], |workspace, (), job| workspace.stop_following(job));
            self.say("stopped following; the table is kept");
        }
        is_going
    }

    /// What is over the table, if it can be made again. `None` if the screen must hold still.
    pub(super) fn over(&self) -> Option<Option<Look>> {
        let is_again = |look: &Look| {
            matches!(
                look,
                Look::Freq(_) | Look::Describe | Look::Plot(_) | Look::Explain { .. } | Look::Compare(_)
            )
        };
        let look = self.watch.look.clone().filter(is_again);
        match (&self.page, &self.sheets[1..]) {
            _ if self.watch.is_pinned || self.trial.is_some() || self.chosen_step.is_some() => None,
            (None, []) => Some(None),
            (Some(page), []) if page.timeline().is_some() => Some(Some(Look::Timeline)),
            (Some(Page { subject: Subject::Plot(view), .. }), []) => {
                Some(Some(Look::Plot(view.plot.clone().into())))
            }
            (Some(Page { subject: Subject::Picture(_), .. }), []) => look.map(Some),
            (None, [sheet]) if sheet.earlier.is_empty() => look.map(Some),
            _ => None,
        }
    }

    /// Whether the screen is yet to show some rows that have come.
    pub fn is_behind(&self) -> bool {
        let has_more =
            |live: &Arc<Live>| self.watch.shown.is_none_or(|(changes, _)| changes != live.status().changes);
        self.present.live.as_ref().is_some_and(has_more) && self.over().is_some()
    }

    pub(super) fn wants_refresh(&self) -> bool {
        self.is_behind() && self.watch.rests_until.is_none_or(|end| end <= Instant::now())
    }

    /// Whether finding a cell's frames would be undone by the next rows, and cost too much to repeat.
    pub(super) fn is_rushing(&self) -> bool {
        self.sheets.len() == 1
            && self.over().is_some()
            && is_large(&self.sheet().content)
            && self.present.live.as_ref().is_some_and(|live| !live.status().has_ended)
    }

    pub(super) fn refreshing(&self) -> impl Fn(&mut Workspace, &Job) -> Result<Answer> + Send + use<> {
        let (old, look, lines) =
            (self.sheets[0].content.clone(), self.over().flatten(), self.seen.height.saturating_sub(5));
        let inspected = self.sheets[0].inspected().map(|column| old.name(column).clone());
        let bars = self.sheets[0].columns_with_bars();
        move |workspace, job| {
            let began = Instant::now();
            let (lineage, view, status) = workspace.live_view(job)?;
            let table = view.steps.last().map_or(&view.source, |last| &last.table).clone();
            let ids = table.row_ids().clone();
            let order =
                (view.is_grouped && view.grows).then(|| ids.array().map(|ids| by_id(&ids))).transpose()?;
            let listing = Listing { marks: Arc::new(Open(ids, view.open.clone())), ..Listing::plain(table) };
            let content = Content::new(Kind::Table, "", listing, lineage);
            let column = inspected
                .as_ref()
                .and_then(|name| content.table().schema().index_of(name))
                .filter(|_| look.is_none() && !is_large(&content));
            let inspector = column.map(|column| {
                (
                    column,
                    Inspector::new(&content.lineage, content.name(column), &workspace.context(job))
                        .map(Arc::new),
                )
            });
            // A picture that cannot be drawn of the new rows stays as it was.
            let over = look.as_ref().and_then(|look| {
                again(look, (&old, &content), lines, workspace, &job.muted()).ok().flatten()
            });
            let range = |column: usize| {
                Ok((column, content.table().columns()[column].array()?.finite_range().unwrap_or_default()))
            };
            let ranges = bars
                .iter()
                .filter_map(|name| content.table().schema().index_of(name))
                .map(range)
                .collect::<Result<_>>()?;
            job.check()?;
            let shown = (status.changes, status.rows);
            Ok(Answer::Fresh(Box::new(Fresh {
                content,
                view,
                shown,
                order,
                inspector,
                ranges,
                over,
                took: began.elapsed(),
            })))
        }
    }

    pub(super) fn refresh(&mut self, answer: Result<Answer>) {
        let Fresh { content, view, shown, order, inspector, ranges, over, took } = match answer {
            Ok(Answer::Fresh(fresh)) if self.over().is_some() => *fresh,
            Ok(_) => return,
            Err(error) => {
                self.watch.is_pinned = true;
                return self.messages.push(Message::Error(error));
            }
        };
        (self.watch.shown, self.watch.rests_until) =
            (Some(shown), Some(Instant::now() + GLANCE.max(took * REST)));
        (self.watch.remarks, self.watch.troubles, self.watch.is_by_time) =
            (view.remarks(), view.troubles(), order.is_some());
        (self.present.content, self.epoch) = (content.clone(), self.epoch + 1);
        let (sheet, is_bare) = (&mut self.sheets[0], over.is_none());
        sheet.grow(content, order.map(Arc::new), view.grows);
        ranges.into_iter().for_each(|(column, range)| sheet.measured(column, range));
        if let Some((column, inspector)) = inspector.filter(|_| is_bare) {
            sheet.keep_inspector(column, inspector);
        }
        let Some((look, answer)) = over else { return };
        self.watch.look = Some(look);
        match (answer, self.sheets.get_mut(1), &mut self.page) {
            (Answer::Insight(insight), None, Some(Page { subject: Subject::Plot(view), .. })) => {
                let (content, width) = (self.present.content.clone(), self.seen.width);
                **view = PlotView::new(*insight, content, view.plot.clone(), view.command.clone(), width);
            }
            (Answer::Insight(insight), None, Some(page)) => {
                *page = Page::scrolled(Subject::Picture(insight), page.top)
            }
            (Answer::Sheet(content), Some(sheet), None) => {
                let title = sheet.content.title.clone();
                sheet.grow(Arc::new(Content { title, ..(*content).clone() }), None, false);
            }
            _ => {}
        }
    }
}

fn is_large(content: &Content) -> bool {
    content.lineage.iter().any(|step| step.table.rows() > FEW_ROWS)
}

/// Windows get their ids as they close.
fn by_id(ids: &Array) -> Order {
    let (ids, mut rows) = (ids.to_i128(), memory::collect(0..ids.len() as u32));
    rows.sort_unstable_by_key(|row| ids[*row as usize]);
    Order::new(rows)
}

/// Where a row of `old` is in `new`: by its keys if it is a group, and else by its id.
fn same_row(old: &Content, row: usize, new: &Content) -> Result<Option<usize>> {
    let (before, after) = (old.table(), new.table());
    let mut pairs = vec![(before.row_ids(), after.row_ids())];
    if old.group_column.is_some() {
        pairs = before.columns().iter().zip(after.columns()).take(old.leading_keys).collect();
    }
    let mut differences = Vec::new();
    for (own, all) in pairs {
        let own = own.read(row..row + 1)?.widened(all.ty())?.scalar(0);
        differences.push(all.array()?.differences(&Array::repeated(&own, after.rows()), 0.0));
    }
    Ok((0..after.rows()).find(|row| differences.iter().all(|differs| !differs.value(*row))))
}

/// A look at the new rows, and that look as it now is.
fn again(
    look: &Look,
    (old, new): (&Content, &Content),
    lines: usize,
    workspace: &Workspace,
    job: &Job,
) -> Result<Option<(Look, Answer)>> {
    let (mut look, context) = (look.clone(), &workspace.context(job));
    if let Look::Explain { row, .. } = &mut look {
        let Some(found) = same_row(old, *row - 1, new)? else { return Ok(None) };
        *row = found + 1;
    }
    let sheet = |kind, table| Answer::Sheet(Content::new(kind, "", Listing::plain(table), Vec::new()));
    let answer = match &look {
        Look::Timeline => Answer::Insight(Box::new(Insight::Timeline(Timeline::new(
            &new.lineage,
            Start::Last,
            lines,
            context,
        )?))),
        Look::Describe => sheet(Kind::Other, exec::look::describe(new.table(), context)?),
        Look::Freq(keys) => {
            let name = keys.first().filter(|_| keys.len() == 1).and_then(|key| key.expr.as_column());
            sheet(
                name.map_or(Kind::Other, |name| Kind::Frequencies(name.into())),
                exec::look::freq(new.table(), keys, context)?,
            )
        }
        _ => {
            let insight = Box::new(insight::look(&look, &new.lineage, context)?);
            let lineage = if let Insight::Explanation(explanation) = &*insight {
                explanation.lineage.clone()
            } else {
                Vec::new()
            };
            match figure::listing(&insight) {
                Some((listing, _)) => {
                    Answer::Sheet(Content::new(Kind::Insight(insight), "", listing, lineage))
                }
                None => Answer::Insight(insight),
            }
        }
    };
    Ok(Some((look, answer)))
}
