//! The built-in functions as the binder sees them: the rows of `crate::functions`, and those of
//! `scalars`, `aggregates` and `over`.

use std::sync::LazyLock;

use super::{Binder, Fits, WINDOW_FUNCTIONS, Within};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::functions::{Misfit, PlainFunction, Takes, calendar as times, json, math, parts, regexes, text};
use crate::lang::quote_name;
use crate::lang::syntax::{self, Name, Node, NodeKind, Size};
use crate::lang::{amount, verbs};
use crate::plan::{AggregateRow, Expr, ExprKind, Function};
use crate::table::{Scalar, Type};

#[derive(Clone, Copy)]
pub struct Builtin {
    /// The usual name first.
    pub names: &'static [&'static str],
    /// Optional ones are in brackets, and `…` allows any number more.
    pub parameters: &'static str,
    pub summary: &'static str,
    bind: Bind,
}

#[derive(Clone, Copy)]
enum Bind {
    Plain(&'static PlainFunction),
    Aggregate(&'static AggregateRow),
    With(fn(&Invocation) -> Result<Expr>),
}

pub(super) const fn builtin(
    names: &'static [&'static str],
    parameters: &'static str,
    summary: &'static str,
    bind: fn(&Invocation) -> Result<Expr>,
) -> Builtin {
    Builtin { names, parameters, summary, bind: Bind::With(bind) }
}

use super::scalars::{OF_TIMES, OF_VALUES};
use Fits::{Int, Number, Quantity, Text, Time};
use Function as F;

/// In the order of help, which is by subject.
pub static FUNCTIONS: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let plain = |rows: &[&'static PlainFunction]| -> Vec<Builtin> {
        let builtin = |row: &&'static PlainFunction| Builtin {
            names: row.names,
            parameters: row.parameters,
            summary: row.summary,
            bind: Bind::Plain(row),
        };
        rows.iter().map(builtin).collect()
    };
    let of_text = [text::ROWS, parts::ROWS, regexes::ROWS, json::ROWS].concat();
    [&plain(math::ROWS), OF_VALUES, &plain(&of_text), &plain(times::ROWS), OF_TIMES].concat()
});

pub static AGGREGATES: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let builtin = |row: &'static AggregateRow| Builtin {
        names: row.names,
        parameters: row.parameters,
        summary: row.summary,
        bind: Bind::Aggregate(row),
    };
    AggregateRow::ALL.iter().map(builtin).collect()
});

/// What other tools call a function, and what to write here.
const ELSEWHERE: [(&[&str], &str); 8] = [
    (&["log"], "`ln` or `log10`"),
    (&["count_if", "countif"], "`sum(CONDITION)`"),
    (&["sum_if", "sumif"], "`sum(x) filter (where CONDITION)`"),
    (&["percentile", "percentile_cont", "approx_quantile"], "`quantile(x, 0.95)` or `p95(x)`"),
    (&["dayofweek", "day_of_week", "dow"], "`weekday(t)`, which is 1 on Monday"),
    (&["today", "current_date"], "`date(now())`"),
    (&["time", "time_of_day"], "`t - date(t)`"),
    (&["split", "string_split"], "`split_part(text, separator, n)` to take one field"),
];

/// One call of a built-in function. Arguments are bound on demand, since some are not values.
pub struct Invocation<'a> {
    pub(super) binder: &'a Binder<'a>,
    pub(super) call: &'a syntax::Call,
    pub(super) nodes: &'a [Node],
    pub(super) filter: Option<&'a Node>,
    pub(super) within: Within<'a>,
}

