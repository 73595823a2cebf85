//! Names for new columns, and the outputs of the verbs that aggregate.

use hashbrown::HashSet;

use super::{Binder, Columns, Within};
use crate::base::error::Result;
use crate::lang::syntax::{Item, Name, Node, NodeKind};
use crate::plan::{Expr, Named};
use crate::table::Schema;

/// The most functions and columns that a default name is made of.
const NAME_PARTS: usize = 4;

impl Binder<'_> {
    /// The functions and columns of `node`, joined: `sum_amount`, `hour_time`, `count`.
    pub fn default_name(&self, node: &Node) -> String {
        let column = |name: &Name| {
            let field =
                self.columns().ok().and_then(|columns| Some(&columns.fields()[columns.position(name)?]));
            field.map_or(name.text.clone(), |field| field.name.to_string())
        };
        let (mut parts, mut pending) = (Vec::new(), vec![node]);
        while let Some(node) = pending.pop().filter(|_| parts.len() < NAME_PARTS) {
            match &node.kind {
                NodeKind::Column(name) => parts.push(column(name)),
                NodeKind::Call(call) => {
                    parts.push(
                        [call.name.text.as_str(), if call.distinct { "_distinct" } else { "" }].concat(),
                    );
                }
                _ => {}
            }
            pending.extend(node.arguments().0.iter().rev());
        }
        if parts.is_empty() { "value".into() } else { parts.join("_") }
    }

    /// Names the outputs. A name that was typed must be new among `reserved` and the others; a
    /// default name steps aside, also for those that are `taken`.
    pub fn named(
        &self,
        outputs: Vec<(Option<&Name>, String, Expr)>,
        reserved: &[Named],
        taken: impl Fn(&str) -> bool,
    ) -> Result<Vec<Named>> {
        let mut used: HashSet<String> = reserved.iter().map(|output| output.name.clone()).collect();
        if let Some(again) =
            outputs.iter().filter_map(|(name, ..)| *name).find(|name| !used.insert(name.text.clone()))
        {
            return Err(again.error(format!("two columns would be named {}", again.shown())));
        }
        let name = |(typed, default, expr): (Option<&Name>, String, Expr)| {
            let free = || Schema::unique_name(&default, |name| used.contains(name) || taken(name));
            let name = typed.map_or_else(free, |typed| typed.text.clone());
            used.insert(name.clone());
            Named { name, expr }
        };
        Ok(outputs.into_iter().map(name).collect())
    }

    pub fn output<'i>(&self, item: &'i Item, within: Within) -> Result<(Option<&'i Name>, String, Expr)> {
        let (expr, mut default) = (self.expr(&item.node, within)?, self.default_name(&item.node));
        // `amount * 2` must not pass for `amount`.
        if matches!(item.node.kind, NodeKind::Operator(_) | NodeKind::Case) && expr.columns() == [&default] {
            default = self.columns()?.free_name(&default);
        }
        Ok((item.name.as_ref(), default, expr))
    }

    /// Group keys that become columns, beside `reserved` ones.
    pub fn named_keys(&self, items: &[Item], reserved: &[Named]) -> Result<Vec<Named>> {
        let keys =
            items.iter().map(|item| self.output(item, Within::Inner("a key"))).collect::<Result<_>>()?;
        self.named(keys, reserved, |_| false)
    }

    /// One value for each group. `keys` are the result's other columns, which these may use.
    pub fn aggregates(&self, items: &[Item], keys: &[Named]) -> Result<Vec<Named>> {
        let known = Columns::of(keys);
        let mut outputs =
            items.iter().map(|item| self.output(item, Within::Groups(&known))).collect::<Result<Vec<_>>>()?;
        // SQL repeats the keys among the outputs, and they are there already.
        outputs.retain(|(name, _, expr)| name.is_some() || expr.as_column().is_none());
        self.named(outputs, keys, |_| false)
    }
}
