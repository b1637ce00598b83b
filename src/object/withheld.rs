//! The values that were left out of an object because they are secret.
//!
//! A placeholder stands where each one was, so that the object keeps its shape. The placeholder itself means nothing:
//! only the list beside the object says what is withheld, so a real value that happens to hold `***` is still compared.

use std::collections::BTreeSet;

use serde_json::Value;

use super::json::Json;
use super::path::{Path, Segment};

#[derive(Clone, Debug, Default)]
pub(crate) struct Withheld {
    /// The paths of the withheld values. List items go by position.
    paths: Vec<Path>,
    /// The text at each path. This text identifies a withheld value in a reordered or partial copy of the object.
    placeholders: BTreeSet<String>,
}

impl Withheld {
    /// The strings at these paths in `object`.
    pub(crate) fn at(mut paths: Vec<Path>, object: &Value) -> Self {
        paths.retain(|path| path.get(object).is_some_and(Value::is_string));
        let placeholders = paths
            .iter()
            .filter_map(|path| path.get(object))
            .map(Json::plain)
            .collect();
        Self { paths, placeholders }
    }

    /// The strings in `object` that pass a test.
    pub(crate) fn matching(object: &Value, is_withheld: impl Fn(&Path, &str) -> bool) -> Self {
        let mut paths = Vec::new();
        collect(object, &mut Path::default(), &is_withheld, &mut paths);
        Self::at(paths, object)
    }

    /// Takes each string that holds the mask for withheld. This is for an object that comes with no list of withheld
    /// paths, as in a snapshot from an earlier release.
    pub(crate) fn wherever_masked(object: &Value) -> Self {
        Self::matching(object, |_, text| text.contains(MASK))
    }

    pub(crate) fn paths(&self) -> &[Path] {
        &self.paths
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub(crate) fn is_placeholder(&self, text: &str) -> bool {
        self.placeholders.contains(text)
    }

    /// Whether a value from this object, or any part of that value, is withheld.
    pub(crate) fn affects(&self, value: &Value) -> bool {
        !self.is_empty()
            && value
                .scalars()
                .into_iter()
                .filter_map(Value::as_str)
                .any(|text| self.is_placeholder(text))
    }
}

/// Whether masking `value` can have given this placeholder: all that the placeholder shows must be there, in order.
pub(crate) fn may_stand_for(placeholder: &str, value: &Value) -> bool {
    let text = value.plain();
    let mut pieces = placeholder.split(MASK).collect::<Vec<_>>().into_iter();
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else {
            return false;
        };
        rest = after;
    }
    rest.ends_with(last)
}

fn collect(value: &Value, path: &mut Path, is_withheld: &impl Fn(&Path, &str) -> bool, found: &mut Vec<Path>) {
    if value.as_str().is_some_and(|text| is_withheld(path, text)) {
        found.push(path.clone());
    }
    let fields = value.entries().map(|(key, inner)| (Segment::Field(key.clone()), inner));
    let items = value
        .items()
        .iter()
        .enumerate()
        .map(|(index, item)| (Segment::Index(index), item));
    for (segment, inner) in fields.chain(items) {
        path.0.push(segment);
        collect(inner, path, is_withheld, found);
        path.0.pop();
    }
}

/// What Troubleshoot puts in place of a value, or of a part of one.
pub(crate) const HIDDEN: &str = "***HIDDEN***";

/// What stands in the place of a value that is withheld.
pub(crate) const MASK: &str = "***";

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_placeholder_shows_is_still_compared() {
        let fits = |text: &str| may_stand_for("size=1\npassword=***\nmode=a\n", &text.into());
        assert!(fits("size=1\npassword=sesame\nmode=a\n") && may_stand_for("***", &json!(5)));
        assert!(!fits("size=2\npassword=sesame\nmode=a\n") && !fits("size=1\npassword=sesame\nmode=b\n"));
    }

    #[test]
    fn only_what_is_listed_is_withheld() {
        let object = json!({"data": {"banner": "*** hello ***", "conf": "password=***"}});
        let withheld = Withheld::at(vec![Path::dotted("data.conf"), Path::dotted("data.absent")], &object);
        assert_eq!(withheld.paths(), [Path::dotted("data.conf")]);
        assert!(withheld.affects(&object["data"]) && withheld.affects(&object["data"]["conf"]));
        assert!(!withheld.affects(&object["data"]["banner"]));
    }
}
