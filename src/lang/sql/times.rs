//! Dates and times in SQL: an int counts days, an interval may have any amount, and text may hold a date.

use super::Compiler;
use super::coerce::{as_number, cast_to};
use super::dialect::filled;
use super::relation::Relation;
use crate::base::error::{Place, Result};
use crate::base::time::{Precision, Span, Unit};
use crate::lang::syntax::{Bound, Node, NodeKind, TypeName};
use crate::lang::{amount, bind};
use crate::plan::Function;
use crate::table::Type;

/// Null where [`strict_date`] would fail.
pub const TRY_DATE: &str = "try_strptime(a, '%Y-%m-%d')";

/// Text as a date. A `cast` would drop the time of day, if `reload` brought rows that have one.
pub fn strict_date(text: Node) -> Result<Node> {
    let place = text.place.clone();
    filled("date(strptime(a, '%Y-%m-%d'))", &[text], &place)
}

/// A number that is written out, perhaps with a sign or in quotes.
pub fn written_number(node: &Node) -> Option<String> {
    match &node.kind {
        NodeKind::Numeric(digits) => amount::number(digits).map(|_| digits.clone()),
        NodeKind::Text(_) => written_number(&as_number(node)?),
        NodeKind::Operator(Function::Negate) => {
            let number = written_number(&node.children[0])?;
            Some(number.strip_prefix('-').map_or(format!("-{number}"), String::from))
        }
        _ => None,
    }
}

/// `interval AMOUNT UNIT`: a duration if the amount is written out, and else a product.
pub fn interval(amount: &Node, unit: Unit, place: &Place) -> Result<Node> {
    let span = |count: &str| Node::numeric(format!("{count}{}", unit.spellings()[0]), place);
    match written_number(amount) {
        Some(count) => match count.strip_prefix('-') {
            Some(count) => filled("-a", &[span(count)], place),
            None => Ok(span(&count)),
        },
        None => filled("a * b", &[amount.clone(), span("1")], place),
    }
}

/// A frame's distance as a plain number or duration. Along dates, a number counts days.
pub fn as_distance(bound: &mut Bound, key: Option<&Type>) -> Result<()> {
    if let Bound::Preceding(distance) | Bound::Following(distance) = bound {
        *distance = super::dialect::rewritten(distance)?;
        if key == Some(&Type::Date) && written_number(distance).is_some() {
            *distance = interval(distance, Unit::Day, &distance.place)?;
        }
    }
    Ok(())
}

/// The length that `node` spells out. Text does not count, since `+` may be joining it to other text.
fn span_of(node: &Node) -> Option<Span> {
    bind::span_of(node).filter(|_| node.find(&|part| matches!(part.kind, NodeKind::Text(_))).is_none())
}

/// `count * span`, either way round.
fn product_of(node: &Node) -> Option<(&Node, Span)> {
    let (NodeKind::Operator(Function::Multiply), [a, b]) = (&node.kind, &node.children[..]) else {
        return None;
    };
    span_of(b).map(|span| (a, span)).or_else(|| Some((b, span_of(a)?)))
}

