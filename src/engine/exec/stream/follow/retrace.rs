//! Lets the cells of a followed table be traced after the oldest rows have gone.

use std::sync::Arc;

use hashbrown::HashMap;

use super::rows::paired_groups;
use crate::base::error::Result;
use crate::base::memory;
use crate::engine::exec::{Context, apply};
use crate::plan::Node;
use crate::table::{Array, Table};

/// The step as it would be if it had seen only the rows that are kept; `None` if it has seen no others.
/// A row has the id of its counterpart in the node's own table.
pub fn on_kept_rows(node: &Node, context: &Context) -> Result<Option<Arc<Node>>> {
    if node.live.is_none() || node.agrees.get() != Some(&false) || node.inputs.len() != 1 {
        return Ok(None);
    }
    let mut table = apply(&node.op, &[&node.input().reserving_ids(node.table.next_row_id())], context)?;
    if let Some(names) = node.analysis().row_keys {
        let keys = |table: &Table| {
            table.with_columns(table.named_columns().filter(|(name, _)| names.contains(&&**name)).collect())
        };
        let (groups, known) = paired_groups(&keys(&table), &keys(&node.table), context)?;
        let known_ids = node.table.row_ids().array()?.to_i128();
        let known = HashMap::<u32, i128>::from_iter(known.into_iter().zip(known_ids.iter().copied()));
        let own_ids = table.row_ids().array()?.to_i128();
        let ids =
            groups.iter().zip(own_ids.iter()).map(|(group, own)| *known.get(group).unwrap_or(own) as i64);
        let ids = Array::ints(memory::collect(ids));
        table = Table::from_parts(table.named_columns().collect(), ids.into(), table.next_row_id());
    }
    Ok(Some(Arc::new(Node::new(node.op.clone(), node.inputs.clone(), &node.text, table))))
}
