//! The pieces that many verbs share: keys, outputs, columns, sizes and paths.

use std::path::PathBuf;

use super::{Expected, Parser, Role};
use crate::base::error::{Place, Result};
use crate::base::quote::RESERVED;
use crate::base::time::Unit;
use crate::lang::amount;
use crate::lang::bind::{Builtin, Fits};
use crate::lang::lexer::TokenKind;
use crate::lang::syntax::{Item, Name, Node, NodeKind, OrderKey, Size};

impl Parser<'_> {
    /// A column, whatever it is called, or a call or an expression in parentheses.
    pub fn operand(&mut self, fits: Fits) -> Result<Node> {
        if self.at("(") || self.kind() == TokenKind::Word && self.ahead_is(1, "(") {
            return self.signed();
        }
        self.column(fits).map(Node::column)
    }

    /// A column, whatever it is called, or any expression.
    pub fn key(&mut self) -> Result<Node> {
        if self.in_sql {
            return self.expr();
        }
        let (next_kind, next) = self.ahead(1);
        let before_operator = next_kind == TokenKind::Symbol && !matches!(next, "," | ")");
        let before_clause =
            ["by", "order", "as", "asc", "desc", "agg"].iter().any(|word| self.ahead_is(1, word));
        let is_column = match self.kind() {
            TokenKind::Word if self.at("case") || self.at("not") => self.ends_ahead(1) || before_clause,
            TokenKind::Word => RESERVED.iter().any(|word| self.at(word)) && !before_operator,
            TokenKind::Numeric | TokenKind::Text => !before_operator,
            TokenKind::End | TokenKind::Break => true,
            _ => false,
        };
        if is_column { self.column(Fits::Any).map(Node::column) } else { self.expr() }
    }

    /// Keys that become columns. `as` after a plain column is left to the verb.
    pub fn named_keys(&mut self) -> Result<Vec<Item>> {
        self.list(|parser| {
            let node = parser.key()?;
            let is_computed = !matches!(node.kind, NodeKind::Column(_));
            let is_named = (is_computed || parser.ahead_is(2, ",")) && parser.eat("as");
            Ok(Item { node, name: is_named.then(|| parser.new_name()).transpose()? })
        })
    }

    /// What follows `order` or `sort`.
    pub fn order_keys(&mut self) -> Result<Vec<OrderKey>> {
        let follows_column = self.ahead_is(1, "as") && !self.ends_ahead(2);
        if !self.ends_ahead(1) && !follows_column {
            self.eat_quietly("by");
        }
        self.list(|parser| {
            let node = parser.key()?;
            let descending = parser.eat("desc") || parser.eat_quietly("descending");
            if !descending && !parser.eat_quietly("asc") {
                parser.eat_quietly("ascending");
            }
            let nulls_first = parser.eat("nulls") && parser.choice(&[("first", true), ("last", false)])?;
            Ok(OrderKey { node, descending, nulls_first })
        })
    }

    pub fn new_name(&mut self) -> Result<Name> {
        self.name("a name")
    }

    /// `EXPR [as NAME]`.
    pub fn item(&mut self) -> Result<Item> {
        let node = self.expr()?;
        Ok(Item { node, name: self.eat("as").then(|| self.new_name()).transpose()? })
    }

    pub fn aggregates(&mut self) -> Result<Vec<Item>> {
        self.list(|parser| {
            if parser.is_completing_here() {
                parser.expect(Expected::Aggregate);
                return Err(parser.wanted("an aggregate"));
            }
            parser.item()
        })
    }

    /// One aggregate, as `avg price` or as `avg(price)`.
    pub fn summary(&mut self) -> Result<Node> {
        self.expect(Expected::Aggregate);
        if self.kind() != TokenKind::Word || self.ahead_is(1, "(") {
            return if self.at_end() { Err(self.wanted("an aggregate")) } else { self.expr() };
        }
        let start = self.start();
        let counts = self.at("count");
        let name = Name::bare(self.text(), self.take(Some(Role::Function)));
        // In `rolling count order 3`, what looks like a clause or a size is the column.
        let is_before_size = matches!(self.ahead(1).0, TokenKind::Numeric | TokenKind::Text);
        let at_size = matches!(self.kind(), TokenKind::Numeric | TokenKind::Text);
        let of_rows = counts
            && !is_before_size
            && (at_size || self.at_end() && !self.is_completing_here() || self.at_clause());
        let arguments =
            if of_rows { Vec::new() } else { vec![self.operand(Builtin::first_fits(&name.text))?] };
        Node::call(name, arguments, self.since(start))
    }

    /// Columns and ranges of them, such as `Jan..Dec`.
    pub fn columns(&mut self) -> Result<Vec<Node>> {
        self.list(Self::column_or_range)
    }

    pub fn column_or_range(&mut self) -> Result<Node> {
        let first = self.column(Fits::Any)?;
        if !self.eat_quietly("..") {
            return Ok(Node::column(first));
        }
        let last = self.column(Fits::Any)?;
        let place = first.place.start..last.place.end;
        Ok(Node::leaf(NodeKind::Range(first, last), place))
    }

    /// One row of `values`, and its place.
    pub fn row(&mut self) -> Result<(Vec<Node>, Place)> {
        let start = self.start();
        self.eat_quietly("row");
        Ok((self.parenthesized(|parser| parser.list(Self::expr))?, self.since(start)))
    }

    /// `NAME = EXPR, …`.
    pub fn assignments(&mut self) -> Result<Vec<(Name, Node)>> {
        self.list(|parser| {
            parser.expect(Expected::Column(Fits::Any));
            let name = parser.new_name()?;
            parser.require("=")?;
            Ok((name, parser.expr()?))
        })
    }

    pub fn at_size(&self) -> bool {
        matches!(self.kind(), TokenKind::Numeric | TokenKind::Text | TokenKind::Name)
            || ["-", "+", "interval"].iter().any(|start| self.at(start))
    }

    /// A number or a duration.
    pub fn size(&mut self) -> Result<Size> {
        if self.at_size() {
            let mut size = self.signed()?.to_size()?;
            // Only verbs read a size this way; `over` and `+` have SQL's months.
            if let crate::plan::Distance::Time(span) = &mut size.distance {
                span.month_ends = span.months != 0;
            }
            return Ok(size);
        }
        let error = self.wanted("a number or a duration");
        let word = self.text().to_lowercase();
        let unit = Unit::named(if word == "daily" { "day" } else { word.trim_end_matches("ly") });
        Err(unit
            .into_iter()
            .fold(error, |error, unit| error.with_hint(format!("did you mean `{}`?", unit.span()))))
    }

    /// A whole number, zero or more.
    pub fn count(&mut self) -> Result<usize> {
        if self.kind() != TokenKind::Numeric {
            return Err(self.wanted("a whole number"));
        }
        let digits = Node::leaf(NodeKind::Numeric(self.text().to_owned()), self.place());
        let count = digits.to_size().map_err(|_| self.wanted("a whole number"))?.whole("this", 0)?;
        self.take(Some(Role::Number));
        Ok(usize::try_from(count).unwrap_or(usize::MAX))
    }

    pub fn unit(&mut self) -> Result<Unit> {
        ["s", "ms", "us", "ns"].into_iter().for_each(|unit| self.expect(Expected::Word(unit)));
        let word = self.name("`s`, `ms`, `us` or `ns`")?;
        let unit = amount::unit_after("", &word.text).map_err(|error| error.at(word.place.clone()))?;
        if unit > Unit::Week {
            return Err(word.error("numbers cannot count months or years, which have no fixed length"));
        }
        Ok(unit)
    }

    /// A path, in which a leading `~` is the home folder.
    pub fn path(&mut self) -> Result<PathBuf> {
        Ok(Self::expanded(&self.raw("a path", &[Expected::Path])?.text))
    }

    pub fn expanded(path: &str) -> PathBuf {
        match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => path.into(),
        }
    }

    /// The name of a table that exists.
    pub fn table(&mut self) -> Result<Name> {
        self.raw("a table's name", &[Expected::Table])
    }

    /// The name for a new table or stream.
    pub fn new_table(&mut self) -> Result<String> {
        let name = self.raw("a name", &[])?;
        if name.text.is_empty() { Err(name.error("a name cannot be empty")) } else { Ok(name.text) }
    }

    /// A word, or anything in quotes.
    pub fn string(&mut self) -> Result<String> {
        Ok(self.raw("a word, or text in quotes", &[])?.text)
    }

    pub fn program(&mut self) -> Result<crate::io::Program> {
        let line = self.raw("a program in quotes", &[])?;
        crate::io::Program::parse(&line.text)
            .ok_or_else(|| line.error("this is not a program with its arguments"))
    }
}
