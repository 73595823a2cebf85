//! Other engines' functions, spelled with windrow's own. Nothing here knows a type; `coerce` fits those afterwards.

use super::date_functions;
use super::grouping::is_aggregate;
use super::patterns;
use super::subquery::row_of;
use super::tree::Special;
use crate::base::error::{Error, Place, Result};
use crate::base::job::Job;
use crate::lang::bind::{Builtin, WINDOW_FUNCTIONS, share_of};
use crate::lang::parse::{Parser, balanced};
use crate::lang::syntax::{Call, Name, Node, NodeKind, OrderKey};
use crate::plan::Function;

/// Other names for a function that takes the same arguments.
#[rustfmt::skip]
const SYNONYMS: &[(&[&str], &str)] = &[
    (&["count_big"], "count"), (&["stdev"], "stddev"), (&["stdevp"], "stddev_pop"), (&["varp"], "var_pop"),
    (&["every"], "bool_and"), (&["any_value", "arbitrary"], "first"), (&["approx_count_distinct"], "count_distinct"),
    (&["percentile"], "quantile"), (&["nvl"], "coalesce"), (&["char_length", "character_length"], "length"),
    (&["ucase"], "upper"), (&["lcase"], "lower"), (&["mid"], "substr"), (&["btrim"], "trim"), (&["replicate"], "repeat"),
    (&["regexp_like"], "matches"), (&["dayofmonth"], "day"), (&["weekofyear"], "week"), (&["datefromparts"], "make_date"),
    (&["datetrunc"], "date_trunc"), (&["truncate"], "trunc"), (&["timestampadd"], "dateadd"),
    (&["getdate", "sysdate", "sysdatetime", "current_timestamp", "localtimestamp"], "now"),
];

/// Functions by their names and their number of arguments, which are `a`, `b`, `c` and `d`.
#[rustfmt::skip]
const TEMPLATES: &[(&[&str], usize, &str)] = &[
    (&["isnull"], 1, "a is null"),
    (&["isnull"], 2, "coalesce(a, b)"),
    (&["if", "iif", "iff"], 3, "case when a then b else c end"),
    (&["nvl2"], 3, "case when a is not null then b else c end"),
    (&["zeroifnull"], 1, "coalesce(a, 0)"),
    (&["is_same"], 2, "a is not distinct from b"),
    (&["count_if", "countif"], 1, "count(case when a then 1 end)"),
    (&["max"], 2, "case when a >= b then a when a < b then b end"),
    (&["min"], 2, "case when a <= b then a when a > b then b end"),
    (&["safe_divide"], 2, "a / nullif(b, 0)"),
    (&["square"], 1, "a * a"),
    // A quotient of logarithms can fall just short of a whole number, or just past it.
    (&["log2"], 1, "case when pow(2, round(ln(a) / ln(2))) = a then round(ln(a) / ln(2)) else ln(a) / ln(2) end"),
    (&["log"], 2, "case when pow(a, round(ln(b) / ln(a))) = b then round(ln(b) / ln(a)) else ln(b) / ln(a) end"),
    (&["from_unixtime", "to_timestamp"], 1, "'1970-01-01'::timestamp + a * 1s"),
    (&["pi"], 0, "3.141592653589793e0"),
    (&["round"], 3, "case when c = 0 then round(a, b) else trunc(a, b) end"),
    (&["width_bucket"], 4, "case when a < b then 0 when a >= c then d + 1 else floor((a - b) * d / (c - b))::int + 1 end"),
    (&["position", "charindex", "locate"], 2, "strpos(b, a)"),
    (&["charindex"], 3, "case when strpos(substr(b, c), a) = 0 then 0 else strpos(substr(b, c), a) + c - 1 end"),
    (&["stuff"], 4, "left(a, b - 1) || coalesce(d, '') || substr(a, b + c)"),
    (&["space"], 1, "repeat(' ', a)"),
    (&["to_char", "str"], 1, "a::text"),
    (&["to_date"], 1, "a::date"),
    (&["curdate", "current_date", "today"], 0, "date(now())"),
    (&["datediff"], 2, "date(a) - date(b)"),
    (&["date_add", "adddate"], 2, "a + b"),
    (&["date_sub", "subdate"], 2, "a - b"),
    (&["timediff"], 2, "a - b"),
    (&["eomonth"], 1, "last_day(a)"),
    (&["eomonth"], 2, "last_day(add_months(a, b))"),
    (&["dayofweek"], 1, "weekday(a) % 7 + 1"),
    (&["time"], 1, "a::timestamp - date(a)"),
    (&["timestamp"], 1, "a::timestamp"),
    (&["time_to_sec", "unix_timestamp", "unixepoch"], 1, "floor(epoch(a))::int"),
    (&["to_days"], 1, "date(a)::int + 719528"),
    (&["julianday"], 1, "epoch(a) / 86400 + 2440587.5"),
];

