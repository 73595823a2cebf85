//! How a window's cell came about, in words: its arithmetic and its rule.

use super::arithmetic::{self, Sample};
use super::{Inspector, rule, spelling, stretches};
use crate::base::error::{Result, fail};
use crate::base::words;
use crate::engine::exec::{Evaluator, month_ends};
use crate::plan::{Draws, Expr, Step, WindowOutput};

/// How one cell came about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Narrative {
    /// Such as `120 = avg(150, 90, 120)`.
    pub arithmetic: String,
    pub rule: String,
}

impl Narrative {
    /// The value that the arithmetic starts with, and the rest. A count that is told in words has no ` = ` of its own.
    pub fn value_and_rest(&self) -> (&str, &str) {
        let count = self
            .arithmetic
            .split_once(" of ")
            .filter(|(count, _)| count.chars().all(|c| c.is_ascii_digit() || c == ','));
        self.arithmetic
            .split_at(count.map(|(count, _)| count.len()).or(self.arithmetic.find(" = ")).unwrap_or(0))
    }
}

impl Inspector {
    pub fn narrative(&self, row: u32) -> Result<Narrative> {
        let made = self.output_row(row)?;
        let (input, output, traces) = (&self.input, &self.node.table, self.traces(made));
        let value = rule::cell(output, &self.origin.name, made)?;
        let samples: Vec<Sample> =
            traces.iter().map(|trace| Sample::new(input, trace, &self.context)).collect();
        let (arithmetic, rule) = match (self.node.step(), &self.expr) {
            (_, Some(expr)) if self.draws() == Draws::Frame => {
                let own = Sample::of_row(input, made, &self.context);
                let mut rules = Vec::new();
                for call in expr.windows() {
                    let call = month_ends::settled(call, &Evaluator::new(input, &self.context))?;
                    let rule = rule::of_call(&call, &|expr| own.first(expr))?;
                    rules.extend((!rules.contains(&rule)).then_some(rule));
                }
                (arithmetic::of_row_window(&value, expr, &own, &samples)?, rules.join("; "))
            }
            (Some(Step::Stretches(step)), expr) => {
                let arithmetic = match self.tracers[0].symbols().filter(|_| expr.is_none()) {
                    Some(symbols) => stretches::spelled_out(&value, symbols, &traces[0]),
                    None => arithmetic::of_group(&value, expr.as_ref(), output, made, &samples[0])?,
                };
                (arithmetic, stretches::rule(step, &traces[0], input, &self.context)?)
            }
            (Some(Step::Aggregate { by, .. }), expr) => (
                arithmetic::of_group(&value, expr.as_ref(), output, made, &samples[0])?,
                rule::of_group(by, output, made),
            ),
            (Some(Step::Pivot(pivot)), expr) => {
                let (group, across) = (
                    rule::group(&rule::keys_at(&pivot.by, output, made)),
                    spelling::expression(&pivot.column),
                );
                let rule = match expr {
                    Some(_) => {
                        format!("the rows{group} with {across} = {}", words::excerpt(&self.origin.name))
                    }
                    None => rule::of_group(&pivot.by, output, made),
                };
                (arithmetic::of_group(&value, expr.as_ref(), output, made, &samples[0])?, rule)
            }
            (Some(Step::TimeWindow(window)), expr) => {
                let arithmetic = match &window.output {
                    WindowOutput::Apply(apply)
                        if apply.outputs.iter().any(|name| **name == *self.origin.name) =>
                    {
                        arithmetic::of_program(&value, apply, &samples[0])?
                    }
                    WindowOutput::Label | WindowOutput::Aggregate { .. } | WindowOutput::Apply(_) => {
                        arithmetic::of_group(&value, expr.as_ref(), output, made, &samples[0])?
                    }
                };
                let mut keys = Vec::new();
                for (key, column) in window.by.iter().zip(&self.window_keys) {
                    keys.push((words::excerpt(&key.name), column.take(&[made])?.scalar(0)));
                }
                (arithmetic, rule::of_time_window(window, &keys, output, made)?)
            }
            _ => fail!("no window made this column"),
        };
        let timed = self
            .expr
            .iter()
            .flat_map(Expr::aggregates)
            .find_map(|aggregate| rule::of_timed(aggregate.function));
        let rule = timed.into_iter().fold(rule, |rule, more| format!("{rule}, {more}"));
        let filters = self.expr.iter().flat_map(Expr::aggregates).filter_map(rule::of_filter);
        let rule = filters.fold(rule, |rule, more| format!("{rule}; {more}"));
        if !self.lacks_rows {
            return Ok(Narrative { arithmetic, rule });
        }
        let whole = spelling::value(&self.current.take(&[row])?.scalar(0));
        Ok(if whole == spelling::value(&value) {
            Narrative { arithmetic, rule: format!("{rule}, among those that are kept") }
        } else {
            let arithmetic =
                format!("{whole} counts rows that are no longer kept; the others give {arithmetic}");
            Narrative { arithmetic, rule }
        })
    }
}
