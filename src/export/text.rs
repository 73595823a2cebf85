//! Users' text made fit for a picture or a page, and the font by which it is measured.

use std::sync::LazyLock;

use ttf_parser::Face;

use crate::base::words;
use crate::table::{Array, Values};

/// It has Arial's widths, so an SVG lays out the same wherever one of [`FAMILIES`] is installed.
pub static FONT: LazyLock<Option<Face>> =
    LazyLock::new(|| Face::parse(include_bytes!("font/arimo.ttf"), 0).ok());
pub const FAMILIES: &str = "Arial, 'Liberation Sans', Arimo, Helvetica, sans-serif";

/// No label or cell needs more.
const LONGEST: usize = 2000;

/// A stand-in for what XML forbids, or what would break a line or reorder its neighbours.
fn fit(character: char) -> char {
    match character {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

/// A label or a cell, on one line.
pub fn plain(text: &str) -> String {
    text.chars().take(LONGEST).map(fit).chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}

/// Commands, whole and with their tabs, so that they still run.
pub fn script(text: &str) -> String {
    let line =
        |line: &str| String::from_iter(line.chars().map(|own| if own == '\t' { own } else { fit(own) }));
    Vec::from_iter(text.lines().map(line)).join("\n")
}

/// A character's width, as a share of the font's size. One that the font lacks is taken to be square.
pub fn advance(character: char) -> f64 {
    let known = |font: &Face| {
        Some(
            f64::from(font.glyph_hor_advance(font.glyph_index(character)?)?) / f64::from(font.units_per_em()),
        )
    };
    FONT.as_ref().and_then(known).unwrap_or(1.0)
}

pub fn width(text: &str, size: f64) -> i32 {
    (plain(text).chars().map(advance).sum::<f64>() * size).ceil() as i32
}

/// The start of `text` that fits in `room`, ending in `…` if it is cut.
pub fn clip(text: &str, size: f64, room: i32) -> String {
    let text = plain(text);
    if width(&text, size) <= room {
        return text;
    }
    let mut used = advance('…');
    let fits = |character: &char| {
        used += advance(*character);
        used * size <= f64::from(room)
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// At most three lines that each fit in `room`.
pub fn wrap(text: &str, size: f64, room: i32) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in plain(text).split(' ') {
        let is_last = lines.len() == 3;
        match lines.last_mut() {
            Some(line) if is_last || width(line, size) + width(word, size) + size as i32 / 3 <= room => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| clip(line, size, room)).collect()
}

/// Numbers with their thousands marked, unless all of them could be years.
pub fn grouped<'a>(numbers: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let is_large =
        numbers.clone().any(|number| number.parse::<f64>().is_ok_and(|number| number.abs() >= 1e4));
    numbers.map(|number| if is_large { with_commas(number) } else { number.into() }).collect()
}

fn with_commas(number: &str) -> String {
    let digits = number.trim_start_matches('-');
    let (whole, rest) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    match whole.parse() {
        Ok(whole @ 1000..) => {
            format!("{}{}{rest}", &number[..number.len() - digits.len()], words::grouped(whole))
        }
        _ => number.into(),
    }
}

/// Each value as it is shown: floats are rounded alike, and null is `None`.
pub fn cells(array: &Array) -> Vec<Option<String>> {
    let mut formatter = array.formatter();
    let Values::F64(floats) = array.values() else {
        return (0..array.len()).map(|row| formatter.text(row).map(|text| plain(&text))).collect();
    };
    let value = |row: usize| array.is_valid(row).then(|| floats[row]);
    let places = (0..array.len()).filter_map(value).filter_map(words::float_places).max().unwrap_or(0);
    (0..array.len()).map(|row| Some(words::float(value(row)?, places))).collect()
}
