//! The arithmetic of a window grid, as expressions.
//!
//! Times are first put on a line: ints, dates or plain timestamps. A window is known by its anchor,
//! which is its start on that line or, for a grid of months, its count of months from the origin.
//!
//! The origin, the step and the offset are the engine's own, from its `Scale`. What is spelled again
//! here is only the arithmetic on each row, which must be an expression that the targets have.

use num_integer::gcd;

use super::Lowerer;
use super::rel::Rel;
use crate::base::error::Result;
use crate::base::time::{Length, NANOS_PER_DAY, NANOS_PER_SECOND, Span, Unit, Zone, calendar};
use crate::codegen::build::{float, int};
use crate::codegen::{GO_ON_FROM_A_FILE, Target, probe, refusal};
use crate::engine::Scale;
use crate::functions::calendar::{DAY, MONTH, YEAR};
use crate::plan::{Align, Cast, Distance, Expr, Function, Grid, TimeWindow, WindowShape};
use crate::table::{Scalar, Type, pow10};

/// `value` moved by `distance`, backwards if `sign` is negative.
pub fn moved(value: &Expr, distance: &Distance, sign: i8) -> Expr {
    match distance {
        Distance::Time(span) if span.month_ends => {
            by_month_ends(value, if sign < 0 { -*span } else { *span })
        }
        Distance::Time(span) => value.shifted(if sign < 0 { -*span } else { *span }),
        Distance::Number(number) if sign < 0 => value.minus(&Expr::literal(number.clone())),
        Distance::Number(number) => value.plus(&Expr::literal(number.clone())),
    }
}

/// A month's last day moves as the day after it does, which is a first.
fn by_month_ends(time: &Expr, span: Span) -> Expr {
    let (clock, day, months) = (time.clock(), Unit::Day.span(), Span { months: span.months, ..Span::ZERO });
    let next = clock.shifted(day);
    let is_last = next.apply(&DAY, Type::Int).test(Function::Equal, &int(1));
    let moved = is_last.choose(&next.shifted(months).shifted(-day), &clock.shifted(months));
    let moved = moved.shifted(Span { days: span.days, ..Span::ZERO });
    time.ty.zone().map_or(moved.clone(), |zone| moved.in_zone(zone)).shifted(Span::elapsed(span.nanos))
}

#[derive(Debug)]
pub struct Lattice {
    bounds: Type,
    line: Type,
    /// The zone on whose clock the line runs.
    clock: Option<Zone>,
    /// What a number column counts, when it is put on a line of timestamps.
    unit: Option<Unit>,
    scale: Scale,
    origin: i128,
    /// From the origin to some window's start. Only a grid of months has one.
    offset: Length,
    pub step: Length,
    pub size: Length,
}

impl Lattice {
    pub fn length(&self, distance: &Distance) -> Result<Length> {
        self.scale.length(distance)
    }

    fn day(&self) -> i128 {
        NANOS_PER_DAY / self.line.tick_nanos().unwrap_or(1)
    }

    /// The length in ticks if its months had this many days.
    pub fn ticks(&self, length: Length, month_days: i128) -> i128 {
        length.in_ticks(month_days, self.day())
    }

    pub fn span(&self, length: Length) -> Span {
        let nanos = length.ticks * self.line.tick_nanos().unwrap_or(1);
        match nanos % NANOS_PER_DAY {
            0 => Span { months: length.months, days: (nanos / NANOS_PER_DAY) as i64, ..Span::ZERO },
            _ => Span { months: length.months, ..Span::elapsed(nanos) },
        }
    }

    /// The offset of a grid that Spark's own `window` can lay out.
    pub fn spark_offset(&self) -> Option<Span> {
        let even = self.step.months == 0 && self.size.months == 0 && self.size.ticks >= self.step.ticks;
        let times = matches!(self.line, Type::Timestamp(..));
        (even && times)
            .then(|| self.span(Length { months: 0, ticks: self.origin.rem_euclid(self.step.ticks) }))
    }

    fn literal(&self, ticks: i128) -> Expr {
        Expr::literal(Scalar::exact(self.line.clone(), ticks))
    }

