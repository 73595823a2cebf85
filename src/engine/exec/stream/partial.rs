//! Aggregates put together from the totals of batches.
//!
//! A batch is condensed to a row for each group and, for a time window, each pane. That row has the keys,
//! one of its times, the count of the rows that it stands for, and their totals. Such rows condense again,
//! and the step itself runs on them as on any others, but takes its aggregates from the totals.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::Ending;
use crate::base::error::{Result, fail};
use crate::base::parallel;
use crate::engine::exec::time_window::Scale;
use crate::engine::exec::{Context, Evaluator, aggregate, look, notes, run};
use crate::engine::functions::choose;
use crate::engine::kernel::{Divisor, Groups, Over, Request};
use crate::plan::{
    Aggregate, AggregateFunction::*, Expr, Named, Step, TimeWindow, WindowOutput, WindowShape,
};
use crate::table::{Array, Column, NO_ROW, Schema, Table, Type, Values, pow10};

/// How many times of a batch are kept to judge their spacing by.
const SAMPLED_TIMES: usize = 64;

pub struct Condenser {
    keys: Vec<Named>,
    window: Option<TimeWindow>,
    /// The names of the keys' columns, and then of the time's, unless it is a key.
    names: Vec<String>,
    /// Each aggregate, with the places of its totals. The first total counts the rows.
    aggregates: Vec<(Aggregate, Range<usize>)>,
    totals: Vec<Total>,
}

/// One column of totals.
#[derive(Clone, Copy, PartialEq)]
enum Total {
    Count,
    /// The aggregate itself, which can be taken again of its own results.
    Same,
    Sum,
    /// A sum of floats, and in the next column what it has rounded off.
    High,
    Low,
}

/// The earliest and latest of a time window's times, and some that follow each other.
#[derive(Clone, Default)]
pub struct Times(Vec<Array>);

/// What a step must know when its rows are condensed ones.
#[derive(Debug)]
pub struct Condensed {
    /// How many rows each stands for.
    pub weights: ScalarBuffer<i64>,
    pub times: Option<Array>,
    totals: Vec<(Aggregate, Vec<Array>)>,
}

