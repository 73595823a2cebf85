//! Other systems' spellings. Each becomes one of windrow's own commands, and a note shows which.

use serde_json::{Map, Value as Json};

use super::time_windows::{ALIGN, APPLY, EVERY, FILL, FROM, ORIGIN, PREFIX, TIME, TO, UNIT, window};
use super::{AGG, GROUP_BY, Meaning, SALES, SIZE, Verb, verb};
use crate::base::error::{Error, Result};
use crate::base::time::{NANOS_PER_SECOND, Span, Unit};
use crate::base::words;
use crate::lang::bind::{Binder, Fits};
use crate::lang::grammar::{AnyPart, Arguments, Part, may, need};
use crate::lang::parse::{Parser, alternatives};
use crate::lang::syntax::{Node, NodeKind, Size, shown};
use crate::lang::{Command, amount, parse, quote_name};
use crate::plan::{Align, Distance, Op, Step, TimeWindow};
use crate::table::Scalar;

pub static SECONDS: Part<Size> = Part::clause(&["size"], "SECONDS", |parser| parser.size());
pub static STEP: Part<Size> = Part::clause(&["step"], "SECONDS", |parser| parser.size());
pub static HOP: Part<Size> = Part::subject("HOP", |parser| parser.size());
pub static WIDTH: Part<Size> = Part::subject("WIDTH", |parser| parser.size());
static SETTINGS: Part<Map<String, Json>> = Part::subject("{JSON}", settings);

const FUNCTIONS: [&str; 9] =
    ["row_number", "rank", "dense_rank", "cumcount", "cumsum", "cummax", "cummin", "lag", "lead"];
const KEYS: [&str; 7] =
    ["function", "new_column", "partition_by", "order_by", "target", "offset", "descending"];

