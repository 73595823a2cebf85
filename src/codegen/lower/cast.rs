//! Casts, in steps that every engine takes the same way.
//!
//! A printer's cast between a plain time and a zone is the engine's own, for UTC and named zones.
//! What the engine does with a skipped or repeated time is put right here.

use super::Lowerer;
use super::rel::Rel;
use crate::base::error::Result;
use crate::base::time::{NANOS_PER_DAY, NANOS_PER_SECOND, Precision, Span, Unit, Zone};
use crate::codegen::build::{int, text, tick_unit};
use crate::codegen::{GO_ON_FROM_A_FILE, Target, limits, patterns, refusal};
use crate::engine::Numbered;
use crate::engine::exec::Evaluator;
use crate::plan::Function::{self, *};
use crate::plan::{Cast, Expr, ExprKind};
use crate::table::Type;

fn native(x: Expr, ty: &Type, how: Cast) -> Expr {
    Expr { kind: ExprKind::Cast(Box::new(x), how), ty: ty.clone() }
}

impl Lowerer<'_> {
    pub fn cast(&mut self, rel: &mut Rel, x: &Expr, ty: &Type, how: &Cast) -> Result<Expr> {
        let (from, engine) = (&x.ty, self.target.title());
        let refuse = |why: &str, way_round: &str| Err(refusal(format!("{engine} {why}"), way_round));
        let plain = |ty: &Type| Type::Timestamp(ty.precision(), None);
        let utc = |ty: &Type| Type::Timestamp(ty.precision(), Some(Zone::utc()));
        let offset = |zone: &Zone| {
            zone.fixed_offset()
                .filter(|seconds| *seconds != 0)
                .map(|seconds| Span::elapsed(i128::from(seconds) * NANOS_PER_SECOND))
        };
        let simpler = match (from, ty) {
            _ if from == ty => x.clone(),
            (Type::Date | Type::Timestamp(..), Type::Text) if let Some(format) = &how.format => {
                x.formatted(format)
            }
            (Type::Date, Type::Text) => x.formatted("%Y-%m-%d"),
            (Type::Bool, Type::Text) => x.choose(&text("true"), &text("false")).only_if(&x.present()),
            (Type::Float, Type::Text) => {
                return refuse("spells floats differently", "`cast` them to a decimal first");
            }
            (Type::Timestamp(..), Type::Text) => {
                return refuse("spells timestamps differently", "spell them with `strftime`");
            }
            (Type::Duration(_), Type::Text) => {
                return refuse("spells durations differently", "turn them into seconds with `epoch`");
            }
            (Type::Text, _) => return self.read_text(rel, x, ty, how),
            _ if from.is_number() && ty.is_time() && how.unit.is_none() && how.format.is_none() => {
                numbered(x, ty, self.reading_of(x, how)?)?
            }
            _ if from.is_number() && ty.is_time() && Numbered::is_serial(how) && !how.or_null => {
                numbered(x, ty, Numbered::Serial)?
            }
            _ if from.is_number() && ty.tick_nanos().is_some() && how.format.is_some() => {
                x.cast(&Type::Text).cast_by(ty, how.clone())
            }
            (Type::Float | Type::Decimal(_), Type::Int) => {
                let x = self.masked(x, ty, how)?;
                return Ok(native(self.expr(rel, &x)?, ty, Cast::default()));
            }
            _ if how.or_null && from.is_number() && !ty.is_number() => {
                return refuse("cannot tell which numbers would not fit", GO_ON_FROM_A_FILE);
            }
            (Type::Bool, Type::Decimal(_) | Type::Float) => x.cast(&Type::Int).cast(ty),
            (_, Type::Bool) => x.test(NotEqual, &int(0)),
            (Type::Decimal(wider), Type::Decimal(places)) if places < wider => {
                x.apply(Round(*places as i8), ty.clone())
            }
            (_, Type::Date | Type::Timestamp(..) | Type::Duration(_)) if from.is_number() => {
                match (ticks_in(how.unit, ty)?, ty.zone()) {
                    (1, None) if *from == Type::Int => {
                        return Ok(native(
                            self.expr(rel, x)?,
                            ty,
                            Cast { unit: Some(tick_unit(ty)), ..Cast::default() },
                        ));
                    }
                    (_, Some(_)) => x.cast_by(&plain(ty), how.clone()).cast(&utc(ty)).cast(ty),
                    (0, _) if *ty == Type::Date => x.cast_by(&plain(ty), how.clone()).cast(ty),
                    (0, _) => return refuse("would divide these counts as floats", GO_ON_FROM_A_FILE),
                    (ticks, _) => x.times(&int(ticks)).ticks_as(ty),
                }
            }
            (Type::Date | Type::Timestamp(..) | Type::Duration(_), _) if ty.is_number() => {
                match (ticks_in(how.unit, from)?, from.zone()) {
                    (_, Some(_)) => x.cast(&utc(from)).clock().cast_by(ty, how.clone()),
                    (1, _) if *ty == Type::Int => {
                        return Ok(native(
                            self.expr(rel, x)?,
                            ty,
                            Cast { unit: Some(tick_unit(from)), ..Cast::default() },
                        ));
                    }
                    (0, _) => {
                        let unit = how.unit.and_then(|unit| unit.span().fixed_nanos()).unwrap_or(1);
                        x.ticks().times(&int(from.tick_nanos().unwrap_or(1) / unit)).cast(ty)
                    }
                    (ticks, _) if *ty == Type::Int => x.ticks().over(&int(ticks)).rounded(),
                    (ticks, _) => x.ticks().over(&int(ticks)).cast(ty),
                }
            }
            (Type::Timestamp(_, Some(_)), Type::Date) => x.clock().cast(ty),
            (Type::Timestamp(old, Some(zone)), Type::Timestamp(new, None)) => match offset(zone) {
                _ if old != new => x.clock().cast(ty),
                Some(offset) => x.cast(&utc(from)).clock().shifted(offset),
                None => return Ok(native(self.expr(rel, x)?, ty, Cast::default())),
            },
            (Type::Date | Type::Timestamp(_, None), Type::Timestamp(_, Some(zone))) => match offset(zone) {
                _ if *from != plain(ty) => x.cast(&plain(ty)).cast(ty),
                Some(offset) => x.shifted(-offset).cast(&utc(ty)).cast(ty),
                None => return self.localise(rel, x, zone, ty),
            },
            _ => return Ok(native(self.expr(rel, x)?, ty, Cast::default())),
        };
        self.expr(rel, &simpler.cast(ty))
    }

    /// What the numbers of a cast to a time were taken for.
    fn reading_of(&self, x: &Expr, how: &Cast) -> Result<Numbered> {
        let refused = || {
            refusal(
                "what these numbers stand for was judged from their sizes",
                "say it with the `cast` command's `unit` or `format`",
            )
        };
        if how.or_null || !matches!(x.kind, ExprKind::Column(_)) {
            return Err(refused());
        }
        let numbers = Evaluator::new(&self.input, self.context).array(x).map_err(|_| refused())?;
        Numbered::of(&numbers).map_err(|_| refused())
    }

    /// A day earlier the zone's offset is the one from before any change, and windrow goes by that one.
    fn localise(&mut self, rel: &mut Rel, local: &Expr, zone: &Zone, ty: &Type) -> Result<Expr> {
        if self.target == Target::Spark || zone.fixed_offset().is_some() {
            return Ok(native(self.expr(rel, local)?, ty, Cast::default()));
        }
        self.remark("A time that the clock skips moves forward, and one that it repeats is the first.");
        let local = self.reused(rel, local)?;
        let (local, day) = (self.expr(rel, &local)?, Span::elapsed(NANOS_PER_DAY));
        let own = native(local.clone(), ty, Cast::default());
        let by_old_offset = native(local.shifted(-Unit::Day.span()), ty, Cast::default()).shifted(day);
        Ok(match self.target.keeps_order() {
            true => own.with(Coalesce, &by_old_offset),
            false => native(by_old_offset.clone(), &local.ty, Cast::default())
                .test(Function::Equal, &local)
                .choose(&by_old_offset, &own),
        })
    }

    /// `x` with null for the values that do not fit the cast, if those must not stop the engine.
    fn masked(&self, x: &Expr, ty: &Type, how: &Cast) -> Result<Expr> {
        let fits = limits::fits(self.target, x, ty, how)?.filter(|_| how.or_null || self.masked_casts);
        Ok(fits.map_or_else(|| x.clone(), |fits| x.only_if(&fits)))
    }

    /// `limits` has seen to it that every value is either in the plainest spelling or meant to be null.
    fn read_text(&mut self, rel: &mut Rel, x: &Expr, ty: &Type, how: &Cast) -> Result<Expr> {
        let x = self.masked(x, ty, how)?;
        if *ty == Type::Bool {
            return self.expr(rel, &x.test(Equal, &text("true")));
        }
        let format = patterns::reading_format(ty, how)
            .map(|format| patterns::time_format(self.target, &format))
            .transpose()?
            // Polars reads a fraction of any length only together with its point.
            .map(|format| if self.target == Target::Polars { format.replace(".%6f", "%.f") } else { format });
        Ok(native(self.expr(rel, &x)?, ty, Cast { format, ..Cast::default() }))
    }
}

