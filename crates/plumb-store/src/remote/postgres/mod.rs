//! `postgres://`: Pulumi's one table, in which each row is a key and `{"data": BASE64}`.

mod connection;
mod tls;

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use plumb_core::{Result, async_trait, bail, failure};
use tokio::sync::Mutex;
use tokio_postgres::{
    Client, Row,
    error::SqlState,
    types::{ToSql, Type},
};
use url::Url;

use self::connection::Connector;
use super::{Attempt, Fault, REQUEST_TIMEOUT, Service};
use crate::{Bytes, Condition, Entry, Environment, Object, UrlOptions, Version};

/// A row's version: the transaction that wrote it, and when, since transaction numbers wrap around.
const VERSION: &str = "xmin::text || '@' || extract(epoch FROM updated_at)::text";

pub struct Postgres {
    connector: Connector,
    /// A plain identifier, so safe to write into a statement.
    table: String,
    client: Mutex<Option<Arc<Client>>>,
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        // Lost connections, rollbacks, shutdowns, and a server that is out of connections.
        let passing =
            |code: &SqlState| ["08", "40", "57", "53300"].iter().any(|class| code.code().starts_with(class));
        if error.code().is_none_or(passing) {
            Self::Transient(error.into())
        } else {
            Self::Permanent(error.into())
        }
    }
}

impl Postgres {
    pub fn open(url: &Url, mut options: UrlOptions, environment: &Environment) -> Result<Self> {
        let table = options
            .take(&["table"])
            .filter(|table| !table.is_empty())
            .unwrap_or_else(|| "pulumi_state".into());
        if !table.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            || table.starts_with(|c: char| c.is_ascii_digit())
        {
            bail!("the table's name `{table}` must be letters, digits and underscores");
        }
        Ok(Self { connector: Connector::new(url, options, environment)?, table, client: Mutex::new(None) })
    }

    pub fn table(&self) -> &str {
        &self.table
    }

    async fn client(&self) -> Attempt<Arc<Client>> {
        let mut kept = self.client.lock().await;
        match kept.as_ref().filter(|client| !client.is_closed()) {
            Some(client) => Ok(client.clone()),
            None => Ok(kept.insert(Arc::new(self.connector.connect().await?)).clone()),
        }
    }

    /// Runs one statement, in one round trip and with nothing prepared, which suits connection poolers.
    /// Gives `None` if the table does not exist.
    async fn query(&self, statement: &str, texts: &[&str]) -> Attempt<Option<Vec<Row>>> {
        let parameters: Vec<_> = texts.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        let client = self.client().await?;
        match tokio::time::timeout(REQUEST_TIMEOUT, client.query_typed(statement, &parameters)).await {
            Ok(Err(error)) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(None),
            Ok(rows) => Ok(Some(rows?)),
            Err(_) => {
                self.client.lock().await.take();
                Err(Fault::Transient(failure!("the server did not answer in time")))
            }
        }
    }

    /// Creates the table on the first write, so that a role that only reads needs no other right.
    async fn write(&self, statement: &str, texts: &[&str]) -> Attempt<Vec<Row>> {
        if let Some(rows) = self.query(statement, texts).await? {
            return Ok(rows);
        }
        let table = &self.table;
        // The lock keeps two first writers from colliding in the catalogue.
        let create = format!(
            "SELECT pg_advisory_xact_lock(hashtext('{table}'));
             CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, data JSON NOT NULL,
                 updated_at TIMESTAMP WITH TIME ZONE NOT NULL DEFAULT now());
             CREATE INDEX IF NOT EXISTS {table}_key_prefix_idx ON {table} (key text_pattern_ops)"
        );
        self.client().await?.batch_execute(&create).await?;
        self.query(statement, texts)
            .await?
            .ok_or_else(|| Fault::Permanent(failure!("the table `{table}` is missing")))
    }

    fn upsert(&self, rows: &str) -> String {
        format!(
            "INSERT INTO {} (key, data) {rows} ON CONFLICT (key) DO UPDATE SET data = EXCLUDED.data, \
             updated_at = now() RETURNING {VERSION}",
            self.table
        )
    }
}

#[async_trait]
impl Service for Postgres {
    async fn get(&self, key: &str) -> Attempt<Option<Object>> {
        let statement = format!("SELECT data->>'data', {VERSION} FROM {} WHERE key = $1", self.table);
        let Some(row) = self.query(&statement, &[key]).await?.unwrap_or_default().pop() else {
            return Ok(None);
        };
        let bytes = row.try_get::<_, Option<&str>>(0)?.and_then(|text| BASE64_STANDARD.decode(text).ok());
        let bytes = bytes
            .ok_or_else(|| Fault::Permanent(failure!("the row does not hold `{{\"data\": BASE64}}`")))?;
        Ok(Some(Object { bytes: bytes.into(), version: Version(row.try_get(1)?) }))
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: &Condition) -> Attempt<Option<Version>> {
        let (table, data) = (&self.table, format!(r#"{{"data":"{}"}}"#, BASE64_STANDARD.encode(bytes)));
        let mut texts = vec![key, &data];
        let statement = match condition {
            Condition::Always => self.upsert("VALUES ($1, $2::json)"),
            Condition::Absent => {
                format!(
                    "INSERT INTO {table} (key, data) VALUES ($1, $2::json) ON CONFLICT DO NOTHING RETURNING {VERSION}"
                )
            }
            Condition::Unchanged(Version(version)) => {
                texts.push(version);
                format!(
                    "UPDATE {table} SET data = $2::json, updated_at = now() WHERE key = $1 AND {VERSION} = $3 RETURNING {VERSION}"
                )
            }
        };
        Ok(self.write(&statement, &texts).await?.pop().map(|row| row.try_get(0).map(Version)).transpose()?)
    }

    async fn copy(&self, from: &str, to: &str) -> Attempt<()> {
        let statement = self.upsert(&format!("SELECT $2, data FROM {} WHERE key = $1", self.table));
        let copied = self.write(&statement, &[from, to]).await?.pop();
        copied.map(drop).ok_or_else(|| Fault::Permanent(failure!("there is no `{from}` to copy")))
    }

    async fn delete(&self, key: &str) -> Attempt<()> {
        self.query(&format!("DELETE FROM {} WHERE key = $1", self.table), &[key]).await.map(drop)
    }

    async fn list(&self, prefix: &str) -> Attempt<Vec<Entry>> {
        // Asking for the size first spares the server from unpacking every large state.
        let statement = format!(
            "SELECT key, updated_at, CASE WHEN pg_column_size(data) < 64 THEN data->>'data' = '' END IS TRUE \
             FROM {} WHERE key LIKE $1",
            self.table
        );
        let pattern = prefix.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_") + "%";
        let rows = self.query(&statement, &[&pattern]).await?.unwrap_or_default();
        let entry = |row: &Row| {
            let modified =
                Timestamp::try_from(row.try_get::<_, std::time::SystemTime>(1)?).unwrap_or_default();
            Ok(Entry { key: row.try_get(0)?, modified, empty: row.try_get(2)? })
        };
        rows.iter().map(entry).collect()
    }

    fn impossible_version(&self) -> Option<Version> {
        None
    }
}
