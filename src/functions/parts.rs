//! Functions that take a part of a text, or pad it. Positions and lengths count code points.

use super::Takes::{Int, Text};
use super::arrays::Site;
use super::arrays::lanes::{self, at, len_of, nulls_of};
use super::arrays::text::{Texts, write_rows};
use super::spelling::{all_refused, of_constants, spelled};
use super::{Call, PlainFunction, Spellings};
use crate::base::error::Result;
use crate::base::memory;
use crate::table::{Array, Type};

rows! {
    LEFT = PlainFunction {
        names: &["left"], parameters: "text, n", summary: "the first n characters; if negative, all but the last",
        takes: &[Text, Int], gives: |_| Ok(Type::Text),
        body: |x, site| end_of(&x[0], &x[1], Side::Left, site),
        code: |call| end_code(call, Side::Left),
    };
    RIGHT = PlainFunction {
        names: &["right"], parameters: "text, n", summary: "the last n characters; if negative, all but the first",
        takes: &[Text, Int], gives: |_| Ok(Type::Text),
        body: |x, site| end_of(&x[0], &x[1], Side::Right, site),
        code: |call| end_code(call, Side::Right),
    };
    SPLIT_PART = PlainFunction {
        names: &["split_part"], parameters: "text, separator, n",
        summary: "the n-th field, from the end if negative; empty if there is none",
        takes: &[Text, Text, Int], gives: |_| Ok(Type::Text),
        body: split_part,
        code: split_code,
    };
    STRPOS = PlainFunction {
        names: &["strpos", "instr"], parameters: "text, part", summary: "where the part first starts, from 1, or else 0",
        takes: &[Text, Text], gives: |_| Ok(Type::Int),
        body: |x, _| strpos(&x[0], &x[1]),
        code: strpos_code,
    };
    TRIM = PlainFunction {
        names: &["trim"], parameters: "text, [characters]", summary: "without spaces, or these characters, at its ends",
        takes: &[Text, Text], gives: |_| Ok(Type::Text),
        body: |x, site| trim(x, &[Side::Left, Side::Right], site),
        code: |call| trim_code(call, ["strip", "strip_chars", "trim", "btrim", "BOTH"]),
    };
    LTRIM = PlainFunction {
        names: &["ltrim"], parameters: "text, [characters]", summary: "without them at its start",
        takes: &[Text, Text], gives: |_| Ok(Type::Text),
        body: |x, site| trim(x, &[Side::Left], site),
        code: |call| trim_code(call, ["lstrip", "strip_chars_start", "ltrim", "ltrim", "LEADING"]),
    };
    RTRIM = PlainFunction {
        names: &["rtrim"], parameters: "text, [characters]", summary: "without them at its end",
        takes: &[Text, Text], gives: |_| Ok(Type::Text),
        body: |x, site| trim(x, &[Side::Right], site),
        code: |call| trim_code(call, ["rstrip", "strip_chars_end", "rtrim", "rtrim", "TRAILING"]),
    };
    LPAD = PlainFunction {
        names: &["lpad"], parameters: "text, length, [fill]", summary: "cut to that length, or filled up to it at the start",
        takes: &[Text, Int, Text], gives: |_| Ok(Type::Text),
        body: |x, site| pad(x, Side::Left, site),
        code: |call| pad_code(call, ["rjust", "pad_start", "lpad"]),
    };
    RPAD = PlainFunction {
        names: &["rpad"], parameters: "text, length, [fill]", summary: "cut to that length, or filled up to it at the end",
        takes: &[Text, Int, Text], gives: |_| Ok(Type::Text),
        body: |x, site| pad(x, Side::Right, site),
        code: |call| pad_code(call, ["ljust", "pad_end", "rpad"]),
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

/// The bytes in the first `count` characters.
pub(super) fn bytes_in(text: &str, count: i128) -> usize {
    text.char_indices().nth(count.clamp(0, u32::MAX.into()) as usize).map_or(text.len(), |(byte, _)| byte)
}

fn end_of(x: &Array, count: &Array, side: Side, site: &Site) -> Result<Array> {
    let (texts, counts) = (Texts::of(x)?, count.to_i128());
    write_rows(&[x, count], site, |row, out| {
        let (text, count) = (texts.at(row), at(&counts, row));
        let length = || text.chars().count() as i128;
        out.push_str(match (side, count < 0) {
            (Side::Left, false) => &text[..bytes_in(text, count)],
            (Side::Left, true) => &text[..bytes_in(text, length() + count)],
            (Side::Right, false) => &text[bytes_in(text, length() - count)..],
            (Side::Right, true) => &text[bytes_in(text, -count)..],
        });
    })
}

fn end_code(call: &Call, side: Side) -> Spellings {
    let count = call.int(1).unwrap_or(0);
    let (slice, polars, sql) = match side {
        Side::Right if count != 0 => (format!("{}:", -count), "tail", "right"),
        Side::Right => (":0".into(), "tail", "right"),
        Side::Left => (format!(":{count}"), "head", "left"),
    };
    let pandas = of_constants(format!("{{0}}.str[{slice}]"));
    let spellings = spelled(pandas, format!("{{0}}.str.{polars}({{1}})"), format!("{sql}({{0}}, {{1:int}})"));
    match call.int(1) {
        Some(0..) => spellings,
        _ => spellings.spark(format!("{sql}({{0}}, {{1:int}} + if({{1}} < 0, length({{0}}), 0))")),
    }
}

/// An empty separator splits into characters.
fn split_part(arguments: &[Array], site: &Site) -> Result<Array> {
    fn field<'a>(mut fields: impl Iterator<Item = &'a str> + Clone, place: i128) -> Option<&'a str> {
        let index = if place < 0 { fields.clone().count() as i128 + place } else { place - 1 };
        fields.nth(index.try_into().ok()?)
    }
    let (texts, separators) = (Texts::of(&arguments[0])?, Texts::of(&arguments[1])?);
    let places = arguments[2].to_i128();
    write_rows(&Vec::from_iter(arguments), site, |row, out| {
        let (text, place) = (texts.at(row), at(&places, row));
        let found = match separators.at(row) {
            "" => field(text.split_inclusive(|_| true), place),
            one if one.len() == 1 => field(text.split(char::from(one.as_bytes()[0])), place),
            separator => field(text.split(separator), place),
        };
        out.push_str(found.unwrap_or_default());
    })
}

