//! Making, choosing, renaming and retyping columns.

use hashbrown::{HashMap, HashSet};

use super::{AS, COLUMNS, Meaning, PRICES, SALES, Verb, verb};
use crate::base::error::{Error, Result};
use crate::base::time::{Unit, Zone};
use crate::lang::Command;
use crate::lang::bind::{Binder, Builtin, Columns, DEFINITION, Fits, Within};
use crate::lang::grammar::{Arguments, Part, may, need};
use crate::lang::lexer::TokenKind;
use crate::lang::parse::{Expected, Parser};
use crate::lang::syntax::{Item, Name, Node, NodeKind, TypeName, Window, shown};
use crate::plan::{Cast, Expr, Function, Named, Step};
use crate::table::Type;

pub(super) static ASSIGNMENTS: Part<Vec<(Name, Node)>> =
    Part::subject("NAME = EXPR, …", |parser| parser.assignments());
static ITEMS: Part<Vec<Item>> = Part::subject("EXPR [as NAME], …", |parser| {
    // SQL is often laid out with `select` alone on its line.
    parser.skip_newlines();
    parser.list(selected)
});
pub static NAMED_WINDOWS: Part<Vec<(Name, Window)>> =
    Part::clause(&["window"], "NAME as (…), …", |parser| parser.named_windows());
static RENAMES: Part<Vec<(Name, Name)>> = Part::subject("OLD as NEW, …", |parser| {
    parser.list(|parser| {
        let old = parser.column(Fits::Any)?;
        if !parser.eat_quietly("to") {
            parser.require("as")?;
        }
        Ok((old, parser.new_name()?))
    })
});
static TYPE: Part<TypeName> = Part::subject("TYPE", |parser| {
    let _ = parser.eat_quietly("as") || parser.eat_quietly("to");
    parser.type_name()
});
static FORMAT: Part<String> = Part::clause(&["format"], "F", |parser| {
    Ok(parser.raw("a format", &["dayfirst", "monthfirst", "yearfirst", "excel"].map(Expected::Word))?.text)
});
static UNIT: Part<Unit> = Part::clause(&["unit"], "U", |parser| parser.unit());
static OR_NULL: Part<()> = Part::flag(&["or null"]);
static TIME: Part<Name> = Part::subject("COLUMN", |parser| parser.column(Fits::Time));
static ZONE: Part<Zone> = Part::subject("ZONE", |parser| {
    let name = parser.raw("a time zone", &[Expected::Zone])?;
    Zone::named(&name.text).map_err(|error| error.at(name.place))
});

fn selected(parser: &mut Parser) -> Result<Item> {
    if parser.at("*") {
        return Ok(Item { node: Node::leaf(NodeKind::Star, parser.take(None)), name: None });
    }
    if parser.ahead_is(1, "..") {
        return Ok(Item { node: parser.column_or_range()?, name: None });
    }
    let mut item = parser.item()?;
    // SQL's `as` is optional. After a bare column that would hide a forgotten comma.
    let is_named = matches!(parser.kind(), TokenKind::Word | TokenKind::Name)
        && (parser.ends_ahead(1)
            || ["window", "from", "into", "where", "qualify", "order", "limit"]
                .iter()
                .any(|word| parser.ahead_is(1, word)));
    if is_named && item.name.is_none() && !item.node.children.is_empty() {
        item.name = Some(parser.new_name()?);
    }
    Ok(item)
}

