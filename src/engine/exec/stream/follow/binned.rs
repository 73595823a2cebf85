//! SQL has no word for a time window, and groups by `date_trunc` or `time_bucket`. A batch run takes such an
//! aggregate for the tumbling window that it amounts to, and so can write each group once its time has passed.

use std::sync::Arc;

use super::operator::Operator;
use super::{Flow, Plan, frames, windows};
use crate::base::error::{Result, fail};
use crate::plan::{
    Align, Distance, Expr, ExprKind, Function, Grid, Named, Op, Step, TimeWindow, WindowOutput, WindowShape,
};
use crate::table::Schema;

/// The window that an aggregate amounts to, and the names of the aggregate's own columns.
fn as_window(op: &Op) -> Option<(TimeWindow, Vec<String>)> {
    let Step::Aggregate { by, outputs } = op.step()? else { return None };
    let window_of = |key: &Named| {
        let ExprKind::Call(Function::Bin { step, origin }, arguments) = &key.expr.kind else { return None };
        let step = Distance::Time(*step);
        let grid =
            Grid { size: step.clone(), step, origin: origin.clone(), offset: None, align: Align::Start };
        let time = arguments.first()?.as_column()?;
        Some(TimeWindow {
            by: by.iter().filter(|other| other.name != key.name).cloned().collect(),
            start_name: key.name.clone(),
            end_name: "\0end".into(),
            output: WindowOutput::Aggregate { outputs: outputs.clone(), fill: None },
            ..TimeWindow::labelling(time, key.expr.ty.clone(), WindowShape::Grid(grid))
        })
    };
    let names = by.iter().chain(outputs).map(|named| named.name.clone());
    Some((by.iter().find_map(window_of)?, names.collect()))
}

impl Plan {
    /// If it groups by a bin of time: that window, and a step that puts the columns in the aggregate's order.
    pub(super) fn unbinned(&self, input: &Schema) -> Option<[Self; 2]> {
        let (_, names) = as_window(&(self.bind)(input).ok()?)?;
        let bind = self.bind.clone();
        let window = move |input: &Schema| match as_window(&bind(input)?) {
            Some((window, _)) => Ok(Op::Step(windows::step(window))),
            None => fail!("it no longer groups by a time"),
        };
        let select = move |input: &Schema| -> Result<Op> {
            let column = |name: &String| {
                Some(Named { name: name.clone(), expr: Expr::column(name, input.type_of(name)?.clone()) })
            };
            Ok(Op::Step(Step::Select(names.iter().filter_map(column).collect())))
        };
        Some([
            Self { bind: Arc::new(window), ..self.clone() },
            Self { bind: Arc::new(select), ..self.clone() },
        ])
    }
}

impl Flow {
    /// Whether `op` sorts by the start of windows that close in that order, so that it can take each batch by itself.
    pub(super) fn sorts_as_settled(&self, op: &Op) -> bool {
        let Some(Step::Sort(keys)) = op.step() else { return false };
        let mut name = keys.first().filter(|key| !key.descending).and_then(|key| key.expr.as_column());
        for stage in self.stages.iter().rev() {
            match (&stage.operator, stage.op.step(), name) {
                (Operator::Windows(_), Some(Step::TimeWindow(window)), Some(name)) => {
                    let is_grid = matches!(window.shape, WindowShape::Grid(_));
                    return is_grid && window.start_name == name && windows::fill_of(window).is_none();
                }
                (Operator::RowWise, Some(step), Some(own)) if frames::expressions(step).is_some() => {
                    name = step.source_of(own);
                }
                _ => break,
            }
        }
        false
    }
}
