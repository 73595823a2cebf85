//! Puts a window's times, sizes and origin on one integer scale, and its bounds back into values.

use std::ops::Range;

use arrow_buffer::NullBuffer;

use crate::base::error::{Error, Result, fail};
use crate::base::memory;
use crate::base::parallel;
use crate::base::time::{Grid, GridKind, Lattice, Length, NANOS_PER_DAY, calendar};
use crate::engine::kernel::{Ruler, ordered, unordered};
use crate::plan::{self, Align, Distance, TimeWindow, WindowShape};
use crate::table::{Array, MAX_DIGITS, Scalar, Type, Value, Values, pow10};

/// Leaves room to add a size to any time without overflow.
const MAX_TICKS: i128 = pow10(MAX_DIGITS - 2);

#[derive(Debug)]
pub struct Scale {
    bounds: Type,
    /// The exact type whose stored unit is one tick. For a grid on floats it has the places that
    /// the grid needs, so that a step of 0.1 does not drift; sessions on floats have none.
    exact: Option<Type>,
    /// Nanoseconds in a tick, where that is known.
    tick_nanos: Option<i128>,
}

/// A number as digits and places.
fn decimal(number: &Scalar) -> Result<(i128, u8)> {
    number.digits().ok_or_else(|| Error::new(format!("`{number}` cannot be used to lay out windows")))
}

impl Scale {
    pub fn new(window: &TimeWindow) -> Result<Self> {
        let exact = match (&window.shape, &window.bounds) {
            (WindowShape::Session { .. }, Type::Float) => None,
            (WindowShape::Grid(grid) | WindowShape::Cumulate { grid, .. }, Type::Float) => {
                let growth =
                    if let WindowShape::Cumulate { step, .. } = &window.shape { Some(step) } else { None };
                let distances = [&grid.size, &grid.step].into_iter().chain(&grid.offset).chain(growth);
                let numbers = distances.filter_map(|distance| {
                    if let Distance::Number(number) = distance { Some(number) } else { None }
                });
                let mut places =
                    numbers.chain([&grid.origin]).filter(|number| number.ty.is_number()).map(decimal);
                Some(Type::exact(
                    places.try_fold(0, |most, number| number.map(|(_, places)| places.max(most)))?,
                ))
            }
            (_, exact) => Some(exact.clone()),
        };
        let counted = || {
            Some(window.unit?.span().fixed_nanos()? / pow10(exact.as_ref()?.scale()?))
                .filter(|nanos| *nanos > 0)
        };
        Ok(Self {
            tick_nanos: window.bounds.tick_nanos().or_else(counted),
            bounds: window.bounds.clone(),
            exact,
        })
    }

    /// Ticks in a day, where the column is one of times.
    pub fn day(&self) -> Option<i128> {
        self.tick_nanos.map(|nanos| NANOS_PER_DAY / nanos)
    }

    /// Measures a session's gap in ticks.
    pub fn ruler(&self, gap: &Distance) -> Result<Ruler> {
        match (gap, self.tick_nanos) {
            (&Distance::Time(span), Some(tick)) if self.bounds.is_number() => {
                Ok(Ruler::Calendar { span, tick, offsets: None, descending: false })
            }
            _ => Ruler::new(&self.bounds, gap, false),
        }
    }

    fn number(&self, number: &Scalar) -> Result<i128> {
        let (digits, places) = decimal(number)?;
        let more = self.exact.as_ref().and_then(Type::scale).and_then(|scale| scale.checked_sub(places));
        let ticks =
            more.and_then(|more| digits.checked_mul(pow10(more))).filter(|ticks| ticks.abs() < MAX_TICKS);
        ticks.ok_or_else(|| Error::new(format!("`{number}` does not fit windows of {} values", self.bounds)))
    }

    fn nanos(&self, nanos: i128) -> Result<i128> {
        match self.tick_nanos {
            Some(tick) if nanos % tick == 0 => Ok(nanos / tick),
            _ => fail!("this window is finer than {} values can show", self.bounds),
        }
    }

    pub fn length(&self, distance: &Distance) -> Result<Length> {
        Ok(match distance {
            Distance::Time(span) => Length {
                months: span.months,
                ticks: self.nanos(i128::from(span.days) * NANOS_PER_DAY + span.nanos)?,
            },
            Distance::Number(number) => Length { months: 0, ticks: self.number(number)? },
        })
    }

    /// `None` for sessions.
    pub fn grid(&self, window: &TimeWindow) -> Result<Option<Grid>> {
        let (grid, kind) = match &window.shape {
            WindowShape::Session { .. } => return Ok(None),
            WindowShape::Cumulate { grid, step } => (grid, GridKind::Growing(self.length(step)?)),
            WindowShape::Grid(grid) if grid.align == Align::End => {
                (grid, GridKind::Ending(self.length(&grid.size)?))
            }
            WindowShape::Grid(grid) => (grid, GridKind::Starting(self.length(&grid.size)?)),
        };
        Ok(Some(Grid::new(self.lattice(grid)?, kind)))
    }

    /// The decimal places that a tick of a number stands for.
    pub fn places(&self) -> u8 {
        self.exact.as_ref().and_then(Type::scale).unwrap_or(0)
    }

