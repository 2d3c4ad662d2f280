//! Runs a user's query, in a transaction that can do nothing but read.

use futures::TryStreamExt;
use model::Time;
use serde_json::Value;
use sqlx::{AssertSqlSafe, Column, Executor, Postgres, SqlSafeStr, Statement, Transaction, TypeInfo};

use crate::database::QueryAnswer;
use crate::encoding::from_json;
use crate::{Error, Result};

pub async fn answer(mut transaction: Transaction<'static, Postgres>, query: String) -> Result<QueryAnswer> {
    sqlx::raw_sql(include_str!("answer.sql")).execute(&mut *transaction).await?;
    // Preparing runs nothing, and refuses more than one statement. So the query cannot leave its brackets.
    let statement = transaction.prepare(AssertSqlSafe(query.clone()).into_sql_str()).await.map_err(refusal)?;
    let mut answer = QueryAnswer::new(statement.columns().iter().map(|column| column.name().into()).collect())?;

    let select = sqlx::query_scalar::<_, String>("SELECT pg_temp.answer($1, $2)").persistent(false);
    let select = select.bind(query.trim_end().trim_end_matches(';')).bind(QueryAnswer::MOST_ROWS as i64 + 1);
    let mut rows = select.fetch(&mut *transaction);
    while let Some(row) = rows.try_next().await.map_err(refusal)? {
        let cells = from_json::<Vec<Value>>(&row)?.into_iter().zip(statement.columns());
        answer.push(cells.map(|(cell, column)| spelled(cell, column.type_info().name())).collect())?;
    }
    Ok(answer)
}

/// Times are written as everywhere else.
fn spelled(cell: Value, type_name: &str) -> Value {
    let time = cell.as_str().filter(|_| type_name == "TIMESTAMPTZ").and_then(Time::parse);
    time.map_or(cell, |time| time.to_string().into())
}

fn refusal(error: sqlx::Error) -> Error {
    match error.as_database_error() {
        Some(cause) => Error::Query(cause.message().into()),
        None => error.into(),
    }
}
