//! The aggregates that come from moments, each with the state that it needs.

use arrow_buffer::ScalarBuffer;

use super::fold::Fold;
use super::output::Filled;
use super::task::Task;
use crate::base::error::Result;
use crate::base::simd::prefetch_at;
use crate::plan::Statistic::{self, *};
use crate::table::Array;

pub(super) fn compute(statistic: Statistic, arguments: &[Array], task: &Task) -> Result<Filled<f64>> {
    let is_placed = matches!(statistic, Intercept | WeightedMean);
    let values: Vec<ScalarBuffer<f64>> =
        arguments.iter().map(if is_placed { Array::to_f64 } else { centred }).collect();
    match statistic {
        Variance { population } | Stddev { population } => {
            let (lost, root) = (f64::from(!population), matches!(statistic, Stddev { .. }));
            // With nothing borrowed and no branch, several moving frames are finished at once.
            let finish = move |moments: &Moments<1>, count: f64| {
                let variance = moments.spread(0, 0) / (count * (count - lost));
                (count > lost).then_some(if root { variance.sqrt() } else { variance })
            };
            task.fold_values(Spread([&values[0]], finish))
        }
        Skewness => task.fold_values(Tails(&values[0], |Shape { count, squares, cubes, .. }| {
            let adjustment = count * (count - 1.0).sqrt() / (count - 2.0);
            (count > 2.0 && squares != 0.0).then(|| adjustment * (cubes / squares) / squares.sqrt())
        })),
        Kurtosis => task.fold_values(Tails(&values[0], |Shape { count, squares, fourths, .. }| {
            let excess = (count + 1.0) * count * (fourths / squares) / squares - 3.0 * (count - 1.0);
            (count > 3.0 && squares != 0.0).then(|| excess * (count - 1.0) / ((count - 2.0) * (count - 3.0)))
        })),
        WeightedMean => task.fold_values(Weighing(&values[0], &values[1])),
        CovarPop => of_pairs(&values, task, |moments, count| Some(moments.spread(0, 1) / (count * count))),
        Slope => of_pairs(&values, task, |moments, _| moments.slope()),
        Intercept => of_pairs(&values, task, |moments, count| {
            let [y, x] = [0, 1].map(|i| moments.centre[i] + moments.sums[i] / count);
            Some(y - moments.slope()? * x)
        }),
        RSquared => of_pairs(&values, task, |moments, _| {
            let (explained, all) = (moments.slope()? * moments.spread(0, 1), moments.spread(0, 0));
            Some(if all == 0.0 { 1.0 } else { (explained / all).clamp(0.0, 1.0) })
        }),
        Corr => of_pairs(&values, task, |moments, _| {
            let scale = moments.spread(0, 0).sqrt() * moments.spread(1, 1).sqrt();
            (scale != 0.0).then(|| (moments.spread(0, 1) / scale).clamp(-1.0, 1.0))
        }),
        Covar => of_pairs(&values, task, |moments, count| {
            (count > 1.0).then(|| moments.spread(0, 1) / (count * (count - 1.0)))
        }),
    }
}

fn of_pairs(
    values: &[ScalarBuffer<f64>],
    task: &Task,
    finish: impl Fn(&Moments<2>, f64) -> Option<f64> + Copy + Sync,
) -> Result<Filled<f64>> {
    task.fold_values(Spread([&values[0], &values[1]], finish))
}

/// As floats, for a measure of spread. Exact values too long for a float are first moved to zero.
fn centred(values: &Array) -> ScalarBuffer<f64> {
    match values.exact_range() {
        Some((least, greatest)) if least > 1 << 50 || greatest < -1 << 50 => {
            let moved = values.to_i128().iter().map(|value| value.wrapping_sub(least)).collect();
            Array::wide(values.ty().clone(), moved, None).to_f64()
        }
        _ => values.to_f64(),
    }
}

/// Sums of `N` variables and of their products, taken about a centre near their mean. That keeps
/// the digits that plain sums of squares lose, and unlike Welford's method needs no division for
/// each row. Equal values give exactly zero.
#[derive(Clone, Copy)]
struct Moments<const N: usize> {
    count: f64,
    centre: [f64; N],
    sums: [f64; N],
    products: [[f64; N]; N],
}

