//! One join of two relations: its condition, its kind, and the columns that `using` merges.

use super::from::{all, equal};
use super::relation::{Column, Relation, Visibility, stored};
use super::select::{refuse_early, terms};
use super::subquery::has_subquery;
use super::tree::{Constraint, Joined, Path, Side, Special};
use super::{Compiler, print};
use crate::base::error::{ErrorKind, Place, Result};
use crate::lang::syntax::{Name, Node, NodeKind};
use crate::lang::{quote_path, verbs};
use crate::plan::JoinKind;
use std::sync::Arc;

/// Two relations side by side, before they are joined.
pub struct Pair {
    /// The columns of both, in a schema that no stage has yet.
    pub both: Relation,
    left: Relation,
    right: Relation,
    prefix: Option<String>,
    /// Each of the right one's names in its own schema, and in that of `both`.
    names: Vec<(String, String)>,
}

impl Pair {
    pub fn new(left: Relation, right: Relation) -> Result<Self> {
        let clashes = right.schema.names().any(|name| left.schema.index_of(name).is_some());
        let prefix = clashes.then(|| right.columns.iter().find_map(|column| column.table.clone())).flatten();
        let names = verbs::joined_names(&left.schema, &right.schema, prefix.as_deref());
        let both =
            Relation { schema: verbs::joined_schema(&left.schema, &right.schema, &names), ..left.clone() };
        let mut pair = Self { both, left, right, prefix, names };
        for column in pair.right.columns.clone() {
            pair.both.columns.push(Column { stored: pair.here(&column.stored).into(), ..column });
        }
        for (query, node) in &pair.right.known {
            pair.both.known.push((*query, pair.renamed(node)?));
        }
        pair.both.link = pair.left.link.clone().or_else(|| Some(pair.here(pair.right.link.as_ref()?).into()));
        Ok(pair)
    }

    /// What a column of the right relation is called in `both`.
    pub fn here<'a>(&'a self, there: &'a str) -> &'a str {
        self.right.schema.index_of(there).map_or(there, |at| &self.names[at].1)
    }

    pub(super) fn renamed(&self, node: &Node) -> Result<Node> {
        match &node.kind {
            NodeKind::Column(name) => Ok(stored(self.here(&name.text), &node.place)),
            _ => node.with_parts(|part| self.renamed(part)),
        }
    }
}

/// The places on each side of the columns that `using` or `natural` pairs.
fn shared_columns(
    left: &Relation,
    right: &Relation,
    constraint: &Constraint,
    place: &Place,
) -> Result<Vec<(usize, usize)>> {
    let path = |column: &Column| Path::plain(Name::exact(column.name.clone(), place.clone()));
    let paths: Vec<Path> = match constraint {
        Constraint::Using(names) => names.iter().cloned().map(Path::plain).collect(),
        Constraint::Natural => {
            let own = left.columns.iter().filter(|column| column.visibility == Visibility::Plain).map(path);
            own.filter(|path| !right.find(path, false).is_ok_and(|found| found.is_none())).collect()
        }
        Constraint::Cross | Constraint::On(_) => Vec::new(),
    };

    paths.iter().map(|path| Ok((left.require(path)?, right.require(path)?))).collect()
}

