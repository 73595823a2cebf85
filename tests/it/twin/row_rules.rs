//! What a row window means: each row's frame is found by testing every row of its partition.

use std::cmp::Ordering;

use windrow::base::time::{NANOS_PER_DAY, Span, Zone, calendar};
use windrow::plan::*;
use windrow::table::{Scalar, Value};

use super::{Data, aggregates, compare};

/// One partition in order, and a place in it.
pub struct At<'a> {
    pub data: &'a Data,
    pub order: &'a [SortKey],
    pub rows: &'a [usize],
    pub place: usize,
}

/// From a month's last day, the verbs' months go on day by day to the end of the month they land in.
fn moved(nanos: i128, span: Span, zone: Option<&Zone>) -> i128 {
    let day = zone.map_or(nanos, |zone| zone.local_nanos(nanos)).div_euclid(NANOS_PER_DAY) as i64;
    let is_last = |day: i64| calendar::month_number(day) != calendar::month_number(day + 1);
    let landed = calendar::add_months(day, span.months).unwrap();
    let more =
        if span.month_ends && is_last(day) { (0..4).find(|more| is_last(landed + more)) } else { None };
    Span { days: span.days + more.unwrap_or(0), month_ends: false, ..span }.added_to(nanos, zone).unwrap()
}

impl At<'_> {
    fn against(&self, other: usize) -> Ordering {
        self.data.compare_rows(self.order, self.rows[other], self.rows[self.place])
    }

    fn peer_group(&self, place: usize) -> i64 {
        self.rows[..=place]
            .windows(2)
            .filter(|pair| self.data.compare_rows(self.order, pair[0], pair[1]).is_ne())
            .count() as i64
    }

    fn key(&self, place: usize) -> Scalar {
        self.data.get(&self.order[0].expr, self.rows[place])
    }

    /// Where `other` lies, in the window's order, against the point `distance` from this row.
    fn against_moved(&self, other: usize, distance: Option<&Distance>) -> Ordering {
        let Some(distance) =
            distance.filter(|_| !self.key(self.place).is_null() && !self.key(other).is_null())
        else {
            return self.against(other);
        };
        let (own, theirs, descending) = (self.key(self.place), self.key(other), self.order[0].descending);
        let order = match (distance, &own.value, &theirs.value) {
            (Distance::Time(span), Value::Exact(from), Value::Exact(to)) => {
                let tick = own.ty.tick_nanos().unwrap();
                (to * tick).cmp(&moved(from * tick, if descending { -*span } else { *span }, own.ty.zone()))
            }
            (Distance::Number(by), Value::Exact(from), Value::Exact(to)) => {
                let apart = (if descending { from - to } else { to - from }) as f64
                    / 10f64.powi(own.ty.scale().unwrap().into());
                return apart.partial_cmp(&by.as_f64().unwrap()).unwrap();
            }
            (Distance::Number(by), Value::Float(from), _) => compare(
                &theirs,
                &Scalar::float(from + by.as_f64().unwrap() * if descending { -1.0 } else { 1.0 }),
            ),
            _ => unreachable!(),
        };
        if descending { order.reverse() } else { order }
    }

    pub fn frame(&self, frame: &Frame) -> Vec<usize> {
        let between = |apart: i64, start: &Option<i64>, end: &Option<i64>| {
            start.is_none_or(|start| apart >= start) && end.is_none_or(|end| apart <= end)
        };
        let within = |other: usize, bound: &Option<RangeBound>, inside: Ordering| {
            bound.as_ref().is_none_or(|bound| {
                let order = self.against_moved(other, bound.distance.as_ref());
                order == inside || (order.is_eq() && bound.inclusive)
            })
        };
        let inside = |other: &usize| match &frame.extent {
            Extent::Rows { start, end } => between(*other as i64 - self.place as i64, start, end),
            Extent::Groups { start, end } => {
                between(self.peer_group(*other) - self.peer_group(self.place), start, end)
            }
            Extent::Range { start, end } => {
                within(*other, start, Ordering::Greater) && within(*other, end, Ordering::Less)
            }
        };
        let kept = |other: &usize| match frame.exclude {
            Exclude::NoOthers => true,
            Exclude::CurrentRow => *other != self.place,
            Exclude::Group => self.against(*other).is_ne(),
            Exclude::Ties => self.against(*other).is_ne() || *other == self.place,
        };
        (0..self.rows.len()).filter(inside).filter(kept).map(|place| self.rows[place]).collect()
    }

    fn ranking(&self, kind: Ranking) -> Value {
        let (size, count) = (self.rows.len(), |wanted: fn(Ordering) -> bool| {
            (0..self.rows.len()).filter(|other| wanted(self.against(*other))).count()
        });
        Value::Exact(match kind {
            Ranking::RowNumber => self.place + 1,
            Ranking::CumCount => self.place,
            Ranking::Rank => count(Ordering::is_lt) + 1,
            Ranking::DenseRank => self.peer_group(self.place) as usize + 1,
            Ranking::PercentRank => {
                return Value::Float(count(Ordering::is_lt) as f64 / (size - 1).max(1) as f64);
            }
            Ranking::CumeDist => return Value::Float(count(Ordering::is_le) as f64 / size as f64),
            Ranking::Ntile(tiles) => {
                let mut dealt: Vec<usize> = (0..size).map(|row| row % tiles as usize + 1).collect();
                dealt.sort();
                dealt[self.place]
            }
        } as i128)
    }

    /// This row, and the others whose intervals hold its start.
    pub fn holding(&self, end: &Expr) -> Vec<usize> {
        let start = self.key(self.place);
        let holds = |place: &usize| {
            compare(&self.key(*place), &start).is_le()
                && compare(&start, &self.data.get(end, self.rows[*place])).is_lt()
        };
        let places =
            (0..self.rows.len()).filter(|place| !start.is_null() && (*place == self.place || holds(place)));
        places.map(|place| self.rows[place]).collect()
    }

    pub fn value(&self, function: &WindowFunction) -> Value {
        let subject = |row: usize| self.data.get(function.inputs()[0], row);
        let counts = |row: &usize, ignore_nulls: bool| !ignore_nulls || !subject(*row).is_null();
        let (own, (earlier, later)) =
            (self.rows[self.place], (&self.rows[..self.place], &self.rows[self.place + 1..]));
        let of = |row: Option<&usize>| row.map_or(Value::Null, |row| subject(*row).value);
        match function {
            WindowFunction::Ranking(kind) => self.ranking(*kind),
            WindowFunction::Framed { null_at_null: true, .. } | WindowFunction::Ewm { .. }
                if function.inputs().first().is_some_and(|_| subject(own).is_null()) =>
            {
                Value::Null
            }
            WindowFunction::Framed { aggregate, frame, min_values, .. } => {
                aggregates::aggregate(aggregate, self.data, &self.frame(frame), *min_values as usize)
            }
            WindowFunction::Pick { pick, frame, ignore_nulls, .. } => {
                let rows: Vec<usize> =
                    self.frame(frame).into_iter().filter(|row| counts(row, *ignore_nulls)).collect();
                of(if let Pick::Nth(nth) = pick { rows.get(*nth as usize - 1) } else { rows.last() })
            }
            WindowFunction::Shift { offset, default, ignore_nulls, .. } => {
                let found = match offset {
                    Offset::Each(_) => unreachable!("the cases hold an offset from a column"),
                    Offset::Rows(0) => Some(&own),
                    Offset::Rows(by @ ..0) => {
                        earlier.iter().rev().filter(|row| counts(row, *ignore_nulls)).nth(-by as usize - 1)
                    }
                    Offset::Rows(by) => {
                        later.iter().filter(|row| counts(row, *ignore_nulls)).nth(*by as usize - 1)
                    }
                    Offset::Key(distance) => {
                        let there = |other: &usize| {
                            !self.key(*other).is_null() && self.against_moved(*other, Some(distance)).is_eq()
                        };
                        let mut rows = (0..self.rows.len())
                            .filter(there)
                            .map(|place| &self.rows[place])
                            .filter(|row| counts(row, *ignore_nulls));
                        if distance.is_negative() { rows.next_back() } else { rows.next() }
                    }
                };
                default
                    .as_ref()
                    .filter(|_| found.is_none())
                    .map_or_else(|| of(found), |default| self.data.get(default, own).value)
            }
            WindowFunction::Ewm { decay: Decay::Halflife(_), .. } if self.key(self.place).is_null() => {
                Value::Null
            }
            WindowFunction::Ewm { decay, recursive: true, .. } => {
                let timed = |place: &usize| matches!(decay, Decay::Alpha(_)) || !self.key(*place).is_null();
                let points = (0..=self.place)
                    .filter(timed)
                    .filter_map(|place| Some((place, subject(self.rows[place]).as_f64()?)));
                let mean = points.reduce(|(before, mean), (place, value)| {
                    let kept = match decay {
                        Decay::Alpha(alpha) => {
                            let faded = (1.0 - alpha).powi((place - before) as i32);
                            faded / (faded + alpha)
                        }
                        Decay::Halflife(span) => {
                            let apart = (self.key(place).as_f64().unwrap()
                                - self.key(before).as_f64().unwrap())
                            .abs();
                            0.5f64.powf(
                                apart * self.key(place).ty.tick_nanos().unwrap() as f64
                                    / span.rough_nanos() as f64,
                            )
                        }
                    };
                    (place, kept * mean + (1.0 - kept) * value)
                });
                Value::Float(mean.unwrap().1)
            }
            WindowFunction::Concurrent { .. } if self.key(self.place).is_null() => Value::Null,
            WindowFunction::Concurrent { end } => Value::Exact(self.holding(end).len() as i128),
            WindowFunction::Fill { value, fill, limit: Some(limit) } => {
                let has_value = |place: &usize| counts(&self.rows[*place], true);
                let anchor = if *fill == Fill::Next {
                    (self.place..self.rows.len()).find(has_value)
                } else {
                    (0..=self.place).rfind(has_value)
                };
                let is_near = |anchor: usize| match limit {
                    Offset::Each(_) => unreachable!("a limit is the same for every row"),
                    Offset::Rows(rows) => anchor.abs_diff(self.place) <= *rows as usize,
                    Offset::Key(Distance::Number(most)) => {
                        let keys = self.key(anchor).as_f64().zip(self.key(self.place).as_f64());
                        anchor == self.place
                            || keys.is_some_and(|(a, b)| Some((a - b).abs()) <= most.as_f64())
                    }
                    Offset::Key(Distance::Time(_)) => unreachable!(),
                };
                let unlimited = WindowFunction::Fill { value: value.clone(), fill: *fill, limit: None };
                if anchor.is_some_and(is_near) { self.value(&unlimited) } else { Value::Null }
            }
            WindowFunction::Ewm { decay, .. } => {
                let weight = |place: usize| match decay {
                    Decay::Alpha(alpha) => {
                        Some((1.0 - alpha).powi((self.place - place) as i32)).filter(|weight| *weight > 0.0)
                    }
                    Decay::Halflife(span) => {
                        let apart = (self.key(place).as_f64()? - self.key(self.place).as_f64()?).abs()
                            * self.key(place).ty.tick_nanos()? as f64;
                        Some(0.5f64.powf(apart / span.rough_nanos() as f64))
                    }
                };
                let terms = || {
                    (0..=self.place).filter_map(|place| subject(self.rows[place]).as_f64().zip(weight(place)))
                };
                Value::Float(
                    terms().map(|(value, weight)| value * weight).sum::<f64>()
                        / terms().map(|(_, weight)| weight).sum::<f64>(),
                )
            }
            WindowFunction::Fill { fill: Fill::Previous, .. } => {
                of(self.rows[..=self.place].iter().rfind(|row| counts(row, true)))
            }
            WindowFunction::Fill { fill: Fill::Next, .. } => {
                of(self.rows[self.place..].iter().find(|row| counts(row, true)))
            }
            WindowFunction::Fill { fill: Fill::Linear, .. } => {
                let along = |place: usize| {
                    if self.order.is_empty() { Some(place as f64) } else { self.key(place).as_f64() }
                };
                let point = |place: usize| along(place).zip(subject(self.rows[place]).as_f64());
                let between = || {
                    let ((x0, y0), (x1, y1)) = (
                        (0..self.place).rev().find_map(point)?,
                        (self.place..self.rows.len()).find_map(point)?,
                    );
                    along(self.place)
                        .map(|x| if x0 == x1 { y0 } else { y0 + (y1 - y0) * (x - x0) / (x1 - x0) })
                };
                subject(own).as_f64().or_else(between).map_or(Value::Null, Value::Float)
            }
        }
    }
}
