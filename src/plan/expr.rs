//! Typed expressions. The binder works out each node's type; the engine widens operands to fit it.

use super::{Aggregate, WindowCall};
use crate::base::time::{Span, Unit, Zone};
use crate::functions::{Call, PlainFunction};
use crate::table::{Field, Scalar, Type};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Column(String),
    Literal(Scalar),
    Call(Function, Vec<Expr>),
    /// `when … then …` pairs, and the `else`.
    Case(Vec<(Expr, Expr)>, Box<Expr>),
    /// To this node's type.
    Cast(Box<Expr>, Cast),
    /// Only in the outputs of `agg`, `pivot` and time windows.
    Aggregate(Box<Aggregate>),
    Window(Box<WindowCall>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cast {
    /// A strftime format, a date's order such as `dayfirst`, a decimal mark, or `excel`.
    pub format: Option<String>,
    /// What a number counts, to or from a timestamp or a duration.
    pub unit: Option<Unit>,
    pub or_null: bool,
    /// The user left the places, the precision or the zone to the data, so the node's type is a
    /// guess. Allowed only at the top of an output column, where the result's own type is used.
    pub fit_to_data: bool,
    /// The user named no places, so text is not rounded to those of the node's type.
    pub keeps_digits: bool,
}

/// Operators and scalar functions. A null argument gives null unless SQL says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    /// Numbers; durations; a date or timestamp with a duration (as elapsed time).
    Add,
    /// As `Add`, and a date or timestamp less another, which gives a duration.
    Subtract,
    /// Numbers, or a duration and a number.
    Multiply,
    /// A float, except that a duration over a number is a duration. Null for a zero divisor.
    Divide,
    /// Takes the sign of the dividend. Null for a zero divisor.
    Remainder,
    Negate,
    /// A date or timestamp moved by a duration literal, by [`Span::added_to`].
    Shift(Span),
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Not,
    IsNull,
    /// The first argument among the rest.
    In,
    /// `%` and `_` are the wildcards, and there is no escape character.
    Like {
        ignore_case: bool,
    },
    /// `||` on text.
    Concat,
    /// To this many places (tens and hundreds if negative), halves away from zero.
    Round(i8),
    Coalesce,
    NullIf,
    /// Skips nulls.
    Least,
    /// Skips nulls.
    Greatest,
    /// `date_trunc` and `date_bin`: the start of the tumbling window that holds the time. The
    /// origin is a plain date or timestamp.
    Bin {
        step: Span,
        origin: Scalar,
    },
    /// Seconds since 1970, or in a duration: an int for a date, else a decimal with 6 or 9 places.
    Epoch,
    /// The `zone` command: reads a plain timestamp as local there, and shows a zoned one there.
    InZone(Zone),
    /// Every other function. Its row says all that there is to know of it.
    Plain(&'static PlainFunction),
}

impl Function {
    /// How tightly a comparison binds.
    pub const COMPARISON: u8 = 4;
    pub const SUM: u8 = 6;
    pub const PRODUCT: u8 = 7;

    /// An operator's sign as it is typed, and how tightly it binds.
    pub fn operator(&self) -> Option<(&'static str, u8)> {
        Some(match self {
            Self::Or => ("or", 1),
            Self::And => ("and", 2),
            Self::Not => ("not", 3),
            Self::Equal => ("=", Self::COMPARISON),
            Self::NotEqual => ("!=", Self::COMPARISON),
            Self::Less => ("<", Self::COMPARISON),
            Self::LessOrEqual => ("<=", Self::COMPARISON),
            Self::Greater => (">", Self::COMPARISON),
            Self::GreaterOrEqual => (">=", Self::COMPARISON),
            Self::Like { ignore_case } => (if *ignore_case { "ilike" } else { "like" }, Self::COMPARISON),
            Self::In => ("in", Self::COMPARISON),
            Self::IsNull => ("is", Self::COMPARISON),
            Self::Concat => ("||", 5),
            Self::Add | Self::Shift(_) => ("+", Self::SUM),
            Self::Subtract => ("-", Self::SUM),
            Self::Multiply => ("*", Self::PRODUCT),
            Self::Divide => ("/", Self::PRODUCT),
            Self::Remainder => ("%", Self::PRODUCT),
            Self::Negate => ("-", 8),
            Self::Round(_)
            | Self::Coalesce
            | Self::NullIf
            | Self::Least
            | Self::Greatest
            | Self::Bin { .. }
            | Self::Epoch
            | Self::InZone(_)
            | Self::Plain(_) => return None,
        })
    }
}

impl From<&'static PlainFunction> for Function {
    fn from(row: &'static PlainFunction) -> Self {
        Self::Plain(row)
    }
}

