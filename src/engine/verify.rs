//! Asks the server, by dry run, whether admission would rewrite each suspected difference.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};

use super::rehearse::try_in_place;
use super::scan::{Scan, Scanner};
use crate::cluster::{Cluster, Failure, Mode};
use crate::compare::child::{Change, Compared, edits_of};
use crate::compare::finding::Type;
use crate::compare::{Assessment, Unchecked, pods};
use crate::object::Id;
use crate::schema::immutable::{is_immutable, is_silently_kept};
use crate::schema::{builtin, normal, workload};

impl Scanner<'_> {
    /// Reassesses what admission explains, and returns what could not be tried.
    pub async fn verify(&self, cluster: &Cluster, scan: &mut Scan) -> Vec<Unchecked> {
        let suspects = scan
            .assessments
            .iter()
            .flat_map(|assessment| assessment.children.iter().map(move |compared| (assessment, compared)));
        let results: Vec<_> = stream::iter(suspects)
            .map(async |(assessment, compared)| (assessment, compared, self.verify_child(cluster, compared).await))
            .buffered(4)
            .collect()
            .await;
        let (mut explained, mut unchecked) = (BTreeSet::<Id>::new(), Vec::new());
        for (assessment, compared, (is_explained, failure)) in results {
            explained.extend(is_explained.then(|| assessment.verdict.id.clone()));
            unchecked.extend(failure.map(|failure| describe(assessment, compared, &failure)));
        }
        scan.update(&explained, self.rescan(&explained).await);
        unchecked
    }

    /// Says whether any difference is explained. A write that the server refuses shows that admission is not the cause.
    async fn verify_child(&self, cluster: &Cluster, compared: &Compared) -> (bool, Option<Failure>) {
        let results = [self.verify_fields(cluster, compared).await, self.verify_pods(cluster, compared).await];
        let is_explained = results.iter().any(|result| matches!(result, Ok(true)));
        (is_explained, results.into_iter().filter_map(Result::err).find(|failure| !failure.is_refusal()))
    }

    async fn verify_fields(&self, cluster: &Cluster, compared: &Compared) -> Result<bool, Failure> {
        let (id, Some(live)) = (compared.id(), &compared.live) else { return Ok(false) };
        let suspects: Vec<&Change> = compared
            .changes
            .iter()
            .filter(|change| {
                change.difference.is_some()
                    && change.finding.kind != Type::Edited
                    && !is_silently_kept(id, &change.finding.path)
            })
            .collect();
        if suspects.is_empty() {
            return Ok(false);
        }
        let attempt = async |changes: &[&Change]| {
            try_in_place(cluster, compared, live, &edits_of(changes.iter().copied()), false).await
        };
        // An immutable field that admission rewrites passes; one that has really drifted would hide all the others.
        let mutable: Vec<&Change> = suspects
            .iter()
            .copied()
            .filter(|change| !is_immutable(id, &compared.shape, live, &change.finding.path))
            .collect();
        let (tried, trial) = match attempt(&suspects).await {
            Err(failure) if failure.is_invalid() && !mutable.is_empty() && mutable.len() < suspects.len() => {
                (&mutable, attempt(&mutable).await?)
            }
            result => (&suspects, result?),
        };
        let (stored, mut rewrites) = (compared.comparable(&trial.accepted.object), self.rewrites.write());
        let differences = || tried.iter().filter_map(|change| change.difference.as_ref());
        differences().for_each(|difference| rewrites.record(id, false, difference, difference.path.get(&stored)));
        Ok(differences().any(|difference| rewrites.explains(id, false, difference)))
    }

    async fn verify_pods(&self, cluster: &Cluster, compared: &Compared) -> Result<bool, Failure> {
        let differences = || compared.pods.outdated.values().flatten();
        let target = compared.target(&compared.changes);
        let Some(pod) = workload::pod_from(&target).filter(|_| differences().next().is_some()) else {
            return Ok(false);
        };
        let admitted = cluster.create(&pod, Mode::DryRun).await?.object;
        let stored = pods::comparable(&admitted, &normal::full(&builtin::named("Pod"), &pods::given(&target)));
        let mut rewrites = self.rewrites.write();
        differences()
            .for_each(|difference| rewrites.record(compared.id(), true, difference, difference.path.get(&stored)));
        Ok(differences().any(|difference| rewrites.explains(compared.id(), true, difference)))
    }
}

fn describe(assessment: &Assessment, compared: &Compared, failure: &Failure) -> Unchecked {
    Unchecked {
        what: format!("whether admission rewrites {}", compared.id()),
        why: assessment.masker.message(&failure.message),
    }
}
