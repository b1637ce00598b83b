//! Every filter, in the order in which it is asked.

use super::trial::Trial;
use super::{accepted, harmless, history, mutators, scaling, source, spelling, withheld, writers};
use crate::expected::excuse::Excuse;

/// The first filter to say that a difference is not drift decides, and `show -v` prints its reason. If a filter only
/// doubts the difference, it is a suspicion, unless a later filter dismisses it.
pub(in crate::diff) const FILTERS: &[fn(&Trial) -> Option<Excuse>] = &[
    // The two values mean the same, or are not to be compared.
    source::supplied_by_person,
    source::sure_of_part,
    spelling::same_meaning,
    source::dismissed_by_source,
    // Another program is meant to write the field.
    scaling::by_autoscaler,
    harmless::has_no_effect,
    writers::completed_by_controller,
    writers::added_by_program,
    writers::defaulted_by_newer_server,
    // The desired value may be wrong.
    withheld::in_files,
    source::excused_by_source,
    source::tied_to_wrong_field,
    source::perhaps_replaced_by_person,
    source::doubted_by_source,
    history::superseded,
    // Someone has accepted the difference, or a repair would have no effect.
    accepted::by_rule,
    accepted::by_admission,
    accepted::in_part_by_rule,
    accepted::perhaps_by_rule,
    mutators::perhaps_rewritten,
];