pub static VERBS: &[Verb] = &[
    verb(&["let"], &[need(&ASSIGNMENTS)], Meaning::Step(assign))
        .does("Adds a column, or replaces one in place")
        .example(SALES, "let share = amount / sum(amount) over (by region)")
        .details("Expressions are SQL's, `over (…)` included: see `help over` and `help functions`.")
        .known_as(&["mutate", "assign", "with_columns", "withcolumn", "derive", "extend", "eval", "add"]),
    verb(&["select"], &[need(&ITEMS), may(&NAMED_WINDOWS)], Meaning::Step(select))
        .does("Keeps these columns and expressions, in this order")
        .example(SALES, "select region, amount, rank() over (partition by region order by amount desc) as place")
        .details("`*` is every column, and `a..c` is the columns from a to c.")
        .known_as(&["project", "keep", "cut"]),
    verb(&["drop"], &[need(&COLUMNS)], Meaning::Step(drop_columns))
        .does("Removes columns")
        .example(PRICES, "drop open..low, volume")
        .known_as(&["remove", "exclude"]),
    verb(&["rename"], &[need(&RENAMES)], Meaning::Step(rename))
        .does("Renames columns")
        .example(SALES, "rename amount as revenue"),
    verb(&["cast"], &[need(&COLUMNS), need(&TYPE), may(&FORMAT), may(&UNIT), may(&OR_NULL), may(&AS)], Meaning::Step(cast))
        .does("Changes a column's type")
        .example("load sample frames", "cast t timestamp unit ms")
        .details(
            "The types are bool, int, decimal, float, text, date, timestamp and duration. A value that does not \
             fit is an error that names its row, unless `or null`. `format` is `dayfirst`, `monthfirst`, \
             `yearfirst`, `excel` for a spreadsheet's days, or a pattern such as '%d/%m/%Y' or '%M:%S'. `unit` says \
             what a number counts. With neither, a number's size decides how it is read.",
        )
        .known_as(&["astype", "convert", "to_datetime", "to_numeric", "strptime"]),
    verb(&["zone"], &[need(&TIME), need(&ZONE), may(&AS)], Meaning::Step(zone))
        .does("Gives a timestamp a time zone, or shows it in another")
        .example("load sample requests", "zone time Europe/Madrid")
        .details(
            "A plain timestamp is read as local to ZONE: a time that the clock skips moves forward, and for one \
             that it repeats the row order says which is meant. A zoned timestamp keeps its instant.",
        )
        .known_as(&["tz", "timezone", "tz_localize", "tz_convert"]),
    verb(&["def"], &[need(&DEFINITION)], Meaning::Command(define))
        .does("Defines a function or an aggregate of your own")
        .example(PRICES, "def vwap(p, q) = sum(p * q) / sum(q); window date 1mo agg vwap(close, volume)")
        .details("A call stands for the body, with the arguments put in. A function cannot call itself.")
        .known_as(&["function", "macro", "udf"]),
];

fn assign(binder: &Binder, given: &Arguments) -> Result<Step> {
    let (mut outputs, mut made) = (Vec::new(), HashSet::new());
    for (name, node) in given.list(&ASSIGNMENTS) {
        let expr = binder.expr(node, Within::Row).map_err(|error| match &error.place {
            Some(place) if made.contains(binder.typed(place)) => {
                error.with_hint("to use a new column, start another `let`")
            }
            _ => error,
        })?;
        if let Some(old) = expr.columns().into_iter().find(|column| made.contains(column)) {
            binder.note(format!("{} uses {} as it was before this `let`", name.shown(), shown(old)));
        }
        made.insert(name.text.as_str());
        outputs.push((Some(name), String::new(), expr));
    }
    binder.named(outputs, &[], |_| false).map(Step::Derive)
}

/// Whether `node` holds an aggregate that no `over` covers.
fn summarises(node: &Node) -> bool {
    match &node.kind {
        NodeKind::Over(_) => false,
        NodeKind::Call(call) if Builtin::is_aggregate(&call.name.text) => true,
        _ => node.children.iter().any(summarises),
    }
}

fn select(binder: &Binder, given: &Arguments) -> Result<Step> {
    let items = given.list(&ITEMS);
    if items.iter().all(|item| summarises(&item.node)) {
        return Ok(Step::Aggregate { by: Vec::new(), outputs: binder.aggregates(items, &[])? });
    }
    let mut outputs = Vec::new();
    for item in items {
        if let NodeKind::Star | NodeKind::Range(..) = item.node.kind {
            let columns = Columns::outputs(binder.columns()?.listed(std::slice::from_ref(&item.node))?);
            outputs.extend(columns.into_iter().map(|column| (None, column.name, column.expr)));
        } else {
            outputs.push(binder.output(item, Within::Row)?);
        }
    }
    // As with `let`, a name that a column has replaces that column in place.
    for index in (0..outputs.len()).rev() {
        let Some(name) = outputs[index].0 else { continue };
        let is_replaced = |(typed, _, expr): &(Option<&Name>, String, Expr)| {
            typed.is_none() && expr.as_column() == Some(&name.text)
        };
        if let Some(earlier) = outputs[..index].iter().position(is_replaced) {
            outputs[earlier] = outputs.remove(index);
        }
    }
    binder.named(outputs, &[], |_| false).map(Step::Select)
}

