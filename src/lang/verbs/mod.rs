//! The registry: one row for each verb, beside its binder.
//!
//! To add a verb, add a row to one of these files. It then parses, completes, has a hint and help,
//! appears in the reference manual, and has its example run by the tests.

mod axis;
mod columns;
mod compat;
mod files;
mod follow;
mod logs;
mod look;
mod moving;
mod plot;
mod reading;
mod reshape;
mod revise;
mod row_windows;
mod rows;
mod stretches;
mod time_windows;
pub(super) mod travel;

pub use columns::NAMED_WINDOWS;
pub use compat::{HOP, SECONDS, STEP, WIDTH};
pub use moving::{EWM_SPAN, HALFLIFE};
pub use reshape::{join_flag, joined_names, joined_schema};
pub use row_windows::OFFSET_ROWS;
pub use time_windows::{EVERY, GAP, OFFSET};

use super::Command;
use super::bind::Binder;
use super::bind::Builtin;
use super::grammar::{Arguments, Part, Slot, may};
use super::parse::Parser;
use super::sql::tree::Sql;
use super::syntax::{Item, Name, Node, OrderKey, Size, shown};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::plan::{Join, Op, Step, TimeWindow};

pub struct Verb {
    /// The usual name first.
    pub names: &'static [&'static str],
    /// Subjects in their order, and clauses in the order that help shows them.
    parts: &'static [Slot],
    pub summary: &'static str,
    /// What to run first, if anything, and a use of the verb.
    pub example: (&'static str, &'static str),
    pub details: &'static str,
    /// What other tools call it.
    pub known_as: &'static [&'static str],
    meaning: Meaning,
}

#[derive(Clone, Copy)]
enum Meaning {
    Step(fn(&Binder, &Arguments) -> Result<Step>),
    Join(fn(&Binder, &Arguments) -> Result<Join>),
    /// A step that can take the place of the last time window.
    Window(fn(&Binder, &Arguments) -> Result<TimeWindow>),
    Command(fn(&Binder, &Arguments) -> Result<Command>),
    /// A command that shows rows, which `into` can keep.
    Report(fn(&Binder, &Arguments) -> Result<Command>),
}

/// The verbs under their headings in help.
pub static GROUPS: [(&str, &[&[Verb]]); 7] = [
    ("Row windows", &[row_windows::VERBS, moving::VERBS]),
    ("Time windows", &[time_windows::VERBS, compat::VERBS]),
    ("Sequences", &[stretches::VERBS]),
    ("Columns and rows", &[columns::VERBS, rows::VERBS, logs::VERBS, reshape::VERBS]),
    ("Looking", &[look::VERBS]),
    ("Files and tables", &[files::VERBS, follow::VERBS, revise::VERBS]),
    ("Time travel", &[travel::VERBS]),
];

pub static INTO: Part<String> = Part::clause(&["into"], "TABLE", |parser| parser.new_table());
pub static SIZE: Part<Size> = Part::subject("SIZE", |parser| parser.size());
static BY: Part<Vec<Node>> = Part::clause(&["by", "partition by"], "KEYS", |parser| parser.list(Parser::key));
static GROUP_BY: Part<Vec<Item>> =
    Part::clause(&["by", "partition by", "group by"], "KEYS", |parser| parser.named_keys());
static ORDER: Part<Vec<OrderKey>> = Part::clause(&["order"], "KEYS", |parser| parser.order_keys());
static AS: Part<Name> = Part::clause(&["as"], "NAME", |parser| parser.new_name());
static AGG: Part<Vec<Item>> = Part::clause(&["agg"], "AGGS", |parser| parser.aggregates());
pub static COUNT: Part<usize> = Part::subject("N", |parser| parser.count());
pub static CONDITION: Part<Node> = Part::subject("CONDITION", |parser| parser.expr());
static COLUMNS: Part<Vec<Node>> = Part::subject("COLUMNS", |parser| parser.columns());

const SALES: &str = "load sample sales";
const SCORES: &str = "load sample scores";
const ORDERS: &str = "load sample orders";
const PRICES: &str = "load sample prices";
const READINGS: &str = "load sample readings";

