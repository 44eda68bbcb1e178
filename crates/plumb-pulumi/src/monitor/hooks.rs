//! A program's resource hooks and error hooks.

use std::collections::HashMap;

use parking_lot::Mutex;
use plumb_core::{
    Diagnostic, Events, Failure, Hooks, Moment, Resource, Result, Snapshot, Text, Verb, async_trait, bail,
    failure,
};
use plumb_pulumi_proto as pb;

use super::callbacks::{Callback, Callbacks};
use crate::wire::{self, Dialect};

/// How often error hooks may have one operation tried again.
const MOST_RETRIES: usize = 100;

pub(super) struct ProgramHooks {
    events: Events,
    around: Registry,
    on_error: Registry,
}

#[derive(Default)]
struct Registry(Mutex<HashMap<String, Hook>>);

#[derive(Clone)]
struct Hook {
    callback: Callback,
    in_previews: bool,
    ignore_errors: bool,
}

impl Registry {
    fn add(&self, request: pb::RegisterHookRequest, callbacks: &Callbacks) -> Result<()> {
        let callback = callbacks.reach(&request.callback.unwrap_or_default())?;
        let mut hooks = self.0.lock();
        if request.name.is_empty() || hooks.contains_key(&request.name) {
            bail!("the hook `{}` is already registered, or has no name", request.name);
        }
        hooks.insert(
            request.name,
            Hook { callback, in_previews: request.in_previews, ignore_errors: request.ignore_errors },
        );
        Ok(())
    }

    fn get(&self, name: &str) -> Result<Hook> {
        self.0.lock().get(name).cloned().ok_or_else(|| {
            failure!("the hook `{name}` was not registered")
                .with_hint("keep the hook in the program until the resources that use it are deleted")
        })
    }
}

impl ProgramHooks {
    pub fn new(events: Events) -> Self {
        Self { events, around: Registry::default(), on_error: Registry::default() }
    }

    pub fn add(&self, request: pb::RegisterHookRequest, callbacks: &Callbacks) -> Result<()> {
        self.around.add(request, callbacks)
    }

    pub fn add_for_errors(&self, request: pb::RegisterHookRequest, callbacks: &Callbacks) -> Result<()> {
        self.on_error.add(request, callbacks)
    }

    pub fn any(&self) -> bool {
        !self.around.0.lock().is_empty() || !self.on_error.0.lock().is_empty()
    }

    async fn run(&self, when: &str, moment: Moment<'_>) -> Result<()> {
        let Some(subject) = subject(moment).filter(|subject| !subject.settings().hooks.is_empty()) else {
            return Ok(());
        };
        let key = format!("{when}{:?}", moment.verb);
        for name in bound(subject, &key) {
            let hook = self.around.get(name)?;
            if moment.preview && !hook.in_previews {
                continue;
            }
            let mut request = describe(subject, moment);
            request.new_outputs.take_if(|_| when == "Before");
            match hook.callback.call(request).await.and_then(outcome) {
                Ok(_) => {}
                Err(failure) if hook.ignore_errors => {
                    self.events.report(
                        Diagnostic::warning(format!("the hook `{name}` failed: {failure}"))
                            .about(&subject.urn),
                    );
                }
                Err(failure) => return Err(failure.within(format!("the hook `{name}` failed"))),
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Hooks for ProgramHooks {
    async fn before(&self, moment: Moment<'_>) -> Result<()> {
        self.run("Before", moment).await
    }

    async fn after(&self, moment: Moment<'_>) -> Result<()> {
        self.run("After", moment).await
    }

    async fn should_retry(&self, moment: Moment<'_>, failures: &[Failure]) -> Result<bool> {
        let Some(subject) = subject(moment).filter(|_| failures.len() <= MOST_RETRIES) else {
            return Ok(false);
        };
        let mut retry = false;
        for name in bound(subject, "OnError") {
            let about = describe(subject, moment);
            let request = pb::ErrorHookRequest {
                urn: about.urn,
                id: about.id,
                name: about.name,
                r#type: about.r#type,
                new_inputs: about.new_inputs,
                old_inputs: about.old_inputs,
                old_outputs: about.old_outputs,
                failed_operation: format!("{:?}", moment.verb).to_lowercase(),
                errors: wire::strings(failures),
                old_options: about.old_options,
                new_options: about.new_options,
            };
            let answer = self.on_error.get(name)?.callback.call(request).await.and_then(outcome);
            retry |= answer.map_err(|failure| failure.within(format!("the error hook `{name}` failed")))?;
        }
        Ok(retry)
    }
}

/// Whether deleting any stored resource could call a hook.
pub(super) fn concern_deletions(state: &Snapshot) -> bool {
    let moments = ["BeforeDelete", "AfterDelete", "OnError"];
    state.resources.iter().any(|resource| moments.iter().any(|moment| !bound(resource, moment).is_empty()))
}

/// The resource whose bindings count.
fn subject(moment: Moment<'_>) -> Option<&Resource> {
    if moment.verb == Verb::Delete { moment.old } else { moment.new }
}

fn bound<'a>(resource: &'a Resource, moment: &str) -> &'a [Text] {
    resource.settings().hooks.get(moment).map_or(&[], Vec::as_slice)
}

fn describe(subject: &Resource, moment: Moment<'_>) -> pb::HookRequest {
    let old = moment.old.filter(|_| moment.verb != Verb::Create);
    let new = moment.new.filter(|_| moment.verb != Verb::Delete);
    pb::HookRequest {
        urn: subject.urn.to_string(),
        id: wire::optional_string(subject.id.as_ref().or(old.and_then(|old| old.id.as_ref()))),
        name: subject.urn.name().to_owned(),
        r#type: subject.ty().to_owned(),
        new_inputs: new.and_then(|new| Dialect::MODERN.encode(&new.inputs)),
        old_inputs: old.and_then(|old| Dialect::MODERN.encode(&old.inputs)),
        new_outputs: new.and_then(|new| Dialect::MODERN.encode(&new.outputs)),
        old_outputs: old.and_then(|old| Dialect::MODERN.encode(&old.outputs)),
        old_options: old.map(wire::encode_stored_options),
        new_options: new.map(wire::encode_stored_options),
    }
}

/// Whether the hook asks for another try.
fn outcome(reply: pb::HookResponse) -> Result<bool> {
    if reply.error.is_empty() { Ok(reply.retry) } else { Err(Failure::new(reply.error)) }
}
