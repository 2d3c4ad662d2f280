//! `maas PROFILE machines power-parameters`. It has every password, so only the VM's name and address are looked at.
//!
//! MAAS lets no two machines have one `hardware_uuid`, so only this shows that two of them switch the same VM.

use std::collections::BTreeMap;

use formats::{Cause, Context, Lenient, Stamp, Verdict};
use model::{ClaimId, VmId};
use proto::Resource;
use proto::sighted::What;
use serde_json::{Value, json};

use crate::maas::hosting::{self, SHARED_POWER, SHARED_WITH, VM_NAME};
use crate::maas::ids::{SITES, site, system_id};

/// More than this is a placeholder that many have, and no mistake about one VM.
const MOST_SHARING: usize = 16;

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let machines = record.as_object()?;
    let is_of_machines = machines.iter().all(|(id, parameters)| system_id(id).is_some() && parameters.is_object());
    let has_power = || machines.values().any(|parameters| parameters.has("power_address"));
    (is_of_machines && has_power()).then(|| read_all(record, context))
}

pub fn read_all(record: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let site = site(context.options);
    let mut by_vm: BTreeMap<(&str, String), Vec<VmId>> = BTreeMap::new();
    for (id, parameters) in record.as_object().into_iter().flatten() {
        let vm = (parameters.text("power_address"), parameters.scalar(VM_NAME));
        by_vm.entry(vm).or_default().extend(SITES.vm(&site, id));
    }
    by_vm.retain(|(_, name), machines| !name.is_empty() && (2..=MOST_SHARING).contains(&machines.len()));

    let stamp = Stamp { source: "maas-power", scope: SITES.scope(&site), ..Stamp::default() };
    context.draft.is_enveloped = true;
    context.draft.members(&stamp.scope, SHARED_POWER);
    for ((_, name), machines) in &by_vm {
        for machine in machines {
            let others = Vec::from_iter(machines.iter().filter(|&other| other != machine).map(VmId::as_str));
            let annotations = [(VM_NAME.into(), name.clone()), (SHARED_WITH.into(), others.join("\n"))].into();
            let claim = What::Resource(Resource { annotations, ..hosting::record(machine) }.into());
            let id = ClaimId::new(&format!("{machine}/power"));
            context.add_sighting(stamp.clone(), SHARED_POWER, id, claim, &json!({VM_NAME: name}));
        }
    }
    Ok(Verdict::Used)
}
