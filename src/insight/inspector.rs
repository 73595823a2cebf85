//! Answers "what fed this cell?" for one column, from the engine's own bounds.
//!
//! Making an inspector may take as long as a sort. After that a question costs the rows asked about,
//! never the size of the table or of the frame, and the column is not computed again.

use std::sync::Arc;

use super::arithmetic::{self, COUNTED};
use super::cell::Cell;
use super::origin::joined_column;
use super::route::Route;
use super::{Origin, inspectable, last, origins, rule, spelling};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::words;
use crate::engine::exec::stream::follow::on_kept_rows;
use crate::engine::exec::{self, Context, Evaluator, Sources, Tracer};
use crate::plan::{
    Aggregate, Analysis, Draws, Expr, Lineage, Made, Named, Node, Op, SortKey, Step, TimeWindow,
    WindowFunction, WindowOutput,
};
use crate::table::{Column, NO_ROW, RowMap, Table};

pub struct Inspector {
    /// The step that made the column.
    pub(super) node: Arc<Node>,
    /// The step's input and, for a `match`, each row's symbol.
    pub(super) input: Table,
    pub(super) origin: Origin,
    /// What the step computed; `None` for a key, a bound or a program's answer.
    pub(super) expr: Option<Expr>,
    /// One for each window in a row window's expression; otherwise one.
    pub(super) tracers: Vec<Tracer>,
    /// Between the step's output and the current table.
    rows: Route,
    pub(super) current: Column,
    /// The current table's columns whose values fed this one.
    feeding: Vec<usize>,
    /// For a time window, the keys and then the bounds of each row of its output.
    pub(super) window_keys: Vec<Column>,
    /// The table is followed and its oldest rows have gone, so `node` is the step on those that are kept.
    pub(super) lacks_rows: bool,
    pub(super) context: Context,
}

/// What a row is to the cell in question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Fed,
    SamePartition,
    Outside,
}

/// The rows that fed a cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    pub rows: usize,
    /// The cell has several long frames, and `rows` is the longest alone.
    pub at_least: bool,
    /// Where each is in the current table, or [`NO_ROW`]; `None` if there are very many.
    pub places: Option<Vec<u32>>,
}

impl Inspector {
    pub fn new(lineage: &Lineage, column: &str, context: &Context) -> Result<Self> {
        let inspector = Self::for_one_cell(lineage, column, context)?;
        inspector.tracers.iter().try_for_each(|tracer| tracer.index(&context.job))?;
        Ok(inspector)
    }