/// The functions that are spelled by code and not by a template, and that the verbs lack.
#[rustfmt::skip]
const SPELLED: &[&str] = &[
    "trunc", "substring_index", "concat_ws", "decode", "dateadd", "timestampdiff", "timestamp_diff", "date_part",
    "datepart", "datename", "datetime", "date_format", "format", "str_to_date",
];

/// `template`, an expression of the verbs, with `arguments` put in for `a`, `b` and so on.
pub fn filled(template: &str, arguments: &[Node], place: &Place) -> Result<Node> {
    fn fill(node: &Node, arguments: &[Node], place: &Place) -> Result<Node> {
        if let NodeKind::Column(name) = &node.kind
            && let Some(argument) = "abcd".find(&name.text).and_then(|at| arguments.get(at))
        {
            return Ok(argument.clone());
        }
        let mut node = node.with_parts(|part| fill(part, arguments, place))?;
        if let NodeKind::Call(call) = &mut node.kind {
            call.name.place = place.clone();
        }
        if let NodeKind::Cast { is_implied, .. } = &mut node.kind {
            *is_implied = true;
        }
        node.place = place.clone();
        Ok(node)
    }
    let parsed = Parser::new(template, false).expr().and_then(|node| fill(&node, arguments, place));
    parsed.map_err(|error| error.unplaced().at(place.clone()))
}

/// The value of a word such as `current_date`, if no column has that name.
pub fn constant(name: &Name) -> Option<Result<Node>> {
    let template = match name.text.to_lowercase().as_str() {
        _ if name.quoted => return None,
        "current_date" => "date(now())",
        "current_timestamp" | "localtimestamp" | "sysdate" => "now()",
        "current_time" => "now() - date(now())",
        _ => return None,
    };
    Some(filled(template, &[], &name.place))
}

pub fn is_constant(name: &Name) -> bool {
    constant(name).is_some()
}

/// Says where a function has another meaning in some engine.
pub fn note_differences(node: &Node, job: &Job) {
    if let NodeKind::Call(call) = &node.kind {
        match call.name.text.as_str() {
            "weekday" => job.note("`weekday` is 1 on Monday here; in MySQL it is 0"),
            "dayofweek" => job.note("`dayofweek` is 1 on Sunday here, as in MySQL; in DuckDB it is 0"),
            "week" => job.note("`week` is the ISO week here; MySQL's starts on Sunday and counts from 0"),
            "log" if node.children.len() == 2 => job.note("`log` takes the base first here; SQL Server takes it last"),
            "regexp_replace" if node.children.len() == 3 => job.note(
                "`regexp_replace` replaces every match here, as in MySQL; PostgreSQL and DuckDB replace the first",
            ),
            _ => {}
        }
    }
    patterns::note_differences(node, job);
    node.parts().for_each(|part| note_differences(part, job));
}

/// `node` with no function but windrow's own.
pub fn rewritten(node: &Node) -> Result<Node> {
    let mut node = node.with_parts(rewritten)?;
    let place = node.place.clone();
    match &mut node.kind {
        NodeKind::Call(call) => {
            if let Some((_, own)) = SYNONYMS.iter().find(|(names, _)| names.contains(&&*call.name.text)) {
                call.name.text = (*own).into();
            }
            if call.name.text == "count" && call.distinct {
                return counting_tuples(node);
            }
            let call = call.clone();
            match respelled(&call, &node).map_err(|error| error.at(place.clone()))? {
                Some(spelled) => Ok(spelled),
                None => refuse_misuse(&call, &node).map(|()| node),
            }
        }
        NodeKind::Sql(Special::Ordered(directions)) => {
            Ok(of_ordered_set(&node.children, directions[0].0, &place)?.unwrap_or(node))
        }
        // With no such function the binder has the error to give.
        NodeKind::Over(_) if node.children[0].find(&takes_window).is_some() => {
            covered(&node.children[0], &node)
        }
        NodeKind::Operator(Function::Like { .. }) => patterns::like(node),
        NodeKind::Operator(function) if node.children.iter().any(|part| row_of(part).len() > 1) => {
            of_rows(function, &node.children, &place)
        }
        _ => Ok(node),
    }
}

