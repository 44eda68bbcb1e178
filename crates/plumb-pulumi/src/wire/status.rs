//! gRPC errors, and the details that they carry.

use plumb_core::{Failure, Result, failure};
use plumb_pulumi_proto as pb;
use prost::Message;
use tonic::{Code, Status};

/// The detail of the given message type, if the error has one.
pub(crate) fn detail<T: Message + Default>(status: &Status, name: &str) -> Option<T> {
    let details = pb::RichStatus::decode(status.details()).ok()?.details;
    let found = details.iter().find(|detail| detail.type_url.rsplit('.').next() == Some(name))?;
    T::decode(&*found.value).ok()
}

/// Whether the connection failed, as opposed to the peer answering with an error.
pub(crate) fn is_broken(status: &Status) -> bool {
    std::error::Error::source(status).is_some()
}

/// `None` if the peer lacks the method.
pub(crate) fn unless_unimplemented<T>(answer: tonic::Result<tonic::Response<T>>) -> tonic::Result<Option<T>> {
    match answer {
        Err(status) if status.code() == Code::Unimplemented => Ok(None),
        answer => answer.map(|response| Some(response.into_inner())),
    }
}

/// What a peer's error says.
pub(crate) fn describe(status: &Status) -> Failure {
    let mut message = match status.message().trim_end() {
        "" => status.code().description().to_lowercase(),
        message => message.to_owned(),
    };
    if let Some(missing) = detail::<pb::ConfigureErrorMissingKeys>(status, "ConfigureErrorMissingKeys")
        && let Some(first) = missing.keys.first()
    {
        let keys = missing
            .keys
            .iter()
            .map(|key| format!("the setting `{}` is required: {}", key.property, key.reason));
        let key = first.property.replacen(":config:", ":", 1);
        return Failure::new(keys.collect::<Vec<_>>().join("\n")).with_hint(format!(
            "set it with `plumb config set {} VALUE`",
            plumb_core::text::shell_quote(&key)
        ));
    }
    if let Some(cause) = detail::<pb::ErrorCause>(status, "ErrorCause")
        && !message.contains(&cause.message)
    {
        message = format!("{message}: {}", cause.message);
    }
    let invalid = detail::<pb::InputPropertiesError>(status, "InputPropertiesError").unwrap_or_default();
    match accept(&invalid.errors) {
        Ok(()) => Failure::new(message),
        Err(failure) => failure.within(message),
    }
}

/// Fails if a provider has refused any property.
pub(crate) fn accept(refusals: &[pb::CheckFailure]) -> Result<()> {
    let Some(first) = refusals.first() else { return Ok(()) };
    let lines = refusals.iter().map(|refusal| match &*refusal.property {
        "" => refusal.reason.clone(),
        property => format!("the property `{property}` is not valid: {}", refusal.reason),
    });
    let path = super::parse_optional(&first.property).ok().flatten();
    Err(Failure { path, ..failure!("{}", lines.collect::<Vec<_>>().join("\n")) })
}
