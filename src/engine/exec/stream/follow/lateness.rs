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
                lateness.missed += if stage.must_restart { 0 } else { windows.missed };
                lateness.untimed += windows.untimed;
            } else if let Operator::Frames(frames) = &stage.operator
                && !stage.must_restart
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
    /// A few words each, for the status line.
    pub fn remarks(self) -> Vec<String> {
        let number = |count: usize| words::grouped(count as u128);
        let late = match (self.late.max(self.missed), self.missed) {
            (0, _) => None,
            (late, 0) => Some(format!("{} late but counted", number(late))),
            (late, missed) => Some(format!("{} late, {} left out", number(late), number(missed))),
        };
        let disordered = (self.disordered > 0).then(|| format!("{} out of order", number(self.disordered)));
        late.into_iter().chain(disordered).collect()
    }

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
                    "{} came out of order, and a row window could only look back from there",
                    words::count(self.disordered, "row")
                ),
            ),
            (self.untimed, format!("{} no time, and so no window", rows(self.untimed, "has", "have"))),
        ];
        notes.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note).collect()
    }
}
