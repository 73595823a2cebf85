//! `group by`: the aggregates are lifted out of the later clauses into one `agg`, whose columns take their place.

use super::percentile::is_discrete;
use super::relation::{Column, Relation, Visibility, stored};
use super::select::{path_of, refuse_early};
use super::subquery::has_subquery;
use super::tree::Special;
use super::{Compiler, print};
use crate::base::error::{Error, Place, Result};
use crate::lang::bind::Builtin;
use crate::lang::syntax::{Node, NodeKind, OrderKey};
use crate::plan::Function;
use crate::table::Schema;

/// The keys of `group by`, and each grouping set as places among them.
pub type Keys = (Vec<Node>, Vec<Vec<usize>>);

pub fn is_aggregate(node: &Node) -> bool {
    match &node.kind {
        NodeKind::Call(call) => {
            Builtin::is_aggregate(&call.name.text) || call.name.text == "grouping" || is_discrete(node)
        }
        kind => matches!(kind, NodeKind::Sql(Special::Ordered(_))),
    }
}

/// The first aggregate that makes groups, which one under `over` does not.
pub fn aggregate_in(node: &Node) -> Option<&Node> {
    match &node.kind {
        _ if is_aggregate(node) => Some(node),
        NodeKind::Over(_) => {
            node.children[0].children.iter().chain(node.parts().skip(1)).find_map(aggregate_in)
        }
        _ => node.children.iter().find_map(aggregate_in),
    }
}

pub fn window_in(node: &Node) -> Option<&Node> {
    node.find(&|part| matches!(part.kind, NodeKind::Over(_)))
}

/// A window with its function's arguments and its keys changed, but not the function itself.
pub fn with_window_parts(over: &Node, mut change: impl FnMut(&Node) -> Result<Node>) -> Result<Node> {
    over.with_parts(|part| {
        if std::ptr::eq(part, &over.children[0]) { part.with_parts(&mut change) } else { change(part) }
    })
}

fn is_column(node: &Node) -> bool {
    path_of(node).is_some() || matches!(node.kind, NodeKind::Sql(Special::Nth(_)))
}

/// Whether it has a column outside every aggregate.
fn has_bare_column(node: &Node) -> bool {
    is_column(node) || !is_aggregate(node) && node.parts().any(has_bare_column)
}

/// A lowered value, and its name in the result.
struct Value {
    name: String,
    node: Node,
    text: String,
}

#[derive(Default)]
struct Groups {
    keys: Vec<Value>,
    aggregates: Vec<Value>,
    /// Each `grouping(…)`: its name, and the places of its keys.
    flags: Vec<(String, Vec<usize>)>,
    /// The order in which aggregates such as `string_agg` take their rows.
    order: Option<String>,
    /// Whether arithmetic on aggregates can be done in the `agg` itself, where `explain` shows it.
    takes_arithmetic: bool,
    has_subtotals: bool,
    names: hashbrown::HashSet<String>,
}

impl Groups {
    fn name(&mut self, wanted: &str) -> String {
        let name = Schema::unique_name(wanted, |name| self.names.contains(name));
        self.names.insert(name.clone());
        name
    }

    fn key_at(&self, node: &Node) -> Option<usize> {
        let text = print::expr(node);
        self.keys.iter().position(|key| key.text == text)
    }

    fn add_key(&mut self, node: Node, wanted: &str) -> usize {
        self.key_at(&node).unwrap_or_else(|| {
            let name = self.name(wanted);
            self.keys.push(Value { name, text: print::expr(&node), node });
            self.keys.len() - 1
        })
    }

    fn agg(&self, set: &[usize]) -> String {
        let key = |at: &usize| match &self.keys[*at] {
            Value { node: Node { kind: NodeKind::Column(_), .. }, text, .. } => text.clone(),
            Value { node, name, .. } => format!("{} as {}", print::key(node), print::name(name)),
        };
        let by = if set.is_empty() { String::new() } else { format!(" by {}", print::list(set, key)) };
        format!(
            "agg {}{by}",
            print::list(&self.aggregates, |value| format!("{} as {}", value.text, print::name(&value.name)))
        )
    }
}

