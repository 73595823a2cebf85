//! What a step's names and values must be like for a target to answer as windrow does.
//!
//! Engines part ways on very large numbers, NaN, untidy text in a cast and some names. Whether a
//! step meets any of those depends on its rows, so this is where they are looked at.

mod casts;
mod guards;

use arrow_buffer::BooleanBuffer;

pub use casts::fits;
use guards::Rows;

use super::probe::any_of;
use super::{GO_ON_FROM_A_FILE, Target, aggregates, refusal};
use crate::base::error::Result;
use crate::base::time::Precision;
use crate::base::words;
use crate::engine::exec::{Context, Evaluator, local_time};
use crate::plan::{Aggregate, AggregateFunction, Expr, ExprKind, Function, Step, WindowFunction};
use crate::plan::{Analysis, Node, Op};
use crate::table::{Array, Field, Table, Type, Values};

/// Floats hold whole numbers up to here with room to round.
const FLOAT_EXACT: i128 = 1 << 52;
/// Below this, SQL's `BIGINT` and `DECIMAL(18)` hold a value.
const NARROW: i128 = 10i128.pow(18);

/// What a stage's values ask of its code.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// Numbers of over 18 digits.
    pub wide: bool,
    /// Values that do not fit a cast are made null first, since the engine would cast rows that a guard spares.
    pub masked_casts: bool,
}

struct Checker<'a> {
    target: Target,
    evaluator: Evaluator<'a>,
    needs: Needs,
}

/// Refuses a stage that `target` would get wrong.
pub fn check(target: Target, stage: &Node, context: &Context) -> Result<Needs> {
    check_names(target, &stage.table)?;
    if stage.lacks_rows() {
        return Err(refusal(
            "its rows have been pruned, so the code cannot be checked",
            "`reload` the table first",
        ));
    }
    let mut checker =
        Checker { target, evaluator: Evaluator::new(stage.input(), context), needs: Needs::default() };
    let Analysis { expressions, makes_values, .. } = stage.analysis();
    let everywhere = Rows::all(stage.input().rows());
    for expr in &expressions {
        let rows = match stage.step() {
            Some(Step::Update { condition: Some(condition), .. }) if *expr != condition => {
                checker.passing(condition, &everywhere)
            }
            _ => everywhere.clone(),
        };
        checker.walk(expr, &rows)?;
    }
    if let Some(other) = stage.other() {
        for (here, there) in columns_that_meet(stage, &other.table) {
            let (own, theirs) = (stage.input().column(here)?, other.table.column(there)?);
            check_repeated_hour(&own.array()?, theirs.ty(), stage.input(), context)?;
            check_repeated_hour(&theirs.array()?, own.ty(), &other.table, context)?;
        }
    }
    let is_delicate = |expr: &&Expr| {
        !expr.aggregates().is_empty()
            && !expr.find_all(|kind| is_delicate(target, kind).then_some(())).is_empty()
    };
    for column in stage.table.columns().iter().filter(|_| makes_values) {
        if stage.inputs.is_empty() || !stage.input().columns().iter().any(|old| old.same(column)) {
            let array = column.read(0..column.len())?;
            checker.values(&array)?;
            if expressions.iter().any(is_delicate) {
                checker.finite(&array)?;
            }
        }
    }
    Ok(checker.needs)
}

/// The columns of a node's two inputs that are given one type: a join's keys, or those that are stacked.
fn columns_that_meet<'a>(node: &'a Node, other: &Table) -> Vec<(&'a str, &'a str)> {
    if let Op::Join(join) = &*node.op {
        let pairs = join.matched_columns();
        return pairs.map(|(here, there)| (here.as_str(), there.as_str())).collect();
    }
    let differs = |field: &&Field| other.schema().type_of(&field.name).is_some_and(|ty| *ty != field.ty);
    node.input().schema().fields().iter().filter(differs).map(|field| (&*field.name, &*field.name)).collect()
}

fn check_zone(ty: &Type) -> Result<()> {
    match ty.zone().filter(|zone| zone.is_rule()) {
        Some(zone) => Err(refusal(
            format!("the zone `{}` has no IANA name", zone.name()),
            "name a zone with `zone` or `--zone`",
        )),
        None => Ok(()),
    }
}

