//! Which rows of two tables a join pairs: by equal keys, then by bounds, and only then pair by pair.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::{Context, Evaluator, local_time};
use crate::base::error::{Error, Result, fail};
use crate::base::parallel::{self, Parallel, pieces};
use crate::base::{memory, words};
use crate::engine::kernel::{Groups, Pairs, Ranked, ranks_against};
use crate::plan::{Bound, Expr, Function, Join, Parts};
use crate::table::{Array, NO_ROW, Table, Type};

/// The most pairs that a join may try one by one, which takes some minutes.
const MOST_TRIED: u128 = 20_000_000_000;
/// What a row of the result needs while the join is made.
const ROW_BYTES: usize = 32;
/// So many rows show roughly how large a result will be.
const SAMPLE: usize = 256;
/// A row that has any match mostly has one among this many candidates.
const FIRST_FEW: usize = 8;

/// For each row of the result, its row in this table (unless those are unmoved) and in the other.
#[derive(Debug)]
pub struct Matches {
    pub own: Option<Vec<u32>>,
    pub other: Vec<u32>,
}

/// The two tables of a join.
pub(super) struct Sides<'a> {
    pub own: &'a Table,
    pub other: &'a Table,
    pub context: &'a Context,
}

impl Sides<'_> {
    /// The other table's values and then this one's, in one type.
    pub fn stacked(&self, own: &Array, other: &Array) -> Result<Array> {
        let Some(ty) = own.ty().common(other.ty()) else {
            fail!("a key is {} here, but {} in the other table", own.ty(), other.ty());
        };
        let widened = |values, table| local_time::widened(values, &ty, table, &self.context.job);
        Ok(Array::concat(&ty, &[widened(other, self.other)?, widened(own, self.own)?]))
    }

    /// Every row of this table, with each of its matches or with [`NO_ROW`]. `keys` are stacked.
    pub fn matches(&self, mut keys: Vec<Array>, join: &Join) -> Result<Matches> {
        let (job, theirs) = (&self.context.job, self.other.rows());
        let parts = join.condition.as_ref().map(|condition| condition.parts()).unwrap_or_default();
        let named = join.condition.iter().flat_map(|condition| &condition.theirs);
        let named = named.map(|(there, here)| Ok((here.as_str().into(), self.other.column(there)?.clone())));
        let renamed = self.other.with_columns(named.collect::<Result<_>>()?);
        let (own, other) = (Evaluator::new(self.own, self.context), Evaluator::new(&renamed, self.context));
        let (own_live, other_live) = (holding(&parts.own, &own)?, holding(&parts.other, &other)?);
        let stacked = |here: &Expr, there: &Expr| {
            self.stacked(&own.array_where(here, &own_live)?, &other.array_where(there, &other_live)?)
        };
        for (here, there) in &parts.equal {
            keys.push(stacked(here, there)?);
        }
        let (sorted, sieve, rest) = arranged(parts);
        let bounds: Vec<Array> = sorted
            .iter()
            .chain(&sieve)
            .map(|bound| stacked(&bound.own, &bound.other))
            .collect::<Result<_>>()?;
        let live = Array::concat(
            &Type::Bool,
            &[&other_live, &own_live].map(|live| Array::bools(live.clone(), None)),
        );
        let live = keys.iter().chain(&bounds).fold(live, |live, values| live.masked(values.nulls())).truths();

        let mut groups = Groups::new(&keys, live.len(), job)?;
        // The rows that can match nothing are a group of their own.
        let unmatchable = (live.count_set_bits() < live.len()).then_some(groups.count);
        if let Some(group) = unmatchable {
            let ids =
                parallel::by_row(
                    live.len(),
                    |row| if live.value(row) { groups.ids[row] } else { group as u32 },
                );
            groups = Groups { ids: ids.into(), count: group + 1 };
        }
        let rank = |(bound, values): (&Bound, &Array)| {
            let ranks = ranks_against(values, theirs, job)?;
            let (other, own) = (ranks.slice(0, theirs), ranks.slice(theirs, self.own.rows()));
            Ok(Ranked { other, own, is_upper: bound.is_upper, inclusive: bound.inclusive })
        };
        let mut ranked = sorted.iter().chain(&sieve).zip(&bounds).map(rank).collect::<Result<Vec<_>>>()?;
        let sieve = sieve.and_then(|_| ranked.pop());
        let mut pairs = Pairs::new(&groups, theirs, ranked, sieve, job)?;
        unmatchable.into_iter().for_each(|group| pairs.forget(group));

        if let Some(other) = rest.is_empty().then(|| pairs.looked_up(join.kind.filters(), NO_ROW)).flatten() {
            return Ok(Matches { own: None, other });
        }
        let search = Search { pairs, rest, own: self.own, other: &renamed, context: self.context.muted() };
        if join.kind.filters() { search.any() } else { search.all() }
    }
}

