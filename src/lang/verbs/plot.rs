//! The kinds of `plot`, and what each takes.

use crate::base::error::{Error, Result};
use crate::lang::Plot;
use crate::lang::bind::{Binder, Fits, Within};
use crate::lang::grammar::{Arguments, Part};
use crate::lang::parse::Parser;
use crate::lang::sql::aggregate_in;
use crate::lang::syntax::{Item, Name, Node, NodeKind};
use crate::plan::Named;
use crate::table::Type;

#[derive(Clone, Copy, PartialEq)]
enum Chart {
    Lines,
    Histogram,
    Bars,
    Heat,
    Scatter,
}

pub struct Series {
    chart: Chart,
    /// The chart's word, as the column that it may also be.
    word: Node,
    nodes: Vec<Node>,
}

pub static SERIES: Part<Series> = Part::subject("[hist|bar|heat|scatter] Y, …", series);
pub static OVER: Part<Node> = Part::clause(&["over"], "X", |parser| parser.key());
pub static SPLIT: Part<Vec<Node>> = Part::clause(&["by"], "KEY", |parser| parser.list(Parser::key));
pub static BINS: Part<usize> = Part::clause(&["bins"], "N", |parser| parser.count());

fn series(parser: &mut Parser) -> Result<Series> {
    let word = Node::column(Name::bare(parser.text(), parser.place()));
    let charts = [
        ("hist", Chart::Histogram),
        ("bar", Chart::Bars),
        ("heat", Chart::Heat),
        ("scatter", Chart::Scatter),
    ];
    let is_column = [",", "+", "*", "/"].iter().any(|next| parser.ahead_is(1, next));
    let chart = if is_column { None } else { parser.eat_choice(&charts) }.unwrap_or(Chart::Lines);
    let is_bare = parser.at_clause() || parser.at_end() && !parser.is_completing_here();
    let nodes = if is_bare && !matches!(chart, Chart::Lines | Chart::Histogram) {
        Vec::new()
    } else {
        parser.list(Parser::key)?
    };
    Ok(Series { chart, word, nodes })
}

pub fn plot(binder: &Binder, given: &Arguments) -> Result<Plot> {
    let name = |node: &Node| match node.kind {
        NodeKind::Column(_) => binder.default_name(node),
        _ => Vec::from_iter(binder.typed(&node.place).lines().map(str::trim)).join(" "),
    };
    let named = |node: &Node, fits| {
        Ok::<_, Error>(Named { name: name(node), expr: binder.expr_of(node, fits, Within::Row)? })
    };
    let optional = |node: Option<&Node>, fits| node.map(|node| named(node, fits)).transpose();
    // A value for each row, which is summed, or else an aggregate.
    let measure = |node: &Node| {
        named(node, Fits::Quantity).or_else(|error| {
            let item = Item { node: node.clone(), name: None };
            match binder.aggregates(&[item], &[]).map(|mut all| all.pop()) {
                Ok(Some(one)) => Ok(Named {
                    name: name(node),
                    expr: binder.fitted(one.expr, &node.place, Fits::Quantity, "plot")?,
                }),
                Err(grouped) if aggregate_in(node).is_some() => Err(grouped),
                _ => Err(error),
            }
        })
    };
    let (Series { chart, word, nodes }, keys, over) =
        (given.required(&SERIES)?, given.list(&SPLIT), given.get(&OVER));
    if given.has(&BINS) && *chart != Chart::Histogram || given.get(&BINS) == Some(&0) {
        return Err(given.error(&BINS, "`bins` is for `plot hist`, and is 1 or more"));
    } else if keys.len() > 1 && *chart != Chart::Heat {
        return Err(given
            .error(&SPLIT, "only `plot heat` takes two keys")
            .with_hint("`||` joins two into one"));
    }
    let (key, label) = (keys.first(), keys.first().or(over));
    let lines = |nodes: &[Node]| {
        let y = nodes.iter().map(|node| named(node, Fits::Quantity)).collect::<Result<_>>()?;
        Ok(Plot::Lines { y, over: optional(over, Fits::Axis)?, by: optional(key, Fits::Any)? })
    };
    let scatter = |y: &Node, x: Option<&Node>, key: Option<&Node>| {
        Ok(Plot::Scatter {
            y: named(y, Fits::Axis)?,
            over: optional(x, Fits::Axis)?,
            by: optional(key, Fits::Any)?,
        })
    };
    let wrong = |what: &str, shape: &str| Err(Error::new(what).with_hint(format!("write `{shape}`")));
    match (chart, nodes.as_slice()) {
        // Text has no axis for a line to run along.
        (Chart::Lines, [y])
            if key.is_none()
                && let Ok(Some(label)) = optional(over, Fits::Any)
                && label.expr.ty == Type::Text =>
        {
            Ok(Plot::Bars { y: Some(measure(y)?), label: Some(label) })
        }
        (Chart::Lines, _) => lines(nodes),
        (Chart::Heat | Chart::Scatter, []) if keys.len() < 2 && named(word, Fits::Any).is_ok() => {
            lines(std::slice::from_ref(word))
        }
        (Chart::Histogram, [x]) if label.is_none() => {
            Ok(Plot::Histogram { x: named(x, Fits::Axis)?, bins: given.get(&BINS).copied() })
        }
        (Chart::Histogram, _) => wrong("a histogram is of one column", "plot hist X [bins N]"),
        (Chart::Bars, [key])
            if label.is_none()
                && named(key, Fits::Any).is_ok_and(|key| !Fits::Quantity.accepts(&key.expr.ty)) =>
        {
            Ok(Plot::Bars { y: None, label: optional(Some(key), Fits::Any)? })
        }
        (Chart::Bars, [] | [_]) => {
            given.not_both(&OVER, &SPLIT)?;
            Ok(Plot::Bars { y: nodes.first().map(measure).transpose()?, label: optional(label, Fits::Any)? })
        }
        (Chart::Bars, _) => wrong("bars show one column", "plot bar Y by KEY"),
        (Chart::Heat, [] | [_]) if let [x, y] = Vec::from_iter(over.into_iter().chain(keys))[..] => {
            Ok(Plot::Heat {
                z: nodes.first().map(measure).transpose()?,
                x: named(x, Fits::Any)?,
                y: named(y, Fits::Any)?,
            })
        }
        (Chart::Heat, _) => {
            wrong("a heat map shows one value for each pair of two keys", "plot heat Z by X, Y")
        }
        (Chart::Scatter, [y]) if over.is_none() && key.is_some_and(|x| named(x, Fits::Axis).is_ok()) => {
            scatter(y, key, None)
        }
        (Chart::Scatter, [y]) => scatter(y, over, key),
        (Chart::Scatter, [x, y]) if over.is_none() => scatter(y, Some(x), key),
        (Chart::Scatter, _) => {
            wrong("a scatter plot shows one column against another", "plot scatter Y over X [by KEY]")
        }
    }
}