impl Compiler<'_> {
    /// `link` is the column of `left` that the rows of a lateral query belong to.
    pub(super) fn joined(
        &mut self,
        mut left: Relation,
        mut right: Relation,
        joined: &Joined,
        link: Option<String>,
    ) -> Result<Relation> {
        let (mut conditions, mut later) = (Vec::new(), Vec::new());
        if let Constraint::On(condition) = &joined.constraint {
            refuse_early(condition, "on")?;
            for term in terms(&self.prepared(condition, &[])?) {
                if joined.side == Side::Inner && has_subquery(&term) {
                    later.push(term);
                } else {
                    self.attach_subqueries(&term, &mut left, &mut right)?;
                    conditions.push(term);
                }
            }
        }
        let shared = shared_columns(&left, &right, &joined.constraint, &joined.place)?;
        let (before, after, is_swapped) =
            (left.columns.len(), right.columns.len(), joined.side == Side::Right);
        let their_link = right.link.clone();
        let mut pair = if is_swapped { Pair::new(right, left)? } else { Pair::new(left, right)? };
        if is_swapped {
            pair.both.columns.rotate_left(after);
        }
        let made = |special| Node::leaf(NodeKind::Sql(special), joined.place.clone());
        for (here, there) in &shared {
            conditions.push(equal(made(Special::Nth(*here)), made(Special::Nth(before + there)))?);
        }
        if let Some((own, theirs)) = link.zip(their_link) {
            conditions
                .push(equal(made(Special::Stored(own)), made(Special::Stored(pair.here(&theirs).into())))?);
        }
        let kind = match joined.side {
            Side::Inner => JoinKind::Inner,
            Side::Left | Side::Right => JoinKind::Left,
            Side::Full => JoinKind::Full,
        };
        let mut relation = self.join_on(pair, conditions, kind, &joined.place)?;
        self.merge(
            &mut relation,
            shared.iter().map(|(here, there)| (*here, before + there)).collect(),
            joined.side,
        )?;
        self.filter(&mut relation, later, "on")?;
        Ok(relation)
    }

    /// Gives each subquery in an outer join's condition its value, on whichever side has the columns that it uses.
    fn attach_subqueries(&mut self, node: &Node, left: &mut Relation, right: &mut Relation) -> Result<()> {
        let NodeKind::Sql(Special::Subquery(_, query)) = &node.kind else {
            return node.parts().try_for_each(|part| self.attach_subqueries(part, left, right));
        };
        let (mark, mut trial) = (self.stages.mark(), left.clone());
        match self.lower(node, &mut trial) {
            Ok(_) => *left = trial,
            Err(error) if error.kind != ErrorKind::Failed => return Err(error),
            Err(_) => {
                self.stages.roll_back(mark);
                let value = self
                    .lower(node, right)
                    .map_err(|error| error.within("in an outer join, a subquery sees one side"))?;
                right.known.push((Arc::as_ptr(query), value));
            }
        }
        Ok(())
    }

    /// Puts one column in the place of each pair that `using` names.
    fn merge(&mut self, relation: &mut Relation, mut pairs: Vec<(usize, usize)>, side: Side) -> Result<()> {
        pairs.sort_unstable();
        let mut merged = Vec::new();
        for (here, there) in pairs {
            let [own, theirs] = [here, there].map(|at| relation.columns[at].stored.clone());
            let stored = match side {
                Side::Inner | Side::Left => own,
                Side::Right => theirs,
                Side::Full => {
                    let name = relation.free_name(&format!("any_{}", relation.columns[here].name));
                    self.quiet_stage(
                        relation,
                        &format!(
                            "let {} = coalesce({})",
                            print::name(&name),
                            print::list([&*own, &*theirs], print::name)
                        ),
                    )?;
                    name
                }
            };
            merged.push((here, Column::new(&relation.columns[here].name, &stored)));
            [here, there].into_iter().for_each(|at| relation.columns[at].visibility = Visibility::Qualified);
        }
        merged.into_iter().rev().for_each(|(at, column)| relation.columns.insert(at, column));
        Ok(())
    }

    /// Joins on conditions that are yet to be lowered, and that have no subquery but those that are known.
    pub(super) fn join_on(
        &mut self,
        mut pair: Pair,
        conditions: Vec<Node>,
        kind: JoinKind,
        place: &Place,
    ) -> Result<Relation> {
        let mut condition = all(conditions)?;
        if let Some(node) = &mut condition {
            *node =
                self.lowered(node, &mut pair.both).and_then(|node| self.condition(node, &pair.both, "on"))?;
        }
        self.join(pair, condition.as_ref(), kind).map_err(|error| error.at(place.clone()))
    }

    pub(super) fn join(&mut self, pair: Pair, condition: Option<&Node>, kind: JoinKind) -> Result<Relation> {
        let prefix = pair.prefix.map(|prefix| format!(" as {}", quote_path(&prefix))).unwrap_or_default();
        let condition = condition.map_or("true".into(), print::expr);
        let flag = verbs::join_flag(kind).map(|flag| format!(" {flag}")).unwrap_or_default();
        let text = format!("join {}{prefix}{flag} where {condition}", self.title(&pair.right));
        let mut relation = if kind.filters() { pair.left } else { pair.both };
        self.run(&mut relation, &text, Some(pair.right.id), &self.job.muted())?;
        // The rows that an outer join adds have none of the values that were joined on before.
        relation.known.retain(|_| kind == JoinKind::Single || kind.filters());
        Ok(relation)
    }
}
