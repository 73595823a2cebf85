//! The inside of `over (…)`.

use super::Parser;
use crate::base::error::{Error, Result};
use crate::lang::lexer::TokenKind;
use crate::lang::syntax::Name;
use crate::lang::syntax::{Bound, FrameSyntax, FrameUnit, Node, NodeKind, Window};
use crate::plan::Exclude;

const UNITS: [(&str, FrameUnit); 3] =
    [("rows", FrameUnit::Rows), ("range", FrameUnit::Range), ("groups", FrameUnit::Groups)];

const EXCLUSIONS: [(&str, Exclude); 4] = [
    ("current row", Exclude::CurrentRow),
    ("group", Exclude::Group),
    ("ties", Exclude::Ties),
    ("no others", Exclude::NoOthers),
];

impl Parser<'_> {
    /// Wraps `call` in the window that follows it, if one does.
    pub(super) fn over(&mut self, call: Node) -> Result<Node> {
        // `plot abs(x) over time` is the verb's clause.
        if self.at_clause() && !self.ahead_is(1, "(") || !self.eat("over") {
            return Ok(call);
        }
        let window = match self.kind() {
            TokenKind::Word if !self.at("by") && !self.at("order") && !self.at("partition") => {
                Window { base: Some(self.name("a window")?), ..Window::default() }
            }
            _ => self.window()?,
        };
        let place = self.since(call.place.start);
        Node::new(NodeKind::Over(Box::new(window)), vec![call], place)
    }

    /// `NAME as (…), …`.
    pub fn named_windows(&mut self) -> Result<Vec<(Name, Window)>> {
        self.list(|parser| {
            let name = parser.new_name()?;
            parser.require("as")?;
            Ok((name, parser.window()?))
        })
    }

    fn window(&mut self) -> Result<Window> {
        self.parenthesized(|parser| {
            let (mut window, mut first) = (Window::default(), true);
            loop {
                let start = parser.start();
                if window.by.is_empty() && (parser.eat("by") || parser.eat("partition by")) {
                    window.by = parser.list(Self::key)?;
                } else if window.order.is_empty() && parser.eat("order") {
                    window.order = parser.order_keys()?;
                } else if let Some(unit) = parser.eat_choice(&UNITS) {
                    if window.frame.replace(parser.frame(unit, start)?).is_some() {
                        return Err(Error::new("a window has one frame").at(parser.since(start)));
                    }
                } else if parser.at(")") {
                    return Ok(window);
                } else if first && parser.at_window_name() {
                    window.base = Some(parser.name("a window")?);
                } else {
                    let error = parser.wanted("`by`, `order`, `rows`, `range`, `groups` or `)`");
                    return Err(
                        parser.suggesting(error, ["partition by", "order", "rows", "range", "groups"])
                    );
                }
                first = false;
            }
        })
    }

    fn at_window_name(&self) -> bool {
        let follows =
            [")", "partition", "order", "rows", "range", "groups"].iter().any(|word| self.ahead_is(1, word));
        self.kind() == TokenKind::Word && follows
    }

    fn frame(&mut self, unit: FrameUnit, from: usize) -> Result<FrameSyntax> {
        let between = self.eat("between");
        let start = self.bound("preceding")?;
        let end = if between {
            self.require("and").and_then(|()| self.bound("following"))?
        } else {
            Bound::Current
        };
        let place = self.since(from);
        let side = |bound: &Bound| match bound {
            Bound::Preceding(_) => Some(-1),
            Bound::Current => Some(0),
            Bound::Following(_) => Some(1),
            Bound::Unbounded => None,
        };
        if side(&start).zip(side(&end)).is_some_and(|(start, end)| start > end) {
            return Err(Error::new("this frame ends before it starts").at(place));
        }
        let exclude = if self.eat("exclude") { self.choice(&EXCLUSIONS)? } else { Exclude::NoOthers };
        Ok(FrameSyntax { unit, start, end, exclude, place })
    }

    /// `open_side` is the word that may follow `unbounded` at this end.
    fn bound(&mut self, open_side: &'static str) -> Result<Bound> {
        if self.eat("unbounded") {
            return self.require(open_side).map(|()| Bound::Unbounded);
        }
        if self.eat("current") {
            return self.require("row").map(|()| Bound::Current);
        }
        if self.at_end() {
            return Err(self.wanted("`unbounded`, `current row` or a distance"));
        }
        let distance = self.signed()?;
        let precedes = self.choice(&[("preceding", true), ("following", false)])?;
        Ok(if precedes { Bound::Preceding(distance) } else { Bound::Following(distance) })
    }
}
