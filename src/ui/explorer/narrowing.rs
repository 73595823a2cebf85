//! Sorts and filters of a sheet that lies over the table, such as a cell's source rows. They change no table.

use std::sync::Arc;

use super::content::Content;
use super::state::Explorer;
use super::tasks::Answer;
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::engine::exec;
use crate::lang::{self, Command, Statement};
use crate::plan::{Analysis, Node};
use crate::table::{NO_ROW, RowMap};
use crate::ui::render::grid::{Grid, GridRow};
use crate::ui::render::listing::{Listing, Marks};
use crate::workspace::Workspace;

/// Whether a statement only picks or orders rows.
pub fn narrows(statement: &Statement) -> bool {
    ["filter", "sort", "reverse", "head", "tail", "distinct", "top"].contains(&statement.verb())
}

/// Another listing's marks, for some of its rows.
struct Picked {
    marks: Arc<dyn Marks>,
    rows: Vec<u32>,
}

impl Picked {
    fn among_all(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|row| self.rows.get(*row as usize).copied().unwrap_or(NO_ROW)).collect()
    }
}

impl Marks for Picked {
    fn corner(&self) -> &'static str {
        self.marks.corner()
    }

    fn label_rows(&self, rows: &[u32]) -> Result<Vec<GridRow>> {
        self.marks.label_rows(&self.among_all(rows))
    }

    fn mark_cells(&self, grid: &mut Grid, rows: &[u32]) -> Result<()> {
        self.marks.mark_cells(grid, &self.among_all(rows))
    }
}

impl Explorer {
    /// Runs a statement that [`narrows`] on the top sheet.
    pub(super) fn narrow(&mut self, statement: Statement) {
        let (content, label) = (self.sheet().content.clone(), statement.text().to_owned());
        self.ask(&label, move |workspace, job| {
            narrowed(&content, &statement, workspace, job).map(Answer::Narrowed)
        });
    }
}

fn narrowed(
    content: &Content,
    statement: &Statement,
    workspace: &Workspace,
    job: &Job,
) -> Result<Arc<Content>> {
    let all = content.table();
    let Command::Step { op, into: None, .. } =
        lang::bind(statement, &workspace.scope_for(all.schema()), job)?
    else {
        fail!("these rows can only be sorted and filtered");
    };
    if Analysis::of(&op, all.schema(), all.schema()).makes_values {
        fail!("these rows can only be sorted and filtered");
    }
    let table = exec::apply(&op, &[all], &workspace.context(job))?;
    let places = RowMap::new(all, &table, job)?;
    let rows = memory::collect((0..table.rows() as u32).map(|row| places.back(row)));
    let marks = Arc::new(Picked { marks: content.listing.marks.clone(), rows });
    let listing = Listing { table: table.clone(), keep: content.listing.keep.clone(), marks };
    let mut lineage = content.lineage.clone();
    if let Some(input) = lineage.last().cloned() {
        lineage.push(Arc::new(Node::new(Arc::new(op), vec![input], statement.text(), table)));
    }
    Ok(Content::new(
        content.kind.clone(),
        format!("{} · {}", content.title, statement.text()),
        listing,
        lineage,
    ))
}
