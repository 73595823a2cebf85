//! Binds a call of an aggregate. The same row serves `agg`, time windows, `rolling` and `over`.

use super::functions::Invocation;
use super::{Binder, Fits, Within};
use crate::base::error::{Error, Result};
use crate::base::time::Unit;
use crate::lang::amount::{magnitude, trimmed};
use crate::lang::syntax::{Node, NodeKind};
use crate::plan::AggregateFunction::{self, *};
use crate::plan::{Aggregate, AggregateRow, Distance, Exclude, Expr, Function};
use crate::table::{Scalar, Type};

fn count(call: &Invocation) -> Result<Expr> {
    match call.nodes {
        [] | [Node { kind: NodeKind::Star, .. }] => call.aggregate_of(Count, &[], false),
        [node, ..] => {
            let count = call.aggregate_of(Count, call.nodes, call.call.distinct)?;
            let is_condition = count.children().first().is_some_and(|argument| argument.ty == Type::Bool);
            if is_condition && matches!(node.kind, NodeKind::Operator(_)) && !call.call.distinct {
                call.binder.note(
                    "`count` counts a condition where it is false too; `sum` counts it where it is true",
                );
            }
            Ok(count)
        }
    }
}

/// The share that a quantile is asked for.
pub fn share_of(node: &Node) -> Result<f64> {
    let size = node.to_size().ok().filter(|_| !matches!(node.kind, NodeKind::Column(_)));
    let number = size.map(|size| size.distance).filter(|share| matches!(share, Distance::Number(_)));
    let share = number.as_ref().map(magnitude).filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| Error::new("a quantile is a number from 0 to 1, such as 0.95").at(node.place.clone()))
}

impl Invocation<'_> {
    pub(super) fn aggregate(&self, row: &AggregateRow) -> Result<Expr> {
        if row.function == Count && !row.distinct {
            count(self)
        } else if matches!(row.function, Quantile(_)) && self.nodes.len() == 2 {
            self.aggregate_of(Quantile(share_of(&self.nodes[1])?), &self.nodes[..1], self.call.distinct)
        } else {
            self.aggregate_of(row.function, self.nodes, self.call.distinct || row.distinct)
        }
    }

    fn aggregate_of(&self, function: AggregateFunction, nodes: &[Node], distinct: bool) -> Result<Expr> {
        let (binder, name, inner) = (self.binder, &self.call.name, Within::Inner("an aggregate"));
        if let Within::Inner(outer) = self.within {
            return Err(nested(&name.shown(), outer));
        }
        let mut arguments: Vec<Expr> =
            nodes.iter().map(|node| binder.node(node, inner)).collect::<Result<_>>()?;
        if function == StringAgg {
            let separator = if nodes.len() > 1 { self.quoted(1, "the separator")? } else { "," };
            arguments.splice(1.., [Expr::literal(Scalar::text(separator))]);
        }
        if function.is_timed() {
            let given = arguments.get(1).cloned();
            arguments.splice(1.., [self.time(given)?]);
        }
        let filter = self
            .filter
            .map(|node| binder.fitted(binder.node(node, inner)?, &node.place, Fits::Bool, "where"));
        let aggregate = Aggregate { function, arguments, filter: filter.transpose()?, distinct };
        let ty = binder.aggregate_type(&aggregate, nodes, &name.text)?;
        match self.within {
            Within::Groups(_) => match binder.time.get() {
                Some((_, Some(unit)))
                    if function == Timed(crate::plan::Timed::Rate) && *unit != Unit::Second =>
                {
                    let seconds = Expr::literal(trimmed(unit.span().rough_nanos(), 9));
                    binder.arithmetic(&Function::Divide, Expr::aggregate(aggregate, ty), seconds)
                }
                _ => Ok(Expr::aggregate(aggregate, ty)),
            },
            Within::Frame(framing) | Within::Ordered(framing) => Ok(framing.aggregate(aggregate, ty, false)),
            _ => Err(Error::new(format!("{} needs to be told which rows to take", name.shown()))
                .with_hint("add `over ()` for all rows or `over (by …)` for groups, or use `agg`")),
        }
    }

    /// The time of a timed aggregate: the window's own, or else the one that was `given`.
    fn time(&self, given: Option<Expr>) -> Result<Expr> {
        let name = &self.call.name;
        if self.call.distinct {
            return Err(Error::new(format!("{} goes by every row, so it takes no `distinct`", name.shown())));
        }
        let time = match self.within {
            Within::Frame(framing) | Within::Ordered(framing) => {
                if framing.frame.exclude != Exclude::NoOthers {
                    return Err(Error::new(format!("{} takes no frame with `exclude`", name.shown())));
                }
                let key = framing.order.first().filter(|key| !key.descending).ok_or_else(|| {
                    Error::new(format!("{} needs a rising `order` key for its time", name.shown()))
                });
                key?.expr.clone()
            }
            _ => {
                let usual = self
                    .binder
                    .columns()?
                    .schema()
                    .time()
                    .map(|time| Expr::column(&*time.name, time.ty.clone()));
                self.binder
                    .time
                    .get()
                    .map(|(time, _)| time)
                    .or(given.as_ref())
                    .cloned()
                    .or(usual)
                    .ok_or_else(|| {
                        let column = self.binder.typed(&self.nodes[0].place);
                        Error::new(format!("{} needs a time to go by", name.shown())).with_hint(format!(
                            "use it in a `window` or with an `order`, or name the time: `{}({column}, TIME)`",
                            name.text
                        ))
                    })?
            }
        };
        if given.is_some_and(|given| given != time) {
            return Err(Error::new("the time here is the window's own")
                .with_hint("leave this out")
                .at(self.nodes[1].place.clone()));
        } else if !Fits::Axis.accepts(&time.ty) {
            let error = Error::new(format!(
                "{} needs a time or a number to go by, not {}",
                name.shown(),
                time.ty.name()
            ));
            return Err(self.binder.explained(error, [&time]));
        }
        Ok(time)
    }
}

/// The error for an aggregate or a window where only a row's own values can be.
pub fn nested(what: &str, outer: &str) -> Error {
    Error::new(format!("{what} cannot be inside {outer}")).with_hint("make it a column first, with `let`")
}

impl Binder<'_> {
    /// Gives the verb's timed aggregates their time.
    pub fn measure_along(&self, time: &Expr, unit: Option<Unit>) {
        self.time.get_or_init(|| (time.clone(), unit));
    }

    /// `nodes` are its arguments as typed, and `who` is the function or verb that takes them.
    pub fn aggregate_type(&self, aggregate: &Aggregate, nodes: &[Node], who: &str) -> Result<Type> {
        let types: Vec<&Type> = aggregate.arguments.iter().map(|argument| &argument.ty).collect();
        if let (Min | Max | ArgMin | ArgMax, Some(ordered)) = (aggregate.function, aggregate.arguments.last())
        {
            self.note_if_ordered_as_text(ordered);
        }
        if let Some(ty) = aggregate.function.result_type(&types) {
            return Ok(ty);
        }
        let fits = if matches!(aggregate.function, Any | All) { Fits::Bool } else { Fits::Number };
        for (argument, node) in aggregate.arguments.iter().zip(nodes) {
            self.fitted(argument.clone(), &node.place, fits, who)?;
        }
        Err(Error::new(format!("`{who}` cannot take a bare null")))
    }
}
