//! The end of a `select`: its columns, `qualify`, `distinct`, `order by` and the limit.
//!
//! What those clauses need and the answer lacks is selected too, and dropped after them.

use super::relation::{Column, Relation, same, stored};
use super::tree::Limit;
use super::{Compiler, print};
use crate::base::error::{Error, Place, Result};
use crate::lang::syntax::{Node, NodeKind, OrderKey};
use crate::table::Schema;

/// The clauses, with every expression lowered.
#[derive(Default)]
pub struct Ending {
    pub outputs: Vec<(Column, Node)>,
    pub qualify: Option<Node>,
    pub distinct: Option<Vec<Node>>,
    pub order: Vec<OrderKey>,
    pub limit: Limit,
}

/// The columns of the `select` stage.
#[derive(Default)]
struct Selection {
    /// Each name, and the text of its value.
    columns: Vec<(String, String)>,
    items: Vec<String>,
    names: hashbrown::HashSet<String>,
}

fn reads_rows(node: &Node) -> bool {
    node.find(&|part| matches!(part.kind, NodeKind::Column(_) | NodeKind::Over(_))).is_some()
}

impl Selection {
    fn add(&mut self, name: &str, value: &Node) -> String {
        let name = Schema::unique_name(name, |name| self.names.contains(name));
        self.items.push(print::named(value, &name));
        self.columns.push((name.clone(), print::expr(value)));
        self.names.insert(name.clone());
        name
    }

    /// `node`, as it is computed from the selected columns.
    fn hold(&mut self, node: &Node) -> Result<Node> {
        if !reads_rows(node) {
            return Ok(node.clone());
        }
        let text = print::expr(node);
        let name = match (self.columns.iter().find(|(_, value)| *value == text), &node.kind) {
            (Some((name, _)), _) => name.clone(),
            (None, NodeKind::Column(column)) => self.add(&column.text, node),
            (None, NodeKind::Over(_)) => self.add(super::select::call_name(node).unwrap_or("window"), node),
            (None, _) => return node.with_parts(|part| self.hold(part)),
        };
        Ok(stored(&name, &node.place))
    }
}

