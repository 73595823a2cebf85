//! Functions of text that holds JSON.

use serde_json::value::RawValue;

use super::Takes::{Quoted, Text};
use super::arrays::Site;
use super::arrays::text::{Texts, build};
use super::spelling::all_refused;
use super::{Misfit, PlainFunction};
use crate::base::error::{Error, Result};
use crate::base::json::{items, members};
use crate::base::{memory, words};
use crate::table::{Array, Type};

rows! {
    JSON_EXTRACT_STRING = PlainFunction {
        names: &["json_extract_string"], parameters: "text, 'path'",
        summary: "what the JSON holds at a path such as '$.items[0].id', as text",
        takes: &[Text, Quoted("a path")],
        gives: |call| path(call.text(1).unwrap_or_default()).map(|_| Type::Text).map_err(|error| Misfit(1, error)),
        body: extract,
        code: |_| all_refused("reads JSON paths and numbers differently", "use `code duckdb`").duckdb("json_extract_string({0}, {1})"),
    };
}

/// One move into a document: to an object's key, or to an array's item, counted from the end if negative.
struct Move {
    key: Option<String>,
    index: Option<i64>,
}

/// A JSONPath, a JSON Pointer or one bare key.
fn path(text: &str) -> Result<Vec<Move>> {
    if let Some(pointer) = text.strip_prefix('/') {
        let token = |token: &str| Move {
            key: Some(token.replace("~1", "/").replace("~0", "~")),
            index: token.parse::<u32>().ok().map(i64::from),
        };
        return Ok(pointer.split('/').map(token).collect());
    }
    let Some(mut rest) = text.strip_prefix('$') else {
        return Ok(vec![Move { key: Some(text.into()), index: None }]);
    };
    let mut moves = Vec::new();
    while !rest.is_empty() {
        let (next, after) = first_move(rest).ok_or_else(|| {
            Error::new(format!("the path cannot go on with `{}`", words::excerpt(rest)))
                .with_hint(r#"a path has `.key`, `."odd key"`, `[0]` and `[-1]`; `unnest` takes every item"#)
        })?;
        moves.push(next);
        rest = after;
    }
    Ok(moves)
}

fn first_move(path: &str) -> Option<(Move, &str)> {
    if let Some(rest) = path.strip_prefix('[') {
        let (index, rest) = rest.split_once(']')?;
        let index = index.strip_prefix('#').filter(|index| index.starts_with('-')).unwrap_or(index);
        return Some((Move { key: None, index: Some(index.parse().ok()?) }, rest));
    }
    let rest = path.strip_prefix('.')?;
    let (key, rest) = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => Some(rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())))
            .filter(|(key, _)| !matches!(*key, "" | "*" | "**"))?,
    };
    Some((Move { key: Some(key.into()), index: None }, rest))
}

fn follow<'a>(json: &'a str, next: &Move) -> Option<&'a str> {
    if json.starts_with('{') {
        let wanted = next.key.as_ref()?;
        return members(json)?.into_iter().find(|(key, _)| key == wanted).map(|(_, value)| value.get());
    }
    let (index, items) = (next.index?, items(json)?);
    let index = if index < 0 { items.len() as i64 + index } else { index };
    items.get(usize::try_from(index).ok()?).map(|item| item.get())
}

/// Text without its quotes, a whole number as it is written, and anything else in its shortest form.
fn as_text(json: &str) -> Option<String> {
    if json.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
        return Some(json.into());
    }
    match serde_json::from_str(json) {
        Ok(serde_json::Value::Null) => None,
        Ok(serde_json::Value::String(text)) => Some(text),
        Ok(other) => Some(other.to_string()),
        Err(_) => Some(json.into()),
    }
}

fn extract(arguments: &[Array], site: &Site) -> Result<Array> {
    let (x, moves) = (&arguments[0], &path(Texts::of(&arguments[1])?.at(0))?);
    let texts = Texts::of(x)?;
    let document = move |row: usize| serde_json::from_str::<&RawValue>(texts.at(row)).map(RawValue::get);
    let found = build(&[x], site, || {
        move |row, out: &mut String| {
            let value = document(row).ok().and_then(|json| moves.iter().try_fold(json, follow));
            value.and_then(as_text).map(|text| memory::push_str(out, &text)).is_some()
        }
    })?;
    for row in (&x.validity() & &!&found.validity()).set_indices() {
        site.job.check()?;
        if document(row).is_err() {
            let cause = format_args!("'{}' is not JSON", words::excerpt(texts.at(row)));
            return Err(site.fault(row, x.len(), cause));
        }
    }
    Ok(found)
}
