//! The rows that did not come in the order of their times, and what became of them.

use super::Flow;
use super::operator::Operator;
use crate::base::words;

impl Flow {
    /// Whether the order of the rows' times matters to some step.
    pub fn minds_time(&self) -> bool {
        self.stages.iter().any(|stage| matches!(stage.operator, Operator::Windows(_) | Operator::Frames(_)))
    }

    pub fn lateness(&self) -> Lateness {
        let mut lateness = Lateness { late: self.watermark.late_rows, ..Lateness::default() };
        for stage in &self.stages {
            if let Operator::Windows(windows) = &stage.operator {
                lateness.late = lateness.late.max(windows.watermark.late_rows);
                lateness.missed += if stage.is_spoiled { 0 } else { windows.missed };
                lateness.untimed += windows.untimed;
            } else if let Operator::Frames(frames) = &stage.operator
                && !stage.is_spoiled
                && !(self.keeps() && self.source.dropped == 0)
            {
                lateness.disordered = lateness.disordered.max(frames.disordered + frames.unordered);
            }
        }
        lateness
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lateness {
    /// Those that came behind the watermark.
    pub late: usize,
    /// Those that were left out, since their window had closed.
    pub missed: usize,
    /// Those that a row window took where they came, and not where they belong.
    pub disordered: usize,
    /// Those that no window took, since they have no time.
    pub untimed: usize,
}

impl Lateness {
    pub fn notes(self) -> Vec<String> {
        let rows = |count: usize, one: &str, many: &str| words::count_with(count, "row", one, many);
        let fate = match self.missed {
            0 => "none is left out".into(),
            missed => format!(
                "{} left out, since the window had closed; `--late` waits longer",
                rows(missed, "is", "are")
            ),
        };
        let notes = [
            (
                self.late.max(self.missed),
                format!("{} behind the watermark: {fate}", words::count(self.late, "late row")),
            ),
            (
                self.disordered,
                format!(
                    "{} of order, and a row window could only look back from there",
                    rows(self.disordered, "came out", "came out")
                ),
            ),
            (self.untimed, format!("{} no time, and so no window", rows(self.untimed, "has", "have"))),
        ];
        notes.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note).collect()
    }
}
