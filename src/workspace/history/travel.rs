//! Points in time, and the tables that were there: `at`, `before`, `restore` and `history`.
//!
//! Every point comes down to a statement number, and a table at that number is what the last of its
//! own statements up to there left.

use std::sync::Arc;

use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::Precision;
use crate::lang::{Point, TimestampType, Travel, TravelMode};
use crate::table::{Array, Scalar, Schema, Table, Type};
use crate::workspace::catalog::{Catalog, Entry, Head, Opened, Timeline, VersionId};
use crate::workspace::commands::streams;
use crate::workspace::{Moment, Outcome, Workspace};

impl Workspace {
    /// Each state of the current table that can still be read, oldest first.
    pub fn moments(&self) -> Vec<Moment> {
        let timeline = self.current.as_ref().map(|name| self.readable_timeline(name)).unwrap_or_default();
        let mut states: Vec<_> =
            timeline.iter().map(|(entry, id)| (entry, *id, entry.text.clone(), false)).collect();
        // The newest query is shown stage by stage, from the table that it read.
        let has_stages = |entry: &Entry, id: VersionId| {
            self.version(id).input().is_some() && entry.text != self.version(id).text && entry.is_sql()
        };
        if let Some(at) = states.iter().rposition(|(entry, id, ..)| has_stages(entry, *id)) {
            let (entry, last, ..) = states[at];
            let mut stages = Vec::new();
            for id in self.catalog.ancestors(last).take_while(|id| !self.version(*id).pruned) {
                let version = self.version(id);
                let made = self
                    .catalog
                    .log
                    .get(version.number as usize - 1)
                    .filter(|_| version.number != entry.number);
                stages.push((
                    entry,
                    id,
                    made.map_or(version.text.clone(), |made| format!("from {}", made.table)),
                    id != last,
                ));
                if made.is_some() {
                    break;
                }
            }
            stages.pop_if(|(_, id, ..)| at > 0 && states[at - 1].1 == *id);
            states.splice(at..=at, stages.into_iter().rev());
        }
        let mut before: Option<VersionId> = None;
        let moment = |(entry, id, text, is_stage): (&Arc<Entry>, VersionId, String, bool)| {
            let version = self.version(id);
            let unrelated =
                before.replace(id).map(|before| self.version(before).numbering.unrelated(&version.numbering));
            let (table, unrelated_ids) = (version.table.clone(), unrelated.unwrap_or_default());
            Moment { number: entry.number, time: entry.nanos(), text, table, unrelated_ids, is_stage }
        };
        states.into_iter().map(moment).collect()
    }

    fn readable_timeline(&self, name: &str) -> Timeline {
        let horizon = self.catalog.tables.get(name).map_or(0, |head| head.horizon);
        let timeline = self.catalog.timeline(name, u64::MAX);
        timeline.skip(Catalog::count_until(&timeline, horizon.saturating_sub(1)))
    }

    pub(in crate::workspace) fn history(&self) -> Outcome {
        let log = || self.catalog.log.iter();
        Outcome::Report(Table::new([
            ("statement", Array::ints(log().map(|entry| entry.number as i64).collect())),
            ("time", Array::exact(self.time_type(), log().map(|entry| entry.time).collect(), None)),
            ("table", Array::texts(log().map(|entry| Some(&entry.table)))),
            ("rows", Array::ints(log().map(|entry| entry.rows as i64).collect())),
            ("command", Array::texts(log().map(|entry| Some(&entry.text)))),
        ]))
    }

    pub(in crate::workspace) fn time_type(&self) -> Type {
        Type::Timestamp(Precision::Micro, Some(self.environment.zone.clone()))
    }

    fn time_text(&self, nanos: i128) -> String {
        Scalar::exact(self.time_type(), nanos.div_euclid(1000)).to_string()
    }

    /// Never earlier than the last statement, even if the clock has stepped back.
    fn latest_time(&self) -> i128 {
        self.catalog.log.last().map_or(self.now, |last| last.nanos().max(self.now))
    }

