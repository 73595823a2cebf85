//! Follows rows from one node's table to a later one's.
//!
//! A row's id does for most steps. One that repeats a row gives it new ids, and a joined table's rows have none in
//! the join, so there the engine says where each row came from.

use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;

use crate::base::error::Result;
use crate::base::memory;
use crate::engine::exec::{self, Context, Matches};
use crate::plan::{Join, JoinKind, Lineage, Node, Op};
use crate::table::{NO_ROW, RowMap, Table};

#[derive(Default)]
pub struct Route {
    hops: Vec<Hop>,
    /// For each earlier row the first of its later ones, where ids alone do not say.
    firsts: OnceLock<HashMap<u32, u32>>,
    /// Those of the later table.
    rows: usize,
}

enum Hop {
    Ids(RowMap),
    /// Into a step from its first input.
    Own(Arc<Matches>),
    /// Into a join from its other table.
    Other(Arc<Matches>),
}

/// A node's join and its other input, if both inputs still have their rows.
pub fn join_of(node: &Node) -> Option<(&Join, &Arc<Node>)> {
    let Op::Join(join) = &*node.op else { return None };
    Some((join, node.other().filter(|other| !other.pruned && !node.lacks_rows())?))
}

/// The first input's row for each of a node's rows, where their ids may not tell.
pub fn own_rows(node: &Arc<Node>, context: &Context) -> Result<Option<Arc<Matches>>> {
    let may_repeat = |join: &Join| {
        join.asof.is_none() && matches!(join.kind, JoinKind::Left | JoinKind::Inner | JoinKind::Full)
    };
    if node.table.row_ids().same(node.input().row_ids())
        || join_of(node).is_some_and(|(join, _)| !may_repeat(join))
    {
        return Ok(None);
    }
    Ok(exec::moved_rows(node, context)?.filter(|moved| moved.own.is_some()))
}

impl Route {
    /// From one table to another that has some of its rows.
    pub fn between(earlier: &Table, later: &Table, context: &Context) -> Result<Self> {
        Ok(Self { hops: vec![Hop::Ids(RowMap::new(earlier, later, &context.job)?)], ..Self::default() })
    }

    /// Goes on from the first node of `lineage` to its last.
    pub fn along(mut self, lineage: &Lineage, context: &Context) -> Result<Self> {
        let Some((first, last)) = lineage.first().zip(lineage.last()) else { return Ok(self) };
        self.rows = last.table.rows();
        let mut from = &first.table;
        for node in &lineage[1..] {
            if let Some(moved) = own_rows(node, context)? {
                self.hops.push(Hop::Ids(RowMap::new(from, node.input(), &context.job)?));
                self.hops.push(Hop::Own(moved));
                from = &node.table;
            }
        }
        self.hops.push(Hop::Ids(RowMap::new(from, &last.table, &context.job)?));
        Ok(self)
    }

    /// Goes on from the other table of a join into the join.
    pub fn across(mut self, node: &Arc<Node>, context: &Context) -> Result<Self> {
        self.hops.extend(exec::moved_rows(node, context)?.map(Hop::Other));
        Ok(self)
    }

    /// Where a row of the later table was, or [`NO_ROW`].
    pub fn back(&self, row: u32) -> u32 {
        let among = |rows: &[u32], row: u32| rows.get(row as usize).copied().unwrap_or(NO_ROW);
        self.hops.iter().rfold(row, |row, hop| match hop {
            _ if row == NO_ROW => row,
            Hop::Ids(rows) => rows.back(row),
            Hop::Own(moved) => moved.own.as_ref().map_or(row, |own| among(own, row)),
            Hop::Other(moved) => among(&moved.other, row),
        })
    }

    /// Where a row of the earlier table is now, or [`NO_ROW`]. Of several copies, the first.
    pub fn forth(&self, row: u32) -> u32 {
        if let [Hop::Ids(rows)] = &self.hops[..] {
            return rows.forth(row);
        }
        let firsts = self.firsts.get_or_init(|| {
            memory::claim(16 * self.rows);
            (0..self.rows as u32).rev().map(|later| (self.back(later), later)).collect()
        });
        firsts.get(&row).copied().unwrap_or(NO_ROW)
    }
}
