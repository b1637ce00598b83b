//! Why a request failed, and what that allows a caller to conclude.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use kube::client::AuthError;
use kube::core::Status;
use kube::core::response::StatusCause;
use rustls::CertificateError;

use crate::mask::Masker;
use crate::object::Reason;
use crate::object::unread::Unread;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    kind: FailureKind,
    /// The server's words may quote what it was sent: mask them before showing them.
    message: String,
    pub warnings: Vec<String>,
    pub(super) retry_after: Option<Duration>,
}

#[derive(Clone, Debug)]
enum FailureKind {
    /// Trying again cannot help, as with a bad certificate.
    Permanent,
    Connection,
    TimedOut(Duration),
    Answered {
        code: u16,
        status: Box<Status>,
        objector: Objector,
    },
}

/// Which part of the server said no.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Objector {
    Admission,
    UnreachableWebhook,
    Quota,
    Authorization,
    /// The allocator of node ports and cluster addresses.
    Allocator,
    Other,
}

/// A Status has no field for this: RBAC, a quota and a webhook all answer 403 `Forbidden`. So these phrases, which the
/// server has kept for years, are looked for in its answers. The tests provoke each from a real server.
/// <https://github.com/kubernetes/apimachinery/blob/master/pkg/api/errors/errors.go>
const OBJECTORS: [(&str, Objector); 7] = [
    ("admission webhook", Objector::Admission),
    ("AdmissionPolicy", Objector::Admission),
    ("failed calling webhook", Objector::UnreachableWebhook),
    ("exceeded quota", Objector::Quota),
    ("User \"", Objector::Authorization),
    ("user \"", Objector::Authorization),
    ("already allocated", Objector::Allocator),
];

