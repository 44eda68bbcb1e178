use plumb_core::Resource;

/// The strings by which other resources' inputs refer to this one.
pub(crate) fn handles(resource: &Resource) -> impl Iterator<Item = &str> {
    const SHORTEST: usize = 3;
    let names = resource.id.as_deref().into_iter().chain(resource.outputs.get_str("arn"));
    names.filter(|name| name.len() >= SHORTEST)
}
