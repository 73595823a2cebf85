//! Finds columns by the names that people type, in constant time however wide the table is.

use std::cell::OnceCell;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::base::words::{self, loosened};
use crate::lang::quote_name;
use crate::lang::syntax::{Name, Node, NodeKind, shown};
use crate::plan::{Expr, Named};
use crate::table::{Field, Schema};

pub struct Columns {
    schema: Schema,
    exact: HashMap<Arc<str>, usize>,
    loose: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Columns {
    pub fn new(schema: Schema) -> Self {
        let exact =
            schema.fields().iter().enumerate().map(|(index, field)| (field.name.clone(), index)).collect();
        Self { schema, exact, loose: OnceCell::new() }
    }

    pub fn of(outputs: &[Named]) -> Self {
        Self::new(Schema::new(outputs.iter().map(Named::field).collect()))
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn fields(&self) -> &[Field] {
        self.schema.fields()
    }

    pub fn has(&self, name: &str) -> bool {
        self.exact.contains_key(name)
    }

    /// `name`, with `_2` added if a column has it.
    pub fn free_name(&self, name: &str) -> String {
        Schema::unique_name(name, |name| self.has(name))
    }

    fn alike(&self, name: &str) -> &[usize] {
        let loose = self.loose.get_or_init(|| {
            let mut loose: HashMap<String, Vec<usize>> = HashMap::new();
            for (index, name) in self.schema.names().enumerate() {
                loose.entry(loosened(name)).or_default().push(index);
            }
            loose
        });
        loose.get(&loosened(name)).map_or(&[], Vec::as_slice)
    }

    pub fn position(&self, name: &Name) -> Option<usize> {
        self.exact.get(name.text.as_str()).copied().or_else(|| match self.alike(&name.text) {
            [only] if !name.quoted => Some(*only),
            _ => None,
        })
    }

    fn index(&self, name: &Name) -> Result<usize> {
        self.position(name).ok_or_else(|| self.missing(name))
    }

    pub fn find(&self, name: &Name) -> Result<&Field> {
        Ok(&self.fields()[self.index(name)?])
    }

    pub fn expr(&self, name: &Name) -> Result<Expr> {
        self.find(name).map(column_of)
    }

    /// The columns of a list, with its ranges spelled out, each once.
    pub fn listed(&self, nodes: &[Node]) -> Result<Vec<&Field>> {
        let (mut fields, mut seen) = (Vec::new(), HashSet::new());
        for node in nodes {
            let indices = match &node.kind {
                NodeKind::Range(first, last) if self.index(first)? > self.index(last)? => {
                    return Err(Error::new(format!("{} comes after {}", first.shown(), last.shown()))
                        .at(node.place.clone()));
                }
                NodeKind::Range(first, last) => self.index(first)?..self.index(last)? + 1,
                NodeKind::Column(name) => self.index(name)?..self.index(name)? + 1,
                _ => 0..self.fields().len(),
            };
            fields.extend(indices.filter(|index| seen.insert(*index)).map(|index| &self.fields()[index]));
        }
        Ok(fields)
    }

    /// The column that `typed` is a slip for.
    pub fn near(&self, typed: &str) -> Option<&str> {
        let key = loosened(typed);
        let begun = || {
            self.schema.names().find(|name| {
                key.len() >= 3 && (loosened(name).starts_with(&key) || loosened(name).ends_with(&key))
            })
        };
        let alike = self.alike(typed).first().map(|index| &*self.fields()[*index].name);
        alike.or_else(|| words::closest(typed, self.schema.names())).or_else(begun)
    }

    /// A column whose name is `word` and then a bracket, as in `CO(GT)`.
    pub fn opening(&self, word: &str) -> Option<&str> {
        self.schema
            .names()
            .find(|name| name.split_once('(').is_some_and(|(start, _)| loosened(start) == loosened(word)))
    }

    fn missing(&self, name: &Name) -> Error {
        if let ([first, second, ..], false) = (self.alike(&name.text), name.quoted) {
            let [first, second] =
                [first, second].map(|index| shown(&quote_name(&self.fields()[*index].name)));
            return name
                .error(format!("{} could be {first} or {second}", name.shown()))
                .with_hint("write the name exactly");
        }
        let hint = match self.near(&name.text) {
            Some(near) => words::did_you_mean(quote_name(near)),
            None if self.fields().is_empty() => "only a constant can stand here".into(),
            None => columns_are(self.schema.names(), " (see `schema`)"),
        };
        name.error(format!("no column named {}", name.shown())).with_hint(hint)
    }

    /// Every column, as `select *` gives them.
    pub fn outputs<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Vec<Named> {
        fields
            .into_iter()
            .map(|field| Named { name: field.name.to_string(), expr: column_of(field) })
            .collect()
    }
}

/// A hint that lists the first few names. `for_more` follows if there are others.
pub fn columns_are<'a>(mut names: impl Iterator<Item = &'a str>, for_more: &str) -> String {
    let listed = Vec::from_iter(names.by_ref().take(8).map(words::excerpt)).join(", ");
    let more = if names.next().is_some() { format!(", …{for_more}") } else { String::new() };
    format!("the columns are {listed}{more}")
}

fn column_of(field: &Field) -> Expr {
    Expr::column(&*field.name, field.ty.clone())
}
