//! What a step did to a table: the columns to pick out and to keep in sight, and a few words.

use std::sync::Arc;

use super::listing::{Headings, Listing};
use crate::plan::{Expr, Named, Step, WindowOutput};
use crate::words;
use crate::workspace::Current;

/// A changed table with its new columns picked out, and the change in a few words.
pub fn made(current: &Current) -> (Listing, Option<String>) {
    let Current { table, step, previous, .. } = current;
    let (Some(step), Some(previous)) = (step, previous) else { return (Listing::plain(table.clone()), None) };
    let (made, read) = columns_of(step);
    let places =
        |names: &[&str]| names.iter().filter_map(|name| table.schema().index_of(name)).collect::<Vec<_>>();
    let listing = Listing {
        table: table.clone(),
        keep: [places(&made), places(&read)].concat(),
        marks: Arc::new(Headings(places(&made))),
    };
    let named = |verb: &str| match made[..] {
        [name] => format!("{verb} {}", words::excerpt(name)),
        [first, second] => format!("{verb} {}, {}", words::excerpt(first), words::excerpt(second)),
        _ => format!("{verb} {}", words::count(made.len(), "column")),
    };
    let change = match step {
        _ if table.rows() != previous.rows() => {
            Some(format!("from {}", words::count(previous.rows(), "row")))
        }
        Step::Select(_) | Step::Aggregate { .. } => None,
        _ if made.is_empty() => None,
        _ if made.iter().all(|name| previous.schema().index_of(name).is_none()) => Some(named("added")),
        _ => Some(named("set")),
    };
    (listing, change)
}

/// The columns that a step makes, and those that it reads.
fn columns_of(step: &Step) -> (Vec<&str>, Vec<&str>) {
    fn names(named: &[Named]) -> Vec<&str> {
        named.iter().map(|named| named.name.as_str()).collect()
    }
    fn read<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a str> {
        exprs.into_iter().flat_map(Expr::columns).collect()
    }
    match step {
        Step::Derive(named) => (names(named), read(named.iter().map(|named| &named.expr))),
        Step::Update { assignments, condition } => (names(assignments), read(condition)),
        Step::Filter(condition) | Step::Delete(condition) => (Vec::new(), condition.columns()),
        Step::Sort(keys) => (Vec::new(), read(keys.iter().map(|key| &key.expr))),
        Step::Top(top) => (Vec::new(), read(top.order.iter().map(|key| &key.expr).chain(&top.by))),
        Step::Aggregate { by, outputs } => (names(outputs), names(by)),
        Step::TimeWindow(window) => {
            let (bounds, keys) = (vec![window.start_name.as_str(), &window.end_name], names(&window.by));
            let rest = [&bounds[..1], &keys, &bounds[1..]].concat();
            match &window.output {
                WindowOutput::Label => (bounds, [vec![window.time.as_str()], keys].concat()),
                WindowOutput::Aggregate { outputs, .. } => (names(outputs), rest),
                WindowOutput::Apply(apply) => (apply.outputs.iter().map(String::as_str).collect(), rest),
            }
        }
        Step::Join(join) => (
            join.columns.iter().map(|(_, here)| here.as_str()).collect(),
            join.keys.iter().map(|(here, _)| here.as_str()).collect(),
        ),
        Step::Unpivot(unpivot) => (vec![&unpivot.name, &unpivot.value], Vec::new()),
        _ => (Vec::new(), Vec::new()),
    }
}
