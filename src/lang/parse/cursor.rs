//! The parser's place in the text, and its smallest moves.
//!
//! No word is reserved: a keyword is one only where the parser asks for it. Whatever it asks for at
//! the end of the text is remembered, and that is all that completion knows of the grammar.

use crate::base::error::{Error, Place, Result};
use crate::base::words;
use crate::lang::bind::Fits;
use crate::lang::grammar::{Arguments, Slot};
use crate::lang::lexer::{self, Token, TokenKind};
use crate::lang::parameter::is_parameter;
use crate::lang::syntax::{MAX_HEIGHT, Name, composed, shown, too_deep};
use crate::lang::verbs::Verb;

/// What a stretch of a command is, for highlighting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Verb,
    Keyword,
    Function,
    Number,
    Text,
    Comment,
}

/// What could stand at the end of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Word(&'static str),
    Verb,
    Column(Fits),
    Function,
    Aggregate,
    Path,
    Sample,
    Table,
    Stream,
    Zone,
}

pub struct Parser<'a> {
    source: &'a str,
    token: Token,
    /// Where the last token taken ends.
    end: usize,
    /// Open brackets, inside which a newline ends nothing.
    brackets: usize,
    nesting: usize,
    /// The last word may be unfinished, so it counts as the end of the text.
    pub(super) completing: bool,
    /// Inside a SQL statement.
    pub in_sql: bool,
    /// Whether the text has had a SQL statement, so far.
    pub(super) has_sql: bool,
    /// The tables that this SQL statement has named, each with the name that it goes by there.
    pub sql_tables: Vec<(String, String)>,
    /// How many queries this is inside.
    pub(super) queries: usize,
    /// The statement so far.
    pub verb: Option<&'static Verb>,
    pub arguments: Arguments,
    /// The part that was begun and not finished, and where its value starts.
    pub reading: Option<(Slot, usize)>,
    /// Each with the offset at which it would start.
    pub expected: Vec<(usize, Expected)>,
    pub marks: Vec<(Place, Role)>,
    /// The parameters that the statement has used so far.
    pub(super) parameters: Vec<Place>,
    /// The number of the step that an `edit` is reading the command for.
    pub edited_step: Option<usize>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, completing: bool) -> Self {
        let mut parser = Self {
            source,
            token: Token { kind: TokenKind::End, place: 0..0 },
            end: 0,
            brackets: 0,
            nesting: 0,
            completing,
            in_sql: false,
            has_sql: false,
            sql_tables: Vec::new(),
            queries: 0,
            verb: None,
            arguments: Arguments::default(),
            reading: None,
            expected: Vec::new(),
            marks: Vec::new(),
            parameters: Vec::new(),
            edited_step: None,
        };
        parser.resume_at(0);
        parser
    }

    /// Goes on after `offset`.
    pub fn resume_at(&mut self, offset: usize) {
        self.end = offset;
        self.read_token(self.brackets > 0);
    }

    /// Says that the text ended inside a bracket that something else was reading.
    pub fn run_out(&mut self) {
        self.brackets += 1;
        self.resume_at(self.source.len());
    }

    /// Lets the statement go on in the next line.
    pub fn skip_newlines(&mut self) {
        self.read_token(true);
    }

    fn read_token(&mut self, past_newlines: bool) {
        let mark = |place| self.marks.push((place, Role::Comment));
        self.token = match self.in_sql {
            true => lexer::sql_token(self.source, self.end, mark),
            false => lexer::token(self.source, self.end, past_newlines, mark),
        };
        let is_partial = matches!(self.token.kind, TokenKind::Word | TokenKind::Unclosed);
        if self.completing && is_partial && self.token.place.end == self.source.len() {
            self.token.kind = TokenKind::End;
        }
    }

    /// Reads on from the same place, by SQL's rules for tokens or by the verbs'.
    pub fn set_sql(&mut self, in_sql: bool) {
        self.in_sql = in_sql;
        self.resume_at(self.end);
    }

    /// A parser at the same place, for a look ahead that leaves this one as it is.
    pub fn fork(&self) -> Self {
        Self {
            token: self.token.clone(),
            end: self.end,
            in_sql: self.in_sql,
            completing: self.completing,
            source: self.source,
            ..Self::new("", false)
        }
    }

    pub(super) fn brackets_open(&self) -> usize {
        self.brackets
    }

    /// Whether this token is the first on its line.
    pub(super) fn starts_line(&self) -> bool {
        self.source[self.end..self.start()].contains(['\n', '\r'])
    }

    pub fn kind(&self) -> TokenKind {
        self.token.kind
    }

    /// A parameter reads as `1`, which suits most places, until its value is known.
    pub fn text(&self) -> &'a str {
        if self.at_parameter() { "1" } else { self.typed(self.place()) }
    }

    pub(super) fn at_parameter(&self) -> bool {
        self.kind() == TokenKind::Numeric && is_parameter(self.typed(self.place()))
    }

    pub fn typed(&self, place: Place) -> &'a str {
        &self.source[place]
    }

    /// The word that was taken last, if it was a word.
    pub fn last_word(&self) -> &'a str {
        self.source[..self.end]
            .rsplit(|c| !crate::base::quote::is_word_character(c))
            .next()
            .unwrap_or_default()
    }

    pub fn whole(&self) -> &'a str {
        self.source
    }

    /// From this token to the end of the source.
    pub fn rest(&self) -> &'a str {
        &self.source[self.start()..]
    }

    pub fn place(&self) -> Place {
        self.token.place.clone()
    }

    pub fn start(&self) -> usize {
        self.token.place.start
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: usize) -> Place {
        start.min(self.end)..self.end
    }

    /// The token `steps` after this one.
    pub fn ahead(&self, steps: usize) -> (TokenKind, &'a str) {
        let next = |token: Token, _| match self.in_sql {
            true => lexer::sql_token(self.source, token.place.end, drop),
            false => lexer::token(self.source, token.place.end, self.brackets > 0, drop),
        };
        let token = (0..steps).fold(self.token.clone(), next);
        (token.kind, &self.source[token.place])
    }

    pub fn ahead_is(&self, steps: usize, text: &str) -> bool {
        self.ahead(steps).1.eq_ignore_ascii_case(text)
    }

    /// Whether the statement, a list's item or a bracket ends `steps` tokens on.
    pub fn ends_ahead(&self, steps: usize) -> bool {
        match self.ahead(steps) {
            (TokenKind::End, _) => !self.completing,
            (kind, text) => kind == TokenKind::Break || matches!(text, "," | ")"),
        }
    }

    pub fn at_end(&self) -> bool {
        matches!(self.kind(), TokenKind::Break | TokenKind::End)
    }

    pub fn is_completing_here(&self) -> bool {
        self.completing && self.kind() == TokenKind::End
    }

    /// Whether another line could finish what stopped the parser.
    pub fn wants_more(&self) -> bool {
        let after_comma = self.source[..self.end].ends_with(',');
        self.kind() == TokenKind::End && (self.brackets > 0 || after_comma || self.in_sql)
    }

    pub fn expect(&mut self, what: Expected) {
        if self.is_completing_here() {
            self.expected.push((self.start(), what));
        }
    }

    pub fn take(&mut self, role: Option<Role>) -> Place {
        let place = self.place();
        self.parameters.extend(self.at_parameter().then(|| place.clone()));
        self.marks.extend(role.map(|role| (place.clone(), role)));
        self.resume_at(place.end);
        place
    }

    /// Whether these words, or this symbol, come next.
    pub fn at(&self, phrase: &str) -> bool {
        matches!(self.kind(), TokenKind::Word | TokenKind::Symbol)
            && phrase.split(' ').enumerate().all(|(steps, word)| self.ahead_is(steps, word))
    }

    /// Takes a phrase or a symbol that completion need not offer.
    pub fn eat_quietly(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        for _ in phrase.split(' ').filter(|_| found) {
            self.take((self.kind() == TokenKind::Word).then_some(Role::Keyword));
        }
        found
    }

    pub fn eat(&mut self, phrase: &'static str) -> bool {
        self.expect(Expected::Word(phrase));
        self.eat_quietly(phrase)
    }

    pub fn require(&mut self, phrase: &'static str) -> Result<()> {
        self.choice(&[(phrase, ())])
    }

    pub fn eat_choice<T: Clone>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, value)| value.clone())
    }

    pub fn choice<T: Clone>(&mut self, choices: &[(&'static str, T)]) -> Result<T> {
        self.eat_choice(choices).ok_or_else(|| {
            let phrases: Vec<&str> = choices.iter().map(|(phrase, _)| *phrase).collect();
            self.suggesting(self.wanted(&alternatives(&phrases)), phrases)
        })
    }

    /// Adds to `error` the one of `candidates` that this word is a slip for.
    pub fn suggesting<'b>(&self, error: Error, candidates: impl IntoIterator<Item = &'b str>) -> Error {
        let spelled = candidates.into_iter().filter(|word| word.starts_with(char::is_alphabetic));
        match words::closest(self.text(), spelled).filter(|_| self.kind() == TokenKind::Word) {
            Some(near) => error.with_hint(words::did_you_mean(near)),
            None => error,
        }
    }

    /// The error for finding this token where `what` should be.
    pub fn wanted(&self, what: &str) -> Error {
        let here = |message: String| Error::new(message).at(self.place());
        match self.kind() {
            TokenKind::Unclosed if self.text().starts_with('/') => {
                Error::new("this comment is never closed").at(self.start()..self.start() + 2)
            }
            TokenKind::Unclosed => {
                Error::new("this quote is never closed").at(self.start()..self.start() + 1)
            }
            TokenKind::Break | TokenKind::End => {
                Error::new(format!("expected {what} here")).at(self.end..self.end)
            }
            _ if self.text().starts_with(['‘', '’', '“', '”']) => {
                here(format!("{} is a curly quote", shown(self.text()))).with_hint("type a straight ' or \"")
            }
            _ => here(format!("expected {what}, found {}", shown(self.text()))),
        }
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.eat_comma() {
            items.push(read(self)?);
        }
        Ok(items)
    }

    pub fn eat_comma(&mut self) -> bool {
        let found = self.eat_quietly(",");
        if found {
            self.skip_newlines();
        }
        found
    }

    /// Reads between `open` and `close`, where newlines are blanks.
    pub fn between<T>(
        &mut self,
        (open, close): (&'static str, &'static str),
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !self.at(open) {
            return Err(self.wanted(&shown(open)));
        }
        self.brackets += 1;
        self.eat_quietly(open);
        let inside = read(self)?;
        if self.at(close) {
            self.brackets -= 1;
        }
        self.require(close)?;
        Ok(inside)
    }

    pub fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.between(("(", ")"), read)
    }

    /// Guards the stack around a reader that can reach itself.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= MAX_HEIGHT {
            return Err(too_deep(self.place()));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Any word, or a name in quotes.
    pub fn name(&mut self, what: &str) -> Result<Name> {
        let (text, quoted) = match self.kind() {
            TokenKind::Word | TokenKind::Numeric => (composed(self.text()), false),
            TokenKind::Name | TokenKind::Text => (composed(&lexer::unquoted(self.text())), true),
            _ => return Err(self.wanted(what)),
        };
        if text.is_empty() {
            return Err(Error::new("a name cannot be empty").at(self.place()));
        }
        Ok(Name { text, quoted, place: self.take(None) })
    }

    pub fn column(&mut self, fits: Fits) -> Result<Name> {
        self.expect(Expected::Column(fits));
        self.name("a column")
    }

    /// Everything up to the next space or separator, or else what is in quotes.
    pub fn raw(&mut self, what: &str, expected: &[Expected]) -> Result<Name> {
        let (start, rest) = (self.start(), self.rest());
        let quoted = matches!(self.kind(), TokenKind::Name | TokenKind::Text);
        let length =
            if quoted { self.text().len() } else { rest.find(lexer::ends_raw).unwrap_or(rest.len()) };
        if self.completing && (self.kind() == TokenKind::End || !quoted && length == rest.len()) {
            self.token = Token { kind: TokenKind::End, place: start..self.source.len() };
            expected.iter().for_each(|what| self.expect(*what));
        }
        if self.at_end() || self.kind() == TokenKind::Unclosed || length == 0 {
            return Err(self.wanted(what));
        }
        self.token.place.end = start + length;
        let text = if quoted { lexer::unquoted(self.text()) } else { self.text().to_owned() };
        Ok(Name { text, quoted, place: self.take(Some(Role::Text)) })
    }
}

/// `` `a`, `b` or `c` ``.
pub fn alternatives(phrases: &[&str]) -> String {
    let mut shown: Vec<String> = phrases.iter().map(|phrase| shown(phrase)).collect();
    match shown.pop() {
        Some(last) if !shown.is_empty() => format!("{} or {last}", shown.join(", ")),
        only => only.unwrap_or_default(),
    }
}
