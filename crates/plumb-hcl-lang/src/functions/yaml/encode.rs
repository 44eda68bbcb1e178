//! The text ends up in states, so it is OpenTofu's to the byte: strings are always quoted, and fold
//! past column 80.

use plumb_cty::{Data, Entries, Value};

const FOLD_AFTER_COLUMN: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

pub(in crate::functions) fn encode(value: &Value) -> String {
    let mut writer = Writer { text: String::new(), column: 0, is_blank: true };
    writer.node(value, Position::Root);
    writer.start_line(0);
    let is_plain = matches!(value.data(), Data::Null | Data::Bool(_) | Data::Number(_));
    writer.text + if is_plain { "...\n" } else { "" }
}

/// Where a node stands, with the indentation of the collection that holds it.
#[derive(Clone, Copy)]
enum Position {
    Root,
    AfterKey(usize),
    /// After `-`, `?`, or the `:` of a long key.
    AfterIndicator(usize),
}

struct Writer {
    text: String,
    column: usize,
    /// Whether the line holds only indentation and indicators so far.
    is_blank: bool,
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
        self.is_blank = false;
    }

    fn word(&mut self, word: &str) {
        if self.column > 0 && !self.text.ends_with(' ') {
            self.put(" ");
        }
        self.put(word);
    }

    fn new_line(&mut self, ending: char) {
        self.text.push(ending);
        (self.column, self.is_blank) = (0, true);
    }

    fn start_line(&mut self, indent: usize) {
        if !self.is_blank || self.column > indent {
            self.new_line('\n');
        }
        self.put(&" ".repeat(indent - self.column));
        self.is_blank = true;
    }

    fn indicator(&mut self, indent: usize, indicator: &str) -> Position {
        self.start_line(indent);
        self.put(indicator);
        self.is_blank = true;
        Position::AfterIndicator(indent)
    }

    fn node(&mut self, value: &Value, position: Position) {
        let (items_at, entries_at, text_at) = match position {
            Position::Root => (0, 0, 2),
            Position::AfterKey(outer) => (outer, outer + 2, outer + 2),
            Position::AfterIndicator(outer) => (outer + 2, outer + 2, outer + 2),
        };
        match value.data() {
            Data::Null | Data::Unknown(_) => self.word("null"),
            Data::Bool(value) => self.word(&value.to_string()),
            Data::Number(number) => self.word(&plumb_cty::number_text(number)),
            Data::String(text) => self.string(text, text_at),
            Data::Items(items) if items.is_empty() => self.word("[]"),
            Data::Entries(entries) if entries.is_empty() => self.word("{}"),
            Data::Items(items) => items.iter().for_each(|item| {
                let position = self.indicator(items_at, "-");
                self.node(item, position);
            }),
            Data::Entries(entries) => self.mapping(entries, entries_at),
        }
    }

    fn mapping(&mut self, entries: &Entries, indent: usize) {
        for (key, value) in entries {
            let position = if key.len() > LONGEST_SIMPLE_KEY || key.contains(is_break) {
                self.indicator(indent, "?");
                self.string(key, indent + 2);
                self.indicator(indent, ":")
            } else {
                self.start_line(indent);
                self.quoted(key, None);
                self.put(":");
                Position::AfterKey(indent)
            };
            self.node(value, position);
        }
    }

    fn string(&mut self, text: &str, indent: usize) {
        let fits_block =
            text.chars().all(is_printable) && !text.split(is_break).any(|line| line.ends_with(' '));
        if text.contains('\n') && fits_block {
            self.block(text, indent)
        } else {
            self.quoted(text, Some(indent))
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.word(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.put(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.new_line('\n');
        for line in text.split_inclusive(is_break) {
            let content = line.strip_suffix(is_break).unwrap_or(line);
            if !content.is_empty() {
                self.start_line(indent);
                self.put(content);
            }
            line[content.len()..].chars().for_each(|ending| self.new_line(ending));
        }
    }

    /// `indent` is for continuation lines, if the text may fold.
    fn quoted(&mut self, text: &str, indent: Option<usize>) {
        self.word("\"");
        for (index, character) in text.char_indices() {
            let may_fold =
                character == ' ' && self.column > FOLD_AFTER_COLUMN && index > 0 && index + 1 < text.len();
            match indent.filter(|_| may_fold && !text[..index].ends_with(' ')) {
                Some(indent) => {
                    self.start_line(indent);
                    self.put(if text[index + 1..].starts_with(' ') { "\\" } else { "" });
                }
                None if is_printable(character)
                    && !is_break(character)
                    && !matches!(character, '"' | '\\') =>
                {
                    self.put(character.encode_utf8(&mut [0; 4]));
                }
                None => self.put(&escape(character)),
            }
        }
        self.put("\"");
    }
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

fn escape(character: char) -> String {
    let named =
        "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}".chars().zip("0abtnvfre\"\\NLP".chars());
    match (named.into_iter().find(|(plain, _)| *plain == character), character as u32) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
}
