//! One level of a trace, for a cell that no window made: its formula with the values, and the rows that it read.

use std::sync::Arc;

use super::cell::Cell;
use super::route::join_of;
use super::spelling::{self, expression, substituted, value};
use super::{Narrative, inspectable, rule};
use crate::base::error::{Result, fail};
use crate::base::{memory, words};
use crate::engine::exec::{self, Context, Tracer};
use crate::plan::{
    Condition, Direction, Expr, ExprKind, Function, Join, JoinKind, Node, Op, Others, Step, Unpivot,
};
use crate::table::{NO_ROW, RowMap, Table, Type};

pub struct Level {
    pub narrative: Narrative,
    /// The node whose table the rows are in.
    pub input: Arc<Node>,
    pub rows: Vec<u32>,
    /// The columns there whose values went into the cell, and those that chose the rows.
    pub feeding: Vec<String>,
    pub keys: Vec<String>,
}

fn owned<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}

fn row_number(row: u32) -> String {
    format!("row {}", words::grouped(u128::from(row) + 1))
}

impl Level {
    /// `cell` is in the table of the step that made it.
    pub fn of(cell: &Cell, context: &Context) -> Result<Self> {
        let (node, shown, name) = (&cell.node, value(&cell.value()?), words::excerpt(&cell.column));
        inspectable(node, context)?;
        let told = |arithmetic: String, rule: String| Self {
            narrative: Narrative { arithmetic, rule },
            input: node.inputs.first().unwrap_or(node).clone(),
            rows: Vec::new(),
            feeding: Vec::new(),
            keys: Vec::new(),
        };
        let source = |arithmetic: String, rule: String| Self {
            rows: vec![cell.row],
            feeding: vec![cell.column.clone()],
            ..told(arithmetic, rule)
        };
        let step = match &*node.op {
            Op::Scan(scan) => {
                return Ok(source(
                    format!("{shown} was loaded"),
                    format!("{name} in {} of {}", row_number(cell.row), scan.source),
                ));
            }
            Op::Values => {
                return Ok(source(
                    format!("{shown} was given"),
                    format!("{name} in {}", row_number(cell.row)),
                ));
            }
            Op::Union if cell.value()?.is_null() => {
                return Ok(told(shown, format!("the rows that this one came with have no column {name}")));
            }
            Op::Union => fail!("the rows that `{}` added have been pruned", words::excerpt(&node.text)),
            Op::Join(join) => return joined(cell, join, told(shown, String::new()), context),
            Op::Unbound(reason) => fail!("{reason}"),
            Op::Step(step) => step,
        };
        let base = told(shown.clone(), String::new());
        let own = |named: &[crate::plan::Named]| {
            named.iter().find(|own| own.name == cell.column).map(|own| own.expr.clone())
        };
        match step {
            Step::Derive(outputs) | Step::Select(outputs) if let Some(expr) = own(outputs) => {
                formula(cell, &expr, base, context)
            }
            Step::Update { assignments, condition } if let Some(expr) = own(assignments) => {
                let mut level = formula(cell, &expr, base, context)?;
                let was = value(&rule::cell(node.input(), &cell.column, cell.row)?);
                level
                    .narrative
                    .rule
                    .extend(condition.iter().map(|condition| format!(" where {}", expression(condition))));
                level.narrative.rule += &format!("; it was {was}");
                level.feeding.extend((!level.feeding.contains(&cell.column)).then(|| cell.column.clone()));
                level.keys = owned(condition.iter().flat_map(Expr::columns));
                Ok(level)
            }
            Step::Insert(values) => Ok(match own(values) {
                Some(_) => told(format!("{shown} was typed"), "this row was inserted".into()),
                None => told(shown, format!("this row was inserted with no {name}")),
            }),
            Step::Top(top) if let Some(others) = &top.others => rest(cell, others, base, context),
            Step::Unpivot(unpivot) => unpivoted(cell, unpivot, base),
            Step::Unnest(columns) => unnested(cell, columns, base, context),
            Step::Derive(_)
            | Step::Select(_)
            | Step::Update { .. }
            | Step::Top(_)
            | Step::Filter(_)
            | Step::Sort(_)
            | Step::Reverse
            | Step::Head(_)
            | Step::Tail(_)
            | Step::Distinct(_)
            | Step::Delete(_)
            | Step::Aggregate { .. }
            | Step::TimeWindow(_)
            | Step::Stretches(_)
            | Step::Pivot(_) => fail!("`{}` did not work this cell out", words::excerpt(&node.text)),
        }
    }

