//! The kinds that hold data or other objects. No write deletes one, even by cascade.

use crate::object::Id;

/// The protected kinds, each with its apiVersion. Only the first kind is namespaced.
pub(crate) const PROTECTED_KINDS: [(&str, &str); 4] = [
    ("v1", "PersistentVolumeClaim"),
    ("v1", "PersistentVolume"),
    ("v1", "Namespace"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
];

pub(crate) fn is_protected(id: &Id) -> bool {
    PROTECTED_KINDS.iter().any(|(_, kind)| id.is(&[kind]))
}
