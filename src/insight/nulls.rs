//! Whether a column's nulls are a surprise. Those that a step made are not: the first row of a `diff`, the warm-up of a
//! moving window, an empty window, or a row that a join has said it found no match for.

use std::sync::Arc;

use hashbrown::HashSet;

use super::origin::joined_column;
use crate::plan::{Node, Op, Output};

/// Whether any of these columns has nulls, and none of those can have come from a source.
pub fn nulls_are_by_design(node: &Arc<Node>, columns: &[&str]) -> bool {
    let with_nulls = |node: &Arc<Node>, names: Vec<&str>| {
        let has_nulls = |name: &&str| {
            let values = node.table.column(name).and_then(|column| column.array());
            node.pruned || values.map_or(true, |values| values.null_count() > 0)
        };
        Vec::from_iter(names.into_iter().filter(has_nulls).map(|name| (node.clone(), name.to_owned())))
    };
    let (mut waiting, mut seen) = (with_nulls(node, columns.to_vec()), HashSet::new());
    let any = !waiting.is_empty();
    while let Some((node, name)) = waiting.pop() {
        let (Some(input), Some(index)) = (node.inputs.first(), node.table.schema().index_of(&name)) else {
            return false;
        };
        if !seen.insert((Arc::as_ptr(&node), index)) {
            continue;
        }
        let analysis = node.analysis();
        match &analysis.outputs[index] {
            _ if *node.op == Op::Union => {
                let having = node.inputs.iter().filter(|side| side.table.schema().index_of(&name).is_some());
                waiting.extend(having.flat_map(|side| with_nulls(side, vec![&name])));
            }
            _ if node.step().is_some_and(|step| step.is_edit()) => return false,
            Output::Kept(earlier) | Output::Edited(earlier) => {
                waiting.push((input.clone(), (*earlier).to_owned()))
            }
            Output::Made(_) if let Some((other, there)) = joined_column(&node, &name) => {
                waiting.extend(with_nulls(other, vec![there]))
            }
            Output::Made(made) => match made.expr {
                Some(expr) => waiting.extend(with_nulls(input, expr.columns())),
                None if made.is_key => waiting.extend(with_nulls(input, analysis.keys.clone())),
                None => return false,
            },
        }
    }
    any
}
