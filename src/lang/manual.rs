//! `help WORD`, for a word that names nothing: the commands, functions and passages of the manual that speak of it.

use std::cmp::Reverse;

use regex::{Regex, RegexBuilder};

use super::bind::Builtin;
use super::help::{columns, wrapped};
use super::verbs;

macro_rules! pages {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../docs/", $name, ".md")))),*] };
}

/// The pages that are about using windrow. The reference is made from the registry, which is searched itself.
const PAGES: &[(&str, &str)] = pages![
    "language",
    "windows",
    "sequences",
    "sql",
    "files",
    "logs",
    "following",
    "keys",
    "large-files",
    "seeing",
    "revising",
    "sharing",
    "time-travel",
    "running",
    "code",
    "cookbook",
    "lessons"
];
const MOST_COMMANDS: usize = 6;
const MOST_PASSAGES: usize = 5;

struct Section {
    page: &'static str,
    heading: &'static str,
    /// Its sentences, items and rows of tables, without its examples.
    sentences: Vec<String>,
}

fn sections() -> Vec<Section> {
    let mut sections = Vec::<Section>::new();
    for (page, text) in PAGES {
        for block in text.split("\n```").step_by(2).flat_map(|prose| prose.split("\n\n")).map(str::trim) {
            if block.starts_with('#') {
                sections.push(Section {
                    page,
                    heading: block.trim_start_matches(['#', ' ']),
                    sentences: Vec::new(),
                });
            } else if let Some(section) = sections.last_mut() {
                section.sentences.extend(sentences(block));
            }
        }
    }
    sections
}

fn sentences(block: &str) -> Vec<String> {
    if block.starts_with('|') {
        return block
            .lines()
            .skip(2)
            .map(|row| row.trim_matches(['|', ' ']).replace(" | ", ": ").replace("\\|", "|"))
            .collect();
    }
    let items = block
        .trim_start_matches("- ")
        .split("\n- ")
        .map(|item| item.split_whitespace().collect::<Vec<_>>().join(" "));
    items
        .flat_map(|item| {
            Vec::from_iter(item.split_inclusive(". ").map(|sentence| sentence.trim().replace("**", "")))
        })
        .collect()
}

/// `None` if nothing speaks of all the words.
pub fn search(words: &str) -> Option<String> {
    let pattern = |word: &str| {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let end = if stem.len() > 4 { "" } else { r"(s|es|ed|ing)?(\W|$)" };
        RegexBuilder::new(&format!(r"(^|\W){}{end}", regex::escape(stem))).case_insensitive(true).build().ok()
    };
    let patterns: Vec<Regex> = words.split_whitespace().take(8).map(pattern).collect::<Option<_>>()?;
    let speaks = |text: &str| !patterns.is_empty() && patterns.iter().all(|pattern| pattern.is_match(text));
    let mut commands =
        Vec::from_iter(verbs::all().filter(|verb| speaks(&format!("{} {}", verb.summary, verb.details))));
    commands.sort_by_key(|verb| !speaks(verb.summary));
    let commands = commands
        .iter()
        .take(MOST_COMMANDS)
        .map(|verb| (format!("help {}", verb.name()), verb.summary.to_owned()));
    let functions = Builtin::all()
        .filter(|row| speaks(&format!("{} {}", row.names.join(" ").replace('_', " "), row.summary)));
    let rows = Vec::from_iter(
        commands.chain(functions.take(MOST_COMMANDS).map(|row| (row.shape(), row.summary.to_owned()))),
    );
    let mut text = columns(rows.into_iter());

    let score = |section: &Section| {
        10 * usize::from(speaks(section.heading))
            + 3 * usize::from(speaks(section.page))
            + section.sentences.iter().filter(|sentence| speaks(sentence)).count()
    };
    let mut found = Vec::from_iter(
        sections().into_iter().map(|section| (score(&section), section)).filter(|(score, _)| *score > 0),
    );
    found.sort_by_key(|(score, _)| Reverse(*score));
    let link = Regex::new(r"\[([^\]]*)\]\([^)]*\)").ok()?;
    for (_, Section { page, heading, sentences }) in found.iter().take(MOST_PASSAGES) {
        text += &format!("\n{heading} (docs/{page}.md)\n");
        let is_chosen = |(at, sentence): &(usize, &String)| {
            speaks(sentence) || *at < 2 && (speaks(heading) || speaks(page))
        };
        for (_, sentence) in sentences.iter().enumerate().filter(is_chosen).take(2) {
            text += &wrapped("  ", 4, link.replace_all(sentence, "$1").split(' '));
        }
    }
    (!text.is_empty()).then(|| text.trim_start_matches('\n').to_owned())
}
