//! Changes some lines of a known-peers file, and leaves every other byte as it was.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use libp2p_noise_hfs::{
    Rule,
    internal::known_peers::{Header, MAX_FILE_LEN},
};

use super::line::{Line, final_star, lines};

/// A file that is about to be changed.
pub struct Original {
    encoding: &'static Encoding,
    byte_order_mark: Vec<u8>,
    /// The rest of the file, as UTF-8. A comment may hold bytes that are not valid in it.
    bytes: Vec<u8>,
    /// The same, with `?` for each invalid byte, so that offsets are the same in both.
    text: String,
}

pub enum Edit {
    /// Puts text in place of a range.
    Replace(Range<usize>, String),
    /// Adds a line at a position between two lines.
    Insert(usize, String),
}

impl Edit {
    /// Changes the rule of a line, and keeps its peer and its comment.
    pub fn set_rule(line: &Line<'_>, rule: &Rule) -> Option<Self> {
        Some(Self::Replace(line.rule_range()?, rule.to_string()))
    }

    pub fn remove(line: &Line<'_>) -> Self {
        Self::Replace(line.range(), String::new())
    }

    pub fn insert_after(line: &Line<'_>, new: String) -> Self {
        Self::Insert(line.range().end, new)
    }

    pub fn prepend(new: String) -> Self {
        Self::Insert(0, new)
    }

    pub fn append(file: &Original, new: String) -> Self {
        Self::Insert(file.text.len(), new)
    }

    /// Adds the rules of peers that have no line yet. In an unsigned file they go above a final
    /// `*`, since only the loss of that line shows that the file was cut short.
    pub fn add_rules(file: &Original, new: Vec<String>) -> impl Iterator<Item = Self> {
        let is_unsigned = matches!(Header::find(&file.text), Ok(None));
        let star = final_star(&file.text).filter(|_| is_unsigned);
        let position = star.map_or(file.text.len(), |line| line.range().start);
        new.into_iter()
            .map(move |line| Self::Insert(position, line))
    }

    fn range(&self) -> Range<usize> {
        match self {
            Self::Replace(range, _) => range.clone(),
            Self::Insert(position, _) => *position..*position,
        }
    }
}

impl Original {
    pub fn new(file: &[u8]) -> Result<Self, &'static str> {
        let (encoding, mark_length) = Encoding::for_bom(file).unwrap_or((UTF_8, 0));
        let (byte_order_mark, content) = file.split_at(mark_length);
        let bytes = if encoding == UTF_8 {
            content.to_vec()
        } else {
            let text = encoding.decode_without_bom_handling_and_without_replacement(content);
            text.ok_or("its UTF-16 is damaged")?.as_bytes().to_vec()
        };
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        Ok(Self {
            encoding,
            byte_order_mark: byte_order_mark.to_vec(),
            bytes,
            text,
        })
    }

    /// The text that the lines of an `Edit` must be taken from.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes of the new file. Lines that are added at one position keep the order of `edits`.
    pub fn apply(&self, mut edits: Vec<Edit>) -> Result<Vec<u8>, String> {
        edits.sort_by_key(|edit| (edit.range().start, edit.range().end));
        let line_end = self.line_end();
        let mut new = Vec::with_capacity(self.bytes.len());
        let mut copied_up_to = 0;
        for edit in edits {
            new.extend_from_slice(&self.bytes[copied_up_to..edit.range().start]);
            copied_up_to = edit.range().end;
            match edit {
                Edit::Replace(_, text) => new.extend_from_slice(text.as_bytes()),
                Edit::Insert(_, line) => {
                    let is_in_mid_line = !matches!(new.last(), None | Some(b'\n' | b'\r'))
                        && !new.ends_with(line_end);
                    if is_in_mid_line {
                        new.extend_from_slice(line_end);
                    }
                    new.extend_from_slice(line.as_bytes());
                    new.extend_from_slice(line_end);
                }
            }
        }
        new.extend_from_slice(&self.bytes[copied_up_to..]);

        let file = self.encode(&new);
        if file.len() as u64 > MAX_FILE_LEN {
            let limit = MAX_FILE_LEN >> 20;
            return Err(format!("it would be larger than {limit} MiB"));
        }
        Ok(file)
    }

    /// The line ending of the first line.
    fn line_end(&self) -> &[u8] {
        let first = lines(&self.text).next().map(|line| line.end());
        first
            .filter(|end| !end.is_empty())
            .unwrap_or("\n")
            .as_bytes()
    }

    fn encode(&self, utf8: &[u8]) -> Vec<u8> {
        let mut file = self.byte_order_mark.clone();
        let text = String::from_utf8_lossy(utf8);
        if self.encoding == UTF_16LE {
            file.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            file.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            file.extend_from_slice(utf8);
        }
        file
    }
}
