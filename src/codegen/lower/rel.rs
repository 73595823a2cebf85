//! A relation being built, and the operations that must take care of its row order.
//!
//! SQL and Spark keep no row order, so it is tracked as a list of sort keys. An operation that would
//! lose one of those columns carries it along under a helper's name.

use super::Lowerer;
use crate::base::error::{Error, Result};
use crate::codegen::Target;
use crate::codegen::build::{Over, column, int, kept, named, reversed};
use crate::codegen::program::{Op, Relation, key_name, only_drops};
use crate::plan::{Expr, Function, Named, Ranking, SortKey};
use crate::table::{Field, Type};

#[derive(Clone, Debug)]
pub struct Rel {
    pub relation: Relation,
    /// Bare columns on which no two rows tie. Empty for an engine that keeps the order itself.
    pub order: Vec<SortKey>,
}

impl Rel {
    pub fn fields(&self) -> &[Field] {
        self.relation.result_fields()
    }

    pub fn column(&self, name: &str) -> Result<Expr> {
        let found = self.fields().iter().find(|field| &*field.name == name);
        found.map(column).ok_or_else(|| Error::new(format!("no column named `{name}`")))
    }

    pub fn push(&mut self, op: Op, fields: Vec<Field>) {
        self.relation.ops.push((op, fields));
    }

    /// Adds an operation that leaves the columns as they are.
    pub fn keep(&mut self, op: Op) {
        self.push(op, self.fields().to_vec());
    }
}

