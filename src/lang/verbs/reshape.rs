//! Groups, pivots and joins.

use hashbrown::HashSet;

use super::{AS, COLUMNS, GROUP_BY, Meaning, SALES, Verb, verb};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::lang::bind::{Binder, Columns, Fits, Within};
use crate::lang::grammar::{AnyPart, Arguments, Part, may, need};
use crate::lang::parse::Parser;
use crate::lang::syntax::{Item, Name, Node, Size, shown};
use crate::plan::{Asof, Condition, Direction, Expr, Join, JoinKind, Pivot, Step, Unpivot};
use crate::table::{Field, Schema, Type};

static AGGS: Part<Vec<Item>> = Part::subject("AGGS", |parser| parser.aggregates());
static ACROSS: Part<Node> = Part::subject("COLUMN", |parser| parser.operand(Fits::Any));
static CELL: Part<Node> = Part::subject("AGG", |parser| parser.summary());
static NAMES: Part<Vec<Name>> = Part::clause(&["as"], "NAME, VALUE", |parser| parser.list(Parser::new_name));
static OTHER: Part<Name> = Part::subject("TABLE", |parser| parser.table());
static ON: Part<Vec<[Name; 2]>> =
    Part::clause(&["on", "by"], "KEYS", |parser| parser.list(|parser| pair(parser, Fits::Any)));
static ALIAS: Part<String> = Part::clause(&["as"], "PREFIX", |parser| parser.new_table());
static WHERE: Part<Node> = Part::clause(&["where"], "CONDITION", |parser| parser.expr());
static KINDS: [(Part<()>, JoinKind); 5] = [
    (Part::flag(&["inner"]), JoinKind::Inner),
    (Part::flag(&["full"]), JoinKind::Full),
    (Part::flag(&["semi"]), JoinKind::Semi),
    (Part::flag(&["anti"]), JoinKind::Anti),
    (Part::flag(&["single"]), JoinKind::Single),
];
static ASOF: Part<[Name; 2]> = Part::clause(&["asof"], "TIME", |parser| pair(parser, Fits::Axis));
static NEAREST: Part<()> = Part::flag(&["nearest"]);
static FORWARD: Part<()> = Part::flag(&["forward"]);
static WITHIN: Part<Size> = Part::clause(&["within"], "D", |parser| parser.size());

/// `a`, or `a = b` where the other table calls it `b`.
fn pair(parser: &mut Parser, fits: Fits) -> Result<[Name; 2]> {
    let here = parser.column(fits)?;
    let there =
        if parser.eat_quietly("=") { parser.name("a column of the other table")? } else { here.clone() };
    Ok([here, there])
}

