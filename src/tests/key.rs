//! `MlDsaKey` and its file.

use std::{fs, io};

use tempfile::NamedTempFile;

use crate::{Error, Fingerprint, MlDsaKey, internal::has_wrong_expanded_key};

macro_rules! sample {
    ($name:literal) => {
        include_str!(concat!("../../tests/data/", $name, ".pem"))
    };
}

const V1: &str = sample!("key-v1");
/// The SHA-256 of the public key that OpenSSL derives.
const FINGERPRINT: &str =
    "ml-dsa-65:d666806e11cee19a7c989f7445f90dd419cf4d2d51db8c0fdb4c0f0a542238c9";

#[test]
fn the_sample_of_version_1_is_what_is_written() {
    let key = MlDsaKey::from_seed(&std::array::from_fn(|at| at as u8)).unwrap();
    assert_eq!(*key.to_pkcs8_pem(), V1);
    assert_eq!(
        format!("{key:?}"),
        format!("MlDsaKey {{ fingerprint: {FINGERPRINT}, .. }}")
    );
    let [a, b] = [(); 2].map(|()| MlDsaKey::generate().unwrap().fingerprint());
    assert_ne!(a, b);
}

#[test]
fn each_form_reads_the_same_however_they_were_saved() {
    for text in [
        V1,
        sample!("openssl-default"),
        sample!("seed-bare"),
        sample!("seed-nested"),
    ] {
        let variants = [
            text.into(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
            text.replace('\n', "\n\n    "),
            text.replace('\n', " "),
            format!(
                "The node's key\n{}{}",
                sample!("openssl-public"),
                text.trim_end()
            ),
        ];
        for text in variants {
            let key = MlDsaKey::from_pkcs8_pem(&text).unwrap();
            assert_eq!(key.fingerprint().to_string(), FINGERPRINT);
        }
    }
}

#[test]
fn any_other_file_gets_an_error_that_names_the_cause() {
    let both = sample!("openssl-default");
    let without_a_line: Vec<_> = both
        .lines()
        .enumerate()
        .filter(|(at, _)| *at != 9)
        .map(|(_, line)| line)
        .collect();
    let cases = [
        (sample!("openssl-ml-dsa-44"), "ML-DSA-44, not ML-DSA-65"),
        (sample!("openssl-ed25519"), "Ed25519, not ML-DSA-65"),
        (&V1.replace("PRIVATE", "RSA PRIVATE"), "another algorithm"),
        (sample!("openssl-public"), "a public key"),
        (sample!("openssl-encrypted"), "encrypted"),
        (sample!("openssl-expanded"), "without the seed"),
        (&both[..3000], "cut short"),
        (&without_a_line.join("\n"), "cut short"),
        (&V1.replace("Ghsc", "Gh!c"), "base64"),
        (
            &both
                .replacen("CgsM", "CgsN", 1)
                .replacen("KCww", "KCwx", 1)
                .replacen("oLDA", "oLDB", 1),
            "do not match",
        ),
        (&V1.repeat(2), "more than one"),
        ("", "no line `-----BEGIN PRIVATE KEY-----`"),
    ];
    for (text, cause) in cases {
        let error = MlDsaKey::from_pkcs8_pem(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    assert!((0..V1.len() - 17).all(|length| MlDsaKey::from_pkcs8_pem(&V1[..length]).is_err()));
}

#[test]
fn a_bare_seed_may_start_like_another_form() {
    // In the base64, `BCAAAQID` is the length and the first four bytes of the seed.
    for (groups, start) in [("BCCAIAID", [0x80, 32]), ("BCAEIAID", [0x04, 32])] {
        let mut seed: [u8; 32] = std::array::from_fn(|at| at as u8);
        seed[..2].copy_from_slice(&start);
        let text = sample!("seed-bare").replace("BCAAAQID", groups);
        assert_eq!(
            MlDsaKey::from_pkcs8_pem(&text).unwrap().fingerprint(),
            MlDsaKey::from_seed(&seed).unwrap().fingerprint()
        );
    }
}

#[test]
fn an_expanded_key_that_differs_past_rho_still_loads_and_can_be_told() {
    let both = sample!("openssl-default");
    assert!(!has_wrong_expanded_key(both) && !has_wrong_expanded_key(V1));
    // In K, tr, s1, s2 and t0.
    for number in [3, 4, 10, 25, 85] {
        // Line 3 begins with the end of ρ.
        let line = &both.lines().nth(number).unwrap()[4..];
        let text = both.replace(line, &String::from_iter(line.chars().rev()));
        let key = MlDsaKey::from_pkcs8_pem(&text).unwrap();
        assert_eq!(key.fingerprint().to_string(), FINGERPRINT);
        assert!(has_wrong_expanded_key(&text));
    }
}

#[test]
fn load_reads_a_file_or_names_it_with_the_cause() {
    let file = NamedTempFile::new().unwrap();
    let load = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        MlDsaKey::load(&file)
    };
    let utf16: Vec<_> = format!("\u{feff}{V1}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let padded = |length: usize| [V1, &" ".repeat(length - V1.len())].concat().into_bytes();
    for bytes in [V1.into(), utf16, padded(64 << 10)] {
        assert_eq!(load(&bytes).unwrap().fingerprint().to_string(), FINGERPRINT);
    }

    let path = file.path().display();
    for (bytes, cause) in [
        (padded((64 << 10) + 1), "it is larger than 64 KiB"),
        (V1[..60].into(), "the file is cut short"),
    ] {
        let error = load(&bytes).unwrap_err().to_string();
        assert!(error.ends_with(&format!("{path}: {cause}")), "{error}");
    }
    let error = MlDsaKey::load(format!("{path}.missing")).unwrap_err();
    assert!(error.to_string().starts_with(&format!("{path}.missing: ")));
    assert!(matches!(error, Error::Io(cause) if cause.kind() == io::ErrorKind::NotFound));
}

#[test]
fn a_fingerprint_parses_from_its_text_in_either_case() {
    let parsed: Fingerprint = FINGERPRINT.to_uppercase().parse().unwrap();
    assert_eq!(parsed.to_string(), FINGERPRINT);
    for text in [
        &FINGERPRINT[10..],
        &FINGERPRINT[..72],
        &format!("{FINGERPRINT}00"),
        "",
    ] {
        assert!(
            text.parse::<Fingerprint>()
                .unwrap_err()
                .to_string()
                .contains("64 hex digits")
        );
    }
}
