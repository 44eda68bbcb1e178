//! Quoted strings, heredocs and template files.
//!
//! A template is first cut into flat pieces, with text split at each line's end. Trimming and the
//! removal of a heredoc's indentation work on single pieces, so `~` never reaches past the next line.

use plumb_core::{Place, Problem};

use super::{
    Expr, Kind, Loop, Part,
    cursor::{Cursor, Parsed},
};

#[derive(Clone, Copy, PartialEq)]
enum Ending<'a> {
    Quote,
    Marker(&'a str),
    EndOfText,
}

enum Piece {
    Text(String),
    Interpolation(Expr),
    If(Expr),
    For(Loop),
    /// `else`, `endif` or `endfor`.
    Keyword(&'static str, Place),
}

impl Cursor<'_> {
    pub fn whole_template(mut self) -> Result<Expr, Problem> {
        let start = self.at;
        let pieces = self.pieces(start, Ending::EndOfText);
        pieces.and_then(|pieces| self.template(start, pieces)).map_err(|problem| *problem)
    }

    pub fn quoted(&mut self) -> Parsed<Expr> {
        let start = self.at;
        self.at += 1;
        let pieces = self.pieces(start, Ending::Quote)?;
        self.template(start, pieces)
    }

    pub fn heredoc(&mut self) -> Parsed<Expr> {
        let start = self.at;
        self.at += 2;
        let indented = self.eat_here("-");
        let marker = self.identifier("a word that ends the heredoc")?;
        if !self.eat_here("\n") && !self.eat_here("\r\n") {
            return Err(self.error(start, "a heredoc's marker must end its line"));
        }
        let mut pieces = self.pieces(start, Ending::Marker(&marker))?;
        if indented {
            remove_indentation(&mut pieces);
        }
        self.template(start, pieces)
    }

    fn template(&self, start: usize, pieces: Vec<Piece>) -> Parsed<Expr> {
        // A lone interpolation keeps the type of its value.
        if let [Piece::Interpolation(only)] = &pieces[..] {
            return Ok(self.node(start, Kind::Parenthesized(only.clone())));
        }
        let (parts, closing) = assemble(&mut pieces.into_iter())?;
        if let Some((keyword, place)) = closing {
            return Err(Problem::error(format!("this `{keyword}` has no start")).at(place).into());
        }
        Ok(self.node(
            start,
            match &parts[..] {
                [] => Kind::Literal("".into()),
                [Part::Text(text)] => Kind::Literal(text.as_str().into()),
                _ => Kind::Template(parts),
            },
        ))
    }

    /// An open `if` or `for` counts as a level of nesting for all that comes before its end.
    fn pieces(&mut self, start: usize, ending: Ending) -> Parsed<Vec<Piece>> {
        let outer = self.depth;
        let pieces = self.cut(start, ending, outer);
        self.depth = outer;
        pieces
    }

    fn cut(&mut self, start: usize, ending: Ending, outer_depth: usize) -> Parsed<Vec<Piece>> {
        let (mut pieces, mut trims_next) = (Vec::new(), false);
        while !self.eat_ending(start, ending)? {
            let is_directive = self.eat_here("%{");
            if !is_directive && !self.eat_here("${") {
                let text = self.text_piece(ending == Ending::Quote)?;
                pieces.push(Piece::Text(if trims_next { text.trim_start().to_owned() } else { text }));
                trims_next = false;
                continue;
            }
            if let (true, Some(Piece::Text(text))) = (self.eat_here("~"), pieces.last_mut()) {
                text.truncate(text.trim_end().len());
            }
            self.nested(true, |cursor| {
                pieces.push(if is_directive {
                    cursor.directive()?
                } else {
                    Piece::Interpolation(cursor.expression()?)
                });
                trims_next = cursor.eat("~}");
                if trims_next { Ok(()) } else { cursor.expect("}") }
            })?;
            match pieces.last() {
                Some(Piece::If(_) | Piece::For(_)) => self.depth += 1,
                Some(Piece::Keyword("endif" | "endfor", _)) if self.depth > outer_depth => self.depth -= 1,
                _ => {}
            }
        }
        Ok(pieces)
    }

    fn eat_ending(&mut self, start: usize, ending: Ending) -> Parsed<bool> {
        let rest = self.rest();
        match ending {
            Ending::EndOfText => Ok(rest.is_empty()),
            Ending::Quote if rest.is_empty() || rest.starts_with(['\n', '\r']) => {
                let problem = self.error(start, "this string is not closed on its line");
                Err(problem.with_hint("write `\\n` for a new line, or use a heredoc").into())
            }
            Ending::Quote => Ok(self.eat_here("\"")),
            Ending::Marker(marker) if rest.is_empty() => {
                self.at = start + 2;
                Err(self.error(start, format!("no line holding only `{marker}` ends this heredoc")))
            }
            Ending::Marker(marker) => {
                let line = self.text[..self.at].ends_with('\n').then(|| rest.lines().next()).flatten();
                let line = line.filter(|line| line.trim() == marker);
                self.at += line.map_or(0, str::len);
                Ok(line.is_some())
            }
        }
    }

