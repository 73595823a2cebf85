//! A job's notes. One that counts rows keeps its numbers apart from its words, so that the notes
//! of a table's batches add up to those of the whole table.

use std::fmt;
use std::sync::Arc;

pub type Counts = [usize; 2];

#[derive(Clone)]
enum Note {
    Said(String),
    Counted {
        topic: String,
        about: About,
        counts: Counts,
        wording: Arc<dyn Fn(Counts) -> Option<String> + Send + Sync>,
    },
}

/// What a note is about, for those who know whether it is news.
#[derive(Clone, Debug, Default)]
pub struct About {
    /// It tells of the table and not of one step, so the next step may well say the same.
    pub is_standing: bool,
    /// The input's columns whose nulls gave rise to it.
    pub nulls_of: Vec<String>,
}

impl About {
    pub fn nulls<'a>(columns: impl IntoIterator<Item = &'a str>) -> Self {
        Self { is_standing: false, nulls_of: columns.into_iter().map(String::from).collect() }
    }
}

#[derive(Clone, Default)]
pub struct Notes(Vec<Note>);

impl Notes {
    pub fn say(&mut self, text: String) {
        if !self.0.iter().any(|note| matches!(note, Note::Said(known) if *known == text)) {
            self.0.push(Note::Said(text));
        }
    }

    /// `wording` gives `None` for counts that are no news.
    pub fn count(
        &mut self,
        (topic, about): (String, About),
        counts: Counts,
        wording: impl Fn(Counts) -> Option<String> + Send + Sync + 'static,
    ) {
        self.0.push(Note::Counted { topic, about, counts, wording: Arc::new(wording) });
    }

    /// Adds the notes that the same work gave for later rows.
    pub fn add(&mut self, later: Self) {
        let mut is_matched = vec![false; self.0.len()];
        for note in later.0 {
            let (topic, more) = match &note {
                Note::Said(text) => {
                    self.say(text.clone());
                    continue;
                }
                Note::Counted { topic, counts, .. } => (topic, counts),
            };
            let same = self.0.iter_mut().zip(&mut is_matched).find_map(|(known, is_matched)| match known {
                Note::Counted { topic: own, counts, .. } if own == topic && !*is_matched => {
                    *is_matched = true;
                    Some(counts)
                }
                _ => None,
            });
            match same {
                Some(counts) => *counts = [counts[0] + more[0], counts[1] + more[1]],
                None => self.0.push(note),
            }
        }
    }

    /// Each different text once.
    pub fn texts(&self) -> Vec<String> {
        self.with_subjects().into_iter().map(|(text, _)| text).collect()
    }

    pub fn with_subjects(&self) -> Vec<(String, About)> {
        let mut all = Vec::<(String, About)>::new();
        for note in &self.0 {
            let told = match note {
                Note::Said(text) => Some((text.clone(), About::default())),
                Note::Counted { about, counts, wording, .. } => {
                    wording(*counts).map(|text| (text, about.clone()))
                }
            };
            all.extend(told.filter(|(text, _)| all.iter().all(|(known, _)| known != text)));
        }
        all
    }
}

impl fmt::Debug for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.texts().fmt(f)
    }
}