impl Builtin {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FUNCTIONS.iter().chain(AGGREGATES.iter()).chain(WINDOW_FUNCTIONS)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|row| row.names.contains(&name))
    }

    pub fn is_aggregate(name: &str) -> bool {
        Self::named(name).is_some_and(|row| row.is_among(&AGGREGATES))
    }

    /// Such as `round(x, [places])`.
    pub fn shape(&self) -> String {
        format!("{}({})", self.names[0], self.parameters)
    }

    /// The columns that completion offers first in a call of `name`, by its first parameter's name.
    pub fn first_fits(name: &str) -> Fits {
        match Self::named(&name.to_lowercase()).and_then(|row| row.parameters.split(',').next()) {
            Some("number") => Quantity,
            Some("text") => Text,
            Some("time") => Time,
            _ => Fits::Any,
        }
    }

    fn takes(&self, arguments: usize) -> bool {
        let parameters = || self.parameters.split(", ").filter(|parameter| !parameter.is_empty());
        let required = parameters().filter(|parameter| !parameter.starts_with(['[', '…'])).count();
        arguments >= required && (arguments <= parameters().count() || self.parameters.ends_with('…'))
    }

    fn is_among(&self, rows: &[Self]) -> bool {
        rows.iter().any(|row| row.names == self.names)
    }
}

impl Binder<'_> {
    pub(super) fn builtin(&self, name: &Name) -> Result<&'static Builtin> {
        Builtin::named(&name.text).ok_or_else(|| {
            let own = self.definitions().iter().map(|definition| definition.name.text.as_str());
            let known =
                Builtin::all().flat_map(|row| row.names.iter().copied()).map(|name| name as &str).chain(own);
            let hint = match (verbs::named(&name.text), words::closest(&name.text, known)) {
                _ if let Some((_, way)) =
                    ELSEWHERE.iter().find(|(names, _)| names.contains(&&*name.text)) =>
                {
                    format!("write {way}")
                }
                _ if name.text.strip_prefix('p').is_some_and(|share| {
                    share.len() > 1 && share.parse::<f64>().is_ok() && !share.starts_with("100")
                }) =>
                {
                    format!("write `quantile(x, 0.{})`", name.text[1..].replace('.', ""))
                }
                _ if let Some(column) =
                    self.columns().ok().and_then(|columns| columns.opening(&name.text)) =>
                {
                    format!("a column with brackets in its name goes in quotes: {}", quote_name(column))
                }
                (Some(verb), _) => format!("it is a command: `{}`", verb.example_line()),
                (_, Some(near)) => words::did_you_mean(near),
                _ => "`help functions` lists them".into(),
            };
            name.error(format!("no function named {}", name.shown())).with_hint(hint)
        })
    }

    pub(super) fn call(&self, call: &syntax::Call, node: &Node, within: Within) -> Result<Expr> {
        let (row, name) = (self.builtin(&call.name)?, call.name.shown());
        let (nodes, filter) = node.arguments();
        if !row.takes(nodes.len()) {
            let message = format!("{name} does not take {}", words::count(nodes.len(), "argument"));
            return Err(Error::new(message).with_hint(format!("write `{}`", row.shape())));
        }
        if (call.distinct || call.filtered) && !row.is_among(&AGGREGATES) {
            return Err(Error::new(format!(
                "`distinct` and `filter` are for aggregates, and {name} is not one"
            )));
        }
        if call.ignore_nulls && row.is_among(&FUNCTIONS) {
            return Err(Error::new(format!("`ignore nulls` is for window functions, and {name} is not one")));
        }
        let call = Invocation { binder: self, call, nodes, filter, within };
        match row.bind {
            Bind::Plain(row) => call.plain(row),
            Bind::Aggregate(row) => call.aggregate(row),
            Bind::With(bind) => bind(&call),
        }
    }

    pub fn now(&self) -> Scalar {
        amount::timestamp_value(self.scope.now().div_euclid(1000) * 1000, Some(self.scope.local_zone()))
    }
}

