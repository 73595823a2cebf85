//! Subqueries, as joins.
//!
//! A correlated one is run once for all the rows, not once for each (Neumann and Kemper, "Unnesting Arbitrary
//! Queries"). The different values that it uses of the enclosing query are numbered, and become its first table.
//! Its groups, windows and limits are then kept apart by that number, the *link*, on which it is joined back.
//! Which values it uses is learned by trying: a name that only the enclosing query has starts it again.

use std::sync::Arc;

use super::dialect::filled;
use super::from::{all, equal, paths_in};
use super::grouping::{aggregate_in, window_in};
use super::join::Pair;
use super::relation::{self, Column, Relation, Visibility, stored};
use super::select::terms;
use super::tree::{Path, Query, Selected, Special, Test};
use super::{Compiler, print};
use crate::base::error::{Error, ErrorKind, Place, Result};
use crate::base::words;
use crate::lang::syntax::{Node, NodeKind};
use crate::plan::{Function, JoinKind};

/// A query, while one of its subqueries is compiled.
pub struct Enclosing {
    columns: Vec<Column>,
    /// The columns of this query and of those around it that the subquery uses.
    wanted: Vec<Visibility>,
    /// Their different values, with the link.
    pub values: Option<Relation>,
}

impl Enclosing {
    fn new(relation: &Relation) -> Self {
        Self { columns: relation.columns.clone(), wanted: Vec::new(), values: None }
    }
}

pub fn has_subquery(node: &Node) -> bool {
    node.find(&|part| matches!(part.kind, NodeKind::Sql(Special::Subquery(..)))).is_some()
}

/// The values of `(a, b)`, or the one value.
pub fn row_of(node: &Node) -> &[Node] {
    if matches!(node.kind, NodeKind::Sql(Special::Row)) { &node.children } else { std::slice::from_ref(node) }
}

impl Relation {
    /// Whether every subquery in `node` has been joined on already.
    pub fn knows(&self, node: &Node) -> bool {
        let is_new = |part: &Node| matches!(&part.kind, NodeKind::Sql(Special::Subquery(_, query)) if self.value_of(query).is_none());
        node.find(&is_new).is_none()
    }

    fn value_of(&self, query: &Arc<Query>) -> Option<&Node> {
        self.known.iter().find(|(known, _)| *known == Arc::as_ptr(query)).map(|(_, value)| value)
    }
}

