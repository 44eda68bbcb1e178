//! Resources, and calls to providers' functions.

use plumb_core::{Map, PROVIDER_TYPE_PREFIX, Segment, Text, package_of};
use plumb_project::Cursor;

use super::{Fields, Parser};
use crate::syntax::{Expr, ExprKind, Invoke, Member, NodeId, NodeKind, Plugin, Resource, Span};

const STACK_REFERENCE: &str = "pulumi:pulumi:StackReference";
const RESOURCE_FIELDS: [&str; 6] = ["type", "name", "properties", "options", "get", "defaultProvider"];
const INVOKE_OPTIONS: [&str; 5] = ["dependsOn", "parent", "provider", "version", "pluginDownloadURL"];
const RESOURCE_OPTIONS: [&str; 20] = [
    "additionalSecretOutputs",
    "aliases",
    "customTimeouts",
    "deleteBeforeReplace",
    "deletedWith",
    "dependsOn",
    "envVarMappings",
    "hideDiffs",
    "ignoreChanges",
    "import",
    "parent",
    "pluginDownloadURL",
    "protect",
    "provider",
    "providers",
    "replaceOnChanges",
    "replaceWith",
    "replacementTrigger",
    "retainOnDelete",
    "version",
];

impl<'a> Parser<'a> {
    /// Resources take their version, and perhaps their provider, from providers that may come later.
    pub(super) fn note_providers(&mut self, resources: &[(&Text, Cursor<'a>)], ids: &[NodeId]) {
        for ((_, body), &id) in resources.iter().zip(ids) {
            let ty = body.value.get("type").or(body.value.get("Type")).and_then(|ty| ty.as_str());
            let Some(package) = ty.and_then(|ty| ty.strip_prefix(PROVIDER_TYPE_PREFIX)) else { continue };
            let fields = self.fields(*body, "a resource", &RESOURCE_FIELDS);
            let options = self.option_fields(&fields, &RESOURCE_OPTIONS);
            let plugin = self.plugin(&options);
            self.provider_plugins.insert(id, plugin);
            if self.literal_bool(&fields, "defaultProvider") == Some(true)
                && self.default_providers.insert(package.into(), id).is_some()
            {
                self.problems.error(&body.lead(), format!("`{package}` already has a default provider"));
            }
        }
    }

    pub(super) fn resource(&mut self, key: &Text, body: Cursor<'a>) -> Option<NodeKind> {
        let fields = self.fields(body, "a resource", &RESOURCE_FIELDS);
        let (mut properties, mut id) = self.properties_and_id(&fields, body);
        let token = self.literal_text(&fields, "type");
        let option_fields = self.option_fields(&fields, &RESOURCE_OPTIONS);
        let (options, plugin) = self.options(&option_fields, token.as_deref().unwrap_or_default());
        if fields.get("type").is_none() {
            self.problems.error(&body.lead(), format!("`{key}` has no `type`"));
        }
        let token = token?;
        if let Some(field) =
            fields.get("defaultProvider").filter(|_| !token.starts_with(PROVIDER_TYPE_PREFIX))
        {
            self.problems.error(&field.lead(), "only a provider can be a `defaultProvider`");
        }
        if &*token == STACK_REFERENCE {
            let name = fields
                .get("properties")
                .and_then(|given| given.members().into_iter().find(|(key, _)| &***key == "name"));
            id =
                Some(name.map_or_else(
                    || Expr::literal(key.clone(), body.lead()),
                    |(_, name)| self.expression(name),
                ));
            if fields.get("properties").is_none() {
                properties = Expr::literal(Map::from([("name", key.clone())]), body.lead());
            }
        }
        let mention = self.mention(Member { token, is_function: false, plugin }, fields.get("type")?.range());
        let name = self.literal_text(&fields, "name").unwrap_or_else(|| key.clone());
        Some(NodeKind::Resource(Box::new(Resource { mention, name, properties, id, options })))
    }

    fn properties_and_id(&mut self, fields: &Fields<'a>, body: Cursor<'a>) -> (Expr, Option<Expr>) {
        let Some(get) = fields.get("get") else {
            return (self.map_or_empty(fields.get("properties"), body), None);
        };
        if let Some(properties) = fields.get("properties") {
            self.problems.error(&properties.lead(), "a resource cannot have both `get` and `properties`");
        }
        let lookup = self.fields(get, "`get`", &["id", "state"]);
        let id = lookup
            .get("id")
            .map_or_else(|| Expr::literal(None::<bool>, get.lead()), |id| self.expression(id));
        (self.map_or_empty(lookup.get("state"), get), Some(id))
    }

    /// A fault of the map as a whole, such as a missing property, is shown at its key.
    fn map_or_empty(&mut self, given: Option<Cursor<'a>>, owner: Cursor<'a>) -> Expr {
        match given.filter(|given| !given.value.is_null()) {
            Some(given) => Expr { span: given.lead(), ..self.expression(given) },
            None => Expr::literal(Map::new(), owner.lead()),
        }
    }

    /// `fn::invoke`; or, with a token, its short form, whose body is the arguments.
    pub(super) fn invoke(&mut self, token: Option<&str>, body: Cursor<'a>) -> ExprKind {
        let id = self.add_node("fn::invoke".into(), body.lead());
        self.define(id, |parser| parser.invocation(token, body).unwrap_or_default());
        self.reference(id, Vec::new())
    }

    fn invocation(&mut self, token: Option<&str>, body: Cursor<'a>) -> Option<NodeKind> {
        let fields = match token {
            Some(_) => Fields(vec![("arguments", body)]),
            None => self.fields(body, "`fn::invoke`", &["function", "arguments", "options", "return"]),
        };
        let arguments = self.map_or_empty(fields.get("arguments"), body);
        if token.is_none() && fields.get("function").is_none() {
            self.problems.error(&body.lead(), "`fn::invoke` has no `function`");
        }
        let token = token.map(Text::from).or_else(|| self.literal_text(&fields, "function"))?;
        let option_fields = self.option_fields(&fields, &INVOKE_OPTIONS);
        let (options, plugin) = self.options(&option_fields, &token);
        let place = fields.get("function").map_or_else(|| body.lead(), |function| function.range());
        let mention = self.mention(Member { token, is_function: true, plugin }, place);
        let returns = self.literal_text(&fields, "return").zip(fields.get("return").map(|name| name.range()));
        Some(NodeKind::Invoke(Box::new(Invoke { mention, arguments, options, returns })))
    }

    /// `fn::stackReference: [stack, output]`, which stands for a resource named after the stack.
    pub(super) fn stack_output(&mut self, argument: Cursor<'a>) -> Option<ExprKind> {
        let span = argument.lead();
        let items = argument.items();
        let (Some(stack), [_, output]) = (items.first().and_then(|stack| stack.value.as_text()), &items[..])
        else {
            self.problems.error(&span, "`fn::stackReference` takes a list of a stack's name and an output's");
            return None;
        };
        let id = self
            .stack_references
            .get(stack)
            .copied()
            .unwrap_or_else(|| self.add_stack_reference(stack, &span));
        let outputs =
            Expr { kind: self.reference(id, vec![Segment::Key("outputs".into())]), span: span.clone() };
        let pair = Expr { kind: ExprKind::List(vec![self.expression(*output), outputs]), span };
        Some(ExprKind::Call(crate::syntax::Function::Select, Box::new(pair)))
    }

    fn add_stack_reference(&mut self, stack: &Text, span: &Span) -> NodeId {
        let id = self.add_node(stack.clone(), span.clone());
        let member = Member { token: STACK_REFERENCE.into(), is_function: false, plugin: Plugin::default() };
        self.nodes[id].kind = NodeKind::Resource(Box::new(Resource {
            mention: self.mention(member, span.clone()),
            name: stack.clone(),
            properties: Expr::literal(Map::from([("name", stack.clone())]), span.clone()),
            id: Some(Expr::literal(stack.clone(), span.clone())),
            options: Vec::new(),
        }));
        self.stack_references.insert(stack.clone(), id);
        id
    }

    fn option_fields(&mut self, owner: &Fields<'a>, known: &[&'static str]) -> Fields<'a> {
        owner.get("options").map_or(Fields(Vec::new()), |options| self.fields(options, "`options`", known))
    }

