//! `insert`, `update` and `delete`.

use super::dialect::filled;
use super::relation::{Relation, same, stored};
use super::select::{refuse_early, terms};
use super::tree::{Body, ColumnDefinition, OnConflict, Path, Query};
use super::{Compiler, Effect, Id, print};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::lang::syntax::{Name, Node, NodeKind, TypeName};
use crate::table::{Type, Value};

impl Compiler<'_> {
    /// A lowered value for a column that is now of type `ty`. A declared column keeps its type, and another widens.
    pub(super) fn fitted(
        &mut self,
        value: Node,
        ty: &Type,
        declared: Option<&ColumnDefinition>,
        relation: &Relation,
    ) -> Result<Node> {
        let own = self.type_of(&value, relation);
        let is_firm = declared
            .and_then(|column| column.ty.as_ref())
            .is_some_and(|name| name.has_places || !matches!(name.ty, Type::Decimal(_)));
        let is_typeless = declared.is_some_and(|column| column.ty.is_none());
        match (own, &value.kind) {
            (Some(own), _)
                if is_typeless
                    || own.common(ty).is_some_and(|common| {
                        !is_firm || common == *ty || own.zone().is_some() && *ty != Type::Date
                    }) =>
            {
                Ok(value)
            }
            (_, NodeKind::Text(_)) if !is_firm && ty.is_number() => {
                Ok(super::coerce::as_number(&value).unwrap_or(value))
            }
            _ => self.cast(value, &TypeName::of(ty.clone()), false, relation),
        }
    }

    pub(super) fn insert(
        &mut self,
        table: &Path,
        names: &[Name],
        query: &Query,
        on_conflict: Option<OnConflict>,
    ) -> Result<Effect> {
        let ((name, old), mark) = (self.stored_table(table)?, self.stages.mark());
        let (mut target, definitions) = (self.relation(old, &name), self.declared(&name, old));
        let declared = Vec::from_iter(target.columns.iter().map(|column| definitions.column(&column.name)));
        let mut places = Vec::new();
        for name in names {
            let path = Path::plain(name.clone());
            let at = target.require(&path)?;
            if places.contains(&at) {
                return Err(name.error(format!("{} is given twice", name.shown())));
            }
            places.push(at);
        }
        let placed = |width: usize| {
            let is_serial = |at: &usize| declared[*at].is_some_and(|column| column.serial.is_some());
            // SQL Server takes no value for a column that numbers itself.
            let all = (0..declared.len()).filter(|at| width == declared.len() || !is_serial(at));
            let places = if names.is_empty() { all.collect() } else { places.clone() };
            let (has, wanted) = (
                words::count(width, "value"),
                words::count(if names.is_empty() { declared.len() } else { names.len() }, "column"),
            );
            (places.len() == width).then_some(places).ok_or_else(|| {
                Error::new(format!("each row has {has}, for {wanted}")).at(query.place.clone())
            })
        };
        let default = |at: usize| {
            declared[at].and_then(|column| column.default.clone()).unwrap_or(Node::null(&query.place))
        };
        let mut rows = if let Body::Values(rows) = &query.body {
            let mut rows = rows.clone();
            let places = placed(rows[0].0.len())?;
            for (value, at) in rows.iter_mut().flat_map(|(row, _)| row.iter_mut().zip(&places)) {
                match &value.kind {
                    NodeKind::Column(word) if !word.quoted && same(&word.text, "default") => {
                        *value = default(*at)
                    }
                    NodeKind::Column(word) if self.typed(&word.place).starts_with('"') => {
                        value.kind = NodeKind::Text(word.text.clone())
                    }
                    _ => {}
                }
            }
            let targets =
                Vec::from_iter(places.iter().map(|at| (&target.schema.fields()[*at].ty, declared[*at])));
            self.with(&query.with, |this| {
                let rows = this.values(&rows, &targets)?;
                this.arranged(rows, &query.order, query.limit, &query.place)
            })?
        } else {
            self.query(query, None)?
        };
        let (places, place) = (placed(rows.columns.len())?, &query.place);
        let (mut items, mut read_later) = (Vec::new(), Vec::new());
        for (at, field) in target.schema.fields().iter().enumerate() {
            let mut value =
                match places.iter().position(|given| *given == at).map(|given| &rows.columns[given]) {
                    Some(given) if given.is_null => Node::null(place),
                    Some(given) => stored(&given.stored, place),
                    None => self
                        .lowered(&self.prepared(&default(at), &[])?, &mut rows.clone())
                        .map_err(|error| error.unplaced())?,
                };
            // The `cast` verb keeps the offsets and the places that the text has.
            let is_open = matches!(field.ty, Type::Timestamp(..))
                || declared[at]
                    .and_then(|column| column.ty.as_ref())
                    .is_some_and(|name| matches!(name.ty, Type::Decimal(_)) && !name.has_places);
            if is_open
                && matches!(value.kind, NodeKind::Column(_))
                && self.type_of(&value, &rows) == Some(Type::Text)
            {
                read_later.push(format!(
                    "cast {} {}",
                    print::name(&field.name),
                    if field.ty.is_time() { "timestamp" } else { "decimal" }
                ));
            } else {
                value = self.fitted(value, &field.ty, declared[at], &rows)?;
            }
            if let Some(serial) = declared[at].and_then(|column| column.serial) {
                value = self.numbered(value, serial, (&name, old, &field.name), &rows)?;
            }
            items.push(print::named(&value, &field.name));
        }
        for text in std::iter::once(format!("select {}", items.join(", "))).chain(read_later) {
            self.stage(&mut rows, &text, place)?;
        }
        let has_unique =
            || self.declaration(&name, old).is_some_and(|(text, _)| text.to_lowercase().contains("unique"));
        if on_conflict.is_some() && (definitions.key.is_empty() || has_unique()) {
            self.job.note("only a declared primary key makes a conflict here, and `unique` does not");
        }
        let rows = Relation { title: "new_rows".into(), ..rows };
        match on_conflict.filter(|_| !definitions.key.is_empty()) {
            Some(way) => self.upsert(&mut target, rows, &definitions.key, way)?,
            None => self.append(&mut target, &rows)?,
        }
        // Typed rows go into the table's own stage, so that a thousand statements are not a thousand joins deep.
        match self.declaration(&name, old).filter(|_| self.read.is_empty()) {
            Some((declaration, _)) => Ok(Effect::SetUp(
                name.clone(),
                self.stages.seal(mark, target.id, self.sealed(&name, Some(old), declaration)),
            )),
            None => Ok(Effect::SetUp(name, target.id)),
        }
    }

    /// Appends `rows`, and settles the conflicts that they bring. The key is not enforced, so the old rows may
    /// have some among themselves, and those stay.
    fn upsert(
        &mut self,
        target: &mut Relation,
        mut rows: Relation,
        key: &[Name],
        way: OnConflict,
    ) -> Result<()> {
        let is_new = print::name(&target.free_name("is_new"));
        self.quiet_stage(&mut rows, &format!("let {is_new} = true"))?;
        self.append(target, &rows)?;
        let by = print::list(key, |part| print::name(&part.text));
        let stays = match way {
            OnConflict::KeepOld => format!("{is_new} is null or row_number() over (by {by}) = 1"),
            OnConflict::Replace => {
                format!(
                    "count({is_new}) over (by {by}) = 0 or row_number() over (by {by}) = count() over (by {by})"
                )
            }
        };
        let nulls: String =
            key.iter().map(|part| format!(" or {} is null", print::name(&part.text))).collect();
        self.quiet_stage(target, &format!("filter {stays}{nulls}"))?;
        self.quiet_stage(target, &format!("drop {is_new}"))
    }

    /// `value`, with the column's next numbers where it is null.
    pub(super) fn numbered(
        &mut self,
        value: Node,
        (first, step): (i64, i64),
        (table, id, column): (&str, Id, &str),
        rows: &Relation,
    ) -> Result<Node> {
        if self.holds(rows.id, &format!("count({}) = count()", print::expr(&value)))? {
            return Ok(value);
        }
        // A number is not used again once its row has been deleted.
        let mut last = i128::from(first) - i128::from(step);
        for id in [id].into_iter().chain(self.declaration(table, id).map(|(_, rows)| rows)) {
            if let Value::Exact(most) =
                self.first_row_of(id, &format!("agg max({})", print::name(column)))?[0].value
            {
                last = last.max(most);
            }
        }
        let place = value.place.clone();
        filled(
            &format!("coalesce(a, {last} + {step} * sum(a is null) over (rows unbounded preceding))"),
            &[value],
            &place,
        )
    }

    /// `update`, or with no assignments `delete`.
    pub(super) fn change(
        &mut self,
        table: &Path,
        alias: Option<&Name>,
        assignments: &[(Name, Node)],
        condition: Option<&Node>,
    ) -> Result<Effect> {
        let (name, old) = self.stored_table(table)?;
        let (schema, declared) = (self.stages.schema(old), self.declared(&name, old));
        let mut rows = Relation::new(old, schema.clone(), &name)
            .called(Some(&alias.unwrap_or(&table.name).text), &[])?;
        let mut changes = Vec::new();
        for (column, value) in assignments {
            let path = Path::plain(column.clone());
            let field = &schema.fields()[rows.require(&path)?];
            let value = self.lowered(&self.prepared(value, &[])?, &mut rows)?;
            let value = self.fitted(value, &field.ty, declared.column(&field.name), &rows)?;
            changes.push(format!("{} = {}", print::name(&field.name), print::expr(&value)));
        }
        let mut test = None;
        if let Some(condition) = condition {
            let condition = self.prepared(condition, &[])?;
            terms(&condition).iter().try_for_each(|term| refuse_early(term, "where"))?;
            let condition = self.lowered(&condition, &mut rows)?;
            test = Some(print::expr(&self.condition(condition, &rows, "where")?));
        }
        let text = match test {
            test if changes.is_empty() => format!("delete where {}", test.as_deref().unwrap_or("true")),
            Some(test) => format!("update {} where {test}", changes.join(", ")),
            None => format!("update {}", changes.join(", ")),
        };
        self.stage(&mut rows, &text, &self.statement.place)?;
        if rows.schema.fields().len() > schema.fields().len() {
            self.quiet_stage(&mut rows, &format!("select {}", print::list(schema.names(), print::name)))?;
        }
        Ok(Effect::SetUp(name, rows.id))
    }
}
