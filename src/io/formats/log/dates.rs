//! Supplies what a log's times leave out: the year, the day, the order of a date's numbers, or the zone.
//!
//! Chunks are read in parallel, so whatever depends on the lines before is found first, in one quick pass.

use super::stamp::{Day, Offset, Stamp};
use crate::base::time::{NANOS_PER_DAY, NANOS_PER_SECOND, Zone, calendar, floor_div, iso};
use crate::io::DateOrder;
use crate::io::input::Anchor;
use crate::io::report::{Phrase, Report};

/// A year with every day, in which to place those that have none.
const LEAP_YEAR: i32 = 2000;
/// A log may have been written in a zone that is ahead of ours.
const AHEAD: i128 = NANOS_PER_DAY;

/// What a time leaves out, and so counts round in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cycle {
    Year,
    Day,
}

impl Cycle {
    fn length(self) -> i128 {
        if self == Self::Year { 366 * NANOS_PER_DAY } else { NANOS_PER_DAY }
    }

    /// Lines may be out of order by this much without a new cycle having begun.
    fn slack(self) -> i128 {
        self.length() / 12
    }

    /// The cycle of a stamp that lacks one, and its place in it.
    fn of(stamp: &Stamp) -> Option<(Self, i128)> {
        match stamp.day {
            Day::Yearless { month, day } => {
                let days =
                    calendar::days_from(LEAP_YEAR, month, day)? - calendar::days_from(LEAP_YEAR, 1, 1)?;
                Some((Self::Year, i128::from(days) * NANOS_PER_DAY + i128::from(stamp.clock)))
            }
            Day::Unsaid => Some((Self::Day, stamp.clock.into())),
            Day::Known(_) | Day::Numbers { .. } => None,
        }
    }

    /// The year or the day that holds a reading of the clock, and the reading's place in it.
    fn around(self, local: i128) -> (i64, i128) {
        let (days, clock) = (floor_div(local, NANOS_PER_DAY) as i64, local.rem_euclid(NANOS_PER_DAY) as i64);
        let (year, month, day) = calendar::parts(days).unwrap_or((LEAP_YEAR, 1, 1));
        let (number, day) = if self == Self::Year {
            (year.into(), Day::Yearless { month, day })
        } else {
            (days, Day::Unsaid)
        };
        let stamp = Stamp { day, clock, offset: Offset::Unsaid, length: 0, coarse_length: 0 };
        (number, Self::of(&stamp).map_or(0, |(_, place)| place))
    }
}

/// What a pass over a log's times has shown.
#[derive(Default)]
pub struct Survey {
    cycle: Option<Cycle>,
    /// Where the count of cycles changes, and what it is from there on.
    turns: Vec<(u64, i64)>,
    first: Option<i128>,
    last: i128,
    /// The place that the last turn forward left.
    left: Option<i128>,
    latest: Option<(i64, i128)>,
    /// The counts of the years that have a 29 February.
    leaps: Vec<i64>,
    /// Each different date that is written in numbers of no fixed order.
    numbers: Vec<[u32; 3]>,
    is_dotted: bool,
}

impl Survey {
    pub fn add(&mut self, offset: u64, stamp: &Stamp) {
        if let Day::Numbers { parts, is_dotted } = stamp.day {
            self.is_dotted = is_dotted;
            if self.numbers.last() != Some(&parts) {
                self.numbers.push(parts);
            }
        }
        let Some((cycle, place)) = Cycle::of(stamp) else { return };
        let mut count = self.turns.last().map_or(0, |(_, count)| *count);
        let step = if self.first.is_some() { place - self.last } else { 0 };
        // A straggler from before the turn, or a clock that has been set right again.
        let returns = self.left.is_some_and(|left| (place - left).abs() < cycle.slack());
        if step < -cycle.slack() {
            count += 1;
            self.left = Some(self.last);
            self.turns.push((offset, count));
        } else if step > cycle.slack() && returns || step > cycle.length() - cycle.slack() {
            count -= 1;
            self.left = None;
            self.turns.push((offset, count));
        }
        if stamp.day == (Day::Yearless { month: 2, day: 29 }) && self.leaps.last() != Some(&count) {
            self.leaps.push(count);
        }
        self.cycle = Some(cycle);
        self.first.get_or_insert(place);
        self.last = place;
        self.latest = self.latest.max(Some((count, place)));
    }

    /// The year or the day of the first line.
    fn start(&self, anchor: Anchor, zone: &Zone) -> i64 {
        let cycle = self.cycle.unwrap_or(Cycle::Year);
        let changed = match anchor {
            Anchor::After(local) => {
                let (number, place) = cycle.around(local - cycle.slack());
                return number + i64::from(self.first.is_some_and(|first| first < place));
            }
            Anchor::Changed(instant) => zone.local_nanos(instant),
        };
        let (number, place) = cycle.around(changed + AHEAD.min(cycle.slack()));
        let (count, latest) = self.latest.unwrap_or_default();
        let newest = number - count - i64::from(latest > place);
        let has_its_days = |start: &i64| {
            self.leaps.iter().all(|count| calendar::days_from((start + count) as i32, 2, 29).is_some())
        };
        (newest - 8..=newest).rev().find(has_its_days).unwrap_or(newest)
    }

