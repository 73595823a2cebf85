//! A whole query: `with`, recursion, set operations, and the order and limit of what they give.

use super::relation::{Relation, same, stored};
use super::times::{TRY_DATE, strict_date};
use super::tree::{Body, Cte, Limit, Query, SetKind, SetOperator};
use super::{Compiler, Recursion, print};
use crate::base::error::{Error, Place, Result};
use crate::base::words;
use crate::lang::syntax::{Name, Node};
use crate::table::Type;

/// How often a recursion's first rows are widened to the types of the later ones, before decimals give way to floats.
const WIDENINGS: usize = 3;

impl Compiler<'_> {
    /// `outer` has the values of the enclosing query, if this one is correlated.
    pub(super) fn query(&mut self, query: &Query, outer: Option<&Relation>) -> Result<Relation> {
        self.with(&query.with, |this| match &query.body {
            Body::Select(select) => this.select(select, &query.order, query.limit, outer, None),
            body => {
                let rows = this.body(body, outer)?;
                this.arranged(rows, &query.order, query.limit, &query.place)
            }
        })
    }

    /// Runs `work` with these queries in sight.
    pub(super) fn with<T>(&mut self, ctes: &[Cte], work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let known = self.ctes.len();
        let define = |this: &mut Self, cte: &Cte| {
            if this.ctes[known..].iter().any(|(name, _)| same(name, &cte.name.text)) {
                return Err(cte.name.error(format!("two queries are named {}", cte.name.shown())));
            }
            let relation = Relation { title: cte.name.text.clone(), ..this.cte(cte)? };
            this.ctes.push((cte.name.text.clone(), relation));
            Ok(())
        };
        let result = ctes.iter().try_for_each(|cte| define(self, cte)).and_then(|()| work(self));
        self.ctes.truncate(known);
        result
    }

    fn cte(&mut self, cte: &Cte) -> Result<Relation> {
        // SQL Server and SQLite need no `recursive`.
        let is_free = self.stages.table(&cte.name.text).is_err()
            && self.ctes.iter().all(|(name, _)| !same(name, &cte.name.text));
        let is_named = self.typed(&cte.query.place).to_lowercase().contains(&cte.name.text.to_lowercase());
        match &cte.query.body {
            Body::Set(first, rest) if (cte.is_recursive || is_free) && is_named => {
                self.with(&cte.query.with, |this| this.perhaps_recursive(cte, first, rest))
            }
            _ => self.query(&cte.query, None).and_then(|rows| self.renamed(rows, &cte.columns)),
        }
    }

    /// The same rows, whose first columns have these names in the schema too.
    pub(super) fn renamed(&mut self, relation: Relation, names: &[Name]) -> Result<Relation> {
        if names.is_empty() {
            return Ok(relation);
        }
        let relation = relation.called(None, names)?;
        let values = relation.columns.iter().map(|column| stored(&column.stored, &names[0].place)).collect();
        self.reshaped(relation, values, None)
    }

    fn perhaps_recursive(
        &mut self,
        cte: &Cte,
        first: &Body,
        rest: &[(SetOperator, Body)],
    ) -> Result<Relation> {
        let (mark, read) = (self.stages.mark(), self.read.len());
        let mut seed = self.body(first, None).and_then(|rows| self.renamed(rows, &cte.columns))?;
        for (index, (operator, body)) in rest.iter().enumerate() {
            let before = self.stages.mark();
            let (working, term) = self.with_working_table(cte, &seed, |this| this.body(body, None))?;
            if self.read[read..].iter().all(|(_, id)| *id != working.id) {
                seed = self.combined(seed, term, operator, true)?;
                continue;
            }
            self.stages.roll_back(before);
            let rows = self.recursion(cte, seed, &rest[index..])?;

            let text = format!(
                "with recursive {} select * from {}",
                self.typed(&cte.place),
                self.typed(&cte.name.place)
            );
            let id = self.seal_query((mark, read), rows.id, text);
            return Ok(Relation { id, ..rows });
        }
        self.arranged(seed, &cte.query.order, cte.query.limit, &cte.query.place)
    }

    /// Runs `work` with the name of `cte` standing for a copy of `seed`, and gives that copy too.
    fn with_working_table(
        &mut self,
        cte: &Cte,
        seed: &Relation,
        work: impl FnOnce(&mut Self) -> Result<Relation>,
    ) -> Result<(Relation, Relation)> {
        let mut working = Relation { title: cte.name.text.clone(), ..seed.clone() };
        self.quiet_stage(&mut working, "select *")?;
        self.ctes.push((cte.name.text.clone(), working.clone()));
        let term = work(self);
        self.ctes.pop();
        Ok((working, term?))
    }

    fn recursion(
        &mut self,
        cte: &Cte,
        mut seed: Relation,
        terms: &[(SetOperator, Body)],
    ) -> Result<Relation> {
        let (operator, limit) = (&terms[0].0, cte.query.limit);
        if terms.iter().any(|(operator, _)| operator.kind != SetKind::Union)
            || !cte.query.order.is_empty()
            || limit.offset > 0
        {
            return Err(cte
                .name
                .error("a recursive query is its first rows, `union` or `union all`, and the next ones")
                .with_hint("put anything else, such as `order by`, in the query that reads it"));
        }
        for round in 0..2 * WIDENINGS {
            let before = self.stages.mark();
            let (working, term) = self.with_working_table(cte, &seed, |this| {
                let first = this.body(&terms[0].1, None)?;
                terms[1..].iter().try_fold(first, |rows, (operator, body)| {
                    let more = this.body(body, None)?;
                    this.combined(rows, more, &SetOperator { all: true, ..operator.clone() }, true)
                })
            })?;
            let mut types = self.shared_types(&working, &term, &operator.place)?;
            let own: Vec<&Type> =
                working.columns.iter().filter_map(|column| working.schema.type_of(&column.stored)).collect();
            let nulls_stay =
                working.columns.iter().zip(&term.columns).all(|(old, new)| !old.is_null || new.is_null);
            if nulls_stay && types.iter().eq(own.iter().copied()) {
                let term = self.conformed(term, &types, Some(&working), &operator.place)?;
                let recursion = Recursion {
                    seed: working.id,
                    term: term.id,
                    is_distinct: !operator.all,
                    most_rows: limit.count,
                };
                let id = self
                    .stages
                    .recur(recursion, self.job)
                    .map_err(|error| error.at(cte.name.place.clone()))?;
                return Ok(Relation { id, schema: self.stages.schema(id), ..working });
            }
            // A product gains places each time round.
            let growing = types
                .iter_mut()
                .zip(own)
                .filter(|(new, old)| round + 1 >= WIDENINGS && new != old && new.is_number());
            growing.for_each(|(new, _)| *new = Type::Float);
            self.stages.roll_back(before);
            seed = self.conformed(seed, &types, None, &operator.place)?;
            seed.columns.iter_mut().zip(&term.columns).for_each(|(old, new)| old.is_null &= new.is_null);
        }
        Err(cte
            .name
            .error("the types of this recursion's columns keep changing")
            .with_hint("`cast` them in both of its parts"))
    }

    fn body(&mut self, body: &Body, outer: Option<&Relation>) -> Result<Relation> {
        self.job.check()?;
        match body {
            Body::Select(select) => self.select(select, &[], Limit::default(), outer, None),
            Body::Nested(query) => self.query(query, outer),
            Body::Values(rows) => {
                let rows = self.values(rows, &[])?;
                let Some(outer) = outer else { return Ok(rows) };
                let mut both = self.crossed(outer.clone(), rows)?;
                both.columns.retain(|column| !column.is_outer());
                Ok(both)
            }
            Body::Set(first, rest) => {
                let mut rows = self.body(first, outer)?;
                for (index, (operator, body)) in rest.iter().enumerate() {
                    // One `distinct` at the end of a run of unions does for them all.
                    let is_last = !rest
                        .get(index + 1)
                        .is_some_and(|(next, _)| next.kind == SetKind::Union && !next.all);
                    let more = self.body(body, outer)?;
                    rows = self.combined(rows, more, operator, is_last)?;
                }
                Ok(rows)
            }
        }
    }

    fn combined(
        &mut self,
        left: Relation,
        right: Relation,
        operator: &SetOperator,
        is_last: bool,
    ) -> Result<Relation> {
        let SetOperator { kind, all, place } = operator;
        let types = self.shared_types(&left, &right, place)?;
        let mut left = self.conformed(left, &types, None, place)?;
        let mut right = self.conformed(right, &types, Some(&left), place)?;
        left.columns
            .iter_mut()
            .zip(&right.columns)
            .for_each(|(column, other)| column.is_null &= other.is_null);
        let mut keys = print::list(left.schema.names(), print::name);
        if *kind == SetKind::Union {
            self.append(&mut left, &right).map_err(|error| error.at(place.clone()))?;
            if !all && is_last {
                self.stage(&mut left, "distinct", place)?;
            }
            return Ok(left);
        }
        // Here nulls are equal, as in a partition and unlike in a join. With `all`, the n-th copy meets the n-th.
        let (side, copy) = (print::name(&left.free_name("side")), print::name(&left.free_name("copy")));
        for (relation, number) in [(&mut left, 1), (&mut right, 2)] {
            let copies =
                if *all { format!(", {copy} = row_number() over (by {keys})") } else { String::new() };
            self.quiet_stage(relation, &format!("let {side} = {number}{copies}"))?;
        }
        self.append(&mut left, &right)?;
        let helpers = if *all { format!("{side}, {copy}") } else { side.clone() };
        keys += &helpers[side.len()..];
        let most = if *kind == SetKind::Intersect { 2 } else { 1 };
        self.quiet_stage(&mut left, &format!("filter {side} = 1 and max({side}) over (by {keys}) = {most}"))?;
        self.quiet_stage(&mut left, &format!("drop {helpers}"))?;
        if !all {
            self.stage(&mut left, "distinct", place)?;
        }
        Ok(left)
    }

    pub(super) fn append(&mut self, relation: &mut Relation, more: &Relation) -> Result<()> {
        self.run(relation, &format!("append table {}", self.title(more)), Some(more.id), &self.job.muted())
    }

    /// For each column, the type in which the two sides' values can meet. Text holds any, if no other does.
    fn shared_types(&mut self, left: &Relation, right: &Relation, place: &Place) -> Result<Vec<Type>> {
        if left.columns.len() != right.columns.len() {
            let (before, after) = (words::count(left.columns.len(), "column"), right.columns.len());
            return Err(Error::new(format!(
                "the query before this has {before}, and the one after it {after}"
            ))
            .at(place.clone()));
        }
        let mut types = Vec::new();
        for (a, b) in left.columns.iter().zip(&right.columns) {
            let [x, y] = [(left, a), (right, b)]
                .map(|(side, column)| side.schema.type_of(&column.stored).cloned().unwrap_or(Type::Text));
            let mut spells = |text: &Relation, name: &str, ty: &Type| {
                let attempt = if *ty == Type::Date { TRY_DATE } else { "try_cast(a as timestamp)" };
                Ok::<_, Error>(ty.is_time() && self.always_reads(&stored(name, place), attempt, text)?)
            };
            types.push(match x.common(&y) {
                _ if a.is_null => y,
                _ if b.is_null => x,
                Some(ty) => ty,
                None if x == Type::Text && spells(left, &a.stored, &y)? => y,
                None if y == Type::Text && spells(right, &b.stored, &x)? => x,
                None if x == Type::Text || y == Type::Text => Type::Text,
                None if x == Type::Bool && y.is_number() => y,
                None if y == Type::Bool && x.is_number() => x,
                None => {
                    let message =
                        format!("`{}` is {x} before this, and {y} after it", words::excerpt(&a.name));
                    return Err(Error::new(message)
                        .with_hint("columns meet by their place, not their name")
                        .at(place.clone()));
                }
            });
        }
        Ok(types)
    }

    /// `relation` with these types, and with the names of `model` if there is one.
    fn conformed(
        &mut self,
        relation: Relation,
        types: &[Type],
        model: Option<&Relation>,
        place: &Place,
    ) -> Result<Relation> {
        let mut values = Vec::new();
        for (column, ty) in relation.columns.iter().zip(types) {
            let value = if column.is_null { Node::null(place) } else { stored(&column.stored, place) };
            values.push(match relation.schema.type_of(&column.stored) {
                Some(own) if own == ty => stored(&column.stored, place),
                Some(Type::Text) if *ty == Type::Date && !column.is_null => strict_date(value)?,
                _ => super::coerce::cast_to(value, ty.clone())?,
            });
        }
        self.reshaped(relation, values, model)
    }
}
