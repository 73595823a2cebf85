//! PostgreSQL's `csvlog`, which is a table whose columns are fixed, and so has no header.

use super::stamp;

/// Version 9.0 has the first 23, version 13 one more, and version 14 all.
#[rustfmt::skip]
const NAMES: [&str; 26] = [
    "time", "user", "database", "pid", "client", "session_id", "line", "command", "session_start", "vxid", "txid",
    "severity", "state_code", "message", "detail", "hint", "internal_query", "internal_position", "context",
    "statement", "cursor_position", "location", "application", "backend_type", "leader_pid", "query_id",
];
const SEVERITIES: [&str; 8] = ["LOG", "ERROR", "WARNING", "FATAL", "PANIC", "NOTICE", "INFO", "DEBUG"];

/// The names of a table that has no header, if its `rows` are those of such a log.
pub fn csvlog_names(rows: &[u8], columns: usize) -> Option<Vec<String>> {
    let start = &rows[..rows.len().min(1000)];
    let fields = Vec::from_iter(start.split(|byte| *byte == b','));
    let is_severity_and_state =
        |pair: &[&[u8]]| SEVERITIES.iter().any(|name| name.as_bytes() == pair[0]) && pair[1].len() == 5;
    let fits = matches!(columns, 23 | 24 | 26)
        && stamp::dated(start).is_some()
        && fields.windows(2).skip(11).any(is_severity_and_state);
    fits.then(|| NAMES[..columns].iter().map(|name| (*name).into()).collect())
}