    /// The last point of the line at or before `time`.
    pub fn on_line(&self, time: &Expr) -> Expr {
        let scale = int(pow10(self.scale.places()));
        match (&self.bounds, &self.clock) {
            (_, Some(clock)) => time.cast(&self.bounds).in_zone(clock).clock(),
            _ if self.unit.is_some() => time.cast_by(&self.line, Cast { unit: self.unit, ..Cast::default() }),
            (Type::Duration(_), _) => time.cast(&self.bounds).ticks(),
            (Type::Float, _) if self.scale.places() == 0 => time.cast(&Type::Float).floor(),
            (Type::Float, _) => {
                let near = time.cast(&Type::Float).times(&scale).rounded();
                near.minus(&self.off_line(&near).test(Function::Greater, time).cast(&Type::Int))
            }
            (Type::Int | Type::Decimal(_), _) => time.times(&scale).rounded(),
            _ => time.cast(&self.line),
        }
    }

    pub fn off_line(&self, point: &Expr) -> Expr {
        match (&self.bounds, &self.clock) {
            (_, Some(clock)) => point.in_zone(clock).cast(&self.bounds),
            _ if self.unit.is_some() => {
                point.cast_by(&self.bounds, Cast { unit: self.unit, ..Cast::default() })
            }
            (Type::Duration(_), _) => point.ticks_as(&self.bounds),
            (Type::Float, _) if self.scale.places() > 0 => {
                point.over(&float(pow10(self.scale.places()) as f64))
            }
            (Type::Decimal(_), _) => point.times(&Expr::literal(Scalar::exact(self.bounds.clone(), 1))),
            _ => point.cast(&self.bounds),
        }
    }

    /// Whether points of the line are the bounds themselves.
    pub fn is_direct(&self) -> bool {
        self.line == self.bounds
    }

    pub fn plus(&self, point: &Expr, length: Length) -> Expr {
        if self.line == Type::Int { point.plus(&int(length.ticks)) } else { point.shifted(self.span(length)) }
    }

    fn plus_times(&self, point: &Expr, length: Length, times: &Expr) -> Expr {
        match self.line == Type::Int {
            true => point.plus(&times.times(&int(length.ticks))),
            false => Expr::call(
                Function::Shift(self.span(length)),
                vec![point.clone(), times.clone()],
                self.line.clone(),
            ),
        }
    }

    /// The anchor of the last window that starts at or before `point`.
    pub fn anchor(&self, point: &Expr) -> Expr {
        if self.step.months == 0 {
            let origin = self.origin.rem_euclid(self.step.ticks);
            let origin = Scalar::exact(self.line.clone(), origin);
            return match self.line == Type::Int {
                true => point.minus(&point.minus(&Expr::literal(origin)).modulo(&int(self.step.ticks))),
                false => point.apply(Function::Bin { step: self.span(self.step), origin }, self.line.clone()),
            };
        }
        let point = self.plus(point, Length { months: 0, ticks: -self.offset.ticks });
        let day = self.origin.div_euclid(self.day()) as i64;
        let first_month = calendar::month_number(day).unwrap_or(0) + 1970 * 12 + 1;
        let field = |field| point.apply(field, Type::Int);
        let mut months = field(&YEAR).times(&int(12)).plus(&field(&MONTH)).plus(&int(-first_month));
        if !self.starts_a_month() {
            months = months.minus(&self.month(&months).test(Function::Greater, &point).cast(&Type::Int));
        }
        match self.step.months {
            1 => months,
            step => months.minus(&months.plus(&int(-self.offset.months)).modulo(&int(step))),
        }
    }

    fn starts_a_month(&self) -> bool {
        self.origin % self.day() == 0
            && calendar::parts((self.origin / self.day()) as i64).is_some_and(|(_, _, day)| day == 1)
    }

    /// The start, for tumbling calendar months, quarters and years, which every engine can truncate to.
    pub fn truncated(&self, point: &Expr) -> Option<Expr> {
        let first_month = calendar::month_number((self.origin / self.day()) as i64)? + self.offset.months;
        let whole = matches!(self.step.months, 1 | 3 | 12) && first_month % self.step.months == 0;
        let origin = Scalar::exact(self.line.clone(), 0);
        (whole && self.size == self.step && self.starts_a_month() && self.offset.ticks == 0)
            .then(|| point.apply(Function::Bin { step: self.span(self.step), origin }, self.line.clone()))
    }

    fn month(&self, months: &Expr) -> Expr {
        self.plus_times(&self.literal(self.origin), Length { months: 1, ticks: 0 }, months)
    }

