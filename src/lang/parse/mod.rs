//! Text to statements, each read by the parts that its verb's row lists.

mod cursor;
mod expr;
mod lists;
mod over;

use std::sync::Arc;

pub use cursor::{Expected, Parser, Role, alternatives};
pub use expr::RESERVED;

use super::bind::AGGREGATES;
use super::grammar::{Arguments, Slot};
use super::lexer::TokenKind;
use super::syntax::shown;
use super::verbs::{self, INTO, Verb};
use crate::error::{Error, Place, Result};
use crate::time::Unit;
use crate::words;

/// One parsed statement, which knows its own text.
#[derive(Clone, Debug)]
pub struct Statement {
    pub(super) row: &'static Verb,
    pub(super) arguments: Arguments,
    pub(super) source: Arc<str>,
    pub(super) place: Place,
}

impl Statement {
    /// As it was typed, without the blanks, separators and comments around it.
    pub fn text(&self) -> &str {
        &self.source[self.place.clone()]
    }

    /// The verb's own name, whichever spelling was typed.
    pub fn verb(&self) -> &'static str {
        self.row.name()
    }

    /// Whether it makes a table from the current one.
    pub fn is_step(&self) -> bool {
        self.row.is_step()
    }

    /// The step alone, as it would be typed to change the current table.
    pub fn text_without_into(&self) -> String {
        match self.arguments.place(&INTO) {
            Some(into) => {
                let before = self.source[self.place.start..into.start].trim_end();
                [before, &self.source[into.end..self.place.end]].concat()
            }
            None => self.text().to_owned(),
        }
    }

    /// Points `error` at this statement, unless it has a more exact place.
    pub fn locate(&self, error: Error) -> Error {
        error.at(self.place.clone()).in_source(self.source.clone())
    }
}

/// Parses a line or a whole script. One mistake anywhere means no statements at all.
pub fn parse(text: &str) -> Result<Vec<Statement>> {
    let source: Arc<str> = text.into();
    let mut statements = Vec::new();
    let keep =
        |row, arguments, place| statements.push(Statement { row, arguments, source: source.clone(), place });
    Parser::new(text, false).script(keep).map_err(|error| error.in_source(source.clone()))?;
    Ok(statements)
}

