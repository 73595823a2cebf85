//! Keys while a line is being typed or a question is open.

use super::narrowing;
use super::prompt::{Asking, Prompt};
use super::search::Pattern;
use super::state::{Asked, Effect, Explorer, Trial};
use crate::base::error::{Result, fail};
use crate::base::memory;
use crate::base::words;
use crate::lang;
use crate::workspace::Workspace;

impl Explorer {
    pub(super) fn type_key(&mut self, key: &str) -> Result<()> {
        let Some(prompt) = &mut self.prompt else { return Ok(()) };
        let is_command = prompt.asking == Asking::Command;
        match key {
            "Enter" => return self.submit(),
            "Esc" | "Ctrl-C" => self.prompt = None,
            "Backspace" if prompt.text.is_empty() => self.prompt = None,
            "Tab" | "Shift-Tab" if is_command => match self.sheets[1..].last() {
                Some(sheet) => prompt
                    .complete(key == "Tab", &self.present.scope.scope_for(sheet.content.table().schema())),
                None => prompt.complete(key == "Tab", &self.present.scope),
            },
            "Space" => prompt.insert(" "),
            _ if key.chars().count() == 1 && !"←→↑↓".contains(key) => prompt.insert(key),
            _ => prompt.edit(key, if is_command { &self.history } else { &[] }),
        }
        if is_command {
            self.preview_typed();
        }
        Ok(())
    }

    /// Pasted text is never taken for keys, and a line break in it runs nothing.
    pub(super) fn paste(&mut self, text: &str) {
        let Some(prompt) = &mut self.prompt else { return };
        let lines = |text: &str| -> Vec<String> {
            text.split(['\r', '\n']).filter(|line| !line.is_empty()).map(str::to_owned).collect()
        };
        // Whole commands are parsed first, so that a `where` on a later line stays before its `select`.
        let joined = match lang::parse(text) {
            Ok(statements) if prompt.asking == Asking::Command && lines(text).len() > 1 => statements
                .iter()
                .map(|one| lines(&without_comments(one.text())).join(" "))
                .collect::<Vec<_>>()
                .join("; "),
            _ => {
                lines(text).into_iter().fold(String::new(), |all, line| match all.trim_end().chars().last() {
                    None => line,
                    Some(',') => format!("{all} {line}"),
                    Some(_) => format!("{all}; {line}"),
                })
            }
        };
        prompt.insert(&joined);
        if prompt.asking == Asking::Command {
            self.preview_typed();
        }
    }

    fn preview_typed(&mut self) {
        match self.prompt.as_ref().map(|prompt| prompt.text.trim()).filter(|text| !text.is_empty()) {
            _ if self.sheets.len() > 1 => {}
            Some(text) => self.trial = Some(Trial::Command(text.to_owned())),
            None => self.drop_trial(),
        }
    }

    fn submit(&mut self) -> Result<()> {
        let Some(Prompt { asking, text, .. }) = self.prompt.take() else { return Ok(()) };
        let number = text.trim().replace([',', '_'], "").parse::<usize>();
        match (asking, text.trim(), number) {
            (Asking::Search, ..) => {
                if !text.is_empty() {
                    self.pattern = Some(Pattern::new(&text)?);
                }
                return self.search(true);
            }
            (_, "", _) => {}
            (_, _, Ok(row)) => {
                let sheet = self.sheet_mut();
                if let Some(last) = sheet.rows().checked_sub(1) {
                    sheet.go_to(sheet.line_of(row.saturating_sub(1).min(last) as u32));
                }
            }
            (Asking::Row, typed, _) => fail!("`{}` is not a row number", words::excerpt(typed)),
            (Asking::Command, "q", _) => self.effects.push(Effect::Leave),
            (Asking::Command, command, _) => {
                self.history.retain(|earlier| earlier != command);
                self.history.push(command.to_owned());
                if self.sheets.len() > 1 {
                    if let [statement] = &lang::parse(command)?[..]
                        && narrowing::narrows(statement)
                    {
                        self.narrow(statement.clone());
                        return Ok(());
                    }
                    self.uncover();
                }
                // The preview stays in sight until the statement has run, unless that may need its memory.
                self.trial = None;
                if !memory::is_ample() {
                    self.drop_trial();
                }
                return self.issue(command).inspect_err(|_| self.drop_trial());
            }
        }
        if asking == Asking::Command {
            self.drop_trial();
        }
        Ok(())
    }

    pub(super) fn answer(&mut self, yes: bool) {
        match self.question.take().filter(|_| yes) {
            Some(Asked::Replace(question)) => self.change("writing", vec![*question], Workspace::confirm),
            Some(Asked::Leave(_)) => {
                self.asks_before_leaving = false;
                self.effects.push(Effect::Leave);
            }
            None => {}
        }
    }

    /// Opens the `:` line with a command on it.
    pub(super) fn start_typing(&mut self, command: &str) {
        self.close_to(1);
        self.prompt.insert(Prompt::new(Asking::Command)).insert(command);
        self.preview_typed();
    }
}

/// On one line, a comment would take in all that follows it.
fn without_comments(text: &str) -> String {
    let mut bare = text.to_owned();
    for (place, role) in lang::highlight(text).into_iter().rev() {
        if role == lang::Role::Comment {
            bare.replace_range(place, " ");
        }
    }
    bare
}
