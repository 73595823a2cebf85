//! The `#Fields` lines of W3C and Zeek logs, which name the columns of the lines after them.

use std::ops::Range;

pub struct Header {
    /// Where it is in the log.
    pub offset: u64,
    pub names: Vec<String>,
    /// That of the `#Date` line above it, for lines that have only a time of day.
    pub date: Vec<u8>,
    /// Its times are not in UTC.
    pub is_local: bool,
}

impl Header {
    pub fn of(line: &[u8], offset: u64) -> Option<Self> {
        let (word, names) = line.split_at_checked("#fields".len())?;
        if !word.eq_ignore_ascii_case(b"#fields") || !matches!(names, [b':' | b'\t' | b' ', ..]) {
            return None;
        }
        let names = String::from_utf8_lossy(&names[1..]);
        let is_local = names.contains("time-local") && !names.split([' ', '\t']).any(|name| name == "time");
        let name = |name: &str| match name.trim_matches('"') {
            "ts" => "time".to_owned(),
            "time-local" if is_local => "time".to_owned(),
            "date-local" if is_local => "date".to_owned(),
            name => name.to_owned(),
        };
        let names = Vec::from_iter(names.split([' ', '\t']).filter(|name| !name.is_empty()).map(name));
        (!names.is_empty()).then_some(Self { offset, names, date: Vec::new(), is_local })
    }

    /// The date in a `#Date` line.
    pub fn date_of(line: &[u8]) -> Option<&[u8]> {
        line.strip_prefix(b"#Date: ")?.split(|byte| *byte == b' ').next()
    }

    /// The columns of all these headers. A `date` beside a `time` is a part of it.
    pub fn columns(headers: &[Self]) -> Vec<String> {
        let own = |header: &Self| {
            let has_time = header.names.iter().any(|name| name == "time");
            Vec::from_iter(header.names.iter().filter(|name| !has_time || *name != "date").cloned())
        };
        headers.iter().flat_map(own).collect()
    }
}

/// Where a line's fields are. Tabs part them if it has any, and else spaces, which quotes may hold.
pub fn split(line: &[u8], fields: &mut Vec<Range<usize>>) {
    fields.clear();
    let mut start = 0;
    if line.contains(&b'\t') {
        for end in memchr::memchr_iter(b'\t', line).chain([line.len()]) {
            fields.push(start..end);
            start = end + 1;
        }
        return;
    }
    while start < line.len() {
        let rest = &line[start..];
        let closing = || memchr::memmem::find(rest, b"\" ").or(rest.ends_with(b"\"").then(|| rest.len() - 1));
        let length = match rest[0] {
            b' ' => 0,
            b'"' if let Some(end @ 1..) = closing() => {
                fields.push(start + 1..start + end);
                end + 1
            }
            _ => {
                let end = memchr::memchr(b' ', rest).unwrap_or(rest.len());
                fields.push(start..start + end);
                end
            }
        };
        start += length + 1;
    }
}
