//! SQL's expressions, by precedence climbing.
//!
//! `between`, `not in`, a `case` with a subject and the like are spelled out here in simpler
//! operators, so that the binder sees few kinds of node.

use super::{Expected, Parser, Role};
use crate::base::error::{Error, Place, Result};
use crate::base::time::Unit;
use crate::lang::amount;
use crate::lang::bind::Fits;
use crate::lang::lexer::{self, TokenKind};
use crate::lang::syntax::{Node, NodeKind, admit_nodes, composed};
use crate::plan::Function;
use crate::table::Scalar;

pub(super) const COMPARISON: u8 = Function::COMPARISON;

/// The operators that are a sign between two operands.
#[rustfmt::skip]
const INFIX: [Function; 12] = {
    use Function::*;
    [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Concat, Add, Subtract, Multiply, Divide, Remainder]
};

/// Joins conditions as a balanced tree, so that a long chain is not a deep one.
pub(in crate::lang) fn balanced(function: &Function, mut nodes: Vec<Node>) -> Result<Node> {
    if nodes.len() == 1 {
        return Ok(nodes.remove(0));
    }
    let right = balanced(function, nodes.split_off(nodes.len().div_ceil(2)))?;
    let left = balanced(function, nodes)?;
    let place = left.place.start..right.place.end;
    Node::operator(function.clone(), vec![left, right], &place)
}

