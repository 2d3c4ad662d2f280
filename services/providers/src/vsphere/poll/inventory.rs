//! The VMs that the user may see.

use ingest::live::Failure;
use serde::Deserialize;

use super::soap::{NOT_FOUND, Session, reference};

const PROPERTIES: [&str; 7] = [
    "name",
    "config.instanceUuid",
    "config.uuid",
    "config.template",
    "runtime.powerState",
    "runtime.connectionState",
    "guest.ipAddress",
];
const PAGE: usize = 500;

#[derive(Deserialize)]
struct Page {
    token: Option<String>,
    #[serde(default)]
    objects: Vec<ListedVm>,
}

#[derive(Deserialize)]
pub struct ListedVm {
    /// Such as `vm-80`.
    #[serde(rename = "obj")]
    pub object_id: String,
    #[serde(default, rename = "propSet")]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    val: Option<String>,
}

impl ListedVm {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|property| property.name == name)?.val.as_deref()
    }

    pub fn is_template(&self) -> bool {
        self.get("config.template") == Some("true")
    }
}

pub async fn list(session: &Session) -> Result<Vec<ListedVm>, Failure> {
    let root = reference("container", "Folder", &session.services.root_folder);
    let all = format!("{root}<type>VirtualMachine</type><recursive>true</recursive>");
    let view: Vec<String> =
        session.call("CreateContainerView", ("ViewManager", &session.services.view_manager), &all).await?;
    let members = r#"<skip>true</skip><selectSet xsi:type="TraversalSpec"><type>ContainerView</type><path>view</path></selectSet>"#;
    retrieve(session, &(reference("obj", "ContainerView", &view.concat()) + members)).await
}

/// vCenter tells an object that is gone from one that the user may not see.
pub async fn exists(session: &Session, object_id: &str) -> Result<bool, Failure> {
    match retrieve(session, &reference("obj", "VirtualMachine", object_id)).await {
        Err(failure) if failure.code == NOT_FOUND => Ok(false),
        found => found.map(|_| true),
    }
}

async fn retrieve(session: &Session, objects: &str) -> Result<Vec<ListedVm>, Failure> {
    let collector = ("PropertyCollector", session.services.property_collector.as_str());
    let paths = PROPERTIES.map(|path| format!("<pathSet>{path}</pathSet>")).concat();
    let query = format!(
        "<specSet><propSet><type>VirtualMachine</type>{paths}</propSet><objectSet>{objects}</objectSet></specSet><options><maxObjects>{PAGE}</maxObjects></options>"
    );
    let mut next: Vec<Page> = session.call("RetrievePropertiesEx", collector, &query).await?;
    let mut vms = Vec::new();
    while let Some(Page { token, objects }) = next.pop() {
        vms.extend(objects);
        if let Some(token) = token.filter(|token| !token.is_empty()) {
            let token = format!("<token>{}</token>", quick_xml::escape::escape(token));
            next = session.call("ContinueRetrievePropertiesEx", collector, &token).await?;
        }
    }
    Ok(vms)
}