    /// Adds ` = how` to the value.
    fn equals(mut self, how: &str, rule: String) -> Self {
        if self.narrative.arithmetic != how {
            self.narrative.arithmetic += &format!(" = {how}");
        }
        self.narrative.rule = rule;
        self
    }
}

fn formula(cell: &Cell, expr: &Expr, base: Level, context: &Context) -> Result<Level> {
    let filled = substituted(expr, &|part| {
        let is_read = matches!(part.kind, ExprKind::Column(_) | ExprKind::Window(_));
        is_read.then(|| cell.evaluate(part, context).ok().as_ref().map(spelling::operand))?
    });
    let mut rows = vec![cell.row];
    for call in expr.windows() {
        let frame = Tracer::for_window(call, cell.node.input(), context)?.trace(cell.row as usize);
        memory::extend(&mut rows, &memory::collect(frame.iter()));
    }
    rows.sort_unstable();
    rows.dedup();
    let rule = format!("{} = {}", words::excerpt(&cell.column), expression(expr));
    Ok(Level { rows, feeding: owned(expr.columns()), ..base.equals(&filled, rule) })
}

fn joined(cell: &Cell, join: &Join, base: Level, context: &Context) -> Result<Level> {
    let table = words::excerpt(&join.table);
    if join_of(&cell.node).is_none() {
        fail!("the rows of `{table}` that were joined have been pruned");
    }
    let (there, own_row) = (cell.joined(context)?, cell.input_row(context)?);
    let Some(own_row) = own_row else {
        let rule = format!("this row is only in {table}, and the full join keeps it");
        return Ok(match there {
            Some(there) => matched(there, &table, rule, Vec::new(), base),
            None => Level { narrative: Narrative { rule, ..base.narrative }, ..base },
        });
    };
    let here = |name: &str| rule::cell(cell.node.input(), name, own_row).map(|own| value(&own));
    let mut terms = Vec::new();
    for (own, theirs) in &join.keys {
        terms.push(format!("{} = {}", words::excerpt(theirs), here(own)?));
    }
    terms.extend(join.condition.iter().map(|condition| sought(condition, cell.node.input(), own_row)));
    if let Some(asof) = &join.asof {
        let side = match asof.direction {
            Direction::Backward => "the latest at or before",
            Direction::Forward => "the earliest at or after",
            Direction::Nearest => "the nearest to",
        };
        let within: String = asof.within.iter().map(|within| format!(", within {within}")).collect();
        terms.push(format!("{} {side} {}{within}", words::excerpt(&asof.times.1), here(&asof.times.0)?));
    }
    let terms = if terms.is_empty() { String::new() } else { format!(" with {}", terms.join(" and ")) };
    let pairs = join.matched_columns();
    let (mut own_keys, mut their_keys): (Vec<_>, Vec<_>) = pairs.cloned().unzip();
    if let Some(condition) = &join.condition {
        own_keys.extend(owned(condition.own_columns()));
        their_keys.extend(condition.theirs.iter().map(|(there, _)| there.clone()));
    }
    Ok(match there {
        Some(there) => matched(there, &table, format!("the row of {table}{terms}"), their_keys, base),
        None => {
            let kept = if join.kind == JoinKind::Inner { "" } else { ", so the join leaves it null" };
            let rule = format!("there is no row of {table}{terms}{kept}");
            Level {
                narrative: Narrative { rule, ..base.narrative },
                rows: vec![own_row],
                feeding: own_keys,
                ..base
            }
        }
    })
}