pub static VERBS: &[Verb] = &[
    verb(
        &["time_window"],
        &[need(&TIME), need(&SECONDS), may(&STEP), may(&TO), may(&GROUP_BY), may(&AGG), may(&FILL), may(&APPLY), may(&PREFIX)],
        Meaning::Window(time_window),
    )
    .does("Towhee's spelling of `window`")
    .example("load sample frames", "time_window t size 3 step 3 agg sum(n1) as s1, sum(n2) as s2")
    .details("TIME counts milliseconds, the size and the step are seconds, and no window starts before 0."),
    verb(
        &["date_bin_hopping"],
        &[need(&HOP), need(&WIDTH), need(&TIME), may(&ORIGIN), may(&FROM), may(&TO), may(&GROUP_BY), may(&AGG), may(&FILL), may(&APPLY), may(&PREFIX)],
        Meaning::Window(date_bin_hopping),
    )
    .does("Materialize's spelling of `window`")
    .example(SALES, "date_bin_hopping 5m 10m time agg sum(amount)")
    .details(
        "The windows' ends lie on the grid. It refuses months and years, a HOP or WIDTH outside 1 to \
         9,223,372,036 seconds, and a time more than 2^63 nanoseconds from the origin.",
    ),
    verb(&["window_function"], &[need(&SETTINGS)], Meaning::Step(window_function))
        .does("A row window, from a pipeline node's settings")
        .example(SALES, r#"window_function {"function": "cumsum", "target": "amount", "partition_by": ["region"]}"#)
        .details(
            "The settings are `function`, `new_column`, `partition_by`, `order_by`, `target`, `offset` and \
             `descending`. The ranks use the first `order_by` column alone, and `descending` turns every key.",
        ),
];

/// Says that the statement means `head`, followed by its own clauses.
fn note_meaning(binder: &Binder, given: &Arguments, head: String) {
    let shared: [&dyn AnyPart; 7] = [&FROM, &TO, &GROUP_BY, &AGG, &FILL, &APPLY, &PREFIX];
    let mut places: Vec<_> = shared.into_iter().filter_map(|part| given.place(part)).collect();
    places.sort_by_key(|place| place.start);
    let meaning = places.iter().fold(head, |meaning, place| format!("{meaning} {}", binder.typed(place)));
    binder.note(format!("this is `{meaning}`"));
}

fn time_window(binder: &Binder, given: &Arguments) -> Result<TimeWindow> {
    let seconds = |size: &Size| {
        let distance = match &size.distance {
            Distance::Number(number) => {
                amount::distance(&format!("{number}s")).map_err(|error| error.at(size.place.clone()))?
            }
            duration => duration.clone(),
        };
        Ok::<_, Error>(Size { distance, place: size.place.clone() })
    };
    let (time, size) = (given.required(&TIME)?, seconds(given.required(&SECONDS)?)?);
    let step = given.get(&STEP).map_or(Ok(size.clone()), seconds)?;
    if !binder.columns()?.find(time)?.ty.is_number() {
        return Err(time
            .error(format!("`time_window` needs milliseconds, but {} is not a number", time.shown()))
            .with_hint("use `window`"));
    }
    let head = format!(
        "window {} {} every {} unit ms from 0",
        binder.typed(&time.place),
        size.distance,
        step.distance
    );
    note_meaning(binder, given, head);
    let (place, zero) = (&time.place, Node::leaf(NodeKind::Value(Scalar::int(0)), time.place.clone()));
    let spelled = given.clone().with(&SIZE, size, place).with(&EVERY, step, place);
    window(binder, &spelled.with(&UNIT, Unit::Millisecond, place).with(&FROM, zero, place))
}

fn date_bin_hopping(binder: &Binder, given: &Arguments) -> Result<TimeWindow> {
    const MOST_SECONDS: i128 = i64::MAX as i128 / NANOS_PER_SECOND;
    let checked = |size: &Size| match size.distance {
        Distance::Time(span) if span.months != 0 => {
            Err(size.error("`date_bin_hopping` does not take months or years").with_hint("`window` does"))
        }
        Distance::Time(span)
            if (NANOS_PER_SECOND..=MOST_SECONDS * NANOS_PER_SECOND).contains(&span.rough_nanos()) =>
        {
            Ok(Size { distance: Distance::Time(Span { in_weeks: false, ..span }), place: size.place.clone() })
        }
        Distance::Time(_) | Distance::Number(_) => Err(size.error(format!(
            "this must be a duration of 1 to {} seconds",
            words::grouped(MOST_SECONDS as u128)
        ))),
    };
    let (hop, width, time) =
        (checked(given.required(&HOP)?)?, checked(given.required(&WIDTH)?)?, given.required(&TIME)?);
    binder.fitted(binder.columns()?.expr(time)?, &time.place, Fits::Time, "date_bin_hopping")?;
    let origin = given.get(&ORIGIN).map_or("'1970-01-01'", |origin| binder.typed(&origin.place));
    let head = format!(
        "window {} {} every {} align end origin {origin}",
        binder.typed(&time.place),
        width.distance,
        hop.distance
    );
    note_meaning(binder, given, head);
    let spelled = given.clone().with(&SIZE, width, &time.place).with(&EVERY, hop, &time.place);
    let window = window(binder, &spelled.with(&ALIGN, Align::End, &time.place))?;
    Ok(TimeWindow { reach: Some(1 << 63), ..window })
}

fn settings(parser: &mut Parser) -> Result<Map<String, Json>> {
    if !parser.at("{") {
        return Err(parser.wanted("a JSON object"));
    }
    let (start, rest) = (parser.start(), parser.rest());
    let mut objects = serde_json::Deserializer::from_str(rest).into_iter();
    let settings = objects.next().transpose().map_err(|cause| {
        if cause.is_eof() {
            parser.run_out();
        }
        Error::new(format!("this is not JSON: {cause}")).at(start..start + 1)
    })?;
    parser.resume_at(start + objects.byte_offset());
    Ok(settings.unwrap_or_default())
}

/// The columns that a setting names: none, one or a list.
fn names(settings: &Map<String, Json>, key: &str) -> Result<Vec<String>> {
    let name = |value: &Json| match value {
        Json::String(name) if name.is_empty() => None,
        Json::String(name) => Some(Ok(quote_name(name))),
        Json::Null => None,
        _ => Some(Err(Error::new(format!("`{key}` holds names in quotes")))),
    };
    match settings.get(key) {
        Some(Json::Array(values)) => values.iter().filter_map(name).collect(),
        value => value.and_then(name).into_iter().collect(),
    }
}

fn spelled_out(settings: &Map<String, Json>) -> Result<String> {
    if let Some(key) = settings.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let hint = words::closest(key, KEYS)
            .map_or(format!("a setting is {}", alternatives(&KEYS)), words::did_you_mean);
        return Err(Error::new(format!("no setting named {}", shown(key))).with_hint(hint));
    }
    let function = settings
        .get("function")
        .and_then(Json::as_str)
        .map(str::to_lowercase)
        .filter(|name| FUNCTIONS.contains(&name.as_str()));
    let function =
        function.ok_or_else(|| Error::new(format!("`function` must be {}", alternatives(&FUNCTIONS))))?;
    let lacks = |key: &str| Error::new(format!("`{function}` needs `{key}`"));
    let (mut text, mut order) = (function.clone(), names(settings, "order_by")?);
    match function.as_str() {
        "rank" | "dense_rank" if order.is_empty() => return Err(lacks("order_by")),
        "rank" | "dense_rank" => order.truncate(1),
        "row_number" | "cumcount" => {}
        _ => match names(settings, "target")?.as_slice() {
            [target] => text += &format!(" {target}"),
            _ => return Err(lacks("target")),
        },
    }
    if let ("lag" | "lead", Some(offset)) =
        (function.as_str(), settings.get("offset").filter(|offset| !offset.is_null()))
    {
        let rows = offset.as_i64().or_else(|| offset.as_str()?.parse().ok());
        text += &format!(" offset {}", rows.ok_or_else(|| Error::new("`offset` must be a whole number"))?);
    }
    match settings.get("descending") {
        Some(Json::Bool(true)) => order.iter_mut().for_each(|key| *key += " desc"),
        None | Some(Json::Bool(false) | Json::Null) => {}
        Some(_) => return Err(Error::new("`descending` must be true or false")),
    }
    for (word, names) in
        [("by", names(settings, "partition_by")?), ("order", order), ("as", names(settings, "new_column")?)]
    {
        if !names.is_empty() {
            text += &format!(" {word} {}", names.join(", "));
        }
    }
    Ok(text)
}

fn window_function(binder: &Binder, given: &Arguments) -> Result<Step> {
    let text = spelled_out(given.required(&SETTINGS)?)?;
    // Places in the text that was never typed would point at nothing.
    let unplaced =
        |error: Error| error.hint.iter().fold(given.error(&SETTINGS, &error.message), Error::with_hint);
    let statement = parse(&text).map_err(unplaced)?.remove(0);
    let inner = Binder::new(&statement, binder.scope);
    let Command::Step { op: Op::Step(step), .. } =
        statement.row.bind(&inner, &statement.arguments).map_err(unplaced)?
    else {
        return Err(Error::new("these settings do not describe a step"));
    };
    binder.note(format!("this is `{text}`"));
    binder.adopt_notes(&inner);
    Ok(step)
}
