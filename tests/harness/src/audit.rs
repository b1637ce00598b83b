//! The requests in a server's audit log. The log grows long, so each line is read once.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

use crate::text;

#[derive(Default)]
pub(crate) struct AuditLog {
    bytes_read: u64,
    /// The verb and URI of each request, by the user that it impersonated.
    requests: HashMap<String, Vec<(String, String)>>,
    /// The events that hold their request's body.
    pub recorded: Vec<Value>,
}

impl AuditLog {
    /// Reads the whole lines that the server has added since the last call.
    pub(crate) fn read_on(&mut self, path: &Path) {
        let mut file = BufReader::new(File::open(path).expect("the audit log exists"));
        file.seek(SeekFrom::Start(self.bytes_read)).expect("a file can seek");
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.bytes_read += line.len() as u64;
            let event: Value = serde_json::from_slice(&line).expect("an event is JSON");
            if let Some(user) = event["impersonatedUser"]["username"].as_str() {
                let request = (text(&event["verb"]).into(), text(&event["requestURI"]).into());
                self.requests.entry(user.into()).or_default().push(request);
            }
            if event["level"] == "Request" {
                self.recorded.push(event);
            }
            line.clear();
        }
    }

    pub(crate) fn requests_of(&self, user: &str) -> Vec<(String, String)> {
        self.requests.get(user).cloned().unwrap_or_default()
    }
}
