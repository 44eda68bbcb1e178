//! Renaming, moving and removing whole stacks.
//!
//! The new stack is complete before the old one is touched, and each step can be repeated, so a move that
//! is cut short is finished by running it again.

use std::sync::Arc;

use plumb_core::{Resource, Result, Urn, Value, failure, json::SIGNATURE_KEY, text::count};
use plumb_store::Condition;

use crate::{Backend, Deployment, Lock, Stack, StackName, concurrently, format::Mark, layout::Layout};

impl Lock {
    /// Gives the stack another name, in this project or another, and rewrites its URNs. This unlocks it.
    pub async fn rename(self, name: &StackName) -> Result<Stack> {
        let renamed = self.copy_to(&self.stack.backend, name).await?;
        self.remove(true).await?;
        Ok(renamed)
    }

    /// Copies the stack, with its tags and history, to a name that is free in this backend or another.
    pub async fn copy_to(&self, backend: &Backend, name: &StackName) -> Result<Stack> {
        let (source, target) = (&self.stack, backend.handle(name));
        // Two servers may show the same location, and one folder two. Only the stack itself has this lock.
        if target.keys.locks == source.keys.locks && target.store().get(self.tenure.key()).await?.is_some() {
            return Err(target.already_exists());
        }
        let project = Some(name.project()).filter(|project| *project != source.name().project());
        let deployment = self.read()?.renamed(name.stack(), project);
        let mark = Some(Mark::Copy { of: source.location() });
        backend.prepare().await?;
        let mut lock = target.lock_even_if_absent().await?;
        if lock.head.key().is_none() {
            copy_history(source, &target).await?;
            target.set_tags(&source.tags().await?).await?;
            lock.replace(deployment, mark).await?;
        } else if lock.mark != mark || lock.read()?.sealed != deployment.sealed {
            lock.finish(None).await?;
            return Err(target.already_exists());
        }
        lock.finish(None).await?;
        Ok(target)
    }

    /// Removes the stack and its history, and unlocks. Its backups stay. Unless `force` is set, a stack
    /// that has resources, or operations in doubt, is refused.
    pub async fn remove(mut self, force: bool) -> Result<()> {
        let stack = self.stack.clone();
        let left = if force { 0 } else { self.read()?.entries().len() + self.read()?.sealed.pending.len() };
        if left > 0 {
            self.finish(None).await?;
            return Err(failure!(
                "'{}' still has resources: {} would be forgotten",
                stack.name().stack(),
                count(left, "resource")
            )
            .with_hint("delete them with `plumb destroy`, or pass `--force` to forget them"));
        }
        self.tenure.confirm().await?;
        let history = stack.store().list(&stack.history_prefix()).await?;
        // The checkpoint goes last: while it is there, the command can be run again.
        stack.store().delete_all(history.into_iter().map(|entry| entry.key).collect()).await?;
        stack.store().delete(&stack.keys.tags).await?;
        self.head.remove(&stack).await?;
        self.finish(None).await
    }
}

impl Stack {
    /// Deletes the copies of the state that outlive [`Lock::remove`].
    pub async fn remove_backups(&self) -> Result<()> {
        let previous = self.store().list(&format!("{}.", self.keys.checkpoint)).await?;
        let previous = previous.into_iter().filter(|entry| {
            let rest = &entry.key[self.keys.checkpoint.len()..];
            [".bak", ".gz.bak", ".zst.bak"].contains(&rest)
        });
        let backups = self.store().list(&self.keys.backups).await?;
        self.store().delete_all(previous.chain(backups).map(|entry| entry.key).collect()).await
    }
}

async fn copy_history(source: &Stack, target: &Stack) -> Result<()> {
    let (from, to) = (source.history_prefix(), target.history_prefix());
    let copies = source.store().list(&from).await?.into_iter().map(|entry| {
        let key = format!("{to}{}", &entry.key[from.len()..]);
        async move {
            if Arc::ptr_eq(&source.backend.store, &target.backend.store) {
                return source.store().copy(&entry.key, &key).await;
            }
            let Some(object) = source.store().get(&entry.key).await? else { return Ok(()) };
            target.store().put(&key, object.bytes, Condition::Always).await.map(drop)
        }
    });
    concurrently(copies.collect()).await.map(drop)
}

impl Backend {
    /// Moves each stack of the legacy layout under its project, and gives their new names. A stack with no
    /// resources to say which project that is goes under `fallback_project`; with none, nothing is moved.
    pub async fn upgrade(&self, fallback_project: Option<&str>) -> Result<Vec<StackName>> {
        let (legacy, upgraded) = (self.in_layout(Layout::Legacy), self.in_layout(Layout::ByProject));
        let mut names = Vec::new();
        for old in legacy.list(None).await? {
            let deployment = legacy.handle(&old).read().await?;
            let project =
                deployment.entries().first().map(|resource| resource.urn.project()).or(fallback_project);
            let project = project.ok_or_else(|| {
                failure!("the stack `{}` has no resources to say which project it is in", old.stack())
                    .with_hint("run this in that project's folder, or remove the stack")
            })?;
            names.push(StackName::new(project, old.stack())?);
        }
        upgraded.prepare().await?;
        for name in &names {
            let lock = legacy.handle(name).lock().await?;
            lock.copy_to(&upgraded, name).await?;
            lock.remove(true).await?;
        }
        Ok(names)
    }
}

impl Deployment {
    /// The same state with every URN in another stack and, if one is given, another project.
    pub fn renamed(&self, stack: &str, project: Option<&str>) -> Self {
        let rename = |urn: &Urn| match project.unwrap_or(urn.project()) {
            project if (stack, project) == (urn.stack(), urn.project()) => urn.clone(),
            project if urn.is_root() => Urn::root(stack, project),
            project => Urn::from_parts(stack, project, urn.qualified_type(), urn.name()),
        };
        let mut sealed = self.sealed.clone();
        let pending = sealed.pending.iter_mut().map(|operation| &mut operation.resource);
        for resource in sealed.resources.iter_mut().chain(pending).filter(|it| rename(&it.urn) != it.urn) {
            rename_resource(Arc::make_mut(resource), &rename);
        }
        self.with_sealed(sealed)
    }
}

fn rename_resource(resource: &mut Resource, rename: &impl Fn(&Urn) -> Urn) {
    let reference = |value: &Value| {
        let signed = value.as_map().filter(|map| map.contains_key(SIGNATURE_KEY))?;
        Some(signed.clone().with("urn", rename(&signed.get_str("urn")?.parse().ok()?).as_str()).into())
    };
    resource.urn = rename(&resource.urn);
    resource.redirect(|urn| Some(rename(urn)));
    resource.inputs = resource.inputs.rewrite(reference);
    resource.outputs = resource.outputs.rewrite(reference);
}
