//! Cuts JSON text into its values in one pass.
//!
//! serde_json checks and skips each value. Its own `RawValue` does the same job, but goes through the text twice, which
//! was a sixth of the work of a scan.

use serde::de::IgnoredAny;
use serde_json::Deserializer;

/// serde_json goes through a longer string faster, eight bytes at a time.
const SHORT_STRING: usize = 40;

/// The text that is left. Each method gives `None` if the text is not the JSON that it expects.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(&'a str);

/// The text of a member's key, with its quotes.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a>(pub &'a str);

impl Key<'_> {
    pub(crate) fn is(self, name: &str) -> bool {
        self.0.len() == name.len() + 2 && self.0[1..].starts_with(name)
    }
}

impl<'a> Cursor<'a> {
    /// What `read` makes of a text, if it reads all of it.
    pub(crate) fn read<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut cursor = Self(text);
        let result = read(&mut cursor)?;
        cursor.rest().is_empty().then_some(result)
    }

    fn rest(&mut self) -> &'a str {
        if self.0.as_bytes().first() <= Some(&b' ') {
            self.0 = self.0.trim_start_matches([' ', '\n', '\r', '\t']);
        }
        self.0
    }

    pub(crate) fn eat(&mut self, token: &str) -> Option<()> {
        self.0 = self.rest().strip_prefix(token)?;
        Some(())
    }

    /// The text of the next value.
    pub(crate) fn value(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let length = length_of_plain_string(rest).or_else(|| length_of_value(rest))?;
        let text;
        (text, self.0) = rest.split_at_checked(length)?;
        Some(text)
    }

    /// The text that `read` goes through. If `read` fails, the cursor stays where it is.
    pub(crate) fn span(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<&'a str> {
        let start = self.rest();
        let mut ahead = *self;
        read(&mut ahead)?;
        *self = ahead;
        Some(&start[..start.len() - ahead.0.len()])
    }

    /// Goes through a list. `read` must read one item.
    pub(crate) fn items(&mut self, read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.between("[", "]", read)
    }

    /// Goes through an object. `read` must read the value of the key that it is given.
    pub(crate) fn members(&mut self, mut read: impl FnMut(Key<'a>, &mut Self) -> Option<()>) -> Option<()> {
        self.between("{", "}", |cursor| {
            let key = cursor.value().filter(|text| text.starts_with('"'))?;
            cursor.eat(":")?;
            read(Key(key), cursor)
        })
    }

    fn between(&mut self, open: &str, close: &str, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.eat(open)?;
        if self.eat(close).is_some() {
            return Some(());
        }
        loop {
            read(self)?;
            if self.eat(",").is_none() {
                return self.eat(close);
            }
        }
    }
}

/// Most values are keys and names, which are over before a deserializer has been set up.
fn length_of_plain_string(text: &str) -> Option<usize> {
    let inner = text.strip_prefix('"')?.as_bytes();
    let mut short = inner.iter().take(SHORT_STRING);
    let end = short.position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
    (inner[end] == b'"').then_some(end + 2)
}

fn length_of_value(text: &str) -> Option<usize> {
    let mut values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(values.byte_offset())
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value};

    use super::*;

    fn rebuild(cursor: &mut Cursor) -> Option<Value> {
        let mut map = Map::new();
        let mut list = Vec::new();
        let mut member = |key: Key, cursor: &mut Cursor| {
            map.insert(serde_json::from_str(key.0).ok()?, rebuild(cursor)?);
            Some(())
        };
        if cursor.span(|cursor| cursor.members(&mut member)).is_some() {
            return Some(map.into());
        }
        let item = |cursor: &mut Cursor| rebuild(cursor).map(|item| list.push(item));
        if cursor.span(|cursor| cursor.items(item)).is_some() {
            return Some(list.into());
        }
        let text = cursor.value().filter(|text| !text.starts_with(['{', '[']))?;
        serde_json::from_str(text).ok()
    }

    #[test]
    fn a_cursor_accepts_and_refuses_what_serde_does() {
        let whole = r#" {"a": [1, -2.5e3,true ,null,{}, []],"é\"\n" :{"b":"}\\", "c":[[ "]" ]]}} "#;
        let letters: Vec<char> = whole.chars().chain(['\n']).collect();
        let mut random = fastrand::Rng::with_seed(0);
        let mut valid = 0;
        for _ in 0..5000 {
            let mut text = letters.clone();
            for _ in 0..random.usize(..3) {
                let at = random.usize(..text.len());
                match random.u8(..3) {
                    0 => drop(text.remove(at)),
                    1 => text.insert(at, letters[random.usize(..letters.len())]),
                    _ => text.truncate(at + 2),
                }
            }
            let text = String::from_iter(text);
            let parsed = serde_json::from_str::<Value>(&text).ok();
            assert_eq!(Cursor::read(&text, rebuild), parsed, "{text}");
            valid += usize::from(parsed.is_some());
        }
        assert!((1000..4000).contains(&valid), "{valid}");
    }

    #[test]
    fn a_value_of_any_depth_is_skipped() {
        let deep = "[".repeat(10_000) + &"]".repeat(10_000);
        assert_eq!(Cursor::read(&deep, Cursor::value), Some(deep.as_str()));
    }
}
