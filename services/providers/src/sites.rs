//! A provider on the user's own premises does not say which installation it is. The user names each as a site.

use formats::Options;
use model::VmId;
use proto::Place;

/// What stands in a scope for a site that the user has not named. Elsewhere such a site is empty, as in an event.
const UNNAMED: &str = "default";

/// Those of the provider with this name.
pub struct Sites(pub &'static str);

impl Sites {
    /// The site that an input belongs to.
    pub fn of(&self, options: &Options) -> String {
        let named = options.site.as_deref().or(options.scope_in(self.0));
        named.filter(|&site| site != UNNAMED).unwrap_or_default().into()
    }

    pub fn scope(&self, site: &str) -> String {
        format!("{}:{}", self.0, if site.is_empty() { UNNAMED } else { site })
    }

    /// For an id that is unique only within its site.
    pub fn vm(&self, site: &str, id: &str) -> Option<VmId> {
        match site {
            _ if id.is_empty() => None,
            "" => VmId::new(self.0, id),
            site => VmId::new(self.0, &format!("{site}/{id}")),
        }
    }

    /// The scope of a VM with such an id.
    pub fn scope_of(&self, vm: &VmId) -> String {
        self.scope(vm.local().rsplit_once('/').map_or("", |(site, _)| site))
    }
}

pub fn place(site: &str) -> Option<Place> {
    (!site.is_empty()).then(|| Place { account: site.into(), ..Place::default() })
}
