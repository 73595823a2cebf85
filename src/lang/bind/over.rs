//! Row windows: the partition, order and frame, and one row for each function that needs them.

use super::aggregates::nested;
use super::functions::{Builtin, Invocation, builtin};
use super::{Binder, Fits, Within};
use crate::base::error::{Error, Result};
use crate::lang::quote_name;
use crate::lang::syntax::{
    Bound, FrameSyntax, FrameUnit, Name, Node, NodeKind, OrderKey, Size, Window, shown,
};
use crate::plan::{
    Aggregate, Distance, Expr, ExprKind, Extent, Frame, Function, Offset, Pick, RangeBound, Ranking, SortKey,
    WindowCall, WindowFunction,
};
use crate::table::Type;

#[rustfmt::skip]
pub static WINDOW_FUNCTIONS: &[Builtin] = &[
    builtin(&["row_number"], "", "the position in the partition, from 1", |call| call.ranking(Ranking::RowNumber)),
    builtin(&["rank"], "", "1 plus the rows ahead; ties share a rank", |call| call.ranking(Ranking::Rank)),
    builtin(&["dense_rank"], "", "the rank, with no gaps after ties", |call| call.ranking(Ranking::DenseRank)),
    builtin(&["percent_rank"], "", "(rank - 1) / (rows - 1)", |call| call.ranking(Ranking::PercentRank)),
    builtin(&["cume_dist"], "", "the share of rows at or before this one", |call| call.ranking(Ranking::CumeDist)),
    builtin(&["ntile"], "n", "which of n nearly equal buckets the row is in", |call| call.ranking(Ranking::Ntile(call.ordinal(0)?))),
    builtin(&["lag"], "x, [offset], [default]", "x in an earlier row", |call| call.shift(true)),
    builtin(&["lead"], "x, [offset], [default]", "x in a later row", |call| call.shift(false)),
    builtin(&["first_value"], "x", "x in the frame's first row", |call| call.pick(Pick::Nth(1))),
    builtin(&["last_value"], "x", "x in the frame's last row", |call| call.pick(Pick::Last)),
    builtin(&["nth_value"], "x, n", "x in the frame's n-th row", |call| call.pick(Pick::Nth(call.ordinal(1)?))),
];

const IN_WINDOW: Within = Within::Inner("a window");

/// All of a row window but its function.
pub struct Framing {
    pub by: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub frame: Frame,
    pub min_values: u64,
}

impl Framing {
    pub fn call(&self, function: WindowFunction, ty: Type) -> Expr {
        let call = WindowCall { function, by: self.by.clone(), order: self.order.clone() };
        Expr::window(call, ty)
    }

    pub fn aggregate(&self, aggregate: Aggregate, ty: Type, null_at_null: bool) -> Expr {
        let (frame, min_values) = (self.frame.clone(), self.min_values);
        self.call(WindowFunction::Framed { aggregate, frame, min_values, null_at_null }, ty)
    }

    pub fn ranking(&self, ranking: Ranking, who: &str) -> Result<Expr> {
        if self.order.is_empty()
            && !matches!(ranking, Ranking::RowNumber | Ranking::CumCount | Ranking::Ntile(_))
        {
            return Err(Error::new(format!("`{who}` needs `order`, to know what to rank by"))
                .with_hint("add `order COLUMN`, or `order COLUMN desc` to put the largest first"));
        }
        let is_share = matches!(ranking, Ranking::PercentRank | Ranking::CumeDist);
        Ok(self.call(WindowFunction::Ranking(ranking), if is_share { Type::Float } else { Type::Int }))
    }
}

