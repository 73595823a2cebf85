//! `list` and `string_agg`: each frame's values as one text.

use std::ops::Range;

use arrow_array::LargeStringArray;
use arrow_buffer::{BooleanBuffer, OffsetBuffer};

use super::frames::{self, Batch, Buffers, Frames, Reducer};
use super::output::Sink;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::memory;
use crate::base::parallel::{self, Parallel, pieces};
use crate::functions::arrays::text::Texts;
use crate::table::{Array, NO_ROW, TextBuilder, Type};

pub(super) struct Listing<'a> {
    /// What stands before, between and after the values.
    pub marks: [&'a str; 3],
    /// With ids, only the first of equal values is listed.
    pub distinct: Option<&'a [u32]>,
    pub min_values: u32,
}

/// The bytes in each frame's list, given the values and the bytes between two of them.
struct Lengths<'a>(Texts<'a>, usize);

/// The lists of one batch of frames, end to end.
#[derive(Default)]
struct Written {
    bytes: Vec<u8>,
    /// The result that each list is for, and its length.
    lists: Vec<(u32, usize)>,
}

impl Reducer for Lengths<'_> {
    type Out = u64;
    type Scratch = ();

    fn reduce(&self, batch: &Batch, (): &mut (), sink: &mut Sink<u64>) -> Result<()> {
        let mut before = memory::with_capacity(batch.rows.len() + 1);
        before.push(0);
        before.extend(batch.rows.iter().scan(0, |total, row| {
            *total += (self.0.at(*row as usize).len() + self.1) as u64;
            Some(*total)
        }));
        for (frame, runs) in batch.frames().enumerate() {
            sink.set(
                frame,
                Some(runs.iter().map(|run| before[run.end as usize] - before[run.start as usize]).sum()),
            );
        }
        Ok(())
    }
}

fn spelled(values: &Array, job: &Job) -> Result<Array> {
    if *values.ty() == Type::Text {
        return Ok(values.clone());
    }
    let spell = |rows: Range<usize>| {
        let (mut formatter, mut texts) = (values.formatter(), TextBuilder::with_capacity(rows.len(), 0));
        rows.for_each(|row| texts.push(formatter.text(row).as_deref()));
        job.check().map(|()| texts.finish())
    };
    Ok(Array::concat(&Type::Text, &pieces(values.len(), job.grain()).par_try(spell)?))
}

impl Listing<'_> {
    pub fn compute(
        &self,
        values: &Array,
        frames: &dyn Frames,
        valid: Option<&BooleanBuffer>,
        job: &Job,
    ) -> Result<Array> {
        let (spelled, count) = (spelled(values, job)?, frames.count());
        let texts = Texts::of(&spelled)?;
        let batches = frames::plan_batches(frames, job.grain().div_ceil(4));
        // Only frames that share rows can outgrow their values by much.
        if frames.scatters() || self.distinct.is_none() && overlap(frames) {
            let lengths = frames::reduce(&Lengths(texts, self.marks[1].len()), frames, valid, job)?.0;
            let bytes: u128 = lengths.into_iter().map(u128::from).sum();
            job.admit("`list`", count as u128, (bytes / count.max(1) as u128) as usize * 2)?;
        }
        let written = batches.into_iter().par_with(|buffers: &mut Buffers, batch| {
            let (batch, targets) = buffers.load(frames, batch, valid, job);
            self.write(texts, &batch, targets)
        })?;
        let (mut codes, mut offsets) = (memory::filled(NO_ROW, count), memory::with_capacity(count + 1));
        offsets.push(0);
        for (target, length) in written.iter().flat_map(|written| &written.lists) {
            codes[*target as usize] = offsets.len() as u32 - 1;
            offsets.push(offsets[offsets.len() - 1] + *length as i64);
        }
        let bytes = parallel::concat(&Vec::from_iter(written.into_iter().map(|written| written.bytes)));
        let lists = LargeStringArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), None);
        Ok(Array::from_strings(lists).take(&codes))
    }

    fn write(&self, texts: Texts, batch: &Batch, targets: &[u32]) -> Result<Written> {
        let (mut written, mut seen) = (Written::default(), hashbrown::HashSet::new());
        let [open, separator, close] = self.marks;
        let item = texts.gathered(batch.rows);
        for (runs, target) in batch.frames().zip(targets) {
            batch.job.check()?;
            if runs.iter().map(|run| run.size()).sum::<u32>() < self.min_values.max(1) {
                continue;
            }
            seen.clear();
            let (start, mut before) = (written.bytes.len(), open);
            for index in runs.iter().flat_map(|run| run.range()) {
                if self.distinct.is_none_or(|ids| seen.insert(ids[batch.rows[index] as usize])) {
                    memory::extend(&mut written.bytes, std::mem::replace(&mut before, separator).as_bytes());
                    memory::extend(&mut written.bytes, item(index).as_bytes());
                }
            }
            memory::extend(&mut written.bytes, close.as_bytes());
            memory::push(&mut written.lists, (*target, written.bytes.len() - start));
        }
        Ok(written)
    }
}

fn overlap(frames: &dyn Frames) -> bool {
    let mut runs = memory::with_capacity(frames.count() * frames.parts());
    frames.runs(0..frames.count(), &mut runs);
    !runs.is_sorted_by(|a, b| a.end <= b.start)
}
