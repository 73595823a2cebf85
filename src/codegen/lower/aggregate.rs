//! Grouping, and each aggregate that a target lacks in terms of ones that it has.

use super::Lowerer;
use super::rel::Rel;
use crate::base::error::Result;
use crate::codegen::Target;
use crate::codegen::aggregates::{by_windows, simpler};
use crate::codegen::build::{Over, ascending, kept, named};
use crate::codegen::program::{Op, key_name};
use crate::plan::{Aggregate, Expr, ExprKind, Named, Ranking, SortKey};

impl Lowerer<'_> {
    /// A row for each group, sorted. `order`, then the row order, is what `first` and its like follow.
    pub fn aggregate(
        &mut self,
        rel: &mut Rel,
        by: &[Named],
        order: &[SortKey],
        outputs: &[Named],
    ) -> Result<()> {
        let mut keys = Vec::new();
        for key in by {
            if rel.column(&key.name).is_err() {
                self.derive(rel, std::slice::from_ref(key))?;
            } else if !key.is_kept() {
                keys.push(self.copy(rel, &key.expr, "key")?);
                continue;
            }
            keys.push(key.column());
        }
        let groups = Over::new(&keys, order);
        let plain: Vec<Named> =
            outputs.iter().map(|output| named(&output.name, self.plain(&output.expr, &groups))).collect();
        let (mut measures, mut finished) = (Vec::new(), Vec::new());
        for output in &plain {
            finished.push(named(&output.name, self.measure(output, &keys, &mut measures)));
        }
        for measure in &mut measures {
            measure.expr = self.expr(rel, &measure.expr)?;
        }
        let mut aggregates = measures.iter().flat_map(|measure| measure.expr.aggregates());
        let ordered = aggregates.any(|aggregate| aggregate.function.follows_order());
        if ordered {
            self.reorder(rel, order)?;
        }
        let mut order: Vec<SortKey> =
            rel.order.iter().filter(|key| ordered && !keys.contains(&key.expr)).cloned().collect();
        if ordered && self.target == Target::Spark {
            // Spark's aggregates follow one value, and rising.
            order = ascending(&[self.copy(rel, &Over::new(&keys, &[]).rank(Ranking::RowNumber), "place")?]);
        }
        let fields =
            keys.iter().map(kept).chain(measures.iter().cloned()).map(|output| output.field()).collect();
        let names = keys.iter().map(|key| key_name(key).into()).collect();
        rel.push(Op::Aggregate { by: names, order, outputs: measures }, fields);
        rel.order = if self.target.keeps_order() { Vec::new() } else { ascending(&keys) };

        let renamed: Vec<Named> =
            by.iter().zip(&keys).map(|(key, held)| named(&key.name, held.clone())).collect();
        let own_key = |part: &Expr| {
            renamed.iter().find(|key| part.as_column() == Some(&key.name)).map(|key| key.expr.clone())
        };

        finished.iter_mut().for_each(|output| output.expr = output.expr.replacing(&mut |part| own_key(part)));
        self.select(rel, &[renamed.clone(), finished].concat())
    }

    /// Adds to `measures` what the grouping must work out for `output`, and gives the rest of it.
    fn measure(&mut self, output: &Named, keys: &[Expr], measures: &mut Vec<Named>) -> Expr {
        let expr = &output.expr;
        let outside = expr.find_all(|kind| match kind {
            ExprKind::Aggregate(_) => Some(false),
            ExprKind::Column(_) => Some(true),
            ExprKind::Literal(_)
            | ExprKind::Call(..)
            | ExprKind::Case(..)
            | ExprKind::Cast(..)
            | ExprKind::Window(_) => None,
        });
        let whole = matches!(expr.kind, ExprKind::Aggregate(_))
            || (self.target != Target::Pandas && outside == [false]);
        let free = keys.iter().all(|key| key_name(key) != output.name);
        if whole && free {
            measures.push(output.clone());
            return output.column();
        }
        self.with_measures(expr, measures)
    }

    pub fn with_measures(&mut self, expr: &Expr, measures: &mut Vec<Named>) -> Expr {
        expr.replacing(&mut |part| {
            let ExprKind::Aggregate(_) = &part.kind else { return None };
            let index = measures.iter().position(|known| known.expr == *part).unwrap_or_else(|| {
                measures.push(named(self.helper("measure"), part.clone()));
                measures.len() - 1
            });
            Some(measures[index].column())
        })
    }

    /// `expr` with only such aggregates as the target has.
    fn plain(&self, expr: &Expr, groups: &Over) -> Expr {
        expr.replacing(&mut |part| {
            let ExprKind::Aggregate(call) = &part.kind else { return None };
            let simpler =
                simpler(self.target, call, &part.ty).or_else(|| by_windows(self.target, call, groups))?;
            Some(self.plain(&simpler.cast(&part.ty), groups))
        })
    }

    /// Lowers the arguments of an aggregate that the target has.
    pub fn native_aggregate(&mut self, rel: &mut Rel, call: &Aggregate) -> Result<Aggregate> {
        let mut call = call.clone();
        for argument in &mut call.arguments {
            *argument = self.operand(rel, argument)?;
        }
        Ok(call)
    }
}