impl Parser<'_> {
    /// Reads every statement, and stays where it stopped for those who want to ask what it expected.
    pub fn script(&mut self, mut keep: impl FnMut(&'static Verb, Arguments, Place)) -> Result<()> {
        loop {
            while self.kind() == TokenKind::Break {
                self.take(None);
                self.verb = None;
            }
            if self.kind() == TokenKind::End {
                if self.verb.is_none() {
                    self.expect(Expected::Verb);
                }
                return Ok(());
            }
            let start = self.start();
            let verb = self.statement()?;
            keep(verb, self.arguments.clone(), self.since(start));
        }
    }

    fn statement(&mut self) -> Result<&'static Verb> {
        let verb = match verbs::named(self.text()) {
            Some(verb) => verb,
            None if self.kind() != TokenKind::Word => return Err(self.wanted("a command")),
            None => return Err(verbs::unknown(self.text(), self.ahead(1).1).at(self.place())),
        };
        let verb_place = self.take(Some(Role::Verb));
        (self.verb, self.arguments) = (Some(verb), Arguments::default());
        for slot in verb.slots().filter(Slot::is_subject) {
            if slot.required || self.is_completing_here() || !self.at_end() && !self.at_clause() {
                self.subject(verb, slot)?;
            }
        }
        while let Some((slot, start)) = self.clause_start(verb) {
            if self.arguments.has(slot.part) {
                let message = format!("`{}` is given twice", slot.part.key());
                return Err(Error::new(message).at(self.since(start)));
            }
            self.part(slot, start)?;
        }
        if !self.at_end() {
            return Err(self.left_over(verb, verb_place));
        }
        match verb.slots().find(|slot| slot.required && !self.arguments.has(slot.part)) {
            Some(slot) => Err(missing(verb, slot).at(verb_place)),
            None => Ok(verb),
        }
    }

    fn subject(&mut self, verb: &Verb, slot: Slot) -> Result<()> {
        let (start, nothing_there) = (self.start(), self.at_end());
        match self.part(slot, start) {
            Err(_) if !slot.required && nothing_there => Ok(()),
            Err(_) if nothing_there && !self.wants_more() => Err(missing(verb, slot).at(self.since(start))),
            result => result,
        }
    }

    fn part(&mut self, slot: Slot, start: usize) -> Result<()> {
        self.reading = Some((slot, self.start()));
        let (value, place) = (slot.part.read(self)?, self.since(start));
        self.reading = None;
        self.arguments.add(slot.part, value, place);
        Ok(())
    }

    /// Takes the words that introduce one of the verb's clauses.
    fn clause_start(&mut self, verb: &'static Verb) -> Option<(Slot, usize)> {
        let start = self.start();
        for slot in verb.slots().filter(|slot| !slot.is_subject()) {
            if !self.arguments.has(slot.part) {
                self.expect(Expected::Word(slot.part.key()));
            }
            if slot.part.words().iter().any(|phrase| self.eat_quietly(phrase)) {
                return Some((slot, start));
            }
        }
        None
    }

    /// Whether a clause starts here, rather than a column with the same name.
    pub fn at_clause(&self) -> bool {
        self.verb.iter().flat_map(|verb| verb.slots()).any(|slot| {
            let stands_alone = slot.part.label().is_empty() || slot.part.label().starts_with('[');
            slot.part.words().iter().any(|phrase| self.at(phrase)) && (stands_alone || !self.ends_ahead(1))
        })
    }

    /// The error for a word that is none of the verb's clauses.
    fn left_over(&self, verb: &'static Verb, verb_place: Place) -> Error {
        let phrases = || verb.slots().flat_map(|slot| slot.part.words().iter().copied());
        // In `cumsum by region`, `by` was taken for the column.
        for slot in verb.slots().filter(Slot::is_subject) {
            let typed = self.arguments.place(slot.part).map_or("", |place| self.typed(place));
            if phrases().any(|phrase| phrase.eq_ignore_ascii_case(typed)) {
                return missing(verb, slot).at(verb_place);
            }
        }
        if !matches!(self.kind(), TokenKind::Word | TokenKind::Numeric) {
            let error = self.wanted("the end of the command");
            return match self.text() {
                "&" => error.with_hint("write `and`"),
                "+" | "-" | "*" | "/" => error
                    .with_hint("an expression goes in parentheses here, and an odd name in double quotes"),
                _ => error,
            };
        }
        let error = Error::new(format!("`{}` does not expect {} here", verb.name(), shown(self.text())));
        let error = error.at(self.place());
        let (word, before) = (self.text().to_lowercase(), self.last_word().to_lowercase());
        let is_aggregate = |word: &str| AGGREGATES.iter().any(|row| row.names.contains(&word));
        let open = verb.parts().iter().filter(|slot| !slot.is_subject() && !self.arguments.has(slot.part));
        let open: Vec<&str> = open.map(|slot| slot.part.key()).collect();
        let other = verbs::named(&word).or_else(|| verbs::known_as(&word));
        let hint = match (verb.name(), other) {
            ("select", _) if word == "from" => verbs::NO_FROM.into(),
            ("select", _) if before == "distinct" => "`select` the columns first, then `distinct`".into(),
            _ if is_aggregate(&before) => {
                format!("an aggregate takes parentheses: `{before}({})`", words::excerpt(self.text()))
            }
            _ if is_aggregate(&word) && open.contains(&"agg") => "put `agg` before the aggregates".into(),
            (_, Some(other)) if other.is_step() => {
                format!("`{}` is a command of its own, so put `;` before it", other.name())
            }
            ("select" | "sort" | "drop" | "distinct" | "freq", _) => {
                "is a comma missing, or quotes around a name?".into()
            }
            ("load" | "append", _) => "a path with spaces goes in quotes; `help load` has the options".into(),
            _ if open.is_empty() || open.len() > 6 => format!("`help {}` shows what it takes", verb.name()),
            _ => format!("what can follow is {}", alternatives(&open)),
        };
        let units =
            Unit::all().flat_map(|unit| &unit.spellings()[1..3]).filter(|_| before.parse::<u64>().is_ok());
        self.suggesting(
            error.with_hint(hint),
            phrases().chain(units.copied()).filter(|phrase| *phrase != word),
        )
    }
}

fn missing(verb: &Verb, slot: Slot) -> Error {
    let subjects = verb.parts().iter().filter(|slot| slot.is_subject()).map(|slot| slot.part.shape());
    let needed = if slot.is_subject() { subjects.collect::<Vec<_>>().join(" ") } else { slot.part.shape() };
    let needed = if needed == "X" { "a column".into() } else { format!("`{needed}`") };
    Error::new(format!("`{}` needs {needed}", verb.name()))
        .with_hint(format!("for example, `{}`", verb.example_line()))
}