    /// The grid's boundaries, in ticks. Generated code starts from these too.
    pub fn lattice(&self, grid: &plan::Grid) -> Result<Lattice> {
        let origin = match (&grid.origin.value, grid.origin.ty.tick_nanos()) {
            (Value::Exact(count), Some(nanos)) => self.nanos(count * nanos)?,
            _ => self.number(&grid.origin)?,
        };
        let offset = grid.offset.as_ref().map(|offset| self.length(offset)).transpose()?.unwrap_or_default();
        let lead = self.day().map_or(0, |day| grid.month_end_lead(origin, day));
        Ok(Lattice::new(
            origin + lead,
            self.length(&grid.step)?,
            Length { ticks: offset.ticks - lead, ..offset },
            self.day().unwrap_or(0),
            self.bounds.zone(),
        ))
    }

    /// The times, with NaN and the infinities as nulls, since they are in no window.
    pub fn finite(&self, times: &Array) -> Array {
        if let Values::F64(values) = times.values()
            && values.iter().any(|value| !value.is_finite())
        {
            times.masked(Some(&NullBuffer::from_iter(values.iter().map(|value| value.is_finite()))))
        } else {
            times.clone()
        }
    }

    /// The ticks that place finite times in windows. Closed on the right, that is the last tick before each.
    pub fn placed(&self, times: &Array, window: &TimeWindow) -> Result<Array> {
        let ticks = self.ticks(times, window)?;
        if !window.closed_right {
            return Ok(ticks);
        }
        let (ty, nulls) = (ticks.ty().clone(), ticks.nulls().cloned());
        let between = (self.bounds == Type::Float)
            .then(|| self.values(&ticks).map(|floor| floor.differences(times, 0.0)));
        let between = between.transpose()?;
        let back = |row: usize| between.as_ref().is_none_or(|between| !between.value(row));
        if let Values::I64(values) = ticks.values()
            && ticks.exact_range().is_none_or(|(least, _)| least > i64::MIN.into())
        {
            return Ok(Array::exact(
                ty,
                parallel::by_row(values.len(), |row| values[row].wrapping_sub(back(row).into())),
                nulls,
            ));
        }
        let values = ticks.to_i128();
        Ok(Array::wide(
            ty,
            parallel::by_row(values.len(), |row| values[row].wrapping_sub(back(row).into())),
            nulls,
        ))
    }

    /// Finite times as ticks, rounded down.
    fn ticks(&self, times: &Array, window: &TimeWindow) -> Result<Array> {
        let ticks = match (&self.exact, times.widened(&self.bounds)?) {
            (None, floats) => {
                return Ok(Array::exact(
                    Type::Int,
                    memory::collect(floats.to_f64().iter().map(|value| ordered(*value))),
                    floats.nulls().cloned(),
                ));
            }
            (Some(exact), floats) if self.bounds == Type::Float => {
                let unit = pow10(exact.scale().unwrap_or(0)) as f64;
                let tick = |value: f64| {
                    let near = (value * unit).round();
                    (near as i128).saturating_sub((near / unit > value).into())
                };
                Array::wide(exact.clone(), parallel::map(&floats.to_f64(), tick), floats.nulls().cloned())
            }
            (_, exact) => exact,
        };
        let limit = match (window.unit, self.day()) {
            (Some(_), Some(day)) => i128::from(*calendar::DAYS.end()) * day,
            _ if self.bounds == Type::Float => 1 << 53,
            _ => MAX_TICKS,
        };
        if window.bounds.is_number()
            && ticks.exact_range().is_some_and(|(least, greatest)| least < -limit || greatest > limit)
        {
            fail!("`{}` holds a value too large for windows of this size", window.time);
        }
        Ok(ticks)
    }

    /// Where `from` and `to` allow a window to start.
    pub fn starts(&self, window: &TimeWindow) -> Result<Range<i128>> {
        let first_at_or_after = |limit: &Scalar| {
            let limit = limit.to_array().widened(&self.bounds)?;
            let floor = self.ticks(&limit, window)?;
            let short = self.bounds(&floor)?.value(0) != limit.value(0);
            Ok::<_, Error>(floor.to_i128()[0] + i128::from(short))
        };
        let edge = |limit: &Option<Scalar>, open: i128| limit.as_ref().map_or(Ok(open), first_at_or_after);
        Ok(edge(&window.from, -10 * MAX_TICKS)?..edge(&window.to, 10 * MAX_TICKS)?)
    }

    /// Fails unless windows that lie between these ticks can be shown.
    pub fn check_bounds(&self, least: i128, greatest: i128) -> Result<()> {
        let (true, Some(day), Some(tick)) = (self.bounds.is_time(), self.day(), self.tick_nanos) else {
            return Ok(());
        };
        let local = |ticks: i128| {
            self.bounds.zone().map_or(ticks, |zone| zone.local_nanos(ticks.saturating_mul(tick)) / tick)
        };
        if local(least) < i128::from(*calendar::DAYS.start()) * day {
            fail!("a window would start before the year 1");
        }
        if local(greatest) >= i128::from(calendar::DAYS.end() + 1) * day {
            return Err(Error::new("a window would end after the year 9999")
                .with_hint("filter out the far-off times first"));
        }
        Ok(())
    }

    /// Ticks as values of the bounds' type.
    pub fn values(&self, ticks: &Array) -> Result<Array> {
        match &self.exact {
            Some(exact) => ticks.retyped(exact.clone()).widened(&self.bounds),
            None => Ok(Array::floats(
                parallel::map(&ticks.to_i128(), |key| unordered(key as i64)),
                ticks.nulls().cloned(),
            )),
        }
    }

    /// [`Self::values`], checked.
    pub fn bounds(&self, ticks: &Array) -> Result<Array> {
        ticks.exact_range().map_or(Ok(()), |(least, greatest)| self.check_bounds(least, greatest))?;
        self.values(ticks)
    }
}