/// The rows that meet all the conditions.
fn holding(conditions: &[Expr], evaluator: &Evaluator) -> Result<BooleanBuffer> {
    let all = BooleanBuffer::new_set(evaluator.table().rows());
    conditions
        .iter()
        .try_fold(all, |live, condition| Ok(&evaluator.array_where(condition, &live)?.truths() & &live))
}

/// The bounds on the value that has the most, one bound on another value, and what is left to try.
fn arranged(Parts { bounds, mut rest, .. }: Parts) -> (Vec<Bound>, Option<Bound>, Vec<Expr>) {
    // A plain time that is read in a zone need not keep its order.
    let alike = |a: &Bound, b: &Bound| a.other == b.other && a.own.ty.zone() == b.own.ty.zone();
    let best =
        bounds.iter().max_by_key(|bound| bounds.iter().filter(|other| alike(bound, other)).count()).cloned();
    let (mut sorted, mut others): (Vec<_>, Vec<_>) =
        bounds.into_iter().partition(|bound| best.as_ref().is_some_and(|best| alike(best, bound)));
    // Floats tell fewer values apart, so the sort goes by an exact bound if there is one.
    sorted.sort_by_key(|bound| bound.own.ty == Type::Float);
    let opposite = others.iter().position(|bound| bound.is_upper != sorted[0].is_upper);
    let sieve = (!others.is_empty()).then(|| others.remove(opposite.unwrap_or(0)));
    for Bound { other, own, is_upper, inclusive } in others {
        let function = if inclusive { Function::LessOrEqual } else { Function::Less };
        rest.push(Expr::call(
            function,
            if is_upper { vec![other, own] } else { vec![own, other] },
            Type::Bool,
        ));
    }
    (sorted, sieve, rest)
}

struct Search<'a> {
    pairs: Pairs,
    /// What a candidate must still meet.
    rest: Vec<Expr>,
    own: &'a Table,
    /// With the names that `rest` uses.
    other: &'a Table,
    context: Context,
}

/// Rows of this table, and beside each one of the other.
type Found = (Vec<u32>, Vec<u32>);