/// Not read through a verb's row: the parser adds it to a SQL statement.
pub static SQL_TREE: Part<Sql> = Part::subject("SQL", |parser| parser.sql());
/// The row of every SQL statement. No word names it, so it is in no group.
pub static SQL: Verb = verb(&["SQL"], &[], Meaning::Command(|_, _| Ok(Command::Sql)));

const fn verb(names: &'static [&'static str], parts: &'static [Slot], meaning: Meaning) -> Verb {
    Verb { names, parts, summary: "", example: ("", ""), details: "", known_as: &[], meaning }
}

impl Verb {
    const fn does(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    const fn example(self, setup: &'static str, line: &'static str) -> Self {
        Self { example: (setup, line), ..self }
    }

    const fn details(self, details: &'static str) -> Self {
        Self { details, ..self }
    }

    const fn known_as(self, known_as: &'static [&'static str]) -> Self {
        Self { known_as, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn is_step(&self) -> bool {
        matches!(self.meaning, Meaning::Step(_) | Meaning::Join(_) | Meaning::Window(_))
    }

    /// The parts that its shape shows.
    pub fn parts(&self) -> &'static [Slot] {
        self.parts
    }

    /// All that it accepts: every step and report can also end in `into`.
    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        let keeps = !matches!(self.meaning, Meaning::Command(_));
        self.parts.iter().copied().chain(keeps.then_some(may(&INTO)))
    }

    pub fn example_line(&self) -> &'static str {
        self.example.1
    }

    pub fn bind(&self, binder: &Binder, arguments: &Arguments) -> Result<Command> {
        let (op, replaces_window) = match self.meaning {
            Meaning::Command(bind) => return bind(binder, arguments),
            Meaning::Report(bind) => {
                let keep = |report, name: &String| Command::Keep(Box::new(report), name.clone());
                return Ok(arguments.get(&INTO).into_iter().fold(bind(binder, arguments)?, keep));
            }
            Meaning::Step(bind) => (Op::Step(binder.columns().and_then(|_| bind(binder, arguments))?), false),
            Meaning::Join(bind) => (Op::Join(binder.columns().and_then(|_| bind(binder, arguments))?), false),
            Meaning::Window(bind) => {
                let (window, replaces) = time_windows::perhaps_replacing(binder, arguments, bind)?;
                (Op::Step(Step::TimeWindow(Box::new(window))), replaces)
            }
        };
        Ok(Command::Step { op, into: arguments.get(&INTO).cloned(), replaces_window })
    }
}

impl std::fmt::Debug for Verb {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

pub fn all() -> impl Iterator<Item = &'static Verb> {
    GROUPS.iter().flat_map(|(_, files)| files.iter().copied().flatten())
}

pub fn named(word: &str) -> Option<&'static Verb> {
    all().find(|verb| verb.names.iter().any(|name| name.eq_ignore_ascii_case(word)))
}

/// The verb that does what another tool calls `phrase`.
pub fn known_as(phrase: &str) -> Option<&'static Verb> {
    all().find(|verb| verb.known_as.iter().any(|name| name.eq_ignore_ascii_case(phrase)))
}

/// The error for a statement that starts with `word`, then `next`.
pub fn unknown(word: &str, next: &str) -> Error {
    let error = Error::new(format!("no command named {}", shown(word)));
    let leads_to = |verb: &Verb| format!("windrow calls it `{}`: `{}`", verb.name(), verb.example_line());
    let near = words::closest(word, all().flat_map(|verb| verb.names.iter().copied()));
    error.with_hint(match (known_as(word), near) {
        _ if next == "=" => format!("to make a column, write `let {} = …`", words::excerpt(word)),
        _ if ["clear", "cls"].contains(&word) => "Ctrl-L clears the screen".into(),
        _ if word.eq_ignore_ascii_case("from") => "a query starts with `select`, and a `;` ends it".into(),
        (Some(verb), _) => leads_to(verb),
        _ if Builtin::is_aggregate(word) => {
            format!("it is an aggregate: `agg {word}(…)`")
        }
        _ if Builtin::named(word).is_some() => format!("it is a function: `let x = {word}(…)`"),
        (_, Some(near)) => words::did_you_mean(near),
        _ if word.contains('.') => format!("to open a file, write `load {}`", words::excerpt(word)),
        _ => "`help` lists the commands".into(),
    })
}
