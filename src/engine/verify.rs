//! Asks the server, by dry run, whether admission would rewrite each suspected difference.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use serde_json::Value;

use super::dry_run::try_patch;
use super::scan::Scan;
use super::scanner::Scanner;
use super::state::PLANS_AT_ONCE;
use crate::cluster::{Cluster, Failure, Mode};
use crate::diff::admission::Admitted;
use crate::diff::cause::DriftKind;
use crate::diff::compared::Compared;
use crate::diff::pods::PodTemplate;
use crate::expected::difference::Difference;
use crate::object::edit::Edit;
use crate::object::unread::{Unchecked, Unread};
use crate::schema::immutable::is_silently_kept;
use crate::schema::workload;

/// What the dry runs for one child have shown.
#[derive(Clone, Copy, PartialEq)]
enum Admission {
    ExplainsSome,
    ExplainsNothing,
}

impl Scanner<'_> {
    /// Reassesses what admission explains, and returns what could not be tried.
    pub(crate) async fn verify(&self, cluster: &Cluster, scan: &mut Scan) -> Vec<Unchecked> {
        let suspects = scan
            .assessments
            .iter()
            .flat_map(|assessment| assessment.checked.children.iter().map(move |child| (assessment, child)))
            .filter(|(_, child)| {
                !child.fields.drift.is_empty() || !child.fields.to_try.is_empty() || !child.pods.outdated.is_empty()
            });
        let verify = async |(assessment, child)| {
            (
                assessment,
                child,
                [
                    self.verify_fields(cluster, child).await,
                    self.verify_pods(cluster, child).await,
                ],
            )
        };
        let all: Vec<_> = stream::iter(suspects)
            .map(verify)
            .buffered(PLANS_AT_ONCE)
            .collect()
            .await;

        let mut explained = BTreeSet::new();
        let mut unchecked = Vec::new();
        for (assessment, child, results) in all {
            let is_settled =
                !child.fields.to_try.is_empty() && results[0].as_ref().err().is_none_or(Failure::is_refusal);
            if is_settled {
                self.record_untried(child);
            }
            if is_settled
                || results
                    .iter()
                    .any(|result| matches!(result, Ok(Admission::ExplainsSome)))
            {
                explained.insert(assessment.id().clone());
            }
            // A write that the server refuses shows that admission is not the cause.
            if let Some(failure) = results
                .into_iter()
                .filter_map(Result::err)
                .find(|failure| !failure.is_refusal())
            {
                let why = Unread::failed(failure.masked(&assessment.checked.masker));
                unchecked.push(Unchecked::described(
                    format!("whether admission rewrites {}", child.id()),
                    why,
                ));
            }
        }
        scan.update(&explained, self.rescan(&explained).await);
        unchecked
    }

    async fn verify_fields(&self, cluster: &Cluster, child: &Compared) -> Result<Admission, Failure> {
        let repairable = child
            .fields
            .drift
            .iter()
            .filter(|drift| drift.kind != DriftKind::Edited)
            .map(|drift| &drift.difference);
        let mut suspects: Vec<&Difference> = repairable
            .chain(&child.fields.to_try)
            .filter(|difference| !is_silently_kept(child.id(), &difference.path))
            .collect();
        let (Some(live), false) = (&child.live, suspects.is_empty()) else {
            return Ok(Admission::ExplainsNothing);
        };

        let mut result = try_patch(cluster, child, live, &edits_of(&suspects)).await;
        // An immutable field that admission rewrites passes the dry run. An immutable field that has really drifted
        // fails it, and would hide all the other fields.
        if result.as_ref().is_err_and(Failure::is_invalid) {
            let all = suspects.len();
            suspects.retain(|difference| !child.is_immutable(&difference.path));
            if (1..all).contains(&suspects.len()) {
                result = try_patch(cluster, child, live, &edits_of(&suspects)).await;
            }
        }
        let stored = child.comparable(&result?.accepted.object);
        Ok(self.record_rewrites(&Admitted::Child(child.id().clone()), &suspects, &stored))
    }

    async fn verify_pods(&self, cluster: &Cluster, child: &Compared) -> Result<Admission, Failure> {
        let suspects: Vec<&Difference> = child.pods.outdated.values().flatten().collect();
        if suspects.is_empty() {
            return Ok(Admission::ExplainsNothing);
        }
        let target = child.target();
        let Some(pod) = workload::pod_from(&target) else {
            return Ok(Admission::ExplainsNothing);
        };
        let stored = PodTemplate::of(&target).comparable(&cluster.create(&pod, Mode::DryRun).await?.object);
        Ok(self.record_rewrites(&Admitted::PodOf(child.id().clone()), &suspects, &stored))
    }

    /// Records that admission explains none of the child's untried differences. A desired value that the server refuses
    /// cannot have become the live value.
    fn record_untried(&self, child: &Compared) {
        let admitted = Admitted::Child(child.id().clone());
        let mut rewrites = self.rewrites.write();
        for difference in &child.fields.to_try {
            if !rewrites.was_tried(&admitted, difference) {
                rewrites.record(&admitted, difference, difference.desired.as_ref());
            }
        }
    }

    fn record_rewrites(&self, admitted: &Admitted, differences: &[&Difference], stored: &Value) -> Admission {
        let mut rewrites = self.rewrites.write();
        for difference in differences {
            rewrites.record(admitted, difference, difference.path.get(stored));
        }
        if differences
            .iter()
            .any(|difference| rewrites.explains(admitted, difference))
        {
            Admission::ExplainsSome
        } else {
            Admission::ExplainsNothing
        }
    }
}

fn edits_of(differences: &[&Difference]) -> Vec<Edit> {
    differences
        .iter()
        .flat_map(|difference| difference.edits.clone())
        .collect()
}
