use formats::Lenient;
use model::VmId;
use proto::Place;
use serde_json::Value;

pub const NAME: &str = "gcp";

#[derive(Clone, Copy)]
pub struct Path<'a> {
    pub project: &'a str,
    pub zone: &'a str,
    pub name: &'a str,
}

impl<'a> Path<'a> {
    /// From a resource's name, or its URL.
    pub fn parse(text: &'a str) -> Option<Self> {
        match text.rsplit('/').take(6).collect::<Vec<_>>()[..] {
            [name, "instances", zone, "zones", project, "projects"] => Some(Self { project, zone, name }),
            _ => None,
        }
    }

    pub fn of(vm: &'a VmId) -> Option<Self> {
        let (project, rest) = vm.local().split_once('/')?;
        rest.split_once('/').map(|(zone, name)| Self { project, zone, name })
    }

    pub fn vm(self) -> Option<VmId> {
        let parts = [self.project, self.zone, self.name];
        if parts.contains(&"") { None } else { VmId::new(NAME, &parts.join("/")) }
    }

    pub fn place(self, instance: &Value) -> Place {
        let network =
            instance.list("networkInterfaces").first().map_or("", |interface| last_part(interface.text("network")));
        let region = self.zone.rsplit_once('-').map_or(self.zone, |(region, _)| region);
        Place { account: self.project.into(), region: region.into(), network: network.into() }
    }
}

pub fn last_part(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}

pub fn scope(project: &str) -> String {
    format!("{NAME}:{project}")
}
