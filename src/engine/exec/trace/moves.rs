//! Where a step's rows came from, for the steps that give rows new ids: joins, hopping labels, `unpivot` and `unnest`.

use std::sync::{Arc, Mutex, Weak};

use crate::base::error::Result;
use crate::base::job::locked;
use crate::base::parallel;
use crate::engine::exec::time_window::Windows;
use crate::engine::exec::{Context, Evaluator, Matches, join, rows, verify};
use crate::plan::{Node, Op, Step, WindowOutput};

/// Each can hold eight bytes a row.
const KEPT: usize = 4;

/// What [`moved_rows`] found lately. Clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct Moves(Arc<Mutex<Vec<Found>>>);

type Found = (Weak<Node>, Arc<Matches>);

impl Moves {
    pub fn clear(&self) {
        locked(&self.0).clear();
    }
}

/// For each row of the node's table, its row in each input; `None` for a step whose rows' ids say as much.
pub fn moved_rows(node: &Arc<Node>, context: &Context) -> Result<Option<Arc<Matches>>> {
    let known = &context.cache.moves.0;
    if let Some((_, found)) = locked(known).iter().find(|(own, _)| own.as_ptr() == Arc::as_ptr(node)) {
        return Ok(Some(found.clone()));
    }
    let Some(found) = find(node, &context.muted())?.map(Arc::new) else { return Ok(None) };
    verify(node, context)?;
    let mut known = locked(known);
    known.truncate(KEPT - 1);
    known.insert(0, (Arc::downgrade(node), found.clone()));
    Ok(Some(found))
}

fn find(node: &Node, context: &Context) -> Result<Option<Matches>> {
    let (input, job) = (node.input(), &context.job);
    if node.lacks_rows() {
        return Ok(None);
    } else if let (Op::Join(spec), Some(other)) = (&*node.op, node.other().filter(|other| !other.pruned)) {
        return join::joined_rows(input, &other.table, spec, context).map(Some);
    }
    let own = match node.step() {
        Some(Step::Unpivot(unpivot)) => {
            Some(parallel::by_row(node.table.rows(), |row| (row / unpivot.columns.len()) as u32))
        }
        Some(Step::Unnest(names)) => Some(rows::unnested(input, names, context)?.rows),
        Some(Step::TimeWindow(window))
            if window.output == WindowOutput::Label && node.table.rows() > input.rows() =>
        {
            let (windows, arrangement) = Windows::of_rows(window, &Evaluator::new(input, context))?;
            windows.found.by_row(arrangement.layout(job)?, job)?.1
        }
        _ => None,
    };
    Ok(own.map(|own| Matches { own: Some(own), other: Vec::new() }))
}
