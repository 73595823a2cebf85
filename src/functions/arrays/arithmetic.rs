//! Arithmetic on numbers, times and durations. Exact results widen; they never wrap.

use arrow_buffer::NullBuffer;

use super::Site;
use super::calendar::in_range;
use super::lanes::{self, at, exact_with, exact_zip, len_of, nulls_of};
use super::rounding::Rounding;
use crate::base::error::Result;
use crate::base::time::Precision;
use crate::base::words;
use crate::table::{Array, Type, Values, pow10};

pub fn float_map(x: &Array, f: impl Fn(f64) -> f64 + Sync + Send) -> Array {
    Array::floats(lanes::map(&x.to_f64(), f), x.nulls().cloned())
}

pub fn float_zip(a: &Array, b: &Array, f: impl Fn(f64, f64) -> f64 + Sync + Send) -> Array {
    Array::floats(lanes::zip(&a.to_f64(), &b.to_f64(), f), nulls_of(&[a, b]))
}

/// Both operands of a sum, a difference or a remainder, counted in the unit of the result.
fn aligned(a: &Array, b: &Array, ty: &Type) -> Result<[Array; 2]> {
    let (Type::Timestamp(precision, _) | Type::Duration(precision)) = *ty else {
        return Ok([a.widened(ty)?, b.widened(ty)?]);
    };
    let zone = a.ty().zone().or(b.ty().zone());
    let align = |operand: &Array| match operand.ty() {
        Type::Duration(_) => operand.widened(&Type::Duration(precision)),
        _ => operand.widened(&Type::Timestamp(precision, zone.cloned())),
    };
    Ok([align(a)?, align(b)?])
}

pub fn add(a: &Array, b: &Array, ty: &Type, site: &Site) -> Result<Array> {
    if *ty == Type::Float {
        return Ok(float_zip(a, b, |a, b| a + b));
    }
    let [a, b] = aligned(a, b, ty)?;
    in_range(exact_zip([&a, &b], ty, site, i64::checked_add, i128::checked_add)?, site)
}

pub fn subtract(a: &Array, b: &Array, ty: &Type, site: &Site) -> Result<Array> {
    if *ty == Type::Float {
        return Ok(float_zip(a, b, |a, b| a - b));
    }
    let [a, b] = aligned(a, b, ty)?;
    in_range(exact_zip([&a, &b], ty, site, i64::checked_sub, i128::checked_sub)?, site)
}

pub fn multiply(a: &Array, b: &Array, ty: &Type, site: &Site) -> Result<Array> {
    let product = |a, b, ty| exact_zip([a, b], ty, site, i64::checked_mul, i128::checked_mul);
    match (a.ty().scale(), b.ty().scale(), ty) {
        (_, _, Type::Float) => Ok(float_zip(a, b, |a, b| a * b)),
        (Some(left), Some(right), _) => product(a, b, &Type::exact(left + right)),
        _ if a.ty().is_number() && !b.ty().is_number() => multiply(b, a, ty, site),
        (_, None, _) => nearest_ticks(&float_zip(&a.widened(ty)?, b, |a, b| a * b), ty, site),
        (_, Some(scale), _) => {
            let scaled = product(&a.widened(ty)?, b, ty)?;
            in_range(Rounding::Nearest.divide(&scaled, pow10(scale), ty, site)?, site)
        }
    }
}

fn nearest_ticks(ticks: &Array, ty: &Type, site: &Site) -> Result<Array> {
    let values = ticks.to_f64();
    let nearest = |row: usize| values[row].is_finite().then(|| values[row].round() as i128);
    let durations = lanes::exact_by_row(ty, values.len(), ticks.nulls().cloned(), nearest);
    in_range(
        durations
            .map_err(|row| site.fault(row, values.len(), "the result is not a duration that can be held"))?,
        site,
    )
}

