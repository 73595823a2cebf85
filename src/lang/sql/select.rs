//! One `select`, in the order in which SQL runs its clauses.

use super::grouping::{Keys, aggregate_in, is_aggregate, window_in};
use super::output::{Ending, output_named};
use super::relation::{Column, Relation, Visibility, same, stored};
use super::tree::{Grouping, Limit, Path, Query, Select, Selected, Special};
use super::{Compiler, dialect};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::lang::bind::Fits;
use crate::lang::syntax::{Name, Node, NodeKind, OrderKey};
use crate::plan::Function;

/// A selected value, before it is lowered.
pub type Output = (Column, Node);

/// Whether a query names no table and no column.
pub fn needs_no_table(query: &Query) -> bool {
    let reads_rows = |node: &Node| match &node.kind {
        NodeKind::Column(name) => !dialect::is_constant(name),
        NodeKind::Sql(Special::Qualified(_)) | NodeKind::Over(_) | NodeKind::Star => true,
        _ => false,
    };
    let is_constant = |item: &Selected| match item {
        Selected::One(node, _) => {
            let node = dialect::rewritten(node).unwrap_or_else(|_| node.clone());
            node.find(&reads_rows).is_none() && aggregate_in(&node).is_none()
        }
        Selected::All { .. } => false,
    };
    query.select().is_some_and(|select| select.from.is_empty() && select.items.iter().all(is_constant))
}

/// The conditions that `and` joins.
pub fn terms(node: &Node) -> Vec<Node> {
    match node.kind {
        NodeKind::Operator(Function::And) => node.children.iter().flat_map(terms).collect(),
        _ => vec![node.clone()],
    }
}

/// The name that `node` is, if it is one.
pub fn path_of(node: &Node) -> Option<Path> {
    match &node.kind {
        NodeKind::Column(name) => Some(Path::plain(name.clone())),
        NodeKind::Sql(Special::Qualified(path)) => Some((**path).clone()),
        _ => None,
    }
}

/// The function that gives a value, which is PostgreSQL's name for it.
pub fn call_name(node: &Node) -> Option<&str> {
    match &node.kind {
        NodeKind::Call(call) => Some(&call.name.text),
        NodeKind::Over(_) | NodeKind::Cast { .. } | NodeKind::Sql(Special::Ordered(_)) => {
            call_name(&node.children[0])
        }
        _ => None,
    }
}

