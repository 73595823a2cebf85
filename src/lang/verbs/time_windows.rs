//! Tumbling, hopping, growing and session windows.

use super::axis::{Axis, time_named};
use super::{AGG, GROUP_BY, Meaning, SALES, SIZE, Verb, verb};
use crate::base::error::{Error, Result};
use crate::base::time::Unit;
use crate::lang::amount::magnitude;
use crate::lang::bind::{Binder, Fits};
use crate::lang::grammar::{Arguments, Part, may, need};
use crate::lang::lexer::TokenKind;
use crate::lang::parse::Parser;
use crate::lang::syntax::{Name, Node, NodeKind, Size};
use crate::plan::{Align, Apply, Expr, FillWindows, Named, TimeWindow, WindowOutput, WindowShape};
use crate::table::{Scalar, Type};

pub(super) static TIME: Part<Name> =
    Part::subject("TIME", |parser| parser.column(Fits::Axis)).unless(|parser| {
        let is_size = |kind| matches!(kind, TokenKind::Numeric | TokenKind::Text | TokenKind::Name);
        let has_another = is_size(parser.ahead(1).0) || parser.ahead_is(1, "interval");
        parser.at_size() && !has_another || parser.at("interval") && parser.ahead(1).0 == TokenKind::Text
    });
pub static GAP: Part<Size> = Part::subject("GAP", |parser| parser.size());
pub static EVERY: Part<Size> =
    Part::clause(&["every", "slide", "slide_duration", "step", "hop"], "HOP", |parser| parser.size());
pub static OFFSET: Part<Size> = Part::clause(&["offset", "start_time"], "D", |parser| parser.size());
pub(super) static ORIGIN: Part<Node> = Part::clause(&["origin"], "T", moment);
pub(super) static ALIGN: Part<Align> = Part::clause(&["align"], "start|end", |parser| {
    parser.choice(&[("start", Align::Start), ("end", Align::End)])
});
pub(super) static CLOSED: Part<bool> =
    Part::clause(&["closed"], "left|right", |parser| parser.choice(&[("left", false), ("right", true)]));
pub(super) static UNIT: Part<Unit> = Part::clause(&["unit"], "s|ms|us|ns", |parser| parser.unit());
pub(super) static FROM: Part<Node> = Part::clause(&["from"], "A", moment);
pub(super) static TO: Part<Node> = Part::clause(&["to"], "B", moment);
pub(super) static PREFIX: Part<Name> = Part::clause(&["as"], "PREFIX", |parser| parser.new_name());

pub(super) enum Filler {
    Way(FillWindows),
    Value(Node),
}

pub(super) static FILL: Part<Filler> = Part::clause(&["fill"], "[null|prev|linear|VALUE]", |parser| {
    let ways =
        [("null", FillWindows::Null), ("prev", FillWindows::Previous), ("linear", FillWindows::Linear)];
    if parser.at_end() || parser.at_clause() {
        return Ok(Filler::Way(parser.eat_choice(&ways).unwrap_or(FillWindows::Null)));
    }
    let is_word = parser.kind() == TokenKind::Word && parser.ahead(1).0 != TokenKind::Text;
    if is_word && !parser.at("true") && !parser.at("false") {
        return parser.choice(&ways).map(Filler::Way);
    }
    parser.signed().map(Filler::Value)
});

pub(super) struct Program {
    command: Vec<String>,
    inputs: Vec<Node>,
    outputs: Vec<Name>,
}

pub(super) static APPLY: Part<Program> =
    Part::clause(&["apply"], "'PROGRAM' on COLUMNS as NAMES", |parser| {
        let command = parser.program()?.words;
        parser.require("on")?;
        let inputs = parser.columns()?;
        parser.require("as")?;
        Ok(Program { command, inputs, outputs: parser.list(Parser::new_name)? })
    });

/// A time or a number; `now`; or a time in double quotes.
fn moment(parser: &mut Parser) -> Result<Node> {
    if parser.at("now") && !parser.ahead_is(1, "(") {
        let name = parser.new_name()?;
        let place = name.place.clone();
        return Node::call(name, Vec::new(), place);
    }
    if parser.kind() == TokenKind::Name {
        let place = parser.place();
        return Ok(Node::leaf(NodeKind::Text(parser.quoted_text()), place));
    }
    if parser.at_end() { Err(parser.wanted("a time")) } else { parser.signed() }
}

