//! The knobs turn the window that made the column under the cursor, however many steps ago.

use super::content::Content;
use super::state::{Explorer, Trial};
use crate::base::error::{Error, Result, fail};
use crate::base::words;
use crate::insight;
use crate::lang::{self, Knob};
use crate::plan::{Draws, Node, Op, Step};

/// Whether a step has a window or a count, and so may have a knob.
pub fn may_turn(step: &Node) -> bool {
    matches!(step.step(), Some(Step::TimeWindow(_) | Step::Top(_)))
        || step.analysis().expressions.iter().any(|expr| !expr.windows().is_empty())
}

impl Content {
    /// The place of the window that a column comes from; for one that comes from none, of the newest window.
    pub fn window_of(&self, column: Option<usize>) -> Option<usize> {
        column.and_then(|column| *self.windows.get(column)?).or(self.newest_window)
    }
}

/// For each column, the place of the newest step with a window that its values come from, or of the join that
/// brought such a column in.
pub fn windows_behind(lineage: &[std::sync::Arc<Node>]) -> Vec<Option<usize>> {
    let is_window = |stage: usize, draws: Draws| match *lineage[stage].op {
        Op::Join(_) => draws != Draws::Row,
        _ => draws != Draws::Row && may_turn(&lineage[stage]),
    };
    insight::newest_behind(lineage, is_window)
}

impl Explorer {
    /// The place of the step that the knobs turn just now, and its text as they have left it.
    pub(super) fn turned_step(&self) -> Option<(usize, &str)> {
        if let Some(Trial::Knobs(place, text)) = &self.trial {
            return Some((*place, text));
        }
        let content = &self.present.content;
        let place = match (self.listed_step(), self.page.as_ref().and_then(|page| page.timeline())) {
            (Some(chosen), _) => chosen,
            (_, Some(_)) => {
                content.lineage.iter().rposition(|node| matches!(node.step(), Some(Step::TimeWindow(_))))?
            }
            (None, None) => {
                let name = self.sheet().column().map(|column| self.sheet().content.name(column));
                content.window_of(name.and_then(|name| content.table().schema().index_of(name)))?
            }
        };
        Some((place, &content.lineage[place].text))
    }

    pub(super) fn turn(&mut self, knob: Knob, up: bool) -> Result<()> {
        self.at_rest()?;
        let Some((place, from)) = self.turned_step() else {
            fail!("no step of this table has a window to turn")
        };
        if let Op::Join(join) = &*self.present.content.lineage[place].op {
            let table = words::excerpt(&join.table);
            return Err(Error::new(format!("this column was made in `{table}`, before it was joined"))
                .with_hint("turn the window in that table, and join it again"));
        }
        self.trial = Some(Trial::Knobs(place, lang::knob(from, knob, up)?));
        Ok(())
    }
}

/// The statement that puts a turned step in its place.
pub fn edit_of(place: usize, text: &str) -> String {
    format!("edit {} {text}", place + 1)
}
