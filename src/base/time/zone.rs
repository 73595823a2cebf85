//! Time zones, by jiff. Times are seconds since 1970 unless named `nanos`.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};

use super::{NANOS_PER_SECOND, iso};
use crate::base::error::{Error, Result};
use crate::base::words;

#[rustfmt::skip]
const WELL_KNOWN: [&str; 20] = [
    "America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "Europe/London", "Europe/Berlin",
    "Europe/Athens", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "America/Halifax", "America/St_Johns",
    "America/Anchorage", "America/Sao_Paulo", "America/Santiago", "America/Mexico_City", "Europe/Moscow",
    "Asia/Jerusalem", "Africa/Cairo", "Asia/Tehran",
];

/// A named zone or a fixed offset. Two zones are equal when their names are.
#[derive(Clone)]
pub struct Zone(
    /// Empty for the machine's zone until it is needed, since finding it is a fifth of starting up.
    Arc<OnceLock<Definition>>,
);

struct Definition {
    name: String,
    rules: TimeZone,
}

/// The instants at which a zone's clock shows some reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalTime {
    Once(i64),
    Twice(i64, i64),
    /// The clock jumped over it at `jump`. `moved` is the reading moved forward by the jump.
    Skipped {
        jump: i64,
        moved: i64,
    },
}

impl LocalTime {
    /// The usual choice: a skipped time moves forward, and a repeated one is the first.
    pub fn instant(self) -> i64 {
        match self {
            Self::Once(instant) | Self::Twice(instant, _) | Self::Skipped { moved: instant, .. } => instant,
        }
    }
}

impl Definition {
    fn named(rules: TimeZone) -> Option<Self> {
        Some(Self { name: rules.iana_name()?.into(), rules })
    }

    /// The system's zone of that name or else the bundled one, or a rule such as `CET-1CEST,M3.5.0,M10.5.0/3`.
    fn find(name: &str) -> Option<Self> {
        if name.contains(',') {
            return TimeZone::posix(name).ok().map(|rules| Self { name: name.into(), rules });
        }
        TimeZone::get(name).or_else(|_| TimeZoneDatabase::bundled().get(name)).ok().and_then(Self::named)
    }

    fn system() -> Self {
        let variable = std::env::var("TZ").ok();
        let setting = variable.as_deref().map_or("/etc/localtime", |text| text.trim_start_matches(':'));
        let Ok(rules) = TimeZone::try_system() else {
            return Self::find(setting).unwrap_or_else(|| Self::fixed(0));
        };
        // A zone's file ends with the rule that it follows from now on.
        let in_file =
            || Some(String::from_utf8_lossy(&std::fs::read(setting).ok()?).lines().last()?.to_owned());
        Self::named(rules.clone())
            .or_else(|| Self::most_like(&rules))
            .or_else(|| Self::find(&in_file().unwrap_or_else(|| setting.to_owned())))
            .unwrap_or_else(|| Self::fixed(rules.to_offset(Timestamp::now()).seconds()))
    }

    /// Files and other engines know a zone only by its name. This finds the one whose clock has agreed
    /// with `rules` for longest, and for ten years at least. Rules that never change need none.
    fn most_like(rules: &TimeZone) -> Option<Self> {
        const YEAR: i64 = 365 * super::SECONDS_PER_DAY;
        let now = Timestamp::now().as_second();
        let horizon = timestamp(now + 2 * YEAR);
        rules.preceding(horizon).next()?;
        let year_of_last_difference = |other: &TimeZone| {
            let differs = |at: &i64| rules.to_offset(timestamp(*at)) != other.to_offset(timestamp(*at));
            let last_in = |zone: &TimeZone| {
                let changes = zone.preceding(horizon).map(|change| change.timestamp().as_second() - 1);
                std::iter::once(horizon.as_second()).chain(changes.take_while(|at| *at > 0)).find(differs)
            };
            last_in(rules).max(last_in(other)).map(|at| at / YEAR)
        };
        let candidates = Zone::names_by_fame().filter_map(|name| Self::find(&name));
        let scored = candidates.map(|zone| (year_of_last_difference(&zone.rules), zone));
        let (year, zone) = scored.min_by_key(|(year, _)| *year)?;
        (year < Some(now / YEAR - 10)).then_some(zone)
    }

    fn fixed(seconds: i32) -> Self {
        match Offset::from_seconds(seconds) {
            Ok(offset) if seconds != 0 => {
                let mut name = Vec::new();
                iso::write_offset(&mut name, seconds);
                Self { name: String::from_utf8_lossy(&name).into(), rules: offset.to_time_zone() }
            }
            _ => Self { name: "UTC".into(), rules: TimeZone::UTC },
        }
    }
}

impl Zone {
    pub fn utc() -> Self {
        Self::fixed(0)
    }

    /// A zone that is always `seconds` east of UTC, named like `+01:00`.
    pub fn fixed(seconds: i32) -> Self {
        Self(Arc::new(Definition::fixed(seconds).into()))
    }

    /// An IANA name, in any case, an offset such as `+05:30`, or whatever else [`Self::name`] gave.
    pub fn named(name: &str) -> Result<Self> {
        if let Some(seconds) = iso::parse_offset(name.as_bytes()) {
            return Ok(Self::fixed(seconds));
        }
        let found = Definition::find(name).map(|found| Self(Arc::new(found.into())));
        found.ok_or_else(|| {
            let names = Self::names();
            let by_city = names
                .iter()
                .find(|full| full.rsplit('/').next().is_some_and(|city| city.eq_ignore_ascii_case(name)));
            let near = by_city.map(String::as_str);
            let hint = match near.or_else(|| words::closest(name, names.iter().map(String::as_str))) {
                Some(near) => words::did_you_mean(near),
                None => "a zone looks like `Europe/Madrid`, `UTC` or `+05:30`".into(),
            };
            Error::new(format!("no time zone named `{}`", words::excerpt(name))).with_hint(hint)
        })
    }