impl Failure {
    fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            warnings: Vec::new(),
            retry_after: None,
        }
    }

    pub(super) fn answered(code: u16, body: &[u8]) -> Self {
        let status: Box<Status> = serde_json::from_slice(body).unwrap_or_default();
        let message = if code == 401 {
            "the server did not accept the credentials; log in again".into()
        } else if status.message.is_empty() {
            let code = http::StatusCode::from_u16(code).map_or_else(|_| code.to_string(), |code| code.to_string());
            format!("the server answered {code}")
        } else {
            status.message.clone()
        };
        let objector = OBJECTORS
            .iter()
            .find(|(phrase, _)| status.message.contains(phrase))
            .map_or(Objector::Other, |(_, objector)| *objector);
        Self::new(FailureKind::Answered { code, status, objector }, message)
    }

    /// A fault that is found without asking the server, or in what it answered.
    pub(crate) fn local(problem: impl fmt::Display) -> Self {
        Self::new(FailureKind::Permanent, problem.to_string())
    }

    pub(super) fn timeout(after: Duration) -> Self {
        Self::new(FailureKind::TimedOut(after), Unread::TimedOut(after).to_string())
    }

    pub(super) fn transport(error: &kube::Error) -> Self {
        let chain: Vec<&(dyn Error + 'static)> =
            std::iter::successors(Some(error as _), |error| cause_of(*error)).collect();
        let cause = chain.last().map(ToString::to_string).unwrap_or_default();
        for error in chain {
            if let Some(error) = error.downcast_ref::<AuthError>() {
                return Self::local(describe_credentials(error));
            }
            if let Some(rustls::Error::InvalidCertificate(error)) = error.downcast_ref() {
                return Self::local(describe_certificate(error).unwrap_or(&cause));
            }
            let is_cut_short = error.downcast_ref().is_some_and(hyper::Error::is_incomplete_message)
                || error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|error| error.kind() == io::ErrorKind::UnexpectedEof);
            if is_cut_short {
                return Self::new(FailureKind::Connection, "the connection was dropped");
            }
        }
        Self::new(FailureKind::Connection, cause)
    }

    /// The message, fit to be shown.
    pub(crate) fn masked(&self, masker: &Masker) -> Reason {
        // Before it names an unknown field, the server quotes the whole patch, and a mask would reach over both.
        let start = self.message.rfind("strict decoding error: ").unwrap_or(0);
        masker.message(&self.message[start..]).into()
    }

    /// Keeps the message unmasked, so this is only for a request that sent nothing secret.
    pub(crate) fn into_unread(self) -> Unread {
        match self.kind {
            FailureKind::TimedOut(after) => Unread::TimedOut(after),
            _ => Unread::failed(self.message),
        }
    }

    /// The HTTP status code, or `None` if no answer came.
    pub(crate) fn code(&self) -> Option<u16> {
        match self.kind {
            FailureKind::Answered { code, .. } => Some(code),
            _ => None,
        }
    }

    fn status(&self) -> Option<&Status> {
        match &self.kind {
            FailureKind::Answered { status, .. } => Some(status),
            _ => None,
        }
    }

    fn is_from(&self, wanted: Objector) -> bool {
        matches!(self.kind, FailureKind::Answered { objector, .. } if objector == wanted)
    }

    pub(crate) fn causes(&self) -> &[StatusCause] {
        self.status()
            .and_then(|status| status.details.as_ref())
            .map_or(&[], |details| &details.causes)
    }

    /// Whether the same request may succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        match self.kind {
            FailureKind::Permanent => false,
            FailureKind::Connection | FailureKind::TimedOut(_) => true,
            FailureKind::Answered { code, .. } => matches!(code, 408 | 429 | 500..),
        }
    }

    /// Whether a write may have taken effect all the same.
    pub(crate) fn is_ambiguous(&self) -> bool {
        self.is_transient() && self.code() != Some(429) && !self.is_from(Objector::UnreachableWebhook)
    }

    /// Whether the object, and not its whole kind, is absent.
    pub(crate) fn is_not_found(&self) -> bool {
        let details = self.status().and_then(|status| status.details.as_ref());
        self.code() == Some(404) && details.is_some_and(|details| !details.name.is_empty())
    }

    /// Whether the server has no such kind or subresource.
    pub(crate) fn is_not_served(&self) -> bool {
        self.code() == Some(404) && !self.is_not_found()
    }

    pub(crate) fn already_exists(&self) -> bool {
        self.status().is_some_and(Status::is_already_exists)
    }

    /// Whether a guard failed, because the object is no longer the one that was read. The codes differ by verb and
    /// release, so only reading it again tells what happened.
    pub(crate) fn is_stale(&self) -> bool {
        let is_about_guard =
            self.causes().is_empty() || self.causes().iter().any(|cause| cause.field == "metadata.uid");
        !self.is_from(Objector::Admission)
            && (matches!(self.code(), Some(404 | 409)) || (self.code() == Some(422) && is_about_guard))
    }

    /// Whether the server's own validation refused the request. That does not tell an immutable field from a wrong
    /// value.
    pub(crate) fn is_invalid(&self) -> bool {
        self.code() == Some(422) && !self.is_stale() && !self.is_from(Objector::Admission)
    }

    /// Whether the server understood and said no, for a reason other than the user's rights.
    pub(crate) fn is_refusal(&self) -> bool {
        match self.code() {
            Some(400 | 422) => true,
            Some(403) => !self.is_from(Objector::Authorization),
            _ => self.is_from(Objector::Admission) && !self.is_transient(),
        }
    }

    /// Whether the ValidatingAdmissionPolicy of this name refused the request.
    pub(crate) fn is_by_policy(&self, name: &str) -> bool {
        self.is_from(Objector::Admission) && self.message.contains(&format!("ValidatingAdmissionPolicy '{name}'"))
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        matches!(self.kind, FailureKind::TimedOut(_))
    }

    pub(crate) fn exceeds_quota(&self) -> bool {
        self.code() == Some(403) && self.is_from(Objector::Quota)
    }

    /// Whether the request asks for a node port or an address that is in use.
    pub(crate) fn is_already_allocated(&self) -> bool {
        self.is_from(Objector::Allocator)
    }

    pub(crate) fn is_by_disruption_budget(&self) -> bool {
        self.causes().iter().any(|cause| cause.reason == "DisruptionBudget")
    }
}

/// An `io::Error`'s `source` skips the error that it wraps.
/// <https://doc.rust-lang.org/std/io/struct.Error.html#method.get_ref>
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

/// Describes a failed login. `kube`'s own text may quote a credential, so it is used only for the errors that are known
/// not to.
fn describe_credentials(error: &AuthError) -> String {
    match error {
        AuthError::ReadTokenFile(..) | AuthError::NoValidNativeRootCA(_) => error.to_string(),
        _ => "the credentials in the kubeconfig are not valid, or could not be refreshed".into(),
    }
}

/// For certificates that kubectl accepts, and rustls does not.
/// <https://docs.rs/rustls-webpki/0.103/webpki/enum.Error.html>
fn describe_certificate(error: &CertificateError) -> Option<&'static str> {
    let CertificateError::Other(other) = error else {
        return None;
    };
    match other.0.downcast_ref()? {
        webpki::Error::UnsupportedCertVersion => {
            Some("a certificate is X.509 version 1, which is not supported; issue it again as version 3")
        }
        webpki::Error::CaUsedAsEndEntity => {
            Some("the server's certificate is itself a CA, which is not supported; sign a serving certificate with it")
        }
        _ => None,
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Failure {}
