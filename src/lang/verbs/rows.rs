//! Choosing, ordering and editing rows.

use super::columns::ASSIGNMENTS;
use super::{COLUMNS, CONDITION, COUNT, Meaning, ORDERS, SALES, Verb, verb};
use crate::base::error::Result;
use crate::lang::bind::{Binder, Columns, Within};
use crate::lang::grammar::{Arguments, Part, may, need};
use crate::lang::syntax::{Node, OrderKey};
use crate::plan::{Expr, Function, Named, Offset, Step, WindowCall, WindowFunction};
use crate::table::{Scalar, Type};

static KEYS: Part<Vec<OrderKey>> = Part::subject("KEYS", |parser| parser.order_keys());
static WHERE: Part<Node> = Part::clause(&["where"], "CONDITION", |parser| parser.expr());
static KEEP_LAST: Part<bool> =
    Part::clause(&["keep"], "first|last", |parser| parser.choice(&[("first", false), ("last", true)]));

/// What `head` and `tail` keep unless told.
const FEW: usize = 10;

pub static VERBS: &[Verb] = &[
    verb(
        &["filter", "where"],
        &[need(&CONDITION)],
        Meaning::Step(|binder, given| binder.condition(given.required(&CONDITION)?).map(Step::Filter)),
    )
    .does("Keeps the rows where a condition is true")
    .example(SALES, "filter region = 'North' and amount >= 100")
    .details(
        "The condition may hold a window, as in `filter rank() over (by region order amount desc) <= 3`.",
    )
    .known_as(&["qualify", "having", "query", "dropna", "drop_nulls", "subset"]),
    verb(
        &["sort", "order"],
        &[need(&KEYS)],
        Meaning::Step(|binder, given| binder.sort_keys(given.list(&KEYS), Within::Row).map(Step::Sort)),
    )
    .does("Sorts the rows")
    .example(SALES, "sort region, amount desc")
    .details("Ties keep their order. Nulls come last in both directions, unless a key ends in `nulls first`.")
    .known_as(&["arrange", "sort_values", "orderby", "order_by"]),
    verb(&["reverse"], &[], Meaning::Step(|_, _| Ok(Step::Reverse)))
        .does("Turns the rows upside down")
        .example("load sample bank", "reverse"),
    verb(
        &["head"],
        &[may(&COUNT)],
        Meaning::Step(|_, given| Ok(Step::Head(given.get(&COUNT).copied().unwrap_or(FEW)))),
    )
    .does("Keeps the first N rows, or 10")
    .example(SALES, "head 5")
    .details("This changes the table. To look without changing it, use `show N`.")
    .known_as(&["limit", "take"]),
    verb(
        &["tail"],
        &[may(&COUNT)],
        Meaning::Step(|_, given| Ok(Step::Tail(given.get(&COUNT).copied().unwrap_or(FEW)))),
    )
    .does("Keeps the last N rows, or 10")
    .example(SALES, "tail 5"),
    verb(&["distinct"], &[may(&COLUMNS), may(&KEEP_LAST)], Meaning::Step(distinct))
        .does("Keeps the first row, or the last, for each different value")
        .example(SALES, "distinct region")
        .details("The whole row is kept. Without COLUMNS, rows must be equal in every column.")
        .known_as(&["unique", "uniq", "dedup", "drop_duplicates"]),
    verb(
        &["insert"],
        &[need(&ASSIGNMENTS)],
        Meaning::Step(|binder, given| {
            assigned(binder, given, |node| binder.without_columns(node)).map(Step::Insert)
        }),
    )
    .does("Adds one row at the end")
    .example(ORDERS, "insert date = '2024-05-01', amount = 75")
    .details("The other columns are null. Edits stay in memory until `save`."),
    verb(&["update"], &[need(&ASSIGNMENTS), may(&WHERE)], Meaning::Step(update))
        .does("Changes values")
        .example(SALES, "update amount = amount * 2 where region = 'South'")
        .known_as(&["replace"]),
    verb(
        &["delete"],
        &[need(&WHERE)],
        Meaning::Step(|binder, given| binder.condition(given.required(&WHERE)?).map(Step::Delete)),
    )
    .does("Removes the rows where a condition is true")
    .example(SALES, "delete where amount < 100"),
];

fn distinct(binder: &Binder, given: &Arguments) -> Result<Step> {
    let columns = binder.columns()?;
    let fields = given
        .get(&COLUMNS)
        .map_or_else(|| Ok(columns.fields().iter().collect()), |nodes| columns.listed(nodes))?;
    if given.get(&KEEP_LAST) == Some(&true) {
        let (value, by) =
            (Expr::literal(Scalar::bool(true)), Columns::outputs(fields).into_iter().map(|key| key.expr));
        let function =
            WindowFunction::Shift { value, offset: Offset::Rows(1), default: None, ignore_nulls: false };
        let has_later =
            Expr::window(WindowCall { function, by: by.collect(), order: Vec::new() }, Type::Bool);
        return Ok(Step::Filter(Expr::call(Function::IsNull, vec![has_later], Type::Bool)));
    }
    Ok(Step::Distinct(fields.into_iter().map(|field| field.name.to_string()).collect()))
}

/// New values for columns that exist, each of a type that its column can widen to.
fn assigned(binder: &Binder, given: &Arguments, bind: impl Fn(&Node) -> Result<Expr>) -> Result<Vec<Named>> {
    let (mut outputs, mut seen) = (Vec::new(), hashbrown::HashSet::new());
    for (name, node) in given.list(&ASSIGNMENTS) {
        let (column, columns) = (&binder.columns()?.find(name)?.name, binder.columns()?);
        if !seen.insert(column) {
            return Err(name.error(format!("{} is given twice", name.shown())));
        }
        let mut pair = [columns.expr(name)?, bind(node).map_err(|error| binder.perhaps_text(error, node))?];
        binder.unified(&mut pair, [node, node])?;
        let [_, expr] = pair;
        outputs.push(Named { name: column.to_string(), expr });
    }
    Ok(outputs)
}

fn update(binder: &Binder, given: &Arguments) -> Result<Step> {
    let assignments = assigned(binder, given, |node| binder.expr(node, Within::Row))?;
    Ok(Step::Update {
        assignments,
        condition: given.get(&WHERE).map(|node| binder.condition(node)).transpose()?,
    })
}
