//! Blind spots, under any answer.

use app::{Gap, GapKind};
use text::count;

use super::layout::Text;

pub const EMPTY_LEDGER: &str = "\
The ledger is empty. `vmledger scan` fills it with the logins that this machine has.
Or give it what your provider has, and then what your cluster holds:
  aws ec2 describe-instances --include-managed-resources --output json | vmledger import - --observed-at now --complete
  kubectl get nodes,nodeclaims.karpenter.sh -o json | vmledger import - --observed-at now --complete --cluster NAME
Or see it work first: vmledger demo";

/// Says how to fill the ledger, if it is empty.
pub fn explain_if_empty(text: &mut Text, gaps: &[Gap]) -> bool {
    let is_empty = gaps.iter().any(|gap| gap.kind == GapKind::Empty);
    EMPTY_LEDGER.lines().filter(|_| is_empty).for_each(|line| text.line(line));
    is_empty
}

pub fn describe_worst(text: &mut Text, gaps: &[Gap]) {
    let (shown, acknowledged) =
        (Gap::worst(gaps).count(), gaps.iter().filter(|gap| gap.acknowledgement.is_some()).count());
    if shown > 0 {
        text.line("Blind spots:");
    }
    Gap::worst(gaps).for_each(|gap| text.prose("  ", &with_advice(gap)));
    if gaps.len() > shown + acknowledged {
        text.line(&format!("  and {} more: vmledger sources", gaps.len() - shown - acknowledged));
    }
    if acknowledged > 0 {
        text.line(&format!("Acknowledged: {}. To see which: vmledger sources", count(acknowledged, "blind spot")));
    }
}

/// With the ids that `ack` takes.
pub fn describe_all(text: &mut Text, gaps: &[Gap]) {
    if !gaps.is_empty() {
        text.line("Blind spots:");
    }
    for gap in gaps {
        let id = if gap.can_be_acknowledged() { format!("{}  ", gap.id) } else { String::new() };
        text.prose("  ", &format!("{id}{}", with_advice(gap)));
        gap.acknowledgement.iter().for_each(|word| text.prose("    ", &format!("It is {word}")));
    }
}

fn with_advice(gap: &Gap) -> String {
    gap.advice.as_ref().map_or(gap.message.clone(), |advice| format!("{}. {advice}", gap.message))
}
