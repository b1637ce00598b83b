//! Cuts names and phrases into words, and looks the words up in lists.

/// Lower case and singular, cut at capitals and at whatever is no letter or digit.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for c in text.chars() {
        if c.is_uppercase() && follows_lower {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        follows_lower = c.is_lowercase();
    }
    let parts = spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    parts.map(|word| singular(word).to_owned()).collect()
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s')
        .filter(|stem| stem.len() > 2 && !stem.ends_with('s'))
        .unwrap_or(word)
}

/// Words with spaces between them, spelt as usual. A `*` stands for any ending. Only this folder can make one.
#[derive(Clone, Copy)]
pub(crate) struct WordSet(pub(super) &'static str);

impl WordSet {
    /// `word` must come from [`words`].
    pub(crate) fn has(self, word: &str) -> bool {
        let is_candidate = |listed: &&str| listed.bytes().next() == word.bytes().next();
        let mut candidates = self.0.split_ascii_whitespace().filter(is_candidate);
        candidates.any(|listed| match listed.strip_suffix('*') {
            Some(start) => word.starts_with(start),
            None => word == singular(listed),
        })
    }

    pub(crate) fn has_any(self, words: &[String]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    /// Whether any word of a name or a phrase is in the list.
    pub(crate) fn is_in(self, text: &str) -> bool {
        self.has_any(&words(text))
    }

    /// Each entry, as [`words`] would give it.
    pub(crate) fn entries(self) -> impl Iterator<Item = &'static str> {
        self.0.split(' ').map(singular)
    }

    pub(crate) fn has_last(self, words: &[String]) -> bool {
        words.last().is_some_and(|word| self.has(word))
    }
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;

    /// An entry that the tokeniser would cut or change could never match.
    #[test]
    fn every_listed_word_survives_the_tokeniser() {
        let list = Regex::new(r#"WordSet\(\s*"([^"]*)""#).unwrap();
        let mut checked = 0;
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/convention")).unwrap() {
            let source = std::fs::read_to_string(file.unwrap().path()).unwrap().replace('\\', "");
            for found in list.captures_iter(source.split("#[cfg(test)]").next().unwrap()) {
                let set = WordSet(found[1].split_whitespace().collect::<Vec<_>>().join(" ").leak());
                for entry in set.0.split(' ') {
                    let word = words(&entry.replace('*', "ing"));
                    assert!(word.len() == 1 && set.has(&word[0]), "{entry} is read as {word:?}");
                    checked += 1;
                }
            }
        }
        assert!(checked > 300);
    }

    #[test]
    fn a_word_matches_only_as_a_whole() {
        let set = WordSet("previous status fail*");
        assert!(
            ["previousSecretName", "STATUS", "job_failed"]
                .iter()
                .all(|text| set.is_in(text))
        );
        assert!(
            !["previously", "statusbar", "unfailing"]
                .iter()
                .any(|text| set.is_in(text))
        );
    }
}
