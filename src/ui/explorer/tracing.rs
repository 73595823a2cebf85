//! `Enter` and `e`: from a cell to the rows that it was worked out from, and on from any cell of those.

use super::content::{Content, Kind};
use super::state::Explorer;
use super::tasks::Answer;
use crate::base::error::{Result, fail};
use crate::base::words;
use crate::insight::{Explanation, Insight};
use crate::lang::Look;

impl Content {
    pub fn explanation(&self) -> Option<&Explanation> {
        let Kind::Insight(insight) = &self.kind else { return None };
        if let Insight::Explanation(explanation) = &**insight { Some(explanation) } else { None }
    }

    /// Whether any cell of a column may be other than it was loaded.
    pub fn is_computed(&self, column: usize) -> bool {
        self.origins.get(column).is_some_and(|origin| origin.stage > 0 || self.has_other_rows)
    }
}

impl Explorer {
    /// Whether the cell under the cursor leads to another level. A loaded one in source rows leads to its file's row.
    pub(super) fn can_go_deeper(&self) -> bool {
        let sheet = self.sheet();
        match (sheet.row().and(sheet.column()), sheet.content.explanation()) {
            (None, _) => false,
            (Some(_), Some(explanation)) => !explanation.is_end,
            (Some(column), None) => sheet.content.is_computed(column),
        }
    }

    pub(super) fn explain(&mut self) -> Result<()> {
        let sheet = self.sheet();
        let Some((row, column)) = sheet.row().zip(sheet.column()) else { fail!("there are no rows") };
        let (content, name) = (sheet.content.clone(), sheet.content.name(column).clone());
        let known = sheet.inspector(column).and_then(|inspector| inspector.as_ref().ok()).cloned();
        let known = known.filter(|inspector| inspector.output_row(row).is_ok());
        // Source rows go by their number in the step's input.
        let label = content.listing.marks.label_rows(&[row])?.remove(0).label;
        let cell = format!("row {label} of {}", words::excerpt(&name));
        self.repeat(Some(Look::Explain {
            row: row as usize + 1,
            column: Some(name.to_string()),
            then: Vec::new(),
        }));
        self.ask("explain", move |workspace, job| {
            let mut explanation = match &known {
                Some(inspector) => Explanation::new(inspector, &name, row)?,
                None => Explanation::of_cell(&content.lineage, &name, row, &workspace.context(job))?,
            };
            explanation.cell.clone_from(&cell);
            Ok(Answer::Insight(Box::new(Insight::Explanation(explanation))))
        });
        Ok(())
    }
}