impl Times {
    pub fn add(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// The totals that an aggregate is put together from. `None` if it needs the values or their order, or
/// if its last digits would depend on where the batches were cut.
fn totals_of(aggregate: &Aggregate) -> Option<Vec<Total>> {
    let ty = aggregate.arguments.first().map(|argument| &argument.ty);
    let mut sum = if ty == Some(&Type::Float) { vec![Total::High, Total::Low] } else { vec![Total::Sum] };
    if aggregate.distinct {
        None
    } else if aggregate.function == Count {
        Some(vec![Total::Count])
    } else if matches!(aggregate.function, Min | Max | Any | All) {
        Some(vec![Total::Same])
    } else if aggregate.function == Avg && !matches!(ty, Some(Type::Duration(_))) {
        sum.push(Total::Count);
        Some(sum)
    } else {
        (aggregate.function == Sum).then_some(sum)
    }
}

impl Condenser {
    pub fn of_window(window: &TimeWindow) -> Option<Self> {
        let WindowOutput::Aggregate { outputs, .. } = &window.output else { return None };
        let has_panes = !matches!(window.shape, WindowShape::Session { .. }) && window.reach.is_none();
        Self::new(&window.by, Some(window.clone()), outputs).filter(|_| has_panes)
    }

    pub fn new(keys: &[Named], window: Option<TimeWindow>, outputs: &[Named]) -> Option<Self> {
        let mut aggregates = vec![(Aggregate::new(Count, Vec::new()), 0..1)];
        let mut totals = vec![Total::Count];
        for aggregate in outputs.iter().flat_map(|output| output.expr.aggregates()) {
            if aggregates.iter().all(|(known, _)| known != aggregate) {
                let start = totals.len();
                totals.extend(totals_of(aggregate)?);
                aggregates.push((aggregate.clone(), start..totals.len()));
            }
        }
        let inputs = aggregates.iter().flat_map(|(aggregate, _)| aggregate.inputs());
        if !keys.iter().map(|key| &key.expr).chain(inputs).all(Expr::is_row_wise) {
            return None;
        }
        // Notes name a key by its column, so it keeps that name if it can.
        let mut names: Vec<String> = Vec::new();
        let time = window.as_ref().map(|window| &window.time);
        for key in keys {
            let is_taken = |name: &str| names.iter().chain(time).any(|other| other == name);
            names.push(Schema::unique_name(key.expr.as_column().unwrap_or(&key.name), is_taken));
        }
        names.extend(time.cloned());
        Some(Self { keys: keys.to_vec(), window, names, aggregates, totals })
    }

    /// Condenses rows as they came.
    pub fn condense(&self, table: &Table, times: &mut Times, context: &Context) -> Result<Table> {
        let (evaluator, job) = (Evaluator::new(table, context), &context.job);
        let exprs: Vec<&Expr> = self.keys.iter().map(|key| &key.expr).collect();
        notes::year_with_week(&exprs, &evaluator)?;
        let mut keys = exprs.iter().map(|key| evaluator.array(key)).collect::<Result<Vec<_>>>()?;
        if let Some(window) = &self.window {
            let own = table.column(&window.time)?.array()?;
            times.0.extend(sampled(&own));
            keys.push(own);
        }
        self.by_cell(&keys, table.rows(), context, |over| {
            let mut columns = Vec::new();
            for (aggregate, places) in &self.aggregates {
                let mut request = aggregate::request(aggregate, &evaluator)?;
                for total in &self.totals[places.clone()] {
                    request.function = match total {
                        Total::Count => Count,
                        Total::Same => aggregate.function,
                        Total::Sum | Total::High | Total::Low => Sum,
                    };
                    match total {
                        Total::Count | Total::Same | Total::Sum => columns.push(request.compute(over, job)?),
                        Total::High => columns.extend(request.unrounded_sums(over, job)?),
                        Total::Low => {}
                    }
                }
            }
            Ok(columns)
        })
    }

    /// Rows that `earlier` condensed, as this one would have, if that differs: a sum of whole numbers
    /// becomes one of floats when its column does.
    pub fn adopt(&self, earlier: &Self, partial: &Table) -> Result<Option<Table>> {
        if self.totals.len() == earlier.totals.len() && self.totals == earlier.totals {
            return Ok(None);
        }
        let (keys, mut totals) = (partial.named_columns().take(self.names.len()), Vec::new());
        for ((_, places), (_, old)) in self.aggregates.iter().zip(&earlier.aggregates) {
            let found = |kinds: &[Total]| old.clone().find(|place| kinds.contains(&earlier.totals[*place]));
            for total in &self.totals[places.clone()] {
                let place = match total {
                    Total::Sum | Total::High => found(&[Total::Sum, Total::High]),
                    Total::Count | Total::Same | Total::Low => found(&[*total]),
                };
                let array =
                    place.map(|place| partial.columns()[self.names.len() + place].array()).transpose()?;
                totals.push(match array {
                    Some(array) if *total == Total::High => array.widened(&Type::Float)?,
                    Some(array) => array,
                    None => Array::floats(vec![0.0; partial.rows()], None),
                });
            }
        }
        let totals =
            totals.into_iter().enumerate().map(|(place, total)| (format!("\0{place}").into(), total.into()));
        Ok(Some(Table::numbered(keys.chain(totals).collect(), partial.rows())))
    }

    /// Condenses condensed rows.
    pub fn merge(&self, partial: &Table, context: &Context) -> Result<Table> {
        let arrays = partial.columns().iter().map(Column::array).collect::<Result<Vec<_>>>()?;
        let (keys, totals) = arrays.split_at(self.names.len());
        self.by_cell(keys, partial.rows(), context, |over| {
            let mut columns = Vec::new();
            for (aggregate, places) in &self.aggregates {
                for place in places.clone() {
                    let function = if self.totals[place] == Total::Same { aggregate.function } else { Sum };
                    let mut request = Request::new(function, vec![totals[place].clone()], None);
                    match self.totals[place] {
                        Total::Count | Total::Same | Total::Sum => {
                            columns.push(request.compute(over, &context.job)?)
                        }
                        Total::High => {
                            request.remainders = Some(totals[place + 1].clone());
                            columns.extend(request.unrounded_sums(over, &context.job)?);
                        }
                        Total::Low => {}
                    }
                }
            }
            Ok(columns)
        })
    }

    /// A row for each group and pane that has any. `keys` end with the times, if there is a window.
    fn by_cell(
        &self,
        keys: &[Array],
        rows: usize,
        context: &Context,
        totals: impl FnOnce(Over) -> Result<Vec<Array>>,
    ) -> Result<Table> {
        let mut cells = keys.to_vec();
        if let (Some(window), Some(times)) = (&self.window, cells.last_mut()) {
            *times = panes(window, times)?;
        }
        let groups = Groups::new(&cells, rows, &context.job)?;
        let firsts = (0..).zip(groups.first_rows()).filter(|(_, row)| *row != NO_ROW);
        let (present, firsts): (Vec<u32>, Vec<u32>) = firsts.unzip();
        let keys =
            self.names.iter().zip(keys).map(|(name, key)| (name.as_str().into(), key.take(&firsts).into()));
        let totals = totals(Over::Groups(&groups))?.into_iter().enumerate();
        let totals = totals.map(|(place, total)| (format!("\0{place}").into(), total.take(&present).into()));
        Ok(Table::numbered(keys.chain(totals).collect(), present.len()))
    }

    /// What the ending gives for the rows that `partial` stands for.
    pub fn finish(&self, ending: &Ending, partial: &Table, times: Times, context: &Context) -> Result<Table> {
        let totals =
            partial.columns()[self.names.len()..].iter().map(Column::array).collect::<Result<Vec<_>>>()?;
        let Values::I64(weights) = totals[0].values() else { fail!("there are too many rows to count") };
        let own = |(aggregate, places): &(Aggregate, Range<usize>)| {
            (aggregate.clone(), totals[places.clone()].to_vec())
        };
        let condensed = Condensed {
            weights: weights.clone(),
            times: times.0.first().map(|first| Array::concat(first.ty(), &times.0)),
            totals: self.aggregates.iter().map(own).collect(),
        };
        let context = &Context { condensed: Some(Arc::new(condensed)), ..context.clone() };
        let stored = |(key, name): (&Named, &String)| Named {
            name: key.name.clone(),
            expr: Expr::column(name, key.expr.ty.clone()),
        };
        let by: Vec<Named> = self.keys.iter().zip(&self.names).map(stored).collect();
        match (ending, self.window.clone()) {
            (_, Some(window)) => run(&Step::TimeWindow(TimeWindow { by, ..window }.into()), partial, context),
            (Ending::Step(Step::Aggregate { outputs, .. }), None) => {
                run(&Step::Aggregate { by, outputs: outputs.clone() }, partial, context)
            }
            (Ending::Rows | Ending::Step(_) | Ending::Freq(_) | Ending::Check(_), None) => {
                look::freq(partial, &by, context)
            }
        }
    }
}

/// For each time, a number that is equal only within one pane.
fn panes(window: &TimeWindow, times: &Array) -> Result<Array> {
    let scale = Scale::new(window)?;
    let ticks = scale.placed(&scale.finite(times), window)?;
    let (Values::I64(values), Some((least, greatest)), Some(grid)) =
        (ticks.values(), ticks.exact_range(), scale.grid(window)?)
    else {
        return Ok(ticks);
    };
    let (origin, size) = grid.panes(least..greatest);
    let (Ok(first), Ok(size)) =
        (i64::try_from(least - (least - origin).rem_euclid(size)), u64::try_from(size))
    else {
        return Ok(ticks);
    };
    let divisor = Divisor::new(size);
    let pane = move |time: i64| divisor.quotient(time.wrapping_sub(first) as u64) as i64;
    Ok(Array::exact(Type::Int, parallel::map(values, pane), ticks.nulls().cloned()))
}

/// Only times that are exact have days for a note to be about.
fn sampled(times: &Array) -> Option<Array> {
    let (least, greatest) = times.exact_range()?;
    let ends = Array::wide(times.ty().clone(), vec![least, greatest], None);
    Some(Array::concat(times.ty(), &[times.slice(0..times.len().min(SAMPLED_TIMES)), ends]))
}

impl Condensed {
    /// The rows that these condensed ones stand for.
    pub fn rows(&self, rows: impl Iterator<Item = usize>) -> usize {
        rows.map(|row| self.weights[row] as usize).sum()
    }

    /// An aggregate's values, where `compute` runs a request over the step's groups or windows.
    pub fn aggregate(
        &self,
        aggregate: &Aggregate,
        compute: &impl Fn(&Request) -> Result<Array>,
    ) -> Result<Array> {
        let Some((_, totals)) = self.totals.iter().find(|(known, _)| known == aggregate) else {
            fail!("internal error: an aggregate has no totals");
        };
        let of = |function, total: &Array| Request::new(function, vec![total.clone()], None);
        let count = |counts: &Array| {
            let counts = compute(&of(Sum, counts))?;
            let or_zero = choose(&counts.validity(), &counts, &Array::ints(vec![0]));
            Ok::<_, crate::base::error::Error>(or_zero.spread(counts.len()))
        };
        if aggregate.function == Count {
            return count(&totals[0]);
        } else if !matches!(aggregate.function, Sum | Avg) {
            return compute(&of(aggregate.function, &totals[0]));
        }
        let remainders = (*totals[0].ty() == Type::Float).then(|| totals[1].clone());
        let sums = compute(&Request { rounds_once: true, remainders, ..of(Sum, &totals[0]) })?;
        let (Avg, Some(counts)) = (aggregate.function, totals.last()) else { return Ok(sums) };
        // As the kernel divides: the stored total by the count in the same unit.
        let (counts, unit) = (count(counts)?.to_f64(), pow10(sums.ty().scale().unwrap_or(0)) as f64);
        let stored = if *sums.ty() == Type::Float { sums.to_f64() } else { sums.retyped(Type::Int).to_f64() };
        Ok(Array::floats(
            parallel::by_row(sums.len(), |row| stored[row] / (counts[row] * unit)),
            sums.nulls().cloned(),
        ))
    }
}
