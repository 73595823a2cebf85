//! The list of steps, over the table as the chosen one left it. Its keys type an `edit`, which is previewed.

use ratatui::text::{Line, Span};

use super::keys::Action;
use super::state::{Explorer, Trial};
use crate::base::error::{Result, fail};
use crate::base::words;
use crate::ui::render::explanation::OWN_ROW;
use crate::ui::render::{text, theme};

impl Explorer {
    /// Opens on the step that made the column under the cursor, or on the last if that is the load.
    pub(super) fn list_steps(&mut self) -> Result<()> {
        let content = &self.present.content;
        let Some(last) = content.lineage.len().checked_sub(1) else { fail!("there is no table yet") };
        let origin = self.sheet().column().and_then(|column| content.origins.get(column));
        self.chosen_step = Some(origin.map(|origin| origin.stage).filter(|stage| *stage > 0).unwrap_or(last));
        Ok(())
    }

    /// The chosen step's place, if the list is in sight.
    pub(super) fn listed_step(&self) -> Option<usize> {
        let last = self.present.content.lineage.len().checked_sub(1)?;
        Some(self.chosen_step.filter(|_| self.sheets.len() == 1 && self.page.is_none())?.min(last))
    }

    /// Has the table show the chosen step's rows, unless something else is being tried.
    pub(super) fn follow_chosen_step(&mut self) {
        let is_free = matches!(self.trial, None | Some(Trial::Step(_))) && !self.is_changing();
        if let Some(place) = self.listed_step().filter(|_| is_free) {
            self.trial = Some(Trial::Step(place));
        }
    }

    /// Gives whether the list had a use for the action.
    pub(super) fn act_on_steps(&mut self, action: Action, place: usize) -> bool {
        let (number, last) = (place + 1, self.present.content.lineage.len() - 1);
        match action {
            Action::Row(true) => self.chosen_step = Some(last.min(place + 1)),
            Action::Row(false) => self.chosen_step = Some(place.saturating_sub(1)),
            Action::EndRow(end) => self.chosen_step = Some(if end { last } else { 0 }),
            Action::Open => self.start_typing(&format!("edit {number} {}", self.present.written[place])),
            Action::AddStep { after } => {
                self.chosen_step = Some(place + usize::from(after));
                self.start_typing(&format!("edit before {} ", number + usize::from(after)));
            }
            Action::Hide => self.start_typing(&format!("edit drop {number}")),
            Action::Steps | Action::Back | Action::Cancel => {
                self.chosen_step = None;
                self.drop_trial();
            }
            Action::Undo | Action::Redo | Action::Turn(..) => {
                self.trial = None;
                return false;
            }
            _ => return false,
        }
        true
    }

    /// The steps around the chosen one in at most `height` lines, each with the rows that it leaves.
    pub(super) fn step_lines(&self, chosen: usize, room: usize, height: usize) -> Vec<Line<'static>> {
        let (steps, shown) = (&self.present.content.lineage, &self.sheets[0].content.lineage);
        let first = chosen.saturating_sub(height / 2).min(steps.len().saturating_sub(height));
        let places = first..steps.len().min(first + height);
        let digits = steps.len().to_string().len();
        let turned =
            if let Some(Trial::Knobs(place, text)) = &self.trial { Some((*place, text)) } else { None };
        let count = |place: usize| {
            // While an edit is tried, the steps have the rows that it would leave them.
            let step = if shown.len() == steps.len() { &shown[place] } else { &steps[place] };
            if step.pruned { "pruned".into() } else { words::count(step.table.rows(), "row") }
        };
        let counts = places.clone().map(|place| count(place).len()).max().unwrap_or(0);
        let written = |place: usize| match turned {
            Some((turned, text)) if turned == place => text,
            _ => &self.present.written[place],
        };
        let width = room.saturating_sub(digits + counts + 6);
        let width =
            places.clone().map(|place| text::width(&text::clip(written(place), width))).max().unwrap_or(0);
        let line = |place: usize| {
            let (mark, number, style) = match place.cmp(&chosen) {
                std::cmp::Ordering::Less => (Span::raw(" "), theme::FAINT, theme::PLAIN),
                std::cmp::Ordering::Equal => (OWN_ROW, theme::FOCUS, theme::STRONG),
                std::cmp::Ordering::Greater => (Span::raw(" "), theme::FAINT, theme::FAINT),
            };
            Line::from(vec![
                mark,
                Span::styled(format!(" {:>digits$}  ", place + 1), number),
                Span::styled(text::padded(&text::clip(written(place), width), width), style),
                Span::styled(format!("  {:>counts$}", count(place)), theme::FAINT),
            ])
        };
        places.map(line).chain([Line::styled("─".repeat(room), theme::FAINT)]).collect()
    }
}
