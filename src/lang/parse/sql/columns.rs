//! The columns and constraints that `create table` and `alter table` declare.

use super::super::Parser;
use crate::base::error::Result;
use crate::lang::lexer::TokenKind;
use crate::lang::sql::tree::{ColumnDefinition, Definitions};
use crate::lang::syntax::Name;
use crate::table::Type;

const CONSTRAINTS: [&str; 8] =
    ["constraint", "primary key", "foreign key", "unique", "check", "index", "key", "fulltext"];

impl Parser<'_> {
    /// Columns and constraints, with commas between them.
    pub(super) fn definitions(&mut self) -> Result<Definitions> {
        let mut all = Definitions::default();
        loop {
            let mut after = self.fork();
            after.take(None);
            if CONSTRAINTS.iter().any(|word| self.at(word)) && !after.at_type() {
                all.key.extend(self.constraint()?);
            } else {
                let (column, is_key) = self.column_definition()?;
                if all.column(&column.name.text).is_some() {
                    return Err(column.name.error(format!("two columns are named {}", column.name.shown())));
                }
                all.key.extend(is_key.then(|| column.name.clone()));
                all.columns.push(column);
            }
            if !self.eat_comma() || self.at(")") {
                return Ok(all);
            }
            let _ = self.eat_quietly("add column") || self.eat_quietly("add");
        }
    }

    fn at_definition_end(&self) -> bool {
        self.at_end()
            || self.at(",")
            || self.at(")")
            || self.kind() == TokenKind::Unclosed
            || self.brackets_open() == 0 && self.at_next_statement()
    }

    fn skip_one(&mut self) -> Result<()> {
        if self.eat_quietly("(") {
            self.skip_to_bracket()
        } else {
            self.take(None);
            Ok(())
        }
    }

    /// Passes over a constraint, and gives its columns if it is the primary key.
    fn constraint(&mut self) -> Result<Vec<Name>> {
        let (mut key, mut is_key) = (Vec::new(), false);
        while !self.at_definition_end() {
            is_key |= self.at("primary key");
            if is_key && key.is_empty() && self.at("(") {
                key = self.parenthesized(|parser| parser.list(Self::key_column))?;
            } else {
                self.skip_one()?;
            }
        }
        Ok(key)
    }

    /// A column of a key, which may have a direction or a length after it.
    fn key_column(&mut self) -> Result<Name> {
        let name = self.new_name()?;
        while !self.at_definition_end() {
            self.skip_one()?;
        }
        Ok(name)
    }

    /// A column, and whether it says that it is the primary key.
    fn column_definition(&mut self) -> Result<(ColumnDefinition, bool)> {
        let if_not_exists = self.eat_quietly("if not exists");
        let name = self.new_name()?;
        let serial =
            ["serial", "bigserial", "smallserial"].iter().any(|word| self.at(word)).then_some((1, 1));
        let is_typeless = self.at_definition_end()
            || ["primary", "not", "default", "unique", "references"].iter().any(|word| self.at(word));
        if self.at("as") {
            return Err(self.unsupported("computed columns"));
        }
        let ty = if is_typeless { None } else { Some(self.column_type()?) };
        let mut column = ColumnDefinition { name, ty, default: None, serial, if_not_exists };
        let mut is_key = false;
        while !self.at_definition_end() {
            if self.eat_quietly("default nextval")
                || self.eat_quietly("auto_increment")
                || self.eat_quietly("autoincrement")
            {
                column.serial = Some((1, 1));
            } else if self.eat_quietly("identity") {
                column.serial = Some(self.serial_numbers()?);
            } else if self.eat_quietly("by default") || self.eat_quietly("set default") {
                continue;
            } else if self.eat_quietly("default") {
                column.default = Some(self.operation(super::super::expr::COMPARISON + 1)?);
            } else if self.at("as (") {
                return Err(self.unsupported("computed columns"));
            } else {
                is_key |= self.at("primary key");
                self.skip_one()?;
            }
        }
        // SQLite numbers such a column where it is left out, and to the others that is an error.
        if is_key && column.default.is_none() && column.ty.as_ref().is_some_and(|name| name.ty == Type::Int) {
            column.serial.get_or_insert((1, 1));
        }
        Ok((column, is_key))
    }

    /// SQL Server's scripts put a type in square brackets.
    fn column_type(&mut self) -> Result<crate::lang::syntax::TypeName> {
        if self.text().starts_with('[') && self.kind() == TokenKind::Name {
            let place = self.take(None);
            let size =
                if self.at("(") { self.rest().split_inclusive(')').next().unwrap_or_default() } else { "" };
            let text = format!("{}{size}", self.typed(place.start + 1..place.end - 1));
            let mut inside = Parser::new(&text, false);
            inside.set_sql(true);
            return inside.type_name().map_err(|error| error.unplaced().at(place));
        }
        self.type_name()
    }

    /// `(100, 5)` or `(start with 100 increment by 5)`, after `identity`.
    fn serial_numbers(&mut self) -> Result<(i64, i64)> {
        let mut numbers = [1, 1];
        if self.at("(") {
            self.parenthesized(|parser| {
                let mut next = Some(0);
                while !parser.at(")") && !parser.at_end() {
                    match (parser.text().to_ascii_lowercase().as_str(), parser.text().parse()) {
                        (_, Ok(number)) => next.take().into_iter().for_each(|at| numbers[at] = number),
                        ("start", _) => next = Some(0),
                        ("," | "increment", _) => next = Some(1),
                        ("-", _) => return Err(parser.unsupported("falling identity columns")),
                        _ => {}
                    }
                    parser.take(None);
                }
                Ok(())
            })?;
        }
        Ok(numbers.into())
    }
}
