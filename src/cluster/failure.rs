//! Why a request failed, and what that allows a caller to conclude.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use kube::client::AuthError;
use serde_json::Value;

use crate::object::Json;

#[derive(Clone, Debug, Default)]
pub struct Failure {
    /// `None` if no answer came.
    pub code: Option<u16>,
    /// The server's words, which may quote what it was sent: mask them before showing them.
    pub message: String,
    pub warnings: Vec<String>,
    status: Value,
    pub(super) retry_after: Option<Duration>,
    pub(super) timed_out: bool,
    /// Trying again cannot help, as with a bad certificate.
    permanent: bool,
}

impl Failure {
    pub(super) fn answered(code: u16, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let message = match (code, status["message"].text()) {
            (401, _) => "the server did not accept the credentials; log in again".into(),
            (_, "") => format!(
                "the server answered {}",
                http::StatusCode::from_u16(code).map_or_else(|_| code.to_string(), |code| code.to_string())
            ),
            (_, message) => message.into(),
        };
        Self { code: Some(code), message, status, ..Self::default() }
    }

    /// A fault that is found without asking the server, or in what it answered.
    pub fn local(message: impl Into<String>) -> Self {
        Self { message: message.into(), permanent: true, ..Self::default() }
    }

    pub(super) fn timeout(after: Duration) -> Self {
        Self {
            message: format!("no answer within {}", crate::object::time::brief(after)),
            timed_out: true,
            ..Self::default()
        }
    }

    /// `kube`'s own text for a credential plugin's failure includes what the plugin printed, so it is never used.
    pub(super) fn transport(error: &kube::Error, plugin: Option<&(String, Option<String>)>) -> Self {
        let chain: Vec<&(dyn Error + 'static)> =
            std::iter::successors(Some(error as &(dyn Error + 'static)), |error| (*error).source()).collect();
        if let Some(auth) = chain.iter().find_map(|error| error.downcast_ref::<AuthError>()) {
            let (command, hint) = plugin.map_or(("", None), |(command, hint)| (command.as_str(), hint.as_deref()));
            return Self::local(match auth {
                AuthError::AuthExecStart(cause) => format!(
                    "cannot run the credential plugin {command}: {cause}. {}",
                    hint.unwrap_or("Is it installed?")
                ),
                AuthError::AuthExecRun { out, .. } => {
                    format!("the credential plugin {command} failed ({}); run kubectl to see its message", out.status)
                }
                AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed => {
                    format!("the credential plugin {command} printed no valid ExecCredential")
                }
                AuthError::ReadTokenFile(..) | AuthError::MissingCommand | AuthError::NoValidNativeRootCA(_) => {
                    auth.to_string()
                }
                _ => "the credentials in the kubeconfig are not valid, or could not be refreshed".into(),
            });
        }
        let cause = chain.last().map(ToString::to_string).unwrap_or_default();
        let all = format!("{error:?}");
        match () {
            () if all.contains("UnsupportedCertVersion") => {
                Self::local("a certificate is X.509 version 1, which is not supported; issue it again as version 3")
            }
            () if all.contains("CaUsedAsEndEntity") => Self::local(
                "the server's certificate is itself a CA, which is not supported; sign a serving certificate with it",
            ),
            () if cause.contains("close_notify") || cause.contains("closed before message") => {
                Self { message: "the connection was dropped".into(), ..Self::default() }
            }
            () => Self { permanent: cause.contains("certificate"), message: cause, ..Self::default() },
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        !self.permanent && matches!(self.code, None | Some(408 | 429 | 500..))
    }

    /// Whether a write may have taken effect all the same.
    pub fn is_ambiguous(&self) -> bool {
        self.is_transient() && self.code != Some(429) && !self.message.contains("failed calling webhook")
    }

    /// Whether the object, and not its whole kind, is absent.
    pub fn is_not_found(&self) -> bool {
        self.code == Some(404) && !self.status["details"]["name"].is_blank()
    }

    pub fn already_exists(&self) -> bool {
        self.status["reason"] == "AlreadyExists"
    }

    /// Whether a guard failed, because the object is no longer the one that was read. The codes differ by verb and
    /// release, so only reading it again tells what happened.
    pub fn is_stale(&self) -> bool {
        let causes = self.causes();
        let is_guard = causes.is_empty() || causes.iter().any(|cause| cause["field"] == "metadata.uid");
        !self.is_by_admission() && (matches!(self.code, Some(404 | 409)) || (self.code == Some(422) && is_guard))
    }

    /// Whether the server's own validation refused it. That does not tell an immutable field from a wrong value.
    pub fn is_invalid(&self) -> bool {
        self.code == Some(422) && !self.is_stale() && !self.is_by_admission()
    }

    /// Whether the server understood and said no, for a reason other than the user's rights.
    pub fn is_refusal(&self) -> bool {
        let lacks_rights = self.message.contains("User \"") || self.message.contains("user \"");
        !self.is_transient()
            && (self.is_by_admission()
                || matches!(self.code, Some(400 | 422))
                || (self.code == Some(403) && !lacks_rights))
    }

    pub fn has_timed_out(&self) -> bool {
        self.timed_out
    }

    pub fn exceeds_quota(&self) -> bool {
        self.code == Some(403) && self.message.contains("exceeded quota")
    }

    pub fn is_by_disruption_budget(&self) -> bool {
        self.causes().iter().any(|cause| cause["reason"] == "DisruptionBudget")
    }

    fn is_by_admission(&self) -> bool {
        self.message.contains("admission webhook") || self.message.contains("AdmissionPolicy")
    }

    pub fn causes(&self) -> &[Value] {
        self.status["details"]["causes"].items()
    }

    /// How long to wait before try number `attempt`, counted from 1.
    pub fn pause(&self, attempt: u32) -> Duration {
        self.retry_after.unwrap_or(Duration::from_millis(50 << attempt.min(5))).min(Duration::from_secs(5))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Failure {}
