//! Gives each node of an expression its type. Where it stands decides what an aggregate means.

use super::constants::cast_constant;
use super::fits::a_type;
use super::{Binder, Columns, Fits, Framing};
use crate::base::error::{Error, Place, Result};
use crate::base::time::{Pattern, Strftime};
use crate::base::words;
use crate::lang::syntax::{Name, Node, NodeKind, OrderKey, TypeName, shown};
use crate::lang::{amount, quote_name, quote_text};
use crate::plan::{Cast, Expr, ExprKind, SortKey};
use crate::table::{Scalar, Type};

#[derive(Clone, Copy)]
pub enum Within<'a> {
    /// One value for each row: an aggregate needs `over`.
    Row,
    /// Inside this, such as "an aggregate", where no aggregate or window may be.
    Inner(&'static str),
    /// One value for each group. Outside the aggregates there are only these keys.
    Groups(&'a Columns),
    /// One value for each row, with every aggregate taken over this frame.
    Frame(&'a Framing),
    /// As `Row`, but an aggregate or a window function with no `over` is taken over this frame.
    Ordered(&'a Framing),
}

impl Binder<'_> {
    pub fn expr(&self, node: &Node, within: Within) -> Result<Expr> {
        if node.children.is_empty() && !matches!(node.kind, NodeKind::Call(_))
            || self.definitions().is_empty()
        {
            return self.node(node, within);
        }
        self.node(&self.expanded(node)?, within)
    }

    /// An expression of a type that fits the verb.
    pub fn expr_of(&self, node: &Node, fits: Fits, within: Within) -> Result<Expr> {
        self.fitted(self.expr(node, within)?, &node.place, fits, self.statement.verb())
    }

    pub fn condition(&self, node: &Node) -> Result<Expr> {
        self.expr_of(node, Fits::Bool, Within::Row)
    }

    pub fn keys(&self, nodes: &[Node]) -> Result<Vec<Expr>> {
        nodes.iter().map(|node| self.expr(node, Within::Inner("a key"))).collect()
    }

    pub fn sort_keys(&self, keys: &[OrderKey], within: Within) -> Result<Vec<SortKey>> {
        let bind = |key: &OrderKey| {
            let expr = self.expr(&key.node, within)?;
            self.note_if_ordered_as_text(&expr);
            Ok(SortKey { expr, descending: key.descending, nulls_first: key.nulls_first })
        };
        keys.iter().map(bind).collect()
    }

    /// Binds a node in which the user's functions have been expanded.
    pub(super) fn node(&self, node: &Node, within: Within) -> Result<Expr> {
        let bound = match &node.kind {
            NodeKind::Column(name) => self.column(name, within),
            NodeKind::Numeric(text) => self.numeric(text, &node.place, within),
            NodeKind::Text(text) => Ok(Expr::literal(Scalar::text(text.as_str()))),
            NodeKind::Value(value) => Ok(Expr::literal(value.clone())),
            NodeKind::Null => Ok(Expr::literal(Scalar::null(Type::Text))),
            NodeKind::Star | NodeKind::Range(..) => {
                Err(Error::new("one value must stand here, not several columns"))
            }
            NodeKind::Sql(_) => Err(Error::new("this cannot be used here")),
            NodeKind::Operator(function) => self.operator(function, &node.children, within),
            NodeKind::Call(call) => self.call(call, node, within),
            NodeKind::Case => self.case(&node.children, within),
            NodeKind::Cast { to, or_null, .. } => {
                let how = Cast { or_null: *or_null, keeps_digits: !to.has_places, ..Cast::default() };
                self.node(&node.children[0], within).and_then(|value| cast(value, to, how))
            }
            NodeKind::Over(window) => self.over(window, &node.children[0], within),
        };
        bound.map_err(|error| error.at(node.place.clone()))
    }

    fn column(&self, name: &Name, within: Within) -> Result<Expr> {
        // `inf` and `NaN` are typed as they are printed, unless a column is called that.
        if let Ok(float) = name.text.parse::<f64>()
            && !float.is_finite()
            && !name.quoted
            && name.text.starts_with(char::is_alphabetic)
            && self.columns()?.position(name).is_none()
        {
            return Ok(Expr::literal(Scalar::float(float)));
        }
        let Within::Groups(keys) = within else { return self.columns()?.expr(name) };
        // An exact name in the table must not be taken for a key that is merely spelled like it.
        let is_other = self.columns()?.has(&name.text) && !keys.has(&name.text);
        if !is_other && keys.position(name).is_some() {
            return keys.expr(name);
        }
        let field = self.columns()?.find(name);
        let is_count = name.text.eq_ignore_ascii_case("count");
        let field =
            field.map_err(|error| if is_count { error.with_hint("write `count()`") } else { error })?;
        let column = quote_name(&field.name);
        Err(name
            .error(format!("{} has many values in a group", name.shown()))
            .with_hint(format!("aggregate it, as in `first({column})`, or add it to `by`")))
    }

    /// Adds to the error for an unknown column that it may have been meant as text.
    pub fn perhaps_text(&self, error: Error, node: &Node) -> Error {
        match (&node.kind, self.columns()) {
            (NodeKind::Column(name), Ok(columns)) if columns.near(&name.text).is_none() => error.with_hint(
                format!("text goes in single quotes: {}", quote_text(&words::excerpt(&name.text))),
            ),
            _ => error,
        }
    }

    fn numeric(&self, text: &str, place: &Place, within: Within) -> Result<Expr> {
        let value = match amount::number(text) {
            Some(number) => Ok(number),
            None if text.get(4..5) == Some("-") => {
                amount::written_time(text).map(|time| amount::time_value(time, None))
            }
            None if text.parse::<f64>().is_ok() => Err(Error::new(format!(
                "no number type holds `{}`",
                words::excerpt(text)
            ))
            .with_hint(
                "an exact number has up to 38 digits, and a float such as `1.5e0` is from 1e-308 to 1e308",
            )),
            None => amount::duration(text).and_then(amount::duration_value),
        };
        let name = Name::bare(text, place.clone());
        match value {
            Ok(value) => {
                if self.columns()?.has(text) {
                    let kind = if value.ty.is_number() { "number" } else { value.ty.name() };
                    self.note(format!(
                        "{} is the {kind} here; the column of that name is {}",
                        name.shown(),
                        quote_name(text)
                    ));
                }
                Ok(Expr::literal(value))
            }
            Err(_) if self.columns()?.position(&name).is_some() => self.column(&name, within),
            Err(error) => Err(error),
        }
    }

    pub(super) fn case(&self, nodes: &[Node], within: Within) -> Result<Expr> {
        let (mut conditions, mut results, mut result_nodes) = (Vec::new(), Vec::new(), Vec::new());
        for arm in nodes.chunks(2) {
            if let [condition, _] = arm {
                conditions.push(self.fitted(
                    self.node(condition, within)?,
                    &condition.place,
                    Fits::Bool,
                    "when",
                )?);
            }
            let result = &arm[arm.len() - 1];
            results.push(self.node(result, within).map_err(|error| self.perhaps_text(error, result))?);
            result_nodes.push(result);
        }
        let ty = self.unified(&mut results, result_nodes)?;
        let otherwise = results.remove(conditions.len());
        Ok(Expr {
            kind: ExprKind::Case(conditions.into_iter().zip(results).collect(), Box::new(otherwise)),
            ty,
        })
    }

    /// The `cast` verb, which leaves places, precision and zone to the data.
    pub fn cast_column(&self, name: &Name, to: &TypeName, how: &Cast) -> Result<Expr> {
        let fit_to_data =
            !to.has_places && matches!(to.ty, Type::Decimal(_) | Type::Timestamp(..) | Type::Duration(_));
        let value = self.columns()?.expr(name)?;
        // The reader may have seen for itself that the numbers count time.
        if how.unit.is_some() && matches!((&value.ty, &to.ty), (Type::Timestamp(..), Type::Timestamp(..))) {
            return Ok(value);
        }
        if how.unit.is_some() && value.ty.tick_nanos().is_some() == to.ty.tick_nanos().is_some() {
            return Err(name.error("`unit` is for casts between numbers and times, and this is not one"));
        }
        if let Some(format) = &how.format {
            // The reader has already read such times just as the format says.
            if is_iso(format) && value.ty.is_time() && to.ty.is_time() && Pattern::for_times(format).is_ok() {
                return self.cast_column(name, to, &Cast { format: None, ..how.clone() });
            }
            check_format(format, &value.ty, &to.ty, how).map_err(|error| error.at(name.place.clone()))?;
        }
        cast(value, to, Cast { fit_to_data, ..how.clone() }).map_err(|error| error.at(name.place.clone()))
    }
}

pub(super) fn is_iso(format: &str) -> bool {
    format.starts_with("%Y-%m-%d") || format.starts_with("%F")
}

/// Refuses a format that the cast would not use.
fn check_format(format: &str, from: &Type, ty: &Type, how: &Cast) -> Result<()> {
    match (from, ty) {
        _ if how.unit.is_some() => Err(Error::new("give `format` or `unit`, not both")),
        (_, Type::Text) if from.is_time() => Strftime::new(format, from.zone()).map(drop),
        (_, Type::Text | Type::Bool) => Err(Error::new(format!(
            "`format` has no meaning for a cast from {} to {}",
            from.name(),
            ty.name()
        ))),
        (Type::Text, _) => Ok(()),
        _ if from.is_number() && ty.tick_nanos().is_some() => Ok(()),
        _ => Err(Error::new(format!("`format` is for text, and this is already {}", a_type(from)))
            .with_hint("to read it another way, load it with `types COLUMN text`")),
    }
}

fn cast(value: Expr, to: &TypeName, how: Cast) -> Result<Expr> {
    let (from, ty) = (&value.ty, &to.ty);
    if from.name() == ty.name() && !to.has_places
        || *from == Type::Int && ty.name() == "decimal" && !to.has_places
    {
        return Ok(value);
    }
    if let ExprKind::Literal(literal) = &value.kind
        && let Some(constant) = cast_constant(literal, to)
    {
        return Ok(Expr::literal(constant));
    }
    let is_open = |ty: &Type| *ty == Type::Text || ty.is_number();
    if !is_open(from) && !is_open(ty) && from.common(ty).is_none() {
        return Err(Error::new(format!("{} cannot be cast to {}", a_type(from), shown(ty.name()))));
    }
    Ok(Expr { kind: ExprKind::Cast(Box::new(value), how), ty: ty.clone() })
}

/// `value` as the type `ty`, which it is known to have a cast to.
pub fn plain_cast(value: Expr, ty: Type) -> Expr {
    if value.ty == ty { value } else { Expr { kind: ExprKind::Cast(Box::new(value), Cast::default()), ty } }
}
