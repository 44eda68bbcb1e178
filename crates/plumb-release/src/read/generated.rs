//! The habits of Pulumi's SDK generators, across their versions and languages.

use crate::{
    api::Ty,
    change::loose,
    code::{Token, TokenKind, Treatment},
};

/// The words of statements that only carry arguments and options along.
const BOILERPLATE: &str = "pulumi utilities _utilities runtime opts args state argsOrState inputs resourceInputs name \
    resource_name id urn version getVersion get_version mergeOptions resourceOptsDefaults resourceOptions aliasOpts \
    secretOpts replaceOnChanges alias_opts secret_opts replace_on_changes __pulumiType Object assign ResourceOptions \
    InvokeOptions InvokeOutputOptions merge get_resource_opts_defaults get_invoke_opts_defaults __props__ __args__ \
    __ret__ __result__ __response__ __new__ __init__ __self__ self dict get set value apply isinstance TypeError \
    ValueError Error log warn warnings DeprecationWarning getPackage get_package package_ref \
    get_resource_args_opts resource_args _internal_init _configure _setter kwargs __dict__ key \
    str int float bool list const let var if else return super this throw new raise not and or is in lambda \
    undefined null void None true True false False _a _b _c _d _e _f _g _h _j _k _l _m _o _p _q _r _s _t _u";

/// The words with which an input is fetched, wrapped and guarded.
const PLUMBING: &str = "args state val v pulumi utilities _utilities output Output from_input apply JSON stringify \
    runtime to_json secret undefined null None void if else is not or __config __config__ return";

fn is_among(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}

/// Whether a statement is made only of the generator's words, and of names that `is_own` accepts.
pub(super) fn is_boilerplate(tokens: &[Token], is_own: impl Fn(&str) -> bool) -> bool {
    tokens.iter().all(|token| match token.kind {
        TokenKind::Word => is_among(BOILERPLATE, &token.text) || is_own(&token.text),
        TokenKind::Number => token.text == "0",
        TokenKind::String => is_message(token) || is_own(token.unquoted()),
        TokenKind::Mark => true,
    })
}

fn is_message(token: &Token) -> bool {
    token.text.contains(' ') || token.text.starts_with("\"\"\"")
}

/// The input that a statement such as `throw new Error("Missing required property 'size'")` demands.
pub(super) fn demanded_input<'a>(tokens: &'a [Token]) -> Option<&'a str> {
    tokens
        .iter()
        .find_map(|token| token.text.strip_prefix("\"Missing required property '")?.strip_suffix("'\""))
}

/// What the expression that passes on the input `name` does besides.
pub(super) fn treatment(name: &str, tokens: &[Token]) -> Treatment {
    let own = loose(name);
    let mut kept: Vec<&str> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let text = &*token.text;
        let before = at.checked_sub(1).map_or("", |before| &*tokens[before].text);
        let is_plumbing = match token.kind {
            // It comes last in a path such as `inputs.remote.connectionArgsProvideDefaults`.
            TokenKind::Word if text.ends_with("ProvideDefaults") => {
                kept.truncate(
                    kept.iter().rposition(|word| ["inputs", "outputs"].contains(word)).unwrap_or(kept.len()),
                );
                true
            }
            TokenKind::Word => {
                is_among(PLUMBING, text) || loose(text) == own || (text.len() == 2 && text.starts_with('_'))
            }
            TokenKind::Number => before == "void",
            TokenKind::String => false,
            // `&&` only guards a step into the arguments, and `||` only leads to a default.
            TokenKind::Mark if text == "&&" => is_among("args state val null", before),
            TokenKind::Mark if text == "||" => !is_among("args state val", before),
            TokenKind::Mark => is_among("( ) . ?. ? : ?? === !== = => , ;", text),
        };
        if !is_plumbing {
            kept.push(text);
        }
    }
    let is_secret_call = |pair: &[Token]| pair[0].text == "secret" && pair[1].text == "(";
    Treatment { secret: tokens.windows(2).any(is_secret_call), default: kept.join(" "), wire_name: None }
}

/// The strings in a list of options, such as the tokens of aliases.
pub(super) fn strings<'a>(tokens: &'a [Token]) -> impl Iterator<Item = String> + 'a {
    tokens.iter().filter(|token| token.kind == TokenKind::String).map(|token| token.unquoted().to_owned())
}

/// A reference to a type. Names that generators have used for one thing become one name.
pub(super) fn named(name: &str) -> Ty {
    match name {
        "pulumi.InvokeOutputOptions" => Ty::Named("pulumi.InvokeOptions".to_owned()),
        "pulumi.ID" | "pulumi.URN" => Ty::String,
        _ => Ty::Named(
            name.strip_suffix("ArgsDict").map_or_else(|| name.to_owned(), |stem| format!("{stem}Args")),
        ),
    }
}
