//! Stand-ins for the parts of the engine that are not built yet.
use crate::error::{Result, fail};
use crate::exec::{Context, edit};
use crate::plan::*;
use crate::table::*;
pub fn run(step: &Step, table: &Table, _: Option<&Table>, context: &Context) -> Result<Table> {
    match step {
        Step::Insert(values) => edit::insert(table, values, context),
        Step::Update { assignments, condition } => {
            edit::update(table, assignments, condition.as_ref(), context)
        }
        Step::Delete(condition) => edit::delete(table, condition, context),
        _ => fail!("not built yet"),
    }
}
pub fn schema(_: &Table) -> Result<Table> {
    fail!("not built yet")
}
pub fn describe(_: &Table, _: &Context) -> Result<Table> {
    fail!("not built yet")
}
pub fn freq(_: &Table, _: &[Named], _: &Context) -> Result<Table> {
    fail!("not built yet")
}
pub fn gaps(_: &Table, _: &str, _: &Distance, _: &[Named], _: &Context) -> Result<Table> {
    fail!("not built yet")
}
pub fn offenders(_: &Table, _: &Expr, _: &Context) -> Result<Table> {
    fail!("not built yet")
}
pub struct Groups {
    pub ids: Vec<u32>,
    pub count: usize,
}
impl Groups {
    pub fn new(_: &[Array], _: usize, _: &crate::job::Job) -> Result<Self> {
        fail!("not built yet")
    }
}