pub static VERBS: &[Verb] = &[
    verb(
        &["window"],
        &[
            may(&TIME),
            need(&SIZE),
            may(&EVERY),
            may(&OFFSET),
            may(&ORIGIN),
            may(&ALIGN),
            may(&CLOSED),
            may(&UNIT),
            may(&FROM),
            may(&TO),
            may(&GROUP_BY),
            may(&AGG),
            may(&FILL),
            may(&APPLY),
            may(&PREFIX),
        ],
        Meaning::Window(window),
    )
    .does("Puts rows into windows of time, and aggregates each")
    .example(SALES, "window time 5m by region agg sum(amount)")
    .details(
        "A row is in a window when window_start <= TIME < window_end. TIME is the table's only date or timestamp, or else \
             the column `time`, unless given. Without `agg`, every row gains those \
         two columns. `every` makes the windows overlap. The grid runs through 1970-01-01 (a Monday, for \
         weeks); `offset` or `origin` moves it, and `align end` puts the ends on it. `closed right` puts a row on a \
         boundary into the window that ends there. `fill` adds the empty \
         windows. `unit` says what a number column counts. Another window straight after takes this one's \
         place, so that you can try sizes.",
    )
    .known_as(&[
        "resample",
        "tumble",
        "tumbling",
        "hop",
        "hopping",
        "time_bucket",
        "date_bin",
        "bucket",
        "bin",
        "group_by_dynamic",
        "downsample",
        "timechart",
    ]),
    verb(
        &["cumulate"],
        &[
            may(&TIME),
            need(&SIZE),
            need(&EVERY),
            may(&OFFSET),
            may(&ORIGIN),
            may(&CLOSED),
            may(&UNIT),
            may(&FROM),
            may(&TO),
            may(&GROUP_BY),
            may(&AGG),
            may(&FILL),
            may(&APPLY),
            may(&PREFIX),
        ],
        Meaning::Window(cumulate),
    )
    .does("Makes windows that share a start and grow, such as the day so far")
    .example(SALES, "cumulate time 15m every 5m agg sum(amount)")
    .details("Starts lie on the SIZE grid, and the end grows by HOP until the window is SIZE long."),
    verb(
        &["session"],
        &[
            may(&TIME),
            need(&GAP),
            may(&UNIT),
            may(&FROM),
            may(&TO),
            may(&GROUP_BY),
            may(&AGG),
            may(&APPLY),
            may(&PREFIX),
        ],
        Meaning::Window(session),
    )
    .does("Groups rows into bursts that a gap of silence ends")
    .example("load sample clicks", "session time 30m by user agg count(), list(page)")
    .details(
        "A session runs from its first row to its last plus GAP. A row exactly GAP after the last joins it.",
    )
    .known_as(&["sessionize", "sessions", "session_window"]),
];

pub(super) fn output(binder: &Binder, given: &Arguments, keys: &[Named]) -> Result<WindowOutput> {
    given.not_both(&AGG, &APPLY)?;
    if let Some(items) = given.get(&AGG) {
        let outputs = binder.aggregates(items, keys)?;
        let fill = given.get(&FILL).map(|filler| filled(binder, filler, &outputs)).transpose()?;
        return Ok(WindowOutput::Aggregate { outputs, fill });
    }
    if given.has(&FILL) {
        return Err(given
            .error(&FILL, "`fill` adds empty windows to the results of `agg`")
            .with_hint("add `agg count()`"));
    }
    let Some(Program { command, inputs, outputs }) = given.get(&APPLY) else {
        return Ok(WindowOutput::Label);
    };
    let inputs = binder.columns()?.listed(inputs)?.into_iter().map(|field| field.name.to_string()).collect();
    let unknown = || Expr::literal(Scalar::null(Type::Text));
    let outputs = binder.named(
        outputs.iter().map(|name| (Some(name), String::new(), unknown())).collect(),
        keys,
        |_| false,
    )?;
    let outputs = outputs.into_iter().map(|output| output.name).collect();
    Ok(WindowOutput::Apply(Apply { command: command.clone(), inputs, outputs }))
}

