//! VMs' tags, which a REST service has. A category is taken as a key, and the names of its tags as the value.

use std::collections::{BTreeMap, BTreeSet};

use formats::Lenient;
use ingest::live::{Failure, http, retry};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::soap::Connection;

/// By a VM's object id.
pub type Tags = BTreeMap<String, BTreeMap<String, String>>;

const VMS_AT_ONCE: usize = 1000;

struct TagService<'a> {
    connection: &'a Connection,
    session: String,
}

pub async fn of(connection: &Connection, user: &str, password: &str, object_ids: &[&str]) -> Result<Tags, Failure> {
    let mut service = TagService { connection, session: String::new() };
    let session = service.call(Method::POST, "session", |request| request.basic_auth(user, Some(password))).await?;
    service.session = session.scalar("");
    let tags = service.tags(object_ids).await;
    let logout = service.call(Method::DELETE, "session", |request| request).await;
    logout.and(tags)
}

impl TagService<'_> {
    async fn tags(&self, object_ids: &[&str]) -> Result<Tags, Failure> {
        let mut attached = Vec::new();
        for chunk in object_ids.chunks(VMS_AT_ONCE) {
            let objects = json!({"object_ids": chunk.iter().map(|id| json!({"type": "VirtualMachine", "id": id})).collect::<Value>()});
            let path = "tagging/tag-association?~action=list-attached-tags-on-objects";
            attached.extend_from_slice(self.call(Method::POST, path, |request| request.json(&objects)).await?.list(""));
        }
        let mut names = BTreeMap::new();
        for id in attached.iter().flat_map(tag_ids).collect::<BTreeSet<_>>() {
            let tag = self.get(&format!("tagging/tag/id:{id}")).await?;
            let category = self.get(&format!("tagging/category/id:{}", tag.text("category_id"))).await?;
            names.insert(id, (category.scalar("name"), tag.scalar("name")));
        }
        let mut tags = Tags::new();
        for vm in &attached {
            let own = tags.entry(vm.scalar("object_id.id")).or_default();
            for (category, name) in tag_ids(vm).filter_map(|id| names.get(id)).collect::<BTreeSet<_>>() {
                own.entry(category.clone()).and_modify(|value| *value += &format!(",{name}")).or_insert(name.clone());
            }
        }
        Ok(tags)
    }

    async fn get(&self, path: &str) -> Result<Value, Failure> {
        self.call(Method::GET, path, |request| request).await
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Failure> {
        let attempt = || async {
            let request = self
                .connection
                .http
                .request(method.clone(), format!("{}/rest/com/vmware/cis/{path}", self.connection.origin));
            let request =
                if self.session.is_empty() { request } else { request.header("vmware-api-session-id", &self.session) };
            let reply = http::send(fill(request)).await?;
            match reply.status.is_success() {
                false => Err(reply.failure("")),
                true if reply.body.is_empty() => Ok(Value::Null),
                true => Ok(reply.json()?.at("value").clone()),
            }
        };
        retry(self.connection.timeout, attempt).await
    }
}

fn tag_ids(vm: &Value) -> impl Iterator<Item = &str> {
    vm.list("tag_ids").iter().map(|id| id.text(""))
}
