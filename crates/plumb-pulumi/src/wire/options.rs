//! Resource options, in the form that transforms and hooks see them.

use plumb_core::{
    Alias, AliasParent, Context, Goal, HookNames, Import, Options, PackageSpec, Resource, Result, Text,
    Timeouts, failure,
};
use plumb_pulumi_proto::{self as pb, alias::Form, alias_spec::Parent};

use super::*;

/// The options that are the same on the wire and in a goal. Providers and dependencies are the caller's.
pub(crate) fn decode_options(options: &pb::ResourceOptions) -> Result<Options> {
    let providers = options.providers.iter().filter(|(_, reference)| !reference.is_empty());
    Ok(Options {
        protect: options.protect,
        retain_on_delete: options.retain_on_delete,
        deleted_with: parse_optional(&options.deleted_with).context("`deletedWith`")?,
        delete_before_replace: options.delete_before_replace,
        aliases: options.aliases.iter().map(decode_alias).collect::<Result<_>>().context("`aliases`")?,
        import: text(&options.import_id).map(|id| Import { id, ..Import::default() }),
        ignore_changes: parse_all(&options.ignore_changes).context("`ignoreChanges`")?,
        replace_on_changes: parse_all(&options.replace_on_changes).context("`replaceOnChanges`")?,
        replace_with: parse_all(&options.replace_with).context("`replaceWith`")?,
        replacement_trigger: decode_value(options.replacement_trigger.clone())?
            .without_outputs(&mut Vec::new()),
        additional_secret_outputs: options
            .additional_secret_outputs
            .iter()
            .map(|key| key.as_str().into())
            .collect(),
        hide_diffs: parse_all(&options.hide_diffs).context("`hideDiffs`")?,
        timeouts: options.timeouts.as_ref().map(decode_timeouts).transpose()?.unwrap_or_default(),
        providers: providers
            .map(|(package, reference)| Ok((package.as_str().into(), reference.parse()?)))
            .collect::<Result<_>>()?,
        hooks: options.hooks.clone().map(decode_hooks).unwrap_or_default(),
        ..Options::default()
    })
}

pub(crate) fn encode_options(goal: &Goal) -> pb::ResourceOptions {
    let options = &goal.options;
    let package = goal.provider.package.clone().unwrap_or_default();
    let trigger = Some(&options.replacement_trigger).filter(|trigger| !trigger.is_null());
    pb::ResourceOptions {
        depends_on: strings(&goal.dependencies),
        protect: options.protect,
        ignore_changes: strings(&options.ignore_changes),
        replace_on_changes: strings(&options.replace_on_changes),
        aliases: options.aliases.iter().map(encode_alias).collect(),
        provider: optional_string(goal.provider.explicit.as_ref()),
        timeouts: encode_timeouts(options.timeouts),
        retain_on_delete: options.retain_on_delete,
        deleted_with: optional_string(options.deleted_with.as_ref()),
        delete_before_replace: options.delete_before_replace,
        additional_secret_outputs: strings(&options.additional_secret_outputs),
        providers: options
            .providers
            .iter()
            .map(|(package, found)| (package.to_string(), found.to_string()))
            .collect(),
        hooks: (!options.hooks.is_empty()).then(|| encode_hooks(&options.hooks)),
        import_id: optional_string(options.import.as_ref().map(|import| &import.id)),
        hide_diffs: strings(&options.hide_diffs),
        replace_with: strings(&options.replace_with),
        replacement_trigger: trigger.map(|trigger| Dialect::MODERN.encode_value(trigger)),
        version: optional_string(package.version),
        download_url: optional_string(package.download_url),
        checksums: package.checksums,
        parent: String::new(),
    }
}

/// The options that a stored resource remembers.
pub(crate) fn encode_stored_options(resource: &Resource) -> pb::ResourceOptions {
    let settings = resource.settings().clone();
    let mut goal = Goal { dependencies: resource.dependencies.clone(), ..Goal::default() };
    goal.provider.explicit = resource.provider.clone();
    goal.options = Options {
        protect: Some(resource.protect),
        retain_on_delete: Some(resource.retain_on_delete),
        deleted_with: settings.deleted_with,
        aliases: settings.aliases.into_iter().map(Alias::Urn).collect(),
        import: settings.import_id.map(|id| Import { id, ..Import::default() }),
        ignore_changes: settings.ignore_changes,
        replace_on_changes: settings.replace_on_changes,
        replace_with: settings.replace_with,
        replacement_trigger: settings.replacement_trigger,
        additional_secret_outputs: settings.additional_secret_outputs,
        hide_diffs: settings.hide_diffs,
        timeouts: settings.timeouts,
        hooks: settings.hooks,
        ..Options::default()
    };
    pb::ResourceOptions { parent: optional_string(resource.parent.as_ref()), ..encode_options(&goal) }
}

