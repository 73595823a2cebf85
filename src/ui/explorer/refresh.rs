//! Brings the screen up to date with a table that is being followed.
//!
//! A refresh is a task like any other. It gives way to what the user asks for, and rests for some
//! times as long as it took, so that a step that must be run again never makes the keys slow.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::text::Span;

use super::content::{Content, Kind, row_keys};
use super::live::{POLL, Scope, is_large};
use super::page::{Page, Subject};
use super::plot_view::PlotView;
use super::sheet::Order;
use super::state::{Explorer, Message};
use super::tasks::Answer;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::engine::exec::stream::follow::Health;
use crate::engine::exec::{self, Context};
use crate::insight::{self, Insight, Inspector, Start, Timeline};
use crate::lang::Look;
use crate::table::{Array, Column};
use crate::ui::render::grid::GridRow;
use crate::ui::render::listing::{Listing, Marks};
use crate::ui::render::theme;
use crate::workspace::{Status, Workspace};

/// After a refresh the screen rests for this many times as long.
const REST: u32 = 3;

/// The screen's content with the rows so far.
pub struct Fresh {
    content: Arc<Content>,
    health: Health,
    status: Status,
    grows_at_end: bool,
    order: Option<Order>,
    inspector: Option<(usize, Result<Arc<Inspector>>)>,
    /// The range of each column that has bars.
    ranges: Vec<(usize, [f64; 2])>,
    /// What lies over the table.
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
}

impl Explorer {
    pub(super) fn refreshing(&self) -> impl Fn(&mut Workspace, &Job) -> Result<Answer> + Send + use<> {
        let old = self.sheets[0].content.clone();
        let look = if let Some(Scope::Look(look)) = self.refreshable() { Some(look) } else { None };
        let inspected = self.sheets[0].inspected().map(|column| old.name(column).clone());
        let (bars, lines) = (self.sheets[0].columns_with_bars(), self.timeline_height());
        move |workspace, job| {
            let (began, context) = (Instant::now(), workspace.context(job));
            let live = workspace.live_view(job)?;
            let table = Content::last_table(&live.lineage);
            let ids = table.row_ids().clone();
            let is_by_time = live.growth.is_grouped && live.growth.is_at_end;
            let order = if is_by_time { Some(by_id(&ids.array()?)) } else { None };
            let listing = Listing { marks: Arc::new(Open(ids, live.growth.open)), ..Listing::plain(table) };
            let content = Content::new(Kind::Table, "", listing, live.lineage);
            let index_of = |name: &Arc<str>| content.table().schema().index_of(name);
            let inspect = |column| {
                (column, Inspector::new(&content.lineage, content.name(column), &context).map(Arc::new))
            };
            let inspector = inspected
                .as_ref()
                .and_then(index_of)
                .filter(|_| look.is_none() && !is_large(&content))
                .map(inspect);
            // A picture that cannot be drawn of the new rows stays as it was.
            let over =
                look.as_ref().and_then(|look| again(look, (&old, &content), lines, &context.muted()).ok()?);
            let mut ranges = Vec::new();
            for column in bars.iter().filter_map(index_of) {
                ranges.push((
                    column,
                    content.table().columns()[column].array()?.finite_range().unwrap_or_default(),
                ));
            }
            job.check()?;
            Ok(Answer::Fresh(Box::new(Fresh {
                content,
                health: live.health,
                status: live.status,
                grows_at_end: live.growth.is_at_end,
                order,
                inspector,
                ranges,
                over,
                took: began.elapsed(),
            })))
        }
    }

    pub(super) fn refresh(&mut self, answer: Result<Answer>) {
        let fresh = match answer {
            Ok(Answer::Fresh(fresh)) if self.refreshable().is_some() => *fresh,
            Ok(_) => return,
            Err(error) => {
                self.following.is_pinned = true;
                return self.messages.push(Message::Error(error));
            }
        };
        self.following.shown = Some((fresh.status.changes, fresh.status.rows));
        self.following.rests_until = Some(Instant::now() + POLL.max(fresh.took * REST));
        self.following.remarks = fresh.health.remarks();
        self.following.troubles = fresh.health.troubles();
        self.following.is_by_time = fresh.order.is_some();
        self.present.content = fresh.content.clone();
        self.epoch += 1;
        let sheet = &mut self.sheets[0];
        sheet.grow(fresh.content, fresh.order.map(Arc::new), fresh.grows_at_end);
        fresh.ranges.into_iter().for_each(|(column, range)| sheet.measured(column, range));
        if let Some((column, inspector)) = fresh.inspector {
            sheet.keep_inspector(column, inspector);
        }
        let Some((look, answer)) = fresh.over else {
            // Its row has gone, and its number is now another's.
            self.following.look.take_if(|look| matches!(look, Look::Explain { .. }));
            return;
        };
        self.following.look = Some(look);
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
        let pair = |key: &&str| before.column(key).ok().zip(after.column(key).ok());
        let Some(keys) = row_keys(&old.lineage).and_then(|keys| keys.iter().map(pair).collect()) else {
            return Ok(None);
        };
        pairs = keys;
    }
    let mut differences = Vec::new();
    for (own, all) in pairs {
        let own = own.read(row..row + 1)?.widened(all.ty())?.scalar(0);
        differences.push(all.array()?.differences(&Array::repeated(&own, after.rows()), 0.0));
    }
    Ok((0..after.rows()).find(|row| differences.iter().all(|differs| !differs.value(*row))))
}

/// A look at the new rows, and that look as it now is. A timeline has `lines`.
fn again(
    look: &Look,
    (old, new): (&Content, &Content),
    lines: usize,
    context: &Context,
) -> Result<Option<(Look, Answer)>> {
    let mut look = look.clone();
    if let Look::Explain { row, .. } = &mut look {
        let Some(found) = same_row(old, *row - 1, new)? else { return Ok(None) };
        *row = found + 1;
    }
    let answer = match &look {
        Look::Timeline => {
            let timeline = Timeline::new(&new.lineage, Start::Last, lines, context)?;
            Answer::Insight(Box::new(Insight::Timeline(timeline)))
        }
        Look::Describe => Answer::Sheet(Content::report("", exec::look::describe(new.table(), context)?)),
        Look::Freq(keys) => Answer::Sheet(Content::frequencies("", new.table(), keys, context)?),
        _ => {
            let insight = insight::look(&look, &new.lineage, context)?;
            match Content::of_insight(&insight) {
                Some((content, _)) => Answer::Sheet(content),
                None => Answer::Insight(Box::new(insight)),
            }
        }
    };
    Ok(Some((look, answer)))
}
