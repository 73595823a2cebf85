//! The fast splitter: finds the cells of a chunk 64 bytes at a time, without copying them.
//!
//! Each block becomes a bit mask for each byte that matters. The running parity of the quotes says which
//! bytes are inside a value, and the separators and LFs that remain are the cells' ends. Faults are gathered
//! as bits too, and looked at once, so the loop hardly branches.
//!
//! It accepts only a chunk on which it must agree with [`super::record`]: every row is equally wide,
//! every line ends in LF or CRLF, and every quote is at a value's edge or doubled. Any other chunk is
//! split again, record by record.
//!
//! Pitfalls: whatever depends on the byte before must be carried from block to block; the right number of
//! cells does not show that each row has its share; and starts are written several at a time, so those past
//! the count are rubbish.

use crate::io::infer::Cells;

/// One bit for each byte that is a separator, an LF, a CR and a quote.
type Masks = [u64; 4];

/// The blocks that are worked on together.
const RUN: usize = 64;

/// The CRs in a chunk.
#[derive(Clone, Copy, Default)]
pub struct Returns {
    pub at_line_ends: usize,
    pub in_cells: bool,
}

/// Fills in `cells` from the first `length` of its own bytes, which end in LF. `None` if they are not regular.
pub fn split(cells: &mut Cells, length: usize, separator: u8) -> Option<Returns> {
    let wanted = [separator, b'\n', b'\r', b'"'];
    #[cfg(target_arch = "x86_64")]
    if crate::base::simd::has_avx512() {
        // SAFETY: the processor has the features that the function is compiled for.
        return unsafe { split_avx512(cells, length, wanted) };
    } else if crate::base::simd::has_avx2() {
        // SAFETY: the processor has the features that the function is compiled for.
        return unsafe { split_avx2(cells, length, wanted) };
    }
    split_with(cells, length, |block| wanted.map(|byte| mask(block, byte)), parity, write_starts)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,popcnt,pclmulqdq,avx512bw,avx512vbmi2")]
fn split_avx512(cells: &mut Cells, length: usize, wanted: [u8; 4]) -> Option<Returns> {
    use std::arch::x86_64::{
        __m128i, __m512i, _mm512_add_epi32, _mm512_cmpeq_epi8_mask, _mm512_cvtepu8_epi32,
        _mm512_maskz_compress_epi8, _mm512_set1_epi8, _mm512_set1_epi32,
    };
    use std::mem::transmute;
    // SAFETY: here and below, the two types are of one size, and any bytes are a value of each.
    let vector = |bytes: [u8; 64]| unsafe { transmute::<[u8; 64], __m512i>(bytes) };
    let [a, b, c, d] = wanted.map(|byte| _mm512_set1_epi8(byte as i8));
    let places = vector(std::array::from_fn(|place| place as u8));
    let masks = |block: &[u8; 64]| {
        let mask = |byte| _mm512_cmpeq_epi8_mask(vector(*block), byte);
        [mask(a), mask(b), mask(c), mask(d)]
    };
    let write = |ends: u64, base: u32, starts: &mut [u32; 64]| {
        let quarters =
            unsafe { transmute::<__m512i, [__m128i; 4]>(_mm512_maskz_compress_epi8(ends, places)) };
        let widened = |quarter: usize| {
            let starts =
                _mm512_add_epi32(_mm512_cvtepu8_epi32(quarters[quarter]), _mm512_set1_epi32(base as i32));
            unsafe { transmute::<__m512i, [u32; 16]>(starts) }
        };
        let starts = starts.as_chunks_mut().0;
        starts[0] = widened(0);
        if ends.count_ones() > 16 {
            (1..4).for_each(|quarter| starts[quarter] = widened(quarter));
        }
    };
    split_with(cells, length, masks, |bits| quick_parity(bits), write)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,popcnt,pclmulqdq")]
fn split_avx2(cells: &mut Cells, length: usize, wanted: [u8; 4]) -> Option<Returns> {
    use std::arch::x86_64::{__m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_set1_epi8};
    let [a, b, c, d] = wanted.map(|byte| _mm256_set1_epi8(byte as i8));
    let masks = |block: &[u8; 64]| {
        let [low, high]: [__m256i; 2] = bytemuck::cast(*block);
        let bits = |half, byte| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, byte)) as u32);
        let mask = |byte| bits(low, byte) | bits(high, byte) << 32;
        [mask(a), mask(b), mask(c), mask(d)]
    };
    split_with(cells, length, masks, |bits| quick_parity(bits), write_starts)
}

#[inline(always)]
fn mask(block: &[u8; 64], byte: u8) -> u64 {
    crate::base::parallel::word(block.iter().map(|other| *other == byte))
}

/// Writes the place of each set bit, counted from `base`. Eight at a time, wanted or not, is faster than a
/// loop whose length varies.
#[inline(always)]
fn write_starts(mut ends: u64, base: u32, starts: &mut [u32; 64]) {
    for eight in starts.as_chunks_mut::<8>().0 {
        for start in eight {
            *start = base + ends.trailing_zeros();
            ends &= ends.wrapping_sub(1);
        }
        if ends == 0 {
            break;
        }
    }
}

/// For each bit, whether an odd number are set up to it.
#[inline(always)]
fn parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |parity, shift| parity ^ parity << shift)
}

