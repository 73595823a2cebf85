//! Operations on two relations: joins, as-of joins and appends.

use super::rel::{Rel, then};
use super::{Lowerer, grid};
use crate::base::error::Result;
use crate::codegen::Target;
use crate::codegen::build::{Over, WHOLE, all, case, int, kept, named, null, reversed};
use crate::codegen::program::{Join, Op, key_name};
use crate::plan::{
    self, AggregateFunction, Asof, Direction, Expr, Function, JoinKind, Named, Pick, Ranking, SortKey,
    WindowFunction,
};
use crate::table::{Field, Schema, Type};

#[derive(Clone, Copy, Default)]
pub struct JoinOptions {
    pub inner: bool,
    pub nulls_match: bool,
    /// A row can have several matches, which come in the right side's order.
    pub several: bool,
    /// The last pair of keys are the times of an as-of join.
    pub asof: bool,
}

impl JoinOptions {
    /// Brings back values worked out elsewhere, at most one for each row.
    pub const LOOK_UP: Self = Self { inner: false, nulls_match: true, several: false, asof: false };
}

impl Lowerer<'_> {
    /// Adds `columns` of `right`, whose names `rel` must not have. Each pair of keys has one type.
    pub fn join(
        &mut self,
        rel: &mut Rel,
        mut right: Rel,
        keys: &[(Expr, Expr)],
        columns: &[Named],
        how: JoinOptions,
    ) -> Result<()> {
        if self.target == Target::Pandas && !how.nulls_match && !keys.is_empty() {
            self.filter(&mut right, &all(keys.iter().map(|(_, key)| key.present())))?;
        }
        if !how.several {
            right.order.clear();
        }
        let right_keys: Vec<Named> =
            keys.iter().map(|(_, key)| named(self.helper("on"), key.clone())).collect();
        let carriers: Vec<Named> =
            right.order.iter().map(|key| named(self.helper("order"), key.expr.clone())).collect();
        let mut order = std::mem::take(&mut right.order);
        order.iter_mut().zip(&carriers).for_each(|(key, carrier)| key.expr = carrier.column());
        self.select(&mut right, &[&right_keys, columns, &carriers].concat())?;
        let mut pairs = Vec::new();
        for ((key, _), right_key) in keys.iter().zip(&right_keys) {
            pairs.push((key_name(&self.hold(rel, key, "key")?).to_owned(), right_key.name.clone()));
        }
        let added =
            right.fields().iter().filter(|field| right_keys.iter().all(|key| key.name != *field.name));
        let fields = rel.fields().iter().chain(added).cloned().collect();
        let asof = if how.asof { pairs.pop() } else { None };
        let right = self.share(&mut right, "right");
        rel.push(
            Op::Join(Join { right, keys: pairs, inner: how.inner, nulls_match: how.nulls_match, asof }),
            fields,
        );
        rel.order.extend(order);
        Ok(())
    }

    pub fn join_step(&mut self, rel: &mut Rel, other: Rel, join: &plan::Join) -> Result<()> {
        let pair =
            |(left, right): &(String, String)| Ok(in_one_type(&rel.column(left)?, &other.column(right)?));
        let keys = join.matched_columns().map(pair).collect::<Result<Vec<_>>>()?;
        if join.condition.is_some()
            || !matches!(join.kind, JoinKind::Left | JoinKind::Single | JoinKind::Inner)
        {
            return self.join_by_pairs(rel, other, join);
        }
        let inner = join.kind == JoinKind::Inner;
        let columns = join.columns.iter().map(|(there, here)| Ok(named(here, other.column(there)?)));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        match &join.asof {
            Some(asof) => self.asof_join(rel, other, &keys, &columns, asof, inner),
            None => self.join(
                rel,
                other,
                &keys,
                &columns,
                JoinOptions { inner, several: true, ..JoinOptions::default() },
            ),
        }
    }

    fn asof_join(
        &mut self,
        rel: &mut Rel,
        mut other: Rel,
        keys: &[(Expr, Expr)],
        columns: &[Named],
        asof: &Asof,
        inner: bool,
    ) -> Result<()> {
        let (left, right): (Vec<Expr>, Vec<Expr>) = keys.iter().cloned().unzip();
        self.filter(&mut other, &all(right.iter().map(Expr::present)))?;
        let (time, matched) =
            (&left[left.len() - 1], named(self.helper("matched"), right[right.len() - 1].clone()));
        let mut wanted = columns.to_vec();
        wanted.extend((inner || asof.within.is_some()).then(|| matched.clone()));
        if asof.direction != Direction::Backward {
            return self.asof_ahead(rel, other, keys, columns, asof, inner);
        } else if matches!(self.target, Target::DuckDb | Target::Pandas | Target::Polars) {
            // Of rows at the same time the last one counts; the others stay out, as engines differ on them.
            if self.target == Target::DuckDb {
                let newest = Over::new(&right, &reversed(&other.order)).rank(Ranking::RowNumber);
                let newest = self.copy(&mut other, &newest, "newest")?;
                self.filter(&mut other, &newest.test(Function::Equal, &int(1)))?;
            }
            self.join(rel, other, keys, &wanted, JoinOptions { asof: true, ..JoinOptions::default() })?;
        } else {
            self.latest_before(rel, other, keys, &wanted, false)?;
        }
        let matched = matched.column();
        let found = match &asof.within {
            Some(within) => matched.test(Function::GreaterOrEqual, &grid::moved(time, within, -1)),
            None => matched.present(),
        };
        if inner {
            return self.filter(rel, &found);
        }
        let in_reach = |added: &Named| named(&added.name, added.column().only_if(&found));
        self.derive(rel, &columns.iter().filter(|_| asof.within.is_some()).map(in_reach).collect::<Vec<_>>())
    }

    /// `forward` and `nearest`: the match on each side, and then the choice between them.
    fn asof_ahead(
        &mut self,
        rel: &mut Rel,
        mut other: Rel,
        keys: &[(Expr, Expr)],
        columns: &[Named],
        asof: &Asof,
        inner: bool,
    ) -> Result<()> {
        let (time, their_time) = &keys[keys.len() - 1];
        self.reverse(&mut other);
        let sides = if asof.direction == Direction::Nearest { &[1, -1][..] } else { &[1] };
        // For each side: whether it has a match, and that row's time and columns.
        let mut found: Vec<(Expr, Vec<Expr>)> = Vec::new();
        for side in sides {
            let values = [their_time].into_iter().chain(columns.iter().map(|added| &added.expr));
            let wanted: Vec<Named> = values.map(|value| named(self.helper("near"), value.clone())).collect();
            let rows = self.branch(&mut other, "other");
            self.latest_before(rel, rows, keys, &wanted, *side > 0)?;
            let taken: Vec<Expr> = wanted.iter().map(Named::column).collect();
            let test = if *side > 0 { Function::LessOrEqual } else { Function::GreaterOrEqual };
            let near = asof
                .within
                .iter()
                .map(|within| taken[0].test(test.clone(), &grid::moved(time, within, *side)));
            found.push((all([taken[0].present()].into_iter().chain(near)), taken));
        }
        if let [(has_later, later), (has_earlier, earlier)] = &mut found[..] {
            let count = |time: &Expr| if time.ty.is_number() { time.clone() } else { time.ticks() };
            let is_nearer = count(&later[0])
                .minus(&count(time))
                .test(Function::Less, &count(time).minus(&count(&earlier[0])));
            *has_later = has_later.clone().and(is_nearer.or(has_earlier.apply(Function::Not, Type::Bool)));
        }
        let chosen = |(index, added): (usize, &Named)| {
            let arms = found.iter().map(|(has, taken)| (has.clone(), taken[index + 1].clone()));
            named(&added.name, case(arms.collect(), null(&added.expr.ty), &added.expr.ty))
        };
        self.derive(rel, &Vec::from_iter(columns.iter().enumerate().map(chosen)))?;
        found
            .into_iter()
            .map(|(has, _)| has)
            .reduce(Expr::or)
            .filter(|_| inner)
            .map_or(Ok(()), |any| self.filter(rel, &any))
    }

    /// An as-of join without one: both tables' rows in one order, each taking from the last of `other`.
    /// With `ahead`, that order runs back in time.
    fn latest_before(
        &mut self,
        rel: &mut Rel,
        other: Rel,
        keys: &[(Expr, Expr)],
        columns: &[Named],
        ahead: bool,
    ) -> Result<()> {
        let (order, time) = (rel.order.clone(), keys.len() - 1);
        let (keys, is_other) = self.interleave(rel, other, keys, columns, true)?;
        let over = Over::new(
            &keys[..time],
            &[SortKey { descending: ahead, ..SortKey::ascending(keys[time].clone()) }],
        );
        let run = self.copy(rel, &over.running(AggregateFunction::Count, &[&is_other]), "run")?;
        let take = |added: &Named| {
            let value = added.column();
            let first = WindowFunction::Pick { value, pick: Pick::Nth(1), frame: WHOLE, ignore_nulls: false };
            named(
                &added.name,
                over.and_by(run.clone()).call(first, &added.expr.ty).only_if(&keys[time].present()),
            )
        };
        self.derive(rel, &columns.iter().map(take).collect::<Vec<_>>())?;
        self.filter(rel, &is_other.missing())?;
        rel.order = order;
        Ok(())
    }

    /// Adds the rows of `other`, before or after those of `rel`, with each pair of keys in one column.
    /// Gives those columns, and one that is null just in the rows of `rel`.
    pub fn interleave(
        &mut self,
        rel: &mut Rel,
        mut other: Rel,
        keys: &[(Expr, Expr)],
        columns: &[Named],
        other_first: bool,
    ) -> Result<(Vec<Expr>, Expr)> {
        let marker = named(self.helper("other"), int(1));
        let (mut shared, mut outputs) = (Vec::new(), [columns, std::slice::from_ref(&marker)].concat());
        for (own, others) in keys {
            let key = self.copy(rel, own, "key")?;
            outputs.push(named(key_name(&key), others.clone()));
            shared.push(key);
        }
        self.own_carriers(&mut other, &mut outputs)?;
        *rel = if other_first { self.stack(other, rel.clone())? } else { self.stack(rel.clone(), other)? };
        Ok((shared, marker.column()))
    }

    /// Selects `outputs`, and carries the order in columns whose names no other relation has.
    pub fn own_carriers(&mut self, rel: &mut Rel, outputs: &mut Vec<Named>) -> Result<()> {
        let mut order = std::mem::take(&mut rel.order);
        for key in &mut order {
            outputs.push(named(self.helper("order"), key.expr.clone()));
            key.expr = outputs[outputs.len() - 1].column();
        }
        self.select(rel, outputs)?;
        rel.order = order;
        Ok(())
    }

    /// The rows of `rel`, then those of `other`, in the columns of `schema`.
    pub fn append(&mut self, mut rel: Rel, mut other: Rel, schema: &Schema) -> Result<Rel> {
        let conformed = |rel: &Rel| -> Vec<Named> {
            let cast =
                |field: &Field| Some(named(&*field.name, rel.column(&field.name).ok()?.cast(&field.ty)));
            schema.fields().iter().filter_map(cast).collect()
        };
        let (upper, mut lower) = (conformed(&rel), conformed(&other));
        self.select(&mut rel, &upper)?;
        self.own_carriers(&mut other, &mut lower)?;
        self.stack(rel, other)
    }

    /// A column that only one side has is null on the other.
    pub fn stack(&mut self, mut upper: Rel, mut lower: Rel) -> Result<Rel> {
        let mut order = then(&upper.order, &lower.order);
        if !self.target.keeps_order() {
            let part = self.copy(&mut upper, &int(1), "part")?;
            self.derive(&mut lower, &[named(key_name(&part), int(2))])?;
            order.insert(0, SortKey::ascending(Expr::column(key_name(&part), Type::Int)));
        }
        let mut fields = upper.fields().to_vec();
        fields.extend(lower.fields().iter().filter(|field| upper.column(&field.name).is_err()).cloned());
        // The others match columns by name, and fill in the missing ones themselves.
        if self.target == Target::Postgres {
            for side in [&mut upper, &mut lower] {
                let output = |field: &Field| {
                    side.column(&field.name).map_or(named(&*field.name, null(&field.ty)), |own| kept(&own))
                };
                side.push(Op::Select(fields.iter().map(output).collect()), fields.clone());
            }
        }
        let lower = self.share(&mut lower, "more");
        upper.push(Op::Append(lower), fields);
        Ok(Rel { order, ..upper })
    }
}

/// The keys for joining rows to copies of themselves.
pub fn with_themselves(keys: &[Expr]) -> Vec<(Expr, Expr)> {
    keys.iter().map(|key| (key.clone(), key.clone())).collect()
}

pub fn in_one_type(left: &Expr, right: &Expr) -> (Expr, Expr) {
    let ty = left.ty.common(&right.ty).unwrap_or_else(|| left.ty.clone());
    (left.cast(&ty), right.cast(&ty))
}