    /// Quicker to make, and slower to ask.
    pub fn for_one_cell(lineage: &Lineage, column: &str, context: &Context) -> Result<Self> {
        let (table, all) = (&last(lineage)?.table, origins(lineage));
        let current = table.column(column)?.clone();
        let origin = all[table.schema().index_of(column).unwrap_or_default()].clone();
        let stage = &lineage[origin.stage];
        let context = context.muted();
        if let Some((other, there)) =
            joined_column(stage, &origin.name).filter(|_| origin.draws != Draws::Row)
        {
            let inner = Self::for_one_cell(&other.lineage(), there, &context)?;
            let here = |at: &usize| {
                let is_it = |made: &Origin| {
                    joined_column(stage, &made.name)
                        .is_some_and(|(_, name)| other.table.schema().index_of(name) == Some(*at))
                };
                all.iter().position(|made| made.stage == origin.stage && is_it(made))
            };
            let feeding = inner.feeding.iter().filter_map(here).collect();
            let rows = inner.rows.across(stage, &context)?.along(&lineage[origin.stage..], &context)?;
            return Ok(Self { rows, current, feeding, ..inner });
        }
        if matches!(*stage.op, Op::Unbound(_)) {
            exec::verify(stage, &context)?;
        }
        let retraced = on_kept_rows(stage, &context)?;
        let route = match &retraced {
            Some(retraced) => Route::between(&retraced.table, &stage.table, &context)?,
            None => Route::default(),
        };
        let stage = retraced.as_ref().unwrap_or(stage);
        let (Some(step), Some((analysis, made))) =
            (stage.step(), made_by(stage, &origin.name).filter(|_| origin.draws != Draws::Row))
        else {
            fail!("no window made `{column}`: it comes from `{}`", words::excerpt(&stage.text));
        };
        let (input, output) = (inspectable(stage, &context)?.input(), &stage.table);
        let expr = made.expr.cloned();
        let tracers: Vec<Tracer> = match (&expr, origin.draws) {
            (Some(expr), Draws::Frame) => expr
                .windows()
                .into_iter()
                .map(|call| Tracer::for_window(call, input, &context))
                .collect::<Result<_>>()?,
            _ => {
                let place = output.schema().index_of(&origin.name).unwrap_or_default();
                Vec::from_iter(Tracer::for_step(step, (expr.as_ref(), place), input, &context)?)
            }
        };
        let before = origins(&lineage[..origin.stage]);
        let feeds = |name: &str| {
            let source = before.get(input.schema().index_of(name)?)?;
            let replaced = || (*origin.name == *name).then(|| table.schema().index_of(column))?;
            all.iter().position(|other| other == source).or_else(replaced)
        };
        let mut feeding: Vec<usize> = analysis.feeding(&made).into_iter().filter_map(feeds).collect();
        let mut input = input.clone();
        if let (Step::Stretches(stretches), [tracer]) = (step, &tracers[..])
            && let Some((matching, symbols)) = stretches.matching().zip(tracer.symbols())
        {
            feeding.extend(
                all.iter().position(|other| other.stage == origin.stage && *other.name == matching.column),
            );
            input = input.with_column(&matching.column, symbols.clone());
        }
        let rows = route.along(&lineage[origin.stage..], &context)?;
        let window_keys = if let Step::TimeWindow(window) = step {
            window_keys(window, output, &context)?
        } else {
            Vec::new()
        };
        // The inspector outlives the job that made it, which may yet be cancelled.
        let context = Context { job: Job::new(context.job.memory()), ..context };
        Ok(Self {
            node: stage.clone(),
            input,
            origin,
            expr,
            tracers,
            rows,
            current,
            feeding,
            window_keys,
            lacks_rows: retraced.is_some(),
            context,
        })
    }

    pub fn stage(&self) -> &Node {
        &self.node
    }

    /// The table that the source rows are in.
    pub fn input(&self) -> &Table {
        &self.input
    }

    /// The symbol that a row of the current table has in a `match`.
    pub fn symbol(&self, row: u32) -> Option<String> {
        let symbol = self.tracers.first()?.symbols()?.take(&[self.rows.back(row)]).scalar(0);
        (!symbol.is_null()).then(|| symbol.to_string())
    }

    pub fn draws(&self) -> Draws {
        self.origin.draws
    }

    pub fn feeding(&self) -> &[usize] {
        &self.feeding
    }

    /// The columns of the step's input whose values fed the cell, and then its keys.
    pub fn columns_read(&self) -> (Vec<&str>, Vec<&str>) {
        let Some((analysis, made)) = made_by(&self.node, &self.origin.name) else {
            return Default::default();
        };
        (analysis.feeding(&made), analysis.placing(&made))
    }

    fn time_window(&self) -> Option<&TimeWindow> {
        if let Some(Step::TimeWindow(window)) = self.stage().step() { Some(window) } else { None }
    }

