//! The names of types.

use super::Parser;
use crate::base::error::{Error, Result};
use crate::base::time::Precision;
use crate::lang::syntax::TypeName;
use crate::table::{MAX_DIGITS, Type};

/// Each type's names everywhere, its own first. Then those that only a SQL statement takes, from PostgreSQL, MySQL,
/// SQLite, SQL Server and Oracle. A longer phrase comes before one that it starts with.
#[rustfmt::skip]
const TYPES: [(&[&str], &[&str], Type); 8] = [
    (&["int", "integer", "bigint", "smallint"],
     &["tinyint", "mediumint", "hugeint", "int2", "int4", "int8", "int64", "long", "serial", "bigserial", "smallserial",
       "signed integer", "signed int", "signed", "unsigned integer", "unsigned int", "unsigned", "bit", "year"],
     Type::Int),
    (&["decimal", "numeric"], &["dec", "number", "money", "smallmoney"], Type::Decimal(9)),
    (&["float", "double precision", "double", "real"], &["float4", "float8", "float64"], Type::Float),
    (&["text", "varchar", "string"],
     &["varchar2", "nvarchar", "nvarchar2", "character varying", "character", "char varying", "char", "nchar", "ntext",
       "tinytext", "mediumtext", "longtext", "clob", "citext", "bpchar", "enum", "uuid", "uniqueidentifier", "json",
       "jsonb", "xml", "inet", "blob", "bytea", "varbinary", "binary", "image"],
     Type::Text),
    (&["bool", "boolean"], &[], Type::Bool),
    (&["date"], &[], Type::Date),
    (&["timestamp", "datetime"], &["timestamptz", "timestamp_ntz", "datetime2", "smalldatetime", "datetimeoffset"],
     Type::Timestamp(Precision::Micro, None)),
    (&["duration", "interval"], &["time"], Type::Duration(Precision::Micro)),
];

impl Parser<'_> {
    /// Whether a type of SQL's is next.
    pub(super) fn at_type(&self) -> bool {
        TYPES.iter().flat_map(|(names, in_sql, _)| names.iter().chain(*in_sql)).any(|name| self.at(name))
    }

    pub fn type_name(&mut self) -> Result<TypeName> {
        let start = self.start();
        let spelled = TYPES.iter().find(|(names, in_sql, _)| {
            let more = if self.in_sql { *in_sql } else { &[] };
            names.iter().chain(more).any(|name| self.eat_quietly(name))
        });
        let mut ty = match spelled {
            Some((.., ty)) => ty.clone(),
            None => self.choice(&TYPES.map(|(names, _, ty)| (names[0], ty)))?,
        };
        let has_places = matches!(ty, Type::Decimal(_)) && self.at("(");
        if has_places {
            let places = match self.parenthesized(|parser| parser.list(Self::count))?[..] {
                [_] if self.in_sql => Some(0),
                [_, places] => u8::try_from(places).ok().filter(|places| *places <= MAX_DIGITS),
                _ => None,
            };
            let unreadable = || {
                Error::new("give the digits and then up to 38 places, as in `decimal(18, 2)`")
                    .at(self.since(start))
            };
            ty = Type::exact(places.ok_or_else(unreadable)?);
        }
        let length = self.ahead(1).1.parse().ok().filter(|_| self.in_sql && ty == Type::Text && self.at("("));
        if self.in_sql {
            self.skip_type_options()?;
        }
        Ok(TypeName { ty, has_places, length })
    }

    /// Passes over a size in brackets, and the words that may end a type.
    fn skip_type_options(&mut self) -> Result<()> {
        if self.eat_quietly("(") {
            self.skip_to_bracket()?;
        }
        let endings = ["with time zone", "without time zone", "unsigned"];
        endings.iter().any(|ending| self.eat_quietly(ending));
        if self.text() == "[]" { Err(self.unsupported("arrays")) } else { Ok(()) }
    }
}
