//! The source's columns that make no difference to a flow's last step.

use super::{Flow, HOLDS};
use crate::plan::{Analysis, Step};

impl Flow {
    /// Those that no step names before one that drops them. The times stay, for the watermark and the reader.
    pub fn unread(&self) -> Vec<String> {
        let source = self.source.blank();
        let mut unread = Vec::from_iter(
            source.schema().fields().iter().filter(|field| !field.ty.is_time() && &*field.name != "time"),
        );
        for (index, stage) in self.stages.iter().enumerate() {
            let (input, output) = (self.input_of(index).blank(), stage.kept.blank());
            let analysis = Analysis::of(&stage.op, input.schema(), output.schema());
            let mut named = analysis.reads();
            named.extend(analysis.expressions.iter().flat_map(|expr| expr.columns()));
            unread.retain(|field| !named.contains(&&*field.name));
            if stage.makes_rows() || matches!(stage.op.step(), Some(Step::Select(_))) {
                return unread.iter().map(|field| field.name.to_string()).collect();
            }
            // A check shows the whole of its offender.
            if !matches!(stage.op.step(), Some(Step::Filter(_) | Step::Derive(_)))
                || output.column(HOLDS).is_ok()
            {
                break;
            }
        }
        Vec::new()
    }
}