fn filled(binder: &Binder, filler: &Filler, outputs: &[Named]) -> Result<FillWindows> {
    let node = match filler {
        Filler::Way(way) => return Ok(way.clone()),
        Filler::Value(node) => node,
    };
    let value = binder.constant(node)?;
    if !outputs.iter().any(|output| output.expr.ty.common(&value.ty).is_some()) {
        return Err(Error::new("this value fits none of the aggregates").at(node.place.clone()));
    }
    Ok(FillWindows::Value(value))
}

pub(super) fn window(binder: &Binder, given: &Arguments) -> Result<TimeWindow> {
    let (axis, size) = (Axis::new(binder, given)?, given.required(&SIZE)?);
    axis.finish(given, WindowShape::Grid(axis.grid(given, size, given.get(&EVERY).unwrap_or(size))?))
}

fn cumulate(binder: &Binder, given: &Arguments) -> Result<TimeWindow> {
    let (axis, size, every) = (Axis::new(binder, given)?, given.required(&SIZE)?, given.required(&EVERY)?);
    let (grid, step) = (axis.grid(given, size, size)?, axis.length(every, "the step")?);
    if magnitude(&step) > magnitude(&grid.size) {
        return Err(every
            .error("the step is longer than the window")
            .with_hint("write the full size first: `cumulate time 1d every 1h`"));
    }
    axis.finish(given, WindowShape::Cumulate { grid, step })
}

fn session(binder: &Binder, given: &Arguments) -> Result<TimeWindow> {
    let axis = Axis::new(binder, given)?;
    axis.finish(given, WindowShape::Session { gap: axis.length(given.required(&GAP)?, "the gap")? })
}

/// The columns that a window reads, beside its TIME.
fn inputs(window: &TimeWindow) -> Vec<&str> {
    let mut names: Vec<&str> = window.by.iter().flat_map(|key| key.expr.columns()).collect();
    match &window.output {
        WindowOutput::Label => {}
        WindowOutput::Apply(apply) => names.extend(apply.inputs.iter().map(String::as_str)),
        WindowOutput::Aggregate { outputs, .. } => {
            let aggregates = outputs.iter().flat_map(|output| output.expr.aggregates());
            names.extend(aggregates.flat_map(|aggregate| aggregate.inputs()).flat_map(Expr::columns));
        }
    }
    names
}

/// Binds a window, to the last window's input if it is another try at that one, and says which.
pub(super) fn perhaps_replacing(
    binder: &Binder,
    given: &Arguments,
    bind: fn(&Binder, &Arguments) -> Result<TimeWindow>,
) -> Result<(TimeWindow, bool)> {
    let columns = binder.columns()?;
    let on_this_table = || bind(binder, given).map(|window| (window, false));
    let unprefixed = |(last, _): &(TimeWindow, _)| last.start_name == "window_start" && !given.has(&PREFIX);
    let Some((last, input)) = binder.scope.last_window().filter(unprefixed) else { return on_this_table() };
    let earlier = binder.on(input);
    let is_bound = |name: &str| name == last.start_name || name == last.end_name;
    let time = time_named(&earlier, given).and_then(|time| earlier.columns()?.find(&time).cloned());
    if is_bound(&last.time) || !time.is_ok_and(|field| *field.name == last.time) {
        return on_this_table();
    }
    let time_is_left = columns.has(&last.time);
    match bind(&earlier, given) {
        Ok(window) if time_is_left && inputs(&window).into_iter().any(is_bound) => on_this_table(),
        Ok(window) => {
            binder.adopt_notes(&earlier);
            if !given.has(&super::INTO) {
                binder.note("this takes the place of the last window; `undo` brings that one back");
            }
            Ok((window, true))
        }
        Err(_) if time_is_left => on_this_table(),
        Err(error) if error.place.as_ref().is_some_and(|place| columns.has(binder.typed(place))) => {
            Err(error.with_hint(
                "the last window made that column; to aggregate it again, window on `window_start`",
            ))
        }
        Err(error) => Err(error),
    }
}
