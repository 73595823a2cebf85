//! The casts that SQL's engines make without being asked, written out.

use super::dialect::{filled, takes_window};
use super::relation::Relation;
use super::{Compiler, print};
use crate::base::error::{ErrorKind, Result};
use crate::lang::amount;
use crate::lang::bind::Builtin;
use crate::lang::syntax::{Node, NodeKind, TypeName};
use crate::plan::Function;
use crate::table::Type;

/// The functions whose result has another type for a date than for a timestamp.
const KEEP_DATES: [&str; 5] = ["add_months", "date_trunc", "date_bin", "time_bucket", "epoch"];

pub fn cast_to(value: Node, ty: Type) -> Result<Node> {
    let place = value.place.clone();
    Node::new(NodeKind::Cast { to: TypeName::of(ty), or_null: false, is_implied: true }, vec![value], place)
}

/// Text in quotes as the number that it spells.
pub fn as_number(node: &Node) -> Option<Node> {
    let NodeKind::Text(text) = &node.kind else { return None };
    let digits = text.trim().strip_prefix('-').unwrap_or(text.trim());
    amount::number(digits).filter(|_| digits.starts_with(|first: char| first.is_ascii_digit()))?;
    let number = Node::numeric(digits, &node.place);
    if digits.len() < text.trim().len() { filled("-a", &[number], &node.place).ok() } else { Some(number) }
}

/// Respells text such as `2020/10/1`, `2015.01.01` or `20150101` with dashes.
fn dashed_date(node: &mut Node) {
    let NodeKind::Text(text) = &node.kind else { return };
    let (date, clock) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let parts = match date.split(['/', '.', '-']).collect::<Vec<_>>()[..] {
        [year, month, day] if year.len() == 4 => [year, month, day],
        [_] if date.len() == 8 && date.is_ascii() => [&date[..4], &date[4..6], &date[6..]],
        _ => return,
    };
    if let [Ok(year), Ok(month), Ok(day)] = parts.map(str::parse::<u16>) {
        node.kind = NodeKind::Text(format!("{year:04}-{month:02}-{day:02}{clock}"));
    }
}

