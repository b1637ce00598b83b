//! Which places a wish is for.
//!
//! Example: `spec.index.nodeSelector` is for the Deployment `rank-index`. `spec.nodeSelector` is then for the others.

use super::section::Section;
use super::slots::Slot;
use super::wishes::Wish;

/// How many of the section's words the slot has. `None` if the section is about something else.
fn closeness(section: &Section, slot: &Slot) -> Option<usize> {
    let shared = |part: &Vec<String>| part.iter().filter(|word| slot.words.contains(word)).count();
    let is_about_it = section.parts.last().is_none_or(|innermost| shared(innermost) > 0);
    let in_container = match (&section.container, &slot.container) {
        (Some(wanted), Some(name)) if wanted != name => return None,
        (Some(_), Some(_)) => 1,
        _ => 0,
    };
    is_about_it.then(|| section.parts.iter().map(shared).sum::<usize>() + in_container)
}

pub(crate) fn may_be_for(wish: &Wish, slot: &Slot) -> bool {
    closeness(&wish.section, slot).is_some()
}

/// The other wishes for the same field.
pub(crate) fn rivals<'a>(wish: &'a Wish, wishes: &'a [Wish]) -> impl Iterator<Item = &'a Wish> {
    wishes
        .iter()
        .filter(|other| other.holder == wish.holder && other.field.overlaps(&wish.field) && other.from != wish.from)
}

/// Whether another wish for the same field names this slot better.
pub(crate) fn is_taken(wish: &Wish, wishes: &[Wish], slot: &Slot) -> bool {
    let own = closeness(&wish.section, slot).unwrap_or(0);
    rivals(wish, wishes).any(|other| closeness(&other.section, slot) > Some(own))
}

/// The slots that the wish names best, without those that another names better. Empty if it names none.
pub(crate) fn named<'a>(wish: &Wish, wishes: &[Wish], slots: &'a [Slot]) -> Vec<&'a Slot> {
    let Some(best) = slots.iter().filter_map(|slot| closeness(&wish.section, slot)).max() else { return Vec::new() };
    let is_named = |slot: &&Slot| closeness(&wish.section, slot) == Some(best) && !is_taken(wish, wishes, slot);
    slots.iter().filter(is_named).collect()
}

/// Keeps the items with the highest rank.
pub(crate) fn keep_best<T, Rank: Ord>(items: &mut Vec<T>, rank: impl Fn(&T) -> Rank) {
    let best = items.iter().map(&rank).max();
    items.retain(|item| Some(rank(item)) == best);
}