/// The plugin that a request names.
pub(crate) fn decode_package(
    name: &str,
    version: &str,
    download_url: &str,
    checksums: &BTreeMap<String, Vec<u8>>,
) -> Result<PackageSpec> {
    let parsed = |version: Text| {
        let parsed = crate::parse_version(&version).map(|version| version.to_string().into());
        parsed.ok_or_else(|| {
            failure!("the version `{version}` of the plugin `{name}` is not a semantic version")
        })
    };
    Ok(PackageSpec {
        version: text(version).map(parsed).transpose()?,
        download_url: text(download_url),
        checksums: checksums.clone(),
        ..PackageSpec::named(name)
    })
}

pub(crate) fn decode_parameter(parameter: pb::Parameterization) -> plumb_core::Parameter {
    let version = parameter.version.trim_start_matches('v').into();
    plumb_core::Parameter { name: parameter.name.into(), version, value: parameter.value }
}

fn decode_alias(alias: &pb::Alias) -> Result<Alias> {
    let spec = match &alias.form {
        Some(Form::Urn(urn)) => return Ok(Alias::Urn(urn.parse()?)),
        Some(Form::Spec(spec)) => spec,
        None => &pb::AliasSpec::default(),
    };
    let parent = match &spec.parent {
        Some(Parent::ParentUrn(urn)) if !urn.is_empty() => AliasParent::Urn(urn.parse()?),
        Some(Parent::NoParent(true)) => AliasParent::None,
        _ => AliasParent::Same,
    };
    let (name, ty, stack, project) =
        (text(&spec.name), text(&spec.r#type), text(&spec.stack), text(&spec.project));
    Ok(Alias::Spec { name, ty, stack, project, parent })
}

fn encode_alias(alias: &Alias) -> pb::Alias {
    let form = match alias {
        Alias::Urn(urn) => Form::Urn(urn.to_string()),
        Alias::Spec { name, ty, stack, project, parent } => Form::Spec(pb::AliasSpec {
            name: optional_string(name.as_ref()),
            r#type: optional_string(ty.as_ref()),
            stack: optional_string(stack.as_ref()),
            project: optional_string(project.as_ref()),
            parent: match parent {
                AliasParent::Same => None,
                AliasParent::None => Some(Parent::NoParent(true)),
                AliasParent::Urn(urn) => Some(Parent::ParentUrn(urn.to_string())),
            },
        }),
    };
    pb::Alias { form: Some(form) }
}

/// Node SDKs that do not say otherwise write "the same parent" and "no parent" the wrong way round.
pub(crate) fn correct_node_alias(alias: &mut pb::Alias) {
    if let Some(Form::Spec(spec)) = &mut alias.form {
        spec.parent = match spec.parent.take() {
            Some(Parent::NoParent(true)) => None,
            Some(Parent::ParentUrn(urn)) if urn.is_empty() => Some(Parent::NoParent(true)),
            None => Some(Parent::NoParent(true)),
            other => other,
        };
    }
}

fn hook_lists(binding: &mut pb::HookBinding) -> [(&'static str, &mut Vec<String>); 7] {
    [
        ("BeforeCreate", &mut binding.before_create),
        ("AfterCreate", &mut binding.after_create),
        ("BeforeUpdate", &mut binding.before_update),
        ("AfterUpdate", &mut binding.after_update),
        ("BeforeDelete", &mut binding.before_delete),
        ("AfterDelete", &mut binding.after_delete),
        ("OnError", &mut binding.on_error),
    ]
}

fn decode_hooks(mut binding: pb::HookBinding) -> HookNames {
    let bound = hook_lists(&mut binding).into_iter().filter(|(_, names)| !names.is_empty());
    bound.map(|(moment, names)| (moment.into(), names.drain(..).map(Text::from).collect())).collect()
}

fn encode_hooks(hooks: &HookNames) -> pb::HookBinding {
    let mut binding = pb::HookBinding::default();
    for (moment, names) in hook_lists(&mut binding) {
        *names = hooks.get(moment).map(|names| strings(names)).unwrap_or_default();
    }
    binding
}

fn decode_timeouts(timeouts: &pb::Timeouts) -> Result<Timeouts> {
    let seconds = |text: &str| {
        plumb_core::text::parse_duration(text)
            .map(|duration| duration.as_secs_f64())
            .filter(|seconds| *seconds >= 0.0)
            .or(text.is_empty().then_some(0.0))
            .ok_or_else(|| {
                failure!("the timeout `{text}` is not a duration")
                    .with_hint("write it like `90s`, `5m` or `1h30m`")
            })
    };
    Ok(Timeouts {
        create: seconds(&timeouts.create)?,
        update: seconds(&timeouts.update)?,
        delete: seconds(&timeouts.delete)?,
        read: seconds(&timeouts.read)?,
    })
}

fn encode_timeouts(timeouts: Timeouts) -> Option<pb::Timeouts> {
    let duration = |seconds: f64| if seconds > 0.0 { format!("{seconds}s") } else { String::new() };
    (timeouts != Timeouts::default()).then(|| pb::Timeouts {
        create: duration(timeouts.create),
        update: duration(timeouts.update),
        delete: duration(timeouts.delete),
        read: duration(timeouts.read),
    })
}
