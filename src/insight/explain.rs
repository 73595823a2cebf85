//! `explain`: one cell's rule, arithmetic and source rows. Each source cell can be explained in its turn.

use std::sync::Arc;

use super::cell::Cell;
use super::level::Level;
use super::{Inspector, Narrative, Origin, last, origins};
use crate::base::error::{Error, Result, fail};
use crate::base::memory;
use crate::base::words;
use crate::engine::exec::Context;
use crate::plan::{Draws, Expr, Lineage, Node, Op, Step};
use crate::table::{Array, Scalar, Schema, Table};

#[derive(Clone, Debug)]
pub struct Explanation {
    /// Such as `row 5 of total`.
    pub cell: String,
    /// The command that made the column.
    pub command: String,
    pub narrative: Narrative,
    /// The source rows in the window's order, headed by their `row` in the step's input.
    pub table: Table,
    /// The `row` of the cell itself, if a window kept its input's rows.
    pub own_row: Option<u32>,
    /// If the cell counts the rows that meet a condition, how many do. They come first.
    pub meeting: Option<usize>,
    /// The columns of `table` whose values fed the cell.
    pub feeding: Vec<usize>,
    /// Those that placed the rows in the window.
    pub keys: Vec<usize>,
    /// Ends in `table` without its `row` column.
    pub lineage: Vec<Arc<Node>>,
    /// The cell was loaded or typed, and `table` is its own row.
    pub is_end: bool,
    /// The place of the source row to look at first.
    pub focus: usize,
    /// The cell in the table of the row window that made it, if one did.
    pub(super) framed: Option<Cell>,
}

/// `row` counts from 1.
pub fn explain(
    lineage: &Lineage,
    row: usize,
    column: Option<&str>,
    context: &Context,
) -> Result<Explanation> {
    let (current, all) = (&last(lineage)?.table, origins(lineage));
    let computed =
        || (0..all.len()).filter(|index| all[*index].stage > 0).max_by_key(|index| all[*index].stage);
    let newest =
        || Origin::newest(&all).or_else(computed).map(|index| &*current.schema().fields()[index].name);
    let Some(column) = column.or_else(newest) else {
        let hint = "name one, or run a window first, such as `cumsum X` or `window TIME SIZE agg count()`";
        return Err(Error::new("no column of this table was computed").with_hint(hint));
    };
    if !(1..=current.rows()).contains(&row) {
        fail!("there is no row {row}: the table has {}, counted from 1", words::count(current.rows(), "row"));
    }
    Explanation::of_cell(lineage, column, row as u32 - 1, context)
}

/// How one cell came about, without its source rows.
pub fn narrate(lineage: &Lineage, column: &str, row: u32, context: &Context) -> Result<(Narrative, String)> {
    let cell = made(lineage, column, row, context)?;
    let narrative = match inspector(&cell, context)? {
        Some(inspector) => inspector.narrative(cell.row)?,
        None => Level::of(&cell, context)?.narrative,
    };
    Ok((narrative, cell.node.text.clone()))
}

fn made(lineage: &Lineage, column: &str, row: u32, context: &Context) -> Result<Cell> {
    let Some(node) = lineage.last().cloned() else { fail!("these cells have no steps behind them") };
    Cell { node, column: column.into(), row }.made(context)
}

/// For a cell that a window or a group made.
fn inspector(cell: &Cell, context: &Context) -> Result<Option<Inspector>> {
    let output = cell.node.output(&cell.column);
    let is_windowed = output.is_some_and(|output| output.made().is_some_and(|made| made.draws != Draws::Row));
    is_windowed.then(|| Inspector::for_one_cell(&cell.node.lineage(), &cell.column, context)).transpose()
}

fn title(row: u32, column: &str) -> String {
    format!("row {} of {}", words::grouped(u128::from(row) + 1), words::excerpt(column))
}

impl Explanation {
    /// For any cell of the table that `lineage` ends in.
    pub fn of_cell(lineage: &Lineage, column: &str, row: u32, context: &Context) -> Result<Self> {
        let cell = made(lineage, column, row, context)?;
        let explanation = match inspector(&cell, context)? {
            Some(inspector) => Self::new(&inspector, column, cell.row)?,
            None => {
                let level = Level::of(&cell, context)?;
                let table = level.input.table.clone();
                Self { is_end: cell.node.inputs.is_empty(), ..Self::of_level(level, &table, &cell.node.text) }
            }
        };
        Ok(Self { cell: title(row, column), ..explanation })
    }

