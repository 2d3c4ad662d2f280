//! Statements that both databases understand.

use ledger::Time;
use ledger::listing::Series;

#[derive(Clone, Debug, PartialEq, strum::EnumTryAs)]
pub enum Cell {
    Integer(i64),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl From<i64> for Cell {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<Time> for Cell {
    fn from(time: Time) -> Self {
        Self::Integer(time.millis())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.into()))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<Option<String>> for Cell {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<u8>> for Cell {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

/// A statement that is put together from fixed text and bound values, and never from other text.
pub struct Sql {
    /// It has a `?` for each value.
    text: String,
    values: Vec<Cell>,
}

impl Sql {
    pub fn new(text: &'static str) -> Self {
        Self { text: text.into(), values: Vec::new() }
    }

    pub fn text(mut self, text: &'static str) -> Self {
        self.text += text;
        self
    }

    /// Adds the text, and then the value.
    pub fn with(mut self, text: &'static str, value: impl Into<Cell>) -> Self {
        self.values.push(value.into());
        self.text(text).text("?")
    }

    /// Adds the text and the value, if there is one.
    pub fn with_some(self, text: &'static str, value: Option<impl Into<Cell>>) -> Self {
        match value {
            Some(value) => self.with(text, value),
            None => self,
        }
    }

    /// Adds the text, and then the values in brackets.
    pub fn with_list(self, text: &'static str, values: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        let values = values.into_iter().enumerate();
        values
            .fold(self.text(text).text("("), |sql, (index, value)| sql.with(if index == 0 { "" } else { "," }, value))
            .text(")")
    }

    pub fn in_series(self, series: &Series) -> Self {
        let sql = self.with(" WHERE scope = ", series.scope.as_str()).with(" AND kind = ", series.kind.as_str());
        sql.with(" AND completeness = ", i64::from(series.grade()))
    }

    pub fn into_parts(self) -> (String, Vec<Cell>) {
        (self.text, self.values)
    }
}
