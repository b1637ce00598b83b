//! One request, with a deadline and a short retry policy. `kube`'s own would repeat writes for minutes.

use std::pin::pin;
use std::time::Duration;

use futures::TryStreamExt;
use http::Method;
use http::response::Parts;
use http_body_util::BodyExt;
use hyper::body::Bytes;
use hyper_util::client::legacy::connect::capture_connection;
use jiff::Timestamp;
use jiff::fmt::rfc2822;
use kube::client::Body;
use serde::de::DeserializeOwned;

use super::connect::Cluster;
use super::failure::Failure;
use super::retry::RetryBudget;
use crate::object::Id;
use crate::object::id::is_valid_name;

#[derive(Clone)]
pub(crate) struct Request {
    pub method: Method,
    pub path: String,
    pub query: Vec<(&'static str, String)>,
    /// The Accept header of a GET, and the Content-Type of anything else.
    pub media_type: &'static str,
    pub body: Vec<u8>,
}

const MAX_REPEATS: usize = 10;

pub(crate) const JSON: &str = "application/json";

impl Request {
    pub(crate) fn get(path: impl Into<String>) -> Self {
        Self {
            method: Method::GET,
            path: path.into(),
            query: Vec::new(),
            media_type: JSON,
            body: Vec::new(),
        }
    }

    pub(crate) fn write(method: Method, path: String, media_type: &'static str, body: &serde_json::Value) -> Self {
        Self {
            method,
            path,
            query: Vec::new(),
            media_type,
            body: body.to_string().into(),
        }
    }
}

/// Makes something of the body of an answer, or gives `None` if the body is not what was asked for.
pub(super) trait Parse<T>: AsyncFn(Bytes) -> Option<T> {}

impl<T, F: AsyncFn(Bytes) -> Option<T>> Parse<T> for F {}

pub(super) async fn from_json<T: DeserializeOwned>(body: Bytes) -> Option<T> {
    serde_json::from_slice(&body).ok()
}

pub(crate) fn api_root(api_version: &str) -> String {
    format!(
        "/{}/{api_version}",
        if api_version.contains('/') { "apis" } else { "api" }
    )
}

/// Names come from specs, so they are kept from steering the URL.
fn segment(name: &str) -> Result<String, Failure> {
    if !is_valid_name(name) {
        return Err(Failure::local(format!("{name:?} is not a valid name")));
    }
    Ok(form_urlencoded::byte_serialize(name.as_bytes())
        .collect::<String>()
        .replace('+', "%20"))
}

impl Cluster {
    pub(super) fn collection(&self, api_version: &str, kind: &str, namespace: &str) -> Result<String, Failure> {
        let known = self
            .catalog
            .find(api_version, kind)
            .ok_or_else(|| Failure::local(format!("the server does not serve {kind} in {api_version}")))?;
        let scope = if known.namespaced && !namespace.is_empty() {
            format!("/namespaces/{}", segment(namespace)?)
        } else {
            String::new()
        };
        Ok(format!("{}{scope}/{}", api_root(api_version), known.plural))
    }

    pub(super) fn path(&self, id: &Id) -> Result<String, Failure> {
        Ok(format!(
            "{}/{}",
            self.collection(&id.api_version, &id.kind, &id.namespace)?,
            segment(&id.name)?
        ))
    }

    /// Sends once. Returns the answer and the server's warnings.
    pub(super) async fn send<T: DeserializeOwned>(&self, request: &Request) -> Result<(T, Vec<String>), Failure> {
        self.send_with(request, &from_json).await
    }

    async fn send_with<T>(&self, request: &Request, parse: &impl Parse<T>) -> Result<(T, Vec<String>), Failure> {
        let (body, warnings) = self.send_for_bytes(request).await?;
        let parsed = parse(body).await.ok_or_else(|| {
            Failure::answered(502, br#"{"message": "the answer is not the JSON that was asked for"}"#)
        })?;
        Ok((parsed, warnings))
    }

    /// The time on the server's clock. The user's own clock may be minutes off, and a Lease lapses in seconds.
    pub(crate) fn now(&self) -> Timestamp {
        Timestamp::now()
            .saturating_add(*self.clock_offset.read())
            .unwrap_or_default()
    }

    pub(super) async fn send_for_bytes(&self, request: &Request) -> Result<(Bytes, Vec<String>), Failure> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&request.query)
            .finish();
        let mut target = if query.is_empty() {
            request.path.clone()
        } else {
            format!("{}?{query}", request.path)
        };
        let slot = self.slots.take().await;
        let mut repeats = 0;
        // Neither a redirect nor a refused credential has let the request take effect.
        let (head, body) = loop {
            let login = self.login.current().await?;
            let (head, body) = self.exchange(&login.client, request, &target).await?;
            let redirect = self.redirect(&head);
            if repeats == MAX_REPEATS || (!self.login.should_retry(&login, head.status) && redirect.is_none()) {
                break (head, body);
            }
            target = redirect.unwrap_or(target);
            repeats += 1;
        };
        if head.status == http::StatusCode::TOO_MANY_REQUESTS {
            slot.give_up();
        }
        let values = |name: http::HeaderName| {
            head.headers
                .get_all(name)
                .into_iter()
                .filter_map(|value| value.to_str().ok())
        };
        let warnings = values(http::header::WARNING)
            .filter_map(|warning| serde_json::from_str(&warning[warning.find('"')?..]).ok())
            .collect();
        if let Some(date) =
            values(http::header::DATE).find_map(|date| rfc2822::DateTimeParser::new().parse_timestamp(date).ok())
        {
            *self.clock_offset.write() = date.duration_since(Timestamp::now());
        }
        if !head.status.is_success() {
            let mut failure = Failure::answered(head.status.as_u16(), &body);
            failure.retry_after = values(http::header::RETRY_AFTER)
                .find_map(|seconds| seconds.parse().ok())
                .map(Duration::from_secs);
            failure.warnings = warnings;
            return Err(failure);
        }
        Ok((body, warnings))
    }

