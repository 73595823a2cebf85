//! Which step made each column of a table, following it through renames, sorts and filters.

use std::sync::Arc;

use hashbrown::HashMap;

use super::route::join_of;
use crate::plan::{Draws, Lineage, Node, Output};
use crate::table::Field;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// A place in the lineage. For a column of a joined table it is the join's, and `draws` is as it was there.
    pub stage: usize,
    /// The column's name in that stage's output.
    pub name: Arc<str>,
    pub draws: Draws,
}

/// The origin of each column of the table that `lineage` ends in.
pub fn origins(lineage: &Lineage) -> Vec<Origin> {
    origins_knowing(lineage, &mut HashMap::new())
}

/// `known` has the origins of each table that has been joined, by its node's address, since one may be joined often.
fn origins_knowing(lineage: &Lineage, known: &mut HashMap<usize, Vec<Origin>>) -> Vec<Origin> {
    let mut origins: Vec<Origin> = Vec::new();
    for (stage, node) in lineage.iter().enumerate() {
        if let Some((_, other)) =
            join_of(node).filter(|(_, other)| !known.contains_key(&Arc::as_ptr(other).addr()))
        {
            let theirs = origins_knowing(&other.lineage(), known);
            known.insert(Arc::as_ptr(other).addr(), theirs);
        }
        let joined = |name: &str| {
            let (other, there) = joined_column(node, name)?;
            Some(known.get(&Arc::as_ptr(other).addr())?.get(other.table.schema().index_of(there)?)?.draws)
        };
        let origin = |(field, output): (&Field, Output)| {
            let here = |draws| Origin { stage, name: field.name.clone(), draws };
            match output {
                Output::Made(made) => here(joined(&field.name).unwrap_or(made.draws)),
                Output::Kept(name) | Output::Edited(name) => {
                    let earlier = node.input().schema().index_of(name).and_then(|index| origins.get(index));
                    earlier.map_or_else(|| here(Draws::Row), Origin::clone)
                }
            }
        };
        origins = node.table.schema().fields().iter().zip(node.analysis().outputs).map(origin).collect();
    }
    origins
}

/// For each column, the newest stage that `counts` among those whose cells its values are worked out from.
pub fn newest_behind(lineage: &Lineage, counts: impl Fn(usize, Draws) -> bool) -> Vec<Option<usize>> {
    let mut newest: Vec<Option<usize>> = Vec::new();
    for (stage, node) in lineage.iter().enumerate() {
        let theirs = join_of(node).map(|(_, other)| origins(&other.lineage())).unwrap_or_default();
        let earlier = |name: &str| *newest.get(node.input().schema().index_of(name)?)?;
        let behind = |(name, output): (&str, Output)| match output {
            Output::Kept(name) | Output::Edited(name) => earlier(name),
            Output::Made(made) => {
                let there =
                    joined_column(node, name).and_then(|(other, name)| other.table.schema().index_of(name));
                let draws = there.map_or(made.draws, |there| theirs[there].draws);
                let read = || made.expr.map_or(vec![name], |expr| expr.columns());
                counts(stage, draws).then_some(stage).or_else(|| read().into_iter().filter_map(earlier).max())
            }
        };
        newest = node.table.schema().names().zip(node.analysis().outputs).map(behind).collect();
    }
    newest
}

/// The table that a join took one of its columns from, and the column's name there.
pub fn joined_column<'a>(node: &'a Node, name: &str) -> Option<(&'a Arc<Node>, &'a str)> {
    let (join, other) = join_of(node)?;
    join.columns.iter().find(|(_, here)| here == name).map(|(there, _)| (other, there.as_str()))
}

impl Origin {
    /// The place among `origins` of the newest column that a window made.
    pub fn newest(origins: &[Self]) -> Option<usize> {
        let made = origins.iter().enumerate().filter(|(_, origin)| origin.draws != Draws::Row);
        made.max_by_key(|(_, origin)| origin.stage).map(|(index, _)| index)
    }
}
