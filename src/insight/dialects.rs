//! Where PostgreSQL, MySQL, SQLite or SQL Server would give a query another answer: they cut off a division of
//! ints, or put nulls first. The stage is changed to their rule and run again.

use std::convert::Infallible;
use std::sync::Arc;

use super::compare::{Comparison, ROUNDING};
use crate::base::error::{ErrorKind, Result};
use crate::base::quote::is_word_character;
use crate::engine::exec::{self, Context};
use crate::functions::PlainFunction;
use crate::functions::arrays::arithmetic::float_map;
use crate::functions::math::{ABS, FLOOR};
use crate::plan::{
    Aggregate, AggregateFunction, Expr, ExprKind, Function, Named, Node, SortKey, Step, WindowFunction,
};
use crate::table::{NO_ROW, Table, Type};

/// A stage's first rows say whether a rule matters, so that a large query is not run twice.
const SAMPLE: usize = 4096;

/// A float without its fraction. It is only ever run, so the rest of its row is of no account.
static CUT_OFF: PlainFunction = PlainFunction {
    names: &["trunc"],
    // Adding zero turns -0 into 0.
    body: |x, _| Ok(float_map(&x[0], |quotient| quotient.trunc() + 0.0)),
    ..FLOOR
};

/// A rule of some other engines.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    CutsOff,
    NullsLeast,
    NullsGreatest,
}

impl Dialect {
    /// The rules that a query leaves to the engine. A step does not say whether its `nulls last` was typed.
    fn open_in(query: &str) -> Vec<Self> {
        let query = query.to_lowercase();
        let words = Vec::from_iter(query.split(|c| !is_word_character(c)).filter(|word| !word.is_empty()));
        match words.windows(2).any(|pair| matches!(pair, ["nulls", "first" | "last"])) {
            true => vec![Self::CutsOff],
            false => vec![Self::CutsOff, Self::NullsLeast, Self::NullsGreatest],
        }
    }

    /// A name for its column in `compare`, its rule, and who follows it.
    fn about(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::CutsOff => {
                ("cut_off", "an int over an int is a whole number", "PostgreSQL, SQLite, SQL Server")
            }
            Self::NullsLeast => {
                ("nulls_least", "nulls come first in an ascending order", "MySQL, SQLite, SQL Server")
            }
            Self::NullsGreatest => ("nulls_greatest", "nulls come first in a descending order", "PostgreSQL"),
        }
    }

    fn keys(self, keys: &[SortKey]) -> Vec<SortKey> {
        let is_first =
            |key: &SortKey| self == if key.descending { Self::NullsGreatest } else { Self::NullsLeast };
        keys.iter()
            .map(|key| SortKey { nulls_first: key.nulls_first || is_first(key), ..key.clone() })
            .collect()
    }

    /// `expr` by this rule. It keeps its type, so that what is around it still fits.
    fn expr(self, expr: &Expr) -> Expr {
        expr.replacing(&mut |part| {
            if self == Self::CutsOff && part.arguments_of(&Function::Divide).is_some() && is_whole(part) {
                let Ok(quotient) = part.with_operands::<Infallible>(|side| Ok(self.expr(side)));
                return Some(Expr::call(&CUT_OFF, vec![quotient], Type::Float));
            }
            let mut part = part.clone();
            let inside = match &mut part.kind {
                ExprKind::Window(call) => {
                    call.order = self.keys(&call.order);
                    call.function.inputs_mut()
                }
                ExprKind::Aggregate(aggregate) => {
                    aggregate.arguments.iter_mut().chain(&mut aggregate.filter).collect()
                }
                ExprKind::Call(..)
                | ExprKind::Case(..)
                | ExprKind::Cast(..)
                | ExprKind::Column(_)
                | ExprKind::Literal(_) => return None,
            };
            inside.into_iter().for_each(|inner| *inner = self.expr(inner));
            Some(part)
        })
    }

    /// `step` by this rule, if that makes it another.
    fn step(self, step: &Step) -> Option<Step> {
        let all = |outputs: &[Named]| {
            outputs
                .iter()
                .map(|output| Named { name: output.name.clone(), expr: self.expr(&output.expr) })
                .collect()
        };
        let changed = match step {
            Step::Select(outputs) => Step::Select(all(outputs)),
            Step::Derive(outputs) => Step::Derive(all(outputs)),
            Step::Filter(condition) => Step::Filter(self.expr(condition)),
            Step::Sort(keys) => Step::Sort(self.keys(keys)),
            Step::Top(top) => Step::Top(crate::plan::Top { order: self.keys(&top.order), ..top.clone() }),
            Step::Aggregate { by, outputs } => Step::Aggregate { by: all(by), outputs: all(outputs) },
            Step::Reverse
            | Step::Head(_)
            | Step::Tail(_)
            | Step::Distinct(_)
            | Step::TimeWindow(_)
            | Step::Stretches(_)
            | Step::Pivot(_)
            | Step::Unpivot(_)
            | Step::Unnest(_)
            | Step::Insert(_)
            | Step::Update { .. }
            | Step::Delete(_) => return None,
        };
        (changed != *step).then_some(changed)
    }

    /// Whether the stage gives other values by this rule.
    fn changes(self, stage: &Node, context: &Context) -> Result<bool> {
        let Some((step, other)) = stage.step().and_then(|step| Some((step, self.step(step)?))) else {
            return Ok(false);
        };
        let (input, context) = (stage.input(), &Context::new(context.job.muted()));
        let mut rows: Vec<u32> = (0..input.rows().min(SAMPLE) as u32).collect();
        if self != Self::CutsOff {
            // Only a null can matter, and there may be few.
            let columns = stage
                .analysis()
                .reads()
                .into_iter()
                .map(|name| input.column(name))
                .collect::<Result<Vec<_>>>()?;
            let built =
                columns.into_iter().filter(|column| column.is_in_memory()).map(|column| column.array());
            let nulls = built.filter_map(|array| (!array.ok()?.nulls()?.inner()).set_indices().next());
            rows.extend(nulls.filter(|row| *row >= SAMPLE).map(|row| row as u32));
        }
        let sample = input.take(&rows.into());
        let run = |step: &Step| -> Result<Table> { exec::run(step, &sample, context) };
        match run(step).and_then(|own| own.has_values_of(&run(&other)?, ROUNDING)) {
            Err(error) if error.kind == ErrorKind::Failed => Ok(false),
            same => Ok(!same?),
        }
    }
}

