use std::io::{self, IsTerminal};

use plumb_core::{Number, Result, Value, failure, text};
use plumb_project::ConfigKey;

use crate::{
    session::{self, Session},
    terminal,
};

/// Set one setting
///
/// With no value, it is read from standard input or asked for, which keeps a secret out of the
/// shell's history.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb config set aws:region eu-west-1\n  \
    plumb config set --path 'zones[0]' a\n  plumb config set --secret token < token.txt")]
pub struct Arguments {
    key: String,
    #[arg(allow_negative_numbers = true)]
    value: Option<String>,
    /// Read the key as a path into a map or a list
    #[arg(long)]
    path: bool,
    /// Encrypt the value
    #[arg(long, conflicts_with_all = ["plaintext", "ty"])]
    secret: bool,
    /// Store the value unencrypted, even if it looks like a secret
    #[arg(long)]
    plaintext: bool,
    /// Store the value as this type
    #[arg(long = "type", value_name = "TYPE")]
    ty: Option<Type>,
    /// Keep the last line break of a value from standard input
    #[arg(long)]
    raw: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Type {
    String,
    Int,
    Bool,
    Float,
}

impl Arguments {
    pub async fn run(self, mut session: Session) -> Result<()> {
        let key = ConfigKey::parse_as(self.path, &self.key, &session.project.name)?;
        let typed = self.value.clone().map_or_else(|| self.read_value(&session), Ok)?;
        if !self.secret && !self.plaintext && looks_secret(&key, &typed) {
            return Err(failure!("the value of `{key}` looks like a secret")
                .with_hint("pass `--secret` to encrypt it, or `--plaintext` to store it as it is"));
        }
        let value = match self.ty {
            Some(ty) => ty.read(&typed)?,
            None if self.secret => Value::from(typed).into_secret(),
            None => key.value_of(&typed),
        };
        session.put(&key, &value).await?;
        session.settings.save()
    }

    fn read_value(&self, session: &Session) -> Result<String> {
        if io::stdin().is_terminal() {
            session
                .workspace
                .app
                .terminal
                .require_person("a value is needed", "give it after the key, or pipe it in")?;
            return if self.secret { terminal::ask_secret("Value") } else { terminal::ask("Value") };
        }
        let bytes = session::read_input(None)?;
        let value = text::decode(&bytes)?;
        let line = value.strip_suffix("\r\n").or(value.strip_suffix('\n')).filter(|_| !self.raw);
        Ok(line.unwrap_or(&value).to_owned())
    }
}

impl Type {
    fn read(self, typed: &str) -> Result<Value> {
        let (value, expected) = match self {
            Self::String => return Ok(typed.into()),
            Self::Int => (typed.parse::<i64>().ok().map(Value::from), "a whole number"),
            Self::Bool => (typed.to_lowercase().parse::<bool>().ok().map(Value::from), "`true` or `false`"),
            Self::Float => (typed.parse().ok().filter(Number::is_finite).map(Value::from), "a number"),
        };
        value
            .ok_or_else(|| failure!("`{typed}` is not {expected}").with_hint("change the value, or `--type`"))
    }
}

/// Whether a key that speaks of a credential is given a long word that switches at random between
/// kinds of character, as a generated one does and a name does not.
fn looks_secret(key: &ConfigKey, value: &str) -> bool {
    const WORDS: [&str; 4] = ["pass", "pwd", "secret", "token"];
    let name = key.to_string().split_once(':').map(|(_, name)| name.to_lowercase()).unwrap_or_default();
    let kind = |c: char| (c.is_ascii_digit(), c.is_uppercase());
    let kinds: Vec<_> = value.chars().take(32).map(kind).collect();
    let switches = kinds.windows(2).filter(|pair| pair[0] != pair[1]).count();
    WORDS.iter().any(|word| name.contains(word)) && kinds.len() >= 16 && switches * 3 >= kinds.len()
}
