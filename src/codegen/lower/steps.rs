//! Each kind of step, in terms of the plain operations.

use super::Lowerer;
use super::rel::Rel;
use crate::base::error::{Result, fail};
use crate::codegen::build::{Over, all, ascending, case, column, int, kept, named, null, text};
use crate::codegen::program::Op;
use crate::codegen::{GO_ON_FROM_A_FILE, probe, refusal};
use crate::plan::{Expr, ExprKind, Function, Named, Others, Pivot, Ranking, Step, Top, Unpivot};
use crate::table::{Scalar, Schema, Type};

impl Lowerer<'_> {
    /// `schema` is that of the step's result, which knows the types that were fitted to the data.
    pub fn step(&mut self, rel: &mut Rel, step: &Step, schema: &Schema) -> Result<()> {
        match step {
            Step::Derive(outputs) => self.derive(rel, &fitted(outputs, schema))?,
            Step::Select(outputs) => self.select(rel, &fitted(outputs, schema))?,
            Step::Filter(condition) => self.filter(rel, condition)?,
            Step::Delete(condition) => {
                let doomed = condition.with(Function::Coalesce, &Expr::literal(Scalar::bool(false)));
                self.filter(rel, &doomed.apply(Function::Not, Type::Bool))?;
            }
            Step::Sort(order) => {
                self.reorder(rel, order)?;
                self.settle(rel);
            }
            Step::Reverse => {
                self.reverse(rel);
                self.settle(rel);
            }
            Step::Head(rows) => self.head(rel, *rows),
            Step::Tail(rows) if self.target.keeps_order() => rel.keep(Op::Tail(*rows)),
            Step::Tail(rows) => {
                self.reverse(rel);
                self.head(rel, *rows);
                self.reverse(rel);
            }
            Step::Distinct(names) => {
                let names = if names.is_empty() {
                    schema.names().collect()
                } else {
                    Vec::from_iter(names.iter().map(|name| &**name))
                };
                let keys = names.into_iter().map(|name| rel.column(name)).collect::<Result<Vec<_>>>()?;
                self.distinct(rel, &keys)?;
            }
            Step::Top(top) => self.top(rel, top, schema)?,
            Step::Aggregate { by, outputs } => {
                let keys = Vec::from_iter(by.iter().map(|key| key.expr.clone()));
                let outputs = self.counters(rel, &keys, &fitted(outputs, schema), true)?;
                self.aggregate(rel, by, &[], &outputs)?;
            }
            Step::Stretches(stretches) => self.stretches(rel, stretches)?,
            Step::TimeWindow(window) => self.time_window(rel, window, schema)?,
            Step::Pivot(pivot) => self.pivot(rel, pivot, schema)?,
            Step::Unpivot(unpivot) => self.unpivot(rel, unpivot, schema)?,
            Step::Unnest(_) => {
                return Err(refusal(
                    "`unnest` takes its columns and their types from the data",
                    GO_ON_FROM_A_FILE,
                ));
            }
            Step::Insert(_) => fail!("inserted rows are lowered together"),
            Step::Update { assignments, condition } => {
                let updated = |new: &Named| {
                    let old = rel.column(&new.name)?;
                    let ty = schema.type_of(&new.name).unwrap_or(&old.ty);
                    Ok(named(
                        &new.name,
                        match condition {
                            Some(condition) => {
                                case(vec![(condition.clone(), new.expr.clone())], old.clone(), ty)
                            }
                            None => new.expr.cast(ty),
                        },
                    ))
                };
                let outputs = assignments.iter().map(updated).collect::<Result<Vec<_>>>()?;
                self.derive(rel, &outputs)?;
            }
        }
        Ok(())
    }

    fn head(&mut self, rel: &mut Rel, rows: usize) {
        self.settle(rel);
        rel.keep(Op::Head(rows.min(i32::MAX as usize)));
    }

    fn top(&mut self, rel: &mut Rel, top: &Top, schema: &Schema) -> Result<()> {
        let (by, order) = (self.hold_all(rel, &top.by, "key")?, self.hold_order(rel, &top.order)?);
        if by.is_empty() && !top.with_ties && top.others.is_none() {
            self.reorder(rel, &order)?;
            self.head(rel, top.count);
            return Ok(());
        }
        let place =
            Over::new(&by, &order).rank(if top.with_ties { Ranking::Rank } else { Ranking::RowNumber });
        let place = self.copy(rel, &place, "place")?;
        let rest = top.others.as_ref().map(|others| (others, self.branch(rel, "ranked")));
        self.filter(rel, &place.test(Function::LessOrEqual, &int(top.count as u64)))?;
        self.reorder(rel, &[ascending(&by), order].concat())?;
        let Some((others, mut rest)) = rest else { return Ok(()) };
        self.filter(&mut rest, &place.test(Function::Greater, &int(top.count as u64)))?;
        // With a key, no rows give no group.
        let key = named(self.helper("rest"), place.present());
        self.aggregate(&mut rest, &[&others.by[..], &[key]].concat(), &[], &others.totals)?;
        self.derive(
            &mut rest,
            &Vec::from_iter(others.label.iter().map(|name| named(name, text(Others::LABEL)))),
        )?;
        *rel = self.append(rel.clone(), rest, schema)?;
        self.reorder(rel, &ascending(&top.by))
    }

    /// One aggregate for each value that the column had, since a query's columns are fixed.
    fn pivot(&mut self, rel: &mut Rel, pivot: &Pivot, schema: &Schema) -> Result<()> {
        self.remark("The columns are the values that windrow saw; any other value is left out.");
        let values = probe::distinct_values(&self.input, &pivot.column, self.context)?;
        let key = self.hold(rel, &pivot.column, "key")?;
        let cell = |(value, name): (Scalar, &str)| {
            let matches = if value.is_null() {
                key.missing()
            } else {
                key.test(Function::Equal, &Expr::literal(value))
            };
            let cell = pivot.value.replacing(&mut |part| {
                let ExprKind::Aggregate(aggregate) = &part.kind else { return None };
                let mut aggregate = (**aggregate).clone();
                aggregate.filter = Some(all(aggregate.filter.into_iter().chain([matches.clone()])));
                Some(aggregate.typed(part.ty.clone()))
            });
            named(name, cell)
        };
        let outputs: Vec<_> = values.into_iter().zip(schema.names().skip(pivot.by.len())).map(cell).collect();
        self.aggregate(rel, &pivot.by, &[], &outputs)
    }

    fn unpivot(&mut self, rel: &mut Rel, unpivot: &Unpivot, schema: &Schema) -> Result<()> {
        let which = self.repeat(rel, &int(unpivot.columns.len() as u64), "column")?;
        let (mut names, mut values) = (Vec::new(), Vec::new());
        let ty = schema.type_of(&unpivot.value).unwrap_or(&Type::Text);
        for (index, name) in unpivot.columns.iter().enumerate() {
            let is_this = which.test(Function::Equal, &int(index as u64));
            names.push((is_this.clone(), text(name)));
            values.push((is_this, rel.column(name)?.cast(ty)));
        }
        let output = |field: &crate::table::Field| match &*field.name {
            name if name == unpivot.name => named(name, case(names.clone(), null(&Type::Text), &Type::Text)),
            name if name == unpivot.value => named(name, case(values.clone(), null(ty), ty)),
            _ => kept(&column(field)),
        };
        self.select(rel, &schema.fields().iter().map(output).collect::<Vec<_>>())
    }
}

/// A cast that left its places, precision or zone to the data gets the type that the data gave.
fn fitted(outputs: &[Named], schema: &Schema) -> Vec<Named> {
    let fit = |output: &Named| match (&output.expr.kind, schema.type_of(&output.name)) {
        (ExprKind::Cast(_, how), Some(ty)) if how.fit_to_data => {
            named(&output.name, Expr { ty: ty.clone(), ..output.expr.clone() })
        }
        _ => output.clone(),
    };
    outputs.iter().map(fit).collect()
}
