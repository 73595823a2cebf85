//! `update` and `delete`. The other tables that one names become a subquery.

use std::sync::Arc;

use super::super::{Expected, Parser};
use crate::base::error::{Error, Result};
use crate::lang::bind::Fits;
use crate::lang::sql::tree::{
    Body, Constraint, Joined, Path, Query, Select, Selected, Side, Source, Special, Sql, Test,
};
use crate::lang::syntax::{Name, Node, NodeKind};
use crate::plan::Function;

/// The table that changes, and the rows of other tables that each of its rows meets.
struct Target {
    table: Path,
    alias: Option<Name>,
    others: Vec<Joined>,
    condition: Option<Node>,
}

impl Target {
    /// `named` is the table that changes, which may be one of `tables` under its name or its alias.
    fn among(
        named: Path,
        alias: Option<Name>,
        mut tables: Vec<Joined>,
        mut condition: Option<Node>,
    ) -> Result<Self> {
        for joined in &mut tables {
            match std::mem::replace(&mut joined.constraint, Constraint::Cross) {
                Constraint::Cross => {}
                Constraint::On(on) if joined.side == Side::Inner => {
                    let place = on.place.clone();
                    let both =
                        |other| Node::new(NodeKind::Operator(Function::And), vec![on.clone(), other], place);
                    condition = Some(condition.map_or(Ok(on.clone()), both)?);
                }
                Constraint::On(_) | Constraint::Using(_) | Constraint::Natural => {
                    let error = Error::new("`update` and `delete` take only an inner join with `on`");
                    return Err(error
                        .with_hint("a subquery can read the other table")
                        .at(joined.place.clone()));
                }
            }
        }
        let is_named = |name: &Name| alias.is_none() && name.text.eq_ignore_ascii_case(&named.name.text);
        let own = tables.iter().enumerate().find_map(|(at, joined)| match &joined.source {
            Source::Table(path) if is_named(joined.alias.as_ref().unwrap_or(&path.name)) => {
                Some((at, path.clone()))
            }
            _ => None,
        });
        let (table, alias) = own.map_or((named, alias), |(at, path)| (path, tables.remove(at).alias));
        Ok(Self { table, alias, others: tables, condition })
    }

    /// `value` as a subquery on the other tables, if there are any.
    fn through(&self, test: Test, value: Node) -> Node {
        if self.others.is_empty() {
            return value;
        }
        let (place, from, filter) = (value.place.clone(), self.others.clone(), self.condition.clone());
        let select = Select {
            items: vec![Selected::One(value, None)],
            from,
            filter,
            place: place.clone(),
            ..Select::default()
        };
        let query = Query::of(Body::Select(Box::new(select)), place.clone());
        Node::leaf(NodeKind::Sql(Special::Subquery(test, Arc::new(query))), place)
    }

    fn chooses(&self) -> Option<Node> {
        match self.others.first() {
            Some(first) => Some(self.through(Test::Exists, Node::numeric("1", &first.place))),
            None => self.condition.clone(),
        }
    }
}

impl Parser<'_> {
    pub(super) fn update(&mut self) -> Result<Sql> {
        let (table, alias, mut tables) = self.changed()?;
        self.require("set")?;
        let assignments = self.list(|parser| {
            parser.expect(Expected::Column(Fits::Any));
            let column = parser.sql_path("a column")?;
            let own = alias.as_ref().unwrap_or(&table.name);
            if let Some(other) = column
                .within
                .last()
                .filter(|other| !tables.is_empty() && !other.text.eq_ignore_ascii_case(&own.text))
            {
                return Err(other.error("only the first table of an `update` can change"));
            }
            parser.require("=")?;
            Ok((column.name, parser.expr()?))
        })?;
        if self.eat_quietly("from") {
            tables.extend(self.from()?);
        }
        let target = Target::among(table, alias, tables, self.condition("where")?)?;
        let assignments =
            assignments.into_iter().map(|(name, value)| (name, target.through(Test::Value, value))).collect();
        Ok(Sql::Update { condition: target.chooses(), table: target.table, alias: target.alias, assignments })
    }

    pub(super) fn delete(&mut self) -> Result<Sql> {
        self.eat("from");
        let (table, alias, mut tables) = self.changed()?;
        if tables.is_empty() && (self.eat_quietly("from") || self.eat_quietly("using")) {
            tables = self.from()?;
        } else if let Some(second) = tables.first() {
            return Err(Error::new("`delete` changes one table")
                .with_hint("name the others after `using`")
                .at(second.place.clone()));
        }
        let target = Target::among(table, alias, tables, self.condition("where")?)?;
        Ok(Sql::Delete { condition: target.chooses(), table: target.table, alias: target.alias })
    }

    /// The table after `update` or `delete`, its alias, and the tables that are joined to it there.
    fn changed(&mut self) -> Result<(Path, Option<Name>, Vec<Joined>)> {
        let place = self.place();
        let mut tables = self.from()?;
        match tables.remove(0) {
            Joined { source: Source::Table(path), alias, .. } => Ok((path, alias, tables)),
            _ => Err(Error::new("only a table can be changed").at(place)),
        }
    }
}
