//! Turns each kind of source into the models of `api` and `code`.

mod depth;
mod generated;
mod javascript;
mod python;
pub(crate) mod schema;
mod tables;
pub(crate) mod terraform;
mod typescript;

use std::hash::{DefaultHasher, Hash, Hasher};

use memchr::memmem;
use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser, config::RuntimeParserConfig};
use oxc_span::SourceType;
use plumb_core::{Result, bail, text};

use crate::{api::Module, code::Code, manifest::Needs, role::Role};

/// All that is known of one file.
#[derive(Debug, Default)]
pub(crate) struct Parsed {
    pub module: Module,
    pub code: Code,
    /// What a schema says that its SDKs need.
    pub needs: Needs,
    /// Digests of the comments, and of all else but layout.
    pub comments: u64,
    pub substance: u64,
}

pub(crate) fn parse(file: &str, role: Role, bytes: &[u8]) -> Result<Parsed> {
    let source = text::decode(bytes)?;
    // Both languages read either line ending alike, even inside a string.
    let source =
        if memchr::memchr(b'\r', bytes).is_some() { source.replace("\r\n", "\n").into() } else { source };
    depth::check(&source, role == Role::Python)?;
    if role == Role::Python { python::parse(file, &source) } else { parse_script(file, role, &source) }
}

fn parse_script(file: &str, role: Role, source: &str) -> Result<Parsed> {
    let allocator = Allocator::default();
    let language = match role {
        Role::Declarations => SourceType::d_ts(),
        Role::TypeScript => SourceType::ts(),
        _ => SourceType::unambiguous(),
    };
    let options =
        ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    let parser = Parser::new(&allocator, source, language).with_options(options);
    let tree = parser.with_config(RuntimeParserConfig::new(role.runs())).parse();
    if let Some(error) = tree.diagnostics.errors().next() {
        bail!("it does not parse: {error}");
    }
    let (mut comments, mut substance, mut at) = (DefaultHasher::new(), DefaultHasher::new(), 0);
    for comment in &tree.program.comments {
        source[at..comment.span.start as usize].trim().hash(&mut substance);
        comment.span.source_text(source).hash(&mut comments);
        at = comment.span.end as usize;
    }
    source[at..].trim().hash(&mut substance);
    let mut parsed =
        Parsed { comments: comments.finish(), substance: substance.finish(), ..Parsed::default() };
    if role.declares() {
        parsed.module = typescript::read(file, &tree.program);
    }
    if role.runs() {
        parsed.code = javascript::read(file, &tree.program, &tree.tokens);
    }
    Ok(parsed)
}

/// Whether a file might pass on another's names. A wrong yes only costs the time to parse it.
pub(crate) fn may_forward(file: &str, role: Role, bytes: &[u8]) -> bool {
    let has = |text: &str| memmem::find(bytes, text.as_bytes()).is_some();
    if role == Role::Python {
        return file.contains("__init__") || !has("__all__");
    }
    let forwards = |at: usize| {
        let rest = bytes[at + "export".len()..].trim_ascii_start();
        let rest = rest.strip_prefix(b"type").unwrap_or(rest).trim_ascii_start();
        matches!(rest.first(), Some(b'*' | b'{' | b'=')) || rest.starts_with(b"default")
    };
    has("import(") || memmem::find_iter(bytes, "export").any(forwards)
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
