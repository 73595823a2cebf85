//! The records that are not the catalog's own values. docs/workspace-format.md describes each field.
//!
//! A later release may add a field, and never changes what one means.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::file::Seal;
use crate::base::error::Result;
use crate::base::time::{Precision, Zone};
use crate::table::{Array, Column, Table, Type, Value};
use crate::workspace::catalog::{Origin, Setting, Version, VersionId};
use crate::workspace::history::Numbering;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TypeRecord {
    Bool,
    Int,
    Decimal { places: u8 },
    Float,
    Text,
    Date,
    Timestamp { nanos: i64, zone: Option<String> },
    Duration { nanos: i64 },
}

impl TypeRecord {
    pub fn of(ty: &Type) -> Self {
        match ty {
            Type::Bool => Self::Bool,
            Type::Int => Self::Int,
            Type::Decimal(places) => Self::Decimal { places: *places },
            Type::Float => Self::Float,
            Type::Text => Self::Text,
            Type::Date => Self::Date,
            Type::Timestamp(precision, zone) => Self::Timestamp {
                nanos: precision.nanos(),
                zone: zone.as_ref().map(|zone| zone.name().into()),
            },
            Type::Duration(precision) => Self::Duration { nanos: precision.nanos() },
        }
    }

    pub fn to_type(&self) -> Result<Type> {
        let precision = |nanos: &i64| Precision::needed_for((*nanos).into());
        Ok(match self {
            Self::Bool => Type::Bool,
            Self::Int => Type::Int,
            Self::Decimal { places } => Type::Decimal(*places),
            Self::Float => Type::Float,
            Self::Text => Type::Text,
            Self::Date => Type::Date,
            Self::Timestamp { nanos, zone } => {
                Type::Timestamp(precision(nanos), zone.as_deref().map(Zone::named).transpose()?)
            }
            Self::Duration { nanos } => Type::Duration(precision(nanos)),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct ColumnRecord {
    #[serde(rename = "type")]
    pub ty: TypeRecord,
    pub rows: usize,
    pub recipe: RecipeRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RecipeRecord {
    File(Seal),
    /// A few values, which are not worth a file.
    Values {
        values: Vec<Json>,
    },
    Sequence {
        first: i64,
    },
    Taken {
        base: u64,
        map: u64,
    },
    /// Each is a column, and where its run starts and ends.
    Pieces {
        pieces: Vec<(u64, usize, usize)>,
    },
}

impl RecipeRecord {
    /// The columns that it reads.
    pub fn sources(&self) -> Vec<u64> {
        match self {
            Self::File(_) | Self::Values { .. } | Self::Sequence { .. } => Vec::new(),
            Self::Taken { base, map } => vec![*base, *map],
            Self::Pieces { pieces } => pieces.iter().map(|(id, ..)| *id).collect(),
        }
    }
}

/// Floats and numbers past 64 bits are text, which JSON readers do not round.
pub fn write_values(array: &Array) -> Vec<Json> {
    let write = |row: usize| match array.value(row) {
        Value::Null => Json::Null,
        Value::Bool(value) => value.into(),
        Value::Exact(value) => i64::try_from(value).map_or_else(|_| value.to_string().into(), Json::from),
        Value::Float(value) => format!("{value:?}").into(),
        Value::Text(text) => (*text).into(),
    };
    (0..array.len()).map(write).collect()
}

pub fn read_values(ty: &Type, values: &[Json]) -> Option<Array> {
    let read = |json: &Json| match (json, ty) {
        (Json::Null, _) => Some(Value::Null),
        (Json::Bool(value), _) => Some(Value::Bool(*value)),
        (Json::String(text), Type::Text) => Some(Value::Text(text.as_str().into())),
        (Json::String(text), Type::Float) => text.parse().ok().map(Value::Float),
        (Json::String(text), _) => text.parse().ok().map(Value::Exact),
        _ => json.as_i64().map(|value| Value::Exact(value.into())),
    };
    Some(Array::from_values(ty.clone(), &values.iter().map(read).collect::<Option<Vec<_>>>()?))
}

/// It has all that a table needs but its values, so opening a workspace reads no column's record.
#[derive(Serialize, Deserialize)]
pub struct VersionRecord {
    statement: u64,
    command: String,
    origin: Origin,
    previous: Option<VersionId>,
    pruned: bool,
    rows: usize,
    columns: Vec<(Arc<str>, u64, TypeRecord)>,
    row_ids: u64,
    next_row_id: i64,
    numbering: Numbering,
    #[serde(with = "as_text")]
    now: i128,
    zone: String,
    folder: String,
    definitions: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    written: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stage: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl VersionRecord {
    pub fn of(version: &Version, id_of: impl Fn(&Column) -> u64) -> Self {
        let Version { table, setting, .. } = version;
        let column = |(name, column): (Arc<str>, Column)| (name, id_of(&column), TypeRecord::of(column.ty()));
        Self {
            statement: version.number,
            command: version.text.clone(),
            origin: version.origin.clone(),
            previous: version.previous,
            pruned: version.pruned,
            rows: table.rows(),
            columns: table.named_columns().map(column).collect(),
            row_ids: id_of(table.row_ids()),
            next_row_id: table.next_row_id(),
            numbering: version.numbering.clone(),
            now: setting.now,
            zone: setting.zone.as_ref().map_or_else(String::clone, |zone| zone.name().into()),
            folder: setting.folder.to_string_lossy().into(),
            definitions: setting.definitions.clone(),
            written: setting.written.clone(),
            stage: setting.is_stage,
            notes: version.notes.clone(),
        }
    }

    /// `column` gives the stored column of this id, type and length.
    pub fn into_version(self, column: impl Fn(u64, Type, usize) -> Result<Column>) -> Result<Version> {
        let mut columns = Vec::new();
        for (name, id, ty) in self.columns {
            columns.push((name, column(id, ty.to_type()?, self.rows)?));
        }
        Ok(Version {
            number: self.statement,
            text: self.command,
            origin: self.origin,
            setting: Setting {
                now: self.now,
                zone: Zone::named(&self.zone).map_err(|_| self.zone),
                folder: PathBuf::from(self.folder),
                definitions: self.definitions,
                written: self.written,
                is_stage: self.stage,
            },
            previous: self.previous,
            table: Table::from_parts(columns, column(self.row_ids, Type::Int, self.rows)?, self.next_row_id),
            notes: self.notes,
            pruned: self.pruned,
            numbering: self.numbering,
            source: None,
            op: OnceLock::new(),
            was_stored: true,
            node: OnceLock::new(),
        })
    }
}

/// A table's head or a stream, under its name.
#[derive(Serialize, Deserialize)]
pub struct NamedRecord<T> {
    pub name: String,
    #[serde(flatten)]
    pub value: T,
}

/// For a number too large for JSON readers.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(number: &i128, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(number)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<i128, D::Error> {
        String::deserialize(input)?.parse().map_err(de::Error::custom)
    }
}
