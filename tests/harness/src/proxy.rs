//! A proxy in front of the real server, for the faults that it will not produce on demand.

use serde_json::json;

use crate::api::Reply;
use crate::control_plane::ControlPlane;
use crate::server::{Request, Server};

/// Passes the request on to the real server.
pub type Forward<'a> = &'a dyn Fn() -> Option<Reply>;

/// Starts a proxy whose `handler` decides, for each request, whether to forward it and what to answer.
pub fn start(
    plane: &ControlPlane,
    handler: impl Fn(&Request, Forward) -> Option<Reply> + Send + Sync + 'static,
) -> Server {
    let api = plane.api.clone();
    Server::start(Some(plane.pki.tls.clone()), move |request| {
        let headers: Vec<(&str, &str)> = request
            .headers
            .iter()
            .filter(|(name, _)| {
                ["accept", "content-type", "user-agent"].contains(&name.as_str()) || name.starts_with("impersonate")
            })
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect();
        handler(request, &|| {
            api.try_send(&request.method, &request.path, &headers, &request.body)
                .ok()
        })
    })
}

/// A refusal in the server's own form.
pub fn failure(code: u16, reason: &str) -> Reply {
    let message = format!("injected {reason}");
    Reply::new(
        code,
        &json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message}),
    )
}

impl Request {
    /// Whether this request can change the cluster.
    pub fn writes(&self) -> bool {
        self.method != "GET"
            && !self.path.contains("dryRun=")
            && !String::from_utf8_lossy(&self.body).contains("\"dryRun\"")
    }
}