/// A cast of numbers to times, by way of casts that say how.
fn numbered(x: &Expr, ty: &Type, reading: Numbered) -> Result<Expr> {
    let counting = |unit| Cast { unit: Some(unit), ..Cast::default() };
    let stamp = if *ty == Type::Date { Type::Timestamp(Precision::Micro, None) } else { ty.clone() };
    Ok(match reading {
        Numbered::Since1970(Unit::Day) if x.ty == Type::Int => x.cast_by(ty, counting(Unit::Day)),
        Numbered::Since1970(unit) => x.cast_by(&stamp, counting(unit)),
        Numbered::Serial if x.ty == Type::Int => {
            x.minus(&int(Numbered::SERIAL_1970)).cast_by(ty, counting(Unit::Day))
        }
        Numbered::Serial => {
            return Err(refusal("a spreadsheet's times are rounded to milliseconds", GO_ON_FROM_A_FILE));
        }
        Numbered::Digits(count) => {
            let (x, format) = (x.cast(&Type::Int), Some(Numbered::format(count.max(8)).into()));
            let digits = match count {
                4 => x.times(&int(10_000)).plus(&int(101)),
                6 => x.times(&int(100)).plus(&int(1)),
                _ => x,
            };
            digits.cast_by(if count <= 8 { &Type::Date } else { &stamp }, Cast { format, ..Cast::default() })
        }
    })
}

/// How many stored counts of `time` make one `unit`; 0 if the unit is the smaller.
fn ticks_in(unit: Option<Unit>, time: &Type) -> Result<i128> {
    let unit = unit.unwrap_or(if *time == Type::Date { Unit::Day } else { Unit::Second });
    let nanos = unit
        .span()
        .fixed_nanos()
        .ok_or_else(|| refusal("the unit has no fixed length", GO_ON_FROM_A_FILE))?;
    Ok(nanos / time.tick_nanos().unwrap_or(1))
}
