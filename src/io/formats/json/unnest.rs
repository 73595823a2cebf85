//! `unnest`: the items of columns of JSON arrays. The JSON reader gets each item as a record, so that names and
//! types follow a file's rules.

use super::items::Items;
use super::read;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::time::Zone;
use crate::base::{memory, words};
use crate::table::{Array, NO_ROW, Type};

pub struct Unnested {
    /// The row that each item came from.
    pub rows: Vec<u32>,
    /// The columns that each given one became.
    pub columns: Vec<Vec<(String, Array)>>,
}

/// Lays the arrays of each row side by side. The columns are text, and equally long.
pub fn unnest(columns: &[(&str, Array)], zone: &Zone, job: &Job) -> Result<Unnested> {
    let (mut drafts, mut counts) = (Vec::new(), Vec::new());
    for (name, array) in columns {
        let items = Items::new(name, array, job)?;
        drafts.push(read::read_made(&items, zone, job)?);
        counts.push(items.counts());
    }
    let len = columns.first().map_or(0, |(_, array)| array.len());
    let longest = memory::collect((0..len).map(|row| counts.iter().map(|own| own[row]).max().unwrap_or(0)));
    let total = longest.iter().map(|count| *count as usize).sum::<usize>();
    job.admit("`unnest`", total as u128, 4)?;
    let empty = longest.iter().filter(|count| **count == 0).count();
    let uneven = (0..len).filter(|row| counts.iter().any(|own| own[*row] < longest[*row])).count();
    for (rows, what) in [
        (empty, "no items: left out"),
        (uneven, "arrays of different lengths: the shorter ones end in nulls"),
    ] {
        if rows > 0 {
            job.note(format!("{} {what}", words::count_with(rows, "row", "has", "have")));
        }
    }
    let mut unnested = Unnested { rows: memory::with_capacity(total), columns: Vec::new() };
    for (count, row) in longest.iter().zip(0..) {
        unnested.rows.extend(std::iter::repeat_n(row, *count as usize));
    }
    for ((mut draft, own), (name, _)) in drafts.into_iter().zip(counts).zip(columns) {
        if draft.names.is_empty() {
            unnested.columns.push(vec![(name.to_string(), Array::of_nulls(&Type::Text, total))]);
            continue;
        } else if own != longest {
            let items = padded(&own, &longest, total);
            draft.arrays.iter_mut().for_each(|array| *array = array.take(&items));
        }
        draft.report.report(&format!("`{}`", words::excerpt(name)), job);
        unnested.columns.push(draft.names.into_iter().zip(draft.arrays).collect());
    }
    Ok(unnested)
}

/// The item in each of the `total` places, where a row has `own` items and `longest` places.
fn padded(own: &[u32], longest: &[u32], total: usize) -> Vec<u32> {
    let (mut items, mut next) = (memory::with_capacity(total), 0);
    for (own, longest) in own.iter().zip(longest) {
        items.extend((next..next + own).chain(std::iter::repeat_n(NO_ROW, (longest - own) as usize)));
        next += own;
    }
    items
}
