//! State that moves from pod to pod, and that an earlier copy of a child may therefore have wrong.
//!
//! Example: after a switchover, a Service that is made again from a snapshot would point at the old primary.

use serde_json::Value;

use super::fix::Risk;
use crate::check::checked::Checked;
use crate::convention::roles;
use crate::diff::compared::Compared;
use crate::object::Json;
use crate::schema::workload;

/// Why a missing child is created only when `--only` names it.
pub(crate) fn risk_of_create(child: &Compared, checked: &Checked) -> Option<Risk> {
    if child.expected.is_declared() || workload::rollout(&child.expected.object).is_some() {
        return None;
    }
    let content = child.as_written();
    let mut selector = content["spec"]["selector"].entries();
    if child.id().is(&["Service"])
        && let Some((key, value)) =
            selector.find(|(key, value)| roles::is_moving(key, value.text(), checked.resource.name()))
    {
        return Some(Risk::PicksMember(
            checked.masker.message(&format!("{key}={}", value.text())),
        ));
    }
    member_in(&content["spec"], checked)
        .or_else(|| member_in(&content["data"], checked))
        .map(Risk::PicksMember)
}

/// A name such as `db-0`, for the resource `db`, anywhere in this value.
pub(crate) fn member_in(value: &Value, checked: &Checked) -> Option<String> {
    let resource = checked.resource.name();
    let mut names = value
        .scalars()
        .into_iter()
        .flat_map(|scalar| scalar.text().split(|c: char| !c.is_alphanumeric() && c != '-'));
    names
        .find(|word| is_member_name(word, resource))
        .map(|member| checked.masker.message(member))
}

fn is_member_name(word: &str, resource: &str) -> bool {
    word.contains(resource)
        && word != resource
        && word
            .rsplit_once('-')
            .is_some_and(|(_, number)| number.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn what_picks_one_member_is_written_only_by_name() {
        let service = |selector: &str| World::new().child(&SERVICE.replace("app: shop", selector)).saved();
        let config = World::new()
            .child(&CONFIG_MAP.replace("fast", "'pg://shop-0.shop:5432/a'"))
            .saved();
        table(
            fixes,
            [
                (service("app: active-mq").deleted(), "Create"),
                (service("role: standalone").deleted(), "Create"),
                (service("role: primary").deleted(), "Create if named: PicksMember"),
                (service("isLeader: 'true'").deleted(), "Create if named: PicksMember"),
                (
                    service("statefulset.kubernetes.io/pod-name: db-0").deleted(),
                    "Create if named: PicksMember",
                ),
                (config.deleted(), "Create if named: PicksMember"),
                (
                    service("member: shop-0").write(PERSON, "spec.selector.member", "typo"),
                    "InPlace if named: PicksMember",
                ),
            ],
        );
    }
}
