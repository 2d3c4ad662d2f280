//! Who made a VM, by the record of its launch.

use model::classify::Launcher;
use proto::Actor;

/// The services that make a VM from a backup or a replica, with its tags.
const RESTORERS: [&str; 3] = ["backup.amazonaws.com", "drs.amazonaws.com", "mgn.amazonaws.com"];
/// Parts of the user agents of consoles and command lines, in lower case.
const PEOPLES_TOOLS: [&str; 6] =
    ["mozilla/", "console.amazonaws.com", "console.ec2.amazonaws.com", "signin.amazonaws.com", "aws-cli/", "gcloud/"];

/// How the principals end that are a provider's own.
const PROVIDERS_OWN: [&str; 3] = [".amazonaws.com", "system@google.com", "@cloudservices.gserviceaccount.com"];

pub fn launcher(Actor { principal, user_agent, invoked_by }: &Actor) -> Launcher {
    let user_agent = user_agent.to_lowercase();
    let role = principal.rsplit_once('/').map(|(role, _session)| role).filter(|role| role.contains(":assumed-role/"));
    Launcher {
        name: (invoked_by.is_empty() && !principal.is_empty()).then(|| role.unwrap_or(principal).into()),
        is_provider: !invoked_by.is_empty() || PROVIDERS_OWN.iter().any(|end| principal.ends_with(end)),
        is_no_controller: RESTORERS.contains(&invoked_by.as_str())
            || PEOPLES_TOOLS.iter().any(|tool| user_agent.contains(tool)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sessions_of_a_role_are_one_launcher_and_two_users_are_not() {
        let name = |principal: &str| launcher(&Actor { principal: principal.into(), ..Actor::default() }).name;
        assert_eq!(name("arn:aws:sts::1:assumed-role/karpenter/17"), name("arn:aws:sts::1:assumed-role/karpenter/18"));
        assert_ne!(name("arn:aws:sts::1:assumed-role/karpenter/17"), name("arn:aws:sts::1:assumed-role/admin/17"));
        assert_ne!(name("arn:aws:iam::1:user/team/one"), name("arn:aws:iam::1:user/team/other"));
    }
}
