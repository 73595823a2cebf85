//! Which rows a time window must go on holding once some of its windows have closed.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::held::{self, Held};
use super::rows::{column_places, group_ids, longest, paired_groups, picked};
use super::windows::{fill_of, looks_back, step};
use crate::base::error::Result;
use crate::engine::exec::{Context, run};
use crate::plan::{FillWindows, Named, TimeWindow, WindowOutput, WindowShape};
use crate::table::{Column, Table};

impl Held {
    /// The rows that windows which end after `closed` need. None of those starts before `start`.
    pub fn needed(
        &self,
        window: &TimeWindow,
        rows: &Table,
        closed: i128,
        start: i128,
        context: &Context,
    ) -> Result<Table> {
        let times = column_places(rows, &window.time)?;
        let size = match &window.shape {
            WindowShape::Grid(grid) | WindowShape::Cumulate { grid, .. } => &grid.size,
            WindowShape::Session { .. } => {
                let (start_name, end_name) = ("\0start".to_owned(), "\0end".to_owned());
                let labels = TimeWindow {
                    output: WindowOutput::Label,
                    from: None,
                    to: None,
                    start_name,
                    end_name,
                    ..window.clone()
                };
                let ends = column_places(&run(&step(labels), rows, context)?, "\0end")?;
                return Ok(picked(rows, &ends, |_, end| end > closed));
            }
        };
        if fill_of(window).is_none() && !looks_back(window) {
            return Ok(picked(rows, &times, |_, time| time >= start));
        }
        // A group's last row keeps it among those to fill, and its last window is what the next carries on from.
        let reach = if looks_back(window) || fill_of(window) == Some(&FillWindows::Previous) {
            longest(size)
        } else {
            0
        };
        let keys = self.keys(&window.by, rows, context)?;
        let keys = keys.columns().iter().map(Column::array).collect::<Result<Vec<_>>>()?;
        let groups = group_ids(&keys, rows.rows(), context)?;
        let mut lasts = HashMap::<u32, i128>::new();
        for (group, time) in groups.iter().zip(&times) {
            if let Some(time) = time.filter(|time| *time < start) {
                lasts.entry(*group).and_modify(|last| *last = time.max(*last)).or_insert(time);
            }
        }
        let carried = if fill_of(window) == Some(&FillWindows::Previous) {
            self.carried(window, rows, closed, context)?
        } else {
            Vec::new()
        };
        let is_carried = |row: usize, time: i128| {
            carried
                .get(row)
                .is_some_and(|spans| spans.iter().any(|span| (span.start..=span.end).contains(&time)))
        };
        Ok(picked(rows, &times, |row, time| {
            lasts.get(&groups[row]).is_none_or(|last| time >= last - reach) || is_carried(row, time)
        }))
    }

    /// For each row, the last closed windows of its group in which each output had a value.
    fn carried(
        &self,
        window: &TimeWindow,
        rows: &Table,
        closed: i128,
        context: &Context,
    ) -> Result<Vec<Arc<[Range<i128>]>>> {
        let WindowOutput::Aggregate { outputs, .. } = &window.output else { return Ok(Vec::new()) };
        let output = WindowOutput::Aggregate { outputs: outputs.clone(), fill: None };
        let found = held::results(
            &step(TimeWindow { output, from: None, to: None, ..window.clone() }),
            rows,
            context,
        )?;
        let key =
            |(index, key): (usize, &Named)| Ok((index.to_string().into(), found.column(&key.name)?.clone()));
        let keys = found.with_columns(window.by.iter().enumerate().map(key).collect::<Result<_>>()?);
        let (groups, own) = paired_groups(&keys, &self.keys(&window.by, rows, context)?, context)?;
        let (starts, ends) =
            (column_places(&found, &window.start_name)?, column_places(&found, &window.end_name)?);
        let mut lasts = HashMap::<u32, Vec<Range<i128>>>::new();
        for (index, output) in outputs.iter().enumerate() {
            let values = found.column(&output.name)?.array()?;
            for row in (0..found.rows()).filter(|row| values.is_valid(*row) && ends[*row] <= Some(closed)) {
                let spans =
                    lasts.entry(groups[row]).or_insert_with(|| vec![i128::MIN..i128::MIN; outputs.len()]);
                spans[index] = starts[row].unwrap_or(0)..ends[row].unwrap_or(0);
            }
        }
        let lasts: HashMap<u32, Arc<[Range<i128>]>> =
            lasts.into_iter().map(|(group, spans)| (group, spans.into())).collect();
        Ok(own.iter().map(|group| lasts.get(group).cloned().unwrap_or_default()).collect())
    }
}
