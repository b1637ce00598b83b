//! An object's managedFields as text, beside the names of the managers. The text is half of an object, and most objects
//! need only the names.

use serde_json::Value;

use super::cursor::Cursor;
use super::json::Json;

/// The writer of one item of `managedFields`.
#[derive(Debug, PartialEq)]
pub(crate) struct Manager {
    pub name: Box<str>,
    pub is_on_status: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct ManagedText {
    pub(super) text: Box<str>,
    pub(super) managers: Box<[Manager]>,
}

/// A [`ManagedText`] that is still part of the text that it was found in.
pub(super) struct Uncopied<'a> {
    text: &'a str,
    /// The texts of each entry's manager and subresource.
    managers: Vec<[&'a str; 2]>,
}

impl<'a> Uncopied<'a> {
    pub(super) fn cut(cursor: &mut Cursor<'a>) -> Option<Self> {
        let mut managers = Vec::new();
        let entry = |cursor: &mut Cursor<'a>| manager_of(cursor).map(|manager| managers.push(manager));
        // A file that was written by hand may have anything in its managedFields.
        let text = cursor.span(|cursor| cursor.items(entry)).or_else(|| cursor.value())?;
        Some(Self { text, managers })
    }

    pub(super) fn copy(&self) -> ManagedText {
        let manager = |[name, subresource]: &[&str; 2]| Manager {
            name: serde_json::from_str(name).unwrap_or_default(),
            is_on_status: *subresource == r#""status""#,
        };
        ManagedText {
            text: self.text.into(),
            managers: self.managers.iter().map(manager).collect(),
        }
    }
}

fn manager_of<'a>(cursor: &mut Cursor<'a>) -> Option<[&'a str; 2]> {
    let [mut name, mut subresource] = ["", ""];
    let members = |cursor: &mut Cursor<'a>| {
        cursor.members(|key, cursor| {
            let value = cursor.value()?;
            if key.is("manager") {
                name = value;
            } else if key.is("subresource") {
                subresource = value;
            }
            Some(())
        })
    };
    cursor.span(members).or_else(|| cursor.value())?;
    Some([name, subresource])
}

impl From<&Value> for ManagedText {
    fn from(entries: &Value) -> Self {
        let manager = |entry: &Value| Manager {
            name: entry["manager"].text().into(),
            is_on_status: entry["subresource"] == "status",
        };
        Self {
            text: entries.to_string().into(),
            managers: entries.items().iter().map(manager).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_and_parsed_json_give_the_same_managers() {
        let fields = json!({"f:spec": {"manager": "inner", "k:{\"manager\":\"b\"}": {}}});
        let usual = json!([{"manager": "a \"b\"", "fieldsV1": fields}, {"manager": "c", "subresource": "status"}]);
        let managers = ManagedText::from(&usual).managers;
        let said = managers.iter().map(|manager| (&*manager.name, manager.is_on_status));
        assert_eq!(Vec::from_iter(said), [("a \"b\"", false), ("c", true)]);
        for entries in [
            usual,
            json!(null),
            json!("x"),
            json!({"manager": "a"}),
            json!([1, [], {"manager": 2}]),
        ] {
            let text = entries.to_string();
            let cut = Cursor::read(&text, Uncopied::cut).unwrap();
            assert_eq!(cut.copy(), ManagedText::from(&entries));
        }
    }
}
