//! An expression as the text that the verbs read back as the same expression.

use crate::base::quote::quoted;
use crate::lang::parse::SQL_WORDS;
use crate::lang::syntax::{Bound, FrameSyntax, FrameUnit, Node, NodeKind, OrderKey, TypeName, Window};
use crate::lang::{amount, quote_name, quote_text, quote_value};
use crate::plan::Function;
use crate::table::Type;

const COMPARISON: u8 = Function::COMPARISON;
const OPERAND: u8 = 9;

/// A column's name, in quotes if SQL could take it for a keyword.
pub fn name(name: &str) -> String {
    let is_keyword = SQL_WORDS.iter().chain(&["exists"]).any(|word| word.eq_ignore_ascii_case(name));
    if is_keyword { quoted(name, '"') } else { quote_name(name) }
}

pub fn list<T>(items: impl IntoIterator<Item = T>, print: impl FnMut(T) -> String) -> String {
    items.into_iter().map(print).collect::<Vec<_>>().join(", ")
}

/// `EXPR as NAME`, or a column that keeps its name.
pub fn named(node: &Node, as_name: &str) -> String {
    match &node.kind {
        NodeKind::Column(column) if column.text == as_name => name(as_name),
        _ => format!("{} as {}", expr(node), name(as_name)),
    }
}

/// Where a key is asked for, a bare constant would be a column's name.
pub fn key(node: &Node) -> String {
    let text = expr(node);
    let is_plain = matches!(
        node.kind,
        NodeKind::Column(_) | NodeKind::Call(_) | NodeKind::Over(_) | NodeKind::Cast { .. }
    );
    if is_plain || text.starts_with(char::is_alphabetic) && sign(node).is_some() && !text.starts_with("null")
    {
        text
    } else {
        format!("({text})")
    }
}

pub fn order(keys: &[OrderKey]) -> String {
    list(keys, |OrderKey { node, descending, nulls_first }| {
        [&*key(node), if *descending { " desc" } else { "" }, if *nulls_first { " nulls first" } else { "" }]
            .concat()
    })
}

pub fn type_name(name: &TypeName) -> String {
    match name.ty {
        Type::Decimal(places) if name.has_places => format!("decimal(38, {places})"),
        _ => name.ty.name().into(),
    }
}

pub fn expr(node: &Node) -> String {
    let children = &node.children;
    match &node.kind {
        NodeKind::Column(column) => name(&column.text),
        NodeKind::Numeric(text)
            if text.contains(' ') && amount::duration(text).is_ok()
                || text.starts_with(['-', '+'])
                || text.contains(':') && text.get(4..5) != Some("-") =>
        {
            format!("interval {}", quote_text(text))
        }
        NodeKind::Numeric(text) => text.clone(),
        NodeKind::Text(text) => quote_text(text),
        NodeKind::Value(value) => quote_value(value),
        // Lowering leaves none of the last two.
        NodeKind::Null | NodeKind::Range(..) | NodeKind::Sql(_) => "null".into(),
        NodeKind::Star => "*".into(),
        NodeKind::Operator(function) => operator(function, node),
        NodeKind::Call(call) => {
            let (arguments, filter) = node.arguments();
            let distinct = if call.distinct { "distinct " } else { "" };
            let nulls = if call.ignore_nulls { " ignore nulls" } else { "" };
            let filter: String =
                filter.iter().map(|condition| format!(" filter (where {})", expr(condition))).collect();
            format!("{}({distinct}{}){nulls}{filter}", call.name.text, list(arguments, expr))
        }
        NodeKind::Case => {
            let arm = |arm: &[Node]| match arm {
                [when, then] => format!("when {} then {} ", expr(when), expr(then)),
                [otherwise] if !matches!(otherwise.kind, NodeKind::Null) => {
                    format!("else {} ", expr(otherwise))
                }
                _ => String::new(),
            };
            format!("case {}end", children.chunks(2).map(arm).collect::<String>())
        }
        NodeKind::Cast { to, or_null, .. } => {
            format!("{}cast({} as {})", if *or_null { "try_" } else { "" }, expr(&children[0]), type_name(to))
        }
        NodeKind::Over(over) => format!("{} over ({})", expr(&children[0]), window(over)),
    }
}

pub fn sign(node: &Node) -> Option<(&'static str, u8)> {
    if let NodeKind::Operator(function) = &node.kind { function.operator() } else { None }
}

/// In parentheses unless it binds at least this tightly.
fn operand(node: &Node, least: u8) -> String {
    if sign(node).map_or(OPERAND, |(_, binds)| binds) < least {
        format!("({})", expr(node))
    } else {
        expr(node)
    }
}

fn operator(function: &Function, node: &Node) -> String {
    let Some((sign, binds)) = sign(node) else { return format!("coalesce({})", list(&node.children, expr)) };
    let (first, rest) = (&node.children[0], &node.children[1..]);
    match function {
        Function::Not if matches!(first.kind, NodeKind::Operator(Function::IsNull)) => {
            format!("{} is not null", operand(&first.children[0], COMPARISON + 1))
        }
        Function::Not => format!("not {}", operand(first, OPERAND)),
        Function::Negate => format!("-{}", operand(first, OPERAND)),
        Function::IsNull => format!("{} is null", operand(first, binds + 1)),
        Function::In => format!("{} in ({})", operand(first, binds + 1), list(rest, expr)),
        Function::And | Function::Or => {
            format!("{} {sign} {}", operand(first, binds), operand(&rest[0], binds))
        }
        _ => format!(
            "{} {sign} {}",
            operand(first, binds + u8::from(binds == COMPARISON)),
            operand(&rest[0], binds + 1)
        ),
    }
}

fn window(window: &Window) -> String {
    let by = (!window.by.is_empty()).then(|| format!("by {}", list(&window.by, key)));
    let order = (!window.order.is_empty()).then(|| format!("order {}", order(&window.order)));
    [by, order, window.frame.as_ref().map(frame)].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn frame(frame: &FrameSyntax) -> String {
    let bound = |bound: &Bound, open_side: &str| match bound {
        Bound::Unbounded => format!("unbounded {open_side}"),
        Bound::Current => "current row".into(),
        Bound::Preceding(distance) => format!("{} preceding", operand(distance, OPERAND)),
        Bound::Following(distance) => format!("{} following", operand(distance, OPERAND)),
    };
    let unit = match frame.unit {
        FrameUnit::Rows => "rows",
        FrameUnit::Range => "range",
        FrameUnit::Groups => "groups",
    };
    let exclude = frame.exclude.clause();
    format!(
        "{unit} between {} and {}{exclude}",
        bound(&frame.start, "preceding"),
        bound(&frame.end, "following")
    )
}
