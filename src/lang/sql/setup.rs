//! Whole statements: queries, and those that make and change tables.

use super::dialect::filled;
use super::relation::{Relation, same};
use super::rows::view_key;
use super::tree::{Alteration, ColumnDefinition, Definitions, IfExists, Path, Query, Sql};
use super::{Compiler, Declaration, Effect, Id, Sealed, print};
use crate::base::error::Result;
use crate::lang::parse::tree_of;
use crate::lang::syntax::{Name, Node, TypeName};
use crate::plan::Expr;
use crate::table::{Scalar, Type};

impl Compiler<'_> {
    pub(super) fn statement(&mut self, sql: &Sql) -> Result<Effect> {
        Ok(match sql {
            Sql::Query(query) => match self.on_current_table(query)? {
                Some((name, rows)) => Effect::Step(name, rows.id),
                None => Effect::Answer(self.query(query, None)?.id),
            },
            Sql::Keep { table, columns, query, if_exists } => {
                let Some(name) = self.new_name(table, *if_exists)? else { return Ok(Effect::Nothing) };
                match self.on_current_table(query)?.filter(|_| columns.is_empty()) {
                    Some((_, rows)) => Effect::Step(name, rows.id),
                    None => Effect::SetUp(
                        name,
                        self.query(query, None).and_then(|rows| self.renamed(rows, columns))?.id,
                    ),
                }
            }
            Sql::Create { table, definitions, if_exists } => match self.new_name(table, *if_exists)? {
                Some(name) => Effect::SetUp(name.clone(), self.create(name, &definitions.columns)?),
                None => Effect::Nothing,
            },
            Sql::View { name, if_not_exists: true, .. } if self.exists(name) => Effect::Nothing,
            Sql::View { name, columns, query, .. } => {
                if self.stored_table(name).is_ok() {
                    return Err(name.name.error(format!("{} is a table already", name.name.shown())));
                }
                let mark = self.stages.mark();
                self.query(query, None).and_then(|rows| self.renamed(rows, columns))?;
                self.stages.roll_back(mark);
                Effect::Define(view_key(&name.name.text))
            }
            Sql::Insert { table, columns, rows, on_conflict } => {
                self.insert(table, columns, rows, *on_conflict)?
            }
            Sql::Update { table, alias, assignments, condition } => {
                self.change(table, alias.as_ref(), assignments, condition.as_ref())?
            }
            Sql::Delete { table, alias, condition } => {
                self.change(table, alias.as_ref(), &[], condition.as_ref())?
            }
            Sql::With(ctes, change) => self.with(ctes, |this| this.statement(change))?,
            Sql::Alter { table, must_exist: false, .. } if !self.exists(table) => Effect::Nothing,
            Sql::Alter { table, alteration, .. } => self.alter(table, alteration)?,
            Sql::Truncate(tables) => {
                Effect::Truncate(tables.iter().map(|table| self.truncate(table)).collect::<Result<_>>()?)
            }
            Sql::Drop { names, are_views, must_exist } => {
                let (mut tables, mut definitions) = (Vec::new(), Vec::new());
                for path in names {
                    match self.stored_table(path) {
                        _ if *are_views && self.view(&path.name).is_some() => {
                            definitions.push(view_key(&path.name.text))
                        }
                        Ok((name, _)) if !are_views => tables.push(name),
                        _ if !must_exist => {}
                        Err(error) if !are_views => {
                            return Err(error.with_hint("`drop table if exists` does not mind"));
                        }
                        _ => return Err(path.name.error(format!("no view named {}", path.name.shown()))),
                    }
                }
                Effect::Drop { tables, definitions }
            }
            Sql::PassedOver => Effect::Nothing,
        })
    }

    /// Runs a `select` with no `from` on the current table, unless it needs none.
    fn on_current_table(&mut self, query: &Query) -> Result<Option<(String, Relation)>> {
        let select = query.select().filter(|select| {
            select.from.is_empty() && query.with.is_empty() && !super::needs_no_table(query)
        });
        let Some((select, (name, id))) = select.zip(self.stages.current()) else { return Ok(None) };
        let current = self.relation(id, &name).called(Some(&name), &[])?;
        Ok(Some((name, self.select(select, &query.order, query.limit, None, Some(current))?)))
    }

    fn exists(&self, table: &Path) -> bool {
        self.stored_table(table).is_ok() || self.view(&table.name).is_some()
    }

    /// The name for a new table, unless there is nothing to do.
    fn new_name(&self, table: &Path, if_exists: IfExists) -> Result<Option<String>> {
        match (self.stages.table(&table.name.text), if_exists) {
            (_, IfExists::Skip) if self.exists(table) => Ok(None),
            _ if self.view(&table.name).is_some() => {
                Err(table.name.error(format!("{} is a view already", table.name.shown())))
            }
            (Err(_), _) => Ok(Some(table.name.text.clone())),
            (Ok((name, _)), IfExists::Replace) => Ok(Some(name)),
            (Ok(_), _) => {
                let error =
                    table.name.error(format!("there is a table named {} already", table.name.shown()));
                Err(error.with_hint("`drop table` it first, or write `create or replace table`"))
            }
        }
    }

    /// The statement as a stage of its own, which makes the next version of the table `name` from `old`.
    pub(super) fn sealed(&self, name: &str, old: Option<Id>, declaration: String) -> Sealed {
        let tables = Vec::from_iter(old.map(|old| (name.to_owned(), old)));
        Sealed {
            text: self.statement.text().into(),
            tables,
            declaration: Some(Declaration { table: name.into(), text: declaration }),
        }
    }

    pub(super) fn declaration(&self, name: &str, id: Id) -> Option<(String, Id)> {
        let (declaration, rows) =
            self.stages.declaration(id).filter(|(declaration, _)| declaration.table == name)?;
        Some((declaration.text, rows))
    }

    /// The columns of a table as SQL declared them, and its key by the names in its schema. A key that has lost
    /// a column is no key, since the rest need not tell the rows apart.
    pub(super) fn declared(&self, name: &str, id: Id) -> Definitions {
        let statements = self
            .declaration(name, id)
            .and_then(|(text, _)| crate::lang::parse(&text).ok())
            .unwrap_or_default();
        let Definitions { mut columns, mut key } = Definitions::default();
        for sql in statements.iter().filter_map(|statement| tree_of(statement).ok()) {
            match &*sql {
                Sql::Create { definitions, .. }
                | Sql::Alter { alteration: Alteration::Add(definitions), .. } => {
                    columns.extend_from_slice(&definitions.columns);
                    if !definitions.key.is_empty() {
                        key.clone_from(&definitions.key);
                    }
                }
                Sql::Alter { alteration: Alteration::Drop { column, .. }, .. } => {
                    columns.retain(|known| !same(&known.name.text, &column.text));
                    if key.iter().any(|part| same(&part.text, &column.text)) {
                        key.clear();
                    }
                }
                Sql::Alter { alteration: Alteration::Rename { column, new_name }, .. } => {
                    let names = columns.iter_mut().map(|known| &mut known.name).chain(&mut key);
                    names
                        .filter(|name| same(&name.text, &column.text))
                        .for_each(|name| name.clone_from(new_name));
                }
                Sql::Alter { alteration: Alteration::DropKey, .. } => key.clear(),
                _ => {}
            }
        }
        let rows = self.relation(id, name);
        let found = |part: Name| {
            let at = rows.place_of(&Path::plain(part.clone()))?;
            Some(Name { text: rows.columns[at].name.clone(), ..part })
        };
        Definitions { columns, key: key.into_iter().map(found).collect::<Option<_>>().unwrap_or_default() }
    }

    fn create(&mut self, name: String, columns: &[ColumnDefinition]) -> Result<Id> {
        let mark = self.stages.mark();
        if self
            .statement
            .text()
            .to_lowercase()
            .split(|c: char| !c.is_alphabetic())
            .any(|word| word == "cascade")
        {
            self.job.note("foreign keys are not enforced, so no change cascades to this table");
        }
        let null = |column: &ColumnDefinition| {
            (column.name.text.clone(), vec![Expr::literal(Scalar::null(first_type(column)))])
        };
        let id = self.stages.constants("", columns.iter().map(null).collect(), self.job)?;
        let mut table = self.relation(id, &name);
        self.quiet_stage(&mut table, "head 0")?;
        Ok(self.stages.seal(mark, table.id, self.sealed(&name, None, self.statement.text().into())))
    }

    fn alter(&mut self, table: &Path, alteration: &Alteration) -> Result<Effect> {
        let ((name, old), mark) = (self.stored_table(table)?, self.stages.mark());
        let mut rows = self.relation(old, &name);
        let has = |rows: &Relation, column: &Name| rows.schema.names().any(|known| same(known, &column.text));
        let own = |rows: &Relation, column: &Name| {
            rows.require(&Path::plain(column.clone())).map(|at| print::name(&rows.columns[at].name))
        };
        match alteration {
            Alteration::Add(Definitions { columns, key }) => {
                for column in columns {
                    if !has(&rows, &column.name) {
                        self.add_column(&mut rows, column)?;
                    } else if !column.if_not_exists {
                        let message = format!("there is a column named {} already", column.name.shown());
                        return Err(column.name.error(message));
                    }
                }
                if rows.id == old && !columns.is_empty() {
                    return Ok(Effect::Nothing);
                }
                let widened = self.relation(rows.id, &name);
                key.iter().try_for_each(|part| own(&widened, part).map(drop))?;
            }
            Alteration::Drop { column, must_exist: false } if !has(&rows, column) => {
                return Ok(Effect::Nothing);
            }
            Alteration::Drop { column, .. } => {
                let text = format!("drop {}", own(&rows, column)?);
                self.stage(&mut rows, &text, &column.place)?;
            }
            Alteration::Rename { column, new_name } => {
                let text = format!("rename {} as {}", own(&rows, column)?, print::name(&new_name.text));
                self.stage(&mut rows, &text, &column.place)?;
            }
            Alteration::DropKey => {}
        }
        // The statement joins the table's declaration.
        let earlier = self.declaration(&name, old).map(|(text, _)| text + ";\n").unwrap_or_default();
        let sealed = self.sealed(&name, Some(old), earlier + self.statement.text());
        Ok(Effect::SetUp(name, self.stages.seal(mark, rows.id, sealed)))
    }

    fn add_column(&mut self, rows: &mut Relation, column: &ColumnDefinition) -> Result<()> {
        let place = &column.name.place;
        let value = match (&column.default, column.serial) {
            (Some(default), _) => self.prepared(default, &[])?,
            (_, Some((first, step))) => {
                filled(&format!("{first} + (row_number() over () - 1) * {step}"), &[], place)?
            }
            _ => Node::null(place),
        };
        let value = self.lowered(&value, rows)?;
        let value = self.fitted(value, &first_type(column), Some(column), rows)?;
        self.stage(rows, &format!("let {} = {}", print::name(&column.name.text), print::expr(&value)), place)
    }

    fn truncate(&mut self, table: &Path) -> Result<(String, Id)> {
        let ((name, old), mark) = (self.stored_table(table)?, self.stages.mark());
        let mut rows = self.relation(old, &name);
        self.quiet_stage(&mut rows, "head 0")?;
        // As a stage of its own it also starts the serial numbers again.
        let Some((declaration, _)) = self.declaration(&name, old) else { return Ok((name, rows.id)) };
        let sealed = Sealed {
            text: format!("truncate table {}", self.typed(&table.name.place)),
            ..self.sealed(&name, Some(old), declaration)
        };
        Ok((name, self.stages.seal(mark, rows.id, sealed)))
    }
}

/// The type of a column that has no values yet. A decimal with no places named gains them with its values.
fn first_type(column: &ColumnDefinition) -> Type {
    match &column.ty {
        Some(TypeName { ty: Type::Decimal(_), has_places: false, .. }) => Type::Int,
        Some(name) => name.ty.clone(),
        None => Type::Text,
    }
}