impl<const N: usize> Moments<N> {
    #[inline(always)]
    fn about(mut self, centre: [f64; N]) -> Self {
        let (count, by) = (self.count, std::array::from_fn::<_, N, _>(|i| self.centre[i] - centre[i]));
        for i in 0..N {
            for j in 0..N {
                self.products[i][j] += by[i] * self.sums[j] + by[j] * (self.sums[i] + count * by[i]);
            }
        }
        Self { centre, sums: std::array::from_fn(|i| self.sums[i] + count * by[i]), ..self }
    }

    #[inline(always)]
    fn recentred(self) -> Self {
        self.about(std::array::from_fn(|i| self.centre[i] + self.sums[i] / self.count))
    }

    /// The count times the sum of products of deviations from the mean.
    #[inline(always)]
    fn spread(&self, i: usize, j: usize) -> f64 {
        let spread = self.count * self.products[i][j] - self.sums[i] * self.sums[j];
        match (i == j, self.sums[i].is_finite() && self.sums[j].is_finite()) {
            (true, _) if spread < 0.0 => 0.0,
            // No deviation from an infinite mean is a number, whatever sign the products came to.
            (false, false) => f64::NAN,
            _ => spread,
        }
    }
}

impl Moments<2> {
    /// Of the first variable over the second.
    #[inline(always)]
    fn slope(&self) -> Option<f64> {
        (self.spread(1, 1) != 0.0).then(|| self.spread(0, 1) / self.spread(1, 1))
    }
}

/// The mean of some values under some weights.
#[derive(Clone, Copy)]
struct Weighing<'a>(&'a [f64], &'a [f64]);

impl Fold for Weighing<'_> {
    type Item = [f64; 2];
    type State = [f64; 2];
    type Out = f64;
    const EMPTY: [f64; 2] = [0.0; 2];

    #[inline(always)]
    fn item(&self, row: usize) -> [f64; 2] {
        [self.0[row], self.1[row]]
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.0, row);
        prefetch_at(self.1, row);
    }

    #[inline(always)]
    fn lift(&self, [value, weight]: [f64; 2]) -> [f64; 2] {
        [value * weight, weight]
    }

    #[inline(always)]
    fn merge(&self, earlier: [f64; 2], later: [f64; 2]) -> [f64; 2] {
        [earlier[0] + later[0], earlier[1] + later[1]]
    }

    #[inline(always)]
    fn finish(&self, [total, weight]: [f64; 2], _: u32) -> Option<f64> {
        (weight != 0.0).then(|| total / weight)
    }
}

/// Variance, covariance and their kin, finished by `finish(moments, count)`.
#[derive(Clone, Copy)]
struct Spread<'a, const N: usize, Finish>(pub [&'a [f64]; N], pub Finish);

