//! An array's values in a wider type, or as floats.

use super::{Array, MAX_DIGITS, MAX_EXACT, Type, Values, pow10};
use crate::base::error::{Result, fail};
use crate::base::memory;
use crate::base::parallel::{self, PIECE};
use crate::base::time::{NANOS_PER_SECOND, Offsets};
use arrow_buffer::ScalarBuffer;

/// The float nearest to `value` with `scale` places.
#[inline]
pub fn scaled_to_f64(value: i128, scale: u8) -> f64 {
    if scale == 0 {
        value as f64
    } else if value.unsigned_abs() < 1 << 53 && scale <= 22 {
        value as i64 as f64 / pow10(scale) as f64
    } else {
        format!("{value}e-{scale}").parse().unwrap_or(f64::NAN)
    }
}

impl Array {
    /// An exact array's values in 128 bits, and zeros for any other.
    pub fn to_i128(&self) -> ScalarBuffer<i128> {
        match self.values() {
            Values::I128(values) => values.clone(),
            Values::I64(values) => parallel::map(values, i128::from).into(),
            _ => memory::filled(0, self.len()).into(),
        }
    }

    /// Numbers by value, times by their stored count, bools as 0 and 1, and text as NaN.
    pub fn to_f64(&self) -> ScalarBuffer<f64> {
        let scale = self.ty().scale().unwrap_or(0);
        let divisor = pow10(scale) as f64;
        let is_short = |(least, greatest): (i128, i128)| least > -1 << 51 && greatest < 1 << 51;
        match self.values() {
            Values::F64(values) => values.clone(),
            Values::I64(values) if scale == 0 => parallel::map(values, |value| value as f64).into(),
            Values::I64(values) if scale <= 22 && self.exact_range().is_none_or(is_short) => {
                // Adding to the bits of this float converts four values at once, which a cast does not.
                const BIAS: f64 = (3u64 << 51) as f64;
                let float = |value: i64| f64::from_bits(BIAS.to_bits().wrapping_add_signed(value)) - BIAS;
                parallel::map(values, move |value| float(value) / divisor).into()
            }
            Values::I64(values) => parallel::map(values, |value| scaled_to_f64(value.into(), scale)).into(),
            Values::I128(values) => parallel::map(values, |value| scaled_to_f64(value, scale)).into(),
            Values::Bool(values) => memory::collect(values.iter().map(f64::from)).into(),
            Values::Text(..) => memory::filled(f64::NAN, self.len()).into(),
        }
    }

    /// The same values in `ty`, which is [`Type::common`] to this array's type and some other.
    pub fn widened(&self, ty: &Type) -> Result<Self> {
        let from = self.ty();
        let factor = match (from.scale().zip(ty.scale()), from.tick_nanos().zip(ty.tick_nanos())) {
            _ if from == ty => return Ok(self.clone()),
            _ if self.null_count() == self.len() => {
                return Ok(Self::of_nulls(ty, self.len()));
            }
            _ if from.is_number() && *ty == Type::Float => {
                return Ok(Self::new(Type::Float, Values::F64(self.to_f64()), self.nulls().cloned()));
            }
            (Some((old, new)), _) if old <= new => pow10(new - old),
            (_, Some((old, new))) if old >= new && from.is_time() == ty.is_time() => old / new,
            _ => fail!("{from} values cannot be used as {ty}"),
        };
        let (least, greatest) = self.exact_range().unwrap_or_default();
        let Some(largest) =
            least.abs().max(greatest.abs()).checked_mul(factor).filter(|size| *size <= MAX_EXACT)
        else {
            fail!("a value needs more than {MAX_DIGITS} digits");
        };
        let (ty, nulls) = (ty.clone(), self.nulls().cloned());
        let scaled = match (self.values(), i64::try_from(largest.max(factor))) {
            _ if factor == 1 => self.retyped(ty),
            (Values::I64(values), Ok(_)) => {
                Self::exact(ty, parallel::map(values, |value| value.wrapping_mul(factor as i64)), nulls)
            }
            _ => Self::wide(ty, parallel::map(&self.to_i128(), |value| value.wrapping_mul(factor)), nulls),
        };
        Ok(if from.zone().is_none() { scaled.read_as_local() } else { scaled })
    }

    /// Turns the clock readings of a zoned array into instants.
    fn read_as_local(self) -> Self {
        let (Some(zone), Some(tick)) = (self.ty().zone(), self.ty().tick_nanos()) else { return self };
        let per_second = NANOS_PER_SECOND / tick;
        let instant = |offsets: &mut Offsets, local: &i128| {
            let seconds = local.div_euclid(per_second) as i64;
            local.wrapping_add(
                (i128::from(offsets.resolve(seconds).instant()) - i128::from(seconds)) * per_second,
            )
        };
        let locals = self.to_i128();
        let instants = parallel::collect(locals.len(), PIECE, |rows| {
            let mut offsets = zone.offsets();
            locals[rows].iter().map(move |local| instant(&mut offsets, local))
        });
        Self::wide(self.ty().clone(), instants, self.nulls().cloned())
    }
}
