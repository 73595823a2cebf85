//! Reads one column of one block, in a tight loop for each kind of value.
//!
//! Each loop tries a shortcut for the plainest spelling, and leaves every other cell to
//! [`Reader::value`]. A shortcut gives the value that `value` would, or declines.

use arrow_buffer::NullBuffer;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::intern::{Interner, Texts};
use super::number::Evidence;
use super::reading::{Reader, Reading, Seen, Value};
use super::scaled::{DAYS, MICROS, Scaled, Ticks};
use super::{Cells, quick};
use crate::table::Type;
use crate::time::iso;
use crate::time::spelled::Shape;

#[derive(Debug)]
pub enum Data {
    Bool(Vec<bool>),
    Exact(Scaled),
    Float(Vec<f64>),
    Text(Texts),
}

#[derive(Debug)]
pub struct Part {
    pub rows: usize,
    pub data: Data,
    /// The null rows, in order.
    pub nulls: Vec<u32>,
    /// For zoned times, the offset of each row that is not null.
    pub(super) offsets: Vec<i32>,
    pub(super) seen: Seen,
    /// How many cells were made null for not fitting the type asked for, and the first one's row and text.
    pub(super) misfits: Misfits,
}

#[derive(Clone, Debug, Default)]
pub struct Misfits {
    pub count: usize,
    pub first: Option<(usize, String)>,
}

impl Data {
    pub(super) fn empty(reader: &Reader, rows: usize) -> Self {
        match reader.reading {
            Reading::Empty | Reading::Text => Self::Text(Texts::with_capacity(rows)),
            Reading::Bool => Self::Bool(Vec::with_capacity(rows)),
            Reading::Number { .. } if reader.wanted == Some(&Type::Float) => {
                Self::Float(Vec::with_capacity(rows))
            }
            Reading::Number { .. } => Self::Exact(Scaled::narrow(Vec::with_capacity(rows), 0)),
            Reading::Time { .. } => Self::Exact(Scaled::narrow(Vec::with_capacity(rows), DAYS)),
            Reading::Duration => Self::Exact(Scaled::narrow(Vec::with_capacity(rows), MICROS)),
        }
    }
}

/// The cells of one column.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    pub cells: &'a Cells,
    pub column: usize,
    pub rows: usize,
}

impl Part {
    pub fn with_nulls(rows: usize, data: Data, nulls: Option<&NullBuffer>) -> Self {
        let nulls = nulls.map(|nulls| (!nulls.inner()).set_indices_u32().collect()).unwrap_or_default();
        Self { rows, data, nulls, offsets: Vec::new(), seen: Seen::default(), misfits: Misfits::default() }
    }

    /// `None` if some cell does not fit, unless a type is asked for and the cell fits none of the
    /// `rivals` either: no other reading would help, so it counts as a misfit.
    pub(super) fn read(strip: Strip, reader: &Reader, rivals: &[Reading], known: &Interner) -> Option<Self> {
        let mut part = Self::with_nulls(strip.rows, Data::empty(reader, strip.rows), None);
        if reader.reading == Reading::Text {
            part.read_text(strip, reader, known);
            return Some(part);
        }
        let plain =
            reader.rules.options.nulls.iter().all(|null| !null.ends_with(|c: char| c.is_ascii_digit()));
        let (mut row, native) = (0, strip.cells.native);
        while row < strip.rows {
            if plain {
                row = part.shortcut(strip, row, reader);
            }
            if row < strip.rows {
                let cell = strip.cells.cell(row, strip.column);
                part.seen.spaced |= cell.text.len() < strip.cells.span(row, strip.column).0.len();
                match reader.value(cell, native, &mut part.seen) {
                    Some(value) => part.push(row, value)?,
                    None if reader.wanted.is_none() => return None,
                    None if rivals
                        .iter()
                        .any(|&reading| Reader { reading, ..*reader }.fits(cell, native)) =>
                    {
                        return None;
                    }
                    None => {
                        part.misfits.count += 1;
                        part.misfits.first.get_or_insert_with(|| (row, cell.to_text()));
                        part.push(row, Value::Missing)?;
                    }
                }
                row += 1;
            }
        }
        Some(part)
    }

    #[inline]
    fn push(&mut self, row: usize, value: Value) -> Option<()> {
        if value == Value::Missing {
            self.nulls.push(row as u32);
        }
        match (&mut self.data, value) {
            (Data::Text(texts), _) => texts.codes.push(0),
            (Data::Bool(bools), value) => bools.push(value == Value::Bool(true)),
            (Data::Float(floats), Value::Missing) => floats.push(0.0),
            (Data::Float(floats), value) => floats.push(value.to_float()?),
            (Data::Exact(scaled), Value::Exact(ticks, scale)) => scaled.push(ticks, scale)?,
            (Data::Exact(scaled), Value::Zoned(ticks, scale, offset)) => {
                self.offsets.push(offset);
                scaled.push(ticks, scale)?;
            }
            (Data::Exact(scaled), Value::Float(float)) => {
                let mut floats = scaled.to_floats()?;
                floats.push(float);
                self.data = Data::Float(floats);
            }
            (Data::Exact(scaled), _) => scaled.push(0, scaled.scale)?,
        }
        Some(())
    }

