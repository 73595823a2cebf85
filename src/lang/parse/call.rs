//! A function's call, with what may follow its brackets.

use super::{Expected, Parser, Role};
use crate::base::error::Result;
use crate::lang::bind::{Builtin, WINDOW_FUNCTIONS};
use crate::lang::syntax::{Call, Name, Node, NodeKind, OrderKey, composed};

impl Parser<'_> {
    pub(super) fn call(&mut self) -> Result<Node> {
        let start = self.start();
        let name = Name::bare(composed(self.text()).to_lowercase(), self.take(Some(Role::Function)));
        if let "cast" | "try_cast" = name.text.as_str() {
            let (value, to) = self.parenthesized(|parser| {
                let value = parser.expr()?;
                parser.require("as")?;
                Ok((value, parser.type_name()?))
            })?;
            return Node::cast(value, to, name.text == "try_cast", self.since(start));
        }
        let mut call = Call { name, distinct: false, ignore_nulls: false, filtered: false };
        let mut order = Vec::new();
        let children = self.parenthesized(|parser| match parser.in_sql {
            true => parser.sql_arguments(&mut call, &mut order),
            false => parser.call_arguments(&mut call),
        })?;
        self.after_call((call, children, order), start)
    }

    /// Apart from [`Self::call`], whose frame is on the stack once for each call inside another.
    fn after_call(
        &mut self,
        (mut call, mut children, mut order): (Call, Vec<Node>, Vec<OrderKey>),
        start: usize,
    ) -> Result<Node> {
        order.extend(self.within_group()?);
        self.null_treatment(&mut call);
        if self.ahead_is(1, "(") && (!self.in_sql || self.ahead_is(2, "where")) && self.eat_quietly("filter")
        {
            call.filtered = true;
            children.push(self.parenthesized(|parser| parser.require("where").and_then(|()| parser.expr()))?);
        }
        let node = Node::new(NodeKind::Call(call), children, self.since(start))?;
        self.over(super::sql::ordered(node, order)?)
    }

    pub(super) fn call_arguments(&mut self, call: &mut Call) -> Result<Vec<Node>> {
        if self.is_completing_here() {
            self.expect(Expected::Column(Builtin::first_fits(&call.name.text)));
            self.expect(Expected::Function);
            return Err(self.wanted("an argument"));
        }
        if self.at(")") {
            return Ok(Vec::new());
        }
        if self.at("*") {
            return Ok(vec![Node::leaf(NodeKind::Star, self.take(None))]);
        }
        if call.name.text == "extract" && self.ahead_is(1, "from") {
            let field = self.name("a part of a date")?;
            call.name = Name { text: field.text.to_lowercase(), ..field };
            self.require("from")?;
        }
        call.distinct = !self.ends_ahead(1) && self.eat_quietly("distinct");
        let arguments = self.list(Self::expr)?;
        self.null_treatment(call);
        Ok(arguments)
    }

    pub(super) fn null_treatment(&mut self, call: &mut Call) {
        call.ignore_nulls |= self.eat_quietly("ignore nulls");
        // Aggregates always skip nulls, so for them these words must not be passed over.
        if WINDOW_FUNCTIONS.iter().any(|row| row.names.contains(&call.name.text.as_str())) {
            self.eat_quietly("respect nulls");
        }
    }
}
