//! What an expression may hold only inside a SQL statement.
//!
//! Most of it is read as a plain call, which `sql/dialect.rs` then turns into windrow's own functions.

use std::sync::Arc;

use super::super::expr::COMPARISON;
use super::super::{Parser, Role};
use crate::base::error::{Error, Result};
use crate::base::time::Unit;
use crate::lang::lexer::TokenKind;
use crate::lang::sql::tree::{Special, Test};
use crate::lang::syntax::{Call, Name, Node, NodeKind, OrderKey, shown};
use crate::plan::Function;

/// The words that end an expression, and so cannot start one.
const CLOSING: [&str; 12] = [
    "select", "from", "where", "group by", "order by", "having", "union", "then", "else", "when", "join",
    "on",
];

/// Operators that stand for functions, and how tightly each binds. A first `!` or `not` negates one.
const INFIX: [(&str, &str, u8); 13] = [
    ("^", "pow", Function::PRODUCT + 1),
    ("/ /", "div", Function::PRODUCT),
    ("div", "div", Function::PRODUCT),
    ("mod", "mod", Function::PRODUCT),
    ("<=>", "is_same", COMPARISON),
    ("~ *", "matches_any_case", COMPARISON),
    ("! ~ *", "matches_any_case", COMPARISON),
    ("~", "matches", COMPARISON),
    ("! ~", "matches", COMPARISON),
    ("regexp", "regexp", COMPARISON),
    ("not regexp", "regexp", COMPARISON),
    ("rlike", "regexp", COMPARISON),
    ("not rlike", "regexp", COMPARISON),
];

/// `call`, with the order in which it takes its rows.
pub fn ordered(call: Node, order: Vec<OrderKey>) -> Result<Node> {
    if order.is_empty() {
        return Ok(call);
    }
    let directions = order.iter().map(|key| (key.descending, key.nulls_first)).collect();
    let place = call.place.clone();
    let children = std::iter::once(call).chain(order.into_iter().map(|key| key.node)).collect();
    Node::new(NodeKind::Sql(Special::Ordered(directions)), children, place)
}