impl Compiler<'_> {
    pub(super) fn end(&mut self, mut relation: Relation, ending: Ending, place: &Place) -> Result<Relation> {
        let mut selection = Selection::default();
        let name = |(column, value): &(Column, Node)| Column {
            stored: selection.add(&column.name, value),
            ..column.clone()
        };
        let columns: Vec<Column> = ending.outputs.iter().map(name).collect();
        relation.link = relation.link.map(|link| selection.add(&link, &stored(&link, place)));
        let (link, kept) = (relation.link.as_deref().map(print::name), selection.columns.len());
        let qualify = ending.qualify.as_ref().map(|condition| selection.hold(condition)).transpose()?;
        let on =
            ending.distinct.iter().flatten().map(|key| selection.hold(key)).collect::<Result<Vec<_>>>()?;
        let hold = |key: &OrderKey| Ok(OrderKey { node: selection.hold(&key.node)?, ..key.clone() });
        let order = ending.order.iter().map(hold).collect::<Result<Vec<_>>>()?;

        let is_unchanged = selection.items.iter().cloned().eq(relation.schema.names().map(print::name));
        // A `select` of constants alone is a query of one row, where `steps` has put SQL before it.
        let values = || ending.outputs.iter().map(|(_, value)| value);
        if link.is_none() && selection.columns.len() == kept && !values().any(reads_rows) {
            let assignments =
                print::list(&selection.columns, |(name, value)| format!("{} = {value}", print::name(name)));
            self.stage(&mut relation, &format!("let {assignments}"), place)?;
            self.quiet_stage(
                &mut relation,
                &format!("select {}", print::list(&selection.columns, |(name, _)| print::name(name))),
            )?;
        } else if !is_unchanged {
            self.stage(&mut relation, &format!("select {}", selection.items.join(", ")), place)?;
        }
        if let Some(condition) = qualify {
            self.stage(&mut relation, &format!("filter {}", print::expr(&condition)), &condition.place)?;
        }
        let names = |columns: &[(String, String)]| print::list(columns, |(name, _)| print::name(name));
        let (order_text, extra) = (print::order(&order), &selection.columns[kept..]);
        let mut is_sorted = order.is_empty();
        if ending.distinct.is_some() {
            // Of the rows that are alike, the first in the order stays.
            let is_plain = on.is_empty() && extra.is_empty();
            if !is_sorted && !is_plain {
                self.stage(&mut relation, &format!("sort {order_text}"), place)?;
                is_sorted = true;
            }
            let text = match print::list(link.iter().cloned().chain(on.iter().map(print::key)), |key| key) {
                keys if !on.is_empty() => format!("filter row_number() over (by {keys}) = 1"),
                _ if extra.is_empty() => "distinct".into(),
                _ => format!("distinct {}", names(&selection.columns[..kept])),
            };
            self.quiet_stage(&mut relation, &text)?;
        }
        self.limited(&mut relation, (&order_text, is_sorted), ending.limit, place)?;
        if !extra.is_empty() {
            self.quiet_stage(&mut relation, &format!("drop {}", names(extra)))?;
        }
        Ok(Relation { columns, known: Vec::new(), title: "subquery".into(), ..relation })
    }

    fn limited(
        &mut self,
        relation: &mut Relation,
        (order, is_sorted): (&str, bool),
        limit: Limit,
        place: &Place,
    ) -> Result<()> {
        let Limit { count, offset, with_ties, is_percent } = limit;
        if with_ties && order.is_empty() {
            return Err(Error::new("`with ties` needs an `order by`").at(place.clone()));
        }
        let by = relation.link.as_deref().map(|link| format!("by {}", print::name(link))).unwrap_or_default();
        let last = count.map(|count| count.saturating_add(offset).min(u32::MAX as usize));
        let is_plain = by.is_empty() && !is_percent;
        let mut tests = Vec::from_iter((offset > 0).then(|| format!("row_number() over ({by}) > {offset}")));
        match last {
            Some(last @ 1..) if is_plain && !order.is_empty() => {
                self.stage(
                    relation,
                    &format!("top {last} order {order}{}", if with_ties { " ties" } else { "" }),
                    place,
                )?;
            }
            Some(last) if is_plain => self.stage(relation, &format!("head {last}"), place)?,
            _ => {
                if !is_sorted {
                    self.stage(relation, &format!("sort {order}"), place)?;
                }
                let rank = if with_ties {
                    format!("rank() over ({by} order {order})")
                } else {
                    format!("row_number() over ({by})")
                };
                tests.extend(count.zip(last).map(|(count, last)| match is_percent {
                    true => format!("({rank} - {offset} - 1) * 100 < count() over ({by}) * {count}"),
                    false => format!("{rank} <= {last}"),
                }));
            }
        }
        if tests.is_empty() {
            Ok(())
        } else {
            self.quiet_stage(relation, &format!("filter {}", tests.join(" and ")))
        }
    }

    /// The order and the limit of rows that no one `select` made.
    pub(super) fn arranged(
        &mut self,
        mut relation: Relation,
        order: &[OrderKey],
        limit: Limit,
        place: &Place,
    ) -> Result<Relation> {
        let outputs: Vec<_> =
            relation.columns.iter().map(|column| (column.clone(), stored(&column.stored, place))).collect();
        let mut keys = Vec::new();
        for key in order {
            // The tables of the first `select` are gone, and their names with them.
            let bare = match &key.node.kind {
                NodeKind::Sql(super::tree::Special::Qualified(path)) => Node::column(path.name.clone()),
                _ => self.prepared(&key.node, &[])?,
            };
            let node = match output_named(&bare, &outputs)? {
                Some(at) => outputs[at].1.clone(),
                None => self.lowered(&bare, &mut relation)?,
            };
            keys.push(OrderKey { node, ..key.clone() });
        }
        self.end(relation, Ending { outputs, order: keys, limit, ..Ending::default() }, place)
    }

    /// `values` in place of the columns, under their names or under the stored names of `model`.
    pub(super) fn reshaped(
        &mut self,
        mut relation: Relation,
        values: Vec<Node>,
        model: Option<&Relation>,
    ) -> Result<Relation> {
        let place = values.first().map(|value| value.place.clone()).unwrap_or_default();
        let mut columns = relation.columns.clone();
        if let Some(model) = model {
            columns
                .iter_mut()
                .zip(&model.columns)
                .for_each(|(column, other)| column.name.clone_from(&other.stored));
            if let Some((own, wanted)) =
                relation.link.clone().zip(model.link.as_ref()).filter(|(own, wanted)| own != *wanted)
            {
                columns.push(Column::new(wanted, wanted));
                relation.link = None;
                let outputs =
                    columns.into_iter().zip(values.into_iter().chain([stored(&own, &place)])).collect();
                return self.end(relation, Ending { outputs, ..Ending::default() }, &place);
            }
        }
        let title = relation.title.clone();
        let reshaped = self.end(
            relation,
            Ending { outputs: columns.into_iter().zip(values).collect(), ..Ending::default() },
            &place,
        )?;
        Ok(Relation { title, ..reshaped })
    }
}

/// The place of the output that a key names, by its position or by its name.
pub fn output_named(key: &Node, outputs: &[(Column, Node)]) -> Result<Option<usize>> {
    match &key.kind {
        NodeKind::Numeric(digits) if let Ok(position) = digits.parse::<usize>() => {
            if (1..=outputs.len()).contains(&position) {
                return Ok(Some(position - 1));
            }
            let message = format!("there is no column {position}: the `select` has {}", outputs.len());
            Err(Error::new(message).at(key.place.clone()))
        }
        NodeKind::Column(name) => {
            let exact = outputs.iter().position(|(column, _)| column.name == name.text);
            Ok(exact.or_else(|| outputs.iter().position(|(column, _)| same(&column.name, &name.text))))
        }
        // MySQL and SQLite name a column in single quotes.
        NodeKind::Text(text) => Ok(outputs.iter().position(|(column, _)| column.name == *text)),
        _ => Ok(None),
    }
}