/// The divisor with null in place of zero, and a note of how many quotients that makes null.
fn nonzero(dividend: &Array, divisor: &Array, site: &Site) -> Array {
    let usable = match divisor.values() {
        Values::I64(values) => lanes::bits(values, |value| value != 0),
        _ => lanes::bits(&divisor.to_f64(), |value| value != 0.0),
    };
    let guarded = divisor.masked(Some(&NullBuffer::new(usable)));
    let nulls = |divisor| nulls_of(&[dividend, divisor]).map_or(0, |nulls| nulls.null_count());
    let lost = site.rows_behind(nulls(&guarded) - nulls(divisor), len_of([dividend, divisor]));
    site.job.note_rows(lost, |rows| format!("division by zero gives null in {}", words::count(rows, "row")));
    guarded
}

pub fn divide(a: &Array, b: &Array, ty: &Type, site: &Site) -> Result<Array> {
    let b = &nonzero(a, b, site);
    if let Type::Duration(_) = ty {
        let a = a.widened(ty)?;
        let Some(scale) = b.ty().scale() else {
            return nearest_ticks(&float_zip(&a, b, |a, b| a / b), ty, site);
        };
        let (len, ticks, divisors) = (len_of([&a, b]), a.to_i128(), b.to_i128());
        let quotient = |row| {
            let divisor = at(&divisors, row);
            let scaled = at(&ticks, row).checked_mul(pow10(scale) * divisor.signum())?;
            Some(Rounding::Nearest.quotient(scaled, divisor.abs()))
        };
        let durations = lanes::exact_by_row(ty, len, nulls_of(&[&a, b]), quotient);
        return in_range(durations.map_err(|row| site.fault(row, len, "the duration is too long"))?, site);
    }
    let places = |ty: &Type| match ty {
        Type::Duration(Precision::Micro) => Some(6),
        Type::Duration(Precision::Nano) => Some(9),
        _ => ty.scale(),
    };
    let Some((left, right)) = places(a.ty()).zip(places(b.ty())) else {
        return Ok(float_zip(a, b, |a, b| a / b));
    };
    // Whole counts are divided, so that 0.3 / 0.1 is 3 and not just below it.
    let (up, down) = (pow10(right.saturating_sub(left)) as f64, pow10(left.saturating_sub(right)) as f64);
    Ok(match (a.values(), b.values()) {
        (Values::I64(x), Values::I64(y)) => {
            Array::floats(lanes::zip(x, y, |x, y| x as f64 * up / (y as f64 * down)), nulls_of(&[a, b]))
        }
        _ => float_zip(&a.retyped(Type::Int), &b.retyped(Type::Int), |x, y| x * up / (y * down)),
    })
}

/// Of two ints, cut off towards zero.
pub fn quotient(a: &Array, b: &Array, site: &Site) -> Result<Array> {
    // A zero divisor is null by now, and must not send the rest to 128 bits.
    let narrow = |a: i64, b: i64| if b == 0 { Some(0) } else { a.checked_div(b) };
    exact_zip([a, &nonzero(a, b, site)], &Type::Int, site, narrow, i128::checked_div)
}

pub fn remainder(a: &Array, b: &Array, ty: &Type, site: &Site) -> Result<Array> {
    let b = &nonzero(a, b, site);
    if *ty == Type::Float {
        return Ok(float_zip(a, b, |a, b| a % b + 0.0));
    }
    let [a, b] = aligned(a, b, ty)?;
    exact_zip([&a, &b], ty, site, |a, b| Some(a.checked_rem(b).unwrap_or(0)), i128::checked_rem)
}

pub fn negate(x: &Array, site: &Site) -> Result<Array> {
    match x.ty() {
        // Subtracting keeps zero from turning into -0.0.
        Type::Float => Ok(float_map(x, |x| 0.0 - x)),
        ty => exact_with(x, 0, ty, site, |x, _| x.checked_neg(), |x, _| x.checked_neg()),
    }
}
