//! The scalar functions that are not plain: they see nulls, or have a node of their own in the plan.

use super::expr::is_iso;
use super::expr::plain_cast;
use super::functions::{Builtin, Invocation, builtin};
use super::{Binder, Fits};
use crate::base::error::Result;
use crate::base::time::{Pattern, Precision, Unit, Zone, calendar};
use crate::lang::amount;
use crate::lang::syntax::{Name, NodeKind, Size, shown};
use crate::plan::{Cast, Distance, Expr, ExprKind, Function};
use crate::table::{MAX_DIGITS, Scalar, Type};
use Fits::{Number, Text, Time};
use Function as F;

#[rustfmt::skip]
pub(super) static OF_VALUES: &[Builtin] = &[
    builtin(&["round"], "x, [places]", "x rounded, with halves away from zero", round),
    builtin(&["mod"], "x, y", "the remainder, with the sign of x", |call| call.binder.operator(&F::Remainder, call.nodes, call.within)),
    builtin(&["coalesce", "ifnull"], "x, …", "the first that is not null", |call| call.alike(F::Coalesce)),
    builtin(&["nullif"], "x, y", "null where x equals y, else x", null_if),
    builtin(&["least"], "x, …", "the smallest, skipping nulls", |call| call.alike(F::Least)),
    builtin(&["greatest"], "x, …", "the largest, skipping nulls", |call| call.alike(F::Greatest)),
    builtin(&["if", "iif"], "condition, x, y", "x where the condition is true, else y", choose),
    builtin(&["concat"], "x, …", "the values as one text, skipping nulls", concat),
];

#[rustfmt::skip]
pub(super) static OF_TIMES: &[Builtin] = &[
    builtin(&["date"], "time", "the day that holds the time", |call| Ok(plain_cast(call.argument(0, Time)?, Type::Date))),
    builtin(&["date_trunc"], "'unit', time", "the start of the year, month, week, hour and so on", bin),
    builtin(&["date_bin", "time_bucket"], "size, time, [origin]", "the start of the tumbling window that holds the time", bin),
    builtin(&["strptime"], "text, 'format'", "the timestamp that the text spells, as in '%d/%m/%Y %H:%M'", |call| strptime(call, false)),
    builtin(&["try_strptime"], "text, 'format'", "the same, or null where the text does not fit", |call| strptime(call, true)),
    builtin(&["epoch"], "time", "seconds since 1970, or the seconds in a duration", epoch),
    builtin(&["now"], "", "the present moment, in the local zone", |call| Ok(Expr::literal(call.binder.now()))),
];

fn round(call: &Invocation) -> Result<Expr> {
    let most = i64::from(MAX_DIGITS);
    let places =
        call.size(1)?.map_or(Ok(0), |size| size.whole("the number of places", -most))?.min(most) as i8;
    let kept = places.max(0) as u8;
    let value = call.argument(0, Number)?;
    let ty = value.ty.scale().map_or(Type::Float, |scale| Type::exact(scale.min(kept)));
    Ok(Expr::call(F::Round(places), vec![value], ty))
}

fn null_if(call: &Invocation) -> Result<Expr> {
    let (values, _) = call.shared()?;
    let ty = values[0].ty.clone();
    Ok(Expr::call(F::NullIf, values, ty))
}

fn choose(call: &Invocation) -> Result<Expr> {
    call.binder.case(call.nodes, call.within)
}

fn concat(call: &Invocation) -> Result<Expr> {
    let part = |index: usize| {
        let text = plain_cast(call.argument(index, Fits::Any)?, Type::Text);
        Ok(match text.as_literal() {
            Some(constant) if !constant.is_null() => text,
            _ => Expr::call(F::Coalesce, vec![text, Expr::literal(Scalar::text(""))], Type::Text),
        })
    };
    Ok(Expr::call(F::Concat, (0..call.nodes.len()).map(part).collect::<Result<_>>()?, Type::Text))
}

/// A format with an offset gives instants, shown in UTC.
fn strptime(call: &Invocation, or_null: bool) -> Result<Expr> {
    let (text, format) = (call.argument(0, Fits::Any)?, call.quoted(1, "a format")?);
    Pattern::for_times(format).map_err(|error| error.at(call.nodes[1].place.clone()))?;
    // The reader has already read such times just as the format says.
    if text.ty.is_time() && is_iso(format) {
        let ty = text.ty.common(&Type::Timestamp(Precision::Micro, None)).unwrap_or(Type::Date);
        return Ok(plain_cast(text, ty));
    }
    let text = call.binder.fitted(text, &call.nodes[0].place, Text, &call.call.name.text)?;
    let has = |codes: &[&str]| format.split("%%").any(|part| codes.iter().any(|code| part.contains(code)));
    let precision = if has(&["%9f", "%n"]) { Precision::Nano } else { Precision::Micro };
    let ty = Type::Timestamp(precision, has(&["%z", "%:z", "%Z", "%s"]).then(Zone::utc));
    let how = Cast { format: Some(format.into()), or_null, ..Cast::default() };
    Ok(Expr { kind: ExprKind::Cast(Box::new(text), how), ty })
}

fn bin(call: &Invocation) -> Result<Expr> {
    let (time, first) = (call.argument(1, Time)?, &call.nodes[0]);
    let unit = match &first.kind {
        NodeKind::Text(word) | NodeKind::Column(Name { text: word, .. })
            if word.chars().all(char::is_alphabetic) =>
        {
            Some(amount::unit_after("", word).map_err(|error| error.at(first.place.clone()))?)
        }
        _ => None,
    };
    let size = match unit.map(Unit::span) {
        Some(span) => Size { distance: Distance::Time(span), place: first.place.clone() },
        None => first.to_size()?,
    };
    let Distance::Time(step) = call.binder.along(size.positive("the size")?, &time)? else {
        return Err(size.error(format!("{} is not a duration", shown(call.binder.typed(&size.place)))));
    };
    let origin = match call.nodes.get(2) {
        Some(origin) => call.binder.origin(origin, &time.ty)?,
        None => Scalar::exact(Type::Date, if step.in_weeks { calendar::FIRST_MONDAY.into() } else { 0 }),
    };
    let ty = Binder::bounds_type(&time.ty, [&Distance::Time(step)], &origin);
    Ok(Expr::call(F::Bin { step, origin }, vec![time], ty))
}

fn epoch(call: &Invocation) -> Result<Expr> {
    let time = call.time_or_duration(0)?;
    let ty = match time.ty {
        Type::Date => Type::Int,
        Type::Timestamp(Precision::Nano, _) | Type::Duration(Precision::Nano) => Type::Decimal(9),
        _ => Type::Decimal(6),
    };
    Ok(Expr::call(F::Epoch, vec![time], ty))
}
