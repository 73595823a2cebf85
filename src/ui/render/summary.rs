//! What a step did to a table: the columns to pick out and to keep in sight, and a few words.

use hashbrown::HashSet;

use super::listing::Listing;
use crate::base::words;
use crate::plan::{Analysis, Output, Step};
use crate::table::{Column, Table};
use crate::workspace::Current;

/// A changed table with its new columns picked out, and the change in a few words.
pub fn step_summary(current: &Current) -> (Listing, Option<String>) {
    let Current { table, op, previous, chosen, .. } = current;
    let Some(previous) = previous else { return (Listing::plain(table.clone()), None) };
    let Some(op) = op else { return travel_summary(table, previous) };
    let analysis = Analysis::of(op, previous.schema(), table.schema());
    let (mut made, mut read) = (Vec::new(), analysis.row_keys.clone().unwrap_or_default());
    // What `select` and `pivot` make is the whole table, so nothing in it stands out.
    if !matches!(op.step(), Some(Step::Select(_) | Step::Pivot(_))) {
        for (name, output) in table.schema().names().zip(&analysis.outputs) {
            match output {
                Output::Kept(source) if *source == name => {}
                Output::Made(key) if key.is_key => read.push(name),
                Output::Kept(_) | Output::Edited(_) | Output::Made(_) => made.push(name),
            }
        }
        read.extend(analysis.reads());
    }
    let places =
        |names: &[&str]| names.iter().filter_map(|name| table.schema().index_of(name)).collect::<Vec<_>>();
    let keep = [places(&made), places(&read)].concat();
    let listing = Listing { keep, ..Listing::picking(table.clone(), places(&made)) };
    let change = match op.step() {
        _ if table.rows() != previous.rows() => {
            Some(format!("from {}", words::count(previous.rows(), "row")))
        }
        Some(Step::Aggregate { .. }) => None,
        _ if made.is_empty() => None,
        _ if made.iter().all(|name| previous.schema().index_of(name).is_none()) => {
            Some(named("added", &made))
        }
        _ => Some(
            named("set", &made)
                + &chosen.map(|rows| format!(" in {}", words::count(rows, "row"))).unwrap_or_default(),
        ),
    };
    (listing, change)
}

/// After `undo` and its like: the columns that differ from those of the version that was there.
fn travel_summary(table: &Table, previous: &Table) -> (Listing, Option<String>) {
    if table.rows() != previous.rows() || !table.row_ids().same(previous.row_ids()) {
        let rows = (table.rows() != previous.rows()).then(|| words::count(previous.rows(), "row"));
        return (Listing::plain(table.clone()), rows.map(|rows| format!("from {rows}")));
    }
    let kept: HashSet<usize> = previous.columns().iter().map(Column::address).collect();
    let own: HashSet<&str> = table.schema().names().collect();
    let columns = table.schema().names().zip(table.columns()).enumerate();
    let (places, names): (Vec<_>, Vec<_>) = columns
        .filter(|(_, (_, column))| !kept.contains(&column.address()))
        .map(|(place, (name, _))| (place, name))
        .unzip();
    let gone = Vec::from_iter(previous.schema().names().filter(|name| !own.contains(name)));
    let change = [("changed", names), ("without", gone)].into_iter().find(|(_, names)| !names.is_empty());
    (Listing::picking(table.clone(), places), change.map(|(verb, names)| named(verb, &names)))
}

fn named(verb: &str, names: &[&str]) -> String {
    match names {
        [name] => format!("{verb} {}", words::excerpt(name)),
        [first, second] => format!("{verb} {}, {}", words::excerpt(first), words::excerpt(second)),
        _ => format!("{verb} {}", words::count(names.len(), "column")),
    }
}
