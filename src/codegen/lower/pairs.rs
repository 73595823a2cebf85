//! Joins on any condition, and full, semi and anti joins, from the joins on equal keys that every target has.
//!
//! The pairs that match are an inner join and a filter. The rows of either side are numbered first, so that
//! a left join on those numbers tells which of them are in a pair.

use super::Lowerer;
use super::join::JoinOptions;
use super::join::in_one_type;
use super::rel::Rel;
use crate::base::error::Result;
use crate::codegen::build::{Over, all, int, kept, named};
use crate::codegen::program::key_name;
use crate::plan::{Expr, Join, JoinKind, Named, Ranking};

impl Lowerer<'_> {
    pub fn join_by_pairs(&mut self, rel: &mut Rel, mut other: Rel, join: &Join) -> Result<()> {
        let read = join.condition.iter().flat_map(|condition| &condition.theirs);
        let mut columns: Vec<Named> = Vec::new();
        for (there, here) in join.columns.iter().chain(read) {
            self.user_names.insert(here.to_lowercase());
            if columns.iter().all(|known| known.name != *here) {
                columns.push(named(here, other.column(there)?));
            }
        }
        let mut keys = Vec::new();
        for (here, there) in &join.keys {
            keys.push((rel.column(here)?, other.column(there)?));
        }
        let mut rest = Vec::new();
        let as_there = |part: &Expr| {
            columns.iter().find(|known| part.as_column() == Some(&known.name)).map(|known| known.expr.clone())
        };
        for (condition, term) in join
            .condition
            .iter()
            .flat_map(|condition| condition.terms().into_iter().map(move |term| (condition, term)))
        {
            match condition.equality(term) {
                Some((own, theirs)) => keys.push((own, theirs.replacing(&mut |part| as_there(part)))),
                None => rest.push(term.clone()),
            }
        }
        let keys = Vec::from_iter(keys.iter().map(|(own, theirs)| in_one_type(own, theirs)));
        let several = JoinOptions { several: true, ..JoinOptions::default() };
        if join.kind == JoinKind::Inner
            || rest.is_empty() && matches!(join.kind, JoinKind::Left | JoinKind::Single)
        {
            self.join(
                rel,
                other,
                &keys,
                &columns,
                JoinOptions { inner: join.kind == JoinKind::Inner, ..several },
            )?;
            return if rest.is_empty() { Ok(()) } else { self.filter(rel, &all(rest)) };
        }

        let number = Over::default().rank(Ranking::RowNumber);
        let row = self.copy(rel, &number, "row")?;
        let their_row =
            if join.kind == JoinKind::Full { Some(self.copy(&mut other, &number, "row")?) } else { None };
        let paired_row = their_row.clone().map(|row| named(self.helper("row"), row));
        let (mut pairs, theirs) = (self.branch(rel, "left"), self.branch(&mut other, "other"));
        let wanted: Vec<Named> = columns.iter().cloned().chain(paired_row.clone()).collect();
        self.join(&mut pairs, theirs, &keys, &wanted, JoinOptions { inner: true, ..several })?;
        if !rest.is_empty() {
            self.filter(&mut pairs, &all(rest))?;
        }
        if join.kind.filters() {
            return self.keep_paired(rel, pairs, (&row, &row), join.kind == JoinKind::Semi);
        }
        let added: Vec<Named> = columns.iter().map(|added| kept(&added.column())).collect();
        let matched = self.branch(&mut pairs, "pairs");
        self.join(rel, matched, &[(row.clone(), row)], &added, several)?;
        let Some((their_row, paired_row)) = their_row.zip(paired_row) else { return Ok(()) };

        self.keep_paired(&mut other, pairs, (&their_row, &paired_row.column()), false)?;
        let (mut outputs, mut widened) = (columns, Vec::new());
        for (own, theirs) in
            join.keys.iter().zip(&keys).map(|((here, _), (own, theirs))| (named(here, own.clone()), theirs))
        {
            if outputs.iter().all(|known| known.name != own.name) {
                outputs.push(named(&own.name, theirs.clone()));
                widened.push(own);
            }
        }
        self.derive(rel, &widened)?;
        self.own_carriers(&mut other, &mut outputs)?;
        *rel = self.stack(rel.clone(), other)?;
        Ok(())
    }

    /// Keeps the rows whose `number` is among the `numbers` of `pairs`, or those whose number is not.
    fn keep_paired(
        &mut self,
        rel: &mut Rel,
        mut pairs: Rel,
        (number, numbers): (&Expr, &Expr),
        paired: bool,
    ) -> Result<()> {
        self.aggregate(&mut pairs, &[named(key_name(numbers), numbers.clone())], &[], &[])?;
        let found = named(self.helper("found"), int(1));
        self.join(
            rel,
            pairs,
            &[(number.clone(), numbers.clone())],
            std::slice::from_ref(&found),
            JoinOptions::default(),
        )?;
        let found = found.column();
        self.filter(rel, &if paired { found.present() } else { found.missing() })
    }
}
