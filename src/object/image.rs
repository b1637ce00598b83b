//! The parts of a container image's name.

/// `registry.example/team/shop:1.2@sha256:ab`. A part that is not given is empty.
#[derive(Clone, Copy)]
pub(crate) struct Image<'a> {
    pub repository: &'a str,
    pub tag: &'a str,
    pub digest: &'a str,
}

impl<'a> Image<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        let (name, digest) = text.split_once('@').unwrap_or((text, ""));
        let (repository, tag) = name
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .unwrap_or((name, ""));
        Self {
            repository,
            tag,
            digest,
        }
    }

    /// The last part of the repository, which a mirror keeps.
    pub(crate) fn name(self) -> &'a str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// The tag, or else the digest.
    pub(crate) fn release(self) -> &'a str {
        if self.tag.is_empty() { self.digest } else { self.tag }
    }
}