impl Compiler<'_> {
    /// Groups `relation`, and rewrites `values` for the result. Each has the name that it is selected under.
    pub(super) fn group(
        &mut self,
        relation: &mut Relation,
        (keys, sets): Keys,
        values: &mut [(Option<&str>, &mut Node)],
        place: &Place,
    ) -> Result<()> {
        // In a correlated subquery, each set of the enclosing query's values has groups of its own.
        let has_empty_set = sets.iter().any(Vec::is_empty);
        let mut groups = Groups {
            takes_arithmetic: relation.link.is_none() || !has_empty_set,
            has_subtotals: sets.len() > 1,
            ..Groups::default()
        };
        let outer = relation.columns.iter().filter(|column| column.is_outer()).map(|column| &column.stored);
        let linked: Vec<usize> =
            relation.link.iter().chain(outer).map(|name| groups.add_key(stored(name, place), name)).collect();
        let mut lowered = Vec::new();
        for key in &keys {
            refuse_early(key, "group by")?;
            lowered.push(self.lowered(key, relation)?);
        }
        // A column keeps its name, so those come first.
        for key in &lowered {
            if let NodeKind::Column(column) = &key.kind {
                groups.names.insert(column.text.clone());
            }
        }
        let mut places = Vec::new();
        for (key, node) in keys.iter().zip(lowered) {
            let selected = values.iter().find(|(name, value)| {
                name.is_some() && self.typed(&value.place) == self.typed(&key.place)
                    || value
                        .children
                        .first()
                        .is_some_and(|first| key.children.first().is_some_and(|own| own.place == first.place))
            });
            let name = match (&node.kind, selected) {
                (NodeKind::Column(column), _) => {
                    groups.names.remove(&column.text);
                    column.text.clone()
                }
                (_, Some((Some(name), _))) => (*name).to_owned(),
                _ => self.default_name(key, relation)?,
            };
            places.push(groups.add_key(node, &name));
            groups.names.insert(name);
        }
        let determined =
            if sets.len() == 1 { determined(relation, &mut groups, values, place) } else { Vec::new() };
        let sets: Vec<Vec<usize>> = sets
            .iter()
            .map(|set| {
                let mut seen = hashbrown::HashSet::new();
                let all = linked
                    .iter()
                    .copied()
                    .chain(set.iter().map(|at| places[*at]))
                    .chain(determined.iter().copied());
                all.filter(|at| seen.insert(*at)).collect()
            })
            .collect();
        for (name, value) in values {
            **value = self.lifted(value, *name, relation, &mut groups)?;
        }
        if groups.aggregates.is_empty() {
            let name = groups.name("count");
            groups.aggregates.push(Value { name, node: stored("", place), text: "count()".into() });
        }
        if let Some(order) = &groups.order {
            self.quiet_stage(relation, &format!("sort {order}"))?;
        }
        let input = relation.clone();
        for (index, set) in sets.iter().enumerate() {
            let mut part = Relation { title: "subtotals".into(), ..input.clone() };
            self.stage(&mut part, &groups.agg(set), place)?;
            if set.len() == linked.len() && !linked.is_empty() {
                part = self.with_empty_groups(part, &groups)?;
            }
            let flag =
                |keys: &[usize]| keys.iter().fold(0, |bits, key| 2 * bits + u64::from(!set.contains(key)));
            if !groups.flags.is_empty() {
                self.quiet_stage(
                    &mut part,
                    &format!(
                        "let {}",
                        print::list(&groups.flags, |(name, keys)| format!(
                            "{} = {}",
                            print::name(name),
                            flag(keys)
                        ))
                    ),
                )?;
            }
            if index == 0 {
                (relation.id, relation.schema) = (part.id, part.schema)
            } else {
                self.append(relation, &part)?
            }
        }
        for column in &mut relation.columns {
            column.is_ungrouped = !column.is_null && groups.key_at(&stored(&column.stored, place)).is_none();
        }
        relation.known.clear();
        Ok(())
    }

    /// An aggregate with no `group by` has a row even for the enclosing query's values that met no rows.
    fn with_empty_groups(&mut self, found: Relation, groups: &Groups) -> Result<Relation> {
        let Some((mut all, link)) =
            self.enclosing.last().and_then(|query| query.values.clone()).zip(found.link.as_ref())
        else {
            return Ok(found);
        };
        let key = all.link.clone().unwrap_or_default();
        // The columns of both have to end up under the names that the groups gave them.
        let own = |column: &Column| {
            all.columns
                .iter()
                .find(|own| own.visibility == column.visibility)
                .map(|own| (own.stored.clone(), column.stored.clone()))
        };
        let mut names: Vec<(String, String)> =
            found.columns.iter().filter(|column| column.is_outer()).filter_map(own).collect();
        names.push((key, link.clone()));
        let text =
            format!("select {}", print::list(&names, |(old, new)| print::named(&stored(old, &(0..0)), new)));
        self.quiet_stage(&mut all, &text)?;
        let found = Relation { title: "groups".into(), ..found };
        let text = format!("join {} on {}", self.title(&found), print::name(&names[names.len() - 1].1));
        self.run(&mut all, &text, Some(found.id), &self.job.muted())?;
        let counts = groups
            .aggregates
            .iter()
            .filter(|value| ["count(", "count_distinct("].iter().any(|call| value.text.starts_with(call)));
        let zeros = print::list(counts, |value| format!("{0} = coalesce({0}, 0)", print::name(&value.name)));
        if !zeros.is_empty() {
            self.quiet_stage(&mut all, &format!("let {zeros}"))?;
        }
        Ok(all)
    }

    /// `node`, with its aggregates and its keys as columns of the result.
    fn lifted(
        &mut self,
        node: &Node,
        name: Option<&str>,
        input: &mut Relation,
        groups: &mut Groups,
    ) -> Result<Node> {
        let column = |name: &str| Node::leaf(NodeKind::Sql(Special::Stored(name.into())), node.place.clone());
        let is_special = |part: &Node| match &part.kind {
            NodeKind::Call(call) => call.name.text == "grouping" || is_discrete(part),
            kind => {
                matches!(kind, NodeKind::Over(_) | NodeKind::Sql(Special::Subquery(..) | Special::Ordered(_)))
            }
        };
        // The test of `having` belongs in its `filter`.
        let is_clause_test =
            name.is_none() && print::sign(node).is_some_and(|(_, binds)| binds <= Function::COMPARISON);
        let aggregate = match (aggregate_in(node), &node.kind) {
            (_, NodeKind::Over(_)) => {
                return with_window_parts(node, |part| self.lifted(part, None, input, groups));
            }
            (_, NodeKind::Call(call)) if call.name.text == "grouping" => {
                let mut keys = Vec::new();
                for key in &node.children {
                    let not_a_key =
                        || Error::new("`grouping` takes the keys of `group by`").at(key.place.clone());
                    keys.push(groups.key_at(&self.lowered(key, input)?).ok_or_else(not_a_key)?);
                }
                let name = groups.name(name.unwrap_or("grouping"));
                groups.flags.push((name.clone(), keys));
                return Ok(column(&name));
            }
            (_, NodeKind::Sql(Special::Ordered(directions))) => {
                let mut order = Vec::new();
                for (key, &(descending, nulls_first)) in node.children[1..].iter().zip(directions) {
                    order.push(OrderKey { node: self.lowered(key, input)?, descending, nulls_first });
                }
                if *groups.order.get_or_insert(print::order(&order)) != print::order(&order) {
                    let error =
                        Error::new("the aggregates of one `select` must take their rows in one order");
                    return Err(error
                        .with_hint("compute this one in a query of its own")
                        .at(node.place.clone()));
                }
                &node.children[0]
            }
            _ if is_aggregate(node) => node,
            (Some(_), _)
                if groups.takes_arithmetic
                    && !is_clause_test
                    && !has_bare_column(node)
                    && node.find(&is_special).is_none() =>
            {
                node
            }
            (None, _)
                if !is_column(node)
                    && window_in(node).is_none()
                    && (has_bare_column(node) || has_subquery(node))
                    && input.knows(node) =>
            {
                let key =
                    self.lower(node, &mut input.clone()).ok().and_then(|lowered| groups.key_at(&lowered));
                return match key {
                    Some(at) => Ok(column(&groups.keys[at].name)),
                    None => node.with_parts(|part| self.lifted(part, None, input, groups)),
                };
            }
            _ => return node.with_parts(|part| self.lifted(part, None, input, groups)),
        };
        let lowered = if is_discrete(aggregate) {
            let call = aggregate.with_parts(|part| self.lowered(part, input))?;
            let keys = groups.keys.iter().map(|key| &key.node).collect();
            self.discrete(&call, (!groups.has_subtotals).then_some(keys), input)?
        } else {
            self.lowered(aggregate, input)?
        };
        let text = print::expr(&lowered);
        if let Some(known) = groups.aggregates.iter().find(|known| known.text == text) {
            return Ok(column(&known.name));
        }
        let name =
            groups.name(&name.map_or_else(|| self.default_name(aggregate, input), |name| Ok(name.into()))?);
        groups.aggregates.push(Value { name: name.clone(), node: lowered, text });
        Ok(column(&name))
    }
}

/// Adds as keys the columns that `values` use of each table whose whole primary key is among the keys.
fn determined(
    relation: &Relation,
    groups: &mut Groups,
    values: &[(Option<&str>, &mut Node)],
    place: &Place,
) -> Vec<usize> {
    let mut added = Vec::new();
    for (at, column) in relation
        .columns
        .iter()
        .enumerate()
        .filter(|(_, column)| column.table.is_some() && column.visibility == Visibility::Plain)
    {
        let mut key = relation
            .columns
            .iter()
            .filter(|other| other.table == column.table && other.in_primary_key)
            .peekable();
        let is_fixed =
            key.peek().is_some() && key.all(|other| groups.key_at(&stored(&other.stored, place)).is_some());
        let is_it = |node: &Node| {
            matches!(node.kind, NodeKind::Sql(Special::Nth(nth)) if nth == at)
                || path_of(node)
                    .is_some_and(|path| relation.find(&path, true).is_ok_and(|found| found == Some(at)))
        };
        if is_fixed
            && !groups.names.contains(&column.stored)
            && values.iter().any(|(_, value)| value.find(&is_it).is_some())
        {
            added.push(groups.add_key(stored(&column.stored, place), &column.stored));
        }
    }
    added
}