impl Parser<'_> {
    pub(in crate::lang::parse) fn sql_value(&mut self) -> Result<Node> {
        let value = self.sql_primary()?.map_or_else(|| self.primary(), Ok)?;
        // SQL Server's `count(*)[total]` is an alias, but `name[i]` and `split(…)[1]` take an element.
        if let Some(inside) = self.text().strip_prefix('[').filter(|_| self.start() == value.place.end)
            && (matches!(value.kind, NodeKind::Column(_) | NodeKind::Sql(Special::Qualified(_)))
                || !inside.starts_with(char::is_alphabetic))
        {
            return Err(self
                .unsupported("subscripts")
                .with_hint("`substr` or `split_part` takes a part of text"));
        }
        Ok(value)
    }

    /// A value that the verbs' expressions lack, or that they read in another way.
    fn sql_primary(&mut self) -> Result<Option<Node>> {
        let start = self.start();
        if self.at("@") {
            return Err(self.unsupported("variables"));
        } else if self.at("select") {
            return Err(self.wanted("a value").with_hint("a query inside another goes in parentheses"));
        } else if CLOSING.iter().any(|word| self.at(word)) {
            return Err(self.wanted("a column or a value"));
        }
        let is_word = self.kind() == TokenKind::Word;
        let (special, children) = if self.at("(") && self.holds_query() {
            (self.subquery(Test::Value)?, Vec::new())
        } else if self.ahead_is(1, "(") && self.eat_quietly("exists") {
            (self.subquery(Test::Exists)?, Vec::new())
        } else if self.at("(") {
            let mut values = self.parenthesized(|parser| parser.list(Self::expr))?;
            if let [only] = &mut values[..] {
                only.place = self.since(start);
                return Ok(values.pop());
            }
            (Special::Row, values)
        } else if self.at("interval") && self.at_interval() {
            return self.interval().map(Some);
        } else if self.at("convert (") || self.at("try_convert (") {
            return self.convert().map(Some);
        } else if self.ahead(1).0 == TokenKind::Text
            && ["time", "timestamptz", "datetime"].iter().any(|ty| self.at(ty))
        {
            let to = self.type_name()?;
            return Node::cast(self.primary()?, to, false, self.since(start)).map(Some);
        } else if is_word && self.text().contains('.') && !self.ahead_is(1, "(")
            || (is_word || self.kind() == TokenKind::Name)
                && self.rest()[self.text().len()..].starts_with('.')
        {
            (Special::Qualified(Box::new(self.sql_path("a column")?)), Vec::new())
        } else {
            return Ok(None);
        };
        Node::new(NodeKind::Sql(special), children, self.since(start)).map(Some)
    }

    fn subquery(&mut self, test: Test) -> Result<Special> {
        Ok(Special::Subquery(test, Arc::new(self.parenthesized(Self::query)?)))
    }

    /// Whether an operator that only SQL has comes next, and binds at least as tightly as `least`.
    pub(in crate::lang::parse) fn at_sql_operator(&self, least: u8) -> bool {
        let is_word = |(words, _, binds): &(&str, &str, u8)| {
            *binds >= least && self.at(words) && !self.ends_ahead(1) && !self.ahead_is(1, "from")
        };
        self.in_sql
            && (least == COMPARISON && self.quantified_comparison().is_some() || INFIX.iter().any(is_word))
    }

    fn quantified_comparison(&self) -> Option<Function> {
        let (function, _) = self.infix().filter(|(_, binds)| *binds == COMPARISON)?;
        (["any", "some", "all"].iter().any(|word| self.ahead_is(1, word)) && self.query_follows(2))
            .then_some(function)
    }

    /// Makes `left` the first operand of that operator.
    pub(in crate::lang::parse) fn sql_operator(&mut self, left: &mut Node, start: usize) -> Result<()> {
        let place = self.place();
        if let Some(function) = self.quantified_comparison() {
            self.take(None);
            *left = self.quantified(&function, left.clone())?;
        } else if let Some((words, name, binds)) = INFIX.iter().find(|(words, ..)| self.eat_quietly(words)) {
            let operands = vec![left.clone(), self.operation(binds + 1)?];
            *left = Node::call(Name::bare(*name, place), operands, self.since(start))?;
            if words.starts_with(['!', 'n']) {
                *left = Node::operator(Function::Not, vec![left.clone()], &self.since(start))?;
            }
        }
        Ok(())
    }

    /// `in`, `any`, `some` or `all`, and its query.
    pub(in crate::lang::parse) fn quantified(&mut self, function: &Function, subject: Node) -> Result<Node> {
        use Function::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        let (start, is_all) = (subject.place.start, self.at("all"));
        self.take(Some(Role::Keyword));
        let opposites = [[Equal, NotEqual], [Less, GreaterOrEqual], [Greater, LessOrEqual]];
        let opposite = opposites.iter().flatten().position(|known| known == function).filter(|_| is_all);
        let function = opposite.map_or(function, |at| &opposites[at / 2][1 - at % 2]).clone();
        let any =
            Node::new(NodeKind::Sql(self.subquery(Test::Any(function))?), vec![subject], self.since(start))?;
        if is_all { Node::operator(Function::Not, vec![any], &self.since(start)) } else { Ok(any) }
    }

    /// Whether `interval` is the keyword here, and not a column.
    fn at_interval(&self) -> bool {
        let is_unit = |steps| Unit::named(self.ahead(steps).1).is_some();
        match self.ahead(1) {
            (TokenKind::Text | TokenKind::Numeric, _) | (_, "(") => true,
            (_, "-") => is_unit(3),
            (TokenKind::Word, _) => !super::SQL_WORDS
                .iter()
                .chain(&["as", "is", "in", "desc", "asc", "between"])
                .any(|word| self.ahead_is(1, word)),
            _ => false,
        }
    }

    /// `interval '3 days'`, or `interval AMOUNT UNIT` for any amount.
    fn interval(&mut self) -> Result<Node> {
        let start = self.start();
        let name = Name::bare("interval", self.take(Some(Role::Keyword)));
        let is_literal = matches!(self.kind(), TokenKind::Text)
            || self.kind() == TokenKind::Numeric && crate::lang::amount::number(self.text()).is_none();
        let amount = if is_literal { self.signed()? } else { self.operation(Function::SUM)? };
        match &amount.kind {
            NodeKind::Text(text) | NodeKind::Numeric(text) if text.trim().parse::<f64>().is_err() => {
                crate::lang::amount::duration(text).map_err(|error| error.at(amount.place.clone()))?;
                return Ok(Node::leaf(NodeKind::Numeric(text.trim().into()), self.since(start)));
            }
            _ if Unit::named(self.text()).is_none() => return Err(self.wanted("a unit, such as `day`")),
            _ => {}
        }
        let unit = Node::leaf(NodeKind::Text(self.text().into()), self.take(Some(Role::Keyword)));
        Node::call(name, vec![amount, unit], self.since(start))
    }

    /// SQL Server's `convert(TYPE, x [, style])`, and MySQL's `convert(x, TYPE)`.
    fn convert(&mut self) -> Result<Node> {
        let (start, or_null) = (self.start(), self.at("try_convert"));
        let word = self.take(Some(Role::Function));
        self.parenthesized(|parser| {
            let mut ahead = parser.fork();
            let is_type_first = ahead.type_name().is_ok()
                && ahead.eat_comma()
                && !(ahead.type_name().is_ok() && ahead.at(")") && !parser.ahead_is(1, "("));
            let is_type_first = is_type_first || parser.at("date , date");
            let (to, mut value) = if is_type_first {
                (parser.type_name()?, parser.require(",").and_then(|()| parser.expr())?)
            } else {
                let value = parser.expr()?;
                (parser.require(",").and_then(|()| parser.type_name())?, value)
            };
            if parser.eat_comma() {
                let name = if to.ty == crate::table::Type::Text { "write_style" } else { "read_style" };
                let arguments = vec![value, parser.expr()?];
                value = Node::call(Name::bare(name, word), arguments, parser.since(start))?;
            }
            Node::cast(value, to, or_null, parser.since(start))
        })
    }

    /// A call's arguments, with the keywords that SQL puts between some of them.
    pub(in crate::lang::parse) fn sql_arguments(
        &mut self,
        call: &mut Call,
        order: &mut Vec<OrderKey>,
    ) -> Result<Vec<Node>> {
        match call.name.text.as_str() {
            "extract" if self.ahead_is(1, "from") => {
                let part = self.name("a part of a date")?;
                call.name.text = "date_part".into();
                self.require("from")?;
                return Ok(vec![Node::leaf(NodeKind::Text(part.text), part.place), self.expr()?]);
            }
            "position" if !self.is_completing_here() => {
                let part = self.operation(COMPARISON + 1)?;
                self.choice(&[("in", ()), (",", ())])?;
                return Ok(vec![part, self.expr()?]);
            }
            "trim" => {
                let side = [("both", "trim"), ("leading", "ltrim"), ("trailing", "rtrim")];
                let side = side.into_iter().find(|(word, _)| !self.ends_ahead(1) && self.eat_quietly(word));
                call.name.text = side.map_or("trim", |(_, name)| name).into();
                self.eat_quietly("from");
            }
            _ => _ = !self.ends_ahead(1) && self.eat_quietly("all"),
        }
        let mut arguments = self.call_arguments(call)?;
        if self.at("for") && arguments.len() == 1 {
            arguments.push(Node::numeric("1", &self.place()));
        }
        while self.eat_quietly("from") || self.eat_quietly("for") {
            let place = if call.name.text.ends_with("trim") { 0 } else { arguments.len() };
            arguments.insert(place, self.expr()?);
        }
        if self.eat_quietly("order by") {
            *order = self.order_keys()?;
        }
        if self.eat_quietly("separator") {
            arguments.push(self.expr()?);
        }
        self.null_treatment(call);
        if self.at("over") {
            let error = Error::new(format!("`over` comes after the `)` of {}", shown(&call.name.text)));
            return Err(error.at(self.place()));
        }
        Ok(arguments)
    }

    pub(in crate::lang::parse) fn within_group(&mut self) -> Result<Vec<OrderKey>> {
        if !self.in_sql || !self.eat_quietly("within group") {
            return Ok(Vec::new());
        }
        self.parenthesized(|parser| parser.require("order by").and_then(|()| parser.order_keys()))
    }
}
