//! Runs a user's query, on a connection that can do nothing but read. sqlx has no authorizer, so it is rusqlite's.

use std::path::Path;

use model::Time;
use rusqlite::functions::FunctionFlags;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode};
use serde_json::Value;

use crate::database::QueryAnswer;
use crate::{Error, Result};

pub fn answer(store: &Path, query: &str) -> Result<QueryAnswer> {
    let connection = connect(store).map_err(|error| Error::Unavailable(error.to_string()))?;
    let mut statement = connection.prepare(query).map_err(refusal)?;
    let mut answer = QueryAnswer::new(statement.column_names().map(String::from).collect())?;
    let mut rows = statement.query([]).map_err(refusal)?;
    while let Some(row) = rows.next().map_err(refusal)? {
        answer
            .push((0..answer.columns.len()).map(|column| row.get_ref(column).map_or(Value::Null, value)).collect())?;
    }
    Ok(answer)
}

fn connect(store: &Path) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    // So a view is found with the name of its schema, as in PostgreSQL, and without.
    connection.execute("ATTACH ? AS vmledger_v1", [store.as_os_str().as_encoded_bytes()])?;
    connection.pragma_update(None, "query_only", true)?;
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function("as_time", 1, flags, |arguments| {
        let time = arguments.get::<Option<i64>>(0)?.map(Time::from_millis);
        Ok(time.and_then(Time::finite).map(|time| time.to_string()))
    })?;
    connection.authorizer(Some(|context: AuthContext<'_>| match context.action {
        AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => Authorization::Deny,
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }))?;
    Ok(connection)
}

fn refusal(error: rusqlite::Error) -> Error {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::AuthorizationForStatementDenied), _) | (_, rusqlite::Error::MultipleStatement) => {
            QueryAnswer::no_query()
        }
        (Some(ErrorCode::DatabaseCorrupt), error) => Error::damaged(error),
        (_, rusqlite::Error::SqlInputError { msg, .. }) => Error::Query(msg),
        (_, error) => Error::Query(error.to_string()),
    }
}

fn value(cell: ValueRef) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}
