//! A note is for a surprise. This leaves out those that the steps so far have made no news, and keeps the rest for a report.

use super::Workspace;
use super::catalog::VersionId;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::insight;
use crate::plan::Step;
use crate::table::Table;

/// How many steps back a note is still remembered.
const MEMORY: usize = 20;

/// A table, and the notes that came with it.
pub struct Made {
    pub table: Table,
    pub notes: Vec<String>,
}

impl From<Table> for Made {
    fn from(table: Table) -> Self {
        Self { table, notes: Vec::new() }
    }
}

impl Workspace {
    /// Runs `work`, which is `step` on `input`, and passes on the notes that are news.
    pub(super) fn noting(
        &self,
        step: Option<&Step>,
        input: VersionId,
        job: &Job,
        work: impl FnOnce() -> Result<Table>,
    ) -> Result<Made> {
        let (table, heard) = job.hearing(work);
        // A batch run may do such steps as it reads, when there are no rows to ask where the nulls are from.
        let may_stream = || {
            let mut steps = self
                .catalog
                .ancestors(input)
                .filter_map(|id| self.version(id).input().map(|_| self.op(id).step()));
            step.is_some_and(Step::is_row_wise) && steps.all(|step| step.is_some_and(Step::is_row_wise))
        };
        let is_by_design = |columns: &[String]| {
            let columns = Vec::from_iter(columns.iter().map(String::as_str));
            if may_stream() {
                return !columns.is_empty()
                    && columns.iter().all(|column| self.asked_for_nulls(input, column));
            }
            !columns.is_empty()
                && self.plan_of(input).is_ok_and(|plan| insight::nulls_are_by_design(&plan, &columns))
        };
        let mut notes = Vec::new();
        for (text, about) in
            heard.with_subjects().into_iter().filter(|(_, about)| !is_by_design(&about.nulls_of))
        {
            if !(about.is_standing && self.has_said(Some(input), &text)) {
                job.note(&text);
            }
            notes.push(text);
        }
        Ok(Made { table: table?, notes })
    }

    /// Whether the row-wise step that made a column says that it is to be null in some rows.
    fn asked_for_nulls<'a>(&'a self, version: VersionId, mut column: &'a str) -> bool {
        for step in self.catalog.ancestors(version).map_while(|id| self.op(id).step()) {
            match step.computation_of(column) {
                Some(expr) if let Some(source) = expr.as_column() => column = source,
                Some(expr) => return expr.asks_for_nulls(),
                None => {}
            }
        }
        false
    }

    /// Whether this version, or one shortly before it, had this note.
    pub(super) fn has_said(&self, version: Option<VersionId>, note: &str) -> bool {
        let earlier = version.into_iter().flat_map(|id| self.catalog.ancestors(id)).take(MEMORY);
        earlier.flat_map(|id| &self.version(id).notes).any(|said| said == note)
    }
}
