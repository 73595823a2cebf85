//! `follow`, which takes those of `load`'s options that suit a text that grows.

use super::files::AS_TABLE;
use super::reading::{self, GROWING};
use super::{Meaning, Verb, verb};
use crate::base::error::{Error, Result};
use crate::io::Source;
use crate::lang::bind::Binder;
use crate::lang::grammar::{Arguments, Part, Slot, may};
use crate::lang::parse::{Expected, Parser};
use crate::lang::{Command, Follow, Followed};
use crate::plan::Distance;

enum What {
    Source(Source),
    Replay,
    Stop,
}

static WHAT: Part<What> = Part::subject("PATH|replay|stop", |parser| {
    let first =
        parser.rest().split([' ', '\t', '\r', '\n', ';', '|']).next().unwrap_or_default().to_lowercase();
    for (word, what) in [("replay", What::Replay), ("stop", What::Stop)] {
        parser.expect(Expected::Word(word));
        if first == word && parser.eat_quietly(word) {
            return Ok(what);
        }
    }
    reading::source(parser).map(What::Source)
})
.unless(|parser| ["late ", "keep "].iter().any(|word| parser.rest().to_lowercase().starts_with(word)));
static LATE: Part<i128> = Part::clause(&["late"], "D", length);
static KEEP: Part<i128> = Part::clause(&["keep"], "D", length);
static SPEED: Part<f64> = Part::clause(&["speed"], "N|max", |parser| {
    if parser.eat("max") {
        return Ok(f64::INFINITY);
    }
    let typed = parser.raw("a number", &[])?;
    let speed = typed
        .text
        .trim_end_matches(['x', '×'])
        .parse::<f64>()
        .ok()
        .filter(|speed| (1e-6..=1e15).contains(speed));
    speed.ok_or_else(|| {
        typed
            .error(format!("expected a number above zero, found {}", typed.shown()))
            .with_hint("at `speed 60` a minute takes a second")
    })
});

static FOLLOW: [Slot; GROWING.len() + 5] = {
    let mut slots = [may(&AS_TABLE); GROWING.len() + 5];
    (slots[0], slots[1], slots[2], slots[3]) = (may(&WHAT), may(&LATE), may(&KEEP), may(&SPEED));
    let mut index = 0;
    while index < GROWING.len() {
        slots[index + 4] = GROWING[index];
        index += 1;
    }
    slots
};

pub static VERBS: &[Verb] = &[verb(&["follow"], &FOLLOW, Meaning::Command(follow))
    .does("Keeps a table and its steps up to date as its source grows")
    .example("load sample requests; window 1m agg count()", "follow replay speed max")
    .details(
        "It takes a CSV, JSON Lines or log file, a glob, `-` or `exec 'PROGRAM ARGS'`, and with none of those, the \
         current table's own source. `follow replay` plays the current table by its own times, and `follow stop` \
         keeps the table as it is. A window closes when the latest time is `late` past its end (5s unless given). \
         `keep` says how much of the source's rows to hold on to. In a batch run, the commands after it \
         write their rows as they come.",
    )
    .known_as(&["watch", "live", "tailf", "replay"])];

/// In nanoseconds.
fn length(parser: &mut Parser) -> Result<i128> {
    let size = parser.size()?;
    match size.distance {
        Distance::Time(span) if span.rough_nanos() >= 0 => Ok(span.rough_nanos()),
        Distance::Number(number) if number.as_f64() == Some(0.0) => Ok(0),
        Distance::Time(_) | Distance::Number(_) => {
            Err(Error::new("expected a duration, such as 30s or 1h").at(size.place))
        }
    }
}

fn follow(_: &Binder, given: &Arguments) -> Result<Command> {
    let what = match given.get(&WHAT) {
        Some(What::Source(source)) => Followed::Source {
            source: source.clone(),
            options: reading::options(given)?.into(),
            name: given.get(&AS_TABLE).cloned(),
        },
        _ if let Some(slot) = FOLLOW[4..].iter().find(|slot| given.has(slot.part)) => {
            return Err(given.error(slot.part, format!("`{}` goes with a path", slot.part.key())));
        }
        Some(What::Replay) => Followed::Replay(given.get(&SPEED).copied().unwrap_or(1.0)),
        Some(What::Stop) => Followed::Stop,
        None => Followed::Table,
    };
    if given.has(&SPEED) && !matches!(what, Followed::Replay(_)) {
        return Err(given.error(&SPEED, "`speed` goes with `follow replay`"));
    }
    Ok(Command::Follow(Follow { what, late: given.get(&LATE).copied(), keep: given.get(&KEEP).copied() }))
}
