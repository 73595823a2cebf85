//! What an operation reads, what it makes, and which rows each of its cells draws on.
//!
//! This is the one place that asks that of every kind of step. `explain`, the screens and the code
//! generators read the answer, so a new step is described here and nowhere else.

use hashbrown::HashMap;

use super::{Condition, Expr, Join, Named, Op, Step, StretchKind, Stretches, TimeWindow, WindowOutput};
use crate::table::Schema;

/// Which of the input's rows a cell draws on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Draws {
    /// Its own row, or none: it was loaded, typed, reshaped or computed row by row.
    Row,
    /// A row window's frame. The output has the input's rows.
    Frame,
    /// The rows of the time window whose bound it is, beside each of them.
    Label,
    /// The rows that its one row stands for.
    Group,
}

/// Where an output column comes from.
#[derive(Clone, Debug)]
pub enum Output<'a> {
    /// The first input's column of this name, in whichever rows are kept.
    Kept(&'a str),
    /// The column of this name, with some cells set by hand.
    Edited(&'a str),
    Made(Made<'a>),
}

#[derive(Clone, Debug)]
pub struct Made<'a> {
    pub draws: Draws,
    /// What was computed; `None` for a key, a bound, a program's answer or a column from elsewhere.
    pub expr: Option<&'a Expr>,
    /// It is one of a group's keys or bounds, and not a result.
    pub is_key: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Analysis<'a> {
    /// One for each column of the output.
    pub outputs: Vec<Output<'a>>,
    /// Every expression that it computes over the first input.
    pub expressions: Vec<&'a Expr>,
    /// The input columns that choose, order, match or group the rows.
    pub keys: Vec<&'a str>,
    /// The input columns that it reads without an expression, besides the keys.
    pub values: Vec<&'a str>,
    /// If it makes one row for many, the output columns that say which row is which.
    pub row_keys: Option<Vec<&'a str>>,
    /// The one output column by which a time window or a stretch is partitioned.
    partition: Option<&'a str>,
    /// A column that the step makes for its own expressions to read.
    own_column: Option<&'a str>,
    /// Some of its output's values are not in its first input.
    pub makes_values: bool,
}

/// The outputs that an operation names, and what the others are.
struct Outputs<'a> {
    named: HashMap<&'a str, Output<'a>>,
    /// `None` where they are kept.
    others: Option<Made<'a>>,
}

const FROM_ELSEWHERE: Made = Made { draws: Draws::Row, expr: None, is_key: false };

