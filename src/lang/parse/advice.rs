//! What to say about a statement that stops short, or goes on with something that its verb does not take.

use super::{Parser, alternatives};
use crate::base::error::{Error, Place};
use crate::base::time::Unit;
use crate::base::words;
use crate::lang::bind::Builtin;
use crate::lang::grammar::Slot;
use crate::lang::lexer::TokenKind;
use crate::lang::syntax::shown;
use crate::lang::verbs::{self, Verb};

impl Parser<'_> {
    /// Whether the last word was a duration or a unit of time.
    pub(super) fn follows_size(&self) -> bool {
        Unit::named(self.last_word().trim_start_matches(|c: char| c.is_ascii_digit())).is_some()
    }

    /// The error for a word that is none of the verb's clauses.
    pub(super) fn left_over(&self, verb: &'static Verb, verb_place: Place) -> Error {
        let phrases = || verb.slots().flat_map(|slot| slot.part.words().iter().copied());
        // In `cumsum by region`, `by` was taken for the column.
        for slot in verb.slots().filter(Slot::is_subject) {
            let typed = self.arguments.place(slot.part).map_or("", |place| self.typed(place));
            if phrases().any(|phrase| phrase.eq_ignore_ascii_case(typed)) {
                return missing(verb, slot).at(verb_place);
            }
        }
        if !matches!(self.kind(), TokenKind::Word | TokenKind::Numeric) {
            let error = self.wanted("the end of the command");
            return match self.text() {
                "&" => error.with_hint("write `and`"),
                "^" => error.with_hint("write `pow(x, y)`"),
                "+" | "-" | "*" | "/" => error
                    .with_hint("an expression goes in parentheses here, and an odd name in double quotes"),
                _ => error,
            };
        }
        let error = Error::new(format!("`{}` does not expect {} here", verb.name(), shown(self.text())));
        let error = error.at(self.place());
        let (word, before) = (self.text().to_lowercase(), self.last_word().to_lowercase());
        let (is_aggregate, typed) = (Builtin::is_aggregate, words::excerpt(self.text()));
        let lacks = |key: &str| {
            verb.parts()
                .iter()
                .any(|slot| slot.required && slot.part.key() == key && !self.arguments.has(slot.part))
        };
        let open = verb.parts().iter().filter(|slot| !slot.is_subject() && !self.arguments.has(slot.part));
        let open: Vec<&str> = open.map(|slot| slot.part.key()).collect();
        // An alias, such as `limit` or `where`, is more likely a clause that this verb lacks.
        let other = verbs::named(&word).filter(|other| other.name() == word);
        let hint = match (verb.name(), other) {
            _ if is_aggregate(&before) => {
                format!("an aggregate takes parentheses: `{before}({typed})`")
            }
            ("rolling", _) if is_aggregate(&word) && !self.ahead_is(1, "(") => {
                return error.with_hint(format!("the size comes last: `{}`", verb.example_line()));
            }
            _ if self.kind() == TokenKind::Numeric && open.contains(&"offset") && !open.contains(&"agg") => {
                format!("write `offset {typed}`")
            }
            _ if lacks("order") && self.kind() == TokenKind::Word => format!("write `order {typed}`"),
            _ if ["contains", "matches", "starts_with", "ends_with"].contains(&&*word) => {
                format!("it is a function: `{word}(text, '…')`")
            }
            _ if is_aggregate(&word) && open.contains(&"agg") => "put `agg` before the aggregates".into(),
            (_, Some(other)) if other.is_step() => {
                format!("`{}` is a command of its own, so put `;` before it", other.name())
            }
            ("select" | "sort" | "drop" | "distinct" | "freq", _) => {
                "is a comma missing, or quotes around a name?".into()
            }
            ("load" | "append", _) => "a path with spaces goes in quotes; `help load` has the options".into(),
            _ if open.is_empty() || open.len() > 6 => format!("`help {}` shows what it takes", verb.name()),
            _ if self.text().starts_with(char::is_uppercase) => {
                "a name with spaces goes in double quotes".into()
            }
            _ => format!("what can follow is {}", alternatives(&open)),
        };
        let units =
            Unit::all().flat_map(|unit| &unit.spellings()[1..3]).filter(|_| before.parse::<u64>().is_ok());
        self.suggesting(
            error.with_hint(hint),
            phrases().chain(units.copied()).filter(|phrase| *phrase != word),
        )
    }
}

pub(super) fn missing(verb: &Verb, slot: Slot) -> Error {
    let subjects = verb.parts().iter().filter(|slot| slot.is_subject()).map(|slot| slot.part.shape());
    let needed = if slot.is_subject() { subjects.collect::<Vec<_>>().join(" ") } else { slot.part.shape() };
    let needed = if needed == "X" { "a column".into() } else { format!("`{needed}`") };
    Error::new(format!("`{}` needs {needed}", verb.name()))
        .with_hint(format!("for example, `{}`", verb.example_line()))
}
