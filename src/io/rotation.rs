//! The names that a log's older files are given, and their order in time.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::Compression;

/// How far back a rotated file is, the oldest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    Numbered(Reverse<u32>),
    Dated(String),
    Current,
}

/// The path that a file had while it was written, and its place among those that had it.
fn origin(path: &Path) -> (PathBuf, Age) {
    let unpacked = Compression::unpacked_path(path);
    let name = unpacked.file_name().unwrap_or_default().to_string_lossy();
    // Some programs put the number before the ending, as in `app.1.log`.
    let (stem, ending) = name.strip_suffix(".log").map_or((&*name, ""), |stem| (stem, ".log"));
    let base = stem.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c));
    // Digits that touch the name, as in `web2`, are a part of it.
    let base = &stem[..base.len() + stem[base.len()..].bytes().take_while(u8::is_ascii_digit).count()];
    let suffix = &stem[base.len()..];
    let age = match suffix.strip_prefix('.').and_then(|number| number.parse().ok()) {
        Some(number) if suffix.len() <= 4 => Age::Numbered(Reverse(number)),
        _ if suffix.len() > 6 => Age::Dated(suffix[1..].into()),
        _ => return (unpacked, Age::Current),
    };
    (unpacked.with_file_name(format!("{base}{ending}")), age)
}

/// Whether `path` is named as an older file of one of `others`.
pub fn is_older_file(path: &Path, others: &[PathBuf]) -> bool {
    let (base, age) = origin(path);
    age != Age::Current && others.contains(&base)
}

/// Puts each log's files in the order in which they were written. Other files keep their order.
pub fn oldest_first(paths: &mut [PathBuf]) {
    let is_rotated = |path: &PathBuf| {
        let (base, age) = origin(path);
        let is_log = || {
            base.extension().is_some_and(|ending| ending == "log") || base.to_string_lossy().ends_with("log")
        };
        match age {
            Age::Numbered(_) => is_log() || paths.contains(&base),
            Age::Dated(_) => (is_log() || base.extension().is_none()) && paths.contains(&base),
            Age::Current => false,
        }
    };
    if paths.iter().any(is_rotated) {
        paths.sort_by_cached_key(|path| origin(path));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotated_files_come_oldest_first() {
        for names in [
            "a.log.10.gz a.log.2.gz a.log.1 a.log b.log.1 b.log",
            "messages-20231231 messages-20240107.gz messages",
            "web2.log.2024-05-05 web2.log.2024-05-06 web2.log",
            "app.2.log app.1.log app.log",
            "part.1 part.2",
            "day-1.csv day-2.csv",
        ] {
            let wanted = Vec::from_iter(names.split(' ').map(PathBuf::from));
            let mut paths = wanted.clone();
            paths.sort();
            oldest_first(&mut paths);
            assert_eq!(paths, wanted);
        }
    }
}
