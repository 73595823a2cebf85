//! SQL: one query with a CTE for each step. Spark borrows the expressions.

mod expr;
mod input;
mod spelling;
mod width;
mod window;

pub use input::values;
pub use spelling::Dialect;

use super::layout::{Code, comment, fits, indented, joined};
use super::program::{Block, Input, Join, Op, Program, Relation};
use super::{Target, lacking, refused_in};
use crate::base::error::Result;
use crate::plan::Named;
use crate::table::Field;

/// One `SELECT`. Operations join it for as long as its clauses, in SQL's order, can hold them.
#[derive(Default)]
struct Select {
    /// Each column's name and, if it is not just passed on, its expression.
    items: Vec<(String, Option<String>)>,
    /// What `*` would give; `None` when it must not be used.
    star: Option<Vec<String>>,
    from: String,
    conditions: Vec<Code>,
    /// `GROUP BY`, `ORDER BY` and `LIMIT`, after which only the choice of columns can change.
    closing: Vec<String>,
    grouped: bool,
}

struct Query<'a> {
    sql: Dialect,
    /// The CTEs of the step being printed.
    parts: Vec<(String, String)>,
    setup: &'a mut Vec<String>,
    step: usize,
}

pub fn script(target: Target, program: &Program) -> Result<String> {
    let (sql, mut setup) = (Dialect { target, wide: program.wide }, Vec::new());
    // PostgreSQL writes one step's expressions into the next, which doubles them at each `update`.
    let is_fenced =
        |block: &Block| target == Target::Postgres && program.blocks.len() > 6 && block.rewrites_a_column();
    let step = |(index, block): (usize, &Block)| {
        Query { sql, parts: Vec::new(), setup: &mut setup, step: index + 1 }
            .block(block, is_fenced(block))
            .map_err(refused_in(target, &block.comments[0]))
    };
    let steps: Vec<String> = program.blocks.iter().enumerate().map(step).collect::<Result<_>>()?;
    let mut query = format!(
        "WITH\n{}\n{}",
        steps.join(",\n\n"),
        list("SELECT", program.columns.iter().map(|name| sql.name(name)))
    );
    query += &format!("\nFROM {}", program.result_name());
    if !program.order.is_empty() {
        query += &format!("\nORDER BY {}", sql.order(&program.order));
    }
    if target == Target::Postgres {
        setup.insert(0, "\\set QUIET on\n\\set ON_ERROR_STOP on\n\\encoding UTF8\nSET standard_conforming_strings = on;\nSET TIME ZONE 'UTC';".into());
    }
    if target == Target::DuckDb && program.blocks.len() > 100 {
        setup.push(format!("SET max_expression_depth = {};", 100 * program.blocks.len()));
    }
    setup.push(spelling::without_control_characters(query) + ";\n");
    Ok(setup.join("\n\n"))
}

fn list(keyword: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<String> = items.into_iter().collect();
    let line = format!("{keyword} {}", items.join(", "));
    if fits(&line) { line } else { format!("{keyword}\n{}", indented(&items.join(",\n"))) }
}

fn cte(name: &str, body: &str, materialized: bool) -> String {
    format!("{name} AS {}(\n{}\n)", if materialized { "MATERIALIZED " } else { "" }, indented(body))
}

impl Select {
    fn reading(from: impl Into<String>, fields: &[Field]) -> Self {
        let names: Vec<String> = fields.iter().map(|field| field.name.to_string()).collect();
        Self {
            items: names.iter().map(|name| (name.clone(), None)).collect(),
            star: Some(names),
            from: from.into(),
            ..Self::default()
        }
    }