    pub fn advanced(&self, anchor: &Expr, steps: &Expr) -> Expr {
        match self.step.months {
            0 => self.plus_times(anchor, self.step, steps),
            months => anchor.plus(&steps.times(&int(months))),
        }
    }

    pub fn steps_between(&self, first: &Expr, last: &Expr) -> Expr {
        let (first, last) =
            if first.ty == Type::Int { (first.clone(), last.clone()) } else { (first.ticks(), last.ticks()) };
        last.minus(&first)
            .over(&int(if self.step.months == 0 { self.step.ticks } else { self.step.months.into() }))
            .rounded()
    }

    /// The point `length` past a window's start, `times` over. Months are added up and clamped once.
    pub fn edge(&self, anchor: &Expr, length: Length, times: Option<&Expr>) -> Expr {
        let move_by = |point: &Expr, length: Length| match times {
            Some(times) if length != Length::default() => self.plus_times(point, length, times),
            _ => self.plus(point, length),
        };
        if self.step.months == 0 {
            return move_by(anchor, length);
        }
        let months = times
            .filter(|_| length.months != 0)
            .map_or(int(length.months), |times| times.times(&int(length.months)));
        let start =
            self.plus(&self.month(&anchor.plus(&months)), Length { months: 0, ticks: self.offset.ticks });
        move_by(&start, Length { months: 0, ..length })
    }

    /// Whether no edge falls where the clock, changing between these offsets at `at`, skips or repeats.
    fn avoids(&self, at: i64, before: i32, after: i32, growth: Option<Length>) -> bool {
        let second = NANOS_PER_SECOND / self.line.tick_nanos().unwrap_or(1);
        let [low, high] = [before.min(after), before.max(after)]
            .map(|offset| (i128::from(at) + i128::from(offset)) * second);
        let period =
            |length: Length| if length.months == 0 { length.ticks } else { gcd(length.ticks, self.day()) };
        let mut spacing = growth.map_or(period(self.step), |growth| gcd(period(self.step), period(growth)));
        if self.size.months != 0 {
            spacing = gcd(spacing, self.day());
        }
        let start_is_harmless = spacing > high - low && (after > before || spacing >= self.day());
        let overlaps_elapsed =
            self.size.months == 0 && self.size.ticks < self.day() && self.size.ticks > self.step.ticks;
        let clear = |beyond: i128| {
            let first = low + (self.origin + self.offset.ticks + beyond - low).rem_euclid(spacing);
            first >= high || (first == low && start_is_harmless)
        };
        !overlaps_elapsed && clear(0) && clear(self.size.ticks)
    }
}

/// Each change of `zone` between two instants: when, and the offsets before and after.
fn changes(zone: &Zone, from: i64, to: i64) -> Vec<(i64, i32, i32)> {
    let instants = std::iter::successors(Some(zone.period_at(from).end), |at| {
        (*at < to).then(|| zone.period_at(*at).end)
    });
    let changes =
        instants.take_while(|at| *at < to).map(|at| (at, zone.offset_at(at - 1), zone.offset_at(at)));
    changes.filter(|(_, before, after)| before != after).collect()
}

