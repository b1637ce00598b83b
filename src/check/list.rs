//! Every check, in the order in which it runs and in which its notes are printed.

use super::scene::{Output, Scene};
use super::{
    changed, expired_rules, foreign, hand_edits, missing, no_owner, outdated_crd, rollout, spec_changes,
    stale_condition, stale_pods, status, stuck, unexpected, unknown_writers, unobserved, unused_fields, whole_objects,
};
use crate::check::volume_claims;
use crate::diff::compared::Compared;

/// These run for each child that was compared.
pub(crate) const CHILD_CHECKS: &[fn(&Scene, &Compared, &mut Output)] = &[
    missing::check,
    foreign::check,
    changed::check,
    hand_edits::check,
    unknown_writers::check,
    outdated_crd::check_child,
    stale_pods::check,
    no_owner::check,
    volume_claims::check,
];

/// These checks run after the child checks, once for the resource. A check can read the output of the checks before it.
pub(crate) const RESOURCE_CHECKS: &[fn(&Scene, &mut Output)] = &[
    outdated_crd::check_resource,
    unobserved::check,
    stale_condition::check,
    status::check,
    rollout::check,
    unexpected::check,
    whole_objects::check,
    stuck::check,
    expired_rules::check,
    unused_fields::check,
    spec_changes::check,
];
