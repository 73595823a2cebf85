//! The formats of logs, one row each.
//!
//! A pattern's named groups are columns, and `ip_2` is another place for `ip`. `time`, `level` and
//! `priority` are read for their meaning. A group that `columns` does not list becomes a column once some
//! line has a value for it, so nothing in a line is lost and no column is always empty.

use std::sync::OnceLock;

use super::pattern::Pattern;

pub struct LogFormat {
    /// The usual name first.
    pub names: &'static [&'static str],
    /// As the load report calls it.
    pub about: &'static str,
    pub(super) syntax: Syntax,
    /// What it always has between `level` and `message`. A name that ends in `#` is of whole numbers.
    pub(super) columns: &'static str,
    pub(super) joins: Joins,
    /// A line that names no level may have one near the start of its message.
    pub(super) seeks_level: bool,
    compiled: OnceLock<Vec<Pattern>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// The first that fits is taken. Those in `loose` fit too much else to tell the format by.
    Patterns { telling: &'static [&'static str], loose: &'static [&'static str] },
    /// `key=value` pairs.
    Pairs,
    /// A `#Fields` line names the columns.
    Headed,
    /// A date and a time, after at most this many words.
    Dated(usize),
    /// A time of day.
    Undated,
}

/// Which lines belong to the entry before them.
#[derive(Clone, Copy, PartialEq)]
pub enum Joins {
    None,
    /// Those that have no time.
    Misfits,
    /// Those too, and those that give an entry's details.
    Details,
    Indented,
    /// Those after a line that is marked as a part of one.
    Parts,
}

macro_rules! syslog_time {
    () => {
        r"(?:[A-Z][a-z]{2} +\d\d?(?: \d{4})? \d\d:\d\d:[\d.]+(?: \d{4})?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+)?)"
    };
}
macro_rules! syslog {
    ($rest:literal) => {
        concat!(r"^(?:<(?<priority>\d{1,3})>)?(?<time>", syslog_time!(), r") +", $rest)
    };
}
macro_rules! request {
    () => {
        concat!(
            r#""(?<message>(?<method>[A-Z][A-Z_-]+) (?<path>(?:[^?"\\]|\\.)*?)(?:\?(?<query>(?:[^"\\]|\\.)*?))?"#,
            r#"(?: HTTP/[\d.]+)?|(?:[^"\\]|\\.)*)"#
        )
    };
}
macro_rules! haproxy {
    ($($rest:expr),*) => {
        concat!(
            r"^(?:<(?<priority>\d{1,3})>)?(?:1 \S+ (?<host_2>\S+) (?:haproxy|(?<program_2>\S+)) (?<pid_2>\d+) - - +|",
            r"(?:", syslog_time!(), r" +(?:(?<host>\S+) )?)?(?:(?:haproxy|(?<program>[^\s\[]+))\[(?<pid>\d+)\]: )?)",
            r"(?<ip>\S+):(?<port>\d+) \[(?<time>[^\]]+)\] ",
            $($rest),*
        )
    };
}
/// What follows syslog's host in most lines, as a plain sequence.
macro_rules! usual_haproxy {
    () => {
        concat!(
            r"haproxy\[(?<pid>\d+)\]: (?<ip>[\d.]+):(?<port>\d+) \[(?<time>[^\]]+)\] (?<frontend>\S+) (?<backend>[^\s/]+)/(?<server>\S+) ",
            r"(?<request_ms>[\d-]+)/(?<queue_ms>[\d-]+)/(?<connect_ms>[\d-]+)/(?<response_ms>[\d-]+)/(?<total_ms>\d+) (?<status>\d+) ",
            r"(?<bytes>\d+) - - (?<state>\S+) ",
            connections!(),
            r#" "(?<message>(?<method>[A-Z]{3,}) (?<path>[^ ?"\\]*)\??(?<query>[^ "\\]*) HTTP/[\d.]+)"$"#
        )
    };
}
macro_rules! connections {
    () => {
        r"(?<active>\d+)/(?<frontend_active>\d+)/(?<backend_active>\d+)/(?<server_active>\d+)/\+?(?<retries>\d+) (?<server_queue>\d+)/(?<backend_queue>\d+)"
    };
}
macro_rules! postgres {
    ($prefix:literal) => {
        concat!(
            r"^(?:< ?|\[(?<pid_2>\d+)\]:? )?",
            r"(?<time>\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+(?: [A-Z]{3,5}| ?[-+]\d\d(?::?\d\d)?)?|\d{10}\.\d{3})",
            $prefix,
            r"(?<level>LOG|ERROR|WARNING|FATAL|PANIC|NOTICE|INFO|DEBUG|DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION|BACKTRACE)",
            r"\d?:  (?<message>.*)"
        )
    };
}

