//! What a sheet shows. It is made off the drawing thread and never changes.

use std::sync::Arc;

use super::knobs;
use super::versions::Changes;
use crate::base::error::Result;
use crate::engine::exec::{self, Context};
use crate::insight::{Insight, Origin, origins};
use crate::plan::{Draws, Named, Node, Op, Step, Top};
use crate::table::{Array, Field, Table};
use crate::ui::render::{self, figure, listing::Listing};
use crate::workspace::{Live, Moment, Workspace};

#[derive(Clone)]
pub enum Kind {
    /// The current table, or a preview of its next version.
    Table,
    Version(Arc<Changes>),
    /// The values of this column of the current table, counted.
    Frequencies(Arc<str>),
    /// Has this insight's prose above it.
    Insight(Box<Insight>),
    Other,
}

#[derive(Clone)]
pub struct Content {
    pub kind: Kind,
    /// Names a sheet that lies over the table.
    pub title: String,
    pub listing: Listing,
    /// Ends in the listing's table; empty if its cells have no story to tell.
    pub lineage: Vec<Arc<Node>>,
    /// One for each column, or none.
    pub origins: Vec<Origin>,
    /// For each column, the place of the step whose window it comes from.
    pub windows: Vec<Option<usize>>,
    pub newest_window: Option<usize>,
    /// Some rows were appended, typed or edited.
    pub has_other_rows: bool,
    /// A column of an aggregated table, through which any of its rows leads to its source rows.
    pub group_column: Option<usize>,
    /// How many of the first columns say which row this is: a time, or an aggregate's keys.
    pub leading_keys: usize,
}

impl Content {
    pub fn new(kind: Kind, title: impl Into<String>, listing: Listing, lineage: Vec<Arc<Node>>) -> Arc<Self> {
        let origins = origins(&lineage);
        let group_column = origins.iter().rposition(|origin| origin.draws == Draws::Group);
        let keys = row_keys(&lineage);
        let is_key = |(index, field): &(usize, &Field)| {
            keys.as_ref().map_or(*index == 0 && field.ty.is_time(), |keys| keys.contains(&&*field.name))
        };
        let leading_keys = listing.table.schema().fields().iter().enumerate().take_while(is_key).count();
        let (windows, newest_window) =
            (knobs::windows_behind(&lineage), lineage.iter().rposition(|step| knobs::may_turn(step)));
        let has_other_rows = lineage.iter().any(|node| {
            *node.op == Op::Union
                || node.step().is_some_and(|step| {
                    matches!(
                        step,
                        Step::Insert(_) | Step::Update { .. } | Step::Top(Top { others: Some(_), .. })
                    )
                })
        });
        Arc::new(Self {
            has_other_rows,
            kind,
            title: title.into(),
            listing,
            lineage,
            origins,
            windows,
            newest_window,
            group_column,
            leading_keys,
        })
    }

    pub fn of_lineage(lineage: Vec<Arc<Node>>) -> Arc<Self> {
        Self::new(Kind::Table, "", Listing::plain(Self::last_table(&lineage)), lineage)
    }

    pub fn last_table(lineage: &[Arc<Node>]) -> Table {
        lineage.last().map_or_else(|| Table::new(Vec::<(&str, Array)>::new()), |last| last.table.clone())
    }

    /// The values of `keys` in a table, counted.
    pub fn frequencies(title: &str, table: &Table, keys: &[Named], context: &Context) -> Result<Arc<Self>> {
        let kind = match keys {
            [key] if let Some(name) = key.expr.as_column() => Kind::Frequencies(name.into()),
            _ => Kind::Other,
        };
        Ok(Self::new(kind, title, Listing::plain(exec::look::freq(table, keys, context)?), Vec::new()))
    }

    /// Rows that no step made.
    pub fn report(title: &str, table: Table) -> Arc<Self> {
        Self::new(Kind::Other, title, Listing::plain(table), Vec::new())
    }

    /// The rows that an insight has under its prose, and the one to look at first.
    pub fn of_insight(insight: &Insight) -> Option<(Arc<Self>, usize)> {
        let (listing, row) = figure::listing(insight)?;
        let (title, lineage) = match insight {
            Insight::Explanation(explanation) => (explanation.cell.clone(), explanation.lineage.clone()),
            _ => ("compare".into(), Vec::new()),
        };
        Some((Self::new(Kind::Insight(Box::new(insight.clone())), title, listing, lineage), row))
    }

    pub fn table(&self) -> &Table {
        &self.listing.table
    }

    pub fn name(&self, column: usize) -> &Arc<str> {
        &self.table().schema().fields()[column].name
    }

    /// The column to inspect when the cursor is in `column`.
    pub fn inspected_for(&self, column: usize) -> Option<usize> {
        self.origins
            .get(column)
            .filter(|origin| origin.draws != Draws::Row)
            .map(|_| column)
            .or(self.group_column)
    }
}

/// The columns that said which row is which, at the last step that made one row for many.
pub fn row_keys(lineage: &[Arc<Node>]) -> Option<Vec<&str>> {
    lineage.iter().rev().find_map(|node| node.analysis().row_keys)
}

/// The workspace as its last statement left it.
pub struct Present {
    /// The table's name and its version's number.
    pub version: Option<(String, u64)>,
    /// Tells versions apart, which a number cannot: a follow gives one to all its steps.
    pub plan: Option<Arc<Node>>,
    pub content: Arc<Content>,
    /// The content's steps as they were typed.
    pub written: Vec<String>,
    /// What to ask before they are dropped. Hand edits have the prompt to go back to.
    pub unsaved: Option<String>,
    pub moments: Vec<Moment>,
    /// For completion, which cannot wait for the real workspace to be free.
    pub scope: Workspace,
    /// The table is being followed.
    pub live: Option<Arc<Live>>,
}

impl Present {
    pub fn of(workspace: &Workspace) -> Result<Self> {
        let version = workspace.current().map(|current| (current.name, current.number));
        let plan = version.as_ref().map(|_| workspace.plan()).transpose()?;
        let lineage = plan.as_ref().map(|plan| plan.lineage()).unwrap_or_default();
        workspace.release_following();
        Ok(Self {
            live: workspace.current_live().cloned(),
            version,
            plan,
            content: Content::of_lineage(lineage),
            written: workspace.written_steps(),
            unsaved: render::unsaved_steps(&workspace.unsaved_steps())
                .filter(|_| workspace.unsaved_edits().is_empty()),
            moments: workspace.moments(),
            scope: workspace.snapshot(),
        })
    }
}