    /// Text up to the next sequence, or to the end of the string or line.
    fn text_piece(&mut self, is_quoted: bool) -> Parsed<String> {
        let mut text = String::new();
        while let Some(next) = self.rest().chars().next() {
            match (next, self.rest().as_bytes()) {
                (_, [b'$' | b'%', b'{', ..]) => break,
                (_, [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => {
                    text.extend([next, '{']);
                    self.at += 3;
                }
                ('"' | '\n' | '\r', _) if is_quoted => break,
                ('\\', _) if is_quoted => text.push(self.escape()?),
                _ => {
                    text.push(next);
                    self.at += next.len_utf8();
                    if next == '\n' {
                        break;
                    }
                }
            }
        }
        Ok(text)
    }

    fn escape(&mut self) -> Parsed<char> {
        let (start, rest) = (self.at, &self.rest()[1..]);
        let code = |length: usize| {
            let digits =
                rest.get(1..=length).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()))?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
        };
        let escaped = match rest.chars().next() {
            Some('n') => Some(('\n', 0)),
            Some('r') => Some(('\r', 0)),
            Some('t') => Some(('\t', 0)),
            Some(same @ ('"' | '\\')) => Some((same, 0)),
            Some('u') => code(4),
            Some('U') => code(8),
            _ => None,
        };
        self.at += escaped.map_or(1, |(_, digits)| 2 + digits);
        escaped.map(|(character, _)| character).ok_or_else(|| {
            self.error(start, "this is not a valid escape").with_hint("for a backslash, write `\\\\`").into()
        })
    }

    fn directive(&mut self) -> Parsed<Piece> {
        let start = self.skip_space();
        if self.eat_keyword("if") {
            return Ok(Piece::If(self.expression()?));
        }
        if self.eat_keyword("for") {
            return Ok(Piece::For(self.loop_head()?));
        }
        match ["else", "endif", "endfor"].into_iter().find(|keyword| self.eat_keyword(keyword)) {
            Some(keyword) => Ok(Piece::Keyword(keyword, self.place(start))),
            None => Err(self.expected("`if`, `else`, `endif`, `for` or `endfor`")),
        }
    }
}

/// Takes the least indentation of any line off them all. Blank lines neither count nor change.
fn remove_indentation(pieces: &mut [Piece]) {
    let (mut least, mut starts_line, mut lines) = (usize::MAX, true, Vec::new());
    for piece in pieces {
        let Piece::Text(text) = piece else {
            least = if starts_line { 0 } else { least };
            starts_line = false;
            continue;
        };
        let ends_line = text.ends_with('\n');
        if starts_line && !(ends_line && text.trim().is_empty()) {
            least = least.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
        starts_line = ends_line;
    }
    for line in lines {
        *line = line.chars().skip(least).collect();
    }
}

type Closing = Option<(&'static str, Place)>;

/// Builds parts up to the keyword that closes them.
fn assemble(pieces: &mut impl Iterator<Item = Piece>) -> Parsed<(Vec<Part>, Closing)> {
    let mut parts = Vec::new();
    while let Some(piece) = pieces.next() {
        match (piece, parts.last_mut()) {
            (Piece::Keyword(keyword, place), _) => return Ok((parts, Some((keyword, place)))),
            (Piece::Text(text), Some(Part::Text(earlier))) => earlier.push_str(&text),
            (Piece::Text(text), _) => parts.push(Part::Text(text)),
            (Piece::Interpolation(expr), _) => parts.push(Part::Interpolation(expr)),
            (Piece::If(condition), _) => {
                let (then, keyword) = section(pieces, &condition, &["endif", "else"])?;
                let otherwise =
                    if keyword == "else" { section(pieces, &condition, &["endif"])?.0 } else { Vec::new() };
                parts.push(Part::If { condition, then, otherwise });
            }
            (Piece::For(head), _) => {
                let (body, _) = section(pieces, &head.collection, &["endfor"])?;
                parts.push(Part::For(head, body));
            }
        }
    }
    Ok((parts, None))
}

fn section(
    pieces: &mut impl Iterator<Item = Piece>,
    opening: &Expr,
    closers: &[&str],
) -> Parsed<(Vec<Part>, &'static str)> {
    let error = |message: String, place: &Place| Err(Problem::error(message).at(place.clone()).into());
    match assemble(pieces)? {
        (parts, Some((keyword, _))) if closers.contains(&keyword) => Ok((parts, keyword)),
        (_, Some((keyword, place))) => error(format!("expected `{}`, not `{keyword}`", closers[0]), &place),
        (_, None) => error(format!("this directive has no `%{{ {} }}`", closers[0]), &opening.place),
    }
}
