//! A regular expression whose named groups are a line's fields.

use std::ops::Range;

use regex::bytes::{CaptureLocations, Regex};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};

use super::sequence::Sequence;
use crate::base::error::{Error, Result};
use crate::base::words;

pub struct Pattern {
    sequence: Option<Sequence>,
    regex: Option<Regex>,
    /// The named groups, with their numbers.
    pub groups: Vec<(usize, String)>,
}

/// Where a pattern's groups lie in the last line that it matched.
pub struct Found {
    edges: Vec<usize>,
    locations: Option<CaptureLocations>,
}

impl Pattern {
    pub fn typed(text: &str) -> Result<Self> {
        let regex = Regex::new(text)
            .map_err(|cause| Error::new(format!("the pattern is wrong: {}", words::regex_fault(&cause))))?;
        let named =
            regex.capture_names().enumerate().filter_map(|(group, name)| Some((group, name?.to_owned())));
        let groups = Vec::from_iter(named);
        if groups.is_empty() {
            return Err(Error::new("the pattern has no named group")
                .with_hint(r"each group like `(?<path>\S+)` makes a column"));
        }
        Ok(Self { sequence: Sequence::of(text), regex: Some(regex), groups })
    }

    /// One of a format's patterns. If it is a plain sequence it is only a shortcut, since a later one takes
    /// the lines that it leaves.
    pub fn built_in(text: &str) -> Option<Self> {
        fn add_groups(part: &Hir, groups: &mut Vec<(usize, String)>) {
            if let HirKind::Capture(group) = part.kind() {
                let name = group.name.as_deref().unwrap_or_default().trim_end_matches("_2");
                groups.push((group.index as usize, name.into()));
            }
            part.kind().subs().iter().for_each(|inner| add_groups(inner, groups));
        }
        let (text, mut groups) = (format!("(?-u){text}"), Vec::new());
        add_groups(&ParserBuilder::new().utf8(false).build().parse(&text).ok()?, &mut groups);
        let sequence = Sequence::of(&text);
        let regex = if sequence.is_some() { None } else { Some(Regex::new(&text).ok()?) };
        Some(Self { sequence, regex, groups })
    }

    pub fn scratch(&self) -> Found {
        let groups = self.regex.as_ref().map_or(self.groups.len() + 1, Regex::captures_len);
        Found { edges: vec![0; 2 * groups], locations: self.regex.as_ref().map(Regex::capture_locations) }
    }

    #[inline]
    pub fn matches(&self, line: &[u8], found: &mut Found) -> bool {
        if self.sequence.as_ref().and_then(|sequence| sequence.find(line, &mut found.edges)).is_some() {
            return true;
        }
        let Some((regex, locations)) = self.regex.as_ref().zip(found.locations.as_mut()) else {
            return false;
        };
        if regex.captures_read(locations, line).is_none() {
            return false;
        }
        for (group, _) in &self.groups {
            (found.edges[2 * group], found.edges[2 * group + 1]) = locations.get(*group).unwrap_or_default();
        }
        true
    }
}

impl Found {
    #[inline]
    pub fn span(&self, group: usize) -> Range<usize> {
        self.edges[2 * group]..self.edges[2 * group + 1]
    }
}
