//! Each engine's escapes in the patterns of `like` and `regexp`.

use super::dialect::filled;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::functions::regexes::like_as_regex;
use crate::lang::syntax::{Node, NodeKind};
use crate::plan::Function;

fn has_escaped_wildcard(pattern: &str) -> bool {
    pattern.contains("\\%") || pattern.contains("\\_")
}

pub fn note_differences(node: &Node, job: &Job) {
    let Some(NodeKind::Text(pattern)) = node.children.get(1).map(|pattern| &pattern.kind) else { return };
    let is_like = matches!(node.kind, NodeKind::Operator(Function::Like { .. }));
    if is_like && node.children.len() == 2 && has_escaped_wildcard(pattern) {
        job.note("`\\` escapes a wildcard here, as in PostgreSQL and MySQL; with `escape ''` it is plain");
    } else if is_like && pattern.split_once('[').is_some_and(|(_, rest)| rest.contains(']')) {
        job.note("brackets in `like` are plain here; for SQL Server's sets of characters, use `~ '^[a-c]'`");
    } else if node.is_call_of(&["regexp_like", "regexp_replace"]) && pattern.contains("\\\\") {
        job.note("`\\\\` matches a backslash here; in MySQL it stands for one `\\`");
    }
}

/// A `like` whose pattern has an escape character, as a regular expression. Any third child is its `escape`.
pub fn like(mut node: Node) -> Result<Node> {
    let given = if node.children.len() == 3 { node.children.pop() } else { None };
    let (pattern, escape) = match (&node.children[1].kind, given.as_ref().map(|escape| &escape.kind)) {
        (NodeKind::Text(pattern), None) if has_escaped_wildcard(pattern) => (pattern, Some('\\')),
        (_, None) => return Ok(node),
        (NodeKind::Text(pattern), Some(NodeKind::Text(escape)))
            if escape.chars().count() < 2 || escape == "\\\\" =>
        {
            (pattern, escape.chars().next())
        }
        _ => return Err(Error::new("`escape` takes one character, and a pattern in quotes").at(node.place)),
    };
    let ignores_case = matches!(node.kind, NodeKind::Operator(Function::Like { ignore_case: true }));
    let regex = like_as_regex(pattern, escape);
    let regex = if ignores_case { regex.replacen("(?s)", "(?is)", 1) } else { regex };
    filled("matches(a, b)", &[node.children[0].clone(), Node::text(regex, &node.place)], &node.place)
}

/// The pattern of MySQL's `regexp`, whose text has each backslash twice.
pub fn unescaped(pattern: &Node) -> Node {
    match &pattern.kind {
        NodeKind::Text(text) => Node::text(text.replace("\\\\", "\\"), &pattern.place),
        _ => pattern.clone(),
    }
}