    fn plugin(&mut self, options: &Fields<'a>) -> Plugin {
        Plugin {
            version: self
                .literal_text(options, "version")
                .map(|version| version.trim_start_matches('v').into()),
            download_url: self.literal_text(options, "pluginDownloadURL"),
        }
    }

    /// The options that are evaluated, the package's default provider among them, and the plugin.
    fn options(&mut self, fields: &Fields<'a>, token: &str) -> (Vec<(&'static str, Expr)>, Plugin) {
        let mut options = Vec::new();
        for &(name, value) in &fields.0 {
            match name {
                "version" | "pluginDownloadURL" => {}
                _ => options.push((name, self.expression(value))),
            }
        }
        let default = (self.default_providers.get(package_of(token)).copied())
            .filter(|_| fields.get("provider").is_none() && !token.starts_with(PROVIDER_TYPE_PREFIX));
        if let Some(id) = default {
            options.push((
                "provider",
                Expr { kind: self.reference(id, Vec::new()), span: self.nodes[id].span.clone() },
            ));
        }
        let own = self.plugin(fields);
        let inherited = options.iter().find_map(|option| match option {
            ("provider", Expr { kind: ExprKind::Reference(id, _), .. }) => self.provider_plugins.get(id),
            _ => None,
        });
        let Plugin { version, download_url } = inherited.cloned().unwrap_or_default();
        if let Some(field) = fields.get("version").filter(|_| default.is_some() && own.version != version) {
            self.problems.error(&field.range(), "this is not the version of the package's `defaultProvider`");
        }
        (
            options,
            Plugin { version: own.version.or(version), download_url: own.download_url.or(download_url) },
        )
    }
}