/// `node`, which is this call, in windrow's own functions if it is another engine's.
fn respelled(call: &Call, node: &Node) -> Result<Option<Node>> {
    let (name, (arguments, filter)) = (call.name.text.as_str(), node.arguments());
    let template =
        TEMPLATES.iter().find(|(names, count, _)| names.contains(&name) && *count == arguments.len());
    let own = match template {
        _ if call.distinct => None,
        Some((.., template)) => Some(filled(template, arguments, &node.place)?),
        None => spelled(name, arguments, &node.place)?,
    };
    let Some(filter) = filter else { return Ok(own) };
    let Some(Node { kind: NodeKind::Call(aggregate), mut children, .. }) = own.filter(is_aggregate) else {
        return Ok(None);
    };
    children.push(filter.clone());
    Node::new(NodeKind::Call(Call { filtered: true, ..aggregate }), children, node.place.clone()).map(Some)
}

/// Refuses a call of another engine's function that has no spelling here. The binder would deny the function itself.
fn refuse_misuse(call: &Call, node: &Node) -> Result<()> {
    let (name, count) = (call.name.text.as_str(), node.arguments().0.len());
    let is_known = SPELLED.contains(&name) || TEMPLATES.iter().any(|(names, ..)| names.contains(&name));
    let error =
        |what: &str| Error::new(format!("{} does not take {what}", call.name.shown())).at(node.place.clone());
    match (name, count) {
        _ if !is_known || Builtin::named(name).is_some() => Ok(()),
        _ if call.distinct => Err(error("`distinct`")),
        _ if call.filtered => Err(error("`filter`")),
        // It waits for its argument's type.
        ("trunc", 1 | 2) => Ok(()),
        ("log", 1) => {
            Err(error("one argument, since engines differ on the base").with_hint("write `ln` or `log10`"))
        }
        _ => Err(error("these arguments here")),
    }
}

/// The functions that no template spells.
fn spelled(name: &str, arguments: &[Node], place: &Place) -> Result<Option<Node>> {
    Ok(Some(match (name, arguments) {
        ("regexp", [text, pattern]) => {
            filled("matches(a, b)", &[text.clone(), patterns::unescaped(pattern)], place)?
        }
        ("matches_any_case", [text, Node { kind: NodeKind::Text(pattern), .. }]) => {
            filled("matches(a, b)", &[text.clone(), Node::text(format!("(?i){pattern}"), place)], place)?
        }
        ("substring_index", [value, separator, count])
            if ["1", "-1"].contains(&&*super::print::expr(count)) =>
        {
            filled("split_part(a, b, c)", &[value.clone(), separator.clone(), count.clone()], place)?
        }
        ("concat_ws", [separator, values @ ..]) if !values.is_empty() => {
            let parts = values
                .iter()
                .map(|value| filled("a || b", &[separator.clone(), value.clone()], place))
                .collect::<Result<_>>()?;
            let joined = Node::call(Name::bare("concat", place.clone()), parts, place.clone())?;
            filled("substr(a, length(b) + 1)", &[joined, separator.clone()], place)?
        }
        ("decode", [subject, arms @ ..]) if arms.len() > 1 => {
            let mut children = Vec::new();
            for arm in arms.chunks(2) {
                children.extend(
                    arm.get(1)
                        .map(|_| {
                            filled("a is not distinct from b", &[subject.clone(), arm[0].clone()], place)
                        })
                        .transpose()?,
                );
                children.extend(arm.last().cloned());
            }
            children.extend((arms.len() % 2 == 0).then(|| Node::null(place)));
            Node::new(NodeKind::Case, children, place.clone())?
        }
        ("rand" | "random" | "newid", _) => {
            return Err(Error::new(format!(
                "windrow has no `{name}`, since a step must give the same rows each time"
            )));
        }
        _ => return date_functions::spelled(name, arguments, place),
    }))
}

/// `percentile_cont(p) within group (order by x)` and `mode() within group (…)`.
fn of_ordered_set(parts: &[Node], descending: bool, place: &Place) -> Result<Option<Node>> {
    let [call @ Node { kind: NodeKind::Call(called), .. }, key] = parts else { return Ok(None) };
    let (arguments, filter) = call.arguments();
    let (name, share) = match (called.name.text.as_str(), arguments) {
        ("mode", []) => ("mode", None),
        (name @ ("percentile_cont" | "percentile_disc"), [share]) => {
            let number = share_of(share)?;
            let name = if name == "percentile_cont" { "quantile" } else { "quantile_disc" };
            if descending && name == "quantile_disc" {
                return Err(Error::new("`percentile_disc` takes its values in ascending order here")
                    .at(place.clone()));
            }
            let opposite =
                || Node::numeric(((1e12 - number * 1e12).round() / 1e12).to_string(), &share.place);
            (name, Some(if descending { opposite() } else { share.clone() }))
        }
        _ => return Ok(None),
    };
    let kind =
        NodeKind::Call(Call { name: Name { text: name.into(), ..called.name.clone() }, ..called.clone() });
    Node::new(kind, [key.clone()].into_iter().chain(share).chain(filter.cloned()).collect(), place.clone())
        .map(Some)
}

