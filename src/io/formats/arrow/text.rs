//! Arrow's text, interned.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array as _, ArrayRef, LargeStringArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::cast;
use super::values::expanded;
use crate::base::error::Result;
use crate::base::simd::dispatch;
use crate::io::infer::{Known, Texts, UNKNOWN};
use crate::table::{Array, Dictionary, Values, set_at_nulls};

/// The most bytes that a view holds itself.
const INLINE: usize = 12;
/// The lock on the known strings is let go this often, so that finished parts can be added meanwhile.
const ROWS_PER_LOCK: usize = 4096;

/// It may come as bytes, which the column's dictionary checks at the end.
pub fn texts(array: &ArrayRef, nulls: Option<&NullBuffer>, known: &Known) -> Result<Texts> {
    if let Some(coded) = array.as_any_dictionary_opt() {
        if coded.values().len() > array.len() || coded.values().is_empty() {
            return texts(&cast(array, coded.values().data_type())?, nulls, known);
        }
        let mut entries = texts(coded.values(), coded.values().logical_nulls().as_ref(), known)?;
        let keys = cast(&arrow_array::make_array(coded.keys().to_data()), &DataType::Int32)?;
        entries.picks = Some(bytemuck::cast_slice(keys.as_primitive::<Int32Type>().values()).to_vec());
        return Ok(entries);
    }
    let array = &expanded(array)?;
    if matches!(array.data_type(), DataType::Utf8View | DataType::BinaryView) {
        let array = cast(array, &DataType::BinaryView)?;
        let (views, buffers) = (&array.as_binary_view().views()[..], array.as_binary_view().data_buffers());
        let string = move |row: usize| {
            let [length, _, buffer, start] =
                bytemuck::cast::<u128, [u32; 4]>(views[row]).map(|word| word as usize);
            match length {
                ..=INLINE => (bytemuck::cast_slice(views), row * 16 + 4..row * 16 + 4 + length),
                _ => (&buffers[buffer][..], start..start + length),
            }
        };
        return Ok(interned(array.len(), string, nulls, known));
    }
    let array = cast(array, &DataType::LargeBinary)?;
    let (offsets, bytes) = (array.as_binary::<i64>().value_offsets(), array.as_binary::<i64>().value_data());
    Ok(interned(
        array.len(),
        move |row| (bytes, offsets[row] as usize..offsets[row + 1] as usize),
        nulls,
        known,
    ))
}

fn interned<'a>(
    rows: usize,
    string: impl Fn(usize) -> (&'a [u8], Range<usize>) + Copy,
    nulls: Option<&NullBuffer>,
    known: &Known,
) -> Texts {
    let mut texts = Texts::with_capacity(rows);
    for rows in crate::base::parallel::pieces(rows, ROWS_PER_LOCK) {
        dispatch(
            #[inline(always)]
            || known.read().find_all(rows, string, &mut texts.codes),
        );
    }
    set_at_nulls(&mut texts.codes, nulls, 0);
    if texts.codes.contains(&UNKNOWN) {
        texts.add_unknown(string);
    }
    texts
}

/// Text with its accents composed, unless they all are.
pub fn composed(array: &Array) -> Option<Array> {
    let Values::Text(codes, dictionary) = array.values() else { return None };
    if dictionary.strings().value_data().is_ascii()
        || dictionary.iter().all(|text| text.is_ascii() || is_nfc(text))
    {
        return None;
    }
    let strings =
        LargeStringArray::from_iter_values(dictionary.iter().map(|text| text.nfc().collect::<String>()));
    Some(Array::coded(codes.clone(), Dictionary::new(strings), array.nulls().cloned()))
}