/// Refuses plain times that are read in the zone of `ty` by their row order.
fn check_repeated_hour(times: &Array, ty: &Type, table: &Table, context: &Context) -> Result<()> {
    match ty.zone().filter(|_| local_time::gains_zone(times.ty(), ty)) {
        Some(zone) if !local_time::later_rows(times, zone, table, &context.job.muted())?.is_empty() => {
            Err(refusal(
                format!("only the row order says which of two hours is meant in {}", zone.name()),
                GO_ON_FROM_A_FILE,
            ))
        }
        _ => Ok(()),
    }
}

fn check_names(target: Target, table: &Table) -> Result<()> {
    let mut folded = hashbrown::HashSet::new();
    for field in table.schema().fields() {
        let name = &*field.name;
        check_zone(&field.ty)?;
        check_precision(target, &field.ty)?;
        let why = match target {
            _ if name.is_empty() || name.contains('\0') => "is empty or holds a zero byte",
            Target::Postgres if name.len() > 63 => "is longer than 63 bytes",
            Target::DuckDb if !folded.insert(name.to_ascii_lowercase()) => {
                "differs from another only in case"
            }
            Target::Polars if name == "*" || (name.starts_with('^') && name.ends_with('$')) => {
                "reads as a pattern"
            }
            Target::Pandas if name == "self" => "is one that `assign` keeps for itself",
            Target::Spark if name == "_metadata" => "is one that Spark keeps for itself",
            Target::Pandas | Target::Polars | Target::DuckDb | Target::Postgres | Target::Spark => continue,
        };
        return Err(refusal(
            format!("the name `{}` {why}", words::excerpt(name)),
            "give the column another name, in the file if it comes from there",
        ));
    }
    Ok(())
}

pub fn check_precision(target: Target, ty: &Type) -> Result<()> {
    let has_nanos = matches!(ty, Type::Timestamp(Precision::Nano, _) | Type::Duration(Precision::Nano));
    if has_nanos && !target.keeps_order() {
        let why = format!("{} keeps times only to the microsecond", target.title());
        return Err(refusal(why, "use `code pandas` or `code polars`"));
    }
    Ok(())
}

pub fn check_text(target: Target, values: &Array) -> Result<()> {
    if target == Target::Postgres && any_of(values, |text| text.contains('\0')) {
        return Err(refusal("PostgreSQL's text cannot hold a zero byte", "use `code duckdb`"));
    }
    Ok(())
}

/// Whether engines differ on NaN or infinity going into or coming out of this.
fn is_delicate(target: Target, kind: &ExprKind) -> bool {
    let of_aggregate = |call: &Aggregate| aggregates::is_delicate(target, call.function);
    match kind {
        ExprKind::Call(Function::Least | Function::Greatest, _) => target.keeps_order(),
        ExprKind::Call(Function::Plain(row), arguments) => (row.code)(&Expr::call_on(arguments)).finite_only,
        ExprKind::Call(function, _) => matches!(function, Function::Round(_) | Function::Remainder),
        ExprKind::Cast(..) => true,
        ExprKind::Aggregate(call) => of_aggregate(call),
        ExprKind::Window(call) => match &call.function {
            WindowFunction::Framed { aggregate, .. } => of_aggregate(aggregate),
            WindowFunction::Ewm { .. } | WindowFunction::Fill { .. } | WindowFunction::Concurrent { .. } => {
                true
            }
            WindowFunction::Ranking(_) | WindowFunction::Shift { .. } | WindowFunction::Pick { .. } => false,
        },
        ExprKind::Column(_) | ExprKind::Literal(_) | ExprKind::Case(..) => false,
    }
}