impl Search<'_> {
    fn all(&self) -> Result<Matches> {
        self.admit()?;
        let found = self.parts().par_try(|rows| self.found(rows.map(|row| row as u32), usize::MAX))?;
        let (own, other): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        self.context.job.admit("the join", own.iter().map(|rows| rows.len() as u128).sum(), ROW_BYTES / 2)?;
        let other = parallel::concat(&other);
        Ok(Matches { own: (other.len() > self.pairs.own_rows()).then(|| parallel::concat(&own)), other })
    }

    /// One match for each row that has any.
    fn any(&self) -> Result<Matches> {
        let of_part = |rows: Range<usize>| {
            let mut matches = memory::filled(NO_ROW, rows.len());
            // Each round tries more candidates, for the rows that have had no luck.
            let (mut open, mut limit) = (memory::collect(rows.clone().map(|row| row as u32)), FIRST_FEW);
            while !open.is_empty() {
                for batch in open.chunks((self.context.job.grain() / limit).max(1)) {
                    let (own, other) = self.found(batch.iter().copied(), limit)?;
                    own.into_iter()
                        .zip(other)
                        .for_each(|(own, other)| matches[own as usize - rows.start] = other);
                }
                let has_more = |row: usize| !self.rest.is_empty() && self.pairs.most(row) as usize > limit;
                open.retain(|row| matches[*row as usize - rows.start] == NO_ROW && has_more(*row as usize));
                limit = limit.saturating_mul(FIRST_FEW);
            }
            Ok(matches)
        };
        Ok(Matches { own: None, other: parallel::concat(&self.parts().par_try(of_part)?) })
    }

    fn parts(&self) -> impl Iterator<Item = Range<usize>> + Send {
        let rows = self.pairs.own_rows();
        pieces(rows, self.context.job.grain().min(rows / 16 + 1))
    }

    /// Refuses a join whose rows memory cannot hold, or whose pairs are too many to try.
    fn admit(&self) -> Result<()> {
        let (job, rows) = (&self.context.job, self.pairs.own_rows());
        let count =
            |part: Range<usize>| part.map(|row| u128::from(self.pairs.most(row).max(1))).sum::<u128>();
        let most: u128 = self.parts().par_map(count).into_iter().sum();
        if self.pairs.is_counted() && self.rest.is_empty() {
            return job.admit("the join", most, ROW_BYTES);
        } else if job.has_room(most * ROW_BYTES as u128) {
            return Ok(());
        }
        let stride = rows.div_ceil(SAMPLE).max(1);
        let (mut tried, mut kept, mut candidates) = (0, 0, Vec::new());
        for row in (0..rows).step_by(stride) {
            candidates.clear();
            self.pairs.find(row, usize::MAX, &mut candidates);
            tried += (candidates.len() * stride) as u128;
            kept += (self.found([row as u32].into_iter(), usize::MAX)?.0.len() * stride) as u128;
        }
        job.admit("by a sample of its rows, the join", kept, ROW_BYTES)?;
        if tried > MOST_TRIED {
            let (tried, most) = (words::grouped(tried), words::grouped(MOST_TRIED));
            let error =
                Error::new(format!("the join would try {tried} pairs of rows, and the limit is {most}"));
            return Err(error.with_hint("add `=`, `<` or `>` between a value of each table, joined by `and`"));
        }
        Ok(())
    }

    /// The matches among each row's first `limit` candidates.
    fn found(&self, rows: impl Iterator<Item = u32>, limit: usize) -> Result<Found> {
        let (mut found, mut batch, mut waiting) = (Found::default(), Found::default(), Vec::new());
        let mut rows = rows.peekable();
        while let Some(row) = rows.next() {
            let start = batch.1.len();
            self.pairs.find(row as usize, limit, &mut batch.1);
            if !self.pairs.is_in_order() {
                batch.1[start..].sort_unstable();
            }
            waiting.push((row, batch.1.len()));
            memory::resize(&mut batch.0, batch.1.len(), row);
            if batch.1.len() < self.context.job.grain() && rows.peek().is_some() {
                continue;
            }
            self.context.job.check()?;
            let (holds, mut start) = (self.tried(&batch)?, 0);
            memory::reserve(
                &mut found.1,
                holds.as_ref().map_or(batch.1.len(), |holds| holds.len() - holds.null_count())
                    + waiting.len(),
            );
            for (row, end) in waiting.drain(..) {
                match &holds {
                    Some(holds) => {
                        found.1.extend((start..end).filter(|at| holds.is_valid(*at)).map(|at| batch.1[at]))
                    }
                    None => found.1.extend_from_slice(&batch.1[start..end]),
                }
                if found.1.len() == found.0.len() {
                    found.1.push(NO_ROW);
                }
                memory::resize(&mut found.0, found.1.len(), row);
                start = end;
            }
            batch.0.clear();
            batch.1.clear();
        }
        Ok(found)
    }

    /// Which of these pairs meet the rest of the condition, if it has any.
    fn tried(&self, (own, other): &Found) -> Result<Option<NullBuffer>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut names: Vec<&str> = self.rest.iter().flat_map(Expr::columns).collect();
        names.sort_unstable();
        names.dedup();
        let column = |name: &str| {
            let (table, rows) = if self.other.schema().index_of(name).is_some() {
                (self.other, other)
            } else {
                (self.own, own)
            };
            Ok((name.into(), table.column(name)?.array()?.take(rows).into()))
        };
        let table = Table::numbered(names.into_iter().map(column).collect::<Result<_>>()?, own.len());
        Ok(Some(holding(&self.rest, &Evaluator::new(&table, &self.context))?.into()))
    }
}