/// [`parity`], as a product with no carries.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "pclmulqdq")]
#[inline]
fn quick_parity(bits: u64) -> u64 {
    use std::arch::x86_64::{_mm_clmulepi64_si128, _mm_cvtsi64_si128, _mm_cvtsi128_si64, _mm_set1_epi8};
    _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1))) as u64
}

/// What the blocks so far have held. Most are masks, in which only whether any bit is set counts.
#[derive(Default)]
struct State {
    lines: usize,
    faults: u64,
    quotes: u64,
    doubled: u64,
    returns: u64,
    inner_returns: u64,
    outer_returns: usize,
    /// What the last byte was: a cell's end, a closing quote, a CR, inside quotes.
    after_end: u64,
    after_closing: u64,
    after_return: u64,
    in_quotes: u64,
}

impl State {
    /// The cells' ends in the next block. After the first quote or CR every block is checked for them, since
    /// a branch for each would be mispredicted.
    #[inline(always)]
    fn ends(&mut self, [separators, feeds, returns, quotes]: Masks, parity: &impl Fn(u64) -> u64) -> u64 {
        self.quotes |= quotes;
        self.returns |= returns;
        let (mut ends, mut inside) = (separators | feeds, 0);
        if self.quotes != 0 {
            inside = parity(quotes) ^ self.in_quotes;
            ends &= !inside;
            let (opening, closing) = (quotes & inside, quotes & !inside);
            let past_closing = closing << 1 | self.after_closing;
            self.faults |= opening & !(ends << 1 | self.after_end | past_closing);
            self.faults |= past_closing & !(ends | returns | opening);
            self.doubled |= opening & past_closing;
            self.after_closing = closing >> 63;
            self.in_quotes = ((inside as i64) >> 63) as u64;
        }
        if self.returns != 0 {
            let outer = returns & !inside;
            self.inner_returns |= returns & inside;
            self.outer_returns += outer.count_ones() as usize;
            self.faults |= (outer << 1 | self.after_return) & !(feeds & !inside);
            self.after_return = outer >> 63;
        }
        self.after_end = ends >> 63;
        self.lines += (feeds & !inside).count_ones() as usize;
        ends
    }
}

#[inline(always)]
fn split_with(
    cells: &mut Cells,
    length: usize,
    masks: impl Fn(&[u8; 64]) -> Masks,
    parity: impl Fn(u64) -> u64,
    write: impl Fn(u64, u32, &mut [u32; 64]),
) -> Option<Returns> {
    let (blocks, rest) = cells.bytes[..length].as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let starts = &mut cells.starts;
    let (mut state, mut count, mut base) = (State { after_end: 1, ..State::default() }, 1, 1);
    // Two short loops run faster than one whose every step waits on the last.
    for blocks in blocks.chunks(RUN).chain([&[last][..]]) {
        let mut ends = [0; RUN];
        ends.iter_mut().zip(blocks).for_each(|(ends, block)| *ends = state.ends(masks(block), &parity));
        if starts.len() < count + 64 * RUN {
            starts.resize(count + 64 * RUN, 0);
        }
        let starts = &mut starts[..];
        for ends in &ends[..blocks.len()] {
            write(*ends, base, starts[count..].first_chunk_mut()?);
            count += ends.count_ones() as usize;
            base += 64;
        }
    }
    let State { lines, faults, in_quotes, quotes, returns, doubled, inner_returns, outer_returns, .. } =
        state;
    starts[0] = 0;
    (cells.rows, cells.wrapped, cells.doubled) = (lines, quotes | returns != 0, doubled != 0);
    let ends_line = |row: usize| cells.bytes[cells.starts[row * cells.stride] as usize - 1] == b'\n';
    let regular = faults | in_quotes == 0 && count == lines * cells.stride + 1 && (1..=lines).all(ends_line);
    regular.then_some(Returns { at_line_ends: outer_returns, in_cells: inner_returns != 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_portable_mask_marks_each_equal_byte() {
        let block: [u8; 64] = std::array::from_fn(|index| (index * index % 7) as u8);
        let expected = (0..64).filter(|index| block[*index] == 2).fold(0, |mask, index| mask | 1 << index);
        assert_eq!(mask(&block, 2), expected);
    }

    #[test]
    fn every_set_of_instructions_finds_the_same_cells() {
        let rows = (0..200).map(|row| format!("{},\"a,\"\"\n\"{}\r\n", "x".repeat(row % 70), ",".repeat(40)));
        let mut cells = Cells { bytes: String::from_iter(rows).into(), stride: 42, ..Cells::default() };
        let (length, wanted) = (cells.bytes.len(), *b",\n\r\"");
        let mut found = |split: &dyn Fn(&mut Cells) -> Option<Returns>| {
            cells.starts.clear();
            assert_eq!(split(&mut cells).map(|returns| returns.at_line_ends), Some(200));
            cells.starts[..=200 * 42].to_vec()
        };
        let portable = found(&|cells| {
            split_with(cells, length, |block| wanted.map(|byte| mask(block, byte)), parity, write_starts)
        });
        assert_eq!(found(&|cells| split(cells, length, b',')), portable);
        #[cfg(target_arch = "x86_64")]
        if crate::base::simd::has_avx2() {
            // SAFETY: the processor has the features that the function is compiled for.
            assert_eq!(found(&|cells| unsafe { split_avx2(cells, length, wanted) }), portable);
        }
    }
}