impl<'a> Analysis<'a> {
    /// `output` is the schema of what `op` gave, since only the data knows a pivot's columns.
    pub fn of(op: &'a Op, input: &Schema, output: &'a Schema) -> Self {
        let mut analysis = Self { makes_values: true, ..Self::default() };
        let mut outputs = Outputs { named: HashMap::new(), others: None };
        match op {
            Op::Scan(_) | Op::Values | Op::Unbound(_) => outputs.others = Some(FROM_ELSEWHERE),
            Op::Step(step) => {
                if let Step::Unnest(_) = step {
                    outputs.made(output.names_not_in(input), FROM_ELSEWHERE);
                }
                analysis.step(step, &mut outputs);
            }
            Op::Join(join) => analysis.join(join, &mut outputs),
            Op::Union => outputs.made(output.names_not_in(input), FROM_ELSEWHERE),
        }
        let of = |name: &'a str| match (outputs.named.remove(name), &outputs.others) {
            (Some(output), _) => output,
            (None, Some(made)) => Output::Made(made.clone()),
            (None, None) => Output::Kept(name),
        };
        analysis.outputs = output.names().map(of).collect();
        analysis
    }

    /// Every input column that it looks at, the keys first. Columns that it only passes on are not among them.
    pub fn reads(&self) -> Vec<&'a str> {
        let computed = self.expressions.iter().filter(|expr| expr.as_column().is_none());
        let all =
            self.keys.iter().chain(&self.values).copied().chain(computed.flat_map(|expr| expr.columns()));
        let mut seen = hashbrown::HashSet::<&str>::from_iter(self.own_column);
        all.filter(|name| seen.insert(*name)).collect()
    }

    /// The input columns whose values go into a cell. A rank is made of its order keys, and a bound of the time.
    pub fn feeding(&self, made: &Made<'a>) -> Vec<&'a str> {
        let mut read: Vec<&Expr> = Vec::new();
        if let Some(expr) = made.expr {
            for call in expr.windows() {
                match call.function.inputs() {
                    inputs if inputs.is_empty() => read.extend(call.order.iter().map(|key| &key.expr)),
                    inputs => read.extend(inputs),
                }
            }
            read.extend(expr.aggregates().into_iter().flat_map(|aggregate| aggregate.inputs()));
        }
        if read.is_empty() { self.values.clone() } else { read.into_iter().flat_map(Expr::columns).collect() }
    }

    /// The input columns that placed rows in a cell's window.
    pub fn placing(&self, made: &Made<'a>) -> Vec<&'a str> {
        match (made.draws, made.expr) {
            (Draws::Row | Draws::Frame, Some(expr)) => expr.columns(),
            (Draws::Row | Draws::Frame, None) | (Draws::Label | Draws::Group, _) => self.keys.clone(),
        }
    }

    /// The one column by which the rows were partitioned for this cell.
    pub fn partition_key(&self, made: &Made<'a>) -> Option<&'a str> {
        match made.expr.and_then(|expr| expr.windows().first().copied()) {
            Some(call) if call.by.len() == 1 => call.by[0].as_column(),
            Some(_) => None,
            None => self.partition,
        }
    }

    fn step(&mut self, step: &'a Step, outputs: &mut Outputs<'a>) {
        match step {
            Step::Derive(named) | Step::Select(named) => {
                for Named { name, expr } in named {
                    let draws = if expr.windows().is_empty() { Draws::Row } else { Draws::Frame };
                    let made = Output::Made(Made { draws, expr: Some(expr), is_key: false });
                    outputs.named.insert(name, expr.as_column().map_or(made, Output::Kept));
                    self.expressions.push(expr);
                }
            }
            Step::Filter(condition) | Step::Delete(condition) => self.choose_rows([condition]),
            Step::Sort(order) => self.choose_rows(order.iter().map(|key| &key.expr)),
            Step::Top(top) => {
                self.choose_rows(top.order.iter().map(|key| &key.expr).chain(&top.by));
                if let Some(others) = &top.others {
                    self.values.extend(others.label.as_deref());
                    self.expressions.extend(others.totals.iter().map(|total| &total.expr));
                    self.makes_values = true;
                }
            }
            Step::Reverse | Step::Head(_) | Step::Tail(_) => self.choose_rows([]),
            Step::Distinct(names) => {
                self.keys.extend(names.iter().map(String::as_str));
                self.choose_rows([]);
            }
            Step::Aggregate { by, outputs: results } => {
                self.group_by(by, Draws::Group, outputs);
                self.aggregate(results, outputs);
            }
            Step::TimeWindow(window) => self.time_window(window, outputs),
            Step::Stretches(stretches) => self.stretches(stretches, outputs),
            Step::Pivot(pivot) => {
                self.group_by(&pivot.by, Draws::Group, outputs);
                self.key_on([&pivot.column]);
                self.expressions.push(&pivot.value);
                outputs.others = Some(Made { draws: Draws::Group, expr: Some(&pivot.value), is_key: false });
            }
            Step::Unpivot(unpivot) => {
                self.values.extend(unpivot.columns.iter().map(String::as_str));
                outputs.made([&*unpivot.name, &unpivot.value], FROM_ELSEWHERE);
            }
            Step::Unnest(columns) => {
                self.keys.extend(columns.iter().map(String::as_str));
                self.values.clone_from(&self.keys);
                outputs.made(columns.iter().map(String::as_str), FROM_ELSEWHERE);
            }
            Step::Insert(_) => {}
            Step::Update { assignments, condition } => {
                self.key_on(condition);
                for Named { name, expr } in assignments {
                    outputs.named.insert(name, Output::Edited(name));
                    self.expressions.push(expr);
                    self.values.extend(expr.as_column());
                }
            }
        }
    }

    fn time_window(&mut self, window: &'a TimeWindow, outputs: &mut Outputs<'a>) {
        let bounds = [&*window.start_name, &window.end_name];
        self.keys.push(&window.time);
        if let [key] = &window.by[..] {
            self.partition = Some(&key.name);
        }
        self.values = vec![&window.time];
        match &window.output {
            WindowOutput::Label => {
                self.key_on(window.by.iter().map(|key| &key.expr));
                return outputs.made(bounds, Made { draws: Draws::Label, expr: None, is_key: false });
            }
            WindowOutput::Aggregate { outputs: results, .. } => self.aggregate(results, outputs),
            WindowOutput::Apply(apply) => {
                self.values = apply.inputs.iter().map(String::as_str).collect();
                outputs.others = Some(Made { draws: Draws::Group, expr: None, is_key: false });
            }
        }
        self.group_by(&window.by, Draws::Group, outputs);
        self.row_keys.get_or_insert_default().insert(0, &window.start_name);
        outputs.made(bounds, Made { draws: Draws::Group, expr: None, is_key: true });
    }

    fn stretches(&mut self, step: &'a Stretches, outputs: &mut Outputs<'a>) {
        let (mut made, mut tests) = (Vec::from_iter(step.number.as_deref()), Vec::new());
        match (&step.kind, &step.outputs) {
            (StretchKind::Run(value), results) => {
                tests.push(&value.expr);
                made.extend(results.as_ref().map(|_| value.name.as_str()));
            }
            (StretchKind::Match(matching), results) => {
                tests.extend(matching.symbols.iter().map(|symbol| &symbol.expr));
                made.extend(results.is_none().then_some(matching.column.as_str()));
                self.own_column = Some(&matching.column);
            }
            (StretchKind::Merged { end }, _) => tests.extend([&step.order[0].expr, end]),
        }
        self.values.extend(tests.iter().flat_map(|test| test.columns()));
        self.expressions.extend(tests);
        self.key_on(step.order.iter().map(|key| &key.expr));
        if let [key] = &step.by[..] {
            self.partition = step.outputs.as_ref().map_or(key.expr.as_column(), |_| Some(&key.name));
        }
        let Some(results) = &step.outputs else {
            self.key_on(step.by.iter().map(|key| &key.expr));
            return outputs.made(made, Made { draws: Draws::Frame, expr: None, is_key: false });
        };
        made.extend(step.bounds.iter().flatten().map(String::as_str));
        self.group_by(&step.by, Draws::Group, outputs);
        self.row_keys.get_or_insert_default().push(made[0]);
        outputs.made(made, Made { draws: Draws::Group, expr: None, is_key: true });
        self.aggregate(results, outputs);
    }

    fn join(&mut self, join: &'a Join, outputs: &mut Outputs<'a>) {
        let pairs = join.matched_columns();
        self.keys.extend(pairs.map(|(here, _)| here.as_str()));
        self.keys.extend(join.condition.iter().flat_map(Condition::own_columns));
        self.makes_values = !join.kind.filters();
        outputs.made(join.columns.iter().map(|(_, here)| here.as_str()), FROM_ELSEWHERE);
    }

    fn key_on(&mut self, keys: impl IntoIterator<Item = &'a Expr>) {
        for key in keys {
            self.keys.extend(key.columns());
            self.expressions.push(key);
        }
    }

    fn choose_rows(&mut self, keys: impl IntoIterator<Item = &'a Expr>) {
        self.key_on(keys);
        self.makes_values = false;
    }

    fn group_by(&mut self, by: &'a [Named], draws: Draws, outputs: &mut Outputs<'a>) {
        let names: Vec<&str> = by.iter().map(|key| key.name.as_str()).collect();
        self.key_on(by.iter().map(|key| &key.expr));
        outputs.made(names.iter().copied(), Made { draws, expr: None, is_key: true });
        self.row_keys = Some(names);
    }

    fn aggregate(&mut self, results: &'a [Named], outputs: &mut Outputs<'a>) {
        for Named { name, expr } in results {
            outputs.made([name.as_str()], Made { draws: Draws::Group, expr: Some(expr), is_key: false });
            self.expressions.push(expr);
        }
    }
}

impl<'a> Outputs<'a> {
    fn made(&mut self, names: impl IntoIterator<Item = &'a str>, made: Made<'a>) {
        self.named.extend(names.into_iter().map(|name| (name, Output::Made(made.clone()))));
    }
}

impl<'a> Output<'a> {
    pub fn made(&self) -> Option<&Made<'a>> {
        if let Self::Made(made) = self { Some(made) } else { None }
    }
}
