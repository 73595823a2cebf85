//! Keys that change the table: each issues an ordinary statement, or tries one that can then be kept.

use super::state::{Explorer, Trial};
use super::{knobs, narrowing};
use crate::base::error::{Result, fail};
use crate::base::words;
use crate::lang;
use crate::table::Scalar;

impl Explorer {
    /// Closes whatever lies over the current version.
    pub(super) fn uncover(&mut self) {
        self.page = None;
        self.close_to(1);
        if self.trial.is_some() {
            self.drop_trial();
        }
    }

    /// Fails while turned knobs wait to be kept or dropped.
    pub(super) fn undecided(&self) -> Result<()> {
        match self.trial {
            Some(Trial::Knobs(..)) => fail!("first keep the turned window with Enter, or drop it with Esc"),
            _ => Ok(()),
        }
    }

    /// Fails unless the table's own sheet is on top.
    fn on_table(&self) -> Result<()> {
        match self.sheets.len() {
            1 => Ok(()),
            _ => fail!("that key acts on the table itself: go back to it with q"),
        }
    }

    /// Issues a statement that was made from what is on the screen.
    pub(super) fn issue_here(&mut self, text: &str) -> Result<()> {
        if let Some(statement) =
            lang::parse(text)?.pop().filter(|last| self.sheets.len() > 1 && narrowing::narrows(last))
        {
            self.narrow(statement);
            return Ok(());
        }
        self.on_table()?;
        self.undecided()?;
        if self.listed_step().is_some() && self.trial.is_some() {
            fail!("that key acts on the table itself: close the list of steps with q");
        } else if self.trial.is_some() {
            fail!("this is an earlier version: restore it with Enter, or leave it with Esc");
        }
        self.say(words::excerpt(text));
        self.issue(text)
    }

    /// Fails unless the current version is at rest, and so can be the start of a trial.
    pub(super) fn at_rest(&self) -> Result<()> {
        match self.is_changing() {
            true => fail!("a command is still running: wait for it, or stop it with Esc"),
            false => self.on_table(),
        }
    }

    pub(super) fn scrub(&mut self, later: bool) -> Result<()> {
        self.at_rest()?;
        self.undecided()?;
        self.chosen_step = None;
        let Some(newest) = self.present.moments.len().checked_sub(1) else { fail!("there is no table yet") };
        let from = if let Some(Trial::Version(place)) = self.trial { place } else { newest };
        self.trial = Some(Trial::Version(from.saturating_add_signed(if later { 1 } else { -1 }).min(newest)));
        Ok(())
    }

    /// Makes what is being tried the table's next version. It stays in sight until that is done.
    pub(super) fn keep_trial(&mut self) -> Result<()> {
        match self.trial.take() {
            Some(Trial::Knobs(place, text)) if text != self.present.content.lineage[place].text => {
                self.issue(&knobs::edit_of(place, &text))?
            }
            Some(Trial::Version(place))
                if self.present.moments.get(place).is_some_and(|moment| moment.is_stage) =>
            {
                self.trial = Some(Trial::Version(place));
                fail!("this is a stage of the query, not a version; `steps` gives the verbs that make it");
            }
            Some(Trial::Version(place)) if place + 1 < self.present.moments.len() => {
                self.issue_here(&format!("restore statement {}", self.present.moments[place].number))?;
            }
            _ => self.drop_trial(),
        }
        Ok(())
    }
}

/// The statement that keeps the rows with this value, or all the others.
pub fn filter(column: &str, value: &Scalar, keep: bool) -> String {
    let (name, literal) = (lang::quote_name(column), lang::quote_value(value));
    match (value.is_null(), keep) {
        (true, true) => format!("filter {name} is null"),
        (true, false) => format!("filter {name} is not null"),
        (false, true) => format!("filter {name} = {literal}"),
        (false, false) => format!("filter {name} != {literal} or {name} is null"),
    }
}
