//! Whether an engine casts each value as windrow does, and gets past those that a guard spares.

use arrow_buffer::BooleanBuffer;

use super::Checker;
use super::guards::{Rows, lenient};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::codegen::{GO_ON_FROM_A_FILE, Target, patterns, refusal};
use crate::functions::math::FLOOR;
use crate::plan::{Cast, Expr, ExprKind, Function};
use crate::table::Type;

/// A test for the values that every engine casts to `ty` as windrow does, if the cast has one.
pub fn fits(target: Target, value: &Expr, ty: &Type, how: &Cast) -> Result<Option<Expr>> {
    Ok(match (&value.ty, ty) {
        (Type::Text, _) => {
            let plain = patterns::plain_spelling(ty, how).ok_or_else(|| reads_differently(target, ty))?;
            Some(value.matching(&plain))
        }
        (Type::Float, Type::Int) => Some(value.test(Function::Equal, &value.apply(&FLOOR, Type::Float))),
        (Type::Decimal(_), Type::Int) => Some(value.test(Function::Equal, &value.apply(&FLOOR, Type::Int))),
        _ => None,
    })
}

fn reads_differently(target: Target, ty: &Type) -> Error {
    refusal(format!("{} reads text as {} differently", target.title(), ty.name()), GO_ON_FROM_A_FILE)
}

impl Checker<'_> {
    pub(super) fn cast(&mut self, cast: &Expr, value: &Expr, how: &Cast, rows: &Rows) -> Result<()> {
        let is_text = value.ty == Type::Text;
        if !self.is_row_level(cast) {
            // The values of an aggregate are not at hand, so any of them may be guarded.
            self.needs.masked_casts |=
                self.target.keeps_order() && value.ty.is_number() && cast.ty == Type::Int;
            return if is_text { Err(reads_differently(self.target, &cast.ty)) } else { Ok(()) };
        }
        if is_text && let Some(plain) = fits(self.target, value, &cast.ty, how)? {
            self.read_alike(cast, value, &plain, &rows.reached)?;
        }
        let spared = if self.target.keeps_order() { !&rows.reached } else { &rows.tried ^ &rows.reached };
        if spared.count_set_bits() == 0 {
            return Ok(());
        }
        let mut value = lenient(value);
        if let Some(fits) = fits(self.target, &value, &cast.ty, how)? {
            let fitting = self.value(&fits, &spared);
            self.needs.masked_casts |= fitting.validity() != fitting.truths();
            value = value.only_if(&fits);
        }
        let strict = ExprKind::Cast(Box::new(value), Cast { or_null: false, ..how.clone() });
        if self.evaluator.array_where(&Expr { kind: strict, ty: cast.ty.clone() }, &spared).is_err() {
            let why = format!(
                "{} casts the rows that the condition leaves out too, and one does not fit {}",
                self.target.title(),
                cast.ty.name()
            );
            return Err(refusal(why, GO_ON_FROM_A_FILE));
        }
        Ok(())
    }

    /// windrow reads many spellings and the engines few, so it must read just the values that are `plain`.
    fn read_alike(&mut self, cast: &Expr, text: &Expr, plain: &Expr, rows: &BooleanBuffer) -> Result<()> {
        let read =
            self.evaluator.array_where(cast, rows).map_err(|_| reads_differently(self.target, &cast.ty))?;
        let read = read.masked(Some(&rows.clone().into()));
        let differs = &self.value(plain, rows).truths() ^ &read.validity();
        if let Some(row) = differs.set_indices().next() {
            let written = words::excerpt(&self.value(text, rows).scalar(row).to_string());
            let why = format!("{} would not read '{written}' the same way", self.target.title());
            return Err(refusal(why, GO_ON_FROM_A_FILE));
        }
        self.values(&read)
    }
}
