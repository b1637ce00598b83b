//! Notes a StatefulSet's claims that differ from its claim template. They keep the size and class that they were made
//! with.
//!
//! Example: the template was raised to `20Gi`, and `data-db-0` still has `10Gi`.

use derive_more::Display;
use serde_json::Value;

use super::scene::{Output, Scene};
use crate::diff::compared::Compared;
use crate::object::metadata::name_of;
use crate::object::{Explanation, Json, Path};
use crate::schema::{builtin, equality};

const COMPARED: [&str; 3] = [
    "spec.resources.requests.storage",
    "spec.storageClassName",
    "spec.accessModes",
];

#[derive(Debug, Display)]
#[display("a claim template changes no existing claim, and these differ from StatefulSet {set}'s: {}", claims.join(", "))]
struct OutdatedClaims {
    set: String,
    claims: Vec<String>,
}

impl Explanation for OutdatedClaims {}

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    let id = child.id();
    let templates = child.live_json()["spec"]["volumeClaimTemplates"].items();
    if !id.is(&["StatefulSet"]) || templates.is_empty() {
        return;
    }
    let mut claims = Vec::new();
    for template in templates {
        // A claim is named `TEMPLATE-SET-ORDINAL`.
        let stem = format!("{}-{}-", name_of(template), id.name);
        for claim in scene
            .store
            .ids_starting_with("v1", "PersistentVolumeClaim", &id.namespace, &stem)
            .unwrap_or_default()
        {
            if claim.name[stem.len()..].parse::<u32>().is_ok()
                && let Some(live) = scene.store.get(&claim).found()
                && differs(template, &live)
            {
                claims.push(claim.name);
            }
        }
    }
    claims.sort();
    if !claims.is_empty() {
        output.note(OutdatedClaims {
            set: id.name.clone(),
            claims,
        });
    }
}

fn differs(template: &Value, claim: &Value) -> bool {
    let shape = builtin::named("PersistentVolumeClaim");
    COMPARED
        .map(Path::dotted)
        .iter()
        .any(|path| path.get(template).is_some() && !equality::same_at(&shape, path, template, claim))
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn only_the_sets_own_claims_are_compared() {
        let templates = "[{metadata: {name: data}, spec: {resources: {requests: {storage: 2Gi}}}}]";
        let set = World::with(&workload("StatefulSet")).write(OPERATOR, "spec.volumeClaimTemplates", templates);
        let claim = |name: &str, size: &str| {
            set.clone()
                .object(CONTROLLER, &CLAIM.replace("shop", name).replace("2Gi", size))
        };
        table(
            notes,
            [
                (claim("data-shop-0", "1Gi"), "OutdatedClaims"),
                (claim("data-shop-0", "2048Mi"), ""),
                (claim("data-shop-eu-0", "1Gi"), ""),
            ],
        );
    }
}