    /// For a cell of the column that `inspector` knows.
    pub fn new(inspector: &Inspector, column: &str, row: u32) -> Result<Self> {
        let (rows, meeting) = inspector.sources_meeting_first(row, usize::MAX)?;
        let (feeding, keys) = inspector.columns_read();
        let [feeding, keys] = [feeding, keys].map(|names| names.into_iter().map(String::from).collect());
        let (stage, narrative) = (inspector.stage(), inspector.narrative(row)?);
        let level = Level { narrative, input: stage.inputs[0].clone(), rows, feeding, keys };
        Ok(Self {
            cell: title(row, column),
            own_row: (inspector.draws() == Draws::Frame).then_some(inspector.output_row(row)? + 1),
            meeting,
            framed: inspector.framed(row)?,
            ..Self::of_level(level, inspector.input(), &stage.text)
        })
    }

    /// `input` is the table of the level's input, perhaps with more columns.
    pub(super) fn of_level(level: Level, input: &Table, command: &str) -> Self {
        let numbers = Array::ints(memory::collect(level.rows.iter().map(|row| i64::from(*row) + 1)));
        let rows = input.take(&level.rows.into());
        let moved = Schema::unique_name("row", |name| input.schema().index_of(name).is_some());
        let own = rows
            .named_columns()
            .map(|(name, values)| (if &*name == "row" { moved.as_str().into() } else { name }, values));
        let places = |names: &[String]| {
            names.iter().filter_map(|name| Some(input.schema().index_of(name)? + 1)).collect()
        };
        // Any step that only picks rows tells the same story of their cells.
        let op = Op::Step(Step::Filter(Expr::literal(Scalar::bool(true))));
        let picked = Node::new(op.into(), vec![level.input], command, rows.clone());
        Self {
            cell: String::new(),
            command: command.into(),
            narrative: level.narrative,
            table: rows.with_columns([("row".into(), numbers.into())].into_iter().chain(own).collect()),
            own_row: None,
            meeting: None,
            feeding: places(&level.feeding),
            keys: places(&level.keys),
            lineage: Arc::new(picked).lineage(),
            is_end: false,
            focus: 0,
            framed: None,
        }
    }

    /// The next level: a cell of the source row with this `row`, which may be left out if there is only one.
    pub fn deeper(&self, row: Option<usize>, column: &str, context: &Context) -> Result<Self> {
        let (sources, cell) = (&last(&self.lineage)?.table, &self.cell);
        let names = || sources.schema().names();
        let Some(column) = names()
            .find(|name| *name == column)
            .or_else(|| names().find(|name| name.eq_ignore_ascii_case(column)))
        else {
            let error =
                Error::new(format!("the source rows of {cell} have no column `{}`", words::excerpt(column)));
            return Err(words::suggestion(column, names()).into_iter().fold(error, Error::with_hint));
        };
        let numbers = self.table.columns()[0].array()?.to_f64();
        let place = match (row, numbers.len()) {
            (None, 1) => 0,
            (None, count) => {
                let error = Error::new(format!("{cell} has {}", words::count(count, "source row")));
                return Err(error.with_hint("name one by its `row`, as in `then 3 amount`"));
            }
            (Some(row), _) => match numbers.iter().position(|number| *number == row as f64) {
                Some(place) => place,
                None => {
                    let rows = Vec::from_iter(numbers.iter().take(12).map(f64::to_string)).join(", ");
                    let hint = format!(
                        "it has {}: {rows}{}",
                        words::count(numbers.len(), "source row"),
                        if numbers.len() > 12 { ", …" } else { "" }
                    );
                    return Err(Error::new(format!("row {row} is not among the source rows of {cell}"))
                        .with_hint(hint));
                }
            },
        };
        let deeper = Self::of_cell(&self.lineage, column, place as u32, context)?;
        Ok(Self { cell: title(numbers[place] as u32 - 1, column), ..deeper })
    }
}
