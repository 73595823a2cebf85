//! Queries: `with`, `select` and its clauses, and set operations.

use super::super::{Parser, Role};
use crate::base::error::{Error, Result};
use crate::lang::lexer::TokenKind;
use crate::lang::sql::tree::{
    Body, Cte, Grouping, Joined, Limit, Query, Select, Selected, SetKind, SetOperator, Source,
};
use crate::lang::syntax::{Node, NodeKind};

/// Each query inside another takes a good deal of the stack.
const DEEPEST_QUERY: usize = 24;
const MOST_GROUPING_SETS: usize = 256;

impl Parser<'_> {
    /// Whether a query in parentheses starts `steps` tokens on.
    pub(in crate::lang::parse) fn query_follows(&self, steps: usize) -> bool {
        let starts = |word: &&str| {
            self.ahead_is(steps + 1, word) && self.ahead(steps + 2).1 != "," && self.ahead(steps + 2).1 != ")"
        };
        self.ahead_is(steps, "(") && ["select", "with", "values"].iter().any(starts)
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        if self.queries == DEEPEST_QUERY {
            let error = Error::new(format!("queries are nested more than {DEEPEST_QUERY} deep"));
            return Err(error.with_hint("name the inner ones with `with`").at(self.place()));
        }
        self.queries += 1;
        let (start, with) = (self.start(), self.with()?);
        let body = self.set_of(
            &[("union", SetKind::Union), ("except", SetKind::Except), ("minus", SetKind::Except)],
            |parser| parser.set_of(&[("intersect", SetKind::Intersect)], Self::term),
        )?;
        let order = if self.eat("order by") { self.order_keys()? } else { Vec::new() };
        let limit = self.limit()?;
        if self.eat_quietly("option (") {
            self.skip_to_bracket()?;
        }
        self.queries -= 1;
        Ok(Query { with, body, order, limit, place: self.since(start) })
    }

    pub(super) fn with(&mut self) -> Result<Vec<Cte>> {
        if !self.at("with") {
            return Ok(Vec::new());
        }
        self.take(Some(Role::Verb));
        let is_recursive = !self.ahead_is(1, "as") && self.eat("recursive");
        self.list(|parser| {
            let (start, name, columns) = (parser.start(), parser.new_name()?, parser.column_names()?);
            parser.sql_tables.push((name.text.clone(), name.text.clone()));
            parser.require("as")?;
            let _ = parser.eat_quietly("materialized") || parser.eat_quietly("not materialized");
            let query = parser.parenthesized(Self::query)?;
            Ok(Cte { name, columns, query, is_recursive, place: parser.since(start) })
        })
    }

    fn set_of(
        &mut self,
        kinds: &[(&'static str, SetKind)],
        term: fn(&mut Self) -> Result<Body>,
    ) -> Result<Body> {
        let (first, mut rest) = (term(self)?, Vec::new());
        loop {
            let start = self.start();
            let Some(kind) = self.eat_choice(kinds) else { break };
            let all = !self.eat_quietly("distinct") && self.eat("all");
            rest.push((SetOperator { kind, all, place: self.since(start) }, term(self)?));
        }
        Ok(if rest.is_empty() { first } else { Body::Set(Box::new(first), rest) })
    }

    fn term(&mut self) -> Result<Body> {
        if self.at("(") {
            return Ok(Body::Nested(Box::new(self.parenthesized(Self::query)?)));
        } else if self.eat_quietly("values") || self.eat_quietly("value") {
            return self.list(Self::row).map(Body::Values);
        } else if !self.at("select") {
            self.require("select")?;
        }
        self.select().map(|select| Body::Select(Box::new(select)))
    }

    fn select(&mut self) -> Result<Select> {
        let mut select = Select { place: self.take(Some(Role::Verb)), ..Select::default() };
        if self.eat_quietly("distinct on") {
            select.distinct = Some(self.parenthesized(|parser| parser.list(Self::expr))?);
        } else if !self.eat_quietly("all") && self.eat_quietly("distinct") {
            select.distinct = Some(Vec::new());
        }
        if (self.ahead(1).0 == TokenKind::Numeric || self.ahead_is(1, "(")) && self.eat_quietly("top") {
            let count = Some(self.row_count()?);
            select.top =
                Limit { count, offset: 0, is_percent: self.eat("percent"), with_ties: self.eat("with ties") };
        }
        select.items.push(self.selected()?);
        while self.eat_comma() && !self.at("from") {
            select.items.push(self.selected()?);
        }
        select.into = self.eat("into").then(|| self.new_sql_table()).transpose()?;
        if self.eat("from") {
            select.from = self.from()?;
        } else {
            select.from.extend(lifted_series(&mut select.items)?);
        }
        select.filter = self.condition("where")?;
        select.group = self.eat("group by").then(|| self.grouping()).transpose()?;
        select.having = self.condition("having")?;
        select.qualify = self.condition("qualify")?;
        if (self.at_windows() || self.is_completing_here() || !self.starts_line()) && self.eat("window") {
            select.windows = self.named_windows()?;
            if select.filter.is_none() && select.from.is_empty() {
                select.filter = self.condition("where")?;
            }
            if select.qualify.is_none() {
                select.qualify = self.condition("qualify")?;
            }
        }
        Ok(select)
    }

    pub(super) fn condition(&mut self, word: &'static str) -> Result<Option<Node>> {
        self.eat(word).then(|| self.expr()).transpose()
    }

    fn selected(&mut self) -> Result<Selected> {
        let start = self.start();
        let mut ahead = self.fork();
        let is_qualified = self.ahead_is(1, ".") && ahead.sql_path("").is_ok() && ahead.at(". *");
        if !is_qualified && !self.at("*") {
            return Ok(Selected::One(self.expr()?, self.alias()?));
        }
        let table = is_qualified.then(|| self.sql_path("a table")).transpose()?.map(|path| path.name);
        self.eat_quietly(".");
        self.take(None);
        let leaves_out = self.at("exclude (") || self.at("except (") && !self.query_follows(1);
        let except = if leaves_out && (self.eat("exclude") || self.eat("except")) {
            self.column_names()?
        } else {
            Vec::new()
        };
        Ok(Selected::All { table, except, place: self.since(start) })
    }

    fn grouping(&mut self) -> Result<Grouping> {
        if self.eat_quietly("all") {
            return Ok(Grouping::All);
        }
        let (start, mut keys) = (self.start(), Vec::new());
        let mut parts = self.list(|parser| parser.grouping_sets(&mut keys))?;
        if self.eat_quietly("with rollup") {
            parts = vec![rolled_up(&parts.concat())];
        }
        let mut sets = vec![Vec::new()];
        for part in parts {
            self.admit_sets(sets.len() * part.len(), start)?;
            sets = sets.iter().flat_map(|set| part.iter().map(|more| [&set[..], more].concat())).collect();
        }
        Ok(Grouping::Sets { keys, sets })
    }

    /// The sets that one item of `group by` stands for, as places among the `keys`.
    fn grouping_sets(&mut self, keys: &mut Vec<Node>) -> Result<Vec<Vec<usize>>> {
        let start = self.start();
        let mut listed = |parser: &mut Self| {
            parser.parenthesized(|parser| parser.list(|parser| parser.grouping_set(keys)))
        };
        if self.ahead_is(1, "(") && self.eat("rollup") {
            Ok(rolled_up(&listed(self)?))
        } else if self.ahead_is(1, "(") && self.eat("cube") {
            let parts = listed(self)?;
            self.admit_sets(1 << parts.len().min(16), start)?;
            let subset = |gone: usize| {
                let kept = parts.iter().rev().enumerate().filter(|(bit, _)| gone >> bit & 1 == 0);
                kept.flat_map(|(_, part)| part.clone()).collect()
            };
            Ok((0..1 << parts.len()).map(subset).collect())
        } else if self.eat_quietly("grouping sets") {
            listed(self)
        } else {
            Ok(vec![self.grouping_set(keys)?])
        }
    }

    fn grouping_set(&mut self, keys: &mut Vec<Node>) -> Result<Vec<usize>> {
        let first = keys.len();
        if !self.eat_quietly("( )") {
            keys.extend(crate::lang::sql::row_of(&self.expr()?).iter().cloned());
        }
        Ok((first..keys.len()).collect())
    }

    fn admit_sets(&self, sets: usize, start: usize) -> Result<()> {
        if sets <= MOST_GROUPING_SETS {
            return Ok(());
        }
        Err(Error::new(format!("this makes more than {MOST_GROUPING_SETS} grouping sets"))
            .at(self.since(start)))
    }

    fn limit(&mut self) -> Result<Limit> {
        let mut limit = Limit::default();
        let rows = |parser: &mut Self| parser.eat_quietly("rows") || parser.eat_quietly("row");
        loop {
            if self.eat_quietly("limit all") || self.eat_quietly("limit - 1") {
                limit.count = None;
            } else if self.eat("limit") {
                let first = self.row_count()?;
                limit.count = Some(first);
                if self.eat_comma() {
                    (limit.offset, limit.count) = (first, Some(self.row_count()?));
                }
            } else if self.eat("offset") {
                limit.offset = self.row_count()?;
                rows(self);
            } else if self.eat("fetch first") || self.eat_quietly("fetch next") {
                limit.count = Some(if self.at("row") || self.at("rows") { 1 } else { self.row_count()? });
                limit.is_percent = self.eat_quietly("percent");
                rows(self);
                limit.with_ties = self.choice(&[("only", false), ("with ties", true)])?;
            } else {
                return Ok(limit);
            }
        }
    }

    fn row_count(&mut self) -> Result<usize> {
        if self.at("(") { self.parenthesized(Self::count) } else { self.count() }
    }
}

/// All the parts, then all but the last, and so on to none.
fn rolled_up(parts: &[Vec<usize>]) -> Vec<Vec<usize>> {
    (0..=parts.len()).rev().map(|kept| parts[..kept].concat()).collect()
}

/// Takes `generate_series(…)` out of the values of a `select` with no `from`, to be its table.
fn lifted_series(items: &mut [Selected]) -> Result<Option<Joined>> {
    fn lifted(node: &Node, found: &mut Option<Joined>) -> Result<Node> {
        match &node.kind {
            NodeKind::Call(call) if call.name.text == "generate_series" && found.is_none() => {
                let source = Source::Series { name: call.name.clone(), arguments: node.children.clone() };
                *found = Some(Joined::crossed(source, node.place.clone()));
                Ok(Node::leaf(NodeKind::Column(call.name.clone()), node.place.clone()))
            }
            _ => node.with_parts(|part| lifted(part, found)),
        }
    }
    let mut found = None;
    for item in items {
        if let Selected::One(node, _) = item {
            *node = lifted(node, &mut found)?;
        }
    }
    Ok(found)
}