pub fn takes_window(node: &Node) -> bool {
    is_aggregate(node)
        || node.is_call_of(&["ratio_to_report"])
        || WINDOW_FUNCTIONS.iter().any(|row| node.is_call_of(row.names))
}

/// `inner`, with the window of `whole` on each function that takes one. A user's function may hold several.
fn covered(inner: &Node, whole: &Node) -> Result<Node> {
    match inner.kind {
        NodeKind::Over(_) => Ok(inner.clone()),
        _ if takes_window(inner) => {
            over(Node::new(whole.kind.clone(), vec![inner.clone()], whole.place.clone())?)
        }
        _ => inner.with_parts(|part| covered(part, whole)),
    }
}

/// Oracle's `ratio_to_report`, and an aggregate whose own order becomes that of a window which has none.
fn over(mut node: Node) -> Result<Node> {
    let (inner, place) = (node.children[0].clone(), node.place.clone());
    match (&inner.kind, &mut node.kind) {
        (NodeKind::Call(call), _) if call.name.text == "ratio_to_report" && inner.children.len() == 1 => {
            let total =
                Node::new(node.kind, vec![filled("sum(a)", &inner.children, &place)?], place.clone())?;
            filled("a / b", &[inner.children[0].clone(), total], &place)
        }
        (NodeKind::Sql(Special::Ordered(directions)), NodeKind::Over(window))
            if window.order.is_empty() && window.frame.is_none() =>
        {
            let keys = inner.children[1..].iter().zip(directions);
            window.order = keys
                .map(|(key, &(descending, nulls_first))| OrderKey {
                    node: key.clone(),
                    descending,
                    nulls_first,
                })
                .collect();
            let whole = filled(
                "count() over (rows between unbounded preceding and unbounded following)",
                &[],
                &place,
            )?;
            window.frame = if let NodeKind::Over(whole) = whole.kind { whole.frame } else { None };
            Node::new(node.kind, vec![inner.children[0].clone()], place)
        }
        (NodeKind::Sql(Special::Ordered(_)), _) => {
            Err(Error::new("give the order in the window, and not in the aggregate too").at(place))
        }
        _ => Ok(node),
    }
}

/// A comparison of `(a, b)` with `(c, d)`, value by value.
fn of_rows(function: &Function, rows: &[Node], place: &Place) -> Result<Node> {
    let first = row_of(&rows[0]);
    if let Some(other) = rows.iter().find(|row| row_of(row).len() != first.len()) {
        return Err(Error::new(format!("{} values are needed here", first.len())).at(other.place.clone()));
    }
    let test = |function: &Function, a: &Node, b: &Node| {
        Node::operator(function.clone(), vec![a.clone(), b.clone()], place)
    };
    let equal = |row: &Node| {
        balanced(
            &Function::And,
            first
                .iter()
                .zip(row_of(row))
                .map(|(a, b)| test(&Function::Equal, a, b))
                .collect::<Result<_>>()?,
        )
    };
    let strict = match function {
        Function::Equal | Function::In => {
            return balanced(&Function::Or, rows[1..].iter().map(equal).collect::<Result<_>>()?);
        }
        Function::NotEqual => return filled("not a", &[equal(&rows[1])?], place),
        Function::Less | Function::LessOrEqual => Function::Less,
        Function::Greater | Function::GreaterOrEqual => Function::Greater,
        _ => return Err(Error::new("one value must stand here, not several").at(rows[0].place.clone())),
    };
    let mut pairs = first.iter().zip(row_of(&rows[1])).rev();
    let last =
        pairs.next().map(|(a, b)| test(function, a, b)).unwrap_or_else(|| filled("true", &[], place))?;
    pairs.try_fold(last, |rest, (a, b)| {
        filled("a or b and c", &[test(&strict, a, b)?, test(&Function::Equal, a, b)?, rest], place)
    })
}

/// `count(distinct a, b)`, which skips a row with any null, and `count(distinct (a, b))`, which does not.
fn counting_tuples(call: Node) -> Result<Node> {
    let (arguments, filter) = call.arguments();
    let (values, part) = match arguments {
        [row] => (row_of(row), "coalesce(length(a::text) || ':' || a, '-')"),
        values => (values, "length(a::text) || ':' || a"),
    };
    if values.len() < 2 {
        return Ok(call);
    }
    let parts = values.iter().map(|value| filled(part, std::slice::from_ref(value), &call.place));
    let key = balanced(&Function::Concat, parts.collect::<Result<_>>()?)?;
    Node::new(call.kind.clone(), std::iter::once(key).chain(filter.cloned()).collect(), call.place.clone())
}