impl Compiler<'_> {
    /// `current` stands in for a `from` that is left out.
    pub(super) fn select(
        &mut self,
        select: &Select,
        order: &[OrderKey],
        limit: Limit,
        outer: Option<&Relation>,
        current: Option<Relation>,
    ) -> Result<Relation> {
        if let Some(table) = &select.into {
            return Err(table.name.error("`into` is only for a whole statement"));
        }
        let prepared = |this: &Self, node: &Option<Node>| {
            node.as_ref().map(|node| this.prepared(node, &select.windows)).transpose()
        };
        let mut conditions = prepared(self, &select.filter)?.iter().flat_map(terms).collect();
        let is_verb = current.is_some();
        let mut relation = match current {
            Some(current) => current,
            None => self.from(&select.from, &mut conditions, outer)?,
        };
        let outputs = self.outputs(select, &relation)?;

        let (mut qualify, mut filters) = (Vec::from_iter(prepared(self, &select.qualify)?), Vec::new());
        let reads_column = |node: &Node| path_of(node).is_some_and(|path| relation.has(&path));
        let reads_only_outputs =
            conditions.iter().all(|condition: &Node| condition.find(&reads_column).is_none());
        for condition in conditions {
            let expanded = with_outputs(&condition, &outputs, None, &relation)?;
            // After the verb, a `where` on nothing but the windows' results can only mean `qualify`.
            let waits = is_verb
                && reads_only_outputs
                && window_in(&expanded).is_some()
                && window_in(&condition).is_none();
            if waits { qualify.push(condition) } else { filters.push(expanded) }
        }
        self.filter(&mut relation, filters, "where")?;

        let keys = self.group_keys(select, &outputs, &relation)?;
        let is_grouped = keys.is_some() || outputs.iter().any(|(_, node)| aggregate_in(node).is_some());
        let spelled_keys =
            Vec::from_iter(keys.iter().flat_map(|(keys, _)| keys).filter_map(|key| spelled(key, &relation)));
        let later =
            |node: &Node| with_outputs(node, &outputs, is_grouped.then_some(&spelled_keys[..]), &relation);
        let key = |node: &Node| match output_named(node, &outputs)? {
            Some(at) => Ok(outputs[at].1.clone()),
            None => later(&self.prepared(node, &select.windows)?),
        };
        let mut having = prepared(self, &select.having)?.as_ref().map(later).transpose()?;
        let mut ending = Ending {
            qualify: super::from::all(qualify.iter().map(later).collect::<Result<_>>()?)?,
            distinct: select.distinct.as_ref().map(|keys| keys.iter().map(key).collect()).transpose()?,
            order: order
                .iter()
                .map(|one| Ok(OrderKey { node: key(&one.node)?, ..one.clone() }))
                .collect::<Result<_>>()?,
            limit: if select.top.count.is_some() { select.top } else { limit },
            outputs,
        };
        let Ending { outputs, qualify, distinct, order, .. } = &mut ending;
        let mut values: Vec<(Option<&str>, &mut Node)> =
            outputs.iter_mut().map(|(column, node)| (Some(&*column.name), node)).collect();
        let clauses = qualify
            .iter_mut()
            .chain(distinct.iter_mut().flatten())
            .chain(order.iter_mut().map(|key| &mut key.node));
        values.extend(clauses.chain(&mut having).map(|node| (None, node)));
        if keys.is_some() || values.iter().any(|(_, node)| aggregate_in(node).is_some()) {
            self.group(
                &mut relation,
                keys.unwrap_or((Vec::new(), vec![Vec::new()])),
                &mut values,
                &select.place,
            )?;
        }
        if select.having.is_some()
            && let Some((_, having)) = values.pop()
        {
            self.filter(&mut relation, terms(having), "having")?;
        }
        for (_, node) in values {
            *node = self.lowered(node, &mut relation)?;
        }
        ending.qualify =
            ending.qualify.map(|condition| self.condition(condition, &relation, "qualify")).transpose()?;
        ending
            .outputs
            .iter_mut()
            .for_each(|(column, node)| column.is_null = matches!(node.kind, NodeKind::Null));
        self.end(relation, ending, &select.place)
    }

    /// Keeps the rows that meet every condition of `where`, `having` or `on`.
    pub(super) fn filter(
        &mut self,
        relation: &mut Relation,
        conditions: Vec<Node>,
        clause: &str,
    ) -> Result<()> {
        conditions.iter().try_for_each(|condition| refuse_early(condition, clause))?;
        // The plain ones go first, so that fewer rows are left for the subqueries.
        let (nested, plain): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(super::subquery::has_subquery);
        for conditions in std::iter::once(plain).chain(nested.into_iter().map(|condition| vec![condition])) {
            let Some(condition) = super::from::all(conditions)? else { continue };
            if !self.filtered_by_join(relation, &condition)? {
                let condition = self.lowered(&condition, relation)?;
                let condition = self.condition(condition, relation, clause)?;
                self.stage(
                    relation,
                    &format!("filter {}", super::print::expr(&condition)),
                    &condition.place,
                )?;
            }
        }
        Ok(())
    }

    fn outputs(&self, select: &Select, relation: &Relation) -> Result<Vec<Output>> {
        let mut outputs: Vec<Output> = Vec::new();
        for item in &select.items {
            match item {
                Selected::One(node, name) => {
                    let assigned = name.is_none().then(|| self.assigned(node, &outputs, relation)).flatten();
                    let (node, name) =
                        assigned.map_or((node, name.as_ref()), |(name, value)| (value, Some(name)));
                    let output = self.output(node, name, select, relation)?;
                    outputs.push((output.0, with_outputs(&output.1, &outputs, None, relation)?));
                }
                Selected::All { table, except, place } => {
                    let is_wanted = |column: &Column| match table {
                        Some(table) => column.is_of(table) && !column.is_outer(),
                        None => column.visibility == Visibility::Plain,
                    };
                    let mut wanted: Vec<usize> =
                        (0..relation.columns.len()).filter(|at| is_wanted(&relation.columns[*at])).collect();
                    for name in except {
                        let path = Path { within: Vec::from_iter(table.clone()), name: name.clone() };
                        let gone = relation.require(&path)?;
                        wanted.retain(|at| *at != gone);
                    }
                    match table {
                        _ if !wanted.is_empty() => {}
                        Some(table) if except.is_empty() => {
                            return Err(
                                relation.missing(&Path { within: vec![table.clone()], name: table.clone() })
                            );
                        }
                        _ => {
                            return Err(Error::new("there are no columns for `*`")
                                .with_hint("add `from TABLE`")
                                .at(place.clone()));
                        }
                    }
                    outputs.extend(wanted.into_iter().map(|at| {
                        let Column { name, also, .. } = &relation.columns[at];
                        (
                            Column { also: also.clone(), ..Column::new(name, name) },
                            Node::leaf(NodeKind::Sql(Special::Nth(at)), place.clone()),
                        )
                    }));
                }
            }
        }
        Ok(outputs)
    }

    /// The two sides of SQL Server's `NAME = EXPR`. If the name has a value already, it is a comparison.
    fn assigned<'n>(
        &self,
        node: &'n Node,
        earlier: &[Output],
        relation: &Relation,
    ) -> Option<(&'n Name, &'n Node)> {
        let (NodeKind::Operator(Function::Equal), [Node { kind: NodeKind::Column(name), .. }, value]) =
            (&node.kind, &node.children[..])
        else {
            return None;
        };
        let is_in_brackets = node.place.start != name.place.start;
        let is_new = relation.find(&Path::plain(name.clone()), true).is_ok_and(|found| found.is_none())
            && !earlier.iter().any(|(column, _)| same(&column.name, &name.text))
            && !dialect::is_constant(name);
        if is_in_brackets || !is_new || !self.enclosing.is_empty() {
            return None;
        }
        if let Some(near) = words::closest(&name.text, relation.columns.iter().map(|column| &*column.name)) {
            self.job.note(format!(
                "no column is named {}, so `=` names a new one, as in SQL Server; {}",
                name.shown(),
                words::did_you_mean(near)
            ));
        }
        Some((name, value))
    }

    fn output(
        &self,
        node: &Node,
        name: Option<&Name>,
        select: &Select,
        relation: &Relation,
    ) -> Result<Output> {
        let found = path_of(node).and_then(|path| Some((relation.find(&path, true).ok()??, path.name)));
        let (name, also) = match (name, found) {
            (Some(name), _) => (name.text.clone(), None),
            (None, Some((at, typed)))
                if relation.columns[at].also.as_ref().is_some_and(|also| same(also, &typed.text)) =>
            {
                (typed.text, None)
            }
            (None, Some((at, _))) => (relation.columns[at].name.clone(), None),
            (None, None) => (self.default_name(node, relation)?, call_name(node).map(String::from)),
        };
        Ok((Column { also, ..Column::new(&name, &name) }, self.prepared(node, &select.windows)?))
    }

    /// The name that the verbs would give the value.
    pub(super) fn default_name(&self, node: &Node, relation: &Relation) -> Result<String> {
        fn bare(node: &Node) -> Result<Node> {
            match &node.kind {
                NodeKind::Sql(Special::Qualified(path)) => Ok(Node::column(path.name.clone())),
                _ => node.with_parts(bare),
            }
        }
        let name = self.binder(&relation.schema).default_name(&bare(node)?);
        // `amount * 2` must not pass for `amount`.
        let is_computed = matches!(node.kind, NodeKind::Operator(_) | NodeKind::Case);
        Ok(if is_computed { relation.free_name(&name) } else { name })
    }

    fn group_keys(&self, select: &Select, outputs: &[Output], relation: &Relation) -> Result<Option<Keys>> {
        let key = |node: &Node| match output_named(node, outputs)? {
            Some(at) if path_of(node).is_none() => Ok(outputs[at].1.clone()),
            _ => with_outputs(&self.prepared(node, &[])?, outputs, None, relation),
        };
        Ok(match &select.group {
            None => None,
            Some(Grouping::Sets { keys, sets }) => {
                Some((keys.iter().map(key).collect::<Result<_>>()?, sets.clone()))
            }
            Some(Grouping::All) => {
                let is_key = |node: &&Node| aggregate_in(node).is_none() && window_in(node).is_none();
                let keys: Vec<Node> = outputs.iter().map(|(_, node)| node).filter(is_key).cloned().collect();
                let all = (0..keys.len()).collect();
                Some((keys, vec![all]))
            }
        })
    }

    /// A lowered value as the condition of `clause`.
    pub(super) fn condition(&self, node: Node, relation: &Relation, clause: &str) -> Result<Node> {
        let node = self.as_condition(node, relation)?;
        let binder = self.binder(&relation.schema);
        binder.fitted(self.bound(&node, relation)?, &node.place, Fits::Bool, clause)?;
        Ok(node)
    }
}