const SYSLOG: &[&str] = &[
    r"^(?<time>[A-Z][a-z]{2} +\d+ [\d:]{8}) (?<host>[a-zA-Z][^\s:]*) (?<program>[^\s\[:]+)\[(?<pid>\d+)\]: (?<message>.*)$",
    r"^(?<time>[A-Z][a-z]{2} +\d+ [\d:]{8}) (?<host>[a-zA-Z][^\s:]*) (?<program>[^\s\[:]+): (?<message>.*)$",
    r"^(?<time>\d{4}-\d\d-\d\dT[\d:.Z+-]+) (?<host>[a-zA-Z][^\s:]*) (?<program>[^\s\[:]+)\[(?<pid>\d+)\]: (?<message>.*)$",
    concat!(
        r"^(?:\d+ )?<(?<priority>\d{1,3})>1 (?<time>\S+) (?<host>\S+) (?<program>\S+) (?:(?<pid>\d{1,18})|(?<process>\S+)) ",
        r#"(?<msgid>\S+) (?:(?<data>-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+)(?: |$))?(?:\xEF\xBB\xBF)?(?<message>.*)"#
    ),
    syslog!(
        r"(?:(?<host>[^\s\[]*[^\s:\]]) +)?(?<program>[^\s\[:]+(?: [A-Z][^\s\[:]*){0,4})\[(?<pid>\d{1,18})\]:? ?(?<message>.*)"
    ),
    syslog!(
        r"(?<host>[^\s\[]*[^\s:\]]) +(?<program>[^\s\[:]+)(?:\[(?<process>[^\]\s]*)\])?:(?: |$)(?<message>.*)"
    ),
];
const LOOSE_SYSLOG: &[&str] =
    &[syslog!(r"(?<program>[^\s\[:]+): (?<message>.*)"), syslog!(r"(?<host>[\w.:-]+) +(?<message>.*)")];

const LOOSE_HAPROXY: &[&str] = &[
    haproxy!(r"(?<message>.*)"),
    syslog!(r"(?:(?<host>\S+) )?haproxy\[(?<pid>\d+)\]: (?<message>.*)"),
    SYSLOG[3],
    SYSLOG[4],
    SYSLOG[5],
    LOOSE_SYSLOG[1],
];

const fn format(
    names: &'static [&'static str],
    about: &'static str,
    syntax: Syntax,
    joins: Joins,
) -> LogFormat {
    LogFormat { names, about, syntax, columns: "", joins, seeks_level: false, compiled: OnceLock::new() }
}

const fn patterns(telling: &'static [&'static str]) -> Syntax {
    Syntax::Patterns { telling, loose: &[] }
}