impl Compiler<'_> {
    /// The depth of the innermost enclosing query that has this column, and the column.
    pub(super) fn outer_column(&self, path: &Path) -> Option<Result<(usize, Column)>> {
        self.enclosing.iter().enumerate().rev().find_map(|(depth, query)| {
            let found = relation::find(&query.columns, path, false).transpose()?;
            Some(found.map(|at| (depth, query.columns[at].clone())))
        })
    }

    /// Asks each subquery from `depth` inwards to start again with this column.
    pub(super) fn want(&mut self, depth: usize, visibility: &Visibility) {
        self.reaches_out += 1;
        for query in self.enclosing[depth..].iter_mut().filter(|query| !query.wanted.contains(visibility)) {
            query.wanted.push(visibility.clone());
        }
    }

    /// The rows of a query that may use the columns of `relation`, and the column there that its link matches.
    pub(super) fn dependent(
        &mut self,
        relation: &mut Relation,
        query: &Query,
    ) -> Result<(Relation, Option<String>)> {
        let depth = self.enclosing.len();
        self.enclosing.push(Enclosing::new(relation));
        let result = loop {
            let (mark, wanted, mut trial) =
                (self.stages.mark(), self.enclosing[depth].wanted.clone(), relation.clone());
            let rows = self.linked(&mut trial, &wanted, depth).and_then(|values| {
                self.enclosing[depth].values.clone_from(&values);
                Ok((self.query(query, values.as_ref())?, values.and_then(|values| values.link)))
            });
            let has = |visibility: &Visibility| stored_here(relation, visibility, depth).is_some();
            match (rows, &self.enclosing[depth].wanted) {
                (Ok(rows), _) => {
                    *relation = trial;
                    break Ok(rows);
                }
                (Err(error), now)
                    if error.kind == ErrorKind::Failed && now.len() > wanted.len() && now.iter().all(has) =>
                {
                    self.stages.roll_back(mark)
                }
                (Err(error), _) => break Err(error),
            }
        };
        self.enclosing.pop();
        result
    }

    /// Numbers the different values of the `wanted` columns in `relation`, and gives a table of them.
    fn linked(
        &mut self,
        relation: &mut Relation,
        wanted: &[Visibility],
        depth: usize,
    ) -> Result<Option<Relation>> {
        let column = |visibility: &Visibility| {
            Some(Column {
                visibility: visibility.clone(),
                ..Column::new("", stored_here(relation, visibility, depth)?)
            })
        };
        let columns: Vec<Column> = wanted.iter().filter_map(column).collect();
        if columns.is_empty() {
            return Ok(None);
        }
        let (link, names) =
            (relation.free_name("link"), print::list(&columns, |column| print::name(&column.stored)));
        self.quiet_stage(
            relation,
            &format!("let {} = dense_rank() over (order {names})", print::name(&link)),
        )?;
        let mut values = Relation {
            columns,
            link: Some(link.clone()),
            known: Vec::new(),
            title: "outer".into(),
            ..relation.clone()
        };
        self.quiet_stage(&mut values, &format!("select {}, {names}", print::name(&link)))?;
        self.quiet_stage(&mut values, &format!("distinct {}", print::name(&link)))?;
        Ok(Some(values))
    }

    /// Joins a subquery's value on to `relation`, and gives what stands for it.
    pub(super) fn subquery(
        &mut self,
        node: &Node,
        test: &Test,
        query: &Arc<Query>,
        relation: &mut Relation,
    ) -> Result<Node> {
        if let Some(known) = relation.value_of(query) {
            return Ok(known.clone());
        }
        let (place, subject) = (&node.place, node.children.first());
        if subject.is_some_and(|subject| row_of(subject).len() > 1) {
            return Err(Error::new(
                "several values can be tested at once only by a whole condition of `where`",
            )
            .at(place.clone()));
        }
        let subject = subject.map(|subject| self.lower(subject, relation)).transpose()?;
        let (mut rows, link) = self.dependent(relation, query)?;
        if *test != Test::Exists {
            refuse_width(&rows, 1, &query.place)?;
        }
        let first = rows.columns[0].clone();
        let (column, by) = (
            print::name(&first.stored),
            rows.link.as_deref().map(|link| format!(" by {}", print::name(link))).unwrap_or_default(),
        );
        let link = link.as_deref();
        let value = match (test, subject) {
            (Test::Any(function), Some(subject)) => {
                let mut totals = rows.clone();
                let names = ["rows", "values", "least", "most"].map(|name| rows.free_name(name));
                let [count, values, least, most] = names.each_ref().map(|name| print::name(name));
                self.quiet_stage(&mut totals, &format!("agg count() as {count}, count({column}) as {values}, min({column}) as {least}, max({column}) as {most}{by}"))?;
                let [count, values, least, most] =
                    self.attached(relation, totals, link, None, &names, place)?;
                let found = if *function == Function::Equal {
                    let kept = print::list(rows.link.iter().chain([&first.stored]), |name| print::name(name));
                    self.quiet_stage(&mut rows, &format!("distinct {kept}"))?;
                    let [found] =
                        self.attached(relation, rows, link, Some(&subject), &[first.stored], place)?;
                    filled("a is not null", &[found], place)?
                } else {
                    let mut against = |bound: Node| {
                        let node = Node::operator(function.clone(), vec![subject.clone(), bound], place)?;
                        self.coerced(node, relation)
                    };
                    filled("a or b", &[against(least)?, against(most)?], place)?
                };
                // With no match, a null on either side leaves the answer open.
                let template = "case when a then true when coalesce(b, 0) = 0 then false when c is null or b > d then null else false end";
                filled(template, &[found, count, subject, values], place)?
            }
            (Test::Exists, _) => {
                let name = rows.free_name("rows");
                self.quiet_stage(&mut rows, &format!("agg count() as {}{by}", print::name(&name)))?;
                filled(
                    "coalesce(a, 0) > 0",
                    &self.attached(relation, rows, link, None, &[name], place)?,
                    place,
                )?
            }
            _ => {
                if link.is_none() && self.holds(rows.id, "count() > 1")? {
                    let error = Error::new("this subquery gives several rows, where one value is needed");
                    return Err(error
                        .with_hint("aggregate them, add `limit 1`, or test them with `in`")
                        .at(place.clone()));
                }
                let [value] = self.attached(relation, rows, link, None, &[first.stored], place)?;
                if first.is_null { Node::null(place) } else { value }
            }
        };
        relation.known.push((Arc::as_ptr(query), value.clone()));
        Ok(value)
    }

    /// Joins at most one of `rows` on to each of `relation`, and gives the columns `names` as they are called there.
    /// The first of those must equal `subject`, if there is one.
    fn attached<const N: usize>(
        &mut self,
        relation: &mut Relation,
        rows: Relation,
        link: Option<&str>,
        subject: Option<&Node>,
        names: &[String; N],
        place: &Place,
    ) -> Result<[Node; N]> {
        let their_link = rows.link.clone();
        let mut pair = Pair::new(relation.clone(), Relation { columns: Vec::new(), link: None, ..rows })?;
        let columns = names.each_ref().map(|name| stored(pair.here(name), place));
        let linked = link
            .zip(their_link.as_deref())
            .map(|(own, theirs)| (stored(own, place), stored(pair.here(theirs), place)));
        let pairs: Vec<_> =
            linked.into_iter().chain(subject.map(|subject| (subject.clone(), columns[0].clone()))).collect();
        let condition = self.all_equal(pairs, &mut pair.both)?;
        *relation =
            self.join(pair, condition.as_ref(), JoinKind::Single).map_err(|error| error.at(place.clone()))?;
        Ok(columns)
    }

    fn all_equal(&mut self, pairs: Vec<(Node, Node)>, both: &mut Relation) -> Result<Option<Node>> {
        let terms =
            pairs.into_iter().map(|(a, b)| self.coerced(equal(a, b)?, both)).collect::<Result<_>>()?;
        all(terms)?.map(|condition| self.condition(condition, both, "in")).transpose()
    }

    /// Applies a condition that is one `in` or `exists` as a semi or an anti join, if it can.
    pub(super) fn filtered_by_join(&mut self, relation: &mut Relation, condition: &Node) -> Result<bool> {
        let is_negated = matches!(condition.kind, NodeKind::Operator(Function::Not));
        let node = if is_negated { &condition.children[0] } else { condition };
        let (kind, place) = (if is_negated { JoinKind::Anti } else { JoinKind::Semi }, &node.place);
        match &node.kind {
            NodeKind::Sql(Special::Subquery(Test::Exists, query)) => {
                let mark = self.stages.mark();
                match self.filtered_by_existence(relation, query, kind) {
                    Ok(Some(kept)) => *relation = kept,
                    Err(error) if error.kind != ErrorKind::Failed => return Err(error),
                    // The general way copes with more, or finds the same fault.
                    Ok(None) | Err(_) => {
                        self.stages.roll_back(mark);
                        return Ok(false);
                    }
                }
            }
            NodeKind::Sql(Special::Subquery(Test::Any(Function::Equal), query))
                if !is_negated || row_of(&node.children[0]).len() > 1 =>
            {
                let subjects = row_of(&node.children[0])
                    .iter()
                    .map(|value| self.lowered(value, relation))
                    .collect::<Result<Vec<_>>>()?;
                let (rows, link) = self.dependent(relation, query)?;
                refuse_width(&rows, subjects.len(), &query.place)?;
                let mut pair = Pair::new(relation.clone(), rows.clone())?;
                let here = |name: &String| stored(pair.here(name), place);
                let linked =
                    Vec::from_iter(link.map(|own| stored(&own, place)).zip(rows.link.as_ref().map(here)));
                let values = subjects
                    .into_iter()
                    .zip(rows.columns.iter().map(|column| here(&column.stored)))
                    .collect();
                let mut equal = self.all_equal(values, &mut pair.both)?;
                // `not in` is true only if every row is known to differ.
                if let Some(equal) = equal.as_mut().filter(|_| is_negated) {
                    *equal = filled("coalesce(a, true)", std::slice::from_ref(equal), place)?;
                }
                let condition =
                    all(self.all_equal(linked, &mut pair.both)?.into_iter().chain(equal).collect())?;
                *relation =
                    self.join(pair, condition.as_ref(), kind).map_err(|error| error.at(place.clone()))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// For an `exists` that is only tables and conditions, which are then the join's own.
    fn filtered_by_existence(
        &mut self,
        relation: &Relation,
        query: &Query,
        kind: JoinKind,
    ) -> Result<Option<Relation>> {
        let is_plain = |item: &Selected| !matches!(item, Selected::One(node, _) if aggregate_in(node).is_some() || window_in(node).is_some());
        let Some(select) = query.plain_select().filter(|select| {
            select.group.is_none()
                && select.having.is_none()
                && select.qualify.is_none()
                && select.items.iter().all(is_plain)
        }) else {
            return Ok(None);
        };
        let mut conditions = select
            .filter
            .as_ref()
            .map(|node| self.prepared(node, &[]))
            .transpose()?
            .iter()
            .flat_map(terms)
            .collect::<Vec<_>>();
        if conditions.iter().any(has_subquery) {
            return Ok(None);
        }
        self.enclosing.push(Enclosing::new(relation));
        let tables = self.from(&select.from, &mut conditions, None);
        self.enclosing.pop();
        let mut behind = relation.clone();
        behind
            .columns
            .iter_mut()
            .filter(|column| column.visibility == Visibility::Plain)
            .for_each(|column| column.visibility = Visibility::Behind);
        let pair = Pair::new(behind, tables?)?;
        for item in &select.items {
            let Selected::One(node, _) = item else { continue };
            if paths_in(node).iter().any(|path| !pair.both.has(path)) {
                return Ok(None);
            }
        }
        let kept = self.join_on(pair, conditions, kind, &query.place)?;
        Ok(Some(Relation { columns: relation.columns.clone(), ..kept }))
    }
}

/// The name in `relation`, the query at `depth`, of a column that a subquery wants.
fn stored_here<'a>(relation: &'a Relation, visibility: &'a Visibility, depth: usize) -> Option<&'a str> {
    match visibility {
        Visibility::Outer(own, name) if *own == depth => Some(name),
        _ => relation
            .columns
            .iter()
            .find(|column| column.visibility == *visibility)
            .map(|column| &*column.stored),
    }
}

fn refuse_width(rows: &Relation, wanted: usize, place: &Place) -> Result<()> {
    if rows.columns.len() == wanted {
        return Ok(());
    }
    let (has, wanted) =
        (words::count(rows.columns.len(), "column"), words::count_with(wanted, "column", "is", "are"));
    Err(Error::new(format!("this subquery gives {has}, where {wanted} needed")).at(place.clone()))
}