impl Checker<'_> {
    /// Looks at the values of `expr` and its parts, in the rows that reach them.
    fn walk(&mut self, expr: &Expr, rows: &Rows) -> Result<()> {
        let everywhere = BooleanBuffer::new_set(rows.tried.len());
        let (row_level, delicate) = (self.is_row_level(expr), is_delicate(self.target, &expr.kind));
        let operands: Vec<&Expr> =
            expr.children().into_iter().filter(|operand| self.is_row_level(operand)).collect();
        if let Some(zoned) = expr.zoned_type() {
            check_zone(zoned)?;
            for plain in operands.iter().filter(|operand| local_time::gains_zone(&operand.ty, zoned)) {
                let (table, context) = (self.evaluator.table(), self.evaluator.context());
                check_repeated_hour(&self.value(plain, &everywhere), zoned, table, context)?;
            }
        }
        for (part, rows) in self.parts(expr, rows) {
            self.walk(part, &rows)?;
        }
        if let ExprKind::Cast(value, how) = &expr.kind {
            self.cast(expr, value, how, rows)?;
        }
        let is_across_rows = matches!(expr.kind, ExprKind::Window(_) | ExprKind::Aggregate(_));
        let rows = if is_across_rows { &everywhere } else { &rows.tried };
        for operand in operands.iter().filter(|operand| delicate && operand.ty == Type::Float) {
            self.finite(&self.value(operand, rows))?;
        }
        match &expr.kind {
            // Their values have been looked at already.
            ExprKind::Cast(text, _) if text.ty == Type::Text => {}
            ExprKind::Case(..) => {}
            ExprKind::Aggregate(call) if call.function == AggregateFunction::Sum => {
                self.total(&call.arguments[0], rows)?
            }
            ExprKind::Column(_) | ExprKind::Aggregate(_) => {}
            _ if row_level && expr.ty.is_number() => {
                let array = self.value(expr, rows);
                self.values(&array)?;
                if delicate {
                    self.finite(&array)?;
                }
                let rolls = matches!(&expr.kind, ExprKind::Window(call) if matches!(call.function, WindowFunction::Framed { null_at_null: false, .. }));
                if rolls && self.target == Target::Pandas && largest(&array) > FLOAT_EXACT {
                    return Err(self.too_large());
                }
            }
            ExprKind::Literal(_) | ExprKind::Call(..) | ExprKind::Cast(..) | ExprKind::Window(_) => {}
        }
        Ok(())
    }

    fn values(&mut self, array: &Array) -> Result<()> {
        match array.values() {
            Values::F64(_) if self.target == Target::Pandas && any_float(array, f64::is_nan) => Err(refusal(
                "pandas takes NaN for null",
                "use `code polars`, or turn NaN into null with `nullif`",
            )),
            Values::Text(..) => check_text(self.target, array),
            Values::I128(_) if array.ty().tick_nanos().is_some() && largest(array) > i64::MAX.into() => {
                Err(refusal("a time lies outside what 64 bits of nanoseconds hold", GO_ON_FROM_A_FILE))
            }
            _ if array.ty().is_number() => self.magnitude(array.ty(), largest(array)),
            Values::Bool(_) | Values::I64(_) | Values::I128(_) | Values::F64(_) => Ok(()),
        }
    }

    fn magnitude(&mut self, ty: &Type, size: i128) -> Result<()> {
        self.needs.wide |= size >= NARROW;
        match (self.target, ty) {
            (Target::Pandas, Type::Decimal(_)) if size > FLOAT_EXACT => Err(self.too_large()),
            (Target::Pandas | Target::Polars, Type::Int) if size > i64::MAX.into() => Err(self.too_large()),
            _ => Ok(()),
        }
    }

    fn too_large(&self) -> crate::base::error::Error {
        let why = format!("a number has more digits than {} keeps exactly", self.target.title());
        refusal(why, "use `code duckdb`, or `cast` the column to float first")
    }

    /// No group's sum, at any point, can outgrow the sum of all the sizes.
    fn total(&mut self, value: &Expr, rows: &BooleanBuffer) -> Result<()> {
        if value.ty.scale().is_none() {
            return Ok(());
        }
        let array = self.value(value, rows);
        let counts = array.retyped(Type::Int).to_f64();
        let total: f64 =
            (0..array.len()).filter(|row| array.is_valid(*row)).map(|row| counts[row].abs()).sum();
        self.magnitude(&value.ty, total as i128)
    }

    fn finite(&self, array: &Array) -> Result<()> {
        match any_float(array, |value| !value.is_finite()) {
            true => Err(refusal(
                format!("it meets NaN or infinity, which {} treats differently here", self.target.title()),
                "`filter` those rows out first, or guard the function with `case`",
            )),
            false => Ok(()),
        }
    }
}

fn largest(array: &Array) -> i128 {
    array.exact_range().map_or(0, |(least, greatest)| least.abs().max(greatest.abs()))
}

fn any_float(array: &Array, test: impl Fn(f64) -> bool) -> bool {
    matches!(array.values(), Values::F64(values) if (0..values.len()).any(|row| test(values[row]) && array.is_valid(row)))
}