    /// The number of the last statement that a point includes; 0 if there is none.
    pub(in crate::workspace) fn statement_at(&self, mode: TravelMode, point: &Point) -> Result<u64> {
        let (zone, before) = (&self.environment.zone, mode == TravelMode::Before);
        let instant = match point {
            Point::Statement(number) if *number >= self.catalog.next_number() => {
                fail!("statement {number} is in the future")
            }
            Point::Statement(number) => return Ok(number.saturating_sub(before.into())),
            Point::Stream(name) => return Ok(streams::stream_named(self, name)?.1.number - u64::from(before)),
            Point::Offset(span) if span.rough_nanos() >= 0 => {
                fail!("an offset must be negative, such as -60 or -5m, since later than now is the future")
            }
            Point::Offset(span) => span.added_to(self.latest_time(), Some(zone)).unwrap_or(i128::MIN),
            Point::Timestamp(written, ty) => match (ty, written.instant_nanos()) {
                (Some(TimestampType::Ntz), _) => written.local_nanos(),
                (Some(TimestampType::Tz) | None, Some(instant)) => instant,
                (Some(TimestampType::Ltz), _) | (_, None) => zone.instant_nanos(written.local_nanos()),
            },
        };
        if instant > self.latest_time() {
            fail!("{} is in the future", self.time_text(instant));
        }
        let found =
            self.catalog.log.binary_search_by_key(&instant, |entry| entry.nanos() + i128::from(before));
        Ok(found.map_or_else(|after| after, |at| at + 1) as u64)
    }

    /// The statement that left a table as it was at a point, and that version.
    pub(in crate::workspace) fn locate(
        &self,
        name: &str,
        mode: TravelMode,
        point: &Point,
    ) -> Result<(Arc<Entry>, VersionId)> {
        let readable = self.readable_timeline(name);
        let with_range = |error: Error| match (readable.front(), &error.hint) {
            (Some((first, _)), None) => {
                let (from, to) = (self.time_text(first.nanos()), self.time_text(self.latest_time()));
                let (first, last) = (first.number, self.catalog.log.len());
                error.with_hint(format!(
                    "`{name}` can be read at statements {first} to {last}, from {from} to {to}"
                ))
            }
            _ => error,
        };
        let number = self.statement_at(mode, point).map_err(with_range)?;
        let latest = Catalog::count_until(&readable, number).checked_sub(1);
        latest.map(|latest| readable[latest].clone()).ok_or_else(|| {
            let existed = !self.catalog.timeline(name, number).is_empty();
            let cause = if existed { "has been pruned" } else { "did not exist yet" };
            with_range(Error::new(format!("at that point `{name}` {cause}")))
        })
    }

    /// The table whose history is meant by `name`: for a look at the past, the table that it is the past of.
    pub(in crate::workspace) fn history_owner(&self, name: String) -> String {
        let origin = self.catalog.untouched_past(&name).filter(|opened| !opened.named);
        origin.map_or(name, |opened| opened.table.clone())
    }

    pub(in crate::workspace) fn open_table(
        &mut self,
        name: Option<String>,
        travel: Option<Travel>,
        alias: Option<String>,
        text: &str,
        job: &Job,
    ) -> Result<Outcome> {
        let name = name.map_or_else(|| self.current_name(), |name| self.table_named(&name))?;
        match (std::mem::take(&mut self.options).travel(travel, job)?, alias) {
            (Some(travel), alias) => self.open_past(&self.history_owner(name), &travel, alias),
            (None, None) => self.switch_to(&name),
            (None, Some(alias)) => self.switch_to(&name).and_then(|_| self.copy_into(&alias, text, job)),
        }
    }

    fn open_past(&mut self, name: &str, travel: &Travel, alias: Option<String>) -> Result<Outcome> {
        let (entry, version) = self.locate(name, travel.mode, &travel.point)?;
        let is_taken = |name: &str| self.catalog.has_history(name);
        if let Some(alias) = alias.as_deref().filter(|alias| is_taken(alias)) {
            let error = Error::new(format!("`{alias}` is a table with a history of its own"));
            return Err(error.with_hint("choose another name, or use `restore` to take a table back"));
        }
        // A table with a history of its own has its origin's too.
        let table = if is_taken(name) { name } else { &entry.table };
        let opened = Opened { table: table.into(), number: entry.number, named: alias.is_some() };
        let title =
            alias.unwrap_or_else(|| Schema::unique_name(&format!("{name}@{}", entry.number), is_taken));
        let Some(&Head { next_row_id, horizon, .. }) = self.catalog.tables.get(name) else {
            fail!("this is the past of `{name}`, which has been dropped")
        };
        let head =
            Head { version, redo: Vec::new(), next_row_id, horizon, opened: Some(opened), plots: Vec::new() };
        self.catalog_mut().tables.insert(title.clone(), head);
        self.switch_to(&title)
    }

    pub(in crate::workspace) fn restore(&mut self, point: &Point, text: &str, job: &Job) -> Result<Outcome> {
        let shown = self.current_name()?;
        let name = self.history_owner(shown.clone());
        let (_, id) = self.locate(&name, TravelMode::At, point)?;
        if name != shown {
            job.note(format!("`{shown}` is the past of `{name}`, so `{name}` is restored; `undo` goes back"));
        }
        self.advance(&name, self.copy_of(id), text)
    }
}