/// In the order in which they are tried. The last takes any text.
pub static FORMATS: [LogFormat; 14] = [
    format(&["w3c", "iis"], "a W3C log", Syntax::Headed, Joins::None),
    format(&["zeek", "bro"], "a Zeek log", Syntax::Headed, Joins::None),
    format(
        &["access", "combined", "common", "clf", "apache", "nginx"],
        "an access log",
        patterns(&[
            concat!(
                r#"^(?<ip>[^\s,]+) - (?<user>\S+) \[(?<time>[^\]]+)\] "(?<message>(?<method>[A-Z]{3,}) (?<path>[^ ?"\\]*)\??"#,
                r#"(?<query>[^ "\\]*) HTTP/[\d.]+)" (?<status>\d{3}) (?<bytes>[\d-]+) "(?<referer>[^"\\]*)" "(?<agent>[^"\\]*)" ?(?<rest>.*)$"#
            ),
            concat!(
                r#"^(?<ip>[^\s,]+) - (?<user>\S+) \[(?<time>[^\]]+)\] "(?<message>(?<method>[A-Z]{3,}) (?<path>[^ ?"\\]*)\??"#,
                r#"(?<query>[^ "\\]*) HTTP/[\d.]+)" (?<status>\d{3}) (?<bytes>[\d-]+)$"#
            ),
            concat!(
                r"^(?:(?<vhost>[^\s,]+) (?<ip>[^\s,-][^\s,]*)|(?<ip_2>[^\s,]+))(?:, ?(?<proxies>[^\s,]+(?:, ?[^\s,]+)*))?",
                r"(?: +(?<ident>\S+) (?<user>[^\[\]]{0,80}?))? +\[(?<time>[^\]]+)\] +",
                request!(),
                r#"" +(?<status>\d{3}|-) (?<bytes>\d{1,18}|-)(?: +"(?<referer>(?:[^"\\]|\\.)*)" "(?<agent>(?:[^"\\]|\\.)*)")?(?: +(?<rest>.*))?$"#
            ),
        ]),
        Joins::None,
    )
    .with("ip user method path query status# bytes# referer agent rest"),
    format(
        &["haproxy"],
        "an HAProxy log",
        Syntax::Patterns {
            telling: &[
                concat!(
                    r"^[A-Z][a-z]{2} +\d+ [\d:]{8} (?<host>[a-zA-Z]\S*) ",
                    usual_haproxy!()
                ),
                concat!(r"^\d{4}-\d\d-\d\dT[\d:.Z+-]+ (?<host>[a-zA-Z]\S*) ", usual_haproxy!()),
                haproxy!(
                    r"(?<frontend>\S+) (?<backend>[^\s/]+)/(?<server>\S+) (?<request_ms>-?\d+)/(?<queue_ms>-?\d+)/",
                    r"(?<connect_ms>-?\d+)/(?<response_ms>-?\d+)/\+?(?<total_ms>-?\d+) (?<status>-?\d+) \+?(?<bytes>\d+) ",
                    r"(?<request_cookie>\S+) (?<response_cookie>\S+) (?<state>\S+) ",
                    connections!(),
                    r"(?: \{(?<request_headers>[^}]*)\})?(?: \{(?<response_headers>[^}]*)\})? ",
                    request!(),
                    r#"(?:"(?: (?<rest>.*))?)?$"#
                ),
                haproxy!(
                    r"(?<frontend>\S+) (?<backend>[^\s/]+)/(?<server>\S+) (?<queue_ms>-?\d+)/(?<connect_ms>-?\d+)/",
                    r"\+?(?<total_ms>-?\d+) \+?(?<bytes>\d+) (?<state>\S+) ",
                    connections!(),
                    r" ?(?<message>.*)"
                ),
            ],
            loose: LOOSE_HAPROXY,
        },
        Joins::None,
    )
    .with(
        "ip method path query status# bytes# total_ms# request_ms# queue_ms# connect_ms# response_ms# frontend \
         backend server state active# frontend_active# backend_active# server_active# retries# server_queue# \
         backend_queue# port# host pid#",
    ),
    format(
        &["postgres", "postgresql"],
        "a PostgreSQL log",
        patterns(&[
            r"^(?<time>\d{4}-\d\d-\d\d [\d:.]+ [A-Z]{3,4}) \[(?<pid>\d+)\] (?<level>[A-Z]{3,9}):  (?<message>.*)$",
            r"^(?<time>\d{4}-\d\d-\d\d [\d:.]+ [A-Z]{3,4}) \[(?<pid>\d+)\] (?<user>[^\s@]*)@(?<database>\S*) (?<level>[A-Z]{3,9}):  (?<message>.*)$",
            postgres!(r" \[(?<pid>\d+)(?:-(?<line>\d+))?\] (?:(?<user>[^\s@]*)@(?<database>\S*) )?"),
            postgres!(r":(?<client>[^@]*):(?<user>[^:@]*)@(?<database>[^:]*):\[(?<pid>\d+)\]:"),
            postgres!(
                r" \[(?<pid>\d+)\]:? (?:\[(?<line>\d+)-1\] )?user=(?<user>[^,\s]*),db=(?<database>[^,\s]*),? ?(?<context>.*?) ?"
            ),
            postgres!(
                r" \[(?<pid>\d+)\]:? (?:\[(?<line>\d+)-1\] )?db=(?<database>[^,\s]*),user=(?<user>[^,\s]*),? ?(?<context>.*?) ?"
            ),
            postgres!(r"[ :>-]*(?:\[(?<pid>\d+)\][ :]*)?(?<context>.*?)[ >-]*"),
        ]),
        Joins::Details,
    )
    .with("pid# user database"),
    format(
        &["glog", "klog"],
        "a glog log",
        patterns(&[
            r"^(?<level>[IWEF])(?<time>\d+ [\d:.]+) +(?<thread>\d+) (?<file>[^\s:]+):(?<line>\d+)\] ?(?<message>.*)$",
            r"^(?<level>[IWEF])(?<time>\d{4}(?:\d{4})? [\d:.]+) +(?:(?<thread>\d+)|(?<thread_id>0x\w+)) (?<file>\S+):(?<line>\d+)\] ?(?<message>.*)",
        ]),
        Joins::Misfits,
    )
    .with("thread# file line#"),
    format(
        &["redis", "valkey"],
        "a Redis log",
        Syntax::Patterns {
            telling: &[r"^(?<pid>\d+):(?<role>[MSCX]) (?<time>\d\d [A-Z][a-z]{2} [\d :.]+) (?<level>[.*#-]) (?<message>.*)$"],
            loose: &[r"^(?<pid>\d+):signal-handler \((?<time>\d+)\) (?<message>.*)$"],
        },
        Joins::Misfits,
    )
    .with("pid# role"),
    format(
        &["cri"],
        "a container's log",
        patterns(&[
            r"^(?<time>\S+) (?<stream>std[outer]{3}) [FP] (?<message>.*)$",
            r"^(?<time>\S+) (?<stream>stdout|stderr) [FP](?: (?<message>.*))?$",
        ]),
        Joins::Parts,
    )
    .with("stream")
    .seeking_level(),
    format(&["syslog", "rfc3164", "rfc5424"], "syslog", Syntax::Patterns { telling: SYSLOG, loose: LOOSE_SYSLOG }, Joins::Indented)
        .with("host program pid#")
        .seeking_level(),
    format(&["logfmt"], "logfmt", Syntax::Pairs, Joins::None),
    format(&["timed", "log"], "a log", Syntax::Dated(0), Joins::Misfits),
    format(&["prefixed"], "a log", Syntax::Dated(6), Joins::Misfits),
    format(&["clock"], "a log", Syntax::Undated, Joins::Misfits),
    format(&["lines"], "lines of text", Syntax::Dated(0), Joins::None),
];

impl LogFormat {
    const fn with(mut self, columns: &'static str) -> Self {
        self.columns = columns;
        self
    }

    const fn seeking_level(mut self) -> Self {
        self.seeks_level = true;
        self
    }

    pub fn lines() -> &'static Self {
        &FORMATS[FORMATS.len() - 1]
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The telling patterns, and then the loose ones.
    pub(super) fn patterns(&self) -> &[Pattern] {
        self.compiled.get_or_init(|| match self.syntax {
            Syntax::Patterns { telling, loose } => {
                telling.iter().chain(loose).filter_map(|pattern| Pattern::built_in(pattern)).collect()
            }
            _ => Vec::new(),
        })
    }
}

impl PartialEq for LogFormat {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl std::fmt::Debug for LogFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        for format in &FORMATS {
            if let Syntax::Patterns { telling, loose } = format.syntax {
                assert_eq!(format.patterns().len(), telling.len() + loose.len(), "{format:?}");
            }
        }
    }
}