/// A join's condition with the values of this table's `row`, such as `b.g = 'a' and k > 3`.
fn sought(condition: &Condition, table: &Table, row: u32) -> String {
    let theirs_first = condition.expr.replacing(&mut |part| {
        let (own, theirs) = condition.equality(part)?;
        Some(Expr::call(Function::Equal, vec![theirs, own], Type::Bool))
    });
    let own = condition.own_columns();
    substituted(&theirs_first, &|part| {
        let name = part.as_column().filter(|name| own.contains(name))?;
        rule::cell(table, name, row).ok().as_ref().map(spelling::operand)
    })
}

fn matched(there: Cell, table: &str, rule: String, keys: Vec<String>, base: Level) -> Level {
    let how = format!("{} in {} of {table}", words::excerpt(&there.column), row_number(there.row));
    Level {
        input: there.node,
        rows: vec![there.row],
        feeding: vec![there.column],
        keys,
        ..base.equals(&how, rule)
    }
}

fn unpivoted(cell: &Cell, unpivot: &Unpivot, base: Level) -> Result<Level> {
    let width = unpivot.columns.len() as u32;
    let (row, column) = (cell.row / width, &unpivot.columns[(cell.row % width) as usize]);
    let shown = words::excerpt(column);
    let how = match cell.column == unpivot.name {
        true => format!("the name of the column {shown}"),
        false => format!("{shown} in {}", row_number(row)),
    };
    let rule = format!("each row gives one for each of {}", words::count(unpivot.columns.len(), "column"));
    Ok(Level { rows: vec![row], feeding: vec![column.clone()], ..base.equals(&how, rule) })
}

fn unnested(cell: &Cell, columns: &[String], base: Level, context: &Context) -> Result<Level> {
    let moved = exec::moved_rows(&cell.node, context)?;
    let Some(rows) = moved.as_ref().and_then(|moved| moved.own.as_ref()) else {
        fail!("its rows are pruned")
    };
    let row = rows[cell.row as usize];
    let (first, end) =
        (rows.partition_point(|other| *other < row), rows.partition_point(|other| *other <= row));
    // An item's fields are named after their array, unless only one array was given.
    let is_own = |column: &&String| {
        cell.column.strip_prefix(column.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let feeding = columns.iter().find(is_own).map_or_else(|| columns.to_vec(), |column| vec![column.clone()]);
    let array = words::excerpt(&feeding.join(", "));
    let field = if feeding.contains(&cell.column) {
        String::new()
    } else {
        format!("{} of ", words::excerpt(&cell.column))
    };
    let how = format!(
        "{field}item {} of {array} in {}",
        words::grouped((cell.row as usize - first + 1) as u128),
        row_number(row)
    );
    let rule = format!("{array} there gives {}", words::count(end - first, "row"));
    Ok(Level { rows: vec![row], feeding, ..base.equals(&how, rule) })
}

/// A cell in the row that stands for what `top` left out.
fn rest(cell: &Cell, others: &Others, base: Level, context: &Context) -> Result<Level> {
    let (input, output) = (cell.node.input(), &cell.node.table);
    let (kept, keys) =
        (RowMap::new(input, output, &context.job)?, rule::keys_at(&others.by, output, cell.row));
    let mut rows = memory::collect((0..input.rows() as u32).filter(|row| kept.forth(*row) == NO_ROW));
    for (key, (_, own)) in others.by.iter().zip(&keys) {
        rows = memory::collect(
            super::equal_to(input.column(&key.name)?.take(&rows)?, own)?.set_indices().map(|at| rows[at]),
        );
    }
    let rule = format!("the {}{} that `top` left out", words::count(rows.len(), "row"), rule::group(&keys));
    let total = others.totals.iter().find(|total| total.name == cell.column);
    let base = match total {
        Some(total) => base.equals(&expression(&total.expr), rule),
        None => Level { narrative: Narrative { rule, ..base.narrative }, ..base },
    };
    let keys = others.by.iter().map(|key| key.name.clone()).collect();
    Ok(Level { rows, feeding: owned(total.iter().flat_map(|total| total.expr.columns())), keys, ..base })
}
