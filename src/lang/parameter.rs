//! Parameters. `$name` stands for one literal, which is put in its place just before the statement is bound.
//!
//! A script is parsed before any value is known, so until then the parser reads a parameter as the number 1.

use std::borrow::Cow;
use std::sync::Arc;

use super::lexer::{self, TokenKind};
use super::parse::{Parser, Role};
use super::{Scope, Statement, amount, quote_text};
use crate::base::error::{Error, Result};
use crate::base::quote::is_word_character;
use crate::base::words;

/// A name in lower case, and the text of one literal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub literal: String,
}

impl Parameter {
    /// A value from outside the language: a literal if all of it spells one, and else text.
    pub fn new(name: &str, value: &str) -> Result<Self> {
        let name = name.strip_prefix('$').unwrap_or(name);
        if !self::is_parameter(&format!("${name}")) {
            let error = Error::new(format!("`{}` cannot name a parameter", words::excerpt(name)));
            return Err(error.with_hint("use letters, digits and `_`, and start with a letter"));
        }
        let mut parser = Parser::new(value, false);
        let is_literal = parser.start() == 0 && parser.eat_literal() && parser.since(0).end == value.len();
        let is_parameter = value.trim_start_matches(['-', ' ']).starts_with('$');
        let literal = if is_literal && !is_parameter { value.into() } else { quote_text(value) };
        Ok(Self { name: name.to_lowercase(), literal })
    }

    /// Its name among a workspace's definitions, and the statement that sets it.
    pub fn definition(&self) -> (String, String) {
        (format!("${}", self.name), format!("set {} = {}", self.name, self.literal))
    }

    /// The parameter that a definition holds, if it holds one.
    pub fn defined((name, text): &(String, String)) -> Option<Self> {
        Some(Self { name: name.strip_prefix('$')?.into(), literal: text.split_once(" = ")?.1.into() })
    }

    /// The same characters as text, unless they have quotes that say what they are.
    pub fn as_text(&self) -> Option<Self> {
        (!self.literal.contains('\''))
            .then(|| Self { name: self.name.clone(), literal: quote_text(&self.literal) })
    }

    /// The value, if it is text.
    pub fn text(&self) -> Option<String> {
        self.literal.starts_with('\'').then(|| lexer::unquoted(&self.literal))
    }
}

/// The length of the `$name` that `text` starts with.
pub(super) fn parameter_length(text: &str) -> Option<usize> {
    let name =
        text.strip_prefix('$').filter(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_'))?;
    let rest = name.trim_start_matches(is_word_character);
    // PostgreSQL quotes with `$tag$`.
    (!rest.starts_with('$')).then_some(text.len() - rest.len())
}

pub(super) fn is_parameter(text: &str) -> bool {
    parameter_length(text) == Some(text.len())
}

impl Parser<'_> {
    /// Takes one literal, if one is here. Digits with a leading zero are a code, and so are not one.
    fn eat_literal(&mut self) -> bool {
        if self.kind() == TokenKind::Text || ["true", "false", "null"].iter().any(|word| self.at(word)) {
            self.take(Some(Role::Text));
            return true;
        }
        let mut ahead = self.fork();
        let is_typed = ["date", "timestamp", "interval"].iter().any(|word| ahead.at(word));
        if is_typed && ahead.ahead(1).0 == TokenKind::Text {
            return self.primary().is_ok();
        }
        ahead.eat_quietly("-");
        let digits = ahead.text();
        let is_code =
            matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]) && amount::number(digits).is_some();
        let is_amount = amount::distance(digits).is_ok() || amount::written_time(digits).is_ok();
        if ahead.kind() != TokenKind::Numeric || !is_amount || is_code {
            return false;
        }
        self.eat_quietly("-");
        self.primary().is_ok()
    }

    /// `NAME = VALUE`. A bare word or path is text.
    pub(super) fn parameter(&mut self) -> Result<Parameter> {
        let name = self.raw_name()?;
        self.require("=")?;
        let (start, mut ahead) = (self.start(), self.fork());
        let value = if ahead.eat_literal() && ahead.at_end() {
            self.eat_literal();
            self.typed(self.since(start)).to_owned()
        } else {
            quote_text(&self.raw("a value", &[super::parse::Expected::Path])?.text)
        };
        if !self.at_end() {
            let error =
                Error::new("a parameter holds one value, such as a number, a duration or text in quotes");
            let hint = format!("to change a column, write `update {name} = …`");
            return Err(error.with_hint(hint).at(self.place()));
        }
        Ok(Parameter { name: name.to_lowercase(), literal: value })
    }

    fn raw_name(&mut self) -> Result<String> {
        let name = self.typed(self.place()).trim_start_matches('$');
        if !is_parameter(&format!("${name}")) || self.at_end() {
            return Err(self.wanted("a parameter's name"));
        }
        self.resume_at(self.place().end);
        Ok(name.into())
    }
}

