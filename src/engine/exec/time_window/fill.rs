//! `fill`: what the empty windows show.

use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::Windows;
use crate::base::error::Result;
use crate::engine::exec::{Context, fill};
use crate::engine::functions;
use crate::engine::kernel::{Arrangement, Axis, Groups, SortColumn};
use crate::plan::{Fill, FillWindows, Named, TimeWindow, WindowOutput};
use crate::table::{Array, Table, Type};

/// Changes the outputs of the empty windows of `result`, and of no others.
pub(super) fn fill_empty(
    input: &Table,
    result: Table,
    window: &TimeWindow,
    windows: &Windows,
    context: &Context,
) -> Result<Table> {
    let WindowOutput::Aggregate { outputs, fill: Some(fill) } = &window.output else { return Ok(result) };
    let (runs, job) = (&windows.found.runs, &context.job);
    let empty = BooleanBuffer::collect_bool(runs.len(), |window| runs[window].size() == 0);
    let occupied = NullBuffer::new(!&empty);
    let mut neighbours = None;
    let mut filled = result.clone();
    for output in outputs.iter().filter(|output| !output.expr.only_counts()) {
        let array = result.column(&output.name)?.array()?;
        let interpolates =
            array.ty().is_number() || matches!(array.ty(), Type::Duration(_) | Type::Timestamp(..));
        let mut from_neighbours = |how: Fill| {
            let Neighbours { outside, order } = match &mut neighbours {
                Some(found) => found,
                none => none.insert(Neighbours::new(input, &result, window, outputs, how, context)?),
            };
            let known = stacked(array.masked(Some(&occupied)), outside, &output.name)?;
            fill::fill(&known, how, order, job).map(|all| all.slice(0..runs.len()))
        };
        let filler = match fill {
            FillWindows::Previous => from_neighbours(Fill::Previous)?,
            FillWindows::Linear if interpolates => from_neighbours(Fill::Linear)?,
            FillWindows::Value(value) if let Some(ty) = array.ty().common(&value.ty) => {
                Array::repeated(value, array.len()).widened(&ty)?
            }
            FillWindows::Null | FillWindows::Linear | FillWindows::Value(_) => continue,
        };
        let array = functions::choose(&empty, &filler, &array.widened(filler.ty())?);
        filled = filled.with_column(&output.name, array);
    }
    Ok(filled)
}

/// The windows that a value can be carried from.
struct Neighbours {
    /// Those that hold rows and start before `from`, or from `to` on.
    outside: Vec<Table>,
    /// The result's windows and then those, by group and by time.
    order: Arc<Arrangement>,
}

impl Neighbours {
    fn new(
        input: &Table,
        result: &Table,
        window: &TimeWindow,
        outputs: &[Named],
        how: Fill,
        context: &Context,
    ) -> Result<Self> {
        let output = WindowOutput::Aggregate { outputs: outputs.to_vec(), fill: None };
        let (unfilled, muted) = (TimeWindow { output, ..window.clone() }, context.muted());
        let mut outside = Vec::new();
        if window.from.is_some() {
            let before = TimeWindow { from: None, to: window.from.clone(), ..unfilled.clone() };
            outside.push(super::run(input, &before, &muted)?);
        }
        if window.to.is_some() && how == Fill::Linear {
            let after = TimeWindow { from: window.to.clone(), to: None, ..unfilled };
            outside.push(super::run(input, &after, &muted)?);
        }
        let column = |name: &str| stacked(result.column(name)?.array()?, &outside, name);
        let keys = window.by.iter().map(|key| column(&key.name)).collect::<Result<Vec<_>>>()?;
        let starts = column(&window.start_name)?;
        let (groups, axis) = (Groups::new(&keys, starts.len(), &context.job)?, Axis::new(&starts, false));
        let share_starts = (1..starts.len())
            .any(|at| groups.ids[at] == groups.ids[at - 1] && axis.get(at) == axis.get(at - 1));
        let along = if share_starts { column(&window.end_name)? } else { starts };
        let order = Arrangement::new(groups, vec![SortColumn::ascending(along)], &context.job)?;
        Ok(Self { outside, order: Arc::new(order) })
    }
}

/// `own`, and then the column of that name in each of `others`.
fn stacked(own: Array, others: &[Table], name: &str) -> Result<Array> {
    let (ty, mut parts) = (own.ty().clone(), vec![own]);
    for other in others {
        parts.push(other.column(name)?.array()?.widened(&ty)?);
    }
    Ok(Array::concat(&ty, &parts))
}
