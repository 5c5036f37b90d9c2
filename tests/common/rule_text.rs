//! A short way to write known-peers files.

use libp2p::PeerId;
use libp2p_noise_hfs::KnownPeers;

/// The peer that a capital letter stands for.
pub(crate) fn peer(letter: char) -> PeerId {
    let mut hash = vec![0x12, 32];
    hash.extend([letter as u8; 32]);
    PeerId::from_bytes(&hash).unwrap()
}

/// Spells out a capital letter as a peer, a digit as a fingerprint, and ` ; ` as a line end.
///
/// A first word `list` stands for a header that matches the lines up to the word `end`, which ends
/// an installed list. Its serial is 7, and `list8` has the serial 8.
pub(crate) fn spell(short: &str) -> String {
    if let Some((serial, rest)) = short
        .strip_prefix("list")
        .and_then(|it| it.split_once(" ; "))
    {
        let serial = if serial.is_empty() { "7" } else { serial };
        let signed = spell(rest.split(" ; end").next().unwrap());
        let digest = signed.parse::<KnownPeers>().unwrap().digest();
        let fields =
            format!("network=test serial={serial} expires=9999-12-31T23:59:59Z digest={digest}");
        return format!("# noise-hfs-list v1 {fields}\n{}", spell(rest));
    }
    let spell_word = |word: &str| match word.as_bytes() {
        [letter @ b'A'..=b'Z'] => peer(char::from(*letter)).to_string(),
        [b'0'..=b'9'] => format!("ml-dsa-65:{}", word.repeat(64)),
        b"end" => "# noise-hfs-end".into(),
        _ => word.into(),
    };
    let spell_line = |line: &str| Vec::from_iter(line.split(' ').map(spell_word)).join(" ") + "\n";
    let lines = short.split(" ; ").filter(|line| !line.is_empty());
    lines.map(spell_line).collect()
}