impl Compiler<'_> {
    /// Text, where a date or a timestamp is needed. SQLite keeps all its times that way.
    pub(super) fn as_time(&self, node: Node, relation: &Relation) -> Result<Node> {
        match &node.kind {
            NodeKind::Text(text) if text.eq_ignore_ascii_case("now") => filled("now()", &[], &node.place),
            NodeKind::Text(text) if text.len() <= 10 => cast_to(node, Type::Date),
            // SQL Server's first day.
            NodeKind::Numeric(zero) if zero == "0" => filled("date '1900-01-01'", &[], &node.place),
            _ if self.type_of(&node, relation) != Some(Type::Text) => Ok(node),
            _ => cast_to(node, Type::Timestamp(Precision::Micro, None)),
        }
    }

    /// As [`Self::as_time`], where the result is to be a date if the text holds only dates.
    pub(super) fn as_date_or_time(&mut self, node: Node, relation: &Relation) -> Result<Node> {
        let is_computed_text =
            !matches!(node.kind, NodeKind::Text(_)) && self.type_of(&node, relation) == Some(Type::Text);
        if is_computed_text && self.always_reads(&node, TRY_DATE, relation)? {
            strict_date(node)
        } else {
            self.as_time(node, relation)
        }
    }

    /// A sum or a difference in which a date or a timestamp has a part, if it needs spelling out.
    pub(super) fn time_arithmetic(
        &mut self,
        function: &Function,
        parts: &[Node],
        types: &[Option<Type>],
        relation: &Relation,
        place: &Place,
    ) -> Result<Option<Node>> {
        let (Function::Add | Function::Subtract, [a, b], [x, y]) = (function, parts, types) else {
            return Ok(None);
        };
        let is_span = |node: &Node| span_of(node).is_some() || product_of(node).is_some();
        let is_time = |ty: &Option<Type>| ty.as_ref().is_some_and(Type::is_time);
        let is_swapped = *function == Function::Add && (is_time(y) || is_span(a) && !is_span(b));
        let ((time, ty), (other, other_type)) = if is_swapped { ((b, y), (a, x)) } else { ((a, x), (b, y)) };
        let spells_time = matches!(&other.kind, NodeKind::Text(text) if amount::written_time(text).is_ok());
        if !(is_time(ty) || *ty == Some(Type::Text) && (is_span(other) || is_time(other_type))) {
            return Ok(None);
        }
        let time = self.as_date_or_time(time.clone(), relation)?;
        let is_date = self.type_of(&time, relation) == Some(Type::Date);
        let sign = if *function == Function::Add { "+" } else { "-" };
        let mut other = match other_type {
            Some(Type::Text) if spells_time || !matches!(other.kind, NodeKind::Text(_)) => {
                self.as_date_or_time(other.clone(), relation)?
            }
            Some(ty) if ty.is_number() => interval(other, Unit::Day, &other.place)?,
            _ => other.clone(),
        };
        let template = match product_of(&other).map(|(count, span)| (count.clone(), span)) {
            _ if is_date && sign == "-" && self.type_of(&other, relation) == Some(Type::Date) => {
                "a::int - b::int".into()
            }
            Some((count, span)) if span.months != 0 && span.days == 0 && span.nanos == 0 => {
                other = self.cast(count, &TypeName::of(Type::Int), false, relation)?;
                let months = if sign == "+" { span.months } else { -span.months };
                if months == 1 { "add_months(a, b)".into() } else { format!("add_months(a, b * {months})") }
            }
            Some((count, span))
                if is_date
                    && span.is_whole_days()
                    && span.months == 0
                    && self.type_of(&count, relation) == Some(Type::Int) =>
            {
                format!("date(a {sign} b)")
            }
            _ if matches!(other.kind, NodeKind::Null) => return Ok(Some(other)),
            _ => format!("a {sign} b"),
        };
        filled(&template, &[time, other], place).map(Some)
    }

    /// A function whose meaning depends on whether it is given a time, a duration or a number.
    pub(super) fn time_function(
        &mut self,
        name: &str,
        arguments: &[Node],
        relation: &Relation,
        place: &Place,
    ) -> Result<Option<Node>> {
        let ty = |at: usize| self.type_of(arguments.get(at)?, relation);
        let template = match (name, arguments.len()) {
            ("day", 1) if matches!(ty(0), Some(Type::Duration(_))) => {
                "(sign(a / 1d) * floor(abs(a / 1d)))::int"
            }
            ("trunc", 1) if ty(0).is_some_and(|ty| ty.is_time()) => "date(a)",
            ("trunc", 2) if ty(0).is_some_and(|ty| ty.is_time()) => "date_trunc(b, a)",
            ("date_trunc", 2) if ty(1) == Some(Type::Date) => match &arguments[0].kind {
                NodeKind::Text(unit) if Unit::named(unit).is_some_and(|unit| unit < Unit::Day) => "b",
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        filled(template, arguments, place).map(Some)
    }
}