fn split_code(call: &Call) -> Spellings {
    let sql = "split_part({0}, {1}, {2:int})";
    let (Some(1..), Some(place)) = (call.text(1).map(str::len), call.int(2).filter(|place| *place != 0))
    else {
        let why = "splits only by a constant separator, and for a constant field other than 0";
        return all_refused(why, "use `code duckdb`").duckdb(sql);
    };
    let index = place - i128::from(place > 0);
    let field = format!(r#"{{0}}.astype("string[python]").str.split({{1}}, regex=False).str[{index}]"#);
    spelled(
        format!(r#"{field}.astype({{type}}).fillna("").where({{0}}.notna())"#),
        format!(
            r#"pl.when({{0}}.is_not_null()).then({{0}}.str.split({{1}}).list.get({index}, null_on_oob=True).fill_null(""))"#
        ),
        sql,
    )
}

fn strpos(x: &Array, part: &Array) -> Result<Array> {
    let (texts, parts) = (Texts::of(x)?, Texts::of(part)?);
    let place = |row| {
        let text = texts.at(row);
        text.find(parts.at(row)).map_or(0, |byte| text[..byte].chars().count() as i64 + 1)
    };
    Ok(Array::exact(Type::Int, lanes::by_row(len_of([x, part]), place), nulls_of(&[x, part])))
}

fn strpos_code(call: &Call) -> Spellings {
    // Polars' own `find` counts bytes.
    let polars = match call.text(1) {
        Some("") => "{0}.str.len_chars().cast({type}) * 0 + 1",
        _ => {
            "({0}.str.split({1}).list.first().str.len_chars().cast({type}) + 1) * {0}.str.contains({1}, literal=True)"
        }
    };
    let pandas = r#"{0}.astype("string[python]").str.find({1}).astype({type}) + 1"#;
    spelled(of_constants(pandas), of_constants(polars), "strpos({0}, {1})").spark("instr({0}, {1})")
}

fn trim(arguments: &[Array], sides: &[Side], site: &Site) -> Result<Array> {
    let (texts, sets) = (Texts::of(&arguments[0])?, arguments.get(1).map(Texts::of).transpose()?);
    write_rows(&Vec::from_iter(arguments), site, |row, out| {
        let set = sets.map_or(" ", |sets| sets.at(row));
        let trimmed = sides.iter().fold(texts.at(row), |text, side| match side {
            Side::Left => text.trim_start_matches(|c| set.contains(c)),
            Side::Right => text.trim_end_matches(|c| set.contains(c)),
        });
        memory::push_str(out, trimmed);
    })
}

fn trim_code(call: &Call, [pandas, polars, duckdb, postgres, spark]: [&str; 5]) -> Spellings {
    if !call.has(1) {
        let (pandas, polars) = (format!(r#"{{0}}.str.{pandas}(" ")"#), format!(r#"{{0}}.str.{polars}(" ")"#));
        return spelled(pandas, polars, format!("{duckdb}({{0}})")).duckdb(format!("{duckdb}({{0}}, ' ')"));
    }
    let (pandas, polars) = (format!("{{0}}.str.{pandas}({{1}})"), format!("{{0}}.str.{polars}({{1}})"));
    spelled(of_constants(pandas), of_constants(polars), format!("{duckdb}({{0}}, {{1}})"))
        .postgres(format!("{postgres}({{0}}, {{1}})"))
        .spark(format!("trim({spark} {{1}} FROM {{0}})"))
}

fn pad(arguments: &[Array], side: Side, site: &Site) -> Result<Array> {
    let (texts, fills) = (Texts::of(&arguments[0])?, arguments.get(2).map(Texts::of).transpose()?);
    let (operands, lengths) = (Vec::from_iter(arguments), arguments[1].to_i128());
    let fill = |row| fills.map_or(" ", |fills| fills.at(row));
    let lacking = |row| (at(&lengths, row) - texts.at(row).chars().count() as i128).max(0);
    let (len, nulls) = (len_of(arguments), nulls_of(&operands));
    let mut rows = (0..len).filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
    if let Some(row) = rows.find(|row| fill(*row).is_empty() && lacking(*row) > 0) {
        return Err(site.fault(row, len, "the text is too short, and there is nothing to fill it up with"));
    }
    let longest = arguments[1].exact_range().map_or(0, |(_, longest)| longest);
    site.job.reserve(longest.clamp(0, u64::MAX.into()) as u64)?;
    write_rows(&operands, site, |row, out| {
        let text = &texts.at(row)[..bytes_in(texts.at(row), at(&lengths, row))];
        let (before, after) = if side == Side::Left { ("", text) } else { (text, "") };
        memory::push_str(out, before);
        for character in fill(row).chars().cycle().take(lacking(row) as usize) {
            memory::push_str(out, character.encode_utf8(&mut [0; 4]));
        }
        memory::push_str(out, after);
    })
}

fn pad_code(call: &Call, [pandas, polars, sql]: [&str; 3]) -> Spellings {
    let sql = format!("{sql}({{0}}, {{1:int}}, {})", if call.has(2) { "{2}" } else { "' '" });
    let is_one = !call.has(2) || call.text(2).is_some_and(|fill| fill.chars().count() == 1);
    let (Some(length @ 0..), true) = (call.int(1), is_one) else {
        return all_refused("pads only to a constant length, with one character", "use `code duckdb`")
            .sql(sql);
    };
    let fill = if call.has(2) { ", {2}" } else { "" };
    spelled(
        format!("{{0}}.str[:{length}].str.{pandas}({length}{fill})"),
        format!("{{0}}.str.head({length}).str.{polars}({length}{fill})"),
        sql,
    )
}
