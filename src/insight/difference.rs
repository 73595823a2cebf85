//! Which rows of two columns differ.

use arrow_buffer::BooleanBuffer;

use crate::table::{Array, Values};

/// True where the values differ. Null equals null and NaN equals NaN, and numbers are compared by
/// value whatever their types. Floats may be apart by `tolerance` of their size.
pub fn differences(a: &Array, b: &Array, tolerance: f64) -> BooleanBuffer {
    let by = |differ: &dyn Fn(usize) -> bool| {
        BooleanBuffer::collect_bool(a.len(), |row| match (a.is_valid(row), b.is_valid(row)) {
            (true, true) => differ(row),
            (left, right) => left != right,
        })
    };
    let widened = a.ty().common(b.ty()).and_then(|ty| a.widened(&ty).ok().zip(b.widened(&ty).ok()));
    let Some((a, b)) = widened else { return by(&|_| true) };
    match (a.values(), b.values()) {
        (Values::I64(a), Values::I64(b)) => by(&|row| a[row] != b[row]),
        (Values::F64(a), Values::F64(b)) => by(&|row| {
            let (a, b) = (a[row], b[row]);
            let close = (a - b).is_finite() && (a - b).abs() <= tolerance * a.abs().max(b.abs());
            !(a == b || close || (a.is_nan() && b.is_nan()))
        }),
        (Values::Text(a, left), Values::Text(b, right)) => by(&|row| left.get(a[row]) != right.get(b[row])),
        _ => by(&|row| a.value(row) != b.value(row)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Type;

    #[test]
    fn values_are_compared_and_not_their_types() {
        let cents = Array::exact(Type::Decimal(2), vec![100, 250, 0], Some(vec![true, true, false].into()));
        let found = differences(&Array::ints(vec![1, 2, 0]), &cents, 0.0);
        assert_eq!(found.iter().collect::<Vec<_>>(), [false, true, true]);
    }

    #[test]
    fn infinity_is_close_to_nothing_else() {
        let a = Array::floats(vec![f64::NAN, f64::INFINITY, f64::INFINITY, 0.1 + 0.2], None);
        let b = Array::floats(vec![f64::NAN, f64::INFINITY, 1.0, 0.3], None);
        assert_eq!(differences(&a, &b, 1e-12).iter().collect::<Vec<_>>(), [false, false, true, false]);
    }
}
