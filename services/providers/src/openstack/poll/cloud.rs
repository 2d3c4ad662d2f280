//! Finds a login where the `openstack` command does: in `clouds.yaml` and `secure.yaml`, or in `OS_*` variables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use formats::Lenient;
use ingest::live::Failure;
use serde_json::{Value, json};

use crate::environment::{in_home, variable};

/// Its settings and those under its `auth`, together.
pub struct CloudConfig(BTreeMap<String, String>);

impl CloudConfig {
    pub fn find(name: Option<&str>) -> Result<Self, Failure> {
        let in_environment = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix("OS_")?.to_lowercase(), value.into_string().ok()?))
        });
        let Some(name) = name.map(String::from).or_else(|| variable("OS_CLOUD")) else {
            return Ok(Self(in_environment.collect()));
        };
        // The variables may be of another cloud, so they only make up for a password that the files leave out.
        let mut settings: BTreeMap<_, _> = in_environment.filter(|(key, _)| key == "password").collect();
        for file in [read("clouds", "OS_CLIENT_CONFIG_FILE")?, read("secure", "OS_CLIENT_SECURE_FILE")?] {
            let entry = &file["clouds"][&name];
            settings.extend(entry.map("").into_iter().chain(entry.map("auth")));
        }
        match settings.contains_key("auth_url") {
            true => Ok(Self(settings)),
            false => Err(Failure::permanent(format!("no clouds.yaml has a cloud {name:?} with an `auth_url`"))),
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn require(&self, key: &str) -> Result<&str, Failure> {
        let variable = format!("OS_{}", key.to_uppercase());
        self.get(key).ok_or_else(|| {
            Failure::permanent(format!("the OpenStack login lacks `{key}`; set OS_CLOUD, or {variable}"))
        })
    }

    /// What Keystone is asked for a token with.
    pub fn credentials(&self) -> Result<Value, Failure> {
        if let Some(id) = self.get("application_credential_id") {
            let credential = json!({"id": id, "secret": self.require("application_credential_secret")?});
            return Ok(
                json!({"identity": {"methods": ["application_credential"], "application_credential": credential}}),
            );
        }
        let mut user = self.naming("user", "username")?;
        user["password"] = self.require("password")?.into();
        let project = self.naming("project", "project_name")?;
        Ok(json!({"identity": {"methods": ["password"], "password": {"user": user}}, "scope": {"project": project}}))
    }

    /// A user or a project: by its id, or by its name in its domain.
    fn naming(&self, what: &str, name: &str) -> Result<Value, Failure> {
        if let Some(id) = self.get(&format!("{what}_id")) {
            return Ok(json!({"id": id}));
        }
        let of_domain = |field| self.get(&format!("{what}_domain_{field}")).or(self.get(&format!("domain_{field}")));
        let domain = match (of_domain("id"), of_domain("name")) {
            (None, Some(name)) => json!({"name": name}),
            (id, _) => json!({"id": id.unwrap_or("default")}),
        };
        Ok(json!({"name": self.require(name)?, "domain": domain}))
    }
}

/// Null if there is no such file.
fn read(stem: &str, named_by: &str) -> Result<Value, Failure> {
    let own = variable("XDG_CONFIG_HOME").map_or_else(|| in_home(".config"), PathBuf::from).join("openstack");
    let folders = [PathBuf::new(), own, "/etc/openstack".into()];
    let usual = folders
        .iter()
        .flat_map(|folder| ["yaml", "yml", "json"].map(|extension| folder.join(stem).with_extension(extension)));
    let Some(path) = variable(named_by).map(PathBuf::from).into_iter().chain(usual).find(|path| path.is_file()) else {
        return Ok(Value::Null);
    };
    let unusable = |cause: &str| Failure::permanent(format!("cannot read {}: {cause}", path.display()));
    let text = std::fs::read_to_string(&path).map_err(|cause| unusable(&cause.to_string()))?;
    let mut options = serde_saphyr::Options::default();
    options.strict_booleans = true;
    // The parser's own message would show the lines around the fault.
    serde_saphyr::from_str_with_options(&text, options).map_err(|_| unusable("it is not valid YAML"))
}