impl Lowerer<'_> {
    pub fn lattice(
        &mut self,
        time: &Expr,
        bounds: &Type,
        unit: Option<Unit>,
        grid: &Grid,
        growth: Option<&Distance>,
    ) -> Result<Lattice> {
        let refuse = |what: &str| Err(refusal(format!("it has {what}"), GO_ON_FROM_A_FILE));
        let line = match bounds {
            Type::Date => Type::Date,
            Type::Timestamp(precision, _) => Type::Timestamp(*precision, None),
            Type::Int if unit.is_some() => Type::Timestamp(bounds.precision(), None),
            _ if unit.is_some() => return refuse("months on numbers with a fraction"),
            Type::Bool | Type::Int | Type::Decimal(_) | Type::Float | Type::Text | Type::Duration(_) => {
                Type::Int
            }
        };
        let mut grid = grid.clone();
        if unit.is_some() && grid.origin.ty.is_number() {
            let origin = Expr::literal(grid.origin).cast_by(&line, Cast { unit, ..Cast::default() });
            grid.origin = self.constant(&origin)?;
        }
        let shape = match growth {
            Some(step) => WindowShape::Cumulate { grid: grid.clone(), step: step.clone() },
            None => WindowShape::Grid(grid.clone()),
        };
        let measured = if unit.is_some() { &line } else { bounds };
        let scale = Scale::new(&TimeWindow::labelling("", measured.clone(), shape))?;
        let (origin, step, offset) = scale.lattice(&grid)?.parts();
        let (size, clock) = (scale.length(&grid.size)?, bounds.zone().cloned());
        let mut lattice =
            Lattice { bounds: bounds.clone(), line, clock, unit, scale, origin, offset, step, size };
        match (grid.align, lattice.step.months, lattice.size.months) {
            _ if lattice.step.months != 0 && lattice.step.ticks != 0 => {
                return refuse("a step of both months and days");
            }
            (Align::Start, ..) => {}
            (Align::End, 0, 0) => lattice.origin -= lattice.size.ticks,
            (Align::End, 0, _) => return refuse("windows of months that end on a grid of days"),
            (Align::End, ..) => {
                lattice.offset =
                    Length { months: offset.months - size.months, ticks: offset.ticks - size.ticks }
            }
        }
        if let Some(zone) = bounds.zone() {
            let growth = growth.map(|growth| lattice.length(growth)).transpose()?;
            self.choose_clock(&mut lattice, time, zone, growth)?;
        }
        Ok(lattice)
    }

    /// Windows lie on the local clock if no edge meets a clock change, and evenly in UTC if the
    /// changes are whole steps. Otherwise only windrow's own rules give the answer.
    fn choose_clock(
        &mut self,
        lattice: &mut Lattice,
        time: &Expr,
        zone: &Zone,
        growth: Option<Length>,
    ) -> Result<()> {
        const YEAR: i64 = 366 * 86_400;
        let second = NANOS_PER_SECOND / lattice.line.tick_nanos().unwrap_or(1);
        let (first, last) = probe::seconds_spanned(&self.input, time, self.context).unwrap_or_default();
        let reach =
            (lattice.ticks(lattice.size, 31).max(lattice.ticks(lattice.step, 31)) / second) as i64 + 1;
        let even = lattice.step.months == 0 && lattice.size.months == 0;
        for margin in [reach + YEAR, reach] {
            let changes = changes(zone, first - margin, last + margin);
            let whole_steps = |(_, before, after): &(i64, i32, i32)| {
                i128::from(after - before) * second % lattice.step.ticks == 0
            };
            if even
                && (changes.is_empty()
                    || (lattice.size.ticks < lattice.day() && changes.iter().all(whole_steps)))
            {
                lattice.origin -= i128::from(zone.offset_at(first)) * second;
                lattice.clock = Some(Zone::utc());
            } else if !changes.iter().all(|(at, before, after)| lattice.avoids(*at, *before, *after, growth))
            {
                continue;
            }
            if margin == reach {
                self.remark("These windows are right for the dates that windrow saw, but not across every clock change.");
            }
            return Ok(());
        }
        Err(refusal(
            format!(
                "a window's edge falls in a clock change of {}, where {} follows other rules",
                zone.name(),
                self.target.title()
            ),
            "choose a size or an offset that avoids it, or lay the windows out in UTC with `zone`",
        ))
    }

    /// `None` for a bin that the printers have: of a plain time, from an origin within one step of 1970.
    pub fn bin(
        &mut self,
        rel: &mut Rel,
        time: &Expr,
        step: Span,
        origin: &Scalar,
        ty: &Type,
    ) -> Result<Option<Expr>> {
        let size = Distance::Time(step);
        let grid = Grid {
            size: size.clone(),
            step: size,
            origin: origin.clone(),
            offset: None,
            align: Align::Start,
        };
        let lattice = self.lattice(time, ty, None, &grid, None)?;
        let point = lattice.on_line(time);
        let start = match lattice.truncated(&point) {
            Some(start) => start,
            None if lattice.step.months == 0 && self.target == Target::Spark && lattice.line != Type::Int => {
                let ticks = point.ticks();
                let origin = int(lattice.origin.rem_euclid(lattice.step.ticks));
                ticks.minus(&ticks.minus(&origin).modulo(&int(lattice.step.ticks))).ticks_as(&lattice.line)
            }
            None if lattice.step.months == 0 => lattice.anchor(&point),
            None => lattice.edge(&lattice.anchor(&self.reused(rel, &point)?), Length::default(), None),
        };
        let start = lattice.off_line(&start);
        Ok((start != time.apply(Function::Bin { step, origin: origin.clone() }, ty.clone())).then_some(start))
    }
}