/// Text that is the same for two values however they name their columns. A value with a subquery or an unknown
/// name has none.
fn spelled(node: &Node, relation: &Relation) -> Option<String> {
    fn resolved(node: &Node, relation: &Relation) -> Result<Node> {
        let at = match (&node.kind, path_of(node)) {
            (_, Some(path)) => relation.place_of(&path),
            (NodeKind::Sql(Special::Nth(at)), _) => Some(*at),
            (NodeKind::Sql(_), _) => None,
            _ => return node.with_parts(|part| resolved(part, relation)),
        };
        let at = at.ok_or_else(|| Error::new("this is not a column"))?;
        Ok(stored(&relation.columns[at].stored, &node.place))
    }
    resolved(node, relation).ok().map(|node| super::print::expr(&node))
}

/// `node`, with the selected value put in for each name that no column in sight has. Where the rows have been
/// grouped by `keys`, as [`spelled`] gives them, a column is in sight only inside a key or an aggregate.
fn with_outputs(
    node: &Node,
    outputs: &[Output],
    keys: Option<&[String]>,
    relation: &Relation,
) -> Result<Node> {
    if keys.is_some_and(|keys| spelled(node, relation).is_some_and(|text| keys.contains(&text))) {
        return Ok(node.clone());
    }
    let NodeKind::Column(name) = &node.kind else {
        let change =
            |part: &Node| with_outputs(part, outputs, keys.filter(|_| !is_aggregate(node)), relation);
        return match node.kind {
            NodeKind::Over(_) => super::grouping::with_window_parts(node, change),
            _ => node.with_parts(change),
        };
    };
    let named = || {
        outputs.iter().find(|(column, _)| {
            same(&column.name, &name.text) || column.also.as_ref().is_some_and(|also| same(also, &name.text))
        })
    };
    Ok(match (relation.find(&Path::plain(name.clone()), false), named()) {
        (Ok(Some(_)), _) if keys.is_none() => node.clone(),
        (_, Some((_, value)))
            if path_of(value)
                .is_none_or(|path| !path.within.is_empty() || !same(&path.name.text, &name.text)) =>
        {
            Node::new(value.kind.clone(), value.children.clone(), node.place.clone())?
        }
        _ => node.clone(),
    })
}

/// Refuses a window or an aggregate in a clause that runs before it.
pub fn refuse_early(node: &Node, clause: &str) -> Result<()> {
    if let Some(window) = window_in(node) {
        let hint = if clause == "group by" {
            "compute it in a `with` query, and group that"
        } else {
            "use `qualify`, or compute it in a `with` query and filter that"
        };
        return Err(Error::new(format!("`{clause}` runs before the windows, so it cannot use one"))
            .with_hint(hint)
            .at(window.place.clone()));
    }
    let Some(aggregate) = aggregate_in(node).filter(|_| clause != "having") else { return Ok(()) };
    let hint = if clause == "group by" {
        "group by the values that are not aggregated"
    } else {
        "`having` filters groups, and a subquery gives an aggregate of all the rows"
    };
    Err(Error::new(format!("`{clause}` runs before the rows are grouped, so it cannot use an aggregate"))
        .with_hint(hint)
        .at(aggregate.place.clone()))
}
