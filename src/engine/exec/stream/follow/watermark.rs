//! The watermark: the time before which no more rows are expected.
//!
//! Times of every type are compared as *places*: nanoseconds, or billionths of a number.

use crate::base::memory;
use crate::base::time::{NANOS_PER_SECOND, Zone, floor_div};
use crate::table::{Array, Scalar, Type, pow10};

/// A source's times are current if its latest row is dated this near to when it came.
const CURRENT: i128 = 300 * NANOS_PER_SECOND;
const PER_UNIT: f64 = 1e9;

/// When a batch came, or that none has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Beat {
    /// Nanoseconds since 1970, UTC. For a backlog, when it was last added to.
    pub now: i128,
    /// The rows were there before following began, so none of them is late.
    pub is_backlog: bool,
    /// For how many nanoseconds the source has had nothing to give.
    pub quiet: i128,
}

/// Each value's place. Null, NaN and the infinities have none.
pub fn places(times: &Array) -> Vec<Option<i128>> {
    let valid = |row: usize| times.is_valid(row);
    if *times.ty() == Type::Float {
        let place = |(row, time): (usize, &f64)| {
            (valid(row) && time.is_finite()).then(|| (time * PER_UNIT).round() as i128)
        };
        return memory::collect(times.to_f64().iter().enumerate().map(place));
    }
    let (up, down) = factors(times.ty());
    let place = |ticks: i128| if down == 1 { ticks.saturating_mul(up) } else { floor_div(ticks, down) };
    memory::collect(times.to_i128().iter().enumerate().map(|(row, ticks)| valid(row).then(|| place(*ticks))))
}

/// What to multiply a stored value by, and what to divide it by, for its place. One of them is 1.
fn factors(ty: &Type) -> (i128, i128) {
    match (ty.tick_nanos(), ty.scale().unwrap_or(0)) {
        (Some(tick), _) => (tick, 1),
        (None, scale) => (pow10(9u8.saturating_sub(scale)), pow10(scale.saturating_sub(9))),
    }
}

/// The last value of this type that is at or before a place.
pub fn value_at(place: i128, ty: &Type) -> Scalar {
    if *ty == Type::Float {
        return Scalar::float(place as f64 / PER_UNIT);
    }
    let (up, down) = factors(ty);
    Scalar::exact(ty.clone(), floor_div(place, up).saturating_mul(down))
}

/// Whether a time is that of the clock. One with no zone may be written in ours or in UTC.
pub fn is_current(place: i128, ty: &Type, now: i128, local: &Zone) -> bool {
    let is_near = |clock: i128| (place - clock).abs() <= CURRENT;
    matches!(ty, Type::Timestamp(..))
        && (is_near(now) || ty.zone().is_none() && is_near(local.local_nanos(now)))
}

#[derive(Clone, Debug, Default)]
pub struct Watermark {
    /// How far it stays behind the greatest time. A number that is no time has no such allowance.
    allowance: i128,
    pub latest: Option<i128>,
    pub mark: Option<i128>,
    /// When the greatest time came, if it was current then.
    pub came: Option<i128>,
    /// The rows that came behind it.
    pub late_rows: usize,
}

impl Watermark {
    pub fn new(allowance: i128) -> Self {
        Self { allowance, ..Self::default() }
    }

    pub fn follows_clock(&self) -> bool {
        self.came.is_some()
    }

    /// Moves on past a batch. Gives each late row, with where the watermark stood when it came, so that
    /// nothing depends on how the rows were cut into batches.
    pub fn advance(&mut self, times: &Array, beat: Beat, local: &Zone) -> Vec<(usize, i128)> {
        let allowance = if times.ty().is_number() { 0 } else { self.allowance };
        let (before, mut late) = (self.latest, Vec::new());
        let behind =
            |latest: Option<i128>| latest.filter(|_| !beat.is_backlog).map(|latest| latest - allowance);
        for (row, place) in places(times).into_iter().enumerate() {
            self.mark = self.mark.max(behind(self.latest));
            if let Some((place, mark)) = place.zip(self.mark)
                && place < mark
                && !beat.is_backlog
            {
                late.push((row, mark));
            }
            self.latest = self.latest.max(place);
        }
        if let Some(latest) = self.latest.filter(|_| self.latest != before) {
            self.came = is_current(latest, times.ty(), beat.now, local).then_some(beat.now);
        }
        // The time that has passed counts, and not the clock itself, which the source's may run behind.
        let passed = self.came.filter(|_| beat.quiet > 0).map_or(0, |came| (beat.now - came).max(0));
        self.mark = self.mark.max(behind(self.latest).map(|mark| mark + passed));
        self.late_rows += late.len();
        late
    }
}
