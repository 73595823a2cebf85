//! Holds the rows that a flow keeps to its limits.

use super::{Flow, places};
use crate::base::error::Result;

impl Flow {
    /// Drops the oldest rows that are past the limits.
    pub(super) fn trim(&mut self) -> Result<()> {
        let Some(limit) = self.limits.bytes else { return Ok(()) };
        // These stages keep the source's own rows, and lose them when it does.
        let mirrored = self.stages.iter().take_while(|stage| !stage.sums_up()).count();
        let bytes =
            self.source.bytes + self.stages[..mirrored].iter().map(|stage| stage.kept.bytes).sum::<usize>();
        let (blank, dropped) = (self.source.blank(), self.source.dropped);
        let cutoff = match (self.limits.keep, self.watermark.latest, blank.schema().time()) {
            (Some(keep), Some(latest), Some(time)) => Some((latest - keep, time)),
            _ => None,
        };
        if bytes > limit || cutoff.is_some() {
            self.restart_stages()?;
        }
        if let Some((cutoff, time)) = cutoff {
            self.source.drop_while(|rows| {
                let times = places(&rows.column(&time.name)?.array()?);
                let young = times.iter().position(|time| *time > Some(cutoff)).unwrap_or(times.len());
                // A row with no time stays as long as the one after it.
                Ok(times[..young].iter().rposition(Option::is_some).map_or(0, |row| row + 1))
            })?;
        }
        if bytes > limit {
            self.source.shed((self.source.bytes as f64 * (1.0 - limit as f64 / bytes as f64)) as usize + 1);
        }
        let first = self.source.first_id()?.unwrap_or(self.next_id.into());
        for stage in self.stages[..mirrored].iter_mut().filter(|_| self.source.dropped > dropped) {
            stage
                .kept
                .drop_while(|rows| Ok(rows.row_ids().array()?.to_i128().partition_point(|id| *id < first)))?;
        }
        for stage in &mut self.stages[mirrored..] {
            stage.kept.shed(stage.kept.bytes.saturating_sub(limit / 2));
        }
        Ok(())
    }
}