    /// Whether these are columns of the input, unchanged, so that this `SELECT` can still read them.
    fn passes(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.items.iter().any(|(own, expr)| own == name && expr.is_none()))
    }

    fn is_plain(&self) -> bool {
        self.closing.is_empty() && !self.grouped && self.items.iter().all(|(_, expr)| expr.is_none())
    }

    fn print(&self, sql: Dialect) -> String {
        let item = |(name, expr): &(String, Option<String>)| match expr {
            Some(expr) => format!("{expr} AS {}", sql.name(name)),
            None => sql.name(name),
        };
        let starts_with = |star: &&Vec<String>| {
            star.len() <= self.items.len()
                && star.iter().zip(&self.items).all(|(old, (name, expr))| old == name && expr.is_none())
        };
        let starred = self.star.as_ref().filter(starts_with).map_or(0, Vec::len);
        let items =
            (starred > 0).then(|| "*".to_owned()).into_iter().chain(self.items[starred..].iter().map(item));
        let mut lines = vec![list("SELECT", items), format!("FROM {}", self.from)];
        let binding = if self.conditions.len() > 1 { spelling::AND } else { spelling::OR };
        let conditions =
            joined(self.conditions.iter().map(|condition| condition.within(binding)), "\n  AND ");
        lines.extend((!conditions.is_empty()).then(|| format!("WHERE {conditions}")));
        lines.extend(self.closing.iter().cloned());
        let line = lines.join(" ");
        if fits(&line) { line } else { lines.join("\n") }
    }
}