    /// The machine's zone. One without an IANA name takes that of a zone with the same clock, if there is one.
    pub fn system() -> Self {
        Self(Arc::default())
    }

    /// Every IANA name, sorted.
    pub fn names() -> Vec<String> {
        let bundled = TimeZoneDatabase::bundled();
        let all = jiff::tz::db().available().chain(bundled.available());
        let mut names: Vec<String> = all.map(|name| name.to_string()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// The names to try when several zones may fit: well-known ones, and only then all of them.
    pub fn names_by_fame() -> impl Iterator<Item = String> {
        WELL_KNOWN.into_iter().map(String::from).chain(std::iter::once_with(Self::names).flatten())
    }

    /// Whether it has an IANA name that this system knows.
    pub fn is_known_here(&self) -> bool {
        jiff::tz::db().get(self.name()).is_ok()
    }

    /// Whether its name is a rule of clock changes, which other programs do not take.
    pub fn is_rule(&self) -> bool {
        self.name().contains(',')
    }

    /// Seconds east of UTC, for UTC itself and for a zone that is only an offset.
    pub fn fixed_offset(&self) -> Option<i32> {
        iso::parse_offset(self.name().as_bytes())
    }

    fn definition(&self) -> &Definition {
        self.0.get_or_init(Definition::system)
    }

    pub fn name(&self) -> &str {
        &self.definition().name
    }

    /// Seconds east of UTC at `instant`.
    pub fn offset_at(&self, instant: i64) -> i32 {
        self.definition().rules.to_offset(timestamp(instant)).seconds()
    }

    /// Such as `CEST`, or the offset where the zone has no letters for it.
    pub fn abbreviation_at(&self, instant: i64) -> String {
        match self.definition().rules.to_offset_info(timestamp(instant)).abbreviation() {
            "" => self.name().into(),
            letters => letters.into(),
        }
    }

    /// The instants around `instant` between two of the zone's transitions.
    pub fn period_at(&self, instant: i64) -> Range<i64> {
        let start = self.definition().rules.preceding(timestamp(instant.saturating_add(1))).next();
        let end = self.definition().rules.following(timestamp(instant)).next();
        start.map_or(i64::MIN, |change| change.timestamp().as_second())
            ..end.map_or(i64::MAX, |change| change.timestamp().as_second())
    }

    pub fn resolve(&self, local: i64) -> LocalTime {
        let reading = Offset::UTC.to_datetime(timestamp(local));
        let at = |offset: Offset| local.saturating_sub(offset.seconds().into());
        match self.definition().rules.to_ambiguous_timestamp(reading).offset() {
            AmbiguousOffset::Unambiguous { offset } => LocalTime::Once(at(offset)),
            AmbiguousOffset::Fold { before, after } => LocalTime::Twice(at(before), at(after)),
            AmbiguousOffset::Gap { before, .. } => {
                LocalTime::Skipped { jump: self.period_at(at(before)).start, moved: at(before) }
            }
        }
    }

    /// What the clock shows at an instant.
    pub fn local_nanos(&self, instant: i128) -> i128 {
        instant + i128::from(self.offset_at(whole_seconds(instant))) * NANOS_PER_SECOND
    }

    /// The instant of a clock reading, by [`LocalTime::instant`].
    pub fn instant_nanos(&self, local: i128) -> i128 {
        let seconds = whole_seconds(local);
        local + i128::from(self.resolve(seconds).instant() - seconds) * NANOS_PER_SECOND
    }

    pub fn offsets(&self) -> Offsets {
        Offsets { zone: self.clone(), periods: Vec::new(), last: (0..0, 0) }
    }
}

fn whole_seconds(nanos: i128) -> i64 {
    const FAR: i128 = 1 << 60;
    nanos.div_euclid(NANOS_PER_SECOND).clamp(-FAR, FAR) as i64
}

/// Beyond jiff's range a zone keeps the offset that it had at the edge.
fn timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

/// Looks up offsets for a whole column, remembering the periods that it has met.
#[derive(Clone, Debug)]
pub struct Offsets {
    zone: Zone,
    periods: Vec<(Range<i64>, i32)>,
    last: (Range<i64>, i32),
}

impl Offsets {
    #[inline]
    pub fn at(&mut self, instant: i64) -> i32 {
        if !self.last.0.contains(&instant) {
            self.seek(instant);
        }
        self.last.1
    }

    /// The offset at `instant`, and the instants around it that share it.
    pub fn period(&mut self, instant: i64) -> (Range<i64>, i32) {
        self.at(instant);
        self.last.clone()
    }

    /// [`Zone::resolve`], without a search when no clock change is within two days.
    #[inline]
    pub fn resolve(&mut self, local: i64) -> LocalTime {
        const MARGIN: i64 = 2 * super::SECONDS_PER_DAY;
        let offset = self.at(local);
        let period = &self.last.0;
        if period.contains(&local.saturating_sub(MARGIN)) && period.contains(&local.saturating_add(MARGIN)) {
            LocalTime::Once(local - i64::from(offset))
        } else {
            self.zone.resolve(local)
        }
    }

    fn seek(&mut self, instant: i64) {
        let index = self.periods.partition_point(|(period, _)| period.end <= instant);
        if !self.periods.get(index).is_some_and(|(period, _)| period.contains(&instant)) {
            self.periods.insert(index, (self.zone.period_at(instant), self.zone.offset_at(instant)));
        }
        self.last = self.periods[index].clone();
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Zone {}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
