//! Where a query's rows come from: tables, queries of `with`, views, `values` and series.

use super::dialect::filled;
use super::relation::{Relation, same, stored};
use super::tree::{ColumnDefinition, Joined, Path, Sql};
use super::{Compiler, print};
use crate::base::error::{Error, Place, Result};
use crate::base::words;
use crate::lang::bind::a_type;
use crate::lang::syntax::{Name, Node, NodeKind};
use crate::lang::{amount, quote_value};
use crate::plan::{Distance, Expr};
use crate::table::{Scalar, Type};

const DEEPEST_VIEW: usize = 16;

/// The name of a view among the definitions, which no function can have.
pub fn view_key(name: &str) -> String {
    format!("view {}", name.to_lowercase())
}

/// The view that a definition's name stands for, if any.
pub fn view_of(key: &str) -> Option<&str> {
    key.strip_prefix("view ")
}

impl Compiler<'_> {
    /// A table of the workspace. Its schema's name is passed over.
    pub(super) fn stored_table(&self, path: &Path) -> Result<(String, super::Id)> {
        self.stages.table(&path.whole().text).or_else(|_| self.stages.table(&path.name.text)).map_err(
            |error| {
                let near = words::closest(&path.name.text, self.ctes.iter().map(|(name, _)| name.as_str()));
                near.into_iter()
                    .fold(error, |error, near| error.with_hint(words::did_you_mean(near)))
                    .at(path.name.place.clone())
            },
        )
    }

    pub(super) fn view(&self, name: &Name) -> Option<String> {
        let key = view_key(&name.text);
        self.stages.scope().definitions().into_iter().find(|(known, _)| *known == key).map(|(_, text)| text)
    }

    pub(super) fn table(&mut self, path: &Path) -> Result<Relation> {
        let cte = self.ctes.iter().rfind(|(name, _)| path.within.is_empty() && same(name, &path.name.text));
        let relation = match (cte, self.stored_table(path)) {
            (Some((_, relation)), _) => relation.clone(),
            (None, Ok((name, id))) => {
                let mut relation = self.relation(id, &name);
                let key = self.declared(&name, id).key;
                for column in &mut relation.columns {
                    column.in_primary_key = key.iter().any(|part| part.text == column.name);
                }
                relation
            }
            (None, Err(_)) if let Some(text) = self.view(&path.name) => {
                return self.viewed(&text, &path.name);
            }
            // Oracle's table of one row.
            (None, Err(_)) if same(&path.name.text, "dual") => return self.one_row(),
            (None, Err(error)) => return Err(error),
        };
        self.read.push((relation.title.clone(), relation.id));
        Ok(relation)
    }

    /// A view's query, run now.
    fn viewed(&mut self, text: &str, name: &Name) -> Result<Relation> {
        let statements = crate::lang::parse(text)?;
        let Some(statement) = statements.first().filter(|_| self.views < DEEPEST_VIEW) else {
            return Err(name.error(format!("views read each other more than {DEEPEST_VIEW} deep")));
        };
        let Sql::View { columns, query, .. } = &*crate::lang::parse::tree_of(statement)? else {
            return Err(name.error("this is not a view"));
        };
        let mut inner =
            Compiler { views: self.views + 1, ..Compiler::new(statement, &mut *self.stages, self.job) };
        let rows = inner.query(query, None).and_then(|rows| inner.renamed(rows, columns));
        self.read.append(&mut inner.read);
        Ok(Relation { title: name.text.clone(), ..rows.map_err(|error| statement.locate(error))? })
    }

    /// What a `select` with no `from` reads.
    pub(super) fn one_row(&mut self) -> Result<Relation> {
        let id = self.stages.constants(
            "values (1)",
            vec![("column1".into(), vec![Expr::literal(Scalar::int(1))])],
            self.job,
        )?;
        Ok(Relation { columns: Vec::new(), ..self.relation(id, "constants") })
    }

    /// The columns are `column1`, `column2` and so on. An `insert` gives the `targets` that they are bound for.
    pub(super) fn values(
        &mut self,
        rows: &[(Vec<Node>, Place)],
        targets: &[(&Type, Option<&ColumnDefinition>)],
    ) -> Result<Relation> {
        let width = rows.first().map_or(0, |(row, _)| row.len());
        if let Some((row, place)) = rows.iter().find(|(row, _)| row.len() != width) {
            return Err(Error::new(format!(
                "this row has {}, and the first has {width}",
                words::count(row.len(), "value")
            ))
            .at(place.clone()));
        }
        let (nothing, since) = (Relation::nothing(), (self.stages.mark(), self.read.len()));
        let mut cells = Vec::new();
        for column in 0..width {
            let mut values = Vec::new();
            for (row, _) in rows {
                self.job.check()?;
                values.push(self.constant(&row[column], &nothing)?);
            }
            // Each value goes straight to its target's type. By way of its neighbours', '02134' would lose its zero.
            if let Some(&(ty, declared)) = targets.get(column) {
                let mut types =
                    Vec::from_iter(values.iter().filter_map(|value| self.type_of(value, &nothing)));
                types.dedup();
                for value in values.iter_mut().filter(|_| types.len() > 1) {
                    *value = self.fitted(value.clone(), ty, declared, &nothing)?;
                }
            }
            self.unify(values.iter_mut().collect(), &nothing)?;
            cells.push(values);
        }
        let binder = self.binder(&nothing.schema);
        let mut columns = Vec::new();
        for (index, values) in cells.iter().enumerate() {
            let mut exprs =
                values.iter().map(|value| binder.without_columns(value)).collect::<Result<Vec<_>>>()?;
            binder.unified(&mut exprs, values)?;
            columns.push((format!("column{}", index + 1), exprs));
        }
        let row = |row: usize| format!("({})", print::list(&cells, |column| print::expr(&column[row])));
        let text = format!("values {}", print::list(0..rows.len(), row));
        let mut id = self.stages.constants(&text, columns, self.job)?;
        if self.read.len() > since.1 {
            let typed = print::list(rows, |(row, _)| {
                format!("({})", print::list(row, |node| self.typed(&node.place).into()))
            });
            id = self.seal_query(since, id, format!("select * from (values {typed}) as typed"));
        }
        let mut relation = self.relation(id, "rows");
        for (column, values) in relation.columns.iter_mut().zip(&cells) {
            column.is_null = values.iter().all(|value| matches!(value.kind, NodeKind::Null));
        }
        Ok(relation)
    }

    /// A value that uses no column, lowered. A subquery in it is run here and now.
    fn constant(&mut self, node: &Node, nothing: &Relation) -> Result<Node> {
        if matches!(node.kind, NodeKind::Text(_) | NodeKind::Numeric(_) | NodeKind::Null) {
            return Ok(node.clone());
        }
        let node = self.prepared(node, &[])?;
        if !super::subquery::has_subquery(&node) {
            return self.lower(&node, &mut nothing.clone());
        }
        let value = self.evaluated(&node)?;
        filled(&quote_value(&value), &[], &node.place)
    }

    fn evaluated(&mut self, node: &Node) -> Result<Scalar> {
        let (mark, mut row) = (self.stages.mark(), self.one_row()?);
        let lowered = self.lowered(node, &mut row)?;
        let mut values = self
            .first_row_of(row.id, &format!("select {}", print::named(&lowered, "value")))
            .map_err(|error| error.at(node.place.clone()))?;
        self.stages.roll_back(mark);
        values.pop().ok_or_else(|| Error::new("this has no value").at(node.place.clone()))
    }

    /// `generate_series(start, end [, step])`, or `range`, which stops short of its end.
    pub(super) fn series(
        &mut self,
        function: &Name,
        arguments: &[Node],
        joined: &Joined,
    ) -> Result<Relation> {
        let (place, since) = (&joined.place, (self.stages.mark(), self.read.len()));
        let typed = print::list(arguments, |node| self.typed(&node.place).into());
        let arguments = arguments.iter().map(|node| self.prepared(node, &[])).collect::<Result<Vec<_>>>()?;
        let (start, end, step) = match &arguments[..] {
            [end] => (filled("0", &[], place)?, end, None),
            [start, end] => (start.clone(), end, None),
            [start, end, step] => (start.clone(), end, Some(step)),
            _ => return Err(function.error(format!("write `{}(start, end, step)`", function.text))),
        };
        let [start, end] = [&start, end].map(|node| match node.kind {
            NodeKind::Text(_) => {
                self.as_time(node.clone(), &Relation::nothing()).and_then(|time| self.evaluated(&time))
            }
            _ => self.evaluated(node),
        });
        let (start, end) = (start?, end?);
        let step = match step.map(|step| self.constant(step, &Relation::nothing())).transpose()? {
            Some(step)
                if matches!(step.kind, NodeKind::Text(_) | NodeKind::Numeric(_))
                    || step.to_size().is_ok() =>
            {
                step.to_size()?.distance
            }
            Some(step) => Distance::Number(self.evaluated(&step)?),
            None if start.ty.is_time() => amount::distance("1d")?,
            None => Distance::Number(Scalar::int(1)),
        };
        let position = |value: &Scalar| Some(value.as_f64()? * value.ty.tick_nanos().unwrap_or(1) as f64);
        let size = amount::magnitude(&step);
        let fits = |ty: &Type| if matches!(step, Distance::Time(_)) { ty.is_time() } else { ty.is_number() };
        if size == 0.0 || !(start.is_null() || end.is_null() || fits(&start.ty) && fits(&end.ty)) {
            return Err(function.error(format!(
                "a series cannot go from {} to {} in steps of {step}",
                a_type(&start.ty),
                a_type(&end.ty)
            )));
        }
        // Months differ in length, so a few too many are made, and a filter ends the series.
        let slack = if matches!(&step, Distance::Time(span) if span.months != 0) { 1.03 } else { 1.0 };
        let count = position(&start)
            .zip(position(&end))
            .map_or(0.0, |(start, end)| (end - start) / size * slack + 2.0)
            .max(0.0) as u128;
        let name = joined.columns.first().or(joined.alias.as_ref()).map_or(&function.text, |name| &name.text);
        let id = self.stages.numbers("", name, count, self.job).map_err(|error| error.at(place.clone()))?;
        let mut rows = self.relation(id, "series");
        let (first, last) = (quote_value(&start), quote_value(&end));
        let stride =
            if let Distance::Time(span) = &step { format!("interval '{span}'") } else { step.to_string() };
        let number = Node::leaf(NodeKind::Sql(super::tree::Special::Stored(name.clone())), place.clone());
        let value =
            self.lowered(&filled(&format!("{first} + a * {stride}"), &[number], place)?, &mut rows)?;
        self.quiet_stage(&mut rows, &format!("select {}", print::named(&value, name)))?;
        let test = [if size > 0.0 { "<" } else { ">" }, if same(&function.text, "range") { "" } else { "=" }]
            .concat();
        self.quiet_stage(&mut rows, &format!("filter {} {test} {last}", print::expr(&stored(name, place))))?;
        // Bounds that come from a table must follow it through `reload` and `edit`.
        let bounds = if self.read.len() > since.1 { typed } else { format!("{first}, {last}, {stride}") };
        let text = format!("select * from {}({bounds}) as series({})", function.text, print::name(name));
        rows.id = self.seal_query(since, rows.id, text);
        // With only a table's name, PostgreSQL calls the column that, and DuckDB `generate_series`.
        rows.columns[0].also =
            Some(if same(name, &function.text) { "value".into() } else { function.text.clone() });
        Ok(rows)
    }
}
