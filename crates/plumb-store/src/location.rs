//! Backend URLs.

use plumb_core::{Result, failure};
use url::Url;

/// A URL with its password and any secret option hidden.
pub fn masked_url(text: &str) -> String {
    const MASK: &str = "****";
    const SECRET_OPTIONS: [&str; 4] = ["password", "sslpassword", "sig", "token"];
    let Some(mut url) = Url::parse(text).ok().filter(|url| !has_unescaped_password(url)) else {
        let option =
            SECRET_OPTIONS.iter().filter_map(|name| Some(text.find(&format!("{name}="))? + name.len()));
        let text = option.min().map_or_else(|| text.to_owned(), |end| format!("{}={MASK}", &text[..end]));
        return match (text.split_once("://"), text.rsplit_once('@')) {
            (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{MASK}@{rest}"),
            _ => text.clone(),
        };
    };
    let secret = |name: &str| SECRET_OPTIONS.contains(&name);
    let has_secret_option = url.query_pairs().any(|(name, _)| secret(&name));
    if has_secret_option {
        let options: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        let shown = options.iter().map(|(name, value)| (name, if secret(name) { MASK } else { value }));
        url.query_pairs_mut().clear().extend_pairs(shown);
    }
    let had_password = url.password().is_some() && url.set_password(Some(MASK)).is_ok();
    if has_secret_option || had_password { url.into() } else { text.to_owned() }
}

/// Whether a `/`, `?` or `#` in a password has made the rest of it read as another part of the URL.
pub(crate) fn has_unescaped_password(url: &Url) -> bool {
    let option_names = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split('=').next());
    let mut parts = [url.path(), url.fragment().unwrap_or_default()].into_iter().chain(option_names);
    let has_colon = url.port().is_some() || url.password().is_some() || url.scheme().starts_with("postgres");
    has_colon && parts.any(|part| part.contains('@'))
}

/// The options in a URL's query. Each is taken by whoever honours it, and any that is left is refused.
pub struct UrlOptions(Vec<(String, String)>);

impl UrlOptions {
    pub fn parse(query: &str) -> Self {
        Self(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    /// The last value under any of an option's names.
    pub fn take(&mut self, names: &[&str]) -> Option<String> {
        let taken = self.0.extract_if(.., |(name, _)| names.contains(&name.as_str()));
        taken.last().map(|(_, value)| value)
    }

    /// Each option whose name starts with `prefix`, under the rest of its name.
    pub fn take_prefixed(&mut self, prefix: &str) -> Vec<(String, String)> {
        let taken = self.0.extract_if(.., |(name, _)| name.starts_with(prefix));
        taken.map(|(name, value)| (name[prefix.len()..].to_owned(), value)).collect()
    }

    pub fn flag(&mut self, names: &[&str]) -> Result<bool> {
        match self.take(names).map(|value| value.to_ascii_lowercase()).as_deref() {
            None | Some("0" | "f" | "false") => Ok(false),
            Some("" | "1" | "t" | "true") => Ok(true),
            Some(other) => Err(failure!("the URL option `{}` is `{other}`, not true or false", names[0])),
        }
    }

    pub fn refuse_the_rest(self) -> Result<()> {
        self.0.first().map_or(Ok(()), |(name, _)| {
            Err(failure!("plumb does not support the URL option `{name}` here")
                .with_hint("remove it from the URL"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::masked_url;

    #[test]
    fn a_password_is_never_shown() {
        assert_eq!(masked_url("postgres://me:hush@db/state"), "postgres://me:****@db/state");
        assert_eq!(
            masked_url("postgres://db/x?password=hush&table=t"),
            "postgres://db/x?password=****&table=t"
        );
        assert_eq!(masked_url("postgres://me:hu/sh@db:x/state"), "postgres://****@db:x/state");
        for password in ["12/hush", "12#hush", "12?hush", "/hush", "x@y/hush"] {
            assert_eq!(masked_url(&format!("postgres://me:{password}@db/x")), "postgres://****@db/x");
        }
        assert_eq!(masked_url("postgres://a:1,b:2/x?password=hu@sh"), "postgres://a:1,b:2/x?password=****");
        assert_eq!(masked_url("host=db password=hush"), "host=db password=****");
        assert_eq!(masked_url("file://~/my state"), "file://~/my state");
    }
}