impl Binder<'_> {
    /// A window whose frame runs from the partition's first row to this one.
    pub fn framing(&self, by: &[Node], order: &[OrderKey]) -> Result<Framing> {
        let order = self.sort_keys(order, Within::Inner("a key"))?;
        Ok(Framing { by: self.keys(by)?, order, frame: Frame::RUNNING, min_values: 0 })
    }

    /// `size` as a distance along the window's one order key.
    pub fn along_order(&self, size: &Size, framing: &Framing) -> Result<Distance> {
        let typed = shown(self.typed(&size.place));
        match framing.order.as_slice() {
            [key] => self.along(size, &key.expr),
            [] => {
                let time = self.columns()?.fields().iter().find(|field| field.ty.is_time());
                let hint =
                    format!("add `order {}`", time.map_or("COLUMN".into(), |field| quote_name(&field.name)));
                Err(size.error(format!("{typed} needs an `order` key to measure along")).with_hint(hint))
            }
            _ => Err(size.error(format!("{typed} measures along one `order` key, not several"))),
        }
    }

    /// `lag` (which looks `back`) or `lead` of `value`.
    pub fn shift(
        &self,
        framing: &Framing,
        (value, back): (&Node, bool),
        (size, default): (Option<&Size>, Option<&Node>),
        ignore_nulls: bool,
    ) -> Result<Expr> {
        let offset = match size {
            Some(size @ Size { distance: Distance::Time(_), .. }) => {
                let distance = self.along_order(size, framing)?;
                Offset::Key(if back { distance.reversed() } else { distance })
            }
            _ => {
                let rows = size.map_or(Ok(1), |size| size.whole("an offset in rows", i64::MIN))?;
                Offset::Rows(if back { -rows } else { rows })
            }
        };
        let nodes = || std::iter::once(value).chain(default);
        let mut values = nodes().map(|node| self.expr(node, IN_WINDOW)).collect::<Result<Vec<_>>>()?;
        let ty = self.unified(&mut values, nodes())?;
        let (value, default) = (values.remove(0), values.pop());
        Ok(framing.call(WindowFunction::Shift { value, offset, default, ignore_nulls }, ty))
    }

    pub(super) fn over(&self, window: &Window, inner: &Node, within: Within) -> Result<Expr> {
        match within {
            Within::Row | Within::Ordered(_) => {}
            Within::Inner(outer) => return Err(nested("a window", outer)),
            Within::Frame(_) => return Err(nested("a window", "another window")),
            Within::Groups(_) => {
                return Err(Error::new("a window cannot be used while aggregating")
                    .with_hint("aggregate first, then add the window with `let`"));
            }
        }
        let window = completed(window, self.windows)?;
        let mut framing = self.framing(&window.by, &window.order)?;
        framing.frame = match &window.frame {
            Some(frame) => self.frame(frame, &framing)?,
            None => Frame::usual(&framing.order),
        };
        let expr = self.node(inner, Within::Frame(&framing))?;
        if expr.windows().is_empty() {
            return Err(Error::new("`over` follows an aggregate or a window function, and this is neither")
                .at(inner.place.clone()));
        }
        Ok(expr)
    }

    fn frame(&self, frame: &FrameSyntax, framing: &Framing) -> Result<Frame> {
        let count = |bound: &Bound| {
            let steps = |node: &Node| node.to_size()?.whole("a count of rows or groups", 0);
            match bound {
                Bound::Unbounded => Ok(None),
                Bound::Current => Ok(Some(0)),
                Bound::Preceding(node) => steps(node).map(|steps| Some(-steps)),
                Bound::Following(node) => steps(node).map(Some),
            }
        };
        let range = |bound: &Bound| -> Result<_> {
            let (Bound::Preceding(node) | Bound::Following(node)) = bound else {
                return Ok(matches!(bound, Bound::Current).then_some(RangeBound::PEERS));
            };
            let size = node.to_size()?;
            let distance = self.along_order(size.not_negative("a frame's distance")?, framing)?;
            let distance = if matches!(bound, Bound::Preceding(_)) { distance.reversed() } else { distance };
            Ok(Some(RangeBound { distance: Some(distance), inclusive: true }))
        };
        let extent = match frame.unit {
            FrameUnit::Rows => Extent::Rows { start: count(&frame.start)?, end: count(&frame.end)? },
            FrameUnit::Groups if framing.order.is_empty() => {
                return Err(
                    Error::new("`groups` needs `order`, to know which rows tie").at(frame.place.clone())
                );
            }
            FrameUnit::Groups => Extent::Groups { start: count(&frame.start)?, end: count(&frame.end)? },
            FrameUnit::Range => Extent::Range { start: range(&frame.start)?, end: range(&frame.end)? },
        };
        Ok(Frame { extent, exclude: frame.exclude })
    }
}

