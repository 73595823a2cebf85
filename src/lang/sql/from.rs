//! `from`: its tables, and one `join` for each after the first.
//!
//! A table after a comma is joined on the conditions of `where` that it completes, so that no join is
//! larger than it has to be.

use super::Compiler;
use super::join::Pair;
use super::relation::{Column, Relation, Visibility, same};
use super::select::{path_of, refuse_early};
use super::subquery::has_subquery;
use super::tree::{Constraint, Joined, Path, Side, Source};
use crate::base::error::{Error, ErrorKind, Place, Result};
use crate::lang::parse::balanced;
use crate::lang::syntax::{Name, Node, NodeKind};
use crate::plan::{Function, JoinKind};

/// The conditions joined by `and`, if there are any.
pub fn all(conditions: Vec<Node>) -> Result<Option<Node>> {
    (!conditions.is_empty()).then(|| balanced(&Function::And, conditions)).transpose()
}

pub fn equal(a: Node, b: Node) -> Result<Node> {
    let place = a.place.clone();
    Node::new(NodeKind::Operator(Function::Equal), vec![a, b], place)
}

impl Compiler<'_> {
    /// Takes from `conditions` those that it joins on.
    pub(super) fn from(
        &mut self,
        from: &[Joined],
        conditions: &mut Vec<Node>,
        outer: Option<&Relation>,
    ) -> Result<Relation> {
        let written = conditions.clone();
        let relation = match outer {
            None if from.is_empty() => self.one_row()?,
            None => self.joins(from, conditions, None)?,
            Some(outer) if from.is_empty() => outer.clone(),
            Some(outer) => self.correlated(from, conditions, outer)?,
        };
        // A name that one table had when it was joined may be in a later one too.
        for path in written.iter().flat_map(paths_in) {
            relation.find(&path, false)?;
        }
        Ok(relation)
    }

    /// The tables are joined once and then with the enclosing query's values, unless they use those themselves.
    pub(super) fn correlated(
        &mut self,
        from: &[Joined],
        conditions: &mut Vec<Node>,
        outer: &Relation,
    ) -> Result<Relation> {
        let (mark, reached, mut left) = (self.stages.mark(), self.reaches_out, conditions.clone());
        match self.joins(from, &mut left, None) {
            Ok(tables) => {
                *conditions = left;
                // The values are few and differ, so the tables' rows can look them up and stay where they are.
                self.meet(tables, outer.clone(), conditions, &from[0].place)
            }
            Err(error) if error.kind == ErrorKind::Failed && self.reaches_out > reached => {
                self.stages.roll_back(mark);
                if let Some(joined) =
                    from.iter().find(|joined| matches!(joined.side, Side::Right | Side::Full))
                {
                    return Err(Error::new("this join cannot use the enclosing query's columns")
                        .at(joined.place.clone()));
                }
                let mut relation = self.joins(from, &mut Vec::new(), Some(outer.clone()))?;
                relation.columns.sort_by_key(Column::is_outer);
                Ok(relation)
            }
            Err(error) => Err(error),
        }
    }

    /// Joins two relations on the conditions that they can now answer, also with the enclosing queries' values.
    pub(super) fn meet(
        &mut self,
        left: Relation,
        right: Relation,
        conditions: &mut Vec<Node>,
        place: &Place,
    ) -> Result<Relation> {
        let pair = Pair::new(left, right)?;
        let is_known = |path: &Path| {
            pair.both.has(path) || pair.both.link.is_some() && self.outer_column(path).is_some()
        };
        let is_ready = |node: &Node| {
            !has_subquery(node) && refuse_early(node, "where").is_ok() && paths_in(node).iter().all(is_known)
        };
        let ready = conditions.extract_if(.., |condition| is_ready(condition)).collect();
        self.join_on(pair, ready, JoinKind::Inner, place)
    }

    pub(super) fn crossed(&mut self, left: Relation, right: Relation) -> Result<Relation> {
        self.join(Pair::new(left, right)?, None, JoinKind::Inner)
    }

    /// With a `start`, every query among the tables sees the columns before it.
    fn joins(
        &mut self,
        from: &[Joined],
        conditions: &mut Vec<Node>,
        start: Option<Relation>,
    ) -> Result<Relation> {
        let mut names: Vec<&Name> = Vec::new();
        for name in from.iter().filter_map(known_as) {
            if names.iter().any(|known| same(&known.text, &name.text)) {
                return Err(name
                    .error(format!("two tables here are called {}", name.shown()))
                    .with_hint("give each a name of its own, as in `emp a join emp b`"));
            }
            names.push(name);
        }
        let is_lateral = |joined: &Joined| matches!(joined.source, Source::Query { is_lateral, .. } if is_lateral || start.is_some());
        if start.is_none()
            && from.len() > 2
            && from.iter().all(|joined| matches!(joined.constraint, Constraint::Cross) && !is_lateral(joined))
        {
            return self.in_best_order(from, conditions);
        }
        let mut relation = start.clone();
        for (index, joined) in from.iter().enumerate() {
            // A later join that brings back unmatched rows has to come before `where`.
            let may_filter = from[index..].iter().all(|later| matches!(later.side, Side::Inner | Side::Left));
            relation = Some(match relation {
                None => self.source(joined)?,
                Some(left) if is_lateral(joined) => self.lateral(left, joined)?,
                Some(left) => match (&joined.constraint, self.source(joined)?) {
                    (Constraint::Cross, right) if may_filter => {
                        self.meet(left, right, conditions, &joined.place)?
                    }
                    (_, right) => self.joined(left, right, joined, None)?,
                },
            });
        }
        relation.ok_or_else(|| Error::new("`from` needs a table"))
    }

    /// Tables with commas between them, each joined once an equality ties it to those before.
    fn in_best_order(&mut self, from: &[Joined], conditions: &mut Vec<Node>) -> Result<Relation> {
        let mut waiting = Vec::new();
        for (index, joined) in from.iter().enumerate() {
            waiting.push((index, self.source(joined)?));
        }
        let mut relation = waiting.remove(0).1;
        let mut places = vec![0; relation.columns.len()];
        while !waiting.is_empty() {
            let reads = |node: &Node, of: &Relation| {
                let paths = paths_in(node);
                !paths.is_empty() && paths.iter().all(|path| of.has(path))
            };
            let is_tied = |next: &Relation| {
                let equalities =
                    conditions.iter().filter(|node| matches!(node.kind, NodeKind::Operator(Function::Equal)));
                equalities.flat_map(|node| [(0, node), (1, node)]).any(|(at, node)| {
                    reads(&node.children[at], &relation) && reads(&node.children[1 - at], next)
                })
            };
            let (index, next) =
                waiting.remove(waiting.iter().position(|(_, next)| is_tied(next)).unwrap_or(0));
            relation = self.meet(relation, next, conditions, &from[index].place)?;
            places.resize(relation.columns.len(), index);
        }
        let mut columns: Vec<_> = places.into_iter().zip(relation.columns).collect();
        columns.sort_by_key(|(place, _)| *place);
        Ok(Relation { columns: columns.into_iter().map(|(_, column)| column).collect(), ..relation })
    }

    pub(super) fn source(&mut self, joined: &Joined) -> Result<Relation> {
        let mut relation = match &joined.source {
            Source::Table(path) => self.table(path)?,
            Source::Past(path, travel) => {
                let (name, _) = self.stored_table(path)?;
                let id = self.stages.past(&name, travel).map_err(|error| error.at(joined.place.clone()))?;
                self.relation(id, &name)
            }
            Source::Query { query, .. } => self.query(query, None)?,
            Source::Series { name, arguments } => self.series(name, arguments, joined)?,
            Source::File(path) => {
                let id =
                    self.stages.load(&path.text, self.job).map_err(|error| error.at(path.place.clone()))?;
                let stem = std::path::Path::new(&path.text).file_stem().unwrap_or_default().to_string_lossy();
                let relation = self.relation(id, if stem.is_empty() { "file" } else { &stem });
                return relation.called(
                    Some(joined.alias.as_ref().map_or(&*stem, |alias| &alias.text)),
                    &joined.columns,
                );
            }
            Source::Joins(joins) => {
                let mut relation = self.joins(joins, &mut Vec::new(), None)?;
                if joined.alias.is_none() {
                    return Ok(relation);
                }
                relation.columns.retain(|column| column.visibility == Visibility::Plain);
                relation
            }
        };
        if let (Some(alias), false) = (&joined.alias, matches!(joined.source, Source::Table(_))) {
            relation.title.clone_from(&alias.text);
        }
        relation.called(known_as(joined).map(|name| &*name.text), &joined.columns)
    }

    pub(super) fn lateral(&mut self, mut left: Relation, joined: &Joined) -> Result<Relation> {
        let Source::Query { query, .. } = &joined.source else { return Ok(left) };
        let (rows, link) = self.dependent(&mut left, query)?;
        if link.is_some() && matches!(joined.side, Side::Right | Side::Full) {
            return Err(Error::new("a lateral query cannot keep its unmatched rows").at(joined.place.clone()));
        }
        let right = rows.called(known_as(joined).map(|name| &*name.text), &joined.columns)?;
        let own_link = left.link.clone();
        Ok(Relation { link: own_link, ..self.joined(left, right, joined, link)? })
    }
}

fn known_as(joined: &Joined) -> Option<&Name> {
    joined.alias.as_ref().or(match &joined.source {
        Source::Table(path) | Source::Past(path, _) => Some(&path.name),
        Source::Series { name, .. } => Some(name),
        Source::File(_) | Source::Query { .. } | Source::Joins(_) => None,
    })
}

/// The names in `node`, outside its subqueries.
pub fn paths_in(node: &Node) -> Vec<Path> {
    path_of(node).into_iter().chain(node.parts().flat_map(paths_in)).collect()
}
