//! Text to statements, each read by the parts that its verb's row lists.

mod advice;
mod call;
mod cursor;
mod expr;
mod lists;
mod over;
mod pattern;
mod sql;
mod types;

use std::sync::Arc;

use advice::missing;
pub use cursor::{Expected, Parser, Role, alternatives};
pub(super) use expr::balanced;
pub use sql::{SQL_WORDS, is_constants, starts_like_clause, tree_of};

pub use pattern::RowPattern;

use super::grammar::{Arguments, Slot};
use super::lexer::TokenKind;

use super::verbs::{self, Verb};
use crate::base::error::{Error, Place, Result};

/// One parsed statement, which knows its own text.
#[derive(Clone, Debug)]
pub struct Statement {
    pub(super) row: &'static Verb,
    pub(super) arguments: Arguments,
    pub(super) source: Arc<str>,
    pub(super) place: Place,
    /// Where `$name` stands in it. Until those have values, its arguments mean nothing.
    pub(super) parameters: Vec<Place>,
}

impl PartialEq for Statement {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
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

    /// Whether it is a `where` on its own, and not a clause of a `select`.
    pub fn is_where(&self) -> bool {
        Parser::new(self.text(), false).at("where")
    }

    /// Whether it is SQL, and not a verb.
    pub fn is_sql(&self) -> bool {
        std::ptr::eq(self.row, &verbs::SQL)
    }

    /// Whether it makes a table from the current one.
    pub fn is_step(&self) -> bool {
        self.row.is_step()
    }

    /// The step alone, as it would be typed to change the current table.
    pub fn text_without_into(&self) -> String {
        self.text_without(&["into"])
    }

    /// Without the clauses that start with these words.
    pub fn text_without(&self, clauses: &[&str]) -> String {
        let unwanted = self.row.slots().filter(|slot| clauses.contains(&slot.part.key()));
        let mut places = Vec::from_iter(unwanted.filter_map(|slot| self.arguments.place(slot.part)));
        places.sort_by_key(|place| place.start);
        let (mut text, mut done) = (String::new(), self.place.start);
        for place in places {
            text += self.source[done..place.start].trim_end();
            done = place.end;
        }
        text + &self.source[done..self.place.end]
    }

    /// Points `error` at this statement, unless it has a more exact place.
    pub fn locate(&self, error: Error) -> Error {
        error.at(self.place.clone()).in_source(self.source.clone())
    }
}

/// Parses a line or a whole script. One mistake anywhere means no statements at all.
pub fn parse(text: &str) -> Result<Vec<Statement>> {
    Parser::new(text, false).script().map_err(|error| error.in_source(text.into()))
}

impl Parser<'_> {
    /// Reads every statement, and stays where it stopped for those who want to ask what it expected.
    pub fn script(&mut self) -> Result<Vec<Statement>> {
        let (source, mut statements) = (Arc::from(self.whole()), Vec::new());
        loop {
            while self.kind() == TokenKind::Break {
                self.take(None);
                self.verb = None;
            }
            if self.kind() == TokenKind::End {
                if self.verb.is_none() {
                    self.expect(Expected::Verb);
                }
                return Ok(statements);
            }
            statements.push(self.any_statement(&source)?);
        }
    }

    fn any_statement(&mut self, source: &Arc<str>) -> Result<Statement> {
        let (start, is_sql) = (self.start(), self.at_sql());
        let read = if is_sql { self.sql_statement(source) } else { self.statement(source) };
        let Err(error) = read else { return read };
        // Where 1 would not do, only the parameter's value can say whether the statement is right.
        let is_meant = |place: &Place| {
            error.place.as_ref().is_some_and(|own| own.start <= place.start && place.end <= own.end)
        };
        let is_undecided =
            self.parameters.iter().any(is_meant) || self.at_parameter() && self.reading.is_some();
        let verb = if is_sql { Some(&verbs::SQL) } else { self.verb };
        let Some(row) = verb.filter(|_| !self.completing && (is_undecided || is_sql && self.at_parameter()))
        else {
            return Err(error);
        };
        while !self.at_end() {
            self.take(None);
        }
        self.set_sql(false);
        let (place, parameters) = (self.since(start), self.parameters_since(start));
        Ok(Statement { row, arguments: Arguments::default(), source: source.clone(), place, parameters })
    }

    /// The command that another one ends in.
    pub fn inner_statement(&mut self) -> Result<Statement> {
        if self.at_end() {
            self.expect(Expected::Verb);
            return Err(self.wanted("a command"));
        }
        let outer = (self.verb, std::mem::take(&mut self.arguments));
        let statement = self.nested(|parser| parser.any_statement(&Arc::from(parser.whole())))?;
        // Hints and completion are about the inner one.
        if self.is_completing_here() {
            return Err(self.wanted("the end of the command"));
        }
        (self.verb, self.arguments) = outer;
        Ok(statement)
    }

    fn parameters_since(&mut self, start: usize) -> Vec<Place> {
        self.parameters.split_off(self.parameters.partition_point(|place| place.start < start))
    }

    /// `source` is the parser's own text.
    pub fn statement(&mut self, source: &Arc<str>) -> Result<Statement> {
        let start = self.start();
        let verb = match verbs::named(self.text()) {
            Some(verb) => verb,
            None if self.kind() != TokenKind::Word => return Err(self.wanted("a command")),
            None => return Err(verbs::unknown(self.text(), self.ahead(1).1).at(self.place())),
        };
        let verb_place = self.take(Some(Role::Verb));
        (self.verb, self.arguments) = (Some(verb), Arguments::default());
        for slot in verb.slots().filter(Slot::is_subject) {
            let is_there = self.is_completing_here() || !self.at_end() && !self.at_clause();
            if slot.required || is_there && !slot.part.is_left_out(self) {
                self.subject(verb, slot)?;
            }
        }
        self.clauses(verb)?;
        // SQL is often laid out with the windows of a `select` on a line of their own.
        if verb.name() == "select" && self.windows_follow() {
            self.skip_newlines();
            self.clauses(verb)?;
        }
        if !self.at_end() {
            return Err(self.left_over(verb, verb_place));
        }
        match verb.slots().find(|slot| slot.required && !self.arguments.has(slot.part)) {
            Some(slot) => Err(missing(verb, slot).at(verb_place)),
            None => Ok(Statement {
                row: verb,
                arguments: self.arguments.clone(),
                source: source.clone(),
                place: self.since(start),
                parameters: self.parameters_since(start),
            }),
        }
    }

    fn clauses(&mut self, verb: &'static Verb) -> Result<()> {
        while let Some((slot, start)) = self.clause_start(verb) {
            if self.arguments.has(slot.part) {
                let message = format!("`{}` is given twice", slot.part.key());
                return Err(Error::new(message).at(self.since(start)));
            }
            self.part(slot, start)?;
        }
        Ok(())
    }

    fn subject(&mut self, verb: &Verb, slot: Slot) -> Result<()> {
        let (start, nothing_there) = (self.start(), self.at_end());
        match self.part(slot, start) {
            Err(_) if !slot.required && nothing_there => Ok(()),
            Err(_) if nothing_there && !self.wants_more() => Err(missing(verb, slot).at(self.since(start))),
            // In `window 1mo agg …`, the size was taken for the column.
            Err(_) if self.kind() == TokenKind::Word && self.at_clause() && self.follows_size() => {
                Err(missing(verb, slot).at(self.place()))
            }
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
}