impl Query<'_> {
    fn block(mut self, block: &Block, materialized: bool) -> Result<String> {
        for relation in &block.relations {
            let body = self.relation(relation)?;
            self.parts.push((relation.name.clone(), body));
        }
        let (name, mut body) = self.parts.pop().unwrap_or_default();
        if !self.parts.is_empty() {
            body = format!(
                "WITH {}\n{body}",
                joined(self.parts.iter().map(|(name, body)| cte(name, body, false)), ", ")
            );
        }
        Ok(format!(
            "{}\n{}",
            joined(block.comments.iter().map(|text| comment("--", text)), "\n"),
            cte(&name, &body, materialized)
        ))
    }

    /// Makes a CTE of `body`, and starts a `SELECT` that reads it.
    fn after(&mut self, body: String, fields: &[Field]) -> Select {
        let name = format!("part_{}_{}", self.step, self.parts.len() + 1);
        self.parts.push((name.clone(), body));
        Select::reading(name, fields)
    }

    fn relation(&mut self, relation: &Relation) -> Result<String> {
        let mut select = match &relation.input {
            Input::Relation(name) => Select::reading(name, &relation.fields),
            Input::File(file) => self.file(file, &relation.fields)?,
            Input::Rows(rows) => input::written_out(self.sql, rows, &relation.fields),
        };
        for (before, op, after) in relation.steps() {
            if !has_room(&select, op) {
                select = self.after(select.print(self.sql), before);
            }
            select = self.apply(select, op, after)?;
        }
        Ok(select.print(self.sql))
    }

    fn apply(&mut self, mut select: Select, op: &Op, after: &[Field]) -> Result<Select> {
        let sql = self.sql;
        let item = |output: &Named, order: &[_]| -> Result<(String, Option<String>)> {
            let expr =
                if output.is_kept() { None } else { Some(sql.output(&output.expr, order)?.to_string()) };
            Ok((output.name.clone(), expr))
        };
        match op {
            Op::Derive(outputs) => {
                for output in outputs {
                    match select.items.iter_mut().find(|(name, _)| *name == output.name) {
                        Some(replaced) => *replaced = item(output, &[])?,
                        None => select.items.push(item(output, &[])?),
                    }
                }
            }
            Op::Select(outputs) => {
                let computed = |output: &Named| {
                    select.items.iter().find(|(name, _)| output.expr.as_column() == Some(name))?.1.clone()
                };
                let carried = |output: &Named| {
                    computed(output)
                        .map_or_else(|| item(output, &[]), |expr| Ok((output.name.clone(), Some(expr))))
                };
                select.items = outputs.iter().map(carried).collect::<Result<_>>()?;
            }
            Op::Filter(condition) => select.conditions.push(sql.expr(condition, &[])?),
            Op::Sort(order) => select.closing.push(format!("ORDER BY {}", sql.order(order))),
            Op::Head(rows) => select.closing.push(format!("LIMIT {rows}")),
            Op::Aggregate { by, order, outputs } => {
                select.items = by
                    .iter()
                    .map(|key| Ok((key.clone(), None)))
                    .chain(outputs.iter().map(|output| item(output, order)))
                    .collect::<Result<_>>()?;
                select
                    .closing
                    .extend((!by.is_empty()).then(|| list("GROUP BY", by.iter().map(|key| sql.name(key)))));
                (select.star, select.grouped) = (None, true);
            }
            Op::Repeat { name, count } => {
                let last = sql.expr(&count.minus(&super::build::int(1)), &[])?.to_string();
                let last = count.as_exact().map_or(last, |count| (count - 1).to_string());
                let from =
                    format!("{}, generate_series(0, {last}) AS copies({})", select.from, sql.name(name));
                let star = select.star.map(|star| [star, vec![name.clone()]].concat());
                select = Select { star, conditions: select.conditions, ..Select::reading(from, after) };
            }
            Op::Join(join) => {
                select = Select {
                    star: None,
                    conditions: select.conditions,
                    ..Select::reading(self.join(&select.from, join), after)
                }
            }
            Op::Append(lower) => {
                let by_name = if sql.target == Target::DuckDb { " BY NAME" } else { "" };
                select = self.after(
                    format!("{}\nUNION ALL{by_name}\nSELECT * FROM {lower}", select.print(sql)),
                    after,
                );
                select.star = None;
            }
            Op::Tail(_) | Op::Reverse | Op::Distinct(_) | Op::Windows { .. } => return lacking("step"),
        }
        Ok(select)
    }

    fn join(&self, left: &str, join: &Join) -> String {
        let equals = if join.nulls_match { "IS NOT DISTINCT FROM" } else { "=" };
        let test = |(left, right): &(String, String), operator: &str| {
            format!("{} {operator} {}", self.sql.name(left), self.sql.name(right))
        };
        let mut tests: Vec<String> = join.keys.iter().map(|pair| test(pair, equals)).collect();
        tests.extend(join.asof.iter().map(|times| test(times, ">=")));
        // PostgreSQL can hash only on `=`, and arrays that hold null are equal.
        if self.sql.target == Target::Postgres && join.nulls_match {
            tests = join
                .keys
                .iter()
                .map(|(left, right)| {
                    format!("ARRAY[{}] = ARRAY[{}]", self.sql.name(left), self.sql.name(right))
                })
                .collect();
        }
        let kind = format!(
            "{}{}",
            if join.asof.is_some() { "ASOF " } else { "" },
            if join.inner { "" } else { "LEFT " }
        );
        match tests.is_empty() && join.inner {
            true => format!("{left} CROSS JOIN {}", join.right),
            false if tests.is_empty() => format!("{left} LEFT JOIN {} ON TRUE", join.right),
            false => format!("{left}\n{kind}JOIN {} ON {}", join.right, tests.join(" AND ")),
        }
    }
}

fn has_room(select: &Select, op: &Op) -> bool {
    let open = select.closing.is_empty() && !select.grouped;
    let reads = |outputs: &[Named]| outputs.iter().all(|output| select.passes(&output.expr.columns()));
    let single_table = !select.from.contains([' ', '\n']);
    match op {
        Op::Derive(outputs) => open && reads(outputs),
        Op::Select(outputs) => {
            let keeps_names = outputs.iter().all(Named::is_kept);
            let movable =
                |output: &Named| output.expr.as_column().is_some() || select.passes(&output.expr.columns());
            (open && outputs.iter().all(movable))
                || (keeps_names && !select.grouped && select.items.iter().all(|(_, expr)| expr.is_none()))
        }
        Op::Head(_) => select.closing.iter().all(|clause| !clause.starts_with("LIMIT")),
        Op::Append(_) => open,
        Op::Join(_) | Op::Repeat { .. } => select.is_plain() && single_table,
        Op::Filter(_)
        | Op::Sort(_)
        | Op::Aggregate { .. }
        | Op::Tail(_)
        | Op::Reverse
        | Op::Distinct(_)
        | Op::Windows { .. } => select.is_plain(),
    }
}
