//! Functions of text. Positions and lengths count code points.

use super::Takes::{Int, Text};
use super::arrays::Site;
use super::arrays::lanes::{self, at};
use super::arrays::text::{Texts, map, test, write_rows};
use super::parts::bytes_in;
use super::spelling::{all_refused, of_constants, spelled};
use super::{Call, PlainFunction, Spellings};
use crate::base::error::Result;
use crate::base::memory;
use crate::table::{Array, Type};

// For Unicode's rules of case, pandas needs Python's strings and PostgreSQL an ICU collation.
rows! {
    LOWER = PlainFunction {
        names: &["lower"], parameters: "text", summary: "in lower case",
        takes: &[Text], gives: |_| Ok(Type::Text),
        body: |x, site| map(&x[0], site, |text, out| out.push_str(&text.to_lowercase())),
        code: |_| spelled(r#"{0}.astype("string[python]").str.lower().astype({type})"#, "{0}.str.to_lowercase()", "lower({0})")
            .postgres(r#"lower({0} COLLATE "und-x-icu") COLLATE "C""#),
    };
    UPPER = PlainFunction {
        names: &["upper"], parameters: "text", summary: "in upper case",
        takes: &[Text], gives: |_| Ok(Type::Text),
        body: |x, site| map(&x[0], site, |text, out| out.push_str(&text.to_uppercase())),
        code: |_| spelled(r#"{0}.astype("string[python]").str.upper().astype({type})"#, "{0}.str.to_uppercase()", "upper({0})")
            .duckdb("upper(replace({0}, 'ß', 'ss'))")
            .postgres(r#"upper({0} COLLATE "und-x-icu") COLLATE "C""#),
    };
    INITCAP = PlainFunction {
        names: &["initcap"], parameters: "text", summary: "with each word in lower case but for its first letter",
        takes: &[Text], gives: |_| Ok(Type::Text),
        body: |x, site| map(&x[0], site, capitalise),
        code: |_| all_refused("has other rules for where a word starts", "`save` the table after this step and go on from that file"),
    };
    REVERSE = PlainFunction {
        names: &["reverse"], parameters: "text", summary: "its code points, last first",
        takes: &[Text], gives: |_| Ok(Type::Text),
        body: |x, site| map(&x[0], site, |text, out| out.extend(text.chars().rev())),
        code: |_| spelled(r#"{0}.astype("string[python]").str[::-1].astype({type})"#, r#"{0}.str.split("").list.reverse().list.join("")"#, "reverse({0})")
            .duckdb("array_to_string(list_reverse(string_split({0}, '')), '')"),
    };
    REPEAT = PlainFunction {
        names: &["repeat"], parameters: "text, n", summary: "the text n times",
        takes: &[Text, Int], gives: |_| Ok(Type::Text),
        body: |x, site| repeat(&x[0], &x[1], site),
        code: |_| all_refused("is given no code for it", "use `code duckdb`").sql("repeat({0}, {1:int})"),
    };
    LENGTH = PlainFunction {
        names: &["length", "len"], parameters: "text", summary: "the number of code points",
        takes: &[Text], gives: |_| Ok(Type::Int),
        body: |x, _| length(&x[0]),
        code: |_| spelled("{0}.str.len()", "{0}.str.len_chars().cast({type})", "length({0})"),
    };
    SUBSTR = PlainFunction {
        names: &["substr", "substring"], parameters: "text, start, [length]",
        summary: "a part, counting from 1, or from the end if negative",
        takes: &[Text, Int, Int], gives: |_| Ok(Type::Text),
        body: |x, site| substr(&x[0], &x[1], x.get(2), site),
        code: substr_code,
    };
    REPLACE = PlainFunction {
        names: &["replace"], parameters: "text, old, new", summary: "with every old replaced by new",
        takes: &[Text, Text, Text], gives: |_| Ok(Type::Text),
        body: |x, site| replace(&x[0], &x[1], &x[2], site),
        code: |call| match call.text(1) {
            Some("") if call.text(2).is_some() => spelled("{0}", "{0}", "{0}"),
            _ => spelled(
                of_constants("{0}.str.replace({1}, {2}, regex=False)"),
                of_constants("{0}.str.replace_all({1}, {2}, literal=True)"),
                "replace({0}, {1}, {2})",
            ),
        },
    };
    CONTAINS = PlainFunction {
        names: &["contains"], parameters: "text, part", summary: "whether the part occurs",
        takes: &[Text, Text], gives: |_| Ok(Type::Bool),
        body: |x, site| test(&x[0], &x[1], site, |text, part| text.contains(part)),
        code: |_| spelled(of_constants("{0}.str.contains({1}, regex=False)"), "{0}.str.contains({1}, literal=True)", "contains({0}, {1})")
            .postgres("strpos({0}, {1}) > 0"),
    };
    STARTS_WITH = PlainFunction {
        names: &["starts_with"], parameters: "text, part", summary: "whether it begins with the part",
        takes: &[Text, Text], gives: |_| Ok(Type::Bool),
        body: |x, site| test(&x[0], &x[1], site, |text, part| text.starts_with(part)),
        code: |_| spelled(of_constants("{0}.str.startswith({1})"), "{0}.str.starts_with({1})", "starts_with({0}, {1})")
            .spark("startswith({0}, {1})"),
    };
    ENDS_WITH = PlainFunction {
        names: &["ends_with"], parameters: "text, part", summary: "whether it ends with the part",
        takes: &[Text, Text], gives: |_| Ok(Type::Bool),
        body: |x, site| test(&x[0], &x[1], site, |text, part| text.ends_with(part)),
        code: |_| spelled(of_constants("{0}.str.endswith({1})"), "{0}.str.ends_with({1})", "ends_with({0}, {1})")
            .postgres("starts_with(reverse({0}), reverse({1}))")
            .spark("endswith({0}, {1})"),
    };
}

/// Lowering has left a start from 1 with a length from 0, or a constant start from the end with none.
fn substr_code(call: &Call) -> Spellings {
    if let Some(start @ ..0) = call.int(1) {
        let count = -start;
        return spelled(
            format!("{{0}}.str[{start}:]"),
            format!("{{0}}.str.tail({count})"),
            format!("right({{0}}, {count})"),
        );
    }
    let from = call.int(1).map_or("{1} - 1".into(), |start| (start - 1).to_string());
    let end = call.int(1).zip(call.int(2)).map(|(start, length)| (start - 1 + length).to_string());
    let pandas = of_constants(format!("{{0}}.str[{from}:{}]", end.unwrap_or_default()));
    match call.has(2) {
        true => spelled(pandas, format!("{{0}}.str.slice({from}, {{2}})"), "substr({0}, {1:int}, {2:int})"),
        false => spelled(pandas, format!("{{0}}.str.slice({from})"), "substr({0}, {1:int})"),
    }
}

fn length(x: &Array) -> Result<Array> {
    let texts = Texts::of(x)?;
    let lengths = lanes::by_row(x.len(), |row| texts.at(row).chars().count() as i64);
    Ok(Array::exact(Type::Int, lengths, x.nulls().cloned()))
}

/// A negative start counts from the end. Positions outside the text count toward the length.
fn substr(x: &Array, start: &Array, length: Option<&Array>, site: &Site) -> Result<Array> {
    let (texts, starts, lengths) = (Texts::of(x)?, start.to_i128(), length.map(Array::to_i128));
    let operands: Vec<_> = [x, start].into_iter().chain(length).collect();
    write_rows(&operands, site, |row, out| {
        let (text, start) = (texts.at(row), at(&starts, row));
        let from = if start < 0 { text.chars().count() as i128 + start } else { start - 1 };
        let end = lengths
            .as_ref()
            .map_or(text.len(), |lengths| bytes_in(text, from.saturating_add(at(lengths, row))));
        out.push_str(&text[bytes_in(text, from).min(end)..end]);
    })
}

/// Replacing empty text changes nothing.
fn replace(x: &Array, from: &Array, to: &Array, site: &Site) -> Result<Array> {
    let (texts, olds, news) = (Texts::of(x)?, Texts::of(from)?, Texts::of(to)?);
    write_rows(&[x, from, to], site, |row, out| {
        let (text, old, mut done) = (texts.at(row), olds.at(row), 0);
        for (found, _) in text.match_indices(old).take_while(|_| !old.is_empty()) {
            out.push_str(&text[done..found]);
            memory::push_str(out, news.at(row));
            done = found + old.len();
        }
        out.push_str(&text[done..]);
    })
}

fn capitalise(text: &str, out: &mut String) {
    let mut in_word = false;
    for letter in text.chars() {
        if in_word {
            out.extend(letter.to_lowercase())
        } else {
            out.extend(letter.to_uppercase())
        }
        in_word = letter.is_alphanumeric();
    }
}

fn repeat(x: &Array, times: &Array, site: &Site) -> Result<Array> {
    let (texts, counts) = (Texts::of(x)?, times.to_i128());
    write_rows(&[x, times], site, |row, out| {
        let (text, count) = (texts.at(row), at(&counts, row).clamp(0, u32::MAX.into()) as usize);
        memory::claim(text.len().saturating_mul(count));
        memory::push_str(out, &text.repeat(count));
    })
}