pub static VERBS: &[Verb] = &[
    verb(&["agg"], &[need(&AGGS), may(&GROUP_BY), may(&AS)], Meaning::Step(aggregate))
        .does("Gives one row for each group, sorted by the keys")
        .example(SALES, "agg sum(amount) as total, count() by region")
        .details("Each of AGGS is any expression over aggregates: see `help aggregates`. A key may be an expression, as in `by hour(time) as hour`.")
        .known_as(&["group", "group by", "groupby", "group_by", "aggregate", "summarize", "summarise", "stats"]),
    verb(&["pivot"], &[need(&ACROSS), need(&CELL), may(&GROUP_BY)], Meaning::Step(pivot))
        .does("Turns a column's values into columns")
        .example(SALES, "pivot region sum(amount) by date")
        .known_as(&["pivot_table", "pivot_wider", "crosstab", "spread", "unstack"]),
    verb(&["unpivot"], &[need(&COLUMNS), may(&NAMES)], Meaning::Step(unpivot))
        .does("Turns columns into rows")
        .example("load sample prices", "unpivot open..close as kind, price")
        .details("The new columns are `name` and `value` unless you name them. Nulls are kept.")
        .known_as(&["melt", "pivot_longer", "gather", "stack"]),
    verb(&["unnest"], &[need(&COLUMNS)], Meaning::Step(unnest))
        .does("Gives a row for each item of a JSON array")
        .example("values (job, points) ('api', '[[1, 0.5], [2, 0.7]]')", "unnest points")
        .details(
            "Several columns go side by side. Items that are objects give dotted names, and arrays give NAME.1, \
             NAME.2 and so on. Types are worked out as on loading. A row with no items is left out.",
        )
        .known_as(&["explode", "flatten", "json_normalize", "json_each"]),
    verb(&["join"], &[need(&OTHER), may(&ALIAS), may(&ON), may(&WHERE), may(&KINDS[0].0), may(&KINDS[1].0), may(&KINDS[2].0), may(&KINDS[3].0), may(&KINDS[4].0), may(&ASOF), may(&NEAREST), may(&FORWARD), may(&WITHIN)], Meaning::Join(join))
        .does("Adds the columns of another table's matching rows")
        .example("load sample sales; agg sum(amount) as total by region into totals; table sales", "join totals on region")
        .details(
            "Rows with no match stay, unless `inner`; `full` also keeps the other table's. `semi` only keeps the rows \
             that have a match, and `anti` those that have none. With `single`, several matches are an error. `where` is \
             any condition on both rows. A name that is taken gets `_2`, or with `as b` becomes `b.NAME`. \
             Write `on a = b` where the other table calls the key b. \
             Without `on`, `where` or `asof`, the keys are the columns that both have. `asof` takes the latest row at or \
             before TIME, `forward` the first at or after it, and `nearest` the nearer, or else the earlier. \
             `within` says how far away it may be.",
        )
        .known_as(&["merge_asof", "join_asof", "lookup", "vlookup", "asof"]),
];

/// Gives the name after the verb's own `as` to its one aggregate.
pub(super) fn name_the_only(items: &mut [Item], given: &Arguments) -> Result<()> {
    match (given.get(&AS), items) {
        (None, _) => {}
        (Some(name), [Item { name: unnamed @ None, .. }]) => *unnamed = Some(name.clone()),
        (Some(name), _) => {
            return Err(name
                .error("it is not clear what this names")
                .with_hint("put `as` straight after its aggregate"));
        }
    }
    Ok(())
}

fn aggregate(binder: &Binder, given: &Arguments) -> Result<Step> {
    let (by, mut items) = (binder.named_keys(given.list(&GROUP_BY), &[])?, given.list(&AGGS).to_vec());
    name_the_only(&mut items, given)?;
    Ok(Step::Aggregate { outputs: binder.aggregates(&items, &by)?, by })
}

fn pivot(binder: &Binder, given: &Arguments) -> Result<Step> {
    let column = binder.expr(given.required(&ACROSS)?, Within::Inner("a key"))?;
    let by = binder.named_keys(given.list(&GROUP_BY), &[])?;
    let value = binder.expr(given.required(&CELL)?, Within::Groups(&Columns::of(&[])))?;
    if value.aggregates().is_empty() {
        return Err(given.error(&CELL, "a cell needs an aggregate, such as `sum(amount)`"));
    }
    Ok(Step::Pivot(Pivot { column, value, by }))
}

fn unpivot(binder: &Binder, given: &Arguments) -> Result<Step> {
    let fields = binder.columns()?.listed(given.list(&COLUMNS))?;
    let mut ty = fields[0].ty.clone();
    for field in &fields {
        ty = ty.common(&field.ty).ok_or_else(|| {
            let [first, other] =
                [fields[0], field].map(|field| format!("{} ({})", shown(&field.name), field.ty.name()));
            let error = given.error(&COLUMNS, format!("{first} and {other} cannot share a column"));
            let columns = Columns::outputs([fields[0], field]);
            binder.explained(
                error.with_hint("`cast` one of them first"),
                columns.iter().map(|column| &column.expr),
            )
        })?;
    }
    let columns: Vec<String> = fields.iter().map(|field| field.name.to_string()).collect();
    let gone: HashSet<&str> = fields.iter().map(|field| &*field.name).collect();
    let kept =
        Columns::outputs(binder.columns()?.fields().iter().filter(|field| !gone.contains(&*field.name)));
    let typed = match given.list(&NAMES) {
        [] => [None, None],
        [name, value] => [Some(name), Some(value)],
        _ => {
            return Err(
                given.error(&NAMES, "give two names: one for the columns' names, and one for their values")
            );
        }
    };
    let outputs = typed
        .into_iter()
        .zip(["name", "value"])
        .map(|(typed, default)| (typed, default.into(), Expr::column(default, ty.clone())));
    let mut names = binder.named(outputs.collect(), &kept, |_| false)?;
    Ok(Step::Unpivot(Unpivot { columns, name: names.remove(0).name, value: names.remove(0).name }))
}