/// An expression and the column that it makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub name: String,
    pub expr: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Expr {
    pub fn column(name: impl Into<String>, ty: Type) -> Self {
        Self { kind: ExprKind::Column(name.into()), ty }
    }

    /// The type of this or of an operand that has a zone, in which the plain times among them are read.
    pub fn zoned_type(&self) -> Option<&Type> {
        std::iter::once(self).chain(self.children()).map(|expr| &expr.ty).find(|ty| ty.zone().is_some())
    }

    pub fn literal(scalar: Scalar) -> Self {
        Self { ty: scalar.ty.clone(), kind: ExprKind::Literal(scalar) }
    }

    pub fn call(function: impl Into<Function>, arguments: Vec<Self>, ty: Type) -> Self {
        Self { kind: ExprKind::Call(function.into(), arguments), ty }
    }

    /// What a plain function may know of these arguments before it runs.
    pub fn call_on(arguments: &[Self]) -> Call<'_> {
        Call(arguments.iter().map(|argument| (&argument.ty, argument.as_literal())).collect())
    }

    pub fn as_literal(&self) -> Option<&Scalar> {
        if let ExprKind::Literal(scalar) = &self.kind { Some(scalar) } else { None }
    }

    pub fn aggregate(aggregate: Aggregate, ty: Type) -> Self {
        Self { kind: ExprKind::Aggregate(Box::new(aggregate)), ty }
    }

    pub fn window(call: WindowCall, ty: Type) -> Self {
        Self { kind: ExprKind::Window(Box::new(call)), ty }
    }

    pub fn as_column(&self) -> Option<&str> {
        if let ExprKind::Column(name) = &self.kind { Some(name) } else { None }
    }

    /// Whether it gives null on purpose: a `case` with a null result, `nullif`, or a cast that may fail.
    pub fn asks_for_nulls(&self) -> bool {
        matches!(
            self.kind,
            ExprKind::Call(Function::NullIf, _) | ExprKind::Cast(_, Cast { or_null: true, .. })
        ) || matches!(self.kind, ExprKind::Case(..)) && self.children().into_iter().any(Self::is_null_literal)
    }

    /// The expressions directly inside this one, a window's keys included.
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Column(_) | ExprKind::Literal(_) => Vec::new(),
            ExprKind::Call(_, arguments) => arguments.iter().collect(),
            ExprKind::Case(arms, otherwise) => {
                arms.iter().flat_map(|(when, then)| [when, then]).chain([&**otherwise]).collect()
            }
            ExprKind::Cast(value, _) => vec![value],
            ExprKind::Aggregate(aggregate) => aggregate.inputs().collect(),
            ExprKind::Window(call) => {
                let keys = call.by.iter().chain(call.order.iter().map(|key| &key.expr));
                call.function.inputs().into_iter().chain(keys).collect()
            }
        }
    }

    pub fn is_null_literal(&self) -> bool {
        self.as_literal().is_some_and(Scalar::is_null)
    }

    pub fn arguments_of(&self, wanted: &Function) -> Option<&[Self]> {
        let ExprKind::Call(function, arguments) = &self.kind else { return None };
        (function == wanted).then_some(arguments)
    }

    /// The same node over other operands. It does not look inside an aggregate or a window.
    pub fn with_operands<E>(&self, mut f: impl FnMut(&Self) -> Result<Self, E>) -> Result<Self, E> {
        let kind = match &self.kind {
            ExprKind::Call(function, arguments) => {
                ExprKind::Call(function.clone(), arguments.iter().map(f).collect::<Result<_, E>>()?)
            }
            ExprKind::Case(arms, otherwise) => {
                let arms =
                    arms.iter().map(|(when, then)| Ok((f(when)?, f(then)?))).collect::<Result<_, E>>()?;
                ExprKind::Case(arms, Box::new(f(otherwise)?))
            }
            ExprKind::Cast(value, how) => ExprKind::Cast(Box::new(f(value)?), how.clone()),
            ExprKind::Column(_) | ExprKind::Literal(_) | ExprKind::Aggregate(_) | ExprKind::Window(_) => {
                self.kind.clone()
            }
        };
        Ok(Self { kind, ty: self.ty.clone() })
    }

    /// This expression with each part replaced for which `f` has a replacement.
    pub fn replacing(&self, f: &mut impl FnMut(&Self) -> Option<Self>) -> Self {
        f(self).unwrap_or_else(|| {
            let Ok(replaced) = self.with_operands::<std::convert::Infallible>(|part| Ok(part.replacing(f)));
            replaced
        })
    }

    /// What `pick` finds in this expression, each once, left to right. It does not look inside a find.
    pub fn find_all<'a, T: PartialEq>(&'a self, pick: impl Fn(&'a ExprKind) -> Option<T>) -> Vec<T> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(expr) = pending.pop() {
            match pick(&expr.kind) {
                Some(item) if found.contains(&item) => {}
                Some(item) => found.push(item),
                None => pending.extend(expr.children().into_iter().rev()),
            }
        }
        found
    }

    pub fn columns(&self) -> Vec<&str> {
        self.find_all(|kind| if let ExprKind::Column(name) = kind { Some(name.as_str()) } else { None })
    }

    pub fn aggregates(&self) -> Vec<&Aggregate> {
        self.find_all(
            |kind| if let ExprKind::Aggregate(aggregate) = kind { Some(&**aggregate) } else { None },
        )
    }

    pub fn windows(&self) -> Vec<&WindowCall> {
        self.find_all(|kind| if let ExprKind::Window(call) = kind { Some(&**call) } else { None })
    }
}

impl Named {
    pub fn field(&self) -> Field {
        Field { name: self.name.as_str().into(), ty: self.expr.ty.clone() }
    }

    /// Whether it only passes on the column of its own name.
    pub fn is_kept(&self) -> bool {
        self.expr.as_column() == Some(&self.name)
    }

    /// The column that it makes, as a later step reads it.
    pub fn column(&self) -> Expr {
        Expr::column(&self.name, self.expr.ty.clone())
    }
}

impl SortKey {
    pub fn ascending(expr: Expr) -> Self {
        Self { expr, descending: false, nulls_first: false }
    }
}
