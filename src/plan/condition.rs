//! A join's condition, and the parts of it that spare a look at every pair of rows.

use super::{Expr, ExprKind, Function};
use crate::functions::math::ABS;
use crate::table::Type;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub expr: Expr,
    /// The other table's columns that it reads: the name there, and the name in `expr`.
    pub theirs: Vec<(String, String)>,
}

/// A pair of rows matches exactly when all of these hold.
#[derive(Debug, Default)]
pub struct Parts {
    /// Conditions on this table's row alone, and on the other's alone.
    pub own: Vec<Expr>,
    pub other: Vec<Expr>,
    /// A value of this table's row, and one of the other's that must equal it.
    pub equal: Vec<(Expr, Expr)>,
    pub bounds: Vec<Bound>,
    /// What has to be tried on each pair.
    pub rest: Vec<Expr>,
}

/// `other < own`, `other <= own`, `other > own` or `other >= own`.
#[derive(Clone, Debug)]
pub struct Bound {
    pub other: Expr,
    pub own: Expr,
    pub is_upper: bool,
    pub inclusive: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Neither,
    Own,
    Other,
    Both,
}

impl Condition {
    /// This table's columns that it reads.
    pub fn own_columns(&self) -> Vec<&str> {
        self.expr.columns().into_iter().filter(|name| !self.is_theirs(name)).collect()
    }

    /// The conditions that `and` joins, in their order.
    pub fn terms(&self) -> Vec<&Expr> {
        let (mut terms, mut pending) = (Vec::new(), vec![&self.expr]);
        while let Some(expr) = pending.pop() {
            if let ExprKind::Call(Function::And, both) = &expr.kind {
                pending.extend(both.iter().rev());
            } else {
                terms.push(expr);
            }
        }
        terms
    }

    /// This table's value and the other's, if `term` says that they are equal.
    pub fn equality(&self, term: &Expr) -> Option<(Expr, Expr)> {
        let ExprKind::Call(Function::Equal, pair) = &term.kind else { return None };
        match (self.side(&pair[0]), self.side(&pair[1])) {
            (Side::Own, Side::Other) => Some((pair[0].clone(), pair[1].clone())),
            (Side::Other, Side::Own) => Some((pair[1].clone(), pair[0].clone())),
            _ => None,
        }
    }

    pub fn parts(&self) -> Parts {
        let mut parts = Parts::default();
        for term in self.terms() {
            match self.side(term) {
                Side::Neither | Side::Own => parts.own.push(term.clone()),
                Side::Other => parts.other.push(term.clone()),
                Side::Both if let Some(pair) = self.equality(term) => parts.equal.push(pair),
                Side::Both => match ordering(term) {
                    Some((low, high, inclusive)) if let Some(bound) = self.bound(low, high, inclusive) => {
                        parts.bounds.push(bound);
                    }
                    order => {
                        parts.bounds.extend(order.into_iter().flat_map(|order| self.implied(order)));
                        parts.rest.push(term.clone());
                    }
                },
            }
        }
        parts
    }

    fn is_theirs(&self, name: &str) -> bool {
        self.theirs.iter().any(|(_, here)| here == name)
    }

    fn side(&self, expr: &Expr) -> Side {
        let columns = expr.columns();
        match columns.iter().filter(|name| self.is_theirs(name)).count() {
            _ if columns.is_empty() => Side::Neither,
            0 => Side::Own,
            theirs if theirs == columns.len() => Side::Other,
            _ => Side::Both,
        }
    }

    fn bound(&self, low: &Expr, high: &Expr, inclusive: bool) -> Option<Bound> {
        let (other, own, is_upper) = match (self.side(low), self.side(high)) {
            (Side::Other, Side::Own) => (low, high, true),
            (Side::Own, Side::Other) => (high, low, false),
            _ => return None,
        };
        Some(Bound { other: other.clone(), own: own.clone(), is_upper, inclusive })
    }

    /// The bounds that follow from `a - b < c`, `c < a - b` or `abs(a - b) < c`, for a constant `c`.
    fn implied(&self, (low, high, inclusive): (&Expr, &Expr, bool)) -> Vec<Bound> {
        let (difference, limit, is_below) = match (low.as_literal(), high.as_literal()) {
            (None, Some(limit)) => (low, limit, true),
            (Some(limit), None) => (high, limit, false),
            _ => return Vec::new(),
        };
        let inside = difference.arguments_of(&Function::Plain(&ABS)).filter(|_| is_below);
        let Some([a, b]) = inside.map_or(difference, |inside| &inside[0]).arguments_of(&Function::Subtract)
        else {
            return Vec::new();
        };
        // Floats round, so for them moving a term across is not the same test.
        if [&a.ty, &b.ty, &limit.ty].contains(&&Type::Float) || a.ty.common(&b.ty).as_ref() != Some(&a.ty) {
            return Vec::new();
        }
        // `x - y < most`, with `most` moved to this table's side.
        let bound = |x: &Expr, y: &Expr, most: Expr| {
            let moved = |function, from: &Expr| {
                let ty = if from.ty.is_time() {
                    from.ty.common(&timestamp(&most.ty)?)
                } else {
                    from.ty.common(&most.ty)
                };
                Some(Expr::call(function, vec![from.clone(), most.clone()], ty?))
            };
            match self.side(x) {
                Side::Own => self.bound(&moved(Function::Subtract, x)?, y, inclusive),
                Side::Other | Side::Neither | Side::Both => {
                    self.bound(x, &moved(Function::Add, y)?, inclusive)
                }
            }
        };
        let most = Expr::literal(if is_below { limit.clone() } else { limit.negated() });
        let forth = bound(a, b, most.clone()).filter(|_| is_below);
        let back = bound(b, a, most).filter(|_| !is_below || inside.is_some());
        forth.into_iter().chain(back).collect()
    }
}

/// The type of a plain time that a duration of this type has moved.
fn timestamp(duration: &Type) -> Option<Type> {
    if let Type::Duration(precision) = duration { Some(Type::Timestamp(*precision, None)) } else { None }
}

/// The lesser and the greater value of a comparison, and whether they may be equal.
fn ordering(term: &Expr) -> Option<(&Expr, &Expr, bool)> {
    use Function::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let ExprKind::Call(function @ (Less | LessOrEqual | Greater | GreaterOrEqual), pair) = &term.kind else {
        return None;
    };
    let first = usize::from(matches!(function, Greater | GreaterOrEqual));
    Some((&pair[first], &pair[1 - first], matches!(function, LessOrEqual | GreaterOrEqual)))
}