fn other_table(binder: &Binder, name: &Name) -> Result<Columns> {
    binder.scope.schema_of(&name.text).map(Columns::new).ok_or_else(|| {
        let names = binder.scope.table_names();
        let near = words::closest(&name.text, names.iter().map(String::as_str));
        let hint = near.map_or("`tables` lists them, and `load` opens another".into(), words::did_you_mean);
        name.error(format!("no table named {}", name.shown())).with_hint(hint)
    })
}

fn join(binder: &Binder, given: &Arguments) -> Result<Join> {
    let table = given.required(&OTHER)?;
    let (ours, theirs) = (binder.columns()?, other_table(binder, table)?);
    let matched = |[here, there]: &[Name; 2]| {
        let (a, b) = (
            ours.find(here)?,
            theirs.find(there).map_err(|error| error.within(format!("in {}", table.shown())))?,
        );
        if a.ty.common(&b.ty).is_none() {
            let message =
                format!("{} is {} here, but {} in {}", here.shown(), a.ty.name(), b.ty.name(), table.shown());
            let error = here.error(message).with_hint("`cast` one of them first");
            return Err(binder.explained(error, [&ours.expr(here)?]));
        }
        Ok((a.name.to_string(), b.name.to_string()))
    };
    let mut pairs = given.list(&ON).to_vec();
    if !given.has(&ON) && !given.has(&ASOF) && !given.has(&WHERE) {
        pairs = shared_keys(binder, table, ours, &theirs)?;
    }
    let keys = pairs.iter().map(matched).collect::<Result<Vec<_>>>()?;
    given.not_both(&NEAREST, &FORWARD)?;
    let directions = [(&NEAREST, Direction::Nearest), (&FORWARD, Direction::Forward)];
    let asked = directions.into_iter().find(|(flag, _)| given.has(*flag));
    if let Some((flag, _)) = asked.filter(|_| !given.has(&ASOF)) {
        return Err(given.error(flag, "this goes with `asof`"));
    }
    let asof = match (given.get(&ASOF), given.get(&WITHIN)) {
        (Some(names), within) => {
            let time = binder.fitted(ours.expr(&names[0])?, &names[0].place, Fits::Axis, "asof")?;

            Some(Asof {
                times: matched(names)?,
                direction: asked.map_or(Direction::Backward, |(_, direction)| direction),
                within: within
                    .map(|within| binder.along(within.not_negative("`within`")?, &time))
                    .transpose()?,
            })
        }
        (None, Some(_)) => return Err(given.error(&WITHIN, "`within` goes with `asof`")),
        (None, None) => None,
    };
    let same_time = asof.iter().map(|asof| &asof.times).filter(|(here, there)| here == there);
    let matched_on: HashSet<&str> = keys.iter().chain(same_time).map(|(_, there)| there.as_str()).collect();
    let prefix = given.get(&ALIAS).map(String::as_str);
    let mut columns = joined_names(&binder.scope.schema()?, theirs.schema(), prefix);
    let condition =
        given.get(&WHERE).map(|node| condition(binder, node, theirs.schema(), &columns)).transpose()?;
    let kind = kind(given)?;
    columns.retain(|(there, _)| !kind.filters() && !matched_on.contains(there.as_str()));
    drop(matched_on);
    Ok(Join { table: table.text.clone(), keys, kind, condition, asof, columns })
}

