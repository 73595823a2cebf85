//! Finds, from a file's statistics, the rows that a consumer would make nothing of.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{SortOrder, Type as Physical};
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::metadata::{ColumnChunkMask, PageIndexPolicy, ParquetMetaDataReader};

use super::decode::{File, Stretch};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::io::formats::arrow::decoded;
use crate::io::scan::Consumer;
use crate::table::{Array, Table, Values};

/// A row group with fewer rows is read whole, since its pages' statistics would cost about as much.
const PAGED_GRAINS: usize = 4;

/// A tested column whose statistics can be trusted.
struct Tested<'a> {
    name: &'a str,
    field: usize,
    leaf: usize,
    statistics: StatisticsConverter<'a>,
}

/// Takes such rows out of `stretches`, which has one for each row group.
pub fn narrow(
    stretches: &mut [Stretch],
    file: &File,
    consumer: &dyn Consumer,
    constants: &[(String, Array)],
    job: &Job,
) -> Result<()> {
    let (names, groups) = (consumer.tested(), file.metadata.row_groups());
    let schema = arrow_schema::Schema::new(Vec::from_iter(file.roots.iter().map(|root| root.field.clone())));
    let tested: Vec<Tested> = names.iter().filter_map(|name| Tested::find(name, file, &schema)).collect();
    let mut bounds = Vec::new();
    for column in &tested {
        let statistics = &column.statistics;
        let least = decoded(|| statistics.row_group_mins(groups))?;
        let greatest = decoded(|| statistics.row_group_maxes(groups))?;
        let nulls = decoded(|| statistics.row_group_null_counts(groups))?;
        bounds.push((column.name, column.bounds(file, [least, greatest], nulls.iter())?));
    }
    for (name, value) in constants {
        let values = value.clone().spread(groups.len());
        bounds.push((name, [values.clone(), values]));
    }
    ruled_out(consumer, &bounds, groups.len())?.set_indices().for_each(|group| stretches[group].runs.clear());

    let is_long = |group: &usize| stretches[*group].rows() >= PAGED_GRAINS * job.grain();
    let long: Vec<usize> = (0..groups.len()).filter(is_long).collect();
    if long.is_empty() || tested.is_empty() {
        return Ok(());
    }
    let mask = ColumnChunkMask::row_groups_and_columns(long.clone(), tested.iter().map(|column| column.leaf));
    let reader = ParquetMetaDataReader::new_with_metadata(file.metadata.clone())
        .with_page_index_policy(PageIndexPolicy::Optional)
        .with_page_index_mask(mask);
    let indexed = decoded(|| reader.read_page_index_and_finish(&*file.input))?;
    let (_, Some(index)) = indexed else { return Ok(()) };
    for group in long {
        for column in &tested {
            if let Some(pages) = column.wanted_pages(file, &index, group, consumer)? {
                stretches[group].runs = overlaps(&stretches[group].runs, &pages);
            }
        }
    }
    Ok(())
}

fn ruled_out(consumer: &dyn Consumer, bounds: &[(&str, [Array; 2])], rows: usize) -> Result<BooleanBuffer> {
    let [least, greatest] = [0, 1].map(|side| {
        let columns = bounds.iter().map(|(name, both)| ((*name).into(), both[side].clone().into()));
        Table::numbered(columns.collect(), rows)
    });
    consumer.rules_out(&least, &greatest)
}

/// The rows that are in both lists of runs.
fn overlaps(runs: &[Range<usize>], others: &[Range<usize>]) -> Vec<Range<usize>> {
    let within = |run: &Range<usize>| {
        let Range { start, end } = *run;
        let first = others.partition_point(|other| other.end <= start);
        let meeting = others[first..].iter().take_while(move |other| other.start < end);
        meeting.map(move |other| other.start.max(start)..other.end.min(end))
    };
    runs.iter().flat_map(within).collect()
}

impl<'a> Tested<'a> {
    /// Old writers ordered unsigned numbers and bytes wrongly, so only signed numbers count.
    fn find(name: &'a str, file: &'a File, schema: &'a arrow_schema::Schema) -> Option<Self> {
        let (field, stored) =
            (file.importer.ordered_field(name)?, file.metadata.file_metadata().schema_descr());
        let leaf = file.roots[field].leaves.start;
        let column = stored.column(leaf);
        let is_number = matches!(
            column.physical_type(),
            Physical::INT32 | Physical::INT64 | Physical::FLOAT | Physical::DOUBLE
        );
        let statistics = StatisticsConverter::try_new(name, schema, stored).ok()?;
        let is_usable = is_number
            && column.sort_order() != SortOrder::UNSIGNED
            && statistics.parquet_column_index() == Some(leaf);
        is_usable.then(|| Self {
            name,
            field,
            leaf,
            statistics: statistics.with_missing_null_counts_as_zero(false),
        })
    }

    /// A stretch with a null has no bounds, since a condition on it is null and is counted in a note.
    fn bounds(
        &self,
        file: &File,
        [least, greatest]: [ArrayRef; 2],
        null_counts: impl Iterator<Item = Option<u64>>,
    ) -> Result<[Array; 2]> {
        let is_full = NullBuffer::from_iter(null_counts.map(|count| count == Some(0)));
        let bound = |stored: &ArrayRef| {
            let array = file.importer.bounds(self.field, stored)?.masked(Some(&is_full));
            Ok::<_, crate::base::error::Error>(match array.values() {
                Values::F64(floats) => {
                    array.masked(Some(&floats.iter().map(|float| !float.is_nan()).collect()))
                }
                _ => array,
            })
        };
        Ok([bound(&least)?, bound(&greatest)?])
    }

    /// `None` if the file has no statistics for this column's pages.
    fn wanted_pages(
        &self,
        file: &File,
        index: &dyn PageIndexProvider,
        group: usize,
        consumer: &dyn Consumer,
    ) -> Result<Option<Vec<Range<usize>>>> {
        let (Some(offsets), Some(_)) =
            (index.offset_index(group, self.leaf), index.column_index(group, self.leaf))
        else {
            return Ok(None);
        };
        let firsts = offsets.page_locations().iter().map(|page| page.first_row_index as usize);
        let edges = Vec::from_iter(firsts.chain([file.metadata.row_group(group).num_rows() as usize]));
        let statistics = &self.statistics;
        let least = decoded(|| statistics.data_page_mins(index, [&group]))?;
        let greatest = decoded(|| statistics.data_page_maxes(index, [&group]))?;
        let nulls = decoded(|| statistics.data_page_null_counts(index, [&group]))?;
        let pages = edges.len() - 1;
        if edges[0] != 0 || !edges.is_sorted() || [least.len(), greatest.len(), nulls.len()] != [pages; 3] {
            return Ok(None);
        }
        let bounds = self.bounds(file, [least, greatest], nulls.iter())?;
        let is_wanted = !&ruled_out(consumer, &[(self.name, bounds)], pages)?;
        Ok(Some(is_wanted.set_slices().map(|(first, end)| edges[first]..edges[end]).collect()))
    }
}
