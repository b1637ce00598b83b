//! Tells what is the same for several resources, once each one's own name is left out.

use std::collections::HashMap;
use std::hash::Hash;

use super::canvas::{self, DIM, Layout, Line, PLAIN};
use crate::check::finding::Finding;
use crate::convention::names::split_at_name;
use crate::object::Id;
use crate::object::text::first_few;

/// From this many resources on, what they share is shown once.
pub(super) const MANY: usize = 4;
/// How many names are listed without `-v`.
const MAX_NAMES: usize = 4;

/// Groups the items by key, in the order in which each key first appears.
pub(crate) fn group_by<T, Key: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> Key) -> Vec<Vec<T>> {
    let (mut groups, mut positions): (Vec<Vec<T>>, HashMap<Key, usize>) = Default::default();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(item);
    }
    groups
}

/// `*-web` for `shop-web`, if the resource is `shop`. It is still `workshop` for `workshop`.
pub(super) fn without_name(text: &str, resource: &Id) -> String {
    split_at_name(text, &resource.name).join("*")
}

/// What is wrong where, and who did it. A cause holds an age, so it is left out.
pub(super) fn matter(finding: &Finding, resource: &Id) -> String {
    let Finding {
        kind,
        object,
        path,
        from,
        manager,
        severity,
        ..
    } = finding;
    let what = format!(
        "{kind:?} {} {path} {from:?} {manager:?} {severity:?}",
        object.within(&resource.namespace)
    );
    format!("{} {}", resource.kind, without_name(&what, resource))
}

pub(super) fn values(finding: &Finding, resource: &Id) -> String {
    without_name(
        &serde_json::json!([finding.live, finding.desired]).to_string(),
        resource,
    )
}

/// Without `-v`, keeps the first `most` blocks, and counts the others.
pub(super) fn keep_first(
    blocks: impl IntoIterator<Item = Vec<Line>, IntoIter: ExactSizeIterator>,
    most: usize,
    layout: Layout,
) -> Vec<Vec<Line>> {
    let mut blocks = blocks.into_iter();
    let mut kept: Vec<Vec<Line>> = blocks
        .by_ref()
        .take(if layout.verbose { usize::MAX } else { most })
        .collect();
    let hidden = blocks.len();
    if hidden > 0 {
        kept.push(vec![Line::new(&format!("... {hidden} more; -v shows them"), DIM)]);
    }
    kept
}

/// `in shop/a, shop/b and 198 more`.
pub(super) fn names(lead: &str, names: Vec<String>, width: usize, layout: Layout) -> Vec<Line> {
    let has_more = names.len() > MAX_NAMES && !layout.verbose;
    let mut shown = first_few(names.into_iter(), if has_more { MAX_NAMES } else { usize::MAX });
    let more = if has_more {
        format!(" and {}", shown.pop().unwrap_or_default())
    } else {
        String::new()
    };
    canvas::wrap(Line::new(lead, DIM), &(shown.join(", ") + &more), PLAIN, width, 2)
}
