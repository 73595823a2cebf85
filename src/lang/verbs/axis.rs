//! A time window's TIME column, and its sizes, origin and limits as measured along that.

use super::time_windows::{ALIGN, CLOSED, EVERY, FROM, GAP, OFFSET, ORIGIN, PREFIX, TIME, TO, UNIT, output};
use super::{GROUP_BY, SIZE};
use crate::base::error::{Error, Result};
use crate::base::time::{NANOS_PER_DAY, Precision, Unit, calendar};
use crate::base::words;
use crate::lang::amount::{self};
use crate::lang::bind::{Binder, Fits, rounded_up_to};
use crate::lang::grammar::Arguments;
use crate::lang::quote_name;
use crate::lang::syntax::{Name, Node, Size, shown};
use crate::plan::{Align, Distance, Expr, Grid, Named, TimeWindow, WindowShape};
use crate::table::{Scalar, Type, Value};

/// The TIME that was given, or else the table's own.
pub(super) fn time_named(binder: &Binder, given: &Arguments) -> Result<Name> {
    if let Some(name) = given.get(&TIME) {
        return Ok(name.clone());
    }
    let (schema, place) = (binder.columns()?.schema(), binder.statement.place.clone());
    let times =
        Vec::from_iter(schema.fields().iter().filter(|field| field.ty.is_time()).map(|field| &*field.name));
    let (verb, rest) = binder.statement.text().split_once(char::is_whitespace).unwrap_or_default();
    let example =
        |name: &str| format!("name one, as in `{verb} {} {}`", quote_name(name), words::excerpt(rest.trim()));
    match (schema.time(), times.first()) {
        (Some(field), _) => Ok(Name::exact(field.name.to_string(), place)),
        (None, Some(first)) => Err(Error::new(format!("the table has several times: {}", times.join(", ")))
            .with_hint(example(first))),
        (None, None) => {
            Err(Error::new("the table has no date or timestamp column").with_hint(example("TIME")))
        }
    }
}

/// The TIME column, and how lengths and moments are measured along it.
pub(super) struct Axis<'a> {
    binder: &'a Binder<'a>,
    time: Expr,
    /// What its numbers count.
    unit: Option<Unit>,
    /// Months cannot be turned into numbers, so every length stays a duration.
    keeps_spans: bool,
}

impl<'a> Axis<'a> {
    pub(super) fn new(binder: &'a Binder, given: &Arguments) -> Result<Self> {
        let name = &time_named(binder, given)?;
        let time =
            binder.fitted(binder.columns()?.expr(name)?, &name.place, Fits::Axis, binder.statement.verb())?;
        // The reader may have seen for itself that the numbers count time.
        if given.has(&UNIT) && !time.ty.is_number() && !matches!(time.ty, Type::Timestamp(..)) {
            return Err(given.error(
                &UNIT,
                format!("`unit` is for a column of numbers, and {} is a {}", name.shown(), time.ty.name()),
            ));
        }
        let has_months = |size: &Size| matches!(size.distance, Distance::Time(span) if span.months != 0);
        let keeps_spans =
            [&SIZE, &GAP, &EVERY, &OFFSET].iter().filter_map(|part| given.get(part)).any(has_months);
        let unit = given.get(&UNIT).copied().filter(|_| time.ty.is_number());
        Ok(Self { binder, time, unit, keeps_spans })
    }

    fn distance(&self, size: &Size) -> Result<Distance> {
        match (&size.distance, self.unit) {
            (Distance::Time(_), Some(_)) if self.keeps_spans => Ok(size.distance.clone()),
            (Distance::Number(_), Some(_)) if self.keeps_spans => {
                Err(size.error("beside months, this must be a duration too"))
            }
            (Distance::Time(span), Some(unit)) => counted(span.rough_nanos(), unit)
                .map(Distance::Number)
                .map_err(|error| error.at(size.place.clone())),
            (Distance::Time(_), None) if self.time.ty.is_number() => {
                let name = shown(self.time.as_column().unwrap_or_default());
                Err(size
                    .error(format!(
                        "{} is a duration, but {name} holds numbers",
                        shown(self.binder.typed(&size.place))
                    ))
                    .with_hint("say what they count, as in `unit s` or `unit ms`, or give a plain number"))
            }
            _ => self.binder.along(size, &self.time),
        }
    }

    pub(super) fn length(&self, size: &Size, what: &str) -> Result<Distance> {
        self.distance(size.positive(what)?)
    }

