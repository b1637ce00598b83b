//! The Broker operator's three webhooks.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::api::Reply;
use crate::items;
use crate::server::Request;

pub(super) fn answer(request: &Request) -> Option<Reply> {
    let mut review: Value = serde_json::from_slice(&request.body).ok()?;
    let asked = review["request"].take();
    review["response"] = match request.path.split('?').next()? {
        "/convert" => convert(&asked),
        "/mutate" => mark_pods(),
        _ => limit_replicas(&asked["object"]),
    };
    review["response"]["uid"] = asked["uid"].clone();
    Some(Reply::new(200, &review))
}

/// The stored version calls `replicas` `size`.
fn convert(request: &Value) -> Value {
    let wanted = &request["desiredAPIVersion"];
    let (from, to) = if *wanted == super::operator::API_VERSION {
        ("size", "replicas")
    } else {
        ("replicas", "size")
    };
    let mut objects = items(&request["objects"]).to_vec();
    for object in &mut objects {
        object["apiVersion"] = wanted.clone();
        if let Some(count) = object
            .get_mut("spec")
            .and_then(|spec| spec.as_object_mut()?.remove(from))
        {
            object["spec"][to] = count;
        }
    }
    json!({"result": {"status": "Success"}, "convertedObjects": objects})
}

/// Every Deployment gets an annotation in its template.
fn mark_pods() -> Value {
    let patch = json!([{"op": "add", "path": "/spec/template/metadata/annotations", "value": {"mesh": "on"}}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
}

fn limit_replicas(broker: &Value) -> Value {
    let is_allowed = broker["spec"]["replicas"].as_i64() < Some(10);
    json!({"allowed": is_allowed, "status": {"message": "a Broker has at most 9 replicas"}})
}