fn drop_columns(binder: &Binder, given: &Arguments) -> Result<Step> {
    let columns = binder.columns()?;
    let dropped: HashSet<&str> =
        columns.listed(given.list(&COLUMNS))?.into_iter().map(|field| &*field.name).collect();
    if dropped.len() == columns.fields().len() {
        return Err(given.error(&COLUMNS, "this would leave no columns"));
    }
    Ok(Step::Select(Columns::outputs(
        columns.fields().iter().filter(|field| !dropped.contains(&*field.name)),
    )))
}

fn rename(binder: &Binder, given: &Arguments) -> Result<Step> {
    let (columns, mut new_names) = (binder.columns()?, HashMap::new());
    for (old, new) in given.list(&RENAMES) {
        if new_names.insert(&*columns.find(old)?.name, new).is_some() {
            return Err(old.error(format!("{} is renamed twice", old.shown())));
        }
    }
    if let Some((_, new)) = given
        .list(&RENAMES)
        .iter()
        .find(|(_, new)| columns.has(&new.text) && !new_names.contains_key(&*new.text))
    {
        return Err(new
            .error(format!("there is a column named {} already", new.shown()))
            .with_hint("`drop` it first"));
    }
    let output = |column: Named| (new_names.get(&*column.name).copied(), column.name, column.expr);
    binder
        .named(Columns::outputs(columns.fields()).into_iter().map(output).collect(), &[], |_| false)
        .map(Step::Select)
}

/// Replaces columns in place, or adds the only one under the name after `as`.
pub(super) fn in_place(given: &Arguments, mut outputs: Vec<Named>) -> Result<Step> {
    match (given.get(&AS), outputs.as_mut_slice()) {
        (Some(name), [only]) => only.name = name.text.clone(),
        (Some(name), _) => return Err(name.error("`as` names one column, and here there are several")),
        (None, _) => {}
    }
    Ok(Step::Derive(outputs))
}

fn cast(binder: &Binder, given: &Arguments) -> Result<Step> {
    let how = Cast {
        format: given.get(&FORMAT).cloned(),
        unit: given.get(&UNIT).copied(),
        or_null: given.has(&OR_NULL),
        ..Cast::default()
    };
    let place = given.place(&COLUMNS).unwrap_or_default();
    let mut outputs = Columns::outputs(binder.columns()?.listed(given.list(&COLUMNS))?);
    for output in &mut outputs {
        let name = Name::exact(output.name.clone(), place.clone());
        output.expr = binder.cast_column(&name, given.required(&TYPE)?, &how)?;
    }
    in_place(given, outputs)
}

fn zone(binder: &Binder, given: &Arguments) -> Result<Step> {
    let (name, zone) = (given.required(&TIME)?, given.required(&ZONE)?);
    let time = binder.fitted(binder.columns()?.expr(name)?, &name.place, Fits::Time, "zone")?;
    let Type::Timestamp(precision, _) = time.ty else {
        return Err(Error::new(format!(
            "{} is a date, which has no time of day to place in a zone",
            name.shown()
        ))
        .with_hint("`cast` it to timestamp first")
        .at(name.place.clone()));
    };
    let (name, ty) =
        (time.as_column().unwrap_or_default().to_owned(), Type::Timestamp(precision, Some(zone.clone())));
    in_place(given, vec![Named { name, expr: Expr::call(Function::InZone(zone.clone()), vec![time], ty) }])
}

fn define(binder: &Binder, given: &Arguments) -> Result<Command> {
    let definition = given.required(&DEFINITION)?;
    binder.check_definition(definition)?;
    Ok(Command::Define(definition.name.text.clone()))
}
