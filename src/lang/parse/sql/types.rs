//! The names that PostgreSQL, MySQL, SQLite, SQL Server and Oracle have for types.

use super::super::Parser;
use crate::base::error::{Error, Result};
use crate::base::time::Precision;
use crate::lang::syntax::TypeName;
use crate::table::{MAX_DIGITS, Type};

/// A longer phrase comes before one that it starts with.
#[rustfmt::skip]
const TYPES: [(&[&str], Type); 8] = [
    (&["int", "integer", "bigint", "smallint", "tinyint", "mediumint", "hugeint", "int2", "int4", "int8", "int64", "long",
       "serial", "bigserial", "smallserial", "signed integer", "signed int", "signed", "unsigned integer", "unsigned int",
       "unsigned", "bit", "year"], Type::Int),
    (&["decimal", "numeric", "dec", "number", "money", "smallmoney"], Type::Decimal(9)),
    (&["float", "double precision", "double", "real", "float4", "float8", "float64"], Type::Float),
    (&["text", "varchar", "varchar2", "nvarchar", "nvarchar2", "character varying", "character", "char varying", "char",
       "nchar", "ntext", "string", "tinytext", "mediumtext", "longtext", "clob", "citext", "bpchar", "enum", "uuid",
       "uniqueidentifier", "json", "jsonb", "xml", "inet", "blob", "bytea", "varbinary", "binary", "image"], Type::Text),
    (&["bool", "boolean"], Type::Bool),
    (&["date"], Type::Date),
    (&["timestamp", "timestamptz", "timestamp_ntz", "datetime", "datetime2", "smalldatetime", "datetimeoffset"],
     Type::Timestamp(Precision::Micro, None)),
    (&["duration", "interval", "time"], Type::Duration(Precision::Micro)),
];

impl Parser<'_> {
    pub(super) fn at_type(&self) -> bool {
        TYPES.iter().flat_map(|(names, _)| *names).any(|name| self.at(name))
    }

    pub(in crate::lang::parse) fn sql_type(&mut self) -> Result<TypeName> {
        let start = self.start();
        let Some((_, ty)) = TYPES.iter().find(|(names, _)| names.iter().any(|name| self.eat_quietly(name)))
        else {
            return self.choice(&TYPES.map(|(names, ty)| (names[0], TypeName { ty, has_places: false })));
        };
        let mut name = TypeName { ty: ty.clone(), has_places: false };
        if matches!(ty, Type::Decimal(_)) && self.at("(") {
            let places = self.parenthesized(|parser| parser.list(Self::count))?.get(1).copied().unwrap_or(0);
            let places = u8::try_from(places).ok().filter(|places| *places <= MAX_DIGITS);
            let too_many =
                || Error::new(format!("a decimal has up to {MAX_DIGITS} places")).at(self.since(start));
            name = TypeName { ty: Type::exact(places.ok_or_else(too_many)?), has_places: true };
        } else if self.eat_quietly("(") {
            self.skip_to_bracket()?;
        }
        let endings = ["with time zone", "without time zone", "unsigned"];
        endings.iter().any(|ending| self.eat_quietly(ending));
        if self.text() == "[]" {
            return Err(self.unsupported("arrays"));
        }
        Ok(name)
    }
}
