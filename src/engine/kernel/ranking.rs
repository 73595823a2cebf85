//! Positions and ranks within a partition.

use std::ops::Range;

use bytemuck::Pod;

use super::arrangement::Arrangement;
use super::axis::gallop;
use super::fold::Folding;
use super::output::Slots;
use super::states::Count;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::parallel::{self, Parallel, pieces};
use crate::plan::Ranking;
use crate::table::Array;

/// Where a row stands, with positions counted from its partition's start.
struct Standing {
    size: usize,
    position: usize,
    peers: Range<usize>,
    runs_before: usize,
}

pub fn ranking(kind: Ranking, arrangement: &Arrangement, job: &Job) -> Result<Array> {
    let no_ties = arrangement.ties() == 0 && !arrangement.order().is_empty();
    let counted = || {
        Folding { fold: Count, valid: None, min_values: 0 }
            .running(arrangement, job)
            .map(|(counts, _)| counts)
    };
    let floats = |values: Vec<f64>| Array::floats(values, None);
    match kind {
        Ranking::RowNumber => counted().map(Array::ints),
        Ranking::Rank | Ranking::DenseRank if no_ties => counted().map(Array::ints),
        Ranking::CumCount => Ok(Array::ints(counted()?.into_iter().map(|count| count - 1).collect())),
        Ranking::Rank => stand(arrangement, job, |at| at.peers.start as i64 + 1).map(Array::ints),
        Ranking::DenseRank => stand(arrangement, job, |at| at.runs_before as i64 + 1).map(Array::ints),
        Ranking::PercentRank => {
            stand(arrangement, job, |at| at.peers.start as f64 / (at.size - 1).max(1) as f64).map(floats)
        }
        Ranking::CumeDist => stand(arrangement, job, |at| at.peers.end as f64 / at.size as f64).map(floats),
        Ranking::Ntile(tiles) => {
            stand(arrangement, job, |at| tile(at.position as u64, at.size as u64, tiles.max(1)))
                .map(Array::ints)
        }
    }
}

/// As in SQL, the first tiles take the rows that are left over.
fn tile(position: u64, size: u64, tiles: u64) -> i64 {
    let (small, large_tiles) = (size / tiles, size % tiles);
    let in_large = large_tiles * (small + 1);
    1 + if position < in_large { position / (small + 1) } else { large_tiles + (position - in_large) / small }
        as i64
}

fn stand<T: Pod + Send>(
    arrangement: &Arrangement,
    job: &Job,
    value: impl Fn(Standing) -> T + Sync,
) -> Result<Vec<T>> {
    let (layout, peers) = (arrangement.layout(job)?, arrangement.peers(job)?);
    let mut values = parallel::zeros(layout.rows.len());
    let slots = Slots::new(&mut values);
    pieces(layout.rows.len(), job.grain()).par_each(|piece| {
        let mut run = peers.partition_point(|start| *start as usize <= piece.start) - 1;
        for (partition, segment) in layout.segments(piece) {
            let first_run = gallop(peers, run, |start| (*start as usize) < partition.start);
            for position in segment {
                run += usize::from(peers[run + 1] as usize == position);
                let standing = Standing {
                    size: partition.len(),
                    position: position - partition.start,
                    peers: peers[run] as usize - partition.start..peers[run + 1] as usize - partition.start,
                    runs_before: run - first_run,
                };
                slots.set_row(&layout.rows, position, value(standing));
            }
        }
        job.check()
    })?;
    Ok(values)
}