impl Invocation<'_> {
    fn framing(&self) -> Result<&Framing> {
        match self.within {
            Within::Frame(framing) | Within::Ordered(framing) => Ok(framing),
            Within::Inner(outer) => Err(nested(&self.call.name.shown(), outer)),
            _ => Err(Error::new(format!("{} needs a window", self.call.name.shown()))
                .with_hint("add one, as in `over (by region order date)`")),
        }
    }

    /// An argument that counts from 1.
    fn ordinal(&self, index: usize) -> Result<u64> {
        self.size(index)?.map_or(Ok(1), |size| size.whole("this", 1)).map(i64::unsigned_abs)
    }

    fn ranking(&self, ranking: Ranking) -> Result<Expr> {
        self.framing()?.ranking(ranking, &self.call.name.text)
    }

    fn shift(&self, back: bool) -> Result<Expr> {
        if let Some(count) = self
            .nodes
            .get(1)
            .filter(|node| matches!(node.kind, NodeKind::Column(_)) || node.to_size().is_err())
        {
            return self.shift_by_each(count, back);
        }
        let (size, default) = (self.size(1)?, self.nodes.get(2));
        self.binder.shift(
            self.framing()?,
            (&self.nodes[0], back),
            (size.as_ref(), default),
            self.call.ignore_nulls,
        )
    }

    /// `lag` or `lead` by a count of rows that each row has.
    fn shift_by_each(&self, count: &Node, back: bool) -> Result<Expr> {
        if self.call.ignore_nulls {
            return Err(
                Error::new("`ignore nulls` needs a plain number for the offset").at(count.place.clone())
            );
        }
        let binder = self.binder;
        let rows =
            binder.fitted(binder.node(count, IN_WINDOW)?, &count.place, Fits::Int, &self.call.name.text)?;
        let rows = if back { Expr::call(Function::Negate, vec![rows], Type::Int) } else { rows };
        let mut shifted =
            binder.shift(self.framing()?, (&self.nodes[0], back), (None, self.nodes.get(2)), false)?;
        if let ExprKind::Window(call) = &mut shifted.kind
            && let WindowFunction::Shift { offset, .. } = &mut call.function
        {
            *offset = Offset::Each(Box::new(rows));
        }
        Ok(shifted)
    }

    fn pick(&self, pick: Pick) -> Result<Expr> {
        let (framing, value) = (self.framing()?, self.binder.node(&self.nodes[0], IN_WINDOW)?);
        let (ty, frame) = (value.ty.clone(), framing.frame.clone());
        Ok(framing
            .call(WindowFunction::Pick { value, pick, frame, ignore_nulls: self.call.ignore_nulls }, ty))
    }
}

/// `window`, with what it takes from a named one. A window cannot take from itself.
pub fn completed(window: &Window, known: &[(Name, Window)]) -> Result<Window> {
    let mut known = known.to_vec();
    let mut window = window.clone();
    while let Some(base) = window.base.take() {
        let found = known.iter().position(|(name, _)| name.text.eq_ignore_ascii_case(&base.text));
        let index = found.ok_or_else(|| {
            base.error(format!("no window named {}", base.shown()))
                .with_hint("write it in parentheses, as in `over (by region order date)`")
        })?;
        let named = known.remove(index).1;
        window = Window {
            base: named.base,
            by: if window.by.is_empty() { named.by } else { window.by },
            order: if window.order.is_empty() { named.order } else { window.order },
            frame: window.frame.or(named.frame),
        };
    }
    Ok(window)
}