impl Parser<'_> {
    pub fn expr(&mut self) -> Result<Node> {
        self.nested(|parser| {
            parser.chain("or", Function::Or, |parser| parser.chain("and", Function::And, Self::negation))
        })
    }

    fn chain(
        &mut self,
        word: &'static str,
        function: Function,
        read: fn(&mut Self) -> Result<Node>,
    ) -> Result<Node> {
        let mut nodes = vec![read(self)?];
        while self.eat_quietly(word) {
            nodes.push(read(self)?);
        }
        balanced(&function, nodes)
    }

    fn negation(&mut self) -> Result<Node> {
        let start = self.start();
        if !self.eat_quietly("not") {
            return self.operation(COMPARISON);
        }
        let condition = self.nested(Self::negation)?;
        Node::operator(Function::Not, vec![condition], &self.since(start))
    }

    /// An operand, with the operators that bind at least as tightly as `least`.
    pub(super) fn operation(&mut self, least: u8) -> Result<Node> {
        let start = self.start();
        let mut left = self.signed()?;
        loop {
            if self.at_sql_operator(least) {
                self.sql_operator(&mut left, start)?;
            } else if let Some((function, binds)) = self.infix().filter(|(_, binds)| *binds >= least) {
                self.take(None);
                let right = self.operation(binds + 1)?;
                left = Node::operator(function, vec![left, right], &self.since(start))?;
            } else if least == COMPARISON && self.at_predicate() {
                left = self.predicate(left)?;
            } else {
                return Ok(left);
            }
        }
    }

    /// The operator whose sign is here, and how tightly it binds.
    pub(super) fn infix(&self) -> Option<(Function, u8)> {
        let typed = match self.text() {
            "==" => "=",
            "<>" => "!=",
            sign => sign,
        };
        INFIX.iter().find_map(|function| {
            let (sign, binds) = function.operator()?;
            (sign == typed).then(|| (function.clone(), binds))
        })
    }

    fn at_predicate(&self) -> bool {
        let steps = usize::from(self.at("not"));
        ["is", "isnull", "notnull"].iter().any(|word| self.at(word))
            || ["in", "between", "like", "ilike"].iter().any(|word| self.ahead_is(steps, word))
    }

    fn predicate(&mut self, subject: Node) -> Result<Node> {
        let start = subject.place.start;
        let is = self.eat("is");
        let negated = self.eat("not") || self.at("notnull");
        let test = if is {
            self.identity(subject)?
        } else if self.eat_quietly("isnull") || self.eat_quietly("notnull") {
            Node::operator(Function::IsNull, vec![subject], &self.since(start))?
        } else if self.in_sql && self.at("in") && self.query_follows(1) {
            self.quantified(&Function::Equal, subject)?
        } else if self.eat("in") {
            let mut nodes = self.parenthesized(|parser| parser.list(Self::expr))?;
            nodes.insert(0, subject);
            Node::operator(Function::In, nodes, &self.since(start))?
        } else if self.eat("between") {
            let low = self.operation(COMPARISON + 1)?;
            self.require("and")?;
            let (high, place) = (self.operation(COMPARISON + 1)?, self.since(start));
            let above = Node::operator(Function::GreaterOrEqual, vec![subject.clone(), low], &place)?;
            let below = Node::operator(Function::LessOrEqual, vec![subject, high], &place)?;
            Node::operator(Function::And, vec![above, below], &place)?
        } else {
            let ignore_case = self.choice(&[("like", false), ("ilike", true)])?;
            let mut operands = vec![subject, self.operation(COMPARISON + 1)?];
            if self.in_sql && self.eat_quietly("escape") {
                operands.push(self.signed()?);
            }
            Node::operator(Function::Like { ignore_case }, operands, &self.since(start))?
        };
        if negated { Node::operator(Function::Not, vec![test], &self.since(start)) } else { Ok(test) }
    }

    /// What follows `is [not]`. None of these tests gives null.
    fn identity(&mut self, subject: Node) -> Result<Node> {
        let start = subject.place.start;
        let truth = |value, place: &Place| Node::leaf(NodeKind::Value(Scalar::bool(value)), place.clone());
        if self.eat("distinct from") {
            let (other, place) = (self.operation(COMPARISON + 1)?, self.since(start));
            let is_null = |node: &Node| Node::operator(Function::IsNull, vec![node.clone()], &place);
            let one_is_null =
                Node::operator(Function::NotEqual, vec![is_null(&subject)?, is_null(&other)?], &place)?;
            let differs = Node::operator(Function::NotEqual, vec![subject, other], &place)?;
            return Node::operator(Function::Coalesce, vec![differs, one_is_null], &place);
        }
        let (value, place) = (
            self.choice(&[("null", None), ("true", Some(true)), ("false", Some(false))])?,
            self.since(start),
        );
        let Some(value) = value else { return Node::operator(Function::IsNull, vec![subject], &place) };
        // In SQL every number but 0 is true, so both tests compare with false.
        let function = if value { Function::NotEqual } else { Function::Equal };
        let test = Node::operator(function, vec![subject, truth(false, &place)], &place)?;
        Node::operator(Function::Coalesce, vec![test, truth(false, &place)], &place)
    }

    /// One value, perhaps with a sign before it or a `::type` after it.
    pub fn signed(&mut self) -> Result<Node> {
        let start = self.start();
        if self.at("-") || self.at("+") {
            let negative = self.at("-");
            self.take(None);
            let value = self.nested(Self::signed)?;
            return if negative {
                Node::operator(Function::Negate, vec![value], &self.since(start))
            } else {
                Ok(value)
            };
        }
        let read = if self.in_sql { Self::sql_value } else { Self::primary };
        let mut value = read(self)?;
        while self.eat_quietly("::") {
            value = Node::cast(value, self.type_name()?, false, self.since(start))?;
        }
        Ok(value)
    }

    pub fn primary(&mut self) -> Result<Node> {
        let start = self.start();
        self.expect(Expected::Column(Fits::Any));
        self.expect(Expected::Function);
        let kind = match self.kind() {
            TokenKind::Numeric => NodeKind::Numeric(self.amount()),
            TokenKind::Text => NodeKind::Text(self.quoted_text()),
            TokenKind::Name => NodeKind::Column(self.name("a column")?),
            TokenKind::Word if self.at("case") => return self.case(),
            TokenKind::Word if self.ahead_is(1, "(") => return self.call(),
            TokenKind::Word => self.word()?,
            _ if self.at("(") => {
                let mut inside = self.parenthesized(Self::expr)?;
                inside.place = self.since(start);
                return Ok(inside);
            }
            _ => return Err(self.wanted("a column or a value")),
        };
        Ok(Node::leaf(kind, self.since(start)))
    }

    pub fn quoted_text(&mut self) -> String {
        let text = composed(&lexer::unquoted(self.text()));
        self.take(Some(Role::Text));
        text
    }

    /// A numeric token, with its unit if that stands apart.
    fn amount(&mut self) -> String {
        let digits = self.text().to_owned();
        self.take(Some(Role::Number));
        self.with_unit(digits)
    }

    fn with_unit(&mut self, amount: String) -> String {
        let (unit, (next_kind, next)) = (self.text(), self.ahead(1));
        let is_min_clause = self.at("min") && next_kind == TokenKind::Numeric && next.parse::<u128>().is_ok();
        // In SQL, `12 * 5 m` names a column.
        let is_name = self.in_sql && !["preceding", "following"].iter().any(|side| self.ahead_is(1, side));
        let is_unit =
            self.kind() == TokenKind::Word && Unit::named(unit).is_some() && !is_min_clause && !is_name;
        if !is_unit || amount::number(amount.trim_start_matches('-')).is_none() {
            return amount;
        }
        self.take(Some(Role::Number));
        format!("{amount} {unit}")
    }

    fn word(&mut self) -> Result<NodeKind> {
        let next = self.ahead(1).0;
        if self.eat_quietly("null") {
            return Ok(NodeKind::Null);
        }
        if let Some(truth) = [true, false].into_iter().find(|truth| self.eat_quietly(&truth.to_string())) {
            return Ok(NodeKind::Value(Scalar::bool(truth)));
        }
        if matches!(next, TokenKind::Text | TokenKind::Numeric) && self.eat_quietly("interval") {
            let start = self.start();
            let text = if next == TokenKind::Text { self.quoted_text() } else { self.amount() };
            let text = self.with_unit(text);
            amount::duration(&text).map_err(|error| error.at(self.since(start)))?;
            return Ok(NodeKind::Numeric(text));
        }
        let is_date = self.at("date");
        if next != TokenKind::Text || !(self.eat_quietly("date") || self.eat_quietly("timestamp")) {
            return Ok(NodeKind::Column(self.name("a column")?));
        }
        let place = self.place();
        let mut written =
            amount::written_time(&self.quoted_text()).map_err(|error| error.at(place.clone()))?;
        if is_date && written.clock.is_some() {
            return Err(Error::new("a date has no time of day").with_hint("write `timestamp '…'`").at(place));
        }
        written.clock = written.clock.or((!is_date).then_some(0));
        Ok(NodeKind::Value(amount::time_value(written, None)))
    }

    fn case(&mut self) -> Result<Node> {
        let start = self.start();
        let children = self.between(("case", "end"), |parser| {
            let subject = if parser.at("when") { None } else { Some(parser.expr()?) };
            let mut children = Vec::new();
            parser.require("when")?;
            loop {
                let mut condition = parser.expr()?;
                if let Some(subject) = &subject {
                    admit_nodes(subject.size() * (children.len() / 2 + 1), &subject.place)?;
                    let place = condition.place.clone();
                    condition = Node::operator(Function::Equal, vec![subject.clone(), condition], &place)?;
                }
                parser.require("then")?;
                children.extend([condition, parser.expr()?]);
                if !parser.eat("when") {
                    break;
                }
            }
            children.push(if parser.eat("else") {
                parser.expr()?
            } else {
                Node::leaf(NodeKind::Null, parser.place())
            });
            Ok(children)
        })?;
        Node::new(NodeKind::Case, children, self.since(start))
    }
}
