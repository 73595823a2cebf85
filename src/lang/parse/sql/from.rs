//! The tables of `from`, and their joins.

use super::super::Parser;
use crate::base::error::Result;
use crate::lang::lexer::TokenKind;
use crate::lang::sql::tree::{Constraint, Joined, Side, Source};
use crate::lang::{Travel, TravelMode};

impl Parser<'_> {
    /// One list, from left to right. A comma binds more loosely than a join, which matters only to a join
    /// that keeps its right side.
    pub(super) fn from(&mut self) -> Result<Vec<Joined>> {
        let mut all = self.joins()?;
        while self.eat_comma() {
            let (start, more) = (self.start(), self.joins()?);
            let stands_apart = |joined: &Joined| {
                matches!(joined.side, Side::Right | Side::Full)
                    || matches!(joined.constraint, Constraint::Using(_) | Constraint::Natural)
            };
            if more.iter().any(stands_apart) {
                all.push(Joined::crossed(Source::Joins(more), self.since(start)));
            } else {
                all.extend(more);
            }
        }
        Ok(all)
    }

    fn joins(&mut self) -> Result<Vec<Joined>> {
        let mut all = vec![self.joined(Side::Inner, false)?];
        loop {
            let applied = [("cross apply", Side::Inner), ("outer apply", Side::Left)];
            if let Some((_, side)) = applied.into_iter().find(|(words, _)| self.eat_quietly(words)) {
                all.push(self.joined(side, true)?);
                continue;
            }
            let (is_natural, is_cross) = (self.eat_quietly("natural"), self.eat("cross"));
            let side = self.eat_choice(&[
                ("inner", Side::Inner),
                ("left", Side::Left),
                ("right", Side::Right),
                ("full", Side::Full),
            ]);
            if side.is_some() || is_natural || is_cross {
                self.eat_quietly("outer");
                self.require("join")?;
            } else if !self.eat("join") {
                return Ok(all);
            }
            let mut joined = self.joined(side.unwrap_or(Side::Inner), false)?;
            joined.constraint = if is_natural {
                Constraint::Natural
            } else if self.eat("using") {
                Constraint::Using(self.parenthesized(|parser| parser.list(Self::new_name))?)
            } else if joined.side == Side::Inner && !self.at("on") {
                self.eat("on");
                Constraint::Cross
            } else {
                self.require("on")?;
                Constraint::On(self.expr()?)
            };
            all.push(joined);
        }
    }

    fn joined(&mut self, side: Side, is_applied: bool) -> Result<Joined> {
        let start = self.start();
        let is_lateral = self.eat_quietly("lateral") || is_applied;
        let source = if self.at("(") && self.holds_query() {
            Source::Query { query: Box::new(self.parenthesized(Self::query)?), is_lateral }
        } else if self.at("(") {
            Source::Joins(self.parenthesized(|parser| parser.nested(Self::from))?)
        } else if self.kind() == TokenKind::Text {
            Source::File(self.raw("a path", &[])?)
        } else if self.at("generate_series (") || self.at("range (") {
            let name = self.new_name()?;
            Source::Series { name, arguments: self.parenthesized(|parser| parser.list(Self::expr))? }
        } else if self.kind() == TokenKind::Word
            && self.ahead_is(1, "(")
            && !self.ahead_is(2, "nolock")
            && !self.query_follows(1)
        {
            return Err(self.unsupported(&format!("{}(…)", self.text())));
        } else if ["where", "select", "order by", "group by", "on"].iter().any(|word| self.at(word)) {
            return Err(self.wanted("a table"));
        } else {
            self.table_source()?
        };
        let alias = self.alias()?;
        if let (Source::Table(_) | Source::Past(..), Some(alias), Some((_, known_as))) =
            (&source, &alias, self.sql_tables.last_mut())
        {
            known_as.clone_from(&alias.text);
        }
        if self.eat_quietly("with (") || self.eat_quietly("( nolock") {
            self.skip_to_bracket()?;
        }
        let columns = if alias.is_some() { self.column_names()? } else { Vec::new() };
        Ok(Joined { side, source, alias, columns, constraint: Constraint::Cross, place: self.since(start) })
    }

    /// A table's name, and perhaps a point in its past, as in `before (statement => 4)`.
    fn table_source(&mut self) -> Result<Source> {
        let path = self.table_path()?;
        let modes = [("at", TravelMode::At), ("before", TravelMode::Before)];
        let Some((_, mode)) =
            modes.into_iter().find(|(word, _)| self.ahead_is(1, "(") && self.eat_quietly(word))
        else {
            return Ok(Source::Table(path));
        };
        Ok(Source::Past(path, Travel { mode, point: self.parenthesized(crate::lang::verbs::travel::point)? }))
    }

    /// Tells `((select …) union …)` from `((select …) a join b …)`.
    pub(super) fn holds_query(&self) -> bool {
        let mut ahead = self.fork();
        for _ in 0..crate::lang::syntax::MAX_HEIGHT {
            if ahead.query_follows(0) || !ahead.at("( (") {
                break;
            }
            ahead.take(None);
        }
        if !ahead.query_follows(0) || ahead.start() == self.start() {
            return ahead.query_follows(0);
        }
        ahead.take(None);
        ahead.skip_to_bracket().is_ok()
            && [")", "union", "intersect", "except", "order by"].iter().any(|word| ahead.at(word))
    }

    /// Passes over everything up to the `)` of a bracket that is open, and that too.
    pub(in crate::lang::parse) fn skip_to_bracket(&mut self) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            if self.at_end() || self.kind() == TokenKind::Unclosed {
                return Err(self.wanted("`)`"));
            }
            depth += i32::from(self.at("(")) - i32::from(self.at(")"));
            self.take(None);
        }
        Ok(())
    }
}
