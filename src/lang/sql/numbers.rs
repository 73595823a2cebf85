//! SQL's functions of numbers whose spelling depends on their arguments' types.

use super::Compiler;
use super::dialect::filled;
use super::relation::Relation;
use super::times::written_number;
use crate::base::error::{Error, Place, Result};
use crate::lang::syntax::Node;
use crate::table::Type;

/// The expression `x`, cut off towards zero.
fn whole(x: &str) -> String {
    format!("case when {x} < 0 then ceil({x}) else floor({x}) end")
}

fn power_of_ten(exponent: u8) -> String {
    format!("1{}", "0".repeat(exponent.into()))
}

impl Compiler<'_> {
    /// `a div b`. Exact numbers are divided as whole counts, since a float holds only 15 digits.
    pub(super) fn div(&mut self, arguments: Vec<Node>, relation: &Relation, place: &Place) -> Result<Node> {
        let arguments = self.as_numbers(arguments, relation)?;
        let scale = |at: usize| self.type_of(&arguments[at], relation).map_or(Some(0), |ty| ty.scale());
        let template = match scale(0).zip(scale(1)).map(|(a, b)| a.max(b)) {
            Some(0) => "div(a, b)".into(),
            Some(places) => format!("div(round(a * {0}), round(b * {0}))", power_of_ten(places)),
            None => format!("({})::int", whole("a / b")),
        };
        filled(&template, &arguments, place)
    }

    /// `trunc` of a number, which has one or two arguments.
    pub(super) fn trunc(&self, arguments: &[Node], relation: &Relation, place: &Place) -> Result<Node> {
        let places = arguments.get(1).map_or(Ok(0), |node| {
            let places = written_number(node).and_then(|places| places.parse::<i8>().ok());
            places.filter(|places| (-18..=18).contains(places)).ok_or_else(|| {
                Error::new("the places of `trunc` are a plain number from -18 to 18").at(node.place.clone())
            })
        })?;
        let power = power_of_ten(places.unsigned_abs());
        let is_float = self.type_of(&arguments[0], relation) == Some(Type::Float);
        let template = match places {
            0 => whole("a"),
            ..0 if is_float => format!("{} * {power}", whole(&format!("a / {power}"))),
            ..0 => format!("div({}, {power}) * {power}", whole("a")),
            _ if is_float => format!("{} / {power}", whole(&format!("a * {power}"))),
            _ => format!("{} * 0.{}1", whole(&format!("a * {power}")), &power[2..]),
        };
        filled(&template, arguments, place)
    }
}