impl Lowerer<'_> {
    pub fn derive(&mut self, rel: &mut Rel, outputs: &[Named]) -> Result<()> {
        let mut outputs = self.outputs(rel, outputs)?;
        outputs.retain(|output| !output.is_kept());
        for key in &mut rel.order {
            if outputs.iter().any(|output| output.name == key_name(&key.expr)) {
                let copy = named(self.helper("order"), key.expr.clone());
                key.expr = copy.column();
                outputs.push(copy);
            }
        }
        let mut fields = rel.fields().to_vec();
        for output in &outputs {
            match fields.iter_mut().find(|field| *field.name == output.name) {
                Some(replaced) => *replaced = output.field(),
                None => fields.push(output.field()),
            }
        }
        let depends = |earlier: &Named| {
            outputs
                .iter()
                .any(|output| output.name == earlier.name || output.expr.columns().contains(&&*earlier.name))
        };
        match rel.relation.ops.last_mut() {
            _ if outputs.is_empty() => {}
            Some((Op::Derive(earlier), known)) if !earlier.iter().any(depends) => {
                earlier.extend(outputs);
                *known = fields;
            }
            _ => rel.push(Op::Derive(outputs), fields),
        }
        Ok(())
    }

    fn outputs(&mut self, rel: &mut Rel, outputs: &[Named]) -> Result<Vec<Named>> {
        outputs.iter().map(|output| Ok(named(&output.name, self.expr(rel, &output.expr)?))).collect()
    }

    /// `expr` as a bare column, which is added if need be.
    pub fn hold(&mut self, rel: &mut Rel, expr: &Expr, hint: &str) -> Result<Expr> {
        if expr.as_column().is_some() {
            return Ok(expr.clone());
        }
        self.copy(rel, expr, hint)
    }

    /// `expr` as a new helper column.
    pub fn copy(&mut self, rel: &mut Rel, expr: &Expr, hint: &str) -> Result<Expr> {
        let output = named(self.helper(hint), expr.clone());
        self.derive(rel, std::slice::from_ref(&output))?;
        Ok(output.column())
    }

    pub fn hold_all(&mut self, rel: &mut Rel, exprs: &[Expr], hint: &str) -> Result<Vec<Expr>> {
        let mut held = Vec::new();
        for expr in exprs {
            let column = self.hold(rel, expr, hint)?;
            if !held.contains(&column) {
                held.push(column);
            }
        }
        Ok(held)
    }

    pub fn hold_order(&mut self, rel: &mut Rel, order: &[SortKey]) -> Result<Vec<SortKey>> {
        let mut held = Vec::new();
        // pandas has one place for nulls, whatever the number of keys.
        let mixed = self.target.keeps_order() && order.len() > 1 && order.iter().any(|key| key.nulls_first);
        for key in order {
            let expr = self.hold(rel, &key.expr, "key")?;
            if mixed && key.nulls_first {
                held.push(SortKey::ascending(self.copy(rel, &expr.present(), "known")?));
            }
            held.push(SortKey { expr, descending: key.descending, nulls_first: key.nulls_first && !mixed });
        }
        Ok(then(&held, &[]))
    }

    pub fn select(&mut self, rel: &mut Rel, outputs: &[Named]) -> Result<()> {
        let outputs = self.outputs(rel, outputs)?;
        self.project(rel, outputs);
        Ok(())
    }

    /// Selects outputs that are lowered already, and whatever carries the order.
    pub fn project(&mut self, rel: &mut Rel, mut outputs: Vec<Named>) {
        for key in &mut rel.order {
            let name = key_name(&key.expr);
            let carrier =
                outputs.iter().find(|output| output.expr == key.expr).cloned().unwrap_or_else(|| {
                    let free = !self.user_names.contains(&name.to_lowercase())
                        && outputs.iter().all(|output| output.name != name);
                    let carrier =
                        if free { kept(&key.expr) } else { named(self.helper("order"), key.expr.clone()) };
                    outputs.push(carrier.clone());
                    carrier
                });
            key.expr = carrier.column();
        }
        // Where the helpers sit among the columns is of no account, so they need not be moved.
        let is_carrier = |name: &str| !self.user_names.contains(&name.to_lowercase());
        let unmoved = outputs.len() == rel.fields().len()
            && outputs.iter().all(Named::is_kept)
            && (outputs.iter().map(|output| &*output.name).filter(|name| !is_carrier(name))).eq(rel
                .fields()
                .iter()
                .map(|field| &*field.name)
                .filter(|name| !is_carrier(name)));
        if !unmoved {
            let place = |output: &Named| rel.fields().iter().position(|field| *field.name == output.name);
            let mut in_place = outputs.clone();
            in_place.sort_by_key(place);
            let users = |outputs: &[Named]| -> Vec<Named> {
                outputs.iter().filter(|output| !is_carrier(&output.name)).cloned().collect()
            };
            if only_drops(rel.fields(), &in_place).is_some() && users(&in_place) == users(&outputs) {
                outputs = in_place;
            }
            let fields = outputs.iter().map(Named::field).collect();
            rel.push(Op::Select(outputs), fields);
        }
    }

    pub fn filter(&mut self, rel: &mut Rel, condition: &Expr) -> Result<()> {
        let mut condition = self.expr(rel, condition)?;
        if !self.target.keeps_order() && !condition.windows().is_empty() {
            let mut windows = Vec::new();
            condition = condition.replacing(&mut |part| {
                matches!(part.kind, crate::plan::ExprKind::Window(_)).then(|| {
                    windows.push(named(self.helper("window"), part.clone()));
                    windows[windows.len() - 1].column()
                })
            });
            let fields = rel.fields().iter().cloned().chain(windows.iter().map(Named::field)).collect();
            rel.push(Op::Derive(windows), fields);
        }
        rel.keep(Op::Filter(condition));
        Ok(())
    }

    /// Puts the rows in this order, and ties in the order that they had.
    pub fn reorder(&mut self, rel: &mut Rel, order: &[SortKey]) -> Result<()> {
        let order = self.hold_order(rel, order)?;
        match self.target.keeps_order() {
            true if order.is_empty() => {}
            true => rel.keep(Op::Sort(order)),
            false => rel.order = then(&order, &rel.order),
        }
        Ok(())
    }

    pub fn reverse(&mut self, rel: &mut Rel) {
        match self.target.keeps_order() {
            true => rel.keep(Op::Reverse),
            false => rel.order = reversed(&rel.order),
        }
    }

    /// Sorts for real in an engine for which the order is otherwise only tracked.
    pub fn settle(&mut self, rel: &mut Rel) {
        if !rel.order.is_empty() {
            rel.keep(Op::Sort(rel.order.clone()));
        }
    }

    /// Each `append` and `join` adds columns that carry the order, and every later step names them all.
    /// So that the code grows no faster than the steps, many of them become one row number.
    pub fn shorten_order(&mut self, rel: &mut Rel) -> Result<()> {
        const MOST_CARRIERS: usize = 16;
        let is_helper = |key: &&SortKey| !self.user_names.contains(&key_name(&key.expr).to_lowercase());
        if rel.order.iter().filter(is_helper).count() > MOST_CARRIERS {
            if self.target == Target::Spark {
                self.remark("To number the rows afresh, Spark brings them into a single partition.");
            }
            let row = self.copy(rel, &Over::default().rank(Ranking::RowNumber), "row")?;
            rel.order = vec![SortKey::ascending(row)];
        }
        Ok(())
    }

    /// Keeps the first row for each different value of the bare columns `keys`.
    pub fn distinct(&mut self, rel: &mut Rel, keys: &[Expr]) -> Result<()> {
        if self.target.keeps_order() {
            rel.keep(Op::Distinct(keys.iter().map(|key| key_name(key).into()).collect()));
            return Ok(());
        }
        let copy = self.copy(rel, &Over::new(keys, &[]).rank(Ranking::RowNumber), "copy")?;
        self.filter(rel, &copy.test(Function::Equal, &int(1)))
    }

    /// Repeats each row, and gives the column that numbers the copies from 0.
    pub fn repeat(&mut self, rel: &mut Rel, count: &Expr, hint: &str) -> Result<Expr> {
        let count = self.expr(rel, count)?;
        let copy = Field { name: self.helper(hint).into(), ty: Type::Int };
        let fields = rel.fields().iter().chain([&copy]).cloned().collect();
        rel.push(Op::Repeat { name: copy.name.to_string(), count }, fields);
        if !self.target.keeps_order() {
            rel.order.push(SortKey::ascending(column(&copy)));
        }
        Ok(column(&copy))
    }
}

/// `first`, then those keys of `rest` that could still break a tie.
pub fn then(first: &[SortKey], rest: &[SortKey]) -> Vec<SortKey> {
    let mut keys: Vec<SortKey> = Vec::new();
    for key in first.iter().chain(rest) {
        if keys.iter().all(|known| known.expr != key.expr) {
            keys.push(key.clone());
        }
    }
    keys
}