impl Compiler<'_> {
    /// `node`, whose parts are lowered, with the casts that they need.
    pub(super) fn coerced(&mut self, mut node: Node, relation: &Relation) -> Result<Node> {
        use Function::*;
        let mut parts = std::mem::take(&mut node.children);
        let types = |this: &Self, parts: &[Node]| {
            Vec::from_iter(parts.iter().map(|part| this.type_of(part, relation)))
        };
        match &node.kind {
            NodeKind::Operator(And | Or | Not) => {
                parts =
                    parts.into_iter().map(|part| self.as_condition(part, relation)).collect::<Result<_>>()?;
            }
            NodeKind::Operator(function @ (Add | Subtract | Multiply | Divide | Remainder | Negate)) => {
                let types = types(self, &parts);
                if let Some(moved) = self.time_arithmetic(function, &parts, &types, relation, &node.place)? {
                    return Ok(moved);
                } else if *function == Add
                    && types.iter().all(|ty| *ty == Some(Type::Text))
                    && !parts.iter().any(|part| part.is_call_of(&["strftime"]))
                {
                    return Node::new(NodeKind::Operator(Concat), parts, node.place);
                } else if types.iter().flatten().all(|ty| ty.tick_nanos().is_none()) {
                    parts = self.as_numbers(parts, relation)?;
                }
            }
            NodeKind::Operator(Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | In) => {
                let types = types(self, &parts);
                let has = |test: fn(&Type) -> bool| types.iter().flatten().any(test);
                // In `region in ('North', 1)` the number is the odd one out, as the binder will say.
                let is_word =
                    |part: &Node| matches!(part.kind, NodeKind::Text(_)) && as_number(part).is_none();
                let is_about_text = types[0] == Some(Type::Text) && parts[1..].iter().any(is_word);
                if has(Type::is_number) && !has(|ty| ty.tick_nanos().is_some()) && !is_about_text {
                    parts = self.as_numbers(parts, relation)?;
                } else if has(Type::is_time) {
                    parts.iter_mut().for_each(dashed_date);
                }
            }
            NodeKind::Operator(Like { .. }) => {
                parts = parts.into_iter().map(|part| self.as_text(part, relation)).collect::<Result<_>>()?;
            }
            NodeKind::Case => {
                let last = parts.len() - 1;
                for condition in parts[..last].iter_mut().step_by(2) {
                    *condition = self.as_condition(condition.clone(), relation)?;
                }
                let results = parts.iter_mut().enumerate().filter(|(at, _)| at % 2 == 1 || *at == last);
                self.unify(results.map(|(_, result)| result).collect(), relation)?;
            }
            NodeKind::Cast { to, or_null, is_implied } => {
                let value = parts.remove(0);
                if !is_implied && self.must_round(&value, &to.ty, relation) {
                    self.job.note("a cast to int rounds, as in PostgreSQL and MySQL; SQLite and SQL Server cut the fraction off");
                }
                let mut cast = self.cast(value, to, *or_null, relation)?;
                if let Some(length) = to.length {
                    cast = filled(&format!("left(a, {length})"), &[cast], &node.place)?;
                }
                cast.place = node.place;
                return Ok(cast);
            }
            NodeKind::Call(call) => {
                let count = parts.len() - usize::from(call.filtered);
                if let Some(condition) = parts.get_mut(count) {
                    *condition = self.as_condition(condition.clone(), relation)?;
                }
                self.fit_arguments(&call.name.text, &mut parts[..count], relation)?;
                if let Some(whole) = self.time_function(&call.name.text, &parts, relation, &node.place)? {
                    return Ok(whole);
                }
                match (call.name.text.as_str(), parts.len()) {
                    ("trunc", 1 | 2) => return self.trunc(&parts, relation, &node.place),
                    ("div", 2) if !call.filtered => return self.div(parts, relation, &node.place),
                    _ => {}
                }
            }
            _ => {}
        }
        Node::new(node.kind, parts, node.place)
    }

    fn fit_arguments(&mut self, name: &str, arguments: &mut [Node], relation: &Relation) -> Result<()> {
        match (name, arguments) {
            ("coalesce" | "ifnull" | "nullif" | "least" | "greatest", all) => {
                self.unify(all.iter_mut().collect(), relation)?
            }
            ("lag" | "lead", [value, _, default]) => self.unify(vec![value, default], relation)?,
            ("sum" | "avg" | "round" | "abs", [value, ..])
                if value.is_call_of(&["strftime"]) || matches!(value.kind, NodeKind::Null) =>
            {
                *value = cast_to(value.clone(), Type::Int)?;
            }
            ("date_diff" | "datediff", [_, times @ ..]) => {
                for time in times {
                    *time = self.as_time(time.clone(), relation)?;
                }
            }
            // SQLite puts the format first.
            ("strftime", [Node { kind: NodeKind::Text(format), .. }, time]) if format.contains('%') => {
                *time = self.as_time(time.clone(), relation)?
            }
            (name, arguments) => {
                let parameters = Builtin::named(name).map_or("", |row| row.parameters).split(", ");
                for (argument, parameter) in arguments.iter_mut().zip(parameters) {
                    match parameter {
                        "time" if KEEP_DATES.contains(&name) => {
                            *argument = self.as_date_or_time(argument.clone(), relation)?
                        }
                        "time" => *argument = self.as_time(argument.clone(), relation)?,
                        "text" | "[fill]" => *argument = self.as_text(argument.clone(), relation)?,
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// Conditions and text, where numbers are needed. A piece of a date or of a code is mostly whole, and is then
    /// an int.
    pub(super) fn as_numbers(&mut self, nodes: Vec<Node>, relation: &Relation) -> Result<Vec<Node>> {
        let as_one = |node: Node| {
            let is_piece =
                node.is_call_of(&["strftime", "substr", "substring", "left", "right", "split_part"]);
            if is_piece && self.always_reads(&node, "try_cast(a as int)", relation)? {
                return cast_to(node, Type::Int);
            }
            let ty = self.type_of(&node, relation);
            numeric(node, ty)
        };
        nodes.into_iter().map(as_one).collect()
    }

    /// Whether the template `attempt` gives a value for all the text that `node` has in today's rows. A step outlives
    /// those, so whatever is chosen by this must fail on text that does not fit, and never change it.
    pub(super) fn always_reads(&mut self, node: &Node, attempt: &str, relation: &Relation) -> Result<bool> {
        /// `max` and `lag` give values that their argument has.
        fn by_row(node: &Node) -> Result<Node> {
            if matches!(node.kind, NodeKind::Over(_)) || takes_window(node) {
                node.children.first().map_or(Ok(Node::null(&node.place)), by_row)
            } else {
                node.with_parts(by_row)
            }
        }
        let (text, mark) = (by_row(node)?, self.stages.mark());
        let read = filled(attempt, std::slice::from_ref(&text), &node.place)?;
        let is_constant = text.find(&|part| matches!(part.kind, NodeKind::Column(_))).is_none();
        let rows = if is_constant { self.one_row()?.id } else { relation.id };
        let holds =
            self.holds(rows, &format!("count({}) = count({})", print::expr(&text), print::expr(&read)));
        self.stages.roll_back(mark);
        match holds {
            // The two sides of a join's condition are in no one table yet.
            Err(error) if error.kind == ErrorKind::Failed => Ok(false),
            holds => holds,
        }
    }

    /// A number is true unless it is 0.
    pub(super) fn as_condition(&self, node: Node, relation: &Relation) -> Result<Node> {
        let is_plain = matches!(&node.kind, NodeKind::Operator(function) if !matches!(function, Function::Add | Function::Subtract | Function::Multiply | Function::Remainder));
        if is_plain || !self.type_of(&node, relation).is_some_and(|ty| ty.is_number()) {
            return Ok(node);
        }
        let place = node.place.clone();
        filled("a != 0", &[node], &place)
    }

    fn as_text(&self, node: Node, relation: &Relation) -> Result<Node> {
        if self.type_of(&node, relation).is_some_and(|ty| ty != Type::Text) {
            cast_to(node, Type::Text)
        } else {
            Ok(node)
        }
    }

    /// Gives the values that one column is to hold a type in common. Text takes in any other.
    pub(super) fn unify(&self, mut values: Vec<&mut Node>, relation: &Relation) -> Result<()> {
        let types: Vec<Option<Type>> = values.iter().map(|value| self.type_of(value, relation)).collect();
        let Some(firm) = types.iter().flatten().find(|ty| **ty != Type::Text) else { return Ok(()) };
        let has_number = types.iter().flatten().any(Type::is_number);
        let fits = |value: &Node| match &value.kind {
            NodeKind::Text(_) if has_number => as_number(value).is_some(),
            NodeKind::Text(text) if firm.is_time() => amount::written_time(text).is_ok(),
            NodeKind::Text(text) => matches!(firm, Type::Duration(_)) && amount::duration(text).is_ok(),
            _ => false,
        };
        let needs_text = values.iter().zip(&types).any(|(value, ty)| *ty == Some(Type::Text) && !fits(value));
        for (value, ty) in values.iter_mut().zip(types.clone()) {
            if needs_text {
                **value = self.as_text(value.clone(), relation)?;
            } else if has_number {
                **value = numeric(value.clone(), ty)?;
            }
        }
        Ok(())
    }

    /// Whether `value` may have a fraction that the type `to` cannot hold.
    fn must_round(&self, value: &Node, to: &Type, relation: &Relation) -> bool {
        let is_whole = value.is_call_of(&["floor", "ceil", "ceiling"])
            || value.is_call_of(&["round"])
                && value.children.get(1).is_none_or(|places| print::expr(places) == "0");
        *to == Type::Int
            && !is_whole
            && matches!(self.type_of(value, relation), Some(Type::Decimal(_) | Type::Float))
    }

    /// SQL's `cast`, which rounds where windrow's would refuse.
    pub(super) fn cast(
        &mut self,
        value: Node,
        to: &TypeName,
        or_null: bool,
        relation: &Relation,
    ) -> Result<Node> {
        let (from, place) = (self.type_of(&value, relation), value.place.clone());
        let value = match (&value.kind, from, &to.ty) {
            (NodeKind::Text(text), _, Type::Duration(_))
                if amount::duration(text).is_ok_and(|span| span.months != 0 || span.days != 0) =>
            {
                return Ok(Node::leaf(NodeKind::Numeric(text.trim().into()), place));
            }
            (NodeKind::Text(text), _, Type::Date)
                if amount::written_time(text).is_ok_and(|time| time.clock.is_some()) =>
            {
                cast_to(value, Type::Timestamp(crate::base::time::Precision::Micro, None))?
            }
            _ if self.must_round(&value, &to.ty, relation) => filled("round(a)", &[value], &place)?,
            (_, Some(Type::Timestamp(..)), Type::Duration(_)) => {
                return filled("a - date(a)", &[value], &place);
            }
            // A decimal with no places named keeps those that it has.
            (_, Some(ty), Type::Decimal(_)) if !to.has_places && ty.scale().is_some() => return Ok(value),
            (_, Some(ty), _) if ty == to.ty => return Ok(value),
            _ => value,
        };
        Node::new(NodeKind::Cast { to: to.clone(), or_null, is_implied: true }, vec![value], place)
    }
}

/// A condition or text, where a number is needed. Text that plainly is no number is left to the binder's error.
fn numeric(node: Node, ty: Option<Type>) -> Result<Node> {
    match (ty, &node.kind) {
        (_, NodeKind::Text(_)) => Ok(as_number(&node).unwrap_or(node)),
        (Some(Type::Bool), _) => cast_to(node, Type::Int),
        (Some(Type::Text), _) => cast_to(node, Type::Float),
        _ => Ok(node),
    }
}
