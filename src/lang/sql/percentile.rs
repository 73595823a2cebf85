//! `percentile_disc`: the least value whose `cume_dist` among its group's values reaches a share.

use super::dialect::filled;
use super::relation::{Relation, stored};
use super::{Compiler, print};
use crate::base::error::{Error, Result};
use crate::lang::bind::share_of;
use crate::lang::syntax::Node;

pub fn is_discrete(node: &Node) -> bool {
    node.is_call_of(&["quantile_disc"])
}

impl Compiler<'_> {
    /// A `min` that stands for `call`, whose arguments are lowered, in the groups of `keys`. It has no keys if
    /// its rows are not whole groups.
    pub(super) fn discrete(
        &mut self,
        call: &Node,
        keys: Option<Vec<&Node>>,
        relation: &mut Relation,
    ) -> Result<Node> {
        let place = &call.place;
        let (value, share) = match call.arguments() {
            ([value, share], None) => (value.clone(), share),
            ([value, share], Some(test)) => {
                (filled("case when b then a end", &[value.clone(), test.clone()], place)?, share)
            }
            _ => return Err(Error::new("`quantile_disc` takes a value and a share").at(place.clone())),
        };
        share_of(share)?;
        let Some(keys) = keys else {
            return Err(
                Error::new("`percentile_disc` takes a plain group, or a whole partition").at(place.clone())
            );
        };
        let (is_null, name) =
            (filled("a is null", std::slice::from_ref(&value), place)?, relation.free_name("share"));
        let by = print::list(keys.into_iter().chain([&is_null]), print::key);
        self.stage(
            relation,
            &format!("let {} = cume_dist() over (by {by} order {})", print::name(&name), print::key(&value)),
            place,
        )?;
        filled("min(case when b >= c then a end)", &[value, stored(&name, place), share.clone()], place)
    }
}
