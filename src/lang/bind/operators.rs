//! The types of arithmetic, comparisons and logic.

use super::constants::coerced;
use super::expr::plain_cast;
use super::fits::a_type;
use super::{Binder, Fits, Within};
use crate::base::error::{Error, Result};
use crate::base::time::Span;
use crate::lang::amount;
use crate::lang::syntax::{Node, NodeKind, shown};
use crate::plan::{Distance, Expr, ExprKind, Function};
use crate::table::{MAX_DIGITS, Type};

/// The duration that a literal spells. It stays a span, so that months and days follow the calendar.
pub fn span_of(node: &Node) -> Option<Span> {
    match (&node.kind, node.children.as_slice()) {
        (NodeKind::Numeric(text) | NodeKind::Text(text), _) => amount::duration(text).ok(),
        (NodeKind::Operator(Function::Negate), [span]) => span_of(span).map(|span| -span),
        (NodeKind::Operator(Function::Multiply), [a, b]) => {
            [(a, b), (b, a)].into_iter().find_map(|(factor, span)| {
                let factor = factor.to_size().and_then(|size| size.whole("", i64::MIN)).ok()?;
                let Distance::Time(span) = span.to_size().ok()?.distance else { return None };
                let in_range = |span: &Span| amount::duration(&span.to_string()).is_ok();
                span.times(factor).filter(|span| span.nanos.unsigned_abs() >> 100 == 0).filter(in_range)
            })
        }
        _ => None,
    }
}

pub fn shifted(time: Expr, span: Span) -> Expr {
    let ty = match &time.ty {
        Type::Date if span.is_whole_days() => Type::Date,
        ty => Type::Timestamp(ty.precision().max(span.precision()), ty.zone().cloned()),
    };
    Expr::call(Function::Shift(span), vec![time], ty)
}

fn arithmetic_type(function: &Function, a: &Type, b: &Type) -> Option<Type> {
    use Function::{Add, Divide, Multiply, Remainder, Subtract};
    use Type::Duration;
    let finest = a.precision().max(b.precision());
    match (function, a, b) {
        (Divide, Duration(_), Duration(_)) => Some(Type::Float),
        (Divide, ..) if a.is_number() && b.is_number() => Some(Type::Float),
        (Multiply, ..) if a.is_number() && b.is_number() => {
            Some(a.scale().zip(b.scale()).map_or(Type::Float, |(a, b)| Type::exact(a + b)))
        }
        _ if a.is_number() && b.is_number() => a.common(b),
        (Add | Subtract | Remainder, Duration(_), Duration(_)) => Some(Duration(finest)),
        (Multiply | Divide, Duration(_), number) | (Multiply, number, Duration(_)) if number.is_number() => {
            Some(Duration(finest))
        }
        (Add | Subtract, time, Duration(_)) | (Add, Duration(_), time) if time.is_time() => {
            Some(Type::Timestamp(finest, time.zone().cloned()))
        }
        (Subtract, ..) if a.is_time() && b.is_time() => Some(Duration(finest)),
        _ => None,
    }
}