    /// Where a row of the current table was in the step's output, if its cell is as the step left it.
    pub fn output_row(&self, row: u32) -> Result<u32> {
        let (made, command) = (self.rows.back(row), || words::excerpt(&self.stage().text));
        match (made, self.lacks_rows) {
            (NO_ROW, true) => {
                let error = Error::new(format!(
                    "the rows that `{}` read for this cell are no longer kept",
                    command()
                ));
                return Err(error.with_hint("its value is right; `reload` reads all the rows again"));
            }
            (NO_ROW, false) => fail!("this row does not come from `{}`", command()),
            (_, true) => return Ok(made),
            (_, false) => {}
        }
        let then = self.stage().table.column(&self.origin.name)?.take(&[made])?;
        let (then, now) = then.comparable(self.current.take(&[row])?)?;
        if then.differences(&now, 0.0).value(0) {
            fail!("this cell was edited after `{}` made it {}", command(), spelling::value(&then.scalar(0)));
        }
        Ok(made)
    }

    /// A cell as it is in the step's output, if a row window made it.
    pub(super) fn framed(&self, row: u32) -> Result<Option<Cell>> {
        let cell = Cell {
            node: self.node.clone(),
            column: self.origin.name.to_string(),
            row: self.output_row(row)?,
        };
        Ok((self.draws() == Draws::Frame).then_some(cell))
    }

    pub(super) fn traces(&self, made: u32) -> Vec<Sources> {
        self.tracers.iter().map(|tracer| tracer.trace(made as usize)).collect()
    }

