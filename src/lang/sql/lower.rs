//! A query's expression as one of the verbs': every name is a stage's own, and no subquery is left.

use super::grouping::{aggregate_in, window_in, with_window_parts};
use super::relation::{Column, Relation, Visibility, same, stored};
use super::select::path_of;
use super::tree::{Path, Selected, Special, Test};
use super::{Compiler, dialect};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::lang::bind::{Columns, Within, completed};
use crate::lang::syntax::{Name, Node, NodeKind, OrderKey, Window, shown};
use crate::plan::Expr;
use crate::table::{Schema, Type};

impl Compiler<'_> {
    /// What can be done without a table: named windows, the user's functions and other engines' are put in.
    pub(super) fn prepared(&self, node: &Node, windows: &[(Name, Window)]) -> Result<Node> {
        fn with_windows(node: &Node, windows: &[(Name, Window)]) -> Result<Node> {
            let mut node = node.clone();
            if let NodeKind::Over(window) = &mut node.kind {
                **window = completed(window, windows)?;
            }
            node.with_parts(|part| with_windows(part, windows))
        }
        let node = if window_in(node).is_some() { with_windows(node, windows)? } else { node.clone() };
        let binder = self.binder(&Schema::default());
        let is_call = |part: &Node| matches!(part.kind, NodeKind::Call(_));
        let node = if node.find(&is_call).is_some() && !binder.definitions().is_empty() {
            binder.expanded(&node)?
        } else {
            node
        };
        dialect::note_differences(&node, self.job);
        dialect::rewritten(&node)
    }

    /// [`Self::lower`], and an error that points into the query if the result does not bind.
    pub(super) fn lowered(&mut self, node: &Node, relation: &mut Relation) -> Result<Node> {
        let node = self.lower(node, relation)?;
        self.bound(&node, relation).map(|_| node)
    }

    pub(super) fn bound(&self, node: &Node, relation: &Relation) -> Result<Expr> {
        let binder = self.binder(&relation.schema);
        match aggregate_in(node) {
            Some(_) => binder.expr(node, Within::Groups(&Columns::new(relation.schema.clone()))),
            None => binder.expr(node, Within::Row),
        }
    }

    /// The type of a lowered value, unless it is a bare null or has a fault, which is reported later.
    pub(super) fn type_of(&self, node: &Node, relation: &Relation) -> Option<Type> {
        match &node.kind {
            NodeKind::Null => None,
            NodeKind::Text(_) => Some(Type::Text),
            NodeKind::Column(name) => relation.schema.type_of(&name.text).cloned(),
            _ => self.bound(node, relation).ok().map(|expr| expr.ty),
        }
    }

    /// A subquery's value is joined on to `relation`.
    pub(super) fn lower(&mut self, node: &Node, relation: &mut Relation) -> Result<Node> {
        if let Some(path) = path_of(node) {
            return self.column(&path, node, relation);
        }
        match &node.kind {
            NodeKind::Sql(Special::Stored(name)) => Ok(stored(name, &node.place)),
            NodeKind::Sql(Special::Nth(at)) => value_of(&relation.columns[*at], node),
            NodeKind::Sql(Special::Subquery(test, query)) => {
                match query.plain_select().map(|select| (select, &select.items[..])) {
                    // SQL Server's way to order by nothing is `order by (select null)`.
                    Some((_, [Selected::One(value, _)]))
                        if *test == Test::Value
                            && value.children.is_empty()
                            && super::needs_no_table(query)
                            && query.select().is_some_and(|select| select.filter.is_none()) =>
                    {
                        self.lower(&self.prepared(value, &[])?, relation)
                    }
                    _ => self.subquery(node, test, query, relation),
                }
            }
            NodeKind::Sql(Special::Row) => {
                Err(Error::new("one value must stand here, not several").at(node.place.clone()))
            }
            NodeKind::Sql(_) => {
                Err(Error::new("an aggregate with an order cannot be used here").at(node.place.clone()))
            }
            NodeKind::Over(_) => self.window(node, relation),
            _ => {
                let node = node.with_parts(|part| self.lower(part, relation))?;
                self.coerced(node, relation)
            }
        }
    }

    fn window(&mut self, node: &Node, relation: &mut Relation) -> Result<Node> {
        if let Some(inner) = node.parts().find_map(window_in) {
            let error = Error::new("a window cannot be inside another window");
            return Err(error
                .with_hint("compute the inner one in a `with` query first")
                .at(inner.place.clone()));
        }
        let mut over = with_window_parts(node, |part| self.lower(part, relation))?;
        let mut call = self.coerced(over.children[0].clone(), relation)?;
        let NodeKind::Over(window) = &mut over.kind else { return Ok(over) };
        window.by.splice(..0, relation.link.iter().map(|link| stored(link, &node.place)));
        if super::percentile::is_discrete(&call) {
            let is_whole = window.order.is_empty() && window.frame.is_none();
            call = self.discrete(&call, is_whole.then(|| window.by.iter().collect()), relation)?;
        }
        // With no order, all the rows tie.
        let ranks = call.is_call_of(&["rank", "dense_rank", "percent_rank", "cume_dist"]);
        if ranks && window.order.is_empty() {
            self.job.note("a rank with no `order by` in its window is the same for every row");
            window.order.push(OrderKey {
                node: Node::numeric("0", &node.place),
                descending: false,
                nulls_first: false,
            });
        }
        let measures =
            window.frame.as_ref().is_some_and(|frame| frame.unit == crate::lang::syntax::FrameUnit::Range);
        let key = window.order.first().filter(|_| measures).and_then(|key| self.type_of(&key.node, relation));
        if let Some(frame) = &mut window.frame {
            for bound in [&mut frame.start, &mut frame.end] {
                super::times::as_distance(bound, key.as_ref())?;
            }
        }
        Node::new(over.kind, vec![call], over.place)
    }

    fn column(&mut self, path: &Path, node: &Node, relation: &Relation) -> Result<Node> {
        if let Some(at) = relation.find(path, false)? {
            return value_of(&relation.columns[at], node);
        } else if let Some((depth, column)) = self.outer_column(path).transpose()? {
            if column.is_null || column.is_ungrouped {
                return value_of(&column, node);
            }
            let visibility = Visibility::Outer(depth, column.stored);
            if let Some(copy) = relation.columns.iter().find(|column| column.visibility == visibility) {
                return value_of(copy, node);
            }
            self.want(depth, &visibility);
            return Err(path.whole().error(format!(
                "{} is the enclosing query's, and cannot be used here",
                path.whole().shown()
            )));
        } else if let Some(at) = relation.find(path, true)? {
            return value_of(&relation.columns[at], node);
        } else if let Some(constant) = dialect::constant(&path.whole()) {
            return constant;
        }
        // MySQL and SQLite put text in double quotes too. Beside columns, a slip is likelier where one is spelled alike,
        // though all short words are.
        let names = || relation.columns.iter().map(|column| &*column.name);
        if path.within.is_empty()
            && self.typed(&path.name.place).starts_with('"')
            && (path.name.text.len() < 4 || !names().any(|name| words::could_mean(&path.name.text, name)))
        {
            if !relation.columns.is_empty() {
                self.job.note(format!(
                    "no column is named {}, so it is read as text, as in MySQL",
                    path.name.shown()
                ));
            }
            return Ok(Node::text(path.name.text.clone(), &node.place));
        }
        Err(match self.lost_by_a_step(&path.name) {
            Some(hint) => relation.missing(path).with_hint(hint),
            None => relation.missing(path),
        })
    }

    /// A query reads a table as its steps have left it, which surprises whoever has just aggregated it.
    fn lost_by_a_step(&self, column: &Name) -> Option<String> {
        let (table, id) =
            self.stages.current().filter(|(_, id)| self.read.iter().any(|(_, read)| read == id))?;
        let has = |schema: &Schema| schema.names().any(|name| same(name, &column.text));
        let inputs = (2..100).map_while(|step| Some((step, self.stages.scope().schema_before(step)?)));
        let (step, _) =
            inputs.filter(|(_, schema)| has(schema)).last().filter(|_| !has(&self.stages.schema(id)))?;
        Some(format!(
            "{} had it until step {step}; `undo` goes back, and `into` keeps a step apart",
            shown(&table)
        ))
    }
}

fn value_of(column: &Column, node: &Node) -> Result<Node> {
    if column.is_ungrouped {
        let name = super::print::name(&column.name);
        let error = Error::new(format!("{} has many values in a group", shown(&column.name)));
        return Err(error
            .with_hint(format!("add it to `group by`, or aggregate it, as in `max({name})`"))
            .at(node.place.clone()));
    }
    Ok(if column.is_null { Node::null(&node.place) } else { stored(&column.stored, &node.place) })
}