/// Whether `expr` is an int in the engines that cut a division off. Here it is a float once it has one.
fn is_whole(expr: &Expr) -> bool {
    use AggregateFunction::{Max, Min, Sum};
    use Function::*;
    if expr.ty != Type::Float {
        return expr.ty == Type::Int;
    }
    let all = |parts: &[&Expr]| parts.iter().all(|part| part.is_null_literal() || is_whole(part));
    let of_aggregate =
        |call: &Aggregate| matches!(call.function, Sum | Min | Max) && is_whole(&call.arguments[0]);
    match &expr.kind {
        ExprKind::Call(
            Add | Subtract | Multiply | Divide | Remainder | Negate | Coalesce | NullIf | Least | Greatest,
            _,
        ) => all(&expr.children()),
        ExprKind::Call(function, _) => *function == Plain(&ABS) && all(&expr.children()),
        ExprKind::Case(arms, otherwise) => {
            all(&Vec::from_iter(arms.iter().map(|(_, then)| then).chain([&**otherwise])))
        }
        ExprKind::Aggregate(call) => of_aggregate(call),
        ExprKind::Window(call) => match &call.function {
            WindowFunction::Framed { aggregate, .. } => of_aggregate(aggregate),
            WindowFunction::Shift { .. } | WindowFunction::Pick { .. } => all(&call.function.inputs()),
            WindowFunction::Ranking(_)
            | WindowFunction::Ewm { .. }
            | WindowFunction::Fill { .. }
            | WindowFunction::Concurrent { .. } => false,
        },
        ExprKind::Column(_) | ExprKind::Literal(_) | ExprKind::Cast(..) => false,
    }
}

/// Notes each rule by which the stages of `query` would give other values.
pub fn note_dialects(stages: &[Arc<Node>], query: &str, context: &Context) -> Result<()> {
    // A window in a `let` only numbers rows for a later stage, so its order of nulls changes nothing.
    for dialect in Dialect::open_in(query) {
        for stage in stages
            .iter()
            .filter(|stage| dialect == Dialect::CutsOff || !matches!(stage.step(), Some(Step::Derive(_))))
        {
            if dialect.changes(stage, context)? {
                context.job.note(match dialect {
                    Dialect::CutsOff => "`/` keeps the fraction, which PostgreSQL, SQLite and SQL Server cut off for ints; `compare` shows theirs",
                    Dialect::NullsLeast => "nulls sort last here, and first in MySQL, SQLite and SQL Server; `compare` shows theirs",
                    Dialect::NullsGreatest => "nulls sort last here, and with `desc` first in PostgreSQL; `compare` shows theirs",
                });
                break;
            }
        }
    }
    Ok(())
}

/// The last of a query's stages that another engine's rule changes, under both rules. A window's nulls are left
/// to the window's own comparison.
pub fn compare_dialects(stages: &[Arc<Node>], query: &str, context: &Context) -> Result<Option<Comparison>> {
    let dialects = Dialect::open_in(query);
    for (stage, dialect) in
        stages.iter().rev().flat_map(|stage| dialects.iter().map(move |dialect| (stage, *dialect)))
    {
        let sorts = matches!(stage.step(), Some(Step::Sort(_) | Step::Top(_)));
        let Some(step) =
            stage.step().and_then(|step| dialect.step(step)).filter(|_| sorts || dialect == Dialect::CutsOff)
        else {
            continue;
        };
        if stage.lacks_rows() || !dialect.changes(stage, context)? {
            continue;
        }
        let run = |step: &Step| {
            let Step::Filter(condition) = step else {
                return exec::run(step, stage.input(), &context.muted());
            };
            exec::run(
                &Step::Derive(vec![Named { name: "kept".into(), expr: condition.clone() }]),
                stage.input(),
                &context.muted(),
            )
        };
        let (own, theirs) = (run(stage.step().unwrap_or(&step))?, run(&step)?);
        // Other keys can make fewer groups.
        let rows = crate::base::memory::collect(
            (0..own.rows() as u32).map(|row| if (row as usize) < theirs.rows() { row } else { NO_ROW }),
        );
        for (name, column) in own.named_columns() {
            let (base, other) = (column.array()?, theirs.column(&name)?.take(&rows)?);
            if base.differences(&other, ROUNDING).count_set_bits() > 0 {
                let (title, rule, who) = dialect.about();
                let rest = own.named_columns().filter(|(other, _)| *other != name).collect();
                let others = vec![(title.into(), format!("{rule} ({who})"), other)];
                return Ok(Some(Comparison::new(stage.text.clone(), rest, (&name, base), others)));
            }
        }
    }
    Ok(None)
}