impl<const N: usize, Finish: Fn(&Moments<N>, f64) -> Option<f64> + Copy + Sync> Fold
    for Spread<'_, N, Finish>
{
    type Item = [f64; N];
    type State = Moments<N>;
    type Out = f64;
    const EMPTY: Moments<N> =
        Moments { count: 0.0, centre: [0.0; N], sums: [0.0; N], products: [[0.0; N]; N] };

    #[inline(always)]
    fn item(&self, row: usize) -> [f64; N] {
        self.0.map(|values| values[row])
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        self.0.iter().for_each(|values| prefetch_at(values, row));
    }

    fn lift(&self, item: [f64; N]) -> Moments<N> {
        self.append(Self::EMPTY, item)
    }

    #[inline(always)]
    fn append(&self, mut state: Moments<N>, item: [f64; N]) -> Moments<N> {
        // At zero and at each power of two.
        if state.count.to_bits() << 12 == 0 {
            state = if state.count == 0.0 { Moments { centre: item, ..state } } else { state.recentred() };
        }
        self.append_anchored(state, item)
    }

    /// A value of the frame lies within the root of the count, in deviations, of its mean. That is near enough.
    #[inline(always)]
    fn anchored(&self, anchor: [f64; N]) -> Moments<N> {
        Moments { centre: anchor, ..Self::EMPTY }
    }

    #[inline(always)]
    fn prepend_anchored(&self, item: [f64; N], state: Moments<N>) -> Moments<N> {
        self.append_anchored(state, item)
    }

    #[inline(always)]
    fn append_anchored(&self, mut state: Moments<N>, item: [f64; N]) -> Moments<N> {
        let away: [f64; N] = std::array::from_fn(|i| item[i] - state.centre[i]);
        for i in 0..N {
            state.sums[i] += away[i];
            for j in 0..N {
                state.products[i][j] += away[i] * away[j];
            }
        }
        Moments { count: state.count + 1.0, ..state }
    }

    #[inline(always)]
    fn prepend(&self, item: [f64; N], state: Moments<N>) -> Moments<N> {
        self.append(state, item)
    }

    #[inline(always)]
    fn merge(&self, earlier: Moments<N>, later: Moments<N>) -> Moments<N> {
        let (major, minor) = if earlier.count >= later.count { (earlier, later) } else { (later, earlier) };
        if minor.count > 0.0 { self.merge_anchored(major, minor.about(major.centre)) } else { major }
    }

    #[inline(always)]
    fn merge_anchored(&self, mut state: Moments<N>, other: Moments<N>) -> Moments<N> {
        state.count += other.count;
        for i in 0..N {
            state.sums[i] += other.sums[i];
            for j in 0..N {
                state.products[i][j] += other.products[i][j];
            }
        }
        state
    }

    #[inline(always)]
    fn finish(&self, state: Moments<N>, count: u32) -> Option<f64> {
        let count = f64::from(count);
        self.1(&Moments { count, ..state }, count)
    }
}

/// The sums of the second to fourth powers of the deviations from the mean, combined as in Pébay,
/// "Formulas for robust, one-pass parallel computation of covariances and arbitrary-order statistical
/// moments" (2008). The mean is counted from one of the values, so that it keeps its digits far from
/// zero, and equal values give exactly zero.
#[derive(Clone, Copy)]
struct Shape {
    count: f64,
    origin: f64,
    mean: f64,
    squares: f64,
    cubes: f64,
    fourths: f64,
}

/// Skewness or kurtosis, finished by `finish(shape)`.
#[derive(Clone, Copy)]
struct Tails<'a, Finish>(&'a [f64], Finish);

impl<Finish: Fn(Shape) -> Option<f64> + Copy + Sync> Fold for Tails<'_, Finish> {
    type Item = f64;
    type State = Shape;
    type Out = f64;
    const EMPTY: Shape = Shape { count: 0.0, origin: 0.0, mean: 0.0, squares: 0.0, cubes: 0.0, fourths: 0.0 };

    #[inline(always)]
    fn item(&self, row: usize) -> f64 {
        self.0[row]
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch_at(self.0, row);
    }

    #[inline(always)]
    fn lift(&self, item: f64) -> Shape {
        Shape { count: 1.0, origin: item, ..Self::EMPTY }
    }

    #[inline(always)]
    fn merge(&self, a: Shape, b: Shape) -> Shape {
        if a.count == 0.0 || b.count == 0.0 {
            return if a.count == 0.0 { b } else { a };
        }
        let count = a.count + b.count;
        let gap = (b.origin - a.origin) + (b.mean - a.mean);
        let step = gap / count;
        let between = gap * step * a.count * b.count;
        let lean = between * (a.count - b.count) + 3.0 * (a.count * b.squares - b.count * a.squares);
        let (a2, b2) = (a.count * a.count, b.count * b.count);
        let reach = between * (a2 - a.count * b.count + b2) + 6.0 * (a2 * b.squares + b2 * a.squares);
        let tilt = 4.0 * (a.count * b.cubes - b.count * a.cubes);
        Shape {
            count,
            origin: a.origin,
            mean: a.mean + step * b.count,
            squares: a.squares + b.squares + between,
            cubes: a.cubes + b.cubes + step * lean,
            fourths: a.fourths + b.fourths + step * (step * reach + tilt),
        }
    }

    fn finish(&self, shape: Shape, _: u32) -> Option<f64> {
        self.1(shape)
    }
}