    /// Reads plain cells from `first` on, and gives the row of the first that is not.
    fn shortcut(&mut self, strip: Strip, first: usize, reader: &Reader) -> usize {
        let Self { data, seen, offsets, nulls, .. } = self;
        let (cells, bytes) = (strip.cells, &strip.cells.bytes[..]);
        // Only the first open value is remembered, and a program's own numbers are no evidence.
        let (knows_open, mut settled) = (seen.open.is_some(), false);
        let mut weigh = |evidence: Evidence, native: bool| {
            settled |= evidence == Evidence::Settles && !native;
            (evidence != Evidence::Open || knows_open || native).then_some(())
        };
        let mark_of =
            |mark: u8, quoted: bool| if cells.native && !quoted { (b'.', true) } else { (mark, false) };
        let nulls_before = nulls.len();
        let iso_shaped =
            |shape| matches!(shape, None | Some(Shape::YearFirst)) && reader.rules.format.is_none();
        let end = match (reader.reading, data) {
            (Reading::Number { mark }, Data::Exact(Scaled { ticks: Ticks::Narrow(ticks), scale }))
                if *scale <= 9 =>
            {
                let scale = *scale;
                strip.fill(first, ticks, nulls, |span, quoted| {
                    let (mark, native) = mark_of(mark, quoted);
                    let (ticks, evidence) = quick::exact(bytes, span, mark, scale)?;
                    weigh(evidence, native).map(|()| ticks)
                })
            }
            (Reading::Number { mark }, Data::Float(floats)) => {
                strip.fill(first, floats, nulls, |span, quoted| {
                    let (mark, native) = mark_of(mark, quoted);
                    let (float, evidence) = quick::float(&bytes[span], mark)?;
                    weigh(evidence, native).map(|()| float)
                })
            }
            (
                Reading::Time { shape, zoned, .. },
                Data::Exact(Scaled { ticks: Ticks::Narrow(ticks), scale }),
            ) if iso_shaped(shape) => match (*scale, zoned) {
                (DAYS, false) => strip.fill(first, ticks, nulls, |span, _| quick::date(&bytes[span])),
                (MICROS, false) => strip.fill(first, ticks, nulls, |span, _| {
                    quick::timestamp(&bytes[span])
                        .filter(|(_, rest)| rest.is_empty())
                        .map(|(micros, _)| micros)
                }),
                (MICROS, true) => strip.fill(first, ticks, nulls, |span, _| {
                    let (micros, rest) = quick::timestamp(&bytes[span])?;
                    let offset = iso::parse_offset(rest)?;
                    offsets.push(offset);
                    Some(micros - i64::from(offset) * 1_000_000)
                }),
                _ => first,
            },
            _ => first,
        };
        seen.settled |= settled;
        seen.sure |= end - first > nulls.len() - nulls_before;
        end
    }

    fn read_text(&mut self, strip: Strip, reader: &Reader, known: &Interner) {
        let (Data::Text(texts), cells) = (&mut self.data, strip.cells) else { return };
        for row in 0..strip.rows {
            let (span, quoted) = cells.span(row, strip.column);
            let length = span.len();
            // A known string needs no tidying, unless this is not how the cell is to be read.
            if let Some(code) = known.find(&cells.bytes, span.clone())
                && match quoted {
                    true => !cells.doubled || !cells.bytes[span].contains(&b'"'),
                    false => {
                        !span.is_empty() && cells.bytes[span.start] > b' ' && cells.bytes[span.end - 1] > b' '
                    }
                }
            {
                texts.codes.push(code);
                continue;
            }
            let cell = cells.cell(row, strip.column);
            let text = cells.unescaped(cell);
            self.seen.spaced |= cell.text.len() < length;
            if text.is_empty() && !quoted || reader.rules.is_named_null(&text) {
                self.nulls.push(row as u32);
                texts.codes.push(0);
            } else if !text.is_ascii()
                && let Ok(text) = simdutf8::basic::from_utf8(&text)
                && !is_nfc(text)
            {
                self.seen.dressed.get_or_insert_with(|| text.into());
                texts.push(text.nfc().collect::<String>().as_bytes(), known);
            } else {
                texts.push(&text, known);
            }
        }
    }
}

impl Strip<'_> {
    /// Pushes values from row `first` on until `read` declines a cell that is not empty, and gives its row.
    #[inline(always)]
    fn fill<T: Default>(
        self,
        first: usize,
        values: &mut Vec<T>,
        nulls: &mut Vec<u32>,
        mut read: impl FnMut(std::ops::Range<usize>, bool) -> Option<T>,
    ) -> usize {
        for row in first..self.rows {
            let (span, quoted) = self.cells.span(row, self.column);
            if span.is_empty() {
                nulls.push(row as u32);
                values.push(T::default());
            } else if let Some(value) = read(span, quoted) {
                values.push(value);
            } else {
                return row;
            }
        }
        self.rows
    }
}
