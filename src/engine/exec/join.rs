//! Joins. Both tables' keys are grouped together, the other table's first.

use std::ops::Range;

use arrow_buffer::NullBuffer;

use super::matching::{Matches, Sides};
use super::{Context, edit};
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::words::count_with;
use crate::base::{memory, parallel};
use crate::engine::kernel::{self, Arrangement, Groups, Ruler, SortColumn};
use crate::plan::{Asof, Join, JoinKind};
use crate::table::{Array, NO_ROW, Rows, Table};

pub(super) fn join(table: &Table, other: &Table, join: &Join, context: &Context) -> Result<Table> {
    let Matches { mut own, other: mut rows } = joined_rows(table, other, join, context)?;
    // A full join ends in the rows that only the other table has.
    let paired = own.as_ref().map_or(rows.len(), |own| own.partition_point(|row| *row != NO_ROW));
    let alone = Rows::from(memory::collect(rows.drain(paired..)));
    own.iter_mut().for_each(|own| own.truncate(paired));
    let own = match own {
        Some(own) if own.windows(2).any(|pair| pair[0] == pair[1]) => table.repeat(&own.into()),
        Some(own) => table.take(&own.into()),
        None => table.clone(),
    };
    let taken = |rows: &Rows, (there, here): (&String, &String)| {
        Ok((here.as_str().into(), other.column(there)?.taken(rows.clone())))
    };
    let (rows, added) = (Rows::from(rows), || join.columns.iter().map(|(there, here)| (there, here)));
    let joined = own.with_more_columns(added().map(|names| taken(&rows, names)).collect::<Result<_>>()?);
    if join.kind != JoinKind::Full {
        return Ok(joined);
    }
    let keys = join.keys.iter().map(|(here, there)| (there, here));
    let mut columns: Vec<_> = keys.chain(added()).map(|names| taken(&alone, names)).collect::<Result<_>>()?;
    let mut seen = hashbrown::HashSet::new();
    columns.retain(|(name, _): &(std::sync::Arc<str>, _)| seen.insert(name.clone()));
    edit::append(&joined, &other.take(&alone).with_columns(columns), &context.job)
}

/// The rows of the two tables that each row of a join stands for.
pub(super) fn joined_rows(table: &Table, other: &Table, join: &Join, context: &Context) -> Result<Matches> {
    let (job, sides) = (&context.job, Sides { own: table, other, context });
    job.admit("the two tables together", table.rows() as u128 + other.rows() as u128, 0)?;
    let stacked = |(here, there): &(String, String)| {
        sides.stacked(&table.column(here)?.array()?, &other.column(there)?.array()?)
    };
    let keys = join.keys.iter().map(stacked).collect::<Result<Vec<_>>>()?;
    let matches = match &join.asof {
        Some(asof) => {
            let groups = Groups::new(&keys, other.rows() + table.rows(), job)?;
            let keyed = keys.iter().fold(None, |nulls, key| NullBuffer::union(nulls.as_ref(), key.nulls()));
            latest(groups, stacked(&asof.times)?, keyed, other.rows(), asof, job)?
        }
        None => sides.matches(keys, join)?,
    };
    report(&matches, join, job)?;
    match join.kind {
        JoinKind::Left | JoinKind::Single => Ok(matches),
        JoinKind::Inner | JoinKind::Semi => kept(matches, true, job),
        JoinKind::Anti => kept(matches, false, job),
        JoinKind::Full => Ok(with_the_rest(matches, other.rows())),
    }
}

/// Says which rows were repeated or missed.
fn report(matches: &Matches, join: &Join, job: &Job) -> Result<()> {
    if let Some(own) = &matches.own {
        let repeated = own.chunk_by(|a, b| a == b).filter(|run| run.len() > 1).count();
        let rows = count_with(repeated, "row", "is matched by", "are matched by");
        if join.kind == JoinKind::Single {
            return Err(Error::new(format!(
                "{rows} several rows of `{}`, where one is expected",
                join.table
            )));
        }
        job.note(format!("{rows} several rows of `{}`, and repeated", join.table));
    }
    let missed = matches.other.iter().filter(|row| **row == NO_ROW).count();
    if missed > 0 && !join.kind.filters() {
        let fate = if join.kind == JoinKind::Inner { "dropped" } else { "kept, with nulls" };
        job.note(format!(
            "{} no match in `{}`: {fate}",
            count_with(missed, "row", "has", "have"),
            join.table
        ));
    }
    Ok(())
}

/// The rows that are `matched`, or those that are not.
fn kept(matches: Matches, matched: bool, job: &Job) -> Result<Matches> {
    let holds = parallel::bits_by_row(matches.other.len(), |at| (matches.other[at] != NO_ROW) == matched);
    if holds.count_set_bits() == holds.len() {
        return Ok(matches);
    }
    let kept = kernel::set_rows(&holds, job)?;
    let keep = |rows: &[u32]| parallel::map(&kept, |at| rows[at as usize]);
    let (other, own) = (keep(&matches.other), matches.own.as_deref().map(keep));
    Ok(Matches { other, own: Some(own.unwrap_or(kept)) })
}

/// Adds those of the other table's rows that nothing matched.
fn with_the_rest(Matches { own, mut other }: Matches, theirs: usize) -> Matches {
    let mut is_matched = memory::filled(false, theirs);
    other.iter().filter(|row| **row != NO_ROW).for_each(|row| is_matched[*row as usize] = true);
    let mut own = own.unwrap_or_else(|| memory::collect(0..other.len() as u32));
    memory::extend(&mut other, &memory::collect((0..theirs as u32).filter(|row| !is_matched[*row as usize])));
    memory::resize(&mut own, other.len(), NO_ROW);
    Matches { own: Some(own), other }
}

fn latest(
    groups: Groups,
    times: Array,
    keyed: Option<NullBuffer>,
    theirs: usize,
    asof: &Asof,
    job: &Job,
) -> Result<Matches> {
    // A row with a null key is given no time, so that it matches nothing.
    let times = times.masked(keyed.as_ref());
    let arrange = |rows: Range<usize>| {
        let groups = Groups { ids: groups.ids.slice(rows.start, rows.len()), count: groups.count };
        Arrangement::new(groups, vec![SortColumn::ascending(times.slice(rows))], job)
    };
    let ruler = |distance| Ruler::new(times.ty(), &distance, false);
    let within = match &asof.within {
        Some(within) => Some([ruler(within.reversed())?, ruler(within.clone())?]),
        None => None,
    };
    let other =
        kernel::as_of(&arrange(theirs..times.len())?, &arrange(0..theirs)?, asof.direction, within, job)?;
    Ok(Matches { own: None, other })
}