impl Invocation<'_> {
    pub(super) fn argument(&self, index: usize, fits: Fits) -> Result<Expr> {
        let node = &self.nodes[index];
        self.binder.fitted(self.binder.node(node, self.within)?, &node.place, fits, &self.call.name.text)
    }

    fn plain(&self, row: &'static PlainFunction) -> Result<Expr> {
        let mut places: Vec<usize> = (0..self.nodes.len()).collect();
        // SQLite puts a time's format first, and DuckDB takes either order.
        if row.takes.get(1) == Some(&Takes::TimeFormat)
            && matches!(&self.nodes[0].kind, NodeKind::Text(text) if text.contains('%'))
        {
            places.swap(0, 1);
        }
        let arguments = places.iter().zip(row.takes).map(|(index, takes)| self.taken(*index, *takes));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let ty = (row.gives)(&Expr::call_on(&arguments))
            .map_err(|Misfit(index, error)| error.at(self.nodes[places[index]].place.clone()))?;
        match (row.takes, &arguments[..]) {
            ([Takes::TimeOfDay], [length @ Expr { ty: Type::Duration(_), .. }]) => self.part_of(length, row),
            _ => Ok(Expr::call(row, arguments, ty)),
        }
    }

    /// The hours, minutes or seconds of a duration: those on the clock that long after midnight, with its sign.
    fn part_of(&self, length: &Expr, row: &'static PlainFunction) -> Result<Expr> {
        let size = Expr::call(&math::ABS, vec![length.clone()], length.ty.clone());
        let time = self.binder.arithmetic(&F::Add, Expr::literal(Scalar::exact(Type::Date, 0)), size)?;
        let zero = Expr::literal(Scalar::exact(length.ty.clone(), 0));
        let is_negative = Expr::call(F::Less, vec![length.clone(), zero], Type::Bool);
        let [minus, plus] = [-1, 1].map(|sign| Expr::literal(Scalar::int(sign)));
        let sign = Expr { kind: ExprKind::Case(vec![(is_negative, minus)], Box::new(plus)), ty: Type::Int };
        self.binder.arithmetic(&F::Multiply, sign, Expr::call(row, vec![time], Type::Int))
    }

    fn taken(&self, index: usize, takes: Takes) -> Result<Expr> {
        let quoted = |what| Ok(Expr::literal(Scalar::text(self.quoted(index, what)?)));
        match takes {
            Takes::Text => self.argument(index, Text),
            Takes::Int => self.argument(index, Int),
            Takes::Number | Takes::Float => self.argument(index, Number),
            Takes::Quantity => self.argument(index, Quantity),
            Takes::Date | Takes::Time => self.argument(index, Time),
            Takes::TimeOfDay => self.time_or_duration(index),
            Takes::Count(what) => {
                let count = self.size(index)?.map_or(Ok(0), |size| size.whole(what, 0))?;
                Ok(Expr::literal(Scalar::int(count)))
            }
            Takes::Quoted(what) => quoted(what),
            Takes::Regex { .. } => quoted("a regular expression"),
            Takes::TimeFormat => quoted("a format"),
        }
    }

    pub(super) fn time_or_duration(&self, index: usize) -> Result<Expr> {
        let value = self.argument(index, Fits::Any)?;
        let fits = if matches!(value.ty, Type::Duration(_)) { Fits::Any } else { Time };
        self.binder.fitted(value, &self.nodes[index].place, fits, &self.call.name.text)
    }

    /// The arguments, in a type that they share.
    pub(super) fn shared(&self) -> Result<(Vec<Expr>, Type)> {
        let mut values =
            (0..self.nodes.len()).map(|index| self.argument(index, Fits::Any)).collect::<Result<Vec<_>>>()?;
        let ty = self.binder.unified(&mut values, self.nodes)?;
        Ok((values, ty))
    }

    pub(super) fn alike(&self, function: Function) -> Result<Expr> {
        self.shared().map(|(values, ty)| Expr::call(function, values, ty))
    }

    pub(super) fn size(&self, index: usize) -> Result<Option<Size>> {
        let plain = |node: &Node| match node.kind {
            NodeKind::Column(_) => {
                Err(Error::new("a plain number must stand here, not a column").at(node.place.clone()))
            }
            _ => node.to_size(),
        };
        self.nodes.get(index).map(plain).transpose()
    }

    pub(super) fn quoted(&self, index: usize, what: &str) -> Result<&str> {
        match &self.nodes[index].kind {
            NodeKind::Text(text) => Ok(text),
            _ => Err(Error::new(format!("{what} must be written here, in single quotes"))
                .at(self.nodes[index].place.clone())),
        }
    }
}
