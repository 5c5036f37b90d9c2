//! `MlDsaKey` and its file.

use crate::{Fingerprint, MlDsaKey};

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
fn both_forms_read_the_same_however_they_were_saved() {
    for text in [V1, sample!("openssl-default")] {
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
    let without_a_line = Vec::from_iter(
        both.lines()
            .enumerate()
            .filter(|(at, _)| *at != 9)
            .map(|(_, line)| line),
    );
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
