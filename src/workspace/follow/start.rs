//! What a `follow` statement starts from: the rows' feed, and the steps that the table has already.

use std::sync::{Arc, OnceLock};

use super::feed::Feed;
use super::graph::Graph;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::time::NANOS_PER_SECOND;
use crate::engine::exec::stream::follow::Limits;
use crate::io::{LoadOptions, Source, Tail};
use crate::lang::{Follow, Followed};
use crate::plan::{Op, Scan};
use crate::table::{Array, Table};
use crate::workspace::Workspace;
use crate::workspace::catalog::{Origin, Reading, Version};
use crate::workspace::commands::{load, run};

/// How far the watermark stays behind the greatest time, unless `late` says.
const USUAL_LATE: i128 = 5 * NANOS_PER_SECOND;

pub struct Start {
    pub name: String,
    pub feed: Feed,
    pub graph: Graph,
}

pub fn limits(follow: &Follow, bytes: Option<usize>) -> Limits {
    Limits { late: follow.late.unwrap_or(USUAL_LATE), keep: follow.keep, bytes }
}

impl Workspace {
    pub(super) fn start(&self, follow: &Follow, text: &str, job: &Job) -> Result<Start> {
        match &follow.what {
            Followed::Source { source, options, name } => {
                let name = name.clone().unwrap_or_else(|| load::default_name(source));
                let (feed, version) = self.open_source(source, options, text, job)?;
                let mut graph = Graph::new(self.replacing(&name, version));
                graph.tables.push((name.clone(), super::graph::SOURCE));
                Ok(Start { name, feed, graph })
            }
            Followed::Table => {
                let Some(scan) = load::scan_of(self, &self.current_name()?) else {
                    return Err(Error::new("this table has no source to follow")
                        .with_hint("`follow replay` plays its rows by their times"));
                };
                if scan.source == Source::Stdin {
                    return Err(Error::new("standard input has been read to its end")
                        .with_hint("start with `windrow --follow -`"));
                }
                let options = LoadOptions { limit: None, ..scan.asked.clone() };
                let (feed, version) = self.open_source(&scan.source, &options, text, job)?;
                self.start_in_place_of(
                    self.version(self.catalog.source_of(self.head()?.version)),
                    version,
                    feed,
                )
            }
            Followed::Replay(speed) => self.start_replay(*speed),
            Followed::Stop => Err(Error::new("nothing is being followed")),
        }
    }

    /// The rows that are played are those of the first step that has a time, and the steps after it stay live.
    fn start_replay(&self, speed: f64) -> Result<Start> {
        for id in self.chain(self.head()?.version) {
            let played = self.version(id);
            if let Some(time) =
                played.table.schema().time().filter(|time| time.ty.is_time() && !played.pruned)
            {
                let op = OnceLock::from(Arc::new((**self.op(id)).clone()));
                let version = Version { op, was_stored: played.input().is_some(), ..played.clone() };
                let feed = Feed::replay(played.table.clone(), time.name.to_string(), speed);
                return self.start_in_place_of(played, version, feed);
            }
        }
        Err(Error::new("a replay goes by the table's time, and this one has none")
            .with_hint("it needs one date or timestamp column, or else one named `time`"))
    }

    /// The current table's steps after `root` go on from `source`.
    fn start_in_place_of(&self, root: &Version, source: Version, feed: Feed) -> Result<Start> {
        let name = self.current_name()?;
        let mut graph = Graph::new(self.replacing(&name, source));
        graph.add(self, &name, root);
        Ok(Start { name, feed, graph })
    }

    /// `undo` goes back to the table as it was before it was followed.
    fn replacing(&self, name: &str, version: Version) -> Arc<Version> {
        Arc::new(Version { previous: self.catalog.tables.get(name).map(|head| head.version), ..version })
    }

    /// The source's feed, and its version with no rows yet.
    fn open_source(
        &self,
        source: &Source,
        options: &LoadOptions,
        text: &str,
        job: &Job,
    ) -> Result<(Feed, Version)> {
        run::permit(self, "follow a source")?;
        let tail = Tail::open(&load::located(self, source), options, &self.environment.zone, job)?;
        let typed = format!("{source}{options}");
        let untidy = vec!["rows that were read as they came".to_owned()];
        let reading = Reading {
            asked: typed.clone(),
            resolved: typed,
            fingerprint: None,
            untidy: untidy.clone(),
            left_out: Vec::new(),
            text_reasons: Vec::new(),
        };
        let scan = Scan { source: source.clone(), asked: options.clone(), options: options.clone(), untidy };
        let rows = Table::new(Vec::<(&str, Array)>::new());
        Ok((Feed::tail(tail), self.new_version(text, Origin::File(Arc::new(reading)), Op::Scan(scan), rows)))
    }
}
