//! Reads one column of one block, in a tight loop for each kind of value.
//!
//! Each loop tries a shortcut for the plainest spelling, and leaves every other cell to
//! [`Reader::value`]. A shortcut gives the value that `value` would, or declines.

use std::ops::Range;

use arrow_buffer::NullBuffer;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::block::{Block, Known, Spelling};
use super::cells::span_of;
use super::intern::{Interner, UNKNOWN};
use super::number::Evidence;
use super::reading::{EMPTY_QUOTES, ODD_TIMES, Reader, Reading, Value};
use super::run::Run;
use super::scaled::{DAYS, MICROS, Scaled, Ticks};
use super::seen::Seen;
use super::texts::Texts;
use super::{Cells, quick, quick_time, units};
use crate::base::simd::dispatch;
use crate::base::time::iso;
use crate::base::time::spelled::{DateOrder, Shape};
use crate::table::Type;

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
            Reading::Duration { .. } => Self::Exact(Scaled::narrow(Vec::with_capacity(rows), MICROS)),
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
        // A shortcut knows neither the values that stand for null nor a unit that every number must have.
        let plain =
            reader.rules.options.nulls.iter().all(|null| !null.contains(|c: char| c.is_ascii_digit()))
                && reader.rules.unit.is_none_or(|unit| unit.is_empty() || units::is_currency(unit));
        let (mut row, native, mut block) = (0, strip.cells.native, Block::default());
        while row < strip.rows {
            if plain {
                row = part.shortcut(strip, row, reader, &mut block);
            }
            if row < strip.rows {
                let cell = strip.cells.cell(row, strip.column);
                part.seen.spaced |= cell.text.len() < strip.cells.span(row, strip.column).0.len();
                let rival_fits =
                    || rivals.iter().any(|&reading| Reader { reading, ..*reader }.fits(cell, native));
                match reader.value(cell, native, &mut part.seen) {
                    Some(value) if value != Value::Unwanted => part.push(row, value)?,
                    _ if reader.wanted.is_none() => return None,
                    None if rival_fits() => return None,
                    _ => {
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
    fn shortcut(&mut self, strip: Strip, first: usize, reader: &Reader, block: &mut Block) -> usize {
        let Self { data, seen, offsets, nulls, .. } = self;
        let (bytes, native, nulls_before) = (&strip.cells.bytes[..], strip.cells.native, nulls.len());
        let mut run = Run {
            strip,
            nulls,
            knows_open: seen.open.is_some(),
            settled: &mut seen.settled,
            quirk: &mut seen.quirk,
        };
        let mut odd_offset = false;
        let mark_of = move |mark: u8, quoted: bool| if native && !quoted { b'.' } else { mark };
        let is_iso = |shape| matches!(shape, None | Some(Shape::YearFirst)) && reader.rules.format.is_none();
        let end = match (reader.reading, data) {
            (
                Reading::Number { mark, .. },
                &mut Data::Exact(Scaled { ticks: Ticks::Narrow(ref mut ticks), scale: scale @ ..=9 }),
            ) => {
                let spelling = |run: &Run| match scale {
                    0 => Spelling::Int,
                    _ => {
                        let unsettled = if run.knows_open { Known::Open } else { Known::Nothing };
                        let known = if *run.settled || native { Known::Settled } else { unsettled };
                        Spelling::Decimal { mark: mark_of(mark, false), scale, known }
                    }
                };
                // In quotes, a program's number is text like any other, whose mark may be news.
                let unwraps = scale == 0 || !native || *run.settled && mark == b'.';
                run.fill_by_block(ticks, block, spelling, unwraps, |span, quoted| {
                    quick::exact(&bytes[span], mark_of(mark, quoted), scale)
                })
            }
            (Reading::Number { mark, .. }, Data::Float(floats)) => run.fill(
                floats,
                #[inline(always)]
                move |span, quoted| quick::float(bytes, span, mark_of(mark, quoted)),
            ),
            (
                Reading::Time { shape: Some(Shape::Named), zoned: true, .. },
                Data::Exact(Scaled { ticks: Ticks::Narrow(ticks), scale: MICROS }),
            ) if seen.formatted.is_some() => run.fill(
                ticks,
                #[inline(always)]
                move |span, _| {
                    let (micros, offset) = quick_time::served_at(bytes[span].try_into().ok()?)?;
                    offsets.push(offset);
                    Some((micros - i64::from(offset) * 1_000_000, Evidence::None))
                },
            ),
            (
                Reading::Time { shape, zoned, order },
                Data::Exact(Scaled { ticks: Ticks::Narrow(ticks), scale }),
            ) => {
                let order = match shape {
                    Some(Shape::Ordered(separator))
                        if !zoned && seen.formatted.is_some() && order != DateOrder::YearFirst =>
                    {
                        Some((separator, order == DateOrder::DayFirst))
                    }
                    _ if is_iso(shape) => None,
                    _ => return first,
                };
                let odd_offset = &mut odd_offset;
                match *scale {
                    DAYS if !zoned => run.fill(
                        ticks,
                        #[inline(always)]
                        move |span, _| quick_time::day(bytes[span].try_into().ok()?, order),
                    ),
                    MICROS => {
                        let read = move |span: Range<usize>, _| {
                            let (day, rest) = bytes[span].split_first_chunk()?;
                            let ((days, evidence), (micros, rest)) =
                                (quick_time::day(day, order)?, quick_time::clock(rest)?);
                            let offset = if zoned {
                                iso::parse_offset(rest)?
                            } else {
                                rest.is_empty().then_some(0)?
                            };
                            if zoned {
                                offsets.push(offset);
                                *odd_offset |= !matches!(rest[0], b'Z' | b'+' | b'-');
                            }
                            Some(((days * 86_400 - i64::from(offset)) * 1_000_000 + micros, evidence))
                        };
                        match (zoned, order) {
                            (false, None) => {
                                run.fill_by_block(ticks, block, |_| Spelling::Timestamp, true, read)
                            }
                            _ => run.fill(ticks, read),
                        }
                    }
                    _ => first,
                }
            }
            _ => first,
        };
        let has_values = end - first > self.nulls.len() - nulls_before;
        seen.sure |= has_values;
        seen.unlike_range |= has_values;
        seen.quirk = seen.quirk.or(odd_offset.then_some(ODD_TIMES));
        if !seen.bare && matches!(reader.reading, Reading::Number { .. }) {
            seen.bare = match &self.data {
                Data::Exact(Scaled { ticks: Ticks::Narrow(ticks), .. }) => {
                    ticks[first..].iter().any(|tick| *tick != 0)
                }
                Data::Float(floats) => floats[first..].iter().any(|float| *float != 0.0),
                _ => false,
            };
        }
        end
    }

    #[inline(never)]
    fn read_text(&mut self, strip: Strip, reader: &Reader, known: &Interner) {
        let (Data::Text(texts), cells) = (&mut self.data, strip.cells) else { return };
        let (bytes, starts, stride, formatted) =
            (&cells.bytes[..], &cells.starts[..], cells.stride, cells.wrapped);
        let string =
            move |row: usize| (bytes, span_of(bytes, starts, row * stride + strip.column, formatted).0);
        dispatch(
            #[inline(always)]
            || known.find_all(0..strip.rows, string, &mut texts.codes),
        );
        let awkward = known.has_awkward();
        if !awkward && !texts.codes.contains(&UNKNOWN) {
            return;
        }
        let may_be_plain = !awkward && !cells.doubled && reader.rules.options.nulls.is_empty();
        let mut rows = 0..strip.rows;
        while let Some(row) = if may_be_plain { texts.add_plain(&mut rows, string) } else { rows.next() } {
            if texts.codes[row] != UNKNOWN && !awkward {
                continue;
            }
            let (cell, length) = (cells.cell(row, strip.column), cells.span(row, strip.column).0.len());
            let text = cells.unescaped(cell);
            self.seen.spaced |= cell.text.len() < length;
            if text.is_empty() && !reader.rules.is_empty_text(cell) || reader.rules.is_named_null(&text) {
                if text.is_empty() && cell.quoted {
                    self.seen.quirk = Some(EMPTY_QUOTES);
                }
                self.nulls.push(row as u32);
                texts.codes[row] = 0;
            } else if text.len() == length && texts.codes[row] != UNKNOWN {
                continue;
            } else if !text.is_ascii()
                && let Ok(text) = simdutf8::basic::from_utf8(&text)
                && !is_nfc(text)
            {
                self.seen.formatted.get_or_insert_with(|| text.into());
                texts.set(row, text.nfc().collect::<String>().as_bytes(), known);
            } else if text.len() == length {
                texts.set_new(row, &text);
            } else {
                texts.set(row, &text, known);
            }
        }
    }
}