impl Statement {
    /// The parameters that it uses, with their values in `scope`, in the order in which they stand.
    pub fn parameters(&self, scope: &dyn Scope) -> Result<Vec<Parameter>> {
        if self.parameters.is_empty() {
            return Ok(Vec::new());
        }
        let known = scope.parameters();
        let value = |place: &std::ops::Range<usize>| {
            let name = self.source[place.start + 1..place.end].to_lowercase();
            known.iter().find(|known| known.name == name).cloned().ok_or_else(|| {
                let near = words::closest(&name, known.iter().map(|known| known.name.as_str()));
                let name = words::excerpt(&name);
                let hint = match near {
                    Some(near) => words::did_you_mean(format!("${near}")),
                    None => format!("give it one with `set {name} = …` or `--set {name}=…`"),
                };
                self.locate(Error::new(format!("`${name}` has no value")).with_hint(hint).at(place.clone()))
            })
        };
        self.parameters.iter().map(value).collect()
    }

    /// The same statement with each parameter's literal in its place.
    pub fn resolved(&self, scope: &dyn Scope) -> Result<Cow<'_, Self>> {
        if self.parameters.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        // An error still gives the script's own line number.
        let mut text = "\n".repeat(self.source[..self.place.start].matches('\n').count());
        let (start, mut done) = (text.len(), self.place.start);
        let runs_on = |next: char| is_word_character(next) || matches!(next, '\'' | '-' | '.' | '$');
        for (place, Parameter { literal, .. }) in self.parameters.iter().zip(self.parameters(scope)?) {
            text += &self.source[done..place.start];
            text.extend(text.ends_with(runs_on).then_some(' '));
            text += &literal;
            text.extend(self.source[place.end..].starts_with(runs_on).then_some(' '));
            done = place.end;
        }
        text += &self.source[done..self.place.end];
        let source: Arc<str> = text.into();
        let mut parser = Parser::new(&source, false);
        parser.resume_at(start);
        let statement = if self.is_sql() { parser.sql_statement(&source) } else { parser.statement(&source) };
        let whole = statement.and_then(|statement| match parser.kind() {
            TokenKind::End => Ok(Cow::Owned(statement)),
            _ => Err(parser.wanted("the end of the command")),
        });
        whole.map_err(|error| error.in_source(source.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_wholly_one_literal_is_left_unquoted() {
        let literal = |value: &str| Parameter::new("x", value).unwrap().literal;
        for value in ["3", "-2.5", "5m", "2 weeks", "2024-01-31 09:05", "true", "'7'", "date '2024-01-31'"] {
            assert_eq!(literal(value), value);
        }
        for value in
            ["", "007", " 3", "3; save x", "3 # c", "2024_sales.csv", "1+1", "'a' || 'b'", "$y", "--1"]
        {
            assert_eq!(literal(value), quote_text(value));
        }
    }
}
