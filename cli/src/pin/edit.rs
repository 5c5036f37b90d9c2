//! A known-peers file with some changes, and every other byte as it was.

use std::collections::HashMap;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use libp2p_noise_hfs::{
    Rule,
    internal::known_peers::{self, lines, parse_line},
};

use super::plan::Change;

pub fn apply(old: &[u8], changes: &[Change<'_>]) -> Result<Vec<u8>, String> {
    let new = match Encoding::for_bom(old) {
        Some((utf16, _)) if utf16 != UTF_8 => {
            let text = utf16.decode_without_bom_handling_and_without_replacement(old);
            let edited = apply_to_utf8(text.ok_or("its UTF-16 is damaged")?.as_bytes(), changes);
            let order = if utf16 == UTF_16LE {
                u16::to_le_bytes
            } else {
                u16::to_be_bytes
            };
            String::from_utf8_lossy(&edited)
                .encode_utf16()
                .flat_map(order)
                .collect()
        }
        _ => apply_to_utf8(old, changes),
    };
    // It may have outgrown what a node reads.
    known_peers::decode(&new).map_err(|cause| format!("with the new lines, {cause}"))?;
    Ok(new)
}

/// `any` may not stand beside another rule, so that word is replaced. All else is a new line.
fn apply_to_utf8(old: &[u8], changes: &[Change<'_>]) -> Vec<u8> {
    let (in_place, appended): (Vec<_>, Vec<_>) = changes
        .iter()
        .partition(|change| change.old == Some(Rule::Any));
    let in_place: HashMap<_, _> = in_place
        .iter()
        .map(|change| (change.peer, &change.new))
        .collect();
    // A comment may be in another encoding. With a `?` for each such byte, places stay the same.
    let text: String = old
        .utf8_chunks()
        .flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]])
        .collect();

    let (mut new, mut start) = (Vec::new(), 0);
    for line in lines(&text) {
        let bytes = &old[start..][..line.len()];
        start += line.len();
        let before_comment = line.split('#').next().unwrap_or_default();
        if let Ok(Some((Some(peer), Rule::Any))) = parse_line(line)
            && let Some(rule) = in_place.get(&peer)
            && let Some(at) = before_comment.to_ascii_lowercase().rfind("any")
        {
            new.extend(
                [
                    &bytes[..at],
                    rule.to_string().as_bytes(),
                    &bytes[at + "any".len()..],
                ]
                .concat(),
            );
        } else {
            new.extend(bytes);
        }
    }

    let line_end = ["\r\n", "\n", "\r"]
        .into_iter()
        .find(|end| text.contains(end))
        .unwrap_or("\n");
    let is_open = !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with(['\n', '\r']);
    if is_open && !appended.is_empty() {
        new.extend(line_end.bytes());
    }
    for change in appended {
        new.extend(change.line().bytes().chain(line_end.bytes()));
    }
    new
}