    async fn exchange(
        &self,
        client: &kube::Client,
        request: &Request,
        target: &str,
    ) -> Result<(Parts, Bytes), Failure> {
        let header = if request.method == Method::GET {
            http::header::ACCEPT
        } else {
            http::header::CONTENT_TYPE
        };
        let built = http::Request::builder()
            .method(request.method.clone())
            .uri(target)
            .header(header, request.media_type)
            .body(request.body.clone().into())
            .map_err(Failure::local)?;
        let exchange = async {
            let (head, body) = self.send_once_connected(client, built).await?.into_parts();
            // Each piece is freed once it is copied, so a page is not in memory twice.
            let mut pieces = body.into_data_stream();
            let mut whole = Vec::new();
            while let Some(piece) = pieces.try_next().await? {
                whole.extend_from_slice(&piece);
            }
            Ok((head, whole.into()))
        };
        let answer = match self.timeout {
            Some(limit) => tokio::time::timeout(limit, exchange)
                .await
                .map_err(|_| Failure::timeout(limit))?,
            None => exchange.await,
        };
        answer.map_err(|error: kube::Error| Failure::transport(&error))
    }

    /// Holds a request back while the run's first request is still connecting. Until the server has offered HTTP/2,
    /// each request would otherwise open a connection of its own, only to throw it away.
    async fn send_once_connected(
        &self,
        client: &kube::Client,
        mut request: http::Request<Body>,
    ) -> kube::Result<http::Response<Body>> {
        let mut connection = capture_connection(&mut request);
        let mut sending = pin!(client.send(request));
        let mut early_answer = None;
        let connect = async || {
            tokio::select! {
                biased;
                answer = &mut sending => early_answer = Some(answer),
                _ = connection.wait_for_connection_metadata() => {}
            }
        };
        self.first_connection.get_or_init(connect).await;
        match early_answer {
            Some(answer) => answer,
            None => sending.await,
        }
    }

    /// Where a 307 or a 308 points. A redirect to another server is not followed, since the credentials would go with
    /// it.
    fn redirect(&self, head: &Parts) -> Option<String> {
        if !matches!(head.status.as_u16(), 307 | 308) {
            return None;
        }
        let location = head.headers.get(http::header::LOCATION)?.to_str().ok()?;
        let prefix = self
            .server
            .splitn(4, '/')
            .nth(3)
            .map(|path| format!("/{path}"))
            .unwrap_or_default();
        let rest = location
            .strip_prefix(&self.server)
            .or_else(|| location.strip_prefix(&prefix))?;
        (rest.starts_with('/') && !rest.starts_with("//")).then(|| rest.to_owned())
    }

    /// Sends a request that changes nothing, again if that may help.
    pub(super) async fn send_again<T>(
        &self,
        request: &Request,
        parse: &impl Parse<T>,
    ) -> Result<(T, Vec<String>), Failure> {
        let mut budget = RetryBudget::for_reads();
        loop {
            let failure = match self.send_with(request, parse).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            if !failure.is_transient() || failure.is_by_disruption_budget() || !budget.wait_after(&failure).await {
                return Err(failure);
            }
        }
    }

    pub(super) async fn read<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Failure> {
        self.read_with(request, &from_json).await
    }

    pub(super) async fn read_with<T>(&self, request: &Request, parse: &impl Parse<T>) -> Result<T, Failure> {
        let (answer, warnings) = self.send_again(request, parse).await?;
        // A search through every kind would warn of deprecated ones that nobody asked for.
        let is_search = request.media_type != JSON;
        for warning in warnings {
            if !is_search && self.warned.write().insert(warning.clone()) {
                self.terminal.warn(&warning);
            }
        }
        Ok(answer)
    }
}