impl Binder<'_> {
    pub(super) fn operator(&self, function: &Function, nodes: &[Node], within: Within) -> Result<Expr> {
        use Function::*;
        let all = |fits, who| -> Result<Vec<Expr>> {
            nodes.iter().map(|node| self.fitted(self.node(node, within)?, &node.place, fits, who)).collect()
        };
        let (operands, ty) = match (function, nodes) {
            (Add | Subtract | Multiply | Divide | Remainder, [a, b]) => {
                return self.binary(function, [a, b], within);
            }
            (Negate, _) => return Ok(negated(all(Fits::Quantity, "-")?.remove(0))),
            (And, _) => (all(Fits::Bool, "and")?, Type::Bool),
            (Or, _) => (all(Fits::Bool, "or")?, Type::Bool),
            (Not, _) => (all(Fits::Bool, "not")?, Type::Bool),
            (Like { .. }, _) => (all(Fits::Text, "like")?, Type::Bool),
            (IsNull | Coalesce, _) => (all(Fits::Any, "is")?, Type::Bool),
            (Concat, _) => (
                all(Fits::Any, "||")?.into_iter().map(|part| plain_cast(part, Type::Text)).collect(),
                Type::Text,
            ),
            _ => (self.compared(function, nodes, within)?, Type::Bool),
        };
        Ok(Expr::call(function.clone(), operands, ty))
    }

    fn binary(&self, function: &Function, [a, b]: [&Node; 2], within: Within) -> Result<Expr> {
        let is_add = *function == Function::Add;
        let (a, b) = if is_add && span_of(a).is_some() && span_of(b).is_none() { (b, a) } else { (a, b) };
        let left = self.node(a, within)?;
        if let Some(span) = span_of(b).filter(|_| is_add || *function == Function::Subtract) {
            let is_text = left.ty == Type::Text && matches!(a.kind, NodeKind::Text(_));
            let time = if is_text { coerced(left.clone(), &Type::Date)? } else { left.clone() };
            if time.ty.is_time() {
                return Ok(shifted(time, if is_add { span } else { -span }));
            }
        }
        let right = self.node(b, within)?;
        let left = coerced(left, &right.ty)?;
        let right = coerced(right, &left.ty)?;
        self.note_if_read_as_local([(a, &left), (b, &right)]);
        self.arithmetic(function, left, right)
    }

    /// Logs are often in UTC without saying so, and `now()` is in the local zone.
    pub fn note_if_read_as_local<'a>(&self, operands: impl IntoIterator<Item = (&'a Node, &'a Expr)>) {
        let calls_now = |node: &Node| node.find(&|part| part.is_call_of(&["now"])).is_some();
        let (mut zone, mut plain) = (None, None);
        for (node, operand) in operands {
            match &operand.ty {
                Type::Timestamp(_, Some(own)) if calls_now(node) => zone = Some(own),
                Type::Timestamp(_, None) => plain = operand.columns().first().copied().or(plain),
                _ => {}
            }
        }
        if let Some((zone, column)) = zone.zip(plain) {
            self.note(format!(
                "{} has no zone, so beside `now()` it is read as local time ({}); `zone` gives it another",
                shown(column),
                zone.name()
            ));
        }
    }

    pub fn arithmetic(&self, function: &Function, left: Expr, right: Expr) -> Result<Expr> {
        match arithmetic_type(function, &left.ty, &right.ty) {
            Some(Type::Decimal(places)) if places > MAX_DIGITS => Err(Error::new(format!(
                "this product would have {places} decimal places, and {MAX_DIGITS} is the most"
            ))
            .with_hint("round a factor, or cast it to float")),
            Some(ty) => Ok(Expr::call(function.clone(), vec![left, right], ty)),
            None => Err(self.explained(no_arithmetic(function, &left.ty, &right.ty), [&left, &right])),
        }
    }

    fn compared(&self, function: &Function, nodes: &[Node], within: Within) -> Result<Vec<Expr>> {
        let is_equality = matches!(function, Function::Equal | Function::NotEqual | Function::In);
        if *function != Function::In && nodes.iter().any(|node| matches!(node.kind, NodeKind::Null)) {
            self.note("a comparison with null is never true; `is null` and `is not null` test for it");
        }
        let mut operands: Vec<Expr> = Vec::new();
        for node in nodes {
            let after_text = operands.first().is_some_and(|first| first.ty == Type::Text);
            let bound = self.node(node, within);
            operands.push(
                bound.map_err(|error| if after_text { self.perhaps_text(error, node) } else { error })?,
            );
        }
        if let Some(time) = operands.iter().map(|operand| operand.ty.clone()).find(Type::is_time) {
            let read_as = Type::Timestamp(time.precision(), time.zone().cloned());
            for text in operands
                .iter_mut()
                .filter(|text| text.ty == Type::Text && !matches!(text.kind, ExprKind::Literal(_)))
            {
                *text = plain_cast(text.clone(), read_as.clone());
            }
        }
        self.note_if_read_as_local(nodes.iter().zip(&operands));
        self.unified(&mut operands, nodes)?;
        if !is_equality {
            operands.iter().for_each(|operand| self.note_if_ordered_as_text(operand));
        }
        Ok(operands)
    }
}

fn negated(value: Expr) -> Expr {
    if let ExprKind::Literal(literal) = &value.kind {
        return Expr::literal(literal.negated());
    }
    Expr { ty: value.ty.clone(), kind: ExprKind::Call(Function::Negate, vec![value]) }
}

fn no_arithmetic(function: &Function, a: &Type, b: &Type) -> Error {
    let (first, second) = (a_type(a), a_type(b));
    let error = Error::new(if *function == Function::Add {
        format!("cannot add {second} to {first}")
    } else if *function == Function::Subtract {
        format!("cannot subtract {second} from {first}")
    } else if *function == Function::Multiply {
        format!("cannot multiply {first} by {second}")
    } else {
        format!("cannot divide {first} by {second}")
    });
    match (a, b) {
        (Type::Text, Type::Text) if *function == Function::Add => error.with_hint("`||` joins text"),
        (Type::Bool, _) | (_, Type::Bool) => error.with_hint("`(…)::int` turns a condition into 1 or 0"),
        _ if a.tick_nanos().is_some() && b.is_number() => {
            error.with_hint("give the number a unit, as in `1d` or `n * 1d`")
        }
        _ => error,
    }
}