    /// The order that reads the most dates, has none of them in the future, and keeps them closest together.
    fn order(&self, latest_day: i64, report: &mut Report) -> DateOrder {
        let is_short = self.numbers.iter().all(|parts| parts[2] < 100);
        let orders = match (self.is_dotted, is_short) {
            (true, _) => [DateOrder::DayFirst, DateOrder::MonthFirst, DateOrder::YearFirst],
            (false, true) => [DateOrder::YearFirst, DateOrder::MonthFirst, DateOrder::DayFirst],
            (false, false) => [DateOrder::MonthFirst, DateOrder::DayFirst, DateOrder::YearFirst],
        };
        let days = |order| Vec::from_iter(self.numbers.iter().filter_map(|parts| in_order(*parts, order)));
        let flaws = |order: &DateOrder| {
            let days = days(*order);
            let travel: i64 = days.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
            (self.numbers.len() - days.len(), days.iter().any(|day| *day > latest_day), travel)
        };
        let best = orders.into_iter().min_by_key(flaws).unwrap_or(DateOrder::MonthFirst);
        let rival =
            orders.into_iter().find(|other| flaws(other) == flaws(&best) && days(*other) != days(best));
        if let (Some(rival), Some(first), false) = (rival, days(best).first(), self.is_dotted) {
            let mut date = Vec::new();
            iso::write_date(&mut date, *first);
            report.warn(format!(
                "the log is taken to start on {}, since no date settles the order; `{}` reads them another way",
                String::from_utf8_lossy(&date),
                rival.word()
            ));
        }
        best
    }
}

fn in_order([a, b, c]: [u32; 3], order: DateOrder) -> Option<i64> {
    let (year, month, day) = match order {
        DateOrder::DayFirst => (c, b, a),
        DateOrder::MonthFirst => (c, a, b),
        DateOrder::YearFirst => (a, b, c),
    };
    let century = match year {
        ..69 => 2000,
        69..100 => 1900,
        _ => 0,
    };
    calendar::days_from((century + year) as i32, month, day)
}

pub struct Dates {
    start: i64,
    turns: Vec<(u64, i64)>,
    pub order: DateOrder,
    /// The offset of the log's first time. If that has none, none of its times has.
    offset: Option<i32>,
    zone: Zone,
}

impl Dates {
    pub fn new(
        survey: Survey,
        first: Option<Stamp>,
        (anchor, zone): (Anchor, &Zone),
        order: Option<DateOrder>,
        report: &mut Report,
    ) -> Self {
        let start = survey.start(anchor, zone);
        let (Anchor::Changed(near) | Anchor::After(near)) = anchor;
        let order =
            order.unwrap_or_else(|| survey.order(floor_div(near + AHEAD, NANOS_PER_DAY) as i64, report));
        report.date_order = (!survey.numbers.is_empty()).then_some(order);
        match survey.cycle {
            Some(Cycle::Year) => {
                report.mention(Phrase::with("times with no year", format!("from {start} on")))
            }
            Some(Cycle::Day) => report.mention("times with no date, which end by the file's last change"),
            None => {}
        }
        let mut dates = Self { start, turns: survey.turns, order, offset: None, zone: zone.clone() };
        dates.offset = first.and_then(|first| dates.offset_of(&first, dates.days(&first, 0)?));
        if let (Some(Stamp { offset: Offset::Vague(name), .. }), None) = (first, dates.offset) {
            report.mention(format!("times with no zone, since several are called `{}`", name.text()));
        }
        dates
    }

    #[inline]
    fn days(&self, stamp: &Stamp, offset: u64) -> Option<i64> {
        let cycle = || {
            let turns = &self.turns[..self.turns.partition_point(|(at, _)| *at <= offset)];
            self.start + turns.last().map_or(0, |(_, count)| *count)
        };
        match stamp.day {
            Day::Known(days) => Some(days),
            Day::Yearless { month, day } => calendar::days_from(cycle() as i32, month, day),
            Day::Numbers { parts, .. } => in_order(parts, self.order),
            Day::Unsaid => Some(cycle()),
        }
    }

    /// A name with several meanings has the one that is within an hour of the log's own offset, or of ours.
    #[inline]
    fn offset_of(&self, stamp: &Stamp, days: i64) -> Option<i32> {
        match stamp.offset {
            Offset::Seconds(seconds) => Some(seconds),
            Offset::Unsaid => None,
            Offset::Vague(name) => match self.offset {
                Some(own) => name.meanings().find(|meaning| (meaning - own).abs() <= 3600),
                None => {
                    name.meanings().find(|meaning| *meaning == self.zone.offset_at(days * 86_400 + 43_200))
                }
            },
        }
    }

    /// Writes the time of the line at `offset` in the one spelling. `None` if there is no such day.
    #[inline]
    pub fn write(&self, stamp: &Stamp, offset: u64, out: &mut Vec<u8>) -> Option<()> {
        let days = self.days(stamp, offset)?;
        let (mut seconds, nanos) =
            (days * 86_400 + stamp.clock / 1_000_000_000, (stamp.clock % 1_000_000_000) as u32);
        if let (Offset::Seconds(own), None) = (stamp.offset, self.offset) {
            let instant = i128::from(seconds - i64::from(own)) * NANOS_PER_SECOND;
            seconds = (self.zone.local_nanos(instant) / NANOS_PER_SECOND) as i64;
        }
        iso::write_timestamp(out, seconds, nanos, iso::digits_needed(nanos));
        if let Some(usual) = self.offset {
            iso::write_offset(out, self.offset_of(stamp, days).unwrap_or(usual));
        }
        Some(())
    }
}
