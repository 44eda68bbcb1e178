//! A program after parsing. Names have become the positions of nodes.

use std::{ops::Range, sync::Arc};

use plumb_core::{Segment, Source, Text, Value};

pub type Span = Range<usize>;
/// A position in [`Template::nodes`].
pub type NodeId = usize;
/// A position in [`Template::mentions`].
pub type MentionId = usize;

pub struct Template {
    pub source: Arc<Source>,
    pub nodes: Vec<Node>,
    /// Each resource type and function that the program names, once.
    pub mentions: Vec<Mention>,
    /// The node whose value is the stack's outputs.
    pub outputs: NodeId,
    /// `pulumi.requiredVersion`.
    pub required_version: Option<NodeId>,
}

/// Something that has one value in a run. A call to a provider is a node of its own, so that evaluating
/// an expression never has to wait.
#[derive(Default)]
pub struct Node {
    pub name: Text,
    pub span: Span,
    pub kind: NodeKind,
    /// The nodes that it refers to. May repeat.
    pub needs: Vec<NodeId>,
}

#[derive(Default)]
pub enum NodeKind {
    /// It could not be parsed, and that has been reported.
    #[default]
    Broken,
    /// `${pulumi}`.
    Context,
    Setting(Box<Setting>),
    Variable(Expr),
    Resource(Box<Resource>),
    Invoke(Box<Invoke>),
}

pub struct Setting {
    /// With its namespace.
    pub key: Text,
    pub ty: Option<SettingType>,
    pub default: Option<Expr>,
    pub secret: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingType {
    String,
    Number,
    Integer,
    Boolean,
    Object,
    List(Option<Box<SettingType>>),
}

pub struct Resource {
    pub mention: MentionId,
    /// The logical name, which goes into the URN.
    pub name: Text,
    /// `properties`, or with `id`, the `state` of `get`.
    pub properties: Expr,
    /// The ID of an existing object to read.
    pub id: Option<Expr>,
    pub options: Vec<(&'static str, Expr)>,
}

pub struct Invoke {
    pub mention: MentionId,
    pub arguments: Expr,
    pub options: Vec<(&'static str, Expr)>,
    /// The one property of the result that is wanted.
    pub returns: Option<(Text, Span)>,
}

pub struct Mention {
    pub member: Member,
    pub places: Vec<Span>,
}

/// A resource type or a function, as it was written.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Member {
    pub token: Text,
    pub is_function: bool,
    pub plugin: Plugin,
}

/// The options that choose a package's plugin.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Plugin {
    pub version: Option<Text>,
    pub download_url: Option<Text>,
}

pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

pub enum ExprKind {
    Literal(Value),
    List(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    /// Parts to be joined into a string.
    Template(Vec<Expr>),
    Reference(NodeId, Vec<Segment>),
    Call(Function, Box<Expr>),
}

/// The `fn::` built-ins that need no provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    AssetArchive,
    FileArchive,
    FileAsset,
    FileBase64,
    FileBase64Sha256,
    FromBase64,
    Join,
    Length,
    ReadFile,
    RemoteArchive,
    RemoteAsset,
    ResourceName,
    ResourceType,
    Secret,
    Select,
    Sha1,
    SingleOrNone,
    Split,
    StringAsset,
    ToBase64,
    ToJson,
    Unsecret,
}

impl Function {
    pub const ALL: [(&str, Self); 22] = [
        ("fn::assetArchive", Self::AssetArchive),
        ("fn::fileArchive", Self::FileArchive),
        ("fn::fileAsset", Self::FileAsset),
        ("fn::filebase64", Self::FileBase64),
        ("fn::filebase64sha256", Self::FileBase64Sha256),
        ("fn::fromBase64", Self::FromBase64),
        ("fn::join", Self::Join),
        ("fn::length", Self::Length),
        ("fn::pulumiResourceName", Self::ResourceName),
        ("fn::pulumiResourceType", Self::ResourceType),
        ("fn::readFile", Self::ReadFile),
        ("fn::remoteArchive", Self::RemoteArchive),
        ("fn::remoteAsset", Self::RemoteAsset),
        ("fn::secret", Self::Secret),
        ("fn::select", Self::Select),
        ("fn::sha1", Self::Sha1),
        ("fn::singleOrNone", Self::SingleOrNone),
        ("fn::split", Self::Split),
        ("fn::stringAsset", Self::StringAsset),
        ("fn::toBase64", Self::ToBase64),
        ("fn::toJSON", Self::ToJson),
        ("fn::unsecret", Self::Unsecret),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, function)| *function == self).map_or("", |(name, _)| name)
    }
}

impl Expr {
    pub fn literal(value: impl Into<Value>, span: Span) -> Self {
        Self { span, kind: ExprKind::Literal(value.into()) }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let ExprKind::Literal(value) = &self.kind { value.as_str() } else { None }
    }

    /// Where the part of the value at `path` is written, as nearly as can be told. With `key`, where its
    /// key is.
    pub fn span_at(&self, path: &[Segment], key: bool) -> Span {
        let found =
            match (&self.kind, path) {
                (ExprKind::List(items), [Segment::Index(index), rest @ ..]) => {
                    items.get(*index).map(|item| item.span_at(rest, key))
                }
                (ExprKind::Object(entries), [Segment::Key(name), rest @ ..]) => {
                    let entry = entries.iter().find(|(key, _)| key.as_str() == Some(name));
                    entry.map(|(name, value)| {
                        if key && rest.is_empty() { name.span.clone() } else { value.span_at(rest, key) }
                    })
                }
                _ => None,
            };
        found.unwrap_or_else(|| self.span.clone())
    }
}
