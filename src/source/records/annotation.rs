//! Annotations in which a writer keeps the object as it last sent it.

use derive_more::Display;
use serde_json::{Value, json};

use super::child::add_child;
use super::decode::{self, BadRecord};
use crate::children::links::{BANZAI_RECORD, RECORD_ANNOTATIONS, SPEC_RECORDS};
use crate::convention::people::People;
use crate::expected::child::{Extent, OwnerLink};
use crate::expected::expectations::Expectations;
use crate::expected::limits::FieldLimit;
use crate::object::json::take;
use crate::object::metadata::name_of;
use crate::object::{Explanation, Id, Json, Object, Path};
use crate::schema::{additions, builtin};
use crate::source::interface::{IndexNeeded, Source, SourceContext};

#[derive(Debug, Display)]
#[display("the record on {_0} was not used: {_1}")]
struct RecordNotUsed(Id, BadRecord);

impl Explanation for RecordNotUsed {}

pub(crate) struct AnnotationSource;

impl Source for AnnotationSource {
    fn expect(
        &self,
        resource: &Object,
        _: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        for child in context.index()?.children(resource) {
            if !child.needs_full_read || answer.knows(&child.id) {
                continue;
            }
            let Some(live) = context.store.get(&child.id).found() else {
                continue;
            };
            let owner = if child.link.owner_uid().is_some() {
                OwnerLink::Shared
            } else {
                OwnerLink::None
            };
            match operators_record(&live, context.people) {
                Ok(Some(record)) => drop(add_child(&mut answer, child.id.clone(), record, owner)),
                Ok(None) => add_recorded_spec(&live, context.people, &mut answer),
                Err(problem) => answer.note(RecordNotUsed(child.id.clone(), problem)),
            }
        }
        Ok(answer)
    }
}

/// Describes a child by an annotation that records only its spec. Such a record says nothing of labels, some of which
/// move from pod to pod.
fn add_recorded_spec(live: &Object, people: &People, answer: &mut Expectations) {
    let id = live.id();
    let Some((key, _)) = SPEC_RECORDS.into_iter().find(|(_, kind)| id.is(&[kind])) else {
        return;
    };
    let text = live.annotations()[key].text();
    if text.is_empty() || live.withheld().is_placeholder(text) || is_written_by_person(live, key, people) {
        return;
    }
    match decode::json(text) {
        Ok(spec) => {
            let record = as_desired(json!({"metadata": {"name": id.name}, "spec": spec}), id);
            let child = add_child(answer, id.clone(), record, OwnerLink::Shared);
            child.extent = Extent::SomeFields;
            if id.is(&["Pod"]) {
                child.limits.fields.push(FieldLimit::on_operators_pod());
            }
        }
        Err(problem) => answer.note(RecordNotUsed(id.clone(), problem)),
    }
}

fn operators_record(live: &Object, people: &People) -> Result<Option<Value>, BadRecord> {
    for key in RECORD_ANNOTATIONS {
        let text = live.annotations()[key].text();
        if text.is_empty() || live.withheld().is_placeholder(text) || is_written_by_person(live, key, people) {
            continue;
        }
        let record = if key == BANZAI_RECORD {
            decode::banzai(text)?
        } else {
            decode::json(text)?
        };
        if is_about(&record, live.id()) {
            return Ok(Some(as_desired(record, live.id())));
        }
    }
    Ok(None)
}

/// Whether a person wrote the record, which makes it a hand edit like any other. An operator may run kubectl too, but
/// then kubectl also owns the ownerReference.
fn is_written_by_person(live: &Object, key: &str, people: &People) -> bool {
    let record = Path::dotted("metadata.annotations").field(key);
    let owners = Path::dotted("metadata.ownerReferences");
    let mut writers = live.managed_fields().iter().filter(|entry| entry.owns(&record, live));
    writers.any(|entry| people.contains(&entry.manager) && !entry.owns(&owners, live))
}

/// Whether the record describes the object `id`. Annotations get copied from a resource to its children, and on to its
/// grandchildren.
fn is_about(record: &Value, id: &Id) -> bool {
    let agrees = |field: &Value, actual: &str| field.is_blank() || field == actual;
    name_of(record) == id.name
        && agrees(&record["kind"], &id.kind)
        && agrees(&record["apiVersion"], &id.api_version)
        && agrees(&record["metadata"]["namespace"], &id.namespace)
}

fn as_desired(mut record: Value, id: &Id) -> Value {
    record["apiVersion"] = id.api_version.as_str().into();
    record["kind"] = id.kind.as_str().into();
    if let Some(annotations) = record["metadata"].get_mut("annotations") {
        for key in RECORD_ANNOTATIONS {
            take(annotations, key);
        }
    }
    // A record of an update also holds what the server had allocated by then, such as a Service's address.
    let is_of_update = !record["metadata"]["resourceVersion"].is_blank();
    match builtin::shape(&id.api_version, &id.kind) {
        Some(shape) if is_of_update => additions::strip(id, shape, record, &Value::Null),
        _ => record,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    const KEY: &str = "metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']";

    fn recorded(by: &str, name: &str) -> World {
        World::new().child(CONFIG_MAP).write(
            by,
            KEY,
            &format!(r#"'{{"metadata": {{"name": "{name}"}}, "data": {{"mode": "fast"}}}}'"#),
        )
    }

    #[test]
    fn only_the_operators_record_of_that_very_object_counts() {
        let edited = |world: World| world.write(PERSON, "data.mode", "slow");
        table(
            judged,
            [
                (
                    edited(recorded(OPERATOR, "shop")),
                    "Changed: ChangedByHand; KubectlStamp",
                ),
                (edited(recorded(OPERATOR, "other")), "Edited: WrittenByHand"),
                (edited(recorded(PERSON, "shop")), "Edited: WrittenByHand"),
                (
                    recorded(OPERATOR, "shop").write(OPERATOR, "data.mode", "slow"),
                    "RecordMayBeOlder; KubectlStamp",
                ),
            ],
        );
    }

    #[test]
    fn a_damaged_record_is_noted() {
        assert_eq!(
            notes(&World::new().child(CONFIG_MAP).write(OPERATOR, KEY, "'{'")),
            "RecordNotUsed"
        );
    }

    #[test]
    fn a_record_of_the_spec_alone_repairs_a_service_and_never_a_pod() {
        let with_spec = |child: &str, key: &str| {
            let record = format!("'{}'", yaml(child)["spec"]);
            World::new()
                .child(child)
                .write(OPERATOR, &format!("metadata.annotations['cnpg.io/{key}']"), &record)
        };
        let service = with_spec(SERVICE, "lastAppliedSpec");
        let pod = with_spec(POD, "podSpec");
        table(
            fixes,
            [
                (service.clone(), ""),
                (service.write(PERSON, "spec.selector.app", "other"), "InPlace"),
                (
                    pod.clone().write(PERSON, "metadata.labels.app", "other"),
                    "NoDesiredValue",
                ),
            ],
        );
        let edited = pod.write(PERSON, "spec.containers[name=app].image", "shop:9").assess();
        assert_eq!(
            format!("{:?}", edited.decisions[0].fix),
            "Refused(Stated(OperatorManagesPod))"
        );
    }
}
