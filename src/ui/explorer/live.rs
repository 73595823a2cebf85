//! A table that is being followed: when the screen takes in its new rows, and when it holds still.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::content::Content;
use super::keys::Action;
use super::page::{Page, Subject};
use super::state::Explorer;
use crate::lang::Look;
use crate::workspace::Live;

/// The screen looks for new rows this often.
pub const POLL: Duration = Duration::from_millis(25);
/// The frame of the cell under the cursor is found at each refresh, if its step has no more rows than this.
const FEW_ROWS: usize = 50_000;

#[derive(Default)]
pub struct Following {
    /// The source's count of changes, and of rows, when the screen last had them all.
    pub shown: Option<(u64, usize)>,
    pub rests_until: Option<Instant>,
    pub is_pinned: bool,
    /// The windows of all groups are in the order of time, so that the newest are at the end.
    pub is_by_time: bool,
    /// What made the page or the sheet that lies over the table.
    pub look: Option<Look>,
    /// What the last refresh had to say of late rows and of those that have gone.
    pub remarks: Vec<String>,
    pub troubles: Vec<String>,
    /// The status as it last was, and when.
    pub status: Option<(String, Instant)>,
}

/// What a refresh has to make again.
pub enum Scope {
    Table,
    /// The table, and this look at it.
    Look(Look),
}

impl Explorer {
    /// Whether the table on the screen is being followed.
    pub fn is_live(&self) -> bool {
        self.present.live.is_some()
    }

    /// Notes what is about to be shown over the table, to show it again for new rows.
    pub(super) fn repeat(&mut self, look: Option<Look>) {
        self.following.look = look.filter(|_| self.sheets.len() == 1);
    }

    /// Pins the view if the cursor has gone up from `line`.
    pub(super) fn moved_from(&mut self, line: Option<usize>) {
        if self.bare_line().zip(line).is_some_and(|(now, before)| now < before) {
            self.pin();
        }
    }

    fn pin(&mut self) {
        self.following.is_pinned = self.is_live();
    }

    /// Pins or resumes the view, if that is a part of what `action` means.
    pub(super) fn pin_for(&mut self, action: Action) {
        use Action::*;
        match action {
            EndRow(true) if self.sheets.len() == 1 => self.resume(),
            Row(_) | Column(_) | EndRow(_) | EndColumn(_) | Match(_) | Turn(..)
                if self.plot_view().is_some() =>
            {
                self.pin()
            }
            Column(false) if self.page.is_some() => self.pin(),
            PartitionOrder => {
                self.pin();
                self.following.is_by_time = false;
            }
            _ => {}
        }
    }

    /// The cursor's line, if nothing lies over the table.
    pub(super) fn bare_line(&self) -> Option<usize> {
        (self.sheets.len() == 1 && self.page.is_none() && self.trial.is_none()).then(|| self.sheet().line)
    }

    /// Goes on with the newest rows.
    pub(super) fn resume(&mut self) {
        self.following.is_pinned = false;
        self.following.shown = None;
        self.following.rests_until = None;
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

    /// What a refresh would make again. `None` if the screen must hold still.
    pub(super) fn refreshable(&self) -> Option<Scope> {
        if self.following.is_pinned || self.trial.is_some() || self.chosen_step.is_some() {
            return None;
        }
        let noted = self.following.look.clone().filter(|look| {
            matches!(
                look,
                Look::Freq(_) | Look::Describe | Look::Plot(_) | Look::Explain { .. } | Look::Compare(_)
            )
        });
        let look = match (&self.page, &self.sheets[1..]) {
            (None, []) => return Some(Scope::Table),
            (Some(page), []) if page.timeline().is_some() => Some(Look::Timeline),
            (Some(Page { subject: Subject::Plot(view), .. }), []) => {
                Some(Look::Plot(view.plot.clone().into()))
            }
            (Some(Page { subject: Subject::Picture(_), .. }), []) => noted,
            (None, [sheet]) if sheet.earlier.is_empty() => noted,
            _ => None,
        };
        look.map(Scope::Look)
    }

    /// Whether the screen is yet to show some rows that have come.
    pub fn is_behind(&self) -> bool {
        let has_more = |live: &Arc<Live>| {
            self.following.shown.is_none_or(|(changes, _)| changes != live.status().changes)
        };
        self.present.live.as_ref().is_some_and(has_more) && self.refreshable().is_some()
    }

    pub(super) fn wants_refresh(&self) -> bool {
        self.is_behind() && self.following.rests_until.is_none_or(|end| end <= Instant::now())
    }

    /// Whether finding a cell's frames would be undone by the next rows, and cost too much to repeat.
    pub(super) fn skips_frames(&self) -> bool {
        self.sheets.len() == 1
            && self.refreshable().is_some()
            && is_large(&self.sheet().content)
            && self.present.live.as_ref().is_some_and(|live| !live.status().has_ended)
    }
}

pub fn is_large(content: &Content) -> bool {
    content.lineage.iter().any(|step| step.table.rows() > FEW_ROWS)
}
