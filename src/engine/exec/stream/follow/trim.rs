//! Holds the rows that a flow keeps to its limits.

use super::{Flow, places};
use crate::base::error::Result;

impl Flow {
    /// Drops the oldest rows that are past the limits.
    pub(super) fn trim(&mut self) -> Result<()> {
        let Some(limit) = self.limits.bytes else { return Ok(()) };
        let mirrors =
            self.stages.iter().take_while(|stage| !stage.makes_rows() && !stage.operator.needs_end()).count();
        let bytes =
            self.source.bytes + self.stages[..mirrors].iter().map(|stage| stage.kept.bytes).sum::<usize>();
        let (blank, dropped) = (self.source.blank(), self.source.dropped);
        let cutoff = self
            .limits
            .keep
            .zip(self.watermark.latest)
            .map(|(keep, latest)| latest - keep)
            .zip(blank.schema().time());
        if bytes > limit || cutoff.is_some() {
            self.mend()?;
        }
        if let Some((cutoff, time)) = cutoff {
            self.source.drop_while(|rows| {
                let times = places(&rows.column(&time.name)?.array()?);
                let young = times.iter().position(|time| *time > Some(cutoff)).unwrap_or(times.len());
                // A row with no time stays as long as the one after it.
                Ok(if young == times.len() && rows.rows() > 0 && times[young - 1].is_some() {
                    young
                } else {
                    times[..young].iter().rposition(Option::is_some).map_or(0, |row| row + 1)
                })
            })?;
        }
        if bytes > limit {
            self.source.shed((self.source.bytes as f64 * (1.0 - limit as f64 / bytes as f64)) as usize + 1);
        }
        let first = self.source.first_id()?.unwrap_or(self.next_id.into());
        for stage in self.stages[..mirrors].iter_mut().filter(|_| self.source.dropped > dropped) {
            stage
                .kept
                .drop_while(|rows| Ok(rows.row_ids().array()?.to_i128().partition_point(|id| *id < first)))?;
        }
        for stage in &mut self.stages[mirrors..] {
            stage.kept.shed(stage.kept.bytes.saturating_sub(limit / 2));
        }
        Ok(())
    }
}