    /// The first `most` rows of the step's input that fed a cell, in the window's order. With several
    /// frames, each adds the rows that the earlier ones lack.
    pub fn sources(&self, row: u32, most: usize) -> Result<Vec<u32>> {
        let traces = self.traces(self.output_row(row)?);
        if let [only] = &traces[..] {
            return Ok(memory::collect(only.iter().take(most)));
        }
        let mut seen = memory::filled(0u64, self.input.rows().div_ceil(64));
        let is_new = |row: &u32| {
            let (word, bit) = (&mut seen[*row as usize / 64], 1 << (row % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        Ok(memory::collect(traces.iter().flat_map(Sources::iter).filter(is_new).take(most)))
    }

    /// As [`Self::sources`]. If the cell counts the rows that meet a condition, those come first, and their number too.
    pub fn sources_meeting_first(&self, row: u32, most: usize) -> Result<(Vec<u32>, Option<usize>)> {
        let framed = self.expr.iter().flat_map(Expr::windows).filter_map(|call| {
            let WindowFunction::Framed { aggregate, .. } = &call.function else { return None };
            aggregate.filter.is_none().then_some(aggregate)
        });
        let condition =
            self.expr.iter().flat_map(Expr::aggregates).chain(framed).find_map(Aggregate::condition);
        let is_quick = || self.reach(row).is_ok_and(|reach| reach.rows <= COUNTED);
        let Some(condition) = condition.filter(|_| most == usize::MAX || is_quick()) else {
            return Ok((self.sources(row, most)?, None));
        };
        let rows = self.sources(row, usize::MAX)?;
        let meets = arithmetic::evaluated(condition, &self.input, &rows, &self.context)?.truths();
        let others = !&meets;
        let ordered = meets.set_indices().chain(others.set_indices()).take(most).map(|at| rows[at]);
        Ok((memory::collect(ordered), Some(meets.count_set_bits())))
    }

    pub fn reach(&self, row: u32) -> Result<Reach> {
        let traces = self.traces(self.output_row(row)?);
        let longest = traces.iter().map(Sources::len).max().unwrap_or(0);
        if longest > COUNTED || self.draws() != Draws::Frame {
            let at_least = traces.len() > 1 && longest < self.stage().input().rows();
            return Ok(Reach { rows: longest, at_least, places: None });
        }
        let places: Vec<u32> =
            self.sources(row, usize::MAX)?.into_iter().map(|row| self.rows.forth(row)).collect();
        Ok(Reach { rows: places.len(), at_least: false, places: Some(places) })
    }

    /// What each of the current table's `rows` is to the cell in `row`. Not for [`Draws::Group`],
    /// whose source rows are gone from the table.
    pub fn roles(&self, row: u32, rows: &[u32]) -> Result<Vec<Role>> {
        let (made, output) = (self.output_row(row)?, &self.stage().table);
        let others: Vec<u32> = rows.iter().map(|row| self.rows.back(*row)).collect();
        let role = |other: u32, fed: &dyn Fn() -> bool, near: &dyn Fn() -> bool| match other {
            NO_ROW => Role::Outside,
            _ if fed() => Role::Fed,
            _ if near() => Role::SamePartition,
            _ => Role::Outside,
        };
        let Some(window) = self.time_window() else {
            let traces = self.traces(made);
            let fed = |other: u32| traces.iter().any(|trace| trace.contains(other as usize));
            let near = |other: u32| traces.iter().any(|trace| trace.in_partition(other as usize));
            return Ok(others.iter().map(|other| role(*other, &|| fed(*other), &|| near(*other))).collect());
        };
        // A hop repeats a row for each of its windows, and only the copy in this window belongs to it.
        let apart = |column: &Column| {
            Ok(column.take(&others)?.differences(&column.take(&vec![made; rows.len()])?, 0.0))
        };
        let keys = self.window_keys.iter().map(apart).collect::<Result<Vec<_>>>()?;
        let (keys, bounds) = keys.split_at(window.by.len());
        let in_window = !rule::cell(output, &window.start_name, made)?.is_null();
        let of = |(at, other): (usize, &u32)| {
            let near = || keys.iter().all(|differs| !differs.value(at));
            role(*other, &|| in_window && near() && bounds.iter().all(|differs| !differs.value(at)), &near)
        };
        Ok(others.iter().enumerate().map(of).collect())
    }

    /// The current table's rows, partition by partition and in the window's order.
    pub fn partition_order(&self, context: &Context) -> Result<Vec<u32>> {
        let made: Vec<u32> = match (self.draws(), self.time_window()) {
            (Draws::Frame, _) => self.tracers[0].partition_order().to_vec(),
            (Draws::Label, Some(window)) => {
                let mut keys = self.window_keys.clone();
                keys.push(self.stage().table.column(&window.time)?.clone());
                let keys =
                    Table::new(keys.into_iter().enumerate().map(|(index, key)| (index.to_string(), key)));
                let order = keys
                    .schema()
                    .fields()
                    .iter()
                    .map(|key| SortKey::ascending(Expr::column(&*key.name, key.ty.clone())));
                let sorted = exec::run(&Step::Sort(order.collect()), &keys, context)?;
                let places = RowMap::new(&keys, &sorted, &context.job)?;
                (0..keys.rows() as u32).map(|row| places.back(row)).collect()
            }
            _ => return Err(Error::new("these rows are groups, and have no partitions")),
        };
        let later = (0..self.current.len() as u32).filter(|row| self.rows.back(*row) == NO_ROW);
        Ok(made
            .into_iter()
            .map(|row| self.rows.forth(row))
            .filter(|row| *row != NO_ROW)
            .chain(later)
            .collect())
    }
}

/// The one column by which `stage` partitioned its rows to make `column`.
pub fn partition_key<'a>(stage: &'a Node, column: &str) -> Option<&'a str> {
    let (analysis, made) = made_by(stage, column)?;
    analysis.partition_key(&made)
}

fn made_by<'a>(node: &'a Node, column: &str) -> Option<(Analysis<'a>, Made<'a>)> {
    let analysis = node.analysis();
    let made = analysis.outputs[node.table.schema().index_of(column)?].made()?.clone();
    Some((analysis, made))
}

fn window_keys(window: &TimeWindow, output: &Table, context: &Context) -> Result<Vec<Column>> {
    let key = |key: &Named| match window.output {
        WindowOutput::Label => Ok(Evaluator::new(output, context).array(&key.expr)?.into()),
        WindowOutput::Aggregate { .. } | WindowOutput::Apply(_) => output.column(&key.name).cloned(),
    };
    let bounds = [&window.start_name, &window.end_name].map(|name| output.column(name).cloned());
    window.by.iter().map(key).chain(bounds).collect()
}
