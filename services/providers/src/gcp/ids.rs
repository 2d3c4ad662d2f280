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

/// That of a disk, an address or a forwarding rule.
#[derive(Clone, Copy)]
pub struct ResourcePath<'a> {
    /// From `projects/` on.
    pub whole: &'a str,
    pub project: &'a str,
    pub location: Location<'a>,
    pub name: &'a str,
}

#[derive(Clone, Copy)]
pub enum Location<'a> {
    Zone(&'a str),
    Region(&'a str),
    Global,
}

impl<'a> ResourcePath<'a> {
    pub fn parse(whole: &'a str) -> Option<Self> {
        let (project, location, name) = match whole.split('/').collect::<Vec<_>>()[..] {
            ["projects", project, "zones", zone, _, name] => (project, Location::Zone(zone), name),
            ["projects", project, "regions", region, _, name] => (project, Location::Region(region), name),
            ["projects", project, "global", _, name] => (project, Location::Global, name),
            _ => return None,
        };
        Some(Self { whole, project, location, name })
    }

    /// Empty for one that is global.
    pub fn region(self) -> &'a str {
        match self.location {
            Location::Zone(zone) => zone.rsplit_once('-').map_or(zone, |(region, _)| region),
            Location::Region(region) => region,
            Location::Global => "",
        }
    }
}
