//! `steps`: a script that makes the current table again, in an empty workspace or in this one.
//!
//! A joined table is made just before its join, as it was then, under the name that the join uses.

use hashbrown::{HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::base::quote::quoted;
use crate::base::words;
use crate::io::Source;
use crate::lang::{self, Command, Parameter, quote_path};
use crate::plan::{Op, Scan};
use crate::table::Schema;
use crate::workspace::catalog::{Origin, Version, VersionId};
use crate::workspace::scope::{bind_text, mentioned, mentions};
use crate::workspace::{Steps, Workspace};

struct Script<'a> {
    workspace: &'a Workspace,
    lines: Vec<(Option<usize>, String)>,
    /// The number of each of the table's own steps.
    numbers: HashMap<VersionId, usize>,
    /// How many tables are being made, one for another.
    depth: usize,
    /// What each table holds at this line of the script.
    tables: HashMap<String, VersionId>,
    current: String,
    definitions: HashMap<String, String>,
}

pub fn script(workspace: &Workspace) -> Result<Steps> {
    let head = workspace.head()?.version;
    let mut script = Script {
        workspace,
        lines: Vec::new(),
        numbers: workspace.chain(head).into_iter().zip(1..).collect(),
        depth: 0,
        tables: HashMap::new(),
        current: String::new(),
        definitions: HashMap::new(),
    };
    script.make(head, &workspace.history_owner(workspace.current_name()?), &[])?;
    Ok(Steps(script.lines))
}

fn joined_name(workspace: &Workspace, id: VersionId) -> Result<Option<String>> {
    match &**workspace.op(id) {
        Op::Join(_) | Op::Union => Ok(workspace.other_name(id)),
        Op::Unbound(reason) => {
            Err(Error::new(reason).within(format!("`{}`", words::excerpt(&workspace.version(id).text))))
        }
        Op::Scan(_) | Op::Values | Op::Step(_) => Ok(None),
    }
}

/// The names of the tables that a version's steps join, and that those tables' steps do.
fn joined_names(workspace: &Workspace, id: VersionId) -> Result<HashSet<String>> {
    let (mut names, mut seen, mut waiting) = (HashSet::new(), HashSet::new(), vec![id]);
    while let Some(id) = waiting.pop() {
        if seen.insert(id) {
            let version = workspace.version(id);
            let read = version.sealed().into_iter().flat_map(|sealed| &sealed.tables).map(|(_, id)| *id);
            waiting.extend(read.chain(version.step_inputs()));
            names.extend(version.other().map(|_| joined_name(workspace, id)).transpose()?.flatten());
            // The SQL behind a joined table can only run on tables of the names that it has.
            let source = version.other().map(|other| workspace.version(workspace.catalog.source_of(other)));
            if let Some(sealed) = source.and_then(Version::sealed) {
                names.extend(sealed.tables.iter().map(|(name, _)| name.clone()));
                names.extend(sealed.declaration.iter().map(|declared| declared.table.clone()));
            }
        }
    }
    Ok(names)
}