    /// The count of units at a date or a time, if the column counts units and `node` is one.
    fn count_at(&self, node: &Node) -> Result<Option<Scalar>> {
        let Some(unit) =
            self.unit.filter(|_| self.binder.constant(node).is_ok_and(|value| !value.ty.is_number()))
        else {
            return Ok(None);
        };
        let moment = self.binder.constant_like(node, &Type::Timestamp(Precision::Micro, None))?;
        let (Value::Exact(ticks), Some(tick)) = (&moment.value, moment.ty.tick_nanos()) else {
            return Ok(None);
        };
        counted(ticks * tick, unit).map(Some)
    }

    pub(super) fn grid(&self, given: &Arguments, size: &Size, hop: &Size) -> Result<Grid> {
        let (size, step) = (self.length(size, "the size")?, self.length(hop, "the hop")?);
        if let (Distance::Time(size), Distance::Time(step)) = (&size, &step)
            && size.months != 0
            && !step.is_whole_days()
        {
            return Err(hop
                .error("a window of months hops by whole days")
                .with_hint("or give the size in days"));
        }
        let in_weeks = matches!(hop.distance, Distance::Time(span) if span.in_weeks);
        let day = i128::from(if in_weeks { calendar::FIRST_MONDAY } else { 0 });
        let origin = match (given.get(&ORIGIN), &self.time.ty, self.unit) {
            (Some(node), ty, _) => self.count_at(node)?.map_or_else(|| self.binder.origin(node, ty), Ok)?,
            (None, _, Some(unit)) => counted(day * NANOS_PER_DAY, unit)?,
            (None, ty, _) if ty.is_time() => Scalar::exact(Type::Date, day),
            (None, ty @ Type::Duration(_), _) => Scalar::exact(ty.clone(), 0),
            (None, ..) => Scalar::int(0),
        };
        let offset = given.get(&OFFSET).map(|offset| self.distance(offset)).transpose()?;
        Ok(Grid { size, step, origin, offset, align: given.get(&ALIGN).copied().unwrap_or(Align::Start) })
    }

    /// A start is at or after a moment exactly when it is at or after the next value of its type.
    fn limit(&self, node: Option<&Node>, bounds: &Type) -> Result<Option<Scalar>> {
        let Some(node) = node else { return Ok(None) };
        let moment = self.count_at(node)?.map_or_else(|| self.binder.constant_like(node, bounds), Ok)?;
        self.binder.note_if_read_as_local([(node, &Expr::literal(moment.clone())), (node, &self.time)]);
        rounded_up_to(&moment, bounds).map(Some).map_err(|error| error.at(node.place.clone()))
    }

    pub(super) fn finish(&self, given: &Arguments, shape: WindowShape) -> Result<TimeWindow> {
        let ty = &self.time.ty;
        let of_grid = |grid: &Grid, step: &Distance| {
            Binder::bounds_type(ty, [&grid.size, step].into_iter().chain(&grid.offset), &grid.origin)
        };
        let bounds = match &shape {
            WindowShape::Grid(grid) => of_grid(grid, &grid.step),
            WindowShape::Cumulate { grid, step } => of_grid(grid, step),
            WindowShape::Session { gap } => Binder::bounds_type(ty, [gap], &Scalar::null(ty.clone())),
        };
        let (from, to) = (self.limit(given.get(&FROM), &bounds)?, self.limit(given.get(&TO), &bounds)?);
        if from.as_ref().zip(to.as_ref()).is_some_and(|(from, to)| from.as_f64() > to.as_f64()) {
            return Err(given.error(&TO, "`to` is before `from`"));
        }
        let prefix = given.get(&PREFIX).map_or("window", |prefix| &prefix.text);
        let (start_name, end_name) = (format!("{prefix}_start"), format!("{prefix}_end"));
        let edges = [&start_name, &end_name]
            .map(|name| Named { name: name.clone(), expr: Expr::column(name, bounds.clone()) });
        let by = self.binder.named_keys(given.list(&GROUP_BY), &edges)?;
        self.binder.measure_along(&self.time, self.unit);
        let output = output(self.binder, given, &[by.as_slice(), &edges].concat())?;
        let (time, unit) =
            (self.time.as_column().unwrap_or_default().to_owned(), self.unit.filter(|_| self.keeps_spans));
        Ok(TimeWindow {
            time,
            bounds,
            unit,
            shape,
            closed_right: given.get(&CLOSED) == Some(&true),
            from,
            to,
            by,
            start_name,
            end_name,
            output,
            reach: None,
        })
    }
}

/// How many of `unit` there are in `nanos`, exactly.
fn counted(nanos: i128, unit: Unit) -> Result<Scalar> {
    let (scaled, size) = (nanos * 1_000_000_000, unit.span().rough_nanos());
    if scaled % size != 0 {
        return Err(Error::new(format!("this cannot be counted exactly in {}", unit.spellings()[2])));
    }
    Ok(amount::trimmed(scaled / size, 9))
}
