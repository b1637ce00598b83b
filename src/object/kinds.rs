//! The kinds that a cluster serves or that files hold, and kubectl's rules for naming them.

use serde_json::Value;

use super::id::{Id, group_of, is_builtin_group};
use super::json::Json;
use super::text;

/// One kind at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    /// The singular and the short names.
    pub aliases: Vec<String>,
    pub categories: Vec<String>,
    pub namespaced: bool,
    /// Whether the kind is known to have a status subresource.
    pub has_status: bool,
}

impl Kind {
    pub(crate) fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub(crate) fn is_custom(&self) -> bool {
        !is_builtin_group(self.group())
    }

    /// `plural.group`, which is also the name of a custom kind's CRD.
    pub(crate) fn qualified(&self) -> String {
        format!("{}.{}", self.plural, self.group()).trim_end_matches('.').into()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        [&self.kind, &self.plural]
            .into_iter()
            .chain(&self.aliases)
            .map(String::as_str)
    }

    /// Whether `text` is `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP` for this kind. A group may be cut short.
    pub(crate) fn answers_to(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let (name, qualifier) = text.split_once('.').unwrap_or((&text, ""));
        let version = self.api_version.rsplit('/').next().unwrap_or_default();
        self.names().any(|known| known.eq_ignore_ascii_case(name))
            && (self.group().starts_with(qualifier) || qualifier == format!("{version}.{}", self.group()))
    }
}

/// The known kinds, in the server's order of preference: built-in groups first, and a group's preferred version first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    pub kinds: Vec<Kind>,
    /// Group versions whose discovery failed.
    pub unavailable: Vec<String>,
    /// Kinds that can be listed and not watched. They are not stored: a server works them out from something else, as
    /// it does a PackageManifest from a catalogue. No operator looks after them.
    pub views: Vec<Kind>,
    /// The server's minor version, such as 34 for Kubernetes 1.34. `None` for objects from files.
    pub minor_version: Option<u32>,
}

impl Catalog {
    pub(crate) fn find(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        self.kinds
            .iter()
            .find(|known| known.kind == kind && known.api_version == api_version)
    }

    /// A kind at its preferred version.
    pub(crate) fn in_group(&self, group: &str, kind: &str) -> Option<&Kind> {
        self.kinds
            .iter()
            .find(|known| known.kind == kind && known.group() == group)
    }

    /// The object at its kind's preferred version, if the kind is served.
    pub(crate) fn served(&self, id: &Id) -> Option<Id> {
        let kind = self.in_group(id.group(), &id.kind)?;
        Some(Id {
            api_version: kind.api_version.clone(),
            ..id.clone()
        })
    }

    /// Whether `word` is one of kubectl's names for the object's kind.
    pub(crate) fn is_name_of(&self, word: &str, id: &Id) -> bool {
        word.eq_ignore_ascii_case(&id.kind)
            || self
                .find(&id.api_version, &id.kind)
                .is_some_and(|kind| kind.answers_to(word))
    }

    /// Each kind once, at its preferred version.
    pub(crate) fn preferred(&self) -> impl Iterator<Item = &Kind> {
        let mut seen = std::collections::HashSet::new();
        self.kinds
            .iter()
            .filter(move |kind| seen.insert((kind.group(), kind.kind.as_str())))
    }

    /// Each kind once, at its preferred version, without the views.
    pub(crate) fn stored(&self) -> impl Iterator<Item = &Kind> {
        self.preferred().filter(|kind| !self.views.contains(kind))
    }

    /// The kinds that a command-line word names: one, or all of a category.
    pub(crate) fn resolve(&self, word: &str) -> Result<Vec<&Kind>, String> {
        let is_category = |kind: &&Kind| {
            kind.categories
                .iter()
                .any(|category| category.eq_ignore_ascii_case(word))
        };
        let named = self.kinds.iter().find(|kind| kind.answers_to(word));
        let found: Vec<&Kind> = named.map_or_else(|| self.preferred().filter(is_category).collect(), |kind| vec![kind]);
        if found.is_empty() {
            let names = self.kinds.iter().flat_map(|kind| kind.names().skip(1));
            return Err(format!("no resource type {word:?}{}", text::suggestion(word, names)));
        }
        Ok(found)
    }

    /// The shortest usual word that resolves to this kind.
    pub(crate) fn word_for(&self, api_version: &str, kind: &str) -> String {
        let word = kind.to_lowercase();
        let group = group_of(api_version);
        if group == "helm.sh" && self.resolve("helm").is_ok_and(|kinds| kinds[0].group() == group) {
            return "helm".into();
        }
        let is_shared = self
            .kinds
            .iter()
            .any(|other| other.answers_to(&word) && other.group() != group);
        if is_shared { format!("{word}.{group}") } else { word }
    }
}

/// The plural that controller-gen would give a kind, for files that come without their CRD.
pub(crate) fn guess_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") => kind + "es",
        _ => kind + "s",
    }
}

/// The schema of one version in a CRD's spec.
pub(crate) fn schema_in<'a>(crd_spec: &'a Value, api_version: &str) -> Option<&'a Value> {
    let version = crd_spec["versions"]
        .items()
        .iter()
        .find(|version| api_version.rsplit('/').next() == version["name"].as_str())?;
    version["schema"].get("openAPIV3Schema")
}