/// The word that asks for a kind of join. The left join has none.
pub fn join_flag(kind: JoinKind) -> Option<&'static str> {
    KINDS.iter().find(|(_, known)| *known == kind).map(|(flag, _)| flag.key())
}

fn kind(given: &Arguments) -> Result<JoinKind> {
    given.not_both(&ASOF, &WHERE)?;
    let mut named = KINDS.iter().filter(|(flag, _)| given.has(flag));
    let Some((first, kind)) = named.next() else { return Ok(JoinKind::Left) };
    named.try_for_each(|(second, _)| given.not_both(first, second))?;
    if *kind != JoinKind::Inner {
        given.not_both(&ASOF, first)?;
    }
    Ok(*kind)
}

/// Each of the other table's columns, and the name that it has beside ours.
pub fn joined_names(ours: &Schema, theirs: &Schema, prefix: Option<&str>) -> Vec<(String, String)> {
    let mut made = HashSet::new();
    let beside = |own: &str| {
        let is_taken = |name: &str| {
            ours.index_of(name).is_some()
                || made.contains(name)
                || name != own && theirs.index_of(name).is_some()
        };
        let stem = prefix.filter(|_| is_taken(own)).map_or(own.into(), |prefix| format!("{prefix}.{own}"));
        let name = Schema::unique_name(&stem, is_taken);
        made.insert(name.clone());
        (own.to_owned(), name)
    };
    theirs.names().map(beside).collect()
}

/// Our columns and then theirs, under the `names` that [`joined_names`] gave.
pub fn joined_schema(ours: &Schema, theirs: &Schema, names: &[(String, String)]) -> Schema {
    let renamed = theirs
        .fields()
        .iter()
        .zip(names)
        .map(|(field, (_, here))| Field { name: here.as_str().into(), ..field.clone() });
    Schema::new(ours.fields().iter().cloned().chain(renamed).collect())
}

fn condition(binder: &Binder, node: &Node, theirs: &Schema, names: &[(String, String)]) -> Result<Condition> {
    let both = binder.on(joined_schema(binder.columns()?.schema(), theirs, names));
    let expr = both.expr_of(node, Fits::Bool, Within::Inner("a join's condition"))?;
    binder.adopt_notes(&both);
    let read = expr.columns();
    let theirs = names.iter().filter(|(_, here)| read.contains(&here.as_str())).cloned().collect();
    Ok(Condition { expr, theirs })
}

/// The columns that both tables have.
fn shared_keys(binder: &Binder, table: &Name, ours: &Columns, theirs: &Columns) -> Result<Vec<[Name; 2]>> {
    let mut shared: Vec<&str> = ours.schema().names().filter(|name| theirs.has(name)).collect();
    if shared.is_empty() {
        shared
            .extend(ours.schema().names().filter(|name| theirs.position(&Name::bare(*name, 0..0)).is_some()));
    }
    if shared.is_empty() {
        return Err(Error::new("the two tables have no column in common")
            .with_hint("name the keys: `on a = b`")
            .at(table.place.clone()));
    }
    binder.note(format!("joined on the columns that both have: {}", words::excerpt(&shared.join(", "))));
    let name = |text: &str| Name::bare(text, table.place.clone());
    Ok(shared.into_iter().map(|text| [name(text), name(text)]).collect())
}

fn unnest(binder: &Binder, given: &Arguments) -> Result<Step> {
    let fields = binder.columns()?.listed(given.list(&COLUMNS))?;
    if let Some(Field { name, ty }) = fields.iter().find(|field| field.ty != Type::Text) {
        let why = format!("{} is {}, not text that holds JSON arrays", shown(name), ty.name());
        return Err(given.error(&COLUMNS, why));
    }
    Ok(Step::Unnest(fields.iter().map(|field| field.name.to_string()).collect()))
}
