//! A whole child as it is and as a repair would leave it, for `-o diff`.

use serde_json::Value;

use super::finding::Finding;
use super::remedy::{Detected, Remedy};
use super::scene::Scene;
use super::verdict::ObjectDiff;
use crate::diff::compared::Compared;
use crate::mask::Shown;
use crate::object::Path;
use crate::object::withheld::MASK;
use crate::schema::normal;

/// The diff of a child, or `None` if no repair would change the child.
pub(crate) fn of(scene: &Scene, child: &Compared, findings: &[Detected]) -> Option<ObjectDiff> {
    let findings: Vec<&Detected> = findings
        .iter()
        .filter(|detected| detected.finding.object == *child.id())
        .collect();
    if !findings
        .iter()
        .any(|detected| matches!(detected.remedy, Remedy::Create | Remedy::EditChild(_)))
    {
        return None;
    }
    let live = child.live.as_deref().map(|live| show(scene, child, &findings, live));
    let target = show(scene, child, &findings, &child.target());
    Some(ObjectDiff {
        id: child.id().clone(),
        live,
        target,
    })
}

fn show(scene: &Scene, child: &Compared, findings: &[&Detected], object: &Value) -> Shown {
    let mut content = normal::without_defaults(&child.shape, &child.comparable(object));
    // A value that a finding masks must be masked in the diff too.
    for Detected { finding, .. } in findings {
        if is_wholly_masked(finding)
            && let Some(value) = finding.path.get_mut(&mut content)
        {
            *value = MASK.into();
        }
    }
    scene.masker.show(child.id(), &Path::default(), &content)
}

fn is_wholly_masked(finding: &Finding) -> bool {
    finding.is_redacted()
        && finding
            .live
            .iter()
            .chain(&finding.desired)
            .all(|shown| shown.value() == MASK)
}
