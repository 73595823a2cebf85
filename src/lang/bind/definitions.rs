//! The user's own functions. A call is replaced by the body before anything is typed, so a
//! parameter can be a column, a duration or a frame's size, and the body can be an aggregate.

use super::{Binder, Builtin};
use crate::base::error::{Error, Place, Result};
use crate::base::words;
use crate::lang::grammar::Part;
use crate::lang::lexer::TokenKind;
use crate::lang::parse::{Parser, parse};
use crate::lang::syntax::{MAX_HEIGHT, Name, Node, NodeKind, admit_nodes, too_deep};

/// Built-in names that a `def` may take, since scripts could define them before they were built in.
#[rustfmt::skip]
const YIELDING: &[&str] = &[
    "add_months", "concat", "covar_pop", "date_diff", "datediff", "dayname", "div", "group_concat", "increase", "initcap",
    "instr", "json_extract_string", "kurtosis", "last_day", "left", "listagg", "lpad", "ltrim", "mad", "monthname",
    "rate", "regexp_replace", "regr_intercept", "regr_r2", "regr_slope", "repeat", "reverse", "right", "rpad", "rtrim",
    "skewness", "split_part", "string_agg", "strpos", "strptime", "try_strptime", "twa", "wavg", "weighted_avg",
];

#[derive(Clone, Debug)]
pub struct Definition {
    /// In lower case.
    pub name: Name,
    parameters: Vec<Name>,
    body: Node,
}

pub static DEFINITION: Part<Definition> = Part::subject("NAME(PARAMETERS) = EXPR", |parser| {
    if parser.kind() != TokenKind::Word {
        return Err(parser.wanted("the function's name"));
    }
    let name = parser.new_name()?;
    let parameters =
        parser.parenthesized(
            |parser| if parser.at(")") { Ok(Vec::new()) } else { parser.list(Parser::new_name) },
        )?;
    parser.require("=")?;
    Ok(Definition { name: Name { text: name.text.to_lowercase(), ..name }, parameters, body: parser.expr()? })
});

/// One expression's expansion.
struct Expansion<'a> {
    definitions: &'a [&'a Definition],
    /// The functions whose bodies are being expanded.
    active: Vec<&'a str>,
    /// Nodes made so far. Bodies that each call the last one twice double it with every `def`.
    made: usize,
}

/// Inside a body: the parameters' values, and the call that every error must point at.
type Call<'f> = Option<(&'f [Name], &'f [Node], &'f Place)>;

impl<'a> Expansion<'a> {
    fn node(&mut self, node: &Node, frame: Call, depth: usize) -> Result<Node> {
        let place = frame.map_or(&node.place, |(_, _, call)| call).clone();
        if depth > MAX_HEIGHT {
            return Err(too_deep(place));
        }
        if let (NodeKind::Column(name), Some((parameters, values, _))) = (&node.kind, frame)
            && let Some(index) =
                parameters.iter().position(|parameter| parameter.text.eq_ignore_ascii_case(&name.text))
        {
            self.count(values[index].size(), &place)?;
            return Ok(values[index].clone());
        }
        self.count(1, &place)?;
        let children = node
            .children
            .iter()
            .map(|child| self.node(child, frame, depth + 1))
            .collect::<Result<Vec<_>>>()?;
        let mut kind = node.kind.clone();
        match &mut kind {
            NodeKind::Call(call) => {
                call.name.place = frame.map_or(&call.name.place, |_| &place).clone();
                if let Some(definition) =
                    self.definitions.iter().find(|known| known.name.text == call.name.text)
                {
                    if call.distinct || call.filtered || call.ignore_nulls {
                        return Err(call
                            .name
                            .error(format!("{} takes plain arguments only", call.name.shown())));
                    }
                    return self.body(definition, &children, &place, depth);
                }
            }
            NodeKind::Column(name) => name.place = place.clone(),
            NodeKind::Over(window) => {
                if frame.is_some() {
                    window.frame.iter_mut().for_each(|frame| frame.place = place.clone());
                    window.base.iter_mut().for_each(|base| base.place = place.clone());
                }
                for key in window.nodes_mut() {
                    *key = self.node(key, frame, depth + 1)?;
                }
            }
            _ => {}
        }
        Node::new(kind, children, place)
    }

    fn body(
        &mut self,
        definition: &'a Definition,
        values: &[Node],
        call: &Place,
        depth: usize,
    ) -> Result<Node> {
        let Definition { name, parameters, body } = definition;
        if self.active.contains(&name.text.as_str()) {
            return Err(Error::new(format!("{} calls itself, which a function cannot do", name.shown()))
                .at(call.clone()));
        }
        if values.len() != parameters.len() {
            let message = format!(
                "{} takes {}, not {}",
                name.shown(),
                words::count(parameters.len(), "argument"),
                values.len()
            );
            return Err(Error::new(message).at(call.clone()));
        }
        self.active.push(&name.text);
        let expanded = self.node(body, Some((parameters, values, call)), depth + 1);
        self.active.pop();
        expanded
    }

    fn count(&mut self, nodes: usize, place: &Place) -> Result<()> {
        self.made += nodes;
        admit_nodes(self.made, place)
    }
}

impl Binder<'_> {
    pub fn definitions(&self) -> &[Definition] {
        self.definitions.get_or_init(|| {
            let read =
                |(_, text): (String, String)| parse(&text).ok()?.first()?.arguments.get(&DEFINITION).cloned();
            self.scope.definitions().into_iter().filter_map(read).collect()
        })
    }

    /// `node` with no call of a user's function left in it.
    pub fn expanded(&self, node: &Node) -> Result<Node> {
        let definitions: Vec<&Definition> = self.definitions().iter().collect();
        Expansion { definitions: &definitions, active: Vec::new(), made: 0 }.node(node, None, 0)
    }

    /// Refuses a definition that no call could ever use.
    pub fn check_definition(&self, new: &Definition) -> Result<()> {
        if Builtin::named(&new.name.text).is_some() && !YIELDING.contains(&&*new.name.text)
            || ["cast", "try_cast", "case", "not"].contains(&&*new.name.text)
        {
            return Err(new
                .name
                .error(format!("{} is built in", new.name.shown()))
                .with_hint("choose another name"));
        }
        let mut seen = hashbrown::HashSet::new();
        if let Some(again) = new.parameters.iter().find(|name| !seen.insert(name.text.to_ascii_lowercase())) {
            return Err(again.error(format!("two parameters are named {}", again.shown())));
        }
        let definitions: Vec<&Definition> = std::iter::once(new).chain(self.definitions()).collect();
        let mut expansion = Expansion { definitions: &definitions, active: vec![&new.name.text], made: 0 };
        let body = expansion.node(&new.body, None, 0)?;
        let mut pending = vec![&body];
        while let Some(node) = pending.pop() {
            if let NodeKind::Call(call) = &node.kind {
                self.builtin(&call.name)?;
            }
            pending.extend(&node.children);
        }
        Ok(())
    }
}