impl Script<'_> {
    fn line(&mut self, line: std::fmt::Arguments) {
        self.lines.push((None, line.to_string()));
    }

    /// Numbers the last line, if it made one of the table's own steps.
    fn number(&mut self, id: VersionId) {
        if let Some((number, _)) = self.lines.last_mut().filter(|_| self.depth == 1) {
            *number = self.numbers.get(&id).copied();
        }
    }

    /// Without a `;`, a `where` on the line after a `select` would run before it.
    fn step(&mut self, text: &str) {
        if let Some((_, last)) = self.lines.last_mut().filter(|_| lang::starts_like_clause(text)) {
            last.push(';');
        }
        self.line(format_args!("{text}"));
    }

    /// Leaves version `id` in the table `name`, and the tables in `busy` as they are.
    fn make(&mut self, id: VersionId, name: &str, busy: &[&str]) -> Result<()> {
        let workspace = self.workspace;
        self.depth += 1;
        let joined = joined_names(workspace, id)?;
        let working = Schema::unique_name(name, |name| joined.contains(name) || busy.contains(&name));
        let chain = workspace.chain(id);
        // Go on from a table that has already come part of the way.
        let holder =
            |id: &VersionId| self.tables.iter().filter(|(_, held)| *held == id).map(|(name, _)| name).min();
        let start = chain.iter().enumerate().rev().find_map(|(at, id)| Some((at, holder(id)?.clone())));
        match &start {
            Some((at, holder)) => {
                self.switch(holder);
                self.copy(&working, chain[*at]);
            }
            None => self.source(chain[0], &working, busy)?,
        }
        for id in &chain[start.map_or(1, |(at, _)| at + 1)..] {
            let version = workspace.version(*id);
            if let Some(other) = version.other()
                && let Some(table) = joined_name(workspace, *id)?
                && self.tables.get(&table) != Some(&other)
            {
                self.make(other, &table, &[busy, &[&working]].concat())?;
                self.switch(&working);
            }
            match workspace.appended_scan(*id) {
                Some(Scan { source, options, .. }) => {
                    let source = self.spelled(version, source);
                    self.line(format_args!("append {source}{options}"));
                }
                None => {
                    self.define(version, version.written());
                    self.step(version.written());
                }
            }
            self.number(*id);
            self.tables.insert(working.clone(), *id);
        }
        self.copy(name, id);
        self.depth -= 1;
        Ok(())
    }

    /// A file's path, or the parameter that gave it.
    fn spelled(&mut self, version: &Version, source: &Source) -> String {
        let is_path = |definition: &&(String, String)| {
            let path = Parameter::defined(definition).and_then(|parameter| parameter.text());
            path.is_some_and(|path| Source::Path(lang::expanded_path(&path)) == *source)
        };
        let parameter =
            version.setting.definitions.iter().filter(|_| version.setting.written.is_some()).find(is_path);
        let Some((name, _)) = parameter else { return source.to_string() };
        self.define(version, name);
        name.clone()
    }

    fn source(&mut self, id: VersionId, name: &str, busy: &[&str]) -> Result<()> {
        let (workspace, alias) = (self.workspace, quote_path(name));
        let version = workspace.version(id);
        if let Some(Scan { source, options, .. }) = workspace.op(id).scan() {
            let source = self.spelled(version, source);
            self.line(format_args!("load {source} as {alias}{options}"));
        } else if version.sealed().is_some() {
            return self.sealed(id, name, busy);
        } else if let Origin::Values = version.origin {
            self.define(version, version.written());
            let then = workspace.viewpoint(None).typed_in(&version.setting);
            let bound = bind_text(version.written(), &then, &workspace.job());
            if !lang::parse(&version.text)?.iter().all(|typed| typed.verb() == "values") {
                let error = Error::new(format!(
                    "`{name}` holds what `{}` showed, which no script can make again",
                    words::excerpt(&version.text)
                ));
                return Err(error.with_hint("`save` those rows, and start from the file"));
            }
            // The rows end at the last bracket that leaves a whole statement with no name.
            let unnamed = |text: &&str| {
                matches!(bind_text(text, &then, &workspace.job()), Ok(Command::Values { name: None, .. }))
            };
            let mut ends = version.written().rmatch_indices(')').map(|(at, _)| &version.written()[..=at]);
            let rows = bound.ok().and_then(|_| ends.find(unnamed)).unwrap_or(version.written());
            self.line(format_args!("{rows} as {alias}"));
        } else {
            self.line(format_args!("{}", version.text));
        }
        self.number(id);
        self.current = name.into();
        self.tables.insert(name.into(), id);
        Ok(())
    }

    /// Rows that no verb makes are made by their SQL, once the tables that it reads are in place.
    fn sealed(&mut self, id: VersionId, name: &str, busy: &[&str]) -> Result<()> {
        let workspace = self.workspace;
        // One table's statements can be thousands, which is too deep for recursion.
        let earlier = |id: &VersionId| {
            let sealed = workspace.version(*id).sealed().filter(|sealed| sealed.declaration.is_some())?;
            let (table, before) =
                sealed.tables.first().filter(|(table, before)| self.tables.get(table) != Some(before))?;
            let declared = workspace.version(*before).sealed()?.declaration.as_ref()?;
            (declared.table == *table).then_some(*before)
        };
        for id in Vec::from_iter(std::iter::successors(Some(id), earlier)).into_iter().rev() {
            let version = workspace.version(id);
            let Some(sealed) = version.sealed() else { continue };
            for (table, rows) in &sealed.tables {
                if self.tables.get(table) != Some(rows) {
                    let others =
                        sealed.tables.iter().map(|(other, _)| other.as_str()).filter(|other| other != table);
                    self.make(*rows, table, &Vec::from_iter(busy.iter().copied().chain(others)))?;
                }
            }
            self.define(version, &version.text);
            self.current = sealed.declaration.as_ref().map_or(name, |declared| &declared.table).into();
            let table = quoted(&self.current, '"');
            match (&sealed.declaration, &sealed.tables[..]) {
                (None, _) => self.line(format_args!("create or replace table {table} as {};", version.text)),
                (Some(_), []) => self.line(format_args!("drop table if exists {table};\n{};", version.text)),
                (Some(_), _) => self.line(format_args!("{};", version.text)),
            }
            self.number(id);
            self.tables.insert(self.current.clone(), id);
        }
        self.copy(name, id);
        Ok(())
    }

    fn switch(&mut self, name: &str) {
        if self.current != name {
            self.line(format_args!("table {}", quote_path(name)));
            self.current = name.into();
        }
    }

    /// Goes on in `name`, with the current table, which is version `id`.
    fn copy(&mut self, name: &str, id: VersionId) {
        if self.current != name {
            self.line(format_args!("into {}", quote_path(name)));
            self.current = name.into();
            self.tables.insert(name.into(), id);
        }
    }

    /// Writes the functions that `text` mentions as they were for `version`, each after those that it mentions.
    fn define(&mut self, version: &Version, text: &str) {
        let mut wanted = mentioned(&version.setting.definitions, text);
        while !wanted.is_empty() {
            let is_ready = |(name, text): &(String, String)| {
                wanted.iter().all(|(other, _)| other == name || !mentions(text, other))
            };
            let (name, text) = wanted.remove(wanted.iter().position(is_ready).unwrap_or(0));
            if self.definitions.insert(name.clone(), text.clone()).as_ref() == Some(&text) {
                continue;
            }
            match lang::sql::view_of(&name) {
                Some(view) => self.line(format_args!("drop view if exists {};\n{text};", quoted(view, '"'))),
                None => self.line(format_args!("{text}")),
            }
        }
    }
}
